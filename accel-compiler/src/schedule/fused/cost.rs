//! Estimates how long a run takes, fused and unfused.
//!
//! Rates come from the device. The shares of them that kernels reach were fitted to measurements on an
//! H100, and lean against fusing.

use super::demand::cycles_of;
use super::machine::SCHEDULERS;
use super::pass::Route;
use super::stencil::Tap;
use super::tiling::{Tiling, Zone};
use super::walk::Supply;
use super::{Machine, Pass, Run, divide_up};
use crate::kernel_ir::WARP;

/// The shares of the peak bandwidth that a nest's own kernel and a pass reach.
const PLAIN_MEMORY_SHARE: f64 = 0.9;
const FUSED_MEMORY_SHARE: f64 = 0.8;
/// How much faster grids move if they all fit in the cache.
const CACHE_SPEEDUP: f64 = 1.5;
/// The host's time to queue a nest, to launch a kernel, and to find a pass with its buffers and arguments.
const QUEUING_SECONDS: f64 = 1e-6;
const LAUNCH_SECONDS: f64 = 3.5e-6;
const PLANNING_SECONDS: f64 = 3e-6;
/// The device's time to start and to end a nest's own kernel, and a pass.
const PLAIN_GAP_SECONDS: f64 = 1.5e-6;
const FUSED_GAP_SECONDS: f64 = 3e-6;
/// For how long the device idles while the host waits for a nest's results, and launches the next.
const WAIT_SECONDS: f64 = 8e-6;
/// The cycles that a kernel with a thread for each cell spends on finding that cell, and each element that it uses.
const CYCLES_PER_THREAD: f64 = 70.0;
const CYCLES_PER_INDEX: f64 = 10.0;
const MEMORY_LATENCY_CYCLES: f64 = 600.0;
/// The cycles that it takes to fetch each instruction of a loop, the first time round.
const FETCH_CYCLES: f64 = 4.0;
/// A full scheduler still idles for this share of one warp's cycles.
const IDLE_SHARE: f64 = 0.4;
/// With fewer warps than this, a scheduler also idles for half of the cycles of each warp that is missing.
const WARPS_TO_BE_BUSY: i64 = 3;

impl Run<'_> {
    fn seconds_to_move(&self, bytes: usize, share: f64, machine: &Machine) -> f64 {
        let sizes = self.grids.iter().zip(&self.skeleton.grids);
        let all: usize = sizes.map(|(grid, ty)| grid.extents.iter().product::<usize>() * ty.bytes()).sum();
        let speedup = if all <= machine.cache_bytes as usize { CACHE_SPEEDUP } else { 1.0 };
        bytes as f64 / (machine.bytes_per_second * share * speedup)
    }

    /// How long the run takes with a kernel for each stage.
    pub(super) fn seconds_unfused(&self, machine: &Machine) -> f64 {
        let seconds = self.skeleton.stages.iter().map(|stage| {
            let (stencil, cells) = (&stage.stencil, self.sections[stage.section].len());
            let is_read =
                |array: usize| stencil.reads().any(|tap| matches!(tap, Tap::Near(read, _) if read.0 == array));
            let read = stage.grids.iter().enumerate().filter_map(|(array, grid)| grid.filter(|_| is_read(array)));
            let moved = read.filter(|grid| self.skeleton.is_full(*grid)).chain(stage.targets());
            let bytes: usize = moved.map(|grid| self.skeleton.grids[grid].bytes()).sum();
            let indexing =
                if stencil.is_bent { CYCLES_PER_THREAD + CYCLES_PER_INDEX * stencil.taps.len() as f64 } else { 0.0 };
            let cycles = indexing + cycles_of(stencil.per_cell(0..stencil.nodes.len()), machine.double_cost);
            let computing =
                cycles * cells as f64 / (WARP as i64 * machine.schedulers()) as f64 / machine.cycles_per_second;
            self.seconds_to_move(cells * bytes, PLAIN_MEMORY_SHARE, machine).max(computing) + PLAIN_GAP_SECONDS
        });
        let waits = self.stages.iter().filter(|queued| self.skeleton.answers && queued.stage.reduces()).count();
        seconds.sum::<f64>().max(self.stages.len() as f64 * (QUEUING_SECONDS + LAUNCH_SECONDS))
            + waits as f64 * WAIT_SECONDS
    }
}

impl Pass {
    /// How long the run takes as this pass, if it stores `stored` bytes for each cell, and a multiprocessor holds
    /// `resident` blocks.
    pub(super) fn seconds(&self, run: &Run, tiling: &Tiling, stored: usize, resident: i64) -> f64 {
        let Route { walk, demand } = self.main_route();
        let loaded = walk.live().filter(|(id, stream)| stream.supply == Supply::Memory && self.skeleton.is_full(*id));
        let bytes = stored + loaded.map(|(id, _)| self.fields.list[id].ty.bytes()).sum::<usize>();
        let moving = run.seconds_to_move(run.domain().len() * bytes, FUSED_MEMORY_SHARE, &self.machine);
        let fetching = FETCH_CYCLES * demand.instructions * walk.unroll as f64;
        let computing = (fetching + self.cycles(tiling, resident)) / self.machine.cycles_per_second;
        // Moving and computing overlap, but not perfectly.
        let on_device = (moving.powi(3) + computing.powi(3)).cbrt() + FUSED_GAP_SECONDS;
        // A second kernel collects the tally.
        let collecting = if self.skeleton.answers { LAUNCH_SECONDS } else { 0.0 };
        on_device.max(run.stages.len() as f64 * QUEUING_SECONDS + PLANNING_SECONDS + LAUNCH_SECONDS) + collecting
    }

    /// The cycles of the busiest scheduler: the tall tiles take turns, and the others spread evenly.
    fn cycles(&self, tiling: &Tiling, resident: i64) -> f64 {
        let ((tall, short), multiprocessors) = (tiling.tall_and_short(), i64::from(self.machine.multiprocessors));
        let blocks = divide_up(tall.iter().map(Zone::tiles).sum(), multiprocessors).min(resident);
        let [warps, most] = [blocks, resident].map(|blocks| divide_up(blocks * self.warps(), SCHEDULERS));
        let sharing = warps as f64 + IDLE_SHARE + (most.min(WARPS_TO_BE_BUSY) - warps).max(0) as f64 / 2.0;
        let duration = |zone: &Zone| (zone.cycles * sharing).max((zone.turns + 1) as f64 * MEMORY_LATENCY_CYCLES);
        let filling: f64 = short.iter().map(|zone| (zone.tiles() * self.warps()) as f64 * zone.cycles).sum();
        last_end(tall.iter().map(|zone| (duration(zone), zone.tiles())), resident * multiprocessors)
            + filling / self.machine.schedulers() as f64
    }
}

/// The time when all `jobs` are done, if each takes the first free one of `places`. An item is a duration and a count.
fn last_end(jobs: impl Iterator<Item = (f64, i64)>, places: i64) -> f64 {
    // Each entry is a time, and how many places become free then. The latest comes first.
    let mut free = vec![(0.0, places)];
    for (duration, mut count) in jobs {
        while count > 0 {
            let (time, places) = free.pop().expect("places are never lost");
            let taken = places.min(count);
            free.extend([(time, places - taken), (time + duration, taken)].into_iter().filter(|group| group.1 > 0));
            free.sort_by(|a, b| b.0.total_cmp(&a.0));
            count -= taken;
        }
    }
    free[0].0
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_jobs_take_the_places_that_long_ones_leave() {
        assert_eq!(super::last_end([(10.0, 7)].into_iter(), 3), 30.0);
        assert_eq!(super::last_end([(10.0, 4), (5.0, 4)].into_iter(), 3), 20.0);
        assert_eq!(super::last_end([(10.0, 4), (5.0, 5)].into_iter(), 3), 25.0);
    }
}
