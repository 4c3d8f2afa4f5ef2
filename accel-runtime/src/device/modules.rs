//! The kernels of single nests that a device has loaded.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use accel_compiler::kernel::Kernel;

use crate::driver::Module;

/// Unloading waits for the device, so it is done in batches.
const MAX_ORPHANS: usize = 16;

/// By the addresses of their kernels. A module whose kernel its nest has forgotten is an orphan.
#[derive(Default)]
pub(super) struct Modules(BTreeMap<usize, (Weak<Kernel>, Module)>);

impl Modules {
    pub(super) fn has(&self, kernel: &Arc<Kernel>) -> bool {
        self.0.contains_key(&Arc::as_ptr(kernel).addr())
    }

    pub(super) fn of(&self, kernel: &Arc<Kernel>) -> &Module {
        &self.0[&Arc::as_ptr(kernel).addr()].1
    }

    /// The weak pointer keeps any other kernel from getting that address.
    pub(super) fn insert(&mut self, kernel: &Arc<Kernel>, module: Module) {
        self.0.insert(Arc::as_ptr(kernel).addr(), (Arc::downgrade(kernel), module));
    }

    pub(super) fn has_too_many_orphans(&self) -> bool {
        self.0.values().filter(|(kernel, _)| kernel.strong_count() == 0).count() >= MAX_ORPHANS
    }

    /// No unfinished work may use one.
    pub(super) fn unload_orphans(&mut self) {
        self.0.extract_if(.., |_, (kernel, _)| kernel.strong_count() == 0).for_each(|(_, (_, module))| module.unload());
    }

    /// No unfinished work may use any.
    pub(super) fn release(self) {
        self.0.into_values().for_each(|(_, module)| module.unload());
    }
}
