//! Machine code for one kernel.

use serde::{Deserialize, Serialize};

use crate::{Code, Program, Target};

/// A launch's index space. Unused dimensions have size 1 and offset 0, and no size is zero. The local size need not
/// divide the global size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// What is known of a kernel before any code is made.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The local memory that it declares itself.
    pub local_bytes: u64,
    /// The private memory that it declares, for each work-item.
    pub private_bytes: u64,
}

/// All that one piece of machine code assumes about its launches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {}

/// A kernel's machine code, and what it takes to run it. It holds no address, so it can be cached as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blob {
    pub code: Code,
}

impl Program {
    /// `kernel` indexes [`Program::kernels`].
    pub fn summary(&self, _kernel: usize) -> Summary {
        Summary::default()
    }

    /// Makes the machine code, or says why there can be none.
    pub fn generate(&self, _kernel: usize, _variant: &Variant, _target: Target) -> Result<Blob, String> {
        Err(String::new())
    }
}
