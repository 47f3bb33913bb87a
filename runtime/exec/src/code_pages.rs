//! Packs machine code into shared pages, since a process may have only some 65,000 mappings.
//!
//! A page that can run is never made writable. To add code to a chunk, a copy of it with the new code is made aside,
//! sealed, and moved over the old one by a single `mremap`. A thread that is running there meanwhile finds the same
//! bytes at the same addresses.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::OutOfMemory;
use crate::memory::Pages;

/// Room for dozens of small kernels, yet little to copy, and little for one long-lived kernel to keep.
const CHUNK_BYTES: usize = 64 << 10;
/// What the back ends ask for.
const CODE_ALIGNMENT: usize = 64;

/// Hands out executable memory. A chunk goes back to the system when the last code in it is dropped.
#[derive(Default)]
pub struct CodePages(Mutex<OpenChunk>);

/// The chunk that new code goes to.
#[derive(Default)]
struct OpenChunk {
    pages: Weak<Pages>,
    used: usize,
}

/// Code that can run.
pub(crate) struct LoadedCode {
    chunk: Arc<Pages>,
    offset: usize,
}

impl LoadedCode {
    pub fn start(&self) -> *const u8 {
        self.chunk.start().wrapping_add(self.offset)
    }
}

impl CodePages {
    pub(crate) fn load(&self, code: &[u8]) -> Result<LoadedCode, OutOfMemory> {
        if code.len() > CHUNK_BYTES / 2 {
            return Ok(LoadedCode { chunk: Arc::new(sealed(code.len(), &[], 0, code)?), offset: 0 });
        }
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = open.used.next_multiple_of(CODE_ALIGNMENT);
        let loaded = match open.pages.upgrade().filter(|_| offset + code.len() <= CHUNK_BYTES) {
            Some(chunk) => {
                // SAFETY: the chunk is readable and this long, and nothing writes it.
                let earlier = unsafe { std::slice::from_raw_parts(chunk.start(), open.used) };
                let copy = sealed(CHUNK_BYTES, earlier, offset, code)?;
                // SAFETY: both are a chunk long, and the copy has all the bytes that are in use.
                unsafe { copy.move_over(&chunk) }?;
                LoadedCode { chunk, offset }
            }
            None => LoadedCode { chunk: Arc::new(sealed(CHUNK_BYTES, &[], 0, code)?), offset: 0 },
        };
        *open = OpenChunk { pages: Arc::downgrade(&loaded.chunk), used: loaded.offset + code.len() };
        Ok(loaded)
    }
}

/// Executable pages that start with `earlier`, and have `code` at `offset`.
fn sealed(bytes: usize, earlier: &[u8], offset: usize, code: &[u8]) -> Result<Pages, OutOfMemory> {
    let mut pages = Pages::new(bytes)?;
    pages.contents()[..earlier.len()].copy_from_slice(earlier);
    pages.contents()[offset..][..code.len()].copy_from_slice(code);
    // SAFETY: the pages are ours, and nothing writes them from here on.
    let failed = unsafe { libc::mprotect(pages.start().cast(), bytes, libc::PROT_READ | libc::PROT_EXEC) } != 0;
    if failed { Err(OutOfMemory) } else { Ok(pages) }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    /// `mov eax, value; ret`, and padding.
    fn returning(value: u32) -> Vec<u8> {
        [&[0xB8][..], &value.to_le_bytes(), &[0xC3; 500]].concat()
    }

    fn call(code: &LoadedCode) -> u32 {
        // SAFETY: it was made by `returning`.
        unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> u32>(code.start())() }
    }

    #[test]
    fn code_shares_pages_and_keeps_running_while_more_is_added() {
        let (pages, is_done) = (CodePages::default(), AtomicBool::new(false));
        let first = pages.load(&returning(7)).unwrap();
        let all: Vec<LoadedCode> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    assert_eq!(call(&first), 7);
                }
            });
            let all = (0..1000).map(|value| pages.load(&returning(value)).unwrap()).collect();
            is_done.store(true, Relaxed);
            all
        });
        assert!(all.iter().map(call).eq(0..1000));
        assert_eq!(all.chunk_by(|a, b| Arc::ptr_eq(&a.chunk, &b.chunk)).count(), 8);
        drop(all);
        assert!(pages.0.lock().unwrap().pages.upgrade().is_none());
    }
}
