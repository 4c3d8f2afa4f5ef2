//! What each iteration of a launch's second loop touches. With that, a pass on the host takes long rows in parts.

use super::Plan;
use super::bands::{Band, MAX_INDEX, Span, reached};
use crate::analysis::{Access, Interval, Iterations, Ranges, Subscript};

/// A loop with at most this many iterations always runs whole, so that rustc can still unroll it.
pub const MAX_UNCUT_COLUMNS: i128 = 16;

/// A launch whose host copy can run any part of its second loop. An iteration of that loop is a *column*.
#[derive(Debug)]
pub struct Columns {
    /// The first value of the loop's variable.
    pub start: i128,
    /// The number of the loop's iterations.
    pub count: u64,
    /// The bands. Each access is within one of them.
    pub list: Vec<ColumnBand>,
}

/// A box of an array that moves with both loops.
#[derive(Debug)]
pub struct ColumnBand {
    /// How the box moves with the second loop, in the first iteration of the outermost loop that uses it.
    pub band: Band,
    /// For each axis, what its indices grow by from one iteration of the outermost loop to the next.
    pub row_steps: Vec<i128>,
}

impl Columns {
    pub(super) fn new(ranges: &Ranges, plan: &Plan, shapes: &[&[usize]]) -> Option<Columns> {
        let (program, level) = (ranges.program, plan.levels.get(1)?);
        let index = program.nest.notes.column_loop.filter(|index| *index == program.levels[1])?;
        let start = plan.trips[&index].start.filter(|_| i128::from(level.count) > MAX_UNCUT_COLUMNS)?;
        let mut columns = Columns { start, count: level.count, list: Vec::new() };
        for access in &program.summary.accesses {
            let Some(known) = ranges.known_at(access.site) else { continue };
            let followed = columns.follow(ranges, access, reached(ranges, known, &plan.levels[..2]));
            columns.list.extend(followed.unwrap_or_else(|| vec![columns.anywhere(access, shapes[access.array.0])]));
        }
        Some(columns)
    }

    /// A band for each box of iterations in which all the indices are affine.
    fn follow(&self, ranges: &Ranges, access: &Access, over: Iterations) -> Option<Vec<ColumnBand>> {
        let mut boxes = Vec::from_iter((!over.iter().any(|values| values.is_empty())).then(|| (over, Vec::new())));
        for index in &access.indices[..ranges.program.nest.arrays[access.array.0].rank] {
            for (over, forms) in std::mem::take(&mut boxes) {
                let pieces = ranges.pieces(*index, over)?.into_iter();
                boxes.extend(pieces.map(|piece| (piece.over, [&forms[..], &[piece.form]].concat())));
            }
        }
        let band = |(over, forms): (Iterations, Vec<Subscript<i128>>)| {
            let iterations = [over[1].low, over[1].high + 1].map(|end| (end - self.start) as u64);
            let spans = forms.iter().map(|form| self.span(form, over)).collect::<Option<_>>()?;
            let band = Band { array: access.array, writes: access.writes, iterations, spans };
            Some(ColumnBand { band, row_steps: forms.iter().map(|form| form.steps[0]).collect() })
        };
        boxes.into_iter().map(band).collect()
    }

    /// The span of an index in the first row of the box `over`, counted from column 0.
    fn span(&self, form: &Subscript<i128>, mut over: Iterations) -> Option<Span> {
        (over[0], over[1]) = (Interval::point(over[0].low), Interval::point(self.start));
        let mut terms = form.steps.iter().zip(over);
        let Interval { low, high } =
            terms.try_fold(Interval::point(form.offset), |sum, (step, values)| sum.add_scaled(*step, values))?;
        let numbers = [low, high, form.steps[0], form.steps[1].checked_mul(self.count.into())?];
        numbers.iter().all(|it| (-MAX_INDEX..MAX_INDEX).contains(it)).then_some(Span { low, high, step: form.steps[1] })
    }

    fn anywhere(&self, access: &Access, shape: &[usize]) -> ColumnBand {
        let spans = shape.iter().map(|extent| Span { low: 0, high: *extent as i128 - 1, step: 0 }).collect();
        let band = Band { array: access.array, writes: access.writes, iterations: [0, self.count], spans };
        ColumnBand { band, row_steps: vec![0; shape.len()] }
    }
}
