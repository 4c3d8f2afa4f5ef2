//! The memory that each iteration of a launch touches, and so which iterations of two launches must keep their order.

use std::ops::Range;

pub(super) const LINE_BYTES: i128 = 64;

/// Addresses that move up with the iterations.
#[derive(Clone, Debug)]
pub(crate) struct Band {
    /// The iterations that touch the band.
    pub(super) iterations: Range<u64>,
    /// The addresses that iteration 0 would touch.
    pub(super) bytes: Range<i128>,
    /// How many bytes the band moves in each iteration. It is not negative.
    pub(super) step: i128,
    pub(super) writes: bool,
}

/// The bands of one launch along one loop, whose iterations are independent of each other.
#[derive(Debug)]
pub(crate) struct Sweep {
    pub(crate) iterations: u64,
    pub(super) bands: Vec<Band>,
    /// How many iterations store to one cache line. `before_in_line` of those would precede iteration 0.
    pub(super) per_line: u64,
    before_in_line: u64,
}

pub(super) fn meet<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Range<T> {
    a.start.max(b.start)..a.end.min(b.end)
}

pub(super) fn hull<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Range<T> {
    a.start.min(b.start)..a.end.max(b.end)
}

impl Band {
    /// A band with a negative `step` is taken to touch all its addresses in each iteration.
    pub(crate) fn new(iterations: Range<u64>, bytes: Range<i128>, step: i128, writes: bool) -> Band {
        let [first, last] = [iterations.start, iterations.end - 1].map(|iteration| i128::from(iteration) * step);
        if step < 0 {
            Band { iterations, bytes: bytes.start + last..bytes.end + first, step: 0, writes }
        } else {
            Band { iterations, bytes, step, writes }
        }
    }

    /// The addresses that some iterations touch, and those in between.
    pub(super) fn bytes_of(&self, iterations: &Range<u64>) -> Range<i128> {
        let Range { start, end } = meet(iterations, &self.iterations);
        if start >= end {
            return 0..0;
        }
        self.bytes.start + self.step * i128::from(start)..self.bytes.end + self.step * i128::from(end - 1)
    }

    pub(super) fn all_bytes(&self) -> Range<i128> {
        self.bytes_of(&self.iterations)
    }

    /// The iterations in `among` that touch any of these addresses.
    pub(super) fn touching(&self, among: &Range<u64>, bytes: &Range<i128>) -> Option<Range<u64>> {
        if meet(&self.bytes_of(among), bytes).is_empty() {
            return None;
        }
        let among = meet(among, &self.iterations);
        if self.step == 0 {
            return Some(among);
        }
        let first = (bytes.start - self.bytes.end).div_euclid(self.step) + 1;
        let last = (bytes.end - 1 - self.bytes.start).div_euclid(self.step);
        let [start, end] = [first, last + 1].map(|end| end.clamp(among.start.into(), among.end.into()) as u64);
        Some(start..end).filter(|iterations| !iterations.is_empty())
    }

    /// Whether the two bands overlap and one writes, so that the order of their launches may show.
    pub(super) fn conflicts_with(&self, other: &Band) -> bool {
        (self.writes || other.writes) && !meet(&self.all_bytes(), &other.all_bytes()).is_empty()
    }
}

impl Sweep {
    /// Joins the bands that move together, side by side, as the rows of a stencil do.
    pub(crate) fn new(iterations: u64, bands: impl Iterator<Item = Band>) -> Sweep {
        let mut bands = Vec::from_iter(bands.filter(|band| !band.bytes.is_empty()));
        bands.sort_by_key(|band| (band.writes, band.step, band.bytes.start));
        bands.dedup_by(|next, last| {
            let joins = (next.writes, next.step) == (last.writes, last.step)
                && next.bytes.start <= last.bytes.end + last.step
                && !meet(&next.iterations, &last.iterations).is_empty();
            if joins {
                (last.bytes, last.iterations) =
                    (hull(&last.bytes, &next.bytes), hull(&last.iterations, &next.iterations));
            }
            joins
        });
        let stores = bands.iter().find(|band| band.writes && band.step > 0 && LINE_BYTES % band.step == 0);
        let in_iterations =
            |band: &Band| [LINE_BYTES, band.bytes.start.rem_euclid(LINE_BYTES)].map(|it| it / band.step);
        let [per_line, before_in_line] = stores.map_or([1, 0], in_iterations).map(|it| it as u64);
        Sweep { iterations, bands, per_line, before_in_line }
    }

    /// The same sweep with no regard for cache lines, for bands that stand for rows whose lines start at other columns.
    pub(super) fn without_lines(self) -> Sweep {
        Sweep { per_line: 1, ..self }
    }

    /// The iterations in `among` that together store to whole cache lines.
    pub(super) fn whole_lines(&self, among: &Range<u64>) -> Range<u64> {
        let past_line = |iteration: u64| (self.before_in_line + iteration) % self.per_line;
        let start = (among.start + (self.per_line - past_line(among.start)) % self.per_line).min(among.end);
        start..among.end.saturating_sub(past_line(among.end)).max(start)
    }

    /// About how many iterations the launch must stay behind the one before it: the radius of a stencil.
    pub(super) fn lag(&self) -> f64 {
        let lag = |band: &Band| ((band.bytes.end - band.bytes.start) as f64 / band.step as f64 - 1.0) / 2.0;
        self.bands.iter().filter(|band| band.step > 0).map(lag).fold(0.0, f64::max)
    }
}
