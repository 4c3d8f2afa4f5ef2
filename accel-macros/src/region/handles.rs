//! Decides how long each array stays mapped, and declares its handle.

use accel_compiler::source::Change;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, Stmt, parse_quote};

use super::bindings::{Binding, BindingId, Bindings};
use super::paths::{self, Sibling};
use super::uses::{Use, UseKind};
use crate::nest::RegionHandle;
use crate::place::Place;
use crate::tokens::{hidden, runtime};

#[derive(Clone)]
pub(super) struct Handle {
    pub(super) name: Ident,
    pub(super) place: Place,
    binding: BindingId,
    is_scratch: bool,
    /// By a nest or on the device, which shows that nothing else borrows the array.
    is_exclusive: bool,
    /// By anything that leaves it mapped.
    pub(super) is_written: bool,
    /// The handle does not borrow the array after such a write.
    pub(super) is_written_by_host: bool,
    /// Another field of its variable may be written, for which a guard or a `DerefMut` would borrow the array too.
    pub(super) has_written_sibling: bool,
    /// Other paths from the same variable that are used while it lives.
    siblings: Vec<Sibling>,
}

/// The handles of each scope, in the order in which the scopes open.
pub(super) type Wanted = Vec<Vec<Handle>>;

/// A part of the function to whose end a handle may last.
struct Scope {
    number: usize,
    /// The variables that it may map: any from outside a loop or a region, the parameters of the
    /// function, or the one that a `let` declares.
    variables: std::ops::Range<BindingId>,
    handles: Vec<Handle>,
}

#[derive(Default)]
pub(super) struct Handles {
    open: Vec<Scope>,
    /// What the first walk found. It is complete during the second.
    pub(super) wanted: Wanted,
    opened: usize,
    named: usize,
    /// Whether host code uses more than the shape of any mapped array.
    pub(super) are_seen_by_host: bool,
    /// Whether `cfg` may delete a part of the function, and with it a field that the part names.
    has_cfg: bool,
}

impl Handles {
    pub(super) fn knowing(wanted: Wanted, has_cfg: bool) -> Handles {
        Handles { wanted, has_cfg, ..Handles::default() }
    }

    fn live(&self) -> impl Iterator<Item = &Handle> {
        self.open.iter().flat_map(|scope| &scope.handles)
    }

    pub(super) fn find(&self, place: &Place, binding: &Binding) -> Option<&Handle> {
        self.live().find(|handle| handle.binding == binding.id && handle.place.name == place.name)
    }

    /// The live handles whose arrays are not shadowed here.
    pub(super) fn visible(&self, bindings: &Bindings) -> Vec<(Place, Ident)> {
        let visible = self.live().filter(|handle| handle.is_visible(bindings));
        visible.map(|handle| (handle.place.clone(), handle.name.clone())).collect()
    }

    /// Returns the declarations of the scope's handles.
    pub(super) fn open(&mut self, variables: std::ops::Range<BindingId>) -> Vec<Stmt> {
        let number = self.opened;
        self.opened += 1;
        self.wanted.resize(self.wanted.len().max(self.opened), Vec::new());
        let mut handles = self.wanted[number].clone();
        handles
            .retain(|new| !self.live().any(|outer| outer.binding == new.binding && outer.place.name == new.place.name));
        let declarations = handles.iter().flat_map(Handle::declaration).collect();
        self.open.push(Scope { number, variables, handles });
        declarations
    }

    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn close_to(&mut self, depth: usize) {
        for scope in self.open.drain(depth..) {
            self.wanted[scope.number] = scope.handles;
        }
    }

    /// A closure runs later, so the handles around it are out of its reach.
    pub(super) fn in_closure(&mut self) -> impl FnOnce(&mut Handles) + use<> {
        let outer = std::mem::take(&mut self.open);
        move |handles: &mut Handles| handles.open = outer
    }

    fn add(&mut self, scope: usize, place: &Place, binding: &Binding, is_scratch: bool) {
        self.named += 1;
        let name = hidden(format_args!("handle{}", self.named));
        self.open[scope].handles.push(Handle {
            name,
            place: place.clone(),
            binding: binding.id,
            is_scratch,
            is_exclusive: false,
            is_written: false,
            is_written_by_host: false,
            has_written_sibling: false,
            siblings: Vec::new(),
        });
    }

    /// Maps an array that a `data` directive names to the end of the innermost scope.
    pub(super) fn name_in_region(&mut self, place: &Place, binding: &Binding, is_scratch: bool) {
        if self.find(place, binding).is_none() {
            self.add(self.open.len() - 1, place, binding, is_scratch);
        }
    }

    /// The handle for an array of a nest: one that is live, or else a new one for as long as it can be.
    pub(super) fn for_nest(&mut self, place: &Place, binding: &Binding, change: Change) -> Option<RegionHandle> {
        if self.find(place, binding).is_none() {
            let outermost =
                self.open.iter().position(|scope| binding.initialised && scope.variables.contains(&binding.id))?;
            self.add(outermost, place, binding, false);
        }
        let handle = self.find_mut(place, binding)?;
        handle.is_exclusive |= change == Change::Written;
        handle.is_written |= change != Change::None;
        Some(handle.lent_for(place))
    }

    /// The live handle of an array that is swapped.
    pub(super) fn for_swap(&mut self, place: &Place, binding: &Binding) -> Option<RegionHandle> {
        let handle = self.find_mut(place, binding)?;
        handle.is_written = true;
        Some(handle.lent_for(place))
    }

    fn find_mut(&mut self, place: &Place, binding: &Binding) -> Option<&mut Handle> {
        let mut live = self.open.iter_mut().flat_map(|scope| &mut scope.handles);
        live.find(|handle| handle.binding == binding.id && handle.place.name == place.name)
    }

    /// The statements that must precede these uses. `except` are the handles that the user of them looks after.
    ///
    /// Names are matched without regard to shadowing, as a needless report is harmless.
    pub(super) fn report(&mut self, uses: &[Use], except: &[Ident], bindings: &Bindings) -> Vec<Stmt> {
        let mut reports = Vec::new();
        for handle in self.open.iter_mut().flat_map(|scope| &mut scope.handles) {
            let is_visible = handle.is_visible(bindings);
            uses.iter().for_each(|used| handle.note_sibling(used, is_visible && !self.has_cfg));
            if !except.contains(&handle.name) {
                for (used, kind) in uses.iter().filter_map(|used| Some((used, used.effect_on(&handle.place)?))) {
                    let may_stay_mapped = used.place().is_some_and(|place| place.is_field_of(&handle.place));
                    handle.is_written_by_host |=
                        matches!(kind, UseKind::MayWrite | UseKind::Write) || may_stay_mapped && kind == UseKind::Any;
                    handle.is_written |= handle.is_written_by_host;
                    self.are_seen_by_host |= kind > UseKind::Shape;
                }
                reports.extend(handle.reports(uses, is_visible));
            }
        }
        reports
    }
}

/// The variable that holds the opposite of [`Handles::are_seen_by_host`], which is known only after the walk.
pub(super) fn unseen_by_host() -> Ident {
    hidden("unseen_by_host")
}

impl Handle {
    fn is_visible(&self, bindings: &Bindings) -> bool {
        bindings.root_of(&self.place).is_some_and(|root| root.id == self.binding)
    }

    fn note_sibling(&mut self, used: &Use, can_be_named: bool) {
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

    /// Behind any `Deref`, an array that nothing writes can stay mapped: it is borrowed, and never stale.
    fn lent_for(&self, place: &Place) -> RegionHandle {
        let (name, array, is_direct) = (self.name.clone(), &place.expr, paths::is_direct(place, &self.siblings));
        if !self.has_written_sibling {
            let lend = quote!(#name = #name.lend(&#array););
            return RegionHandle { name, condition: is_direct.filter(|_| self.is_written), lend };
        }
        let grip = paths::grip_beside_siblings(place);
        let is_borrowed = (!self.is_written).then(|| quote!((#grip).is_tight() ||));
        let lend = quote!(#name = #name.lend_with(#grip, &#array););
        RegionHandle { name, condition: is_direct.map(|is_direct| quote!(#is_borrowed #is_direct)), lend }
    }

    fn declaration(&self) -> Vec<Stmt> {
        let (runtime, Handle { name, is_scratch, .. }) = (runtime(), self);
        let (outlive, root) = (hidden(format_args!("{name}_outlive")), &self.place.root);
        let is_private: TokenStream =
            if self.is_exclusive { unseen_by_host().into_token_stream() } else { quote!(false) };
        let block: syn::Block = parse_quote!({
            let #outlive = #runtime::Outlive::new();
            if false {
                #outlive.tie(&#root);
            }
            #[allow(unused_mut)]
            let mut #name = #runtime::Handle::new(#is_scratch, #is_private);
        });
        block.stmts
    }
}
