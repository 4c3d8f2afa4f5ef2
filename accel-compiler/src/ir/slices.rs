//! The slices that the host path takes references to. Each may cover more elements than the accesses show.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

/// How many elements an iteration's reference to an array may cover. Later variants cover more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    /// This many, or as many as lie between one iteration's and the next's.
    Piece(u64),
    /// Any.
    All,
}

/// The widest for each of the launch's arrays that has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slices(pub BTreeMap<usize, Cover>);

impl Slices {
    pub(crate) fn note(&mut self, array: Option<usize>, cover: Cover) {
        if let Some(array) = array {
            self.0.entry(array).and_modify(|widest| *widest = cover.max(*widest)).or_insert(cover);
        }
    }
}

/// No kernel depends on them, so a guess that takes an ndarray array for a slice still finds its embedded one.
impl Hash for Slices {
    fn hash<H: Hasher>(&self, _state: &mut H) {}
}
