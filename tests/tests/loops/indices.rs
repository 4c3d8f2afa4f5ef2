//! Forms of index that are proved in range or independent, and so need no check and no clause.

use accel_runtime::{Fusion, Present, offload, stats, wait};
use accel_tests::{Expect, compare, compare_with, counted, device, on_gpu, random_array, random_vec, sized};
use ndarray::Array2;

#[offload]
fn neighbours(to: &mut Present<Array2<f32>>, from: &Present<Array2<f32>>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let periodic =
                from[[(i + n - 1) % n, (j + 1) % m]] + from[[i, (j as isize - 2).rem_euclid(m as isize) as usize]];
            let clamped = from[[i.saturating_sub(1), (j + 1).min(m - 1)]]
                + from[[(i as i32 + 2).clamp(0, n as i32 - 1) as usize, j]];
            let above = if i == 0 { n - 1 } else { i - 1 };
            let mut guarded = from[[above, j]];
            for d in -1..=1_isize {
                let k = j as isize + d;
                if k >= 0 && k < m as isize && j.wrapping_sub(1) < m {
                    guarded += from[[i, k as usize]] * from[[i, j.wrapping_sub(1)]];
                }
            }
            to[[i, j]] = periodic + clamped + guarded;
        }
    }
}

#[test]
fn periodic_clamped_and_guarded_indices_match() {
    for shape in [(1, 1), (2, 3), sized((9, 37), (517, 1031))] {
        compare(format_args!("{shape:?}"), || {
            let mut to = random_array(1, shape).into();
            neighbours(&mut to, &random_array(2, shape).into());
            to
        });
    }
}

#[offload]
fn nudge(a: &mut Present<Array2<f32>>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..a.ncols() {
            a[[i, j]] += 1.0;
        }
    }
}

#[test]
fn periodic_clamped_and_guarded_indices_leave_no_check() {
    let Some(_device) = device() else { return };
    // Only a kernel with checks takes memory, for the record of a failure.
    accel_runtime::shutdown();
    let (mut to, mut from) = (random_array(1, (9, 37)).into(), random_array(2, (9, 37)).into());
    on_gpu(Fusion::Never, || {
        [&mut to, &mut from].into_iter().for_each(nudge);
        wait().unwrap();
        let before = stats().device_allocations;
        let ((), counts) = counted(|| neighbours(&mut to, &from));
        assert_eq!((counts.device_nests, stats().device_allocations), (1, before));
    });
}

#[offload]
fn rearrange(to: &mut [u32], from: &[u32], grid: &mut Array2<u32>, shift: usize, mask: usize) {
    let (n, m) = (to.len(), grid.ncols());
    #[acc(parallel)]
    for i in 0..n {
        to[(i + shift) % n] = from[i];
    }
    #[acc(parallel)]
    for i in 0..n {
        to[i ^ mask] ^= i as u32;
    }
    #[acc(parallel)]
    for k in 0..grid.len() {
        grid[[k / m, k % m]] = to[k % n];
    }
    #[acc(parallel)]
    for i in 0..n / 2 {
        to[2 * i] = to[2 * i + 1] / 3;
    }
}

#[test]
fn rotations_butterflies_and_flattened_loops_are_proved_independent() {
    compare("64 elements", || {
        let (mut to, mut grid) = (vec![0; 64], Array2::zeros((7, 11)));
        rearrange(&mut to, &random_vec(1, 64), &mut grid, 37, 21);
        (to, grid)
    });
}

#[offload]
fn wrap_around(to: &mut [u32], count: usize) {
    let n = to.len();
    #[acc(parallel)]
    for i in 0..count {
        to[i % n] = to[i % n] / 2 + i as u32;
    }
}

#[test]
fn a_periodic_store_that_comes_round_again_runs_in_order() {
    for (count, expect) in [(9, Expect::Device), (10, Expect::Device), (11, Expect::Host)] {
        compare_with(expect, format_args!("{count} of 10"), || {
            let mut to = vec![50; 10];
            wrap_around(&mut to, count);
            to
        });
    }
}

#[offload]
fn symmetrise_and_eliminate(a: &mut Array2<f64>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..i {
            a[[i, j]] = a[[j, i]];
        }
    }
    for k in 0..n - 1 {
        #[acc(parallel)]
        for i in k + 1..n {
            let factor = a[[i, k]] / a[[k, k]];
            for j in k..n {
                a[[i, j]] -= factor * a[[k, j]];
            }
        }
    }
}

#[test]
fn triangles_and_pivots_are_told_apart_from_what_is_written() {
    let n = sized(13, 200);
    compare("Gaussian elimination", || {
        let mut a = random_array(1, (n, n));
        symmetrise_and_eliminate(&mut a);
        a
    });
}

#[offload]
fn histogram_of_each_row(counts: &mut [u32], pixels: &Array2<u8>) {
    #[acc(parallel)]
    for i in 0..pixels.nrows() {
        for j in 0..pixels.ncols() {
            counts[i * 256 + usize::from(pixels[[i, j]])] += 1;
        }
    }
}

#[test]
fn data_may_choose_an_element_within_the_iterations_own_part() {
    compare("one histogram a row", || {
        let mut counts = vec![0; 9 * 256];
        histogram_of_each_row(&mut counts, &random_array(1, (9, 300)));
        counts
    });
}

#[offload]
fn scatter(y: &mut [f32], order: &[u32], x: &[f32]) {
    // SAFETY: the test passes no index twice.
    #[acc(parallel, unsafe(independent))]
    for i in 0..x.len() {
        y[order[i] as usize] = x[i];
    }
}

#[test]
fn a_scatter_that_is_vouched_for_leaves_the_other_elements() {
    let n = sized(101, 1_000_003);
    compare("a permutation", || {
        let (mut y, order) = (random_vec(1, 2 * n), Vec::from_iter((0..n).map(|i| (i * 37 % n * 2) as u32)));
        scatter(&mut y, &order, &random_vec(2, n));
        y
    });
}

#[offload]
fn remainders(results: &mut Array2<i64>, table: &[i64], shift: i64, period: i64) {
    #[acc(parallel)]
    for i in 0..results.nrows() {
        let x = i as i64 + shift;
        let [euclidean, truncated] = [x.rem_euclid(period), x % period];
        // As indices, their ranges are worked out at the launch.
        results[[i, 0]] = table[euclidean as usize % table.len()] + euclidean;
        results[[i, 1]] = table[truncated.unsigned_abs() as usize % table.len()] + truncated;
        results[[i, 2]] = x / period;
        results[[i, 3]] = (x as u64 % period as u64) as i64;
    }
}

#[test]
fn a_remainder_is_right_on_both_sides_of_each_short_cut() {
    let table: Vec<i64> = random_vec::<i32>(1, 7).into_iter().map(i64::from).collect();
    for period in [1, 5, -5, (1 << 32) - 1, 1 << 32] {
        let edges = [-period, 0, period - 4, 2 * period - 4, (1 << 32) - 4];
        for shift in edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]) {
            compare(format_args!("{shift} and the next three, by {period}"), || {
                let mut results = Array2::zeros((4, 4));
                remainders(&mut results, &table, shift, period);
                results
            });
        }
    }
}

#[offload]
fn update_matrices(a: &mut [f32], count: usize, pitch: usize) {
    #[acc(parallel)]
    for i in 0..count {
        for row in 0..12 {
            for column in 0..12 {
                a[pitch * i + 12 * row + column] += 0.5 * a[pitch * i + 12 * column + row];
            }
        }
    }
}

/// The inner loops unroll into 144 stores.
#[test]
fn one_overlap_among_many_stores_keeps_a_nest_on_the_host() {
    for (pitch, expect) in [(144, Expect::Device), (143, Expect::Host)] {
        compare_with(expect, format_args!("a pitch of {pitch}"), || {
            let mut a = random_vec(1, 5 * 144);
            update_matrices(&mut a, 5, pitch);
            a
        });
    }
}

#[offload]
fn set_columns(a: &mut Array2<u32>, spacing: usize) {
    #[acc(parallel)]
    for i in 1..a.nrows() {
        for ten in 0..5 {
            for one in 0..10 {
                a[[i, 1 + spacing * (10 * ten + one)]] = (i + ten * one) as u32;
            }
        }
    }
}

#[test]
fn many_written_columns_leave_the_elements_around_them_alone() {
    for spacing in [1, 2] {
        compare(format_args!("a spacing of {spacing}"), || {
            let mut a = random_array(1, (6, 103));
            set_columns(&mut a, spacing);
            a
        });
    }
}
