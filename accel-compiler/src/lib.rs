//! The compiler behind `accel-runtime`. It has no stable interface: depend on that crate instead.
//!
//! The macro and the runtime both call it through [`pipeline`], and it does no I/O. A nest takes these forms:
//!
//! 1. [`source::Source`]: the loops as written, with no types.
//! 2. [`ir::Nest`]: scalar instructions, [expanded](expand) with the types that rustc chose or the macro guessed.
//! 3. [`analysis::Program`]: its loops, ranges and access maps, and its body as a formula.
//! 4. [`plan::Plan`]: what one launch touches, once sizes and scalars are known.
//! 5. A [`schedule`]: which thread does what.
//! 6. The kernel IR, and then PTX.

pub mod analysis;
pub mod decline;
pub mod expand;
pub mod explain;
mod forms;
pub mod ir;
mod kernel_ir;
pub mod pipeline;
pub mod plan;
mod ptx;
pub mod refusal;
mod rewrite;
pub mod schedule;
pub mod section;
pub mod source;

/// The scalars of a launch. They are held inline, as an allocation would be a good part of a small launch's time.
pub type Words = smallvec::SmallVec<[u64; 12]>;

/// The position of `item` in `items`, where it is added if absent.
pub fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
