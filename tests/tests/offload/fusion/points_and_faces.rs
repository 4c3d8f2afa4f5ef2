//! A nest that sets only a point, a row, a column or a face joins the pass of the stencils around it.

use std::mem;

use accel_runtime::offload;
use accel_tests::{compare_fused, random_array, sized};
use ndarray::{Array2, Array3};

use super::shapes;

/// Three time levels in rotation, with a point source, a mirrored row and a mirrored column.
#[offload]
fn wave(mut old: Array2<f32>, mut now: Array2<f32>, speed: &Array2<f32>, steps: usize) -> [Array2<f32>; 3] {
    let (n, m) = now.dim();
    let mut new = Array2::from_elem(now.raw_dim(), 9.0);
    #[acc(data(copy(old, now, new), copyin(speed)))]
    for step in 0..steps {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                let around = now[[i - 1, j]] + now[[i + 1, j]] + now[[i, j - 1]] + now[[i, j + 1]];
                new[[i, j]] = 2.0 * now[[i, j]] - old[[i, j]] + 0.1 * speed[[i, j]] * (around - 4.0 * now[[i, j]]);
            }
        }
        let (row, pulse) = (1 + step % (n - 2), 1.0 / (1.0 + step as f32));
        #[acc(parallel)]
        for i in row..row + 1 {
            new[[i, m / 2]] += pulse;
        }
        #[acc(parallel)]
        for j in 0..m {
            new[[0, j]] = new[[1, j]];
        }
        #[acc(parallel)]
        for i in 0..n {
            new[[i, m - 1]] = -new[[i, m - 2]];
        }
        mem::swap(&mut old, &mut now);
        mem::swap(&mut now, &mut new);
    }
    [old, now, new]
}

#[test]
fn rows_columns_and_points_are_stages_too() {
    for shape in shapes() {
        for steps in [1, 2, 11] {
            compare_fused(format_args!("{steps} steps on {shape:?}"), || {
                wave(random_array(1, shape), random_array(2, shape), &random_array(3, shape), steps)
            });
        }
    }
}

#[offload]
fn with_sources(a: &mut Array2<f32>, b: &mut Array2<f32>, sources: &[[usize; 2]], [dt, dx]: [f32; 2]) {
    let (n, m) = a.dim();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                b[[i, j]] = dt / (dx * dx) * (a[[i - 1, j + 1]] - a[[i + 1, j - 1]]) + 1.0 / 3.0 * a[[i, j]];
            }
        }
        for &[row, column] in sources {
            #[acc(parallel)]
            for i in row..row + 1 {
                b[[i, column]] += dt;
            }
        }
        std::mem::swap(a, b);
    }
}

#[test]
fn any_number_of_points_may_lie_in_the_interior() {
    let (n, m) = sized((61, 260), (1031, 1543));
    for count in [1, 2, 4, 7] {
        let sources: Vec<_> = (1..=count).map(|k| [k * 17 % (n - 20) + 10, k * 101 % (m - 40) + 20]).collect();
        compare_fused(format_args!("{sources:?}"), || {
            let (mut a, mut b) = (random_array(1, (n, m)), random_array(2, (n, m)));
            with_sources(&mut a, &mut b, &sources, [0.1, 0.7]);
            (a, b)
        });
    }
}

#[test]
fn a_point_may_move_from_pass_to_pass() {
    let (n, m) = sized((50, 150), (1031, 1543));
    compare_fused("a diagonal path", || {
        let (mut a, mut b) = (random_array(1, (n, m)), random_array(2, (n, m)));
        (0..24).for_each(|step| with_sources(&mut a, &mut b, &[[step * n / 24, step * m / 24]], [0.1, 0.7]));
        (a, b)
    });
}

/// Corners and a radius of 2, a mirrored face, a point, two element types, and a 2D nest that writes a table.
#[offload]
fn with_faces(u: &mut Array3<f64>, marks: &mut Array3<u8>, table: &mut Array2<f64>) {
    let (l, n, m) = u.dim();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..l - 1 {
            for j in 2..n - 2 {
                for k in 1..m - 1 {
                    let slope = u[[i + 1, j + 2, k + 1]] - u[[i - 1, j - 2, k - 1]] + u[[i, j + 1, k - 1]];
                    marks[[i, j, k]] ^= (slope * table[[1, 0]] * 64.0) as u8;
                }
            }
        }
        #[acc(parallel)]
        for i in 0..l {
            for k in 0..m {
                marks[[i, 0, k]] = marks[[i, 2, k]];
            }
        }
        #[acc(parallel)]
        for i in l / 2..l / 2 + 1 {
            marks[[i, n / 2, m / 2]] = 7;
        }
        #[acc(parallel)]
        for i in 0..l {
            for j in 1..n {
                for k in 0..m - 1 {
                    u[[i, j, k]] = 0.5 * u[[i, j, k]] + marks[[i, j - 1, k + 1]] as f64 / 256.0;
                }
            }
        }
        #[acc(parallel)]
        for i in 0..2 {
            for j in 0..2 {
                table[[i, j]] += 0.25;
            }
        }
    }
}

#[test]
fn faces_types_and_ranks_may_mix_in_a_3d_chain() {
    let shape = sized((7, 75, 270), (70, 150, 301));
    compare_fused("three steps", || {
        let (mut u, mut marks, mut table) = (random_array(1, shape), random_array(2, shape), Array2::ones((2, 2)));
        with_faces(&mut u, &mut marks, &mut table);
        (u, marks, table)
    });
}
