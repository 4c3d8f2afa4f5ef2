//! A chain of kernels that one call starts.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUDA_KERNEL_NODE_PARAMS_st, CUgraph, CUgraphExec, CUstream};

use super::call;
use super::library::{Graphs, graphs};
use super::module::KernelCall;
use crate::error::Error;

pub(super) struct Graph {
    table: &'static Graphs,
    raw: CUgraphExec,
}

impl Graph {
    /// `None` if the driver has no graphs, or cannot make this one.
    pub(super) fn new<'a>(calls: impl Iterator<Item = KernelCall<'a>>) -> Option<Graph> {
        let (table, mut plan, mut raw) = (graphs()?, null_mut(), null_mut());
        // SAFETY: `plan` and `raw` are places for the answers, and the executable graph does not need its plan.
        unsafe {
            call!(table, cuGraphCreate(&mut plan, 0)).ok()?;
            let built =
                chain(table, plan, calls).and_then(|()| call!(table, cuGraphInstantiateWithFlags(&mut raw, plan, 0)));
            drop(call!(table, cuGraphDestroy(plan)));
            built.ok().map(|()| Graph { table, raw })
        }
    }

    /// # Safety
    /// Each of the graph's calls may be started on the stream now.
    pub(super) unsafe fn start(&self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: the graph lives as long as `self`, and the caller vouches for its calls.
        unsafe { call!(self.table, cuGraphLaunch(self.raw, stream)) }
    }

    /// Frees the graph. The driver lets its unfinished work go on.
    pub(super) fn destroy(self) {
        // SAFETY: `self` is the only holder.
        drop(unsafe { call!(self.table, cuGraphExecDestroy(self.raw)) });
    }
}

fn chain<'a>(table: &Graphs, plan: CUgraph, calls: impl Iterator<Item = KernelCall<'a>>) -> Result<(), Error> {
    let mut node = null_mut();
    for (position, KernelCall { function, blocks, threads: [width, height], arguments }) in calls.enumerate() {
        let (previous, mut parameter) = (node, arguments.as_ptr().cast_mut().cast::<c_void>());
        let kernel = CUDA_KERNEL_NODE_PARAMS_st {
            func: function,
            gridDimX: blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: width,
            blockDimY: height,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: &mut parameter,
            extra: null_mut(),
        };
        // SAFETY: the kernel has one parameter, which the driver copies. `previous` is a node unless the count is 0.
        unsafe { call!(table, cuGraphAddKernelNode(&mut node, plan, &previous, position.min(1), &kernel)) }?;
    }
    Ok(())
}
