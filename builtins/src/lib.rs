//! The OpenCL C built-in library: a table of signatures, bodies in OpenCL C, and a few native helpers.
//!
//! No header is ever parsed. A front end asks for the [`overloads`] of a name when it meets a call, picks one, and
//! lowers just that one's body.

pub mod native;
mod signature;

pub use signature::*;

/// Every overload of the built-in function `name`; empty if there is none. Names that start with `__davit_` are
/// the library's own helpers, which only its bodies may call.
pub fn overloads(_name: &str) -> Vec<Overload> {
    Vec::new()
}

/// The replacement text of a predefined constant that belongs to the library, such as `M_PI_F`, `INT_MAX`,
/// `CLK_LOCAL_MEM_FENCE`, `CLK_RGBA` or `memory_order_relaxed`.
pub fn constant(_name: &str) -> Option<&'static str> {
    None
}

/// The type for which a name such as `memory_order`, `atomic_flag` or `cl_mem_fence_flags` stands.
pub fn type_named(_name: &str) -> Option<Ty> {
    None
}

/// An extension or an optional feature of OpenCL C that works. Each is a macro in kernels, and the device lists it.
pub struct Capability {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

/// The extensions that concern the language or the library. The runtime adds those that concern only the API.
pub const EXTENSIONS: &[Capability] = &[];

/// The `__opencl_c_*` features.
pub const FEATURES: &[Capability] = &[];
