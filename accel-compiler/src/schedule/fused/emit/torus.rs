//! Joins the ends of the periodic axes.
//!
//! An edge tile there holds cells from beyond the grids. Each stands for the cell that is a whole number of periods
//! away, and is loaded and computed as that one.

use super::Tile;
use crate::ir::Op;
use crate::ir::Type::I32;
use crate::kernel_ir::{Condition, Term, Variable};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::LAYERS;

/// A periodic axis, as one thread sees it.
#[derive(Clone, Copy)]
pub(super) struct Ring<'a> {
    pub(super) period: Term<'a>,
    /// The cell that the thread's first one stands for.
    first: Term<'a>,
}

/// The layer that a field is at, where the layers are periodic.
#[derive(Clone, Copy)]
pub(super) struct Lap<'a> {
    period: Term<'a>,
    layer: Variable<'a>,
}

impl<'a> Tile<'a> {
    /// The tile, with a ring for each axis on which its walk wraps.
    pub(super) fn with_rings(self) -> Tile<'a> {
        let ring = |axis: usize| {
            let period = self.read(I32, Argument::Extent(self.pass.skeleton.first_target(), axis));
            Ring { period, first: self.index(axis, 0).operation(Op::RemEuclid, &[period]) }
        };
        Tile { rings: std::array::from_fn(|axis| self.walk.wraps[axis].then(|| ring(axis))), ..self }
    }

    /// The row or the column of the grids that one of the thread's own stands for.
    pub(super) fn place(&self, axis: usize, offset: i64) -> Term<'a> {
        let Some(Ring { period, first }) = self.rings[axis] else { return self.index(axis, offset) };
        (0..offset).fold(first, |place, _| (place + 1).unless((place + 1).eq(period), 0))
    }

    /// A lap for the layer that is `lag` behind the step, if the layers wrap. It must be made before the walk's loop.
    pub(super) fn lap(&self, lag: i64) -> Option<Lap<'a>> {
        let period = self.rings[LAYERS]?.period;
        Some(Lap { period, layer: self.index(LAYERS, -lag).operation(Op::RemEuclid, &[period]).variable() })
    }
}

impl<'a> Lap<'a> {
    pub(super) fn layer(self) -> Term<'a> {
        self.layer.get()
    }

    /// Moves on by a layer, and tells whether that led back to the first.
    pub(super) fn advance(self) -> Condition<'a> {
        let next = self.layer.get() + 1;
        let is_past = next.eq(self.period);
        self.layer.set(next.unless(is_past, 0));
        is_past
    }
}
