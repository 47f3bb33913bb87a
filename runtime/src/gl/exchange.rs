//! What acquire and release copy.
//!
//! Several OpenCL objects may stand for the same storage of OpenGL's, each with a copy of its own. So a release gives
//! back only the bytes that have changed since the acquire, whoever changed them and whatever the object's flags are.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::GlObject;
use super::functions::Gl;
use crate::host::thread::lock;
use crate::{Result, error};

/// Enough that a program's buffers seldom share a counter, which only costs a copy.
const COUNTERS: usize = 64;

/// An OpenGL object that an OpenCL object stands for.
pub(crate) struct SharedObject {
    pub object: GlObject,
    baseline: Mutex<Option<Baseline>>,
}

/// What the OpenCL object held at its latest acquire or release.
struct Baseline {
    bytes: Vec<u8>,
    /// While [`upload_counter`] has this value, OpenGL holds the same.
    uploads: u64,
}

/// Counts the uploads, from any context, to all that may share storage with `object`. Any texture may be a view of
/// any other, so they have one counter.
fn upload_counter(object: &GlObject) -> &'static AtomicU64 {
    static UPLOADS: [AtomicU64; COUNTERS] = [const { AtomicU64::new(0) }; COUNTERS];
    &UPLOADS[object.store.map_or(0, |(buffer, _)| 1 + buffer as usize % (COUNTERS - 1))]
}

impl SharedObject {
    pub fn new(object: GlObject) -> Self {
        Self { object, baseline: Mutex::default() }
    }

    /// Copies the object, which has just been described, to `own`.
    pub(super) fn acquire(&self, gl: &Gl, own: &mut [u8]) -> Result {
        let mut baseline = lock(&self.baseline);
        let mut bytes = baseline.take().map_or_else(|| self.room(), |earlier| Ok(earlier.bytes))?;
        let uploads = upload_counter(&self.object).load(SeqCst);
        self.download(gl, own)?;
        bytes.copy_from_slice(own);
        *baseline = Some(Baseline { bytes, uploads });
        Ok(())
    }

    /// Gives the changes in `own` to the object, which has just been described. With no acquire there are none.
    pub(super) fn release(&self, gl: &Gl, own: &mut [u8]) -> Result {
        let mut baseline = lock(&self.baseline);
        let Some(baseline) = baseline.as_mut().filter(|baseline| baseline.bytes != own) else { return Ok(()) };
        if baseline.uploads == upload_counter(&self.object).load(SeqCst) {
            self.upload(gl, own)?;
        } else {
            let mut merged = self.room()?;
            self.download(gl, &mut merged)?;
            for ((merged, &new), &old) in merged.iter_mut().zip(&*own).zip(&baseline.bytes) {
                *merged = if new == old { *merged } else { new };
            }
            self.upload(gl, &merged)?;
        }
        baseline.bytes.copy_from_slice(own);
        Ok(())
    }

    /// As many zeros as the object has bytes.
    fn room(&self) -> Result<Vec<u8>> {
        let (GlObject { source, bytes, .. }, mut room) = (self.object, Vec::new());
        let refusal = |_| error!(CL_OUT_OF_HOST_MEMORY, "there is no memory to copy the {bytes} bytes of {source}");
        room.try_reserve_exact(bytes).map_err(refusal)?;
        room.resize(bytes, 0);
        Ok(room)
    }

    fn download(&self, gl: &Gl, to: &mut [u8]) -> Result {
        assert_eq!(to.len(), self.object.bytes);
        // SAFETY: it has room for the object.
        unsafe { gl.download(&self.object, to.as_mut_ptr() as usize) };
        self.finish(gl)
    }

    fn upload(&self, gl: &Gl, from: &[u8]) -> Result {
        assert_eq!(from.len(), self.object.bytes);
        // SAFETY: it has as many bytes as the object.
        unsafe { gl.upload(&self.object, from.as_ptr() as usize) };
        let outcome = self.finish(gl);
        upload_counter(&self.object).fetch_add(1, SeqCst);
        outcome
    }

    fn finish(&self, gl: &Gl) -> Result {
        let source = self.object.source;
        gl.finish().map_err(|code| error!(CL_OUT_OF_RESOURCES, "copying {source} gave OpenGL error {code:#x}"))
    }
}
