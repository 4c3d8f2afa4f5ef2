//! Recognises a launch whose accesses are all a few cells from the one that it writes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::{COLUMNS, LAYERS, ROWS, Triple};
use crate::analysis::{Node, NodeId, Program};
use crate::ir::{ArrayId, Type};
use crate::launch::{Affine, Plan};
use crate::section::Section;

/// How far an access may be from the written cell.
const MAX_RADIUS: i128 = 8;
/// Indices are 32-bit in a pass, with room for halos and tiles past the edge.
const MAX_EXTENT: usize = 1 << 30;

/// Where a place of the formula is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tap {
    /// In a grid, this far from the stage's cell.
    Near(ArrayId, Triple),
    /// One element of an array of another rank, such as a table of weights. No stage of the pass writes those.
    Fixed,
}

/// How often the value of a node changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Varies {
    Never,
    ByLaunch,
    ByCell,
}

/// The computation of a stage, with no sizes in it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stencil {
    pub(super) fingerprint: u64,
    /// Of the arrays that it writes: 2 or 3. All its arrays of this rank are grids.
    pub(super) rank: usize,
    pub(super) nodes: Vec<(Node, Type)>,
    /// One for each node.
    pub(super) varies: Vec<Varies>,
    pub(super) taps: Vec<Tap>,
    pub(super) stores: Vec<(usize, NodeId)>,
    /// The element type of each array that is a grid.
    pub(super) grids: Vec<Option<Type>>,
    /// The axis that each level walks.
    pub(super) axes: Vec<usize>,
}

/// For each axis of a pass, which axis of an array it is.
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

impl Stage {
    /// `inner_axes` gives, for each array, the axis along which its elements are adjacent.
    pub fn new(program: &Program, plan: &Plan, shapes: &[&[usize]], inner_axes: &[usize]) -> Option<Stage> {
        let (formula, forms) = (program.formula.as_ref()?, plan.places.as_ref()?);
        if !program.nest.accumulators.is_empty() {
            return None;
        }
        let first_store = formula.stores.first()?.0;
        let rank = formula.places[first_store].indices.len();
        let orientations: Vec<Option<Orientation>> = shapes
            .iter()
            .zip(inner_axes)
            .map(|(shape, inner)| orient(rank, *inner).filter(|_| shape.len() == rank))
            .collect();
        // The level that walks each axis of a place, if any, and the constant added to it.
        let located = |place: usize| {
            let array = formula.places[place].array.0;
            let axes = orientations[array].filter(|_| shapes[array].iter().all(|extent| *extent <= MAX_EXTENT))?;
            let [layers, rows, columns] =
                axes.map(|axis| axis.map_or(Some((None, 0)), |axis| walker(program, &forms[place][axis])));
            Some([layers?, rows?, columns?])
        };
        let centre = located(first_store)?;
        // A level of one iteration, as a `serial` block has, need walk no axis.
        let is_idle = |level: usize| {
            plan.levels[level].count == 1 && formula.nodes.iter().all(|node| node.0 != Node::Level(level))
        };
        let axes: Vec<usize> = (0..plan.levels.len())
            .map(|level| centre.iter().position(|axis| axis.0 == Some(level)).or(is_idle(level).then_some(COLUMNS)))
            .collect::<Option<_>>()?;
        let is_diagonal = (0..axes.len()).any(|level| centre.iter().filter(|axis| axis.0 == Some(level)).count() > 1);
        if is_diagonal {
            return None;
        }

        let tap = |(id, place): (usize, &crate::analysis::Place)| {
            if place.indices.len() != rank {
                let fixed = forms[id].iter().all(|form| form.steps.is_empty()) && !program.nest.writes(place.array);
                return fixed.then_some(Tap::Fixed);
            }
            let at = located(id)?;
            let offset = |axis: usize| {
                let offset = at[axis].1 - centre[axis].1;
                (at[axis].0 == centre[axis].0 && offset.abs() <= MAX_RADIUS).then_some(offset as i64)
            };
            Some(Tap::Near(place.array, [offset(LAYERS)?, offset(ROWS)?, offset(COLUMNS)?]))
        };
        let taps: Vec<Tap> = formula.places.iter().enumerate().map(tap).collect::<Option<_>>()?;
        let grids =
            (0..shapes.len()).map(|array| orientations[array].map(|_| program.nest.element(ArrayId(array)))).collect();

        let mut hasher = DefaultHasher::new();
        (&formula.nodes, &taps, &formula.stores).hash(&mut hasher);
        let region = centre.iter().map(|(level, constant)| {
            let (start, count) = level.map_or((0, 1), |level| (plan.levels[level].start, plan.levels[level].count));
            (start + constant) as usize..(start + constant) as usize + count as usize
        });
        let first_indices = formula
            .places
            .iter()
            .zip(forms)
            .map(|(place, forms)| (place.array, forms.iter().map(|form| form.offset as u64).collect()));
        let nest = &program.nest;
        Some(Stage {
            origin: Origin { name: nest.name.clone(), file: nest.notes.file.clone(), line: nest.main_line() },
            region: region.collect(),
            orientations,
            biases: axes.iter().map(|axis| -centre[*axis].1).collect(),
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

pub(super) fn variation(nodes: &[(Node, Type)], taps: &[Tap]) -> Vec<Varies> {
    let mut varies = Vec::new();
    for (node, _) in nodes {
        varies.push(match node {
            Node::Scalar(_) => Varies::ByLaunch,
            Node::Load(place) if taps[*place] == Tap::Fixed => Varies::ByLaunch,
            Node::Load(_) | Node::Level(_) => Varies::ByCell,
            _ => node.operands().iter().map(|operand| varies[*operand]).max().unwrap_or(Varies::Never),
        });
    }
    varies
}

fn walker(program: &Program, form: &Affine) -> Option<(Option<usize>, i128)> {
    match form.steps.iter().collect::<Vec<_>>().as_slice() {
        [] => Some((None, form.offset)),
        [(index, 1)] => Some((Some(program.levels.iter().position(|level| level == *index)?), form.offset)),
        _ => None,
    }
}

impl Stencil {
    /// The places that it loads from.
    pub(super) fn reads(&self) -> impl Iterator<Item = Tap> {
        self.nodes
            .iter()
            .filter_map(|(node, _)| if let Node::Load(place) = node { Some(self.taps[*place]) } else { None })
    }

    /// Those of `nodes` that are computed for each cell.
    pub(super) fn per_cell(&self, nodes: impl IntoIterator<Item = NodeId>) -> impl Iterator<Item = &(Node, Type)> {
        nodes.into_iter().filter(|node| self.varies[*node] == Varies::ByCell).map(|node| &self.nodes[node])
    }

    /// The array and the offset of a place that is stored to.
    pub(super) fn target(&self, store: usize) -> (ArrayId, Triple) {
        match self.taps[self.stores[store].0] {
            Tap::Near(array, offset) => (array, offset),
            Tap::Fixed => unreachable!("a fixed place is never written"),
        }
    }
}
