//! Integers are divided by constants exactly, and with no instruction that divides, in every schedule.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare_fused, dumped_ptx, only_on_gpu, random_array};
use ndarray::Array2;
use num_traits::AsPrimitive;

use crate::exact::assert_exact;
use crate::inputs::integer_cases;

/// Every value of a narrow type, and the edges and random values of the others.
fn dividends<T: Copy + 'static>() -> Vec<(T,)>
where
    i128: AsPrimitive<T>,
{
    match size_of::<T>() {
        bytes @ ..=2 => (0..1_i128 << (8 * bytes)).map(|x| (x.as_(),)).collect(),
        _ => integer_cases().into_iter().map(|(x, _, _)| (x,)).collect(),
    }
}

macro_rules! signed {
    ($($test:ident $int:ident),*) => {$(
        #[test]
        fn $test() {
            assert_exact!(dividends::<$int>(), |x in xs: $int| -> u64 {
                x / 2; x % 2; x / 3; x % 3; x / 7; x % 7; x / -7; x % -7; x / -64; x % -64; x / 100;
                x / $int::MAX; x % $int::MAX; x / $int::MIN; x % $int::MIN; x.wrapping_div(-1); x.wrapping_rem(-1);
                x.div_euclid(1); x.div_euclid(8); x.div_euclid(7); x.div_euclid(-10); x.div_euclid($int::MIN);
                x.rem_euclid(1); x.rem_euclid(8); x.rem_euclid(7); x.rem_euclid(-10); x.rem_euclid($int::MIN);
            });
        }
    )*};
}

macro_rules! unsigned {
    ($($test:ident $int:ident),*) => {$(
        #[test]
        fn $test() {
            assert_exact!(dividends::<$int>(), |x in xs: $int| -> u64 {
                x / 2; x % 2; x / 3; x % 3; x / 7; x % 7; x / 14; x / 128; x % 128; x / 255;
                x / $int::MAX; x % $int::MAX; x / ($int::MAX / 2 + 2); x % ($int::MAX / 2 + 2);
                x.div_euclid(7); x.rem_euclid(10); x.is_multiple_of(6); x.is_multiple_of(0);
                x.div_ceil(1); x.div_ceil(8); x.div_ceil(7); x.div_ceil($int::MAX);
            });
        }
    )*};
}

signed!(of_i8 i8, of_i16 i16, of_i32 i32, of_i64 i64);
unsigned!(of_u8 u8, of_u16 u16, of_u32 u32, of_u64 u64);

#[offload]
fn blur(a: &mut Array2<i64>, b: &mut Array2<i64>) {
    let (n, m) = a.dim();
    #[acc(data(copy(a, b)))]
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                b[[i, j]] = a[[i - 1, j]] / 7 + a[[i + 1, j]].div_euclid(3) + a[[i, j - 1]] % 10 + j.div_ceil(5) as i64;
            }
        }
        std::mem::swap(a, b);
    }
}

#[offload]
fn stretch(a: &mut Array2<i64>, b: &Array2<i64>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            a[[i, j]] = b[[i / 2, j % 3]].rem_euclid(1000);
        }
    }
}

fn blurred_and_stretched() -> (Array2<i64>, Array2<i64>) {
    let (mut a, mut b) = (random_array(1, (37, 150)), random_array(2, (37, 150)));
    blur(&mut a, &mut b);
    stretch(&mut b, &a);
    (a, b)
}

#[test]
fn tiles_passes_and_threads_give_the_serial_values() {
    compare_fused("blur and stretch", blurred_and_stretched);
}

#[test]
fn no_schedule_divides_64_bits() {
    let Some(modules) = dumped_ptx(|| _ = only_on_gpu(Fusion::Always, blurred_and_stretched)) else { return };
    assert!(modules.len() >= 3, "a tile, a pass and a thread for each iteration");
    for ptx in modules {
        let divides = ["div.s64", "div.u64", "rem.s64", "rem.u64"].iter().any(|opcode| ptx.contains(opcode));
        assert!(ptx.contains("mul.hi.s64") && !divides, "{ptx}");
    }
}
