//! The text form of a function, for people to read. It leaves nothing out.

use std::fmt::{self, Display, Formatter};

use super::{Address, Class, Function, Instruction, Label, Operand, Reg, Stmt};
use crate::ir::Type;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Function { name, arguments, block_threads, resident_blocks, shared_bytes, registers: _, files, body } =
            self;
        let blocks = if *resident_blocks > 1 { format!(", {resident_blocks} resident blocks") } else { String::new() };
        writeln!(
            f,
            "kernel {name:?}: {arguments} arguments, {block_threads} threads, {shared_bytes} shared bytes{blocks}"
        )?;
        print_body(f, files, body, 0)
    }
}

fn print_body(f: &mut Formatter<'_>, files: &[String], body: &[Stmt], depth: usize) -> fmt::Result {
    for stmt in body {
        let mut part = |head: fmt::Arguments, inner: &[Stmt]| {
            writeln!(f, "{:1$}{head}", "", 2 * depth).and_then(|()| print_body(f, files, inner, depth + 1))
        };
        match stmt {
            Stmt::Inst(instruction) => part(format_args!("{instruction}"), &[]),
            Stmt::Declare(reg) => part(format_args!("var {reg}"), &[]),
            Stmt::If(predicate, then, otherwise) => match (then.is_empty(), otherwise.is_empty()) {
                (_, true) => part(format_args!("if {predicate}"), then),
                (true, _) => part(format_args!("unless {predicate}"), otherwise),
                _ => part(format_args!("if {predicate}"), then).and_then(|()| part(format_args!("else"), otherwise)),
            },
            Stmt::Loop(body, None) => part(format_args!("loop"), body),
            Stmt::Loop(body, Some(again)) => {
                part(format_args!("do"), body).and_then(|()| part(format_args!("while {again}"), &[]))
            }
            Stmt::Block(label, body) => part(format_args!("block {label}"), body),
            Stmt::Break(label) => part(format_args!("break {label}"), &[]),
            Stmt::Line { file, line } => {
                part(format_args!("line {line} of {:?}", files.get(*file).map_or("", String::as_str)), &[])
            }
        }?;
    }
    Ok(())
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

/// A register's letter gives its class: predicate, word, long, float or double.
impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let letter = match self.class {
            Class::Predicate => 'p',
            Class::Int32 => 'w',
            Class::Int64 => 'l',
            Class::Float32 => 'f',
            Class::Float64 => 'd',
        };
        write!(f, "%{letter}{}", self.number)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let offset = if self.offset == 0 { String::new() } else { format!("{:+}", self.offset) };
        write!(f, "{}[{}{offset}]", word(self.space), self.base)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Instruction::*;
        if !self.results().is_empty() {
            write!(f, "{} = ", spaced(self.results()))?;
        }
        let typed = |operands: &[Operand], ty: Type| {
            let text = |operand: &Operand| match operand {
                Operand::Reg(reg) => reg.to_string(),
                Operand::Immediate(bits) => ty.text_of(*bits as u64),
            };
            spaced(operands.iter().map(text))
        };
        let guarded = |guard: &Option<Reg>| guard.map_or_else(String::new, |guard| format!(" if {guard}"));
        match self {
            Compute { opcode, ty, result: _, operands } => write!(f, "{}.{ty} {}", word(opcode), typed(operands, *ty)),
            Compare { comparison, ty, result: _, operands } => {
                write!(f, "{}.{ty} {}", word(comparison), typed(operands, *ty))
            }
            Logic { opcode, result: _, operands } => write!(f, "{} {}", word(opcode), spaced(operands)),
            Select { ty, result: _, predicate, operands } => {
                write!(f, "select.{ty} {predicate} {}", typed(operands, *ty))
            }
            Convert { rounding, to, from, result: _, operand } => {
                write!(f, "convert.{from}.{to} {} {operand}", word(rounding))
            }
            Bitcast { result: _, operand } => write!(f, "bitcast {operand}"),
            Argument { ty, result: _, slot } => write!(f, "argument.{ty} {slot}"),
            Builtin { result: _, builtin } => f.write_str(&word(builtin)),
            Load { ty, results: _, address, guard } => write!(f, "load.{ty} {address}{}", guarded(guard)),
            Store { ty, values, address, guard } => {
                write!(f, "store.{ty} {address} {}{}", spaced(values), guarded(guard))
            }
            Prefetch { address, guard } => write!(f, "prefetch {address} if {guard}"),
            Barrier => f.write_str("barrier"),
            CompareExchange { ty, result: _, address, operands } => {
                write!(f, "compareexchange.{ty} {address} {}", typed(operands, *ty))
            }
            Atomic { opcode, ty, result: _, address, value } => {
                write!(f, "atomic {}.{ty} {address} {value}", word(opcode))
            }
            Ballot { result: _, predicate } => write!(f, "ballot {predicate}"),
            Shuffle { result: _, value, lanes } => write!(f, "shuffle {value} {lanes:+}"),
        }
    }
}

fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn spaced(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}
