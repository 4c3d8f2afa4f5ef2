//! Works out a plan's grid and arguments once, so that each launch only fills in addresses and scalars.

use super::{Argument, DeviceArray, Kernel, Launch};
use crate::ir::{ArrayId, MAX_RANK};
use crate::plan::Plan;

/// A kernel's launch for one plan.
#[derive(Debug)]
pub struct Launcher {
    blocks: u32,
    threads: [u32; 2],
    /// Whether fewer blocks can share the work.
    strides_over_grid: bool,
    /// With 0 for what the plan does not decide. The scalars come first.
    arguments: Vec<u64>,
    record_slot: usize,
    /// For each array, what it adds to which arguments.
    terms: Vec<Vec<(usize, Term)>>,
}

#[derive(Debug)]
enum Term {
    Address,
    Extent(usize),
    /// The bytes that this many steps take along an axis. They wrap.
    Steps(usize, u64),
}

impl Launcher {
    /// `None` if the plan needs a larger grid than the driver can start.
    pub fn new(kernel: &Kernel, plan: &Plan) -> Option<Launcher> {
        let family = |family: usize| &kernel.families.as_ref().expect("only tiles have families").list[family];
        let lead =
            kernel.families.as_ref().map_or(0, |families| families.lead(plan.levels[kernel.space.order[0]].start));
        let grid = kernel.space.grid(&plan.levels, lead)?;
        let mut launcher = Launcher {
            blocks: i32::try_from(grid.blocks).ok()? as u32,
            threads: grid.threads,
            strides_over_grid: kernel.reduces(),
            arguments: vec![0; kernel.arguments.len()],
            record_slot: 0,
            terms: kernel.program.nest.arrays.iter().map(|_| Vec::new()).collect(),
        };
        for (slot, argument) in kernel.arguments.iter().enumerate() {
            match *argument {
                Argument::Scalar(scalar) => assert_eq!(scalar.0, slot),
                Argument::Start(level) => launcher.arguments[slot] = plan.levels[level].start as u64,
                Argument::Count(level) => launcher.arguments[slot] = plan.levels[level].count,
                Argument::Blocks(level) => launcher.arguments[slot] = grid.per_level[level],
                Argument::Lead => launcher.arguments[slot] = lead,
                Argument::AllBlocks => launcher.arguments[slot] = grid.blocks,
                Argument::Record => launcher.record_slot = slot,
                Argument::Extent(array, axis) => launcher.terms[array.0].push((slot, Term::Extent(axis))),
                Argument::Address(array) => launcher.terms[array.0].push((slot, Term::Address)),
                Argument::Stride(array, axis) => launcher.terms[array.0].push((slot, Term::Steps(axis, 1))),
                Argument::Origin(id) => {
                    launcher.terms[family(id).array.0].push((slot, Term::Address));
                    launcher.add_steps(slot, family(id).array, family(id).origin(&kernel.program, plan));
                }
                Argument::Step(id, level) => {
                    launcher.add_steps(slot, family(id).array, family(id).step(kernel.program.levels[level], plan));
                }
            }
        }
        Some(launcher)
    }

    fn add_steps(&mut self, slot: usize, array: ArrayId, steps: [u64; MAX_RANK]) {
        let taken = steps.into_iter().enumerate().filter(|(_, steps)| *steps != 0);
        self.terms[array.0].extend(taken.map(|(axis, steps)| (slot, Term::Steps(axis, steps))));
    }

    /// How many blocks there would be if none did the work of several.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// Replaces `launch`, whose memory is reused.
    ///
    /// A kernel with checks or reductions writes to `record`, which has room for `max_blocks`.
    pub fn fill(
        &self,
        launch: &mut Launch,
        scalars: &[u64],
        arrays: impl Iterator<Item = DeviceArray>,
        (record, max_blocks): (u64, u32),
    ) {
        launch.blocks = if self.strides_over_grid { self.blocks.min(max_blocks) } else { self.blocks };
        launch.threads = self.threads;
        let arguments = &mut launch.arguments;
        arguments.clone_from(&self.arguments);
        arguments[..scalars.len()].copy_from_slice(scalars);
        arguments[self.record_slot] = record;
        for (array, terms) in arrays.zip(&self.terms) {
            for (slot, term) in terms {
                arguments[*slot] = arguments[*slot].wrapping_add(match *term {
                    Term::Address => array.address,
                    Term::Extent(axis) => array.shape[axis] as u64,
                    Term::Steps(axis, steps) => steps.wrapping_mul(array.strides[axis]),
                });
            }
        }
    }
}
