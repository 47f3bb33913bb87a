//! The memory that launches run in: code, a program's data, and each thread's scratch.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use davit_abi::{ALIGN, Blob, DataLayout, Header, Schedule, WorkItemLoops};
use davit_ir::{Module, Origin, Space};

use crate::Region;
use crate::code_pages::{CodePages, LoadedCode};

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

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Puts these pages in the place of `target`'s, in one step for all threads.
    ///
    /// # Safety
    /// Both must be equally long, and hold the same wherever `target` is in use.
    pub unsafe fn move_over(self, target: &Self) -> Result<(), OutOfMemory> {
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: both mappings are ours, and the caller vouches for the contents.
        let moved = unsafe { libc::mremap(self.start().cast(), self.bytes, self.bytes, flags, target.start()) };
        if moved == libc::MAP_FAILED {
            return Err(OutOfMemory);
        }
        std::mem::forget(self);
        Ok(())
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

    pub fn contents(&mut self) -> &mut [u8] {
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

/// A program's constants and program-scope variables. They are on the heap, which spares each program a mapping.
pub struct ProgramData {
    block: NonNull<u8>,
    block_layout: Layout,
    /// The aligned part of the block.
    address: u64,
    bytes: u64,
    constant_bytes: u64,
}

// SAFETY: the block belongs to no thread, and only kernels touch it once it is filled.
unsafe impl Send for ProgramData {}
// SAFETY: as for `Send`.
unsafe impl Sync for ProgramData {}

impl ProgramData {
    pub fn new(module: &Module) -> Result<Self, OutOfMemory> {
        let layout = DataLayout::new(module);
        let objects = || module.objects.iter().filter(|(_, object)| object.space != Space::Local);
        let alignment = objects().map(|(_, object)| u64::from(object.align)).fold(ALIGN, u64::max);
        // With no alignment asked for, this is `calloc`, which does not touch fresh pages.
        let block_layout = Layout::array::<u8>((layout.bytes + alignment) as usize).map_err(|_| OutOfMemory)?;
        // SAFETY: the size is not zero, since it includes the padding.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(block_layout) }).ok_or(OutOfMemory)?;
        let address = (block.as_ptr() as u64).next_multiple_of(alignment);
        let data = Self { block, block_layout, address, bytes: layout.bytes, constant_bytes: layout.constant_bytes };
        // SAFETY: the block has this many bytes from there, and nothing else knows of it yet.
        let contents = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, layout.bytes as usize) };
        for (id, object) in objects() {
            let bytes = &mut contents[layout.offset(id) as usize..];
            bytes[..object.init.len()].copy_from_slice(&object.init);
            for &(at, target) in &object.relocations {
                let word = bytes[at as usize..].first_chunk_mut().expect("a relocation lies within its object");
                *word = u64::from_ne_bytes(*word).wrapping_add(address + layout.offset(target)).to_ne_bytes();
            }
        }
        Ok(data)
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// The constants, and the variables.
    pub fn regions(&self) -> [Region; 2] {
        let (address, split) = (self.address, self.constant_bytes);
        let variables = Region { address: address + split, bytes: self.bytes - split, writable: true };
        [Region { address, bytes: split, writable: false }, variables]
    }
}

impl Drop for ProgramData {
    fn drop(&mut self) {
        // SAFETY: `new` made this block, and whatever used it held a reference to its owner.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.block_layout) };
    }
}

/// A blob in executable memory, which is never writable at the same time.
pub struct Executable {
    code: LoadedCode,
    pub(crate) blob: Blob,
    pub(crate) nest: WorkItemLoops,
    follows_pointers: bool,
}

impl Executable {
    pub fn load(mut blob: Blob, pages: &CodePages) -> Result<Self, OutOfMemory> {
        let code = pages.load(&std::mem::take(&mut blob.code.bytes))?;
        let nest = blob.variant.nest(blob.summary.uses_sub_groups).oriented(blob.manifest.exchanged);
        let follows_pointers = blob.manifest.sites.iter().any(|site| site.origin == Origin::Unknown);
        Ok(Self { code, nest, blob, follows_pointers })
    }

    /// Whether a group may wait for another. Such code must have been made for [`crate::Policy::in_groups`], and be
    /// run by [`crate::Launch::run_in_order`].
    pub fn can_spin(&self) -> bool {
        self.blob.manifest.can_spin
    }

    /// Whether it runs boxes of work-items that ignore the groups.
    pub fn ignores_groups(&self) -> bool {
        matches!(self.blob.variant.schedule, Schedule::Flat { .. })
    }

    /// Whether it, or a helper such as `printf`, may look an address up.
    pub fn looks_up(&self) -> bool {
        self.blob.manifest.looks_up
    }

    /// Whether it accesses memory through pointers that have lost their objects.
    pub fn follows_pointers(&self) -> bool {
        self.follows_pointers
    }

    /// An upper bound on the stack that [`crate::Launch::run`] takes.
    pub fn stack_bytes(&self) -> usize {
        /// For our own frames, and those of helpers such as `printf`.
        const HELPERS: usize = 16 << 10;
        self.blob.code.stack_bytes as usize + HELPERS
    }

    /// The name, address and length of each function, for profilers.
    pub fn symbols(&self) -> Vec<(&str, usize, usize)> {
        let start = self.code.start() as usize;
        self.blob
            .code
            .symbols
            .iter()
            .map(|(name, offset, bytes)| (name.as_str(), start + *offset as usize, *bytes as usize))
            .collect()
    }

    pub(crate) fn entry(&self) -> unsafe extern "C" fn(*mut Header) {
        // SAFETY: the back end puts a function of this type at this offset.
        unsafe { std::mem::transmute(self.code.start().add(self.blob.code.entry as usize)) }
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
