//! Kernel objects and their arguments.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use davit_compiler::{self as compiler, ArgKind, ImageAccess, ImageKind, KernelArg, Space, Summary};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::launch::Latest;
use super::{Linked, Program, kernel_names};
use crate::cl::*;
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
    Local(u64),
    Sampler(u32),
}

pub struct Kernel {
    handle: Handle,
    pub program: Arc<Program>,
    pub(super) linked: Arc<Linked>,
    pub(super) index: usize,
    pub(super) values: Mutex<Vec<Option<Value>>>,
    pub(super) latest: Mutex<Latest>,
}

object!(Kernel, "a kernel", CL_INVALID_KERNEL, |this| &this.program.context);

impl Program {
    pub fn kernel(self: &Arc<Self>, name: &[u8]) -> Result<Arc<Kernel>> {
        let linked = self.linked()?;
        let Some(index) = linked.program.kernels().iter().position(|kernel| kernel.name.as_bytes() == name) else {
            let (name, known) = (name.escape_ascii(), kernel_names(&linked.program));
            fail!(CL_INVALID_KERNEL_NAME, "the program has no kernel \"{name}\"; its kernels are \"{known}\"");
        };
        Kernel::new(self.clone(), linked, index)
    }

    pub fn all_kernels(self: &Arc<Self>) -> Result<Vec<Arc<Kernel>>> {
        let linked = self.linked()?;
        (0..linked.program.kernels().len()).map(|index| Kernel::new(self.clone(), linked.clone(), index)).collect()
    }
}

impl Kernel {
    fn new(program: Arc<Program>, linked: Arc<Linked>, index: usize) -> Result<Arc<Self>> {
        program.context.check_active()?;
        program.kernels.fetch_add(1, SeqCst);
        let values = Mutex::new(vec![None; linked.program.kernels()[index].args.len()]);
        Ok(Arc::new(Self { handle: Handle::default(), program, linked, index, values, latest: Mutex::default() }))
    }

    /// Another kernel object with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program.clone(), self.linked.clone(), self.index)?;
        copy.values.lock().clone_from(&self.values.lock());
        Ok(copy)
    }

    pub fn signature(&self) -> &compiler::Kernel {
        &self.linked.program.kernels()[self.index]
    }

    pub fn summary(&self) -> Result<&Summary> {
        self.linked.summary(self.index)
    }

    /// The local memory that it declares, and that its arguments ask for so far.
    pub fn local_bytes(&self) -> Result<u64> {
        let declared = self.summary()?.local_bytes;
        let size = |value: &Option<Value>| if let Some(Value::Local(bytes)) = value { *bytes } else { 0 };
        Ok(self.values.lock().iter().map(size).fold(declared, u64::saturating_add))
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
        let value =
            self.check(self.parameter(index)?.kind, argument).map_err(|error| self.about_argument(index, error))?;
        self.store(index, value);
        Ok(())
    }

    pub fn set_svm_argument(&self, index: usize, address: usize) -> Result {
        self.set_pointer(index, Value::Address(address))
    }

    pub fn set_usm_argument(&self, index: usize, address: usize) -> Result {
        self.set_pointer(index, Value::AnyAddress(address))
    }

    fn set_pointer(&self, index: usize, value: Value) -> Result {
        if !matches!(self.parameter(index)?.kind, ArgKind::Pointer(space) if space != Space::Local) {
            let error = error!(CL_INVALID_ARG_VALUE, "only a pointer to global or constant memory takes an address");
            return Err(self.about_argument(index, error));
        }
        self.store(index, value);
        Ok(())
    }

    fn store(&self, index: usize, value: Value) {
        self.values.lock()[index] = Some(value);
        self.latest.lock().forget();
    }

    /// The memory objects among its arguments.
    pub(crate) fn memory_objects(&self) -> Vec<Arc<Memory>> {
        let object = |value: &Value| if let Value::Memory(memory) = value { memory.upgrade() } else { None };
        self.values.lock().iter().flatten().filter_map(object).collect()
    }

    fn check(&self, kind: ArgKind, Argument { size, is_null, value }: Argument) -> Result<Value> {
        let read = |needed: usize| {
            ensure!(size == needed, CL_INVALID_ARG_SIZE, "arg_size is {size}, but must be {needed}");
            Ok(value())
        };
        let required = |needed, code| read(needed)?.ok_or_else(|| Error::new(code, format_args!("arg_value is null")));
        let handle = |bytes: &[u8]| usize::from_ne_bytes(bytes.try_into().unwrap_or_default()) as Raw;
        Ok(match kind {
            ArgKind::Value { bytes } | ArgKind::Aggregate { bytes, .. } => {
                Value::Bytes(SmallVec::from_slice(required(bytes as usize, CL_INVALID_ARG_VALUE)?))
            }
            ArgKind::Pointer(Space::Local) => {
                ensure!(is_null, CL_INVALID_ARG_VALUE, "arg_value must be null for local memory");
                Value::Local(size as u64)
            }
            ArgKind::Pointer(_) => match read(size_of::<Raw>())?.map(handle).filter(|raw| !raw.is_null()) {
                Some(raw) => self.memory_value(&Memory::buffer_from_raw(raw)?)?,
                None => Value::Address(0),
            },
            ArgKind::Image(kind, access) => {
                let memory = Memory::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_MEM_OBJECT)?))?;
                check_image(&memory, kind, access)?;
                self.memory_value(&memory)?
            }
            ArgKind::Sampler => {
                let sampler = Sampler::from_raw(handle(required(size_of::<Raw>(), CL_INVALID_SAMPLER)?))?;
                self.program.context.check_owns(&*sampler, &sampler.context)?;
                Value::Sampler(sampler.bits)
            }
        })
    }

    fn memory_value(&self, memory: &Arc<Memory>) -> Result<Value> {
        self.program.context.check_owns(&**memory, &memory.context)?;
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
    };
    let (raw, found) = (memory.raw(), memory.as_image()?.kind);
    ensure!(found == needed, CL_INVALID_MEM_OBJECT, "image {raw:p} has another type, {:#x}", found as u32);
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
