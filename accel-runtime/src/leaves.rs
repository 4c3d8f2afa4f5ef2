//! Finds the leaves of an array of structs, enums or rows in host memory, and copies them to and from a dense form.

use accel_compiler::Words;
use accel_compiler::ir::MAX_RANK;
use accel_compiler::source::{ArrayShape, Content, Leaf, MAX_ROW_DEPTH, Shape};

use crate::layout::Layout;

/// The lengths of the inner `Vec`s at each depth of an array.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowLengths {
    /// The length of the longest `Vec` at each depth. The device pads the others to that.
    pub(crate) extents: [usize; MAX_ROW_DEPTH],
    pub(crate) are_ragged: [bool; MAX_ROW_DEPTH],
}

/// The address of the first element of the `Vec` at `address`, and its length.
///
/// # Safety
/// `address` is that of a live `Vec` of this shape.
unsafe fn row_at(row: &ArrayShape, address: usize) -> (usize, usize) {
    let parts = row.row_parts.expect("a row is a `Vec`");
    // SAFETY: the caller promises a live `Vec` of the type that `parts` reads.
    let (first, length) = unsafe { parts(std::ptr::with_exposed_provenance(address)) };
    (first.expose_provenance(), length)
}

impl Layout {
    /// Measures the inner `Vec`s of the array.
    ///
    /// # Safety
    /// The array is live. Only its `Vec`s are read, and not what the innermost hold.
    pub(crate) unsafe fn rows(&self) -> RowLengths {
        let Some(Shape::Array(_)) = self.cell.map(|cell| cell()) else { return RowLengths::default() };
        let (shapes, mut limits) = (self.cell_shape().rows().0, [(usize::MAX, 0); MAX_ROW_DEPTH]);
        let mut open = Vec::from_iter((0..self.whole().len()).map(|position| self.address_at(position)));
        for (depth, (row, (least, most))) in shapes.iter().zip(&mut limits).enumerate() {
            let mut inner = Vec::new();
            for address in open {
                // SAFETY: `address` is an element of the live array or of one of its rows, so a `Vec` of this shape.
                let (first, length) = unsafe { row_at(row, address) };
                (*least, *most) = (length.min(*least), length.max(*most));
                inner.extend((0..length * usize::from(depth + 1 < shapes.len())).map(|it| first + it * row.cell_bytes));
            }
            open = inner;
        }
        RowLengths { extents: limits.map(|(_, most)| most), are_ragged: limits.map(|(least, most)| least < most) }
    }

    #[inline]
    pub(crate) fn cell_shape(&self) -> Shape {
        self.cell.map_or(Shape::Opaque, |cell| cell())
    }

    /// The layout of one leaf of the elements. A field that is in one piece becomes an array with wide strides.
    #[inline]
    pub(crate) fn of_leaf(&self, number: usize, leaf: &Leaf, rows: &RowLengths) -> Layout {
        let mut layout = Layout { element_bytes: leaf.parts() * leaf.element.bytes(), ..*self };
        if let (Content::Flat, [offset], 0) = (leaf.content, leaf.offsets.as_slice(), leaf.depth) {
            return Layout { address: self.address + offset, cell: None, ..layout };
        }
        layout.extents[self.rank..][..leaf.depth].copy_from_slice(&rows.extents[..leaf.depth]);
        Layout { rank: self.rank + leaf.depth, leaf: Some(number as u16), ..layout }
    }
}

/// Copies between a leaf that must be gathered and a dense array of its cells.
pub(crate) struct Gatherer {
    layout: Layout,
    /// The dense array's axes, the outermost first.
    order: [usize; MAX_RANK],
    leaf: Leaf,
    rows: Vec<&'static ArrayShape>,
}

impl Gatherer {
    /// `None` unless the layout is that of a leaf that must be gathered.
    pub(crate) fn new(layout: &Layout, order: [usize; MAX_RANK]) -> Option<Gatherer> {
        let (number, cell) = (layout.leaf?, layout.cell_shape());
        Some(Gatherer { layout: *layout, order, leaf: cell.leaves().swap_remove(number.into()), rows: cell.rows().0 })
    }

    /// The layout of the dense array, as if it began at the address 0.
    pub(crate) fn dense(&self) -> Layout {
        let (mut dense, mut bytes) =
            (Layout { address: 0, cell: None, leaf: None, ..self.layout }, self.layout.element_bytes);
        for &axis in self.order[..dense.rank].iter().rev() {
            (dense.strides[axis], bytes) = (bytes as isize, bytes * dense.extents[axis]);
        }
        dense
    }

    /// Fills `cells`, which are the dense array's bytes from `offset` on. What a short row lacks is 0.
    ///
    /// # Safety
    /// The array is live, and nothing writes these cells meanwhile.
    pub(crate) unsafe fn gather(&self, offset: usize, cells: *mut u8, bytes: usize) {
        let (width, mut words) = (self.leaf.element.bytes(), Words::new());
        let pack = |place: *mut u8, packed: *mut u8, bytes: usize| match self.leaf.content {
            // SAFETY: each place holds the leaf's content, and `packed` has room for that.
            Content::Flat => unsafe { packed.copy_from_nonoverlapping(place, bytes) },
            Content::Length => {
                // SAFETY: the place is a live `Vec` of this depth, and `packed` has room for its length.
                unsafe {
                    packed
                        .cast::<usize>()
                        .write_unaligned(row_at(self.rows[self.leaf.depth], place.expose_provenance()).1)
                }
            }
            Content::Packed(contents) => {
                words.clear();
                // SAFETY: the place holds the type that `encode` reads, and `packed` has room for its words.
                // The device is little-endian, as the host is.
                unsafe {
                    (contents.encode)(place, &mut words);
                    (0..)
                        .zip(&words)
                        .for_each(|(k, word)| packed.add(k * width).copy_from(word.to_le_bytes().as_ptr(), width));
                }
            }
        };
        // SAFETY: the caller promises that the array is live, and that `cells` has room for `bytes`.
        unsafe {
            cells.write_bytes(0, if self.rows.is_empty() { 0 } else { bytes });
            self.each_place(offset, cells, bytes, pack);
        }
    }

    /// Writes `cells`, which are the dense array's bytes from `offset` on, back to the leaf.
    ///
    /// # Safety
    /// The array is live and may be written, and nothing else uses these cells meanwhile. Each is a valid value.
    pub(crate) unsafe fn scatter(&self, offset: usize, cells: *mut u8, bytes: usize) {
        let (width, mut words) = (self.leaf.element.bytes(), vec![0_u64; self.leaf.words]);
        let unpack = |place: *mut u8, packed: *mut u8, bytes: usize| match self.leaf.content {
            // SAFETY: `packed` holds the leaf's content, and each place has room for that.
            Content::Flat => unsafe { place.copy_from_nonoverlapping(packed, bytes) },
            Content::Length => {}
            // SAFETY: `packed` holds the words of a valid value for this place. The old value has nothing to drop.
            Content::Packed(contents) => unsafe {
                (0..)
                    .zip(&mut words)
                    .for_each(|(k, word)| packed.add(k * width).copy_to(std::ptr::from_mut(word).cast(), width));
                (contents.decode)(&words, place);
            },
        };
        // SAFETY: the caller promises that the array is live and may be written.
        unsafe { self.each_place(offset, cells, bytes, unpack) }
    }

    /// Pairs each place in the array with its bytes among `cells`. Adjacent numbers count as one place.
    unsafe fn each_place(
        &self,
        offset: usize,
        cells: *mut u8,
        bytes: usize,
        mut visit: impl FnMut(*mut u8, *mut u8, usize),
    ) {
        let (Layout { element_bytes, rank, extents, .. }, offsets) = (self.layout, &self.leaf.offsets);
        let (inner, place_bytes) = (self.order[rank - 1], element_bytes / offsets.len());
        let (first, end) = (offset / element_bytes, (offset + bytes) / element_bytes);
        let mut position = first;
        while position < end {
            let (mut index, mut rest) = ([0; MAX_RANK], position);
            self.order[..rank]
                .iter()
                .rev()
                .for_each(|&axis| (index[axis], rest) = (rest % extents[axis], rest / extents[axis]));
            let count = (extents[inner] - index[inner]).min(end - position);
            // SAFETY: the caller promises that the array is live, and `index` is within its extents.
            let (start, stride, held) = unsafe { self.line(index, inner) };
            let packed = |cell: usize| cells.wrapping_add((position - first + cell) * element_bytes);
            if matches!(self.leaf.content, Content::Flat) && *offsets == [0] && stride == element_bytes as isize {
                visit(std::ptr::with_exposed_provenance_mut(start), packed(0), count.min(held) * element_bytes);
            } else {
                for cell in 0..count.min(held) {
                    let address = start.wrapping_add_signed(cell as isize * stride);
                    for (place, offset) in offsets.iter().enumerate() {
                        visit(
                            std::ptr::with_exposed_provenance_mut(address + offset),
                            packed(cell).wrapping_add(place * place_bytes),
                            place_bytes,
                        );
                    }
                }
            }
            position += count;
        }
    }

    /// The address of a cell, the bytes to the next along the `inner` axis, and how many its row has from there on.
    unsafe fn line(&self, index: [usize; MAX_RANK], inner: usize) -> (usize, isize, usize) {
        let outer = self.layout.rank - self.leaf.depth;
        let moved = (0..outer).map(|axis| index[axis] as isize * self.layout.strides[axis]).sum();
        let mut line = (self.layout.address.wrapping_add_signed(moved), self.layout.strides[inner], usize::MAX);
        for (row, &index) in self.rows.iter().zip(&index[outer..self.layout.rank]) {
            // SAFETY: `line.0` is an element of the live array or of one of its rows, and so a `Vec` of this shape.
            let (first, length) = unsafe { row_at(row, line.0) };
            if index >= length {
                return (first, 0, 0);
            }
            line = (first + index * row.cell_bytes, row.cell_bytes as isize, length - index);
        }
        line
    }
}
