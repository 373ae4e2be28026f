//! Families of functions of one position, of which few are not zero at a time.

use std::cmp::Ordering;

/// The functions that weigh the lines of a [`Lookup`](crate::Lookup), one for each line.
///
/// ```
/// use heavytail_kernels::Basis;
///
/// let hats = Basis::Hats(3); // Knots 0 to 4: one wide hat at 2, and narrow ones at 1 and 3.
/// assert_eq!([0, 1, 2].map(|line| hats.level(line)), [1, 0, 1]);
/// assert_eq!([0, 1, 2].map(|line| hats.at(line, 1.5)), [(0.5, -1.0), (0.75, 0.5), (0.0, 0.0)]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// n lines. A position that is a whole number k in `0..n` picks line k. Any other position
    /// (negative, fractional, too large, NaN) picks none.
    OneHot(usize),
    /// n hat functions in levels, on the knots `0..=n + 1`. The position is a real number in knot
    /// units. Outside [0, n + 1], or at NaN, every hat is 0.
    ///
    /// Line k is the hat that peaks, with the value 1, at knot k + 1. Supports come from bisection:
    /// the interval (lo, hi), which is (0, n + 1) at level 0, gives the hat at mid = ⌊(lo + hi)/2⌋,
    /// which falls linearly to 0 at lo and hi. Then (lo, mid) and (mid, hi) are the next level.
    Hats(usize),
}

impl Basis {
    /// The most lines in a basis. Every knot, and every point halfway between two, is an `f32`.
    pub const MAX_LINES: usize = 1 << 22;

    /// The number of lines.
    #[inline]
    pub fn lines(self) -> usize {
        match self {
            Basis::OneHot(lines) | Basis::Hats(lines) => lines,
        }
    }

    /// The bisections above a hat. It is 0 for [`OneHot`](Basis::OneHot), and past the last line.
    pub fn level(self, line: usize) -> usize {
        match self {
            Basis::Hats(lines) if line < lines => Hat::of_line(lines, line).level,
            _ => 0,
        }
    }

    /// The value and the slope of one line's function. At a knot, the slope is that to its right.
    /// Both are 0 past the last line.
    pub fn at(self, line: usize, position: f32) -> (f32, f32) {
        let mut found = (0.0, 0.0);
        self.for_each_at(position, |own, at| found = if own == line { at } else { found });
        found
    }

    /// Calls `visit` with each line whose function is not zero just above `position`, and what
    /// [`at`](Basis::at) gives for it.
    pub(crate) fn for_each_at(self, position: f32, mut visit: impl FnMut(usize, (f32, f32))) {
        let (position, below) = (f64::from(position), position as usize);
        match self {
            Basis::OneHot(lines) if below < lines && position == below as f64 => {
                visit(below, (1.0, 0.0))
            }
            Basis::Hats(lines) if position >= 0.0 && below <= lines => {
                let mut hat = Hat::widest(lines);
                while hat.exists() {
                    let half = usize::from(below >= hat.mid());
                    let (mid, foot) = (hat.mid() as f64, [hat.lo, hat.hi][half] as f64);
                    let at = [(position - foot) / (mid - foot), (mid - foot).recip()];
                    visit(hat.mid() - 1, (at[0] as f32, at[1] as f32));
                    hat = hat.halves()[half];
                }
            }
            _ => {}
        }
    }
}

/// An interval of knots in the bisection. It has a hat if there is a knot inside it.
#[derive(Clone, Copy)]
pub(crate) struct Hat {
    pub lo: usize,
    pub hi: usize,
    level: usize,
}

impl Hat {
    pub fn widest(lines: usize) -> Hat {
        Hat { lo: 0, hi: lines.saturating_add(1), level: 0 }
    }

    fn of_line(lines: usize, line: usize) -> Hat {
        let mut hat = Hat::widest(lines);
        while hat.exists() {
            match (line + 1).cmp(&hat.mid()) {
                Ordering::Less => hat = hat.halves()[0],
                Ordering::Greater => hat = hat.halves()[1],
                Ordering::Equal => break,
            }
        }
        hat
    }

    pub fn exists(self) -> bool {
        self.hi - self.lo > 1
    }

    pub fn mid(self) -> usize {
        self.lo.midpoint(self.hi)
    }

    /// How far the peak is along the interval, from 0 to 1.
    pub fn share(self) -> f32 {
        (self.mid() - self.lo) as f32 / (self.hi - self.lo) as f32
    }

    pub fn halves(self) -> [Hat; 2] {
        let level = self.level + 1;
        [Hat { hi: self.mid(), level, ..self }, Hat { lo: self.mid(), level, ..self }]
    }
}
