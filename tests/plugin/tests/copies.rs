//! Many distinct copies of a shared library with kernels load, run and unload in one process.

#![cfg(target_os = "linux")]

use std::time::Duration;
use std::{env, fs, thread};

use accel_tests::{Child, Driver, Resource, Scratch, Simulator, built_file, driver, simulator, thread_count};
use libloading::Library;

const COPIES: usize = 500;
/// Enough work to start the host's threads.
const PARALLEL_LENGTH: usize = 100_000;

struct Plugin(Library);

impl Plugin {
    fn load_copies(scratch: &Scratch, count: usize) -> Vec<Plugin> {
        let file = fs::read(built_file(env::current_exe().unwrap().with_file_name("libaccel_plugin.so"))).unwrap();
        let load = |number| {
            let path = scratch.library(&format!("copy{number}"));
            fs::write(&path, loaded_part(&file)).unwrap();
            // SAFETY: the library has no initialisers of its own.
            Plugin(unsafe { Library::new(&path) }.unwrap_or_else(|error| panic!("copy {number}: {error:?}")))
        };
        (0..count).map(load).collect()
    }

    fn check_sum(&self, start: usize, length: usize, on_gpu: bool) {
        // SAFETY: that is its signature.
        let sum = unsafe { self.0.get::<extern "C" fn(u64, usize, bool) -> u64>("plugin_sum") }.unwrap();
        assert_eq!(sum(start as u64, length, on_gpu), (start..start + length).sum::<usize>() as u64);
    }

    fn shutdown(&self) {
        // SAFETY: that is its signature.
        unsafe { self.0.get::<extern "C" fn()>("plugin_shutdown") }.unwrap()();
    }
}

/// An ELF file up to the end of its last segment. The debugging data that follows would fill the disk.
fn loaded_part(elf: &[u8]) -> &[u8] {
    let number =
        |at: usize, bytes: usize| elf[at..at + bytes].iter().rev().fold(0, |sum, byte| sum << 8 | *byte as usize);
    let segments = (0..number(56, 2)).map(|segment| number(32, 8) + segment * number(54, 2));
    &elf[..segments.map(|header| number(header + 8, 8) + number(header + 32, 8)).max().unwrap()]
}

fn mapped_copies() -> usize {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().filter(|line| line.contains("libcopy") && line.contains("r-xp")).count()
}

/// A new thread names itself only once it runs, and the kernel lists a joined one a little longer.
fn assert_threads_soon(holds: fn(usize) -> bool) {
    let is_so = |attempt| {
        thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 10 }));
        holds(thread_count("accel-"))
    };
    assert!((0..1000).any(is_so), "there are {} threads", thread_count("accel-"));
}

fn if_simulated(check: impl FnOnce(&Simulator)) {
    if driver() == Driver::Simulator {
        check(&simulator().unwrap());
    }
}

#[test]
fn five_hundred_copies_load_run_and_unload() {
    let scratch = Scratch::new();
    Child::new().run(|| {
        let threads = thread_count("");
        let plugins = Plugin::load_copies(&scratch, COPIES);
        assert_eq!((mapped_copies(), thread_count("")), (COPIES, threads));
        if_simulated(|simulator| assert_eq!(simulator.calls(), 0, "an unused copy costs the driver nothing"));

        // All hold the GPU at once. A real one has no room for a context for each.
        plugins.iter().enumerate().for_each(|(number, plugin)| plugin.check_sum(number, 100, true));
        if_simulated(|simulator| assert_eq!(simulator.live(Resource::Module), COPIES as u64));

        // A copy still works after those before it have gone.
        for plugin in plugins {
            plugin.check_sum(2, 100, true);
            plugin.check_sum(3, PARALLEL_LENGTH, false);
            assert_threads_soon(|count| count > 0);
            plugin.shutdown();
        }
        assert_threads_soon(|count| count == 0);
        assert_eq!(mapped_copies(), 0);
        if_simulated(|simulator| assert_eq!(Resource::ALL.map(|resource| simulator.live(resource)), [0; 6]));
    });
}

#[test]
fn a_copy_that_is_unloaded_with_no_shutdown_releases_the_gpu() {
    let scratch = Scratch::new();
    Child::new().on_simulator(|simulator| {
        Plugin::load_copies(&scratch, 1)[0].check_sum(1, 100, true);
        assert_eq!((mapped_copies(), Resource::ALL.map(|resource| simulator.live(resource))), (0, [0; 6]));
    });
}

#[test]
fn a_thread_that_used_a_copy_can_end_after_it_is_unloaded() {
    let scratch = Scratch::new();
    Child::new().run(|| {
        let use_and_unload = || {
            let plugins = Plugin::load_copies(&scratch, 1);
            [true, false].into_iter().for_each(|on_gpu| plugins[0].check_sum(1, PARALLEL_LENGTH, on_gpu));
            plugins[0].shutdown();
            drop(plugins);
            mapped_copies()
        };
        assert_eq!(thread::scope(|scope| scope.spawn(use_and_unload).join().unwrap()), 0);
    });
}
