//! Runs a launch: blocks one after another, and the warps of a block from barrier to barrier.
//!
//! Blocks go last to first, the opposite of a serial loop, so that a dependence on order shows.

mod memory;
mod paths;
mod races;
mod warp;

use std::sync::Arc;

use self::memory::Memory;
use self::races::Writers;
use self::warp::{Stop, Warp};
use super::Kernel;
use super::program::Special;
use super::registers::WARP_SIZE;
use crate::arena::Arena;
use crate::status::{Error, ILLEGAL_ADDRESS, Result};

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) parameters: Vec<u8>,
}

/// The state of a launch in progress.
struct Execution<'a> {
    launch: &'a Launch,
    memory: Memory<'a>,
    /// How many more instructions the warps may run between them.
    steps_left: u64,
    /// Finished warps, whose registers are reused because they are costly to allocate.
    spare: Vec<Warp>,
}

impl Launch {
    /// Runs the kernel on `global` memory. Describes the first race between writes, if any.
    pub(crate) fn run(&self, global: &mut Arena, max_steps: u64) -> Result<Option<String>> {
        let shared = self.kernel.storage.shared.clone();
        let memory = Memory { global, shared, writers: Writers::default() };
        let mut execution = Execution { launch: self, memory, steps_left: max_steps, spare: Vec::new() };
        let name = &self.kernel.name;
        for index in (0..volume(self.grid)).rev() {
            let block = coordinates(index, self.grid);
            execution.run_block(block).map_err(|fault| fault.at(format_args!("kernel `{name}`, block {block:?}")))?;
        }
        Ok(execution.memory.writers.first_race().map(|race| format!("kernel `{name}`: {race}")))
    }

    fn special(&self, special: Special, block: [u32; 3], thread: u32) -> u32 {
        match special {
            Special::Thread(axis) => coordinates(thread.into(), self.block)[axis],
            Special::BlockSize(axis) => self.block[axis],
            Special::Block(axis) => block[axis],
            Special::GridSize(axis) => self.grid[axis],
            Special::Lane => thread % WARP_SIZE as u32,
        }
    }
}

impl Execution<'_> {
    fn run_block(&mut self, block: [u32; 3]) -> Result {
        let launch = self.launch;
        let threads = volume(launch.block) as u32;
        self.memory.shared = launch.kernel.storage.shared.clone();
        self.memory.writers.start_block(threads);

        let mut waiting = Vec::new();
        let mut firsts: Vec<u32> = (0..threads).step_by(WARP_SIZE).collect();
        // Blocks take their warps in either order by turns, as one order could hide a missing barrier.
        if block[0].is_multiple_of(2) {
            firsts.reverse();
        }
        for first in firsts {
            let mut warp = self.spare.pop().unwrap_or_else(|| Warp::new(&launch.kernel));
            warp.start(launch, block, first..threads.min(first + WARP_SIZE as u32));
            self.advance(warp, &mut waiting)?;
        }
        while let Some(&(barrier, _)) = waiting.first() {
            if let Some(&(other, _)) = waiting.iter().find(|(place, _)| *place != barrier) {
                let [one, other] = [barrier, other].map(|at| launch.kernel.instructions[at].line);
                return Err(fault(format!("divergent barrier: warps wait on lines {one} and {other}")));
            }
            self.memory.writers.pass_barrier();
            for (_, warp) in std::mem::take(&mut waiting) {
                self.advance(warp, &mut waiting)?;
            }
        }
        Ok(())
    }

    /// Runs `warp` until it exits, or joins those `waiting` at a barrier.
    fn advance(&mut self, mut warp: Warp, waiting: &mut Vec<(usize, Warp)>) -> Result {
        match warp.run(self.launch, &mut self.memory, &mut self.steps_left)? {
            Stop::Barrier(place) => waiting.push((place, warp)),
            Stop::Finished => self.spare.push(warp),
        }
        Ok(())
    }
}

/// The error for behaviour that PTX leaves undefined.
fn fault(reason: impl Into<String>) -> Error {
    Error::misuse(ILLEGAL_ADDRESS, reason)
}

fn volume(extents: [u32; 3]) -> u64 {
    extents.into_iter().map(u64::from).product()
}

fn coordinates(index: u64, extents: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = extents.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|value| value as u32)
}
