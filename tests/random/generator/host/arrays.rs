//! The ways in which a function holds its arrays.

use super::Host;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A `Vec` or an `Array2`, perhaps behind pointers.
    Plain,
    Present,
    /// A slice or a view, which cannot be replaced.
    View,
}

#[derive(Clone)]
pub(super) struct Array {
    /// What is indexed, and has methods.
    pub(super) place: String,
    /// A `&mut` that coerces to one of the plain array, as a user would write it.
    pub(super) unique: String,
    pub(super) kind: Kind,
}

/// A variable: its parameter, the function's first statements, the caller's, its argument, and what is recorded.
type Holder = ([&'static str; 5], &'static [(&'static str, &'static str, Kind)]);

const HOLDERS: &[Holder] = &[
    (["a: &mut Plain", "", "let mut a = next();", "&mut a", "case.record(&a);"], &[("a", "a", Kind::Plain)]),
    (["mut b: Plain", "", "", "next()", ""], &[("b", "&mut b", Kind::Plain)]),
    (["first: &Plain", "let mut x̄ = first.clone();", "", "&next()", ""], &[("x̄", "&mut x̄", Kind::Plain)]),
    (["mut boxed: Box<Plain>", "", "", "Box::new(next())", ""], &[("boxed", "&mut boxed", Kind::Plain)]),
    (
        ["p: &mut Present<Plain>", "", "let mut p = Present::new(next());", "&mut p", "case.record(&p);"],
        &[("p", "p", Kind::Present)],
    ),
    (["mut q: Present<Plain>", "", "", "next().into()", ""], &[("q", "&mut q", Kind::Present)]),
    (
        [
            "state: &mut State<Plain>",
            "",
            "let mut state = State { u: next(), v: next(), p: next().into() };",
            "&mut state",
            "case.record(&[state.digest()]);",
        ],
        &[
            ("state.u", "&mut state.u", Kind::Plain),
            ("state.v", "&mut state.v", Kind::Plain),
            ("state.p", "&mut state.p", Kind::Present),
        ],
    ),
    (
        [
            "ring: &mut Ring<Plain>",
            "",
            "let mut ring = Ring { levels: [next(), next()].map(|w| Level { w }), clock: &clock };",
            "&mut ring",
            "case.record(&ring.levels[0].w).record(&ring.levels[1].w);",
        ],
        &[("ring.w", "&mut ring.w", Kind::Plain)],
    ),
];

pub(super) struct Holders(Vec<Holder>);

impl Holders {
    /// Each part of a [`Holder`], for all of them.
    pub(super) fn texts(&self) -> [String; 5] {
        std::array::from_fn(|part| {
            let end = if part == 0 || part == 3 { ", " } else { "\n" };
            self.0.iter().map(|(texts, _)| format!("{}{end}", texts[part])).collect()
        })
    }
}

impl Host {
    /// Few enough that the statements often meet on one array.
    pub(super) fn choose_holders(&mut self) -> Holders {
        let count = self.rng.usize(2..=3);
        let holders = self.rng.choose_multiple(HOLDERS.iter().copied(), count);
        let arrays = holders.iter().flat_map(|(_, arrays)| *arrays);
        let array =
            |&(place, unique, kind): &(&str, &str, Kind)| Array { place: place.into(), unique: unique.into(), kind };
        self.scope.arrays = arrays.map(array).collect();
        Holders(holders)
    }

    /// A `let` that gives the array another name, and the array by that name.
    pub(super) fn alias(&mut self, array: &Array) -> (String, Array) {
        let (name, Array { place, unique, kind }) = (self.name("alias"), array);
        let (declaration, unique, kind) = match self.rng.u8(..3) {
            1 if self.has_grids => {
                (format!("mut {name} = {place}.slice_mut(s![..;-1, ..])"), format!("&mut {name}"), Kind::View)
            }
            0 if *kind != Kind::View => (format!("{name}: &mut Plain = {unique}"), name.clone(), Kind::Plain),
            _ if self.has_grids => (format!("mut {name} = {place}.view_mut()"), format!("&mut {name}"), Kind::View),
            _ => (format!("{name} = &mut {place}[..]"), name.clone(), Kind::View),
        };
        (format!("let {declaration};"), Array { place: name, unique, kind })
    }
}
