//! Calls into the kernel library. SPIR-V's integers have no sign, so the instruction says which overload is meant.

use cranecl_builtins::{self as library, Element, Overload, Pointee, overloads};
use cranecl_ir::{self as ir, Callee, Space, Value};

use super::{Operand, Translator, Values};
use crate::Result;
use crate::types::{Kind, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
    /// The first argument is signed, and the second is not.
    Mixed,
}

/// What a scalar or a vector is made of.
pub fn element(ty: &Type, is_signed: bool) -> Option<Element> {
    let (is_float, bits) = (ty.is_float(), ty.register().lane_bits());
    let suits = |it: &Element| {
        it.is_float() == is_float && it.bits() == bits && (is_float || it.is_signed_integer() == is_signed)
    };
    Element::ALL[1..].iter().copied().find(suits).filter(|_| ty.is_number())
}

fn register(ty: library::Type) -> (ir::Type, usize) {
    match ty {
        library::Type::Void => (ir::Type::VOID, 0),
        library::Type::Number(element, width) => (
            match element {
                Element::Bool => ir::Type::BOOL,
                Element::Float => ir::Type::F32,
                Element::Double => ir::Type::F64,
                _ => ir::Type::int_of_bytes(element.bits() / 8).unwrap_or(ir::Type::I64),
            },
            width.into(),
        ),
        library::Type::Pointer(_) | library::Type::Image(..) => (ir::Type::PTR, 1),
        library::Type::Sampler => (ir::Type::I32, 1),
        library::Type::Event => (ir::Type::I64, 1),
    }
}

impl Translator<'_> {
    pub(super) fn call_with(&mut self, name: &str, arguments: &[Operand], sign: Sign, result: &Type) -> Result<Values> {
        let values = self.call_raw(name, arguments, sign)?;
        Ok(values.into_iter().map(|value| self.resize(value, result.register(), false)).collect())
    }

    /// Calls the scalar function once for each component.
    pub(super) fn call_for_each(
        &mut self,
        name: &str,
        arguments: &[Operand],
        sign: Sign,
        result: &Type,
    ) -> Result<Values> {
        let mut values = Values::new();
        for lane in 0..result.count.min(16) as usize {
            let component = |argument: &Operand| match &argument.ty.kind {
                Kind::Vector(element, _) => Operand::new(element.clone(), argument.values.get(lane).copied()),
                _ => argument.clone(),
            };
            values.extend(self.call_with(name, &arguments.iter().map(component).collect::<Vec<_>>(), sign, result)?);
        }
        Ok(values)
    }

    /// Gives the results as the library has them.
    pub(super) fn call_raw(&mut self, name: &str, arguments: &[Operand], sign: Sign) -> Result<Values> {
        let cost = |overload: &Overload| {
            let pairs = overload.parameters.iter().zip(arguments).enumerate();
            let is_signed = |place| sign == Sign::Signed || (sign == Sign::Mixed && place == 0);
            pairs.map(|(place, (&wanted, given))| self.cost(&given.ty, wanted, is_signed(place))).sum::<Option<u32>>()
        };
        let candidates = overloads(name).iter().filter(|overload| overload.parameters.len() == arguments.len());
        let best =
            candidates.filter_map(|overload| Some((cost(overload)?, overload))).min_by_key(|candidate| candidate.0);
        let overload = best.ok_or_else(|| format!("`{name}` does not take these operands"))?.1;
        self.call_overload(overload, &arguments.iter().map(|argument| &argument.values[..]).collect::<Vec<_>>())
    }

    /// Calls a function that has one overload, with one value for each parameter.
    pub(super) fn call_helper(&mut self, name: &str, arguments: &[Value]) -> Result<Values> {
        let overload = overloads(name).first().ok_or_else(|| format!("the library has no `{name}`"))?;
        self.call_overload(overload, &arguments.iter().map(std::slice::from_ref).collect::<Vec<_>>())
    }

    /// Calls the library if an import has the name that C++ gives one of its functions.
    pub(super) fn call_mangled(
        &mut self,
        mangled: &str,
        arguments: &[Operand],
        result: &Type,
    ) -> Result<Option<Values>> {
        let split = || {
            let text = mangled.strip_prefix("_Z")?;
            let (length, text) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            text.split_at_checked(length.parse().ok()?)
                .filter(|(name, _)| !name.starts_with("__") && !overloads(name).is_empty())
        };
        let Some((name, parameters)) = split() else { return Ok(None) };
        // Between the codes of the types stand only these qualifiers.
        let codes = parameters.replace("_Atomic", "").replace("Dv", "").replace("Dh", "");
        let first = codes.chars().find(|code| "acsilhtjm".contains(*code));
        let sign = if first.is_some_and(|code| "htjm".contains(code)) { Sign::Unsigned } else { Sign::Signed };
        self.call_with(name, arguments, sign, result).map(Some)
    }

    fn call_overload(&mut self, overload: &Overload, arguments: &[&[Value]]) -> Result<Values> {
        let mut converted: Vec<Values> = Vec::new();
        for (values, &parameter) in arguments.iter().zip(&overload.parameters) {
            let (ty, count) = register(parameter);
            converted.push(values.iter().map(|&value| self.resize(value, ty, false)).collect());
            if values.len() != count || converted.last().into_iter().flatten().any(|&value| self.ty(value) != ty) {
                return Err("an operand has the wrong type".into());
            }
        }
        if converted.len() != overload.parameters.len() {
            return Err("an operand is missing".into());
        }
        let (callee, (ty, count)) = (Callee::Symbol(self.symbol(overload.symbol)), register(overload.result));
        if !overload.is_lanewise {
            return Ok(self.call(callee, converted.concat(), &vec![ty; count]).into());
        }
        let call = |lane: usize| {
            let component = |(values, parameter): (&Values, &library::Type)| match parameter {
                library::Type::Pointer(library::Pointer { pointee: Pointee::Number(element, _), .. }) => {
                    self.offset(values[0], lane as u64 * u64::from(element.bits() / 8))
                }
                _ => values[lane % values.len()],
            };
            let components = converted.iter().zip(&overload.parameters).map(component).collect();
            self.call(callee, components, &[ty])[0]
        };
        Ok((0..count).map(call).collect())
    }

    /// None if the parameter cannot take such a value.
    fn cost(&self, given: &Type, wanted: library::Type, is_signed: bool) -> Option<u32> {
        const RESIZED: u32 = 100;
        let number = |given: &Type, wanted: Element, width: u8| match element(given, is_signed) {
            _ if !given.is_number() || given.count != u64::from(width) || given.is_float() != wanted.is_float() => None,
            Some(element) if element.bits() == wanted.bits() => Some(2 * u32::from(element != wanted)),
            _ => (!wanted.is_float()).then_some(RESIZED),
        };
        match (&given.kind, wanted) {
            (_, library::Type::Number(element, width)) => number(given, element, width),
            (Kind::Pointer(..), library::Type::Pointer(wanted)) => {
                let (space, pointee) = self.known.pointee(given).ok()?;
                let of_pointee = match wanted.pointee {
                    Pointee::Void | Pointee::Event => 0,
                    Pointee::Number(element, width) => {
                        number(pointee, element, width).filter(|&cost| cost < RESIZED)?
                    }
                    Pointee::Atomic(element) => number(pointee, element, 1).filter(|&cost| cost < RESIZED)?,
                };
                (space == wanted.space || wanted.space == Space::Generic)
                    .then_some(of_pointee + u32::from(space != wanted.space))
            }
            (&Kind::Image(shape, access), _) => (wanted == library::Type::Image(shape, access)).then_some(0),
            (Kind::Sampler, library::Type::Sampler) | (Kind::Event, library::Type::Event) => Some(0),
            _ => None,
        }
    }

    pub(super) fn int(&mut self, bits: u64) -> Operand {
        Operand::of(Kind::Int(ir::Type::I32), self.constant(ir::Type::I32, bits))
    }
}
