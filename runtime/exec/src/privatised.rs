//! A thread's own copies of the small buffers that a kernel only counts into, which spare it locked instructions and
//! the other threads' cache lines.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

use davit_abi::{Bounds, PrivatisedAtomic};
use davit_ir::{Atomic, Scalar};

use crate::thread::Thread;

/// The most bytes that are copied.
const LARGEST: u64 = 256 << 10;

/// Adds itself to the buffer when it is dropped.
pub(crate) struct OwnCopy {
    counter: PrivatisedAtomic,
    buffer: Bounds,
    words: Vec<u64>,
}

/// Points the code at copies, where this many work-items make that worth while.
///
/// # Safety
/// The thread must have been prepared. It must not run after the copies are gone, nor the buffers go before them.
pub(crate) unsafe fn redirect(thread: &Thread, items: u64) -> Vec<OwnCopy> {
    let blob = thread.blob();
    let redirect_one = |(index, &counter): (usize, &PrivatisedAtomic)| {
        // SAFETY: the context is this thread's, and has an argument's bounds at this offset.
        let bounds = unsafe {
            &mut *thread.header.byte_add(blob.summary.args[usize::from(counter.argument)].1 as usize).cast::<Bounds>()
        };
        let (buffer, size) = (*bounds, u64::from(counter.elem.bytes()));
        let has_whole_words = buffer.base.is_multiple_of(8) && buffer.writable.is_multiple_of(size);
        (has_whole_words && (1..=LARGEST.min(items.saturating_mul(size))).contains(&buffer.writable)).then(|| {
            let neutral = counter.neutral() * if size == 4 { 1 << 32 | 1 } else { 1 };
            let mut words = vec![neutral; buffer.writable.div_ceil(8) as usize];
            bounds.base = words.as_mut_ptr() as u64;
            // SAFETY: the header is this thread's.
            unsafe { (*thread.header).has_own_copy[index] = 1 };
            OwnCopy { counter, buffer, words }
        })
    };
    blob.manifest.privatised.iter().enumerate().filter_map(redirect_one).collect()
}

impl Drop for OwnCopy {
    fn drop(&mut self) {
        macro_rules! merge {
            ($word:ty, $unsigned:ident, $signed:ident) => {
                for index in 0..self.buffer.writable as usize / size_of::<$unsigned>() {
                    // SAFETY: both have this element, aligned, and others touch the buffer's only atomically.
                    let (own, unsigned, signed) = unsafe {
                        let own = self.words.as_ptr().cast::<$word>().add(index).read();
                        let shared = (self.buffer.base as *const $unsigned).add(index);
                        (own, &*shared, &*shared.cast::<$signed>())
                    };
                    match self.counter.op {
                        _ if own == self.counter.neutral() as $word => {}
                        Atomic::And => _ = unsigned.fetch_and(own, SeqCst),
                        Atomic::Or => _ = unsigned.fetch_or(own, SeqCst),
                        Atomic::Xor => _ = unsigned.fetch_xor(own, SeqCst),
                        Atomic::MinU => _ = unsigned.fetch_min(own, SeqCst),
                        Atomic::MaxU => _ = unsigned.fetch_max(own, SeqCst),
                        Atomic::MinS => _ = signed.fetch_min(own as _, SeqCst),
                        Atomic::MaxS => _ = signed.fetch_max(own as _, SeqCst),
                        _ => _ = unsigned.fetch_add(own, SeqCst),
                    }
                }
            };
        }
        if self.counter.elem == Scalar::I32 {
            merge!(u32, AtomicU32, AtomicI32)
        } else {
            merge!(u64, AtomicU64, AtomicI64)
        }
    }
}
