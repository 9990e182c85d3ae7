//! The commands that read, write, copy, fill and map images.

use runtime::builtins::ChannelOrder;
use runtime::ir::ImageShape;
use runtime::{Command, Image, Region, Shape, Transfer};

use crate::buffer_transfer::{Triple, copy, host_region};
use crate::image::has_slices;
use crate::prelude::*;

/// Three coordinates, or null. A mipmapped image's level follows its last coordinate, so it may be a fourth.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Origin(*const usize);

impl Mem {
    pub fn image_in(&self, context: &Context) -> Result<&Arc<Image>> {
        let image = self.image.as_ref().or_fail(CL_INVALID_MEM_OBJECT, "the object is not an image")?;
        context.check_same(&self.context)?;
        Ok(image)
    }

    fn image_region(&self, queue: &Queue, origin: Origin, size: Triple) -> Result<Region> {
        let image = self.image_in(&queue.context)?;
        let layout = image.layout();
        let &size =
            size.filter(|_| !origin.0.is_null()).or_fail(CL_INVALID_VALUE, "the origin or the region is null")?;
        ensure(!size.contains(&0), CL_INVALID_VALUE, "the region is empty")?;
        let level_index = (layout.levels.len() > 1).then_some(match layout.shape {
            ImageShape::OneD => 1,
            ImageShape::OneDArray | ImageShape::TwoD => 2,
            _ => 3,
        });
        // SAFETY: the application passes three coordinates, and the level if the image has several.
        let coordinate = |index: usize| unsafe { *origin.0.add(index) };
        let level = level_index.map_or(0, coordinate);
        ensure(level < layout.levels.len(), CL_INVALID_MIP_LEVEL, "the image lacks that level")?;
        let origin = [0, 1, 2].map(|index| if level_index == Some(index) { 0 } else { coordinate(index) });
        let along_xyz =
            |[x, y, z]: [usize; 3]| if layout.shape == ImageShape::OneDArray { [x, z, y] } else { [x, y, z] };
        image
            .region(level, along_xyz(origin), along_xyz(size))
            .or_fail(CL_INVALID_VALUE, "the region is outside the image")
    }

    /// How the host's side of a read or a write lies.
    fn host_shape(&self, pixels: &Region, row_pitch: usize, slice_pitch: usize) -> Result<(usize, Shape)> {
        let has_slices = self.image.as_ref().is_some_and(|image| has_slices(image.layout().shape));
        let shape = Shape::pitched(pixels.shape().extent, row_pitch, if has_slices { slice_pitch } else { 0 });
        Ok((0, shape.or_fail(CL_INVALID_VALUE, "a pitch is too small for the region")?))
    }
}

#[entry_point(clEnqueueReadImage)]
fn enqueue_read_image(
    queue: &Object<Queue>,
    image: &Object<Mem>,
    blocks: bool,
    origin: Origin,
    size: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let from = image.image_region(queue, origin, size)?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let to = unsafe { host_region(host, image.host_shape(&from, row_pitch, slice_pitch)?) }?;
    image.flags.check_host_reads()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_READ_IMAGE, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueWriteImage)]
fn enqueue_write_image(
    queue: &Object<Queue>,
    image: &Object<Mem>,
    blocks: bool,
    origin: Origin,
    size: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let to = image.image_region(queue, origin, size)?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let from = unsafe { host_region(host, image.host_shape(&to, row_pitch, slice_pitch)?) }?;
    image.flags.check_host_writes()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_WRITE_IMAGE, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueCopyImage)]
fn enqueue_copy_image(
    queue: &Object<Queue>,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_origin: Origin,
    to_origin: Origin,
    size: Triple,
    order: Order,
) -> Result<()> {
    order.enqueue(queue, CL_COMMAND_COPY_IMAGE, copy_image(queue, from, to, from_origin, to_origin, size)?)
}

pub fn copy_image(
    queue: &Queue,
    from: &Mem,
    to: &Mem,
    from_origin: Origin,
    to_origin: Origin,
    size: Triple,
) -> Result<Command> {
    let (source, target) = (from.image_in(&queue.context)?.layout(), to.image_in(&queue.context)?.layout());
    ensure(source.format == target.format, CL_IMAGE_FORMAT_MISMATCH, "the images have different formats")?;
    // The layers of a 1D array may meet the rows of another image.
    let side = |mem: &Mem, origin: Origin, shape: ImageShape| {
        let region = mem.image_region(queue, origin, size)?;
        Ok::<_, Error>(if shape == ImageShape::OneDArray { region.slices_as_rows() } else { region })
    };
    copy(side(from, from_origin, source.shape)?, side(to, to_origin, target.shape)?)
}

#[entry_point(clEnqueueCopyImageToBuffer)]
fn enqueue_copy_image_to_buffer(
    queue: &Object<Queue>,
    image: &Object<Mem>,
    buffer: &Object<Mem>,
    origin: Origin,
    size: Triple,
    offset: usize,
    order: Order,
) -> Result<()> {
    let (pixels, bytes) = pixels_and_bytes(queue, image, buffer, origin, size, offset)?;
    order.enqueue(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, copy(pixels, bytes)?)
}

#[entry_point(clEnqueueCopyBufferToImage)]
fn enqueue_copy_buffer_to_image(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    image: &Object<Mem>,
    offset: usize,
    origin: Origin,
    size: Triple,
    order: Order,
) -> Result<()> {
    let (pixels, bytes) = pixels_and_bytes(queue, image, buffer, origin, size, offset)?;
    order.enqueue(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, copy(bytes, pixels)?)
}

/// The two sides of a copy between an image and a buffer.
pub fn pixels_and_bytes(
    queue: &Queue,
    image: &Mem,
    buffer: &Mem,
    origin: Origin,
    size: Triple,
    offset: usize,
) -> Result<(Region, Region)> {
    let is_its_own = image.object_type == CL_MEM_OBJECT_IMAGE1D_BUFFER
        && image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(&parent.memory, &buffer.memory));
    ensure(!is_its_own, CL_INVALID_MEM_OBJECT, "the image was made from that buffer")?;
    let pixels = image.image_region(queue, origin, size)?;
    let bytes = buffer.buffer_region(queue, (offset, Shape::packed(pixels.shape().extent)))?;
    Ok((pixels, bytes))
}

/// Four 32-bit components, only one for a depth image; or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Colour(*const u32);

#[entry_point(clEnqueueFillImage)]
fn enqueue_fill_image(
    queue: &Object<Queue>,
    image: &Object<Mem>,
    colour: Colour,
    origin: Origin,
    size: Triple,
    order: Order,
) -> Result<()> {
    order.enqueue(queue, CL_COMMAND_FILL_IMAGE, fill_image(queue, image, colour, origin, size)?)
}

pub fn fill_image(queue: &Queue, image: &Mem, colour: Colour, origin: Origin, size: Triple) -> Result<Command> {
    let format = image.image_in(&queue.context)?.layout().format;
    ensure(!colour.0.is_null(), CL_INVALID_VALUE, "the colour is null")?;
    let count = if format.order == ChannelOrder::Depth { 1 } else { 4 };
    // SAFETY: the application passes so many components.
    let component = |index: usize| unsafe { colour.0.add(index).read_unaligned() };
    let colour = [0, 1, 2, 3].map(|index| if index < count { component(index) } else { 0 });
    let _state = runtime::DefaultFloatState::enter();
    Ok(Command::Transfer(Transfer::fill(image.image_region(queue, origin, size)?, &format.encode(colour))))
}

#[entry_point(clEnqueueMapImage)]
fn enqueue_map_image(
    queue: &Object<Queue>,
    image: &Object<Mem>,
    blocks: bool,
    flags: cl_map_flags,
    origin: Origin,
    size: Triple,
    row_pitch: Option<&mut usize>,
    slice_pitch: Option<&mut usize>,
    order: Order,
) -> Result<*mut u8> {
    let region = image.image_region(queue, origin, size)?;
    let has_slices = has_slices(image.image_in(&queue.context)?.layout().shape);
    *row_pitch.or_fail(CL_INVALID_VALUE, "the row pitch's place is null")? = region.shape().row_pitch;
    match slice_pitch {
        Some(place) => *place = if has_slices { region.shape().slice_pitch } else { 0 },
        None => ensure(!has_slices, CL_INVALID_VALUE, "the slice pitch's place is null")?,
    }
    image.map(queue, CL_COMMAND_MAP_IMAGE, flags, region.start(), order.blocking(blocks))
}
