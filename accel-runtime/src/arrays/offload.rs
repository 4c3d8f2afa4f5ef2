//! The types that a nest can use, and how each gives its words and its arrays to a launch.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;
use std::sync::Arc;

use accel_compiler::Words;
use accel_compiler::source::{AXIS, Contents, Member, OPTION, ORDERING, Shape};

use super::{Copies, Snapshot};
use crate::layout::Layout;
use crate::owner::Owner;

/// What a nest can use: every [`Element`](crate::Element), tuples, fixed arrays and `Option`s of such types, and a
/// struct or an enum with [`#[offload]`](crate::offload).
///
/// A generic function with a nest adds this bound to the types that the nest uses. It needs no other.
///
/// # Safety
/// Only the attribute may implement it.
#[diagnostic::on_unimplemented(
    message = "a nest cannot use a value of the type `{Self}`",
    note = "it takes numbers, `bool`s and `Complex`, and tuples, arrays and `Option`s of them",
    note = "put `#[offload]` on a struct or an enum of yours; a type parameter needs `T: Offload`, or `T: Float + Element`"
)]
pub unsafe trait Offload {
    /// How the type's scalars are nested, and their types.
    #[doc(hidden)]
    const ACCEL_SHAPE: Shape;

    /// The shape of what any pointers lead to. A constant cannot follow those in `ACCEL_SHAPE`.
    #[doc(hidden)]
    const ACCEL_TARGET: Shape = Self::ACCEL_SHAPE;

    /// Gives the bits of each scalar, extended by its sign, and each array, in the order of its shape.
    #[doc(hidden)]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>);

    /// Builds a value from the first of `words`, which moves past them. The type must be plain.
    #[doc(hidden)]
    fn accel_decode(_words: &mut &[u64]) -> Self
    where
        Self: Sized,
    {
        unreachable!("only a plain value is made of words")
    }

    /// The words of the number that this is or refers to, and their count. It is a fast path for reductions on the
    /// host.
    #[doc(hidden)]
    fn accel_number(&self) -> ([u64; 2], usize) {
        unreachable!("only a number is folded into a number")
    }

    /// An alias of the value for one thread to borrow mutably: a copy of its header, with the same elements.
    ///
    /// # Safety
    /// `this` is live. Nothing but elements may be changed through the result.
    #[doc(hidden)]
    unsafe fn accel_alias(this: *mut Self, _copies: &mut Copies) -> *mut Self {
        this
    }

    /// A copy of the value that outlasts this borrow and has the same elements, or `None` if the type allows none.
    #[doc(hidden)]
    fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
        snapshot.of_value(self)
    }
}

/// An array that a value is or holds.
pub(crate) struct Found<'a> {
    pub(crate) layout: Layout,
    /// The owner that the array carries with it, as a `Present` does.
    pub(crate) owner: Option<&'a Owner>,
    /// Whether the array's elements can be written through `layout`.
    pub(crate) is_writable: bool,
    /// Whether the original code could write the elements. It can in more cases than `is_writable` covers.
    pub(crate) may_change: bool,
    /// Whether the elements are inside the input, and so move with it.
    pub(crate) is_inline: bool,
}

/// The way from a shared borrow of an input to the part that is being encoded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Path {
    /// The part is within what is borrowed.
    Inline,
    /// A mutable reference or a `Box` points straight at the part.
    Unique,
    /// A shared reference lies on the way.
    Shared,
}

/// How an array holds its elements.
#[derive(Clone, Copy)]
pub(super) enum Elements {
    /// The array has a pointer of its own, through which it may write.
    Unique,
    /// The array has a pointer through which it may not write, or only after it has copied the elements.
    Shared,
    /// The array is a slice, and so is the elements themselves.
    Slice,
    /// The array is a fixed one. A routine could copy it unseen, so it is written only where the nest itself says so.
    Fixed,
}

/// Receives the words and the arrays of a value.
pub struct Encoder<'e, 'a> {
    words: &'e mut Words,
    /// Is called with each array that is found, and returns whether the launch takes it.
    lend: &'e mut dyn FnMut(Found<'a>) -> bool,
    pub(super) path: Path,
    /// The owner of the array that comes next.
    pub(crate) owner: Option<&'a Owner>,
}

impl<'e, 'a> Encoder<'e, 'a> {
    #[inline(always)]
    pub(crate) fn new(words: &'e mut Words, lend: &'e mut dyn FnMut(Found<'a>) -> bool) -> Self {
        Encoder { words, lend, path: Path::Inline, owner: None }
    }

    #[inline(always)]
    pub(crate) fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Offers an array to the launch, and returns whether the launch takes it.
    #[inline]
    pub(super) fn array(&mut self, layout: Layout, elements: Elements) -> bool {
        let is_writable = matches!(
            (elements, self.path),
            (Elements::Unique, Path::Inline | Path::Unique) | (Elements::Slice, Path::Unique)
        );
        let is_inline = matches!((elements, self.path), (Elements::Fixed, Path::Inline));
        (self.lend)(Found {
            layout,
            owner: self.owner.take(),
            is_writable,
            may_change: self.path != Path::Shared,
            is_inline,
        })
    }

    #[inline(always)]
    fn along<T: Offload + ?Sized>(&mut self, path: Path, part: &'a T) {
        let outer = self.path;
        self.path = if outer == Path::Shared { outer } else { path };
        part.accel_encode(self);
        self.path = outer;
    }

    /// Encodes a field of a struct or a tuple.
    #[inline(always)]
    pub fn field<T: Offload + ?Sized>(&mut self, field: &'a T) {
        self.along(Path::Inline, field);
    }

    /// Encodes the tag of an enum, and zeros for the variants before `variant`. Returns the number of words in the
    /// variants after it.
    #[inline]
    pub fn tag(&mut self, shape: Shape, variant: usize) -> usize {
        let [before, after] = words_around(shape, variant);
        self.word(variant as u64);
        self.zeros(before);
        after
    }

    /// Encodes `count` zeros, in place of the variants that an enum does not hold.
    #[inline]
    pub fn zeros(&mut self, count: usize) {
        self.words.extend(std::iter::repeat_n(0, count));
    }
}

/// The numbers of words in an enum's variants before `variant`, and in those after it.
#[inline]
fn words_around(shape: Shape, variant: usize) -> [usize; 2] {
    let Shape::Record(_, Contents { variants, .. }) = shape else { return [0; 2] };
    let words =
        |members: &&[Member]| members.iter().filter(|it| it.shape.is_plain()).map(|it| it.shape.words()).sum::<usize>();
    [&variants[..variant], &variants[variant + 1..]].map(|others| others.iter().map(words).sum())
}

/// Takes the next word.
#[inline(always)]
pub(crate) fn next_word(words: &mut &[u64]) -> u64 {
    *words.split_off_first().expect("a value has all its words")
}

/// Reads the tag of an enum, and gives the words from its variant's fields on. `words` moves past the whole enum.
#[inline]
pub fn variant_in<'w>(shape: Shape, words: &mut &'w [u64]) -> (usize, &'w [u64]) {
    let own = words.split_off(..shape.words()).expect("a value has all its words");
    (own[0] as usize, &own[1 + words_around(shape, own[0] as usize)[0]..])
}

/// The words of a value, without any of its arrays.
#[inline(always)]
pub(crate) fn encode<T: Offload + ?Sized>(value: &T, words: &mut Words) {
    value.accel_encode(&mut Encoder::new(words, &mut |_| false));
}

/// A plain value whose words are all 0.
pub(crate) fn zeroed<T: Offload>() -> T {
    T::accel_decode(&mut &vec![0; T::ACCEL_SHAPE.words()][..])
}

/// A `Vec` of zeros whose pages cost nothing until they are touched. `None` if it is empty, or not of plain numbers.
pub(crate) fn zeros<T: Offload>(length: usize) -> Option<Vec<T>> {
    let layout = std::alloc::Layout::array::<T>(length).expect("a `Vec` can hold the items");
    if T::ACCEL_SHAPE.element().is_none() || layout.size() == 0 {
        return None;
    }
    // SAFETY: the layout is not empty, and is that of a `Vec` of this capacity. Zero bytes make a valid flat value.
    unsafe {
        let first = std::ptr::NonNull::new(std::alloc::alloc_zeroed(layout))
            .unwrap_or_else(|| std::alloc::handle_alloc_error(layout));
        Some(Vec::from_raw_parts(first.as_ptr().cast(), length, length))
    }
}

/// The description of a struct's or an enum's fields.
pub const fn contents<T: Offload>(variants: &'static [&'static [Member]]) -> Contents {
    Contents {
        variants,
        // SAFETY: the caller gives the address of a live `T`.
        encode: |value, words| encode(unsafe { &*value.cast::<T>() }, words),
        // SAFETY: the caller gives the address of a `T` that may be overwritten.
        decode: |mut words, value| unsafe { value.cast::<T>().write(T::accel_decode(&mut words)) },
    }
}

pub(crate) fn shape_of<T: Offload + ?Sized>() -> Shape {
    T::ACCEL_SHAPE
}

pub(crate) const fn member<T: Offload>(offset: usize) -> Member {
    Member { shape: T::ACCEL_SHAPE, offset }
}

macro_rules! shared_pointers {
    ($($pointer:ty: $is_raw:literal),*) => {$(
        // SAFETY: a pointer encodes its target, as its shape says.
        unsafe impl<T: Offload + ?Sized> Offload for $pointer {
            const ACCEL_SHAPE: Shape = Shape::Pointer(shape_of::<T>, false);
            const ACCEL_TARGET: Shape = T::ACCEL_TARGET;

            #[inline(always)]
            fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
                to.along::<T>(Path::Shared, self);
            }

            #[inline(always)]
            fn accel_number(&self) -> ([u64; 2], usize) {
                T::accel_number(self)
            }

            fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
                if $is_raw { snapshot.of_pointer::<Self, T>(self) } else { None }
            }
        }
    )*};
}

shared_pointers!(&T: true, Rc<T>: false, Arc<T>: false);

macro_rules! unique_pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: a pointer encodes its target, as its shape says.
        unsafe impl<T: Offload + ?Sized> Offload for $pointer {
            const ACCEL_SHAPE: Shape = Shape::Pointer(shape_of::<T>, true);
            const ACCEL_TARGET: Shape = T::ACCEL_TARGET;

            #[inline(always)]
            fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
                // SAFETY: `Self` has the layout of a raw pointer. A reborrow through `&self` would lose the right to
                // write.
                unsafe { *std::ptr::from_ref(self).cast::<*mut T>() }.expose_provenance();
                to.along::<T>(Path::Unique, self);
            }

            #[inline(always)]
            fn accel_number(&self) -> ([u64; 2], usize) {
                T::accel_number(self)
            }

            unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
                // SAFETY: `Self` has the layout of a raw pointer, and its target is live for as long as `this` is.
                let target = unsafe { T::accel_alias(*this.cast::<*mut T>(), copies) };
                copies.keep(target).cast()
            }

            fn accel_snapshot(&self, snapshot: &mut Snapshot) -> Option<*const Self> {
                snapshot.of_pointer::<Self, T>(self)
            }
        }
    )*};
}

unique_pointers!(&mut T, Box<T>);

// SAFETY: a fixed array encodes each of its parts, or one array if it is large, as its shape says.
unsafe impl<T: Offload, const N: usize> Offload for [T; N] {
    const ACCEL_SHAPE: Shape = Shape::List(&member::<T>(size_of::<T>()), N);

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        let is_large = const { Self::ACCEL_SHAPE.words() > Shape::MAX_TABLE_WORDS && Self::ACCEL_SHAPE.is_plain() };
        if !is_large {
            self.iter().for_each(|part| to.field(part));
        } else if !to.array(super::indexable::layout_of_slice(self.as_ptr(), N), Elements::Fixed) {
            self.iter().for_each(|part| encode(part, to.words));
        }
    }

    fn accel_decode(words: &mut &[u64]) -> Self {
        std::array::from_fn(|_| T::accel_decode(words))
    }

    unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
        if !T::ACCEL_SHAPE.reaches_beyond_itself() {
            return this;
        }
        // SAFETY: the caller promises that `this` is live, and each position is that of a part of its copy.
        unsafe {
            let copy = copies.of(this);
            (0..N).for_each(|position| copies.redirect(copy.cast::<T>().add(position)));
            copy
        }
    }
}

macro_rules! tuples {
    ($($part:ident $position:tt)*) => { tuples!(@each [] $($part $position)*); };
    (@each [$($part:ident $position:tt)*] $($next:ident $following:tt $($rest:tt)*)?) => {
        // SAFETY: a tuple encodes its members in the order of its shape.
        unsafe impl<$($part: Offload),*> Offload for ($($part,)*) {
            const ACCEL_SHAPE: Shape = Shape::Tuple(&[$(member::<$part>(std::mem::offset_of!(Self, $position))),*]);

            #[inline]
            fn accel_encode<'a>(&'a self, _to: &mut Encoder<'_, 'a>) {
                $(_to.field(&self.$position);)*
            }

            #[allow(clippy::unused_unit, reason = "the first tuple is empty")]
            fn accel_decode(_words: &mut &[u64]) -> Self {
                ($($part::accel_decode(_words),)*)
            }

            unsafe fn accel_alias(this: *mut Self, copies: &mut Copies) -> *mut Self {
                // SAFETY: the caller promises that `this` is live, and each member that is redirected lies in its copy.
                unsafe {
                    let copy = copies.of(this);
                    $(copies.redirect(&raw mut (*copy).$position);)*
                    copy
                }
            }
        }

        tuples!(@next [$($part $position)*] $($next $following $($rest)*)?);
    };
    (@next $all:tt) => {};
    (@next [$($done:tt)*] $next:ident $following:tt $($rest:tt)*) => { tuples!(@each [$($done)* $next $following] $($rest)*); };
}

tuples!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

// SAFETY: an `Option` encodes a tag and the words of both variants, as its shape says.
unsafe impl<T: Offload> Offload for Option<T> {
    const ACCEL_SHAPE: Shape = Shape::Record(&OPTION, &contents::<Self>(&[&[], &[member::<T>(0)]]));

    #[inline]
    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        let after = to.tag(Self::ACCEL_SHAPE, self.is_some().into());
        self.iter().for_each(|value| to.payload(value));
        to.zeros(after);
    }

    fn accel_decode(words: &mut &[u64]) -> Self {
        let (variant, mut fields) = variant_in(Self::ACCEL_SHAPE, words);
        (variant == 1).then(|| T::accel_decode(&mut fields))
    }
}

impl<'a> Encoder<'_, 'a> {
    /// Encodes a field of an enum's variant. One that is not plain has no words.
    #[inline(always)]
    pub fn payload<T: Offload>(&mut self, field: &T) {
        if const { T::ACCEL_SHAPE.is_plain() } {
            encode(field, self.words);
        }
    }
}

macro_rules! others {
    ($([$($generics:tt)*] $ty:ty: $shape:expr, |$this:pat_param, $to:pat_param| $encode:expr $(, |$words:pat_param| $decode:expr)?;)*) => {$(
        // SAFETY: each row of the table below encodes the words that its shape lists.
        unsafe impl<$($generics)*> Offload for $ty {
            const ACCEL_SHAPE: Shape = $shape;

            #[inline]
            fn accel_encode<'a>(&'a self, $to: &mut Encoder<'_, 'a>) {
                let $this = self;
                $encode
            }

            $(fn accel_decode($words: &mut &[u64]) -> Self {
                $decode
            })?
        }
    )*};
}

others! {
    [T: ?Sized] PhantomData<T>: Shape::UNIT, |_, _| (), |_| PhantomData;
    [I] ndarray::Dim<I>: Shape::Opaque, |_, _| ();
    [] ndarray::Axis: Shape::Record(&AXIS, &contents::<Self>(&[&[member::<usize>(0)]])),
        |axis, to| to.field(&axis.0), |words| ndarray::Axis(usize::accel_decode(words));
    [] Ordering: Shape::Record(&ORDERING, &contents::<Self>(&[&[], &[], &[]])),
        |order, to| to.word((*order as i8 + 1) as u64), |words| next_word(words).cmp(&1);
    [T: Offload] Range<T>: Shape::Range(&T::ACCEL_SHAPE, false),
        |range, to| [&range.start, &range.end].into_iter().for_each(|end| to.field(end));
}

// SAFETY: a range encodes two ends, as its shape says.
unsafe impl<T: super::Element + PartialOrd> Offload for RangeInclusive<T> {
    const ACCEL_SHAPE: Shape = Shape::Range(&T::ACCEL_SHAPE, true);

    fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
        // An exhausted range keeps its ends but is empty, so it is encoded as `1..=0`.
        let is_exhausted = self.is_empty() && self.start() <= self.end();
        let ends =
            if is_exhausted { [1, 0].map(|end| T::accel_from_words([end, 0])) } else { [*self.start(), *self.end()] };
        encode(&ends, to.words);
    }
}
