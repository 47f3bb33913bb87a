//! Mipmapped images, on the host's side and in kernels.

use bytemuck::{cast_slice, pod_read_unaligned};

use crate::prelude::*;

/// Each type, with its name, and the parts of a coordinate and of a gradient. No size halves evenly.
const TYPES: [(Pyramid, &str, &str, &str); 5] = [
    (Pyramid { kind: CL_MEM_OBJECT_IMAGE1D, size: [11, 1, 1], levels: 4 }, "image1d_t", "x", "x"),
    (Pyramid { kind: CL_MEM_OBJECT_IMAGE1D_ARRAY, size: [11, 3, 1], levels: 3 }, "image1d_array_t", "xy", "x"),
    (Pyramid { kind: CL_MEM_OBJECT_IMAGE2D, size: [5, 13, 1], levels: 4 }, "image2d_t", "xy", "xy"),
    (Pyramid { kind: CL_MEM_OBJECT_IMAGE2D_ARRAY, size: [11, 5, 3], levels: 4 }, "image2d_array_t", "xyzw", "xy"),
    (Pyramid { kind: CL_MEM_OBJECT_IMAGE3D, size: [7, 5, 9], levels: 4 }, "image3d_t", "xyzw", "xyzw"),
];

/// Where a pixel is among those of all levels.
fn index(shape: Pyramid, level: usize, [x, y, z]: [usize; 3]) -> usize {
    let [width, height, _] = shape.size_of(level);
    shape.pixels_before(level) + (z * height + y) * width + x
}

fn words(cl: &Cl, shape: Pyramid, image: &Memory) -> Vec<u32> {
    shape.read(cl, image).chunks(4).map(pod_read_unaligned).collect()
}

#[test]
fn each_command_reaches_the_level_that_its_origin_names() {
    let cl = Cl::new();
    let (queue, one) = (cl.queue, [1usize; 3]);
    for (shape, name, ..) in TYPES {
        let mut expected: Vec<u32> = (0..shape.pixels() as u32).collect();
        let (image, buffer) = (shape.create(&cl, CL_R, CL_UNSIGNED_INT32, cast_slice(&expected)), cl.buffer(&[0u32]));
        assert_eq!(query!(clGetImageInfo(image.raw, CL_IMAGE_NUM_MIP_LEVELS)).unwrap().one::<u32>(), shape.levels);
        assert_eq!(query!(clGetMemObjectInfo(image.raw, CL_MEM_SIZE)).unwrap().one::<usize>(), 4 * expected.len());
        let last = |level| shape.size_of(level).map(|size| size - 1);
        let fill = |origin: [usize; 4], region: [usize; 3]| {
            enqueue!(clEnqueueFillImage(queue, image.raw, pointer(&[9000u32; 4]), origin.as_ptr(), region.as_ptr()))
        };
        assert_eq!(fill(shape.origin(2, [0; 3]), shape.size_of(2)), 0);
        expected[shape.pixels_before(2)..shape.pixels_before(3)].fill(9000);
        assert_eq!(fill(shape.origin(1, last(0)), one), CL_INVALID_VALUE);
        assert_heard(&cl, &["level 1"]);
        assert_eq!(fill(shape.origin(shape.levels as usize, [0; 3]), one), CL_INVALID_MIP_LEVEL);
        assert_heard(&cl, &[&format!("mip level {}", shape.levels)]);

        let origins = [shape.origin(0, last(0)), shape.origin(1, last(1)), shape.origin(2, last(2))];
        let ([large, middle, small], one) = (origins.each_ref().map(|it| it.as_ptr()), one.as_ptr());
        assert_eq!(enqueue!(clEnqueueCopyImageToBuffer(queue, image.raw, buffer.raw, middle, one, 0)), 0);
        assert_eq!(enqueue!(clEnqueueCopyImage(queue, image.raw, image.raw, large, middle, one)), 0);
        assert_eq!(enqueue!(clEnqueueCopyImage(queue, image.raw, image.raw, small, small, one)), CL_MEM_COPY_OVERLAP);
        assert_eq!(enqueue!(clEnqueueCopyBufferToImage(queue, buffer.raw, image.raw, 0, small, one)), 0);
        for level in [2, 1] {
            expected[index(shape, level, last(level))] = expected[index(shape, level - 1, last(level - 1))];
        }

        let (mut row, mut slice, origin, region) = (0, 0, shape.origin(1, [0; 3]), shape.size_of(1));
        let (origin, size) = (origin.as_ptr(), region.as_ptr());
        let mapped = create!(clEnqueueMapImage(
            queue,
            image.raw,
            1,
            CL_MAP_WRITE,
            origin,
            size,
            &mut row,
            &mut slice,
            0,
            null(),
            null_mut()
        ));
        let ([_, y, z], mapped) = (last(1), mapped.unwrap());
        let down = if shape.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { slice } else { row };
        unsafe { *mapped.byte_add(y * down + z * slice).cast::<u32>() = 7000 };
        assert_eq!(enqueue!(clEnqueueUnmapMemObject(queue, image.raw, mapped)), 0);
        expected[index(shape, 1, [0, y, z])] = 7000;
        assert_eq!(words(&cl, shape, &image), expected, "{name}");
    }
}

#[test]
fn only_some_images_have_levels() {
    let (cl, host) = (Cl::new(), [0u32; 32]);
    let make = |flags, desc: cl_image_desc, host| {
        let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
        create!(clCreateImage(cl.context, flags, &format, &desc, host)).map(|raw| cl.adopt(raw))
    };
    let good = cl_image_desc { num_mip_levels: 3, ..image_descriptor(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]) };
    let (buffer, parent) = (cl.buffer(&host), make(0, good, null_mut()).unwrap());
    let line = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE1D_BUFFER, buffer: buffer.raw, ..good };
    for (flags, desc, host) in [
        (CL_MEM_COPY_HOST_PTR, good, pointer(&host)),
        (CL_MEM_USE_HOST_PTR, good, pointer(&host)),
        (0, line, null_mut()),
        (0, cl_image_desc { buffer: buffer.raw, ..good }, null_mut()),
        (0, cl_image_desc { num_mip_levels: 17, ..good }, null_mut()),
        (0, cl_image_desc { num_mip_levels: 2, buffer: parent.raw, ..good }, null_mut()),
    ] {
        assert_eq!(make(flags, desc, host).err(), Some(CL_INVALID_IMAGE_DESCRIPTOR));
        assert_heard(&cl, &[&format!("num_mip_levels is {}", desc.num_mip_levels)]);
    }
    assert!(make(0, cl_image_desc { buffer: parent.raw, ..good }, null_mut()).is_ok());
    assert!(make(CL_MEM_USE_HOST_PTR, cl_image_desc { num_mip_levels: 1, ..good }, pointer(&host)).is_ok());
}

#[test]
fn a_sampler_takes_its_limits_as_bits_or_as_whole_numbers() {
    let cl = Cl::new();
    let make = |name: u32, value: u32| {
        create!(clCreateSamplerWithProperties(cl.context, [name.into(), value.into(), 0].as_ptr())).map(Sampler)
    };
    let limits = |sampler: Sampler| {
        [CL_SAMPLER_LOD_MIN, CL_SAMPLER_LOD_MAX].map(|it| query!(clGetSamplerInfo(sampler.0, it)).unwrap().one::<f32>())
    };
    assert_eq!(make(CL_SAMPLER_LOD_MIN, 1.5f32.to_bits()).map(limits), Ok([1.5, f32::MAX]));
    assert_eq!(make(CL_SAMPLER_LOD_MAX, 3).map(limits), Ok([0.0, 3.0]));
    assert_eq!(make(CL_SAMPLER_LOD_MAX, f32::NAN.to_bits()).err(), Some(CL_INVALID_VALUE));
    assert_eq!(make(CL_SAMPLER_MIP_FILTER_MODE, CL_ADDRESS_CLAMP).err(), Some(CL_INVALID_VALUE));
}

#[test]
fn a_write_lands_in_its_level_or_nowhere() {
    on_each_path(|| {
        let cl = Cl::new();
        for (shape, name, parts, _) in TYPES {
            let kernel = cl.kernel(&format!(
                "kernel void k(write_only {name} image, global int *levels) {{
                    int lod = (int)get_global_id(0) % 7 - 1;
                    int4 at = (int4)(get_global_id(0) / 7, get_global_id(1), get_global_id(2), 0) - 1;
                    write_imageui(image, at.{parts}, lod, (uint4)(1000 * lod + 100 * at.x + 10 * at.y + at.z));
                    *levels = get_image_num_mip_levels(image);
                }}"
            ));
            for shape in [shape, Pyramid { levels: 1, ..shape }] {
                let image = shape.create(&cl, CL_R, CL_UNSIGNED_INT32, &vec![0xFF; 4 * shape.pixels()]);
                let (levels, axes) = (cl.buffer(&[0u32]), shape.axes().0);
                let offset = [0, 1, 2].map(|axis| usize::from(axis >= axes));
                let [x, y, z] = [0, 1, 2].map(|axis| if axis < axes { shape.size[axis] + 2 } else { 1 });
                assert_eq!(kernel.try_run(Some(&offset), &[7 * x, y, z], None, &[&image, &levels]), CL_COMPLETE);
                let level = |level| {
                    let [width, height, depth] = shape.size_of(level);
                    let place = move |i| 100 * (i % width) + 10 * (i / width % height) + i / width / height;
                    (0..width * height * depth).map(move |i| (1000 * level + place(i)) as u32)
                };
                assert_eq!(words(&cl, shape, &image), Vec::from_iter((0..shape.levels as usize).flat_map(level)));
                assert_eq!((levels.read::<u32>(), cl.take_messages()), (vec![shape.levels], vec![]), "{name}");
            }
        }
    });
}

/// What a sampler that clamps to the edge gives within one level.
fn sample(shape: Pyramid, pixels: &[f32], level: usize, at: [f32; 4], filter: u32) -> f64 {
    let size = shape.size_of(level);
    let taps = [0, 1, 2].map(|axis| {
        let (s, last) = (f64::from(at[axis]), size[axis] as f64 - 1.0);
        let u = match filter {
            _ if axis >= shape.axes().1 => s.round_ties_even(),
            CL_FILTER_LINEAR => s * size[axis] as f64 - 0.5,
            _ => (s * size[axis] as f64).floor(),
        };
        [(u.floor(), 1.0 - (u - u.floor())), (u.floor() + 1.0, u - u.floor())]
            .map(|(place, weight)| (place.clamp(0.0, last) as usize, weight))
    });
    let corner = |number: usize| {
        let taps = [0, 1, 2].map(|axis| taps[axis][number >> axis & 1]);
        f64::from(pixels[index(shape, level, taps.map(|it| it.0))]) * taps.iter().map(|it| it.1).product::<f64>()
    };
    (0..8).map(corner).sum()
}

#[test]
fn reads_choose_and_blend_levels() {
    const ITEMS: usize = 128;
    on_each_path(|| {
        let (cl, mut rng) = (Cl::new(), fastrand::Rng::with_seed(1));
        for (shape, name, parts, gradient) in TYPES {
            let kernel = cl.kernel(&format!(
                "kernel void k(read_only {name} image, sampler_t sampler, global float4 *in, global float *out) {{
                    int i = get_global_id(0);
                    float4 at = in[3 * i], x = in[3 * i + 1], y = in[3 * i + 2];
                    out[3 * i] = read_imagef(image, sampler, at.{parts}).x;
                    out[3 * i + 1] = read_imagef(image, sampler, at.{parts}, at.w).x;
                    out[3 * i + 2] = read_imagef(image, sampler, at.{parts}, x.{gradient}, y.{gradient}).x;
                }}"
            ));
            let pixels: Vec<f32> = (0..shape.pixels()).map(|_| rng.f32()).collect();
            let image = shape.create(&cl, CL_R, CL_FLOAT, cast_slice(&pixels));
            let mut inputs = [[[0f32; 4]; 3]; ITEMS];
            for [at, x, y] in &mut inputs {
                *at = [(); 4].map(|()| rng.i16(-8..80) as f32 / 64.0);
                at[3] = rng.i16(-4..18) as f32 / 4.0;
                let scale = 0.5f32.powi(rng.i32(0..5));
                [*x, *y] = [(); 2].map(|()| [(); 4].map(|()| (rng.f32() - 0.5) * 2.0 * scale));
            }
            (inputs[0][0][3], inputs[1][0][3], inputs[2]) = (f32::NAN, f32::INFINITY, [[0.0; 4]; 3]);
            let (given, out) = (cl.buffer(&inputs), cl.buffer(&[[0f32; 3]; ITEMS]));
            let (nearest, linear) = (CL_FILTER_NEAREST, CL_FILTER_LINEAR);
            for (filters @ [filter, mip_filter], [least, most]) in [
                ([linear, nearest], [0.0, f32::MAX]),
                ([linear, linear], [-1.0, 9.0]),
                ([nearest, linear], [0.75, 1.5]),
            ] {
                let sampler = cl.mip_sampler(CL_ADDRESS_CLAMP_TO_EDGE, filters, [least, most]);
                kernel.run(&[ITEMS], None, &[&image, &sampler, &given, &out]);
                for ([at, x, y], found) in inputs.into_iter().zip(out.read::<[f32; 3]>()) {
                    let of_level = |level: f64| sample(shape, &pixels, level as usize, at, filter);
                    let of_lod = |lod: f32| {
                        let lod = f64::from(lod.max(least).max(0.0).min(most).min(shape.levels as f32 - 1.0));
                        match mip_filter {
                            CL_FILTER_NEAREST => of_level((lod + 0.5).ceil() - 1.0),
                            _ => of_level(lod.floor()) * (1.0 - lod.fract()) + of_level(lod.ceil()) * lod.fract(),
                        }
                    };
                    let length = |step: [f32; 4]| {
                        (0..shape.axes().1).map(|axis| step[axis] * shape.size[axis] as f32).fold(0.0, f32::hypot)
                    };
                    let expected = [of_level(0.0), of_lod(at[3]), of_lod(length(x).max(length(y)).log2())];
                    assert!(
                        found.iter().zip(expected).all(|(&found, expected)| (f64::from(found) - expected).abs() < 1e-5),
                        "{name} with {filters:x?} at {at:?}: {found:?}, not {expected:?}"
                    );
                }
            }
        }
    });
}

#[test]
fn integers_and_whole_levels_are_never_blended() {
    let (cl, shape) = (Cl::new(), Pyramid { kind: CL_MEM_OBJECT_IMAGE2D, size: [2, 1, 1], levels: 2 });
    let whole = shape.create(&cl, CL_R, CL_SIGNED_INT16, cast_slice(&[-1i16, -2, -3]));
    let real = shape.create(&cl, CL_DEPTH, CL_FLOAT, cast_slice(&[5.0, 6.0, f32::INFINITY]));
    let single = cl.image(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNSIGNED_INT8, [1; 3], &[8u8]);
    let kernel = cl.kernel(
        "kernel void k(read_only image2d_t whole, read_only image2d_depth_t real, read_only image2d_t single,
                       sampler_t s, global int *out) {
            out[0] = read_imagei(whole, s, (float2)0.75f, 0.5f).x;
            out[1] = read_imagei(whole, s, (float2)0.75f, 0.6f).x;
            out[2] = read_imagef(real, s, (float2)0.75f, 0.0f);
            out[3] = read_imageui(single, s, (float2)0.75f, 3.0f).x;
        }",
    );
    let sampler = cl.mip_sampler(CL_ADDRESS_REPEAT, [CL_FILTER_NEAREST, CL_FILTER_LINEAR], [0.0, f32::MAX]);
    let out = cl.buffer(&[0; 4]);
    kernel.run(&[1], None, &[&whole, &real, &single, &sampler, &out]);
    assert_eq!(out.read::<i32>(), [-2, -3, 6, 8]);
}
