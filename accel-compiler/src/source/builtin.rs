//! The methods of std and ndarray that a nest can call. The macro has rustc confirm each call by this table.

use crate::ir::{Op, Spelling};

/// How a method takes `self`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receiver {
    /// `self`.
    Value,
    /// `&self`.
    Shared,
    /// `&mut self`.
    Unique,
}

/// Types that have the same methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// `f32`, `f64` and `T: Float`.
    Float,
    /// A concrete number or a `bool`.
    Primitive,
    /// A reference to an integer, or a generic one.
    Ordered,
    /// `Complex`.
    Complex,
    /// `Option`.
    Option,
    /// `a..b` and its like.
    Range,
    /// A slice, a `Vec` or a fixed array.
    Slice,
    /// An ndarray array or view.
    Ndarray,
    /// Any `Iterator`.
    Iterator,
    /// Any `IntoIterator`.
    IntoIterator,
    /// Any `Clone`.
    Clone,
    /// Any type at all.
    Any,
}

/// The built-in methods that are no `Op`, each spelled as its name, a slash and the number of its arguments.
const TABLE: &[(Family, Receiver, &str)] = &[
    (Family::Float, Receiver::Value, "sin_cos/0"),
    (Family::Float, Receiver::Shared, "partial_cmp/1"),
    (Family::Primitive, Receiver::Value, "checked_add/1 checked_sub/1 checked_add_signed/1 then/1 then_some/1"),
    (Family::Primitive, Receiver::Shared, "partial_cmp/1 cmp/1"),
    (Family::Ordered, Receiver::Value, "min/1 max/1 clamp/2"),
    (Family::Complex, Receiver::Value, "exp/0 norm/0 arg/0"),
    (Family::Complex, Receiver::Shared, "conj/0 inv/0 norm_sqr/0 l1_norm/0 scale/1 unscale/1"),
    (
        Family::Option,
        Receiver::Value,
        "is_some_and/1 is_none_or/1 unwrap/0 expect/1 unwrap_or/1 unwrap_or_else/1 unwrap_or_default/0 map/1 map_or/2 \
        map_or_else/2 and/1 and_then/1 or/1 or_else/1 xor/1 filter/1 zip/1 copied/0 cloned/0 flatten/0",
    ),
    (Family::Option, Receiver::Shared, "is_some/0 is_none/0 as_ref/0"),
    (Family::Option, Receiver::Unique, "as_mut/0 take/0 replace/1 get_or_insert/1 get_or_insert_with/1"),
    (Family::Range, Receiver::Shared, "contains/1 is_empty/0 len/0"),
    (Family::Slice, Receiver::Value, "map/1"),
    (
        Family::Slice,
        Receiver::Shared,
        "len/0 is_empty/0 iter/0 get/1 first/0 last/0 as_slice/0 chunks/1 chunks_exact/1 windows/1 split_at/1 contains/1 \
        get_unchecked/1",
    ),
    (
        Family::Slice,
        Receiver::Unique,
        "iter_mut/0 get_mut/1 first_mut/0 last_mut/0 as_mut_slice/0 chunks_mut/1 chunks_exact_mut/1 split_at_mut/1 \
        get_unchecked_mut/1 fill/1 copy_from_slice/1 swap/2",
    ),
    (
        Family::Ndarray,
        Receiver::Shared,
        "len/0 is_empty/0 dim/0 shape/0 nrows/0 ncols/0 len_of/1 iter/0 indexed_iter/0 get/1 first/0 last/0 view/0 t/0 \
        row/1 column/1 slice/1 index_axis/2 rows/0 columns/0 lanes/1 outer_iter/0 axis_iter/1 windows/1 exact_chunks/1 \
        axis_chunks_iter/2 uget/1",
    ),
    (
        Family::Ndarray,
        Receiver::Unique,
        "iter_mut/0 indexed_iter_mut/0 get_mut/1 first_mut/0 last_mut/0 view_mut/0 row_mut/1 column_mut/1 slice_mut/1 \
        index_axis_mut/2 rows_mut/0 columns_mut/0 lanes_mut/1 outer_iter_mut/0 axis_iter_mut/1 exact_chunks_mut/1 \
        axis_chunks_iter_mut/2 uget_mut/1 fill/1 assign/1 mapv_inplace/1 map_inplace/1 zip_mut_with/2 scaled_add/2 swap/2",
    ),
    (
        Family::Iterator,
        Receiver::Value,
        "rev/0 enumerate/0 step_by/1 skip/1 take/1 zip/1 copied/0 cloned/0 map/1 filter/1 filter_map/1 flat_map/1 \
        flatten/0 take_while/1 sum/0 product/0 count/0 fold/2 reduce/1 for_each/1 min/0 max/0 last/0",
    ),
    (Family::Iterator, Receiver::Unique, "any/1 all/1 position/1 find/1"),
    (Family::IntoIterator, Receiver::Value, "into_iter/0"),
    (Family::Clone, Receiver::Shared, "clone/0"),
    (Family::Any, Receiver::Value, "into/0"),
];

/// The families that have a method of this name and number of arguments, and how each takes `self`.
pub fn families(name: &str, arguments: usize) -> Vec<(Family, Receiver)> {
    let op = Op::function(name, arguments + 1);
    let generic = op.filter(|op| op.spelling() == Spelling::Generic).map(|_| (Family::Float, Receiver::Value));
    let spelled = format!("{name}/{arguments}");
    let listed = TABLE.iter().filter(|(.., names)| names.split_whitespace().any(|known| known == spelled));
    let numbers = generic.into_iter().chain(op.map(|_| (Family::Primitive, Receiver::Value)));
    numbers.chain(listed.map(|(family, receiver, _)| (*family, *receiver))).collect()
}

/// Whether a built-in method of this name may change an array or an `Option`, or lend it mutably.
pub fn mutates(name: &str, arguments: usize) -> bool {
    families(name, arguments)
        .iter()
        .any(|(family, receiver)| *receiver == Receiver::Unique && *family != Family::Iterator)
}

/// Packs the name of a trait's method, of at most 16 bytes, into a number that can be a type's parameter.
pub const fn tag(name: &str) -> u128 {
    let mut bytes = [0; 16];
    bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
    u128::from_le_bytes(bytes)
}
