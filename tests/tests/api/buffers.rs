//! Buffers, sub-buffers and the commands on them.

use crate::prelude::*;

fn counting(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

fn sub_buffer(parent: &Memory, flags: cl_mem_flags, origin: usize, size: usize) -> Result<cl_mem, cl_int> {
    create!(clCreateSubBuffer(parent.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, pointer(&[origin, size])))
}

fn map(cl: &Cl, buffer: &Memory, flags: cl_map_flags, offset: usize) -> Result<Raw, cl_int> {
    create!(clEnqueueMapBuffer(cl.queue, buffer.raw, CL_TRUE, flags, offset, 4, 0, null(), null_mut()))
}

fn empty(cl: &Cl, flags: cl_mem_flags, size: usize) -> Memory<'_> {
    cl.adopt(create!(clCreateBuffer(cl.context, flags, size, null_mut())).unwrap())
}

#[test]
fn bad_buffers_are_refused() {
    let (cl, host) = (Cl::new(), [0u8; 8]);
    for (flags, size, host, code) in [
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, null_mut(), CL_INVALID_VALUE),
        (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 8, null_mut(), CL_INVALID_VALUE),
        (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, pointer(&host), CL_INVALID_VALUE),
        (1 << 40, 8, null_mut(), CL_INVALID_VALUE),
        (0, usize::MAX, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, 8, pointer(&host), CL_INVALID_HOST_PTR),
        (CL_MEM_COPY_HOST_PTR, 8, null_mut(), CL_INVALID_HOST_PTR),
    ] {
        assert_eq!(create!(clCreateBuffer(cl.context, flags, size, host)), Err(code), "{flags:#x}");
    }
    assert_eq!(
        create!(clCreateBufferWithProperties(cl.context, [9, 9, 0].as_ptr(), 0, 8, null_mut())),
        Err(CL_INVALID_PROPERTY)
    );
}

#[test]
fn new_buffers_hold_zeros_and_are_aligned_and_staggered() {
    let cl = Cl::new();
    for size in [8, 100_000, 3 << 20] {
        drop(cl.buffer(&vec![0xFFu8; size]));
        let buffers = [(); 4].map(|()| empty(&cl, 0, size));
        assert!(buffers[0].read::<u64>().iter().all(|&word| word == 0));
        let offsets = buffers.each_ref().map(|buffer| map(&cl, buffer, CL_MAP_READ, 0).unwrap() as usize % 4096);
        assert!(offsets.iter().all(|offset| offset % 128 == 0));
        assert!(size < 1 << 20 || offsets.iter().any(|&offset| offset != offsets[0]));
    }
}

#[test]
fn running_out_of_memory_is_an_error_code() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let largest = query!(clGetDeviceInfo(cl.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)).unwrap().one::<usize>();
        let outcomes = [(); 2].map(|()| create!(clCreateBuffer(cl.context, 0, largest, null_mut())));
        assert_eq!(outcomes[1], Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert_eq!(cl.buffer(&[7]).read::<i32>(), [7]);
    });
}

#[test]
fn large_copies_and_fills_reach_every_byte_and_no_other() {
    let (cl, size) = (Cl::new(), (3 << 20) + 640);
    let mut expected = counting(size);
    let (source, target) = (cl.buffer(&expected), cl.buffer(&expected));
    assert_eq!(enqueue!(clEnqueueCopyBuffer(cl.queue, source.raw, target.raw, 3, 10, size - 20)), 0);
    expected.copy_within(3..size - 17, 10);
    assert!(target.read::<u8>() == expected);
    for pattern in [counting(128), counting(2), vec![9; 4]] {
        let (start, length) = (128, size - 256 - pattern.len());
        assert_eq!(
            enqueue!(clEnqueueFillBuffer(cl.queue, target.raw, pattern.as_ptr().cast(), pattern.len(), start, length)),
            0
        );
        expected[start..start + length].copy_from_slice(&pattern.repeat(length / pattern.len()));
        assert!(target.read::<u8>() == expected);
    }
}

#[test]
fn ranges_and_patterns_are_checked() {
    let (cl, other, host) = (Cl::new(), Cl::new(), [0u8; 256]);
    let buffer = cl.buffer(&host);
    let read = |raw, offset, size, host| enqueue!(clEnqueueReadBuffer(cl.queue, raw, CL_TRUE, offset, size, host));
    assert_eq!(read(buffer.raw, usize::MAX, 2, pointer(&host)), CL_INVALID_VALUE);
    assert_eq!(read(buffer.raw, 200, 57, pointer(&host)), CL_INVALID_VALUE);
    assert_heard(&cl, &["clEnqueueReadBuffer", "57 bytes at offset 200", "256 bytes"]);
    assert_eq!(read(buffer.raw, 0, 4, null_mut()), CL_INVALID_VALUE);
    assert_eq!(read(other.buffer(&host).raw, 0, 4, pointer(&host)), CL_INVALID_CONTEXT);
    assert_eq!(read(8 as Raw, 0, 4, pointer(&host)), CL_INVALID_MEM_OBJECT);
    for (size, offset, length) in [(3, 0, 6), (256, 0, 256), (0, 0, 4), (4, 2, 4), (4, 0, 6)] {
        assert_eq!(
            enqueue!(clEnqueueFillBuffer(cl.queue, buffer.raw, pointer(&host), size, offset, length)),
            CL_INVALID_VALUE
        );
    }
}

#[test]
fn sub_buffers_share_bytes_and_inherit_flags() {
    let cl = Cl::new();
    let parent = cl.buffer(&counting(512));
    let [low, high] = [128, 256].map(|origin| cl.adopt(sub_buffer(&parent, 0, origin, 256).unwrap()));
    assert_eq!(high.read::<u8>(), counting(512)[256..]);
    assert_eq!(query!(clGetMemObjectInfo(high.raw, CL_MEM_OFFSET)).unwrap().one::<usize>(), 256);
    let copy = |from, size| enqueue!(clEnqueueCopyBuffer(cl.queue, low.raw, high.raw, from, 0, size));
    assert_eq!([copy(1, 128), copy(0, 128)], [CL_MEM_COPY_OVERLAP, 0]);
    assert_eq!(parent.read::<u8>()[256..384], counting(512)[128..256]);
    assert_eq!(sub_buffer(&parent, 0, 4, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(&parent, 0, 128, 385), Err(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(&parent, 0, 0, 0), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(sub_buffer(&low, 0, 0, 4), Err(CL_INVALID_MEM_OBJECT));

    let narrow = empty(&cl, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, 8);
    for flags in [CL_MEM_READ_WRITE, CL_MEM_HOST_READ_ONLY, CL_MEM_ALLOC_HOST_PTR] {
        assert_eq!(sub_buffer(&narrow, flags, 0, 8), Err(CL_INVALID_VALUE));
    }
    let part = cl.adopt(sub_buffer(&narrow, CL_MEM_HOST_NO_ACCESS, 0, 8).unwrap());
    assert_eq!(
        query!(clGetMemObjectInfo(part.raw, CL_MEM_FLAGS)).unwrap().one::<u64>(),
        CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS
    );
}

#[test]
fn rectangles_follow_their_pitches() {
    let cl = Cl::new();
    let (buffer, mut host) = (cl.buffer(&counting(200)), [0xEEu8; 24]);
    let [origin, host_origin, region] = [[1usize, 2, 1], [1, 0, 0], [2, 2, 2]];
    let mut read = |region: [usize; 3], row, slice| {
        let (origins, host) = ([origin.as_ptr(), host_origin.as_ptr()], host.as_mut_ptr().cast());
        enqueue!(clEnqueueReadBufferRect(
            cl.queue,
            buffer.raw,
            CL_TRUE,
            origins[0],
            origins[1],
            region.as_ptr(),
            row,
            slice,
            4,
            12,
            host
        ))
    };
    for (region, row, slice) in
        [([0, 2, 2], 10, 50), (region, 1, 50), (region, 10, 55), (region, 10, 90), (region, 1 << 63, 0)]
    {
        assert_eq!(read(region, row, slice), CL_INVALID_VALUE, "{region:?} {row} {slice}");
    }
    assert_eq!(read(region, 10, 50), 0);
    let written: Vec<_> = host.into_iter().enumerate().filter(|&(_, byte)| byte != 0xEE).collect();
    assert_eq!(written, [(1, 71), (2, 72), (5, 81), (6, 82), (13, 121), (14, 122), (17, 131), (18, 132)]);

    let copy = |to: [usize; 3]| {
        enqueue!(clEnqueueCopyBufferRect(
            cl.queue,
            buffer.raw,
            buffer.raw,
            origin.as_ptr(),
            to.as_ptr(),
            region.as_ptr(),
            10,
            50,
            10,
            50
        ))
    };
    assert_eq!([copy([2, 3, 2]), copy([3, 2, 1])], [CL_MEM_COPY_OVERLAP, 0]);
    assert_eq!(buffer.read::<u8>()[130..136], [130, 131, 132, 131, 132, 135]);
}

#[test]
fn maps_copy_nothing_and_honour_the_host_flags() {
    let (cl, mut host) = (Cl::new(), [5i32; 4]);
    let address = host.as_mut_ptr();
    let buffer = cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 16, address.cast())).unwrap());
    let mapped = map(&cl, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, 8).unwrap();
    assert_eq!(mapped, address.wrapping_add(2).cast());
    unsafe { *mapped.cast() = 9 };
    assert_eq!(query!(clGetMemObjectInfo(buffer.raw, CL_MEM_MAP_COUNT)).unwrap().one::<u32>(), 1);
    assert_eq!(
        [(); 2].map(|()| enqueue!(clEnqueueUnmapMemObject(cl.queue, buffer.raw, mapped))),
        [0, CL_INVALID_VALUE]
    );
    assert_eq!(buffer.read::<i32>(), [5, 5, 9, 5]);
    assert_eq!(map(&cl, &buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0), Err(CL_INVALID_VALUE));

    for (flags, reads, writes) in [
        (CL_MEM_HOST_READ_ONLY, true, false),
        (CL_MEM_HOST_WRITE_ONLY, false, true),
        (CL_MEM_HOST_NO_ACCESS, false, false),
    ] {
        let (buffer, code) = (empty(&cl, flags, 4), |allowed| if allowed { 0 } else { CL_INVALID_OPERATION });
        let maps = [CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION]
            .map(|flags| map(&cl, &buffer, flags, 0).err().unwrap_or(0));
        assert_eq!(maps, [reads, writes, writes].map(code));
        assert_eq!(enqueue!(clEnqueueReadBuffer(cl.queue, buffer.raw, CL_TRUE, 0, 4, address.cast())), code(reads));
        assert_eq!(enqueue!(clEnqueueWriteBuffer(cl.queue, buffer.raw, CL_TRUE, 0, 4, address.cast())), code(writes));
    }
}
