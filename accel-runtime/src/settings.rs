//! Where nests run, whether they fuse, and other settings: the environment's defaults, and each thread's overrides.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, ErrorKind};
use crate::insight::{self, Switches, Trace};

/// A process can use this many GPUs, so that a set of them fits in one atomic word.
pub(crate) const MAX_DEVICES: usize = u64::BITS as usize;

/// Where nests run. `ACC_DEVICE_TYPE` sets the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The GPU if it opens, and all cores otherwise.
    Auto,
    /// The GPU; a nest panics where that cannot serve. `ACC_DEVICE_TYPE=nvidia`.
    Gpu,
    /// All cores. `ACC_DEVICE_TYPE=multicore`.
    Multicore,
    /// The original loops. `ACC_DEVICE_TYPE=host`.
    Serial,
}

/// Whether consecutive stencils are fused into one pass. The results are the same either way.
///
/// `ACC_FUSE` sets the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// Where it saves time. Stencils run unfused while their pass compiles in the background, and other loops run a
    /// plain kernel while a large one does.
    Auto,
    /// Wherever it is possible, at any size, waiting for the compiler.
    Always,
    /// Each nest is a kernel of its own.
    Never,
}

pub(crate) struct Defaults {
    target: Target,
    fusion: Fusion,
    device_number: Option<usize>,
    pub(crate) pool_limit: Option<usize>,
    /// The library to load in place of the installed driver.
    pub(crate) driver: Option<OsString>,
    switches: Option<&'static Switches>,
}

#[derive(Clone, Copy, Default)]
struct Overrides {
    target: Option<Target>,
    fusion: Option<Fusion>,
    device_number: Option<usize>,
}

thread_local! {
    static OVERRIDES: Cell<Overrides> = const { Cell::new(Overrides { target: None, fusion: None, device_number: None }) };
}

/// Runs `work` with this thread's nests on `target`.
pub fn with_target<R>(target: Target, work: impl FnOnce() -> R) -> R {
    scoped(Overrides { target: Some(target), ..OVERRIDES.get() }, work)
}

/// Runs `work` with this thread's nests fused as `fusion` says.
pub fn with_fusion<R>(fusion: Fusion, work: impl FnOnce() -> R) -> R {
    scoped(Overrides { fusion: Some(fusion), ..OVERRIDES.get() }, work)
}

/// Runs `work` with this thread's nests on the GPU of this number, from 0. `ACC_DEVICE_NUM` sets the default.
///
/// Mapped arrays follow, by way of the host. One that is only read can be on several GPUs at once.
pub fn with_device<R>(number: usize, work: impl FnOnce() -> R) -> R {
    scoped(Overrides { device_number: Some(number), ..OVERRIDES.get() }, work)
}

fn scoped<R>(overrides: Overrides, work: impl FnOnce() -> R) -> R {
    struct Restore(Overrides);
    impl Drop for Restore {
        fn drop(&mut self) {
            OVERRIDES.set(self.0);
        }
    }
    let _restore = Restore(OVERRIDES.replace(overrides));
    work()
}

/// The target and the fusion that this thread's nests follow.
#[inline]
pub(crate) fn current() -> Result<(Target, Fusion), Error> {
    let (defaults, overrides) = (defaults()?, OVERRIDES.get());
    Ok((overrides.target.unwrap_or(defaults.target), overrides.fusion.unwrap_or(defaults.fusion)))
}

/// The reports that are switched on, for callers that may be the first to read the settings.
#[inline]
pub(crate) fn switches() -> Option<&'static Switches> {
    defaults().ok()?.switches
}

/// The GPU that this thread uses. Its number is less than [`MAX_DEVICES`].
#[inline(always)]
pub(crate) fn device_number() -> Result<usize, Error> {
    let number = OVERRIDES.get().device_number.or(defaults()?.device_number).unwrap_or(0);
    if number < MAX_DEVICES { Ok(number) } else { Err(beyond_capacity(number)) }
}

#[cold]
fn beyond_capacity(number: usize) -> Error {
    let message = format!("there is no GPU number {number}: a process can use the first {MAX_DEVICES}");
    Error::new(ErrorKind::NoDevice, message)
}

/// Warns once that `Auto` has no GPU to use, if a variable asked for one or this process was denied one.
pub(crate) fn warn_if_gpu_was_expected(error: &Error) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let Ok(Defaults { driver, device_number, .. }) = defaults() else { return };
    let variable = match (driver, device_number, OVERRIDES.get().device_number) {
        (Some(_), ..) if error.kind() == ErrorKind::NoDriver => ", though ACC_CUDA_DRIVER is set",
        (_, Some(_), None) => ", though ACC_DEVICE_NUM is set",
        _ if error.is_denial => "",
        _ => return,
    };
    if !WARNED.swap(true, Relaxed) {
        insight::say(format_args!("nests run on the host{variable}: {error}"));
    }
}

#[inline]
pub(crate) fn defaults() -> Result<&'static Defaults, Error> {
    static DEFAULTS: LazyLock<Result<Defaults, Error>> = LazyLock::new(|| {
        let targets = [("nvidia", Target::Gpu), ("multicore", Target::Multicore), ("host", Target::Serial)];
        let fusions = [("auto", Fusion::Auto), ("always", Fusion::Always), ("never", Fusion::Never)];
        let number = variable("ACC_DEVICE_NUM", "the number of a GPU, from 0", |text| text.parse().ok())?;
        Ok(Defaults {
            target: choice("ACC_DEVICE_TYPE", &targets)?.unwrap_or(Target::Auto),
            fusion: choice("ACC_FUSE", &fusions)?.unwrap_or(Fusion::Auto),
            device_number: number,
            pool_limit: variable("ACC_POOL_LIMIT", "a number of bytes, such as 0, 512M or 2G", size)?,
            driver: path("ACC_CUDA_DRIVER"),
            switches: read_switches()?.activate(),
        })
    });
    DEFAULTS.as_ref().map_err(Error::clone)
}

fn read_switches() -> Result<Switches, Error> {
    let choices = [("1", true), ("0", false), ("on", true), ("off", false), ("true", true), ("false", false)];
    let flag = |name: &str| choice(name, &choices).map(Option::unwrap_or_default);
    Ok(Switches {
        info: flag("ACC_INFO")?,
        time: flag("ACC_TIME")?,
        notify: flag("ACC_NOTIFY")?,
        compare: flag("ACC_COMPARE")?,
        dump: created("ACC_DUMP", "a folder", |path| std::fs::create_dir_all(path).and_then(|()| path.canonicalize()))?,
        trace: created("ACC_TRACE", "a file", Trace::create)?,
    })
}

fn path(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|path| !path.is_empty())
}

fn created<T>(name: &str, kind: &str, create: impl Fn(&Path) -> std::io::Result<T>) -> Result<Option<T>, Error> {
    let Some(path) = path(name) else { return Ok(None) };
    let wrong = |error| {
        Error::new(ErrorKind::Settings, format!("{name} is {path:?}, but must be {kind} that can be written: {error}"))
    };
    create(Path::new(&path)).map(Some).map_err(wrong)
}

/// Parses a size: digits, and perhaps `K`, `M` or `G` for a power of 1024, with or without `B` or `iB`.
fn size(text: &str) -> Option<usize> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim_start().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    digits.parse::<usize>().ok()?.checked_mul(1 << shift)
}

fn choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<Option<T>, Error> {
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    let find = |text: &str| choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| *value);
    variable(name, &format!("one of {}", words.join(", ")), find)
}

/// Reads and parses an environment variable. An empty one counts as unset.
fn variable<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Error> {
    let text = std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
    let wrong = || Error::new(ErrorKind::Settings, format!("{name} is {text:?}, but must be {expected}"));
    if text.is_empty() { Ok(None) } else { parse(&text).map(Some).ok_or_else(wrong) }
}
