//! Lets the host copy run any part of the inner loop that a parallel loop ends in. Time steps on long rows fuse by that.

use accel_compiler::source::{Expr as Tree, Pattern};
use quote::quote;
use syn::{Block, Expr, ExprForLoop, ExprRange, RangeLimits, Stmt};

use super::lower::{Lowerer, Pass};
use super::spans::wrap;
use crate::place::peel;
use crate::tokens::{hidden, runtime};

#[derive(Default)]
pub(super) struct ColumnLoop {
    /// It is known by its address, as the copy is rewritten in place.
    code: Option<*const ExprForLoop>,
    /// Its variable, once it is lowered.
    pub(super) variable: Option<usize>,
}

impl ColumnLoop {
    /// The last statement of a body, if that is `for j in a..b`.
    pub(super) fn ending(body: &Block) -> ColumnLoop {
        let code = match body.stmts.last() {
            Some(Stmt::Expr(Expr::ForLoop(each), _))
                if let Expr::Range(ExprRange { start: Some(_), limits, end: Some(_), .. }) = peel(&each.expr) =>
            {
                matches!(limits, RangeLimits::HalfOpen(_)).then_some(&raw const *each)
            }
            _ => None,
        };
        ColumnLoop { code, variable: None }
    }
}

impl Lowerer<'_> {
    /// Takes an inner loop, with what it was lowered to.
    pub(super) fn cut_into_columns(&mut self, each: &mut ExprForLoop, tree: &Tree) {
        let Tree::For(Pattern::Bind(variable, _), ..) = tree else { return };
        if self.columns.code == Some(&raw const *each) {
            self.columns.variable = Some(*variable);
            if self.pass == Pass::Host {
                let (runtime, partials) = (runtime(), hidden("partials"));
                wrap(&mut each.expr, |all| quote!(#runtime::items::columns(#all, #partials)));
            }
        }
    }
}
