//! Lets a borrowed `Present` head a loop or a `Zip`, as its array can. A mutable one keeps the pin.
//!
//! One impl for every `&A: IntoIterator` would send rustc into a recursion in users' unrelated code.

use std::ops::Deref;

use ndarray::{Array, Dimension, IntoNdProducer};

use super::Present;
use crate::arrays::Offload;

/// Implements a conversion for a borrowed `Present` as it is for the borrowed array or its view.
macro_rules! forward {
    ($conversion:ident::$method:ident -> $output:ident, $($other:ident),*; [$($generics:tt)*] $present:ty as $like:ty, $view:expr) => {
        impl<'a, T: Offload, $($generics)*> $conversion for $present {
            type $output = <$like as $conversion>::$output;
            $(type $other = <$like as $conversion>::$other;)*

            #[track_caller]
            fn $method(self) -> Self::$output {
                $view(self).$method()
            }
        }
    };
}

macro_rules! iterators {
    ($($rest:tt)*) => { forward!(IntoIterator::into_iter -> IntoIter, Item; $($rest)*); };
}

macro_rules! iterators_and_producers {
    ($($rest:tt)*) => {
        iterators!($($rest)*);
        forward!(IntoNdProducer::into_producer -> Output, Item, Dim; $($rest)*);
    };
}

iterators!([] &'a Present<Box<[T]>> as &'a [T], Present::deref);
iterators!([] &'a mut Present<Box<[T]>> as &'a mut [T], Present::<Box<[T]>>::as_mut_slice);
iterators_and_producers!([] &'a Present<Vec<T>> as &'a [T], Present::deref);
iterators_and_producers!([] &'a mut Present<Vec<T>> as &'a mut [T], Present::<Vec<T>>::as_mut_slice);
iterators_and_producers!([D: Dimension] &'a Present<Array<T, D>> as &'a Array<T, D>, Present::deref);
iterators_and_producers!([D: Dimension] &'a mut Present<Array<T, D>> as &'a mut Array<T, D>, Present::view_mut);
