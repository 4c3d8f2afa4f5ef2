//! Finds the arrays that keep going back to the device, and why they had left it.

use std::collections::BTreeMap;
use std::panic::Location;

use super::{Note, place};
use crate::insight::region::{CAUSE, Call, Cause, Extent, Region};
use crate::insight::{Bytes, Origin};

/// All losses are forgotten once there are this many, since some arrays never return.
const MAX_LOSSES: usize = 4096;
/// A note needs this many returns, as a single one may be the way the program is meant to work.
const MIN_RETURNS: u64 = 2;

/// The circumstances in which an array's values left the device.
struct Loss {
    array: Origin,
    cause: Cause,
    /// The innermost `#[offload]` function, and the one around it.
    calls: [Option<Call>; 2],
}

/// Why an array had to go up again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// The function that had mapped the array returned.
    Return {
        function: Region,
        /// The nearest `#[offload]` function that led to the call.
        caller: Option<Region>,
        is_parameter: bool,
    },
    /// The array is a field of a struct that a nest uses whole, and that no function can lend.
    Struct(Option<Region>),
    /// A function could keep the array mapped for no longer than a nest or a block.
    Scope,
    Line(&'static Location<'static>, Extent),
    /// The array is a new one, in the memory of one that was dropped.
    New,
    OtherGpu,
}

impl Loss {
    /// Why the array must go up again. Call this at that upload, as it looks at which calls are still under way.
    fn reason(&self) -> Reason {
        match (self.cause, self.calls) {
            (Cause::Line(at, extent), _) => Reason::Line(at, extent),
            (Cause::Discard, _) => Reason::New,
            (Cause::OtherGpu, _) => Reason::OtherGpu,
            (Cause::EndOfStruct, [call, _]) => Reason::Struct(call.map(|it| it.function)),
            (Cause::End, [Some(call @ Call { function, .. }), caller]) if !call.is_under_way() => {
                let is_named = |it: &str| matches!(self.array, Origin::Nest { name, .. } if name == it);
                let is_parameter = function.parameters.split(' ').any(is_named);
                Reason::Return { function, caller: caller.map(|it| it.function), is_parameter }
            }
            (Cause::End, _) => Reason::Scope,
        }
    }
}

/// How often an array went up again.
#[derive(Default)]
struct Trips {
    times: u64,
    bytes: u64,
    /// How many losses there had been at the last trip. An array's leaves go up with none between, and count once.
    losses_before: u64,
}

#[derive(Default)]
pub(super) struct Returns {
    /// The last loss of each array, by its host address.
    losses: BTreeMap<usize, Loss>,
    losses_so_far: u64,
    /// The trips, by the array's name, the reason, and whether the array is in a `Present`.
    counts: BTreeMap<(String, Reason, bool), Trips>,
    /// Where the array of each `Present` starts and ends.
    pub(super) presents: BTreeMap<usize, usize>,
    /// The lines that are more than ordinary host code, by their places in the source.
    pub(super) lines: BTreeMap<String, Line>,
}

/// What a line that uses an array on the host can be, other than ordinary code.
#[derive(Clone, Copy)]
pub(super) enum Line {
    /// A nest on the host, perhaps because its `if` clause is false.
    Nest { by_clause: bool },
    /// A macro that names the array, or else may use all variables.
    Macro { is_named: bool },
}

impl Returns {
    pub(super) fn lose(&mut self, array: Origin, address: usize) {
        if self.losses.len() >= MAX_LOSSES {
            self.losses.clear();
        }
        self.losses_so_far += 1;
        let loss = Loss { array, cause: CAUSE.get(), calls: Call::innermost() };
        // The first loss since an upload keeps the blame, unless the array is discarded.
        if loss.cause == Cause::Discard || !self.losses.contains_key(&address) {
            self.losses.insert(address, loss);
        }
    }

    pub(super) fn upload(&mut self, array: Origin, address: usize, bytes: u64) {
        let Some(loss) = self.losses.remove(&address) else { return };
        let is_present = self.presents.range(..=address).next_back().is_some_and(|(_, end)| address < *end);
        let trips = self.counts.entry((array.to_string(), loss.reason(), is_present)).or_default();
        trips.times += u64::from(std::mem::replace(&mut trips.losses_before, self.losses_so_far) != self.losses_so_far);
        trips.bytes += bytes;
    }

    /// Whether a note is about this line already, or the line is a nest on the host.
    pub(super) fn covers(&self, line: &Location) -> bool {
        let is_about = |((_, reason, _), trips): (&(_, Reason, _), &Trips)| {
            matches!(reason, Reason::Line(at, _) if place(at) == place(line)) && trips.times >= MIN_RETURNS
        };
        self.counts.iter().any(is_about) || matches!(self.lines.get(&place(line)), Some(Line::Nest { .. }))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = Note> {
        let frequent = self.counts.iter().filter(|(_, trips)| trips.times >= MIN_RETURNS);
        frequent.map(|((array, reason, is_present), Trips { times, bytes, .. })| {
            let (why, helps) = self.explain(*reason, *is_present);
            Note {
                finding: format!("{array} went back to the device {times} times ({}), as {why}", Bytes(*bytes)),
                helps,
            }
        })
    }

    fn explain(&self, reason: Reason, is_present: bool) -> (String, Vec<String>) {
        let (why, helps) = match reason {
            Reason::Return { function, caller, is_parameter } => {
                return after_return(function, caller, is_parameter, is_present);
            }
            Reason::Struct(function) => (
                format!(
                    "the arrays in a struct stay mapped only within {}",
                    function.map_or("a nest".to_owned(), |it| it.to_string())
                ),
                vec!["make each array in that struct a `Present`"],
            ),
            Reason::Scope => (
                "it stays mapped for only one nest or block at a time".to_owned(),
                vec![match is_present {
                    true => "name its `Present` in the nest, and not a reference to the contents",
                    false => "keep it in a `Present`, and name that in the nest",
                }],
            ),
            Reason::Line(at, extent) => match self.lines.get(&place(at)) {
                Some(Line::Nest { by_clause }) => (
                    format!("the nest at {} runs on the host", place(at)),
                    Vec::from_iter(by_clause.then_some("remove the `if` clause of that nest")),
                ),
                Some(Line::Macro { is_named }) => (
                    format!("the macro at {} may do anything with it", place(at)),
                    vec![match is_named {
                        true => "work out what the macro needs, such as a `len()`, in a `let` before it",
                        false => "move each `macro_rules` and `include!` out of that function",
                    }],
                ),
                None => (format!("the host uses it at {}", place(at)), for_host_code(extent, is_present)),
            },
            Reason::New => (
                "it is a new array each time".to_owned(),
                vec!["make it with `Present::zeros` or `Present::zeroed`, and set its values in a nest"],
            ),
            Reason::OtherGpu => ("another GPU writes it".to_owned(), vec!["run all the nests that use it on one GPU"]),
        };
        (why, helps.into_iter().map(str::to_owned).collect())
    }
}

fn after_return(
    function: Region,
    caller: Option<Region>,
    is_parameter: bool,
    is_present: bool,
) -> (String, Vec<String>) {
    let (name, mut why) = (function.function.unwrap_or_default(), format!("its mapping ends with {function}"));
    // Only a parameter can borrow a mapping, and only on Linux is a function known to take one.
    let lending = (is_parameter && cfg!(target_os = "linux")).then(|| match caller {
        None => format!("put `#[offload]` on the function that has the loop, and call `{name}` there by its path, outside any closure"),
        Some(caller) => {
            why += &format!(", to which {caller} could not lend it");
            format!("pass it as a variable or a field, in a call of `{name}` by its path, outside any closure, straight from that function")
        }
    });
    let keeping = match (is_present, is_parameter) {
        (true, _) => format!("let `{name}` take the `Present` itself, and not its contents"),
        (false, true) => format!("keep it in a `Present`, and let `{name}` take that"),
        (false, false) => format!("keep it in a `Present` in the struct or the variable that `{name}` gets it from"),
    };
    (why, lending.into_iter().chain([keeping]).collect())
}

/// The helps for a line of host code. The runtime cannot read the line, so each help says which kind it is for.
fn for_host_code(extent: Extent, is_present: bool) -> Vec<&'static str> {
    let passing = match is_present {
        true => "if the line passes it to an `#[offload]` function, let that take the `Present` itself",
        false => "if the line only moves it, or passes on a struct that holds it, keep it in a `Present`",
    };
    let helps = [
        Some("do the work of that line in a nest or a `serial` block"),
        (extent >= Extent::Whole)
            .then_some("if the line needs only a part, take that with an index, a range, `row` or `slice`"),
        (extent == Extent::Anything).then_some(passing),
    ];
    helps.into_iter().flatten().collect()
}
