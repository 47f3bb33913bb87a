//! Queues on the device. One only bounds what kernels have enqueued and not yet started, since each launch runs its own
//! descendants: see `program/family`.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use davit_builtins::needs;
use parking_lot::Mutex;

use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, Raw, object};
use crate::{Result, ensure, like};

pub struct DeviceQueue {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    pub properties: cl_command_queue_properties,
    /// The list that it was made with.
    pub property_list: Vec<cl_queue_properties>,
    pub bytes: u32,
    used_bytes: AtomicU32,
}

object!(DeviceQueue, "a queue on the device", CL_INVALID_DEVICE_QUEUE, |this| &this.context);

/// A command's part of a queue.
pub(crate) struct Room {
    queue: Arc<DeviceQueue>,
    bytes: u32,
}

impl Drop for Room {
    fn drop(&mut self) {
        self.queue.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// Those of a context.
#[derive(Default)]
pub(crate) struct DeviceQueues(Mutex<Vec<Entry>>);

struct Entry {
    queue: Weak<DeviceQueue>,
    device: Weak<Device>,
    is_default: bool,
}

impl Entry {
    fn is_on(&self, device: &Device) -> bool {
        std::ptr::eq(self.device.as_ptr(), device)
    }
}

impl DeviceQueue {
    pub const PREFERRED_BYTES: u32 = 16 << 20;
    pub const MAX_BYTES: u32 = 128 << 20;
    /// For each device of a context.
    pub const MOST: u32 = 1024;
    /// Those that a launch and its descendants have not released.
    pub const MOST_EVENTS: u32 = 1 << 20;
    /// What a command takes besides its captures.
    const COMMAND_BYTES: u32 = 32;

    pub(crate) fn most_events() -> u32 {
        like::answer(CL_DEVICE_MAX_ON_DEVICE_EVENTS, Self::MOST_EVENTS.into()) as u32
    }

    /// Makes a queue for the application, or gives it another reference to the default that there is.
    pub fn open(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        bytes: Option<u64>,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Raw> {
        like::require("CL_QUEUE_ON_DEVICE", needs::DEVICE_ENQUEUE, CL_INVALID_QUEUE_PROPERTIES)?;
        let most = like::answer(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, Self::MAX_BYTES.into());
        let preferred = like::answer(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, Self::PREFERRED_BYTES.into());
        let bytes = bytes.filter(|&bytes| bytes > 0).unwrap_or(preferred.min(most));
        ensure!(
            bytes <= most,
            CL_INVALID_VALUE,
            "CL_QUEUE_SIZE {bytes} exceeds CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, {most}{}",
            like::blame(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, most)
        );
        let is_default = properties & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
        let mut all = context.device_queues.0.lock();
        all.retain(|entry| entry.queue.strong_count() > 0);
        if let Some(known) = default_among(&all, &device).filter(|_| is_default) {
            known.retain();
            return Ok(known.raw());
        }
        let count = all.iter().filter(|entry| entry.is_on(&device)).count() as u64;
        ensure!(
            count < like::answer(CL_DEVICE_MAX_ON_DEVICE_QUEUES, Self::MOST.into()),
            CL_OUT_OF_RESOURCES,
            "the context has {count} queues on the device, which is the most{}",
            like::blame(CL_DEVICE_MAX_ON_DEVICE_QUEUES, count)
        );
        let (handle, used_bytes, bytes) = (Handle::default(), 0.into(), bytes as u32);
        let queue = Arc::new(Self {
            handle,
            context: context.clone(),
            device: device.clone(),
            properties,
            property_list,
            bytes,
            used_bytes,
        });
        all.push(Entry { queue: Arc::downgrade(&queue), device: Arc::downgrade(&device), is_default });
        Ok(queue.publish())
    }

    pub fn make_default(&self) {
        for entry in self.context.device_queues.0.lock().iter_mut().filter(|entry| entry.is_on(&self.device)) {
            entry.is_default = std::ptr::eq(entry.queue.as_ptr(), self);
        }
    }

    /// Room for a command whose block has captured this much, unless the queue is full.
    pub(crate) fn room(self: Arc<Self>, captured_bytes: u32) -> Option<Room> {
        let bytes = captured_bytes.checked_add(Self::COMMAND_BYTES)?;
        let add = |used: u32| used.checked_add(bytes).filter(|&total| total <= self.bytes);
        self.used_bytes.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Room { queue: self, bytes })
    }
}

fn default_among(all: &[Entry], device: &Device) -> Option<Arc<DeviceQueue>> {
    all.iter().filter(|entry| entry.is_default && entry.is_on(device)).find_map(|entry| entry.queue.upgrade())
}

impl Context {
    pub fn default_device_queue(&self, device: &Device) -> Option<Arc<DeviceQueue>> {
        default_among(&self.device_queues.0.lock(), device)
    }
}
