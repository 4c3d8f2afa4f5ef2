//! Programs of one nest, with its header, its stores, its reductions and its routine.
//!
//! `a` and `b` have `n` rows and `m` columns, `x` and `y` have `n * m` elements, and `bins` has 7.

use crate::expression::converted;
use crate::types::{Type, is_float};
use crate::writer::Writer;

/// Each stays below `N`, and is not empty.
#[rustfmt::skip]
const RANGES: &[&str] = &[
    "0..N", "0..N", "0..N", "1..N - 1", "p..N", "0..=N - 2", "(0..N).rev()", "(p..N).step_by(2)",
    "(1..N).rev().step_by(p + 1)", "(0..N).skip(p).take(9)",
];
const DEPENDENT_RANGES: &[&str] =
    &["0..i.min(m)", "i..m", "0..=i % m", "((i + p) % 2..m).step_by(2)", "i.saturating_sub(2)..(i + 3).min(m)"];
#[rustfmt::skip]
const GRID_CELLS: &[&str] = &[
    "a[[i, j]]", "a[[i, j]]", "a[(i, j)]", "a[[n - 1 - i, j]]", "a[[i, (j + p) % m]]", "y[i * m + j]", "y[j * n + i]",
];
/// A header, the element that each iteration has to itself, and the extent that `i` is below.
const LINES: &[(&str, &str, &str)] = &[
    ("i in 0..size", "y[i]", "size"),
    ("i in (p..size).rev()", "y[size - 1 - i]", "size"),
    ("i in 0..size / 2", "y[2 * i + 1]", "size"),
    ("i in 0..size", "y[(i + p) % size]", "size"),
    ("i in 0..size & !3", "y[i ^ p]", "size"),
    ("i in 0..size", "a[[i / m, i % m]]", "size"),
    ("i in 0..n", "a[[i, p]]", "n"),
    ("(i, cell) in y.iter_mut().enumerate()", "(*cell)", "size"),
    ("(cell, i) in y.iter_mut().rev().zip(p..size)", "(*cell)", "size"),
    ("(i, cell) in a.iter_mut().enumerate().skip(p)", "(*cell)", "size"),
];

/// The element types of the arrays, and the type of `total`.
struct Types {
    written: Type,
    grid: Type,
    line: Type,
    total: Type,
}

impl Writer {
    pub(crate) fn program(&mut self) -> String {
        let types =
            Types { written: self.any_type(), grid: self.any_type(), line: self.any_type(), total: self.number_type() };
        let Types { written, grid, line, total } = types;
        let routine = if self.one_in(4) { self.routine(line) } else { String::new() };
        self.scope.arrays = vec![("b", grid, &["n", "m"]), ("x", line, &["size"])];
        self.declare("s", total, false);
        let nest = if self.one_in(8) { self.serial_block(&types) } else { self.parallel_nest(&types) };
        let start = if is_float(total) { "3.0" } else { "s" };
        format!(
            "{routine}
#[offload]
fn program(a: &mut ArrayRef2<{written}>, y: &mut [{written}], b: &ArrayRef2<{grid}>, x: &[{line}], \
bins: &mut [{total}], picks: &[u32], s: {total}, p: usize) -> {total} {{
let (n, m) = b.dim();
let size = n * m;
let mut total: {total} = {start};
{nest}
total
}}
pub(super) fn run(case: &mut Case) {{
let (mut a, mut y, mut b, x, mut bins) = (case.grid(), case.line(), case.grid(), case.line(), case.bins());
let total = program(&mut a.view(), &mut y, &b.view(), &x, &mut bins, &case.picks(), case.scalar(), case.small());
case.record(a.all()).record(&y).record(&bins).record(&[total]);
}}"
        )
    }

    fn routine(&mut self, line: Type) -> String {
        let ty = self.number_type();
        let body = self.nested(|this| {
            this.scope.arrays.push(("x", line, &["x.len()"]));
            this.scope.jumps.push(("return $".to_owned(), ty));
            this.declare("first", ty, true);
            this.declare("second", ty, false);
            this.statements(2, 1) + &this.value(ty, 2)
        });
        self.scope.calls.push(("helper($, ($, p), n, x, picks)".to_owned(), ty));
        format!(
            "#[offload(routine)]\nfn helper(mut first: {ty}, (second, p): ({ty}, usize), n: usize, x: &[{line}], \
             picks: &[u32]) -> {ty} {{\n{body}\n}}"
        )
    }

    fn serial_block(&mut self, types: &Types) -> String {
        self.declare("total", types.total, true);
        self.scope.indices.push(("i".to_owned(), "n"));
        self.scope.jumps.extend(["break 'cells", "continue 'cells"].map(|jump| (jump.to_owned(), "bool")));
        let cells = [format!("a[[{}, {}]]", self.index("n"), self.index("m")), format!("y[{}]", self.index("n"))];
        self.declare(&cells[0], types.written, true);
        let (range, body) = (self.pick(RANGES).replace('N', "n"), self.body(&cells[1], types.written));
        format!("#[acc(serial)]\n{{\n'cells: for i in {range} {{\n{body}\n}}\n}}")
    }

    fn parallel_nest(&mut self, types: &Types) -> String {
        let clause = if self.one_in(3) { self.reduction(types.total) } else { "" };
        if self.one_in(5) {
            self.atomic(types.total);
        }
        let (header, cell, extent) = self.pick(LINES);
        if self.one_in(3) {
            self.enter_level("i", extent);
            return format!("#[acc(parallel{clause})]\n'i: for {header} {{\n{}\n}}", self.body(cell, types.written));
        }
        let (rows, is_blocked) = (self.pick(RANGES).replace('N', "n"), self.one_in(10));
        self.enter_level("i", "n");
        let between = if self.one_in(3) { self.statements(2, 0) } else { String::new() };
        let ranges = if self.one_in(4) { DEPENDENT_RANGES } else { RANGES };
        let (columns, cell) = (self.pick(ranges).replace('N', "m"), self.pick(GRID_CELLS));
        // Most inner loops stay free of what would keep them from running in parallel.
        if !self.one_in(6) {
            (self.scope.jumps, self.scope.places, self.scope.tables) = Default::default();
        }
        self.enter_level("j", "m");
        let mut nest = format!("'j: for j in {columns} {{\n{}\n}}", self.body(cell, types.written));
        nest = match is_blocked {
            true => format!(
                "for first in (0..n).step_by(p + 2) {{\n'i: for i in first..(first + p + 2).min(n) {{\n\
                 {between}{nest}\n}}\n}}"
            ),
            false => format!("'i: for i in {rows} {{\n{between}{nest}\n}}"),
        };
        format!("#[acc(parallel{clause})]\n{nest}")
    }

    fn enter_level(&mut self, index: &str, extent: &'static str) {
        self.scope.indices.push((index.to_owned(), extent));
        self.scope.jumps.push((format!("continue '{index}"), "bool"));
        self.declare(index, "usize", false);
    }

    /// Ends in a store to `cell` that depends on all the variables.
    fn body(&mut self, cell: &str, ty: Type) -> String {
        if self.one_in(2) {
            self.declare(cell, ty, true);
        }
        let mut text = self.declaration() + "\n" + &self.statements(3, 2);
        for (fold, ty) in self.scope.folds.clone() {
            text += &(self.fill(&fold, ty, 1) + "\n");
        }
        let mut seen = self.scope.places.clone();
        seen.extend(self.scope.tables.iter().map(|(table, ty, length)| (format!("{table}[{}]", length - 1), *ty)));
        // A NaN in one variable must not hide the others.
        let sum = seen.into_iter().fold(self.value("i64", 1), |sum, (value, from)| {
            let value = if is_float(from) { format!("({value} * 1e6)") } else { value };
            format!("{sum} ^ {}", converted(value, from, "i64"))
        });
        let mixed = converted(format!("(({sum}) % 1000003)"), "i64", ty);
        match self.rng.usize(..4) {
            0 => text + &self.assignment(cell, ty),
            _ => format!("{text}{cell} = {mixed};"),
        }
    }

    /// Sums of floats are of small integers, and so are exact in any order.
    fn reduction(&mut self, ty: Type) -> &'static str {
        let (fold, clause) = self.pick(match is_float(ty) {
            true => &[
                ("total += $ as i8 as §;", ", reduction(+: total)"),
                ("total = total.max($ + 0.0);", ""),
                ("total = §::min($ + 0.0, total);", ", reduction(min: total)"),
            ],
            false => &[
                ("total += $;", ""),
                ("total = total.wrapping_sub($);", ", reduction(+: total)"),
                ("total = total.wrapping_mul($ | 1);", ""),
                ("total ^= $;", ""),
                ("total |= $ & $ & $;", ""),
                ("total &= $ | $ | $;", ", reduction(&: total)"),
                ("total = total.min($);", ""),
                ("total = std::cmp::max($, total);", ""),
            ],
        });
        self.scope.folds.push((fold.to_owned(), ty));
        clause
    }

    pub(crate) fn atomic(&mut self, ty: Type) {
        let update = self.pick(match is_float(ty) {
            true => &["+= term as i8 as §", "-= (term as u8 >> 1) as §", "= bins[bin].max(term + 0.0)"],
            false => &["+= term", "-= term", "^= term", "|= term", "&= term", "= bins[bin].min(term)"],
        });
        let bin = self.pick(&["` % 7", "@ as usize % 7", "p"]);
        let fold = format!("{{\nlet (bin, term) = ({bin}, $);\n#[acc(atomic)]\nbins[bin] {update};\n}}");
        self.scope.folds.push((fold, ty));
    }
}
