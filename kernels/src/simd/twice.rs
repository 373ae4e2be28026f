//! Two vectors as one.
//!
//! A logarithm or a round of Threefry is one long chain of dependent instructions, longer than a
//! processor looks ahead. Two such chains, interleaved, keep its pipes busy.

use super::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Twice<S>(pub S);

macro_rules! on_each_half {
    ($($name:ident($($vector:ident),* $(; $bits:ident)?);)*) => {$(
        #[cfg_attr(not(unoptimised), inline(always))]
        fn $name(self, $($vector: Self::Raw),* $(, $bits: u32)?) -> Self::Raw {
            [self.0.$name($($vector[0]),* $(, $bits)?), self.0.$name($($vector[1]),* $(, $bits)?)]
        }
    )*};
}

impl<S: Simd> Simd for Twice<S> {
    type Raw = [S::Raw; 2];
    type Mask = [S::Mask; 2];

    const LANES: usize = 2 * S::LANES;

    #[cfg_attr(not(unoptimised), inline(always))]
    fn broadcast(self, value: f32) -> Self::Raw {
        [self.0.broadcast(value); 2]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn read(self, from: &[f32]) -> Self::Raw {
        [self.0.read(from), self.0.read(&from[S::LANES..])]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn read_some(self, from: &[f32]) -> Self::Raw {
        [self.0.read_some(from), self.0.read_some(&from[S::LANES.min(from.len())..])]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn write(self, a: Self::Raw, to: &mut [f32]) {
        self.0.write(a[0], to);
        self.0.write(a[1], &mut to[S::LANES..]);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn write_some(self, a: Self::Raw, to: &mut [f32]) {
        let (first, second) = to.split_at_mut(S::LANES.min(to.len()));
        self.0.write_some(a[0], first);
        self.0.write_some(a[1], second);
    }

    on_each_half! {
        add(a, b);
        sub(a, b);
        mul(a, b);
        div(a, b);
        mul_add(a, b, c);
        sqrt(a);
        min(a, b);
        max(a, b);
        and_words(a, b);
        or_words(a, b);
        xor_words(a, b);
        add_words(a, b);
        sub_words(a, b);
        shl_words(a; bits);
        shr_words(a; bits);
        convert_words(a);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn less(self, a: Self::Raw, b: Self::Raw) -> Self::Mask {
        [self.0.less(a[0], b[0]), self.0.less(a[1], b[1])]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn select(self, mask: Self::Mask, yes: Self::Raw, no: Self::Raw) -> Self::Raw {
        [self.0.select(mask[0], yes[0], no[0]), self.0.select(mask[1], yes[1], no[1])]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn clear(self, mask: Self::Mask, a: Self::Raw) -> Self::Raw {
        [self.0.clear(mask[0], a[0]), self.0.clear(mask[1], a[1])]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn sum4(self, [a, b, c, d]: [Self::Raw; 4]) -> [f32; 4] {
        let simd = self.0;
        let (a, b) = (simd.add(a[0], a[1]), simd.add(b[0], b[1]));
        simd.sum4([a, b, simd.add(c[0], c[1]), simd.add(d[0], d[1])])
    }
}
