//! Lays out the threads' scratch in a launch's workspace.
//!
//! The numbers at one position are side by side for all of a block, so that a warp's accesses combine.

use super::Capacity;
use super::arguments::Argument;
use super::work::Work;
use crate::decline::Decline;
use crate::ir::Type::{self, U64};
use crate::ir::{Nest, Value};
use crate::kernel_ir::{Builtin, Pointer, Space, Term};
use crate::plan::Plan;

/// The most scratch that one iteration may have.
const MAX_BYTES: u64 = 1 << 20;
/// The largest workspace for scratch. Where all blocks together would need more, fewer take turns.
const MAX_WORKSPACE_BYTES: u64 = 1 << 30;
/// A multiprocessor holds at most this many threads, and more would only take more memory.
const RESIDENT_THREADS: u64 = 2048;

pub(super) fn arguments(nest: &Nest) -> Vec<Argument> {
    match nest.scratch().count() {
        0 => Vec::new(),
        count => (0..=count).map(Argument::ScratchBefore).chain([Argument::Workspace]).collect(),
    }
}

/// How many blocks of this many `threads` should start, and the bytes that each needs.
pub(super) fn blocks(plan: &Plan, threads: u64, capacity: Capacity) -> Result<(u64, u64), Decline> {
    let bytes = plan.scratch.iter().fold(0, |sum: u64, bytes| sum.saturating_add(*bytes));
    if bytes > MAX_BYTES {
        let size = if bytes > u32::MAX.into() {
            "too little is known of their lengths"
        } else {
            &format!("they may take {bytes}")
        };
        return Err(Decline::new(format!(
            "an iteration's `Vec`s and large arrays can take {MAX_BYTES} bytes, and {size}"
        )));
    }
    let resident = u64::from(capacity.multiprocessors) * RESIDENT_THREADS / threads;
    Ok((resident.min(MAX_WORKSPACE_BYTES / (bytes * threads).max(1)), bytes * threads))
}

/// The address of this thread's first number in the scratch that `site` sets aside.
pub(super) fn start<'a>(work: &Work<'a>, site: Value, ty: Type) -> Term<'a> {
    let sites = Vec::from_iter(work.kernel.program.nest.scratch().map(|(site, ..)| site));
    let before = |number: usize| work.read(U64, Argument::ScratchBefore(number));
    let [block, row, width, column] = [Builtin::Block, Builtin::ThreadY, Builtin::BlockWidth, Builtin::ThreadX]
        .map(|builtin| work.code.builtin(builtin));
    let earlier = block.cast(U64).mul_add(before(sites.len()), before(sites.partition_point(|other| *other < site)));
    let of_block = earlier.mul_add(work.kernel.space.threads as i64, work.read(U64, Argument::Workspace));
    row.mul_add(width, column).wide_mul_add(ty.bytes() as i64, of_block)
}

pub(super) fn number<'a>(work: &Work<'a>, [start, position]: [Term<'a>; 2], ty: Type) -> Pointer<'a> {
    let stride = ty.bytes() as i64 * work.kernel.space.threads as i64;
    let (base, addend) = position.base_and_addend();
    base.cast(Type::I32).wide_mul_add(stride, start).pointer(Space::Global, ty).offset(addend * stride)
}
