//! Calls of the program's functions, of the library and of intrinsics.

use cranecl_builtins::{Element, Intrinsic, Overload, printf};
use cranecl_ir::{self as ir, Op, Space, Value};
use smallvec::{SmallVec, smallvec};

use super::place::Memory;
use super::{Lowering, Values, registers, representation};
use crate::tree::{Call, Callee, Operand};
use crate::types::{Qualified, Scalar, Type};

impl<'a> Lowering<'a, '_, '_> {
    /// `aggregate` is where a struct or a union is to be returned.
    pub(super) fn call(&mut self, call: &Call<'a>, ty: Type<'a>, aggregate: Option<Value>) -> Values {
        let given = call.arguments;
        let arguments: SmallVec<[Values; 4]> = given.iter().map(|argument| self.argument(argument)).collect();
        let flattened = || aggregate.into_iter().chain(arguments.iter().flatten().copied()).collect::<Vec<Value>>();
        let target = |at: usize| Memory::at(arguments[at][0], pointee(given[at]).qualifiers.space());
        match call.callee {
            Callee::Function(function) => {
                self.reach.function(function);
                self.call_symbol(function.symbol, flattened(), ty)
            }
            Callee::Library(overload) if overload.is_lanewise => self.call_lanewise(overload, given, &arguments, ty),
            Callee::Library(overload) => self.call_symbol(self.library_symbol(overload), flattened(), ty),
            Callee::Intrinsic(intrinsic) => self.intrinsic(intrinsic, given, &flattened(), ty),
            Callee::Printf => self.printf(given, &arguments),
            Callee::CopyBytes { may_overlap } => {
                self.copy_bytes([target(0), target(1)], pointee(given[0]).ty, arguments[2][0], may_overlap);
                arguments[0].clone()
            }
            Callee::SetBytes => {
                self.set_bytes(target(0), pointee(given[0]).ty, arguments[1][0], arguments[2][0]);
                arguments[0].clone()
            }
        }
    }

    fn argument(&mut self, argument: Operand<'a>) -> Values {
        if !argument.ty.is_aggregate() {
            return self.values(argument);
        }
        let memory = self.detached(argument);
        smallvec![self.address(memory)]
    }

    fn library_symbol(&self, overload: &Overload) -> &'static str {
        overload.relaxed_symbol.filter(|_| self.prefers_relaxed_math).unwrap_or(overload.symbol)
    }

    fn call_symbol(&mut self, name: &str, arguments: Vec<Value>, result: Type<'a>) -> Values {
        let callee = ir::Callee::Symbol(self.builder.symbol(name));
        let results: SmallVec<[ir::Type; 16]> = registers(result).collect();
        self.builder.call(callee, arguments, &results).into()
    }

    fn call_lanewise(
        &mut self,
        overload: &Overload,
        given: &[Operand<'a>],
        arguments: &[Values],
        result: Type<'a>,
    ) -> Values {
        let callee = ir::Callee::Symbol(self.builder.symbol(self.library_symbol(overload)));
        let (register, lanes) = representation(result);
        let call = |lane: usize| {
            let component = |(argument, values): (&Operand<'a>, &Values)| match pointee(argument).ty {
                Type::Vector(element, _) => {
                    self.address(Memory::at(values[0], Space::Generic).plus(lane as u64 * u64::from(element.bytes())))
                }
                _ => values[lane % values.len()],
            };
            let components = given.iter().zip(arguments).map(component).collect();
            self.builder.call(callee, components, &[register])[0]
        };
        (0..lanes).map(call).collect()
    }

    fn printf(&mut self, given: &[Operand<'a>], arguments: &[Values]) -> Values {
        let mut words = Vec::new();
        for (argument, values) in given.iter().zip(arguments).skip(1) {
            let from = argument.element();
            let element = Element::ALL.into_iter().find(|element| element.name() == from.name());
            let header = argument.ty.shape().zip(element).map(|((_, lanes), element)| printf::header(element, lanes));
            words.push(self.long(header.unwrap_or(printf::POINTER_HEADER) as i64));
            let to = if from.is_float() { Scalar::Double } else { Scalar::ULong };
            words.extend(values.iter().map(|&value| self.convert_scalar(value, from, to)));
        }
        let list = self.slot(8 * words.len() as u64, 8);
        words.iter().zip(0..).for_each(|(&word, number)| self.store(list.plus(8 * number), word));
        let count = self.builder.constant(ir::Type::I32, words.len() as u64);
        self.call_symbol(printf::SYMBOL, vec![arguments[0][0], list.base, count], Type::INT)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, given: &[Operand<'a>], values: &[Value], ty: Type<'a>) -> Values {
        let element = ty.shape().map_or(Scalar::ULong, |shape| shape.0);
        let space = || pointee(given[0]).qualifiers.space();
        let op = match intrinsic {
            Intrinsic::Unary(op) => Op::Unary(op, values[0]),
            Intrinsic::Binary { signed, unsigned, float } => {
                let op =
                    float.filter(|_| element.is_float()).unwrap_or(if element.is_signed() { signed } else { unsigned });
                Op::Binary(op, values[0], values[1])
            }
            Intrinsic::MulAdd(fusion) => Op::MulAdd(fusion, values[0], values[1], values[2]),
            Intrinsic::Select => Op::Select(values[0], values[1], values[2]),
            Intrinsic::DimensionQuery(query) => {
                Op::Query(Intrinsic::query(query, given[0].integer().unwrap_or(0) as u8))
            }
            Intrinsic::Query(query) => Op::Query(query),
            Intrinsic::Atomic { signed, unsigned } => {
                let update = if element.is_signed() { signed } else { unsigned };
                Op::Atomic { update, address: values[0], value: values[1], space: space() }
            }
            Intrinsic::CompareExchange => {
                Op::CompareExchange { address: values[0], expected: values[1], desired: values[2], space: space() }
            }
            Intrinsic::Prefetch => Op::Prefetch(values[0]),
            Intrinsic::Nullary(op) => op,
            Intrinsic::Ballot => Op::Ballot(values[0]),
            Intrinsic::Exchange => Op::Exchange(values[0], values[1]),
        };
        let (register, count) = representation(ty);
        smallvec![self.builder.push(op, register); count]
    }
}

/// `void` unless the operand is a pointer.
fn pointee<'a>(operand: Operand<'a>) -> Qualified<'a> {
    if let Type::Pointer(pointee) = operand.ty { *pointee } else { Type::Void.unqualified() }
}
