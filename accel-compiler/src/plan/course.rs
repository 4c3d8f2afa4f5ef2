//! Normalises an index that is not affine: it follows an affine map, with a detour in each of a few iterations.

use crate::analysis::{AccessMap, Bend, Interval, Iterations, Known, MAX_LEVELS, Piece, Ranges};
use crate::ir::Value;

/// The most iterations in a row that may take a detour.
const MAX_DETOURS: i128 = 16;

/// Where the variable of `level` is `at`, the index on `axis` is `by` more than its map says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Detour {
    pub(crate) axis: usize,
    pub(crate) level: usize,
    pub(crate) at: i128,
    pub(crate) by: i128,
}

/// What a launch knows of an access besides its affine map.
#[derive(Clone, Debug)]
pub(crate) struct Course {
    /// A box around the iterations in which the access matters. Conditions discard its value in the others.
    pub(crate) reached: Iterations,
    /// Whether the index has bends, even if this launch's iterations all lie on one side of them.
    pub(crate) is_bent: bool,
    /// The detours. No two have the same axis, level and iteration.
    pub(crate) detours: Vec<Detour>,
}

impl Course {
    /// The course of an affine map that matters only where `sites` run, or everywhere if none does.
    pub(super) fn new(ranges: &Ranges, sites: &[Value]) -> Course {
        let values = |level: usize| {
            let Some(index) = ranges.program.levels.get(level) else { return Interval::point(0) };
            let at_sites = sites.iter().filter_map(|site| Some(ranges.interval(*index, ranges.known_at(*site)?)));
            let hull = at_sites.filter(|values| !values.is_empty()).reduce(Interval::hull);
            hull.unwrap_or_else(|| ranges.interval(*index, &Known::default()))
        };
        Course { reached: std::array::from_fn(values), is_bent: false, detours: Vec::new() }
    }

    /// Adds to `map` the affine form that a bend has in most iterations, and notes a detour for each other iteration.
    /// `None` if there are too many of those.
    pub(super) fn follow(&mut self, ranges: &Ranges, bend: &Bend, map: &mut AccessMap<i128>) -> Option<()> {
        let (pieces, step) = (ranges.pieces(bend.value, self.reached)?, ranges.value_of(&bend.step)?);
        // On a short axis, a clamp may hold the index still for longer than it moves.
        let size = |piece: &&Piece| {
            let count = piece.over.iter().fold(1, |count, side| i128::saturating_mul(count, side.high - side.low + 1));
            (piece.form.steps != [0; MAX_LEVELS], count)
        };
        let mut main = pieces.iter().max_by_key(size)?.form.clone();
        // Where a level has only one value, a mirrored index is given a rising step, which changes no element.
        for (step, values) in main.steps.iter_mut().zip(self.reached).filter(|(_, values)| values.low == values.high) {
            let rising = step.checked_abs()?;
            main.offset = main.offset.checked_add(step.checked_sub(rising)?.checked_mul(values.low)?)?;
            *step = rising;
        }
        self.is_bent = true;
        for Piece { over, form } in &pieces {
            let excess = Piece { over: *over, form: form.plus(-1, &main)? };
            if excess.span()? == Interval::point(0) {
                continue;
            }
            let level = (0..MAX_LEVELS).find(|level| over[*level] != self.reached[*level])?;
            let Interval { low, high } = over[level];
            for at in (high - low < MAX_DETOURS).then_some(low..=high)? {
                let mut slice = Piece { over: self.reached, ..excess.clone() };
                let is_whole = (level + 1..MAX_LEVELS).all(|other| over[other] == self.reached[other]);
                slice.over[level] = Interval::point(at);
                let by = slice.span().filter(|span| is_whole && span.low == span.high)?.low.checked_mul(step)?;
                self.add(Detour { axis: bend.axis, level, at, by })?;
            }
        }
        map.subscripts[bend.axis] = map.subscripts[bend.axis].plus(step, &main)?;
        Some(())
    }

    fn add(&mut self, detour: Detour) -> Option<()> {
        match self.detours.iter_mut().find(|known| Detour { by: detour.by, ..**known } == detour) {
            Some(known) => known.by = known.by.checked_add(detour.by)?,
            None => self.detours.push(detour),
        }
        self.detours.retain(|known| known.by != 0);
        Some(())
    }

    /// How far the index on `axis` is from its map where the variable of `level` is `at`.
    pub(crate) fn detour(&self, axis: usize, level: usize, at: i128) -> i128 {
        self.detours.iter().find(|it| (it.axis, it.level, it.at) == (axis, level, at)).map_or(0, |it| it.by)
    }
}
