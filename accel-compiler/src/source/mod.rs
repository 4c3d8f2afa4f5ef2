//! A nest or a routine as it was written: a tree with no types, in which it travels from the macro to the runtime.

mod guess;
mod signature;
mod tail;
#[macro_use]
mod text;

pub use guess::Hints;
pub(crate) use guess::guess;
pub use signature::{Hole, InputType, Routine, Shape, Signature};
pub use text::Tree;

pub use crate::ir::Site;
use crate::ir::{Fold, Op};

tree! {
    /// What one directive or one `#[offload(routine)]` covers.
    pub struct Source {
        /// The function and line that it came from.
        name: String,
        /// As the compiler was given it.
        file: String,
        /// How it runs.
        kind: Kind,
        /// Whether its floats may be computed with other roundings.
        fast_math: bool,
        /// What it takes from outside.
        inputs: Vec<Input>,
        /// How many variables it declares.
        locals: usize,
        /// For [`Kind::Parallel`], it ends in an [`Expr::For`].
        body: Expr,
    }
}

tree! {
    /// Which attribute made a [`Source`].
    pub enum Kind {
        /// How many loops must run in parallel, and whether the author vouches for them.
        Parallel(levels: usize, vouched: bool),
        /// One thread runs it all.
        Serial,
        /// With its parameters.
        Routine(parameters: Vec<Pattern>),
    }
}

tree! {
    /// A variable, a field or a constant from outside, or an expression that the host evaluates.
    pub struct Input {
        /// As it was written.
        name: String,
        /// Whether it is spelled like a constant, so that a kernel for each value is affordable.
        constant: bool,
        /// What the source does to it.
        change: Change,
    }
}

tree! {
    /// How an [`Input`] is changed.
    #[derive(Copy)]
    pub enum Change {
        /// It is only read.
        None,
        /// Its elements are written.
        Written,
        /// It appears only in [`Expr::Reduce`].
        Reduced(fold: Fold),
        /// A `serial` block assigns it.
        Assigned,
    }
}

tree! {
    /// An expression or a statement. A shared borrow is the value that it borrows.
    ///
    /// A `hole` is the position of something that only rustc knows, in [`Signature::holes`].
    pub enum Expr {
        /// A number in decimal.
        Literal(text: String, hole: usize),
        /// `true` or `false`.
        Truth(truth: bool),
        /// By its position.
        Input(input: usize),
        /// By its number.
        Local(local: usize),
        /// An operator or a built-in method.
        Op(op: Op, operands: Vec<Expr>),
        /// A function of `Complex`.
        Complex(op: ComplexOp, operands: Vec<Expr>),
        /// A cast, or a conversion that means the same.
        Convert(value: Box<Expr>, hole: usize),
        /// `(a, b)`.
        Tuple(parts: Vec<Expr>),
        /// `[a, b]`.
        Array(parts: Vec<Expr>),
        /// `[a; N]`.
        Repeat(part: Box<Expr>, hole: usize),
        /// Of a tuple, or `re` or `im`.
        Field(base: Box<Expr>, position: usize),
        /// The index is a number, or a tuple or an array of them.
        Index(base: Box<Expr>, index: Box<Expr>, site: Site),
        /// `base[start..end]`.
        Slice(base: Box<Expr>, range: Range, site: Site),
        /// A size of an array.
        Measure(base: Box<Expr>, measure: Measure),
        /// `&mut place`.
        Lend(place: Box<Expr>),
        /// `*reference`.
        Deref(reference: Box<Expr>),
        /// Binds until the end of its block.
        Let(pattern: Pattern, value: Option<Box<Expr>>),
        /// `target = value`, or `target op= value`. The target may be a tuple of places.
        Assign(target: Box<Expr>, op: Option<Op>, value: Box<Expr>),
        /// Folds a value into an element that other iterations update too.
        Atomic(target: Box<Expr>, fold: Fold, value: Box<Expr>),
        /// Folds a value into an input.
        Reduce(input: usize, value: Box<Expr>),
        /// What the plain program evaluates only while a reduction is undecided.
        Speculate(value: Box<Expr>),
        /// Its value is that of the last statement.
        Block(statements: Vec<Expr>),
        /// Also `&&` and `||`.
        If(condition: Box<Expr>, then: Box<Expr>, otherwise: Box<Expr>),
        /// The arms cover every value.
        Match(value: Box<Expr>, arms: Vec<Arm>),
        /// `for pattern in sequence { body }`, with the locals whose sums it may reorder.
        For(pattern: Pattern, sequence: Box<Sequence>, body: Box<Expr>, sums: Vec<usize>),
        /// Repeats until an [`Expr::Exit`].
        Forever(body: Box<Expr>),
        /// What an [`Expr::Exit`] with this label leaves.
        Scope(label: usize, body: Box<Expr>),
        /// `break`, `continue` or `return`.
        Exit(label: usize, value: Box<Expr>),
        /// Of a routine.
        Call(hole: usize, arguments: Vec<Expr>, site: Site),
        /// Says where in the file the next statement starts.
        Line(line: usize),
        /// Panics unless the condition holds.
        Assert(condition: Box<Expr>, site: Site),
    }
}

tree! {
    /// Either end may be left out.
    pub struct Range {
        /// The first value.
        start: Option<Box<Expr>>,
        /// The bound.
        end: Option<Box<Expr>>,
        /// Whether the bound is a value too.
        inclusive: bool,
    }
}

tree! {
    /// What a `for` goes over. The adapters mean what they do in `Iterator`.
    pub enum Sequence {
        /// It has a start.
        Range(range: Range),
        /// Of an array, in logical order.
        Elements(array: Expr, mutable: bool, site: Site),
        /// `rev`.
        Rev(inner: Box<Sequence>),
        /// `enumerate`.
        Enumerate(inner: Box<Sequence>),
        /// `step_by`.
        StepBy(inner: Box<Sequence>, step: Expr),
        /// `skip`.
        Skip(inner: Box<Sequence>, count: Expr),
        /// `take`.
        Take(inner: Box<Sequence>, count: Expr),
        /// `zip`.
        Zip(first: Box<Sequence>, second: Box<Sequence>),
    }
}

tree! {
    /// Of a `match`.
    pub struct Arm {
        /// What it matches.
        pattern: Pattern,
        /// `true` if it has none.
        guard: Expr,
        /// Its value.
        body: Expr,
    }
}

tree! {
    /// Tests a value, and names its parts.
    pub enum Pattern {
        /// `_`.
        Any,
        /// `local @ inner`.
        Bind(local: usize, inner: Box<Pattern>),
        /// Of a tuple, an array or a `Complex`.
        Parts(parts: Vec<Pattern>),
        /// `&inner`.
        Deref(inner: Box<Pattern>),
        /// A `mut` binding among `Parts`. Before the 2024 edition, it copies its part of what is borrowed.
        Mutable(inner: Box<Pattern>),
        /// Compares with a literal, which has the type of the value.
        Literal(comparison: Op, text: String),
        /// Compares with an input.
        Constant(comparison: Op, input: usize),
        /// Both ends of a range.
        All(patterns: Vec<Pattern>),
        /// `a | b`, which binds nothing.
        Either(patterns: Vec<Pattern>),
    }
}

tree! {
    /// The method that gives a size.
    #[derive(Copy)]
    pub enum Measure {
        /// `len`.
        Len,
        /// `is_empty`.
        IsEmpty,
        /// `nrows` or `ncols`.
        Extent(axis: usize),
        /// `dim`.
        Dim,
        /// `shape`.
        Shape,
    }
}

tree! {
    /// Each is num-complex's function of that name.
    #[derive(Copy)]
    #[expect(missing_docs, reason = "num-complex documents them")]
    pub enum ComplexOp {
        New, Cis, FromPolar, Conj, Inv, NormSqr, Norm, L1Norm, Arg, Scale, Unscale,
    }
}

impl Expr {
    /// `()`.
    pub const UNIT: Expr = Expr::Tuple(Vec::new());

    /// `if condition { then } else { otherwise }`.
    pub fn branch(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::If(condition.into(), then.into(), otherwise.into())
    }

    /// The input or the local that a place is a part of, or is reached through.
    pub fn root(&self) -> &Expr {
        match self {
            Expr::Field(base, _) | Expr::Index(base, ..) | Expr::Slice(base, ..) | Expr::Deref(base) => base.root(),
            _ => self,
        }
    }

    /// The roots of all the places that it assigns or borrows mutably.
    pub fn changed(&self) -> Vec<&Expr> {
        let mut places = self.find(|expr: &Expr| match expr {
            Expr::Assign(place, ..) | Expr::Atomic(place, ..) | Expr::Lend(place) => Some(&**place),
            _ => None,
        });
        places.extend(self.find(|sequence: &Sequence| match sequence {
            Sequence::Elements(array, true, _) => Some(array),
            _ => None,
        }));
        let mut roots = Vec::new();
        while let Some(place) = places.pop() {
            match place {
                Expr::Tuple(parts) | Expr::Array(parts) => places.extend(parts),
                _ => roots.push(place.root()),
            }
        }
        roots
    }
}

impl Pattern {
    /// The locals that it declares.
    pub fn locals(&self) -> Vec<usize> {
        self.find(|pattern: &Pattern| if let Pattern::Bind(local, _) = pattern { Some(*local) } else { None })
    }
}
