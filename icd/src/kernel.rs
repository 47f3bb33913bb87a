//! Making kernels, setting their arguments, and querying them.

use davit_compiler::{ArgKind, ImageAccess, KernelArg, Space};
use davit_runtime::device::{has_system_svm, max_group_items, preferred_group_multiple};
use davit_runtime::like;
use davit_runtime::program::{Argument, DeviceKernel, Kernel, Program};

use crate::boundary::reference_counted;
use crate::prelude::*;

#[entry]
fn clCreateKernel(program: cl_program, name: Text) -> Result<cl_kernel> {
    Ok(Program::from_raw(program)?.kernel(name.get().ok_or_else(|| null("kernel_name"))?)?.publish())
}

#[entry]
fn clCreateKernelsInProgram(program: cl_program, kernels: OutList<cl_kernel>) -> Result {
    let all = Program::from_raw(program)?.all_kernels()?;
    kernels.check_room(all.len())?;
    kernels.set(all.into_iter().map(Object::publish));
    Ok(())
}

#[entry]
fn clCloneKernel(kernel: cl_kernel) -> Result<cl_kernel> {
    Ok(Kernel::from_raw(kernel)?.duplicate()?.publish())
}

reference_counted!(Kernel, clRetainKernel, clReleaseKernel);

#[entry]
fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> Result {
    // SAFETY: the specification asks that of `value`.
    unsafe { set_argument(&*Kernel::from_raw(kernel)?, index, size, value) }
}

/// # Safety
/// `value` must be null or valid for `size` bytes, if that is the argument's size.
pub unsafe fn set_argument(kernel: &Kernel, index: cl_uint, size: usize, value: *const c_void) -> Result {
    // SAFETY: the caller's promise, and the kernel has checked the size by then.
    let read = || (!value.is_null()).then(|| unsafe { std::slice::from_raw_parts(value.cast(), size) });
    kernel.set_argument(index as usize, Argument { size, is_null: value.is_null(), value: &read })
}

#[entry]
fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result {
    Kernel::from_raw(kernel)?.set_svm_argument(index as usize, pointer as usize)
}

#[entry]
fn clSetKernelExecInfo(kernel: cl_kernel, name: cl_kernel_exec_info, size: usize, value: *const c_void) -> Result {
    // SAFETY: the specification asks that of `value`.
    unsafe { set_exec_info(&*Kernel::from_raw(kernel)?, name, size, value) }
}

/// A kernel can reach all of its context's memory anyway, so most of these are only checked.
///
/// # Safety
/// `value` must be null or valid for `size` bytes.
pub unsafe fn set_exec_info(kernel: &Kernel, name: cl_kernel_exec_info, size: usize, value: *const c_void) -> Result {
    ensure!(size == 0 || !value.is_null(), CL_INVALID_VALUE, "param_value is null, but its size is {size}");
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            ensure!(size.is_multiple_of(size_of::<Raw>()), CL_INVALID_VALUE, "{size} bytes are not whole pointers");
            // SAFETY: there are that many.
            let at = |index| unsafe { value.cast::<usize>().add(index).read_unaligned() };
            kernel.list_pointers((0..size / size_of::<Raw>()).map(at));
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            // SAFETY: it is not null, unless it has no bytes.
            unsafe { crate::device_address::set_device_pointers(kernel, size, value) }?
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are not a cl_bool");
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are not a cl_bool");
            // SAFETY: it is not null, and has that size.
            let is_wanted = unsafe { value.cast::<cl_bool>().read_unaligned() } != CL_FALSE;
            ensure!(!is_wanted || has_system_svm(), CL_INVALID_OPERATION, "a GPU's profile has no system SVM");
            kernel.allow_system_pointers(is_wanted);
        }
        _ => return unknown_query(name),
    }
    Ok(())
}

#[entry]
fn clGetKernelInfo(kernel: cl_kernel, name: cl_kernel_info, query: Query) -> Result {
    let kernel = Kernel::from_raw(kernel)?;
    match name {
        CL_KERNEL_FUNCTION_NAME => query.text(&kernel.signature().name),
        CL_KERNEL_NUM_ARGS => query.uint(kernel.signature().args.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => query.uint(kernel.reference_count()),
        CL_KERNEL_CONTEXT => query.handle(&kernel.program.context),
        CL_KERNEL_PROGRAM => query.handle(&kernel.program),
        CL_KERNEL_ATTRIBUTES => query.text(&kernel.signature().attributes),
        _ => unknown_query(name),
    }
}

/// A null device stands for the program's only one.
fn definition_on(kernel: &Kernel, device: cl_device_id) -> Result<&DeviceKernel> {
    let device = match &kernel.program.devices[..] {
        [only] if device.is_null() => only.clone(),
        _ => kernel.program.device(device)?,
    };
    kernel.on(&device).map_err(|error| error.with_code(CL_INVALID_DEVICE))
}

#[entry]
fn clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint, query: Query) -> Result {
    let kernel = Kernel::from_raw(kernel)?;
    let definition = definition_on(&kernel, device)?;
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => query.size(max_group_items()),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => query.slice(&definition.signature().required_group.unwrap_or_default()),
        CL_KERNEL_LOCAL_MEM_SIZE => {
            query.ulong(definition.summary()?.own_local_bytes.saturating_add(kernel.passed_local_bytes()))
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => query.ulong(definition.summary()?.private_bytes),
        // Zero would promise that nothing spills, which is not known before a launch.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => query.ulong(definition.summary()?.private_bytes.max(1)),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            let required = definition.signature().required_sub_group_size.unwrap_or(0);
            query.size((like::answer(name, preferred_group_multiple() as u64) as usize).max(required.into()))
        }
        CL_KERNEL_GLOBAL_WORK_SIZE => {
            fail!(CL_INVALID_VALUE, "only a built-in kernel has a CL_KERNEL_GLOBAL_WORK_SIZE")
        }
        _ => unknown_query(name),
    }
}

#[entry(also = clGetKernelSubGroupInfoKHR)]
fn clGetKernelSubGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    query: Query,
) -> Result {
    let kernel = Kernel::from_raw(kernel)?;
    let definition = definition_on(&kernel, device)?;
    let size = usize::from(definition.signature().sub_group_size());
    // The product of the one to `most` sizes of the input.
    let product = |most: usize| {
        let count = input_size / size_of::<usize>();
        let is_valid = !input.is_null() && input_size.is_multiple_of(size_of::<usize>()) && (1..=most).contains(&count);
        ensure!(
            is_valid,
            CL_INVALID_VALUE,
            "input_value is {input_size} bytes at {input:p}, but must be 1 to {most} sizes"
        );
        // SAFETY: it is not null, and has that many.
        Ok((0..count)
            .map(|index| unsafe { input.cast::<usize>().add(index).read_unaligned() })
            .fold(1, usize::saturating_mul))
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product(3).and_then(|_| query.size(size)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => query.size(product(3)?.div_ceil(size)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let (count, dims) = (product(1)?, (query.room() / size_of::<usize>()).clamp(1, 3));
            let local = definition.signature().required_group.unwrap_or([count.saturating_mul(size) as u64, 1, 1]);
            let items = local[..dims].iter().product::<u64>() as usize;
            let fits = (1..=max_group_items()).contains(&items) && items.div_ceil(size) == count;
            query.slice(&(if fits { local } else { [0; 3] })[..dims])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => query.size(max_group_items().div_ceil(size)),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            query.size(definition.signature().required_sub_group_size.unwrap_or(0).into())
        }
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
            query.size(definition.signature().required_sub_groups.unwrap_or(0) as usize)
        }
        _ => unknown_query(name),
    }
}

#[entry]
fn clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_kernel_arg_info, query: Query) -> Result {
    let kernel = Kernel::from_raw(kernel)?;
    let arg = kernel.parameter(index as usize)?;
    ensure!(
        kernel.has_argument_info(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was built without -cl-kernel-arg-info"
    );
    match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => query.uint(match arg.kind {
            ArgKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Pointer(_) | ArgKind::Image(..) | ArgKind::Pipe(_) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => query.uint(match arg.kind {
            ArgKind::Image(_, ImageAccess::ReadOnly) | ArgKind::Pipe(ImageAccess::ReadOnly) => {
                CL_KERNEL_ARG_ACCESS_READ_ONLY
            }
            ArgKind::Image(_, ImageAccess::WriteOnly) | ArgKind::Pipe(_) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_NAME => query.text(&arg.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => query.ulong(type_qualifiers(arg).into()),
        CL_KERNEL_ARG_NAME => query.text(&arg.name),
        _ => unknown_query(name),
    }
}

fn type_qualifiers(arg: &KernelArg) -> cl_kernel_arg_type_qualifier {
    let qualifiers = [
        (arg.is_const, CL_KERNEL_ARG_TYPE_CONST),
        (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
        (matches!(arg.kind, ArgKind::Pipe(_)), CL_KERNEL_ARG_TYPE_PIPE),
    ];
    qualifiers.into_iter().filter(|&(is_present, _)| is_present).map(|(_, bit)| bit).sum()
}
