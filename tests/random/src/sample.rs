//! Random elements, many of them at the edges of their types.

use fastrand::Rng;

/// An element of a random program's arrays.
pub trait Sample: Copy {
    /// Draws one. Only a `wild` float may be huge or not finite.
    fn draw(rng: &mut Rng, wild: bool) -> Self;

    /// Its bits, which are the same for every NaN. A value of several parts gives a hash of theirs.
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Sample for $integer {
            fn draw(rng: &mut Rng, _: bool) -> Self {
                match rng.u8(..4) {
                    0 => [0, 1, !0, Self::MIN, Self::MIN + 1, Self::MAX, Self::MAX / 2 + 1][rng.usize(..7)],
                    1 => rng.i8(-9..70) as Self,
                    2 => rng.u64(..) as Self >> rng.u32(..Self::BITS),
                    _ => rng.u64(..) as Self,
                }
            }

            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Sample for $float {
            fn draw(rng: &mut Rng, wild: bool) -> Self {
                let edges = [0.0, Self::NAN, Self::INFINITY, Self::MAX, Self::MIN_POSITIVE / 4.0, 2147483648.0];
                let size = match rng.u8(..8) {
                    0 if wild => edges[rng.usize(..edges.len())],
                    1 if wild => Self::from_bits(rng.u64(..) as _) * 1.5,
                    2 => Self::from(rng.u8(..9)) / 2.0,
                    3 if wild => rng.f64() as Self * 70_000.0,
                    _ => rng.f64() as Self * 2.0,
                };
                if rng.bool() { size } else { -size }
            }

            fn bits(self) -> u64 {
                if self.is_nan() { u64::MAX } else { self.to_bits().into() }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
floats!(f32, f64);

impl Sample for bool {
    fn draw(rng: &mut Rng, _: bool) -> Self {
        rng.bool()
    }

    fn bits(self) -> u64 {
        self.into()
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn draw(rng: &mut Rng, wild: bool) -> Self {
        [(); N].map(|()| T::draw(rng, wild))
    }

    fn bits(self) -> u64 {
        self.into_iter().fold(17, |hash, part| (hash ^ part.bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
    }
}

impl<A: Sample, B: Sample> Sample for (A, B) {
    fn draw(rng: &mut Rng, wild: bool) -> Self {
        (A::draw(rng, wild), B::draw(rng, wild))
    }

    fn bits(self) -> u64 {
        [self.0.bits(), self.1.bits()].bits()
    }
}

impl<T: Sample> Sample for Option<T> {
    fn draw(rng: &mut Rng, wild: bool) -> Self {
        (rng.u8(..3) > 0).then(|| T::draw(rng, wild))
    }

    fn bits(self) -> u64 {
        (self.is_some(), self.map_or(0, T::bits)).bits()
    }
}
