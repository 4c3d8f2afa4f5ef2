//! Takes the path of a call apart, and says which built-in function it is spelled like.

use std::rc::Rc;

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::ComplexOp;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprPath, Ident};

use crate::declarations::Declarations;
use crate::place::{peel, plain_name};
use crate::tokens::{runtime, sibling_of, words};

/// The traits of std and num-traits that a path may name. Their functions have no siblings.
const FOREIGN_TRAITS: [&str; 9] =
    ["Float", "FloatConst", "Ord", "Default", "From", "Zero", "One", "NumCast", "FromPrimitive"];
/// The traits of std whose functions a nest has only as methods or as operators.
const TRAITS_OF_METHODS: &str = "Into Clone PartialEq PartialOrd Iterator IntoIterator";
const TRAITS_OF_OPERATORS: &str = "Add Sub Mul Div Rem Neg Not BitAnd BitOr BitXor Shl Shr";
const FLOAT_CONSTANTS: [&str; 8] =
    ["nan", "infinity", "neg_infinity", "neg_zero", "min_value", "max_value", "min_positive_value", "epsilon"];
/// The functions of num-traits' `FloatConst`.
const MATH_CONSTANTS: &str = "E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_PI FRAC_2_PI \
    FRAC_1_SQRT_2 FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8";

pub(super) struct Callee {
    path: ExprPath,
    pub(super) name: Ident,
    /// What precedes the name, if that is a type or a trait.
    pub(super) owner: Option<Owner>,
    /// Whether generic arguments follow the name.
    pub(super) has_generics: bool,
}

pub(super) enum Owner {
    /// A type, or a trait of the user's.
    Type(TokenStream),
    /// A trait of std or of num-traits.
    Trait(Ident),
}

/// What a built-in function does.
pub(super) enum Builtin {
    Op(Op),
    Complex(ComplexOp),
    /// A function without arguments whose name says what it gives, such as `zero`.
    Made,
    From,
    /// A constant, such as `PI()`, which the host evaluates.
    Constant,
}

/// A built-in function, with its path and that of one instance. An operation that a type has itself needs no path.
pub(super) struct Meaning {
    pub(super) builtin: Builtin,
    pub(super) paths: Option<[TokenStream; 2]>,
}

impl Callee {
    pub(super) fn of(function: &Expr) -> Option<Callee> {
        let Expr::Path(path) = peel(function) else { return None };
        let mut prefix = path.path.clone();
        let last = prefix.segments.pop()?;
        prefix.segments.pop_punct();
        let before = prefix.segments.last().map(|segment| &segment.ident);
        let is_type = |name: &Ident| {
            let name = name.to_string();
            name.starts_with(char::is_uppercase) || Type::named(&name).is_some() || name == "u128" || name == "i128"
        };
        let owner = match (&path.qself, before) {
            (_, Some(before)) if FOREIGN_TRAITS.iter().any(|name| before == name) => Some(Owner::Trait(before.clone())),
            (Some(qself), _) => Some(Owner::Type(qself.ty.to_token_stream())),
            (_, before) => before.is_some_and(is_type).then(|| Owner::Type(prefix.to_token_stream())),
        };
        Some(Callee { path: path.clone(), name: last.ident, owner, has_generics: !last.arguments.is_none() })
    }

    /// The path of the sibling that describes the function.
    pub(super) fn sibling(&self) -> ExprPath {
        let mut path = self.path.clone();
        path.path.segments.last_mut().into_iter().for_each(|last| last.ident = sibling_of(&self.name));
        path
    }

    /// The name in the path that comes before the function's own.
    pub(super) fn prefix(&self) -> Option<&Ident> {
        self.path.path.segments.iter().rev().nth(1).map(|before| &before.ident)
    }

    /// Whether the function is spelled `name`, or its path ends in `module::name`.
    pub(super) fn is(&self, module: &str, name: &str) -> bool {
        self.name == name && self.prefix().is_none_or(|before| before == module)
    }

    /// The primitive type that the function is called on, as in `f64::sqrt`.
    pub(super) fn spelled_type(&self) -> Option<Type> {
        if let Some(Owner::Type(ty)) = &self.owner { Type::named(&ty.to_string()) } else { None }
    }

    /// Whether the path is like `Into::into` or `Add::add`, and the source shows that the trait is std's.
    pub(super) fn is_method_of_std(&self) -> bool {
        let Some(owner) = self.prefix().map(plain_name) else { return false };
        let is_among = |names: &str| words(names).any(|name| name == owner);
        let is_operator = is_among(TRAITS_OF_OPERATORS) && self.name == owner.to_lowercase();
        if !is_operator && !is_among(TRAITS_OF_METHODS) {
            return false;
        }
        let segments = &self.path.path.segments;
        match segments.len() {
            2 => Declarations::around(self.name.span()).is_some_and(|file| file.takes_from_std(&owner, !is_operator)),
            _ => segments[0].ident == "std" || segments[0].ident == "core",
        }
    }

    /// The type that the path is of: `Point` in `Point::new`, and `Meters` in `Meters`.
    fn type_name(&self) -> Option<&Ident> {
        match self.owner {
            Some(Owner::Type(_)) if self.path.qself.is_none() => self.prefix(),
            None => Some(&self.name),
            _ => None,
        }
    }

    /// Whether the source shows this to be a function or a constructor of a type, and neither to be generic.
    pub(super) fn is_concrete(&self) -> bool {
        let (Some(ty), Some(file)) = (self.type_name().map(plain_name), Declarations::around(self.name.span())) else {
            return false;
        };
        file.has_type(&ty) && !file.marks(&ty) && !file.is_generic(&ty) && !file.is_generic(&plain_name(&self.name))
    }

    /// Whether the source shows `Type::name` to be a function, though its spelling may be that of a variant.
    pub(super) fn is_member(&self) -> bool {
        let (name, is_of_type) = (plain_name(&self.name), matches!(self.owner, Some(Owner::Type(_))));
        let is_function = |file: Rc<Declarations>| file.has_member(&name) && !file.has_variant(&name);
        is_of_type && Declarations::around(self.name.span()).is_some_and(is_function)
    }

    /// Whether the source shows this to be the user's own routine or variant, and no constant that `home` provides.
    fn hides_constant_of(&self, home: &str) -> bool {
        let (Some(owner), Some(file)) = (self.prefix().map(plain_name), Declarations::around(self.name.span())) else {
            return false;
        };
        let name = plain_name(&self.name);
        let is_routine = self.is_member() && file.marks(&name);
        if file.has_type(&owner) || file.marks(&owner) {
            is_routine || file.has_variant(&name)
        } else {
            is_routine && self.spelled_type().is_none() && !file.mentions(home)
        }
    }

    /// Whether the path can name only a function of std or of num-traits, and so no routine by its sibling.
    /// Beside the prelude's `From`, any other `f64::from` would be ambiguous.
    pub(super) fn is_foreign(&self) -> bool {
        let is_from = self.name == "from" && self.spelled_type().is_some() && self.path.qself.is_none();
        is_from || !matches!(self.owner, Some(Owner::Type(_)))
    }

    /// The built-in function that a call with so many arguments may be.
    pub(super) fn meaning(&self, arguments: usize) -> Option<Meaning> {
        let (runtime, name, text) = (runtime(), &self.name, self.name.to_string());
        let (numbers, double) = (quote!(#runtime::num_traits), quote!(::core::primitive::f64));
        let of_trait = |path: TokenStream| Some([quote!(#path::#name), quote!(<#double as #path>::#name)]);
        let of_complex = Some([quote!(#runtime::Complex::#name), quote!(#runtime::Complex::<#double>::#name)]);
        let only = |path: TokenStream| Some([path.clone(), path]);
        let op = Op::function(&text, arguments);
        let (builtin, paths) = match (op, &self.owner, text.as_str(), arguments) {
            (Some(op), None, ..) if self.is("cmp", "min") || self.is("cmp", "max") => {
                (Builtin::Op(op), only(quote!(::core::cmp::#name)))
            }
            (_, None, ..) => return None,
            (Some(op), Some(Owner::Type(_)), ..) => (Builtin::Op(op), None),
            (Some(op), Some(Owner::Trait(owner)), ..) if owner == "Ord" => {
                (Builtin::Op(op), only(quote!(::core::cmp::Ord::#name)))
            }
            (Some(op), ..) => (Builtin::Op(op), of_trait(quote!(#numbers::Float))),
            (.., "zero", 0) => (Builtin::Made, of_trait(quote!(#numbers::Zero))),
            (.., "one", 0) => (Builtin::Made, of_trait(quote!(#numbers::One))),
            (.., "default", 0) => (Builtin::Made, of_trait(quote!(::core::default::Default))),
            (.., text, 0) if FLOAT_CONSTANTS.contains(&text) => (Builtin::Made, of_trait(quote!(#numbers::Float))),
            (.., "from", 1) => (
                Builtin::From,
                Some([quote!(::core::convert::From::from), quote!(<#double as ::core::convert::From<#double>>::from)]),
            ),
            (.., "from_bits", 1) if self.spelled_type() == Some(Type::F32) => {
                (Builtin::Op(Op::F32FromBits), only(quote!(<::core::primitive::f32>::from_bits)))
            }
            (.., "from_bits", 1) => (Builtin::Op(Op::F64FromBits), only(quote!(<#double>::from_bits))),
            (.., "new", 2) => (Builtin::Complex(ComplexOp::New), of_complex),
            (.., "from_polar", 2) => (Builtin::Complex(ComplexOp::FromPolar), of_complex),
            (.., "cis", 1) => (Builtin::Complex(ComplexOp::Cis), of_complex),
            (.., "i", 0) if !self.hides_constant_of("num_complex") => (Builtin::Constant, of_complex),
            (.., text, 0) if words(MATH_CONSTANTS).any(|it| it == text) && !self.hides_constant_of("FloatConst") => {
                (Builtin::Constant, of_trait(quote!(#numbers::FloatConst)))
            }
            _ => return None,
        };
        Some(Meaning { builtin, paths })
    }
}
