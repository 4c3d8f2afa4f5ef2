//! Copies of a launch's inputs, for a body that runs after its statement has ended.
//!
//! A copy reaches no memory but other copies and the elements of arrays, which their owners keep in place.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;

use accel_compiler::source::{Member, Shape};
use ndarray::{ArrayRef, ArrayView, ArrayViewMut, Dimension};

use super::Offload;

/// Blocks of memory that never move. What they hold is never dropped.
#[derive(Default)]
pub struct Snapshot(Vec<(*mut u8, Layout)>);

// SAFETY: a snapshot only frees its blocks, which any thread may do. Whoever uses their contents answers for that.
unsafe impl Send for Snapshot {}
// SAFETY: no method takes `&self`, so a shared snapshot gives access to nothing.
unsafe impl Sync for Snapshot {}

impl Snapshot {
    /// A copy of the bytes of a value, which must have no part that another thread may be changing.
    #[inline]
    pub(crate) fn bytes_of<T: ?Sized>(&mut self, value: &T) -> *mut u8 {
        // SAFETY: `value` is borrowed, and the layout is its own, so that many bytes can be read.
        unsafe { self.copy(std::ptr::from_ref(value).cast(), Layout::for_value(value)) }
    }

    /// # Safety
    /// `layout.size()` bytes can be read at `bytes`.
    unsafe fn copy(&mut self, bytes: *const u8, layout: Layout) -> *mut u8 {
        if layout.size() == 0 {
            return std::ptr::without_provenance_mut(layout.align());
        }
        // SAFETY: the size is not 0.
        let block = unsafe { alloc::alloc(layout) };
        if block.is_null() {
            alloc::handle_alloc_error(layout);
        }
        self.0.push((block, layout));
        // SAFETY: the block is new and has this size, and the caller promises that the bytes can be read.
        unsafe { block.copy_from_nonoverlapping(bytes, layout.size()) };
        block
    }

    /// Moves a value into the snapshot, which never drops it.
    #[inline]
    pub(crate) fn keep<T>(&mut self, value: T) -> *mut T {
        self.bytes_of(&ManuallyDrop::new(value)).cast()
    }

    /// Copies a value that is sized and points to nothing but elements. Any other gives `None`.
    #[inline]
    pub(super) fn of_value<T: Offload + ?Sized>(&mut self, value: &T) -> Option<*const T> {
        let is_whole = const { size_of::<*const T>() == size_of::<*const u8>() && is_all_inline(T::ACCEL_SHAPE) };
        // SAFETY: `is_whole` says that a `*const T` is a thin pointer, like the `*mut u8` that it is made from.
        is_whole.then(|| unsafe { std::mem::transmute_copy(&self.bytes_of(value)) })
    }

    /// Copies `target`, and makes a `P` that points to the copy. `P` is a reference or a `Box`, and so has the layout
    /// of a raw pointer.
    #[inline]
    pub(super) fn of_pointer<P, T: Offload + ?Sized>(&mut self, target: &T) -> Option<*const P> {
        let target = target.accel_snapshot(self)?;
        Some(self.keep(target).cast())
    }

    /// A slice is its elements, so nothing is copied. The pointer is not tied to this borrow, which the program's next
    /// borrow may end.
    #[inline]
    pub(super) fn of_slice<T>(slice: &[T]) -> *const [T] {
        std::ptr::slice_from_raw_parts(
            std::ptr::with_exposed_provenance(slice.as_ptr().expose_provenance()),
            slice.len(),
        )
    }

    /// Copies the header of an `ArrayRef`. That type is unsized, so the snapshot keeps a view that derefs to one.
    pub(super) fn of_header<T, D: Dimension>(&mut self, array: &ArrayRef<T, D>) -> Option<*const ArrayRef<T, D>> {
        // With a dynamic dimension, the view could own memory that nothing would free.
        let view: *mut ArrayView<T, D> = self.keep(D::NDIM.map(|_| array.view())?);
        // SAFETY: both view types have the same layout, and only a body that borrows the array mutably writes through
        // the result.
        Some(std::ptr::from_mut::<ArrayRef<T, D>>(unsafe { &mut *view.cast::<ArrayViewMut<T, D>>() }))
    }
}

impl Drop for Snapshot {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `copy` allocated each block with the layout beside it, and nothing else frees one.
        self.0.iter().for_each(|(block, layout)| unsafe { alloc::dealloc(*block, *layout) });
    }
}

/// Whether a value of this shape holds only numbers and the headers of arrays. A large fixed array does not count: a
/// launch takes it as an array, and a copy would move its elements.
const fn is_all_inline(shape: Shape) -> bool {
    const fn all(members: &[Member]) -> bool {
        let mut position = 0;
        while position < members.len() && is_all_inline(members[position].shape) {
            position += 1;
        }
        position == members.len()
    }
    match shape {
        Shape::Scalar(_) | Shape::Complex(_) | Shape::Wide(_) | Shape::Array(_) => true,
        Shape::List(member, _) => shape.words() <= Shape::MAX_TABLE_WORDS && is_all_inline(member.shape),
        Shape::Tuple(members) => all(members),
        Shape::Record(record, contents) if !record.is_enum => all(contents.variants[0]),
        Shape::Record(..) => shape.is_plain() && shape.words() <= Shape::MAX_TABLE_WORDS,
        Shape::Range(end, _) => end.is_plain(),
        Shape::Pointer(..) | Shape::Opaque => false,
    }
}
