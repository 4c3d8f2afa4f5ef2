//! A trait that neither its caller's file nor its type's shows.

/// Takes its receiver earlier than the inherent method does.
pub trait Clear: Sized {
    /// Clears the first element.
    fn clear(self, a: &mut [f64]) {
        a[0] = 0.0;
    }
}

impl Clear for crate::Wrapper {}
