//! Finds what a method call means, and expands the built-in methods of numbers and ranges.

use super::place::{Intent, Outline, Place, Root};
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Spelling, Type};
use crate::source::{ComplexOp, Expr, Hole, MethodCall, OPTION, Receiver, Site};

impl Expander {
    pub(super) fn method(&mut self, whole: &Expr, call: &MethodCall) -> Outcome<Val> {
        let site = self.site(&call.site);
        let intent = if call.may_mutate(&self.frame.holes) { Intent::Write } else { Intent::Read };
        match call.hole.map_or(Hole::Builtin, |hole| self.hole(hole)) {
            Hole::Builtin => self.builtin(whole, call, intent, &site),
            Hole::Method(describe, how) => {
                let receiver = match how {
                    Receiver::Unique => self.base(&call.receiver, intent).and_then(|place| self.reference_to(place))?,
                    Receiver::Shared => self.value(&call.receiver)?.shared(),
                    Receiver::Value => self.value(&call.receiver)?,
                };
                let arguments = [vec![receiver], self.all(&call.arguments)?].concat();
                self.inline(describe, arguments, &site)
            }
            _ => {
                // An unknown method may change a local receiver in any way.
                if let Ok(Place { root: Root::Slot(slot), .. }) = self.base(&call.receiver, Intent::Read) {
                    self.slots.set(slot, Val::Unknown);
                }
                self.all(&call.arguments).and(unsupported(format!("it cannot tell which method `{}` is", call.name)))
            }
        }
    }

    fn builtin(&mut self, whole: &Expr, call: &MethodCall, intent: Intent, site: &Site) -> Outcome<Val> {
        let held = self.deeper(|this| this.place(&call.receiver, intent))?;
        let is_borrowed = matches!(self.outline(&held), Outline::Ref(_));
        let (mut place, name) = (self.behind_references(held), call.name.as_str());
        let is_array =
            matches!(self.outline(&place), Outline::Array(_) | Outline::Row(_) | Outline::List(Compound::Array, _));
        match name {
            "clone" => return self.read(&place).and_then(|value| self.cloned(value, site)),
            "into" if let Some(hole) = call.result => return self.read(&place).and_then(|it| self.converted(it, hole)),
            "into_iter" => {
                let value = if is_borrowed { Val::Ref(place.into()) } else { self.read(&place)? };
                return self.sequence(value, site).map(Val::from);
            }
            _ if is_array && (name != "map" || matches!(self.outline(&place), Outline::Array(_))) => {
                return self.array_method(whole, call, (&place, intent), site);
            }
            _ => {}
        }
        // The receiver is read before the arguments run, as they may change the place that it came from.
        let is_variable = matches!(place.root, Root::Slot(_)) && self.held(call.receiver.root()).is_some();
        let value = self.read(&place)?;
        if intent == Intent::Read {
            place = value.clone().into();
        }
        let arguments = self.all(&call.arguments)?;
        match (&value, name) {
            (Val::List(Compound::Enum(record), _), _) if **record == OPTION => {
                self.option_method(call, &place, &arguments, site)
            }
            (Val::List(Compound::Array, parts), _) => {
                let parts = parts.iter().map(|part| self.apply(&arguments[0], vec![part.clone()]));
                Ok(Val::List(Compound::Array, parts.collect::<Outcome<_>>()?))
            }
            (Val::List(Compound::Range(_), _), "contains" | "is_empty" | "len") => {
                self.range_method(name, &value, &arguments, site)
            }
            (Val::Sequence(_) | Val::List(Compound::Range(_), _), _) => {
                if is_borrowed || is_variable && matches!(name, "any" | "all" | "position" | "find") {
                    return unsupported("it uses a part of an iterator, and keeps the rest");
                }
                self.iterator_method(whole, call, value, &arguments)
            }
            _ => self.number_method(name, value, arguments),
        }
    }

    fn range_method(&mut self, name: &str, range: &Val, arguments: &[Val], site: &Site) -> Outcome<Val> {
        let Val::List(Compound::Range(inclusive), ends) = range else { return range.misuse() };
        let below = if *inclusive { Op::Le } else { Op::Lt };
        match (name, arguments) {
            ("contains", [value]) => {
                let (value, mut is_inside) = (self.referent(value.clone())?, self.code.truth(true));
                for (end, op) in ends.iter().zip([Op::Ge, below]).filter(|(end, _)| **end != Val::UNIT) {
                    let passes = self.operation(op, &[value.clone(), end.clone()])?.scalar()?;
                    is_inside = self.code.logic(Op::And, is_inside, passes)?;
                }
                Ok(is_inside.into())
            }
            ("is_empty", []) => self.operation(below, ends).and_then(|has_any| self.operation(Op::Not, &[has_any])),
            _ => {
                self.sequence(range.clone(), site).map(|numbers| self.code.cast(numbers.extents[0], Type::USIZE).into())
            }
        }
    }

    fn number_method(&mut self, name: &str, receiver: Val, arguments: Vec<Val>) -> Outcome<Val> {
        if let ("then" | "then_some", [value]) = (name, arguments.as_slice()) {
            let condition = self.typed(&receiver, Type::Bool)?;
            return self.some_if(condition, &mut |this| {
                if name == "then" { this.apply(value, Vec::new()) } else { Ok(value.clone()) }
            });
        }
        let arguments = arguments.into_iter().map(|argument| self.referent(argument)).collect::<Outcome<Vec<_>>>()?;
        let operands = [vec![receiver], arguments].concat();
        match name {
            _ if let Some(op) = complex_op(name) => self.complex(op, &operands),
            _ if let Some(op) = Op::named(name).filter(|op| op.spelling() != Spelling::Operator) => {
                self.operation(op, &operands)
            }
            "sin_cos" => Ok(Val::tuple([self.operation(Op::Sin, &operands)?, self.operation(Op::Cos, &operands)?])),
            "cmp" if self.code.ty(operands[0].scalars()?[0]).is_float() => unsupported("a float has no built-in `cmp`"),
            "partial_cmp" | "cmp" => self.ordering(&operands[0], &operands[1], name == "cmp"),
            "checked_add" => self.checked([Op::WrappingAdd, Op::SaturatingAdd], &operands),
            "checked_sub" => self.checked([Op::WrappingSub, Op::SaturatingSub], &operands),
            "checked_add_signed" => self.checked([Op::WrappingAddSigned, Op::SaturatingAddSigned], &operands),
            _ => operands[0].misuse(),
        }
    }

    /// Expands a checked sum or difference, which has overflowed if its wrapped result differs from the saturated one.
    fn checked(&mut self, [wrapping, saturating]: [Op; 2], operands: &[Val]) -> Outcome<Val> {
        let result = self.operation(wrapping, operands)?;
        let fits = match wrapping {
            Op::WrappingSub if !self.code.ty(result.scalar()?).is_signed() => self.operation(Op::Ge, operands)?,
            _ => self
                .operation(saturating, operands)
                .and_then(|limited| self.operation(Op::Eq, &[result.clone(), limited]))?,
        };
        self.some_if(fits.scalar()?, &mut |_| Ok(result.clone()))
    }
}

fn complex_op(name: &str) -> Option<ComplexOp> {
    Some(match name {
        "conj" => ComplexOp::Conj,
        "inv" => ComplexOp::Inv,
        "norm_sqr" => ComplexOp::NormSqr,
        "norm" => ComplexOp::Norm,
        "l1_norm" => ComplexOp::L1Norm,
        "arg" => ComplexOp::Arg,
        "scale" => ComplexOp::Scale,
        "unscale" => ComplexOp::Unscale,
        _ => return None,
    })
}
