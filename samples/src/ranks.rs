//! Starts and ends a sample that runs on the ranks of mpirun.

use std::process::ExitCode;

use accel_mpi::mpi::topology::SimpleCommunicator;
use accel_mpi::mpi::traits::Communicator;
use accel_mpi::mpi::{self, Threading};
use accel_mpi::{SplitError, local_device};
use accel_runtime::with_device;
use clap::Parser;

use crate::Failure;

/// Reads the arguments, has `split` divide the grid, and calls `run` with the number of this rank's GPU.
///
/// A failure of `run` ends all ranks.
pub fn run_on_each<Arguments: Parser, Parts>(
    program: &str,
    split: impl FnOnce(&SimpleCommunicator, &Arguments) -> Result<Parts, SplitError>,
    run: impl FnOnce(&SimpleCommunicator, &mut Parts, &Arguments, usize) -> Result<(), Failure>,
) -> ExitCode {
    // The runtime has threads, but only this one calls MPI.
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI is started once");
    let world = universe.world();

    // All ranks find the same fault in the arguments, so one speaks for them.
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            let is_printed = world.rank() != 0 || error.print().is_ok();
            return if error.use_stderr() || !is_printed { ExitCode::from(2) } else { ExitCode::SUCCESS };
        }
    };
    let mut parts = match split(&world, &arguments) {
        Ok(parts) => parts,
        Err(error) => {
            if world.rank() == 0 {
                eprintln!("{program}: {error}");
            }
            return ExitCode::FAILURE;
        }
    };

    let device = local_device(&world);
    if let Err(failure) = with_device(device, || run(&world, &mut parts, &arguments, device)) {
        // One write, so that the lines of several ranks do not mingle.
        let line = format!("{program}: rank {}: {failure}\n", world.rank());
        eprint!("{line}");
        // If this rank only returned, the others would wait for it for ever.
        world.abort(1);
    }
    ExitCode::SUCCESS
}
