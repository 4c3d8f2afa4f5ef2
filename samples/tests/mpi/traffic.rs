//! What an exchange asks of the bus, of the driver and of MPI.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use accel_mpi::mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Request};
use accel_mpi::mpi::traits::Communicator;
use accel_mpi::{Grid, Subdomain};
use accel_runtime::{Offload, Present, offload};
use accel_tests::{Counts, counted, simulator};
use ndarray::Array3;

use crate::mpirun::on_ranks;

/// The rank that each message went to.
static RECIPIENTS: Mutex<Vec<c_int>> = Mutex::new(Vec::new());

/// MPI's profiling interface lets a program put a function of its own before the library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Isend(
    buffer: *const c_void,
    count: c_int,
    datatype: MPI_Datatype,
    recipient: c_int,
    tag: c_int,
    world: MPI_Comm,
    request: *mut MPI_Request,
) -> c_int {
    RECIPIENTS.lock().unwrap().push(recipient);
    // SAFETY: these are the caller's arguments to the same function.
    unsafe { accel_mpi::mpi::ffi::PMPI_Isend(buffer, count, datatype, recipient, tag, world, request) }
}

/// Its 13 bytes of values take 16 in memory.
#[offload]
#[derive(Clone, Copy)]
struct Padded {
    mass: f64,
    charge: f32,
    is_free: bool,
}

/// Leaves the device with the only current values.
#[offload]
fn overwrite<T: Offload + Copy>(array: &mut Present<Array3<T>>, value: T) {
    let (n, m, l) = array.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            for k in 0..l {
                array[[i, j, k]] = value;
            }
        }
    }
}

/// What the first exchange of a field on the device costs, what a later one does, and that one's calls to the driver.
fn costs<T: Offload + Copy + 'static>(subdomain: &mut Subdomain<3>, value: T) -> (Counts, Counts, u64) {
    let (simulator, mut array) = (simulator().unwrap(), Present::new(subdomain.array(|_| value)));
    let [(first, _), _, (later, calls)] = [(); 3].map(|()| {
        overwrite(&mut array, value);
        let (calls, counts) = counted(|| {
            let before = simulator.calls();
            subdomain.exchange(&mut [&mut array]);
            simulator.calls() - before
        });
        (counts, calls)
    });
    (first, later, calls)
}

#[test]
fn only_the_faces_cross_the_bus_in_a_few_calls_whichever_axis_is_cut() {
    on_ranks(2, 1, |world| {
        let mut all_calls = Vec::new();
        for (whole, depth) in [([8, 10, 12], 1), ([14, 18, 12], 3)] {
            for axis in 0..3 {
                let only = [0, 1, 2].map(|other| other == axis);
                let mut subdomain =
                    Subdomain::new(world, Grid::new(whole, depth).periodic(only).cut_along(only)).unwrap();
                let cells = (2 * depth * whole.iter().product::<usize>() / whole[axis]) as u64;

                let (first, later, calls) = costs(&mut subdomain, 1.5_f32);
                // The new buffer also goes up once.
                assert_eq!((first.bytes_to_host, first.bytes_to_device), (4 * cells, 2 * 4 * cells), "{first:?}");
                assert_eq!((later.bytes_to_host, later.bytes_to_device), (4 * cells, 4 * cells), "{later:?}");
                assert_eq!((later.kernel_launches, later.host_nests, later.device_allocations), (4, 0, 0), "{later:?}");
                all_calls.push(calls);

                let (_, later, _) = costs(&mut subdomain, Padded { mass: 1.0, charge: -1.0, is_free: true });
                assert_eq!((later.bytes_to_host, later.bytes_to_device), (13 * cells, 13 * cells), "{later:?}");
                assert_eq!((later.kernel_launches, later.host_nests, later.device_allocations), (4, 0, 0), "{later:?}");
            }
        }

        assert!(all_calls.iter().all(|&calls| calls == all_calls[0] && calls <= 30), "{all_calls:?}");
    });
}

#[test]
fn a_rank_that_is_its_own_neighbour_moves_nothing_and_a_plain_array_stays_on_the_host() {
    on_ranks(1, 1, |world| {
        let mut subdomain = Subdomain::new(world, Grid::new([5, 6, 7], 2).periodic([true; 3])).unwrap();
        let mut plain = subdomain.array(|_| 1.5_f32);
        assert_eq!(counted(|| subdomain.exchange(&mut [&mut plain])).1.device_allocations, 0);
        let (_, later, _) = costs(&mut subdomain, 1.5_f32);
        assert_eq!((later.bytes_to_host, later.bytes_to_device, later.kernel_launches), (0, 0, 12), "{later:?}");
        assert_eq!(*RECIPIENTS.lock().unwrap(), []);
    });
}

#[test]
fn all_fields_go_in_one_message_to_each_neighbour() {
    on_ranks(6, 0, |world| {
        let grid = Grid::new([9, 4, 2], 2).periodic([true; 3]);
        assert_eq!(grid.parts(6), Ok([3, 2, 1]));
        let mut subdomain = Subdomain::new(world, grid).unwrap();
        let mut cells = Present::new(subdomain.array(|_| Padded { mass: 1.0, charge: -1.0, is_free: true }));
        subdomain.exchange(&mut [&mut cells, &mut subdomain.array(|_| 1_u8), &mut subdomain.array(|_| 2.0_f32)]);
        let rank = world.rank();
        assert_eq!(*RECIPIENTS.lock().unwrap(), [(rank + 4) % 6, (rank + 2) % 6, rank ^ 1]);
    });
}
