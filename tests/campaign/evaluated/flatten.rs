//! Turns a program's statements into a list of steps with jumps, so that a work-item's place is one number.

use std::collections::HashMap;

use crate::evaluated::program::{Expr, Kind, Program, Stmt};
use crate::evaluated::value::Invalid;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    Named(usize),
    Function(usize),
    Fresh(usize),
}

pub enum Step<'p> {
    /// A statement with no blocks, other than a jump.
    Do(&'p Stmt),
    Set(usize, &'p Expr),
    Jump(Label),
    JumpUnless(&'p Expr, Label),
    JumpIfEqual(&'p Expr, i32, Label),
    /// The end of a function.
    Leave,
}

#[derive(Default)]
pub struct Code<'p> {
    pub steps: Vec<Step<'p>>,
    pub places: HashMap<Label, usize>,
    labels: usize,
}

/// The targets of `break` and `continue`.
type Exits = [Option<Label>; 2];

impl<'p> Code<'p> {
    pub fn new(program: &'p Program) -> Result<Self, Invalid> {
        let mut code = Self::default();
        for (index, function) in program.functions.iter().enumerate() {
            code.place(Label::Function(index));
            code.block(&function.body, [None; 2])?;
            code.steps.push(Step::Leave);
        }
        let is_lost = |step: &Step| matches!(step, Step::Jump(label) if !code.places.contains_key(label));
        if code.steps.iter().any(is_lost) { Err("a goto with no label") } else { Ok(code) }
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::Fresh(self.labels)
    }

    fn place(&mut self, label: Label) {
        self.places.insert(label, self.steps.len());
    }

    fn block(&mut self, statements: &'p [Stmt], exits: Exits) -> Result<(), Invalid> {
        statements.iter().try_for_each(|statement| self.statement(statement, exits))
    }

    fn statement(&mut self, statement: &'p Stmt, exits: Exits) -> Result<(), Invalid> {
        let (Stmt { kind, exprs, blocks }, end) = (statement, self.label());
        match *kind {
            Kind::If => {
                let otherwise = self.label();
                self.steps.push(Step::JumpUnless(&exprs[0], otherwise));
                self.block(&blocks[0], exits)?;
                self.steps.push(Step::Jump(end));
                self.place(otherwise);
                self.block(&blocks[1], exits)?;
            }
            Kind::Loop { counter, tests_first, .. } => {
                let [test, body, next] = [(); 3].map(|()| self.label());
                self.steps.extend([Step::Set(counter, &exprs[0]), Step::Jump(if tests_first { test } else { body })]);
                self.place(test);
                self.steps.push(Step::JumpUnless(&exprs[1], end));
                self.place(body);
                self.block(&blocks[0], [Some(end), Some(next)])?;
                self.place(next);
                self.steps.extend([Step::Set(counter, &exprs[2]), Step::Jump(test)]);
            }
            Kind::Switch(ref cases) => {
                let labels: Vec<_> = cases.iter().map(|_| self.label()).collect();
                let arms = || cases.iter().zip(&labels);
                self.steps
                    .extend(arms().filter_map(|(case, &label)| Some(Step::JumpIfEqual(&exprs[0], (*case)?, label))));
                self.steps.push(Step::Jump(arms().find(|arm| arm.0.is_none()).map_or(end, |arm| *arm.1)));
                for (arm, &label) in blocks.iter().zip(&labels) {
                    self.place(label);
                    self.block(arm, [Some(end), exits[1]])?;
                }
            }
            Kind::Break | Kind::Continue => {
                self.steps
                    .push(Step::Jump(exits[usize::from(*kind == Kind::Continue)].ok_or("a jump outside its loop")?));
            }
            Kind::Goto(label) => self.steps.push(Step::Jump(Label::Named(label))),
            Kind::Label(label) => self.place(Label::Named(label)),
            _ => self.steps.push(Step::Do(statement)),
        }
        self.place(end);
        Ok(())
    }
}
