//! The schedule for an inner loop whose loads each ignore one of two levels, as in a product of matrices.
//!
//! A block takes a square of iterations, and each thread a few rows and columns of it. What the loop computes from
//! a row alone, or from a column alone, is computed once and passed through shared memory, some steps at a time.
//! Each iteration still takes its own steps in order, whatever its operators are.

mod emit;

use std::collections::BTreeSet;

pub(super) use emit::emit;

use super::{Capacity, Variant};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{For, Inst, Nest, Stmt, Value, filtered, instructions, is_loop_free};
use crate::plan::Plan;

/// The threads along each side of a block.
const SIDE_THREADS: usize = 16;
pub(super) const THREADS: u64 = (SIDE_THREADS * SIDE_THREADS) as u64;
/// The cells along each side of a thread's tile, the larger first.
const TILES: [usize; 2] = [8, 4];
/// The registers that a thread has for what its cells carry around the loop.
const CARRIED_WORDS: usize = 64;
/// The instructions that a thread's cells may have in one step, and those before and after the loop.
const MAX_STEP_SLOTS: usize = 640;
const MAX_OUTER_INSTRUCTIONS: usize = 2560;
/// The larger tile needs about enough blocks to fill the [reference](Capacity::REFERENCE) twice.
const MIN_BLOCKS_FOR_LARGE_TILES: u64 = 200;
/// With fewer rows, columns, iterations or steps, a thread for each iteration is as quick.
const MIN_SIDE: u64 = 24;
const MIN_ITERATIONS: u64 = 96 * 96;
const MIN_STEPS: u64 = 8;
/// The shared memory that each of the two buffers may take.
const BUFFER_BYTES: usize = 20 << 10;

/// What the loop computes from the variable of one level alone.
#[derive(Debug)]
struct Side {
    level: usize,
    /// The values that the cells take from shared memory.
    staged: Vec<Value>,
    /// The staged values, and all that they are computed from.
    recipe: BTreeSet<Value>,
    /// Whether the side's loads walk along memory with the steps of the loop, rather than with the level.
    is_along_steps: bool,
}

#[derive(Debug)]
pub(super) struct Product {
    /// The headers of the levels, outermost first.
    levels: Vec<For>,
    /// What an iteration does before the loop, and after it.
    prefix: Vec<Stmt>,
    suffix: Vec<Stmt>,
    /// The loop, without what its sides compute.
    range: For,
    /// The side of the columns, and then that of the rows.
    sides: [Side; 2],
    /// The cells along each side of a thread's tile.
    tile: usize,
    /// The steps that pass through shared memory together.
    steps: usize,
}

/// The side of a thread's tile for this launch. `order` has the level of the columns, and then that of the rows.
pub(super) fn choose(
    program: &Program,
    plan: &Plan,
    variant: &Variant,
    order: &[usize],
    capacity: Capacity,
) -> Result<usize, Decline> {
    let [columns, rows] = [0, 1].map(|side| order.get(side).map_or(1, |level| plan.levels[*level].count));
    let blocks = |tile: usize| {
        let side = |count: u64| count.div_ceil((tile * SIDE_THREADS) as u64);
        order
            .iter()
            .skip(2)
            .fold(side(columns).saturating_mul(side(rows)), |all, level| all.saturating_mul(plan.levels[*level].count))
    };
    if order.len() < 2 {
        return Err(Decline::new("only one of its loops is parallel"));
    }
    if columns.min(rows) < MIN_SIDE || plan.iterations(order.len()) < MIN_ITERATIONS {
        return Err(Decline::new("its parallel loops are too short"));
    }
    let [large, small] = TILES;
    let fills = blocks(large) >= capacity.scaled(MIN_BLOCKS_FOR_LARGE_TILES)
        && columns.min(rows) > (small * SIDE_THREADS) as u64;
    let product = match fills.then(|| Product::new(program, variant, order, large)) {
        Some(Ok(product)) => product,
        _ => Product::new(program, variant, order, small)?,
    };
    match plan.trips[&product.range.index].most {
        Some(MIN_STEPS..) => Ok(product.tile),
        _ => Err(Decline::at(product.range.index, "has a loop that is too short")),
    }
}

impl Product {
    pub(super) fn new(program: &Program, variant: &Variant, order: &[usize], tile: usize) -> Result<Product, Decline> {
        let nest = &program.nest;
        if let Some(site) = variant.checks.first() {
            return Err(Decline::at(*site, "needs a check"));
        }
        let (levels, body) = flatten_levels(program, variant.depth)?;
        let position = body.iter().position(|stmt| matches!(stmt, Stmt::For(_)));
        let Some((prefix, [Stmt::For(range), suffix @ ..])) = position.map(|position| body.split_at(position)) else {
            return Err(Decline::new("its inner loop is under a condition, or can be left early"));
        };
        let inside = instructions(&range.body);
        if ![prefix, &range.body, suffix].into_iter().all(is_loop_free) {
            return Err(Decline::new("it has several inner loops, or a jump"));
        }
        if !program.summary.loops[&range.index].is_uniform || !program.causes[range.index.0].is_computed() {
            return Err(Decline::at(range.index, "has a loop whose bounds differ between iterations"));
        }
        if let Some(site) = inside.iter().find(|site| matches!(nest.inst(**site), Inst::Store(..) | Inst::Reduce(..))) {
            return Err(Decline::at(*site, "is changed inside the inner loop"));
        }

        let ignores = |value: Value, side: usize| {
            let causes = &program.causes[value.0];
            !causes.volatile && !causes.loops.contains(&program.levels[order[side]])
        };
        let is_staged = |value: Value| {
            let has_value = nest.inst(value).is_pure() || matches!(nest.inst(value), Inst::Load(..));
            value > range.index
                && has_value
                && program.causes[value.0].loaded
                && (ignores(value, 0) || ignores(value, 1))
        };
        if let Some(site) = inside.iter().find(|site| matches!(nest.inst(**site), Inst::Load(..)) && !is_staged(**site))
        {
            return Err(Decline::at(*site, "is not shared by a row or a column of iterations"));
        }
        let own = filtered(&range.body, &|value| {
            !is_staged(value) && !matches!(nest.inst(value), Inst::Assume(_) | Inst::Require(..))
        });
        let staged: Vec<Value> = nest.free_values(&own).into_iter().filter(|value| is_staged(*value)).collect();
        let side = |side: usize| {
            let staged = staged.iter().copied().filter(|value| ignores(*value, 0) == (side == 1)).collect();
            Side::new(program, variant, order[side], range, staged)
        };
        let (sides, range) = ([side(0)?, side(1)?], range.with_body(own));

        let bytes: usize = staged.iter().map(|value| emit::slot_bytes(nest.ty(*value))).sum();
        let fits = |steps: &usize| steps * (tile * SIDE_THREADS + emit::PADDING) * bytes <= BUFFER_BYTES;
        let steps = [4 * SIDE_THREADS / tile, 2 * SIDE_THREADS / tile, SIDE_THREADS / tile].into_iter().find(fits);
        let steps = steps.ok_or(Decline::at(range.index, "has a loop that loads too much for shared memory"))?;
        let product = Product { levels, prefix: prefix.to_vec(), suffix: suffix.to_vec(), range, sides, tile, steps };
        product.fits_thread(program).map(|()| product)
    }

    fn fits_thread(&self, program: &Program) -> Result<(), Decline> {
        let (nest, cells, inside) = (&program.nest, self.tile * self.tile, instructions(&self.range.body));
        let assigned = inside.iter().filter_map(|value| match nest.inst(*value) {
            Inst::Assign(var, _) => Some((*var, nest.ty(*value).bytes().div_ceil(4))),
            _ => None,
        });
        let words: usize = assigned.collect::<BTreeSet<_>>().into_iter().map(|(_, words)| words).sum();
        let slots = |value: &Value| nest.inst(*value).op_slots() as usize;
        let outer = instructions(&self.prefix).len() + instructions(&self.suffix).len();
        match () {
            _ if words * cells > CARRIED_WORDS => {
                Err(Decline::at(self.range.index, "has a loop that carries too many variables"))
            }
            _ if inside.iter().map(slots).sum::<usize>() * cells > MAX_STEP_SLOTS
                || outer * cells > MAX_OUTER_INSTRUCTIONS =>
            {
                Err(Decline::new("its iterations compute too much for a thread to take several"))
            }
            _ => Ok(()),
        }
    }

    /// A condition from before the loop, without which an iteration has no effect.
    fn condition_of_effects(&self, nest: &Nest) -> Option<Value> {
        let is_effect = |value: Value| matches!(nest.inst(value), Inst::Store(..) | Inst::Reduce(..));
        let (Stmt::If(condition, _, otherwise), before) = self.suffix.split_last()? else { return None };
        let has_others = [&self.prefix, before, otherwise].into_iter().flat_map(instructions).any(is_effect);
        (!has_others && *condition < self.range.index).then_some(*condition)
    }

    /// The iterations along each side of a block.
    pub(super) fn block_side(&self) -> usize {
        self.tile * SIDE_THREADS
    }

    pub(super) fn describe(&self) -> String {
        format!("each thread runs {0} x {0} iterations, and a block shares the loads of their inner loop", self.tile)
    }
}

fn has_fixed_bounds(program: &Program, range: &For) -> bool {
    let is_fixed = |bound: Value| program.causes[bound.0].loops.is_empty();
    program.summary.loops[&range.index].is_uniform && is_fixed(range.start) && is_fixed(range.end)
}

/// The headers of the outer `depth` loops, and all the other statements of an iteration.
fn flatten_levels(program: &Program, depth: usize) -> Result<(Vec<For>, Vec<Stmt>), Decline> {
    let (mut levels, mut statements, mut body) = (Vec::new(), Vec::new(), &program.nest.body[..]);
    for index in &program.levels[..depth] {
        match body.split_last() {
            Some((Stmt::For(range), before)) if has_fixed_bounds(program, range) => {
                statements.extend_from_slice(before);
                levels.push(range.with_body(Vec::new()));
                body = &range.body;
            }
            _ => return Err(Decline::at(*index, "has a loop that is under a condition, or whose bounds vary")),
        }
    }
    Ok((levels, [&statements, body].concat()))
}

impl Side {
    fn new(
        program: &Program,
        variant: &Variant,
        level: usize,
        range: &For,
        staged: Vec<Value>,
    ) -> Result<Side, Decline> {
        let nest = &program.nest;
        let recipe = nest.closure(staged.iter().copied(), |value| *nest.inst(value) != Inst::Index);
        let loads = || recipe.iter().filter_map(|site| Some((*site, nest.inst(*site).access()?)));
        if let Some((site, _)) = loads().find(|(site, _)| program.summary.context(*site).conditional) {
            return Err(Decline::at(site, "is loaded under a condition"));
        }
        let own = loads().find(|(site, _)| {
            [program.levels[level], range.index].iter().all(|index| program.causes[site.0].loops.contains(index))
        });
        let Some((_, (array, indices))) = own else {
            return Err(Decline::at(range.index, "has a loop whose loads do not depend on both parallel loops"));
        };
        let column = variant.inner_axes[array.0].map(|axis| program.form(indices[axis]));
        let step =
            |index: Value| column.and_then(|form| form.terms.get(&index)?.as_constant()).map_or(i128::MAX, i128::abs);
        Ok(Side { level, is_along_steps: step(range.index) < step(program.levels[level]), staged, recipe })
    }
}
