//! Sharing with OpenGL: `cl_khr_gl_sharing` and the extensions of that.

use davit_runtime::device::Device;
use davit_runtime::memory::{ImageType, Memory};
use davit_runtime::sharing::gl::{self, ShareGroup, Source, WindowSystem};

use crate::apple::CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE;
use crate::context::parse_properties;
use crate::memory::{listed, publish};
use crate::prelude::*;

/// The properties that name a window system.
const SYSTEMS: [(cl_context_properties, &str); 5] = [
    (CL_EGL_DISPLAY_KHR, "CL_EGL_DISPLAY_KHR"),
    (CL_GLX_DISPLAY_KHR, "CL_GLX_DISPLAY_KHR"),
    (CL_WGL_HDC_KHR, "CL_WGL_HDC_KHR"),
    (CL_CGL_SHAREGROUP_KHR, "CL_CGL_SHAREGROUP_KHR"),
    (CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE, "CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE"),
];

pub fn is_property(name: cl_context_properties) -> bool {
    name == CL_GL_CONTEXT_KHR || SYSTEMS.iter().any(|&(known, _)| known == name)
}

/// Joins the share group that a context's properties name, if they name one.
pub fn share_group(list: &[cl_context_properties]) -> Result<Option<ShareGroup>> {
    let value_of = |wanted| pairs(list).find(|&(name, _)| name == wanted).map(|(_, value)| value as usize);
    ensure!(
        value_of(CL_CONTEXT_INTEROP_USER_SYNC).is_none() || !pairs(list).any(|(name, _)| is_property(name)),
        CL_INVALID_PROPERTY,
        "CL_CONTEXT_INTEROP_USER_SYNC cannot be given together with the properties of OpenGL sharing"
    );
    let given = |name| value_of(name).filter(|&value| value != 0);
    let systems: Vec<_> = SYSTEMS.iter().filter_map(|&(code, name)| Some((code, name, given(code)?))).collect();
    let system = match (&systems[..], given(CL_GL_CONTEXT_KHR)) {
        ([(_, first, _), (_, second, _), ..], _) => {
            fail!(CL_INVALID_OPERATION, "{first} and {second} name two window systems")
        }
        (&[(CL_EGL_DISPLAY_KHR, _, display)], Some(context)) => WindowSystem::Egl { display, context },
        (&[(CL_GLX_DISPLAY_KHR, _, display)], Some(context)) => WindowSystem::Glx { display, context },
        (&[(CL_WGL_HDC_KHR, _, device_context)], Some(context)) => WindowSystem::Wgl { device_context, context },
        ([] | [(CL_EGL_DISPLAY_KHR | CL_GLX_DISPLAY_KHR | CL_WGL_HDC_KHR, ..)], None) => return Ok(None),
        (&[(_, _, share_group)], None) => WindowSystem::Cgl { share_group },
        ([(_, name, _)], Some(_)) => fail!(CL_INVALID_OPERATION, "{name} cannot be given with CL_GL_CONTEXT_KHR"),
        ([], Some(context)) => fail!(
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
            "CL_GL_CONTEXT_KHR {context:#x} needs CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR or CL_WGL_HDC_KHR"
        ),
    };
    // SAFETY: what the specification asks of the property.
    unsafe { ShareGroup::join(system) }.map(Some)
}

#[entry]
fn clGetGLContextInfoKHR(
    properties: Properties<cl_context_properties>,
    name: cl_gl_context_info,
    query: Query,
) -> Result {
    let properties =
        properties.list(CL_INVALID_VALUE).and_then(parse_properties).map_err(|error| match error.code {
            CL_INVALID_PROPERTY => error.with_code(CL_INVALID_VALUE),
            _ => error,
        })?;
    ensure!(
        properties.sharing.gl.is_some(),
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
        "the properties name no OpenGL context"
    );
    match name {
        CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR | CL_DEVICES_FOR_GL_CONTEXT_KHR => query.handle(Device::root()),
        _ => unknown_query(name),
    }
}

fn share(context: cl_context, flags: cl_mem_flags, source: Source) -> Result<cl_mem> {
    Ok(publish(Context::active(context)?.share_gl(flags, source)?, Vec::new()))
}

#[entry]
fn clCreateFromGLBuffer(context: cl_context, flags: cl_mem_flags, name: cl_GLuint) -> Result<cl_mem> {
    share(context, flags, Source::Buffer(name))
}

#[entry]
fn clCreateFromGLRenderbuffer(context: cl_context, flags: cl_mem_flags, name: cl_GLuint) -> Result<cl_mem> {
    share(context, flags, Source::Renderbuffer(name))
}

/// Defines a call that shares a texture, of any type or of just one.
macro_rules! from_texture {
    ($call:ident, $only:expr) => {
        #[entry]
        fn $call(
            context: cl_context,
            flags: cl_mem_flags,
            target: cl_GLenum,
            level: cl_GLint,
            name: cl_GLuint,
        ) -> Result<cl_mem> {
            Context::active(context)?.gl()?;
            let kind = Source::image_type(target)?;
            ensure!(kind == $only.unwrap_or(kind), CL_INVALID_VALUE, "texture_target {target:#x} has other dimensions");
            share(context, flags, Source::Texture { name, target, level })
        }
    };
}

from_texture!(clCreateFromGLTexture, Option::<ImageType>::default());
from_texture!(clCreateFromGLTexture2D, Option::from(ImageType::D2));
from_texture!(clCreateFromGLTexture3D, Option::from(ImageType::D3));

#[entry]
fn clGetGLObjectInfo(memory: cl_mem, object_type: Out<cl_gl_object_type>, name: Out<cl_GLuint>) -> Result {
    let object = *Memory::from_raw(memory)?.gl_object()?;
    object_type.set(object.object_type);
    name.set(object.source.name());
    Ok(())
}

#[entry]
fn clGetGLTextureInfo(memory: cl_mem, name: cl_gl_texture_info, query: Query) -> Result {
    let object = *Memory::from_raw(memory)?.gl_object()?;
    let Source::Texture { target, level, .. } = object.source else {
        fail!(CL_INVALID_GL_OBJECT, "{memory:p} was not made from an OpenGL texture");
    };
    ensure!(query.is_wanted(), CL_INVALID_VALUE, "both param_value and param_value_size_ret are null");
    match name {
        CL_GL_TEXTURE_TARGET => query.uint(target),
        CL_GL_MIPMAP_LEVEL => query.int(level),
        CL_GL_NUM_SAMPLES => query.int(object.samples.max(1) as i32),
        _ => unknown_query(name),
    }
}

#[entry]
fn clEnqueueAcquireGLObjects(queue: cl_command_queue, objects: List<cl_mem>, order: Order) -> Result {
    let place = order.on_allowing_fences(queue)?;
    let sharing = place.queue.context.gl()?;
    let work = gl::acquire(listed(&place, &objects)?)?;
    sharing.finish_application();
    place.submit(CL_COMMAND_ACQUIRE_GL_OBJECTS, work)
}

#[entry]
fn clEnqueueReleaseGLObjects(queue: cl_command_queue, objects: List<cl_mem>, order: Order) -> Result {
    let place = order.on_allowing_egl_fences(queue)?;
    let sharing = place.queue.context.gl()?;
    let event = place.submit_for_event(CL_COMMAND_RELEASE_GL_OBJECTS, gl::release(listed(&place, &objects)?)?)?;
    // `cl_khr_gl_event` promises that this thread's next OpenGL command comes after the release.
    if sharing.is_bound_here() {
        event.wait_unless_gated();
    }
    Ok(())
}

#[entry]
fn clCreateEventFromGLsyncKHR(context: cl_context, sync: cl_GLsync) -> Result<cl_event> {
    Ok(Context::active(context)?.event_from_sync(sync as usize)?.publish())
}
