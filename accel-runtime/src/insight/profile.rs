//! The table of `ACC_TIME`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::region::{MOVED, Region};
use super::{Activity, Bytes, Direction, NestName};
use crate::process::fork::PerProcess;

#[derive(Clone, Copy, Default)]
struct Row {
    calls: u64,
    time: Duration,
    /// The bytes of the arrays that a nest uses, or of a copy.
    used: u64,
    /// The bytes that went to the device and to the host.
    moved: [u64; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Category {
    Regions,
    DeviceNests,
    HostNests,
    Copies,
    Registrations,
    Waits,
}

impl Category {
    fn title(self) -> &'static str {
        match self {
            Category::Regions => "region",
            Category::DeviceNests => "nest on the GPU",
            Category::HostNests => "nest on the host",
            Category::Copies => "copies of",
            Category::Registrations => "registration of",
            Category::Waits => "host waits for",
        }
    }
}

/// The rows of the table, by their category and their name in it.
static ROWS: PerProcess<BTreeMap<(Category, String), Row>> = PerProcess::new();

/// Calls `change` on each row that the activity counts in, with the bytes that it uses.
fn each_row(activity: &Activity, mut change: impl FnMut(&mut Row, u64)) {
    let nest = |category: Category, (nest, bytes): &(NestName, u64)| (category, nest.to_string(), *bytes);
    let parts = match activity {
        Activity::Kernel(nests) => nests.iter().map(|each| nest(Category::DeviceNests, each)).collect(),
        Activity::HostNest(name, bytes) => vec![nest(Category::HostNests, &(*name, *bytes))],
        Activity::Copy { array, bytes, .. } => vec![(Category::Copies, array.to_string(), *bytes)],
        Activity::Register(array, bytes) => vec![(Category::Registrations, array.to_string(), *bytes)],
        // The bytes were counted when they were pinned.
        Activity::Unregister(array, _) => vec![(Category::Registrations, array.to_string(), 0)],
        Activity::Wait(awaited) => vec![(Category::Waits, awaited.to_string(), 0)],
    };
    let mut rows = ROWS.lock();
    parts.into_iter().for_each(|(category, name, bytes)| change(rows.entry((category, name)).or_default(), bytes));
}

pub(super) fn count(activity: &Activity) {
    let moved = match *activity {
        Activity::Copy { direction: Direction::ToDevice, bytes, .. } => [bytes, 0],
        Activity::Copy { bytes, .. } => [0, bytes],
        _ => [0; 2],
    };
    MOVED.set([0, 1].map(|side| MOVED.get()[side] + moved[side]));
    each_row(activity, |row, used| row.add(Row { calls: 1, used, moved, ..Row::default() }));
}

/// Adds an activity's time to its rows. The nests of a pass share it equally.
pub(super) fn add_time(activity: &Activity, duration: Duration) {
    let shares = if let Activity::Kernel(nests) = activity { nests.len() as u32 } else { 1 };
    each_row(activity, |row, _| row.time += duration / shares);
}

pub(super) fn add_region(region: Region, time: Duration, moved: [u64; 2]) {
    ROWS.lock().entry((Category::Regions, region.to_string())).or_default().add(Row { calls: 1, time, moved, used: 0 });
}

impl Row {
    fn add(&mut self, other: Row) {
        (self.calls, self.time, self.used) = (self.calls + other.calls, self.time + other.time, self.used + other.used);
        self.moved = [0, 1].map(|side| self.moved[side] + other.moved[side]);
    }

    fn columns(&self) -> [String; 6] {
        let size = |bytes: u64| if bytes == 0 { "-".to_owned() } else { Bytes(bytes).to_string() };
        let (seconds, bytes) = (self.time.as_secs_f64(), self.used.max(self.moved[0] + self.moved[1]));
        let rate =
            if bytes == 0 || seconds == 0.0 { "-".to_owned() } else { format!("{:.1}", bytes as f64 / seconds / 1e9) };
        let used = if self.moved == [0; 2] { self.used } else { 0 };
        [
            self.calls.to_string(),
            format!("{:.3}", seconds * 1e3),
            size(used),
            size(self.moved[0]),
            size(self.moved[1]),
            rate,
        ]
    }
}

pub(super) fn table() -> String {
    let rows = ROWS.lock();
    let line = |columns: [String; 6], name: &str| {
        format!("\n{}  {name}", columns.map(|column| format!("{column:>11}")).concat())
    };
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|((category, _), row)| (*category, std::cmp::Reverse(row.time)));
    let mut text = "where the time went".to_owned();
    for category in rows.chunk_by(|a, b| a.0.0 == b.0.0) {
        let title = category[0].0.0.title();
        text += &line(["calls", "ms", "used", "to device", "to host", "GB/s"].map(str::to_owned), title);
        text.extend(category.iter().map(|((_, name), row)| line(row.columns(), name)));
    }
    text
}
