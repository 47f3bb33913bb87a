//! A launch: what its threads share, and how its index space is cut into units and boxes.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use davit_abi::{ALIGN, Bounds, Header, NdRange, SMALL_ID, Schedule};
use davit_builtins::enqueue::Call;
use davit_ir::{ArgKind, MAX_ALIGNMENT, Space};
use davit_system::floats::DefaultFloatState;
use smallvec::SmallVec;

use crate::check::{Finding, Inspection, Subject, Touched};
use crate::shuffle::shuffled;
use crate::thread::{Thread, unravel};
use crate::{Allocations, Arg, Executable, Fault, FaultKind, ProgramData, Region, Scratch, privatised};

/// The queues and events of the device, as one launch sees them.
pub trait DeviceSide: Send + Sync {
    fn answer(&self, call: Call) -> i64;
}

/// What a launch works on.
pub struct Bindings<'a> {
    pub range: NdRange,
    /// One for each of the kernel's arguments, of the right kind and size.
    pub args: &'a [Arg<'a>],
    pub data: Arc<ProgramData>,
    /// What else the kernel may reach through pointers that it loads.
    pub allocations: Option<Arc<dyn Allocations>>,
    /// Takes the output of `printf`, in whole calls.
    pub write_output: fn(&[u8]),
    /// Once set, the launch ends soon, if its variant is stoppable or its code can spin. In that case the launch sets
    /// it too when it fails, so no other launch may have the same.
    pub stop: Option<Arc<AtomicBool>>,
}

/// What a launch leaves besides its stores.
#[derive(Debug, Default)]
struct Outcome {
    /// The gravest fault, if any.
    fault: Option<Fault>,
    /// The output of `printf` that has not been written yet.
    printed: Vec<u8>,
    /// The launch was stopped by its own failure.
    is_abandoned: bool,
}

/// The most output that a launch holds back.
pub const PRINTF_BYTES: usize = 16 << 20;

/// A launch, ready to run. Threads share it.
pub struct Launch {
    pub(crate) executable: Arc<Executable>,
    pub(crate) range: NdRange,
    pub(crate) data: Arc<ProgramData>,
    /// What follows the header in the launch context. The base of a local argument is its offset from the context.
    pub(crate) args: SmallVec<[u64; 24]>,
    /// The offset from the context at which local memory ends.
    pub(crate) local_end: u64,
    /// The arguments' allocations, by address, if the code may look for them.
    pub(crate) regions: Vec<Region>,
    pub(crate) allocations: Option<Arc<dyn Allocations>>,
    pub(crate) device: Option<Arc<dyn DeviceSide>>,
    write_output: fn(&[u8]),
    pub(crate) stop: Option<Arc<AtomicBool>>,
    pub(crate) inspection: OnceLock<Box<Inspection>>,
    /// The seed of the order of its groups, if that is shuffled.
    seed: Option<u64>,
    /// The units along each axis; for groups, along each dimension.
    grid: [u64; 3],
    /// One more than the gravest kind of fault so far.
    gravity: AtomicU8,
    outcome: Mutex<Outcome>,
    /// Spares the lock to a launch that has neither printed nor failed.
    has_outcome: AtomicBool,
}

impl Launch {
    /// `executable` was made for the [`crate::variant`] of these bindings.
    pub fn new(executable: Arc<Executable>, bindings: Bindings) -> Self {
        let Bindings { range, data, stop, allocations, write_output, .. } = bindings;
        let (summary, manifest) = (&executable.blob.summary, &executable.blob.manifest);
        let mut local_end = summary.local_start + summary.local_bytes;
        let mut args = SmallVec::new();
        for (arg, &(_, at)) in bindings.args.iter().zip(&summary.args) {
            let words = |Bounds { base, offset, readable, writable }| [base, offset, readable, writable];
            args.resize((at as usize - size_of::<Header>()) / 8, 0);
            match *arg {
                Arg::Bytes(bytes) => args.extend(
                    bytes.chunks(8).map(|word| word.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))),
                ),
                Arg::Pointer { address, within } => args.extend(words(within.bounds(address))),
                Arg::Local(bytes) => {
                    // The size of an array is a multiple of its elements' alignment, whatever their type asks for.
                    let base = local_end.next_multiple_of((1 << (bytes | MAX_ALIGNMENT).trailing_zeros()).max(ALIGN));
                    args.extend(words(Bounds { base, offset: 0, readable: bytes, writable: bytes }));
                    local_end = base + bytes;
                }
                Arg::Image(image) => {
                    args.extend(words(image.argument().pixels).into_iter().chain(image.argument().fields))
                }
                Arg::Sampler(_) => {}
            }
        }
        let mut regions = vec![];
        if manifest.looks_up {
            regions.extend(bindings.args.iter().filter_map(Arg::region));
            regions.sort_unstable_by_key(|region| (region.address, region.writable, region.bytes));
        }
        let grid = match executable.blob.variant.schedule {
            Schedule::Flat { .. } => {
                executable.nest.dims.map(|dim| range.global[dim].div_ceil(manifest.step[dim].into()))
            }
            _ => [0, 1, 2].map(|dim| range.global[dim].div_ceil(range.local[dim])),
        };
        let (gravity, outcome, has_outcome) = Default::default();
        let stop = stop.or_else(|| manifest.can_spin.then(Arc::default));
        Self {
            executable,
            range,
            data,
            args,
            local_end,
            regions,
            stop,
            allocations,
            device: None,
            write_output,
            inspection: OnceLock::new(),
            seed: None,
            grid,
            gravity,
            outcome,
            has_outcome,
        }
    }

    pub fn work_items(&self) -> u64 {
        self.range.global.iter().fold(1u64, |items, &size| items.saturating_mul(size))
    }

    /// Lets code that has checks make them, before its one run. `subjects` has an entry for each argument; `others`
    /// are what it may reach through stored pointers.
    pub fn inspect(&self, subjects: Vec<Option<Subject>>, others: Vec<Subject>) {
        let others = self.data.regions().into_iter().map(Subject::plain).chain(others).collect();
        self.inspection
            .get_or_init(|| Box::new(Inspection::new(&self.executable.blob, self.work_items(), subjects, others)));
    }

    /// The offset in local memory, and the size, of each local variable and argument of code that has checks.
    pub(crate) fn local_objects(&self) -> impl Iterator<Item = (u64, u64)> {
        let blob = &self.executable.blob;
        let arguments = blob.summary.args.iter().filter(|(kind, _)| *kind == ArgKind::Pointer(Space::Local));
        let bounds = arguments.map(|&(_, at)| &self.args[(at as usize - size_of::<Header>()) / 8..]);
        let arguments = bounds.map(|bounds| (bounds[0] - blob.summary.local_start, bounds[2]));
        blob.manifest.probes.local_variables.iter().copied().chain(arguments)
    }

    /// Lets its code enqueue.
    pub fn connect(&mut self, device: Arc<dyn DeviceSide>) {
        self.device = Some(device);
    }

    /// Has code that was made for [`crate::Policy::in_groups`] run them in a shuffled order.
    pub fn shuffle(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    /// What the checks found, and what the kernel touched through each argument, once every unit has run.
    pub fn take_findings(&self) -> (Vec<Finding>, Vec<Touched>) {
        self.inspection.get().map(|inspection| inspection.finish()).unwrap_or_default()
    }

    /// The launch is this many independent units of about equal size, in the order of their memory.
    pub fn units(&self) -> u64 {
        self.grid.iter().product()
    }

    /// Runs some ranges of units, of about equal length, in the default floating-point state, and restores the caller's.
    /// After a fault that fails the command, it returns at once.
    ///
    /// # Safety
    /// Every region of the bindings must still be valid memory.
    pub unsafe fn run(&self, pieces: &mut dyn Iterator<Item = Range<u64>>, scratch: &mut Scratch) {
        let Ok(thread) = Thread::new(self, scratch) else { return self.report_no_memory() };
        thread.prepare();
        let _state = DefaultFloatState::enter();
        if self.seed.is_some() || self.inspection.get().is_some() {
            let due = pieces.flatten().take_while(|_| !self.has_failed());
            let groups = due.map(|unit| self.seed.map_or(unit, |seed| shuffled(unit, self.units(), seed)));
            // SAFETY: the caller's promise.
            return unsafe { self.run_groups(groups, &thread) };
        }
        let Some(first) = pieces.next() else { return };
        let units = || (first.end - first.start).saturating_mul(1 + pieces.size_hint().1.unwrap_or(0) as u64);
        let items = || (self.range.global.iter().product::<u64>() / self.units()).saturating_mul(units());
        // SAFETY: the copies last to the end of this function, and the caller vouches for the buffers.
        let _copies = (!self.executable.blob.manifest.privatised.is_empty())
            .then(|| unsafe { privatised::redirect(&thread, items()) });
        for piece in std::iter::once(first).chain(pieces).take_while(|_| !self.has_failed()) {
            // SAFETY: the caller's promise.
            unsafe { self.run_boxes(piece, &thread) };
        }
    }

    /// Runs a range of units in as few calls of the code as it can.
    unsafe fn run_boxes(&self, units: Range<u64>, thread: &Thread) {
        let is_flat = matches!(self.executable.blob.variant.schedule, Schedule::Flat { .. });
        let [columns, rows, _] = self.grid;
        let mut left = units.end - units.start;
        let mut at = if units.start < columns {
            [units.start, 0, 0]
        } else {
            [units.start % columns, units.start / columns % rows, units.start / columns / rows]
        };
        while left > 0 && !self.has_failed() {
            let size = if is_flat { self.largest_box(at, left) } else { [1, 1] };
            let (origin, extent) = if is_flat { self.tile(at, size) } else { self.group(at) };
            // SAFETY: the caller vouches for the regions, and the box lies within the index space.
            unsafe { thread.run(at, origin, extent) };
            left -= size[0] * size[1];
            at = match (at[0] + size[0] < columns, at[1] + size[1] < rows) {
                (true, _) => [at[0] + size[0], at[1], at[2]],
                (false, true) => [0, at[1] + size[1], at[2]],
                (false, false) => [0, 0, at[2] + 1],
            };
        }
    }

    /// Runs the groups of code that can spin, until none is left. The launch's threads share `next_group`, which
    /// starts at 0, so groups start in order and no thread holds one that it has not started. A fault that fails
    /// the command stops them all, since they may be waiting for what the faulty one was to do.
    ///
    /// # Safety
    /// As for [`Launch::run`].
    pub unsafe fn run_in_order(&self, next_group: &AtomicU64, scratch: &mut Scratch) {
        let Ok(thread) = Thread::new(self, scratch) else { return self.report_no_memory() };
        thread.prepare();
        let (_state, count) = (DefaultFloatState::enter(), self.units());
        let tickets = std::iter::repeat_with(|| next_group.fetch_add(1, Relaxed));
        // SAFETY: the caller's promise.
        unsafe { self.run_groups(tickets.take_while(|&group| group < count && !self.is_stopped()), &thread) };
    }

    /// Runs the groups with these linear ids, one by one.
    unsafe fn run_groups(&self, groups: impl Iterator<Item = u64>, thread: &Thread) {
        let watcher = || thread.watcher.as_ref().map(|watcher| watcher.borrow_mut());
        for group in groups {
            let id = unravel(group, self.grid);
            let (origin, extent) = self.group(id);
            watcher().into_iter().for_each(|mut watcher| watcher.begin_group(id, extent));
            // SAFETY: the caller vouches for the regions, and the group lies within the index space.
            unsafe { thread.run(id, origin, extent) };
            let was_cut_short = !thread.has_diverged.take() && self.is_stopped();
            watcher().filter(|_| !was_cut_short).into_iter().for_each(|mut it| it.end_group(self.has_failed()));
        }
        if watcher().is_some_and(|mut watcher| watcher.finish().is_err()) {
            self.report_no_memory();
        }
    }

    /// Fails the launch, for want of memory for a thread's part in it.
    pub fn report_no_memory(&self) {
        let (kind, what) = (FaultKind::OutOfMemory, "could not get the private and local memory that it needs");
        self.report(kind, || Fault::of_launch(kind, &self.executable.blob, what));
    }

    /// The columns and rows of the largest box that starts at a unit and has at most `left`.
    fn largest_box(&self, at: [u64; 3], left: u64) -> [u64; 2] {
        /// No step is longer than 64, so this many keep an extent small.
        const MOST: u64 = SMALL_ID / 128;
        let columns = (self.grid[0] - at[0]).min(left).min(MOST);
        [
            columns,
            if columns == self.grid[0] && left > columns {
                (left / columns).min(self.grid[1] - at[1]).min(MOST)
            } else {
                1
            },
        ]
    }

    /// The first work-item, less the global offset, and the extent of a box of units.
    fn tile(&self, at: [u64; 3], size: [u64; 2]) -> ([u64; 3], [u64; 3]) {
        // This goes by dimension, and names each value, since an array built in memory would stall the loads that follow.
        let (dims, steps) = (self.executable.nest.dims, self.executable.blob.manifest.step);
        let along = |dim: usize| {
            let (first, count) = match dim {
                _ if dims[0] == dim => (at[0], size[0]),
                _ if dims[1] == dim => (at[1], size[1]),
                _ => (at[2], 1),
            };
            let step = u64::from(steps[dim]);
            (first * step, (count * step).min(self.range.global[dim] - first * step))
        };
        let (x, y, z) = (along(0), along(1), along(2));
        ([x.0, y.0, z.0], [x.1, y.1, z.1])
    }

    /// The same for a group.
    fn group(&self, id: [u64; 3]) -> ([u64; 3], [u64; 3]) {
        let NdRange { global, local, .. } = &self.range;
        let origin = [0, 1, 2].map(|dim| id[dim] * local[dim]);
        (origin, [0, 1, 2].map(|dim| local[dim].min(global[dim] - origin[dim])))
    }

    fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Relaxed))
    }

    fn has_failed(&self) -> bool {
        self.gravity.load(Relaxed) > FaultKind::StrayWrite as u8 + 1 || self.is_stopped()
    }

    fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.has_outcome.store(true, Relaxed);
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the text of one call of `printf`, or writes it out with all before it if the buffer has no room.
    pub(crate) fn print(&self, text: &[u8]) {
        let printed = &mut self.outcome().printed;
        if printed.len() + text.len() <= PRINTF_BYTES && printed.try_reserve(text.len()).is_ok() {
            printed.extend_from_slice(text);
        } else {
            (self.write_output)(printed);
            (self.write_output)(text);
            printed.clear();
        }
    }

    /// Keeps a fault if it is the first of its gravity. What follows the one that stops the launch is no news.
    pub(crate) fn report(&self, kind: FaultKind, fault: impl FnOnce() -> Fault) {
        if self.gravity.load(Relaxed) <= kind as u8 {
            let mut outcome = self.outcome();
            if !outcome.is_abandoned && self.gravity.fetch_max(kind as u8 + 1, Relaxed) <= kind as u8 {
                let fault = outcome.fault.insert(fault());
                if kind <= FaultKind::Trap {
                    davit_system::debugger::report(&fault.message, fault.global_id);
                }
            }
            if let Some(stop) =
                self.stop.as_ref().filter(|_| kind > FaultKind::StrayWrite && self.executable.can_spin())
            {
                outcome.is_abandoned |= !stop.swap(true, Relaxed);
            }
        }
    }

    /// Writes what is left of the output and takes the gravest fault, once every unit has run. The launch can then
    /// run again.
    pub fn finish(&self) -> Option<Fault> {
        if self.is_stopped() {
            self.report(FaultKind::Stopped, || {
                Fault::of_launch(FaultKind::Stopped, &self.executable.blob, "was stopped")
            });
        }
        if !self.has_outcome.load(Relaxed) {
            return None;
        }
        self.gravity.store(0, Relaxed);
        let Outcome { fault, printed, is_abandoned } = std::mem::take(&mut *self.outcome());
        self.has_outcome.store(false, Relaxed);
        self.stop.iter().filter(|_| is_abandoned).for_each(|stop| stop.store(false, Relaxed));
        if !printed.is_empty() {
            (self.write_output)(&printed);
        }
        fault
    }
}
