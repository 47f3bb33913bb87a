//! Random expressions. One that is asked to be uniform has the same value in all the work-items that run it together.

use super::{Generator, Spread, query};
use crate::evaluated::program::{Expr, Op};
use crate::evaluated::value::{ELEMS, Elem, Ty};

/// Makes an expression of a type, given the depth of its operands and whether it must be uniform.
type Form = fn(&mut Generator, Ty, usize, bool) -> Option<Expr>;

/// Each with how often it is usually chosen. Every program uses the first two.
pub const FORMS: &[(u32, Form)] = &[
    (8, Generator::arithmetic),
    (3, Generator::loaded),
    (2, Generator::with_constant),
    (1, Generator::division),
    (2, Generator::function_call),
    (2, Generator::choice),
    (1, Generator::truth),
    (2, Generator::conversion),
    (1, Generator::reinterpretation),
    (2, Generator::lanes),
];

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// The functions for integers, then for floats, with how many operands each takes.
const FUNCTIONS: [&[(&str, usize)]; 2] = [
    &[
        ("~", 1),
        ("neg", 1),
        ("abs", 1),
        ("clz", 1),
        ("popcount", 1),
        ("min", 2),
        ("max", 2),
        ("min", 2),
        ("max", 2),
        ("abs_diff", 2),
        ("hadd", 2),
        ("add_sat", 2),
        ("sub_sat", 2),
        ("mul_hi", 2),
        ("rotate", 2),
        ("bitselect", 3),
    ],
    &[
        ("neg", 1),
        ("fabs", 1),
        ("sqrt", 1),
        ("floor", 1),
        ("ceil", 1),
        ("trunc", 1),
        ("rint", 1),
        ("fmin", 2),
        ("fmax", 2),
        ("fma", 3),
        ("fma", 3),
    ],
];

impl Generator {
    /// The bits of a number, which is often small or at an edge.
    pub(super) fn bits(&mut self, elem: Elem) -> u64 {
        let power = 1 << self.rng.u32(..elem.bits());
        match self.rng.u8(..16) {
            0 if elem.is_float() => elem.of_float(self.pick(&[-0.0, 1e-40, 3e9, -1e19, 0.5, 1.0, -1.0, 16_777_217.0])),
            0..=9 if elem.is_float() => elem.of_float(self.rng.f64() * 16.0 - 8.0),
            0..=2 => elem.of_integer(power - self.rng.i128(0..2)),
            3..=6 => elem.of_integer(self.rng.i64(..).into()),
            7 => elem.of_integer(self.rng.i128(-8..0)),
            8..=11 => elem.of_integer(self.rng.i128(0..300)),
            _ => elem.of_integer(self.rng.i128(0..9)),
        }
    }

    fn constant(&mut self, ty: Ty) -> Expr {
        Expr::new(Op::Const(self.bits(ty.elem)), ty, [])
    }

    fn variable(&mut self, is_uniform: bool, fits: impl Fn(Ty) -> bool) -> Option<Expr> {
        let allowed =
            [Spread::Uniform, self.spread(is_uniform), if is_uniform { Spread::Uniform } else { Spread::LooksUniform }];
        let variables = self.scope.variables.iter().filter(|it| allowed.contains(&it.spread));
        let variables: Vec<_> = variables.map(|it| it.index).filter(|&it| fits(self.program.variables[it])).collect();
        // The later ones, such as loop counters, are chosen more often.
        let index = (!variables.is_empty())
            .then(|| self.rng.usize(..variables.len()).max(self.rng.usize(..variables.len())))?;
        Some(self.read(variables[index]))
    }

    /// An `int` that is usually small: a constant, a loop counter or a parameter.
    pub(super) fn small(&mut self, is_uniform: bool) -> Expr {
        let variable = self.variable(is_uniform, |ty| ty.lanes == 1 && !ty.elem.is_float()).filter(|_| !self.one_in(3));
        variable.map_or_else(|| Expr::number(Ty::INT, self.rng.u8(..6)), |it| it.to(Ty::INT))
    }

    fn id(&mut self, is_uniform: bool) -> Expr {
        let dimension = self.rng.usize(..3).min(self.rng.usize(..=self.program.launch.dimensions));
        match self.rng.u8(..8) {
            // This is uniform, though the compiler may not see it.
            0 => query("local_id", dimension).apply("/", query("local_size", dimension)),
            1..=6 if !is_uniform => query(self.pick(&["local_id", "global_id"]), dimension),
            _ => query(
                self.pick(&["group_id", "group_id", "local_size", "global_size", "num_groups", "global_offset"]),
                dimension,
            ),
        }
    }

    /// Any value under the type `ty`.
    fn adapt(&mut self, value: Expr, ty: Ty) -> Expr {
        let (from, elem) = (value.ty.lanes, value.ty.elem);
        match from {
            _ if from == ty.lanes => value.to(ty),
            1 => Expr::new(Op::Build, ty, [value.to(ty.elem.with(1))]),
            _ => Expr::new(
                Op::Swizzle((0..ty.lanes).map(|_| self.rng.usize(..from)).collect()),
                elem.with(ty.lanes),
                [value],
            )
            .to(ty),
        }
    }

    fn leaf(&mut self, ty: Ty, is_uniform: bool) -> Expr {
        let leaf = match self.rng.u8(..12) {
            0 | 1 => None,
            2 => Some(self.id(is_uniform)),
            3 | 4 => self.variable(is_uniform, |_| true),
            _ => self.variable(is_uniform, |own| own == ty).or_else(|| self.variable(is_uniform, |_| true)),
        };
        match leaf {
            Some(leaf) => self.adapt(leaf, ty),
            None => self.constant(ty),
        }
    }

    pub(super) fn expr(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Expr {
        let is_uniform = is_uniform || self.one_in(12);
        let form = FORMS[Self::weighted(&mut self.rng, &self.expression_weights)].1;
        let inner = depth.checked_sub(1).filter(|_| !self.one_in(6));
        inner.and_then(|depth| form(self, ty, depth, is_uniform)).unwrap_or_else(|| self.leaf(ty, is_uniform))
    }

    /// An `int` that is 0 or 1.
    pub(super) fn condition(&mut self, depth: usize, is_uniform: bool) -> Expr {
        let (operator, launch) = (self.pick(&COMPARISONS), &self.program.launch);
        let (slot, count) = self.pick(&[(0, launch.local.iter().product()), (1, launch.items())]);
        match self.rng.u8(..12) {
            0 | 1 if depth > 0 => {
                let operands = [(); 2].map(|()| {
                    let is_uniform = is_uniform || self.one_in(4);
                    self.condition(depth - 1, is_uniform)
                });
                Expr::new(Op::Logical(self.pick(&["&&", "||"])), Ty::INT, operands)
            }
            2 if depth > 0 => Expr::new(Op::Logical("!"), Ty::INT, [self.condition(depth - 1, is_uniform)]),
            3 | 4 if !is_uniform => {
                let bound =
                    if self.one_in(2) { self.small(true) } else { Expr::number(Ty::INT, self.rng.usize(..=count)) };
                self.read(self.scope.ids[slot]).compare(operator, bound)
            }
            5..=7 => {
                let mask = self.pick(&[1, 1, 2, 3, 7, 8]);
                self.expr(Ty::INT, depth, is_uniform)
                    .with("&", mask)
                    .compare(self.pick(&["==", "!="]), Expr::number(Ty::INT, 0))
            }
            _ => {
                let ty = self.any_type().elem.with(1);
                self.expr(ty, depth, is_uniform).compare(operator, self.expr(ty, 0, is_uniform))
            }
        }
    }

    fn arithmetic(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let operators = ["+", "+", "-", "*", "^", "^", "&", "|", "<<", ">>"];
        let operator = self.pick(&operators[..if ty.elem.is_float() { 4 } else { operators.len() }]);
        Some(self.expr(ty, depth, is_uniform).apply(operator, self.expr(ty, depth, is_uniform)))
    }

    fn with_constant(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let operators = ["+", "-", "*", "/", "%", "^", "&", "|", "<<", ">>", "min", "max", "rotate"];
        let operator = self.pick(&operators[..if ty.elem.is_float() { 4 } else { operators.len() }]);
        let (value, constant) = (self.expr(ty, depth + 1, is_uniform), self.constant(ty));
        Some(if self.one_in(5) { constant.apply(operator, value) } else { value.apply(operator, constant) })
    }

    fn division(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let operator = if ty.elem.is_float() || self.one_in(2) { "/" } else { "%" };
        let is_divisor_uniform = is_uniform || self.one_in(2);
        Some(self.expr(ty, depth, is_uniform).apply(operator, self.expr(ty, depth, is_divisor_uniform)))
    }

    fn function_call(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let (name, count) = self.pick(FUNCTIONS[usize::from(ty.elem.is_float())]);
        Some(Expr { op: Op::Apply(name), ty, operands: (0..count).map(|_| self.expr(ty, depth, is_uniform)).collect() })
    }

    fn loaded(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let view = self.pick(&self.scope.views.clone()).0;
        let value = self.load(view, depth, is_uniform)?;
        Some(self.adapt(value, ty))
    }

    fn comparison(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Expr {
        match ty.lanes {
            1 => self.condition(depth, is_uniform),
            _ => self.expr(ty, depth, is_uniform).compare(self.pick(&COMPARISONS), self.expr(ty, 0, is_uniform)),
        }
    }

    fn choice(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let condition = match self.rng.u8(..4) {
            0 => self.condition(depth, true),
            1 => self.expr(ty.truth(), depth, is_uniform),
            _ => self.comparison(ty, depth, is_uniform),
        };
        Some(Expr::new(Op::Choice, ty, [condition, self.expr(ty, depth, is_uniform), self.expr(ty, depth, is_uniform)]))
    }

    fn truth(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        Some(self.comparison(ty, depth, is_uniform).to(ty))
    }

    fn conversion(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let elem = if self.one_in(2) { self.pick(&ELEMS) } else { self.any_type().elem };
        let value = self.expr(elem.with(ty.lanes), depth + 1, is_uniform);
        let saturates = !ty.elem.is_float() && self.one_in(4);
        Some(if saturates { Expr::new(Op::Convert { saturates }, ty, [value]) } else { value.to(ty) })
    }

    fn reinterpretation(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        let elem = self.pick(&ELEMS);
        let from = Some(elem.with(ty.bytes() / elem.bytes()))
            .filter(|from| (1..=16).contains(&from.lanes) && ty.lanes != 3)?;
        // Random bits are too often a NaN.
        (!ty.elem.is_float()).then(|| Expr::new(Op::Reinterpret, ty, [self.expr(from, depth, is_uniform)]))
    }

    /// Takes a vector apart, or puts one together.
    fn lanes(&mut self, ty: Ty, depth: usize, is_uniform: bool) -> Option<Expr> {
        if ty.lanes == 1 || self.one_in(2) {
            let from = Some(self.any_type()).filter(|from| from.lanes > 1)?;
            let value = self.expr(from, depth, is_uniform);
            return Some(self.adapt(value, ty));
        }
        let (mut operands, mut left) = (Vec::new(), ty.lanes);
        while left > 0 {
            let lanes = self.pick(&[1, 1, 2, 3, 4, 8]);
            if lanes <= left && lanes < ty.lanes {
                operands.push(self.expr(ty.elem.with(lanes), depth / 2, is_uniform));
                left -= lanes;
            }
        }
        Some(Expr { op: Op::Build, ty, operands })
    }
}
