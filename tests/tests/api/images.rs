//! Images and samplers, on the host's side.

use crate::prelude::*;

const RGBA8: [u32; 2] = [CL_RGBA, CL_UNORM_INT8];

fn create(
    cl: &Cl,
    flags: cl_mem_flags,
    [order, channel]: [u32; 2],
    desc: cl_image_desc,
    host: Raw,
) -> Result<cl_mem, cl_int> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel };
    create!(clCreateImage(cl.context, flags, &format, &desc, host))
}

fn fill(cl: &Cl, image: &Memory, colour: [u32; 4], origin: [usize; 3], region: [usize; 3]) -> cl_int {
    enqueue!(clEnqueueFillImage(cl.queue, image.raw, pointer(&colour), origin.as_ptr(), region.as_ptr()))
}

#[test]
fn every_type_is_filled_copied_and_mapped_by_region() {
    let cl = Cl::new();
    for (kind, size) in [
        (CL_MEM_OBJECT_IMAGE1D, [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_BUFFER, [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [5, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [5, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 3, 2]),
        (CL_MEM_OBJECT_IMAGE3D, [5, 3, 2]),
    ] {
        let mut expected: Vec<u16> = (0..size.iter().product::<usize>() as u16).collect();
        let image = cl.image(kind, CL_R, CL_UNSIGNED_INT16, size, &expected);
        let (corner, last_row, region) = ([3, size[1] - 1, size[2] - 1], expected.len() - 5, [2, 1, 1]);
        assert_eq!(fill(&cl, &image, [70_000; 4], corner, region), 0);
        assert_eq!(fill(&cl, &image, [0; 4], corner, [2, 2, 1]), CL_INVALID_VALUE);
        expected[last_row + 3..].fill(u16::MAX);
        let copy = |to: [usize; 3]| {
            enqueue!(clEnqueueCopyImage(cl.queue, image.raw, image.raw, corner.as_ptr(), to.as_ptr(), region.as_ptr()))
        };
        assert_eq!([copy([2, corner[1], corner[2]]), copy([0; 3])], [CL_MEM_COPY_OVERLAP, 0]);
        expected[..2].fill(u16::MAX);

        let (buffer, origin) = (cl.buffer(&[7u16, 8, 9]), [1, corner[1], corner[2]]);
        assert_eq!(
            enqueue!(clEnqueueCopyBufferToImage(cl.queue, buffer.raw, image.raw, 2, origin.as_ptr(), region.as_ptr())),
            0
        );
        expected[last_row + 1..][..2].copy_from_slice(&[8, 9]);
        assert_eq!(image.read::<u16>(), expected, "{kind:#x}");

        let (mut row, mut slice, origin) = (0, 0, origin.as_ptr());
        let mapped = create!(clEnqueueMapImage(
            cl.queue,
            image.raw,
            1,
            CL_MAP_READ,
            origin,
            region.as_ptr(),
            &mut row,
            &mut slice,
            0,
            null(),
            null_mut()
        ));
        assert_eq!((row, unsafe { *mapped.unwrap().cast::<[u16; 2]>() }), (10, [8, 9]));
        assert_eq!(slice, if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { 10 } else { 30 * (size[2] - 1) });
    }
}

#[test]
fn fill_colours_are_converted_to_the_format() {
    let (cl, real) = (Cl::new(), [0.5f32, -1.0, 2.0, 0.25].map(f32::to_bits));
    let cases: &[(u32, u32, [u32; 4], &[u8])] = &[
        (CL_BGRA, CL_UNORM_INT8, real, &[255, 0, 128, 64]),
        (CL_ARGB, CL_SNORM_INT8, real, &[32, 64, 129, 127]),
        (CL_sRGBA, CL_UNORM_INT8, real, &[188, 0, 255, 64]),
        (CL_RA, CL_HALF_FLOAT, real, &[0, 0x38, 0, 0x34]),
        (CL_RGB, CL_UNORM_SHORT_565, real, &0b1000_0000_0001_1111u16.to_le_bytes()),
        (CL_RGB, CL_UNORM_INT_101010, real, &(512u32 << 20 | 1023).to_le_bytes()),
        (CL_DEPTH, CL_UNORM_INT16, real, &[0, 0x80]),
        (CL_RG, CL_SIGNED_INT8, [-300i32 as u32, 300, 0, 0], &[128, 127]),
    ];
    for &(order, channel, colour, pixel) in cases {
        let image = cl.image(CL_MEM_OBJECT_IMAGE2D, order, channel, [3, 1, 1], &[0u8; 12]);
        assert_eq!(fill(&cl, &image, colour, [0; 3], [3, 1, 1]), 0);
        assert_eq!(image.read::<u8>(), pixel.repeat(3), "{order:#x} {channel:#x}");
    }
}

#[test]
fn host_memory_and_buffers_keep_their_pitch() {
    let (cl, pixels) = (Cl::new(), [1u32, 2, 0, 3, 4, 0]);
    let desc = cl_image_desc { image_row_pitch: 12, ..image_descriptor(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]) };
    let buffer = cl.buffer(&pixels);
    let images = [
        create(&cl, CL_MEM_COPY_HOST_PTR, RGBA8, desc, pointer(&pixels)),
        create(&cl, CL_MEM_USE_HOST_PTR, RGBA8, desc, pointer(&pixels)),
        create(&cl, 0, RGBA8, cl_image_desc { buffer: buffer.raw, ..desc }, null_mut()),
    ];
    let copy = cl.kernel(
        "kernel void k(read_only image2d_t from, global uchar4 *to) {
        int x = get_global_id(0), y = get_global_id(1);
        to[2 * y + x] = convert_uchar4_rte(read_imagef(from, (int2)(x, y)) * 255);
    }",
    );
    for image in images.map(|image| cl.adopt(image.unwrap())) {
        let seen = cl.buffer(&[0u32; 4]);
        copy.run(&[2, 2], None, &[&image, &seen]);
        assert_eq!([image.read::<u32>(), seen.read()], [[1, 2, 3, 4]; 2]);
        let view =
            |order| create(&cl, 0, [order, CL_UNORM_INT8], cl_image_desc { buffer: image.raw, ..desc }, null_mut());
        assert_eq!(cl.adopt(view(CL_sRGBA).unwrap()).read::<u32>(), [1, 2, 3, 4]);
        assert_eq!(view(CL_BGRA), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    }
}

fn requirement<T: Default>(
    cl: &Cl,
    format: Option<[u32; 2]>,
    desc: Option<cl_image_desc>,
    name: cl_image_requirements_info_ext,
) -> Result<T, cl_int> {
    let (format, desc) = (format.as_ref().map_or(null_mut(), pointer), desc.as_ref().map_or(null_mut(), pointer));
    let mut value = T::default();
    let (size, place) = (size_of::<T>(), (&raw mut value).cast());
    let code = extension!(clGetImageRequirementsInfoEXT_t(
        cl.context,
        null(),
        0,
        format.cast(),
        desc.cast(),
        name,
        size,
        place,
        null_mut()
    ));
    if code == 0 { Ok(value) } else { Err(code) }
}

#[test]
fn every_type_of_image_shares_a_buffer_at_any_pitch() {
    let (cl, format) = (Cl::new(), [CL_R, CL_UNSIGNED_INT32]);
    // Each type, with the words between the pixels along its axes.
    for (kind, name, at, size, strides) in [
        (CL_MEM_OBJECT_IMAGE1D, "1d", "x", [3, 1, 1], [1, 0, 0]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "1d_array", "xy", [3, 2, 1], [1, 15, 0]),
        (CL_MEM_OBJECT_IMAGE2D, "2d", "xy", [3, 2, 1], [1, 5, 0]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "2d_array", "xyzw", [3, 2, 2], [1, 5, 15]),
        (CL_MEM_OBJECT_IMAGE3D, "3d", "xyzw", [3, 2, 2], [1, 5, 15]),
    ] {
        let places = (0..size.iter().product()).map(|i: usize| i % 3 + i / 3 % 2 * strides[1] + i / 6 * strides[2]);
        let places: Vec<usize> = places.collect();
        let desc = cl_image_desc { image_row_pitch: 20, image_slice_pitch: 60, ..image_descriptor(kind, size) };
        let words = places.last().unwrap() + 1;
        assert_eq!(requirement(&cl, Some(format), Some(desc), CL_IMAGE_REQUIREMENTS_SIZE_EXT), Ok(4 * words));

        let mut expected: Vec<u32> = (0..words as u32).collect();
        let (buffer, short) = (cl.buffer(&expected), cl.buffer(&expected[1..]));
        let of =
            |buffer: &Memory, desc| create(&cl, 0, format, cl_image_desc { buffer: buffer.raw, ..desc }, null_mut());
        assert_eq!(of(&short, desc), Err(CL_INVALID_IMAGE_SIZE));
        assert_eq!(of(&buffer, cl_image_desc { image_row_pitch: 13, ..desc }), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
        assert_heard(&cl, &["13", "multiples of 4"]);

        let image = cl.adopt(of(&buffer, desc).unwrap());
        let source = format!(
            "kernel void k(read_write image{name}_t image) {{
                int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                write_imageui(image, at.{at}, read_imageui(image, at.{at}) + 100);
            }}"
        );
        cl.kernel_with(&source, "-cl-std=CL3.0").run(&size, None, &[&image]);
        places.iter().for_each(|&place| expected[place] += 100);
        assert_eq!(buffer.read::<u32>(), expected, "{name}");
        assert_eq!(image.read::<u32>(), Vec::from_iter(places.iter().map(|&place| expected[place])), "{name}");
    }
}

#[test]
fn requirements_are_those_of_creation() {
    let cl = Cl::new();
    let (flat, solid) =
        (image_descriptor(CL_MEM_OBJECT_IMAGE2D, [4; 3]), image_descriptor(CL_MEM_OBJECT_IMAGE3D, [0; 3]));
    let size = |format, desc, name| requirement::<usize>(&cl, format, desc, name);
    for name in [CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT, CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT] {
        assert_eq!([size(Some(RGBA8), Some(flat), name), size(None, None, name)], [Ok(4), Ok(16)]);
        assert_eq!(size(Some(RGBA8), Some(solid), name), Err(CL_INVALID_IMAGE_DESCRIPTOR));
        assert_eq!(size(Some([CL_RGB, CL_FLOAT]), None, name), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    }
    assert_eq!(size(None, None, CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT), Ok(1));
    assert_eq!(size(None, Some(flat), CL_IMAGE_REQUIREMENTS_SIZE_EXT), Err(CL_INVALID_VALUE));
    assert_eq!(size(Some(RGBA8), None, CL_IMAGE_REQUIREMENTS_SIZE_EXT), Err(CL_INVALID_VALUE));
    assert_eq!(size(None, None, CL_IMAGE_WIDTH), Err(CL_INVALID_VALUE));

    let most = |desc, name| requirement::<u32>(&cl, Some(RGBA8), desc, name);
    let names = [
        CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT,
        CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT,
        CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT,
        CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT,
    ];
    let lacked = Err(CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(names.map(|name| most(None, name)), [Ok(2048); 4]);
    assert_eq!(names.map(|name| most(Some(flat), name)), [Ok(32768), Ok(32768), lacked, lacked]);
    assert_eq!(names.map(|name| most(Some(solid), name)), [Ok(2048), Ok(2048), Ok(2048), lacked]);

    let largest = query!(clGetDeviceInfo(cl.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)).unwrap().one::<u64>();
    let layers = image_descriptor(CL_MEM_OBJECT_IMAGE2D_ARRAY, [8192, 8192, 0]);
    assert_eq!(most(Some(layers), names[3]), Ok((largest >> 28).min(2048) as u32));
}

#[test]
fn bad_images_are_refused() {
    let (cl, good) = (Cl::new(), image_descriptor(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]));
    let small = cl.buffer(&[0u8; 63]);
    for (format, desc, code) in [
        ([CL_RGB, CL_FLOAT], good, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ([7, CL_FLOAT], good, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ([CL_Rx, CL_FLOAT], good, CL_IMAGE_FORMAT_NOT_SUPPORTED),
        ([CL_DEPTH, CL_FLOAT], image_descriptor(CL_MEM_OBJECT_IMAGE3D, [4; 3]), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (RGBA8, cl_image_desc { image_type: CL_MEM_OBJECT_BUFFER, ..good }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { image_row_pitch: 16, ..good }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { num_samples: 2, ..good }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { image_width: usize::MAX, ..good }, CL_INVALID_IMAGE_SIZE),
        (RGBA8, cl_image_desc { buffer: small.raw, ..good }, CL_INVALID_IMAGE_SIZE),
    ] {
        assert_eq!(create(&cl, 0, format, desc, null_mut()), Err(code), "{:?}", cl.take_messages());
    }
    assert_eq!(query!(clGetImageInfo(small.raw, CL_IMAGE_WIDTH)), Err(CL_INVALID_MEM_OBJECT));
}

#[test]
fn every_listed_format_makes_an_image() {
    let (cl, mut formats, mut count) = (Cl::new(), [[0u32; 2]; 200], 0);
    for kind in [CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D] {
        must!(clGetSupportedImageFormats(
            cl.context,
            CL_MEM_READ_WRITE,
            kind,
            200,
            formats.as_mut_ptr().cast(),
            &mut count
        ));
        assert_eq!(count, if kind == CL_MEM_OBJECT_IMAGE2D { 91 } else { 89 });
        for &format in &formats[..count as usize] {
            cl.adopt(create(&cl, 0, format, image_descriptor(kind, [2; 3]), null_mut()).unwrap());
        }
    }
}

#[test]
fn samplers_have_defaults_and_check_their_properties() {
    let cl = Cl::new();
    let make = |list: &[u64]| create!(clCreateSamplerWithProperties(cl.context, list.as_ptr()));
    let list = [CL_SAMPLER_FILTER_MODE.into(), CL_FILTER_LINEAR.into(), 0];
    let sampler = Sampler(make(&list).unwrap());
    let info = |name| query!(clGetSamplerInfo(sampler.0, name)).unwrap();
    let modes = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    assert_eq!(modes.map(|name| info(name).one::<u32>()), [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]);
    assert_eq!(info(CL_SAMPLER_PROPERTIES).all::<u64>(), list);
    for bad in [&[list[0], 7, 0][..], &[7, 7, 0], &[list[0], list[1], list[0], list[1], 0]] {
        assert_eq!(make(bad), Err(CL_INVALID_VALUE));
    }
}
