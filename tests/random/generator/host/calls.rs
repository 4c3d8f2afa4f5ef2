//! Calls that pass arrays on: to offloaded functions and methods, to unmarked ones, and to ones that panic.

use super::Host;
use super::arrays::{Array, Kind};

/// A function that the program declares. It takes an array to write, one to read, and `seen`.
#[derive(Clone)]
pub(super) struct Callee {
    /// What stands before its arguments.
    path: String,
    /// Whether it takes a `&mut Plain`, which no view can be, in place of a slice or an `ArrayRef2`.
    takes_owner: bool,
}

impl Host {
    /// Declares some functions, each of which may call the earlier ones.
    pub(super) fn callees(&mut self) -> String {
        self.is_in_callee = true;
        let text = (0..self.rng.usize(2..4)).map(|_| self.nested(Host::callee)).collect();
        self.is_in_callee = false;
        text
    }

    fn callee(&mut self) -> String {
        let (name, takes_owner) = (self.name("callee"), self.rng.bool());
        let part = if self.has_grids { "ArrayRef2<u32>" } else { "[u32]" };
        let (ty, kind) = if takes_owner { ("Plain", Kind::Plain) } else { (part, Kind::View) };
        let array = |place: &str, unique: &str, kind| Array { place: place.into(), unique: unique.into(), kind };
        (self.scope.arrays, self.scope.exits) = (vec![array("to", "to", kind)], vec!["return seen".to_owned()]);
        self.scope.exits.push("resume_unwind(Box::new(seen))".to_owned());
        let mut first = self.nest_from("to", "from");
        if takes_owner && self.rng.bool() {
            first = format!("let mut own = Plain::clone(to);\n{first}");
            self.scope.arrays.push(array("own", "&mut own", Kind::Plain));
        }
        let count = self.rng.usize(0..3);
        let (body, index) = (self.statements(count, 1), self.index());
        let last = self.pick(&["seen", "seen", &format!("mix(seen, from[{index}])")]).to_owned();

        let (receiver, path) = match self.rng.u8(..4) {
            0 => ("&self, ", format!("tool.{name}")),
            1 => ("", format!("Tool::{name}")),
            _ => ("", name.clone()),
        };
        let is_marked = self.rng.u8(..4) > 0;
        let function = format!(
            "#[offload]\nfn {name}({receiver}to: &mut {ty}, from: &{part}, clock: &Cell<usize>, mut seen: u32) -> u32 {{\n\
             let tool = Tool;\n{first}\n{body}{last}\n}}\n"
        );
        let lines = function.lines().filter(|line| is_marked || !line.starts_with("#["));
        let function: String = lines.map(|line| format!("{line}\n")).collect();
        let is_free = path == name;
        self.callees.push(Callee { path, takes_owner });
        if is_free { function } else { format!("impl Tool {{\n{function}}}\n") }
    }

    /// An expression that calls one of them. What it writes may be stale afterwards.
    pub(super) fn call(&mut self) -> Option<String> {
        let (to, callees) = (self.array(), self.callees.clone());
        let from = self.other_array(&to);
        let fitting = Vec::from_iter(callees.into_iter().filter(|it| !it.takes_owner || to.kind != Kind::View));
        let Callee { path, takes_owner } = (!fitting.is_empty()).then(|| self.pick(&fitting))?;
        self.latest.clone_from(&to.place);
        // No part is smaller than what statements index: four elements on each axis, or eight in a line.
        let (a, is_whole) = (&to.place, takes_owner || self.rng.u8(..3) == 0);
        let parts = match (self.has_grids, self.is_in_callee) {
            (true, _) => ["s![..4, ..4]", "s![..;-1, ..]", "s![-4.., ..;-1]", "s![.., -4..]"].as_slice(),
            (false, true) => &["..8", ".."],
            (false, false) => &["..8", "..", "2..", "3..12"],
        };
        let (part, is_sliced) = (self.pick(parts), self.rng.bool());
        let written = match self.has_grids {
            _ if is_whole => to.unique.clone(),
            true if is_sliced => format!("&mut {a}.slice_mut({part})"),
            true => format!("&mut {a}.view_mut()"),
            false => format!("&mut {a}[{part}]"),
        };
        let read = match from.map(|it| it.place) {
            None if self.has_grids => "&Plain::ones((9, 9))".to_owned(),
            None => "&[7; 20]".to_owned(),
            Some(b) => match (self.rng.u8(..3), self.has_grids) {
                (0, true) => format!("&{b}.slice({})", self.pick(parts)),
                (1, true) => format!("&{b}.view()"),
                (0, false) => format!("&{b}[{}]", self.pick(parts)),
                _ => format!("&{b}"),
            },
        };
        let last = if self.rng.u8(..3) == 0 { self.without(&to, |this| this.value(0)) } else { "seen".to_owned() };
        Some(format!("{path}({written}, {read}, clock, {last})"))
    }

    /// A nest over what two arrays have in common.
    fn nest_from(&mut self, to: &str, from: &str) -> String {
        let factor = self.rng.u32(1..50) * 2 + 1;
        let (loops, at, ends) = match self.has_grids {
            true => {
                let [rows, columns] = ["nrows", "ncols"].map(|size| format!("{to}.{size}().min({from}.{size}())"));
                (format!("for i in 0..{rows} {{\nfor j in 0..{columns} {{"), "[[i, j]]", "}\n}")
            }
            false => (format!("for i in 0..{to}.len().min({from}.len()) {{"), "[i]", "}"),
        };
        format!("#[acc(parallel)]\n{loops}\n{to}{at} = {to}{at} * {factor} + ({from}{at} >> 1);\n{ends}")
    }
}
