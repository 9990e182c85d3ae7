//! What the host and the kernel library share about images and samplers.

use half::f16;

/// The discriminants are the API's `CL_` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum ChannelOrder {
    R = 0x10B0,
    A = 0x10B1,
    Rg = 0x10B2,
    Ra = 0x10B3,
    Rgb = 0x10B4,
    Rgba = 0x10B5,
    Bgra = 0x10B6,
    Argb = 0x10B7,
    Intensity = 0x10B8,
    Luminance = 0x10B9,
    Depth = 0x10BD,
    Srgba = 0x10C1,
    Sbgra = 0x10C2,
    Abgr = 0x10C3,
}

/// The discriminants are the API's `CL_` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum ChannelType {
    Snorm8 = 0x10D0,
    Snorm16 = 0x10D1,
    Unorm8 = 0x10D2,
    Unorm16 = 0x10D3,
    Unorm565 = 0x10D4,
    Unorm555 = 0x10D5,
    Unorm101010 = 0x10D6,
    Signed8 = 0x10D7,
    Signed16 = 0x10D8,
    Signed32 = 0x10D9,
    Unsigned8 = 0x10DA,
    Unsigned16 = 0x10DB,
    Unsigned32 = 0x10DC,
    Half = 0x10DD,
    Float = 0x10DE,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

/// What a kernel's image argument points to. Code is specialised on its first eight bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ImageDescriptor {
    format: ImageFormat,
    pixel_bytes: u8,
    channels: u8,
    /// For each of red, green, blue and alpha, from the low bits up: two bits that say which channel it reads.
    swizzle: u8,
    /// Bits 0 to 3: which components the format has. Bit 4: 32-bit offsets reach every pixel.
    flags: u8,
    level_count: u64,
    levels: [ImageLevel; ImageDescriptor::MAX_LEVELS],
}

/// One mipmap level, or all of an image that has none. Dimensions that the image lacks are 1.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ImageLevel {
    pub address: u64,
    pub row_pitch: u64,
    /// From one slice of a 3D image, or one layer of a 1D or 2D array, to the next.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub is_normalized: bool,
    pub addressing: Addressing,
    pub is_linear: bool,
    pub is_linear_between_levels: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

impl Sampler {
    /// The value of a kernel's `sampler_t`.
    pub fn flags(self) -> u32 {
        let filter = if self.is_linear { 0x20 } else { 0x10 };
        u32::from(self.is_normalized) | self.addressing as u32 | filter | u32::from(self.is_linear_between_levels) << 6
    }
}

impl ImageDescriptor {
    /// How many of the first bytes code is specialised on.
    pub const FORMAT_BYTES: u64 = 8;
    pub const MAX_LEVELS: usize = 17;

    /// Takes the largest level first. Any beyond [`Self::MAX_LEVELS`] are ignored.
    pub fn new(format: ImageFormat, given: &[ImageLevel]) -> ImageDescriptor {
        let mut levels = [ImageLevel::default(); Self::MAX_LEVELS];
        let count = given.len().min(Self::MAX_LEVELS);
        levels[..count].copy_from_slice(&given[..count]);
        let ImageLevel { row_pitch, slice_pitch, width, height, depth, layers, .. } = levels[0];
        let reach = u64::from(width) * format.pixel_bytes() as u64
            + u64::from(height.saturating_sub(1)) * row_pitch
            + u64::from(depth.max(layers).saturating_sub(1)) * slice_pitch;

        let stored = format.order.components();
        let (mut swizzle, mut present) = (0, 0);
        for (channel, &component) in stored.iter().enumerate() {
            swizzle |= (channel as u8) << (2 * component);
            present |= 1 << component;
        }
        match format.order {
            ChannelOrder::Intensity => present = 0b1111,
            ChannelOrder::Luminance => present = 0b0111,
            _ => {}
        }
        ImageDescriptor {
            format,
            pixel_bytes: format.pixel_bytes() as u8,
            channels: stored.len() as u8,
            swizzle,
            flags: present | u8::from(reach < 1 << 31) << 4,
            level_count: count as u64,
            levels,
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the struct is `repr(C)` and has no padding, so all of its bytes are initialised.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

impl ChannelOrder {
    /// Which of red (0), green, blue and alpha (3) each channel holds, in the order of memory.
    fn components(self) -> &'static [u8] {
        use ChannelOrder::*;
        match self {
            R | Intensity | Luminance | Depth => &[0],
            A => &[3],
            Rg => &[0, 1],
            Ra => &[0, 3],
            Rgb => &[0, 1, 2],
            Rgba | Srgba => &[0, 1, 2, 3],
            Bgra | Sbgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }
}

impl ImageFormat {
    /// Every format that kernels can read and write. `Depth` is for 2D images and their arrays alone.
    pub fn supported() -> impl Iterator<Item = ImageFormat> {
        use {ChannelOrder::*, ChannelType::*};
        const BYTES: &[ChannelType] = &[Unorm8, Snorm8, Signed8, Unsigned8];
        const REAL: &[ChannelType] = &[Unorm8, Unorm16, Snorm8, Snorm16, Half, Float];
        const ANY: &[ChannelType] = &[
            Unorm8, Unorm16, Snorm8, Snorm16, Signed8, Signed16, Signed32, Unsigned8, Unsigned16, Unsigned32, Half,
            Float,
        ];
        const TABLE: [(&[ChannelOrder], &[ChannelType]); 7] = [
            (&[Rgba, R, Rg, A, Ra], ANY),
            (&[Bgra, Argb, Abgr], BYTES),
            (&[Bgra, Argb], &[Snorm16]),
            (&[Intensity, Luminance], REAL),
            (&[Depth], &[Unorm16, Float]),
            (&[Srgba, Sbgra], &[Unorm8]),
            (&[Rgb], &[Unorm565, Unorm555, Unorm101010]),
        ];
        TABLE.into_iter().flat_map(|(orders, types)| {
            orders.iter().flat_map(move |&order| types.iter().map(move |&channel_type| Self { order, channel_type }))
        })
    }

    /// The supported format that has these `CL_` values.
    pub fn from_codes(order: u32, channel_type: u32) -> Option<ImageFormat> {
        Self::supported().find(|format| format.order as u32 == order && format.channel_type as u32 == channel_type)
    }

    pub fn pixel_bytes(self) -> usize {
        use ChannelType::*;
        let channels = self.order.components().len();
        match self.channel_type {
            Snorm8 | Unorm8 | Signed8 | Unsigned8 => channels,
            Snorm16 | Unorm16 | Signed16 | Unsigned16 | Half => 2 * channels,
            Signed32 | Unsigned32 | Float => 4 * channels,
            Unorm565 | Unorm555 => 2,
            Unorm101010 => 4,
        }
    }

    /// The pixel that a fill colour stands for. The colour is the bits of four floats, or four integers if the channels
    /// are not normalised; a depth image uses only the first.
    pub fn encode(self, colour: [u32; 4]) -> Vec<u8> {
        use ChannelType::*;
        let is_srgb = matches!(self.order, ChannelOrder::Srgba | ChannelOrder::Sbgra);
        let scaled = |component: usize, lowest: f32, scale: f32| {
            let mut value = f32::from_bits(colour[component]).clamp(lowest, 1.0);
            if is_srgb && component < 3 {
                value = if value < 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
            }
            (value * scale).round_ties_even() as i32 as u32
        };
        let packed = |bits: [u32; 3]| {
            let pixel = (0..3).fold(0, |pixel, i| pixel << bits[i] | scaled(i, 0.0, ((1 << bits[i]) - 1) as f32));
            pixel.to_le_bytes()[..self.pixel_bytes()].to_vec()
        };
        let mut pixel = Vec::new();
        let components = self.order.components();
        for &component in components {
            let (component, given) = (usize::from(component), colour[usize::from(component)]);
            let channel = match self.channel_type {
                Unorm565 => return packed([5, 6, 5]),
                Unorm555 => return packed([5, 5, 5]),
                Unorm101010 => return packed([10, 10, 10]),
                Snorm8 => scaled(component, -1.0, 127.0),
                Snorm16 => scaled(component, -1.0, 32767.0),
                Unorm8 => scaled(component, 0.0, 255.0),
                Unorm16 => scaled(component, 0.0, 65535.0),
                Signed8 => (given as i32).clamp(-128, 127) as u32,
                Signed16 => (given as i32).clamp(-32768, 32767) as u32,
                Unsigned8 => given.min(255),
                Unsigned16 => given.min(65535),
                Half => f16::from_f32(f32::from_bits(given)).to_bits().into(),
                Signed32 | Unsigned32 | Float => given,
            };
            pixel.extend(&channel.to_le_bytes()[..self.pixel_bytes() / components.len()]);
        }
        pixel
    }
}
