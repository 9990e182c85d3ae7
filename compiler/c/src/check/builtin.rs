//! The functions that the compiler itself provides: `as_type`, `printf`, clang's `__builtin_*` and the IR's intrinsics.

use cranecl_builtins::{Intrinsic, overloads};
use cranecl_ir::{Op, Query, Space};

use super::Checker;
use super::scope::predeclared_type;
use crate::constant::Constant;
use crate::session::{Origin, Result};
use crate::token::Token;
use crate::tree::{Callee, Operand};
use crate::types::{Qualifiers, Scalar, Type};

#[derive(Clone, Copy)]
pub enum Builtin {
    Reinterpret(Scalar, u8),
    Printf,
    Intrinsic(Intrinsic),
    Float(Scalar, f64),
    /// Yields its first argument.
    Hint,
    /// Does nothing, and doesn't evaluate its arguments.
    Promise,
    IsConstant,
    Choose,
    Shuffle,
    Memory(Memory),
    /// The library function of the same name, less this many final letters, perhaps on a fixed type.
    Library(usize, Option<Scalar>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Copy,
    Move,
    Set,
}

const PREFIX: &str = "__builtin_";

pub fn is_compiler_builtin(name: &str) -> bool {
    is_clang_name(name) && (Builtin::named(name, Origin::Application).is_some() || !overloads(name).is_empty())
}

pub(super) fn is_clang_name(name: &str) -> bool {
    [PREFIX, "__sync_", "__atomic_"].iter().any(|prefix| name.starts_with(prefix))
}

/// What clang's functions that count bits give for a constant, which programs size their arrays by.
pub(super) fn count_bits(name: &str, arguments: &[Operand<'_>]) -> Option<u32> {
    let (function, [argument]) = (name.strip_prefix(PREFIX)?, arguments) else { return None };
    let (bits, unused) = (argument.integer()? as u64, 64u32.checked_sub(argument.element().bits())?);
    match function.trim_end_matches(['s', 'l']) {
        "clz" => Some(bits.leading_zeros() - unused),
        "ctz" => Some(bits.trailing_zeros().min(64 - unused)),
        "popcount" => Some(bits.count_ones()),
        _ => None,
    }
}

impl Builtin {
    pub(super) fn named(name: &str, origin: Origin) -> Option<Builtin> {
        use Scalar::*;
        if let Some(ty) = name.strip_prefix("as_") {
            return predeclared_type(ty, 120)?.shape().map(|(element, lanes)| Builtin::Reinterpret(element, lanes));
        }
        if origin == Origin::Library
            && let Some(intrinsic) = Intrinsic::named(name)
        {
            return Some(Builtin::Intrinsic(intrinsic));
        }
        let short = if name == "printf" { name } else { name.strip_prefix(PREFIX)? };
        Some(match short {
            "printf" => Builtin::Printf,
            "inff" | "huge_valf" => Builtin::Float(Float, f64::INFINITY),
            "inf" | "huge_val" => Builtin::Float(Double, f64::INFINITY),
            "nanf" => Builtin::Float(Float, f64::NAN),
            "nan" => Builtin::Float(Double, f64::NAN),
            "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Builtin::Hint,
            "assume" | "unreachable" | "trap" | "debugtrap" | "prefetch" => Builtin::Promise,
            "constant_p" => Builtin::IsConstant,
            "choose_expr" => Builtin::Choose,
            "shufflevector" => Builtin::Shuffle,
            "memcpy" | "memcpy_inline" => Builtin::Memory(Memory::Copy),
            "memmove" => Builtin::Memory(Memory::Move),
            "memset" => Builtin::Memory(Memory::Set),
            "isnan" | "isinf" | "isfinite" | "isnormal" | "signbit" => Builtin::Library(0, None),
            "isless" | "islessequal" | "isgreater" | "isgreaterequal" => Builtin::Library(0, None),
            "islessgreater" | "isunordered" => Builtin::Library(0, None),
            _ if C_MATH.split(' ').any(|known| known == short) => Builtin::Library(0, Some(Double)),
            _ if C_MATH.split(' ').any(|known| short.strip_suffix('f') == Some(known)) => {
                Builtin::Library(1, Some(Float))
            }
            _ => return None,
        })
    }
}

/// The functions of C's `math.h` that the library has under the same names, with floating-point parameters only.
const C_MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 \
    fabs fdim floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nextafter pow remainder rint round sin \
    sinh sqrt tan tanh tgamma trunc";

impl<'a> Checker<'a> {
    pub(super) fn call_builtin(
        &self,
        name: Token<'a>,
        builtin: Builtin,
        arguments: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        let span = name.span;
        let count = match builtin {
            Builtin::Printf | Builtin::Hint => arguments.len().max(1),
            Builtin::Reinterpret(..) | Builtin::IsConstant => 1,
            Builtin::Choose | Builtin::Memory(_) => 3,
            _ => arguments.len(),
        };
        self.check_count(name, count, arguments)?;
        if let Builtin::Library(_, Some(ty)) = builtin {
            self.assign_all(arguments, Type::Scalar(ty))?;
        }
        match builtin {
            Builtin::Reinterpret(element, lanes) => {
                self.reinterpret(arguments[0], Type::of_lanes(element, lanes), span)
            }
            Builtin::Printf => self.printf(name, arguments),
            Builtin::Intrinsic(intrinsic) => self.intrinsic(name, intrinsic, arguments),
            Builtin::Float(ty, value) => Ok(self.constant(Type::Scalar(ty), Constant::Float(value), span)),
            Builtin::Hint => Ok(self.rvalue(arguments[0])),
            Builtin::Promise => self.convert(self.integer(Scalar::Int, 0, span), Type::Void),
            Builtin::IsConstant => Ok(self.integer(Scalar::Int, arguments[0].constant().is_some().into(), span)),
            Builtin::Choose => Ok(arguments[if self.integer_constant(arguments[0])? != 0 { 1 } else { 2 }]),
            Builtin::Shuffle => self.shuffle(arguments, span),
            Builtin::Memory(memory) => self.memory(name, memory, arguments),
            Builtin::Library(suffix, _) => {
                let full = name.word.as_str();
                self.call_library(name, &full[PREFIX.len()..full.len() - suffix], arguments)
            }
        }
    }

    fn assign_all(&self, arguments: &mut [Operand<'a>], ty: Type<'a>) -> Result<()> {
        arguments.iter_mut().try_for_each(|argument| self.assigned(argument, ty).map(|converted| *argument = converted))
    }

    fn printf(&self, name: Token<'a>, arguments: &mut [Operand<'a>]) -> Result<Operand<'a>> {
        if !matches!(arguments[0].ty, Type::Pointer(format) if format.ty == Type::Scalar(Scalar::Char)) {
            return Err(self.error(arguments[0].span, "the format must be a string"));
        }
        for argument in &mut arguments[1..] {
            *argument = match argument.ty {
                Type::Scalar(Scalar::LongLong) => self.convert(argument, Type::LONG)?,
                Type::Scalar(Scalar::ULongLong) => self.convert(argument, Type::SIZE)?,
                Type::Scalar(scalar) => self.convert(argument, Type::Scalar(scalar.promoted()))?,
                Type::Vector(..) | Type::Pointer(_) => argument,
                ty => return Err(self.error(argument.span, format!("`printf` cannot print `{ty}`"))),
            };
        }
        self.make_call(Callee::Printf, arguments, Type::INT, name.span)
    }

    fn memory(&self, name: Token<'a>, memory: Memory, arguments: &mut [Operand<'a>]) -> Result<Operand<'a>> {
        let is_pointer = |operand: Operand<'a>| matches!(operand.ty, Type::Pointer(_));
        let is_writable =
            matches!(arguments[0].ty, Type::Pointer(target) if target.qualifiers.space() != Space::Constant);
        if !is_writable || (memory != Memory::Set && !is_pointer(arguments[1])) {
            return Err(self.error(name.span, format!("{name} takes pointers, the first to writable memory")));
        }
        if memory == Memory::Set {
            arguments[1] = self.assigned(arguments[1], Type::Scalar(Scalar::UChar))?;
        }
        arguments[2] = self.assigned(arguments[2], Type::SIZE)?;
        let callee = if memory == Memory::Set {
            Callee::SetBytes
        } else {
            Callee::CopyBytes { may_overlap: memory == Memory::Move }
        };
        self.make_call(callee, arguments, arguments[0].ty, name.span)
    }

    fn intrinsic(&self, name: Token<'a>, intrinsic: Intrinsic, arguments: &mut [Operand<'a>]) -> Result<Operand<'a>> {
        let uint = Type::Scalar(Scalar::UInt);
        let ty = |at: usize| arguments.get(at).map_or(Type::Void, |argument| argument.ty);
        let first = ty(0);
        let word = if let Type::Pointer(pointee) = first { pointee.ty } else { Type::Void };
        let (result, parameters): (Type<'a>, &[Type<'a>]) = match intrinsic {
            Intrinsic::Unary(_) => (first, &[first]),
            Intrinsic::Binary { .. } => (first, &[first, first]),
            Intrinsic::MulAdd(_) => (first, &[first, first, first]),
            Intrinsic::Select => (ty(1), &[Type::BOOL, ty(1), ty(1)]),
            Intrinsic::DimensionQuery(_) => (Type::SIZE, &[Type::INT]),
            Intrinsic::Query(Query::HasFma | Query::HasFloatParts) => (Type::BOOL, &[]),
            Intrinsic::Query(Query::SpaceStart(_) | Query::SpaceEnd(_)) => {
                (self.pointer_to(Type::Void.with(Qualifiers::default())), &[])
            }
            Intrinsic::Query(_) => (uint, &[]),
            Intrinsic::Atomic { .. } => (word, &[first, word]),
            Intrinsic::CompareExchange => (word, &[first, word, word]),
            Intrinsic::Prefetch => (Type::Void, &[first]),
            Intrinsic::Nullary(op) => (if op == Op::Clock { Type::SIZE } else { Type::Void }, &[]),
            Intrinsic::Ballot => (uint, &[Type::BOOL]),
            Intrinsic::Exchange => (first, &[first, uint]),
        };
        self.check_count(name, parameters.len(), arguments)?;
        for (argument, &parameter) in arguments.iter_mut().zip(parameters) {
            if parameter.is_vector() {
                return Err(self.error(argument.span, format!("{name} takes scalars")));
            }
            *argument = self.assigned(argument, parameter)?;
        }
        self.make_call(Callee::Intrinsic(intrinsic), arguments, result, name.span)
    }
}
