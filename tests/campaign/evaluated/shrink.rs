//! Lists the simpler programs that are one change away from a program.

use crate::evaluated::program::{Expr, Op, Program, Stmt};
use crate::specimen::Pass;

/// Makes the change with a given number, counting all that are possible in the order of a walk.
struct Changer {
    skip: usize,
    /// Expressions are left for when no statement can go.
    in_expressions: bool,
}

impl Changer {
    /// Whether the change is among the next `count`, and which.
    fn take(&mut self, count: usize) -> Option<usize> {
        let choice = (self.skip < count).then_some(self.skip);
        self.skip = self.skip.saturating_sub(count);
        choice
    }

    /// Later statements first, since they keep earlier ones alive.
    fn block(&mut self, block: &mut Vec<Stmt>) -> bool {
        for index in (0..block.len()).rev() {
            if let Some(choice) = self.take(1 + block[index].blocks.len()) {
                let inside = choice.checked_sub(1).map(|it| block[index].blocks.swap_remove(it));
                block.splice(index..=index, inside.unwrap_or_default());
                return true;
            }
            let Stmt { exprs, blocks, .. } = &mut block[index];
            if blocks.iter_mut().any(|it| self.block(it))
                || self.in_expressions && exprs.iter_mut().any(|it| self.expr(it))
            {
                return true;
            }
        }
        false
    }

    fn expr(&mut self, expr: &mut Expr) -> bool {
        let mut simpler = Vec::new();
        if !matches!(expr.op, Op::Const(_)) {
            simpler.extend([0, 1].map(|number| Expr::number(expr.ty, number)));
        }
        let near = expr.operands.iter().flat_map(|operand| std::iter::once(operand).chain(&operand.operands));
        simpler.extend(near.filter(|it| it.ty == expr.ty).cloned());
        match self.take(simpler.len()) {
            Some(choice) => *expr = simpler.swap_remove(choice),
            None => return expr.operands.iter_mut().any(|operand| self.expr(operand)),
        }
        true
    }

    fn program(&mut self, program: &mut Program) -> bool {
        let launch = &mut program.launch;
        for dimension in 0..3 {
            let (global, local) = (&mut launch.global[dimension], launch.local[dimension]);
            if *global > local && self.take(1).is_some() {
                *global = local;
                return true;
            }
        }
        program.functions.iter_mut().any(|function| {
            function.is_noinline && self.take(1).is_some() && std::mem::take(&mut function.is_noinline)
                || self.block(&mut function.body)
        })
    }
}

/// The program after the change with this number, if there are so many.
pub fn simpler(program: &Program, pass: Pass, skip: usize) -> Option<Program> {
    let mut candidate = program.clone();
    Changer { skip, in_expressions: pass == Pass::Expressions }.program(&mut candidate).then_some(candidate)
}
