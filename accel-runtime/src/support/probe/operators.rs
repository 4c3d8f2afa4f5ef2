//! Finds the marked `impl` behind an operator, an index or a conversion.
//!
//! A foreign trait takes no sibling. So each marked `impl` of one also implements [`Described`], with the same generics,
//! and coherence makes the two agree.
//!
//! For `2.0 * p`, [`Applies`] first asks whether `f64: Mul<Point>` at all. As `Point` is marked, the [`Provider`] is then
//! `f64` and not [`Standard`], and must be [`Described`] for `mul` and `Point`.

use std::marker::PhantomData;
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign, Mul, MulAssign,
    Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::source::builtin::tag;
use accel_compiler::source::{Describer, Hole, Overload};
use ndarray::Axis;

use super::numbers::{Primitive, number_shape};
use super::{Pair, Probe};
use crate::arrays::{Known, Origin, Own, Standard};

/// A method of a foreign trait, by the [`tag`] of its name.
pub struct Operator<const NAME: u128>;
/// A comparison method, by the tag of its name. Unlike an `Operator`, std forwards it through references.
pub struct Comparison<const NAME: u128>;

type Indexing = Operator<{ tag("index") }>;
type IndexingMut = Operator<{ tag("index_mut") }>;
type Converting = Operator<{ tag("from") }>;

/// A type whose method `O`, with an argument of the type `R`, is marked or derived.
#[diagnostic::on_unimplemented(
    message = "a nest cannot use this `impl` for `{Self}`: add `#[offload(routine)]` to it",
    label = "with `{R}`",
    note = "if it is derived, put `#[offload]` above the type's `#[derive]`"
)]
pub trait Described<O, R: ?Sized> {
    /// What the method means: its routine, or the comparison that is derived.
    fn meaning() -> Hole;
}

macro_rules! forwarded {
    ($($left:ty, $right:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<const NAME: u128, A: Described<Comparison<NAME>, B>, B> Described<Comparison<NAME>, $right> for $left {
            fn meaning() -> Hole {
                A::meaning()
            }
        }
    )*};
}

forwarded!(&A, &B; &A, &mut B; &mut A, &B; &mut A, &mut B;);

/// The meaning of a comparison that follows from `eq` or from `partial_cmp`.
pub fn following(leader: Hole) -> Hole {
    if let Hole::Routine(describe) = leader { Hole::Following(describe) } else { Hole::Unknown }
}

/// The meaning of a comparison that `T` derives.
pub fn derived<T>() -> Hole {
    Hole::Operands([typeid::of::<T>(); 2])
}

macro_rules! known {
    ($([$($generics:tt)*] $ty:ty),* => Standard) => {$(
        impl<$($generics)*> Known for $ty {
            type AccelOrigin = Standard;
            type AccelReferent = Self;
        }
    )*};
    ($($pointer:ty),* => pointee) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Known + ?Sized> Known for $pointer {
            type AccelOrigin = T::AccelOrigin;
            type AccelReferent = T::AccelReferent;
        }
    )*};
}

known!(&T, &mut T, Box<T>, Rc<T>, Arc<T> => pointee);
known! {
    [] (), [A] (A,), [A, B] (A, B), [A, B, C] (A, B, C), [A, B, C, D] (A, B, C, D), [T, const N: usize] [T; N],
    [T] Option<T>, [] std::cmp::Ordering, [] Axis => Standard
}

/// Names the type that has the operator for these origins. It is the left operand's only if one of the two is marked.
///
/// A literal has no origin until its type is settled, so the search for a marked `impl` cannot change its type.
type Provider<L, First, Second> = <<First as Origin>::With<Second> as Origin>::Provider<L>;

/// Looks an operator up in the type that a `Provider` names.
pub trait Resolve<O, R> {
    /// The meaning of the marked `impl`, or [`Hole::Builtin`] if the operator is std's.
    fn meaning() -> Hole;
}

impl<O, L: Described<O, R> + ?Sized, R> Resolve<O, R> for PhantomData<L> {
    fn meaning() -> Hole {
        L::meaning()
    }
}

#[diagnostic::do_not_recommend]
impl<O, R> Described<O, R> for Standard {
    fn meaning() -> Hole {
        Hole::Builtin
    }
}

/// A type that has the method `O` for an `R`, marked or not. Where it has none, rustc has reported that already.
pub trait Applies<O, R> {}

macro_rules! applies {
    ($($kind:ident: $($method:ident $bound:path),*;)*) => {$($(
        impl<L: $bound + ?Sized, R> Applies<$kind<{ tag(stringify!($method)) }>, R> for L {}
    )*)*};
}

applies! {
    Operator: neg Neg, not Not, add Add<R>, sub Sub<R>, mul Mul<R>, div Div<R>, rem Rem<R>;
    Operator: bitand BitAnd<R>, bitor BitOr<R>, bitxor BitXor<R>, shl Shl<R>, shr Shr<R>;
    Operator: add_assign AddAssign<R>, sub_assign SubAssign<R>, mul_assign MulAssign<R>, div_assign DivAssign<R>;
    Operator: rem_assign RemAssign<R>, shl_assign ShlAssign<R>, shr_assign ShrAssign<R>;
    Operator: bitand_assign BitAndAssign<R>, bitor_assign BitOrAssign<R>, bitxor_assign BitXorAssign<R>;
    Comparison: eq PartialEq<R>, ne PartialEq<R>;
    Comparison: lt PartialOrd<R>, le PartialOrd<R>, gt PartialOrd<R>, ge PartialOrd<R>;
}

/// Two operands and the operator between them.
pub struct Operation<L: ?Sized, R, O>(PhantomData<fn(&L, R, O)>);

impl<L: ?Sized, R> Probe<Pair<L, R>> {
    /// The two types as the operands of an operator.
    pub fn under<O>(self, _operator: O) -> Operation<L, R, O> {
        Operation(PhantomData)
    }
}

impl<L: Known + Applies<O, R> + ?Sized, R: Known, O> Operation<L, R, O> {
    /// What the operator means for these operands.
    pub fn operator(self) -> Hole
    where
        Provider<L, L::AccelOrigin, R::AccelOrigin>: Resolve<O, R>,
    {
        <Provider<L, L::AccelOrigin, R::AccelOrigin>>::meaning()
    }
}

/// The answer for operands whose types are parameters, or are not marked. The expander then goes by the values.
pub trait AnyOperation {
    /// The types of the operands.
    fn operator(self) -> Hole;
}

impl<L: ?Sized, R, O> AnyOperation for Operation<L, R, O> {
    fn operator(self) -> Hole {
        Probe::<Pair<L, R>>::new().operands()
    }
}

impl<L: Known, R: Known> Probe<Pair<L, R>> {
    /// How the first type becomes the second.
    pub fn conversion(self) -> Hole
    where
        Provider<R, R::AccelOrigin, L::AccelOrigin>: Resolve<Converting, L>,
    {
        match <Provider<R, R::AccelOrigin, L::AccelOrigin>>::meaning() {
            Hole::Builtin => AnyPair::conversion(self),
            marked => marked,
        }
    }
}

impl<L: Primitive, R: Primitive> Probe<Pair<L, R>> {
    /// Answers that both sides of an update such as `a += b` are primitive, so that Rust evaluates the right one first.
    pub fn is_primitive(self) -> Hole {
        Hole::Truth(true)
    }
}

impl<I: Iterator, T: Known> Probe<Pair<I, T>> {
    /// The `sum` or the `product` that makes a marked type of an iterator's items, or else the type of the number.
    pub fn total<O>(self, _function: O) -> Hole
    where
        Provider<T, T::AccelOrigin, Standard>: Resolve<O, I::Item>,
    {
        match <Provider<T, T::AccelOrigin, Standard>>::meaning() {
            Hole::Builtin => self.result().number(),
            marked => marked,
        }
    }
}

impl<A: Known<AccelOrigin = Own> + ?Sized, I> Probe<Pair<A, I>> {
    /// The type's own `Index`, with the `IndexMut` that the access may use.
    pub fn index(self, writer: Hole) -> Hole
    where
        A::AccelReferent: Described<Indexing, I>,
    {
        let describer =
            |hole: Hole| -> Option<Describer> { if let Hole::Routine(it) = hole { Some(it) } else { None } };
        describer(<A::AccelReferent>::meaning()).map_or(Hole::Unknown, |read| Hole::Indexing(read, describer(writer)))
    }

    /// The type's own `IndexMut`, for an access that needs one.
    pub fn writer(self) -> Hole
    where
        A::AccelReferent: Described<IndexingMut, I>,
    {
        <A::AccelReferent>::meaning()
    }
}

impl<A: Known<AccelReferent: Described<IndexingMut, I>> + ?Sized, I> Probe<Pair<A, I>> {
    /// The type's own `IndexMut`, for an access that may do without.
    pub fn any_writer(self) -> Hole {
        <A::AccelReferent>::meaning()
    }
}

/// The answers for types that are parameters, or that are not marked. The expander then goes by the values.
pub trait AnyPair: Sized {
    /// The two types of the pair.
    fn operands(self) -> Hole;

    /// How the first type becomes the second.
    fn conversion(self) -> Hole;

    /// The type of the result.
    fn total<O>(self, function: O) -> Hole;

    /// The types of the base and the index.
    fn index(self, _writer: Hole) -> Hole {
        self.operands()
    }

    /// Answers that the sides of an update are not both primitive, so that Rust evaluates the left one first.
    #[expect(clippy::wrong_self_convention, reason = "the receiver's references rank the answers")]
    fn is_primitive(self) -> Hole {
        Hole::Truth(false)
    }

    /// Answers that no marked `IndexMut` is known, for an access that needs one.
    fn writer(self) -> Hole {
        Hole::Unknown
    }

    /// Answers that no marked `IndexMut` is known, for an access that may do without.
    fn any_writer(self) -> Hole {
        Hole::Unknown
    }
}

impl<L: ?Sized, R> AnyPair for Probe<Pair<L, R>> {
    fn operands(self) -> Hole {
        Hole::Operands([typeid::of::<L>(), typeid::of::<R>()])
    }

    fn conversion(self) -> Hole {
        match [typeid::of::<L>(), typeid::of::<R>()] {
            [from, to] if let (Some(_), Some(shape)) = (number_shape(from), number_shape(to)) => Hole::Shape(shape),
            [from, to] if from == to => Hole::Truth(true),
            types => Hole::Operands(types),
        }
    }

    fn total<O>(self, _: O) -> Hole {
        self.result().number()
    }
}

/// Whether `L` has a marked method `O` for `R`.
pub struct Listed<O, L, R>(PhantomData<fn(O, L, R)>);

/// Makes an entry of a type's list, from the name of the method.
pub type Entry = Option<fn(&'static str) -> Overload>;

impl<O, L: Described<O, R>, R> Listed<O, L, R> {
    /// The entry for a method that is marked.
    pub const ENTRY: Entry =
        Some(|method| Overload { method, operands: [typeid::of::<L>(), typeid::of::<R>()], meaning: L::meaning() });
}

/// Gives [`Listed`] its constant where the method is not marked.
pub trait Unlisted {
    /// There is no entry, as the method is not marked.
    const ENTRY: Entry = None;
}

impl<O, L, R> Unlisted for Listed<O, L, R> {}

/// The overloads among some entries. `Index` and `IndexMut` become one.
pub fn overloads(entries: &[(&'static str, Entry)]) -> Vec<Overload> {
    let all = Vec::from_iter(entries.iter().filter_map(|(method, entry)| entry.map(|make| make(method))));
    let writer = |operands| {
        all.iter().find_map(|it| match it.meaning {
            Hole::Routine(write) if it.method == "index_mut" && it.operands == operands => Some(write),
            _ => None,
        })
    };
    let joined = |it: &Overload| match it.meaning {
        Hole::Routine(read) if it.method == "index" => {
            Overload { meaning: Hole::Indexing(read, writer(it.operands)), ..*it }
        }
        _ => Overload { ..*it },
    };
    all.iter().map(joined).collect()
}
