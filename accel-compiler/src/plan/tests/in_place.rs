//! Random updates in place, of each kind that only the exact proof follows. Each is independent or nearly so.

use std::sync::Arc;

use fastrand::Rng;

use super::run::Launch;
use super::tree::*;
use crate::analysis::Program;
use crate::ir::{Op, Type};
use crate::source::Expr;

const I: Expr = Expr::Local(0);
const J: Expr = Expr::Local(1);
/// The label that a `continue` of each loop leaves.
const NEXT: [usize; 2] = [0, 1];
const ROWS: usize = 0;
const COLUMNS: usize = 1;
/// A colour, a pivot or a shift.
const PICK: usize = 2;

/// Draws the outermost loop.
pub(super) type Kind = fn(&mut InPlace) -> Expr;

pub(super) const KINDS: [(&str, Kind); 5] = [
    ("colours", InPlace::colours),
    ("pivots", InPlace::pivots),
    ("triangles", InPlace::triangles),
    ("bits", InPlace::bits),
    ("offsets", InPlace::offsets),
];

pub(super) struct InPlace {
    rng: Rng,
    rank: usize,
}

fn add(a: Expr, b: Expr) -> Expr {
    op(Op::Add, a, b)
}

fn mul(a: Expr, b: Expr) -> Expr {
    op(Op::Mul, a, b)
}

fn moved(value: Expr, by: i128) -> Expr {
    op(if by < 0 { Op::Sub } else { Op::Add }, value, size(by.abs()))
}

fn each(level: usize, sequence: Expr, body: Expr) -> Expr {
    for_each(level, sequence, Expr::scope(NEXT[level], Expr::Block(vec![body, Expr::UNIT])))
}

fn up_to(end: Expr) -> Expr {
    range(size(0), end, false)
}

impl InPlace {
    pub(super) fn new(seed: u64) -> InPlace {
        InPlace { rng: Rng::with_seed(seed), rank: 1 }
    }

    pub(super) fn program(&mut self, kind: Kind) -> Arc<Program> {
        let nest = kind(self);
        program(self.rank, nest)
    }

    pub(super) fn launch(&mut self) -> Launch {
        let mut data: Vec<i128> = (0..12).map(|_| self.rng.i128(0..20)).collect();
        data.sort();
        if self.one_in(4) {
            data[self.rng.usize(..8)] = self.pick(&[0, 3, 9, 1 << 63]);
        }
        let words = [self.rng.u64(2..8), self.rng.u64(2..8), self.pick(&[0, 0, 1, 1, 2, 3])];
        let extent = if self.one_in(8) { self.rng.usize(8..40) } else { 400 / self.rank };
        Launch { shapes: vec![vec![extent; self.rank], vec![data.len()]], words, data }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    /// An error to add to an index or a bound. It is mostly 0, and otherwise 1 or -1.
    fn slip(&mut self) -> i128 {
        self.pick(&[0, 0, 0, 0, 0, 1, -1])
    }

    fn cell(&self, row: Expr, column: Expr) -> Expr {
        element(WRITTEN, if self.rank == 2 { vec![row, column] } else { vec![add(mul(row, scalar(COLUMNS)), column)] })
    }

    /// Runs `body` only if the condition holds, by a branch or by a `continue` of a level.
    fn only_if(&mut self, condition: Expr, level: usize, body: Expr) -> Expr {
        if self.rng.bool() {
            return Expr::branch(condition, body, Expr::UNIT);
        }
        let mut skip = Expr::branch(condition, Expr::UNIT, Expr::Exit(NEXT[level], Expr::UNIT.into()));
        if self.one_in(3) {
            let elsewhere = if self.one_in(4) { Expr::UNIT } else { skip.clone() };
            skip = Expr::branch(op(Op::Lt, I, size(2)), elsewhere, skip);
        }
        Expr::Block(vec![skip, body])
    }

    fn parity(&mut self, value: Expr) -> Expr {
        let ty = self.pick(&TYPES);
        match self.rng.usize(..8) {
            0 => op(Op::Rem, value, self.pick(&[size(3), scalar(COLUMNS)])),
            1 => cast(op(self.pick(&[Op::Rem, Op::RemEuclid]), cast(value, ty), literal(2, ty)), Type::U64),
            2 => cast(op(Op::IsMultipleOf, value, size(2)), Type::U64),
            3..6 => op(Op::And, value, size(1)),
            _ => op(Op::Rem, value, size(2)),
        }
    }

    fn neighbour(&mut self, index: Expr, by: i128, extent: Expr) -> Expr {
        let (near, last) = (moved(index.clone(), by), moved(extent.clone(), -1));
        let signed = |value: Expr| cast(value, Type::I64);
        match self.rng.usize(..7) {
            _ if by == 0 => index,
            0 => op(Op::Rem, moved(add(index, extent.clone()), by), extent),
            1 => cast(op(Op::RemEuclid, signed(near), signed(extent)), Type::U64),
            2 if by < 0 => Expr::branch(op(Op::Eq, index, size(0)), last, near),
            2 => Expr::branch(op(Op::Lt, near.clone(), extent), near, size(0)),
            3 if by < 0 => op(Op::SaturatingSub, index, size(-by)),
            3 => op(Op::Min, near, last),
            4 => op(Op::And, near, last),
            _ => op(Op::AbsDiff, moved(index, by.max(0)), size(-by.min(0))),
        }
    }

    fn colours(&mut self) -> Expr {
        self.rank = self.rng.usize(1..=2);
        let (spelling, [rows, columns, colour]) = (self.rng.usize(..6), [ROWS, COLUMNS, PICK].map(scalar));
        let first = self.parity(add(I, colour.clone()));
        let (sequence, j) = match spelling {
            0 => (method(range(first, columns.clone(), false), "step_by", vec![size(2)]), J),
            1 => (up_to(op(Op::Div, columns.clone(), size(2))), add(mul(size(2), J), first)),
            _ => (up_to(columns.clone()), J),
        };
        let load = |_| {
            let [down, right] =
                self.pick(&[[1, 0], [-1, 0], [0, 1], [0, -1], [1, 0], [0, -1], [1, 1], [-2, 1], [0, 2]]);
            let (row, column) =
                (self.neighbour(I, down, rows.clone()), self.neighbour(j.clone(), right, columns.clone()));
            self.cell(row, column)
        };
        let [a, b] = [0, 1].map(load);
        let mut update = assign(self.cell(I, j), add(a, b));
        if spelling > 1 {
            let mix = self.pick(&[Op::Add, Op::Add, Op::Xor, Op::Sub, Op::Or]);
            let sides = match spelling {
                2 => [self.parity(I), self.parity(J)],
                3 => [op(mix, self.parity(I), self.parity(J)), colour],
                _ => [self.parity(op(mix, I, J)), colour],
            };
            let test = Expr::Op(self.pick(&[Op::Eq, Op::Eq, Op::Ne]), sides.into());
            update = self.only_if(test, 1, update);
        }
        each(0, up_to(rows), each(1, sequence, update))
    }

    fn pivots(&mut self) -> Expr {
        self.rank = self.rng.usize(1..=2);
        let pivot = scalar(PICK);
        let [of_row, of_column] = [I, J].map(|index| {
            op(self.pick(&[Op::Ne, Op::Ne, Op::Ne, Op::Ne, Op::Gt, Op::Ge]), index, moved(pivot.clone(), self.slip()))
        });
        let mut update = assign(self.cell(I, J), add(self.cell(I, pivot.clone()), self.cell(pivot, J)));
        let columns = up_to(scalar(COLUMNS));
        if self.one_in(3) {
            let both = op(self.pick(&[Op::And, Op::And, Op::Or]), of_row, of_column);
            return each(0, up_to(scalar(ROWS)), each(1, columns, self.only_if(both, 1, update)));
        }
        if self.rng.bool() {
            update = self.only_if(of_column, 1, update);
        }
        each(0, up_to(scalar(ROWS)), self.only_if(of_row, 0, each(1, columns, update)))
    }

    fn triangles(&mut self) -> Expr {
        let (n, ty) = (scalar(ROWS), if self.one_in(4) { self.pick(&TYPES) } else { Type::U64 });
        let (halving, slips) =
            (self.pick(&[(Op::Div, 2), (Op::Shr, 1), (Op::Div, 2), (Op::Div, 3)]), [(); 3].map(|()| self.slip()));
        let half_product = |a: Expr, b: Expr| {
            cast(op(halving.0, mul(cast(a, ty), cast(moved(b, slips[0]), ty)), literal(halving.1, ty)), Type::U64)
        };
        let (lower, upper) =
            ([size(0), moved(I, 1 + slips[1])], [moved(I, slips[1].abs()), moved(n.clone(), slips[2])]);
        let ([start, end], index) = match self.rng.usize(..5) {
            0 => (lower, add(half_product(I, moved(I, 1)), J)),
            1 => (upper, add(half_product(J, moved(J, 1)), I)),
            2 => (upper, op(Op::Sub, add(mul(I, n.clone()), J), half_product(I, moved(I, 1)))),
            3 => (upper, add(half_product(I, op(Op::Sub, moved(mul(size(2), n.clone()), -1), I)), J)),
            _ => (lower, add(mul(I, I), mul(J, size(self.rng.i128(1..4))))),
        };
        let other = element(WRITTEN, vec![moved(index.clone(), self.slip())]);
        let rows = if self.one_in(4) { method(up_to(n), "rev", Vec::new()) } else { up_to(n) };
        each(0, rows, each(1, range(start, end, false), assign(element(WRITTEN, vec![index]), other)))
    }

    fn bits(&mut self) -> Expr {
        let (shift, join) = (scalar(PICK), self.pick(&[Op::Or, Op::Or, Op::Xor, Op::Add]));
        let bit = op(Op::Shl, size(1), shift.clone());
        let [high, low] = if self.rng.bool() { [I, J] } else { [J, I] };
        let (index, columns) = match self.rng.usize(..4) {
            0 => (op(join, op(Op::Shl, high, shift), low), scalar(COLUMNS)),
            1 => (op(join, J, op(Op::Shl, I, shift)), moved(bit.clone(), self.slip())),
            2 => {
                let upper = op(Op::Shl, op(Op::Shr, I, shift.clone()), moved(shift, 1 + self.slip()));
                (op(join, upper, op(Op::And, I, moved(bit.clone(), self.slip() - 1))), size(1))
            }
            _ => (op(self.pick(&[Op::And, Op::Or, Op::Xor]), I, size(self.pick(&[0, 5, 7, 22, -3, -16]))), size(1)),
        };
        let partner = op(self.pick(&[Op::Or, Op::Xor]), index.clone(), bit);
        let other = if self.rng.bool() { partner.clone() } else { index.clone() };
        let mut update = assign(element(WRITTEN, vec![index.clone()]), element(WRITTEN, vec![other]));
        if self.rng.bool() {
            update = self.only_if(op(Op::Lt, index, partner), 1, update);
        }
        each(0, up_to(scalar(ROWS)), each(1, up_to(columns), update))
    }

    fn offsets(&mut self) -> Expr {
        let ty = if self.one_in(4) { self.pick(&TYPES) } else { Type::U64 };
        let stride = size(self.pick(&[1, 1, 2]));
        let [start, end] = [0, 1].map(|side| {
            let offset = element(DATA, vec![moved(mul(I, stride.clone()), side + self.slip().abs())]);
            moved(cast(cast(offset, ty), Type::U64), self.slip())
        });
        let (sequence, k) = match self.rng.usize(..4) {
            0 => (up_to(op(Op::SaturatingSub, end, start.clone())), add(start, J)),
            1 => (method(range(start, end, false), "rev", Vec::new()), J),
            _ => (range(start, end, self.one_in(8)), J),
        };
        let width = self.rng.i128(1..4);
        let [own, other] = [0, self.slip()].map(|by| element(WRITTEN, vec![moved(mul(k.clone(), size(width)), by)]));
        each(0, up_to(op(Op::Min, scalar(ROWS), size(5))), each(1, sequence, assign(own, other)))
    }
}
