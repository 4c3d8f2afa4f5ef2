//! What a nest takes from outside, and in which roles.

use accel_compiler::ir::Type;
use accel_compiler::source::{self, Change};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, Ident, Result, parse_quote};

use super::lower::{Lowerer, Mode, refuse};
use super::spans::ends;
use crate::place::Place;
use crate::tokens::spelling;

pub(crate) struct Input {
    id: usize,
    pub(super) name: String,
    /// As it was first written.
    pub(super) expr: TokenStream,
    /// Absent for an expression that the host evaluates.
    pub(crate) place: Option<Place>,
    constant: bool,
    pub(crate) change: Change,
    /// Whether the host copies it before the launch.
    pub(crate) is_copied: bool,
    /// Whether it is indexed or iterated as an array.
    pub(super) is_viewed: bool,
    /// Whether it is passed on whole.
    pub(super) is_shared: bool,
    /// The first use that is neither an access to an element nor a reduction's update.
    other_use: Option<TokenStream>,
    /// For a reduction, whether it is spelled `if v > x { x = v }`.
    pub(super) by_comparison: bool,
    /// For a reduction, where its first update ends.
    pub(super) end_of_update: Option<Span>,
    /// The `x` of `*x = x.max(v)`, which must be no smart pointer with methods of its own.
    pub(super) reference: Option<Expr>,
    /// The nest's own locals at its first use, if its name may be a misspelling.
    neighbours: Vec<Ident>,
}

impl Input {
    pub(super) fn describe(&self) -> source::Input {
        source::Input { name: self.name.clone(), constant: self.constant, change: self.change }
    }

    /// Its place, if that stays borrowed for the launch and so needs a handle.
    pub(crate) fn borrowed_place(&self) -> Option<&Place> {
        self.place.as_ref().filter(|_| self.is_viewed || self.is_shared && self.change == Change::None)
    }

    /// The hidden variable for one of its roles. It has the hygiene of the input, so that spans join across it.
    pub(super) fn role(&self, role: &str, location: Span) -> Ident {
        format_ident!("__accel_{role}{}", self.id, span = ends(&self.expr).0.located_at(location))
    }

    /// `code` in a scope with the names that the original has. rustc then makes one suggestion for both.
    pub(super) fn among_neighbours(&self, code: TokenStream) -> TokenStream {
        let names = &self.neighbours;
        if names.is_empty() { code } else { quote_spanned!(ends(&self.expr).0=> { #(let #names = ();)* #code }) }
    }

    /// Its copy, in the place of `original`.
    pub(super) fn value(&self, original: &dyn ToTokens) -> TokenStream {
        let (first, last) = ends(original);
        let (value, field) = (self.role("value", first), syn::Index { index: 0, span: last });
        quote!(#value.#field)
    }
}

impl Lowerer<'_> {
    fn add_input(&mut self, name: String, expr: TokenStream, constant: bool, hint: Option<Type>) -> usize {
        let id = self.inputs.len();
        self.hints.inputs.extend(hint.map(|ty| (id, ty)));
        let (is_copied, is_viewed, is_shared, by_comparison, place, other_use) = Default::default();
        self.inputs.push(Input {
            id,
            name,
            expr,
            place,
            constant,
            change: Change::None,
            is_copied,
            is_viewed,
            is_shared,
            other_use,
            by_comparison,
            end_of_update: None,
            reference: None,
            neighbours: Vec::new(),
        });
        id
    }

    pub(super) fn input(&mut self, place: &Place) -> usize {
        let known = self.inputs.iter().position(|input| input.place.is_some() && input.name == place.name);
        known.unwrap_or_else(|| {
            let hint = place
                .root_name()
                .filter(|_| !place.has_fields())
                .and_then(|root| self.names.outside.spelled_type(&root));
            let id =
                self.add_input(place.name.clone(), place.expr.to_token_stream(), self.names.is_constant(place), hint);
            self.inputs[id].place = Some(place.clone());
            if place.root_name().is_some_and(|root| !self.names.outside.is_local(&root)) {
                self.inputs[id].neighbours = self.names.in_scope.iter().map(|local| local.name.clone()).collect();
            }
            id
        })
    }

    /// Has the host evaluate `expr` before the launch. It must have no effect, and must not panic.
    pub(super) fn hoisted(&mut self, expr: &mut Expr, constant: bool, hint: Option<Type>) -> source::Expr {
        let name = spelling(expr);
        // Without a hint, one spelling may stand for two types.
        let known = self.inputs.iter().position(|input| hint.is_some() && input.place.is_none() && input.name == name);
        let id = known.unwrap_or_else(|| self.add_input(name, expr.to_token_stream(), constant, hint));
        self.copy_of(id, expr)
    }

    pub(super) fn copied(&mut self, place: &Place, expr: &mut Expr) -> source::Expr {
        let id = self.input(place);
        self.inputs[id].other_use.get_or_insert_with(|| expr.to_token_stream());
        self.copy_of(id, expr)
    }

    fn copy_of(&mut self, id: usize, expr: &mut Expr) -> source::Expr {
        (self.inputs[id].is_copied, *expr) = (true, Expr::Verbatim(self.inputs[id].value(expr)));
        source::Expr::Input(id)
    }

    /// `expr` is an array whose elements are used. Only a parallel loop's copy needs a view for that.
    pub(super) fn viewed(&mut self, place: &Place, expr: &mut Expr, written: bool) -> source::Expr {
        if self.mode == Mode::Routine {
            return self.copied(place, expr);
        }
        let id = self.input(place);
        self.inputs[id].is_viewed = true;
        if written {
            self.inputs[id].change = Change::Written;
        }
        if self.mode == Mode::Parallel {
            let view = self.inputs[id].role("view", ends(expr).0);
            *expr = parse_quote!(#view);
        }
        source::Expr::Input(id)
    }

    /// Lowers `expr` where it may be a whole array.
    pub(super) fn shared(&mut self, expr: &mut Expr) -> Result<source::Expr> {
        let Some(place) = self.names.outer_place(expr).filter(|_| self.mode != Mode::Routine) else {
            return self.expr(expr);
        };
        let id = self.input(&place);
        self.inputs[id].is_shared = true;
        self.inputs[id].other_use.get_or_insert_with(|| expr.to_token_stream());
        if self.mode == Mode::Parallel {
            let span = ends(expr).0;
            let shared = self.inputs[id].role("shared", span);
            *expr = Expr::Verbatim(quote_spanned!(span=> (*#shared.get())));
        }
        Ok(source::Expr::Input(id))
    }

    pub(super) fn check_inputs(&self) -> Result<()> {
        let is_reduced = |place: &Place| {
            self.inputs.iter().any(|input| input.name == place.name && matches!(input.change, Change::Reduced(_)))
        };
        if let Some((_, place)) = self.declared.iter().find(|(_, place)| !is_reduced(place)) {
            return refuse(&place.expr, format!("the loop never updates `{}`: remove it from the clause", place.name));
        }
        for changed in self.inputs.iter().filter(|input| input.change != Change::None) {
            let (name, place) = (&changed.name, changed.place.as_ref().expect("only places are changed"));
            let overlaps =
                |other: &&Input| other.name != *name && other.place.as_ref().is_some_and(|other| other.overlaps(place));
            let chosen =
                self.chosen.iter().find(|chosen| chosen.overlaps(place)).map(|chosen| chosen.expr.to_token_stream());
            let alias = self.inputs.iter().find(overlaps).map(|other| &other.expr).or(chosen.as_ref());
            let (wrong, rule) = match changed.change {
                Change::Written => (
                    changed.other_use.as_ref(),
                    "is written in this nest, so it can only be indexed\nhelp: index it here, or write to a second array",
                ),
                Change::Assigned => (
                    changed.is_viewed.then_some(&changed.expr),
                    "is assigned in this block, so it must be a number: assign its elements",
                ),
                _ => (
                    changed.other_use.as_ref(),
                    "is reduced, so it can appear only in its own updates\nhelp: read it after the loop",
                ),
            };
            if let Some(wrong) = wrong.or(alias) {
                return refuse(wrong, format!("`{name}` {rule}"));
            }
        }
        Ok(())
    }
}
