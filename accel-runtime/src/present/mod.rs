//! An array that stays on the device between calls.
//!
//! It reports each host use to its owner, and knows nothing about the macro or about launches.

mod array;
mod iterators;
mod sequence;

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::arrays::routes::family::{GenericRead, GenericWrite, NdarrayWrite, SliceWrite, Write};
use crate::arrays::routes::{Nothing, Route, routes};
use crate::arrays::{Indexable, IndexableMut, Storage};
use crate::coherence::Viewers;
use crate::device;
use crate::error::{Error, ErrorKind};
use crate::insight::Origin;
use crate::layout::Layout;
use crate::owner::Owner;
use crate::settings::{self, Target};

/// Owns an array and keeps it mapped between calls: OpenACC's `enter data`.
///
/// It derefs to the array, and the host always sees current values. A borrow of it can head a `for` or a `Zip`
/// wherever one of the array can.
///
/// | On the host | What moves |
/// |---|---|
/// | `len`, `is_empty`, `dim`, `shape`, `nrows`, `ncols` | Nothing. |
/// | Indexing, `slice`, `row`, `column` and their `_mut` forms | That section alone. |
/// | `fill`; `assign` from a `Present` | Nothing: it is done on the device. |
/// | Any other `assign`, and `copy_from_slice` | Nothing of its own comes down. |
/// | `view`, `view_mut`, `as_mut_slice`, anything else by `&` | All that the device changed. |
/// | Anything else by `&mut` | The same, and the mapping and its pin end. |
///
/// # Panics
/// If the driver fails while the device has the only current values, every later read panics.
///
/// ```
/// use accel_runtime::{Present, offload};
///
/// #[offload]
/// fn double(values: &mut Present<Vec<f32>>) {
///     #[acc(parallel)]
///     for i in 0..values.len() {
///         values[i] *= 2.0;
///     }
/// }
///
/// let mut values = Present::new(vec![1.0; 100]);
/// double(&mut values);
/// double(&mut values); // moves no data
/// assert_eq!(values[99], 4.0);
/// ```
pub struct Present<A: Storage> {
    // Dropped first, so that no pin or copy outlives the array.
    owner: Owner,
    array: A,
}

impl<A: Storage> Present<A> {
    /// Takes the array. Nothing moves until a nest needs it.
    pub fn new(array: A) -> Self {
        Present { owner: Owner::new(Viewers::Program), array }
    }

    /// Gives the array back, with its current values.
    pub fn into_inner(this: Self) -> A {
        this.owner.release();
        this.array
    }

    /// Starts to copy the array to the GPU now. Where nests would run on the host, it does nothing.
    #[track_caller]
    pub fn prefetch(this: &Self) -> Result<(), Error> {
        let (target, _) = settings::current()?;
        if matches!(target, Target::Multicore | Target::Serial) {
            return Ok(());
        }
        this.owner.lend_to_device(false);
        let (layout, origin) = (this.array.accel_layout(), Origin::call("prefetch"));
        match device::open_and([this.owner.id], |device| device.prefetch(this.owner.id, &layout, origin)) {
            Err(error)
                if target == Target::Auto && matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoDevice) =>
            {
                Ok(())
            }
            result => result,
        }
    }
}

impl<A: Storage> Deref for Present<A> {
    type Target = A;

    #[track_caller]
    fn deref(&self) -> &A {
        self.owner.before_read(|| None);
        &self.array
    }
}

impl<A: Storage> DerefMut for Present<A> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut A {
        self.owner.release();
        &mut self.array
    }
}

impl<A: Storage> From<A> for Present<A> {
    fn from(array: A) -> Self {
        Present::new(array)
    }
}

impl<A: Storage + Clone> Clone for Present<A> {
    fn clone(&self) -> Self {
        Present::new(A::clone(self))
    }
}

impl<A: Storage + fmt::Debug> fmt::Debug for Present<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        A::fmt(self, f)
    }
}

impl<A: Storage> Indexable for Present<A> {
    type Element = A::Element;

    fn accel_layout(&self) -> Layout {
        self.array.accel_layout()
    }

    fn accel_owner(&self) -> Option<&Owner> {
        Some(&self.owner)
    }
}

impl<A: Storage> IndexableMut for Present<A> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (self.array.accel_written().0, self)
    }
}

// A `Present` looks after itself. Only what overwrites it needs to know whose method it is.
routes! {
    [A: Storage] Present<A>: Write NdarrayWrite SliceWrite GenericWrite => (takes_unique);
    [A: Storage] Present<A>: GenericRead => (takes_shared);
}
