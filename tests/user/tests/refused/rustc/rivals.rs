//! Each mix of a marked method `f`, an unmarked rival and a receiver in which rustc calls the rival.
//!
//! A module's name says where the marked method is and how it takes `self`, and then the same of the rival.
//! A function is named after its receiver.

#![allow(unused)]

use accel_runtime::{Offload, offload};

macro_rules! deref {
    ($wrapper:ident) => {
        impl<T> std::ops::Deref for $wrapper<T> { type Target = T; fn deref(&self) -> &T { &self.0 } }
        impl<T> std::ops::DerefMut for $wrapper<T> { fn deref_mut(&mut self) -> &mut T { &mut self.0 } }
    };
}

// Valid: with no rival, the nests compile.
mod inherent_value_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid: with no rival, the nests compile.
mod inherent_shared_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid: with no rival, the nests compile.
mod inherent_mutable_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid: with no rival, the nests compile.
mod bound_value_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid: with no rival, the nests compile.
mod bound_shared_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid: with no rival, the nests compile.
mod bound_mutable_alone {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }
    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_mutable_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_mutable_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_mutable_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_value_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_value_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_value_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_mutable_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_mutable_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_mutable_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &mut V {}

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_shared_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_shared_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_shared_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_mutable_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod inherent_mutable_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod inherent_mutable_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] impl V { fn f(&mut self) -> u8 { 1 } }
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_inherent_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_bound_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_trait_for_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_inherent_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&self) -> u8 { 2 } }

// Two errors
    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_bound_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_mutable_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_mutable_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_mutable_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_inherent_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&mut self) -> u8 { 2 } }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_bound_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_value_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_value_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_inherent_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_inherent_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_bound_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_bound_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_mutable_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_mutable_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_mutable_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &mut V {}

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_inherent_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&mut self) -> u8 { 2 } }

// Two errors
    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_bound_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

// Two errors
    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_shared_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

// Two errors
    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_shared_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_shared_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_inherent_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_inherent_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_inherent_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    impl V { fn f(&mut self) -> u8 { 2 } }
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_bound_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_bound_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_bound_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl<X: Rival> Marked for X {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_twice_shared_v_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed(a: &mut [u8], mut v: Box<V>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_twice_shared_v_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_mutable_against_trait_for_twice_shared_v_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for &&V {}

    #[offload] fn twice_shared(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod trait_mutable_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod trait_mutable_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped(a: &mut [u8], v: V) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_bound_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }
}

// Valid
mod bound_value_against_bound_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn mutable<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod bound_value_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_value_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_bound_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

    #[offload] fn mutable<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn mutable<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }

    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_bound_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl Rival for V {}

    #[offload] fn mutable<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&mut v).f(); }
    }
}

// Valid
mod bound_shared_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_shared_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_trait_for_all_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

// Two errors
    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

// Two errors
    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_trait_for_all_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_bound_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_bound_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&self) -> u8 { 2 } }
    impl Rival for V {}
    #[offload] struct W<T>(T);
    deref!(W);

    #[offload] fn value<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = v.f(); }
    }

// Two errors
    #[offload] fn shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked + Rival>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked + Rival>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_trait_for_all_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    trait Rival: Sized { fn f(&mut self) -> u8 { 2 } }
    impl<X> Rival for X {}
    #[offload] struct W<T>(T);
    deref!(W);

// Two errors
    #[offload] fn shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&v).f(); }
    }

// Two errors
    #[offload] fn twice_shared<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = v; *x = (&&v).f(); }
    }

    #[offload] fn boxed<T: Copy + Offload + Marked>(a: &mut [u8], mut v: Box<T>) {
        #[acc(parallel)] for x in a { *x = v.f(); }
    }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_wrapper_value {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_wrapper_shared {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// Valid
mod bound_mutable_against_wrapper_mutable {
    use super::*;
    #[offload] #[derive(Clone, Copy)] struct V(u8);
    #[offload(routine)] trait Marked: Sized { fn f(&mut self) -> u8 { 1 } }
    #[offload(routine)] impl Marked for V {}
    #[offload] struct W<T>(T);
    deref!(W);
    impl<T> W<T> { fn f(&mut self) -> u8 { 2 } }

    #[offload] fn wrapped<T: Copy + Offload + Marked>(a: &mut [u8], v: T) {
        #[acc(parallel)] for x in a { let mut v = W(v); *x = v.f(); }
    }
}

// `V::F(1)` would mean the variant.
#[allow(non_snake_case)]
mod inherent_against_variant {
    use super::*;
    #[offload] #[derive(Clone, Copy)] enum V { F(u8), G }
    #[offload(routine)] impl V { fn F(_: u8) -> V { V::G } }
}

fn main() {}
