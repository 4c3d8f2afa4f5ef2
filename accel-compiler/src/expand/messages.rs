//! Expands assertions and printed lines. The device only finds the numbers in their arguments, and the host formats those.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::items::Effect;
use super::{Compound, Expander, Outcome, Stop, Val, unsupported};
use crate::ir::{self, Composite, Datum, Inst, Op, Stmt, Type, Value, Wording, instructions};
use crate::source::{Expr, Hole, Message, Record, Shown, Site, Tree};

/// The most numbers that one message shows. A launch's log has room for many of its longest.
const MAX_NUMBERS: usize = 256;

/// Names a message's argument: by its file, hole and position, and by a line and a text that tell routines apart.
pub(super) type ArgumentId = (Arc<str>, [usize; 3], String);

impl Expander {
    pub(super) fn print(&mut self, message: &Message, is_error: bool) -> Outcome<Val> {
        let mut message = self.message(message)?;
        let site = self.code.effect(Inst::Print(std::mem::take(&mut message.shown), is_error), Type::Bool);
        self.code.nest.notes.reports.messages.insert(site, message);
        self.effects.push(Effect::Output);
        Ok(Val::UNIT)
    }

    pub(super) fn assert(&mut self, condition: &Expr, site: &Site, message: Option<&Message>) -> Outcome<Val> {
        let (condition, origin) = (self.scalar(condition, Type::Bool)?, self.site(site));
        match message.filter(|_| self.code.known(condition) != Some(1)) {
            Some(message) => self.require_with(condition, &origin, message)?,
            None => _ = self.code.require(condition, &[], &origin),
        }
        if self.code.known(condition) == Some(0) { Err(Stop::Diverged) } else { Ok(Val::UNIT) }
    }

    fn require_with(&mut self, condition: Value, origin: &Site, message: &Message) -> Outcome<()> {
        let (mut arguments, mut blanks, mut shown) = (Vec::new(), Vec::new(), Vec::new());
        for (position, argument) in message.arguments.iter().enumerate() {
            let id = (self.code.position.file.clone(), [message.hole, position, origin.line], origin.name.clone());
            if self.left_out.contains(&id) {
                self.note_reads_on_host(condition, &argument.value)?;
                blanks.push(Datum::Parts(Composite::Missing, Vec::new()));
                continue;
            }
            let earlier = shown.len();
            let find = |this: &mut Self| this.eval(&argument.value).and_then(|it| this.datum(it, argument, &mut shown));
            match self.nested(|this| this.with_effects(find)) {
                Ok((body, Some((blank, effects)))) if effects.is_empty() && self.adds_no_conflict(&body) => {
                    if argument.is_operand && self.costs_schedule(condition, &shown[earlier..]) {
                        return Err(Stop::CannotShow(id));
                    }
                    arguments.extend(body);
                    blanks.push(blank);
                }
                Ok(_) | Err(Stop::Unsupported(_) | Stop::Shadowed(_) | Stop::WrongRank | Stop::Unclear) => {
                    return Err(Stop::CannotShow(id));
                }
                Err(stop) => return Err(stop),
            }
        }
        let message = ir::Message { wording: self.wording(message), blanks, shown };
        let is_free = |stmt: &Stmt| matches!(stmt, Stmt::Inst(value) if matches!(self.code.nest.inst(*value), Inst::Constant(_) | Inst::Scalar(_) | Inst::Read(_)));
        let site = if arguments.iter().all(is_free) || self.code.known(condition).is_some() {
            arguments.into_iter().for_each(|stmt| self.code.push(stmt));
            self.code.require(condition, &[], origin)
        } else {
            // As in Rust, only an assertion that fails evaluates its arguments.
            let (check, site) = self.nested(|this| Ok(this.code.require(condition, &[], origin)))?;
            arguments.extend(check);
            self.code.push(Stmt::If(condition, Vec::new(), arguments));
            self.code.pure(Inst::Assume(condition), Type::Bool);
            site.flatten()
        };
        self.code.nest.notes.reports.messages.extend(site.map(|site| (site, message)));
        Ok(())
    }

    /// Whether some statements load from a written array only what their iteration has used already.
    ///
    /// Any other element may be another iteration's, and a message must not keep a loop from running in parallel.
    fn adds_no_conflict(&self, body: &[Stmt]) -> bool {
        let nest = &self.code.nest;
        instructions(body).into_iter().all(|site| match nest.inst(site).access() {
            Some(element @ (array, _)) if nest.writes(array) => nest.values().any(|(earlier, inst)| {
                inst.access() == Some(element)
                    && !matches!(inst, Inst::Store(.., Some(_)))
                    && self.code.is_in_scope(earlier)
            }),
            _ => true,
        })
    }

    /// Whether showing these values would alone keep a replay from repeating the check of `condition` in an inner loop.
    ///
    /// Threads could then not share out that loop.
    fn costs_schedule(&self, condition: Value, shown: &[Value]) -> bool {
        self.loops > self.levels && self.follows_from_written(shown) && !self.follows_from_written(&[condition])
    }

    /// Whether one of the values is computed from an array that the nest writes, as far as the code so far shows.
    fn follows_from_written(&self, values: &[Value]) -> bool {
        let (nest, mut open, mut seen) = (&self.code.nest, values.to_vec(), BTreeSet::new());
        while let Some(value) = open.pop() {
            match nest.inst(value) {
                _ if !seen.insert(value) => {}
                Inst::Load(array, _) if nest.writes(*array) => return true,
                Inst::Read(variable) => open.extend(nest.values().filter_map(|(_, inst)| match inst {
                    Inst::Assign(target, new) if target == variable => Some(*new),
                    _ => None,
                })),
                inst => open.extend(inst.operands()),
            }
        }
        false
    }

    /// The host path evaluates even the arguments that a device leaves out, so its own analysis must see their loads.
    fn note_reads_on_host(&mut self, condition: Value, argument: &Expr) -> Outcome<()> {
        // Only the elements are evaluated, as the code around them may call unmarked functions.
        let elements = argument.find(|part: &Expr| matches!(part, Expr::Index(_)).then_some(part));
        if self.arrays.written.is_empty() || elements.is_empty() {
            return Ok(());
        }
        self.code.nest.notes.has_wide_borrows = true;
        if self.arrays.shows_borrows {
            let evaluate = &mut |this: &mut Self| {
                elements.iter().try_for_each(|element| this.value(element).map(drop))?;
                Ok(Val::UNIT)
            };
            let has_failed = self.code.op(Op::Not, &[condition])?;
            self.branch(has_failed, evaluate, &mut |_| Ok(Val::UNIT))?;
        }
        Ok(())
    }

    fn message(&mut self, message @ Message { arguments, .. }: &Message) -> Outcome<ir::Message> {
        let (mut blanks, mut shown) = (Vec::new(), Vec::new());
        let values = arguments.iter().map(|argument| self.eval(&argument.value)).collect::<Outcome<Vec<_>>>()?;
        for (value, argument) in values.into_iter().zip(arguments) {
            blanks.push(self.datum(value, argument, &mut shown)?);
        }
        Ok(ir::Message { wording: self.wording(message), blanks, shown })
    }

    fn wording(&self, message: &Message) -> Wording {
        let Hole::Wording(wording) = self.hole(message.hole) else { unreachable!("the macro words each message") };
        wording
    }

    /// The form of an argument's value, or of a part of that. Its numbers are added to those that are `shown`.
    fn datum(&mut self, value: Val, argument: &Shown, shown: &mut Vec<Value>) -> Outcome<Datum> {
        let (composite, parts) = match self.referent(value)? {
            Val::Scalar(_) if shown.len() == MAX_NUMBERS => return too_many_numbers(),
            Val::Scalar(number) => return Ok(Datum::Number(self.code.ty(*shown.push_mut(number)), 0)),
            // Only the order of an operand's numbers matters, as the host knows its type.
            Val::List(_, parts) if argument.is_operand => (Composite::Tuple, parts),
            Val::Blank(_) if argument.is_operand => (Composite::Tuple, Vec::new()),
            Val::List(Compound::Tuple, parts) => (Composite::Tuple, parts),
            Val::List(Compound::Array, parts) => (Composite::Array, parts),
            Val::List(Compound::Complex, parts) => (Composite::Complex, parts),
            Val::List(Compound::Wide, parts) => (Composite::Wide, parts),
            Val::List(Compound::Struct(record) | Compound::Enum(record), _)
                if !argument.is_debug || !record.derives("Debug") =>
            {
                return unsupported(format!("it prints a `{}` by other means than a derived `Debug`", record.name));
            }
            Val::List(Compound::Struct(record), fields) => {
                return self.variant_datum((record, 0), fields, argument, shown);
            }
            Val::List(Compound::Enum(record), parts) => {
                let mut data = vec![self.datum(parts[0].clone(), argument, shown)?];
                for (variant, fields) in parts.into_iter().skip(1).enumerate() {
                    let fields = if let Val::List(_, fields) = fields { fields } else { Vec::new() };
                    data.push(self.variant_datum((record, variant), fields, argument, shown)?);
                }
                return Ok(Datum::Parts(Composite::Enum, data));
            }
            array @ (Val::Array(_) | Val::Scratch(_)) => (Composite::Array, self.listed_elements(array)?),
            Val::Untracked(_) => return too_many_numbers(),
            _ => return unsupported("it prints a value that is not made of numbers"),
        };
        let parts = parts.into_iter().map(|part| self.datum(part, argument, shown)).collect::<Outcome<_>>()?;
        Ok(Datum::Parts(composite, parts))
    }

    fn variant_datum(
        &mut self,
        (record, variant): (&'static Record, usize),
        fields: Vec<Val>,
        argument: &Shown,
        shown: &mut Vec<Value>,
    ) -> Outcome<Datum> {
        // A field with no numbers may be a `PhantomData`, which prints the name of its type.
        if fields.contains(&Val::UNIT) {
            return unsupported(format!(
                "it prints a `{}`, which has a field that is not made of numbers",
                record.name
            ));
        }
        let variant = &record.variants[variant];
        let name = if record.is_enum { variant.name } else { record.name };
        let fields = fields.into_iter().map(|field| self.datum(field, argument, shown)).collect::<Outcome<_>>()?;
        Ok(Datum::Parts(Composite::Record(name, variant.fields.iter().map(|(name, _)| *name).collect()), fields))
    }

    /// The elements of a slice or of a local array, if a constant says how many they are.
    fn listed_elements(&mut self, array: Val) -> Outcome<Vec<Val>> {
        let view = self.view_of(&array.into())?;
        let length = (!view.is_ndarray).then(|| self.extent(&view, 0)).and_then(|length| self.code.known(length));
        let length = match length.map(usize::try_from) {
            Some(Ok(length @ ..=MAX_NUMBERS)) => length,
            Some(_) => return too_many_numbers(),
            None => return unsupported("it prints all of an array whose size is no constant"),
        };
        let element = |index: usize| {
            let index = self.code.size(index);
            self.element(&view, &[index], &self.site(&Site::named("a slice"))).and_then(|place| self.read(&place))
        };
        (0..length).map(element).collect()
    }
}

fn too_many_numbers<T>() -> Outcome<T> {
    unsupported(format!("it prints more than {MAX_NUMBERS} numbers at once"))
}
