//! The slices that the host path takes references to. Each may cover more elements than the accesses show.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

/// How many elements an iteration's reference to an array may cover. Later variants cover more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    /// At most this many elements, or as many as lie between one iteration's piece and the next's if that is more.
    Piece(u64),
    /// The whole array.
    All,
}

/// The widest cover of each array that the host path takes a slice of, by the array's number in the launch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slices(pub BTreeMap<usize, Cover>);

impl Slices {
    pub(crate) fn note(&mut self, array: Option<usize>, cover: Cover) {
        if let Some(array) = array {
            self.0.entry(array).and_modify(|widest| *widest = cover.max(*widest)).or_insert(cover);
        }
    }
}

/// No kernel depends on the slices, so the hash ignores them. A guess that takes an ndarray array for a slice then
/// still finds its embedded kernel.
impl Hash for Slices {
    fn hash<H: Hasher>(&self, _state: &mut H) {}
}
