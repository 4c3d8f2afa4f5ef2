//! Values of each kind, and statements that change them.
//!
//! Besides the symbols of [`Writer::fill`](crate::writer::Writer::fill), a template has `#N` for a number that comes
//! from a marked value or an `Option`, `#M`, `#T`, `#S` and `#P` for the kinds of those initials, and `#?` for `?`.

use super::{Kind, Marked, Object};

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "#P.weight($)", "Part::weight(&#P, $)", "#M.unwrap_or($)", "#M.unwrap_or_default()", "#M.map_or($, |v| v * $)",
    "#M.unwrap_or_else(|| $)", "#T as i32 as §", "twice(|v| v + $, #N)", "if #P == #P { $ } else { #N }",
    "if #P < #P { $ } else { $ }", "if #S >= #S { $ } else { $ }", "if #M.is_some_and(|v| v > $) { $ } else { $ }",
    "match #T { Tag::Low => $, Tag::Middle | Tag::High if ? => #N, _ => $ }",
    "match #S { Shape::One(v) => v, Shape::Two { left, .. } => left as §, Shape::Holds(v, _) => v.weight($), _ => $ }",
    "if let Some(v) = #M { v - $ } else { $ }",
    "match (#M, #M) { (Some(u), Some(v)) => u + v, (None, _) => $, _ => $ }",
    "$ + { let by = $; let change = |v: §| v * by + $; change($) - change(#N) }",
    "if matches!(#S, Shape::Empty | Shape::Holds(_, Tag::High)) { $ } else { $ }",
    "[$, #N, $].map(|v| v + $).iter().fold($, |last, v| last * $ + v)",
];
#[rustfmt::skip]
const MAYBES: &[&str] = &[
    "#S.size($)", "both(#S, #M, $)", "#M.map(|v| v + $)", "#M.filter(|&v| v < $)", "#M.or(#M)", "#M.and(#M)",
    "#M.and_then(|v| #S.size(v))", "#M.zip(#M).map(|(u, v)| u - v)", "?.then(|| #N)", "#M.or_else(|| Some($))",
];
const PARTS: &[&str] = &["#P + #P", "#P * #N", "-#P", "#P.scaled($)", "#P.clone()", "Part::default() + #P"];

/// In these, `X` is the place that changes, and `V` a new value for it.
const UPDATES: &[&str] = &["X = V;", "X = V;", "if ? { X = V; }", "{ let mut v = V; mem::swap(&mut X, &mut v); }"];
#[rustfmt::skip]
const MAYBE_UPDATES: &[&str] = &[
    "{ let by = $; if let Some(v) = &mut X { *v += by; } }", "{ let v = X.take(); X = v.map(|v| v * $); }",
    "{ let v = #N; X.replace(v); }",
];
const SHAPE_UPDATES: &[&str] = &[
    "{ let by = $; if let Shape::One(ref mut v) = X { *v -= by; } }",
    "{ let by = $; match &mut X { Shape::Holds(v, _) => v.nudge(by), Shape::Two { left, .. } => *left = by as _, \
     other => *other = Shape::One(by) } }",
];
const PART_UPDATES: &[&str] = &["{ let by = #N; X.nudge(by); }", "{ let other = #P; X += other; }"];
const ITEM_UPDATES: &[&str] = &["{ let part = #P; X.step(&part); }"];

impl Marked {
    pub(super) fn fields(&self, kind: Kind) -> Vec<Kind> {
        if kind == Kind::Part { self.part_fields.clone() } else { self.item_fields.clone() }
    }

    /// Brings a place into scope, with all its parts.
    pub(super) fn bind(&mut self, place: &str, kind: Kind, is_mutable: bool) {
        self.objects.push(Object { place: place.to_owned(), kind, is_mutable });
        // A field is reached through a reference without the `*`.
        let base = place.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')')).unwrap_or(place);
        match kind {
            Kind::Number(ty) => self.writer.declare(place, ty, is_mutable),
            Kind::Table(ty, length) => {
                (0..length).for_each(|at| self.bind(&format!("{base}[{at}]"), Kind::Number(ty), is_mutable));
            }
            Kind::Pair(first, second) => {
                self.bind(&format!("{base}.0"), Kind::Number(first), is_mutable);
                self.bind(&format!("{base}.1"), Kind::Number(second), is_mutable);
            }
            Kind::Maybe => self.writer.declare(&format!("{base}.unwrap_or_default()"), self.number, false),
            Kind::Tag => self.writer.declare(&format!("({place} as i16)"), "i16", false),
            Kind::Shape => self.writer.declare(&format!("matches!({place}, Shape::One(_))"), "bool", false),
            Kind::Part | Kind::Item => {
                for (at, field) in self.fields(kind).into_iter().enumerate() {
                    self.bind(&format!("{base}.f{at}"), field, is_mutable);
                }
            }
        }
    }

    pub(super) fn fill(&mut self, template: &str, depth: usize) -> String {
        let mut pieces = template.split('#');
        let mut text = self.writer.fill(pieces.next().unwrap_or_default(), self.number, depth.min(1));
        for piece in pieces {
            let (symbol, rest) = piece.split_at(1);
            text += &match symbol {
                "N" => self.value(Kind::Number(self.number), depth),
                "M" => self.value(Kind::Maybe, depth),
                "T" => self.value(Kind::Tag, depth),
                "S" => self.value(Kind::Shape, depth),
                "P" => self.value(Kind::Part, depth),
                other => other.to_owned(),
            };
            text += &self.writer.fill(rest, self.number, depth.min(1));
        }
        text
    }

    /// It needs no more brackets, wherever it is put. At depth 0 it calls no routine.
    pub(super) fn value(&mut self, kind: Kind, depth: usize) -> String {
        let templates = match kind {
            Kind::Number(ty) if depth == 0 || ty == "bool" => return self.writer.value(ty, depth),
            Kind::Number(ty) => {
                let template = self.writer.pick(NUMBERS);
                return format!("(({}) as {ty})", self.fill(template, depth - 1));
            }
            Kind::Maybe => MAYBES,
            Kind::Part => PARTS,
            _ => &[],
        };
        if depth > 0 && !templates.is_empty() && !self.writer.one_in(4) {
            let template = self.writer.pick(templates);
            return format!("({})", self.fill(template, depth - 1));
        }
        let suited: Vec<Object> = self.objects.iter().filter(|object| object.kind == kind).cloned().collect();
        if suited.is_empty() || self.writer.one_in(4) {
            return format!("({})", self.literal(kind, depth.saturating_sub(1)));
        }
        let place = self.writer.pick(&suited).place;
        match kind {
            _ if depth == 0 => place,
            Kind::Part | Kind::Item if self.writer.one_in(2) => {
                let first = self.value(self.fields(kind)[0], depth - 1);
                format!("({} {{ f0: {first}, ..{place} }})", self.type_name(kind))
            }
            _ => format!("(if {} {{ {place} }} else {{ {} }})", self.fill("?", 0), self.value(kind, depth - 1)),
        }
    }

    /// A value that is built from its parts.
    pub(super) fn literal(&mut self, kind: Kind, depth: usize) -> String {
        match kind {
            Kind::Number(ty) => self.writer.value(ty, 1),
            Kind::Table(ty, length) => {
                format!("[{}]", (0..length).map(|_| self.writer.value(ty, 1)).collect::<Vec<_>>().join(", "))
            }
            Kind::Pair(first, second) => format!("({}, {})", self.writer.value(first, 1), self.writer.value(second, 1)),
            Kind::Maybe => self.one_of(&["Some(#N)", "?.then_some(#N)", "?.then_some($)", "None::<§>"], depth),
            Kind::Tag => self.one_of(&["Tag::Middle", "if ? { Tag::Low } else { Tag::High }"], depth),
            Kind::Shape if self.writer.one_in(3) => {
                let [left, right] = self.shape_fields.map(|ty| self.writer.value(ty, 0));
                format!("Shape::Two {{ left: {left}, right: {right} }}")
            }
            Kind::Shape => {
                self.one_of(&["if ? { Shape::Empty } else { Shape::One(#N) }", "Shape::Holds(#P, #T)"], depth)
            }
            Kind::Part | Kind::Item => {
                let fields = self.fields(kind).into_iter().enumerate();
                let fields: Vec<_> =
                    fields.map(|(at, field)| format!("f{at}: {}", self.literal(field, depth))).collect();
                format!("{} {{ {} }}", self.type_name(kind), fields.join(", "))
            }
        }
    }

    fn one_of(&mut self, templates: &[&str], depth: usize) -> String {
        let template = self.writer.pick(templates);
        self.fill(template, depth)
    }

    /// Assigns to a number in scope, and calls no routine.
    pub(super) fn assignment(&mut self) -> String {
        let (place, ty) = self.writer.pick(&self.writer.scope.places.clone());
        let operator = if ty == "bool" { "^=" } else { self.writer.pick(&["=", "+=", "-=", "*="]) };
        format!("{place} {operator} {};\n", self.writer.value(ty, 1))
    }

    /// Changes something in scope.
    pub(super) fn update(&mut self, depth: usize) -> String {
        let mut mutable: Vec<Object> = self.objects.iter().filter(|object| object.is_mutable).cloned().collect();
        let is_number = |object: &Object| matches!(object.kind, Kind::Number(_));
        if !mutable.iter().all(is_number) && !self.writer.one_in(3) {
            mutable.retain(|object| !is_number(object));
        }
        let Object { place, kind, .. } = self.writer.pick(&mutable);
        let templates = match kind {
            _ if self.writer.one_in(3) => UPDATES,
            Kind::Maybe => MAYBE_UPDATES,
            Kind::Shape => SHAPE_UPDATES,
            Kind::Part => PART_UPDATES,
            Kind::Item => ITEM_UPDATES,
            _ => UPDATES,
        };
        // The values have capitals of their own, as in `MAX`, so `X` and `V` give way to symbols first.
        let template = self.writer.pick(templates).replace('X', "¤").replace('V', "¶");
        self.fill(&template, depth).replace('¤', &place).replace('¶', &self.value(kind, depth + 1)) + "\n"
    }

    /// Declares a local value, and perhaps changes it.
    pub(super) fn local(&mut self) -> String {
        let (name, kind) = (self.writer.name("local"), self.kind());
        let text = format!("let mut {name} = {};\n", self.value(kind, 1));
        let update = self.nested(|marked| {
            marked.objects.iter_mut().for_each(|object| object.is_mutable = false);
            marked.bind(&name, kind, true);
            marked.update(0)
        });
        self.bind(&name, kind, false);
        if self.writer.one_in(2) { text + &update } else { text }
    }

    /// The body of a loop that writes what is in scope.
    pub(super) fn updates(&mut self) -> String {
        let local = if self.writer.one_in(2) { self.local() } else { String::new() };
        local + &(0..self.writer.rng.usize(1..3)).map(|_| self.update(1)).collect::<String>()
    }
}
