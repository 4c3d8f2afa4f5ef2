//! Starts a sequence of short kernels as one graph, once it has repeated with the very same arguments.
//!
//! A launch takes the host longer than such a kernel takes the device. The kernels of a round are held
//! back until its last one comes. Any other use of the stream first starts them singly.

use accel_compiler::schedule::Launch;
use cudarc::driver::sys::{CUfunction, CUstream};

use super::graph::Graph;
use super::module::KernelCall;
use crate::error::Error;

/// The kernels in a round: a multiple of the usual periods of time loops.
const ROUND: usize = 24;
/// Making a graph takes about as long as one or two rounds, so a round must first repeat this many times.
const ROUNDS_TO_EARN: u32 = 16;
/// A graph is given up once this many rounds in a row are cut short, as it then only delays their kernels.
const MAX_SHORT_ROUNDS: u32 = 2;

#[derive(Default)]
pub(super) struct Rounds {
    /// The first `length` of these calls are the round, or its start. The others are kept only to reuse their memory.
    known: Vec<(CUfunction, Launch)>,
    length: usize,
    /// How many kernels of the present round have come. If there is a graph, they are held back.
    position: usize,
    full_rounds: u32,
    short_rounds: u32,
    graph: Option<Graph>,
}

impl Rounds {
    /// # Safety
    /// The call may be started on the stream, now or before the stream's next use. Each call has the same stream.
    pub(super) unsafe fn start(&mut self, call: KernelCall, stream: CUstream) -> Result<(), Error> {
        if self.position < self.length && self.call(self.position) != call {
            self.interrupt(stream)?;
            self.forget();
        }
        if self.position == self.length {
            self.remember(call);
        }
        self.position = (self.position + 1) % ROUND;
        // SAFETY: the caller has promised, for each call of the round, that it may start now.
        unsafe {
            match &self.graph {
                Some(graph) if self.position == 0 => {
                    self.short_rounds = 0;
                    return graph.start(stream);
                }
                Some(_) => return Ok(()),
                None => call.start(stream)?,
            }
        }
        self.full_rounds = self.full_rounds.saturating_add((self.position == 0).into());
        if self.position == 0 && self.full_rounds == ROUNDS_TO_EARN {
            self.graph = Graph::new((0..ROUND).map(|position| self.call(position)));
        }
        Ok(())
    }

    /// Starts the kernels that are held back. The next kernel begins a round.
    pub(super) fn interrupt(&mut self, stream: CUstream) -> Result<(), Error> {
        let held = Some(std::mem::take(&mut self.position)).filter(|_| self.graph.is_some()).unwrap_or(0);
        // SAFETY: the caller of `start` promised that each held call may start until the stream's next use.
        (0..held).try_for_each(|position| unsafe { self.call(position).start(stream) })?;
        self.short_rounds += u32::from(held > 0);
        if self.short_rounds == MAX_SHORT_ROUNDS {
            self.forget();
        }
        Ok(())
    }

    /// Forgets the round and destroys its graph. Call this only while no kernel is held back.
    pub(super) fn forget(&mut self) {
        (self.length, self.full_rounds, self.short_rounds) = (0, 0, 0);
        self.graph.take().into_iter().for_each(Graph::destroy);
    }

    fn call(&self, position: usize) -> KernelCall<'_> {
        let (function, launch) = &self.known[position];
        KernelCall::new(*function, launch)
    }

    fn remember(&mut self, call: KernelCall) {
        if self.known.len() == self.length {
            self.known.push((call.function, Launch::default()));
        }
        let (function, launch) = &mut self.known[self.length];
        (*function, launch.blocks, launch.threads) = (call.function, call.blocks, call.threads);
        call.arguments.clone_into(&mut launch.arguments);
        self.length += 1;
    }
}
