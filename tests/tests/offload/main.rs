//! Annotated programs give the results of the plain ones, on a real GPU or on the simulated driver.

mod background;
mod chains;
mod coefficients;
mod derefs;
mod exits;
mod guards;
mod impostors;
mod known_answers;
mod layouts;
mod macros;
mod nests;
mod operands;
mod overwrites;
mod passes;
mod present;
mod programs;
mod random_chains;
mod regions;
mod residency;
mod resources;
mod sizes;
mod smooth;
mod solvers;
mod swaps;
mod threads;
mod transfers;
