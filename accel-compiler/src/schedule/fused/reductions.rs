//! The reductions of a stage, and the fields that hold their terms in a pass that answers for them.

use super::fields::{Field, FieldId, Update};
use super::skeleton::NumberedStage;
use super::stage::Use;
use super::stencil::{Tap, Varies};
use crate::analysis::{Formula, Motion, Node, NodeId, Subscript};
use crate::decline::Decline;
use crate::ir::{Fold, Nest, Type};
use crate::plan::Level;
use crate::schedule::Axes;

/// A nest with more accumulators than this would leave a pass the registers for too few rounds.
const MAX_ACCUMULATORS: usize = 16;

/// What each cell of a stage folds into one of its nest's accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reduction {
    pub(super) accumulator: usize,
    pub(super) fold: Fold,
    pub(super) ty: Type,
    pub(super) term: NodeId,
}

/// Accepts the nests whose results do not depend on how the tiles of a pass share out the cells.
pub(super) fn are_exact(nest: &Nest) -> Result<(), Decline> {
    let has = |wanted: fn(&(Fold, Type)) -> bool| nest.accumulators.iter().any(wanted);
    Err(Decline::new(match nest.accumulators.len() {
        0 => return Ok(()),
        _ if nest.serial => "the host waits for its results",
        _ if !nest.selections.is_empty() => "the tiles of a pass cannot settle its ties",
        _ if has(|(fold, ty)| *fold == Fold::Sum && ty.is_float()) => "a pass would round its float sum differently",
        _ if has(|(fold, _)| *fold == Fold::Product) => "the tiles of a pass cannot share a product",
        count if count > MAX_ACCUMULATORS => "it has too many reductions",
        _ => return Ok(()),
    }))
}

pub(super) fn of(nest: &Nest, formula: &Formula) -> Vec<Reduction> {
    let reduction = |&(accumulator, term): &(usize, NodeId)| {
        let (fold, ty) = nest.accumulators[accumulator];
        Reduction { accumulator, fold, ty, term }
    };
    formula.reductions.iter().map(reduction).collect()
}

/// The load that gives a nest its cell if it stores nothing. It moves with every loop, and never leaves its array.
pub(super) fn central_load<'a>(
    uses: &[Use],
    levels: &[Level],
    view: impl Fn(usize) -> (&'a [usize], Axes),
) -> Result<usize, Decline> {
    let stays_inside = |(index, extent): (&Subscript<i128>, &usize)| {
        let (start, count) = match index.motion() {
            Motion::Unit(level) => (levels[level].start + index.offset, levels[level].count.into()),
            Motion::Fixed => (index.offset, 1),
            Motion::Strided => return false,
        };
        start >= 0 && start + count <= *extent as i128
    };
    let candidates = uses.iter().enumerate().filter(|(_, Use { map, course, .. })| {
        let (shape, layout) = view(map.array.0);
        let is_regular = !course.is_bent && layout.repeated == 0 && (0..levels.len()).all(|level| map.uses(level));
        is_regular && map.subscripts.iter().zip(shape).all(stays_inside)
    });
    let offset = |it: &Use| it.map.subscripts.iter().map(|index| index.offset.unsigned_abs()).sum::<u128>();
    let nearest = candidates.min_by_key(|(_, it)| offset(it)).map(|(id, _)| id);
    nearest.ok_or(Decline::new("it reads no array at each loop's variable plus a constant"))
}

/// Adds a field for each reduction term of a stage, whose stores are the last fields of `list`.
/// `before` has each grid's field from before that stage.
pub(super) fn add_terms(list: &mut Vec<Field>, id: usize, stage: &NumberedStage, before: &[FieldId]) {
    let stencil = &stage.stencil;
    let first_store = list.len() - stencil.stores.len();
    // A term usually compares the cell's new value with its old one, and the new one is in a register already.
    let holder = |node: NodeId| match stencil.nodes[node].0 {
        Node::Load(map) => match stencil.taps[map] {
            Tap::Near(array, at) => Some((node, before[stage.grids[array.0].expect("a tap is in a grid")], at)),
            Tap::Fixed => None,
        },
        _ if stencil.varies[node] != Varies::ByCell => None,
        _ => (0..stencil.stores.len())
            .find(|store| stencil.stores[*store].1 == node && stencil.target(*store).1 == [0; 3])
            .map(|store| (node, first_store + store, [0; 3])),
    };
    for reduction in &stencil.reductions {
        let (mut nodes, mut reads, mut is_needed) = (Vec::new(), Vec::new(), vec![false; reduction.term + 1]);
        is_needed[reduction.term] = true;
        for node in (0..=reduction.term).rev() {
            match holder(node) {
                _ if !is_needed[node] => continue,
                Some(read) => reads.push(read),
                None => stencil.nodes[node].0.operands().iter().for_each(|operand| is_needed[*operand] = true),
            }
            if node == reduction.term || holder(node).is_none() {
                nodes.insert(0, node);
            }
        }
        let update = Update { stage: id, shift: [0; 3], previous: list.len(), nodes, reads };
        list.push(Field { grid: 0, ty: reduction.ty, update: Some(update), reduction: Some(*reduction) });
    }
}
