//! Integer values as linear forms in atoms: loop variables, and whatever varies in a way that is not linear.
//!
//! A form equals its value modulo the size of the value's type, as wrapping arithmetic does. So the
//! two are equal wherever the form lies in the range of that type.

use std::collections::{BTreeMap, BTreeSet};

use super::Poly;
use crate::ir::{Inst, Nest, Op, Value, evaluator};

/// A longer sum is an atom, so that the cost of a long chain of additions stays linear.
const MAX_ATOMS: usize = 16;

/// `offset` plus a multiple of each atom.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Linear {
    pub(crate) terms: BTreeMap<Value, Poly>,
    pub(crate) offset: Poly,
    /// Values that were widened on the way here. The form holds only if none of them wrapped.
    pub(crate) widened: BTreeSet<Value>,
}

impl Linear {
    fn uniform(offset: Poly) -> Linear {
        Linear { offset, ..Linear::default() }
    }

    /// Whether the value is the same throughout a launch. Atoms that cancel still count if they may have wrapped first.
    pub(crate) fn is_uniform(&self) -> bool {
        self.terms.is_empty() && self.widened.is_empty()
    }

    /// The form with each atom replaced by its entry in `names`.
    pub(super) fn renamed(&self, names: &[Value]) -> Option<Linear> {
        self.terms.iter().try_fold(Linear::uniform(self.offset.clone()), |sum, (atom, step)| {
            sum.add_scaled(1, &Linear { terms: [(names[atom.0], step.clone())].into(), ..Linear::default() })
        })
    }

    fn add_scaled(&self, factor: i128, other: &Linear) -> Option<Linear> {
        let mut sum = self.clone();
        sum.offset = sum.offset.add_scaled(factor, &other.offset)?;
        for (index, step) in &other.terms {
            let own = sum.terms.entry(*index).or_default();
            *own = own.add_scaled(factor, step)?;
        }
        sum.terms.retain(|_, step| !step.is_zero());
        sum.widened.extend(&other.widened);
        Some(sum)
    }

    fn mul(&self, other: &Linear) -> Option<Linear> {
        let (varying, factor) = if other.is_uniform() { (self, other) } else { (other, self) };
        if !factor.is_uniform() {
            return None;
        }
        let mut product = Linear::uniform(varying.offset.mul(&factor.offset)?);
        for (index, step) in varying.terms.iter().filter(|_| !factor.offset.is_zero()) {
            product.terms.insert(*index, step.mul(&factor.offset)?);
        }
        product.widened = &self.widened | &other.widened;
        Some(product)
    }
}

/// Reads a word as signed: a `usize` in the top half of its range is a negative offset, as in
/// `i.wrapping_add_signed(-1)`.
pub(crate) fn nearest_zero(value: i128) -> i128 {
    (value as i64).into()
}

/// The linear form of each integer and each `bool`.
#[derive(Debug)]
pub(crate) struct Linears(Vec<Option<Linear>>);

impl Linears {
    pub(crate) fn new(nest: &Nest) -> Linears {
        let mut forms = Linears(Vec::new());
        for (value, inst) in nest.values() {
            let is_foldable = match inst {
                Inst::Op(op, _) => evaluator(*op).is_some(),
                _ => matches!(inst, Inst::Constant(_) | Inst::Scalar(_) | Inst::Cast(_) | Inst::Select(_)),
            };
            let is_uniform = is_foldable && inst.operands().iter().all(|operand| forms.is_uniform(*operand));
            let atom = || match is_uniform {
                true => Linear::uniform(Poly::atom(value)),
                false => Linear { terms: [(value, Poly::constant(1))].into(), ..Linear::default() },
            };
            let is_short = |form: &Linear| form.terms.len().max(form.widened.len()) <= MAX_ATOMS;
            let form = || forms.expand(nest, value, is_uniform).filter(is_short).unwrap_or_else(atom);
            forms.0.push((!nest.ty(value).is_float()).then(form));
        }
        forms
    }

    fn expand(&self, nest: &Nest, value: Value, is_uniform: bool) -> Option<Linear> {
        let ty = nest.ty(value);
        match nest.inst(value) {
            Inst::Constant(_) => {
                nest.constant(value).map(|constant| Linear::uniform(Poly::constant(nearest_zero(constant))))
            }
            Inst::Op(Op::Add, operands) => self.of(operands[0])?.add_scaled(1, self.of(operands[1])?),
            Inst::Op(Op::Sub, operands) => self.of(operands[0])?.add_scaled(-1, self.of(operands[1])?),
            Inst::Op(Op::Mul, operands) => self.of(operands[0])?.mul(self.of(operands[1])?),
            Inst::Op(Op::Neg, operands) => Linear::default().add_scaled(-1, self.of(operands[0])?),
            Inst::Op(Op::Shl, operands) => {
                let count = nest.constant(operands[1])? & i128::from(ty.bits() - 1);
                Linear::default().add_scaled(1 << count, self.of(operands[0])?)
            }
            Inst::Cast(from) if !is_uniform => {
                // A cast of data to a small type is there to drop bits.
                let counts = |form: &&Linear| form.terms.keys().all(|atom| *nest.inst(*atom) == Inst::Index);
                let mut form = self.of(*from).filter(|form| ty.bytes() >= 4 || counts(form))?.clone();
                if nest.ty(*from).bytes() < ty.bytes() {
                    form.widened.insert(*from);
                }
                Some(form)
            }
            _ => None,
        }
    }

    pub(crate) fn of(&self, value: Value) -> Option<&Linear> {
        self.0[value.0].as_ref()
    }

    pub(crate) fn is_uniform(&self, value: Value) -> bool {
        self.of(value).is_some_and(Linear::is_uniform)
    }
}
