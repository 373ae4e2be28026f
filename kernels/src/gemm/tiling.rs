//! Cutting a range into cache blocks and register tiles.

use std::ops::Range;

/// Cuts `range` into the fewest pieces of at most `most`, all but the last of one length.
#[cfg_attr(not(unoptimised), inline(always))]
pub(crate) fn pieces(range: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let len = range.len();
    let step = if len <= most { most } else { len.div_ceil(len.div_ceil(most)) };
    let mut start = range.start;
    std::iter::from_fn(move || {
        let piece = start..range.end.min(start + step);
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Covers `len` units with the fewest tiles of at most `most`, as two runs `(size, count)`.
///
/// The sizes differ by one, since a last tile of one or two units would leave the FMA pipes idle.
#[inline(always)]
pub(crate) fn balanced(len: usize, most: usize) -> [(usize, usize); 2] {
    let tiles = len.div_ceil(most);
    let mut size = most;
    while size * tiles > len {
        size -= 1;
    }
    let larger = len - size * tiles;
    [(size + 1, larger), (size, tiles - larger)]
}

/// Expands to `$body` with the constant `$name` equal to `$value`, which is from 1 to `$most`.
macro_rules! with_constant {
    ($name:ident = $value:expr, $most:expr, [$($case:literal)*], $body:expr) => {
        match $value {
            $($case if const { $case <= $most } => {
                const $name: usize = $case;
                $body
            })*
            _ => unreachable!("a tile is no larger than its backend allows"),
        }
    };
}
pub(crate) use with_constant;
