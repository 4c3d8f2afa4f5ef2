//! Each construct that a nest may contain gives the result of the plain program.

mod algorithms;
mod atomics;
mod chains;
mod complex;
mod control;
mod crates;
mod data;
mod declarations;
mod headers;
mod idioms;
mod indices;
mod iterators;
mod namesakes;
mod proofs;
mod reductions;
mod routines;
mod rows;
mod schedules;
mod serial;
mod solvers;
mod types;
mod values;
mod wide;
