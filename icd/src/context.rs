//! Making, querying and ending contexts.

use davit_runtime::context;
use davit_runtime::device::Device;
use davit_runtime::report::Listener;
use davit_runtime::sharing::Sharing;

use crate::apple::CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE;
use crate::boundary::reference_counted;
use crate::platform::platform;
use crate::prelude::*;
use crate::{direct3d, gl};

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub const MEMORY_INITIALIZE: isize = CL_CONTEXT_MEMORY_INITIALIZE_KHR as isize;
pub const TERMINATE: isize = CL_CONTEXT_TERMINATE_KHR as isize;

fn boolean(name: &str, value: isize) -> Result<bool> {
    ensure!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{name} is {value}, but must be CL_TRUE or CL_FALSE");
    Ok(value == 1)
}

pub fn parse_properties(list: Vec<cl_context_properties>) -> Result<context::Properties> {
    let (mut properties, mut devices, mut user_sync) = (context::Properties::default(), Vec::new(), false);
    for (name, value) in pairs(&list) {
        crate::like::check_context_property(name, value)?;
        match name {
            CL_CONTEXT_PLATFORM => {
                ensure!(
                    value as Raw == platform(),
                    CL_INVALID_PLATFORM,
                    "CL_CONTEXT_PLATFORM {value:#x} is not Davit's"
                );
            }
            CL_CONTEXT_INTEROP_USER_SYNC => user_sync = boolean("CL_CONTEXT_INTEROP_USER_SYNC", value)?,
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
            _ => match direct3d::property(name)? {
                Some(kind) => devices.extend((value != 0).then_some((kind, value as usize))),
                None => fail!(CL_INVALID_PROPERTY, "{name:#x} is not a context property"),
            },
        }
    }
    let names_gl = pairs(&list).any(|(name, value)| gl::is_property(name) && value != 0);
    let sharing = Sharing {
        direct3d: direct3d::devices(&devices, names_gl, user_sync)?,
        gl: gl::share_group(&list)?,
        ..Sharing::default()
    };
    Ok(context::Properties { sharing, list, ..properties })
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
    devices: impl FnOnce(&[cl_context_properties]) -> Result<Vec<Arc<Device>>>,
    notify: Notify,
    user_data: *mut c_void,
) -> Result<cl_context> {
    let listener = listener(notify, UserData::for_optional(&notify, user_data)?);
    let checked =
        properties.list(CL_INVALID_PROPERTY).and_then(parse_properties).and_then(|it| Ok((devices(&it.list)?, it)));
    match checked {
        Ok((devices, properties)) => Ok(Context::new(devices, properties, listener).publish()),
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
    let distinct = |list: &[cl_context_properties]| {
        let is_apples = pairs(list).any(|(name, _)| name == CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE);
        if is_apples && devices.optional("devices")?.is_empty() {
            return Ok(vec![Device::root().clone()]);
        }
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
    create(properties, |_| Ok(Device::of_type(device_type)?.to_vec()), notify, user_data)
}

reference_counted!(Context, clRetainContext, clReleaseContext, Context::let_go_of_direct3d);

#[entry]
fn clGetContextInfo(context: cl_context, name: cl_context_info, query: Query) -> Result {
    let context = Context::from_raw(context)?;
    match name {
        CL_CONTEXT_REFERENCE_COUNT => query.uint(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => query.uint(context.devices.len() as u32),
        CL_CONTEXT_DEVICES => query.slice(&handles(&context.devices)),
        CL_CONTEXT_PROPERTIES => query.slice(&context.properties.list),
        _ => direct3d::context_info(name, &query).unwrap_or_else(|| unknown_query(name)),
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
