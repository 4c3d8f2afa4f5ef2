//! Lists the arguments of a pass's kernel, and fills them in.

use super::stencil::Tap;
use super::tiling::{Part, Tiling};
use super::zones::max_zones;
use super::{COLUMNS, Run, Skeleton};
use crate::analysis::Node;
use crate::schedule::arguments::{Argument, Arguments};

pub(super) fn list(skeleton: &Skeleton) -> Arguments {
    let (mut all, axes) = (Vec::new(), || skeleton.axes().iter().copied());
    for zone in 0..max_zones(skeleton) {
        all.extend(Part::all(skeleton).map(|part| Argument::Zone(zone, part)));
    }
    for grid in 0..skeleton.grids.len() {
        all.extend([Argument::Address(grid), Argument::Output(grid)]);
        all.extend(axes().filter(|axis| *axis != COLUMNS).map(|axis| Argument::Stride(grid, axis)));
        all.extend(axes().map(|axis| Argument::Extent(grid, axis)));
    }
    for section in 0..skeleton.covers.len() {
        all.extend(axes().flat_map(|axis| [Argument::Start(section, axis), Argument::Count(section, axis)]));
    }
    for (id, stage) in skeleton.stages.iter().enumerate() {
        all.extend(stage.stencil.nodes.iter().filter_map(|(node, _)| match *node {
            Node::Scalar(scalar) => Some(Argument::Scalar(id, scalar)),
            Node::Level(level) => Some(Argument::Bias(id, level)),
            Node::Load(map) if stage.stencil.taps[map] == Tap::Fixed => Some(Argument::Element(id, map)),
            _ => None,
        }));
    }
    Arguments(all)
}

/// `outputs` pairs the address of each written array that is to be stored with its new address.
pub(super) fn value(argument: Argument, run: &Run, tiling: &Tiling, outputs: &[(u64, u64)]) -> u64 {
    match argument {
        Argument::Zone(zone, part) => tiling.describe(zone, part) as u64,
        Argument::Address(grid) => run.grids[grid].address,
        Argument::Output(grid) => {
            outputs.iter().find(|(old, _)| *old == run.grids[grid].address).map_or(0, |(_, new)| *new)
        }
        Argument::Stride(grid, axis) => run.grids[grid].strides[axis],
        Argument::Extent(grid, axis) => run.grids[grid].extents[axis] as u64,
        Argument::Start(section, axis) => run.sections[section].range(axis).start as u64,
        Argument::Count(section, axis) => run.sections[section].range(axis).len() as u64,
        Argument::Scalar(stage, scalar) => run.stages[stage].scalars[scalar.0],
        Argument::Bias(stage, level) => run.stages[stage].stage.biases[level] as u64,
        Argument::Element(stage, map) => {
            let map = &run.stages[stage].stage.maps[map];
            let array = &run.stages[stage].arrays[map.array.0];
            let moves = map.subscripts.iter().zip(array.strides).map(|(index, stride)| index.offset as u64 * stride);
            array.address + moves.sum::<u64>()
        }
        other => unreachable!("a pass does not list {other:?}"),
    }
}
