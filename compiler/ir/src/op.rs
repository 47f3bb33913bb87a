//! The operations. Arithmetic works lane by lane, never traps, and is defined to the bit by [`crate::eval`].

use crate::notes::NoteId;
use crate::{FuncId, ObjectId, Scalar, Slot, Var};

/// How far a function has come. See [`Op::allowed_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// One work-item, with pointers, as a front end writes it.
    Source,
    /// One work-item; pointers have become integers, and each access names its bounds.
    Guarded,
    /// Loops over work-items, which still name the context's fields and state their requirements.
    Widened,
    /// What a back end reads: explicit loops, vectors, masks and checks. Parameter 0 of every function is the
    /// address of the launch context; all parameters and results are scalar integers.
    Lowered,
}

/// Declares a field-less enum together with the names that the text form uses.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|it| it.name() == name)
            }
        }
    };
}

named! {
    /// `[a, b]`, both of the result's type. `And`, `Or` and `Xor` also take `Bool`.
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", MulHiS = "mulhi_s", MulHiU = "mulhi_u",
        /// Dividing by zero divides by one, and the least number divided by -1 wraps; so too for the next three.
        DivS = "div_s", DivU = "div_u", RemS = "rem_s", RemU = "rem_u",
        And = "and", Or = "or", Xor = "xor",
        /// The count is taken modulo the width; so too for the next three.
        Shl = "shl", ShrS = "shr_s", ShrU = "shr_u", Rotl = "rotl",
        MinS = "min_s", MinU = "min_u", MaxS = "max_s", MaxU = "max_u",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv",
        /// `a < b ? a : b`, so a NaN on either side gives `b`.
        FMin = "fmin",
        /// `a > b ? a : b`.
        FMax = "fmax",
    }
}

named! {
    /// `[a]`, of the result's type.
    Unary {
        /// Of a signed integer; the least one stays as it is.
        Abs = "abs",
        /// Zero gives the width; so too for `Ctz`.
        Clz = "clz", Ctz = "ctz", Popcount = "popcount",
        FNeg = "fneg", FAbs = "fabs", Sqrt = "sqrt",
        Floor = "floor", Ceil = "ceil", Trunc = "ftrunc", Rint = "rint",
        /// `1 / sqrt(a)` for `F32`, to at least 11 bits; a denormal may count as zero. Not reproducible.
        RsqrtEstimate = "rsqrt_estimate",
        /// `1 / a`, likewise.
        RecipEstimate = "recip_estimate",
    }
}

named! {
    /// `[a, b]` of one type (the integer conditions take `Ptr` too), giving as many `Bool` lanes.
    /// `FNe` alone holds when either side is NaN.
    Cond {
        Eq = "eq", Ne = "ne", LtS = "lt_s", LeS = "le_s", LtU = "lt_u", LeU = "le_u",
        FEq = "feq", FNe = "fne", FLt = "flt", FLe = "fle",
    }
}

named! {
    /// `[a]`, with as many lanes as the result, except for `Bitcast`. Rounding is to nearest even unless stated.
    Cast {
        /// To a narrower integer, never `Bool`.
        Trunc = "trunc",
        /// From a narrower integer or `Bool`.
        Zext = "zext",
        /// From a narrower integer or `Bool` (true gives -1).
        Sext = "sext",
        /// To `I32` or `I64`, toward zero. NaN and all that is out of range give the least number.
        FToS = "ftos",
        /// To `I32` or `I64`, toward zero, saturating. NaN gives zero.
        FToU = "ftou",
        /// From `I32` or `I64`; so too for `UToF`.
        SToF = "stof", UToF = "utof",
        /// Between `F32` and `F64`.
        FConvert = "fconvert",
        /// From the bits of a half in an `I16` to `F32`.
        FromHalf = "from_half",
        /// From `F32` to the bits of a half in an `I16`.
        ToHalf = "to_half",
        /// Between any types of one size in bytes, `Ptr` and `I64` among them.
        Bitcast = "bitcast",
    }
}

named! {
    /// An indivisible operation on an `I32` or `I64`, which gives the old value.
    Atomic {
        /// Takes no operand.
        Load = "load",
        Exchange = "exchange",
        /// Takes the expected value, then the new one. The rest take one operand.
        CompareExchange = "compare_exchange",
        Add = "add", Sub = "sub", And = "and", Or = "or", Xor = "xor",
        MinS = "min_s", MinU = "min_u", MaxS = "max_s", MaxU = "max_u",
        /// Adds the floats whose bits the integers hold.
        FAdd = "fadd",
    }
}

named! {
    /// A memory order, as in C11.
    Order { Relaxed = "relaxed", Acquire = "acquire", Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst", }
}

named! {
    /// Whom an atomic operation synchronises with, from the narrowest to the widest.
    Scope { WorkItem = "work_item", SubGroup = "sub_group", Group = "group", Device = "device", System = "system", }
}

/// What an atomic operation asks for. To give it more is always right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub order: Order,
    pub scope: Scope,
}

named! {
    /// What a work-item can ask about itself. Each takes the dimension as an `I32`, which need be neither constant
    /// nor below 3, and gives an `I64`, as the function of that name does. `WorkDim` ignores the dimension.
    Query {
        WorkDim = "work_dim", GlobalSize = "global_size", GlobalId = "global_id", GlobalOffset = "global_offset",
        LocalSize = "local_size", EnqueuedLocalSize = "enqueued_local_size", LocalId = "local_id",
        NumGroups = "num_groups", GroupId = "group_id",
        /// The work-items of a whole sub-group. It ignores the dimension too.
        SubGroupSize = "sub_group_size",
    }
}

named! {
    /// A property of an image, as an `I64`. Extents that the image's type lacks are 1, and such pitches 0.
    ImageField {
        Width = "width", Height = "height", Depth = "depth", ArraySize = "array_size",
        /// In bytes.
        RowPitch = "row_pitch",
        /// In bytes, between the slices of a 3D image or the layers of an array (a 1D array too).
        SlicePitch = "slice_pitch",
        /// At least 1. The extents and pitches above are those of the first.
        MipLevels = "mip_levels",
        /// If it is mipmapped, the offset from its first pixel of a table with each level's offset.
        LevelTable = "level_table",
        /// The `cl_channel_order`. Kernels are specialised on it, so it folds to a constant.
        ChannelOrder = "channel_order",
        /// The `cl_channel_type`, a constant likewise.
        ChannelType = "channel_type",
        /// 1 if it has several mip levels, else 0: a constant likewise.
        IsMipmapped = "is_mipmapped",
        /// The one that is a `Ptr`: to the first pixel.
        Pixels = "pixels",
    }
}

named! {
    /// What a work-item has done wrong.
    Trap {
        /// `__builtin_trap`.
        Asked = "asked",
        Assertion = "assertion",
        /// Its calls nest more deeply than the operand.
        TooDeep = "too_deep",
        /// The rest are misuses of a pipe.
        Reservation = "reservation", PacketIndex = "packet_index", PacketSize = "packet_size",
    }
}

impl Trap {
    /// Whether it ends the work-item and fails the launch, or is only reported.
    pub fn is_fatal(self) -> bool {
        self <= Self::TooDeep
    }
}

named! {
    /// An address space.
    Space { Private = "private", Local = "local", Global = "global", Constant = "constant", }
}

/// Flags of a plain load or store. No access needs any alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mem {
    /// It happens just as often as written, in order.
    pub volatile: bool,
    /// The memory is always readable and does not change while the function runs, so the load may move freely.
    pub invariant: bool,
}

/// What a guarded access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Atomic(Atomic),
}

/// What a guarded access is known to point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Origin {
    /// The kernel's argument of this index, in global or constant memory.
    Argument(u16),
    /// The kernel's argument of this index, in local memory.
    LocalArgument(u16),
    /// A program-scope or constant object, by its index in the module.
    Object(u32),
    /// An object in local memory, by its index in the module.
    LocalObject(u32),
    /// A slot of this function, by its index.
    Slot(u32),
    /// Values that live across a barrier, which the compiler addresses itself. Never out of range.
    Saved,
    /// One of several objects; the bounds operands say which.
    Several,
    /// Not known: the offset is an address, which is looked up when the access runs.
    Unknown,
}

/// The fixed part of a guarded access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub kind: AccessKind,
    pub origin: Origin,
    pub volatile: bool,
    /// For an atomic operation. Other accesses have [`Ordering::STRONGEST`], which means nothing for them.
    pub ordering: Ordering,
    /// Whether arithmetic has shown that it is always in range.
    pub proven: bool,
}

/// A function of the driver that generated code calls, by its index in the helper table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Native {
    pub index: u16,
    /// Its result depends on its arguments alone, and it does nothing else.
    pub pure: bool,
}

/// What an instruction does. Square brackets list the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // The first five are in no block, and may be used anywhere. `Function::intern` makes each just once.
    /// These bits, zero-extended, in every lane.
    Const(u64),
    /// `[lanes..]`, each a scalar `Const`, not all the same.
    ConstVector,
    /// The address of a module's object.
    Object(ObjectId),
    /// The address of this work-item's copy of a private slot.
    Slot(Slot),
    /// What idle lanes hold. Nothing that is used depends on it, so it suits any shape; it is lowered as zero.
    Idle,
    /// A parameter of a block. Those of the entry block are the function's.
    Param,

    Binary(Binary),
    Unary(Unary),
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    Cmp(Cond),
    Cast(Cast),
    /// `[condition, yes, no]`. The condition is one `Bool`, or one for each lane.
    Select,

    /// `[scalar]` in every lane.
    Splat,
    /// `[scalars..]`, one for each lane.
    Build,
    /// `[vector]`: this lane.
    Extract(u8),
    /// `[vector, scalar]`: the vector with this lane replaced.
    Insert(u8),
    /// `[a, b, indices]`. `a` and `b` are vectors of one type, with `n` lanes. Lane `i` of the result, a vector, is
    /// lane `indices[i] % (2 * n)` of `a` followed by `b`. The indices are any integer vector; unless they are
    /// constant, `n` is a power of two.
    Shuffle,

    /// Reads a variable; before any `Set` it holds zero. Variables spare front ends and passes from building SSA.
    Get(Var),
    /// `[value]`.
    Set(Var),

    /// `[pointer, bytes]`, the latter an `I64`.
    PtrAdd,
    /// `[address]`.
    Load(Mem),
    /// `[address, value]`.
    Store(Mem),
    /// `[address, operands..]`.
    Atomic(Atomic, Ordering),
    /// `[address, operands.., order, scope]`: the same, given a `memory_order` and a `memory_scope` of OpenCL C as `I32`.
    /// Those that are not constant once calls are inlined count as the strongest.
    ExplicitAtomic(Atomic),
    /// Orders this thread's memory accesses before it with those after it, for all threads.
    Fence(Order),
    /// The same for the work-items of its group, which share its thread. So it only keeps accesses from moving.
    GroupFence,
    /// `[to, from]`: copies this many bytes between ranges that are the same or disjoint. The ranges are usually
    /// aligned as stated, which only guides the size of the pieces.
    Copy {
        bytes: u32,
        align: u8,
    },
    /// `[to]`: zeroes this many bytes.
    Zero {
        bytes: u32,
        align: u8,
    },
    /// `[pointer]`: whether it points into this address space, as a `Bool`. `Constant` counts as `Global`.
    InSpace(Space),

    /// `[arguments..]`.
    Call(FuncId),
    /// `[arguments..]`: calls a function of scalars, which has no side effect, for each lane of the result.
    /// A scalar argument goes to every lane.
    Map(FuncId),
    /// `[arguments..]`: at most five scalar `I32`, `I64`, `Ptr`, `F32` or `F64`, and the result likewise. It is the
    /// C call `table[index](context, arguments..)`, where `table` is the first word of the launch context.
    /// At `Level::Guarded`, a last `Bool` may say whether the work-item is active.
    Native(Native),

    /// `[dimension]`.
    Query(Query),
    /// `[image]`. An image is a `Ptr` that points nowhere: the index of a kernel's argument.
    Image(ImageField),
    /// A work-group barrier, with its `CLK_*_MEM_FENCE` flags.
    Barrier(u8),
    /// `[value, lane]`: the scalar `value` of the work-item with sub-group local id `lane`, an `I32`, modulo their count.
    SubGroupShuffle,
    /// `[predicate]`: an `I32` with a bit for each work-item that is active with a true `Bool`, among the 32 of the
    /// sub-group from this multiple of 32.
    SubGroupBallot(u8),
    /// Every work-item of the sub-group arrives before any goes on, and then sees what the others have written.
    SubGroupBarrier,
    /// `[detail]`, an `I32`: reports it. A fatal one fails the launch, and ends the work-item.
    Trap(Trap),
    /// Tells a debugger something about this place, and does nothing. The note says whether it has an operand.
    Note(NoteId),

    /// `[base, offset, limit, active, operands..]`: an access at `base + offset`, made if the `Bool` `active` holds.
    /// Bytes that are not among the `limit` from `base` read as zero and are not written.
    Guarded(Access),
    /// The address of the launch context, an `I64`.
    Context,
    /// The value at this offset from the launch context, which does not change while the function runs.
    Field(i32),
    /// An `I32`: the work-item's coordinate along this axis of the loops that run it, or for axis 3, which copy of
    /// private memory is its own.
    Item(u8),
    /// `[predicate]`: whether it holds for any of the work-items that run in lockstep.
    AnyItem,
    /// `[predicate]`: the same `Bool`, on which the work-items in lockstep are expected to agree. If they do not,
    /// they start again in the region's general body.
    Unanimous,
    /// `[value]`: the least that any lane has of this `I32`, idle ones too. If another has much more,
    /// the work-items in lockstep start again in the region's general body.
    Least,
    /// `[arguments..]`: runs the body of this number among the function's loops, for as many trips as it has lanes.
    Trips(u16),
    /// `[predicate, active]`: the same `Bool`, on which the `active` work-items in lockstep have been shown to agree.
    /// It is uniform, whatever the idle ones hold.
    Agreed,
    /// `[condition]`: unless it holds, the work-items in lockstep start again in the region's general body.
    Require,
    /// `[offset, limit]`: whether this many bytes from the unsigned `offset` lie within `limit`, which is below 2^63.
    Fits(u32),

    /// `[mask]`: whether any lane is true.
    Any,
    /// `[mask]`: whether every lane is true.
    All,
    /// `[mask]`: an `I64` with bit `i` set for each true lane `i`. At most 64 lanes.
    MaskBits,
    /// `[address, mask]`. False lanes read as zero, and their memory need not exist.
    MaskedLoad,
    /// `[address, value, mask]`. The memory of false lanes is not touched.
    MaskedStore,
    /// `[base, indices, mask]`: each true lane loads from `base + index * scale`, and the rest read as zero. The
    /// indices are `I32`, which are signed, or `I64`. The scale is 1, 2, 4 or 8.
    Gather(u8),
    /// `[base, indices, value, mask]`: the matching stores, lowest lane first.
    Scatter(u8),
    /// `[address]`: a hint that this memory, which need not exist, will be read soon.
    Prefetch,
}

impl Op {
    /// Whether the value belongs to no block.
    pub fn is_floating(self) -> bool {
        matches!(self, Self::Const(_) | Self::ConstVector | Self::Object(_) | Self::Slot(_) | Self::Idle)
    }

    /// The function that it calls.
    pub fn callee(self) -> Option<FuncId> {
        match self {
            Self::Call(callee) | Self::Map(callee) => Some(callee),
            _ => None,
        }
    }

    /// Whether it works on each lane by itself.
    pub fn is_lanewise(self) -> bool {
        match self {
            Self::Cast(cast) => cast != Cast::Bitcast,
            _ => matches!(self, Self::Binary(_) | Self::Unary(_) | Self::Fma | Self::Cmp(_) | Self::Select),
        }
    }

    /// Whether the work-items of a sub-group take part in it together, so that they must run in lockstep.
    pub fn needs_sub_group(self) -> bool {
        matches!(self, Self::SubGroupShuffle | Self::SubGroupBallot(_) | Self::SubGroupBarrier)
    }

    /// Whether the result depends on the operands alone, so that it may be merged, moved or dropped.
    pub fn is_pure(self) -> bool {
        match self {
            Self::Load(mem) => mem.invariant,
            Self::Native(native) => native.pure,
            Self::Cast(_) | Self::Splat | Self::Build | Self::Extract(_) | Self::Insert(_) | Self::Shuffle => true,
            Self::PtrAdd | Self::InSpace(_) | Self::Query(_) | Self::Image(_) | Self::Context | Self::Map(_) => true,
            Self::Fits(_) | Self::Any | Self::All | Self::MaskBits | Self::Field(_) | Self::Item(_) => true,
            Self::AnyItem | Self::Agreed => true,
            _ => self.is_floating() || self.is_lanewise(),
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(mem) => mem.volatile,
            Self::Guarded(access) => access.volatile || access.kind != AccessKind::Load,
            Self::Param | Self::Get(_) | Self::MaskedLoad | Self::Gather(_) => false,
            Self::SubGroupShuffle | Self::SubGroupBallot(_) | Self::Unanimous | Self::Least => false,
            _ => !self.is_pure(),
        }
    }

    pub fn allowed_at(self, level: Level) -> bool {
        use Level::*;
        let (first, last) = match self {
            Self::Object(_) | Self::PtrAdd | Self::Copy { .. } | Self::Zero { .. } => (Source, Source),
            Self::InSpace(_) | Self::Map(_) | Self::Image(_) | Self::ExplicitAtomic(_) => (Source, Source),
            Self::Trap(_) => (Source, Source),
            Self::Slot(_) | Self::Get(_) | Self::Set(_) | Self::Query(_) | Self::Item(_) => (Source, Guarded),
            Self::Barrier(_) | Self::GroupFence | Self::Note(_) => (Source, Guarded),
            Self::SubGroupShuffle | Self::SubGroupBallot(_) | Self::SubGroupBarrier => (Source, Guarded),
            Self::Context | Self::Field(_) => (Source, Widened),
            Self::Guarded(_) | Self::AnyItem | Self::Unanimous | Self::Least | Self::Agreed => (Guarded, Guarded),
            Self::Trips(_) => (Guarded, Guarded),
            Self::Idle | Self::Fits(_) => (Guarded, Widened),
            Self::Require => (Widened, Widened),
            Self::Any | Self::All | Self::MaskBits | Self::MaskedLoad | Self::MaskedStore => (Widened, Lowered),
            Self::Gather(_) | Self::Scatter(_) | Self::Prefetch => (Widened, Lowered),
            _ => (Source, Lowered),
        };
        (first..=last).contains(&level)
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHiS | MulHiU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul)
    }

    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

impl Unary {
    pub fn is_float(self) -> bool {
        self >= Self::FNeg
    }
}

impl Cond {
    /// The condition that holds of the swapped operands just when this one fails.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::LtS => Self::LeS,
            Self::LeS => Self::LtS,
            Self::LtU => Self::LeU,
            Self::LeU => Self::LtU,
            Self::FEq => Self::FNe,
            Self::FNe => Self::FEq,
            Self::FLt | Self::FLe => return None,
        })
    }

    pub fn is_float(self) -> bool {
        self >= Self::FEq
    }
}

impl Ordering {
    pub const STRONGEST: Self = Self { order: Order::SeqCst, scope: Scope::System };

    /// From the values of `memory_order` and `memory_scope` in OpenCL C, where they are known.
    pub fn from_numbers(order: Option<u64>, scope: Option<u64>) -> Self {
        let order = match order {
            Some(0) => Order::Relaxed,
            Some(2) => Order::Acquire,
            Some(3) => Order::Release,
            Some(4) => Order::AcqRel,
            _ => Order::SeqCst,
        };
        let scope = match scope {
            Some(0) => Scope::WorkItem,
            Some(1) => Scope::Group,
            Some(2) => Scope::Device,
            Some(4) => Scope::SubGroup,
            _ => Scope::System,
        };
        Self { order, scope }
    }

    /// The weakest that gives all that either asks for.
    pub fn join(self, other: Self) -> Self {
        let order = match (self.order.min(other.order), self.order.max(other.order)) {
            (Order::Acquire, Order::Release) => Order::AcqRel,
            (_, stronger) => stronger,
        };
        Self { order, scope: self.scope.max(other.scope) }
    }
}

impl Atomic {
    /// The arithmetic by which the operands of several can be combined into one, and the operand that changes nothing.
    pub fn combination(self, elem: Scalar) -> Option<(Binary, i64)> {
        let greatest = (elem.ones() >> 1) as i64;
        Some(match self {
            Self::Add | Self::Sub => (Binary::Add, 0),
            Self::And => (Binary::And, -1),
            Self::Or => (Binary::Or, 0),
            Self::Xor => (Binary::Xor, 0),
            Self::MinS => (Binary::MinS, greatest),
            Self::MinU => (Binary::MinU, -1),
            Self::MaxS => (Binary::MaxS, !greatest),
            Self::MaxU => (Binary::MaxU, 0),
            Self::Load | Self::Exchange | Self::CompareExchange | Self::FAdd => return None,
        })
    }

    /// How many operands follow the address.
    pub fn operands(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }
}
