//! Machine code from lowered IR: Cranelift for any function, and a wide emitter for x86-64.

#![forbid(unsafe_code)]

use davit_ir::{FuncId, Module};
use serde::{Deserialize, Serialize};

/// Which code generator runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Backend {
    /// The wide emitter, and Cranelift for the functions that it declines.
    Wide,
    /// Cranelift alone, with 128-bit vectors.
    Cranelift,
    /// Cranelift alone, with no optimising and no vectorising.
    Plain,
}

/// The widest vector instructions that code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Isa {
    /// Whatever Cranelift finds on this CPU.
    Baseline,
    /// AVX2 with FMA, F16C, BMI1, BMI2 and LZCNT.
    Avx2,
    /// Those, and AVX-512 F, VL, BW, DQ and CD.
    Avx512,
}

/// What code is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub backend: Backend,
    pub isa: Isa,
}

impl Target {
    /// The fastest path that this CPU has, or the nearest to `backend` and `isa` that it can run.
    pub fn host(backend: Option<Backend>, _isa: Option<Isa>) -> Self {
        Self { backend: backend.unwrap_or(Backend::Cranelift), isa: Isa::Baseline }
    }

    /// The size of a vector register.
    pub fn vector_bytes(self) -> u32 {
        match (self.backend, self.isa) {
            (Backend::Wide, Isa::Avx512) => 64,
            (Backend::Wide, Isa::Avx2) => 32,
            _ => 16,
        }
    }

    pub fn vector_registers(self) -> u32 {
        if self.vector_bytes() == 64 { 32 } else { 16 }
    }

    /// Names everything about this target and this CPU that affects the code, for keys of the cache.
    pub fn fingerprint(self) -> String {
        format!("{self:?}")
    }
}

/// Position-independent code and its constants, with no relocations. It is loaded at a multiple of 64.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// The offset of the entry function, which follows the C calling convention.
    pub entry: u32,
    /// The name, offset and length of each function's instructions.
    pub symbols: Vec<(String, u32, u32)>,
    /// An upper bound on the stack that the deepest chain of calls takes, not counting helpers.
    pub stack_bytes: u32,
}

/// Compiles every function of a module at [`davit_ir::Level::Lowered`].
pub fn emit(_module: Module, _entry: FuncId, _target: Target) -> Result<Code, String> {
    Err("no back end".into())
}

/// The instructions of `code` as text.
pub fn disassemble(_code: &Code) -> String {
    String::new()
}
