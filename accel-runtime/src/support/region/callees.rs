//! Proves that a call goes straight to an `#[offload]` function, whose first statement takes up the offers.
//!
//! The macro puts those functions in a section of their own, so the address of a function tells. A method call has no
//! address. For that the macro puts a *sibling* beside an inherent method, and code that never runs looks for it.

use std::marker::PhantomData;

use super::Inferred;
use crate::support::layers::{Layer, never};

/// Whether a function is in the linker section of `#[offload]` functions. The section's name has the runtime's version,
/// as each version has offers of its own.
#[cfg(target_os = "linux")]
#[inline(always)]
pub(super) fn takes_offers(function: *const ()) -> bool {
    macro_rules! section {
        ($prefix:literal) => {
            concat!($prefix, "accel_offload_", env!("CARGO_PKG_VERSION_MAJOR"), "_", env!("CARGO_PKG_VERSION_MINOR"))
        };
    }
    // SAFETY: the linker defines both symbols for a section with such a name. Only their addresses are used.
    unsafe extern "C" {
        #[link_name = section!("__start_")]
        safe static START: u8;
        #[link_name = section!("__stop_")]
        safe static STOP: u8;
    }
    /// Keeps the section in a program that has no other function there.
    // SAFETY: the section holds nothing but functions.
    #[unsafe(link_section = section!(""))]
    fn resident() {}

    let is_inside =
        |function: *const ()| ((&raw const START).addr()..(&raw const STOP).addr()).contains(&function.addr());
    is_inside(function) && is_inside(resident as *const ())
}

/// Other linkers do not say where a section ends.
#[cfg(not(target_os = "linux"))]
pub(super) fn takes_offers(_function: *const ()) -> bool {
    false
}

/// The method takes `&self`, or the receiver is a `&`.
pub struct ByShared;
/// The method takes `&mut self`, or the receiver is a `&mut`.
pub struct ByUnique;
/// Stands for the type that has the method, where no sibling was found.
pub struct Absent;

/// What the sibling of a method of `T` returns. `M` says how the method takes `self`.
pub struct Sibling<T: ?Sized, M>(PhantomData<(M, Layer<T>)>);

/// What a fence's method returns.
///
/// The fence on references is found after any rival that takes one, which then shows by its result. Nothing can stand
/// between a rival that takes `self` and the inherent method, so the fence on values conflicts with such a rival.
pub struct Fenced;

/// The search for a method of `T` that takes `self` by `M`, from a receiver that is passed by `R`.
pub struct Search<T: ?Sized, M, R>(PhantomData<(M, R, Layer<T>)>);

/// The receiver is the value itself.
pub struct ByValue;

impl<T: ?Sized> Layer<&T> {
    /// The type behind the reference, and the kind of the reference.
    pub fn accel_receiver(self) -> (Layer<T>, ByShared) {
        never()
    }
}

impl<T: ?Sized> Layer<&mut T> {
    /// The type behind the reference, and the kind of the reference.
    pub fn accel_receiver(self) -> (Layer<T>, ByUnique) {
        never()
    }
}

/// Gives [`Layer`] its `accel_receiver` for a type that is no reference.
pub trait NoReference: Sized {
    /// The type itself, which is passed by value.
    fn accel_receiver(self) -> (Self, ByValue) {
        never()
    }
}

impl<T: ?Sized> NoReference for Layer<T> {}

impl<T: ?Sized, M> Sibling<T, M> {
    /// Starts the search from a receiver.
    pub fn search<R>(self, _receiver: R) -> Search<T, M, R> {
        never()
    }
}

macro_rules! searches {
    ($($method:ty, $receiver:ty => $tried:ty;)*) => {$(
        impl<T> Search<T, $method, $receiver> {
            /// The type that has the method, and the reference and the value on which a rival would be found first.
            ///
            /// Where there is no such receiver it gives `V`, a type whose own method of that name hides any rival.
            #[allow(clippy::extra_unused_lifetimes, reason = "only some searches try a reference")]
            pub fn accel_tried<'a, V>(self, _vacant: V) -> (Layer<T>, $tried) {
                never()
            }
        }
    )*};
}

searches! {
    ByShared, ByShared => (V, V);
    ByShared, ByValue => (V, T);
    ByShared, ByUnique => (&'a mut T, T);
    ByUnique, ByUnique => (V, V);
    ByUnique, ByValue => (&'a T, T);
}

/// Gives [`Search`] its `accel_tried` where there is nothing to find.
pub trait NoSearch: Sized {
    /// Gives `Absent` as the type that has the method, which no receiver matches.
    fn accel_tried<V>(self, _vacant: V) -> (Layer<Absent>, (V, V)) {
        never()
    }
}

impl<T: ?Sized, M, R> NoSearch for Search<T, M, R> {}

impl<Receiver: ?Sized, Found: ?Sized, Results> Inferred<(Layer<Receiver>, Layer<Found>, Results)> {
    /// Whether the receiver's own type has the sibling, and only the fences were found before it.
    #[inline(always)]
    pub fn takes_offers(self) -> bool {
        typeid::of::<Receiver>() == typeid::of::<Found>() && typeid::of::<Results>() == typeid::of::<(Fenced, Fenced)>()
    }
}
