//! Declarations of variables: where each lives, and what it may be initialised with.

use std::cell::Cell;

use cranecl_ir::{Linkage, Space};

use super::{Checker, Meaning, evaluate};
use crate::limits;
use crate::session::{Origin, Result};
use crate::source::Span;
use crate::token::Word;
use crate::tree::{Data, Duration, Form, Operand, Part, Variable};
use crate::types::{Qualified, Qualifiers, Scalar, Type, space_name};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
}

impl<'a> Checker<'a> {
    pub fn declare_variable(
        &mut self,
        name: &'a Word<'a>,
        mut declared: Qualified<'a>,
        class: StorageClass,
        span: Span,
    ) -> Result<&'a Variable<'a>> {
        let is_automatic = self.function.is_some() && class == StorageClass::None;
        if matches!(declared.ty, Type::Void | Type::Image(..) | Type::Pipe(..))
            || (declared.ty == Type::Event && !is_automatic)
        {
            return Err(self.error(span, format!("a variable here cannot have the type `{}`", declared.ty)));
        }
        let space = if is_automatic { self.block_space(declared, span) } else { self.static_space(declared, span) };
        declared.qualifiers.space = Some(space);
        let duration = match class {
            StorageClass::Extern => Duration::Imported,
            _ if is_automatic && space == Space::Private => Duration::Automatic,
            StorageClass::None if !is_automatic => Duration::Static(Linkage::External),
            _ => Duration::Static(Linkage::Internal),
        };
        if self.function.is_none() || class == StorageClass::Extern {
            return self.declare_linked(name, declared, duration, span);
        }
        let variable = self.new_variable(name, declared, duration, span);
        self.bind_new(name, Meaning::Variable(variable), span).map(|()| variable)
    }

    /// A wrong space is reported, but the variable is still declared.
    fn block_space(&self, declared: Qualified<'a>, span: Span) -> Space {
        let space = declared.qualifiers.space();
        let is_in_kernel = self.function.is_some_and(|function| function.attributes.get().is_kernel);
        if space == Space::Local && !(is_in_kernel && self.is_in_outermost_block()) {
            self.error(span, "a local variable must be declared in the outermost block of a kernel");
        } else if matches!(space, Space::Global | Space::Generic) {
            self.error(span, format!("a variable in a function cannot be {}", space_name(space)));
        }
        space
    }

    fn static_space(&self, declared: Qualified<'a>, span: Span) -> Space {
        let has_global_variables = self.session.options.version >= 200;
        match declared.qualifiers.space {
            Some(Space::Constant) => Space::Constant,
            None if declared.ty == Type::Sampler => Space::Constant,
            Some(Space::Local) if self.session.origin == Origin::Library => Space::Local,
            None | Some(Space::Global) if has_global_variables => Space::Global,
            _ => {
                let allowed = if has_global_variables { "global or constant" } else { "constant before OpenCL C 2.0" };
                self.error(span, format!("a program-scope or static variable must be {allowed}"));
                Space::Global
            }
        }
    }

    fn declare_linked(
        &mut self,
        name: &'a Word<'a>,
        declared: Qualified<'a>,
        duration: Duration,
        span: Span,
    ) -> Result<&'a Variable<'a>> {
        let Some(&Meaning::Variable(variable)) = self.linked.get(&(name as *const _)) else {
            let variable = self.new_variable(name, declared, duration, span);
            self.bind_new(name, Meaning::Variable(variable), span)?;
            self.linked.insert(name, Meaning::Variable(variable));
            self.unit.variables.push(variable);
            return Ok(variable);
        };
        let earlier = variable.declared.get();
        let is_compatible = match (earlier.ty, declared.ty) {
            (Type::Array(old), Type::Array(new)) if old.length.is_none() || new.length.is_none() => {
                old.element == new.element
            }
            (old, new) => old == new,
        };
        if !is_compatible || earlier.qualifiers.space != declared.qualifiers.space {
            return Err(self.conflict(format!("`{name}` is declared with two types"), span, variable.span));
        }
        let ty = if earlier.ty.is_complete() { earlier.ty } else { declared.ty };
        variable.declared.set(Qualified { ty, alignment: earlier.alignment.max(declared.alignment), ..earlier });
        if variable.duration.get() == Duration::Imported {
            variable.duration.set(duration);
        }
        self.bind(name, Meaning::Variable(variable), span);
        Ok(variable)
    }

    pub(super) fn new_variable(
        &mut self,
        name: &'a Word<'a>,
        declared: Qualified<'a>,
        duration: Duration,
        span: Span,
    ) -> &'a Variable<'a> {
        self.variable_count += 1;
        self.session.arena.alloc(Variable {
            name,
            span,
            number: self.variable_count,
            declared: Cell::new(declared),
            duration: Cell::new(duration),
            is_addressed: Cell::new(false),
            is_written: Cell::new(false),
            initialiser: Cell::new(None),
            data: Cell::new(None),
        })
    }

    /// `ty` is the variable's type, with the length that the initialiser gives an array.
    pub fn initialise(
        &mut self,
        variable: &'a Variable<'a>,
        ty: Type<'a>,
        parts: &'a [Part<'a>],
        span: Span,
    ) -> Result<()> {
        variable.declared.set(Qualified { ty, ..variable.declared.get() });
        if variable.initialiser.replace(Some(parts)).is_some() {
            return Err(self.conflict(format!("`{}` is defined twice", variable.name), span, variable.span));
        }
        match variable.duration.get() {
            Duration::Automatic => return Ok(()),
            _ if variable.qualifiers().space() == Space::Local => {
                return Err(self.error(span, "a local variable cannot have an initialiser"));
            }
            Duration::Imported => variable.duration.set(Duration::Static(Linkage::External)),
            _ => {}
        }
        self.initialised_bytes += parts.iter().map(|part| part.offset + part.value.ty.size()).max().unwrap_or(0);
        if self.initialised_bytes > limits::INITIALISED_BYTES {
            let message = format!("initialisers are too large: the limit is {} bytes", limits::INITIALISED_BYTES);
            return Err(self.session.fatal(span, message));
        }
        let data = evaluate(self.session.arena, parts);
        variable.data.set(Some(data.map_err(|part| self.error(part.span, "this initialiser is not a constant"))?));
        Ok(())
    }

    /// Checks what must hold once all of a variable's declarations have been read.
    pub fn check_definition(&self, variable: &Variable<'a>) {
        if variable.duration.get() == Duration::Imported {
            return;
        }
        if !variable.ty().is_complete() {
            self.error(variable.span, format!("the size of `{}` is not known", variable.ty()));
        } else if variable.qualifiers().space() == Space::Constant && variable.initialiser.get().is_none() {
            self.error(variable.span, "a constant variable needs an initialiser");
        }
    }

    pub fn compound_literal(
        &mut self,
        mut declared: Qualified<'a>,
        parts: &'a [Part<'a>],
        span: Span,
    ) -> Result<Operand<'a>> {
        let is_automatic = self.function.is_some() && declared.qualifiers.space() == Space::Private;
        let static_space = if self.session.options.version >= 200 { Space::Global } else { Space::Constant };
        declared.qualifiers.space.get_or_insert(if is_automatic { Space::Private } else { static_space });
        let duration = if is_automatic { Duration::Automatic } else { Duration::Static(Linkage::Internal) };
        let variable = self.new_variable(self.session.empty_word, declared, duration, span);
        self.initialise(variable, declared.ty, parts, span)?;
        if is_automatic {
            self.make_place(Form::CompoundLiteral(variable), declared, true, span)
        } else {
            self.designate(variable, span)
        }
    }

    /// An expression that computes a value and keeps it, and one that then has it: the two halves of `a ?: b`.
    pub fn remembered(&mut self, operand: Operand<'a>) -> Result<(Operand<'a>, Operand<'a>)> {
        let value = self.value(operand)?;
        if value.constant().is_some() || self.function.is_none() || value.ty == Type::Void {
            return Ok((value, value));
        }
        let parts = self.session.arena.alloc([Part { offset: 0, value }]);
        let first = self.compound_literal(value.ty.unqualified(), parts, value.span)?;
        Ok((first, first.root().map_or(Ok(first), |variable| self.designate(variable, value.span))?))
    }

    pub fn string(&mut self, text: &[u8], span: Span) -> Result<Operand<'a>> {
        let ty = self.array_of(Type::Scalar(Scalar::Char), Some(text.len() as u64 + 1), span)?;
        let declared = ty.with(Qualifiers::default().in_space(Space::Constant));
        let variable = self.new_variable(self.session.empty_word, declared, Duration::String, span);
        let arena = self.session.arena;
        variable.data.set(Some(arena.alloc(Data { bytes: arena.alloc_slice_copy(text), addresses: &[] })));
        self.designate(variable, span)
    }

    pub fn integer_constant(&self, operand: Operand<'a>) -> Result<i128> {
        let value = self.integer_value(operand)?;
        // Beyond what is folded as it is read, such as an element of a constant array.
        let evaluated = || {
            let data = evaluate(self.session.arena, &[Part { offset: 0, value }])
                .ok()
                .filter(|data| data.addresses.is_empty())?;
            Some(value.element().wrap(data.bytes.iter().rfold(0, |sum, &byte| sum << 8 | i128::from(byte))))
        };
        value.integer().or_else(evaluated).ok_or_else(|| self.error(operand.span, "expected an integer constant"))
    }
}
