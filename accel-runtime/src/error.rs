//! Why the GPU could not serve.

use std::fmt;

/// A failure of the GPU, its driver or the settings. Its text names the cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The driver will give the same answer until the process ends.
    pub(crate) is_sticky: bool,
    /// The GPU exists, but this process may not use it.
    pub(crate) is_denial: bool,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No usable NVIDIA driver is installed.
    NoDriver,
    /// The driver works, but has no such GPU, or does not let this process use it.
    NoDevice,
    /// The GPU has too little free memory.
    OutOfMemory,
    /// The driver would not load a kernel.
    KernelLoad,
    /// A driver call failed, and work on the GPU may be lost.
    Driver,
    /// An `ACC_*` environment variable has a wrong value.
    Settings,
    /// An argument of a call has a wrong value.
    InvalidArgument,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), is_sticky: false, is_denial: false }
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Adds lines below the message.
    pub(crate) fn detailed(self, details: impl fmt::Display) -> Error {
        Error { message: format!("{}\n{details}", self.message), ..self }
    }

    pub(crate) fn context(self, context: impl fmt::Display) -> Error {
        Error { message: format!("{context}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
