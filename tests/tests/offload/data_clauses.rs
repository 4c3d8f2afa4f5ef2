//! The clauses of a data region keep the values that they promise, and regions nest.

use accel_runtime::offload;
use accel_tests::{compare, random_vec};
use ndarray::{Array2, s};

use crate::support::SHAPES;

#[offload]
fn write_interior(a: &mut Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(data(copyout(a)))]
    {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                a[[i, j]] = 1.0;
            }
        }
    }
}

#[test]
fn copyout_keeps_the_elements_that_no_nest_writes() {
    for shape in SHAPES {
        let result = compare(format_args!("{shape:?}"), || {
            let mut a = Array2::from_elem(shape, 9.0);
            write_interior(&mut a);
            a
        });
        let mut expected = Array2::from_elem(shape, 9.0);
        expected.slice_mut(s![1..shape.0 - 1, 1..shape.1 - 1]).fill(1.0);
        assert_eq!(result, expected);
    }
}

#[offload]
fn nested(a: &mut [f64], b: &mut [f64], scratch: &mut [f64]) {
    #[acc(data(copy(a)))]
    for _ in 0..3 {
        #[acc(data(copyin(a), copy(b), create(scratch)))]
        {
            #[acc(parallel)]
            for i in 1..a.len() {
                scratch[i] = a[i] - a[i - 1];
            }
            scratch[0] = scratch[5];
            #[acc(parallel)]
            for i in 0..b.len() {
                b[i] += scratch[i];
            }
        }
        b[2] = -b[3];
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] *= b[i];
        }
    }
}

#[test]
fn regions_nest_and_scratch_is_coherent_while_its_region_lasts() {
    compare("two levels", || {
        let (mut a, mut b) = (random_vec(1, 50), random_vec(2, 50));
        nested(&mut a, &mut b, &mut [0.0; 50]);
        (a, b)
    });
}
