//! The work of compiling and planning a nest grows little faster than its accesses.
//!
//! Allocated bytes stand for work, since they are the same on every machine.

use super::tree::*;
use crate::ir::{Fold, Op};
use crate::pipeline::Compile;
use crate::plan::Plan;
use crate::schedule::{Axes, Kernel, Variant};
use crate::source::Expr;

const I: Expr = Expr::Local(0);
const ROWS: usize = 4;
/// Most of these locals are unused. They show whether each branch has a cost for each local.
const LOCALS_PER_STORE: usize = 16;

/// The positions of the launch's scalars.
const HEIGHT: usize = 0;
const WIDTH: usize = 1;
const TWO: usize = 2;

const FEW: i128 = 40;
const MANY: i128 = 8 * FEW;
/// How much more work each store may take among many. It would take 8 times as much if pairs were counted.
const MAX_GROWTH: f64 = 1.6;

/// Makes statement `k` of `n`.
type Spelling = fn(i128, i128) -> Expr;

fn add(a: Expr, b: Expr) -> Expr {
    op(Op::Add, a, b)
}

fn flat(row: Expr, width: Expr, column: Expr) -> Expr {
    element(WRITTEN, vec![add(op(Op::Mul, row, width), column)])
}

fn own(k: i128, n: i128) -> Expr {
    flat(I, size(n), size(k))
}

fn set(cell: Expr) -> Expr {
    assign(cell, size(1))
}

fn when(condition: Expr, statement: Expr) -> Expr {
    Expr::branch(condition, statement, Expr::UNIT)
}

/// Visits each number below `n` once, in no order.
fn scrambled(k: i128, n: i128) -> i128 {
    k * 17 % n
}

fn work(rank: usize, spelling: Spelling, n: i128) -> f64 {
    let body = Expr::Block((0..n).map(|k| spelling(k, n)).collect());
    let nest = for_each(0, range(size(0), scalar(HEIGHT), false), body);
    let (long, words) = (4 * ROWS * n as usize, [ROWS as u64, n as u64, 2]);
    let shapes = [&[long; 2][..rank], &[long]];
    let allocated = allocation_counter::measure(|| {
        let program = program_with_locals(rank, LOCALS_PER_STORE * n as usize, nest);
        assert_eq!(program.likely_depth(), 1);
        let scalars = program.nest.gather_scalars(&words, |array| shapes[array.0]);
        let plan = Plan::new(&program, &scalars, &shapes).expect("the iterations are independent");
        assert!(plan.footprints[0].written.len() < FEW as usize, "the runtime compares the boxes with each other");
        let (variant, _) = Variant::new(
            &program,
            &plan,
            &shapes,
            &[rank - 1, 0].map(|axis| Axes { inner: Some(axis), repeated: 0 }),
            crate::schedule::Capacity::REFERENCE,
        );
        Kernel::new(program, variant).ptx();
    });
    allocated.bytes_total as f64 / n as f64
}

macro_rules! spellings {
    ($($name:ident $rank:literal $spelling:expr;)*) => {$(
        #[test]
        fn $name() {
            let growth = work($rank, $spelling, MANY) / work($rank, $spelling, FEW);
            assert!(growth <= MAX_GROWTH, "each store takes {growth:.2} times the work among {MANY} as among {FEW}");
        }
    )*};
}

spellings! {
    flat_with_a_constant_width 1 |k, n| set(own(k, n));
    flat_with_any_width 1 |k, _| set(flat(I, scalar(WIDTH), size(k)));
    flat_by_columns 1 |k, n| set(flat(size(scrambled(k, n)), scalar(HEIGHT), I));
    two_axes 2 |k, _| set(element(WRITTEN, vec![I, size(k)]));
    each_in_a_row_of_its_own 2 |k, _| set(element(WRITTEN, vec![size(k), add(I, size(k))]));
    one_element 1 |_, _| assign(own(0, 1), own(0, 1));
    with_loads 1 |k, n| assign(own(k, n), own(scrambled(k, n), n));
    with_loads_of_odd_columns_in_the_next_row 1 |k, n| assign(own(2 * k, 2 * n), own(2 * (n + k) + 1, 2 * n));
    under_conditions_on_data 1 |k, n| when(op(Op::Lt, element(DATA, vec![I]), size(k)), set(own(k, n)));
    under_conditions_on_the_index 1 |k, n| when(op(Op::Lt, add(I, size(k)), scalar(WIDTH)), set(own(k, n)));
    with_an_index_that_each_branch_computes 2 |k, _| {
        let store = set(element(WRITTEN, vec![op(Op::Xor, I, size(1)), size(k)]));
        when(op(Op::Lt, element(DATA, vec![I]), size(k)), store)
    };
    gathered_within_a_row 2 |k, _| set(element(WRITTEN, vec![I, element(DATA, vec![size(k)])]));
    each_in_a_loop 1 |k, n| {
        let store = set(flat(I, size(2 * n), add(size(2 * k), Expr::Local(1 + k as usize))));
        for_each(1 + k as usize, range(size(0), scalar(TWO), false), store)
    };
    in_unrolled_loops 1 |k, n| {
        let store = set(flat(I, size(2 * n), add(size(2 * k), Expr::Local(1))));
        for_each(1, range(size(0), size(2), false), store)
    };
    each_with_a_local_and_a_condition 1 |k, n| {
        let (local, value) = (1 + k as usize, element(DATA, vec![size(k)]));
        let store = when(op(Op::Lt, Expr::Local(local), I), set(own(k, n)));
        Expr::Block(vec![Expr::Let(name(local), Some(value.into())), store])
    };
    atomic 1 |k, _| Expr::Atomic(flat(I, size(1), size(k)).into(), Fold::Sum, size(1).into());
}
