//! The MPI samples and the `accel-mpi` library, on local processes that Open MPI's `mpirun` starts.

// The simulated driver needs Linux.
#![cfg(target_os = "linux")]

mod advice;
mod library;
mod misuse;
mod mpirun;
mod reaction;
mod smooth;
mod subdomain;
mod traffic;
