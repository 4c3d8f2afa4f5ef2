//! Adds `iter()` or `iter_mut()` to the bare arrays in headers, as in `for x in a`.
//!
//! Only rustc knows which is meant, and it refuses a wrong guess. The array is then no longer moved.

use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprForLoop, Ident, Pat, parse_quote_spanned};

use super::expr::operator;
use super::spans::ends;
use crate::place::{Place, peel, peel_mut};

#[derive(Default)]
pub(super) struct SpellOut {
    /// The names bound so far, which are taken to be the nest's own.
    own: Vec<Ident>,
    /// In a `serial` block, a constant table is a value, and yields values.
    keeps_constants: bool,
}

impl VisitMut for SpellOut {
    fn visit_expr_for_loop_mut(&mut self, each: &mut ExprForLoop) {
        self.header(&mut each.expr, &each.pat, &each.body);
        visit_mut::visit_expr_for_loop_mut(self, each);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.own.push(pattern.ident.clone());
    }
}

impl SpellOut {
    pub(super) fn in_serial(code: &mut Expr) {
        SpellOut { own: Vec::new(), keeps_constants: true }.visit_expr_mut(code);
    }

    /// What an adapter is called on is no array.
    fn adapted(&self, iterator: &mut Expr, pattern: &Pat, body: &Block) {
        if matches!(peel(iterator), Expr::MethodCall(_)) {
            self.header(iterator, pattern, body);
        }
    }

    pub(super) fn header(&self, header: &mut Expr, pattern: &Pat, body: &Block) {
        let part = |position: usize| match pattern {
            Pat::Tuple(parts) if parts.elems.len() == 2 => &parts.elems[position],
            _ => pattern,
        };
        match peel_mut(header) {
            Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.first_mut()) {
                ("zip", Some(other)) => {
                    self.adapted(&mut call.receiver, part(0), body);
                    self.header(other, part(1), body);
                }
                ("enumerate", _) => self.adapted(&mut call.receiver, part(1), body),
                ("rev" | "step_by" | "skip" | "take" | "copied" | "cloned", _) => {
                    self.adapted(&mut call.receiver, pattern, body)
                }
                _ => {}
            },
            bare => {
                let is_changed = changes(body, pattern);
                let is_outer = |place: &Place| {
                    place.root.as_ref().is_none_or(|root| !self.own.contains(root))
                        && !(self.keeps_constants && place.is_capitalised() && !is_changed)
                };
                if let Some(Place { expr: array, .. }) = Place::new(bare).filter(is_outer) {
                    let (_, span) = ends(&array);
                    let method = Ident::new(if is_changed { "iter_mut" } else { "iter" }, span);
                    *bare = parse_quote_spanned!(span=> #array.#method());
                }
            }
        }
    }
}

/// Whether `body` may write through a name in `pattern`.
fn changes(body: &Block, pattern: &Pat) -> bool {
    let mut writes = Writes::default();
    writes.follow(pattern);
    writes.visit_block(body);
    writes.found
}

#[derive(Default)]
struct Writes {
    /// The names that may refer to an item, or to a part of one.
    references: Vec<Ident>,
    found: bool,
}

impl Writes {
    fn follow(&mut self, pattern: &Pat) {
        struct Bound<'a>(&'a mut Vec<Ident>);
        impl Visit<'_> for Bound<'_> {
            fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
                // A `mut` binding may be a copy.
                self.0.extend(pattern.mutability.is_none().then(|| pattern.ident.clone()));
            }
        }
        Bound(&mut self.references).visit_pat(pattern);
    }

    fn is_reference(&self, expr: &Expr) -> bool {
        matches!(peel(expr), Expr::Path(path) if path.path.get_ident().is_some_and(|name| self.references.contains(name)))
    }

    fn note(&mut self, target: &Expr, is_part: bool) {
        match peel(target) {
            Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Index(syn::ExprIndex { expr, .. }) => {
                self.note(expr, true)
            }
            Expr::Field(field) => self.note(&field.base, true),
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().for_each(|part| self.note(part, false))
            }
            name => self.found |= is_part && self.is_reference(name),
        }
    }
}

impl Visit<'_> for Writes {
    fn visit_local(&mut self, local: &syn::Local) {
        if local.init.as_ref().is_some_and(|init| self.is_reference(&init.expr)) {
            self.follow(&local.pat);
        }
        visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::ForLoop(each) if self.is_reference(&each.expr) => self.follow(&each.pat),
            Expr::Assign(assign) => self.note(&assign.left, false),
            Expr::Binary(update) if matches!(operator(&update.op), Some((_, true))) => self.note(&update.left, false),
            Expr::MethodCall(call) if call.method == "iter_mut" => self.note(&call.receiver, true),
            Expr::Reference(borrow) if borrow.mutability.is_some() => self.note(&borrow.expr, false),
            Expr::Call(call) if crate::tokens::spelling(&call.func).ends_with("mem::swap") => {
                call.args.iter().for_each(|reference| self.note(reference, true))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
