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
        /// The function and line that the source came from.
        name: String,
        /// The path of the source's file, as rustc was given it.
        file: String,
        /// Whether the source is a parallel nest, a serial block or a routine.
        kind: Kind,
        /// Whether floats may be computed with other roundings than Rust's.
        fast_math: bool,
        /// What the body takes from outside.
        inputs: Vec<Input>,
        /// How many variables the source declares.
        locals: usize,
        /// The name of each local. One that the user has not named has an empty name, or is past the end.
        local_names: Vec<String>,
        /// The local that is the variable of an inner loop, if the host's copy can run any part of that loop.
        column_variable: Option<usize>,
        /// The code. For [`Kind::Parallel`], it ends in a `for`, or in a method that goes over an iterator or an array.
        body: Expr,
    }
}

tree! {
    /// Which attribute made a [`Source`].
    pub enum Kind {
        /// A `parallel` nest, with how many loops must run in parallel, and whether the author vouches for them.
        Parallel(levels: usize, vouched: bool),
        /// A `serial` block, which one thread runs.
        Serial,
        /// A routine, with the patterns of its parameters.
        Routine(parameters: Vec<Pattern>),
    }
}

tree! {
    /// A variable, a field or a constant from outside, or an expression that the host evaluates.
    pub struct Input {
        /// The input as the user spelled it, for messages.
        name: String,
        /// Whether the input is spelled like a constant, so that a kernel for each value is affordable.
        constant: bool,
        /// How the source changes the input.
        change: Change,
        /// Present if the input is a reduced array: a fixed one that only one kind of [`Expr::Atomic`] writes.
        folded: Option<Folded>,
    }
}

tree! {
    /// How the elements of a reduced array are updated.
    #[derive(Copy)]
    pub struct Folded {
        /// The operation that folds a term into an element.
        fold: Fold,
        /// Whether the update is spelled `if v > x[k] { x[k] = v }`.
        by_comparison: bool,
    }
}

tree! {
    /// How an [`Input`] is changed.
    #[derive(Copy, Default)]
    pub enum Change {
        /// The input is only read.
        #[default]
        None,
        /// The input goes to a method or a routine that may write its elements.
        Lent,
        /// The input's elements are written.
        Written,
        /// Only [`Expr::Reduce`] changes the input. Any other use reads its running total.
        Reduced(fold: Fold),
        /// Only [`Expr::Offer`]s change the input, along with the rest of its group, whose first input is `group`.
        Selected(group: usize),
        /// A `serial` block assigns the input.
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
        /// An input, by its position among the source's inputs.
        Input(input: usize),
        /// A local variable, by its number.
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
        /// `base.name`, where a tuple's field has its position in decimal as a name. The hole has the type of the base.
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
        /// `let pattern = value`, which binds until the end of its block.
        Let(pattern: Pattern, value: Option<Box<Expr>>),
        /// `let` in a condition, which says whether the value matches. A [`Expr::Let`] around it declares its locals.
        Test(pattern: Pattern, value: Box<Expr>),
        /// `target = value`. The target may be a tuple of places.
        Assign(target: Box<Expr>, value: Box<Expr>),
        /// `target op= value`, by an operator that may be a type's own if there is a hole.
        Update(target: Box<Expr>, op: Op, value: Box<Expr>, holes: Option<Ordered>),
        /// Folds a value into an element that other iterations update too.
        Atomic(target: Box<Expr>, fold: Fold, value: Box<Expr>),
        /// An atomic fold into an element that also gives what the element held before.
        Capture(target: Box<Expr>, fold: Fold, value: Box<Expr>),
        /// `if candidate < key { .. }`, where the block only assigns variables from outside.
        Offer(offer: Box<Offer>),
        /// Folds a value into a reduced input. `operator` is present if the update uses one that may be a type's own.
        Reduce(input: usize, value: Box<Expr>, operator: Option<Folding>),
        /// Code that the original loop evaluates only while a reduction is undecided, and a launch may evaluate always.
        Speculate(value: Box<Expr>),
        /// `{ statements }`, whose value is that of the last statement.
        Block(statements: Vec<Expr>),
        /// `if condition { then } else { otherwise }`, which also stands for `&&` and `||`.
        If(condition: Box<Expr>, then: Box<Expr>, otherwise: Box<Expr>),
        /// `match value { arms }`, where the arms cover every value.
        Match(value: Box<Expr>, arms: Vec<Arm>),
        /// `for pattern in sequence { body }`, with the locals whose sums it may reorder.
        For(pattern: Pattern, sequence: Box<Expr>, body: Box<Expr>, sums: Vec<usize>, site: Site),
        /// Repeats its body until an [`Expr::Exit`] leaves it.
        Forever(body: Box<Expr>),
        /// Code that an [`Expr::Exit`] with this label leaves.
        Scope(label: usize, body: Box<Expr>),
        /// `break`, `continue` or `return`.
        Exit(label: usize, value: Box<Expr>),
        /// A call of a routine, a tuple struct or a variant. If the hole says it is built in, it means `otherwise`.
        Call(hole: usize, arguments: Vec<Expr>, site: Site, otherwise: Option<Box<Expr>>),
        /// `receiver.name(arguments)`.
        Method(call: Box<MethodCall>),
        /// `|parameters| body`.
        Closure(closure: Arc<Closure>),
        /// A function's path, used as a value. It is a routine if the hole says so, and means `otherwise` if built in.
        Function(hole: usize, site: Site, otherwise: Box<Expr>),
        /// A call of a closure or of a parameter.
        Apply(function: Box<Expr>, arguments: Vec<Expr>),
        /// ndarray's `Zip`, whose items are the arguments of a closure.
        Zip(producers: Vec<Producer>, is_indexed: bool, site: Site),
        /// Says where in the file the next statement starts.
        Line(line: usize),
        /// Panics unless the condition holds.
        Assert(condition: Box<Expr>, site: Site),
        /// An assertion whose message has arguments. The site's name is the format string.
        AssertWith(condition: Box<Expr>, site: Site, message: Message),
        /// `print!` or one of its like.
        Print(message: Message, is_error: bool),
    }
}

tree! {
    /// A format string with its arguments.
    pub struct Message {
        /// The hole that has the message's [`Wording`].
        hole: usize,
        /// The arguments whose values only an iteration knows.
        arguments: Vec<Shown>,
    }
}

tree! {
    /// An argument of a [`Message`].
    pub struct Shown {
        /// The argument's expression, whose value is only borrowed.
        value: Expr,
        /// Whether `Debug` alone formats the argument.
        is_debug: bool,
        /// Whether the host rebuilds the value from its numbers to compute another argument, and does not format it.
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
        /// The best value so far, which is an input or a field of one.
        key: Expr,
        /// What else the condition tests, after it has compared the candidate with the key.
        guard: Expr,
        /// The inputs that the step assigns.
        inputs: Vec<usize>,
        /// The code that gives the new values of those inputs, as a tuple.
        values: Expr,
    }
}

tree! {
    /// `start..end` or `start..=end`. Either end may be left out.
    pub struct Range {
        /// The first value.
        start: Option<Box<Expr>>,
        /// The upper bound.
        end: Option<Box<Expr>>,
        /// Whether the range includes its upper bound.
        inclusive: bool,
    }
}

tree! {
    /// One `name: value` of a struct expression.
    pub struct Named {
        /// The field's name, or its position in decimal.
        name: String,
        /// The value that the field is given.
        value: Expr,
    }
}

tree! {
    /// `base[index]`, which is an element or a slice.
    pub struct Access {
        /// What is indexed.
        base: Expr,
        /// A number, a tuple or an array of them, or a range. A type's own `Index` may take anything.
        index: Expr,
        /// The hole that says whether the base has an `Index` of its own.
        hole: Option<usize>,
        /// How much of the base the host path borrows to reach the element.
        borrowed: Borrowed,
        /// Where the access was written, for messages.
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
        /// Only the field that the code names of the selected element.
        Field,
    }
}

tree! {
    /// A call of a built-in method or a marked one.
    pub struct MethodCall {
        /// What precedes the dot.
        receiver: Expr,
        /// The method's name, which decides its meaning if it is built in.
        name: String,
        /// The arguments in parentheses, without the receiver.
        arguments: Vec<Expr>,
        /// The hole that says which method is called. Without a hole, the method is built in.
        hole: Option<usize>,
        /// For `sum`, `into` and their like, the hole with the result's type or the marked function that makes it.
        result: Option<usize>,
        /// Whether the host path reaches an element with no reference to all of the receiver.
        is_direct: bool,
        /// Where the call was written, for messages.
        site: Site,
    }
}

tree! {
    /// The holes of a `target op= value`.
    #[derive(Copy)]
    pub struct Ordered {
        /// The hole that says which `impl` of the operator is meant.
        operator: usize,
        /// The hole that says whether both operands are primitive, so that Rust evaluates the right one first.
        /// It is absent if the order cannot matter.
        is_primitive: Option<usize>,
    }
}

tree! {
    /// The operator by which a reduction's update is written.
    #[derive(Copy)]
    pub struct Folding {
        /// The operation that the operator spells.
        op: Op,
        /// The hole that says which `impl` of the operator is meant.
        hole: usize,
        /// Whether the operator assigns, as `+=` does.
        assigns: bool,
        /// Whether the reduced variable is the second operand.
        is_reversed: bool,
    }
}

tree! {
    /// A closure that is written in a nest or a routine.
    pub struct Closure {
        /// A pattern for each argument.
        parameters: Vec<Pattern>,
        /// The code that gives the closure's result.
        body: Expr,
        /// The first local that the closure declares. Any earlier one that it names is captured.
        first_local: usize,
        /// Whether the closure is written with `move`.
        moves: bool,
    }
}

tree! {
    /// One operand of a `Zip`.
    pub struct Producer {
        /// An array, or its rows, windows or their like.
        items: Expr,
        /// Whether the operand was added by `and_broadcast`.
        is_broadcast: bool,
    }
}

tree! {
    /// One arm of a `match`.
    pub struct Arm {
        /// The pattern that the value must match.
        pattern: Pattern,
        /// The condition after `if`, or `true` if the arm has none.
        guard: Expr,
        /// The code that gives the arm's value.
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
        /// The parts of a tuple, an array or a slice, with the position of any `..`.
        Parts(parts: Vec<Pattern>, rest: Option<usize>),
        /// A struct or a variant. `fields` is the pattern of a tuple: of the fields in `names`, or with none, of all.
        Record(hole: usize, names: Vec<String>, fields: Box<Pattern>),
        /// A parameter of the type `&T`, to which a mutable reference may have been passed.
        Shared(inner: Box<Pattern>),
        /// `&inner`.
        Deref(inner: Box<Pattern>),
        /// A `mut` binding. Before the 2024 edition, it copies its part of a borrowed value.
        Mutable(inner: Box<Pattern>),
        /// Compares the value with a literal of the same type.
        Literal(comparison: Op, text: String),
        /// Compares the value with an input.
        Constant(comparison: Op, input: usize),
        /// Patterns that must all match, such as the tests of a range's two ends.
        All(patterns: Vec<Pattern>),
        /// `a | b`, where each alternative binds the same locals.
        Either(patterns: Vec<Pattern>),
    }
}

tree! {
    /// A function of num-complex, by its name.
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

    /// The roots of all the places that the code assigns or borrows mutably.
    /// `holes` tell whether a marked method borrows its receiver so. Without them, any is taken to.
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
    /// Whether the method may take `&mut self`.
    pub(crate) fn may_mutate(&self, holes: &[Hole]) -> bool {
        match self.hole.map_or(Some(&Hole::Builtin), |hole| holes.get(hole)) {
            Some(Hole::Method(_, receiver)) => *receiver == Receiver::Unique,
            Some(Hole::Builtin) => builtin::mutates(&self.name, self.arguments.len()),
            _ => true,
        }
    }
}

impl Pattern {
    /// The locals that the pattern declares.
    pub fn locals(&self) -> Vec<usize> {
        self.find(|pattern: &Pattern| match pattern {
            Pattern::Bind(local, _) | Pattern::Borrow(local, _) => Some(*local),
            _ => None,
        })
    }
}
