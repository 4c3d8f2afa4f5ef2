//! A loop nest as typed, structured, single-assignment instructions on scalars.
//!
//! It knows nothing of Rust's syntax, or of threads. `verify.rs` lists its invariants.

mod constant;
mod datum;
mod fold;
mod op;
mod print;
mod prune;
mod reports;
mod scalar;
mod selection;
mod slices;
mod split;
#[cfg(test)]
mod tests;
mod types;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use constant::evaluator;
pub use datum::{Composite, Datum};
pub use fold::Fold;
pub use op::{Op, Spelling};
pub(crate) use op::{Operands, Related};
pub use reports::Wording;
pub(crate) use reports::{LoopVariable, Message, Position, Reports, Variation};
pub use scalar::Scalar;
pub use selection::Selection;
pub use slices::{Cover, Slices};
pub use types::Type;

/// The most axes that an array may have.
pub const MAX_RANK: usize = 6;

macro_rules! entity {
    ($(#[$doc:meta] $name:ident $prefix:literal;)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

entity! {
    /// An instruction, and the value that it yields.
    Value "v";
    /// A variable that a loop changes.
    Var "x";
    /// An array that the nest indexes.
    ArrayId "a";
    /// A value that the host passes in.
    ScalarId "s";
}

/// One `parallel` loop or `serial` block, with its routines inlined.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Nest {
    /// The function and the line that the nest came from.
    pub name: String,
    /// The arrays that the nest indexes, by [`ArrayId`].
    pub arrays: Vec<Array>,
    /// The values that the host passes in, by [`ScalarId`].
    pub scalars: Vec<Scalar>,
    /// What [`Inst::Reduce`] folds into, and the host gets back.
    pub accumulators: Vec<(Fold, Type)>,
    /// The groups of accumulators that change together, one for each search.
    pub selections: Vec<Selection>,
    /// Each instruction with its type, by [`Value`].
    pub insts: Vec<(Inst, Type)>,
    /// The statements that are the same for all iterations, and then the outermost loop.
    pub body: Vec<Stmt>,
    /// The site in the source of each access and each [`Inst::Require`].
    pub origins: BTreeMap<Value, Site>,
    /// What is known of the nest besides its instructions.
    pub notes: Notes,
    /// The values that the plain program may skip, and that therefore must not fail. They are sorted.
    pub speculative: Vec<Value>,
    /// How many levels the author says are independent.
    pub vouched: usize,
    /// Whether the outermost loop has one iteration, and no other may run in parallel.
    pub serial: bool,
    /// A limit of the device that the nest exceeds. The nest then has all its accesses but not all its arithmetic, so
    /// it serves only to plan launches on the host.
    pub passed_limit: Option<String>,
}

/// A part of the source that a message may point at.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Site {
    /// The number by which the macro finds the site's tokens.
    pub number: usize,
    /// What is indexed or called, or the message of a panic.
    pub name: String,
    /// The line in the file of the site's own nest or routine, or 0 to use the line of its statement.
    pub line: usize,
}

impl Site {
    /// A site that stands for no tokens of the source.
    pub fn named(name: &str) -> Site {
        Site { number: 0, name: name.to_owned(), line: 0 }
    }
}

/// Facts about a nest's source and its launch that the instructions do not show.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Notes {
    /// The path of the source.
    pub file: String,
    /// The line of the statement that each value came from.
    pub lines: BTreeMap<Value, usize>,
    /// The lines of the loops that were unrolled.
    pub unrolled: BTreeSet<usize>,
    /// The name of each accumulator's variable.
    pub results: Vec<String>,
    /// In a `serial` block, the word of the signature that each accumulator replaces, with its type.
    pub assigned: Vec<(usize, Type)>,
    /// Whether the nest has the clause `fast_math`.
    pub fast_math: bool,
    /// For each array of the nest, the number of the launch's array that it is a leaf of, and the number of that leaf.
    pub leaves: Vec<[usize; 2]>,
    /// The extents that are passed after the signature's words. Each is given as an array of the launch that the nest
    /// only measures, and an axis.
    pub measured: Vec<[usize; 2]>,
    /// Whether the host path forms references that cover more of a written array than the accesses show.
    pub has_wide_borrows: bool,
    /// The slices that the host path takes references to, whether or not it writes them.
    pub slices: Slices,
    /// Whether the host path indexes an array where no access shows it.
    pub has_hidden_indices: bool,
    /// Whether the nest calls a routine whose inputs may change on the host from one call to the next.
    pub has_varying_inputs: bool,
    /// The variable of the inner loop that the host path can run in parts, if there is one.
    pub column_loop: Option<Value>,
    /// How many levels have no order in the source, and so must run in parallel or not at all.
    pub unordered_levels: usize,
    /// If the nest is a rewritten form, the instruction of the nest as written that each value stands for.
    pub originals: Vec<Value>,
    /// What the nest says when it prints or fails.
    pub(crate) reports: Reports,
}

/// An array in device memory.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Array {
    /// A variable or a field path.
    pub name: String,
    /// The number of its axes.
    pub rank: usize,
    /// The type of each part of a cell.
    pub element: Type,
    /// How many scalars a cell has. If there are several, an access has one more index, which is always in range.
    pub parts: usize,
    /// Whether any statement may change the array.
    pub written: bool,
    /// Whether the outermost loop is an `iter_mut` of the array, which gives each iteration its own cell.
    pub exclusive: bool,
}

/// One step of an iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// A constant, given by its bits. An integer is extended by its sign.
    Constant(u64),
    /// A value from the host.
    Scalar(ScalarId),
    /// The variable of a [`For`].
    Index,
    /// Names a [`Stmt::Block`].
    Label,
    /// What the macro cannot work out without the types. It never reaches a kernel.
    Unknown,
    /// An operator or a built-in method.
    Op(Op, Vec<Value>),
    /// Rust's `as`.
    Cast(Value),
    /// A condition, the value if it holds, and the value otherwise.
    Select([Value; 3]),
    /// The present value of a variable.
    Read(Var),
    /// Sets a variable.
    Assign(Var, Value),
    /// The element at these indices.
    Load(ArrayId, Vec<Value>),
    /// Sets the element at these indices. With a fold, it updates the element atomically, and yields the old value.
    Store(ArrayId, Vec<Value>, Value, Option<Fold>),
    /// Folds a value into an accumulator.
    Reduce(usize, Value),
    /// A running total: this first value,
    /// combined with all that the serial order has folded into the accumulator before this point.
    Running(usize, Value),
    /// Sets aside room for this many numbers of a type, which no other iteration sees.
    Scratch(Type, Value),
    /// Reads a scratch at a position, which is always in range.
    Peek([Value; 2]),
    /// Writes a scratch. The operands are the scratch, the position and the new number.
    Poke([Value; 3]),
    /// Fails unless the condition holds, and then reports these values.
    Require(Value, Vec<Value>),
    /// Tells the analysis of a condition that always holds here.
    Assume(Value),
    /// Prints a line that shows these values, to the standard error if the flag is set.
    Print(Vec<Value>, bool),
}

/// Control flow.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Stmt {
    /// Runs one instruction.
    Inst(Value),
    /// A condition and the two branches.
    If(Value, Vec<Stmt>, Vec<Stmt>),
    /// A counted loop.
    For(For),
    /// Repeats until a `Break`.
    Repeat(Vec<Stmt>),
    /// A labelled block, which runs once. A `Break` may leave it early.
    Block(Value, Vec<Stmt>),
    /// Leaves the named block.
    Break(Value),
}

/// A loop over a range of integers.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct For {
    /// An [`Inst::Index`].
    pub index: Value,
    /// The first value of the loop's variable.
    pub start: Value,
    /// The value at which the loop's variable stops.
    pub end: Value,
    /// Whether `end` itself is visited.
    pub inclusive: bool,
    /// The variables that hold sums of floats which the author allows to be reordered.
    pub unordered_sums: Vec<Var>,
    /// The statements that run once for each value of the variable.
    pub body: Vec<Stmt>,
}

impl For {
    /// The same header, around other statements.
    pub(crate) fn with_body(&self, body: Vec<Stmt>) -> For {
        For { unordered_sums: self.unordered_sums.clone(), body, ..*self }
    }
}

impl Nest {
    /// The instruction behind a value.
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.0].0
    }

    /// The type of a value. An instruction that writes has the type of what it writes.
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value.0].1
    }

    /// Every instruction, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> {
        self.insts.iter().enumerate().map(|(index, (inst, _))| (Value(index), inst))
    }

    /// The line of the source that a value came from, or 0 if that is not known.
    pub fn line(&self, value: Value) -> usize {
        self.notes.lines.get(&value).copied().unwrap_or(0)
    }

    /// The line of the nest's first store or reduction, which stands for a body that is scheduled as a whole.
    pub(crate) fn main_line(&self) -> usize {
        let effect = self.values().find(|(_, inst)| matches!(inst, Inst::Store(..) | Inst::Reduce(..)));
        self.line(effect.map_or(self.root().index, |(value, _)| value))
    }

    /// The instruction that stands for `value` in the nest as it was written.
    pub(crate) fn original(&self, value: Value) -> Value {
        self.notes.originals.get(value.0).copied().unwrap_or(value)
    }

    /// The values of the nest's scalars in one launch.
    pub fn gather_scalars<'a>(&self, words: &[u64], shape: impl Fn(ArrayId) -> &'a [usize]) -> crate::Words {
        self.scalars.iter().map(|scalar| scalar.value(words, &shape)).collect()
    }

    /// Combines partial results, each of which has a word for every accumulator.
    #[inline]
    pub fn totals(&self, partials: &[u64]) -> Vec<u64> {
        if self.accumulators.is_empty() {
            return Vec::new();
        }
        let each = || partials.chunks(self.accumulators.len());
        let total = |(own, (fold, ty)): (usize, &(Fold, Type))| match self.selection_of(own) {
            Some(_) => fold.identity(*ty),
            None => each().fold(fold.identity(*ty), |total, partial| fold.combine(*ty, total, partial[own])),
        };
        let mut totals: Vec<u64> = self.accumulators.iter().enumerate().map(total).collect();
        for selection in &self.selections {
            if let Some(winner) = selection.winner(self, each()) {
                selection.members.iter().for_each(|member| totals[*member] = winner[*member]);
                totals[selection.rank] = 0;
            }
        }
        totals
    }

    /// The accumulators whose [running](Inst::Running) totals the nest reads.
    pub fn scanned(&self) -> BTreeSet<usize> {
        self.values().filter_map(|(_, inst)| if let Inst::Running(own, _) = inst { Some(*own) } else { None }).collect()
    }

    /// The atomic updates whose old values the nest uses.
    pub(crate) fn captures(&self) -> BTreeSet<Value> {
        let mut used = self.notes.reports.all_shown();
        walk(&self.body, &mut |stmt| used.extend(self.operands_of(stmt)));
        used.into_iter().filter(|value| matches!(self.inst(*value), Inst::Store(..))).collect()
    }

    /// Each [`Inst::Scratch`] in order, with the type and the count of its numbers.
    pub(crate) fn scratch(&self) -> impl Iterator<Item = (Value, Type, Value)> {
        self.values().filter_map(|(site, inst)| match *inst {
            Inst::Scratch(ty, length) => Some((site, ty, length)),
            _ => None,
        })
    }

    /// Whether each iteration must run whole in one thread, with its loops as they were written.
    pub(crate) fn is_rigid(&self) -> bool {
        !(self.selections.is_empty() && self.scanned().is_empty() && self.captures().is_empty())
            || self.scratch().next().is_some()
            || self.prints()
    }

    /// Each [`Inst::Print`], with the values that it shows.
    pub(crate) fn printed(&self) -> impl Iterator<Item = (Value, &[Value])> {
        self.notes.reports.messages.keys().filter_map(|site| match self.inst(*site) {
            Inst::Print(values, _) => Some((*site, values.as_slice())),
            _ => None,
        })
    }

    /// Whether the nest prints anything.
    #[inline]
    pub fn prints(&self) -> bool {
        !self.notes.reports.messages.is_empty() && self.printed().next().is_some()
    }

    /// Whether the nest has a sum or a product of floats, whose rounding depends on the order.
    pub fn rounds_by_order(&self) -> bool {
        self.accumulators.iter().any(|(fold, ty)| ty.is_float() && matches!(fold, Fold::Sum | Fold::Product))
    }

    /// Whether the plain program may skip `value`.
    pub(crate) fn is_speculative(&self, value: Value) -> bool {
        self.speculative.binary_search(&value).is_ok()
    }

    /// Whether the nest has arithmetic that the plain program may skip, and that an overflow check could make panic.
    pub fn may_overflow_needlessly(&self) -> bool {
        let may_overflow =
            |op: &Op| matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Shl | Op::Shr | Op::Abs | Op::Pow);
        let mut integers = self.speculative.iter().filter(|value| self.ty(**value).is_integer());
        integers.any(|value| matches!(self.inst(*value), Inst::Op(op, _) if may_overflow(op)))
    }

    /// The value of an integer or a `bool` that is a constant.
    pub(crate) fn constant(&self, value: Value) -> Option<i128> {
        match self.insts[value.0] {
            (Inst::Constant(bits), ty) if !ty.is_float() => Some(ty.wrap(bits.into())),
            _ => None,
        }
    }

    /// Whether `value` is a division that fails on some divisors.
    pub(crate) fn divides(&self, value: Value) -> bool {
        matches!(self.inst(value), Inst::Op(op, _) if op.divides() && self.ty(value).is_integer())
    }

    pub(crate) fn element(&self, array: ArrayId) -> Type {
        self.arrays[array.0].element
    }

    pub(crate) fn writes(&self, array: ArrayId) -> bool {
        self.arrays[array.0].written
    }

    /// The values that a statement reads, without those of the statements inside it.
    pub(crate) fn operands_of(&self, stmt: &Stmt) -> Vec<Value> {
        match stmt {
            Stmt::Inst(value) => self.inst(*value).operands(),
            Stmt::If(condition, ..) => vec![*condition],
            Stmt::For(For { start, end, .. }) => vec![*start, *end],
            Stmt::Repeat(_) | Stmt::Block(..) | Stmt::Break(_) => Vec::new(),
        }
    }

    /// The values that some statements read, and do not define.
    pub(crate) fn free_values(&self, body: &[Stmt]) -> BTreeSet<Value> {
        let (mut used, mut defined) = (BTreeSet::new(), BTreeSet::new());
        walk(body, &mut |stmt| {
            used.extend(self.operands_of(stmt));
            if let Stmt::Inst(value) | Stmt::For(For { index: value, .. }) = stmt {
                defined.insert(*value);
            }
        });
        &used - &defined
    }

    /// The values that `is_derived` accepts, among `wanted` and all that those are computed from. The search does not
    /// go past a value that it rejects.
    pub(crate) fn closure(
        &self,
        wanted: impl IntoIterator<Item = Value>,
        is_derived: impl Fn(Value) -> bool,
    ) -> BTreeSet<Value> {
        let (mut found, mut open) = (BTreeSet::new(), Vec::from_iter(wanted));
        while let Some(value) = open.pop() {
            if is_derived(value) && found.insert(value) {
                open.extend(self.inst(value).operands());
            }
        }
        found
    }

    /// The outermost loop.
    pub(crate) fn root(&self) -> &For {
        match self.body.last() {
            Some(Stmt::For(root)) => root,
            _ => unreachable!("a nest ends in its outermost loop"),
        }
    }
}

impl Inst {
    /// Whether the instruction's value follows from its operands and the launch's scalars alone.
    pub(crate) fn is_pure(&self) -> bool {
        matches!(self, Inst::Constant(_) | Inst::Scalar(_) | Inst::Op(..) | Inst::Cast(_) | Inst::Select(_))
    }

    /// About how many machine instructions its operation takes, or 0 if it is no [`Inst::Op`].
    pub(crate) fn op_slots(&self) -> u32 {
        if let Inst::Op(op, _) = self { op.slots() } else { 0 }
    }

    /// The array and the indices of a load or a store.
    pub(crate) fn access(&self) -> Option<(ArrayId, &[Value])> {
        match self {
            Inst::Load(array, indices) | Inst::Store(array, indices, ..) => Some((*array, indices)),
            _ => None,
        }
    }

    /// The values that the instruction reads.
    pub(crate) fn operands(&self) -> Vec<Value> {
        self.clone().operands_mut().into_iter().map(|operand| *operand).collect()
    }

    pub(crate) fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Inst::Constant(_) | Inst::Scalar(_) | Inst::Index | Inst::Label | Inst::Unknown | Inst::Read(_) => {
                Vec::new()
            }
            Inst::Op(_, values) | Inst::Load(_, values) | Inst::Print(values, _) => values.iter_mut().collect(),
            Inst::Select(values) | Inst::Poke(values) => values.iter_mut().collect(),
            Inst::Peek(values) => values.iter_mut().collect(),
            Inst::Running(_, value) | Inst::Scratch(_, value) => vec![value],
            Inst::Cast(value) | Inst::Assign(_, value) | Inst::Reduce(_, value) | Inst::Assume(value) => vec![value],
            Inst::Store(_, values, value, _) | Inst::Require(value, values) => {
                values.iter_mut().chain([value]).collect()
            }
        }
    }
}

impl Stmt {
    /// The lists of statements that are directly inside this statement.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &[Stmt]> {
        let (first, second) = match self {
            Stmt::If(_, then, otherwise) => (Some(then), Some(otherwise)),
            Stmt::For(For { body, .. }) | Stmt::Repeat(body) | Stmt::Block(_, body) => (Some(body), None),
            Stmt::Inst(_) | Stmt::Break(_) => (None, None),
        };
        first.into_iter().chain(second).map(Vec::as_slice)
    }

    pub(crate) fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let (first, second) = match self {
            Stmt::If(_, then, otherwise) => (Some(then), Some(otherwise)),
            Stmt::For(For { body, .. }) | Stmt::Repeat(body) | Stmt::Block(_, body) => (Some(body), None),
            Stmt::Inst(_) | Stmt::Break(_) => (None, None),
        };
        first.into_iter().chain(second)
    }
}

/// The instructions of some statements, in order.
pub(crate) fn instructions(body: &[Stmt]) -> Vec<Value> {
    let mut values = Vec::new();
    walk(body, &mut |stmt| values.extend(if let Stmt::Inst(value) = stmt { Some(*value) } else { None }));
    values
}

/// Whether `body` has no loop and no jump. It may have branches.
pub(crate) fn is_loop_free(body: &[Stmt]) -> bool {
    body.iter().all(|stmt| matches!(stmt, Stmt::Inst(_) | Stmt::If(..)) && stmt.bodies().all(is_loop_free))
}

/// Whether the last statement of `body` is a `for`, or a branch with a side that ends in one.
pub(crate) fn ends_in_loop(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::If(_, then, otherwise)) => ends_in_loop(then) || ends_in_loop(otherwise),
        last => matches!(last, Some(Stmt::For(_))),
    }
}

/// The label of the outermost block around `body` that a `Break` in `body` leaves.
pub(crate) fn furthest_exit(body: &[Stmt]) -> Option<Value> {
    let (mut own, mut exits) = (Vec::new(), Vec::new());
    walk(body, &mut |stmt| match stmt {
        Stmt::Block(label, _) => own.push(*label),
        Stmt::Break(label) if !own.contains(label) => exits.push(*label),
        _ => {}
    });
    exits.into_iter().min()
}

/// The instructions of a [loop-free](is_loop_free) body that `is_kept` accepts, in the branches that they need.
pub(crate) fn filtered(body: &[Stmt], is_kept: &impl Fn(Value) -> bool) -> Vec<Stmt> {
    let filter = |stmt: &Stmt| match stmt {
        Stmt::Inst(value) => is_kept(*value).then(|| stmt.clone()),
        Stmt::If(condition, then, otherwise) => {
            let [then, otherwise] = [then, otherwise].map(|branch| filtered(branch, is_kept));
            (!then.is_empty() || !otherwise.is_empty()).then_some(Stmt::If(*condition, then, otherwise))
        }
        _ => Some(stmt.clone()),
    };
    body.iter().filter_map(filter).collect()
}

/// Calls `visit` on each statement, outer ones first.
pub(crate) fn walk<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.bodies().for_each(|inner| walk(inner, visit));
    }
}
