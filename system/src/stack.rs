//! Other stacks for the calling thread.

use std::panic::{self, AssertUnwindSafe};

#[cfg(windows)]
pub use corosensei::stack::DefaultStack as CoroutineStack;
#[cfg(unix)]
use corosensei::stack::{Stack, StackPointer, valgrind::ValgrindStackRegistration};

/// A stack for code whose depth is bounded. It has no guard page, so that thousands of them count as a few mappings: a
/// process may have only 65,530.
#[cfg(unix)]
pub struct CoroutineStack {
    _registration: ValgrindStackRegistration,
    pages: memmap2::MmapMut,
}

#[cfg(unix)]
impl CoroutineStack {
    pub fn new(bytes: usize) -> std::io::Result<Self> {
        let bytes = bytes.next_multiple_of(crate::pages::page_bytes());
        let mut pages = memmap2::MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
        // Only the top of each is touched.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::NoHugePage);
        Ok(Self { _registration: ValgrindStackRegistration::new(pages.as_mut_ptr(), bytes), pages })
    }
}

// SAFETY: the pages are aligned and ours. With no guard page, whoever runs code on them must know that it fits.
#[cfg(unix)]
unsafe impl Stack for CoroutineStack {
    fn base(&self) -> StackPointer {
        self.limit().saturating_add(self.pages.len())
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.pages.as_ptr() as usize).expect("no mapping starts at 0")
    }
}

/// Runs `body` on a new stack, whose pages cost nothing until they are used. Gives nothing if the system has no room
/// for one. A panic in `body` carries on in the caller.
pub fn on_new_stack<T>(bytes: usize, body: impl FnOnce() -> T) -> Option<T> {
    let (mut body, mut outcome) = (Some(body), None);
    switch(bytes, &mut || outcome = body.take().map(|body| panic::catch_unwind(AssertUnwindSafe(body))));
    Some(outcome?.unwrap_or_else(|bug| panic::resume_unwind(bug)))
}

/// Calls `body`, which never unwinds, if there is room.
#[cfg(unix)]
fn switch(bytes: usize, body: &mut dyn FnMut()) {
    // `stacker` panics if it cannot map the stack.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| stacker::grow(bytes, body)));
}

/// Calls `body`, which never unwinds, if there is room. `stacker` would commit the whole stack.
#[cfg(windows)]
fn switch(bytes: usize, body: &mut dyn FnMut()) {
    use std::ffi::c_void;

    use windows_sys::Win32::System::Threading::{
        ConvertFiberToThread, ConvertThreadToFiber, CreateFiberEx, DeleteFiber, IsThreadAFiber, SwitchToFiber,
    };

    struct Errand<'a> {
        body: &'a mut dyn FnMut(),
        caller: *mut c_void,
    }

    unsafe extern "system" fn start(errand: *mut c_void) {
        // SAFETY: the caller's fiber holds the errand, and waits until it is switched back to.
        unsafe {
            let errand = &mut *errand.cast::<Errand>();
            (errand.body)();
            SwitchToFiber(errand.caller);
        }
    }

    // SAFETY: the new fiber has switched back for good when it is deleted, and the thread is left as it was found.
    unsafe {
        let (was_fiber, caller): (bool, *mut c_void);
        was_fiber = IsThreadAFiber() != 0;
        if was_fiber {
            // This is `GetCurrentFiber`, which is only a macro.
            std::arch::asm!("mov {}, gs:[0x20]", out(reg) caller, options(nostack, readonly, preserves_flags));
        } else {
            caller = ConvertThreadToFiber(std::ptr::null());
        }
        if caller.is_null() {
            return;
        }
        let mut errand = Errand { body, caller };
        let fiber = CreateFiberEx(0, bytes, 0, Some(start), (&raw mut errand).cast());
        if !fiber.is_null() {
            SwitchToFiber(fiber);
            DeleteFiber(fiber);
        }
        if !was_fiber {
            ConvertFiberToThread();
        }
    }
}
