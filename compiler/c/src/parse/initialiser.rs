//! Initialisers, flattened to values at offsets.
//!
//! Within one pair of braces a *path* leads from the braced object to the member or element that comes next. A
//! designator replaces the path; a value that doesn't suit an aggregate extends it, which is how braces may be omitted.

use smallvec::SmallVec;

use super::Parser;
use crate::session::Result;
use crate::source::Span;
use crate::token::Kind;
use crate::tree::{Duration, Form, Operand, Part};
use crate::types::{Scalar, Type};

/// The most elements that one `[first ... last]` may designate.
const LONGEST_RANGE: u64 = 1 << 16;

/// A position within one aggregate.
#[derive(Clone, Copy)]
struct Step<'a> {
    whole: Type<'a>,
    offset: u64,
    index: u64,
}

type Path<'a> = SmallVec<[Step<'a>; 4]>;

impl<'a> Step<'a> {
    /// The type and the offset of the member or element; none past the end.
    fn target(&self) -> Option<(Type<'a>, u64)> {
        match self.whole {
            Type::Array(array) if array.length.is_none_or(|length| self.index < length) => {
                Some((array.element, self.offset + self.index * array.element.size()))
            }
            Type::Record(record) => {
                let field = record.fields().get(self.index as usize).filter(|field| field.declared.ty.is_complete())?;
                Some((field.declared.ty, self.offset + field.offset))
            }
            _ => None,
        }
    }

    fn advance(&mut self) {
        let is_union = matches!(self.whole, Type::Record(record) if record.is_union);
        self.index = if is_union { u64::MAX } else { self.index + 1 };
    }
}

impl<'a> Parser<'a> {
    /// Returns the type too, which for an array may have gained its length.
    pub(super) fn initialiser(&mut self, ty: Type<'a>) -> Result<(Type<'a>, &'a [Part<'a>])> {
        let span = self.token.span;
        let mut parts = Vec::new();
        let length = if self.at(Kind::OpenBrace) {
            self.braced(ty, 0, &mut parts)?
        } else {
            let value = self.assignment()?;
            self.whole_value(ty, 0, value, &mut parts)?
        };
        let ty = match ty {
            Type::Array(array) if array.length.is_none() => self.check.array_of(array.element, Some(length), span)?,
            _ if !ty.is_complete() => return Err(self.session.error(span, format!("the size of `{ty}` is not known"))),
            _ => ty,
        };
        Ok((ty, self.session.arena.alloc_slice_copy(&parts)))
    }

    /// Initialises an object from one expression. Returns the length of a string.
    fn whole_value(&mut self, ty: Type<'a>, offset: u64, value: Operand<'a>, parts: &mut Vec<Part<'a>>) -> Result<u64> {
        if let (Type::Array(array), Some(text)) = (ty, string_for(ty, value)) {
            let room = array.length.unwrap_or(u64::MAX) as usize;
            if text.len() > room {
                self.session.warn(value.span, format!("this string is too long for `{ty}`"));
            }
            for (at, &byte) in text.iter().take(room).enumerate() {
                parts.push(Part {
                    offset: offset + at as u64,
                    value: self.check.integer(Scalar::Char, byte.into(), value.span),
                });
            }
            return Ok(text.len() as u64 + 1);
        }
        let ty = match ty {
            Type::Array(_) => return Err(self.session.error(value.span, "an array's initialiser needs braces")),
            Type::Atomic(scalar) => Type::Scalar(scalar),
            _ => ty,
        };
        parts.push(Part { offset, value: self.check.assigned(value, ty)? });
        Ok(0)
    }

    /// braced: `{` (designator* `=`? initialiser `,`)* `}`
    ///
    /// Returns the number of elements that an array was given.
    fn braced(&mut self, ty: Type<'a>, offset: u64, parts: &mut Vec<Part<'a>>) -> Result<u64> {
        let span = self.advance().span;
        let length = self.nested(|parser| match ty {
            Type::Array(_) | Type::Record(_) => parser.aggregate_items(Step { whole: ty, offset, index: 0 }, parts),
            _ => parser.scalar_items(ty, offset, span, parts),
        })?;
        self.expect(Kind::CloseBrace).map(|_| length)
    }

    fn scalar_items(&mut self, ty: Type<'a>, offset: u64, span: Span, parts: &mut Vec<Part<'a>>) -> Result<u64> {
        let mut values = Vec::new();
        while !self.at(Kind::CloseBrace) {
            if self.at(Kind::OpenBrace) && values.is_empty() {
                self.braced(ty, offset, parts)?;
                self.accept(Kind::Comma);
                return Ok(0);
            }
            values.push(self.assignment()?);
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        let value = match values[..] {
            _ if ty.is_vector() => self.check.vector(ty, &values, true, span)?,
            [] => self.check.integer(Scalar::Int, 0, span),
            [value] => value,
            [value, excess, ..] => {
                self.session.warn(excess.span, EXCESS);
                value
            }
        };
        self.whole_value(ty, offset, value, parts)
    }

    fn aggregate_items(&mut self, start: Step<'a>, parts: &mut Vec<Part<'a>>) -> Result<u64> {
        let mut path: Path<'a> = SmallVec::from_elem(start, 1);
        let (first_part, mut length, mut has_excess) = (parts.len(), 0, false);
        // The end of all that has been initialised. Only a designator can lead back below it.
        let mut reached = start.offset;
        while !self.at(Kind::CloseBrace) {
            let span = self.token.span;
            let range = if matches!(self.token.kind, Kind::Dot | Kind::OpenBracket) {
                self.designators(&mut path)?
            } else {
                None
            };
            while path.len() > 1 && path[path.len() - 1].target().is_none() {
                path.pop();
                path.last_mut().into_iter().for_each(Step::advance);
            }
            let mut first_new = parts.len();
            match path[path.len() - 1].target() {
                None => {
                    if !std::mem::replace(&mut has_excess, true) {
                        self.session.warn(span, EXCESS);
                    }
                    self.skip_initialiser()?;
                }
                Some((ty, offset)) if self.at(Kind::OpenBrace) => {
                    if offset < reached {
                        let kept = parts.split_off(first_part).into_iter();
                        parts.extend(kept.filter(|part| !(offset..offset + ty.size()).contains(&part.offset)));
                        first_new = parts.len();
                    }
                    self.braced(ty, offset, parts)?;
                }
                Some(_) => {
                    let value = self.assignment()?;
                    if path.len() == 1 && path[0].index == 0 && string_for(start.whole, value).is_some() {
                        length = self.whole_value(start.whole, start.offset, value, parts)?;
                        self.accept(Kind::Comma);
                        return Ok(length);
                    }
                    self.descend(&mut path, value, parts)?;
                }
            }
            if let Some((level, last)) = range {
                repeat(&mut path[level..], last, first_new, parts)
                    .ok_or_else(|| self.session.error(span, "this range is too long"))?;
            }
            reached = parts[first_new..].iter().map(|part| part.offset + 1).fold(reached, u64::max);
            length = length.max(path[0].index.saturating_add(1));
            path.last_mut().into_iter().filter(|step| step.target().is_some()).for_each(Step::advance);
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        Ok(length)
    }

    /// Gives a value to the first object at or within the path's target that it suits. A scalar suits a whole vector.
    fn descend(&mut self, path: &mut Path<'a>, value: Operand<'a>, parts: &mut Vec<Part<'a>>) -> Result<()> {
        loop {
            let Some((ty, offset)) = path[path.len() - 1].target() else {
                return Err(self.session.error(value.span, "an empty aggregate's initialiser needs braces"));
            };
            let is_opened = match ty {
                Type::Array(_) => string_for(ty, value).is_none(),
                Type::Record(_) => value.ty != ty,
                _ => false,
            };
            if !is_opened {
                return self.whole_value(ty, offset, value, parts).map(drop);
            }
            path.push(Step { whole: ty, offset, index: 0 });
        }
    }

    /// designator: `.` name | `[` constant (`...` constant)? `]`
    ///
    /// Returns the level in the path of a range, and its last index.
    fn designators(&mut self, path: &mut Path<'a>) -> Result<Option<(usize, u64)>> {
        let (mut whole, mut offset) = (path[0].whole, path[0].offset);
        let mut range = None;
        path.clear();
        loop {
            let span = self.token.span;
            let (mut name, mut index) = (None, 0);
            if self.accept(Kind::Dot) {
                name = Some(
                    self.expect(Kind::Identifier).and_then(|name| self.check.field(whole, name).map(|_| name.word))?,
                );
            } else if self.accept(Kind::OpenBracket) {
                index = self.array_index(whole)?;
                if range.is_none() && self.accept(Kind::Ellipsis) {
                    range = Some((path.len(), self.array_index(whole)?));
                }
                self.expect(Kind::CloseBracket)?;
            } else {
                self.accept(Kind::Equal);
                return Ok(range);
            }
            // A member of an anonymous member takes several steps.
            loop {
                let mut is_anonymous = false;
                if let (Some(name), Type::Record(record)) = (name, whole) {
                    let position = record.position(name).unwrap_or_default();
                    (index, is_anonymous) = (position as u64, record.fields()[position].name.is_none());
                }
                let step = Step { whole, offset, index };
                path.push(step);
                (whole, offset) =
                    step.target().ok_or_else(|| self.session.error(span, "this member cannot be initialised"))?;
                if !is_anonymous {
                    break;
                }
            }
        }
    }

    fn array_index(&mut self, ty: Type<'a>) -> Result<u64> {
        let span = self.token.span;
        let index = self.integer_constant()?;
        match (ty, u64::try_from(index)) {
            (Type::Array(array), Ok(index)) if array.length.is_none_or(|length| index < length) => {
                self.check.check_size(index.saturating_mul(array.element.size().max(1)), span).map(|()| index)
            }
            _ => Err(self.session.error(span, format!("`{ty}` has no element {index}"))),
        }
    }

    fn skip_initialiser(&mut self) -> Result<()> {
        let outside = self.braces;
        if !self.accept(Kind::OpenBrace) {
            return self.assignment().map(drop);
        }
        while self.braces > outside && self.advance().kind != Kind::End {}
        Ok(())
    }
}

const EXCESS: &str = "there are more initialisers than the object has room for";

/// Copies the parts from `first_new` on to the further elements of a range, and moves the path to the last of them.
fn repeat<'a>(path: &mut [Step<'a>], last: u64, first_new: usize, parts: &mut Vec<Part<'a>>) -> Option<()> {
    let stride = path.first()?.target()?.0.size();
    let (count, new) = (last.checked_sub(path[0].index)?, first_new..parts.len());
    if count.saturating_mul(new.len().max(1) as u64) > LONGEST_RANGE {
        return None;
    }
    for copy in 1..=count {
        parts.extend_from_within(new.clone());
        parts.iter_mut().rev().take(new.len()).for_each(|part| part.offset += copy * stride);
    }
    path[0].index = last;
    path[1..].iter_mut().for_each(|step| step.offset += count * stride);
    Some(())
}

/// The bytes of a string literal, if that is what the value is and if the type is an array of characters.
fn string_for<'a>(ty: Type<'a>, value: Operand<'a>) -> Option<&'a [u8]> {
    match (ty, value.kind) {
        (Type::Array(array), Form::Variable(string))
            if string.duration.get() == Duration::String
                && matches!(array.element, Type::Scalar(Scalar::Char | Scalar::UChar)) =>
        {
            string.data.get().map(|data| data.bytes)
        }
        _ => None,
    }
}
