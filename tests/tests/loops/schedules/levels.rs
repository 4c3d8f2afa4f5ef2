//! Which loops a launch spreads over the grid, and how a block lies in them.

use accel_runtime::offload;
use accel_tests::{compare, random_array, random_vec};
use ndarray::{Array2, Array3};

use super::reporting;

const SIZES: [usize; 3] = [2, 40, 50];

#[offload]
fn bounds_from_a_table(a: &mut Array3<u32>) {
    #[acc(parallel)]
    for k in 0..SIZES[0] {
        for j in 0..SIZES[1] {
            for i in 0..SIZES[2] {
                a[[k, j, i]] += (k + 2 * j + 3 * i) as u32;
            }
        }
    }
}

#[test]
fn bounds_from_a_constant_table_leave_the_loops_parallel() {
    reporting(&["each thread runs 4 x 4 iterations"], || {
        compare("table", || {
            let mut a = Array3::zeros(SIZES);
            bounds_from_a_table(&mut a);
            a
        });
    });
}

#[offload]
fn permute(cube: &mut Array3<f32>, flat: &mut [u8], steps: &mut Array2<u32>, from: &Array3<f32>, bytes: &[u8]) {
    let (l, n, m) = from.dim();
    #[acc(parallel)]
    for i in 0..l {
        for j in 1..n {
            for k in 0..m {
                cube[[k, j, i]] = from[[i, j, k]];
            }
        }
    }
    #[acc(parallel)]
    for i in 0..l {
        for k in 0..m {
            flat[k * l + i] = bytes[i * m + k];
        }
    }
    #[acc(parallel)]
    for i in 0..l {
        for k in 0..m {
            let mut rest = bytes[i * m + k];
            while rest > 3 {
                rest /= 2;
                steps[[i, k]] += 1;
            }
        }
    }
}

#[test]
fn transposes_and_open_loops_run_in_patches_of_any_shape() {
    for (l, n, m) in [(70, 3, 67), (300, 2, 3), (2, 4, 130), (33, 2, 9)] {
        compare(format!("{l} x {n} x {m}"), || {
            let (mut cube, mut flat, mut steps) = (Array3::zeros((m, n, l)), vec![0; l * m], Array2::zeros((l, m)));
            permute(&mut cube, &mut flat, &mut steps, &random_array(1, (l, n, m)), &random_vec(2, l * m));
            (cube, flat, steps)
        });
    }
}
