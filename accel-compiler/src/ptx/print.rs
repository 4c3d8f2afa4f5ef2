//! The one place where PTX becomes text.

use std::fmt::{self, Display, Formatter};

use super::instruction::{Class, Instruction, Line, Rounding};
use super::{Builder, Comparison, Opcode, Operand, Reg, Special};
use crate::ir::Type;

/// A user's name as a PTX identifier. Anything but ASCII would be fatal to the driver.
pub(crate) fn symbol(name: &str) -> String {
    let escape =
        |c: char| if c.is_ascii_alphanumeric() || c == '_' { c.to_string() } else { format!("_u{:x}_", u32::from(c)) };
    std::iter::once("acc_".to_owned()).chain(name.chars().map(escape)).collect()
}

/// A path that cannot end its string, and is ASCII.
fn quotable(path: &str) -> String {
    let plain = |c: char| match c {
        '\\' => '/',
        ' '..='~' if c != '"' => c,
        _ => '?',
    };
    path.chars().map(plain).collect()
}

impl Builder {
    /// A module with one kernel, which takes `arguments` words of 64 bits.
    pub(crate) fn finish(self, entry: &str, arguments: usize, max_threads: usize) -> String {
        let [predicates, words, doubles] = self.registers.map(|count| count.max(1));
        let files: String =
            (1..).zip(&self.files).map(|(number, path)| format!(".file {number} \"{}\"\n", quotable(path))).collect();
        let mut text = format!(
            ".version 6.0\n.target sm_60\n.address_size 64\n{files}\n\
             .visible .entry {entry}(.param .align 8 .b8 params[{}])\n.maxntid {max_threads}, 1, 1\n.minnctapersm 1\n{{\n\
             .reg .pred %p<{predicates}>;\n.reg .b32 %r<{words}>;\n.reg .b64 %d<{doubles}>;\n",
            arguments * 8
        );
        if self.shared_bytes > 0 {
            text += &format!(".shared .align 16 .b8 block_memory[{}];\n", self.shared_bytes);
        }
        text.extend(self.lines.iter().map(|line| format!("{line}\n")));
        text + "ret;\n}\n"
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let prefix = match self.class {
            Class::Predicate => "p",
            Class::Bits32 => "r",
            Class::Bits64 => "d",
        };
        write!(f, "%{prefix}{}", self.number)
    }
}

fn operand(operand: Operand, ty: Type) -> String {
    match operand {
        Operand::Reg(reg) => reg.to_string(),
        Operand::Immediate(bits) if ty == Type::F32 => format!("0f{:08X}", bits as u32),
        Operand::Immediate(bits) if ty == Type::F64 => format!("0d{bits:016X}"),
        Operand::Immediate(value) if ty.is_signed() => value.to_string(),
        Operand::Immediate(value) => ty.wrap(value.into()).to_string(),
        Operand::Special(Special::ThreadX) => "%tid.x".to_owned(),
        Operand::Special(Special::ThreadY) => "%tid.y".to_owned(),
        Operand::Special(Special::BlockWidth) => "%ntid.x".to_owned(),
        Operand::Special(Special::BlockHeight) => "%ntid.y".to_owned(),
        Operand::Special(Special::Block) => "%ctaid.x".to_owned(),
        Operand::Special(Special::Blocks) => "%nctaid.x".to_owned(),
        Operand::Special(Special::Shared) => "block_memory".to_owned(),
    }
}

fn operands(list: &[Operand], ty: Type) -> String {
    list.iter().map(|item| operand(*item, ty)).collect::<Vec<_>>().join(", ")
}

fn suffix(ty: Type) -> String {
    let kind = if ty.is_float() {
        'f'
    } else if ty.is_signed() {
        's'
    } else {
        'u'
    };
    format!("{kind}{}", ty.bits())
}

/// The type suffix and the operand of a load or a store.
fn vector(regs: &[Reg], ty: Type) -> (String, String) {
    let names = regs.iter().map(Reg::to_string).collect::<Vec<_>>().join(", ");
    if regs.len() == 1 {
        (suffix(ty), names)
    } else {
        (format!("v{}.{}", regs.len(), suffix(ty)), format!("{{{names}}}"))
    }
}

fn mnemonic(opcode: Opcode, ty: Type, result: Reg) -> String {
    let name = match opcode {
        Opcode::Move => "mov",
        // Without `.rn`, ptxas may fuse a multiply and an add, which changes the bits.
        Opcode::Add if ty.is_float() => "add.rn",
        Opcode::Sub if ty.is_float() => "sub.rn",
        Opcode::Mul if ty.is_float() => "mul.rn",
        Opcode::Div if ty.is_float() => "div.rn",
        Opcode::MulAdd if ty.is_float() => "fma.rn",
        Opcode::Sqrt => "sqrt.rn",
        Opcode::Reciprocal => "rcp.rn",
        Opcode::RoughReciprocal => "rcp.approx.ftz",
        Opcode::Add => "add",
        Opcode::Sub => "sub",
        Opcode::Mul => "mul.lo",
        Opcode::MulHigh => "mul.hi",
        Opcode::MulAdd => "mad.lo",
        Opcode::Div => "div",
        Opcode::Rem => "rem",
        Opcode::Neg => "neg",
        Opcode::Abs => "abs",
        Opcode::Min => "min",
        Opcode::Max => "max",
        Opcode::CopySign => "copysign",
        Opcode::Not => "not",
        Opcode::And => "and",
        Opcode::Or => "or",
        Opcode::Xor => "xor",
        Opcode::Shl => "shl",
        Opcode::Shr => "shr",
        Opcode::ReverseBits => "brev",
        Opcode::CountOnes => "popc",
        Opcode::LeadingZeros => "clz",
        Opcode::Select => "selp",
    };
    match opcode {
        _ if result.class == Class::Predicate => format!("{name}.pred"),
        Opcode::Not | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Shl => format!("{name}.b{}", ty.bits()),
        Opcode::ReverseBits | Opcode::CountOnes | Opcode::LeadingZeros => format!("{name}.b{}", ty.bits()),
        _ => format!("{name}.{}", suffix(ty)),
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some((predicate, wanted)) = self.guard {
            write!(f, "@{}{predicate} ", if wanted { "" } else { "!" })?;
        }
        match &self.instruction {
            Instruction::Compute { opcode, ty, result, operands: list } => {
                write!(f, "{} {result}, {};", mnemonic(*opcode, *ty, *result), operands(list, *ty))
            }
            Instruction::Compare { comparison, ty, result, operands: list } => {
                let unordered = if ty.is_float() && *comparison == Comparison::Ne { "u" } else { "" };
                let name = format!("{comparison:?}").to_lowercase();
                write!(f, "setp.{name}{unordered}.{} {result}, {};", suffix(*ty), operands(list, *ty))
            }
            Instruction::Convert { rounding, to, from, result, operand } => {
                let rounding = match rounding {
                    Rounding::Exact => "",
                    Rounding::Nearest => ".rn",
                    Rounding::IntegerNearest => ".rni",
                    Rounding::IntegerDown => ".rmi",
                    Rounding::IntegerUp => ".rpi",
                    Rounding::IntegerTowardZero => ".rzi",
                };
                write!(f, "cvt{rounding}.{}.{} {result}, {operand};", suffix(*to), suffix(*from))
            }
            Instruction::Argument { ty, result, slot } => {
                write!(f, "ld.param.{} {result}, [params+{}];", suffix(*ty), slot * 8)
            }
            Instruction::Load { ty, read_only, results, address, offset } => {
                let (suffix, results) = vector(results, *ty);
                write!(f, "ld.global{}.{suffix} {results}, [{address}+{offset}];", if *read_only { ".nc" } else { "" })
            }
            Instruction::Store { ty, values, address, offset } => {
                let (suffix, values) = vector(values, *ty);
                write!(f, "st.global.{suffix} [{address}+{offset}], {values};")
            }
            Instruction::LoadShared { ty, results, address, offset } => {
                let (suffix, results) = vector(results, *ty);
                write!(f, "ld.shared.{suffix} {results}, [{address}+{offset}];")
            }
            Instruction::StoreShared { ty, values, address, offset } => {
                let (suffix, values) = vector(values, *ty);
                write!(f, "st.shared.{suffix} [{address}+{offset}], {values};")
            }
            Instruction::Prefetch(address) => write!(f, "prefetch.global.L2 [{address}];"),
            Instruction::Barrier => f.write_str("bar.sync 0;"),
            Instruction::Exchange { ty, result, address, expected, new } => {
                write!(
                    f,
                    "atom.global.cas.b{} {result}, [{address}], {};",
                    ty.bits(),
                    operands(&[*expected, *new], *ty)
                )
            }
            Instruction::Update { opcode, ty, address, value } => {
                let name = format!("{opcode:?}").to_lowercase();
                let suffix = match opcode {
                    Opcode::And | Opcode::Or | Opcode::Xor => format!("b{}", ty.bits()),
                    Opcode::Add if ty.is_integer() => format!("u{}", ty.bits()),
                    _ => suffix(*ty),
                };
                write!(f, "red.global.{name}.{suffix} [{address}], {value};")
            }
            Instruction::Shuffle { result, value, lanes } => {
                let (direction, last_lane) = if *lanes < 0 { ("up", 0) } else { ("down", 31) };
                write!(f, "shfl.sync.{direction}.b32 {result}, {value}, {}, {last_lane}, 0xffffffff;", lanes.abs())
            }
            Instruction::Split { halves: [low, high], value } => write!(f, "mov.b64 {{{low}, {high}}}, {value};"),
            Instruction::Join { result, halves: [low, high] } => write!(f, "mov.b64 {result}, {{{low}, {high}}};"),
            Instruction::Location(file, line) => write!(f, ".loc {file} {line} 0"),
            Instruction::Label(label) => write!(f, "$L{}:", label.0),
            Instruction::Branch(label) => write!(f, "bra $L{};", label.0),
            Instruction::Return => f.write_str("ret;"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_become_ascii_identifiers() {
        assert_eq!(super::symbol("r#größe_7"), "acc_r_u23_gr_uf6__udf_e_7");
    }
}
