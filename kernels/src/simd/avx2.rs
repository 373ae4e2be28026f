//! AVX2 with FMA: 16 registers of 8 lanes.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Isa, Simd};

/// Proof that the processor has AVX2 and FMA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Avx2(()))
    }

    intrinsics! {
        first_lanes(len: usize) -> __m256i = _mm256_cmpgt_epi32(
            _mm256_set1_epi32(len.min(8) as i32),
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
        );
    }
}

/// Writes `values`, unless `to` is too short for them.
#[inline(always)]
fn store_all<const N: usize>(values: [f32; N], to: &mut [f32]) -> Option<()> {
    to.first_chunk_mut().map(|to| *to = values)
}

impl Isa for Avx2 {
    // 12 sums, 2 inputs and a weight take 15 registers.
    const TILE_UNITS: usize = 6;
    const TILE_VECTORS: usize = 2;
    // 12 sums, 3 inputs and a delta take all 16.
    const DOT_UNITS: usize = 3;

    #[inline(always)]
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(kernel) }
    }

    intrinsics! {
        mask_bits(mask: __m256) -> u32 = _mm256_movemask_ps(mask) as u32;
        zip(a: __m256, b: __m256) -> [__m256; 2] = {
            let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
        };
    }

    #[inline(always)]
    fn prefetch(self, values: &[f32], index: usize) {
        // SAFETY: a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(index).cast()) }
    }
}

impl Simd for Avx2 {
    type Raw = __m256;
    type Mask = __m256;

    const LANES: usize = 8;

    #[inline(always)]
    fn read(self, from: &[f32]) -> __m256 {
        // SAFETY: the slice holds 8 values, and `self` proves the features.
        unsafe { _mm256_loadu_ps(from[..8].as_ptr()) }
    }

    #[inline(always)]
    fn read_some(self, from: &[f32]) -> __m256 {
        // SAFETY: the mask covers only lanes inside the slice, and `self` proves the features.
        unsafe { _mm256_maskload_ps(from.as_ptr(), self.first_lanes(from.len())) }
    }

    #[inline(always)]
    fn write(self, a: __m256, to: &mut [f32]) {
        // SAFETY: the slice holds 8 values, and `self` proves the features.
        unsafe { _mm256_storeu_ps(to[..8].as_mut_ptr(), a) }
    }

    /// In pieces of 4, 2 and 1, since a masked store takes 12 cycles or more on a Zen 3.
    #[inline(always)]
    fn write_some(self, a: __m256, to: &mut [f32]) {
        if to.len() >= 8 {
            return self.write(a, to);
        }
        let [low, high]: [[f32; 4]; 2] = cast(a);
        let (four, to) = to.split_at_mut(to.len() & 4);
        let [low, high]: [[f32; 2]; 2] = cast(store_all(low, four).map_or(low, |()| high));
        let (two, to) = to.split_at_mut(to.len() & 2);
        let [last, _] = store_all(low, two).map_or(low, |()| high);
        store_all([last], to);
    }

    intrinsics! {
        broadcast(value: f32) -> __m256 = _mm256_set1_ps(value);
        add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        sqrt(a: __m256) -> __m256 = _mm256_sqrt_ps(a);
        less(a: __m256, b: __m256) -> __m256 = _mm256_cmp_ps::<_CMP_LT_OQ>(a, b);
        select(mask: __m256, yes: __m256, no: __m256) -> __m256 = _mm256_blendv_ps(no, yes, mask);
        clear(mask: __m256, a: __m256) -> __m256 = _mm256_andnot_ps(mask, a);
        min(a: __m256, b: __m256) -> __m256 = _mm256_min_ps(a, b);
        max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);

        and_words(a: __m256, b: __m256) -> __m256 = _mm256_and_ps(a, b);
        or_words(a: __m256, b: __m256) -> __m256 = _mm256_or_ps(a, b);
        xor_words(a: __m256, b: __m256) -> __m256 = _mm256_xor_ps(a, b);
        add_words(a: __m256, b: __m256) -> __m256 = cast(_mm256_add_epi32(cast(a), cast(b)));
        sub_words(a: __m256, b: __m256) -> __m256 = cast(_mm256_sub_epi32(cast(a), cast(b)));
        shl_words(a: __m256, bits: u32) -> __m256 =
            cast(_mm256_sllv_epi32(cast(a), _mm256_set1_epi32(bits as i32)));
        shr_words(a: __m256, bits: u32) -> __m256 =
            cast(_mm256_srlv_epi32(cast(a), _mm256_set1_epi32(bits as i32)));
        convert_words(a: __m256) -> __m256 = _mm256_cvtepi32_ps(cast(a));

        sum4(vectors: [__m256; 4]) -> [f32; 4] = {
            let [a, b, c, d] = vectors;
            let ab = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let cd = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            let all =
                _mm256_add_ps(_mm256_shuffle_ps::<0x44>(ab, cd), _mm256_shuffle_ps::<0xEE>(ab, cd));
            cast(_mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps::<1>(all)))
        };
    }
}
