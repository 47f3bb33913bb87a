//! Machine instructions on virtual registers, still in SSA form with block parameters.

use std::ops::Range;

use super::opcode::{self, Cc, Opcode};

/// A virtual register: an index into [`Body::vregs`].
pub type VReg = u32;
pub const NONE: VReg = VReg::MAX;

/// A real register: 16 general ones, then 32 vector ones, then 8 masks.
pub type Reg = u8;
pub const REGS: usize = 56;
pub const NO_REG: Reg = Reg::MAX;
pub const RAX: Reg = 0;
pub const RDX: Reg = 2;
pub const RBX: Reg = 3;
pub const RSP: Reg = 4;
pub const XMM0: Reg = 16;
pub const K0: Reg = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    Vector,
    Mask,
}

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// The `BASE` operand, if any.
    Base,
    Context,
    /// The constants after the code.
    Pool,
    /// The bottom of the frame, where a callee's arguments go.
    Outgoing,
    /// The legaliser's slot.
    Scratch,
    Spills,
    /// This function's own arguments.
    Incoming,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub area: Area,
    pub base: VReg,
    pub index: VReg,
    /// The logarithm of the scale.
    pub shift: u8,
    pub disp: i32,
}

impl Address {
    pub fn at(area: Area, disp: i32) -> Self {
        Self { area, base: NONE, index: NONE, shift: 0, disp }
    }
}

/// Where a value is found when it is in no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// An instruction or an edge defines it, so it must be spilled first. All the rest can be had at any time.
    Slot,
    Immediate(u64),
    /// The address at which an area starts.
    Start(Area),
    /// `splat` is the size of the one element that is there to be broadcast, or 0 if the whole value is there.
    Memory {
        area: Area,
        disp: i32,
        splat: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VRegData {
    pub class: Class,
    /// How much of the register, or of its home, matters.
    pub bytes: u8,
    pub home: Home,
}

// The places of an instruction's operands.
/// The result.
pub const DST: usize = 0;
/// Goes in the `reg` field. If there is a result, it overwrites this operand, unless the opcode is [`opcode::IS4`].
pub const SRC: usize = 1;
pub const VVVV: usize = 2;
pub const RM: usize = 3;
pub const MASK: usize = 4;
pub const BASE: usize = 5;
pub const INDEX: usize = 6;

/// How the allocator may rearrange an instruction, or what it stands for if not a single one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// `RM` may change places with `VVVV`, or with `SRC` if there is no `VVVV`.
    Commutative,
    /// Its operands may change places, as may those of the next two.
    ConditionalMove,
    Ternary,
    /// `addend` is the place of that operand.
    Fma {
        addend: u8,
    },
    /// Works on `rax` and `rdx`: `VVVV` goes to the first beforehand, and the result is taken from this one.
    Accumulator(Reg),
    /// Calls the label `imm`, which overwrites every register.
    Call,
    /// Calls the label `imm`, which overwrites none.
    CallHelper,
    /// Ends a block by returning `RM`, if there is one.
    Return,
    /// Ends a block by taking its only edge.
    Jump,
    /// Ends a block by taking its first edge if the flags say so, else its second.
    Branch(Cc),
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub op: Opcode,
    /// The bytes of a general operand, or of the vector length.
    pub len: u8,
    /// The bytes that `RM` has if it is in memory; 0 if it may not be.
    pub width: u8,
    /// The size of the element that `RM` could broadcast from memory; 0 if it cannot.
    pub element: u8,
    pub broadcast: bool,
    /// False lanes become zero.
    pub zeroing: bool,
    /// If there is one, `RM` is the memory at this plus `INDEX << shift` plus `disp`.
    pub area: Option<Area>,
    pub shift: u8,
    pub disp: i32,
    pub imm: i32,
    pub args: [VReg; 7],
    /// A bit for each operand that is not needed afterwards.
    pub kills: u8,
    /// What the allocator has chosen. A register that is not given encodes as number 0.
    pub regs: [Reg; 7],
}

impl Inst {
    pub fn new(op: Opcode, len: u8) -> Self {
        Self {
            kind: Kind::Plain,
            op,
            len,
            width: len,
            element: 0,
            broadcast: false,
            zeroing: false,
            area: None,
            shift: 0,
            disp: 0,
            imm: 0,
            args: [NONE; 7],
            kills: 0,
            regs: [NO_REG; 7],
        }
    }

    /// One that is no single instruction.
    pub fn special(kind: Kind) -> Self {
        Self::new(opcode::LOAD, 8).kind(kind)
    }

    pub fn arg(mut self, place: usize, vreg: VReg) -> Self {
        self.args[place] = vreg;
        self
    }

    pub fn reg(mut self, place: usize, reg: Reg) -> Self {
        self.regs[place] = reg;
        self
    }

    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn imm(self, imm: i32) -> Self {
        Self { imm, ..self }
    }

    pub fn width(self, width: u8) -> Self {
        Self { width, ..self }
    }

    pub fn memory(self, address: Address) -> Self {
        let Address { area, base, index, shift, disp } = address;
        Self { area: Some(area), shift, disp, ..self }.arg(BASE, base).arg(INDEX, index)
    }

    pub fn at(self, area: Area, disp: i32) -> Self {
        self.memory(Address::at(area, disp))
    }

    /// Whether the result overwrites `SRC`.
    pub fn is_tied(&self) -> bool {
        let apart = self.op.has(opcode::IS4) || matches!(self.kind, Kind::Accumulator(_));
        self.args[DST] != NONE && self.args[SRC] != NONE && !apart
    }

    pub fn is_killed(&self, place: usize) -> bool {
        self.kills >> place & 1 != 0
    }

    /// The places and registers of the operands that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, VReg)> + use<> {
        self.args.into_iter().enumerate().skip(1).filter(|&(_, vreg)| vreg != NONE)
    }

    /// Exchanges two of `SRC`, `VVVV` and `RM`, keeping the meaning.
    pub fn swap(&mut self, a: usize, b: usize) {
        let exchange = |bits: u8, a: usize, b: usize| bits ^ (((bits >> a ^ bits >> b) & 1) * (1 << a | 1 << b));
        self.args.swap(a, b);
        self.kills = exchange(self.kills, a, b);
        match &mut self.kind {
            Kind::ConditionalMove => self.op.0 ^= 1,
            Kind::Fma { addend } if usize::from(*addend) == a => *addend = b as u8,
            Kind::Fma { addend } if usize::from(*addend) == b => *addend = a as u8,
            Kind::Ternary => self.imm = (0..8).map(|row| (self.imm >> exchange(row, RM - a, RM - b) & 1) << row).sum(),
            _ => {}
        }
    }
}

pub struct Edge {
    pub target: usize,
    /// In [`Body::lists`].
    pub args: Range<usize>,
}

/// The blocks are numbered as in the layout.
#[derive(Clone, Default)]
pub struct BlockData {
    /// The last one ends the block.
    pub insts: Range<usize>,
    /// In [`Body::lists`].
    pub params: Range<usize>,
    pub edges: Range<usize>,
}

#[derive(Default)]
pub struct Body {
    pub insts: Vec<Inst>,
    /// One for each of those, if a map is wanted.
    pub spans: Vec<davit_ir::Span>,
    pub blocks: Vec<BlockData>,
    pub edges: Vec<Edge>,
    pub lists: Vec<VReg>,
    pub vregs: Vec<VRegData>,
    pub outgoing_bytes: u32,
    pub scratch_bytes: u32,
    /// Their labels.
    pub callees: Vec<usize>,
}

impl Body {
    pub fn vreg(&self, vreg: VReg) -> &VRegData {
        &self.vregs[vreg as usize]
    }

    pub fn params(&self, block: usize) -> &[VReg] {
        &self.lists[self.blocks[block].params.clone()]
    }

    pub fn args(&self, edge: usize) -> &[VReg] {
        &self.lists[self.edges[edge].args.clone()]
    }
}
