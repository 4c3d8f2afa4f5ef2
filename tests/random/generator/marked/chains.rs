//! Iterator chains over views, and the ways in which they end.

use super::{Array, Kind, Marked, recorded};
use crate::types::INTEGERS;

/// What follows an array's name to make an iterator, and whether that has `rev`. `%` is `_mut` or nothing.
type Sources = &'static [(&'static str, bool)];

const LINE_ELEMENTS: Sources =
    &[(".iter%()", true), ("[1..].iter%()", true), ("[p..n - 1].iter%()", true), ("[..=n / 2].iter%()", true)];
const LINE_PARTS: Sources = &[
    (".chunks%(4)", true),
    (".chunks%(p + 1)", true),
    (".chunks_exact%(3)", true),
    ("[p..].chunks_exact%(2)", true),
    (".windows(3)", true),
    ("[1..].windows(p + 1)", true),
];
const GRID_ELEMENTS: Sources = &[
    (".iter%()", false),
    (".row%(p).iter%()", true),
    (".column%(1).iter%()", true),
    (".index_axis%(Axis(1), p).iter%()", true),
    (".slice%(s![..;2, -1]).iter%()", true),
    (".slice%(s![-2, ..;-1]).iter%()", true),
    (".slice%(s![p, -3..;-2]).iter%()", true),
    (".slice%(s![1..-1, ..;2]).iter%()", false),
    (".slice%(s![..;-1, p..]).iter%()", false),
];
const GRID_PARTS: Sources = &[
    (".rows%().into_iter()", false),
    (".columns%().into_iter()", false),
    (".lanes%(Axis(0)).into_iter()", false),
    (".outer_iter%()", true),
    (".axis_iter%(Axis(1))", true),
    (".slice%(s![..;-2, 1..]).outer_iter%()", true),
];

/// A variable of a chain's pattern that refers to an array's element, or to several that form a part of it.
struct Variable {
    name: String,
    kind: Kind,
    is_mutable: bool,
    is_part: bool,
}

struct Chain {
    text: String,
    pattern: String,
    has_rev: bool,
    variables: Vec<Variable>,
    counters: Vec<String>,
}

impl Marked {
    pub(super) fn writing_chain(&mut self, unused: &mut Vec<Array>) -> String {
        let chain = self.chain(unused, true, true);
        let is_loop = self.writer.one_in(3);
        let mut body = self.bind_items(&chain);
        if self.writer.one_in(4) {
            body += &self.fill(if is_loop { "if ? { continue; }\n" } else { "if ? { return; }\n" }, 1);
        }
        body += &self.updates();
        let Chain { text, pattern, .. } = chain;
        match is_loop {
            true => format!("#[acc(parallel)]\nfor {pattern} in {text} {{\n{body}}}\n"),
            false => format!("#[acc(parallel)]\n{text}.for_each(|{pattern}| {{\n{body}}});\n"),
        }
    }

    pub(super) fn reading_chain(&mut self, unused: &mut Vec<Array>) -> String {
        let (result, integer) = (self.writer.name("result"), self.writer.pick(INTEGERS));
        let end = self.writer.rng.usize(..9);
        // `any` and `all` are parallel only if nothing in them can panic, so they get no indices and no routines.
        let is_search = end == 0;
        let chain = self.chain(unused, false, !is_search);
        let (mut text, pattern) = (chain.text.clone(), &chain.pattern);
        if is_search {
            self.bind_items(&chain);
            let (method, test) = (self.writer.pick(&["any", "all"]), self.fill("$ <= $", 0));
            return recorded(&result, "bool", &format!("{text}.{method}(|{pattern}| {test})"));
        }
        let is_collected = end < 3;
        if !is_collected && self.writer.one_in(3) {
            let test = self.nested(|marked| marked.bind_items(&chain) + &marked.fill("?", 1));
            text += &format!(".filter(|&{pattern}| {{\n{test}\n}})");
        }
        let kind = self.kind();
        let mapped = self.nested(|marked| marked.bind_items(&chain) + &marked.value(kind, 2));
        text += &format!(".map(|{pattern}| {{\n{mapped}\n}})");
        if is_collected {
            let ty = self.type_name(kind);
            return format!(
                "#[acc(parallel)]\nlet {result}: Vec<{ty}> = {text}.collect();\n\
                 results.extend({result}.into_iter().map(Sample::bits));\n"
            );
        }
        self.bind("item", kind, false);
        let (term, test) = (self.value(Kind::Number(integer), 1), self.fill("?", 1));
        let terms = match self.writer.rng.usize(..3) {
            0 => format!("{text}.filter_map(|item| {test}.then_some({term}))"),
            _ => format!("{text}.map(|item| {term})"),
        };
        match end {
            3 => recorded(&result, "usize", &format!("{text}.filter(|&item| {test}).count()")),
            4 | 5 => recorded(&result, integer, &format!("{terms}.sum()")),
            6 => {
                let method = self.writer.pick(&["min", "max"]);
                recorded(&result, &format!("Option<{integer}>"), &format!("{terms}.{method}()"))
            }
            _ => recorded(&result, integer, &format!("{text}.fold(5, |total: {integer}, item| {})", self.fold(&term))),
        }
    }

    /// Folds an integer into `total`, in a way that does not depend on the order.
    pub(super) fn fold(&mut self, term: &str) -> String {
        let folds = ["total + T", "total ^ T", "total | T", "total.max(T)", "total.min(T)", "total.wrapping_add(T)"];
        self.writer.pick(&folds).replace('T', term)
    }

    fn chain(&mut self, unused: &mut Vec<Array>, is_mutable: bool, allows_parts: bool) -> Chain {
        let mut chain = self.source(unused, is_mutable, allows_parts);
        for _ in 0..self.writer.rng.usize(..4) {
            match self.writer.rng.usize(..8) {
                0 | 1 if chain.has_rev => chain.text += ".rev()",
                2 => chain.text += self.writer.pick(&[".skip(1)", ".skip(p)", ".take(n / 2)"]),
                3 => chain.text += self.writer.pick(&[".step_by(2)", ".step_by(p + 1)"]),
                4 => {
                    let counter = self.writer.name("i");
                    chain.text += ".enumerate()";
                    chain.pattern = format!("({counter}, {})", chain.pattern);
                    chain.counters.push(counter);
                }
                _ => {
                    let is_mutable = is_mutable && self.writer.one_in(3);
                    let mut other = self.source(unused, is_mutable, allows_parts);
                    if other.has_rev && self.writer.one_in(4) {
                        other.text += ".rev()";
                    }
                    chain.text += &format!(".zip({})", other.text);
                    chain.pattern = format!("({}, {})", chain.pattern, other.pattern);
                    chain.has_rev &= other.has_rev;
                    chain.variables.extend(other.variables);
                    chain.counters.extend(other.counters);
                }
            }
        }
        chain
    }

    fn source(&mut self, unused: &mut Vec<Array>, is_mutable: bool, allows_parts: bool) -> Chain {
        let name = self.writer.name("e");
        if !is_mutable && self.writer.one_in(8) {
            let (text, pattern) = (self.writer.pick(&["(0..n)", "(p..n + 3)"]).to_owned(), name.clone());
            return Chain { text, pattern, has_rev: true, variables: Vec::new(), counters: vec![name] };
        }
        let array = unused.pop().expect("a chain has at most four sources");
        let is_part = allows_parts && self.writer.one_in(3);
        let mut sources = match (array.is_grid, is_part) {
            (false, false) => LINE_ELEMENTS,
            (false, true) => LINE_PARTS,
            (true, false) => GRID_ELEMENTS,
            (true, true) => GRID_PARTS,
        }
        .to_vec();
        sources.retain(|(source, _)| !is_mutable || source.contains('%'));
        let (source, has_rev) = self.writer.pick(&sources);
        let text = array.name.to_owned() + &source.replace('%', if is_mutable { "_mut" } else { "" });
        let pattern = if is_mutable && is_part && array.is_grid { format!("mut {name}") } else { name.clone() };
        let variables = vec![Variable { name, kind: array.kind, is_mutable, is_part }];
        Chain { text, pattern, has_rev, variables, counters: Vec::new() }
    }

    /// Brings the variables of the pattern into scope, and gives an inner loop over each that is a part.
    fn bind_items(&mut self, chain: &Chain) -> String {
        chain.counters.iter().for_each(|counter| self.writer.declare(counter, "usize", false));
        let mut text = String::new();
        for &Variable { ref name, kind, is_mutable, is_part } in &chain.variables {
            if is_part {
                text += &self.inner_loop(name, kind, is_mutable);
                self.bind(&format!("{name}[0]"), kind, is_mutable);
            } else {
                self.bind(&format!("(*{name})"), kind, is_mutable);
            }
        }
        text
    }

    fn inner_loop(&mut self, part: &str, kind: Kind, is_mutable: bool) -> String {
        let adapter = self.writer.pick(&["", "", ".rev()", ".skip(1)", ".step_by(2)", ".take(3)"]);
        let (total, number) = (self.writer.name("inner"), self.number);
        let text = self.nested(|marked| {
            marked.bind("(*each)", kind, is_mutable);
            if is_mutable {
                return format!("for each in {part}.iter_mut(){adapter} {{\n{}}}\n", marked.update(0));
            }
            let term = marked.value(Kind::Number(number), 1);
            match marked.writer.one_in(2) {
                true => format!("let {total}: {number} = {part}.iter(){adapter}.map(|each| {term}).sum();\n"),
                false => format!("let {total} = {part}.iter(){adapter}.fold(s, |last, each| {term} - last);\n"),
            }
        });
        if !is_mutable {
            self.writer.declare(&total, number, false);
        }
        text
    }
}
