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

/// The scope to whose end a handle lasts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Life {
    Function,
    /// The block that declares the handle's variable. It `looks_owned` if its value is spelled like a new array.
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
    /// The variable as it is declared, if the handle is for a whole variable and lasts as long as that does.
    variable: Option<Ident>,
    pub(super) life: Life,
    is_scratch: bool,
    pub(super) alias: Option<AliasId>,
    /// Whether the handle may be lent a mapping: by the caller, or by the array of which its variable is an alias.
    pub(super) may_adopt: bool,
    /// Whether a nest or a directive takes the place for an array. If not, the place may be of any type.
    pub(super) is_array: bool,
    pub(super) is_lender: bool,
    /// Whether the place is declared or borrowed as `&mut`, which shows that it can be borrowed mutably.
    pub(super) is_mutable: bool,
    /// Whether a nest or a statement on the device writes the array, which shows that nothing else borrows it.
    pub(super) is_exclusive: bool,
    /// Whether the array may be written by anything that leaves it mapped.
    pub(super) is_written: bool,
    /// Whether host code may write the array and leave it mapped. The handle does not borrow it after such a write.
    pub(super) is_written_by_host: bool,
    /// Whether another field of the variable may be written,
    /// for which a guard or a `DerefMut` would borrow the array too.
    has_written_sibling: bool,
    /// The other paths from the same variable that are used while the handle lives.
    siblings: Vec<Sibling>,
}

/// A handle at an argument whose mapping may be lent.
pub(super) struct Lender {
    pub(super) name: Ident,
    /// Code for a `bool` that is false if the path to the array runs code of the user's.
    pub(super) is_direct: Option<TokenStream>,
    /// Code for a `bool` that is false if the handle cannot keep the array mapped.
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

    /// Whether this is the handle of a local that may borrow from anywhere,
    /// so that the local's type must decide how long the array stays mapped.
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

    /// Code for a `bool` that says whether `place` is the handle's own variable.
    /// `None` unless both are whole variables.
    pub(super) fn is_of(&self, place: &Place) -> Option<TokenStream> {
        let (name, expr) = (&self.name, &place.expr);
        (self.variable.is_some() && place.base().is_none()).then(|| quote!(#name.is_of(&#expr)))
    }

    fn owns(&self) -> Ident {
        hidden(format_args!("{}_owns", self.name))
    }

    /// Code for a `bool` that is true if the handle can keep the array mapped.
    /// The variable `described` holds the runtime's description of the place.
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

    /// The handle as a nest, a swap or a statement that overwrites the array needs it.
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

    /// Statements that keep the borrows in the handle's variable alive to the end of the scope.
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

    /// The statements that let a keeper keep any array mapped to the end of a loop or a region.
    pub(super) fn lease(&self) -> Vec<Stmt> {
        let (runtime, name, owns, outlive) = (runtime(), &self.name, self.owns(), self.outlive());
        let lease = hidden(format_args!("{name}_lease"));
        let block: syn::Block = parse_quote!({ #outlive let #lease = #runtime::Lease::new(&#name, &#owns); });
        block.stmts
    }
}
