//! A nest or a routine as it was written: a tree with no types, in which it travels from the macro to the runtime.

pub mod builtin;
mod guess;
mod leaves;
mod shape;
mod signature;
mod tail;
#[macro_use]
mod text;

use std::sync::Arc;

pub use builtin::Receiver;
pub(crate) use guess::guess;
pub use guess::{Hint, Hints};
pub use leaves::{Content, Leaf, MAX_ROW_DEPTH};
pub use shape::{AXIS, COMPLEX, OPTION, ORDERING};
pub use shape::{ArrayShape, Contents, Member, Overload, Reach, Record, RowParts, Shape, Variant};
pub use signature::{ArrayType, Describer, Hole, Routine, Signature};
pub use text::Tree;

pub use crate::ir::{Datum, Site, Wording};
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
        /// The names of those. One that the user has not named has an empty one, or is past the end.
        local_names: Vec<String>,
        /// The variable of the inner loop of which the host's copy can run any part.
        column_variable: Option<usize>,
        /// For [`Kind::Parallel`], it ends in a loop: a `for`, or a method that goes over an iterator or an array.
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
        /// Present for a fixed array that is written only by one kind of [`Expr::Atomic`], and is reduced.
        folded: Option<Folded>,
    }
}

tree! {
    /// How the elements of a reduced array are updated.
    #[derive(Copy)]
    pub struct Folded {
        /// The operation.
        fold: Fold,
        /// Whether it is spelled `if v > x[k] { x[k] = v }`.
        by_comparison: bool,
    }
}

tree! {
    /// How an [`Input`] is changed.
    #[derive(Copy, Default)]
    pub enum Change {
        /// It is only read.
        #[default]
        None,
        /// It goes to a method or a routine that may write its elements.
        Lent,
        /// Its elements are written.
        Written,
        /// Only [`Expr::Reduce`] changes it. Any other use reads its running total.
        Reduced(fold: Fold),
        /// Only [`Expr::Offer`]s change it, along with the other inputs of its group. That is named by its first.
        Selected(group: usize),
        /// A `serial` block assigns it.
        Assigned,
    }
}

tree! {
    /// An expression or a statement. A shared borrow evaluates to the value that it borrows.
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
        /// An operation on numbers.
        Op(op: Op, operands: Vec<Expr>),
        /// An operator that may be a type's own.
        Operator(op: Op, operands: Vec<Expr>, hole: usize),
        /// A function of `Complex`.
        Complex(op: ComplexOp, operands: Vec<Expr>),
        /// A cast, or a conversion that means the same. The hole may also be a marked `From`.
        Convert(value: Box<Expr>, hole: usize),
        /// What a function with no arguments gives: `default`, `zero`, `one`, or a constant of `Float` such as `nan`.
        Made(function: String, hole: usize),
        /// `(a, b)`.
        Tuple(parts: Vec<Expr>),
        /// `[a, b]`.
        Array(parts: Vec<Expr>),
        /// `[a; N]`.
        Repeat(part: Box<Expr>, hole: usize),
        /// `vec![a; n]`.
        Allocate(part: Box<Expr>, length: Box<Expr>),
        /// `array::from_fn`.
        Tabulate(function: Box<Expr>, hole: usize),
        /// `a..b`.
        Range(range: Range),
        /// `Name { field: value, ..rest }`, of a struct or a variant.
        Record(hole: usize, fields: Vec<Named>, rest: Option<Box<Expr>>),
        /// By its name, or by its position in decimal. The hole has the type of the base.
        Field(base: Box<Expr>, name: String, hole: usize),
        /// `base[index]`.
        Index(access: Box<Access>),
        /// `&place`.
        Borrow(place: Box<Expr>),
        /// `&mut place`.
        Lend(place: Box<Expr>),
        /// A place that is matched by a pattern with `ref mut`.
        Matched(place: Box<Expr>),
        /// `*reference`.
        Deref(reference: Box<Expr>),
        /// Binds until the end of its block.
        Let(pattern: Pattern, value: Option<Box<Expr>>),
        /// `let` in a condition, which says whether the value matches. A [`Expr::Let`] around it declares its locals.
        Test(pattern: Pattern, value: Box<Expr>),
        /// `target = value`. The target may be a tuple of places.
        Assign(target: Box<Expr>, value: Box<Expr>),
        /// `target op= value`, by an operator that may be a type's own if there is a hole.
        Update(target: Box<Expr>, op: Op, value: Box<Expr>, holes: Option<Ordered>),
        /// Folds a value into an element that other iterations update too.
        Atomic(target: Box<Expr>, fold: Fold, value: Box<Expr>),
        /// Likewise, and gives what the element held.
        Capture(target: Box<Expr>, fold: Fold, value: Box<Expr>),
        /// `if candidate < key { .. }`, where the block only assigns variables from outside.
        Offer(offer: Box<Offer>),
        /// Folds a value into an input, by an operator if that may be a type's own.
        Reduce(input: usize, value: Box<Expr>, operator: Option<Folding>),
        /// What the plain program evaluates only while a reduction is undecided.
        Speculate(value: Box<Expr>),
        /// Its value is that of the last statement.
        Block(statements: Vec<Expr>),
        /// Also `&&` and `||`.
        If(condition: Box<Expr>, then: Box<Expr>, otherwise: Box<Expr>),
        /// The arms cover every value.
        Match(value: Box<Expr>, arms: Vec<Arm>),
        /// `for pattern in sequence { body }`, with the locals whose sums it may reorder.
        For(pattern: Pattern, sequence: Box<Expr>, body: Box<Expr>, sums: Vec<usize>, site: Site),
        /// Repeats until an [`Expr::Exit`].
        Forever(body: Box<Expr>),
        /// What an [`Expr::Exit`] with this label leaves.
        Scope(label: usize, body: Box<Expr>),
        /// `break`, `continue` or `return`.
        Exit(label: usize, value: Box<Expr>),
        /// Of a routine, a tuple struct or a variant. If the hole says that it is none, it is `otherwise`.
        Call(hole: usize, arguments: Vec<Expr>, site: Site, otherwise: Option<Box<Expr>>),
        /// `receiver.name(arguments)`.
        Method(call: Box<MethodCall>),
        /// `|parameters| body`.
        Closure(closure: Arc<Closure>),
        /// A path that is passed on. It is a routine if the hole says so, and else `otherwise`.
        Function(hole: usize, site: Site, otherwise: Box<Expr>),
        /// A call of a closure or of a parameter.
        Apply(function: Box<Expr>, arguments: Vec<Expr>),
        /// ndarray's `Zip`, whose items are the arguments of a closure.
        Zip(producers: Vec<Producer>, is_indexed: bool, site: Site),
        /// Says where in the file the next statement starts.
        Line(line: usize),
        /// Panics unless the condition holds.
        Assert(condition: Box<Expr>, site: Site),
        /// Likewise, with a message that has arguments. The site's name is its format string.
        AssertWith(condition: Box<Expr>, site: Site, message: Message),
        /// `print!` or one of its like.
        Print(message: Message, is_error: bool),
    }
}

tree! {
    /// A format string with its arguments.
    pub struct Message {
        /// It has the [`Wording`].
        hole: usize,
        /// Those that only an iteration knows.
        arguments: Vec<Shown>,
    }
}

tree! {
    /// An argument of a [`Message`].
    pub struct Shown {
        /// It is only borrowed.
        value: Expr,
        /// Whether `Debug` alone formats it.
        is_debug: bool,
        /// Whether the host rebuilds it from its numbers, to compute an argument. Nothing formats it then.
        is_operand: bool,
    }
}

tree! {
    /// One step of a search for a least or a greatest value.
    pub struct Offer {
        /// The value that is compared.
        candidate: Expr,
        /// `Lt`, `Le`, `Gt` or `Ge`.
        comparison: Op,
        /// One of the inputs, or a field of one.
        key: Expr,
        /// What the condition tests after that comparison.
        guard: Expr,
        /// Those that are assigned.
        inputs: Vec<usize>,
        /// It gives a tuple of their new values.
        values: Expr,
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
    /// A field with its value.
    pub struct Named {
        /// Its name, or its position in decimal.
        name: String,
        /// Its value.
        value: Expr,
    }
}

tree! {
    /// An element or a slice.
    pub struct Access {
        /// What is indexed.
        base: Expr,
        /// A number, a tuple or an array of them, or a range. A type's own `Index` may take anything.
        index: Expr,
        /// Whether the base has an `Index` of its own.
        hole: Option<usize>,
        /// What the host path borrows on the way.
        borrowed: Borrowed,
        /// For messages.
        site: Site,
    }
}

tree! {
    /// The most that the host path takes a reference to, when it indexes a slice or a `Vec`.
    #[derive(Copy)]
    pub enum Borrowed {
        /// All of the base.
        Whole,
        /// What the index selects.
        Selected,
        /// Only the field that is then named.
        Field,
    }
}

tree! {
    /// A call of a built-in method or a marked one.
    pub struct MethodCall {
        /// What precedes the dot.
        receiver: Expr,
        /// Its name, as it matters if the method is built in.
        name: String,
        /// Those in parentheses.
        arguments: Vec<Expr>,
        /// Which method it is. Without a hole, it is built in.
        hole: Option<usize>,
        /// For `sum`, `into` and their like: the type of the result, or the marked function that makes it.
        result: Option<usize>,
        /// Whether the host path reaches an element with no reference to all of the receiver.
        is_direct: bool,
        /// For messages.
        site: Site,
    }
}

tree! {
    /// The holes of an update.
    #[derive(Copy)]
    pub struct Ordered {
        /// Which operator it is.
        operator: usize,
        /// Whether both operands are primitive, so that Rust evaluates the right one first. Absent if that cannot matter.
        is_primitive: Option<usize>,
    }
}

tree! {
    /// How a reduction is written.
    #[derive(Copy)]
    pub struct Folding {
        /// The operator.
        op: Op,
        /// Which one of that name it is.
        hole: usize,
        /// Whether it is like `+=`.
        assigns: bool,
        /// Whether the variable is its second operand.
        is_reversed: bool,
    }
}

tree! {
    /// One that is written in a nest or a routine.
    pub struct Closure {
        /// One for each argument.
        parameters: Vec<Pattern>,
        /// Its value.
        body: Expr,
        /// The first local that it declares. Those before are captured.
        first_local: usize,
        /// Whether it has `move`.
        moves: bool,
    }
}

tree! {
    /// One operand of a `Zip`.
    pub struct Producer {
        /// An array, or its rows, windows or their like.
        items: Expr,
        /// Whether it came by `and_broadcast`.
        is_broadcast: bool,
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
        /// `ref local`, or `ref mut local`.
        Borrow(local: usize, mutable: bool),
        /// Of a tuple, an array or a slice, with the position of any `..`.
        Parts(parts: Vec<Pattern>, rest: Option<usize>),
        /// Of a struct or a variant. With no names, the pattern is that of a tuple. Otherwise it has a part for each.
        Record(hole: usize, names: Vec<String>, fields: Box<Pattern>),
        /// A parameter of the type `&T`, to which a mutable reference may have been passed.
        Shared(inner: Box<Pattern>),
        /// `&inner`.
        Deref(inner: Box<Pattern>),
        /// A `mut` binding. Before the 2024 edition, it copies its part of what is borrowed.
        Mutable(inner: Box<Pattern>),
        /// Compares with a literal, which has the type of the value.
        Literal(comparison: Op, text: String),
        /// Compares with an input.
        Constant(comparison: Op, input: usize),
        /// Both ends of a range.
        All(patterns: Vec<Pattern>),
        /// `a | b`. Each binds the same locals.
        Either(patterns: Vec<Pattern>),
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

    /// A call of a method that is known to be built in.
    pub fn builtin(receiver: Expr, name: &str, arguments: Vec<Expr>, site: Site) -> Expr {
        let name = name.to_owned();
        Expr::Method(MethodCall { receiver, name, arguments, hole: None, result: None, is_direct: false, site }.into())
    }

    /// `if condition { then } else { otherwise }`.
    pub fn branch(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::If(condition.into(), then.into(), otherwise.into())
    }

    /// The input or the local that a place is a part of, or is reached through.
    pub fn root(&self) -> &Expr {
        match self {
            Expr::Field(base, ..) | Expr::Deref(base) => base.root(),
            Expr::Index(access) => access.base.root(),
            _ => self,
        }
    }

    /// The roots of all the places that it assigns or borrows mutably. Only `holes` tell that of a marked method.
    pub fn changed(&self, holes: &[Hole]) -> Vec<&Expr> {
        let mut places = self.find(|expr: &Expr| match expr {
            Expr::Assign(place, _) | Expr::Update(place, ..) | Expr::Atomic(place, ..) | Expr::Capture(place, ..) => {
                Some(&**place)
            }
            Expr::Lend(place) | Expr::Matched(place) => Some(&**place),
            Expr::Method(call) if call.may_mutate(holes) => Some(&call.receiver),
            _ => None,
        });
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

impl MethodCall {
    /// Whether it may take `&mut self`.
    pub(crate) fn may_mutate(&self, holes: &[Hole]) -> bool {
        match self.hole.map_or(Some(&Hole::Builtin), |hole| holes.get(hole)) {
            Some(Hole::Method(_, receiver)) => *receiver == Receiver::Unique,
            Some(Hole::Builtin) => builtin::mutates(&self.name, self.arguments.len()),
            _ => true,
        }
    }
}

impl Pattern {
    /// The locals that it declares.
    pub fn locals(&self) -> Vec<usize> {
        self.find(|pattern: &Pattern| match pattern {
            Pattern::Bind(local, _) | Pattern::Borrow(local, _) => Some(*local),
            _ => None,
        })
    }
}
