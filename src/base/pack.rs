//! Values as 32-bit words, which every serde format carries exactly and can skip unread.

pub(crate) trait Pack: Sized {
    fn pack(&self, words: &mut Vec<u32>);
    /// Takes a value off the front of `words`, or returns `None` if they do not hold one.
    fn unpack(words: &mut &[u32]) -> Option<Self>;
}

/// Implements [`Pack`] for a struct, as these fields in order.
macro_rules! pack_fields {
    ($type:ident { $($field:ident),* }) => {
        impl $crate::base::pack::Pack for $type {
            fn pack(&self, words: &mut Vec<u32>) {
                $($crate::base::pack::Pack::pack(&self.$field, words);)*
            }

            fn unpack(words: &mut &[u32]) -> Option<Self> {
                Some($type { $($field: $crate::base::pack::Pack::unpack(words)?),* })
            }
        }
    };
}
pub(crate) use pack_fields;

impl Pack for u64 {
    fn pack(&self, words: &mut Vec<u32>) {
        words.extend([*self as u32, (*self >> 32) as u32]);
    }

    fn unpack(words: &mut &[u32]) -> Option<u64> {
        let pair = words.split_off(..2)?;
        Some(u64::from(pair[0]) | u64::from(pair[1]) << 32)
    }
}

impl Pack for usize {
    fn pack(&self, words: &mut Vec<u32>) {
        (*self as u64).pack(words);
    }

    fn unpack(words: &mut &[u32]) -> Option<usize> {
        u64::unpack(words)?.try_into().ok()
    }
}

/// A float that is not finite does not unpack.
impl Pack for f64 {
    fn pack(&self, words: &mut Vec<u32>) {
        self.to_bits().pack(words);
    }

    fn unpack(words: &mut &[u32]) -> Option<f64> {
        u64::unpack(words).map(f64::from_bits).filter(|value| value.is_finite())
    }
}

impl Pack for f32 {
    fn pack(&self, words: &mut Vec<u32>) {
        words.push(self.to_bits());
    }

    fn unpack(words: &mut &[u32]) -> Option<f32> {
        Some(f32::from_bits(*words.split_off_first()?)).filter(|value| value.is_finite())
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, words: &mut Vec<u32>) {
        self.len().pack(words);
        self.iter().for_each(|item| item.pack(words));
    }

    fn unpack(words: &mut &[u32]) -> Option<Self> {
        // Collecting through `Option` reserves nothing, so a false length costs no memory.
        (0..usize::unpack(words)?).map(|_| T::unpack(words)).collect()
    }
}

impl<const N: usize> Pack for [f64; N] {
    fn pack(&self, words: &mut Vec<u32>) {
        self.iter().for_each(|item| item.pack(words));
    }

    fn unpack(words: &mut &[u32]) -> Option<Self> {
        (0..N).map(|_| f64::unpack(words)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

impl<T: Pack> Pack for Option<T> {
    fn pack(&self, words: &mut Vec<u32>) {
        words.push(self.is_some().into());
        self.iter().for_each(|item| item.pack(words));
    }

    fn unpack(words: &mut &[u32]) -> Option<Self> {
        match words.split_off_first()? {
            0 => Some(None),
            1 => T::unpack(words).map(Some),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Pack;

    type Nested = Vec<Option<Vec<f64>>>;

    fn packed(value: &impl Pack) -> Vec<u32> {
        let mut words = Vec::new();
        value.pack(&mut words);
        words
    }

    #[test]
    fn a_value_comes_back_whole_or_not_at_all() {
        let value: Nested = vec![Some(vec![0.1, -1e-320]), None, Some(vec![])];
        let words = packed(&value);
        assert_eq!(Nested::unpack(&mut &words[..]), Some(value));
        assert!((0..words.len()).all(|end| Nested::unpack(&mut &words[..end]).is_none()));
    }

    #[test]
    fn a_false_length_or_a_nan_is_refused() {
        assert_eq!(Vec::<f32>::unpack(&mut &[u32::MAX, u32::MAX, 0][..]), None);
        assert_eq!(f32::unpack(&mut &packed(&f32::NAN)[..]), None);
        assert_eq!(f64::unpack(&mut &packed(&f64::INFINITY)[..]), None);
    }
}
