//! Finds what host code does with each variable. In doubt it assumes the worst, which only costs a copy.
//!
//! A use of one box of a mapped array is rewritten to report that box itself.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Macro, Pat, Token};

use super::parts;
use crate::directive::{self, Directive};
use crate::nest::operator;
use crate::place::{Place, peel, peel_mut, plain_name};

const SHAPE_METHODS: &[&str] = &["len", "is_empty", "dim", "raw_dim", "shape", "ndim", "nrows", "ncols", "len_of"];
const READING_METHODS: &[&str] = &[
    "view",
    "slice",
    "row",
    "column",
    "rows",
    "columns",
    "iter",
    "indexed_iter",
    "get",
    "first",
    "last",
    "t",
    "sum",
    "mean",
    "fold",
    "map",
    "mapv",
    "dot",
    "clone",
    "to_owned",
    "to_vec",
    "as_slice",
    "abs",
    "min",
    "max",
    "sqrt",
    "to_bits",
    "is_nan",
    "is_finite",
];
/// They change elements, and leave the array where it is.
const WRITING_METHODS: &[&str] = &[
    "view_mut",
    "slice_mut",
    "row_mut",
    "column_mut",
    "iter_mut",
    "fill",
    "assign",
    "copy_from_slice",
    "as_mut_slice",
    "mapv_inplace",
];
/// They take their arguments by shared reference.
const FORMAT_MACROS: &[&str] = &[
    "print",
    "println",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "write",
    "writeln",
    "panic",
    "unreachable",
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UseKind {
    Shape,
    Read,
    MayWrite,
    Write,
    /// It may move, be replaced or be freed.
    Any,
}

pub(super) enum Use {
    /// `&p` or `p = ..`, whatever the type of `p`.
    Whole(Place, UseKind),
    /// An index or a method, whose meaning is known only if the place is the array itself.
    AsArray(Place, UseKind),
    /// Such a use, which tells this handle by itself what part it reaches.
    Part(Place, UseKind, Ident),
    /// A name among tokens that cannot be parsed.
    Mention(String, UseKind),
    /// A macro that is defined in this function can name any variable.
    Everything,
}

impl Use {
    pub(super) fn place(&self) -> Option<&Place> {
        match self {
            Use::Whole(place, _) | Use::AsArray(place, _) | Use::Part(place, ..) => Some(place),
            Use::Mention(..) | Use::Everything => None,
        }
    }

    pub(super) fn effect_on(&self, array: &Place) -> Option<UseKind> {
        match self {
            Use::Whole(place, kind) => place.overlaps(array).then_some(*kind),
            Use::AsArray(place, kind) | Use::Part(place, kind, _) => {
                place.overlaps(array).then_some(if place.name == array.name { *kind } else { UseKind::Any })
            }
            Use::Mention(name, kind) => (array.root_name().as_ref() == Some(name)).then_some(*kind),
            Use::Everything => Some(UseKind::Any),
        }
    }
}

/// Collects the uses in the parts of a statement that run before any of its inner blocks does.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) found: Vec<Use>,
    macros_see_everything: bool,
    /// The arrays whose parts can be reported, with their handles.
    mapped: Vec<(Place, Ident)>,
    within: Within,
}

#[derive(Clone, Copy, Default)]
struct Within {
    /// A closure, a format macro or a loop without directives, whose uses are all reported before it.
    hoisted: bool,
    /// A loop without directives, which a report for each element would slow down.
    repeated: bool,
    /// A closure, which cannot reach the handles, or a macro that quotes its argument.
    sealed: bool,
    /// A closure that takes what it names.
    moving: bool,
}

impl Uses {
    pub(super) fn new(macros_see_everything: bool, mapped: Vec<(Place, Ident)>) -> Uses {
        Uses { macros_see_everything, mapped, ..Uses::default() }
    }

    /// For an expression that is to stay as it is.
    pub(super) fn visit_expr(&mut self, expr: &Expr) {
        self.inside(Within { sealed: true, ..self.within }, |this| this.visit_expr_mut(&mut expr.clone()));
    }

    fn inside(&mut self, within: Within, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.within, within);
        visit(self);
        self.within = outer;
    }

    fn closure(&mut self, moves: bool, expr: &mut Expr) {
        let within = Within { hoisted: true, sealed: true, moving: self.within.moving || moves, ..self.within };
        self.inside(within, |this| visit_mut::visit_expr_mut(this, expr));
    }

    fn record(&mut self, used: Use) {
        let taken = used.place().and_then(Place::root_name).filter(|_| self.within.moving);
        self.found.push(taken.map_or(used, |root| Use::Mention(root, UseKind::Any)));
    }

    /// Records a use of a part of `array`, if it has a handle to report that to.
    fn part(&mut self, array: &Expr, kind: UseKind) -> Option<Ident> {
        let place = Place::new(array).filter(|_| !self.within.sealed)?;
        let handle = self.mapped.iter().find(|(mapped, _)| mapped.name == place.name)?.1.clone();
        self.found.push(Use::Part(place, kind, handle.clone()));
        Some(handle)
    }

    /// Visits `expr` where, if it is a place, it gets `whole`, and if it is an element, `element`.
    fn operand(&mut self, expr: &mut Expr, whole: UseKind, element: UseKind) {
        match (Place::new(expr), peel_mut(expr)) {
            (Some(place), _) => self.record(Use::Whole(place, whole)),
            (None, Expr::Index(access)) => {
                self.visit_expr_mut(&mut access.index);
                let is_rare = !self.within.repeated || matches!(peel(&access.index), Expr::Range(_));
                match is_rare.then(|| self.part(&access.expr, element)).flatten() {
                    Some(handle) => parts::report_index(&mut access.index, &handle, element > UseKind::Read),
                    None => self.array(&mut access.expr, element, element),
                }
            }
            (None, Expr::Field(access)) => self.operand(&mut access.base, whole, element),
            (None, Expr::Tuple(list)) => list.elems.iter_mut().for_each(|part| self.operand(part, whole, element)),
            (None, Expr::Array(list)) => list.elems.iter_mut().for_each(|part| self.operand(part, whole, element)),
            (None, other) => self.visit_expr_mut(other),
        }
    }

    fn array(&mut self, expr: &mut Expr, kind: UseKind, element: UseKind) {
        match Place::new(expr) {
            Some(place) => self.record(Use::AsArray(place, kind)),
            None => self.operand(expr, UseKind::Any, element),
        }
    }

    fn method_call(&mut self, expr: &mut Expr) {
        use UseKind::{Any, MayWrite, Read, Shape, Write};
        let Expr::MethodCall(call) = expr else { unreachable!("the caller matched it") };
        let known = [(SHAPE_METHODS, Shape), (READING_METHODS, Read), (WRITING_METHODS, Write)]
            .into_iter()
            .find(|(names, _)| names.iter().any(|name| call.method == name));
        let kind = known.map_or(Any, |(_, kind)| kind);
        let part = parts::first_axis(call).and_then(|axis| Some((axis, self.part(&call.receiver, kind)?)));
        if part.is_none() {
            self.array(&mut call.receiver, kind, if kind == Any { MayWrite } else { kind.max(Read) });
        }
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        if let Some((axis, handle)) = part {
            parts::report_call(expr, axis, &handle, kind == Write);
        }
    }

    /// The value that a pattern is matched against.
    fn scrutinee<'a>(&mut self, expr: &mut Expr, mut patterns: impl Iterator<Item = &'a Pat>) {
        let borrows_mutably = patterns.any(|pattern| quote::quote!(#pattern).to_string().contains("ref mut"));
        self.operand(expr, UseKind::Any, if borrows_mutably { UseKind::MayWrite } else { UseKind::Read });
    }

    fn format_arguments(&mut self, call: &mut Macro, mut arguments: Punctuated<Expr, Token![,]>) {
        let is_named = |names: [&str; 2]| names.iter().any(|name| call.path.is_ident(name));
        let sealed = self.within.sealed || is_named(["assert", "debug_assert"]);
        let earlier = self.found.len();
        self.inside(Within { hoisted: true, sealed, ..self.within }, |this| {
            for (position, argument) in arguments.iter_mut().enumerate() {
                match peel_mut(argument) {
                    Expr::Lit(text) => this.mentions(text.to_token_stream(), UseKind::Read),
                    writer if position == 0 && is_named(["write", "writeln"]) => {
                        this.operand(writer, UseKind::Any, UseKind::MayWrite)
                    }
                    Expr::Assign(named) => this.operand(&mut named.right, UseKind::Read, UseKind::Read),
                    other => this.operand(other, UseKind::Read, UseKind::Read),
                }
            }
        });
        if self.found[earlier..].iter().any(|used| matches!(used, Use::Part(..))) {
            call.tokens = arguments.into_token_stream();
        }
    }

    fn mentions(&mut self, tokens: TokenStream, kind: UseKind) {
        let kind = if self.within.moving { UseKind::Any } else { kind };
        for token in tokens {
            match token {
                TokenTree::Ident(name) => self.found.push(Use::Mention(plain_name(&name), kind)),
                TokenTree::Group(group) => self.mentions(group.stream(), kind),
                TokenTree::Literal(literal) => {
                    // Format strings name variables, as `{a}` or as `{:a$}`.
                    let text = syn::parse2::<syn::LitStr>(TokenTree::from(literal).into())
                        .map(|text| text.value())
                        .unwrap_or_default();
                    let placeholders = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
                    let words =
                        placeholders.flat_map(|inside| inside.split(|c: char| !c.is_alphanumeric() && c != '_'));
                    self.found.extend(words.map(|word| Use::Mention(word.to_owned(), kind)));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}

impl VisitMut for Uses {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        use UseKind::{Any, MayWrite, Read, Write};
        let is_loop = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        if is_loop && (self.within.hoisted || !directive::occurs_in(expr)) {
            let within = Within { hoisted: true, repeated: true, ..self.within };
            return self.inside(within, |this| visit_mut::visit_expr_mut(this, expr));
        }
        if Place::new(expr).is_some() {
            return self.operand(expr, Any, Read);
        }
        match expr {
            Expr::Closure(closure) => self.closure(closure.capture.is_some(), expr),
            Expr::Async(block) => self.closure(block.capture.is_some(), expr),
            // A nest itself reports the parts of its header that the host evaluates.
            Expr::ForLoop(each) if is_nest(each) => {}
            // The walk reports for a `while` condition, which runs again and again.
            Expr::While(_) => {}
            Expr::If(branch) if !self.within.hoisted => self.visit_expr_mut(&mut branch.cond),
            Expr::Match(choice) => {
                self.scrutinee(&mut choice.expr, choice.arms.iter().map(|arm| &arm.pat));
                for arm in &mut choice.arms {
                    if self.within.hoisted { self.visit_arm_mut(arm) } else { self.visit_pat_mut(&mut arm.pat) }
                }
            }
            Expr::Let(test) => {
                self.scrutinee(&mut test.expr, std::iter::once(&*test.pat));
                self.visit_pat_mut(&mut test.pat);
            }
            Expr::Reference(borrow) if borrow.mutability.is_none() => self.operand(&mut borrow.expr, Read, Read),
            Expr::Reference(syn::ExprReference { expr, .. }) | Expr::RawAddr(syn::ExprRawAddr { expr, .. }) => {
                self.operand(expr, Any, MayWrite)
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.operand(left, Any, Write);
                self.visit_expr_mut(right);
            }
            Expr::Binary(update) if matches!(operator(&update.op), Some((_, true))) => {
                self.operand(&mut update.left, Any, Write);
                self.visit_expr_mut(&mut update.right);
            }
            Expr::MethodCall(_) => self.method_call(expr),
            Expr::Index(_) => self.operand(expr, Any, Read),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.scrutinee(&mut init.expr, std::iter::once(&local.pat));
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
        self.visit_pat_mut(&mut local.pat);
    }

    /// From here on the name may be another variable's.
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.mapped.retain(|(place, _)| place.root_name() != Some(plain_name(&pattern.ident)));
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if self.within.hoisted {
            visit_mut::visit_block_mut(self, block);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let formats = FORMAT_MACROS.iter().any(|name| call.path.is_ident(name));
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            _ if self.macros_see_everything => self.found.push(Use::Everything),
            Ok(arguments) if formats => self.format_arguments(call, arguments),
            _ => self.mentions(call.tokens.clone(), UseKind::Any),
        }
    }
}

fn is_nest(each: &syn::ExprForLoop) -> bool {
    matches!(Directive::take(&mut each.attrs.clone()), Ok(Some(directive)) if directive.offloads())
}
