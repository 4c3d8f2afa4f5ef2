//! What only the macro's expansion calls. It turns the user's types into words and layouts, and asks rustc what the
//! macro cannot see.
//!
//! No other module uses it. It reaches a device only through an owner or a launch.

pub mod layers;
pub(crate) mod nest;
pub mod printing;
pub mod probe;
pub(crate) mod region;

/// The traits whose methods apply where an inherent one of the same name does not. A nest imports them all.
pub mod tiers {
    pub use super::layers::{LastLayer as _, NoReference as _};
    pub use super::nest::captures::{AnyConstant as _, NoCopy as _, Reborrow as _};
    pub use super::nest::direct::NoVec as _;
    pub use super::nest::shared::NoView as _;
    pub use super::nest::sources::Source as _;
    pub use super::nest::targets::{ArrayTarget as _, NumberTarget as _, OtherTarget as _};
    pub use super::nest::updates::WrongTerm as _;
    pub use super::nest::view::AnyElement as _;
    pub use super::printing::{AnyMention as _, AnyOperand as _, OwnOperand as _, Unformattable as _};
    pub use super::probe::{
        AnyOperation as _, AnyPair as _, AnyType as _, NotFollowed as _, OtherFamily as _, OwnLayer as _,
    };
}
