//! Graphs that are chains of kernels. Each counts as a module while it lives.

use std::ffi::c_void;

use super::launch::from_pointers;
use super::{Out, answer, call, check_flags, null_pointer, release};
use crate::driver::{Handle, Resource};
use crate::ptx::Launch;
use crate::status::{Error, Status};

/// A `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNode {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    parameters: *const *const c_void,
    extra: *const *const c_void,
}

/// Makes an empty graph.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphCreate(graph: Out<'_, Handle>, flags: u32) -> Status {
    answer("cuGraphCreate", graph, |driver| {
        check_flags(flags, 0).and(driver.context()).map(|it| it.add_graph(Vec::new()))
    })
}

/// Appends a kernel, which must depend on the last node alone. Its parameters are copied at once.
///
/// # Safety
///
/// The kernel's `parameters` must hold a pointer to each of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddKernelNode(
    node: Out<'_, Handle>,
    graph: Handle,
    dependencies: Option<&Handle>,
    count: usize,
    kernel: Option<&KernelNode>,
) -> Status {
    answer("cuGraphAddKernelNode", node, |driver| {
        let new = kernel.filter(|new| !new.parameters.is_null() && new.extra.is_null()).ok_or_else(null_pointer)?;
        let context = driver.context()?;
        let (kernel, nodes) = (context.kernel(new.function)?, context.graph(graph)?);
        if count != nodes.len().min(1) || (count == 1 && dependencies != Some(&nodes.len())) {
            return Err(Error::invalid_value("only a chain of kernels is simulated"));
        }
        // SAFETY: the caller provides a pointer to each parameter.
        let parameters = unsafe { from_pointers(&kernel, new.parameters) }?;
        let launch = Launch { kernel, grid: new.grid, block: new.block, parameters };
        nodes.push((new.function, launch, new.dynamic_shared_bytes));
        Ok(nodes.len())
    })
}

/// Copies a graph.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(executable: Out<'_, Handle>, graph: Handle, _flags: u64) -> Status {
    answer("cuGraphInstantiateWithFlags", executable, |driver| {
        let nodes = driver.context()?.graph(graph)?.clone();
        Ok(driver.context()?.add_graph(nodes))
    })
}

/// Queues each of its kernels.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    call("cuGraphLaunch", |driver| {
        let mut nodes = driver.context()?.graph(executable)?.clone().into_iter();
        nodes.try_for_each(|(function, launch, shared_bytes)| driver.launch(function, launch, shared_bytes, stream))
    })
}

/// Destroys a graph.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    release("cuGraphDestroy", Resource::Module, graph as u64, |driver| driver.context()?.destroy_graph(graph))
}

/// Destroys an executable graph. What it has queued still runs.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(graph: Handle) -> Status {
    release("cuGraphExecDestroy", Resource::Module, graph as u64, |driver| driver.context()?.destroy_graph(graph))
}
