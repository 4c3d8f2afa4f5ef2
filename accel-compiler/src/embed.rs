//! What the macro works out ahead of time.

use std::sync::Arc;

use crate::analysis::Program;
use crate::schedule::{Kernel, Variant};
use crate::source::{Hints, Source, guess};

/// A nest under one guess at its types.
pub struct Sketch {
    /// It may lack what the guess does not cover, such as routines.
    pub program: Arc<Program>,
    /// Whether it lacks nothing.
    pub complete: bool,
}

impl Sketch {
    /// One for each likely signature.
    pub fn all(source: &Source, hints: &Hints) -> Vec<Sketch> {
        let expansions =
            guess(source, hints).into_iter().filter_map(|types| crate::expand::sketch(source, &types).ok());
        expansions
            .map(|expansion| Sketch { program: Program::new(expansion.nest), complete: expansion.complete })
            .collect()
    }

    /// The kernel that launches on arrays in standard layout will most likely need.
    pub fn kernel(self) -> Option<Kernel> {
        self.complete.then(|| Variant::likely(&self.program))?.map(|variant| Kernel::new(self.program, variant))
    }
}
