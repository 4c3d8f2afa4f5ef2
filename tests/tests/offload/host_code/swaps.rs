//! Mapped arrays change places as plain ones do, borders included, and no data moves for it.

use std::mem;

use accel_runtime::{Fusion, Present, offload};
use accel_tests::{compare, counted, device, on_gpu, random_array, random_vec};
use ndarray::Array2;

type Grid = Array2<f32>;

/// Defines a function that sweeps `a` into `b` and then runs `$swap`, over and over.
macro_rules! sweep_and {
    ($($name:ident($a:ident, $b:ident: $array:ty) $swap:block)*) => {$(
        #[offload]
        #[allow(unused_mut, reason = "only some spellings assign to the variables")]
        fn $name<'a>(mut $a: $array, mut $b: $array, steps: usize) {
            let (n, m) = $a.dim();
            #[acc(data(copy($a, $b)))]
            for _ in 0..steps {
                #[acc(parallel)]
                for i in 1..n - 1 {
                    for j in 1..m - 1 {
                        $b[[i, j]] = 0.5 * $a[[i - 1, j + 1]] + 0.25 * $a[[i + 1, j - 1]];
                    }
                }
                $swap
            }
        }
    )*};
}

/// Not `mem::swap`, though it has the name.
mod impostor {
    pub(super) fn swap(a: &mut super::Grid, b: &mut super::Grid) {
        std::mem::swap(&mut a[[1, 1]], &mut b[[2, 2]]);
    }
}

sweep_and! {
    swap_arrays(a, b: &'a mut Grid) { mem::swap(a, b); }
    swap_references(a, b: &'a mut Grid) { mem::swap(&mut a, &mut b); }
    swap_by_tuple(a, b: &'a mut Grid) { (a, b) = (b, a); }
    swap_by_impostor(a, b: &'a mut Grid) { impostor::swap(a, b); }
}

type Program = for<'a> fn(&'a mut Grid, &'a mut Grid, usize);

const SWAPS: [(&str, Program); 3] =
    [("arrays", swap_arrays), ("references", swap_references), ("a tuple", swap_by_tuple)];

fn run(program: Program, steps: usize) -> (Grid, Grid) {
    let (mut a, mut b) = (random_array(1, (9, 37)), random_array(2, (9, 37)));
    program(&mut a, &mut b, steps);
    (a, b)
}

#[test]
fn each_spelling_of_a_swap_matches_after_odd_and_even_counts() {
    for (name, program) in SWAPS {
        for steps in 1..=5 {
            compare(format_args!("{steps} swaps of {name}"), || run(program, steps));
        }
    }
}

#[test]
fn more_swaps_move_no_more_data() {
    let Some(_device) = device() else { return };
    for (name, program) in SWAPS {
        let [few, many] = [3, 11].map(|steps| counted(|| on_gpu(Fusion::Never, || run(program, steps))).1);
        assert_eq!((many.bytes_to_device, many.bytes_to_host), (few.bytes_to_device, few.bytes_to_host), "{name}");
    }
}

#[test]
fn another_function_named_swap_is_an_ordinary_call() {
    compare("an impostor", || run(swap_by_impostor, 3));
}

#[offload]
fn swap_sequences(mut long: Vec<f32>, mut short: Vec<f32>) -> (Vec<f32>, Vec<f32>, [f32; 4], [f32; 4]) {
    let (mut first, mut second) = ([1.0_f32; 4], [2.0_f32; 4]);
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..long.len() {
            long[i] += short[i % short.len()] * first[i % 4];
        }
        #[acc(parallel)]
        for i in 0..4 {
            second[i] += first[i] * long[i];
        }
        mem::swap(&mut long, &mut short);
        mem::swap(&mut first, &mut second);
    }
    (long, short, first, second)
}

#[test]
fn vectors_of_different_lengths_and_inline_arrays_can_be_swapped() {
    compare("three swaps", || swap_sequences(random_vec(1, 50), random_vec(2, 7)));
}

struct Levels {
    now: Grid,
    next: Grid,
}

impl Levels {
    #[offload]
    fn run(&mut self, steps: usize) {
        let (n, m) = self.now.dim();
        #[acc(data(copy(self.now, self.next)))]
        for _ in 0..steps {
            #[acc(parallel)]
            for i in 1..n {
                for j in 1..m {
                    self.next[[i, j]] = self.now[[i - 1, j]] - self.now[[i, j - 1]];
                }
            }
            mem::swap(&mut self.now, &mut self.next);
        }
    }
}

#[test]
fn two_fields_can_be_swapped() {
    compare("three swaps", || {
        let mut levels = Levels { now: random_array(1, (9, 37)), next: random_array(2, (9, 37)) };
        levels.run(3);
        (levels.now, levels.next)
    });
}

#[offload]
fn advance_present(state: &mut Present<Vec<f32>>, is_first: bool) {
    let mut next = vec![0.0; state.len()];
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..next.len() {
            next[i] = state[i] + 1.0;
        }
        if is_first { mem::swap::<Vec<f32>>(state, &mut next) } else { mem::swap(&mut next, state) }
    }
}

#[test]
fn a_plain_array_can_be_swapped_with_the_array_in_a_present() {
    for is_first in [false, true] {
        let result = compare(is_first, || {
            let mut state = Present::new(vec![0.0; 2]);
            advance_present(&mut state, is_first);
            Present::into_inner(state)
        });
        assert_eq!(result, [3.0; 2]);
    }
}

#[offload]
fn deleted_swaps(mut a: Vec<f32>, mut b: Vec<f32>) -> (Vec<f32>, Vec<f32>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] += 1.0;
        b[i] += 2.0;
    }
    #[cfg(any())]
    mem::swap(&mut a, &mut b);
    (a, b)
}

#[test]
fn a_swap_that_cfg_deletes_does_not_happen() {
    assert_eq!(compare("deleted", || deleted_swaps(vec![0.0], vec![0.0])), (vec![1.0], vec![2.0]));
}

/// The function has two variables that are spelled `a`, and only hygiene tells them apart.
macro_rules! with_two_of_one_name {
    ($outer:ident) => {
        #[offload]
        fn two_of_one_name(mut $outer: Vec<f32>, mut b: Vec<f32>) -> [Vec<f32>; 3] {
            let mut a = vec![100.0; 2];
            #[acc(parallel)]
            for i in 0..2 {
                a[i] += 1.0;
                b[i] += 1.0;
            }
            mem::swap(&mut $outer, &mut b);
            let seen = a.clone();
            #[acc(parallel)]
            for i in 0..2 {
                a[i] += 1.0;
            }
            #[acc(parallel)]
            for i in 0..2 {
                $outer[i] += b[i];
            }
            [seen, a, $outer]
        }
    };
}

with_two_of_one_name!(a);

#[test]
fn two_arrays_of_one_name_keep_their_own_values() {
    let result = compare("hygiene", || two_of_one_name(vec![10.0; 2], vec![0.0; 2]));
    assert_eq!(result, [[101.0; 2], [102.0; 2], [11.0; 2]]);
}
