//! Hands the mapping of the `Vec` that a `collect` has made to whatever takes the `Vec`.

use super::Handle;
use super::described::Described;
use crate::arrays::{Hold, Indexable, Offload};
use crate::identity::identity;
use crate::present::Present;

/// Ends a collector's mapping, unless the device has filled the `Vec`. Any other `Vec` may be freed at once.
pub struct Collecting<'a, 'h>(&'a Handle<'h>);

impl Drop for Collecting<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() || !self.0.owner().is_stale_on_host() {
            self.0.owner().discard();
        }
    }
}

impl<'h> Handle<'h> {
    /// The handle of a new `Vec`. It copies nothing when it is dropped, as the `Vec` may be gone by then.
    #[inline]
    pub fn collector() -> Self {
        Handle::new(true, false)
    }

    /// Returns a guard, which must be dropped as soon as the launch is over.
    #[inline]
    pub fn while_collecting(&self) -> Collecting<'_, 'h> {
        Collecting(self)
    }

    /// Takes over the collector's mapping, once this handle's variable has been declared with the collected `Vec`.
    /// Unless this handle `keeps` the `Vec` mapped, it comes home instead.
    #[inline]
    #[track_caller]
    pub fn inherit(&self, collector: Handle<'_>, keeps: bool) {
        if keeps && collector.is_mapped() {
            self.owner().exchange(collector.owner());
            self.address.swap(&collector.address);
        } else {
            collector.release();
        }
    }

    /// The collector's `Vec` is about to replace this handle's array. `old` describes that array, and is `None` unless
    /// the handle can keep the new one mapped.
    #[track_caller]
    pub fn replace(&self, collector: Handle<'_>, old: Option<Described>) {
        let is_plain = |old: &Described| old.carried.is_none() && matches!(old.hold, Hold::Owned | Hold::Anchored);
        let is_served = |old: &Described| self.owner().layout().is_none_or(|it| it.address == old.layout.address);
        let is_place = !self.has_loan() || self.loan.as_ref().is_some_and(|loan| loan.is_fixed);
        let keeps = is_place && old.is_some_and(|old| is_plain(&old) && !old.has_drop && is_served(&old));
        if keeps {
            self.owner().discard()
        } else {
            self.release()
        }
        self.inherit(collector, keeps);
    }

    /// Calls a function with the collector's `Vec`. If the function only makes a `Present`, the mapping goes with it.
    #[track_caller]
    pub fn pass_to<T: Offload, F: FnOnce(Vec<T>) -> R, R>(self, function: F, collected: Vec<T>) -> R {
        let makers = [identity(&Present::<Vec<T>>::new), identity(&<Present<Vec<T>> as From<Vec<T>>>::from)];
        if !makers.contains(&identity(&function)) || !self.is_mapped() {
            self.release();
            return function(collected);
        }
        let result = function(collected);
        // SAFETY: `function` is one of the `makers`, and both return a `Present<Vec<T>>`.
        let present = unsafe { &*std::ptr::from_ref(&result).cast::<Present<Vec<T>>>() };
        present.accel_owner().into_iter().for_each(|owner| owner.exchange(self.owner()));
        result
    }
}
