//! The shape of a look-up layer, and where its lines go when they are packed.
//!
//! A call packs weights into a table of slots, each of which holds a line:
//!
//! ```text
//! [0][0]   [0][knot 1] … [knot n][0]   [line 0] … [line n − 1]   …
//!  none     a basis of hats             a small one-hot basis
//! ```
//!
//! A position that picks nothing points at the first slot, so no row needs a branch.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use super::basis::{Basis, Hat};
use super::{Layer, Network};
use crate::error::{Error, check_range};

/// A one-hot basis of more lines than this is read in place: a call of one group of rows could not
/// use them all.
const MOST_PACKED_LINES: usize = 64;

/// The shape of a look-up layer: y = Σ over bases and their lines of [`Basis::at`] × the line.
///
/// It equals a [`Layer`] without biases whose inputs are the values of every basis function, but a
/// row costs one line for each one-hot basis and two for each basis of hats. Its weights are a
/// row-major matrix of `lines` rows and `outputs` columns, basis after basis. A clone is cheap.
///
/// ```
/// use heavytail_kernels::{Basis, Lookup, Workspace};
///
/// let lookup = Lookup::new(&[Basis::OneHot(2), Basis::Hats(1)], 1)?;
/// let weights = [10.0, 20.0, 4.0];
/// let (positions, mut y) = ([1.0, 0.5, f32::NAN, 1.0], [0.0; 2]);
/// lookup.forward(&mut Workspace::default(), &weights, &positions, &mut y)?;
/// assert_eq!(y, [22.0, 4.0]);
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
#[derive(Clone)]
pub struct Lookup(pub(crate) Arc<Plan>);

#[derive(Default)]
pub(crate) struct Plan {
    bases: Vec<Basis>,
    outputs: usize,
    lines: usize,
    pub slots: usize,
    pub hats: Vec<Entry>,
    pub packed: Vec<Entry>,
    pub in_place: Vec<Entry>,
    /// Every hat, after those whose supports hold it.
    pub splits: Vec<Split>,
}

/// Where one basis is among the positions, the weights and the slots.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub column: usize,
    pub lines: usize,
    pub first_line: usize,
    pub first_slot: usize,
}

/// One hat: slot `mid` is its line, plus the point `share` of the way from slot `lo` to slot `hi`.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    pub line: u32,
    pub lo: u32,
    pub mid: u32,
    pub hi: u32,
    pub share: f32,
}

impl Lookup {
    /// The layer from one position for each of `bases` to `outputs` units.
    ///
    /// # Errors
    /// If `outputs` is 0, or a limit of [`Basis`] or [`Network`] is passed.
    pub fn new(bases: &[Basis], outputs: usize) -> Result<Lookup, Error> {
        Layer::new(1, outputs)?;
        let valid = bases.len() <= Network::MAX_WIDTH;
        check_range("the number of bases", bases.len() as f64, valid, "at most 2^20")?;
        let mut lines = 0;
        for basis in bases {
            let valid = basis.lines() <= Basis::MAX_LINES;
            check_range("the lines of a basis", basis.lines() as f64, valid, "at most 2^22")?;
            lines += basis.lines();
            Network::check_weights(lines as f64 * outputs as f64)?;
        }
        let mut plan = Plan { outputs, slots: 2, ..Plan::default() };
        bases.iter().for_each(|&basis| plan.push(basis));
        Ok(Lookup(Arc::new(plan)))
    }

    /// The bases, in the order of their positions and their weights.
    #[inline]
    pub fn bases(&self) -> &[Basis] {
        &self.0.bases
    }

    /// The number of outputs.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.0.outputs
    }

    /// The number of lines of all bases.
    #[inline]
    pub fn lines(&self) -> usize {
        self.0.lines
    }

    /// The number of weights: lines × outputs.
    #[inline]
    pub fn weights(&self) -> usize {
        self.lines() * self.outputs()
    }
}

impl Plan {
    fn push(&mut self, basis: Basis) {
        let (column, lines) = (self.bases.len(), basis.lines());
        let entry = Entry { column, lines, first_line: self.lines, first_slot: self.slots };
        match basis {
            Basis::OneHot(_) if lines > MOST_PACKED_LINES => self.in_place.push(entry),
            Basis::OneHot(_) => {
                self.packed.push(entry);
                self.slots += lines;
            }
            Basis::Hats(_) => {
                self.hats.push(entry);
                self.slots += lines + 2;
                self.push_splits(entry);
            }
        }
        self.bases.push(basis);
        self.lines += lines;
    }

    /// Level by level, so that a split seldom waits for the one before it.
    fn push_splits(&mut self, entry: Entry) {
        let mut queue = VecDeque::from([Hat::widest(entry.lines)]);
        while let Some(hat) = queue.pop_front() {
            if hat.exists() {
                let line = (entry.first_line + hat.mid() - 1) as u32;
                let [lo, mid, hi] =
                    [hat.lo, hat.mid(), hat.hi].map(|knot| (entry.first_slot + knot) as u32);
                self.splits.push(Split { line, lo, mid, hi, share: hat.share() });
                queue.extend(hat.halves());
            }
        }
    }
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Lookup) -> bool {
        (self.bases(), self.outputs()) == (other.bases(), other.outputs())
    }
}

impl Eq for Lookup {}

impl fmt::Debug for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bases, outputs) = (self.bases(), self.outputs());
        f.debug_struct("Lookup").field("bases", &bases).field("outputs", &outputs).finish()
    }
}
