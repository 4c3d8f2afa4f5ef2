//! 3D stencils that read many layers, on grids tall enough that their threads march through several.

use crate::types::Type;
use crate::writer::Writer;

impl Writer {
    pub(crate) fn deep_stencil(&mut self, written: Type, read: Type) -> String {
        self.scope.indices.extend([("i", "n"), ("j", "m"), ("k", "l")].map(|(index, end)| (index.to_owned(), end)));
        let mut body = format!("let mut sum = {};\n", self.value(written, 0));
        let places = self.deep_places();
        for group in places.chunks(self.rng.usize(1..=3)) {
            let mut loads = Vec::from_iter(group.iter().map(|[i, j, k]| format!("b[[i + {i}, j + {j}, k + {k}]]")));
            let other =
                self.pick(&["x[2]", "x[k]", "x[i]", "c[[i + 1, j, k + 1]]", "c[[i + 5, j, k]]", "c[[0, j, k]]"]);
            loads.extend(self.one_in(5).then(|| other.to_owned()));
            body += &self.nested(|this| {
                let (loads, term) = this.term(&Vec::from_iter(loads.iter().map(String::as_str)), read, written);
                format!("{loads}{}\n", this.fold("sum", &term, written))
            });
        }
        let store = self.pick(&["a[[i, j, k]] = sum;", "a[[i + 3, j + 1, k + 1]] += sum;", "a[[i, j, k + 2]] = sum;"]);
        let count = self.pick(&["", "", "count += u64::from(sum > s);"]);
        format!(
            "#[offload]
fn program(a: &mut Array3<{written}>, b: &Array3<{read}>, c: &Array3<{read}>, x: &[{read}], picks: &[u32], \
s: {written}, p: usize) -> u64 {{
let ((n, m, l), mut count) = (a.dim(), 0_u64);
#[acc(parallel)]
for i in p..n - 6 {{\nfor j in 0..m - 2 {{\nfor k in p..l - 4 {{\n{body}{store}\n{count}\n}}\n}}\n}}
count
}}
pub(super) fn run(case: &mut Case) {{
let shape = case.tower();
let (mut a, b, c) = (case.cube(shape), case.cube(shape), case.cube(shape));
let (x, picks) = (case.shaped(1, shape[0] + shape[2]).line(), case.picks());
let count = program(&mut a, &b, &c, &x, &picks, case.scalar(), case.small());
case.record(&a).record(&[count]);
}}"
        )
    }

    /// Offsets in five layers or more: in the same few places of each, layer by layer, or anywhere and in any order.
    fn deep_places(&mut self) -> Vec<[usize; 3]> {
        let mut layers = Vec::from_iter(0..7);
        (0..self.rng.usize(..3)).for_each(|_| _ = layers.remove(self.rng.usize(..layers.len())));
        let count = self.rng.usize(1..=2);
        let columns = Vec::from_iter((0..count).map(|_| [self.rng.usize(..3), self.rng.usize(..5)]));
        let mut places = Vec::from_iter(layers.iter().flat_map(|i| columns.iter().map(|[j, k]| [*i, *j, *k])));
        if self.one_in(2) {
            places.extend((0..self.rng.usize(..4)).map(|_| [7, 3, 5].map(|end| self.rng.usize(..end))));
            self.rng.shuffle(&mut places);
        }
        places
    }
}
