//! Long inner loops whose terms the threads of a block share out, dense or sparse.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, device, on_gpu, panic_message, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};

use super::{SHARED, reporting};

/// One row or many to a block, and steps on each side of the end of a chunk.
const SIZES: [(usize, usize); 7] = [(1, 20_000), (3, 4097), (5, 4096), (9, 2047), (513, 33), (1030, 129), (8200, 32)];

#[offload]
fn products(y: &mut [f64], a: &Array2<f64>, x: &[f64]) -> usize {
    let mut positive = 0;
    #[acc(parallel)]
    for (i, y) in y.iter_mut().enumerate() {
        *y = x.iter().enumerate().map(|(j, x)| a[[i, j]] * x).sum();
        positive += usize::from(*y > 0.0);
    }
    positive
}

#[test]
fn dense_rows_along_memory_and_across_it() {
    reporting(&["a block runs one iteration", "a block runs 32 iterations", SHARED], || {
        for (shape, is_across) in SIZES.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
            compare(format!("{shape:?}, {is_across}"), || {
                let mut y = vec![0.0; shape.0];
                let positive = products(&mut y, &random_array(1, shape.set_f(is_across)), &random_vec(2, shape.1));
                (y, positive)
            });
        }
    });
}

#[offload]
fn products_of_slices(y: &mut [f32], a: &[f32], m: usize) {
    #[acc(parallel)]
    for (i, y) in y.iter_mut().enumerate() {
        *y = a[i * m..(i + 1) * m].iter().map(|a| a * a).sum();
    }
}

#[test]
fn rows_that_are_slices() {
    reporting(&[SHARED], || {
        compare("slices", || {
            let mut y = vec![0.0; 1030];
            products_of_slices(&mut y, &random_vec(1, 1030 * 33), 33);
            y
        });
    });
}

#[offload]
fn standardise(y: &mut Array2<f32>, peaks: &mut [i32], x: &Array2<f32>) {
    let (n, m) = x.dim();
    #[acc(parallel)]
    for i in 0..n {
        let (mut largest, mut at) = (f32::MIN, -1);
        for j in 0..m as i32 {
            if x[[i, j as usize]] > largest {
                (largest, at) = (x[[i, j as usize]], j);
            }
        }
        peaks[i] = at;
        let mut sum = 0.0;
        for j in 0..m {
            y[[i, j]] = (largest - x[[i, j]]).sqrt() / 3.0;
            sum += y[[i, j]];
        }
        let scale = if sum > 0.0 { 1.0 / sum } else { 1.0 };
        for j in 0..m {
            y[[i, j]] *= scale;
        }
    }
}

#[test]
fn several_loops_hand_values_on_and_failed_estimates_are_redone() {
    reporting(&["shares out the loops in lines"], || {
        for shape in SIZES {
            compare(format!("{shape:?}"), || {
                let (mut y, mut peaks) = (Array2::zeros(shape), vec![0; shape.0]);
                standardise(&mut y, &mut peaks, &random_array(1, shape));
                (y, peaks)
            });
        }
    });
}

#[offload]
fn centre(b: &mut [f32], a: &[f32], m: usize) {
    #[acc(parallel)]
    for i in 0..a.len() / m {
        let mut total = 0.0;
        for j in 0..m {
            total += a[i * m + j];
        }
        for j in 0..m {
            b[i * m + j] = a[i * m + j] - total / m as f32;
        }
    }
}

#[test]
fn a_mean_is_not_repeated_for_each_element_of_its_row() {
    reporting(&["shares out the loops in lines"], || {
        for (n, m) in SIZES {
            compare(format!("{n} x {m}"), || {
                let mut b = vec![0.0; n * m];
                centre(&mut b, &random_vec(1, n * m), m);
                b
            });
        }
    });
}

#[offload]
fn triangle(y: &mut [i64], a: &Array2<i16>, first: usize) {
    #[acc(parallel)]
    for i in first..y.len() {
        let mut hash = 1_i64;
        for j in first..=i {
            hash = hash.wrapping_mul(31) ^ i64::from(a[[i, j]]) ^ i64::from(a[[j, i]] < 0);
        }
        y[i] = hash;
    }
}

#[test]
fn rows_of_computed_lengths() {
    reporting(&[SHARED], || {
        for (n, first) in [(140, 0), (600, 7)] {
            compare(format!("{n} from {first}"), || {
                let mut y = vec![0; n];
                triangle(&mut y, &random_array(1, (n, n)), first);
                y
            });
        }
    });
}

#[offload]
fn sparse(y: &mut [f64], starts: &[u32], columns: &[u32], values: &[f64], x: &[f64]) {
    #[acc(parallel)]
    for row in 0..y.len() {
        let scale = x[row];
        for k in starts[row] as usize..starts[row + 1] as usize {
            if columns[k] as usize != row {
                assert!(values[k].is_finite(), "a value is not finite");
            }
            y[row] += scale * values[k] * x[columns[k] as usize];
        }
    }
}

/// Most rows are short or empty, and a few span several chunks.
fn sparse_inputs(rows: usize) -> (Vec<u32>, Vec<u32>, Vec<f64>) {
    let mut lengths =
        random_vec::<u32>(1, rows).into_iter().map(|it| if it % 211 == 0 { it % 3000 } else { it % 7 % 5 * 3 });
    let starts: Vec<u32> = std::iter::successors(Some(0), |start| Some(start + lengths.next()?)).collect();
    let columns = random_vec::<u32>(2, starts[rows] as usize).into_iter().map(|it| it % rows as u32).collect();
    let values = random_vec(3, starts[rows] as usize);
    (starts, columns, values)
}

#[test]
fn sparse_rows_of_any_lengths() {
    reporting(&[SHARED, "a block runs 32 iterations"], || {
        for rows in [400, 1025, 8200] {
            let (mut starts, columns, values) = sparse_inputs(rows);
            starts.swap(20, 30);
            compare(format!("{rows} rows"), || {
                let mut y = random_vec(4, rows);
                sparse(&mut y, &starts, &columns, &values, &random_vec(5, rows));
                y
            });
        }
    });
}

#[test]
fn a_failed_check_ends_a_shared_loop() {
    reporting(&[SHARED], || {
        let Some(_device) = device() else { return };
        type Damage = fn(&mut Vec<u32>, &mut Vec<u32>, &mut Vec<f64>);
        let faults: [(&str, Damage); 3] = [
            ("`x` has the shape [1025], but the index is [5000]", |_, columns, _| columns[900] = 5000),
            ("a value is not finite", |_, _, values| values[900..902].fill(f64::NAN)),
            ("`columns` has the shape", |starts, _, _| starts[700] = u32::MAX),
        ];
        for (expected, damage) in faults {
            let (mut starts, mut columns, mut values) = sparse_inputs(1025);
            damage(&mut starts, &mut columns, &mut values);
            let run = || sparse(&mut [0.0; 1025], &starts, &columns, &values, &[1.0; 1025]);
            let message = panic_message(|| on_gpu(Fusion::Auto, run));
            assert!(message.contains(expected), "{message}");
        }
    });
}

#[offload]
fn two_sparse_sums(y: &mut [f32], first: &[usize], second: &[usize], values: &[f32]) {
    #[acc(parallel)]
    for row in 0..y.len() {
        let mut sum = 0.0;
        for k in first[row]..first[row + 1] {
            sum += values[k];
        }
        for k in second[row]..second[row + 1] {
            sum -= 2.0 * values[k];
        }
        y[row] = sum;
    }
}

#[test]
fn a_loop_that_is_empty_in_all_the_rows_of_a_block() {
    let [first, second] =
        [300, 0].map(|empty| Vec::from_iter((0..=600_usize).map(|row| 40 * row.saturating_sub(empty))));
    reporting(&[SHARED], || {
        compare("empty rows", || {
            let mut y = vec![0.0; 600];
            two_sparse_sums(&mut y, &first, &second, &random_vec(1, 24_000));
            y
        });
    });
}

#[offload]
fn chase(ends: &mut [u32], next: &[u32], steps: &Array2<u8>) {
    #[acc(parallel)]
    for i in 0..ends.len() {
        let mut at = i as u32;
        for k in 0..steps.ncols() {
            at = next[at as usize + usize::from(steps[[i, k]] % 2)];
        }
        while at % 4 != 1 {
            at = next[at as usize] + 1;
        }
        ends[i] = at;
    }
}

#[offload]
fn follow(ends: &mut [u32], next: &[u32], steps: &Array2<u8>) {
    #[acc(parallel)]
    for i in 0..ends.len() {
        let mut at = i as u32;
        for k in 0..steps.ncols() {
            at = next[usize::from(steps[[i, k]] % 2) + at as usize];
        }
        ends[i] = at;
    }
}

#[test]
fn a_chain_may_load_and_fail() {
    reporting(&[SHARED, "has a loop that is nested, conditional or left early"], || {
        let (steps, mut next) = (random_array(1, (70, 600)), (0..100).map(|at| at * 28 % 96).collect::<Vec<u32>>());
        compare("follow", || {
            let [mut ends, mut others] = [[0; 70]; 2];
            follow(&mut ends, &next, &steps);
            chase(&mut others, &next, &steps);
            (ends.to_vec(), others.to_vec())
        });
        let Some(_device) = device() else { return };
        next[28] = 1000;
        let message = panic_message(|| on_gpu(Fusion::Auto, || follow(&mut [0; 70], &next, &steps)));
        assert!(message.contains("`next` has the shape [100], but the index is [100"), "{message}");
    });
}
