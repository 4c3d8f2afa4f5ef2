//! The methods of a `Present` `Vec` or boxed slice that move less than all of it, or keep its pin.

use std::ops::{Index, IndexMut};
use std::slice::SliceIndex;

use accel_compiler::section::Section;
use num_traits::Zero;

use super::Present;
use crate::arrays::{Element, IndexableMut, Offload, flat_bytes};

/// The section that `index` selects, found without reading an element. `None` if the elements have no size.
fn selected<T, I: SliceIndex<[T]>>(elements: &[T], index: I) -> Option<Section> {
    let selected = &elements[index];
    let start = (std::ptr::from_ref(selected).addr() - elements.as_ptr().addr()).checked_div(size_of::<T>())?;
    Some(std::iter::once(start..start + size_of_val(selected) / size_of::<T>()).collect())
}

impl<T: Element + Zero> Present<Vec<T>> {
    /// `Present::new(vec![0; length])`, but the zeros are set on the GPU, which it opens, and do not travel.
    #[track_caller]
    pub fn zeroed(length: usize) -> Self {
        Present::of_zeros(vec![T::zero(); length])
    }
}

macro_rules! sequences {
    ($($sequence:ty),*) => {$(
        impl<T: Offload> Present<$sequence> {
            /// The number of elements. Nothing moves.
            pub fn len(&self) -> usize {
                self.array.len()
            }

            /// Whether it has no element. Nothing moves.
            pub fn is_empty(&self) -> bool {
                self.array.is_empty()
            }

            /// All elements, current and writable. It keeps the pin.
            #[track_caller]
            pub fn as_mut_slice(&mut self) -> &mut [T] {
                &mut self[..]
            }

            /// Sets every element, on the device if that is open. It keeps the pin, and nothing moves.
            #[track_caller]
            pub fn fill(&mut self, value: T)
            where
                T: Clone,
            {
                if !self.owner.fill(&self.array.accel_written().0, flat_bytes(&value)) {
                    self.array.fill(value);
                }
            }

            /// Sets every element from a slice of the same length. It keeps the pin, and nothing comes down.
            pub fn copy_from_slice(&mut self, values: &[T])
            where
                T: Copy,
            {
                // A mismatch panics before anything is written, so the old values must survive it.
                if values.len() == self.len() {
                    self.owner.before_overwrite();
                }
                self.array.copy_from_slice(values);
            }
        }

        impl<T: Offload, I: SliceIndex<[T]> + Clone> Index<I> for Present<$sequence> {
            type Output = I::Output;

            #[inline]
            #[track_caller]
            fn index(&self, index: I) -> &I::Output {
                self.owner.before_read(|| selected(&self.array, index.clone()));
                &self.array[index]
            }
        }

        impl<T: Offload, I: SliceIndex<[T]> + Clone> IndexMut<I> for Present<$sequence> {
            #[inline]
            #[track_caller]
            fn index_mut(&mut self, index: I) -> &mut I::Output {
                self.owner.before_write(|| selected(&self.array, index.clone()));
                &mut self.array[index]
            }
        }
    )*};
}

sequences!(Vec<T>, Box<[T]>);
