//! The scopes of the user's code, and what they declare. They are kept only for a debugger.

use davit_ir::Span;
use rustc_hash::FxHashMap;

use super::Checker;
use crate::tree::{FunctionId, GlobalId, Stmt};

/// Scopes are numbered as they open. The program's is 0.
#[derive(Default)]
pub struct Outline {
    /// The scope around each.
    pub parents: Vec<u32>,
    pub current: u32,
    /// The outermost scope of each function.
    pub functions: FxHashMap<FunctionId, u32>,
    /// Each variable outside private memory, with its scope and its function.
    pub globals: Vec<(GlobalId, u32, Option<FunctionId>)>,
}

impl<'a> Checker<'a> {
    fn is_outlined(&self) -> bool {
        self.settings.steps && !self.in_library
    }

    pub(super) fn outline_opening(&mut self) {
        if self.is_outlined() {
            let Outline { parents, current, .. } = &mut self.outline;
            parents.resize(parents.len().max(1), 0);
            parents.push(*current);
            *current = parents.len() as u32 - 1;
        }
    }

    pub(super) fn outline_closing(&mut self) {
        if self.is_outlined() {
            self.outline.current = self.outline.parents.get(self.outline.current as usize).copied().unwrap_or(0);
        }
    }

    /// The current scope is the function's own.
    pub(super) fn outline_function(&mut self) {
        if let Some(function) = self.function.filter(|_| self.is_outlined()) {
            self.outline.functions.insert(function, self.outline.current);
        }
    }

    /// A variable that `is_linked` belongs to the program, wherever it is declared.
    pub(super) fn outline_global(&mut self, id: GlobalId, is_linked: bool) {
        if self.is_outlined() {
            self.outline.globals.push((id, self.outline.current, self.function.filter(|_| !is_linked)));
        }
    }

    /// What marks the start of a statement, if anything does.
    pub fn stop(&self, span: Span) -> Option<Stmt<'a>> {
        self.is_outlined().then_some(Stmt::Stop(self.outline.current, span))
    }
}
