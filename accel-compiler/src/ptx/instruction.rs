//! Spells each instruction of the kernel IR in PTX.

use super::Printer;
use crate::ir::Type;
use crate::kernel_ir::{Address, Builtin, Comparison, Instruction, Opcode, Operand, Reg, Rounding, Space, WARP};

impl Printer {
    pub(super) fn instruction(&mut self, instruction: &Instruction) {
        let results = self.vector(instruction.results());
        let text = match instruction {
            Instruction::Compute { opcode, ty, operands, .. } => {
                format!("{} {results}, {}", mnemonic(*opcode, *ty), self.operands(operands, *ty))
            }
            Instruction::Compare { comparison, ty, operands, .. } => {
                let unordered = if ty.is_float() && *comparison == Comparison::Ne { "u" } else { "" };
                let operands = self.operands(operands, *ty);
                format!("setp.{}{unordered}.{} {results}, {operands}", lowercase(comparison), suffix(*ty))
            }
            Instruction::Logic { opcode, operands, .. } => {
                format!("{}.pred {results}, {}", lowercase(opcode), self.names(operands))
            }
            Instruction::Select { ty, predicate, operands, .. } => {
                format!("selp.{} {results}, {}, {}", suffix(*ty), self.operands(operands, *ty), self.name(*predicate))
            }
            Instruction::Convert { rounding, to, from, operand, .. } => {
                // The source alone decides how an integer is extended, but ptxas 13.0 goes by the result's sign if a
                // shift follows. So the two always agree.
                let to = match to.is_integer() && from.is_integer() && to.bytes() == 8 {
                    true if from.is_signed() => to.signed(),
                    true => to.unsigned(),
                    false => *to,
                };
                format!(
                    "cvt{}.{}.{} {results}, {}",
                    modifier(*rounding),
                    suffix(to),
                    suffix(*from),
                    self.name(*operand)
                )
            }
            Instruction::Bitcast { operand, .. } => {
                format!("mov.b{} {results}, {}", operand.class.bits(), self.name(*operand))
            }
            Instruction::Argument { ty, slot, .. } => {
                format!("ld.param.{} {results}, [params+{}]", suffix(*ty), slot * 8)
            }
            Instruction::Builtin { builtin: Builtin::Warp, .. } => {
                format!("mov.u32 {results}, %tid.x;\nshr.u32 {results}, {results}, {}", WARP.ilog2())
            }
            Instruction::Builtin { builtin, .. } => format!("mov.u32 {results}, {}", special_register(*builtin)),
            Instruction::Load { ty, results: regs, address, guard } => {
                let kind = access_kind(address, regs.len(), *ty);
                format!("{}ld.{kind} {results}, {}", self.guard(*guard), self.address(address))
            }
            Instruction::Store { ty, values, address, guard } => {
                let kind = access_kind(address, values.len(), *ty);
                format!("{}st.{kind} {}, {}", self.guard(*guard), self.address(address), self.vector(values))
            }
            Instruction::Prefetch { address, guard } => {
                format!("{}prefetch.global.L2 {}", self.guard(Some(*guard)), self.address(address))
            }
            Instruction::Barrier => "bar.sync 0".to_owned(),
            Instruction::CompareExchange { ty, address, operands, .. } => {
                let (space, address) = (state_space(address), self.address(address));
                format!("atom.{space}.cas.b{} {results}, {address}, {}", ty.bits(), self.operands(operands, *ty))
            }
            Instruction::Atomic { opcode, ty, result, address, value } => {
                let suffix = match opcode {
                    Opcode::And | Opcode::Or | Opcode::Xor => format!("b{}", ty.bits()),
                    Opcode::Add if ty.is_integer() => format!("u{}", ty.bits()),
                    _ => suffix(*ty),
                };
                let (space, address) = (state_space(address), self.address(address));
                let (name, old) = if result.is_some() { ("atom", format!("{results}, ")) } else { ("red", results) };
                format!("{name}.{space}.{}.{suffix} {old}{address}, {}", lowercase(opcode), self.name(*value))
            }
            Instruction::Ballot { predicate, .. } => {
                format!("vote.sync.ballot.b32 {results}, {}, 0xffffffff", self.name(*predicate))
            }
            Instruction::Shuffle { value, lanes, .. } => self.shuffle(&results, *value, *lanes),
        };
        self.line(format_args!("{text};"));
    }

    /// The text of a shuffle. PTX shuffles 32 bits at a time, so a wider value goes in halves.
    fn shuffle(&mut self, result: &str, value: Reg, lanes: i64) -> String {
        let (direction, last_lane) = if lanes < 0 { ("up", 0) } else { ("down", 31) };
        let word = |to: &str, from: &str| {
            format!("shfl.sync.{direction}.b32 {to}, {from}, {}, {last_lane}, 0xffffffff", lanes.abs())
        };
        let source = self.name(value);
        if value.class.bits() == 32 {
            return word(result, &source);
        }
        let [low, high, new_low, new_high] = [(); 4].map(|()| format!("%r{}", self.fresh_number(32)));
        let halves = [word(&new_low, &low), word(&new_high, &high)].join(";\n");
        format!("mov.b64 {{{low}, {high}}}, {source};\n{halves};\nmov.b64 {result}, {{{new_low}, {new_high}}}")
    }

    fn names(&mut self, regs: &[Reg]) -> String {
        regs.iter().map(|reg| self.name(*reg)).collect::<Vec<_>>().join(", ")
    }

    fn vector(&mut self, regs: &[Reg]) -> String {
        if regs.len() > 1 { format!("{{{}}}", self.names(regs)) } else { self.names(regs) }
    }

    fn operands(&mut self, operands: &[Operand], ty: Type) -> String {
        let text = |operand: &Operand| match *operand {
            Operand::Reg(reg) => self.name(reg),
            Operand::Immediate(bits) if ty == Type::F32 => format!("0f{:08X}", bits as u32),
            Operand::Immediate(bits) if ty == Type::F64 => format!("0d{bits:016X}"),
            Operand::Immediate(value) if ty.is_signed() => value.to_string(),
            Operand::Immediate(value) => ty.wrap(value.into()).to_string(),
        };
        operands.iter().map(text).collect::<Vec<_>>().join(", ")
    }

    fn guard(&mut self, guard: Option<Reg>) -> String {
        guard.map_or_else(String::new, |predicate| format!("@{} ", self.name(predicate)))
    }

    fn address(&mut self, address: &Address) -> String {
        format!("[{}+{}]", self.name(address.base), address.offset)
    }
}

fn lowercase(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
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

fn state_space(address: &Address) -> &'static str {
    match address.space {
        Space::Global => "global",
        Space::ReadOnly => "global.nc",
        Space::Volatile => "volatile.global",
        Space::Shared => "shared",
    }
}

/// What follows `ld` or `st`, for `count` elements.
fn access_kind(address: &Address, count: usize, ty: Type) -> String {
    let vector = if count > 1 { format!(".v{count}") } else { String::new() };
    format!("{}{vector}.{}", state_space(address), suffix(ty))
}

fn special_register(builtin: Builtin) -> &'static str {
    match builtin {
        Builtin::ThreadX | Builtin::Warp => "%tid.x",
        Builtin::ThreadY => "%tid.y",
        Builtin::BlockWidth => "%ntid.x",
        Builtin::BlockHeight => "%ntid.y",
        Builtin::Block => "%ctaid.x",
        Builtin::Blocks => "%nctaid.x",
        Builtin::One => "%nctaid.y",
        Builtin::SharedMemory => "block_memory",
    }
}

fn modifier(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::Exact => "",
        Rounding::Nearest => ".rn",
        Rounding::IntegerNearest => ".rni",
        Rounding::IntegerDown => ".rmi",
        Rounding::IntegerUp => ".rpi",
        Rounding::IntegerTowardZero => ".rzi",
    }
}

fn mnemonic(opcode: Opcode, ty: Type) -> String {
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
        Opcode::RoughInverseRoot => "rsqrt.approx.ftz",
        Opcode::Add => "add",
        Opcode::Sub => "sub",
        Opcode::Mul => "mul.lo",
        Opcode::MulHigh => "mul.hi",
        Opcode::MulAdd => "mad.lo",
        Opcode::WideMulAdd => "mad.wide",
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
    };
    match opcode {
        Opcode::Not | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Shl => format!("{name}.b{}", ty.bits()),
        Opcode::ReverseBits | Opcode::CountOnes | Opcode::LeadingZeros => format!("{name}.b{}", ty.bits()),
        _ => format!("{name}.{}", suffix(ty)),
    }
}
