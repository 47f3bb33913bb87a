//! What gdb watches in a process: its JIT interface, and the function at which it stops for a report.
//!
//! gdb finds all three symbols by name, and reads only memory, so with no debugger they do nothing.

use std::ffi::{CString, c_char};
use std::hint::black_box;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    bytes: u64,
}

#[repr(C)]
pub struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
pub static mut DESCRIPTOR: Descriptor = Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };
/// Held while the descriptor or any entry is touched.
static LIST: Mutex<()> = Mutex::new(());

/// gdb has a breakpoint here, at which it reads the descriptor.
#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
pub extern "C" fn announce() {
    black_box(&raw const DESCRIPTOR);
}

/// `davit debug` has a breakpoint here, at which it reads the sentence and the work-item's global id.
#[unsafe(export_name = "davit_report")]
#[inline(never)]
pub extern "C" fn at_report(sentence: *const c_char, global_id: *const [u64; 3]) {
    black_box((sentence, global_id));
}

/// Lets a debugger stop where a work-item has done something wrong.
#[cold]
pub fn report(sentence: &str, global_id: [u64; 3]) {
    at_report(CString::new(sentence).unwrap_or_default().as_ptr(), &global_id);
}

/// An object file that describes some code, which a debugger knows of until this is dropped.
pub struct Announced {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for Announced {}
// SAFETY: a shared reference gives no access.
unsafe impl Sync for Announced {}

impl Announced {
    pub fn new(file: Vec<u8>) -> Self {
        let (start, bytes) = (file.as_ptr(), file.len() as u64);
        let _held = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and every entry in the list is alive.
        unsafe {
            let next = DESCRIPTOR.first;
            let entry = Box::into_raw(Box::new(Entry { next, previous: null_mut(), file: start, bytes }));
            if !next.is_null() {
                (*next).previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.changed, DESCRIPTOR.action) = (entry, entry, ADDED);
            announce();
            Self { entry, _file: file }
        }
    }
}

impl Drop for Announced {
    fn drop(&mut self) {
        let _held = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: as in `new`, which made the box. Nothing points to it once it is out of the list.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            if previous.is_null() {
                DESCRIPTOR.first = next
            } else {
                (*previous).next = next
            }
            if !next.is_null() {
                (*next).previous = previous;
            }
            (DESCRIPTOR.changed, DESCRIPTOR.action) = (self.entry, REMOVED);
            announce();
            drop(Box::from_raw(self.entry));
        }
    }
}

/// Maps the start of a file as if it were code, for good. That is how `perf record` learns of a dump of code.
pub fn show_to_perf(file: &std::fs::File) -> std::io::Result<()> {
    cfg_select! {
        target_os = "linux" => {
            let (access, descriptor) = (libc::PROT_READ | libc::PROT_EXEC, std::os::fd::AsRawFd::as_raw_fd(file));
            // SAFETY: the system chooses the address, so no memory in use is touched.
            let start = unsafe { libc::mmap(null_mut(), 1, access, libc::MAP_PRIVATE, descriptor, 0) };
            if start == libc::MAP_FAILED { Err(std::io::Error::last_os_error()) } else { Ok(()) }
        }
        _ => file.metadata().map(drop),
    }
}
