//! The methods of a `Present` ndarray array that move less than all of it, or keep its pin.

use std::ops::{Index, IndexMut};

use accel_compiler::section::Section;
use ndarray::{
    Array, Array2, ArrayRef, ArrayView, ArrayView1, ArrayViewMut, ArrayViewMut1, Dimension, NdIndex, ShapeBuilder,
    SliceArg,
};
use num_traits::Zero;

use super::Present;
use crate::arrays::{Element, Indexable, IndexableMut, Mappable, Offload, Parts, Rank, Values, flat_bytes};

impl<T: Offload, D: Rank> Mappable<T, D> for Present<Array<T, D>> {}

impl<T: Offload, D: Dimension> Parts<T, D> for Present<Array<T, D>> {
    #[track_caller]
    fn accel_read(&self, section: impl FnOnce(&[usize]) -> Section) -> &ArrayRef<T, D> {
        self.owner.before_read(|| Some(section(self.array.accel_layout().shape())));
        &self.array
    }

    #[track_caller]
    fn accel_write(&mut self, section: impl FnOnce(&[usize]) -> Section) -> &mut ArrayRef<T, D> {
        self.owner.before_write(|| Some(section(self.array.accel_layout().shape())));
        &mut self.array
    }

    #[track_caller]
    fn accel_overwrite(&mut self) -> &mut ArrayRef<T, D> {
        self.owner.before_overwrite();
        &mut self.array
    }

    #[track_caller]
    fn accel_fill(&mut self, value: T) -> bool {
        self.owner.fill(&self.array.accel_written().0, flat_bytes(&value))
    }

    fn accel_header(&self) -> &ArrayRef<T, D> {
        &self.array
    }
}

impl<T: Offload, D: Dimension> Values<T, D> for Present<Array<T, D>> {
    fn accel_values(&self) -> &ArrayRef<T, D> {
        self
    }
}

/// Makes methods of [`Parts`] inherent, so that they come before those that `Deref` reaches.
macro_rules! forward {
    ($($name:ident $([$($generics:tt)*])? ($receiver:ty $(, $argument:ident: $ty:ty)*) $(-> $result:ty)?;)*) => {$(
        #[doc = concat!("The array's `", stringify!($name), "`. [`Present`] says what it moves.")]
        #[track_caller]
        pub fn $name$(<$($generics)*>)?(self: $receiver $(, $argument: $ty)*) $(-> $result)? {
            Parts::$name(self $(, $argument)*)
        }
    )*};
}

impl<T: Offload, D: Dimension> Present<Array<T, D>> {
    forward! {
        len(&Self) -> usize;
        is_empty(&Self) -> bool;
        dim(&Self) -> D::Pattern;
        raw_dim(&Self) -> D;
        shape(&Self) -> &[usize];
        view(&Self) -> ArrayView<'_, T, D>;
        view_mut(&mut Self) -> ArrayViewMut<'_, T, D>;
        slice[I: SliceArg<D>](&Self, info: I) -> ArrayView<'_, T, I::OutDim>;
        slice_mut[I: SliceArg<D>](&mut Self, info: I) -> ArrayViewMut<'_, T, I::OutDim>;
    }
}

impl<T: Element + Zero, D: Dimension> Present<Array<T, D>> {
    /// `Present::new(Array::zeros(shape))`, but the zeros are set on the GPU, which it opens, and do not travel.
    #[track_caller]
    pub fn zeros(shape: impl ShapeBuilder<Dim = D>) -> Self {
        Present::of_zeros(Array::zeros(shape))
    }
}

impl<T: Offload + Clone, D: Dimension> Present<Array<T, D>> {
    forward! {
        fill(&mut Self, value: T);
        assign[E: Dimension](&mut Self, values: &(impl Values<T, E> + ?Sized));
    }
}

impl<T: Offload> Present<Array2<T>> {
    forward! {
        nrows(&Self) -> usize;
        ncols(&Self) -> usize;
        row(&Self, index: usize) -> ArrayView1<'_, T>;
        row_mut(&mut Self, index: usize) -> ArrayViewMut1<'_, T>;
        column(&Self, index: usize) -> ArrayView1<'_, T>;
        column_mut(&mut Self, index: usize) -> ArrayViewMut1<'_, T>;
    }
}

const OUT_OF_BOUNDS: &str = "ndarray: index out of bounds";

impl<T: Offload, D: Dimension, I: NdIndex<D>> Index<I> for Present<Array<T, D>> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        let Some(element) = self.array.get_ptr(index) else { panic!("{OUT_OF_BOUNDS}") };
        self.owner.before_read(|| self.array.accel_layout().element_at(element.addr()));
        // SAFETY: the element is in the array, and no download rewrites an element that is current.
        unsafe { &*element }
    }
}

impl<T: Offload, D: Dimension, I: NdIndex<D>> IndexMut<I> for Present<Array<T, D>> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        let Some(element) = self.array.get_mut_ptr(index) else { panic!("{OUT_OF_BOUNDS}") };
        self.owner.before_write(|| self.array.accel_layout().element_at(element.addr()));
        // SAFETY: the element is in the array, which is borrowed mutably, and no copy of it is in flight.
        unsafe { &mut *element }
    }
}
