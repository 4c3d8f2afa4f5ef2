//! Expands `let` and `match`.

use super::{Compound, Expander, Outcome, Val};
use crate::ir::{Op, Type, Value};
use crate::source::{Arm, Expr, Pattern, Shape};

impl Expander {
    pub(super) fn declare(&mut self, pattern: &Pattern, value: Option<&Expr>) -> Outcome<Val> {
        match value {
            Some(value) => _ = self.eval(value).and_then(|value| self.bind(pattern, value))?,
            None => self.unbind(pattern),
        }
        Ok(Val::UNIT)
    }

    pub(super) fn unbind(&mut self, pattern: &Pattern) {
        pattern.locals().into_iter().for_each(|local| self.slots.set(self.frame.locals + local, Val::Unset));
    }

    /// Sets the pattern's locals, and yields whether it matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Val) -> Outcome<Value> {
        let (op, patterns, parts) = match pattern {
            Pattern::Any => return Ok(self.code.truth(true)),
            Pattern::Bind(local, inner) => {
                self.slots.set(self.frame.locals + local, value.clone());
                return self.bind(inner, value);
            }
            Pattern::Deref(inner) => return self.referent(value).and_then(|value| self.bind(inner, value)),
            Pattern::Mutable(inner) => return self.bind(inner, value),
            Pattern::Literal(comparison, text) => {
                let value = self.referent(value)?;
                let limit = self.shape_of(&value).and_then(|shape| self.literal(text, shape));
                return self.compare(*comparison, value, limit);
            }
            Pattern::Constant(comparison, input) => {
                let (value, limit) = (self.referent(value)?, self.eval(&Expr::Input(*input)));
                return self.compare(*comparison, value, limit);
            }
            Pattern::Parts(patterns) => (Op::And, patterns, self.parts(value, patterns)?),
            Pattern::All(patterns) => (Op::And, patterns, vec![value; patterns.len()]),
            Pattern::Either(patterns) => (Op::Or, patterns, vec![value; patterns.len()]),
        };
        let neutral = self.code.truth(op == Op::And);
        patterns.iter().zip(parts).try_fold(neutral, |so_far, (pattern, part)| {
            let matches = self.bind(pattern, part)?;
            self.code.logic(op, so_far, matches)
        })
    }

    fn parts(&mut self, value: Val, patterns: &[Pattern]) -> Outcome<Vec<Val>> {
        let count = patterns.len();
        match value {
            Val::List(_, parts) if parts.len() == count => Ok(parts),
            Val::Ref(place) => {
                let part = |(position, pattern): (usize, &Pattern)| {
                    let part = place.clone().then(self.code.size(position));
                    if matches!(pattern, Pattern::Mutable(_)) { self.read(&part) } else { Ok(Val::Ref(part.into())) }
                };
                patterns.iter().enumerate().map(part).collect()
            }
            _ if self.is_sketching() => Ok(vec![Val::Unknown; count]),
            _ => value.misuse(),
        }
    }

    fn shape_of(&self, value: &Val) -> Outcome<Shape> {
        match value.as_pair(Compound::Wide) {
            Some([_, high]) => Ok(Shape::Wide(self.code.ty(high))),
            None => value.scalar().map(|scalar| Shape::Scalar(self.code.ty(scalar))),
        }
    }

    fn compare(&mut self, comparison: Op, value: Val, limit: Outcome<Val>) -> Outcome<Value> {
        let outcome = limit.and_then(|limit| self.operation(comparison, &[value, limit]));
        self.typed(&if self.is_sketching() { outcome.unwrap_or(Val::Unknown) } else { outcome? }, Type::Bool)
    }

    pub(super) fn arms(&mut self, value: &Val, arms: &[Arm]) -> Outcome<Val> {
        let Some((arm, later)) = arms.split_first() else { return Err(super::Stop::Diverged) };
        let mut taken = self.bind(&arm.pattern, value.clone())?;
        if arm.guard != Expr::Truth(true) {
            let fails = &mut |this: &mut Self| Ok(this.code.truth(false).into());
            let passes = self.branch(taken, &mut |this| this.eval(&arm.guard), fails)?;
            taken = self.typed(&passes, Type::Bool)?;
        } else if later.is_empty() {
            taken = self.code.truth(true);
        }
        let rest = &mut |this: &mut Self| this.deeper(|this| this.arms(value, later));
        let outcome = self.branch(taken, &mut |this| this.eval(&arm.body), rest);
        self.unbind(&arm.pattern);
        outcome
    }
}
