//! Searches the pairs of accesses that could race: each store, with each access to its array that it does not
//! commute with, itself included.

use std::collections::HashSet;

use super::{Access, Group, Known, Ranges, first_failing_pair};
use crate::ir::Value;

/// Some stores, and some accesses to the same array. This stands for every pair of one store and one access.
pub(crate) type Pairs<'a> = [&'a [&'a Access]; 2];

/// Keeps on each side the accesses that `matters` accepts. `None` if that leaves no pair.
pub(crate) fn only<'a>(pairs: Pairs<'a>, matters: impl Fn(&Access) -> bool) -> Option<[Group<&'a Access>; 2]> {
    let sides = pairs.map(|side| side.iter().copied().filter(|access| matters(access)).collect::<Group<_>>());
    sides.iter().all(|side| !side.is_empty()).then_some(sides)
}

impl<'a> Ranges<'a> {
    /// The first store that is not safe with some access, and the first such access.
    ///
    /// `are_safe` must say yes only if all the pairs that it is given are safe. After a no, it is asked about fewer.
    pub(crate) fn first_conflict(&self, are_safe: impl Fn(Pairs) -> bool) -> Option<[&'a Access; 2]> {
        let accesses = &self.program.summary.accesses;
        let all_pass = |ids: [&[usize]; 2]| {
            // Two stores are judged with the earlier one first.
            let first_store = ids[0].iter().min();
            ids[1].iter().all(|id| accesses[*id].writes && Some(id) < first_store) || {
                let [stores, others] = ids.map(|ids| ids.iter().map(|id| &accesses[*id]).collect::<Group<_>>());
                are_safe([&stores, &others])
            }
        };
        let first_of_kind = |store: &Access| {
            let of_array = || (0..accesses.len()).filter(|id| accesses[*id].array == store.array);
            let stores = of_array().filter(|id| accesses[*id].writes && accesses[*id].atomic == store.atomic);
            let others = of_array().filter(|id| store.atomic.is_none() || accesses[*id].atomic != store.atomic);
            first_failing_pair([stores.collect(), others.collect()], |id| self.likeness(&accesses[id]), all_pass)
        };
        let mut kinds = HashSet::new();
        let examples = accesses.iter().filter(|access| access.writes && kinds.insert((access.array, access.atomic)));
        Some(examples.filter_map(first_of_kind).min()?.map(|id| &accesses[id]))
    }

    /// A key that sorts accesses by how they move with the levels, and then by where they start.
    fn likeness(&self, access: &Access) -> impl Ord + use<'a> {
        let (program, anywhere) = (self.program, Known::default());
        let is_inner_loop = |atom: &Value| program.summary.loops.contains_key(atom) && !program.levels.contains(atom);
        let steps = |index: &Value| {
            let terms = program.form(*index).terms.iter().filter(|(atom, _)| !is_inner_loop(atom));
            terms.map(|(atom, step)| (program.twins[atom.0], step)).collect::<Vec<_>>()
        };
        let start = |index: &Value| {
            let offset = &program.form(*index).offset;
            (self.affine(*index, &anywhere).map(|form| form.offset), offset.without_constant(), offset.constant_part())
        };
        (access.indices.iter().map(steps).collect::<Vec<_>>(), access.indices.iter().map(start).collect::<Vec<_>>())
    }
}
