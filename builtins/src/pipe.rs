//! The memory of a pipe, which `lib/pipe.cl` works on, and the slow way to reserve packets in it.
//!
//! ```text
//! packet size, capacity, slots - 1 | the writers' word | the readers' word | a flag for each slot | the slots
//! ```
//!
//! Packets are numbered as they come, modulo 2^32, and each takes a slot of the ring. A commit sets the flags of the
//! slots that it has written, or clears those that it has read. An end's word holds a *limit*, below which it has seen
//! that the other end is done, and above that a signed *credit*: how many packets before the limit are still to be had.
//! So one atomic subtraction takes a packet. Only when the credit runs out does [`reserve`] read flags, to move the limit
//! on. Nobody waits, and kernels may use both ends at once.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::native::Env;

/// The most packets in a pipe, so that a count and its credit fit an `int`.
pub const MOST_PACKETS: u32 = 1 << 30;
/// `CLK_NULL_RESERVE_ID`. A valid one holds its first packet, and above that one more than its count.
const NO_RESERVATION: u64 = u64::MAX;

/// The offset of the word of each end, on cache lines of their own. The writers' is 0, and the readers' 1.
const WORDS: [usize; 2] = [128, 256];
const FLAGS: usize = 384;
/// The most flags that one call reads beyond those that it needs.
const LOOK_AHEAD: u32 = 4096;

fn slots(capacity: u32) -> u32 {
    capacity.next_power_of_two().max(32)
}

/// The size of a pipe's memory.
pub fn bytes(packet_bytes: u32, capacity: u32) -> u64 {
    FLAGS as u64 + u64::from(slots(capacity)) * (4 + u64::from(packet_bytes))
}

/// The first bytes of an empty pipe. The rest are zeros.
pub fn header(packet_bytes: u32, capacity: u32) -> Vec<u8> {
    let mut header = [packet_bytes, capacity, slots(capacity) - 1].map(u32::to_ne_bytes).concat();
    header.resize(WORDS[0], 0);
    header.extend(word(capacity, capacity).to_ne_bytes());
    header
}

fn word(credit: u32, limit: u32) -> u64 {
    u64::from(credit) << 32 | u64::from(limit)
}

/// The statements of a `read_pipe` or a `write_pipe`, in the library's OpenCL C. The pipe is `a`. The packet is at `b`,
/// or if it `is_reserved`, at `d`, with the reservation in `b` and the index in `c`.
pub fn transfer(writes: bool, is_reserved: bool, bytes: u64, align: u64) -> String {
    let (end, align) = (u32::from(!writes), 1 << (bytes | align | 128).trailing_zeros());
    let (own, place) = (if is_reserved { "d" } else { "b" }, "*(global packet *)((global uchar *)a + at)");
    let copy = if writes { format!("{place} = *(packet *){own}") } else { format!("*(packet *){own} = {place}") };
    let statements = match is_reserved {
        true => format!("long at = __davit_place_in_pipe(a, b, c); if (at < 0) return -1; {copy}"),
        false => format!(
            "long id = __davit_reserve_pipe(a, {end}, 1); if (id < 0) return -1; \
            long at = __davit_offset_in_pipe(a, id); {copy}; __davit_commit_packet(a, {end}, id)"
        ),
    };
    format!(
        "typedef struct __attribute__((aligned({align}))) {{ uchar bytes[{bytes}]; }} packet; \
        if (!__davit_fits_pipe(a, {bytes}UL)) return -1; {statements}; return 0"
    )
}

struct Pipe<'a> {
    capacity: u32,
    words: [&'a AtomicU64; 2],
    flags: &'a [AtomicU32],
}

impl<'a> Pipe<'a> {
    /// A wild pointer may have spoilt the header, so it is checked against the memory that there is.
    fn at(env: &Env<'a>, address: u64) -> Option<Self> {
        let bytes = env.host.writable(address).filter(|&bytes| bytes >= FLAGS as u64 && address.is_multiple_of(8))?;
        let start = address as *mut u8;
        // SAFETY: the header is in memory that the launch holds, is aligned, and is only read or touched atomically.
        let (capacity, words) = unsafe {
            (
                AtomicU32::from_ptr(start.add(4).cast()).load(Acquire),
                WORDS.map(|at| AtomicU64::from_ptr(start.add(at).cast())),
            )
        };
        let count = slots(capacity.min(MOST_PACKETS)) as usize;
        // SAFETY: likewise, since they fit.
        let flags = || unsafe { std::slice::from_raw_parts(start.add(FLAGS).cast(), count) };
        (FLAGS + 4 * count <= bytes as usize).then(|| Self { capacity, words, flags: flags() })
    }

    /// How many packets from an end's `limit` on, up to `most`, the other end is done with.
    fn done_after(&self, end: usize, limit: u32, most: u32) -> u32 {
        // A writer's packet needs the one that is a capacity before it to have been read.
        let (first, flag) = if end == 0 { (limit.wrapping_sub(self.capacity), 0) } else { (limit, 1) };
        // Beyond the other end's limit, a flag is of an earlier round.
        let known = (self.words[1 - end].load(Acquire) as u32).wrapping_sub(first).min(self.capacity);
        let is_done = |count: &u32| {
            self.flags[first.wrapping_add(*count) as usize & (self.flags.len() - 1)].load(Acquire) == flag
        };
        (0..known.min(most)).take_while(is_done).count() as u32
    }

    fn reserve(&self, end: usize, count: u32) -> u64 {
        // The limit for which flags have been read, and what they showed.
        let mut seen = None;
        let mut old = self.words[end].load(SeqCst);
        loop {
            // Each subtraction that failed has taken the credit further below zero.
            let (mut credit, mut limit) = (((old >> 32) as i32).max(0) as u32, old as u32);
            if credit < count {
                let known = seen.filter(|&(from, _)| from == limit).map(|(_, gained)| gained);
                let gained = known.unwrap_or_else(|| self.done_after(end, limit, count + LOOK_AHEAD));
                seen = Some((limit, gained));
                (credit, limit) = (credit + gained, limit.wrapping_add(gained));
            }
            let left = credit.checked_sub(count);
            match self.words[end].compare_exchange(old, word(left.unwrap_or(credit), limit), SeqCst, SeqCst) {
                Ok(_) => return left.map_or(NO_RESERVATION, |_| word(count + 1, limit.wrapping_sub(credit))),
                Err(newer) => old = newer,
            }
        }
    }
}

pub(crate) extern "C" fn reserve(env: &Env, pipe: u64, end: u32, count: u32) -> u64 {
    let pipe = Pipe::at(env, pipe).filter(|pipe| count <= pipe.capacity.min(MOST_PACKETS));
    pipe.map_or(NO_RESERVATION, |pipe| pipe.reserve(usize::from(end != 0), count))
}
