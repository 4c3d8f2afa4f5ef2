//! Estimates what a walk asks of a multiprocessor.

use super::fields::Fields;
use super::stencil::Varies;
use super::walk::{Supply, Walk, offsets};
use super::{COLUMNS, LAYERS, Machine, ROWS, Skeleton};
use crate::analysis::Node;
use crate::ir::{Op, Type};
use crate::kernel_ir::WARP;
use crate::schedule::nodes::float_divisor;
use crate::schedule::packing::Packing;

/// Registers that every walk needs for its counters and the like.
const SPARE_REGISTERS: i64 = 14;
/// Temporaries take one more register for every this many that hold layers and pointers.
const HELD_PER_TEMPORARY: i64 = 4;
/// Registers for the subroutine that divides when an estimate fails. Its operands stay live until then too.
const DIVISION_REGISTERS: i64 = 16;
/// How much longer a step takes for its barriers.
const BARRIER_COST: f64 = 1.25;
/// Instructions to step a pointer, test a layer and move a vector.
const INSTRUCTIONS_PER_ACCESS: f64 = 3.0;
/// Instructions to count a field's layers round a periodic axis.
const INSTRUCTIONS_PER_LAP: f64 = 3.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// The 32-bit registers that a thread needs.
    pub(super) registers: i64,
    /// The shared memory that a block needs.
    pub(super) shared_bytes: i64,
    /// The bytes that a thread has asked for and not yet used.
    pub(super) bytes_in_flight: i64,
    /// The instructions in one step.
    pub(super) instructions: f64,
    /// For how long one step of a warp occupies its scheduler.
    pub(super) cycles: f64,
}

impl Demand {
    pub(super) fn new(skeleton: &Skeleton, fields: &Fields, walk: &Walk, machine: &Machine) -> Demand {
        let patch = walk.patch;
        let cells = patch.rows * patch.columns;
        let mut demand = Demand { registers: SPARE_REGISTERS, ..Demand::default() };
        let (mut slow_cycles, mut dividing) = (0.0, 0);
        for (id, stream) in walk.live() {
            let field = &fields.list[id];
            let words = field.ty.bytes().div_ceil(4) as i64;
            demand.registers += stream.carried() * words;
            // Layers that do not come round in a turn of the loop are moved back.
            if stream.ages.values().any(|ages| ages.end() - ages.start() >= walk.unroll) {
                demand.instructions += (stream.carried() * words) as f64 / walk.unroll as f64;
            }
            let shuffled = stream.ages.keys().filter(|(_, column)| !patch.has_column(*column)).count() as i64;
            let handed_over = stream.foreign_rows(patch).count() as i64;
            demand.shared_bytes += handed_over * patch.warps * WARP as i64 * patch.columns * field.ty.bytes() as i64;
            demand.instructions += (shuffled * words + 2 * handed_over) as f64;

            if stream.supply.is_memory() || fields.outputs.contains(&id) {
                let vectors = cells / patch.vector_length(field.ty);
                demand.registers += 2 + vectors;
                demand.instructions += INSTRUCTIONS_PER_ACCESS * vectors as f64;
            }
            if walk.wraps[LAYERS] {
                demand.registers += 1;
                demand.instructions += INSTRUCTIONS_PER_LAP;
            }
            if stream.supply.is_memory() && (walk.wraps[ROWS] || walk.wraps[COLUMNS]) {
                demand.registers += patch.rows;
            }
            if stream.supply.is_memory() {
                let packing = Packing::new(field.ty, patch.vector_length(field.ty) as usize);
                demand.registers += walk.unroll * cells * words / packing.cells as i64;
                demand.instructions += (cells * words) as f64;
            }
            if stream.supply == Supply::Memory && skeleton.is_full(field.grid) {
                demand.bytes_in_flight += walk.unroll * cells * field.ty.bytes() as i64;
            }
            let Some(update) = field.update.as_ref().filter(|_| stream.supply != Supply::Previous) else { continue };
            let stencil = &skeleton.stages[update.stage].stencil;
            let is_hoisted = |node: &&usize| match stencil.nodes[**node].0 {
                _ if stencil.varies[**node] != Varies::ByLaunch => false,
                Node::Load(_) => skeleton.stages[update.stage].tables == update.stage,
                ref node => !matches!(node, Node::Scalar(_)),
            };
            demand.registers += update.nodes.iter().filter(is_hoisted).count() as i64 * words;
            let divisors = || update.nodes.iter().filter_map(|node| float_divisor(&stencil.nodes[*node]));
            demand.registers +=
                divisors().filter(|node| stencil.varies[*node] == Varies::ByLaunch).count() as i64 * words;
            dividing = dividing.max(divisors().next().map_or(0, |_| DIVISION_REGISTERS + 3 * cells * words));
            let choices =
                |(node, _, at): &(usize, _, _)| offsets(*at, walk.mode.heeded(stencil.exceptions_of(*node))).len() - 1;
            demand.instructions += (update.reads.iter().map(choices).sum::<usize>() as i64 * cells * words) as f64;
            let nodes = || stencil.per_cell(update.nodes.iter().copied());
            if field.reduction.is_some() {
                // A term has a total, a test of its layer, and a comparison and a choice for each cell.
                demand.registers += words;
                demand.instructions += (2 + cells * words) as f64;
            }
            let selection = if stream.supply == Supply::Computed { 0 } else { 1 + words };
            demand.instructions += cells as f64 * (selection as f64 + cycles_of(nodes(), 1.0));
            slow_cycles += cells as f64 * (cycles_of(nodes(), machine.double_cost) - cycles_of(nodes(), 1.0));
        }
        demand.registers += demand.registers / HELD_PER_TEMPORARY + dividing;
        demand.cycles = (demand.instructions + slow_cycles) * if demand.shared_bytes > 0 { BARRIER_COST } else { 1.0 };
        demand
    }
}

/// For how long computing `nodes` for a warp occupies its scheduler.
pub(super) fn cycles_of<'a>(nodes: impl IntoIterator<Item = &'a (Node, Type)>, double_cost: f64) -> f64 {
    let cycles = |(node, ty): &(Node, Type)| {
        let instructions = match node {
            Node::Constant(_) | Node::Scalar(_) | Node::Load(_) => 0.0,
            Node::Op(Op::And | Op::Or, _) if *ty == Type::Bool => 0.0,
            Node::Op(op, _) => op.slots().into(),
            _ => 1.0,
        };
        if *ty == Type::F64 { instructions * double_cost } else { instructions }
    };
    nodes.into_iter().map(cycles).sum()
}
