//! Gives each block copies in shared memory of the small arrays that a nest only updates atomically.
//!
//! Updates of one address in global memory queue up, however many threads there are. A block folds its copies into the
//! array at its end, and where they fit, each lane has its own, so that a warp's updates never meet in a bank.

use super::Capacity;
use super::arguments::Argument;
use super::work::Work;
use super::{Kernel, Variant};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::Type::{self, U32, U64};
use crate::ir::{ArrayId, Fold, Inst, Stmt, instructions, is_loop_free, walk};
use crate::kernel_ir::{Bits, Builder, Builtin, Space, Term, VECTOR_BYTES, WARP, atomic_opcode};
use crate::plan::Plan;

pub(super) const THREADS: u64 = 256;
/// The shared memory that all the copies of a block may take.
const SHARED_BYTES: usize = 32 << 10;
/// A block makes this many updates for each element of its copies, which repays clearing and folding them.
const UPDATES_PER_ELEMENT: u64 = 16;
/// More blocks than a multiprocessor holds at once would only fold more copies.
const RESIDENT_BLOCKS: u32 = 6;
/// A launch with fewer accesses than this ends soon anyway.
const MIN_WORK: u64 = 1 << 13;
/// Only a body of at most this many instructions is repeated for a run of iterations.
const MAX_RUN_INSTRUCTIONS: usize = 40;

/// An array that blocks have copies of.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) struct PrivateArray {
    array: ArrayId,
    fold: Fold,
    /// The scalars that a copy has room for: those of the array, rounded up to a power of two.
    capacity: usize,
    /// How many copies a block has: a power of two, up to one for each lane.
    copies: usize,
}

/// The arrays that gain by private copies in this launch.
pub(super) fn choose(program: &Program, plan: &Plan, shapes: &[&[usize]]) -> Result<Vec<PrivateArray>, Decline> {
    let (nest, mut declined) = (&program.nest, None);
    let candidate = |id: usize| {
        let mut accesses = program.summary.accesses.iter().filter(|access| access.array.0 == id);
        let first = accesses.clone().find(|access| access.atomic.is_some())?;
        let (fold, array) = (first.atomic?, &nest.arrays[id]);
        let capacity = shapes[id].iter().product::<usize>().saturating_mul(array.parts).checked_next_power_of_two()?;
        let reason = match () {
            _ if accesses.any(|access| access.atomic != Some(fold)) => "is also used in another way",
            _ if atomic_opcode(fold, array.element).is_none() => {
                "has no atomic instruction for its type and its update"
            }
            _ if capacity.saturating_mul(array.element.bytes()) > SHARED_BYTES => "is too large for shared memory",
            _ if plan.work < MIN_WORK.max(UPDATES_PER_ELEMENT * capacity as u64) => {
                "gets too few updates to repay them"
            }
            _ => return Some(PrivateArray { array: ArrayId(id), fold, capacity, copies: 1 }),
        };
        declined.get_or_insert(Decline::at(first.site, reason));
        None
    };
    let mut arrays: Vec<PrivateArray> = (0..nest.arrays.len()).filter_map(candidate).collect();
    let bytes = |array: &PrivateArray| array.capacity * nest.element(array.array).bytes();
    arrays.sort_by_key(bytes);
    while arrays.iter().map(bytes).sum::<usize>() > SHARED_BYTES {
        arrays.pop();
    }
    let (all_bytes, elements) =
        (arrays.iter().map(bytes).sum::<usize>(), arrays.iter().map(|it| it.capacity).sum::<usize>());
    if arrays.is_empty() {
        return Err(declined.unwrap_or(Decline::new("it has no atomic update")));
    }
    let repaid = usize::try_from(plan.work / (UPDATES_PER_ELEMENT * THREADS) / elements as u64).unwrap_or(usize::MAX);
    let copies = 1 << (SHARED_BYTES / all_bytes).min(repaid).clamp(1, WARP).ilog2();
    Ok(arrays.into_iter().map(|array| PrivateArray { copies, ..array }).collect())
}

/// The most blocks that a launch should have, so that each repays its copies.
pub(super) fn max_blocks(arrays: &[PrivateArray], plan: &Plan, capacity: Capacity) -> u32 {
    let elements: usize = arrays.iter().map(|array| array.capacity * array.copies).sum();
    let per_block = (UPDATES_PER_ELEMENT * elements as u64).max(THREADS * VECTOR_BYTES as u64);
    u32::try_from(plan.work / 2 / per_block).unwrap_or(u32::MAX).clamp(1, RESIDENT_BLOCKS * capacity.multiprocessors)
}

/// How many neighbouring iterations of the lanes' `level` a thread takes, so that it can load them as a vector.
pub(super) fn run_length(program: &Program, variant: &Variant, level: usize) -> usize {
    let (nest, index, mut length) = (&program.nest, program.levels[level], 1);
    walk(&nest.body, &mut |stmt| {
        let Stmt::For(range) = stmt else { return };
        let is_short = || is_loop_free(&range.body) && instructions(&range.body).len() <= MAX_RUN_INSTRUCTIONS;
        if range.index != index
            || !program.summary.loops[&index].is_uniform
            || nest.ty(index).bytes() < 4
            || !is_short()
        {
            return;
        }
        for site in instructions(&range.body) {
            let Inst::Load(array, indices) = nest.inst(site) else { continue };
            let Some(axis) = variant.inner_axes[array.0].filter(|_| nest.arrays[array.0].parts == 1) else { continue };
            let form = program.form(indices[axis]);
            let is_unit =
                form.terms.len() == 1 && form.terms.get(&index).is_some_and(|step| step.as_constant() == Some(1));
            if is_unit && form.offset.as_constant().is_some() && !nest.writes(*array) {
                length = length.max(VECTOR_BYTES / nest.ty(site).bytes());
            }
        }
    });
    length
}

/// A block's copies of one array. The copies of one element are side by side.
#[derive(Clone, Copy)]
pub(super) struct Copies<'a> {
    pub(super) array: ArrayId,
    layout: PrivateArray,
    ty: Type,
    address: Term<'a>,
    /// The address of this lane's copy of the first element.
    own: Term<'a>,
}

/// Calls `each` for the numbers below `end`, shared out among the threads of the block.
fn share_out<'a>(code: &'a Builder, end: Term<'a>, each: impl FnOnce(Term<'a>)) {
    let [row, width, column] =
        [Builtin::ThreadY, Builtin::BlockWidth, Builtin::ThreadX].map(|builtin| code.builtin(builtin));
    let number = row.mul_add(width, column).variable();
    number.get().lt(end).then_repeat(|| {
        each(number.get());
        number.increase(THREADS as i64);
        number.get().lt(end)
    });
}

/// Sets up the copies of `arrays`, has `work` update them, and folds them into the arrays.
pub(super) fn with_copies<'a>(
    code: &'a Builder,
    kernel: &Kernel,
    arrays: &[PrivateArray],
    work: impl FnOnce(&[Copies<'a>]),
) {
    let all: Vec<Copies> =
        arrays.iter().map(|layout| Copies::new(code, kernel.program.nest.element(layout.array), *layout)).collect();
    code.barrier();
    work(&all);
    code.barrier();
    all.iter().for_each(|copies| copies.fold_into_array(code, kernel));
}

impl<'a> Copies<'a> {
    fn new(code: &'a Builder, ty: Type, layout @ PrivateArray { array, fold, capacity, copies }: PrivateArray) -> Self {
        let (address, size) = (code.reserve_shared(capacity * copies * ty.bytes()), ty.bytes() as i64);
        share_out(code, code.constant(U32, (capacity * copies) as i64), |slot| {
            slot.mul_add(size, address)
                .pointer(Space::Shared, ty)
                .store(&[code.constant(ty, Bits(fold.identity(ty)))], None);
        });
        let [row, width, column] =
            [Builtin::ThreadY, Builtin::BlockWidth, Builtin::ThreadX].map(|builtin| code.builtin(builtin));
        let own = (row.mul_add(width, column) & (copies as i64 - 1)).mul_add(size, address);
        Copies { array, layout, ty, address, own }
    }

    /// The length of each axis, and then the scalars in a cell if there are several.
    fn extents(&self, code: &'a Builder, kernel: &Kernel) -> Vec<Term<'a>> {
        let array = &kernel.program.nest.arrays[self.array.0];
        let axes = (0..array.rank).map(|axis| kernel.arguments.read(code, U32, Argument::Extent(self.array.0, axis)));
        axes.chain((array.parts > 1).then(|| code.constant(U32, array.parts as i64))).collect()
    }

    /// Folds `new` into the element at `indices`, which are in range.
    pub(super) fn update(&self, work: &Work<'a>, indices: &[Term<'a>], new: Term<'a>) {
        let axes = indices.iter().zip(self.extents(work.code, work.kernel)).skip(1);
        let element = axes.fold(indices[0].cast(U32), |outer, (index, extent)| outer.mul_add(extent, index.cast(U32)));
        let address = element.mul_add((self.layout.copies * self.ty.bytes()) as i64, self.own);
        new.fold_into(address, Space::Shared, self.layout.fold);
    }

    /// Folds the copies into the array. An element that no update changed is left alone, as the launch need not own it.
    fn fold_into_array(&self, code: &'a Builder, kernel: &Kernel) {
        let (PrivateArray { array, fold, copies, .. }, ty, size) = (self.layout, self.ty, self.ty.bytes() as i64);
        let (extents, read) = (self.extents(code, kernel), |argument| kernel.arguments.read(code, U64, argument));
        share_out(code, extents[1..].iter().fold(extents[0], |product, extent| product * *extent), |element| {
            // Each thread starts at a different copy, and so in a different bank.
            let first = element.mul_add(copies as i64 * size, self.address);
            let copy = |turn: i64| {
                ((element + turn) & (copies as i64 - 1)).mul_add(size, first).pointer(Space::Shared, ty).load()
            };
            let total = (1..copies as i64).fold(copy(0), |total, turn| total.operation(fold.op(), &[copy(turn)]));
            let bits = ty.unsigned();
            total.reinterpret(bits).ne(Bits(fold.identity(ty))).then(|| {
                let (mut rest, mut address) = (element, read(Argument::Address(array.0)));
                for (axis, extent) in extents.iter().enumerate().rev() {
                    let is_part = axis == kernel.program.nest.arrays[array.0].rank;
                    let stride = if is_part { code.constant(U64, size) } else { read(Argument::Stride(array.0, axis)) };
                    address = (rest % *extent).cast(U64).mul_add(stride, address);
                    rest = rest / *extent;
                }
                total.fold_into(address, Space::Global, fold);
            });
        });
    }
}
