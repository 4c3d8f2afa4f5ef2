//! The locals that are in scope at a point of the function.

use accel_compiler::ir::Type;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, Ident, Pat, PatIdent};

use super::macros::{MacroScope, mentions};
use crate::nest::{Declared, Outside};
use crate::place::{Place, peel, plain_name};

/// Bindings are numbered in the order of their declarations.
pub(super) type BindingId = usize;

/// The number of a `let`, and the position of a variable in it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct AliasId(pub(super) usize, pub(super) usize);

/// A variable that is declared as a borrow or a view of another's array.
#[derive(Clone)]
pub(super) struct Alias {
    pub(super) id: AliasId,
    pub(super) array: Place,
    /// The variable at the root of `array`.
    pub(super) owner: Box<Binding>,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub(super) id: BindingId,
    name: String,
    /// The name with the span of its declaration. A macro can make another variable of the same name.
    pub(super) ident: Ident,
    pub(super) alias: Option<Alias>,
    /// The number of the block that declares the local, which is 0 for a parameter.
    pub(super) block: usize,
    spelled_type: Option<Type>,
    /// The text of the local's type, or of as much of the type as its value shows.
    declaration: String,
    declared: Declared,
    /// Whether the local has a value from its declaration on.
    pub(super) initialised: bool,
    /// Whether the name is capitalised in a pattern that may fail, where it may mean a constant or a variant.
    may_be_constant: bool,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub(super) in_scope: Vec<Binding>,
    pub(super) next_id: BindingId,
    /// The number of the innermost block.
    pub(super) block: usize,
    /// The id of the first binding that the innermost closure declares, or 0 outside any closure.
    pub(super) first_in_closure: BindingId,
}

impl Binding {
    pub(super) fn is_spelled_unique(&self) -> bool {
        self.declaration.starts_with("& mut")
    }

    pub(super) fn is_spelled_shared(&self) -> bool {
        self.declaration.starts_with('&') && !self.declaration.contains("mut ")
    }
}

impl Bindings {
    pub(super) fn declare_receiver(&mut self, receiver: &syn::Receiver) {
        let is_reference = matches!(receiver.kind, syn::ReceiverKind::Reference(..));
        self.declare(
            receiver.self_token.into(),
            None,
            Declared { has_type: true, has_value: false, is_reference },
            true,
        );
    }

    fn declare(&mut self, ident: Ident, spelled_type: Option<Type>, declared: Declared, initialised: bool) {
        self.in_scope.push(Binding {
            id: self.next_id,
            name: plain_name(&ident),
            ident,
            alias: None,
            block: self.block,
            spelled_type,
            declaration: String::new(),
            declared,
            initialised,
            may_be_constant: false,
        });
        self.next_id += 1;
    }

    pub(super) fn declare_pattern(&mut self, pattern: &Pat, ty: Option<&syn::Type>, initialised: bool) {
        struct Names(Vec<(Ident, bool)>);
        impl Visit<'_> for Names {
            fn visit_pat_ident(&mut self, pattern: &PatIdent) {
                // Only a later walk sees the macro's hidden variables, and all walks must number the bindings alike.
                if !plain_name(&pattern.ident).starts_with(crate::tokens::HIDDEN) {
                    self.0.push((pattern.ident.clone(), pattern.mutability.is_some()));
                }
                syn::visit::visit_pat_ident(self, pattern);
            }
        }
        if let Pat::Type(typed) = pattern {
            return self.declare_pattern(&typed.pat, Some(&typed.ty), initialised);
        }
        let mut names = Names(Vec::new());
        names.visit_pat(pattern);
        let spelled_type =
            ty.filter(|_| matches!(pattern, Pat::Ident(_))).and_then(|ty| first_primitive(ty.to_token_stream()));
        let (has_type, is_reference) =
            (ty.is_some_and(is_whole), matches!((pattern, ty), (Pat::Ident(_), Some(syn::Type::Reference(_)))));
        for (name, is_mutable) in names.0 {
            self.declare(
                name,
                spelled_type,
                Declared { has_type, has_value: initialised && !is_mutable, is_reference },
                initialised,
            );
        }
        if let (Pat::Ident(_), Some(ty), Some(binding)) = (pattern, ty, self.in_scope.last_mut()) {
            binding.declaration = ty.to_token_stream().to_string().replace("&mut", "& mut");
        }
    }

    /// Notes the values of the locals that a pattern has just declared.
    pub(super) fn note_value(&mut self, pattern: &Pat, value: &Expr) {
        let declaration = match (pattern, peel(value)) {
            (Pat::Tuple(names), Expr::Tuple(values)) if names.elems.len() == values.elems.len() => {
                return names.elems.iter().zip(&values.elems).for_each(|(name, value)| self.note_value(name, value));
            }
            (_, Expr::Range(_)) => "Range",
            (_, Expr::Repeat(_) | Expr::Array(_)) if holds_integers(value) => "[integer ; _]",
            (_, Expr::Repeat(_) | Expr::Array(_)) => "[_ ; _]",
            (_, Expr::Reference(borrow)) if borrow.mutability.is_some() => "& mut",
            _ => return,
        };
        let Pat::Ident(name) = pattern else { return };
        let binding = self.in_scope.iter_mut().rfind(|binding| binding.name == plain_name(&name.ident));
        binding.into_iter().for_each(|binding| binding.declaration = declaration.to_owned());
    }

    /// Notes that the latest local of this name is an alias.
    pub(super) fn note_alias(&mut self, name: &Ident, alias: Alias) {
        if let Some(binding) = self.in_scope.iter_mut().rfind(|binding| binding.name == plain_name(name)) {
            binding.alias = Some(alias);
        }
    }

    pub(super) fn declare_refutable(&mut self, pattern: &Pat) {
        let earlier = self.in_scope.len();
        self.declare_pattern(pattern, None, true);
        for binding in &mut self.in_scope[earlier..] {
            binding.may_be_constant = binding.name.starts_with(char::is_uppercase);
        }
    }

    /// Declares a closure's parameter. It counts as having no value, since a later call may be what settles its type.
    pub(super) fn declare_closure_input(&mut self, pattern: &Pat) {
        let earlier = self.in_scope.len();
        self.declare_pattern(pattern, None, true);
        self.in_scope[earlier..].iter_mut().for_each(|binding| binding.declared.has_value = false);
    }

    fn named(&self, name: &str) -> Option<&Binding> {
        self.in_scope.iter().rfind(|binding| binding.name == name)
    }

    /// Whether a closure around this point may capture the variable at the root of a place.
    pub(super) fn may_capture(&self, place: &Place) -> bool {
        self.root_of(place).map_or(0, |binding| binding.id) < self.first_in_closure
    }

    pub(super) fn root_of(&self, place: &Place) -> Option<&Binding> {
        self.named(&place.root_name()?)
    }
}

/// What a nest can ask about the function around it.
pub(super) struct Around<'a> {
    pub(super) bindings: &'a Bindings,
    pub(super) macros: &'a MacroScope,
}

impl Outside for Around<'_> {
    fn is_local(&self, name: &str) -> bool {
        self.bindings.named(name).is_some_and(|binding| !binding.may_be_constant)
    }

    fn may_be_local(&self, name: &str) -> bool {
        self.bindings.named(name).is_some()
    }

    fn spelled_type(&self, name: &str) -> Option<Type> {
        self.bindings.named(name)?.spelled_type
    }

    fn declaration(&self, name: &str) -> &str {
        self.bindings.named(name).map_or("", |binding| &binding.declaration)
    }

    fn declared(&self, name: &str) -> Declared {
        // A capitalised name that is no local is most likely a constant or a static, and those have written types.
        let unseen = Declared { has_type: name.starts_with(char::is_uppercase), ..Declared::default() };
        self.bindings.named(name).map_or(unseen, |binding| binding.declared)
    }

    fn may_be_hidden(&self, name: &str) -> bool {
        self.macros.definers.iter().any(|call| mentions(call.tokens.clone()).iter().any(|it| it.may_be(name)))
    }
}

/// Whether a type has no `_`, and no macro that could stand for one.
fn is_whole(ty: &syn::Type) -> bool {
    struct Whole(bool);
    impl Visit<'_> for Whole {
        fn visit_type(&mut self, ty: &syn::Type) {
            self.0 &= !matches!(ty, syn::Type::Infer(_) | syn::Type::Macro(_));
            syn::visit::visit_type(self, ty);
        }
    }
    let mut whole = Whole(true);
    whole.visit_type(ty);
    whole.0
}

/// Whether `value` is spelled as an integer, or as fixed arrays of them.
fn holds_integers(value: &Expr) -> bool {
    match peel(value) {
        Expr::Repeat(repeat) => holds_integers(&repeat.expr),
        Expr::Array(array) => array.elems.first().is_some_and(holds_integers),
        Expr::Cast(cast) => first_primitive(cast.ty.to_token_stream()).is_some_and(|ty| !ty.is_float()),
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => !number.suffix().starts_with('f'),
        _ => false,
    }
}

fn first_primitive(tokens: TokenStream) -> Option<Type> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(name) => Type::named(&name.to_string()),
        TokenTree::Group(group) => first_primitive(group.stream()),
        _ => None,
    })
}

/// Whether `expr` looks like a new array, which borrows from nothing.
///
/// The handle of such a local can borrow it to the end of its block, whatever its type. Any other gets a keeper.
pub(super) fn makes_an_array(expr: &Expr) -> bool {
    match peel(expr) {
        Expr::Macro(call) => call.mac.path.is_ident("vec") || call.mac.path.is_ident("array"),
        Expr::MethodCall(call) => {
            ["clone", "to_owned", "to_vec", "map", "mapv", "collect"].iter().any(|name| call.method == name)
        }
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return false };
            let makers =
                ["zeros", "ones", "default", "from_elem", "from_shape_fn", "from_vec", "from_iter", "linspace"];
            function.path.segments.last().is_some_and(|last| makers.iter().any(|name| last.ident == name))
        }
        _ => false,
    }
}
