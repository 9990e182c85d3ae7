//! Creating and querying images.

use runtime::builtins::{ChannelOrder, ImageDescriptor, ImageFormat};
use runtime::ir::ImageShape;
use runtime::{Image, ImageLayout, Memory, Shape};

use crate::buffer_transfer::host_region;
use crate::capabilities::*;
use crate::memory::{Flags, allocate, check_size};
use crate::prelude::*;

fn shape_of(image_type: cl_mem_object_type) -> Option<ImageShape> {
    Some(match image_type {
        CL_MEM_OBJECT_IMAGE1D => ImageShape::OneD,
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ImageShape::OneDArray,
        CL_MEM_OBJECT_IMAGE1D_BUFFER => ImageShape::OneDBuffer,
        CL_MEM_OBJECT_IMAGE2D => ImageShape::TwoD,
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ImageShape::TwoDArray,
        CL_MEM_OBJECT_IMAGE3D => ImageShape::ThreeD,
        _ => return None,
    })
}

pub fn has_slices(shape: ImageShape) -> bool {
    matches!(shape, ImageShape::OneDArray | ImageShape::TwoDArray | ImageShape::ThreeD)
}

fn supports(format: ImageFormat, shape: ImageShape, is_written: bool) -> bool {
    match format.order {
        ChannelOrder::Depth => matches!(shape, ImageShape::TwoD | ImageShape::TwoDArray),
        ChannelOrder::Srgba | ChannelOrder::Sbgra => !is_written || kernels_have("cl_khr_srgb_image_writes"),
        _ => true,
    }
}

/// Tells a format that the specification does not define from one that we lack.
fn parse_format(format: Option<&cl_image_format>, shape: ImageShape) -> Result<ImageFormat> {
    let format = format.or_fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null")?;
    let (order, channel_type) = (format.image_channel_order, format.image_channel_data_type);
    let is_packed = [CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010].contains(&channel_type);
    let is_defined = (CL_R..=CL_ABGR).contains(&order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel_type)
        && (!is_packed || [CL_RGB, CL_RGBx].contains(&order))
        && (channel_type != CL_UNORM_INT_101010_2 || order == CL_RGBA);
    ensure(is_defined, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is not one of the specification's")?;
    let format = ImageFormat::from_codes(order, channel_type).filter(|&format| supports(format, shape, false));
    format.or_fail(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device lacks the format")
}

/// The size in pixels along x, y and z.
fn parse_size(desc: &cl_image_desc, shape: ImageShape) -> Result<[usize; 3]> {
    let (width, height, layers) = (desc.image_width, desc.image_height, desc.image_array_size);
    let (size, limit) = match shape {
        ImageShape::OneD => ([width, 1, 1], [MAX_IMAGE_2D; 3]),
        ImageShape::OneDBuffer => ([width, 1, 1], [MAX_IMAGE_BUFFER; 3]),
        ImageShape::OneDArray => ([width, 1, layers], [MAX_IMAGE_2D, 1, MAX_IMAGE_LAYERS]),
        ImageShape::TwoD | ImageShape::TwoDDepth => ([width, height, 1], [MAX_IMAGE_2D; 3]),
        ImageShape::TwoDArray | ImageShape::TwoDArrayDepth => {
            ([width, height, layers], [MAX_IMAGE_2D, MAX_IMAGE_2D, MAX_IMAGE_LAYERS])
        }
        ImageShape::ThreeD => ([width, height, desc.image_depth], [MAX_IMAGE_3D; 3]),
    };
    ensure(!size.contains(&0), CL_INVALID_IMAGE_DESCRIPTOR, "the image is empty")?;
    ensure(
        (0..3).all(|axis| size[axis] <= limit[axis]),
        CL_INVALID_IMAGE_SIZE,
        "the image is above the device's limits",
    )?;
    Ok(size)
}

#[entry_point(clCreateImageWithProperties)]
fn create_image_with_properties(
    context: &Object<Context>,
    properties: Properties,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    desc: Option<&cl_image_desc>,
    host: *mut u8,
) -> Result<Ref<Mem>> {
    properties.values([], CL_INVALID_PROPERTY)?;
    let flags = Flags::new(flags)?;
    let desc = desc.or_fail(CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor is null")?;
    let shape = shape_of(desc.image_type).or_fail(CL_INVALID_IMAGE_DESCRIPTOR, "the image type is unknown")?;
    let format = parse_format(format, shape)?;
    let size = parse_size(desc, shape)?;
    ensure(desc.num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR, "the device has no multisampling")?;
    // SAFETY: the application passes null or an object.
    let parent = unsafe { Handle::new(desc.buffer) };
    let has_source = !parent.is_null() || !host.is_null();
    if desc.num_mip_levels > 1 {
        let is_possible = desc.num_mip_levels as usize <= ImageDescriptor::MAX_LEVELS;
        ensure(is_possible && parent.is_null(), CL_INVALID_IMAGE_DESCRIPTOR, "the image can't have so many levels")?;
        ensure(host.is_null(), CL_INVALID_VALUE, "an image with several levels takes no host pointer")?;
    }

    let extent = [size[0] * format.pixel_bytes(), size[1], size[2]];
    let (row_pitch, slice_pitch) = (desc.image_row_pitch, if has_slices(shape) { desc.image_slice_pitch } else { 0 });
    let given = Shape::pitched(extent, row_pitch, slice_pitch).filter(|given| {
        given.row_pitch.is_multiple_of(format.pixel_bytes()) && given.slice_pitch.is_multiple_of(given.row_pitch)
    });
    let given = given.filter(|_| has_source || row_pitch | slice_pitch == 0);
    let given = given.or_fail(CL_INVALID_IMAGE_DESCRIPTOR, "a pitch does not suit the image")?;

    let (flags, layout, memory, parent) = if parent.is_null() {
        ensure(shape != ImageShape::OneDBuffer, CL_INVALID_IMAGE_DESCRIPTOR, "the image needs a buffer")?;
        let flags = flags.with_host_pointer(host)?;
        if flags.has(CL_MEM_USE_HOST_PTR) {
            // SAFETY: the application keeps the pixels for as long as the image lives.
            let memory = unsafe { Memory::borrow(host, given.slice_pitch * size[2]) };
            (flags, ImageLayout::given(format, shape, given), memory, None)
        } else {
            let layout = ImageLayout::packed(format, shape, size, desc.num_mip_levels);
            let bytes = layout.span().filter(|&bytes| check_size(bytes).is_ok());
            let bytes =
                bytes.or_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image is above CL_DEVICE_MAX_MEM_ALLOC_SIZE")?;
            (flags, layout, allocate(bytes, runtime::ALIGN)?, None)
        }
    } else {
        let parent = parent.try_get::<Mem>().or_fail(CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor has a bad object")?;
        context.check_same(&parent.context)?;
        ensure(host.is_null(), CL_INVALID_HOST_PTR, "an image of another object takes no host pointer")?;
        let layout = layout_within(parent, ImageLayout::given(format, shape, given), desc)?;
        let memory = parent.memory.part(0, layout.levels[0].bytes.slice_pitch.min(parent.memory.size()));
        let memory = memory.or_fail(CL_INVALID_IMAGE_SIZE, "the buffer is too small")?;
        (flags.within(parent.flags)?, layout, memory, Some(parent.to_ref()))
    };
    let image = Image::new(layout, memory.clone()).or_fail(CL_INVALID_IMAGE_SIZE, "the buffer is too small")?;
    if parent.is_none() && flags.has(CL_MEM_COPY_HOST_PTR) {
        let to = image.region(0, [0; 3], size).or_fail(CL_OUT_OF_HOST_MEMORY, "the allocation is too small")?;
        // SAFETY: the application passes the pixels, and the copy ends within the call.
        context.copy_now(unsafe { host_region(host, (0, given)) }?, to)?;
    }
    let (image, object_type, properties) = (Some(image), desc.image_type, properties.words.to_vec());
    Ok(Object::new(Mem { image, parent, object_type, properties, ..Mem::new(context, flags, memory) }))
}

/// The layout of an image that uses a buffer's bytes, or sees another image's in another channel order.
fn layout_within(parent: &Mem, wanted: ImageLayout, desc: &cl_image_desc) -> Result<ImageLayout> {
    let is_possible = match parent.object_type {
        CL_MEM_OBJECT_BUFFER => matches!(wanted.shape, ImageShape::OneDBuffer | ImageShape::TwoD),
        other => other == CL_MEM_OBJECT_IMAGE2D && wanted.shape == ImageShape::TwoD,
    };
    ensure(is_possible, CL_INVALID_IMAGE_DESCRIPTOR, "an image of that type can't use that object")?;
    let Some(theirs) = parent.image.as_ref().map(|image| image.layout()) else { return Ok(wanted) };
    let level = theirs.levels[0];
    let is_alike = level.size == wanted.levels[0].size && [0, level.bytes.row_pitch].contains(&desc.image_row_pitch);
    ensure(is_alike, CL_INVALID_IMAGE_DESCRIPTOR, "the size or the pitch is not that of the other image")?;
    let plain = |format: ImageFormat| match format.order {
        ChannelOrder::Srgba => (ChannelOrder::Rgba, format.channel_type),
        ChannelOrder::Sbgra => (ChannelOrder::Bgra, format.channel_type),
        ChannelOrder::Depth => (ChannelOrder::R, format.channel_type),
        order => (order, format.channel_type),
    };
    ensure(
        plain(wanted.format) == plain(theirs.format),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the formats don't correspond",
    )?;
    Ok(ImageLayout::given(wanted.format, wanted.shape, level.bytes))
}

#[entry_point(clCreateImage)]
fn create_image(
    context: &Object<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    desc: Option<&cl_image_desc>,
    host: *mut u8,
) -> Result<Ref<Mem>> {
    create_image_with_properties(context, Properties::default(), flags, format, desc, host)
}

#[entry_point(clCreateImage2D)]
fn create_image_2d(
    context: &Object<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut u8,
) -> Result<Ref<Mem>> {
    create_without_descriptor(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1, row_pitch, 0], host)
}

#[entry_point(clCreateImage3D)]
fn create_image_3d(
    context: &Object<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut u8,
) -> Result<Ref<Mem>> {
    ensure(depth > 1, CL_INVALID_IMAGE_SIZE, "the depth is not above 1")?;
    create_without_descriptor(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE3D,
        [width, height, depth, row_pitch, slice_pitch],
        host,
    )
}

fn create_without_descriptor(
    context: &Object<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth, image_row_pitch, image_slice_pitch]: [usize; 5],
    host: *mut u8,
) -> Result<Ref<Mem>> {
    let desc = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create_image(context, flags, format, Some(&desc), host).map_err(|error| match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error.with_code(CL_INVALID_IMAGE_SIZE),
        _ => error,
    })
}

fn c_format(format: ImageFormat) -> cl_image_format {
    cl_image_format { image_channel_order: format.order as u32, image_channel_data_type: format.channel_type as u32 }
}

#[entry_point(clGetSupportedImageFormats)]
fn get_supported_image_formats(
    _context: &Object<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    formats: Results<cl_image_format>,
) -> Result<()> {
    let is_written = !Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.has(CL_MEM_READ_ONLY);
    let shape = shape_of(image_type).or_fail(CL_INVALID_VALUE, "the image type is unknown")?;
    formats.check_room()?;
    let supported: Vec<_> = ImageFormat::supported().filter(|&format| supports(format, shape, is_written)).collect();
    formats.give(supported.into_iter().map(c_format));
    Ok(())
}

#[entry_point(clGetImageInfo)]
fn get_image_info(mem: &Object<Mem>, name: cl_image_info, answer: Answer) -> Result<()> {
    let layout = mem.image_in(&mem.context)?.layout();
    let (level, shape) = (layout.levels[0], layout.shape);
    let has_height = matches!(shape, ImageShape::TwoD | ImageShape::TwoDArray | ImageShape::ThreeD);
    let buffer = mem.parent.as_ref().filter(|parent| parent.image.is_none());
    match name {
        CL_IMAGE_FORMAT => answer.list(&[c_format(layout.format)]),
        CL_IMAGE_ELEMENT_SIZE => answer.size(layout.format.pixel_bytes()),
        CL_IMAGE_ROW_PITCH => answer.size(level.bytes.row_pitch),
        CL_IMAGE_SLICE_PITCH => answer.size(if has_slices(shape) { level.bytes.slice_pitch } else { 0 }),
        CL_IMAGE_WIDTH => answer.size(level.size[0]),
        CL_IMAGE_HEIGHT => answer.size(if has_height { level.size[1] } else { 0 }),
        CL_IMAGE_DEPTH => answer.size(if shape == ImageShape::ThreeD { level.size[2] } else { 0 }),
        CL_IMAGE_ARRAY_SIZE => answer.size(if layout.is_array() { level.size[2] } else { 0 }),
        CL_IMAGE_BUFFER => answer.handle(buffer.map_or(Handle::NULL, |buffer| buffer.handle())),
        CL_IMAGE_NUM_MIP_LEVELS => {
            answer.uint(if layout.levels.len() > 1 { layout.levels.len() as cl_uint } else { 0 })
        }
        CL_IMAGE_NUM_SAMPLES => answer.uint(0),
        _ => answer.unknown(name),
    }
}
