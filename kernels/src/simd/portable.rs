//! Four lanes of whatever the compile target guarantees: SSE2, NEON, wasm SIMD or scalars.

use bytemuck::cast;
use wide::{f32x4, i32x4, u32x4};

use super::{Isa, Simd};

/// The backend that every processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

const NEON: bool = cfg!(target_arch = "aarch64");
/// On x86, `wide` fuses a multiply-add if the build has FMA, so bits would depend on compiler flags.
const NEVER_FUSE: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));

#[inline(always)]
fn words(a: f32x4) -> u32x4 {
    cast(a)
}

macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> f32x4 {
            $body
        }
    )*};
}

impl Isa for Portable {
    // NEON has 32 registers, like AVX-512. SSE2 has 16, and without FMA each product needs one.
    const TILE_UNITS: usize = if NEON { 6 } else { 2 };
    const TILE_VECTORS: usize = 4;
    const LOAD_COST: usize = if NEON { 2 } else { 1 };
    const DOT_UNITS: usize = if NEON { 6 } else { 2 };

    #[inline(never)]
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn mask_bits(self, mask: f32x4) -> u32 {
        mask.to_bitmask()
    }

    #[inline(always)]
    fn zip(self, a: f32x4, b: f32x4) -> [f32x4; 2] {
        let (a, b) = (a.to_array(), b.to_array());
        [cast([a[0], b[0], a[1], b[1]]), cast([a[2], b[2], a[3], b[3]])]
    }
}

impl Simd for Portable {
    type Raw = f32x4;
    type Mask = f32x4;

    const LANES: usize = 4;

    #[inline(always)]
    fn write(self, a: f32x4, to: &mut [f32]) {
        to[..4].copy_from_slice(&a.to_array());
    }

    #[inline(always)]
    fn write_some(self, a: f32x4, to: &mut [f32]) {
        for (lane, value) in a.to_array().into_iter().enumerate() {
            if let Some(slot) = to.get_mut(lane) {
                *slot = value;
            }
        }
    }

    operations! {
        broadcast(value: f32) = f32x4::splat(value);
        read(from: &[f32]) = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&from[..4]));
        read_some(from: &[f32]) = cast([0, 1, 2, 3].map(|lane| *from.get(lane).unwrap_or(&0.0)));
        add(a: f32x4, b: f32x4) = a + b;
        sub(a: f32x4, b: f32x4) = a - b;
        mul(a: f32x4, b: f32x4) = a * b;
        div(a: f32x4, b: f32x4) = a / b;
        mul_add(a: f32x4, b: f32x4, c: f32x4) = if NEVER_FUSE { a * b + c } else { a.mul_add(b, c) };
        sqrt(a: f32x4) = a.sqrt();
        less(a: f32x4, b: f32x4) = a.simd_lt(b);
        select(mask: f32x4, yes: f32x4, no: f32x4) = mask.select(yes, no);
        clear(mask: f32x4, a: f32x4) = !mask & a;
        min(a: f32x4, b: f32x4) = a.simd_lt(b).select(a, b);
        max(a: f32x4, b: f32x4) = b.simd_lt(a).select(a, b);

        and_words(a: f32x4, b: f32x4) = a & b;
        or_words(a: f32x4, b: f32x4) = a | b;
        xor_words(a: f32x4, b: f32x4) = a ^ b;
        add_words(a: f32x4, b: f32x4) = cast(words(a) + words(b));
        sub_words(a: f32x4, b: f32x4) = cast(words(a) - words(b));
        shl_words(a: f32x4, bits: u32) = cast(words(a) << bits);
        shr_words(a: f32x4, bits: u32) = cast(words(a) >> bits);
        convert_words(a: f32x4) = cast::<f32x4, i32x4>(a).round_float();
    }

    #[inline(always)]
    fn sum4(self, vectors: [f32x4; 4]) -> [f32; 4] {
        let [a, b, c, d] = f32x4::transpose(vectors);
        ((a + c) + (b + d)).to_array()
    }
}
