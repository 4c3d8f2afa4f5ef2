//! Derives the text form and the traversal of the source tree.

use std::any::Any;
use std::sync::Arc;

use crate::ir::{Fold, Op, Site};

/// A part of a [`Source`](super::Source).
pub trait Tree: Any + Sized {
    /// Appends the text form of this part, as words that each end in a space.
    fn write(&self, text: &mut String);

    /// Takes from the front of `text` what [`write`](Self::write) appended.
    fn read(text: &mut &str) -> Option<Self>;

    /// Visits this part and all that it contains, outer parts first.
    fn each<'a>(&'a self, _visit: &mut dyn FnMut(&'a dyn Any)) {}

    /// What `pick` makes of each part of the type `P`.
    fn find<'a, P: Any, R>(&'a self, mut pick: impl FnMut(&'a P) -> Option<R>) -> Vec<R> {
        let mut found = Vec::new();
        self.each(&mut |part| found.extend(part.downcast_ref().and_then(&mut pick)));
        found
    }

    /// Whether any part of the type `P` passes `test`.
    fn contains<'a, P: Any>(&'a self, mut test: impl FnMut(&'a P) -> bool) -> bool {
        !self.find(|part| test(part).then_some(())).is_empty()
    }
}

pub(super) fn write_word(word: impl std::fmt::Display, text: &mut String) {
    text.push_str(&format!("{word} "));
}

pub(super) fn read_word<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (word, rest) = text.split_once(' ')?;
    *text = rest;
    Some(word)
}

macro_rules! tree {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
        }

        impl Tree for $name {
            fn write(&self, text: &mut String) {
                $(self.$field.write(text);)*
            }

            fn read(text: &mut &str) -> Option<Self> {
                Some($name { $($field: Tree::read(text)?,)* })
            }

            fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn std::any::Any)) {
                visit(self);
                $(self.$field.each(visit);)*
            }
        }
    };
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident $(($($field:ident: $ty:ty),*))?,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($(#[$doc])* $variant $(($($ty),*))?,)*
        }

        impl Tree for $name {
            fn write(&self, text: &mut String) {
                match self {
                    $($name::$variant $(($($field),*))? => {
                        text::write_word(stringify!($variant), text);
                        $($($field.write(text);)*)?
                    })*
                }
            }

            fn read(text: &mut &str) -> Option<Self> {
                // One function for each variant keeps the frames of a deep tree small.
                let read: fn(&mut &str) -> Option<Self> = match text::read_word(text)? {
                    $(stringify!($variant) => |_text| Some($name::$variant $(($(<$ty>::read(_text)?),*))?),)*
                    _ => return None,
                };
                read(text)
            }

            fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn std::any::Any)) {
                visit(self);
                match self {
                    $($name::$variant $(($($field),*))? => { $($($field.each(visit);)*)? })*
                }
            }
        }
    };
}

macro_rules! words {
    ($($ty:ty: $print:expr, $parse:expr;)*) => {$(
        impl Tree for $ty {
            fn write(&self, text: &mut String) {
                write_word(($print)(*self), text);
            }

            fn read(text: &mut &str) -> Option<Self> {
                read_word(text).and_then($parse)
            }
        }
    )*};
}

words! {
    usize: std::convert::identity, |word| word.parse().ok();
    bool: std::convert::identity, |word| word.parse().ok();
    Op: Op::name, Op::named;
    Fold: |fold: Fold| fold.op().name(), |word| Op::named(word).and_then(Fold::of);
}

/// A string's length comes first in the text, so that the string can hold spaces.
impl Tree for String {
    fn write(&self, text: &mut String) {
        self.len().write(text);
        write_word(self, text);
    }

    fn read(text: &mut &str) -> Option<Self> {
        let length = usize::read(text)?;
        let (own, rest) = text.split_at_checked(length)?;
        *text = rest.strip_prefix(' ')?;
        Some(own.to_owned())
    }
}

impl Tree for Site {
    fn write(&self, text: &mut String) {
        self.number.write(text);
        self.name.write(text);
        self.line.write(text);
    }

    fn read(text: &mut &str) -> Option<Self> {
        Some(Site { number: Tree::read(text)?, name: Tree::read(text)?, line: Tree::read(text)? })
    }
}

macro_rules! pointers {
    ($($pointer:ident)*) => {$(
        impl<T: Tree> Tree for $pointer<T> {
            fn write(&self, text: &mut String) {
                T::write(self, text);
            }

            fn read(text: &mut &str) -> Option<Self> {
                T::read(text).map($pointer::new)
            }

            fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn Any)) {
                T::each(self, visit);
            }
        }
    )*};
}

pointers!(Box Arc);

macro_rules! collections {
    ($($collection:ident: $from_vec:expr;)*) => {$(
        impl<T: Tree> Tree for $collection<T> {
            fn write(&self, text: &mut String) {
                self.iter().len().write(text);
                self.iter().for_each(|part| part.write(text));
            }

            fn read(text: &mut &str) -> Option<Self> {
                let mut parts = Vec::new();
                for _ in 0..usize::read(text)? {
                    parts.push(T::read(text)?);
                }
                Some(($from_vec)(parts))
            }

            fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn Any)) {
                self.iter().for_each(|part| part.each(visit));
            }
        }
    )*};
}

collections! {
    Vec: std::convert::identity;
    Option: |mut parts: Vec<T>| parts.pop();
}

#[cfg(test)]
mod tests {
    use crate::source::{Expr, Site, Tree};

    #[test]
    fn a_name_may_hold_spaces_digits_and_any_letters() {
        for name in ["", " ", "3 Truth true ", "größe\n\"λ\""] {
            let expr = Expr::Assert(Expr::Truth(false).into(), Site { number: 7, name: name.to_owned(), line: 3 });
            let mut text = String::new();
            expr.write(&mut text);
            assert_eq!(Expr::read(&mut text.as_str()), Some(expr));
        }
    }
}
