//! Rows whose limits are in an array, which a launch checks first.

use accel_runtime::{Fusion, Present, Target, offload, with_target};
use accel_tests::{Child, Expect, assert_same, compare, compare_panics, compare_with, counted, device};
use accel_tests::{only_on_gpu, random_vec, serially, sized};
use ndarray::{ArrayView1, s};

type Update = fn(&mut [f64], &[usize]);

#[offload]
fn by_indices(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for row in 0..starts.len() - 1 {
        for k in starts[row]..starts[row + 1] {
            values[k] = values[k] * 0.5 + row as f64;
        }
    }
}

#[offload]
fn by_slices(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for row in 1..starts.len() {
        let own = &mut values[starts[row - 1]..starts[row]];
        let total: f64 = own.iter().sum();
        own.iter_mut().for_each(|value| *value -= total);
    }
}

#[offload]
fn by_windows(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for (row, ends) in starts.windows(2).enumerate() {
        for value in &mut values[ends[0]..ends[1]] {
            *value += row as f64;
        }
    }
}

#[offload]
fn running_totals(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        for k in start + 1..end {
            values[k] += values[k - 1];
        }
    }
}

#[offload]
fn reversals(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for row in 0..starts.len() - 1 {
        let (start, length) = (starts[row], starts[row + 1] - starts[row]);
        for k in 0..length / 2 {
            let (front, back) = (start + k, start + length - 1 - k);
            (values[front], values[back]) = (values[back], values[front]);
        }
    }
}

#[offload]
fn first_of_each(values: &mut [f64], starts: &[usize]) {
    #[acc(parallel)]
    for row in 0..starts.len() - 1 {
        if starts[row] < starts[row + 1] {
            values[starts[row]] = row as f64;
        }
    }
}

/// Many of the rows are empty.
fn offsets(rows: usize) -> Vec<usize> {
    let lengths = (0..rows).map(|row| row * row % 7 * (row % 5));
    [2].into_iter().chain(lengths).scan(0, |total, length| Some(*total + length).inspect(|it| *total = *it)).collect()
}

fn updated(update: Update, starts: &[usize]) -> Vec<f64> {
    let mut values = random_vec(1, starts.iter().max().unwrap() + 3);
    update(&mut values, starts);
    values
}

#[test]
fn rows_between_offsets_that_never_fall_are_parallel() {
    let updates: [Update; _] = [by_indices, by_slices, by_windows, running_totals, reversals, first_of_each];
    for (number, update) in updates.into_iter().enumerate() {
        for starts in [offsets(2), offsets(sized(700, 300_000))] {
            compare(format_args!("update {number} of {} rows", starts.len() - 1), || updated(update, &starts));
        }
    }
}

#[test]
fn long_rows_need_no_check_of_their_own_and_are_shared_out() {
    let run = || drop(compare("long rows", || updated(by_indices, &[1, 9000, 9000, 9040, sized(17_000, 9_000_000)])));
    let Some(stderr) = Child::new().env("ACC_INFO", 1).run(run) else { return };
    assert!(stderr.contains("shares out the loop") && !stderr.contains("checks the index"), "{stderr}");
}

#[test]
fn offsets_that_fall_anywhere_give_the_serial_result() {
    for (row, start) in [(0, 30), (5, 0), (5, 60), (39, 1)] {
        let mut starts = offsets(39);
        starts[row] = start;
        for update in [by_indices, running_totals, first_of_each] {
            compare_with(Expect::Host, format_args!("{start} in row {row}"), || updated(update, &starts));
        }
    }
}

#[test]
fn all_cores_take_the_rows_only_if_the_offsets_never_fall() {
    let stderr = Child::new().without_driver(|| {
        let mut starts = offsets(120_000);
        let check = |update: Update, starts: &[usize]| {
            let on_all_cores = with_target(Target::Multicore, || updated(update, starts));
            assert_same("all cores", &on_all_cores, &serially(|| updated(update, starts)));
        };
        [by_indices, by_slices, by_windows].into_iter().for_each(|update| check(update, &starts));
        starts[100_001] = 0;
        check(running_totals, &starts);
    });
    let Some(stderr) = stderr else { return };
    let warnings = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("accel:")));
    assert!(matches!(warnings[..], [only] if only.contains("only if `starts` never falls")), "{stderr}");
}

#[test]
fn an_offset_past_the_end_gives_the_plain_panic() {
    let message = compare_panics("one too many", || vec![1.0; 5], |values| by_indices(values, &[0, 2, 6]));
    assert!(message.contains("the len is 5 but the index is 5"), "{message}");
}

#[offload]
fn in_blocks(values: &mut [f32], blocks: ArrayView1<i32>, starts: &[u32], rows: usize, columns: &[u32]) {
    #[acc(parallel)]
    for block in 0..rows {
        for row in blocks[block] as usize..blocks[block + 1] as usize {
            for k in starts[row] as usize..starts[row + 1] as usize {
                values[3 * k] += (columns[k] + columns[0]) as f32;
                values[3 * k + 2] -= block as f32;
            }
        }
    }
}

#[test]
fn only_the_elements_that_the_proof_needs_are_checked() {
    let starts = Vec::from_iter(offsets(12).into_iter().map(|start| start as u32));
    let columns = Vec::from_iter((0..starts[12]).rev());
    for (first, expect) in [(0, Expect::Device), (6, Expect::Host)] {
        let backwards = ndarray::arr1(&[-7, 9, 12, 9, 5, 9, 5, 9, first]);
        compare_with(expect, format_args!("from {first}"), || {
            let mut values = random_vec(1, 3 * columns.len());
            in_blocks(&mut values, backwards.slice(s![..;-2]), &starts, 3, &columns);
            values
        });
    }
}

struct Cells {
    starts: Vec<u32>,
    items: Vec<f32>,
}

impl Cells {
    #[offload]
    fn sort_each(&mut self) {
        #[acc(parallel)]
        for cell in 0..self.starts.len() - 1 {
            let own = &mut self.items[self.starts[cell] as usize..self.starts[cell + 1] as usize];
            for next in 1..own.len() {
                let mut at = next;
                while at > 0 && own[at - 1] > own[at] {
                    (own[at - 1], own[at]) = (own[at], own[at - 1]);
                    at -= 1;
                }
            }
        }
    }
}

#[test]
fn any_index_into_a_row_of_its_own_will_do() {
    let starts = offsets(sized(40, 100_000));
    let items = compare("insertion sort", || {
        let items = random_vec(1, *starts.last().unwrap());
        let mut cells = Cells { starts: starts.iter().map(|start| *start as u32).collect(), items };
        cells.sort_each();
        cells.items
    });
    assert!(starts.windows(2).all(|ends| items[ends[0]..ends[1]].is_sorted()));
}

#[offload]
fn halve(values: &mut Present<Vec<f64>>, starts: &Present<Vec<usize>>) {
    #[acc(parallel)]
    for row in 0..starts.len() - 1 {
        for k in starts[row]..starts[row + 1] {
            values[k] *= 0.5;
        }
    }
}

#[offload]
fn set_on_device(starts: &mut Present<Vec<usize>>, row: usize, start: usize) {
    #[acc(parallel)]
    for only in row..row + 1 {
        starts[only] = start;
    }
}

#[test]
fn the_check_holds_until_either_side_writes_the_offsets() {
    let Some(_device) = device() else { return };
    let (mut values, mut starts) = (Present::new(vec![1.0; 12]), Present::new(vec![0, 3, 5, 9, 12]));
    let mut launch = |starts: &Present<Vec<usize>>| {
        let (_, counts) = counted(|| accel_tests::on_gpu(Fusion::Auto, || halve(&mut values, starts)));
        (counts.kernel_launches, counts.host_nests)
    };
    assert_eq!([launch(&starts), launch(&starts)], [(2, 0), (1, 0)]);
    starts[2] = 2;
    assert_eq!(launch(&starts), (1, 1));
    only_on_gpu(Fusion::Auto, || set_on_device(&mut starts, 2, 4));
    assert_eq!([launch(&starts), launch(&starts)], [(2, 0), (1, 0)]);
    only_on_gpu(Fusion::Auto, || set_on_device(&mut starts, 3, 3));
    assert_eq!(launch(&starts), (1, 1));
    assert_eq!(values[..5], [64.0, 64.0, 128.0, 128.0, 64.0].map(f64::recip));
}
