//! How the host's copy of a loop body reaches the arrays that all threads share.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use accel_compiler::ir::MAX_RANK;

use crate::launch;
use crate::layout::Layout;

/// An array or a value that all threads read as it is.
pub struct Shared<'a, A: ?Sized>(pub &'a A);

// SAFETY: the nest also passes it as a `Indexable` or a `Plain`, and reading those changes nothing that is not atomic.
unsafe impl<A: ?Sized> Sync for Shared<'_, A> {}

impl<'a, A: ?Sized> Shared<'a, A> {
    /// A closure that named the field would capture the bare reference.
    #[inline(always)]
    pub fn get(&self) -> &'a A {
        self.0
    }
}

/// `i`, `[i, j]` or `(i, j)`.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index an array by `{Self}`",
    note = "it takes a `usize`, or an array or a tuple of them"
)]
pub trait Indices: Copy {
    /// One for each axis.
    fn list(self) -> impl AsRef<[usize]>;
}

impl Indices for usize {
    #[inline(always)]
    fn list(self) -> impl AsRef<[usize]> {
        [self]
    }
}

macro_rules! indices {
    ($($rank:literal: $tuple:ty;)*) => {$(
        impl Indices for [usize; $rank] {
            #[inline(always)]
            fn list(self) -> impl AsRef<[usize]> {
                self
            }
        }

        impl Indices for $tuple {
            #[inline(always)]
            fn list(self) -> impl AsRef<[usize]> {
                <[usize; $rank]>::from(self)
            }
        }
    )*};
}

indices! {
    1: (usize,);
    2: (usize, usize);
    3: (usize, usize, usize);
    4: (usize, usize, usize, usize);
    5: (usize, usize, usize, usize, usize);
    6: (usize, usize, usize, usize, usize, usize);
}

/// An array that several threads index at once. The plan has proved that they never collide.
#[derive(Clone, Copy)]
pub struct View<T> {
    address: usize,
    rank: usize,
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
    unchecked: bool,
    location: &'static str,
    name: &'static str,
    element: PhantomData<T>,
}

impl<T> View<T> {
    #[inline]
    pub(super) fn new(layout: &Layout, location: &'static str, name: &'static str) -> Self {
        let strides = std::array::from_fn(|axis| layout.strides[axis] / size_of::<T>().max(1) as isize);
        let (shape, rank) = (layout.extents, layout.shape().len());
        View { address: layout.address, rank, shape, strides, unchecked: false, location, name, element: PhantomData }
    }

    /// Takes the flag that [`HostBody::run`](crate::host::HostBody::run) passed. As a constant, it lets the loop be vectorised.
    #[inline(always)]
    pub fn assuming(self, unchecked: bool) -> Self {
        View { unchecked, ..self }
    }

    #[inline(always)]
    pub(super) fn element(&self, index: impl Indices) -> *mut T {
        let list = index.list();
        let (list, mut offset, mut axis) = (list.as_ref(), 0, 0);
        while axis < list.len() {
            if !self.unchecked && list[axis] >= self.shape[axis] {
                out_of_range(self.location, self.name, index, self.shape);
            }
            offset +=
                list[axis] as isize * if self.unchecked && axis == list.len() - 1 { 1 } else { self.strides[axis] };
            axis += 1;
        }
        // SAFETY: the index is in range, by the test above or by the plan.
        unsafe { self.at(offset) }
    }

    /// # Safety
    /// An element is that many from the first.
    #[inline(always)]
    unsafe fn at(&self, offset: isize) -> *mut T {
        // SAFETY: as the caller promises.
        unsafe { std::ptr::with_exposed_provenance_mut::<T>(self.address).offset(offset) }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether its logical order is that of memory.
    pub(super) fn is_contiguous(&self) -> bool {
        let follows = |axis: usize| self.strides[axis] == self.shape[axis + 1..].iter().product::<usize>() as isize;
        (0..self.rank).all(|axis| self.shape[axis] <= 1 || follows(axis))
    }

    /// # Safety
    /// `position` is less than its length, and the flag is its own.
    #[inline(always)]
    pub(super) unsafe fn nth(&self, position: usize, is_contiguous: bool) -> *mut T {
        let scattered = || {
            let step = |(offset, rest): (isize, usize), axis: usize| {
                (offset + (rest % self.shape[axis]) as isize * self.strides[axis], rest / self.shape[axis])
            };
            (0..self.rank).rev().fold((0, position), step).0
        };
        // SAFETY: each index is in range.
        unsafe { self.at(if is_contiguous { position as isize } else { scattered() }) }
    }
}

#[cold]
#[inline(never)]
fn out_of_range(location: &str, name: &str, index: impl Indices, shape: [usize; MAX_RANK]) -> ! {
    let index = index.list();
    panic!("{}", launch::out_of_range(location, name, index.as_ref(), &shape[..index.as_ref().len()]))
}

impl<T, I: Indices> Index<I> for View<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: I) -> &T {
        // SAFETY: the array is borrowed for the launch, and no other iteration writes this element.
        unsafe { &*self.element(index) }
    }
}

impl<T, I: Indices> IndexMut<I> for View<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut T {
        // SAFETY: the array is borrowed mutably for the launch, and no other iteration uses this element.
        unsafe { &mut *self.element(index) }
    }
}
