//! Failures that a test asks for.

use super::{Driver, Resource, Role};
use crate::status::{Result, Status, is_sticky};

#[derive(Default)]
pub(crate) struct PlantedFailure {
    /// `None` matches every entry point.
    pub(crate) name: Option<String>,
    pub(crate) skip: u64,
    pub(crate) times: u64,
    pub(crate) status: Status,
}

impl PlantedFailure {
    /// Counts a call of `name`, and returns the status if that call is to fail.
    pub(super) fn strike(&mut self, name: &str) -> Option<Status> {
        if self.times == 0 || self.name.as_ref().is_some_and(|wanted| wanted != name) {
            return None;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return None;
        }
        self.times -= 1;
        Some(self.status)
    }
}

impl Driver {
    /// Makes a sticky status stick, and keeps the program from being blamed for what follows.
    pub(super) fn fail_as_planted(&mut self, role: Role, status: Status) -> Result {
        if is_sticky(status)
            && let Ok(context) = self.context()
        {
            context.ruin(status);
        }
        // The program may go on to free the host memory that pending copies use. A real driver
        // that fails here has nothing in flight either.
        if let Role::Wait | Role::Release(Resource::Registration, _) = role
            && let Ok(context) = self.context()
        {
            context.finish_all()?;
        }
        if let Role::Release(resource, id) = role {
            self.abandon(resource, id);
        }
        Ok(())
    }
}
