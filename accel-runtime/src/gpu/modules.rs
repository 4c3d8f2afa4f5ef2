//! The kernels that a device has loaded, other than passes.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::{Arc, Weak};

use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::{Kernel, Rearrangement};

use crate::driver::{Module, Stream};
use crate::error::Error;
use crate::memory::Pool;
use crate::stats;

/// Unloading waits for the device, so orphaned modules are unloaded only once there are this many.
const MAX_ORPHANS: usize = 16;

/// The PTX that the macro wrote for a nest, by the keys of its kernels.
pub(crate) type Embedded = &'static [(u64, &'static str)];

#[derive(Default)]
pub(super) struct Modules {
    /// The nests' modules, by the addresses of their kernels. A module is an orphan once its kernel is dropped.
    of_nests: BTreeMap<usize, (Weak<Kernel>, Module)>,
    rearrangement: Option<Module>,
}

impl Modules {
    #[inline]
    pub(super) fn of(&self, kernel: &Arc<Kernel>) -> &Module {
        &self.of_nests[&Arc::as_ptr(kernel).addr()].1
    }

    #[inline]
    pub(super) fn has(&self, kernel: &Arc<Kernel>) -> bool {
        self.of_nests.contains_key(&Arc::as_ptr(kernel).addr())
    }

    /// Loads a kernel. Its PTX is written now only if the macro did not foresee it.
    #[cold]
    pub(super) fn load(
        &mut self,
        kernel: &Arc<Kernel>,
        embedded: Embedded,
        pool: &mut Pool,
        stream: &Stream,
    ) -> Result<(), Error> {
        self.unload_orphans(stream)?;
        let key = kernel.key();
        let ptx =
            embedded.iter().find(|(known, _)| *known == key).map(|(_, ptx)| (*ptx).to_owned()).unwrap_or_else(|| {
                stats::KERNELS_COMPILED.add(1);
                kernel.ptx()
            });
        let module = pool.making_room(stream, || Module::load(&ptx, &kernel.entry()))?;
        self.adopt(kernel, module);
        Ok(())
    }

    /// Keeps a kernel's new module, or unloads it if the kernel was loaded meanwhile.
    pub(super) fn adopt(&mut self, kernel: &Arc<Kernel>, module: Module) {
        match self.of_nests.entry(Arc::as_ptr(kernel).addr()) {
            Entry::Occupied(_) => module.unload(),
            // The weak pointer keeps any other kernel from getting that address.
            Entry::Vacant(vacant) => _ = vacant.insert((Arc::downgrade(kernel), module)),
        }
    }

    /// The kernel that rearranges arrays, which is loaded at its first use.
    pub(super) fn rearrangement(&mut self, pool: &mut Pool, stream: &Stream) -> Result<&Module, Error> {
        let load = || Module::load(&Rearrangement.ptx(), &Rearrangement.entry());
        let module = self.rearrangement.take().map_or_else(|| pool.making_room(stream, load), Ok)?;
        Ok(self.rearrangement.insert(module))
    }

    /// Unloads the orphans, if there are enough for a batch.
    fn unload_orphans(&mut self, stream: &Stream) -> Result<(), Error> {
        if self.of_nests.values().filter(|(kernel, _)| kernel.strong_count() == 0).count() >= MAX_ORPHANS {
            stream.finish_with_modules()?;
            self.of_nests
                .extract_if(.., |_, (kernel, _)| kernel.strong_count() == 0)
                .for_each(|(_, (_, module))| module.unload());
        }
        Ok(())
    }

    /// Unloads every module. No unfinished work may use one.
    pub(super) fn release(self) {
        self.of_nests.into_values().map(|(_, module)| module).chain(self.rearrangement).for_each(Module::unload);
    }
}
