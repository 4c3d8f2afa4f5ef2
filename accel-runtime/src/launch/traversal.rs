//! Turns the indices that each iteration of a launch uses into addresses, which is what a pass on the host goes by.

use accel_compiler::ir::{Cover, Notes};
use accel_compiler::plan::{self, Bands, ColumnBand};

use super::BorrowedArray;
use crate::host::{Band, Columns, FoldedArray, Sweep, Traversal};

pub(super) fn of(bands: &Bands, notes: &Notes, arrays: &[BorrowedArray]) -> Traversal {
    // A reference to an element covers all its fields, so the leaves of an array count as one.
    let is_in = |band: &plan::Band, array: usize| notes.leaves[band.array.0][0] == array;
    let along = |number: usize| {
        let (own, cover) = (bands.list.iter().filter(move |band| is_in(band, number)), notes.slices.0.get(&number));
        own.map(move |band| arrays[number].band(band, cover.copied(), bands.iterations))
    };
    let columns = bands.columns.as_ref().map(|plan::Columns { start, count, list }| {
        let folded = |(number, array): (usize, &BorrowedArray)| {
            let in_bytes = |ColumnBand { band, row_steps }: &ColumnBand| {
                let steps = row_steps.iter().zip(array.layout.strides).map(|(step, stride)| step * stride as i128);
                (array.band(band, None, *count), steps.sum())
            };
            let across = list.iter().filter(|it| is_in(&it.band, number)).map(in_bytes);
            FoldedArray::new(array.layout.address as i128, &Vec::from_iter(along(number)), across)
        };
        Columns::new(*start, *count, arrays.iter().enumerate().filter_map(folded).collect())
    });
    Traversal { rows: Sweep::new(bands.iterations, (0..arrays.len()).flat_map(along)), columns }
}

impl BorrowedArray<'_> {
    /// The addresses of a band, and of all that a reference around one of its elements may `cover`.
    fn band(&self, band: &plan::Band, cover: Option<Cover>, iterations: u64) -> Band {
        let (address, element) = (self.layout.address as i128, self.layout.element_bytes as i128);
        let (mut bytes, mut step) = (address..address + element, 0);
        for (span, stride) in band.spans.iter().zip(self.layout.strides.map(|stride| stride as i128)) {
            let [low, high] = [span.low * stride, span.high * stride];
            (bytes, step) = (bytes.start + low.min(high)..bytes.end + low.max(high), step + span.step * stride);
        }
        match cover {
            None => Band::new(band.iterations[0]..band.iterations[1], bytes, step, band.writes),
            Some(Cover::Piece(length)) if step != 0 => {
                let length = (i128::from(length) * element).max(step.abs());
                let around = bytes.start.min(bytes.end - length)..bytes.end.max(bytes.start + length);
                Band::new(0..iterations, around, step, self.written)
            }
            Some(_) => {
                Band::new(0..iterations, address..address + self.layout.extents[0] as i128 * element, 0, self.written)
            }
        }
    }
}
