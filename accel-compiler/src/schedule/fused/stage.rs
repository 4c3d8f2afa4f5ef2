//! Recognises a launch whose accesses are all a few cells from the one that it writes, or in tables.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::component::{self, Component};
use super::stencil::{Exception, Stencil, Tap, variation};
use super::{COLUMNS, Triple, flat, reductions};
use crate::analysis::{AccessMap, Motion, Node, Program, Subscript};
use crate::decline::Decline;
use crate::ir::{ArrayId, Value};
use crate::plan::{Course, Level, Plan};
use crate::schedule::Axes;
use crate::section::Section;

/// How far an access may be from the written cell.
const MAX_RADIUS: i128 = 8;
/// The greatest extent of a grid. Indices are 32-bit in a pass, with room for halos and tiles past the edge.
const MAX_EXTENT: usize = 1 << 30;
/// A 1D nest with fewer cells is over about as soon as the host has launched it.
const MIN_WAITING_CELLS: usize = 1 << 18;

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
    /// The cells that the first store writes, or that a stage with no store reduces.
    pub(super) section: Section,
    /// The components of the nest's arrays, each of which the stencil treats as an array.
    pub(super) components: Vec<Component>,
    /// The orientation of each component that is a grid, and `None` for a table.
    pub(super) orientations: Vec<Option<Orientation>>,
    /// For each 1D component that the nest indexes as a 2D or 3D grid, the shape of that grid.
    pub(super) flat_shapes: Vec<Option<Vec<usize>>>,
    /// For each level, its variable minus the cell's coordinate.
    pub(super) biases: Vec<i128>,
    /// The formula's access maps, redirected to components. A table's element is found by its map's offsets.
    pub(super) maps: Vec<AccessMap<i128>>,
}

/// The cell that the first store writes, or that a nest with no store reads.
struct Centre<'a> {
    /// The cell's subscript on each axis of a pass.
    cell: [Subscript<i128>; 3],
    orientation: Orientation,
    /// What the nest does to that cell, as a decline words it.
    role: &'static str,
    /// The name of the array that the cell is in.
    name: &'a str,
    /// The extents of that array, by the axes of a pass.
    extents: [usize; 3],
    levels: &'a [Level],
}

/// Where an access lies relative to the centre.
#[derive(Default)]
struct Distance {
    offset: Triple,
    exceptions: Vec<Exception>,
    periodic: [bool; 3],
}

/// An access of the formula.
pub(super) struct Use {
    pub(super) map: AccessMap<i128>,
    pub(super) course: Course,
    pub(super) is_stored: bool,
    /// The instruction that a decline points at.
    pub(super) site: Value,
}

impl Stage {
    /// Makes a stage of a launch, or says why it is no stencil. `shapes` and `layouts` have one item for each array.
    pub(crate) fn new(program: &Program, plan: &Plan, shapes: &[&[usize]], layouts: &[Axes]) -> Result<Stage, Decline> {
        let nest = &program.nest;
        reductions::are_exact(nest)?;
        let bound = plan.maps.as_ref().map_err(Decline::clone)?;
        let formula = program.formula.as_ref().map_err(Decline::clone)?;
        let accesses = bound.list.iter().cloned().zip(bound.courses.iter().cloned()).zip(&formula.sites);
        let mut uses: Vec<Use> =
            accesses.map(|((map, course), &site)| Use { map, course, is_stored: false, site }).collect();
        formula.stores.iter().for_each(|(map, _)| uses[*map].is_stored = true);
        let components = component::separate(nest, &mut uses, shapes, layouts)?;
        let of_components = components.iter().map(|it| it.outline(shapes[it.array.0], layouts[it.array.0]));
        let (shapes, layouts): (Vec<Vec<usize>>, Vec<Axes>) = of_components.unzip();
        let declared = |component: ArrayId| &nest.arrays[components[component.0].array.0];
        let flat_shape = |array: usize| match (&shapes[array][..], layouts[array].inner) {
            (&[length], Some(_)) if components[array].axis.is_none() => {
                let mut own: Vec<&mut Use> = uses.iter_mut().filter(|it| it.map.array.0 == array).collect();
                flat::delinearise(&mut own, length, plan.levels.len())
            }
            _ => Ok(None),
        };
        let flat_shapes: Vec<Option<Vec<usize>>> = (0..shapes.len()).map(flat_shape).collect::<Result<_, _>>()?;
        let view = |array: usize| match &flat_shapes[array] {
            Some(shape) => (shape.as_slice(), Axes { inner: Some(shape.len() - 1), repeated: 0 }),
            None => (&shapes[array][..], layouts[array]),
        };

        let first_store = formula.stores.first().map(|(map, _)| Ok(*map));
        let central = first_store.unwrap_or_else(|| reductions::central_load(&uses, &plan.levels, view))?;
        let role = if formula.stores.is_empty() { "read" } else { "written" };
        let Use { map: store, site: store_site, .. } = &uses[central];
        let (rank, (shape, layout)) = (store.subscripts.len(), view(store.array.0));
        let orientation =
            orient(rank, layout).ok_or(Decline::at(*store_site, format!("is {role}, and has more than 3 axes")))?;
        let is_strided = |it: &&Use| it.map.subscripts.iter().any(|index| index.motion() == Motion::Strided);
        if let Some(strided) = uses.iter().find(is_strided) {
            return Err(Decline::at(strided.site, "has an index that is not one loop's variable plus a constant"));
        }
        let centre = Centre {
            cell: orientation.map(|axis| axis.map_or_else(Subscript::default, |axis| store.subscripts[axis].clone())),
            role,
            orientation,
            name: &declared(store.array).name,
            extents: orientation.map(|axis| axis.map_or(1, |axis| shape[axis])),
            levels: &plan.levels,
        };
        let axes = centre.axes_of_levels(|level| formula.nodes.iter().any(|node| node.0 == Node::Level(level)));
        let axes = axes.ok_or(Decline::at(*store_site, "does not have one axis for each loop"))?;

        let as_grid = |array: usize| {
            let own: Vec<&Use> = uses.iter().filter(|it| it.map.array.0 == array).collect();
            let (shape, layout) = view(array);
            centre.orient_grid(&own, shape, layout)
        };
        let grids: Vec<Result<Orientation, Decline>> = (0..shapes.len()).map(as_grid).collect();
        let (mut taps, mut exceptions, mut periodic) = (Vec::new(), Vec::new(), [false; 3]);
        for access @ Use { map, course, site, .. } in &uses {
            let is_fixed = course.detours.is_empty() && (0..plan.levels.len()).all(|level| !map.uses(level));
            let distance = match &grids[map.array.0] {
                Ok(_) if map.subscripts.len() < rank && declared(map.array).written => {
                    return Err(Decline::at(*site, format!("is written, and has fewer axes than `{}`", centre.name)));
                }
                Ok(orientation) => Some(centre.distance_of(access, *orientation, view(map.array.0).0)?),
                Err(_) if is_fixed && !declared(map.array).written => None,
                Err(decline) => return Err(decline.clone()),
            };
            taps.push(distance.as_ref().map_or(Tap::Fixed, |distance| Tap::Near(map.array, distance.offset)));
            let distance = distance.unwrap_or_default();
            periodic = std::array::from_fn(|axis| periodic[axis] || distance.periodic[axis]);
            exceptions.push(distance.exceptions);
        }

        let mut hasher = DefaultHasher::new();
        (&formula.nodes, &taps, &formula.stores, &formula.reductions).hash(&mut hasher);
        let orientations: Vec<Option<Orientation>> = grids.into_iter().map(Result::ok).collect();
        let grids =
            (0..shapes.len()).map(|array| orientations[array].map(|_| declared(ArrayId(array)).element)).collect();
        Ok(Stage {
            origin: Origin { name: nest.name.clone(), file: nest.notes.file.clone(), line: nest.main_line() },
            section: centre.section(),
            orientations,
            biases: axes.iter().map(|axis| -centre.cell[*axis].offset).collect(),
            flat_shapes,
            components,
            maps: uses.into_iter().map(|it| it.map).collect(),
            stencil: Arc::new(Stencil {
                fingerprint: hasher.finish(),
                rank,
                nodes: formula.nodes.clone(),
                varies: variation(&formula.nodes, &taps),
                taps,
                exceptions,
                periodic,
                is_bent: bound.courses.iter().any(|course| course.is_bent),
                stores: formula.stores.clone(),
                reductions: reductions::of(nest, formula),
                grids,
                axes,
            }),
        })
    }

    /// Whether the stage writes an array. If not, it only reduces.
    pub fn stores(&self) -> bool {
        !self.stencil.stores.is_empty()
    }

    /// Whether the stage has terms to fold.
    pub fn reduces(&self) -> bool {
        !self.stencil.reductions.is_empty()
    }

    /// Whether the stage's grids are 1D.
    pub fn is_line(&self) -> bool {
        self.stencil.rank == 1
    }

    /// Whether a pass of this stage alone may beat the nest's own kernel, which for bent indices loads no vectors.
    pub fn may_gain_alone(&self) -> bool {
        self.stencil.is_bent
    }

    /// Whether the stage is too short to be worth holding back for the launches that may follow.
    pub fn is_brief(&self) -> bool {
        self.is_line() && self.section.range(COLUMNS).len() < MIN_WAITING_CELLS
    }

    /// Whether this stage overwrites all that `earlier` writes to an array, and reads none of that array.
    /// The array has the number `own` in this stage's nest, and `theirs` in the earlier one's.
    pub fn replaces(&self, own: usize, earlier: &Stage, theirs: usize) -> bool {
        let is_unread = |id: usize| {
            let is_loaded = self.stencil.reads().any(|tap| matches!(tap, Tap::Near(array, _) if array.0 == id));
            self.orientations[id].is_some() && !is_loaded
        };
        let is_replaced = |old: usize| {
            let is_same = |id: &usize| {
                Component { array: ArrayId(theirs), ..self.components[*id] } == earlier.components[old]
                    && self.flat_shapes[*id] == earlier.flat_shapes[old]
            };
            let later = || self.components_of(own).filter(is_same).flat_map(|id| self.written(id));
            earlier.written(old).all(|cells| later().any(|it| it.contains(&cells)))
        };
        self.components_of(own).all(is_unread) && earlier.components_of(theirs).all(is_replaced)
    }

    fn components_of(&self, array: usize) -> impl Iterator<Item = usize> {
        (0..self.components.len()).filter(move |id| self.components[*id].array.0 == array)
    }

    /// The cells that each of the stage's stores to a component sets.
    fn written(&self, array: usize) -> impl Iterator<Item = Section> {
        let targets = (0..self.stencil.stores.len()).map(|store| self.stencil.target(store));
        targets.filter(move |(target, _)| target.0 == array).map(|(_, shift)| {
            let moved = |end: usize, by: i64| (end as i64 + by) as usize;
            self.section.ranges().zip(shift).map(|(range, by)| moved(range.start, by)..moved(range.end, by)).collect()
        })
    }
}

/// How an array with all the axes lies in a pass.
/// Columns must be adjacent in memory, and the other axes follow C's order or Fortran's.
fn orient(rank: usize, layout: Axes) -> Option<Orientation> {
    match (rank, layout.inner?) {
        (1, _) => Some([None, None, Some(0)]),
        (2, inner @ (0 | 1)) => Some([Some(1 - inner), None, Some(inner)]),
        (3, 0) => Some([2, 1, 0].map(Some)),
        (3, inner @ (1 | 2)) => Some([0, 3 - inner, inner].map(Some)),
        _ => None,
    }
}

impl Centre<'_> {
    /// The one axis that each level walks. An unused level of one iteration, as a `serial` block has, needs none.
    fn axes_of_levels(&self, is_used: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let axis = |level: usize| match (0..3)
            .filter(|axis| self.cell[*axis].motion() == Motion::Unit(level))
            .collect::<Vec<_>>()[..]
        {
            [] if self.levels[level].count == 1 && !is_used(level) => Some(COLUMNS),
            [axis] => Some(axis),
            _ => None,
        };
        (0..self.levels.len()).map(axis).collect()
    }

    fn section(&self) -> Section {
        let range = |subscript: &Subscript<i128>| {
            let (start, count) = match subscript.motion() {
                Motion::Unit(level) => (self.levels[level].start + subscript.offset, self.levels[level].count),
                _ => (subscript.offset, 1),
            };
            start as usize..start as usize + count as usize
        };
        self.cell.iter().map(range).collect()
    }

    /// How an array lies in a pass, if all its `uses` are near the centre.
    fn orient_grid(&self, uses: &[&Use], shape: &[usize], layout: Axes) -> Result<Orientation, Decline> {
        let decline = |predicate: &str| match uses.first() {
            Some(first) => Decline::at(first.site, format!("{predicate} `{}`, which is {}", self.name, self.role)),
            None => Decline::new("the formula does not use the array"),
        };
        let rank = self.orientation.iter().flatten().count();
        let is_whole = shape.len() == rank && layout.repeated == 0;
        let orientation = match uses.first() {
            _ if is_whole => orient(rank, layout),
            _ if shape.len() > rank => return Err(decline("has more axes than")),
            first => first.and_then(|first| self.orient_partial(&first.map, layout)),
        };
        let orientation = orientation.ok_or_else(|| decline("does not lie along the axes of"))?;
        let are_near = |orientation: Orientation| {
            uses.iter().try_for_each(|it| self.distance_of(it, orientation, shape).map(drop))
        };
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

    /// How far an access is from the centre.
    /// Declines unless that is the same small distance in all iterations but a few at the ends of a loop.
    fn distance_of(&self, access: &Use, orientation: Orientation, shape: &[usize]) -> Result<Distance, Decline> {
        let mut distance = Distance::default();
        let decline = |amount: &str| {
            Decline::at(access.site, format!("is {amount} from the cell of `{}` that is {}", self.name, self.role))
        };
        let small = |cells: i128| match cells.abs() <= MAX_RADIUS {
            true => Ok(cells as i64),
            false => Err(decline(&format!("more than {MAX_RADIUS} cells"))),
        };
        let varying = || decline("not at a constant distance");
        for (axis, own) in orientation.into_iter().enumerate().filter_map(|(axis, own)| Some((axis, own?))) {
            let (subscript, cell) = (&access.map.subscripts[own], &self.cell[axis]);
            let period = (shape[own] == self.extents[axis]).then_some(shape[own] as i128);
            let mut cells = match subscript.distance_from(cell) {
                Some(cells) => cells,
                None => self.distance_at_one_cell(subscript, cell, &access.course).ok_or_else(varying)?,
            };
            // A branch of its own may read the other end, as in `if i == 0 { a[n - 1] } else { a[i - 1] }`.
            // So may a nest that sets one row or column.
            let is_of_face = cell.motion() == Motion::Fixed && (0..self.levels.len()).any(|it| access.map.uses(it));
            let is_far = is_of_face && cells.abs() > MAX_RADIUS && !access.is_stored;
            let may_wrap = access.course.is_bent || subscript.steps != cell.steps || is_far;
            if let Some(period) = period.filter(|period| may_wrap && 2 * cells.abs() > *period) {
                cells -= cells.signum() * period;
                distance.periodic[axis] = true;
            }
            distance.offset[axis] = small(cells)?;
            for detour in access.course.detours.iter().filter(|detour| detour.axis == own) {
                if cell.motion() != Motion::Unit(detour.level) {
                    return Err(varying());
                }
                if period == Some(detour.by.abs()) {
                    distance.periodic[axis] = true;
                    continue;
                }
                let Level { start, count } = self.levels[detour.level];
                let depths = [detour.at - start, start + i128::from(count) - 1 - detour.at];
                let side = usize::from(depths[1] < depths[0]);
                let depth = small(depths[side]).map_err(|_| varying())?;
                let by = small(cells.saturating_add(detour.by))? - distance.offset[axis];
                distance.exceptions.push(Exception { axis, side, depth, by });
            }
        }
        // On an axis that a broadcast repeats, every index gives the same element, so its detours do not matter.
        Ok(distance)
    }

    /// How far a fixed index is from the centre, where conditions let only one iteration of the cell's loop use it.
    fn distance_at_one_cell(&self, index: &Subscript<i128>, cell: &Subscript<i128>, course: &Course) -> Option<i128> {
        let (Motion::Fixed, Motion::Unit(level)) = (index.motion(), cell.motion()) else { return None };
        let values = course.reached[level];
        // Any other fixed index under a loop of one iteration is that of a table.
        (values.low == values.high && (self.levels[level].count > 1 || course.is_bent))
            .then(|| index.offset - values.low - cell.offset)
    }
}
