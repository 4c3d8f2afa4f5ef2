//! Checks what a back end may assume of a function:
//!
//! - Each register is defined once, or declared a variable, and is used only after that, within the same body.
//! - Operands and results are of the classes that their instruction takes, and its opcode suits its type.
//! - A vector has 1, 2 or 4 elements in at most [`VECTOR_BYTES`], and nothing is stored to read-only memory.
//! - A `Break` is inside its block, an argument is one that the function takes, and a line is in one of its files.
//! - All the threads of a block reach each barrier together, and all those of a warp each shuffle.

use super::{
    Address, Class, Function, Instruction, Label, MAX_ARGUMENTS, Opcode, Operand, Reg, Space, Stmt, VECTOR_BYTES,
    register_type, uniformity,
};
use crate::ir::Type;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unborn,
    Value(Class),
    Variable(Class),
    OutOfScope,
}

struct Verifier<'a> {
    function: &'a Function,
    /// The state of each register, by its number.
    states: Vec<State>,
    /// The registers that are in scope, oldest first.
    live: Vec<Reg>,
    blocks: Vec<Label>,
}

impl Function {
    /// Describes the first invariant that is broken.
    pub(crate) fn verify(&self) -> Result<(), String> {
        if self.arguments > MAX_ARGUMENTS {
            return Err(format!("it takes {} arguments", self.arguments));
        }
        let states = vec![State::Unborn; self.registers];
        Verifier { function: self, states, live: Vec::new(), blocks: Vec::new() }.body(&self.body, None)?;
        uniformity::verify(self)
    }
}

impl Verifier<'_> {
    /// Checks a body in a scope of its own. `again` is the predicate that ends the body of a loop.
    fn body(&mut self, body: &[Stmt], again: Option<Reg>) -> Result<(), String> {
        let outer = self.live.len();
        body.iter().try_for_each(|stmt| self.stmt(stmt))?;
        again.into_iter().try_for_each(|predicate| self.condition(predicate))?;
        self.live.drain(outer..).for_each(|reg| self.states[reg.number] = State::OutOfScope);
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        match stmt {
            Stmt::Inst(instruction) => {
                self.instruction(instruction).map_err(|fault| format!("`{instruction}`: {fault}"))
            }
            Stmt::Declare(reg) => self.define(*reg, State::Variable(reg.class)),
            Stmt::If(predicate, then, otherwise) => {
                self.condition(*predicate)?;
                [then, otherwise].into_iter().try_for_each(|branch| self.body(branch, None))
            }
            Stmt::Loop(body, again) => self.body(body, *again),
            Stmt::Block(label, body) => {
                self.blocks.push(*label);
                self.body(body, None).map(|()| _ = self.blocks.pop())
            }
            Stmt::Break(label) if !self.blocks.contains(label) => Err(format!("a break is outside {label}")),
            Stmt::Line { file, .. } if *file >= self.function.files.len() => Err(format!("there is no file {file}")),
            Stmt::Break(_) | Stmt::Line { .. } => Ok(()),
        }
    }

    fn define(&mut self, reg: Reg, state: State) -> Result<(), String> {
        if std::mem::replace(&mut self.states[reg.number], state) != State::Unborn {
            return Err(format!("{reg} is defined twice"));
        }
        self.live.push(reg);
        Ok(())
    }

    fn read(&self, reg: Reg) -> Result<(), String> {
        match self.states[reg.number] {
            State::Value(class) | State::Variable(class) if class == reg.class => Ok(()),
            _ => Err(format!("{reg} is not in scope")),
        }
    }

    fn condition(&self, predicate: Reg) -> Result<(), String> {
        if predicate.class == Class::Predicate {
            self.read(predicate)
        } else {
            Err(format!("{predicate} is no predicate"))
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<(), String> {
        instruction.inputs().into_iter().try_for_each(|reg| self.read(reg))?;
        if !is_well_typed(instruction) {
            return Err("its types do not fit".to_owned());
        }
        if matches!(instruction, Instruction::Argument { slot, .. } if *slot >= self.function.arguments) {
            return Err("there is no such argument".to_owned());
        }
        instruction.results().iter().try_for_each(|reg| match instruction {
            _ if self.states[reg.number] == State::Variable(reg.class) => Ok(()),
            Instruction::Load { guard: Some(_), .. } => Err(format!("{reg} is no variable")),
            _ => self.define(*reg, State::Value(reg.class)),
        })
    }
}

fn is_well_typed(instruction: &Instruction) -> bool {
    let holds = |reg: &Reg, ty: Type| reg.class == Class::of(ty) && ty == register_type(ty);
    let fits = |operand: &Operand, ty: Type| !matches!(operand, Operand::Reg(reg) if !holds(reg, ty));
    let is_predicate = |reg: &Reg| reg.class == Class::Predicate;
    let is_address = |address: &Address, writes: bool| match address.space {
        Space::Global | Space::Volatile => address.base.class == Class::Int64,
        Space::ReadOnly => address.base.class == Class::Int64 && !writes,
        Space::Shared => address.base.class == Class::Int32,
    };
    let is_vector = |regs: &[Reg], ty: Type| {
        matches!(regs.len(), 1 | 2 | 4)
            && regs.len() * ty.bytes() <= VECTOR_BYTES
            && regs.iter().all(|reg| reg.class == Class::of(ty))
    };
    match instruction {
        Instruction::Compute { opcode, ty, result, operands } => {
            signature(*opcode, *ty).is_some_and(|(taken, given)| {
                taken.len() == operands.len()
                    && operands.iter().zip(taken).all(|(operand, ty)| fits(operand, ty))
                    && holds(result, given)
            })
        }
        Instruction::Compare { ty, result, operands, .. } => {
            is_predicate(result) && operands.iter().all(|operand| fits(operand, *ty))
        }
        Instruction::Logic { opcode, result, operands } => {
            let arity =
                matches!((opcode, operands.len()), (Opcode::Not, 1) | (Opcode::And | Opcode::Or | Opcode::Xor, 2));
            arity && operands.iter().chain([result]).all(is_predicate)
        }
        Instruction::Select { ty, result, predicate, operands } => {
            holds(result, *ty) && is_predicate(predicate) && operands.iter().all(|operand| fits(operand, *ty))
        }
        Instruction::Convert { to, from, result, operand, .. } => holds(result, *to) && holds(operand, *from),
        Instruction::Bitcast { result, operand } => result.class.bits() == operand.class.bits(),
        Instruction::Argument { ty, result, .. } => holds(result, *ty),
        Instruction::Builtin { result, .. } => holds(result, Type::U32),
        Instruction::Load { ty, results, address, guard } => {
            is_vector(results, *ty) && is_address(address, false) && guard.iter().all(is_predicate)
        }
        Instruction::Store { ty, values, address, guard } => {
            is_vector(values, *ty) && is_address(address, true) && guard.iter().all(is_predicate)
        }
        Instruction::Prefetch { address, guard } => address.base.class == Class::Int64 && is_predicate(guard),
        Instruction::Barrier => true,
        Instruction::CompareExchange { ty, result, address, operands } => {
            ty.is_integer()
                && holds(result, *ty)
                && is_address(address, true)
                && operands.iter().all(|operand| fits(operand, *ty))
        }
        Instruction::Atomic { opcode, ty, result, address, value } => {
            let is_exact = matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Min | Opcode::Max);
            (*opcode == Opcode::Add || is_exact && ty.is_integer())
                && result.iter().chain([value]).all(|reg| holds(reg, *ty))
                && is_address(address, true)
        }
        Instruction::Ballot { result, predicate } => holds(result, Type::U32) && is_predicate(predicate),
        Instruction::Shuffle { result, value, .. } => result.class == value.class && !is_predicate(value),
    }
}

/// The types of the operands and of the result, if `opcode` can compute in `ty`.
fn signature(opcode: Opcode, ty: Type) -> Option<(Vec<Type>, Type)> {
    use Opcode::*;
    let is_allowed = match opcode {
        Move | Add | Sub | Mul | MulAdd | Div | Min | Max => true,
        WideMulAdd => matches!(ty, Type::I32 | Type::U32),
        Neg | Abs => ty.is_float() || ty.is_signed(),
        Reciprocal | RoughReciprocal | RoughInverseRoot | Sqrt | CopySign => ty.is_float(),
        MulHigh | Rem | Not | And | Or | Xor | Shl | Shr | ReverseBits | CountOnes | LeadingZeros => !ty.is_float(),
    };
    is_allowed.then(|| match opcode {
        Move | Neg | Abs | Reciprocal | RoughReciprocal | RoughInverseRoot | Sqrt | Not | ReverseBits => (vec![ty], ty),
        Add | Sub | Mul | MulHigh | Div | Rem | Min | Max | CopySign | And | Or | Xor => (vec![ty; 2], ty),
        MulAdd => (vec![ty; 3], ty),
        WideMulAdd => (vec![ty, ty, Type::I64], Type::I64),
        Shl | Shr => (vec![ty, Type::U32], ty),
        CountOnes | LeadingZeros => (vec![ty], Type::U32),
    })
}
