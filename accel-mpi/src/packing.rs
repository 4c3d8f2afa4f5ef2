//! Nests that copy a box of an array to and from a dense buffer.
//!
//! A face across the last axis is as many short runs as it has rows, which the driver would copy a plane at a time. So
//! a kernel packs each face, and it crosses the bus as one dense copy.

use std::ops::Range;

use accel_runtime::{Fusion, Offload, Present, offload, with_fusion};
use ndarray::{Array, Array1, Array2, Array3, AxisDescription, Dim, Slice};

/// A box of cells: one range for each axis.
pub(crate) type Section<const N: usize> = [Range<usize>; N];

pub(crate) fn cells_in<const N: usize>(section: &Section<N>) -> usize {
    section.iter().map(Range::len).product()
}

/// Selects the section in ndarray's `slice_each_axis`.
pub(crate) fn slices_of<const N: usize>(section: &Section<N>) -> impl Fn(AxisDescription) -> Slice {
    |axis| Slice::from(section[axis.axis.index()].clone())
}

/// An array with `N` axes that copies a `section` to or from `buffer`, where it lies from `at` on in standard order.
pub(crate) trait Packable<T: Offload, const N: usize> {
    fn pack(&self, section: &Section<N>, buffer: &mut Present<Vec<T>>, at: usize);

    fn unpack(&mut self, section: &Section<N>, buffer: &Present<Vec<T>>, at: usize);
}

// A thin face gains nothing from a fused pass, which writes a whole new array.
macro_rules! packable {
    ($($axes:literal: $pack:ident $unpack:ident),*) => {$(
        impl<T: Offload + Copy> Packable<T, $axes> for Present<Array<T, Dim<[usize; $axes]>>> {
            fn pack(&self, section: &Section<$axes>, buffer: &mut Present<Vec<T>>, at: usize) {
                with_fusion(Fusion::Never, || $pack(self, corner_and_shape(section), buffer, at));
            }

            fn unpack(&mut self, section: &Section<$axes>, buffer: &Present<Vec<T>>, at: usize) {
                with_fusion(Fusion::Never, || $unpack(self, corner_and_shape(section), buffer, at));
            }
        }
    )*};
}

packable!(1: pack_1d unpack_1d, 2: pack_2d unpack_2d, 3: pack_3d unpack_3d);

type Bounds<const N: usize> = ([usize; N], [usize; N]);

fn corner_and_shape<const N: usize>(section: &Section<N>) -> Bounds<N> {
    (section.each_ref().map(|range| range.start), section.each_ref().map(Range::len))
}

#[offload]
fn pack_1d<T: Offload + Copy>(array: &Present<Array1<T>>, bounds: Bounds<1>, faces: &mut Present<Vec<T>>, at: usize) {
    let ([i0], [n]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        faces[at + i] = array[i0 + i];
    }
}

#[offload]
fn unpack_1d<T: Offload + Copy>(array: &mut Present<Array1<T>>, bounds: Bounds<1>, faces: &Present<Vec<T>>, at: usize) {
    let ([i0], [n]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        array[i0 + i] = faces[at + i];
    }
}

#[offload]
fn pack_2d<T: Offload + Copy>(array: &Present<Array2<T>>, bounds: Bounds<2>, faces: &mut Present<Vec<T>>, at: usize) {
    let ([i0, j0], [n, m]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            faces[at + i * m + j] = array[[i0 + i, j0 + j]];
        }
    }
}

#[offload]
fn unpack_2d<T: Offload + Copy>(array: &mut Present<Array2<T>>, bounds: Bounds<2>, faces: &Present<Vec<T>>, at: usize) {
    let ([i0, j0], [n, m]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            array[[i0 + i, j0 + j]] = faces[at + i * m + j];
        }
    }
}

#[offload]
fn pack_3d<T: Offload + Copy>(array: &Present<Array3<T>>, bounds: Bounds<3>, faces: &mut Present<Vec<T>>, at: usize) {
    let ([i0, j0, k0], [n, m, l]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            for k in 0..l {
                faces[at + (i * m + j) * l + k] = array[[i0 + i, j0 + j, k0 + k]];
            }
        }
    }
}

#[offload]
fn unpack_3d<T: Offload + Copy>(array: &mut Present<Array3<T>>, bounds: Bounds<3>, faces: &Present<Vec<T>>, at: usize) {
    let ([i0, j0, k0], [n, m, l]) = bounds;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            for k in 0..l {
                array[[i0 + i, j0 + j, k0 + k]] = faces[at + (i * m + j) * l + k];
            }
        }
    }
}
