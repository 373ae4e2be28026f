//! Values as bytes, which every serde format carries exactly and can skip unread.

pub(crate) trait Pack: Sized {
    fn pack(&self, bytes: &mut Vec<u8>);
    /// Takes a value off the front of `bytes`, or returns `None` if they do not hold one.
    fn unpack(bytes: &mut &[u8]) -> Option<Self>;
}

/// Implements [`Pack`] for a struct, as these fields in order.
macro_rules! pack_fields {
    ($type:ident { $($field:ident),* }) => {
        impl $crate::base::pack::Pack for $type {
            fn pack(&self, bytes: &mut Vec<u8>) {
                $($crate::base::pack::Pack::pack(&self.$field, bytes);)*
            }

            fn unpack(bytes: &mut &[u8]) -> Option<Self> {
                Some($type { $($field: $crate::base::pack::Pack::unpack(bytes)?),* })
            }
        }
    };
}
pub(crate) use pack_fields;

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl Pack for u64 {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn unpack(bytes: &mut &[u8]) -> Option<u64> {
        take(bytes).map(u64::from_le_bytes)
    }
}

impl Pack for usize {
    fn pack(&self, bytes: &mut Vec<u8>) {
        (*self as u64).pack(bytes);
    }

    fn unpack(bytes: &mut &[u8]) -> Option<usize> {
        u64::unpack(bytes)?.try_into().ok()
    }
}

/// A float that is not finite does not unpack. One that is a small whole number plus an `f32`, as a
/// particle's coordinates mostly are, takes 5 bytes.
impl Pack for f64 {
    fn pack(&self, bytes: &mut Vec<u8>) {
        let whole = self.round().clamp(-127.0, 127.0) as i8;
        let fraction = (self - f64::from(whole)) as f32;
        if (f64::from(whole) + f64::from(fraction)).to_bits() == self.to_bits() {
            bytes.extend(whole.to_le_bytes());
            fraction.pack(bytes);
        } else {
            bytes.extend(i8::MIN.to_le_bytes());
            self.to_bits().pack(bytes);
        }
    }

    fn unpack(bytes: &mut &[u8]) -> Option<f64> {
        match take(bytes).map(i8::from_le_bytes)? {
            i8::MIN => u64::unpack(bytes).map(f64::from_bits).filter(|value| value.is_finite()),
            whole => Some(f64::from(whole) + f64::from(f32::unpack(bytes)?)),
        }
    }
}

impl Pack for f32 {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn unpack(bytes: &mut &[u8]) -> Option<f32> {
        take(bytes).map(f32::from_le_bytes).filter(|value| value.is_finite())
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        self.len().pack(bytes);
        self.iter().for_each(|item| item.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Option<Self> {
        // Collecting through `Option` reserves nothing, so a false length costs no memory.
        (0..usize::unpack(bytes)?).map(|_| T::unpack(bytes)).collect()
    }
}

impl<const N: usize> Pack for [f64; N] {
    fn pack(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|item| item.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Option<Self> {
        (0..N).map(|_| f64::unpack(bytes)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

impl<T: Pack> Pack for Option<T> {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.push(self.is_some().into());
        self.iter().for_each(|item| item.pack(bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Option<Self> {
        match bytes.split_off_first()? {
            0 => Some(None),
            1 => T::unpack(bytes).map(Some),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Pack;

    type Nested = Vec<Option<Vec<f64>>>;

    fn packed(value: &impl Pack) -> Vec<u8> {
        let mut bytes = Vec::new();
        value.pack(&mut bytes);
        bytes
    }

    #[test]
    fn a_value_comes_back_whole_or_not_at_all() {
        let value: Nested =
            vec![Some(vec![0.1, -1e-320, 3.25, -0.0, 1e30, -128.0]), None, Some(vec![])];
        let bytes = packed(&value);
        assert_eq!(Nested::unpack(&mut &bytes[..]), Some(value));
        assert!((0..bytes.len()).all(|end| Nested::unpack(&mut &bytes[..end]).is_none()));
    }

    #[test]
    fn a_false_length_or_a_nan_is_refused() {
        assert_eq!(Vec::<f32>::unpack(&mut &[u8::MAX; 12][..]), None);
        assert_eq!(f32::unpack(&mut &packed(&f32::NAN)[..]), None);
        assert_eq!(f64::unpack(&mut &packed(&f64::INFINITY)[..]), None);
    }
}
