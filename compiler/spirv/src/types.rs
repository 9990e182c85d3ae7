//! Types, laid out as in OpenCL C.

use std::rc::Rc;

use cranecl_ir::{self as ir, ImageAccess, ImageShape, Space};
use spirv::{Op, StorageClass};

use crate::binary::Instruction;
use crate::declarations::Declarations;
use crate::{Id, Result};

const LARGEST_SIZE: u64 = 1 << 40;
const DEEPEST: u32 = 256;

pub struct Type {
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    /// The number of scalars in a value.
    pub count: u64,
    depth: u32,
}

pub enum Kind {
    /// Also an opaque struct.
    Void,
    Bool,
    Int(ir::Type),
    /// A half is held in an `I16`.
    Float(ir::Type),
    Vector(Rc<Type>, u8),
    Array(Rc<Type>, u64),
    Struct(Vec<Member>),
    /// It may point to a type that is declared later.
    Pointer(Space, Id),
    Function {
        result: Rc<Type>,
        parameters: Vec<Rc<Type>>,
    },
    Image(ImageShape, ImageAccess),
    Sampler,
    /// An image's pointer, then a sampler's flags.
    SampledImage(Rc<Type>),
    Pipe {
        is_written: bool,
    },
    Event,
    Queue,
    /// A device-side event or a reservation.
    Handle,
}

pub struct Member {
    pub ty: Rc<Type>,
    pub offset: u64,
    /// The scalars before it.
    pub start: u64,
}

impl Type {
    /// The operands follow the result's id.
    pub fn read(mut operands: Instruction<'_>, is_packed: bool, known: &Declarations<'_>) -> Result<Type> {
        let op = operands.op;
        let mut inner = || known.ty(operands.word()?).cloned();
        let kind = match op {
            Op::TypeVoid | Op::TypeOpaque => Kind::Void,
            Op::TypeBool => Kind::Bool,
            Op::TypeInt => {
                let bits = Some(operands.word()?).filter(|bits| bits % 8 == 0);
                Kind::Int(bits.and_then(|bits| ir::Type::int_of_bytes(bits / 8)).ok_or("an integer has 8 to 64 bits")?)
            }
            Op::TypeFloat => Kind::Float(match operands.words {
                [16] => ir::Type::I16,
                [32] => ir::Type::F32,
                [64] => ir::Type::F64,
                _ => return Err("a float has 16, 32 or 64 bits".into()),
            }),
            Op::TypeVector => match (inner()?, operands.word()?) {
                // LLVM's vectorisers make vectors of pointers, and the translator lets them through.
                (element, lanes @ (2..=4 | 8 | 16))
                    if (element.is_number() || matches!(element.kind, Kind::Pointer(..))) && element.count == 1 =>
                {
                    Kind::Vector(element, lanes as u8)
                }
                _ => return Err("a vector has 2, 3, 4, 8 or 16 scalars".into()),
            },
            Op::TypeArray => Kind::Array(inner()?, known.integer(operands.word()?)?),
            Op::TypeStruct => {
                let (mut members, mut end, mut count) = (Vec::new(), 0u64, 0u64);
                for &id in operands.words {
                    let ty = known.ty(id)?.clone();
                    let (offset, start) = (if is_packed { end } else { end.next_multiple_of(ty.align.into()) }, count);
                    (end, count) = (offset + ty.size, count + ty.count);
                    members.push(Member { ty, offset, start });
                }
                Kind::Struct(members)
            }
            Op::TypePointer => Kind::Pointer(space(operands.word()?)?, operands.word()?),
            Op::TypeFunction => {
                let result = inner()?;
                Kind::Function {
                    result,
                    parameters: operands.words.iter().map(|&id| known.ty(id).cloned()).collect::<Result<_>>()?,
                }
            }
            Op::TypeImage => image(operands)?,
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => Kind::SampledImage(
                Some(inner()?).filter(|ty| matches!(ty.kind, Kind::Image(..))).ok_or("expected an image")?,
            ),
            Op::TypePipe => Kind::Pipe { is_written: operands.word()? == 1 },
            Op::TypeEvent => Kind::Event,
            Op::TypeQueue => Kind::Queue,
            Op::TypeDeviceEvent | Op::TypeReserveId => Kind::Handle,
            _ => return Err("this type is not supported".into()),
        };
        let ty = Type::new(kind, is_packed);
        if ty.size > LARGEST_SIZE || ty.depth > DEEPEST {
            return Err(format!("a type has at most {LARGEST_SIZE} bytes and {DEEPEST} levels"));
        }
        Ok(ty)
    }

    pub fn new(kind: Kind, is_packed: bool) -> Type {
        let (size, align, count, depth) = match &kind {
            Kind::Void => (0, 1, 0, 0),
            Kind::Function { result, parameters } => {
                (0, 1, 0, parameters.iter().map(|ty| ty.depth).fold(result.depth, u32::max))
            }
            Kind::Vector(element, lanes) => {
                let size = element.size * u64::from(lanes.next_power_of_two());
                (size, size as u32, u64::from(*lanes), 1)
            }
            Kind::Array(element, length) => (
                element.size.saturating_mul(*length),
                element.align,
                element.count.saturating_mul(*length),
                element.depth,
            ),
            Kind::Struct(members) => {
                let align = members.iter().filter(|_| !is_packed).map(|member| member.ty.align).fold(1, u32::max);
                let (end, count) =
                    members.last().map_or((0, 0), |last| (last.offset + last.ty.size, last.start + last.ty.count));
                (
                    end.next_multiple_of(align.into()),
                    align,
                    count,
                    members.iter().map(|it| it.ty.depth).fold(0, u32::max),
                )
            }
            Kind::SampledImage(_) => (16, 8, 2, 1),
            scalar => {
                let bytes = register(scalar).bytes().max(1);
                (bytes.into(), bytes, 1, 0)
            }
        };
        Type { kind, size, align, count, depth: depth + 1 }
    }

    pub fn is_number(&self) -> bool {
        matches!(self.element().kind, Kind::Bool | Kind::Int(_) | Kind::Float(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.element().kind, Kind::Float(_))
    }

    /// A vector's component, or the type itself.
    pub fn element(&self) -> &Type {
        if let Kind::Vector(element, _) = &self.kind { element } else { self }
    }

    /// What holds a scalar or a vector's component. `VOID` for other composites.
    pub fn register(&self) -> ir::Type {
        register(&self.element().kind)
    }

    /// The member or element, with its offset and the number of scalars before it.
    pub fn part(&self, index: u64) -> Result<(&Rc<Type>, u64, u64)> {
        match &self.kind {
            Kind::Vector(element, lanes) if index < u64::from(*lanes) => Ok((element, index * element.size, index)),
            Kind::Array(element, length) if index < *length => {
                Ok((element, index * element.size, index * element.count))
            }
            Kind::Struct(members) if index < members.len() as u64 => {
                let Member { ty, offset, start } = &members[index as usize];
                Ok((ty, *offset, *start))
            }
            _ => Err(format!("the type has no part {index}")),
        }
    }

    pub fn part_count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(_, lanes) => (*lanes).into(),
            Kind::Array(_, length) => *length,
            Kind::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }

    /// Visits each scalar's offset and type, in order.
    pub fn visit_scalars(&self, offset: u64, visit: &mut impl FnMut(u64, ir::Type)) {
        match self.kind {
            _ if self.count == 0 => {}
            Kind::Vector(..) | Kind::Array(..) | Kind::Struct(_) => {
                for (part, start, _) in (0..).map_while(|index| self.part(index).ok()) {
                    part.visit_scalars(offset + start, visit);
                }
            }
            Kind::SampledImage(_) => {
                [(0, ir::Type::PTR), (8, ir::Type::I32)].into_iter().for_each(|(at, ty)| visit(offset + at, ty))
            }
            _ => visit(offset, self.register()),
        }
    }
}

fn register(kind: &Kind) -> ir::Type {
    match *kind {
        Kind::Bool => ir::Type::BOOL,
        Kind::Int(ty) | Kind::Float(ty) => ty,
        Kind::Pointer(..) | Kind::Image(..) | Kind::Pipe { .. } => ir::Type::PTR,
        Kind::Sampler => ir::Type::I32,
        Kind::Event | Kind::Queue | Kind::Handle => ir::Type::I64,
        _ => ir::Type::VOID,
    }
}

pub fn space(class: u32) -> Result<Space> {
    Ok(match StorageClass::from_u32(class) {
        Some(StorageClass::Function | StorageClass::Input) => Space::Private,
        Some(StorageClass::Workgroup) => Space::Local,
        Some(StorageClass::CrossWorkgroup) => Space::Global,
        Some(StorageClass::UniformConstant) => Space::Constant,
        Some(StorageClass::Generic) => Space::Generic,
        _ => return Err(format!("OpenCL has no storage class {class}")),
    })
}

fn image(mut operands: Instruction<'_>) -> Result<Kind> {
    let [_, dimension, depth, arrayed, multisampled, _, _] = operands.take()?;
    let shape = match (dimension, depth == 1, arrayed == 1, multisampled) {
        (0, false, false, 0) => ImageShape::OneD,
        (0, false, true, 0) => ImageShape::OneDArray,
        (1, false, false, 0) => ImageShape::TwoD,
        (1, false, true, 0) => ImageShape::TwoDArray,
        (1, true, false, 0) => ImageShape::TwoDDepth,
        (1, true, true, 0) => ImageShape::TwoDArrayDepth,
        (2, false, false, 0) => ImageShape::ThreeD,
        (5, false, false, 0) => ImageShape::OneDBuffer,
        _ => return Err("this kind of image is not supported".into()),
    };
    let access = match operands.optional() {
        None | Some(0) => ImageAccess::ReadOnly,
        Some(1) => ImageAccess::WriteOnly,
        Some(_) => ImageAccess::ReadWrite,
    };
    Ok(Kind::Image(shape, access))
}
