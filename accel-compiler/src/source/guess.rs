//! Guesses a nest's types from the little that its function spells out.
//!
//! A wrong guess costs a compilation at run time, never a wrong result.

use std::collections::{BTreeMap, HashMap};

use super::{AXIS, ArrayShape, ArrayType, Contents, Member, Reach, Record, Variant};
use super::{Access, Expr, Hole, MethodCall, Pattern, Shape, Signature, Source};
use crate::ir::{Op, Operands, Related, Type};

/// The types that the source spells out.
#[derive(Debug, Default)]
pub struct Hints {
    /// Inputs by position, each with its type, or with that of its elements if it is an array.
    pub inputs: Vec<(usize, Type)>,
    /// The locals that have a type annotation, each with that type.
    pub locals: Vec<(usize, Type)>,
    /// The inputs that a loop's header takes by value. One whose items are indices is likely a range.
    pub bare: Vec<usize>,
    /// What is known of each hole, by position.
    pub holes: Vec<Hint>,
}

/// What the spelling says of a hole.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    /// The hole is a number's type, which a suffix or the target of a cast may give.
    Number(Option<Type>),
    /// The hole is likely to have this answer.
    Likely(Hole),
}

impl Hint {
    /// The hint for a call of `Axis`, which is likely ndarray's.
    pub const AXIS: Hint = Hint::Likely(Hole::Variant(&AXIS, None, 0));
}

/// The likely signatures: one, or one for each float type where that is left open.
pub(crate) fn guess(source: &Source, hints: &Hints) -> Vec<Signature> {
    let holes = source.inputs.len() + source.locals;
    let types = vec![Inferred::Open; holes + hints.holes.len()];
    let mut guesser = Guesser { types, locals: source.inputs.len(), holes, ranks: HashMap::new(), labels: Vec::new() };
    let annotated = hints.locals.iter().map(|(local, ty)| (source.inputs.len() + local, *ty));
    let spelled = |(id, hint): (Id, &Hint)| if let Hint::Number(ty) = hint { Some((id, (*ty)?)) } else { None };
    for (id, ty) in annotated.chain((holes..).zip(&hints.holes).filter_map(spelled)) {
        guesser.types[id] = Inferred::Exactly(ty);
    }
    guesser.expr(&source.body);
    for (input, ty) in &hints.inputs {
        let element = guesser.element(*input).unwrap_or(*input);
        guesser.learn(element, Inferred::Exactly(*ty));
    }

    let at = |float: Type| {
        let mut signature = Signature::default();
        for (id, input) in source.inputs.iter().enumerate() {
            let rank = guesser.ranks.get(&id).copied();
            signature.inputs.push(match guesser.element(id) {
                Some(item)
                    if hints.bare.contains(&id) && matches!(guesser.shape(item, float), Shape::Scalar(Type::U64)) =>
                {
                    Shape::Range(&Shape::Scalar(Type::U64), false)
                }
                Some(cell) => {
                    let is_writable = matches!(input.change, super::Change::Written);
                    signature.arrays.push(ArrayType {
                        rank: rank.unwrap_or(1) as u8,
                        is_writable,
                        ..Default::default()
                    });
                    signature.cells.push(guesser.cell(cell, float));
                    Shape::Array(if rank.is_some_and(|rank| rank > 1) { &NDARRAY } else { &SLICE })
                }
                None => guesser.shape(id, float),
            });
        }
        let hole = |(id, hint): (Id, &Hint)| match hint {
            Hint::Number(_) => Hole::Shape(guesser.shape(id, float)),
            Hint::Likely(hole) => *hole,
        };
        Signature { holes: (holes..).zip(&hints.holes).map(hole).collect(), ..signature }
    };
    let (single, double) = (at(Type::F32), at(Type::F64));
    let types = |it: &Signature| format!("{:?}", (&it.inputs, &it.cells, &it.holes));
    if types(&single) == types(&double) { vec![single] } else { vec![single, double] }
}

static SLICE: ArrayShape = ArrayShape { cell: || Shape::Opaque, cell_bytes: 0, is_ndarray: false, row_parts: None };
static NDARRAY: ArrayShape = ArrayShape { is_ndarray: true, ..SLICE };

/// The deepest nesting of structs that a guess describes, as wrong guesses can make a type contain itself.
const MAX_FIELD_DEPTH: usize = 4;

type Id = usize;

#[derive(Clone)]
enum Inferred {
    Open,
    Integer,
    Exactly(Type),
    Tuple(Vec<Id>),
    /// An array or an iterator, with the type of its items.
    List(Id),
    /// A struct, with those of its fields that the source names.
    Struct(BTreeMap<String, Id>),
    SameAs(Id),
}

/// Infers types by unification. `types` starts with those of the inputs, then of the locals, then of the holes.
struct Guesser {
    types: Vec<Inferred>,
    locals: Id,
    holes: Id,
    ranks: HashMap<usize, usize>,
    labels: Vec<(usize, Id)>,
}

impl Guesser {
    fn add(&mut self, inferred: Inferred) -> Id {
        self.types.push(inferred);
        self.types.len() - 1
    }

    fn root(&self, mut id: Id) -> Id {
        while let Inferred::SameAs(next) = self.types[id] {
            id = next;
        }
        id
    }

    fn element(&self, id: Id) -> Option<Id> {
        if let Inferred::List(element) = self.types[self.root(id)] { Some(element) } else { None }
    }

    fn shape(&self, id: Id, float: Type) -> Shape {
        Shape::Scalar(match self.types[self.root(id)] {
            Inferred::Exactly(ty) => ty,
            Inferred::Integer => Type::I32,
            _ => float,
        })
    }

    /// The shape of an array's element, with its fields, as races are found field by field.
    /// The description is leaked, which is harmless in a macro that runs briefly.
    fn cell(&self, id: Id, float: Type) -> Shape {
        self.fields(id, float, MAX_FIELD_DEPTH)
    }

    fn fields(&self, id: Id, float: Type, depth: usize) -> Shape {
        let (Inferred::Struct(fields), 1..) = (&self.types[self.root(id)], depth) else { return self.shape(id, float) };
        let names = Vec::from_iter(fields.keys().map(|name| (&*name.clone().leak(), Reach::All))).leak();
        let members = fields.values().map(|field| Member { shape: self.fields(*field, float, depth - 1), offset: 0 });
        let variants = vec![Variant { name: "", discriminant: 0, fields: names }].leak();
        let members = vec![&*Vec::from_iter(members).leak()].leak();
        let contents = Contents { variants: members, encode: |_, _| {}, decode: |_, _| {} };
        Shape::Record(Box::leak(Box::new(Record { variants, ..AXIS })), Box::leak(Box::new(contents)))
    }

    fn learn(&mut self, id: Id, inferred: Inferred) -> Id {
        let other = self.add(inferred);
        self.join(id, other)
    }

    /// Unifies two types, and returns the result. Where they disagree, the first wins.
    fn join(&mut self, first: Id, second: Id) -> Id {
        let (first, second) = (self.root(first), self.root(second));
        if first != second {
            match (self.types[first].clone(), std::mem::replace(&mut self.types[second], Inferred::SameAs(first))) {
                (Inferred::Open, known) | (Inferred::Integer, known @ Inferred::Exactly(_)) => {
                    self.types[first] = known
                }
                (Inferred::List(a), Inferred::List(b)) => _ = self.join(a, b),
                (Inferred::Tuple(a), Inferred::Tuple(b)) => a.into_iter().zip(b).for_each(|(a, b)| _ = self.join(a, b)),
                (Inferred::Struct(_), Inferred::Struct(fields)) => {
                    for (name, field) in fields {
                        let known = self.field(first, &name);
                        self.join(known, field);
                    }
                }
                _ => {}
            }
        }
        first
    }

    fn expect(&mut self, expr: &Expr, inferred: Inferred) -> Id {
        let id = self.expr(expr);
        self.learn(id, inferred)
    }

    fn common<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Id {
        let common = self.add(Inferred::Open);
        exprs.into_iter().for_each(|expr| _ = self.expect(expr, Inferred::SameAs(common)));
        common
    }

    fn elements(&mut self, array: &Expr) -> Id {
        let element = self.add(Inferred::Open);
        self.expect(array, Inferred::List(element));
        element
    }

    fn expr(&mut self, expr: &Expr) -> Id {
        let inferred = match expr {
            Expr::Literal(text, hole) if text.parse::<i128>().is_ok() => {
                return self.learn(self.holes + hole, Inferred::Integer);
            }
            Expr::Literal(_, hole) => return self.holes + hole,
            Expr::Truth(_) => Inferred::Exactly(Type::Bool),
            Expr::Input(input) => return *input,
            Expr::Local(local) => return self.locals + local,
            Expr::Op(op, operands) | Expr::Operator(op, operands, _) => {
                return self.operation(*op, &operands.iter().collect::<Vec<_>>());
            }
            Expr::Convert(value, hole) => {
                self.expr(value);
                return self.holes + hole;
            }
            Expr::Tuple(parts) => Inferred::Tuple(parts.iter().map(|part| self.expr(part)).collect()),
            Expr::Array(parts) => Inferred::List(self.common(parts)),
            Expr::Repeat(part, _) => Inferred::List(self.expr(part)),
            Expr::Allocate(part, length) => {
                self.expect(length, Inferred::Exactly(Type::U64));
                Inferred::List(self.expr(part))
            }
            Expr::Capture(target, _, value) => return self.common([&**target, value]),
            Expr::Field(base, name, _) => {
                let base = self.expr(base);
                return self.field(base, name);
            }
            Expr::Index(access) => return self.access(access),
            Expr::Range(range) => {
                let ends = self.common([&range.start, &range.end].into_iter().filter_map(Option::as_deref));
                Inferred::List(self.learn(ends, Inferred::Integer))
            }
            Expr::Borrow(inner) | Expr::Lend(inner) | Expr::Matched(inner) | Expr::Deref(inner) => {
                return self.expr(inner);
            }
            Expr::Speculate(inner) | Expr::Function(.., inner) | Expr::Call(.., Some(inner)) => {
                return self.expr(inner);
            }
            Expr::Made(_, hole) => return self.holes + hole,
            Expr::Method(call) => return self.method(call),
            Expr::Closure(_) => {
                self.applied(expr, &[]);
                Inferred::Open
            }
            Expr::Zip(producers, is_indexed, _) => {
                let index = is_indexed.then(|| self.add(Inferred::Open));
                let items = index.into_iter().chain(producers.iter().map(|it| self.elements(&it.items))).collect();
                Inferred::List(self.add(Inferred::Tuple(items)))
            }
            Expr::Complex(_, arguments) | Expr::Call(_, arguments, ..) | Expr::Apply(_, arguments) => {
                arguments.iter().for_each(|argument| _ = self.expr(argument));
                Inferred::Open
            }
            _ => return self.statement(expr),
        };
        self.add(inferred)
    }

    fn statement(&mut self, expr: &Expr) -> Id {
        match expr {
            Expr::Block(statements) if !statements.is_empty() => {
                return statements.iter().fold(0, |_, statement| self.expr(statement));
            }
            Expr::If(condition, then, otherwise) => {
                self.expect(condition, Inferred::Exactly(Type::Bool));
                return self.common([&**then, otherwise]);
            }
            Expr::Match(value, arms) => {
                let value = self.expect(value, Inferred::Integer);
                for arm in arms {
                    self.pattern(&arm.pattern, value);
                    self.expect(&arm.guard, Inferred::Exactly(Type::Bool));
                }
                return self.common(arms.iter().map(|arm| &arm.body));
            }
            Expr::Scope(label, body) => {
                let result = self.add(Inferred::Open);
                self.labels.push((*label, result));
                return self.expect(body, Inferred::SameAs(result));
            }
            Expr::Exit(label, value) => {
                let result = self.labels.iter().find(|(known, _)| known == label);
                self.expect(value, result.map_or(Inferred::Open, |(_, result)| Inferred::SameAs(*result)));
            }
            Expr::Let(pattern, Some(value)) | Expr::Test(pattern, value) => {
                let value = self.expr(value);
                self.pattern(pattern, value);
            }
            Expr::Update(target, op, value, _) => _ = self.operation(*op, &[target, value]),
            Expr::Assign(target, value) | Expr::Atomic(target, _, value) => _ = self.common([&**target, value]),
            Expr::Reduce(input, value, _) => _ = self.expect(value, Inferred::SameAs(*input)),
            Expr::Offer(offer) => {
                self.common([&offer.candidate, &offer.key]);
                self.expect(&offer.guard, Inferred::Exactly(Type::Bool));
                self.expect(&offer.values, Inferred::Tuple(offer.inputs.clone()));
            }
            Expr::For(pattern, sequence, body, ..) => {
                let item = self.elements(sequence);
                self.pattern(pattern, item);
                self.expr(body);
            }
            Expr::Forever(inner) | Expr::Assert(inner, _) => _ = self.expr(inner),
            Expr::AssertWith(condition, _, message) => {
                self.expr(condition);
                message.arguments.iter().for_each(|argument| _ = self.expr(&argument.value));
            }
            Expr::Print(message, _) => message.arguments.iter().for_each(|argument| _ = self.expr(&argument.value)),
            _ => {}
        }
        self.add(Inferred::Open)
    }

    fn operation(&mut self, op: Op, operands: &[&Expr]) -> Id {
        let is_open = matches!(op.operands(), Operands::Any | Operands::Numbers | Operands::Signed | Operands::Floats);
        let first = self.expect(operands[0], if is_open { Inferred::Open } else { Inferred::Integer });
        let inferred = |related: &Related| match related {
            Related::Same => Inferred::SameAs(first),
            Related::Is(ty) => Inferred::Exactly(*ty),
            _ => Inferred::Integer,
        };
        operands[1..]
            .iter()
            .zip(op.others())
            .for_each(|(operand, related)| _ = self.expect(operand, inferred(related)));
        self.add(inferred(&op.result()))
    }

    /// The type of `base.name`. A field of a `Complex`, or of a tuple that is an array's element, is left unknown.
    fn field(&mut self, base: Id, name: &str) -> Id {
        let (base, new) = (self.root(base), self.add(Inferred::Open));
        match (&mut self.types[base], name.parse::<usize>()) {
            (Inferred::Tuple(parts), Ok(position)) => parts.get(position).copied().unwrap_or(new),
            (Inferred::Struct(fields), _) => *fields.entry(name.to_owned()).or_insert(new),
            (open @ Inferred::Open, Err(_)) if name != "re" && name != "im" => {
                *open = Inferred::Struct([(name.to_owned(), new)].into());
                new
            }
            _ => new,
        }
    }

    fn access(&mut self, Access { base, index, .. }: &Access) -> Id {
        let size = self.add(Inferred::Exactly(Type::U64));
        let indices = match index {
            Expr::Range(_) => {
                self.expect(index, Inferred::List(size));
                let element = self.elements(base);
                return self.add(Inferred::List(element));
            }
            Expr::Tuple(indices) | Expr::Array(indices) => indices,
            single => std::slice::from_ref(single),
        };
        indices.iter().for_each(|index| _ = self.expect(index, Inferred::Exactly(Type::U64)));
        if let Expr::Input(input) = base {
            self.ranks.insert(*input, indices.len());
        }
        self.elements(base)
    }

    /// The type that `function` returns for these arguments. It is left open unless `function` is a closure.
    fn applied(&mut self, function: &Expr, arguments: &[Id]) -> Id {
        let Expr::Closure(closure) = function else { return self.add(Inferred::Open) };
        let spread = match arguments {
            [items]
                if closure.parameters.len() > 1
                    && let Inferred::Tuple(items) = &self.types[self.root(*items)] =>
            {
                items
            }
            _ => arguments,
        };
        closure.parameters.iter().zip(spread.to_vec()).for_each(|(pattern, argument)| self.pattern(pattern, argument));
        self.expr(&closure.body)
    }

    fn method(&mut self, call: &MethodCall) -> Id {
        let MethodCall { receiver, name, arguments, .. } = call;
        let operands = || std::iter::once(receiver).chain(arguments);
        let inferred = match (name.as_str(), arguments.as_slice()) {
            _ if let Some(op) = Op::function(name, arguments.len() + 1) => {
                return self.operation(op, &Vec::from_iter(operands()));
            }
            ("len" | "nrows" | "ncols" | "len_of" | "dim" | "shape" | "is_empty", _) => {
                self.elements(receiver);
                if let (Expr::Input(input), "nrows" | "ncols") = (receiver, name.as_str()) {
                    self.ranks.insert(*input, 2);
                }
                let size = self.add(Inferred::Exactly(Type::U64));
                match name.as_str() {
                    "dim" => Inferred::Tuple(vec![size; crate::ir::MAX_RANK]),
                    "shape" => Inferred::List(size),
                    "is_empty" => Inferred::Exactly(Type::Bool),
                    _ => Inferred::SameAs(size),
                }
            }
            ("iter" | "iter_mut" | "into_iter" | "rev" | "copied" | "cloned" | "view" | "as_slice", []) => {
                Inferred::List(self.elements(receiver))
            }
            ("step_by" | "skip" | "take", [count]) => {
                self.expect(count, Inferred::Exactly(Type::U64));
                Inferred::List(self.elements(receiver))
            }
            ("chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut", [count]) => {
                self.expect(count, Inferred::Exactly(Type::U64));
                let element = self.elements(receiver);
                Inferred::List(self.add(Inferred::List(element)))
            }
            ("enumerate" | "zip", _) => {
                let counter = arguments.is_empty().then(|| self.add(Inferred::Exactly(Type::U64)));
                let parts = counter.into_iter().chain(operands().map(|operand| self.elements(operand))).collect();
                Inferred::List(self.add(Inferred::Tuple(parts)))
            }
            ("map" | "filter" | "any" | "all" | "for_each", [function]) => {
                let item = self.elements(receiver);
                let result = self.applied(function, &[item]);
                match name.as_str() {
                    "map" => Inferred::List(result),
                    "filter" => Inferred::List(item),
                    _ => Inferred::SameAs(result),
                }
            }
            ("sum" | "product", []) if let Some(result) = call.result => {
                let item = self.elements(receiver);
                return self.join(self.holes + result, item);
            }
            ("count", []) => {
                self.elements(receiver);
                Inferred::Exactly(Type::U64)
            }
            ("fold", [start, function]) => {
                let (item, total) = (self.elements(receiver), self.expr(start));
                let next = self.applied(function, &[total, item]);
                return self.join(total, next);
            }
            _ => {
                operands().for_each(|operand| _ = self.expr(operand));
                call.result.map_or(Inferred::Open, |result| Inferred::SameAs(self.holes + result))
            }
        };
        self.add(inferred)
    }

    fn pattern(&mut self, pattern: &Pattern, value: Id) {
        match (pattern, self.types[self.root(value)].clone()) {
            (Pattern::Bind(local, _) | Pattern::Borrow(local, _), _) => _ = self.join(self.locals + local, value),
            (Pattern::Constant(_, input), _) => _ = self.join(*input, value),
            (Pattern::Deref(inner) | Pattern::Mutable(inner) | Pattern::Shared(inner), _) => self.pattern(inner, value),
            (Pattern::Parts(patterns, None), Inferred::Tuple(parts)) => {
                patterns.iter().zip(parts).for_each(|(pattern, part)| self.pattern(pattern, part));
            }
            (Pattern::Parts(patterns, _), Inferred::List(part)) => {
                patterns.iter().for_each(|each| self.pattern(each, part))
            }
            _ => {}
        }
    }
}
