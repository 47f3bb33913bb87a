//! The device, its limits and its extensions.

mod partition;

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use davit_builtins::{Capability, EXTENSIONS, FEATURES};
use davit_system::topology::Cores;
use sha2::{Digest, Sha256};

use crate::cl::*;
use crate::handle::{Handle, Object, object};
use crate::host::placement::{self, Confinement};
use crate::host::{PerProcess, machine};
use crate::like;
use crate::schedule::Helpers;
use crate::settings::settings;
use crate::sharing::direct3d;
use crate::{Result, ensure};

/// Of OpenCL.
pub const VERSION: u16 = 310;
/// The versions of OpenCL C.
pub const LANGUAGES: [u16; 6] = [100, 110, 120, 200, 300, 310];
pub const MAX_GROUP_ITEMS: usize = 4096;
/// The size of `long16`, and the least [`alignment`].
pub const ALIGNMENT: usize = 128;
pub const MAX_IMAGE_2D: usize = 32768;
pub const MAX_IMAGE_3D: usize = 2048;
pub const MAX_IMAGE_LAYERS: usize = 2048;

/// The extensions that concern only the API.
const API_EXTENSIONS: &[Capability] = &[
    Capability { name: "cl_ext_buffer_device_address", version: [1, 0, 2] },
    Capability { name: "cl_intel_unified_shared_memory", version: [1, 2, 0] },
    Capability { name: "cl_khr_command_buffer", version: [0, 9, 8] },
    Capability { name: "cl_khr_command_buffer_multi_device", version: [0, 9, 2] },
    Capability { name: "cl_khr_command_buffer_mutable_dispatch", version: [0, 9, 5] },
    first_version("cl_ext_image_from_buffer"),
    Capability { name: "cl_ext_image_requirements_info", version: [0, 5, 0] },
    first_version("cl_ext_immutable_memory_objects"),
    first_version("cl_intel_devicelib_assert"),
    Capability { name: "cl_intel_global_variable_access", version: [0, 9, 0] },
    first_version("cl_intel_spirv_subgroups"),
    first_version("cl_khr_create_command_queue"),
    first_version("cl_khr_device_uuid"),
    first_version("cl_khr_expect_assume"),
    first_version("cl_khr_extended_versioning"),
    first_version("cl_khr_gl_event"),
    first_version("cl_khr_gl_sharing"),
    Capability { name: "cl_khr_icd", version: [2, 0, 0] },
    first_version("cl_khr_il_program"),
    first_version("cl_khr_image2d_from_buffer"),
    first_version("cl_khr_initialize_memory"),
    first_version("cl_khr_priority_hints"),
    first_version("cl_khr_semaphore"),
    first_version("cl_khr_spirv_linkonce_odr"),
    first_version("cl_khr_spirv_no_integer_wrap_decoration"),
    first_version("cl_khr_spirv_queries"),
    first_version("cl_khr_suggested_local_work_size"),
    first_version("cl_khr_terminate_context"),
    first_version("cl_khr_throttle_hints"),
];

/// Those that only some systems have, each with whether this is one.
const SYSTEM_EXTENSIONS: &[(bool, Capability)] = &[
    (davit_system::library::HAS_CGL, first_version("cl_APPLE_gl_sharing")),
    (direct3d::IS_PRESENT, first_version("cl_khr_d3d10_sharing")),
    (direct3d::IS_PRESENT, first_version("cl_khr_d3d11_sharing")),
    (direct3d::IS_PRESENT, first_version("cl_khr_dx9_media_sharing")),
    (davit_system::library::HAS_EGL, first_version("cl_khr_egl_event")),
    (davit_system::library::HAS_EGL, first_version("cl_khr_egl_image")),
    (davit_system::commons::EXIST, Capability { name: "cl_khr_external_semaphore", version: [1, 0, 1] }),
    (davit_system::commons::EXIST, first_version("cl_khr_external_semaphore_opaque_fd")),
];

const fn first_version(name: &'static str) -> Capability {
    Capability { name, version: [1, 0, 0] }
}

/// Every extension of the platform and the device, by name.
pub fn extensions() -> Vec<&'static Capability> {
    let mut all: Vec<_> = built_extensions().filter(|it| is_allowed(it.name)).collect();
    all.sort_by_key(|extension| extension.name);
    all.dedup_by_key(|extension| extension.name);
    all
}

fn built_extensions() -> impl Iterator<Item = &'static Capability> {
    let of_system = SYSTEM_EXTENSIONS.iter().filter(|(is_here, _)| *is_here).map(|(_, extension)| extension);
    API_EXTENSIONS.iter().chain(of_system).chain(EXTENSIONS)
}

/// Whether [`extensions`] has this one.
pub fn lists(name: &str) -> bool {
    is_allowed(name) && built_extensions().any(|extension| extension.name == name)
}

/// Whether kernels have this extension or optional feature.
pub fn has(name: &str) -> bool {
    is_allowed(name) && EXTENSIONS.iter().chain(FEATURES).any(|capability| capability.name == name)
}

fn is_allowed(capability: &str) -> bool {
    like::gpu().is_none_or(|gpu| gpu.has(capability))
}

pub fn name() -> String {
    format!("Davit on {}", machine::processor().model)
}

/// Programs keep their binaries by this, so it tells apart the profiles under which a source builds differently.
pub fn driver_version() -> String {
    let Some(gpu) = like::gpu() else { return crate::VERSION.into() };
    let hash = Sha256::digest(postcard::to_stdvec(gpu).expect("every sequence has a known length"));
    format!("{}+like.{:08x}", crate::VERSION, u32::from_be_bytes(std::array::from_fn(|index| hash[index])))
}

/// The same for builds that make the same machine code.
pub fn driver_uuid() -> [u8; 16] {
    uuid_of(&format!("Davit {} {}", driver_version(), env!("COMPILER_BUILD")))
}

/// A UUID of version 8, made from a name with SHA-256.
fn uuid_of(name: &str) -> [u8; 16] {
    let hash = Sha256::digest(name);
    std::array::from_fn(|index| match index {
        6 => hash[index] & 0x0F | 0x80,
        8 => hash[index] & 0x3F | 0x80,
        _ => hash[index],
    })
}

pub fn device_type() -> cl_device_type {
    settings().device_type.unwrap_or(if has_own_memory() { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU })
}

pub fn local_bytes() -> u64 {
    like::answer(CL_DEVICE_LOCAL_MEM_SIZE, settings().local_kilobytes.unwrap_or(512) << 10)
}

/// Whether it stands in for a GPU whose memory is apart from the host's.
pub fn has_own_memory() -> bool {
    settings().like.is_some()
}

pub fn max_group_items() -> usize {
    like::answer(CL_DEVICE_MAX_WORK_GROUP_SIZE, MAX_GROUP_ITEMS as u64) as usize
}

/// The most work-items of a group along each dimension.
pub fn max_item_sizes() -> [u64; 3] {
    like::profile().map_or([u64::MAX; 3], |profile| profile.item_sizes).map(|size| size.min(MAX_GROUP_ITEMS as u64))
}

/// That of a kernel that asks for none.
pub fn usual_sub_group_size() -> u8 {
    like::gpu().map_or(davit_compiler::DEFAULT_SUB_GROUP_SIZE, |gpu| gpu.sub_group_size)
}

/// Every allocation and sub-buffer starts at a multiple of this many bytes.
pub fn alignment() -> usize {
    like::answer(CL_DEVICE_MEM_BASE_ADDR_ALIGN, 8 * ALIGNMENT as u64) as usize / 8
}

/// A group of a multiple of this fills every lane.
pub fn preferred_group_multiple() -> usize {
    let own = (machine::target().vector_bytes() / 4).max(usual_sub_group_size().into());
    like::answer(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, own.into()) as usize
}

/// Whether kernels may be given any of the process's memory.
pub fn has_system_svm() -> bool {
    !has_own_memory()
}

pub fn memory_bytes() -> u64 {
    like::answer(CL_DEVICE_GLOBAL_MEM_SIZE, machine::memory_bytes())
}

pub fn max_constant_bytes() -> u64 {
    like::answer(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, max_allocation_bytes().min(64 << 20))
}

/// The largest buffer leaves a quarter of the memory to the host.
pub fn max_allocation_bytes() -> u64 {
    like::answer(CL_DEVICE_MAX_MEM_ALLOC_SIZE, (machine::memory_bytes() / 4 * 3) & !0xFFFFF).min(memory_bytes())
}

/// The [`like::blame`] for that.
pub(crate) fn allocation_blame() -> String {
    let limit = Some(max_allocation_bytes());
    like::blame_if(|it| {
        [CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE].iter().any(|&query| it.stated(query) == limit)
    })
}

/// The most pixels in an image of a buffer: kernels index them with an `int`, and the widest takes 16 bytes.
pub fn max_image_buffer_pixels() -> usize {
    (max_allocation_bytes() as usize / 16).min(1 << 27)
}

pub struct Device {
    handle: Handle,
    /// How many threads share each of its launches.
    pub compute_units: usize,
    /// Where its compute units start among those of its root.
    pub(crate) first_unit: usize,
    /// The only cores that run its kernels, if it or an ancestor is an affinity domain.
    cores: Option<Cores>,
    helpers: PerProcess<Arc<Helpers>>,
    splits: OnceLock<Vec<partition::Split>>,
    pub parent: Option<Arc<Device>>,
    /// The properties that made this sub-device.
    pub partition: Vec<cl_device_partition_property>,
}

object!(Device, "a device", CL_INVALID_DEVICE, |_this| None::<&Arc<crate::context::Context>>);

impl Device {
    fn new(
        units: Range<usize>,
        cores: Option<Cores>,
        parent: Option<Arc<Self>>,
        partition: Vec<cl_device_partition_property>,
    ) -> Arc<Self> {
        let (handle, helpers, splits) = Default::default();
        Arc::new(Self {
            handle,
            compute_units: units.len(),
            first_unit: units.start,
            cores,
            helpers,
            splits,
            parent,
            partition,
        })
    }

    fn allowed_cores(&self) -> Cores {
        self.cores.unwrap_or_else(placement::usual_cores)
    }

    /// Holds the calling thread to the device's cores, if it has some of its own.
    pub(crate) fn confine(&self) -> Option<Box<Confinement>> {
        self.cores.as_ref().map(Confinement::new)
    }

    pub(crate) fn helpers(&self) -> &Arc<Helpers> {
        self.helpers.get_or_init(|| Helpers::new(placement::of_launches(self.allowed_cores(), self.compute_units)))
    }

    /// The platform's devices.
    pub fn roots() -> &'static [Arc<Self>] {
        static ROOTS: LazyLock<Vec<Arc<Device>>> = LazyLock::new(|| {
            let root = |_| {
                let root = Device::new(0..machine::threads(), None, None, Vec::new());
                root.clone().publish();
                root
            };
            (0..settings().devices.unwrap_or(1)).map(root).collect()
        });
        &ROOTS
    }

    /// The default device.
    pub fn root() -> &'static Arc<Self> {
        &Self::roots()[0]
    }

    /// The same for every process and release on one model of CPU.
    pub fn uuid(&self) -> [u8; 16] {
        match Self::roots().iter().position(|root| self.among(std::slice::from_ref(root)).is_some()) {
            Some(index @ 1..) => uuid_of(&format!("{} {index}", name())),
            _ => uuid_of(&name()),
        }
    }

    /// The devices that are of one of these types.
    pub fn of_type(wanted: cl_device_type) -> Result<&'static [Arc<Self>]> {
        let known = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        // LWJGL extends the sign of `CL_DEVICE_TYPE_ALL`.
        ensure!(
            [CL_DEVICE_TYPE_ALL, !0].contains(&wanted) || (wanted != 0 && wanted & !known == 0),
            CL_INVALID_DEVICE_TYPE,
            "{wanted:#x} is not a set of CL_DEVICE_TYPE_* bits"
        );
        ensure!(
            wanted & (device_type() | CL_DEVICE_TYPE_DEFAULT) != 0,
            CL_DEVICE_NOT_FOUND,
            "no device has type {wanted:#x}; DAVIT_DEVICE_TYPE chooses whether the device is a CPU or a GPU"
        );
        Ok(if wanted & device_type() != 0 { Self::roots() } else { &Self::roots()[..1] })
    }

    /// The one of `devices` that this device is, or was partitioned from.
    pub fn among<'a>(&self, devices: &'a [Arc<Self>]) -> Option<&'a Arc<Self>> {
        let own = devices.iter().find(|device| std::ptr::eq(self, &***device));
        own.or_else(|| self.parent.as_ref()?.among(devices))
    }
}
