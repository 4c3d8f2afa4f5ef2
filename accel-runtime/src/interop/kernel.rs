//! Launches a kernel from an image of the user's.

use std::any::Any;

use super::{HostData, on_device};
use crate::driver::{Function, Geometry};
use crate::error::{Error, ErrorKind};

/// The limits of a launch, which are the same on every GPU that the runtime supports.
const MAX_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_THREADS: [u32; 3] = [1024, 1024, 64];
const MAX_SHARED_BYTES: u32 = 48 << 10;

/// A loaded kernel, from [`HostData::kernel`].
pub struct Kernel<'a> {
    device_number: usize,
    name: &'a str,
    function: Function,
    shared_bytes: u32,
}

impl HostData<'_> {
    /// Finds a kernel in PTX, a cubin or a fatbin, such as `include_bytes!` gives.
    ///
    /// The image needs no alignment and no closing NUL. It is loaded at its first use on each GPU, and
    /// stays until [`shutdown`](crate::shutdown). If it is damaged or is for another GPU, the error says how.
    pub fn kernel<'a>(&'a self, image: &'static [u8], name: &'a str) -> Result<Kernel<'a>, Error> {
        let function = on_device(self.number, None, |device| device.function(image, name))?;
        Ok(Kernel { device_number: self.number, name, function, shared_bytes: 0 })
    }
}

impl Kernel<'_> {
    /// Gives each block `shared_bytes` of dynamic shared memory.
    pub fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Kernel { shared_bytes, ..self }
    }

    /// Queues the kernel on [`HostData::stream`], with a grid of `blocks` that each have `threads`.
    ///
    /// # Safety
    /// There is one argument for each of the kernel's parameters, with the same layout, and the kernel
    /// keeps the promises of [`host_data`](crate::host_data).
    pub unsafe fn launch(&self, blocks: [u32; 3], threads: [u32; 3], arguments: &[&dyn Any]) -> Result<(), Error> {
        let geometry = Geometry { blocks, threads, shared_bytes: self.shared_bytes };
        if let Some(problem) = self.problem_with(&geometry) {
            return Err(Error::new(ErrorKind::InvalidArgument, format!("`{}` cannot have {problem}", self.name)));
        }
        // As with a loop over an empty range, there is nothing to do.
        if blocks.contains(&0) {
            return Ok(());
        }
        let mut pointers: Vec<_> = arguments.iter().map(|value| std::ptr::from_ref(*value).cast_mut().cast()).collect();
        // SAFETY: the function was loaded on this device, and the caller vouches for the arguments.
        on_device(self.device_number, None, |device| unsafe {
            device.start_function(&self.function, geometry, &mut pointers)
        })
    }

    fn problem_with(&self, &Geometry { blocks, threads, shared_bytes }: &Geometry) -> Option<String> {
        let exceeds =
            |extents: [u32; 3], limits: [u32; 3]| extents.iter().zip(limits).any(|(extent, most)| *extent > most);
        let (most_threads, most_shared) =
            (self.function.max_threads, MAX_SHARED_BYTES.saturating_sub(self.function.shared_bytes));
        if exceeds(blocks, MAX_BLOCKS) {
            Some(format!("{blocks:?} blocks: the most are {MAX_BLOCKS:?}"))
        } else if exceeds(threads, MAX_THREADS) || !(1..=most_threads).contains(&threads.iter().product()) {
            Some(format!("{threads:?} threads: a block has 1 to {most_threads} in all, within {MAX_THREADS:?}"))
        } else {
            (shared_bytes > most_shared)
                .then(|| format!("{shared_bytes} bytes of shared memory: the most are {most_shared}"))
        }
    }
}
