//! The memory that launches run in: code, a program's data, and each thread's scratch.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use davit_compiler::abi::{DataLayout, Header, Nest};
use davit_compiler::{Blob, Program, Space};

use crate::Region;

/// There was not enough memory.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

/// Zeroed pages of our own; none, for a length of zero.
pub(crate) struct Pages {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: the pages belong to no thread, and their users say who may write them.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

pub(crate) trait Atomic {}
impl Atomic for AtomicU8 {}
impl Atomic for AtomicU32 {}
impl Atomic for AtomicU64 {}

impl Default for Pages {
    fn default() -> Self {
        Self { start: NonNull::dangling(), bytes: 0 }
    }
}

impl Pages {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        if bytes == 0 {
            return Ok(Self::default());
        }
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping touches nothing that exists.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, kind, -1, 0) };
        NonNull::new(start.cast())
            .filter(|_| start != libc::MAP_FAILED)
            .map(|start| Self { start, bytes })
            .ok_or(OutOfMemory)
    }

    fn address(&self) -> u64 {
        self.start.as_ptr() as u64
    }

    /// The pages as atomic integers.
    #[inline]
    pub fn atomics<T: Atomic>(&self) -> &[T] {
        if self.bytes == 0 {
            return &[];
        }
        // SAFETY: the mapping is ours, aligned and this long, and any bytes are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.bytes / size_of::<T>()) }
    }

    fn contents(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is ours, initialised, and this long.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.bytes) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: the mapping is ours, and whatever used it held a reference to its owner.
            unsafe { libc::munmap(self.start.as_ptr().cast(), self.bytes) };
        }
    }
}

/// A program's constants and program-scope variables.
pub struct ProgramData {
    pages: Pages,
    /// Where the data starts in those, so that every object is aligned.
    start: u64,
    bytes: u64,
    constant_bytes: u64,
}

impl ProgramData {
    pub fn new(program: &Program) -> Result<Self, OutOfMemory> {
        let layout = DataLayout::new(program.module());
        let align = program.module().objects.values().fold(1, |align, object| u64::from(object.align).max(align));
        let mut pages = Pages::new((layout.bytes + align - 1) as usize)?;
        let address = pages.address().next_multiple_of(align);
        let start = address - pages.address();
        for (id, object) in program.module().objects.iter().filter(|(_, object)| object.space != Space::Local) {
            let bytes = &mut pages.contents()[(start + layout.offset(id)) as usize..];
            bytes[..object.init.len()].copy_from_slice(&object.init);
            for &(at, target) in &object.relocations {
                let word = bytes[at as usize..].first_chunk_mut().expect("a relocation lies within its object");
                *word = u64::from_ne_bytes(*word).wrapping_add(address + layout.offset(target)).to_ne_bytes();
            }
        }
        Ok(Self { pages, start, bytes: layout.bytes, constant_bytes: layout.constant_bytes })
    }

    pub(crate) fn address(&self) -> u64 {
        self.pages.address() + self.start
    }

    /// The constants, and the variables.
    pub(crate) fn regions(&self) -> [Region; 2] {
        let (address, split) = (self.address(), self.constant_bytes);
        let variables = Region { address: address + split, bytes: self.bytes - split, writable: true };
        [Region { address, bytes: split, writable: false }, variables]
    }
}

/// A blob in executable memory, which is never writable at the same time.
pub struct Executable {
    pages: Pages,
    pub(crate) blob: Blob,
    pub(crate) nest: Nest,
}

impl Executable {
    pub fn load(mut blob: Blob) -> Result<Self, OutOfMemory> {
        let code = std::mem::take(&mut blob.code.bytes);
        let mut pages = Pages::new(code.len())?;
        pages.contents().copy_from_slice(&code);
        // SAFETY: the pages are ours, and nothing writes them from here on.
        if unsafe { libc::mprotect(pages.start.as_ptr().cast(), pages.bytes, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(OutOfMemory);
        }
        Ok(Self {
            pages,
            nest: blob.variant.nest(blob.summary.uses_sub_groups).oriented(blob.manifest.exchanged),
            blob,
        })
    }

    /// An upper bound on the stack that [`crate::Launch::run`] takes.
    pub fn stack_bytes(&self) -> usize {
        /// For our own frames, and those of helpers such as `printf`.
        const HELPERS: usize = 16 << 10;
        self.blob.code.stack_bytes as usize + HELPERS
    }

    /// The name, address and length of each function, for profilers.
    pub fn symbols(&self) -> Vec<(&str, usize, usize)> {
        let start = self.pages.address() as usize;
        self.blob
            .code
            .symbols
            .iter()
            .map(|(name, offset, bytes)| (name.as_str(), start + *offset as usize, *bytes as usize))
            .collect()
    }

    pub(crate) fn entry(&self) -> unsafe extern "C" fn(*mut Header) {
        // SAFETY: the back end puts a function of this type at this offset.
        unsafe { std::mem::transmute(self.pages.start.add(self.blob.code.entry as usize)) }
    }
}

/// One thread's local and private memory. It grows on demand, and must not pass from one context to another.
#[derive(Default)]
pub struct Scratch {
    pages: Pages,
}

impl Scratch {
    /// The address of at least this many bytes, at the start of a page.
    pub(crate) fn reserve(&mut self, bytes: u64) -> Result<*mut u8, OutOfMemory> {
        if (self.pages.bytes as u64) < bytes {
            self.pages = Pages::new(bytes.next_multiple_of(1 << 16) as usize)?;
        }
        Ok(self.pages.start.as_ptr())
    }
}
