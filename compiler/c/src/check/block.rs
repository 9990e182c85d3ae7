//! Blocks. OpenCL C restricts them so that each use names one literal, known at compile time.
//!
//! So a block's value is just a struct of its captures, and that struct's type names a function which takes the struct
//! first. `^(int a) { return a + b; }` becomes `(struct captures){b}` and `int f(struct captures c, int a)`.

use std::cell::Cell;

use cranecl_ir::{self as ir, Kernel, Linkage, ParameterKind, Space};

use super::{Checker, Parameter};
use crate::session::Result;
use crate::source::Span;
use crate::tree::{Body, Callee, Duration, Form, Function, KernelAttributes, Operand, Part, Statement, Variable};
use crate::types::{Block, Field, Layout, Qualified, Qualifiers, Record, Type};

/// A literal whose body is being read.
pub struct OpenBlock<'a> {
    record: &'a Record<'a>,
    /// The parameter that holds the captures. Variables with lower numbers are outside the block.
    captures: &'a Variable<'a>,
    captured: Vec<(&'a Variable<'a>, Part<'a>)>,
    /// None until a `return` decides it.
    pub result: Option<Type<'a>>,
    outer_function: Option<&'a Function<'a>>,
    outer_calls: Vec<(&'a Function<'a>, Span)>,
}

impl<'a> Checker<'a> {
    /// The type that a declarator such as `int (^name)(int)` gives. An initialiser replaces it by its literal's.
    pub fn block_type(&self, result: Type<'a>, parameters: &[Parameter<'a>]) -> Type<'a> {
        let record = self.new_record();
        record.block.get_or_init(|| Block { result, parameters: self.parameter_types(parameters), function: None });
        Type::Record(record)
    }

    /// Comes before the literal's parameters are declared.
    pub fn begin_block(&mut self, span: Span) {
        let record = self.new_record();
        let declared = Type::Record(record).with(Qualifiers::default().in_space(Space::Private));
        let captures = self.new_variable(self.session.empty_word, declared, Duration::Automatic, span);
        // It stands in for the function, whose type is known only at the end.
        let outer_function = self.function.replace(self.invoke_function("", Type::Void, &[], span));
        let outer_calls = std::mem::take(&mut self.calls);
        self.blocks.push(OpenBlock {
            record,
            captures,
            captured: Vec::new(),
            result: None,
            outer_function,
            outer_calls,
        });
    }

    /// Must follow each [`Checker::begin_block`], also when the body is faulty.
    pub fn end_block(
        &mut self,
        body: Result<(&[Parameter<'a>], &'a [Statement<'a>])>,
        label_count: u32,
    ) -> Result<Operand<'a>> {
        let OpenBlock { record, captures, captured, result, outer_function, outer_calls } =
            self.blocks.pop().expect("a block is open");
        self.function = outer_function;
        let calls = std::mem::replace(&mut self.calls, outer_calls);
        let ((parameters, statements), arena, span) = (body?, self.session.arena, captures.span);

        let parts = arena.alloc_slice_fill_iter(captured.iter().map(|capture| capture.1));
        let field =
            |part: &Part<'a>| Field { name: None, declared: part.value.ty.unqualified(), offset: part.offset, span };
        let align = parts.iter().map(|part| part.value.ty.align()).fold(8, u32::max);
        let size = end_of(&captured).max(1).next_multiple_of(align.into());
        let depth = parts.iter().map(|part| part.value.ty.depth()).max().unwrap_or(0) + 1;
        self.session.check_nesting(depth, span)?;
        self.check_size(size, span)?;
        record.layout.get_or_init(|| Layout {
            fields: arena.alloc_slice_fill_iter(parts.iter().map(field)),
            size,
            align,
            depth,
        });

        let variables: Vec<_> = [captures].into_iter().chain(parameters.iter().map(|it| it.variable)).collect();
        let types = arena.alloc_slice_fill_iter(variables.iter().map(|variable| variable.ty()));
        let symbol = format!("{}{:x}_{}", Kernel::BLOCK_PREFIX, self.session.fingerprint(), captures.number);
        let result = result.unwrap_or(Type::Void);
        let function = self.invoke_function(arena.alloc_str(&symbol), result, types, span);
        self.check_complete(function, span)?;
        let (parameters, calls) = (arena.alloc_slice_copy(&variables), arena.alloc_slice_copy(&calls));
        function.body.set(Some(arena.alloc(Body { parameters, statements, label_count, calls })));
        self.unit.functions.push(function);
        record.block.get_or_init(|| Block { result, parameters: &types[1..], function: Some(function) });

        let space = if parts.is_empty() { Space::Constant } else { Space::Private };
        let qualifiers = Qualifiers { is_const: true, ..Qualifiers::default() }.in_space(space);
        self.compound_literal(Type::Record(record).with(qualifiers), parts, span)
    }

    /// A variable as the code within that many open blocks sees it.
    pub(super) fn reach(&mut self, variable: &'a Variable<'a>, depth: usize, span: Span) -> Result<Operand<'a>> {
        let is_outside = depth > 0 && variable.number < self.blocks[depth - 1].captures.number;
        if !is_outside || variable.duration.get() != Duration::Automatic {
            return self.designate(variable, span);
        }
        let known = self.blocks[depth - 1].captured.iter().find(|capture| std::ptr::eq(capture.0, variable));
        let offset = match known {
            Some(capture) => capture.1.offset,
            None if !variable.ty().is_complete() => {
                return Err(self.error(span, format!("`{}` cannot be captured in its own initialiser", variable.name)));
            }
            None => {
                let value = self.reach(variable, depth - 1, span)?;
                let captured = &mut self.blocks[depth - 1].captured;
                let offset = end_of(captured).next_multiple_of(value.ty.align().into());
                captured.push((variable, Part { offset, value }));
                offset
            }
        };
        let member = Form::Member(self.designate(self.blocks[depth - 1].captures, span)?, offset);
        let qualifiers = Qualifiers { is_const: true, ..variable.qualifiers() };
        self.make_place(member, variable.ty().with(qualifiers), true, span)
    }

    /// What a variable of a declared block type becomes, given its initialiser.
    pub fn block_variable_type(&self, declared: Qualified<'a>, value: Operand<'a>) -> Result<Qualified<'a>> {
        match (declared.ty.block(), value.ty.block()) {
            (Some(wanted), Some(given)) if (wanted.result, wanted.parameters) == (given.result, given.parameters) => {
                Ok(value.ty.with(Qualifiers { is_const: true, ..declared.qualifiers }))
            }
            _ => Err(self.error(value.span, format!("cannot convert `{}` to `{}`", value.ty, declared.ty))),
        }
    }

    pub fn call_block(&mut self, block: Operand<'a>, arguments: &[Operand<'a>], span: Span) -> Result<Operand<'a>> {
        let function = self.function_of(block)?;
        if arguments.len() + 1 != function.parameters.len() {
            return Err(self.error(span, format!("`{}` cannot be called with {} arguments", block.ty, arguments.len())));
        }
        let given = [&block].into_iter().chain(arguments).zip(function.parameters);
        let arguments: Vec<_> = given.map(|(argument, &ty)| self.assigned(argument, ty)).collect::<Result<_>>()?;
        self.calls.push((function, span));
        self.make_call(Callee::Function(function), &arguments, function.result, span)
    }

    /// Makes a block launchable. Gives its kernel's name, and the number of its local pointers.
    pub(super) fn block_kernel(&mut self, block: Operand<'a>) -> Result<(Operand<'a>, usize)> {
        let function = self.function_of(block)?;
        let pointers = &function.parameters[1..];
        let is_local = |ty: &Type<'a>| matches!(ty, Type::Pointer(to) if to.qualifiers.space() == Space::Local);
        if function.result != Type::Void || !pointers.iter().all(is_local) || block.ty.size() > u32::MAX.into() {
            return Err(self.error(block.span, "an enqueued block must return `void` and take only `local void *`"));
        }
        if !function.attributes.replace(KernelAttributes { is_kernel: true, ..Default::default() }).is_kernel {
            let captures = ParameterKind::Aggregate { size: block.ty.size() as u32, align: block.ty.align() };
            let uniform = self.session.options.uniform_groups;
            self.unit.kernels.push(ir::Kernel::of_block(function.symbol.into(), captures, pointers.len(), uniform));
        }
        let name = self.string(function.symbol.as_bytes(), block.span)?;
        Ok((name, pointers.len()))
    }

    fn function_of(&self, block: Operand<'a>) -> Result<&'a Function<'a>> {
        let function = block.ty.block().and_then(|block| block.function);
        function.ok_or_else(|| self.error(block.span, format!("expected a block, but this is `{}`", block.ty)))
    }

    pub(super) fn new_record(&self) -> &'a Record<'a> {
        self.session.arena.alloc(Record::default())
    }

    fn invoke_function(
        &self,
        symbol: &'a str,
        result: Type<'a>,
        parameters: &'a [Type<'a>],
        span: Span,
    ) -> &'a Function<'a> {
        self.session.arena.alloc(Function {
            name: self.session.word(b"block"),
            symbol,
            span,
            result,
            parameters,
            is_overloadable: false,
            linkage: Cell::new(Linkage::Shared),
            attributes: Cell::default(),
            body: Cell::new(None),
            previous: None,
        })
    }
}

fn end_of(captured: &[(&Variable<'_>, Part<'_>)]) -> u64 {
    captured.last().map_or(0, |(_, last)| last.offset + last.value.ty.size())
}
