//! Powers with a whole exponent.

use crate::kernel_ir::{IntoOperand, Term};

/// Exponents of this many bits need no loop, so that the assembler reduces a constant one to its products.
const UNROLLED_BITS: i64 = 4;

/// Multiplies the squares that the bits of `exponent`, a `u32`, select, from the lowest up.
pub(in crate::kernel_ir) fn by_squaring<'a>(
    base: Term<'a>,
    exponent: Term<'a>,
    one: impl IntoOperand,
    multiply: impl Fn(Term<'a>, Term<'a>) -> Term<'a>,
) -> Term<'a> {
    let step = |[square, product]: [Term<'a>; 2], bit: Term<'a>| {
        let square = multiply(square, square);
        [square, product.unless(bit.ne(0), multiply(product, square))]
    };
    let first = [base, base.unless((exponent & 1).eq(0), one)];
    let unrolled = (1..UNROLLED_BITS).fold(first, |so_far, bit| step(so_far, exponent & (1 << bit)));
    let ([square, product], rest) = (unrolled.map(Term::variable), (exponent >> UNROLLED_BITS).variable());
    rest.get().ne(0).then_repeat(|| {
        let bits = rest.get();
        let next = step([square.get(), product.get()], bits & 1);
        [square, product].into_iter().zip(next).for_each(|(variable, value)| variable.set(value));
        rest.set(bits >> 1);
        rest.get().ne(0)
    });
    product.get()
}
