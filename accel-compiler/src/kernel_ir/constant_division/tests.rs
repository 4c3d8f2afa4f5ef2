//! Runs the instructions of each division on the dividends where a wrong reciprocal would show.

use crate::ir::Op;
use crate::ir::Type::{self, *};
use crate::kernel_ir::{Builder, Function, Instruction, Opcode, Operand, Reg, Stmt};

/// The code of `x / divisor` and `x % divisor`.
struct Division {
    ty: Type,
    divisor: i128,
    function: Function,
    results: [Reg; 2],
}

impl Division {
    fn new(ty: Type, divisor: i128) -> Division {
        let code = Builder::default();
        let (x, y) = (code.argument(ty, 0), code.constant(ty, divisor as i64));
        let results = [Op::Div, Op::Rem].map(|op| x.operation(op, &[y]).reg);
        Division { ty, divisor, function: code.finish(String::new(), 1, 32), results }
    }

    /// Checks the results for each dividend that the type has, but for the one whose quotient overflows.
    fn check(&self, dividends: impl IntoIterator<Item = i128>) {
        let (Division { ty, divisor, .. }, range) = (self, self.ty.range());
        for x in dividends.into_iter().filter(|x| range.contains(x) && range.contains(&(x / divisor))) {
            assert_eq!(self.run(x), [x / divisor, x % divisor], "{x} by {divisor} in {ty}");
        }
    }

    fn run(&self, x: i128) -> [i128; 2] {
        let mut values = vec![0; self.function.registers];
        for stmt in &self.function.body {
            match stmt {
                Stmt::Inst(Instruction::Argument { result, .. }) => values[result.number] = x,
                Stmt::Inst(Instruction::Compute { opcode, ty, result, operands }) => {
                    let operand = |position: usize| match operands[position] {
                        Operand::Reg(reg) => values[reg.number],
                        Operand::Immediate(value) => ty.wrap(value.into()),
                    };
                    values[result.number] = ty.wrap(compute(*opcode, *ty, operand));
                }
                other => panic!("a division has {other:?}"),
            }
        }
        self.results.map(|result| values[result.number])
    }
}

fn compute(opcode: Opcode, ty: Type, operand: impl Fn(usize) -> i128) -> i128 {
    match opcode {
        Opcode::Move => operand(0),
        Opcode::Add => operand(0) + operand(1),
        Opcode::Sub => operand(0) - operand(1),
        Opcode::And => operand(0) & operand(1),
        Opcode::Shl => operand(0) << operand(1),
        Opcode::Shr => operand(0) >> operand(1),
        Opcode::MulHigh => operand(0).wrapping_mul(operand(1)) >> ty.bits(),
        Opcode::MulAdd => operand(0).wrapping_mul(operand(1)).wrapping_add(operand(2)),
        other => panic!("a division by a constant has {other:?}"),
    }
}

fn divisions(ty: Type) -> impl Iterator<Item = Division> {
    ty.range().filter(|divisor| *divisor != 0).map(move |divisor| Division::new(ty, divisor))
}

#[test]
fn every_division_of_8_bits_is_exact() {
    [I8, U8].into_iter().for_each(|ty| divisions(ty).for_each(|division| division.check(ty.range())));
}

/// A product's upper half never falls as the dividend grows, so it is right between two dividends where it is right.
#[test]
fn every_division_of_16_bits_is_exact_on_both_sides_of_each_step() {
    for ty in [I16, U16] {
        for division in divisions(ty) {
            let (least, greatest) = ty.range().into_inner();
            let multiples = (0..=greatest + 1).step_by(division.divisor.unsigned_abs() as usize);
            division.check(multiples.flat_map(|x| [x - 1, x, 1 - x, -x]).chain([least, greatest]));
        }
    }
}

#[test]
fn long_divisions_are_exact_at_the_edges_and_at_random() {
    let mut rng = fastrand::Rng::with_seed(1);
    for ty in [I32, U32, I64, U64] {
        let (least, greatest) = ty.range().into_inner();
        let mut any = || rng.i128(..) >> (127 - rng.u32(..=ty.bits()));
        let near_powers = (0..=ty.bits()).flat_map(|bit| (-3..=3).map(move |step| (1 << bit) + step));
        // The last four divide a power of two plus one, which gives the least error that there can be.
        let chosen = near_powers.chain(1..300).chain([641, 6_700_417, 274_177, 67_280_421_310_721]);
        let divisors: Vec<i128> = chosen.chain((0..2000).map(|_| any())).flat_map(|size| [size, -size]).collect();
        for divisor in divisors.into_iter().filter(|divisor| *divisor != 0 && ty.range().contains(divisor)) {
            let centres = [0, divisor, least, greatest, any(), any()].map(|x| [x, x - x % divisor]);
            let division = Division::new(ty, divisor);
            assert_eq!(division.function.verify(), Ok(()));
            division.check(centres.into_iter().flatten().flat_map(|x| [x - 1, x, x + 1]));
        }
    }
}
