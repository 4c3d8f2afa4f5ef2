//! Copies sections of a mapped array, and pins it on the way once that pays.

use std::ops::Range;

use accel_compiler::section::Section;

use super::mapping::{Mapping, Viewers};
use crate::error::Error;
use crate::gpu::Gpu;
use crate::insight::{Activity, Awaited, Direction, Origin};
use crate::layout::Layout;
use crate::memory::{Lane, Pins, Transfer};

/// A copy of fewer bytes is done sooner than the array could be pinned.
const MIN_BYTES_TO_PIN: usize = 256 << 10;
/// A view is pinned with the gaps between its rows, unless they make it this many times larger.
const MAX_PINNED_PER_USED: usize = 4;
/// A large array is pinned a slab at a time, each while the one before it is being copied. The driver refuses a
/// copy that crosses from one slab to the next, so this is only for arrays that no other library can be given.
const SLAB_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(super) enum Pinning {
    NotTried,
    Refused,
    Held(Vec<Range<usize>>),
}

impl Pinning {
    /// Unpins the array, and stops any further attempt to pin it. No copy of the array may be in flight.
    pub(super) fn give_up(&mut self, array: Origin, pins: &mut Pins) {
        if let Pinning::Held(slabs) = std::mem::replace(self, Pinning::Refused) {
            slabs.iter().for_each(|slab| {
                Activity::on_host(|| Activity::Unregister(array, slab.len() as u64), || pins.unpin(slab))
            });
        }
    }
}

/// The slabs in which to pin an array, each as a section and its addresses. `None` if it is not to be pinned.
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

impl Mapping {
    /// Starts to copy sections to the device. Later kernels see the copies, which may still be in flight.
    pub(super) fn copy_up(&mut self, sections: &[Section], gpu: &mut Gpu) -> Result<(), Error> {
        let lane = self.pin_and_copy(Direction::ToDevice, sections, gpu)?;
        let is_pinned = matches!(self.pinning, Pinning::Held(_));
        if is_pinned && !self.uploading.contains(&lane) {
            self.uploading.push(lane);
        }
        match lane {
            Lane::Side => gpu.stream.wait_for(gpu.overlap.stream(lane, &gpu.stream).mark()?),
            Lane::Main if is_pinned => gpu.stream.mark().map(drop),
            Lane::Main => Ok(()),
        }
    }

    /// Copies sections to the host, and waits for that.
    pub(super) fn copy_down(&mut self, sections: &[Section], gpu: &mut Gpu) -> Result<(), Error> {
        let origin = self.origin;
        let download = || {
            let lane = self.pin_and_copy(Direction::ToHost, sections, gpu)?;
            gpu.overlap.stream(lane, &gpu.stream).finish()
        };
        Activity::on_host(|| Activity::Wait(Awaited::Array(origin)), download)
    }

    pub(super) fn wait_for_uploads(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let lanes = std::mem::take(&mut self.uploading);
        lanes.into_iter().try_for_each(|lane| gpu.overlap.stream(lane, &gpu.stream).wait_for_mark())
    }

    /// Starts to copy sections, and pins the array on the way if that is due. Returns the lane that the copies took.
    fn pin_and_copy(&mut self, direction: Direction, sections: &[Section], gpu: &mut Gpu) -> Result<Lane, Error> {
        let Gpu { overlap, pins, stream, context, stopwatch, .. } = gpu;
        let (layout, mut array, lane) = (&self.layout.stored(), self.buffer.array(), overlap.lane_for(&self.buffer)?);
        // A broadcast of one element has no stride that tells the element's size.
        array.strides[layout.inner_axis()] = layout.element_bytes as u64;
        let (stream, origin) = (overlap.stream(lane, stream), self.origin);
        let mut copy = |slab: &Section, pinning: &Pinning, pins: &Pins| {
            let pins = matches!(pinning, Pinning::Held(_)).then_some(pins);
            let transfer = Transfer { direction, stream, pins, max_pitch: context.max_pitch };
            let in_slab: Vec<Section> = sections.iter().filter_map(|section| section.intersect(slab)).collect();
            let bytes = (in_slab.iter().map(Section::len).sum::<usize>() * layout.element_bytes) as u64;
            let describe = || Activity::Copy { direction, array: origin, address: layout.address, bytes };
            // SAFETY: no reference reaches what is stale on the host, and a host write waits for uploads.
            let work = || in_slab.iter().try_for_each(|section| unsafe { transfer.copy(layout, &array, section) });
            if in_slab.is_empty() { Ok(()) } else { stopwatch.time(stream, describe, work) }
        };

        let stored = sections.iter().filter_map(|section| section.intersect(&layout.whole()));
        let bytes = stored.map(|section| section.len()).sum::<usize>() * layout.element_bytes;
        let is_due = matches!(self.pinning, Pinning::NotTried) && bytes >= MIN_BYTES_TO_PIN;
        // A `Present` waits to be pinned while a part of it is, or it would stay split over two registrations.
        let is_whole =
            |slabs: &Vec<(Section, Range<usize>)>| self.viewers != Viewers::Program || !pins.cuts(&slabs[0].1);
        let Some(slabs) = is_due.then(|| slabs_to_pin(layout, self.viewers)).flatten().filter(is_whole) else {
            return copy(&layout.whole(), &self.pinning, pins).map(|()| lane);
        };
        self.pinning = Pinning::Held(Vec::new());
        for (slab, bytes) in slabs {
            // SAFETY: the owner unmaps the array, which unpins it, before it can be freed.
            let mut register =
                || Activity::on_host(|| Activity::Register(origin, bytes.len() as u64), || unsafe { pins.pin(&bytes) });
            match &mut self.pinning {
                Pinning::Held(held) if register() => held.push(bytes),
                Pinning::Held(held) => {
                    if !held.is_empty() {
                        stream.finish()?;
                    }
                    self.pinning.give_up(origin, pins);
                }
                Pinning::NotTried | Pinning::Refused => {}
            }
            copy(&slab, &self.pinning, pins)?;
        }
        Ok(lane)
    }
}
