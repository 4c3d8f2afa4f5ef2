//! A nest that passes a limit of the device still runs on all cores, with every guard.

use accel_runtime::{Fusion, Target, offload, with_target};
use accel_tests::{Child, Same, assert_same, counted, device, on_gpu, panic_message, random_vec, serially};

use crate::programs::{assert_mentions, warnings};

/// `work` has one nest, whose outermost loop is parallel, and which the device declines for this `limit`.
#[track_caller]
fn assert_runs_on_all_cores<R: Same>(limit: &str, work: impl Fn() -> R) {
    let stderr = Child::new().env("ACC_INFO", 1).run(|| {
        let expected = serially(&work);
        assert_same("on all cores", &with_target(Target::Multicore, &work), &expected);
        eprintln!("now with a device");
        let Some(_device) = device() else { return };
        let (result, counts) = counted(|| with_target(Target::Auto, &work));
        assert_same("by default", &result, &expected);
        assert_eq!((counts.device_nests, counts.host_nests), (0, 1));
        assert_mentions(&panic_message(|| on_gpu(Fusion::Auto, &work)), &["cannot run on the GPU", limit]);
    });
    let Some(stderr) = stderr else { return };
    let (on_host, with_device) = stderr.split_once("now with a device").unwrap();
    assert_mentions(on_host, &["loop is parallel", "cannot run on the GPU", limit]);
    assert!(!on_host.contains("the nest at"), "{on_host}");
    assert_mentions(with_device, &["runs on the host", limit]);
}

#[offload]
fn smoothed_peaks(peaks: &mut [f64], seeds: &[f64]) {
    #[acc(parallel)]
    for (peak, seed) in peaks.iter_mut().zip(seeds) {
        let mut line = [0.0; 1100];
        for (k, cell) in line.iter_mut().enumerate() {
            *cell = seed * (k % 17) as f64;
        }
        let before = line;
        for k in 1..line.len() - 1 {
            line[k] = 0.5 * (before[k - 1] + before[k + 1]);
        }
        let chosen = if *seed > 0.0 { line } else { before };
        *peak = chosen[100..].iter().fold(0.0, |most, cell| cell.max(most));
    }
}

#[test]
fn a_large_local_array() {
    assert_runs_on_all_cores("1024 numbers", || {
        let mut peaks = vec![0.0; 200];
        smoothed_peaks(&mut peaks, &random_vec(1, 200));
        peaks
    });
}

#[test]
fn a_large_local_array_starts_the_other_threads() {
    Child::new().env("RAYON_NUM_THREADS", 2).run(|| {
        let threads = accel_tests::thread_count("");
        with_target(Target::Multicore, || smoothed_peaks(&mut [0.0; 200], &random_vec(1, 200)));
        assert!(cfg!(not(target_os = "linux")) || accel_tests::thread_count("") > threads);
    });
}

#[offload]
fn commonest_pairs(weights: &mut [u32], text: &[u8], table: &[u32]) {
    #[acc(parallel)]
    for i in 0..weights.len() {
        let mut pairs = [[(0_usize, false); 32]; 32];
        for k in i..text.len() - 1 {
            let pair = &mut pairs[usize::from(text[k] % 32)][usize::from(text[k + 1] % 32)];
            *pair = (pair.0 + 1, true);
        }
        weights[i] = table[pairs[0][0].0] + pairs.iter().map(|row| row[i % 32].1 as u32).sum::<u32>();
    }
}

#[test]
fn a_nested_local_array_whose_contents_are_indices() {
    accel_tests::compare("in scratch", || {
        let mut weights = vec![0; 50];
        commonest_pairs(&mut weights, &random_vec(1, 3000), &(0..3000).collect::<Vec<_>>());
        weights
    });
}

#[test]
fn an_index_from_a_large_local_array_is_still_checked() {
    let _lock = accel_tests::lock();
    let message =
        panic_message(|| with_target(Target::Multicore, || commonest_pairs(&mut [0; 50], &[0; 3000], &[1; 9])));
    assert_mentions(&message, &["out of bounds", "9"]);
}

#[offload]
fn tally(counts: &mut [u64]) {
    #[acc(parallel)]
    for i in 0..counts.len() {
        let mut targets = [i; 2000];
        targets[i % 2000] = 0;
        counts[targets[i % 2000]] += 1;
    }
}

#[test]
fn a_store_at_an_index_from_a_large_local_array_stays_serial() {
    let stderr = Child::new().run(|| {
        let mut counts = vec![0; 5000];
        with_target(Target::Multicore, || tally(&mut counts));
        assert_eq!(counts[0], 5000);
    });
    stderr.inspect(|stderr| assert_mentions(warnings(stderr)[0], &["runs serially", "`counts`"]));
}

#[offload(routine)]
fn mixed(k: usize) -> (u16, usize) {
    static SQUARES: [u16; 1500] = {
        let (mut squares, mut k) = ([0; 1500], 0);
        while k < 1500 {
            squares[k] = (k * k) as u16;
            k += 1;
        }
        squares
    };
    (SQUARES[k % 1500], STRIDES[1])
}

const STRIDES: [usize; 2] = [0, 2];

#[offload]
fn spread_squares(out: &mut [u16]) {
    #[acc(parallel)]
    for i in 0..out.len() / 2 {
        let (square, stride) = mixed(i);
        out[i * stride] = square;
    }
}

#[test]
fn a_large_table_of_a_routine_and_a_constant_after_it() {
    assert_runs_on_all_cores("1024 numbers", || {
        let mut out = vec![0; 4000];
        spread_squares(&mut out);
        out
    });
}

#[offload]
fn reversed_records(to: &mut [[u8; 1200]], from: &[[u8; 1200]]) {
    #[acc(parallel)]
    for i in 0..to.len() {
        let mut record = from[from.len() - 1 - i];
        record[i] = 0;
        to[i] = record;
    }
}

#[test]
fn large_elements_that_are_copied_whole() {
    assert_runs_on_all_cores("1024 numbers", || {
        let mut to = vec![[0; 1200]; 20];
        reversed_records(&mut to, random_vec(1, 20 * 1200).as_chunks().0);
        to.concat()
    });
}

#[offload]
fn lookups(out: &mut [u32], t: [[u32; 64]; 9]) {
    let [a, b, c, d, e, f, g, h, j] = t;
    #[acc(parallel)]
    for i in 0..out.len() {
        let k = i % 64;
        out[i] = a[k] ^ b[k] ^ c[k] ^ d[k] ^ e[k] ^ f[k] ^ g[k] ^ h[k] ^ j[k];
    }
}

#[test]
fn more_scalars_than_a_kernel_takes() {
    assert_runs_on_all_cores("more arrays and scalars", || {
        let mut out = vec![0; 300];
        lookups(&mut out, random_vec(1, 9 * 64).as_chunks().0.try_into().unwrap());
        out
    });
}

#[offload]
fn shuffled(out: &mut [usize]) {
    #[acc(parallel)]
    for i in 0..out.len() {
        let mut deck = [1_usize; 1000];
        for round in 0..16 {
            for card in 0..16 {
                deck[(i * card + round) % 1000] += deck[(i + card * round) % 1000] % 7;
            }
        }
        out[i] = deck[i % 1000];
    }
}

#[test]
fn more_operations_than_a_kernel_may_have() {
    assert_runs_on_all_cores("200000 operations", || {
        let mut out = vec![0; 100];
        shuffled(&mut out);
        out
    });
}
