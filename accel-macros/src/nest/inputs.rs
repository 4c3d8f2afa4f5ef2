//! What a nest takes from outside, and in which roles.

use accel_compiler::ir::Type;
use accel_compiler::source::{self, Change, Folded};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Error, Expr, Ident, Result};

use super::captures::uses;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::searches::Search;
use super::spans::{borrowed, ends, located};
use crate::place::Place;
use crate::tokens::{probes, spelling};

/// How the host gets from a place to its input.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reach {
    /// The input is the place.
    #[default]
    Itself,
    /// The input is the first array that `Deref` leads to from the place, and a header goes over it.
    Source,
    /// The input is the place, which a header takes by value.
    Bare,
}

#[derive(Clone, Default)]
pub(crate) struct Input {
    pub(super) id: usize,
    pub(super) name: String,
    /// What messages call the input.
    pub(super) shown: String,
    /// The input's expression, as it was first written.
    pub(super) expr: TokenStream,
    /// The place that the input is. Absent for an expression that the host evaluates.
    pub(crate) place: Option<Place>,
    pub(crate) reach: Reach,
    pub(super) constant: bool,
    /// The place that the host path names itself, where it would otherwise use the launch's copy of the input.
    pub(super) named: Option<Place>,
    pub(crate) change: Change,
    /// Whether the input is used as a value.
    pub(crate) is_copied: bool,
    /// Whether the input is indexed or iterated as an array.
    pub(super) is_viewed: bool,
    /// Whether an element of the input is updated atomically.
    pub(super) is_atomic: bool,
    /// Whether the input is borrowed as a whole.
    pub(super) is_shared: bool,
    /// Whether the whole input goes to anything but a built-in method.
    pub(super) is_passed: bool,
    /// Whether the input is sure to have a primitive type.
    pub(super) is_number: bool,
    /// For a constant, the probe that ties the instance that the host evaluates to the one in the typed copy.
    pub(super) probe: Option<TokenStream>,
    /// Whether the input may be a routine, as `probe` then tells.
    pub(super) may_be_function: bool,
    /// The input's first use as a value.
    value_use: Option<TokenStream>,
    /// The input's first use that is not a reduction's update.
    pub(super) other_use: Option<TokenStream>,
    /// Whether a use other than a reduction's update may change the input, or is of a `move` closure's own copy.
    is_more_than_read: bool,
    /// For a reduction, a reference to its variable in the typed copy.
    pub(super) reference: Option<TokenStream>,
    /// Whether a `reduction` clause covers the input.
    pub(super) is_declared: bool,
    /// How the input is reduced, if it is a fixed array that the loop reduces into.
    pub(super) folded: Option<Folded>,
    pub(super) search: Option<Search>,
    /// For a reduction, whether it is spelled `if v > x { x = v }`.
    pub(super) by_comparison: bool,
    /// For a reduction, where its first update ends.
    pub(super) end_of_update: Option<Span>,
    /// The nest's own locals at the input's first use, if its name may be a misspelling.
    neighbours: Vec<Ident>,
}

impl Input {
    pub(super) fn describe(&self) -> source::Input {
        source::Input { name: self.shown.clone(), constant: self.constant, change: self.change, folded: self.folded }
    }

    /// Whether the input is a variable that takes the nest's result.
    pub(super) fn is_result(&self) -> bool {
        matches!(self.change, Change::Reduced(_) | Change::Selected(_) | Change::Assigned)
    }

    /// Whether the loop reduces the input, and also reads its running total.
    pub(super) fn is_scanned(&self) -> bool {
        matches!(self.change, Change::Reduced(_))
            && self.other_use.is_some()
            && !self.is_declared
            && !self.is_more_than_read
    }

    /// The input's place, if that stays borrowed for the launch and so needs a handle.
    pub(crate) fn borrowed_place(&self) -> Option<&Place> {
        self.place.as_ref().filter(|_| (self.is_viewed || self.is_shared) && !self.is_result())
    }

    /// The hidden variable for one of the input's roles. It has the hygiene of the input, so that spans join across it.
    pub(super) fn role(&self, role: &str, location: Span) -> Ident {
        format_ident!("__accel_{role}{}", self.id, span = ends(&self.expr).0.located_at(location))
    }

    /// `code` in a scope with the names that the original has,
    /// so that rustc suggests the same for a misspelling in both.
    pub(super) fn among_neighbours(&self, code: TokenStream) -> TokenStream {
        let names = &self.neighbours;
        if names.is_empty() { code } else { quote_spanned!(ends(&self.expr).0=> { #(let #names = ();)* #code }) }
    }

    /// The field of a role's variable that holds the input, with the spans of `original`.
    pub(super) fn slot(&self, role: &str, original: &dyn ToTokens) -> TokenStream {
        let (first, last) = ends(original);
        let (variable, field) = (self.role(role, first), syn::Index { index: 0, span: last });
        quote!(#variable.#field)
    }

    /// What the typed copy has in the place of `original`.
    pub(super) fn typed(&self, original: &dyn ToTokens) -> TokenStream {
        let probes = probes();
        match &self.probe {
            Some(probe) => {
                let reference = borrowed(&quote_spanned!(ends(original).0=> (#original)));
                located(quote!(#probes::like(#probes::refer(#probe, #reference)).0), original)
            }
            None => self.slot("typed", original),
        }
    }
}

impl Lowerer<'_> {
    fn add_input(&mut self, name: String, expr: TokenStream, constant: bool, hint: Option<Type>) -> usize {
        let (id, probe) =
            (self.inputs.len(), (constant || self.mode == Mode::Routine).then(|| self.probes.for_constant()));
        self.hints.inputs.extend(hint.map(|ty| (id, ty)));
        self.inputs.push(Input { id, shown: name.clone(), name, expr, constant, probe, ..Input::default() });
        id
    }

    pub(super) fn input(&mut self, place: &Place, reach: Reach) -> usize {
        let is_same = |input: &Input| input.place.is_some() && input.name == place.name && input.reach == reach;
        self.inputs.iter().position(is_same).unwrap_or_else(|| {
            let hint = place
                .root_name()
                .filter(|_| !place.has_fields())
                .and_then(|root| self.names.outside.spelled_type(&root));
            let id =
                self.add_input(place.name.clone(), place.expr.to_token_stream(), self.names.is_constant(place), hint);
            (self.inputs[id].place, self.inputs[id].reach) = (Some(place.clone()), reach);
            self.inputs[id].named = (self.inputs[id].constant || self.mode == Mode::Routine).then(|| place.clone());
            self.hints.bare.extend((reach == Reach::Bare).then_some(id));
            if place.root_name().is_some_and(|root| !self.names.outside.is_local(&root)) {
                self.inputs[id].neighbours = self.names.in_scope.iter().map(|local| local.name.clone()).collect();
            }
            id
        })
    }

    /// Has the host evaluate `expr` before the launch. It must have no effect, and must not panic.
    ///
    /// A `hint` says that `expr` has that primitive type.
    pub(super) fn hoisted(&mut self, expr: &mut Expr, constant: bool, hint: Option<Type>) -> source::Expr {
        let name = spelling(expr);
        // Without a hint, one spelling may stand for two types.
        let known = self.inputs.iter().position(|input| hint.is_some() && input.place.is_none() && input.name == name);
        let id = known.unwrap_or_else(|| self.add_input(name, expr.to_token_stream(), constant, hint));
        self.inputs[id].is_number = hint.is_some();
        self.copy_of(id, expr)
    }

    /// Has the host evaluate the cast of a `place` that is no variable, before the launch.
    pub(super) fn hoisted_cast(&mut self, cast: &mut Expr, place: Place, target: Option<Type>) -> source::Expr {
        let tree = self.hoisted(cast, true, target);
        if let source::Expr::Input(id) = tree {
            self.inputs[id].named = Some(place);
        }
        tree
    }

    /// An input for a name that is passed on, with the probe that says whether it is a routine.
    pub(super) fn function_input(&mut self, path: &Expr, probe: TokenStream) -> source::Expr {
        let (id, name) = (self.inputs.len(), spelling(path));
        let (expr, probe) = (path.to_token_stream(), Some(probe));
        self.inputs.push(Input {
            id,
            shown: name.clone(),
            name,
            expr,
            probe,
            named: Place::new(path),
            may_be_function: true,
            ..Input::default()
        });
        source::Expr::Input(id)
    }

    fn copy_of(&mut self, id: usize, expr: &mut Expr) -> source::Expr {
        let input = &mut self.inputs[id];
        input.is_copied = true;
        match self.pass {
            Pass::Typed => *expr = Expr::Verbatim(input.typed(expr)),
            Pass::Host if input.constant => {}
            Pass::Host => *expr = Expr::Verbatim(input.slot("value", expr)),
        }
        source::Expr::Input(id)
    }

    /// Notes that the nest uses an input in this way. A call is taken only to read a constant.
    fn change(&mut self, id: usize, usage: Usage, expr: &Expr) -> Result<()> {
        let input = &mut self.inputs[id];
        if self.is_moving && usage >= Usage::Mutated {
            return refuse(
                expr,
                format!("with `move`, the closure may change its own copy of `{}`: remove that word", input.name),
            );
        }
        input.other_use.get_or_insert_with(|| expr.to_token_stream());
        input.is_more_than_read |= self.is_moving || usage >= Usage::Mutated;
        input.change = match (input.change, usage) {
            (Change::None | Change::Lent, _) if usage >= Usage::Mutated => Change::Written,
            (Change::None, Usage::MayChange) if !input.constant => Change::Lent,
            (change, _) => change,
        };
        Ok(())
    }

    /// Lowers a use of all of a place outside the nest.
    pub(super) fn whole(&mut self, place: &Place, expr: &mut Expr, usage: Usage) -> Result<source::Expr> {
        let id = self.input(place, Reach::Itself);
        if self.pass == Pass::Host && self.inputs[id].is_scanned() {
            let partial = self.inputs[id].role("partial", ends(expr).0);
            *expr = Expr::Verbatim(quote!(#partial.running()));
            return Ok(source::Expr::Input(id));
        }
        let is_assigned = usage == Usage::Assigned || usage == Usage::Lent && !self.inputs[id].is_viewed;
        if is_assigned && self.mode == Mode::Serial {
            self.change(id, usage, expr)?;
            self.inputs[id].change = Change::Assigned;
            return Ok(self.copy_of(id, expr));
        }
        if usage == Usage::Assigned || usage > Usage::MayChange && self.mode == Mode::Routine {
            let help = format!(
                "declare it inside the loop, write to an array, or make it a reduction, such as `{0} += v` or `{0} = {0}.max(v)`",
                place.name
            );
            return refuse(expr, format!("every iteration would write `{}`\nhelp: {help}", place.name));
        }
        if usage == Usage::Value || self.mode == Mode::Routine {
            self.change(id, Usage::Value, expr)?;
            self.inputs[id].value_use.get_or_insert_with(|| expr.to_token_stream());
            return Ok(self.copy_of(id, expr));
        }
        self.change(id, usage, expr)?;
        let input = &mut self.inputs[id];
        input.is_shared = true;
        match (self.pass, input.change) {
            (Pass::Typed, _) => *expr = Expr::Verbatim(input.typed(expr)),
            (Pass::Host, _) if input.constant => {}
            (Pass::Host, Change::None) => {
                let (shared, last) = (input.role("shared", ends(expr).0), ends(expr).1);
                *expr = Expr::Verbatim(quote_spanned!(last=> #shared.accel_get().0));
            }
            (Pass::Host, _) => *expr = Expr::Verbatim(input.slot("shared", expr)),
        }
        Ok(source::Expr::Input(id))
    }

    /// Lowers `expr`, an array whose elements are used. Only the host copy needs a view for that.
    pub(super) fn viewed(
        &mut self,
        place: &Place,
        expr: &mut Expr,
        usage: Usage,
        reach: Reach,
    ) -> Result<source::Expr> {
        if self.mode == Mode::Routine {
            return self.whole(place, expr, usage);
        }
        let id = self.input(place, reach);
        self.change(id, usage, expr)?;
        let input = &mut self.inputs[id];
        input.is_viewed = true;
        *expr = Expr::Verbatim(match self.pass {
            Pass::Typed => input.typed(expr),
            Pass::Host => input.role("view", ends(expr).0).into_token_stream(),
        });
        Ok(source::Expr::Input(id))
    }

    pub(super) fn is_viewed(&self, place: &Place) -> bool {
        self.inputs.iter().any(|input| input.is_viewed && input.name == place.name)
    }

    /// Notes that what `tree` denotes goes to code that may do anything with it.
    pub(super) fn pass_on(&mut self, tree: &source::Expr) {
        if let source::Expr::Input(id) = tree {
            self.inputs[*id].is_passed = true;
        }
    }

    /// The inputs that hold other inputs, where the nest may change one of the two.
    pub(super) fn overlapping_inputs(&self) -> Vec<String> {
        let own = || {
            self.inputs
                .iter()
                .filter(|it| {
                    it.reach == Reach::Itself && !matches!(it.change, Change::Reduced(_) | Change::Selected(_))
                })
                .filter_map(|it| Some((it, it.place.as_ref()?)))
        };
        let holds = |whole: &Input, (part, place): (&Input, &Place)| {
            (whole.change != Change::None || part.change != Change::None)
                && !part.is_result()
                && place.bases().any(|base| base.name == whole.name)
        };
        let wholes = own().filter(|(whole, _)| own().any(|part| holds(whole, part)));
        wholes.map(|(whole, _)| whole.name.clone()).chain(self.changed_mentions()).collect()
    }

    /// The clauses that do not fit the loop, and the inputs that it uses in ways that exclude each other.
    pub(super) fn mistakes_in_inputs(&self) -> Vec<Error> {
        let mut mistakes = Vec::new();
        for (_, place @ Place { name, .. }) in self.declared {
            let covers = |own: &Place| own.name == *name || own.is_field_of(place);
            let covered = || self.inputs.iter().filter(|input| input.place.as_ref().is_some_and(covers));
            let is_in_gap = || place.root.as_ref().is_some_and(|root| uses(&self.gaps.code, root) > 0);
            let message = match () {
                () if covered().any(|input| matches!(input.change, Change::Reduced(_)) || input.folded.is_some()) => {
                    continue;
                }
                () if is_in_gap() => continue,
                () if covered().any(|input| input.search.is_some()) => {
                    format!("a search needs no clause: remove `{name}` from this one")
                }
                () if covered().any(|input| input.change == Change::Written) => {
                    let rule = "can appear only in updates of its elements, all by the operation of its clause";
                    format!("`{name}` is reduced, so it {rule}")
                }
                () => format!("the loop never updates `{name}`: remove it from the clause"),
            };
            mistakes.push(Error::new_spanned(&place.expr, message));
        }
        // The borrow checker keeps the body from a source, unless the header has taken a copy of that.
        for changed in self.inputs.iter().filter(|input| input.change != Change::None && input.reach == Reach::Itself) {
            let (name, place) = (&changed.name, changed.place.as_ref().expect("only places are changed"));
            let overlaps = |other: &&Input| match other.reach {
                Reach::Itself if other.name == *name => false,
                Reach::Source => false,
                Reach::Bare if changed.change == Change::Lent => false,
                _ => other.place.as_ref().is_some_and(|other| other.overlaps(place)),
            };
            let chosen = self.chosen.iter().find(|chosen| changed.change != Change::Lent && chosen.overlaps(place));
            let chosen = chosen.map(|chosen| chosen.expr.to_token_stream());
            let alias = self.inputs.iter().find(overlaps).map(|other| &other.expr).or(chosen.as_ref());
            let (wrong, rule) = match changed.change {
                Change::Written => (
                    changed.value_use.as_ref(),
                    "is written in this nest, so it can only be indexed or borrowed\nhelp: index it here, or write to a second array",
                ),
                Change::Assigned => (
                    changed.is_viewed.then_some(&changed.expr),
                    "is assigned in this block, so it cannot be an array: assign its elements",
                ),
                Change::Selected(_) => (
                    changed.other_use.as_ref(),
                    "is set by a search, so it can appear only in that comparison and its assignments\nhelp: read it after the loop",
                ),
                Change::Reduced(_) => (
                    changed.other_use.as_ref().filter(|_| !changed.is_scanned()),
                    "is reduced, so it can appear only in its own updates\nhelp: read it after the loop",
                ),
                _ => (None, "may be changed by a call in this nest: spell it the same way here"),
            };
            mistakes.extend(wrong.or(alias).map(|wrong| Error::new_spanned(wrong, format!("`{name}` {rule}"))));
        }
        mistakes
    }
}
