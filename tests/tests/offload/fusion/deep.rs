//! The threads of a 3D stencil that reads many layers march through them, or else a block's warps lie in different ones.

use accel_runtime::{Fusion, offload};
use accel_tests::{Child, compare, on_gpu, random_array, sized};
use ndarray::{Array2, Array3, ShapeBuilder};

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

/// The first nest carries partial sums and quotients, and the second layers that no cell reads.
#[offload]
fn boxes(b: &mut Array3<f64>, a: &Array3<f64>, plane: &Array2<f64>) -> u64 {
    let ((n, m, l), mut above) = (a.dim(), 0);
    #[acc(parallel, reduction(+: above))]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            for k in 1..l - 1 {
                let mut sum = plane[[j, k]];
                for layer in 0..3 {
                    for near in 0..9 {
                        sum += a[[i + layer - 1, j + near / 3 - 1, k + near % 3 - 1]];
                    }
                    sum /= plane[[j, 1]];
                }
                b[[i, j, k]] += sum * i as f64;
                above += u64::from(sum > 0.5);
            }
        }
    }
    #[acc(parallel)]
    for i in 0..n - 7 {
        for j in 0..m - 1 {
            for k in 0..l {
                let far = a[[i + 7, j + 1, k]] - a[[i + 3, j + 1, k]] * a[[i + 1, j, k]];
                b[[i + 1, j, k]] -= (a[[i, j, k]] + a[[i + 4, j, k]]).min(far);
            }
        }
    }
    above
}

fn run_boxes(shape: (usize, usize, usize)) -> (u64, Array3<f64>) {
    let mut b = random_array(1, shape);
    (boxes(&mut b, &random_array(2, shape), &random_array(3, (shape.1, shape.2))), b)
}

#[test]
fn a_march_of_any_length_matches() {
    let tall = sized([35, 52, 203, 410], [1100, 1600, 6203, 13_000]);
    for shape in [(8, 3, 3), (9, 11, 67), (tall[0], 5, 9), (tall[1], 4, 6), (tall[2], 3, 5), (tall[3], 3, 3)] {
        compare(format_args!("{shape:?}"), || run_boxes(shape));
    }
}

#[test]
fn boxes_and_stars_march() {
    let stderr = Child::new().env("ACC_INFO", 1).on_simulator(|_| {
        let mut b = random_array(1, (9, 9, 9));
        on_gpu(Fusion::Never, || (run_boxes((9, 9, 9)), star(&mut b, &random_array(2, (9, 9, 9)), &[1.0; 5])));
    });
    assert!(stderr.is_none_or(|it| it.matches("marches through").count() == 4));
}
