//! Views of any strides are read rightly, and nothing outside a view is written.

use std::thread;

use accel_runtime::{Fusion, Present, offload};
use accel_tests::{assert_same, compare, compare_fused, counted, device, on_gpu, random_array, serially, sized};
use kernels::{Weights, smooth};
use ndarray::{Array2, Array3, ArrayRef1, ArrayRef2, ArrayRef3, ArrayViewMut2, Axis, ShapeBuilder, s};

use crate::programs::{advance, blur};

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

/// Arrays of this shape are pinned, and take another way to the device than small ones.
const PINNED: (usize, usize) = (259, 271);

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

#[test]
fn a_broadcast_view_can_be_read_and_fuses() {
    for (n, m) in [(9, 37), PINNED] {
        for narrow in [(1, m), (n, 1), (1, 1)] {
            compare_fused(format_args!("{narrow:?} as {n} x {m}"), || {
                let (mut to, mut next) = (Present::new(random_array(1, (n, m))), Present::new(random_array(3, (n, m))));
                blur_twice(&mut to, &mut next, &random_array(2, narrow).broadcast((n, m)).unwrap());
                (to, next)
            });
        }
    }
}

#[offload]
fn blur_twice(to: &mut Present<Array2<f32>>, next: &mut Present<Array2<f32>>, from: &ArrayRef2<f32>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            to[[i, j]] = from[[i - 1, j]] + from[[i + 1, j]] * from[[i, j - 1]] - from[[i, j + 1]];
        }
    }
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            next[[i, j]] = to[[i - 1, j]] * from[[i, j]] + to[[i, j + 1]];
        }
    }
}

#[offload]
fn read_in_every_way(to: &mut Array3<f32>, from: &ArrayRef3<f32>, picks: &[usize]) -> Array3<f32> {
    let (n, m, p) = from.dim();
    let mut copy = to.clone();
    #[acc(parallel)]
    for i in 2..n {
        for j in 1..m {
            for k in 3..p {
                copy[[i, j, k]] = from[[i, j, k]] - from[[i - 1, j, k - 1]];
            }
        }
    }
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            to[[i, j, 0]] = (0..p).map(|k| from[[i, j, k]] * copy[[i, j, k]]).sum::<f32>() + from[[picks[j], j, 1]];
        }
    }
    copy.assign(from);
    copy
}

#[test]
fn a_broadcast_along_any_axes_is_read_by_every_schedule() {
    for kept in 0..8 {
        let shape = [4, 5, 37];
        let narrow: [usize; 3] = std::array::from_fn(|axis| if kept >> axis & 1 == 1 { shape[axis] } else { 1 });
        compare(format_args!("{narrow:?}"), || {
            let (mut to, from) = (random_array(1, shape), random_array(2, narrow));
            let copy = read_in_every_way(&mut to, &from.broadcast(shape).unwrap(), &[3, 0, 2, 1, 3]);
            (to, copy)
        });
    }
}

#[offload]
fn corners(from: &ArrayRef2<f32>) -> (f32, u64) {
    let (mut sum, (n, m)) = (0.0, from.dim());
    #[acc(serial)]
    {
        sum += from[[0, 0]] + from[[n - 1, m - 1]];
    }
    (sum, accel_runtime::stats().device_bytes)
}

#[test]
fn a_broadcast_takes_the_memory_and_the_transfer_of_its_elements_alone() {
    let Some(_device) = device() else { return };
    for (narrow, shape) in [((1, 100), (1 << 40, 100)), ((100, 1), (100, 1 << 40)), ((1, 1), (1 << 20, 1 << 20))] {
        let (from, before) = (random_array::<f32, _>(1, narrow), accel_runtime::stats().device_bytes);
        let ((sum, bytes), counts) = counted(|| on_gpu(Fusion::Auto, || corners(&from.broadcast(shape).unwrap())));
        assert_eq!(sum, from.first().unwrap() + from.last().unwrap());
        assert_eq!((counts.device_nests, counts.bytes_to_device), (1, 4 * from.len() as u64));
        assert!(bytes - before <= 4096, "{bytes} bytes for {narrow:?}");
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
fn one_part_of_an_array_can_be_computed_from_another() {
    for (n, m) in [(9, 18), PINNED] {
        let start = random_array(1, (n, 2 * m));
        for parts in [(s![.., ..m], s![.., m..]), (s![.., ..;2], s![.., 1..;2])] {
            compare(format_args!("{parts:?}"), || {
                let mut whole = start.clone();
                let (mut first, mut second) = whole.multi_slice_mut(parts);
                smooth(&mut first, &mut second, Weights { centre: 0.5_f32, edges: 0.3, corners: 0.2 }, 1);
                whole
            });
        }
    }
}

#[offload]
fn advance_beside_host(mut left: ArrayViewMut2<f32>, mut right: ArrayViewMut2<f32>) {
    let (n, m) = left.dim();
    #[acc(data(copy(left)))]
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                left[[i, j]] += 1.0;
            }
        }
        right *= 3.0;
    }
}

#[test]
fn bringing_half_of_a_split_home_spares_what_the_host_wrote_in_the_other() {
    for (n, m) in [(9, 18), PINNED] {
        compare(format_args!("{n} x {m}"), || {
            let mut whole = random_array(1, (n, 2 * m));
            let (left, right) = whole.view_mut().split_at(Axis(1), m);
            advance_beside_host(left, right);
            whole
        });
    }
}

#[test]
fn two_threads_can_write_the_halves_of_a_split() {
    let Some(_device) = device() else { return };
    let start = random_array(1, (PINNED.0, 2 * PINNED.1));
    let (mut result, mut expected) = (start.clone(), start);
    let (left, right) = result.view_mut().split_at(Axis(1), PINNED.1);
    let ((), counts) = counted(|| {
        thread::scope(|scope| {
            for mut half in [left, right] {
                scope.spawn(move || on_gpu(Fusion::Auto, || (0..3).for_each(|_| advance(&mut half, 1.0))));
            }
        })
    });
    serially(|| (0..3).for_each(|_| advance(&mut expected, 1.0)));
    assert_same("both halves", &result, &expected);
    assert_eq!((counts.device_nests, counts.host_nests), (6, 0));
}

#[test]
fn writing_a_shared_array_leaves_its_other_holder_alone() {
    compare("an ArcArray", || {
        let mut a = random_array(1, PINNED).into_shared();
        let other = a.clone();
        advance(&mut a, 1.0);
        (a, other)
    });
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
