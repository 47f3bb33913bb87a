//! The memory that launches run in: code, a program's data, and each thread's scratch.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use davit_abi::{ALIGN, Blob, DataLayout, Header, Schedule, WorkItemLoops};
use davit_ir::{Module, Origin, Space};
use davit_system::code::{CodePages, LoadedCode};
use davit_system::pages::Pages;

use crate::{OutOfMemory, Region};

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

    /// Tells where each of its module's objects lies.
    pub fn addresses(&self, module: &Module) -> impl Fn(davit_ir::ObjectId) -> u64 {
        let (layout, start) = (DataLayout::new(module), self.address);
        move |object| start + layout.offset(object)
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
        let code = pages.load(&std::mem::take(&mut blob.code.bytes), blob.code.function_table.clone())?;
        let nest = blob.variant.nest(&blob.summary).oriented(blob.manifest.exchanged);
        let follows_pointers = blob.manifest.sites.iter().any(|site| site.origin == Origin::Unknown);
        Ok(Self { code, nest, blob, follows_pointers })
    }

    /// Whether a group may wait for another. Such code must have been made for [`crate::Policy::in_groups`], and be
    /// run by [`crate::Launch::run_in_order`].
    pub fn can_spin(&self) -> bool {
        self.blob.manifest.can_spin
    }

    /// Whether it uses the device's queues or events.
    pub fn enqueues(&self) -> bool {
        self.blob.summary.enqueues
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
        if (self.pages.bytes() as u64) < bytes {
            self.pages = Pages::new(bytes.next_multiple_of(1 << 16) as usize)?;
        }
        Ok(self.pages.start())
    }
}
