//! Copies an array on the device into another order of its axes, or broadcasts it.

use accel_compiler::ir::MAX_RANK;

use super::Gpu;
use crate::driver::{Function, Geometry};
use crate::error::Error;
use crate::layout::Layout;
use crate::memory::Buffer;

const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 8;

/// Splits one axis off the position in `%rd3`, given the offsets of an [`Axis`]'s fields.
macro_rules! axes {
    ($($extent:literal $to:literal $from:literal),*) => {concat!($("
    ld.param.u64 %rd6, [axes+", $extent, "];
    rem.u64 %rd7, %rd3, %rd6;
    div.u64 %rd3, %rd3, %rd6;
    ld.param.u64 %rd6, [axes+", $to, "];
    mad.lo.u64 %rd4, %rd7, %rd6, %rd4;
    ld.param.u64 %rd6, [axes+", $from, "];
    mad.lo.u64 %rd5, %rd7, %rd6, %rd5;
    setp.eq.u64 %p0, %rd3, 0;
    @%p0 bra COPY;"),*)};
}

/// Each thread copies units of 1 or 4 bytes, a whole grid apart.
const KERNEL: &str = concat!(
    "
.version 6.0
.target sm_60
.address_size 64
.visible .entry acc_assign(
    .param .u64 to, .param .u64 from, .param .u64 count, .param .u64 unit, .param .align 8 .b8 axes[168])
{
    .reg .pred %p<1>;
    .reg .b16 %h<1>;
    .reg .b32 %r<2>;
    .reg .b64 %rd<8>;
    mov.u32 %r0, %ntid.x;
    mov.u32 %r1, %nctaid.x;
    mul.wide.u32 %rd1, %r0, %r1;
    mov.u32 %r1, %ctaid.x;
    mul.wide.u32 %rd0, %r0, %r1;
    mov.u32 %r0, %tid.x;
    cvt.u64.u32 %rd2, %r0;
    add.u64 %rd0, %rd0, %rd2;
    ld.param.u64 %rd2, [count];
NEXT:
    setp.ge.u64 %p0, %rd0, %rd2;
    @%p0 bra DONE;
    mov.u64 %rd3, %rd0;
    add.u64 %rd0, %rd0, %rd1;
    ld.param.u64 %rd4, [to];
    ld.param.u64 %rd5, [from];",
    axes!(0 8 16, 24 32 40, 48 56 64, 72 80 88, 96 104 112, 120 128 136, 144 152 160),
    "
COPY:
    ld.param.u64 %rd6, [unit];
    setp.eq.u64 %p0, %rd6, 1;
    @%p0 bra BYTE;
    ld.global.u32 %r0, [%rd5];
    st.global.u32 [%rd4], %r0;
    bra NEXT;
BYTE:
    ld.global.u8 %h0, [%rd5];
    st.global.u8 [%rd4], %h0;
    bra NEXT;
DONE:
    ret;
}
"
);

/// Strides are in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Axis {
    extent: u64,
    to_stride: u64,
    from_stride: u64,
}

/// The units of an element, and then the target's axes from the innermost.
type Axes = [Axis; 1 + MAX_RANK];

const _: () = assert!(size_of::<Axes>() == 168, "the kernel spells out each axis");

/// The kernel, loaded on one GPU.
pub(crate) struct Rearranger(Function);

impl Rearranger {
    pub(crate) fn load(gpu: &mut Gpu) -> Result<Rearranger, Error> {
        gpu.function(KERNEL.as_bytes(), "acc_assign").map(Rearranger)
    }

    /// Starts the copy, on the GPU that loaded it. The source must [fit](Layout::fits) the target.
    pub(crate) fn start(
        &self,
        (target, to): (&Buffer, &Layout),
        (source, from): (&Buffer, &Layout),
        gpu: &Gpu,
    ) -> Result<(), Error> {
        let (target, source) = (target.array(), source.array());
        let unit: u64 = if to.element_bytes.is_multiple_of(4) { 4 } else { 1 };
        let mut axes: Axes = [Axis { extent: 1, to_stride: unit, from_stride: unit }; _];
        axes[0].extent = to.element_bytes as u64 / unit;
        for (slot, &axis) in axes[1..].iter_mut().zip(to.axis_order()[..to.rank].iter().rev()) {
            let from_axis = axis.checked_sub(to.rank - from.rank).filter(|axis| from.extents[*axis] > 1);
            let from_stride = from_axis.map_or(0, |axis| source.strides[axis]);
            *slot = Axis { extent: to.extents[axis] as u64, to_stride: target.strides[axis], from_stride };
        }
        let count: u64 = axes.iter().map(|axis| axis.extent).product();
        let most_blocks = BLOCKS_PER_MULTIPROCESSOR * gpu.context.machine.multiprocessors;
        let blocks = count.div_ceil(THREADS.into()).min(most_blocks.into()) as u32;
        let geometry = Geometry { blocks: [blocks, 1, 1], threads: [THREADS, 1, 1], shared_bytes: 0 };
        let mut words = [target.address, source.address, count, unit];
        let mut arguments = Vec::from(words.each_mut().map(|word| std::ptr::from_mut(word).cast()));
        arguments.push((&raw mut axes).cast());
        // SAFETY: these are its parameters, and the strides keep it inside both buffers.
        unsafe { gpu.stream.start_function(&self.0, geometry, &mut arguments) }
    }
}
