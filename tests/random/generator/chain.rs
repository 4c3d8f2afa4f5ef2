//! Programs that repeat a chain of stencils, each with a box and radii of its own.

use crate::types::{FLOATS, Type, is_float};
use crate::writer::Writer;

const ARRAYS: [&str; 3] = ["a", "b", "c"];
/// The variable and the extent of each axis.
const AXES: [(&str, &str); 3] = [("i", "n"), ("j", "m"), ("k", "l")];
const FLOAT_FORMS: &[&str] =
    &["T + U", "0.5 * (T - U)", "T * s + U", "T.max(U) + 0.0", "if T < s { U } else { -s }", "T.abs() - U * 0.25"];
const INTEGER_FORMS: &[&str] = &["T + U", "T ^ U", "T * s - U", "T.min(U) + 1", "if T < s { U } else { !s }"];
const FLOAT_FOLDS: &[&str] = &["folded = folded.max((T - U).abs());", "folded = folded.min(T - U + 0.0);"];
const INTEGER_FOLDS: &[&str] = &["folded += T;", "folded ^= T - U;", "folded = folded.max(T);", "folded |= T & U;"];

/// Indices that are `D` before and after `X` on an axis of `N` cells, and never leave it.
const BOUNDED_INDICES: &[[&str; 2]] = &[
    ["(X + N - D) % N", "(X + D) % N"],
    ["(X as isize - D).rem_euclid(N as isize) as usize", "(X as i32 + D).rem_euclid(N as i32) as usize"],
    ["(if X < D { X + N - D } else { X - D })", "(if X + D < N { X + D } else { X + D - N })"],
    ["X.saturating_sub(D)", "(X + D).min(N - 1)"],
    ["(X as i64 - D).max(0) as usize", "(X as isize + D).clamp(0, N as isize - 1) as usize"],
    ["X.abs_diff(D)", "(if X + D < N { X + D } else { 2 * N - 2 - X - D })"],
];

/// How the nests of a chain index their arrays.
#[derive(Clone, Copy)]
struct Indexing {
    rank: usize,
    /// Whether the arrays are `Vec`s, with one index for all the axes.
    is_flat: bool,
    /// Whether some may be periodic, clamped or mirrored.
    is_bounded: bool,
    /// Whether some reduce, and the loop may end on their results.
    converges: bool,
}

/// Where a stencil reads on one axis.
struct Reach {
    radii: [i32; 2],
    /// How its indices stay in range, if its loop does not see to that.
    bounded: Option<[&'static str; 2]>,
}

impl Writer {
    pub(crate) fn chain(&mut self, rank: usize) -> String {
        let (is_flat, is_bounded) = (rank > 1 && self.one_in(3), self.one_in(2));
        let indexing = Indexing { rank, is_flat, is_bounded, converges: self.one_in(3) };
        let ty = if self.one_in(4) { self.pick(&["i32", "u32", "i64", "u64"]) } else { self.pick(FLOATS) };
        let mut body = String::new();
        for position in 0..self.rng.usize(1..=3) {
            body += &self.stencil(ty, indexing, position > 0);
            if !indexing.is_flat && self.one_in(5) {
                body += &self.zipped(ty);
            }
            if self.one_in(2) {
                body += self.pick(&["swap(a, b);\n", "swap(b, c);\n", "swap(c, a);\n"]);
            }
        }
        let extents: String = (0..rank).map(|axis| format!("let {} = shape[{axis}];\n", AXES[axis].1)).collect();
        let array = if indexing.is_flat { format!("&mut Vec<{ty}>") } else { format!("&mut Array{rank}<{ty}>") };
        // Some flat arrays have elements after the grid.
        let flatten = match indexing.is_flat {
            true => {
                "let spare = 3 * case.small();
let [mut a, mut b, mut c] = [a, b, c].map(|it| it.iter().chain(&line[..spare]).copied().collect::<Vec<_>>());\n"
            }
            false => "",
        };
        let body = body.replace("swap", "std::mem::swap");
        let (body, factor) = match indexing.converges {
            true => (self.converging(&body, ty, indexing), 4),
            false => (format!("{body}s += 1 as {ty};\n"), 1),
        };
        format!(
            "#[offload]
fn program(a: {array}, b: {array}, c: {array}, shape: &[usize], line: &[{ty}], mut s: {ty}, p: usize, steps: usize) -> Vec<{ty}> {{
let mut seen = Vec::new();
{extents}for _ in 0..{factor} * steps {{
{body}}}
seen
}}
pub(super) fn run(case: &mut Case) {{
let [mut a, mut b, mut c]: [Array{rank}<{ty}>; 3] = case.fields();
let shape = a.shape().to_vec();
let line: Vec<{ty}> = a.iter().copied().cycle().take(shape.iter().max().unwrap() + 2).collect();
{flatten}let seen = program(&mut a, &mut b, &mut c, &shape, &line, case.scalar(), case.small(), 2 + 2 * case.small() + case.small());
case.record(&a).record(&b).record(&c).record(&seen);
}}"
        )
    }

    /// A step whose results are kept, and that now and then changes the scalar, reads an array or ends the loop.
    fn converging(&mut self, body: &str, ty: Type, indexing: Indexing) -> String {
        let mut text = format!("let (mut count, mut folded) = (0_u64, 0 as {ty});\n{body}");
        if self.one_in(3) {
            let (axes, indices) = (&AXES[..indexing.rank], AXES.map(|(index, _)| index.to_owned()));
            let loops: String = axes.iter().map(|(index, extent)| format!("for {index} in 1..{extent} {{\n")).collect();
            let [one, other] = [(); 2].map(|()| indexing.element(self.rng.usize(..3), &indices));
            text += &format!("#[acc(parallel)]\n{loops}{}\n{}", self.terms(ty, &one, &other), "}\n".repeat(axes.len()));
        }
        let event = self.pick(&["break;", "s += 1 as T;", "seen.extend(a.first());", "b.fill(s);"]).replace('T', ty);
        format!(
            "{text}seen.extend([count as {ty}, folded]);\nif seen.len() == 2 * {} {{ {event} }}\n",
            self.rng.usize(6..24)
        )
    }

    /// Statements that fold two elements into the results of a step.
    fn terms(&mut self, ty: Type, one: &str, other: &str) -> String {
        let fold = self.pick(if is_float(ty) { FLOAT_FOLDS } else { INTEGER_FOLDS });
        format!("count += 1 + u64::from({one} > {other}); {}", fold.replace('T', one).replace('U', other))
    }

    /// A nest that works element by element, through iterators.
    fn zipped(&mut self, ty: Type) -> String {
        let target = self.rng.usize(..3);
        let [to, from] = [target, target + self.rng.usize(1..3)].map(|array| ARRAYS[array % 3]);
        let value =
            self.pick(if is_float(ty) { FLOAT_FORMS } else { INTEGER_FORMS }).replace('T', "y").replace('U', "(*x)");
        format!("#[acc(parallel)]\nfor (x, &y) in {to}.iter_mut().zip({from}.iter()) {{\n*x = {value};\n}}\n")
    }

    /// Every extent is at least 7.
    fn stencil(&mut self, ty: Type, indexing: Indexing, may_be_idle: bool) -> String {
        let (target, rank) = (self.rng.usize(..3), indexing.rank);
        let most = if rank == 3 { 1 } else { 2 };
        let reach = |_| Reach {
            radii: [(); 2].map(|()| self.rng.i32(0..=most)),
            bounded: (indexing.is_bounded && !self.one_in(3)).then(|| self.pick(BOUNDED_INDICES)),
        };
        let reaches: Vec<Reach> = (0..rank).map(reach).collect();
        let neighbour = |writer: &mut Writer| {
            let indices: Vec<String> = reaches.iter().zip(AXES).map(|(reach, axis)| writer.near(axis, reach)).collect();
            indexing.element((target + writer.rng.usize(1..3)) % 3, &indices)
        };
        let mut text = "#[acc(parallel)]\n".to_owned();
        let (is_guarded, mut guards) = (self.one_in(5), Vec::new());
        for ((index, extent), reach) in AXES.iter().zip(&reaches) {
            let [before, after] = if reach.bounded.is_some() { [0; 2] } else { reach.radii };
            guards.push(format!("{index} >= {before} && {index} + {after} < {extent}"));
            let [start, margin] = [before, after].map(|radius| radius + i32::from(self.one_in(3)));
            let range = match self.rng.usize(..8) {
                _ if is_guarded => format!("0..{extent}"),
                0 => format!("{before} + p..{extent} - {after}"),
                // An unrolled loop would leave a flat index no step to tell its rows by.
                1 if !indexing.is_flat => format!("{start}..{start} + 1"),
                _ => format!("{start}..{extent} - {margin}"),
            };
            text += &format!("for {index} in {range} {{\n");
        }
        let own = indexing.element(target, &AXES.map(|(index, _)| index.to_owned()));
        let mut value = if self.one_in(3) { own.clone() } else { neighbour(self) };
        for _ in 0..self.rng.usize(1..=3) {
            let form = self.pick(if is_float(ty) { FLOAT_FORMS } else { INTEGER_FORMS });
            value = format!("({})", form.replace('T', &neighbour(self)).replace('U', &value));
        }
        // The line is longer than any period, which would keep a periodic nest from fusing.
        if !indexing.is_bounded && self.one_in(3) {
            value = format!("({value} - line[{} + {}])", AXES[self.rng.usize(..rank)].0, self.rng.usize(..3));
        }
        let store = match self.rng.usize(..7) {
            2 if may_be_idle => {
                format!("if {} {{ {own} = {value}; }}", self.pick(&["i > 3", "i % 3 != p", "i + 3 < n && i != 2"]))
            }
            0 => format!("if {} > s {{ {own} = {value}; }}", neighbour(self)),
            1 => format!("{own} += {value};"),
            _ => format!("{own} = {value};"),
        };
        let store = match indexing.converges && (!may_be_idle || self.one_in(3)) {
            true => {
                let other = neighbour(self);
                format!("{store}\n{}", self.terms(ty, &own, &other))
            }
            false => store,
        };
        let store = if is_guarded { format!("if {} {{ {store} }}", guards.join(" && ")) } else { store };
        format!("{text}{store}\n{}", "}\n".repeat(rank))
    }

    /// An index within `reach` of a loop's variable.
    fn near(&mut self, (index, extent): (&str, &str), reach: &Reach) -> String {
        let offset = self.rng.i32(-reach.radii[0]..=reach.radii[1]);
        let form = reach.bounded.unwrap_or(["X - D", "X + D"])[usize::from(offset > 0)];
        let form = if offset == 0 { "X" } else { form };
        form.replace('X', index).replace('N', extent).replace('D', &offset.abs().to_string())
    }
}

impl Indexing {
    fn element(self, array: usize, indices: &[String]) -> String {
        let indices = &indices[..self.rank];
        if !self.is_flat {
            return format!("{}[[{}]]", ARRAYS[array], indices.join(", "));
        }
        let nested =
            |outer: String, (index, (_, extent)): (&String, (&str, &str))| format!("({outer}) * {extent} + ({index})");
        format!("{}[{}]", ARRAYS[array], indices.iter().zip(AXES).skip(1).fold(indices[0].clone(), nested))
    }
}
