//! The types, functions and macros that random host code uses, as a user's program would have its own.

pub use std::cell::Cell;
use std::ops::{Deref, DerefMut};
pub use std::panic::resume_unwind;
use std::panic::{AssertUnwindSafe, catch_unwind};

use accel_runtime::{Present, offload};
use ndarray::{Array2, ArrayRef2};

/// Depends on both numbers and on their order.
pub fn mix(first: u32, second: u32) -> u32 {
    (first.rotate_left(5) ^ second).wrapping_mul(0x9E37_79B1)
}

/// Depends on every element and on their order.
pub fn digest<'a>(elements: impl IntoIterator<Item = &'a u32>) -> u32 {
    elements.into_iter().copied().fold(1, mix)
}

/// Likewise for text.
pub fn digest_text(text: String) -> u32 {
    text.bytes().map(u32::from).fold(1, mix)
}

/// Changes every element on the host.
pub fn stir<'a>(elements: impl IntoIterator<Item = &'a mut u32>, by: u32) {
    elements.into_iter().for_each(|element| *element = mix(*element, by));
}

/// What a program returns, or the number with which a callee of its has panicked.
pub fn outcome(program: impl FnOnce() -> Option<u32>) -> Option<u32> {
    catch_unwind(AssertUnwindSafe(program)).unwrap_or_else(|payload| match payload.downcast::<u32>() {
        Ok(seen) => Some(!*seen),
        Err(unplanned) => resume_unwind(unplanned),
    })
}

/// Another offloaded function.
#[offload]
pub fn advance_line(line: &mut [u32], by: u32) {
    #[acc(parallel)]
    for x in line.iter_mut() {
        *x = x.wrapping_mul(3) ^ by;
    }
}

/// Likewise.
#[offload]
pub fn advance_grid(grid: &mut ArrayRef2<u32>, by: u32) {
    #[acc(parallel)]
    for x in grid.iter_mut() {
        *x = x.wrapping_mul(3) ^ by;
    }
}

/// Its methods are named like a grid's, but read any element.
pub trait Impostor {
    /// Not a shape query.
    fn ncols(&self) -> u32;
    /// Not a section.
    fn row(&self, index: usize) -> u32;
}

impl Impostor for Vec<u32> {
    fn ncols(&self) -> u32 {
        digest(self)
    }

    fn row(&self, index: usize) -> u32 {
        self[self.len() - 1 - index]
    }
}

/// Arrays in fields.
pub struct State<A: accel_runtime::Storage> {
    /// A plain one.
    pub u: A,
    /// Another.
    pub v: A,
    /// One that stays on the device.
    pub p: Present<A>,
}

impl<A: accel_runtime::Storage> State<A>
where
    for<'a> &'a A: IntoIterator<Item = &'a u32>,
{
    /// Reads all of them.
    pub fn digest(&self) -> u32 {
        mix(mix(digest(&self.u), digest(&self.v)), digest(&*self.p))
    }
}

/// What a [`Ring`] leads to.
pub struct Level<A> {
    /// Its array.
    pub w: A,
}

/// Derefs to one of two levels, by a clock that changes without a borrow of the ring.
pub struct Ring<'a, A> {
    /// Both.
    pub levels: [Level<A>; 2],
    /// Its parity chooses.
    pub clock: &'a Cell<usize>,
}

impl<A> Deref for Ring<'_, A> {
    type Target = Level<A>;

    fn deref(&self) -> &Level<A> {
        &self.levels[self.clock.get() % 2]
    }
}

impl<A> DerefMut for Ring<'_, A> {
    fn deref_mut(&mut self) -> &mut Level<A> {
        &mut self.levels[self.clock.get() % 2]
    }
}

/// The elements of a grid, in a line.
pub fn flat(grid: Array2<u32>) -> Vec<u32> {
    grid.into_iter().collect()
}

/// Reads an array that is passed as an expression.
#[macro_export]
macro_rules! digest_of {
    ($array:expr) => {
        $crate::host::digest($array.iter())
    };
}

/// Writes one.
#[macro_export]
macro_rules! stir_in {
    ($array:expr) => {
        $crate::host::stir($array.iter_mut(), 7)
    };
}

pub use {digest_of, stir_in};
