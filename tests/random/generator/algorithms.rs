//! Nests that carry something between iterations, or need room of their own: running totals, lists, searches,
//! reductions into fixed arrays, and scratch.
//!
//! Each iteration has a `key` that it has loaded, and a position `at` below `z.len()` that no other has.

use crate::expression::converted;
use crate::types::{INTEGERS, Type, is_float};
use crate::writer::Writer;

/// Loops, and the first statement of their body.
const HEADERS: &[(&[&str], &str)] = &[
    (&["at in 0..z.len()"], "let key = z[at];"),
    (&["at in p..z.len() - 1"], "let key = z[at + 1 - p];"),
    (&["at in (0..z.len()).rev()"], "let key = z[at];"),
    (&["at in (p..z.len()).step_by(2)"], "let key = z[at];"),
    (&["(at, &key) in z.iter().enumerate()"], ""),
    (&["(at, &key) in z[p..].iter().enumerate().rev()"], ""),
    (&["i in 0..n", "j in 0..m"], "let (at, key) = (i * m + j, b[[i, j]]);"),
    (&["j in (p..m).rev()", "i in 0..n"], "let (at, key) = (i * m + j, b[[i, j]]);"),
];
/// Each adds at most three items to the list `L`, of which `C` have been filled.
const LISTS: &[&str] = &[
    "if ? {\nL[C] = $;\nC += 1;\n}",
    "if ? {\nC += 1;\nL[C - 1] = $;\n}",
    "if ? {\nL[C] = $;\nC += 1;\n} else if ? {\nL[C] = $;\nC += 1;\n}",
    "if ? {\nL[2 * C] = $;\nL[2 * C + 1] = $;\nC += 1;\n}",
    "for k in 0..` % 4 {\nif (k + at) % 3 != 0 {\nL[C] = $;\nC += 1;\n}\n}",
    "let many = ` % 4;\nfor k in 0..many {\nL[C + k] = $;\n}\nC += many;",
    "let many = ` % 4;\nL[C..C + many].fill($);\nC += many;",
    "if ? {\nL[L.len() - 1 - C] = $;\nC += 1;\n}",
];
/// `V` is compared, `W` goes with it, and `F` is a flag, as nothing that may fail can follow the comparison.
///
/// Each has a declaration, a statement and what it leaves.
const SEARCHES: &[[&str; 3]] = &[
    ["let (mut B, mut A) = (s as §, !0_usize);", "if V # B {\nB = V;\nA = at;\n}", "(B, A)"],
    ["let (mut B, mut A) = (s as §, s as §);", "if B # V {\nA = W;\nB = V;\n}", "(B, A)"],
    ["let mut B = (s as §, 0, s as §);", "if V # B.0 && F {\nB = (V, at, W);\n}", "((B.0, B.1), B.2)"],
    ["let (mut B, mut A) = (s as §, None);", "if ? && V # B {\nB = V;\nA = Some((at, W));\n}", "(B, A)"],
    ["let (mut B, mut A) = (s as §, [0; 2]);", "if ? {\nif V # B {\nA = [at, p];\nB = V;\n}\n}", "(B, A)"],
];

/// One construct of a nest.
#[derive(Default)]
struct Part {
    declaration: String,
    body: String,
    /// What is seen after the nest.
    result: Option<String>,
}

impl Writer {
    pub(crate) fn algorithm(&mut self, kind: u64) -> String {
        let (written, read) = (self.number_type(), self.number_type());
        let (headers, first) = self.pick(HEADERS);
        self.declare("s", written, false);
        self.declare("key", read, false);
        self.scope.indices.push(("at".to_owned(), "z.len()"));
        self.scope.arrays.push(("z", read, &["z.len()"]));
        let mut lists = vec!["first", "second", "third"];
        let mut part = |this: &mut Writer, kind: u64| match kind % 5 {
            0 => this.running_total(written),
            1 => this.list(lists.pop().expect("there is one for each part"), written),
            2 => this.search(),
            3 => this.array_reduction(),
            _ => this.scratch(written),
        };
        // A nest cannot have both scratch and a running total.
        let partners = if kind % 5 == 4 { 2..5 } else { 0..4 };
        let mut parts = vec![part(self, kind)];
        for _ in 0..self.rng.usize(..3) {
            let kind = self.rng.u64(partners.clone());
            parts.push(part(self, kind));
        }
        self.rng.shuffle(&mut parts);
        let skip = self.one_of(&["", "", "if ? { continue; }"], written, 0);
        let declarations: String = parts.iter().map(|it| it.declaration.clone() + "\n").collect();
        let body: String = parts.iter().map(|it| it.body.clone() + "\n").collect();
        let results: String = parts.iter().flat_map(|it| &it.result).map(|it| format!("{it}.bits(), ")).collect();
        let loops: String = headers.iter().map(|header| format!("for {header} {{\n")).collect();
        let ends = "}\n".repeat(headers.len());
        format!(
            "#[offload]
fn program(line: &mut [{written}], first: &mut [{written}], second: &mut [{written}], third: &mut [{written}], \
b: &ArrayRef2<{read}>, z: &[{read}], picks: &[u32], s: {written}, p: usize) -> Vec<u64> {{
let (n, m) = b.dim();
{declarations}#[acc(parallel)]
{loops}{first}\n{skip}\n{body}{ends}vec![{results}]
}}
pub(super) fn run(case: &mut Case) {{
let (n, m) = case.area();
let (mut b, z, mut line) = (case.shaped(n, m).grid(), case.line(), case.line());
let mut lists = [(); 3].map(|()| vec![1 as {written}; 3 * n * m]);
let [first, second, third] = &mut lists;
let results = program(&mut line, first, second, third, &b.view(), &z, &case.picks(), case.scalar(), case.small());
case.record(&results).record(&line).record(lists.iter().flatten());
}}"
        )
    }

    /// The total is read before, between or after its updates.
    fn running_total(&mut self, written: Type) -> Part {
        let (total, ty) = (self.name("total"), if self.one_in(8) { "bool" } else { self.pick(INTEGERS) });
        let updates: &[&str] = match ty {
            "bool" => &["T ^= $;", "T |= $;", "T &= $;"],
            _ => &[
                "T += $;",
                "T += $;",
                "T = T.wrapping_sub($);",
                "T ^= $;",
                "T |= $;",
                "T *= $ | 1;",
                "T = T.max($);",
                "T = T.min($);",
            ],
        };
        let update = self.pick(updates);
        let shapes = ["R\nU", "U\nR", "if ? {\nU\n}\nR", "U\nR\nU", "for _ in 0..` % 3 {\nU\nR\n}", "if ? {\nR\n}\nU"];
        let shape = self.pick(&shapes).replace('U', update).replace('T', &total);
        let read = format!("line[at] += {};", converted(total.clone(), ty, written));
        let body = self.fill(&shape.replace('R', "#"), ty, 1).replace('#', &read);
        let declaration = format!("let mut {total} = {};", converted("s".to_owned(), written, ty));
        Part { declaration, body, result: Some(total) }
    }

    fn list(&mut self, list: &str, written: Type) -> Part {
        let count = self.name("count");
        let template = self.pick(LISTS).replace('C', &count).replace('L', list);
        let declaration = format!("let mut {count} = 0_usize;");
        Part { declaration, body: self.fill(&template, written, 1), result: Some(count) }
    }

    /// Ties are common where the value is of a narrow type, or a literal.
    fn search(&mut self) -> Part {
        let (ty, comparison) = (self.number_type(), self.pick(&["<", "<=", ">", ">="]));
        let names = ["best", "where", "value", "with", "flag"].map(|prefix| self.name(prefix));
        let spell = |text: &str| {
            let letters = ['B', 'A', 'V', 'W', 'F'].into_iter().zip(&names);
            letters.fold(text.replace('#', comparison), |text, (letter, name)| text.replace(letter, name))
        };
        let [declaration, body, result] = self.pick(SEARCHES).map(spell);
        let body = self.fill(&(spell("let (V, W, F) = ($, $, ?);\n") + &body), ty, 1);
        Part { declaration: self.fill(&declaration, ty, 0), body, result: Some(result) }
    }

    /// The lengths lie on both sides of the one past which the array is updated atomically.
    fn array_reduction(&mut self) -> Part {
        let (table, ty, length) = (self.name("table"), self.number_type(), self.pick(&[2, 3, 9, 32, 33, 100]));
        let updates: &[&str] = match is_float(ty) {
            true => &["P = P.max($ + 0.0);", "P = P.min($ + 0.0);"],
            false => &["P += $;", "P += 1;", "P -= $;", "P ^= $;", "P |= $;", "P &= $;", "P = P.max($);"],
        };
        let shape = self.pick(&["let k = ` % N;\nU", "if ? {\nlet k = at % N;\nU\n}", "for k in 0..2 {\nU\n}"]);
        let update = self.pick(updates).replace('P', &format!("{table}[k]"));
        let body = self.fill(&shape.replace('N', &length.to_string()).replace('U', &update), ty, 1);
        Part { declaration: format!("let mut {table} = [1 as {ty}; {length}];"), body, result: Some(table) }
    }

    fn scratch(&mut self, written: Type) -> Part {
        let (room, ty) = (self.name("room"), self.number_type());
        let made = self.pick(&["vec![$; p + 3]", "vec![$; (` % 9).max(1)]", "vec![$; m.min(5)]", "[$; 70]"]);
        let changes = [
            "let k = ` % R.len();\nR[k] = $;",
            "for k in 1..R.len().min(6) {\nR[k] = R[k - 1] + $;\n}",
            "let last = R.len() - 1;\nR.swap(0, last);",
            "for item in R.iter_mut().take(4) {\n*item += $;\n}",
        ];
        let changes: String = (0..self.rng.usize(1..=3)).map(|_| self.pick(&changes).to_owned() + "\n").collect();
        let read = converted("R[picks[at % 11] as usize % R.len()]".to_owned(), ty, written);
        let template = format!("let mut R = {made};\n{changes}line[at] += {read};").replace('R', &room);
        Part { body: self.fill(&template, ty, 1), ..Part::default() }
    }
}
