//! Nests that a plan can easily get wrong.

use super::judge::{Verdict, judge};
use super::run::Launch;
use super::tree::*;
use crate::ir::{Op, Type};
use crate::source::Expr;

const I: Expr = Expr::Local(0);
const J: Expr = Expr::Local(1);

fn up_to(local: usize, end: Expr, body: Expr) -> Expr {
    for_each(local, range(size(0), end, false), body)
}

fn set(indices: Vec<Expr>) -> Expr {
    assign(element(WRITTEN, indices), size(1))
}

/// Judges one launch of a nest, which must also pass the compile-time check for races.
fn verdict(shape: &[usize], words: [u64; SCALARS], nest: Expr) -> Verdict {
    let program = program(shape.len(), nest);
    assert_eq!(program.races(), []);
    judge(&program, &Launch { shapes: vec![shape.to_vec(), vec![0]], words, data: Vec::new() }).unwrap()
}

#[test]
fn a_bound_in_which_the_index_cancels_has_its_true_value() {
    let width = op(Op::Rem, op(Op::Sub, op(Op::Add, I, scalar(1)), I), size(5));
    let verdict = verdict(&[4, 4], [4, 7, 0], up_to(0, scalar(0), up_to(1, width, set(vec![I, J]))));
    assert_eq!((verdict.depth, verdict.stores), (Some(2), 8));
}

#[test]
fn an_index_that_may_have_wrapped_does_not_cancel() {
    let lost = op(Op::Sub, I, cast(cast(I, Type::U8), Type::U64));
    let rows = range(size(254), scalar(0), false);
    let nest = for_each(0, rows, up_to(1, op(Op::Min, lost, scalar(1)), set(vec![I, J])));
    let verdict = verdict(&[258, 3], [258, 3, 0], nest);
    assert_eq!((verdict.depth, verdict.stores), (Some(2), 6));
}

#[test]
fn two_branches_may_compute_the_same_index() {
    let either = |indices: Vec<Expr>| Expr::branch(op(Op::Lt, I, size(5)), set(indices.clone()), set(indices));
    let butterfly = either(vec![op(Op::Xor, I, scalar(1))]);
    assert_eq!(verdict(&[16], [16, 9, 0], up_to(0, scalar(0), butterfly)).depth, Some(1));
    let flattened = either(vec![op(Op::Div, I, scalar(1)), op(Op::Rem, I, scalar(1))]);
    assert_eq!(verdict(&[4, 3], [12, 3, 0], up_to(0, scalar(0), flattened)).depth, Some(1));
}

#[test]
fn what_one_branch_knows_of_an_index_does_not_hold_in_the_other() {
    let store = || set(vec![op(Op::Sub, op(Op::Mul, I, scalar(1)), op(Op::Div, I, size(2)))]);
    let nest = up_to(0, scalar(0), Expr::branch(op(Op::Lt, I, size(1)), store(), store()));
    assert_eq!(verdict(&[8], [8, 1, 0], nest).depth, None);
}

#[test]
fn indices_may_meet_by_wrapping() {
    let is_even = op(Op::Eq, op(Op::Rem, I, size(2)), size(0));
    let nest = up_to(0, scalar(0), Expr::branch(is_even, set(vec![op(Op::Mul, I, scalar(1))]), Expr::UNIT));
    assert_eq!(verdict(&[1], [3, 1 << 63, 0], nest).depth, None);
}

#[test]
fn blocks_may_have_a_flat_index() {
    let (first, width) = (Expr::Local(2), scalar(2));
    let store = set(vec![op(Op::Add, op(Op::Mul, J, scalar(0)), I)]);
    let block = range(first.clone(), op(Op::Min, op(Op::Add, first, width.clone()), scalar(0)), false);
    let firsts = method(range(size(0), scalar(0), false), "step_by", vec![width]);
    let nest = for_each(2, firsts, for_each(0, block, up_to(1, scalar(1), store)));
    assert_eq!(verdict(&[21], [7, 3, 4], nest).depth, Some(3));
}

#[test]
fn a_flat_index_may_compute_its_row() {
    let store = set(vec![op(Op::Add, op(Op::Mul, op(Op::Rem, I, size(2)), scalar(0)), I)]);
    assert_eq!(verdict(&[14], [7, 0, 0], up_to(0, scalar(0), store)).depth, Some(1));
}

#[test]
fn a_checkerboard_of_odd_width_may_have_a_flat_index() {
    let store = set(vec![op(Op::Add, op(Op::Mul, I, scalar(1)), J)]);
    let columns = method(range(op(Op::Rem, I, size(2)), scalar(1), false), "step_by", vec![size(2)]);
    let verdict = verdict(&[20], [4, 5, 0], up_to(0, scalar(0), for_each(1, columns, store)));
    assert_eq!((verdict.depth, verdict.stores), (Some(2), 10));
}

#[test]
fn one_place_that_may_be_any_of_many_others_rules_out_a_formula() {
    let has_formula = |last: Expr| {
        let columns = (0..20).map(size).chain([last]);
        let body = Expr::Block(columns.map(|column| set(vec![I, column])).collect());
        program(2, up_to(0, scalar(0), body)).formula.is_ok()
    };
    assert!(has_formula(size(30)));
    assert!(!has_formula(op(Op::Add, scalar(1), size(30))));
}

#[test]
fn many_written_boxes_become_few_that_still_cover_them() {
    let overwrites = |column: fn(i128) -> i128, is_certain: fn(i128) -> bool| {
        let store = |k: i128| {
            let store = set(vec![I, size(column(k))]);
            if is_certain(k) { store } else { Expr::branch(op(Op::Lt, I, size(2)), store, Expr::UNIT) }
        };
        verdict(&[4, 100], [4, 0, 0], up_to(0, scalar(0), Expr::Block((0..40).map(store).collect()))).overwrites
    };
    assert!(overwrites(|k| k * 7 % 40, |_| true));
    assert!(overwrites(|k| k + k / 10, |_| true));
    assert!(overwrites(|k| k, |k| k < 30));
    assert!(!overwrites(|k| 2 * k, |_| true));
}
