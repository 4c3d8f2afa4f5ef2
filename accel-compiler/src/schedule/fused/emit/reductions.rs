//! Folds the terms of a pass's reductions: in registers during a walk, and into the tally at its end.
//!
//! Tiles overlap, so a thread counts a cell only if its tile is the one that would store it.

use std::collections::{BTreeMap, HashMap};

use super::Tile;
use super::bounds::Bounds;
use crate::analysis::Node;
use crate::ir::Type::{I32, U64};
use crate::ir::{Fold, Op};
use crate::kernel_ir::{Bits, Builtin, Space, Term, Variable, WARP};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::fields::FieldId;
use crate::schedule::fused::reductions::Reduction;
use crate::schedule::fused::walk::Mode;
use crate::schedule::fused::{LAYERS, tally};

/// What a thread has gathered of one term.
struct Partial<'a> {
    /// The term's number in the tally.
    number: usize,
    reduction: Reduction,
    total: Variable<'a>,
    /// Whether the total is the greatest of some absolute values. Those have no negative zero, so a comparison picks
    /// what `max` would, in half the instructions. The total then starts below zero, and not as a NaN.
    is_magnitude: bool,
    counted: Bounds<'a>,
}

pub(super) struct Reductions<'a> {
    tile: Tile<'a>,
    /// How many adjacent cells are counted or left out together.
    run: usize,
    partials: BTreeMap<FieldId, Partial<'a>>,
}

impl<'a> Reductions<'a> {
    pub(super) fn new(tile: Tile<'a>) -> Reductions<'a> {
        // The cells beyond the ends of a periodic axis belong to other tiles.
        let tile @ Tile { pass, walk, code, .. } = Tile { rings: [None; 3], ..tile };
        let is_edge = walk.mode == Mode::Edge;
        // An interior tile lies inside each section that it meets, and starts and ends with a vector.
        let run = if is_edge { 1 } else { walk.patch.longest_vector(&pass.skeleton) as usize };
        let counted = |section: Option<usize>| {
            Bounds::new(&tile, (walk.patch.cells().step_by(run), 1), |axis| {
                let (mut start, mut end) = (tile.start[axis], tile.end[axis]);
                if let Some(section) = section {
                    let first = tile.read(I32, Argument::Start(section, axis));
                    (start, end) = (start.max(first), end.min(first + tile.read(I32, Argument::Count(section, axis))));
                }
                [start, (end - start).max(0)]
            })
        };
        let (mut bounds, mut partials) = (HashMap::new(), BTreeMap::new());
        for (number, (id, stage, reduction)) in pass.fields.terms().enumerate() {
            let (stage, Reduction { fold, ty, term, .. }) = (&pass.skeleton.stages[stage], reduction);
            if walk.streams[id].is_some() {
                let is_magnitude =
                    fold == Fold::Max && ty.is_float() && matches!(stage.stencil.nodes[term].0, Node::Op(Op::Abs, _));
                let total = code.variable(ty, Bits(if is_magnitude { ty.float_bits(-1.0) } else { fold.identity(ty) }));
                let section = is_edge.then_some(stage.section);
                let counted = bounds.entry(section).or_insert_with(|| counted(section)).clone();
                partials.insert(id, Partial { number, reduction, total, is_magnitude, counted });
            }
        }
        Reductions { tile, run, partials }
    }

    /// Takes in the layer that a field yields in this step, if the field is a term.
    pub(super) fn fold(&self, id: FieldId, terms: &[Term<'a>]) {
        let Some(Partial { reduction, total, is_magnitude, counted, .. }) = self.partials.get(&id) else { return };
        let counts = counted.has(self.tile.index(LAYERS, -self.tile.walk.stream(id).lag));
        total.set(terms.chunks(self.run).zip(counts).fold(total.get(), |total, (terms, counts)| {
            if *is_magnitude {
                return terms.iter().fold(total, |total, term| total.unless(term.gt(total) & counts, *term));
            }
            terms
                .iter()
                .fold(total, |total, term| total.operation(reduction.fold.op(), &[*term]))
                .only_if(counts, total)
        }));
    }

    /// Each warp folds its lanes by shuffles, and its first lane adds the outcome to the tally.
    pub(super) fn finish(&self) {
        if self.partials.is_empty() {
            return;
        }
        let of_warp = |Partial { reduction, total, is_magnitude, .. }: &Partial<'a>| {
            let (word, op) = (reduction.encode(total.get()), reduction.word_fold().op());
            let word = if *is_magnitude { word.unless(total.get().lt(0.0), 0) } else { word };
            (0..WARP.ilog2()).rev().fold(word, |word, bit| word.operation(op, &[word.shuffle(1 << bit)]))
        };
        let words: Vec<Term> = self.partials.values().map(of_warp).collect();
        let (code, start) = (self.tile.code, self.tile.read(U64, Argument::Record));
        code.builtin(Builtin::ThreadX).eq(0).then(|| {
            for (Partial { number, reduction, .. }, word) in self.partials.values().zip(words) {
                word.fold_into(tally::address(code, start, *number), Space::Global, reduction.word_fold());
            }
        });
    }
}
