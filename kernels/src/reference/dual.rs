//! Numbers that carry their derivatives, so that a reference need only state its value.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The variables that derivatives are taken in.
const VARIABLES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Dual {
    pub value: f64,
    pub slopes: [f64; VARIABLES],
}

impl From<f64> for Dual {
    fn from(value: f64) -> Dual {
        Dual { value, slopes: [0.0; VARIABLES] }
    }
}

impl Dual {
    pub fn variables(values: [f64; VARIABLES]) -> [Dual; VARIABLES] {
        from_fn(|k| Dual { value: values[k], slopes: from_fn(|j| f64::from(j == k)) })
    }

    /// A function of this number, from its value and its derivative.
    pub fn chain(self, value: f64, slope: f64) -> Dual {
        Dual { value, slopes: self.slopes.map(|own| own * slope) }
    }

    pub fn exp(self) -> Dual {
        self.chain(self.value.exp(), self.value.exp())
    }

    pub fn ln(self) -> Dual {
        self.chain(self.value.ln(), self.value.recip())
    }

    pub fn within(self, limit: f64) -> Dual {
        if self.value.abs() > limit { limit.copysign(self.value).into() } else { self }
    }
}

impl Neg for Dual {
    type Output = Dual;

    fn neg(self) -> Dual {
        self.chain(-self.value, -1.0)
    }
}

/// Implements an operator from its partial derivatives in `$a` and `$b`.
macro_rules! operators {
    ($($operator:ident::$method:ident: |$a:pat_param, $b:pat_param| $partials:expr;)*) => {$(
        impl<T: Into<Dual>> $operator<T> for Dual {
            type Output = Dual;

            fn $method(self, other: T) -> Dual {
                let other: Dual = other.into();
                let ($a, $b) = (self.value, other.value);
                let (left, right) = $partials;
                let slopes = from_fn(|k| f64::add(self.slopes[k].mul(left), other.slopes[k].mul(right)));
                Dual { value: self.value.$method(other.value), slopes }
            }
        }
    )*};
}
operators! {
    Add::add: |_, _| (1.0, 1.0);
    Sub::sub: |_, _| (1.0, -1.0);
    Mul::mul: |a, b| (b, a);
    Div::div: |a, b| (b.recip(), -a / b / b);
}
