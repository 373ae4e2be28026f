//! The choice of instruction set.

use std::fmt;

use crate::error::Error;
use crate::simd::Token;

/// An instruction set that this processor has. The default is the fastest.
///
/// ```
/// use heavytail_kernels::Backend;
///
/// let portable = Backend::named("portable")?;
/// assert_eq!(Backend::available().last(), Some(portable));
/// # Ok::<(), heavytail_kernels::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(pub(crate) Token);

impl Backend {
    /// Every backend that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Backend> {
        Token::available().map(Backend)
    }

    /// The backend called `"avx512"`, `"avx2"` or `"portable"`.
    ///
    /// # Errors
    /// If there is none of that name, or this processor lacks it.
    pub fn named(name: &str) -> Result<Backend, Error> {
        Backend::available()
            .find(|backend| backend.name() == name)
            .ok_or_else(|| Error::Backend { name: name.to_owned() })
    }

    /// The name that [`Backend::named`] takes.
    pub fn name(self) -> &'static str {
        self.0.name()
    }
}

impl Default for Backend {
    fn default() -> Self {
        Backend::available().next().unwrap_or(Backend(Token::PORTABLE))
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates `$body` with `$simd` bound to the backend's token, and its instructions enabled.
macro_rules! dispatch {
    ($backend:expr, |$simd:ident| $body:expr) => {{
        #[allow(unused_imports)]
        use $crate::simd::{Isa, Simd};
        $crate::simd::with_token!($backend.0, |$simd| $body)
    }};
}
pub(crate) use dispatch;

/// Like [`dispatch`], with `$simd` bound to a pair of the backend's vectors.
macro_rules! dispatch_twice {
    ($backend:expr, |$simd:ident| $body:expr) => {
        $crate::backend::dispatch!($backend, |single| {
            let $simd = $crate::simd::Twice(single);
            $body
        })
    };
}
pub(crate) use dispatch_twice;
