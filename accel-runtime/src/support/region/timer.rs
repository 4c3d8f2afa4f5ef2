//! Times a region for `ACC_TIME` and `ACC_TRACE`.

use crate::insight::OpenRegion;
use crate::settings;

/// Times a region from its start until this is dropped.
pub struct RegionTimer(Option<OpenRegion>);

impl RegionTimer {
    /// Does nothing unless times are wanted. A wrong setting is left for the first nest to report.
    #[inline]
    pub fn start(name: &'static str, location: &'static str) -> RegionTimer {
        let wanted = settings::switches().filter(|switches| switches.needs_times());
        RegionTimer(wanted.map(|_| OpenRegion::start((name, location))))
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
