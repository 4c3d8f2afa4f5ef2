//! One parameter type for plain ndarray arrays and `Present`s.

use std::ops::IndexMut;
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::section::Section;
use ndarray::{
    ArrayBase, ArrayRef, ArrayView, ArrayView1, ArrayViewMut, ArrayViewMut1, Axis, Data, DataMut, Dim, Dimension, Ix1,
    NdIndex, RemoveAxis, SliceArg, SliceInfoElem,
};

use super::routes::{Route, family};
use super::{Indexable, IndexableMut, Ndarrays, Offload};

/// A writable ndarray array or a [`Present`](crate::Present) of one, with one to six axes. Sealed.
///
/// A function that takes `&impl Mappable<T, D>` or `&mut impl Mappable<T, D>` leaves a `Present` on
/// the device, whoever calls it. Besides indexing, it can call these methods of
/// the array: `len`, `is_empty`, `dim`, `raw_dim`, `shape`, `nrows`, `ncols`, `view`, `view_mut`,
/// `slice`, `slice_mut`, `row`, `row_mut`, `column`, `column_mut`, `fill` and `assign`.
pub trait Mappable<T, D: Rank>:
    Parts<T, D>
    + Values<T, D>
    + Route<family::GenericRead, AccelUnique = Self>
    + Route<family::GenericWrite, AccelShared = Self>
    + IndexableMut<Element = T, AccelKind = Ndarrays<D>>
    + IndexMut<D::Indices, Output = T>
    + IndexMut<D::Pattern, Output = T>
{
}

/// A dimension whose number of axes is fixed.
pub trait Rank: Dimension<Pattern: NdIndex<Self>> {
    /// The array of indices, `[usize; N]`, that selects one element.
    type Indices: NdIndex<Self>;
}

macro_rules! ranks {
    ($($rank:literal)*) => {$(
        impl Rank for Dim<[usize; $rank]> {
            type Indices = [usize; $rank];
        }
    )*};
}

ranks!(1 2 3 4 5 6);

/// The methods of a [`Mappable`]. It is unnameable, so they never hide a concrete array's own.
pub trait Parts<T, D: Dimension>: IndexableMut {
    /// Makes the elements in `section` current on the host, and returns the array.
    #[doc(hidden)]
    fn accel_read(&self, section: impl FnOnce(&[usize]) -> Section) -> &ArrayRef<T, D>;

    /// Makes the elements in `section` current on the host, and returns the array for the caller to write them.
    #[doc(hidden)]
    fn accel_write(&mut self, section: impl FnOnce(&[usize]) -> Section) -> &mut ArrayRef<T, D>;

    /// Returns the array with no download. The caller must set every element before it reads any.
    #[doc(hidden)]
    fn accel_overwrite(&mut self) -> &mut ArrayRef<T, D>;

    /// Tries to set every element on the device. If this returns false, the caller must set them.
    #[doc(hidden)]
    fn accel_fill(&mut self, _value: T) -> bool {
        false
    }

    /// Returns the array for its shape alone. The caller must read no element.
    #[doc(hidden)]
    fn accel_header(&self) -> &ArrayRef<T, D>;

    fn len(&self) -> usize {
        self.accel_header().len()
    }

    fn is_empty(&self) -> bool {
        self.accel_header().is_empty()
    }

    fn dim(&self) -> D::Pattern {
        self.accel_header().dim()
    }

    fn raw_dim(&self) -> D {
        self.accel_header().raw_dim()
    }

    fn shape<'a>(&'a self) -> &'a [usize]
    where
        T: 'a,
        D: 'a,
    {
        self.accel_header().shape()
    }

    fn nrows(&self) -> usize
    where
        D: Dimension<Smaller = Ix1>,
    {
        self.shape()[0]
    }

    fn ncols(&self) -> usize
    where
        D: Dimension<Smaller = Ix1>,
    {
        self.shape()[1]
    }

    fn view<'a>(&'a self) -> ArrayView<'a, T, D>
    where
        D: 'a,
    {
        self.accel_read(Section::whole).view()
    }

    #[track_caller]
    fn view_mut<'a>(&'a mut self) -> ArrayViewMut<'a, T, D>
    where
        D: 'a,
    {
        self.accel_write(Section::whole).view_mut()
    }

    fn slice<'a, I: SliceArg<D>>(&'a self, info: I) -> ArrayView<'a, T, I::OutDim>
    where
        D: 'a,
    {
        self.accel_read(|shape| sliced(shape, info.as_ref())).slice(info)
    }

    #[track_caller]
    fn slice_mut<'a, I: SliceArg<D>>(&'a mut self, info: I) -> ArrayViewMut<'a, T, I::OutDim>
    where
        D: 'a,
    {
        self.accel_write(|shape| sliced(shape, info.as_ref())).slice_mut(info)
    }

    fn row<'a>(&'a self, index: usize) -> ArrayView1<'a, T>
    where
        D: RemoveAxis<Smaller = Ix1> + 'a,
    {
        self.accel_read(line(0, index)).index_axis(Axis(0), index)
    }

    fn row_mut<'a>(&'a mut self, index: usize) -> ArrayViewMut1<'a, T>
    where
        D: RemoveAxis<Smaller = Ix1> + 'a,
    {
        self.accel_write(line(0, index)).index_axis_mut(Axis(0), index)
    }

    fn column<'a>(&'a self, index: usize) -> ArrayView1<'a, T>
    where
        D: RemoveAxis<Smaller = Ix1> + 'a,
    {
        self.accel_read(line(1, index)).index_axis(Axis(1), index)
    }

    fn column_mut<'a>(&'a mut self, index: usize) -> ArrayViewMut1<'a, T>
    where
        D: RemoveAxis<Smaller = Ix1> + 'a,
    {
        self.accel_write(line(1, index)).index_axis_mut(Axis(1), index)
    }

    #[track_caller]
    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        if !self.accel_fill(value.clone()) {
            self.accel_overwrite().fill(value);
        }
    }

    #[track_caller]
    fn assign<E: Dimension>(&mut self, values: &(impl Values<T, E> + ?Sized))
    where
        T: Clone,
    {
        let (layout, this) = self.accel_written();
        if let (Some(owner), Some(source)) = (this.accel_owner(), values.accel_owner())
            && owner.assign(&layout, source, &values.accel_layout())
        {
            return;
        }
        let values = values.accel_values();
        // A mismatch panics before anything is written, so the old values must survive it.
        match values.broadcast(self.raw_dim()) {
            Some(values) => self.accel_overwrite().assign(&values),
            None => self.accel_write(Section::whole).assign(values),
        }
    }
}

/// What `assign` takes: an ndarray array, a `Present` of one, or a pointer to either.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an ndarray array of `{T}` nor a `Present` of one")]
pub trait Values<T, D>: Indexable {
    /// Makes all the elements current on the host, and returns the array.
    #[doc(hidden)]
    fn accel_values(&self) -> &ArrayRef<T, D>;
}

macro_rules! values {
    ($([$($generics:tt)*] $array:ty => |$this:ident| $values:expr;)*) => {$(
        impl<T: Offload, D: Dimension, $($generics)*> Values<T, D> for $array {
            fn accel_values(&self) -> &ArrayRef<T, D> {
                let $this = self;
                $values
            }
        }
    )*};
}

values! {
    [] ArrayRef<T, D> => |array| array;
    [S: Data<Elem = T>] ArrayBase<S, D, T> => |array| array;
    [V: Values<T, D> + ?Sized] &V => |pointer| V::accel_values(pointer);
    [V: Values<T, D> + ?Sized] &mut V => |pointer| V::accel_values(pointer);
    [V: Values<T, D> + ?Sized] Box<V> => |pointer| V::accel_values(pointer);
    [V: Values<T, D> + ?Sized] Rc<V> => |pointer| V::accel_values(pointer);
    [V: Values<T, D> + ?Sized] Arc<V> => |pointer| V::accel_values(pointer);
}

fn line(axis: usize, index: usize) -> impl FnOnce(&[usize]) -> Section {
    move |shape| Section::whole(shape).with(axis, index..index.saturating_add(1))
}

/// The section around a slice. Where the slice is invalid, slicing panics before anything is read.
pub(crate) fn sliced(shape: &[usize], info: &[SliceInfoElem]) -> Section {
    let axes = info.iter().filter(|element| !element.is_new_axis()).zip(shape).map(|(element, &extent)| {
        let resolve = |index: isize| if index < 0 { extent.saturating_add_signed(index) } else { index as usize };
        match *element {
            SliceInfoElem::Slice { start, end, .. } => resolve(start)..end.map_or(extent, resolve),
            SliceInfoElem::Index(index) => resolve(index)..resolve(index) + 1,
            SliceInfoElem::NewAxis => unreachable!("new axes were filtered out"),
        }
    });
    axes.chain(std::iter::repeat(0..0)).take(shape.len()).collect()
}

macro_rules! plain_arrays {
    ($([$($generics:tt)*] $array:ty),*) => {$(
        impl<T: Offload, D: Rank, $($generics)*> Mappable<T, D> for $array {}

        impl<T: Offload, D: Dimension, $($generics)*> Parts<T, D> for $array {
            fn accel_read(&self, _: impl FnOnce(&[usize]) -> Section) -> &ArrayRef<T, D> {
                self
            }

            fn accel_write(&mut self, _: impl FnOnce(&[usize]) -> Section) -> &mut ArrayRef<T, D> {
                self
            }

            fn accel_overwrite(&mut self) -> &mut ArrayRef<T, D> {
                self
            }

            fn accel_header(&self) -> &ArrayRef<T, D> {
                self
            }
        }
    )*};
}

plain_arrays!([] ArrayRef<T, D>, [S: DataMut<Elem = T>] ArrayBase<S, D, T>);
