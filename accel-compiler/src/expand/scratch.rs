//! An iteration's `Vec`s and large arrays, which a device holds in memory. Each field is a list of numbers of its own.

use std::rc::Rc;

use super::aliases::Lineage;
use super::place::{Outline, Place, Root};
use super::untracked::MAX_WORDS;
use super::value::size_of_value;
use super::{Compound, Detail, Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Op, Type, Value};
use crate::source::{Expr, Shape};

/// A `Vec` of a constant length stays in registers up to this many numbers. A row this short is read into them whole.
const MAX_HELD_WORDS: usize = 16;
/// A computed index into more registers than this costs more than a load.
const MAX_CHOSEN_WORDS: usize = 64;

/// An array in scratch, or a row of one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Scratch {
    pub(super) row: Rc<Row>,
    /// The row's position among all the array's rows at its depth.
    pub(super) position: Value,
    pub(super) lineage: Lineage,
}

#[derive(Debug, PartialEq)]
pub(super) struct Row {
    length: Value,
    element: Part,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    /// The [`Inst::Scratch`] that holds this number of every element.
    Number(Value, Type),
    Fields(Compound, Rc<[Part]>),
    Row(Rc<Row>),
}

impl Expander {
    /// Whether an array of this many numbers goes to scratch.
    pub(super) fn needs_scratch(&self, words: usize) -> bool {
        let most = if self.aliases.lessons.has_long_choice { MAX_CHOSEN_WORDS } else { MAX_WORDS };
        words > most && self.loops > 0 && self.detail == Detail::Exact
    }

    /// Notes that a computed index selects among this many parts of an array in registers.
    pub(super) fn note_choice_among(&mut self, parts: usize) {
        self.aliases.has_long_choice |= parts > MAX_CHOSEN_WORDS && self.detail == Detail::Exact;
    }

    /// `vec![part; length]`.
    pub(super) fn allocate(&mut self, part: &Expr, length: &Expr) -> Outcome<Val> {
        let site = self.site(&crate::source::Site::named("vec!"));
        let (part, length) = (self.eval(part)?, self.scalar(length, Type::USIZE)?);
        // Rust clones the value for all elements but the last.
        if self.cloned(part.clone(), &site)? != part {
            return unsupported("the elements of a `vec!` must derive `Clone`");
        }
        match self.code.known(length).map(|length| length as usize) {
            Some(length) if size_of_value(&part).max(1).saturating_mul(length) <= MAX_HELD_WORDS => {
                Ok(Val::List(Compound::Array, vec![part; length]))
            }
            _ if self.loops == 0 => unsupported("it makes a `Vec` outside its loop"),
            _ => self.repeated_in_scratch(&part, length),
        }
    }

    pub(super) fn repeated_in_scratch(&mut self, part: &Val, length: Value) -> Outcome<Val> {
        let element = self.room_for(part, length)?;
        let scratch = self.new_scratch(Row { length, element });
        self.fill_row(&scratch, &mut |_, _| Ok(part.clone()))?;
        Ok(Val::Scratch(scratch))
    }

    /// New scratch with the same contents.
    pub(super) fn copy_of(&mut self, original: &Scratch) -> Outcome<Scratch> {
        let length = original.row.length;
        let element = self.room_like(&original.row.element, length)?;
        let copy = self.new_scratch(Row { length, element });
        self.set_in_scratch(&copy, &[], &Val::Scratch(original.clone())).map(|()| copy)
    }

    fn new_scratch(&mut self, row: Row) -> Scratch {
        Scratch { row: row.into(), position: self.code.size(0), lineage: self.aliases.new_owner() }
    }

    /// Sets aside room for `count` values like the `example`.
    fn room_for(&mut self, example: &Val, count: Value) -> Outcome<Part> {
        match example {
            Val::Scalar(value) => self.room_like(&Part::Number(*value, self.code.ty(*value)), count),
            Val::Scratch(scratch) => self.room_like(&Part::Row(scratch.row.clone()), count),
            Val::List(Compound::Array, parts) if parts.windows(2).all(|pair| have_one_form(&pair[0], &pair[1])) => {
                let length = self.code.size(parts.len());
                let all = self.area(count, length)?;
                Ok(Part::Row(Row { length, element: self.room_for(parts.first().unwrap_or(&Val::UNIT), all)? }.into()))
            }
            Val::List(compound, parts) if *compound != Compound::Array => Ok(Part::Fields(
                *compound,
                parts.iter().map(|part| self.room_for(part, count)).collect::<Outcome<_>>()?,
            )),
            Val::Blank(fields) if let Some(members) = fields.0 => {
                self.zeros(Shape::Tuple(members)).and_then(|zeros| self.room_for(&zeros, count))
            }
            _ => unsupported("a `Vec` or a large local array can hold only numbers, and values that are made of them"),
        }
    }

    fn room_like(&mut self, part: &Part, count: Value) -> Outcome<Part> {
        Ok(match part {
            Part::Number(_, ty) => Part::Number(self.code.effect(Inst::Scratch(*ty, count), Type::U64), *ty),
            Part::Fields(compound, parts) => {
                Part::Fields(*compound, parts.iter().map(|part| self.room_like(part, count)).collect::<Outcome<_>>()?)
            }
            Part::Row(row) => {
                let all = self.area(count, row.length)?;
                Part::Row(Row { length: row.length, element: self.room_like(&row.element, all)? }.into())
            }
        })
    }

    /// How many elements `rows` rows of this length have. It never wraps: a huge count gives a number past any limit.
    fn area(&mut self, rows: Value, length: Value) -> Outcome<Value> {
        let [rows, length] = [rows, length].map(|count| self.code.op_by(Op::Min, count, u32::MAX.into()));
        self.code.op(Op::Mul, &[rows?, length?])
    }

    /// The part at the end of a path, and its position among all the array's instances of that part.
    fn find_in_scratch(&mut self, scratch: &Scratch, path: &[Value]) -> Outcome<(Part, Value)> {
        path.iter().try_fold((Part::Row(scratch.row.clone()), scratch.position), |(part, position), step| {
            let inner = self.inner_part(&part, *step).map_or_else(|| Val::UNIT.misuse(), |inner| Ok(inner.clone()))?;
            let Part::Row(row) = part else { return Ok((inner, position)) };
            Ok((inner, self.code.stepped(*step, row.length, position)?))
        })
    }

    fn inner_part<'p>(&self, part: &'p Part, step: Value) -> Option<&'p Part> {
        match part {
            Part::Number(..) => None,
            Part::Fields(_, parts) => parts.get(self.code.known(step)? as usize),
            Part::Row(row) => Some(&row.element),
        }
    }

    pub(super) fn outline_in_scratch(&self, scratch: &Scratch, path: &[Value]) -> Outline {
        let whole = Part::Row(scratch.row.clone());
        match path.iter().try_fold(&whole, |part, step| self.inner_part(part, *step)) {
            Some(Part::Fields(compound, parts)) => Outline::List(*compound, parts.len()),
            Some(Part::Row(row)) => match self.code.known(row.length) {
                Some(length) => Outline::List(Compound::Array, length as usize),
                None => Outline::Row(row.length),
            },
            _ => Outline::Other,
        }
    }

    pub(super) fn is_in_scratch(&self, place: &Place) -> bool {
        match &place.root {
            Root::Slot(slot) => matches!(self.slots.get(*slot), Some(Val::Scratch(_))),
            root => matches!(root, Root::Temporary(Val::Scratch(_))),
        }
    }

    /// Whether two rows differ at most in their positions, and their scratch is still in scope.
    pub(super) fn are_rows_of_one(&self, a: &Scratch, b: &Scratch) -> bool {
        fn is_usable(this: &Expander, part: &Part) -> bool {
            match part {
                Part::Number(start, _) => this.code.is_in_scope(*start),
                Part::Fields(_, parts) => parts.iter().all(|part| is_usable(this, part)),
                Part::Row(row) => this.code.is_in_scope(row.length) && is_usable(this, &row.element),
            }
        }
        (&a.row, a.lineage) == (&b.row, b.lineage) && is_usable(self, &Part::Row(a.row.clone()))
    }

    pub(super) fn part_of_scratch(&mut self, scratch: &Scratch, path: &[Value]) -> Outcome<Val> {
        let (part, position) = self.find_in_scratch(scratch, path)?;
        self.peek(&part, position, scratch.lineage)
    }

    fn peek(&mut self, part: &Part, position: Value, lineage: Lineage) -> Outcome<Val> {
        Ok(match part {
            Part::Number(start, ty) => {
                let number = self.code.effect(Inst::Peek([*start, position]), *ty);
                self.aliases.note(number, lineage);
                number.into()
            }
            Part::Fields(compound, parts) => Val::List(
                *compound,
                parts.iter().map(|part| self.peek(part, position, lineage)).collect::<Outcome<_>>()?,
            ),
            Part::Row(row) => {
                let scratch = Scratch { row: row.clone(), position, lineage };
                let Some(length) = self.code.known(row.length).filter(|_| self.words_in(part) <= MAX_HELD_WORDS) else {
                    return Ok(Val::Scratch(scratch));
                };
                let element = |index: i128| {
                    let index = self.code.size(index as usize);
                    self.part_of_scratch(&scratch, &[index])
                };
                Val::List(Compound::Array, (0..length).map(element).collect::<Outcome<_>>()?)
            }
        })
    }

    fn words_in(&self, part: &Part) -> usize {
        match part {
            Part::Number(..) => 1,
            Part::Fields(_, parts) => parts.iter().map(|part| self.words_in(part)).fold(0, usize::saturating_add),
            Part::Row(row) => {
                let length = self.code.known(row.length).map_or(usize::MAX, |length| length as usize);
                self.words_in(&row.element).max(1).saturating_mul(length)
            }
        }
    }

    pub(super) fn set_in_scratch(&mut self, scratch: &Scratch, path: &[Value], new: &Val) -> Outcome<()> {
        let (part, position) = self.find_in_scratch(scratch, path)?;
        self.poke(&part, position, scratch.lineage, new)
    }

    fn poke(&mut self, part: &Part, position: Value, lineage: Lineage, new: &Val) -> Outcome<()> {
        match (part, new) {
            // The fields of another variant are read along with the rest, so they get some value.
            (Part::Number(_, ty), Val::Blank(_)) => {
                let zero = self.code.pure(Inst::Constant(0), *ty);
                self.poke(part, position, lineage, &zero.into())
            }
            (Part::Number(start, ty), _) => {
                let new = self.typed(new, *ty)?;
                let poke = self.code.effect(Inst::Poke([*start, position, new]), *ty);
                self.aliases.note(poke, lineage);
                Ok(())
            }
            (Part::Fields(_, parts), Val::Blank(_)) => {
                parts.iter().try_for_each(|it| self.poke(it, position, lineage, new))
            }
            (Part::Fields(_, parts), Val::List(_, values)) if parts.len() == values.len() => {
                parts.iter().zip(values).try_for_each(|(part, value)| self.poke(part, position, lineage, value))
            }
            (Part::Row(row), _) => self.set_row(&Scratch { row: row.clone(), position, lineage }, new),
            _ => new.misuse(),
        }
    }

    fn set_row(&mut self, row: &Scratch, new: &Val) -> Outcome<()> {
        let length = row.row.length;
        match new {
            Val::Blank(_) => self.fill_row(row, &mut |_, _| Ok(new.clone())),
            Val::Scratch(other) if other.row.length == length => {
                self.fill_row(row, &mut |this, index| this.part_of_scratch(other, &[index]))
            }
            Val::List(_, values) if self.code.known(length) == Some(values.len() as i128) => {
                if values.len() > MAX_HELD_WORDS && values.iter().all(|value| *value == values[0]) {
                    return self.fill_row(row, &mut |_, _| Ok(values[0].clone()));
                }
                values.iter().enumerate().try_for_each(|(index, value)| {
                    let index = self.code.size(index);
                    self.set_in_scratch(row, &[index], value)
                })
            }
            _ => unsupported("it replaces a `Vec` by one that may have another length"),
        }
    }

    fn fill_row(&mut self, row: &Scratch, value: &mut dyn FnMut(&mut Self, Value) -> Outcome<Val>) -> Outcome<()> {
        let bounds = [self.code.size(0), row.row.length];
        self.bare_loop(bounds, false, |this, index| {
            value(this, index).and_then(|new| this.set_in_scratch(row, &[index], &new))
        })
        .map(|range| self.code.push(crate::ir::Stmt::For(range)))
    }
}

/// Whether one layout in scratch serves both values. It does not if they hold rows of different lengths.
fn have_one_form(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::List(_, a), Val::List(_, b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| have_one_form(a, b)),
        (Val::Scratch(a), Val::Scratch(b)) => a.row.length == b.row.length,
        _ => !matches!((a, b), (Val::Scratch(_), _) | (_, Val::Scratch(_))),
    }
}
