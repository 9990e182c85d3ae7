//! `OpenCL.std`, and the core instructions that are library functions too.

use cranecl_builtins::printf;
use cranecl_ir::{self as ir, Callee, Cast};
use spirv::{Op, OpenclStd100Op};

use super::arithmetic::rounding_suffix;
use super::library::{Sign, element};
use super::{Operand, Step, Translator, Values};
use crate::Result;
use crate::binary::Instruction;
use crate::types::{Kind, Type};

impl<'a> Translator<'a> {
    pub(super) fn extended(&mut self, Step { ty, operands, .. }: &mut Step<'a>) -> Result<Option<Values>> {
        let (name, sign) = match operands.op {
            Op::ExtInst => {
                let [set, number] = operands.take()?;
                if !*self.known.instruction_sets.get(&set).ok_or("the instruction set is not imported")? {
                    return Ok(Some(Values::new()));
                }
                let function = OpenclStd100Op::from_u32(number).ok_or("`OpenCL.std` has no such instruction")?;
                return self.standard(&format!("{function:?}"), operands, ty).map(Some);
            }
            Op::FRem => ("fmod", Sign::Signed),
            Op::IsNan => ("isnan", Sign::Signed),
            Op::IsInf => ("isinf", Sign::Signed),
            Op::IsFinite => ("isfinite", Sign::Signed),
            Op::IsNormal => ("isnormal", Sign::Signed),
            Op::SignBitSet => ("signbit", Sign::Signed),
            Op::BitReverse => ("bit_reverse", Sign::Signed),
            Op::BitFieldInsert => ("bitfield_insert", Sign::Signed),
            Op::BitFieldSExtract => ("bitfield_extract_signed", Sign::Signed),
            Op::BitFieldUExtract => ("bitfield_extract_unsigned", Sign::Unsigned),
            Op::Dot => ("dot", Sign::Signed),
            Op::SDot | Op::SDotAccSat => return self.integer_dot(operands, Sign::Signed, ty).map(Some),
            Op::UDot | Op::UDotAccSat => return self.integer_dot(operands, Sign::Unsigned, ty).map(Some),
            Op::SUDot | Op::SUDotAccSat => return self.integer_dot(operands, Sign::Mixed, ty).map(Some),
            Op::ReadClockKHR => {
                let time = self.push(ir::Op::Clock, ir::Type::I64);
                let shape = Some((ty.register(), ty.count as usize)).filter(|shape| shape.0.is_int() && ty.size == 8);
                return Ok(Some(self.reinterpret(&[time], shape.ok_or("a clock has 64 bits")?)));
            }
            _ => return Ok(None),
        };
        let arguments = self.rest(operands)?;
        self.call_with(name, &arguments, sign, ty).map(Some)
    }

    fn standard(&mut self, function: &str, operands: &mut Instruction<'_>, result: &Type) -> Result<Values> {
        if function.starts_with("vload") || function.starts_with("vstore") {
            return self.vector_access(function, operands, result);
        }
        let arguments = self.rest(operands)?;
        let (name, sign) = match function.split_once('_') {
            _ if function == "printf" => return self.printf(&arguments),
            _ if function == "fclamp" => ("clamp", Sign::Signed),
            Some(("s", name)) => (name, Sign::Signed),
            Some(("u", name)) => (name, Sign::Unsigned),
            Some((name, "common")) => (&name[1..], Sign::Signed),
            _ => (function, Sign::Signed),
        };
        self.call_with(name, &arguments, sign, result)
    }

    /// The last operands are literals: a load's width, or a store's rounding.
    fn vector_access(&mut self, function: &str, operands: &mut Instruction<'_>, result: &Type) -> Result<Values> {
        let is_store = function.starts_with("vstore");
        let arguments: Vec<_> = (0..2 + usize::from(is_store)).map(|_| self.next(operands)).collect::<Result<_>>()?;
        let width = if is_store { arguments[0].ty.count } else { result.count };
        let width = if width > 1 { width.to_string() } else { String::new() };
        let rounding = rounding_suffix(operands.optional().filter(|_| function.ends_with("_r")))?;
        let stem = function.trim_end_matches("_r").trim_end_matches('n');
        self.call_with(&format!("{stem}{width}{rounding}"), &arguments, Sign::Signed, result)
    }

    fn integer_dot(&mut self, operands: &mut Instruction<'_>, sign: Sign, result: &Type) -> Result<Values> {
        let accumulates = matches!(operands.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
        let mut arguments: Vec<_> =
            (0..2 + usize::from(accumulates)).map(|_| self.next(operands)).collect::<Result<_>>()?;
        for packed in arguments[..2].iter_mut().filter(|argument| matches!(argument.ty.kind, Kind::Int(ir::Type::I32)))
        {
            let bytes = Type::new(Kind::Vector(Type::new(Kind::Int(ir::Type::I8), false).into(), 4), false);
            *packed = Operand::new(bytes.into(), self.reinterpret::<Values>(&packed.values, (ir::Type::I8, 4)));
        }
        let sum = self.call_raw(if accumulates { "dot_acc_sat" } else { "dot" }, &arguments, sign)?;
        Ok(sum.into_iter().map(|sum| self.resize(sum, result.register(), sign != Sign::Unsigned)).collect())
    }

    fn printf(&mut self, arguments: &[Operand]) -> Result<Values> {
        let (format, arguments) =
            arguments.split_first().filter(|it| it.0.ty.register() == ir::Type::PTR).ok_or("expected a format")?;
        let mut words = Vec::new();
        for Operand { ty, values, .. } in arguments {
            let header = match element(ty, true) {
                Some(element) => printf::header(element, values.len() as u8),
                None if ty.register() == ir::Type::PTR => printf::POINTER_HEADER,
                None => return Err("`printf` takes numbers and pointers".into()),
            };
            words.push(self.long(header as i64));
            for &value in values {
                let is_half = ty.is_float() && ty.register() == ir::Type::I16;
                let value = if is_half { self.cast(Cast::HalfToFloat, value, ir::Type::F32) } else { value };
                let is_float = ty.is_float();
                words.push(if is_float {
                    self.cast(Cast::FloatResize, value, ir::Type::F64)
                } else {
                    self.resize(value, ir::Type::I64, true)
                });
            }
        }
        let (list, count) = (self.list(&words), self.constant(ir::Type::I32, words.len() as u64));
        let callee = Callee::Symbol(self.symbol(printf::SYMBOL));
        Ok(self.call(callee, vec![format.values[0], list, count], &[ir::Type::I32]).into())
    }
}
