//! The timeline of `ACC_TRACE`, in the JSON form of the Trace Event Format.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Track, say};
use crate::process::exit;
use crate::process::locks::lock;

/// The format groups threads into processes. These two process ids stand for the host and the GPUs.
const HOST: usize = 1;
const GPUS: usize = 2;

/// The timeline's file. Events are written as they end, so that a long run needs no memory for them.
pub(crate) struct Trace {
    epoch: Instant,
    /// The file, until the trace ends or a write fails.
    output: Mutex<Option<Output>>,
}

struct Output {
    file: BufWriter<File>,
    /// The rows that have been given their names.
    named: BTreeSet<(usize, usize)>,
}

impl Trace {
    pub(crate) fn create(path: &Path) -> io::Result<Trace> {
        let mut file = BufWriter::new(File::create(path)?);
        let name = |process: usize, name: &str| {
            format!(r#"{{"name":"process_name","ph":"M","pid":{process},"args":{{"name":"{name}"}}}}"#)
        };
        write!(file, "[\n{},\n{}", name(HOST, "host"), name(GPUS, "GPUs"))?;
        Ok(Trace { epoch: Instant::now(), output: Mutex::new(Some(Output { file, named: BTreeSet::new() })) })
    }

    pub(super) fn add(&self, name: impl Display, track: Track, start: Instant, duration: Duration) {
        let (process, thread) = match track {
            Track::Host => (HOST, thread_number()),
            Track::Gpu(track) => (GPUS, track + 1),
        };
        let [start, duration] =
            [start.saturating_duration_since(self.epoch), duration].map(|time| time.as_secs_f64() * 1e6);
        let name = escaped(&name.to_string());
        self.write(|Output { file, named }| {
            if named.insert((process, thread)) {
                let row = escaped(&row_name(track));
                write!(file, ",\n{{\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":{process},\"tid\":{thread},\"args\":{{\"name\":\"{row}\"}}}}")?;
            }
            write!(file, ",\n{{\"name\":\"{name}\",\"ph\":\"X\",\"pid\":{process},\"tid\":{thread},\"ts\":{start:.3},\"dur\":{duration:.3}}}")
        });
    }

    pub(super) fn finish(&self) {
        self.write(|Output { file, .. }| writeln!(file, "\n]").and_then(|()| file.flush()));
        *lock(&self.output) = None;
    }

    fn write(&self, write: impl FnOnce(&mut Output) -> io::Result<()>) {
        // In a forked child, the file and its lock are the parent's.
        if exit::is_forked() {
            return;
        }
        let mut output = lock(&self.output);
        if let Some(Err(error)) = output.as_mut().map(write) {
            say(format_args!("ACC_TRACE ends early, as its file cannot be written: {error}"));
            *output = None;
        }
    }
}

fn row_name(track: Track) -> String {
    match track {
        Track::Host => {
            std::thread::current().name().map_or_else(|| format!("thread {}", thread_number()), str::to_owned)
        }
        Track::Gpu(track) => format!("GPU {} {}", track / 3, ["kernels", "uploads", "downloads"][track % 3]),
    }
}

fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: Cell<usize> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}

fn escaped(text: &str) -> String {
    let escape =
        |c: char| if matches!(c, '"' | '\\' | '\0'..' ') { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_cannot_end_its_string() {
        assert_eq!(super::escaped("a\\\"ö\n"), r"a\u005c\u0022ö\u000a");
    }
}
