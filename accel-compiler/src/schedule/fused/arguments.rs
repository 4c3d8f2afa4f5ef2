//! The arguments of a pass's kernel.

use super::stencil::Tap;
use super::tiling::{Part, Tiling};
use super::zones::max_zones;
use super::{COLUMNS, Run, Shape, Step};
use crate::analysis::Node;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    Zone(usize, Part),
    Input(usize),
    /// Zero if the grid is not to be stored.
    Output(usize),
    Stride(usize, usize),
    Extent(usize, usize),
    RegionStart(usize, usize),
    RegionLength(usize, usize),
    /// What a node of a stage needs from the host: a scalar, a level's bias or an element's address.
    Leaf(usize, usize),
}

impl Argument {
    pub(super) fn all(shape: &Shape) -> Vec<Argument> {
        let (mut all, axes) = (Vec::new(), || shape.axes().iter().copied());
        for zone in 0..max_zones(shape) {
            all.extend(Part::all(shape).map(|part| Argument::Zone(zone, part)));
        }
        for grid in 0..shape.grids.len() {
            all.extend([Argument::Input(grid), Argument::Output(grid)]);
            all.extend(axes().filter(|axis| *axis != COLUMNS).map(|axis| Argument::Stride(grid, axis)));
            all.extend(axes().map(|axis| Argument::Extent(grid, axis)));
        }
        for region in 0..shape.covers.len() {
            all.extend(
                axes().flat_map(|axis| [Argument::RegionStart(region, axis), Argument::RegionLength(region, axis)]),
            );
        }
        for (id, stage) in shape.stages.iter().enumerate() {
            let is_from_host = |node: &usize| match stage.stencil.nodes[*node].0 {
                Node::Load(place) => stage.stencil.taps[place] == Tap::Fixed,
                ref node => matches!(node, Node::Scalar(_) | Node::Level(_)),
            };
            all.extend((0..stage.stencil.nodes.len()).filter(is_from_host).map(|node| Argument::Leaf(id, node)));
        }
        all
    }

    /// `outputs` pairs the address of each written array that is to be stored with its new address.
    pub(super) fn value(self, run: &Run, tiling: &Tiling, outputs: &[(u64, u64)]) -> u64 {
        match self {
            Argument::Zone(zone, part) => tiling.describe(zone, part) as u64,
            Argument::Input(grid) => run.grids[grid].address,
            Argument::Output(grid) => {
                outputs.iter().find(|(old, _)| *old == run.grids[grid].address).map_or(0, |(_, new)| *new)
            }
            Argument::Stride(grid, axis) => run.grids[grid].strides[axis],
            Argument::Extent(grid, axis) => run.grids[grid].extents[axis] as u64,
            Argument::RegionStart(region, axis) => run.regions[region].range(axis).start as u64,
            Argument::RegionLength(region, axis) => run.regions[region].range(axis).len() as u64,
            Argument::Leaf(stage, node) => leaf(&run.steps[stage], node),
        }
    }
}

fn leaf(step: &Step, node: usize) -> u64 {
    match step.stage.stencil.nodes[node].0 {
        Node::Scalar(scalar) => step.scalars[scalar.0],
        Node::Level(level) => step.stage.biases[level] as u64,
        Node::Load(place) => {
            let (array, indices) = &step.stage.first_indices[place];
            let array = &step.arrays[array.0];
            array.address + indices.iter().zip(array.strides).map(|(index, stride)| index * stride).sum::<u64>()
        }
        _ => unreachable!("other nodes are computed"),
    }
}
