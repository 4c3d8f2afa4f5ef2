//! Gives each thread its part of a `Zip` or of an operation on a whole array, for ndarray's own code to run on.

use std::ops::Range;

use ndarray::{ArrayRef, ArrayView, Axis, Dimension, IntoNdProducer, NdProducer};

use super::sources::{Kind, view};
use super::view::View;
use crate::arrays::Indexable;

/// A chunk's share of a shape: a range of indices along the first axis.
pub struct Cut<D> {
    shape: D,
    indices: Range<usize>,
}

impl<D: Dimension> Cut<D> {
    /// Makes a chunk's cut from the shape of the first producer, and returns it with that producer's part.
    #[inline(always)]
    pub fn first<P: IntoNdProducer<Dim = D>>(producer: P, chunk: Range<u64>) -> (Self, P::Output) {
        let producer = producer.into_producer();
        let cut = Cut { shape: producer.raw_dim(), indices: chunk.start as usize..chunk.end as usize };
        let part = cut.of(producer);
        (cut, part)
    }

    /// The chunk's part of a producer. It panics unless the producer has the shape of the first.
    #[inline(always)]
    pub fn of<P: IntoNdProducer<Dim = D>>(&self, producer: P) -> P::Output {
        let producer = producer.into_producer();
        assert!(
            producer.raw_dim() == self.shape,
            "two arrays differ in shape: {:?} and {:?}",
            self.shape,
            producer.raw_dim()
        );
        producer.split_at(Axis(0), self.indices.end).0.split_at(Axis(0), self.indices.start).1
    }

    /// The chunk's part of an array, once that is broadcast to the shape of the first producer.
    #[inline(always)]
    pub fn broadcast<'a, T, E: Dimension>(&self, array: &'a ArrayRef<T, E>) -> ArrayView<'a, T, D> {
        let mismatch = || panic!("the shape {:?} cannot be broadcast to {:?}", array.shape(), self.shape);
        self.of(array.broadcast(self.shape.clone()).unwrap_or_else(mismatch))
    }

    /// The indices that `Zip::indexed` gives in the part.
    #[inline(always)]
    pub fn indices(&self) -> ndarray::iter::Indices<D>
    where
        D: Copy,
    {
        self.of(ndarray::indices(self.shape))
    }
}

/// The right side of an update of a whole array, where that is an array too.
pub struct Operand<'a, T, D>(ArrayView<'a, T, D>);

impl<'a, T, D> Operand<'a, T, D> {
    /// The operand as ndarray's operators take it.
    #[inline(always)]
    pub fn accel_value(&self) -> &ArrayView<'a, T, D> {
        &self.0
    }
}

impl<P: Indexable<AccelKind: Kind> + ?Sized> View<P> {
    /// The chunk's part of this array, as the right side of an update of a whole array.
    #[inline(always)]
    pub fn accel_operand<'a, D: Dimension>(self, cut: &Cut<D>) -> Operand<'a, P::Element, D> {
        let whole = view::<_, <P::AccelKind as Kind>::Dim>(self.elements);
        // SAFETY: the elements are borrowed for the launch, and not only for as long as `whole`.
        Operand(unsafe { cut.broadcast(&whole).raw_view().deref_into_view() })
    }
}
