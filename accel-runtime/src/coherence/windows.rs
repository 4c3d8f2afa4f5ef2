//! Gives a view of a mapped array a buffer of its own, which is filled from the array's and written back to it.
//!
//! Kernels need dense, aligned rows, which a view seldom has. The copies stay on the device, and are made only when a
//! use turns from the array to a view, or back, or to another view. So a run of launches on one view makes none.

use std::sync::Arc;

use accel_compiler::plan::Footprint;
use accel_compiler::section::Section;

use super::mapping::{Mapping, fresh_version};
use super::sections::Sections;
use crate::error::Error;
use crate::gpu::{Gpu, Rearranger};
use crate::memory::Buffer;
use crate::queue::Queue;
use crate::window::Window;

/// With this many copies of its views, an array gives up those that the next launch does not use.
const MAX_COPIES: usize = 16;
/// An array also gives up its unused copies once they all take this many times its own memory.
const MAX_COPIED_PER_WHOLE: usize = 2;

/// The buffer of one view.
#[derive(Debug)]
pub(super) struct WindowCopy {
    window: Window,
    pub(super) buffer: Arc<Buffer>,
    /// Names the present contents of the buffer, once that has been asked for. Each write of the buffer clears it.
    pub(super) version: Option<u64>,
    /// The version of the whole array that this buffer agrees with, apart from what is `unsaved`.
    source: Option<u64>,
    /// The sections of the view that the buffer of the whole array lacks.
    unsaved: Sections,
    rearranger: Rearranger,
}

/// What a launch on a view amounts to in the whole array.
fn footprint_around(window: &Window, footprint: &Footprint) -> Footprint {
    let written: Vec<Section> = footprint.written.iter().map(|section| window.around(section)).collect();
    // The elements between or beside those of the view come home with them, and so must be current.
    let gaps = written.iter().copied().filter(|_| !window.is_dense());
    let needed = footprint.needed.map(|section| window.around(&section)).into_iter().chain(gaps);
    Footprint { needed: needed.filter(|it| !it.is_empty()).reduce(|hull, it| hull.hull(&it)), written }
}

impl Mapping {
    fn position_of(&self, window: &Window) -> Option<usize> {
        self.copies.iter().position(|copy| copy.window.view == window.view)
    }

    pub(super) fn has_copy_of(&self, window: &Window) -> bool {
        self.position_of(window).is_some()
    }

    pub(super) fn copy_of(&self, window: &Window) -> &WindowCopy {
        &self.copies[self.position_of(window).expect("the caller mapped the view")]
    }

    pub(super) fn copy_of_mut(&mut self, window: &Window) -> &mut WindowCopy {
        let position = self.position_of(window).expect("the caller mapped the view");
        &mut self.copies[position]
    }

    /// Gives up the copies that are not `wanted`, if there are too many.
    pub(super) fn make_room(
        &mut self,
        wanted: impl Fn(&Window) -> bool,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let bytes: usize = self.copies.iter().map(|copy| copy.buffer.bytes).sum();
        if self.copies.len() >= MAX_COPIES || bytes >= MAX_COPIED_PER_WHOLE * self.buffer.bytes {
            self.save_copies(None, queue, gpu)?;
            self.copies.extract_if(.., |copy| !wanted(&copy.window)).for_each(|copy| gpu.drop_buffer(copy.buffer));
        }
        Ok(())
    }

    pub(super) fn add_copy(&mut self, window: &Window, buffer: Buffer, rearranger: Rearranger) {
        let (buffer, unsaved) = (Arc::new(buffer), Sections::default());
        self.copies.push(WindowCopy { window: *window, buffer, version: None, source: None, unsaved, rearranger });
    }

    #[inline]
    pub(super) fn has_unsaved_copies(&self) -> bool {
        self.copies.iter().any(|copy| !copy.unsaved.is_empty())
    }

    /// Whether a launch on a view would need no copy, and change no record.
    pub(super) fn is_window_ready_for(&self, window: &Window, footprint: &Footprint) -> bool {
        let own = self.copy_of(window);
        self.version.is_some()
            && own.source == self.version
            && footprint.written.iter().all(|written| own.unsaved.covers(written))
            && self.copies.iter().all(|copy| copy.unsaved.is_empty() || std::ptr::eq(copy, own))
            && self.is_ready_for(&footprint_around(window, footprint))
    }

    /// Makes current in a view's buffer what a launch reads, and records what it writes.
    pub(super) fn move_for_window(
        &mut self,
        window: &Window,
        footprint: &Footprint,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let around = footprint_around(window, footprint);
        if !self.is_ready_for(&around) {
            around.needed.iter().try_for_each(|needed| self.upload(needed, gpu))?;
            self.mark_written(&around.written, gpu)?;
        }
        self.save_copies(Some(window), queue, gpu)?;
        let own = self.copy_of(window);
        if self.version.is_none() || own.source != self.version || own.unsaved.is_fragmented() {
            self.save_copies(None, queue, gpu)?;
            self.fill_copy(window, queue, gpu)?;
        }
        let unsaved = &mut self.copy_of_mut(window).unsaved;
        footprint.written.iter().for_each(|written| unsaved.insert(written));
        Ok(())
    }

    fn fill_copy(&mut self, window: &Window, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        queue.flush(gpu)?;
        let (source, whole) = (*self.version.get_or_insert_with(fresh_version), self.buffer.clone());
        let copy = self.copy_of_mut(window);
        let ([from, to], layout) = window.pair([whole.array(), copy.buffer.array()], &window.view.whole());
        copy.rearranger.start_alike([to, from], layout, gpu)?;
        (copy.source, copy.version) = (Some(source), None);
        [&copy.buffer, &whole].into_iter().for_each(|buffer| gpu.overlap.note_use(buffer));
        Ok(())
    }

    /// Writes what launches have stored in the copies of views back to the array's buffer. It skips the `kept` view,
    /// which is about to be used.
    pub(super) fn save_copies(&mut self, kept: Option<&Window>, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        let is_due =
            |copy: &&mut WindowCopy| !copy.unsaved.is_empty() && kept.is_none_or(|kept| kept.view != copy.window.view);
        for copy in self.copies.iter_mut().filter(is_due) {
            queue.flush(gpu)?;
            for section in std::mem::take(&mut copy.unsaved).within(&copy.window.view.whole()) {
                let (arrays, layout) = copy.window.pair([self.buffer.array(), copy.buffer.array()], &section);
                copy.rearranger.start_alike(arrays, layout, gpu)?;
            }
            let was_current = self.version.is_some() && copy.source == self.version;
            self.version = Some(fresh_version());
            copy.source = self.version.filter(|_| was_current);
            [&copy.buffer, &self.buffer].into_iter().for_each(|buffer| gpu.overlap.note_use(buffer));
        }
        Ok(())
    }
}
