//! The driver's result codes, and the errors that carry them.

use std::ffi::CStr;

/// A `CUresult`.
pub type Status = u32;

macro_rules! statuses {
    ($($code:literal $name:literal $($constant:ident)?: $text:literal,)*) => {
        $($(pub(crate) const $constant: Status = $code;)?)*

        /// The name and the description of `status`.
        pub(crate) fn describe(status: Status) -> Option<(&'static CStr, &'static CStr)> {
            match status {
                $($code => Some(($name, $text)),)*
                _ => None,
            }
        }
    };
}

// Codes without a constant arise only where a test plants them.
statuses! {
    0 c"CUDA_SUCCESS" SUCCESS: c"no error",
    1 c"CUDA_ERROR_INVALID_VALUE" INVALID_VALUE: c"invalid argument",
    2 c"CUDA_ERROR_OUT_OF_MEMORY" OUT_OF_MEMORY: c"out of memory",
    3 c"CUDA_ERROR_NOT_INITIALIZED" NOT_INITIALIZED: c"the driver is not initialised",
    4 c"CUDA_ERROR_DEINITIALIZED": c"the driver is shutting down",
    34 c"CUDA_ERROR_STUB_LIBRARY": c"the driver is a stub",
    46 c"CUDA_ERROR_DEVICE_UNAVAILABLE": c"the device is unavailable",
    100 c"CUDA_ERROR_NO_DEVICE" NO_DEVICE: c"there is no CUDA device",
    101 c"CUDA_ERROR_INVALID_DEVICE" INVALID_DEVICE: c"invalid device ordinal",
    200 c"CUDA_ERROR_INVALID_IMAGE" INVALID_IMAGE: c"the module image is invalid",
    201 c"CUDA_ERROR_INVALID_CONTEXT" INVALID_CONTEXT: c"invalid context",
    209 c"CUDA_ERROR_NO_BINARY_FOR_GPU": c"the module has no code for this device",
    214 c"CUDA_ERROR_ECC_UNCORRECTABLE": c"uncorrectable memory error",
    218 c"CUDA_ERROR_INVALID_PTX" INVALID_PTX: c"the PTX does not compile",
    221 c"CUDA_ERROR_JIT_COMPILER_NOT_FOUND": c"the PTX compiler is missing",
    222 c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION" UNSUPPORTED_PTX_VERSION: c"the PTX is too new",
    226 c"CUDA_ERROR_CONTAINED": c"the device contained an exception",
    304 c"CUDA_ERROR_OPERATING_SYSTEM": c"a system call failed",
    400 c"CUDA_ERROR_INVALID_HANDLE" INVALID_HANDLE: c"invalid handle",
    500 c"CUDA_ERROR_NOT_FOUND" NOT_FOUND: c"no such symbol",
    600 c"CUDA_ERROR_NOT_READY" NOT_READY: c"the work has not finished",
    700 c"CUDA_ERROR_ILLEGAL_ADDRESS" ILLEGAL_ADDRESS: c"a kernel made an illegal access",
    701 c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES": c"the launch needs too many resources",
    702 c"CUDA_ERROR_LAUNCH_TIMEOUT" LAUNCH_TIMEOUT: c"a kernel ran for too long",
    709 c"CUDA_ERROR_CONTEXT_IS_DESTROYED" CONTEXT_IS_DESTROYED: c"the context is destroyed",
    710 c"CUDA_ERROR_ASSERT": c"an assertion in a kernel failed",
    712 c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED" ALREADY_REGISTERED: c"already registered",
    713 c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED" NOT_REGISTERED: c"not registered",
    714 c"CUDA_ERROR_HARDWARE_STACK_ERROR": c"a kernel damaged its stack",
    715 c"CUDA_ERROR_ILLEGAL_INSTRUCTION": c"a kernel met an illegal instruction",
    716 c"CUDA_ERROR_MISALIGNED_ADDRESS" MISALIGNED_ADDRESS: c"a kernel made a misaligned access",
    717 c"CUDA_ERROR_INVALID_ADDRESS_SPACE": c"a kernel used the wrong address space",
    718 c"CUDA_ERROR_INVALID_PC": c"a kernel jumped out of its code",
    719 c"CUDA_ERROR_LAUNCH_FAILED": c"a kernel failed",
    721 c"CUDA_ERROR_TENSOR_MEMORY_LEAK": c"a kernel left tensor memory allocated",
    800 c"CUDA_ERROR_NOT_PERMITTED": c"not permitted",
    801 c"CUDA_ERROR_NOT_SUPPORTED" NOT_SUPPORTED: c"not supported",
    803 c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": c"the driver does not match the system",
    810 c"CUDA_ERROR_MPS_CLIENT_TERMINATED": c"the MPS server ended this client",
    911 c"CUDA_ERROR_EXTERNAL_DEVICE": c"an external device failed",
    999 c"CUDA_ERROR_UNKNOWN": c"unknown error",
}

/// Whether `cuda.h` says that it lasts until the process ends.
pub(crate) fn is_sticky(status: Status) -> bool {
    matches!(status, 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
}

/// Why a call failed.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) status: Status,
    /// What the caller did wrong; `None` where a correct program can fail too.
    pub(crate) misuse: Option<String>,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn misuse(status: Status, reason: impl Into<String>) -> Self {
        Self { status, misuse: Some(reason.into()) }
    }

    pub(crate) fn invalid_value(reason: impl Into<String>) -> Self {
        Self::misuse(INVALID_VALUE, reason)
    }

    pub(crate) fn blameless(status: Status) -> Self {
        Self { status, misuse: None }
    }

    /// Prefixes the reason with where it arose.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        Self { misuse: self.misuse.map(|reason| format!("{place}: {reason}")), ..self }
    }
}
