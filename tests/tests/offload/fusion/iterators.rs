//! A loop that finds its row and its column by division, as an iterator does, runs and fuses as a nest.

use std::mem::swap;

use accel_runtime::offload;
use accel_tests::{compare, compare_fused, random_array, random_vec};
use ndarray::{Array, Array2, Array3, Array4, ShapeBuilder};

use super::{grids, shapes};

#[offload]
fn zipped(y: &mut Array2<f64>, x: &mut Array2<f64>) {
    #[acc(parallel)]
    for (y, x) in y.iter_mut().zip(x.iter()) {
        *y += 2.0 * x;
    }
    #[acc(parallel)]
    for (k, (x, y)) in x.iter_mut().zip(y.iter()).enumerate() {
        *x = y - k as f64;
    }
}

#[test]
fn zipped_arrays_of_one_shape_fuse() {
    for [y, x] in grids::<f64>() {
        compare_fused(format_args!("{:?}", y.dim()), || {
            let (mut y, mut x) = (y.clone(), x.clone());
            zipped(&mut y, &mut x);
            (y, x)
        });
    }
}

#[test]
fn zipped_arrays_may_differ_in_shape_and_order() {
    for other in [(4, 6).set_f(false), (5, 4).set_f(false), (7, 4).set_f(false), (6, 4).set_f(true), (5, 5).set_f(true)]
    {
        compare(format_args!("{other:?}"), || {
            let (mut y, mut x) = (random_array(1, (6, 4)), random_array(2, other));
            zipped(&mut y, &mut x);
            (y, x)
        });
    }
}

#[offload]
fn solid(a: &mut Array3<f32>, b: &Array3<f32>, flat: &[f32]) {
    for _ in 0..3 {
        #[acc(parallel)]
        for ((a, b), c) in a.iter_mut().zip(b).zip(flat) {
            *a = *a * b + c;
        }
    }
}

#[test]
fn a_3d_array_may_be_zipped_with_a_slice() {
    let work = |shape: (usize, usize, usize), length: usize| {
        let mut a = random_array(1, shape);
        solid(&mut a, &random_array(2, shape), &random_vec(3, length));
        a
    };
    compare_fused("as long", || work((3, 35, 6), 630));
    compare_fused("longer", || work((2, 3, 131), 800));
    compare("a row shorter", || work((3, 5, 6), 84));
    compare("an element shorter", || work((3, 5, 6), 89));
}

#[offload]
fn count_equal(a: &mut Array4<u8>, b: &Array4<u8>) -> usize {
    let mut count = 0;
    #[acc(parallel)]
    for (a, b) in a.iter_mut().zip(b) {
        count += usize::from(*a & 3 == b & 3);
        *a ^= b;
    }
    count
}

#[test]
fn four_axes_may_be_zipped_and_reduced() {
    compare("2 x 3 x 5 x 9", || {
        let mut a: Array<u8, _> = random_array(1, (2, 3, 5, 9));
        (count_equal(&mut a, &random_array(2, (2, 3, 5, 9))), a)
    });
}

#[offload]
fn one_loop(a: &mut Vec<f32>, b: &mut Vec<f32>, (n, m): (usize, usize), first_row: usize) {
    for _ in 0..4 {
        #[acc(parallel)]
        for k in 0..n * m {
            let (i, j) = (k / m, k % m);
            if i >= first_row && j + 1 < m {
                b[k] = 0.5 * (a[k - m] + a[k + 1]);
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_stencil_may_divide_its_one_variable() {
    for (shape, first_row) in shapes().into_iter().flat_map(|shape| [(shape, 3), (shape, 1)]) {
        compare_fused(format_args!("{shape:?} from row {first_row}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, shape.0 * shape.1));
            one_loop(&mut a, &mut b, shape, first_row);
            (a, b)
        });
    }
}

#[offload]
fn enumerated(a: &mut Vec<f32>, b: &mut Vec<f32>, m: usize) {
    for _ in 0..4 {
        #[acc(parallel)]
        for (k, new) in b.iter_mut().enumerate() {
            if k / m > 0 && k % m + 1 < m {
                *new = 0.5 * (a[k - m] + a[k + 1]);
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_stencil_may_divide_the_count_of_its_items() {
    for shape in shapes() {
        compare_fused(format_args!("{shape:?}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, shape.0 * shape.1));
            enumerated(&mut a, &mut b, shape.1);
            (a, b)
        });
    }
}
