//! The map between the user's units and the network's.
//!
//! A row becomes some dense inputs, its *features*, and then a *position* for each column that has a
//! basis in the look-up layer.

mod affine;
mod category;
mod feature;
mod numeric;
mod table;
mod target;

use heavytail_kernels::Basis;

use crate::base::{Error, Random, Result, check_length, mix};
use crate::data::{Matrix, Real};

pub(crate) use affine::Affine;
pub(crate) use category::Levels;
pub(crate) use feature::{Feature, Transform};
pub(crate) use numeric::{IMPUTATIONS, Knots};
pub(crate) use target::{Target, standardise_target, tidy};

/// The largest input or target in the network's units. It leaves `f32` room for squares.
const MAX_SCALED: f64 = 1e12;

/// The rows that an encoder learns from.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub all: &'a [u32],
    /// Those that quantiles come from.
    pub sample: &'a [u32],
}

/// What one column is to the look-up layer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Coding {
    Number(Knots),
    Category(Levels),
}

impl Coding {
    pub fn basis(&self) -> Option<Basis> {
        match self {
            Coding::Number(knots) => knots.basis(),
            Coding::Category(levels) => Some(levels.basis()),
        }
    }

    /// The position of `x` in the basis, and its derivative.
    #[inline]
    pub fn position(&self, x: f64) -> (f64, f64) {
        match self {
            Coding::Number(knots) => knots.position(x),
            Coding::Category(levels) => (levels.position(x).into(), 0.0),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Encoder {
    pub codings: Vec<Coding>,
    /// There is at least one. A draw from format 1 may take only the first few.
    pub features: Vec<Feature>,
    /// Whether NaN is a blank, or an error.
    pub takes_blanks: bool,
    pub target: Target,
}

impl Encoder {
    /// Gives each column of numbers at most `hats` hats. Unless `standardise`, its own input is not scaled.
    pub fn new(x: Matrix, rows: Rows, hats: usize, standardise: bool, target: Target) -> Encoder {
        let mut features = Vec::new();
        let coding = |column| {
            if x.is_category(column) {
                let codes = rows.all.iter().map(|&row| x.get(row as usize, column));
                return Coding::Category(Levels::new(codes));
            }
            let (knots, own) = Knots::new(x, column, rows, hats);
            features.extend(own.into_iter().map(|own| match own.transform {
                Transform::Identity if !standardise => {
                    Feature { standard: Affine::IDENTITY, ..own }
                }
                _ => own,
            }));
            Coding::Number(knots)
        };
        let codings = (0..x.columns).map(coding).collect();
        if features.is_empty() {
            // A network needs a dense input, and this one is always 0.
            let standard = Affine { centre: 0.0, scale: 0.0 };
            features.push(Feature { column: 0, transform: Transform::Identity, standard });
        }
        // Each column's own input comes first.
        features.sort_by_key(|feature| feature.transform != Transform::Identity);
        Encoder { codings, features, takes_blanks: x.takes_blanks(), target }
    }

    pub fn columns(&self) -> usize {
        self.codings.len()
    }

    /// Each column that has a basis, with that basis.
    pub fn bases(&self) -> impl Iterator<Item = (usize, Basis)> + Clone {
        self.codings.iter().enumerate().filter_map(|(column, own)| Some((column, own.basis()?)))
    }

    /// A cell as it is encoded. Where it is a blank of a kind that no training row had, each
    /// `imputation` below [`IMPUTATIONS`] puts another of the column's quantiles in its place. They
    /// also differ [far from the data](Knots::confine).
    #[inline]
    pub fn cell(&self, x: Matrix, row: usize, column: usize, imputation: usize) -> f64 {
        match (x.get(row, column), &self.codings[column]) {
            (value, Coding::Number(Knots { imputations, .. })) if value.is_nan() => {
                // An odd stride and an offset, so that two columns are not imputed in step.
                let hash = mix(column as u64) as u16 as usize;
                *imputations
                    .get((imputation * (hash | 1) + (hash >> 8)) % IMPUTATIONS)
                    .unwrap_or(&value)
            }
            (value, Coding::Number(knots)) => knots.confine(value, imputation).0,
            (value, _) => value,
        }
    }

    /// Whether `x` has a cell that depends on the imputation.
    pub fn imputes(&self, x: Matrix) -> bool {
        let differs =
            |row, column| self.cell(x, row, column, 2).to_bits() != x.get(row, column).to_bits();
        (0..x.rows).any(|row| (0..x.columns).any(|column| differs(row, column)))
    }

    /// Appends one row's first `inputs` features, and then its positions.
    #[inline]
    pub fn push_row(&self, x: Matrix, row: usize, view: View, out: &mut Vec<f32>) -> Result<()> {
        let cell = |column| self.cell(x, row, column, view.imputation);
        for feature in &self.features[..view.inputs] {
            let (value, _) = feature.at(&self.codings[feature.column], cell(feature.column));
            out.push(narrow(value).ok_or_else(|| x.refuse(row, feature.column))?);
        }
        out.extend(
            self.bases().map(|(column, _)| self.codings[column].position(cell(column)).0 as f32),
        );
        Ok(())
    }

    /// Checks one new row.
    pub fn row<'x>(&self, x: &'x [impl Real]) -> Result<Matrix<'x>> {
        check_length("values in the row", x.len(), self.columns())?;
        Matrix::new(x, x.len(), self.takes_blanks)
    }

    /// Adds the target's derivative in each column of a `row` to `gradient`, given the network's in what
    /// [`push_row`](Encoder::push_row) gives.
    pub fn add_gradient(
        &self,
        row: Matrix,
        view: View,
        by_value: &[f32],
        gradient: &mut [f64],
    ) -> Result<()> {
        let mut add = |column: usize, delta: f32, slope_at: &dyn Fn(f64) -> f64| {
            if let Coding::Number(knots) = &self.codings[column] {
                let (cell, slope) = knots.confine(row.get(0, column), view.imputation);
                gradient[column] +=
                    f64::from(delta) * self.target.map.scale * slope_at(cell) * slope;
            }
        };
        let (by_feature, by_position) = by_value.split_at(view.inputs);
        for (feature, &delta) in self.features.iter().zip(by_feature) {
            add(feature.column, delta, &|cell| feature.at(&self.codings[feature.column], cell).1);
        }
        for ((column, _), &delta) in self.bases().zip(by_position) {
            add(column, delta, &|cell| self.codings[column].position(cell).1);
        }
        let are_finite = gradient.iter().all(|slope| slope.is_finite());
        are_finite.then_some(()).ok_or(Error::Overflow("in a gradient"))
    }

    /// A row from a box around the data, with any of each category's levels.
    pub fn random_row(&self, random: &mut Random) -> Vec<f64> {
        let mut row = vec![0.0; self.columns()];
        for plain in self.features.iter().filter(|own| own.transform == Transform::Identity) {
            row[plain.column] = plain.standard.invert(5.0 * random.uniform() - 2.5);
        }
        for (value, coding) in row.iter_mut().zip(&self.codings) {
            if let Coding::Category(Levels(codes)) = coding {
                *value = codes[random.below(codes.len())];
            }
        }
        row
    }
}

/// What one draw sees of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct View {
    /// The number of features.
    pub inputs: usize,
    pub imputation: usize,
}

#[inline]
fn narrow(value: f64) -> Option<f32> {
    (value.abs() <= MAX_SCALED).then_some(value as f32)
}
