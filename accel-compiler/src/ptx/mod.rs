//! The back end for NVIDIA's devices, and the only place that knows PTX. It prints the kernel IR, and decides nothing.

mod instruction;

use std::fmt::Write;

use crate::kernel_ir::{Function, Reg, Stmt};

/// A user's name as a PTX identifier. Anything but ASCII would be fatal to the driver.
pub(crate) fn symbol(name: &str) -> String {
    let escape =
        |c: char| if c.is_ascii_alphanumeric() || c == '_' { c.to_string() } else { format!("_u{:x}_", u32::from(c)) };
    std::iter::once("acc_".to_owned()).chain(name.chars().map(escape)).collect()
}

/// A path in ASCII, without the characters that could end a PTX string.
fn quotable(path: &str) -> String {
    let plain = |c: char| match c {
        '\\' => '/',
        ' '..='~' if c != '"' => c,
        _ => '?',
    };
    path.chars().map(plain).collect()
}

/// A module whose one kernel is `function`. Its one parameter holds all the arguments.
pub(crate) fn module(function: &Function) -> String {
    let mut printer = Printer { numbers: vec![None; function.registers], ..Printer::default() };
    printer.body(&function.body);
    let [predicates, words, doubles] = printer.counts.map(|count| count.max(1));
    let files: String =
        (1..).zip(&function.files).map(|(number, path)| format!(".file {number} \"{}\"\n", quotable(path))).collect();
    let shared = match function.shared_bytes {
        0 => String::new(),
        bytes => format!(".shared .align 16 .b8 block_memory[{bytes}];\n"),
    };
    format!(
        ".version 6.0\n.target sm_60\n.address_size 64\n{files}\n\
         .visible .entry {}(.param .align 8 .b8 params[{}])\n.maxntid {}, 1, 1\n.minnctapersm {}\n{{\n\
         .reg .pred %p<{predicates}>;\n.reg .b32 %r<{words}>;\n.reg .b64 %d<{doubles}>;\n{shared}{}ret;\n}}\n",
        symbol(&function.name),
        function.arguments * 8,
        function.block_threads,
        function.resident_blocks,
        printer.text,
    )
}

#[derive(Default)]
struct Printer {
    text: String,
    /// For each register of the IR, its number among the PTX registers of its width.
    numbers: Vec<Option<usize>>,
    /// How many PTX registers of 1, 32 and 64 bits are in use.
    counts: [usize; 3],
    labels: usize,
}

impl Printer {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn fresh_number(&mut self, bits: u32) -> usize {
        let count = &mut self.counts[bits as usize / 32];
        std::mem::replace(count, *count + 1)
    }

    fn name(&mut self, reg: Reg) -> String {
        let number = self.numbers[reg.number].unwrap_or_else(|| self.fresh_number(reg.class.bits()));
        self.numbers[reg.number] = Some(number);
        format!("%{}{number}", ['p', 'r', 'd'][reg.class.bits() as usize / 32])
    }

    fn fresh_label(&mut self) -> String {
        self.labels += 1;
        format!("$L{}", self.labels)
    }

    /// Jumps where `predicate` has the value `truth`.
    fn jump_where(&mut self, predicate: Reg, truth: bool, label: &str) {
        let predicate = self.name(predicate);
        self.line(format_args!("@{}{predicate} bra {label};", if truth { "" } else { "!" }));
    }

    fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Inst(instruction) => self.instruction(instruction),
                Stmt::Declare(_) => {}
                Stmt::If(predicate, then, otherwise) => self.branch(*predicate, then, otherwise),
                Stmt::Loop(body, again) => {
                    let top = self.fresh_label();
                    self.line(format_args!("{top}:"));
                    self.body(body);
                    match again {
                        Some(again) => self.jump_where(*again, true, &top),
                        None => self.line(format_args!("bra {top};")),
                    }
                }
                Stmt::Block(label, body) => {
                    self.body(body);
                    self.line(format_args!("$E{}:", label.0));
                }
                Stmt::Break(label) => self.line(format_args!("bra $E{};", label.0)),
                Stmt::Line { file, line } => self.line(format_args!(".loc {} {line} 0", file + 1)),
            }
        }
    }

    fn branch(&mut self, predicate: Reg, then: &[Stmt], otherwise: &[Stmt]) {
        let (truth, first, second) = if then.is_empty() { (false, otherwise, then) } else { (true, then, otherwise) };
        if let ([Stmt::Break(label)], []) = (first, second) {
            return self.jump_where(predicate, truth, &format!("$E{}", label.0));
        }
        let mut end = self.fresh_label();
        self.jump_where(predicate, !truth, &end);
        self.body(first);
        if !second.is_empty() {
            let start = std::mem::replace(&mut end, self.fresh_label());
            self.line(format_args!("bra {end};\n{start}:"));
            self.body(second);
        }
        self.line(format_args!("{end}:"));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_become_ascii_identifiers() {
        assert_eq!(super::symbol("r#größe_7"), "acc_r_u23_gr_uf6__udf_e_7");
    }
}
