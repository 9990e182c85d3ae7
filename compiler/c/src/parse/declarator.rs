//! Declarators: a name, with the pointers, arrays and parameters that derive its type from the specifiers'.

use smallvec::SmallVec;

use super::Parser;
use super::attribute::Attributes;
use super::specifier::Specifiers;
use crate::check::{Meaning, Parameter};
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token, Word};
use crate::types::{Qualified, Qualifiers, Type};

pub(super) struct Declarator<'a> {
    /// Empty in an abstract declarator.
    pub name: &'a Word<'a>,
    pub span: Span,
    /// For a function, its result.
    pub declared: Qualified<'a>,
    pub parameters: Option<&'a [Parameter<'a>]>,
    /// With those of the specifiers.
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy)]
enum Derivation<'a> {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<u64>),
    Function(&'a [Parameter<'a>]),
}

/// From the name outwards.
type Derivations<'a> = SmallVec<[(Derivation<'a>, Span); 4]>;

/// Where a declarator stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Declaration,
    Parameter,
    TypeName,
}

impl<'a> Parser<'a> {
    /// type-name: specifiers abstract-declarator
    pub(super) fn type_name(&mut self) -> Result<Qualified<'a>> {
        let specifiers = self.specifiers(Attributes::default())?;
        Ok(self.object_declarator(&specifiers, Place::TypeName)?.declared)
    }

    /// A declarator that must not be a function's.
    pub(super) fn object_declarator(&mut self, specifiers: &Specifiers<'a>, place: Place) -> Result<Declarator<'a>> {
        let declarator = self.declarator(specifiers, place)?;
        if declarator.parameters.is_some() {
            Err(self.session.error(declarator.span, NO_FUNCTION_TYPES))
        } else {
            Ok(declarator)
        }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers<'a>, place: Place) -> Result<Declarator<'a>> {
        let mut declarator = Declarator {
            name: self.session.empty_word,
            span: self.token.span,
            declared: specifiers.base,
            parameters: specifiers.parameters,
            attributes: specifiers.attributes,
        };
        let mut derivations = Derivations::new();
        self.derivations(&mut declarator, &mut derivations, place)?;
        if let Some(resize) = declarator.attributes.resize.take() {
            declarator.declared.ty = self.resized(declarator.declared.ty, resize, declarator.span)?;
        }
        for (derivation, span) in derivations.into_iter().rev() {
            let inner = declarator.declared;
            self.session.check_nesting(inner.ty.depth(), span)?;
            match derivation {
                Derivation::Block(qualifiers) => {
                    let parameters = declarator.parameters.take();
                    let parameters =
                        parameters.ok_or_else(|| self.session.error(span, "a block needs a list of parameters"))?;
                    declarator.declared = self.check.block_type(inner.ty, parameters).with(qualifiers);
                }
                _ if declarator.parameters.is_some() => return Err(self.session.error(span, NO_FUNCTION_TYPES)),
                Derivation::Pointer(_) if inner.ty.is_opaque() => {
                    return Err(self.session.error(span, format!("there can be no pointer to `{}`", inner.ty)));
                }
                Derivation::Pointer(qualifiers) => declarator.declared = self.check.pointer_to(inner).with(qualifiers),
                Derivation::Array(length) => declarator.declared.ty = self.check.array_of(inner.ty, length, span)?,
                Derivation::Function(parameters) => declarator.parameters = Some(parameters),
            }
        }
        Ok(declarator)
    }

    /// declarator: ((`*` | `^`) qualifier*)* (name | `(` declarator `)`)? (`[` length? `]` | `(` parameters `)`)*
    fn derivations(&mut self, declarator: &mut Declarator<'a>, all: &mut Derivations<'a>, place: Place) -> Result<()> {
        self.attributes(&mut declarator.attributes)?;
        if self.at(Kind::Star) || self.at(Kind::Caret) {
            let Token { kind, span, .. } = self.advance();
            if kind == Kind::Caret {
                self.require_blocks(span)?;
            }
            let mut qualifiers = Qualifiers::default();
            while self.qualifier(&mut qualifiers)? || self.at(Kind::Keyword(Keyword::Attribute)) {
                self.attributes(&mut declarator.attributes)?;
            }
            self.nested(|parser| parser.derivations(declarator, all, place))?;
            all.push((
                if kind == Kind::Star { Derivation::Pointer(qualifiers) } else { Derivation::Block(qualifiers) },
                span,
            ));
            return Ok(());
        }
        if self.at(Kind::Identifier) && place != Place::TypeName {
            let name = self.advance();
            (declarator.name, declarator.span) = (name.word, name.span);
        } else if self.at(Kind::OpenParen) && (place == Place::Declaration || !self.opens_parameters()) {
            self.parenthesised(|parser| parser.derivations(declarator, all, place))?;
        } else if place == Place::Declaration {
            return Err(self.expected("a name"));
        }
        loop {
            let span = self.token.span;
            if !self.opens_bracketed_attributes() && self.accept(Kind::OpenBracket) {
                let is_adjusted = place == Place::Parameter && all.is_empty();
                all.push((Derivation::Array(self.nested(|parser| parser.array_length(is_adjusted))?), span));
                self.expect(Kind::CloseBracket)?;
            } else if self.at(Kind::OpenParen) {
                let outer = self.check.enter();
                let parameters = self.nested(|parser| parser.parameter_list(declarator.name, place));
                self.check.leave(outer);
                all.push((Derivation::Function(parameters?), span));
            } else {
                return self.attributes(&mut declarator.attributes);
            }
        }
    }

    fn opens_parameters(&mut self) -> bool {
        let next = self.peek();
        next.kind == Kind::CloseParen || self.starts_type(next)
    }

    /// An array that `is_adjusted` to a pointer may have qualifiers and any length.
    fn array_length(&mut self, is_adjusted: bool) -> Result<Option<u64>> {
        while is_adjusted && (self.qualifier(&mut Qualifiers::default())? || self.accept_keyword(Keyword::Static)) {}
        if self.at(Kind::CloseBracket) {
            return Ok(None);
        }
        let length = self.assignment()?;
        if is_adjusted {
            return self.check.integer_value(length).map(|_| None);
        }
        let number = self.check.integer_constant(length)?;
        number
            .try_into()
            .map(Some)
            .map_err(|_| self.session.error(length.span, format!("an array cannot have {number} elements")))
    }

    /// parameter-list: `(` parameters `)` | `(` name (`,` name)* `)` declaration*
    fn parameter_list(&mut self, function: &Word<'a>, place: Place) -> Result<&'a [Parameter<'a>]> {
        self.advance();
        let has_names_alone = place == Place::Declaration
            && self.at(Kind::Identifier)
            && self.check.lookup(self.token.word).is_none_or(|meaning| matches!(meaning, Meaning::Variable(_)))
            && matches!(self.peek().kind, Kind::Comma | Kind::CloseParen);
        if has_names_alone {
            return self.parameters_declared_apart();
        }
        let parameters = self.parameters(function)?;
        self.expect(Kind::CloseParen).map(|_| parameters)
    }

    /// The style of K&R, up to the function's body.
    fn parameters_declared_apart(&mut self) -> Result<&'a [Parameter<'a>]> {
        let names = self.names()?;
        self.expect(Kind::CloseParen)?;
        while self.starts_declaration() {
            let specifiers = self.specifiers(Attributes::default())?;
            loop {
                let Declarator { name, span, declared, .. } = self.object_declarator(&specifiers, Place::Parameter)?;
                self.check.parameter(name, declared, span)?;
                if !self.accept(Kind::Comma) {
                    break;
                }
            }
            self.expect(Kind::Semicolon)?;
        }
        let parameter = |name: Token<'a>| match self.check.local(name.word.ordinary.get()).map(|it| it.meaning) {
            Some(Meaning::Variable(variable)) => Ok(Parameter { variable, spelling: None }),
            _ => Err(self.session.error(name.span, format!("{name} is neither a type nor a parameter that has one"))),
        };
        let parameters = names.into_iter().map(parameter).collect::<Result<Vec<_>>>()?;
        if !self.at(Kind::OpenBrace) {
            return Err(self.expected("`{`"));
        }
        Ok(self.session.arena.alloc_slice_copy(&parameters))
    }

    /// name (`,` name)*
    pub(super) fn names(&mut self) -> Result<Vec<Token<'a>>> {
        let mut names = vec![self.expect(Kind::Identifier)?];
        while self.accept(Kind::Comma) {
            names.push(self.expect(Kind::Identifier)?);
        }
        Ok(names)
    }

    /// parameters: `void`? | specifiers declarator (`,` specifiers declarator)*
    pub(super) fn parameters(&mut self, function: &Word<'a>) -> Result<&'a [Parameter<'a>]> {
        let mut parameters = Vec::new();
        if self.at(Kind::Keyword(Keyword::Void)) && self.peek().kind == Kind::CloseParen {
            self.advance();
        }
        while !self.at(Kind::CloseParen) || !parameters.is_empty() {
            if self.at(Kind::Ellipsis) && function.text != b"printf" {
                return Err(self.session.error(self.token.span, "OpenCL C has no variadic functions"));
            } else if self.accept(Kind::Ellipsis) {
                break;
            }
            let specifiers = self.specifiers(Attributes::default())?;
            let Declarator { name, span, declared, .. } = self.object_declarator(&specifiers, Place::Parameter)?;
            let named = if let Type::Pipe(packet, _) = specifiers.base.ty { packet.ty } else { specifiers.base.ty };
            let spelling = specifiers.spelling.map(|spelling| (spelling, named));
            parameters.push(Parameter { variable: self.check.parameter(name, declared, span)?, spelling });
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        Ok(self.session.arena.alloc_slice_copy(&parameters))
    }
}

const NO_FUNCTION_TYPES: &str = "a function can only be declared or called: OpenCL C has no function pointers";
