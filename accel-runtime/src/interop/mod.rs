//! OpenACC's `host_data`: lends mapped arrays to other CUDA code.
//!
//! It knows nothing about nests, or about what that code does beyond the promises of [`host_data`].

mod kernel;

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;

use accel_compiler::ir::MAX_RANK;
pub use kernel::Kernel;

use crate::arrays::{Indexable, IndexableMut};
use crate::coherence::{MappingId, Viewers};
use crate::device::{self, Device};
use crate::error::{Error, ErrorKind};
use crate::insight::Origin;
use crate::layout::Layout;
use crate::owner::{Owner, OwnerGuard};
use crate::settings::{self, with_device};

/// Lets `work` pass arrays to another CUDA library, or to a kernel of your own.
///
/// It opens this thread's GPU, whatever the [`Target`](crate::Target), and makes its primary context current.
/// Work on [`HostData::stream`] follows all earlier nests and precedes all later ones, so nothing needs
/// a wait. A nest that `work` itself runs may start as late as the next [`read`](HostData::read) or
/// [`write`](HostData::write). A [`Present`](crate::Present) stays on the device; a plain array is copied
/// there and back.
///
/// # Safety
/// - All work on the pointers goes to that stream, or has finished, when `work` returns.
/// - That work stays within the arrays, writes none that came from [`read`](HostData::read), and leaves
///   valid elements (a `bool` is 0 or 1).
/// - No thread calls [`shutdown`](crate::shutdown) meanwhile.
pub unsafe fn host_data<'env, R>(work: impl FnOnce(&HostData<'env>) -> Result<R, Error>) -> Result<R, Error> {
    let (context, stream) = device::open_and([], |device| device.context_and_stream())?;
    let _entered = context.enter()?;
    let number = settings::device_number()?;
    work(&HostData { number, stream, plain_arrays: RefCell::default(), borrows: PhantomData })
}

/// The GPU, within [`host_data`]. Each array stays borrowed until that returns.
pub struct HostData<'env> {
    number: usize,
    stream: *mut c_void,
    plain_arrays: RefCell<Vec<OwnerGuard>>,
    borrows: PhantomData<&'env mut &'env ()>,
}

/// Where an array is on the GPU.
///
/// Its axes lie in the same order as on the host, with no gaps or reversals, but each row is padded
/// to a [`pitch`](Self::pitch). As a kernel's argument, it stands for its pointer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DevicePointer<T> {
    pointer: *mut T,
    pitch: usize,
}

impl<T> DevicePointer<T> {
    /// The device address of the element whose indices are all 0. It is aligned to 256 bytes.
    pub fn as_ptr(&self) -> *mut T {
        self.pointer
    }

    /// The bytes from one row to the next (one column, in Fortran order): a multiple of 16.
    pub fn pitch(&self) -> usize {
        self.pitch
    }
}

impl<'env> HostData<'env> {
    /// The `CUstream`, which is also a `cudaStream_t`.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    /// Makes an array current on the GPU, to be read there.
    #[track_caller]
    pub fn read<A: Indexable + ?Sized>(&self, array: &'env A) -> Result<DevicePointer<A::Element>, Error> {
        self.lend(&array.accel_layout(), array.accel_owner(), false)
    }

    /// Makes an array current on the GPU, to be read and written there.
    #[track_caller]
    pub fn write<A: IndexableMut + ?Sized>(&self, array: &'env mut A) -> Result<DevicePointer<A::Element>, Error> {
        let (layout, array) = array.accel_written();
        self.lend(&layout, array.accel_owner(), true)
    }

    #[track_caller]
    fn lend<T>(&self, layout: &Layout, owner: Option<&Owner>, written: bool) -> Result<DevicePointer<T>, Error> {
        if !(1..=MAX_RANK).contains(&layout.rank) {
            let message = format!("an array on the GPU has 1 to {MAX_RANK} axes, and this one has {}", layout.rank);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        if layout.cell.is_some() {
            let message = "the GPU holds each field of an element apart, so only an array of numbers has an address";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        // Another library expects every element of a broadcast.
        let layout = &Layout { repeated: 0, ..*layout };
        let (mut plain_arrays, origin) = (self.plain_arrays.borrow_mut(), Origin::call("host_data"));
        plain_arrays.extend(owner.is_none().then(|| OwnerGuard::new(Viewers::Function, false)));
        let owner =
            owner.or(plain_arrays.last().map(|guard| &guard.owner)).expect("a plain array has just got an owner");
        owner.before_use_by(self.number, written);
        let (address, pitch) = on_device(self.number, Some(owner.id), |device| {
            device.expose(MappingId::only(owner.id), layout, origin, written)
        })?;
        Ok(DevicePointer { pointer: std::ptr::without_provenance_mut(address as usize), pitch })
    }
}

/// Runs `work` on the scope's own device, as the user's closure may have chosen another since the scope began.
fn on_device<R>(
    number: usize,
    owner: Option<u64>,
    work: impl FnOnce(&mut Device) -> Result<R, Error>,
) -> Result<R, Error> {
    with_device(number, || device::open_and(owner, work))
}

impl Drop for HostData<'_> {
    fn drop(&mut self) {
        // A failure poisons the arrays that were written, and is reported where they are read.
        drop(device::if_open(self.number, Device::after_foreign_work));
    }
}
