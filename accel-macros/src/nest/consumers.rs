//! Spells each kind of statement that a directive can be on as a loop, with a variable for its result.

use accel_compiler::ir::Fold;
use accel_compiler::source::Change;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, Ident, Pat, Result, Stmt, parse_quote};

use super::bare_arrays::SpellOut;
use super::captures::{Withhold, spellings, uses};
use super::chain::{Link, Zipped, is_consumer, is_whole_array_method, serial_twin, spell_out_azip};
use super::closures::spell_as_closure;
use super::expr::operator;
use super::folds::fold_path;
use super::hoisting::{Hoisted, header_variable};
use super::inputs::Input;
use super::lower::refuse;
use super::names::{Outside, macro_proof};
use super::spans::{located, respanned, standing_for};
use super::updates::folding;
use crate::directive::{Directive, Strip};
use crate::place::{Place, peel, peel_mut, plain_name};
use crate::tokens::{hidden, probes, runtime, spelling};

/// The `Vec` that `collect` fills.
pub(crate) const COLLECTED: &str = "__accel_collected";
/// The `Vec` that `collect` fills after a `filter`. It is cut to its length on the host, so no region keeps it mapped.
pub(super) const FILTERED: &str = "__accel_filtered";
const EXPECTED: &str = "`parallel` goes on a `for` loop, on an operation on a whole array, or on a chain or a `Zip` that ends \
    in `for_each`, `sum`, `product`, `count`, `min`, `max`, `any`, `all`, `fold` or `collect`";

/// The statement that a directive is on.
#[derive(Default)]
pub(crate) struct Statement {
    /// The parts of the statement's header that the host evaluates, in order.
    pub(crate) header: Vec<Expr>,
    /// The code as it was written, but with variables in the place of the `header` parts.
    pub(super) original: TokenStream,
    /// The `reduction` clauses.
    pub(super) declared: Vec<(Fold, Place)>,
    /// The statements that declare the variables of the result.
    pub(super) prologue: TokenStream,
    /// The expression for the result, once the launch has set those variables.
    pub(super) value: TokenStream,
    /// For `fold`, the part of the header that has the result's type.
    pub(super) start: Option<Ident>,
    /// Code for a `bool` that says whether the result needs the arrays on the host.
    pub(super) wants_arrays: Option<TokenStream>,
    /// For `collect`, a chain with at least as many items and no closures.
    pub(super) counted: Option<Expr>,
    /// Whether the plain program may stop early.
    pub(super) is_speculative: bool,
    /// The consumer's name, if the loop may change nothing but its result.
    pure_consumer: Option<Ident>,
    /// The hidden variable of the result, and the name that the user binds the result to.
    total: Option<(String, String)>,
    /// Statements that never run, and compile only if the header's macros are ndarray's and its `par_` methods rayon's.
    pub(super) proofs: TokenStream,
}

fn stripped(code: &Expr) -> TokenStream {
    let mut code = code.clone();
    Strip.visit_expr_mut(&mut code);
    code.into_token_stream()
}

/// The expression in `{ chain }` or `{ let name = chain; name }`, with that name.
fn unwrapped(code: &Expr) -> (Expr, Option<String>) {
    let Expr::Block(block) = code else { return (code.clone(), None) };
    match block.block.stmts.as_slice() {
        [Stmt::Local(syn::Local { pat: Pat::Ident(name), init: Some(init), .. }), _] => {
            (peel(&init.expr).clone(), Some(plain_name(&name.ident)))
        }
        [Stmt::Expr(inner, _)] => (peel(inner).clone(), None),
        _ => (code.clone(), None),
    }
}

impl Statement {
    /// Takes a `serial` block or loop apart. Also returns the copy to lower.
    pub(super) fn serial(code: &Expr, outside: &dyn Outside) -> (Statement, Expr) {
        let mut copy = code.clone();
        SpellOut::in_serial(&mut copy, outside);
        (Statement { original: stripped(&copy), ..Statement::default() }, copy)
    }

    /// Takes a `parallel` statement apart.
    /// Also returns the copy to lower: a `for`, a `for_each`, or an operation on a whole array.
    pub(super) fn parallel(code: &Expr, directive: &Directive, outside: &dyn Outside) -> Result<(Statement, Expr)> {
        let ((mut code, name), mut hoisted) = (unwrapped(code), Hoisted::default());
        let mut statement = Statement { declared: directive.reductions.clone(), ..Statement::default() };
        if let Expr::Macro(syn::ExprMacro { mac: call, .. }) = code.clone() {
            statement.proofs.extend(spell_out_azip(&mut code)?.map(|sample| macro_proof(&call.path, sample)));
        }
        match &mut code {
            Expr::ForLoop(each) => {
                SpellOut::new(outside).header(&mut each.expr, &each.pat, &each.body);
                hoisted.items(&mut each.expr);
            }
            Expr::MethodCall(call) if is_whole_array_method(call) => {
                hoisted.array(&mut call.receiver, true);
                for (position, argument) in call.args.iter_mut().enumerate() {
                    match Operand::of(&call.method.to_string(), position) {
                        Operand::Array => hoisted.array(argument, false),
                        Operand::Number => hoisted.number(argument),
                        Operand::Function => {}
                    }
                }
            }
            Expr::MethodCall(call) if is_consumer(call) => hoisted.items(&mut call.receiver),
            Expr::Binary(update) if matches!(operator(&update.op), Some((_, true))) => {
                hoisted.array(&mut update.left, true);
                match peel(&update.right) {
                    Expr::Reference(_) => hoisted.array(&mut update.right, false),
                    other if Place::new(other).is_some() => {}
                    _ => hoisted.number(&mut update.right),
                }
            }
            other => return refuse(other, EXPECTED),
        }
        let mut copy = match &mut code {
            Expr::MethodCall(call) if is_consumer(call) => statement.consumer(call, &mut hoisted, name)?,
            other => other.clone(),
        };
        match &mut copy {
            Expr::ForLoop(syn::ExprForLoop { expr: items, .. })
            | Expr::MethodCall(ExprMethodCall { receiver: items, .. }) => serialise(items, &mut statement.proofs),
            _ => {}
        }
        statement.counted.iter_mut().for_each(|items| serialise(items, &mut TokenStream::new()));
        Ok((Statement { header: hoisted.0, original: stripped(&code), ..statement }, copy))
    }

    /// The `for_each` that a consumer amounts to. Any start of a fold is taken out of `call`.
    fn consumer(&mut self, call: &mut ExprMethodCall, hoisted: &mut Hoisted, name: Option<String>) -> Result<Expr> {
        let (runtime, method, span, is_zip) =
            (runtime(), call.method.clone(), call.method.span(), Zipped::of(&mut call.receiver).is_some());
        let ([mut total, has_any, items], item) =
            (["total", "any", "items"].map(|it| Ident::new(&format!("__accel_{it}"), span)), hidden("item"));
        let (chain, results) = (call.receiver.clone(), respanned(quote!(#runtime::results), span));
        let neutral = |fold: Fold| {
            let fold = fold_path(fold);
            quote_spanned!(span=> #results::neutral(#fold))
        };
        let each = |chain: &dyn ToTokens, closure: TokenStream| {
            syn::parse2::<Expr>(quote_spanned!(span=> #chain.for_each(#closure)))
        };
        self.value = total.to_token_stream();
        let copy = match serial_twin(&method.to_string()) {
            "for_each" => {
                self.value = TokenStream::new();
                return Ok(Expr::MethodCall(call.clone()));
            }
            "fold" | "reduce" => {
                let start = &mut call.args[0];
                total = hoisted.add(if method == "fold" { peel(start).clone() } else { parse_quote!((#start)()) });
                if method == "fold" {
                    *start = parse_quote!(#total);
                }
                (self.value, self.start) = (total.to_token_stream(), Some(total.clone()));
                // A `move` closure changes its own copies, and the one that replaces it would change the variables.
                if matches!(peel(&call.args[1]), Expr::Closure(closure) if closure.capture.is_some()) {
                    self.pure_consumer = Some(method.clone());
                }
                each(&chain, folding_closure(call.args[1].clone(), &total)?)?
            }
            "any" | "all" => {
                let (fold, undecided) = if method == "any" { (Fold::Or, false) } else { (Fold::And, true) };
                (self.prologue, self.is_speculative, self.pure_consumer) =
                    (quote!(let mut #total = #undecided;), true, Some(method.clone()));
                let (test, update) = (&call.args[0], folding(fold, &total, &item));
                match peel(test) {
                    Expr::Closure(syn::ExprClosure { inputs, body, .. }) if is_zip => {
                        refuse_return(body)?;
                        each(&chain, quote!(|#inputs| { let #item = #body; #update }))?
                    }
                    _ => each(&quote_spanned!(span=> #chain.map(#test)), quote!(|#item| #update))?,
                }
            }
            _ if is_zip => return refuse(&method, EXPECTED),
            kind @ ("sum" | "product" | "count") => {
                let fold = if kind == "product" { Fold::Product } else { Fold::Sum };
                let (start, update) = (
                    neutral(fold),
                    folding(fold, &total, &if kind == "count" { quote!(1_usize) } else { quote!(#item) }),
                );
                self.prologue = quote!(let mut #total = #start;);
                each(&chain, quote!(|#item| #update))?
            }
            kind @ ("min" | "max") => {
                let (probes, fold) = (probes(), if kind == "min" { Fold::Min } else { Fold::Max });
                let (start, updates) =
                    (neutral(fold), [folding(fold, &total, &item), folding(Fold::Or, &has_any, &true)]);
                let number = standing_for(&item, &method);
                let find = quote_spanned!(span=> || #chain.filter(|#item| #results::Extreme::number(#number) == #total).#method());
                self.prologue =
                    quote!(let (mut #total, mut #has_any, #items) = (#start, false, #probes::Probe::new()););
                self.value = quote_spanned!(span=> #results::extreme(#items, (#total, #has_any), #find));
                (self.wants_arrays, self.pure_consumer) =
                    (Some(quote_spanned!(span=> #results::is_reference(#items))), Some(method.clone()));
                each(&chain, quote!(|#item| { #(#updates;)* }))?
            }
            _ if is_filtered(&chain) => {
                let kept = std::mem::replace(&mut total, Ident::new(FILTERED, span));
                self.prologue = quote!(let (mut #total, mut #kept) = (::std::vec::Vec::new(), 0_usize););
                self.value = quote!({ #total.truncate(#kept); #total.shrink_to_fit(); #total });
                (self.counted, self.pure_consumer) = (Some(without_closures(*chain.clone())?), Some(method.clone()));
                each(&chain, quote_spanned!(span=> |#item| { #total[#kept] = #item; #kept += 1; }))?
            }
            _ => {
                let (collected, position) = (Ident::new(COLLECTED, span), hidden("place"));
                (self.prologue, self.value) =
                    (quote!(let mut #collected = ::std::vec::Vec::new();), collected.to_token_stream());
                (self.counted, total) = (Some(without_closures(*chain.clone())?), collected.clone());
                each(
                    &quote_spanned!(span=> #chain.enumerate()),
                    quote_spanned!(span=> |(#position, #item)| #collected[#position] = #item),
                )?
            }
        };
        let own = Place::new(&parse_quote!(#total)).expect("it is a variable");
        self.declared
            .iter_mut()
            .filter(|(_, place)| Some(&place.name) == name.as_ref())
            .for_each(|(_, place)| *place = own.clone());
        self.total = Some((own.name, name.unwrap_or_else(|| method.to_string())));
        Ok(copy)
    }

    pub(super) fn check_changes(&self, inputs: &[Input]) -> Result<()> {
        let is_changed = |input: &&Input| {
            !matches!(input.change, Change::None | Change::Lent) && !input.name.starts_with("__accel_")
        };
        match (&self.pure_consumer, inputs.iter().find(is_changed)) {
            (Some(method), Some(input)) => {
                refuse(&input.expr, format!("a parallel `{method}` cannot change `{}`: write a `for` loop", input.name))
            }
            _ => Ok(()),
        }
    }

    /// What messages call an input, which may be a hidden variable.
    pub(super) fn spelling_of(&self, input: &str) -> String {
        let part = self.header.iter().enumerate().find(|(number, part)| header_variable(*number, part) == input);
        match (&self.total, part) {
            (Some((total, name)), _) if total == input => name.clone(),
            (_, Some((_, Expr::Reference(borrow)))) => spelling(peel(&borrow.expr)),
            (_, Some((_, part))) => spelling(part),
            _ => input.trim_start_matches("__accel_").to_owned(),
        }
    }
}

/// What an argument of an operation on a whole array is.
pub(super) enum Operand {
    Array,
    Number,
    Function,
}

impl Operand {
    pub(super) fn of(method: &str, position: usize) -> Operand {
        match (method, position) {
            ("assign" | "copy_from_slice" | "zip_mut_with", 0) | ("scaled_add", 1) => Operand::Array,
            ("fill" | "scaled_add", _) => Operand::Number,
            _ => Operand::Function,
        }
    }
}

/// Turns rayon's methods in a chain into their serial twins, and adds to `proofs` that they are rayon's.
fn serialise(items: &mut Expr, proofs: &mut TokenStream) {
    let Expr::MethodCall(call) = peel_mut(items) else { return };
    let (runtime, probes, name, Some(link)) = (runtime(), probes(), call.method.to_string(), Link::of(call)) else {
        return;
    };
    if serial_twin(&name) != name {
        let (array, parallel) = (&call.receiver, located(quote!(#probes::parallel(#call)), call));
        let is_exact = (link == Link::Producer).then(|| located(quote!(#probes::exact(&#array)), array)).into_iter();
        proofs.extend(quote!({ use #runtime::rayon::prelude::*; #(#is_exact;)* #parallel; }));
        call.method = Ident::new(serial_twin(&name), call.method.span());
    }
    serialise(&mut call.receiver, proofs);
    match link {
        Link::Positional if name == "zip" => serialise(&mut call.args[0], proofs),
        Link::Grain => *items = (*call.receiver).clone(),
        _ => {}
    }
}

fn is_filtered(items: &Expr) -> bool {
    let Expr::MethodCall(call) = peel(items) else { return false };
    Link::of(call).is_some_and(|link| link == Link::Filtering || is_filtered(&call.receiver))
}

fn without_closures(items: Expr) -> Result<Expr> {
    let Expr::MethodCall(mut call) = peel(&items).clone() else { return Ok(items) };
    match Link::of(&call) {
        Some(Link::Mapping) => without_closures(*call.receiver),
        Some(Link::Filtering) if call.method == "filter" || call.method == "filter_map" => {
            without_closures(*call.receiver)
        }
        Some(Link::Filtering) => refuse(
            &call.method,
            format!("a parallel `collect` needs a bound on its length, which `{}` hides", call.method),
        ),
        Some(Link::Positional | Link::Grain | Link::Into) => {
            *call.receiver = without_closures(*call.receiver.clone())?;
            if call.method == "zip" {
                call.args[0] = without_closures(call.args[0].clone())?;
            }
            Ok(Expr::MethodCall(call))
        }
        _ => Ok(items),
    }
}

fn refuse_return(body: &Expr) -> Result<()> {
    struct Find(Result<()>);
    impl Visit<'_> for Find {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Return(_) => {
                    self.0 = refuse(expr, "this closure of a parallel chain cannot `return`: use `if` and `else`")
                }
                Expr::Closure(_) => {}
                _ => visit::visit_expr(self, expr),
            }
        }
    }
    let mut find = Find(Ok(()));
    find.visit_expr(body);
    find.0
}

/// The function of a `fold`, as a closure of the items alone that updates `total`.
fn folding_closure(mut function: Expr, total: &Ident) -> Result<TokenStream> {
    /// Each name in the closure's first parameter, with the part of the total that it stands for.
    struct Rename<'a>(Vec<(&'a Ident, Option<syn::Index>)>, &'a Ident, Result<()>);
    impl VisitMut for Rename<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            let Expr::Path(path) = expr else { return visit_mut::visit_expr_mut(self, expr) };
            if let Some((name, field)) = self.0.iter().find(|(name, _)| path.path.is_ident(*name)) {
                let span = syn::spanned::Spanned::span(path);
                let total = Ident::new(&self.1.to_string(), self.1.span().located_at(span));
                let field = field.iter().map(|field| syn::Index { span, ..*field });
                *expr = syn::parse_quote_spanned!(name.span().located_at(span)=> #total #(.#field)*);
            }
        }

        fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
            field.colon_token = Some(Default::default());
            self.visit_expr_mut(&mut field.expr);
        }

        fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
            if self.0.iter().any(|(name, _)| pattern.ident == **name) {
                self.2 = refuse(&pattern.ident, "this hides the total of a parallel `fold`: rename it");
            }
            visit_mut::visit_pat_ident_mut(self, pattern);
        }

        fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
            self.0.iter().for_each(|(name, _)| Withhold(name).visit_macro_mut(call));
            if self.0.iter().any(|(name, _)| uses(call, name) > spellings(&call.path, name)) {
                self.2 = refuse(call, "the total of a parallel `fold` can appear only in its own update");
            }
        }
    }
    if matches!(peel(&function), Expr::Path(_)) {
        spell_as_closure(&mut function, 2)?;
    }
    let Expr::Closure(syn::ExprClosure { inputs, mut body, .. }) = peel(&function).clone() else {
        return refuse(&function, "expected a closure or a function");
    };
    let name_in = |pattern| {
        if let &Pat::Ident(syn::PatIdent { ref ident, subpat: None, .. }) = pattern { Some(ident) } else { None }
    };
    let names = match inputs.first().map(|first| if let Pat::Type(typed) = first { &*typed.pat } else { first }) {
        Some(Pat::Tuple(parts)) => {
            let named = parts.elems.iter().enumerate().filter(|(_, part)| !matches!(part, Pat::Wild(_)));
            named.map(|(position, part)| Some((name_in(part)?, Some(position.into())))).collect()
        }
        first => first.and_then(name_in).map(|name| vec![(name, None)]),
    };
    let Some(names) = names else {
        return refuse(&inputs, "the total of a parallel `fold` is one variable, or a tuple of them");
    };
    let mut rename = Rename(names, total, refuse_return(&body));
    rename.visit_expr_mut(&mut body);
    let (items, update) = (inputs.iter().skip(1), assigning(*body, total));
    rename.2.map(|()| quote!(|#(#items),*| { #update }))
}

/// Statements that give `total` the value of an expression. Each branch gets an update of its own.
fn assigning(value: Expr, total: &Ident) -> TokenStream {
    let in_block = |mut block: syn::Block| match block.stmts.pop() {
        Some(Stmt::Expr(last, None)) => {
            let (earlier, last) = (&block.stmts, assigning(last, total));
            quote!({ #(#earlier)* #last })
        }
        last => {
            block.stmts.extend(last);
            block.into_token_stream()
        }
    };
    let is_own_part =
        |(position, part): (usize, &Expr)| Place::new(part).is_some_and(|it| it.name == format!("{total}.{position}"));
    match peel(&value).clone() {
        Expr::Path(path) if path.path.is_ident(total) => TokenStream::new(),
        Expr::Tuple(parts) if parts.elems.iter().enumerate().all(is_own_part) => TokenStream::new(),
        Expr::Block(block) if block.label.is_none() => in_block(block.block),
        Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
            let (then, otherwise) = (in_block(then_branch), assigning(*otherwise, total));
            let otherwise = (spelling(&otherwise).replace(' ', "") != "{}").then(|| quote!(else { #otherwise }));
            quote!(if #cond #then #otherwise)
        }
        Expr::Match(syn::ExprMatch { expr, arms, .. }) => {
            let arms = arms.into_iter().map(|syn::Arm { pat, body, .. }| {
                let body = assigning(*body, total);
                quote!(#pat => { #body })
            });
            quote!(match #expr { #(#arms)* })
        }
        other => {
            let target = Ident::new(&total.to_string(), total.span().located_at(super::spans::ends(&other).0));
            quote!(#target = #other;)
        }
    }
}
