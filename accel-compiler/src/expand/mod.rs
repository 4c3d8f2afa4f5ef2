//! Runs a [`Source`] on symbols, once its types are known, and records the scalar instructions that it executes.
//!
//! Tuples, structs, enums, local arrays, references, views, iterators, closures and calls all disappear on the way.

mod aliases;
mod arithmetic;
mod array_methods;
mod arrays;
mod borrows;
mod builder;
mod calls;
mod cells;
mod choice;
mod complex;
mod consumers;
mod control;
mod derived;
mod elementwise;
mod folded_arrays;
mod frame;
mod items;
mod locals;
mod loop_variables;
mod loops;
mod messages;
mod methods;
mod operators;
mod option;
mod pattern;
mod place;
mod records;
mod reductions;
mod scratch;
mod selections;
mod sequence;
mod slicing;
mod slots;
mod uniform;
mod untracked;
mod value;
mod view;
mod wide;

use std::collections::BTreeSet;

use aliases::{Aliases, Lessons};
use arrays::{Arrays, LeafId};
use builder::NestBuilder;
pub use frame::ConstantWord;
use frame::Frame;
use messages::ArgumentId;
use place::Intent;
use slots::Slots;
use value::{Compound, Val};

use crate::ir::{self, Inst, Nest, Op, Type, Value};
use crate::refusal::Refusal;
use crate::source::{Change, Expr, Kind, Signature, Source};

const MAX_INSTRUCTIONS: usize = 200_000;
/// The depth of nesting that any thread's stack has room for. Deeper code gets a thread with a stack for `DEEP`.
const SHALLOW: usize = 64;
const DEEP: usize = 4096;
const DEEP_STACK_BYTES: usize = 64 << 20;

/// The instructions of a source at one signature, or why they cannot be found.
pub(crate) fn expand(source: &Source, signature: &Signature) -> Result<Nest, Refusal> {
    expand_for(source, signature, false)
}

/// Expands a source with an access for each element that a reference covers on the host. No device runs the result.
pub(crate) fn expand_borrows(source: &Source, signature: &Signature) -> Result<Nest, Refusal> {
    let nest = expand_for(source, signature, true)?;
    Ok(Nest { passed_limit: Some("it only stands for the host's references".to_owned()), ..nest })
}

fn expand_for(source: &Source, signature: &Signature, shows_borrows: bool) -> Result<Nest, Refusal> {
    let run = |detail: Detail| run(source, signature, detail, shows_borrows);
    let outcome = match run(Detail::Exact) {
        Err(Stop::TooLong) => run(Detail::Coarse),
        // If scratch cannot hold the nest's local arrays, the host may still run it on all cores.
        Err(stop @ Stop::Unsupported(_)) => run(Detail::Unhoused).or(Err(stop)),
        outcome => outcome,
    };
    outcome.map(|(nest, _)| nest).map_err(Stop::refusal)
}

/// Expands a source, and says whether the nest is complete. It starts again whenever an assumption proves wrong.
///
/// One assumption is which arrays are written: loads of the others are shared, and a method may write unannounced.
fn run(source: &Source, signature: &Signature, detail: Detail, shows_borrows: bool) -> Outcome<(Nest, bool)> {
    let (mut written, mut lessons, mut left_out) = (BTreeSet::new(), Lessons::default(), BTreeSet::new());
    loop {
        let expander = |max_depth| Expander {
            aliases: Aliases::new(lessons.clone()),
            left_out: left_out.clone(),
            ..Expander::new(source, max_depth, detail, Arrays::new(written.clone(), shows_borrows))
        };
        match with_enough_stack(|max_depth| expander(max_depth).run(source, signature)) {
            Err(Stop::Writes(more)) => written = more,
            Err(Stop::Learnt(more)) => lessons = more,
            Err(Stop::CannotShow(argument)) => _ = left_out.insert(argument),
            outcome => return outcome,
        }
    }
}

/// The words of the signature that the expansion may build in as constants. Even a refusal depends on their values.
pub fn constant_words(source: &Source, signature: &Signature) -> Vec<ConstantWord> {
    let mut expander = Expander::new(source, SHALLOW, Detail::Exact, Arrays::default());
    // A refusal of the inputs depends on their types alone, so it can be ignored here.
    _ = expander.enter(source, signature);
    expander.constant_words
}

/// Expands as much as the guessed `signature` allows, and says whether that was all.
pub(crate) fn sketch(source: &Source, signature: &Signature) -> Result<(Nest, bool), Refusal> {
    run(source, signature, Detail::Sketch, false).map_err(Stop::refusal)
}

fn with_enough_stack<T: Send>(run: impl Fn(usize) -> Outcome<T> + Sync) -> Outcome<T> {
    match run(SHALLOW) {
        Err(Stop::TooDeep) => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, || run(DEEP));
            thread.map_or(Err(Stop::TooDeep), |thread| thread.join().expect("the expansion does not panic"))
        }),
        outcome => outcome,
    }
}

/// How much of a source an expansion follows.
#[derive(Clone, Copy, Default, PartialEq)]
enum Detail {
    /// Everything is followed, but for the contents of large arrays that are not made by repeating a value.
    #[default]
    Exact,
    /// Like `Exact`, but no fixed array goes to scratch.
    Unhoused,
    /// No loop is unrolled, and only small local arrays are followed. This serves a nest that is too long for a device.
    Coarse,
    /// As much is followed as the macro's guessed types allow.
    Sketch,
}

/// Why an expression has no value.
#[derive(Debug)]
enum Stop {
    /// The expression jumps or panics.
    Diverged,
    Unsupported(String),
    Shadowed(String),
    /// A dynamic array has another number of axes than an access has indices.
    WrongRank,
    /// A sketch has lost track of its own state.
    Unclear,
    /// The nest writes these leaves, which are more than was assumed.
    Writes(BTreeSet<LeafId>),
    /// The nest's scratch must be used in another way, which these lessons describe.
    Learnt(Lessons),
    /// A device cannot show this argument of an assertion's message.
    CannotShow(ArgumentId),
    TooDeep,
    TooLong,
}

impl Stop {
    fn refusal(self) -> Refusal {
        Refusal::Unsupported(match self {
            Stop::WrongRank => return Refusal::Fails,
            Stop::Shadowed(name) => return Refusal::Shadowed(name),
            Stop::Unsupported(what) => what,
            Stop::TooDeep => format!("with its routines, it is nested more than {DEEP} deep"),
            Stop::TooLong => format!("with its routines, it has over {MAX_INSTRUCTIONS} operations"),
            Stop::Diverged | Stop::Unclear | Stop::Writes(_) | Stop::Learnt(_) | Stop::CannotShow(_) => {
                "its types are not known".to_owned()
            }
        })
    }
}

type Outcome<T> = Result<T, Stop>;

fn unsupported<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Stop::Unsupported(what.into()))
}

#[derive(Default)]
struct Expander {
    code: NestBuilder,
    /// What each input and local holds at this point.
    slots: Slots,
    /// What each [`Val::Pending`] has become.
    pending: Vec<Val>,
    frame: Frame,
    arrays: Arrays,
    aliases: Aliases,
    /// The arguments that the messages of assertions do without.
    left_out: BTreeSet<ArgumentId>,
    /// How many words the inputs of the nest have.
    words: usize,
    /// For each input of the nest, its first accumulator.
    accumulators: Vec<usize>,
    /// The accumulators of structs and selections whose fold an update has shown.
    settled_folds: BTreeSet<usize>,
    /// Whether a closure reduces, or may read a total, in an order that is ndarray's to choose.
    has_unordered_reduction: bool,
    /// What has been changed so far, in order.
    effects: Vec<items::Effect>,
    scopes: Vec<control::Scope>,
    /// Loops around this point that were not unrolled.
    loops: usize,
    /// How many loops the directive asks to run in parallel.
    levels: usize,
    /// How many copies of this point unrolling makes.
    copies: usize,
    depth_left: usize,
    detail: Detail,
    /// False if the signature was a guess that did not fit, so that parts of the nest are missing.
    complete: bool,
    constant_words: Vec<ConstantWord>,
}

impl Expander {
    fn new(source: &Source, depth_left: usize, detail: Detail, arrays: Arrays) -> Expander {
        let (levels, vouched) =
            if let Kind::Parallel(levels, vouched) = source.kind { (levels, vouched) } else { (1, false) };
        let mut expander =
            Expander { levels, copies: 1, depth_left, detail, arrays, complete: true, ..Expander::default() };
        expander.code.nest = Nest {
            name: source.name.clone(),
            notes: ir::Notes { file: source.file.clone(), fast_math: source.fast_math, ..ir::Notes::default() },
            vouched: if vouched { levels } else { 0 },
            serial: source.kind == Kind::Serial,
            passed_limit: (detail == Detail::Coarse)
                .then(|| format!("with its routines and unrolled loops, it has over {MAX_INSTRUCTIONS} operations")),
            ..Nest::default()
        };
        expander
    }

    fn is_sketching(&self) -> bool {
        self.detail == Detail::Sketch
    }

    fn run(mut self, source: &Source, signature: &Signature) -> Outcome<(Nest, bool)> {
        self.enter(source, signature)?;
        if source.kind == Kind::Serial {
            let [start, end] = [0, 1].map(|bound| self.code.size(bound));
            self.counted_loop([start, end], false, &[], &[], |this, _| this.run_serially(source))?;
        } else {
            self.eval(&source.body)?;
        }
        self.aliases.check(&self.code.nest)?;
        self.check_order()?;
        let is_complete = self.complete && signature.cells.iter().all(|cell| cell.element().is_some());
        self.finish_arrays().map(|nest| (nest, is_complete))
    }

    /// Expands a `serial` block as one iteration, which hands back the bits of each input that it assigns.
    fn run_serially(&mut self, source: &Source) -> Outcome<()> {
        self.eval(&source.body)?;
        for (input, _) in source.inputs.iter().enumerate().filter(|(_, input)| input.change == Change::Assigned) {
            let value = self.eval(&Expr::Input(input))?;
            for (accumulator, mut part) in (self.accumulators[input]..).zip(value.scalars()?) {
                if self.code.ty(part).is_float() {
                    part = self.code.op(Op::ToBits, &[part])?;
                }
                let bits = self.code.cast(part, Type::U64);
                self.code.effect(Inst::Reduce(accumulator, bits), Type::U64);
            }
        }
        Ok(())
    }

    fn eval(&mut self, expr: &Expr) -> Outcome<Val> {
        match self.deeper(|this| this.dispatch(expr)) {
            Err(Stop::Unsupported(_)) if self.is_sketching() => {
                self.complete = false;
                Ok(Val::Unknown)
            }
            outcome => outcome,
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.code.nest.insts.len() > MAX_INSTRUCTIONS {
            return Err(Stop::TooLong);
        }
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Stop::TooDeep)?;
        let outcome = work(self);
        self.depth_left += 1;
        outcome
    }

    fn dispatch(&mut self, expr: &Expr) -> Outcome<Val> {
        match expr {
            Expr::Literal(text, hole) => self.shape(*hole).and_then(|shape| self.literal(text, shape)),
            Expr::Truth(truth) => Ok(self.code.truth(*truth).into()),
            Expr::Input(_) | Expr::Local(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(_) | Expr::Matched(_) => {
                self.place(expr, Intent::Read).and_then(|place| self.read(&place))
            }
            Expr::Borrow(place) => self.eval(place).map(Val::shared),
            Expr::Lend(place) => self.lend(place),
            Expr::Op(op, operands) => self.values(operands).and_then(|operands| self.operation(*op, &operands)),
            Expr::Operator(op, operands, hole) => self.operator(*op, operands, *hole),
            Expr::Complex(op, operands) => self.values(operands).and_then(|operands| self.complex(*op, &operands)),
            Expr::Convert(value, hole) => self.eval(value).and_then(|value| self.converted(value, *hole)),
            Expr::Made(function, hole) => self.made(function, *hole),
            Expr::Tuple(parts) => self.all(parts).map(|parts| Val::List(Compound::Tuple, parts)),
            Expr::Array(parts) => self.all(parts).map(|parts| Val::List(Compound::Array, parts)),
            Expr::Repeat(part, hole) => self.repeat(part, *hole),
            Expr::Allocate(part, length) => self.allocate(part, length),
            Expr::Tabulate(function, hole) => self.tabulate(function, *hole),
            Expr::Range(range) => self.range(range),
            Expr::Record(hole, fields, rest) => self.record(*hole, fields, rest.as_deref()),
            Expr::Let(pattern, value) => self.declare(pattern, value.as_deref()),
            Expr::Test(pattern, value) => self.test(pattern, value),
            Expr::Assign(target, value) => self.assign(target, value),
            Expr::Update(target, op, value, holes) => self.update(expr, (target, *op, value), *holes),
            Expr::Atomic(target, fold, value) => self.atomic(target, *fold, value),
            Expr::Capture(target, fold, value) => self.capture(target, *fold, value),
            Expr::Offer(offer) => self.offer(offer),
            Expr::Reduce(input, value, operator) => self.reduce(*input, value, *operator),
            Expr::Speculate(value) => self.speculate(value),
            Expr::Block(statements) => self.block(statements),
            Expr::If(condition, then, otherwise) => self.scalar(condition, Type::Bool).and_then(|condition| {
                self.branch(condition, &mut |this| this.eval(then), &mut |this| this.eval(otherwise))
            }),
            Expr::Match(value, arms) => self.subject(value).and_then(|subject| self.arms(&subject, arms)),
            Expr::For(pattern, sequence, body, sums, site) => {
                self.for_each(expr, (pattern, sequence, body), sums, site)
            }
            Expr::Forever(body) => self.forever(body),
            Expr::Scope(label, body) => self.scope(*label, body),
            Expr::Exit(label, value) => self.exit(*label, value),
            Expr::Call(hole, arguments, site, otherwise) => self.call(*hole, arguments, site, otherwise.as_deref()),
            Expr::Method(call) => self.method(expr, call),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Function(hole, site, otherwise) => self.function(*hole, site, otherwise),
            Expr::Apply(function, arguments) => {
                self.value(function).and_then(|function| self.all(arguments).and_then(|all| self.apply(&function, all)))
            }
            Expr::Zip(producers, is_indexed, site) => self.zip(producers, *is_indexed, site),
            Expr::Line(line) => {
                self.code.position.line = *line;
                // A routine may be in another file, so its code counts as the line of its call, except in a failure.
                self.code.line = if self.frame.call.is_some() { self.code.line } else { *line };
                Ok(Val::UNIT)
            }
            Expr::Assert(condition, site) => self.assert(condition, site, None),
            Expr::AssertWith(condition, site, message) => self.assert(condition, site, Some(message)),
            Expr::Print(message, is_error) => self.print(message, *is_error),
        }
    }

    fn speculate(&mut self, value: &Expr) -> Outcome<Val> {
        let first = self.code.nest.insts.len();
        // For `any` or `all` the whole loop is speculative, so it may contain the reduction of their result.
        let (is_whole_loop, (value, effects)) = (self.loops == 0, self.with_effects(|this| this.eval(value))?);
        if effects.iter().any(|effect| !is_whole_loop || *effect != items::Effect::Reduction) {
            return unsupported("what `any`, `all`, `&&` or `||` may skip prints, or changes a variable or an array");
        }
        let Nest { speculative, insts, .. } = &mut self.code.nest;
        speculative.retain(|inner| inner.0 < first);
        speculative.extend((first..insts.len()).map(Value));
        Ok(value)
    }
}
