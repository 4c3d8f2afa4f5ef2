//! Times a region for `ACC_TIME` and `ACC_TRACE`.

use crate::insight::{OpenRegion, Region};
use crate::settings;

/// Times a region from its start until this is dropped.
pub struct RegionTimer(Option<OpenRegion>);

impl RegionTimer {
    /// Does nothing unless times are wanted. A wrong setting is left for the first nest to report.
    ///
    /// A `data` directive has an empty `function`. The names of a function's `parameters` have spaces between them.
    #[inline]
    pub fn start(function: &'static str, location: &'static str, parameters: &'static str) -> RegionTimer {
        let wanted = settings::switches().filter(|switches| switches.needs_times());
        RegionTimer(wanted.map(|_| {
            OpenRegion::start(Region { function: Some(function).filter(|name| !name.is_empty()), location, parameters })
        }))
    }
}

impl Drop for RegionTimer {
    #[inline]
    fn drop(&mut self) {
        if let Some(region) = &self.0 {
            region.end();
        }
    }
}
