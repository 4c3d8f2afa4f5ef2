//! Copies an array on the device into another order of its axes, or broadcasts it.

use accel_compiler::schedule::Rearrangement;

use super::Gpu;
use crate::error::Error;
use crate::layout::Layout;
use crate::memory::Buffer;

/// Proof that a GPU has loaded the kernel, so that a copy cannot fail for want of memory once it has changed anything.
pub(crate) struct Rearranger(());

impl Rearranger {
    pub(crate) fn load(gpu: &mut Gpu) -> Result<Rearranger, Error> {
        gpu.modules.rearrangement(&mut gpu.pool, &gpu.stream).map(|_| Rearranger(()))
    }

    /// Starts the copy, on the GPU that loaded it. The source must [fit](Layout::fits) the target.
    pub(crate) fn start(
        &self,
        (target, to): (&Buffer, &Layout),
        (source, from): (&Buffer, &Layout),
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let source_axis = |axis: usize| axis.checked_sub(to.rank - from.rank).filter(|axis| from.extents[*axis] > 1);
        let axes = to.axis_order().into_iter().take(to.rank).rev().map(|axis| (axis, source_axis(axis)));
        let (arrays, multiprocessors) = ([target.array(), source.array()], gpu.context.machine.multiprocessors);
        let launch = Rearrangement::launch(arrays, to.element_bytes as u64, axes, multiprocessors);
        gpu.modules.rearrangement(&mut gpu.pool, &gpu.stream)?.start(&launch, &gpu.stream)
    }
}
