//! Finds the fixed arrays that a parallel loop reduces into, and lowers their updates.
//!
//! `a[k] += v` may also be an ordinary write, to any kind of array. So it counts as a reduction only where a clause
//! says so, or where iterations may share an element: by a sketch if the array is declared as fixed,
//! and otherwise if the loop would be refused as a race. rustc then proves the array to be fixed.

use std::cell::LazyCell;

use accel_compiler::ir::Fold;
use accel_compiler::pipeline::Sketch;
use accel_compiler::source::{Expr as Tree, Folded};
use quote::quote;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Pat, Result};

use super::atomics::{applied_on_host, array_under};
use super::captures::spellings;
use super::expr::literal_text;
use super::inputs::Reach;
use super::lower::{Lowerer, Pass, refuse};
use super::names::Outside;
use super::recovery::quotes;
use super::spans::{borrowed, ends, located};
use super::updates::Update;
use crate::place::{Place, peel};
use crate::tokens::{hidden, runtime};

/// An array that the loop uses only for its length, and in one kind of update.
#[derive(Clone)]
pub(super) struct FoldedArray {
    pub(super) place: Place,
    how: Folded,
    is_declared: bool,
    /// Whether the terms of the array's updates are spelled as integers.
    counts: bool,
    /// The error message for the case that the array is not a fixed one.
    objection: String,
}

/// Sorts a loop's uses of places.
#[derive(Default)]
struct Uses<'a> {
    /// The variable of the outermost loop, if that goes over a range.
    index: Option<&'a Ident>,
    updated: Vec<FoldedArray>,
    others: Vec<Place>,
    macros: Vec<proc_macro2::TokenStream>,
}

impl Uses<'_> {
    fn visit_indices(&mut self, target: &Expr) {
        match peel(target) {
            Expr::Index(access) => {
                self.visit_indices(&access.expr);
                self.visit_expr(&access.index);
            }
            Expr::Field(field) => self.visit_indices(&field.base),
            _ => {}
        }
    }

    /// Whether the first index is one that no fixed array takes, or one that each iteration has to itself.
    fn is_ordinary(&self, target: &Expr) -> bool {
        match peel(target) {
            Expr::Index(access) if Place::new(&access.expr).is_some() => match peel(&access.index) {
                Expr::Path(path) => self.index.is_some_and(|index| path.path.is_ident(index)),
                index => matches!(index, Expr::Array(_) | Expr::Tuple(_) | Expr::Range(_)),
            },
            Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Field(syn::ExprField { base, .. }) => {
                self.is_ordinary(base)
            }
            _ => true,
        }
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        if let Some(place) = Place::new(expr) {
            return self.others.push(place);
        }
        match (Update::of(expr).filter(|update| update.is_simple() && !self.is_ordinary(&update.target)), expr) {
            (Some(Update { target, fold: Some(fold), terms, by_comparison }), _) => {
                let place = array_under(&target).and_then(Place::new).expect("it is an element");
                let counts = literal_text(&terms[0].expr)
                    .is_some_and(|(text, ty)| text.parse::<i128>().is_ok() && !ty.is_some_and(|ty| ty.is_float()));
                let (how, objection) = (Folded { fold, by_comparison }, String::new());
                self.updated.push(FoldedArray { place, how, is_declared: false, counts, objection });
                self.visit_indices(&target);
                self.visit_expr(&terms[0].expr);
            }
            (_, Expr::MethodCall(call))
                if call.method == "len" && call.args.is_empty() && Place::new(&call.receiver).is_some() => {}
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.macros.push(call.tokens.clone());
    }
}

fn candidates(code: &Expr) -> Vec<FoldedArray> {
    let index = match code {
        Expr::ForLoop(each) if let (Pat::Ident(name), Expr::Range(_)) = (&*each.pat, peel(&each.expr)) => {
            Some(&name.ident)
        }
        _ => None,
    };
    let mut uses = Uses { index, ..Uses::default() };
    visit::visit_expr(&mut uses, code);
    let is_alone = |array: &FoldedArray| {
        let is_alike = |other: &FoldedArray| (&other.place.name, other.how) == (&array.place.name, array.how);
        // Lowering deals with an array that a format string captures: a line is refused, and a panic does without it.
        let is_in_macro = |root: &Ident| uses.macros.iter().any(|tokens| spellings(tokens, root) > 0);
        array.place.root.as_ref().is_some_and(|root| !is_in_macro(root))
            && !uses.others.iter().any(|other| other.overlaps(&array.place))
            && uses.updated.iter().filter(|other| other.place.overlaps(&array.place)).all(is_alike)
    };
    let mut found = Vec::<FoldedArray>::new();
    for array in uses.updated.iter().filter(|array| is_alone(array)) {
        if !found.iter().any(|known| known.place.name == array.place.name) {
            found.push(array.clone());
        }
    }
    found
}

/// The arrays that a parallel loop reduces into.
/// `verdict` judges the loop with the given arrays reduced, and `sketch` shows it with none reduced.
pub(super) fn choose(
    code: &Expr,
    declared: &[(Fold, Place)],
    outside: &dyn Outside,
    verdict: impl Fn(&[FoldedArray]) -> Result<()>,
    sketch: impl FnOnce() -> Option<Sketch>,
) -> Vec<FoldedArray> {
    let (mut sure, mut doubtful, sketch) = (Vec::new(), Vec::new(), LazyCell::new(sketch));
    for mut array in candidates(code) {
        let (FoldedArray { place, how, counts, .. }, root) =
            (array.clone(), array.place.root_name().unwrap_or_default());
        let declaration = if place.has_fields() { "" } else { outside.declaration(&root) };
        let is_exact = !matches!(how.fold, Fold::Sum | Fold::Product)
            || counts
            || declaration.starts_with("[integer ;")
            || outside.spelled_type(&root).is_some_and(|ty| !ty.is_float());
        let ty = declaration.trim_start_matches("& mut").trim_start();
        let is_fixed = ty.starts_with('[') && ty.rsplit(']').nth(1).is_some_and(|last| last.contains(';'));
        let is_other = !is_fixed && ["[", "Vec", "Array", "Present"].iter().any(|start| ty.starts_with(start));
        array.is_declared =
            declared.iter().any(|(fold, it)| *fold == how.fold && (it.name == place.name || place.is_field_of(it)));
        array.objection = format!(
            "`{}` is not a fixed array, so it cannot be reduced\nhelp: mark its update `#[acc(atomic)]`",
            place.name
        );
        let is_shared_out = || sketch.as_ref().is_some_and(|it| it.program.shares_out(&place.name));
        match () {
            () if array.is_declared => sure.push(array),
            () if is_fixed && is_exact => sure.extend((!is_shared_out()).then_some(array)),
            () if !is_other => doubtful.push(array),
            () => {}
        }
    }
    if doubtful.is_empty() || verdict(&sure).is_ok() {
        return sure;
    }
    while let Some(array) = doubtful.pop() {
        let (root, mistakes) = (array.place.root_name(), verdict(&[&sure[..], &doubtful].concat()).err());
        if let Some(race) = mistakes.into_iter().flatten().find(|it| root.iter().any(|root| quotes(it, root))) {
            sure.push(FoldedArray { objection: race.to_string(), ..array });
        }
    }
    sure
}

impl Lowerer<'_> {
    /// Lowers `statement` if it updates an element of a reduced array.
    pub(super) fn folded_update(&mut self, statement: &mut Expr) -> Result<Option<Tree>> {
        let Some(update) = (!self.folded.is_empty()).then(|| Update::of(statement)).flatten() else { return Ok(None) };
        let place = array_under(&update.target).and_then(|array| self.input_place(array));
        let Some(array) = place.and_then(|place| self.folded.iter().find(|known| known.place.name == place.name))
        else {
            return Ok(None);
        };
        if !update.is_simple() {
            return refuse(statement, "an update of a reduced array takes one term: add the others up first");
        }
        let (written, id) = (update.target.clone(), self.input(&array.place, Reach::Itself));
        let is_first = self.inputs[id].folded.replace(array.how).is_none();
        let lowered = self.element_update(statement, update, &array.place)?;
        let end = match self.pass {
            Pass::Typed => array.proof(&self.inputs[id].typed(&written), &written, is_first),
            Pass::Host => applied_on_host(statement),
        };
        let copy = &lowered.copy;
        *statement = Expr::Verbatim(quote!({ #copy { #end } }));
        Ok(Some(lowered.into_tree()))
    }
}

impl FoldedArray {
    /// Statements that compile only if the `array` is fixed, and the order of the update cannot show or is given up.
    fn proof(&self, array: &proc_macro2::TokenStream, target: &Expr, is_first: bool) -> proc_macro2::TokenStream {
        let (runtime, total, objection) =
            (runtime(), hidden("total"), self.objection.replace('{', "{{").replace('}', "}}"));
        let (message, help) =
            objection.split_once("\nhelp: ").unwrap_or((&objection, "mark the update `#[acc(atomic)]`"));
        let (reference, fixed) = (borrowed(array), Ident::new("__accel_fixed", ends(target).0));
        let is_fixed = is_first.then(|| located(quote!(#fixed(#reference)), target)).into_iter();
        let needs_clause = !self.is_declared && matches!(self.how.fold, Fold::Sum | Fold::Product);
        let term = located(quote!(#runtime::updates::Reduced(#reference).accel_term(&#total)), target);
        let is_exact = needs_clause.then_some(term).into_iter();
        quote! {
            #[diagnostic::on_unimplemented(message = #message, label = "this is not a fixed array", note = #help)]
            trait Reducible {}
            #[diagnostic::do_not_recommend]
            impl<A: #runtime::updates::FixedArray + ?::core::marker::Sized> Reducible for A {}
            fn #fixed<A: Reducible + ?::core::marker::Sized>(_: &A) {}
            use #runtime::updates::NotFixed as _;
            #(#is_fixed;)*
            #(#runtime::exactly_foldable(#is_exact);)*
        }
    }
}
