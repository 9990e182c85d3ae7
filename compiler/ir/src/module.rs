//! A translation unit: functions, variables outside private memory, and what the host must know of each kernel.

use std::sync::Arc;

use crate::{Function, Space, Type};

/// Functions and globals refer to each other by name. A name that the module doesn't define belongs to another module or
/// to the kernel library.
pub type Name = Arc<str>;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Seen only by its own module.
    Internal,
    External,
    /// Several modules may define it, and any one definition serves.
    Shared,
}

/// A variable in `Global`, `Constant` or `Local` memory. A local one exists once for each work-group.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: Name,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// Its first bytes; the rest start as zero. Empty for local memory.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A pointer in a global's initial value.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: Name,
    pub addend: i64,
}

/// A function that the host can launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Also the name of its function.
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Whether the local size must divide the global size, as the language version and the build options decide.
    pub needs_uniform_groups: bool,
    /// As `CL_KERNEL_ATTRIBUTES` reports them.
    pub attributes: String,
}

impl Kernel {
    /// Starts the name of a kernel that runs a block. It takes the captures as an aggregate, and then local pointers.
    pub const BLOCK_PREFIX: &str = "__block_";
    /// Starts the name of a kernel without parameters that one work-item runs before any other kernel of its program.
    pub const INITIALISER_PREFIX: &str = "__initialiser_";

    /// The kernel that runs a block.
    pub fn of_block(name: Name, captures: ParameterKind, local_pointers: usize, needs_uniform_groups: bool) -> Kernel {
        let kinds = [captures].into_iter().chain(vec![ParameterKind::Pointer(Space::Local); local_pointers]);
        let parameter =
            |kind| Parameter { name: String::new(), type_name: String::new(), kind, qualifiers: Qualifiers::default() };
        Kernel { parameters: kinds.map(parameter).collect(), needs_uniform_groups, ..Kernel::plain(name) }
    }

    /// One without parameters or attributes.
    pub fn plain(name: Name) -> Kernel {
        Kernel {
            name,
            parameters: Vec::new(),
            required_group_size: None,
            required_sub_group_size: None,
            needs_uniform_groups: false,
            attributes: String::new(),
        }
    }

    /// Whether the application knows of it.
    pub fn is_public(&self) -> bool {
        !self.name.starts_with(Kernel::BLOCK_PREFIX) && !self.name.starts_with(Kernel::INITIALISER_PREFIX)
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// As `CL_KERNEL_ARG_TYPE_NAME` reports it.
    pub type_name: String,
    pub kind: ParameterKind,
    /// As `CL_KERNEL_ARG_TYPE_QUALIFIER` reports them.
    pub qualifiers: Qualifiers,
}

/// What the host passes, and which of the function's parameters it becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A scalar or a vector in `size` bytes: `count` parameters of type `ty`.
    Scalars { ty: Type, count: u8, size: u32 },
    /// A struct or a union: one `Ptr` to its bytes.
    Aggregate { size: u32, align: u32 },
    /// One `Ptr`.
    Pointer(Space),
    /// One `Ptr` to the library's image descriptor.
    Image(ImageShape, ImageAccess),
    /// One `I32` of the language's `CLK_` sampler flags.
    Sampler,
    /// One `Ptr` to the library's description of a pipe's end.
    Pipe { is_written: bool },
    /// One `I64` that names a device-side queue.
    Queue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageShape {
    OneD,
    OneDArray,
    OneDBuffer,
    TwoD,
    TwoDArray,
    TwoDDepth,
    TwoDArrayDepth,
    ThreeD,
}

impl ImageShape {
    /// In the order of the variants.
    const NAMES: [(&str, ImageShape); 8] = [
        ("image1d_t", ImageShape::OneD),
        ("image1d_array_t", ImageShape::OneDArray),
        ("image1d_buffer_t", ImageShape::OneDBuffer),
        ("image2d_t", ImageShape::TwoD),
        ("image2d_array_t", ImageShape::TwoDArray),
        ("image2d_depth_t", ImageShape::TwoDDepth),
        ("image2d_array_depth_t", ImageShape::TwoDArrayDepth),
        ("image3d_t", ImageShape::ThreeD),
    ];

    /// Its type in OpenCL C.
    pub fn name(self) -> &'static str {
        ImageShape::NAMES[self as usize].0
    }

    pub fn named(name: &str) -> Option<ImageShape> {
        ImageShape::NAMES.iter().find(|known| known.0 == name).map(|known| known.1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
