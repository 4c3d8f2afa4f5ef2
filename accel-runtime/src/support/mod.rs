//! What only the macro's expansion calls. It turns the user's types into words and layouts, and asks rustc what the
//! macro cannot see.
//!
//! No other module uses it. It reaches a device only through an owner or a launch.

pub mod layers;
pub(crate) mod nest;
pub(crate) mod region;
