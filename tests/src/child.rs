//! Runs a part of a test in a process of its own, by starting the test's executable again.

use std::env;
use std::process::{self, Command};

use crate::driver::CHOICE;
use crate::skip::{SKIPPED, announce, gpu_is_required, skip_beside_gpu, test_name};
use crate::{Driver, Scratch, Simulator, device, driver, driver_is_installed, simulator};

/// Holds the settings of the child whose body is to run.
const SELECTED: &str = "ACCEL_TEST_CHILD";
const FINISHED: &str = "the child's body finished";

/// The settings of a child process. It inherits no `ACC_*` variable.
///
/// The child runs the calling test from its start, so only a body may use the runtime. A test can
/// start several children if their settings differ; in each child the others count as skipped.
#[derive(Debug, Default)]
pub struct Child {
    variables: Vec<(String, String)>,
}

impl Child {
    /// With no settings.
    pub fn new() -> Child {
        Child::default()
    }

    /// One whose simulated device has the multiprocessors of an H100, so that it gets the same schedules.
    pub fn at_full_size() -> Child {
        Child::new().env("ACCEL_SIM_ATTRIBUTES", "16=132")
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl ToString) -> Child {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// Runs `body` on this process's driver, and asserts that it finishes and that the child then
    /// exits cleanly. Returns the child's stderr, unless it was skipped.
    #[track_caller]
    pub fn run(self, body: impl FnOnce()) -> Option<String> {
        self.start(driver(), || {
            if let Some(_device) = device() {
                body();
            }
        })
    }

    /// Likewise on the simulated driver, even where there is a real one.
    #[track_caller]
    pub fn on_simulator(self, body: impl FnOnce(&Simulator)) -> Option<String> {
        if gpu_is_required() {
            skip_beside_gpu("the simulated driver");
            return None;
        }
        self.start(Driver::Simulator, || {
            if let Some(simulator) = simulator() {
                body(&simulator);
            }
        })
    }

    /// Likewise with no driver at all.
    #[track_caller]
    pub fn without_driver(self, body: impl FnOnce()) -> Option<String> {
        const NEED: &str = "a machine with no NVIDIA driver";
        if gpu_is_required() {
            skip_beside_gpu(NEED);
            return None;
        }
        self.start(Driver::Absent, || if driver_is_installed() { skip_beside_gpu(NEED) } else { body() })
    }

    #[track_caller]
    fn start(self, driver: Driver, body: impl FnOnce()) -> Option<String> {
        let settings = format!("{:?}", self.variables);
        match env::var(SELECTED) {
            Ok(selected) if selected == settings => {
                body();
                println!("{FINISHED}");
                process::exit(0);
            }
            Ok(_) => return None,
            Err(_) => {}
        }

        let mut command = Command::new(env::current_exe().expect("the executable has a path"));
        command.args(["--exact", &test_name(), "--nocapture", "--include-ignored"]);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ACC_")) {
            command.env_remove(name);
        }
        if driver == Driver::Absent {
            // That is where `tests/with-sim` puts its driver.
            command.env_remove("LD_LIBRARY_PATH");
        }
        command.env(Scratch::VARIABLE, process::id().to_string());
        command.env(SELECTED, &settings).env(CHOICE, format!("{driver:?}")).envs(self.variables);
        let output = command.output().expect("the executable starts");
        let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        let finished = output.status.success() && stdout.contains(FINISHED);
        assert!(finished, "the child with {settings} ended with {}:\n{stdout}\n{stderr}", output.status);
        match stderr.lines().find(|line| line.starts_with(SKIPPED)) {
            Some(line) => {
                announce(line);
                None
            }
            None => Some(stderr),
        }
    }
}
