//! An array that stays on the device between calls.
//!
//! It reports each host use to its owner, and knows nothing about the macro or about launches.

mod array;
mod iterators;
mod sequence;

use std::any::TypeId;
use std::fmt;
use std::ops::{Deref, DerefMut};

use accel_compiler::ir::MAX_RANK;
use accel_compiler::source::{ArrayShape, Shape};
use ndarray::{Array, Dimension};

use crate::arrays::routes::family::{
    FlatWrite, GenericRead, GenericWrite, NdarrayWrite, SliceRead, SliceWrite, VecWrite, Write,
};
use crate::arrays::routes::{Nothing, Route, routes};
use crate::arrays::{AnyArray, Copies, Encoder, Held, Hold, Holder, Indexable, IndexableMut, Offload, Snapshot};
use crate::coherence::{MappingId, Viewers};
use crate::device::{self, Device};
use crate::error::{Error, ErrorKind};
use crate::insight::{KnownPresent, Origin};
use crate::layout::Layout;
use crate::owner::Owner;
use crate::settings::{self, Target};

/// Owns an array and keeps it mapped between calls: OpenACC's `enter data`.
///
/// It holds an `Array`, a `Vec` or a `Box<[T]>` of any [`Offload`] type. It derefs to the array, and the host always
/// sees current values. A borrow of it can head a `for` or a `Zip` wherever one of the array can.
///
/// | On the host | What moves |
/// |---|---|
/// | `len`, `is_empty`, `dim`, `shape`, `nrows`, `ncols` | Nothing. |
/// | Indexing, `slice`, `row`, `column` and their `_mut` forms | That section alone. |
/// | `zeros`, `fill`, `clone`; `assign` and `clone_from` from a `Present` | Nothing: it is done on the device. |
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
pub struct Present<A: Held> {
    // Dropped first, so that no pin or copy outlives the array.
    owner: Owner,
    array: A,
    _known: KnownPresent,
}

impl<A: Held> Present<A> {
    /// Takes the array. Nothing moves until a nest needs it.
    pub fn new(array: A) -> Self {
        let _known = KnownPresent::new(|| {
            let layout = array.accel_layout();
            layout.address..layout.address + layout.shape().iter().product::<usize>() * layout.element_bytes
        });
        Present { owner: Owner::new(Viewers::Program), array, _known }
    }

    /// Takes an array of zeros, and sets them on the device too, so that its pages on the host stay untouched.
    #[track_caller]
    fn of_zeros(array: A) -> Self {
        let mut this = Present::new(array);
        if matches!(settings::current(), Ok((Target::Auto | Target::Gpu, _))) && !device::is_absent() {
            // Without a device, the first nest says what is wrong.
            drop(device::capacity());
        }
        let layout = this.array.accel_written().0;
        this.owner.fill(&layout, &vec![0; layout.element_bytes]);
        this
    }

    #[track_caller]
    fn clone_on_device(&self) -> Option<Self> {
        let mut clone = Present::new(self.owner.is_mapped().then(|| self.array.accel_blank())??);
        let to = clone.array.accel_written().0;
        clone.owner.assign_new(&to, &self.owner, &self.array.accel_layout()).then_some(clone)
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
        this.owner.before_device_use(false);
        let (layout, origin) = (this.array.accel_layout(), Origin::call("prefetch"));
        // SAFETY: the array is borrowed.
        let (rows, fields) = (unsafe { layout.rows() }, layout.cell_shape().leaves().into_iter().enumerate());
        let leaves = fields.filter(|(_, leaf)| layout.rank + leaf.depth <= MAX_RANK);
        let leaves = leaves.map(|(number, leaf)| (number as u32, layout.of_leaf(number, &leaf, &rows)));
        let mut parts = layout.cell.is_none().then_some((0, layout)).into_iter().chain(leaves);
        if matches!(layout.cell_shape(), Shape::Array(_)) {
            this.owner.mark_composite();
        }
        let id = |part: u32| MappingId { owner: this.owner.id, part };
        let prefetch =
            |device: &mut Device| parts.try_for_each(|(part, layout)| device.prefetch(id(part), &layout, origin));
        match device::open_and([this.owner.id], prefetch) {
            Err(error)
                if target == Target::Auto && matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoDevice) =>
            {
                Ok(())
            }
            result => result,
        }
    }
}

impl<A: Held> Deref for Present<A> {
    type Target = A;

    #[track_caller]
    fn deref(&self) -> &A {
        self.owner.before_read(|| None);
        &self.array
    }
}

impl<A: Held> DerefMut for Present<A> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut A {
        self.owner.release();
        &mut self.array
    }
}

impl<A: Held> From<A> for Present<A> {
    fn from(array: A) -> Self {
        Present::new(array)
    }
}

impl<A: Held + Clone> Clone for Present<A> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.clone_on_device().unwrap_or_else(|| Present::new(A::clone(self)))
    }

    #[track_caller]
    fn clone_from(&mut self, source: &Self) {
        let (to, from) = (self.array.accel_written().0, source.array.accel_layout());
        if to.cell.is_some() || !to.has_axes_of(&from) {
            A::clone_from(self, source);
        } else if !self.owner.assign_new(&to, &source.owner, &from) {
            let values = &**source;
            // The array's `clone_from` may move its elements if its buffer has gaps, so the mapping ends first.
            drop(std::mem::replace(&mut self.owner, Owner::new(Viewers::Program)));
            self.array.clone_from(values);
        }
    }
}

impl<A: Held + fmt::Debug> fmt::Debug for Present<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        A::fmt(self, f)
    }
}

// SAFETY: a `Present` has the shape of its array, and encodes just that array.
unsafe impl<A: Held> Offload for Present<A> {
    const ACCEL_SHAPE: Shape = Shape::Array(A::ACCEL_ARRAY);

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        to.owner = Some(&self.owner);
        to.field(&self.array);
    }

    unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
        // SAFETY: the caller of `accel_alias` vouches for `this`.
        unsafe { copies.of(this) }
    }

    fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
        // SAFETY: the copy of the header is never dropped. Its owner maps nothing, as the body runs on current values.
        Some(snapshot.keep(Present::new(unsafe { std::ptr::read(&self.array) })))
    }
}

impl<A: Held> AnyArray for Present<A> {}
impl<A: Held> Holder for Present<A> {}

impl<A: Held> Indexable for Present<A> {
    type Element = A::Element;
    type AccelKind = A::AccelKind;
    const ACCEL_ARRAY: &'static ArrayShape = A::ACCEL_ARRAY;

    fn accel_layout(&self) -> Layout {
        self.array.accel_layout()
    }

    fn accel_owner(&self) -> Option<&Owner> {
        Some(&self.owner)
    }

    fn accel_hold() -> Hold {
        A::accel_hold()
    }

    fn accel_coerces_to(reference: TypeId) -> bool {
        A::accel_coerces_to(reference)
    }
}

impl<A: Held> IndexableMut for Present<A> {
    fn accel_written(&mut self) -> (Layout, &Self) {
        (self.array.accel_written().0, self)
    }
}

// A `Present` reports its own uses. Only a method that overwrites or lends it needs a route.
routes! {
    [A: Held] Present<A>: Write NdarrayWrite SliceWrite GenericWrite => (takes_unique);
    [A: Held] Present<A>: GenericRead => (takes_shared);
    [T: Offload] Present<Vec<T>>: VecWrite => (takes_unique);
    [T: Offload] Present<Box<[T]>>: VecWrite => (takes_unique);
    [T: Offload] Present<Vec<T>>: SliceRead => (derefs_to Vec<T>);
    [T: Offload, D: Dimension] Present<Array<T, D>>: SliceRead FlatWrite => (derefs_to Array<T, D>);
}
