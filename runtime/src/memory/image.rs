//! Images: their types, sizes and layout.

use std::sync::Arc;

use super::{Block, Flags, Format, Memory, Shape};
use crate::cl::*;
use crate::context::Context;
use crate::device::{
    MAX_IMAGE_2D, MAX_IMAGE_3D, MAX_IMAGE_LAYERS, allocation_blame, max_allocation_bytes, max_image_buffer_pixels,
};
use crate::handle::Object;
use crate::sharing::gl::CL_DEPTH_STENCIL;
use crate::{Error, Result, ensure, fail, like};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ImageType {
    D1 = CL_MEM_OBJECT_IMAGE1D,
    D1Buffer = CL_MEM_OBJECT_IMAGE1D_BUFFER,
    D1Array = CL_MEM_OBJECT_IMAGE1D_ARRAY,
    D2 = CL_MEM_OBJECT_IMAGE2D,
    D2Array = CL_MEM_OBJECT_IMAGE2D_ARRAY,
    D3 = CL_MEM_OBJECT_IMAGE3D,
}

impl ImageType {
    pub const ALL: [Self; 6] = [Self::D1, Self::D1Buffer, Self::D1Array, Self::D2, Self::D2Array, Self::D3];

    pub fn new(code: cl_mem_object_type) -> Option<Self> {
        Self::ALL.into_iter().find(|&it| it as u32 == code)
    }

    pub fn has_slices(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::D3)
    }

    pub fn supports(self, format: Format) -> bool {
        match self {
            Self::D2 => true,
            Self::D2Array => !format.is_raw(),
            _ => !format.is_raw() && ![CL_DEPTH, CL_DEPTH_STENCIL].contains(&format.order()),
        }
    }

    /// The size that a descriptor gives to an image of this type.
    pub fn size_in(self, desc: &cl_image_desc) -> [usize; 3] {
        let [height, depth] = match self {
            Self::D1 | Self::D1Buffer => [1, 1],
            Self::D1Array => [desc.image_array_size, 1],
            Self::D2 => [desc.image_height, 1],
            Self::D2Array => [desc.image_height, desc.image_array_size],
            Self::D3 => [desc.image_height, desc.image_depth],
        };
        [desc.image_width, height, depth]
    }

    /// The query that limits each part of its size, with the device's own answer.
    fn limits(self) -> [(cl_device_info, usize); 3] {
        let (width, height) =
            ((CL_DEVICE_IMAGE2D_MAX_WIDTH, MAX_IMAGE_2D), (CL_DEVICE_IMAGE2D_MAX_HEIGHT, MAX_IMAGE_2D));
        let (layers, one) = ((CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, MAX_IMAGE_LAYERS), (0, 1));
        match self {
            Self::D1 => [width, one, one],
            Self::D1Buffer => [(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, max_image_buffer_pixels()), one, one],
            Self::D1Array => [width, layers, one],
            Self::D2 => [width, height, one],
            Self::D2Array => [width, height, layers],
            Self::D3 => [CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH]
                .map(|query| (query, MAX_IMAGE_3D)),
        }
    }

    fn check_size(self, size: [usize; 3]) -> Result {
        let limits = self.limits();
        let limit = limits.map(|(query, own)| like::answer(query, own as u64));
        let Some(axis) = (0..3).find(|&axis| size[axis] as u64 > limit[axis]) else { return Ok(()) };
        let blame = like::blame(limits[axis].0, limit[axis]);
        fail!(CL_INVALID_IMAGE_SIZE, "the image's size {size:?} exceeds the device's {limit:?} for its type{blame}")
    }
}

/// The valid layout of an image. Its size, pitches and shape are those of its first mip level.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub kind: ImageType,
    pub format: Format,
    /// In the coordinates of origins and regions, where the layers of a 1D array come second.
    pub size: [usize; 3],
    pub row_pitch: usize,
    /// 0 for a type without slices.
    pub slice_pitch: usize,
    /// As it was given, so 0 and 1 both mean one.
    pub mip_levels: u32,
    pub(super) shape: Shape,
}

impl Image {
    /// A pitch of 0 leaves no gaps.
    pub fn new(
        kind: ImageType,
        format: Format,
        size: [usize; 3],
        [row_pitch, slice_pitch]: [usize; 2],
    ) -> Result<Self> {
        let pixel = format.pitch_alignment();
        ensure!(!size.contains(&0), CL_INVALID_IMAGE_DESCRIPTOR, "the image's size {size:?} has a 0");
        kind.check_size(size)?;
        ensure!(
            kind.supports(format),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "images of type {:#x} cannot have {format}",
            kind as u32
        );
        ensure!(
            row_pitch.is_multiple_of(pixel),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "row pitch {row_pitch} is not a multiple of a pixel's {pixel} bytes"
        );
        let row = format.bytes_of(size[0]).map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
        let row_pitch = if row_pitch == 0 { row } else { row_pitch };
        let slice_pitch = if kind.has_slices() { slice_pitch } else { 0 };
        let shape = shape_of(kind, format, size, [row_pitch, slice_pitch])
            .map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
        ensure!(
            slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "slice pitch {slice_pitch} is not a multiple of row pitch {row_pitch}"
        );
        let (bytes, most) = (shape.span(), max_allocation_bytes());
        ensure!(
            bytes as u64 <= most,
            CL_INVALID_IMAGE_SIZE,
            "the image's {bytes} bytes exceed the largest allocation{}",
            allocation_blame()
        );
        // Kernels index the pixels of a slice with an `int`.
        ensure!(
            (row_pitch / pixel).saturating_mul(size[1]) <= i32::MAX as usize,
            CL_INVALID_IMAGE_SIZE,
            "at row pitch {row_pitch}, a slice spans 2^31 pixels or more"
        );
        let slice_pitch = match kind {
            ImageType::D1Array => shape.pitches()[0],
            _ if kind.has_slices() => shape.pitches()[1],
            _ => 0,
        };
        Ok(Self { kind, format, size, row_pitch, slice_pitch, mip_levels: 0, shape })
    }

    /// Height, depth and layers, each 0 if the type lacks it.
    pub fn height_depth_layers(&self) -> [usize; 3] {
        let [_, second, third] = self.size;
        match self.kind {
            ImageType::D1 | ImageType::D1Buffer => [0, 0, 0],
            ImageType::D1Array => [0, 0, second],
            ImageType::D2 => [second, 0, 0],
            ImageType::D2Array => [second, 0, third],
            ImageType::D3 => [second, third, 0],
        }
    }

    /// The shape of a region of this image in host memory with the given pitches.
    pub fn host_shape(&self, region: [usize; 3], pitches: [usize; 2]) -> Result<Shape> {
        ensure!(
            self.kind.has_slices() || pitches[1] == 0,
            CL_INVALID_VALUE,
            "the slice pitch is {}, but must be 0 for a 1D or 2D image",
            pitches[1]
        );
        shape_of(self.kind, self.format, region, pitches)
    }

    pub(crate) fn as_argument(&self, memory: &Memory) -> davit_exec::Image {
        let [height, depth, array_size] = self.height_depth_layers().map(|size| size.max(1) as u64);
        let has_rows = self.height_depth_layers()[0] > 0;
        let table = self.level_table_range(memory.bytes);
        let writable = memory.region().writable && !self.format.is_raw();
        davit_exec::Image {
            pixels: davit_exec::Region { address: memory.address as u64, bytes: table.end as u64, writable },
            width: self.size[0] as u64,
            height,
            depth: depth.max(memory.samples().into()),
            array_size,
            row_pitch: if has_rows { self.row_pitch as u64 } else { 0 },
            slice_pitch: self.slice_pitch as u64,
            mip_levels: self.mip_levels.max(1).into(),
            level_table: table.start as u64,
            channel_order: self.format.order(),
            channel_type: self.format.channel_type(),
        }
    }
}

fn shape_of(kind: ImageType, format: Format, region: [usize; 3], [row, slice]: [usize; 2]) -> Result<Shape> {
    let extent = [format.bytes_of(region[0])?, region[1], region[2]];
    if kind != ImageType::D1Array {
        return Shape::new(extent, row, slice);
    }
    let layer = Shape::new([extent[0], 1, 1], row, slice)?;
    Shape::new(extent, layer.pitches()[1], 0)
}

fn check_access(format: Format, flags: Flags) -> Result {
    let bits = flags.bits();
    ensure!(
        format.suits(bits),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "flags is {bits:#x}, but {format} needs CL_MEM_READ_ONLY"
    );
    Ok(())
}

impl Memory {
    /// An image in memory of its own, or in the application's. `layout` is that of `host_ptr`.
    ///
    /// # Safety
    /// `host_ptr` must be 0 or valid for `layout`: now if it is copied, and while the image lives if it is used.
    pub unsafe fn image(context: Arc<Context>, flags: Flags, layout: Image, host_ptr: usize) -> Result<Self> {
        flags.check_host_ptr(host_ptr)?;
        like::check_format(layout.kind, layout.format, 0)?;
        let Image { kind, format, size, mip_levels, .. } = layout;
        check_access(format, flags)?;
        ensure!(
            host_ptr == 0 || !layout.is_mipmapped(),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "num_mip_levels is {mip_levels}, but an image with a host_ptr has one level"
        );
        let own = match flags.has(CL_MEM_USE_HOST_PTR) {
            true => layout,
            false => Image::new(kind, format, size, [0, 0])?.with_mip_levels(mip_levels)?,
        };
        let table = own.level_table_range(own.bytes());
        // SAFETY: the caller's promise. Only an image with no `host_ptr` has a table.
        let mut memory = unsafe { Self::placed(context, flags, table.end, host_ptr) }?;
        for (at, entry) in table.step_by(size_of::<u64>()).zip(own.level_table()) {
            // SAFETY: the table is aligned, and inside the new memory.
            unsafe { ((memory.address + at) as *mut u64).write(entry) };
        }
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            // SAFETY: the caller's promise.
            unsafe { memory.initialise(own.shape, host_ptr, layout.shape) }?;
        }
        (memory.bytes, memory.image) = (own.bytes(), Some(own));
        Ok(memory)
    }

    /// An image of this buffer's bytes, or of this image's pixels in a kindred format.
    pub fn image_view(self: &Arc<Self>, flags: Flags, mut layout: Image) -> Result<Self> {
        ensure!(
            flags.is_immutable() || !self.flags.is_immutable(),
            CL_INVALID_VALUE,
            "flags {:#x} must have CL_MEM_IMMUTABLE_EXT, since mem_object has it",
            flags.bits()
        );
        let [levels, available] = [Some(layout), self.image].map(|it| it.map_or(1, |image| image.mip_levels.max(1)));
        ensure!(
            levels == available,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "num_mip_levels is {}, but mem_object has {available}",
            layout.mip_levels
        );
        ensure!(self.samples() == 0, CL_INVALID_IMAGE_DESCRIPTOR, "mem_object is multisampled, so it can have no view");
        like::check_format(layout.kind, layout.format, 0)?;
        match (&self.image, layout.kind) {
            (None, _) => {
                like::check_image_of_buffer(self, &layout)?;
                let too_small = |error: Error| error.with_code(CL_INVALID_IMAGE_SIZE);
                self.check_range(0, layout.bytes()).map_err(too_small)?;
            }
            (Some(parent), ImageType::D2) if (parent.kind, parent.size) == (layout.kind, layout.size) => {
                let (format, theirs) = (layout.format, parent.format);
                ensure!(format.can_view(theirs), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format} cannot view {theirs}");
                layout = Image { format, ..*parent };
            }
            _ => fail!(
                CL_INVALID_IMAGE_DESCRIPTOR,
                "mem_object {:p} is an image, so both it and the new one must be 2D images of one size",
                self.raw()
            ),
        }
        let mut view = self.part(flags, 0, layout.bytes())?;
        check_access(layout.format, view.flags)?;
        view.image = Some(layout);
        Ok(view)
    }

    /// A region of the pixels of one of this image's mip levels.
    pub fn pixels(self: &Arc<Self>, level: usize, origin: [usize; 3], region: [usize; 3]) -> Result<Block> {
        let (start, image) = self.as_image()?.level(level)?;
        ensure!(
            (0..3).all(|axis| origin[axis].checked_add(region[axis]).is_some_and(|end| end <= image.size[axis])),
            CL_INVALID_VALUE,
            "region {region:?} at origin {origin:?} is not inside level {level} of the image, whose size is {:?}",
            image.size
        );
        let shape = shape_of(image.kind, image.format, region, [image.row_pitch, image.slice_pitch])?;
        let offset = image.shape.offset_of([image.format.bytes_of(origin[0])?, origin[1], origin[2]])?;
        self.block(start + offset, shape)
    }
}
