//! Locks for values that a panic cannot leave half updated.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poison.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
