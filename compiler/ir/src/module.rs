//! Modules: functions, the objects outside them, and what the API may ask about kernels.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::notes::Notes;
use crate::{Function, Linkage, Space, child::Child};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// A place in the source. Lines and columns count from 1; `file` indexes [`Module::files`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    pub column: u16,
    pub file: u16,
}

impl Span {
    /// For code of the built-in library, which takes the span of the call when it is inlined, and of the passes.
    pub const NONE: Self = Self { line: 0, column: 0, file: 0 };
}

/// The greatest alignment of an object, a slot or an argument.
pub const MAX_ALIGNMENT: u64 = 1 << 16;

/// A variable in global, constant or local memory, or a string literal.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub bytes: u64,
    pub align: u32,
    /// The first bytes of its initial value; the rest are zero.
    pub init: Vec<u8>,
    /// At each offset, the address of that object is added to the eight bytes of `init` there.
    pub relocations: Vec<(u64, ObjectId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageKind {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
    D2Msaa,
    D2ArrayMsaa,
    D2MsaaDepth,
    D2ArrayMsaaDepth,
}

impl ImageKind {
    /// If so, its depth is the number of its samples.
    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2ArrayMsaa | Self::D2MsaaDepth | Self::D2ArrayMsaaDepth)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// How a kernel's argument is passed, and the type of its parameter in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar or vector, of that type. `bytes` is its `sizeof`.
    Value { bytes: u32 },
    /// A struct or union: a `Ptr` to bytes that all work-items share and may only read.
    Aggregate { bytes: u32, align: u32 },
    /// A `Ptr` into global, constant or local memory.
    Pointer(Space),
    /// A `Ptr` for [`crate::Op::Image`].
    Image(ImageKind, ImageAccess),
    /// An `I32` of `CLK_*` sampler bits.
    Sampler,
    /// A `Ptr` to the pipe's memory. It is read or written, never both.
    Pipe(ImageAccess),
    /// An `I64` that names a queue on the device.
    Queue,
}

/// A kernel's argument, with the answers to `clGetKernelArgInfo`.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelArg {
    pub name: String,
    pub kind: ArgKind,
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

impl KernelArg {
    /// One with no qualifiers, and no name for its type.
    pub fn plain(name: impl Into<String>, kind: ArgKind) -> Self {
        let (name, type_name) = (name.into(), String::new());
        Self { name, kind, type_name, is_const: false, is_restrict: false, is_volatile: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    pub name: String,
    /// It has one parameter for each argument, and no result.
    pub function: FuncId,
    pub args: Vec<KernelArg>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
    /// From SPIR-V's `SubgroupsPerWorkgroup`.
    pub required_sub_groups: Option<u64>,
    /// From `intel_reqd_sub_group_size`, or SPIR-V's `SubgroupSize`: one of [`SUB_GROUP_SIZES`].
    pub required_sub_group_size: Option<u8>,
    /// What it has if it requires none.
    pub usual_sub_group_size: u8,
    /// The size of the type in `vec_type_hint`, or 0.
    pub hinted_vector_bytes: u32,
    /// The answer to `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// The local size must divide the global size: OpenCL C 1.x, or `-cl-uniform-work-group-size`.
    pub uniform_groups: bool,
    /// Set if it runs a block, so that only other kernels can enqueue it.
    pub child: Option<Child>,
}

/// The work-items that a kernel may ask to have in each sub-group.
pub const SUB_GROUP_SIZES: [u8; 5] = [4, 8, 16, 32, 64];
pub const DEFAULT_SUB_GROUP_SIZE: u8 = 8;

/// Checks the size that a kernel asks for.
pub fn sub_group_size(wanted: u64) -> Result<u8, String> {
    let size = SUB_GROUP_SIZES.into_iter().find(|&size| u64::from(size) == wanted);
    size.ok_or_else(|| format!("the device has sub-groups of 4, 8, 16, 32 or 64, not {wanted}"))
}

impl Kernel {
    /// One with no attributes, which the host can launch in any groups.
    pub fn plain(name: String, function: FuncId, args: Vec<KernelArg>) -> Self {
        Self {
            name,
            function,
            args,
            required_group: None,
            required_sub_groups: None,
            required_sub_group_size: None,
            usual_sub_group_size: DEFAULT_SUB_GROUP_SIZE,
            hinted_vector_bytes: 0,
            attributes: String::new(),
            uniform_groups: false,
            child: None,
        }
    }

    pub fn sub_group_size(&self) -> u8 {
        self.required_sub_group_size.unwrap_or(self.usual_sub_group_size)
    }
}

/// What the application may do with a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostAccess {
    pub reads: bool,
    pub writes: bool,
}

impl HostAccess {
    pub const NONE: Self = Self { reads: false, writes: false };
    pub const READ: Self = Self { reads: true, writes: false };
    pub const WRITE: Self = Self { reads: false, writes: true };
    pub const BOTH: Self = Self { reads: true, writes: true };
}

/// A name that a variable has for the application alone.
#[derive(Clone, Debug)]
pub struct HostName {
    pub name: String,
    pub object: ObjectId,
    pub access: HostAccess,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub objects: PrimaryMap<ObjectId, Object>,
    pub kernels: Vec<Kernel>,
    pub host_names: Vec<HostName>,
    /// The names of the files that spans refer to.
    pub files: Vec<String>,
    /// Empty unless the code is to be stepped through.
    pub notes: Notes,
}

impl Module {
    /// The variable in global memory that the application knows by this name.
    pub fn host_variable(&self, name: &[u8]) -> Option<(ObjectId, HostAccess)> {
        let is_exported = |it: &Object| matches!(it.linkage, Linkage::Export | Linkage::Shared);
        let exported =
            || self.objects.iter().find(|(_, it)| is_exported(it) && it.name.as_bytes() == name).map(|(id, _)| id);
        let named = self.host_names.iter().find(|it| it.name.as_bytes() == name).map(|it| it.object);
        let object = named
            .or_else(exported)
            .filter(|&id| self.objects[id].space == Space::Global && self.objects[id].linkage != Linkage::Import)?;
        Some((object, self.host_names.iter().find(|it| it.object == object).map_or(HostAccess::BOTH, |it| it.access)))
    }

    /// `root` and all that it calls, each after its callees.
    pub fn reachable(&self, root: FuncId) -> Vec<FuncId> {
        let callees = |id: FuncId| self.functions[id].values.values().filter_map(|inst| inst.op.callee());
        let (mut order, mut seen, mut stack) = (vec![], FxHashSet::from_iter([root]), vec![(root, callees(root))]);
        while let Some((id, pending)) = stack.last_mut() {
            match pending.find(|&next| seen.insert(next)) {
                Some(next) => stack.push((next, callees(next))),
                None => {
                    order.push(*id);
                    stack.pop();
                }
            }
        }
        order
    }
}
