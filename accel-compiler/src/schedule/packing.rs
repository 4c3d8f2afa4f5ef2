//! Moves narrow integers as whole 32-bit words, since a vector has at most four elements.

use crate::ir::Type::{self, I32, U32};
use crate::kernel_ir::Term;

const WORD_BYTES: usize = 4;

/// How some adjacent cells travel between memory and registers.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    cell: Type,
    /// The type of the elements that are loaded and stored.
    pub(super) carrier: Type,
    /// The cells in each carrier.
    pub(super) cells: usize,
}

impl Packing {
    /// The packing for a vector of `length` cells that is aligned to its size.
    pub(super) fn new(cell: Type, length: usize) -> Packing {
        match cell.bytes() < WORD_BYTES && length * cell.bytes() >= WORD_BYTES {
            true => Packing { cell, carrier: U32, cells: WORD_BYTES / cell.bytes() },
            false => Packing { cell, carrier: cell, cells: 1 },
        }
    }

    fn bits(self) -> i64 {
        8 * self.cell.bytes() as i64
    }

    pub(super) fn unpack<'a>(self, carriers: Vec<Term<'a>>) -> Vec<Term<'a>> {
        if self.cells == 1 {
            return carriers;
        }
        let bits = self.bits();
        let cell = |word: Term<'a>, position: i64| match self.cell.is_signed() {
            true => word.reinterpret(I32) << (32 - bits * (position + 1)) >> (32 - bits),
            false => word >> (bits * position) & ((1 << bits) - 1),
        };
        let cells = carriers.into_iter().flat_map(|word| (0..self.cells as i64).map(move |at| cell(word, at)));
        cells.map(|value| value.reinterpret(self.cell)).collect()
    }

    pub(super) fn pack<'a>(self, cells: &[Term<'a>]) -> Vec<Term<'a>> {
        if self.cells == 1 {
            return cells.to_vec();
        }
        let unsigned = |cell: &Term<'a>| match self.cell.is_signed() {
            true => cell.reinterpret(U32) & ((1 << self.bits()) - 1),
            false => cell.reinterpret(U32),
        };
        let word = |cells: &[Term<'a>]| {
            cells.iter().rev().map(unsigned).reduce(|higher, cell| higher.mul_add(1 << self.bits(), cell))
        };
        cells.chunks(self.cells).filter_map(word).collect()
    }
}
