//! Which extensions and optional features each built-in function belongs to.

use crate::{Elem, Overload, Spaces, Ty};

/// Extensions and features, of which a device must have one.
pub type Need = &'static [&'static str];

pub const HALVES: Need = &["cl_khr_fp16"];
pub const DOUBLES: Need = &["cl_khr_fp64"];
pub const GENERIC_SPACE: Need = &["__opencl_c_generic_address_space"];
pub const SUB_GROUPS: Need = &["cl_khr_subgroups", "__opencl_c_subgroups", "cl_intel_subgroups"];
pub const DEVICE_ENQUEUE: Need = &["__opencl_c_device_enqueue"];
pub const PIPES: Need = &["__opencl_c_pipes"];
pub const LONG_ATOMICS: Need = &["cl_khr_int64_base_atomics"];
pub const EXTENDED_LONG_ATOMICS: Need = &["cl_khr_int64_extended_atomics"];

/// The starts of names. The first row that has a function's decides.
const FAMILIES: &[(&[&str], Need)] = &[
    (&["async_work_group_copy_fence"], &["cl_khr_async_work_group_copy_fence"]),
    (&["async_work_group_copy_"], &["cl_khr_extended_async_copies"]),
    (&["bitfield_", "bit_reverse"], &["cl_khr_extended_bit_ops"]),
    (&["clock_read_device", "clock_read_hilo_device"], &["__opencl_c_kernel_clock_scope_device"]),
    (&["clock_read_work_group", "clock_read_hilo_work_group"], &["__opencl_c_kernel_clock_scope_work_group"]),
    (&["clock_read_"], &["__opencl_c_kernel_clock_scope_sub_group"]),
    (&["dot_"], &["cl_khr_integer_dot_product"]),
    (&["get_image_num_mip_levels"], &["cl_khr_mipmap_image"]),
    (&["to_global", "to_local", "to_private", "get_fence"], GENERIC_SPACE),
    (&["intel_convert_"], &["cl_intel_bfloat16_conversions"]),
    (&["intel_sub_group_"], &["cl_intel_subgroups"]),
    (&["get_sub_group_eq", "get_sub_group_g", "get_sub_group_le", "get_sub_group_lt"], &["cl_khr_subgroup_ballot"]),
    (&["sub_group_ballot", "sub_group_inverse_ballot"], &["cl_khr_subgroup_ballot"]),
    (&["sub_group_broadcast_first", "sub_group_non_uniform_broadcast"], &["cl_khr_subgroup_ballot"]),
    (&["sub_group_elect", "sub_group_non_uniform_a"], &["cl_khr_subgroup_non_uniform_vote"]),
    (&["sub_group_non_uniform_"], &["cl_khr_subgroup_non_uniform_arithmetic"]),
    (&["sub_group_rotate", "sub_group_clustered_rotate"], &["cl_khr_subgroup_rotate"]),
    (&["sub_group_clustered_"], &["cl_khr_subgroup_clustered_reduce"]),
    (&["sub_group_shuffle_up", "sub_group_shuffle_down"], &["cl_khr_subgroup_shuffle_relative"]),
    (&["sub_group_shuffle"], &["cl_khr_subgroup_shuffle"]),
    (&["sub_group_", "get_sub_group_", "get_max_sub_group_"], SUB_GROUPS),
    (&["get_num_sub_groups", "get_enqueued_num_sub_groups"], SUB_GROUPS),
    (&["work_group_barrier"], &[]),
    (&["work_group_"], &["__opencl_c_work_group_collective_functions"]),
];

/// All that a device needs for this overload of `name`, other than for the orders and scopes that a call names.
pub fn of_function(name: &str, overload: &Overload) -> Vec<Need> {
    let family = FAMILIES.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)));
    let family = family.map(|&(_, need)| need).filter(|need| !need.is_empty());
    let types = overload.params.iter().chain([&overload.result]).filter_map(|ty| of_type(name, ty));
    family.into_iter().chain(of_form(name, overload, family)).chain(types).collect()
}

/// The feature without which OpenCL C 3.0 has no constant of this name.
pub fn of_constant(name: &str) -> Option<&'static str> {
    match name {
        "memory_order_seq_cst" => Some("__opencl_c_atomic_order_seq_cst"),
        "memory_scope_all_svm_devices" | "memory_scope_all_devices" => Some("__opencl_c_atomic_scope_all_devices"),
        _ => None,
    }
}

fn of_type(name: &str, ty: &Ty) -> Option<Need> {
    match ty {
        Ty::Value(Elem::Double, _) | Ty::Atomic(Elem::Double) => Some(DOUBLES),
        Ty::Value(Elem::Half, _) => Some(HALVES),
        // `vload_half` and its kin are how a device with no halves reaches them.
        Ty::Pointer { to, .. } => of_type(name, to).filter(|_| !name.contains("_half")),
        _ => None,
    }
}

/// What an extension has added to a family that is older than it.
fn of_form(name: &str, overload: &Overload, family: Option<Need>) -> Option<Need> {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let is_small = |elem| matches!(elem, Elem::Char | Elem::UChar | Elem::Short | Elem::UShort);
    Some(match &overload.params[..] {
        [Ty::Pointer { to, .. }, ..] if name.starts_with("atom") => match **to {
            Ty::Value(Elem::Long | Elem::ULong, _) if ends_with(&["min", "max", "and", "or"]) => EXTENDED_LONG_ATOMICS,
            Ty::Value(Elem::Long | Elem::ULong, _) => LONG_ATOMICS,
            Ty::Atomic(Elem::Float | Elem::Double) if name.starts_with("atomic_fetch_") => &["cl_ext_float_atomics"],
            _ => return None,
        },
        [Ty::Pointer { spaces: Spaces::Local, .. }, ..] if name.starts_with("intel_sub_group_block_") => {
            &["cl_intel_subgroup_local_block_io"]
        }
        _ if name.starts_with("intel_sub_group_block_") && name.contains("_uc") => &["cl_intel_subgroups_char"],
        _ if name.starts_with("intel_sub_group_block_") && name.contains("_us") => &["cl_intel_subgroups_short"],
        _ if name.starts_with("intel_sub_group_block_") && name.contains("_ul") => &["cl_intel_subgroups_long"],
        [Ty::Value(Elem::Char | Elem::UChar, _), ..] if name.starts_with("intel_sub") => &["cl_intel_subgroups_char"],
        [Ty::Value(Elem::Short | Elem::UShort, _), ..] if name.starts_with("intel_sub") => {
            &["cl_intel_subgroups_short"]
        }
        &[Ty::Value(elem, lanes), ..] if family == Some(SUB_GROUPS) && (is_small(elem) || lanes > 1) => {
            &["cl_khr_subgroup_extended_types"]
        }
        &[Ty::Value(elem, _), ..] if name == "dot" && is_small(elem) => &["cl_khr_integer_dot_product"],
        _ if name.starts_with("work_group_") && ends_with(&["_mul", "_and", "_or", "_xor"]) => {
            &["cl_khr_work_group_uniform_arithmetic"]
        }
        [Ty::Image(..), Ty::Sampler, _, _, ..] => &["cl_khr_mipmap_image"],
        [Ty::Image(..), _, _, _] if name.starts_with("write_image") => &["cl_khr_mipmap_image_writes"],
        _ => return None,
    })
}
