//! Counts what the program has yet to release.

use std::ops::Range;

use super::mapped::MappedBlock;
use super::work::Work;
use super::{Driver, Handle};

/// In the order of the `kind` of `accel_sim_live`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Allocation,
    Registration,
    Module,
    Stream,
    Event,
    ContextRetain,
}

impl Resource {
    pub(crate) const ALL: [Self; 6] =
        [Self::Allocation, Self::Registration, Self::Module, Self::Stream, Self::Event, Self::ContextRetain];

    fn name(self) -> &'static str {
        match self {
            Self::Allocation => "allocation",
            Self::Registration => "registration",
            Self::Module => "module",
            Self::Stream => "stream",
            Self::Event => "event",
            Self::ContextRetain => "context retain",
        }
    }
}

impl Driver {
    pub(crate) fn live(&self, resource: Resource) -> usize {
        (0..self.contexts.len()).map(|device| self.outstanding(device, resource).len()).sum()
    }

    pub(crate) fn pending_launches(&self) -> usize {
        let pending = self.contexts.iter().flat_map(|context| context.queue.pending_work());
        pending.filter(|work| matches!(work, Work::Launch { .. })).count()
    }

    pub(super) fn report_leaks(&mut self, device: usize) {
        for resource in Resource::ALL {
            for item in self.outstanding(device, resource) {
                self.report.add_leak(format!("{} {item} on device {device}", resource.name()));
            }
        }
    }

    /// Stops counting a resource whose release was planted to fail.
    pub(super) fn abandon(&mut self, resource: Resource, id: u64) {
        match resource {
            Resource::Registration if !self.is_mapped(id) => self.registry.abandon(id),
            Resource::ContextRetain => {
                if let Some(context) = self.contexts.get_mut(id as usize) {
                    context.abandoned_retains = context.retains.min(context.abandoned_retains + 1);
                }
            }
            _ => self.contexts.iter_mut().for_each(|context| _ = context.abandoned.insert(id)),
        }
    }

    fn is_mapped(&self, host: u64) -> bool {
        self.contexts.iter().any(|context| context.device_address_of(host).is_ok())
    }

    /// Describes each `resource` of `device` that the program could release, and has not.
    fn outstanding(&self, device: usize, resource: Resource) -> Vec<String> {
        let context = &self.contexts[device];
        let handle = |handle: Handle| (handle as u64, format!("{handle:#x}"));
        let memory = |Range { start, end }| (start, format!("of {} bytes at {start:#x}", end - start));
        let items: Vec<(u64, String)> = match resource {
            Resource::ContextRetain => {
                (context.abandoned_retains..context.retains).map(|_| handle(context.handle)).collect()
            }
            // After a fault every release fails.
            _ if context.fault.is_some() => Vec::new(),
            Resource::Allocation => {
                let is_mapped = |range: &Range<u64>| context.mapped.iter().any(|block| block.device == *range);
                context.memory.blocks().filter(|range| !is_mapped(range)).map(memory).collect()
            }
            Resource::Registration => self
                .registry
                .of_device(device)
                .chain(context.mapped.iter().map(MappedBlock::host_range))
                .map(memory)
                .collect(),
            Resource::Module => context.modules.keys().chain(context.graphs.keys()).copied().map(handle).collect(),
            Resource::Stream => context.queue.streams().map(handle).collect(),
            Resource::Event => context.queue.events().map(handle).collect(),
        };
        let counted = items.into_iter().filter(|(id, _)| !context.abandoned.contains(id));
        counted.map(|(_, description)| description).collect()
    }
}
