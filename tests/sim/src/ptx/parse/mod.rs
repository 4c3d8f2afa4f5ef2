//! Reads a PTX module.

mod entry;
mod operand;
mod tokens;

use self::entry::{parse_entry, parse_variable};
use self::tokens::{Tokens, unexpected};
use super::{Kernel, invalid};
use crate::status::{Error, INVALID_IMAGE, Result, UNSUPPORTED_PTX_VERSION};

/// The newest PTX that a CUDA 13.0 driver reads.
const NEWEST_VERSION: (u32, u32) = (9, 0);
const NEWEST_TARGET: u32 = 90;

/// Parses and checks every kernel in `image`.
pub(crate) fn parse_module(image: &[u8]) -> Result<Vec<Kernel>> {
    let text = String::from_utf8_lossy(image);
    if !text.contains(".version") {
        return Err(Error::misuse(INVALID_IMAGE, "the image is not PTX"));
    }
    if let Some(index) = text.lines().position(|line| !line.is_ascii()) {
        return Err(invalid(format!("line {}: a character is not ASCII", index + 1)));
    }
    let mut tokens = Tokens::new(&text);
    parse_header(&mut tokens)
        .and_then(|()| parse_kernels(&mut tokens))
        .map_err(|error| error.at(format_args!("line {}", tokens.line())))
}

fn parse_header(tokens: &mut Tokens<'_>) -> Result {
    tokens.expect(".version")?;
    let version = tokens.take();
    let number = version
        .split_once('.')
        .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
        .ok_or_else(|| unexpected(version, "a version"))?;
    if number > NEWEST_VERSION {
        return Err(Error::misuse(UNSUPPORTED_PTX_VERSION, format!("PTX {version} is too new")));
    }

    tokens.expect(".target")?;
    let target = tokens.take();
    let architecture =
        target.strip_prefix("sm_").or(target.strip_prefix("compute_")).and_then(|number| number.parse::<u32>().ok());
    if architecture.is_none_or(|number| number > NEWEST_TARGET) {
        return Err(unexpected(target, &format!("a target up to sm_{NEWEST_TARGET}")));
    }

    tokens.expect(".address_size")?;
    tokens.expect("64")
}

fn parse_kernels(tokens: &mut Tokens<'_>) -> Result<Vec<Kernel>> {
    let mut kernels: Vec<Kernel> = Vec::new();
    let mut shared = Vec::new();
    loop {
        tokens.accept(".visible");
        match tokens.take() {
            "" => return Ok(kernels),
            ".file" => tokens.skip_line(),
            ".pragma" => parse_pragma(tokens)?,
            ".shared" => {
                shared.push(parse_variable(tokens)?);
                tokens.expect(";")?;
            }
            ".entry" => {
                let kernel = parse_entry(tokens, &shared)?;
                if kernels.iter().any(|earlier| earlier.name == kernel.name) {
                    return Err(invalid(format!("`{}` is defined twice", kernel.name)));
                }
                kernels.push(kernel);
            }
            other => return Err(unexpected(other, "`.entry`")),
        }
    }
}

fn parse_pragma(tokens: &mut Tokens<'_>) -> Result {
    tokens.list(|tokens| match tokens.take() {
        text if text.starts_with('"') => Ok(()),
        other => Err(unexpected(other, "a string")),
    })?;
    tokens.expect(";")
}
