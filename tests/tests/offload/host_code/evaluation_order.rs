//! A read sees what a nest, a `fill` or a swap did earlier in the same expression.

use std::mem;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu};

/// Defines a test of each expression. In it, `$change` changes `$a`, and is a `bool`.
macro_rules! with_change {
    ($module:ident($a:ident, $b:ident) $change:tt) => {
        mod $module {
            use super::*;

            expressions! { ($a, $b)
                in_a_tuple: ($change, $a.iter().sum::<f32>()).1;
                in_a_call: second($change, $a[1]);
                in_a_branch_of_an_operand: (if $a[0] > 0.0 { $change } else { false }, $a.to_vec()).1[1];
                in_an_arm_of_an_operand: [match $a.len() { 0 => 0.0, _ => f32::from($change) }, $a[..].iter().sum()][1];
                in_a_condition: if ($change) && $a.iter().any(|x| *x > 5.0) { 1.0 } else { 0.0 };
                in_a_guard: match 0 { _ if !($change) => 0.0, _ if $a.iter().any(|x| *x > 5.0) => 1.0, _ => 2.0 };
                in_a_scrutinee: match ($change, $a.first()) { (true, Some(x)) => *x, _ => 0.0 };
                in_the_condition_of_a_loop: {
                    let mut turns = 0.0;
                    while ($change) && $a.iter().all(|x| *x < 5.0) && turns < 3.0 { turns += 1.0 }
                    turns
                };
                in_the_header_of_a_loop: {
                    let mut last = 0.0;
                    for x in second($change, $a.to_vec()) {
                        #[acc(serial)]
                        { $b[0] += x }
                        last = x;
                    }
                    last
                };
                in_an_assigned_value: { $a[0] = f32::from($change); $a[1] };
                in_the_value_of_a_fill: { $b.fill(second($change, $a.iter().sum())); $b[0] };
                before_a_jump_out_of_an_operand: second('early: { if ($change) { break 'early true } false }, $a.to_vec())[0];
                before_a_closure: second($change, (|k: usize| $a[k])(1));
            }
        }
    };
}

macro_rules! expressions {
    (($a:ident, $b:ident) $($name:ident: $expression:expr;)*) => {$(
        #[test]
        #[allow(unused_parens, clippy::all, reason = "the expressions are contrived")]
        fn $name() {
            #[offload]
            fn program(mut $a: Vec<f32>, mut $b: Vec<f32>) -> (f32, Vec<f32>, Vec<f32>) {
                #[acc(parallel)]
                for i in 0..$a.len() {
                    $a[i] += 1.0;
                    $b[i] += 7.0;
                }
                let seen = $expression;
                #[acc(parallel)]
                for i in 0..$a.len() {
                    $a[i] += $b[i];
                }
                (seen, $a, $b)
            }
            compare("three elements", || program(vec![1.0; 3], vec![2.0; 3]));
        }
    )*};
}

fn second<T>(_: bool, value: T) -> T {
    value
}

with_change!(a_fill(a, b) { a.fill(6.0); true });
with_change!(a_copy(a, b) { a.copy_from_slice(&b); true });
with_change!(a_swap(a, b) { mem::swap(&mut a, &mut b); true });
with_change!(a_nest(a, b) {
    #[acc(parallel)]
    for i in 0..3 {
        a[i] += 4.0;
    }
    true
});

#[offload]
fn in_a_branch(a: &mut [f32], steps: usize) -> bool {
    let is_done = if a[0] > 0.0 {
        for _ in 0..steps {
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] += 1.0;
            }
        }
        true
    } else {
        false
    };
    is_done && steps > 0
}

#[test]
fn a_read_in_a_condition_costs_the_nests_in_its_branches_nothing() {
    let Some(_device) = device() else { return };
    let (_, counts) = counted(|| on_gpu(Fusion::Never, || in_a_branch(&mut [1.0; 10], 5)));
    assert_eq!((counts.device_nests, counts.bytes_to_device, counts.bytes_to_host), (5, 40, 40));
}
