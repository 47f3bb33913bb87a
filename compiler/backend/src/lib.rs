//! Machine code from lowered IR: Cranelift for any function, and a wide emitter for x86-64.

#![forbid(unsafe_code)]

mod branches;
mod cranelift;
mod dwarf;
mod legalise;
mod listing;
mod unwind;
mod volatile;
mod x64;

use cranelift_entity::EntityRef;
pub use davit_abi::Code;
use davit_ir::{FuncId, Module};
pub use dwarf::describe;
pub use listing::disassemble;
use serde::{Deserialize, Serialize};
pub use volatile::order_volatile_accesses;

/// Which code generator runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Backend {
    /// The wide emitter, for x86-64 with AVX2 or more.
    Wide,
    /// Cranelift alone, with 128-bit vectors.
    Cranelift,
    /// Cranelift alone, with no optimising and no vectorising.
    Plain,
}

/// The instructions that code may use. Within an architecture, each has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Isa {
    /// AArch64, with NEON.
    Arm,
    /// That, and the atomic instructions of Armv8.1.
    ArmLse,
    /// Whatever Cranelift finds on this x86-64 CPU.
    Baseline,
    /// AVX2 with FMA, F16C, BMI1, BMI2 and LZCNT.
    Avx2,
    /// Those, and AVX-512 F, VL, BW, DQ and CD.
    Avx512,
    /// Those, and AVX-512 VBMI, BITALG and VPOPCNTDQ.
    Avx512Vbmi,
}

impl Isa {
    pub fn is_arm(self) -> bool {
        self < Self::Baseline
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        match () {
            () if !has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt") => Self::Baseline,
            () if !has!("avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd") => Self::Avx2,
            () if !has!("avx512vbmi" "avx512bitalg" "avx512vpopcntdq") => Self::Avx512,
            () => Self::Avx512Vbmi,
        }
    }

    #[cfg(target_arch = "aarch64")]
    fn detect() -> Self {
        if std::arch::is_aarch64_feature_detected!("lse") { Self::ArmLse } else { Self::Arm }
    }
}

/// What code is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub backend: Backend,
    pub isa: Isa,
}

impl Target {
    /// The fastest path that this CPU has, or the nearest to `backend` and `isa` that it can run.
    pub fn host(backend: Option<Backend>, isa: Option<Isa>) -> Self {
        let best = Isa::detect();
        let isa = isa.filter(|isa| isa.is_arm() == best.is_arm()).map_or(best, |isa| isa.min(best));
        let backend = match backend.unwrap_or(Backend::Wide) {
            Backend::Wide if isa < Isa::Avx2 => Backend::Cranelift,
            backend => backend,
        };
        Self { backend, isa }
    }

    /// The size of a vector register.
    pub fn vector_bytes(self) -> u32 {
        match (self.backend, self.isa) {
            (Backend::Wide, Isa::Avx512 | Isa::Avx512Vbmi) => 64,
            (Backend::Wide, Isa::Avx2) => 32,
            _ => 16,
        }
    }

    pub fn vector_registers(self) -> u32 {
        if self.vector_bytes() == 64 || self.isa.is_arm() { 32 } else { 16 }
    }

    /// Names everything about this target and this CPU that affects the code, for keys of the cache.
    pub fn fingerprint(self) -> String {
        // The wide emitter goes by `isa` alone, and asking Cranelift would page in some megabytes of it.
        let extensions = if self.backend == Backend::Wide { vec![] } else { cranelift::extensions(self) };
        format!("{self:?} {} {} {}", std::env::consts::ARCH, std::env::consts::OS, extensions.join(" "))
    }
}

/// Compiles every function of a module at [`davit_ir::Level::Lowered`].
pub fn emit(module: Module, entry: FuncId, target: Target) -> Result<Code, String> {
    compile(module, entry, target, Maps::Without)
}

/// The same, with [`Code::maps`].
pub fn emit_mapped(module: Module, entry: FuncId, target: Target) -> Result<Code, String> {
    compile(module, entry, target, Maps::With)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Maps {
    Without,
    With,
}

fn compile(module: Module, entry: FuncId, target: Target, maps: Maps) -> Result<Code, String> {
    match target.backend {
        Backend::Wide if target.isa > Isa::Baseline => Ok(x64::emit(module, entry, target.isa, maps)),
        _ => cranelift::emit(module, entry, target, maps),
    }
}

/// The most stack that a call of `entry` takes, given each function's frame size and callees.
fn deepest_stack(frames: &[(u32, Vec<usize>)], entry: FuncId) -> u32 {
    fn depth(frames: &[(u32, Vec<usize>)], known: &mut [Option<u32>], function: usize) -> u32 {
        known[function].unwrap_or_else(|| {
            let (own, callees) = &frames[function];
            let below = callees.iter().map(|&callee| depth(frames, known, callee)).max();
            *known[function].insert(own.saturating_add(below.unwrap_or(0)))
        })
    }
    depth(frames, &mut vec![None; frames.len()], entry.index())
}
