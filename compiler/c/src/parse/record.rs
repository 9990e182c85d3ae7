//! Structs, unions and enumerations, and their layout.

use rustc_hash::FxHashMap;

use super::Parser;
use super::attribute::Attributes;
use super::declarator::{Declarator, Place};
use crate::check::Meaning;
use crate::limits;
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token, Word};
use crate::types::{Field, Layout, Record, Scalar, Type};

/// A field before it is laid out.
struct Member<'a> {
    field: Field<'a>,
    alignment: Option<u32>,
    is_packed: bool,
}

impl<'a> Parser<'a> {
    /// record: attributes tag? (`{` member* `}` attributes)?
    pub(super) fn record(&mut self, is_union: bool) -> Result<Type<'a>> {
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        let declares = self.at(Kind::OpenBrace) || self.at(Kind::Semicolon);
        let known =
            tag.and_then(|tag| if declares { self.check.local(tag.word.tag.get()) } else { tag.word.tag.get() });
        let record = match (tag, known.map(|known| (known.meaning, known.span))) {
            (_, Some((Meaning::RecordTag(record), _))) if record.is_union == is_union => record,
            (Some(tag), Some((_, earlier))) => {
                return Err(self.check.conflict(format!("{tag} is another kind of tag"), tag.span, earlier));
            }
            _ => {
                let record =
                    &*self.session.arena.alloc(Record { tag: tag.map(|tag| tag.word), is_union, ..Record::default() });
                tag.inspect(|tag| self.check.bind(tag.word, Meaning::RecordTag(record), tag.span));
                record
            }
        };
        if self.at(Kind::OpenBrace) {
            let packing = self.packing;
            let span = tag.unwrap_or(self.token).span;
            self.advance();
            let mut members = Vec::new();
            while !self.at(Kind::CloseBrace) && !self.at(Kind::End) {
                self.recovering(|parser| parser.member_declaration(&mut members));
            }
            self.expect(Kind::CloseBrace)?;
            self.attributes(&mut attributes)?;
            if record.layout.set(self.lay_out(&members, is_union, &attributes, packing, span)?).is_err() {
                let earlier = known.map(|known| known.span).unwrap_or_default();
                return Err(self.check.conflict(format!("`{}` is defined twice", Type::Record(record)), span, earlier));
            }
        }
        Ok(Type::Record(record))
    }

    fn tag(&mut self, attributes: &mut Attributes<'a>) -> Result<Option<Token<'a>>> {
        self.attributes(attributes)?;
        match self.token.kind {
            Kind::Identifier => Ok(Some(self.advance())),
            Kind::OpenBrace | Kind::Colon => Ok(None),
            _ => Err(self.expected("a tag or `{`")),
        }
    }

    /// member: specifiers (declarator (`,` declarator)*)? `;`
    fn member_declaration(&mut self, members: &mut Vec<Member<'a>>) -> Result<()> {
        if self.accept(Kind::Semicolon) {
            return Ok(());
        } else if self.at(Kind::Keyword(Keyword::StaticAssert)) {
            return self.static_assertion();
        }
        let span = self.token.span;
        let specifiers = self.specifiers(Attributes::default())?;
        let mut add = |name, declared, attributes: Attributes<'a>, span| {
            let field = Field { name, declared, offset: 0, span };
            members.push(Member { field, alignment: attributes.alignment, is_packed: attributes.is_packed });
        };
        if self.accept(Kind::Semicolon) {
            if matches!(specifiers.base.ty, Type::Record(Record { tag: None, .. })) && specifiers.spelling.is_none() {
                add(None, specifiers.base, specifiers.attributes, span);
            }
            return Ok(());
        }
        loop {
            let Declarator { name, span, declared, attributes, .. } =
                self.object_declarator(&specifiers, Place::Declaration)?;
            let is_flexible = matches!(declared.ty, Type::Array(_));
            if self.at(Kind::Colon) {
                return Err(self.session.error(self.token.span, "OpenCL C has no bit-fields"));
            } else if !(declared.ty.is_complete() || is_flexible)
                || declared.ty.is_opaque()
                || declared.ty == Type::Event
            {
                return Err(self.session.error(span, format!("a member cannot have the type `{}`", declared.ty)));
            } else if declared.qualifiers.space.is_some() {
                return Err(self.session.error(span, "a member cannot have an address space of its own"));
            }
            add(Some(name), declared, attributes, span);
            if !self.accept(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }

    fn lay_out(
        &self,
        members: &[Member<'a>],
        is_union: bool,
        attributes: &Attributes<'a>,
        packing: Option<u32>,
        span: Span,
    ) -> Result<Layout<'a>> {
        if members.len() > limits::MEMBERS {
            return Err(self
                .session
                .error(span, format!("there are too many members: the limit is {}", limits::MEMBERS)));
        }
        let fields = self.session.arena.alloc_slice_fill_iter(members.iter().map(|member| member.field));
        let (mut size, mut align, mut depth) = (0u64, attributes.alignment.unwrap_or(1), 0);
        for (number, (field, member)) in fields.iter_mut().zip(members).enumerate() {
            if !field.declared.ty.is_complete() && number + 1 < members.len() {
                self.session.error(field.span, "only the last member can be an array without a length");
            }
            let natural = if attributes.is_packed || member.is_packed { 1 } else { field.declared.align() };
            let own = natural.max(member.alignment.unwrap_or(1)).min(packing.unwrap_or(u32::MAX));
            field.offset = if is_union { 0 } else { size.next_multiple_of(own.into()) };
            size = size.max(field.offset + field.declared.ty.size());
            (align, depth) = (align.max(own), depth.max(field.declared.ty.depth() + 1));
            self.check.check_size(size, span)?;
        }
        self.session.check_nesting(depth, span)?;
        self.check_names(fields, &mut FxHashMap::default());
        Ok(Layout { fields, size: size.next_multiple_of(align.into()), align, depth })
    }

    fn check_names(&self, fields: &[Field<'a>], seen: &mut FxHashMap<*const Word<'a>, Span>) {
        for field in fields {
            match (field.name, field.declared.ty) {
                (Some(name), _) => {
                    if let Some(earlier) = seen.insert(name, field.span) {
                        self.check.conflict(format!("there are two members named `{name}`"), field.span, earlier);
                    }
                }
                (None, Type::Record(inner)) => self.check_names(inner.fields(), seen),
                (None, _) => {}
            }
        }
    }

    /// enumeration: attributes tag? (`:` type-name)? (`{` (name (`=` constant)? `,`)+ `}` attributes)?
    pub(super) fn enumeration(&mut self, spelling: &mut Option<&'a str>) -> Result<Type<'a>> {
        use Scalar::*;
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        *spelling = tag.map(|tag| &*self.session.arena.alloc_str(&format!("enum {}", tag.word)));
        let fixed = self.underlying_type()?;
        if let (Some(tag), Some(ty)) = (tag, fixed) {
            self.check.bind(tag.word, Meaning::EnumTag(ty), tag.span);
        }
        if let (Some(tag), false) = (tag, self.at(Kind::OpenBrace)) {
            return match tag.word.tag.get().map(|known| (known.meaning, known.span)) {
                Some((Meaning::EnumTag(ty), _)) => Ok(Type::Scalar(ty)),
                Some((_, earlier)) => {
                    Err(self.check.conflict(format!("{tag} is another kind of tag"), tag.span, earlier))
                }
                None => Ok(Type::Scalar(UInt)),
            };
        }
        let span = self.expect(Kind::OpenBrace)?.span;
        let mut enumerators: Vec<(Token<'a>, i128)> = Vec::new();
        while !self.at(Kind::CloseBrace) || enumerators.is_empty() {
            let name = self.expect(Kind::Identifier)?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.accept(Kind::Equal) {
                self.integer_constant()?
            } else {
                enumerators.last().map_or(0, |last| last.1 + 1)
            };
            let ty = fixed.or([Int, UInt, Long].into_iter().find(|ty| ty.holds(value))).unwrap_or(ULong);
            if !ty.holds(value) {
                return Err(self.session.error(name.span, format!("this enumerator does not fit in `{}`", ty.name())));
            }
            self.check.bind_new(name.word, Meaning::Enumerator(ty, value), name.span)?;
            enumerators.push((name, value));
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::CloseBrace)?;
        self.attributes(&mut attributes)?;
        if let Some(ty) = fixed {
            return Ok(Type::Scalar(ty));
        }
        let candidates = [UChar, Char, UShort, Short, UInt, Int, ULong, Long];
        let mut candidates = candidates.into_iter().skip(if attributes.is_packed { 0 } else { 4 });
        let ty = candidates.find(|ty| enumerators.iter().all(|enumerator| ty.holds(enumerator.1)));
        let ty = ty.ok_or_else(|| self.session.error(span, "no integer type holds all of these enumerators"))?;
        for (name, value) in enumerators.into_iter().filter(|enumerator| !Int.holds(enumerator.1)) {
            self.check.bind(name.word, Meaning::Enumerator(ty, value), name.span);
        }
        tag.map_or(Ok(()), |tag| self.check.bind_new(tag.word, Meaning::EnumTag(ty), tag.span))?;
        Ok(Type::Scalar(ty))
    }

    /// (`:` type-name)?
    fn underlying_type(&mut self) -> Result<Option<Scalar>> {
        let next = self.at(Kind::Colon).then(|| self.peek());
        let Some(first) = next.filter(|&next| self.starts_type(next)) else { return Ok(None) };
        self.advance();
        match self.type_name()?.ty {
            Type::Scalar(scalar) if !scalar.is_float() && !scalar.is_wide() => Ok(Some(scalar)),
            ty => Err(self.session.error(first.span, format!("an enumeration cannot be based on `{ty}`"))),
        }
    }
}
