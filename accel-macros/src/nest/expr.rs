//! Lowers literals, operators, casts, struct literals and assignments.

use accel_compiler::ir::{Op, Type};
use accel_compiler::source::{self, Expr as Tree, Hint, Hole, Named, OPTION, Ordered, Tree as _};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprRange, Lit, RangeLimits, Result, UnOp};

use super::lower::{Lowerer, Mode, Pass, refuse};
use super::places::Usage;
use super::recovery::is_like_a_block;
use super::spans::{borrowed, ends, located, relocated};
use crate::place::{Place, field_name, peel, peel_mut};
use crate::tokens::{hidden, operator_type, probes, runtime, spelling};

/// The decimal text of a number literal, negated or not, with the type of its suffix.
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

/// An operator's operation, and whether the operator assigns too. `None` for `&&` and `||`.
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

pub(super) fn unsupported<T>(expr: &Expr) -> Result<T> {
    let what = match expr {
        Expr::Let(_) => "`let` here: it goes in the condition of an `if` or a `while`",
        Expr::Lit(_) => "text: use a number, or a byte such as `b'a'`",
        Expr::Const(_) => "a `const` block: write a `const` item",
        _ => "this expression: evaluate it before the loop",
    };
    refuse(expr, format!("a nest cannot contain {what}"))
}

/// A pattern for the variant that `path` names, whatever its fields are.
pub(super) fn any_fields(path: &syn::ExprPath) -> TokenStream {
    quote_spanned!(path.span()=> #path { .. })
}

/// The answer for a hole that is the variant which `pattern` matches. `method` is the method to call on the probe.
pub(super) fn variant_matching(pattern: &TokenStream, probe: &TokenStream, method: TokenStream) -> TokenStream {
    let value = hidden("value");
    quote_spanned!(ends(pattern).0=> #probe.#method(#probe.contents(), |#value| match #value { #pattern => true, _ => false }))
}

/// Whether `target` is a call or a value, which Rust does not let an assignment change.
fn is_never_a_place(target: &Expr) -> bool {
    match peel(target) {
        // A capitalised name may be that of a struct, which the assignment takes apart.
        Expr::Call(call) => Place::new(&call.func).is_some_and(|it| it.root.is_some() && !it.is_capitalised()),
        other => matches!(other, Expr::MethodCall(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Lit(_)),
    }
}

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> Result<Tree> {
        self.within_limits(peel_mut(expr), |this, expr| {
            let needs_braces = is_like_a_block(expr);
            match this.special(expr) {
                Ok(Some(tree)) => Ok(tree),
                Ok(None) => this.compound(expr),
                Err(mistake) => Err(mistake),
            }
            .or_else(|mistake| this.leave_out(expr, needs_braces, mistake))
        })
    }

    /// Lowers `expr` if it has a directive, is a literal, or updates a reduction.
    fn special(&mut self, expr: &mut Expr) -> Result<Option<Tree>> {
        if let Some(tree) = self.loop_with_sums(expr)? {
            return Ok(Some(tree));
        }
        if let Some(update) = self.atomic(expr)? {
            return Ok(Some(update));
        }
        let Some((text, suffix)) = literal_text(expr) else { return self.reduction(expr) };
        let probe = self.tied_apart(expr, true);
        Ok(Some(Tree::Literal(text, self.number_hole(&probe, expr, suffix))))
    }

    pub(super) fn boxed(&mut self, expr: &mut Expr) -> Result<Box<Tree>> {
        self.expr(expr).map(Box::new)
    }

    pub(super) fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Result<Vec<Tree>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn compound(&mut self, expr: &mut Expr) -> Result<Tree> {
        let probes = probes();
        if let Some(zip) = self.zip(expr)? {
            return Ok(zip);
        }
        Ok(match expr {
            _ if let Some(truth) = truth(expr) => Tree::Truth(truth),
            Expr::Path(_) | Expr::Index(_) | Expr::Field(_) => self.place(expr, Usage::Value)?,
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.place(expr, Usage::Value)?,
            Expr::Unary(unary) => {
                let (op, operand) =
                    (if matches!(unary.op, UnOp::Neg(_)) { Op::Neg } else { Op::Not }, self.expr(&mut unary.expr)?);
                if self.is_number(&operand) {
                    return Ok(Tree::Op(op, vec![operand]));
                }
                let (hole, probe) = self.operator_hole(op.name(), unary.op.span());
                self.typed(&mut unary.expr, |operand| quote!(#probes::only(#probe, #operand)));
                Tree::Operator(op, vec![operand], hole)
            }
            Expr::Reference(borrow) => {
                let is_mutable = borrow.mutability.is_some();
                let place = self.used(&mut borrow.expr, if is_mutable { Usage::Lent } else { Usage::Shared })?;
                self.pass_on(&place);
                if is_mutable { Tree::Lend(place.into()) } else { Tree::Borrow(place.into()) }
            }
            Expr::Assign(assign) if is_never_a_place(&assign.left) => self.left_to_rustc(expr),
            Expr::Binary(update)
                if operator(&update.op).is_some_and(|(_, assigns)| assigns) && is_never_a_place(&update.left) =>
            {
                self.left_to_rustc(expr)
            }
            Expr::Assign(assign) if let Some((literal, probe)) = self.bare_literal(&assign.right) => {
                let (target, place) = (self.used(&mut assign.left, Usage::Assigned)?, assign.left.clone());
                self.assignments += 1;
                if self.pass == Pass::Typed {
                    *expr = Expr::Verbatim(quote!({ #expr; #probes::refer(#probe, &#place); }));
                }
                Tree::Assign(target.into(), literal.into())
            }
            Expr::Assign(assign) => {
                let (value, target) = (self.boxed(&mut assign.right)?, self.used(&mut assign.left, Usage::Assigned)?);
                self.assignments += 1;
                Tree::Assign(target.into(), value)
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(_) => self.cast(expr)?,
            Expr::Tuple(list) => Tree::Tuple(self.all(&mut list.elems)?),
            Expr::Array(list) => Tree::Array(self.all(&mut list.elems)?),
            Expr::Repeat(list) => Tree::Repeat(self.boxed(&mut list.expr)?, self.length_of(expr)),
            Expr::Range(range) => Tree::Range(self.range(range)?),
            Expr::Struct(_) => self.record(expr)?,
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::MethodCall(_) => self.method(expr)?,
            Expr::Call(_) => self.call(expr)?,
            Expr::Macro(_) => self.macro_call(expr)?,
            _ => self.control(expr)?,
        })
    }

    /// Whether a tree's type is sure to be primitive, so that no `impl` of the user's applies.
    /// That spares rustc a question.
    pub(super) fn is_number(&self, tree: &Tree) -> bool {
        match tree {
            Tree::Literal(..) | Tree::Truth(_) => true,
            Tree::Op(_, operands) => self.is_number(&operands[0]),
            Tree::Convert(_, hole) => self.number_holes.contains(hole),
            Tree::Local(local) => self.number_locals.contains(local),
            Tree::Input(input) => self.inputs[*input].is_number,
            _ => false,
        }
    }

    /// A hole for the method of an operator's trait, with the probe to tie to the operands.
    pub(super) fn operator_hole(&mut self, method: &str, span: Span) -> (usize, TokenStream) {
        let (probe, operator) = (self.probe(), operator_type(method));
        let question = match self.messages.is_in_panic {
            true => quote!(operands()),
            false => quote!(under(#operator).operator()),
        };
        (self.question(relocated(quote!(#probe.#question), span), Hole::Builtin), probe)
    }

    /// A hole for the length of the fixed array that `expr` makes.
    pub(super) fn length_of(&mut self, expr: &mut Expr) -> usize {
        let probe = self.tied(expr);
        self.hole(quote!(#probe.length()), Hint::Number(None))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<Tree> {
        let Some((op, assigns)) = operator(&binary.op) else {
            let (left, right) = (self.expr(&mut binary.left)?, self.expr(&mut binary.right)?);
            let is_and = matches!(binary.op, BinOp::And(_));
            return Ok(if is_and {
                Tree::branch(left, right, Tree::Truth(false))
            } else {
                Tree::branch(left, Tree::Truth(true), right)
            });
        };
        if assigns {
            return self.update(binary, op);
        }
        let integer = self.bare_integer(binary);
        let operands = vec![self.expr(&mut binary.left)?, self.expr(&mut binary.right)?];
        if operands.iter().all(|operand| self.is_number(operand)) {
            return Ok(Tree::Op(op, operands));
        }
        let (probes, (hole, probe)) = (probes(), self.operator_hole(op.name(), binary.op.span()));
        if matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge) {
            for (operand, tie) in [(&mut binary.left, quote!(first)), (&mut binary.right, quote!(other))] {
                self.typed(operand, |operand| {
                    let reference = borrowed(&quote_spanned!(ends(operand).0=> (#operand)));
                    quote!(#probes::#tie(#probe, #reference).0)
                });
            }
        } else {
            self.typed(&mut binary.left, |left| quote!(#probes::left(#probe, #left)));
            self.typed(&mut binary.right, |right| quote!(#probes::second(#probe, #right)));
            self.try_integer_first(binary, &probe, integer);
        }
        Ok(Tree::Operator(op, operands, hole))
    }

    /// The operator and its right side, if that is an integer in a routine, as in `x * 2`.
    fn bare_integer(&self, ExprBinary { op, right, .. }: &ExprBinary) -> Option<TokenStream> {
        let is_integer = matches!(&**right, Expr::Lit(syn::ExprLit { lit: Lit::Int(_), .. }));
        (is_integer && self.mode == Mode::Routine).then(|| quote!(#op #right))
    }

    /// Has the typed copy apply the operator to the bare integer first. rustc suggests `2.0` only for a bare literal,
    /// and shows one error for an operator in each function, so a routine's copy must start with the original's.
    fn try_integer_first(&self, binary: &mut ExprBinary, probe: &TokenStream, integer: Option<TokenStream>) {
        let (probes, Some(integer)) = (probes(), integer) else { return };
        let left = located(quote!(#probes::first(#probe, loop {}).0), &binary.left);
        self.typed(&mut binary.right, |right| quote!(#probes::Slot({ #left #integer; #right }).0));
    }

    fn update(&mut self, binary: &mut ExprBinary, op: Op) -> Result<Tree> {
        let (earlier, written, integer) = (self.assignments, binary.left.clone(), self.bare_integer(binary));
        let (value, target) = (self.expr(&mut binary.right)?, self.used(&mut binary.left, Usage::Assigned)?);
        if self.assignments != earlier && !matches!(target, Tree::Local(_)) {
            return refuse(&written, "move the assignment inside this update to a statement of its own");
        }
        self.assignments += 1;
        let holes = (!self.is_number(&target) || !self.is_number(&value)).then(|| {
            let (operator, probe) = self.operator_hole(&format!("{}_assign", op.name()), binary.op.span());
            self.tie_pair([&mut binary.left, &mut binary.right], &probe);
            self.try_integer_first(binary, &probe, integer);
            // Rust evaluates the two sides in an order that depends on their types, and a call could show which.
            let has_call = |side: &Tree| {
                side.contains(|it: &Tree| matches!(it, Tree::Call(..) | Tree::Method(_) | Tree::Apply(..)))
            };
            let may_matter = !matches!(target, Tree::Local(_)) && (has_call(&target) || has_call(&value));
            Ordered {
                operator,
                is_primitive: may_matter.then(|| self.question(quote!(#probe.is_primitive()), Hole::Truth(true))),
            }
        });
        Ok(Tree::Update(target.into(), op, value.into(), holes))
    }

    fn record(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Struct(literal) = expr else { unreachable!("the caller matched a struct") };
        let (path, mut fields) =
            (syn::ExprPath { attrs: Vec::new(), qself: literal.qself.clone(), path: literal.path.clone() }, Vec::new());
        for field in &mut literal.fields {
            field.colon_token = Some(Default::default());
            fields.push(Named { name: field_name(&field.member), value: self.expr(&mut field.expr)? });
        }
        let (rest, probe) = (literal.rest.as_mut().map(|rest| self.boxed(rest)).transpose()?, self.tied(expr));
        let likely =
            if path.path.is_ident("Complex") { Hole::Variant(&source::COMPLEX, None, 0) } else { Hole::Unknown };
        Ok(Tree::Record(
            self.question(variant_matching(&any_fields(&path), &probe, quote!(made_variant)), likely),
            fields,
            rest,
        ))
    }

    /// Lowers `expr` if it is `None`.
    /// Unlike other variants without fields, that is no constant: what it could hold need not be `Offload`.
    pub(super) fn none(&mut self, expr: &mut Expr) -> Option<Tree> {
        let Expr::Path(path) = expr.clone() else { return None };
        (path.path.segments.last()?.ident == "None"
            && self.names.outer_place(expr).is_some_and(|it| self.names.is_constant(&it)))
        .then(|| {
            let probe = self.tied(expr);
            let hole = self.question(
                variant_matching(&any_fields(&path), &probe, quote!(variant)),
                Hole::Variant(&OPTION, None, 0),
            );
            Tree::Record(hole, Vec::new(), None)
        })
    }

    /// Declares a local that has no name.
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
        let constant = self.names.outer_place(&cast.expr).filter(|place| place.root.is_none());
        match innermost {
            // The target decides the type of a literal, which a probe around it would prevent.
            Expr::Lit(_) => Ok(self.hoisted(expr, true, target)),
            // The constant may be a variant of an enum that is not marked.
            _ if let Some(place) = constant => Ok(self.hoisted_cast(expr, place, target)),
            Expr::Block(_) => refuse(innermost, "give this block a `let` before casting it"),
            _ => {
                let (value, ty) = (self.boxed(&mut cast.expr)?, cast.ty.clone());
                let hole = if target.is_some() {
                    // The cast stays as it is, so that an error in the copy is equal to the original's.
                    let (runtime, probe) = (runtime(), self.probe());
                    self.afterwards.extend(quote!(#runtime::probe::tie::<#ty>(#probe, loop {});));
                    self.number_hole(&probe, expr, target)
                } else {
                    self.probed(expr, target)
                };
                self.number_holes.insert(hole);
                Ok(Tree::Convert(value, hole))
            }
        }
    }

    pub(super) fn range(&mut self, range: &mut ExprRange) -> Result<source::Range> {
        let [start, end] =
            [&mut range.start, &mut range.end].map(|end| end.as_mut().map(|end| self.boxed(end)).transpose());
        Ok(source::Range { start: start?, end: end?, inclusive: matches!(range.limits, RangeLimits::Closed(_)) })
    }
}
