//! Expands `let` and `match`.

use super::place::{Intent, Outline, Place};
use super::view::View;
use super::{Compound, Expander, Outcome, Val};
use crate::ir::{Op, Type, Value};
use crate::source::{Arm, COMPLEX, Expr, Pattern, Shape, Site, Tree};

/// What a pattern is matched against.
#[derive(Clone)]
pub(super) enum Subject {
    /// A value. If it is a mutable reference, its parts are bound as mutable references.
    Value(Val),
    /// A place, whose parts are copied unless the pattern says `ref mut`.
    Place(Place),
}

impl From<Val> for Subject {
    fn from(value: Val) -> Subject {
        Subject::Value(value)
    }
}

impl Expander {
    pub(super) fn subject(&mut self, expr: &Expr) -> Outcome<Subject> {
        match expr {
            Expr::Matched(_) => self.place(expr, Intent::Write).map(Subject::Place),
            _ => self.eval(expr).map(Subject::Value),
        }
    }

    pub(super) fn declare(&mut self, pattern: &Pattern, value: Option<&Expr>) -> Outcome<Val> {
        match value {
            Some(value) => _ = self.test(pattern, value)?,
            None => self.unbind(pattern),
        }
        Ok(Val::UNIT)
    }

    pub(super) fn test(&mut self, pattern: &Pattern, value: &Expr) -> Outcome<Val> {
        self.subject(value).and_then(|subject| self.bind(pattern, subject)).map(Val::from)
    }

    pub(super) fn unbind(&mut self, pattern: &Pattern) {
        pattern.locals().into_iter().for_each(|local| self.slots.set(self.frame.locals + local, Val::Unset));
    }

    fn taken(&mut self, subject: Subject) -> Outcome<Val> {
        match subject {
            Subject::Value(value) => Ok(value),
            Subject::Place(place) => self.read(&place),
        }
    }

    fn seen(&mut self, subject: Subject) -> Outcome<Val> {
        self.taken(subject).and_then(|value| self.referent(value))
    }

    /// Sets the pattern's locals, and yields whether it matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, subject: Subject) -> Outcome<Value> {
        match pattern {
            Pattern::Any => Ok(self.code.truth(true)),
            Pattern::Bind(local, inner) => {
                let value = self.taken(subject.clone())?;
                self.slots.set(self.frame.locals + local, value);
                self.bind(inner, subject)
            }
            Pattern::Borrow(local, mutable) => {
                let value = match subject {
                    Subject::Place(place) if *mutable => self.reference_to(place)?,
                    Subject::Value(value @ Val::Ref(_)) if *mutable => value,
                    Subject::Value(value) if *mutable => Val::Ref(Box::new(value.into())),
                    shared => self.taken(shared)?.shared(),
                };
                self.slots.set(self.frame.locals + local, value);
                Ok(self.code.truth(true))
            }
            Pattern::Deref(inner) => {
                let referent = match self.taken(subject)? {
                    Val::Ref(place) => Subject::Place(*place),
                    value => value.into(),
                };
                self.bind(inner, referent)
            }
            Pattern::Shared(inner) => self.seen(subject).and_then(|value| self.bind(inner, value.shared().into())),
            Pattern::Mutable(inner) => self.bind(inner, subject),
            Pattern::Literal(comparison, text) => {
                let value = self.seen(subject)?;
                let limit = self.shape_of(&value).and_then(|shape| self.literal(text, shape));
                self.compare(*comparison, value, limit)
            }
            Pattern::Constant(comparison, input) => {
                let (value, limit) = (self.seen(subject)?, self.eval(&Expr::Input(*input)));
                self.compare(*comparison, value, limit)
            }
            Pattern::Parts(patterns, rest) => self.bind_parts(patterns, *rest, subject),
            Pattern::Record(hole, names, fields) => self.bind_record(*hole, names, fields, subject),
            Pattern::All(patterns) => self.bind_each(patterns.iter().zip(std::iter::repeat(subject))),
            Pattern::Either(patterns) => self.bind_either(patterns, &subject),
        }
    }

    fn bind_each<'p>(&mut self, mut pairs: impl Iterator<Item = (&'p Pattern, Subject)>) -> Outcome<Value> {
        let always = self.code.truth(true);
        pairs.try_fold(always, |so_far, (pattern, part)| {
            let matches = self.bind(pattern, part)?;
            self.code.logic(Op::And, so_far, matches)
        })
    }

    /// Matches `a | b`. The locals get the values of the first alternative that matches.
    fn bind_either(&mut self, patterns: &[Pattern], subject: &Subject) -> Outcome<Value> {
        let Some((first, later)) = patterns.split_first() else { return Ok(self.code.truth(false)) };
        let (locals, matches) = (first.locals(), self.bind(first, subject.clone())?);
        if locals.is_empty() {
            return later.iter().try_fold(matches, |so_far, pattern| {
                self.bind(pattern, subject.clone()).and_then(|matches| self.code.logic(Op::Or, so_far, matches))
            });
        }
        let own = Vec::from_iter(locals.iter().map(|local| self.slots[self.frame.locals + local].clone()));
        let others_match = self.deeper(|this| this.bind_either(later, subject))?;
        for (local, own) in locals.into_iter().zip(own).filter(|_| !later.is_empty()) {
            let chosen = self.choose(matches, own, self.slots[self.frame.locals + local].clone());
            self.slots.set(self.frame.locals + local, chosen);
        }
        self.code.logic(Op::Or, matches, others_match)
    }

    /// The subject as a place behind any references, with whether there was a mutable one.
    fn opened(&self, subject: Subject) -> (Place, bool) {
        let place = match subject {
            Subject::Value(value) => value.into(),
            Subject::Place(place) => place,
        };
        let is_borrowed = matches!(self.outline(&place), Outline::Ref(_));
        (self.behind_references(place), is_borrowed)
    }

    fn part_for(&mut self, pattern: &Pattern, place: Place, is_borrowed: bool) -> Subject {
        if is_borrowed && !matches!(pattern, Pattern::Mutable(_)) {
            Val::Ref(place.into()).into()
        } else {
            Subject::Place(place)
        }
    }

    fn bind_parts(&mut self, patterns: &[Pattern], rest: Option<usize>, subject: Subject) -> Outcome<Value> {
        let (place, is_borrowed) = self.opened(subject);
        match self.outline(&place) {
            Outline::Array(view) => self.bind_slice(patterns, rest, &view),
            Outline::List(_, count) if count == patterns.len() || rest.is_some() && count > patterns.len() => {
                let skipped = |position: usize| {
                    if rest.is_some_and(|rest| position >= rest) { count - patterns.len() } else { 0 }
                };
                let positions = (0..patterns.len()).map(|position| position + skipped(position));
                self.bind_at(patterns.iter().zip(positions), &place, is_borrowed)
            }
            Outline::List(Compound::Array, _) if !self.is_sketching() => Ok(self.code.truth(false)),
            _ if self.is_sketching() => self.bind_each(patterns.iter().zip(std::iter::repeat(Val::Unknown.into()))),
            _ => self.read(&place)?.misuse(),
        }
    }

    fn bind_at<'p>(
        &mut self,
        parts: impl Iterator<Item = (&'p Pattern, usize)>,
        place: &Place,
        is_borrowed: bool,
    ) -> Outcome<Value> {
        let part = |(pattern, position): (&'p Pattern, usize)| {
            let part = place.clone().then(self.code.size(position));
            (pattern, self.part_for(pattern, part, is_borrowed))
        };
        let parts = Vec::from_iter(parts.map(part));
        self.bind_each(parts.into_iter())
    }

    /// Matches a slice pattern. The elements are read only if the slice's length fits.
    fn bind_slice(&mut self, patterns: &[Pattern], rest: Option<usize>, view: &View) -> Outcome<Value> {
        self.note_borrow_of_all(view, if view.is_unique { Intent::Write } else { Intent::Read })?;
        let (length, origin) = (self.extent(view, 0), self.site(&Site::named("a slice")));
        let fits = self.code.op_by(if rest.is_some() { Op::Ge } else { Op::Eq }, length, patterns.len() as i128)?;
        let bind = &mut |this: &mut Self| {
            let mut parts = Vec::new();
            for (position, pattern) in patterns.iter().enumerate() {
                let index = match rest {
                    Some(rest) if position >= rest => {
                        this.code.op_by(Op::Sub, length, (patterns.len() - position) as i128)?
                    }
                    _ => this.code.size(position),
                };
                let element = this.element(view, &[index], &origin)?;
                parts.push((pattern, this.part_for(pattern, element, view.is_unique)));
            }
            this.bind_each(parts.into_iter()).map(Val::from)
        };
        patterns.iter().for_each(|pattern| self.unbind(pattern));
        self.branch(fits, bind, &mut |this| Ok(this.code.truth(false).into()))?.scalar()
    }

    fn bind_record(&mut self, hole: usize, names: &[String], fields: &Pattern, subject: Subject) -> Outcome<Value> {
        let (mut place, is_borrowed) = self.opened(subject);
        let (record, _, variant) = match (self.variant_in(hole), self.outline(&place)) {
            (Ok(found), Outline::List(Compound::Struct(own) | Compound::Enum(own), _)) if own == found.0 => found,
            (Ok(found), Outline::List(Compound::Complex, _)) if *found.0 == COMPLEX => found,
            _ if self.is_sketching() => {
                fields.locals().into_iter().for_each(|local| self.slots.set(self.frame.locals + local, Val::Unknown));
                return self.typed(&Val::Unknown, Type::Bool);
            }
            (found, _) => return found.and(self.read(&place)?.misuse()),
        };
        let mut is_variant = self.code.truth(true);
        if record.is_enum {
            let tag = place.clone().then(self.code.size(0));
            is_variant = self.read(&tag)?.scalar().and_then(|tag| self.has_tag(tag, variant))?;
            place = place.then(self.code.size(1 + variant));
            if self.code.known(is_variant) == Some(0)
                || matches!(self.outline(&place), Outline::Other) && self.read(&place)? == Val::BLANK
            {
                fields.locals().into_iter().for_each(|local| self.slots.set(self.frame.locals + local, Val::Unset));
                return Ok(self.code.truth(false));
            }
        }
        let matches = match fields {
            Pattern::Parts(patterns, _) if !names.is_empty() => {
                let known = record.variants[variant].fields;
                let position = |name: &String| known.iter().position(|(field, _)| field == name);
                let positions = names.iter().map(position).collect::<Option<Vec<_>>>();
                let positions = positions.map_or_else(|| Val::Opaque.misuse(), Ok)?;
                self.bind_at(patterns.iter().zip(positions), &place, is_borrowed)?
            }
            _ => {
                let whole = self.part_for(fields, place, is_borrowed);
                self.bind(fields, whole)?
            }
        };
        self.code.logic(Op::And, is_variant, matches)
    }

    fn shape_of(&self, value: &Val) -> Outcome<Shape> {
        match value.as_pair(Compound::Wide) {
            Some([_, high]) => Ok(Shape::Wide(self.code.ty(high))),
            None => value.scalar().map(|scalar| Shape::Scalar(self.code.ty(scalar))),
        }
    }

    fn compare(&mut self, comparison: Op, value: Val, limit: Outcome<Val>) -> Outcome<Value> {
        let outcome = limit.and_then(|limit| match (&value, &limit) {
            (Val::List(..), Val::List(..)) if comparison == Op::Eq => {
                self.matches_constant(&value, &limit).map(Val::from)
            }
            _ => self.operation(comparison, &[value, limit]),
        });
        self.typed(&if self.is_sketching() { outcome.unwrap_or(Val::Unknown) } else { outcome? }, Type::Bool)
    }

    /// Whether a value matches a constant. A pattern goes by structure, so a unit variant needs no `PartialEq`.
    fn matches_constant(&mut self, value: &Val, constant: &Val) -> Outcome<Value> {
        match (value, constant) {
            (Val::List(Compound::Enum(own), parts), Val::List(Compound::Enum(record), wanted)) if own == record => {
                let Some(variant) = self.code.known(wanted[0].scalar()?).map(|tag| tag as usize) else {
                    let has_fields = own.variants.iter().any(|variant| !variant.fields.is_empty());
                    return if has_fields {
                        self.equality(Op::Eq, value, constant)
                    } else {
                        self.equality(Op::Eq, &parts[0], &wanted[0])
                    };
                };
                let is_variant = self.has_tag(parts[0].scalar()?, variant)?;
                let matches = self.equality(Op::Eq, &parts[1 + variant], &wanted[1 + variant])?;
                self.code.logic(Op::And, is_variant, matches)
            }
            (Val::List(Compound::Struct(_), parts), _) if parts.is_empty() => Ok(self.code.truth(true)),
            _ => self.equality(Op::Eq, value, constant),
        }
    }

    pub(super) fn arms(&mut self, subject: &Subject, arms: &[Arm]) -> Outcome<Val> {
        let Some((arm, later)) = arms.split_first() else { return Err(super::Stop::Diverged) };
        // Rust tries a guard that fails again for the next alternative, and this expansion tries it once.
        let has_alternatives =
            |pattern: &Pattern| matches!(pattern, Pattern::Either(_)) && !pattern.locals().is_empty();
        if arm.guard != Expr::Truth(true) && arm.pattern.contains(has_alternatives) {
            return super::unsupported("an arm has a guard, and alternatives that bind names");
        }
        let mut taken = self.bind(&arm.pattern, subject.clone())?;
        if arm.guard != Expr::Truth(true) {
            let fails = &mut |this: &mut Self| Ok(this.code.truth(false).into());
            let passes = self.branch(taken, &mut |this| this.eval(&arm.guard), fails)?;
            taken = self.typed(&passes, Type::Bool)?;
        } else if later.is_empty() && self.code.known(taken) != Some(0) {
            taken = self.code.truth(true);
        }
        let rest = &mut |this: &mut Self| this.deeper(|this| this.arms(subject, later));
        let outcome = self.branch(taken, &mut |this| this.eval(&arm.body), rest);
        self.unbind(&arm.pattern);
        outcome
    }
}
