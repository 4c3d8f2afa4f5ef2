//! The arrays that an exchange takes, and the buffers for their faces, both with their element types hidden.

use std::any::{Any, TypeId, type_name};
use std::ops::Range;

use accel_runtime::__private::{blank_value, read_values, write_values};
use accel_runtime::{Offload, Present};
use ndarray::{Array, ArrayBase, ArrayViewMut, DataMut, Dim, Dimension};

use crate::packing::{Packable, Section, cells_in, slices_of};

/// An array with `N` axes whose halo can be exchanged: a `Present` of an ndarray array, a plain one, or a mutable view.
///
/// Its elements are `Copy`. They are numbers or `bool`s, or else tuples, fixed arrays, `Option`s and types with
/// `#[offload]` that hold nothing else. The trait is sealed.
///
/// An element that holds anything else does not build, since it would mean nothing in another process:
///
/// ```compile_fail,E0080
/// #[accel_runtime::offload]
/// #[derive(Clone, Copy)]
/// struct Sample { mass: f64, label: &'static str }
///
/// let mut samples = ndarray::array![Sample { mass: 1.0, label: "ore" }];
/// std::hint::black_box(&mut samples as &mut dyn accel_mpi::Field<1>);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array whose halo can be exchanged on a grid with {N} axes",
    note = "that is an ndarray array with as many axes, a `Present` of one, or a mutable view",
    note = "its elements are `Copy`, and a struct or an enum of yours needs `#[offload]`"
)]
pub trait Field<const N: usize>: Faces<N> {}

/// The methods of a [`Field`]. Users cannot name this trait.
pub trait Faces<const N: usize> {
    #[doc(hidden)]
    fn accel_shape(&self) -> &[usize];

    #[doc(hidden)]
    fn accel_element(&self) -> ElementType;

    /// Copies a section to `buffer`, from `at` on. The buffer is one for this element type.
    #[doc(hidden)]
    fn accel_pack(&self, section: &Section<N>, buffer: &mut dyn Any, at: usize);

    /// Sets a section from `buffer`, from `at` on. The buffer is one for this element type.
    #[doc(hidden)]
    fn accel_unpack(&mut self, section: &Section<N>, buffer: &mut dyn Any, at: usize);
}

/// What an exchange needs to know of a field's elements.
pub struct ElementType {
    pub(super) name: &'static str,
    buffer_type: TypeId,
    new_buffer: fn(usize) -> Box<dyn Buffer>,
}

impl ElementType {
    fn of<T: Offload + Copy + 'static>() -> ElementType {
        ElementType {
            name: type_name::<T>(),
            buffer_type: TypeId::of::<Present<Vec<T>>>(),
            new_buffer: |cells| Box::new(Present::new(vec![blank_value::<T>(); cells])),
        }
    }

    /// Takes the first of the `spare` buffers that is for this type, or makes one.
    pub(super) fn buffer(&self, spare: &mut Vec<Box<dyn Buffer>>, cells: usize) -> Box<dyn Buffer> {
        match spare.iter().position(|buffer| <dyn Any>::type_id(buffer.as_ref()) == self.buffer_type) {
            Some(position) => spare.remove(position),
            None => (self.new_buffer)(cells),
        }
    }
}

/// The faces of one field across one axis, side by side. What arrives takes the place of what was sent.
pub(super) trait Buffer: Any {
    fn write(&self, cells: Range<usize>, message: &mut Vec<u8>);

    fn read(&mut self, cells: Range<usize>, message: &mut &[u8]);
}

impl<T: Offload + Copy + 'static> Buffer for Present<Vec<T>> {
    fn write(&self, cells: Range<usize>, message: &mut Vec<u8>) {
        // The whole buffer comes to the host, so that the second neighbour's face needs no wait of its own.
        write_values(&self.as_slice()[cells], message);
    }

    fn read(&mut self, cells: Range<usize>, message: &mut &[u8]) {
        read_values(&mut self[cells], message);
    }
}

fn typed<T: Offload + 'static>(buffer: &mut dyn Any) -> &mut Present<Vec<T>> {
    buffer.downcast_mut().expect("a field gets a buffer for its own element type")
}

/// Views the `cells` of a buffer in the shape of the section that they hold.
fn place_of<'a, T: Offload + 'static, D: Dimension>(
    buffer: &'a mut dyn Any,
    cells: Range<usize>,
    shape: D,
) -> ArrayViewMut<'a, T, D> {
    ArrayViewMut::from_shape(shape, &mut typed::<T>(buffer)[cells]).expect("the place has the cells of the section")
}

macro_rules! presents {
    ($($axes:literal),*) => {$(
        impl<T: Offload + Copy + 'static> Field<$axes> for Present<Array<T, Dim<[usize; $axes]>>> {}

        impl<T: Offload + Copy + 'static> Faces<$axes> for Present<Array<T, Dim<[usize; $axes]>>> {
            fn accel_shape(&self) -> &[usize] {
                self.shape()
            }

            fn accel_element(&self) -> ElementType {
                ElementType::of::<T>()
            }

            fn accel_pack(&self, section: &Section<$axes>, buffer: &mut dyn Any, at: usize) {
                self.pack(section, typed(buffer), at);
            }

            fn accel_unpack(&mut self, section: &Section<$axes>, buffer: &mut dyn Any, at: usize) {
                self.unpack(section, typed(buffer), at);
            }
        }
    )*};
}

presents!(1, 2, 3);

impl<T: Offload + Copy + 'static, S: DataMut<Elem = T>, const N: usize> Field<N> for ArrayBase<S, Dim<[usize; N]>, T> where
    Dim<[usize; N]>: Dimension
{
}

/// A plain array is on the host, so its faces are copied there.
impl<T: Offload + Copy + 'static, S: DataMut<Elem = T>, const N: usize> Faces<N> for ArrayBase<S, Dim<[usize; N]>, T>
where
    Dim<[usize; N]>: Dimension,
{
    fn accel_shape(&self) -> &[usize] {
        self.shape()
    }

    fn accel_element(&self) -> ElementType {
        ElementType::of::<T>()
    }

    fn accel_pack(&self, section: &Section<N>, buffer: &mut dyn Any, at: usize) {
        let face = self.slice_each_axis(slices_of(section));
        place_of(buffer, at..at + cells_in(section), face.raw_dim()).assign(&face);
    }

    fn accel_unpack(&mut self, section: &Section<N>, buffer: &mut dyn Any, at: usize) {
        let mut halo = self.slice_each_axis_mut(slices_of(section));
        let place = place_of(buffer, at..at + cells_in(section), halo.raw_dim());
        halo.assign(&place);
    }
}
