//! One thread's part in a launch: its launch context, and what helpers may ask of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::AtomicBool;

use davit_abi::{Blob, Bounds, Header, RECENT_REGIONS, SLACK, Site, Turns};
use davit_builtins::enqueue::{Call, ENQUEUE_FAILURE};
use davit_builtins::native::{Assertion, Env, Host};
use davit_ir::{ArgKind, MAX_ALIGNMENT, Space};

use crate::allocations::Pinned;
use crate::check::Watcher;
use crate::turns::{self, Rota};
use crate::{Launch, OutOfMemory, Region, Scratch, helpers};

pub(crate) struct Thread<'a> {
    pub launch: &'a Launch,
    /// Generated code and helpers write through this too, so no reference to it outlives a statement.
    pub header: *mut Header,
    pub watcher: Option<Box<RefCell<Watcher<'a>>>>,
    /// Its group has ended because the work-items reached different barriers.
    pub has_diverged: Cell<bool>,
    /// The first that has failed.
    pub assertion: OnceCell<Assertion>,
    rota: OnceCell<Box<Rota>>,
    pinned: RefCell<Pinned>,
}

impl<'a> Thread<'a> {
    #[inline(always)]
    pub fn new(launch: &'a Launch, scratch: &'a mut Scratch) -> Result<Self, OutOfMemory> {
        let below = launch.executable.blob.manifest.below + SLACK as u64;
        let start = scratch.reserve(below + MAX_ALIGNMENT + launch.local_end + SLACK as u64)?;
        // Variables and arguments are aligned by their offsets from the header.
        let header = start.map_addr(|start| (start + below as usize).next_multiple_of(MAX_ALIGNMENT as usize));
        let mut thread = Self {
            launch,
            header: header.cast(),
            watcher: None,
            has_diverged: Cell::new(false),
            assertion: OnceCell::new(),
            rota: OnceCell::new(),
            pinned: RefCell::default(),
        };
        if let Some(inspection) = launch.inspection.get() {
            thread.watcher = Some(Box::new(Watcher::new(launch, inspection, thread.own_regions())?.into()));
        }
        Ok(thread)
    }

    /// The thread whose launch context this is.
    ///
    /// # Safety
    /// The context must be one that [`Thread::prepare`] filled, and its thread must still be running.
    pub unsafe fn of(context: *mut Header) -> &'a Self {
        // SAFETY: `prepare` put an `Env` there, whose host is a `Thread`.
        unsafe { &*std::ptr::from_ref((*context.cast::<Env>()).host).cast() }
    }

    pub fn rota(&self) -> &Rota {
        self.rota.get_or_init(Box::default)
    }

    pub fn blob(&self) -> &'a Blob {
        &self.launch.executable.blob
    }

    /// Fills the launch context. `self` must not move afterwards.
    pub fn prepare(&self) {
        static NEVER: AtomicBool = AtomicBool::new(false);
        davit_system::code::synchronise();
        let (Launch { range, args, .. }, blob) = (self.launch, self.blob());
        // SAFETY: the scratch is ours, holds plain integers, and has room for the header and the arguments.
        let (header, words) = unsafe {
            (&mut *self.header, std::slice::from_raw_parts_mut(self.header.add(1).cast::<u64>(), args.len()))
        };
        header.stop = self.launch.stop.as_deref().unwrap_or(&NEVER).as_ptr() as u64;
        header.data = self.launch.data.address();
        [header.private, header.local] = self.own_regions().map(|region| [region.bytes, region.address]);
        (header.work_dim, header.at, header.has_own_copy) = (range.dims.into(), [0; 4], [0; _]);
        (header.global_size, header.global_offset, header.enqueued_local_size) =
            (range.global, range.offset, range.local);
        header.num_groups = [0, 1, 2].map(|dim| {
            if range.local[dim] == 1 { range.global[dim] } else { range.global[dim].div_ceil(range.local[dim]) }
        });
        header.unwatched = self.launch.inspection.get().map_or(u64::MAX, |inspection| inspection.unwatched);
        if blob.manifest.looks_up {
            header.recent = [Bounds::default(); RECENT_REGIONS];
        }
        words.copy_from_slice(args);
        for &(_, at) in blob.summary.args.iter().filter(|(kind, _)| *kind == ArgKind::Pointer(Space::Local)) {
            words[(at as usize - size_of::<Header>()) / 8] += self.header as u64;
        }
        const { assert!(size_of::<Env>() == std::mem::offset_of!(Header, stop)) };
        // SAFETY: the header starts with room for it.
        unsafe { self.header.cast::<Env>().write(Env { table: helpers::table(), host: self }) };
    }

    /// Runs a box of work-items. `origin` leaves out the global offset.
    ///
    /// # Safety
    /// The context must have been prepared, and the launch's regions must be valid.
    pub unsafe fn run(&self, group_id: [u64; 3], origin: [u64; 3], extent: [u64; 3]) {
        let offset = self.launch.range.offset;
        // SAFETY: the header and the local memory are ours, and the code is guarded.
        unsafe {
            let header = &mut *self.header;
            (header.group_id, header.origin, header.extent) =
                (group_id, [0, 1, 2].map(|dim| origin[dim] + offset[dim]), extent);
            if self.blob().variant.policy.zero_local {
                let [_, local] = self.own_regions();
                (local.address as *mut u8).write_bytes(0, local.bytes as usize);
            }
            if self.blob().manifest.kept.is_none() {
                return self.launch.executable.entry()(self.header);
            }
            header.turns = Turns::default();
            self.launch.executable.entry()(self.header);
            turns::join(self.header);
        }
    }

    /// Its private memory, and its local memory.
    fn own_regions(&self) -> [Region; 2] {
        let (context, [bytes, below], start) =
            (self.header as u64, self.blob().manifest.private, self.blob().summary.local_start);
        let local = Region { address: context + start, bytes: self.launch.local_end - start, writable: true };
        [Region { address: context - below, bytes, writable: true }, local]
    }

    /// The allocation that holds an address, if the kernel may read it; a writable one, if there is a choice.
    pub fn find(&self, address: u64) -> Option<Region> {
        let (regions, arguments) = (&self.launch.regions, self.header.wrapping_add(1) as u64);
        let by_value = Region { address: arguments, bytes: 8 * self.launch.args.len() as u64, writable: false };
        // Arguments overlap only where they wrap the same host memory, so the nearest is nearly always the one.
        let before = regions[..regions.partition_point(|region| region.address <= address)].iter().rev().copied();
        let others = self.own_regions().into_iter().chain(self.launch.data.regions()).chain([by_value]);
        let given = others.chain(before).find(|region| region.contains(address));
        given.or_else(|| self.pinned.borrow_mut().find(address, self.launch.allocations.as_deref()?))
    }

    /// The global id of a lane at a site.
    pub fn work_item(&self, site: &Site, lane: u32) -> [u64; 3] {
        // SAFETY: the header is ours.
        let (at, mut id, extent) = unsafe { ((*self.header).at, (*self.header).origin, (*self.header).extent) };
        let lane = match site {
            Site { in_trips: true, .. } => 0,
            Site { by_itself: true, .. } => at[3],
            _ => lane,
        };
        let place = [at[0] + u32::from(site.row[0]) + lane, at[1] + u32::from(site.row[1]), at[2]].map(u64::from);
        let nest = &self.launch.executable.nest;
        let place = if nest.linear { unravel(place[0], extent) } else { place };
        (0..3).for_each(|axis| id[nest.dims[axis]] += place[axis]);
        id
    }
}

/// The coordinates of a linear index in a box.
pub(crate) fn unravel(index: u64, extent: [u64; 3]) -> [u64; 3] {
    if index < extent[0] {
        return [index, 0, 0];
    }
    [index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]]
}

impl Host for Thread<'_> {
    fn readable(&self, address: u64) -> &[u8] {
        let rest = |region: Region| (region.address + region.bytes - address) as usize;
        // SAFETY: what a thread finds is valid while it runs.
        self.find(address)
            .map_or(&[], |region| unsafe { std::slice::from_raw_parts(address as *const u8, rest(region)) })
    }

    fn writable(&self, address: u64) -> Option<u64> {
        self.find(address).filter(|region| region.writable).map(|region| region.address + region.bytes - address)
    }

    fn call_device(&self, call: Call) -> i64 {
        self.launch.device.as_ref().map_or(ENQUEUE_FAILURE.into(), |device| device.answer(call))
    }

    fn print(&self, text: &[u8]) -> bool {
        self.launch.print(text);
        true
    }

    fn note_assertion(&self, assertion: Assertion) {
        self.assertion.get_or_init(|| assertion);
    }
}
