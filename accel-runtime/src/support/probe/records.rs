//! What `#[offload]` on a struct or an enum implements, and how a nest learns which variant a name means.

use std::any::TypeId;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::source::{AXIS, COMPLEX, Hole, OPTION, ORDERING, Record, Shape};
use ndarray::Axis;
use num_complex::Complex;

use super::numbers::number_shape;
use super::{Probe, refuse_drop};
use crate::arrays::{Copies, Encoder, Known, Offload};
use crate::identity::identity;
use crate::support::layers::never;

/// A struct or an enum whose definition a nest knows.
#[diagnostic::on_unimplemented(
    message = "a nest cannot make or match a `{Self}`",
    note = "put `#[offload]` on a struct or an enum of yours"
)]
pub trait Marked: Sized {
    /// The definition of the type.
    const ACCEL_RECORD: &'static Record;

    /// A value of an enum's variant, if one can be made of zeros. A name can lie, but a `match` on this cannot.
    fn accel_sample(_variant: usize) -> Option<Self> {
        None
    }

    /// For each variant, the identity of its constructor function, if it is a tuple variant.
    fn accel_constructors() -> Vec<Option<TypeId>> {
        Vec::new()
    }
}

impl<T> Marked for Option<T> {
    const ACCEL_RECORD: &'static Record = &OPTION;

    fn accel_sample(variant: usize) -> Option<Self> {
        (variant == 0).then_some(None)
    }

    fn accel_constructors() -> Vec<Option<TypeId>> {
        vec![None, Some(identity(&Some::<T>))]
    }
}

impl Marked for Ordering {
    const ACCEL_RECORD: &'static Record = &ORDERING;

    fn accel_sample(variant: usize) -> Option<Self> {
        Some(variant.cmp(&1))
    }
}

impl<T> Marked for Complex<T> {
    const ACCEL_RECORD: &'static Record = &COMPLEX;
}

impl Marked for Axis {
    const ACCEL_RECORD: &'static Record = &AXIS;

    fn accel_constructors() -> Vec<Option<TypeId>> {
        vec![Some(identity(&Axis))]
    }
}

/// The variant at a position. `contents` is the answer of the probe's method of that name.
pub(super) fn variant_at<T: Marked>(position: Option<usize>, contents: Hole) -> Hole {
    let contents = if let Hole::Shape(Shape::Record(_, contents)) = contents { Some(contents) } else { None };
    position.map_or(Hole::Unknown, |position| Hole::Variant(T::ACCEL_RECORD, contents, position))
}

impl<T: Offload> Probe<T> {
    /// The type's shape, which describes its fields.
    pub fn contents(self) -> Hole {
        Hole::Shape(T::ACCEL_SHAPE)
    }
}

impl<T> Probe<T> {
    /// The variant that a pattern names. `is_named` is that pattern, without its fields.
    pub fn variant(self, contents: Hole, is_named: fn(&T) -> bool) -> Hole
    where
        T: Marked,
    {
        let mut unsampled = Vec::new();
        for position in 0..T::ACCEL_RECORD.variants.len() {
            match T::accel_sample(position).map(std::mem::ManuallyDrop::new) {
                Some(sample) if is_named(&sample) => return variant_at::<T>(Some(position), contents),
                Some(_) => {}
                None => unsampled.push(position),
            }
        }
        variant_at::<T>(unsampled.first().copied().filter(|_| unsampled.len() == 1), contents)
    }

    /// The variant that a nest makes, found as by `variant`. It does not compile for a type that has a `Drop`.
    pub fn made_variant(self, contents: Hole, is_named: fn(&T) -> bool) -> Hole
    where
        T: Marked,
    {
        refuse_drop::<T>();
        self.variant(contents, is_named)
    }
}

/// Ties a probe to the type that a pattern has matched, behind any references.
pub fn matched<M: Known<AccelReferent = T>, T>(_probe: Probe<T>, _matched: M) {}

/// A marked type, and the pointers to it that a field access looks through.
pub fn identities<T>() -> Vec<TypeId> {
    macro_rules! all {
        ($($ty:ty),*) => { vec![$(typeid::of::<$ty>(), typeid::of::<&$ty>(), typeid::of::<&mut $ty>()),*] };
    }
    all!(T, &T, &mut T, Box<T>, Rc<T>, Arc<T>)
}

/// A field of a marked type.
pub struct Field<T>(PhantomData<T>);

#[expect(missing_docs, reason = "`OpaqueField` documents them")]
impl<T: Offload> Field<T> {
    pub const SHAPE: Shape = T::ACCEL_SHAPE;

    #[inline(always)]
    pub fn encode<'a>(field: &'a T, to: &mut Encoder<'_, 'a>) {
        to.field(field);
    }

    #[inline(always)]
    pub fn payload(field: &T, to: &mut Encoder<'_, '_>) {
        to.payload(field);
    }

    #[inline(always)]
    pub fn decode(words: &mut &[u64]) -> T {
        T::accel_decode(words)
    }

    pub fn sample() -> Option<T> {
        T::ACCEL_SHAPE.is_plain().then(crate::arrays::offload::zeroed)
    }

    /// # Safety
    /// As for [`Offload::accel_alias`], and the field is in a copy.
    pub unsafe fn alias(field: *mut T, copies: &mut Copies) {
        // SAFETY: the caller promises that the field is live and lies in a copy, as `redirect` needs.
        unsafe { copies.redirect(field) }
    }
}

/// Gives [`Field`] its items for a type that no nest can touch.
pub trait OpaqueField<T> {
    /// The shape of the field's type.
    const SHAPE: Shape = Shape::Opaque;

    /// Gives the words and the arrays of a struct's field.
    fn encode(_field: &T, _to: &mut Encoder<'_, '_>) {}

    /// Gives the words of a variant's field.
    fn payload(_field: &T, _to: &mut Encoder<'_, '_>) {}

    /// Takes the words of a field of a plain value.
    fn decode(_words: &mut &[u64]) -> T {
        never()
    }

    /// A value made of zeros, if there is one.
    fn sample() -> Option<T> {
        // SAFETY: `number_shape` has found `T` to be a number, and zero bytes are a value of every number.
        number_shape(typeid::of::<T>()).map(|_| unsafe { std::mem::zeroed() })
    }

    /// Makes a field of a copy point to copies too.
    ///
    /// # Safety
    /// As for [`Offload::accel_alias`], and the field is in a copy.
    unsafe fn alias(_field: *mut T, _copies: &mut Copies) {}
}

impl<T> OpaqueField<T> for Field<T> {}
