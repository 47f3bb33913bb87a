//! Immutable buffers and images.

use crate::prelude::*;

const IMMUTABLE: cl_mem_flags = CL_MEM_IMMUTABLE_EXT;
const COPIED: cl_mem_flags = IMMUTABLE | CL_MEM_COPY_HOST_PTR;
static VALUES: [u32; 4] = [1, 2, 3, 4];

fn host_ptr(flags: cl_mem_flags) -> Raw {
    if flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0 { null_mut() } else { pointer(&VALUES) }
}

fn buffer(cl: &Cl, flags: cl_mem_flags) -> Result<Memory<'_>, cl_int> {
    create!(clCreateBuffer(cl.context, flags, 16, host_ptr(flags))).map(|raw| cl.adopt(raw))
}

fn image(cl: &Cl, flags: cl_mem_flags, parent: cl_mem) -> Result<Memory<'_>, cl_int> {
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
    let desc = cl_image_desc { buffer: parent, ..image_descriptor(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]) };
    create!(clCreateImage(cl.context, flags, &format, &desc, host_ptr(flags))).map(|raw| cl.adopt(raw))
}

fn sub_buffer<'a>(cl: &'a Cl, parent: &Memory, flags: cl_mem_flags) -> Result<Memory<'a>, cl_int> {
    let region = cl_buffer_region { origin: 0, size: 16 };
    create!(clCreateSubBuffer(parent.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, pointer(&region))).map(|it| cl.adopt(it))
}

fn flags_of(memory: &Memory) -> cl_mem_flags {
    query!(clGetMemObjectInfo(memory.raw, CL_MEM_FLAGS)).unwrap().one()
}

#[test]
fn an_immutable_object_needs_contents_and_no_flag_for_writing() {
    let cl = Cl::new();
    let writing = [CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_HOST_WRITE_ONLY];
    for flags in writing.map(|it| COPIED | it).into_iter().chain([IMMUTABLE, IMMUTABLE | CL_MEM_ALLOC_HOST_PTR]) {
        assert_eq!([buffer(&cl, flags).err(), image(&cl, flags, null_mut()).err()], [Some(CL_INVALID_VALUE); 2]);
        assert_heard(&cl, &["CL_MEM_IMMUTABLE_EXT", &format!("{flags:#x}")]);
    }
    assert!(call!(clSVMAlloc(cl.context, IMMUTABLE, 16, 0)).is_null());

    let parent = buffer(&cl, COPIED).unwrap();
    for flags in writing {
        assert_eq!(sub_buffer(&cl, &parent, flags).err(), Some(CL_INVALID_VALUE));
    }
    for flags in [0, CL_MEM_READ_ONLY] {
        assert_eq!(flags_of(&sub_buffer(&cl, &parent, flags).unwrap()), COPIED | flags);
        assert_eq!(image(&cl, flags, parent.raw).err(), Some(CL_INVALID_VALUE));
    }
    assert_eq!(image(&cl, IMMUTABLE, parent.raw).unwrap().read::<u32>(), VALUES);

    let mutable = buffer(&cl, CL_MEM_READ_WRITE).unwrap();
    assert_eq!(flags_of(&sub_buffer(&cl, &mutable, IMMUTABLE).unwrap()), IMMUTABLE);
    assert_eq!(sub_buffer(&cl, &buffer(&cl, CL_MEM_WRITE_ONLY).unwrap(), IMMUTABLE).err(), Some(CL_INVALID_VALUE));
}

#[test]
fn commands_read_an_immutable_object_and_none_writes_it() {
    let (cl, zeros) = (Cl::new(), [0u32; 4]);
    let (queue, host, mut code) = (cl.queue, pointer(&zeros), 0);
    let recording = extension!(clCreateCommandBufferKHR_t(1, &queue, null(), &mut code));
    // The same copy or fill, enqueued and then recorded.
    macro_rules! both {
        ($enqueue:ident, $record:ident($($argument:expr),*)) => {[
            enqueue!($enqueue(queue, $($argument),*)),
            extension!($record(recording, null_mut(), null(), $($argument,)* 0, null(), null_mut(), null_mut())),
        ]};
    }
    let sizes = [[0usize; 3], [2, 2, 1], [8, 2, 1]];
    let [origin, region, rect] = sizes.each_ref().map(|it| it.as_ptr());
    for flags in [COPIED, IMMUTABLE | CL_MEM_USE_HOST_PTR] {
        let fixed = [buffer(&cl, flags).unwrap(), image(&cl, flags, null_mut()).unwrap()];
        let free = [buffer(&cl, 0).unwrap(), image(&cl, 0, null_mut()).unwrap()];
        let copies = |from: &[Memory; 2], to: &[Memory; 2]| {
            let ([from_bytes, from_pixels], [bytes, pixels]) =
                (from.each_ref().map(|it| it.raw), to.each_ref().map(|it| it.raw));
            [
                both!(clEnqueueCopyBuffer, clCommandCopyBufferKHR_t(from_bytes, bytes, 0, 0, 16)),
                both!(
                    clEnqueueCopyBufferRect,
                    clCommandCopyBufferRectKHR_t(from_bytes, bytes, origin, origin, rect, 0, 0, 0, 0)
                ),
                both!(clEnqueueCopyImage, clCommandCopyImageKHR_t(from_pixels, pixels, origin, origin, region)),
                both!(
                    clEnqueueCopyImageToBuffer,
                    clCommandCopyImageToBufferKHR_t(from_pixels, bytes, origin, region, 0)
                ),
                both!(
                    clEnqueueCopyBufferToImage,
                    clCommandCopyBufferToImageKHR_t(from_bytes, pixels, 0, origin, region)
                ),
            ]
        };
        assert_eq!(copies(&free, &fixed), [[CL_INVALID_OPERATION; 2]; 5]);
        assert_heard(&cl, &["CL_MEM_IMMUTABLE_EXT"]);
        assert_eq!(copies(&fixed, &free), [[0; 2]; 5]);

        let [bytes, pixels] = fixed.each_ref().map(|it| it.raw);
        let writes = [
            both!(clEnqueueFillBuffer, clCommandFillBufferKHR_t(bytes, host, 4, 0, 16)),
            both!(clEnqueueFillImage, clCommandFillImageKHR_t(pixels, host, origin, region)),
            [
                enqueue!(clEnqueueWriteBuffer(queue, bytes, 1, 0, 16, host)),
                enqueue!(clEnqueueWriteBufferRect(queue, bytes, 1, origin, origin, rect, 0, 0, 0, 0, host)),
            ],
        ];
        assert_eq!(writes, [[CL_INVALID_OPERATION; 2]; 3]);
        assert_eq!(enqueue!(clEnqueueWriteImage(queue, pixels, 1, origin, region, 0, 0, host)), CL_INVALID_OPERATION);

        let map = |flags| create!(clEnqueueMapBuffer(queue, bytes, 1, flags, 0, 16, 0, null(), null_mut()));
        assert_eq!([map(CL_MAP_WRITE), map(CL_MAP_WRITE_INVALIDATE_REGION)], [Err(CL_INVALID_OPERATION); 2]);
        let mapped = map(CL_MAP_READ).unwrap();
        assert_eq!(unsafe { *mapped.cast::<[u32; 4]>() }, VALUES);
        assert_eq!(enqueue!(clEnqueueUnmapMemObject(queue, bytes, mapped)), 0);
        assert!(fixed.iter().chain(&free).all(|it| it.read::<u32>() == VALUES));
    }
    assert_eq!(extension!(clReleaseCommandBufferKHR_t(recording)), 0);
}

#[test]
fn only_a_parameter_that_reads_takes_an_immutable_object() {
    let cl = Cl::new();
    let kernel = cl.kernel_with(
        "kernel void k(global uint *out, constant uint *a, const global uint *b, read_only image2d_t c,
                       write_only image2d_t d, read_write image2d_t e) {
            *out = a[0] + 10 * b[1] + 100 * read_imageui(c, (int2)(0, 1)).x;
        }",
        "-cl-std=CL3.0",
    );
    let (bytes, pixels) = (buffer(&cl, COPIED).unwrap(), image(&cl, COPIED, null_mut()).unwrap());
    for (index, memory) in [(0, &bytes), (4, &pixels), (5, &pixels)] {
        assert_eq!(call!(clSetKernelArg(kernel.raw, index, 8, pointer(&memory.raw))), CL_INVALID_ARG_VALUE);
        assert_heard(&cl, &["CL_MEM_IMMUTABLE_EXT", &format!("argument {index}")]);
    }
    let (out, other) = (cl.buffer(&[0u32]), image(&cl, 0, null_mut()).unwrap());
    kernel.run(&[1], None, &[&out, &bytes, &bytes, &pixels, &other, &other]);
    assert_eq!(out.read::<u32>(), [321]);
}

#[test]
fn a_kernel_that_writes_anyway_is_stopped_and_reported() {
    let cl = Cl::new();
    let (parent, mutable, slot) = (buffer(&cl, COPIED).unwrap(), cl.buffer(&VALUES), cl.buffer(&[0u64]));
    let parts = [sub_buffer(&cl, &parent, 0).unwrap(), sub_buffer(&cl, &mutable, IMMUTABLE).unwrap()];
    for statement in [
        "((global uint *)p)[get_global_id(0)] = 9",
        "atomic_inc((global uint *)p)",
        "*slot = (ulong)p; ((global uint *)*slot)[get_global_id(0)] = 9",
    ] {
        let kernel =
            cl.kernel(&format!("kernel void k(const global uint *p, volatile global ulong *slot) {{ {statement}; }}"));
        for memory in parts.iter().chain([&parent]) {
            assert_eq!(kernel.try_run(None, &[4], None, &[memory, &slot]), CL_COMPLETE);
            assert_heard(&cl, &["the write was dropped"]);
            assert_eq!(memory.read::<u32>(), VALUES, "{statement}");
        }
    }
}
