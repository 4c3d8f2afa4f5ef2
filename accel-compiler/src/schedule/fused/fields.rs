//! A skeleton as a graph of fields: each is one version of one grid.

use super::reductions::{Reduction, add_terms};
use super::stencil::Tap;
use super::{Skeleton, Triple};
use crate::analysis::{Node, NodeId, needed_by};
use crate::ir::{ArrayId, Type};

pub(super) type FieldId = usize;

#[derive(Debug)]
pub(super) struct Field {
    pub(super) grid: usize,
    pub(super) ty: Type,
    /// The store that makes this version. Absent for what the grid held before the pass.
    pub(super) update: Option<Update>,
    /// Present if the field is the term of a reduction. Its `grid` and its `previous` then mean nothing.
    pub(super) reduction: Option<Reduction>,
}

/// One store of one stage.
#[derive(Debug)]
pub(super) struct Update {
    pub(super) stage: usize,
    /// The offset from the stage's cell to the stored one.
    pub(super) shift: Triple,
    /// The grid's version before this store, which it keeps outside the stage's section.
    pub(super) previous: FieldId,
    /// The nodes to compute, in order; the last is the value.
    pub(super) nodes: Vec<NodeId>,
    /// Each node that loads from a grid, with the field that it reads and the offset from the stored cell.
    pub(super) reads: Vec<(NodeId, FieldId, Triple)>,
}

#[derive(Debug)]
pub(super) struct Fields {
    /// All the fields, each after those that it reads. The first ones are what the grids held before the pass.
    pub(super) list: Vec<Field>,
    /// The last version of each grid that is written.
    pub(super) outputs: Vec<FieldId>,
}

impl Fields {
    pub(super) fn new(skeleton: &Skeleton) -> Fields {
        let input = |(grid, ty): (usize, &Type)| Field { grid, ty: *ty, update: None, reduction: None };
        let mut list: Vec<Field> = skeleton.grids.iter().enumerate().map(input).collect();
        let mut latest: Vec<FieldId> = (0..list.len()).collect();
        for (id, stage) in skeleton.stages.iter().enumerate() {
            let (stencil, before) = (&stage.stencil, latest.clone());
            let grid_of = |array: ArrayId| stage.grids[array.0].expect("a tap is in a grid");
            for (store, (_, value)) in stencil.stores.iter().enumerate() {
                let (array, shift) = stencil.target(store);
                let nodes = needed_by(&stencil.nodes, [*value]);
                let read = |node: &NodeId| match stencil.nodes[*node].0 {
                    Node::Load(map) => match stencil.taps[map] {
                        Tap::Near(array, at) => {
                            Some((*node, before[grid_of(array)], std::array::from_fn(|axis| at[axis] - shift[axis])))
                        }
                        Tap::Fixed => None,
                    },
                    _ => None,
                };
                let (grid, reads) = (grid_of(array), nodes.iter().filter_map(read).collect());
                list.push(Field {
                    grid,
                    ty: skeleton.grids[grid],
                    update: Some(Update { stage: id, shift, previous: latest[grid], nodes, reads }),
                    reduction: None,
                });
                latest[grid] = list.len() - 1;
            }
            if skeleton.answers {
                add_terms(&mut list, id, stage, &before);
            }
        }
        let outputs = latest.into_iter().filter(|field| list[*field].update.is_some()).collect();
        Fields { list, outputs }
    }

    /// Each field that is a term, with its stage and its reduction.
    pub(super) fn terms(&self) -> impl Iterator<Item = (FieldId, usize, Reduction)> {
        self.list.iter().enumerate().filter_map(|(id, it)| Some((id, it.update.as_ref()?.stage, it.reduction?)))
    }

    /// The update that replaces a field, if nothing reads the field.
    pub(super) fn unread_until(&self, id: FieldId) -> Option<FieldId> {
        let updates = || self.list.iter().enumerate().filter_map(|(id, field)| Some((id, field.update.as_ref()?)));
        let is_read = updates().flat_map(|(_, update)| &update.reads).any(|(_, field, _)| *field == id);
        updates().find(|(_, update)| update.previous == id && !is_read).map(|(replacement, _)| replacement)
    }
}
