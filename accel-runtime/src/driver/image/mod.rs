//! Checks and loads a kernel image. The driver takes no length, so it would read past a short one.
//!
//! Only what is certainly wrong is refused. Code of a kind or for a target that is new is left to the driver.

mod binary;
mod loaded;
mod text;

use std::fmt;

pub(crate) use loaded::{Function, LoadedImage};

use super::properties::Capability;
use crate::error::{Error, ErrorKind};

/// From here on, the numbers do not settle which GPUs a cubin suits: `sm_101`, for one, was renamed `sm_110`.
const FIRST_IRREGULAR: Capability = Capability(100);

/// What one piece of an image was compiled for.
#[derive(Clone, Copy)]
enum Code {
    Ptx(Capability),
    Cubin(Capability),
    Unknown,
}

impl Code {
    fn may_run_on(self, gpu: Capability) -> bool {
        match self {
            Code::Ptx(target) => target <= gpu,
            Code::Cubin(target) if target >= FIRST_IRREGULAR => gpu >= FIRST_IRREGULAR,
            Code::Cubin(target) => target <= gpu && target.0 / 10 == gpu.0 / 10,
            Code::Unknown => true,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Code::Ptx(target) => write!(f, "PTX for {target}"),
            Code::Cubin(target) => write!(f, "a cubin for {target}"),
            Code::Unknown => f.write_str("code of an unknown kind"),
        }
    }
}

/// An image that is whole, and may have code for the GPU.
#[derive(Clone, Copy)]
pub(crate) struct Checked<'a>(&'a [u8]);

impl Checked<'_> {
    pub(crate) fn bytes(&self) -> &[u8] {
        self.0
    }
}

pub(crate) fn check_image(image: &[u8], gpu: Capability) -> Result<Checked<'_>, Error> {
    let refuse = |problem: String| Error::new(ErrorKind::KernelLoad, format!("the image {problem}"));
    // A cut can fall inside the magic number.
    let starts_like = |magic: &[u8]| image.iter().zip(magic).all(|(byte, expected)| byte == expected);
    let codes = match image {
        [] => Err("is empty".to_owned()),
        _ if starts_like(binary::CUBIN_MAGIC) => binary::cubin(image).map(|code| vec![code]),
        _ if starts_like(binary::FATBIN_MAGIC) => binary::fatbin(image),
        _ => text::ptx(image).map(|code| vec![code]),
    };
    let codes = codes.map_err(refuse)?;
    if codes.iter().any(|code| code.may_run_on(gpu)) {
        return Ok(Checked(image));
    }
    let held: Vec<String> = codes.iter().map(Code::to_string).collect();
    let held = if held.is_empty() { "no code".to_owned() } else { held.join(", ") };
    Err(refuse(format!("is for another architecture: it holds {held}, and the GPU is {gpu}")))
}
