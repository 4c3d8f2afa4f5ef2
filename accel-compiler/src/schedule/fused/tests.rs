//! Schedules follow the properties of the device. Their results are tested across the crates.

use std::sync::Arc;

use super::component::Component;
use super::stencil::{Stencil, Tap, variation};
use super::{Cut, MAX_STAGES, Machine, Pass, Placement, QueuedStage, Run, Stage};
use crate::analysis::Node;
use crate::ir::{ArrayId, Op, Type};
use crate::schedule::DeviceArray;

const H100: Machine = Machine {
    multiprocessors: 132,
    registers: 1 << 16,
    shared_bytes: 48 << 10,
    cache_bytes: 50 << 20,
    cycles_per_second: 1.98e9,
    bytes_per_second: 3.35e12,
    double_cost: 2.0,
};

/// Sums each interior cell's neighbours into another array. `axes` are those of a pass that the arrays have.
fn sweep(axes: &[usize], size: usize) -> Stage {
    let offset = |axis: usize, by: i64| std::array::from_fn(|other| if other == axis { by } else { 0 });
    let neighbours = axes.iter().flat_map(|axis| [-1, 1].map(|by| Tap::Near(ArrayId(0), offset(*axis, by))));
    let taps: Vec<Tap> = neighbours.chain([Tap::Near(ArrayId(1), [0; 3])]).collect();
    let loads = taps.len() - 1;
    let sums = (1..loads).map(|load| Node::Op(Op::Add, vec![load, if load == 1 { 0 } else { loads + load - 2 }]));
    let nodes: Vec<(Node, Type)> = (0..loads).map(Node::Load).chain(sums).map(|node| (node, Type::F64)).collect();
    let stencil = Stencil {
        fingerprint: 0,
        rank: axes.len(),
        varies: variation(&nodes, &taps),
        stores: vec![(loads, nodes.len() - 1)],
        reductions: Vec::new(),
        nodes,
        exceptions: vec![Vec::new(); taps.len()],
        periodic: [false; 3],
        is_bent: false,
        taps,
        grids: vec![Some(Type::F64); 2],
        axes: axes.to_vec(),
    };
    let orientation = std::array::from_fn(|axis| axes.iter().position(|known| *known == axis));
    Stage {
        origin: Default::default(),
        stencil: Arc::new(stencil),
        section: orientation.iter().map(|axis| if axis.is_some() { 1..size - 1 } else { 0..1 }).collect(),
        orientations: vec![Some(orientation); 2],
        components: [0, 1].map(|array| Component { array: ArrayId(array), axis: None, part: 0, parts: 1 }).into(),
        flat_shapes: vec![None; 2],
        biases: vec![0; axes.len()],
        maps: Vec::new(),
    }
}

#[derive(Debug)]
struct Outcome {
    length: usize,
    blocks: u32,
    pays: bool,
}

/// Schedules a long time loop of sweeps there and back. `None` if they cannot be fused.
fn schedule(axes: &[usize], size: usize, machine: &Machine) -> Option<Outcome> {
    let stage = sweep(axes, size);
    let array = |address: u64| DeviceArray { address, strides: [8; _], shape: [size; _] };
    let pairs = [[array(1), array(2)], [array(2), array(1)]];
    let stages =
        pairs.iter().cycle().take(MAX_STAGES).map(|arrays| QueuedStage { stage: &stage, scalars: &[], arrays });
    let stages: Vec<QueuedStage> = stages.collect();
    let Cut { length, groups, .. } = Cut::new(&stages, machine);
    assert!(length * groups + length >= MAX_STAGES, "{groups} groups of {length}");
    let run = Run::new(&stages[..length]);
    let pass = Pass::new(run.skeleton.clone(), machine).ok().filter(|_| length > 1)?;
    let placement = Placement::new(&pass, &run, size_of::<f64>(), pass.resident_blocks());
    Some(Outcome {
        length,
        blocks: pass.launch(&run, &placement, &[], 0).blocks,
        pays: placement.seconds_saved() > 0.0,
    })
}

fn flat(machine: Machine) -> Outcome {
    schedule(&[0, 2], 8192, &machine).unwrap()
}

#[test]
fn passes_are_deeper_where_memory_is_slower_than_arithmetic() {
    let [slow, fast] = [1e12, 2e13].map(|bytes_per_second| flat(Machine { bytes_per_second, ..H100 }));
    assert!(slow.pays && slow.length >= 2 * fast.length, "{slow:?} and {fast:?}");
}

#[test]
fn nothing_is_gained_where_f64_is_slow() {
    assert!(flat(H100).pays);
    assert!(!flat(Machine { double_cost: 64.0, ..H100 }).pays);
}

#[test]
fn every_scheduler_gets_a_warp() {
    for multiprocessors in [4, 132, 2000] {
        let outcome = flat(Machine { multiprocessors, ..H100 });
        assert!(outcome.blocks >= 4 * multiprocessors, "{outcome:?} on {multiprocessors}");
    }
}

#[test]
fn registers_and_shared_memory_limit_a_3d_pass() {
    let length = |machine: Machine| schedule(&[0, 1, 2], 512, &machine).map_or(1, |outcome| outcome.length);
    assert_eq!(length(H100), 4);
    assert!(length(Machine { registers: 1 << 15, ..H100 }) < 4);
    assert_eq!(length(Machine { shared_bytes: 1 << 10, ..H100 }), 1);
}
