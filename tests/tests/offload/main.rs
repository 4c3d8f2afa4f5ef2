//! Annotated programs give the results of the plain ones, on a real GPU or on the simulated driver.

mod allocations;
mod arrays;
mod data_clauses;
mod fusion;
mod host_code;
mod host_path;
mod kernels;
mod lending;
mod nests;
mod present;
mod support;
mod targets;
mod threads;
mod transfers;
