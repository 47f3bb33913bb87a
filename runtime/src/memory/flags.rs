//! The flags of memory objects, and what they allow.

use crate::cl::*;
use crate::{Result, ensure, like};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
const KNOWN: cl_mem_flags =
    KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | CL_MEM_KERNEL_READ_AND_WRITE | CL_MEM_IMMUTABLE_EXT;
/// What an immutable object cannot ask for.
const WRITING: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY;

/// The sets of flags of which at most one may be given.
const EXCLUSIVE: [(cl_mem_flags, &str); 4] = [
    (KERNEL_ACCESS, "CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY"),
    (HOST_ACCESS, "the CL_MEM_HOST_* flags"),
    (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR"),
    (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR"),
];

/// A valid set of `CL_MEM_*` flags.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let unknown = bits & !KNOWN;
        ensure!(unknown == 0, CL_INVALID_VALUE, "flags {bits:#x} has the unknown bits {unknown:#x}");
        for (set, names) in EXCLUSIVE {
            ensure!((bits & set).count_ones() <= 1, CL_INVALID_VALUE, "flags {bits:#x} has more than one of {names}");
        }
        if bits & CL_MEM_IMMUTABLE_EXT != 0 {
            like::require("CL_MEM_IMMUTABLE_EXT", &["cl_ext_immutable_memory_objects"], CL_INVALID_VALUE)?;
        }
        Self(bits).unless_contradictory()
    }

    fn unless_contradictory(self) -> Result<Self> {
        ensure!(
            !self.is_immutable() || !self.has(WRITING),
            CL_INVALID_VALUE,
            "flags {:#x} has CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY or CL_MEM_HOST_WRITE_ONLY, but the object is \
             CL_MEM_IMMUTABLE_EXT",
            self.0
        );
        Ok(self)
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    /// Whether any of `bits` is set.
    pub fn has(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    /// Whether no command and no kernel may change the object.
    pub fn is_immutable(self) -> bool {
        self.has(CL_MEM_IMMUTABLE_EXT)
    }

    /// The flags of an object made from `parent`, whose access it may narrow but not widen.
    pub(super) fn inherit(self, parent: Self) -> Result<Self> {
        let (own, theirs) = (self.0, parent.0);
        ensure!(!self.has(PLACEMENT), CL_INVALID_VALUE, "flags {own:#x} has a *_HOST_PTR flag, which is inherited");
        let mut bits = own | theirs & (PLACEMENT | CL_MEM_IMMUTABLE_EXT);
        for (set, narrowest) in [(KERNEL_ACCESS, 0), (HOST_ACCESS, CL_MEM_HOST_NO_ACCESS)] {
            let (asked, limit) = (own & set, theirs & set);
            ensure!(
                [0, limit, narrowest].contains(&asked) || [0, CL_MEM_READ_WRITE].contains(&limit),
                CL_INVALID_VALUE,
                "flags {own:#x} allows access that the parent's flags {theirs:#x} forbid"
            );
            let is_narrowed = self.is_immutable() && limit == CL_MEM_READ_WRITE;
            bits |= if asked == 0 && !is_narrowed { limit } else { 0 };
        }
        Self(bits).unless_contradictory()
    }

    /// For an object with no parent, whose contents can come only from `host_ptr` if it is immutable.
    pub fn check_has_contents(self) -> Result {
        ensure!(
            !self.is_immutable() || self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
            CL_INVALID_VALUE,
            "flags {:#x} has CL_MEM_IMMUTABLE_EXT, which needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR",
            self.0
        );
        Ok(())
    }

    pub(super) fn check_host_ptr(self, host_ptr: usize) -> Result {
        let (bits, is_needed) = (self.0, self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR));
        ensure!(
            is_needed == (host_ptr != 0),
            CL_INVALID_HOST_PTR,
            "host_ptr is {host_ptr:#x} and flags is {bits:#x}, but a pointer goes with CL_MEM_USE_HOST_PTR or \
             CL_MEM_COPY_HOST_PTR, and only with them"
        );
        Ok(())
    }

    pub fn check_host_reads(self) -> Result {
        let forbidden = self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure!(!forbidden, CL_INVALID_OPERATION, "the object's flags {:#x} forbid the host to read it", self.0);
        Ok(())
    }

    pub(super) fn check_mutable(self) -> Result {
        ensure!(
            !self.is_immutable(),
            CL_INVALID_OPERATION,
            "the object's flags {:#x} have CL_MEM_IMMUTABLE_EXT, so nothing may write it",
            self.0
        );
        Ok(())
    }

    pub fn check_host_writes(self) -> Result {
        self.check_mutable()?;
        let forbidden = self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure!(!forbidden, CL_INVALID_OPERATION, "the object's flags {:#x} forbid the host to write it", self.0);
        Ok(())
    }

    /// Checks `map_flags`, and that these flags allow it.
    pub fn check_map(self, map_flags: cl_map_flags) -> Result {
        ensure!(
            map_flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || map_flags == CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE,
            "map_flags {map_flags:#x} must be CL_MAP_READ, CL_MAP_WRITE, both, or CL_MAP_WRITE_INVALIDATE_REGION alone"
        );
        if map_flags & CL_MAP_READ != 0 {
            self.check_host_reads()?;
        }
        if map_flags & !CL_MAP_READ != 0 {
            self.check_host_writes()?;
        }
        Ok(())
    }
}
