//! Declarations and definitions of functions, and the ban on recursion.

use std::cell::Cell;
use std::fmt::Write;

use cranecl_ir::{Linkage, Space};
use rustc_hash::FxHashMap;

use super::{Checker, Meaning, StorageClass};
use crate::limits;
use crate::session::Result;
use crate::source::Span;
use crate::token::Word;
use crate::tree::{Body, Duration, Function, KernelAttributes, Statement, Variable};
use crate::types::{Qualified, Type};

pub struct FunctionDeclaration<'a> {
    pub name: &'a Word<'a>,
    pub span: Span,
    pub result: Type<'a>,
    pub parameters: &'a [Parameter<'a>],
    pub class: StorageClass,
    /// `inline` or `weak`: several units may define it.
    pub is_shared: bool,
    pub is_overloadable: bool,
    pub attributes: KernelAttributes<'a>,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub variable: &'a Variable<'a>,
    /// The typedef or enumeration that its specifiers name, and the type that this stands for.
    pub spelling: Option<(&'a str, Type<'a>)>,
}

impl<'a> Checker<'a> {
    /// Adjusts a parameter's type and binds its name, which may be empty.
    pub fn parameter(
        &mut self,
        name: &'a Word<'a>,
        mut declared: Qualified<'a>,
        span: Span,
    ) -> Result<&'a Variable<'a>> {
        if let Type::Array(array) = declared.ty {
            declared = self.pointer_to(array.element.with(declared.qualifiers)).unqualified();
        }
        let is_handle = matches!(declared.ty, Type::Image(..) | Type::Sampler | Type::Pipe(..));
        if declared.ty == Type::Void || declared.ty.block().is_some() {
            return Err(self.error(span, format!("a parameter cannot be `{}`", declared.ty)));
        } else if declared.qualifiers.space() != Space::Private && !is_handle {
            self.error(span, "a parameter is private; an address space belongs before the `*` of a pointer");
        }
        declared.qualifiers.space = Some(Space::Private);
        let variable = self.new_variable(name, declared, Duration::Automatic, span);
        self.bind_parameter(variable).map(|()| variable)
    }

    pub fn bind_parameter(&mut self, variable: &'a Variable<'a>) -> Result<()> {
        if variable.name.text.is_empty() {
            Ok(())
        } else {
            self.bind_new(variable.name, Meaning::Variable(variable), variable.span)
        }
    }

    /// A declaration without a body. One that restates the library is ignored.
    pub fn declare_prototype(&mut self, declaration: &FunctionDeclaration<'a>) -> Result<()> {
        let types: Vec<_> = declaration.parameters.iter().map(|parameter| parameter.variable.ty()).collect();
        if declaration.is_overloadable && self.is_library_prototype(declaration.name, &types) {
            return Ok(());
        }
        self.declare_function(declaration).map(drop)
    }

    fn declare_function(&mut self, declaration: &FunctionDeclaration<'a>) -> Result<&'a Function<'a>> {
        let &FunctionDeclaration { name, span, result, is_overloadable, attributes, .. } = declaration;
        self.check_result(result, span)?;
        if let Some(other) =
            self.local(name.ordinary.get()).filter(|other| !matches!(other.meaning, Meaning::Function(_)))
        {
            return Err(self.conflict(format!("`{name}` is declared twice"), span, other.span));
        }
        let parameters = self.parameter_types(declaration.parameters);
        if self.overloads_of(name).nth(limits::MEMBERS).is_some() {
            return Err(self
                .session
                .fatal(span, format!("there are too many overloads: the limit is {}", limits::MEMBERS)));
        }
        let mut last = self.overloads_of(name).next();
        let same = self
            .overloads_of(name)
            .find(|earlier| earlier.parameters == parameters || !(earlier.is_overloadable || is_overloadable));
        let function = match same {
            Some(earlier) if earlier.parameters == parameters && earlier.result == result => earlier,
            Some(earlier) => {
                return Err(self.conflict(format!("`{name}` is declared with two types"), span, earlier.span));
            }
            None => *last.insert(self.session.arena.alloc(Function {
                name,
                symbol: self.symbol(declaration),
                span,
                result,
                parameters,
                is_overloadable,
                linkage: Cell::new(Linkage::External),
                attributes: Cell::default(),
                body: Cell::new(None),
                previous: last,
            })),
        };
        if declaration.class == StorageClass::Static {
            function.linkage.set(Linkage::Internal);
        } else if declaration.is_shared && function.linkage.get() == Linkage::External {
            function.linkage.set(Linkage::Shared);
        }
        function.attributes.set(attributes.or(function.attributes.get()));
        let meaning = Meaning::Function(last.unwrap_or(function));
        self.linked.insert(name, meaning);
        self.bind(name, meaning, span);
        Ok(function)
    }

    pub(super) fn parameter_types(&self, parameters: &[Parameter<'a>]) -> &'a [Type<'a>] {
        self.session.arena.alloc_slice_fill_iter(parameters.iter().map(|parameter| parameter.variable.ty()))
    }

    fn check_result(&self, result: Type<'a>, span: Span) -> Result<()> {
        if matches!(result, Type::Array(_)) || (result.is_opaque() && result != Type::Sampler) {
            return Err(self.error(span, format!("a function cannot return `{result}`")));
        }
        Ok(())
    }

    pub(super) fn check_complete(&self, function: &Function<'a>, span: Span) -> Result<()> {
        let mut types = function.parameters.iter().chain([&function.result]);
        let incomplete = types.find(|ty| **ty != Type::Void && !ty.is_complete());
        incomplete.map_or(Ok(()), |ty| Err(self.error(span, format!("`{ty}` has no definition here"))))
    }

    /// The type that a `return` here gives. A block that has none yet takes the one offered.
    pub fn settle_result(&mut self, offered: Type<'a>, span: Span) -> Result<Type<'a>> {
        let Some(block) = self.blocks.last_mut() else {
            return Ok(self.function.map_or(Type::Void, |function| function.result));
        };
        let result = *block.result.get_or_insert(offered);
        self.check_result(result, span).map(|()| result)
    }

    fn symbol(&self, declaration: &FunctionDeclaration<'a>) -> &'a str {
        if !declaration.is_overloadable || declaration.attributes.is_kernel {
            return self.session.arena.alloc_str(&String::from_utf8_lossy(declaration.name.text));
        }
        let mut symbol = format!("{}(", declaration.name);
        for (number, parameter) in declaration.parameters.iter().enumerate() {
            let _ = write!(symbol, "{}{}", if number > 0 { ", " } else { "" }, parameter.variable.ty());
        }
        symbol.push(')');
        // Different structs may print alike.
        while self.overloads_of(declaration.name).any(|other| other.symbol == symbol) {
            symbol.push('\'');
        }
        self.session.arena.alloc_str(&symbol)
    }

    fn overloads_of(&self, name: &'a Word<'a>) -> impl Iterator<Item = &'a Function<'a>> + use<'a> {
        let last =
            if let Some(&Meaning::Function(last)) = self.linked.get(&(name as *const _)) { Some(last) } else { None };
        std::iter::successors(last, |function| function.previous)
    }

    /// Opens the scope of the body.
    pub fn begin_function(&mut self, declaration: &FunctionDeclaration<'a>) -> Result<()> {
        let function = self.declare_function(declaration)?;
        if function.body.get().is_some() {
            return Err(self.conflict(
                format!("`{}` is defined twice", function.name),
                declaration.span,
                function.span,
            ));
        }
        self.check_complete(function, declaration.span)?;
        if function.attributes.get().is_kernel {
            let kernel = self.describe_kernel(function, declaration);
            self.unit.kernels.push(kernel);
        }
        self.enter();
        declaration.parameters.iter().try_for_each(|parameter| self.bind_parameter(parameter.variable))?;
        self.function = Some(function);
        self.calls.clear();
        Ok(())
    }

    pub fn end_function(&mut self, parameters: &[Parameter<'a>], statements: &'a [Statement<'a>], label_count: u32) {
        let arena = self.session.arena;
        let parameters = arena.alloc_slice_fill_iter(parameters.iter().map(|parameter| parameter.variable));
        let body =
            arena.alloc(Body { parameters, statements, label_count, calls: arena.alloc_slice_copy(&self.calls) });
        self.leave(super::scope::FILE);
        if let Some(function) = self.function.take() {
            function.body.set(Some(body));
            self.unit.functions.push(function);
        }
    }

    /// Reports recursion, and calls of `static` functions that are never defined.
    pub(super) fn check_calls(&self) {
        let calls = |function: &Function<'a>| function.body.get().map_or(&[][..], |body| body.calls).iter();
        let mut is_finished: FxHashMap<*const Function<'a>, bool> = FxHashMap::default();
        for &root in &self.unit.functions {
            if is_finished.contains_key(&(root as *const _)) {
                continue;
            }
            is_finished.insert(root, false);
            let mut path = vec![(root, calls(root))];
            while let Some((caller, remaining)) = path.last_mut() {
                let Some(&(callee, span)) = remaining.next() else {
                    is_finished.insert(*caller, true);
                    path.pop();
                    continue;
                };
                match is_finished.get(&(callee as *const _)) {
                    Some(true) => {}
                    Some(false) => {
                        self.error(
                            span,
                            format!("this call of `{}` is recursive, which OpenCL C forbids", callee.name),
                        );
                    }
                    None => {
                        if callee.body.get().is_none()
                            && callee.linkage.get() == Linkage::Internal
                            && self.session.status().is_ok()
                        {
                            self.error(span, format!("`{}` is `static`, but is never defined", callee.name));
                        }
                        is_finished.insert(callee, false);
                        path.push((callee, calls(callee)));
                    }
                }
            }
        }
    }
}

impl<'a> KernelAttributes<'a> {
    fn or(self, other: KernelAttributes<'a>) -> KernelAttributes<'a> {
        KernelAttributes {
            is_kernel: self.is_kernel | other.is_kernel,
            group_size: self.group_size.or(other.group_size),
            group_size_hint: self.group_size_hint.or(other.group_size_hint),
            sub_group_size: self.sub_group_size.or(other.sub_group_size),
            type_hint: self.type_hint.or(other.type_hint),
        }
    }
}
