//! What std's traits do for tuples, fixed arrays and `Option`, and for a marked type that derives them.

use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Hole, ORDERING, Record, Shape, Site};

/// Whether the first of two values is less than the second, and whether the two are equal. A NaN is neither.
type Order = [Value; 2];

fn not_marked<T>(record: &Record, name: &str) -> Outcome<T> {
    unsupported(format!("`{}` neither derives `{name}` nor has an `impl` of it that this code can see", record.name))
}

/// Whether every struct and enum in a value derives a trait.
fn derives(value: &Val, name: &str) -> bool {
    let parts = if let Val::List(_, parts) = value { parts.as_slice() } else { &[] };
    value.record().is_none_or(|record| record.derives(name)) && parts.iter().all(|part| derives(part, name))
}

impl Expander {
    /// Compares two values by `op`, which is `Eq` or `Ne`.
    pub(super) fn equality(&mut self, op: Op, left: &Val, right: &Val) -> Outcome<Value> {
        let equal = self.are_equal(op, left, right)?;
        if op == Op::Eq { Ok(equal) } else { self.code.op(Op::Not, &[equal]) }
    }

    /// Whether two values are equal. `op` is the one that was written, as a type's own `ne` need not negate its `eq`.
    fn are_equal(&mut self, op: Op, left: &Val, right: &Val) -> Outcome<Value> {
        let (left, right) = (self.referent(left.clone())?, self.referent(right.clone())?);
        match (&left, &right) {
            (Val::Scalar(a), Val::Scalar(b)) => self.code.op(Op::Eq, &[*a, *b]),
            (Val::Blank(_), _) | (_, Val::Blank(_)) => Ok(self.code.truth(true)),
            _ if left.record() != right.record() => left.misuse(),
            _ if let Some(record) = left.record().filter(|record| !record.derives("PartialEq")) => {
                let site = Site::named(op.name());
                let result = self.overloaded(op, false, vec![left.clone(), right.clone()], None, &site);
                let result = result.or_else(|_| not_marked(record, "PartialEq"))?.scalar()?;
                if op == Op::Eq { Ok(result) } else { self.code.op(Op::Not, &[result]) }
            }
            (Val::List(Compound::Enum(_), a), Val::List(_, b)) => {
                let same_tag = self.are_equal(op, &a[0], &b[0])?;
                (1..a.len()).filter(|part| a[*part] != Val::UNIT).try_fold(same_tag, |equal, part| {
                    let is_this = self.has_tag(a[0].scalar()?, part - 1)?;
                    let is_due = self.code.logic(Op::And, equal, is_this)?;
                    self.compared_if(is_due, equal, Op::Eq, [&a[part], &b[part]])
                })
            }
            (Val::List(compound, a), Val::List(_, b)) => {
                // std does not say whether an array asks its elements for `eq` or for `ne`.
                if *compound == Compound::Array && a.iter().any(has_own_inequality) {
                    return unsupported("it compares arrays of a type that has its own `ne`");
                }
                let (op, same_length) = (if *compound == Compound::Tuple { op } else { Op::Eq }, a.len() == b.len());
                let start = self.code.truth(same_length);
                a.iter().zip(b).try_fold(start, |equal, (a, b)| self.compared_if(equal, equal, op, [a, b]))
            }
            _ => left.misuse(),
        }
    }

    /// Whether two parts are equal where `is_due` holds, and `so_far` elsewhere. A type's own `eq` runs only if due.
    fn compared_if(&mut self, is_due: Value, so_far: Value, op: Op, [a, b]: [&Val; 2]) -> Outcome<Value> {
        if derives(a, "PartialEq") {
            let equal = self.are_equal(op, a, b)?;
            return if is_due == so_far {
                self.code.logic(Op::And, so_far, equal)
            } else {
                self.code.select(is_due, equal, so_far)
            };
        }
        self.branch(is_due, &mut |this| this.are_equal(op, a, b).map(Val::from), &mut |_| Ok(so_far.into()))?.scalar()
    }

    /// Compares two values by `op`, which is `Lt`, `Le`, `Gt` or `Ge`.
    pub(super) fn order(&mut self, op: Op, left: &Val, right: &Val) -> Outcome<Value> {
        let [less, equal] =
            if matches!(op, Op::Lt | Op::Le) { self.ordered(left, right) } else { self.ordered(right, left) }?;
        if matches!(op, Op::Lt | Op::Gt) { Ok(less) } else { self.code.logic(Op::Or, less, equal) }
    }

    fn ordered(&mut self, left: &Val, right: &Val) -> Outcome<Order> {
        let (left, right) = (self.referent(left.clone())?, self.referent(right.clone())?);
        let tie = [false, true].map(|truth| self.code.truth(truth));
        match (&left, &right) {
            (Val::Scalar(_) | Val::List(Compound::Wide, _), _) => {
                let operands = [left.clone(), right.clone()];
                Ok([self.operation(Op::Lt, &operands)?.scalar()?, self.operation(Op::Eq, &operands)?.scalar()?])
            }
            (Val::Blank(_), _) | (_, Val::Blank(_)) => Ok(tie),
            _ if left.record() != right.record() => left.misuse(),
            _ if let Some(record) = left.record().filter(|it| !it.derives("PartialOrd")) => {
                not_marked(record, "PartialOrd")
            }
            (Val::List(Compound::Enum(record), a), Val::List(_, b)) => {
                let tag = a[0].scalar()?;
                let [first, second] = [self.discriminant(record, tag)?, self.discriminant(record, b[0].scalar()?)?];
                let by_tag = self.ordered(&first.into(), &second.into())?;
                let by_fields = (1..a.len()).try_fold(tie, |order, part| {
                    let (is_this, own) = (self.has_tag(tag, part - 1)?, self.ordered(&a[part], &b[part])?);
                    Ok([self.code.select(is_this, own[0], order[0])?, self.code.select(is_this, own[1], order[1])?])
                })?;
                self.then_by(by_tag, by_fields)
            }
            (Val::List(_, a), Val::List(_, b)) if a.len() == b.len() => a
                .iter()
                .zip(b)
                .try_fold(tie, |order, (a, b)| self.ordered(a, b).and_then(|next| self.then_by(order, next))),
            _ => left.misuse(),
        }
    }

    fn then_by(&mut self, [less, equal]: Order, next: Order) -> Outcome<Order> {
        let is_less_next = self.code.logic(Op::And, equal, next[0])?;
        Ok([self.code.logic(Op::Or, less, is_less_next)?, self.code.logic(Op::And, equal, next[1])?])
    }

    /// Expands `cmp` if `is_total`, and otherwise `partial_cmp`.
    pub(super) fn ordering(&mut self, left: &Val, right: &Val, is_total: bool) -> Outcome<Val> {
        let ([less, equal], [greater, _]) = (self.ordered(left, right)?, self.ordered(right, left)?);
        let [before, same, after] = [0, 1, 2].map(|variant| self.variant((&ORDERING, None, variant), Vec::new()));
        let not_before = self.choose(equal, same, after);
        let ordering = self.choose(less, before, not_before);
        if is_total {
            return Ok(ordering);
        }
        let is_ordered = self.code.logic(Op::Or, less, equal).and_then(|it| self.code.logic(Op::Or, it, greater))?;
        self.some_if(is_ordered, &mut |_| Ok(ordering.clone()))
    }

    pub(super) fn cloned(&mut self, value: Val, site: &Site) -> Outcome<Val> {
        let value = self.referent(value)?;
        match value.record() {
            _ if has_drop(&value) => unsupported("it clones an array, or a value that has a `Drop`"),
            _ if derives(&value, "Clone") && !is_opaque(&value) => Ok(value),
            Some(record)
                if let Some(Hole::Routine(describe)) = self.listed_overload("clone", std::slice::from_ref(&value)) =>
            {
                self.inline(describe, vec![value.clone()], site).or_else(|_| not_marked(record, "Clone"))
            }
            _ => unsupported("it clones a value with a field that does not derive `Clone`"),
        }
    }

    /// What a function with no arguments gives, such as `default` or `zero`.
    pub(super) fn made(&mut self, function: &str, hole: usize) -> Outcome<Val> {
        match self.hole(hole) {
            Hole::Routine(describe) => self.inline(describe, Vec::new(), &Site::named(function)),
            _ => self.shape(hole).and_then(|shape| self.made_of(function, shape)),
        }
    }

    pub(super) fn made_of(&mut self, function: &str, shape: Shape) -> Outcome<Val> {
        match (function, shape) {
            (_, Shape::Record(record, _)) if function != "default" || !record.derives("Default") => {
                let own = (record.overloads)()
                    .into_iter()
                    .find(|it| it.method == function && Some(it.operands[0]) == record.identity());
                let Some(Hole::Routine(describe)) = own.map(|it| it.meaning) else {
                    return not_marked(record, function);
                };
                self.inline(describe, Vec::new(), &Site::named(function))
            }
            ("default", Shape::Record(record, contents)) => {
                let members = contents.variants[record.default_variant].iter();
                let fields = members.map(|member| self.made_of(function, member.shape)).collect::<Outcome<_>>()?;
                Ok(self.variant((record, Some(contents), record.default_variant), fields))
            }
            ("default", Shape::Tuple(members)) => members
                .iter()
                .map(|member| self.made_of(function, member.shape))
                .collect::<Outcome<Vec<_>>>()
                .map(Val::tuple),
            ("default", Shape::List(member, length)) => {
                let parts = (0..length).map(|_| self.made_of(function, member.shape));
                Ok(Val::List(Compound::Array, parts.collect::<Outcome<_>>()?))
            }
            ("default" | "zero" | "one", Shape::Scalar(_) | Shape::Complex(_) | Shape::Wide(_)) => {
                let truth = self.code.truth(function == "one");
                self.convert(truth.into(), shape)
            }
            (_, Shape::Scalar(ty)) if let Some(value) = float_constant(function, ty) => {
                Ok(self.code.float(ty, value).into())
            }
            _ => Val::Opaque.misuse(),
        }
    }
}

/// Whether dropping a value may run code. A view owns nothing, but a whole array from outside may be a `Vec`.
fn has_drop(value: &Val) -> bool {
    let parts = if let Val::List(_, parts) = value { parts.as_slice() } else { &[] };
    let may_own = matches!(value, Val::Array(view) if view.array().is_some() && view.axes.iter().all(|axis| axis.extent.is_none() || view.is_unborrowed));
    may_own || value.record().is_some_and(|record| record.needs_drop) || parts.iter().any(has_drop)
}

fn is_opaque(value: &Val) -> bool {
    matches!(value, Val::Opaque) || matches!(value, Val::List(_, parts) if parts.iter().any(is_opaque))
}

fn has_own_inequality(value: &Val) -> bool {
    let is_own = |record: &Record| {
        (record.overloads)().iter().any(|it| it.method == "ne" && matches!(it.meaning, Hole::Routine(_)))
    };
    match value {
        Val::List(Compound::Tuple | Compound::Array, parts) => parts.iter().any(has_own_inequality),
        _ => value.record().is_some_and(is_own),
    }
}

/// The constant that a function of `num_traits::Float` gives, such as `epsilon`.
fn float_constant(function: &str, ty: Type) -> Option<f64> {
    let of = |single: f32, double: f64| if ty == Type::F32 { single.into() } else { double };
    ty.is_float().then_some(match function {
        "nan" => f64::NAN,
        "infinity" => f64::INFINITY,
        "neg_infinity" => f64::NEG_INFINITY,
        "neg_zero" => -0.0,
        "min_value" => of(f32::MIN, f64::MIN),
        "max_value" => of(f32::MAX, f64::MAX),
        "min_positive_value" => of(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        "epsilon" => of(f32::EPSILON, f64::EPSILON),
        _ => return None,
    })
}
