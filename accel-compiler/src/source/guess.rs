//! Guesses a nest's types from the little that its function spells out.
//!
//! A wrong guess costs a compilation at run time, never a wrong result.

use std::collections::HashMap;

use super::{Expr, Hole, InputType, Measure, Pattern, Range, Sequence, Shape, Signature, Source};
use crate::ir::{Op, Operands, Related, Type};

/// The types that the source spells out.
#[derive(Debug, Default)]
pub struct Hints {
    /// Of an input, or of its elements.
    pub inputs: Vec<(usize, Type)>,
    /// Annotations.
    pub locals: Vec<(usize, Type)>,
    /// One for each hole: a suffix, or the target of a cast.
    pub holes: Vec<Option<Type>>,
}

/// The likely signatures: one, or one for each float type where that is left open.
pub(crate) fn guess(source: &Source, hints: &Hints) -> Vec<Signature> {
    let holes = source.inputs.len() + source.locals;
    let types = vec![Inferred::Open; holes + hints.holes.len()];
    let mut guesser = Guesser { types, locals: source.inputs.len(), holes, ranks: HashMap::new(), labels: Vec::new() };
    let annotated = hints.locals.iter().map(|(local, ty)| (source.inputs.len() + local, *ty));
    for (id, ty) in annotated.chain((holes..).zip(&hints.holes).filter_map(|(id, ty)| Some((id, (*ty)?)))) {
        guesser.types[id] = Inferred::Exactly(ty);
    }
    guesser.expr(&source.body);
    for (input, ty) in &hints.inputs {
        let element = guesser.element(*input).unwrap_or(*input);
        guesser.learn(element, Inferred::Exactly(*ty));
    }

    let mut signatures = Vec::from([Type::F32, Type::F64].map(|float| {
        let input = |id: usize| match guesser.element(id) {
            Some(cell) => InputType::Array {
                cell: guesser.shape(cell, float),
                rank: guesser.ranks.get(&id).copied().unwrap_or(1),
            },
            None => InputType::Value(guesser.shape(id, float)),
        };
        Signature {
            inputs: (0..source.inputs.len()).map(input).collect(),
            words: Default::default(),
            holes: (holes..holes + hints.holes.len()).map(|id| Hole::Shape(guesser.shape(id, float))).collect(),
        }
    }));
    signatures.dedup_by(|a, b| a.inputs == b.inputs && a.holes == b.holes);
    signatures
}

type Id = usize;

#[derive(Clone)]
enum Inferred {
    Open,
    Integer,
    Exactly(Type),
    Tuple(Vec<Id>),
    List(Id),
    SameAs(Id),
}

/// Unifies types. The first types are the inputs, the locals and the holes.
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

    fn learn(&mut self, id: Id, inferred: Inferred) -> Id {
        let other = self.add(inferred);
        self.join(id, other)
    }

    /// Where the two disagree, the first wins.
    fn join(&mut self, first: Id, second: Id) -> Id {
        let (first, second) = (self.root(first), self.root(second));
        if first != second {
            match (self.types[first].clone(), std::mem::replace(&mut self.types[second], Inferred::SameAs(first))) {
                (Inferred::Open, known) | (Inferred::Integer, known @ Inferred::Exactly(_)) => {
                    self.types[first] = known
                }
                (Inferred::List(a), Inferred::List(b)) => _ = self.join(a, b),
                (Inferred::Tuple(a), Inferred::Tuple(b)) => a.into_iter().zip(b).for_each(|(a, b)| _ = self.join(a, b)),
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
            Expr::Op(op, operands) => return self.operation(*op, &operands.iter().collect::<Vec<_>>()),
            Expr::Convert(value, hole) => {
                self.expr(value);
                return self.holes + hole;
            }
            Expr::Tuple(parts) => Inferred::Tuple(parts.iter().map(|part| self.expr(part)).collect()),
            Expr::Array(parts) => Inferred::List(self.common(parts)),
            Expr::Repeat(part, _) => Inferred::List(self.expr(part)),
            Expr::Field(base, position) => {
                let base = self.expr(base);
                let Inferred::Tuple(parts) = &self.types[self.root(base)] else { return self.add(Inferred::Open) };
                parts.get(*position).map_or(Inferred::Open, |part| Inferred::SameAs(*part))
            }
            Expr::Index(base, index, _) => {
                let indices = match &**index {
                    Expr::Tuple(indices) | Expr::Array(indices) => indices,
                    single => std::slice::from_ref(single),
                };
                indices.iter().for_each(|index| _ = self.expect(index, Inferred::Exactly(Type::U64)));
                if let Expr::Input(input) = **base {
                    self.ranks.insert(input, indices.len());
                }
                return self.elements(base);
            }
            Expr::Slice(base, range, _) => {
                let ends = self.range(range);
                self.learn(ends, Inferred::Exactly(Type::U64));
                Inferred::List(self.elements(base))
            }
            Expr::Measure(_, Measure::Len | Measure::Extent(_)) => Inferred::Exactly(Type::U64),
            Expr::Measure(..) => Inferred::Open,
            Expr::Lend(inner) | Expr::Deref(inner) | Expr::Speculate(inner) => return self.expr(inner),
            Expr::Complex(_, arguments) | Expr::Call(_, arguments, _) => {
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
            Expr::Let(pattern, Some(value)) => {
                let value = self.expr(value);
                self.pattern(pattern, value);
            }
            Expr::Assign(target, Some(op), value) => _ = self.operation(*op, &[target, value]),
            Expr::Assign(target, None, value) | Expr::Atomic(target, _, value) => _ = self.common([&**target, value]),
            Expr::Reduce(input, value) => _ = self.expect(value, Inferred::SameAs(*input)),
            Expr::For(pattern, sequence, body, _) => {
                let item = self.sequence(sequence);
                self.pattern(pattern, item);
                self.expr(body);
            }
            Expr::Forever(inner) | Expr::Assert(inner, _) => _ = self.expr(inner),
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

    fn range(&mut self, range: &Range) -> Id {
        let ends = self.common([&range.start, &range.end].into_iter().filter_map(Option::as_deref));
        self.learn(ends, Inferred::Integer)
    }

    fn sequence(&mut self, sequence: &Sequence) -> Id {
        let parts = match sequence {
            Sequence::Range(range) => return self.range(range),
            Sequence::Elements(array, ..) => return self.elements(array),
            Sequence::Rev(inner) => return self.sequence(inner),
            Sequence::StepBy(inner, count) | Sequence::Skip(inner, count) | Sequence::Take(inner, count) => {
                self.expect(count, Inferred::Exactly(Type::U64));
                return self.sequence(inner);
            }
            Sequence::Enumerate(inner) => vec![self.add(Inferred::Exactly(Type::U64)), self.sequence(inner)],
            Sequence::Zip(first, second) => vec![self.sequence(first), self.sequence(second)],
        };
        self.add(Inferred::Tuple(parts))
    }

    fn pattern(&mut self, pattern: &Pattern, value: Id) {
        match (pattern, self.types[self.root(value)].clone()) {
            (Pattern::Bind(local, _), _) => _ = self.join(self.locals + local, value),
            (Pattern::Constant(_, input), _) => _ = self.join(*input, value),
            (Pattern::Deref(inner) | Pattern::Mutable(inner), _) => self.pattern(inner, value),
            (Pattern::Parts(patterns), Inferred::Tuple(parts)) => {
                patterns.iter().zip(parts).for_each(|(pattern, part)| self.pattern(pattern, part));
            }
            (Pattern::Parts(patterns), Inferred::List(part)) => {
                patterns.iter().for_each(|each| self.pattern(each, part))
            }
            _ => {}
        }
    }
}
