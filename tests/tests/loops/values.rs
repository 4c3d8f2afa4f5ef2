//! Tuples, local arrays, tables, references, conversions and constants.

use accel_runtime::{Element, Fusion, offload};
use accel_tests::{compare, device, on_gpu, panic_message, random_array, random_vec, serially};
use ndarray::Array2;
use num_traits::{Float, FloatConst, FromPrimitive};

const DIRECTIONS: usize = 5;
const WEIGHTS: [f64; DIRECTIONS] = [0.4, 0.15, 0.15, 0.2, 0.1];
const STEPS: [(isize, isize); DIRECTIONS] = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)];
const PAIRS: [[usize; 2]; 3] = [[0, 1], [4, 2], [3, 3]];
static SQUARES: [u32; 256] = {
    let (mut squares, mut k) = ([0; 256], 0);
    while k < 256 {
        squares[k] = (k * k) as u32;
        k += 1;
    }
    squares
};

#[offload]
fn with_tables(to: &mut Array2<f64>, from: &Array2<f64>, bytes: &[u8], gains: [f64; 3]) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            let mut near = [0.0; DIRECTIONS];
            for k in 0..DIRECTIONS {
                let (di, dj) = STEPS[k];
                near[k] = WEIGHTS[k] * from[[(i as isize + di) as usize, (j as isize + dj) as usize]];
            }
            let byte = usize::from(bytes[j]);
            let [first, second] = PAIRS[byte % PAIRS.len()];
            (near[first], near[second]) = (near[second] + 1.0, near[first]);
            for (value, gain) in near.iter_mut().zip(gains) {
                *value *= gain;
            }
            let mut sum = f64::from(SQUARES[byte]) + gains[byte % 3];
            for value in &near[1..] {
                sum = sum * 0.5 + value;
            }
            to[(i, j)] = sum + near[byte % near.len()];
        }
    }
}

#[test]
fn tables_and_local_arrays_take_constant_and_computed_indices() {
    compare("five directions", || {
        let mut to = random_array(1, (9, 70));
        with_tables(&mut to, &random_array(2, (9, 70)), &random_vec(3, 70), [1.5, -2.0, 0.25]);
        to
    });
}

#[offload]
fn sort_rows(a: &mut Array2<i32>) {
    let m = a.ncols();
    #[acc(parallel)]
    for i in 0..a.nrows() {
        let mut row = [i32::MAX; 8];
        for j in 0..m {
            let mut k = j;
            while k > 0 && row[k - 1] > a[[i, j]] {
                row[k] = row[k - 1];
                k -= 1;
            }
            row[k] = a[[i, j]];
        }
        for j in 0..m {
            a[[i, j]] = row[j];
        }
    }
}

#[test]
fn a_local_array_can_be_changed_in_loops_of_unknown_length() {
    let sorted = compare("insertion sort", || {
        let mut a = random_array(1, (40, 7));
        sort_rows(&mut a);
        a
    });
    assert!(sorted.rows().into_iter().all(|row| row.iter().is_sorted()));
}

#[test]
fn an_index_past_a_local_array_names_it() {
    let Some(_device) = device() else { return };
    let message = panic_message(|| on_gpu(Fusion::Auto, || sort_rows(&mut random_array(1, (4, 9)))));
    assert!(message.contains("`row` has the shape [8], but the index is [8]"), "{message}");
}

#[offload]
fn through_references(a: &mut [f32], scale: &f32, limits: (f32, f32)) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut state = (0.0, [1.0, 2.0]);
        let (count, pair) = &mut state;
        for _ in 0..i % 4 {
            *count += 1.0;
            pair[1] *= scale;
        }
        let cell = &mut a[i];
        *cell = cell.abs() + scale.sqrt();
        let state = if state.1 == [1.0, 2.0] { (9.0, state.1) } else { state };
        let (low, high) = limits;
        *cell = (*cell * state.0 + state.1[1]).clamp(low, high);
    }
}

#[test]
fn references_and_shadowing_mean_what_they_do_in_rust() {
    compare("references", || {
        let mut a = random_vec(1, 50);
        through_references(&mut a, &1.5, (2.5, 11.0));
        a
    });
}

#[offload]
fn generic<T: Float + FloatConst + FromPrimitive + Element>(a: &mut [T]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let position = T::from_usize(i).unwrap() * T::from(0.1).expect("a float") + T::PI();
        let size = T::max(Float::abs(a[i]), T::epsilon());
        a[i] =
            if i == 3 { T::infinity() } else { <T>::mul_add(position, <T as Float>::sqrt(size), T::one()) - T::zero() };
    }
}

#[test]
fn every_constant_of_float_const_is_known() {
    #[offload]
    fn constants<T: FloatConst + Float + Element>(rows: &mut [[T; 19]]) {
        #[acc(parallel)]
        for row in rows.iter_mut() {
            *row = [
                T::E(),
                T::PI(),
                T::TAU(),
                T::SQRT_2(),
                T::LN_2(),
                T::LN_10(),
                T::LOG2_E(),
                T::LOG2_10(),
                T::LOG10_E(),
                T::LOG10_2(),
                T::FRAC_1_PI(),
                T::FRAC_2_PI(),
                T::FRAC_1_SQRT_2(),
                T::FRAC_2_SQRT_PI(),
                T::FRAC_PI_2(),
                T::FRAC_PI_3(),
                T::FRAC_PI_4(),
                T::FRAC_PI_6(),
                T::FRAC_PI_8(),
            ];
        }
    }
    compare("constants", || {
        let mut rows = [[0.0f32; 19]; 3];
        constants(&mut rows);
        rows
    });
}

#[test]
fn generic_code_has_constants_conversions_and_both_call_forms() {
    compare("f32 and f64", || {
        let (mut single, mut double) = (random_vec::<f32>(1, 50), random_vec::<f64>(2, 50));
        generic(&mut single);
        generic(&mut double);
        (single, double)
    });
}

type Real = f64;

#[offload]
fn conversions(to: &mut [Real], bits: &[u32]) {
    use std::cmp::{self, min};
    #[acc(parallel)]
    for i in 0..to.len() {
        let unit = f32::from_bits(bits[i] >> 9 | 0x3f80_0000) - 1.0;
        let widened: u64 = bits[i].into();
        let least = min(widened, 1 << 31) + cmp::max(i as u64, 7) + u64::from(unit > 0.5) + Ord::min(3, i as u64);
        to[i] = Real::sqrt(Real::from(unit)) + f64::from_bits(least | 1 << 62) + u8::MAX as Real + std::f64::consts::E;
    }
}

#[test]
fn lossless_conversions_are_casts() {
    compare("bits", || {
        let mut to = vec![0.0; 90];
        conversions(&mut to, &random_vec(1, 90));
        to
    });
}

#[offload]
fn powers<const N: usize>(to: &mut [f32], from: &[f32]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        let mut power = 1.0;
        for _ in 0..N {
            power *= from[i];
        }
        to[i] += power;
    }
}

#[test]
fn each_value_of_a_const_parameter_gets_its_own_kernel() {
    compare("three instances", || {
        let (mut to, from) = (vec![0.0; 40], random_vec(1, 40));
        powers::<2>(&mut to, &from);
        powers::<3>(&mut to, &from);
        powers::<70>(&mut to, &from);
        powers::<2>(&mut to, &from);
        to
    });
}

#[offload]
fn quick(to: &mut [f32], from: &[f32], divisor: f32) {
    #[acc(parallel, fast_math)]
    for i in 0..to.len() {
        to[i] = (from[i] * from[i] - 0.3) / divisor + (2.0 - from[i] * 0.7);
    }
}

#[test]
fn fast_math_changes_only_the_last_bits() {
    let Some(_device) = device() else { return };
    let run = || {
        let mut to = vec![0.0; 300];
        quick(&mut to, &random_vec(1, 300), 3.0);
        to
    };
    let (result, expected) = (on_gpu(Fusion::Auto, run), serially(run));
    assert_ne!(result, expected);
    assert!(result.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6));
}

macro_rules! with_body {
    ($name:ident, $a:ident, $body:block) => {
        #[offload]
        fn $name($a: &mut [i32]) {
            $body
            $a[0] = 7;
        }
    };
}

with_body!(count_up, a, {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = i as i32;
    }
});

#[test]
fn a_macro_can_pass_in_a_block_with_a_nest() {
    let a = compare("a block", || {
        let mut a = vec![0; 3];
        count_up(&mut a);
        a
    });
    assert_eq!(a, [7, 1, 2]);
}

#[offload]
#[expect(clippy::explicit_auto_deref, reason = "the explicit one is tested")]
fn through_two_references(a: &mut [i32], b: &mut [i32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut cells = [&mut a[i], &mut b[i]];
        for cell in &mut cells {
            **cell *= 2;
            let number: &mut i32 = *cell;
            *number += 1;
        }
    }
}

#[test]
fn a_reborrow_out_of_two_references_still_writes() {
    let result = compare("two arrays", || {
        let (mut a, mut b) = ([1, 2], [3, 4]);
        through_two_references(&mut a, &mut b);
        (a, b)
    });
    assert_eq!(result, ([3, 5], [7, 9]));
}

#[offload]
fn prefix_sums(sums: &mut [i32], x: &[i32]) {
    #[acc(parallel)]
    for i in 0..sums.len() {
        let terms = [x[i], 10, 100, -x[i] / 2];
        let head = &terms[..i % 5];
        sums[i] = head.iter().sum::<i32>() + x[head.len()];
    }
}

#[test]
fn a_slice_of_a_local_array_with_computed_bounds() {
    compare("computed bounds", || {
        let mut sums = vec![0; 100];
        prefix_sums(&mut sums, &(0..100).collect::<Vec<_>>());
        sums
    });
}
