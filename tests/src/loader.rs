//! The real ICD loader, set up so that Davit is its only driver, and raw calls through it.

use std::env;
use std::ffi::{OsString, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::LazyLock;

use bytemuck::Pod;
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

pub type Raw = *mut c_void;

/// The `libdavit.so` beside the test program.
pub fn library_path() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libdavit.so")
}

/// What makes a process use that library alone, and leaves the user's cache be.
pub fn environment() -> &'static [(&'static str, OsString)] {
    static VARIABLES: LazyLock<[(&str, OsString); 2]> = LazyLock::new(|| {
        let vendors = library_path().with_file_name("davit-vendors");
        std::fs::create_dir_all(&vendors).unwrap();
        // Other test processes may be reading the file.
        let draft = tempfile::NamedTempFile::new_in(&vendors).unwrap();
        std::fs::write(&draft, library_path().as_os_str().as_encoded_bytes()).unwrap();
        draft.persist(vendors.join("davit.icd")).unwrap();
        [
            ("OCL_ICD_VENDORS", vendors.into()),
            ("DAVIT_CACHE_SIZE", env::var_os("DAVIT_CACHE_SIZE").unwrap_or("0".into())),
        ]
    });
    &*VARIABLES
}

/// Names a folder of `.icd` files for the calls of this crate to use, in place of the library beside the program.
pub const OTHER_VENDORS: &str = "TEST_VENDORS_OF_DAVIT";

/// The loader's function `name`, whose type `_slot` picks from the dispatch table.
#[doc(hidden)]
pub fn function<F: Copy>(name: &str, _slot: fn(&cl_icd_dispatch) -> Option<F>) -> F {
    static LOADER: LazyLock<Library> = LazyLock::new(|| {
        // SAFETY: no C code that reads the environment runs before the loader is open, and opening it is harmless.
        unsafe {
            match env::var_os(OTHER_VENDORS) {
                Some(vendors) => env::set_var("OCL_ICD_VENDORS", vendors),
                None => environment().iter().for_each(|(name, value)| env::set_var(name, value)),
            }
            Library::new("libOpenCL.so.1").expect("the OpenCL loader (ocl-icd-libopencl1) is installed")
        }
    });
    // SAFETY: the table's slot has the type of the function with its name.
    *unsafe { LOADER.get(name.as_bytes()) }.unwrap()
}

/// Calls the loader. It is as unsafe as the call.
#[macro_export]
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_unsafe, clippy::undocumented_unsafe_blocks, clippy::macro_metavars_in_unsafe)]
        let result = unsafe { $crate::function(stringify!($name), |table| table.$name)($($argument),*) };
        result
    }};
}

/// A [`call!`] that must succeed.
#[macro_export]
macro_rules! must {
    ($name:ident $arguments:tt) => {
        assert_eq!($crate::call!($name $arguments), 0, stringify!($name))
    };
}

/// A [`call!`] that ends in `errcode_ret`, which is left out. It gives the object or the code.
#[macro_export]
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 1;
        let object = $crate::call!($name($($argument,)* &mut code));
        assert_eq!(object.is_null(), code != 0, "{} gave {object:?} with {code}", stringify!($name));
        if code == 0 { Ok(object) } else { Err(code) }
    }};
}

/// A `clGet*Info` without its last three arguments. It gives the [`Answer`] or the code.
#[macro_export]
macro_rules! query {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::Answer::of(|room, value, size| $crate::call!($name($($argument,)* room, value, size)))
    };
}

/// The bytes that a query gave.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer(pub Vec<u8>);

impl Answer {
    pub fn of(query: impl Fn(usize, Raw, *mut usize) -> cl_int) -> Result<Self, cl_int> {
        let mut size = 0;
        let code = query(0, null_mut(), &mut size);
        let mut bytes = vec![0u8; size];
        let code = if code == 0 { query(size, bytes.as_mut_ptr().cast(), null_mut()) } else { code };
        if code == 0 { Ok(Self(bytes)) } else { Err(code) }
    }

    pub fn one<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&self.0)
    }

    pub fn all<T: Pod>(&self) -> Vec<T> {
        self.0.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn handle(&self) -> Raw {
        self.one::<usize>() as Raw
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.0.strip_suffix(&[0]).expect("a string ends in a NUL")).into_owned()
    }
}

pub fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    must!(clGetPlatformIDs(1, &mut platform, null_mut()));
    platform
}

pub fn device() -> cl_device_id {
    let mut device = null_mut();
    must!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
    device
}
