//! Long inner loops inside several parallel loops, or under a condition.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, device, dumped_ptx, on_gpu, panic_message, random_array, random_vec};
use ndarray::{Array2, Array3, Array4, ShapeBuilder};

use super::{SHARED, reporting};

/// Fewer adjacent rows than a block could take, as many, and a few more.
const SHAPES: [(usize, usize, usize); 5] = [(2, 3, 3000), (700, 1, 40), (300, 3, 33), (17, 32, 65), (31, 35, 32)];

#[offload]
fn normalise(y: &mut Array3<f32>, x: &Array3<f32>, gains: &[f32]) {
    let (count, n, m) = x.dim();
    #[acc(parallel)]
    for batch in 0..count {
        let gain = gains[batch] + 2.0;
        for i in 0..n {
            let mean = (0..m).map(|j| x[[batch, i, j]]).sum::<f32>() / m as f32;
            for j in 0..m {
                y[[batch, i, j]] = gain * (x[[batch, i, j]] - mean);
            }
        }
    }
}

#[test]
fn the_rows_of_a_batch_are_shared_out() {
    reporting(&["shares out the loops in lines", "a block runs one iteration", "a block runs 4 iterations"], || {
        for shape in SHAPES {
            compare(format!("{shape:?}"), || {
                let mut y = Array3::zeros(shape);
                normalise(&mut y, &random_array(1, shape), &random_vec(2, shape.0));
                y
            });
        }
    });
}

#[offload]
fn sweep(u: &mut Array4<f64>) -> f64 {
    let (fields, l, n, m) = u.dim();
    let mut largest = 0.0_f64;
    #[acc(parallel)]
    for field in 1..fields {
        for k in (0..l).rev() {
            for i in 2..n as i32 {
                let i = i as usize;
                for j in 1..m {
                    u[[field, k, i, j]] -= 0.5 * u[[field, k, i, j - 1]];
                }
                largest = largest.max(u[[field, k, i, m - 1]]);
            }
        }
    }
    largest
}

#[test]
fn three_levels_around_a_recurrence_in_either_layout() {
    reporting(&[SHARED, "a thread for each iteration keeps memory busy"], || {
        for is_across in [false, true] {
            compare(format!("{is_across}"), || {
                let mut u = random_array(1, (3, 5, 13, 130).set_f(is_across));
                (sweep(&mut u), u)
            });
        }
    });
}

#[offload]
fn score(scores: &mut Array2<f32>, x: &Array3<f32>, table: &[f32], picks: &[u32]) {
    let (count, n, m) = x.dim();
    #[acc(parallel)]
    for batch in 0..count {
        let weight = table[picks[batch] as usize];
        for i in 0..n {
            scores[[batch, i]] = (0..m).fold(0.0, |sum, j| sum + weight * x[[batch, i, j]]);
        }
    }
}

#[test]
fn a_check_between_the_levels_ends_a_whole_block() {
    reporting(&[SHARED], || {
        let run = |picks: [u32; 3]| {
            let mut scores = Array2::zeros((3, 9));
            score(&mut scores, &random_array(1, (3, 9, 700)), &[0.5, 0.25], &picks);
            scores
        };
        compare("in range", || run([1, 0, 1]));
        let Some(_device) = device() else { return };
        let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run([1, 7, 0])));
        assert!(message.contains("`table` has the shape [2], but the index is [7]"), "{message}");
    });
}

#[offload]
fn apply_gains(y: &mut Array3<f32>, gains: &mut Array2<f32>) {
    let (count, n, m) = y.dim();
    #[acc(parallel)]
    for batch in 0..count {
        let gain = gains[[batch, 0]];
        for i in 0..n {
            gains[[batch, i]] = 1.0;
            for j in 0..m {
                y[[batch, i, j]] *= gain;
            }
        }
    }
}

/// The simulator runs the owners' warp last, so only the code shows this race.
#[test]
fn an_only_row_stores_after_all_threads_have_loaded_what_precedes_it() {
    let Some(modules) = dumped_ptx(|| {
        compare("one row", || {
            let (mut y, mut gains) = (random_array(1, (4, 1, 2500)), random_array(2, (4, 1)));
            apply_gains(&mut y, &mut gains);
            (y, gains)
        });
    }) else {
        return;
    };
    let staged = modules.iter().find(|ptx| ptx.contains("bar.sync")).expect("the loop is shared out");
    let firsts = ["ld.global", "bar.sync", "st.global"].map(|opcode| staged.find(opcode));
    assert!(firsts.is_sorted(), "{staged}");
}

#[offload]
fn chosen_rows(y: &mut [f64], peaks: &mut [u32], a: &Array2<f64>, rows: &[usize]) {
    #[acc(parallel)]
    for i in 0..y.len() {
        let row = rows[i];
        if row >= a.nrows() {
            y[i] = -1.0;
            continue;
        }
        let mut sum = 0.0;
        for j in 0..a.ncols() {
            sum += a[[row, j]];
        }
        y[i] = sum;
        if sum > 0.0 {
            peaks[i] = (0..a.ncols()).fold(0, |peak, j| peak.max((a[[row, j]] / sum * 1e3) as u32));
        }
    }
}

#[test]
fn rows_that_a_condition_skips_load_nothing() {
    reporting(&["shares out the loops in lines"], || {
        for (n, m) in [(5, 4097), (1030, 33)] {
            let rows: Vec<usize> = (0..n).map(|i| if i % 4 == 1 || i / 16 == 2 { 1 << 40 } else { i % 7 }).collect();
            compare(format!("{n} x {m}"), || {
                let (mut y, mut peaks) = (vec![0.0; n], vec![9; n]);
                chosen_rows(&mut y, &mut peaks, &random_array(1, (7, m)), &rows);
                (y, peaks)
            });
        }
    });
}

#[offload]
fn centre_columns(y: &mut Array2<f32>, x: &Array2<f32>) {
    let (n, m) = x.dim();
    #[acc(parallel)]
    for j in 0..m {
        let mean = (0..n).map(|i| x[[i, j]]).sum::<f32>() / n as f32;
        for i in 0..n {
            y[[i, j]] = x[[i, j]] - mean;
        }
    }
}

#[test]
fn a_mean_is_not_repeated_where_no_block_shares_it() {
    reporting(&["has a loop that each would repeat"], || {
        compare("columns", || {
            let mut y = Array2::zeros((20, 1700));
            centre_columns(&mut y, &random_array(1, (20, 1700)));
            y
        });
    });
}
