//! Expressions of type `u32`, and conditions. Their operands may hold any statement.

use super::Host;
use super::arrays::{Array, Kind};

impl Host {
    pub(super) fn value(&mut self, depth: usize) -> String {
        if self.scope.arrays.is_empty() {
            return "seen".to_owned();
        }
        let Some(depth) = depth.checked_sub(1) else { return self.read() };
        match self.rng.u8(..11) {
            0..3 => format!("mix({}, {})", self.block(depth), self.read()),
            3 => format!("mix({}, {})", self.value(depth), self.value(depth)),
            4 => format!("digest(&[{}, {}, {}])", self.read(), self.block(depth), self.read()),
            5 => format!("(if {} {} else {})", self.condition(depth), self.block(depth), self.block(depth)),
            6 => {
                let (scrutinee, guards) = (self.value(depth), [self.condition(depth), self.condition(0)]);
                let arms = guards.map(|guard| format!("_ if {guard} => {},\n", self.value(0))).concat();
                format!("(match mix({scrutinee}, 1) {{\n{arms}other => other,\n}})")
            }
            7 => {
                let label = self.name("'block");
                self.nested(|this| {
                    this.scope.exits.push(format!("break {label} seen"));
                    format!("mix({label}: {}, {})", this.block(depth), this.read())
                })
            }
            8 if let Some(body) = self.sealed(|this| this.value(depth)) => format!("(|| {body})()"),
            _ => self.read(),
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let first =
            if depth > 0 && self.rng.bool() { format!("({})", self.block(depth - 1)) } else { self.value(depth) };
        match self.rng.u8(..3) {
            0 => format!("{first} % 4 > 0 && {} % 4 > 0", self.read()),
            1 => format!("{first} % 4 == 0 || {} % 2 == 0", self.read()),
            _ => format!("{first} < {}", self.read()),
        }
    }

    /// Its statement is mostly one that works on the device.
    fn block(&mut self, depth: usize) -> String {
        let statement = if self.rng.u8(..3) > 0 { self.on_device() } else { self.statement(depth) };
        format!("{{\n{statement}\nseen\n}}")
    }

    fn read(&mut self) -> String {
        let (Array { place: a, kind, .. }, index) = (self.array(), self.index());
        // These are the reads that are easiest to miss.
        match self.rng.u8(..6) {
            0 if !a.contains('.') => return format!("digest_text(format!(\"{{{a}:?}}\"))"),
            1 if !self.has_grids && kind != Kind::View => return format!("{a}.{}", self.pick(&["ncols()", "row(1)"])),
            _ => {}
        }
        let mut reads = vec![
            format!("{a}[{index}]"),
            format!("digest({a}.iter())"),
            format!("digest_of!({a})"),
            format!("({a}.len() as u32)"),
            format!("{a}.iter().map(|x| x % 7).sum::<u32>()"),
            format!("(0..3).map(|_| {a}[{index}]).fold(0, mix)"),
            format!("digest_text(format!(\"{{}}\", {a}[{index}]))"),
        ];
        match self.has_grids {
            true => reads.extend([
                format!("digest({a}.row(1))"),
                format!("digest({a}.column(2))"),
                format!("digest({a}.slice(s![1..3, ..;2]))"),
                format!("digest({a}.t())"),
                format!("({a}.ncols() as u32)"),
            ]),
            false => reads.push(format!("digest(&{a}[2..6])")),
        }
        let has_all_of_state = self.scope.arrays.iter().filter(|array| array.place.starts_with("state.")).count() == 3;
        reads.extend(has_all_of_state.then(|| "state.digest()".to_owned()));
        self.pick(&reads)
    }
}
