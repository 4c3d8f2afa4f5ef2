//! Computes operations on integers and `bool`s whose values are known.

use super::{Op, Type};

/// Computes an operation from the type of its first operand and two operands. A unary one gets 0 as the second.
///
/// The result is still to be wrapped to its type. It is `None` where Rust would panic in a release build.
pub(crate) type Evaluator = fn(Type, i128, i128) -> Option<i128>;

pub(crate) fn evaluator(op: Op) -> Option<Evaluator> {
    Some(match op {
        Op::Add => |_, a, b| Some(a + b),
        Op::Sub => |_, a, b| Some(a - b),
        Op::Mul => |_, a, b| Some(a.wrapping_mul(b)),
        Op::Div => |ty, a, b| fitting(ty, a.checked_div(b)?),
        Op::Rem => |ty, a, b| fitting(ty, a.checked_div(b)?).map(|_| a % b),
        Op::DivEuclid => |ty, a, b| fitting(ty, a.checked_div_euclid(b)?),
        Op::RemEuclid => |ty, a, b| fitting(ty, a.checked_div(b)?).map(|_| a.rem_euclid(b)),
        Op::DivCeil => |_, a, b| (a + b - 1).checked_div(b),
        Op::NextMultipleOf => |_, a, b| Some((a + b - 1).checked_div(b)? * b),
        Op::IsMultipleOf => |_, a, b| Some((a.checked_rem(b).unwrap_or(a) == 0).into()),
        Op::Neg => |_, a, _| Some(-a),
        Op::Abs | Op::UnsignedAbs => |_, a, _| Some(a.abs()),
        Op::AbsDiff => |_, a, b| Some((a - b).abs()),
        Op::Signum => |_, a, _| Some(a.signum()),
        Op::Not => |ty, a, _| Some(if ty == Type::Bool { 1 - a } else { !a }),
        Op::And => |_, a, b| Some(a & b),
        Op::Or => |_, a, b| Some(a | b),
        Op::Xor => |_, a, b| Some(a ^ b),
        Op::Shl => |ty, a, b| Some(a << (b & i128::from(ty.bits() - 1))),
        Op::Shr => |ty, a, b| Some(a >> (b & i128::from(ty.bits() - 1))),
        Op::Min => |_, a, b| Some(a.min(b)),
        Op::Max => |_, a, b| Some(a.max(b)),
        Op::SaturatingAdd | Op::SaturatingAddSigned => |ty, a, b| Some(saturated(ty, a + b)),
        Op::SaturatingSub => |ty, a, b| Some(saturated(ty, a - b)),
        Op::Pow => |_, a, b| Some(a.wrapping_pow(b as u32)),
        Op::Isqrt => |_, a, _| a.checked_isqrt(),
        Op::Ilog2 => |_, a, _| a.checked_ilog2().map(i128::from),
        Op::TrailingZeros => |ty, a, _| Some(a.trailing_zeros().min(ty.bits()).into()),
        Op::Eq => |_, a, b| Some((a == b).into()),
        Op::Ne => |_, a, b| Some((a != b).into()),
        Op::Lt => |_, a, b| Some((a < b).into()),
        Op::Le => |_, a, b| Some((a <= b).into()),
        Op::Gt => |_, a, b| Some((a > b).into()),
        Op::Ge => |_, a, b| Some((a >= b).into()),
        _ => return None,
    })
}

fn fitting(ty: Type, value: i128) -> Option<i128> {
    ty.range().contains(&value).then_some(value)
}

fn saturated(ty: Type, value: i128) -> i128 {
    value.clamp(*ty.range().start(), *ty.range().end())
}
