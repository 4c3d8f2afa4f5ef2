//! Runs the programs as a user would, and reads what they print.

mod bench;
mod breadth;
mod cublas;
mod euler;
mod molecules;
mod smooth;
mod support;
