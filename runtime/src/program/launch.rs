//! Turns a kernel, its arguments and a range into a command, and runs that command.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use davit_compiler::{ArgKind, NdRange, Space};
use davit_exec::{Arg, Fault, FaultKind, Launch, Region, Scratch};
use davit_system::stack::on_new_stack;
use smallvec::SmallVec;

use super::code::Code;
use super::draft::Draft;
use super::family::Member;
use super::kernel::Value;
use super::{DeviceKernel, Kernel};
use crate::check::{Check, Inspected, checks};
use crate::cl::*;
use crate::device::{self, Device};
use crate::device_queue::DeviceQueue;
use crate::host::process;
use crate::memory::{Follower, Memory, Storage, Svm, SystemMemory};
use crate::profile::{self, Activity};
use crate::report::Report;
use crate::schedule::{Body, Deadlines, Forecast, Queue, Work, inside_command};
use crate::{Error, Result, ensure, error, like};

/// A kernel whose frames need more than this gets a stack of its own, since the waiting thread's may be small.
const BORROWED_STACK_BYTES: usize = 32 << 10;
/// Room on that stack for the helpers that kernels call.
const HELPER_STACK_BYTES: usize = 256 << 10;

/// An index space as the application gave it. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

type Objects = SmallVec<[Arc<Memory>; 4]>;

/// The memory that a launch's arguments name.
#[derive(Default)]
pub(super) struct Held {
    pub objects: Objects,
    pub shared: SmallVec<[Arc<Storage>; 2]>,
    /// A pointer is in no allocation, and one may yet be made there.
    pub has_loose_address: bool,
    /// If an argument points there.
    system: Option<SystemMemory>,
    /// Its stored pointers may lead to the system's memory.
    pub reaches_system: bool,
    /// Those among its arguments, and the default, if it enqueues.
    pub queues: Vec<Arc<DeviceQueue>>,
    pub default_queue: Option<Arc<DeviceQueue>>,
}

/// A kernel's code, bound to its arguments and its range. It does not keep their memory objects alive.
pub(super) struct BoundKernel {
    pub launch: Launch,
    pub code: Arc<Code>,
    pub items: u64,
    /// What the time limit sets, and termination if the launch cannot share the context's flag.
    pub overdue: Option<Arc<AtomicBool>>,
    pub inspected: Option<Box<Inspected>>,
    pub shared: SmallVec<[Arc<Storage>; 2]>,
    /// If it follows stored pointers.
    pub follower: Option<Arc<Follower>>,
    pub has_loose_address: bool,
    pub runs: AtomicU32,
    /// If it enqueues.
    pub member: Option<Arc<Member>>,
}

/// A launch with all that it uses.
pub struct KernelLaunch {
    pub(super) bound: Arc<BoundKernel>,
    pub(super) objects: Objects,
}

/// A kernel's latest launch, which the next one repeats if nothing has changed.
#[derive(Default)]
pub(super) struct Latest {
    /// Counts the changes of arguments.
    edition: u64,
    launch: Option<Repeatable>,
}

struct Repeatable {
    bound: Arc<BoundKernel>,
    objects: SmallVec<[Weak<Memory>; 4]>,
    range: Range,
    queue: Weak<Queue>,
}

impl Latest {
    pub fn forget(&mut self) {
        *self = Self { edition: self.edition + 1, launch: None };
    }

    /// Upgrades into `objects`, which the caller drops outside the lock.
    #[inline]
    fn repeat(&self, queue: &Queue, range: &Range, objects: &mut Objects) -> Option<Arc<BoundKernel>> {
        let earlier = self.launch.as_ref().filter(|it| it.range == *range && std::ptr::eq(it.queue.as_ptr(), queue))?;
        for object in &earlier.objects {
            objects.push(object.upgrade()?);
        }
        Some(earlier.bound.clone())
    }
}

impl DeviceKernel {
    /// Checks a range, and chooses its local size if it has none.
    pub fn local_size(&self, range: &Range) -> Result<[u64; 3]> {
        let Range { offset, global, .. } = *range;
        for (axis, (offset, size)) in offset.into_iter().zip(global).enumerate() {
            ensure!(
                offset.checked_add(size).is_some(),
                CL_INVALID_GLOBAL_OFFSET,
                "offset {offset} and global size {size} overflow in dimension {axis}"
            );
        }
        let items = global.into_iter().try_fold(1, u64::checked_mul);
        ensure!(items.is_some(), CL_INVALID_GLOBAL_WORK_SIZE, "global size {global:?} has 2^64 work-items or more");
        let size = u64::from(self.signature().sub_group_size());
        let by_sub_groups = self.signature().required_sub_groups.map(|count| [count * size, 1, 1]);
        match range.local.or(self.signature().required_group).or(by_sub_groups) {
            Some(local) => self.check_local_size(local, global).map(|()| local),
            None => Ok(chosen_local_size(global)),
        }
    }

    /// Whether each work-item can have a compute unit to itself, as a group, with no harm to a kernel that counts on
    /// the local size that [`Self::local_size`] gives.
    fn may_spread(&self, range: &Range, device: &Device) -> Result<bool> {
        let signature = self.signature();
        let is_free = range.local.or(signature.required_group).is_none() && signature.required_sub_groups.is_none();
        if !is_free || range.global.iter().product::<u64>() > device.compute_units as u64 {
            return Ok(false);
        }
        self.summary().map(|summary| !summary.needs_groups && !summary.uses_group_ids)
    }

    pub(super) fn check_local_memory<'a, 'b: 'a>(&self, args: impl IntoIterator<Item = &'a Arg<'b>>) -> Result {
        let passed = args.into_iter().map(|arg| if let Arg::Local(bytes) = arg { *bytes } else { 0 });
        let (bytes, limit) = (passed.fold(self.summary()?.own_local_bytes, u64::saturating_add), device::local_bytes());
        ensure!(
            bytes <= limit,
            CL_OUT_OF_RESOURCES,
            "{bytes} bytes of local memory exceed the device's {limit}{}",
            like::blame(CL_DEVICE_LOCAL_MEM_SIZE, limit)
        );
        Ok(())
    }

    fn check_local_size(&self, local: [u64; 3], global: [u64; 3]) -> Result {
        let (signature, most) = (self.signature(), device::max_group_items() as u64);
        if let Some(required) = signature.required_group {
            ensure!(
                local == required,
                CL_INVALID_WORK_GROUP_SIZE,
                "local size {local:?} is not the required {required:?}"
            );
        }
        for (axis, (size, most)) in local.into_iter().zip(device::max_item_sizes()).enumerate() {
            ensure!(
                size <= most,
                CL_INVALID_WORK_ITEM_SIZE,
                "local size {size} exceeds {most} in dimension {axis}{}",
                like::blame_if(|profile| profile.item_sizes[axis] == most)
            );
        }
        let items: u64 = local.iter().product();
        ensure!(
            (1..=most).contains(&items),
            CL_INVALID_WORK_GROUP_SIZE,
            "local size {local:?} must have 1 to {most} work-items{}",
            like::blame_if(|profile| items > 0 && profile.stated(CL_DEVICE_MAX_WORK_GROUP_SIZE) == Some(most))
        );
        if let Some(required) = signature.required_sub_groups {
            ensure!(
                items.div_ceil(signature.sub_group_size().into()) == required,
                CL_INVALID_WORK_GROUP_SIZE,
                "local size {local:?} does not make the required {required} sub-groups"
            );
        }
        for (axis, (local, global)) in local.into_iter().zip(global).enumerate() {
            if global.is_multiple_of(local) {
                continue;
            }
            let problem = format_args!("local size {local} does not divide global size {global} in dimension {axis}");
            ensure!(!signature.uniform_groups, CL_INVALID_WORK_GROUP_SIZE, "{problem}");
            let bits = (CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, 1);
            like::require_bits(
                format_args!("{problem}; that"),
                bits,
                "non-uniform groups",
                CL_INVALID_WORK_GROUP_SIZE,
            )?;
        }
        Ok(())
    }
}

impl Kernel {
    #[cold]
    fn about(&self, error: Error) -> Error {
        Error { message: format!("{error} (kernel \"{}\")", self.signature().name), ..error }
    }

    pub fn check_arguments_set(&self) -> Result {
        let unset = self.values.lock().iter().position(Option::is_none);
        unset.map_or(Ok(()), |index| Err(self.about_argument(index, unset_argument())))
    }

    /// Only a profile's limit is enforced: the device itself has no memory for constants.
    fn check_constant_sizes(&self, values: &[Option<Value>]) -> Result {
        let limit = like::answer(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, u64::MAX);
        for (index, (arg, value)) in self.signature().args.iter().zip(values).enumerate() {
            if let (ArgKind::Pointer(Space::Constant), Some(Value::Memory(memory))) = (arg.kind, value)
                && let Some(bytes) = memory.upgrade().map(|memory| memory.bytes as u64).filter(|&bytes| bytes > limit)
            {
                let error = error!(
                    CL_OUT_OF_RESOURCES,
                    "{bytes} bytes of constant memory exceed the device's {limit}{}",
                    like::blame(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, limit)
                );
                return Err(self.about_argument(index, error));
            }
        }
        Ok(())
    }

    /// Like [`Kernel::launch`], but code is made in the background. Commands that an in-order queue runs in turn share a
    /// launch that they repeat.
    pub fn launch_in(&self, queue: &Arc<Queue>, range: &Range) -> Result<Work> {
        if !queue.is_in_order() {
            return self.bind(&queue.device, range, Some(queue));
        }
        let mut objects = Objects::new();
        let latest = self.latest.lock();
        let (earlier, edition) = (latest.repeat(queue, range, &mut objects), latest.edition);
        drop(latest);
        if let Some(bound) = earlier {
            return Ok(Work::Kernel(KernelLaunch { bound, objects }));
        }
        let work = self.bind(&queue.device, range, Some(queue))?;
        if let Work::Kernel(KernelLaunch { bound, objects }) = &work
            && bound.overdue.is_none()
            && bound.inspected.is_none()
            && bound.shared.is_empty()
            && !bound.has_loose_address
            && bound.follower.is_none()
        {
            let (bound, objects) = (bound.clone(), objects.iter().map(Arc::downgrade).collect());
            let launch = Repeatable { bound, objects, range: *range, queue: Arc::downgrade(queue) };
            let mut latest = self.latest.lock();
            latest.launch = (latest.edition == edition).then_some(launch);
        }
        Ok(work)
    }

    /// A command that runs the kernel with the arguments that it has now. This makes its code on first need.
    pub fn launch(&self, device: &Device, range: &Range) -> Result<Work> {
        self.bind(device, range, None)
    }

    /// With a `queue`, it leaves the making of code to a command there.
    fn bind(&self, device: &Device, range: &Range, queue: Option<&Arc<Queue>>) -> Result<Work> {
        let (context, definition, mut held) = (&self.program.context, self.on(device)?, Held::default());
        let DeviceKernel { linked, index } = definition;
        // Code is made outside the lock, so the values are copied.
        let values: SmallVec<[Option<Value>; 8]> = self.values.lock().iter().cloned().collect();
        let mut args: SmallVec<[Arg; 8]> = SmallVec::new();
        for (index, value) in values.iter().enumerate() {
            let arg = bind(value.as_ref(), &context.svm, &mut held);
            args.push(arg.map_err(|error| self.about_argument(index, error))?);
        }
        self.indirect.add_to(&mut held.objects);
        let local = definition.local_size(range).map_err(|error| self.about(error))?;
        definition.check_local_memory(&args).map_err(|error| self.about(error))?;
        if device::has_own_memory() {
            self.check_constant_sizes(&values)?;
            like::check_launch(definition.signature()).map_err(|error| self.about(error))?;
        }
        if range.global.contains(&0) {
            return Ok(Work::Nothing);
        }

        held.reaches_system = self.system_use.lock().is_allowed(held.system.take().is_some());
        if definition.summary()?.enqueues {
            held.default_queue = context.default_device_queue(device);
        }
        let policy = context.policy();
        let inspected = policy.checks.any().then(|| {
            let objects = values.iter().map(|value| value.as_ref()?.memory());
            Box::new(Inspected::new(linked.program.clone(), *index, &mut args, objects.collect()))
        });
        let mut draft = Draft {
            range: NdRange { dims: range.dims, offset: range.offset, global: range.global, local },
            policy,
            threads: device.compute_units,
            is_spread_if_it_spins: definition.may_spread(range, device)?,
            inspected,
            held,
            parentage: None,
        };
        let code = match (draft.code(&args, |need| linked.existing_code(*index, need).ok_or(())), queue) {
            (Ok(code), _) => code,
            (Err(()), Some(queue)) => return Ok(draft.defer(queue, definition, &args)),
            (Err(()), None) => draft.code(&args, |need| linked.code(*index, need))?,
        };
        Ok(Work::Kernel(draft.finish(context, definition, &args, code, None)))
    }
}

/// The local size for a launch that gives none: the largest divisors of the usual one that the device takes.
pub(super) fn chosen_local_size(global: [u64; 3]) -> [u64; 3] {
    let mut room = device::max_group_items() as u64;
    let (usual, most) = (davit_exec::choose_local_size(global.map(|size| size.max(1))), device::max_item_sizes());
    std::array::from_fn(|axis| {
        let size = usual[axis];
        let chosen = (1..=size.min(room).min(most[axis])).rfind(|&part| size.is_multiple_of(part)).unwrap_or(1);
        room /= chosen;
        chosen
    })
}

fn unset_argument() -> Error {
    error!(CL_INVALID_KERNEL_ARGS, "an argument has not been set")
}

fn bind<'a>(value: Option<&'a Value>, svm: &Svm, held: &mut Held) -> Result<Arg<'a>> {
    let mut hold_shared = |address: usize| {
        let storage = svm.for_pointer(address)?;
        let region = storage.region();
        held.shared.push(storage);
        Some(region)
    };
    Ok(match *value.ok_or_else(unset_argument)? {
        Value::Bytes(ref bytes) => Arg::Bytes(bytes),
        Value::Local(bytes) => Arg::Local(bytes),
        Value::Sampler(bits) => Arg::Sampler(bits),
        Value::Address(0) => Arg::Pointer { address: 0, within: Region::default() },
        Value::Address(address) => {
            let within = hold_shared(address);
            let refusal = || {
                let hint = like::gpu().map(|gpu| format!(", and {gpu} has no system SVM")).unwrap_or_default();
                error!(CL_INVALID_OPERATION, "{address:#x} is in no live allocation of clSVMAlloc{hint}")
            };
            Arg::Pointer { address: address as u64, within: within.ok_or_else(refusal)? }
        }
        Value::AnyAddress(address) => {
            let within = hold_shared(address);
            held.has_loose_address |= within.is_none();
            Arg::Pointer { address: address as u64, within: within.unwrap_or_default() }
        }
        Value::SystemAddress { address, may_be_any } => {
            let within = hold_shared(address).or_else(|| {
                let system = held.system.get_or_insert_default();
                // It may point just past its object.
                system.find(address).or_else(|| system.find(address - 1))
            });
            ensure!(
                within.is_some() || may_be_any,
                CL_INVALID_OPERATION,
                "{address:#x} is in no allocation or mapped page"
            );
            held.has_loose_address = true;
            Arg::Pointer { address: address as u64, within: within.unwrap_or_default() }
        }
        Value::Queue(ref handle, ref queue) => {
            let refusal = || error!(CL_INVALID_KERNEL_ARGS, "a queue has been released since it was set");
            held.queues.push(queue.upgrade().ok_or_else(refusal)?);
            Arg::Bytes(handle)
        }
        Value::DeviceAddress(address, ref buffer) => {
            let buffer = buffer.upgrade();
            let within = buffer.as_ref().map(|buffer| buffer.region()).unwrap_or_default();
            held.objects.extend(buffer);
            Arg::Pointer { address, within }
        }
        Value::Memory(ref memory) => {
            let refusal = || error!(CL_INVALID_KERNEL_ARGS, "a memory object has been released since it was set");
            let memory = memory.upgrade().ok_or_else(refusal)?;
            let arg = match &memory.image {
                Some(image) => Arg::Image(image.as_argument(&memory)),
                None => Arg::Pointer { address: memory.address as u64, within: memory.region() },
            };
            held.objects.push(memory);
            arg
        }
    })
}

impl KernelLaunch {
    /// Runs every work-item, prints what they printed, and gives the report of any fault.
    pub(crate) fn run(&self, queue: &Queue) -> Option<Report> {
        // SAFETY: this holds its memory objects.
        unsafe { self.bound.run(queue) }
    }
}

impl BoundKernel {
    /// # Safety
    /// The memory objects among its arguments must be alive.
    unsafe fn run(&self, queue: &Queue) -> Option<Report> {
        let run = || {
            // SAFETY: the caller's promise.
            let report = unsafe { self.run_work_items(queue, None) };
            let Some(member) = &self.member else { return report };
            // Between two children, only the launch itself can tell that it was stopped.
            member.run_descendants(queue, report, || self.conclude(queue, self.launch.finish()))
        };
        match &self.overdue {
            Some(stop) => process().deadlines.enforce(stop, &queue.context.terminated, run),
            None => run(),
        }
    }

    /// With a `seat`, the calling thread runs them all, unless they may wait for each other.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    pub(super) unsafe fn run_work_items(&self, queue: &Queue, seat: Option<usize>) -> Option<Report> {
        let mut reachable = Vec::new();
        if let Some(inspected) = &self.inspected {
            reachable.extend(self.follower.iter().flat_map(|follower| follower.all()));
            inspected.begin(&self.launch, &reachable);
        }
        let run = || {
            let Some(seat) = seat.filter(|_| !self.code.executable.can_spin()) else { return self.share(queue) };
            let all = &mut std::iter::once(0..self.launch.units());
            // SAFETY: this holds the allocations that the bindings name, and the caller the objects.
            self.in_seat(queue, seat, |scratch| unsafe { self.launch.run(all, scratch) });
            Ok(())
        };
        let started = profile::measure(Activity::Launch, run, |_| self.code.name.clone());
        let fault = self.launch.finish();
        if let Err(error) = started {
            return Some(Report::of_command(error));
        }
        self.inspected.iter().for_each(|inspected| inspected.report(&self.launch, &queue.context));
        self.conclude(queue, fault)
    }

    fn conclude(&self, queue: &Queue, fault: Option<Fault>) -> Option<Report> {
        // The checks say more of a stray access than its guard does.
        let is_stray = |fault: &Fault| matches!(fault.kind, FaultKind::StrayRead | FaultKind::StrayWrite);
        let fault = fault.filter(|fault| !(is_stray(fault) && checks().has(Check::Bounds)))?;
        if fault.kind == FaultKind::Stopped && !queue.context.is_terminated() {
            Deadlines::log_stopped(&self.code.name);
        }
        Some(Report::of_fault(&self.code.name, fault))
    }

    fn share(&self, queue: &Queue) -> Result {
        let (units, threads) = (self.launch.units(), queue.device.compute_units);
        if !self.code.executable.can_spin() {
            let _confinement = queue.device.confine();
            let body: &Body = &|seat, pieces| {
                // SAFETY: this holds the allocations that the bindings name, and the caller of `run` the objects.
                self.in_seat(queue, seat, |scratch| unsafe { self.launch.run(pieces, scratch) })
            };
            // Its runs follow each other.
            let repeats = self.runs.load(Relaxed);
            self.runs.store(repeats.wrapping_add(1), Relaxed);
            let forecast = Forecast { units, items: self.items, cost: &self.code.cost, repeats };
            queue.device.helpers().share_launch(forecast, queue.desk(), body);
            return Ok(());
        }
        let body = |seat, next_group: &AtomicU64| {
            let _confinement = queue.device.confine();
            // SAFETY: as above.
            self.in_seat(queue, seat, |scratch| unsafe { self.launch.run_in_order(next_group, scratch) })
        };
        process().gang.run(units, threads, &self.code.pace, &body).map_err(|why| {
            let (name, partitions) = (&self.code.name, units.min(threads as u64));
            error!(CL_OUT_OF_RESOURCES, "the groups of kernel \"{name}\" need {partitions} threads at once: {why}")
        })
    }

    /// Gives one thread's part of the launch its memory and its stack.
    fn in_seat(&self, queue: &Queue, seat: usize, body: impl FnOnce(&mut Scratch)) {
        let stack_bytes = self.code.executable.stack_bytes();
        // The thread may be the last to let go of a buffer that it has found.
        inside_command(|| {
            queue.context.with_scratch(&queue.device, seat, |scratch| {
                if stack_bytes <= BORROWED_STACK_BYTES {
                    body(scratch);
                } else if on_new_stack(stack_bytes + HELPER_STACK_BYTES, || body(scratch)).is_none() {
                    self.launch.report_no_memory();
                }
            });
        });
    }
}
