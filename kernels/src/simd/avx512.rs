//! AVX-512: 32 registers of 16 lanes.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Isa, Simd};

/// Proof that the processor has AVX-512 F, DQ and VL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        present.then_some(Avx512(()))
    }
}

/// A mask of the first `len` lanes, or of all.
#[inline(always)]
fn first_lanes(len: usize) -> __mmask16 {
    ((1u32 << len.min(16)) - 1) as __mmask16
}

impl Isa for Avx512 {
    // 24 sums, 4 inputs and a weight take 29 registers.
    const TILE_UNITS: usize = 6;
    const TILE_VECTORS: usize = 4;
    // 24 sums, 6 inputs and a delta take 31.
    const DOT_UNITS: usize = 6;

    #[inline(always)]
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512dq,avx512vl")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn mask_bits(self, mask: __mmask16) -> u32 {
        mask.into()
    }

    intrinsics! {
        zip(a: __m512, b: __m512) -> [__m512; 2] = {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [_mm512_permutex2var_ps(a, low, b), _mm512_permutex2var_ps(a, high, b)]
        };
    }

    #[inline(always)]
    fn prefetch(self, values: &[f32], index: usize) {
        // SAFETY: a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(index).cast()) }
    }
}

impl Simd for Avx512 {
    type Raw = __m512;
    type Mask = __mmask16;

    const LANES: usize = 16;

    #[inline(always)]
    fn read(self, from: &[f32]) -> __m512 {
        // SAFETY: the slice holds 16 values, and `self` proves the features.
        unsafe { _mm512_loadu_ps(from[..16].as_ptr()) }
    }

    #[inline(always)]
    fn read_some(self, from: &[f32]) -> __m512 {
        // SAFETY: the mask covers only lanes inside the slice, and `self` proves the features.
        unsafe { _mm512_maskz_loadu_ps(first_lanes(from.len()), from.as_ptr()) }
    }

    #[inline(always)]
    fn write(self, a: __m512, to: &mut [f32]) {
        // SAFETY: the slice holds 16 values, and `self` proves the features.
        unsafe { _mm512_storeu_ps(to[..16].as_mut_ptr(), a) }
    }

    #[inline(always)]
    fn write_some(self, a: __m512, to: &mut [f32]) {
        // SAFETY: the mask covers only lanes inside the slice, and `self` proves the features.
        unsafe { _mm512_mask_storeu_ps(to.as_mut_ptr(), first_lanes(to.len()), a) }
    }

    intrinsics! {
        broadcast(value: f32) -> __m512 = _mm512_set1_ps(value);
        add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        sqrt(a: __m512) -> __m512 = _mm512_sqrt_ps(a);
        less(a: __m512, b: __m512) -> __mmask16 = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b);
        select(mask: __mmask16, yes: __m512, no: __m512) -> __m512 =
            _mm512_mask_blend_ps(mask, no, yes);
        clear(mask: __mmask16, a: __m512) -> __m512 = _mm512_maskz_mov_ps(!mask, a);
        min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
        max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);

        and_words(a: __m512, b: __m512) -> __m512 = _mm512_and_ps(a, b);
        or_words(a: __m512, b: __m512) -> __m512 = _mm512_or_ps(a, b);
        xor_words(a: __m512, b: __m512) -> __m512 = _mm512_xor_ps(a, b);
        add_words(a: __m512, b: __m512) -> __m512 = cast(_mm512_add_epi32(cast(a), cast(b)));
        sub_words(a: __m512, b: __m512) -> __m512 = cast(_mm512_sub_epi32(cast(a), cast(b)));
        shl_words(a: __m512, bits: u32) -> __m512 =
            cast(_mm512_sllv_epi32(cast(a), _mm512_set1_epi32(bits as i32)));
        shr_words(a: __m512, bits: u32) -> __m512 =
            cast(_mm512_srlv_epi32(cast(a), _mm512_set1_epi32(bits as i32)));
        convert_words(a: __m512) -> __m512 = _mm512_cvtepi32_ps(cast(a));

        sum4(vectors: [__m512; 4]) -> [f32; 4] = {
            let [a, b, c, d] = vectors;
            let ab = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
            let cd = _mm512_add_ps(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
            let all =
                _mm512_add_ps(_mm512_shuffle_ps::<0x44>(ab, cd), _mm512_shuffle_ps::<0xEE>(ab, cd));
            let half = _mm256_add_ps(_mm512_castps512_ps256(all), _mm512_extractf32x8_ps::<1>(all));
            cast(_mm_add_ps(_mm256_castps256_ps128(half), _mm256_extractf128_ps::<1>(half)))
        };
    }
}
