//! The state of one thread's checks, and the functions by which generated code reaches it.

use std::cell::RefMut;

use davit_abi::{Act, Check, Header, Hook, Probe};
use davit_ir::{Origin, Span};

use super::access::Located;
use super::call::{Call, Key};
use super::findings::{Finding, Findings};
use super::footprint::Hull;
use super::group::Group;
use super::races::{History, Race};
use super::records::Layout;
use super::variables::Variables;
use super::{Inspection, Unset};
use crate::thread::{Thread, unravel};
use crate::{Launch, OutOfMemory, Region};

pub(crate) fn hooks() -> [(Hook, *const ()); 3] {
    let access = access as *const ();
    #[cfg(target_arch = "x86_64")]
    let access = if has_avx2() { access_with_avx2 as *const () } else { access };
    [(Hook::Load, access), (Hook::Store, access), (Hook::Event, event as *const ())]
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

pub(crate) struct Watcher<'a> {
    pub(super) launch: &'a Launch,
    pub(super) inspection: &'a Inspection,
    pub(super) probes: &'a [Probe],
    pub(super) private: Region,
    pub(super) local: Region,
    /// Of all the thread's memory, from the private to the local.
    pub(super) unset: Unset,
    /// They are kept only if the kernel `looks_up`.
    pub(super) variables: Variables,
    looks_up: bool,
    pub(super) local_history: Option<History>,
    pub(super) group: Group,
    /// The ranges of what it has added to each argument's footprints.
    pub(super) hulls: Vec<[Hull; 2]>,
    /// The results of hooks may be other than zero.
    pub(super) has_results: bool,
    /// The last pixels were read through a linear filter.
    pub(super) is_filtering: bool,
    /// For each work-item, its last load that gave uninitialised bytes. It is empty until the group has one.
    pub(super) unset_loads: Vec<Option<(Key, Located<'a>)>>,
    /// The races of the current call.
    pub(super) races: Vec<Race>,
    /// There was no memory for the history or the footprint of a buffer.
    pub(super) is_starved: bool,
    findings: Findings,
}

impl<'a> Watcher<'a> {
    pub fn new(
        launch: &'a Launch,
        inspection: &'a Inspection,
        [private, local]: [Region; 2],
    ) -> Result<Self, OutOfMemory> {
        let own = Region { bytes: local.address + local.bytes - private.address, ..private };
        let probes = &launch.executable.blob.manifest.probes.all;
        let history = |usage| History::new(usage, Layout::local(usage, &launch.range), local, probes.len());
        let looks_up = probes.iter().any(|probe| probe.act.is_access() && probe.origin == Origin::Unknown);
        let mut variables = Variables::default();
        if looks_up {
            launch.local_objects().for_each(|(offset, bytes)| variables.declare(local.address + offset, bytes));
        }
        Ok(Self {
            variables,
            looks_up,
            launch,
            inspection,
            probes,
            private,
            local,
            unset: Unset::of_thread(own)?,
            local_history: inspection.local_usage.as_ref().map(history).transpose()?,
            group: Group::default(),
            hulls: inspection.empty_hulls(),
            is_filtering: false,
            has_results: true,
            unset_loads: Vec::new(),
            races: Vec::new(),
            is_starved: false,
            findings: Findings::default(),
        })
    }

    /// Hands over what it has seen. The error says that it could not see all.
    pub fn finish(&mut self) -> Result<(), OutOfMemory> {
        self.inspection.merge(std::mem::take(&mut self.findings), &self.hulls);
        if self.is_starved { Err(OutOfMemory) } else { Ok(()) }
    }

    /// The shadow of some private memory, which other work-items use while its owners pause.
    pub fn set_aside(&self, address: u64, bytes: u64) -> Vec<u64> {
        (0..bytes).step_by(64).map(|done| self.unset.word_from(address + done)).collect()
    }

    pub fn put_back(&self, address: u64, bytes: u64, shadow: &[u64]) {
        for (done, &word) in (0..bytes).step_by(64).zip(shadow) {
            self.unset.put(address + done, (bytes - done).min(64), word);
        }
    }

    /// The id and the extent of the group with this linear id.
    pub(super) fn place_of(&self, group: u64) -> ([u64; 3], [u64; 3]) {
        let range = &self.launch.range;
        let id = unravel(group, [0, 1, 2].map(|dim| range.global[dim].div_ceil(range.local[dim])));
        (
            id,
            [0, 1, 2]
                .map(|dim| range.local[dim].min(range.global[dim].saturating_sub(id[dim] * range.local[dim])).max(1)),
        )
    }

    pub(super) fn global_id(&self, group: u64, item: u64) -> [u64; 3] {
        let ((id, extent), range) = (self.place_of(group), &self.launch.range);
        [0, 1, 2].map(|dim| range.offset[dim] + id[dim] * range.local[dim] + unravel(item, extent)[dim])
    }

    /// Such as "work-item (3, 1)".
    pub(super) fn name_item(&self, group: u64, item: u64) -> String {
        let id = self.global_id(group, item).map(|it| it.to_string());
        match self.launch.range.dims as usize {
            1 => format!("work-item {}", id[0]),
            dims => format!("work-item ({})", id[..dims].join(", ")),
        }
    }

    /// Counts a bug at a probe, which may involve `other`. The first time, `describe` says what the work-item did, and
    /// gives any notes.
    #[cold]
    pub(super) fn report(
        &mut self,
        check: Check,
        key: Key,
        other: Option<Span>,
        describe: impl FnOnce(&Self) -> (String, Vec<(Span, String)>),
    ) {
        let (span, group) = (self.probes[key.probe].span, self.group.number);
        if self.inspection.checks.has(check) && !self.findings.count(check, span, other) {
            let ((what, notes), item) = (describe(self), key.item as u64);
            let message = format!("{} {what}", self.name_item(group, item));
            let finding =
                Finding { check, span, other, message, notes, global_id: self.global_id(group, item), count: 1 };
            davit_system::debugger::report(&finding.message, finding.global_id);
            self.findings.add(group, finding);
        }
    }
}

/// # Safety
/// The arguments must be what instrumented code passed.
#[inline(always)]
unsafe fn begin<'a>(context: *mut Header, active: u64, varying: u64) -> Option<(RefMut<'a, Watcher<'a>>, Call<'a>)> {
    // SAFETY: the caller's promise.
    let (thread, call) = unsafe { (Thread::of(context), Call::new(context, active, varying)) };
    let mut watcher = thread.watcher.as_ref().filter(|_| active != 0)?.borrow_mut();
    watcher.resume(call.lowest.item);
    Some((watcher, call))
}

/// Defines the hook of loads and stores, into which all its usual work is inlined.
macro_rules! access_hook {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        unsafe extern "C" fn $name(context: *mut Header, active: u64, varying: u64) {
            // SAFETY: only generated code has this function's address, and it passes the bounds that guard the access.
            unsafe {
                if let Some((mut watcher, mut call)) = begin(context, active, varying) {
                    watcher.access(&mut call);
                }
            }
        }
    };
}

access_hook!(access);
access_hook!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    access_with_avx2
);

unsafe extern "C" fn event(context: *mut Header, active: u64, varying: u64) {
    // SAFETY: only generated code has this function's address.
    let (thread, begun) = unsafe { (Thread::of(context), begin(context, active, varying)) };
    let Some((mut watcher, call)) = begun else { return };
    let act = watcher.probes[call.lowest.probe].act;
    match act {
        Act::Barrier(_) | Act::Collective(_) => return watcher.arrive(call.lowest, call.active),
        Act::Pixel { writes, floats } => return watcher.pixels(&call, writes, floats),
        _ => {}
    }
    for lane in call.active {
        let (key, [a, b, c, d]) = (call.keys.key(lane), call.args.map(|column| column.at(lane)));
        match act {
            Act::Declare => {
                watcher.unset.fill(a, b, true);
                if watcher.looks_up {
                    watcher.variables.declare(a, b);
                }
            }
            Act::LeaveArray => watcher.report_leaving(key, a, b),
            Act::BranchOnUnset => watcher.report_unset(key, "branches on an uninitialised value"),
            Act::AddressByUnset => watcher.report_unset(key, "uses uninitialised coordinates"),
            Act::StoreUnset => watcher.report_unset(key, "stores an uninitialised value for others to see"),
            Act::SubGroup => watcher.converge(key, a & u64::from(u32::MAX) | b << 32),
            Act::SubGroupBarrier => watcher.fence_sub_group(key.item, a as u8),
            Act::StartCopy => (call.results[lane], watcher.has_results) = (watcher.start_copy(key, a, [b, c, d]), true),
            Act::AwaitCopies => watcher.await_copies(key, a, davit_builtins::native::Host::readable(thread, b)),
            _ => {}
        }
    }
}
