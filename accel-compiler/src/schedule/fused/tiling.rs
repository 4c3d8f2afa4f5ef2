//! Cuts the zones of a pass into tiles.
//!
//! The tall tiles start first, and are about as many as the device holds. The short ones at the edges
//! fill the gaps that those leave.

use super::pass::Route;
use super::walk::Mode;
use super::{COLUMNS, LAYERS, ROWS, Run, Skeleton, Triple, divide_up, round_up};
use crate::section::Section;

/// The most layers in a tile that fills a gap: enough to outweigh its warm-up.
const SHORT_TILE_LAYERS: i64 = 32;

/// The numbers by which a kernel finds its tile within a zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::schedule) enum Part {
    FirstTile,
    IsEdge,
    TileLayers,
    Start(usize),
    End(usize),
    /// How many tiles lie side by side on an axis.
    Tiles(usize),
}

impl Part {
    pub(super) fn all(skeleton: &Skeleton) -> impl Iterator<Item = Part> {
        let bounds = skeleton.axes().iter().flat_map(|axis| [Part::Start(*axis), Part::End(*axis)]);
        let counts = skeleton.axes()[1..].iter().map(|axis| Part::Tiles(*axis));
        [Part::FirstTile, Part::IsEdge, Part::TileLayers].into_iter().chain(bounds).chain(counts)
    }
}

/// A section that one walk covers with tiles of one size.
#[derive(Clone, Copy)]
pub(super) struct Zone {
    cells: Section,
    mode: Mode,
    /// How many tiles the zone has on each axis.
    counts: Triple,
    tile_layers: i64,
    /// The turns of the walk's loop that a tile takes.
    pub(super) turns: i64,
    /// For how long a warp of a tile occupies its scheduler.
    pub(super) cycles: f64,
}

impl Zone {
    /// Cuts a section into tiles of equal height, which have at most `layers`.
    fn new(&(cells, route): &(Section, &Route), run: &Run, layers: i64) -> Zone {
        let walk = &route.walk;
        let across = |axis: usize| {
            let (range, [before, after]) = (cells.range(axis), walk.halo[axis]);
            if run.skeleton.is_line() {
                return divide_up(range.len() as i64, walk.owned(axis) * walk.patch.warps);
            }
            // Where the grids end, nothing is read beyond unless they wrap, so a tile stores its halo too.
            let is_last = run.grids.iter().all(|grid| grid.extents[axis] <= range.end);
            let spare = if range.start == 0 { before } else { 0 } + if is_last { after } else { 0 };
            divide_up(range.len() as i64 - if walk.wraps[axis] { 0 } else { spare }, walk.owned(axis)).max(1)
        };
        let all_layers = cells.range(LAYERS).len() as i64;
        let tile_layers = divide_up(all_layers, divide_up(all_layers, layers));
        let steps = round_up(tile_layers + walk.warm_up(), walk.unroll);
        Zone {
            cells,
            mode: walk.mode,
            counts: [divide_up(all_layers, tile_layers), across(ROWS), across(COLUMNS)],
            tile_layers,
            turns: steps / walk.unroll,
            cycles: steps as f64 * route.demand.cycles,
        }
    }

    pub(super) fn tiles(&self) -> i64 {
        self.counts.iter().product()
    }
}

/// The zones of a pass, ordered so that the one with the slowest tiles comes first.
pub(super) struct Tiling(pub(super) Vec<Zone>);

impl Tiling {
    /// Finds the shortest tiles of which at most `blocks` are tall.
    pub(super) fn new(sections: &[(Section, &Route)], run: &Run, blocks: i64) -> Tiling {
        let with_height = |layers: i64| {
            let zones = sections.iter().map(|cells| {
                let fills_gaps = cells.1.walk.mode != sections[0].1.walk.mode && !run.skeleton.is_solid();
                Zone::new(cells, run, if fills_gaps { layers.min(SHORT_TILE_LAYERS) } else { layers })
            });
            let mut tiling = Tiling(zones.collect());
            tiling.0.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
            tiling
        };
        let (mut low, mut high) =
            (1, sections.iter().map(|(cells, _)| cells.range(LAYERS).len() as i64).fold(1, i64::max));
        while low < high {
            let middle = (low + high) / 2;
            let tall: i64 = with_height(middle).tall_and_short().0.iter().map(Zone::tiles).sum();
            if tall > blocks { low = middle + 1 } else { high = middle }
        }
        with_height(low)
    }

    /// The zones of tall tiles, and those of short ones. A tall tile takes at least half as long as the slowest.
    pub(super) fn tall_and_short(&self) -> (&[Zone], &[Zone]) {
        self.0.split_at(self.0.partition_point(|zone| zone.cycles * 2.0 >= self.0[0].cycles))
    }

    pub(super) fn tiles(&self) -> i64 {
        self.0.iter().map(Zone::tiles).sum()
    }

    pub(super) fn describe(&self, number: usize, part: Part) -> i64 {
        match (part, self.0.get(number)) {
            (Part::FirstTile, _) => self.0.iter().take(number).map(Zone::tiles).sum(),
            (_, None) => 0,
            (Part::IsEdge, Some(zone)) => (zone.mode == Mode::Edge).into(),
            (Part::TileLayers, Some(zone)) => zone.tile_layers,
            (Part::Start(axis), Some(zone)) => zone.cells.range(axis).start as i64,
            (Part::End(axis), Some(zone)) => zone.cells.range(axis).end as i64,
            (Part::Tiles(axis), Some(zone)) => zone.counts[axis],
        }
    }
}
