//! Makes structs and enums, and takes them apart.

use super::place::{Outline, Place};
use super::value::Uncompared;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Op, Type, Value};
use crate::source::{COMPLEX, Contents, Expr, Hole, Named, Record, Shape};

/// A type's definition, its fields' types if they are known, and the position of one variant.
pub(super) type VariantOf = (&'static Record, Option<&'static Contents>, usize);

impl Expander {
    pub(super) fn variant_in(&self, hole: usize) -> Outcome<VariantOf> {
        match self.hole(hole) {
            Hole::Variant(record, contents, variant) => Ok((record, contents, variant)),
            _ => unsupported("it cannot tell which variant a name means: write the enum's name before it"),
        }
    }

    /// A struct or a variant with these fields, in the order of its definition.
    pub(super) fn variant(&mut self, (record, contents, variant): VariantOf, fields: Vec<Val>) -> Val {
        if !record.is_enum {
            return Val::List(if *record == COMPLEX { Compound::Complex } else { Compound::Struct(record) }, fields);
        }
        let blank = |(position, other): (usize, &crate::source::Variant)| match other.fields {
            [] => Val::UNIT,
            _ => Val::Blank(Uncompared(contents.map(|contents| contents.variants[position]))),
        };
        let tag = self.code.integer(Shape::TAG, variant as i128).into();
        let mut parts = Vec::from_iter([tag].into_iter().chain(record.variants.iter().enumerate().map(blank)));
        parts[1 + variant] = Val::tuple(fields);
        Val::List(Compound::Enum(record), parts)
    }

    pub(super) fn record(&mut self, hole: usize, named: &[Named], rest: Option<&Expr>) -> Outcome<Val> {
        let values = named.iter().map(|field| self.eval(&field.value)).collect::<Outcome<Vec<_>>>()?;
        let (rest, variant @ (record, _, position)) =
            (rest.map(|it| self.value(it)).transpose()?, self.variant_in(hole)?);
        let field =
            |(number, (name, _)): (usize, &(&str, _))| match (named.iter().position(|it| it.name == *name), &rest) {
                (Some(given), _) => Ok(values[given].clone()),
                (None, Some(Val::List(_, others))) if let Some(other) = others.get(number) => Ok(other.clone()),
                _ => Val::Opaque.misuse(),
            };
        let fields = record.variants[position].fields.iter().enumerate().map(field).collect::<Outcome<_>>()?;
        Ok(self.variant(variant, fields))
    }

    /// `base.name`, where the hole has the type that rustc gave to `base`.
    ///
    /// A `Deref` of the user's may have led to another type on the way, or may lead to a field of this name.
    pub(super) fn field(&mut self, base: Place, name: &str, hole: usize) -> Outcome<Place> {
        let position = match (self.outline(&base), self.hole(hole)) {
            (Outline::List(Compound::Struct(record), _), typed) => {
                let identities = (record.identities)();
                let is_meant = identities.is_empty() || matches!(typed, Hole::Base(ty) if identities.contains(&ty));
                let is_named = |(field, reach): &(&str, _)| *field == name && record.shows(*reach, self.frame.module);
                record.variants[0].fields.iter().position(is_named).filter(|_| is_meant)
            }
            (Outline::List(Compound::Complex, _), _) => ["re", "im"].iter().position(|part| *part == name),
            (Outline::List(Compound::Range(_), _), _) => ["start", "end"].iter().position(|part| *part == name),
            (Outline::List(Compound::Tuple, count), _) => name.parse().ok().filter(|position| *position < count),
            (Outline::List(..) | Outline::Array(_) | Outline::Row(_), _) => None,
            (Outline::Ref(_) | Outline::Other, _) => return self.read(&base)?.misuse(),
        };
        match position {
            Some(position) => Ok(base.then(self.code.size(position))),
            None => unsupported(format!("it reaches the field `{name}` through a `Deref`")),
        }
    }

    /// Whether a tag is that of a variant. A tag that a condition chose gives that condition, for the analyses to use.
    pub(super) fn has_tag(&mut self, tag: Value, variant: usize) -> Outcome<Value> {
        let is = |value: Value| self.code.known(value).map(|known| known == variant as i128);
        match *self.code.nest.inst(tag) {
            Inst::Select([condition, then, otherwise]) if self.code.is_in_scope(condition) => {
                match (is(then), is(otherwise)) {
                    (Some(true), Some(false)) => return Ok(condition),
                    (Some(false), Some(true)) => return self.code.op(Op::Not, &[condition]),
                    (Some(false), Some(false)) => return Ok(self.code.truth(false)),
                    (None, Some(false)) if let Some(inner) = self.code.in_scope(then) => {
                        return self
                            .has_tag(inner, variant)
                            .and_then(|inner| self.code.logic(Op::And, condition, inner));
                    }
                    (Some(false), None) if let Some(inner) = self.code.in_scope(otherwise) => {
                        let (inner, opposite) = (self.has_tag(inner, variant)?, self.code.op(Op::Not, &[condition])?);
                        return self.code.logic(Op::And, opposite, inner);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        self.code.op_by(Op::Eq, tag, variant as i128)
    }

    /// The number that `as` gives for an enum with this tag.
    pub(super) fn discriminant(&mut self, record: &Record, tag: Value) -> Outcome<Value> {
        let numbers = || record.variants.iter().map(|variant| variant.discriminant);
        let ty = if numbers().any(i128::is_negative) { Type::I64 } else { Type::U64 };
        if numbers().any(|number| !ty.range().contains(&number)) {
            return unsupported(format!("the discriminants of `{}` have over 64 bits", record.name));
        }
        let first = numbers().next().unwrap_or_default();
        if numbers().eq((first..).take(record.variants.len())) {
            let (first, tag) = (self.code.integer(ty, first), self.code.cast(tag, ty));
            return self.code.op(Op::Add, &[first, tag]);
        }
        let start = self.code.integer(ty, first);
        numbers().enumerate().skip(1).try_fold(start, |chosen, (variant, number)| {
            let (is_this, number) = (self.has_tag(tag, variant)?, self.code.integer(ty, number));
            self.code.select(is_this, number, chosen)
        })
    }
}
