//! Opcodes: what an instruction's encoding needs besides its operands. Names are those of Intel's manual.

use davit_ir::{Binary, Scalar};

/// The opcode byte, then the fields and flags below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode(pub u32);

pub const MAP_SHIFT: u32 = 8;
pub const M0F: u32 = 1 << MAP_SHIFT;
pub const M38: u32 = 2 << MAP_SHIFT;
pub const M3A: u32 = 3 << MAP_SHIFT | IMM8;
pub const PREFIX_SHIFT: u32 = 10;
pub const P66: u32 = 1 << PREFIX_SHIFT;
pub const PF3: u32 = 2 << PREFIX_SHIFT;
pub const PF2: u32 = 3 << PREFIX_SHIFT;
/// The `/digit` that stands in for a register.
pub const DIGIT_SHIFT: u32 = 12;
/// Takes a VEX prefix, or an EVEX one if its operands call for that.
pub const VEX: u32 = 1 << 15;
pub const ONLY_EVEX: u32 = 1 << 16;
pub const EVEX: u32 = VEX | ONLY_EVEX;
pub const W: u32 = 1 << 17;
/// Sets W in an EVEX prefix alone.
pub const EW: u32 = 1 << 18;
pub const IMM8: u32 = 1 << 19;
pub const IMM32: u32 = 1 << 20;
pub const DST_IN_RM: u32 = 1 << 21;
pub const DST_IN_VVVV: u32 = 1 << 22;
/// Has a byte register as an operand.
pub const BYTE: u32 = 1 << 23;
pub const LOCK: u32 = 1 << 24;
/// Names `SRC` in its immediate.
pub const IS4: u32 = 1 << 25;
/// Its index is a vector register.
pub const VSIB: u32 = 1 << 26;

impl Opcode {
    pub const fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    pub const fn with(self, flags: u32) -> Self {
        Self(self.0 | flags)
    }

    pub const fn when(self, condition: bool, flags: u32) -> Self {
        if condition { self.with(flags) } else { self }
    }

    /// A neighbour in the opcode map.
    pub const fn plus(self, step: u32) -> Self {
        Self(self.0 + step)
    }

    pub const fn digit(self, digit: u32) -> Self {
        self.with(digit << DIGIT_SHIFT)
    }
}

/// A vector instruction with the prefix 66.
pub const fn avx(bits: u32) -> Opcode {
    Opcode(VEX | P66 | bits)
}

pub const LOAD: Opcode = Opcode(0x8b);
pub const STORE: Opcode = Opcode(0x89);
pub const STORE_IMM: Opcode = Opcode(0xc7 | IMM32);
pub const LEA: Opcode = Opcode(0x8d);
pub const TEST: Opcode = Opcode(0x85);
pub const TEST_IMM: Opcode = Opcode(0xf7 | IMM32);
pub const INC: Opcode = Opcode(0xff).digit(0);
pub const PREFETCH: Opcode = Opcode(M0F | 0x18).digit(1);
pub const NEG: Opcode = Opcode(0xf7 | DST_IN_RM).digit(3);
pub const IMUL: Opcode = Opcode(M0F | 0xaf);
pub const IMUL_IMM: Opcode = Opcode(0x69 | IMM32);
pub const CMOV: Opcode = Opcode(M0F | 0x40);
pub const SET: Opcode = Opcode(M0F | 0x90 | DST_IN_RM | BYTE);
pub const ANDN: Opcode = Opcode(VEX | M38 | 0xf2);
pub const PEXT: Opcode = Opcode(VEX | PF3 | M38 | 0xf5);
pub const RORX: Opcode = Opcode(VEX | PF2 | M3A | 0xf0);
pub const XCHG: Opcode = Opcode(0x87);
pub const XADD: Opcode = Opcode(LOCK | M0F | 0xc1);
pub const CMPXCHG: Opcode = Opcode(LOCK | M0F | 0xb1);

/// The instructions that share a row of the opcode map, by their number in it.
#[derive(Clone, Copy)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    pub const fn to_register(self) -> Opcode {
        Opcode(self as u32 * 8 + 3)
    }

    pub const fn to_memory(self) -> Opcode {
        Opcode(self as u32 * 8 + 1)
    }

    pub const fn immediate(self, imm: i32) -> Opcode {
        Opcode(DST_IN_RM | if imm as i8 as i32 == imm { 0x83 | IMM8 } else { 0x81 | IMM32 }).digit(self as u32)
    }
}

/// Loads or copies an integer of `bytes`, and extends it.
pub const fn extend(bytes: u8, signed: bool) -> Opcode {
    match bytes {
        1 => Opcode(M0F | 0xb6 | BYTE).when(signed, 8),
        2 => Opcode(M0F | 0xb7).when(signed, 8),
        4 if signed => Opcode(0x63),
        _ => LOAD,
    }
}

/// A condition code. Its opposite differs in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc(pub u8);

impl Cc {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const GREATER_OR_EQUAL: Self = Self(13);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub const fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }
}

pub const MOVAPS: Opcode = Opcode(VEX | M0F | 0x28);
pub const MOVD_IN: Opcode = avx(M0F | 0x6e);
pub const MOVD_OUT: Opcode = avx(M0F | 0x7e | DST_IN_RM);
pub const PAND: Opcode = avx(M0F | 0xdb);
pub const PANDN: Opcode = avx(M0F | 0xdf);
pub const POR: Opcode = avx(M0F | 0xeb);
pub const PXOR: Opcode = avx(M0F | 0xef);
pub const PTERNLOG: Opcode = avx(EVEX | M3A | 0x25);
pub const PMULUDQ: Opcode = avx(M0F | 0xf4 | EW);
pub const PMULDQ: Opcode = avx(M38 | 0x28 | EW);
pub const PSHUFB: Opcode = avx(M38);
pub const PSHUFD: Opcode = avx(M0F | 0x70 | IMM8);
pub const SHUFPS: Opcode = Opcode(VEX | M0F | 0xc6 | IMM8);
pub const PBLENDD: Opcode = avx(M3A | 0x02);
pub const PERMQ: Opcode = avx(M3A | W);
pub const PERM2I128: Opcode = avx(M3A | 0x46);
pub const PERMILPS: Opcode = avx(M38 | 0x0c);
pub const INSERTPS: Opcode = avx(M3A | 0x21);
pub const MOVLHPS: Opcode = Opcode(VEX | M0F | 0x16);
pub const CVTPH2PS: Opcode = avx(M38 | 0x13);
pub const CVTPS2PH: Opcode = avx(M3A | 0x1d | DST_IN_RM);
/// The form 132. Those for 213 and 231 follow at steps of 16.
pub const FMADD: Opcode = avx(M38 | 0x98);

/// One opcode for each size of element: 1, 2, 4 and 8 bytes.
pub struct BySize([u32; 4]);

impl BySize {
    pub const fn of(&self, elem: Scalar) -> Opcode {
        self.sized(elem.bytes() as u8)
    }

    pub const fn sized(&self, bytes: u8) -> Opcode {
        avx(self.0[bytes.ilog2() as usize]).when(bytes == 8, EW)
    }
}

/// A pair of opcodes, each of which tells two sizes apart by W.
const fn paired(narrow: u32, wide: u32) -> BySize {
    BySize([EVEX | narrow, EVEX | narrow | W, EVEX | wide, EVEX | wide])
}

pub const PABS: BySize = BySize([M38 | 0x1c, M38 | 0x1d, M38 | 0x1e, EVEX | M38 | 0x1f]);
pub const PCMPEQ: BySize = BySize([M0F | 0x74, M0F | 0x75, M0F | 0x76, M38 | 0x29]);
pub const PCMPGT: BySize = BySize([M0F | 0x64, M0F | 0x65, M0F | 0x66, M38 | 0x37]);
pub const PCMP: BySize = paired(M3A | 0x3f, M3A | 0x1f);
pub const PCMPU: BySize = paired(M3A | 0x3e, M3A | 0x1e);
pub const PTESTM: BySize = paired(M38 | 0x26, M38 | 0x27);
pub const PBLENDM: BySize = paired(M38 | 0x66, M38 | 0x64);
pub const POPCNT: BySize = paired(M38 | 0x54, M38 | 0x55);
pub const PERMT2: BySize = paired(M38 | 0x7d, M38 | 0x7e);
pub const PERM: BySize = BySize([EVEX | M38 | 0x8d, EVEX | M38 | 0x8d | W, M38 | 0x36, EVEX | M38 | 0x36]);
pub const BLENDV: BySize = BySize([M3A | IS4 | 0x4c, M3A | IS4 | 0x4c, M3A | IS4 | 0x4a, M3A | IS4 | 0x4b]);
pub const PBROADCAST: BySize = BySize([M38 | 0x78, M38 | 0x79, M38 | 0x18, M38 | 0x59]);
pub const PBROADCAST_GPR: BySize = BySize([EVEX | M38 | 0x7a, EVEX | M38 | 0x7b, EVEX | M38 | 0x7c, EVEX | M38 | 0x7c]);
pub const PINSR: BySize = BySize([M3A | 0x20, M0F | 0xc4 | IMM8, M3A | 0x22, M3A | 0x22 | W]);
pub const PEXTR: BySize = BySize([M3A | 0x14, M3A | 0x15, M3A | 0x16, M3A | 0x16 | W]);
pub const PUNPCKL: BySize = BySize([M0F | 0x60, M0F | 0x61, M0F | 0x62, M0F | 0x6c]);
pub const PUNPCKH: BySize = BySize([M0F | 0x68, M0F | 0x69, M0F | 0x6a, M0F | 0x6d]);

/// The instruction for two integer vectors. A shift has a count for each lane.
pub const fn integer(op: Binary, elem: Scalar) -> Opcode {
    let row = match op {
        Binary::Add => [M0F | 0xfc, M0F | 0xfd, M0F | 0xfe, M0F | 0xd4],
        Binary::Sub => [M0F | 0xf8, M0F | 0xf9, M0F | 0xfa, M0F | 0xfb],
        Binary::Mul => [0, M0F | 0xd5, M38 | 0x40, EVEX | M38 | 0x40],
        Binary::MulHiS => [0, M0F | 0xe5, 0, 0],
        Binary::MulHiU => [0, M0F | 0xe4, 0, 0],
        Binary::And => [PAND.0; 4],
        Binary::Or => [POR.0; 4],
        Binary::Xor => [PXOR.0; 4],
        Binary::Shl => [0, EVEX | M38 | 0x12 | W, M38 | 0x47, M38 | 0x47 | W],
        Binary::ShrU => [0, EVEX | M38 | 0x10 | W, M38 | 0x45, M38 | 0x45 | W],
        Binary::ShrS => [0, EVEX | M38 | 0x11 | W, M38 | 0x46, EVEX | M38 | 0x46],
        Binary::Rotl => [0, 0, EVEX | M38 | 0x15, EVEX | M38 | 0x15],
        Binary::MinS => [M38 | 0x38, M0F | 0xea, M38 | 0x39, EVEX | M38 | 0x39],
        Binary::MinU => [M0F | 0xda, M38 | 0x3a, M38 | 0x3b, EVEX | M38 | 0x3b],
        Binary::MaxS => [M38 | 0x3c, M0F | 0xee, M38 | 0x3d, EVEX | M38 | 0x3d],
        Binary::MaxU => [M0F | 0xde, M38 | 0x3e, M38 | 0x3f, EVEX | M38 | 0x3f],
        _ => panic!("there is no such instruction"),
    };
    BySize(row).of(elem)
}

/// Shifts a vector by an immediate.
pub const fn shift(op: Binary, elem: Scalar) -> Opcode {
    let (row, digit) = match op {
        Binary::Shl => ([0, 0x71, 0x72, 0x73], 6),
        Binary::ShrU => ([0, 0x71, 0x72, 0x73], 2),
        Binary::ShrS => ([0, 0x71, 0x72, EVEX | 0x72], 4),
        _ => ([0, 0, EVEX | 0x72, EVEX | 0x72], 1),
    };
    BySize(row).of(elem).with(M0F | IMM8 | DST_IN_VVVV).digit(digit)
}

/// The form of a floating-point instruction that ends in `ps`, `pd`, `ss` or `sd`.
pub const fn float(byte: u32, elem: Scalar, packed: bool) -> Opcode {
    let prefix = match (elem.bytes(), packed) {
        (4, true) => 0,
        (_, true) => P66 | EW,
        (4, false) => PF3,
        (_, false) => PF2 | EW,
    };
    Opcode(VEX | M0F | prefix | byte)
}

/// Loads the low `bytes` of a vector register.
pub const fn load_vector(bytes: u8) -> Opcode {
    match bytes {
        2 => PBROADCAST.sized(2),
        4 | 8 => float(0x10, Scalar::int(bytes as u32), false),
        _ => float(0x10, Scalar::F32, true),
    }
}

pub const fn store_vector(bytes: u8) -> Opcode {
    if bytes == 2 { PEXTR.sized(2) } else { load_vector(bytes).plus(1) }
}

/// `vmovdqu8` to `vmovdqu64`, which take a mask. The store is 16 further on.
pub const fn masked_move(elem: Scalar) -> Opcode {
    let bytes = elem.bytes();
    Opcode(EVEX | M0F | 0x6f | if bytes < 4 { PF2 } else { PF3 }).when(bytes == 2 || bytes == 8, W)
}

/// Takes a piece of 16 or 32 bytes out of a register.
pub const fn extract(bytes: u8) -> Opcode {
    insert(bytes).plus(1).with(DST_IN_RM)
}

pub const fn insert(bytes: u8) -> Opcode {
    avx(M3A | if bytes == 16 { 0x38 } else { EVEX | 0x3a })
}

pub const KAND: u32 = 0x41;
pub const KANDN: u32 = 0x42;
pub const KNOT: u32 = 0x44;
pub const KOR: u32 = 0x45;
pub const KXNOR: u32 = 0x46;
pub const KXOR: u32 = 0x47;
pub const KMOV: u32 = 0x90;
pub const KMOV_STORE: u32 = 0x91;
pub const KMOV_IN: u32 = 0x92;
pub const KMOV_OUT: u32 = 0x93;
pub const KORTEST: u32 = 0x98;

/// The form of an instruction on mask registers that covers `lanes`.
pub const fn mask(byte: u32, lanes: u8) -> Opcode {
    let general = byte == KMOV_IN || byte == KMOV_OUT;
    let size = match lanes {
        ..=8 => P66,
        16 => 0,
        32 if general => PF2,
        32 => P66 | W,
        _ if general => PF2 | W,
        _ => W,
    };
    Opcode(VEX | M0F | size | byte)
}

/// Joins two masks of `lanes` each, which is 8 or more.
pub const fn kunpck(lanes: u8) -> Opcode {
    Opcode(VEX | M0F | 0x4b).when(lanes == 8, P66).when(lanes == 32, W)
}

pub const KSHIFTRQ: Opcode = avx(M3A | 0x31 | W);
pub const KSHIFTLQ: Opcode = avx(M3A | 0x33 | W);
