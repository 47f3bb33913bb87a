//! What kernels ask of the queues and events of the device, as `lib/enqueue.cl` words it.

use crate::native::{Env, Host};

/// An `ndrange_t`. A local size of zeros is left to the device.
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// A command for a queue.
pub struct Request<'a> {
    pub queue: u64,
    /// `None` if the list and its length do not agree, or it cannot be read.
    pub wait_list: Option<Vec<u64>>,
    pub wants_event: bool,
    /// `None` for a marker.
    pub block: Option<Block<'a>>,
}

/// A block to launch. Each slice runs to the end of its allocation, since only the block's kernel tells its length.
pub struct Block<'a> {
    pub flags: u64,
    pub range: Option<NdRange>,
    /// The address of the constant that names it.
    pub tag: u64,
    pub captures: &'a [u8],
    /// A word for each argument in local memory.
    pub local_sizes: &'a [u8],
}

/// Each is answered with a number.
pub enum Call<'a> {
    /// Gives the event, or 0 if none is wanted, or else a `CLK_*` error.
    Enqueue(Request<'a>),
    DefaultQueue,
    CreateUserEvent,
    Retain(u64),
    Release(u64),
    IsValid(u64),
    SetStatus(u64, i32),
    /// Gives 1 if the event has completed. Otherwise its times are to be stored at the address when it does.
    Profile(u64, u64),
    /// The nanoseconds of a command to its end, or with `true` to its completion.
    Time(u64, bool),
    Query(Query),
}

/// What may be asked about a block. The answers are the same for all.
pub enum Query {
    GroupSize,
    GroupMultiple,
    SubGroups(Option<NdRange>),
    SubGroupSize,
    MostSubGroups,
    ItemsForSubGroups(u64),
}

/// The whole words of some memory.
pub fn words(bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes)
}

fn words_at<const COUNT: usize>(host: &dyn Host, address: u64) -> Option<[u64; COUNT]> {
    let mut words = words(host.readable(address).get(..8 * COUNT)?);
    Some([(); COUNT].map(|()| words.next().unwrap_or(0)))
}

fn range_at(host: &dyn Host, address: u64) -> Option<NdRange> {
    let words: [u64; 10] = words_at(host, address)?;
    let [offset, global, local] = [1, 4, 7].map(|first| [0, 1, 2].map(|dim| words[first + dim]));
    Some(NdRange { dims: words[0] as u32, offset, global, local })
}

fn request_at(host: &dyn Host, address: u64, is_marker: bool) -> Request<'_> {
    let [queue, flags, range, count, list, wants_event, tag, captures, sizes] =
        words_at(host, address).unwrap_or_default();
    let readable = |address| if address == 0 { &[][..] } else { host.readable(address) };
    let wait_list = readable(list).get(..8 * (count as u32) as usize).filter(|_| (count == 0) == (list == 0));
    let block = || Block {
        flags,
        range: range_at(host, range),
        tag,
        captures: readable(captures),
        local_sizes: readable(sizes),
    };
    Request {
        queue,
        wait_list: wait_list.map(|list| words(list).collect()),
        wants_event: wants_event != 0,
        block: (!is_marker).then(block),
    }
}

pub(crate) extern "C" fn device_call(env: &Env, what: u32, a: u64, b: u64) -> i64 {
    env.host.call_device(match what {
        0 | 1 => Call::Enqueue(request_at(env.host, a, what == 1)),
        2 => Call::DefaultQueue,
        3 => Call::CreateUserEvent,
        4 => Call::Retain(a),
        5 => Call::Release(a),
        6 => Call::IsValid(a),
        7 => Call::SetStatus(a, b as i32),
        8 => Call::Profile(a, b),
        9 => Call::Time(a, b != 0),
        10 => Call::Query(Query::GroupSize),
        11 => Call::Query(Query::GroupMultiple),
        12 => Call::Query(Query::SubGroups(range_at(env.host, a))),
        13 => Call::Query(Query::SubGroupSize),
        14 => Call::Query(Query::MostSubGroups),
        _ => Call::Query(Query::ItemsForSubGroups(a)),
    })
}

/// The replacement text of a macro that OpenCL C 2.0 brought for pipes and enqueuing. The numbers are clang's, which
/// SPIR-V holds.
pub fn constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_SUCCESS" | "CL_COMPLETE" | "CLK_ENQUEUE_FLAGS_NO_WAIT" => "0",
        "CL_RUNNING" | "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" => "1",
        "CL_SUBMITTED" | "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" => "2",
        "CL_QUEUED" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        "CLK_NULL_QUEUE" => "0",
        "CLK_NULL_EVENT" => "__builtin_astype(-1L, clk_event_t)",
        "CLK_NULL_RESERVE_ID" => "__builtin_astype(-1L, reserve_id_t)",
        _ => return None,
    })
}

pub const OUT_OF_RESOURCES: i32 = -5;
pub const INVALID_ARG_SIZE: i32 = -51;
pub const INVALID_EVENT_WAIT_LIST: i32 = -57;
pub const EVENT_ALLOCATION_FAILURE: i32 = -100;
pub const ENQUEUE_FAILURE: i32 = -101;
pub const INVALID_QUEUE: i32 = -102;
pub const INVALID_NDRANGE: i32 = -160;
pub const DEVICE_QUEUE_FULL: i32 = -161;
/// `CLK_NULL_EVENT`.
pub const NO_EVENT: i64 = -1;
