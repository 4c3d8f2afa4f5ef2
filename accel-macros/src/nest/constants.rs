//! Moves the `const` items of a nest in front of it, where the host can evaluate them.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, ItemConst, Result, Stmt};

use super::lower::refuse;
use crate::place::plain_name;

pub(super) fn take(code: &mut Expr) -> Result<Vec<ItemConst>> {
    /// Each `const` item, with how often its name occurs in the block that declares it.
    struct Take(Vec<(ItemConst, usize)>);
    impl VisitMut for Take {
        fn visit_block_mut(&mut self, block: &mut Block) {
            for stmt in &block.stmts {
                if let Stmt::Item(Item::Const(item)) = stmt {
                    self.0.push((item.clone(), mentions(block.to_token_stream(), &item.ident)));
                }
            }
            block.stmts.retain(|stmt| !matches!(stmt, Stmt::Item(Item::Const(_))));
            visit_mut::visit_block_mut(self, block);
        }
    }
    let (whole, mut taken) = (code.to_token_stream(), Take(Vec::new()));
    taken.visit_expr_mut(code);
    let check = |(item, in_scope): (ItemConst, usize)| match mentions(whole.clone(), &item.ident) == in_scope {
        true => Ok(item),
        false => refuse(&item.ident, "this name means something else in another part of the nest: rename the constant"),
    };
    taken.0.into_iter().map(check).collect()
}

pub(super) fn mentions(tokens: TokenStream, name: &Ident) -> usize {
    let count = |token: TokenTree| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(word) => usize::from(plain_name(&word) == plain_name(name)),
        _ => 0,
    };
    tokens.into_iter().map(count).sum()
}
