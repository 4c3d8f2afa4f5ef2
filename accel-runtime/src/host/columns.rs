//! Cuts a pass along the second loop of its launches, so that it keeps only one *panel* of long rows in the cache.
//!
//! Seen along that loop, with every row of an array folded onto its first, a launch is a sweep like any other. Two
//! iterations that conflict also do so in that view, so a wavefront through it orders the panels.

use std::ops::Range;

use super::blocking::Blocking;
use super::sweep::{Band, LINE_BYTES, Sweep, hull, meet};

/// A panel's width. A stencil's rows then stay in the first-level cache, and the processor still fetches ahead in each.
const PANEL_BYTES: f64 = 8192.0;
/// A panel is at least this many times as wide as the last launch is behind the first.
const MIN_WIDTH_PER_LAG: f64 = 3.0;
/// An access that is further than this many columns from the others is no neighbour, and would hold up the wavefront.
const MAX_REACH: i128 = 32;

/// One array of a launch, with all its rows folded onto the first.
pub(crate) struct FoldedArray {
    /// All the addresses that the launch uses in the array.
    memory: Range<i128>,
    writes: bool,
    /// The addresses of the row onto which the others are folded, and what the columns touch there.
    fold: Option<(Range<i128>, Vec<Band>)>,
}

impl FoldedArray {
    /// `along` are the array's bands along the outermost loop, and `across` those along the second. Each of the latter
    /// comes with the bytes by which it moves in one iteration of the outermost.
    pub(crate) fn new(address: i128, along: &[Band], across: impl Iterator<Item = (Band, i128)>) -> Option<Self> {
        let memory = along.iter().map(Band::all_bytes).reduce(|all, more| hull(&all, &more))?;
        let first_row = address..address + along.iter().map(|band| band.step).max()?;
        let pitch = first_row.end - first_row.start;
        let folded = |(band, row_step): (Band, i128)| {
            let all = band.all_bytes();
            let above = (all.start - address).checked_div_euclid(pitch)? * pitch;
            let bytes = band.bytes.start - above..band.bytes.end - above;
            (row_step % pitch == 0 && all.end - above <= first_row.end).then_some(Band { bytes, ..band })
        };
        let bands = across.map(folded).collect::<Option<Vec<_>>>().filter(|bands| move_together(bands));
        let writes = along.iter().any(|band| band.writes);
        Some(FoldedArray { memory, writes, fold: bands.map(|bands| (first_row, bands)) })
    }

    /// Whether every conflict between the two arrays shows in their folded bands.
    fn agrees_with(&self, other: &FoldedArray) -> bool {
        let may_conflict = (self.writes || other.writes) && !meet(&self.memory, &other.memory).is_empty();
        !may_conflict || self.fold.as_ref().zip(other.fold.as_ref()).is_some_and(|(a, b)| a.0 == b.0)
    }
}

/// Whether each column touches only bytes near its own.
fn move_together(bands: &[Band]) -> bool {
    let step = bands.iter().map(|band| band.step).max().unwrap_or(0);
    let offsets = |band: &Band| {
        [band.iterations.start, band.iterations.end - 1].map(|column| {
            let (bytes, own) = (band.bytes_of(&(column..column + 1)), step * i128::from(column));
            bytes.start - own..bytes.end - own
        })
    };
    let all = bands.iter().flat_map(offsets).reduce(|all, more| hull(&all, &more));
    all.is_some_and(|all| all.end - all.start <= (2 * MAX_REACH + 1) * step)
}

/// A launch, seen along its second loop.
pub(crate) struct Columns {
    /// The first value of the second loop's variable.
    start: i128,
    sweep: Sweep,
    arrays: Vec<FoldedArray>,
}

impl Columns {
    pub(crate) fn new(start: i128, count: u64, arrays: Vec<FoldedArray>) -> Columns {
        let folds = || arrays.iter().flat_map(|array| &array.fold);
        let sweep = Sweep::new(count, folds().flat_map(|(_, bands)| bands.iter().cloned()));
        let are_rows_aligned = folds().all(|(row, _)| (row.end - row.start) % LINE_BYTES == 0);
        Columns { start, sweep: if are_rows_aligned { sweep } else { sweep.without_lines() }, arrays }
    }
}

/// The panels into which the rows of some launches are cut.
pub(super) struct Panels<'a> {
    launches: Vec<&'a Columns>,
    pub(super) count: u64,
    /// How much of each row one panel uses.
    pub(super) share: f64,
}

impl<'a> Panels<'a> {
    /// `None` if the launches cannot be cut, or their rows are short and `at_least` is 1.
    pub(super) fn new(launches: impl Iterator<Item = Option<&'a Columns>>, at_least: u64) -> Option<Panels<'a>> {
        let launches = launches.collect::<Option<Vec<_>>>()?;
        let (sweeps, arrays) = (|| launches.iter().map(|it| &it.sweep), || launches.iter().flat_map(|it| &it.arrays));
        let columns = sweeps().map(|sweep| sweep.iterations).max()? as f64;
        let step = sweeps().flat_map(|sweep| &sweep.bands).map(|band| band.step).max()? as f64;
        let lag: f64 = sweeps().map(|sweep| sweep.lag().max(sweep.per_line as f64)).sum();
        let count =
            ((columns / (PANEL_BYTES / step).max(MIN_WIDTH_PER_LAG * lag).max(1.0)).round() as u64).max(at_least);
        let share = (1.0 / count as f64 + lag / columns).min(1.0);
        let is_sound = arrays().all(|array| arrays().all(|other| array.agrees_with(other)));
        (count > 1 && is_sound).then_some(Panels { launches, count, share })
    }

    /// For each panel in its order, the values of the second loop's variable that each launch has there.
    pub(super) fn in_order(&self) -> Vec<Vec<Vec<Range<i128>>>> {
        let sweeps = Vec::from_iter(self.launches.iter().map(|launch| &launch.sweep));
        let mut panels = vec![vec![Vec::new(); sweeps.len()]; self.count as usize];
        Blocking::new(&sweeps, 1).walk(0, self.count, |panel, launch, columns| {
            let value = |column: u64| self.launches[launch].start + i128::from(column);
            panels[panel as usize][launch].push(value(columns.start)..value(columns.end));
        });
        panels
    }
}
