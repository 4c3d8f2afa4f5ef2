//! Inner folds that need no order: the exact ones, and sums of floats with a `reduction` clause.

use accel_runtime::{Fusion, offload};
use accel_tests::{Child, compare, on_gpu, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};
use num_complex::Complex;

use super::reporting;

const ANY_ORDER: &str = "in any order";
const IN_ORDER: &str = "but for what must run in order";
/// Rows that are shorter than a chunk, end with one, or end just after one.
const SIZES: [(usize, usize); 5] = [(1, 20_000), (3, 4097), (5, 4096), (33, 700), (1030, 33)];

#[offload]
fn exact(out: &mut Array2<i64>, copy: &mut Array2<i8>, a: &Array2<i8>, b: &Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        let (mut rest, mut largest) = (5_i8, f32::MIN);
        for j in 0..m {
            rest = rest.wrapping_sub(a[[i, j]]);
            largest = b[[i, j]].max(largest);
        }
        let (mut product, mut count) = (3_i64, 0);
        for j in i.min(m)..m {
            product = product.wrapping_mul(i64::from(a[[i, j]] | 1));
            count += i64::from(b[[i, j]] > 0.5 * largest);
            copy[[i, j]] = a[[i, j]] ^ rest;
        }
        out[[i, 0]] = product;
        out[[i, 1]] = count;
    }
}

#[test]
fn exact_folds_of_even_and_uneven_rows() {
    reporting(&[ANY_ORDER], || {
        for (shape, is_across) in SIZES.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
            compare(format!("{shape:?}, {is_across}"), || {
                let layout = shape.set_f(is_across);
                let (mut out, mut copy) = (Array2::zeros((shape.0, 2)), Array2::zeros(layout));
                exact(&mut out, &mut copy, &random_array(1, layout), &random_array(2, layout));
                (out, copy)
            });
        }
    });
}

#[offload]
fn sums(y: &mut [Complex<f64>], a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    let mut total = 0.0;
    #[acc(parallel, reduction(+: total))]
    for i in 0..y.len() {
        let mut sum = y[i];
        #[acc(parallel, reduction(+: sum))]
        for j in 0..a.ncols() {
            sum -= Complex::new(a[[i, j]], b[[i, j]]);
        }
        y[i] = sum;
        #[acc(parallel, reduction(+: total))]
        for j in 0..3 {
            total += a[[i, j]];
        }
    }
    total
}

#[test]
fn a_clause_frees_a_sum_of_floats() {
    reporting(&[ANY_ORDER], || {
        for shape in SIZES {
            // Whole numbers add up exactly in any order.
            let [a, b] = [1, 2].map(|seed| random_array::<i16, _>(seed, shape).mapv(f64::from));
            compare(format!("{shape:?}"), || {
                let mut y = vec![Complex::new(1.0, -2.0); shape.0];
                let total = sums(&mut y, &a, &b);
                (y.iter().flat_map(|sum| [sum.re, sum.im]).collect::<Vec<f64>>(), total)
            });
        }
    });
}

#[test]
fn the_comparison_with_the_host_allows_for_the_other_order() {
    let Some(stderr) = Child::at_full_size().env("ACC_COMPARE", 1).env("ACC_INFO", 1).run(|| {
        let [a, b] = [1, 2].map(|seed| random_array(seed, (3, 9000)));
        on_gpu(Fusion::Never, || sums(&mut [Complex::new(0.0, 0.0); 3], &a, &b));
    }) else {
        return;
    };
    assert!(stderr.contains(ANY_ORDER) && !stderr.contains("ACC_COMPARE"), "{stderr}");
}

#[offload]
fn observed(y: &mut [f32], z: &mut [u32], a: &Array2<f32>, b: &Array2<u32>) {
    #[acc(parallel)]
    for i in 0..y.len() {
        let (mut free, mut kept) = (0.0, 0.0);
        #[acc(parallel, reduction(+: free))]
        for j in 0..a.ncols() {
            free += a[[i, j]];
            kept += a[[i, j]] * 3.0;
        }
        let (mut sum, mut sums, mut flipped) = (0_u32, 0_u32, 0_u32);
        for j in 0..b.ncols() {
            sum = sum.wrapping_add(b[[i, j]]);
            sums = sums.wrapping_add(sum);
        }
        for j in 0..b.ncols() {
            flipped = b[[i, j]].wrapping_sub(flipped);
        }
        y[i] = free + kept;
        z[i] = sums ^ flipped;
    }
}

#[test]
fn folds_that_depend_on_their_order_keep_it() {
    reporting(&[IN_ORDER], || {
        compare("observed", || {
            let (mut y, mut z) = (random_vec(1, 3), vec![0; 3]);
            observed(&mut y, &mut z, &random_array(2, (3, 9001)), &random_array(3, (3, 9001)));
            (y, z)
        });
    });
}
