//! Messages of any length, whose first line says what the sender is doing.

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use mpi::{Rank, request};

/// MPI counts in 32 bits, so a longer message goes in pieces of this size. A shorter piece ends the message.
const PIECE_BYTES: usize = 32 << 20;

pub(super) struct Message {
    /// The rank that the message goes to or comes from.
    peer: Rank,
    bytes: Vec<u8>,
}

impl Message {
    pub(super) fn new(peer: usize) -> Message {
        Message { peer: peer as Rank, bytes: Vec::new() }
    }

    /// Starts the message afresh with its subject line, and returns the bytes to append the contents to.
    pub(super) fn begin(&mut self, subject: &str) -> &mut Vec<u8> {
        self.bytes.clear();
        self.bytes.extend(subject.bytes().chain([b'\n']));
        &mut self.bytes
    }

    /// The bytes that follow the subject line.
    ///
    /// # Panics
    /// If the sender gave another subject.
    #[track_caller]
    pub(super) fn contents(&self, subject: &str) -> &[u8] {
        let mut halves = self.bytes.splitn(2, |&byte| byte == b'\n');
        let [given, contents] = [(); 2].map(|()| halves.next().unwrap_or_default());
        let (peer, given) = (self.peer, String::from_utf8_lossy(given));
        assert!(given == subject, "this rank {subject}, but rank {peer} {given}; all ranks must make the same calls");
        contents
    }

    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks(PIECE_BYTES).chain(self.bytes.len().is_multiple_of(PIECE_BYTES).then_some(&[][..]))
    }

    /// Receives a message of any length, so that `contents` reports a mismatch, and MPI does not fail on it.
    fn receive(&mut self, world: &SimpleCommunicator) {
        for start in (0..).step_by(PIECE_BYTES) {
            let (piece, status) = world.process_at_rank(self.peer).matched_probe();
            let length = status.count(u8::equivalent_datatype()) as usize;
            self.bytes.resize(start + length, 0);
            piece.matched_receive_into(&mut self.bytes[start..]);
            if length < PIECE_BYTES {
                return;
            }
        }
    }
}

pub(super) fn send_and_receive(world: &SimpleCommunicator, outgoing: &[Message], incoming: &mut [Message]) {
    request::scope(|scope| {
        // All sends must have started before any receive blocks.
        let mut sends = Vec::new();
        for message in outgoing {
            let peer = world.process_at_rank(message.peer);
            sends.extend(message.pieces().map(|piece| peer.immediate_send(scope, piece)));
        }
        incoming.iter_mut().for_each(|message| message.receive(world));
        sends.into_iter().for_each(|send| send.wait_without_status());
    });
}
