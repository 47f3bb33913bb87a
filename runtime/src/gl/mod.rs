//! Sharing with OpenGL, by copying at acquire and release.
//!
//! A sharing context has a thread with an OpenGL context of its own in the application's share group. So the
//! application's state is never touched, and a copy can happen whenever its turn in the queue comes.

mod binding;
mod egl;
mod exchange;
mod format;
mod functions;
mod glx;
mod object;
mod snorm;

use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use binding::Probe;
pub use binding::WindowSystem;
pub(crate) use exchange::SharedObject;
use functions::*;
pub use object::{GlObject, Source};

use crate::cl::*;
use crate::context::Context;
use crate::handle::Object;
use crate::host::thread::spawn;
use crate::host::{generation, guard};
use crate::memory::{Flags, Image, KERNEL_ACCESS, Memory};
use crate::schedule::{Event, Work};
use crate::{Result, ensure, error};

type Job = Box<dyn FnOnce(&Gl) + Send>;

/// The link between a context and a share group.
pub struct Sharing {
    /// Taken when this is dropped, which ends the thread.
    jobs: Option<mpsc::Sender<Job>>,
    /// Disconnects when the thread has destroyed its OpenGL context.
    ended: parking_lot::Mutex<mpsc::Receiver<Result<Probe>>>,
    probe: Probe,
    /// The [`generation`] of the process that has the thread.
    generation: u32,
}

thread_local! {
    static IS_GL_THREAD: Cell<bool> = const { Cell::new(false) };
}

impl Sharing {
    /// Joins the share group of `context`.
    ///
    /// # Safety
    /// `display` must be a display of that window system.
    pub unsafe fn new(system: WindowSystem, display: usize, context: usize) -> Result<Self> {
        let ((jobs, inbox), (outbox, ended)) = (mpsc::channel::<Job>(), mpsc::channel());
        let serve = move || {
            IS_GL_THREAD.set(true);
            // SAFETY: the caller's promise.
            let joined = unsafe { system.join(display, context) }.and_then(|it| Ok((Gl::prepare(&*it)?, it)));
            let _ = outbox.send(joined.as_ref().map(|(gl, binding)| binding.probe(gl)).map_err(Clone::clone));
            if let Ok((gl, binding)) = joined {
                inbox.into_iter().take_while(|_| binding.is_open()).for_each(|job| drop(guard::catch(|| job(&gl))));
            }
        };
        spawn("gl", serve).map_err(|why| error!(CL_OUT_OF_HOST_MEMORY, "no thread for OpenGL: {why}"))?;
        let probe = ended.recv().map_err(|_| gone())??;
        Ok(Self { jobs: Some(jobs), ended: ended.into(), probe, generation: generation() })
    }

    fn post(&self, job: impl FnOnce(&Gl) + Send + 'static) {
        // A job that cannot be sent is dropped, which tells whoever waits for it.
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Box::new(job)));
    }

    /// Runs `job` with our OpenGL context current, and waits for it.
    fn call<T: Send + 'static>(&self, job: impl FnOnce(&Gl) -> Result<T> + Send + 'static) -> Result<T> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.post(move |gl| drop(reply.send(job(gl))));
        answer.recv().map_err(|_| gone())?
    }

    /// Whether the application has an OpenGL context current on this thread.
    pub fn is_bound_here(&self) -> bool {
        self.probe.is_bound()
    }

    /// Completes what the application has asked of OpenGL on this thread, so that our context sees it.
    pub fn finish_application(&self) {
        self.probe.finish();
    }
}

fn gone() -> crate::Error {
    error!(CL_OUT_OF_RESOURCES, "the display of the OpenGL context has been closed")
}

impl Drop for Sharing {
    /// The application may close its display next, so our context goes first. A forked child lacks the thread.
    fn drop(&mut self) {
        self.jobs = None;
        if !IS_GL_THREAD.get() && self.generation == generation() {
            let _ = self.ended.get_mut().recv_timeout(Duration::from_secs(2));
        }
    }
}

impl Context {
    pub fn sharing(&self) -> Result<&Sharing> {
        let refusal = || error!(CL_INVALID_CONTEXT, "context {:p} was not made with CL_GL_CONTEXT_KHR", self.raw());
        let sharing = self.properties.sharing.as_ref().ok_or_else(refusal)?;
        // Even `glFinish` could wait for ever there, for threads that OpenGL had in the parent.
        ensure!(
            sharing.generation == generation(),
            CL_OUT_OF_RESOURCES,
            "a forked child cannot use its parent's OpenGL"
        );
        Ok(sharing)
    }

    /// A buffer or an image that stands for an OpenGL object.
    pub fn share(self: Arc<Self>, flags: cl_mem_flags, source: Source) -> Result<Memory> {
        let sharing = self.sharing()?;
        ensure!(flags & !KERNEL_ACCESS == 0, CL_INVALID_VALUE, "flags {flags:#x} may give only the access of kernels");
        let flags = Flags::new(flags)?;
        sharing.finish_application();
        let object = sharing.call(move |gl| gl.describe(source))?;
        // SAFETY: there is no host pointer.
        let mut memory = unsafe {
            match object.image {
                Some((kind, format, size)) => Memory::image(self, flags, Image::new(kind, format.cl, size, [0, 0])?, 0),
                None => Memory::buffer(self, flags, object.bytes, 0),
            }
        }?;
        memory.gl = Some(Box::new(SharedObject::new(object)));
        Ok(memory)
    }

    /// An event that completes with an OpenGL fence.
    pub fn event_from_sync(self: Arc<Self>, sync: usize) -> Result<Arc<Event>> {
        let sharing = self.sharing()?;
        sharing.probe.flush();
        // The application may delete its fence once this returns, so we wait for one of our own behind it.
        let fence = sharing.call(move |gl| gl.fence_after(sync))?;
        let event = Event::external(self.clone(), CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
        let pending = Pending(event.clone());
        sharing.post(move |gl| {
            gl.await_fence(fence);
            let _ = { pending }.0.set_status(CL_COMPLETE);
        });
        Ok(event)
    }
}

/// Fails an event that was never finished.
struct Pending(Arc<Event>);

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.cancel(CL_OUT_OF_RESOURCES);
    }
}

impl Memory {
    pub fn gl_object(&self) -> Result<&GlObject> {
        Ok(&self.shared_object()?.object)
    }

    fn shared_object(&self) -> Result<&SharedObject> {
        let refusal = || error!(CL_INVALID_GL_OBJECT, "{:p} was not made from an OpenGL object", self.raw());
        self.gl.as_deref().ok_or_else(refusal)
    }
}

/// A command that copies these objects from OpenGL. Write-only ones too, which keep what no kernel writes.
pub fn acquire(objects: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueAcquireGLObjects", objects, SharedObject::acquire)
}

/// A command that gives OpenGL what has changed in these objects.
pub fn release(objects: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueReleaseGLObjects", objects, SharedObject::release)
}

fn transfer(
    call: &'static str,
    objects: Vec<Arc<Memory>>,
    copy: fn(&SharedObject, &Gl, &mut [u8]) -> Result,
) -> Result<Work> {
    objects.iter().try_for_each(|memory| memory.shared_object().map(drop))?;
    let copied = objects.clone();
    let copy_all = move |gl: &Gl| {
        for memory in copied {
            let shared = memory.shared_object()?;
            let GlObject { source, bytes, .. } = shared.object;
            let is_same = gl.describe(source)? == shared.object;
            ensure!(is_same, CL_INVALID_GL_OBJECT, "{source} has changed its size or format");
            // SAFETY: the memory was made for this very size, and no command may use it outside acquire and release.
            copy(shared, gl, unsafe { std::slice::from_raw_parts_mut(memory.address as *mut u8, bytes) })?;
        }
        Ok(())
    };
    Ok(Work::task(move |queue| {
        let outcome = queue.context.sharing()?.call(copy_all);
        // So that no destructor runs on OpenGL's thread.
        drop(objects);
        outcome.map_err(|error| crate::Error::new(error.code, format_args!("{call}: {error}")))
    }))
}
