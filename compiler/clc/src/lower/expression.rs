//! Lowers expressions to values, and conditions to branches.

use davit_ir::{self as ir, Args, Binary, Block, Edge, Op, Span, Terminator, Value};
use smallvec::SmallVec;

use super::{Builder, returned};
use crate::symbol::Symbol;
use crate::tree::{Expr, FunctionId, Kind, Node};

impl<'a> Builder<'_, '_, 'a> {
    /// The value of an expression of type `void` must not be used.
    pub(super) fn value(&mut self, expr: Expr<'a>) -> Value {
        let (ty, span) = (expr.ty.lower(), expr.span);
        match expr.kind {
            Kind::Const(_) if ty.is_void() => self.function.constant(ir::Type::BOOL, 0),
            Kind::Const(bits) | Kind::LongLong(bits) => self.function.constant(ty, bits),
            Kind::Lanes(lanes) => self.function.constant_lanes(ty, lanes),
            Kind::Op(op, operands) => self.operation(op, expr, operands, 0),
            Kind::OpLastFirst(op, operands) => self.operation(op, expr, operands, operands.len() - 1),
            Kind::Map(function, operands) => {
                let op = Op::Map(self.unit.function(function));
                self.operation(op, expr, operands, 0)
            }
            Kind::Concat(parts) => self.concat(parts, ty, span),
            Kind::Call(function, arguments) => self.call(function, arguments, expr),
            Kind::And(a, b) => self.choice(a, [Some(b), None], expr),
            Kind::Or(a, b) => self.choice(a, [None, Some(b)], expr),
            Kind::Choice(condition, yes, no) => self.choice(condition, [Some(yes), Some(no)], expr),
            Kind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            Kind::After(statement, value) => {
                self.statement(statement);
                self.value(value)
            }
            Kind::Address(place) => self.address(place),
            Kind::Assign { place, value, gives_old } => self.assign(place, value, gives_old),
            Kind::Current => self.current(span),
            Kind::Swizzle(vector, lanes) if !vector.is_place() => {
                let vector = self.value(vector);
                self.pick_lanes(vector, lanes, span)
            }
            Kind::Load(place) => self.read(place),
            _ => self.read(expr),
        }
    }

    fn read(&mut self, expr: Expr<'a>) -> Value {
        let place = self.place(expr);
        self.load(place, expr.span)
    }

    /// Evaluates the operands from the one at `first`, and round to the one before it.
    fn operation(&mut self, op: Op, expr: Expr<'a>, operands: &[Expr<'a>], first: usize) -> Value {
        let mut values = Args::new();
        for operand in operands[first..].iter().chain(&operands[..first]) {
            values.push(self.value(operand));
        }
        values.rotate_right(first);
        self.push(op, expr.ty.lower(), &values, expr.span)
    }

    /// Some lanes of a vector, or a scalar itself.
    pub(super) fn pick_lanes(&mut self, vector: Value, lanes: &[u8], span: Span) -> Value {
        let ty = self.function.ty(vector);
        let indices: SmallVec<[u64; 16]> = lanes.iter().map(|&lane| lane.min(ty.lanes - 1).into()).collect();
        match indices[..] {
            _ if indices.iter().copied().eq(0..ty.lanes.into()) => vector,
            [lane] => self.push(Op::Extract(lane as u8), ty.scalar(), &[vector], span),
            _ => {
                let count = lanes.len() as u8;
                let indices = self.function.constant_lanes(ir::Type::I32.with_lanes(count), &indices);
                self.push(Op::Shuffle, ty.with_lanes(count), &[vector, vector, indices], span)
            }
        }
    }

    fn concat(&mut self, parts: &[Expr<'a>], ty: ir::Type, span: Span) -> Value {
        let values: Args = parts.iter().map(|part| self.value(part)).collect();
        match values[..] {
            [whole] => return whole,
            [a, b] if self.function.ty(a) == self.function.ty(b) && ty.lanes > 2 => {
                let indices: SmallVec<[u64; 16]> = (0..ty.lanes.into()).collect();
                let indices = self.function.constant_lanes(ty.with_elem(ir::Scalar::I32), &indices);
                return self.push(Op::Shuffle, ty, &[a, b, indices], span);
            }
            _ => {}
        }
        let mut scalars = Args::new();
        for value in values {
            scalars.extend((0..self.function.ty(value).lanes).map(|lane| self.pick_lanes(value, &[lane], span)));
        }
        self.push(Op::Build, ty, &scalars, span)
    }

    fn call(&mut self, function: FunctionId, arguments: &[Expr<'a>], expr: Expr<'a>) -> Value {
        let result = expr.ty.is_aggregate().then(|| self.slot(Symbol::NONE, expr.ty));
        let mut values: Args = result.into_iter().collect();
        for argument in arguments {
            values.push(if argument.ty.is_aggregate() { self.copy_of(argument) } else { self.value(argument) });
        }
        let op = Op::Call(self.unit.function(function));
        let call = self.push(op, returned(expr.ty), &values, expr.span);
        self.note_return_from(function);
        result.unwrap_or(call)
    }

    fn assign(&mut self, target: Expr<'a>, value: Expr<'a>, gives_old: bool) -> Value {
        let place = self.place(target);
        self.targets.push((place, None));
        let new = self.value(value);
        let old = self.targets.pop().and_then(|(_, old)| old);
        self.store(place, new, target.span);
        match old {
            Some(old) if gives_old => old,
            _ if target.ty.is_aggregate() && !target.ty.has_volatile() => self.load(place, target.span),
            _ => new,
        }
    }

    fn current(&mut self, span: Span) -> Value {
        let innermost = self.targets.len() - 1;
        let old = self.load(self.targets[innermost].0, span);
        *self.targets[innermost].1.insert(old)
    }

    /// Evaluates one of two arms. A missing arm is the truth value that leads to it.
    fn choice(&mut self, condition: Expr<'a>, arms: [Option<Expr<'a>>; 2], expr: Expr<'a>) -> Value {
        let [yes, no, join] = [(); 3].map(|()| self.function.add_block());
        let (ty, slot) = (returned(expr.ty), expr.ty.is_aggregate().then(|| self.slot(Symbol::NONE, expr.ty)));
        self.branch(condition, [yes, no], yes);
        for (arm, truth, next) in [(arms[0], 1, no), (arms[1], 0, join)] {
            let value = match arm {
                Some(arm) => self.value(arm),
                None => self.function.constant(ty, truth),
            };
            if let Some(slot) = slot {
                self.fill(slot, Some(value), expr.ty, expr.span);
            }
            let args = Some(value).filter(|_| !ty.is_void()).into_iter().collect();
            self.end_block(Terminator::Jump(Edge { block: join, args }), next);
        }
        match slot {
            Some(slot) => slot,
            None if ty.is_void() => self.function.constant(ir::Type::BOOL, 0),
            None => self.function.add_param(join, ty),
        }
    }

    /// Goes to the first of `targets` if a `bool` is true and else to the second, and goes on building in `next`.
    pub(super) fn branch(&mut self, condition: Expr<'a>, [yes, no]: [Block; 2], next: Block) {
        match condition.kind {
            Kind::Const(bits) => self.end_block(Terminator::Jump(if bits != 0 { yes } else { no }.into()), next),
            Kind::Op(Op::Binary(Binary::Xor), &[negated, &Node { kind: Kind::Const(1), .. }]) => {
                self.branch(negated, [no, yes], next);
            }
            Kind::And(a, b) | Kind::Or(a, b) => {
                let second = self.function.add_block();
                self.branch(a, if let Kind::And(..) = condition.kind { [second, no] } else { [yes, second] }, second);
                self.branch(b, [yes, no], next);
            }
            _ => {
                let value = self.value(condition);
                self.end_block(Terminator::Branch(value, [yes.into(), no.into()]), next);
            }
        }
    }
}
