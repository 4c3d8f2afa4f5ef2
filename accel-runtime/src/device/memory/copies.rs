//! Copies sections of a mapped array, and pins it on the way once that pays.

use std::ops::Range;

use accel_compiler::section::Section;

use super::Pins;
use super::overlap::Lane;
use super::transfer::Transfer;
use crate::device::Device;
use crate::error::Error;
use crate::insight::{Activity, Direction, Origin};
use crate::layout::Layout;
use crate::owner::Viewers;

/// A shorter copy is done sooner than its registration would be.
const MIN_BYTES_TO_PIN: usize = 256 << 10;
/// A view is pinned with the gaps between its rows, unless they make it this many times larger.
const MAX_PINNED_PER_USED: usize = 4;
/// A large array is pinned a slab at a time, each while the one before it is being copied. The driver refuses a
/// copy that crosses from one slab to the next, so this is only for arrays that no other library can be given.
const SLAB_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(super) enum Pin {
    NotTried,
    Refused,
    Held(Vec<Range<usize>>),
}

impl Pin {
    /// No copy of the array may be in flight.
    pub(super) fn give_up(&mut self, array: Origin, pins: &mut Pins) {
        if let Pin::Held(slabs) = std::mem::replace(self, Pin::Refused) {
            slabs.iter().for_each(|slab| {
                Activity::on_host(|| Activity::Unregister(array, slab.len() as u64), || pins.unpin(slab))
            });
        }
    }
}

/// The array's slabs along its outermost axis, each with its bytes; or none, if it is not to be pinned.
fn slabs_to_pin(layout: &Layout, viewers: Viewers) -> Option<Vec<(Section, Range<usize>)>> {
    let (span, whole) = (layout.span_of_rows()?, layout.whole());
    if layout.copies_on_write || span.len() / MAX_PINNED_PER_USED > whole.len() * layout.element_bytes {
        return None;
    }
    let outermost = layout.axis_order()[..layout.rank].iter().copied().find(|axis| layout.shape()[*axis] > 1);
    let Some(axis) = outermost.filter(|_| viewers == Viewers::None) else {
        return Some(vec![(whole, span)]);
    };
    let (extent, stride) = (layout.shape()[axis], layout.strides[axis] as usize);
    let thickness = extent.div_ceil(span.len().div_ceil(SLAB_BYTES));
    let slab = |first: usize| {
        let end = extent.min(first + thickness);
        (whole.with(axis, first..end), span.start + first * stride..span.end.min(span.start + end * stride))
    };
    Some((0..extent).step_by(thickness).map(slab).collect())
}

impl Device {
    /// Later kernels see the copies, which may still be in flight.
    pub(super) fn copy_up(&mut self, id: u64, pieces: &[Section]) -> Result<(), Error> {
        let lane = self.pin_and_copy(id, Direction::ToDevice, pieces)?;
        let mapping = self.mapping(id);
        let is_pinned = matches!(mapping.pin, Pin::Held(_));
        if is_pinned && !mapping.uploading.contains(&lane) {
            mapping.uploading.push(lane);
        }
        match lane {
            Lane::Side => self.stream.wait_for(self.overlap.stream(lane, &self.stream).mark()?),
            Lane::Main if is_pinned => self.stream.mark().map(drop),
            Lane::Main => Ok(()),
        }
    }

    /// The copies have ended on return.
    pub(super) fn copy_down(&mut self, id: u64, pieces: &[Section]) -> Result<(), Error> {
        let lane = self.pin_and_copy(id, Direction::ToHost, pieces)?;
        self.overlap.stream(lane, &self.stream).finish()
    }

    pub(super) fn wait_for_uploads(&mut self, id: u64) -> Result<(), Error> {
        let lanes = std::mem::take(&mut self.mapping(id).uploading);
        lanes.into_iter().try_for_each(|lane| self.overlap.stream(lane, &self.stream).wait_for_mark())
    }

    fn pin_and_copy(&mut self, id: u64, direction: Direction, pieces: &[Section]) -> Result<Lane, Error> {
        let Device { mappings, overlap, pins, stream, context, stopwatch, .. } = self;
        let mapping = mappings.get_mut(&id).expect("the caller mapped the array");
        let (layout, mut array, lane) =
            (&mapping.layout.stored(), mapping.buffer.array(), overlap.lane_for(&mapping.buffer)?);
        // A broadcast of one element has no stride to tell the size of that.
        array.strides[layout.inner_axis()] = layout.element_bytes as u64;
        let (stream, origin) = (overlap.stream(lane, stream), mapping.origin);
        let mut copy = |slab: &Section, pin: &Pin, pins: &Pins| {
            let pins = matches!(pin, Pin::Held(_)).then_some(pins);
            let transfer = Transfer { direction, stream, pins, max_pitch: context.max_pitch };
            let parts: Vec<Section> = pieces.iter().filter_map(|piece| piece.intersect(slab)).collect();
            let bytes = (parts.iter().map(Section::len).sum::<usize>() * layout.element_bytes) as u64;
            let describe = || Activity::Copy { direction, array: origin, address: layout.address, bytes };
            // SAFETY: no reference reaches what is stale on the host, and a host write waits for uploads.
            let work = || parts.iter().try_for_each(|part| unsafe { transfer.copy(layout, &array, part) });
            if parts.is_empty() { Ok(()) } else { stopwatch.time(stream, describe, work) }
        };

        let stored = pieces.iter().filter_map(|piece| piece.intersect(&layout.whole()));
        let bytes = stored.map(|piece| piece.len()).sum::<usize>() * layout.element_bytes;
        let is_due = matches!(mapping.pin, Pin::NotTried) && bytes >= MIN_BYTES_TO_PIN;
        // While a view of a `Present` is pinned, the rest would be a second registration, and stay one.
        let is_whole =
            |slabs: &Vec<(Section, Range<usize>)>| mapping.viewers != Viewers::Program || !pins.cuts(&slabs[0].1);
        let Some(slabs) = is_due.then(|| slabs_to_pin(layout, mapping.viewers)).flatten().filter(is_whole) else {
            return copy(&layout.whole(), &mapping.pin, pins).map(|()| lane);
        };
        mapping.pin = Pin::Held(Vec::new());
        for (slab, bytes) in slabs {
            // SAFETY: the owner unmaps the array, which unpins it, before it can be freed.
            let mut register =
                || Activity::on_host(|| Activity::Register(origin, bytes.len() as u64), || unsafe { pins.pin(&bytes) });
            match &mut mapping.pin {
                Pin::Held(held) if register() => held.push(bytes),
                Pin::Held(held) => {
                    if !held.is_empty() {
                        stream.finish()?;
                    }
                    mapping.pin.give_up(origin, pins);
                }
                Pin::NotTried | Pin::Refused => {}
            }
            copy(&slab, &mapping.pin, pins)?;
        }
        Ok(lane)
    }
}
