//! `cl_khr_command_buffer_mutable_dispatch`: recording a launch, changing it, and asking about it.

use davit_runtime::command_buffer::{
    CommandBuffer, Dispatch, Mutability, MutableCommand, Step, UPDATABLE_FIELDS, Update,
};

use super::{Recorder, asserts_no_more_groups};
use crate::kernel::{set_argument, set_exec_info};
use crate::launch::{kernel_for, range};
use crate::prelude::*;

#[entry]
fn clCommandNDRangeKernelKHR(
    buffer: Raw,
    queue: cl_command_queue,
    properties: Properties<cl_properties>,
    kernel: cl_kernel,
    dims: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    wait_list: List<cl_sync_point_khr>,
    sync_point: Out<cl_sync_point_khr>,
    mutable_handle: Out<Raw>,
) -> Result {
    let (recorder, mutability) = (Recorder::new(buffer, queue, &wait_list)?, mutability(properties)?);
    let (kernel, range) = (kernel_for(&recorder.queue, kernel)?, range(dims, offset, global, Some(local))?);
    let dispatch = Dispatch::new(&recorder.buffer, &recorder.queue.device, kernel, range, mutability)?;
    let point = recorder.record(Step::Kernel(dispatch))?;
    sync_point.set(point);
    if mutable_handle.is_wanted() {
        mutable_handle.set(recorder.buffer.handle_of(point)?);
    }
    Ok(())
}

fn mutability(properties: Properties<cl_properties>) -> Result<Mutability> {
    let list = properties.list(CL_INVALID_VALUE)?;
    let (mut fields, mut asserts) = (UPDATABLE_FIELDS, false);
    for (name, value) in pairs(&list) {
        match name {
            CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR => fields = value,
            CL_MUTABLE_DISPATCH_ASSERTS_KHR => asserts = asserts_no_more_groups(value)?,
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of recorded kernels"),
        }
    }
    ensure!(
        fields & !UPDATABLE_FIELDS == 0,
        CL_INVALID_VALUE,
        "{fields:#x} is not a set of CL_MUTABLE_DISPATCH_* fields"
    );
    Ok(Mutability { list, fields, asserts_no_more_groups: asserts })
}

#[entry]
fn clUpdateMutableCommandsKHR(
    buffer: Raw,
    kinds: List<cl_command_buffer_update_type_khr>,
    configs: *const *const cl_mutable_dispatch_config_khr,
) -> Result {
    let buffer = CommandBuffer::from_raw(buffer)?;
    buffer.context().check_active()?;
    buffer.update(|update| {
        let kinds = kinds.optional("config_types")?;
        // SAFETY: there is a config for each type.
        let configs = unsafe { List::from_c(kinds.len() as u32, configs) };
        for (index, (&kind, &config)) in kinds.iter().zip(configs.optional("configs")?).enumerate() {
            ensure!(
                kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
                CL_INVALID_VALUE,
                "config_types[{index}] is {kind}, but must be CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR"
            );
            // SAFETY: the specification makes it null or a config of that type.
            let config = unsafe { In::from_c(config) }.get().ok_or_else(|| null(&format!("configs[{index}]")))?;
            // SAFETY: the specification asks that of a config.
            unsafe { apply(update, config) }?;
        }
        Ok(())
    })
}

/// # Safety
/// Each pointer of `config` must be null or valid for what the specification says of it.
unsafe fn apply(update: &mut Update, config: cl_mutable_dispatch_config_khr) -> Result {
    let draft = update.draft(config.command)?;
    let dims = draft.range.dims;
    ensure!(
        [0, dims].contains(&config.work_dim),
        CL_INVALID_OPERATION,
        "work_dim is {}, but must be 0 or the {dims} that the command was recorded with",
        config.work_dim
    );
    let (offset, global, local) = (config.global_work_offset, config.global_work_size, config.local_work_size);
    let changes = [
        (!offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "global_work_offset"),
        (!global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global_work_size"),
        (!local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local_work_size"),
        (config.num_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arg_list"),
        (config.num_svm_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arg_svm_list"),
        (config.num_exec_infos > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "exec_info_list"),
    ];
    for (_, field, name) in changes.into_iter().filter(|&(is_given, ..)| is_given) {
        draft.check_updatable(field, name)?;
    }

    // SAFETY: the caller's promise.
    let given = unsafe { range(dims, In::from_c(offset), In::from_c(global), Some(In::from_c(local))) }?;
    if !offset.is_null() {
        draft.range.offset = given.offset;
    }
    if !global.is_null() {
        draft.range.global = given.global;
    }
    draft.range.local = given.local.or(draft.range.local);

    let kernel = draft.kernel_to_change();
    // SAFETY: the caller's promise, for the three lists and the values in them.
    unsafe {
        for arg in List::from_c(config.num_args, config.arg_list).optional("arg_list")? {
            set_argument(kernel, arg.arg_index, arg.arg_size, arg.arg_value)?;
        }
        for arg in List::from_c(config.num_svm_args, config.arg_svm_list).optional("arg_svm_list")? {
            kernel.set_svm_argument(arg.arg_index as usize, arg.arg_value as usize)?;
        }
        for info in List::from_c(config.num_exec_infos, config.exec_info_list).optional("exec_info_list")? {
            set_exec_info(kernel, info.param_name, info.param_value_size, info.param_value)?;
        }
    }
    Ok(())
}

#[entry]
fn clGetMutableCommandInfoKHR(command: Raw, name: cl_mutable_command_info_khr, query: Query) -> Result {
    let (buffer, queue, dispatch) = MutableCommand::from_raw(command)?.describe()?;
    let range = dispatch.range;
    let sizes = |sizes: [u64; 3]| query.slice(&sizes.map(|size| size as usize)[..range.dims as usize]);
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => query.handle(&queue),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => query.handle(&buffer),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => query.uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => query.slice(dispatch.properties()),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => query.handle(dispatch.original()),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => query.uint(range.dims),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(range.offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(range.global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(range.local.unwrap_or_default()),
        _ => unknown_query(name),
    }
}
