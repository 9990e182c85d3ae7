//! Taking things apart and putting them together: `*`, `&`, subscripts, members, swizzles and vector literals.

use super::Checker;
use crate::constant::Constant;
use crate::session::Result;
use crate::source::Span;
use crate::token::Token;
use crate::tree::{Form, Operand, swizzled};
use crate::types::{Field, Qualified, Scalar, Type};

impl<'a> Checker<'a> {
    pub fn dereference(&self, operand: Operand<'a>, span: Span) -> Result<Operand<'a>> {
        if let Type::Array(_) = operand.ty {
            return self.subscript(operand, self.integer(Scalar::Long, 0, span), span);
        }
        match operand.ty {
            Type::Pointer(pointee) => self.make_place(Form::Dereference(operand), *pointee, true, span),
            ty => Err(self.error(span, format!("expected a pointer, but this is `{ty}`"))),
        }
    }

    pub fn address_of(&self, operand: Operand<'a>, span: Span) -> Result<Operand<'a>> {
        let reason = match (operand.kind, operand.ty) {
            _ if !operand.is_lvalue => "something that is not an lvalue",
            (Form::Swizzle(..) | Form::Component(..), _) => "a vector's component",
            (_, ty) if ty.is_opaque() => "an image, a sampler, a pipe or a block",
            _ => return self.take_address(operand, operand.ty.with(operand.qualifiers), span),
        };
        Err(self.error(span, format!("cannot take the address of {reason}")))
    }

    pub(super) fn take_address(&self, place: Operand<'a>, pointee: Qualified<'a>, span: Span) -> Result<Operand<'a>> {
        place.root().inspect(|variable| variable.is_addressed.set(true));
        let ty = self.pointer_to(pointee);
        // The classic `offsetof` is an integer constant once it is cast.
        match absolute_address(place) {
            Some(address) => Ok(self.constant(ty, Constant::Int(Scalar::ULong.wrap(address)), span)),
            None => self.make(Form::AddressOf(place), ty, span),
        }
    }

    pub fn subscript(&self, base: Operand<'a>, index: Operand<'a>, span: Span) -> Result<Operand<'a>> {
        let (base, index) = if base.ty.is_integer() && !index.ty.is_vector() { (index, base) } else { (base, index) };
        let (kind, element) = match base.ty {
            Type::Array(array) => {
                (Form::Element(base, self.convert(self.integer_value(index)?, Type::LONG)?), array.element)
            }
            Type::Vector(element, lanes) => {
                let index = self.convert(self.integer_value(index)?, Type::INT)?;
                match index.integer().filter(|lane| (0..lanes.into()).contains(lane)) {
                    Some(lane) => return self.pick(base, lane as u64, 1, span),
                    None => (Form::Component(base, index), Type::Scalar(element)),
                }
            }
            Type::Pointer(_) => {
                return self.dereference(self.advance(base, self.integer_value(index)?, 1, span)?, span);
            }
            ty => return Err(self.error(span, format!("expected an array, a pointer or a vector, but this is `{ty}`"))),
        };
        self.make_place(kind, element.with(base.qualifiers), base.is_lvalue, span)
    }

    pub fn member(&self, base: Operand<'a>, name: Token<'a>) -> Result<Operand<'a>> {
        if let Type::Vector(_, lanes) = base.ty {
            let (picks, count) = parse_swizzle(name.word.text, lanes)
                .ok_or_else(|| self.error(name.span, format!("`{}` has no component {name}", base.ty)))?;
            return self.pick(base, picks, count, name.span);
        }
        let field = self.field(base.ty, name)?;
        let qualifiers = base.qualifiers.in_space(base.qualifiers.space()).union(field.declared.qualifiers);
        self.make_place(Form::Member(base, field.offset), field.declared.ty.with(qualifiers), base.is_lvalue, name.span)
    }

    pub fn field(&self, ty: Type<'a>, name: Token<'a>) -> Result<Field<'a>> {
        let message = match ty {
            Type::Record(record) => match record.field(name.word) {
                Some(field) => return Ok(field),
                None if ty.is_complete() => format!("`{ty}` has no member {name}"),
                None => format!("`{ty}` has no definition here"),
            },
            Type::Pointer(_) => format!("`{ty}` has no member {name}; use `->`"),
            _ => format!("`{ty}` has no member {name}"),
        };
        Err(self.error(name.span, message))
    }

    fn pick(&self, vector: Operand<'a>, picks: u64, count: u8, span: Span) -> Result<Operand<'a>> {
        let (whole, picks) = match vector.kind {
            Form::Swizzle(whole, inner) => {
                let composed = swizzled(picks, count).map(|pick| inner >> (4 * pick) & 15);
                // Beyond the end of a swizzle of three there is nothing to write to.
                if swizzled(picks, count).all(|pick| pick < vector.lanes().into()) {
                    (whole, pack(composed))
                } else {
                    (vector, picks)
                }
            }
            _ => (vector, picks),
        };
        let picked = Type::of_lanes(vector.element(), count).with(vector.qualifiers);
        self.make_place(Form::Swizzle(whole, picks), picked, vector.is_lvalue, span)
    }

    /// `__builtin_shufflevector`.
    pub(super) fn shuffle(&self, arguments: &[Operand<'a>], span: Span) -> Result<Operand<'a>> {
        let fail = || self.error(span, "expected two vectors of one type, and a constant index for each component");
        let [a, b, indices @ ..] = arguments else { return Err(fail()) };
        if !a.ty.is_vector() || a.ty != b.ty || ![2, 3, 4, 8, 16].contains(&indices.len()) {
            return Err(fail());
        }
        let lanes = i128::from(a.lanes());
        let indices = indices.iter().map(|index| index.integer().filter(|index| (-1..2 * lanes).contains(index)));
        let indices: Vec<i128> = indices.collect::<Option<_>>().ok_or_else(fail)?;
        let picks = pack(indices.iter().map(|index| (index.max(&0) % lanes) as u64));
        let [a, b] = [a, b].map(|side| self.pick(side, picks, indices.len() as u8, span));
        let is_first = indices.iter().map(|&index| self.integer(Scalar::Bool, (index < lanes).into(), span));
        let is_first = Form::Vector(self.session.arena.alloc_slice_fill_iter(is_first));
        let is_first = self.make(is_first, Type::Vector(Scalar::Bool, indices.len() as u8), span)?;
        self.make(Form::Conditional(is_first, a?, b?), a?.ty, span)
    }

    /// `(float4)(...)`, or with `is_braced` `{...}`, where missing components are zero.
    pub fn vector(&self, ty: Type<'a>, parts: &[Operand<'a>], is_braced: bool, span: Span) -> Result<Operand<'a>> {
        let (element, lanes) = ty.shape().unwrap_or((Scalar::Int, 1));
        if let ([only], false) = (parts, is_braced) {
            return self.cast(only, ty, span);
        }
        let mut converted = Vec::with_capacity(parts.len());
        for &part in parts {
            let is_piece = part.ty.is_vector() && part.element() == element;
            converted.push(if is_piece { part } else { self.assigned(part, Type::Scalar(element))? });
        }
        let count: usize = converted.iter().map(|part| usize::from(part.lanes())).sum();
        if count > lanes.into() || (count < lanes.into() && !is_braced) {
            return Err(self.error(span, format!("`{ty}` has {lanes} components, but {count} are given")));
        }
        for _ in count..lanes.into() {
            converted.push(self.convert(self.integer(Scalar::Int, 0, span), Type::Scalar(element))?);
        }
        self.make(Form::Vector(self.session.arena.alloc_slice_copy(&converted)), ty, span)
    }
}

fn absolute_address(place: Operand<'_>) -> Option<i128> {
    match place.kind {
        Form::Dereference(pointer) => pointer.constant().map(|address| address.to_bits(Scalar::ULong) as i128),
        Form::Member(whole, offset) => Some(absolute_address(whole)? + i128::from(offset)),
        Form::Element(array, index) => Some(index.integer()? * i128::from(place.ty.size()) + absolute_address(array)?),
        _ => None,
    }
}

fn pack(picks: impl Iterator<Item = u64>) -> u64 {
    picks.enumerate().map(|(lane, pick)| pick << (4 * lane)).sum()
}

/// The picks and their number. A vector of three has an undefined fourth component for `hi` and `odd`.
fn parse_swizzle(name: &[u8], lanes: u8) -> Option<(u64, u8)> {
    let half = lanes.div_ceil(2);
    let strided = |first: u8, step: u8| Some((pack((0..half).map(|lane| u64::from(first + lane * step))), half));
    let (letters, alphabet): (&[u8], &[u8]) = match name {
        b"lo" => return strided(0, 1),
        b"hi" => return strided(half, 1),
        b"even" => return strided(0, 2),
        b"odd" => return strided(1, 2),
        [b's' | b'S', digits @ ..] => (digits, b"0123456789abcdef"),
        [b'x' | b'y' | b'z' | b'w', ..] => (name, b"xyzw"),
        _ => (name, b"rgba"),
    };
    if ![1, 2, 3, 4, 8, 16].contains(&letters.len()) {
        return None;
    }
    let mut picks = 0;
    for (lane, &letter) in letters.iter().enumerate() {
        let letter = if alphabet.len() == 16 { letter.to_ascii_lowercase() } else { letter };
        picks |= (alphabet.iter().take(lanes.into()).position(|&known| known == letter)? as u64) << (4 * lane);
    }
    Some((picks, letters.len() as u8))
}
