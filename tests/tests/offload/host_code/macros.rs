//! A macro sees current values of every array that it can name.

use std::fmt::Write;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu};

#[offload]
fn print_each_step(a: &mut [i32]) -> String {
    let mut text = String::new();
    #[acc(data(copy(a)))]
    for step in 0..4 {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] += i as i32;
        }
        match step % 2 {
            0 => write!(text, "{a:?}").unwrap(),
            _ => write!(text, "{}", a[2]).unwrap(),
        }
    }
    text
}

#[test]
fn format_macros_see_current_values() {
    compare("captured and passed", || print_each_step(&mut [5, 6, 7]));
}

/// The first two have combining marks, and the third is a keyword.
#[offload]
fn show(x̄: &mut [u8], ब्रेक: &mut [u8], r#type: &mut [u8]) -> [String; 3] {
    #[acc(parallel)]
    for i in 0..2 {
        x̄[i] += 1;
        ब्रेक[i] += 2;
        r#type[i] += 3;
    }
    let keyword = format!("{{{type:?}}}");
    [format!("{x̄:?}"), format!("{ब्रेक:3?}"), keyword]
}

#[test]
fn a_format_string_may_capture_any_name() {
    let shown = compare("three names", || show(&mut [0; 2], &mut [0; 2], &mut [0; 2]));
    assert_eq!(shown, ["[1, 1]", "[  2,   2]", "{[3, 3]}"]);
}

macro_rules! define_reader {
    ($array:ident, $label:literal) => {
        macro_rules! read {
            () => {
                $array[1]
            };
        }
    };
}

#[offload]
fn unnamed(a: &mut [u8]) -> [u8; 2] {
    define_reader!(a, "a label");
    #[acc(parallel)]
    for i in 0..2 {
        a[i] += 1;
    }
    let first = vec![read!(); 1].remove(0);
    #[acc(parallel)]
    for i in 0..2 {
        a[i] += 1;
    }
    [first, include!("second.in")]
}

#[test]
fn a_macro_may_read_an_array_that_its_call_does_not_name() {
    assert_eq!(compare("defined by another, and included", || unnamed(&mut [0; 2])), [1, 2]);
}

macro_rules! info {
    ($($message:tt)*) => {
        drop(format!($($message)*))
    };
}

macro_rules! debug {
    ($($message:tt)*) => {
        info!($($message)*)
    };
}

#[offload]
fn logged(a: &mut [u8]) {
    info!("starting with {}", a[0]);
    ndarray::azip!((x in &mut *a) *x = 1);
    for step in 0..5 {
        #[acc(parallel)]
        for i in 0..a.len() {
            a[i] += 1;
        }
        debug!("a step: {step}");
        assert!(!a.is_empty(), "{}", a.len());
    }
}

#[test]
fn a_message_that_does_not_show_an_array_moves_nothing() {
    let Some(_device) = device() else { return };
    let ((), counts) = counted(|| on_gpu(Fusion::Never, || logged(&mut [0; 10])));
    assert_eq!((counts.bytes_to_device, counts.bytes_to_host), (10, 10));
}

mod shadowed {
    use super::{compare, offload};

    macro_rules! print {
        ($element:expr) => {
            $element = 9
        };
    }

    macro_rules! borrowing {
        ($name:ident) => {
            ref mut $name
        };
    }

    #[offload]
    #[expect(clippy::toplevel_ref_arg, reason = "it is what is tested")]
    fn write_by_macros(a: &mut [u8]) {
        for _ in 0..2 {
            #[acc(parallel)]
            for i in 0..3 {
                a[i] += 1;
            }
            a[0] = 5;
            print!(a[1]);
            let borrowing!(last) = a[2];
            *last += 10;
        }
        #[acc(parallel)]
        for i in 0..3 {
            a[i] += 1;
        }
    }

    #[test]
    fn a_macro_may_write_where_one_of_its_name_would_read() {
        let result = compare("a statement and a pattern", || {
            let mut a = [0; 3];
            write_by_macros(&mut a);
            a
        });
        assert_eq!(result, [6, 10, 23]);
    }
}
