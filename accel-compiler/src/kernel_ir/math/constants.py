"""Derives constants.rs. With mpmath installed:

    python3 constants.py | rustfmt > constants.rs

Each polynomial minimises the squared relative error of the function that it serves, at the Chebyshev
nodes of its interval, which is close to minimax. Its coefficients are rounded one at a time, from the
lowest, and the rest are fitted again. It has the fewest terms that meet its tolerance.
"""

import itertools

import mpmath as mp

mp.mp.prec = 400
NODES = 160
DIGITS = [24, 53]


def rounded(value, digits, rounding="n"):
    return mp.fadd(value, 0, prec=digits, rounding=rounding)


def literal(value, digits):
    """The shortest decimal that rounds to `value`."""
    texts = (f"{float(value):.{places}e}" for places in range(17))
    return repr(float(next(text for text in texts if rounded(float(text), digits) == value)))


def emit(name, comment, values_for):
    lists = (", ".join(literal(value, digits) for value in values_for(digits)) for digits in DIGITS)
    print(f"\n/// {comment}")
    print("pub(super) const %s: Constants = Constants { single: &[%s], double: &[%s] };" % (name, *lists))


def fit(samples, terms, digits):
    """`samples` lists a point, the value wanted there, and the weight of an error in it."""
    moments = [mp.fsum(weight**2 * x**power for x, _, weight in samples) for power in range(2 * terms)]
    targets = [mp.fsum(weight**2 * x**power * y for x, y, weight in samples) for power in range(terms)]
    found = []
    while len(found) < terms:
        free = range(len(found), terms)
        matrix = mp.matrix([[moments[row + column] for column in free] for row in free])
        rest = [targets[row] - mp.fdot(found, moments[row : row + len(found)]) for row in free]
        found.append(rounded(mp.lu_solve(matrix, rest)[0], digits))
    return found


def polynomial(name, comment, function, start, scale, interval, tolerance, variable=lambda x: x):
    """Fits P in `function(x) = start(x) + scale(x) P(variable(x))`. `tolerance` is in units of 2^-digits."""
    middle, radius = mp.mpf(interval[1] + interval[0]) / 2, mp.mpf(interval[1] - interval[0]) / 2
    points = (middle + radius * mp.cospi(mp.mpf(2 * node + 1) / (2 * NODES)) for node in range(NODES))
    samples = [(variable(x), (function(x) - start(x)) / scale(x), scale(x) / function(x)) for x in points]

    def shortest(digits):
        allowed = (tolerance(digits) if callable(tolerance) else tolerance) * 2.0**-digits
        for terms in itertools.count(1):
            found = fit(samples, terms, digits)
            if all(abs((mp.polyval(found[::-1], x) - y) * weight) <= allowed for x, y, weight in samples):
                return found

    emit(name, comment, shortest)


def odd(name, function, limit, text, tolerance=0.5):
    comment = f"`{name.lower()}(x) = x + x^3 P(x^2)` for |x| up to {text}."
    polynomial(name, comment, function, lambda x: x, lambda x: x**3, (-limit, limit), tolerance, lambda x: x * x)


def parts(name, comment, value, count=2, spare_bits=lambda digits: 0, rounding="n"):
    def split(digits):
        found = [rounded(value, digits - spare_bits(digits), rounding)]
        while len(found) < count:
            found.append(rounded(value - mp.fsum(found), digits, rounding))
        return found

    emit(name, comment, split)


print('''//! Polynomials, lowest term first, and constants in several parts. `constants.py` writes this file.
//!
//! Each polynomial is a least-squares fit of the relative error at Chebyshev nodes.

#![expect(clippy::approx_constant, reason = "some fits and leading parts are close to a named constant")]

use super::Constants;''')

polynomial("EXP", "`exp(x) = 1 + x + x^2 P(x)` for |x| up to 0.3467.",
           mp.exp, lambda x: 1 + x, lambda x: x * x, (-0.3467, 0.3467), 0.15)
polynomial("EXP2", "`2^x = 1 + x P(x)` for |x| up to 1/2.",
           lambda x: 2**x, lambda x: 1, lambda x: x, (-0.5, 0.5), 0.3)
polynomial("EXP_M1", "`exp(x) - 1 = x + x^2 P(x)` for |x| up to 0.3467.",
           mp.expm1, lambda x: x, lambda x: x * x, (-0.3467, 0.3467), 0.5)
polynomial("LN_1P", "`ln(1 + x) = x + x^2 P(x)` for x from -0.293 to 0.4143.",
           mp.log1p, lambda x: x, lambda x: x * x, (-0.293, 0.4143), 0.7)
# A power multiplies this error by the logarithm of its result.
polynomial("ATANH", "`2 atanh(x / 2) = x + x^3 / 12 + x^5 P(x^2)` for |x| up to 0.3432.",
           lambda x: 2 * mp.atanh(x / 2), lambda x: x + x**3 / 12, lambda x: x**5, (-0.3432, 0.3432),
           lambda digits: 0.2 / (104 if digits == 24 else 745), lambda x: x * x)
polynomial("COS", "`cos(x) = 1 + x^2 P(x^2)` for |x| up to 0.79.",
           mp.cos, lambda x: 1, lambda x: x * x, (-0.79, 0.79), 0.3, lambda x: x * x)
odd("SIN", mp.sin, 0.79, "0.79", 0.3)
odd("TAN", mp.tan, 0.79, "0.79", 0.4)
odd("ASIN", mp.asin, 0.5, "1/2", 0.3)
odd("ATAN", mp.atan, 1, "1")
odd("SINH", mp.sinh, 1, "1")
odd("TANH", mp.tanh, 0.625, "5/8")

parts("LN_2", "ln 2. The first part times any exponent is exact.", mp.log(2),
      spare_bits=lambda digits: 8 if digits == 24 else 11)
parts("LOG10_2", "log10(2).", mp.log10(2))
parts("LOG2_E", "log2(e).", 1 / mp.log(2))
parts("LOG10_E", "log10(e).", 1 / mp.log(10))
parts("TWELFTH", "1/12.", mp.mpf(1) / 12)
parts("PI", "Pi.", +mp.pi)
parts("HALF_PI", "Pi/2, in parts that are all positive.", mp.pi / 2, count=3, rounding="d")

with mp.workprec(1400):
    bits = int(2 / mp.pi * 2 ** (64 * 19))
words = ", ".join(f"0x{bits >> 64 * word & 2**64 - 1:016X}" for word in reversed(range(20)))
print(f"\n/// 2/pi in base 2^64, from its whole part down.\npub(super) const TWO_OVER_PI: [u64; 20] = [{words}];")
print(f"\n/// Pi/2 times 2^63.\npub(super) const HALF_PI_FIXED: u64 = 0x{int(mp.nint(mp.pi * 2**62)):016X};")
