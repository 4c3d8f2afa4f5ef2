//! The elements of an array that all threads share, reached without a reference to any but one.

use std::marker::PhantomData;

use accel_compiler::ir::MAX_RANK;
use ndarray::{Axis, Dimension, RawArrayViewMut, ShapeBuilder};

use super::indices::Indices;
use crate::launch;
use crate::layout::Layout;

/// The address, shape and strides of an array that several threads index at once. The plan has proved that they never
/// collide.
pub struct Strided<T> {
    address: usize,
    rank: usize,
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
    unchecked: bool,
    location: &'static str,
    name: &'static str,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for Strided<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Strided<T> {}

impl<T> Strided<T> {
    #[inline]
    pub(super) fn new(layout: &Layout, location: &'static str, name: &'static str) -> Self {
        let strides = std::array::from_fn(|axis| layout.strides[axis] / size_of::<T>().max(1) as isize);
        let (shape, rank) = (layout.extents, layout.shape().len());
        Strided {
            address: layout.address,
            rank,
            shape,
            strides,
            unchecked: false,
            location,
            name,
            element: PhantomData,
        }
    }

    /// Takes the flag that [`HostBody::run`](crate::host::HostBody::run) passed, which drops the checks of indices. As
    /// a constant, it lets the loop be vectorised.
    #[inline(always)]
    pub(super) fn assuming(self, unchecked: bool) -> Self {
        Strided { unchecked, ..self }
    }

    /// The elements of a copy of the array, which lies at `address` and has the same strides.
    #[inline(always)]
    pub(super) fn moved_to(self, address: usize) -> Self {
        Strided { address, ..self }
    }

    #[inline(always)]
    #[track_caller]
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
    /// `offset` is the distance from the first element to one of the array's, counted in elements.
    #[inline(always)]
    unsafe fn at(&self, offset: isize) -> *mut T {
        // SAFETY: the caller promises that the offset stays within the array.
        unsafe { std::ptr::with_exposed_provenance_mut::<T>(self.address).offset(offset) }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The elements as a raw slice. The array must be a slice, a `Vec` or a fixed array.
    #[inline(always)]
    pub(super) fn run(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.address), self.shape[0])
    }

    #[cold]
    #[track_caller]
    pub(super) fn refuse(&self, range: impl std::fmt::Debug) -> ! {
        panic!("{}", launch::out_of_range(self.location, self.name, &[range], self.shape()))
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    /// The elements as a raw view of ndarray's.
    pub(super) fn raw_view<D: Dimension>(&self) -> RawArrayViewMut<T, D> {
        let (mut shape, mut strides, mut lowest) = (D::zeros(self.rank), D::zeros(self.rank), 0);
        for axis in 0..self.rank {
            let stride = if self.len() == 0 { 0 } else { self.strides[axis] };
            (shape[axis], strides[axis]) = (self.shape[axis], stride.unsigned_abs());
            lowest += stride.min(0) * (self.shape[axis] as isize - 1);
        }
        // SAFETY: these are the array's own elements, from the one with the lowest address on.
        let mut view = unsafe { RawArrayViewMut::from_shape_ptr(shape.strides(strides), self.at(lowest)) };
        (0..self.rank).filter(|axis| self.strides[*axis] < 0).for_each(|axis| view.invert_axis(Axis(axis)));
        view
    }

    /// Whether the array's logical order is its order in memory, with no gaps.
    pub(super) fn is_contiguous(&self) -> bool {
        let follows = |axis: usize| self.strides[axis] == self.shape[axis + 1..].iter().product::<usize>() as isize;
        (0..self.rank).all(|axis| self.shape[axis] <= 1 || follows(axis))
    }

    /// # Safety
    /// `position` is less than the array's length, and `is_contiguous` is what the method of that name returns.
    #[inline(always)]
    pub(super) unsafe fn nth(&self, position: usize, is_contiguous: bool) -> *mut T {
        let scattered = || {
            let step = |(offset, rest): (isize, usize), axis: usize| {
                (offset + (rest % self.shape[axis]) as isize * self.strides[axis], rest / self.shape[axis])
            };
            (0..self.rank).rev().fold((0, position), step).0
        };
        // SAFETY: the caller promises that `position` is in range, so the offset is that of an element.
        unsafe { self.at(if is_contiguous { position as isize } else { scattered() }) }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_range(location: &str, name: &str, index: impl Indices, shape: [usize; MAX_RANK]) -> ! {
    let index = index.list();
    panic!("{}", launch::out_of_range(location, name, index.as_ref(), &shape[..index.as_ref().len()]))
}
