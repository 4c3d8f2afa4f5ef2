//! Turns values into bytes for another process, and back. `accel-mpi` sends these.
//!
//! A value is its scalars in order, each at its own width. So no padding is read, and a `bool` or an enum is built
//! from a number and never copied from bytes.

use accel_compiler::Words;
use accel_compiler::ir::Type;

use super::offload::{Offload, encode, zeroed};

/// A value to fill a buffer with. It does not compile unless bytes can stand for a `T`.
pub fn blank_value<T: Offload + Copy>() -> T {
    const {
        assert!(
            T::ACCEL_SHAPE.is_plain(),
            "only numbers and `bool`s can go to another process, and tuples, fixed arrays, `Option`s and types with \
             `#[offload]` that hold nothing else"
        );
    }
    zeroed()
}

/// Whether a `T` has no padding, and any bytes make one.
const fn is_any_bytes<T: Offload>() -> bool {
    !matches!(T::ACCEL_SHAPE.element(), None | Some(Type::Bool))
}

/// Appends the values to `bytes`.
pub fn write_values<T: Offload + Copy>(values: &[T], bytes: &mut Vec<u8>) {
    if is_any_bytes::<T>() {
        // SAFETY: `T` has no padding, so every byte of the values is initialised.
        let memory = unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        return bytes.extend_from_slice(memory);
    }
    let (types, mut words) = (T::ACCEL_SHAPE.types(), Words::new());
    for value in values {
        words.clear();
        encode(value, &mut words);
        for (word, ty) in words.iter().zip(&types) {
            // A copy of a constant size is a single store.
            let end = bytes.len() + ty.bytes();
            bytes.extend_from_slice(&word.to_le_bytes());
            bytes.truncate(end);
        }
    }
}

/// Sets the values from the start of `bytes`, which moves past them.
///
/// # Panics
/// If there are too few bytes, or they give an enum a variant that it lacks.
pub fn read_values<T: Offload + Copy>(values: &mut [T], bytes: &mut &[u8]) {
    if is_any_bytes::<T>() {
        // SAFETY: `T` has no padding and any bytes make one, so the values can be borrowed and written as bytes.
        let memory = unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) };
        return memory.copy_from_slice(take(bytes, memory.len()));
    }
    let (types, mut words) = (T::ACCEL_SHAPE.types(), Vec::new());
    for value in values {
        words.clear();
        words.extend(types.iter().map(|ty| word_of(take(bytes, ty.bytes()))));
        *value = T::accel_decode(&mut words.as_slice());
    }
}

#[inline]
fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).expect("the bytes end before the values do")
}

#[inline]
fn word_of(scalar: &[u8]) -> u64 {
    scalar.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: Offload + Copy>(mut bytes: &[u8]) -> T {
        let mut values = [blank_value()];
        read_values(&mut values, &mut bytes);
        assert!(bytes.is_empty(), "{bytes:?} are left");
        values[0]
    }

    #[test]
    fn padding_and_the_other_variants_of_an_enum_are_not_read() {
        let (value, mut bytes) = ((7_u8, -2_i32, None::<u16>, true), Vec::new());
        write_values(&[value], &mut bytes);
        assert_eq!(bytes, [7, 254, 255, 255, 255, 0, 0, 0, 0, 0, 0, 1]);
        assert_eq!(read::<(u8, i32, Option<u16>, bool)>(&bytes), value);
    }

    #[test]
    fn any_byte_makes_a_valid_bool() {
        assert_eq!(read::<[bool; 3]>(&[0, 2, 255]).map(u8::from), [0, 1, 1]);
    }

    #[test]
    fn a_variant_that_does_not_exist_or_a_lack_of_bytes_panics() {
        assert_eq!(read::<Option<u8>>(&[1, 0, 0, 0, 9]), Some(9));
        for bytes in [&[2, 0, 0, 0, 9][..], &[1, 0, 0, 0]] {
            assert!(std::panic::catch_unwind(|| read::<Option<u8>>(bytes)).is_err(), "{bytes:?}");
        }
    }
}
