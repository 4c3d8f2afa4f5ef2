//! Refreshes the halo of a block, without bringing the block to the host.

use accel_runtime::{Element, Fusion, Present, offload, with_fusion};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use mpi::{Rank, request};
use ndarray::Array2;

use crate::collective::{assert_stores, own_block};
use crate::{Block, Decomposition, Patch};

/// The buffers and the messages of one rank's exchange. It serves any number of arrays of `T`, in turn.
///
/// Nests pack and unpack the messages, so each crosses the bus as one dense copy.
pub struct Halo<T: Element> {
    /// A duplicate, so that no message of the caller's can be taken for a halo.
    world: SimpleCommunicator,
    block: Block,
    outgoing: Vec<Message<T>>,
    incoming: Vec<Message<T>>,
}

struct Message<T: Element> {
    peer: Rank,
    /// Where its cells are in this rank's arrays.
    patch: Patch,
    cells: Present<Vec<T>>,
}

impl<T: Element + Default> Message<T> {
    fn new(peer: Rank, patch: Patch) -> Message<T> {
        let (rows, columns) = patch.shape();
        Message { peer, patch, cells: Present::new(vec![T::default(); rows * columns]) }
    }
}

impl<T: Element + Equivalence + Default> Halo<T> {
    /// Every rank of `world` must call this, with the same decomposition.
    ///
    /// # Panics
    /// If the decomposition is for another number of ranks.
    #[track_caller]
    pub fn new(world: &impl Communicator, decomposition: &Decomposition) -> Halo<T> {
        let block = own_block(world, decomposition);
        let messages = |patch_for: fn(&Block, &Block) -> Option<Patch>| {
            let peers = (0..world.size()).filter(|&peer| peer != world.rank());
            let patches =
                peers.filter_map(|peer| Some((peer, patch_for(&block, &decomposition.block(peer as usize))?)));
            patches.map(|(peer, patch)| Message::new(peer, patch)).collect()
        };
        let (outgoing, incoming) = (messages(Block::sent_to), messages(Block::received_from));
        Halo { world: world.duplicate(), block, outgoing, incoming }
    }

    /// Sets the halo of `array`, corners included, to the values that its owners have. Every rank must call this.
    ///
    /// # Panics
    /// If `array` is not of the shape that the rank stores.
    #[track_caller]
    pub fn exchange(&mut self, array: &mut Present<Array2<T>>) {
        assert_stores(&self.block, array);
        // A thin strip gains nothing from a pass.
        for Message { patch, cells, .. } in &mut self.outgoing {
            with_fusion(Fusion::Never, || pack(cells, array, patch));
        }
        self.send_and_receive();
        for Message { patch, cells, .. } in &self.incoming {
            with_fusion(Fusion::Never, || unpack(array, patch, cells));
        }
    }

    fn send_and_receive(&mut self) {
        request::scope(|scope| {
            let receives = self.incoming.iter_mut().map(|Message { peer, cells, .. }| {
                self.world.process_at_rank(*peer).immediate_receive_into(scope, cells.as_mut_slice())
            });
            let sends = self.outgoing.iter().map(|Message { peer, cells, .. }| {
                self.world.process_at_rank(*peer).immediate_send(scope, cells.as_slice())
            });
            // All must have started before any is waited for.
            let requests: Vec<_> = receives.chain(sends).collect();
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
    }
}

// A flat index keeps these two out of fused passes, each of which writes a whole new array.

#[offload]
fn pack<T: Element>(cells: &mut Present<Vec<T>>, array: &Present<Array2<T>>, patch: &Patch) {
    let (top, left, (rows, columns)) = (patch.rows.start, patch.columns.start, patch.shape());
    #[acc(parallel)]
    for i in 0..rows {
        for j in 0..columns {
            cells[i * columns + j] = array[[top + i, left + j]];
        }
    }
}

#[offload]
fn unpack<T: Element>(array: &mut Present<Array2<T>>, patch: &Patch, cells: &Present<Vec<T>>) {
    let (top, left, (rows, columns)) = (patch.rows.start, patch.columns.start, patch.shape());
    #[acc(parallel)]
    for i in 0..rows {
        for j in 0..columns {
            array[[top + i, left + j]] = cells[i * columns + j];
        }
    }
}
