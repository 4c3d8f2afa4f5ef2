//! Recognises a launch whose accesses are all a few cells from the one that it writes, or in tables.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::stencil::{Stencil, Tap, variation};
use super::{COLUMNS, Triple};
use crate::analysis::{AccessMap, Motion, Node, Program, Subscript};
use crate::decline::Decline;
use crate::ir::{ArrayId, Value};
use crate::plan::Plan;
use crate::schedule::Axes;
use crate::section::Section;

/// How far an access may be from the written cell.
const MAX_RADIUS: i128 = 8;
/// Indices are 32-bit in a pass, with room for halos and tiles past the edge.
const MAX_EXTENT: usize = 1 << 30;

/// For each axis of a pass, which axis of an array it is. A grid is the same all along an axis that it lacks.
pub(super) type Orientation = [Option<usize>; 3];

/// Where a stage is in the source.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    pub(super) name: String,
    pub(super) file: String,
    pub(super) line: usize,
}

/// A launch that can be part of a pass.
#[derive(Debug)]
pub struct Stage {
    pub(super) stencil: Arc<Stencil>,
    pub(super) origin: Origin,
    /// The cells that its first store writes.
    pub(super) section: Section,
    /// One for each array that is a grid.
    pub(super) orientations: Vec<Option<Orientation>>,
    /// For each level, its variable minus the cell's coordinate.
    pub(super) biases: Vec<i128>,
    /// Those of its formula. A table's element is found by its map's offsets.
    pub(super) maps: Vec<AccessMap<i128>>,
}

/// The cell that the first store writes.
struct Centre<'a> {
    /// By the axes of a pass.
    cell: [Subscript<i128>; 3],
    orientation: Orientation,
    /// That of the written array.
    name: &'a str,
}

/// An access of the formula, and the instruction that a decline points at.
type Use<'a> = (&'a AccessMap<i128>, Value);

impl Stage {
    /// `shapes` and `layouts` have one item for each array.
    pub(crate) fn new(program: &Program, plan: &Plan, shapes: &[&[usize]], layouts: &[Axes]) -> Result<Stage, Decline> {
        let nest = &program.nest;
        if !nest.accumulators.is_empty() {
            return Err(Decline::new("the host waits for its results"));
        }
        let maps = &plan.maps.as_ref().map_err(Decline::clone)?.list;
        let formula = program.formula.as_ref().map_err(Decline::clone)?;
        let uses: Vec<Use> = maps.iter().zip(formula.sites.iter().copied()).collect();
        let (store, store_site) = uses[formula.stores[0].0];
        let rank = store.subscripts.len();
        let orientation = orient(rank, layouts[store.array.0]);
        let orientation = orientation.ok_or(Decline::at(store_site, "is written, and is neither 2D nor 3D"))?;
        if let Some((_, site)) =
            uses.iter().find(|(map, _)| map.subscripts.iter().any(|it| it.motion() == Motion::Strided))
        {
            return Err(Decline::at(*site, "has an index that is not one loop's variable plus a constant"));
        }
        let cell = orientation.map(|axis| axis.map_or_else(Subscript::default, |axis| store.subscripts[axis].clone()));
        let centre = Centre { cell, orientation, name: &nest.arrays[store.array.0].name };
        let axes = centre.axes_of_levels(plan, |level| formula.nodes.iter().any(|node| node.0 == Node::Level(level)));
        let axes = axes.ok_or(Decline::at(store_site, "does not have one axis for each loop"))?;

        let as_grid = |array: usize| {
            let own: Vec<Use> = uses.iter().copied().filter(|(map, _)| map.array.0 == array).collect();
            centre.orient_grid(&own, shapes[array], layouts[array])
        };
        let grids: Vec<Result<Orientation, Decline>> = (0..shapes.len()).map(as_grid).collect();
        let tap = |&(map, site): &Use| match &grids[map.array.0] {
            Ok(_) if map.subscripts.len() < rank && nest.writes(map.array) => {
                Err(Decline::at(site, format!("is written, and has fewer axes than `{}`", centre.name)))
            }
            Ok(orientation) => centre.offset_of((map, site), *orientation).map(|offset| Tap::Near(map.array, offset)),
            Err(_) if !nest.writes(map.array) && (0..plan.levels.len()).all(|level| !map.uses(level)) => Ok(Tap::Fixed),
            Err(decline) => Err(decline.clone()),
        };
        let taps: Vec<Tap> = uses.iter().map(tap).collect::<Result<_, _>>()?;

        let mut hasher = DefaultHasher::new();
        (&formula.nodes, &taps, &formula.stores).hash(&mut hasher);
        let orientations: Vec<Option<Orientation>> = grids.into_iter().map(Result::ok).collect();
        let grids = (0..shapes.len()).map(|array| orientations[array].map(|_| nest.element(ArrayId(array)))).collect();
        Ok(Stage {
            origin: Origin { name: nest.name.clone(), file: nest.notes.file.clone(), line: nest.main_line() },
            section: centre.section(plan),
            orientations,
            biases: axes.iter().map(|axis| -centre.cell[*axis].offset).collect(),
            maps: maps.clone(),
            stencil: Arc::new(Stencil {
                fingerprint: hasher.finish(),
                rank,
                nodes: formula.nodes.clone(),
                varies: variation(&formula.nodes, &taps),
                taps,
                stores: formula.stores.clone(),
                grids,
                axes,
            }),
        })
    }
}

/// Columns must be adjacent in memory. The other axes follow C's order or Fortran's.
fn orient(rank: usize, layout: Axes) -> Option<Orientation> {
    match (rank, layout.inner?) {
        (2, inner @ (0 | 1)) => Some([Some(1 - inner), None, Some(inner)]),
        (3, 0) => Some([2, 1, 0].map(Some)),
        (3, inner @ (1 | 2)) => Some([0, 3 - inner, inner].map(Some)),
        _ => None,
    }
}

impl Centre<'_> {
    /// The one axis that each level walks. An unused level of one iteration, as a `serial` block has, needs none.
    fn axes_of_levels(&self, plan: &Plan, is_used: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let axis = |level: usize| match (0..3)
            .filter(|axis| self.cell[*axis].motion() == Motion::Unit(level))
            .collect::<Vec<_>>()[..]
        {
            [] if plan.levels[level].count == 1 && !is_used(level) => Some(COLUMNS),
            [axis] => Some(axis),
            _ => None,
        };
        (0..plan.levels.len()).map(axis).collect()
    }

    fn section(&self, plan: &Plan) -> Section {
        let range = |subscript: &Subscript<i128>| {
            let (start, count) = match subscript.motion() {
                Motion::Unit(level) => (plan.levels[level].start + subscript.offset, plan.levels[level].count),
                _ => (subscript.offset, 1),
            };
            start as usize..start as usize + count as usize
        };
        self.cell.iter().map(range).collect()
    }

    /// How an array lies in a pass, if all its `uses` are near the centre.
    fn orient_grid(&self, uses: &[Use], shape: &[usize], layout: Axes) -> Result<Orientation, Decline> {
        let decline = |predicate: &str| match uses.first() {
            Some((_, site)) => Decline::at(*site, format!("{predicate} `{}`, which is written", self.name)),
            None => Decline::new("the formula does not use the array"),
        };
        let rank = self.orientation.iter().flatten().count();
        let is_whole = shape.len() == rank && layout.repeated == 0;
        let orientation = match uses.first() {
            _ if is_whole => orient(rank, layout),
            _ if shape.len() > rank => return Err(decline("has more axes than")),
            first => first.and_then(|(map, _)| self.orient_partial(map, layout)),
        };
        let orientation = orientation.ok_or_else(|| decline("does not lie along the axes of"))?;
        let are_near =
            |orientation: Orientation| uses.iter().try_for_each(|it| self.offset_of(*it, orientation).map(drop));
        match are_near(orientation) {
            Err(_) if is_whole && are_near(self.orientation).is_ok() => {
                Err(decline("is in another order in memory than"))
            }
            Err(decline) => Err(decline),
            Ok(()) if shape.iter().any(|extent| *extent > MAX_EXTENT) => {
                Err(Decline::new(format!("an array has more than {MAX_EXTENT} elements on one axis")))
            }
            Ok(()) => Ok(orientation),
        }
    }

    /// Orients a broadcast, or an array with only some of the axes such as `c[j]`, by one of its maps.
    fn orient_partial(&self, map: &AccessMap<i128>, layout: Axes) -> Option<Orientation> {
        let axes = || (0..map.subscripts.len()).filter(|axis| layout.repeated >> axis & 1 == 0);
        let own_axis = |centre: &Subscript<i128>| {
            axes().find(|axis| centre.motion() != Motion::Fixed && map.subscripts[*axis].motion() == centre.motion())
        };
        let orientation = self.cell.each_ref().map(own_axis);
        let has_each = axes().all(|axis| orientation.contains(&Some(axis)));
        (has_each && (orientation[COLUMNS].is_none() || orientation[COLUMNS] == layout.inner)).then_some(orientation)
    }

    /// How far an access is, if that is the same small distance in every iteration.
    fn offset_of(&self, (map, site): Use, orientation: Orientation) -> Result<Triple, Decline> {
        let mut offset = [0; 3];
        for (axis, own) in orientation.into_iter().enumerate().filter_map(|(axis, own)| Some((axis, own?))) {
            let amount = match map.subscripts[own].distance_from(&self.cell[axis]) {
                Some(distance) if distance.abs() <= MAX_RADIUS => {
                    offset[axis] = distance as i64;
                    continue;
                }
                Some(_) => &format!("more than {MAX_RADIUS} cells"),
                None => "not at a constant distance",
            };
            return Err(Decline::at(site, format!("is {amount} from the cell of `{}` that is written", self.name)));
        }
        Ok(offset)
    }
}
