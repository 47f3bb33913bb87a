//! A kernel's machine code, and the launches that it is run over.

use serde::{Deserialize, Serialize};

use crate::{Manifest, Summary, Variant};

/// A launch's index space. Unused dimensions have size 1 and offset 0, and no size is zero. The local size need not
/// divide the global size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// A kernel's machine code, and what it takes to run it. It holds no address, so it can be cached as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blob {
    pub code: Code,
    pub kernel: String,
    pub summary: Summary,
    pub variant: Variant,
    pub manifest: Manifest,
    /// The names of the files that the manifest's spans refer to.
    pub files: Vec<String>,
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
    /// The part of the bytes that holds the table by which Windows unwinds the functions. Elsewhere it is empty.
    pub function_table: std::ops::Range<u32>,
    /// One for each symbol, if they were asked for.
    #[serde(skip)]
    pub maps: Vec<crate::debug::FunctionMap>,
}
