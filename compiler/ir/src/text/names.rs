//! The names of types, operations and flags, in both directions.

use std::fmt;

use crate::*;

const SCALARS: [(Scalar, &str); 8] = [
    (Scalar::Bool, "bool"),
    (Scalar::I8, "i8"),
    (Scalar::I16, "i16"),
    (Scalar::I32, "i32"),
    (Scalar::I64, "i64"),
    (Scalar::F32, "f32"),
    (Scalar::F64, "f64"),
    (Scalar::Ptr, "ptr"),
];

const PLAIN_OPS: [(Op, &str); 27] = [
    (Op::Require, "require"),
    (Op::Idle, "idle"),
    (Op::Fma, "fma"),
    (Op::Select, "select"),
    (Op::Splat, "splat"),
    (Op::Build, "build"),
    (Op::Shuffle, "shuffle"),
    (Op::PtrAdd, "ptr_add"),
    (Op::Fence(Order::SeqCst), "fence"),
    (Op::GroupFence, "group_fence"),
    (Op::Prefetch, "prefetch"),
    (Op::SubGroupShuffle, "sub_group_shuffle"),
    (Op::SubGroupBallot(0), "sub_group_ballot"),
    (Op::SubGroupBallot(1), "sub_group_ballot_high"),
    (Op::SubGroupBarrier, "sub_group_barrier"),
    (Op::Context, "context"),
    (Op::AnyItem, "any_item"),
    (Op::Unanimous, "unanimous"),
    (Op::Least, "least"),
    (Op::Agreed, "agreed"),
    (Op::Any, "any"),
    (Op::All, "all"),
    (Op::MaskBits, "mask_bits"),
    (Op::MaskedLoad, "masked_load"),
    (Op::MaskedStore, "masked_store"),
    (Op::Param, "param"),
    (Op::ConstVector, "const_vector"),
];

pub const LINKAGES: [(Linkage, &str); 3] =
    [(Linkage::Export, "export"), (Linkage::Shared, "shared"), (Linkage::Import, "import")];
pub const INLININGS: [(Inlining, &str); 2] = [(Inlining::Always, "inline"), (Inlining::Never, "noinline")];
pub const UNROLLS: [(Unroll, &str); 2] = [(Unroll::Wanted, "unroll"), (Unroll::Never, "nounroll")];

pub const IMAGE_KINDS: [(ImageKind, &str); 12] = [
    (ImageKind::D1, "1d"),
    (ImageKind::D1Buffer, "1d_buffer"),
    (ImageKind::D1Array, "1d_array"),
    (ImageKind::D2, "2d"),
    (ImageKind::D2Array, "2d_array"),
    (ImageKind::D2Depth, "2d_depth"),
    (ImageKind::D2ArrayDepth, "2d_array_depth"),
    (ImageKind::D3, "3d"),
    (ImageKind::D2Msaa, "2d_msaa"),
    (ImageKind::D2ArrayMsaa, "2d_array_msaa"),
    (ImageKind::D2MsaaDepth, "2d_msaa_depth"),
    (ImageKind::D2ArrayMsaaDepth, "2d_array_msaa_depth"),
];
pub const IMAGE_ACCESSES: [(ImageAccess, &str); 3] =
    [(ImageAccess::ReadOnly, "read"), (ImageAccess::WriteOnly, "write"), (ImageAccess::ReadWrite, "read_write")];

pub fn name_of<T: PartialEq>(table: &[(T, &'static str)], wanted: T) -> Option<&'static str> {
    table.iter().find(|(it, _)| *it == wanted).map(|&(_, name)| name)
}

pub fn named<T: Copy>(table: &[(T, &str)], wanted: &str) -> Option<T> {
    table.iter().find(|&&(_, name)| name == wanted).map(|&(it, _)| it)
}

/// The number in a name such as `v12`.
pub fn numbered<T: std::str::FromStr>(word: &str, prefix: &str) -> Option<T> {
    word.strip_prefix(prefix)?.parse().ok()
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let elem = name_of(&SCALARS, self.elem).unwrap_or_default();
        match self.lanes {
            0 => f.write_str("void"),
            1 => f.write_str(elem),
            lanes => write!(f, "{elem}x{lanes}"),
        }
    }
}

pub fn parse_type(word: &str) -> Option<Type> {
    if word == "void" {
        return Some(Type::VOID);
    }
    let (elem, lanes) = word.split_once('x').unwrap_or((word, "1"));
    Some(Type::new(named(&SCALARS, elem)?, lanes.parse().ok()?))
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Argument(index) => write!(f, "arg{index}"),
            Self::LocalArgument(index) => write!(f, "local_arg{index}"),
            Self::Object(index) => write!(f, "object{index}"),
            Self::LocalObject(index) => write!(f, "local_object{index}"),
            Self::Slot(index) => write!(f, "slot{index}"),
            Self::Saved => f.write_str("saved"),
            Self::Several => f.write_str("several"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

fn parse_origin(word: &str) -> Option<Origin> {
    named(&[(Origin::Saved, "saved"), (Origin::Several, "several"), (Origin::Unknown, "unknown")], word)
        .or_else(|| numbered(word, "arg").map(Origin::Argument))
        .or_else(|| numbered(word, "local_arg").map(Origin::LocalArgument))
        .or_else(|| numbered(word, "object").map(Origin::Object))
        .or_else(|| numbered(word, "local_object").map(Origin::LocalObject))
        .or_else(|| numbered(word, "slot").map(Origin::Slot))
}

/// The suffixes of an operation's name. The strongest order and the widest scope have none.
impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.order != Order::SeqCst {
            write!(f, ".{}", self.order.name())?;
        }
        if self.scope != Scope::System {
            write!(f, ".{}", self.scope.name())?;
        }
        Ok(())
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let flag = |set: bool, name: &'static str| if set { name } else { "" };
        match *self {
            Self::Const(bits) => write!(f, "{bits}"),
            Self::Object(object) => write!(f, "{object}"),
            Self::Slot(slot) => write!(f, "{slot}"),
            Self::Binary(op) => f.write_str(op.name()),
            Self::Unary(op) => f.write_str(op.name()),
            Self::Cmp(cond) => f.write_str(cond.name()),
            Self::Cast(cast) => f.write_str(cast.name()),
            Self::Extract(lane) => write!(f, "extract.{lane}"),
            Self::Insert(lane) => write!(f, "insert.{lane}"),
            Self::Get(var) => write!(f, "get.{var}"),
            Self::Set(var) => write!(f, "set.{var}"),
            Self::Load(mem) => {
                write!(f, "load{}{}", flag(mem.volatile, ".volatile"), flag(mem.invariant, ".invariant"))
            }
            Self::Store(mem) => write!(f, "store{}", flag(mem.volatile, ".volatile")),
            Self::Atomic(op, ordering) => write!(f, "atomic.{}{ordering}", op.name()),
            Self::ExplicitAtomic(op) => write!(f, "explicit_atomic.{}", op.name()),
            Self::Fence(order) if order != Order::SeqCst => write!(f, "fence.{}", order.name()),
            Self::Copy { bytes, align } => write!(f, "copy.{bytes}.{align}"),
            Self::Zero { bytes, align } => write!(f, "zero.{bytes}.{align}"),
            Self::InSpace(space) => write!(f, "in_space.{}", space.name()),
            Self::Call(callee) => write!(f, "call.{callee}"),
            Self::Map(callee) => write!(f, "map.{callee}"),
            Self::Native(native) => write!(f, "native.{}{}", native.index, flag(native.pure, ".pure")),
            Self::Query(query) => write!(f, "query.{}", query.name()),
            Self::Image(field) => write!(f, "image.{}", field.name()),
            Self::Note(note) => write!(f, "note.{}", note.as_u32()),
            Self::Trap(trap) => write!(f, "trap.{}", trap.name()),
            Self::Barrier(flags) => write!(f, "barrier.{flags}"),
            Self::Field(offset) => write!(f, "field.{offset}"),
            Self::Item(axis) => write!(f, "item.{axis}"),
            Self::Fits(bytes) => write!(f, "fits.{bytes}"),
            Self::Trips(number) => write!(f, "trips.{number}"),
            Self::Gather(scale) => write!(f, "gather.{scale}"),
            Self::Scatter(scale) => write!(f, "scatter.{scale}"),
            Self::Guarded(access) => {
                match access.kind {
                    AccessKind::Load => f.write_str("guarded.load")?,
                    AccessKind::Store => f.write_str("guarded.store")?,
                    AccessKind::Atomic(op) => write!(f, "guarded.atomic_{}", op.name())?,
                }
                let Access { origin, volatile, ordering, proven, .. } = access;
                write!(f, ".{origin}{ordering}{}{}", flag(volatile, ".volatile"), flag(proven, ".proven"))
            }
            plain => f.write_str(name_of(&PLAIN_OPS, plain).unwrap_or_default()),
        }
    }
}

pub fn parse_op(word: &str) -> Option<Op> {
    let parts: Vec<&str> = word.split('.').collect();
    let (volatile, invariant) = (parts.contains(&"volatile"), parts.contains(&"invariant"));
    let ordering = Ordering {
        order: parts.iter().find_map(|part| Order::from_name(part)).unwrap_or(Order::SeqCst),
        scope: parts.iter().find_map(|part| Scope::from_name(part)).unwrap_or(Scope::System),
    };
    Some(match parts[..] {
        ["load", ..] => Op::Load(Mem { volatile, invariant }),
        ["store", ..] => Op::Store(Mem { volatile, invariant }),
        ["extract", lane] => Op::Extract(lane.parse().ok()?),
        ["insert", lane] => Op::Insert(lane.parse().ok()?),
        ["get", var] => Op::Get(Var::from_u32(numbered(var, "var")?)),
        ["set", var] => Op::Set(Var::from_u32(numbered(var, "var")?)),
        ["atomic", op, ..] => Op::Atomic(Atomic::from_name(op)?, ordering),
        ["explicit_atomic", op] => Op::ExplicitAtomic(Atomic::from_name(op)?),
        ["fence", order] => Op::Fence(Order::from_name(order)?),
        ["copy", bytes, align] => Op::Copy { bytes: bytes.parse().ok()?, align: align.parse().ok()? },
        ["zero", bytes, align] => Op::Zero { bytes: bytes.parse().ok()?, align: align.parse().ok()? },
        ["in_space", space] => Op::InSpace(Space::from_name(space)?),
        ["call", callee] => Op::Call(FuncId::from_u32(numbered(callee, "fn")?)),
        ["map", callee] => Op::Map(FuncId::from_u32(numbered(callee, "fn")?)),
        ["native", index, ..] => Op::Native(Native { index: index.parse().ok()?, pure: parts.contains(&"pure") }),
        ["query", query] => Op::Query(Query::from_name(query)?),
        ["image", field] => Op::Image(ImageField::from_name(field)?),
        ["note", note] => Op::Note(crate::notes::NoteId::from_u32(note.parse().ok()?)),
        ["trap", trap] => Op::Trap(Trap::from_name(trap)?),
        ["barrier", flags] => Op::Barrier(flags.parse().ok()?),
        ["field", offset] => Op::Field(offset.parse().ok()?),
        ["item", axis] => Op::Item(axis.parse().ok()?),
        ["fits", bytes] => Op::Fits(bytes.parse().ok()?),
        ["trips", number] => Op::Trips(number.parse().ok()?),
        ["gather", scale] => Op::Gather(scale.parse().ok()?),
        ["scatter", scale] => Op::Scatter(scale.parse().ok()?),
        ["guarded", kind, origin, ..] => {
            let kind = match kind {
                "load" => AccessKind::Load,
                "store" => AccessKind::Store,
                _ => AccessKind::Atomic(Atomic::from_name(kind.strip_prefix("atomic_")?)?),
            };
            let (origin, proven) = (parse_origin(origin)?, parts.contains(&"proven"));
            Op::Guarded(Access { kind, origin, volatile, ordering, proven })
        }
        _ => named(&PLAIN_OPS, word)
            .or_else(|| Binary::from_name(word).map(Op::Binary))
            .or_else(|| Unary::from_name(word).map(Op::Unary))
            .or_else(|| Cond::from_name(word).map(Op::Cmp))
            .or_else(|| Cast::from_name(word).map(Op::Cast))?,
    })
}

impl fmt::Display for ArgKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Value { bytes } => write!(f, "value.{bytes}"),
            Self::Aggregate { bytes, align } => write!(f, "aggregate.{bytes}.{align}"),
            Self::Pointer(space) => f.write_str(space.name()),
            Self::Image(kind, access) => {
                let (kind, access) = (name_of(&IMAGE_KINDS, kind), name_of(&IMAGE_ACCESSES, access));
                write!(f, "image.{}.{}", kind.unwrap_or_default(), access.unwrap_or_default())
            }
            Self::Sampler => f.write_str("sampler"),
            Self::Pipe(access) => write!(f, "pipe.{}", name_of(&IMAGE_ACCESSES, access).unwrap_or_default()),
            Self::Queue => f.write_str("queue"),
        }
    }
}

pub fn parse_arg_kind(word: &str) -> Option<ArgKind> {
    Some(match word.split('.').collect::<Vec<_>>()[..] {
        ["value", bytes] => ArgKind::Value { bytes: bytes.parse().ok()? },
        ["aggregate", bytes, align] => ArgKind::Aggregate { bytes: bytes.parse().ok()?, align: align.parse().ok()? },
        ["image", kind, access] => ArgKind::Image(named(&IMAGE_KINDS, kind)?, named(&IMAGE_ACCESSES, access)?),
        ["sampler"] => ArgKind::Sampler,
        ["pipe", access] => ArgKind::Pipe(named(&IMAGE_ACCESSES, access)?),
        ["queue"] => ArgKind::Queue,
        _ => ArgKind::Pointer(Space::from_name(word)?),
    })
}
