//! Loaded modules, and launches of their kernels.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::queue::unknown;
use super::work::Work;
use super::{Context, Driver, Handle, new_handle};
use crate::device::{MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES};
use crate::ptx::{Kernel, Launch, parse_module};
use crate::status::{Error, NOT_FOUND, Result};

pub(super) struct Module {
    text: Arc<str>,
    functions: Vec<(Handle, Arc<Kernel>)>,
}

/// Each kernel's function, launch and dynamic shared bytes.
pub(super) type Graph = Vec<(Handle, Launch, u32)>;

impl Driver {
    pub(crate) fn load_module(&mut self, image: &[u8]) -> Result<Handle> {
        let misread =
            self.config.misreading.as_ref().map(|(text, taken)| String::from_utf8_lossy(image).replace(text, taken));
        let context = self.context()?;
        let kernels = parse_module(misread.as_ref().map_or(image, String::as_bytes))?;
        let functions = kernels.into_iter().map(|kernel| (new_handle(), Arc::new(kernel))).collect();
        let handle = new_handle();
        context.modules.insert(handle, Module { text: String::from_utf8_lossy(image).into(), functions });
        if let Some(directory) = &self.config.ptx_directory
            && let Err(error) = save(image, directory)
        {
            self.report.add_misuse(format!("cannot save PTX in {}: {error}", directory.display()));
        }
        Ok(handle)
    }

    /// Queues `launch`, whose kernel is that of `function`.
    pub(crate) fn launch(&mut self, function: Handle, launch: Launch, shared_bytes: u32, stream: Handle) -> Result {
        check_limits(&launch, shared_bytes)?;
        let is_slow = self.config.slow.as_ref().is_some_and(|text| launch.kernel.name.contains(text));
        let context = self.context()?;
        context.clock_lead += Duration::from_hours(is_slow.into());
        let (module, _) = context.find_function(function)?;
        context.queue.submit(stream, None, Some(Work::Launch { launch, module }))?;
        self.last_launched_ptx = Arc::clone(&context.modules[&module].text);
        Ok(())
    }
}

impl Context {
    pub(crate) fn unload_module(&mut self, module: Handle) -> Result {
        self.require_idle("the module", |work| work.uses_module(module))?;
        self.modules.remove(&module).map(drop).ok_or_else(|| unknown("module", module))
    }

    pub(crate) fn add_graph(&mut self, graph: Graph) -> Handle {
        let handle = new_handle();
        self.graphs.insert(handle, graph);
        handle
    }

    pub(crate) fn graph(&mut self, graph: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(&graph).ok_or_else(|| unknown("graph", graph))
    }

    pub(crate) fn destroy_graph(&mut self, graph: Handle) -> Result {
        self.graphs.remove(&graph).map(drop).ok_or_else(|| unknown("graph", graph))
    }

    pub(crate) fn function(&self, module: Handle, name: &str) -> Result<Handle> {
        let module = self.modules.get(&module).ok_or_else(|| unknown("module", module))?;
        match module.functions.iter().find(|(_, kernel)| kernel.name == name) {
            Some(&(function, _)) => Ok(function),
            None => Err(Error::misuse(NOT_FOUND, format!("the module has no kernel `{name}`"))),
        }
    }

    pub(crate) fn kernel(&self, function: Handle) -> Result<Arc<Kernel>> {
        self.find_function(function).map(|(_, kernel)| Arc::clone(kernel))
    }

    /// The module and the kernel of `function`.
    fn find_function(&self, function: Handle) -> Result<(Handle, &Arc<Kernel>)> {
        let found = self.modules.iter().find_map(|(&handle, module)| {
            let (_, kernel) = module.functions.iter().find(|(other, _)| *other == function)?;
            Some((handle, kernel))
        });
        found.ok_or_else(|| unknown("function", function))
    }
}

fn check_limits(launch: &Launch, dynamic_shared_bytes: u32) -> Result {
    let Launch { kernel, grid, block, .. } = launch;
    let within = |extents: &[u32; 3], limits: [u32; 3]| {
        extents.iter().zip(limits).all(|(extent, limit)| (1..=limit).contains(extent))
    };
    let reason = if !within(grid, MAX_GRID) {
        format!("the grid {grid:?} is empty or exceeds {MAX_GRID:?}")
    } else if !within(block, MAX_BLOCK) {
        format!("the block {block:?} is empty or exceeds {MAX_BLOCK:?}")
    } else if u64::from(block.iter().product::<u32>()) > kernel.max_threads {
        format!("the block {block:?} has more than {} threads", kernel.max_threads)
    } else if kernel.shared_bytes() + u64::from(dynamic_shared_bytes) > MAX_SHARED_BYTES {
        format!("the block has more than {MAX_SHARED_BYTES} bytes of shared memory")
    } else {
        return Ok(());
    };
    Err(Error::invalid_value(reason))
}

fn save(image: &[u8], directory: &Path) -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    image.hash(&mut hasher);
    fs::create_dir_all(directory)?;
    fs::write(directory.join(format!("{:016x}.ptx", hasher.finish())), image)
}
