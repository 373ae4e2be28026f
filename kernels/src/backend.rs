//! The choice of instruction set.

use std::fmt;

use crate::Error;
use crate::simd::portable::Portable;
#[cfg(target_arch = "x86_64")]
use crate::simd::{avx2::Avx2, avx512::Avx512};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Backend {
    /// Every backend that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Backend> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Token::Avx2),
            Some(Token::Portable(Portable)),
        ];
        tokens.into_iter().flatten().map(Backend)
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
        match self.0 {
            Token::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
        }
    }
}

impl Default for Backend {
    fn default() -> Self {
        Backend::available().next().unwrap_or(Backend(Token::Portable(Portable)))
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
        use $crate::{backend::Token, simd::Isa, simd::Simd};
        match $backend.0 {
            Token::Portable($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Token::Avx512($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
        }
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
