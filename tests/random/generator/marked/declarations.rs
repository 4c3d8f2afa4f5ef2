//! The marked types of a program, with their methods and operators.

use super::{Kind, Marked};

const DERIVES: &str = "#[offload]\n#[derive(Clone, Copy, PartialEq, PartialOrd)]";
const MARK: &str = "#[offload(routine)]";

impl Marked {
    pub(super) fn choose_fields(&mut self) {
        self.part_fields = (0..self.writer.rng.usize(1..4)).map(|_| self.plain_kind()).collect();
        let mut fields = vec![Kind::Maybe, Kind::Tag, Kind::Shape, Kind::Part, self.plain_kind(), self.plain_kind()];
        self.writer.rng.shuffle(&mut fields);
        fields.truncate(self.writer.rng.usize(2..6));
        self.item_fields = fields;
    }

    pub(super) fn declarations(&mut self) -> String {
        [self.enums(), self.structure(Kind::Part), self.structure(Kind::Item), self.part_routines(), self.routines()]
            .concat()
    }

    fn enums(&mut self) -> String {
        let (number, [first, second]) = (self.number, self.shape_fields);
        let tags =
            self.writer.pick(&["Low, Middle, High", "Low = 3, Middle, High = 200", "Low = -2, Middle = 9, High"]);
        format!(
            "{DERIVES}
enum Tag {{ {tags} }}
{DERIVES}
enum Shape {{ Empty, One({number}), Two {{ left: {first}, right: {second} }}, Holds(Part, Tag) }}
impl Sample for Tag {{
fn draw(rng: &mut Rng, _: bool) -> Tag {{ [Tag::Low, Tag::Middle, Tag::High][rng.usize(..3)] }}
fn bits(self) -> u64 {{ self as u64 }}
}}
impl Sample for Shape {{
fn draw(rng: &mut Rng, wild: bool) -> Shape {{
let (one, ((left, right), (part, tag))) = Sample::draw(rng, wild);
[Shape::Empty, Shape::One(one), Shape::Two {{ left, right }}, Shape::Holds(part, tag)][rng.usize(..4)]
}}
fn bits(self) -> u64 {{
match self {{
Shape::Empty => 0,
Shape::One(one) => (1, one).bits(),
Shape::Two {{ left, right }} => (2, (left, right)).bits(),
Shape::Holds(part, tag) => (3, (part, tag)).bits(),
}}
}}
}}
"
        )
    }

    fn structure(&mut self, kind: Kind) -> String {
        let (name, fields) = (self.type_name(kind), self.fields(kind));
        let list = |write: &dyn Fn(usize) -> String| (0..fields.len()).map(write).collect::<Vec<_>>().join(", ");
        let declared = list(&|at| format!("f{at}: {}", self.type_name(fields[at])));
        let drawn = list(&|at| format!("f{at}: Sample::draw(rng, wild)"));
        let bits = list(&|at| format!("self.f{at}.bits()"));
        let derives = if kind == Kind::Part { DERIVES.replace("Copy", "Copy, Default") } else { DERIVES.to_owned() };
        let layout = self.writer.pick(&["", "", "#[repr(C)]\n"]);
        format!(
            "{derives}
{layout}struct {name} {{ {declared} }}
impl Sample for {name} {{
fn draw(rng: &mut Rng, wild: bool) -> {name} {{ {name} {{ {drawn} }} }}
fn bits(self) -> u64 {{ [{bits}].bits() }}
}}
"
        )
    }

    /// These call no other routine, so that none is recursive.
    fn part_routines(&mut self) -> String {
        let (number, part) = (self.number, Kind::Part);
        let by = ("by", Kind::Number(number), false);
        let (own, lent, changed) = (("self", part, false), ("(*self)", part, false), ("(*self)", part, true));
        let other = ("other", part, false);
        let literal = |marked: &mut Marked| marked.literal(part, 0);
        let assignments = |marked: &mut Marked| marked.assignment() + &marked.assignment();
        let weight = self.routine("weight(&self, by: §) -> §", &[by, lent], |marked| marked.fill("$ + $", 1));
        let scaled = self.routine("scaled(mut self, by: §) -> Part", &[by, ("self", part, true)], |marked| {
            marked.assignment() + "self"
        });
        let nudge = self.routine("nudge(&mut self, by: §)", &[by, changed], assignments);
        let add = self.routine("add(self, other: Part) -> Part", &[other, own], literal);
        let mul = self.routine("mul(self, by: §) -> Part", &[by, own], literal);
        let neg = self.routine("neg(self) -> Part", &[own], literal);
        let add_assign = self.routine("add_assign(&mut self, other: Part)", &[other, changed], assignments);
        format!(
            "{MARK}\nimpl Part {{\n{weight}{scaled}{nudge}}}
{MARK}\nimpl std::ops::Add for Part {{\ntype Output = Part;\n{add}}}
{MARK}\nimpl std::ops::Mul<{number}> for Part {{\ntype Output = Part;\n{mul}}}
{MARK}\nimpl std::ops::Neg for Part {{\ntype Output = Part;\n{neg}}}
{MARK}\nimpl std::ops::AddAssign for Part {{\n{add_assign}}}
"
        )
    }

    /// These call those of `Part`, and `Item::step` calls the rest.
    fn routines(&mut self) -> String {
        let by = ("by", Kind::Number(self.number), false);
        let size = self.routine("size(&self, by: §) -> Option<§>", &[by], |marked| {
            let template = "match self {
Shape::Empty => None,
Shape::One(one) => Some(*one + $),
&Shape::Two { left, .. } => ?.then_some(left as §),
Shape::Holds(part, tag) if *tag != Tag::Low => Some(part.weight($)),
_ => Some($),
}";
            marked.fill(template, 1)
        });
        let twice = self.routine("twice(change: impl Fn(§) -> §, by: §) -> §", &[by], |marked| {
            marked.fill("change(change(by) - $)", 0)
        });
        let both = self.routine("both(shape: Shape, maybe: Option<§>, by: §) -> Option<§>", &[by], |marked| {
            marked.fill("let size = shape.size(by)#?;\nSome(size * maybe#? + $)", 1)
        });
        let parameters = [("(*part)", Kind::Part, false), ("(*self)", Kind::Item, true)];
        let step = self.routine("step(&mut self, part: &Part)", &parameters, |marked| {
            // Without the whole `Item` in scope, the body cannot call `step`.
            marked.objects.retain(|object| object.kind != Kind::Item);
            marked.update(0) + &marked.fill("if ? { return; }\n", 0) + &marked.update(0)
        });
        format!("{MARK}\nimpl Shape {{\n{size}}}\n{MARK}\n{twice}{MARK}\n{both}{MARK}\nimpl Item {{\n{step}}}\n")
    }

    /// Each parameter has its place, its kind and whether the body may change it.
    fn routine(
        &mut self,
        signature: &str,
        parameters: &[(&str, Kind, bool)],
        body: impl FnOnce(&mut Marked) -> String,
    ) -> String {
        let body = self.nested(|marked| {
            parameters.iter().for_each(|&(place, kind, is_mutable)| marked.bind(place, kind, is_mutable));
            body(marked)
        });
        // Any value may use `p` and `n`.
        format!("fn {} {{\nlet (p, n) = (1_usize, 9_usize);\n{body}\n}}\n", signature.replace('§', self.number))
    }
}
