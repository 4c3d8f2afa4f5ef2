//! Variables and field paths.

use syn::ext::IdentExt;
use syn::{Expr, Ident, Member, UnOp};

/// `a`, `self.grid.u`, `*a` or `module::TABLE`.
#[derive(Clone)]
pub(crate) struct Place {
    /// The place as it was written, in a form that is safe to put a `&` before or a `.` after.
    pub(crate) expr: Expr,
    /// The variable that the place starts at. Absent for a path that cannot be a local.
    pub(crate) root: Option<Ident>,
    fields: Vec<String>,
    /// Two places with one name are the same, given the same variable at their root.
    pub(crate) name: String,
}

/// The expression inside any parentheses, visible or not.
pub(crate) fn peel(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => peel(&inner.expr),
        Expr::Group(inner) => peel(&inner.expr),
        _ => expr,
    }
}

pub(crate) fn peel_mut(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => peel_mut(&mut inner.expr),
        Expr::Group(inner) => peel_mut(&mut inner.expr),
        _ => expr,
    }
}

/// The `a` in `**a`.
pub(crate) fn without_stars(expr: &Expr) -> &Expr {
    match peel(expr) {
        Expr::Unary(star) if matches!(star.op, UnOp::Deref(_)) => without_stars(&star.expr),
        other => other,
    }
}

/// The name without any `r#`, as `r#a` and `a` are one name.
pub(crate) fn plain_name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// The name of a field, or its position in a tuple.
pub(crate) fn field_name(member: &Member) -> String {
    match member {
        Member::Named(name) => plain_name(name),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

impl Place {
    pub(crate) fn new(expr: &Expr) -> Option<Place> {
        let expr = peel(expr);
        match expr {
            Expr::Path(path) => {
                let root = path.path.get_ident().filter(|_| path.qself.is_none()).cloned();
                let name = root.as_ref().map_or_else(|| crate::tokens::spelling(path), plain_name);
                Some(Place { expr: expr.clone(), root, fields: Vec::new(), name })
            }
            Expr::Field(access) => {
                let mut place = Place::new(&access.base)?;
                let field = field_name(&access.member);
                place.name = format!("{}.{field}", place.name);
                place.fields.push(field);
                Some(Place { expr: expr.clone(), ..place })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let place = Place::new(&unary.expr)?;
                Some(Place { expr: syn::parse_quote!((#expr)), name: format!("(*{})", place.name), ..place })
            }
            _ => None,
        }
    }

    pub(crate) fn root_name(&self) -> Option<String> {
        self.root.as_ref().map(plain_name)
    }

    /// The place that this is a field of, or that it dereferences.
    pub(crate) fn base(&self) -> Option<Place> {
        match peel(&self.expr) {
            Expr::Field(access) => Place::new(&access.base),
            Expr::Unary(star) => Place::new(&star.expr),
            _ => None,
        }
    }

    /// All the places on the way from the root to this one, the nearest first.
    pub(crate) fn bases(&self) -> impl Iterator<Item = Place> + use<> {
        std::iter::successors(self.base(), Place::base)
    }

    /// Whether the root is spelled like a constant: it starts with a capital, or is a longer path.
    pub(crate) fn is_capitalised(&self) -> bool {
        self.root_name().is_none_or(|root| root.starts_with(char::is_uppercase))
    }

    pub(crate) fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    pub(crate) fn shares_root(&self, other: &Place) -> bool {
        self.root.is_some() && self.root_name() == other.root_name()
    }

    /// Whether the two places are the same, or one is a part of the other.
    pub(crate) fn overlaps(&self, other: &Place) -> bool {
        self.shares_root(other) && self.common_fields(other) == self.fields.len().min(other.fields.len())
    }

    /// Whether this place is reached through `whole`, and by at least one further field.
    pub(crate) fn is_field_of(&self, whole: &Place) -> bool {
        self.overlaps(whole) && self.fields.len() > whole.fields.len()
    }

    /// How many fields the two paths have in common before they part.
    pub(crate) fn common_fields(&self, other: &Place) -> usize {
        self.fields.iter().zip(&other.fields).take_while(|(a, b)| a == b).count()
    }
}
