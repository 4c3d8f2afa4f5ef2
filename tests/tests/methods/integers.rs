//! The methods of integers. Results are widened, so that stray bits above a narrow one would show.

use crate::exact::assert_exact;
use crate::inputs::integer_cases;

/// `$extra` are the methods that only this signedness has.
macro_rules! tests {
    ($module:ident $int:ident |$x:ident, $y:ident| { $($extra:expr;)* }) => {
        mod $module {
            use super::*;

            #[test]
            fn methods_are_exact() {
                assert_exact!(integer_cases::<$int>(), |$x in xs: $int, $y in ys: $int, n in ns: u32| -> u64 {
                    $x.wrapping_add($y); $x.wrapping_sub($y); $x.wrapping_mul($y); $x.wrapping_neg();
                    $x.wrapping_shl(n); $x.wrapping_shr(n); $x.wrapping_pow(n); ($x % 6).pow(n % 4);
                    $x.saturating_add($y); $x.saturating_sub($y); $x.saturating_mul($y); $x.saturating_pow(n);
                    $x.abs_diff($y); $x.midpoint($y); $x.clamp($y.min(7), $y.max(7)); $x.max(0).isqrt();
                    $x.max(1).ilog2(); $x.max(1).ilog10(); $x.max(1).ilog($y.max(2));
                    $x.count_ones(); $x.count_zeros(); $x.leading_zeros(); $x.leading_ones();
                    $x.trailing_zeros(); $x.trailing_ones(); $x.rotate_left(n); $x.rotate_right(n);
                    $x.unbounded_shl(n); $x.unbounded_shr(n); $x.swap_bytes(); $x.reverse_bits();
                    $($extra;)*
                });
            }

            #[test]
            fn divisions_are_exact() {
                let defined = |(x, y, _): ($int, $int, u32)| x.checked_div(y).map(|_| (x, y));
                let cases: Vec<_> = integer_cases().into_iter().filter_map(defined).collect();
                assert_exact!(cases, |x in xs: $int, y in ys: $int| -> u64 {
                    x.div_euclid(y); x.rem_euclid(y); x.saturating_div(y);
                    x.wrapping_div(y); x.wrapping_rem(y); x.wrapping_div_euclid(y); x.wrapping_rem_euclid(y);
                });
            }
        }
    };
}

macro_rules! signed {
    ($($module:ident $int:ident),*) => {$(
        tests!($module $int |x, y| {
            x.signum(); x.is_positive(); x.is_negative(); x.cast_unsigned();
            x.wrapping_abs(); x.unsigned_abs(); x.saturating_abs(); x.saturating_neg();
            x.wrapping_add_unsigned(y.cast_unsigned()); x.wrapping_sub_unsigned(y.cast_unsigned());
            x.saturating_add_unsigned(y.cast_unsigned()); x.saturating_sub_unsigned(y.cast_unsigned());
        });
    )*};
}

macro_rules! unsigned {
    ($($module:ident $int:ident),*) => {$(
        tests!($module $int |x, y| {
            x.cast_signed(); x.is_power_of_two(); (x / 2 + x % 2).next_power_of_two();
            x.is_multiple_of(y); x.div_ceil(y.max(1)); (x / 2).next_multiple_of(y.max(1));
            x.wrapping_add_signed(y.cast_signed()); x.wrapping_sub_signed(y.cast_signed());
            x.saturating_add_signed(y.cast_signed()); x.saturating_sub_signed(y.cast_signed());
        });
    )*};
}

signed!(of_i8 i8, of_i16 i16, of_i32 i32, of_i64 i64, of_isize isize);
unsigned!(of_u8 u8, of_u16 u16, of_u32 u32, of_u64 u64, of_usize usize);

#[test]
fn a_bool_can_be_clamped() {
    let cases = vec![(false, false), (false, true), (true, false), (true, true)];
    assert_exact!(cases, |x in xs: bool, y in ys: bool| -> u64 { x.clamp(y, true); x.clamp(false, y); });
}

#[test]
fn a_quotient_that_overflows_wraps_or_saturates() {
    macro_rules! check {
        ($($int:ident),*) => {$(
            assert_exact!(vec![($int::MIN, -1)], |x in xs: $int, y in ys: $int| -> u64 {
                x.wrapping_div(y); x.wrapping_rem(y); x.wrapping_div_euclid(y); x.wrapping_rem_euclid(y);
                x.saturating_div(y);
            });
        )*};
    }
    check!(i8, i64);
}

#[accel_runtime::offload]
fn widen_and_shift(wide: &mut [i64], narrow: &[u32]) {
    #[acc(parallel)]
    for i in 0..wide.len() {
        wide[i] = (i64::from(narrow[i]) << 1) ^ ((narrow[i] as i32 as u64) << 3) as i64;
    }
}

/// The driver's assembler mistranslates a shift of a conversion that both widens and changes the sign.
#[test]
fn a_widening_keeps_the_sign_of_its_source() {
    let run = || {
        let (mut wide, narrow) = ([0; 4], [1, 1 << 31, u32::MAX, 0x9e37_79b9]);
        widen_and_shift(&mut wide, &narrow);
        wide.to_vec()
    };
    let Some(modules) = accel_tests::dumped_ptx(|| _ = accel_tests::compare("shifts", run)) else { return };
    let ptx = modules.concat();
    assert!(ptx.contains("cvt.u64.u32") && ptx.contains("cvt.s64.s32"), "{ptx}");
    assert!(!ptx.contains("cvt.s64.u32") && !ptx.contains("cvt.u64.s32"), "{ptx}");
}
