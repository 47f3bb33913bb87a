//! Memory in whole pages, whose size is 4, 16 or 64 KB.

use std::ops::Range;
use std::ptr::NonNull;

use region::{Allocation, Protection};

use crate::OutOfMemory;

pub fn page_bytes() -> usize {
    region::page::size()
}

/// Zeroed pages of our own; none, for a length of zero.
pub struct Pages {
    start: NonNull<u8>,
    bytes: usize,
    _mapping: Option<Allocation>,
}

// SAFETY: the pages belong to no thread, and their users say who may write them.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Default for Pages {
    fn default() -> Self {
        Self { start: NonNull::dangling(), bytes: 0, _mapping: None }
    }
}

impl Pages {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        if bytes == 0 {
            return Ok(Self::default());
        }
        let whole = bytes.checked_next_multiple_of(page_bytes()).ok_or(OutOfMemory)?;
        let mut mapping = region::alloc(whole, Protection::READ_WRITE).map_err(|_| OutOfMemory)?;
        Ok(Self { start: NonNull::new(mapping.as_mut_ptr()).ok_or(OutOfMemory)?, bytes, _mapping: Some(mapping) })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// As many as were asked for.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn contents(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is ours, initialised, and this long.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.bytes) }
    }

    /// Limits what may be done with the pages from `offset` on, which is a multiple of their size.
    ///
    /// # Safety
    /// Nothing may use them in another way afterwards.
    pub unsafe fn restrict(&self, offset: usize, access: Access) -> Result<(), OutOfMemory> {
        let protection = match access {
            Access::None => Protection::NONE,
            Access::Read => Protection::READ,
            Access::Write => Protection::READ_WRITE,
        };
        // SAFETY: the range is ours, and the caller vouches for its use.
        unsafe { region::protect(self.start().add(offset), self.bytes - offset, protection) }.map_err(|_| OutOfMemory)
    }

    /// Asks for huge pages in a range that starts a page, where the system gives them to any process that asks.
    pub fn prefer_huge(&self, offset: usize, bytes: usize) {
        assert!(offset + bytes <= self.bytes);
        #[cfg(target_os = "linux")]
        // SAFETY: the range is inside the mapping, and the advice changes no byte.
        unsafe {
            libc::madvise(self.start().add(offset).cast(), bytes, libc::MADV_HUGEPAGE);
        }
    }
}

/// The most that may be done with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

/// What may be done with the page at `address`, which may be anyone's. Where the system does not tell, anything.
/// Unless `for_writing`, it does not look beyond reading, since looking takes a private copy of a shared page.
#[cfg(target_os = "linux")]
pub fn access_at(address: usize, for_writing: bool) -> Access {
    // The error, if any, of faulting the page in as an access would. That is far quicker than reading `/proc`.
    let probe = |advice| {
        // SAFETY: populating changes no byte, and fails where an access would fault.
        let failed = unsafe { libc::madvise((address & !(page_bytes() - 1)) as _, 1, advice) } != 0;
        failed.then(std::io::Error::last_os_error)?.raw_os_error()
    };
    // Kernels before Linux 5.14 refuse both probes alike.
    match probe(libc::MADV_POPULATE_READ) {
        Some(libc::ENOMEM) => Access::None,
        _ if !for_writing => Access::Read,
        None if probe(libc::MADV_POPULATE_WRITE) == Some(libc::EINVAL) => Access::Read,
        _ => Access::Write,
    }
}

/// What may be done with the page at `address`, which may be anyone's.
#[cfg(not(target_os = "linux"))]
pub fn access_at(address: usize, for_writing: bool) -> Access {
    match region::query(address as *const u8) {
        Ok(found) if found.is_committed() && found.is_writable() && for_writing => Access::Write,
        Ok(found) if found.is_committed() && found.is_readable() => Access::Read,
        _ => Access::None,
    }
}

/// The memory that the process could read at one moment, as the longest runs of pages with one [`Access`].
#[derive(Default)]
pub struct Mappings(Vec<(Range<usize>, Access)>);

impl Mappings {
    /// None, where the system does not tell.
    pub fn now() -> Self {
        let mut runs: Vec<(Range<usize>, Access)> = Vec::new();
        let all = region::query_range(std::ptr::null::<u8>(), usize::MAX).into_iter().flatten().map_while(Result::ok);
        for found in all.filter(|it| it.is_committed() && it.is_readable() && !it.is_guarded()) {
            let (range, access) = (found.as_range(), if found.is_writable() { Access::Write } else { Access::Read });
            match runs.last_mut() {
                Some((last, same)) if last.end == range.start && *same == access => last.end = range.end,
                _ => runs.push((range, access)),
            }
        }
        Self(runs)
    }

    pub fn around(&self, address: usize) -> Option<(Range<usize>, Access)> {
        self.0
            .get(self.0.partition_point(|(range, _)| range.end <= address))
            .filter(|it| it.0.contains(&address))
            .cloned()
    }
}
