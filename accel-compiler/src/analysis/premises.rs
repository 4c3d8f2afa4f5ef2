//! Finds the arrays of offsets that a launch's proofs rest on, as in `for k in starts[r]..starts[r + 1]`.
//!
//! That such an array never falls is a premise: the runtime must check it before the launch runs in parallel.

use std::collections::{BTreeMap, BTreeSet};

use super::exact::MAX_OFFSET;
use super::{Access, Interval, Program, Ranges};
use crate::ir::{ArrayId, Value};

impl Program {
    /// The arrays of one axis that the nest only reads, and reads at several different indices.
    ///
    /// A sketch may take a list for one of floats if each use is a cast, so the types are left to the launch.
    pub(super) fn possible_offsets(&self) -> Vec<ArrayId> {
        let mut places = BTreeMap::<ArrayId, BTreeSet<Value>>::new();
        for access in self.summary.accesses.iter().filter(|access| !self.nest.writes(access.array)) {
            if let [index] = access.indices[..] {
                places.entry(access.array).or_default().insert(self.twins[index.0]);
            }
        }
        places.into_iter().filter(|(_, places)| places.len() > 1).map(|(array, _)| array).collect()
    }
}

impl<'a> Ranges<'a> {
    /// The same launch, with as few premises as make the outer `depth` levels independent. `None` if none do.
    pub(crate) fn with_premises(mut self, depth: usize, scalars: &[u64]) -> Option<Ranges<'a>> {
        let levels = &self.program.levels[..depth];
        let suffice = |this: &Self| this.first_conflict(|pairs| this.independent(levels, pairs)).is_none();
        self.rising = self.program.possible_offsets();
        self.rising.retain(|array| self.program.nest.element(*array).is_integer());
        (!self.rising.is_empty() && suffice(&self)).then_some(())?;
        for position in (0..self.rising.len()).rev() {
            let array = self.rising.remove(position);
            if !suffice(&self) {
                self.rising.insert(position, array);
            }
        }
        let limits = self.rising.iter().map(|array| (*array, self.limit(*array))).collect();
        Some(Ranges::limited(self.program, Some(scalars), limits).assuming(self.rising).with_shapes(self.shapes))
    }

    /// The largest element of `offsets` for which the loops that it ends keep their indices in range,
    /// and so need no check.
    fn limit(&self, offsets: ArrayId) -> i128 {
        let (nest, summary) = (&self.program.nest, &self.program.summary);
        // This only picks a limit, so it may take the forms as if nothing wrapped.
        let single_term = |value: Value| {
            let form = self.program.form(value);
            let (atom, step) = form.terms.first_key_value().filter(|_| form.terms.len() == 1)?;
            Some((*atom, self.value_of(step).filter(|step| *step > 0)?, self.value_of(&form.offset)?))
        };
        let allowed = |access: &Access, index: Value, extent: usize| {
            let ((counter, stride, first), context) = (single_term(index)?, summary.context(access.site));
            // Under a condition, the access may stop short of the loop's end.
            let is_certain =
                context.condition.is_none() && context.sides.is_none() && context.loops.last() == Some(&counter);
            let header = summary.loops.get(&counter).filter(|_| is_certain)?;
            let (offset, scale, past) = single_term(header.end)?;
            // An array that only some of the rows read may be shorter than the last of them.
            let is_for_all = nest.writes(access.array) || !summary.context(counter).conditional;
            (is_for_all && !self.program.causes[offset.0].loops.is_empty()).then_some(())?;
            let last_end = (extent as i128 - 1).checked_sub(first)?.div_euclid(stride) + i128::from(!header.inclusive);
            (nest.inst(offset).access()?.0 == offsets).then_some(last_end.checked_sub(past)?.div_euclid(scale))
        };
        let limits = summary.accesses.iter().flat_map(|access| {
            let axes = access.indices.iter().zip(self.shapes[access.array.0]);
            axes.filter_map(move |(index, extent)| allowed(access, *index, *extent))
        });
        limits.fold(MAX_OFFSET.min(Interval::of(nest.element(offsets)).high), i128::min).max(0)
    }
}
