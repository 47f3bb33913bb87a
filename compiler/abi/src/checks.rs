//! The checks of `DAVIT_CHECK`, and the contract between instrumented code and the executor's hooks.

use davit_ir::{Native, Op, Origin, Span};
use serde::{Deserialize, Serialize};

/// A kind of bug that can be looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Check {
    Bounds,
    Alignment,
    Access,
    Images,
    Races,
    Divergence,
    Copies,
    Uninitialised,
    Mapped,
    Order,
    Api,
    Leaks,
}

impl Check {
    /// In their order, each with its name and what it finds.
    pub const ALL: [(Self, &str, &str); 12] = [
        (Self::Bounds, "bounds", "An access outside its object or sub-buffer"),
        (Self::Alignment, "alignment", "A misaligned access"),
        (Self::Access, "access", "A write to a read-only object, or a read of a write-only one"),
        (Self::Images, "images", "Image coordinates out of range"),
        (Self::Races, "races", "A data race in local or global memory, or in an image"),
        (Self::Divergence, "divergence", "A barrier or a collective that only some work-items reach"),
        (Self::Copies, "copies", "An asynchronous copy that nobody waits for, or a wait for no copy"),
        (Self::Uninitialised, "uninitialised", "An uninitialised value in a branch, an address or global memory"),
        (Self::Mapped, "mapped", "A kernel that uses a mapped buffer"),
        (Self::Order, "order", "Commands on one buffer with no order between them"),
        (Self::Api, "api", "A failed API call"),
        (Self::Leaks, "leaks", "Objects that are still alive at exit"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// A set of checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks(u16);

impl Checks {
    /// Reads `0`, `1`, or names with commas between. `all` adds every check, and a `-` before a name takes it away.
    pub fn parse(text: &str) -> Option<Self> {
        let all = (1 << Check::ALL.len()) - 1;
        let bits = |name: &str| match name {
            "1" | "all" => Some(all),
            "0" => Some(0),
            _ => Some(1 << Check::ALL.iter().position(|it| it.1 == name)?),
        };
        let start = if text.starts_with('-') { all } else { 0 };
        let step = |set: u16, word: &str| match word.trim().strip_prefix('-') {
            Some(name) => Some(set & !bits(name)?),
            None => Some(set | bits(word.trim())?),
        };
        text.split(',').try_fold(start, step).map(Self)
    }

    pub fn has(self, check: Check) -> bool {
        self.0 >> check as u16 & 1 != 0
    }

    pub fn any(self) -> bool {
        self.0 != 0
    }

    /// Those that need a kernel's code to be instrumented.
    pub fn of_kernels(self) -> Self {
        Self(self.0 & ((1 << Check::Api as u16) - 1))
    }
}

/// The executor's functions that instrumented code calls, by their places in the helper table.
///
/// The first operand of each is a key, which holds a [`Probe`]'s index in its low half and the work-item's linear local
/// id above that. A shadow has a bit set for each bit of a value that is uninitialised.
///
/// One call serves all lanes. The operands wait in [`super::Header::lanes`], as `I64`s, and the function is given the
/// context, a bit for each active lane, and a bit for each operand that is more than lane 0's scalar.
#[derive(Clone, Copy)]
pub enum Hook {
    /// `(base, offset, limit) -> shadow`, before a load or an atomic operation. Where the origin is unknown, the offset
    /// is the address, and the base is the pointer that it seems to have been computed from.
    Load = 12,
    /// `(base, offset, limit, bits | shadow << 32)`, before a store.
    Store,
    /// `(a, b, c, d) -> e`, for the rest: see [`Act`].
    Event,
}

/// The bit of a key which says that the address is uninitialised.
pub const UNSET_ADDRESS: u64 = 1 << 63;

/// The flags of a barrier.
pub const LOCAL_FENCE: u8 = 1;
pub const GLOBAL_FENCE: u8 = 2;
pub const IMAGE_FENCE: u8 = 4;

/// Where a hook leaves its results. No other code writes there, so they last.
pub const HOOK_RESULT: usize = 19;

impl Hook {
    pub fn is(op: Op) -> bool {
        [Self::Load, Self::Store, Self::Event].iter().any(|hook| hook.op() == op)
    }

    pub fn op(self) -> Op {
        Op::Native(Native { index: self as u16, pure: false })
    }
}

/// What a work-item does at a probe. Square brackets list what [`Hook::Event`] is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Act {
    Read,
    Write,
    AtomicRead,
    AtomicExchange,
    /// Any atomic operation whose new value depends on the old.
    AtomicUpdate,
    /// `[address, bytes]`: a private variable's life begins.
    Declare,
    /// `[offset, bytes]`: it accesses this offset of a member array or a row, which has only so many bytes.
    LeaveArray,
    /// It branches on a value that is uninitialised.
    BranchOnUnset,
    /// It takes an image's coordinates from such a value.
    AddressByUnset,
    /// It gives such a value to an atomic operation or an image.
    StoreUnset,
    /// With its `CLK_*_MEM_FENCE` flags.
    Barrier(u8),
    /// A barrier within a work-group function, with the flags of the memory that the program may rely on it to order.
    Collective(u8),
    /// `[flags]`
    SubGroupBarrier,
    /// `[lanes]`: a sub-group function that all of the sub-group must call.
    SubGroup,
    /// `[image, x | y << 32, z, sampler | level << 32]`; the coordinates are the bits of floats, or else integers.
    Pixel {
        writes: bool,
        floats: bool,
    },
    /// `[event, to, from, count] -> event`
    StartCopy,
    /// `[count, events]`
    AwaitCopies,
}

impl Act {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicExchange | Self::AtomicUpdate)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicExchange | Self::AtomicUpdate)
    }

    pub fn is_access(self) -> bool {
        self.is_atomic() || matches!(self, Self::Read | Self::Write)
    }
}

/// A place in the code that calls a hook. A wide access has a probe for each piece of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub span: Span,
    pub act: Act,
    pub origin: Origin,
    /// The name of the variable that the origin stands for, if it is not an argument.
    pub variable: String,
    /// The size of the whole access, and the alignment that it must have.
    pub bytes: u8,
    pub align: u8,
    /// For a component of a vector, the alignment is the vector's, and the component lies this far past it.
    pub phase: u8,
    /// Where the piece starts in the access, and its size.
    pub start: u8,
    pub piece: u8,
    /// It is the first piece, which speaks for the whole.
    pub leads: bool,
    /// The pieces leave out none of the access.
    pub is_whole: bool,
    /// Its keys may have [`UNSET_ADDRESS`].
    pub may_be_adrift: bool,
    /// A power of two that is expected to divide the piece's address and size.
    pub grain: u8,
    /// It may be padding, so it may be uninitialised in global memory.
    pub may_be_padding: bool,
    /// It is in the library's own memory, which has no races.
    pub is_internal: bool,
    /// It is an atomic operation whose result is used, so it may order this group after another.
    pub acquires: bool,
    /// The code can come to it after such an operation.
    pub follows_acquire: bool,
    /// It is an atomic write, or the code can come to one after it.
    pub precedes_release: bool,
    /// It is of an asynchronous copy, which no one work-item makes, or is a fence between copies.
    pub is_of_copy: bool,
    /// It is of an image function.
    pub is_pixel: bool,
    /// It is of a private variable whose shadow the code keeps itself. It calls [`Hook::Store`] only to report: with a base
    /// that means nothing, and for data, whether it has loaded something uninitialised.
    pub is_mirrored: bool,
    /// It is a plain read for a compare-and-exchange to start from, which will fail if the value was stale.
    pub is_guess: bool,
}

impl Probe {
    /// Two such accesses do not race.
    pub fn is_like_atomic(&self) -> bool {
        self.act.is_atomic() || self.is_guess
    }
}

/// What the executor must know of instrumented code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Probes {
    pub all: Vec<Probe>,
    /// The offset in local memory of each variable there, and its size.
    pub local_variables: Vec<(u64, u64)>,
    /// The name of each argument.
    pub arguments: Vec<String>,
}
