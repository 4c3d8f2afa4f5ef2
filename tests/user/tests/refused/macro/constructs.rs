//! What a nest cannot contain.

use accel_runtime::offload;

#[offload]
fn outer_closure(a: &mut [f64], f: impl Fn(f64) -> f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = f(a[i]);
    }
}

#[offload]
fn ordering(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = a[i].total_cmp(&0.0);
    }
}

#[offload]
fn computed_message(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = Some(a[i]).expect(&i.to_string());
    }
}

#[offload]
fn question_mark(a: &mut [f64], x: Option<f64>) -> Option<()> {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = x?;
    }
    None
}

#[offload]
fn text(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = (a[i], "label");
    }
}

#[offload]
fn const_block(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = const { 1.0 / 3.0 };
    }
}

#[offload]
fn raw_pointer(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let _ = &raw const a[i];
    }
}

#[offload]
fn prints(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        println!("{:p}", &a[i]);
    }
}

#[offload]
fn prints_a_padded_address(a: &mut [f64], width: usize) {
    #[acc(parallel)]
    for i in 0..a.len() {
        println!("{:width$p}", &a[i]);
    }
}

#[offload]
fn other_macro(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = line!() as f64;
    }
}

#[offload]
fn item(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        use std::f64::consts::PI;
        a[i] = PI;
    }
}

#[offload]
fn constant_twice(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = {
            const K: f64 = 1.0;
            K
        } + {
            const K: f64 = 2.0;
            K
        };
    }
}

#[offload]
fn assigning_guard(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut x = 0.0;
        a[i] = match i {
            0 if { x += 1.0; true } => x,
            _ => 0.0,
        };
    }
}

#[offload]
fn assigning_update(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut k = i;
        a[k] += { k += 1; k as f64 };
    }
}

#[offload]
fn assigning_term(a: &mut [f64], mut n: usize) -> usize {
    #[acc(parallel)]
    for i in 0..a.len() {
        let mut k = i;
        n += { k += 1; k };
    }
    n
}

#[offload]
fn cast_block(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = { 1 } as f64;
    }
}

#[offload]
fn ignored_part(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        (a[i], _) = (1.0, 2.0);
    }
}

macro_rules! with_label {
    ($label:lifetime) => {
        #[offload]
        fn same_label(a: &mut [f64]) {
            #[acc(serial)]
            $label: for i in 0..2 {
                'k: for _ in 0..2 {
                    if a[i] > 0.0 {
                        continue $label;
                    }
                    continue 'k;
                }
            }
        }
    };
}
with_label!('k);

#[offload]
fn other_adapter(a: &mut [f64]) {
    #[acc(parallel)]
    for i in (0..2).chain(4..6) {
        a[i] = 0.0;
    }
}

#[offload]
fn assigned_array(mut a: [f64; 2]) -> [f64; 2] {
    #[acc(serial)]
    {
        a = [a[1], a[0]];
    }
    a
}

macro_rules! too_deep {
    ([] $($term:tt)*) => {
        #[offload]
        fn deep(a: &mut [f64]) {
            #[acc(parallel)]
            for i in 0..a.len() {
                a[i] = a[i] $($term)*;
            }
        }
    };
    ([$_:tt $($doublings:tt)*] $($term:tt)*) => { too_deep!([$($doublings)*] $($term)* $($term)*); };
}
too_deep!([1 2 3 4 5 6 7 8 9] + 1_f64);

macro_rules! too_long {
    ([] $($part:tt)*) => {
        #[offload]
        fn long() {
            #[acc(serial)]
            {
                let _ = [$($part)*];
            }
        }
    };
    ([$_:tt $($doublings:tt)*] $($part:tt)*) => { too_long!([$($doublings)*] $($part)* $($part)*); };
}
too_long!([1 2 3 4 5 6 7 8 9 10 11 12] true, true, true, true, true,);

#[offload]
fn taken_name(a: &mut [f64], x: f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let __accel_value0 = (1.0,);
        a[i] = x + __accel_value0.0;
    }
}

#[offload]
fn two_indices_of_one_spelling(a: &mut [i32]) {
    #[acc(parallel)]
    for mut i in 0..1 {
        #[acc(atomic)]
        {
            a[{ i += 1; i }] = a[{ i += 1; i }].min(5);
        }
    }
}

#[offload]
fn moving_closure(a: &[u32], mut total: u32) -> u32 {
    #[acc(parallel)]
    a.iter().for_each(move |x| total += x);
    total
}

#[offload]
fn moving_fold(a: &[u32], mut calls: u32) -> u32 {
    #[acc(parallel)]
    a.iter().fold(0, move |total, x| {
        calls += 1;
        total + x
    })
}

#[offload]
fn flattened_collect(a: &[u32]) -> Vec<u32> {
    #[acc(parallel)]
    a.iter().flat_map(|x| 0..*x).collect()
}

#[offload]
fn position_after_filter(a: &mut [usize]) {
    #[acc(parallel)]
    for (k, x) in a.iter_mut().filter(|x| **x > 1).enumerate() {
        *x = k;
    }
}

#[offload]
fn writing_any(a: &mut [u32]) -> bool {
    #[acc(parallel)]
    (0..a.len()).any(|i| {
        a[i] += 1;
        a[i] > 9
    })
}

#[offload]
fn other_consumer(a: &[u32]) -> Option<usize> {
    #[acc(parallel)]
    a.iter().position(|x| *x == 0)
}

#[offload]
fn printed_total(a: &[u32], total: u32) -> u32 {
    #[acc(parallel)]
    a.iter().fold(total, |total, x| {
        println!("{total}");
        total + x
    })
}

#[offload]
fn total_as_width(a: &[usize], width: usize) -> usize {
    #[acc(parallel)]
    a.iter().fold(width, |width, x| {
        eprintln!("{x:0width$}");
        width + x
    })
}

#[offload]
fn printed_constant(a: &mut [u32]) {
    const N: u32 = 1;
    #[acc(parallel)]
    for i in 0..a.len() {
        println!("{N}");
        {
            const N: u32 = 2;
            a[i] = N;
        }
    }
}

#[offload]
fn printed_ticket(tickets: &mut [u32], counts: &mut [u32]) {
    #[acc(parallel)]
    for i in 0..tickets.len() {
        let ticket;
        #[acc(atomic)]
        {
            ticket = counts[i % 2];
            counts[i % 2] += {
                print!("{ticket}");
                1
            };
        }
        tickets[i] = ticket;
    }
}

#[offload]
fn method_by_the_path_of_its_trait(a: &mut [f64], counts: &[u32]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = counts.iter().copied().map(Into::<f64>::into).sum();
    }
}

#[offload]
fn operator_by_the_path_of_its_trait(a: &mut [f64], b: &[f64]) {
    use std::ops::Add;
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = b.iter().fold(0.0, Add::add);
    }
}

#[offload(routine)]
trait Norm {
    fn norm(&self) -> f64;
}
#[offload(routine)]
impl Norm for [f64] {
    fn norm(&self) -> f64 {
        self[0].abs()
    }
}

fn main() {}
