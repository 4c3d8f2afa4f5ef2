//! Lowers literals, operators, casts, accesses and assignments.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{self, Change, ComplexOp, Expr as Tree};
use quote::quote;
use syn::{BinOp, Expr, ExprBinary, ExprRange, ExprStruct, Lit, Member, RangeLimits, Result, UnOp};

use super::lower::{Lowerer, Mode, refuse};
use super::spans::wrap;
use crate::place::{peel, peel_mut};
use crate::tokens::{runtime, spelling};

/// A number, negated or not, in decimal, with the type of its suffix.
pub(super) fn literal_text(expr: &Expr) -> Option<(String, Option<Type>)> {
    match peel(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => Some((number.base10_digits().to_owned(), Type::named(number.suffix()))),
            Lit::Float(number) => Some((number.base10_digits().to_owned(), Type::named(number.suffix()))),
            Lit::Byte(byte) => Some((byte.value().to_string(), Some(Type::U8))),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal_text(&unary.expr)
            .filter(|(text, _)| !text.starts_with('-'))
            .map(|(text, ty)| (format!("-{text}"), ty)),
        _ => None,
    }
}

pub(super) fn truth(expr: &Expr) -> Option<bool> {
    if let Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }) = peel(expr) { Some(truth.value) } else { None }
}

/// The operation, and whether the operator assigns too. `&&` and `||` are neither.
pub(crate) fn operator(op: &BinOp) -> Option<(Op, bool)> {
    const OPERATORS: [(&str, Op); 16] = [
        ("==", Op::Eq),
        ("!=", Op::Ne),
        ("<=", Op::Le),
        (">=", Op::Ge),
        ("<", Op::Lt),
        (">", Op::Gt),
        ("+", Op::Add),
        ("-", Op::Sub),
        ("*", Op::Mul),
        ("/", Op::Div),
        ("%", Op::Rem),
        ("&", Op::And),
        ("|", Op::Or),
        ("^", Op::Xor),
        ("<<", Op::Shl),
        (">>", Op::Shr),
    ];
    let text = quote!(#op).to_string();
    let find = |text: &str| OPERATORS.iter().find(|(symbol, _)| *symbol == text).map(|(_, op)| *op);
    find(&text).map(|op| (op, false)).or_else(|| Some((find(text.strip_suffix('=')?)?, true)))
}

/// The position of a field in a tuple or a `Complex`.
pub(super) fn position(member: &Member) -> Result<usize> {
    match member {
        Member::Unnamed(field) => Ok(field.index as usize),
        Member::Named(name) if name == "re" || name == "im" => Ok(usize::from(name == "im")),
        Member::Named(_) => refuse(
            member,
            "a nest cannot hold a struct other than `Complex`\nhelp: keep each field in an array of its own, or name it from outside, as in `self.dx`",
        ),
    }
}

/// Whether it is spelled like `Mode::Fast`, and not like a constant.
fn is_variant(expr: &Expr) -> bool {
    let Expr::Path(syn::ExprPath { path, .. }) = peel(expr) else { return false };
    let is_camel = |name: String| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    path.segments.len() > 1 && path.segments.iter().rev().take(2).all(|segment| is_camel(segment.ident.to_string()))
}

pub(super) fn unsupported<T>(expr: &Expr) -> Result<T> {
    let what = match expr {
        Expr::Closure(_) => {
            "a closure, but in `map`, `fold` and their like: write a function with `#[offload(routine)]`"
        }
        Expr::Let(_) => "`let` in this condition: use `match`, or an `if let` of its own",
        Expr::Try(_) => "`?`: set a flag, as in `failed = true`, and return after the nest",
        Expr::Unsafe(_) => "an `unsafe` block: index as usual, which costs nothing where it is provably in range",
        Expr::Lit(_) => "text: use a number, or a byte such as `b'a'`",
        Expr::Range(_) => "a range as a value: write it where it is used, in a `for`, a slice or `contains`",
        Expr::Struct(_) => "a struct, but for `Complex`: use a tuple",
        Expr::Const(_) => "a `const` block: write a `const` item",
        _ => "this expression: evaluate it before the loop",
    };
    refuse(expr, format!("a nest cannot contain {what}"))
}

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> Result<Tree> {
        self.within_limits(peel_mut(expr), |this, expr| {
            if let Some(tree) = this.loop_with_sums(expr)? {
                return Ok(tree);
            }
            if let Some(update) = this.atomic(expr)? {
                return Ok(update);
            }
            if let Some((text, suffix)) = literal_text(expr) {
                return Ok(Tree::Literal(text, this.probed(expr, suffix)));
            }
            if let Some(place) = this.names.outer_place(expr) {
                return Ok(this.copied(&place, expr));
            }
            if let Some(update) = this.reduction(expr)? {
                return Ok(update);
            }
            this.call(expr)?.map_or_else(|| this.compound(expr), Ok)
        })
    }

    pub(super) fn boxed(&mut self, expr: &mut Expr) -> Result<Box<Tree>> {
        self.expr(expr).map(Box::new)
    }

    pub(super) fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Result<Vec<Tree>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn compound(&mut self, expr: &mut Expr) -> Result<Tree> {
        Ok(match expr {
            _ if let Some(truth) = truth(expr) => Tree::Truth(truth),
            Expr::Path(_) | Expr::Index(_) | Expr::Field(_) => self.place(expr, false)?,
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.place(expr, false)?,
            Expr::Unary(unary) => Tree::Op(
                if matches!(unary.op, UnOp::Neg(_)) { Op::Neg } else { Op::Not },
                vec![self.expr(&mut unary.expr)?],
            ),
            Expr::Reference(borrow) if borrow.mutability.is_none() => self.shared(&mut borrow.expr)?,
            Expr::Reference(borrow) => Tree::Lend(self.target(&mut borrow.expr)?),
            Expr::Assign(assign) if let Some((literal, probe)) = self.bare_literal(&assign.right) => {
                let (runtime, target, place) = (runtime(), self.target(&mut assign.left)?, assign.left.clone());
                self.assignments += 1;
                *expr = Expr::Verbatim(quote!({ #expr; if false { #runtime::probe::tie(#probe, #place); } }));
                Tree::Assign(target, None, literal.into())
            }
            Expr::Assign(assign) => self.assign(&mut assign.left, None, &mut assign.right)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(_) => self.cast(expr)?,
            Expr::Tuple(list) => Tree::Tuple(self.all(&mut list.elems)?),
            Expr::Array(list) => Tree::Array(self.all(&mut list.elems)?),
            Expr::Repeat(list) => Tree::Repeat(self.boxed(&mut list.expr)?, self.probed(expr, None)),
            Expr::Struct(literal) if literal.fields.len() == 2 && literal.rest.is_none() => {
                let parts = self.complex_literal(literal)?;
                let runtime = runtime();
                wrap(expr, |literal| quote!(#runtime::probe::complex(#literal)));
                parts
            }
            _ => self.control(expr)?,
        })
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<Tree> {
        if let Some((op, true)) = operator(&binary.op) {
            return self.assign(&mut binary.left, Some(op), &mut binary.right);
        }
        if let Some(variant) = [&binary.left, &binary.right].into_iter().find(|operand| is_variant(operand))
            && matches!(binary.op, BinOp::Eq(_) | BinOp::Ne(_))
        {
            return refuse(
                variant,
                "a nest cannot compare enums: use `matches!` or `match`, or compare before the loop",
            );
        }
        let (runtime, left) = (runtime(), self.expr(&mut binary.left)?);
        let compares = matches!(operator(&binary.op), Some((Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, _)));
        let right = match compares.then(|| self.bare_literal(&binary.right)).flatten() {
            Some((literal, probe)) => {
                wrap(&mut binary.left, |left| quote!(#runtime::probe::tie(#probe, #left)));
                literal
            }
            None => self.expr(&mut binary.right)?,
        };
        Ok(match operator(&binary.op) {
            Some((op, _)) => Tree::Op(op, vec![left, right]),
            None if matches!(binary.op, BinOp::And(_)) => Tree::branch(left, right, Tree::Truth(false)),
            None => Tree::branch(left, Tree::Truth(true), right),
        })
    }

    fn complex_literal(&mut self, literal: &mut ExprStruct) -> Result<Tree> {
        if !literal
            .fields
            .iter()
            .all(|field| matches!(&field.member, Member::Named(name) if name == "re" || name == "im"))
        {
            return unsupported(&Expr::Struct(literal.clone()));
        }
        let is_reversed = position(&literal.fields[0].member)? == 1;
        literal.fields.iter_mut().for_each(|field| field.colon_token = Some(Default::default()));
        let parts = self.all(literal.fields.iter_mut().map(|field| &mut field.expr))?;
        Ok(self.with_temporaries(parts, |parts| {
            Tree::Complex(
                ComplexOp::New,
                [is_reversed, !is_reversed].map(|second| parts[usize::from(second)].clone()).into(),
            )
        }))
    }

    /// A local that has no name.
    pub(super) fn temporary(&mut self) -> usize {
        self.names.declared += 1;
        self.names.declared - 1
    }

    /// Evaluates the values once and in order, for a `body` that uses them otherwise.
    pub(super) fn with_temporaries(&mut self, values: Vec<Tree>, body: impl FnOnce(&[Tree]) -> Tree) -> Tree {
        let (mut statements, mut locals) = (Vec::new(), Vec::new());
        for value in values {
            let local = self.temporary();
            statements.push(Tree::Let(source::Pattern::Bind(local, source::Pattern::Any.into()), Some(value.into())));
            locals.push(Tree::Local(local));
        }
        statements.push(body(&locals));
        Tree::Block(statements)
    }

    fn cast(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Cast(cast) = expr else { unreachable!("the caller matched a cast") };
        let target = Type::named(&spelling(&cast.ty));
        let mut innermost = peel(&cast.expr);
        while let Expr::Unary(unary) = innermost {
            innermost = peel(&unary.expr);
        }
        let is_constant = self.names.outer_place(&cast.expr).is_some_and(|place| place.root.is_none());
        match innermost {
            // The target decides the type of a literal, which a probe around it would prevent.
            Expr::Lit(_) => Ok(self.hoisted(expr, true, target)),
            // It may be the variant of an enum.
            _ if is_constant => Ok(self.hoisted(expr, true, target)),
            Expr::Block(_) => refuse(innermost, "give this block a `let` before casting it"),
            _ => Ok(Tree::Convert(self.boxed(&mut cast.expr)?, self.probed(expr, target))),
        }
    }

    pub(super) fn range(
        &mut self,
        range: &mut ExprRange,
        mut lower: impl FnMut(&mut Self, &mut Expr) -> Result<Tree>,
    ) -> Result<source::Range> {
        let [start, end] = [&mut range.start, &mut range.end]
            .map(|bound| bound.as_mut().map(|bound| lower(self, bound).map(Box::new)));
        Ok(source::Range {
            start: start.transpose()?,
            end: end.transpose()?,
            inclusive: matches!(range.limits, RangeLimits::Closed(_)),
        })
    }

    /// Lowers what is assigned or borrowed mutably.
    pub(super) fn target(&mut self, expr: &mut Expr) -> Result<Box<Tree>> {
        self.within_limits(peel_mut(expr), |this, expr| match this.names.outer_place(expr) {
            Some(place) if this.mode == Mode::Serial => {
                let id = this.input(&place);
                (this.inputs[id].change, this.inputs[id].is_copied) = (Change::Assigned, true);
                Ok(Tree::Input(id))
            }
            Some(place) => refuse(
                expr,
                format!(
                    "every iteration would write `{0}`\nhelp: declare it inside the loop, write to an array, \
                 or make it a reduction, such as `{0} += v` or `{0} = {0}.max(v)`",
                    place.name
                ),
            ),
            None => this.place(expr, true),
        })
        .map(Box::new)
    }

    fn place(&mut self, expr: &mut Expr, written: bool) -> Result<Tree> {
        let base = |this: &mut Self, base: &mut Expr| if written { this.target(base) } else { this.boxed(base) };
        Ok(match expr {
            Expr::Path(path) => match path.path.get_ident().and_then(|name| self.names.resolve(name)) {
                Some(local) => Tree::Local(local.id),
                None => return unsupported(expr),
            },
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Tree::Deref(base(self, &mut unary.expr)?),
            Expr::Field(field) => Tree::Field(base(self, &mut field.base)?, position(&field.member)?),
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                Tree::Tuple(elems.iter_mut().map(|part| self.target(part).map(|part| *part)).collect::<Result<_>>()?)
            }
            Expr::Index(access) => {
                let site = self.site(access, spelling(&access.expr));
                match (peel_mut(&mut access.index), self.names.outer_place(&access.expr)) {
                    (Expr::Range(_), _) if written => {
                        return refuse(access, "a nest cannot write through a slice: index the array itself");
                    }
                    (Expr::Range(range), _) => {
                        Tree::Slice(self.shared(&mut access.expr)?.into(), self.range(range, Self::expr)?, site)
                    }
                    (index, Some(array)) => {
                        Tree::Index(self.viewed(&array, &mut access.expr, written).into(), self.boxed(index)?, site)
                    }
                    (index, None) => Tree::Index(base(self, &mut access.expr)?, self.boxed(index)?, site),
                }
            }
            _ => return refuse(expr, "a nest can change only variables, elements and fields: give this a `let`"),
        })
    }

    fn assign(&mut self, target: &mut Expr, op: Option<Op>, new: &mut Expr) -> Result<Tree> {
        let (earlier, written) = (self.assignments, target.clone());
        let (new, target) = (self.boxed(new)?, self.target(target)?);
        // Rust evaluates the two sides in an order that depends on whether their type is generic.
        if op.is_some() && self.assignments != earlier && !matches!(*target, Tree::Local(_)) {
            return refuse(&written, "move the assignment inside this update to a statement of its own");
        }
        self.assignments += 1;
        Ok(Tree::Assign(target, op, new))
    }
}
