//! The sections of one array that a launch reads and writes.

use std::collections::{BTreeSet, HashSet};

use crate::analysis::{Access, Known, Ranges};
use crate::ir::ArrayId;
use crate::section::Section;

/// The runtime compares each written section with each other, and gives up on tracking more than these.
const MAX_SECTIONS: usize = 32;

/// What a launch does to one array.
#[derive(Debug, Default, PartialEq)]
pub struct Footprint {
    /// A section around all that must be current before the launch.
    pub needed: Option<Section>,
    /// The sections that the launch may change. Each is inside `needed`, or else is overwritten in full.
    pub written: Vec<Section>,
}

impl Footprint {
    /// The footprint of a launch in `array`. If `may_fail`, an iteration can end early, so no store is certain.
    pub(super) fn new(ranges: &Ranges, array: ArrayId, shape: &[usize], may_fail: bool) -> Footprint {
        let (mut footprint, mut listed) = (Footprint::default(), HashSet::new());
        for access in ranges.program.summary.accesses.iter().filter(|access| access.array == array && !access.forwarded)
        {
            let Some(known) = ranges.known_at(access.site) else { continue };
            let Some(section) = bounding_section(ranges, access, known, shape) else { continue };
            if !access.writes || may_fail || !fills_its_section(ranges, access, known) {
                footprint.needed = Some(footprint.needed.map_or(section, |needed| needed.hull(&section)));
            }
            if access.writes && listed.insert(section) {
                footprint.written.push(section);
            }
        }
        if footprint.written.len() > MAX_SECTIONS {
            footprint.shorten();
        }
        footprint
    }

    /// Joins the written sections where that adds no element.
    /// If many remain, one section around them all takes their place.
    fn shorten(&mut self) {
        let is_needed = |section: &Section| self.needed.is_some_and(|needed| needed.contains(section));
        let (updated, overwritten) = self.written.iter().copied().partition(is_needed);
        self.written = [updated, overwritten].into_iter().flat_map(joined).collect();
        if self.written.len() > MAX_SECTIONS {
            let hull = self.written.iter().fold(self.written[0], |hull, section| hull.hull(section));
            *self =
                Footprint { needed: Some(self.needed.map_or(hull, |needed| needed.hull(&hull))), written: vec![hull] };
        }
    }
}

/// Joins the sections that touch along one axis and agree on the others.
fn joined(mut sections: Vec<Section>) -> Vec<Section> {
    for axis in (0..sections.first().map_or(0, Section::rank)).rev() {
        let line = |section: &Section| section.with(axis, 0..0);
        sections.sort_by_cached_key(|section| {
            (
                line(section).ranges().map(|range| (range.start, range.end)).collect::<Vec<_>>(),
                section.range(axis).start,
            )
        });
        sections.dedup_by(|next, last| {
            let touches = line(next) == line(last) && next.range(axis).start <= last.range(axis).end;
            if touches {
                *last = last.hull(next);
            }
            touches
        });
    }
    sections
}

fn bounding_section(ranges: &Ranges, access: &Access, known: &Known, shape: &[usize]) -> Option<Section> {
    let axes = access.indices.iter().zip(shape).map(|(index, &extent)| {
        let (bounds, clip) = (ranges.bounds(*index, known), |bound: i128| bound.clamp(0, extent as i128) as usize);
        clip(bounds.low)..clip(bounds.high + 1)
    });
    Some(axes.collect::<Section>()).filter(|section| !section.is_empty())
}

/// Whether a store sets every element of its section: it always runs, sets whole cells, and has each axis fixed or
/// walked one cell at a time by a loop of its own.
fn fills_its_section(ranges: &Ranges, access: &Access, known: &Known) -> bool {
    let (program, mut walkers) = (ranges.program, BTreeSet::new());
    let context = program.summary.context(access.site);
    !context.conditional
        && access.atomic.is_none()
        && program.nest.arrays[access.array.0].parts == 1
        && access.indices.iter().all(|index| {
            ranges.exact(*index, known).is_some_and(|(form, _)| {
                let walks = |(atom, step): (&_, &i128)| {
                    step.abs() == 1 && context.loops.contains(atom) && walkers.insert(*atom)
                };
                form.steps.len() <= 1 && form.steps.iter().all(walks)
            })
        })
}
