//! `Zip`s, and operations on whole arrays.

use super::{Array, Kind, Marked, recorded};
use crate::types::INTEGERS;

/// Each group has arguments of `s!` that cut views of one shape out of a grid.
const CUTS: &[&[&str]] = &[
    &[".., ..", "..;-1, ..", ".., ..;-1"],
    &["1.., ..-1", "..-1, 1..", "1..;-1, 1.."],
    &["1..-1, 1..-1", "2.., 1..-1", "1..-1, ..-2"],
    &["..;2, 1..", "..;-2, ..-1"],
    &["..-1;2, ..;3", "1..;2, ..;-3"],
    &["p, ..", "-1, ..;-1", "0, .."],
    &["1.., p", "..-1, -2"],
];

impl Marked {
    pub(super) fn zip(&mut self, arrays: &[Array]) -> String {
        let (cuts, is_folded) = (self.writer.pick(CUTS), self.writer.one_in(3));
        let (mut views, mut names) = (Vec::new(), Vec::new());
        for grid in arrays.iter().filter(|array| array.is_grid).take(self.writer.rng.usize(1..4)) {
            let is_mutable = !is_folded && (views.is_empty() || self.writer.one_in(4));
            let name = self.writer.name("e");
            self.bind(&format!("(*{name})"), grid.kind, is_mutable);
            views.push(self.view(grid.name, cuts, is_mutable));
            names.push(name);
        }
        if !is_folded && self.writer.one_in(3) {
            let producers: Vec<_> = names.iter().zip(&views).map(|(name, view)| format!("{name} in {view}")).collect();
            return format!("#[acc(parallel)]\nazip!(({}) {{\n{}}});\n", producers.join(", "), self.updates());
        }
        let mut start = "from";
        if cuts[0].split(", ").all(|axis| axis.contains("..")) && self.writer.one_in(2) {
            start = "indexed";
            names.insert(0, "(i, j)".to_owned());
            self.writer.declare("(i * 3 + j)", "usize", false);
        }
        let (zip, names) = (format!("Zip::{start}({})", views.join(").and(")), names.join(", "));
        if !is_folded {
            return format!("#[acc(parallel)]\n{zip}.for_each(|{names}| {{\n{}}});\n", self.updates());
        }
        let (result, integer) = (self.writer.name("result"), self.writer.pick(INTEGERS));
        let term = self.value(Kind::Number(integer), 2);
        recorded(&result, integer, &format!("{zip}.fold(5, |total: {integer}, {names}| {})", self.fold(&term)))
    }

    pub(super) fn whole_array(&mut self, arrays: &[Array]) -> String {
        let target = arrays.iter().find(|array| array.is_grid).expect("there are three grids");
        let others = || arrays.iter().filter(|array| array.is_grid && array.name != target.name);
        let source = others().find(|array| array.kind == target.kind).or(others().next()).expect("there are two more");
        let (cuts, kind) = (self.writer.pick(CUTS), target.kind);
        let (to, from) = (self.view(target.name, cuts, true), self.view(source.name, cuts, false));
        let is_alike = source.kind == kind;
        let is_arithmetic = is_alike && kind == Kind::Number(self.number);
        let operation = match self.writer.rng.usize(..8) {
            0..3 if is_arithmetic => match self.writer.rng.usize(..4) {
                0 => format!("{to}.scaled_add(s, &{from})"),
                1 => format!("{{\n*{} += &*{};\n}}", target.name, source.name),
                2 => format!("{{\n*{} -= &*{}.row(p);\n}}", target.name, source.name),
                _ => format!("{{\n*{} *= s;\n}}", target.name),
            },
            0 | 3 if is_alike => format!("{to}.assign(&{from})"),
            1 if !self.writer.one_in(3) => format!("{to}.fill({})", self.value(kind, 0)),
            1 => self.writer.pick(&["y[p..].copy_from_slice(&z[..n - p])", "z.copy_from_slice(y)"]).to_owned(),
            2 | 4 => {
                self.bind("old", kind, false);
                format!("{to}.mapv_inplace(|old| {})", self.value(kind, 2))
            }
            5 => {
                self.bind("(*each)", kind, true);
                format!("{to}.map_inplace(|each| {{\n{}}})", self.updates())
            }
            _ => {
                self.bind("(*each)", kind, true);
                self.bind("(*beside)", source.kind, false);
                format!("{to}.zip_mut_with(&{from}, |each, beside| {{\n{}}})", self.updates())
            }
        };
        format!("#[acc(parallel)]\n{operation};\n")
    }

    fn view(&mut self, grid: &str, cuts: &[&str], is_mutable: bool) -> String {
        let suffix = if is_mutable { "_mut" } else { "" };
        match self.writer.pick(cuts) {
            ".., .." => format!("{grid}.view{suffix}()"),
            cut => format!("{grid}.slice{suffix}(s![{cut}])"),
        }
    }
}
