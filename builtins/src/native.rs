//! The helpers in Rust that generated code calls: `printf`, the clock, pipes, enqueuing, and rare hard ranges of the maths.

use crate::{enqueue, pipe};

/// What a helper may ask of the launch that calls it.
pub trait Host {
    /// The bytes from `address` to the end of the allocation that holds it; empty if the kernel may not read there.
    fn readable(&self, address: u64) -> &[u8];

    /// How many bytes from `address` the kernel may write, if any.
    fn writable(&self, address: u64) -> Option<u64>;

    fn call_device(&self, call: enqueue::Call) -> i64;

    /// Adds the output of one `printf` call to the launch's. False if there is no room for it.
    fn print(&self, text: &[u8]) -> bool;

    /// Tells of the assertion for which a trap is about to be reported.
    fn note_assertion(&self, assertion: Assertion);
}

pub struct Assertion {
    pub condition: String,
    pub file: String,
    pub line: u32,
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
/// That of the helper through which kernels use the device's queues and events.
pub const DEVICE_CALL: usize = FIRST_NATIVE;

/// An `extern "C" fn(&Env, ..)` with at most five more scalar arguments.
pub struct Native {
    pub name: &'static str,
    /// Its result depends on its arguments alone.
    pub pure: bool,
    pub address: fn() -> usize,
}

/// A pure helper whose arguments and result have one type.
macro_rules! pure {
    ($name:literal, $function:path, $ty:ty, $($argument:ident),*) => {{
        extern "C" fn helper(_: &Env, $($argument: $ty),*) -> $ty {
            $function($($argument),*)
        }
        Native { name: $name, pure: true, address: || helper as *const () as usize }
    }};
}

/// Besides what the library's bodies call, these are looked up by name:
/// - `printf(format: u64, arguments: u64, count: u32) -> i32`. `arguments` is the address of `count` records of
///   [`PRINTF_RECORD`] bytes: a [`PrintfKind`], the bytes of one element, the number of lanes, and from byte 8 the
///   elements. Scalars have had the default argument promotions; the elements of vectors have not.
/// - for CPUs that lack the instructions, `fma_f32`, `fma_f64`, and likewise `floor`, `ceil`, `trunc` and `rint`.
pub const NATIVES: &[Native] = &[
    Native { name: "device_call", pure: false, address: || enqueue::device_call as *const () as usize },
    Native { name: "reserve_packets", pure: false, address: || pipe::reserve as *const () as usize },
    Native { name: "printf", pure: false, address: || printf as *const () as usize },
    pure!("fma_f32", libm::fmaf, f32, a, b, c),
    pure!("fma_f64", libm::fma, f64, a, b, c),
    pure!("floor_f32", libm::floorf, f32, x),
    pure!("floor_f64", libm::floor, f64, x),
    pure!("ceil_f32", libm::ceilf, f32, x),
    pure!("ceil_f64", libm::ceil, f64, x),
    pure!("trunc_f32", libm::truncf, f32, x),
    pure!("trunc_f64", libm::trunc, f64, x),
    pure!("rint_f32", libm::rintf, f32, x),
    pure!("rint_f64", libm::rint, f64, x),
    pure!("sin", libm::sin, f64, x),
    pure!("cos", libm::cos, f64, x),
    pure!("tan", libm::tan, f64, x),
    pure!("fmod", libm::fmod, f64, x, y),
    Native { name: "clock", pure: false, address: || clock as *const () as usize },
    Native { name: "assertion", pure: false, address: || assertion as *const () as usize },
];

extern "C" fn assertion(env: &Env, condition: u64, file: u64, line: u32) -> u32 {
    let text =
        |address| String::from_utf8_lossy(crate::printf::string_at(env.host, address).unwrap_or_default()).into();
    env.host.note_assertion(Assertion { condition: text(condition), file: text(file), line });
    0
}

extern "C" fn clock(_: &Env) -> u64 {
    davit_system::clock::now()
}

/// # Safety
/// `arguments` points to `count` records.
unsafe extern "C" fn printf(env: &Env, format: u64, arguments: *const Record, count: u32) -> i32 {
    // SAFETY: the caller's promise. With no records, the pointer may be null.
    let records = if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(arguments, count as usize) } };
    if crate::printf::print(env.host, format, records) { 0 } else { -1 }
}

pub const PRINTF_RECORD: usize = 8 + 16 * 8;

pub(crate) type Record = [u8; PRINTF_RECORD];

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintfKind {
    Integer,
    Float,
    Pointer,
}
