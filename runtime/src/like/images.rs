//! The images that a GPU lacks.

use davit_builtins::needs::Need;

use super::{blame, profile, require};
use crate::cl::*;
use crate::memory::{Format, Image, ImageType, Memory};
use crate::{Result, ensure};

/// A capture lists no formats, so this knows only of those that come with an extension or a feature. `flags` say how
/// kernels are to use the image.
pub fn check_format(kind: ImageType, format: Format, flags: cl_mem_flags) -> Result {
    let is_written = flags & (CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE | CL_MEM_KERNEL_READ_AND_WRITE) != 0;
    let needs: [(bool, Need); 6] = [
        (true, &["__opencl_c_images"]),
        (format.is_raw(), &["cl_ext_image_raw10_raw12"]),
        (format.order() == CL_DEPTH, &["cl_khr_depth_images"]),
        (is_written && [CL_sRGBA, CL_sBGRA].contains(&format.order()), &["cl_khr_srgb_image_writes"]),
        (is_written && kind == ImageType::D3, &["cl_khr_3d_image_writes"]),
        (flags & CL_MEM_KERNEL_READ_AND_WRITE != 0, &["__opencl_c_read_write_images"]),
    ];
    let mut needs = needs.into_iter().filter(|&(applies, _)| applies);
    needs.try_for_each(|(_, need)| require(format, need, CL_IMAGE_FORMAT_NOT_SUPPORTED))
}

pub fn check_image_of_buffer(buffer: &Memory, image: &Image) -> Result {
    let Some(profile) = profile() else { return Ok(()) };
    match image.kind {
        ImageType::D1Buffer => return Ok(()),
        ImageType::D2 => require("a 2D image of a buffer", &["cl_khr_image2d_from_buffer"], CL_INVALID_OPERATION)?,
        _ => require("this type of image of a buffer", &["cl_ext_image_from_buffer"], CL_INVALID_IMAGE_DESCRIPTOR)?,
    }
    // Memory of the device's own is taken to be aligned.
    let start = if buffer.flags.has(CL_MEM_USE_HOST_PTR) { buffer.host_address() } else { 0 };
    for (what, bytes, query) in [
        ("the row pitch", image.row_pitch, CL_DEVICE_IMAGE_PITCH_ALIGNMENT),
        ("the buffer's host_ptr", start, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT),
    ] {
        let Some(pixels) = profile.stated(query).filter(|&pixels| pixels > 0) else { continue };
        ensure!(
            (bytes as u64).is_multiple_of(pixels.saturating_mul(image.format.pitch_alignment() as u64)),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{what} is {bytes}, but must be a multiple of the size of {pixels} pixels{}",
            blame(query, pixels)
        );
    }
    Ok(())
}
