//! Contexts: their properties, callbacks and termination.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use davit_exec::{Policy, Scratch};
use parking_lot::Mutex;

use crate::check::{self, Timelines};
use crate::cl::*;
use crate::device::Device;
use crate::device_queue::DeviceQueues;
use crate::handle::{Handle, Object, Raw, object};
use crate::host::counts::{Count, count};
use crate::host::thread::own_number;
use crate::host::{Strand, machine};
use crate::memory::{AddressMap, Svm};
use crate::program::Builds;
use crate::report::{Listener, Report};
use crate::schedule::{Queue, Unfinished};
use crate::settings::settings;
use crate::sharing::Sharing;
use crate::{Result, ensure, error, like};

/// What a context's properties ask for.
#[derive(Default)]
pub struct Properties {
    /// The list as it was given, with its terminator.
    pub list: Vec<cl_context_properties>,
    pub zero_local: bool,
    pub zero_private: bool,
    pub terminable: bool,
    pub sharing: Sharing,
}

/// A callback for the end of an object, which gets its handle.
pub type Destructor = Box<dyn FnOnce(Raw) + Send>;

/// Each on its own cache lines.
#[derive(Default)]
#[repr(align(128))]
struct ScratchSlot(Mutex<Scratch>);

pub struct Context {
    handle: Handle,
    pub devices: Vec<Arc<Device>>,
    pub properties: Properties,
    pub svm: Svm,
    pub(crate) address_map: Arc<AddressMap>,
    pub(crate) listener: Option<Listener>,
    /// Its callbacks run in order, and wait for no other context's.
    pub(crate) strand: Strand,
    /// Running kernels poll this.
    pub(crate) terminated: Arc<AtomicBool>,
    /// The commands that termination must end. Only a context that can be terminated lists them.
    pub(crate) commands: Mutex<Unfinished>,
    pub(crate) timelines: Timelines,
    pub(crate) builds: Builds,
    pub(crate) device_queues: DeviceQueues,
    queues: Mutex<Vec<Weak<Queue>>>,
    scratch: Box<[ScratchSlot]>,
    destructors: Mutex<Vec<Destructor>>,
}

object!(Context, "a context", CL_INVALID_CONTEXT, |this| this);

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, properties: Properties, listener: Option<Listener>) -> Arc<Self> {
        check::note_context();
        Arc::new(Self {
            handle: Handle::default(),
            devices,
            properties,
            svm: Svm::default(),
            address_map: Arc::default(),
            listener,
            strand: Strand::unique(),
            terminated: Arc::default(),
            commands: Mutex::default(),
            timelines: Timelines::default(),
            builds: Builds::default(),
            device_queues: DeviceQueues::default(),
            queues: Mutex::default(),
            scratch: (0..2 * machine::threads() + 8).map(|_| ScratchSlot::default()).collect(),
            destructors: Mutex::default(),
        })
    }

    /// The context at `raw`, if it can still make objects.
    pub fn active(raw: Raw) -> Result<Arc<Self>> {
        let context = Self::from_raw(raw)?;
        context.check_active()?;
        Ok(context)
    }

    pub fn is_terminated(&self) -> bool {
        self.terminated.load(SeqCst)
    }

    pub fn check_active(&self) -> Result {
        ensure!(!self.is_terminated(), CL_CONTEXT_TERMINATED_KHR, "context {:p} has been terminated", self.raw());
        Ok(())
    }

    /// Refuses an object of another context.
    pub fn check_owns<T: Object>(&self, object: &T, owner: &Self) -> Result {
        ensure!(
            std::ptr::eq(self, owner),
            CL_INVALID_CONTEXT,
            "{:p} is {} of context {:p}, not of context {:p}",
            object.raw(),
            T::NOUN,
            owner.raw(),
            self.raw()
        );
        Ok(())
    }

    /// The device at `raw`, if it is one of this context's.
    pub fn device(&self, raw: Raw) -> Result<Arc<Device>> {
        let device = Device::from_raw(raw)?;
        ensure!(device.among(&self.devices).is_some(), CL_INVALID_DEVICE, "device {raw:p} is not in the context");
        Ok(device)
    }

    pub fn on_destruction(&self, destructor: Destructor) {
        self.destructors.lock().push(destructor);
    }

    pub(crate) fn note_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        queues.push(Arc::downgrade(queue));
    }

    /// Whether it has just one queue, which is in order.
    pub(crate) fn has_one_order(&self) -> bool {
        let live: Vec<_> = self.queues.lock().iter().filter(|queue| queue.strong_count() > 0).cloned().collect();
        matches!(&live[..], [only] if only.upgrade().is_some_and(|queue| queue.is_in_order()))
    }

    /// Waits for the commands that are in any of its queues now.
    pub fn drain_queues(&self) {
        let queues = self.queues.lock().clone();
        queues.iter().filter_map(Weak::upgrade).for_each(|queue| queue.drain());
    }

    /// Fails every command that has not started, and stops the kernels that have.
    pub fn terminate(self: &Arc<Self>) -> Result {
        let raw = self.raw();
        ensure!(self.properties.terminable, CL_INVALID_OPERATION, "context {raw:p} lacks CL_CONTEXT_TERMINATE_KHR");
        ensure!(
            !self.terminated.swap(true, SeqCst),
            CL_CONTEXT_TERMINATED_KHR,
            "context {raw:p} is terminated already"
        );
        let commands = std::mem::take(&mut *self.commands.lock());
        for command in commands.iter() {
            command.cancel(CL_CONTEXT_TERMINATED_KHR);
        }
        let notice = error!(CL_CONTEXT_TERMINATED_KHR, "context {raw:p} was terminated, and its commands with it");
        Report::of_call("clTerminateContextKHR", &notice).deliver(self.listener.as_ref());
        Ok(())
    }

    pub(crate) fn policy(&self) -> Policy {
        let Properties { zero_local, zero_private, terminable, .. } = self.properties;
        let (stoppable, checks) = (terminable || settings().timeout.is_some(), check::checks().of_kernels());
        let (in_groups, disabled_passes) = (checks.any() || like::seed().is_some(), settings().disabled_passes.0);
        Policy { stoppable, zero_local, zero_private, in_groups, checks, disabled_passes, reaches_variables: false }
    }

    /// Lends local and private memory: the same to each thread every time, unless another has it. The first slots are
    /// those of the compute units' helpers, and the rest are for the owners of launches.
    pub(crate) fn with_scratch(&self, device: &Device, seat: usize, body: impl FnOnce(&mut Scratch)) {
        count(Count::Locks, 1);
        let units = machine::threads();
        let own = if seat > 0 { device.first_unit + seat } else { units + own_number() % (self.scratch.len() - units) };
        let mut slots = self.scratch[own..].iter().chain(&self.scratch[..own]);
        match slots.find_map(|slot| slot.0.try_lock()) {
            Some(mut scratch) => body(&mut scratch),
            None => body(&mut Scratch::default()),
        }
    }
}

impl Drop for Context {
    /// Whoever calls the listener holds the context, so it cannot be called after this.
    fn drop(&mut self) {
        let raw = self.raw();
        for destructor in self.destructors.get_mut().drain(..).rev() {
            destructor(raw);
        }
    }
}
