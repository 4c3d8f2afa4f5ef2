//! Collects what a launch takes from the function around it, and the constants of a routine.

use std::cell::OnceCell;

use accel_compiler::source::{ArrayType, Hole, Routine, Shape, Signature};
use smallvec::SmallVec;

use super::folds::Totals;
use super::results::blank;
use super::shared::Shared;
use super::targets::Written;
use super::updates::has_accumulators;
use crate::arrays::offload::{Found, encode};
use crate::arrays::{Encoder, Offload};
use crate::host::HostBody;
use crate::launch::{self, BorrowedArray, Inputs, Launch, Nest, Rehearsal, Wordings};
use crate::plans::Typing;
use crate::support::region::Handle;

/// In a mapping's `part`, this many low bits number an array's leaves. The bits above hold the array's position.
const LEAF_BITS: u32 = 16;

type Borrowed<'a> = SmallVec<[BorrowedArray<'a>; 6]>;

/// The handle for the arrays behind inputs that are used as values. Few launches have any.
#[derive(Default)]
pub struct Spare<'h>(OnceCell<Handle<'h>>);

/// Builds a launch or a routine's signature from its inputs, which come in the order of its source.
pub struct Arguments<'a> {
    pub(super) signature: Signature,
    borrowed: Borrowed<'a>,
    /// The handle for arrays in inputs that have none of their own. A routine has no spare, and takes no arrays.
    spare: Option<&'a Spare<'static>>,
    /// Whether the host reads the arrays afterwards.
    are_wanted_back: bool,
    /// Whether the `Vec` of a filtered `collect` would have been too large, so that the launch must be declined.
    lacks_room: bool,
    wordings: Option<Wordings<'a>>,
    /// Where the body finds its inputs.
    inputs: Inputs,
}

/// What a nest may do with the arrays in an input.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The nest only reads the arrays.
    Read,
    /// The nest only reads the arrays, and the input is a constant.
    Constant,
    /// The nest may write those arrays that the input's type lets it write.
    Lent,
    /// The input is itself an array, which the nest writes.
    Written,
}

impl<'a> Arguments<'a> {
    /// Starts a launch of a nest in this module, with no inputs yet.
    #[inline]
    pub fn new(module: &'static str, spare: &'a Spare<'static>) -> Self {
        Arguments::with(module, Some(spare), Inputs::for_next_launch())
    }

    /// Starts the description of a routine.
    #[inline]
    pub fn of_routine(module: &'static str) -> Self {
        Arguments::with(module, None, Inputs::IN_PLACE)
    }

    #[inline]
    fn with(module: &'static str, spare: Option<&'a Spare<'static>>, inputs: Inputs) -> Self {
        let signature = Signature::empty(module);
        Arguments {
            signature,
            borrowed: SmallVec::new(),
            spare,
            are_wanted_back: false,
            lacks_room: false,
            wordings: None,
            inputs,
        }
    }

    /// Adds an input that is used as a value.
    #[inline(always)]
    pub fn value<P: Offload + ?Sized>(&mut self, name: &'static str, value: &'a P) -> Shared<P> {
        self.add(name, value, None, Role::Read)
    }

    /// Adds an input that stays borrowed. The handle serves for the arrays in it that have no mapping of their own.
    #[inline(always)]
    pub fn borrowed<P: Offload + ?Sized>(
        &mut self,
        name: &'static str,
        value: &'a P,
        handle: &'a Handle<'_>,
        role: Role,
    ) -> Shared<P> {
        // Another nest may have written a small table, which this one takes as words. The original code may write it too.
        if const { is_table(P::ACCEL_TARGET) } {
            if role == Role::Lent { handle.before_possible_write() } else { handle.before_read() }
        }
        self.add(name, value, Some(handle), role)
    }

    /// Adds an input that the nest writes. `is_used_whole` says that the host's copy does more than index it.
    #[inline(always)]
    pub fn written<P: Offload + ?Sized>(
        &mut self,
        name: &'static str,
        (written, value): (Written, &'a P),
        handle: &'a Handle<'_>,
        is_used_whole: bool,
    ) -> Shared<P> {
        match written {
            Written::Other => self.add(name, value, Some(handle), Role::Lent),
            Written::Array => self.add(name, value, Some(handle), Role::Written).aliased_if(is_used_whole),
            Written::Fixed(layout, shape) => {
                self.inputs.leave_in_place(name);
                self.signature.inputs.push(Shape::Array(shape));
                let found = Found { layout, owner: None, is_writable: true, may_change: true, is_inline: true };
                self.signature.arrays.push(add_array(
                    name,
                    &found,
                    (handle, 0),
                    true,
                    Role::Written,
                    &mut self.borrowed,
                ));
                Shared::new(value).aliased_if(is_used_whole)
            }
        }
    }

    /// Adds a fixed array that the nest reduces into. A small one is only read, and the host adds the totals to it.
    #[inline(always)]
    pub fn folded<P: Offload + ?Sized>(
        &mut self,
        name: &'static str,
        (written, value): (Written, &'a P),
        handle: &'a Handle<'_>,
        is_used_whole: bool,
    ) -> Shared<P> {
        match written {
            Written::Fixed(layout, _) if has_accumulators(layout.extents[0], layout.cell_shape()) => {
                handle.before_possible_write();
                self.add(name, value, Some(handle), Role::Read)
            }
            _ => self.written(name, (written, value), handle, is_used_whole),
        }
    }

    #[inline(always)]
    fn add<P: Offload + ?Sized>(
        &mut self,
        name: &'static str,
        value: &'a P,
        handle: Option<&'a Handle<'_>>,
        role: Role,
    ) -> Shared<P> {
        self.signature.inputs.push(P::ACCEL_SHAPE);
        if const { !P::ACCEL_SHAPE.reaches_beyond_itself() && P::ACCEL_SHAPE.words() <= Shape::MAX_TABLE_WORDS } {
            encode(value, &mut self.signature.words);
            return Shared::new(self.inputs.place(name, value));
        }
        self.add_with_arrays(name, value, handle, role)
    }

    /// The rest of `add`. It is compiled once for each type, where `add` is inlined for each input.
    fn add_with_arrays<P: Offload + ?Sized>(
        &mut self,
        name: &'static str,
        value: &'a P,
        handle: Option<&'a Handle<'_>>,
        role: Role,
    ) -> Shared<P> {
        let Arguments { signature: Signature { arrays, words, .. }, borrowed, spare, inputs, .. } = self;
        let (first, is_array) = (borrowed.len(), matches!(P::ACCEL_TARGET, Shape::Array(_) | Shape::List(..)));
        let take = &mut |found: Found<'a>| {
            // A copy of a struct would have a second owner for its `Present`.
            if found.owner.is_some() && !matches!(P::ACCEL_TARGET, Shape::Array(_)) {
                inputs.leave_in_place(name);
            }
            let (handle, position) = match (handle, *spare) {
                (Some(handle), _) => (handle, borrowed.len() - first),
                (None, Some(spare)) if !found.is_inline => {
                    (spare.0.get_or_init(|| Handle::new(false, false)), borrowed.len())
                }
                _ => {
                    arrays.push(ArrayType { is_withheld: true, ..ArrayType::default() });
                    return false;
                }
            };
            arrays.push(add_array(name, &found, (handle, position), is_array && position == 0, role, borrowed));
            true
        };
        value.accel_encode(&mut Encoder::new(words, take));
        let signature = &self.signature;
        Shared::new(self.inputs.place(name, value)).aliased_if(
            role == Role::Lent
                && signature.arrays.iter().rev().take(self.borrowed.len() - first).any(|it| it.is_writable),
        )
    }

    /// Makes the launch run at once, since its body reads this input in place and the input may change afterwards.
    #[inline]
    pub fn read_in_place(&mut self, name: &'static str) {
        self.inputs.leave_in_place(name);
    }

    /// Has the launch leave its arrays current on the host, if they are `wanted` there.
    #[inline]
    pub fn want_back(&mut self, wanted: bool) {
        self.are_wanted_back = wanted;
    }

    /// Gives the launch the code that formats the messages of its nest.
    #[inline]
    pub fn word_by(&mut self, wordings: Wordings<'a>) {
        self.wordings = Some(wordings);
    }

    /// Makes the `Vec` for a `collect` that keeps some of `items`. If that would be huge, the launch is declined, since
    /// the plain program may need far less memory.
    pub fn room_for<T: Offload>(&mut self, items: u64) -> Vec<T> {
        self.lacks_room = items.saturating_mul(size_of::<T>() as u64) > 2 << 30;
        blank(if self.lacks_room { 0 } else { items })
    }

    /// Runs a parallel loop. If it returns `None`, the arrays are current on the host, and the caller must
    /// run the original code.
    ///
    /// # Safety
    /// The arguments and the holes are those that the source describes, and `body` does what the source says. It
    /// reaches its inputs only through what these methods returned, so that a copy of it can run later.
    #[track_caller]
    #[inline(always)]
    pub unsafe fn run(
        &mut self,
        nest: &'static Nest,
        holes: impl Fn() -> Vec<Hole>,
        body: &dyn HostBody,
        may_offload: bool,
    ) -> Option<Totals> {
        self.run_typed(nest, &typing(&holes), body, may_offload).map(Totals::new)
    }

    #[track_caller]
    fn run_typed(
        &mut self,
        nest: &'static Nest,
        typing: &Typing,
        body: &dyn HostBody,
        may_offload: bool,
    ) -> Option<launch::Totals> {
        let (lacks_room, are_wanted_back) = (self.lacks_room, self.are_wanted_back);
        let mut launch = self.launch(nest, typing);
        if lacks_room {
            launch.decline("the items before its filter would take more than 2 GiB");
            return None;
        }
        // Returned straight away, the totals are not copied, which a tiny launch would notice.
        if !are_wanted_back {
            return launch.run(Some(body), may_offload);
        }
        let totals = launch.run(Some(body), may_offload);
        launch.make_current();
        totals
    }

    #[inline]
    fn launch<'l>(&'l mut self, nest: &'static Nest, typing: &'l Typing<'l>) -> Launch<'l, 'a> {
        Launch::new(nest, typing, &mut self.signature, &mut self.borrowed, self.wordings, &mut self.inputs)
    }

    /// Runs a `serial` block. If it returns `None`, the caller must run the original code.
    ///
    /// # Safety
    /// The arguments and the holes are those that the source describes. While `rehearsal` is under way, only the
    /// original code has run since the last call.
    #[track_caller]
    pub unsafe fn run_serial(
        &mut self,
        nest: &'static Nest,
        holes: impl Fn() -> Vec<Hole>,
        rehearsal: &mut Rehearsal,
        may_offload: bool,
    ) -> Option<Totals> {
        let typing = typing(&holes);
        let mut launch = self.launch(nest, &typing);
        // SAFETY: `Launch::run_serial` needs the promises that this function's caller has made.
        unsafe { launch.run_serial(rehearsal, may_offload) }.map(Totals::new)
    }

    /// Describes a routine, whose constants are the inputs that were added.
    pub fn into_routine(self, source: &'static str, holes: Vec<Hole>) -> Routine {
        let has_varying_inputs = self.inputs.has_any_in_place();
        Routine { source, signature: Signature { holes, ..self.signature }, has_varying_inputs }
    }
}

#[inline(always)]
fn typing<F: Fn() -> Vec<Hole>>(holes: &F) -> Typing<'_> {
    Typing { instance: typeid::of::<F>(), holes }
}

const fn is_table(shape: Shape) -> bool {
    matches!(shape, Shape::List(..)) && shape.words() <= Shape::MAX_TABLE_WORDS && shape.is_plain()
}

/// Adds an array to `borrowed`, at a position among those of its handle, and returns its type. `is_all` says that the
/// handle serves no other array.
#[inline(always)]
fn add_array<'a>(
    name: &'static str,
    found: &Found<'a>,
    (handle, position): (&'a Handle<'_>, usize),
    is_all: bool,
    role: Role,
    borrowed: &mut Borrowed<'a>,
) -> ArrayType {
    let (layout, owner) = (found.layout, handle.owner_for(&found.layout, found.owner));
    let part = if found.owner.is_some() { 0 } else { (position as u32) << LEAF_BITS };
    // The compiler narrows this to what is really written, unless it leaves the nest to the original code.
    let written = role == Role::Written || role == Role::Lent && found.may_change;
    let has_rows = matches!(layout.cell_shape(), Shape::Array(_));
    if has_rows || !is_all && found.owner.is_none() {
        owner.mark_composite();
    }
    // The braces make a copy to borrow, so that the layout itself can be built straight into its place.
    // SAFETY: the array is borrowed, and no nest changes the `Vec`s of its rows.
    let rows = if has_rows { unsafe { { layout }.rows() } } else { Default::default() };
    borrowed.push(BorrowedArray { name, layout, rows, owner, part, written });
    let small = |axis: usize| u8::try_from(layout.extents[axis]).ok().filter(|_| role == Role::Constant).unwrap_or(0);
    ArrayType {
        rank: layout.rank.min(u8::MAX.into()) as u8,
        is_withheld: false,
        is_writable: role == Role::Written || role == Role::Lent && found.is_writable,
        is_ragged: rows.are_ragged,
        small_extents: [small(0), small(1)],
    }
}
