//! Does `fill` and `assign` on the device, so that neither the old values nor the new ones travel.

use std::sync::Arc;

use super::{MappingId, Mappings, lost};
use crate::error::Error;
use crate::gpu::{Gpu, Rearranger, fill};
use crate::insight::Origin;
use crate::layout::Layout;
use crate::memory::Buffer;
use crate::queue::Queue;

impl Mappings {
    /// Sets every element to the bytes of `element`.
    pub(crate) fn fill(
        &mut self,
        (id, layout): (MappingId, &Layout),
        element: &[u8],
        origin: Origin,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let buffer = self.take_over((id, layout), origin, queue, gpu)?;
        fill(&buffer, layout, element, &gpu.stream)?;
        gpu.drop_buffer(buffer);
        Ok(())
    }

    /// Copies a mapped array to one that it fits, unless the host can do that with no transfer. Returns whether it
    /// copied.
    ///
    /// A target that `is_new` is taken to be wanted on the device, like one that is mapped.
    pub(crate) fn assign(
        &mut self,
        to: (MappingId, &Layout),
        from: (MappingId, &Layout),
        is_new: bool,
        origin: Origin,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<bool, Error> {
        let Some(source) = self.get(from.0).filter(|source| source.layout == *from.1) else {
            return Ok(false);
        };
        let state = source.state();
        let saves_a_transfer = state.host_is_stale || is_new || self.get(to.0).is_some();
        if !from.1.fits(to.1) || !state.device_has_values || !saves_a_transfer {
            return Ok(false);
        }
        let is_alike =
            to.1.shape() == from.1.shape() && to.1.axis_order() == from.1.axis_order() && from.1.repeated == 0;
        let rearranger = (!is_alike).then(|| Rearranger::load(gpu)).transpose()?;
        self.move_whole(from.0, false, gpu)?;
        self.mapped(from.0).start_users(queue, gpu)?;
        let (target, source) = (self.take_over(to, origin, queue, gpu)?, self.buffer_of(from.0).clone());
        match rearranger {
            Some(rearranger) => rearranger.start((&target, to.1), (&source, from.1), gpu)?,
            None => gpu.stream.copy_within(target.contents().0, source.contents().0, target.contents().1)?,
        }
        [target, source].into_iter().for_each(|buffer| gpu.drop_buffer(buffer));
        Ok(true)
    }

    /// Maps an array for work on the main stream that sets all of it. An array that is mapped already keeps its origin.
    fn take_over(
        &mut self,
        (id, layout): (MappingId, &Layout),
        origin: Origin,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<Arc<Buffer>, Error> {
        self.map(id, layout, self.get(id).map_or(origin, |mapping| mapping.origin), queue, gpu)?;
        let mapping = self.mapped(id);
        mapping.start_users(queue, gpu)?;
        mapping.mark_written(&[layout.whole()], gpu)?;
        lost::forget(id.owner);
        Ok(mapping.buffer.clone())
    }
}
