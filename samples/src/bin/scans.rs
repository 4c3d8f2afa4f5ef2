//! Times scans, compaction and searches on arrays that stay on the device. `baselines/scans.cu` times CUB on the same.

use std::process::ExitCode;

use accel_runtime::{Offload, Present, offload};
use accel_samples::gpu::{self, Gpu};
use accel_samples::timing::{WARM_UP_ROUNDS, median, time};
use accel_samples::{Failure, exit_code};
use clap::Parser;

const ROUNDS: usize = 21;

type List<T> = Present<Vec<T>>;

/// Prints the milliseconds that each loop takes, the bytes that it must move each second, and its result.
#[derive(Parser)]
#[command(name = "scans", version)]
struct Arguments {
    /// Each array has 2 to this power of elements
    #[arg(default_value_t = 28, value_parser = clap::value_parser!(u8).range(..=30))]
    bits: u8,
}

#[offload]
fn hashed(numbers: &mut List<u32>) {
    #[acc(parallel)]
    for (i, number) in numbers.iter_mut().enumerate() {
        let x = (i as u32 + 1).wrapping_mul(0x9E37_79B1);
        let x = (x ^ (x >> 15)).wrapping_mul(0x2C1B_3C6D);
        *number = (x ^ (x >> 13)) >> 8;
    }
}

/// No loop moves memory much faster than this.
#[offload]
fn copy(to: &mut List<u32>, from: &List<u32>) -> usize {
    #[acc(parallel)]
    to.copy_from_slice(from);
    from.len()
}

macro_rules! loops {
    ($($float:ident: $convert:ident, $keep:ident, $least:ident; $integer:ident: $widen:ident, $scan:ident;)*) => {$(
        #[offload]
        fn $convert(values: &mut List<$float>, numbers: &List<u32>) {
            #[acc(parallel)]
            for i in 0..numbers.len() {
                values[i] = numbers[i] as $float - 8_388_608.0;
            }
        }

        #[offload]
        fn $widen(values: &mut List<$integer>, numbers: &List<u32>) {
            #[acc(parallel)]
            for i in 0..numbers.len() {
                values[i] = $integer::from(numbers[i] % 4);
            }
        }

        #[offload]
        fn $scan(sums: &mut List<$integer>, values: &List<$integer>) -> usize {
            let mut total = 0;
            #[acc(parallel)]
            for i in 0..values.len() {
                sums[i] = total;
                total += values[i];
            }
            total as usize
        }

        #[offload]
        fn $keep(kept: &mut List<$float>, values: &List<$float>) -> usize {
            let mut count = 0;
            #[acc(parallel)]
            for &value in values {
                if value > 0.0 {
                    kept[count] = value;
                    count += 1;
                }
            }
            count
        }

        #[offload]
        fn $least(values: &List<$float>) -> usize {
            let (mut least, mut at) = ($float::INFINITY, 0);
            #[acc(parallel)]
            for i in 0..values.len() {
                if values[i] < least {
                    least = values[i];
                    at = i;
                }
            }
            at
        }
    )*};
}

loops! {
    f32: to_f32, keep_f32, least_f32; u32: to_u32, scan_u32;
    f64: to_f64, keep_f64, least_f64; u64: to_u64, scan_u64;
}

fn main() -> ExitCode {
    let length = 1 << Arguments::parse().bits;
    let outcome = gpu::open().and_then(|gpu| match gpu {
        Gpu::Open => gpu::exclusively(|| run(length)),
        Gpu::Absent(reason) => Err(format!("there is no GPU to time: {reason}").into()),
    });
    exit_code("scans", outcome)
}

fn run(length: usize) -> Result<(), Failure> {
    let mut numbers = Present::new(vec![0; length]);
    hashed(&mut numbers);
    let (mut to, from) = pair(&numbers, to_u32);
    report("copy", 8 * length, || copy(&mut to, &from))?;
    report("scan_u32", 8 * length, || scan_u32(&mut to, &from))?;
    let (mut to, from) = pair(&numbers, to_u64);
    report("scan_u64", 16 * length, || scan_u64(&mut to, &from))?;
    let (mut to, from) = pair(&numbers, to_f32);
    report("keep_f32", 6 * length, || keep_f32(&mut to, &from))?;
    report("least_f32", 4 * length, || least_f32(&from))?;
    let (mut to, from) = pair(&numbers, to_f64);
    report("keep_f64", 12 * length, || keep_f64(&mut to, &from))?;
    report("least_f64", 8 * length, || least_f64(&from))
}

/// Two arrays that `convert` has made on the device.
fn pair<T: Offload + Clone + Default>(
    numbers: &List<u32>,
    convert: fn(&mut List<T>, &List<u32>),
) -> (List<T>, List<T>) {
    let made = |_| {
        let mut values = Present::new(vec![T::default(); numbers.len()]);
        convert(&mut values, numbers);
        values
    };
    [0, 1].map(made).into()
}

fn report(name: &str, bytes: usize, mut work: impl FnMut() -> usize) -> Result<(), Failure> {
    let mut result = 0;
    let mut round = || time(|| result = work());
    median(WARM_UP_ROUNDS, &mut round)?;
    let seconds = median(ROUNDS, round)?.as_secs_f64();
    println!("{name:10} {:8.3} ms {:6.0} GB/s {result:10}", seconds * 1e3, bytes as f64 / seconds / 1e9);
    Ok(())
}
