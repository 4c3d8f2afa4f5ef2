//! OpenACC-style GPU offload for plain Rust loops. Delete the attributes and it is the same program.
//!
//! ```
//! use accel_runtime::offload;
//! use ndarray::Array2;
//!
//! #[offload]
//! fn blur(to: &mut Array2<f32>, from: &Array2<f32>) {
//!     let (n, m) = from.dim();
//!     #[acc(parallel)]
//!     for i in 1..n - 1 {
//!         for j in 1..m - 1 {
//!             to[[i, j]] = 0.25 * (from[[i - 1, j]] + from[[i + 1, j]] + from[[i, j - 1]] + from[[i, j + 1]]);
//!         }
//!     }
//! }
//!
//! let mut blurred = Array2::zeros((3, 3));
//! blur(&mut blurred, &Array2::ones((3, 3)));
//! assert_eq!(blurred[[1, 1]], 1.0);
//! ```
//!
//! Loops run on the GPU if one opens, and on all cores otherwise. [`Present`] keeps an array on the
//! device from one call to the next.

mod arrays;
mod coherence;
mod device;
mod doctor;
mod driver;
mod error;
mod gpu;
mod host;
mod identity;
mod insight;
mod interop;
mod launch;
mod layout;
mod leaves;
mod memory;
mod owner;
mod plans;
mod present;
mod process;
mod queue;
mod settings;
mod stats;
mod support;
mod table;
mod window;

pub use accel_macros::offload;
pub use arrays::{Element, Mappable, Offload, Storage};
pub use doctor::doctor;
pub use error::{Error, ErrorKind};
pub use interop::{DevicePointer, HostData, Kernel, host_data};
pub use memory::MemoryReport;
pub use present::Present;
pub use settings::{Fusion, Target, with_device, with_fusion, with_target};
pub use stats::{Stats, stats};

/// Opens this thread's GPU now, or says why it cannot. Without this call, the first nest opens it.
pub fn init() -> Result<(), Error> {
    device::open_and([], |_| Ok(()))
}

/// Finishes all queued work, for timing. Results need no such call: reading them waits.
///
/// It also finishes the background compilations that the previous call left running, so that a
/// timing loop reaches its steady state by its third round.
pub fn wait() -> Result<(), Error> {
    host::flush_all();
    device::on_each(device::Device::finish)
}

/// The number of GPUs, for [`with_device`]. With no working driver it is 0, and [`init`] says why.
pub fn device_count() -> usize {
    driver::device_count().unwrap_or(0)
}

/// Says what holds the memory of this thread's GPU, which it opens if need be.
pub fn memory_report() -> Result<MemoryReport, Error> {
    device::open_and([], device::Device::memory_report)
}

/// Sets the most memory that each GPU's pool keeps for reuse, and frees the excess now.
///
/// `ACC_POOL_LIMIT` sets the default. With neither, a pool keeps about as much as was ever in use at
/// once. Mapped arrays do not count.
pub fn set_pool_limit(bytes: usize) -> Result<(), Error> {
    memory::set_pool_limit(bytes);
    // Every use of a device ends by keeping to the limit.
    device::on_each(|_| Ok(()))
}

/// Brings all data home, and releases every driver resource and thread. Later use reopens them.
///
/// A program need not call this: the same happens when it exits.
pub fn shutdown() {
    host::flush_all();
    device::close();
    host::stop();
}

/// What the expansion of [`offload`] and `accel-mpi` refer to. Not part of the stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::arrays::bytes::{blank_value, read_values, write_values};
    pub use crate::arrays::offload::{contents, variant_in};
    pub use crate::arrays::{Copies, Encoder, Holder, Indexable, Known, Offload, Own, is_swap_of};
    pub use crate::identity::identity;
    pub use crate::insight::Exchanging;
    pub use crate::launch::{Nest, Rehearsal};
    pub use crate::reported;
    pub use crate::stats::kernels_compiled;
    pub use crate::support::nest::arguments::{Arguments, Role, Spare};
    pub use crate::support::nest::captures::{Constant, Reborrow, Taken};
    pub use crate::support::nest::direct::{Direct, NoVec};
    pub use crate::support::nest::folds::{Chosen, Partial, exactly_foldable, scannable};
    pub use crate::support::nest::parts::Cut;
    pub use crate::support::nest::sources::{is_borrow, role_of, seed};
    pub use crate::support::nest::targets::Target;
    pub use crate::support::nest::{apart, host_body, items, results, updates, vouch};
    pub use crate::support::region::handle::{Handle, Outlive};
    pub use crate::support::region::keeper::Lease;
    pub use crate::support::region::lending::{Borrow, Call, Offers, Passing, Via, expose};
    pub use crate::support::region::sections::{Access, NoOverwrite, Overwritten};
    pub use crate::support::region::select::{Argument, KnownArray, KnownHolder, KnownSelection, Unknown};
    pub use crate::support::region::swap::swap_of;
    pub use crate::support::region::timer::RegionTimer;
    pub use crate::support::region::{Inferred, callees, grip, late, methods, paths};
    pub use crate::support::{layers, printing, probe, tiers};
    pub use accel_compiler::ir::Fold;
    pub use accel_compiler::source;
    pub use accel_macros::OffloadedType;
    pub use num_complex::Complex;
    pub use {ndarray, num_traits, rayon};
}
