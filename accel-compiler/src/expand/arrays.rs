//! Keeps track of the arrays that a launch lends, and makes an array of the nest for each leaf that is used.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Expander, Outcome, Stop, unsupported};
use crate::ir::{self, ArrayId, Inst, MAX_RANK, Nest, Scalar, Type, Value};
use crate::source::{ArrayType, Leaf, Shape};

/// The number of one of the launch's arrays, and that of one of its leaves.
pub(super) type LeafId = [usize; 2];

/// An array that an input is or holds.
pub(super) struct Lent {
    pub(super) name: String,
    pub(super) ty: ArrayType,
    /// How many `Vec`s each element nests.
    pub(super) depth: usize,
    /// The type that the innermost `Vec` holds, or the element's if there is none.
    pub(super) cell: Shape,
    pub(super) leaves: Rc<[Leaf]>,
    /// Whether the outermost loop gives each iteration its own part of the array.
    pub(super) is_exclusive: bool,
}

#[derive(Default)]
pub(super) struct Arrays {
    pub(super) lent: Vec<Lent>,
    /// The leaves that are assumed to be written.
    pub(super) written: BTreeSet<LeafId>,
    /// Whether a store has added a leaf to `written`, so that the expansion must start again.
    has_surprise: bool,
    /// The loads of fields, which are removed if nothing uses them.
    pub(super) optional_loads: BTreeSet<Value>,
    /// Whether each of the host path's references is to show as accesses.
    pub(super) shows_borrows: bool,
}

impl Arrays {
    pub(super) fn new(written: BTreeSet<LeafId>, shows_borrows: bool) -> Arrays {
        Arrays { written, shows_borrows, ..Arrays::default() }
    }

    /// Registers an array, and returns its number. If it `is_written`, a store is certain to come.
    pub(super) fn add(&mut self, name: String, cell: Shape, ty: ArrayType, is_written: bool) -> Outcome<usize> {
        let ((rows, innermost), leaves) = (cell.rows(), cell.leaves());
        let is_usable = (1..=MAX_RANK - rows.len()).contains(&usize::from(ty.rank)) && !leaves.is_empty();
        let refusal = format!("`{name}` must have 1 to {MAX_RANK} axes, and elements with a number in them");
        self.written.extend((is_written && cell.element().is_some()).then_some([self.lent.len(), 0]));
        self.lent.push(Lent {
            name,
            ty,
            depth: rows.len(),
            cell: innermost,
            leaves: leaves.into(),
            is_exclusive: false,
        });
        if is_usable { Ok(self.lent.len() - 1) } else { unsupported(refusal) }
    }

    pub(super) fn note_store(&mut self, leaf: LeafId) {
        self.has_surprise |= self.written.insert(leaf);
    }
}

impl Expander {
    pub(super) fn array_of(&mut self, id @ [array, leaf]: LeafId) -> ArrayId {
        let (nest, lent) = (&mut self.code.nest, &self.arrays.lent[array]);
        let (position, leaf) = (crate::intern(&mut nest.notes.leaves, id), &lent.leaves[leaf]);
        if position == nest.arrays.len() {
            nest.arrays.push(ir::Array {
                name: format!("{}{}", lent.name, leaf.name),
                rank: usize::from(lent.ty.rank) + leaf.depth,
                element: leaf.element,
                parts: leaf.parts(),
                written: false,
                exclusive: false,
            });
        }
        nest.arrays[position].written = self.arrays.written.contains(&id);
        ArrayId(position)
    }

    /// The extent of a whole array along an axis. Along an axis of inner `Vec`s, it is the length of the longest.
    pub(super) fn whole_extent(&mut self, array: usize, axis: usize) -> Value {
        let leaf = self.array_of([array, self.arrays.lent[array].leaves.len() - 1]);
        self.code.scalar(Scalar::Extent(leaf, axis), Type::USIZE)
    }

    /// The nest, with only the leaves that it accesses, in the order of the inputs.
    pub(super) fn finish_arrays(self) -> Outcome<Nest> {
        let Expander { code, arrays, words, .. } = self;
        let mut nest = code.nest;
        if arrays.has_surprise {
            return Err(Stop::Writes(arrays.written));
        }
        if !arrays.optional_loads.is_empty() && !arrays.shows_borrows {
            let loads = |nest: &Nest| nest.values().filter(|(_, inst)| matches!(inst, Inst::Load(..))).count();
            let before = loads(&nest);
            nest.prune_loads(|load| arrays.optional_loads.contains(&load));
            nest.notes.has_hidden_indices = loads(&nest) < before;
        }

        let (all, ids) = (std::mem::take(&mut nest.arrays), std::mem::take(&mut nest.notes.leaves));
        let accessed = nest.values().filter_map(|(_, inst)| Some(inst.access()?.0.0));
        let kept = Vec::from_iter(BTreeSet::from_iter(accessed.map(|old| (ids[old], old))));
        let renumbered = |old: ArrayId| kept.iter().position(|(_, position)| *position == old.0).map(ArrayId);
        for (inst, _) in &mut nest.insts {
            if let Inst::Load(array, _) | Inst::Store(array, ..) = inst {
                *array = renumbered(*array).expect("it is accessed");
            }
        }
        let mut measured = Vec::new();
        let mut extent = |old: ArrayId, axis: usize| {
            let array = ids[old.0][0];
            match kept.iter().position(|([owner, _], position)| *owner == array && axis < all[*position].rank) {
                Some(sibling) => Scalar::Extent(ArrayId(sibling), axis),
                None => Scalar::Word(words + crate::intern(&mut measured, [array, axis])),
            }
        };
        nest.scalars.iter_mut().for_each(|scalar| scalar.replace_extents(&mut extent));
        for ([array, _], position) in &kept {
            let leaf = all[*position].clone();
            nest.arrays.push(ir::Array { exclusive: leaf.written && arrays.lent[*array].is_exclusive, ..leaf });
        }
        (nest.notes.leaves, nest.notes.measured) = (kept.into_iter().map(|(id, _)| id).collect(), measured);
        Ok(nest)
    }
}
