//! Expands the operators that a type may have its own `impl` of, with `Index` and `From`.

use std::any::TypeId;

use super::place::{Intent, Outline, Place};
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type};
use crate::source::{Expr, Hole, Ordered, Site, Tree};

/// The type of a value, taken to be no reference, if it is a float or a marked type.
fn identity(value: &Val, ty: impl Fn(crate::ir::Value) -> Type) -> Option<TypeId> {
    match value {
        Val::Scalar(scalar) if ty(*scalar) == Type::F32 => Some(TypeId::of::<f32>()),
        Val::Scalar(scalar) if ty(*scalar) == Type::F64 => Some(TypeId::of::<f64>()),
        _ => value.record()?.identity(),
    }
}

fn is_comparison(op: Op) -> bool {
    matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge)
}

impl Expander {
    pub(super) fn operator(&mut self, op: Op, operands: &[Expr], hole: usize) -> Outcome<Val> {
        let (operands, site) = (self.values(operands)?, Site::named(op.name()));
        match self.hole(hole) {
            Hole::Builtin | Hole::Operands(_) if operands.iter().all(|it| it.record().is_none()) => {
                self.operation(op, &operands)
            }
            // Where rustc sees std's operator and the value is a marked type's, a `Deref` has come between.
            Hole::Builtin
                if is_comparison(op) && operands.iter().filter_map(Val::record).all(|it| it.identity().is_none()) =>
            {
                self.operation(op, &operands)
            }
            meaning => self.overloaded(op, false, operands, Some(meaning), &site),
        }
    }

    /// The overload of `method` that a marked type lists for these operands, which are taken to be no references.
    pub(super) fn listed_overload(&self, method: &str, operands: &[Val]) -> Option<Hole> {
        let identity = |position: usize| match operands.get(position) {
            Some(operand) => identity(operand, |scalar| self.code.ty(scalar)),
            None => Some(TypeId::of::<()>()),
        };
        listed(method, operands, [identity(0)?, identity(1)?])
    }

    /// Expands an operator of a struct or an enum. With no `meaning` from rustc, the operands' types choose the `impl`.
    ///
    /// If the operator `assigns`, the first operand is a mutable reference.
    pub(super) fn overloaded(
        &mut self,
        op: Op,
        assigns: bool,
        operands: Vec<Val>,
        meaning: Option<Hole>,
        site: &Site,
    ) -> Outcome<Val> {
        let method = format!("{}{}", op.name(), if assigns { "_assign" } else { "" });
        let values = operands.iter().map(|operand| self.referent(operand.clone())).collect::<Outcome<Vec<_>>>()?;
        let found = match meaning {
            Some(Hole::Operands(types)) => listed(&method, &values, types),
            Some(meaning) => Some(meaning),
            None => self.listed_overload(&method, &values),
        };
        match found {
            Some(Hole::Routine(describe)) => self.inline(describe, operands, site),
            Some(Hole::Following(describe)) => {
                let answer = self.inline(describe, operands, site)?;
                if op == Op::Ne { self.operation(Op::Not, &[answer]) } else { self.by_ordering(op, &answer) }
            }
            // A reference or an `Option` is compared by what is in it.
            _ if is_comparison(op) && meaning.is_some() && values[0].record() == values[1].record() => {
                let is_own_type = |ty: &TypeId| {
                    values[0].record().is_some_and(|it| {
                        let identities = (it.identities)();
                        identities.is_empty() || identities.contains(ty)
                    })
                };
                match meaning {
                    Some(Hole::Operands(types)) if types.iter().all(is_own_type) => {
                        match self.listed_overload(&method, &values) {
                            own @ Some(Hole::Routine(_) | Hole::Following(_)) => {
                                self.overloaded(op, false, values, own, site)
                            }
                            _ => self.operation(op, &values),
                        }
                    }
                    _ => values[0].misuse(),
                }
            }
            _ => {
                let name = values.iter().find_map(Val::record).map_or("a type", |record| record.name);
                unsupported(format!(
                    "`{method}` of `{name}` is not marked, or is called by code that is generic over it"
                ))
            }
        }
    }

    /// Whether the comparison `op` holds, given the `answer` of `partial_cmp`.
    fn by_ordering(&mut self, op: Op, answer: &Val) -> Outcome<Val> {
        let refused = self.code.truth(false);
        let decide = |this: &mut Self, ordering: Val| {
            let Val::List(Compound::Enum(_), parts) = ordering else { return ordering.misuse() };
            this.code.op_by(op, parts[0].scalar()?, 1).map(Val::from)
        };
        self.match_option(answer, &mut { decide }, &mut |_| Ok(refused.into()))
    }

    /// `target op= value`.
    pub(super) fn update(&mut self, whole: &Expr, parts: (&Expr, Op, &Expr), holes: Option<Ordered>) -> Outcome<Val> {
        let (target, op, value) = parts;
        let meaning = holes.map_or(Hole::Builtin, |holes| self.hole(holes.operator));
        let is_primitive = holes.and_then(|holes| holes.is_primitive).map(|hole| self.hole(hole));
        let (value, place) = match is_primitive {
            Some(Hole::Truth(false)) => {
                let place = self.place(target, Intent::Write)?;
                (self.value(value)?, place)
            }
            None if holes.is_some() && self.order_matters(target, value) => {
                return unsupported("the two sides of an update change what each other reads");
            }
            _ => (self.value(value)?, self.place(target, Intent::Write)?),
        };
        if let Outline::Array(view) = self.outline(&place) {
            return self.update_elements(whole, &view, op, value);
        }
        self.update_place(place, op, value, Some(meaning)).map(|()| Val::UNIT)
    }

    /// Whether the right side of an update and an index of its target change what each other reads.
    /// Rust evaluates the right side first only if both operands are primitive.
    fn order_matters(&self, target: &Expr, value: &Expr) -> bool {
        let indices = target.find(|access: &crate::source::Access| Some(&access.index));
        let disturbs = |first: &Expr, second: &Expr| {
            first
                .changed(&self.frame.holes)
                .into_iter()
                .any(|root| self.held(root).is_some() && second.contains(|it: &Expr| it == root))
        };
        indices.into_iter().any(|index| disturbs(index, value) || disturbs(value, index))
    }

    pub(super) fn update_place(&mut self, place: Place, op: Op, value: Val, meaning: Option<Hole>) -> Outcome<()> {
        let old = self.read(&place);
        if !self.is_sketching() && (value.record().is_some() || old.as_ref().is_ok_and(|old| old.record().is_some())) {
            let site = Site::named(op.name());
            return self.overloaded(op, true, vec![Val::Ref(place.into()), value], meaning, &site).map(drop);
        }
        let new = old.and_then(|old| self.operation(op, &[old, value]));
        let new = if self.is_sketching() && new.is_err() { Val::Unknown } else { new? };
        self.write(&place, &new, None)
    }

    /// `base[index]`, by the type's own `Index` or `IndexMut`.
    pub(super) fn own_index(&mut self, base: Place, index: Val, how: (Hole, Intent), site: &Site) -> Outcome<Place> {
        let value = self.read(&base)?;
        let meaning = match (how.0, value.record()) {
            (Hole::Operands([ty, index]), Some(record)) if (record.identities)().contains(&ty) => {
                record.identity().and_then(|own| listed("index", std::slice::from_ref(&value), [own, index]))
            }
            (meaning, _) => Some(meaning),
        };
        let element = match (meaning, how.1) {
            (Some(Hole::Indexing(read, _)), Intent::Read) => self.inline(read, vec![value, index], site)?,
            (Some(Hole::Indexing(_, Some(write))), Intent::Write) => {
                self.inline(write, vec![Val::Ref(base.into()), index], site)?
            }
            _ => return unsupported(format!("`{}` is indexed by code that is not marked", site.name)),
        };
        Ok(if let Val::Ref(place) = element { *place } else { element.into() })
    }

    /// A cast, `from` or `into`.
    pub(super) fn converted(&mut self, value: Val, hole: usize) -> Outcome<Val> {
        let value = self.referent(value)?;
        match self.hole(hole) {
            Hole::Routine(describe) => self.inline(describe, vec![value], &Site::named("from")),
            Hole::Truth(true) => Ok(value),
            Hole::Operands(_) => value.misuse(),
            _ => self.convert(value, self.shape(hole)?),
        }
    }
}

fn listed(method: &str, operands: &[Val], types: [TypeId; 2]) -> Option<Hole> {
    let mut all = operands.iter().filter_map(Val::record).flat_map(|record| (record.overloads)());
    all.find(|overload| overload.method == method && overload.operands == types).map(|overload| overload.meaning)
}
