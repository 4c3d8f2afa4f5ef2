//! Runs the launches that have waited as one pass, on all cores.

use std::cell::Cell;
use std::ops::Range;
use std::time::Instant;

use super::blocking::Blocking;
use super::caches::{self, cache_bytes};
use super::columns::{Columns, Panels};
use super::sweep::{Sweep, meet};
use super::workers::{self, split};
use crate::insight::{self, Activity, NestName, Track};
use crate::settings::Fusion;
use crate::stats;

/// The most launches in a pass.
const MAX_LAUNCHES: usize = 32;
/// A tile is at least this many times as tall as the pass's lag, which is how much the tile narrows on each side.
const MIN_HEIGHT_PER_LAG: f64 = 4.0;
/// A thread gets several tiles, which even out the threads' speeds, only if each is this many times as tall as the lag.
const AMPLE_HEIGHT_PER_LAG: f64 = 48.0;
const MAX_TILES_PER_THREAD: u64 = 4;
/// In one round, a wavefront moves through about the cache's size divided by this, in each array.
const STRIPS_PER_CACHE: u64 = 32;
/// The fewest rounds in which a tile is walked, even in a small pass that is forced.
const MIN_ROUNDS: u64 = 8;

/// The fewest panels into which a forced pass cuts its rows, however short they are.
const MIN_FORCED_PANELS: u64 = 3;

/// The memory that each iteration of a launch touches.
pub(crate) struct Traversal {
    pub(crate) rows: Sweep,
    pub(crate) columns: Option<Columns>,
}

/// Runs some iterations of a launch's outermost loop, perhaps for only some values of its second loop's variable.
type Body = dyn Fn(Range<u64>, Option<Range<i128>>) + Send + Sync;

/// A launch on the host that waits to be part of a pass.
pub(crate) struct QueuedLaunch {
    pub(crate) name: NestName,
    pub(crate) traversal: Traversal,
    pub(crate) fusion: Fusion,
    /// About how long the launch takes, counted in accesses.
    pub(crate) work: u64,
    /// The bytes of arrays that the launch reads and writes.
    pub(crate) bytes: u64,
    /// The id of each array's owner, and whether that array is written.
    pub(crate) owners: Vec<(u64, bool)>,
    pub(crate) body: Box<Body>,
}

thread_local!(static IS_IN_BODY: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is running a launch that has waited. What it reads is current, and its queue is locked.
pub(super) fn is_in_body() -> bool {
    IS_IN_BODY.get()
}

impl QueuedLaunch {
    pub(super) fn run(&self, iterations: Range<u64>, columns: Option<Range<i128>>) {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                IS_IN_BODY.set(false);
            }
        }
        IS_IN_BODY.set(true);
        let _leave = Leave;
        (self.body)(iterations, columns);
    }

    /// Shares these iterations out among the cores.
    fn run_in_parallel(&self, ranges: &[Range<u64>]) {
        let count: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let work = u128::from(self.work) * u128::from(count) / u128::from(self.traversal.rows.iterations);
        split(count, work as u64, false, &|chunk| {
            let mut before = 0;
            for range in ranges {
                let part = meet(&chunk, &(before..before + range.end - range.start));
                if !part.is_empty() {
                    self.run(range.start + (part.start - before)..range.start + (part.end - before), None);
                }
                before += range.end - range.start;
            }
            Vec::new()
        });
    }
}

/// The height of a tile divided by how much it narrows on each side, if each thread had one tile.
fn height_per_lag<'a>(launches: impl Iterator<Item = &'a QueuedLaunch> + Clone) -> f64 {
    let lag: f64 = launches.clone().skip(1).map(|launch| launch.traversal.rows.lag()).sum();
    let rows = launches.max_by_key(|launch| launch.bytes).map_or(0, |largest| largest.traversal.rows.iterations);
    rows as f64 / workers::threads() as f64 / lag
}

/// Whether what a pass of these launches is using at any time stays in a core's cache.
pub(crate) fn fits_cache<'a>(traversals: impl Iterator<Item = &'a Traversal> + Clone) -> bool {
    let panels = Panels::new(traversals.clone().map(|traversal| traversal.columns.as_ref()), 1);
    let sweeps = Vec::from_iter(traversals.map(|traversal| &traversal.rows));
    caches::holds(&sweeps, panels.map_or(1.0, |panels| panels.share))
}

/// Whether a pass of some launches would still serve with one more.
pub(super) fn has_room(launches: &[QueuedLaunch], next: &QueuedLaunch) -> bool {
    let all = || launches.iter().chain([next]);
    launches.len() < MAX_LAUNCHES
        && fits_cache(all().map(|launch| &launch.traversal))
        && (next.fusion == Fusion::Always || height_per_lag(all()) >= MIN_HEIGHT_PER_LAG)
}

/// Runs the launches as one pass, and reports that. The reports share its time among them in proportion to their work.
pub(super) fn run(launches: &[QueuedLaunch]) {
    let announce = |launch: &QueuedLaunch| Activity::announce(|| Activity::HostNest(launch.name, launch.bytes));
    let (activities, mut start) = (Vec::from_iter(launches.iter().filter_map(announce)), Instant::now());
    let names = || insight::listed(launches.iter().map(|launch| launch.name));
    if let [alone] = launches {
        insight::inform(|| format!("{} ran alone on the host: no other launch could join it", names()));
        alone.run_in_parallel(std::slice::from_ref(&(0..alone.traversal.rows.iterations)));
    } else {
        let at_least = if launches[0].fusion == Fusion::Always { MIN_FORCED_PANELS } else { 1 };
        let panels = Panels::new(launches.iter().map(|launch| launch.traversal.columns.as_ref()), at_least);
        let how = || panels.as_ref().map(|panels| format!(", in {} panels", panels.count)).unwrap_or_default();
        insight::inform(|| format!("fused {} launches of {} on the host{}", launches.len(), names(), how()));
        stats::HOST_PASSES.add(1);
        run_blocked(launches, panels);
    }
    let (all_time, all_work) = (start.elapsed(), launches.iter().map(|launch| launch.work as f64 + 1.0).sum::<f64>());
    for (activity, launch) in activities.iter().zip(launches) {
        let time = all_time.mul_f64((launch.work as f64 + 1.0) / all_work);
        activity.took(Track::Host, start, time);
        start += time;
    }
}

fn run_blocked(launches: &[QueuedLaunch], panels: Option<Panels>) {
    let Some(largest) = launches.iter().max_by_key(|launch| launch.bytes) else { return };
    let (rows, share) = (&largest.traversal.rows, panels.as_ref().map_or(1.0, |panels| panels.share));
    let per_thread = ((height_per_lag(launches.iter()) / AMPLE_HEIGHT_PER_LAG) as u64).clamp(1, MAX_TILES_PER_THREAD);
    let tiles = (workers::threads() * per_thread).min(rows.iterations.div_ceil(MIN_ROUNDS));
    let row_bytes = rows.bands.iter().map(|band| band.step).max().unwrap_or(0) as f64 * share;
    let strip = ((cache_bytes() / STRIPS_PER_CACHE) as f64 / row_bytes.max(1.0)).round().max(1.0) as u64;
    let rounds = rows.iterations.div_ceil(tiles).div_ceil(strip).max(MIN_ROUNDS);

    let sweeps = Vec::from_iter(launches.iter().map(|launch| &launch.traversal.rows));
    let (blocking, panels) = (Blocking::new(&sweeps, tiles), panels.map(|panels| panels.in_order()));
    let walk = |tile: usize| {
        // The order is worked out ahead, as it serves every panel and the bodies would evict its tables from the cache.
        let mut order = Vec::new();
        blocking.walk(tile, rounds, |_, launch, rows| order.push((launch, rows)));
        let Some(panels) = &panels else {
            return order.into_iter().for_each(|(launch, rows)| launches[launch].run(rows, None));
        };
        for panel in panels {
            for (launch, rows) in &order {
                panel[*launch].iter().for_each(|columns| launches[*launch].run(rows.clone(), Some(columns.clone())));
            }
        }
    };
    split(tiles, u64::MAX, false, &|tiles| {
        tiles.for_each(|tile| walk(tile as usize));
        Vec::new()
    });
    launches.iter().enumerate().for_each(|(number, launch)| launch.run_in_parallel(&blocking.seams(number)));
}
