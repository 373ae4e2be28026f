//! The one list of instruction sets.

use super::Simd;
use super::portable::Portable;
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};

/// Proof that the processor has one of the instruction sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Token {
    pub const PORTABLE: Token = Token::Portable(Portable);

    /// Those of this processor, fastest first.
    #[inline(always)]
    pub fn available() -> impl Iterator<Item = Token> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Token::Avx2),
            Some(Token::PORTABLE),
        ];
        tokens.into_iter().flatten()
    }

    #[inline(always)]
    pub fn lanes(self) -> u32 {
        match self {
            Token::Portable(_) => Portable::LANES as u32,
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => Avx2::LANES as u32,
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => Avx512::LANES as u32,
        }
    }

    #[inline(always)]
    pub fn name(self) -> &'static str {
        match self {
            Token::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
        }
    }
}

/// Evaluates `$body` with `$simd` bound to what `$token` holds, inside its `Isa::enable`.
macro_rules! with_token {
    ($token:expr, |$simd:ident| $body:expr) => {
        match $token {
            $crate::simd::Token::Portable($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx2($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx512($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
        }
    };
}
pub(crate) use with_token;
