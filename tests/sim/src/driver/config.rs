//! The settings that come from the environment.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

pub(crate) struct Config {
    pub(crate) devices: usize,
    /// Of each device.
    pub(crate) memory_bytes: u64,
    pub(crate) max_steps: u64,
    /// Device attributes that differ from the usual ones. `None` is refused.
    pub(crate) attributes: HashMap<u32, Option<i32>>,
    /// Text in PTX, and what it is taken for.
    pub(crate) misreading: Option<(String, String)>,
    /// In the names of the kernels that events take to last an hour.
    pub(crate) slow: Option<String>,
    pub(crate) ptx_directory: Option<PathBuf>,
    pub(crate) report_directory: Option<PathBuf>,
}

impl Config {
    /// Panics on a malformed number: a test must not run under settings that it did not ask for.
    pub(crate) fn from_environment() -> Self {
        Self {
            devices: number("ACCEL_SIM_DEVICES", 1) as usize,
            memory_bytes: number("ACCEL_SIM_MEMORY", 4 << 30),
            max_steps: number("ACCEL_SIM_MAX_STEPS", 1 << 32),
            attributes: env::var("ACCEL_SIM_ATTRIBUTES")
                .unwrap_or_default()
                .split_terminator(',')
                .map(attribute)
                .collect(),
            misreading: env::var("ACCEL_SIM_MISREAD").ok().map(|rule| {
                let (text, taken) = rule.split_once('=').expect("ACCEL_SIM_MISREAD must be TEXT=OTHER");
                (text.to_owned(), taken.to_owned())
            }),
            slow: env::var("ACCEL_SIM_SLOW").ok(),
            ptx_directory: directory("ACCEL_SIM_PTX_DIR"),
            report_directory: directory("ACCEL_SIM_REPORT_DIR"),
        }
    }
}

fn number(variable: &str, default: u64) -> u64 {
    let Some(text) = env::var_os(variable).filter(|text| !text.is_empty()) else { return default };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("{variable} must be a whole number, not {text:?}"))
}

fn attribute(rule: &str) -> (u32, Option<i32>) {
    let parsed = rule.split_once('=').and_then(|(attribute, value)| {
        Some((attribute.parse().ok()?, if value == "refused" { None } else { Some(value.parse().ok()?) }))
    });
    parsed.unwrap_or_else(|| panic!("ACCEL_SIM_ATTRIBUTES must list NUMBER=VALUE or NUMBER=refused, not {rule:?}"))
}

fn directory(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
