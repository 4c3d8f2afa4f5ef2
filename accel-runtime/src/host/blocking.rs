//! An order for the iterations of several launches, in which each uses memory that is still in the cache.
//!
//! Each launch's iterations are shared out among *tiles*. A tile keeps those that depend on nothing outside it, so it
//! narrows from one launch to the next, and tiles need not wait for each other. Within one, the launches advance
//! together as a wavefront. What the tiles leave, the *seams*, runs afterwards, launch by launch. No iteration runs twice.

use std::ops::Range;

use super::sweep::{Band, Sweep};
use super::workers::part_of;

/// A launch that advances by at least this many iterations in a round is worth cutting only between cache lines.
const MIN_ALIGNED_ITERATIONS: u64 = 256;

/// An iteration that touches the band `own` must follow those of the `earlier` launch that touch its bytes in `other`.
struct Dependence<'a> {
    own: &'a Band,
    earlier: usize,
    other: &'a Band,
}

pub(super) struct Blocking<'a> {
    sweeps: &'a [&'a Sweep],
    /// The dependences of each launch, those on the nearest earlier launch first.
    dependences: Vec<Vec<Dependence<'a>>>,
    /// For each tile, its iterations of each launch.
    tiles: Vec<Vec<Range<u64>>>,
}

impl<'a> Blocking<'a> {
    pub(super) fn new(sweeps: &'a [&'a Sweep], tiles: u64) -> Blocking<'a> {
        let dependences_of = |launch: usize| {
            let others =
                (0..launch).rev().flat_map(|earlier| sweeps[earlier].bands.iter().map(move |it| (earlier, it)));
            let pairs = others.flat_map(|(earlier, other)| {
                sweeps[launch].bands.iter().map(move |own| Dependence { own, earlier, other })
            });
            pairs.filter(|pair| pair.own.conflicts_with(pair.other)).collect()
        };
        let dependences = (0..sweeps.len()).map(dependences_of).collect();
        let mut blocking = Blocking { sweeps, dependences, tiles: Vec::new() };
        blocking.tiles = (0..tiles).map(|tile| blocking.tile(tile, tiles)).collect();
        blocking
    }

    fn tile(&self, tile: u64, tiles: u64) -> Vec<Range<u64>> {
        let mut kept: Vec<Range<u64>> = Vec::new();
        for (sweep, dependences) in self.sweeps.iter().zip(&self.dependences) {
            let mut range = part_of(sweep.iterations, tile, tiles);
            for Dependence { own, earlier, other } in dependences {
                for outside in [0..kept[*earlier].start, kept[*earlier].end..u64::MAX] {
                    if let Some(lost) = own.touching(&range, &other.bytes_of(&outside)) {
                        let keeps_front = lost.start - range.start >= range.end - lost.end;
                        range = if keeps_front { range.start..lost.start } else { lost.end..range.end };
                    }
                }
            }
            kept.push(range);
        }
        kept
    }

    /// Walks a tile as a wavefront, and calls `run` with the round, each launch that can advance, and its iterations.
    pub(super) fn walk(&self, tile: usize, rounds: u64, mut run: impl FnMut(u64, usize, Range<u64>)) {
        let tile = &self.tiles[tile];
        let mut left = tile.clone();
        for round in 0..rounds {
            for (launch, dependences) in self.dependences.iter().enumerate() {
                let Range { start, end } = tile[launch];
                let mut ready = left[launch].start..start + part_of(end - start, round, rounds).end;
                for Dependence { own, earlier, other } in dependences {
                    if let Some(blocked) = own.touching(&ready, &other.bytes_of(&left[*earlier])) {
                        ready.end = blocked.start;
                    }
                }
                // A vector that straddles two lines takes twice as long to load or store.
                let is_aligned = (end - start) / rounds >= MIN_ALIGNED_ITERATIONS;
                let lines = if is_aligned { self.sweeps[launch].whole_lines(&ready) } else { ready.clone() };
                let last = if ready.end == end { end } else { lines.end };
                for part in [ready.start..lines.start, lines.start..last].into_iter().filter(|part| !part.is_empty()) {
                    left[launch].start = part.end;
                    run(round, launch, part);
                }
            }
        }
    }

    /// The iterations of a launch that are in no tile. They must follow all tiles, and the seams of earlier launches.
    pub(super) fn seams(&self, launch: usize) -> Vec<Range<u64>> {
        let tiles = || self.tiles.iter().map(|tile| &tile[launch]);
        let starts = [0].into_iter().chain(tiles().map(|tile| tile.end));
        let ends = tiles().map(|tile| tile.start).chain([self.sweeps[launch].iterations]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|seam| !seam.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use accel_tests::random_vec;

    use super::*;

    /// A band as it was given: its iterations, its first bytes, its step, and whether it writes.
    type Given = (Range<u64>, Range<i128>, i128, bool);

    /// Launches on three arrays that are mostly stencils, with some fixed, strided, falling and partial bands.
    fn random_launches(seed: u64) -> Vec<(u64, Vec<Given>)> {
        let mut numbers = random_vec::<u64>(seed, 400).into_iter();
        let mut below = |end: u64| numbers.next().unwrap().wrapping_mul(0x9E37_79B9_7F4A_7C15).swap_bytes() % end;
        let (rows, is_wild) = (4 + below(28), below(2) == 0);
        let launch = |_| {
            let count = if is_wild && below(4) == 0 { 1 + below(rows) } else { rows - below(3) };
            let band = |_| {
                let step = if is_wild && below(5) == 0 { [0, 1, 8, -4][below(4) as usize] } else { 4 };
                let start =
                    1000 * below(3) + 200 + below(12) + if is_wild && below(9) == 0 { below(4 * rows) } else { 0 };
                let first = if below(6) == 0 { below(count) } else { 0 };
                let iterations = first..if below(6) == 0 { first + 1 } else { count };
                (iterations, start.into()..(start + 1 + below(9)).into(), step, below(2) == 0)
            };
            (count, (0..3).map(band).collect())
        };
        (0..2 + seed % 7).map(launch).collect()
    }

    fn sweep((iterations, bands): &(u64, Vec<Given>)) -> Sweep {
        let band = |(iterations, bytes, step, writes): Given| Band::new(iterations, bytes, step, writes);
        Sweep::new(*iterations, bands.iter().cloned().map(band))
    }

    fn conflict((first, p): (&[Given], u64), (second, q): (&[Given], u64)) -> bool {
        let at = |(iterations, bytes, step, _): &Given, iteration: u64| {
            let moved = step * i128::from(iteration);
            if iterations.contains(&iteration) { bytes.start + moved..bytes.end + moved } else { 0..0 }
        };
        let overlap = |a: Range<i128>, b: Range<i128>| a.start.max(b.start) < a.end.min(b.end);
        first.iter().any(|a| second.iter().any(|b| (a.3 || b.3) && overlap(at(a, p), at(b, q))))
    }

    #[test]
    fn each_iteration_runs_once_and_after_all_that_it_conflicts_with() {
        let mut in_tiles = 0;
        for seed in 0..300 {
            let (launches, tiles, rounds) = (random_launches(seed), 1 + seed % 4, 1 + seed % 11);
            let sweeps = Vec::from_iter(launches.iter().map(sweep));
            let sweeps = Vec::from_iter(&sweeps);
            let blocking = Blocking::new(&sweeps, tiles);

            // For each iteration, its tile unless it is in a seam, and its turn.
            let mut when = Vec::from_iter(launches.iter().map(|(count, _)| vec![None; *count as usize]));
            let mut turns = 0..;
            let mut note = |tile: Option<usize>, launch: usize, range: Range<u64>| {
                let now = (tile, turns.next());
                range.for_each(|it| assert_eq!(when[launch][it as usize].replace(now), None, "seed {seed}"));
            };
            (0..tiles as usize)
                .for_each(|tile| blocking.walk(tile, rounds, |_, launch, it| note(Some(tile), launch, it)));
            for launch in 0..launches.len() {
                blocking.seams(launch).into_iter().for_each(|seam| note(None, launch, seam));
            }

            let all = || (0..launches.len()).flat_map(|launch| (0..launches[launch].0).map(move |it| (launch, it)));
            for (later, q) in all() {
                let (tile, turn) = when[later][q as usize].unwrap_or_else(|| panic!("seed {seed}: one never ran"));
                in_tiles += usize::from(later > 0 && tile.is_some());
                for (earlier, p) in all().take_while(|(earlier, _)| *earlier < later) {
                    let (own_tile, own_turn) = when[earlier][p as usize].unwrap();
                    let is_ordered = own_turn < turn && (tile.is_none() || tile == own_tile);
                    assert!(is_ordered || !conflict((&launches[earlier].1, p), (&launches[later].1, q)), "seed {seed}");
                }
            }
        }
        assert!(in_tiles > 5000, "only {in_tiles} iterations of later launches were in tiles");
    }

    #[test]
    fn long_runs_of_small_elements_are_cut_between_cache_lines() {
        let (count, first_byte) = (3000, 20);
        let step = |step: i128| {
            let [from, to] = [step % 2, 1 - step % 2].map(|array| (array << 20) + first_byte);
            sweep(&(count, vec![(0..count, from - 4..from + 8, 4, false), (0..count, to..to + 4, 4, true)]))
        };
        let sweeps = Vec::from_iter((0..3).map(step));
        let (sweeps, mut ends) = (Vec::from_iter(&sweeps), [[0].to_vec(), [0].to_vec(), [0].to_vec()]);
        Blocking::new(&sweeps, 1).walk(0, 3, |_, launch, range| {
            assert_eq!(ends[launch].last(), Some(&range.start));
            ends[launch].push(range.end);
        });
        assert_eq!(ends, [[0, 11, 987, 1995, 3000], [0, 11, 971, 1979, 3000], [0, 11, 955, 1963, 3000]]);
    }

    #[test]
    fn steps_of_a_stencil_follow_each_other_by_one_row_and_leave_thin_seams() {
        let (row, rows, steps) = (100, 1000, 8);
        let step = |step: i128| {
            let [from, to] = [step % 2, 1 - step % 2].map(|array| array << 20);
            sweep(&(
                rows,
                vec![(0..rows, from..from + 3 * row, row, false), (0..rows, to + row..to + 2 * row, row, true)],
            ))
        };
        let sweeps = Vec::from_iter((0..steps).map(step));
        let sweeps = Vec::from_iter(&sweeps);
        let blocking = Blocking::new(&sweeps, 4);
        assert_eq!(blocking.seams(7), [243..257, 493..507, 743..757]);

        let mut front = 0;
        blocking.walk(1, 250, |_, launch, range| {
            front = if launch == 0 { range.end } else { front };
            assert!(front - range.start <= 2 * steps as u64 + 1, "{launch} is at {range:?}, and the first at {front}");
        });
    }
}
