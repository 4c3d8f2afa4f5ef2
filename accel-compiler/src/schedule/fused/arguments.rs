//! Lists the arguments of a pass's kernel, and fills them in.

use super::skeleton::Grid;
use super::stencil::Tap;
use super::tiling::{Part, Tiling};
use super::zones::max_zones;
use super::{COLUMNS, QueuedStage, Run, Skeleton};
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
    all.extend(skeleton.answers.then_some(Argument::Record));
    Arguments(all)
}

/// The word that one run passes for an argument.
/// `outputs` pairs the address of each written array that is to be stored with its new address.
pub(super) fn value(argument: Argument, run: &Run, tiling: &Tiling, outputs: &[(u64, u64)], tally: u64) -> u64 {
    match argument {
        Argument::Zone(zone, part) => tiling.describe(zone, part) as u64,
        Argument::Address(grid) => run.grids[grid].address + run.grids[grid].offset,
        Argument::Output(grid) => {
            let Grid { address, offset, .. } = run.grids[grid];
            outputs.iter().find(|(old, _)| *old == address).map_or(0, |(_, new)| new + offset)
        }
        Argument::Stride(grid, axis) => run.grids[grid].strides[axis],
        Argument::Extent(grid, axis) => run.grids[grid].extents[axis] as u64,
        Argument::Start(section, axis) => run.sections[section].range(axis).start as u64,
        Argument::Count(section, axis) => run.sections[section].range(axis).len() as u64,
        Argument::Scalar(stage, scalar) => run.stages[stage].scalars[scalar.0],
        Argument::Bias(stage, level) => run.stages[stage].stage.biases[level] as u64,
        Argument::Element(stage, map) => {
            let queued @ QueuedStage { stage, .. } = &run.stages[stage];
            let bytes =
                stage.stencil.nodes.iter().find(|(node, _)| *node == Node::Load(map)).map_or(0, |it| it.1.bytes());
            let map = &stage.maps[map];
            let (array, offset) = stage.components[map.array.0].locate(*queued.array_of(map.array.0), bytes);
            let moves = map.subscripts.iter().zip(array.strides).map(|(index, stride)| index.offset as u64 * stride);
            array.address + moves.sum::<u64>() + offset
        }
        Argument::Record => tally,
        other => unreachable!("a pass does not list {other:?}"),
    }
}
