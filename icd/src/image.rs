//! Making images, and the commands on them.

use davit_runtime::memory::{Block, Flags, Format, Image, ImageType, Memory, Shape};

use crate::buffer::host_block;
use crate::command_buffer::transfer;
use crate::direct3d;
use crate::memory::{no_properties, publish};
use crate::prelude::*;

fn create(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: Option<cl_image_desc>,
    host_ptr: *mut c_void,
) -> Result<Memory> {
    let (context, flags) = (Context::active(context)?, Flags::new(flags)?);
    let format = format.get().ok_or_else(|| null("image_format").with_code(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR))?;
    let format = Format::new(format.image_channel_order, format.image_channel_data_type)?;
    let desc = desc.ok_or_else(|| null("image_desc").with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
    check_source(format, &desc, !host_ptr.is_null())?;
    let layout = layout(format, &desc)?;
    if desc.buffer.is_null() {
        flags.check_has_contents()?;
        // SAFETY: what the specification asks of `host_ptr`.
        return unsafe { Memory::image(context, flags, layout, host_ptr as usize) };
    }
    let parent = Memory::from_raw(desc.buffer).and_then(|it| context.check_owns(&*it, &it.context).map(|()| it));
    let view = parent.map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?.image_view(flags, layout)?;
    ensure!(host_ptr.is_null(), CL_INVALID_HOST_PTR, "host_ptr is {host_ptr:p}, but the image is made from mem_object");
    Ok(view)
}

pub fn image_type(desc: &cl_image_desc) -> Result<ImageType> {
    let code = desc.image_type;
    ImageType::new(code).ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{code:#x} is no image type"))
}

/// The image that a descriptor describes, wherever its pixels are.
pub fn layout(format: Format, desc: &cl_image_desc) -> Result<Image> {
    let (kind, &cl_image_desc { num_mip_levels, num_samples, .. }) = (image_type(desc)?, desc);
    ensure!(num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR, "num_samples is {num_samples}, but must be 0");
    let pitches = [desc.image_row_pitch, desc.image_slice_pitch];
    Image::new(kind, format, kind.size_in(desc), pitches)?.with_mip_levels(num_mip_levels)
}

/// The rules that depend on where the pixels come from.
fn check_source(format: Format, desc: &cl_image_desc, has_host_ptr: bool) -> Result {
    let (kind, has_parent) = (image_type(desc)?, !desc.buffer.is_null());
    let pitches = [desc.image_row_pitch, if kind.has_slices() { desc.image_slice_pitch } else { 0 }];
    ensure!(has_parent || kind != ImageType::D1Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "a 1D buffer image needs a buffer");
    ensure!(
        has_host_ptr || has_parent || pitches == [0, 0],
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the pitches are {pitches:?}, but must be 0 when host_ptr and mem_object are null"
    );
    let alignment = format.pitch_alignment();
    ensure!(
        !has_parent || pitches.iter().all(|pitch| pitch.is_multiple_of(alignment)),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the pitches are {pitches:?}, but {format} needs multiples of {alignment} bytes"
    );
    Ok(())
}

#[entry]
fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host_ptr: *mut c_void,
) -> Result<cl_mem> {
    Ok(publish(create(context, flags, format, desc.get(), host_ptr)?, Vec::new()))
}

#[entry]
fn clCreateImageWithProperties(
    context: cl_context,
    properties: Properties<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    host_ptr: *mut c_void,
) -> Result<cl_mem> {
    Context::active(context)?;
    let list = no_properties(properties)?;
    Ok(publish(create(context, flags, format, desc.get(), host_ptr)?, list))
}

fn descriptor(kind: ImageType, size: [usize; 3], pitches: [usize; 2]) -> Option<cl_image_desc> {
    let ([image_width, image_height, image_depth], [image_row_pitch, image_slice_pitch]) = (size, pitches);
    Some(cl_image_desc {
        image_type: kind as u32,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    })
}

/// The calls of OpenCL 1.0 have no descriptor to blame.
fn publish_old(image: Result<Memory>) -> Result<cl_mem> {
    match image {
        Err(error) if error.code == CL_INVALID_IMAGE_DESCRIPTOR => Err(error.with_code(CL_INVALID_IMAGE_SIZE)),
        image => Ok(publish(image?, Vec::new())),
    }
}

#[entry]
fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host_ptr: *mut c_void,
) -> Result<cl_mem> {
    publish_old(create(context, flags, format, descriptor(ImageType::D2, [width, height, 1], [row_pitch, 0]), host_ptr))
}

#[entry]
fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_ptr: *mut c_void,
) -> Result<cl_mem> {
    let desc = descriptor(ImageType::D3, [width, height, depth], [row_pitch, slice_pitch]);
    let image = create(context, flags, format, desc, host_ptr);
    ensure!(image.is_err() || depth > 1, CL_INVALID_IMAGE_SIZE, "image_depth is {depth}, but must be above 1");
    publish_old(image)
}

#[entry]
fn clGetSupportedImageFormats(
    context: cl_context,
    flags: cl_mem_flags,
    kind: cl_uint,
    formats: OutList<cl_image_format>,
) -> Result {
    let shares_gl = Context::from_raw(context)?.properties.sharing.gl.is_some();
    // Programs pass several access flags at once here, to ask for the formats that have them all.
    Flags::new(flags & !davit_runtime::memory::KERNEL_ACCESS)?;
    let Some(kind) = ImageType::new(kind) else { fail!(CL_INVALID_VALUE, "{kind:#x} is no image type") };
    formats.check_room(1)?;
    let all = Format::all().chain(Format::with_stencil().filter(|_| shares_gl));
    let all = all.filter(|&format| davit_runtime::like::check_format(kind, format, flags).is_ok());
    let supported: Vec<_> = all.filter(|&format| kind.supports(format) && format.suits(flags)).map(c_format).collect();
    formats.set(supported.into_iter());
    Ok(())
}

fn c_format(format: Format) -> cl_image_format {
    cl_image_format { image_channel_order: format.order(), image_channel_data_type: format.channel_type() }
}

#[entry]
fn clGetImageInfo(image: cl_mem, name: cl_image_info, query: Query) -> Result {
    let memory = Memory::from_raw(image)?;
    let image = memory.as_image()?;
    let [height, depth, layers] = image.height_depth_layers();
    match name {
        CL_IMAGE_FORMAT => query.slice(&[c_format(image.format)]),
        CL_IMAGE_ELEMENT_SIZE => query.size(image.format.pixel_bytes()),
        CL_IMAGE_ROW_PITCH => query.size(image.row_pitch),
        CL_IMAGE_SLICE_PITCH => query.size(image.slice_pitch),
        CL_IMAGE_WIDTH => query.size(image.size[0]),
        CL_IMAGE_HEIGHT => query.size(height),
        CL_IMAGE_DEPTH => query.size(depth),
        CL_IMAGE_ARRAY_SIZE => query.size(layers),
        CL_IMAGE_BUFFER => query.handle_or_null(memory.parent.as_ref()),
        CL_IMAGE_NUM_MIP_LEVELS => query.uint(image.mip_levels),
        CL_IMAGE_NUM_SAMPLES => query.uint(memory.samples()),
        _ => direct3d::image_info(&memory, name, &query).unwrap_or_else(|| unknown_query(name)),
    }
}

/// The mip level that an origin names, and the place within that.
fn level_and_place(image: &Image, origin: &In<usize>) -> Result<(usize, [usize; 3])> {
    let mut place = origin.triple("origin")?;
    let level = match place.get_mut(image.kind.coordinates()) {
        _ if !image.is_mipmapped() => 0,
        Some(level) => std::mem::take(level),
        // SAFETY: the specification gives a fourth part to the origins of such an image.
        None => unsafe { origin.array(4) }.map_or(0, |parts| parts[3]),
    };
    Ok((level, place))
}

fn pixels(image: &Arc<Memory>, origin: &In<usize>, region: &In<usize>) -> Result<Block> {
    image.check_open_to_commands()?;
    let (level, place) = level_and_place(image.as_image()?, origin)?;
    image.pixels(level, place, region.triple("region")?)
}

/// The two calls differ only in direction, and have too many parameters to write twice.
macro_rules! image_transfer {
    ($name:ident, $pointer:ty, $direction:ident, $kind:ident) => {
        #[entry]
        fn $name(
            queue: cl_command_queue,
            image: cl_mem,
            blocking: cl_bool,
            origin: In<usize>,
            region: In<usize>,
            row_pitch: usize,
            slice_pitch: usize,
            ptr: $pointer,
            order: Order,
        ) -> Result {
            let place = order.on(queue)?.blocking(blocking);
            let image = place.context().image(image)?;
            let block = pixels(&image, &origin, &region)?;
            let shape = image.as_image()?.host_shape(region.triple("region")?, [row_pitch, slice_pitch])?;
            place.$direction($kind, &image, block, host_block(ptr, 0, shape)?)
        }
    };
}

image_transfer!(clEnqueueReadImage, *mut c_void, read, CL_COMMAND_READ_IMAGE);
image_transfer!(clEnqueueWriteImage, *const c_void, write, CL_COMMAND_WRITE_IMAGE);

transfer! {
    clEnqueueCopyImage, clCommandCopyImageKHR, CL_COMMAND_COPY_IMAGE,
    |context| (source: cl_mem, target: cl_mem, source_origin: In<usize>, target_origin: In<usize>, region: In<usize>,) {
        let (source, target) = (context.image(source)?, context.image(target)?);
        [&source, &target].iter().try_for_each(|image| image.check_open_to_commands())?;
        let (from, to) = (source.as_image()?.format, target.as_image()?.format);
        ensure!(from == to, CL_IMAGE_FORMAT_MISMATCH, "the source has {from}, and the destination {to}");
        pixels(&source, &source_origin, &region)?.copy_apart(pixels(&target, &target_origin, &region)?)
    }
}

/// The bytes of `buffer` from `offset` that hold as much as some `pixels` of `image`.
fn packed(buffer: &Arc<Memory>, offset: usize, image: &Memory, pixels: &Block) -> Result<Block> {
    let is_parent = image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, buffer));
    ensure!(
        !is_parent || image.as_image()?.kind != ImageType::D1Buffer,
        CL_INVALID_MEM_OBJECT,
        "image {:p} is made from buffer {:p}",
        image.raw(),
        buffer.raw()
    );
    buffer.block(offset, Shape::linear(pixels.shape().bytes()))
}

transfer! {
    clEnqueueCopyImageToBuffer, clCommandCopyImageToBufferKHR, CL_COMMAND_COPY_IMAGE_TO_BUFFER,
    |context| (image: cl_mem, buffer: cl_mem, origin: In<usize>, region: In<usize>, offset: usize,) {
        let (image, buffer) = (context.image(image)?, context.buffer(buffer)?);
        let from = pixels(&image, &origin, &region)?;
        let to = packed(&buffer, offset, &image, &from)?;
        from.copy_to(to)
    }
}

transfer! {
    clEnqueueCopyBufferToImage, clCommandCopyBufferToImageKHR, CL_COMMAND_COPY_BUFFER_TO_IMAGE,
    |context| (buffer: cl_mem, image: cl_mem, offset: usize, origin: In<usize>, region: In<usize>,) {
        let (buffer, image) = (context.buffer(buffer)?, context.image(image)?);
        let to = pixels(&image, &origin, &region)?;
        packed(&buffer, offset, &image, &to)?.copy_to(to)
    }
}

transfer! {
    clEnqueueFillImage, clCommandFillImageKHR, CL_COMMAND_FILL_IMAGE,
    |context| (image: cl_mem, colour: *const c_void, origin: In<usize>, region: In<usize>,) {
        let image = context.image(image)?;
        image.check_open_to_commands()?;
        let format = image.as_image()?.format;
        let count = if format.order() == CL_DEPTH { 1 } else { 4 };
        ensure!(!colour.is_null(), CL_INVALID_VALUE, "fill_color is null");
        // SAFETY: the specification gives a depth one component, and every other colour four.
        let read = |index| unsafe { colour.cast::<u32>().add(index).read_unaligned() };
        let components = std::array::from_fn(|index| if index < count { read(index) } else { 0 });
        pixels(&image, &origin, &region)?.fill(&format.encode(components))
    }
}

#[entry]
fn clEnqueueMapImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    order: Order,
) -> Result<*mut c_void> {
    let place = order.on(queue)?.blocking(blocking);
    let memory = place.context().image(image)?;
    // A map that is forbidden says so, whatever else is wrong with the call.
    memory.flags.check_map(flags)?;
    let (image, block) = (memory.as_image()?, pixels(&memory, &origin, &region)?);
    let (_, image) = image.level(level_and_place(image, &origin)?.0)?;
    let slice_pitch = if image.kind.has_slices() { slice_pitch.required("image_slice_pitch")? } else { slice_pitch };
    row_pitch.required("image_row_pitch")?.set(image.row_pitch);
    slice_pitch.set(image.slice_pitch);
    place.map(CL_COMMAND_MAP_IMAGE, &memory, flags, block)
}
