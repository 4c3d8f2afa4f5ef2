//! Lets the host copy run any part of the inner loop that a parallel loop ends in,
//! so that time steps on long rows can fuse.

use accel_compiler::source::{Expr as Tree, Pattern};
use quote::quote;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprForLoop, ExprRange, Ident, RangeLimits, Stmt};

use super::lower::{Lowerer, Pass};
use super::spans::wrap;
use crate::place::peel;
use crate::tokens::{hidden, runtime};

#[derive(Default)]
pub(super) struct ColumnLoop {
    /// The inner loop, which is known by its address, as the copy is rewritten in place.
    code: Option<*const ExprForLoop>,
    /// The local that is the loop's variable, once the loop is lowered.
    pub(super) variable: Option<usize>,
}

impl ColumnLoop {
    /// The last statement of a body, if that is a `for j in a..b` which is no slower for being cut.
    pub(super) fn ending(body: &Block) -> ColumnLoop {
        let code = match body.stmts.last() {
            Some(Stmt::Expr(Expr::ForLoop(each), _))
                if let Expr::Range(ExprRange { start: Some(_), limits, end: Some(_), .. }) = peel(&each.expr) =>
            {
                (matches!(limits, RangeLimits::HalfOpen(_)) && !may_test_its_ends(each)).then_some(&raw const *each)
            }
            _ => None,
        };
        ColumnLoop { code, variable: None }
    }
}

/// Whether a loop may compare its variable, or wrap it round.
/// rustc takes such tests out only of a loop whose ends it knows, which a cut would hide.
fn may_test_its_ends(each: &ExprForLoop) -> bool {
    #[derive(Default)]
    struct Search<'a> {
        /// The loop's variable, and the variables that are computed from it.
        names: Vec<&'a Ident>,
        is_in_test: bool,
        /// How often the search has met one of the `names` outside an index, and whether it has met one in a test.
        uses: usize,
        is_tested: bool,
    }

    impl<'a> Visit<'a> for Search<'a> {
        fn visit_pat_ident(&mut self, pattern: &'a syn::PatIdent) {
            self.names.push(&pattern.ident);
        }

        fn visit_local(&mut self, local: &'a syn::Local) {
            let before = self.uses;
            local.init.iter().for_each(|init| self.visit_local_init(init));
            if self.uses > before {
                self.visit_pat(&local.pat);
            }
        }

        fn visit_expr(&mut self, expr: &'a Expr) {
            let (was_in_test, uses) = (self.is_in_test, self.uses);
            self.is_in_test = match expr {
                Expr::Index(_) => false,
                Expr::Binary(binary) => was_in_test || is_test(binary.op),
                // A routine may compare its argument, or wrap it round.
                Expr::Call(_) => true,
                Expr::MethodCall(call) => {
                    was_in_test || !["min", "max", "saturating_sub"].iter().any(|it| call.method == it)
                }
                _ => was_in_test,
            };
            if matches!(expr, Expr::Path(name) if self.names.iter().any(|it| name.path.is_ident(*it))) {
                (self.uses, self.is_tested) = (uses + 1, self.is_tested || was_in_test);
            }
            visit::visit_expr(self, expr);
            self.is_in_test = was_in_test;
            self.uses = if matches!(expr, Expr::Index(_)) { uses } else { self.uses };
        }
    }

    let mut search = Search::default();
    search.visit_pat(&each.pat);
    search.visit_block(&each.body);
    search.is_tested
}

fn is_test(op: BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne, Rem};
    matches!(op, Rem(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

impl Lowerer<'_> {
    /// If `each` is the column loop, notes its variable and has the host copy run only a part of it.
    /// `tree` is the lowered loop.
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
