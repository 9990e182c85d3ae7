//! Images: where their pixels lie in memory.
//!
//! Positions and sizes are always x, y, z. The layers of an array, of 1D images too, count along z.

use std::sync::Arc;

use cranecl_compiler::builtins::{ImageDescriptor, ImageFormat, ImageLevel};
use cranecl_compiler::ir::ImageShape;

use crate::{Memory, Region, Shape};

pub struct Image {
    layout: ImageLayout,
    memory: Arc<Memory>,
    descriptor: ImageDescriptor,
}

#[derive(Clone)]
pub struct ImageLayout {
    pub format: ImageFormat,
    /// Never one of the depth shapes: the format tells those.
    pub shape: ImageShape,
    /// The largest first.
    pub levels: Vec<Level>,
}

#[derive(Clone, Copy)]
pub struct Level {
    pub offset: usize,
    /// In pixels.
    pub size: [usize; 3],
    pub bytes: Shape,
}

impl ImageLayout {
    /// A layout without gaps. The size is within the device's limits.
    pub fn packed(format: ImageFormat, shape: ImageShape, size: [usize; 3], level_count: u32) -> ImageLayout {
        let mut end = 0;
        let level = |number: u32| {
            let [width, height, depth] = size.map(|length| (length >> number).max(1));
            let size = [width, height, if shape == ImageShape::ThreeD { depth } else { size[2] }];
            let bytes = Shape::packed([width * format.pixel_bytes(), size[1], size[2]]);
            end += bytes.bytes();
            Level { offset: end - bytes.bytes(), size, bytes }
        };
        ImageLayout { format, shape, levels: (0..level_count.max(1)).map(level).collect() }
    }

    /// One level that lies as `bytes` says.
    pub fn given(format: ImageFormat, shape: ImageShape, bytes: Shape) -> ImageLayout {
        let size = [bytes.extent[0] / format.pixel_bytes(), bytes.extent[1], bytes.extent[2]];
        ImageLayout { format, shape, levels: vec![Level { offset: 0, size, bytes }] }
    }

    /// From the first pixel to the end of the last, unless that overflows.
    pub fn span(&self) -> Option<usize> {
        let last = self.levels.last()?;
        last.offset.checked_add(last.bytes.span()?)
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, ImageShape::OneDArray | ImageShape::TwoDArray)
    }
}

impl Image {
    /// Fails if the memory is too small.
    pub fn new(layout: ImageLayout, memory: Arc<Memory>) -> Option<Arc<Image>> {
        if layout.span()? > memory.size() {
            return None;
        }
        let describe = |level: &Level| {
            let [width, height, slices] = level.size.map(|length| length as u32);
            let (depth, layers) = if layout.is_array() { (1, slices) } else { (slices, 1) };
            ImageLevel {
                address: (memory.start().expose_provenance() + level.offset) as u64,
                row_pitch: level.bytes.row_pitch as u64,
                slice_pitch: level.bytes.slice_pitch as u64,
                width,
                height,
                depth,
                layers,
            }
        };
        let descriptor = ImageDescriptor::new(layout.format, &layout.levels.iter().map(describe).collect::<Vec<_>>());
        Some(Arc::new(Image { layout, memory, descriptor }))
    }

    pub fn layout(&self) -> &ImageLayout {
        &self.layout
    }

    /// A box of pixels, if it lies within the level.
    pub fn region(&self, level: usize, origin: [usize; 3], size: [usize; 3]) -> Option<Region> {
        let level = self.layout.levels.get(level)?;
        for axis in 0..3 {
            origin[axis].checked_add(size[axis]).filter(|&end| end <= level.size[axis])?;
        }
        let in_bytes = |[x, y, z]: [usize; 3]| [x * self.layout.format.pixel_bytes(), y, z];
        let offset = level.offset + level.bytes.offset_of(in_bytes(origin))?;
        self.memory.region(offset, Shape { extent: in_bytes(size), ..level.bytes })
    }

    pub(crate) fn descriptor(&self) -> &ImageDescriptor {
        &self.descriptor
    }
}
