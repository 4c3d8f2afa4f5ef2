//! Arithmetic on 128-bit integers, as pairs of `u64`s.

use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Shape, Site};

/// The low half and the high half.
type Halves = [Value; 2];

const TWO_TO_64: f64 = 18_446_744_073_709_551_616.0;

impl Expander {
    pub(super) fn wide_operation(&mut self, op: Op, operands: &[Val]) -> Outcome<Val> {
        let Some([_, high]) = operands[0].as_pair(Compound::Wide) else {
            let count = self.halves(&operands[1])?[0];
            return self.operation(op, &[operands[0].clone(), count.into()]);
        };
        let ty = self.code.ty(high);
        let (a, b) = (self.halves(&operands[0])?, self.halves(&operands[operands.len() - 1])?);
        let result = match op {
            Op::Add | Op::WrappingAdd => self.wide_sum(a, Op::Add, b)?,
            Op::Sub | Op::WrappingSub => self.wide_sum(a, Op::Sub, b)?,
            Op::Mul | Op::WrappingMul => self.wide_product(a, b)?,
            Op::Div | Op::Rem => self.wide_division(op, ty, a, b)?,
            Op::Neg | Op::WrappingNeg => {
                self.code.op(Op::Eq, &[a[0]; 2]).and_then(|always| self.negated_if(always, a))?
            }
            Op::Abs => self.magnitude(ty, a)?.1,
            Op::Not => [self.code.op(op, &[a[0]])?, self.code.op(op, &[a[1]])?],
            Op::And | Op::Or | Op::Xor => [self.code.op(op, &[a[0], b[0]])?, self.code.op(op, &[a[1], b[1]])?],
            Op::Shl | Op::Shr => self.wide_shift(op, ty, a, b[0])?,
            Op::Lt | Op::Le | Op::Gt | Op::Ge => return self.wide_order(op, ty, a, b).map(Val::from),
            Op::Min => self.wide_order(Op::Lt, ty, a, b).and_then(|less| self.either(less, a, b))?,
            Op::Max => self.wide_order(Op::Lt, ty, a, b).and_then(|less| self.either(less, b, a))?,
            _ => return unsupported(format!("a nest has no `{}` for 128-bit integers", op.name())),
        };
        Ok(self.wide(ty, result))
    }

    pub(super) fn wide_conversion(&mut self, value: &Val, to: Shape) -> Outcome<Val> {
        match (value, to) {
            (Val::Scalar(float), Shape::Wide(ty)) if self.code.ty(*float).is_float() => {
                self.truncated(*float, ty).map(|halves| self.wide(ty, halves))
            }
            (_, Shape::Wide(ty)) => self.halves(value).map(|halves| self.wide(ty, halves)),
            (_, Shape::Scalar(ty)) if ty.is_float() => self.rounded(value, ty).map(Val::from),
            (_, Shape::Scalar(ty)) => self.halves(value).map(|[low, _]| self.code.cast(low, ty).into()),
            _ => value.misuse(),
        }
    }

    fn wide(&mut self, ty: Type, [low, high]: Halves) -> Val {
        Val::pair(Compound::Wide, [low, self.code.cast(high, ty)])
    }

    /// The halves of an integer of any width, extended to 128 bits.
    fn halves(&mut self, value: &Val) -> Outcome<Halves> {
        let [low, high] = match value.as_pair(Compound::Wide) {
            Some(halves) => halves,
            None if self.code.ty(value.scalar()?).is_signed() => {
                let extended = self.code.cast(value.scalar()?, Type::I64);
                [extended, self.code.op_by(Op::Shr, extended, 63)?]
            }
            None => [value.scalar()?, self.code.integer(Type::U64, 0)],
        };
        Ok([low, high].map(|half| self.code.cast(half, Type::U64)))
    }

    fn constant_halves(&mut self, value: i128) -> Halves {
        [value, value >> 64].map(|half| self.code.integer(Type::U64, half))
    }

    fn either(&mut self, condition: Value, then: Halves, otherwise: Halves) -> Outcome<Halves> {
        Ok([self.code.select(condition, then[0], otherwise[0])?, self.code.select(condition, then[1], otherwise[1])?])
    }

    fn wide_sum(&mut self, a: Halves, op: Op, b: Halves) -> Outcome<Halves> {
        let (low, high) = (self.code.op(op, &[a[0], b[0]])?, self.code.op(op, &[a[1], b[1]])?);
        let carries = self.code.op(if op == Op::Add { Op::Lt } else { Op::Gt }, &[low, a[0]])?;
        let carry = self.code.cast(carries, Type::U64);
        Ok([low, self.code.op(op, &[high, carry])?])
    }

    fn negated_if(&mut self, condition: Value, value: Halves) -> Outcome<Halves> {
        let zero = self.constant_halves(0);
        self.wide_sum(zero, Op::Sub, value).and_then(|negated| self.either(condition, negated, value))
    }

    /// Whether `value` is negative, and its absolute value.
    fn magnitude(&mut self, ty: Type, value: Halves) -> Outcome<(Value, Halves)> {
        let high = self.code.cast(value[1], ty);
        let negative = self.code.op_by(Op::Lt, high, 0)?;
        Ok((negative, self.negated_if(negative, value)?))
    }

    fn wide_order(&mut self, comparison: Op, ty: Type, a: Halves, b: Halves) -> Outcome<Value> {
        let highs = [a[1], b[1]].map(|high| self.code.cast(high, ty));
        let (by_low, by_high) = (self.code.op(comparison, &[a[0], b[0]])?, self.code.op(comparison, &highs)?);
        self.code.op(Op::Eq, &highs).and_then(|tied| self.code.select(tied, by_low, by_high))
    }

    fn wide_product(&mut self, a: Halves, b: Halves) -> Outcome<Halves> {
        let code = &mut self.code;
        let mut quarters =
            |half: Value| Ok([code.op_by(Op::And, half, u32::MAX.into())?, code.op_by(Op::Shr, half, 32)?]);
        let (x, y): (Halves, Halves) = (quarters(a[0])?, quarters(b[0])?);
        let mut product = [code.op(Op::Mul, &[x[0], y[0]])?, code.op(Op::Mul, &[x[1], y[1]])?];
        for factors in [[a[0], b[1]], [a[1], b[0]]] {
            product[1] = code.op(Op::Mul, &factors).and_then(|term| code.op(Op::Add, &[product[1], term]))?;
        }
        for factors in [[x[0], y[1]], [x[1], y[0]]] {
            let middle = self.code.op(Op::Mul, &factors)?;
            let term = [self.code.op_by(Op::Shl, middle, 32)?, self.code.op_by(Op::Shr, middle, 32)?];
            product = self.wide_sum(product, Op::Add, term)?;
        }
        Ok(product)
    }

    /// Shifts by `count` modulo 128. It relies on each shift of one half masking its count to 63.
    fn wide_shift(&mut self, op: Op, ty: Type, [low, high]: Halves, count: Value) -> Outcome<Halves> {
        let code = &mut self.code;
        let (giver, taker, back) = if op == Op::Shl { (low, high, Op::Shr) } else { (high, low, Op::Shl) };
        let (zero, rest) = (code.integer(Type::U64, 0), code.op(Op::Not, &[count])?);
        let crossing = code.op_by(back, giver, 1).and_then(|once| code.op(back, &[once, rest]))?;
        let taken = code.op(op, &[taker, count]).and_then(|moved| code.op(Op::Or, &[moved, crossing]))?;
        let signed = code.cast(giver, if op == Op::Shr { ty } else { Type::U64 });
        let given = code.op(op, &[signed, count]).map(|given| code.cast(given, Type::U64))?;
        let fill = if code.ty(signed).is_signed() { code.op_by(Op::Shr, signed, 63)? } else { zero };
        let fill = code.cast(fill, Type::U64);
        let is_long = code.op_by(Op::And, count, 64).and_then(|bit| code.op_by(Op::Ne, bit, 0))?;
        let [giver, taker] = self.either(is_long, [fill, given], [given, taken])?;
        Ok(if op == Op::Shl { [giver, taker] } else { [taker, giver] })
    }

    /// Long division, a bit at a time. The quotient moves in where the dividend moves out.
    fn wide_division(&mut self, op: Op, ty: Type, a: Halves, b: Halves) -> Outcome<Halves> {
        let is_valid = self.code.op(Op::Or, &b).and_then(|bits| self.code.op_by(Op::Ne, bits, 0))?;
        self.code.require(is_valid, &[], &Site::named("attempt to divide by zero"));
        let ((a_negative, dividend), (b_negative, divisor)) = (self.magnitude(ty, a)?, self.magnitude(ty, b)?);
        let [zero, one, steps] = [0, 1, 128].map(|value| self.code.integer(Type::U64, value));
        let pairs = |rest: Halves, quotient: Halves| {
            Val::List(Compound::Tuple, [rest, quotient].concat().into_iter().map(Val::from).collect())
        };
        let mut state = self.house(pairs([zero; 2], dividend), false);
        self.counted_loop([zero, steps], false, &[], &[], |this, _| {
            let held = this.current(state.clone())?.scalars()?;
            let overflows = this.code.op_by(Op::Ge, held[1], 1 << 63)?;
            let mut rest = this.wide_shift(Op::Shl, Type::U64, [held[0], held[1]], one)?;
            let mut quotient = this.wide_shift(Op::Shl, Type::U64, [held[2], held[3]], one)?;
            rest[0] = this.code.op_by(Op::Shr, held[3], 63).and_then(|next| this.code.op(Op::Or, &[rest[0], next]))?;
            let fits = this.wide_order(Op::Ge, Type::U64, rest, divisor)?;
            let fits = this.code.op(Op::Or, &[fits, overflows])?;
            let (bit, reduced) = (this.code.cast(fits, Type::U64), this.wide_sum(rest, Op::Sub, divisor)?);
            quotient[0] = this.code.op(Op::Or, &[quotient[0], bit])?;
            let (rest, always) = (this.either(fits, reduced, rest)?, this.code.truth(true));
            this.set_part(&mut state, &[], &pairs(rest, quotient), always)
        })?;
        let held = self.current(state)?.scalars()?;
        match op {
            Op::Rem => self.negated_if(a_negative, [held[0], held[1]]),
            _ => self
                .code
                .op(Op::Xor, &[a_negative, b_negative])
                .and_then(|differ| self.negated_if(differ, [held[2], held[3]])),
        }
    }

    /// Converts to a float by rounding the top 64 bits, the last of which records whether any below them is set.
    fn rounded(&mut self, value: &Val, float: Type) -> Outcome<Value> {
        let ty = self.code.ty(value.scalars()?[1]);
        let (negative, magnitude) = self.halves(value).and_then(|halves| self.magnitude(ty, halves))?;
        let spare = self.code.op(Op::LeadingZeros, &[magnitude[1]]).map(|spare| self.code.cast(spare, Type::U64))?;
        let [below, top] = self.wide_shift(Op::Shl, Type::U64, magnitude, spare)?;
        let code = &mut self.code;
        let sticky = code.op_by(Op::Min, below, 1)?;
        let top = code.op(Op::Or, &[top, sticky]).map(|top| code.cast(top, float))?;
        let bias = code.integer(Type::U64, 1023 + 64);
        let exponent = code.op(Op::Sub, &[bias, spare]).and_then(|exponent| code.op_by(Op::Shl, exponent, 52))?;
        let scale = code.op(Op::F64FromBits, &[exponent]).map(|scale| code.cast(scale, float))?;
        let size = code.op(Op::Mul, &[top, scale])?;
        let negated = code.op(Op::Neg, &[size])?;
        code.select(negative, negated, size)
    }

    /// Converts a float to a 128-bit integer. It truncates and saturates, as `as` does.
    fn truncated(&mut self, float: Value, ty: Type) -> Outcome<Halves> {
        let code = &mut self.code;
        let (float, [zero, unit]) =
            (code.cast(float, Type::F64), [0.0, TWO_TO_64].map(|value| code.float(Type::F64, value)));
        let size = if ty.is_signed() { code.op(Op::Abs, &[float])? } else { code.op(Op::Max, &[float, zero])? };
        let high = code.op(Op::Div, &[size, unit]).and_then(|high| code.op(Op::Trunc, &[high]))?;
        let low = code.op(Op::Mul, &[high, unit]).and_then(|whole| code.op(Op::Sub, &[size, whole]))?;
        let limit = code.float(Type::F64, if ty.is_signed() { TWO_TO_64 / 2.0 } else { TWO_TO_64 });
        let (is_huge, negative) = (code.op(Op::Ge, &[high, limit])?, code.op(Op::Lt, &[float, zero])?);
        let magnitude = [low, high].map(|half| code.cast(half, Type::U64));
        let ends = if ty.is_signed() { [i128::MIN, i128::MAX] } else { [0, -1] }.map(|end| self.constant_halves(end));
        let (end, exact) = (self.either(negative, ends[0], ends[1])?, self.negated_if(negative, magnitude)?);
        self.either(is_huge, end, exact)
    }
}
