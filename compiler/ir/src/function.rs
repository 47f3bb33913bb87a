//! Functions: blocks with parameters, and instructions that are their own results.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Op, Span, Type};

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A piece of private memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A variable with no address, which the SSA pass turns into values.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "var");

pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Args,
    pub span: Span,
}

/// A transfer to a block, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub block: Block,
    pub args: Args,
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self { block, args: Args::new() }
    }
}

/// How a block ends. A `switch` is a tree of branches.
#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the scalar `Bool` is true, else the second.
    Branch(Value, [Edge; 2]),
    Return(Option<Value>),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// The condition or the returned value.
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Branch(value, _) | Self::Return(Some(value)) => Some(value),
            _ => None,
        }
    }

    /// Every value used, the edges' arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(value, _) | Self::Return(Some(value)) = self {
            *value = map(*value);
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }
}

/// What the source asks for a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Auto,
    Never,
    /// `#pragma unroll`, with no count or one above 1.
    Wanted,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub term: Terminator,
    /// It rarely runs: place it out of line, and let it, not its neighbours, pay for its calls.
    pub cold: bool,
    /// For a loop's header.
    pub unroll: Unroll,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlotData {
    /// The variable's name, for reports.
    pub name: String,
    pub bytes: u64,
    pub align: u32,
}

/// How a function or an object is seen from other units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Export,
    /// Defined here, and perhaps in other units too; any one definition serves.
    Shared,
    /// Only declared here. Such a function's entry block has just its parameters.
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    Always,
    /// Unless it reaches a barrier, an image or a sub-group function.
    Never,
}

/// A function. Blocks that the entry does not reach, and instructions in no block, are ignored.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub span: Span,
    pub result: Type,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub vars: PrimaryMap<Var, Type>,
    /// The loads and stores whose addresses need only this alignment, not their type's. For a component of a vector,
    /// it is the vector's greater alignment plus the component's offset from a multiple of that. Only checks care.
    pub loose_accesses: Vec<(Value, u32)>,
    /// The `PtrAdd`s that may index beyond a member array or a row, each with that array's bytes. Only checks care.
    pub subscripts: Vec<(Value, u64)>,
    floating: FxHashMap<(Op, Type, Args), Value>,
}

impl Function {
    pub fn new(name: impl Into<String>, params: &[Type], result: Type) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage: Linkage::default(),
            inlining: Inlining::default(),
            span: Span::NONE,
            result,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            vars: PrimaryMap::new(),
            loose_accesses: Vec::new(),
            subscripts: Vec::new(),
            floating: FxHashMap::default(),
        };
        let entry = function.add_block();
        for &ty in params {
            function.add_param(entry, ty);
        }
        function
    }

    /// The first block, to which no edge leads.
    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    pub fn params(&self) -> &[Value] {
        &self[self.entry()].params
    }

    /// Adds an empty block that returns nothing.
    pub fn add_block(&mut self) -> Block {
        let term = Terminator::Return(None);
        self.blocks.push(BlockData { params: vec![], insts: vec![], term, cold: false, unroll: Unroll::Auto })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.make(Op::Param, ty, &[], Span::NONE);
        self[block].params.push(param);
        param
    }

    /// Makes an instruction that is in no block yet.
    pub fn make(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> Value {
        self.values.push(Inst { op, ty, args: Args::from_slice(args), span })
    }

    /// Adds an instruction at the end of `block`.
    pub fn push(&mut self, block: Block, op: Op, ty: Type, args: &[Value], span: Span) -> Value {
        let value = self.make(op, ty, args, span);
        self[block].insts.push(value);
        value
    }

    /// The one value for a floating operation.
    pub fn intern(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        debug_assert!(op.is_floating());
        let values = &mut self.values;
        let make = || values.push(Inst { op, ty, args: Args::from_slice(args), span: Span::NONE });
        *self.floating.entry((op, ty, Args::from_slice(args))).or_insert_with(make)
    }

    /// Replaces the operation of every value, as when functions and objects get new ids in another module.
    pub fn renumber(&mut self, mut map: impl FnMut(Op) -> Op) {
        self.values.values_mut().for_each(|inst| inst.op = map(inst.op));
        let floating = std::mem::take(&mut self.floating).into_iter();
        self.floating = floating.map(|((_, ty, args), value)| ((self[value].op, ty, args), value)).collect();
    }

    /// The low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.elem.ones()), ty, &[])
    }

    /// A constant with the given bits in each lane.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        if lanes.iter().all(|lane| (lane ^ lanes[0]) & ty.elem.ones() == 0) {
            return self.constant(ty, lanes[0]);
        }
        let lanes: Args = lanes.iter().map(|&bits| self.constant(ty.scalar(), bits)).collect();
        self.intern(Op::ConstVector, ty, &lanes)
    }

    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The bits of a constant that is the same in every lane.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of each lane of a constant.
    pub fn lane_bits(&self, value: Value) -> Option<SmallVec<[u64; 16]>> {
        let inst = &self[value];
        match inst.op {
            Op::Const(bits) => Some(SmallVec::from_elem(bits, inst.ty.lanes.into())),
            Op::ConstVector => inst.args.iter().map(|&lane| self.bits(lane)).collect(),
            _ => None,
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
