//! Inlines routines and closures.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::frame::Frame;
use super::place::Intent;
use super::{Expander, Outcome, Stop, Val, unsupported};
use crate::ir::Position;
use crate::source::{Closure, Describer, Expr, Hole, Kind, Pattern, Site, Source, Tree};

const MAX_CALL_DEPTH: usize = 32;

/// A closure or a routine, as a value that can be called.
#[derive(Debug)]
pub(super) enum Function {
    /// A closure, with the frame and the position where it was written, and the value of each local that it captures.
    Closure(Arc<Closure>, Frame, Position, Vec<(usize, Val)>),
    Routine(Describer, Site),
}

/// Two evaluations of one closure are two values.
impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Function {
    pub(super) fn captures(&self) -> impl Iterator<Item = &Val> {
        let captures = if let Function::Closure(.., captures) = self { captures.as_slice() } else { &[] };
        captures.iter().map(|(_, capture)| capture)
    }
}

impl Expander {
    pub(super) fn call(
        &mut self,
        hole: usize,
        arguments: &[Expr],
        site: &Site,
        otherwise: Option<&Expr>,
    ) -> Outcome<Val> {
        match (self.hole(hole), otherwise) {
            (Hole::Routine(describe), _) => self.all(arguments).and_then(|all| self.inline(describe, all, site)),
            (Hole::Variant(record, contents, variant), _) => {
                self.all(arguments).map(|fields| self.variant((record, contents, variant), fields))
            }
            (Hole::Builtin, Some(otherwise)) => self.eval(otherwise),
            _ => self.all(arguments).and_then(|_| self.unknown_callee(site)),
        }
    }

    fn unknown_callee(&self, site: &Site) -> Outcome<Val> {
        if self.is_sketching() { unsupported("it calls a routine") } else { Err(Stop::Shadowed(site.name.clone())) }
    }

    pub(super) fn function(&mut self, hole: usize, site: &Site, otherwise: &Expr) -> Outcome<Val> {
        match self.hole(hole) {
            Hole::Routine(describe) => Ok(Val::Function(Function::Routine(describe, self.site(site)).into())),
            Hole::Builtin => self.eval(otherwise),
            _ => self.unknown_callee(site),
        }
    }

    pub(super) fn inline(&mut self, describe: Describer, arguments: Vec<Val>, site: &Site) -> Outcome<Val> {
        if self.frame.depth == MAX_CALL_DEPTH {
            return unsupported(format!("`{}` calls itself, or is called {MAX_CALL_DEPTH} routines deep", site.name));
        }
        let mut routine = describe();
        let source = Source::read(&mut routine.source).expect("the macro writes what the compiler reads");
        let Kind::Routine(parameters) = &source.kind else { unreachable!("only a routine describes itself") };
        self.code.nest.notes.has_varying_inputs |= routine.has_varying_inputs;
        let frame = Frame { call: Some(self.site(site).number), depth: self.frame.depth + 1, ..Frame::default() };
        self.in_frame(frame, |this| {
            this.enter(&source, &routine.signature)?;
            this.bind_all(parameters, arguments)?;
            this.eval(&source.body)
        })
    }

    fn in_frame(&mut self, frame: Frame, work: impl FnOnce(&mut Self) -> Outcome<Val>) -> Outcome<Val> {
        let (caller, slots) = (std::mem::replace(&mut self.frame, frame), self.slots.len());
        let position = self.code.position.clone();
        let outcome = work(self);
        (self.frame, self.code.position) = (caller, position);
        self.slots.resize(slots);
        outcome
    }

    fn bind_all(&mut self, parameters: &[Pattern], arguments: Vec<Val>) -> Outcome<()> {
        parameters.iter().zip(arguments).try_for_each(|(pattern, value)| self.bind(pattern, value.into()).map(drop))
    }

    /// Evaluates a closure. It copies the locals that it only reads, as the borrow checker keeps those unchanged.
    pub(super) fn closure(&mut self, closure: &Arc<Closure>) -> Outcome<Val> {
        let captured = |expr: &Expr| if let Expr::Local(local) = expr { Some(*local) } else { None };
        let changed = BTreeSet::from_iter(closure.body.changed(&self.frame.holes).into_iter().filter_map(captured));
        let mut captures = Vec::new();
        for &local in BTreeSet::from_iter(closure.body.find(captured)).range(..closure.first_local) {
            let place = self.place(&Expr::Local(local), Intent::Read)?;
            let value = self.read(&place)?;
            let is_changed = changed.contains(&local) && !matches!(value, Val::Ref(_) | Val::Array(_));
            if is_changed && closure.moves {
                return unsupported("a `move` closure changes its own copy of a variable");
            }
            captures.push((local, if is_changed { Val::Alias(place.into()) } else { value }));
        }
        Ok(Val::Function(Rc::new(Function::Closure(
            closure.clone(),
            self.frame.clone(),
            self.code.position.clone(),
            captures,
        ))))
    }

    pub(super) fn apply(&mut self, function: &Val, arguments: Vec<Val>) -> Outcome<Val> {
        let function = self.referent(function.clone())?;
        let Val::Function(function) = &function else { return function.misuse() };
        let (closure, frame, written, captures) = match &**function {
            Function::Routine(describe, site) => return self.inline(*describe, arguments, site),
            Function::Closure(closure, frame, written, captures) => (closure, frame, written, captures),
        };
        let locals = self.slots.len();
        self.in_frame(Frame { locals, depth: self.frame.depth, ..frame.clone() }, |this| {
            this.slots.resize(locals + frame.local_count);
            captures.iter().for_each(|(local, value)| this.slots.set(locals + local, value.clone()));
            this.code.position = Position { variable: this.code.position.variable, ..written.clone() };
            this.bind_all(&closure.parameters, arguments)?;
            this.naming(&closure.parameters, |this| this.eval(&closure.body))
        })
    }
}
