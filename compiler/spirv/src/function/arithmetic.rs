//! Operators, comparisons and conversions.

use cranecl_ir::{self as ir, Binary, Cast, Compare, Unary, Value};
use spirv::Op;

use super::library::{Sign, element};
use super::{Step, Translator, Values};
use crate::Result;

/// What an instruction does to each component. The flags swap a comparison's operands and negate its result.
#[derive(Clone, Copy)]
enum Operation {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare, bool, bool),
    /// The remainder with the divisor's sign.
    SignedModulo,
    /// Also of two NaNs, if negated.
    LessOrGreater(bool),
}

fn operation(op: Op) -> Option<Operation> {
    use {Binary::*, Compare::*};
    let (binary, compare) = (Operation::Binary, Operation::Compare);
    Some(match op {
        Op::SNegate => Operation::Unary(Unary::Neg),
        Op::FNegate => Operation::Unary(Unary::FNeg),
        Op::Not | Op::LogicalNot => Operation::Unary(Unary::Not),
        Op::BitCount => Operation::Unary(Unary::PopCount),
        Op::IAdd => binary(Add),
        Op::ISub => binary(Sub),
        Op::IMul => binary(Mul),
        Op::SDiv => binary(SDiv),
        Op::UDiv => binary(UDiv),
        Op::SRem => binary(SRem),
        Op::UMod => binary(URem),
        Op::SMod => Operation::SignedModulo,
        Op::FAdd => binary(FAdd),
        Op::FSub => binary(FSub),
        Op::FMul | Op::VectorTimesScalar => binary(FMul),
        Op::FDiv => binary(FDiv),
        Op::ShiftLeftLogical => binary(Shl),
        Op::ShiftRightLogical => binary(UShr),
        Op::ShiftRightArithmetic => binary(SShr),
        Op::BitwiseAnd | Op::LogicalAnd => binary(And),
        Op::BitwiseOr | Op::LogicalOr => binary(Or),
        Op::BitwiseXor => binary(Xor),
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => compare(Eq, false, false),
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => compare(Ne, false, false),
        Op::SLessThan | Op::SGreaterThan => compare(SLt, op == Op::SGreaterThan, false),
        Op::ULessThan | Op::UGreaterThan => compare(ULt, op == Op::UGreaterThan, false),
        Op::SLessThanEqual | Op::SGreaterThanEqual => compare(SLe, op == Op::SGreaterThanEqual, false),
        Op::ULessThanEqual | Op::UGreaterThanEqual => compare(ULe, op == Op::UGreaterThanEqual, false),
        Op::FOrdEqual => compare(FEq, false, false),
        Op::FUnordNotEqual => compare(FNe, false, false),
        Op::FOrdNotEqual | Op::LessOrGreater | Op::FUnordEqual => Operation::LessOrGreater(op == Op::FUnordEqual),
        Op::FOrdLessThan | Op::FOrdGreaterThan => compare(FLt, op == Op::FOrdGreaterThan, false),
        Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual => compare(FLe, op == Op::FOrdGreaterThanEqual, false),
        Op::FUnordLessThan | Op::FUnordGreaterThan => compare(FLe, op == Op::FUnordLessThan, true),
        Op::FUnordLessThanEqual | Op::FUnordGreaterThanEqual => compare(FLt, op == Op::FUnordLessThanEqual, true),
        Op::Ordered | Op::Unordered => compare(FUnordered, false, op == Op::Ordered),
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn arithmetic(&mut self, step: &mut Step<'a>) -> Result<Option<Values>> {
        let (op, register) = (step.operands.op, step.ty.register());
        if let Some(operation) = operation(op) {
            let left = self.next(&mut step.operands)?;
            let right = if let Operation::Unary(_) = operation { left.clone() } else { self.next(&mut step.operands)? };
            let is_half = left.ty.is_float() && left.ty.register() == ir::Type::I16;
            let pairs = left.values.iter().zip(right.values.iter().cycle());
            return Ok(Some(pairs.map(|(&a, &b)| self.operate(operation, [a, b], is_half, register)).collect()));
        }
        Ok(Some(match op {
            Op::Select => {
                let [condition, then, otherwise] = self.exactly(&mut step.operands)?;
                let arms = then.values.into_iter().zip(otherwise.values).zip(condition.values.iter().cycle());
                arms.map(|((a, b), &condition)| self.select(condition, a, b)).collect()
            }
            Op::Any | Op::All => {
                let join = if op == Op::Any { Binary::Or } else { Binary::And };
                self.next(&mut step.operands)?
                    .values
                    .into_iter()
                    .reduce(|a, b| self.binary(join, a, b))
                    .into_iter()
                    .collect()
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let [left, right] = self.exactly(&mut step.operands)?;
                let halves = left.values.into_iter().zip(right.values).map(|(a, b)| self.with_high_half(op, a, b));
                let (low, high): (Values, Values) = halves.unzip();
                low.into_iter().chain(high).collect()
            }
            Op::FMod => {
                let operands = self.exactly::<2>(&mut step.operands)?;
                let rest = self.call_with("fmod", &operands, Sign::Signed, &step.ty)?;
                self.follow_sign(rest, &operands[1].values)
            }
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                let source = self.next(&mut step.operands)?;
                let has_bits = |register: ir::Type| register.bytes() > 0;
                if source.ty.size != step.ty.size || !has_bits(register) || !has_bits(source.ty.register()) {
                    return Err("the sizes differ".into());
                }
                self.reinterpret(&source.values, (register, step.ty.count as usize))
            }
            Op::ConvertPtrToU => {
                let pointers = self.next(&mut step.operands)?;
                if pointers.ty.register() != ir::Type::PTR || pointers.values.len() as u64 != step.ty.count {
                    return Err("expected a pointer for each integer".into());
                }
                let integer = |&pointer| {
                    let address = self.cast(Cast::Bits, pointer, ir::Type::I64);
                    self.resize(address, register, false)
                };
                pointers.values.iter().map(integer).collect()
            }
            Op::ConvertUToPtr => {
                let address = self.index(&mut step.operands, false)?;
                Values::from_elem(self.cast(Cast::Bits, address, ir::Type::PTR), 1)
            }
            Op::SConvert | Op::ConvertSToF | Op::ConvertFToS | Op::FConvert => self.convert(step, [Sign::Signed; 2])?,
            Op::UConvert | Op::ConvertUToF | Op::ConvertFToU => self.convert(step, [Sign::Unsigned; 2])?,
            Op::SatConvertSToU => self.convert(step, [Sign::Signed, Sign::Unsigned])?,
            Op::SatConvertUToS => self.convert(step, [Sign::Unsigned, Sign::Signed])?,
            _ => return Ok(None),
        }))
    }

    fn operate(&mut self, operation: Operation, operands: [Value; 2], is_half: bool, result: ir::Type) -> Value {
        let [a, b] =
            if is_half { operands.map(|it| self.cast(Cast::HalfToFloat, it, ir::Type::F32)) } else { operands };
        let (value, is_negated) = match operation {
            Operation::Unary(Unary::FNeg) if is_half => return self.with_constant(Binary::Xor, operands[0], 0x8000),
            Operation::Unary(op) => {
                let value = self.unary(op, a);
                (self.resize(value, result, false), false)
            }
            Operation::Binary(op) => {
                // A shift's count may have another width.
                let b = self.resize(b, self.ty(a), false);
                (self.binary(op, a, b), false)
            }
            Operation::Compare(op, true, is_negated) => (self.test(op, b, a), is_negated),
            Operation::Compare(op, false, is_negated) => (self.test(op, a, b), is_negated),
            Operation::LessOrGreater(is_negated) => {
                let [less, greater] = [(a, b), (b, a)].map(|(x, y)| self.test(Compare::FLt, x, y));
                (self.binary(Binary::Or, less, greater), is_negated)
            }
            Operation::SignedModulo => {
                let rest = self.binary(Binary::SRem, a, b);
                let signs = self.binary(Binary::Xor, rest, b);
                let (differ, is_inexact) =
                    (self.test_constant(Compare::SLt, signs, 0), self.test_constant(Compare::Ne, rest, 0));
                let (needs_step, stepped) =
                    (self.binary(Binary::And, differ, is_inexact), self.binary(Binary::Add, rest, b));
                (self.select(needs_step, stepped, rest), false)
            }
        };
        match self.ty(value) {
            _ if is_negated => self.unary(Unary::Not, value),
            ir::Type::F32 if is_half => self.cast(Cast::FloatToHalf, value, ir::Type::I16),
            _ => value,
        }
    }

    fn with_high_half(&mut self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let (low, high) = match op {
            Op::IAddCarry => {
                let sum = self.binary(Binary::Add, a, b);
                (sum, self.test(Compare::ULt, sum, a))
            }
            Op::ISubBorrow => (self.binary(Binary::Sub, a, b), self.test(Compare::ULt, a, b)),
            Op::UMulExtended => (self.binary(Binary::Mul, a, b), self.binary(Binary::UMulHigh, a, b)),
            _ => (self.binary(Binary::Mul, a, b), self.binary(Binary::SMulHigh, a, b)),
        };
        (low, self.resize(high, self.ty(a), false))
    }

    /// Turns `fmod`'s results into those with the divisors' signs.
    fn follow_sign(&mut self, remainders: Values, divisors: &[Value]) -> Values {
        let adjust = |(rest, &divisor): (Value, &Value)| {
            let (ty, zero) = (self.ty(rest), self.like(rest, 0));
            let mut test = |op, pair| {
                self.operate(Operation::Compare(op, false, false), pair, ty == ir::Type::I16, ir::Type::BOOL)
            };
            let [is_below, is_above, goes_down] =
                [[rest, zero], [zero, rest], [divisor, zero]].map(|pair| test(Compare::FLt, pair));
            let differ = self.select(goes_down, is_above, is_below);
            let stepped = self.operate(Operation::Binary(Binary::FAdd), [rest, divisor], ty == ir::Type::I16, ty);
            self.select(differ, stepped, rest)
        };
        remainders.into_iter().zip(divisors).map(adjust).collect()
    }

    fn convert(&mut self, step: &mut Step<'a>, [from, to]: [Sign; 2]) -> Result<Values> {
        let (source, decorations) = (self.next(&mut step.operands)?, self.known.decorations(step.id));
        let (register, is_signed) = (step.ty.register(), from == Sign::Signed);
        let saturates = (decorations.saturates || from != to) && !step.ty.is_float();
        let is_wide = |register: ir::Type| register.lane_bits() >= 32;
        // What the IR has an instruction for needs no call, and can be a constant.
        let cast = match (source.ty.is_float(), step.ty.is_float()) {
            _ if saturates || decorations.rounding.is_some() => None,
            (false, false) => {
                return Ok(source.values.into_iter().map(|it| self.resize(it, register, is_signed)).collect());
            }
            _ if !is_wide(register) || !is_wide(source.ty.register()) => None,
            (true, true) => Some(Cast::FloatResize),
            (true, false) => Some(if is_signed { Cast::FloatToSigned } else { Cast::FloatToUnsigned }),
            (false, true) => Some(if is_signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }),
        };
        if let Some(cast) = cast {
            return Ok(source.values.into_iter().map(|value| self.cast(cast, value, register)).collect());
        }
        let name = element(&step.ty, to == Sign::Signed).ok_or("expected a number")?.name();
        let name =
            format!("convert_{name}{}{}", if saturates { "_sat" } else { "" }, rounding_suffix(decorations.rounding)?);
        self.call_for_each(&name, &[source], from, &step.ty)
    }
}

pub fn rounding_suffix(mode: Option<u32>) -> Result<&'static str> {
    let suffix = mode.map_or(Some(&""), |mode| ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize));
    suffix.copied().ok_or_else(|| "the rounding mode is unknown".into())
}
