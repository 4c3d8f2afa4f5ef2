//! The files that tests use: what cargo built, temporary libraries, and the system's lists.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::skip::{skip, test_name};
use crate::{Child, Driver, driver};

/// A program or a library, at `path` unless a bundle has moved it.
pub fn built_file(path: impl AsRef<Path>) -> PathBuf {
    let (path, bundle) = (path.as_ref(), env::var_os("ACCEL_TEST_BIN_DIR"));
    bundle.map_or(path.into(), |directory| Path::new(&directory).join(path.file_name().expect("it names a file")))
}

/// The threads of this process whose names start with `prefix`. It needs Linux.
pub fn thread_count(prefix: &str) -> usize {
    let tasks = fs::read_dir("/proc/self/task").expect("Linux lists the threads");
    let names = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}

/// Runs `work` in a [`Child`], and gives each module of PTX that it loaded. `None` where [`Child::run`] gives that.
pub fn dumped_ptx(work: impl FnOnce()) -> Option<Vec<String>> {
    let scratch = Scratch::new();
    let folder = scratch.file("dump");
    Child::at_full_size().env("ACC_DUMP", folder.display()).run(work)?;
    let paths = fs::read_dir(&folder).expect("there is a dump").map(|file| file.expect("it can be listed").path());
    let modules = paths.filter(|path| path.extension() == Some(OsStr::new("ptx")));
    Some(modules.map(|path| fs::read_to_string(path).expect("PTX is text")).collect())
}

/// A temporary folder, which a test shares with its children.
pub struct Scratch {
    path: PathBuf,
    is_owner: bool,
}

impl Scratch {
    /// Names the folder to a child.
    pub(crate) const VARIABLE: &str = "ACCEL_TEST_CHILD_PARENT";

    /// The calling test's folder.
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Scratch {
        let parent = env::var(Scratch::VARIABLE).ok();
        let id = parent.clone().unwrap_or_else(|| std::process::id().to_string());
        let path = env::temp_dir().join(format!("accel-{id}-{}", test_name().replace(':', "-")));
        fs::create_dir_all(&path).expect("the temporary folder can be made");
        Scratch { path, is_owner: parent.is_none() }
    }

    /// The path of a file in it.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The path of the shared library `name` in it.
    pub fn library(&self, name: &str) -> PathBuf {
        self.file(&format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"))
    }

    /// Builds that library from C, unless the parent has. With no compiler for Linux, it reports a skip.
    pub fn compile(&self, name: &str, source: &str, options: &[&OsStr]) -> Option<PathBuf> {
        let (library, file) = (self.library(name), self.path.join(format!("{name}.c")));
        if !self.is_owner {
            return Some(library);
        }
        fs::write(&file, source).expect("the source can be written");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-Wl,--no-as-needed", "-o"]).args([&library, &file]).args(options);
        let Some(Ok(output)) = cfg!(target_os = "linux").then(|| compiler.output()) else {
            skip("a C compiler on Linux");
            return None;
        };
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(library)
    }

    /// Likewise, linked to the driver of this process.
    pub fn compile_against_driver(&self, name: &str, source: &str) -> Option<PathBuf> {
        // The linker needs only the name that the loader will know the driver by.
        let known_as = if driver() == Driver::Gpu { "libcuda.so.1" } else { "libcuda.so" };
        let stand_in = self.compile("stand_in", "", &[format!("-Wl,-soname,{known_as}").as_ref()])?;
        self.compile(name, source, &[stand_in.as_os_str(), "-ldl".as_ref()])
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_owner {
            fs::remove_dir_all(&self.path).expect("the temporary folder can be removed");
        }
    }
}
