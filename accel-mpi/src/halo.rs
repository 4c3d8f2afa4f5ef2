//! Refreshes the halo of a block, without bringing the block to the host.

use accel_runtime::__private::Exchanging;
use accel_runtime::{Element, Present};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use mpi::{Rank, request};
use ndarray::Array2;

use crate::collective::{assert_stores, own_block};
use crate::packing::{Packable, Section, cells_in};
use crate::{Block, Decomposition, Patch};

/// The buffers and the messages of one rank's exchange, for a [`Decomposition`].
///
/// It serves any number of arrays of `T`, in turn. Nests pack and unpack the messages, so each crosses the bus
/// as one dense copy.
pub struct Halo<T: Element> {
    /// A duplicate of the caller's communicator, so that no message of the caller's can be taken for a halo.
    world: SimpleCommunicator,
    block: Block,
    outgoing: Vec<Message<T>>,
    incoming: Vec<Message<T>>,
}

struct Message<T: Element> {
    peer: Rank,
    /// Where the message's cells are in this rank's arrays.
    section: Section<2>,
    cells: Present<Vec<T>>,
}

impl<T: Element + Default> Message<T> {
    fn new(peer: Rank, patch: Patch) -> Message<T> {
        let section = [patch.rows, patch.columns];
        Message { peer, cells: Present::new(vec![T::default(); cells_in(&section)]), section }
    }
}

impl<T: Element + Equivalence + Default> Halo<T> {
    /// Makes the buffers for this rank. Every rank of `world` must call this, with the same decomposition.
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
        let _exchanging = Exchanging::start();
        for Message { section, cells, .. } in &mut self.outgoing {
            array.pack(section, cells, 0);
        }
        self.send_and_receive();
        for Message { section, cells, .. } in &self.incoming {
            array.unpack(section, cells, 0);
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
            // All requests must have started before any is waited for.
            let requests: Vec<_> = receives.chain(sends).collect();
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
    }
}
