//! The kernel with which a device is tried out.

use super::Schedule;
use crate::ir::Type::{U32, U64};
use crate::kernel_ir::{Builder, Builtin, Function, Space};

/// A kernel that multiplies each word by the number of its thread. Its one argument is the address of the words.
pub struct SelfTest;

impl SelfTest {
    /// The threads in its one block.
    pub const THREADS: u32 = 32;
}

impl Schedule for SelfTest {
    fn name(&self) -> String {
        "doctor".to_owned()
    }

    fn function(&self) -> Function {
        let code = Builder::default();
        let thread = code.builtin(Builtin::ThreadX);
        let word = thread.cast(U64).mul_add(4, code.argument(U64, 0)).pointer(Space::Global, U32);
        word.store(&[word.load() * thread], None);
        code.finish(self.name(), 1, SelfTest::THREADS as usize)
    }
}
