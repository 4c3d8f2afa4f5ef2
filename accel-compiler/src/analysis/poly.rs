//! Integer polynomials in values that stay the same throughout a launch.

use std::collections::BTreeMap;
use std::fmt;

use super::linear::nearest_zero;
use crate::ir::Value;

/// Bounds the cost of expanding products; a larger polynomial is treated as opaque.
const MAX_TERMS: usize = 32;
const MAX_DEGREE: usize = 8;

/// Maps each sorted product of values to its factor, which is never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Poly(BTreeMap<Vec<Value>, i128>);

impl Poly {
    pub(crate) fn constant(value: i128) -> Poly {
        Poly((value != 0).then_some((Vec::new(), value)).into_iter().collect())
    }

    pub(crate) fn atom(value: Value) -> Poly {
        Poly(BTreeMap::from([(vec![value], 1)]))
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_part())
    }

    pub(crate) fn constant_part(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    /// The polynomial's factor for `unit`. `None` unless `unit` is a single product with the factor 1.
    pub(crate) fn multiples_of(&self, unit: &Poly) -> Option<i128> {
        let (product, _) = unit.0.first_key_value().filter(|(_, factor)| **factor == 1 && unit.0.len() == 1)?;
        Some(self.0.get(product).copied().unwrap_or(0))
    }

    pub(crate) fn without_constant(&self) -> Poly {
        let mut rest = self.clone();
        rest.0.remove(&Vec::new());
        rest
    }

    fn add_term(&mut self, product: Vec<Value>, factor: i128) -> Option<()> {
        let sum = self.0.remove(&product).unwrap_or(0).checked_add(factor)?;
        let small = product.len() <= MAX_DEGREE && self.0.len() < MAX_TERMS;
        if sum != 0 {
            self.0.insert(product, sum);
        }
        small.then_some(())
    }

    /// `self + factor * other`.
    pub(crate) fn add_scaled(&self, factor: i128, other: &Poly) -> Option<Poly> {
        let mut sum = self.clone();
        for (product, own) in &other.0 {
            sum.add_term(product.clone(), own.checked_mul(factor)?)?;
        }
        Some(sum)
    }

    pub(crate) fn mul(&self, other: &Poly) -> Option<Poly> {
        let mut result = Poly::default();
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut product = [left.as_slice(), right].concat();
                product.sort();
                result.add_term(product, a.checked_mul(*b)?)?;
            }
        }
        Some(result)
    }

    pub(crate) fn evaluate(&self, values: &[Option<i128>]) -> Option<i128> {
        self.0.iter().try_fold(0_i128, |sum, (product, factor)| {
            sum.checked_add(
                product
                    .iter()
                    .try_fold(*factor, |term, atom| term.checked_mul(nearest_zero((*values.get(atom.0)?)?)))?,
            )
        })
    }
}

impl fmt::Display for Poly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |(product, factor): (&Vec<Value>, &i128)| {
            let factor = (*factor != 1 || product.is_empty()).then(|| factor.to_string());
            factor.into_iter().chain(product.iter().map(Value::to_string)).collect::<Vec<_>>().join(" ")
        };
        if self.is_zero() {
            f.write_str("0")
        } else {
            f.write_str(&self.0.iter().rev().map(term).collect::<Vec<_>>().join(" + "))
        }
    }
}
