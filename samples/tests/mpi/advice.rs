//! The notes of `ACC_TIME` are about the user's own code, and their help cures the case.

use std::env;

use accel_mpi::mpi::topology::SimpleCommunicator;
use accel_mpi::mpi::traits::Communicator;
use accel_mpi::{Decomposition, Grid, Halo, Subdomain};
use accel_runtime::{Present, offload};
use ndarray::Array2;

use crate::mpirun::work_or_start;

const SHAPE: [usize; 2] = [32, 32];
const STEPS: usize = 40;

#[offload]
fn halve(u: &mut Present<Array2<f32>>) {
    #[acc(parallel)]
    u.mapv_inplace(|x| 0.5 * x);
}

/// Runs time loops with both kinds of exchange.
fn steps(world: &SimpleCommunicator, depth: usize) {
    let mut subdomain = Subdomain::new(world, Grid::new(SHAPE, depth)).unwrap();
    let decomposition = Decomposition::new(SHAPE.into(), 2, depth).unwrap();
    let mut halo = Halo::new(world, &decomposition);
    let mut u = Present::new(subdomain.array(|_| 1.0));
    let mut v = Present::new(Array2::ones(decomposition.block(world.rank() as usize).stored.shape()));
    for step in 1..=STEPS {
        halve(&mut u);
        halve(&mut v);
        if step % depth == 0 {
            subdomain.exchange(&mut [&mut u]);
            halo.exchange(&mut v);
        }
    }
}

#[test]
fn frequent_exchanges_get_one_note_and_a_deeper_halo_cures_it() {
    let notes = |depth: usize| {
        let mpirun = work_or_start(2, 1, |world| steps(world, env::var("DEPTH").unwrap().parse().unwrap()))?;
        let report = mpirun.with("ACC_TIME", "1").with("DEPTH", depth.to_string()).reports();
        assert_eq!(report.matches("accel: where the time went").count(), 2, "{report}");
        let is_note = |line: &&str| !line.starts_with("   ") && !line.starts_with("accel: where") && !line.is_empty();
        Some(Vec::from_iter(report.lines().filter(is_note).map(str::to_owned)))
    };
    let Some(before) = notes(1) else { return };
    let note = [
        "the host waited 80 times for halo exchanges, with little work for the GPU in between",
        "  help: make the halo several steps deep, and exchange it only that often",
    ];
    assert_eq!(before, note.repeat(2));
    assert_eq!(notes(4), Some(Vec::new()));
}
