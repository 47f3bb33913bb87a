//! Lowers statements to blocks. What follows a jump goes into a block that nothing reaches, until a label.

use davit_ir::{self as ir, Binary, Block, Cond, Op, Span, Terminator, Value};

use super::Builder;
use crate::tree::{Case, Expr, Label, Loop, Stmt, Switch};
use crate::types::ElemExt;

impl<'a> Builder<'_, '_, 'a> {
    pub(super) fn statement(&mut self, statement: &Stmt<'a>) {
        match *statement {
            Stmt::Expr(expr) => _ = self.value(expr),
            Stmt::Init(init) => _ = self.initialize(init),
            Stmt::Block(statements) => statements.iter().for_each(|statement| self.statement(statement)),
            Stmt::If(arms, otherwise) => self.if_statement(arms, otherwise),
            Stmt::Loop(it) => self.loop_statement(it),
            Stmt::Switch(switch) => self.switch(switch),
            Stmt::Label(label) => {
                let mut block = self.label(label);
                // A loop's header must be its first block, even if a jump into the loop has made this one before.
                if self.newest_header.is_some_and(|header| block < header) {
                    let (early, late) = (block, self.function.add_block());
                    self.function[early].term = Terminator::Jump(late.into());
                    (block, self.labels[label]) = (late, Some(late));
                }
                self.enter(block);
            }
            Stmt::Goto(label) => {
                let block = self.label(label);
                self.leave(Terminator::Jump(block.into()));
            }
            Stmt::Assembly(span) => _ = self.unit.check.log.error(span, "inline assembly is not supported"),
            Stmt::Stop(scope, span) => self.note_statement(scope, span),
            Stmt::Return(expr) => {
                let mut value = expr.map(|expr| self.value(expr));
                if let Some((result, expr)) = self.result.zip(expr) {
                    self.fill(result, value.take(), expr.ty, expr.span);
                }
                value.into_iter().for_each(|value| self.note_result(value));
                self.leave(Terminator::Return(value));
            }
        }
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label].get_or_insert_with(|| self.function.add_block())
    }

    fn leave(&mut self, terminator: Terminator) {
        let unreached = self.function.add_block();
        self.end_block(terminator, unreached);
    }

    fn if_statement(&mut self, arms: &[(Expr<'a>, Stmt<'a>)], otherwise: &Stmt<'a>) {
        let (join, has_else) = (self.function.add_block(), !matches!(otherwise, Stmt::Block([])));
        let whole = self.point;
        for (index, (condition, body)) in arms.iter().enumerate() {
            self.note_part(whole.filter(|_| index > 0), condition.span);
            let yes = self.function.add_block();
            let no = if has_else || index + 1 < arms.len() { self.function.add_block() } else { join };
            self.branch(condition, [yes, no], yes);
            self.statement(body);
            self.end_block(Terminator::Jump(join.into()), no);
        }
        if has_else {
            self.statement(otherwise);
            self.enter(join);
        }
    }

    fn loop_statement(&mut self, it: &Loop<'a>) {
        let (header, next, end) = (self.function.add_block(), self.label(it.next), self.label(it.end));
        self.function[header].unroll = it.unroll;
        self.newest_header = Some(header);
        self.enter(header);
        let whole = self.point;
        if it.tests_first {
            self.note_part(whole, Span::NONE);
            let body = self.function.add_block();
            self.branch(it.condition, [body, end], body);
        }
        self.statement(&it.body);
        self.enter(next);
        self.note_part(whole, if it.tests_first { Span::NONE } else { it.condition.span });
        self.statement(&it.step);
        if it.tests_first {
            self.end_block(Terminator::Jump(header.into()), end);
        } else {
            self.branch(it.condition, [header, end], end);
        }
    }

    fn switch(&mut self, switch: &Switch<'a>) {
        let (value, body) = (self.value(switch.value), self.function.add_block());
        self.dispatch(switch, value, switch.cases, body);
        self.statement(&switch.body);
        let end = self.label(switch.end);
        self.enter(end);
    }

    /// A balanced tree of comparisons that finds `value` among `cases`. Building goes on in `next`.
    fn dispatch(&mut self, switch: &Switch<'a>, mut value: Value, cases: &[Case], next: Block) {
        let (ty, span, default) = (self.function.ty(value), switch.value.span, self.label(switch.default));
        let (cond, bound, targets) = match *cases {
            [] => return self.end_block(Terminator::Jump(default.into()), next),
            [case] if case.low == case.high => (Cond::Eq, case.low, [self.label(case.label), default]),
            [case] => {
                let low = self.function.constant(ty, case.low as u64);
                value = self.push(Op::Binary(Binary::Sub), ty, &[value, low], span);
                (Cond::LeU, case.high - case.low, [self.label(case.label), default])
            }
            _ => {
                let cond = if switch.value.ty.integer().is_some_and(ElemExt::has_sign) { Cond::LtS } else { Cond::LtU };
                (cond, cases[cases.len() / 2].low, [self.function.add_block(), self.function.add_block()])
            }
        };
        let bound = self.function.constant(ty, bound as u64);
        let holds = self.push(Op::Cmp(cond), ir::Type::BOOL, &[value, bound], span);
        let is_leaf = cases.len() == 1;
        self.end_block(Terminator::Branch(holds, targets.map(Into::into)), if is_leaf { next } else { targets[0] });
        if !is_leaf {
            let (below, above) = cases.split_at(cases.len() / 2);
            self.dispatch(switch, value, below, targets[1]);
            self.dispatch(switch, value, above, next);
        }
    }
}
