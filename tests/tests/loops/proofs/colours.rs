//! Sweeps that update the cells of one colour from those of the others.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_array, sized};
use ndarray::{Array2, Array3};

use super::with_loops_in_order;

type Sweep = fn(&mut Array2<f64>, usize);

#[offload(routine)]
fn around(u: &Array2<f64>, i: usize, j: usize) -> f64 {
    u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]
}

#[offload(routine)]
fn is_red(i: usize, j: usize) -> bool {
    (i + j).is_multiple_of(2)
}

#[offload]
fn by_remainder(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel, collapse(2))]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            if (i + j) % 2 != colour {
                continue;
            }
            u[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
        }
    }
}

#[offload]
fn by_masks(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            if (i ^ j ^ colour) & 1 == 0 {
                u[[i, j]] += 0.3 * (u[[i - 1, j]] + u[[i, j + 1]]);
            }
            if (i | j) & 1 == 0 && colour == 0 {
                u[[i, j]] -= u[[i + 1, j]];
            }
        }
    }
}

#[offload]
fn by_two_parities(u: &mut Array2<f64>, colour: usize) {
    let ((n, m), red) = (u.dim(), colour == 0);
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            if (i % 2 == 0 && j % 2 == 0 || i & 1 == 1 && j & 1 == 1) == red {
                u[[i, j]] = u[[i + 1, j]] - u[[i, j - 1]];
            }
        }
    }
}

#[offload]
fn by_a_match(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            let sign = match (i % 2 == colour, j % 2) {
                (true, 0) => 1.0,
                (false, 1) => -1.0,
                _ => continue,
            };
            u[[i, j]] = u[[i + 1, j]] + sign * u[[i, j - 1]];
        }
    }
}

#[offload]
fn by_a_routine(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in (1..m - 1).filter(|j| is_red(i + colour, *j)) {
            u[[i, j]] = u[[i - 1, j]] - u[[i, j + 1]];
        }
    }
}

#[offload]
fn by_steps(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        let first = if (i + colour) & 1 == 0 { 2 } else { 1 };
        for j in (first..=m - 2).step_by(2) {
            u[[i, j]] = 0.25 * around(u, i, j);
        }
    }
}

#[offload]
fn by_halves(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        let offset = 1 + (i + colour) % 2;
        for jj in 0..(m - offset) / 2 {
            let j = 2 * jj + offset;
            u[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
        }
    }
}

#[offload]
fn by_a_while(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        let mut j = 2 - ((i + colour) & 1);
        while j < m - 1 {
            u[[i, j]] = 0.5 * (u[[i - 1, j]] + u[[i, j + 1]]);
            j += 2;
        }
    }
}

#[offload]
fn with_four_colours(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            if 2 * (i % 2) + j % 2 == colour {
                u[[i, j]] = u[[i - 1, j - 1]] + u[[i + 1, j]] - u[[i + 1, j + 1]] + u[[i, j - 1]];
            }
        }
    }
}

#[offload]
fn with_clamped_edges(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 0..n as i32 {
        for j in 0..m as i32 {
            if (i - j).rem_euclid(2) == colour as i32 {
                let (up, right) = ((i - 1).max(0) as usize, (j + 1).clamp(0, m as i32 - 1) as usize);
                u[[i as usize, j as usize]] = u[[up, j as usize]] - u[[i as usize, right]];
            }
        }
    }
}

#[offload]
fn flat(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    let u = u.as_slice_mut().unwrap();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in (1 + (i + colour) % 2..m - 1).step_by(2) {
            let k = i * m + j;
            u[k] = 0.25 * (u[k - m] + u[k + m] + u[k - 1] + u[k + 1]);
        }
    }
}

#[offload]
fn in_one_loop(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    let u = u.as_slice_mut().unwrap();
    #[acc(parallel)]
    for k in 0..n * m {
        let (i, j) = (k / m, k % m);
        if i > 0 && j > 0 && i < n - 1 && j < m - 1 && (i + j) % 2 == colour {
            u[k] = 0.25 * (u[k - m] + u[k + m] + u[k - 1] + u[k + 1]);
        }
    }
}

fn swept(sweep: Sweep, shape: (usize, usize)) -> Array2<f64> {
    let mut u = random_array(1, shape);
    (0..2).for_each(|colour| sweep(&mut u, colour));
    u
}

#[test]
fn a_checkerboard_is_parallel_however_it_is_spelt() {
    let sweeps: [Sweep; _] = [
        by_remainder,
        by_masks,
        by_two_parities,
        by_a_match,
        by_a_routine,
        by_steps,
        by_halves,
        by_a_while,
        with_four_colours,
        with_clamped_edges,
        flat,
        in_one_loop,
    ];
    with_loops_in_order(0, || {
        for (number, sweep) in sweeps.into_iter().enumerate() {
            for shape in [(9, 38), sized((12, 21), (1030, 1501))] {
                compare(format_args!("sweep {number} on {shape:?}"), || swept(sweep, shape));
            }
        }
    });
}

#[offload]
fn periodic_by_remainders(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            if (i + j) % 2 == colour {
                let (up, down, left, right) = ((i + n - 1) % n, (i + 1) % n, (j + m - 1) % m, (j + 1) % m);
                u[[i, j]] = 0.25 * (u[[up, j]] + u[[down, j]] + u[[i, left]] + u[[i, right]]);
            }
        }
    }
}

#[offload]
fn periodic_by_branches(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = u.dim();
    let u = u.as_slice_mut().unwrap();
    #[acc(parallel)]
    for i in 0..n {
        let up = if i == 0 { n - 1 } else { i - 1 };
        for j in ((i + colour) & 1..m).step_by(2) {
            let right = if j + 1 == m { 0 } else { j + 1 };
            u[i * m + j] -= u[up * m + j] * u[i * m + right];
        }
    }
}

#[offload]
fn periodic_by_signs(u: &mut Array2<f64>, colour: usize) {
    let (n, m) = (u.nrows() as isize, u.ncols() as isize);
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            if (i + j + colour as isize) % 2 == 0 {
                let mut sum = 0.0;
                for (di, dj) in [(-1, 0), (1, 0), (0, -1), (0, 1)] {
                    sum += u[[(i + di).rem_euclid(n) as usize, (j + dj).rem_euclid(m) as usize]];
                }
                u[[i as usize, j as usize]] = sum;
            }
        }
    }
}

const PERIODIC: [Sweep; 3] = [periodic_by_remainders, periodic_by_branches, periodic_by_signs];

#[test]
fn a_periodic_checkerboard_is_parallel_if_its_sides_are_even() {
    with_loops_in_order(0, || {
        for (number, sweep) in PERIODIC.into_iter().enumerate() {
            for shape in [(2, 4), sized((18, 20), (1030, 1500))] {
                compare(format_args!("sweep {number} on {shape:?}"), || swept(sweep, shape));
            }
        }
    });
}

#[test]
fn cells_of_one_colour_meet_across_an_odd_side() {
    for (number, sweep) in PERIODIC.into_iter().enumerate() {
        compare_with(Expect::Host, format_args!("odd rows, sweep {number}"), || swept(sweep, (19, 20)));
        // Only the cells of one row meet, so the rows still run in parallel.
        compare(format_args!("odd columns, sweep {number}"), || swept(sweep, (18, 21)));
    }
}

#[offload]
fn at_a_distance(u: &mut Array2<f64>, colours: usize, [di, dj]: [usize; 2]) {
    let (n, m) = u.dim();
    #[acc(parallel)]
    for i in di..n {
        for j in dj..m {
            if (i + j) % colours == 0 {
                u[[i, j]] += u[[i - di, j - dj]];
            }
        }
    }
}

#[test]
fn a_neighbour_of_the_same_colour_is_a_race() {
    for (colours, distances) in
        [(2, [1, 0]), (2, [1, 1]), (2, [2, 0]), (2, [1, 2]), (3, [1, 1]), (3, [1, 2]), (1, [1, 0])]
    {
        let races = (distances[0] + distances[1]) % colours == 0;
        compare_with(
            if races { Expect::Host } else { Expect::Device },
            format_args!("{colours} {distances:?}"),
            || {
                let mut u = random_array(1, (9, 12));
                at_a_distance(&mut u, colours, distances);
                u
            },
        );
    }
}

#[offload]
fn in_a_volume(u: &mut Array3<f32>, flat: &mut [f32], step: usize) {
    let (n, m, l) = u.dim();
    #[acc(parallel, collapse(3))]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            for k in (1 + (i + j + step) % 2..l - 1).step_by(2) {
                u[[i, j, k]] = u[[i - 1, j, k]] + u[[i, j + 1, k]] - u[[i, j, k - 1]];
            }
        }
    }
    let plane = m * l;
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            for k in 0..l {
                if (i + j + k + step) & 1 == 1 {
                    let (below, behind, next) = ((i + 1) % n, (j + m - 1) % m, (k + 1) % l);
                    flat[i * plane + j * l + k] = flat[below * plane + j * l + k]
                        + flat[i * plane + behind * l + k]
                        + flat[i * plane + j * l + next];
                }
            }
        }
    }
}

#[test]
fn a_checkerboard_may_have_three_axes() {
    with_loops_in_order(0, || {
        for shape in [(4, 6, 8), sized((6, 18, 20), (102, 90, 134))] {
            compare(format_args!("{shape:?}"), || {
                let (mut u, mut flat) = (random_array(1, shape), random_array(2, shape));
                (0..2).for_each(|step| in_a_volume(&mut u, flat.as_slice_mut().unwrap(), step));
                (u, flat)
            });
        }
    });
}

#[offload]
fn sort_by_transposition(a: &mut [u32]) {
    let n = a.len();
    for phase in 0..n {
        #[acc(parallel)]
        for i in 0..n - 1 {
            if i % 2 == phase % 2 && a[i] > a[i + 1] {
                (a[i], a[i + 1]) = (a[i + 1], a[i]);
            }
        }
    }
}

#[test]
fn pairs_of_one_parity_may_be_exchanged() {
    let sorted = compare("odd-even sort", || {
        let mut a = accel_tests::random_vec(1, 21);
        sort_by_transposition(&mut a);
        a
    });
    assert!(sorted.is_sorted());
}
