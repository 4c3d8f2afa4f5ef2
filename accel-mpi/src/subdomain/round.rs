//! The part of an exchange that fills the halos across one axis.

use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::field::{Buffer, Field};
use super::message::{Message, send_and_receive};
use super::placement::Face;
use crate::packing::cells_in;

pub(super) struct Round<const N: usize> {
    faces: Vec<Face<N>>,
    /// One message for each other rank among the neighbours. A rank that is its own neighbour sends nothing.
    outgoing: Vec<Message>,
    incoming: Vec<Message>,
    /// The buffers of earlier exchanges, which keep their device memory and their pins for reuse.
    buffers: Vec<Box<dyn Buffer>>,
}

impl<const N: usize> Round<N> {
    /// Returns `None` if there are no `faces`, which means that the axis has no halo.
    pub(super) fn new(world: &SimpleCommunicator, faces: Vec<Face<N>>) -> Option<Round<N>> {
        let mut peers = Vec::from_iter(faces.iter().map(|face| face.neighbour));
        peers.dedup();
        peers.retain(|&peer| peer != world.rank() as usize);
        let [outgoing, incoming] = [(); 2].map(|()| peers.iter().copied().map(Message::new).collect());
        (!faces.is_empty()).then(|| Round { faces, outgoing, incoming, buffers: Vec::new() })
    }

    #[track_caller]
    pub(super) fn run(&mut self, world: &SimpleCommunicator, fields: &mut [&mut dyn Field<N>], subject: &str) {
        let face_cells = cells_in(&self.faces[0].sent);
        let cells = self.faces.len() * face_cells;
        let mut buffers =
            Vec::from_iter(fields.iter().map(|field| field.accel_element().buffer(&mut self.buffers, cells)));
        for (field, buffer) in fields.iter().zip(&mut buffers) {
            for (position, face) in self.faces.iter().enumerate() {
                field.accel_pack(&face.sent, buffer.as_mut(), position * face_cells);
            }
        }
        self.trade(world, &mut buffers, cells, subject);
        for (field, buffer) in fields.iter_mut().zip(&mut buffers) {
            for (position, face) in self.faces.iter().enumerate() {
                field.accel_unpack(&face.received, buffer.as_mut(), position * face_cells);
            }
        }
        self.buffers.splice(..0, buffers);
    }

    /// Sends each peer its share of the buffers, and puts its reply there.
    #[track_caller]
    fn trade(&mut self, world: &SimpleCommunicator, buffers: &mut [Box<dyn Buffer>], cells: usize, subject: &str) {
        let peers = self.outgoing.len();
        let share = |peer: usize| -> Range<usize> { peer * cells / peers..(peer + 1) * cells / peers };
        for (peer, message) in self.outgoing.iter_mut().enumerate() {
            let bytes = message.begin(subject);
            buffers.iter().for_each(|buffer| buffer.write(share(peer), bytes));
        }
        send_and_receive(world, &self.outgoing, &mut self.incoming);
        for (peer, message) in self.incoming.iter().enumerate() {
            let mut bytes = message.contents(subject);
            buffers.iter_mut().for_each(|buffer| buffer.read(share(peer), &mut bytes));
        }
    }
}
