//! A process that runs for long does not grow, and one that is killed leaves nothing on the device.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, thread};

use accel_runtime::{Present, memory_report, offload, stats};
use accel_tests::{Child, Driver, driver};

/// Counts the bytes that Rust code in this executable holds.
struct Counting;

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub(crate) fn heap_bytes() -> isize {
    HEAP_BYTES.load(Relaxed)
}

/// With the driver's own memory. Only Linux says.
fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}

/// Sets the first elements from the last ones, so that a long array costs the simulator little.
#[offload]
fn region(values: &mut [u64], count: usize) {
    let last = values.len() - 1;
    #[acc(data(copy(values)))]
    {
        #[acc(parallel)]
        for i in 0..count {
            values[i] += values[last];
        }
    }
}

#[test]
fn a_hundred_thousand_regions_of_varying_sizes_keep_all_memory_flat() {
    Child::new().env("ACC_DEVICE_TYPE", "nvidia").run(|| {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut run_regions = |regions: u64| {
            for number in 1..=regions {
                // Every hundredth is pinned.
                let length = if number % 100 == 0 { rng.usize(33_000..100_000) } else { rng.usize(40..4000) };
                let (mut values, count) = (vec![number; length], rng.usize(1..40));
                region(&mut values, count);
                assert_eq!(values[count - 1..=count], [2 * number, number]);
                assert_eq!((stats().pinned_bytes, stats().device_bytes), (0, 0));
            }
            (heap_bytes(), memory_report().unwrap().pooled_bytes, resident_kib())
        };
        let (early, late) = (run_regions(20_000), run_regions(80_000));
        // One byte for each region would show.
        assert!(late.0 - early.0 < 40_000, "the heap grew from {} to {}", early.0, late.0);
        assert!(late.1 <= early.1 + early.1 / 4, "the pool grew from {} to {}", early.1, late.1);
        assert!(late.2 <= early.2.map(|kib| kib + 4096), "the process grew from {:?} to {:?} KiB", early.2, late.2);
        assert_eq!((stats().device_nests, stats().registrations), (100_000, 1000));
    });
}

#[test]
#[ignore = "a simulated device is a part of its process, so this needs a real GPU to itself"]
fn a_killed_process_leaves_nothing_on_the_device() {
    const VICTIM: &str = "ACCEL_TEST_CHILD_VICTIM";
    const HELD: u64 = 1 << 30;
    assert_eq!(driver(), Driver::Gpu);
    if env::var_os(VICTIM).is_some() {
        let values = Present::new(vec![1_u8; HELD as usize]);
        Present::prefetch(&values).unwrap();
        println!("\n{VICTIM}");
        thread::sleep(Duration::from_secs(600));
    }
    let _lock = accel_tests::lock();
    let free = || memory_report().unwrap().free_bytes;
    let before = free();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture", "--ignored"]);
    let mut victim = command.env(VICTIM, "1").stdout(Stdio::piped()).spawn().unwrap();
    let has_mapped = BufReader::new(victim.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == VICTIM);
    let during = free();
    victim.kill().and_then(|()| victim.wait()).unwrap();
    assert!(has_mapped && during + HELD <= before, "{during} bytes were free, of {before}");
    let is_back = |_| {
        thread::sleep(Duration::from_millis(10));
        free() >= before
    };
    assert!((0..1000).any(is_back), "{} bytes are free, of {before}", free());
}
