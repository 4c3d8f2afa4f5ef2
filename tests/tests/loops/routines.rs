//! Functions that nests call.

use accel_runtime::{Element, Fusion, Mappable, Present, offload};
use accel_tests::{
    Expect, compare, compare_fused, compare_with, device, on_gpu, panic_message, random_array, random_vec,
};
use ndarray::{Array2, ArrayRef2, ArrayView2, Ix2};
use num_traits::Float;

mod limiters {
    use accel_runtime::{Element, offload};
    use num_traits::Float;

    #[offload(routine)]
    pub(super) fn minmod<T: Float + Element>(a: T, b: T) -> T {
        if a * b <= T::zero() {
            return T::zero();
        }
        if a.abs() < b.abs() { a } else { b }
    }

    #[offload(routine)]
    pub(super) fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> (f64, f64) {
        const START: f64 = 0.0;
        let (mut value, mut slope) = (START, START);
        for &coefficient in coefficients.iter().rev() {
            (value, slope) = (value * x + coefficient, slope * x + value);
        }
        (value, slope)
    }
}

use limiters::minmod as limit;

#[offload(routine)]
fn slope<T: Float + Element>(a: &ArrayRef2<T>, (i, j): (usize, usize)) -> T {
    limit(a[[i, j]] - a[[i - 1, j]], a[[i, j + 1]] - a[[i, j]])
}

#[offload]
fn advect<T: Float + Element>(a: &mut Array2<T>, b: &mut Array2<T>, mut rate: T, mut other: T) {
    let (n, m) = a.dim();
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                a[[i, j]] = b[[i, j]] - limiters::minmod(rate, T::one()) * slope(b, (i, j));
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                b[[i, j]] = limit(other, a[[i, j]]);
            }
        }
        (rate, other) = (other, rate * rate);
        std::mem::swap(&mut rate, &mut other);
    }
}

#[test]
fn routines_call_each_other_across_modules_and_their_stencils_fuse() {
    compare_fused("f32 and f64", || {
        let shape = (12, 140);
        let mut arrays =
            (random_array(1, shape), random_array(2, shape), random_array(3, shape), random_array(4, shape));
        advect::<f32>(&mut arrays.0, &mut arrays.1, 0.9, 0.7);
        advect::<f64>(&mut arrays.2, &mut arrays.3, 0.8, -0.6);
        arrays
    });
}

#[offload(routine)]
#[expect(clippy::needless_lifetimes, reason = "the macro must cope with a named one")]
fn search<'a>(sorted: &'a [f64], value: f64) -> usize {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] == value {
            return middle;
        }
        if sorted[middle] < value { low = middle + 1 } else { high = middle }
    }
    low
}

#[offload(routine)]
fn trace(a: ArrayView2<f64>) -> f64 {
    let mut sum = 0.0;
    for k in 0..a.nrows().min(a.dim().1) {
        sum += a[[k, k]];
    }
    sum
}

#[offload(routine)]
fn corner(a: &impl Mappable<f64, Ix2>) -> f64 {
    a[[a.nrows() - 1, 0]]
}

const CUBIC: [f64; 4] = [1.0, -0.5, 0.25, 2.0];

#[offload]
fn look_up(to: &mut [f64], sorted: &Vec<f64>, grid: &Present<Array2<f64>>) {
    #[acc(parallel)]
    for i in 0..to.len() {
        let (value, slope) = limiters::polynomial(to[i], &CUBIC);
        let positions = search(sorted, to[i]) + search(&sorted[i % 5..], slope) + search(&CUBIC, value);
        to[i] =
            positions as f64 + limiters::polynomial::<2>(value, &[slope, 1.0]).0 + trace(grid.view()) + corner(grid);
    }
}

#[test]
fn a_routine_takes_slices_views_tables_and_presents() {
    compare("searches", || {
        let mut to = random_vec(1, 70);
        let mut sorted = to[..30].to_vec();
        sorted.sort_by(f64::total_cmp);
        look_up(&mut to, &sorted, &random_array(2, (5, 4)).into());
        to
    });
}

#[offload(routine)]
fn pick(table: &[i32], index: usize) -> i32 {
    table[index]
}

#[offload]
fn pick_all(to: &mut [i32], numbers: &[i32], picks: &[usize]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        to[i] = pick(numbers, picks[i]);
    }
}

#[test]
fn an_index_out_of_range_in_a_routine_names_the_callers_array() {
    let Some(_device) = device() else { return };
    let message = panic_message(|| on_gpu(Fusion::Auto, || pick_all(&mut [0; 2], &[1, 2, 3], &[0, 3])));
    assert!(message.contains("`numbers` has the shape [3], but the index is [3]"), "{message}");
}

#[offload]
fn shadowed(to: &mut [i32], numbers: &[i32]) {
    fn pick(_: &[i32], index: usize) -> i32 {
        -(index as i32)
    }
    #[acc(parallel)]
    for i in 0..to.len() {
        to[i] = pick(numbers, i);
    }
}

#[test]
fn a_function_that_shadows_a_routine_is_not_taken_for_it() {
    let result = compare_with(Expect::Host, "an inner function", || {
        let mut to = [9; 3];
        shadowed(&mut to, &[5, 6, 7]);
        to
    });
    assert_eq!(result, [0, -1, -2]);
}

#[offload(routine)]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[offload(routine)]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[offload]
fn parities(to: &mut [bool]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        to[i] = is_even(i as u32);
    }
}

#[test]
fn routines_that_recurse_run_on_the_host_unless_the_gpu_is_demanded() {
    let Some(_device) = device() else { return };
    let mut to = [false; 3];
    accel_runtime::with_target(accel_runtime::Target::Auto, || parities(&mut to));
    assert_eq!(to, [true, false, true]);
    let message = panic_message(|| on_gpu(Fusion::Auto, || parities(&mut to)));
    assert!(message.contains("calls itself"), "{message}");
}

#[offload(routine)]
#[expect(non_snake_case, reason = "a capital must not make it a constructor")]
fn Twice(x: f64) -> f64 {
    2.0 * x
}

#[offload(routine)]
fn rest<'a>(values: &'a [f64], _other: &[f64], start: usize) -> &'a [f64] {
    &values[start..]
}

#[offload(routine)]
fn evens(values: &[f64]) -> impl Iterator<Item = f64> + '_ {
    values.iter().step_by(2).copied()
}

macro_rules! declare {
    ($name:ident) => {
        let $name = 2.5;
    };
}

#[offload]
fn unusual_signatures(a: &mut [f64], b: &[f64]) {
    declare!(hidden);
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Twice(hidden) + rest(b, b, i)[1] + evens(b).sum::<f64>();
    }
}

#[test]
fn a_routine_may_have_a_capital_lifetimes_or_an_unnamed_result() {
    compare("unusual signatures", || {
        let mut a = vec![0.0; 9];
        unusual_signatures(&mut a, &random_vec(1, 10));
        a
    });
}
