//! Saves the values of an array, so that they can be put back or compared.

use std::ops::Range;

use accel_compiler::ir::Type;

use crate::layout::Layout;
use crate::leaves::Gatherer;

/// The bytes of an array's elements, in logical order.
pub(super) struct SavedArray(Vec<u8>);

fn index_of(layout: &Layout, mut position: usize) -> Vec<usize> {
    let mut index = layout.shape().to_vec();
    for extent in index.iter_mut().rev() {
        (*extent, position) = (position % *extent, position / *extent);
    }
    index
}

/// The address of each row, with the positions of its elements in a saved array.
fn rows(layout: &Layout) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (length, all) = (layout.shape()[layout.rank - 1], layout.whole().len());
    (0..all).step_by(length.max(1)).map(move |first| (layout.address_at(first), first..first + length))
}

impl SavedArray {
    /// # Safety
    /// `layout` describes a live array that is borrowed mutably, and no copy of it is in flight.
    pub(super) unsafe fn of(layout: &Layout) -> SavedArray {
        let mut saved = SavedArray(vec![0; layout.whole().len() * layout.element_bytes]);
        // SAFETY: the caller promises a live array that nothing else uses.
        unsafe { saved.each(layout, |own, element| own.copy_from_slice(element)) };
        saved
    }

    /// Exchanges the saved values with the array's.
    ///
    /// # Safety
    /// As for [`of`](Self::of), with the same layout.
    pub(super) unsafe fn swap_with(&mut self, layout: &Layout) {
        // SAFETY: the caller promises a live array that nothing else uses, with the layout that was saved.
        unsafe { self.each(layout, <[u8]>::swap_with_slice) }
    }

    /// # Safety
    /// As for [`of`](Self::of).
    unsafe fn each(&mut self, layout: &Layout, visit: impl Fn(&mut [u8], &mut [u8])) {
        if let Some(leaf) = Gatherer::new(layout, std::array::from_fn(|axis| axis)) {
            let mut cells = vec![0; self.0.len()];
            // SAFETY: the caller has the array to itself, `cells` fits the leaf, and what goes back came from it.
            unsafe {
                leaf.gather(0, cells.as_mut_ptr(), cells.len());
                visit(&mut self.0, &mut cells);
                return leaf.scatter(0, cells.as_mut_ptr(), cells.len());
            }
        }
        let (bytes, stride) = (layout.element_bytes, layout.strides[layout.rank - 1]);
        for (address, positions) in rows(layout) {
            for (column, position) in (0..).zip(positions) {
                let element = std::ptr::with_exposed_provenance_mut(address.wrapping_add_signed(column * stride));
                // SAFETY: this is an element of the array, which the caller has to itself and which has no padding.
                visit(&mut self.0[position * bytes..][..bytes], unsafe {
                    std::slice::from_raw_parts_mut(element, bytes)
                });
            }
        }
    }

    pub(super) fn words(&self, ty: Type) -> impl Iterator<Item = u64> + Clone {
        self.0.chunks(ty.bytes()).map(move |bytes| match *bytes {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            _ => u64::from_ne_bytes(bytes.try_into().expect("a scalar has at most eight bytes")),
        })
    }

    /// How messages name the scalar at a position. `parts` of them make an element.
    pub(super) fn subscript(layout: &Layout, position: usize, parts: usize) -> String {
        let part = if parts > 1 { format!(", part {}", position % parts) } else { String::new() };
        format!("at {:?}{part}", index_of(layout, position / parts))
    }
}
