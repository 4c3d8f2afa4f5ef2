//! Leaves what a `collect` makes on the device, where it goes straight to a variable or into a `Present`.
//!
//! The nest maps the new `Vec` by a handle that is declared around it, the *collector*.
//! The mapping then goes to the *heir*: the variable or the `Present` that gets the `Vec`.

use accel_compiler::source::Change;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Pat, Stmt, parse_quote};

use super::paths;
use super::uses::{Use, UseKind};
use super::walk::Walker;
use crate::directive;
use crate::nest::RegionHandle;
use crate::place::{Place, peel, without_stars};
use crate::tokens::{hidden, runtime};

/// The handle of the new `Vec`.
pub(super) fn collector() -> Ident {
    hidden("collector")
}

fn declaration() -> Stmt {
    let (runtime, collector) = (runtime(), collector());
    parse_quote!(let #collector = #runtime::Handle::collector();)
}

/// Whether `expr` gives the value of a nest that ends in `collect`, in one of the blocks that `statements.rs` makes.
fn is_collect(expr: &Expr) -> bool {
    let Expr::Block(block) = peel(expr) else { return false };
    let ends_in_collect = |chain: &Expr| matches!(peel(chain), Expr::MethodCall(call) if call.method == "collect");
    match (block.attrs.iter().any(directive::is_directive), block.block.stmts.as_slice()) {
        _ if block.label.is_some() => false,
        (false, [Stmt::Expr(inner, None)]) => is_collect(inner),
        (true, [Stmt::Expr(chain, None)]) => ends_in_collect(chain),
        (true, [Stmt::Local(syn::Local { init: Some(init), .. }), Stmt::Expr(Expr::Path(_), None)]) => {
            ends_in_collect(&init.expr)
        }
        _ => false,
    }
}

/// The variable of `let v = chain.collect()`.
pub(super) fn heir_in(local: &syn::Local) -> Option<Place> {
    let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
    let Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }) = pattern else { return None };
    local.init.as_ref().filter(|init| is_collect(&init.expr)).and_then(|_| Place::new(&parse_quote!(#ident)))
}

impl Walker {
    /// The statement that declares the collector. The next nest then maps its new `Vec` by that handle.
    pub(super) fn start_collecting(&mut self) -> Stmt {
        self.is_collecting = true;
        declaration()
    }

    /// The statements after `let heir = chain.collect()`, which pass the collector's mapping to the heir's handle.
    pub(super) fn bequeath(&mut self, heir: &Place) -> Vec<Stmt> {
        let (collector, binding) = (collector(), self.bindings.root_of(heir).expect("it was just declared"));
        let RegionHandle { name, condition, lend } =
            self.handles.for_nest(heir, binding, Change::Written).expect("a `let` has a scope");
        let condition = condition.unwrap_or(quote!(true));
        parse_quote! {
            #[allow(unused_parens)]
            let () = #name.inherit(#collector, #condition);
            #lend
        }
    }

    /// Expands `a = chain.collect()` for a mapped array, whose old values need not come home. Returns the reports that
    /// precede it, which are none.
    pub(super) fn replace(&mut self, expr: &mut Expr) -> Option<Vec<Stmt>> {
        let Expr::Assign(syn::ExprAssign { attrs, left, right, .. }) = expr else { return None };
        let target = Place::new(left).filter(|_| attrs.is_empty() && is_collect(right))?;
        let array = Place::new(without_stars(left))?;
        let handle = self.handle_of(&array)?;
        self.is_collecting = true;
        self.visit_expr_mut(right);

        self.regions.iter_mut().for_each(|region| region.observe(&[Use::whole(&target, UseKind::Write)]));
        let reports = self.report(&[Use::whole(&target, UseKind::Any)], std::slice::from_ref(&handle));
        let RegionHandle { condition, lend, .. } =
            self.handles.for_device(&array, self.bindings.root_of(&array)?, Change::Written)?;
        let conditions = paths::is_direct(&target, &[]).into_iter().chain(condition);
        let (runtime, collector, declaration, after) = (runtime(), collector(), declaration(), self.report_pending());
        let ([value, stays], old) = (["value", "stays"].map(hidden), &array.expr);
        *expr = Expr::Verbatim(quote!({
            #declaration
            let #value = #right;
            #(#reports)*
            #handle = #handle.unlend();
            #[allow(unused_parens)]
            let #stays = #((#conditions) &&)* true;
            #[allow(unused_imports)]
            use #runtime::{KnownArray as _, Unknown as _};
            #[allow(clippy::all)]
            let () = match #stays {
                true => #handle.replace(#collector, (&#runtime::Argument(&#old)).accel_described()),
                false => #handle.replace(#collector, ::core::option::Option::None),
            };
            #left = #value;
            #lend
            #(#after)*
        }));
        Some(Vec::new())
    }

    /// Expands `Present::new(chain.collect())`. Returns whether `expr` was such a call.
    pub(super) fn collect_into_present(&mut self, expr: &mut Expr) -> bool {
        let Expr::Call(syn::ExprCall { attrs, func, args, .. }) = expr else { return false };
        let Expr::Path(function) = &**func else { return false };
        let names = Vec::from_iter(function.path.segments.iter().rev().take(2).map(|it| it.ident.to_string()));
        let is_spelled = matches!(names.as_slice(), [name, ty] if ty == "Present" && (name == "new" || name == "from"));
        if !is_spelled || !attrs.is_empty() || args.len() != 1 || !is_collect(&args[0]) {
            return false;
        }
        let (declaration, collector, value) = (self.start_collecting(), collector(), hidden("value"));
        self.visit_expr_mut(&mut args[0]);
        let nest = &args[0];
        *expr = Expr::Verbatim(quote!(({ #declaration let #value = #nest; #collector.pass_to(#func, #value) })));
        true
    }
}
