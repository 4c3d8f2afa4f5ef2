//! Running totals, and the elements that they index.

use accel_runtime::{Fusion, offload};
use accel_tests::{
    Child, Expect, compare, compare_with, device, on_gpu, panic_message, random_array, random_vec, sized,
};
use ndarray::{Array2, ShapeBuilder, Zip};

use super::{lengths, small};

#[offload]
fn offsets(starts: &mut [usize], lengths: &[u8], first: usize) -> usize {
    let mut total = first;
    #[acc(parallel)]
    for row in 0..lengths.len() {
        starts[row] = total;
        total += usize::from(lengths[row]);
    }
    total
}

#[offload]
fn keep_positive(kept: &mut [f32], values: &[f32]) -> usize {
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

#[test]
fn offsets_and_compaction_at_the_edges_of_runs() {
    for length in lengths() {
        compare(length, || {
            let (mut starts, mut kept) = (vec![0; length], vec![-7.0; length]);
            let totals = (
                offsets(&mut starts, &random_vec(1, length), 1 << 40),
                keep_positive(&mut kept, &random_vec(2, length)),
            );
            (starts, kept, totals)
        });
    }
}

macro_rules! in_place {
    ($($integer:ident)*) => {$(
        #[test]
        fn $integer() {
            #[offload]
            fn accumulate(values: &mut [$integer], peaks: &mut [$integer]) -> [$integer; 3] {
                let (mut sum, mut peak, mut odd) = (5 as $integer, $integer::MIN, 0);
                #[acc(parallel)]
                for (value, out) in values.iter_mut().zip(peaks).rev() {
                    let own = *value;
                    sum = sum.wrapping_sub(own);
                    peak = peak.max(own);
                    odd ^= own;
                    (*value, *out) = (sum, peak ^ odd);
                }
                [sum, peak, odd]
            }
            let length = sized(5000, 3_000_017);
            compare("three totals", || {
                let (mut values, mut peaks) = (random_vec(1, length), vec![0; length]);
                let totals = accumulate(&mut values, &mut peaks);
                (values, peaks, totals)
            });
        }
    )*};
}

in_place!(i8 u16 i32 u64);

struct Split {
    bright: Vec<[u32; 2]>,
    dark: Vec<u8>,
    counts: (u32, i32),
}

impl Split {
    #[offload]
    fn sort(&mut self, image: &Array2<u8>) {
        #[acc(parallel)]
        for i in 0..image.nrows() {
            for j in 1..image.ncols() {
                if image[[i, j]] > 200 {
                    self.bright[self.counts.0 as usize] = [i as u32, j as u32];
                    self.counts.0 += 1;
                } else {
                    self.dark[self.counts.1 as usize] = image[[i, j - 1]];
                    self.counts.1 += 1;
                }
            }
        }
    }
}

#[test]
fn two_levels_keep_the_order_of_their_loops_in_any_layout() {
    let (n, m) = (sized(61, 1501), sized(83, 1003));
    for is_fortran in [false, true] {
        compare(is_fortran, || {
            let mut split = Split { bright: vec![[9; 2]; n * m], dark: vec![9; n * m + 4], counts: (0, 4) };
            split.sort(&random_array(1, (n, m).set_f(is_fortran)));
            (split.bright, split.dark, split.counts)
        });
    }
}

#[offload]
fn neighbour_lists(starts: &mut [usize], list: &mut [u32], x: &[f32]) -> usize {
    let mut next = 0;
    #[acc(parallel)]
    for i in 0..x.len() {
        starts[i] = next;
        for j in 0..x.len() {
            if j == i || (x[i] - x[j]).abs() > 0.1 {
                continue;
            }
            next += 1;
            list[next - 1] = j as u32;
        }
    }
    next
}

#[offload]
fn decode_runs(out: &mut [u8], values: &[u8], repeats: &[usize]) -> usize {
    let mut end = 0;
    #[acc(parallel)]
    for (&value, &count) in values.iter().zip(repeats) {
        for k in 0..count {
            out[end + k] = value;
        }
        end += count;
    }
    #[acc(parallel)]
    for (&value, &count) in values.iter().zip(repeats) {
        out[end..end + count].fill(!value);
        end += count;
    }
    #[acc(parallel)]
    for &value in values {
        let next = end + usize::from(value % 3);
        for k in end..next {
            out[k] = k as u8;
        }
        end += usize::from(value % 3);
    }
    end
}

#[offload]
fn pairs_from_the_end(out: &mut [f64], flags: &mut [u8], values: &[f64]) -> (usize, f64) {
    let (mut free, mut sum) = (out.len() / 2, 0.0);
    #[acc(parallel, reduction(+: sum))]
    values.iter().enumerate().for_each(|(i, &value)| {
        flags[i] = u8::from(value < 3.0);
        let before = free;
        if flags[i] == 1 {
            out[2 * before - 1] = i as f64;
            free -= 1;
            out[2 * free] = value;
        }
        sum += value;
    });
    (free, sum)
}

#[test]
fn an_iteration_may_claim_several_elements() {
    let (few, many) = (sized(150, 5000), sized(3000, 1_000_003));
    compare("neighbours", || {
        let (mut starts, mut list) = (vec![0; few], vec![0; few * few / 4]);
        (neighbour_lists(&mut starts, &mut list, &random_vec(1, few)), starts, list)
    });
    compare("runs", || {
        let (mut out, repeats) =
            (vec![0; 10 * many], Vec::from_iter(small(2, many, 5).into_iter().map(|n| n as usize)));
        (decode_runs(&mut out, &random_vec(3, many), &repeats), out)
    });
    compare("pairs", || {
        let (mut out, mut flags) = (vec![-1.0; 2 * many], vec![1; many]);
        (pairs_from_the_end(&mut out, &mut flags, &small(4, many, 7)), out, flags)
    });
}

/// In each of these, two iterations may write one element.
#[offload]
fn overlapping(kind: usize, out: &mut [u8], values: &[u8]) -> usize {
    let (mut count, mut narrow) = (8, 0u8);
    if kind == 0 {
        #[acc(parallel)]
        for &value in values {
            out[count] = value;
            count += usize::from(value > 99);
        }
    } else if kind == 1 {
        #[acc(parallel)]
        for &value in values {
            (out[count], out[count + 1]) = (value, !value);
            count += 1;
        }
    } else if kind == 2 {
        #[acc(parallel)]
        for &value in values {
            out[usize::from(narrow)] = value;
            narrow = narrow.wrapping_add(1);
        }
    } else if kind == 3 {
        #[acc(parallel)]
        for (i, &value) in values.iter().enumerate() {
            out[count] = value;
            if i % 3 == 0 {
                continue;
            }
            count += 1;
        }
    } else if kind == 4 {
        #[acc(parallel)]
        for (i, &value) in values.iter().enumerate() {
            if i % 3 == 2 {
                count -= 1;
            } else {
                out[count] = value;
                count += 1;
            }
        }
    } else {
        #[acc(parallel)]
        for i in 0..values.len() {
            if out[i + 8] > 99 {
                out[count] = out[i + 8];
                count += 1;
            }
        }
    }
    count
}

#[test]
fn elements_outside_a_claim_keep_the_serial_order() {
    for kind in 0..6 {
        compare_with(Expect::Host, kind, || {
            let mut out = random_vec(1, 700);
            (overlapping(kind, &mut out, &random_vec(2, 600)), out)
        });
    }
}

#[offload]
fn number_cells(numbers: &mut Array2<usize>) {
    let mut next = 0;
    #[acc(parallel)]
    Zip::from(numbers).for_each(|number| {
        *number = next;
        next += 1;
    });
}

#[test]
fn the_order_of_a_zip_is_left_to_ndarray() {
    let Some(_device) = device() else { return };
    let message = panic_message(|| on_gpu(Fusion::Never, || number_cells(&mut Array2::zeros((3, 4).f()))));
    assert!(message.contains("the order of a `Zip`"), "{message}");
}

#[test]
fn a_list_that_is_too_short_fails() {
    let Some(_device) = device() else { return };
    let message = panic_message(|| on_gpu(Fusion::Never, || keep_positive(&mut [0.0; 999], &[1.0; 1000])));
    assert!(message.contains("`kept` has the shape [999], but the index is [999]"), "{message}");
}

#[test]
fn a_collect_after_a_filter_keeps_the_order() {
    #[offload]
    fn picked(values: &mut [f32], grid: &Array2<u8>) -> (Vec<f32>, Vec<(usize, u8)>, Vec<usize>) {
        #[acc(parallel)]
        values.iter_mut().for_each(|value| *value *= 2.0);
        #[acc(parallel)]
        let mut positive: Vec<f32> = values.iter().copied().filter(|value| *value > 0.0).collect();
        #[acc(parallel)]
        positive.iter_mut().for_each(|value| *value += 1.0);
        #[acc(parallel)]
        let odd =
            grid.iter().enumerate().skip(2).filter_map(|(k, &x)| (x % 2 == 1).then_some((k, x))).collect::<Vec<_>>();
        let n = values.len();
        #[acc(parallel)]
        let rises: Vec<usize> =
            (1..n).filter(|&i| values[i] > values[i - 1]).map(|i| i * 3).filter(|i| i % 2 == 0).collect();
        (positive, odd, rises)
    }
    for length in lengths() {
        compare(length, || picked(&mut random_vec(1, length), &random_array(2, (length / 7, 7))));
    }
}

#[test]
fn a_collect_of_a_few_among_too_many_runs_as_written() {
    #[offload]
    fn few(marks: &mut [u8], end: usize) -> Vec<[u64; 32]> {
        #[acc(parallel)]
        marks.iter_mut().for_each(|mark| *mark += 1);
        #[acc(parallel)]
        (0..end).filter(|&i| i < marks.len() && marks[i] == 1).map(|i| [i as u64; 32]).collect()
    }
    let Some(report) = Child::new().on_simulator(|_| assert_eq!(few(&mut [0, 4, 0], 9_000_000), [[0; 32], [2; 32]]))
    else {
        return;
    };
    assert!(report.contains("would take more than 2 GiB"), "{report}");
}
