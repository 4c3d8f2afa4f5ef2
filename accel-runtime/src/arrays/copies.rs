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
        // SAFETY: only `drop` calls this function, once, with the pointer of the box that was just made.
        self.0.push((copy.cast(), |copy| drop(unsafe { Box::from_raw(copy.cast::<MaybeUninit<T>>()) })));
        copy.cast()
    }

    /// Copies the bytes of a value, and returns a pointer to the copy.
    ///
    /// # Safety
    /// `original` points to a live value, and no other thread changes its bytes.
    pub unsafe fn of<T>(&mut self, original: *mut T) -> *mut T {
        // SAFETY: the caller promises that the bytes can be read. As a `MaybeUninit`, the copy is never dropped.
        self.keep(unsafe { original.cast::<MaybeUninit<T>>().read() }).cast()
    }

    /// Replaces a part of a copy by its alias, so that any headers that it points to are copies too.
    ///
    /// # Safety
    /// As for [`Offload::accel_alias`].
    pub unsafe fn redirect<T: Offload>(&mut self, part: *mut T) {
        if const { T::ACCEL_SHAPE.reaches_beyond_itself() } {
            // SAFETY: the caller promises that `part` is live. It lies in this thread's copy, so it can be overwritten.
            unsafe { part.copy_from(T::accel_alias(part, self), 1) }
        }
    }
}

impl Drop for Copies {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `keep` paired each copy with the function for its type, and nothing else frees it.
        self.0.iter().for_each(|(copy, free)| unsafe { free(*copy) });
    }
}
