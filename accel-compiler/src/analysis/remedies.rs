//! Finds the changes that would remove a race. Each is tried on the nest first, so that none leads to the next error.

use super::{Access, Program, Ranges};
use crate::ir::{ArrayId, Fold, Inst, Op, Type, Value, walk};

/// A change to a nest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// The array is only updated, always by this fold, so its updates can be atomic.
    Atomic(Fold),
    /// The stores are independent of each other, so they can go to an array that the loop does not read.
    SecondArray,
    /// The loop in this line is independent by itself, and can go outside.
    Interchange(usize),
    /// The plain accesses do not race with each other, so the atomic updates can go in a loop of their own.
    SeparateLoops,
    /// The author may know what the analysis does not.
    Vouch,
}

impl Program {
    /// The changes that would remove the race of a pair. `is_certain` says that the pair has been seen to meet.
    pub(super) fn remedies(&self, ranges: &Ranges, [store, other]: [&Access; 2], is_certain: bool) -> Vec<Remedy> {
        let are_safe = |matters: &dyn Fn(&Access) -> bool| {
            self.first_hopeless(ranges, &self.levels[..1], |it| it.array == store.array && matters(it)).is_none()
        };
        let is_mixed = store.atomic.or(other.atomic).is_some();
        let remedies = [
            self.common_fold(store.array).map(Remedy::Atomic),
            self.independent_inner_level(ranges).map(|level| Remedy::Interchange(self.nest.line(level))),
            (!is_mixed && !other.writes && are_safe(&|access| access.writes)).then_some(Remedy::SecondArray),
            (is_mixed && are_safe(&|access| access.atomic.is_none())).then_some(Remedy::SeparateLoops),
            (!is_certain).then_some(Remedy::Vouch),
        ];
        remedies.into_iter().flatten().collect()
    }

    /// The fold of every access to an array, if each is an update whose result nothing else uses.
    fn common_fold(&self, array: ArrayId) -> Option<Fold> {
        let nest = &self.nest;
        let mut uses = vec![0; nest.insts.len()];
        walk(&nest.body, &mut |stmt| nest.operands_of(stmt).iter().for_each(|operand| uses[operand.0] += 1));
        let twins = |indices: &[Value]| Vec::from_iter(indices.iter().map(|index| self.twins[index.0]));
        let fold_of = |store: &Access| {
            let Inst::Store(_, _, new, None) = nest.inst(store.site) else { return store.atomic };
            let Inst::Op(op, operands) = nest.inst(*new) else { return None };
            let is_old_value = |operand: &Value| {
                let place = nest.inst(*operand).access().map(|(own, indices)| (own, twins(indices)));
                uses[operand.0] == 1 && place == Some((array, twins(&store.indices)))
            };
            let (fold, olds) =
                if *op == Op::Sub { (Fold::Sum, &operands[..1]) } else { (Fold::of(*op)?, &operands[..]) };
            (uses[new.0] == 1 && olds.iter().any(is_old_value)).then_some(fold)
        };
        let (stores, loads): (Vec<_>, Vec<_>) =
            self.summary.accesses.iter().filter(|access| access.array == array).partition(|access| access.writes);
        let fold = fold_of(stores[0]).filter(|_| nest.element(array) != Type::Bool)?;
        let plain_stores = stores.iter().filter(|store| store.atomic.is_none()).count();
        (loads.len() == plain_stores && stores.iter().all(|store| fold_of(store) == Some(fold))).then_some(fold)
    }

    fn independent_inner_level(&self, ranges: &Ranges) -> Option<Value> {
        let can_go_outside = |level: &Value| {
            // What `iter_mut` grants to the outermost loop would be taken for this one.
            let is_inside = |access: &Access| {
                let array = &self.nest.arrays[access.array.0];
                !array.written || !array.exclusive && self.summary.context(access.site).loops.contains(level)
            };
            self.summary.loops[level].is_uniform
                && self.summary.accesses.iter().all(is_inside)
                && ranges.first_conflict(|pairs| ranges.independent(&[*level], pairs)).is_none()
        };
        self.levels[1..].iter().copied().find(can_go_outside)
    }
}
