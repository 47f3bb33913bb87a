//! Sharing with OpenGL.
//!
//! A sharing context has a thread with an OpenGL context of its own in the application's share group. So the
//! application's state is never touched, and a copy can happen whenever its turn in the queue comes.

mod binding;
mod cgl;
mod copy;
mod depth;
mod egl;
mod egl_display;
pub mod egl_image;
mod format;
mod functions;
mod glx;
mod mipmap;
mod object;
mod shader;
mod snorm;
mod store;
mod wgl;

use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub use binding::WindowSystem;
use binding::{MakeCurrent, Probe};
pub use egl_display::Displays;
pub use format::{CL_DEPTH_STENCIL, CL_UNORM_INT24};
use functions::*;
pub use object::{GlObject, Source};
use store::Bound;

use super::{Original, access_flags};
use crate::cl::*;
use crate::context::Context;
use crate::handle::Object;
use crate::host::thread::spawn;
use crate::host::{generation, guard};
use crate::memory::Memory;
use crate::schedule::{Event, Work};
use crate::{Result, ensure, error};

type Job = Box<dyn FnOnce(&Gl) + Send>;

/// The link between a context and a share group.
pub struct ShareGroup {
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

impl ShareGroup {
    /// # Safety
    /// A display of GLX must be an open one.
    pub unsafe fn join(system: WindowSystem) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::start(unsafe { system.begin() }?)
    }

    fn start(make_current: MakeCurrent) -> Result<Self> {
        let ((jobs, inbox), (outbox, ended)) = (mpsc::channel::<Job>(), mpsc::channel());
        let serve = move || {
            IS_GL_THREAD.set(true);
            let joined = make_current().and_then(|it| Ok((Gl::prepare(&*it)?, it)));
            let _ = outbox.send(joined.as_ref().map(|(gl, binding)| binding.probe(gl)).map_err(Clone::clone));
            if let Ok((gl, binding)) = joined {
                inbox.into_iter().take_while(|_| binding.is_open()).for_each(|job| drop(guard::catch(|| job(&gl))));
                if binding.is_open() {
                    gl.delete_programs();
                }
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

    /// An event that completes with a fence of ours.
    fn event_of(&self, context: Arc<Context>, command_type: cl_command_type, fence: usize) -> Arc<Event> {
        let event = Event::external(context, command_type);
        let pending = Pending(event.clone());
        self.post(move |gl| {
            gl.await_fence(fence);
            let _ = { pending }.0.set_status(CL_COMPLETE);
        });
        event
    }

    /// Refuses a forked child. Even `glFinish` could wait for ever there, for threads that OpenGL had in the parent.
    fn check_process(&self) -> Result {
        ensure!(self.generation == generation(), CL_OUT_OF_RESOURCES, "a forked child cannot use its parent's OpenGL");
        Ok(())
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

impl Drop for ShareGroup {
    /// The application may close its display next, so our context goes first. A forked child lacks the thread.
    fn drop(&mut self) {
        if self.generation != generation() {
            // Closing the channel takes a lock, which that thread may have held at the fork.
            return std::mem::forget(self.jobs.take());
        }
        self.jobs = None;
        if !IS_GL_THREAD.get() {
            let _ = self.ended.get_mut().recv_timeout(Duration::from_secs(2));
        }
    }
}

impl Context {
    pub fn gl(&self) -> Result<&ShareGroup> {
        let refusal = || error!(CL_INVALID_CONTEXT, "context {:p} was not made from an OpenGL context", self.raw());
        let sharing = self.properties.sharing.gl.as_ref().ok_or_else(refusal)?;
        sharing.check_process()?;
        Ok(sharing)
    }

    /// A buffer or an image that stands for an OpenGL object.
    pub fn share_gl(self: Arc<Self>, flags: cl_mem_flags, source: Source) -> Result<Memory> {
        let (sharing, flags) = (self.gl()?, access_flags(flags)?);
        sharing.finish_application();
        let object = sharing.call(move |gl| gl.describe(source))?;
        Memory::standing_for(Original::Gl(object), self, flags, object.layout()?)
    }

    /// An event that completes with an OpenGL fence.
    pub fn event_from_sync(self: Arc<Self>, sync: usize) -> Result<Arc<Event>> {
        let sharing = self.gl()?;
        sharing.probe.flush();
        // The application may delete its fence once this returns, so we wait for one of our own behind it.
        let fence = sharing.call(move |gl| gl.fence_after(sync))?;
        Ok(sharing.event_of(self.clone(), CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR, fence))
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
        match self.original() {
            Some(Original::Gl(object)) => Ok(object),
            _ => Err(error!(CL_INVALID_GL_OBJECT, "{:p} was not made from an OpenGL object", self.raw())),
        }
    }
}

/// A command that copies these objects from OpenGL.
pub fn acquire(objects: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueAcquireGLObjects", objects, |memory, store| memory.fetch(store).map(|it| memory.adopt(it)))
}

/// A command that gives OpenGL what has changed in these objects.
pub fn release(objects: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueReleaseGLObjects", objects, |memory, store| memory.give_back(store))
}

fn transfer(call: &'static str, objects: Vec<Arc<Memory>>, copy: fn(&Memory, &Bound) -> Result) -> Result<Work> {
    objects.iter().try_for_each(|memory| memory.gl_object().map(drop))?;
    let copied = objects.clone();
    let copy_all =
        move |gl: &Gl| copied.iter().try_for_each(|memory| copy(memory, &Bound::new(gl, *memory.gl_object()?)?));
    Ok(Work::task(move |queue| {
        let outcome = queue.context.gl()?.call(copy_all);
        // So that no destructor runs on OpenGL's thread.
        drop(objects);
        outcome.map_err(|error| crate::Error::new(error.code, format_args!("{call}: {error}")))
    }))
}
