//! Declarations and function definitions.

use super::Parser;
use super::attribute::Attributes;
use super::declarator::{Declarator, Place};
use super::specifier::Specifiers;
use crate::check::{FunctionDeclaration, Meaning, StorageClass};
use crate::session::Result;
use crate::token::{Keyword, Kind};
use crate::tree::{Duration, Part, Statement};
use crate::types::{Qualified, Type};

impl<'a> Parser<'a> {
    pub(super) fn declaration(&mut self) -> Result<()> {
        self.attributed_declaration(Attributes::default())
    }

    /// declaration: specifiers (init-declarator (`,` init-declarator)*)? `;` | specifiers declarator block
    pub(super) fn attributed_declaration(&mut self, attributes: Attributes<'a>) -> Result<()> {
        if self.accept(Kind::Semicolon) || self.at(Kind::End) {
            return Ok(());
        }
        if self.at(Kind::Keyword(Keyword::StaticAssert)) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers(attributes)?;
        if self.accept(Kind::Semicolon) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Place::Declaration)?;
            let Declarator { name, span, declared, attributes, .. } = declarator;
            if let (Some(parameters), false) = (declarator.parameters, specifiers.class == StorageClass::Typedef) {
                let function = FunctionDeclaration {
                    name,
                    span,
                    result: declared.ty,
                    parameters,
                    class: specifiers.class,
                    is_shared: specifiers.is_inline || attributes.is_weak,
                    is_overloadable: attributes.is_overloadable,
                    attributes: attributes.kernel,
                };
                if self.at(Kind::OpenBrace) && self.check.function.is_none() && specifiers.parameters.is_none() {
                    return self.function_definition(&function);
                } else if name.text != b"printf" {
                    self.check.declare_prototype(&function)?;
                }
            } else if let Err(reported) = self.object(&specifiers, &declarator) {
                if self.check.local(name.ordinary.get()).is_none() {
                    self.check.bind(name, Meaning::Faulty(reported), span);
                }
                return Err(reported);
            }
            if !self.accept(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }

    /// A typedef, or a variable with its initialiser.
    fn object(&mut self, specifiers: &Specifiers<'a>, declarator: &Declarator<'a>) -> Result<()> {
        let &Declarator { name, span, mut declared, attributes, parameters } = declarator;
        if attributes.kernel.is_kernel {
            return Err(self.session.error(span, "only a function can be a kernel"));
        } else if let Some(parameters) = parameters {
            return self.check.bind_new(
                name,
                Meaning::FunctionTypedef(self.session.arena.alloc(declared), parameters),
                span,
            );
        }
        if specifiers.class == StorageClass::Typedef {
            if let Type::Record(record) = declared.ty {
                record.alias.get_or_init(|| name);
            }
            declared.alignment = attributes.alignment.or(declared.alignment);
            return self.check.bind_new(name, Meaning::Typedef(declared), span);
        }
        declared.alignment = attributes.alignment.max(declared.alignment);
        let variable = if specifiers.is_inferred || declared.ty.block().is_some() {
            self.expect(Kind::Equal)?;
            let value = self.assignment().and_then(|value| self.check.value(value))?;
            declared = match specifiers.is_inferred {
                true => Qualified { ty: value.ty, ..declared },
                false => self.check.block_variable_type(declared, value)?,
            };
            let variable = self.check.declare_variable(name, declared, specifiers.class, span)?;
            self.check.initialise(variable, value.ty, self.session.arena.alloc([Part { offset: 0, value }]), span)?;
            variable
        } else {
            let variable = self.check.declare_variable(name, declared, specifiers.class, span)?;
            if self.accept(Kind::Equal) {
                // A faulty initialiser still counts as one, so that its absence is not reported too.
                let (ty, parts) = self.initialiser(variable.ty()).inspect_err(|&reported| {
                    variable.duration.set(Duration::Imported);
                    if !variable.ty().is_complete() {
                        self.check.bind(name, Meaning::Faulty(reported), span);
                    }
                })?;
                self.check.initialise(variable, ty, parts, span)?;
            }
            variable
        };
        if self.check.function.is_some() {
            self.check.check_definition(variable);
        }
        if variable.duration.get() == Duration::Automatic {
            self.statements.push(Statement::Declare(variable));
        } else if self.check.function.is_some() && variable.duration.get() != Duration::Imported {
            self.statements.push(Statement::Describe(variable));
        }
        Ok(())
    }

    fn function_definition(&mut self, function: &FunctionDeclaration<'a>) -> Result<()> {
        self.check.begin_function(function)?;
        let statements = self.collect(Self::block_items);
        let label_count = self.finish_jumps();
        self.check.end_function(function.parameters, statements.unwrap_or_default(), label_count);
        statements.map(drop)
    }

    /// `_Static_assert` `(` constant (`,` string)? `)` `;`
    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let span = self.advance().span;
        self.parenthesised(|parser| {
            let holds = parser.integer_constant()? != 0;
            let message =
                if parser.accept(Kind::Comma) { [b": ", &parser.string_bytes()?[..]].concat() } else { Vec::new() };
            if !holds {
                parser.session.error(span, format!("static assertion failed{}", String::from_utf8_lossy(&message)));
            }
            Ok(())
        })?;
        self.expect(Kind::Semicolon).map(drop)
    }
}
