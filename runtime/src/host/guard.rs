//! Shields the host from our panics and deep recursion, and our arithmetic from the host's floating-point modes.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Keeps panics off the host's standard error, and their place in the source for [`catch`].
pub fn silence_panics() {
    panic::set_hook(Box::new(|panic| {
        let _ = LAST_PANIC.try_with(|last| last.set(Some(panic.to_string().replace('\n', " "))));
    }));
}

/// Turns a panic into a sentence that asks for a bug report.
pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|_| {
        let cause = LAST_PANIC.try_with(Cell::take).ok().flatten().unwrap_or_else(|| "panicked".into());
        format!("internal error: Davit {} {cause}; this is a bug in Davit, please report it", crate::VERSION)
    })
}

/// Runs a part of the compiler: on a large stack, in the default floating-point state, and with panics caught.
pub fn compiling<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    with_default_floats(|| catch(|| stacker::grow(davit_compiler::STACK_BYTES, body)))
}

/// Runs `body` with rounding to nearest, denormals, and no traps.
pub fn with_default_floats<T>(body: impl FnOnce() -> T) -> T {
    /// Room for the `fenv_t` of any architecture.
    type Environment = [u64; 8];
    const FE_DFL_ENV: *const Environment = usize::MAX as _;
    unsafe extern "C" {
        fn fegetenv(environment: *mut Environment) -> c_int;
        fn fesetenv(environment: *const Environment) -> c_int;
    }
    struct Restore(Environment);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: `fegetenv` filled it in.
            unsafe { fesetenv(&self.0) };
        }
    }

    let mut callers = Restore([0; 8]);
    // SAFETY: the buffer is large enough, and the default state is the one that Rust assumes.
    unsafe {
        fegetenv(&mut callers.0);
        fesetenv(FE_DFL_ENV);
    }
    std::hint::black_box(body)()
}
