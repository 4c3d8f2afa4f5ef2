//! Enters the nest, or a routine that it calls, and gives each input its value.

use std::rc::Rc;

use super::place::Root;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Scalar, Type, Value};
use crate::source::{Change, Hole, Input, Kind, Member, Shape, Signature, Site, Source};

/// The largest integer constant that a kernel builds in. Larger ones are mostly sizes, which it gains nothing from.
const MAX_BAKED_INTEGER: i128 = 64;

/// A word of a signature that comes from a constant.
#[derive(Clone, Copy, Debug)]
pub struct ConstantWord {
    word: usize,
    ty: Type,
    is_of_any_size: bool,
}

impl ConstantWord {
    /// The word's bits, if the kernel has them built in.
    #[inline]
    pub fn baked(&self, words: &[u64]) -> Option<u64> {
        let is_small = |bits: u64| !self.ty.is_float() && self.ty.wrap(bits.into()).abs() <= MAX_BAKED_INTEGER;
        words.get(self.word).copied().filter(|bits| self.is_of_any_size || is_small(*bits))
    }
}

/// The nest, or one call of a routine or a closure.
#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    pub(super) inputs: Rc<[Val]>,
    /// The first slot of the frame's locals.
    pub(super) locals: usize,
    pub(super) local_count: usize,
    pub(super) local_names: Rc<[String]>,
    pub(super) column_variable: Option<usize>,
    pub(super) holes: Rc<[Hole]>,
    /// The path of the module that the frame's code is in.
    pub(super) module: &'static str,
    /// In a routine, the number of the site in the nest itself whose call led here.
    pub(super) call: Option<usize>,
    /// How many calls of routines deep the frame is.
    pub(super) depth: usize,
}

/// Takes the words and the arrays of a signature in turn.
struct Reader<'a> {
    signature: &'a Signature,
    input: &'a Input,
    is_routine: bool,
    /// Whether the input is more than one number.
    is_table: bool,
    words: usize,
    arrays: usize,
}

impl Expander {
    /// Makes a frame for `source`.
    pub(super) fn enter(&mut self, source: &Source, signature: &Signature) -> Outcome<()> {
        let is_routine = matches!(source.kind, Kind::Routine(_));
        let (mut inputs, mut words, mut arrays) = (Vec::new(), 0, 0);
        for (input, shape) in source.inputs.iter().zip(&signature.inputs) {
            let (whole, shape, first_word) = (*shape, shape.behind_pointers(), words);
            let is_passed_on = matches!(input.change, Change::None | Change::Lent);
            let reader = &mut Reader { signature, input, is_routine, is_table: shape.words() > 1, words, arrays };
            let mut value = self.input(if is_passed_on { whole } else { shape }, &input.name, reader)?;
            (words, arrays) = (reader.words, reader.arrays);
            if !is_routine {
                self.add_accumulators(input, &value)?;
                self.words = words;
            }
            match (input.change, &value) {
                _ if let Some(folded) = input.folded => value = self.folded_array(input, folded, shape, value)?,
                (Change::Reduced(_), Val::Scalar(first)) => value = Val::Total(self.accumulators[inputs.len()], *first),
                _ => {}
            }
            if input.change == Change::Assigned {
                self.code.nest.notes.assigned.extend((first_word..).zip(shape.types()));
                self.slots.push(value);
                value = Val::Alias(Box::new(Root::Slot(self.slots.len() - 1).into()));
            }
            inputs.push(value);
        }
        let (inputs, holes, module) = (inputs.into(), signature.holes.as_slice().into(), signature.module);
        let (locals, local_count, local_names) =
            (self.slots.len(), source.locals, source.local_names.as_slice().into());
        let column_variable = source.column_variable;
        self.frame = Frame { inputs, locals, local_count, local_names, column_variable, holes, module, ..self.frame };
        self.code.position.file = source.file.as_str().into();
        self.slots.resize(self.frame.locals + source.locals);
        Ok(())
    }

    /// The value of an input, or of a part of one that messages call `name`.
    fn input(&mut self, shape: Shape, name: &str, reader: &mut Reader) -> Outcome<Val> {
        let (compound, members, names): (_, Vec<Member>, Vec<String>) = match shape {
            Shape::Pointer(target, is_mutable) => {
                // Were a `&mut` passed on as its value, a write through it would change a copy.
                return Ok(match self.deeper(|this| this.input(target(), name, reader))? {
                    value if is_mutable && !matches!(value, Val::Array(_) | Val::Opaque) => {
                        Val::Ref(Box::new(Root::Temporary(value).into()))
                    }
                    value => value,
                });
            }
            Shape::Array(array) => {
                let lent = self.lent_array((array.cell)(), array.is_ndarray, name, reader)?;
                return Ok(lent.unwrap_or(Val::Opaque));
            }
            Shape::List(member, _) if shape.words() > Shape::MAX_TABLE_WORDS && shape.is_plain() => {
                let lent = self.lent_array(member.shape, false, name, reader)?;
                return lent.map_or_else(|| self.input_words(shape, reader), Ok);
            }
            Shape::List(member, length) if !shape.is_plain() => {
                (Compound::Array, vec![*member; length], (0..length).map(|position| format!("[{position}]")).collect())
            }
            Shape::Range(end, inclusive) => {
                (Compound::Range(inclusive), vec![Member { shape: *end, offset: 0 }; 2], vec![String::new(); 2])
            }
            Shape::Tuple(members) => {
                (Compound::Tuple, members.to_vec(), (0..members.len()).map(|position| format!(".{position}")).collect())
            }
            Shape::Record(record, contents) if !record.is_enum => {
                let names = record.variants[0].fields.iter().map(|(field, _)| format!(".{field}"));
                (Compound::Struct(record), contents.variants[0].to_vec(), names.collect())
            }
            _ => return self.input_words(shape, reader),
        };
        let part = |(member, field): (&Member, String)| self.input(member.shape, &format!("{name}{field}"), reader);
        Ok(Val::List(compound, members.iter().zip(names).map(part).collect::<Outcome<_>>()?))
    }

    /// The view of the reader's next array, or `None` if the launch has withheld that array.
    fn lent_array(&mut self, cell: Shape, is_ndarray: bool, name: &str, reader: &mut Reader) -> Outcome<Option<Val>> {
        let (Reader { signature, input, .. }, position) = (&*reader, reader.arrays);
        let (ty, cell) = (signature.arrays[position], signature.cells.get(position).copied().unwrap_or(cell));
        let (is_input, is_written) = (name == input.name, input.change == Change::Written);
        reader.arrays += 1;
        if ty.is_withheld {
            return Ok(None);
        }
        match self.arrays.add(name.to_owned(), cell, ty, is_input && is_written) {
            Ok(array) => Ok(Some(self.whole(array, is_ndarray).into())),
            Err(stop) if is_input => Err(stop),
            Err(_) => Ok(Some(Val::Opaque)),
        }
    }

    fn input_words(&mut self, shape: Shape, reader: &mut Reader) -> Outcome<Val> {
        let first = reader.words;
        reader.words += shape.words();
        self.build(shape, first, &mut |this, word, ty| Ok(this.input_word(word, ty, reader)))
    }

    fn input_word(&mut self, word: usize, ty: Type, reader: &Reader) -> Value {
        let Reader { signature, input, is_routine, is_table, .. } = *reader;
        let constant = ConstantWord { word, ty, is_of_any_size: is_routine || is_table };
        let constant = (is_routine || input.constant).then_some(constant);
        self.constant_words.extend(constant.filter(|_| !is_routine));
        match constant.and_then(|constant| constant.baked(&signature.words)) {
            Some(bits) => self.code.pure(Inst::Constant(bits), ty),
            None => self.code.scalar(Scalar::Word(word), ty),
        }
    }

    pub(super) fn hole(&self, hole: usize) -> Hole {
        self.frame.holes[hole]
    }

    pub(super) fn shape(&self, hole: usize) -> Outcome<Shape> {
        if let Hole::Shape(shape) = self.hole(hole) { Ok(shape) } else { unsupported("a type is not known") }
    }

    /// The site as messages should give it. In a routine, it takes the number of the nest's call that led there.
    pub(super) fn site(&self, site: &Site) -> Site {
        Site { number: self.frame.call.unwrap_or(site.number), ..site.clone() }
    }
}
