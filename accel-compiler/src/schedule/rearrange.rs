//! The kernel that copies an array into another order of its axes, or broadcasts it.
//!
//! Each thread copies units of 1 or 4 bytes, a whole grid apart. The units of an element count as the innermost axis.

use super::arguments::{Argument, Arguments};
use super::{DeviceArray, Launch, Schedule};
use crate::ir::MAX_RANK;
use crate::ir::Type::{U8, U32, U64};
use crate::kernel_ir::{Builder, Builtin, Function, Space};

const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 8;
const AXES: usize = 1 + MAX_RANK;
/// The numbers by which the arguments name the two arrays.
const TARGET: usize = 0;
const SOURCE: usize = 1;

/// The kernel that copies or broadcasts an array into another layout. This one kernel serves every type and layout.
pub struct Rearrangement;

impl Rearrangement {
    fn arguments() -> Arguments {
        let axes = (0..AXES).flat_map(|axis| {
            [Argument::Extent(TARGET, axis), Argument::Stride(TARGET, axis), Argument::Stride(SOURCE, axis)]
        });
        Arguments(
            [Argument::Address(TARGET), Argument::Address(SOURCE), Argument::Count(0, 0)]
                .into_iter()
                .chain(axes)
                .collect(),
        )
    }

    /// The launch that copies `source` to `target`. `axes` pairs each axis of the target, from the innermost, with that
    /// of the source, or with `None` if it is broadcast.
    pub fn launch(
        [target, source]: [DeviceArray; 2],
        element_bytes: u64,
        axes: impl Iterator<Item = (usize, Option<usize>)>,
        multiprocessors: u32,
    ) -> Launch {
        let unit = if element_bytes.is_multiple_of(4) { 4 } else { 1 };
        let mut extents = [1; AXES];
        let mut strides = [[unit; AXES]; 2];
        extents[0] = element_bytes / unit;
        for (position, (own, theirs)) in (1..).zip(axes) {
            extents[position] = target.shape[own] as u64;
            strides[TARGET][position] = target.strides[own];
            strides[SOURCE][position] = theirs.map_or(0, |axis| source.strides[axis]);
        }
        let units: u64 = extents.iter().product();
        let value = |argument: Argument| match argument {
            Argument::Address(array) => [target, source][array].address,
            Argument::Extent(_, axis) => extents[axis],
            Argument::Stride(array, axis) => strides[array][axis],
            Argument::Count(..) => units,
            other => unreachable!("a rearrangement does not list {other:?}"),
        };
        Launch {
            blocks: units.div_ceil(THREADS.into()).min((BLOCKS_PER_MULTIPROCESSOR * multiprocessors).into()) as u32,
            threads: [THREADS, 1],
            arguments: Self::arguments().0.into_iter().map(value).collect(),
        }
    }
}

impl Schedule for Rearrangement {
    fn name(&self) -> String {
        "assign".to_owned()
    }

    fn function(&self) -> Function {
        let (code, arguments) = (Builder::default(), Self::arguments());
        let read = |argument: Argument| arguments.read(&code, U64, argument);
        let [width, blocks, block, thread] = [Builtin::BlockWidth, Builtin::Blocks, Builtin::Block, Builtin::ThreadX]
            .map(|builtin| code.builtin(builtin).cast(U64));
        let (unit, units) = (block.mul_add(width, thread).variable(), read(Argument::Count(0, 0)));
        unit.get().lt(units).then_repeat(|| {
            let addresses = [TARGET, SOURCE].map(|array| read(Argument::Address(array)).variable());
            // A division is slow, so the remaining axes are skipped once the rest of the position is 0.
            code.block(|located| {
                let mut rest = unit.get();
                for axis in 0..AXES {
                    let extent = read(Argument::Extent(TARGET, axis));
                    let index = rest % extent;
                    rest = rest / extent;
                    for (array, address) in addresses.iter().enumerate() {
                        address.set(index.mul_add(read(Argument::Stride(array, axis)), address.get()));
                    }
                    located.take_if(rest.eq(0));
                }
            });
            read(Argument::Stride(TARGET, 0)).eq(1).branch(|is_byte| {
                let [to, from] = addresses.map(|it| it.get().pointer(Space::Global, if is_byte { U8 } else { U32 }));
                to.store(&[from.load()], None);
            });
            unit.increase(width * blocks);
            unit.get().lt(units)
        });
        code.finish(self.name(), arguments.0.len(), THREADS as usize)
    }
}
