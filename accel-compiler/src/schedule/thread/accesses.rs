//! The loads and the stores of a thread. Loads of neighbours in a row share a vector, where its alignment is known.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Thread;
use crate::analysis::Program;
use crate::ir::Type::{I32, U32, U64};
use crate::ir::{ArrayId, Inst, Value};
use crate::kernel_ir::{Condition, Space, Term, VECTOR_BYTES};
use crate::schedule::Variant;
use crate::schedule::arguments::Argument;

/// A vector that is loaded at constant columns has at most this many, so that few bytes are loaded in vain.
const MAX_CONSTANT_COLUMNS: i64 = 4;

/// The present value of a loop's variable, as a constant past a multiple of `alignment`.
#[derive(Clone, Copy)]
pub(super) struct AlignedIndex {
    /// The id of the term that the multiple follows from, which tells it from others. `None` if the multiple is 0.
    pub(super) base: Option<usize>,
    pub(super) offset: i64,
    pub(super) alignment: i64,
}

/// Names a vector by its array, the terms of its other indices, the base of its column, and its number from there.
type VectorKey = (ArrayId, Vec<usize>, Option<usize>, i64);

#[derive(Clone, Default)]
pub(super) struct Vectors<'a> {
    /// What is known of the variables of the loops that are being unrolled.
    pub(super) indices: HashMap<Value, AlignedIndex>,
    /// The vectors that are in registers here.
    loaded: HashMap<VectorKey, Vec<Term<'a>>>,
    /// The keys of `loaded`, oldest first.
    order: Vec<VectorKey>,
}

impl Vectors<'_> {
    pub(super) fn mark(&self) -> usize {
        self.order.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        self.order.drain(mark..).for_each(|key| _ = self.loaded.remove(&key));
    }
}

impl<'a> Thread<'a> {
    pub(super) fn load(&mut self, site: Value, array: ArrayId, indices: &[Value]) -> Term<'a> {
        let (ty, address) = (self.nest.ty(site), self.address(site, array, indices));
        self.addresses.insert(site, address);
        let pointer = address.pointer(if self.nest.writes(array) { Space::Global } else { Space::ReadOnly }, ty);
        let Some((key, length, position)) = self.vector_of(site, array, indices) else {
            return pointer.load_vector(1, self.guard())[0];
        };
        if !self.vectors.loaded.contains_key(&key) {
            // Rows are padded, so the aligned vector around any element is all there.
            let vector = pointer.offset(-position * ty.bytes() as i64).load_vector(length as usize, self.guard());
            self.vectors.order.push(key.clone());
            self.vectors.loaded.insert(key.clone(), vector);
        }
        self.vectors.loaded[&key][position as usize]
    }

    /// The vector that a load should take its element from, with its length and the element's position in it.
    fn vector_of(&self, site: Value, id: ArrayId, indices: &[Value]) -> Option<(VectorKey, i64, i64)> {
        let (kernel, array) = (self.work.kernel, &self.nest.arrays[id.0]);
        let axis = kernel.variant.column_axis(self.nest, id).filter(|_| !array.written)?;
        let (form, others) = (kernel.program.form(indices[axis]), || (0..indices.len()).filter(|other| *other != axis));
        let column = match form.terms.iter().collect::<Vec<_>>()[..] {
            [] if kernel.neighbouring_loads.contains(&site) => {
                AlignedIndex { base: None, offset: 0, alignment: MAX_CONSTANT_COLUMNS }
            }
            [(index, step)] if step.as_constant() == Some(1) && others().all(|axis| indices[axis] < *index) => {
                *self.vectors.indices.get(index).filter(|_| form.widened.iter().all(|value| value == index))?
            }
            _ => return None,
        };
        let offset = column.offset.checked_add(form.offset.as_constant()?.try_into().ok()?)?;
        let most = if array.parts > 1 { 1 << array.parts.trailing_zeros() } else { i64::MAX };
        let length = column.alignment.min((VECTOR_BYTES / array.element.bytes()) as i64).min(most);
        let row = others().map(|axis| self.term(indices[axis]).id()).collect();
        (length > 1).then(|| ((id, row, column.base, offset.div_euclid(length)), length, offset.rem_euclid(length)))
    }

    /// Does the store at `site` with the value `new`. One with a `guard` must need no check, and not be atomic.
    pub(in crate::schedule) fn store(&mut self, site: Value, new: Term<'a>, guard: Option<Condition<'a>>) {
        let Inst::Store(array, indices, _, atomic) = self.nest.inst(site) else { unreachable!("{site} is no store") };
        let address = self.address(site, *array, indices);
        match (atomic, self.copies.iter().find(|copies| copies.array == *array)) {
            (_, Some(copies)) => copies.update(&self.work, &self.words(indices), new),
            (Some(fold), None) => new.fold_into(address, Space::Global, *fold),
            (None, None) => address.pointer(Space::Global, new.ty).store(&[new], guard),
        }
    }

    /// Brings the element of the load at `site` into the cache. It must need no check.
    pub(in crate::schedule) fn prefetch(&mut self, site: Value, guard: Condition<'a>) {
        let (array, indices) = self.nest.inst(site).access().expect("it is a load");
        self.address(site, array, indices).pointer(Space::Global, self.nest.ty(site)).prefetch(guard);
    }

    pub(super) fn address(&mut self, site: Value, ArrayId(id): ArrayId, values: &[Value]) -> Term<'a> {
        let (work, array, indices) = (self.work, &self.nest.arrays[id], self.words(values));
        let variant = &work.kernel.variant;
        let (mut address, mut offset) = (work.read(U64, Argument::Address(id)), 0);
        // The constants come last, so that the steps of an unrolled loop share all else.
        let mut steps = Vec::new();
        for (axis, index) in indices.iter().enumerate() {
            if variant.is_in_doubt(site, axis) && self.is_first_check(values[axis], ArrayId(id), axis) {
                self.check(self.is_below(*index, Argument::Extent(id, axis)), site, &indices[..array.rank]);
            }
            let (base, addend) = index.base_and_addend();
            if axis == array.rank || Some(axis) == variant.inner_axes[id] {
                let bytes = (array.element.bytes() * if axis == array.rank { 1 } else { array.parts }) as i64;
                (address, offset) = (scaled(base, bytes, address), offset + addend * bytes);
            } else if let Some(bytes) = variant.short_pitches[id] {
                (address, offset) = (scaled(base, bytes, address), offset + addend * bytes);
            } else if variant.is_compact {
                // 32 bits suffice: a base is at most a little below 0, and an index out of range is never used.
                let stride = work.read(I32, Argument::Stride(id, axis));
                address = base.cast(I32).wide_mul_add(stride, address);
                steps.extend((addend != 0).then_some((stride, addend)));
            } else {
                address = index.mul_add(work.read(U64, Argument::Stride(id, axis)), address);
            }
        }
        let stepped = |address, (stride, count): (Term<'a>, i64)| stride.wide_mul_add(count, address);
        steps.into_iter().fold(address, stepped).plus_constant(offset)
    }

    /// Whether an index is below an `extent`. In an attempt, the test may fail for a few indices that are.
    fn is_below(&self, index: Term<'a>, extent: Argument) -> Condition<'a> {
        let (is_compact, read) = (self.work.kernel.variant.is_compact, |ty| self.work.read(ty, extent));
        let room_after = |base: Term<'a>| (read(U32) - base.cast(U32)).only_if(base.lt(read(U64)), 0);
        match (index.narrow_part(), index.base_and_addend()) {
            (Some((narrow, None)), _) if is_compact => narrow.lt(read(U32)),
            _ if !is_compact || self.attempt.is_none() => index.lt(read(U64)),
            (Some((narrow, Some(base))), _) => room_after(base).gt(narrow),
            (_, (base, addend @ 1..)) => room_after(base).gt(addend),
            _ => index.lt(read(U64)),
        }
    }
}

/// `address + index * bytes`. What several indices have in common is added first.
fn scaled<'a>(index: Term<'a>, bytes: i64, address: Term<'a>) -> Term<'a> {
    match index.narrow_part() {
        Some((narrow, base)) => narrow.wide_mul_add(bytes, base.map_or(address, |base| base.mul_add(bytes, address))),
        None => index.mul_add(bytes, address),
    }
}

/// The loads of a constant column of which there are several in one row, such as the coordinates of a point.
pub(in crate::schedule) fn neighbouring_loads(program: &Program, variant: &Variant) -> BTreeSet<Value> {
    let mut rows = BTreeMap::<_, Vec<Value>>::new();
    for access in program.summary.accesses.iter().filter(|access| !program.nest.writes(access.array)) {
        let Some(axis) = variant.column_axis(&program.nest, access.array) else { continue };
        let mut row = access.indices.clone();
        let Some(column) = program.nest.constant(row.remove(axis)) else { continue };
        rows.entry((access.array, row, column / i128::from(MAX_CONSTANT_COLUMNS))).or_default().push(access.site);
    }
    rows.into_values().filter(|loads| loads.len() > 1).flatten().collect()
}
