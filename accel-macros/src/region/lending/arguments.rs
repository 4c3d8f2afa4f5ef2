//! Finds the calls in an expression, and those of their arguments that are spelled like a borrow of an array.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, FnArg, ItemFn, Macro, Pat, Token, parse_quote};

use crate::place::{Place, peel, peel_mut, plain_name, without_stars};
use crate::region::macros;
use crate::region::methods::Method;
use crate::region::uses::{Form, Use, UseKind};
use crate::tokens::runtime;

/// The methods that give a view, with the runtime's `Via`.
const VIEWS: &[(&str, &str)] = &[
    ("view view_mut slice slice_mut t", "ViewMethod"),
    ("row row_mut column column_mut", "LineMethod"),
    ("as_slice as_mut_slice", "SliceMethod"),
];

/// std's functions that are often given arrays. They are never `#[offload]`, and an intrinsic has no address.
const STANDARD: &[&str] = &["swap", "take", "replace", "drop", "forget", "transmute", "size_of_val"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Borrow {
    Shared,
    Unique,
    AsItIs,
}

#[derive(Clone, Copy)]
pub(super) enum Via {
    Coercion,
    Range,
    Method(&'static Method, &'static str),
}

/// `a`, `&mut self.u`, `&*p`, `&v[1..]`, `u.view()`, `&u.row(i)` or `u.as_slice().unwrap()`.
#[derive(Clone)]
pub(super) struct Argument {
    pub(super) array: Place,
    pub(super) borrow: Borrow,
    pub(super) via: Via,
    /// The host use that the argument is, if nothing is lent.
    pub(super) host_use: Use,
}

impl Argument {
    pub(super) fn new(expr: &Expr) -> Option<Argument> {
        let (borrow, inner) = match peel(expr) {
            Expr::Reference(to) if to.attrs.is_empty() => {
                (if to.mutability.is_some() { Borrow::Unique } else { Borrow::Shared }, peel(&to.expr))
            }
            other => (Borrow::AsItIs, other),
        };
        let is_shared = borrow == Borrow::Shared;
        let argument = match inner {
            Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
                let Expr::MethodCall(flat) = peel(&call.receiver) else { return None };
                let method = Method::of(flat).filter(|it| it.name == "as_slice" || it.name == "as_slice_mut")?;
                let is_plain = call.attrs.is_empty() && call.args.iter().all(is_simple);
                Argument::of_method(Place::new(&flat.receiver).filter(|_| is_plain)?, method, "FlatMethod")
            }
            Expr::MethodCall(call) if call.attrs.is_empty() && call.args.iter().all(is_simple) => {
                let (method, array) = (Method::of(call)?, Place::new(&call.receiver)?);
                let (_, via) = VIEWS.iter().find(|(names, _)| names.split(' ').any(|name| name == method.name))?;
                Argument::of_method(array, method, via)
            }
            Expr::Index(access) if borrow != Borrow::AsItIs && matches!(peel(&access.index), Expr::Range(_)) => {
                let array = Place::new(&access.expr).filter(|_| is_simple(&access.index))?;
                let host_use =
                    Use::new(Form::Index(array.clone()), if is_shared { UseKind::Read } else { UseKind::MayWrite });
                Argument { array, borrow, via: Via::Range, host_use }
            }
            Expr::Unary(_) if borrow == Borrow::AsItIs => return None,
            _ => {
                let host_use = Use::whole(&Place::new(inner)?, if is_shared { UseKind::Read } else { UseKind::Any });
                Argument { array: Place::new(without_stars(inner))?, borrow, via: Via::Coercion, host_use }
            }
        };
        argument.array.root.is_some().then_some(argument)
    }

    fn of_method(array: Place, method: &'static Method, via: &'static str) -> Argument {
        let borrow = if method.kind == UseKind::Write { Borrow::Unique } else { Borrow::Shared };
        let host_use = Use::new(Form::Call(array.clone(), method), method.kind);
        Argument { array, borrow, via: Via::Method(method, via), host_use }
    }

    /// The view in `&view` or `&mut view`, which is a temporary, or else all of the argument.
    pub(super) fn core_of<'e>(&self, expr: &'e mut Expr) -> &'e mut Expr {
        let is_borrowed_view = matches!((self.via, peel(expr)), (Via::Method(..), Expr::Reference(_)));
        match (is_borrowed_view, peel_mut(expr)) {
            (true, Expr::Reference(to)) => peel_mut(&mut to.expr),
            (_, whole) => whole,
        }
    }
}

/// How `expr` borrows, if it is like `&levels[k].u` or `&mut grids[k]`.
/// No handle follows such an element, but it may be a `Present`.
pub(super) fn element_borrow(expr: &Expr) -> Option<Borrow> {
    let Expr::Reference(to) = peel(expr) else { return None };
    let is_range =
        matches!(peel(&to.expr), Expr::Index(access) if matches!(peel(&access.index), Expr::Range(_) | Expr::Array(_)));
    let is_element = is_path(&to.expr) && Place::new(&to.expr).is_none() && !is_range && to.attrs.is_empty();
    is_element.then_some(if to.mutability.is_some() { Borrow::Unique } else { Borrow::Shared })
}

/// The range or the method's argument in an [`Argument`].
pub(super) fn operand_of(expr: &mut Expr) -> Option<&mut Expr> {
    match peel_mut(expr) {
        Expr::Reference(to) => operand_of(&mut to.expr),
        Expr::Index(access) => Some(&mut access.index),
        Expr::MethodCall(call) => call.args.first_mut(),
        _ => None,
    }
}

/// Whether `expr` has no braces, and so no part that the walk would have to enter.
fn is_simple(expr: &Expr) -> bool {
    fn has_braces(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| {
            matches!(token, proc_macro2::TokenTree::Group(group) if group.delimiter() == proc_macro2::Delimiter::Brace || has_braces(group.stream()))
        })
    }
    !has_braces(expr.to_token_stream())
}

/// Wraps code whose uses need no further report.
pub(super) fn reported(code: TokenStream) -> Expr {
    let runtime = runtime();
    parse_quote!(#runtime::reported!(#code))
}

pub(in crate::region) fn is_reported(call: &Macro) -> bool {
    let runtime = runtime();
    call.path.to_token_stream().to_string() == quote!(#runtime::reported).to_string()
}

/// The arguments of a call that may reach an `#[offload]` function, with the parameter position of the first.
pub(super) fn arguments_of(expr: &mut Expr) -> Option<(usize, &mut Punctuated<Expr, Token![,]>)> {
    match expr {
        Expr::Call(call) if call.attrs.is_empty() => {
            let Expr::Path(function) = peel(&call.func) else { return None };
            // A capitalised name is a constructor, or a constant that may have no address.
            let name = plain_name(&function.path.segments.last()?.ident);
            (!name.starts_with(char::is_uppercase) && !STANDARD.contains(&name.as_str())).then_some((0, &mut call.args))
        }
        Expr::MethodCall(call) if call.attrs.is_empty() && Method::of(call).is_none() && is_path(&call.receiver) => {
            Some((1, &mut call.args))
        }
        _ => None,
    }
}

/// Whether `expr` is a variable or a part of one, so that code that never runs can repeat it and get the same type.
fn is_path(expr: &Expr) -> bool {
    match peel(expr) {
        Expr::Index(access) => is_path(&access.expr) && is_simple(&access.index),
        Expr::Field(access) => is_path(&access.base),
        other => Place::new(other).is_some_and(|place| place.root.is_some()),
    }
}

/// Visits each call that runs as a part of the statement of `expr`, and not of an inner one. Operands come first.
pub(super) fn for_each_call(expr: &mut Expr, each: &mut dyn FnMut(&mut Expr) -> bool) {
    Calls { each, changes: 0 }.visit_expr_mut(expr);
}

struct Calls<'a> {
    /// Is given each call, and returns whether it has changed the call.
    each: &'a mut dyn FnMut(&mut Expr) -> bool,
    changes: usize,
}

impl VisitMut for Calls<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::While(_) | Expr::ForLoop(_) => {}
            Expr::If(branch) => self.visit_expr_mut(&mut branch.cond),
            Expr::Match(choice) => self.visit_expr_mut(&mut choice.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if arguments_of(expr).is_some() {
            self.changes += usize::from((self.each)(expr));
        }
    }

    fn visit_block_mut(&mut self, _: &mut syn::Block) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        if let Some(mut arguments) = evaluated_by(call) {
            let earlier = self.changes;
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            if self.changes > earlier {
                call.tokens = arguments.into_token_stream();
            }
        }
    }
}

/// The arguments of a format macro that does not quote them.
fn evaluated_by(call: &Macro) -> Option<Punctuated<Expr, Token![,]>> {
    (macros::formats(call) && !macros::quotes(call)).then(|| call.parse_body_with(Punctuated::parse_terminated).ok())?
}

/// The names and values in `let a = x` or `let (a, b) = (x, y)`. The name is `None` where the pattern is no variable.
pub(super) fn pairs_of<'l>(pattern: &'l Pat, value: &'l mut Expr) -> Vec<(Option<&'l syn::PatIdent>, &'l mut Expr)> {
    let name = |pattern: &'l Pat| match pattern {
        Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => Some(name),
        _ => None,
    };
    match (pattern, value) {
        (Pat::Type(typed), value) => pairs_of(&typed.pat, value),
        (Pat::Tuple(names), _) if names.elems.iter().any(|it| matches!(it, Pat::Rest(_))) => Vec::new(),
        (Pat::Tuple(names), Expr::Tuple(values)) => names.elems.iter().map(name).zip(&mut values.elems).collect(),
        (pattern, value) => vec![(name(pattern), value)],
    }
}

/// The names in a function that are spelled like those of borrowed arrays: parameters, aliases, and the fields
/// of a struct that is taken apart.
///
/// The list must be the same in each walk, as it decides which loops are entered.
#[derive(Default)]
pub(in crate::region) struct Borrowers(Vec<String>);

/// Whether a parameter's type is spelled like one that may borrow an array.
pub(super) fn may_borrow(ty: &syn::Type) -> bool {
    let text = ty.to_token_stream().to_string();
    let is_other =
        text.split(|c: char| !c.is_alphanumeric()).any(|word| ["str", "dyn", "Fn", "FnMut", "FnOnce"].contains(&word));
    !is_other && (text.contains(['&', '\'']) || text.contains("View") || text.starts_with("impl"))
}

impl Borrowers {
    pub(in crate::region) fn of(function: &ItemFn) -> Borrowers {
        let parameters = function.sig.inputs.iter().filter_map(|parameter| match parameter {
            FnArg::Typed(syn::PatType { pat, ty, .. }) if let Pat::Ident(name) = &**pat => {
                may_borrow(ty).then(|| plain_name(&name.ident))
            }
            _ => None,
        });
        let mut borrowers = Borrowers(parameters.collect());
        borrowers.visit_block_mut(&mut function.block.clone());
        borrowers
    }

    /// Whether an argument may borrow an array, even if no nest shows that.
    pub(super) fn admits(&self, argument: &Argument) -> bool {
        argument.borrow != Borrow::AsItIs || self.0.contains(&argument.array.name)
    }

    /// Whether a loop has a call that may be lent something, so that its statements must be reported one by one.
    pub(in crate::region) fn are_passed_in(&self, expr: &Expr) -> bool {
        struct Find<'a>(&'a Borrowers, bool);
        impl VisitMut for Find<'_> {
            fn visit_expr_mut(&mut self, expr: &mut Expr) {
                let is_admitted =
                    |it: &Expr| element_borrow(it).is_some() || Argument::new(it).is_some_and(|it| self.0.admits(&it));
                self.1 |= arguments_of(expr).is_some_and(|(_, arguments)| arguments.iter().any(is_admitted));
                if !self.1 && !matches!(expr, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_)) {
                    visit_mut::visit_expr_mut(self, expr);
                }
            }

            fn visit_macro_mut(&mut self, call: &mut Macro) {
                evaluated_by(call).into_iter().flatten().for_each(|mut argument| self.visit_expr_mut(&mut argument));
            }

            fn visit_item_mut(&mut self, _: &mut syn::Item) {}
        }
        let mut find = Find(self, false);
        match expr.clone() {
            // A `for` header lends nothing,
            // and is skipped so that the answer stays the same once it has been rewritten.
            Expr::ForLoop(mut each) => find.visit_block_mut(&mut each.body),
            mut other => find.visit_expr_mut(&mut other),
        }
        find.1
    }
}

impl VisitMut for Borrowers {
    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        for (name, value) in local.init.iter_mut().flat_map(|init| pairs_of(&local.pat, &mut init.expr)) {
            let is_borrow = element_borrow(value).is_some() || Argument::new(value).is_some_and(|it| self.admits(&it));
            self.0.extend(name.filter(|_| is_borrow).map(|name| plain_name(&name.ident)));
        }
        if let Pat::Struct(whole) = &local.pat {
            let name = |field: &syn::FieldPat| {
                if let Pat::Ident(it) = &*field.pat { Some(plain_name(&it.ident)) } else { None }
            };
            self.0.extend(whole.fields.iter().filter_map(name));
        }
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
