//! The words that the host passes to a kernel. Each schedule lists those that it reads, and fills them in.

use super::fused::Part;
use crate::ir::{ScalarId, Type};
use crate::kernel_ir::{Builder, MAX_ARGUMENTS, Term};

/// Arrays, sections and stages are numbered by the schedule. The kernel of one nest has one section, whose axes
/// are its levels, and one stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    /// A stage and one of its scalars.
    Scalar(usize, ScalarId),
    /// The address of an array.
    Address(usize),
    /// Where the new contents of an array go, or 0 if they are not wanted.
    Output(usize),
    /// An array and an axis.
    Stride(usize, usize),
    /// An array and an axis.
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
    /// The bytes of a thread's scratch that come before that of this number.
    ScratchBefore(usize),
    /// Cells that the first thread of a row skips, so that every thread's are aligned.
    Lead,
    /// How many layers a thread marches through.
    Layers,
    /// The address of a family of accesses at the first iteration.
    Origin(usize),
    /// Bytes that a family moves with each step of a level.
    Step(usize, usize),
    /// One of the numbers that describe a zone of a pass.
    Zone(usize, Part),
    /// A stage and a level: its variable minus the coordinate of the cell.
    Bias(usize, usize),
    /// A stage and a map: the address of the one element that it gives.
    Element(usize, usize),
}

/// In the order of their slots.
#[derive(Debug, Default)]
pub(super) struct Arguments(pub(super) Vec<Argument>);

impl Arguments {
    /// Whether a driver can pass them, and `more` besides.
    pub(super) fn have_room_for(&self, more: usize) -> bool {
        self.0.len() + more <= MAX_ARGUMENTS
    }

    pub(super) fn read<'a>(&self, code: &'a Builder, ty: Type, argument: Argument) -> Term<'a> {
        let slot = self.0.iter().position(|known| *known == argument);
        code.argument(ty, slot.expect("a schedule lists the arguments that it reads"))
    }
}
