//! Why a schedule does not serve a nest. The code that declines words the reason, and nothing guesses it later.

use std::borrow::Cow;

use crate::ir::{Inst, Nest, Value};

/// The one reason that stopped a schedule.
#[derive(Clone, Debug, PartialEq)]
pub struct Decline {
    /// The instruction that the reason is about, if it is not about the whole nest.
    site: Option<Value>,
    reason: Cow<'static, str>,
}

impl Decline {
    /// A decline of the whole nest. `reason` is a whole clause.
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Decline {
        Decline { site: None, reason: reason.into() }
    }

    /// A decline about one instruction. In the sentence, `predicate` follows the array's name if `site` is an access,
    /// and otherwise the number of its line.
    pub(crate) fn at(site: Value, predicate: impl Into<Cow<'static, str>>) -> Decline {
        Decline { site: Some(site), reason: predicate.into() }
    }

    /// Words the reason in the user's names and lines. `nest` is the one that was declined, or the first of a pass.
    pub fn describe(&self, nest: &Nest) -> String {
        let Decline { site, reason } = self;
        match site.map(|site| (nest.inst(site), nest.line(site))) {
            Some((Inst::Load(array, _) | Inst::Store(array, ..), line)) => {
                format!("`{}` in line {line} {reason}", nest.arrays[array.0].name)
            }
            Some((_, line)) => format!("line {line} {reason}"),
            None => reason.to_string(),
        }
    }
}
