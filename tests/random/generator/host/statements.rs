//! Statements: work on the device, host writes, and the control flow around them.

use super::Host;
use super::arrays::{Array, Kind};

impl Host {
    pub(super) fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    pub(super) fn statement(&mut self, depth: usize) -> String {
        match (self.rng.u8(..16), depth.checked_sub(1)) {
            (0..2, _) => self.on_device(),
            (2..4 | 12, _) => format!("{}\nseen = mix(seen, {});", self.on_device(), self.value(0)),
            (4..7, _) => self.host_write(depth),
            (7, _) if !self.scope.exits.is_empty() => {
                let exit = self.pick(&self.scope.exits.clone());
                format!("if {} % 5 == 0 {{\n{exit};\n}}", self.value(0))
            }
            (8..12, Some(depth)) => self.compound(depth),
            _ => format!("seen = mix(seen, {});", self.value(depth)),
        }
    }

    /// What may leave the host's copy stale.
    pub(super) fn on_device(&mut self) -> String {
        let tick = if self.rng.bool() { "clock.set(clock.get() + 1);\n" } else { "" };
        if self.rng.u8(..3) == 0
            && let Some(call) = self.call()
        {
            let after = if self.rng.u8(..4) == 0 { self.value(0) } else { "1".to_owned() };
            return format!("{tick}seen = mix({call}, {after});");
        }
        let array = self.array();
        self.latest.clone_from(&array.place);
        let (a, copy) = (&array.place, if self.has_grids { "assign" } else { "copy_from_slice" });
        let statement = match (self.rng.u8(..8), self.other_array(&array)) {
            (0, _) => format!("{a}.fill({});", self.without(&array, |this| this.value(0))),
            (1, Some(source)) => format!("{a}.{copy}(&{});", source.place),
            (2 | 3, Some(other)) if array.kind != Kind::View && other.kind != Kind::View => self.swap(&array, &other),
            _ => self.nest(&array),
        };
        format!("{tick}{statement}")
    }

    fn swap(&mut self, first: &Array, second: &Array) -> String {
        let is_owned = |array: &Array| array.unique.starts_with('&') && array.place != "boxed";
        let are_alike = first.kind == second.kind && is_owned(first) && is_owned(second);
        let are_variables = !first.place.contains('.') && !second.place.contains('.');
        match self.rng.u8(..2) {
            0 if are_alike && are_variables && !self.scope.is_in_closure => {
                format!("({0}, {1}) = ({1}, {0});", first.place, second.place)
            }
            _ if first.kind == Kind::Present && second.kind == Kind::Present || are_alike => {
                format!("mem::swap({}, {});", first.unique, second.unique)
            }
            _ => format!("mem::swap::<Plain>({}, {});", first.unique, second.unique),
        }
    }

    pub(super) fn nest(&mut self, array: &Array) -> String {
        let (a, b) = (&array.place, self.other_array(array).unwrap_or(array.clone()).place);
        let (start, factor, point) = (self.rng.usize(..2), self.rng.u32(1..50) * 2 + 1, self.index());
        let (loops, at, ends) = match self.has_grids {
            true => (format!("for i in {start}..{a}.nrows() {{\nfor j in 0..{a}.ncols() {{"), "[[i, j]]", "}\n}"),
            false => (format!("for i in {start}..{a}.len() {{"), "[i]", "}"),
        };
        match self.rng.u8(..8) {
            0 => format!("#[acc(serial)]\n{{\n{a}[{point}] ^= {b}[{point}] * {factor} + seen;\n}}"),
            1 => format!("#[acc(parallel)]\n{loops}\nseen ^= {a}{at} * {factor};\n{ends}"),
            2 => format!("#[acc(parallel)]\n{loops}\n{a}{at} = {b}{at} * {factor} + i as u32;\n{ends}"),
            _ => format!("#[acc(parallel)]\n{loops}\n{a}{at} = {a}{at} * {factor} + ({b}{at} >> 1) + 1;\n{ends}"),
        }
    }

    fn host_write(&mut self, depth: usize) -> String {
        let (array, index) = (self.array(), self.index());
        let Array { place: a, unique, kind } = &array;
        if self.rng.u8(..4) == 0 {
            return format!("{a}[{index}] {} {};", self.pick(&["=", "^="]), self.value(depth));
        }
        let by = self.without(&array, |this| this.value(0));
        let mut writes = vec![
            format!("stir({a}.iter_mut(), {by});"),
            format!("stir_in!({a});"),
            format!("for _ in 0..2 {{\n{a}[{index}] += {by};\n}}"),
            format!("{{\nlet cell = &mut {a}[{index}];\n*cell = mix(*cell, {by});\n}}"),
            format!("seen = mem::replace(&mut {a}[{index}], seen);"),
            format!("advance_{}({unique}, seen);", if self.has_grids { "grid" } else { "line" }),
        ];
        match self.has_grids {
            true => writes.extend([
                format!("stir({a}.row_mut(2), {by});"),
                format!("{a}.column_mut(1).fill({by});"),
                format!("stir({a}.slice_mut(s![1.., 1..3]), {by});"),
                format!("{a}.mapv_inplace(|x| mix(x, 3));"),
                format!("{a}.invert_axis(ndarray::Axis(0));"),
            ]),
            false => writes.extend([format!("stir(&mut {a}[1..4], {by});"), format!("{a}.rotate_left(1);")]),
        }
        if *kind != Kind::View {
            let put_back = format!("stir(&mut old, seen);\nlet _ = mem::replace::<Plain>({unique}, old);\n}}");
            writes.push(format!("{{\nlet mut old = mem::take::<Plain>({unique});\n{put_back}"));
            writes.push(format!("{{\nlet mut old = Plain::clone(&{a});\n{put_back}"));
        }
        self.pick(&writes)
    }

    fn body(&mut self, depth: usize) -> String {
        let count = self.rng.usize(1..3);
        format!("{}\n{}", self.on_device(), self.statements(count, depth))
    }

    fn compound(&mut self, depth: usize) -> String {
        let (array, name) = (self.array(), self.name("name"));
        let loop_body = |this: &mut Host| {
            this.nested(|this| {
                this.scope.exits.extend(["break", "continue"].map(|jump| format!("{jump} '{name}")));
                this.body(depth)
            })
        };
        match self.rng.u8(..8) {
            0 | 1 => format!("'{name}: for _ in 0..2 + {} % 2 {{\n{}}}", self.value(depth), loop_body(self)),
            2 => {
                let condition = self.condition(depth);
                format!(
                    "let mut {name} = 0;\n'{name}: while {name} < 2 && ({condition}) {{\n{name} += 1;\n{}}}",
                    loop_body(self)
                )
            }
            3 => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.condition(depth),
                self.body(depth),
                self.statements(1, depth)
            ),
            4 => format!("#[acc(data(copy({})))]\n{{\n{}}}", array.place, self.body(depth)),
            5 if let Some(body) = self.sealed(|this| this.body(depth)) => {
                format!("let mut {name} = || {{\n{body}}};\n{name}();\n{name}();")
            }
            _ => {
                let (declaration, alias) = self.alias(&array);
                let body = self.without(&array, |this| {
                    this.scope.arrays.push(alias);
                    this.body(depth)
                });
                format!("{{\n{declaration}\nfor _ in 0..2 {{\n{body}}}\n}}")
            }
        }
    }
}
