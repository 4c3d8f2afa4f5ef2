//! Inner loops in which each step uses what the last one stored.

use accel_runtime::offload;
use accel_tests::{compare, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};

use super::reporting;

const CARRIED: [&str; 2] = ["keeps an element in a variable", "and shares out the loop"];
const SIZES: [(usize, usize); 5] = [(2, 2050), (9, 1025), (17, 258), (515, 65), (130, 34)];

#[offload]
fn tridiagonal(x: &mut Array2<f64>, upper: &mut Array2<f64>, off: &Array2<f64>, right: &Array2<f64>) {
    let (n, m) = right.dim();
    #[acc(parallel)]
    for i in 0..n {
        (upper[[i, 0]], x[[i, 0]]) = (off[[i, 0]] / 4.0, right[[i, 0]] / 4.0);
        for j in 1..m {
            let w = 1.0 / (4.0 - off[[i, j]] * upper[[i, j - 1]]);
            upper[[i, j]] = off[[i, j]] * w;
            x[[i, j]] = (right[[i, j]] - off[[i, j]] * x[[i, j - 1]]) * w;
        }
        for j in (0..m - 1).rev() {
            x[[i, j]] -= upper[[i, j]] * x[[i, j + 1]];
        }
    }
}

#[test]
fn tridiagonal_systems_along_either_axis() {
    reporting(&CARRIED, || {
        for (shape, is_across) in SIZES.into_iter().chain([(3000, 1)]).flat_map(|shape| [(shape, false), (shape, true)])
        {
            compare(format!("{shape:?}, {is_across}"), || {
                let [mut x, mut upper, off, right] =
                    [1, 2, 3, 4].map(|seed| random_array(seed, shape.set_f(is_across)));
                tridiagonal(&mut x, &mut upper, &off, &right);
                (x, upper)
            });
        }
    });
}

#[offload]
fn running_totals(a: &mut [u8], signs: &mut [bool], m: usize) {
    #[acc(parallel)]
    for i in 0..a.len() / m {
        for j in 0..m - 1 {
            a[i * m + j + 1] = a[i * m + j + 1].wrapping_add(a[i * m + j]);
            signs[i * m + j] = a[i * m + j + 1] > 127;
        }
    }
}

#[test]
fn sums_in_place_of_narrow_types() {
    reporting(&CARRIED, || {
        for (n, m) in SIZES {
            compare(format!("{n} x {m}"), || {
                let (mut a, mut signs) = (random_vec(1, n * m), vec![false; n * m]);
                running_totals(&mut a, &mut signs, m);
                (a, signs)
            });
        }
    });
}

#[offload]
fn filter<const BACK: usize>(y: &mut Array2<f32>, x: &Array2<f32>) {
    #[acc(parallel)]
    for j in 0..x.ncols() {
        let mut state = 0.0;
        for t in 2..x.nrows() - 2 {
            state = 0.5 * state + x[[t, j]];
            if state > 0.0 {
                state -= 0.25 * y[[t + 2 - BACK, j]];
            }
            y[[t, j]] = state + 0.125 * y[[t + 2 - BACK, j]];
        }
    }
}

#[test]
fn loads_from_any_distance_see_the_stores_in_order() {
    reporting(&CARRIED, || {
        for (n, m) in SIZES {
            for (back, filter) in
                [filter::<0>, filter::<1>, filter::<2>, filter::<3>, filter::<4>].into_iter().enumerate()
            {
                compare(format!("{n} x {m}, {back}"), || {
                    let mut y = random_array(1, (m, n));
                    filter(&mut y, &random_array(2, (m, n)));
                    y
                });
            }
        }
    });
}

#[offload]
fn through_a_stored_index(out: &mut [f64], table: &mut Array2<usize>, source: &[f64], offset: usize) {
    let (n, m) = table.dim();
    #[acc(parallel)]
    for i in 0..n {
        let mut sum = 0.0;
        for k in 0..m {
            table[[i, k]] = k + offset;
            sum += source[table[[i, k]] % m];
        }
        out[i] = sum;
    }
}

#[test]
fn a_proof_about_a_stored_index_is_not_reused_for_other_scalars() {
    for offset in [0, 1001] {
        compare(format!("{offset}"), || {
            let (mut out, mut table) = (vec![0.0; 64], Array2::zeros((64, 200)));
            through_a_stored_index(&mut out, &mut table, &accel_tests::random_vec(1, 200), offset);
            (out, table)
        });
    }
}
