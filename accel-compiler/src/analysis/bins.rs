//! Finds the arrays whose atomic updates the host may make in private copies, and add up afterwards.

use super::{Access, Program};
use crate::ir::{ArrayId, Fold};

impl Program {
    /// The arrays that are used only in atomic updates by one fold, whose old values nothing reads.
    pub fn bins(&self) -> Vec<(ArrayId, Fold)> {
        let (nest, accesses) = (&self.nest, &self.summary.accesses);
        let mut updated = Vec::new();
        for Access { array, atomic, .. } in accesses {
            atomic.iter().for_each(|fold| _ = crate::intern(&mut updated, (*array, *fold)));
        }
        if !updated.is_empty() {
            let captures = nest.captures();
            updated.retain(|(array, fold)| {
                let mut own = accesses.iter().filter(|access| access.array == *array);
                own.all(|access| access.atomic == Some(*fold) && !captures.contains(&access.site))
            });
        }
        updated
    }
}
