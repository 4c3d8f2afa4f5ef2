//! What each iteration of a launch's outermost loop touches. With that, the host runs several launches as one pass.

use std::collections::BTreeSet;

use super::{Columns, Level, Plan};
use crate::analysis::{Access, Interval, Iterations, Known, Program, Ranges};
use crate::decline::Decline;
use crate::ir::{ArrayId, Inst, Op, Value};

/// No index of a band is further from 0, so that its product with a stride cannot overflow.
pub(super) const MAX_INDEX: i128 = 1 << 56;
/// An index with more pieces than this is taken to be anywhere in its range.
const MAX_STRETCHES: usize = 16;

/// The indices on one axis that an iteration may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The least index, as it would be in iteration 0.
    pub low: i128,
    /// The greatest index, as it would be in iteration 0.
    pub high: i128,
    /// What `low` and `high` grow by from one iteration to the next.
    pub step: i128,
}

/// A box of an array that moves with the outermost loop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Band {
    /// The array that the band is in.
    pub array: ArrayId,
    /// Whether the band is written.
    pub writes: bool,
    /// The first iteration that may use the band, and the one after the last. They count from 0.
    pub iterations: [u64; 2],
    /// The band's indices on each axis.
    pub spans: Vec<Span>,
}

/// All that a launch touches, if it has no effect but on its arrays, and no check.
#[derive(Debug)]
pub struct Bands {
    /// The bands. Each access is within one of them.
    pub list: Vec<Band>,
    /// The count of the outermost level.
    /// If the nest was split into rows, each is several iterations of the written loop.
    pub iterations: u64,
    /// An operation on integers that may overflow, and so panic in a debug build.
    pub overflow: Option<Decline>,
    /// What each iteration of the second loop touches, if the host can run a part of that loop.
    pub columns: Option<Columns>,
}

impl Bands {
    pub(crate) fn new(program: &Program, plan: &Plan, words: &[u64], shapes: &[&[usize]]) -> Result<Bands, Decline> {
        may_run_later(program, plan)?;
        let scalars = program.nest.gather_scalars(words, |array| shapes[array.0]);
        let (ranges, outermost) = (Ranges::new(program, Some(&scalars)).with_shapes(shapes), plan.levels[0]);
        let mut list = BTreeSet::new();
        for access in &program.summary.accesses {
            let Some(known) = ranges.known_at(access.site) else { continue };
            let too_far = || Decline::at(access.site, "has an index that is too large to follow");
            let follower = Follower { ranges: &ranges, known, reached: reached(&ranges, known, &[outermost]) };
            list.extend(follower.bands(access, outermost.start).ok_or_else(too_far)?);
        }
        let overflow = program.nest.values().find(|(value, _)| may_overflow(&ranges, *value));
        let overflow = overflow.map(|(value, _)| Decline::at(value, "may overflow, which a debug build checks"));
        let columns = Columns::new(&ranges, plan, shapes);
        Ok(Bands { list: list.into_iter().collect(), iterations: outermost.count, overflow, columns })
    }
}

/// Declines if anything could show that a launch runs after its statement has ended.
fn may_run_later(program: &Program, plan: &Plan) -> Result<(), Decline> {
    let nest = &program.nest;
    let whole_nest = match () {
        () if plan.is_idle() => Some("it has nothing to do"),
        () if !nest.accumulators.is_empty() => Some("it has a reduction"),
        () if !plan.premises.is_empty() => Some("it is parallel only for some data"),
        () if nest.notes.has_hidden_indices => Some("it has an index that needs a check"),
        () if nest.notes.has_varying_inputs => Some("it calls a routine that reads a static through a `Deref`"),
        () => nest.passed_limit.as_deref(),
    };
    if let Some(reason) = whole_nest {
        return Err(Decline::new(reason.to_owned()));
    }
    if let Some(site) = plan.checks.first() {
        return Err(Decline::at(*site, "needs a check"));
    }
    nest.values().try_for_each(|(site, inst)| match inst {
        Inst::Store(.., Some(_)) => Err(Decline::at(site, "is updated atomically")),
        Inst::Load(..) | Inst::Store(..) | Inst::Scratch(..) | Inst::Peek(_) | Inst::Poke(_) => Ok(()),
        Inst::Index | Inst::Label | Inst::Read(_) | Inst::Assign(..) | Inst::Require(..) | Inst::Assume(_) => Ok(()),
        _ if inst.is_pure() => Ok(()),
        _ => Err(Decline::at(site, "does more than change an array")),
    })
}

/// Whether an operation on integers may overflow.
/// The IR does not tell a wrapping operation from a checked one, so this takes all for checked.
fn may_overflow(ranges: &Ranges, value: Value) -> bool {
    let nest = &ranges.program.nest;
    let (Inst::Op(op, operands), Some(known), ty) = (nest.inst(value), ranges.known_at(value), nest.ty(value)) else {
        return false;
    };
    let of = |operand: usize| operands.get(operand).map_or(Interval::point(0), |it| ranges.bounds(*it, known));
    let fits = |op: Op, a: Interval, b: Interval| {
        a.is_empty() || b.is_empty() || Interval::of_operation(op, ty, a, b).and_then(|it| it.within(ty)).is_some()
    };
    match op {
        _ if !ty.is_integer() => false,
        Op::Add | Op::Sub | Op::Mul | Op::Abs => !fits(*op, of(0), of(1)),
        Op::Neg => !fits(Op::Sub, Interval::point(0), of(0)),
        Op::Shl | Op::Shr => of(1).low < 0 || of(1).high >= ty.bits().into(),
        Op::Pow => true,
        _ => false,
    }
}

/// Where the outermost variable is in `over`, a value is within `offsets` of that variable times `step`.
#[derive(Clone, Copy)]
struct Stretch {
    over: Interval,
    step: i128,
    offsets: Interval,
}

/// Follows the indices of one access through the outermost loop.
struct Follower<'a> {
    ranges: &'a Ranges<'a>,
    known: &'a Known,
    /// A box around the iterations that reach the access.
    reached: Iterations,
}

/// A box around the iterations in which `known` holds, cut to the ranges of the outermost `levels`.
pub(super) fn reached(ranges: &Ranges, known: &Known, levels: &[Level]) -> Iterations {
    std::array::from_fn(|number| {
        let values = ranges.program.levels.get(number).map(|index| ranges.interval(*index, known));
        match (values, levels.get(number)) {
            (Some(values), Some(level)) => {
                values.meet(Interval { low: level.start, high: level.start + i128::from(level.count) - 1 })
            }
            _ => values.filter(|values| !values.is_empty()).unwrap_or(Interval::point(0)),
        }
    })
}

impl Follower<'_> {
    /// The bands of one access. `start` is the first value of the outermost variable.
    fn bands(&self, access: &Access, start: i128) -> Option<Vec<Band>> {
        let mut boxes = Vec::from_iter((!self.reached[0].is_empty()).then(|| (self.reached[0], Vec::new())));
        for index in &access.indices[..self.ranges.program.nest.arrays[access.array.0].rank] {
            let (stretches, mut longer) = (if boxes.is_empty() { Vec::new() } else { self.follow(*index) }, Vec::new());
            for ((over, spans), stretch) in pairs(&boxes, &stretches) {
                let over = over.meet(stretch.over);
                if !over.is_empty() {
                    longer.push((over, [spans, &[stretch.span(over, start)?][..]].concat()));
                }
            }
            boxes = longer;
        }
        let band = |(over, spans): (Interval, Vec<Span>)| {
            let iterations = [over.low, over.high + 1].map(|end| (end - start) as u64);
            Band { array: access.array, writes: access.writes, iterations, spans }
        };
        Some(boxes.into_iter().map(band).collect())
    }

    /// The stretches of a value. In each iteration that reaches the access, one of them holds.
    fn follow(&self, value: Value) -> Vec<Stretch> {
        let by_atoms = || {
            let (form, _) = self.ranges.exact(value, self.known)?;
            form.steps.iter().try_fold(self.fixed(Interval::point(form.offset)), |sum, (atom, factor)| {
                let (terms, mut sums) = (self.follow_atom(*atom), Vec::new());
                for (sum, term) in pairs(&sum, &terms).filter(|(a, b)| !a.over.meet(b.over).is_empty()) {
                    sums.push(sum.plus(*factor, term)?);
                }
                (sums.len() <= MAX_STRETCHES).then_some(sums)
            })
        };
        by_atoms().unwrap_or_else(|| self.fixed(self.ranges.bounds(value, self.known)))
    }

    fn follow_atom(&self, atom: Value) -> Vec<Stretch> {
        let program = self.ranges.program;
        let moving = match program.summary.loops.get(&atom) {
            _ if atom == program.levels[0] => Some(vec![Stretch { step: 1, ..self.fixed(Interval::point(0))[0] }]),
            Some(header) => match (&self.follow(header.start)[..], &self.follow(header.end)[..]) {
                ([start], [end]) if start.step == end.step => {
                    let high = end.offsets.high - i128::from(!header.inclusive);
                    Some(vec![Stretch { offsets: Interval { high, ..start.offsets }, ..*start }])
                }
                _ => None,
            },
            None => self.by_pieces(atom),
        };
        let moves = |stretches: &Vec<Stretch>| stretches.iter().any(|stretch| stretch.step != 0);
        moving.filter(moves).unwrap_or_else(|| self.fixed(self.ranges.interval(atom, self.known)))
    }

    /// The stretches of a periodic, clamped or mirrored value, one for each of its pieces.
    fn by_pieces(&self, value: Value) -> Option<Vec<Stretch>> {
        let pieces = self.ranges.pieces(value, self.reached)?.into_iter().map(|mut piece| {
            let step = std::mem::take(&mut piece.form.steps[0]);
            Some(Stretch { over: piece.over[0], step, offsets: piece.span()? })
        });
        pieces.collect()
    }

    fn fixed(&self, offsets: Interval) -> Vec<Stretch> {
        vec![Stretch { over: self.reached[0], step: 0, offsets }]
    }
}

impl Stretch {
    /// `self + factor * other`, in the iterations where both stretches hold.
    fn plus(&self, factor: i128, other: &Stretch) -> Option<Stretch> {
        Some(Stretch {
            over: self.over.meet(other.over),
            step: self.step.checked_add(other.step.checked_mul(factor)?)?,
            offsets: self.offsets.add_scaled(factor, other.offsets)?,
        })
    }

    /// The stretch as a span whose iteration 0 is where the outermost variable is `start`. `None` if an index is too
    /// large between there and the end of `over`.
    fn span(&self, over: Interval, start: i128) -> Option<Span> {
        let at = |variable: i128| self.offsets.add_scaled(self.step, Interval::point(variable));
        let (Interval { low, high }, last) = (at(start)?, at(over.high + 1)?);
        let is_near = [low, high, last.low, last.high].iter().all(|end| (-MAX_INDEX..MAX_INDEX).contains(end));
        is_near.then_some(Span { low, high, step: self.step })
    }
}

fn pairs<'a, A, B>(first: &'a [A], second: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    first.iter().flat_map(move |a| second.iter().map(move |b| (a, b)))
}
