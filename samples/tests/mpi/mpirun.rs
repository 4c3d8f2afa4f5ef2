//! Starts ranks on this machine, over shared memory.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, thread};

use accel_mpi::mpi::topology::SimpleCommunicator;
use accel_mpi::mpi::{self, Threading};

/// `--timeout` makes a deadlock a failure.
const OPTIONS: &str = "--oversubscribe --allow-run-as-root --bind-to none --timeout 120 \
    --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo";

/// After a rank has failed, Open MPI 4.1's mpirun can deadlock in its own shutdown, where `--timeout` no longer acts.
const WATCHDOG: [&str; 2] = ["--signal=KILL", "135"];

pub(crate) struct Mpirun(Command);

impl Mpirun {
    /// Each rank sees `gpus` simulated ones, and must use them if there are any. A leak then fails the run.
    pub(crate) fn new(ranks: usize, gpus: usize, program: impl AsRef<OsStr>, arguments: &str) -> Mpirun {
        let mut command = Command::new("timeout");
        command.args(WATCHDOG).arg("mpirun").args(OPTIONS.split_whitespace()).args(["-n", &ranks.to_string()]);
        command.arg(program).args(arguments.split_whitespace());
        Mpirun(command)
            .with("ACC_CUDA_DRIVER", env::current_exe().unwrap().with_file_name("libaccel_sim.so"))
            .with("ACCEL_TEST_CHILD_DRIVER", "Simulator")
            .with("ACCEL_SIM_DEVICES", gpus.to_string())
            .with("ACC_DEVICE_TYPE", if gpus > 0 { "nvidia" } else { "" })
            .with("ACC_FUSE", "never")
    }

    pub(crate) fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Mpirun {
        self.0.env(name, value);
        self
    }

    /// Asserts that it succeeds, and returns its stdout.
    #[track_caller]
    pub(crate) fn succeeds(self) -> String {
        self.exits_with(0).0
    }

    /// Asserts that it succeeds, and returns its stderr.
    #[track_caller]
    pub(crate) fn reports(self) -> String {
        self.exits_with(0).1
    }

    /// Asserts that it fails with `status` and claims no result, and returns how often it says `phrase`.
    #[track_caller]
    pub(crate) fn fails(self, status: i32, phrase: &str) -> usize {
        let (stdout, stderr) = self.exits_with(status);
        assert!(stderr.contains(phrase), "no `{phrase}` in:\n{stderr}");
        assert!(!stdout.contains("errors found"), "{stdout}");
        stderr.matches(phrase).count()
    }

    #[track_caller]
    fn exits_with(mut self, status: i32) -> (String, String) {
        let mut run = || self.0.output().expect("these tests need `timeout` on the PATH");
        let mut output = run();
        // Whatever the ranks do, mpirun ends with a code. A signal ends it only if it has failed itself.
        if status != 0 && output.status.code().is_none() {
            output = run();
        }
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{:?}:\n{stdout}{stderr}", self.0);
        (stdout, stderr)
    }
}

/// Runs the calling test again in each of some ranks, where this calls `work`.
pub(crate) fn on_ranks(ranks: usize, gpus: usize, work: impl FnOnce(&SimpleCommunicator)) {
    if let Some(mpirun) = work_or_start(ranks, gpus, work) {
        let output = mpirun.succeeds();
        assert_eq!(output.matches("1 passed").count(), ranks, "{output}");
    }
}

/// Like `on_ranks`, but a rank must panic with `phrase`, and that must end them all before the timeout does.
pub(crate) fn aborts_on_ranks(ranks: usize, phrase: &str, work: impl FnOnce(&SimpleCommunicator)) {
    if let Some(mpirun) = work_or_start(ranks, 0, work) {
        mpirun.fails(101, phrase);
    }
}

/// In a rank it does the work. Outside, it gives the command that starts the ranks.
pub(crate) fn work_or_start(ranks: usize, gpus: usize, work: impl FnOnce(&SimpleCommunicator)) -> Option<Mpirun> {
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        work(&universe.world());
        return None;
    }
    let arguments = format!("--exact {} --nocapture", thread::current().name().unwrap());
    Some(Mpirun::new(ranks, gpus, env::current_exe().unwrap(), &arguments))
}

#[track_caller]
pub(crate) fn assert_line(output: &str, expected: &str) {
    assert!(output.lines().any(|line| line == expected), "no line `{expected}` in:\n{output}");
}
