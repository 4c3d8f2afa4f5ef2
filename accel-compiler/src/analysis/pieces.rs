//! Cuts the iterations of a launch into pieces in each of which an integer is affine.
//!
//! A periodic, clamped or mirrored index is affine in all but a few iterations. Its operations are followed with the
//! launch's own numbers, so it does not matter how it is spelt.

use super::{Interval, Known, MAX_LEVELS, Ranges, Subscript};
use crate::ir::{Inst, Op, Type, Value, evaluator};

/// Bounds the work for one value, whose operands may be shared many times over.
const MAX_STEPS: usize = 256;
/// An index that wraps more often than this is no stencil's neighbour, and is not cut.
const MAX_PERIODS: i128 = 4;

/// A box of iterations: the values of each level's variable.
pub(crate) type Iterations = [Interval; MAX_LEVELS];

/// A box of iterations, and the affine form that a value has in it.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub(crate) over: Iterations,
    pub(crate) form: Subscript<i128>,
}

impl Ranges<'_> {
    /// Cuts `over` into pieces in which `value` is affine. `None` if they would be many, or would not be boxes.
    pub(crate) fn pieces(&self, value: Value, over: Iterations) -> Option<Vec<Piece>> {
        Cutter { ranges: self, steps_left: MAX_STEPS }.exact(value, over)
    }
}

impl Piece {
    fn constant(over: Iterations, offset: i128) -> Piece {
        Piece { over, form: Subscript { offset, ..Subscript::default() } }
    }

    pub(crate) fn span(&self) -> Option<Interval> {
        let mut terms = self.form.steps.iter().zip(self.over);
        terms.try_fold(Interval::point(self.form.offset), |sum, (step, values)| sum.add_scaled(*step, values))
    }

    /// The level with the longest step, among those that take several values in this piece.
    fn steepest_level(&self) -> Option<usize> {
        let levels = (0..MAX_LEVELS).filter(|level| self.over[*level].low < self.over[*level].high);
        levels.max_by_key(|level| self.form.steps[*level].unsigned_abs())
    }

    fn as_constant(&self) -> Option<i128> {
        self.span().filter(|span| span.low == span.high).map(|span| span.low)
    }

    /// The iterations in which the form is less than `bound`, and those in which it is not.
    /// `None` unless both are boxes.
    fn split(&self, bound: i128) -> Option<[Option<Iterations>; 2]> {
        let span = self.span()?;
        if span.high < bound || span.low >= bound {
            return Some([span.high < bound, span.low >= bound].map(|holds| holds.then_some(self.over)));
        }
        let level = self.steepest_level()?;
        let (step, all) = (self.form.steps[level], self.over[level]);
        let below = (bound.checked_sub(span.low)? - 1) / step.checked_abs()? + 1;
        // In a flat index, the bound must fall between two rows.
        let highest_below = span.high - step.abs().checked_mul(all.high - all.low + 1 - below)?;
        (highest_below < bound).then_some(())?;
        let sides = match step > 0 {
            true => [Interval { high: all.low + below - 1, ..all }, Interval { low: all.low + below, ..all }],
            false => [Interval { low: all.high - below + 1, ..all }, Interval { high: all.high - below, ..all }],
        };
        Some(sides.map(|side| Some(std::array::from_fn(|other| if other == level { side } else { self.over[other] }))))
    }

    /// Cuts the piece, and takes from each part the multiple of `period` that brings it into `low..low + period`.
    fn modulo(self, low: i128, period: i128) -> Option<Vec<Piece>> {
        let span = self.span().filter(|span| span.magnitude() < i128::MAX / 4)?;
        let [first, last] = [span.low, span.high].map(|end| (end - low).div_euclid(period));
        let (mut rest, mut pieces) = (Some(self.over), Vec::new());
        for lap in (last - first < MAX_PERIODS).then_some(first..=last)? {
            let Some(over) = rest else { break };
            let form = Subscript { offset: self.form.offset.checked_sub(lap * period)?, ..self.form };
            let [inside, later] = Piece { over, form: form.clone() }.split(low + period)?;
            pieces.extend(inside.map(|over| Piece { over, form }));
            rest = later;
        }
        Some(pieces)
    }

    /// Pieces that have the first of `forms` where this piece is negative, and the second elsewhere.
    fn choose(&self, forms: [&Subscript<i128>; 2]) -> Option<Vec<Piece>> {
        let sides = self.split(0)?.into_iter().zip(forms);
        Some(sides.filter_map(|(over, form)| Some(Piece { over: over?, form: form.clone() })).collect())
    }

    /// Pieces that hold the truth of comparing this piece with 0 by `op`.
    fn compared(&self, op: Op) -> Option<Vec<Piece>> {
        let [negative, rest] = self.split(0)?;
        let [zero, positive] = rest.map_or(Some([None; 2]), |over| Piece { over, ..self.clone() }.split(1))?;
        let signs = [negative, zero, positive].into_iter().zip(-1..).filter_map(|(over, sign)| Some((over?, sign)));
        signs.map(|(over, sign)| Some(Piece::constant(over, evaluator(op)?(Type::I64, sign, 0)?))).collect()
    }
}

struct Cutter<'a> {
    ranges: &'a Ranges<'a>,
    steps_left: usize,
}

/// Cuts each piece further.
fn refined(pieces: Vec<Piece>, cut: impl FnMut(Piece) -> Option<Vec<Piece>>) -> Option<Vec<Piece>> {
    Some(pieces.into_iter().map(cut).collect::<Option<Vec<_>>>()?.concat())
}

impl Cutter<'_> {
    fn exact(&mut self, value: Value, over: Iterations) -> Option<Vec<Piece>> {
        let ty = self.ranges.program.nest.ty(value);
        let pieces = self.congruent(value, over)?;
        let Interval { low, high } = Interval::of(ty);
        refined(pieces, |piece| piece.modulo(low, high - low + 1))
    }

    /// Pieces whose forms equal the value modulo the size of its type.
    fn congruent(&mut self, value: Value, over: Iterations) -> Option<Vec<Piece>> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (program, nest) = (self.ranges.program, &self.ranges.program.nest);
        if program.linears.of(value)?.is_uniform() {
            return Some(vec![Piece::constant(over, self.ranges.affine(value, &Known::default())?.offset)]);
        }
        match nest.inst(value) {
            Inst::Index => {
                let mut piece = Piece::constant(over, 0);
                piece.form.steps[program.levels.iter().position(|level| *level == value)?] = 1;
                Some(vec![piece])
            }
            Inst::Cast(from) if nest.ty(*from).is_integer() && nest.ty(*from).bytes() >= nest.ty(value).bytes() => {
                self.congruent(*from, over)
            }
            Inst::Cast(from) if !nest.ty(*from).is_float() => self.exact(*from, over),
            Inst::Select([condition, then, otherwise]) => refined(self.exact(*condition, over)?, |truth| {
                self.congruent(if truth.as_constant()? != 0 { *then } else { *otherwise }, truth.over)
            }),
            Inst::Op(op, operands) if operands.len() <= 2 && !nest.ty(operands[0]).is_float() => {
                let wraps = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg);
                let operand = if wraps { Cutter::congruent } else { Cutter::exact };
                refined(operand(self, operands[0], over)?, |first| {
                    let seconds = match operands.get(1) {
                        Some(second) => operand(self, *second, first.over)?,
                        None => vec![Piece::constant(first.over, 0)],
                    };
                    refined(seconds, |second| {
                        apply(*op, nest.ty(operands[0]), Piece { over: second.over, ..first.clone() }, second)
                    })
                })
            }
            _ => None,
        }
    }
}

/// An operation on two pieces with the same iterations. The second is 0 if there is only one operand.
fn apply(op: Op, ty: Type, a: Piece, b: Piece) -> Option<Vec<Piece>> {
    let (over, zero) = (a.over, Subscript::default());
    let sum = |a: &Subscript<i128>, factor: i128, b: &Subscript<i128>| Some(Piece { over, form: a.plus(factor, b)? });
    let positive = || b.as_constant().filter(|period| *period > 0);
    match op {
        Op::Add => Some(vec![sum(&a.form, 1, &b.form)?]),
        Op::Sub => Some(vec![sum(&a.form, -1, &b.form)?]),
        Op::Neg => Some(vec![sum(&zero, -1, &a.form)?]),
        Op::Mul if let Some(factor) = b.as_constant() => Some(vec![sum(&zero, factor, &a.form)?]),
        Op::Mul => Some(vec![sum(&zero, a.as_constant()?, &b.form)?]),
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => sum(&a.form, -1, &b.form)?.compared(op),
        Op::Min => sum(&a.form, -1, &b.form)?.choose([&a.form, &b.form]),
        Op::Max => sum(&a.form, -1, &b.form)?.choose([&b.form, &a.form]),
        Op::Abs | Op::UnsignedAbs | Op::AbsDiff => {
            let difference = sum(&a.form, -1, &b.form)?;
            difference.choose([&zero.plus(-1, &difference.form)?, &difference.form])
        }
        Op::SaturatingAdd | Op::SaturatingAddSigned | Op::SaturatingSub => {
            let (whole, limits) =
                (sum(&a.form, if op == Op::SaturatingSub { -1 } else { 1 }, &b.form)?, Interval::of(ty));
            let limited = |op: Op, piece: Piece, limit: i128| apply(op, ty, Piece::constant(piece.over, limit), piece);
            refined(limited(Op::Max, whole, limits.low)?, |piece| limited(Op::Min, piece, limits.high))
        }
        Op::RemEuclid => a.modulo(0, positive()?),
        Op::Rem => {
            let period = positive()?;
            let sides = a.split(0)?.into_iter().zip([1 - period, 0]).filter_map(|(over, low)| Some((over?, low)));
            let sides = sides.map(|(over, low)| Piece { over, ..a.clone() }.modulo(low, period));
            Some(sides.collect::<Option<Vec<_>>>()?.concat())
        }
        Op::And if let Some(mask) = positive().filter(|mask| mask & (mask + 1) == 0) => a.modulo(0, mask + 1),
        _ => Some(vec![Piece::constant(over, evaluator(op)?(ty, a.as_constant()?, b.as_constant()?)?)]),
    }
}
