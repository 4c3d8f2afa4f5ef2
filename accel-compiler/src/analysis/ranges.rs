//! The values of a nest's uniform integers, and the intervals of its others, in one launch.

use std::collections::BTreeMap;

use super::{Counted, Interval, Known, Linear, Poly, Program, facts_of};
use crate::ir::{ArrayId, Inst, Op, Value, evaluator};

/// A [`Linear`] with its factors worked out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Affine {
    pub(crate) steps: BTreeMap<Value, i128>,
    pub(crate) offset: i128,
}

impl Affine {
    /// `self + factor * other`.
    pub(crate) fn add_scaled(&self, factor: i128, other: &Affine) -> Option<Affine> {
        let mut sum =
            Affine { steps: self.steps.clone(), offset: self.offset.checked_add(other.offset.checked_mul(factor)?)? };
        for (atom, step) in &other.steps {
            let own = sum.steps.entry(*atom).or_default();
            *own = own.checked_add(step.checked_mul(factor)?)?;
        }
        sum.steps.retain(|_, step| *step != 0);
        Some(sum)
    }
}

pub(crate) struct Ranges<'a> {
    pub(crate) program: &'a Program,
    uniforms: Vec<Option<i128>>,
    /// For each value, the interval that it stays within wherever it is used.
    intervals: Vec<Interval>,
    /// What is known in each context. `None` for one that is never reached.
    contexts: Vec<Option<Known>>,
    /// The arrays of offsets that the proofs assume never fall.
    pub(super) rising: Vec<ArrayId>,
    /// In a launch that has premises, the greatest element that each of the `rising` arrays may have.
    pub(crate) limits: BTreeMap<ArrayId, i128>,
    /// The shape of each array. The list is empty if the shapes are not known.
    pub(super) shapes: &'a [&'a [usize]],
}

impl<'a> Ranges<'a> {
    /// The ranges in a launch with these `scalars`. With none, only what constants determine is known.
    pub(crate) fn new(program: &'a Program, scalars: Option<&[u64]>) -> Ranges<'a> {
        Ranges::limited(program, scalars, BTreeMap::new())
    }

    /// Like `new`, but the elements of some arrays are taken to be from 0 to their `limits`.
    pub(super) fn limited(
        program: &'a Program,
        scalars: Option<&[u64]>,
        limits: BTreeMap<ArrayId, i128>,
    ) -> Ranges<'a> {
        let ((uniforms, intervals, rising), contexts) = (Default::default(), vec![Some(Known::default())]);
        let mut ranges = Ranges { program, uniforms, intervals, contexts, rising, limits, shapes: &[] };
        for (value, _) in program.nest.values() {
            let id = program.summary.context_ids[value.0];
            for context in program.summary.contexts.iter().take(id + 1).skip(ranges.contexts.len()) {
                let known =
                    ranges.contexts[context.parent].as_ref().and_then(|outer| outer.with(&context.facts, &ranges));
                ranges.contexts.push(known);
            }
            let is_planned = program.planned[value.0];
            let is_known = is_planned || program.nest.constant(value).is_some();
            let uniform = is_known.then(|| ranges.uniform(value, scalars)).flatten();
            let interval = ranges.contexts[id]
                .as_ref()
                .filter(|_| is_planned && uniform.is_none())
                .and_then(|known| ranges.computed(value, known));
            let ty = program.nest.ty(value);
            let interval = uniform.map(Interval::point).or(interval.and_then(|interval| interval.within(ty)));
            ranges.uniforms.push(uniform);
            ranges.intervals.push(interval.unwrap_or(Interval::of(ty)));
        }
        ranges
    }

    pub(super) fn assuming(self, rising: Vec<ArrayId>) -> Ranges<'a> {
        Ranges { rising, ..self }
    }

    pub(crate) fn with_shapes(self, shapes: &'a [&'a [usize]]) -> Ranges<'a> {
        Ranges { shapes, ..self }
    }

    /// What a value is throughout the launch, if that is known.
    pub(super) fn number(&self, value: Value) -> Option<i128> {
        self.uniforms[value.0]
    }

    /// The number that a value is throughout the launch. `None` if it varies, or computing it would panic.
    fn uniform(&self, value: Value, scalars: Option<&[u64]>) -> Option<i128> {
        let form = self.program.linears.of(value).filter(|form| form.is_uniform())?;
        // A uniform value may have operands that vary, as `(i + 4) - i` does. Its form then gives its number.
        let unwrapped = self.folded(value, scalars).or_else(|| form.offset.evaluate(&self.uniforms))?;
        Some(self.program.nest.ty(value).wrap(unwrapped))
    }

    fn folded(&self, value: Value, scalars: Option<&[u64]>) -> Option<i128> {
        let nest = &self.program.nest;
        let of = |operand: &Value| self.uniforms[operand.0];
        Some(match nest.inst(value) {
            Inst::Constant(bits) => (*bits).into(),
            Inst::Scalar(scalar) => scalars?[scalar.0].into(),
            Inst::Cast(from) => of(from)?,
            Inst::Select([condition, then, otherwise]) => of(if of(condition)? != 0 { then } else { otherwise })?,
            Inst::Op(op, operands) => {
                evaluator(*op)?(nest.ty(operands[0]), of(&operands[0])?, operands.get(1).map_or(Some(0), of)?)?
            }
            _ => return None,
        })
    }

    /// A value's interval as it follows from those of its operands, before any wrapping.
    fn computed(&self, value: Value, known: &Known) -> Option<Interval> {
        let nest = &self.program.nest;
        let of = |operand: &Value| {
            (!nest.ty(*operand).is_float()).then(|| self.bounds(*operand, known)).filter(|bounds| !bounds.is_empty())
        };
        match nest.inst(value) {
            Inst::Index => {
                let header = &self.program.summary.loops[&value];
                Some(Interval {
                    low: of(&header.start)?.low,
                    high: of(&header.end)?.high - i128::from(!header.inclusive),
                })
            }
            Inst::Load(array, _) => Some(Interval { low: 0, high: *self.limits.get(array)? }),
            Inst::Cast(from) => of(from),
            Inst::Select([condition, then, otherwise]) => {
                let side = |(operand, truth): (&Value, bool)| {
                    Some(self.bounds(*operand, &known.with(&facts_of(nest, *condition, truth), self)?))
                };
                [(then, true), (otherwise, false)].into_iter().filter_map(side).reduce(Interval::hull)
            }
            Inst::Op(op, operands) => {
                let second = operands.get(1).map_or(Some(Interval::point(0)), of)?;
                Interval::of_operation(*op, nest.ty(operands[0]), of(&operands[0])?, second)
            }
            _ => None,
        }
    }

    /// What holds where `value` is computed, unless that is never reached.
    pub(crate) fn known_at(&self, value: Value) -> Option<&Known> {
        self.contexts[self.program.summary.context_ids[value.0]].as_ref()
    }

    pub(crate) fn is_reached(&self, context: usize) -> bool {
        self.contexts.get(context).is_some_and(Option::is_some)
    }

    /// The interval of a value where `known` holds, without regard to its linear form.
    pub(crate) fn interval(&self, value: Value, known: &Known) -> Interval {
        known.narrowed(value, self.intervals[value.0])
    }

    /// The interval of a value where `known` holds, narrowed by the span of its linear form.
    pub(crate) fn bounds(&self, value: Value, known: &Known) -> Interval {
        let interval = self.interval(value, known);
        match self.uniforms[value.0] {
            Some(_) => interval,
            None => self.exact(value, known).map_or(interval, |(_, span)| span.meet(interval)),
        }
    }

    /// A form that equals the value modulo the size of its type.
    pub(crate) fn affine(&self, value: Value, known: &Known) -> Option<Affine> {
        match self.uniforms[value.0] {
            Some(offset) => Some(Affine { offset, ..Affine::default() }),
            None => self.evaluate(self.program.linears.of(value)?, known),
        }
    }

    /// A form that equals the value, with its span.
    pub(crate) fn exact(&self, value: Value, known: &Known) -> Option<(Affine, Interval)> {
        let form = self.affine(value, known)?;
        let span = known.span(&form, self)?.within(self.program.nest.ty(value))?;
        Some((form, span))
    }

    /// A polynomial's value in this launch.
    pub(crate) fn value_of(&self, poly: &Poly) -> Option<i128> {
        poly.evaluate(&self.uniforms)
    }

    /// Whether a value equals its form, so that widening it keeps the form true.
    pub(crate) fn never_wraps(&self, value: Value, known: &Known) -> bool {
        let span = self.unchecked(self.program.form(value)).and_then(|form| known.span(&form, self));
        span.and_then(|span| span.within(self.program.nest.ty(value))).is_some()
    }

    fn evaluate(&self, form: &Linear, known: &Known) -> Option<Affine> {
        form.widened.iter().all(|value| self.never_wraps(*value, known)).then(|| self.unchecked(form))?
    }

    /// The form in this launch, if nothing that was widened wraps.
    fn unchecked(&self, form: &Linear) -> Option<Affine> {
        let step = |(atom, step): (&Value, &Poly)| Some((*atom, self.value_of(step)?));
        Some(Affine {
            steps: form.terms.iter().map(step).collect::<Option<_>>()?,
            offset: self.value_of(&form.offset)?,
        })
    }

    /// The most iterations that one run of a loop has.
    pub(crate) fn trips(&self, header: &Counted) -> i128 {
        let Some(known) = self.known_at(header.index) else { return 0 };
        let (start, end) = (self.bounds(header.start, known), self.bounds(header.end, known));
        let mut ends = vec![header.end];
        if let Inst::Op(Op::Min, operands) = self.program.nest.inst(header.end) {
            ends.extend(operands);
        }
        let distance = |end: Value| {
            let difference = self.exact(end, known)?.0.add_scaled(-1, &self.exact(header.start, known)?.0)?;
            Some(known.span(&difference, self)?.high)
        };
        (ends.into_iter().filter_map(distance).fold(end.high - start.low, i128::min) + i128::from(header.inclusive))
            .max(0)
    }
}
