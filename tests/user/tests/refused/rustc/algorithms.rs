//! Running totals, searches, reduced arrays and captures that cannot run in parallel.

use accel_runtime::offload;

#[offload]
fn total_decides_its_own_update(kept: &mut [u32], values: &[u32]) {
    let mut count = 0;
    #[acc(parallel)]
    for &value in values {
        if count < 10 {
            kept[count] = value;
            count += 1;
        }
    }
}

#[offload]
fn running_total_of_floats(sums: &mut [f64], values: &[f64]) {
    let mut total = 0.0_f64;
    #[acc(parallel)]
    for i in 0..values.len() {
        total += values[i];
        sums[i] = total;
    }
}

#[offload]
fn pushed(kept: &mut Vec<u32>, values: &[u32]) {
    #[acc(parallel)]
    for &value in values {
        if value > 7 {
            kept.push(value);
        }
    }
}

#[offload]
fn best_is_read_elsewhere(gaps: &mut [f64], values: &[f64]) -> usize {
    let (mut least, mut at) = (f64::INFINITY, 0);
    #[acc(parallel)]
    for i in 0..values.len() {
        if values[i] < least {
            least = values[i];
            at = i;
        }
        gaps[i] = values[i] - least;
    }
    at
}

#[offload]
fn reduced_slice(bins: &mut [u32], keys: &[usize]) {
    #[acc(parallel, reduction(+: bins))]
    for &key in keys {
        bins[key] += 1;
    }
}

#[offload]
fn scattered_into_a_local(keys: &[usize]) -> Vec<f64> {
    let mut sums = vec![0.0; 9];
    #[acc(parallel)]
    for &key in keys {
        sums[key] += 0.5;
    }
    sums
}

#[offload]
fn floats_without_a_clause(keys: &[usize]) -> [f64; 9] {
    let mut sums = [0.0_f64; 9];
    #[acc(parallel)]
    for &key in keys {
        sums[key] += 0.5;
    }
    sums
}

#[offload]
fn capture_feeds_its_update(slots: &mut [u32], counts: &mut [u32]) {
    #[acc(parallel)]
    for i in 0..slots.len() {
        let mut slot = 0;
        #[acc(atomic)]
        {
            slot = counts[0];
            counts[0] += slot;
        }
        slots[i] = slot;
    }
}

#[offload]
fn growing_scratch(sums: &mut [u32]) {
    #[acc(parallel)]
    for sum in sums.iter_mut() {
        let mut room = vec![0; 3];
        room.push(*sum);
        *sum = room[3];
    }
}

fn main() {}
