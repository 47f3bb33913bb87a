//! Making, querying and ending contexts.

use davit_runtime::context;
use davit_runtime::device::Device;
use davit_runtime::report::Listener;
use opencl_sys::{cl_d3d10, cl_d3d11, cl_dx9_media_sharing as cl_dx9};

use crate::boundary::reference_counted;
use crate::gl;
use crate::platform::platform;
use crate::prelude::*;

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

const MEMORY_INITIALIZE: isize = CL_CONTEXT_MEMORY_INITIALIZE_KHR as isize;
const TERMINATE: isize = CL_CONTEXT_TERMINATE_KHR as isize;

/// The properties of Windows' graphics systems, each with the system that it needs.
const FOREIGN: [(cl_context_info, &str, &str); 5] = [
    (cl_dx9::CL_CONTEXT_ADAPTER_D3D9_KHR, "CL_CONTEXT_ADAPTER_D3D9_KHR", "Direct3D 9"),
    (cl_dx9::CL_CONTEXT_ADAPTER_D3D9EX_KHR, "CL_CONTEXT_ADAPTER_D3D9EX_KHR", "Direct3D 9Ex"),
    (cl_dx9::CL_CONTEXT_ADAPTER_DXVA_KHR, "CL_CONTEXT_ADAPTER_DXVA_KHR", "DXVA"),
    (cl_d3d10::CL_CONTEXT_D3D10_DEVICE_KHR, "CL_CONTEXT_D3D10_DEVICE_KHR", "Direct3D 10"),
    (cl_d3d11::CL_CONTEXT_D3D11_DEVICE_KHR, "CL_CONTEXT_D3D11_DEVICE_KHR", "Direct3D 11"),
];

fn boolean(name: &str, value: isize) -> Result<bool> {
    ensure!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{name} is {value}, but must be CL_TRUE or CL_FALSE");
    Ok(value == 1)
}

pub fn parse_properties(list: Vec<cl_context_properties>) -> Result<context::Properties> {
    let mut properties = context::Properties::default();
    for (name, value) in pairs(&list) {
        match name {
            CL_CONTEXT_PLATFORM => {
                ensure!(
                    value as Raw == platform(),
                    CL_INVALID_PLATFORM,
                    "CL_CONTEXT_PLATFORM {value:#x} is not Davit's"
                );
            }
            CL_CONTEXT_INTEROP_USER_SYNC => _ = boolean("CL_CONTEXT_INTEROP_USER_SYNC", value)?,
            TERMINATE => properties.terminable = boolean("CL_CONTEXT_TERMINATE_KHR", value)?,
            MEMORY_INITIALIZE => {
                let bits = value as cl_bitfield;
                let (local, private) =
                    (CL_CONTEXT_MEMORY_INITIALIZE_LOCAL_KHR, CL_CONTEXT_MEMORY_INITIALIZE_PRIVATE_KHR);
                ensure!(
                    bits & !(local | private) == 0,
                    CL_INVALID_PROPERTY,
                    "CL_CONTEXT_MEMORY_INITIALIZE_KHR is {bits:#x}, but has bits only for local and private memory"
                );
                (properties.zero_local, properties.zero_private) = (bits & local != 0, bits & private != 0);
            }
            _ if gl::is_property(name) => {}
            _ => match FOREIGN.iter().find(|&&(known, ..)| known as isize == name) {
                Some((_, name, system)) => fail!(CL_INVALID_PROPERTY, "{name} needs {system}, which only Windows has"),
                None => fail!(CL_INVALID_PROPERTY, "{name:#x} is not a context property"),
            },
        }
    }
    Ok(context::Properties { sharing: gl::sharing(&list)?, list, ..properties })
}

fn listener(notify: Notify, data: UserData) -> Option<Listener> {
    let notify = notify?;
    // SAFETY: the application gave this function for this purpose, and both pointers outlive the call.
    Some(Box::new(move |text, record| unsafe {
        notify(text.as_ptr(), record.as_ptr().cast(), record.len(), data.pointer())
    }))
}

fn create(
    properties: Properties<cl_context_properties>,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
    notify: Notify,
    user_data: *mut c_void,
) -> Result<cl_context> {
    let listener = listener(notify, UserData::for_optional(&notify, user_data)?);
    let checked = properties.list(CL_INVALID_PROPERTY).and_then(parse_properties).and_then(|it| Ok((it, devices()?)));
    match checked {
        Ok((properties, devices)) => Ok(Context::new(devices, properties, listener).publish()),
        // A context that is never published carries the error to the callback.
        Err(error) => Err(error.within(&Context::new(Vec::new(), context::Properties::default(), listener))),
    }
}

#[entry]
fn clCreateContext(
    properties: Properties<cl_context_properties>,
    devices: List<cl_device_id>,
    notify: Notify,
    user_data: *mut c_void,
) -> Result<cl_context> {
    let distinct = || {
        let given = devices.required("devices")?;
        let firsts = given.iter().enumerate().filter(|&(index, raw)| !given[..index].contains(raw));
        firsts.map(|(_, &raw)| Device::from_raw(raw)).collect()
    };
    create(properties, distinct, notify, user_data)
}

#[entry]
fn clCreateContextFromType(
    properties: Properties<cl_context_properties>,
    device_type: cl_device_type,
    notify: Notify,
    user_data: *mut c_void,
) -> Result<cl_context> {
    create(properties, || Ok(Device::of_type(device_type)?.to_vec()), notify, user_data)
}

reference_counted!(Context, clRetainContext, clReleaseContext);

#[entry]
fn clGetContextInfo(context: cl_context, name: cl_context_info, query: Query) -> Result {
    let context = Context::from_raw(context)?;
    match name {
        CL_CONTEXT_REFERENCE_COUNT => query.uint(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => query.uint(context.devices.len() as u32),
        CL_CONTEXT_DEVICES => query.slice(&handles(&context.devices)),
        CL_CONTEXT_PROPERTIES => query.slice(&context.properties.list),
        _ => unknown_query(name),
    }
}

#[entry]
fn clSetContextDestructorCallback(context: cl_context, callback: ObjectCallback, user_data: *mut c_void) -> Result {
    Context::active(context)?.on_destruction(destructor(callback, user_data)?);
    Ok(())
}

#[entry]
fn clTerminateContextKHR(context: cl_context) -> Result {
    Context::from_raw(context)?.terminate()
}
