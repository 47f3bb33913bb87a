//! The limits that a GPU sets on a whole program or a kernel, and that the device by itself has no need to enforce.

use davit_compiler::{ArgKind, ImageAccess, Kernel, Object, Program, Space};

use super::{Profile, profile};
use crate::cl::*;
use crate::{Result, fail};

/// The arguments that a GPU has only so many of: the query, its name, and which those are.
type Counted = (cl_device_info, &'static str, fn(ArgKind) -> bool);

const COUNTED: [Counted; 6] = [
    (CL_DEVICE_MAX_CONSTANT_ARGS, "CONSTANT_ARGS", |it| it == ArgKind::Pointer(Space::Constant)),
    (CL_DEVICE_MAX_SAMPLERS, "SAMPLERS", |it| it == ArgKind::Sampler),
    (CL_DEVICE_MAX_PIPE_ARGS, "PIPE_ARGS", |it| matches!(it, ArgKind::Pipe(_))),
    (CL_DEVICE_MAX_READ_IMAGE_ARGS, "READ_IMAGE_ARGS", |it| matches!(it, ArgKind::Image(_, ImageAccess::ReadOnly))),
    (CL_DEVICE_MAX_WRITE_IMAGE_ARGS, "WRITE_IMAGE_ARGS", |it| matches!(it, ArgKind::Image(_, ImageAccess::WriteOnly))),
    (CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, "READ_WRITE_IMAGE_ARGS", |it| {
        matches!(it, ArgKind::Image(_, ImageAccess::ReadWrite))
    }),
];

impl Profile {
    fn check(&self, what: std::fmt::Arguments, amount: u64, query: cl_device_info, name: &str) -> Result<(), String> {
        match self.stated(query).filter(|&limit| amount > limit) {
            Some(limit) => Err(format!("{what}, but CL_DEVICE_MAX_{name} is {limit}, as {} says", self.gpu)),
            None => Ok(()),
        }
    }
}

/// The error is a sentence for the build log.
pub fn check_executable(program: &Program) -> Result<(), String> {
    let Some(profile) = profile() else { return Ok(()) };
    let mut total = 0u64;
    for Object { name, bytes, .. } in program.constant_tables() {
        let what = format_args!("the constant '{name}' has {bytes} bytes");
        profile.check(what, *bytes, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, "CONSTANT_BUFFER_SIZE")?;
        total = total.saturating_add(*bytes);
    }
    // Its compiler puts them all in one buffer.
    if profile.gpu.is_nvidias() {
        let what = format_args!("the program's constants have {total} bytes");
        profile.check(what, total, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, "CONSTANT_BUFFER_SIZE")?;
    }
    for Object { name, bytes, .. } in program.module().objects.values().filter(|it| it.space == Space::Global) {
        let what = format_args!("the variable '{name}' has {bytes} bytes");
        profile.check(what, *bytes, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, "GLOBAL_VARIABLE_SIZE")?;
    }
    for kernel in program.kernels().iter().filter(|kernel| kernel.child.is_none()) {
        let bytes = kernel.args.iter().map(|arg| parameter_bytes(arg.kind)).sum();
        let what = format_args!("the arguments of kernel '{}' have {bytes} bytes", kernel.name);
        profile.check(what, bytes, CL_DEVICE_MAX_PARAMETER_SIZE, "PARAMETER_SIZE")?;
    }
    Ok(())
}

fn parameter_bytes(kind: ArgKind) -> u64 {
    match kind {
        ArgKind::Value { bytes } | ArgKind::Aggregate { bytes, .. } => bytes.into(),
        _ => size_of::<cl_mem>() as u64,
    }
}

pub fn check_launch(kernel: &Kernel) -> Result {
    let Some(profile) = profile() else { return Ok(()) };
    for (query, name, is_counted) in COUNTED {
        let count = kernel.args.iter().filter(|arg| is_counted(arg.kind)).count() as u64;
        if let Err(refusal) = profile.check(format_args!("it has {count} arguments of one kind"), count, query, name) {
            fail!(CL_OUT_OF_RESOURCES, "{refusal}");
        }
    }
    Ok(())
}
