//! Runs the launches that have waited as one pass, on all cores.

use std::cell::Cell;
use std::ops::Range;
use std::time::Instant;

use super::blocking::Blocking;
use super::caches::{cache_bytes, fits_cache};
use super::sweep::{Sweep, meet};
use super::workers::{self, split};
use crate::insight::{self, Activity, NestName, Track};
use crate::settings::Fusion;
use crate::stats;

/// The most launches in a pass.
const MAX_LAUNCHES: usize = 32;
/// A tile is at least this many times as tall as it narrows on each side.
const MIN_HEIGHT_PER_LAG: f64 = 4.0;
/// A thread gets several tiles, which even out their speeds, only if each is this many times as tall.
const AMPLE_HEIGHT_PER_LAG: f64 = 48.0;
const MAX_TILES_PER_THREAD: u64 = 4;
/// In one round, a wavefront moves through about this part of the cache's size in each array.
const STRIPS_PER_CACHE: u64 = 32;
/// The tiles of a small pass that is forced are still walked in this many rounds.
const MIN_ROUNDS: u64 = 8;

/// A launch on the host that waits to be part of a pass.
pub(crate) struct QueuedLaunch {
    pub(crate) name: NestName,
    pub(crate) sweep: Sweep,
    /// About how long it takes, counted in accesses.
    pub(crate) work: u64,
    /// The bytes of arrays that it reads and writes.
    pub(crate) bytes: u64,
    /// The id of each array's owner, and whether that array is written.
    pub(crate) owners: Vec<(u64, bool)>,
    /// Runs some iterations.
    pub(crate) body: Box<dyn Fn(Range<u64>) + Send + Sync>,
}

thread_local!(static IS_IN_BODY: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is running a launch that has waited. What it reads is current, and its queue is locked.
pub(super) fn is_in_body() -> bool {
    IS_IN_BODY.get()
}

impl QueuedLaunch {
    pub(super) fn run(&self, iterations: Range<u64>) {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                IS_IN_BODY.set(false);
            }
        }
        IS_IN_BODY.set(true);
        let _leave = Leave;
        (self.body)(iterations);
    }

    /// Shares these iterations out among the cores.
    fn run_in_parallel(&self, ranges: &[Range<u64>]) {
        let count: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let work = u128::from(self.work) * u128::from(count) / u128::from(self.sweep.iterations);
        split(count, work as u64, false, &|chunk| {
            let mut before = 0;
            for range in ranges {
                let part = meet(&chunk, &(before..before + range.end - range.start));
                if !part.is_empty() {
                    self.run(range.start + (part.start - before)..range.start + (part.end - before));
                }
                before += range.end - range.start;
            }
            Vec::new()
        });
    }
}

/// How many times as tall a tile would be as it narrows on each side, if each thread had one.
fn height_per_lag<'a>(launches: impl Iterator<Item = &'a QueuedLaunch> + Clone) -> f64 {
    let lag: f64 = launches.clone().skip(1).map(|launch| launch.sweep.lag()).sum();
    let rows = launches.max_by_key(|launch| launch.bytes).map_or(0, |largest| largest.sweep.iterations);
    rows as f64 / workers::threads() as f64 / lag
}

/// Whether a pass of some launches would still serve with one more.
pub(super) fn has_room(launches: &[QueuedLaunch], next: &QueuedLaunch, fusion: Fusion) -> bool {
    let all = || launches.iter().chain([next]);
    launches.len() < MAX_LAUNCHES
        && fits_cache(&Vec::from_iter(all().map(|launch| &launch.sweep)))
        && (fusion == Fusion::Always || height_per_lag(all()) >= MIN_HEIGHT_PER_LAG)
}

/// Runs the launches, and reports that. Each is taken to have had a share of the time like its share of the work.
pub(super) fn run(launches: &[QueuedLaunch]) {
    let announce = |launch: &QueuedLaunch| Activity::announce(|| Activity::HostNest(launch.name, launch.bytes));
    let (activities, mut start) = (Vec::from_iter(launches.iter().filter_map(announce)), Instant::now());
    let names = || insight::listed(launches.iter().map(|launch| launch.name));
    if let [alone] = launches {
        insight::inform(|| format!("{} ran alone on the host: no other launch could join it", names()));
        alone.run_in_parallel(std::slice::from_ref(&(0..alone.sweep.iterations)));
    } else {
        insight::inform(|| format!("fused {} launches of {} on the host", launches.len(), names()));
        stats::HOST_PASSES.add(1);
        run_blocked(launches);
    }
    let (all_time, all_work) = (start.elapsed(), launches.iter().map(|launch| launch.work as f64 + 1.0).sum::<f64>());
    for (activity, launch) in activities.iter().zip(launches) {
        let time = all_time.mul_f64((launch.work as f64 + 1.0) / all_work);
        activity.took(Track::Host, start, time);
        start += time;
    }
}

fn run_blocked(launches: &[QueuedLaunch]) {
    let Some(largest) = launches.iter().max_by_key(|launch| launch.bytes) else { return };
    let per_thread = ((height_per_lag(launches.iter()) / AMPLE_HEIGHT_PER_LAG) as u64).clamp(1, MAX_TILES_PER_THREAD);
    let tiles = (workers::threads() * per_thread).min(largest.sweep.iterations.div_ceil(MIN_ROUNDS));
    let (height, step) = (largest.sweep.iterations.div_ceil(tiles), largest.sweep.bands.iter().map(|it| it.step).max());
    let strip = (i128::from(cache_bytes() / STRIPS_PER_CACHE) / step.unwrap_or(0).max(1)).max(1) as u64;
    let rounds = height.div_ceil(strip).max(MIN_ROUNDS);

    let sweeps = Vec::from_iter(launches.iter().map(|launch| &launch.sweep));
    let blocking = Blocking::new(&sweeps, tiles);
    split(tiles, u64::MAX, false, &|tiles| {
        tiles.for_each(|tile| blocking.walk(tile as usize, rounds, |launch, range| launches[launch].run(range)));
        Vec::new()
    });
    launches.iter().enumerate().for_each(|(number, launch)| launch.run_in_parallel(&blocking.seams(number)));
}
