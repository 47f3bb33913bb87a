//! Runs kernels and API calls through the system's ICD loader, on the library that Cargo has just built.
//!
//! ```ignore
//! on_each_path(|| {
//!     let cl = Cl::new();
//!     let data = cl.buffer(&[1, 2, 3, 4]);
//!     let add = cl.kernel("kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }");
//!     add.run(&[4], None, &[&data, &10]);
//!     assert_eq!(data.read::<i32>(), [11, 12, 13, 14]);
//! });
//! ```

pub mod case;
pub mod inspect;
mod loader;
mod objects;
mod process;
mod pyramid;

pub use loader::*;
pub use objects::*;
pub use opencl_sys as sys;
pub use process::*;
pub use pyramid::Pyramid;
