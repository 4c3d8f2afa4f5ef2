//! Starts a program with or without a GPU.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, thread};

pub(crate) const SMOOTH: &str = env!("CARGO_BIN_EXE_smooth");
pub(crate) const BENCH: &str = env!("CARGO_BIN_EXE_bench");
pub(crate) const BREADTH: &str = env!("CARGO_BIN_EXE_breadth");

#[derive(Clone)]
pub(crate) struct Program {
    path: PathBuf,
    environment: Vec<(&'static str, OsString)>,
}

impl Program {
    /// `built` is where cargo put it, which a bundle overrides.
    fn new(built: &str) -> Program {
        Program { path: accel_tests::built_file(built), environment: Vec::new() }
    }

    /// Hides any GPU, real or simulated.
    pub(crate) fn without_gpu(built: &str) -> Program {
        Program::new(built).with("CUDA_VISIBLE_DEVICES", "-1").with("ACCEL_SIM_DEVICES", "0")
    }

    /// On the real GPU if that is required, and otherwise on the simulator.
    pub(crate) fn on_device(built: &str) -> Option<Program> {
        if is_set("ACCEL_TEST_REQUIRE_GPU") { Some(Program::new(built)) } else { Program::on_simulator(built) }
    }

    /// A leak or a misuse of the driver then shows as a wrong exit status.
    pub(crate) fn on_simulator(built: &str) -> Option<Program> {
        if is_set("ACCEL_TEST_REQUIRE_GPU") {
            return skip("it needs the simulated driver, and the real GPU is required");
        }
        let library = env::current_exe().unwrap().with_file_name("libaccel_sim.so");
        if !library.exists() {
            return skip("the simulated driver, which needs Linux, was not built");
        }
        Some(Program::new(built).with("ACC_CUDA_DRIVER", library))
    }

    pub(crate) fn with(&self, name: &'static str, value: impl Into<OsString>) -> Program {
        let mut program = self.clone();
        program.environment.push((name, value.into()));
        program
    }

    /// Asserts that it succeeds, and returns its stdout and stderr.
    #[track_caller]
    pub(crate) fn succeeds(&self, arguments: &str) -> (String, String) {
        self.exits_with(0, arguments)
    }

    /// Asserts that it fails with `status`, says `phrase` and claims no result.
    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, status: i32, phrase: &str) {
        let (stdout, stderr) = self.exits_with(status, arguments);
        assert!(stderr.contains(phrase), "with `{arguments}`, no `{phrase}` in:\n{stderr}");
        assert_eq!(stdout, "", "with `{arguments}`");
    }

    #[track_caller]
    fn exits_with(&self, status: i32, arguments: &str) -> (String, String) {
        let mut command = Command::new(&self.path);
        command.args(arguments.split_whitespace()).env_remove("ACC_DEVICE_TYPE").env_remove("ACC_FUSE");
        let output = command.envs(self.environment.iter().cloned()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "with `{arguments}`:\n{stdout}{stderr}");
        (stdout, stderr)
    }
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

fn skip(reason: &str) -> Option<Program> {
    // Whoever requires a real GPU accepts that the simulator's tests cannot run.
    assert!(
        !is_set("ACCEL_TEST_NO_SKIP") || is_set("ACCEL_TEST_REQUIRE_GPU"),
        "ACCEL_TEST_NO_SKIP is set, but {reason}"
    );
    // The harness would swallow an `eprintln!`.
    let line = format!("skipped: {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    io::stderr().write_all(line.as_bytes()).unwrap();
    None
}
