//! Sharing with EGL: `cl_khr_egl_image` and `cl_khr_egl_event`.

use davit_runtime::memory::Memory;
use davit_runtime::sharing::gl::egl_image;
use davit_system::library::HAS_EGL;
use opencl_sys::cl_egl::{CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR, CL_COMMAND_RELEASE_EGL_OBJECTS_KHR};

use crate::memory::{listed, publish};
use crate::prelude::*;

fn check_system() -> Result {
    ensure!(HAS_EGL, CL_INVALID_OPERATION, "the platform supports EGL images and syncs only on Linux");
    Ok(())
}

#[entry]
fn clCreateFromEGLImageKHR(
    context: cl_context,
    display: *mut c_void,
    image: *mut c_void,
    flags: cl_mem_flags,
    properties: Properties<isize>,
) -> Result<cl_mem> {
    check_system()?;
    let context = Context::active(context)?;
    if let Some((name, _)) = pairs(&properties.list(CL_INVALID_VALUE)?).next() {
        fail!(CL_INVALID_VALUE, "properties has {name:#x}, but an EGL image has no properties");
    }
    Ok(publish(context.share_egl(flags, display as usize, image as usize)?, Vec::new()))
}

fn enqueue(
    queue: cl_command_queue,
    objects: List<cl_mem>,
    order: Order,
    command_type: cl_command_type,
    work: fn(Vec<Arc<Memory>>) -> Result<Work>,
) -> Result {
    check_system()?;
    let place = order.on_allowing_egl_fences(queue)?;
    // These calls have no other code for an object of another context.
    let images = listed(&place, &objects).map_err(|error| match error.code {
        CL_INVALID_CONTEXT => error.with_code(CL_INVALID_MEM_OBJECT),
        _ => error,
    })?;
    place.submit(command_type, work(images)?)
}

#[entry]
fn clEnqueueAcquireEGLObjectsKHR(queue: cl_command_queue, objects: List<cl_mem>, order: Order) -> Result {
    enqueue(queue, objects, order, CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR, egl_image::acquire)
}

#[entry]
fn clEnqueueReleaseEGLObjectsKHR(queue: cl_command_queue, objects: List<cl_mem>, order: Order) -> Result {
    enqueue(queue, objects, order, CL_COMMAND_RELEASE_EGL_OBJECTS_KHR, egl_image::release)
}

#[entry]
fn clCreateEventFromEGLSyncKHR(context: cl_context, sync: *mut c_void, display: *mut c_void) -> Result<cl_event> {
    check_system()?;
    Ok(Context::active(context)?.event_from_egl_sync(display as usize, sync as usize)?.publish())
}
