//! Programs that repeat a chain of stencils, each with a box and radii of its own.

use crate::types::{FLOATS, Type, is_float};
use crate::writer::Writer;

const ARRAYS: [&str; 3] = ["a", "b", "c"];
/// The variable and the extent of each axis.
const AXES: [(&str, &str); 3] = [("i", "n"), ("j", "m"), ("k", "l")];
const FLOAT_FORMS: &[&str] =
    &["T + U", "0.5 * (T - U)", "T * s + U", "T.max(U) + 0.0", "if T < s { U } else { -s }", "T.abs() - U * 0.25"];
const INTEGER_FORMS: &[&str] = &["T + U", "T ^ U", "T * s - U", "T.min(U) + 1", "if T < s { U } else { !s }"];

impl Writer {
    pub(crate) fn chain(&mut self, rank: usize) -> String {
        let ty = if self.one_in(4) { self.pick(&["i32", "u32", "i64", "u64"]) } else { self.pick(FLOATS) };
        let mut body = String::new();
        for position in 0..self.rng.usize(1..=3) {
            body += &self.stencil(ty, rank, position > 0);
            if self.one_in(2) {
                body += self.pick(&["swap(a, b);\n", "swap(b, c);\n", "swap(c, a);\n"]);
            }
        }
        let extents: String = (0..rank).map(|axis| format!("let {} = a.shape()[{axis}];\n", AXES[axis].1)).collect();
        let (array, body) = (format!("&mut Array{rank}<{ty}>"), body.replace("swap", "std::mem::swap"));
        format!(
            "#[offload]
fn program(a: {array}, b: {array}, c: {array}, line: &[{ty}], mut s: {ty}, p: usize, steps: usize) {{
{extents}for _ in 0..steps {{
{body}s += 1 as {ty};
}}
}}
pub(super) fn run(case: &mut Case) {{
let [mut a, mut b, mut c] = case.fields();
let line: Vec<{ty}> = a.iter().copied().cycle().take(a.shape().iter().max().unwrap() + 2).collect();
program(&mut a, &mut b, &mut c, &line, case.scalar(), case.small(), 2 + 2 * case.small() + case.small());
case.record(&a).record(&b).record(&c);
}}"
        )
    }

    /// Every extent is at least 7.
    fn stencil(&mut self, ty: Type, rank: usize, may_be_idle: bool) -> String {
        let target = self.rng.usize(..3);
        let most = if rank == 3 { 1 } else { 2 };
        let radii: Vec<[i32; 2]> = (0..rank).map(|_| [(); 2].map(|()| self.rng.i32(0..=most))).collect();
        let mut text = "#[acc(parallel)]\n".to_owned();
        let (is_guarded, mut guards) = (self.one_in(5), Vec::new());
        for ((index, extent), [before, after]) in AXES.iter().zip(&radii) {
            guards.push(format!("{index} >= {before} && {index} + {after} < {extent}"));
            let [start, margin] = [before, after].map(|radius| radius + i32::from(self.one_in(3)));
            let range = match self.rng.usize(..8) {
                _ if is_guarded => format!("0..{extent}"),
                0 => format!("{before} + p..{extent} - {after}"),
                1 => format!("{start}..{start} + 1"),
                _ => format!("{start}..{extent} - {margin}"),
            };
            text += &format!("for {index} in {range} {{\n");
        }
        let own = element(target, &vec![0; rank]);
        let mut value = if self.one_in(3) { own.clone() } else { self.neighbour(target, &radii) };
        for _ in 0..self.rng.usize(1..=3) {
            let form = self.pick(if is_float(ty) { FLOAT_FORMS } else { INTEGER_FORMS });
            value = format!("({})", form.replace('T', &self.neighbour(target, &radii)).replace('U', &value));
        }
        if self.one_in(4) {
            value = format!("({value} - line[{} + {}])", AXES[self.rng.usize(..rank)].0, self.rng.usize(..3));
        }
        let store = match self.rng.usize(..7) {
            2 if may_be_idle => {
                format!("if {} {{ {own} = {value}; }}", self.pick(&["i > 3", "i % 3 != p", "i + 3 < n && i != 2"]))
            }
            0 => format!("if {} > s {{ {own} = {value}; }}", self.neighbour(target, &radii)),
            1 => format!("{own} += {value};"),
            _ => format!("{own} = {value};"),
        };
        let store = if is_guarded { format!("if {} {{ {store} }}", guards.join(" && ")) } else { store };
        format!("{text}{store}\n{}", "}\n".repeat(rank))
    }

    fn neighbour(&mut self, target: usize, radii: &[[i32; 2]]) -> String {
        let offsets: Vec<i32> = radii.iter().map(|[before, after]| self.rng.i32(-before..=*after)).collect();
        element((target + self.rng.usize(1..3)) % 3, &offsets)
    }
}

fn element(array: usize, offsets: &[i32]) -> String {
    let index = |((index, _), offset): (&(&str, &str), &i32)| match offset {
        0 => (*index).to_owned(),
        1.. => format!("{index} + {offset}"),
        _ => format!("{index} - {}", -offset),
    };
    format!("{}[[{}]]", ARRAYS[array], AXES.iter().zip(offsets).map(index).collect::<Vec<_>>().join(", "))
}
