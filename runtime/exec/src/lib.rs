//! Loads a kernel's code and runs parts of a launch on the calling thread. It starts no thread and knows no handle.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use davit_compiler::{Blob, NdRange, Program, Summary, Variant};

/// Memory that a kernel may reach. Accesses outside it are guarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub address: u64,
    pub bytes: u64,
    pub writable: bool,
}

/// An image argument. Extents that its type lacks are 1, and such pitches 0.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub pixels: Region,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub array_size: u64,
    pub row_pitch: u64,
    /// Between slices or layers, those of a 1D array too.
    pub slice_pitch: u64,
    pub channel_order: u32,
    pub channel_type: u32,
}

/// The value of a kernel's argument.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// A scalar, vector, struct or union.
    Bytes(&'a [u8]),
    /// A pointer, and the whole allocation that it points into. Null has address 0 and the default region.
    Pointer {
        address: u64,
        within: Region,
    },
    /// This many bytes of local memory.
    Local(u64),
    Image(Image),
    /// The `CLK_*` bits: normalised coordinates 1; addressing none 0, clamp to edge 2, clamp 4, repeat 6, mirrored
    /// repeat 8; filter nearest 0x10, linear 0x20.
    Sampler(u32),
}

/// What a context asks of its launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Policy {
    /// Loops poll [`Bindings::stop`].
    pub stoppable: bool,
    /// Each group's local memory starts as zeros.
    pub zero_local: bool,
    /// Each work-item's private memory starts as zeros.
    pub zero_private: bool,
}

/// The variant of a kernel that suits a launch. `made` counts the kernel's variants so far; past a cap, launches
/// share more general ones.
pub fn variant(_summary: &Summary, _range: &NdRange, _args: &[Arg], _policy: Policy, _made: usize) -> Variant {
    Variant {}
}

/// The local size for a launch that gives none. It divides `global`, and is the same on every machine.
pub fn choose_local_size(_summary: &Summary, _global: [u64; 3]) -> [u64; 3] {
    [1; 3]
}

/// There was not enough memory.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

/// A program's constants and program-scope variables.
pub struct ProgramData {}

impl ProgramData {
    pub fn new(_program: &Program) -> Result<Self, OutOfMemory> {
        Ok(Self {})
    }
}

/// A blob in executable memory.
pub struct Executable {}

impl Executable {
    pub fn load(_blob: Blob) -> Result<Self, OutOfMemory> {
        Ok(Self {})
    }

    /// An upper bound on the stack that [`Launch::run`] takes.
    pub fn stack_bytes(&self) -> usize {
        0
    }

    /// The name, address and length of each function, for profilers.
    pub fn symbols(&self) -> Vec<(&str, usize, usize)> {
        Vec::new()
    }
}

/// One thread's local and private memory. It grows on demand, and must not pass from one context to another.
#[derive(Default)]
pub struct Scratch {}

/// What a launch works on.
pub struct Bindings<'a> {
    pub range: NdRange,
    /// One for each of the kernel's arguments, of the right kind and size.
    pub args: &'a [Arg<'a>],
    pub data: Arc<ProgramData>,
    /// Memory that the kernel may reach through pointers that it loads: the context's SVM allocations.
    pub indirect: &'a [Region],
    /// Once set, the launch ends soon, if its variant is stoppable.
    pub stop: Option<Arc<AtomicBool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A write out of range was dropped. The command still completes; the other kinds fail it.
    StrayWrite,
    NullPointer,
    DivergentBarrier,
    OutOfMemory,
    Stopped,
}

/// Something that went wrong in a kernel.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// A sentence that names the kernel, the place, the work-item, the object and the offset.
    pub message: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub global_id: [u64; 3],
}

/// What a launch leaves besides its stores.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The gravest fault, if any.
    pub fault: Option<Fault>,
    /// The output of `printf`, at most [`PRINTF_BYTES`].
    pub printed: Vec<u8>,
}

pub const PRINTF_BYTES: usize = 16 << 20;

/// A launch, ready to run. Threads share it.
pub struct Launch {}

impl Launch {
    /// `executable` was made for the [`variant`] of these bindings.
    pub fn new(_executable: Arc<Executable>, _bindings: Bindings) -> Self {
        Self {}
    }

    /// The launch is this many independent units of about equal size, in the order of their memory.
    pub fn units(&self) -> u64 {
        0
    }

    /// Runs some units in the default floating-point state, and restores the caller's. After a fault that fails
    /// the command, it returns at once.
    ///
    /// # Safety
    /// Every region of the bindings must still be valid memory.
    pub unsafe fn run(&self, _units: Range<u64>, _scratch: &mut Scratch) {}

    /// Takes the outcome, once every unit has run.
    pub fn finish(&self) -> Outcome {
        Outcome::default()
    }
}
