//! What generated code calls: the slow paths of guards, the test that a group agrees on its barrier, and traps.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use davit_abi::{Header, Helper, Index, RECENT_REGIONS, Site};
use davit_builtins::native::{Assertion, FIRST_NATIVE, NATIVES};
use davit_ir::{Cast, Origin, Scalar, Trap, eval};

use crate::check::hooks;
use crate::fault::Stray;
use crate::thread::{Thread, unravel};
use crate::{Fault, FaultKind, turns};

/// The address of the helper table.
pub(crate) fn table() -> *const usize {
    static TABLE: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let mut table = vec![0; FIRST_NATIVE];
        table[Helper::Access as usize] = access as *const () as usize;
        table[Helper::Atomic as usize] = atomic as *const () as usize;
        table[Helper::Agree as usize] = agree as *const () as usize;
        table[Helper::Trap as usize] = trap as *const () as usize;
        table[Helper::Pause as usize] = turns::pause as *const () as usize;
        table[Helper::Join as usize] = turns::join as *const () as usize;
        hooks().into_iter().for_each(|(hook, address)| table[hook as usize] = address as usize);
        table.extend(NATIVES.iter().map(|native| (native.address)()));
        table
    });
    TABLE.as_ptr()
}

/// A guarded access whose quick test has failed.
struct Attempt<'a> {
    thread: &'a Thread<'a>,
    index: usize,
    site: &'a Site,
    base: u64,
    limit: u64,
}

impl<'a> Attempt<'a> {
    /// # Safety
    /// The arguments must be those that generated code passed.
    unsafe fn new(context: *mut Header, site: u32, base: u64, limit: u64) -> Self {
        // SAFETY: generated code passes its own context.
        let thread = unsafe { Thread::of(context) };
        Self { thread, index: site as usize, site: &thread.blob().manifest.sites[site as usize], base, limit }
    }

    /// The base, offset and limit by which to judge an offset: the site's own, or those that a look-up finds.
    fn locate(&self, offset: u64) -> Stray<'a> {
        let Self { site, base, limit, .. } = *self;
        if site.origin != Origin::Unknown || offset < limit {
            return Stray { site, base, offset, limit };
        }
        let address = base.wrapping_add(offset);
        let bounds = self.thread.find(address).unwrap_or_default().bounds(address);
        // SAFETY: the header is this thread's.
        unsafe { (*self.thread.header).recent[self.index % RECENT_REGIONS] = bounds };
        Stray {
            site,
            base: bounds.base,
            offset: bounds.offset,
            limit: if site.writes { bounds.writable } else { bounds.readable },
        }
    }

    /// Which of the `bytes` bytes at an offset are in range.
    fn in_range(&self, offset: u64, bytes: usize) -> Range<usize> {
        if offset < self.limit && bytes as u64 <= self.limit - offset {
            return 0..bytes;
        }
        let within = |byte: usize| {
            let found = self.locate(offset.wrapping_add(byte as u64));
            let start = i128::from(found.offset as i64) - byte as i128;
            let [from, to] = [-start, i128::from(found.limit) - start].map(|it| it.clamp(0, bytes as i128) as usize);
            from..to
        };
        // A look-up of the first byte misses an allocation that starts later.
        let first = within(0);
        if first.is_empty() && self.site.origin == Origin::Unknown { within(bytes - 1) } else { first }
    }

    fn report(&self, offset: u64, lane: u32) {
        let (thread, stray) = (self.thread, self.locate(offset));
        if let Some(kind) = stray.kind() {
            let item = || thread.work_item(self.site, lane);
            thread
                .launch
                .report(kind, || Fault::of_item(kind, thread.blob(), self.site.span, item(), &stray.describe()));
        }
    }

    /// A lane's share of the offset.
    fn lane_offset(&self, lane: u32) -> u64 {
        let Some(Index { extend, scale, stride }) = self.site.index else { return 0 };
        let (slot, step) = stride.map_or((lane as usize, 0), |stride| (0, stride.wrapping_mul(lane.into())));
        // SAFETY: the header is this thread's, and holds this many indices of this width.
        let index = unsafe {
            let indices = &raw const (*self.thread.header).indices;
            if extend.is_some() { indices.cast::<i32>().add(slot).read().into() } else { (*indices).0[slot] as i64 }
        };
        let index = match (extend, index.wrapping_add(step)) {
            (Some(Cast::Sext), index) => (index as i32).into(),
            (Some(_), index) => (index as u32).into(),
            (None, index) => index,
        };
        index.wrapping_mul(scale) as u64
    }

    /// Moves one lane's bytes that are in range, and reads the rest as zero.
    fn move_lane(&self, offset: u64, lane: u32) {
        let Site { element_bytes, elements, lanes, writes, .. } = *self.site;
        let (size, mut is_stray) = (usize::from(element_bytes), false);
        for element in 0..usize::from(elements) {
            let offset = offset.wrapping_add((element * size) as u64);
            let part = self.in_range(offset, size);
            is_stray |= part.len() < size;
            let memory = self.base.wrapping_add(offset).wrapping_add(part.start as u64) as *mut u8;
            // SAFETY: `values` has room for all lanes of the largest vector, and this part of memory is in range.
            unsafe {
                let values = (&raw mut (*self.thread.header).values).cast::<u8>();
                let value = values.add((element * usize::from(lanes) + lane as usize) * size);
                if !writes {
                    value.write_bytes(0, size);
                }
                match writes {
                    _ if part.is_empty() => {}
                    true => memory.copy_from(value.add(part.start), part.len()),
                    false => value.add(part.start).copy_from(memory, part.len()),
                }
            }
        }
        if is_stray {
            self.report(offset, lane);
        }
    }

    /// Makes an atomic access to the bytes of a word that are in range. The others count as zero, and stay as they are.
    fn update(&self, offset: u64, operands: [u64; 2]) -> u64 {
        let (op, size) = (self.site.atomic.expect("the site is atomic"), usize::from(self.site.element_bytes));
        let (address, part) = (self.base.wrapping_add(offset), self.in_range(offset, size));
        if part.is_empty() || !address.is_multiple_of(size as u64) {
            self.report(offset, 0);
            return 0;
        }
        let inside = u64::MAX >> (64 - 8 * part.len()) << (8 * part.start);
        let result = |word: u64| eval::atomic(op, Scalar::int(size as u32), word & inside, &operands);
        let next = |word: u64| self.site.writes.then(|| word & !inside | result(word) & inside);
        // SAFETY: an aligned word lies in one page, so it all exists. What is out of range is put back atomically.
        let (Ok(old) | Err(old)) = unsafe {
            if size == 8 {
                AtomicU64::from_ptr(address as *mut u64).fetch_update(SeqCst, SeqCst, next)
            } else {
                let next = |word: u32| next(word.into()).map(|word| word as u32);
                let old = AtomicU32::from_ptr(address as *mut u32).fetch_update(SeqCst, SeqCst, next);
                old.map(u64::from).map_err(u64::from)
            }
        };
        if result(old) & !inside != 0 {
            self.report(offset, 0);
        }
        old & inside
    }
}

unsafe extern "C" fn access(context: *mut Header, site: u32, base: u64, offset: u64, limit: u64, mut lanes: u64) {
    // SAFETY: only generated code has this function's address.
    let attempt = unsafe { Attempt::new(context, site, base, limit) };
    while lanes != 0 {
        let lane = lanes.trailing_zeros();
        attempt.move_lane(offset.wrapping_add(attempt.lane_offset(lane)), lane);
        lanes &= lanes - 1;
    }
}

unsafe extern "C" fn atomic(context: *mut Header, site: u32, base: u64, offset: u64, limit: u64) -> u64 {
    // SAFETY: only generated code has this function's address, and the header is this thread's.
    let (attempt, operands) =
        unsafe { (Attempt::new(context, site, base, limit), [0, 1].map(|at| (*context).values[0].0[at])) };
    attempt.update(offset, operands)
}

unsafe extern "C" fn agree(context: *mut Header, site: u32, states: *const u32, count: u32) -> u32 {
    // SAFETY: only generated code has this function's address, and it passes a state for each work-item.
    let (thread, states) = unsafe { (Thread::of(context), std::slice::from_raw_parts(states, count as usize)) };
    let (least, most) =
        states.iter().fold((u32::MAX, 0), |(least, most), &state| (least.min(state.wrapping_sub(1)), most.max(state)));
    if most == 0 || least + 1 == most {
        return most;
    }
    thread.has_diverged.set(true);
    thread.launch.report(FaultKind::DivergentBarrier, || {
        // SAFETY: the header is this thread's.
        let (origin, extent) = unsafe { ((*context).origin, (*context).extent) };
        let place = unravel(states.iter().position(|&state| state == most).unwrap_or(0) as u64, extent);
        let sites = &thread.blob().manifest.sites[site as usize..];
        let (here, there) = (sites[most as usize].span, sites[least as usize + 1].span);
        let what = format!("reached this barrier while others of its group reached the one on line {}", there.line);
        Fault::of_item(
            FaultKind::DivergentBarrier,
            thread.blob(),
            here,
            [0, 1, 2].map(|dim| origin[dim] + place[dim]),
            &what,
        )
    });
    0
}

unsafe extern "C" fn trap(context: *mut Header, site: u32, reason: u32, x: u64, y: u64, z: u64) {
    // SAFETY: only generated code has this function's address.
    let thread = unsafe { Thread::of(context) };
    let trap = Trap::ALL[reason as usize & 0xFF];
    let kind = if trap.is_fatal() { FaultKind::Trap } else { FaultKind::Misuse };
    thread.launch.report(kind, || {
        let (blob, id) = (thread.blob(), [x, y, z]);
        let what = match (trap, thread.assertion.get()) {
            (Trap::Assertion, Some(Assertion { condition, file, line })) => {
                let what = format!("failed the assertion `{condition}`");
                return Fault::at(FaultKind::Trap, blob, (file.clone(), *line, 1), id, &what);
            }
            (Trap::TooDeep, _) => format!("went past this function's limit of {} nested calls", reason >> 8),
            (Trap::Reservation, _) => "used a pipe with a reservation that is not valid; the call did nothing".into(),
            (Trap::PacketIndex, _) => "named a packet beyond those that it had reserved; the call did nothing".into(),
            (Trap::PacketSize, _) => "used a type that is larger than its pipe's packets; the call did nothing".into(),
            _ => "reached a trap".into(),
        };
        Fault::of_item(kind, blob, blob.manifest.sites[site as usize].span, id, &what)
    });
}
