//! Images of 10 and 12 bits, whose pixels share bytes.

use crate::prelude::*;

const TYPES: [(u32, usize); 2] = [(CL_UNSIGNED_INT_RAW10_EXT, 10), (CL_UNSIGNED_INT_RAW12_EXT, 12)];

fn packed(pixels: &[u32], bits: usize) -> Vec<u8> {
    let spare = bits - 8;
    let clump = |pixels: &[u32]| {
        let shared = pixels.iter().enumerate().map(|(index, pixel)| (pixel % (1 << spare)) << (spare * index)).sum();
        Vec::from_iter(pixels.iter().map(|pixel| pixel >> spare).chain([shared]).map(|byte| byte as u8))
    };
    pixels.chunks(8 / spare).flat_map(clump).collect()
}

fn create<'c>(
    cl: &'c Cl,
    flags: cl_mem_flags,
    [order, channel]: [u32; 2],
    desc: cl_image_desc,
) -> Result<Memory<'c>, cl_int> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel };
    create!(clCreateImage(cl.context, flags, &format, &desc, null_mut())).map(|raw| cl.adopt(raw))
}

#[test]
fn kernels_read_each_pixel_and_write_none() {
    on_each_path(|| {
        let (cl, mut rng) = (Cl::new(), fastrand::Rng::with_seed(1));
        let program = cl.build(
            "kernel void k(read_only image2d_t image, sampler_t sampler, global uint4 *out) {
                int2 at = (int2)(get_global_id(0), get_global_id(1)) - 1;
                uint4 pixel = read_imageui(image, sampler, convert_float2(at));
                pixel.y += read_imageui(image, clamp(at, (int2)0, (int2)(19, 2))).x;
                pixel.z += get_image_channel_data_type(image) - CLK_UNSIGNED_INT_RAW10_EXT;
                out[22 * (at.y + 1) + at.x + 1] = pixel;
            }
            kernel void write(read_write image2d_t image) { write_imageui(image, (int2)0, (uint4)1); }",
            "-cl-std=CL3.0",
        );
        let (program, sampler) = (program.unwrap(), cl.sampler(false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST));
        for (number, (channel, bits)) in (0..).zip(TYPES) {
            let rows = [(); 3].map(|()| [(); 20].map(|()| rng.u32(..1 << bits)));
            let bytes: Vec<u8> = rows.iter().flat_map(|row| [packed(row, bits), vec![0xFF; 3]].concat()).collect();
            let (buffer, out) = (cl.buffer(&bytes), cl.buffer(&[[0u32; 4]; 22 * 5]));
            let desc = image_descriptor(CL_MEM_OBJECT_IMAGE2D, [20, 3, 1]);
            let desc = cl_image_desc { image_row_pitch: bytes.len() / 3, buffer: buffer.raw, ..desc };
            let image = create(&cl, CL_MEM_READ_ONLY, [CL_R, channel], desc).unwrap();
            program.kernel("k").run(&[22, 5], None, &[&image, &sampler, &out]);
            for (index, found) in out.read::<[u32; 4]>().into_iter().enumerate() {
                let (x, y) = (index % 22, index / 22);
                let edge = rows[y.clamp(1, 3) - 1][x.clamp(1, 20) - 1];
                let is_inside = (1..=20).contains(&x) && (1..=3).contains(&y);
                assert_eq!(found, [if is_inside { edge } else { 0 }, edge, number, 1], "{bits} bits at {x}, {y}");
            }
            assert_eq!(program.kernel("write").try_run(None, &[1], None, &[&image]), CL_COMPLETE);
            assert_heard(&cl, &["the write was dropped"]);
            assert_eq!(buffer.read::<u8>(), bytes);
        }
    });
}

#[test]
fn commands_take_whole_clumps() {
    // So many bytes that the threads share a fill, and one starts within a clump.
    const SIZE: [usize; 3] = [512, 512, 1];
    let cl = Cl::new();
    for (channel, bits) in TYPES {
        let image =
            create(&cl, CL_MEM_READ_ONLY, [CL_R, channel], image_descriptor(CL_MEM_OBJECT_IMAGE2D, SIZE)).unwrap();
        let fill = |value: u32, origin: [usize; 3], region: [usize; 3]| {
            enqueue!(clEnqueueFillImage(cl.queue, image.raw, pointer(&[value; 4]), origin.as_ptr(), region.as_ptr()))
        };
        assert_eq!([fill(0x2A5, [0; 3], SIZE), fill(70_000, [4, 1, 0], [8, 1, 1])], [0; 2]);
        assert_eq!([fill(0, [1, 0, 0], [4, 1, 1]), fill(0, [0; 3], [5, 1, 1])], [CL_INVALID_VALUE; 2]);
        assert_heard(&cl, &["5 pixels", "a multiple of"]);
        let places = [[0usize; 3], [8, 1, 0], [508, 511, 0], [4, 1, 1]];
        let [start, from, to, four] = places.each_ref().map(|it| it.as_ptr());
        assert_eq!(enqueue!(clEnqueueCopyImage(cl.queue, image.raw, image.raw, from, to, four)), 0);

        let mut pixels = vec![0x2A5; 512 * 512];
        pixels[516..524].fill((1 << bits) - 1);
        pixels[512 * 512 - 4..].fill((1 << bits) - 1);
        let mut found = vec![0u8; 512 * 512 * bits / 8];
        let host = found.as_mut_ptr().cast();
        assert_eq!(enqueue!(clEnqueueReadImage(cl.queue, image.raw, 1, start, SIZE.as_ptr(), 0, 0, host)), 0);
        assert!(found == packed(&pixels, bits), "{bits} bits");
    }
}

#[test]
fn only_read_only_2d_images_are_raw() {
    let (cl, flat) = (Cl::new(), image_descriptor(CL_MEM_OBJECT_IMAGE2D, [4; 3]));
    let solid = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE3D, ..flat };
    for (channel, _) in TYPES {
        for (flags, order, desc, code) in [
            (CL_MEM_READ_ONLY, CL_R, flat, None),
            (0, CL_R, flat, Some(CL_IMAGE_FORMAT_NOT_SUPPORTED)),
            (CL_MEM_WRITE_ONLY, CL_R, flat, Some(CL_IMAGE_FORMAT_NOT_SUPPORTED)),
            (CL_MEM_READ_ONLY, CL_R, solid, Some(CL_IMAGE_FORMAT_NOT_SUPPORTED)),
            (CL_MEM_READ_ONLY, CL_RG, flat, Some(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)),
        ] {
            assert_eq!(create(&cl, flags, [order, channel], desc).err(), code);
            let (mut formats, mut count) = ([[0u32; 2]; 200], 0);
            let list = formats.as_mut_ptr().cast();
            must!(clGetSupportedImageFormats(cl.context, flags, desc.image_type, 200, list, &mut count));
            assert_eq!(formats.contains(&[order, channel]), code.is_none());
        }
        for desc in [cl_image_desc { image_width: 5, ..flat }, cl_image_desc { num_mip_levels: 2, ..flat }] {
            assert_eq!(create(&cl, CL_MEM_READ_ONLY, [CL_R, channel], desc).err(), Some(CL_INVALID_IMAGE_DESCRIPTOR));
        }
    }
}
