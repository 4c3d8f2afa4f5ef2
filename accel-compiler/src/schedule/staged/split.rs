//! Splits the body of an inner loop into what any thread can compute, and the chain that must run in order.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Program;
use crate::ir::{ArrayId, For, Inst, Nest, Op, Stmt, Value, filtered, instructions, walk};
use crate::schedule::Variant;

/// The chain computes a value again if that takes at most this many instructions, which is quicker than loading it.
const MAX_RECOMPUTED_SLOTS: u32 = 6;

#[derive(Debug)]
pub(super) struct Split {
    /// The statements that depend on no earlier iteration.
    pub(super) free: Vec<Stmt>,
    /// The statements that depend on an earlier iteration, or have an effect which must keep its order.
    pub(super) chain: Vec<Stmt>,
    /// The free values that the chain takes from shared memory.
    pub(super) terms: Vec<Value>,
    /// The free values that the chain computes for itself.
    pub(super) recomputed: BTreeSet<Value>,
    /// The stores of free values, each with its value. The thread that computes it stores it.
    pub(super) free_stores: Vec<(Value, Value)>,
    /// The stores of the chain's values. They pass through shared memory, so that lanes write side by side.
    pub(super) chain_stores: Vec<(Value, Value)>,
    /// The values of the loop that the indices of `chain_stores` are computed from.
    pub(super) indices: BTreeSet<Value>,
}

/// The only use of a loop's variable, if that adds it to a value from outside the loop, as a walk over a slice does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub(super) base: Value,
    pub(super) sum: Value,
}

impl Shift {
    pub(super) fn find(program: &Program, variant: &Variant, range: &For) -> Option<Shift> {
        let (nest, inside) = (&program.nest, instructions(&range.body));
        let [sum] =
            inside.into_iter().filter(|it| nest.inst(*it).operands().contains(&range.index)).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let Inst::Op(Op::Add, operands) = nest.inst(sum) else { return None };
        let is_plain = nest.ty(sum).bytes() == 8 && !variant.is_checked(sum);
        operands.iter().find(|base| is_plain && **base < range.index).map(|base| Shift { base: *base, sum })
    }
}

impl Split {
    /// Splits a loop whose body has no loops or jumps. If it `is_independent`, no step touches what another writes.
    pub(super) fn new(program: &Program, variant: &Variant, range: &For, is_independent: bool) -> Split {
        let (nest, inside) = (&program.nest, instructions(&range.body));
        let costs = costs(program, variant, range, &inside);
        let mut stores = movable_stores(program, variant, (range, is_independent), &inside, &costs);
        let chained = loop {
            let chained = Chained::find(program, variant, range, &stores);
            let known = stores.len();
            // A store stays in order if the chain loads from its array, as the load would see it run ahead.
            let loads = chained.iter().filter_map(|site| nest.inst(*site).access());
            loads.for_each(|(array, _)| _ = stores.remove(&array));
            if stores.len() == known {
                break chained;
            }
        };
        let is_moved = |site: Value| stores.values().any(|store| *store == site);
        let matters =
            |site: Value| variant.is_checked(site) || !matches!(nest.inst(site), Inst::Require(..) | Inst::Assume(_));
        let free = filtered(&range.body, &|value| matters(value) && !chained.contains(&value) && !is_moved(value));
        let chain = filtered(&range.body, &|value| matters(value) && chained.contains(&value));

        let stored = |site: &Value| Some((*site, *nest.inst(*site).operands().last()?));
        let (chain_stores, free_stores): (Vec<_>, _) =
            stores.values().filter_map(stored).partition(|(_, new)| chained.contains(new));
        let is_inside = |value: Value| value > range.index;
        let is_cheap = |value: &Value| costs.get(value).is_some_and(|cost| *cost <= MAX_RECOMPUTED_SLOTS);
        let (cheap, terms): (Vec<Value>, _) =
            nest.free_values(&chain).into_iter().filter(|it| is_inside(*it)).partition(is_cheap);
        let indices =
            chain_stores.iter().filter_map(|(site, _)| nest.inst(*site).access()).flat_map(|(_, indices)| indices);
        let indices = nest.closure(indices.copied(), is_inside);
        Split { free, chain, terms, recomputed: nest.closure(cheap, is_inside), free_stores, chain_stores, indices }
    }

    /// Removes a value from every part of the split, since each part will be given it.
    pub(super) fn leave_out(&mut self, value: Value) {
        self.free = filtered(&self.free, &|other| other != value);
        self.chain = filtered(&self.chain, &|other| other != value);
        [&mut self.recomputed, &mut self.indices].into_iter().for_each(|values| _ = values.remove(&value));
    }

    /// All the values that decide which elements the free statements load.
    pub(super) fn steering(&self, nest: &Nest) -> BTreeSet<Value> {
        let mut deciding = Vec::new();
        walk(&self.free, &mut |stmt| match stmt {
            Stmt::Inst(site) => deciding.extend(nest.inst(*site).access().into_iter().flat_map(|(_, at)| at.to_vec())),
            _ => deciding.extend(nest.operands_of(stmt)),
        });
        nest.closure(deciding, |_| true)
    }

    /// The loads and the stores that are shared out among the threads.
    pub(super) fn shared_accesses(&self, program: &Program) -> Vec<Value> {
        let loads = instructions(&self.free).into_iter().filter(|site| program.nest.inst(*site).access().is_some());
        loads.chain(self.free_stores.iter().chain(&self.chain_stores).map(|(site, _)| *site)).collect()
    }
}

/// The instructions that it takes to compute each value of the loop which needs no load, no check and no variable.
fn costs(program: &Program, variant: &Variant, range: &For, inside: &[Value]) -> BTreeMap<Value, u32> {
    let mut costs = BTreeMap::new();
    for &value in inside.iter().filter(|value| !variant.is_checked(**value)) {
        let inst = program.nest.inst(value);
        let own = inst.op_slots();
        let of = |operand: &Value| if *operand > range.index { costs.get(operand).copied() } else { Some(0) };
        let cost = inst.operands().iter().try_fold(own, |sum, operand| Some(sum.saturating_add(of(operand)?)));
        costs.extend(cost.filter(|_| inst.is_pure()).map(|cost| (value, cost)));
    }
    costs
}

/// The stores that any thread can do at any time after their iteration's loads, by array.
/// For such a store, each iteration has an element of its own, which it only loads and then stores.
///
/// A loop with a check has none, as the check may be all that keeps a store in range.
fn movable_stores(
    program: &Program,
    variant: &Variant,
    (range, is_independent): (&For, bool),
    inside: &[Value],
    costs: &BTreeMap<Value, u32>,
) -> BTreeMap<ArrayId, Value> {
    let nest = &program.nest;
    let movable = |stmt: &Stmt| {
        let Stmt::Inst(site) = *stmt else { return None };
        let Inst::Store(array, indices, _, None) = nest.inst(site) else { return None };
        let moves = program.steps_in(range, indices)?.iter().any(|step| *step != 0);
        let is_computed = indices.iter().all(|index| *index <= range.index || costs.contains_key(index));
        let is_own = |other: &Value| match nest.inst(*other) {
            Inst::Load(own, at) if own == array => {
                let is_same = program.distances(at, indices).is_some_and(|all| all.iter().all(|it| *it == 0));
                *other < site && (is_independent || is_same && program.steps_in(range, at).is_some())
            }
            Inst::Store(own, ..) => own != array || *other == site,
            _ => true,
        };
        (moves && is_computed && inside.iter().all(is_own)).then_some((*array, site))
    };
    let has_checks = inside.iter().any(|site| variant.is_checked(*site));
    range.body.iter().filter(|_| !has_checks).filter_map(movable).collect()
}

/// Finds the instructions of the chain.
struct Chained<'a> {
    program: &'a Program,
    variant: &'a Variant,
    movable: &'a BTreeMap<ArrayId, Value>,
    /// The arrays that the loop stores to in order.
    ordered: BTreeSet<ArrayId>,
    found: BTreeSet<Value>,
    /// Whether the chain has had a check. Whatever follows may be in range only because that has passed.
    has_checked: bool,
}

impl Chained<'_> {
    fn find(program: &Program, variant: &Variant, range: &For, movable: &BTreeMap<ArrayId, Value>) -> BTreeSet<Value> {
        let stored = instructions(&range.body).into_iter().filter_map(|site| match program.nest.inst(site) {
            Inst::Store(array, ..) if !movable.contains_key(array) => Some(*array),
            _ => None,
        });
        let (ordered, found) = (stored.collect(), BTreeSet::new());
        let mut search = Chained { program, variant, movable, ordered, found, has_checked: false };
        search.body(&range.body, false);
        search.found
    }

    fn body(&mut self, body: &[Stmt], is_steered: bool) {
        for stmt in body {
            let follows = self.program.nest.operands_of(stmt).iter().any(|operand| self.found.contains(operand));
            let is_chained = follows || is_steered || self.has_checked;
            let Stmt::Inst(value) = *stmt else {
                stmt.bodies().for_each(|branch| self.body(branch, is_chained));
                continue;
            };
            let is_chained = match self.program.nest.inst(value) {
                Inst::Store(array, ..) => !self.movable.contains_key(array),
                Inst::Load(array, _) => is_chained || self.ordered.contains(array),
                Inst::Read(_) | Inst::Assign(..) | Inst::Reduce(..) => true,
                _ => is_chained,
            };
            if is_chained {
                self.found.insert(value);
                self.has_checked |= self.variant.is_checked(value);
            }
        }
    }
}
