//! Recognises a launch whose accesses are all a few cells from the one that it writes, or in tables.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::stencil::{Stencil, Tap, variation};
use super::{COLUMNS, Triple};
use crate::analysis::{Affine, Node, Program};
use crate::ir::ArrayId;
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
    pub(super) region: Section,
    /// One for each array that is a grid.
    pub(super) orientations: Vec<Option<Orientation>>,
    /// For each level, its variable minus the cell's coordinate.
    pub(super) biases: Vec<i128>,
    /// For each place, its array and its indices in the first iteration.
    pub(super) first_indices: Vec<(ArrayId, Vec<u64>)>,
}

/// An index: the variable of a level, if any, plus a constant.
#[derive(Clone, Copy, Default)]
struct Index {
    level: Option<usize>,
    constant: i128,
}

/// The cell that the first store writes, by the axes of a pass.
struct Centre([Index; 3]);

impl Stage {
    /// `shapes` and `layouts` have one item for each array.
    pub fn new(program: &Program, plan: &Plan, shapes: &[&[usize]], layouts: &[Axes]) -> Option<Stage> {
        let (nest, formula, forms) = (&program.nest, program.formula.as_ref()?, plan.places.as_ref()?);
        let first_store = formula.stores.first().filter(|_| nest.accumulators.is_empty())?.0;
        let indices = forms.iter().map(|forms| forms.iter().map(|form| Index::of(program, form)).collect());
        let indices: Vec<Vec<Index>> = indices.collect::<Option<_>>()?;
        let rank = indices[first_store].len();
        let centre = orient(rank, layouts[formula.places[first_store].array.0].inner?)?;
        let centre = Centre(centre.map(|axis| axis.map_or_else(Index::default, |axis| indices[first_store][axis])));
        let axes =
            centre.axes_of_levels(plan, |level| formula.nodes.iter().any(|node| node.0 == Node::Level(level)))?;

        let orientation = |array: usize| {
            let places = formula.places.iter().zip(&indices).filter(|(place, _)| place.array.0 == array);
            let orientation = match shapes[array].len() {
                own if own == rank && layouts[array].repeated == 0 => orient(rank, layouts[array].inner?),
                own if own <= rank => centre.orient_section(places.clone().next()?.1, layouts[array]),
                _ => None,
            }?;
            let is_grid = places.clone().all(|(_, indices)| centre.offset_of(indices, orientation).is_some());
            (is_grid && shapes[array].iter().all(|extent| *extent <= MAX_EXTENT)).then_some(orientation)
        };
        let orientations: Vec<Option<Orientation>> = (0..shapes.len()).map(orientation).collect();
        let tap = |(array, indices): (ArrayId, &Vec<Index>)| match orientations[array.0] {
            Some(_) if indices.len() < rank && nest.writes(array) => None,
            Some(orientation) => Some(Tap::Near(array, centre.offset_of(indices, orientation)?)),
            None => (!nest.writes(array) && indices.iter().all(|index| index.level.is_none())).then_some(Tap::Fixed),
        };
        let taps: Vec<Tap> =
            formula.places.iter().map(|place| place.array).zip(&indices).map(tap).collect::<Option<_>>()?;

        let mut hasher = DefaultHasher::new();
        (&formula.nodes, &taps, &formula.stores).hash(&mut hasher);
        let first_indices = formula
            .places
            .iter()
            .zip(&indices)
            .map(|(place, indices)| (place.array, indices.iter().map(|index| index.constant as u64).collect()));
        let grids = (0..shapes.len()).map(|array| orientations[array].map(|_| nest.element(ArrayId(array)))).collect();
        Some(Stage {
            origin: Origin { name: nest.name.clone(), file: nest.notes.file.clone(), line: nest.main_line() },
            region: centre.region(plan),
            orientations,
            biases: axes.iter().map(|axis| -centre.0[*axis].constant).collect(),
            first_indices: first_indices.collect(),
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
fn orient(rank: usize, inner: usize) -> Option<Orientation> {
    match (rank, inner) {
        (2, 0 | 1) => Some([Some(1 - inner), None, Some(inner)]),
        (3, 0) => Some([2, 1, 0].map(Some)),
        (3, 1 | 2) => Some([0, 3 - inner, inner].map(Some)),
        _ => None,
    }
}

impl Index {
    fn of(program: &Program, form: &Affine) -> Option<Index> {
        let level = match form.steps.iter().collect::<Vec<_>>().as_slice() {
            [] => None,
            [(index, 1)] => Some(program.levels.iter().position(|level| level == *index)?),
            _ => return None,
        };
        Some(Index { level, constant: form.offset })
    }
}

impl Centre {
    /// The one axis that each level walks. An unused level of one iteration, as a `serial` block has, needs none.
    fn axes_of_levels(&self, plan: &Plan, is_used: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let axis = |level: usize| match (0..3).filter(|axis| self.0[*axis].level == Some(level)).collect::<Vec<_>>()[..]
        {
            [] if plan.levels[level].count == 1 && !is_used(level) => Some(COLUMNS),
            [axis] => Some(axis),
            _ => None,
        };
        (0..plan.levels.len()).map(axis).collect()
    }

    fn region(&self, plan: &Plan) -> Section {
        let range = |Index { level, constant }: Index| {
            let (start, count) = level.map_or((0, 1), |level| (plan.levels[level].start, plan.levels[level].count));
            (start + constant) as usize..(start + constant) as usize + count as usize
        };
        self.0.into_iter().map(range).collect()
    }

    /// That of a broadcast, or of an array with only some of the axes such as `c[j]`, from one of its places.
    fn orient_section(&self, indices: &[Index], layout: Axes) -> Option<Orientation> {
        let axes = || (0..indices.len()).filter(|axis| layout.repeated >> axis & 1 == 0);
        let own_axis =
            |centre: Index| axes().find(|axis| centre.level.is_some() && indices[*axis].level == centre.level);
        let orientation = self.0.map(own_axis);
        let has_each = axes().all(|axis| orientation.contains(&Some(axis)));
        (has_each && (orientation[COLUMNS].is_none() || orientation[COLUMNS] == layout.inner)).then_some(orientation)
    }

    /// How far a place is, if that is the same small distance in every iteration.
    fn offset_of(&self, indices: &[Index], orientation: Orientation) -> Option<Triple> {
        let mut offset = [0; 3];
        for (axis, centre) in self.0.iter().enumerate() {
            let index = orientation[axis].map_or(*centre, |axis| indices[axis]);
            let distance = index.constant - centre.constant;
            offset[axis] = (index.level == centre.level && distance.abs() <= MAX_RADIUS).then_some(distance as i64)?;
        }
        Some(offset)
    }
}
