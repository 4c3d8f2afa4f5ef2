//! Joins the values of two branches.

use super::place::{Place, Root};
use super::view::{Base, View};
use super::{Expander, Val};
use crate::ir::Value;

/// Makes one scalar from the corresponding scalars of two branches.
type Join<'a> = &'a dyn Fn(&mut Expander, Value, Value) -> Option<Value>;

impl Expander {
    /// `then` if the condition holds, and `otherwise` if not.
    pub(super) fn choose(&mut self, condition: Value, then: Val, otherwise: Val) -> Val {
        match (self.code.known(condition), then, otherwise) {
            (Some(_), Val::Unset, only) | (Some(_), only, Val::Unset) | (Some(0), _, only) | (Some(_), only, _) => only,
            (_, Val::Blank(fields), Val::Blank(_)) => Val::Blank(fields),
            (_, only, Val::Blank(_) | Val::Unset) => self.beyond_branch(&only, condition, true),
            (_, Val::Blank(_) | Val::Unset, only) => self.beyond_branch(&only, condition, false),
            (_, Val::List(compound, a), Val::List(_, b)) if a.len() == b.len() => {
                Val::List(compound, a.into_iter().zip(b).map(|(a, b)| self.choose(condition, a, b)).collect())
            }
            (_, then, otherwise) => {
                let select = |this: &mut Self, a: Value, b: Value| this.code.select(condition, a, b).ok();
                self.join(&then, &otherwise, &select).unwrap_or(Val::Unknown)
            }
        }
    }

    /// Carries out of its branch a value that the other lacks, such as a variant's fields or a newly bound local.
    fn beyond_branch(&mut self, only: &Val, condition: Value, truth: bool) -> Val {
        let carry = |this: &mut Self, value: Value, _| Some(this.code.beyond_branch(value, condition, truth));
        self.join(only, only, &carry).unwrap_or(Val::Unknown)
    }

    /// Joins two values scalar by scalar. Gives `None` if they differ in anything else.
    fn join(&mut self, a: &Val, b: &Val, join: Join) -> Option<Val> {
        Some(match (a, b) {
            (Val::Scalar(a), Val::Scalar(b)) => join(self, *a, *b)?.into(),
            (Val::List(compound, a), Val::List(_, b)) if a.len() == b.len() => {
                Val::List(*compound, a.iter().zip(b).map(|(a, b)| self.join(a, b, join)).collect::<Option<_>>()?)
            }
            (Val::Ref(a), Val::Ref(b)) => Val::Ref(self.join_places(a, b, join)?.into()),
            (Val::Array(a), Val::Array(b)) => Val::Array(self.join_views(a, b, join)?.into()),
            (Val::Scratch(a), Val::Scratch(b)) => {
                let position = self.are_rows_of_one(a, b).then(|| join(self, a.position, b.position))??;
                Val::Scratch(super::scratch::Scratch { position, ..a.clone() })
            }
            (Val::Untracked(_), _) if a.has_form_of(b) => a.clone(),
            _ => (a == b).then(|| a.clone())?,
        })
    }

    fn join_all(&mut self, a: &[Value], b: &[Value], join: Join) -> Option<Vec<Value>> {
        (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| join(self, *a, *b)).collect())?
    }

    fn join_places(&mut self, a: &Place, b: &Place, join: Join) -> Option<Place> {
        let root = match (&a.root, &b.root) {
            // A slot that held a branch's temporary no longer exists, so it cannot be joined.
            (Root::Slot(a), Root::Slot(b)) if a == b && *a < self.slots.len() => Root::Slot(*a),
            (Root::Temporary(a), Root::Temporary(b)) => Root::Temporary(self.join(a, b, join)?),
            (Root::Cell(a), Root::Cell(b)) if a.array == b.array => {
                let indices = self.join_all(&a.indices, &b.indices, join)?;
                Root::Cell(super::cells::Cell { indices, ..a.clone() })
            }
            _ => return None,
        };
        // Fields may differ in type, so the constant steps of the two paths must agree.
        let is_same = |(a, b): (&Value, &Value)| self.code.known(*a) == self.code.known(*b);
        a.path.iter().zip(&b.path).all(is_same).then_some(())?;
        Some(Place { root, path: self.join_all(&a.path, &b.path, join)? })
    }

    fn join_views(&mut self, a: &View, b: &View, join: Join) -> Option<View> {
        let base = match (&a.base, &b.base) {
            (Base::Array(a), Base::Array(b)) if a == b => Base::Array(*a),
            (Base::List(a), Base::List(b)) => Base::List(self.join_places(a, b, join)?),
            _ => return None,
        };
        let mut view = View { base, origin: self.join_all(&a.origin, &b.origin, join)?, ..a.clone() };
        for (position, (axis, other)) in view.axes.iter_mut().zip(&b.axes).enumerate() {
            (axis.parent == other.parent).then_some(())?;
            axis.step = join(self, axis.step, other.step)?;
            if axis.extent.or(other.extent).is_some() {
                let [first, second] = [a, b].map(|side| self.extent(side, position));
                axis.extent = Some(join(self, first, second)?);
            }
        }
        Some(view)
    }
}
