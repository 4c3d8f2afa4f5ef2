//! Whatever else is called sees current values, and any other argument means what it did.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use accel_runtime::{Present, offload};
use accel_tests::compare;
use ndarray::{Array2, ArrayRef2, ArrayView1};

use super::{grid, largest, mix};

fn between(a: &mut Array2<f32>, b: &Array2<f32>) {
    a[[0, 0]] += a[[1, 1]];
    mix(a, b);
    *a = &*a + a[[2, 2]];
}

#[offload]
fn scale(a: &mut Array2<f32>, by: f32) {
    #[acc(parallel)]
    a.mapv_inplace(|x| x * 0.5 + by);
}

#[offload]
fn around_unmarked_code(mut a: Array2<f32>, b: &Array2<f32>) -> Array2<f32> {
    let closure = |a: &mut Array2<f32>| a[[3, 3]] += a[[4, 4]];
    for _ in 0..2 {
        mix(&mut a, b);
        between(&mut a, b);
        mix(&mut a, b);
        closure(&mut a);
        mix(&mut a, b);
        {
            fn mix(a: &mut ArrayRef2<f32>, _: &Array2<f32>) {
                a[[5, 5]] += a[[6, 6]];
            }
            mix(&mut a, b);
        }
        mix(&mut a, b);
        // An offloaded function runs between the offer and its callee.
        scale(&mut a, Some(b).map_or(0.0, largest));
        scale(&mut a, largest(b));
    }
    a
}

#[test]
fn an_unmarked_function_sees_current_values() {
    compare("unmarked", || around_unmarked_code(grid(1), &grid(2)));
}

#[offload]
fn plus(a: &Array2<f32>, by: f32) -> f32 {
    largest(a) + by
}

#[offload]
fn in_one_statement(a: &mut Array2<f32>, p: &mut Present<Array2<f32>>) -> f32 {
    fn stepped(a: &mut Array2<f32>) -> f32 {
        scale(a, 1.0);
        a[[1, 1]]
    }
    #[offload]
    fn quietly(a: &mut Array2<f32>) -> f32 {
        scale(a, 2.0);
        0.0
    }
    fn count(row: ArrayView1<f32>) -> usize {
        row.len()
    }
    let mut seen = quietly(a) + a[[0, 0]];
    seen += quietly(a) + stepped(a) + quietly(a);
    scale(a, a[[2, 2]]);
    scale(a, a.len() as f32);
    a[[0, 1]] = plus(a, 1.0);
    scale(p, seen);
    scale(a, 1.0);
    for _ in 0..count(a.row(1)) {
        seen += a[[3, 3]];
    }
    let other = &*p;
    seen + plus(p, other[[1, 1]]) + largest(a)
}

#[test]
fn other_uses_in_the_statement_see_current_values() {
    compare("one statement", || {
        let (mut a, mut p) = (grid(1), Present::new(grid(2)));
        (in_one_statement(&mut a, &mut p), a, Present::into_inner(p))
    });
}

#[offload]
fn fail(a: &mut Array2<f32>, by: f32) {
    scale(a, by);
    assert!(by < 0.0, "as planned");
}

#[offload]
fn leave_early(a: &mut Array2<f32>, by: Option<f32>) -> Option<()> {
    scale(a, 1.0);
    fail(a, by?);
    Some(())
}

#[test]
fn results_come_home_after_a_panic_in_the_callee_or_an_exit_among_the_arguments() {
    for by in [None, Some(1.0), Some(-1.0)] {
        compare(format!("{by:?}"), || {
            let mut a = grid(1);
            let has_panicked = catch_unwind(AssertUnwindSafe(|| leave_early(&mut a, by))).is_err();
            let seen = a[[1, 1]];
            scale(&mut a, seen);
            (has_panicked, a)
        });
    }
}

fn show<T>(_: &T) {}

fn longest<'a>(a: &'a mut Vec<&'a str>, b: &'a str) -> &'a str {
    a.push(b);
    a.iter().max_by_key(|it| it.len()).unwrap()
}

struct Table;

impl Table {
    fn row(&self, pick: impl Fn(usize) -> usize) -> usize {
        pick(2)
    }
}

fn give_up(text: &str) -> ! {
    panic!("{text}")
}

#[offload]
#[deny(unreachable_code)]
fn with_other_types(mut text: String, table: &HashMap<i32, usize>) -> usize {
    let (mut open, number) = (Vec::new(), "7".parse().unwrap());
    show(&open);
    show(&number);
    show(table);
    open.push(text.clone());
    let words = text.split(' ').collect::<Vec<_>>();
    show(&words);
    text.push('!');
    let other = Table;
    show(&other);
    if other.row(|it| it.pow(2)) != 4 {
        give_up(&text)
    }
    let mut count = 0;
    let borrowed = &mut count;
    show(&borrowed);
    *borrowed += 1;
    let number: usize = number;
    count += longest(&mut Vec::new(), &text.repeat(2)).len();
    count + number + table[&1] + open.len()
}

#[test]
fn what_is_no_array_keeps_its_type_and_its_borrows() {
    assert_eq!(with_other_types("a b".to_owned(), &HashMap::from([(1, 100)])), 1 + 8 + 7 + 100 + 1);
}
