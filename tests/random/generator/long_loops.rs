//! Programs that are large enough for the schedules of inner loops and of atomics, at sizes near their tiles' edges.
//!
//! `a` has `n` rows and `m` columns, `b` and `wide` have `n` and `steps`, and `c` has `steps` and `m`. `x` has
//! `steps` elements, `y` has `n`, and `starts` cuts the elements of `z` into `n` rows.

use crate::expression::converted;
use crate::types::{Type, is_float};
use crate::writer::Writer;

/// The extents near which `n`, `m` and `steps` lie.
type Sizes = [&'static [usize]; 3];

const PRODUCT_SIZES: Sizes = [&[100, 128], &[104, 128], &[11, 16]];
const ROW_SIZES: Sizes = [&[4, 8, 32, 33], &[4], &[512, 600, 1024]];
const BATCH_SIZES: Sizes = [&[3, 9], &[2, 8, 16], &[600, 1024]];
const SWEEP_SIZES: Sizes = [&[3, 33, 520], &[4], &[40, 256, 1024]];
const PART_SIZES: Sizes = [&[33, 64], &[4, 40], &[600, 1024]];
const WINDOW_SIZES: Sizes = [&[100], &[8], &[512, 600]];
const PAIR_SIZES: Sizes = [&[8, 33], &[8, 17], &[256, 300]];
const HISTOGRAM_SIZES: Sizes = [&[4, 64], &[4], &[256, 1100]];

const RANGES: &[&str] = &["0..N", "0..N", "0..N", "1..N", "p..N - 1", "(0..N).rev()", "0..=N - 1"];
/// A header, and what a step of it may load.
const ROW_LOOPS: &[(&str, &[&str])] = &[
    ("k in 0..steps", &["b[[i, k]]", "x[k]"]),
    ("k in 0..steps", &["b[[i, k]]", "b[[n - 1 - i, k]]"]),
    ("k in p..steps", &["b[[i, k]]", "x[k - p]"]),
    ("k in (0..steps).rev()", &["b[[i, k]]", "x[k]"]),
    ("k in (i..steps).step_by(2)", &["b[[i, k]]", "x[(k + i) % steps]"]),
    ("k in 0..steps - 3 * i", &["b[[i, k]]", "x[k + i]"]),
    ("(k, &item) in z[i * steps..(i + 1) * steps].iter().enumerate()", &["item", "x[k]"]),
    ("k in starts[i]..starts[i + 1]", &["z[k]", "x[picks[k % picks.len()] as usize]"]),
    ("(k, &item) in z[starts[i].min(starts[i + 1])..starts[i + 1]].iter().enumerate()", &["item"]),
];

impl Writer {
    pub(crate) fn long_loops(&mut self, kind: u64) -> String {
        let (written, read) = (self.number_type(), self.number_type());
        let written = if self.one_in(2) { read } else { written };
        self.declare("s", written, false);
        let (nest, sizes) = match kind % 11 {
            0 => (self.product(written, read), PRODUCT_SIZES),
            1 => (self.rows(written, read), ROW_SIZES),
            2 => (self.recurrence(written, read), ROW_SIZES),
            3 => (self.batches(written, read), BATCH_SIZES),
            4 => (self.elimination(written, read), ROW_SIZES),
            5 => (self.sweeps(written, read), SWEEP_SIZES),
            6 => (self.parts(written, read), PART_SIZES),
            7 => (self.window(written, read), WINDOW_SIZES),
            8 => (self.pairs(written, read), PAIR_SIZES),
            9 => return self.deep_stencil(written, read),
            _ => (self.histogram(written, read), HISTOGRAM_SIZES),
        };
        let [n, m, steps] = sizes.map(|near| format!("case.near(&{near:?})"));
        format!(
            "#[offload]
fn program(a: &mut ArrayRef2<{written}>, wide: &mut ArrayRef2<{written}>, y: &mut [{written}], \
bins: &mut [{written}], b: &ArrayRef2<{read}>, c: &ArrayRef2<{read}>, x: &[{read}], z: &[{read}], \
starts: &[usize], picks: &[u32], s: {written}, p: usize) {{
let ((n, m), steps) = (a.dim(), x.len());
#[acc(parallel)]
{nest}
}}
pub(super) fn run(case: &mut Case) {{
let (n, m, steps) = ({n}, {m}, {steps});
let (mut a, mut wide) = (case.shaped(n, m).grid(), case.shaped(n, steps).grid());
let (mut b, mut c) = (case.shaped(n, steps).grid(), case.shaped(steps, m).grid());
let (x, z, mut y) = (case.shaped(1, steps).line(), case.shaped(n, steps).line(), case.shaped(1, n).line());
let (mut bins, starts, picks) = (case.bins(), case.cuts(n, n * steps), case.picks());
program(&mut a.view(), &mut wide.view(), &mut y, &mut bins, &b.view(), &c.view(), &x, &z, &starts, &picks, \
case.scalar(), case.small());
case.record(a.all()).record(wide.all()).record(&y).record(&bins);
}}"
        )
    }

    fn range(&mut self, index: &str, extent: &'static str) -> String {
        self.scope.indices.push((index.to_owned(), extent));
        format!("for {index} in {}", self.pick(RANGES).replace('N', extent))
    }

    /// Declares a variable for each load, and gives a term that depends on them all.
    pub(crate) fn term(&mut self, loads: &[&str], read: Type, ty: Type) -> (String, String) {
        let (mut text, mut names) = (String::new(), Vec::new());
        for load in loads {
            let name = self.name("e");
            text += &format!("let {name} = {};\n", converted((*load).to_owned(), read, ty));
            self.declare(&name, ty, false);
            names.push(name);
        }
        let joined = names.join(self.pick(&[" * ", " * ", " + ", " - "]));
        let shapes: &[&str] = match is_float(ty) {
            true => &["J", "J", "(J).abs().sqrt()", "1.0 / (J)", "(J) / 3.0", "J + $", "if ? { J } else { $ }"],
            false => &["J", "J", "(J) >> 1", "(J) % 7", "J + $", "if ? { J } else { $ }"],
        };
        let shape = self.pick(shapes).replace('J', &joined);
        (text, format!("({})", self.fill(&shape, ty, 1)))
    }

    /// A statement that folds `term` into `place`, in a way that may depend on the order.
    pub(crate) fn fold(&mut self, place: &str, term: &str, ty: Type) -> String {
        let folds: &[&str] = match is_float(ty) {
            true => &["P += T;", "P += T;", "P -= T;", "P = P * 0.5 + T;", "P = P.max(T) + 0.0;", "if ? { P += T; }"],
            false => &["P += T;", "P ^= T;", "P = P * 3 + T;", "P = P.min(T);"],
        };
        let searches = ["if T > P { P = T; }", "if P > T { P = T; }", "P = if T < P { T } else { P };"];
        let folds = if self.one_in(6) { &searches } else { folds };
        let fold = self.pick(folds).replace('P', place).replace('T', "#");
        self.fill(&fold, ty, 0).replace('#', term)
    }

    fn product(&mut self, written: Type, read: Type) -> String {
        let [rows, columns] = [("i", "n"), ("j", "m")].map(|(index, extent)| self.range(index, extent));
        let triangle = self.pick(&["", "", "", "0..=i", "p..i", "i + 1..m - 1", "i + p - 1..m"]);
        let (rows, columns) = match triangle {
            "" => (rows, columns),
            _ => ("for i in 0..n.min(m - 1)".to_owned(), format!("for j in {triangle}")),
        };
        let (start, finish) = (self.value(written, 1), self.one_of(&["sum", "sum * $", "a[[i, j]] + sum"], written, 0));
        let steps = self.range("k", "steps");
        let loads = self.pick(&[&["b[[i, k]]", "c[[k, j]]"][..], &["z[i * steps + k]", "c[[k, j]]", "x[k]"]]);
        let (loads, term) = self.term(loads, read, written);
        let [in_place, in_sum] = ["a[[i, j]]", "sum"].map(|place| self.fold(place, &term, written));
        match self.rng.usize(..4) {
            0 => format!("{rows} {{\n{steps} {{\n{columns} {{\n{loads}{in_place}\n}}\n}}\n}}"),
            1 => format!("{rows} {{\n{columns} {{\n{steps} {{\n{loads}{in_place}\n}}\n}}\n}}"),
            _ => format!(
                "{rows} {{\n{columns} {{\nlet mut sum = {start};\n{steps} {{\n{loads}{in_sum}\n}}\n\
                 a[[i, j]] = {finish};\n}}\n}}"
            ),
        }
    }

    /// Each loop may use the sums of those before it, and may store.
    fn rows(&mut self, written: Type, read: Type) -> String {
        let (mut text, mut sums) = (self.range("i", "n") + " {\n", Vec::new());
        text += &self.skip("y[i]", written);
        for _ in 0..self.rng.usize(1..=3) {
            let (sum, (header, loads)) = (self.name("sum"), self.pick(ROW_LOOPS));
            let (head, tail) = self.spelling(header);
            text += &format!("let mut {sum} = {};\n{head} {{\n", self.value(written, 0));
            text += &self.nested(|this| {
                this.scope.indices.push(("k".to_owned(), "z.len()"));
                let (loads, term) = this.term(loads, read, written);
                let extra = if this.one_in(4) && tail.is_empty() { this.statements(2, 1) } else { String::new() };
                let stores = ["", "", "wide[[i, k]] = T;", "wide[[i, k]] = P;", "wide[[i, k]] += T;"];
                let store = if header.contains("starts") { "" } else { this.pick(&stores) };
                let store = store.replace('P', &sum).replace('T', &term);
                format!("{loads}{extra}{}\n{store}\n{tail}}}\n", this.fold(&sum, &term, written))
            });
            self.declare(&sum, written, false);
            sums.push(sum);
        }
        format!("{text}y[i] = {};\n}}", sums.join(" + "))
    }

    /// The head of a loop, and what its body must end in. Now and then a plain range is spelt with `while`.
    fn spelling(&mut self, header: &str) -> (String, &'static str) {
        match header.strip_prefix("k in ").filter(|range| !range.starts_with('(')).and_then(|it| it.split_once("..")) {
            Some((start, end)) if self.one_in(4) => (format!("let mut k = {start};\nwhile k < {end}"), "k += 1;\n"),
            _ => (format!("for {header}"), ""),
        }
    }

    /// Several loops over one row, each of which may load what an earlier one has loaded or stored.
    fn sweeps(&mut self, written: Type, read: Type) -> String {
        let (mut text, range) = (self.range("i", "n") + " {\n", self.pick(RANGES).replace('N', "steps"));
        for _ in 0..self.rng.usize(2..=4) {
            let (sum, range) = (self.name("sum"), if self.one_in(8) { "1..steps" } else { &range });
            text += &format!("let mut {sum} = {};\nfor k in {range} {{\n", self.value(written, 0));
            text += &self.nested(|this| {
                let loads = this.pick(&[&["b[[i, k]]"][..], &["b[[i, k]]", "x[k]"], &["z[i * steps + k]"], &["x[k]"]]);
                let (loads, term) = this.term(loads, read, written);
                let term = this.pick(&["T", "T", "(T + wide[[i, k]])", "wide[[i, k]]"]).replace('T', &term);
                let stores = ["", "", "wide[[i, k]] = T;", "wide[[i, k]] += T;", "wide[[i, k]] *= T;"];
                let fold = if this.one_in(3) { String::new() } else { this.fold(&sum, &term, written) };
                format!("{loads}{fold}\n{}\n}}\n", this.pick(&stores).replace('T', &term))
            });
            text += &format!("y[i] += {sum};\n");
            self.declare(&sum, written, false);
        }
        text + "}"
    }

    /// Nests of loops and single statements in one parallel loop, each of which may use what an earlier one has stored.
    fn parts(&mut self, written: Type, read: Type) -> String {
        let rows = self.range("i", "n");
        let shared = self.one_of(&["$", "$", "$ + y[i]"], written, 1);
        self.declare("shared", written, false);
        let part = |this: &mut Writer| {
            let after = this.one_of(&["", "", "y[i] += wide[[i, 5]];", "a[[i, 0]] = $;"], written, 0);
            let (loads, term) = this.term(&["b[[i, k]]"], read, written);
            let other = this.pick(&["shared", "y[i]", "a[[i, 0]]"]);
            let fold = this.fold("wide[[i, k]]", &format!("({term} + {other})"), written);
            format!(
                "for u in p..20 {{\nfor w in 0..steps / 20 {{\nlet k = u * (steps / 20) + w;\n{loads}{fold}\n}}\n}}\n{after}\n"
            )
        };
        let parts: String = (0..self.rng.usize(2..=3)).map(|_| self.nested(part)).collect();
        format!("{rows} {{\nlet shared: {written} = {shared};\n{parts}}}")
    }

    /// A window whose size only the launch knows.
    fn window(&mut self, written: Type, read: Type) -> String {
        let sample = self.pick(&["b[[i + u, k + w]]", "z[(i + u) * steps + k + w]", "b[[i + 6 - u, k + w - p]]"]);
        let weight = self.pick(&["c[[u, w]]", "x[w]", "x[u * m + w]"]);
        let start = self.value(written, 0);
        let (loads, term) = self.term(&[sample, weight], read, written);
        let fold = self.fold("sum", &term, written);
        format!(
            "for i in p..n - 6 {{\nfor k in 0..steps - 7 {{\nlet mut sum = {start};\nfor u in 0..=p + 2 {{\n\
             for w in p..m - 1 {{\n{loads}{fold}\n}}\n}}\nwide[[i, k]] = sum;\n}}\n}}"
        )
    }

    /// Each iteration meets the same few others, under a condition that may be all that keeps those in range.
    fn pairs(&mut self, written: Type, read: Type) -> String {
        let (rows, columns, start) = (self.range("i", "n"), self.range("k", "steps"), self.value(written, 0));
        let (condition, other) = self.pick(&[
            ("k != j", "x[j]"),
            ("picks[j % 11] != 0", "c[[j, p]]"),
            ("j > 0", "x[j - 1]"),
            ("j + p < m", "c[[0, j + p]]"),
        ]);
        let (loads, term) = self.term(&["b[[i, k]]", other], read, written);
        let fold = self.fold("sum", &term, written);
        format!(
            "{rows} {{\n{columns} {{\nlet mut sum = {start};\nfor j in 0..m {{\nif {condition} {{\n{loads}{fold}\n}}\n}}\n\
             wide[[i, k]] = sum;\n}}\n}}"
        )
    }

    /// Now and then, a statement that skips the rest of some iterations.
    fn skip(&mut self, place: &str, ty: Type) -> String {
        let skips = ["", "", "", "if i % 3 == p { continue; }\n", "if picks[i % 11] == 0 { P = $; continue; }\n"];
        let skip = self.pick(&skips).replace('P', place);
        self.fill(&skip, ty, 0)
    }

    /// Two levels that are too short for the tiles of a product, around a loop that may be sparse or come first.
    fn batches(&mut self, written: Type, read: Type) -> String {
        let rows = self.range("i", "n");
        let between = self.value(written, 1);
        self.declare("between", written, false);
        let (columns, skip) = (self.range("j", "m"), self.skip("a[[i, j]]", written));
        let (header, loads): (&str, &[&str]) = self.pick(&[
            ("k in 0..steps", &["b[[i, k]]", "c[[k, j]]"][..]),
            ("k in 0..steps / m", &["z[(i * m + j) * (steps / m) + k]", "x[k]"]),
            ("k in 0..steps - i", &["z[i * steps + k]", "c[[k + i, j]]"]),
            ("k in starts[i]..starts[i + 1]", &["z[k]", "c[[k % steps, j]]"]),
        ]);
        let (loads, term) = self.term(loads, read, written);
        let [in_place, in_sum] = ["a[[i, j]]", "sum"].map(|place| self.fold(place, &term, written));
        let body = match self.one_in(4) && !loads.contains("steps / m") {
            true => format!("for {header} {{\n{columns} {{\n{loads}{in_place}\n}}\n}}"),
            false => format!(
                "{columns} {{\n{skip}let mut sum = between;\nfor {header} {{\n{loads}{in_sum}\n}}\na[[i, j]] = sum;\n}}"
            ),
        };
        format!("{rows} {{\nlet between: {written} = {between};\n{body}\n}}")
    }

    /// A loop that updates its row from others' elements or its own, some of which it also changes, or ends by data.
    fn elimination(&mut self, written: Type, read: Type) -> String {
        self.scope.indices.push(("i".to_owned(), "n"));
        let before = self.one_of(&["", "wide[[i, 0]] += $;", "y[i] = $;"], written, 0);
        let range = self.pick(&["1..steps", "p + 1..steps", "(1..steps).rev()", "1..starts[i + 1].min(steps)"]);
        let other = self.pick(&["wide[[0, k]]", "wide[[i, 0]]", "wide[[0, 0]]", "wide[[i, 2]]", "wide[[i, k / 2]]"]);
        let (loads, term) = self.term(&["b[[i, k]]"], read, written);
        let fold = self.fold("wide[[i, k]]", &format!("({term} + {other})"), written);
        format!("for i in 1..n {{\n{before}\nfor k in {range} {{\n{loads}{fold}\n}}\n}}")
    }

    /// The layouts of the cases make it run along either axis of memory.
    fn recurrence(&mut self, written: Type, read: Type) -> String {
        let rows = self.range("i", "n");
        let mut sweeps = vec![("1..steps", "k - 1"), ("(0..steps - 1).rev()", "k + 1"), ("2..steps", "k - 2")];
        self.rng.shuffle(&mut sweeps);
        let sweep = |this: &mut Writer, (range, earlier): (&str, &str)| {
            this.nested(|this| {
                let (loads, term) = this.term(&["b[[i, k]]", "x[k]"], read, written);
                let (last, fold) = (format!("wide[[i, {earlier}]]"), this.fold("new", &term, written));
                let store = this.pick(&["=", "=", "+="]);
                format!("for k in {range} {{\n{loads}let mut new = {last};\n{fold}\nwide[[i, k]] {store} new;\n}}\n")
            })
        };
        let count = self.rng.usize(1..=2);
        let sweeps: String = sweeps.into_iter().take(count).map(|it| sweep(self, it)).collect();
        format!("{rows} {{\n{sweeps}}}")
    }

    fn histogram(&mut self, written: Type, read: Type) -> String {
        self.atomic(written);
        let (fold, _) = self.scope.folds.pop().expect("it has just been added");
        let (headers, load) = match self.rng.usize(..3) {
            0 => (vec![self.range("i", "n"), self.range("k", "steps")], "b[[i, k]]"),
            1 => (vec!["for &item in z".to_owned()], "item"),
            _ => (vec![self.range("k", "z.len()")], "z[k]"),
        };
        self.declare("key", read, false);
        let fold = self.fill(&fold, written, 1);
        format!("{} {{\nlet key = {load};\n{fold}{}", headers.join(" {\n"), "\n}".repeat(headers.len()))
    }
}
