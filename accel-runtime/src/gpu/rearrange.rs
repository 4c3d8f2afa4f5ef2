//! Copies an array on the device into another order of its axes, or broadcasts it.

use accel_compiler::schedule::{DeviceArray, Rearrangement};

use super::Gpu;
use crate::error::Error;
use crate::layout::Layout;
use crate::memory::Buffer;

/// Proof that a GPU has loaded the kernel that rearranges, so that a copy cannot fail half way for want of memory.
#[derive(Debug)]
pub(crate) struct Rearranger(());

impl Rearranger {
    pub(crate) fn load(gpu: &mut Gpu) -> Result<Rearranger, Error> {
        gpu.modules.rearrangement(&mut gpu.pool, &gpu.stream).map(|_| Rearranger(()))
    }

    /// Starts the copy, on the GPU that loaded the kernel. The source must [fit](Layout::fits) the target.
    pub(crate) fn start(
        &self,
        (target, to): (&Buffer, &Layout),
        (source, from): (&Buffer, &Layout),
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let source_axis = |axis: usize| axis.checked_sub(to.rank - from.rank).filter(|axis| from.extents[*axis] > 1);
        let axes = to.axis_order().into_iter().take(to.rank).rev().map(|axis| (axis, source_axis(axis)));
        self.launch([target.array(), source.array()], to.element_bytes, axes, gpu)
    }

    /// Starts a copy from the second array to the first. They have one shape, any strides, and the axes of `layout`.
    pub(crate) fn start_alike(&self, arrays: [DeviceArray; 2], layout: &Layout, gpu: &mut Gpu) -> Result<(), Error> {
        let axes = layout.axis_order().into_iter().take(layout.rank).rev().map(|axis| (axis, Some(axis)));
        self.launch(arrays, layout.element_bytes, axes, gpu)
    }

    fn launch(
        &self,
        arrays: [DeviceArray; 2],
        element_bytes: usize,
        axes: impl Iterator<Item = (usize, Option<usize>)>,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let launch = Rearrangement::launch(arrays, element_bytes as u64, axes, gpu.context.machine.multiprocessors);
        gpu.modules.rearrangement(&mut gpu.pool, &gpu.stream)?.start(&launch, &gpu.stream)
    }
}
