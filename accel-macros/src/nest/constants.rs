//! Moves the `const` items of a nest in front of it, where the host can evaluate them.

use quote::ToTokens;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, ItemConst, Macro, Result, Stmt};

use super::captures::{Withhold, uses};
use super::lower::refuse;
use crate::place::plain_name;

pub(super) fn take(code: &mut Expr) -> Result<Vec<ItemConst>> {
    /// Each `const` item, with how often its name is used in the block that declares it.
    struct Take(Vec<(ItemConst, usize)>);
    impl VisitMut for Take {
        fn visit_block_mut(&mut self, block: &mut Block) {
            for stmt in &block.stmts {
                if let Stmt::Item(Item::Const(item)) = stmt {
                    self.0.push((item.clone(), uses(block, &item.ident)));
                }
            }
            block.stmts.retain(|stmt| !matches!(stmt, Stmt::Item(Item::Const(_))));
            visit_mut::visit_block_mut(self, block);
        }
    }
    withhold_out_of_scope(code);
    let (whole, mut taken) = (code.to_token_stream(), Take(Vec::new()));
    taken.visit_expr_mut(code);
    let check = |(item, in_scope): (ItemConst, usize)| match uses(&whole, &item.ident) == in_scope {
        true => Ok(item),
        false => refuse(&item.ident, "this name means something else in another part of the nest: rename the constant"),
    };
    taken.0.into_iter().map(check).collect()
}

/// Keeps each constant out of the messages of panics that lie outside its block, where its name means something else.
fn withhold_out_of_scope(code: &mut Expr) {
    struct Names(Vec<Ident>);
    impl Visit<'_> for Names {
        fn visit_item_const(&mut self, item: &ItemConst) {
            self.0.push(item.ident.clone());
        }
    }
    struct OutOfScope<'a>(&'a Ident);
    impl VisitMut for OutOfScope<'_> {
        fn visit_block_mut(&mut self, block: &mut Block) {
            let declares = |stmt: &Stmt| matches!(stmt, Stmt::Item(Item::Const(it)) if plain_name(&it.ident) == plain_name(self.0));
            if !block.stmts.iter().any(declares) {
                visit_mut::visit_block_mut(self, block);
            }
        }

        // An item is emitted as it is, and never lowered.
        fn visit_item_mut(&mut self, _: &mut Item) {}

        fn visit_macro_mut(&mut self, call: &mut Macro) {
            Withhold(self.0).visit_macro_mut(call);
        }
    }
    let mut names = Names(Vec::new());
    names.visit_expr(code);
    names.0.iter().for_each(|name| OutOfScope(name).visit_expr_mut(code));
}
