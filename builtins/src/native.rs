//! The helpers in Rust that generated code calls: `printf`, and rare hard ranges of the maths.

/// What a helper may ask of the launch that calls it.
pub trait Host {
    /// The bytes from `address` to the end of the allocation that holds it; empty if the kernel may not read there.
    fn readable(&self, address: u64) -> &[u8];

    /// Adds the output of one `printf` call to the launch's. False if there is no room for it.
    fn print(&self, text: &[u8]) -> bool;
}

/// The start of the launch context, whose address is every helper's first argument.
#[repr(C)]
pub struct Env<'a> {
    /// The helper table: [`FIRST_NATIVE`] entries of the executor's own, then the addresses of [`NATIVES`].
    pub table: *const usize,
    pub host: &'a dyn Host,
}

/// The index in the helper table of `NATIVES[0]`.
pub const FIRST_NATIVE: usize = 16;

/// An `extern "C" fn(&Env, ..)` with at most five more scalar arguments.
pub struct Native {
    pub name: &'static str,
    /// Its result depends on its arguments alone.
    pub pure: bool,
    pub address: fn() -> usize,
}

/// Besides what the library's bodies call, these are looked up by name:
/// - `printf(format: u64, arguments: u64, count: u32) -> i32`. `arguments` is the address of `count` records of
///   [`PRINTF_RECORD`] bytes: a [`PrintfKind`], the bytes of one element, the number of lanes, and from byte 8 the
///   elements. Scalars have had the default argument promotions; the elements of vectors have not.
/// - for CPUs that lack the instructions, `fma_f32`, `fma_f64`, and likewise `floor`, `ceil`, `trunc` and `rint`.
pub const NATIVES: &[Native] = &[];

pub const PRINTF_RECORD: usize = 8 + 16 * 8;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintfKind {
    Integer,
    Float,
    Pointer,
}
