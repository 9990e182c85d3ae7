//! Turns an initialiser into the bytes and addresses that a variable starts with.

use std::collections::BTreeMap;

use bumpalo::Bump;
use cranecl_ir::Space;
use smallvec::{SmallVec, smallvec};

use crate::constant::{Constant, fold_binary, fold_compare, fold_conversion, fold_negation};
use crate::tree::{Address, Data, Duration, Form, Operand, Operator, Part, Variable, swizzled};
use crate::types::{Scalar, Type};

type Components = SmallVec<[Constant; 4]>;

/// The error is the part that is not constant.
pub fn evaluate<'a>(arena: &'a Bump, parts: &[Part<'a>]) -> Result<&'a Data<'a>, Operand<'a>> {
    let mut writer = Writer::default();
    for part in parts {
        writer.write(part.offset, part.value).ok_or(part.value)?;
    }
    let addresses = arena.alloc_slice_fill_iter(writer.addresses);
    Ok(arena.alloc(Data { bytes: arena.alloc_slice_copy(&writer.bytes), addresses }))
}

#[derive(Default)]
struct Writer<'a> {
    bytes: Vec<u8>,
    addresses: BTreeMap<u64, Address<'a>>,
}

impl<'a> Writer<'a> {
    fn write(&mut self, offset: u64, value: Operand<'a>) -> Option<()> {
        if value.ty.is_aggregate() || matches!((value.kind, value.ty), (Form::Variable(_), Type::Pointer(_))) {
            let data = fixed_data(if let Form::Variable(variable) = value.kind { variable } else { return None })?;
            let length = data.bytes.len().min(value.ty.size() as usize);
            self.put(offset, &data.bytes[..length]);
            self.addresses.extend(data.addresses.iter().map(|&(at, address)| (offset + at, address)));
        } else if let Some(bytes) = bytes(value) {
            self.put(offset, &bytes);
        } else {
            self.put(offset, &[0; 8]);
            self.addresses.insert(offset, pointer(value)?);
        }
        Some(())
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let range = offset as usize..offset as usize + bytes.len();
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.bytes[range].copy_from_slice(bytes);
        self.addresses.remove(&offset);
    }
}

fn fixed_data<'a>(variable: &Variable<'a>) -> Option<&'a Data<'a>> {
    let qualifiers = variable.qualifiers();
    let is_unnamed = variable.name.text.is_empty();
    variable.data.get().filter(|_| qualifiers.is_const || qualifiers.space() == Space::Constant || is_unnamed)
}

fn bytes(value: Operand<'_>) -> Option<SmallVec<[u8; 16]>> {
    if let Form::Reinterpret(inner) = value.kind {
        return bytes(inner);
    }
    let element = value.element();
    let each =
        |component: Constant| component.to_bits(element).to_le_bytes().into_iter().take(element.bytes() as usize);
    let mut bytes: SmallVec<[u8; 16]> = components(value)?.into_iter().flat_map(each).collect();
    bytes.resize(value.ty.size() as usize, 0);
    Some(bytes)
}

fn from_bytes(bytes: &[u8], value: Operand<'_>) -> Option<Components> {
    let size = value.element().bytes() as usize;
    let component = |lane: usize| {
        let bits = (0..size).map(|at| u128::from(*bytes.get(lane * size + at).unwrap_or(&0)) << (8 * at)).sum();
        Constant::from_bits(bits, value.element())
    };
    (0..value.lanes().into()).map(component).collect()
}

fn components(value: Operand<'_>) -> Option<Components> {
    let element = value.element();
    let truth = |holds: bool| Constant::Int(holds.into());
    let pairs = |a, b| Some(components(a)?.into_iter().zip(components(b)?));
    match value.kind {
        Form::Constant(constant) => Some(smallvec![constant]),
        Form::Splat(scalar) => Some(smallvec![components(scalar)?[0]; value.lanes().into()]),
        Form::Vector(parts) => parts.iter().try_fold(Components::new(), |mut all, part| {
            all.extend(components(part)?);
            Some(all)
        }),
        Form::Swizzle(vector, picks) => {
            let all = components(vector)?;
            swizzled(picks, value.lanes()).map(|pick| all.get(pick).or(all.first()).copied()).collect()
        }
        Form::Convert(inner) => {
            let is_mask = inner.ty.is_vector() && inner.element() == Scalar::Bool;
            let converted =
                components(inner)?.into_iter().map(|constant| fold_conversion(constant, inner.element(), element));
            Some(converted.map(|constant| if is_mask { fold_negation(constant, element) } else { constant }).collect())
        }
        Form::Reinterpret(inner) => from_bytes(&bytes(inner)?, value),
        Form::Negate(inner) => {
            Some(components(inner)?.into_iter().map(|constant| fold_negation(constant, element)).collect())
        }
        Form::Not(inner) => Some(components(inner)?.into_iter().map(|constant| truth(!constant.is_true())).collect()),
        Form::Binary(operator, a, b) | Form::Contracted(operator, a, b) | Form::Logical(operator, a, b) => {
            pairs(a, b)?.map(|(a, b)| fold_binary(operator, element, a, b)).collect()
        }
        Form::Compare(relation, a, b) => {
            Some(pairs(a, b)?.map(|(x, y)| truth(fold_compare(relation, a.element(), x, y))).collect())
        }
        Form::Conditional(condition, a, b) => {
            let conditions = components(condition)?.into_iter().cycle();
            Some(pairs(a, b)?.zip(conditions).map(|((a, b), holds)| if holds.is_true() { a } else { b }).collect())
        }
        Form::Variable(_) | Form::Member(..) | Form::Element(..) if !matches!(value.ty, Type::Pointer(_)) => {
            let Address { variable, offset } = place(value)?;
            let data = fixed_data(variable).filter(|data| data.addresses.is_empty())?;
            from_bytes(data.bytes.get(usize::try_from(offset).ok()?..).unwrap_or_default(), value)
        }
        _ => None,
    }
}

/// A pointer, or an integer as wide as one.
fn pointer<'a>(value: Operand<'a>) -> Option<Address<'a>> {
    match value.kind {
        _ if value.ty.size() != 8 || value.element().is_float() || value.ty.is_vector() => None,
        Form::AddressOf(object) => place(object),
        Form::Convert(inner) => pointer(inner),
        Form::Advance(base, count, stride) => moved(pointer(base)?, count, stride),
        Form::Binary(Operator::Add, base, count) => moved(pointer(base)?, count, 1),
        _ => None,
    }
}

fn place<'a>(object: Operand<'a>) -> Option<Address<'a>> {
    match object.kind {
        Form::Variable(variable) => {
            let has_one_address =
                variable.duration.get() != Duration::Automatic && variable.qualifiers().space() != Space::Local;
            has_one_address.then_some(Address { variable, offset: 0 })
        }
        Form::Dereference(address) => pointer(address),
        Form::Member(whole, offset) => {
            place(whole).map(|base| Address { offset: base.offset.wrapping_add(offset as i64), ..base })
        }
        Form::Element(array, index) => moved(place(array)?, index, object.ty.size() as i64),
        _ => None,
    }
}

fn moved<'a>(base: Address<'a>, count: Operand<'a>, stride: i64) -> Option<Address<'a>> {
    let Constant::Int(count) = components(count)?[0] else { return None };
    Some(Address { offset: base.offset.wrapping_add((count as i64).wrapping_mul(stride)), ..base })
}
