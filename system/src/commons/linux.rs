//! A nameless file, sealed at its size so that no holder can take pages from under another.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapOptions, MmapRaw};

const SEALS: i32 = libc::F_SEAL_SHRINK | libc::F_SEAL_GROW | libc::F_SEAL_SEAL;

pub struct Commons {
    file: File,
    /// The mark, and then the words.
    pages: MmapRaw,
}

fn bytes(words: usize) -> usize {
    size_of::<u32>() * (1 + words)
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Commons {
    /// The words start as zeros. `mark` tells what they are for.
    pub fn new(words: usize, mark: u32) -> io::Result<Self> {
        let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
        // SAFETY: the name is a C string, and nothing else owns the new descriptor. The call has a wrapper only from
        // glibc 2.27.
        let file = unsafe {
            File::from_raw_fd(checked(libc::syscall(libc::SYS_memfd_create, c"davit-shared".as_ptr(), flags) as i32)?)
        };
        file.set_len(bytes(words) as u64)?;
        file.write_all_at(&mark.to_ne_bytes(), 0)?;
        // SAFETY: the call takes no pointer.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, SEALS) })?;
        Ok(Self { pages: MmapOptions::new().map_raw(&file)?, file })
    }

    /// Opens what [`Commons::export`] gave, if it has this size and mark, and then closes the descriptor.
    ///
    /// # Safety
    /// If the descriptor is open, it must be the caller's to give away.
    pub unsafe fn import(descriptor: i32, words: usize, mark: u32) -> io::Result<Self> {
        // SAFETY: the calls take no pointer, and nothing else owns the copy.
        let (file, seals) = unsafe {
            let file = File::from_raw_fd(checked(libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0))?);
            (file, libc::fcntl(descriptor, libc::F_GET_SEALS))
        };
        let mut found = [0; 4];
        let is_ours = seals >= 0 && seals & SEALS == SEALS && file.metadata()?.len() == bytes(words) as u64;
        if !is_ours || file.read_exact_at(&mut found, 0).is_err() || found != mark.to_ne_bytes() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is another kind of file"));
        }
        let pages = MmapOptions::new().map_raw(&file)?;
        // SAFETY: the caller's promise.
        drop(unsafe { File::from_raw_fd(descriptor) });
        Ok(Self { file, pages })
    }

    /// A new descriptor, which the caller owns.
    pub fn export(&self) -> io::Result<i32> {
        Ok(self.file.try_clone()?.into_raw_fd())
    }

    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: the pages are aligned, last as long as `self`, and are changed only atomically.
        unsafe { &std::slice::from_raw_parts(self.pages.as_ptr().cast(), self.pages.len() / size_of::<u32>())[1..] }
    }

    /// Sleeps until a word is woken, unless it no longer holds `seen`. It may also return for no reason.
    pub fn sleep(&self, index: usize, seen: u32) {
        let forever = std::ptr::null::<libc::timespec>();
        // SAFETY: the word is mapped.
        unsafe { libc::syscall(libc::SYS_futex, self.words()[index].as_ptr(), libc::FUTEX_WAIT, seen, forever) };
    }

    /// Wakes all that sleep on a word, in any process.
    pub fn wake(&self, index: usize) {
        // SAFETY: the word is mapped.
        unsafe { libc::syscall(libc::SYS_futex, self.words()[index].as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }
}
