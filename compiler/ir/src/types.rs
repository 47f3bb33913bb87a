//! The types of values. Aggregates have none: they live in memory.

use serde::{Deserialize, Serialize};

/// The type of one lane. Integers have no sign; operations do. A `half` is an `I16` that holds its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    /// A truth value, or one lane of a mask. It is never loaded, stored or bit-cast.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A real 64-bit address in any address space, whose origin the guard pass follows. Never a vector.
    Ptr,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The integer type of `bytes` bytes, which is 1, 2, 4 or 8.
    pub const fn int(bytes: u32) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    /// The type that `op` works on when it is given the bits of this integer type.
    pub fn operand_of(self, op: crate::Binary) -> Self {
        match self {
            Self::I32 if op.is_float() => Self::F32,
            Self::I64 if op.is_float() => Self::F64,
            _ => self,
        }
    }

    /// Every bit of the type set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// `bits` read as a signed number of this width.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}

/// A scalar (one lane), a vector (2 to 255 lanes, packed in memory with no padding), or nothing (no lanes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Type {
    pub elem: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const VOID: Self = Self::new(Scalar::Bool, 0);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const PTR: Self = Self::new(Scalar::Ptr, 1);

    pub const fn new(elem: Scalar, lanes: u8) -> Self {
        Self { elem, lanes }
    }

    pub const fn is_void(self) -> bool {
        self.lanes == 0
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The bytes that a load or store touches: 12 for three floats.
    pub const fn bytes(self) -> u32 {
        self.elem.bytes() * self.lanes as u32
    }

    pub const fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    pub const fn with_lanes(self, lanes: u8) -> Self {
        Self::new(self.elem, lanes)
    }

    pub const fn with_elem(self, elem: Scalar) -> Self {
        Self::new(elem, self.lanes)
    }
}

impl From<Scalar> for Type {
    fn from(elem: Scalar) -> Self {
        Self::new(elem, 1)
    }
}
