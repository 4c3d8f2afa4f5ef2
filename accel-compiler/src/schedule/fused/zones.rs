//! Shares out the cells of a pass between its interior walk and its edge walk.

use super::pass::Route;
use super::walk::{Reach, widest};
use super::{COLUMNS, Pass, ROWS, Run, Skeleton, round_up};
use crate::section::Section;

/// Beyond this many small sections, the edge walk may get one section around them all.
const MAX_HOLES: usize = 3;
/// Zones meet at multiples of this many columns, so that no two share a vector or a sector of memory.
pub(super) const COLUMN_UNIT: i64 = 8;

/// The most zones of a pass: the interior and its sides, and as many sides again for each hole in the interior.
pub(super) fn max_zones(skeleton: &Skeleton) -> usize {
    let holes = skeleton.covers.iter().filter(|covers| !**covers).count();
    1 + 2 * skeleton.axes().len() * (1 + holes.min(MAX_HOLES))
}

/// Disjoint sections that make up the run's domain, the interior ones first.
pub(super) fn zones<'a>(pass: &'a Pass, run: &Run) -> Vec<(Section, &'a Route)> {
    let domain = run.domain();
    let all_edge = || vec![(domain, &pass.edge)];
    let Some(route) = &pass.interior else { return all_edge() };
    let reach = reach_of_stages(pass, route);
    let sections = |covers: bool| {
        run.sections.iter().zip(&run.skeleton.covers).filter(move |(_, it)| **it == covers).map(|(section, _)| section)
    };
    let rim = rim(&run.skeleton);
    let shrunk = std::array::from_fn(|axis| [reach[axis][0] + rim[axis][0], -reach[axis][1] - rim[axis][1]]);
    let interior = clear_of_seams(domain, pass, route)
        .and_then(|cells| sections(true).try_fold(cells, |all, section| all.intersect(&moved(section, shrunk, false))));
    let interior = interior
        .and_then(|cells| if run.skeleton.is_solid() { whole_tiles(cells, &domain, pass) } else { Some(cells) });
    let Some(interior) = interior else { return all_edge() };
    let grown = reach.map(|[before, after]| [-after, before]);
    let holes: Vec<Section> =
        sections(false).filter_map(|hole| interior.intersect(&moved(hole, grown, true))).collect();

    let around = |holes: &[Section]| {
        let (mut inner, mut outer) = (vec![interior], Vec::new());
        domain.subtract(&interior, &mut outer);
        for hole in holes {
            for piece in std::mem::take(&mut inner) {
                outer.extend(piece.intersect(hole));
                piece.subtract(hole, &mut inner);
            }
        }
        let inner = inner.into_iter().map(|cells| (cells, route));
        inner.chain(outer.into_iter().map(|cells| (cells, &pass.edge))).collect::<Vec<_>>()
    };
    Some(around(&holes))
        .filter(|zones| zones.len() <= max_zones(&run.skeleton))
        .unwrap_or_else(|| around(holes.iter().copied().reduce(|all, hole| all.hull(&hole)).as_slice()))
}

/// On each axis, how far into a section from each of its ends some tap has an exception.
fn rim(skeleton: &Skeleton) -> Reach {
    let mut rim = Reach::default();
    for exception in skeleton.stages.iter().flat_map(|stage| &stage.stencil.exceptions).flatten() {
        let depth = &mut rim[exception.axis][exception.side];
        *depth = (*depth).max(exception.depth + 1);
    }
    rim
}

/// The cells that depend on none beyond the ends of a periodic axis.
fn clear_of_seams(domain: Section, pass: &Pass, route: &Route) -> Option<Section> {
    let inside = moved(&domain, route.walk.halo.map(|[before, after]| [before, -after]), false);
    let mut axes = (0..3).filter(|axis| pass.skeleton.periodic[*axis]);
    axes.try_fold(domain, |cells, axis| {
        Some(inside.range(axis)).filter(|range| !range.is_empty()).map(|range| cells.with(axis, range))
    })
}

/// The part of `cells` that leaves whole tiles to the edge walk, which in 3D is as wide as the interior one.
fn whole_tiles(cells: Section, domain: &Section, pass: &Pass) -> Option<Section> {
    let walk = &pass.edge.walk;
    [ROWS, COLUMNS].into_iter().try_fold(cells, |cells, axis| {
        let ([before, after], owned, range) = (walk.halo[axis], walk.owned(axis), cells.range(axis));
        let [before, after] = if walk.wraps[axis] { [0; 2] } else { [before, after] };
        let start = (range.start as i64).max(before + owned);
        let end = start + round_up(domain.range(axis).end as i64 - owned - after - start, owned);
        // Vectors may be shorter on the edge walk, and those of the interior must stay aligned.
        let unit = if axis == COLUMNS { pass.main_route().walk.patch.longest_vector(&pass.skeleton) } else { 1 };
        let (start, end) = (round_up(start, unit), end - end.rem_euclid(unit));
        Some(cells.with(axis, start as usize..range.end.min(end.max(0) as usize))).filter(|cells| !cells.is_empty())
    })
}

/// On each axis, how far before and after a cell are the iterations that it depends on.
fn reach_of_stages(pass: &Pass, route: &Route) -> Reach {
    let reaches = route.walk.live().filter_map(|(id, stream)| {
        let shift = pass.fields.list[id].update.as_ref()?.shift;
        Some(std::array::from_fn(|axis| [stream.reach[axis][0] + shift[axis], stream.reach[axis][1] - shift[axis]]))
    });
    reaches.fold(Reach::default(), widest)
}

/// `cells` with each of its ends moved, and its columns then rounded outward or inward.
fn moved(cells: &Section, by: Reach, outward: bool) -> Section {
    let ends = cells.ranges().zip(by).enumerate().map(|(axis, (range, by))| {
        let unit = if axis == COLUMNS { COLUMN_UNIT } else { 1 };
        let round = |end: i64, up: bool| if up { round_up(end, unit) } else { end - end.rem_euclid(unit) }.max(0);
        round(range.start as i64 + by[0], !outward) as usize..round(range.end as i64 + by[1], outward) as usize
    });
    ends.collect()
}
