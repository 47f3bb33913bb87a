//! The slow paths of guards, and the test that a group agrees on its barrier. Generated code calls these.

use std::sync::LazyLock;

use davit_builtins::native::{FIRST_NATIVE, NATIVES};
use davit_compiler::abi::{Header, Helper, Index, RECENT_REGIONS, Site};
use davit_ir::{Cast, Origin};

use crate::check::HOOKS;
use crate::fault::Stray;
use crate::thread::{Thread, unravel};
use crate::{Fault, FaultKind};

/// The address of the helper table.
pub(crate) fn table() -> *const usize {
    static TABLE: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let mut table = vec![0; FIRST_NATIVE];
        table[Helper::Access as usize] = access as *const () as usize;
        table[Helper::Resolve as usize] = resolve as *const () as usize;
        table[Helper::Agree as usize] = agree as *const () as usize;
        HOOKS.into_iter().for_each(|(hook, address)| table[hook as usize] = address as usize);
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

    /// The address of `bytes` bytes at an offset, if they are in range.
    fn address(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        let Stray { base, offset, limit, .. } = self.locate(offset);
        (offset < limit && limit - offset >= bytes as u64).then(|| (base + offset) as *mut u8)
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

    /// Moves one lane's elements that are in range, and reads the rest as zero.
    fn move_lane(&self, offset: u64, lane: u32) {
        let Site { element_bytes, elements, lanes, grain, writes, .. } = *self.site;
        let (size, grain, mut is_stray) = (usize::from(element_bytes), usize::from(grain), false);
        for at in (0..size * usize::from(elements)).step_by(grain) {
            let memory = self.address(offset.wrapping_add(at as u64), grain);
            is_stray |= memory.is_none();
            // SAFETY: `values` has room for all lanes of the largest vector, and `memory` is in range.
            unsafe {
                let value = (&raw mut (*self.thread.header).values)
                    .cast::<u8>()
                    .add((at / size * usize::from(lanes) + lane as usize) * size + at % size);
                match (memory, writes) {
                    (Some(memory), true) => memory.copy_from(value, grain),
                    (Some(memory), false) => value.copy_from(memory, grain),
                    (None, _) => value.write_bytes(0, grain),
                }
            }
        }
        if is_stray {
            self.report(offset, lane);
        }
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

unsafe extern "C" fn resolve(context: *mut Header, site: u32, base: u64, offset: u64, limit: u64) -> *mut u8 {
    // SAFETY: only generated code has this function's address.
    let attempt = unsafe { Attempt::new(context, site, base, limit) };
    let bytes = attempt.site.element_bytes.into();
    attempt.address(offset, bytes).filter(|address| address.addr().is_multiple_of(bytes)).unwrap_or_else(|| {
        attempt.report(offset, 0);
        // SAFETY: the header is this thread's, and nothing else is waiting in `values`.
        unsafe {
            (*context).values[0].0[0] = 0;
            (&raw mut (*context).values).cast()
        }
    })
}

unsafe extern "C" fn agree(context: *mut Header, site: u32, states: *const u32, count: u32) -> u32 {
    // SAFETY: only generated code has this function's address, and it passes a state for each work-item.
    let (thread, states) = unsafe { (Thread::of(context), std::slice::from_raw_parts(states, count as usize)) };
    let (least, most) =
        states.iter().fold((u32::MAX, 0), |(least, most), &state| (least.min(state.wrapping_sub(1)), most.max(state)));
    if most == 0 || least + 1 == most {
        return most;
    }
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
