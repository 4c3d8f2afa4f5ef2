//! Lowers variables, fields, elements and dereferences.

use accel_compiler::ir::Type;
use accel_compiler::source::{Access, Borrowed, Change, Expr as Tree, Hole};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprIndex, Result, UnOp};

use super::captures::uses;
use super::expr::unsupported;
use super::inputs::Reach;
use super::lower::{Lowerer, Mode, Pass, refuse};
use super::spans::{borrowed, ends, relocated, standing_for};
use crate::place::{Place, field_name, peel, peel_mut};
use crate::tokens::{RECEIVER, hidden, probes, runtime, spelling};

/// What is done with a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// The place is copied or moved.
    Value,
    /// The place is borrowed, and only read.
    Shared,
    /// The place goes to a method or a routine, and only rustc knows whether that reads it or changes it.
    MayChange,
    /// The place's elements are changed.
    Mutated,
    /// The place follows `&mut`.
    Lent,
    /// The place is the left side of an assignment.
    Assigned,
}

/// Whether `expr` is a field of a method's receiver.
pub(crate) fn is_own_field(expr: &Expr) -> bool {
    Place::new(expr)
        .is_some_and(|it| it.has_fields() && it.root_name().is_some_and(|root| root == "self" || root == RECEIVER))
}

/// `base[index]`, but if `base` is a `Vec`, with no reference to its other elements. The base must be a plain place.
pub(crate) fn directly(ExprIndex { expr: base, index, .. }: &ExprIndex, is_written: bool) -> Expr {
    let (runtime, position, mutable) = (runtime(), hidden("position"), is_written.then(|| quote!(mut)));
    let element = quote_spanned!(ends(base).0=> #runtime::Direct(&#mutable #base).accel_indexed()[#position]);
    Expr::Verbatim(
        quote!((*{ #[allow(unused_imports)] use #runtime::NoVec as _; let #position = #index; &#mutable #element })),
    )
}

/// The element that a chain of fields starts at.
fn element_under(expr: &mut Expr) -> Option<&mut Expr> {
    match peel_mut(expr) {
        Expr::Field(field) => element_under(&mut field.base),
        other => matches!(other, Expr::Index(_)).then_some(other),
    }
}

impl Lowerer<'_> {
    /// Lowers `expr`, which may be a place.
    pub(super) fn used(&mut self, expr: &mut Expr, usage: Usage) -> Result<Tree> {
        match peel(expr) {
            Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                self.within_limits(peel_mut(expr), |this, expr| this.place(expr, usage))
            }
            _ if usage != Usage::Assigned => self.expr(expr),
            _ => match peel_mut(expr) {
                Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                    elems.iter_mut().map(|part| self.used(part, usage)).collect::<Result<_>>().map(Tree::Tuple)
                }
                other => refuse(other, "a nest can change only variables, elements and fields: give this a `let`"),
            },
        }
    }

    /// `expr` as an input of its own, and not as a part of another.
    pub(super) fn input_place(&mut self, expr: &Expr) -> Option<Place> {
        let place = self.names.outer_place(expr)?;
        (self.wholes.is_empty() || !place.bases().any(|base| self.wholes.contains(&base.name))).then_some(place)
    }

    pub(super) fn place(&mut self, expr: &mut Expr, usage: Usage) -> Result<Tree> {
        if let Some(none) = self.none(expr) {
            return Ok(none);
        }
        if let Some(place) =
            if usage == Usage::Assigned { self.names.outer_place(expr) } else { self.input_place(expr) }
        {
            return self.whole(&place, expr, usage);
        }
        match expr {
            Expr::Path(path) => match path.path.get_ident().and_then(|name| self.names.resolve(name)) {
                Some(local) => Ok(Tree::Local(local.id)),
                None => unsupported(expr),
            },
            Expr::Unary(star) => {
                let pointer = self.base(&mut star.expr, usage)?;
                // A device does without an argument of a panic that is behind a `Deref` of the user's.
                if self.messages.is_in_panic {
                    let (site, probe) = (self.site(star, String::new), self.tied_to_place(&mut star.expr));
                    let hole = self.question(quote!(#probe.accel_followed()), Hole::Builtin);
                    return Ok(Tree::Deref(Tree::Call(hole, Vec::new(), site, Some(pointer.into())).into()));
                }
                let (probes, reference) = (probes(), borrowed(&star.expr));
                self.typed(&mut star.expr, |_| quote!(#probes::followed(#reference).0));
                Ok(Tree::Deref(pointer.into()))
            }
            Expr::Field(_) => self.fields(expr, usage),
            _ => self.element(expr, usage, false),
        }
    }

    /// Lowers what a field is taken from, or what is dereferenced.
    fn base(&mut self, base: &mut Expr, usage: Usage) -> Result<Tree> {
        // An input that holds other inputs is borrowed as a whole, and its type says what can be written.
        let usage = match usage {
            _ if self.names.outer_place(base).is_none() => usage.min(Usage::Lent),
            Usage::Value | Usage::Shared => Usage::Shared,
            _ => Usage::MayChange,
        };
        self.used(base, usage)
    }

    /// Lowers a chain of fields. The host reaches those of an input's element without a reference to the element's
    /// other fields, unless a method follows.
    fn fields(&mut self, expr: &mut Expr, usage: Usage) -> Result<Tree> {
        let array = element_under(expr)
            .and_then(|it| if let Expr::Index(access) = it { self.input_place(&access.expr) } else { None });
        let is_projected = array.is_some() && usage != Usage::MayChange && self.mode == Mode::Parallel;
        let first = (is_projected && self.pass == Pass::Host).then(|| ends(expr).0);
        let tree = self.field(expr, usage, is_projected)?;
        let is_changed = matches!(tree.root(), Tree::Input(id) if self.inputs[*id].change != Change::None);
        if let (Some(first), true, Some(element)) = (first, is_changed, element_under(expr)) {
            let (address, position) = (hidden("address"), hidden("position"));
            let Expr::Index(ExprIndex { expr: view, index, .. }) =
                std::mem::replace(element, Expr::Verbatim(quote!((*#address))))
            else {
                unreachable!("it is an element")
            };
            let (mutable, method) = if usage >= Usage::Mutated {
                (quote!(mut), quote!(accel_address_mut))
            } else {
                (quote!(), quote!(accel_address))
            };
            let start =
                quote!(let #position = #index; let #address = (&#mutable #view.accel_raw()[#position]).#method(););
            // SAFETY: `address` is that of an element which the launch borrows,
            // and the reference covers only the field that this iteration uses.
            let (place, last) = (quote!(#start unsafe { &#mutable #expr }), ends(expr).1);
            let block = quote_spanned!(last=> { #place });
            *expr = Expr::Verbatim(quote_spanned!(first=> (*#block)));
        }
        Ok(tree)
    }

    fn field(&mut self, expr: &mut Expr, usage: Usage, is_projected: bool) -> Result<Tree> {
        let base = match peel_mut(expr) {
            Expr::Field(field) => field,
            element => return self.element(element, usage, is_projected),
        };
        let tree = match is_projected {
            true => self.within_limits(&mut base.base, |this, base| this.field(base, usage, true))?,
            false => self.base(&mut base.base, usage)?,
        };
        Ok(self.named_field(tree, base))
    }

    /// Lowers a field whose `base` is lowered already.
    pub(super) fn named_field(&mut self, base: Tree, field: &mut syn::ExprField) -> Tree {
        let probe = self.tied_to_place(&mut field.base);
        Tree::Field(base.into(), field_name(&field.member), self.question(quote!(#probe.base()), Hole::Unknown))
    }

    /// A new probe that is tied to the type of `place`, which stays a place.
    pub(super) fn tied_to_place(&mut self, place: &mut Expr) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        self.typed(place, |place| {
            let reference = borrowed(place);
            quote!(#probes::base(#probe, #reference).0)
        });
        probe
    }

    fn element(&mut self, expr: &mut Expr, usage: Usage, is_projected: bool) -> Result<Tree> {
        let Expr::Index(access) = expr else { unreachable!("the caller matched an index") };
        let (site, span) = (self.site(access, || spelling(&access.expr)), access.bracket_token.span.join());
        let (is_written, is_known) = (usage >= Usage::Mutated, usage != Usage::MayChange);
        let usage = if is_written { Usage::Mutated } else { usage.max(Usage::Shared) };
        // A number gets no view, so that each copy has the original's error for indexing it.
        let outside = self.names.outside;
        let may_be_array = |place: &Place| is_written || Type::named(outside.declaration(&place.name)).is_none();
        let (outer, input) = (
            self.names.outer_place(&access.expr).filter(may_be_array),
            self.input_place(&access.expr).filter(may_be_array),
        );
        let is_own = self.routine.is_some_and(|routine| routine.is_direct) && is_own_field(&access.expr);
        let is_direct = is_known && (is_own || outer.is_some() && input.is_none());
        // Rust lets the index of a slice use the slice, but not that of a view.
        let root = input.as_ref().and_then(|place| place.root.as_ref());
        let is_index_first = is_written && !is_projected && root.is_some_and(|root| uses(&access.index, root) > 0);

        let is_first_view = input.as_ref().is_some_and(|array| !self.is_viewed(array));
        let base = match &input {
            Some(array) => self.viewed(array, &mut access.expr, usage, Reach::Itself)?,
            None => self.used(&mut access.expr, usage)?,
        };
        let (index, probe) = (self.expr(&mut access.index)?, self.probe());
        let writer = match usage {
            Usage::Mutated => quote!(#probe.writer()),
            Usage::MayChange => quote!(#probe.any_writer()),
            _ => runtime().into_iter().chain(quote!(::source::Hole::Unknown)).collect(),
        };
        let question = if self.messages.is_in_panic { quote!(operands()) } else { quote!(index(#writer)) };
        let hole = Some(self.question(relocated(quote!(#probe.#question), span), Hole::Unknown));
        if is_first_view && self.mode == Mode::Parallel {
            self.tie_element(access, &probe);
        }
        self.tie_pair([&mut access.expr, &mut access.index], &probe);
        if let (Pass::Host, ExprIndex { expr: view, index, .. }) = (self.pass, &*access) {
            let position = hidden("position");
            if is_direct {
                *expr = directly(access, is_written);
            } else if is_index_first {
                *expr = Expr::Verbatim(quote!((*{ let #position = #index; &mut #view[#position] })));
            }
        }
        let borrowed = match (is_projected, is_direct || input.is_some()) {
            (true, _) => Borrowed::Field,
            (_, true) => Borrowed::Selected,
            _ => Borrowed::Whole,
        };
        Ok(Tree::Index(Access { base, index, hole, borrowed, site }.into()))
    }

    /// Ties a new probe to the element.
    /// If the base cannot be indexed, that error then spares the host copy one about its view.
    fn tie_element(&mut self, ExprIndex { expr: base, bracket_token, index, .. }: &ExprIndex, pair: &TokenStream) {
        let (probes, probe) = (probes(), self.probe());
        if self.pass == Pass::Typed && self.is_emitted {
            let index = standing_for(&quote!(#probes::any(#pair.result())), index);
            let element = quote_spanned!(bracket_token.span.join()=> #base[#index]);
            self.afterwards.extend(quote!(#probes::tie(#probe, &#element);));
        }
    }

    /// Ties a probe to a place and to a value.
    pub(super) fn tie_pair(&self, [place, value]: [&mut Expr; 2], probe: &TokenStream) {
        let probes = probes();
        self.typed(place, |place| {
            let reference = borrowed(&quote_spanned!(ends(place).0=> (#place)));
            quote!(#probes::first(#probe, #reference).0)
        });
        self.typed(value, |value| quote!(#probes::second(#probe, #value)));
    }
}
