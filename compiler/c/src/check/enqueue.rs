//! The functions of device-side enqueue and of pipes. Their types are beyond the library's notation, so they are checked
//! here and become calls of the library's helpers.

use cranecl_ir::Space;

use super::Checker;
use crate::session::Result;
use crate::source::Span;
use crate::token::Token;
use crate::tree::{Form, Operand, Part, Relation};
use crate::types::{Field, Handle, Layout, Qualifiers, Scalar, Type};

/// Each function's name, a letter for each parameter (see [`Checker::device_argument`]), its helper and its result.
/// A name may have several forms, which differ in their number of parameters.
const FUNCTIONS: &[(&str, &str, &str, Option<Handle>)] = &[
    ("read_pipe", "Rp", "__read_pipe", None),
    ("read_pipe", "Rrup", "__read_reserved_pipe", None),
    ("write_pipe", "Wp", "__write_pipe", None),
    ("write_pipe", "Wrup", "__write_reserved_pipe", None),
    ("reserve_read_pipe", "Ru", "__reserve_pipe", Some(Handle::Reservation)),
    ("reserve_write_pipe", "Wu", "__reserve_pipe", Some(Handle::Reservation)),
    ("work_group_reserve_read_pipe", "Ru", "__work_group_reserve_pipe", Some(Handle::Reservation)),
    ("work_group_reserve_write_pipe", "Wu", "__work_group_reserve_pipe", Some(Handle::Reservation)),
    ("sub_group_reserve_read_pipe", "Ru", "__sub_group_reserve_pipe", Some(Handle::Reservation)),
    ("sub_group_reserve_write_pipe", "Wu", "__sub_group_reserve_pipe", Some(Handle::Reservation)),
    ("commit_read_pipe", "Rr", "__commit_pipe", None),
    ("commit_write_pipe", "Wr", "__commit_pipe", None),
    ("work_group_commit_read_pipe", "Rr", "__commit_pipe", None),
    ("work_group_commit_write_pipe", "Wr", "__commit_pipe", None),
    ("sub_group_commit_read_pipe", "Rr", "__commit_pipe", None),
    ("sub_group_commit_write_pipe", "Wr", "__commit_pipe", None),
    ("is_valid_reserve_id", "r", "", None),
    ("get_pipe_num_packets", "P", "__get_pipe_num_packets", None),
    ("get_pipe_max_packets", "P", "__get_pipe_max_packets", None),
    ("enqueue_kernel", "", "__enqueue_kernel", None),
    ("enqueue_marker", "quEE", "__enqueue_marker", None),
    ("get_default_queue", "", "__get_default_queue", Some(Handle::Queue)),
    ("create_user_event", "", "__create_user_event", Some(Handle::Event)),
    ("retain_event", "e", "__retain_event", None),
    ("release_event", "e", "__release_event", None),
    ("is_valid_event", "e", "__is_valid_event", None),
    ("set_user_event_status", "eu", "__set_user_event_status", None),
    ("capture_event_profiling_info", "e_u", "__capture_event_profiling_info", None),
    ("get_kernel_work_group_size", "b", "__get_kernel_work_group_size", None),
    ("get_kernel_preferred_work_group_size_multiple", "b", "__get_kernel_preferred_work_group_size_multiple", None),
    ("get_kernel_max_sub_group_size_for_ndrange", "nb", "__get_kernel_max_sub_group_size_for_ndrange", None),
    ("get_kernel_sub_group_count_for_ndrange", "nb", "__get_kernel_sub_group_count_for_ndrange", None),
    ("ndrange_1D", "", "", None),
    ("ndrange_2D", "", "", None),
    ("ndrange_3D", "", "", None),
];

pub(super) fn is_device_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|function| function.0 == name)
}

impl<'a> Checker<'a> {
    pub(super) fn call_device_function(&mut self, name: Token<'a>, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        match name.word.text {
            b"enqueue_kernel" => return self.enqueue_kernel(name, arguments),
            [b'n', b'd', .., dimensions, b'D'] => return self.ndrange(name, dimensions - b'0', arguments),
            _ => {}
        }
        let mut forms = FUNCTIONS.iter().filter(|function| function.0 == name.word.as_str());
        let form = forms.clone().find(|form| form.1.len() == arguments.len()).or(forms.next());
        let &(_, letters, helper, result) = form.expect("the name is in the table");
        self.check_count(name, letters.len(), arguments)?;
        let mut passed = self.device_arguments(letters, arguments)?;
        if helper.is_empty() {
            let invalid = self.integer(Scalar::ULong, -1, name.span);
            return self.make(Form::Compare(Relation::NotEqual, passed[0], invalid), Type::BOOL, name.span);
        }
        let value = self.call_library(name, helper, &mut passed)?;
        result.map_or(Ok(value), |handle| self.make(Form::Reinterpret(value), Type::Handle(handle), name.span))
    }

    /// `ndrange_t`, laid out as [`cranecl_builtins::enqueue::Range`].
    pub(super) fn ndrange_type(&self) -> Type<'a> {
        *self.ndrange.get_or_init(|| {
            let span = Span::default();
            let sizes = self.array_of(Type::SIZE, Some(3), span).expect("the array is small");
            let members = [
                (&b"workDimension"[..], Type::Scalar(Scalar::UInt), 0),
                (b"globalWorkOffset", sizes, 8),
                (b"globalWorkSize", sizes, 32),
                (b"localWorkSize", sizes, 56),
            ];
            let field = |(name, ty, offset): (_, Type<'a>, _)| Field {
                name: Some(self.session.word(name)),
                declared: ty.unqualified(),
                offset,
                span,
            };
            let record = self.new_record();
            record.alias.get_or_init(|| self.session.word(b"ndrange_t"));
            record.layout.get_or_init(|| Layout {
                fields: self.session.arena.alloc(members.map(field)),
                size: 80,
                align: 8,
                depth: 2,
            });
            Type::Record(record)
        })
    }

    fn ndrange(&mut self, name: Token<'a>, dimensions: u8, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        self.check_count(name, arguments.len().clamp(1, 3), arguments)?;
        let (ty, span) = (self.ndrange_type(), name.span);
        let mut parts = vec![Part { offset: 0, value: self.integer(Scalar::UInt, dimensions.into(), span) }];
        for (argument, offset) in arguments.iter().zip((if arguments.len() == 3 { 8 } else { 32 }..).step_by(24)) {
            if dimensions == 1 {
                parts.push(Part { offset, value: self.assigned(argument, Type::SIZE)? });
                continue;
            }
            let (mut list, again) = self.remembered(argument)?;
            for axis in 0..dimensions {
                let size = self.subscript(list, self.integer(Scalar::Int, axis.into(), span), argument.span)?;
                parts.push(Part { offset: offset + 8 * u64::from(axis), value: self.assigned(size, Type::SIZE)? });
                list = again;
            }
        }
        self.compound_literal(ty.unqualified(), self.session.arena.alloc_slice_copy(&parts), span)
    }

    /// `(queue, flags, range, [count, waits, event,] block, sizes...)`
    fn enqueue_kernel(&mut self, name: Token<'a>, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        let has_events = arguments.get(3).is_some_and(|fourth| fourth.ty.block().is_none());
        let (letters, span) = (if has_events { "q_nuEE" } else { "q_n" }, name.span);
        let Some((&block, sizes)) = arguments.get(letters.len()..).and_then(<[_]>::split_first) else {
            return Err(self
                .error(span, format!("{name} takes a queue, flags, a range, perhaps three for events, and a block")));
        };
        let mut passed = self.device_arguments(letters, arguments)?;
        passed.resize(5, self.integer(Scalar::Int, 0, span));
        let (kernel, pointers) = self.block_kernel(block)?;
        if pointers != sizes.len() {
            return Err(
                self.error(span, format!("the block has {pointers} parameters, but {} sizes are given", sizes.len()))
            );
        }
        let part = |(size, offset): (&Operand<'a>, u64)| {
            Ok(Part { offset, value: self.assigned(self.integer_value(size)?, Type::SIZE)? })
        };
        let parts: Vec<_> = sizes.iter().zip((0..).step_by(8)).map(part).collect::<Result<_>>()?;
        let list = self.array_of(Type::SIZE, Some(pointers as u64), span)?.unqualified();
        let list = self.compound_literal(list, self.session.arena.alloc_slice_copy(&parts), span)?;
        let list = if pointers == 0 { self.integer(Scalar::Int, 0, span) } else { self.value(list)? };
        passed.extend([
            self.value(kernel)?,
            self.address_of_copy(block)?,
            self.integer(Scalar::UInt, pointers as i128, span),
            list,
        ]);
        self.call_library(name, "__enqueue_kernel", &mut passed)
    }

    fn device_arguments(&mut self, letters: &str, arguments: &[Operand<'a>]) -> Result<Vec<Operand<'a>>> {
        let mut passed = Vec::new();
        for (letter, argument) in letters.chars().zip(arguments) {
            self.device_argument(letter, argument, arguments[0].ty, &mut passed)?;
        }
        Ok(passed)
    }

    /// `first` is the type of the call's first argument.
    fn device_argument(
        &mut self,
        letter: char,
        argument: Operand<'a>,
        first: Type<'a>,
        passed: &mut Vec<Operand<'a>>,
    ) -> Result<()> {
        let (span, constant) = (argument.span, Qualifiers { is_const: true, ..Qualifiers::default() });
        let wrong = |wanted: &str| Err(self.error(span, format!("expected {wanted}, but this is `{}`", argument.ty)));
        let untyped = |pointer| self.cast(pointer, self.pointer_to(Type::Void.unqualified()), span);
        let handle =
            |handle| self.make(Form::Reinterpret(self.assigned(argument, Type::Handle(handle))?), Type::SIZE, span);
        let value = match (letter, argument.ty, first) {
            ('R', Type::Pipe(_, false), _) | ('W', Type::Pipe(_, true), _) | ('P', Type::Pipe(..), _) => {
                let end = self.pointer_to(Type::Void.with(Qualifiers::default().in_space(Space::Global)));
                self.make(Form::Reinterpret(argument), end, span)?
            }
            ('R', ..) => return wrong("a `read_only` pipe"),
            ('W', ..) => return wrong("a `write_only` pipe"),
            ('P', ..) => return wrong("a pipe"),
            ('p', Type::Pointer(to), Type::Pipe(packet, _)) if to.ty == packet.ty => {
                let size = |bytes: u64| self.integer(Scalar::UInt, bytes.into(), span);
                passed.extend([untyped(argument)?, size(packet.ty.size())]);
                size(packet.align().into())
            }
            ('p', ..) => return wrong("a pointer to the pipe's packet type"),
            ('r', ..) => handle(Handle::Reservation)?,
            ('q', ..) => handle(Handle::Queue)?,
            ('e', ..) => handle(Handle::Event)?,
            ('E', ..) => {
                untyped(self.assigned(argument, self.pointer_to(Type::Handle(Handle::Event).with(constant)))?)?
            }
            ('n', ..) => self.address_of_copy(self.assigned(argument, self.ndrange_type())?)?,
            ('b', ..) => self.block_kernel(argument).and_then(|(name, _)| self.value(name))?,
            // Flags and names that make no difference here.
            ('_', ..) => return self.integer_value(argument).map(drop),
            _ => argument,
        };
        passed.push(value);
        Ok(())
    }

    fn address_of_copy(&mut self, value: Operand<'a>) -> Result<Operand<'a>> {
        let (copy, _) = self.remembered(value)?;
        self.take_address(copy, Type::Void.unqualified(), value.span)
    }
}
