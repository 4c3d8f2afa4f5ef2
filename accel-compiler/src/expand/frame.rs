//! Enters the nest, or a routine that it calls, and gives each input its value.

use std::rc::Rc;

use super::{ArrayView, Compound, Expander, Outcome, Stop, Val, unsupported};
use crate::ir::{self, ArrayId, Inst, MAX_RANK, Scalar, Type};
use crate::source::{Change, Expr, Hole, InputType, Kind, Shape, Signature, Site, Source, Tree};

/// Larger constants are mostly sizes, which a kernel gains nothing by knowing.
const MAX_BAKED_INTEGER: i128 = 64;
const MAX_CALL_DEPTH: usize = 32;

/// A word of a signature that comes from a constant.
#[derive(Clone, Copy, Debug)]
pub struct ConstantWord {
    word: usize,
    ty: Type,
    is_of_any_size: bool,
}

impl ConstantWord {
    /// Its bits, if the kernel has them built in.
    #[inline]
    pub fn baked(&self, words: &[u64]) -> Option<u64> {
        let is_small = |bits: u64| !self.ty.is_float() && self.ty.wrap(bits.into()).abs() <= MAX_BAKED_INTEGER;
        words.get(self.word).copied().filter(|bits| self.is_of_any_size || is_small(*bits))
    }
}

/// The nest, or one call of a routine.
#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The first slots of its inputs and of its locals.
    pub(super) inputs: usize,
    pub(super) locals: usize,
    pub(super) holes: Rc<[Hole]>,
    /// The call in the nest itself that led here.
    pub(super) call: Option<usize>,
    depth: usize,
}

impl Expander {
    /// Makes a frame for `source`, and fills the slots of its inputs.
    pub(super) fn enter(&mut self, source: &Source, signature: &Signature) -> Outcome<()> {
        let (inputs, is_routine) = (self.slots.len(), matches!(source.kind, Kind::Routine(_)));
        let mut next_word = 0;
        for (input, ty) in source.inputs.iter().zip(&signature.inputs) {
            let value = match *ty {
                InputType::Array { cell, rank } => {
                    self.array(&input.name, cell, rank, input.change == Change::Written)?
                }
                InputType::Value(shape) => self.build(shape, next_word, &mut |this, word, ty| {
                    this.code.nest.notes.assigned.extend((input.change == Change::Assigned).then_some((word, ty)));
                    let constant = ConstantWord { word, ty, is_of_any_size: is_routine || shape.words() > 1 };
                    let constant = (is_routine || input.constant).then_some(constant);
                    this.constant_words.extend(constant.filter(|_| !is_routine));
                    let Some(bits) = constant.and_then(|constant| constant.baked(&signature.words)) else {
                        return this.code.scalar(Scalar::Word(word), ty);
                    };
                    this.code.pure(Inst::Constant(bits), ty)
                })?,
            };
            next_word += if let InputType::Value(shape) = ty { shape.words() } else { 0 };
            if !is_routine {
                self.add_accumulators(input.change, &value)?;
                let nest = &mut self.code.nest;
                nest.notes.results.resize(nest.accumulators.len(), input.name.clone());
            }
            self.slots.push(value);
        }
        self.frame = Frame { inputs, locals: self.slots.len(), holes: signature.holes.as_slice().into(), ..self.frame };
        self.slots.resize(self.frame.locals + source.locals);
        Ok(())
    }

    fn array(&mut self, name: &str, cell: Shape, rank: usize, written: bool) -> Outcome<Val> {
        let (Some(element), 1..=MAX_RANK, parts @ 1..) = (cell.element(), rank, cell.words()) else {
            return unsupported(format!("`{name}` must have 1 to {MAX_RANK} axes, and elements that are not empty"));
        };
        self.code.nest.arrays.push(ir::Array {
            name: name.to_owned(),
            rank,
            element,
            parts,
            written,
            exclusive: false,
        });
        self.cells.push(cell);
        Ok(Val::Array(ArrayView { array: ArrayId(self.cells.len() - 1), part: None }))
    }

    fn add_accumulators(&mut self, change: Change, value: &Val) -> Outcome<()> {
        self.accumulators.push(self.code.nest.accumulators.len());
        let accumulator = match (change, value) {
            (Change::None | Change::Written, _) => return Ok(()),
            (Change::Assigned, _) => (ir::Fold::Or, Type::U64),
            (Change::Reduced(fold), Val::Scalar(part)) => (fold, fold.accumulator(self.code.ty(*part))),
            (Change::Reduced(ir::Fold::Sum), Val::List(Compound::Complex, _)) => (ir::Fold::Sum, Type::F64),
            (Change::Reduced(_), _) => {
                return unsupported("it reduces a 128-bit integer, or a `Complex` by something other than `+`");
            }
        };
        self.code.nest.accumulators.extend(value.scalars()?.iter().map(|_| accumulator));
        Ok(())
    }

    pub(super) fn shape(&self, hole: usize) -> Outcome<Shape> {
        if let Hole::Shape(shape) = self.frame.holes[hole] { Ok(shape) } else { unsupported("a type is not known") }
    }

    /// The site, as the nest's messages should give it.
    pub(super) fn origin(&self, site: &Site) -> Site {
        Site { number: self.frame.call.unwrap_or(site.number), name: site.name.clone() }
    }

    pub(super) fn call(&mut self, hole: usize, arguments: &[Expr], site: &Site) -> Outcome<Val> {
        let arguments = self.all(arguments)?;
        let Hole::Routine(describe) = self.frame.holes[hole] else {
            return if self.is_sketching() {
                unsupported("it calls a routine")
            } else {
                Err(Stop::Shadowed(site.name.clone()))
            };
        };
        if self.frame.depth == MAX_CALL_DEPTH {
            return unsupported(format!("`{}` calls itself, or is called {MAX_CALL_DEPTH} routines deep", site.name));
        }
        let mut routine = describe();
        let source = Source::read(&mut routine.source).expect("the macro writes what the compiler reads");
        let Kind::Routine(parameters) = &source.kind else { unreachable!("only a routine describes itself") };
        let (caller, slots) = (self.frame.clone(), self.slots.len());
        (self.frame.call, self.frame.depth) = (Some(self.origin(site).number), caller.depth + 1);
        let outcome = self.enter(&source, &routine.signature).and_then(|()| {
            parameters.iter().zip(arguments).try_for_each(|(pattern, value)| self.bind(pattern, value).map(drop))?;
            self.eval(&source.body)
        });
        self.frame = caller;
        self.slots.resize(slots);
        outcome
    }
}
