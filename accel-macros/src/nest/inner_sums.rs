//! Lowers `#[acc(parallel, reduction(..))]` on a loop inside a nest, which lets that loop's sums change their order.

use accel_compiler::ir::Fold;
use accel_compiler::source::{Expr as Tree, Tree as _};
use syn::{Attribute, Expr, Result};

use super::lower::{Lowerer, refuse};

use crate::directive::Directive;

/// Whether these attributes of an inner loop give `reduction` clauses and nothing else.
pub(super) fn are_allowed(attributes: &[Attribute]) -> bool {
    let Ok(Some(directive)) = Directive::take(&mut attributes.to_vec()) else { return false };
    let Directive { collapse: None, condition: None, fast_math: None, vouched: None, .. } = directive else {
        return false;
    };
    !directive.reductions.is_empty() && directive.arrays.is_empty()
}

impl Lowerer<'_> {
    /// Lowers `expr` if it is an inner loop with `reduction` clauses.
    pub(super) fn loop_with_sums(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        let Expr::ForLoop(each) = expr else { return Ok(None) };
        if !are_allowed(&each.attrs) {
            return Ok(None);
        }
        let clauses = Directive::take(&mut each.attrs)?.map(|directive| directive.reductions).unwrap_or_default();
        let (mut tree, mut sums) = (self.control(expr)?, Vec::new());
        for (fold, place) in clauses {
            let local = place.root.as_ref().and_then(|root| self.names.resolve(root)).map(|local| local.id);
            let is_updated = match local {
                Some(local) => tree.changed(&[]).contains(&&Tree::Local(local)),
                None => {
                    let id = self.input(&place, super::Reach::Itself);
                    tree.contains(|inner: &Tree| match inner {
                        Tree::Atomic(target, ..) => {
                            self.inputs[id].folded.is_some() && *target.root() == Tree::Input(id)
                        }
                        _ => matches!(inner, Tree::Reduce(input, ..) if *input == id),
                    })
                }
            };
            if !is_updated {
                return refuse(&place.expr, format!("this loop does not update `{}`: remove its clause", place.name));
            }
            sums.extend(local.filter(|_| fold == Fold::Sum && !place.has_fields()));
        }
        let whole = if let Tree::Scope(_, inner) = &mut tree { inner } else { &mut tree };
        if let Tree::For(.., unordered, _) = whole {
            *unordered = sums;
        }
        Ok(Some(tree))
    }
}
