//! Kernel objects and their arguments.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use davit_compiler::{self as compiler, ArgKind, ImageAccess, ImageKind, KernelArg, Space, Summary};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::device_address::IndirectBuffers;
use super::launch::Latest;
use super::{Linked, PerDevice, Program, kernel_names};
use crate::cl::*;
use crate::device::Device;
use crate::device_queue::DeviceQueue;
use crate::handle::{Handle, Object, Raw, object};
use crate::memory::{ImageType, Memory, Sampler};
use crate::{Error, Result, ensure, error, fail};

/// What `clSetKernelArg` was given.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub size: usize,
    pub is_null: bool,
    /// Reads the `size` bytes, unless the pointer is null. It is called only once `size` is known to be right.
    pub value: &'a dyn Fn() -> Option<&'a [u8]>,
}

/// A checked argument.
#[derive(Clone)]
pub(super) enum Value {
    Bytes(SmallVec<[u8; 16]>),
    /// A kernel does not keep its arguments alive; a launch does.
    Memory(Weak<Memory>),
    /// An SVM pointer, or 0 for a null one or a null buffer.
    Address(usize),
    /// A USM pointer. It may have any value, though only the allocations of the context can be reached.
    AnyAddress(usize),
    /// A pointer of either kind that was in no allocation when it was set.
    SystemAddress {
        address: usize,
        may_be_any: bool,
    },
    /// With its handle, by which kernels name it.
    Queue([u8; 8], Weak<DeviceQueue>),
    /// A device address, which may have any value, and the buffer that it was in when it was set.
    DeviceAddress(u64, Weak<Memory>),
    Local(u64),
    Sampler(u32),
}

impl Value {
    /// The memory object that it names, if that is alive.
    pub(super) fn memory(&self) -> Option<Arc<Memory>> {
        if let Self::Memory(memory) | Self::DeviceAddress(_, memory) = self { memory.upgrade() } else { None }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Memory(a), Self::Memory(b)) => a.ptr_eq(b),
            (Self::Queue(_, a), Self::Queue(_, b)) => a.ptr_eq(b),
            (Self::DeviceAddress(a, of_a), Self::DeviceAddress(b, of_b)) => a == b && of_a.ptr_eq(of_b),
            (Self::Local(a), Self::Local(b)) => a == b,
            (Self::Sampler(a), Self::Sampler(b)) => a == b,
            (Self::Address(0), Self::Address(0)) => true,
            // Another allocation may have come to the same address.
            _ => false,
        }
    }
}

/// A kernel as it was built for one device.
#[derive(Clone)]
pub struct DeviceKernel {
    pub(super) linked: Arc<Linked>,
    pub(super) index: usize,
}

impl DeviceKernel {
    pub fn signature(&self) -> &compiler::Kernel {
        &self.linked.program.kernels()[self.index]
    }

    pub fn summary(&self) -> Result<&Summary> {
        self.linked.summary(self.index)
    }
}

/// What `clSetKernelExecInfo` has said of the system's memory.
#[derive(Clone, Copy, Default)]
pub(super) struct SystemUse {
    stated: Option<bool>,
    is_listed: bool,
}

impl SystemUse {
    /// Whether stored pointers may lead there, in a launch that may have an argument there.
    pub fn is_allowed(self, has_argument: bool) -> bool {
        self.stated.unwrap_or(has_argument) || self.is_listed
    }
}

pub struct Kernel {
    handle: Handle,
    pub program: Arc<Program>,
    /// Its definition for each device that has an executable. They all take the same arguments.
    definitions: PerDevice<Option<DeviceKernel>>,
    /// One of those.
    any: DeviceKernel,
    pub(super) values: Mutex<Vec<Option<Value>>>,
    pub(super) system_use: Mutex<SystemUse>,
    pub(super) indirect: IndirectBuffers,
    pub(super) latest: Mutex<Latest>,
}

object!(Kernel, "a kernel", CL_INVALID_KERNEL, |this| &this.program.context);

type Executables = PerDevice<Option<Arc<Linked>>>;

/// The kernel of this name in each executable, unless they disagree on it.
fn definitions(executables: &Executables, name: &[u8]) -> Result<PerDevice<Option<DeviceKernel>>> {
    let found = executables.map(|linked| {
        let linked = linked.clone()?;
        let index = linked.program.kernels().iter().position(|it| it.child.is_none() && it.name.as_bytes() == name)?;
        Some(DeviceKernel { linked, index })
    });
    let name = name.escape_ascii();
    let Some(first) = found.values().flatten().next() else {
        let known = executables.values().flatten().next().map(|it| kernel_names(&it.program)).unwrap_or_default();
        fail!(CL_INVALID_KERNEL_NAME, "the program has no kernel \"{name}\"; its kernels are \"{known}\"");
    };
    ensure!(
        found.values().flatten().count() == executables.values().flatten().count(),
        CL_INVALID_KERNEL_DEFINITION,
        "kernel \"{name}\" is missing for some of the devices that the program was built for"
    );
    fn parameters(kernel: &DeviceKernel) -> impl Iterator<Item = (ArgKind, &str)> {
        kernel.signature().args.iter().map(|arg| (arg.kind, arg.type_name.as_str()))
    }
    ensure!(
        found.values().flatten().skip(1).all(|other| parameters(other).eq(parameters(first))),
        CL_INVALID_KERNEL_DEFINITION,
        "kernel \"{name}\" takes different arguments on the devices that the program was built for"
    );
    Ok(found)
}

impl Program {
    pub fn kernel(self: &Arc<Self>, name: &[u8]) -> Result<Arc<Kernel>> {
        Kernel::new(self.clone(), definitions(&self.executables()?, name)?)
    }

    pub fn all_kernels(self: &Arc<Self>) -> Result<Vec<Arc<Kernel>>> {
        self.common_kernels()?.into_iter().map(|definitions| Kernel::new(self.clone(), definitions)).collect()
    }

    /// The names of what [`Program::all_kernels`] gives.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let name =
            |all: &PerDevice<Option<DeviceKernel>>| Some(all.values().flatten().next()?.signature().name.clone());
        Ok(self.common_kernels()?.iter().filter_map(name).collect())
    }

    /// The kernels that are defined alike for every device that has an executable.
    fn common_kernels(&self) -> Result<Vec<PerDevice<Option<DeviceKernel>>>> {
        let executables = self.executables()?;
        let Some(first) = executables.values().flatten().next() else { return Ok(Vec::new()) };
        let kernels = first.program.kernels().iter().enumerate().filter(|(_, kernel)| kernel.child.is_none());
        // With one executable, which is usual, no name needs looking for.
        if executables.values().flatten().all(|other| Arc::ptr_eq(other, first)) {
            let at = |index| executables.map(|linked| Some(DeviceKernel { linked: linked.clone()?, index }));
            return Ok(kernels.map(|(index, _)| at(index)).collect());
        }
        Ok(kernels.filter_map(|(_, kernel)| definitions(&executables, kernel.name.as_bytes()).ok()).collect())
    }
}

impl Kernel {
    fn new(program: Arc<Program>, definitions: PerDevice<Option<DeviceKernel>>) -> Result<Arc<Self>> {
        program.context.check_active()?;
        let any = definitions.values().flatten().next().expect("a kernel has a definition").clone();
        program.kernels.fetch_add(1, SeqCst);
        let values = Mutex::new(vec![None; any.signature().args.len()]);
        let (handle, system_use, indirect, latest) = Default::default();
        Ok(Arc::new(Self { handle, program, definitions, any, values, system_use, indirect, latest }))
    }

    /// Another kernel object with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program.clone(), self.definitions.clone())?;
        copy.values.lock().clone_from(&self.values.lock());
        *copy.system_use.lock() = *self.system_use.lock();
        copy.indirect.copy_from(&self.indirect);
        Ok(copy)
    }

    /// Its definition for a device.
    pub fn on(&self, device: &Device) -> Result<&DeviceKernel> {
        self.definitions.get(device).and_then(Option::as_ref).ok_or_else(|| {
            let (name, device) = (&self.signature().name, device.raw());
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program of kernel \"{name}\" is not built for device {device:p}")
        })
    }

    /// Its name and arguments. The rest may differ between devices.
    pub fn signature(&self) -> &compiler::Kernel {
        self.any.signature()
    }

    pub fn has_argument_info(&self) -> bool {
        self.definitions.values().flatten().any(|definition| !definition.linked.hides_arguments)
    }

    /// The local memory that its arguments ask for so far.
    pub fn passed_local_bytes(&self) -> u64 {
        let size = |value: &Option<Value>| if let Some(Value::Local(bytes)) = value { *bytes } else { 0 };
        self.values.lock().iter().map(size).fold(0, u64::saturating_add)
    }

    pub fn parameter(&self, index: usize) -> Result<&KernelArg> {
        let compiler::Kernel { name, args, .. } = self.signature();
        let refusal =
            || error!(CL_INVALID_ARG_INDEX, "kernel \"{name}\" has {} arguments, so none of index {index}", args.len());
        args.get(index).ok_or_else(refusal)
    }

    /// Adds the argument and the kernel to an error's sentence.
    #[cold]
    pub(super) fn about_argument(&self, index: usize, error: Error) -> Error {
        let (kernel, KernelArg { name, type_name, .. }) = (&self.signature().name, &self.signature().args[index]);
        Error {
            message: format!("{error} (argument {index}, \"{type_name} {name}\", of kernel \"{kernel}\")"),
            ..error
        }
    }

    pub fn set_argument(&self, index: usize, argument: Argument) -> Result {
        let value = self.check(self.parameter(index)?, argument).map_err(|error| self.about_argument(index, error))?;
        self.store(index, value);
        Ok(())
    }

    pub fn set_svm_argument(&self, index: usize, address: usize) -> Result {
        let is_of_system = self.program.context.svm.is_of_system(address);
        self.set_pointer(
            index,
            if is_of_system { Value::SystemAddress { address, may_be_any: false } } else { Value::Address(address) },
        )
    }

    pub fn set_usm_argument(&self, index: usize, address: usize) -> Result {
        let is_of_system = self.program.context.svm.is_of_system(address);
        self.set_pointer(
            index,
            if is_of_system { Value::SystemAddress { address, may_be_any: true } } else { Value::AnyAddress(address) },
        )
    }

    /// Notes the pointers that the kernel is to find in memory.
    pub fn list_pointers(&self, mut addresses: impl Iterator<Item = usize>) {
        self.system_use.lock().is_listed = addresses.any(|address| self.program.context.svm.is_of_system(address));
        self.latest.lock().forget();
    }

    pub fn allow_system_pointers(&self, is_allowed: bool) {
        self.system_use.lock().stated = Some(is_allowed);
        self.latest.lock().forget();
    }

    fn set_pointer(&self, index: usize, value: Value) -> Result {
        if !matches!(self.parameter(index)?.kind, ArgKind::Pointer(space) if space != Space::Local) {
            let error = error!(CL_INVALID_ARG_VALUE, "only a pointer to global or constant memory takes an address");
            return Err(self.about_argument(index, error));
        }
        self.store(index, value);
        Ok(())
    }

    pub(super) fn store(&self, index: usize, value: Value) {
        let mut values = self.values.lock();
        // Many programs set every argument before every launch.
        if !values[index].as_ref().is_some_and(|old| old.is_same(&value)) {
            values[index] = Some(value);
            self.latest.lock().forget();
        }
    }

    /// The memory objects among its arguments, and those that it is declared to reach.
    pub(crate) fn memory_objects(&self) -> Vec<Arc<Memory>> {
        let mut objects: Vec<_> = self.values.lock().iter().flatten().filter_map(Value::memory).collect();
        self.indirect.add_to(&mut objects);
        objects
    }

    /// Refuses a launch with an argument that Direct3D has.
    pub fn check_acquired(&self) -> Result {
        if self.program.context.properties.sharing.direct3d.is_none() {
            return Ok(());
        }
        self.memory_objects().iter().try_for_each(|memory| memory.check_acquired())
    }

    fn check(&self, parameter: &KernelArg, Argument { size, is_null, value }: Argument) -> Result<Value> {
        let read = |needed: usize| {
            ensure!(size == needed, CL_INVALID_ARG_SIZE, "arg_size is {size}, but must be {needed}");
            Ok(value())
        };
        let required = |needed, code| read(needed)?.ok_or_else(|| Error::new(code, format_args!("arg_value is null")));
        let handle = |bytes: &[u8]| usize::from_ne_bytes(bytes.try_into().unwrap_or_default()) as Raw;
        Ok(match parameter.kind {
            ArgKind::Value { bytes } | ArgKind::Aggregate { bytes, .. } => {
                Value::Bytes(SmallVec::from_slice(required(bytes as usize, CL_INVALID_ARG_VALUE)?))
            }
            ArgKind::Pointer(Space::Local) => {
                ensure!(is_null, CL_INVALID_ARG_VALUE, "arg_value must be null for local memory");
                Value::Local(size as u64)
            }
            ArgKind::Pointer(_) => match read(size_of::<Raw>())?.map(handle).filter(|raw| !raw.is_null()) {
                Some(raw) => self.memory_value(&Memory::buffer_from_raw(raw)?, parameter)?,
                None => Value::Address(0),
            },
            ArgKind::Image(kind, access) => {
                let memory = Memory::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_MEM_OBJECT)?))?;
                check_image(&memory, kind, access)?;
                self.memory_value(&memory, parameter)?
            }
            ArgKind::Pipe(_) => {
                let memory = Memory::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_MEM_OBJECT)?))?;
                memory.as_pipe()?;
                self.memory_value(&memory, parameter)?
            }
            ArgKind::Queue => {
                let queue = DeviceQueue::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_DEVICE_QUEUE)?))?;
                self.program.context.check_owns(&*queue, &queue.context)?;
                Value::Queue((queue.raw() as u64).to_ne_bytes(), Arc::downgrade(&queue))
            }
            ArgKind::Sampler => {
                let sampler = Sampler::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_SAMPLER)?))?;
                self.program.context.check_owns(&*sampler, &sampler.context)?;
                Value::Sampler(sampler.bits)
            }
        })
    }

    fn memory_value(&self, memory: &Arc<Memory>, parameter: &KernelArg) -> Result<Value> {
        self.program.context.check_owns(&**memory, &memory.context)?;
        memory.check_suits(parameter)?;
        Ok(Value::Memory(Arc::downgrade(memory)))
    }
}

fn check_image(memory: &Memory, kind: ImageKind, access: ImageAccess) -> Result {
    let needed = match kind {
        ImageKind::D1 => ImageType::D1,
        ImageKind::D1Buffer => ImageType::D1Buffer,
        ImageKind::D1Array => ImageType::D1Array,
        ImageKind::D2 | ImageKind::D2Depth => ImageType::D2,
        ImageKind::D2Array | ImageKind::D2ArrayDepth => ImageType::D2Array,
        ImageKind::D3 => ImageType::D3,
        ImageKind::D2Msaa | ImageKind::D2MsaaDepth => ImageType::D2,
        ImageKind::D2ArrayMsaa | ImageKind::D2ArrayMsaaDepth => ImageType::D2Array,
    };
    let (raw, found) = (memory.raw(), memory.as_image()?.kind);
    ensure!(found == needed, CL_INVALID_MEM_OBJECT, "image {raw:p} has another type, {:#x}", found as u32);
    let samples = memory.samples();
    ensure!(
        (samples > 0) == kind.is_multisampled(),
        CL_INVALID_MEM_OBJECT,
        "image {raw:p} has a CL_IMAGE_NUM_SAMPLES of {samples}, but multisampled images and msaa types go only together"
    );
    let (forbidden, name) = match access {
        ImageAccess::ReadOnly => (CL_MEM_WRITE_ONLY, "CL_MEM_WRITE_ONLY"),
        ImageAccess::WriteOnly => (CL_MEM_READ_ONLY, "CL_MEM_READ_ONLY"),
        ImageAccess::ReadWrite => return Ok(()),
    };
    ensure!(!memory.flags.has(forbidden), CL_INVALID_ARG_VALUE, "image {raw:p} is {name}, against its qualifier");
    Ok(())
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernels.fetch_sub(1, SeqCst);
    }
}
