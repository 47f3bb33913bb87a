//! Sharing with Direct3D 9, 10 and 11: a context's devices, and the objects that are made from their resources.
//!
//! Only `native` calls Direct3D. On other systems than Windows it finds no device, so nothing else here is reached.

mod commands;
#[cfg_attr(not(windows), path = "absent.rs")]
mod native;
#[cfg_attr(not(windows), allow(dead_code, reason = "no resource is ever opened"))]
mod resource;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub use commands::{acquire, release};
pub use native::{IS_PRESENT, is_dxgi_adapter};
use parking_lot::Mutex;
use resource::Resource;

use super::{Original, access_flags};
use crate::cl::{cl_d3d10::*, cl_d3d11::*, cl_dx9_media_sharing::*, *};
use crate::context::Context;
use crate::handle::Object as _;
use crate::memory::Memory;
use crate::{Error, Result, error, fail};

/// One of the three extensions, which differ in little but their codes.
#[derive(Debug, PartialEq, Eq)]
pub struct Api {
    pub name: &'static str,
    pub acquire: cl_command_type,
    pub release: cl_command_type,
    invalid_device: cl_int,
    invalid_resource: cl_int,
    already_acquired: cl_int,
    not_acquired: cl_int,
}

pub const D3D9: &Api = &Api {
    name: "Direct3D 9",
    acquire: CL_COMMAND_ACQUIRE_DX9_MEDIA_SURFACES_KHR,
    release: CL_COMMAND_RELEASE_DX9_MEDIA_SURFACES_KHR,
    invalid_device: CL_INVALID_DX9_MEDIA_ADAPTER_KHR,
    invalid_resource: CL_INVALID_DX9_MEDIA_SURFACE_KHR,
    already_acquired: CL_DX9_MEDIA_SURFACE_ALREADY_ACQUIRED_KHR,
    not_acquired: CL_DX9_MEDIA_SURFACE_NOT_ACQUIRED_KHR,
};

pub const D3D10: &Api = &Api {
    name: "Direct3D 10",
    acquire: CL_COMMAND_ACQUIRE_D3D10_OBJECTS_KHR,
    release: CL_COMMAND_RELEASE_D3D10_OBJECTS_KHR,
    invalid_device: CL_INVALID_D3D10_DEVICE_KHR,
    invalid_resource: CL_INVALID_D3D10_RESOURCE_KHR,
    already_acquired: CL_D3D10_RESOURCE_ALREADY_ACQUIRED_KHR,
    not_acquired: CL_D3D10_RESOURCE_NOT_ACQUIRED_KHR,
};

pub const D3D11: &Api = &Api {
    name: "Direct3D 11",
    acquire: CL_COMMAND_ACQUIRE_D3D11_OBJECTS_KHR,
    release: CL_COMMAND_RELEASE_D3D11_OBJECTS_KHR,
    invalid_device: CL_INVALID_D3D11_DEVICE_KHR,
    invalid_resource: CL_INVALID_D3D11_RESOURCE_KHR,
    already_acquired: CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR,
    not_acquired: CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR,
};

/// What a context property can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    D3d9,
    D3d9Ex,
    Dxva,
    D3d10,
    D3d11,
}

impl DeviceKind {
    pub fn api(self) -> &'static Api {
        match self {
            Self::D3d9 | Self::D3d9Ex | Self::Dxva => D3D9,
            Self::D3d10 => D3D10,
            Self::D3d11 => D3D11,
        }
    }

    pub fn interface(self) -> &'static str {
        match self {
            Self::D3d9 => "IDirect3DDevice9",
            Self::D3d9Ex => "IDirect3DDevice9Ex",
            Self::Dxva => "IDXVAHD_Device",
            Self::D3d10 => "ID3D10Device",
            Self::D3d11 => "ID3D11Device",
        }
    }

    /// Whether a device of this kind is at `address`.
    ///
    /// # Safety
    /// If something that looks like a COM object is there, it must be a live one.
    pub unsafe fn is_at(self, address: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { native::Device::open(self, address) }.is_some()
    }
}

/// What the application named.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub kind: DeviceKind,
    pub resource: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Buffer,
    Texture2D { subresource: u32 },
    Texture3D { subresource: u32 },
    Surface { plane: u32, shared_handle: usize },
}

impl Source {
    /// The subresource or the plane.
    pub fn index(&self) -> u32 {
        match self.part {
            Part::Buffer => 0,
            Part::Texture2D { subresource } | Part::Texture3D { subresource } => subresource,
            Part::Surface { plane, .. } => plane,
        }
    }

    fn refusal(&self, why: &str) -> Error {
        let api = self.kind.api();
        Error::new(api.invalid_resource, format_args!("{} resource {:#x} {why}", api.name, self.resource))
    }
}

/// The devices that a context was made with.
pub struct Devices {
    /// Each with the address that identifies it in COM.
    identities: Vec<(DeviceKind, usize)>,
    /// Our references to them, until the application lets go of the context.
    held: Mutex<Vec<native::Device>>,
    /// `CL_CONTEXT_INTEROP_USER_SYNC`.
    user_sync: bool,
    /// The subresources that have a memory object, by their resources' identities.
    claims: Arc<Mutex<HashSet<(usize, u32)>>>,
}

impl Devices {
    /// # Safety
    /// As for [`DeviceKind::is_at`].
    pub unsafe fn new(named: &[(DeviceKind, usize)], user_sync: bool) -> Result<Self> {
        let (mut identities, mut held) = (Vec::new(), Vec::new());
        for &(kind, address) in named {
            let refusal =
                || Error::new(kind.api().invalid_device, format_args!("{address:#x} is not an {}", kind.interface()));
            // SAFETY: the caller's promise.
            let device = unsafe { native::Device::open(kind, address) }.ok_or_else(refusal)?;
            if user_sync {
                device.protect();
            }
            identities.push((kind, device.identity()));
            held.push(device);
        }
        Ok(Self { identities, held: held.into(), user_sync, claims: Arc::default() })
    }

    /// Direct3D 10 and 11 allow one memory object for each subresource.
    fn claim(&self, resource: &Resource) -> Result<Option<Claim>> {
        let (source, subresource) = (resource.source, (resource.identity, resource.source.index()));
        if source.kind.api() == D3D9 {
            return Ok(None);
        }
        if !self.claims.lock().insert(subresource) {
            return Err(source.refusal(&format!("has a memory object for subresource {} already", source.index())));
        }
        Ok(Some(Claim { claims: self.claims.clone(), subresource }))
    }
}

struct Claim {
    claims: Arc<Mutex<HashSet<(usize, u32)>>>,
    subresource: (usize, u32),
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.claims.lock().remove(&self.subresource);
    }
}

/// The resource that a memory object stands for.
pub(super) struct Object {
    source: Source,
    /// Until the application lets go of the memory object.
    held: Mutex<Option<(Arc<Resource>, Option<Claim>)>>,
    /// By the calls that have been made, whether or not their commands have run.
    is_acquired: AtomicBool,
    /// Each release that waits in a queue has a clone of this.
    waiting_releases: Arc<()>,
}

impl Context {
    /// Its devices, if one is of this API.
    pub fn direct3d(&self, api: &Api) -> Result<&Devices> {
        let devices = self.properties.sharing.direct3d.as_ref();
        let devices = devices.filter(|devices| devices.identities.iter().any(|(kind, _)| kind.api() == api));
        let refusal = || error!(CL_INVALID_CONTEXT, "context {:p} was not made from a {} device", self.raw(), api.name);
        devices.ok_or_else(refusal)
    }

    /// A buffer or an image that stands for a part of a resource.
    ///
    /// # Safety
    /// If something that looks like a COM object is at the resource's address, it must be a live one.
    pub unsafe fn share_direct3d(self: Arc<Self>, flags: cl_mem_flags, source: Source) -> Result<Memory> {
        let (devices, flags) = (self.direct3d(source.kind.api())?, access_flags(flags)?);
        let Some(&(_, device)) = devices.identities.iter().find(|&&(kind, _)| kind == source.kind) else {
            fail!(CL_INVALID_OPERATION, "context {:p} was not made from an {}", self.raw(), source.kind.interface());
        };
        // SAFETY: the caller's promise.
        let resource = unsafe { native::open_resource(source, device) }?;
        let (layout, claim) = (resource.layout, devices.claim(&resource)?);
        let held = Mutex::new(Some((Arc::new(resource), claim)));
        let object = Object { source, held, is_acquired: AtomicBool::new(false), waiting_releases: Arc::default() };
        Memory::standing_for(Original::Direct3d(object), self, flags, layout)
    }

    /// Follows each release of a reference. See [`Memory::let_go_of_direct3d`].
    pub fn let_go_of_direct3d(&self) {
        if let Some(devices) = self.properties.sharing.direct3d.as_ref().filter(|_| !self.is_held()) {
            devices.held.lock().clear();
        }
    }
}

impl Memory {
    fn direct3d_object(&self) -> Option<&Object> {
        match self.original()? {
            Original::Direct3d(object) => Some(object),
            Original::Gl(_) | Original::Egl(_) => None,
        }
    }

    /// What it was made from, which must be of this API.
    pub fn direct3d_source(&self, api: &Api) -> Result<Source> {
        let source = self.direct3d_object().map(|object| object.source).filter(|source| source.kind.api() == api);
        let refusal =
            || Error::new(api.invalid_resource, format_args!("{:p} was not made from {}", self.raw(), api.name));
        source.ok_or_else(refusal)
    }

    /// Follows each release of a reference. Ours to the resource goes with the application's last, on its own thread.
    /// The memory object itself may end later, on a thread where the device must not be used.
    pub fn let_go_of_direct3d(&self) {
        if let Some(object) = self.direct3d_object().filter(|_| !self.is_held()) {
            *object.held.lock() = None;
        }
    }

    /// Refuses a command on an object that Direct3D has.
    pub fn check_acquired(&self) -> Result {
        match self.root().direct3d_object().filter(|object| !object.is_acquired.load(SeqCst)) {
            Some(object) => Err(self.not_acquired(object.source.kind.api())),
            None => Ok(()),
        }
    }

    fn not_acquired(&self, api: &Api) -> Error {
        Error::new(api.not_acquired, format_args!("{:p} has not been acquired from {}", self.raw(), api.name))
    }
}
