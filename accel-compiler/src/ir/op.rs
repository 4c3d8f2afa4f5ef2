//! Operators and built-in methods, with what each accepts.

mod signature;

pub(crate) use signature::{Operands, Related};

use super::Type;

/// How a nest spells an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// With a symbol or a path: not as a method.
    Operator,
    /// As a method that `num_traits::Float` has too, so that generic code can call it.
    Generic,
    /// As a method of concrete types only.
    Concrete,
}

struct Facts {
    name: &'static str,
    spelling: Spelling,
    first: Operands,
    others: &'static [Related],
    result: Related,
    slots: u32,
}

macro_rules! ops {
    ($($variant:ident $name:literal $spelling:ident $first:ident ($($other:expr),*) -> $result:expr, $slots:literal;)*) => {
        /// An operation with the meaning that it has in a release build of Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = concat!("Rust's `", $name, "`.")] $variant,)*
        }

        impl Op {
            #[cfg(test)]
            pub(crate) const ALL: &[Op] = &[$(Op::$variant),*];

            /// The operation that prints as `name`.
            pub fn named(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$variant),)*
                    _ => None,
                }
            }

            fn facts(self) -> Facts {
                use Related::*;
                use Type::*;
                match self {
                    $(Op::$variant => Facts {
                        name: $name,
                        spelling: Spelling::$spelling,
                        first: Operands::$first,
                        others: &[$($other),*],
                        result: $result,
                        slots: $slots,
                    },)*
                }
            }
        }
    };
}

ops! {
    Add "add" Operator Numbers (Same) -> Same, 1;
    Sub "sub" Operator Numbers (Same) -> Same, 1;
    Mul "mul" Operator Numbers (Same) -> Same, 1;
    Div "div" Operator Numbers (Same) -> Same, 10;
    Rem "rem" Operator Numbers (Same) -> Same, 20;
    Neg "neg" Operator Numbers () -> Same, 1;
    Not "not" Operator Bits () -> Same, 1;
    And "bitand" Operator Bits (Same) -> Same, 1;
    Or "bitor" Operator Bits (Same) -> Same, 1;
    Xor "bitxor" Operator Bits (Same) -> Same, 1;
    Shl "shl" Operator Integers (AnyInteger) -> Same, 1;
    Shr "shr" Operator Integers (AnyInteger) -> Same, 1;
    Eq "eq" Operator Any (Same) -> Is(Bool), 1;
    Ne "ne" Operator Any (Same) -> Is(Bool), 1;
    Lt "lt" Operator Any (Same) -> Is(Bool), 1;
    Le "le" Operator Any (Same) -> Is(Bool), 1;
    Gt "gt" Operator Any (Same) -> Is(Bool), 1;
    Ge "ge" Operator Any (Same) -> Is(Bool), 1;
    Min "min" Generic Any (Same) -> Same, 1;
    Max "max" Generic Any (Same) -> Same, 1;
    Abs "abs" Generic Signed () -> Same, 1;
    Sqrt "sqrt" Generic Floats () -> Same, 10;
    Floor "floor" Generic Floats () -> Same, 1;
    Ceil "ceil" Generic Floats () -> Same, 1;
    Trunc "trunc" Generic Floats () -> Same, 1;
    MulAdd "mul_add" Generic Floats (Same, Same) -> Same, 1;
    Clamp "clamp" Generic Any (Same, Same) -> Same, 4;
    Signum "signum" Generic Signed () -> Same, 3;
    Midpoint "midpoint" Concrete Numbers (Same) -> Same, 7;
    DivEuclid "div_euclid" Concrete Numbers (Same) -> Same, 35;
    RemEuclid "rem_euclid" Concrete Numbers (Same) -> Same, 24;

    Round "round" Generic Floats () -> Same, 3;
    RoundTiesEven "round_ties_even" Concrete Floats () -> Same, 1;
    Fract "fract" Generic Floats () -> Same, 2;
    Copysign "copysign" Generic Floats (Same) -> Same, 1;
    Recip "recip" Generic Floats () -> Same, 8;
    ToDegrees "to_degrees" Generic Floats () -> Same, 1;
    ToRadians "to_radians" Generic Floats () -> Same, 1;
    NextUp "next_up" Concrete Floats () -> Same, 8;
    NextDown "next_down" Concrete Floats () -> Same, 10;
    IsNan "is_nan" Generic Floats () -> Is(Bool), 1;
    IsFinite "is_finite" Generic Floats () -> Is(Bool), 1;
    IsInfinite "is_infinite" Generic Floats () -> Is(Bool), 1;
    IsNormal "is_normal" Generic Floats () -> Is(Bool), 2;
    IsSubnormal "is_subnormal" Generic Floats () -> Is(Bool), 2;
    IsSignPositive "is_sign_positive" Generic Floats () -> Is(Bool), 1;
    IsSignNegative "is_sign_negative" Generic Floats () -> Is(Bool), 1;
    ToBits "to_bits" Concrete Floats () -> Unsigned, 0;
    F32FromBits "f32_from_bits" Operator U32 () -> Is(F32), 0;
    F64FromBits "f64_from_bits" Operator U64 () -> Is(F64), 0;

    Powi "powi" Generic Floats (Is(I32)) -> Same, 6;
    Powf "powf" Generic Floats (Same) -> Same, 75;
    Exp "exp" Generic Floats () -> Same, 14;
    Exp2 "exp2" Generic Floats () -> Same, 13;
    ExpM1 "exp_m1" Generic Floats () -> Same, 26;
    Ln "ln" Generic Floats () -> Same, 24;
    Ln1p "ln_1p" Generic Floats () -> Same, 25;
    Log "log" Generic Floats (Same) -> Same, 125;
    Log2 "log2" Generic Floats () -> Same, 26;
    Log10 "log10" Generic Floats () -> Same, 27;
    Sin "sin" Generic Floats () -> Same, 24;
    Cos "cos" Generic Floats () -> Same, 25;
    Tan "tan" Generic Floats () -> Same, 32;
    Asin "asin" Generic Floats () -> Same, 30;
    Acos "acos" Generic Floats () -> Same, 32;
    Atan "atan" Generic Floats () -> Same, 26;
    Atan2 "atan2" Generic Floats (Same) -> Same, 38;
    Sinh "sinh" Generic Floats () -> Same, 35;
    Cosh "cosh" Generic Floats () -> Same, 25;
    Tanh "tanh" Generic Floats () -> Same, 34;
    Asinh "asinh" Generic Floats () -> Same, 54;
    Acosh "acosh" Generic Floats () -> Same, 46;
    Atanh "atanh" Generic Floats () -> Same, 43;
    Hypot "hypot" Generic Floats (Same) -> Same, 24;
    Cbrt "cbrt" Generic Floats () -> Same, 26;

    WrappingAdd "wrapping_add" Concrete Integers (Same) -> Same, 1;
    WrappingSub "wrapping_sub" Concrete Integers (Same) -> Same, 1;
    WrappingMul "wrapping_mul" Concrete Integers (Same) -> Same, 1;
    WrappingDiv "wrapping_div" Concrete Integers (Same) -> Same, 22;
    WrappingRem "wrapping_rem" Concrete Integers (Same) -> Same, 22;
    WrappingDivEuclid "wrapping_div_euclid" Concrete Integers (Same) -> Same, 28;
    WrappingRemEuclid "wrapping_rem_euclid" Concrete Integers (Same) -> Same, 26;
    WrappingNeg "wrapping_neg" Concrete Integers () -> Same, 1;
    WrappingAbs "wrapping_abs" Concrete SignedIntegers () -> Same, 1;
    WrappingShl "wrapping_shl" Concrete Integers (Is(U32)) -> Same, 2;
    WrappingShr "wrapping_shr" Concrete Integers (Is(U32)) -> Same, 2;
    WrappingPow "wrapping_pow" Concrete Integers (Is(U32)) -> Same, 8;
    WrappingAddSigned "wrapping_add_signed" Concrete UnsignedIntegers (Signed) -> Same, 1;
    WrappingSubSigned "wrapping_sub_signed" Concrete UnsignedIntegers (Signed) -> Same, 1;
    WrappingAddUnsigned "wrapping_add_unsigned" Concrete SignedIntegers (Unsigned) -> Same, 1;
    WrappingSubUnsigned "wrapping_sub_unsigned" Concrete SignedIntegers (Unsigned) -> Same, 1;
    SaturatingAdd "saturating_add" Concrete Integers (Same) -> Same, 5;
    SaturatingSub "saturating_sub" Concrete Integers (Same) -> Same, 5;
    SaturatingMul "saturating_mul" Concrete Integers (Same) -> Same, 7;
    SaturatingDiv "saturating_div" Concrete Integers (Same) -> Same, 24;
    SaturatingNeg "saturating_neg" Concrete SignedIntegers () -> Same, 2;
    SaturatingAbs "saturating_abs" Concrete SignedIntegers () -> Same, 2;
    SaturatingPow "saturating_pow" Concrete Integers (Is(U32)) -> Same, 40;
    SaturatingAddSigned "saturating_add_signed" Concrete UnsignedIntegers (Signed) -> Same, 5;
    SaturatingSubSigned "saturating_sub_signed" Concrete UnsignedIntegers (Signed) -> Same, 5;
    SaturatingAddUnsigned "saturating_add_unsigned" Concrete SignedIntegers (Unsigned) -> Same, 3;
    SaturatingSubUnsigned "saturating_sub_unsigned" Concrete SignedIntegers (Unsigned) -> Same, 3;
    DivCeil "div_ceil" Concrete UnsignedIntegers (Same) -> Same, 24;
    NextMultipleOf "next_multiple_of" Concrete UnsignedIntegers (Same) -> Same, 24;
    IsMultipleOf "is_multiple_of" Concrete UnsignedIntegers (Same) -> Is(Bool), 23;
    AbsDiff "abs_diff" Concrete Integers (Same) -> Unsigned, 3;
    UnsignedAbs "unsigned_abs" Concrete SignedIntegers () -> Unsigned, 1;
    CastSigned "cast_signed" Concrete UnsignedIntegers () -> Signed, 0;
    CastUnsigned "cast_unsigned" Concrete SignedIntegers () -> Unsigned, 0;
    IsPositive "is_positive" Concrete SignedIntegers () -> Is(Bool), 1;
    IsNegative "is_negative" Concrete SignedIntegers () -> Is(Bool), 1;
    Pow "pow" Concrete Integers (Is(U32)) -> Same, 8;
    Isqrt "isqrt" Concrete Integers () -> Same, 20;
    Ilog "ilog" Concrete Integers (Same) -> Is(U32), 100;
    Ilog2 "ilog2" Concrete Integers () -> Is(U32), 2;
    Ilog10 "ilog10" Concrete Integers () -> Is(U32), 30;

    CountOnes "count_ones" Concrete Integers () -> Is(U32), 1;
    CountZeros "count_zeros" Concrete Integers () -> Is(U32), 2;
    LeadingZeros "leading_zeros" Concrete Integers () -> Is(U32), 2;
    LeadingOnes "leading_ones" Concrete Integers () -> Is(U32), 3;
    TrailingZeros "trailing_zeros" Concrete Integers () -> Is(U32), 3;
    TrailingOnes "trailing_ones" Concrete Integers () -> Is(U32), 3;
    RotateLeft "rotate_left" Concrete Integers (Is(U32)) -> Same, 5;
    RotateRight "rotate_right" Concrete Integers (Is(U32)) -> Same, 5;
    UnboundedShl "unbounded_shl" Concrete Integers (Is(U32)) -> Same, 1;
    UnboundedShr "unbounded_shr" Concrete Integers (Is(U32)) -> Same, 1;
    SwapBytes "swap_bytes" Concrete Integers () -> Same, 8;
    ReverseBits "reverse_bits" Concrete Integers () -> Same, 1;
    IsPowerOfTwo "is_power_of_two" Concrete UnsignedIntegers () -> Is(Bool), 2;
    NextPowerOfTwo "next_power_of_two" Concrete UnsignedIntegers () -> Same, 5;
}

impl Op {
    /// The name of the Rust method that does the same.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// The operation that a function or a method of this name stands for. A receiver counts among the `operands`.
    pub fn function(name: &str, operands: usize) -> Option<Op> {
        Op::named(name).filter(|op| op.spelling() != Spelling::Operator && op.arity() == operands)
    }

    /// How a nest spells the operation.
    pub fn spelling(self) -> Spelling {
        self.facts().spelling
    }

    /// The number of operands, the receiver included.
    pub fn arity(self) -> usize {
        1 + self.facts().others.len()
    }

    pub(crate) fn operands(self) -> Operands {
        self.facts().first
    }

    /// The types of the operands after the first.
    pub(crate) fn others(self) -> &'static [Related] {
        self.facts().others
    }

    pub(crate) fn result(self) -> Related {
        self.facts().result
    }

    /// The type of the result, if the operation accepts operands of these types.
    pub(crate) fn result_type(self, operands: &[Type]) -> Option<Type> {
        let (&first, others) = operands.split_first()?;
        let suits =
            |(ty, related): (&Type, &Related)| related.to(first).map_or(ty.is_integer(), |wanted| wanted == *ty);
        let accepted = operands.len() == self.arity() && self.operands().accepts(first);
        self.result().to(first).filter(|_| accepted && others.iter().zip(self.others()).all(suits))
    }

    /// What holds of two integers if this comparison of them has that `truth`: `Lt`, `Le`, `Eq` or `Ne`, and which
    /// operand is on its left. Gives `None` for any other operation.
    pub(crate) fn relation(self, truth: bool) -> Option<(Op, usize)> {
        Some(match (self, truth) {
            (Op::Lt, true) | (Op::Ge, false) => (Op::Lt, 0),
            (Op::Le, true) | (Op::Gt, false) => (Op::Le, 0),
            (Op::Gt, true) | (Op::Le, false) => (Op::Lt, 1),
            (Op::Ge, true) | (Op::Lt, false) => (Op::Le, 1),
            (Op::Eq, true) | (Op::Ne, false) => (Op::Eq, 0),
            (Op::Ne, true) | (Op::Eq, false) => (Op::Ne, 0),
            _ => return None,
        })
    }

    /// About how many machine instructions the operation takes.
    pub(crate) fn slots(self) -> u32 {
        self.facts().slots
    }

    /// Whether the device's results may differ from the host's in their last bits.
    pub(crate) fn is_approximate(self) -> bool {
        (Op::Powi as usize..=Op::Cbrt as usize).contains(&(self as usize))
    }

    /// Whether the operation panics on integers when its second operand is 0.
    pub(crate) fn divides(self) -> bool {
        use Op::*;
        let wraps = matches!(self, WrappingDiv | WrappingRem | WrappingDivEuclid | WrappingRemEuclid);
        wraps || self.quotient_must_fit() || matches!(self, SaturatingDiv | DivCeil | NextMultipleOf)
    }

    /// Whether the operation is a division that panics when the least signed integer is divided by -1.
    pub fn quotient_must_fit(self) -> bool {
        matches!(self, Op::Div | Op::Rem | Op::DivEuclid | Op::RemEuclid)
    }
}
