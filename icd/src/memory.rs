//! The calls that take any memory object.

use davit_runtime::memory::{Block, Memory};

use crate::boundary::reference_counted;
use crate::direct3d;
use crate::prelude::*;
use crate::queue::Place;

impl Place {
    pub fn context(&self) -> &Context {
        &self.queue.context
    }

    pub fn read(&self, kind: cl_command_type, memory: &Memory, from: Block, to_host: Block) -> Result {
        memory.flags.check_host_reads()?;
        memory.check_acquired()?;
        self.submit(kind, from.copy_to(to_host)?)
    }

    pub fn write(&self, kind: cl_command_type, memory: &Memory, to: Block, from_host: Block) -> Result {
        memory.flags.check_host_writes()?;
        memory.check_acquired()?;
        self.submit(kind, from_host.copy_to(to)?)
    }

    pub fn map(
        &self,
        kind: cl_command_type,
        memory: &Memory,
        flags: cl_map_flags,
        block: Block,
    ) -> Result<*mut c_void> {
        memory.flags.check_map(flags)?;
        memory.check_acquired()?;
        let (shape, (work, address)) = (block.shape(), memory.map(block, flags)?);
        self.submit(kind, work)?;
        memory.note_mapped(address, shape, flags);
        Ok(address as _)
    }
}

/// The list of a call that takes properties, of which there are none.
pub fn no_properties(properties: Properties<cl_mem_properties>) -> Result<Vec<cl_mem_properties>> {
    let list = properties.list(CL_INVALID_PROPERTY)?;
    ensure!(list.len() < 2, CL_INVALID_PROPERTY, "{:#x} is not a property of this kind of memory object", list[0]);
    Ok(list)
}

pub fn publish(mut memory: Memory, properties: Vec<cl_mem_properties>) -> cl_mem {
    memory.properties = properties;
    memory.register().publish()
}

/// The objects of an acquire or a release.
pub fn listed(place: &Place, objects: &List<cl_mem>) -> Result<Vec<Arc<Memory>>> {
    objects.optional("mem_objects")?.iter().map(|&raw| place.context().memory(raw)).collect()
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "flags {flags:#x} is not a set of CL_MIGRATE_* bits");
    Ok(())
}

/// The pattern of a fill of `size` bytes that starts at `start`.
///
/// # Safety
/// `pattern` must be null or valid for `pattern_size` bytes during `'a`.
pub unsafe fn fill_pattern<'a>(
    pattern: *const c_void,
    pattern_size: usize,
    start: usize,
    size: usize,
) -> Result<&'a [u8]> {
    ensure!(!pattern.is_null(), CL_INVALID_VALUE, "pattern is null");
    ensure!(
        pattern_size.is_power_of_two() && pattern_size <= 128,
        CL_INVALID_VALUE,
        "pattern_size is {pattern_size}, but must be a power of two up to 128"
    );
    ensure!(
        (start | size).is_multiple_of(pattern_size),
        CL_INVALID_VALUE,
        "the start {start} and the size {size} must be multiples of pattern_size {pattern_size}"
    );
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(pattern.cast(), pattern_size) })
}

reference_counted!(Memory, clRetainMemObject, clReleaseMemObject, Memory::let_go_of_direct3d);

#[entry]
fn clGetMemObjectInfo(memory: cl_mem, name: cl_mem_info, query: Query) -> Result {
    let memory = Memory::from_raw(memory)?;
    let uses_host_ptr = memory.flags.has(CL_MEM_USE_HOST_PTR);
    match name {
        CL_MEM_TYPE if memory.pipe.is_some() => query.uint(CL_MEM_OBJECT_PIPE),
        CL_MEM_TYPE => query.uint(memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind as u32)),
        CL_MEM_FLAGS => query.ulong(memory.flags.bits()),
        CL_MEM_SIZE => query.size(memory.bytes),
        CL_MEM_HOST_PTR => query.size(if uses_host_ptr { memory.host_address() } else { 0 }),
        CL_MEM_MAP_COUNT => query.uint(memory.map_count()),
        CL_MEM_REFERENCE_COUNT => query.uint(memory.reference_count()),
        CL_MEM_CONTEXT => query.handle(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => query.handle_or_null(memory.parent.as_ref()),
        CL_MEM_OFFSET => query.size(memory.parent.as_ref().map_or(0, |parent| memory.address - parent.address)),
        CL_MEM_USES_SVM_POINTER => query.bool(uses_host_ptr && memory.context.svm.containing(memory.address).is_some()),
        CL_MEM_DEVICE_ADDRESS_EXT => crate::device_address::device_addresses(&memory, &query),
        CL_MEM_PROPERTIES => query.slice(&memory.properties),
        _ => direct3d::memory_info(&memory, name, &query).unwrap_or_else(|| unknown_query(name)),
    }
}

#[entry(also = clSetMemObjectDestructorAPPLE)]
fn clSetMemObjectDestructorCallback(memory: cl_mem, callback: ObjectCallback, user_data: *mut c_void) -> Result {
    Memory::from_raw(memory)?.on_destruction(destructor(callback, user_data)?);
    Ok(())
}

#[entry]
fn clEnqueueUnmapMemObject(queue: cl_command_queue, memory: cl_mem, mapped: *mut c_void, order: Order) -> Result {
    let place = order.on(queue)?;
    let memory = place.context().memory(memory)?;
    place.submit(CL_COMMAND_UNMAP_MEM_OBJECT, memory.unmap(mapped as usize)?)
}

#[entry]
fn clEnqueueMigrateMemObjects(
    queue: cl_command_queue,
    objects: List<cl_mem>,
    flags: cl_bitfield,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    let objects =
        objects.required("mem_objects")?.iter().map(|&raw| place.context().memory(raw)).collect::<Result<Vec<_>>>()?;
    check_migration_flags(flags)?;
    place.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, Work::holding(objects))
}
