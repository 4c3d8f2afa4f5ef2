//! Arrays of any offset, strides and order of axes are read rightly, and nothing outside a view is written.

use accel_runtime::{Present, offload};
use accel_tests::{compare, compare_fused, random_array, random_vec, sized};
use kernels::{Weights, fdtd_2d, smooth};
use ndarray::{Array2, ArrayRef1, ArrayViewMut2, ShapeBuilder, s};

use super::PINNED;
use crate::support::{advance, axpy, blur, heat};

#[derive(Clone, Copy, Debug)]
enum Layout {
    Standard,
    Fortran,
    Sliced,
    SlicedFortran,
    SteppedRows,
    SteppedBoth,
    ReversedRows,
    ReversedColumns,
    ReversedAndStepped,
}

use Layout::*;

const LAYOUTS: [Layout; 9] = [
    Standard,
    Fortran,
    Sliced,
    SlicedFortran,
    SteppedRows,
    SteppedBoth,
    ReversedRows,
    ReversedColumns,
    ReversedAndStepped,
];

impl Layout {
    /// An array whose [`view`](Self::view) is n x m.
    fn parent(self, seed: u64, (n, m): (usize, usize)) -> Array2<f32> {
        let shape = match self {
            Standard | Fortran | ReversedRows | ReversedColumns => (n, m),
            Sliced | SlicedFortran => (n + 2, m + 3),
            SteppedRows => (2 * n, m),
            SteppedBoth | ReversedAndStepped => (2 * n, 3 * m),
        };
        random_array(seed, shape.set_f(matches!(self, Fortran | SlicedFortran)))
    }

    fn view(self, parent: &mut Array2<f32>) -> ArrayViewMut2<'_, f32> {
        parent.slice_mut(match self {
            Standard | Fortran => s![.., ..],
            Sliced | SlicedFortran => s![2.., 3..],
            SteppedRows => s![1..;2, ..],
            SteppedBoth => s![..;2, 1..;3],
            ReversedRows => s![..;-1, ..],
            ReversedColumns => s![.., ..;-1],
            ReversedAndStepped => s![..;-2, ..;-3],
        })
    }
}

fn check_blur(to: Layout, from: Layout, shape: (usize, usize)) {
    let start = (to.parent(1, shape), from.parent(2, shape));
    compare(format_args!("{from:?} into {to:?}, {shape:?}"), || {
        let (mut target, mut source) = start.clone();
        blur(&mut to.view(&mut target), &from.view(&mut source));
        (target, source)
    });
}

#[test]
fn a_stencil_matches_between_any_two_layouts() {
    for to in LAYOUTS {
        for from in LAYOUTS {
            check_blur(to, from, sized((9, 37), (301, 517)));
        }
    }
}

#[test]
fn each_layout_matches_when_it_is_large_enough_to_be_pinned() {
    for layout in LAYOUTS {
        check_blur(layout, layout, PINNED);
    }
}

#[test]
fn each_layout_fuses() {
    let shape = sized((14, 37), (301, 517));
    for layout in LAYOUTS {
        compare_fused(format_args!("{layout:?}"), || {
            let (mut a, mut b) = (layout.parent(1, shape), layout.parent(2, shape));
            let weights = Weights { centre: 0.5, edges: 0.3, corners: 0.2 };
            smooth(&mut layout.view(&mut a), &mut layout.view(&mut b), weights, 2);
            (a, b)
        });
    }
}

#[test]
fn each_layout_matches_with_a_single_row_or_column() {
    for layout in LAYOUTS {
        for shape in [(1, 1), (1, 19), (19, 1)] {
            compare(format_args!("{layout:?}, {shape:?}"), || {
                let mut a = layout.parent(1, shape);
                advance(&mut layout.view(&mut a), 1.0);
                a
            });
        }
    }
}

#[offload]
fn increment(a: &mut ArrayRef1<i32>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] += 1;
    }
}

#[test]
fn a_stepped_view_leaves_the_elements_between_alone() {
    for (length, step) in [(101, 2), (101, -2), (sized(140_001, 5_000_001), 2)] {
        let result = compare(format_args!("{length} by {step}"), || {
            let mut a = ndarray::Array1::zeros(length);
            increment(&mut a.slice_mut(s![..;step]));
            a
        });
        assert!(result.iter().enumerate().all(|(i, value)| *value == i32::from(i % 2 == 0)));
    }
}

#[test]
fn a_present_may_own_an_array_of_any_layout() {
    for layout in [Fortran, Sliced, SteppedBoth, ReversedAndStepped] {
        compare(format_args!("{layout:?}"), || {
            let mut owned = layout.parent(1, (9, 37));
            match layout {
                Sliced => owned.slice_collapse(s![2.., 3..]),
                SteppedBoth => owned.slice_collapse(s![..;2, 1..;3]),
                ReversedAndStepped => owned.slice_collapse(s![..;-2, ..;-3]),
                _ => {}
            }
            let mut a = Present::new(owned);
            advance(&mut a, 1.0);
            a[[2, 30]] = a[[7, 3]];
            a.column_mut(5).fill(4.0);
            advance(&mut a, 2.0);
            (a.row(3).to_owned(), a)
        });
    }
}

#[test]
fn a_subslice_at_any_offset_leaves_the_rest_alone() {
    for offset in 0..9 {
        compare(format_args!("offset {offset}"), || {
            let (mut y, x) = (random_vec::<f32>(1, 60), random_vec(2, 60));
            axpy(&mut y[offset..offset + 41], 2.5, &x[9 - offset..]);
            y
        });
    }
}

#[test]
fn a_3d_stencil_matches_for_every_order_of_the_axes() {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let stored = |seed, order: [usize; 3]| {
        let mut shape = [0; 3];
        order.iter().zip([5, 8, 19]).for_each(|(axis, extent)| shape[*axis] = extent);
        random_array::<f32, _>(seed, shape).permuted_axes(order)
    };
    for (position, order) in orders.into_iter().enumerate() {
        for other in [order, orders[(position + 2) % 6]] {
            compare(format_args!("{other:?} into {order:?}"), || {
                let mut to = stored(1, order);
                heat(&mut to, &stored(2, other), [0.1, 0.2, 0.3]);
                to
            });
        }
    }
}

#[test]
fn arrays_in_fortran_order_fuse() {
    let (n, m) = sized((139, 21), (1543, 1031));
    compare_fused("fdtd", || {
        let [mut ex, mut ey, mut hz] = [1, 2, 3].map(|seed| random_array(seed, (n, m).f()));
        fdtd_2d(&mut ex, &mut ey, &mut hz, 3);
        (ex, ey, hz)
    });
}

#[test]
fn arrays_in_different_orders_may_share_a_chain() {
    let (n, m) = sized((21, 37), (301, 517));
    compare("fdtd", || {
        let (mut ex, mut ey, mut hz) = (random_array(1, (n, m)), random_array(2, (n, m).f()), random_array(3, (n, m)));
        fdtd_2d(&mut ex, &mut ey, &mut hz, 3);
        (ex, ey, hz)
    });
}
