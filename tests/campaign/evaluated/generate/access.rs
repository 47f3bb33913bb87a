//! Loads and stores: which elements a work-item may touch, and the shapes that their indices take.

use super::{Generator, SLOTS, Spread};
use crate::evaluated::program::{Expr, Home, Kind, Op, Space, Stmt};
use crate::evaluated::value::{ELEMS, Elem, Ty};

/// How the slots of all work-items lie in an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Planes,
    Rows,
    Reversed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    ReadOnly,
    Private,
    Owned(Layout),
    /// Only this atomic operation touches it.
    Counters(&'static str),
    /// Each group has `length` elements, which it uses as the generator's mode of this index says.
    Shared {
        mode: usize,
        length: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// Each work-item owns the element at its local id under an operation and a number, modulo the length.
    Owned(&'static str, usize),
    Atomic(&'static str),
}

const ATOMICS: [&str; 7] = ["add", "sub", "and", "or", "xor", "min", "max"];

impl Generator {
    pub(super) fn atomic_operation(&mut self) -> (Ty, &'static str) {
        (self.pick(&[Elem::Int, Elem::UInt, Elem::UInt, Elem::Long, Elem::ULong]).with(1), self.pick(&ATOMICS))
    }

    pub(super) fn random_mode(&mut self, view: usize, length: usize) -> Mode {
        let ty = self.program.views[view].ty;
        match self.rng.u8(..8) {
            0 => Mode::Read,
            1 | 2 if ty.lanes == 1 && !ty.elem.is_float() && ty.bytes() >= 4 => Mode::Atomic(self.pick(&ATOMICS)),
            3 if length.is_power_of_two() => Mode::Owned("^", self.rng.usize(..length)),
            4 => Mode::Owned("+", self.rng.usize(..length)),
            5 if length.is_power_of_two() => Mode::Owned("*", 2 * self.rng.usize(..4) + 1),
            _ => Mode::Owned("+", 0),
        }
    }

    pub(super) fn owned_index(&mut self, layout: Layout, slot: Expr) -> Expr {
        let (id, items) = (self.read(self.scope.ids[1]), self.program.launch.items());
        match layout {
            Layout::Planes => id.apply("+", slot.with("*", items)),
            Layout::Rows => id.with("*", SLOTS).apply("+", slot),
            Layout::Reversed => Expr::number(id.ty, items - 1).apply("-", id).apply("+", slot.with("*", items)),
        }
    }

    /// An integer that is in range for `length` elements, unless the program overruns.
    pub(super) fn index(&mut self, length: usize, depth: usize, is_uniform: bool) -> Expr {
        let launch = &self.program.launch;
        let (slot, count) = self.pick(&[(0, launch.local.iter().product()), (1, launch.items())]);
        let (stride, start) = (self.pick(&[1, 1, 1, 1, 2, 3, 4]), self.rng.usize(..length.min(12)));
        let affine = self.read(self.scope.ids[slot]).with("*", stride).with("+", start);
        let raw = match self.rng.u8(..10) {
            0 | 1 => return Expr::number(Ty::INT, self.rng.usize(..length + 2 * usize::from(self.overruns))),
            2 | 3 => self.small(true),
            _ if is_uniform => self.expr(Ty::INT, depth, true),
            4 | 5 if (count - 1) * stride + start < length => return affine,
            4..=6 => {
                let (operator, ty) =
                    (self.pick(&["+", "+", "-", "^"]), self.pick(&[Elem::UChar, Elem::Char, Elem::Long]));
                let moved = affine.apply(operator, self.small(true));
                if self.one_in(6) { moved.to(ty.with(1)).to(Ty::INT) } else { moved }
            }
            7 => self.small(true).with("*", count).apply("+", affine),
            _ => self.expr(Ty::INT, depth, false),
        };
        self.bound(raw, length)
    }

    fn bound(&mut self, raw: Expr, length: usize) -> Expr {
        let number = |number: usize| Expr::number(Ty::INT, number);
        match self.rng.u8(..6) {
            0..=2 if self.overruns => raw,
            0 | 3 => Expr::new(Op::Apply("clamp"), Ty::INT, [raw.to(Ty::INT), number(0), number(length - 1)]),
            1 => raw.to(Ty::UINT).with("min", length - 1),
            2 => raw.with("&", (1 << length.ilog2()) - 1),
            4 => {
                let holds = raw.clone().to(Ty::UINT).compare("<", number(length));
                Expr::new(Op::Choice, Ty::INT, [holds, raw.to(Ty::INT), number(0)])
            }
            _ => raw.to(Ty::UINT).with("%", length),
        }
    }

    /// A type under which to access a view that is open to any index, and how many such elements it has.
    fn access_type(&mut self, view: usize) -> (Ty, usize) {
        let view = self.program.views[view].clone();
        let (other, elem) = (self.any_type(), self.pick(&ELEMS[..8]));
        let is_plain = view.ty.lanes != 3 && !view.ty.elem.is_float() && !matches!(view.home, Home::Pointer(_));
        if view.ty == other.elem.with(1) && view.length >= other.lanes {
            (other, view.length - other.lanes + 1)
        } else if is_plain && elem.bytes() <= view.ty.bytes() && self.one_in(8) {
            (elem.with(1), view.length * view.ty.bytes() / elem.bytes())
        } else {
            (view.ty, view.length)
        }
    }

    fn shared_index(&mut self, view: usize, index: Expr, length: usize) -> Expr {
        match self.program.views[view].space {
            Space::Local => index,
            _ => self.read(self.scope.ids[2]).with("*", length).apply("+", index),
        }
    }

    /// An element of a view that the work-item may read, or write, here.
    fn element(&mut self, view: usize, depth: usize, is_uniform: bool, writes: bool) -> Option<(Ty, Expr)> {
        let (own, policy) = (self.program.views[view].ty, self.scope.views.iter().find(|it| it.0 == view)?.1);
        let is_steered = matches!(self.program.views[view].home, Home::Pointer(_));
        let index = match policy {
            Policy::ReadOnly if writes || is_uniform && is_steered => return None,
            Policy::Private | Policy::Owned(_) if is_uniform => return None,
            Policy::ReadOnly | Policy::Private => {
                let (ty, length) = self.access_type(view);
                return Some((ty, self.index(length, depth, is_uniform)));
            }
            Policy::Owned(layout) => {
                let slot = if self.one_in(3) { self.expr(Ty::INT, depth, false) } else { self.small(true) };
                self.owned_index(layout, slot.with("&", SLOTS - 1))
            }
            Policy::Shared { mode, length } => {
                let index = match self.modes[mode] {
                    Mode::Read if !writes => self.index(length, depth, is_uniform),
                    Mode::Owned("+", 0) if !is_uniform => self.read(self.scope.ids[0]),
                    Mode::Owned(name, number) if !is_uniform => {
                        self.read(self.scope.ids[0]).with(name, number).with("%", length)
                    }
                    _ => return None,
                };
                self.shared_index(view, index, length)
            }
            Policy::Counters(_) => return None,
        };
        Some((own, index))
    }

    pub(super) fn load(&mut self, view: usize, depth: usize, is_uniform: bool) -> Option<Expr> {
        self.element(view, depth, is_uniform, false).map(|(ty, index)| Expr::new(Op::Load(view), ty, [index]))
    }

    pub(super) fn store(&mut self) -> Option<Stmt> {
        let (view, policy) = self.pick(&self.scope.views.clone());
        self.store_to(view, policy)
    }

    pub(super) fn store_to(&mut self, view: usize, policy: Policy) -> Option<Stmt> {
        let atomic = match policy {
            Policy::Counters(name) => Some((name, self.index(self.program.views[view].length, 1, false))),
            Policy::Shared { mode, length } if let Mode::Atomic(name) = self.modes[mode] => {
                let index = self.index(length, 1, false);
                Some((name, self.shared_index(view, index, length)))
            }
            _ => None,
        };
        let is_uniform = self.one_in(8);
        if let Some((name, index)) = atomic {
            return Some(Stmt::new(
                Kind::Atomic(view, name),
                [index, self.expr(self.program.views[view].ty, 1, is_uniform)],
            ));
        }
        let (ty, index) = self.element(view, 1, false, true)?;
        let mut value = self.expr(ty, 2, is_uniform);
        if self.one_in(2) {
            value = Expr::new(Op::Load(view), ty, [index.clone()]).apply("+", value);
        }
        Some(Stmt::new(Kind::Store(view), [index, value]))
    }

    /// The views that could stand in for `model`.
    pub(super) fn alike(&self, model: usize, policy: Policy) -> Vec<usize> {
        let (views, model) = (&self.program.views, &self.program.views[model]);
        let fits = |view: usize| {
            (views[view].ty, views[view].space) == (model.ty, model.space) && views[view].length >= model.length
        };
        self.scope.views.iter().filter(|it| it.1 == policy && fits(it.0)).map(|it| it.0).collect()
    }

    /// Moves a pointer, or copies a struct.
    pub(super) fn point(&mut self) -> Option<Stmt> {
        let (view, policy) = self.pick(&self.scope.views.clone());
        let (targets, model) = (self.alike(view, policy), self.program.views[view].clone());
        let [yes, no] = [(); 2].map(|()| self.pick(&targets));
        let [first, second] =
            [yes, no].map(|it| self.index(self.program.views[it].length - model.length + 1, 1, false));
        let is_twin = (&self.program.views[yes].home, self.program.views[yes].length) == (&model.home, model.length);
        match model.home {
            Home::Pointer(_) => {
                let is_uniform = self.one_in(3);
                Some(Stmt::new(Kind::Point([view, yes, no]), [self.condition(1, is_uniform), first, second]))
            }
            Home::Array { is_boxed: true } if is_twin => Some(Stmt::new(Kind::Copy([view, yes]), [])),
            _ => None,
        }
    }

    /// What a variable is that gets a uniform value here, or another.
    pub(super) fn spread(&self, is_uniform: bool) -> Spread {
        match (is_uniform, self.scope.is_converged && !self.scope.zone.is_divergent) {
            (true, true) => Spread::Uniform,
            (true, false) => Spread::LooksUniform,
            _ => Spread::Varying,
        }
    }
}
