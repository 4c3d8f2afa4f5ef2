//! What needs a process of its own: settings, failures of the driver, and the exit.

mod absent;
mod advice;
mod answers;
mod caches;
mod debugging;
mod devices;
mod drivers;
mod embedded;
mod endurance;
mod exit;
mod faults;
mod foreign;
#[cfg(target_os = "linux")]
mod forks;
mod images;
mod insight;
mod interop;
mod limits;
mod memory;
mod messages;
mod overlap;
mod programs;
mod properties;
mod replays;
mod settings;
mod staging;
mod stand_ins;
mod sticky;
mod trials;
mod uniform;
mod verdicts;
mod warnings;
