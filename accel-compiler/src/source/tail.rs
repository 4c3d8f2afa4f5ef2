//! Turns an early `continue` or `return` into an `else`, which the analyses and the vector schedules understand.

use super::{Expr, Tree};

/// The most early exits of one scope that become an `else`. Each nests the rest of its block one deeper.
const MAX_REWRITES: usize = 32;

impl Expr {
    /// Makes `body` the scope that an [`Expr::Exit`] with this label leaves, unless all such exits can be removed.
    pub fn scope(label: usize, mut body: Expr) -> Expr {
        let mut rewrites = MAX_REWRITES;
        body.remove_final_exits(label, &mut rewrites);
        if body.exits(label) { Expr::Scope(label, body.into()) } else { body }
    }

    fn exits(&self, label: usize) -> bool {
        self.contains(|expr: &Expr| matches!(expr, Expr::Exit(to, _) if *to == label))
    }

    fn ends_in_exit(&self, label: usize) -> bool {
        match self {
            Expr::Exit(to, _) => *to == label,
            Expr::Block(statements) => statements.iter().any(|statement| statement.ends_in_exit(label)),
            Expr::If(_, then, otherwise) => then.ends_in_exit(label) && otherwise.ends_in_exit(label),
            _ => false,
        }
    }

    /// Removes the exits to `label` that branches can replace. `self` must be the last thing that the scope evaluates.
    fn remove_final_exits(&mut self, label: usize, rewrites: &mut usize) {
        match self {
            Expr::Exit(to, value) if *to == label => *self = std::mem::replace(value, Expr::UNIT),
            Expr::If(_, then, otherwise) => {
                then.remove_final_exits(label, rewrites);
                otherwise.remove_final_exits(label, rewrites);
            }
            Expr::Match(_, arms) => arms.iter_mut().for_each(|arm| arm.body.remove_final_exits(label, rewrites)),
            Expr::Block(statements) => {
                if let Some(first) = statements.iter().position(|statement| statement.exits(label))
                    && *rewrites > 0
                {
                    let mut rest = statements.split_off(first + 1);
                    *rewrites -= usize::from(!rest.is_empty() && statements[first].continue_with(label, &mut rest));
                    statements.append(&mut rest);
                }
                statements.last_mut().into_iter().for_each(|last| last.remove_final_exits(label, rewrites));
            }
            _ => {}
        }
    }

    /// Moves `rest` into the path through `self` that does not exit. Returns false if there may be several such paths.
    fn continue_with(&mut self, label: usize, rest: &mut Vec<Expr>) -> bool {
        if self.ends_in_exit(label) {
            rest.clear();
            return true;
        }
        let Expr::If(_, then, otherwise) = self else { return false };
        let open = match (then.ends_in_exit(label), otherwise.ends_in_exit(label)) {
            (true, _) => otherwise,
            (_, true) => then,
            _ => return false,
        };
        rest.insert(0, std::mem::replace(open, Expr::UNIT));
        **open = Expr::Block(std::mem::take(rest));
        true
    }
}
