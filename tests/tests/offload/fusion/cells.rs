//! Arrays that have several numbers for each cell fuse as one grid for each.

use std::mem::swap;

use accel_runtime::offload;
use accel_tests::{compare, compare_fused, random_array, random_vec, sized};
use ndarray::{Array2, Array3, ShapeBuilder, Zip};
use num_complex::Complex;

fn pairs(seed: u64, shape: (usize, usize)) -> Array2<[f32; 2]> {
    Zip::from(&random_array(seed, shape)).and(&random_array(seed + 10, shape)).map_collect(|u, v| [*u, *v])
}

#[offload]
fn reaction(a: &mut Array2<[f32; 2]>, b: &mut Array2<[f32; 2]>, rates: &[[f32; 2]]) {
    let (n, m) = a.dim();
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 0..m {
                let [u, v] = a[[i, j]];
                let spread = a[[i - 1, j]][0] + a[[i, (j + 1) % m]][0] - 2.0 * u;
                b[[i, j]] = [u + rates[1][0] * spread - u * v, rates[0][1] * (v + a[[i + 1, j.saturating_sub(1)]][1])];
            }
        }
        swap(a, b);
    }
}

#[test]
fn pairs_fuse() {
    for m in (3..=6).chain(54..=66).chain([sized(200, 2001)]) {
        compare_fused(format_args!("{m} columns"), || {
            let [mut a, mut b] = [1, 2].map(|seed| pairs(seed, (13, m)));
            reaction(&mut a, &mut b, &[[9.0, 0.5], [0.25, 7.0]]);
            (a.mapv(|[u, _]| u), a.mapv(|[_, v]| v), b.mapv(|[u, _]| u), b.mapv(|[_, v]| v))
        });
    }
}

/// Each nest writes one number of each pair. `both` adds the nest for the second.
#[offload]
fn in_turns(a: &mut Array2<[f32; 2]>, source: &mut Array2<f32>, both: bool) {
    let (n, m) = a.dim();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m {
                a[[i, j]][0] = source[[i - 1, j]] + a[[i - 1, j]][1];
            }
        }
        if both {
            #[acc(parallel)]
            for i in 0..n {
                for j in 1..m {
                    a[[i, j]][1] -= 0.5 * a[[i, j - 1]][0];
                }
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                source[[i, j]] *= a[[i, j]][0];
            }
        }
    }
}

#[test]
fn a_nest_may_write_only_some_of_the_numbers() {
    let work = |both: bool| {
        let (mut a, mut source) = (pairs(1, (12, 70)), random_array(2, (12, 70)));
        in_turns(&mut a, &mut source, both);
        (a.mapv(|[u, _]| u), a.mapv(|[_, v]| v), source)
    };
    compare_fused("both in turn", || work(true));
    compare("only the first", || work(false));
}

#[offload]
fn flat_waves(a: &mut Vec<Complex<f64>>, b: &mut Vec<Complex<f64>>, n: usize, m: usize) {
    for _ in 0..2 {
        #[acc(parallel)]
        for z in a.iter_mut() {
            *z *= Complex::new(0.6, 0.8);
        }
        #[acc(parallel)]
        for k in 0..a.len() {
            b[k] += a[k].conj();
        }
        for _ in 0..2 {
            #[acc(parallel)]
            for i in 1..n {
                for j in 1..m {
                    b[i * m + j] = a[i * m + j - 1] * a[(i - 1) * m + j];
                }
            }
            swap(a, b);
        }
    }
}

#[test]
fn complex_numbers_fuse_in_lines_and_flat_grids() {
    for (n, m) in [(3, 3), (9, 65), (11, 130)] {
        compare_fused(format_args!("{n} x {m}"), || {
            let numbers =
                |seed| random_vec(seed, 2 * (n * m + 2)).chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
            let [mut a, mut b]: [Vec<_>; 2] = [1, 2].map(numbers);
            flat_waves(&mut a, &mut b, n, m);
            [a, b].map(|list| list.iter().flat_map(|z| [z.re, z.im]).collect::<Vec<_>>())
        });
    }
}

/// The middle axis holds the numbers. The last nest sets a face of the same array.
#[offload]
fn middle_axis(v: &mut Array3<f64>, p: &mut Array2<f64>, factors: &Array3<f64>) {
    let (n, m) = p.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                v[[i, 0, j]] += factors[[i, 2, j]] * (p[[i, j]] - p[[i - 1, j]]);
                v[[i, 1, j]] += factors[[3, 1, 2]] * (p[[i, j]] - p[[i, j - 1]]);
            }
        }
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 0..m {
                p[[i, j]] += v[[i + 1, 0, j]] - v[[i, 1, (j + 1) % m]];
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                v[[i, 0, j]] = 0.5 * v[[i, 1, j]];
            }
        }
    }
}

#[test]
fn the_numbers_may_lie_along_any_outer_axis() {
    for (n, m, is_fortran) in [(4, 4, false), (15, 140, false), (70, 9, true)] {
        compare_fused(format_args!("{n} x {m}"), || {
            let (mut v, mut p) =
                (random_array(1, (n, 2, m).set_f(is_fortran)), random_array(2, (n, m).set_f(is_fortran)));
            middle_axis(&mut v, &mut p, &random_array(3, (n, 3, m).set_f(is_fortran)));
            (v, p)
        });
    }
}

#[offload]
fn colours(a: &mut Array3<[u8; 3]>, b: &mut Array3<[u8; 3]>) {
    let (n, m, l) = a.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                for k in 1..l {
                    for c in 0..3 {
                        b[[i, j, k]][c] = a[[i - 1, j, k]][c] / 2 + a[[i, j - 1, k - 1]][2 - c] / 2;
                    }
                }
            }
        }
        swap(a, b);
    }
}

#[test]
fn triples_of_bytes_fuse_in_3d() {
    for shape in [(3, 3, 3), (4, 35, 67)] {
        compare_fused(format_args!("{shape:?}"), || {
            let triples = |seed| random_array(seed, shape).mapv(|word: u32| [0, 8, 16].map(|by| (word >> by) as u8));
            let [mut a, mut b] = [1, 2].map(triples);
            colours(&mut a, &mut b);
            [a, b].map(|array| array.iter().flatten().copied().collect::<Vec<_>>())
        });
    }
}

/// The first `translucent` pixels have a fourth channel.
#[offload]
fn fade<const N: usize>(a: &mut Vec<[u8; N]>, b: &mut Vec<[u8; N]>, translucent: usize) {
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..a.len() {
            for c in 0..4 {
                if c < 3 || i < translucent {
                    b[i][c] = a[i - 1][c] / 2 + a[i][c] / 4;
                }
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_condition_may_keep_a_nest_from_a_number_that_cells_lack() {
    fn work<const N: usize>(translucent: usize) -> [Vec<[u8; N]>; 2] {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 100 * N).as_chunks().0.to_vec());
        fade(&mut a, &mut b, translucent);
        [a, b]
    }
    compare_fused("four channels", || work::<4>(50));
    compare("three channels", || work::<3>(0));
}
