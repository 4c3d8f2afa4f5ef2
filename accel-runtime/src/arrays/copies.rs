//! Holds one thread's copies of the headers of arrays, which are never dropped as values.

use std::mem::MaybeUninit;

use super::Offload;

/// Frees the memory of one copy.
type Free = unsafe fn(*mut ());

/// The copies that [`Offload::accel_alias`] makes.
#[derive(Default)]
pub struct Copies(Vec<(*mut (), Free)>);

impl Copies {
    pub(super) fn keep<T>(&mut self, value: T) -> *mut T {
        let copy = Box::into_raw(Box::new(MaybeUninit::new(value)));
        // SAFETY: it is the box that was just made, and is freed once.
        self.0.push((copy.cast(), |copy| drop(unsafe { Box::from_raw(copy.cast::<MaybeUninit<T>>()) })));
        copy.cast()
    }

    /// A copy of the bytes of a value.
    ///
    /// # Safety
    /// It is live, and no other thread changes those bytes.
    pub unsafe fn of<T>(&mut self, original: *mut T) -> *mut T {
        // SAFETY: the caller's promise.
        self.keep(unsafe { original.cast::<MaybeUninit<T>>().read() }).cast()
    }

    /// Makes a part of a copy point to copies too.
    ///
    /// # Safety
    /// As for [`Offload::accel_alias`].
    pub unsafe fn redirect<T: Offload>(&mut self, part: *mut T) {
        if const { T::ACCEL_SHAPE.reaches_beyond_itself() } {
            // SAFETY: the caller's promise.
            unsafe { part.copy_from(T::accel_alias(part, self), 1) }
        }
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        // SAFETY: each is paired with its own function.
        self.0.iter().for_each(|(copy, free)| unsafe { free(*copy) });
    }
}
