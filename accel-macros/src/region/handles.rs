//! Decides how long each array stays mapped, and which handles hear of each use.

use std::ops::Range;

use accel_compiler::source::Change;
use syn::{Ident, Stmt, parse_quote};

use super::bindings::{AliasId, Binding, BindingId, Bindings};
use super::handle::{Handle, Lender, Life};
use super::uses::{Mapped, Use, UseKind};
use crate::nest::RegionHandle;
use crate::place::Place;
use crate::tokens::hidden;

/// What a scope declares.
#[derive(Clone, Default)]
pub(super) struct ScopeHandles {
    handles: Vec<Handle>,
    /// The keepers of outer scopes that may keep any array throughout this one.
    leases: Vec<Ident>,
}

/// What each scope declares, in the order in which the scopes open.
pub(super) type Wanted = Vec<ScopeHandles>;

/// A part of the function to whose end a handle may last.
struct Scope {
    number: usize,
    life: Life,
    /// The variables that the scope may map: any from outside a loop or a region, the parameters of the function,
    /// or those that a `let` declares.
    variables: Range<BindingId>,
    declared: ScopeHandles,
}

#[derive(Default)]
pub(super) struct Handles {
    open: Vec<Scope>,
    /// What the walks so far have found that each scope must declare.
    pub(super) wanted: Wanted,
    opened: usize,
    /// Whether host code uses more than the shape of any mapped array.
    pub(super) are_seen_by_host: bool,
    /// Whether `cfg` may delete a part of the function, and with it a field that the part names.
    has_cfg: bool,
    /// Whether this is the last walk, in which a scope's declarations are written as it opens and none can be added.
    is_settled: bool,
    /// The parameters that may adopt a mapping from the caller.
    adopters: Vec<BindingId>,
}

impl Handles {
    pub(super) fn knowing(wanted: Wanted, has_cfg: bool, is_settled: bool) -> Handles {
        Handles { wanted, has_cfg, is_settled, ..Handles::default() }
    }

    pub(super) fn note_adopter(&mut self, parameter: BindingId) {
        self.adopters.push(parameter);
    }

    fn live(&self) -> impl Iterator<Item = &Handle> {
        self.open.iter().flat_map(|scope| &scope.declared.handles)
    }

    fn live_mut(&mut self) -> impl Iterator<Item = &mut Handle> {
        self.open.iter_mut().flat_map(|scope| &mut scope.declared.handles)
    }

    pub(super) fn find(&self, place: &Place, binding: &Binding) -> Option<&Handle> {
        self.live().find(|handle| handle.is_for(place, binding))
    }

    fn find_mut(&mut self, place: &Place, binding: &Binding) -> Option<&mut Handle> {
        self.live_mut().find(|handle| handle.is_for(place, binding))
    }

    /// The handle by which a parameter adopts a mapping, if it has one. Only the function's own scope may be open.
    pub(super) fn of_parameter(&self, parameter: BindingId) -> Option<&Ident> {
        let is_its = |handle: &&Handle| handle.binding == parameter && handle.may_adopt;
        self.live().find(is_its).map(|handle| &handle.name)
    }

    /// Whether an earlier walk has given an alias a handle.
    pub(super) fn wants_alias(&self, alias: AliasId) -> bool {
        self.wanted.iter().flat_map(|scope| &scope.handles).any(|handle| handle.alias == Some(alias))
    }

    /// The live handles whose arrays are not shadowed here.
    pub(super) fn visible(&self, bindings: &Bindings) -> Vec<Mapped> {
        let mapped = |handle: &Handle| Mapped {
            place: handle.place.clone(),
            handle: handle.name.clone(),
            may_be_other: handle.is_keeper() || !handle.is_array,
        };
        self.live().filter(|handle| handle.is_visible(bindings)).map(mapped).collect()
    }

    /// Opens a scope, and returns the declarations of its handles and leases.
    pub(super) fn open(&mut self, life: Life, variables: Range<BindingId>) -> Vec<Stmt> {
        let number = self.opened;
        self.opened += 1;
        self.wanted.resize(self.wanted.len().max(self.opened), ScopeHandles::default());
        let mut declared = self.wanted[number].clone();
        declared
            .handles
            .retain(|new| !self.live().any(|outer| outer.binding == new.binding && outer.place.name == new.place.name));
        let leased = self.live().filter(|handle| handle.is_keeper() && declared.leases.contains(&handle.name));
        let declarations =
            leased.flat_map(Handle::lease).chain(declared.handles.iter().flat_map(Handle::declaration)).collect();
        self.open.push(Scope { number, life, variables, declared });
        declarations
    }

    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn close_to(&mut self, depth: usize) {
        for scope in self.open.drain(depth..) {
            self.wanted[scope.number] = scope.declared;
        }
    }

    /// Hides the open scopes, and returns what restores them. A closure runs later, so it cannot reach their handles.
    pub(super) fn in_closure(&mut self) -> impl FnOnce(&mut Handles) + use<> {
        let outer = std::mem::take(&mut self.open);
        move |handles: &mut Handles| handles.open = outer
    }

    fn add(&mut self, scope: usize, place: &Place, binding: &Binding, is_scratch: bool) {
        let Scope { number, life, declared, .. } = &mut self.open[scope];
        let is_free = |name: &Ident| declared.handles.iter().all(|handle| handle.name != *name);
        let name = (0..).map(|position| hidden(format_args!("handle{number}_{position}"))).find(is_free);
        let mut handle = Handle::new(name.expect("there are names enough"), place, binding, *life, is_scratch);
        let is_own_variable = *life != Life::Region && place.base().is_none();
        let alias = binding.alias.as_ref().filter(|_| is_own_variable);
        handle.alias = alias.map(|alias| alias.id);
        handle.may_adopt = alias.is_some() || is_own_variable && self.adopters.contains(&binding.id);
        declared.handles.push(handle);
        if let Some(alias) = alias {
            self.add_to_own_scope(&alias.array, &alias.owner);
        }
    }

    /// The scope of the function or of the `let` that declares a variable.
    fn own_scope(&self, binding: &Binding) -> Option<usize> {
        self.open.iter().position(|scope| scope.life != Life::Region && scope.variables.contains(&binding.id))
    }

    fn add_to_own_scope(&mut self, place: &Place, binding: &Binding) {
        if let (None, Some(scope)) = (self.find(place, binding), self.own_scope(binding).filter(|_| !self.is_settled)) {
            self.add(scope, place, binding, false);
        }
    }

    /// Gives a handle to a parameter that may be lent a mapping, so that one use need not bring the whole array home.
    pub(super) fn track_adopter(&mut self, place: &Place, binding: &Binding) {
        if place.base().is_none() && self.adopters.contains(&binding.id) {
            self.add_to_own_scope(place, binding);
        }
    }

    fn is_leased(&self, name: &Ident) -> bool {
        self.open.iter().any(|scope| scope.declared.leases.contains(name))
    }

    /// Notes that a nest or a directive takes the place for an array.
    /// In case the handle is a keeper, the first loop or region among `scopes` that may map the variable gets a lease.
    fn claim(&mut self, place: &Place, binding: &Binding, mut scopes: impl Iterator<Item = usize>) -> Option<()> {
        let handle = self.find_mut(place, binding)?;
        handle.is_array = true;
        let (name, is_local) = (handle.name.clone(), matches!(handle.life, Life::Local { .. }));
        let encloses =
            |scope: &usize| self.open[*scope].life == Life::Region && self.open[*scope].variables.contains(&binding.id);
        if let Some(scope) = scopes.find(encloses).filter(|_| is_local && !self.is_settled && !self.is_leased(&name)) {
            self.open[scope].declared.leases.push(name);
        }
        Some(())
    }

    /// Maps an array that a `data` directive names at least to the end of the innermost scope.
    pub(super) fn name_in_region(&mut self, place: &Place, binding: &Binding, is_scratch: bool) {
        // A mapping is adopted where the variable is declared.
        if !is_scratch && place.base().is_none() && (binding.alias.is_some() || self.adopters.contains(&binding.id)) {
            self.add_to_own_scope(place, binding);
        }
        if self.find(place, binding).is_none() {
            self.add(self.open.len() - 1, place, binding, is_scratch);
        }
        self.claim(place, binding, (0..self.open.len()).rev());
    }

    /// The handle for an array of a nest: a live one, or else a new one in the outermost scope that may map the array.
    pub(super) fn for_nest(&mut self, place: &Place, binding: &Binding, change: Change) -> Option<RegionHandle> {
        if self.find(place, binding).is_none() {
            let outermost =
                self.open.iter().position(|scope| binding.initialised && scope.variables.contains(&binding.id))?;
            self.add(outermost, place, binding, false);
        }
        self.claim(place, binding, 0..self.open.len());
        self.for_device(place, binding, change)
    }

    /// The live handle of an array that the device is about to use, or that is swapped.
    pub(super) fn for_device(&mut self, place: &Place, binding: &Binding, change: Change) -> Option<RegionHandle> {
        let is_leased = self.is_leased(&self.find(place, binding)?.name);
        let handle = self.find_mut(place, binding)?;
        handle.is_exclusive |= change == Change::Written;
        handle.is_written |= change != Change::None;
        Some(handle.lent_for(place, is_leased))
    }

    /// The handle that can lend the mapping of a place, which need not be an array.
    /// The variable `described` will hold the runtime's description of the place.
    pub(super) fn for_loan(
        &mut self,
        place: &Place,
        binding: &Binding,
        is_unique: bool,
        described: &Ident,
    ) -> Option<Lender> {
        self.add_to_own_scope(place, binding);
        let is_leased = self.is_leased(&self.find(place, binding)?.name);
        let handle = self.find_mut(place, binding)?;
        (handle.is_lender, handle.is_mutable) = (true, handle.is_mutable || is_unique);
        let (lender, is_array) = (handle.lender_of(place, described, is_leased), handle.is_array);
        self.are_seen_by_host |= is_array;
        Some(lender)
    }

    /// The reports that must precede these uses, to all handles but those in `except`, which the caller looks after.
    ///
    /// Names are matched without regard to shadowing, as a needless report is harmless.
    pub(super) fn report(&mut self, uses: &[Use], except: &[Ident], bindings: &Bindings) -> Vec<Stmt> {
        let has_cfg = self.has_cfg;
        for handle in self.live_mut() {
            let is_visible = handle.is_visible(bindings);
            uses.iter().for_each(|used| handle.note_sibling(used, is_visible && !has_cfg));
        }
        self.report_where(|name| !except.contains(name), uses, bindings)
    }

    /// The reports of a use to all handles but `own`, which the caller looks after.
    ///
    /// A handle whose variable is shadowed hears of the use only if, by hygiene,
    /// the name does not mean `own`'s variable.
    pub(super) fn report_beside(&mut self, own: Option<&Ident>, used: &Use, bindings: &Bindings) -> Vec<Stmt> {
        let (uses, mut except) = (std::slice::from_ref(used), Vec::from_iter(own.cloned()));
        let is_own = self.live().find(|handle| Some(&handle.name) == own).and_then(|it| it.is_of(used.place()?));
        let Some(is_own) = is_own else { return self.report(uses, &except, bindings) };
        let is_shadowed = |handle: &&Handle| !handle.is_visible(bindings) && used.effect_on(&handle.place).is_some();
        let shadowed = Vec::from_iter(self.live().filter(is_shadowed).map(|handle| handle.name.clone()));
        let mut reports = Vec::new();
        for name in &shadowed {
            let report = self.report_to(name, uses, bindings);
            reports.extend((used.kind > UseKind::Read).then(|| parse_quote!(#name = #name.unlend();)));
            reports.push(parse_quote!(if !#is_own { #(#report)* }));
        }
        except.extend(shadowed);
        reports.extend(self.report(uses, &except, bindings));
        reports
    }

    /// The reports of these uses to one handle, which [`report`](Self::report) has left out.
    pub(super) fn report_to(&mut self, handle: &Ident, uses: &[Use], bindings: &Bindings) -> Vec<Stmt> {
        self.report_where(|name| name == handle, uses, bindings)
    }

    fn report_where(&mut self, hears: impl Fn(&Ident) -> bool, uses: &[Use], bindings: &Bindings) -> Vec<Stmt> {
        let (mut reports, mut are_seen) = (Vec::new(), false);
        for handle in self.live_mut().filter(|handle| hears(&handle.name)) {
            for (used, kind) in uses.iter().filter_map(|used| Some((used, used.effect_on(&handle.place)?))) {
                let may_stay_mapped = used.place().is_some_and(|place| place.is_field_of(&handle.place));
                handle.is_written_by_host |=
                    matches!(kind, UseKind::MayWrite | UseKind::Write) || may_stay_mapped && kind == UseKind::Any;
                handle.is_written |= handle.is_written_by_host;
                are_seen |= handle.is_array && kind > UseKind::Shape;
            }
            reports.extend(handle.reports(uses, handle.is_visible(bindings)));
        }
        self.are_seen_by_host |= are_seen;
        reports
    }
}
