//! Copies arrays for `ACC_COMPARE`, and finds the first difference between two copies.

use std::ops::Range;

use accel_compiler::ir::Type;

use crate::layout::Layout;
use crate::leaves::Gatherer;

/// An inexact result may be off by this many units in the last place of the largest value in its array or total.
const TOLERANCE_ULPS: f64 = 4096.0;

/// The bytes of an array's elements, in logical order.
pub(super) struct Snapshot(Vec<u8>);

fn index_of(layout: &Layout, mut position: usize) -> Vec<usize> {
    let mut index = layout.shape().to_vec();
    for extent in index.iter_mut().rev() {
        (*extent, position) = (position % *extent, position / *extent);
    }
    index
}

/// The address of each row, with the positions of its elements in a snapshot.
fn rows(layout: &Layout) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (length, all) = (layout.shape()[layout.rank - 1], layout.whole().len());
    (0..all).step_by(length.max(1)).map(move |first| (layout.address_at(first), first..first + length))
}

impl Snapshot {
    /// # Safety
    /// `layout` describes a live array that is borrowed mutably, and no copy of it is in flight.
    pub(super) unsafe fn of(layout: &Layout) -> Snapshot {
        let mut snapshot = Snapshot(vec![0; layout.whole().len() * layout.element_bytes]);
        // SAFETY: the caller promises a live array that nothing else uses.
        unsafe { snapshot.each(layout, |own, element| own.copy_from_slice(element)) };
        snapshot
    }

    /// Exchanges the snapshot's contents with the array's.
    ///
    /// # Safety
    /// As for [`of`](Self::of), with the same layout.
    pub(super) unsafe fn swap_with(&mut self, layout: &Layout) {
        // SAFETY: the caller promises a live array that nothing else uses, with the snapshot's layout.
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

/// How two lists of scalars are compared.
pub(super) struct Comparison {
    pub(super) ty: Type,
    /// For inexact floats, the type in whose units of the last place they may differ.
    pub(super) precision: Option<Type>,
    pub(super) ignores_sign_of_zero: bool,
}

impl Comparison {
    /// The position of the first difference, and a text that gives both values.
    pub(super) fn first_difference(
        &self,
        device: impl Iterator<Item = u64>,
        host: impl Iterator<Item = u64> + Clone,
    ) -> Option<(usize, String)> {
        let ty = self.ty;
        let largest =
            || host.clone().map(|word| ty.float_value(word).abs()).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let epsilon = |precision: Type| if precision == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let tolerance = self.precision.map(|precision| largest() * epsilon(precision) * TOLERANCE_ULPS);
        let agree = |a: u64, b: u64| {
            let (x, y) = (ty.float_value(a), ty.float_value(b));
            let is_near = tolerance.is_some_and(|tolerance| (x - y).abs() <= tolerance);
            a == b || ty.is_float() && (x.is_nan() && y.is_nan() || self.ignores_sign_of_zero && x == y || is_near)
        };
        let mut differences = device.zip(host.clone()).enumerate().filter(|(_, (a, b))| !agree(*a, *b));
        let (position, (device, host)) = differences.next()?;
        let others = match differences.count() {
            0 => String::new(),
            count => format!(" ({count} more differ)"),
        };
        Some((position, format!("the GPU has {} and the host {}{others}", self.text(device), self.text(host))))
    }

    fn text(&self, word: u64) -> String {
        match self.ty {
            Type::F32 => format!("{:?}", f32::from_bits(word as u32)),
            Type::F64 => format!("{:?}", f64::from_bits(word)),
            Type::Bool => (word != 0).to_string(),
            ty => ty.wrap(word.into()).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_beyond_the_range_of_an_f32_get_only_its_tolerance() {
        let comparison = Comparison { ty: Type::F64, precision: Some(Type::F32), ignores_sign_of_zero: false };
        let differ = |device: f64, host: f64| {
            comparison.first_difference([device.to_bits()].into_iter(), [host.to_bits()].into_iter()).is_some()
        };
        for total in [1e-300, 1.0, f32::MAX.into(), 1e300] {
            assert!(differ(2.0 * total, total) && !differ(1.00001 * total, total), "{total:e}");
        }
    }
}
