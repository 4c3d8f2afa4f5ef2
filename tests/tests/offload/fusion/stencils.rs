//! The stencils of one pass may differ in their arrays, boxes, radii, element types and conditions.

use accel_runtime::offload;
use accel_tests::{compare_fused, random_array, random_vec, sized};
use kernels::fdtd_2d;
use ndarray::Array2;

use super::{grids, shapes};

#[offload]
fn neighbour_of_the_result(a: &mut Array2<f32>, b: &mut Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            a[[i, j]] = 3.0 * a[[i, j]] + 1.0;
        }
    }
    #[acc(parallel)]
    for i in 0..n - 1 {
        for j in 1..m {
            b[[i, j]] = a[[i + 1, j]] - a[[i, j - 1]];
        }
    }
}

#[test]
fn a_nest_reads_a_neighbour_of_what_the_one_before_wrote() {
    for shape in shapes() {
        compare_fused(format_args!("{shape:?}"), || {
            let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
            neighbour_of_the_result(&mut a, &mut b);
            (a, b)
        });
    }
}

/// Three arrays, a row, a scalar that changes, and a different box for each nest.
#[test]
fn three_fields_update_each_other_in_place() {
    for shape in shapes() {
        for steps in [1, 2, 3, 13] {
            compare_fused(format_args!("{steps} steps on {shape:?}"), || {
                let [mut ex, mut ey, mut hz] = [1, 2, 3].map(|seed| random_array(seed, shape));
                fdtd_2d(&mut ex, &mut ey, &mut hz, steps);
                (ex, ey, hz)
            });
        }
    }
}

#[offload]
fn lopsided(a: &mut Array2<f32>, b: &mut Array2<f32>, steps: usize) {
    let (n, m) = a.dim();
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 3..n {
            for j in 0..m - 2 {
                b[[i, j]] = 0.5 * a[[i - 3, j]] - 0.25 * a[[i, j + 2]] + 0.75 * a[[i - 1, j + 1]];
            }
        }
        #[acc(parallel)]
        for i in 0..n - 2 {
            for j in 5..m - 1 {
                a[[i, j]] = 0.5 * b[[i + 2, j - 5]] + 0.25 * b[[i, j + 1]];
            }
        }
    }
}

#[test]
fn radii_may_differ_on_each_side_and_in_each_nest() {
    for shape in shapes() {
        for steps in [1, 2, 7] {
            compare_fused(format_args!("{steps} steps on {shape:?}"), || {
                let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
                lopsided(&mut a, &mut b, steps);
                (a, b)
            });
        }
    }
}

#[offload]
fn sweep_then_copy(a: &mut Array2<f64>, next: &mut Array2<f64>, weights: &[f64], steps: usize) {
    let (n, m) = a.dim();
    for step in 0..steps {
        let damping = 1.0 - 0.01 * step as f64;
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                next[[i, j]] =
                    weights[0] * (a[[i - 1, j]] + a[[i + 1, j]]) + weights[1] * (a[[i, j - 1]] + a[[i, j + 1]]);
            }
        }
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                a[[i, j]] = damping * next[[i, j]];
            }
        }
    }
}

#[test]
fn the_scratch_array_of_a_sweep_and_a_copy_ends_with_its_last_values() {
    for shape in shapes() {
        // With 25 steps, early passes see that later nests overwrite `next`, and need not store it.
        for steps in [1, 2, 5, 25] {
            compare_fused(format_args!("{steps} steps on {shape:?}"), || {
                let (mut a, mut next) = (random_array(1, shape), random_array(2, shape));
                sweep_then_copy(&mut a, &mut next, &random_vec(3, 2), steps);
                (a, next)
            });
        }
    }
}

#[test]
fn arrays_of_different_shapes_fuse() {
    let (n, m) = sized((17, 120), (301, 517));
    compare_fused("a staggered grid", || {
        let (mut ex, mut ey) = (random_array(1, (n, m + 21)), random_array(2, (n + 9, m)));
        let mut hz = random_array(3, (n, m));
        fdtd_2d(&mut ex, &mut ey, &mut hz, 4);
        (ex, ey, hz)
    });
}

#[offload]
fn mixed(level: &mut Array2<f64>, heat: &mut Array2<f32>, hits: &mut Array2<i32>, steps: i32) {
    let (n, m) = level.dim();
    for step in 0..steps {
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m - 1 {
                let slope = level[[i - 1, j + 1]] - level[[i, j]];
                heat[[i, j]] = slope as f32 + (i + 2 * j) as f32 * 0.001;
                if slope > 0.0 {
                    hits[[i, j]] ^= step + 1;
                }
            }
        }
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 1..m {
                level[[i, j]] = heat[[i + 1, j - 1]] as f64 * 0.5 + (hits[[i + 1, j]] & 3) as f64;
            }
        }
    }
}

#[test]
fn a_pass_may_mix_types_store_twice_and_use_its_indices() {
    for shape in shapes() {
        compare_fused(format_args!("{shape:?}"), || {
            let (mut level, mut heat, mut hits) =
                (random_array(1, shape), random_array(2, shape), random_array(3, shape));
            mixed(&mut level, &mut heat, &mut hits, 3);
            (level, heat, hits)
        });
    }
}

#[offload]
fn with_conditions(a: &mut Array2<f32>, b: &mut Array2<f32>) {
    let (n, m) = a.dim();
    for _ in 0..5 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                if i > 0 && j > 0 && i < n - 1 && j + 2 < m {
                    b[[i, j]] = 0.25 * (a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 2]]);
                } else if i != 0 {
                    b[[i, j]] = a[[i - 1, j]];
                }
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                let above = if i == 0 { b[[i, j]] } else { b[[i - 1, j]] };
                let right = if j + 1 < m { b[[i, j + 1]] } else { 0.0 };
                a[[i, j]] = above - 0.5 * right;
            }
        }
    }
}

#[test]
fn conditions_may_keep_the_neighbours_in_range() {
    for grids in grids() {
        compare_fused(format_args!("{:?}", grids[0].dim()), || {
            let [mut a, mut b] = grids.clone();
            with_conditions(&mut a, &mut b);
            (a, b)
        });
    }
}
