//! The last step of every entry point: no panic gets past it, and every error is reported.

use davit_runtime::host::guard;
use davit_runtime::report::failed_call;

use crate::prelude::*;

#[inline]
fn attempt<T>(call: &str, subject: usize, body: impl FnOnce() -> Result<T>) -> std::result::Result<T, cl_int> {
    crate::platform::start();
    let body = || crate::like::check_call(call).and_then(|()| body());
    let outcome = guard::catch(body).unwrap_or_else(|bug| Err(error!(CL_OUT_OF_RESOURCES, "{bug}")));
    outcome.map_err(|error| {
        let _ = guard::catch(|| failed_call(call, subject as Raw, &error));
        error.code
    })
}

/// For a call that returns its code. `subject` is its first argument.
#[inline]
pub fn status(call: &str, subject: usize, body: impl FnOnce() -> Result) -> cl_int {
    attempt(call, subject, body).err().unwrap_or(CL_SUCCESS)
}

/// For a call that returns a value, or null.
#[inline]
pub fn value<T: Default>(call: &str, subject: usize, body: impl FnOnce() -> Result<T>, code: Option<&mut cl_int>) -> T {
    let outcome = attempt(call, subject, body);
    if let Some(code) = code {
        *code = *outcome.as_ref().err().unwrap_or(&CL_SUCCESS);
    }
    outcome.unwrap_or_default()
}

/// Defines the two calls that count an object's references, and what follows a release.
macro_rules! reference_counted {
    ($type:ty, $retain:ident, $release:ident $(, $then:expr)?) => {
        #[entry]
        fn $retain(object: Raw) -> Result {
            <$type>::from_raw(object).map(|object| object.retain())
        }

        #[entry]
        fn $release(object: Raw) -> Result {
            let object = <$type>::from_raw(object)?;
            object.release()?;
            $($then(&object);)?
            Ok(())
        }
    };
}
pub(crate) use reference_counted;
