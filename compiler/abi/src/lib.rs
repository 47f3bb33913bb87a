//! The contract between generated code and the executor.
//!
//! The entry function takes the address of a thread's launch context, and runs one box of work-items: a work-group,
//! or under [`Schedule::Flat`] any box of the index space. All of the thread's memory is at constant offsets:
//!
//! ```text
//! call frames | private memory | values saved across barriers | Header | arguments | local objects | local arguments
//!                                                             ^ the context's address
//! ```

#![forbid(unsafe_code)]

mod blob;
mod checks;
pub mod debug;
mod layout;
mod variant;

use std::mem::offset_of;

pub use blob::*;
pub use checks::*;
use davit_ir::{Atomic, Cast, Native, Op, Origin, Scalar, Span};
pub use layout::*;
use serde::{Deserialize, Serialize};
pub use variant::*;

/// The most work-items that share a vector.
pub const MAX_LANES: usize = 64;

/// Ids and sizes under [`Variant::small`], and the extents of any box, are below this.
pub const SMALL_ID: u64 = 1 << 30;
/// Allocations under [`Variant::small`] are shorter than this, so an index near where it wraps is out of range.
pub const SMALL_BYTES: u64 = (1 << 31) - 4096;
/// Readable and writable bytes around the thread's memory, which the idle lanes of a vector may overhang.
pub const SLACK: usize = 4096;
/// The most memory that one thread may need below its context.
pub const MAX_THREAD_BYTES: u64 = 1 << 30;
pub const RECENT_REGIONS: usize = 16;
pub const MOST_PRIVATISED: usize = 8;

/// An allocation, as a guard sees it. `base + offset` is a pointer argument's value.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub base: u64,
    pub offset: u64,
    pub readable: u64,
    pub writable: u64,
}

/// An image argument: its pixels, then each [`davit_ir::ImageField`] up to the level table.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ImageArg {
    pub pixels: Bounds,
    pub fields: [u64; 8],
}

/// The start of the launch context. Arrays of three go by dimension.
#[repr(C)]
pub struct Header {
    /// What native helpers are given, which starts with the address of the helper table.
    pub env: [u64; 3],
    /// The address of a byte that is set when the launch must end.
    pub stop: u64,
    /// The address of the program's constants and variables.
    pub data: u64,
    /// The bytes of private memory, and their address.
    pub private: [u64; 2],
    /// The bytes of local memory, arguments included, and their address.
    pub local: [u64; 2],
    pub work_dim: u64,
    pub global_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    pub num_groups: [u64; 3],
    /// Unset under [`Schedule::Flat`].
    pub group_id: [u64; 3],
    /// The global id of the box's first work-item.
    pub origin: [u64; 3],
    pub extent: [u64; 3],
    /// For reports: the coordinates, by axis, of the first work-item in lockstep; then a lane that runs by itself.
    pub at: [u32; 4],
    /// For each [`PrivatisedAtomic`], 1 if its argument points at a copy that no other thread uses.
    pub has_own_copy: [u8; MOST_PRIVATISED],
    /// The allocations in which accesses of unknown origin last found their addresses.
    pub recent: [Bounds; RECENT_REGIONS],
    pub turns: Turns,
    /// For checked code, a bit for each of the first arguments whose reads need no hook if they are in range and aligned.
    pub unwatched: u64,
    /// The indices that [`Helper::Access`] reads, packed by their type.
    pub indices: VectorStorage,
    /// The values that [`Helper::Access`] moves: all lanes of element 0, packed, then those of element 1, and so on.
    pub values: [VectorStorage; 16],
    /// Where vectors wait while their lanes run one by one.
    pub lanes: [VectorStorage; 20],
}

/// How the steps of a region that may wait share their thread. It is unset unless [`Manifest::kept`] is set.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Turns {
    /// The coordinates, by axis, of the first step that has not begun.
    pub next: [u32; 3],
    /// The trips that the running step may make before it calls [`Helper::Pause`], of loops that only poll.
    pub patience: u32,
    /// The same for loops that may be waiting, but may as well be getting on with their work.
    pub stamina: u32,
    /// The number of the region.
    pub region: u32,
    /// Not 0 from a pause to [`Helper::Join`]. Meanwhile the entry function only runs the region's further steps.
    pub has_paused: u32,
}

impl Turns {
    /// So much that a step which works under a lock is seldom paused, since all the others might then spin in turn.
    pub const STAMINA: u32 = 1 << 20;
}

/// Room for any vector.
#[repr(C, align(64))]
pub struct VectorStorage(pub [u64; MAX_LANES]);

/// The offset in the launch context of a field of [`Header`].
#[macro_export]
macro_rules! field {
    ($name:ident) => {
        std::mem::offset_of!($crate::Header, $name) as i32
    };
}

/// Whether an `I32` at this offset is an id or a size below [`SMALL_ID`].
pub fn is_small_field(offset: i32) -> bool {
    (offset_of!(Header, work_dim)..offset_of!(Header, at)).contains(&(offset as usize))
}

/// The executor's helpers, which come first in the helper table. Each takes the context and, if it has
/// other arguments, a [`Site`]'s index.
#[derive(Clone, Copy)]
pub enum Helper {
    /// `(base, offset, limit, lanes)`: makes the part of a load or store that is in range, for each lane whose bit is set.
    Access,
    /// `(base, offset, limit) -> old`: makes an atomic access, whose operands are the first `I64`s of
    /// [`Header::values`], and gives an `I64`.
    Atomic,
    /// `(states, count) -> barrier`: the barrier, as an `I32`, that all work-items still running have reached; 0 if
    /// none is running or they disagree. The site is the first of a row, one for each barrier.
    Agree,
    /// `(reason, x, y, z)`: reports the work-item with this global id. The reason, an `I32`, is the index of a
    /// [`davit_ir::Trap`], with its detail from bit 8 on.
    Trap,
    /// `()`: lets each other step of the region run until it ends or pauses too.
    Pause,
    /// `()`: runs the steps that have paused to their ends.
    Join,
}

impl Helper {
    pub fn op(self) -> Op {
        Op::Native(Native { index: self as u16, pure: false })
    }
}

/// A lane's share of an offset: its index, extended to 64 bits, times `scale`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Index {
    /// How a 32-bit index is extended; `None` for a 64-bit one.
    pub extend: Option<Cast>,
    pub scale: i64,
    /// If set, only lane 0's index is passed, and each next one is this much greater.
    pub stride: Option<i64>,
}

/// A place in the code that can call a helper.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub span: Span,
    pub origin: Origin,
    /// The name of the argument or variable that the origin stands for.
    pub variable: String,
    /// How many work-items' copies of it are interleaved.
    pub copies: u32,
    pub writes: bool,
    /// The operation, if the access is atomic.
    pub atomic: Option<Atomic>,
    pub element_bytes: u8,
    pub elements: u8,
    pub lanes: u8,
    pub index: Option<Index>,
    /// What to add to [`Header::at`] to reach lane 0, by axis.
    pub row: [u8; 2],
    /// Whether [`Header::at`] names the lane.
    pub by_itself: bool,
    /// Its lanes are trips of a loop, all made by one work-item.
    pub in_trips: bool,
}

impl Site {
    /// A place that is not an access.
    pub fn at(span: Span) -> Self {
        let (variable, index, row, by_itself, in_trips, writes) = Default::default();
        let origin = Origin::Saved;
        Self {
            span,
            origin,
            variable,
            copies: 1,
            writes,
            atomic: None,
            element_bytes: 0,
            elements: 0,
            lanes: 0,
            index,
            row,
            by_itself,
            in_trips,
        }
    }
}

/// An argument that is touched only by one kind of atomic operation, whose results and order do not matter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrivatisedAtomic {
    pub argument: u16,
    pub op: Atomic,
    pub elem: Scalar,
}

impl PrivatisedAtomic {
    /// The bits of the operand that changes nothing.
    pub fn neutral(self) -> u64 {
        self.op.combination(self.elem).map_or(0, |(_, neutral)| neutral as u64 & self.elem.ones())
    }
}

/// What the executor must know of lowered code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The bytes that it uses below the context.
    pub below: u64,
    /// The bytes of private memory, and their distance below the context.
    pub private: [u64; 2],
    /// The work-items that it runs in lockstep, by dimension. Boxes are best a multiple of this.
    pub step: [u32; 3],
    /// Whether its first two axes are those of its variant's nest, exchanged.
    pub exchanged: bool,
    /// Whether it, or a native helper, may look an address up.
    pub looks_up: bool,
    /// Whether a group may wait for another, so that groups must start in order and several must run at once.
    pub can_spin: bool,
    /// If it may pause: the bytes below the context that belong to the whole group. Those further below are the
    /// running step's, and are set aside while it pauses.
    pub kept: Option<u64>,
    pub sites: Vec<Site>,
    pub privatised: Vec<PrivatisedAtomic>,
    pub probes: Probes,
    /// If it can be stepped through.
    #[serde(skip)]
    pub steps: Option<Box<debug::Steps>>,
}
