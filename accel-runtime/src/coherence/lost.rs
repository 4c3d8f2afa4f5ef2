//! The owners whose only current values went down with a device.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Release};
use std::sync::{Mutex, MutexGuard};

use crate::error::Error;
use crate::process::locks::lock;

static LOST: Mutex<BTreeMap<u64, Error>> = Mutex::new(BTreeMap::new());
/// Whether any values were ever lost. Until then, no check takes the lock.
static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

#[inline]
fn table() -> Option<MutexGuard<'static, BTreeMap<u64, Error>>> {
    HAS_HAPPENED.load(Acquire).then(|| lock(&LOST))
}

pub(super) fn record(id: u64, cause: Error) {
    HAS_HAPPENED.store(true, Release);
    table().expect("the flag was just set").insert(id, cause);
}

#[inline]
pub(crate) fn check(id: u64) -> Result<(), Error> {
    table().and_then(|lost| lost.get(&id).cloned()).map_or(Ok(()), Err)
}

/// Clears an owner's loss, as its array has new values or is gone.
pub(crate) fn forget(id: u64) {
    if let Some(mut lost) = table() {
        lost.remove(&id);
    }
}

/// Swaps the losses of two owners, whose arrays change places.
pub(crate) fn exchange(ids: [u64; 2]) {
    if let Some(mut lost) = table() {
        let causes = ids.map(|id| lost.remove(&id));
        lost.extend(ids.into_iter().rev().zip(causes).filter_map(|(id, cause)| Some((id, cause?))));
    }
}
