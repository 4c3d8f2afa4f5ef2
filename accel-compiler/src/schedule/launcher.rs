//! Works out a plan's grid and arguments once, so that each launch only fills in addresses and scalars.

use super::arguments::Argument;
use super::kernel::Scheme;
use super::{Capacity, DeviceArray, Kernel, Launch, scan, scratch};
use crate::decline::Decline;
use crate::ir::{ArrayId, MAX_RANK};
use crate::plan::Plan;

/// A kernel's launch for one plan.
#[derive(Debug)]
pub struct Launcher {
    blocks: u32,
    threads: [u32; 2],
    /// Whether the kernel reduces, so that the room in the record limits the number of blocks.
    reduces: bool,
    /// The kernel's arguments, with 0 for what the plan does not decide. The scalars come first.
    arguments: Vec<u64>,
    record_slot: usize,
    reversal_slot: Option<usize>,
    workspace: Option<Workspace>,
    /// For each array, the slots of the arguments that it adds to, and what it adds to each.
    addends: Vec<Vec<(usize, Addend)>>,
}

/// Device memory that a launch needs to itself.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    /// The size of the workspace.
    pub bytes: usize,
    /// Whether the workspace must start as zeros.
    pub is_zeroed: bool,
    /// The slot of the argument that takes the workspace's address.
    pub slot: usize,
}

#[derive(Debug)]
enum Addend {
    Address,
    Extent(usize),
    /// The bytes that a number of steps take along an axis, modulo 2^64. It holds the axis, and then the number.
    Steps(usize, u64),
}

impl Launcher {
    /// Declines if the plan needs a larger grid than a driver can start.
    pub(crate) fn new(kernel: &Kernel, plan: &Plan, capacity: Capacity) -> Result<Launcher, Decline> {
        let family = |family: usize| match &kernel.scheme {
            Scheme::Tiles(families) => &families.list[family],
            _ => unreachable!("only tiles have families"),
        };
        let (levels, lead) =
            (&plan.levels[..kernel.variant.depth], kernel.lead(plan.levels[kernel.space.order[0]].start));
        let geometry = kernel.space.geometry(levels, lead, capacity).filter(|it| i32::try_from(it.blocks).is_ok());
        let geometry = geometry.ok_or(Decline::new("it has more iterations than one grid can hold"))?;
        let mut blocks = geometry.blocks.min(kernel.max_blocks(plan, capacity).into());
        let mut workspace_bytes = 0;
        if let Scheme::Scan(_) = kernel.scheme {
            workspace_bytes = scan::workspace_bytes(geometry.blocks, kernel.program.nest.scanned().len());
        } else if !plan.scratch.is_empty() {
            let (most, block_bytes) = scratch::blocks(plan, kernel.space.threads, capacity)?;
            blocks = blocks.min(most);
            workspace_bytes = blocks * block_bytes;
        }
        let mut launcher = Launcher {
            blocks: blocks as u32,
            threads: geometry.threads,
            reduces: kernel.reduces(),
            arguments: vec![0; kernel.arguments.0.len()],
            record_slot: 0,
            reversal_slot: None,
            workspace: None,
            addends: kernel.program.nest.arrays.iter().map(|_| Vec::new()).collect(),
        };
        for (slot, argument) in kernel.arguments.0.iter().enumerate() {
            match *argument {
                Argument::Scalar(_, scalar) => assert_eq!(scalar.0, slot),
                Argument::Start(_, level) => launcher.arguments[slot] = plan.levels[level].start as u64,
                Argument::Count(_, level) => launcher.arguments[slot] = plan.levels[level].count,
                Argument::Blocks(level) => launcher.arguments[slot] = geometry.per_level[level],
                Argument::Lead => launcher.arguments[slot] = lead,
                Argument::Layers => launcher.arguments[slot] = geometry.layers,
                Argument::AllBlocks => launcher.arguments[slot] = geometry.blocks,
                Argument::Record => launcher.record_slot = slot,
                Argument::Workspace => {
                    let is_zeroed = plan.scratch.is_empty();
                    launcher.workspace = Some(Workspace { bytes: workspace_bytes.max(1) as usize, is_zeroed, slot });
                }
                Argument::ScratchBefore(number) => launcher.arguments[slot] = plan.scratch[..number].iter().sum(),
                Argument::FirstBlock => launcher.reversal_slot = Some(slot),
                Argument::Extent(array, axis) => launcher.addends[array].push((slot, Addend::Extent(axis))),
                Argument::Address(array) => launcher.addends[array].push((slot, Addend::Address)),
                Argument::Stride(array, axis) => launcher.addends[array].push((slot, Addend::Steps(axis, 1))),
                Argument::Origin(id) => {
                    launcher.addends[family(id).array.0].push((slot, Addend::Address));
                    launcher.add_steps(slot, family(id).array, family(id).origin(plan));
                }
                Argument::Step(id, level) => launcher.add_steps(slot, family(id).array, family(id).step(level, plan)),
                other => unreachable!("the kernel of one nest does not list {other:?}"),
            }
        }
        Ok(launcher)
    }

    fn add_steps(&mut self, slot: usize, array: ArrayId, steps: [u64; MAX_RANK]) {
        let taken = steps.into_iter().enumerate().filter(|(_, steps)| *steps != 0);
        self.addends[array.0].extend(taken.map(|(axis, steps)| (slot, Addend::Steps(axis, steps))));
    }

    /// The most blocks that the plan has work for.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// The workspace that a launch needs, if any. The caller must put its address into the launch after `fill`.
    pub fn workspace(&self) -> Option<Workspace> {
        self.workspace
    }

    /// Makes a filled `launch` go through its arrays from their ends. Returns false if the kernel cannot.
    pub fn reverse(&self, launch: &mut Launch) -> bool {
        self.reversal_slot.map(|slot| launch.arguments[slot] = u64::from(launch.blocks - 1)).is_some()
    }

    /// Overwrites `launch` with the grid and the arguments for these scalars and arrays, reusing its memory.
    ///
    /// A kernel with checks or reductions writes to `record`, which has room for `max_blocks`.
    pub fn fill(
        &self,
        launch: &mut Launch,
        scalars: &[u64],
        arrays: impl Iterator<Item = DeviceArray>,
        (record, max_blocks): (u64, u32),
    ) {
        launch.blocks = if self.reduces { self.blocks.min(max_blocks) } else { self.blocks };
        launch.threads = self.threads;
        let arguments = &mut launch.arguments;
        arguments.clone_from(&self.arguments);
        arguments[..scalars.len()].copy_from_slice(scalars);
        arguments[self.record_slot] = record;
        for (array, addends) in arrays.zip(&self.addends) {
            for (slot, addend) in addends {
                arguments[*slot] = arguments[*slot].wrapping_add(match *addend {
                    Addend::Address => array.address,
                    Addend::Extent(axis) => array.shape[axis] as u64,
                    Addend::Steps(axis, steps) => steps.wrapping_mul(array.strides[axis]),
                });
            }
        }
    }
}
