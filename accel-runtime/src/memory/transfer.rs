//! Turns the copy of a section into 2D copies that the driver accepts.

use accel_compiler::schedule::DeviceArray;
use accel_compiler::section::Section;

use super::Pins;
use crate::driver::{Rows, STAGING_BYTES, Stream};
use crate::error::Error;
use crate::insight::Direction;
use crate::layout::Layout;
use crate::leaves::Gatherer;
use crate::stats;

/// Equal steps through both copies of an array.
#[derive(Clone, Copy, Debug)]
struct Axis {
    count: usize,
    host: isize,
    device: usize,
}

/// Rows of elements. On the device, those of a row are adjacent.
#[derive(Clone, Copy, Debug)]
struct Sheet {
    host: usize,
    device: u64,
    columns: Axis,
    rows: Axis,
}

pub(crate) struct Transfer<'a> {
    pub(crate) direction: Direction,
    pub(crate) stream: &'a Stream,
    /// The registrations, if the array is pinned. A copy may then still be using the array when `copy` returns.
    pub(crate) pins: Option<&'a Pins>,
    pub(crate) max_pitch: usize,
}

impl Transfer<'_> {
    /// # Safety
    /// `layout` describes live memory, and nothing else uses the section's elements on the host
    /// (but to read them, if they go to the device) until the copy has ended.
    pub(crate) unsafe fn copy(&self, layout: &Layout, array: &DeviceArray, section: &Section) -> Result<(), Error> {
        let gatherer = Gatherer::new(layout, layout.axis_order());
        for sheet in sheets(&gatherer.as_ref().map_or(*layout, Gatherer::dense), array, section) {
            // SAFETY: each sheet is a part of the section, for which the caller vouches.
            unsafe {
                match self.pins {
                    Some(pins) => self.direct(sheet, pins)?,
                    None => self.staged(sheet, gatherer.as_ref())?,
                }
            }
        }
        let moved = if self.direction == Direction::ToDevice { &stats::BYTES_TO_DEVICE } else { &stats::BYTES_TO_HOST };
        moved.add(section.len() * layout.element_bytes);
        Ok(())
    }

    /// Copies straight to or from pinned memory, and splits the sheet where one registration meets the next.
    unsafe fn direct(&self, sheet: Sheet, pins: &Pins) -> Result<(), Error> {
        let (width, host_pitch, device_pitch) = (sheet.row_bytes(), sheet.rows.host as usize, sheet.rows.device);
        let (mut row, mut done) = (0, 0);
        while row < sheet.rows.count {
            let (host, device) =
                (sheet.host + row * host_pitch + done, sheet.device + (row * device_pitch + done) as u64);
            let room = pins.boundary_after(host) - host;
            let whole_rows = done == 0 && room >= width && host_pitch.max(device_pitch) <= self.max_pitch;
            let count =
                if whole_rows { ((room - width) / host_pitch.max(1) + 1).min(sheet.rows.count - row) } else { 1 };
            let bytes = room.min(width - done);
            // SAFETY: these are rows of the sheet, for which the caller vouches.
            unsafe { self.stream.copy(self.direction, Rows { host, host_pitch, device, device_pitch, bytes, count }) }?;
            (row, done) = if done + bytes == width { (row + count, 0) } else { (row, done + bytes) };
        }
        Ok(())
    }

    /// Copies through pageable memory of our own, which suits any strides, and whatever other libraries have pinned.
    ///
    /// With a `gatherer`, the sheet's addresses on the host are offsets into the dense form of a leaf.
    unsafe fn staged(&self, sheet: Sheet, gatherer: Option<&Gatherer>) -> Result<(), Error> {
        let element = sheet.columns.device;
        // An element that is itself an array may be larger than a staging block.
        let most_elements = (STAGING_BYTES / element).max(1);
        let most_columns = sheet.columns.count.min(most_elements);
        let most_rows =
            if sheet.rows.device > self.max_pitch { 1 } else { sheet.rows.count.min(most_elements / most_columns) };
        let mut downloaded = Vec::new();
        for row in (0..sheet.rows.count).step_by(most_rows) {
            for column in (0..sheet.columns.count).step_by(most_columns) {
                let mut part = sheet.moved(sheet.rows, row).moved(sheet.columns, column);
                part.rows.count = most_rows.min(sheet.rows.count - row);
                part.columns.count = most_columns.min(sheet.columns.count - column);
                // SAFETY: `part` lies within the sheet, for which the caller vouches.
                unsafe {
                    match self.direction {
                        Direction::ToDevice => self.pack_and_upload(part, gatherer)?,
                        Direction::ToHost => self.download_and_unpack(part, gatherer, &mut downloaded)?,
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn pack_and_upload(&self, part: Sheet, gatherer: Option<&Gatherer>) -> Result<(), Error> {
        self.stream.upload((part.device, part.rows.device), (part.rows.count, part.row_bytes()), |packed| {
            let packed = packed.as_mut_ptr().expose_provenance();
            // SAFETY: the caller vouches for the array, and `packed` has room for all of the part.
            unsafe {
                match gatherer {
                    Some(leaf) => {
                        part.for_each_run(packed, |array, packed, bytes| leaf.gather(array.addr(), packed, bytes))
                    }
                    None => {
                        part.for_each_run(packed, |array, packed, bytes| array.copy_to_nonoverlapping(packed, bytes))
                    }
                }
            }
        })
    }

    unsafe fn download_and_unpack(
        &self,
        part: Sheet,
        gatherer: Option<&Gatherer>,
        packed: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (count, bytes) = (part.rows.count, part.row_bytes());
        packed.reserve_exact(count * bytes);
        let host = packed.as_mut_ptr().expose_provenance();
        let rows = Rows { host, host_pitch: bytes, device: part.device, device_pitch: part.rows.device, bytes, count };
        // SAFETY: the caller vouches for the array. `packed` has room for the part, and is read after the wait.
        unsafe {
            self.stream.copy(Direction::ToHost, rows)?;
            self.stream.finish()?;
            match gatherer {
                Some(leaf) => part.for_each_run(host, |array, packed, bytes| leaf.scatter(array.addr(), packed, bytes)),
                None => part.for_each_run(host, |array, packed, bytes| array.copy_from_nonoverlapping(packed, bytes)),
            }
        }
        Ok(())
    }
}

impl Sheet {
    fn row_bytes(self) -> usize {
        self.columns.count * self.columns.device
    }

    fn moved(self, axis: Axis, steps: usize) -> Sheet {
        Sheet {
            host: self.host.wrapping_add_signed(axis.host.wrapping_mul(steps as isize)),
            device: self.device + (axis.device * steps) as u64,
            ..self
        }
    }

    /// Pairs each run of adjacent elements with its place in a dense copy at `packed`.
    fn for_each_run(self, packed: usize, copy: impl Fn(*mut u8, *mut u8, usize)) {
        // The fields of structs are copied one by one, which is quick only if their size is a constant.
        match self.columns.device {
            element if self.columns.host == element as isize => self.in_runs(self.columns.count, element, packed, copy),
            1 => self.in_runs(1, 1, packed, copy),
            4 => self.in_runs(1, 4, packed, copy),
            8 => self.in_runs(1, 8, packed, copy),
            element => self.in_runs(1, element, packed, copy),
        }
    }

    #[inline(always)]
    fn in_runs(self, run: usize, element: usize, mut packed: usize, copy: impl Fn(*mut u8, *mut u8, usize)) {
        for row in (0..self.rows.count).map(|row| self.moved(self.rows, row)) {
            for column in (0..self.columns.count).step_by(run) {
                let [array, dense] =
                    [row.moved(self.columns, column).host, packed].map(std::ptr::with_exposed_provenance_mut);
                copy(array, dense, run * element);
                packed += run * element;
            }
        }
    }
}

/// Covers the section with as few sheets as it can.
fn sheets(layout: &Layout, array: &DeviceArray, section: &Section) -> Vec<Sheet> {
    let single = Axis { count: 1, host: 0, device: 0 };
    let mut first = Sheet { host: layout.address, device: array.address, columns: single, rows: single };
    let mut axes: Vec<Axis> = Vec::new();
    for &index in layout.axis_order()[..layout.rank].iter().rev() {
        let range = section.range(index);
        let axis = Axis { count: range.len(), host: layout.strides[index], device: array.strides[index] as usize };
        first = first.moved(axis, range.start);
        match axes.last_mut() {
            Some(_) if axis.count == 1 => {}
            Some(inner)
                if inner.host.wrapping_mul(inner.count as isize) == axis.host
                    && inner.device * inner.count == axis.device =>
            {
                inner.count *= axis.count
            }
            _ => axes.push(axis),
        }
    }
    let first = Sheet { columns: axes[0], rows: axes.get(1).copied().unwrap_or(single), ..first };
    axes.iter().skip(2).fold(vec![first], |sheets, axis| {
        (0..axis.count).flat_map(|step| sheets.iter().map(move |sheet| sheet.moved(*axis, step))).collect()
    })
}
