//! The constants and type names that the library predefines.

use crate::{Elem, Ty};

/// The replacement text of a predefined constant that belongs to the library, such as `M_PI_F`, `INT_MAX`,
/// `CLK_LOCAL_MEM_FENCE`, `CLK_RGBA` or `memory_order_relaxed`.
pub fn constant(name: &str) -> Option<&'static str> {
    [limit, mathematical, synchronisation, imaging].iter().find_map(|family| family(name))
}

/// The type for which a name such as `memory_order`, `atomic_flag` or `cl_mem_fence_flags` stands.
pub fn type_named(name: &str) -> Option<Ty> {
    Some(match name {
        "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Ty::Value(Elem::UInt, 1),
        "atomic_int" | "atomic_flag" => Ty::Atomic(Elem::Int),
        "atomic_uint" => Ty::Atomic(Elem::UInt),
        "atomic_long" | "atomic_intptr_t" | "atomic_ptrdiff_t" => Ty::Atomic(Elem::Long),
        "atomic_ulong" | "atomic_uintptr_t" | "atomic_size_t" => Ty::Atomic(Elem::ULong),
        "atomic_float" => Ty::Atomic(Elem::Float),
        "atomic_double" => Ty::Atomic(Elem::Double),
        _ => return None,
    })
}

/// The ranges of the arithmetic types.
fn limit(name: &str) -> Option<&'static str> {
    Some(match name {
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "INFINITY" | "HUGE_VALF" => "__builtin_inff()",
        "HUGE_VAL" => "__builtin_inf()",
        "NAN" => "__builtin_nanf(\"\")",
        "FP_FAST_FMA" | "FP_FAST_FMAF" => "1",
        "FLT_RADIX" | "DBL_RADIX" | "HALF_RADIX" => "2",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1.0p-1022",
        "DBL_EPSILON" => "0x1.0p-52",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",
        _ => return None,
    })
}

/// The mathematical constants, as `double`, `float` (`_F`) and `half` (`_H`).
fn mathematical(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("M_")?;
    let (stem, precision) = match name.rsplit_once('_') {
        Some((stem, "F")) => (stem, 1),
        Some((stem, "H")) => (stem, 2),
        _ => (name, 0),
    };
    macro_rules! suffixed {
        ($digits:literal) => {
            [$digits, concat!($digits, "f"), concat!($digits, "h")][precision]
        };
    }
    Some(match stem {
        "E" => suffixed!("2.718281828459045235360"),
        "LOG2E" => suffixed!("1.442695040888963407360"),
        "LOG10E" => suffixed!("0.434294481903251827651"),
        "LN2" => suffixed!("0.693147180559945309417"),
        "LN10" => suffixed!("2.302585092994045684018"),
        "PI" => suffixed!("3.141592653589793238463"),
        "PI_2" => suffixed!("1.570796326794896619231"),
        "PI_4" => suffixed!("0.785398163397448309616"),
        "1_PI" => suffixed!("0.318309886183790671538"),
        "2_PI" => suffixed!("0.636619772367581343076"),
        "2_SQRTPI" => suffixed!("1.128379167095512573896"),
        "SQRT2" => suffixed!("1.414213562373095048802"),
        "SQRT1_2" => suffixed!("0.707106781186547524401"),
        _ => return None,
    })
}

/// What fences and atomics take. `ATOMIC_VAR_INIT(x)` leaves just `(x)`.
fn synchronisation(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_LOCAL_MEM_FENCE" => "1",
        "CLK_GLOBAL_MEM_FENCE" => "2",
        "CLK_IMAGE_MEM_FENCE" => "4",
        "memory_order_relaxed" => "0",
        "memory_order_acquire" => "2",
        "memory_order_release" => "3",
        "memory_order_acq_rel" => "4",
        "memory_order_seq_cst" => "5",
        "memory_scope_work_item" => "0",
        "memory_scope_work_group" => "1",
        "memory_scope_device" => "2",
        "memory_scope_all_svm_devices" | "memory_scope_all_devices" => "3",
        "memory_scope_sub_group" => "4",
        "ATOMIC_FLAG_INIT" => "0",
        "ATOMIC_VAR_INIT" => "",
        _ => return None,
    })
}

/// The bits of a sampler, and the API's numbers for channel orders and types.
fn imaging(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_NORMALIZED_COORDS_FALSE" | "CLK_ADDRESS_NONE" => "0",
        "CLK_NORMALIZED_COORDS_TRUE" => "1",
        "CLK_ADDRESS_CLAMP_TO_EDGE" => "2",
        "CLK_ADDRESS_CLAMP" => "4",
        "CLK_ADDRESS_REPEAT" => "6",
        "CLK_ADDRESS_MIRRORED_REPEAT" => "8",
        "CLK_FILTER_NEAREST" => "0x10",
        "CLK_FILTER_LINEAR" => "0x20",
        "CLK_R" => "0x10B0",
        "CLK_A" => "0x10B1",
        "CLK_RG" => "0x10B2",
        "CLK_RA" => "0x10B3",
        "CLK_RGB" => "0x10B4",
        "CLK_RGBA" => "0x10B5",
        "CLK_BGRA" => "0x10B6",
        "CLK_ARGB" => "0x10B7",
        "CLK_INTENSITY" => "0x10B8",
        "CLK_LUMINANCE" => "0x10B9",
        "CLK_Rx" => "0x10BA",
        "CLK_RGx" => "0x10BB",
        "CLK_RGBx" => "0x10BC",
        "CLK_DEPTH" => "0x10BD",
        "CLK_DEPTH_STENCIL" => "0x10BE",
        "CLK_sRGB" => "0x10BF",
        "CLK_sRGBx" => "0x10C0",
        "CLK_sRGBA" => "0x10C1",
        "CLK_sBGRA" => "0x10C2",
        "CLK_ABGR" => "0x10C3",
        "CLK_SNORM_INT8" => "0x10D0",
        "CLK_SNORM_INT16" => "0x10D1",
        "CLK_UNORM_INT8" => "0x10D2",
        "CLK_UNORM_INT16" => "0x10D3",
        "CLK_UNORM_SHORT_565" => "0x10D4",
        "CLK_UNORM_SHORT_555" => "0x10D5",
        "CLK_UNORM_INT_101010" => "0x10D6",
        "CLK_SIGNED_INT8" => "0x10D7",
        "CLK_SIGNED_INT16" => "0x10D8",
        "CLK_SIGNED_INT32" => "0x10D9",
        "CLK_UNSIGNED_INT8" => "0x10DA",
        "CLK_UNSIGNED_INT16" => "0x10DB",
        "CLK_UNSIGNED_INT32" => "0x10DC",
        "CLK_HALF_FLOAT" => "0x10DD",
        "CLK_FLOAT" => "0x10DE",
        "CLK_UNORM_INT24" => "0x10DF",
        "CLK_UNORM_INT_101010_2" => "0x10E0",
        "CLK_UNSIGNED_INT_RAW10_EXT" => "0x10E3",
        "CLK_UNSIGNED_INT_RAW12_EXT" => "0x10E4",
        _ => return None,
    })
}
