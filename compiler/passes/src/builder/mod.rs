//! Adds instructions to a function, folding them and reusing equal ones on the way.

pub mod copy;
pub mod fold;
pub mod work_item;

use cranelift_entity::SecondaryMap;
use davit_ir::*;
use rustc_hash::FxHashMap;

use crate::pattern::with_number;

type Key = (Op, Type, [Value; 3]);

/// Room for this many spares most functions the cost of a table that grows.
const USUAL_INSTRUCTIONS: usize = 200;

pub struct Builder<'a> {
    pub f: &'a mut Function,
    pub block: Block,
    /// The span of the instructions that are added.
    pub span: Span,
    /// Whether to do more than evaluate constants. The plain path does not.
    pub optimise: bool,
    known: FxHashMap<Key, (Value, Block)>,
    /// The blocks known to dominate the current one, outermost first, and the same as a set.
    scope: Vec<Block>,
    in_scope: SecondaryMap<Block, bool>,
}

impl<'a> Builder<'a> {
    /// Starts at the end of the entry block.
    pub fn new(f: &'a mut Function, optimise: bool) -> Self {
        let block = f.entry();
        let (known, in_scope) = Default::default();
        let mut builder = Self { f, block, span: Span::NONE, optimise, known, scope: vec![], in_scope };
        builder.switch_to(block);
        builder
    }

    /// Goes on at the end of `block`, reusing nothing from other blocks.
    pub fn switch_to(&mut self, block: Block) {
        self.enter(block, block);
    }

    /// Goes on at the end of `block`, which `dominator` dominates.
    pub fn enter(&mut self, block: Block, dominator: Block) {
        while let Some(left) = self.scope.pop_if(|&mut top| top != dominator) {
            self.in_scope[left] = false;
        }
        if self.scope.last() != Some(&block) {
            self.scope.push(block);
        }
        self.in_scope[block] = true;
        self.block = block;
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.place(op, ty, args, None)
    }

    /// Puts back an instruction that was taken out of its block, and returns the value that now stands for it.
    pub fn re_emit(&mut self, value: Value, args: &[Value]) -> Value {
        let Inst { op, ty, span, .. } = self.f[value];
        self.span = span;
        self.place(op, ty, args, Some(value))
    }

    fn place(&mut self, op: Op, ty: Type, args: &[Value], existing: Option<Value>) -> Value {
        let swapped;
        let args = match (op, args) {
            (Op::Binary(op), &[a, b]) if op.is_commutative() && self.rank(a) > self.rank(b) => {
                swapped = [b, a];
                &swapped
            }
            _ => args,
        };
        if let Some(folded) = fold::fold(self, op, ty, args) {
            return folded;
        }
        let key = (self.optimise && op.is_pure() && args.len() <= 3).then(|| {
            let mut padded = [Value::from_u32(0); 3];
            padded[..args.len()].copy_from_slice(args);
            (op, ty, padded)
        });
        if let Some(&(value, block)) = key.and_then(|key| self.known.get(&key))
            && self.in_scope[block]
            && self.f[value].args.len() == args.len()
        {
            return value;
        }
        let value = existing.unwrap_or_else(|| self.f.make(op, ty, args, self.span));
        self.f[value].args.copy_from_slice(args);
        self.f[self.block].insts.push(value);
        if let Some(key) = key {
            match self.known.len() {
                0 => self.known.reserve(USUAL_INSTRUCTIONS),
                USUAL_INSTRUCTIONS => self.known.reserve(self.f.values.len().min(32 * USUAL_INSTRUCTIONS)),
                _ => {}
            }
            self.known.insert(key, (value, self.block));
        }
        value
    }

    /// The order of a commutative operation's operands: constants last.
    fn rank(&self, value: Value) -> (bool, Value) {
        (matches!(self.f[value].op, Op::Const(_) | Op::ConstVector), value)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.f.constant(ty, number as u64)
    }

    pub fn i32(&mut self, number: i64) -> Value {
        self.int(Type::I32, number)
    }

    pub fn i64(&mut self, number: i64) -> Value {
        self.int(Type::I64, number)
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.int(Type::BOOL, truth.into())
    }

    /// A constant vector whose lane `i` is `lane(i)`.
    pub fn lanes(&mut self, ty: Type, lane: impl Fn(i64) -> i64) -> Value {
        let bits: Vec<u64> = (0..ty.lanes.into()).map(|index| lane(index) as u64).collect();
        self.f.constant_lanes(ty, &bits)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(a), &[a, b])
    }

    /// A binary operation whose second operand is a constant.
    pub fn with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Sub, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.with(Binary::Xor, a, -1)
    }

    /// `a + b * scale`.
    pub fn add_scaled(&mut self, a: Value, b: Value, scale: i64) -> Value {
        let scaled = self.with(Binary::Mul, b, scale);
        self.add(a, scaled)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn cmp(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.emit(Op::Cmp(cond), self.ty(a).with_elem(Scalar::Bool), &[a, b])
    }

    pub fn cmp_with(&mut self, cond: Cond, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.cmp(cond, a, b)
    }

    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[test, yes, no])
    }

    /// Changes an integer's width: `extend` says how, if it grows.
    pub fn resize(&mut self, extend: Cast, value: Value, to: Scalar) -> Value {
        let from = self.ty(value);
        let cast = if to.bits() < from.elem.bits() { Cast::Trunc } else { extend };
        if from.elem == to { value } else { self.emit(Op::Cast(cast), from.with_elem(to), &[value]) }
    }

    pub fn unsigned(&mut self, value: Value, to: Scalar) -> Value {
        self.resize(Cast::Zext, value, to)
    }

    pub fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.emit(Op::Cast(Cast::Bitcast), to, &[value]) }
    }

    /// `value` in each of `lanes` lanes; itself for one.
    pub fn splat(&mut self, value: Value, lanes: u8) -> Value {
        if lanes == 1 { value } else { self.emit(Op::Splat, self.ty(value).with_lanes(lanes), &[value]) }
    }

    /// A lane of a vector; a scalar stands for all its lanes.
    pub fn extract(&mut self, value: Value, lane: u8) -> Value {
        let ty = self.ty(value);
        if ty.is_vector() { self.emit(Op::Extract(lane), ty.scalar(), &[value]) } else { value }
    }

    /// The vector of these scalars; the scalar itself for one.
    pub fn build(&mut self, lanes: &[Value]) -> Value {
        let ty = self.ty(lanes[0]).with_lanes(lanes.len() as u8);
        if ty.is_vector() { self.emit(Op::Build, ty, lanes) } else { lanes[0] }
    }

    /// A vector of `lanes` lanes, whose lane `i` is lane `pick(i)` of `a` followed by `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, lanes: u8, pick: impl Fn(i64) -> i64) -> Value {
        let indices = self.lanes(Type::I32.with_lanes(lanes), pick);
        self.emit(Op::Shuffle, self.ty(a).with_lanes(lanes), &[a, b, indices])
    }

    /// `Op::Any` or `Op::All` of a mask; a scalar is its own answer.
    pub fn reduce(&mut self, op: Op, mask: Value) -> Value {
        if self.ty(mask).is_vector() { self.emit(op, Type::BOOL, &[mask]) } else { mask }
    }

    pub fn access(&mut self, access: &GuardedAccess) -> Value {
        self.emit(access.op(), access.result(), &access.args())
    }

    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.emit(Op::Load(Mem::default()), ty, &[address])
    }

    pub fn store(&mut self, address: Value, value: Value) {
        self.emit(Op::Store(Mem::default()), Type::VOID, &[address, value]);
    }

    pub fn get(&mut self, var: Var) -> Value {
        self.emit(Op::Get(var), self.f.vars[var], &[])
    }

    pub fn set(&mut self, var: Var, value: Value) {
        self.emit(Op::Set(var), Type::VOID, &[value]);
    }

    pub fn jump(&mut self, block: Block, args: &[Value]) {
        self.f[self.block].term = Terminator::Jump(edge(block, args));
    }

    pub fn branch(&mut self, test: Value, yes: impl Into<Edge>, no: impl Into<Edge>) {
        self.f[self.block].term = Terminator::Branch(test, [yes.into(), no.into()]);
    }

    /// Goes on only if `test` holds; else control passes to `otherwise`.
    pub fn continue_if(&mut self, test: Value, otherwise: impl Into<Edge>) {
        if self.f.bits(test) != Some(1) {
            let next = self.new_block();
            self.branch(test, next, otherwise);
            self.enter(next, self.block);
        }
    }

    /// Goes on in a cold block, which is entered only if `test` holds. [`Self::rejoin`] ends it.
    pub fn detour_if(&mut self, test: Value) -> Detour {
        let (before, [rare, after]) = (self.block, [(); 2].map(|()| self.new_block()));
        self.f[rare].cold = true;
        self.branch(test, rare, after);
        self.enter(rare, before);
        Detour { before, after }
    }

    pub fn rejoin(&mut self, Detour { before, after }: Detour) {
        self.jump(after, &[]);
        self.enter(after, before);
    }

    /// A new block, as cold as the current one.
    pub fn new_block(&mut self) -> Block {
        let block = self.f.add_block();
        self.f[block].cold = self.f[self.block].cold;
        block
    }

    /// Adds `for (i = start; i < end; i += step) body(i)`, for `start < end`, compared as unsigned numbers.
    pub fn repeat(&mut self, start: Value, end: Value, step: i64, body: impl FnOnce(&mut Self, Value)) {
        let known = self.f.bits(start).zip(self.f.bits(end)).map(|(start, end)| end as i64 - start as i64);
        let length = with_number(self.f, end, Binary::Add).and_then(|(from, length)| (from == start).then_some(length));
        if known.or(length).is_some_and(|length| length <= step) {
            return body(self, start);
        }
        let (header, exit) = (self.new_block(), self.new_block());
        let index = self.f.add_param(header, self.ty(start));
        self.jump(header, &[start]);
        self.enter(header, self.block);
        body(self, index);
        let next = self.with(Binary::Add, index, step);
        let more = self.cmp(Cond::LtU, next, end);
        self.branch(more, edge(header, &[next]), exit);
        self.enter(exit, self.block);
    }
}

pub fn edge(block: Block, args: &[Value]) -> Edge {
    Edge { block, args: Args::from_slice(args) }
}

/// Where a cold block leaves the usual way, and where it comes back.
#[must_use]
pub struct Detour {
    before: Block,
    after: Block,
}
