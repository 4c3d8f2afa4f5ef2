//! A 3D stencil that reads many layers runs in blocks whose warps lie in different layers.

use accel_runtime::offload;
use accel_tests::{compare, random_array};
use ndarray::{Array3, ShapeBuilder};

#[offload]
fn star(b: &mut Array3<f32>, a: &Array3<f32>, weights: &[f32]) -> f32 {
    let (n, m, l) = a.dim();
    #[acc(parallel)]
    for i in 2..n - 2 {
        for j in 2..m - 2 {
            for k in 2..l - 2 {
                for r in 0..5 {
                    b[[i, j, k]] += weights[r] * (a[[i + r - 2, j, k]] - a[[i, j + r - 2, k]] * a[[i, j, k + r - 2]]);
                }
            }
        }
    }
    let mut steepest = 0.0_f32;
    #[acc(parallel)]
    for i in 0..n - 4 {
        for j in 0..m {
            for k in 0..l {
                for r in 1..5 {
                    steepest = steepest.max((b[[i + r, j, k]] - b[[i, j, k]]).abs());
                }
            }
        }
    }
    steepest
}

#[test]
fn every_remainder_of_a_block_matches() {
    let shapes = (5..=10).flat_map(|n| [(n, 15 - n, 125 + n), (n + 30, n, 6)]);
    for shape in shapes.flat_map(|shape| [shape.set_f(false), shape.set_f(true)]) {
        compare(format_args!("{shape:?}"), || {
            let mut b = random_array(1, shape);
            (star(&mut b, &random_array(2, shape), &[0.5, 0.25, -1.0, 2.0, 3.0]), b)
        });
    }
}
