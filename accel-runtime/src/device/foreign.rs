//! What a device does for CUDA code that is not the runtime's.

use std::collections::btree_map::Entry;
use std::ffi::c_void;

use super::Device;
use crate::driver::{Context, Function, Grid, LoadedImage, check_image};
use crate::error::Error;
use crate::insight::Origin;
use crate::layout::Layout;

impl Device {
    pub(crate) fn context_and_stream(&mut self) -> Result<(Context, *mut c_void), Error> {
        self.flush()?;
        Ok((self.context, self.stream.handle()?.cast()))
    }

    /// Makes all of an array current, and returns its address and its pitch.
    ///
    /// They hold while it is borrowed, since only a nest that writes a buffer moves it.
    pub(crate) fn expose(
        &mut self,
        id: u64,
        layout: &Layout,
        origin: Origin,
        written: bool,
    ) -> Result<(u64, usize), Error> {
        self.map(id, layout, origin)?;
        self.flush()?;
        // That starts the nests which the stream holds back.
        self.stream.handle()?;
        self.upload(id, &layout.whole())?;
        if written {
            self.mark_written(id, &[layout.whole()])?;
        }
        let buffer = &self.mappings[&id].buffer;
        Ok((buffer.array().address, buffer.pitch))
    }

    pub(crate) fn after_foreign_work(&mut self) -> Result<(), Error> {
        self.overlap.note_foreign_use();
        Ok(())
    }

    pub(crate) fn function(&mut self, bytes: &'static [u8], name: &str) -> Result<Function, Error> {
        let loaded = match self.images.entry((bytes.as_ptr().addr(), bytes.len())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let checked = check_image(bytes, self.context.capability)?;
                new.insert(self.pool.making_room(&self.stream, || LoadedImage::new(checked))?)
            }
        };
        loaded.function(name)
    }

    /// # Safety
    /// The function is of this device, and the arguments are those that it takes.
    pub(crate) unsafe fn launch(
        &mut self,
        function: &Function,
        grid: Grid,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.launch(function.raw, grid, arguments) }
    }
}
