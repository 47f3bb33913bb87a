//! Systems on which none can be made.

use std::io;
use std::sync::atomic::AtomicU32;

pub enum Commons {}

impl Commons {
    pub fn new(_words: usize, _mark: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// # Safety
    /// It asks nothing here.
    pub unsafe fn import(_descriptor: i32, words: usize, mark: u32) -> io::Result<Self> {
        Self::new(words, mark)
    }

    pub fn export(&self) -> io::Result<i32> {
        match *self {}
    }

    pub fn words(&self) -> &[AtomicU32] {
        match *self {}
    }

    pub fn sleep(&self, _index: usize, _seen: u32) {
        match *self {}
    }

    pub fn wake(&self, _index: usize) {
        match *self {}
    }
}
