//! The words that the host passes to a kernel. Each schedule lists those that it reads, and fills them in.

use super::fused::Part;
use crate::ir::{ScalarId, Type};
use crate::kernel_ir::{Builder, MAX_ARGUMENTS, Term};

/// One word that a kernel reads. Each schedule numbers its own arrays, sections and stages.
/// The kernel of one nest has one stage, and one section whose axes are its levels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    /// The value of one of a stage's scalars.
    Scalar(usize, ScalarId),
    /// The address of an array.
    Address(usize),
    /// Where the new contents of an array go, or 0 if they are not wanted.
    Output(usize),
    /// The stride in bytes of an array along an axis.
    Stride(usize, usize),
    /// The extent of an array along an axis.
    Extent(usize, usize),
    /// The first index of a section on an axis.
    Start(usize, usize),
    /// The length of a section on an axis.
    Count(usize, usize),
    /// How many blocks share out a level.
    Blocks(usize),
    /// How many blocks there would be if none did the work of several.
    AllBlocks,
    /// The block that does the first work: 0, or the last one if they go backwards.
    FirstBlock,
    /// Where a failed check and the partial results of reductions go.
    Record,
    /// The address of memory that only this launch uses.
    Workspace,
    /// The bytes that a thread has for the scratch arrays before the one with this number.
    ScratchBefore(usize),
    /// How many cells before the start of a row its first tile begins, so that every thread's cells are aligned.
    Lead,
    /// How many layers a thread marches through.
    Layers,
    /// The address of a family of accesses at the first iteration.
    Origin(usize),
    /// Bytes that a family moves with each step of a level.
    Step(usize, usize),
    /// One of the numbers that describe a zone of a pass.
    Zone(usize, Part),
    /// For a stage and a level, the level's variable minus the coordinate of the cell.
    Bias(usize, usize),
    /// For a stage and one of its access maps, the address of the one element of a table that the map reads.
    Element(usize, usize),
}

/// The arguments of a kernel, in the order of their slots.
#[derive(Debug, Default)]
pub(super) struct Arguments(pub(super) Vec<Argument>);

impl Arguments {
    /// Whether a driver can pass these arguments, and `more` besides.
    pub(super) fn have_room_for(&self, more: usize) -> bool {
        self.0.len() + more <= MAX_ARGUMENTS
    }

    pub(super) fn read<'a>(&self, code: &'a Builder, ty: Type, argument: Argument) -> Term<'a> {
        let slot = self.0.iter().position(|known| *known == argument);
        code.argument(ty, slot.expect("a schedule lists the arguments that it reads"))
    }
}
