//! One array's handle: what the walks have found out about it, and the code that declares it and asks it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, Stmt, parse_quote};

use super::bindings::{AliasId, Binding, BindingId, Bindings};
use super::paths::{self, Sibling};
use super::uses::{Use, UseKind};
use crate::nest::RegionHandle;
use crate::place::Place;
use crate::tokens::{hidden, runtime};

/// What a handle lasts to the end of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Life {
    Function,
    /// The block of its variable, whose value `looks_owned` if it is spelled like a new array.
    Local {
        looks_owned: bool,
    },
    /// A host loop or a `data` region.
    Region,
}

#[derive(Clone)]
pub(super) struct Handle {
    pub(super) name: Ident,
    pub(super) place: Place,
    pub(super) binding: BindingId,
    /// Its variable as that is declared, if it is that of a whole variable and lasts as long.
    variable: Option<Ident>,
    pub(super) life: Life,
    is_scratch: bool,
    pub(super) alias: Option<AliasId>,
    /// It may be given a mapping by the caller, or by the handle of the array of which it has an alias.
    pub(super) may_adopt: bool,
    /// A nest or a directive takes the place for an array. If not, it is only passed to calls, and may be anything.
    pub(super) is_array: bool,
    pub(super) is_lender: bool,
    /// It is borrowed by `&mut`, which shows that it can be.
    pub(super) is_mutable: bool,
    /// By a nest or on the device, which shows that nothing else borrows the array.
    pub(super) is_exclusive: bool,
    /// By anything that leaves it mapped.
    pub(super) is_written: bool,
    /// The handle does not borrow the array after such a write.
    pub(super) is_written_by_host: bool,
    /// Another field of its variable may be written, for which a guard or a `DerefMut` would borrow the array too.
    has_written_sibling: bool,
    /// Other paths from the same variable that are used while it lives.
    siblings: Vec<Sibling>,
}

/// A handle at an argument whose mapping may be lent.
pub(super) struct Lender {
    pub(super) name: Ident,
    /// A `bool`. If it is false, the path to the array runs code of the user's.
    pub(super) is_direct: Option<TokenStream>,
    /// Another. If it is false, the handle cannot keep the array mapped.
    pub(super) keeps: TokenStream,
}

/// The variable that is true if host code looks at no mapped array, which is known only after the walk.
pub(super) fn unseen_by_host() -> Ident {
    hidden("unseen_by_host")
}

impl Handle {
    pub(super) fn new(name: Ident, place: &Place, binding: &Binding, life: Life, is_scratch: bool) -> Handle {
        Handle {
            name,
            place: place.clone(),
            binding: binding.id,
            variable: (life != Life::Region && place.base().is_none()).then(|| binding.ident.clone()),
            life,
            is_scratch,
            alias: None,
            may_adopt: false,
            is_array: false,
            is_lender: false,
            is_mutable: binding.is_spelled_unique(),
            is_exclusive: false,
            is_written: false,
            is_written_by_host: false,
            has_written_sibling: false,
            siblings: Vec::new(),
        }
    }

    pub(super) fn is_for(&self, place: &Place, binding: &Binding) -> bool {
        self.binding == binding.id && self.place.name == place.name
    }

    pub(super) fn is_visible(&self, bindings: &Bindings) -> bool {
        bindings.root_of(&self.place).is_some_and(|root| root.id == self.binding)
    }

    /// Whether the type of its local must decide how long it keeps the array, as that may borrow from anywhere.
    pub(super) fn is_keeper(&self) -> bool {
        matches!(self.life, Life::Local { looks_owned } if !looks_owned || !self.is_array)
    }

    /// Whether the array may be mapped while the handle does not borrow it.
    pub(super) fn may_be_unlent(&self) -> bool {
        self.is_written_by_host || self.has_written_sibling || self.is_lender || self.may_adopt || self.is_keeper()
    }

    pub(super) fn note_sibling(&mut self, used: &Use, can_be_named: bool) {
        let Some(place) = used.place().filter(|place| place.shares_root(&self.place) && !place.overlaps(&self.place))
        else {
            return;
        };
        self.has_written_sibling |= used.kind >= UseKind::MayWrite;
        let can_be_named = can_be_named && !used.is_shadowed;
        match self.siblings.iter_mut().find(|known| known.place.name == place.name) {
            Some(known) => known.can_be_named &= can_be_named,
            None => self.siblings.push(Sibling { place: place.clone(), can_be_named }),
        }
    }

    /// A `bool` that says whether a place is its variable, if it can tell.
    pub(super) fn is_of(&self, place: &Place) -> Option<TokenStream> {
        let (name, expr) = (&self.name, &place.expr);
        (self.variable.is_some() && place.base().is_none()).then(|| quote!(#name.is_of(&#expr)))
    }

    fn owns(&self) -> Ident {
        hidden(format_args!("{}_owns", self.name))
    }

    /// A `bool` that is true if it can keep the array mapped. `described` is a variable that says what that is.
    fn keeps(&self, place: &Place, described: &Ident, is_leased: bool) -> Option<TokenStream> {
        let (name, array, owns) = (&self.name, &place.expr, self.owns());
        let meets = self.variable.as_ref().map(|_| quote!(#name.meets(&#array, #described)));
        if !self.is_keeper() {
            return meets.map(|meets| quote!({ #meets; true }));
        }
        let (is_inline, meets) = (paths::is_inline(place), meets.into_iter());
        Some(quote!(#(#meets &&)* #name.keeps(#described, #is_inline, &#owns, #is_leased)))
    }

    pub(super) fn lender_of(&self, place: &Place, described: &Ident, is_leased: bool) -> Lender {
        let keeps = self.keeps(place, described, is_leased).unwrap_or(quote!(true));
        Lender { name: self.name.clone(), is_direct: paths::is_direct(place, &self.siblings), keeps }
    }

    /// The handle at a nest, a swap or a statement that overwrites the array.
    pub(super) fn lent_for(&self, place: &Place, is_leased: bool) -> RegionHandle {
        let (runtime, name, array, described) = (runtime(), self.name.clone(), &place.expr, hidden("described"));
        let grip = match (self.is_array, self.is_keeper()) {
            (false, _) => Some(paths::loose_grip()),
            (true, true) => Some(paths::grip_of_local(place)),
            (true, false) => self.has_written_sibling.then(|| paths::grip_beside_siblings(place)),
        };
        let lend = match &grip {
            Some(grip) => quote!(#name = #name.lend_with(#grip, &#array);),
            None => quote!(#name = #name.lend(&#array);),
        };
        // Behind any `Deref`, an array that nothing writes can stay mapped if it is borrowed: it is never stale.
        let is_direct = paths::is_direct(place, &self.siblings).and_then(|is_direct| match &grip {
            _ if self.is_written => Some(is_direct),
            grip => grip.as_ref().map(|grip| quote!((#grip).is_tight() || #is_direct)),
        });
        let keeps = self.keeps(place, &described, is_leased).map(|keeps| {
            quote!({
                #[allow(unused_imports)]
                use #runtime::{KnownArray as _, Unknown as _};
                match (&#runtime::Argument(&#array)).accel_described() { #described => #keeps }
            })
        });
        let condition = is_direct.into_iter().chain(keeps).reduce(|first, second| quote!((#first) && #second));
        RegionHandle { name, condition, lend }
    }

    /// Keeps the borrows in its variable alive to the end of the scope.
    fn outlive(&self) -> TokenStream {
        let (runtime, outlive, root) = (runtime(), hidden(format_args!("{}_outlive", self.name)), &self.place.root);
        quote! {
            let #outlive = #runtime::Outlive::new();
            if false {
                #outlive.tie(&#root);
            }
        }
    }

    pub(super) fn declaration(&self) -> Vec<Stmt> {
        let (runtime, Handle { name, is_scratch, .. }, owns) = (runtime(), self, self.owns());
        let is_private = if self.is_exclusive { unseen_by_host().into_token_stream() } else { quote!(false) };
        let (before, keeper) = match (self.is_keeper(), self.is_array) {
            (true, _) => (quote!(let #owns = ::core::cell::Cell::new(false);), Some(quote!(.keeper()))),
            (false, true) => (self.outlive(), None),
            // What a parameter borrows outlives the function.
            (false, false) => (quote!(), None),
        };
        let variable = self.variable.iter();
        let block: syn::Block = parse_quote!({
            #before
            #[allow(unused_mut)]
            let mut #name = #runtime::Handle::new(#is_scratch, #is_private) #keeper #(.of(&#variable))*;
        });
        block.stmts
    }

    /// What lets a keeper keep any array to the end of a loop or a region.
    pub(super) fn lease(&self) -> Vec<Stmt> {
        let (runtime, name, owns, outlive) = (runtime(), &self.name, self.owns(), self.outlive());
        let lease = hidden(format_args!("{name}_lease"));
        let block: syn::Block = parse_quote!({ #outlive let #lease = #runtime::Lease::new(&#name, &#owns); });
        block.stmts
    }
}
