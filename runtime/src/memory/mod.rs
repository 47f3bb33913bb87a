//! Memory objects. The device's memory is the host's, so a migration does nothing.

mod allocations;
mod flags;
mod format;
mod image;
mod mapping;
mod mipmap;
mod pipe;
mod sampler;
mod storage;
mod svm;
mod system;
mod transfer;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use davit_compiler::{ArgKind, ImageAccess, KernelArg};
use parking_lot::Mutex;

pub(crate) use allocations::{AddressMap, Follower, Owner, Registration};
pub use flags::{Flags, KERNEL_ACCESS};
pub use format::Format;
pub use image::{Image, ImageType};
use mapping::{Mapping, Mirror};
pub use pipe::Pipe;
pub use sampler::{Sampler, Sampling};
pub use storage::Storage;
pub use svm::{Svm, Unified};
pub(crate) use system::SystemMemory;
pub use transfer::{Block, Shape, Transfer};

use crate::check::AccessHistory;
use crate::cl::*;
use crate::context::{Context, Destructor};
use crate::device::{ALIGNMENT, Device, alignment, allocation_blame, max_allocation_bytes};
use crate::handle::{Handle, Object, Raw, object};
use crate::host::process;
use crate::schedule::is_inside_command;
use crate::settings::settings;
use crate::sharing::SharedObject;
use crate::{Result, ensure, error, like};

/// A buffer, an image or a pipe.
pub struct Memory {
    handle: Handle,
    /// A buffer's place in its context's [`AddressMap`]. It comes before `storage`, so that it is dropped first.
    registration: Option<Registration>,
    pub context: Arc<Context>,
    pub flags: Flags,
    /// The list that it was made with, if any.
    pub properties: Vec<cl_mem_properties>,
    /// The whole allocation, which it shares with its parent.
    pub(crate) storage: Arc<Storage>,
    pub address: usize,
    pub bytes: usize,
    pub parent: Option<Arc<Memory>>,
    pub image: Option<Image>,
    pub pipe: Option<Pipe>,
    /// If it stands for an object of a graphics API.
    pub(crate) shared: Option<Box<SharedObject>>,
    /// By the address that the host was given.
    maps: Mutex<HashMap<usize, Vec<Mapping>>>,
    destructors: Mutex<Vec<Destructor>>,
}

object!(Memory, "a memory object", CL_INVALID_MEM_OBJECT, |this| &this.context);

impl Memory {
    fn new(context: Arc<Context>, flags: Flags, storage: Arc<Storage>, address: usize, bytes: usize) -> Self {
        Self {
            handle: Handle::default(),
            registration: None,
            context,
            flags,
            properties: Vec::new(),
            storage,
            address,
            bytes,
            parent: None,
            image: None,
            pipe: None,
            shared: None,
            maps: Mutex::default(),
            destructors: Mutex::default(),
        }
    }

    /// An object in new memory or, with `CL_MEM_USE_HOST_PTR`, in the application's.
    ///
    /// # Safety
    /// With that flag, `host_ptr` must be valid for `bytes` while the object lives.
    unsafe fn placed(context: Arc<Context>, flags: Flags, bytes: usize, host_ptr: usize) -> Result<Self> {
        let uses_host_ptr = flags.has(CL_MEM_USE_HOST_PTR);
        if let Some(svm) = uses_host_ptr.then(|| context.svm.containing(host_ptr)).flatten() {
            ensure!(
                svm.holds(host_ptr, bytes),
                CL_INVALID_BUFFER_SIZE,
                "size {bytes} passes the end of the SVM allocation"
            );
            return Ok(Self::new(context, flags, svm, host_ptr, bytes));
        }
        // SAFETY: the caller's promise.
        let mut storage = match uses_host_ptr
            .then(|| unsafe { Storage::borrowed(host_ptr, bytes, !flags.is_immutable()) })
            .transpose()?
        {
            Some(host) if settings().like.is_some() => {
                let mut own = Storage::zeroed(bytes, ALIGNMENT)?;
                // SAFETY: both have that many bytes.
                unsafe { (own.address as *mut u8).copy_from(host_ptr as *const u8, bytes) };
                own.mirror = Mirror::of_application(host_ptr, host.writable).into();
                own
            }
            Some(host) => host,
            None => Storage::zeroed(bytes, ALIGNMENT)?,
        };
        (storage.is_shared, storage.history) = (false, AccessHistory::new(storage.region(), host_ptr == 0)?);
        let address = storage.address;
        Ok(Self::new(context, flags, Arc::new(storage), address, bytes))
    }

    /// # Safety
    /// `host_ptr` must be 0 or valid for `bytes`: now if it is copied, and while the buffer lives if it is used.
    pub unsafe fn buffer(context: Arc<Context>, flags: Flags, bytes: usize, host_ptr: usize) -> Result<Self> {
        let limit = max_allocation_bytes();
        ensure!(
            (1..=limit).contains(&(bytes as u64)),
            CL_INVALID_BUFFER_SIZE,
            "size {bytes} must be from 1 to CL_DEVICE_MAX_MEM_ALLOC_SIZE, {limit}{}",
            if bytes > 0 { allocation_blame() } else { String::new() }
        );
        flags.check_host_ptr(host_ptr)?;
        flags.check_has_contents()?;
        // SAFETY: the caller's promise.
        let buffer = unsafe { Self::placed(context, flags, bytes, host_ptr) }?;
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            // SAFETY: the caller's promise.
            unsafe { buffer.initialise(Shape::linear(bytes), host_ptr, Shape::linear(bytes)) }?;
        }
        Ok(buffer)
    }

    /// # Safety
    /// `host_ptr` must be valid for `host_shape`, and `shape` must be the object's own.
    unsafe fn initialise(&self, shape: Shape, host_ptr: usize, host_shape: Shape) -> Result {
        // SAFETY: the caller's promise, and both blocks are gone when this returns.
        let (from, to) = unsafe { (Block::host(host_ptr, host_shape)?, Block::host(self.address, shape)?) };
        // A page goes to the node of the thread that touches it first, which should be the one whose kernels will.
        from.copy_now(&to, if let [only] = &self.context.devices[..] { only } else { Device::root() });
        Ok(())
    }

    /// Makes the finished object known to its context, so that stored pointers can reach a buffer.
    pub fn register(mut self) -> Arc<Self> {
        if self.image.is_some() || self.pipe.is_some() || self.parent.is_some() {
            return Arc::new(self);
        }
        let owner = if self.flags.has(CL_MEM_USE_HOST_PTR) { Owner::Application } else { Owner::Driver };
        Arc::new_cyclic(|this: &Weak<Self>| {
            self.registration = Some(self.context.address_map.register(self.region(), owner, this.clone()));
            self
        })
    }

    /// An object that shares `bytes` of this one's memory, from `origin`.
    fn part(self: &Arc<Self>, flags: Flags, origin: usize, bytes: usize) -> Result<Self> {
        let flags = flags.inherit(self.flags)?;
        let mut part = Self::new(self.context.clone(), flags, self.storage.clone(), self.address + origin, bytes);
        part.parent = Some(self.clone());
        Ok(part)
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: Flags, origin: usize, bytes: usize) -> Result<Self> {
        ensure!(self.parent.is_none(), CL_INVALID_MEM_OBJECT, "buffer {:p} is itself a sub-buffer", self.raw());
        ensure!(bytes > 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
        self.check_range(origin, bytes)?;
        let part = self.part(flags, origin, bytes)?;
        let alignment = alignment();
        ensure!(
            origin.is_multiple_of(alignment),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "origin {origin} is not a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, {alignment} bytes{}",
            like::blame_if(|_| alignment > ALIGNMENT)
        );
        Ok(part)
    }

    pub fn buffer_from_raw(raw: Raw) -> Result<Arc<Self>> {
        let memory = Self::from_raw(raw)?;
        ensure!(memory.image.is_none(), CL_INVALID_MEM_OBJECT, "{raw:p} is an image, where a buffer is needed");
        ensure!(memory.pipe.is_none(), CL_INVALID_MEM_OBJECT, "{raw:p} is a pipe, where a buffer is needed");
        Ok(memory)
    }

    pub fn as_image(&self) -> Result<&Image> {
        let refusal = || error!(CL_INVALID_MEM_OBJECT, "{:p} is a buffer, where an image is needed", self.raw());
        self.image.as_ref().ok_or_else(refusal)
    }

    fn check_range(&self, offset: usize, bytes: usize) -> Result {
        ensure!(
            offset.checked_add(bytes).is_some_and(|end| end <= self.bytes),
            CL_INVALID_VALUE,
            "{bytes} bytes at offset {offset} pass the end of buffer {:p}, which has {} bytes",
            self.raw(),
            self.bytes
        );
        Ok(())
    }

    /// The part of this object that has `shape` and starts at `offset`.
    pub fn block(self: &Arc<Self>, offset: usize, shape: Shape) -> Result<Block> {
        self.check_range(offset, shape.span())?;
        // SAFETY: the range is inside the object, which the block holds.
        Ok(unsafe { Block::held_by(self.clone(), self.address + offset, shape, self.storage.writable) })
    }

    /// What a kernel may reach through this object. Real programs write to `CL_MEM_READ_ONLY` buffers and get away
    /// with it, so that is stopped only where the memory is the application's, or stands for a graphics API's.
    pub(crate) fn region(&self) -> davit_exec::Region {
        let is_foreign = || self.flags.has(CL_MEM_USE_HOST_PTR) || self.root().shared.is_some();
        let is_protected = self.flags.is_immutable() || self.flags.has(CL_MEM_READ_ONLY) && is_foreign();
        davit_exec::Region { writable: self.storage.writable && !is_protected, ..self.storage.region() }
    }

    /// Refuses an immutable object for a kernel's parameter through which it could be written.
    pub(crate) fn check_suits(&self, parameter: &KernelArg) -> Result {
        let only_reads = parameter.is_const || matches!(parameter.kind, ArgKind::Image(_, ImageAccess::ReadOnly));
        ensure!(
            only_reads || !self.flags.is_immutable(),
            CL_INVALID_ARG_VALUE,
            "object {:p} is CL_MEM_IMMUTABLE_EXT, so its parameter must be constant, const or read_only",
            self.raw()
        );
        Ok(())
    }

    /// The object that owns its memory.
    pub(crate) fn root(&self) -> &Self {
        self.parent.as_ref().map_or(self, |parent| parent.root())
    }

    pub fn on_destruction(&self, destructor: Destructor) {
        self.destructors.lock().push(destructor);
    }
}

impl Context {
    /// The memory object at `raw`, if it is of this context.
    pub fn memory(&self, raw: Raw) -> Result<Arc<Memory>> {
        self.owned(Memory::from_raw(raw)?)
    }

    pub fn buffer(&self, raw: Raw) -> Result<Arc<Memory>> {
        self.owned(Memory::buffer_from_raw(raw)?)
    }

    pub fn image(&self, raw: Raw) -> Result<Arc<Memory>> {
        let memory = Memory::from_raw(raw)?;
        memory.as_image()?;
        self.owned(memory)
    }

    fn owned(&self, memory: Arc<Memory>) -> Result<Arc<Memory>> {
        self.check_owns(&*memory, &memory.context).map(|()| memory)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let destructors = std::mem::take(self.destructors.get_mut());
        if destructors.is_empty() {
            return;
        }
        // The parent's and the context's destructors come after these.
        let (raw, holders) = (self.raw() as usize, (self.parent.clone(), self.context.clone()));
        let call = move || {
            destructors.into_iter().rev().for_each(|destructor| destructor(raw as Raw));
            drop(holders);
        };
        if is_inside_command() { process().callbacks.post_awaited(self.context.strand, call) } else { call() }
    }
}
