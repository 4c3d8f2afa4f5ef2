//! Keeps a block's rows in shared memory from one loop to the next, so that each is read once and written once.

use std::collections::{BTreeMap, BTreeSet};

use super::emit::Block;
use super::items::Item;
use super::{Deal, SharedLoop, Staged};
use crate::analysis::{Linear, Program};
use crate::ir::{ArrayId, Stmt, Type, Value, instructions};
use crate::kernel_ir::{Condition, Pointer, Space, Term, register_type};

/// What one loop does with the held rows. Each value comes with the number of its plane.
#[derive(Clone, Debug, Default)]
pub(super) struct Handover {
    /// The loads that shared memory serves.
    pub(super) taken: Vec<(Value, usize)>,
    /// The values that the loop leaves in shared memory for later loops.
    pub(super) left: Vec<(Value, usize)>,
    /// The stores that a later loop overwrites, and that are therefore left out.
    pub(super) dead: Vec<Value>,
}

/// What the loops of a nest can hand over to each other.
#[derive(Debug, Default)]
pub(super) struct Holding {
    /// The bytes that a step has in each plane.
    pub(super) planes: Vec<usize>,
    /// The handover of each loop, by its variable.
    pub(super) handovers: BTreeMap<Value, Handover>,
}

/// An array and its indices, in which [`STEP`] stands for the variable of whichever loop uses the element.
type Element = (ArrayId, Vec<Linear>);
const STEP: Value = Value(usize::MAX);

/// What one loop does to an element in each step. Its store, if any, comes after its loads.
#[derive(Default)]
struct Visit {
    loads: Vec<Value>,
    /// What the element holds after the step, if every step has that in hand.
    contents: Option<Value>,
    store: Option<Value>,
}

/// A value that the loop `from` leaves in shared memory, and the loads that take it, each with its loop.
struct Stay {
    from: Value,
    value: Value,
    loads: Vec<(Value, Value)>,
}

impl Holding {
    pub(super) fn new(program: &Program, staged: &Staged) -> Holding {
        let (mut holding, mut stays) = (Holding::default(), Vec::new());
        for visits in visits(program, staged).into_values() {
            let (mut last_store, mut is_held) = (None, false);
            for (index, Visit { loads, contents, store }) in visits {
                if let Some(Stay { loads: taken, .. }) = stays.last_mut().filter(|_| is_held) {
                    taken.extend(loads.into_iter().map(|site| (index, site)));
                }
                if let Some((earlier, site)) = store.and_then(|site| last_store.replace((index, site))) {
                    holding.handover(earlier).dead.push(site);
                }
                if let Some(value) = contents.filter(|_| store.is_some() || !is_held) {
                    stays.push(Stay { from: index, value, loads: Vec::new() });
                    is_held = true;
                }
            }
        }
        stays.sort_by_key(|stay| stay.from);
        // A step takes before it leaves, so a plane is free again in the last loop that takes from it.
        let mut busy_until = Vec::new();
        for Stay { from, value, loads } in stays {
            let Some(&(last, _)) = loads.last() else { continue };
            let bytes = register_type(program.nest.ty(value)).bytes();
            let is_free = |plane: &usize| holding.planes[*plane] == bytes && busy_until[*plane] <= from;
            let plane = (0..busy_until.len()).find(is_free).unwrap_or(busy_until.len());
            if plane == busy_until.len() {
                holding.planes.push(bytes);
                busy_until.push(last);
            }
            busy_until[plane] = last;
            holding.handover(from).left.push((value, plane));
            loads.into_iter().for_each(|(index, site)| holding.handover(index).taken.push((site, plane)));
        }
        holding
    }

    fn handover(&mut self, index: Value) -> &mut Handover {
        self.handovers.entry(index).or_default()
    }
}

/// For each element that could be held, the loops that use it, by their variables.
fn visits(program: &Program, staged: &Staged) -> BTreeMap<Element, BTreeMap<Value, Visit>> {
    let (nest, mut visits) = (&program.nest, BTreeMap::<Element, BTreeMap<Value, Visit>>::new());
    let mut seen = BTreeSet::new();
    for SharedLoop { range, split, .. } in alike_loops(program, staged) {
        let loads = instructions(&split.free).into_iter().map(|site| (site, None));
        for (site, new) in loads.chain(split.free_stores.iter().map(|(site, new)| (*site, Some(*new)))) {
            let Some((array, indices)) = nest.inst(site).access() else { continue };
            let moves = program.steps_in(range, indices).is_some_and(|steps| steps.iter().any(|step| *step != 0));
            let is_own = indices.iter().any(|index| program.causes[index.0].loops.contains(&staged.header.index));
            if !moves || !is_own {
                continue;
            }
            let renamed = |index: &Value| {
                let Linear { terms, offset, .. } = program.form(*index).clone();
                let terms = terms.into_iter().map(|(atom, step)| (if atom == range.index { STEP } else { atom }, step));
                Linear { terms: terms.collect(), offset, ..Linear::default() }
            };
            let element = (array, indices.iter().map(renamed).collect());
            let visit = visits.entry(element).or_default().entry(range.index).or_default();
            seen.insert(site);
            if new.is_some() {
                (visit.contents, visit.store) = (new, Some(site));
            } else {
                visit.loads.push(site);
                visit.contents = visit.contents.or(split.free.contains(&Stmt::Inst(site)).then_some(site));
            }
        }
    }
    // Any other access to a written array could be to an element that is held.
    let arrays: Vec<ArrayId> = visits.keys().map(|(array, _)| *array).collect();
    let is_only_use = |array: &ArrayId| {
        let mut accesses = program.summary.accesses.iter().filter(|access| access.array == *array);
        arrays.iter().filter(|other| *other == array).count() == 1 && accesses.all(|it| seen.contains(&it.site))
    };
    visits.retain(|(array, _), _| !nest.writes(*array) || is_only_use(array));
    visits
}

/// The largest set of even loops along the rows that have the same bounds.
fn alike_loops<'a>(program: &Program, staged: &'a Staged) -> Vec<&'a SharedLoop> {
    let mut sets = BTreeMap::<_, Vec<&SharedLoop>>::new();
    for shared in staged.shared_loops().filter(|shared| shared.is_even && shared.deal == Deal::Along) {
        let bounds = [shared.range.start, shared.range.end].map(|bound| program.form(bound));
        let kind = (program.nest.ty(shared.range.index).bytes(), program.nest.ty(shared.range.index).is_signed());
        if bounds.iter().all(|bound| bound.is_uniform()) {
            sets.entry((bounds, shared.range.inclusive, kind)).or_default().push(shared);
        }
    }
    sets.into_values().max_by_key(Vec::len).unwrap_or_default()
}

impl Staged {
    /// Whether holding pays for a block of this many rows. Few rows make few chains, which may then be the limit.
    pub(super) fn gains_by_holding(&self, program: &Program, rows: usize) -> bool {
        let accesses = self.shared_loops().flat_map(|shared| shared.split.shared_accesses(program));
        let bytes: usize = accesses.map(|site| program.nest.ty(site).bytes()).sum();
        CHAIN_CYCLE_BYTES * self.chain_cycles(&program.nest) < rows * bytes
    }
}

/// With one row in each block, a device moves this many bytes for each step while a chain's step takes one more cycle.
const CHAIN_CYCLE_BYTES: usize = 2;

impl<'a> Block<'a> {
    /// Gives an item the loads that shared memory serves.
    pub(super) fn take_held(&self, shared: &SharedLoop, item: &mut Item<'a>) {
        for (site, plane) in &shared.handover.taken {
            let ty = self.work.kernel.program.nest.ty(*site);
            item.thread.preload(*site, self.held(item.place, *plane, ty).load_vector(1, item.mask)[0].reinterpret(ty));
        }
    }

    /// Does the free stores of an item, and leaves what later loops take, unless its values are not `proved`.
    ///
    /// A row that another block runs is held too, so that its lanes compute with numbers.
    pub(super) fn store_free(&self, shared: &SharedLoop, item: &mut Item<'a>, proved: Option<Condition<'a>>) {
        let [stores, leaves] = [Some(item.is_inside), item.mask].map(|guard| Condition::both(proved, guard));
        for (site, new) in shared.split.free_stores.iter().filter(|(site, _)| !shared.handover.dead.contains(site)) {
            item.thread.store(*site, item.thread.term(*new), stores);
        }
        for (value, plane) in shared.handover.left.iter().map(|(value, plane)| (item.thread.term(*value), *plane)) {
            self.held(item.place, plane, value.ty).store(&[value], leaves);
        }
    }

    fn held(&self, [row, position]: [Term<'a>; 2], plane: usize, ty: Type) -> Pointer<'a> {
        let (base, addend) = position.base_and_addend();
        let slot = row.mul_add(self.staged.held_steps() as i64, base.cast(Type::U32));
        self.held_slot(plane, slot, ty).offset(addend * self.staged.held_planes[plane] as i64)
    }

    /// The slot with this `number` in one plane of the held rows, which lie end to end.
    pub(super) fn held_slot(&self, plane: usize, number: Term<'a>, ty: Type) -> Pointer<'a> {
        let Staged { held_planes: planes, rows, .. } = self.staged;
        let start = rows * self.staged.held_steps() * planes[..plane].iter().sum::<usize>();
        let address = number.mul_add(planes[plane] as i64, self.memory.held);
        address.pointer(Space::Shared, register_type(ty)).offset(start as i64)
    }
}
