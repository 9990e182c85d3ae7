//! Operations that the level has, each as one Cranelift instruction or one intrinsic.

use std::sync::OnceLock;
use std::time::Instant;

use cranecl_ir::{Access, Atomic, Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, Endianness, InstBuilder, MemFlagsData, Opcode, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::convert::bytes_of;
use super::{Form, Lowering};
use crate::intrinsic::{Intrinsic, MASK_LANE};

impl Lowering<'_> {
    pub(super) fn native(&mut self, op: Op, ty: Type) -> Value {
        let register = match self.intrinsic_for(op, ty) {
            Some(intrinsic) => self.call_intrinsic(intrinsic, &op.operands(), ty),
            None if op == Op::Clock => {
                self.reads_clock = true;
                let address = self.constant(Type::I64, nanoseconds as *const () as u64);
                return self.call_native(address, &[], ty);
            }
            None if ty == Type::VOID => {
                self.effect(op);
                None
            }
            None => Some(self.computation(op, ty)),
        };
        match register {
            Some(register) => self.define(op, ty, Form::Register(register)),
            None => self.nothing(),
        }
    }

    fn intrinsic_for(&self, op: Op, ty: Type) -> Option<Intrinsic> {
        Some(match op {
            _ if !self.is_wide() => return None,
            Op::Unary(Unary::RecipEstimate, _) => Intrinsic::RecipEstimate,
            Op::Unary(Unary::RsqrtEstimate, _) => Intrinsic::RsqrtEstimate,
            Op::Unary(Unary::Exponent, _) => Intrinsic::Exponent,
            Op::Unary(Unary::Significand, _) => Intrinsic::Significand,
            Op::Binary(Binary::Scale, ..) => Intrinsic::Scale,
            Op::Binary(Binary::FMin, ..) => Intrinsic::Lesser,
            Op::Binary(Binary::FMax, ..) => Intrinsic::Greater,
            Op::Cast(Cast::FloatToUnsigned, _) => Intrinsic::FloatToUnsigned,
            Op::Prefetch(_) => Intrinsic::Prefetch,
            Op::Load { mask: Some(_), .. } => Intrinsic::MaskedLoad,
            Op::Store { mask: Some(_), .. } => Intrinsic::MaskedStore,
            Op::Store { value, access, .. } if access.streaming && self.ty(value).bytes() >= 16 => {
                Intrinsic::StreamingStore
            }
            Op::Gather { scale, .. } => Intrinsic::Gather(scale),
            Op::Scatter { scale, .. } => Intrinsic::Scatter(scale),
            _ if !ty.is_vector() => return None,
            Op::Binary(Binary::RotateLeft, _, count) if self.values.as_constant(count).is_none() => {
                Intrinsic::Shift(Binary::RotateLeft)
            }
            Op::Compare(compare, ..) if ty.is_bool() => {
                condition_code(compare).map_or_else(Intrinsic::CompareFloats, Intrinsic::CompareIntegers)
            }
            Op::Select(..) => Intrinsic::Blend,
            Op::MaskFromBits(_) => Intrinsic::MaskFromBits,
            Op::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend), _) => {
                Intrinsic::Extend { signed: cast == Cast::SignExtend }
            }
            Op::Cast(Cast::Truncate, _) => Intrinsic::Truncate,
            Op::Cast(Cast::FloatResize, _) => Intrinsic::FloatResize,
            Op::Cast(Cast::HalfToFloat, _) => Intrinsic::HalfToFloat,
            Op::Cast(Cast::FloatToHalf, _) => Intrinsic::FloatToHalf,
            _ => return None,
        })
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value], ty: Type) -> Value {
        let register = self.call_intrinsic(intrinsic, operands, ty).expect("the intrinsic has a result");
        self.define(Op::Bound, ty, Form::Register(register))
    }

    fn call_intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value], ty: Type) -> Option<clif::Value> {
        let arguments: SmallVec<[clif::Value; 4]> = operands.iter().map(|&operand| self.register(operand)).collect();
        let mut types = [self.register_type(ty), types::INVALID, types::INVALID, types::INVALID, types::INVALID];
        for (slot, &argument) in types[1..].iter_mut().zip(&arguments) {
            *slot = self.builder.func.dfg.value_type(argument);
        }
        let callee = *self.imported.entry((intrinsic, types)).or_insert_with(|| {
            let list = |types: &[clif::Type]| -> Vec<clif::AbiParam> {
                types.iter().filter(|ty| !ty.is_invalid()).map(|&ty| clif::AbiParam::new(ty)).collect()
            };
            let (returns, params) = (list(&types[..1]), list(&types[1..]));
            let signature =
                self.builder.import_signature(clif::Signature { params, returns, call_conv: CallConv::Fast });
            self.intrinsics.push(intrinsic);
            let name = clif::ExternalName::testcase("intrinsic");
            self.builder.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false })
        });
        let call = self.builder.ins().call(callee, &arguments);
        self.builder.inst_results(call).first().copied()
    }

    fn effect(&mut self, op: Op) {
        match op {
            Op::Store { address, value, access, .. } => {
                let ((address, offset), value) = (self.base_and_offset(address), self.register(value));
                self.order(access);
                self.builder.ins().store(flags(access), value, address, offset);
            }
            Op::Fence => {
                self.builder.ins().fence();
            }
            Op::Prefetch(_) => {}
            _ => panic!("{op:?} cannot be compiled"),
        }
    }

    fn base_and_offset(&mut self, mut address: Value) -> (clif::Value, i32) {
        let mut offset = 0;
        for _ in 0..2 {
            if let Op::Binary(Binary::Add, base, added) = self.op(address)
                && let Some(added) = self.values.as_constant(added)
                && let Ok(sum) = i32::try_from((added as i64).wrapping_add(offset.into()))
            {
                (address, offset) = (base, sum);
            }
        }
        (self.register(address), offset)
    }

    /// Gives a volatile access acquire or release order, which every access has on x86.
    fn order(&mut self, access: Access) {
        if access.volatile && !cfg!(target_arch = "x86_64") {
            self.builder.ins().fence();
        }
    }

    fn computation(&mut self, op: Op, ty: Type) -> clif::Value {
        let result = self.register_type(ty);
        match op {
            Op::Unary(Unary::Not, a) if ty == Type::BOOL => {
                let one = self.constant(ty, 1);
                self.computation(Op::Binary(Binary::Xor, a, one), ty)
            }
            Op::Unary(unary, a) => self.apply(unary_opcode(unary), result, a),
            Op::Binary(binary, a, mut b) => {
                if matches!(binary, Binary::Shl | Binary::SShr | Binary::UShr | Binary::RotateLeft) && ty.is_vector() {
                    b = self.lane(b, 0);
                }
                let (a, b) = (self.register(a), self.register(b));
                let (instruction, dfg) = self.builder.ins().Binary(binary_opcode(binary), result, a, b);
                dfg.first_result(instruction)
            }
            Op::Compare(compare, a, b) => {
                let (a, b) = (self.register(a), self.register(b));
                match condition_code(compare) {
                    Ok(code) => self.builder.ins().icmp(code, a, b),
                    // Cranelift has no unordered comparison of NEON vectors.
                    Err(FloatCC::Unordered) if ty.is_vector() && !self.is_wide() => {
                        let [a, b] = [a, b].map(|operand| self.builder.ins().fcmp(FloatCC::NotEqual, operand, operand));
                        self.builder.ins().bor(a, b)
                    }
                    Err(code) => self.builder.ins().fcmp(code, a, b),
                }
            }
            Op::Cast(cast, a) => self.conversion(cast, a, ty),
            Op::Select(condition, a, b) if ty.is_vector() => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.register_as(operand, result));
                self.builder.ins().bitselect(condition, a, b)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.register(operand));
                self.builder.ins().select(condition, a, b)
            }
            Op::MulAdd(_, a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.register(operand));
                self.builder.ins().fma(a, b, c)
            }
            Op::Load { address, access, .. } => {
                // Cranelift may fold a vector's load into an SSE comparison, which faults unless it is aligned.
                let loaded_type =
                    if ty.is_vector() && ty.is_float() && !self.is_wide() { types::I8X16 } else { result };
                let (address, offset) = self.base_and_offset(address);
                let loaded = self.builder.ins().load(loaded_type, flags(access), address, offset);
                self.order(access);
                self.bitcast(loaded, result)
            }
            Op::Atomic { update, address, value, .. } => {
                let (address, value) = (self.register(address), self.register(value));
                self.builder.ins().atomic_rmw(result, MemFlagsData::trusted(), atomic_update(update), address, value)
            }
            Op::CompareExchange { address, expected, desired, .. } => {
                let [address, expected, desired] = [address, expected, desired].map(|operand| self.register(operand));
                self.builder.ins().atomic_cas(MemFlagsData::trusted(), address, expected, desired)
            }
            Op::Splat(scalar) => self.apply(Opcode::Splat, result, scalar),
            Op::Extract(vector, lane) => {
                let vector = self.register(vector);
                self.builder.ins().extractlane(vector, lane)
            }
            Op::Insert(vector, scalar, 0) if self.op(vector) == Op::Undef && (self.is_wide() || ty.lane_bits() > 8) => {
                self.apply(Opcode::ScalarToVector, result, scalar)
            }
            Op::Insert(vector, scalar, lane) => {
                let (vector, scalar) = (self.register(vector), self.register(scalar));
                self.builder.ins().insertlane(vector, scalar, lane)
            }
            Op::MaskBits(mask) => self.apply(Opcode::VhighBits, result, mask),
            _ => panic!("{op:?} cannot be compiled"),
        }
    }

    fn conversion(&mut self, cast: Cast, a: Value, to: Type) -> clif::Value {
        let (from, result) = (self.ty(a), self.register_type(to));
        let opcode = match (cast, to.is_vector()) {
            (Cast::Bits, true) if !self.is_wide() && !from.is_vector() => {
                let vector = self.apply(Opcode::ScalarToVector, self.register_type(from.with_lanes(2)), a);
                return self.bitcast(vector, result);
            }
            (Cast::Bits, false) if !self.is_wide() && from.is_vector() => {
                let vector = self.register_as(a, self.register_type(to.with_lanes(2)));
                return self.builder.ins().extractlane(vector, 0);
            }
            (Cast::Bits, _) => return self.register_as(a, result),
            (Cast::ZeroExtend, false) if to == Type::I8 => return self.register(a),
            (Cast::ZeroExtend, false) => Opcode::Uextend,
            (Cast::SignExtend, false) => Opcode::Sextend,
            (Cast::ZeroExtend, true) => return self.apply(Opcode::UwidenLow, self.register_type(from), a),
            (Cast::SignExtend, true) => return self.apply(Opcode::SwidenLow, self.register_type(from), a),
            (Cast::Truncate, _) => Opcode::Ireduce,
            (Cast::SignedToFloat, _) => Opcode::FcvtFromSint,
            (Cast::UnsignedToFloat, _) => Opcode::FcvtFromUint,
            (Cast::FloatToSigned, _) if self.is_wide() => Opcode::X86Cvtt2dq,
            (Cast::FloatToSigned, _) => Opcode::FcvtToSintSat,
            (Cast::FloatToUnsigned, _) => Opcode::FcvtToUintSat,
            (Cast::FloatResize, false) if to.scalar == Scalar::F64 => Opcode::Fpromote,
            (Cast::FloatResize, false) => Opcode::Fdemote,
            (Cast::FloatResize, true) if to.scalar == Scalar::F64 => Opcode::FvpromoteLow,
            (Cast::FloatResize, true) => Opcode::Fvdemote,
            (Cast::HalfToFloat | Cast::FloatToHalf, _) => unreachable!("halves are expanded or are intrinsics"),
        };
        self.apply(opcode, result, a)
    }

    pub(super) fn all_or_any(&mut self, mask: Value, wants_all: bool) -> Value {
        let opcode = if wants_all { Opcode::VallTrue } else { Opcode::VanyTrue };
        let answer = self.apply(opcode, self.register_type(self.ty(mask)), mask);
        self.define(Op::Bound, Type::BOOL, Form::Register(answer))
    }

    fn apply(&mut self, opcode: Opcode, controlling: clif::Type, a: Value) -> clif::Value {
        let a = self.register(a);
        let (instruction, dfg) = self.builder.ins().Unary(opcode, controlling, a);
        dfg.first_result(instruction)
    }

    pub(super) fn register_as(&mut self, value: Value, ty: clif::Type) -> clif::Value {
        let register = self.register(value);
        self.bitcast(register, ty)
    }

    pub(super) fn bitcast(&mut self, register: clif::Value, ty: clif::Type) -> clif::Value {
        if self.builder.func.dfg.value_type(register) == ty {
            return register;
        }
        self.builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), register)
    }

    /// The result of an operation that has none.
    pub(super) fn nothing(&mut self) -> Value {
        self.values.add(Op::Undef, Type::VOID)
    }

    /// Cranelift's emitters take only full vectors, so for them a short one is the low part of a full one.
    pub(super) fn register_type(&self, ty: Type) -> clif::Type {
        let lane = match ty.scalar {
            Scalar::Void => return types::INVALID,
            Scalar::Bool if ty.is_vector() => MASK_LANE,
            Scalar::Bool | Scalar::I8 => types::I8,
            Scalar::I16 => types::I16,
            Scalar::I32 => types::I32,
            Scalar::I64 | Scalar::Ptr => types::I64,
            Scalar::F32 => types::F32,
            Scalar::F64 => types::F64,
        };
        let lanes = if ty.is_vector() && !self.is_wide() { 16 / lane.bytes() } else { ty.lanes.into() };
        lane.by(lanes).expect("a vector has a power of two of lanes")
    }

    /// Cranelift's emitters get a constant anew at each use. The wide emitter places constants itself, so each is
    /// defined once, at the function's start.
    pub(super) fn materialise(&mut self, constant: Value) -> clif::Value {
        let (ty, is_wide) = (self.ty(constant), self.is_wide());
        let result = self.register_type(ty);
        let lanes = ty.is_vector().then(|| self.known_lanes(constant)).flatten();
        let bits = self.values.as_constant(constant).unwrap_or(0);
        let entry = self.builder.func.layout.entry_block().expect("the entry block is complete");
        let mut cursor = match is_wide {
            true => FuncCursor::new(self.builder.func).at_last_inst(entry),
            false => self.builder.cursor(),
        };
        let register = match (lanes, ty.scalar) {
            (Some(lanes), _) => {
                let mut bytes = bytes_of(if ty.is_bool() { Type::I16 } else { ty }, &lanes);
                bytes.resize(result.bytes() as usize, 0);
                let handle = cursor.func.dfg.constants.insert(bytes.into());
                cursor.ins().vconst(result, handle)
            }
            (None, Scalar::F32) => cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            (None, Scalar::F64) => cursor.ins().f64const(Ieee64::with_bits(bits)),
            (None, _) => cursor.ins().iconst(result, bits as i64),
        };
        if is_wide {
            self.forms[constant] = Form::Register(register);
        }
        register
    }
}

extern "C" fn nanoseconds() -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

/// An access that may trap is one that no emitter removes or moves.
fn flags(access: Access) -> MemFlagsData {
    if access.volatile { MemFlagsData::new() } else { MemFlagsData::new().with_notrap() }
}

fn condition_code(compare: Compare) -> Result<IntCC, FloatCC> {
    match compare {
        Compare::Eq => Ok(IntCC::Equal),
        Compare::Ne => Ok(IntCC::NotEqual),
        Compare::SLt => Ok(IntCC::SignedLessThan),
        Compare::SLe => Ok(IntCC::SignedLessThanOrEqual),
        Compare::ULt => Ok(IntCC::UnsignedLessThan),
        Compare::ULe => Ok(IntCC::UnsignedLessThanOrEqual),
        Compare::FEq => Err(FloatCC::Equal),
        Compare::FNe => Err(FloatCC::NotEqual),
        Compare::FLt => Err(FloatCC::LessThan),
        Compare::FLe => Err(FloatCC::LessThanOrEqual),
        Compare::FUnordered => Err(FloatCC::Unordered),
    }
}

fn unary_opcode(op: Unary) -> Opcode {
    match op {
        Unary::Not => Opcode::Bnot,
        Unary::Abs => Opcode::Iabs,
        Unary::LeadingZeros => Opcode::Clz,
        Unary::TrailingZeros => Opcode::Ctz,
        Unary::PopCount => Opcode::Popcnt,
        Unary::FNeg => Opcode::Fneg,
        Unary::FAbs => Opcode::Fabs,
        Unary::Sqrt => Opcode::Sqrt,
        Unary::Floor => Opcode::Floor,
        Unary::Ceil => Opcode::Ceil,
        Unary::Trunc => Opcode::Trunc,
        Unary::Rint => Opcode::Nearest,
        Unary::Neg | Unary::RecipEstimate | Unary::RsqrtEstimate | Unary::Exponent | Unary::Significand => {
            unreachable!("{op:?} has no instruction")
        }
    }
}

fn binary_opcode(op: Binary) -> Opcode {
    match op {
        Binary::Add => Opcode::Iadd,
        Binary::Sub => Opcode::Isub,
        Binary::Mul => Opcode::Imul,
        Binary::SMulHigh => Opcode::Smulhi,
        Binary::UMulHigh => Opcode::Umulhi,
        Binary::SDiv => Opcode::Sdiv,
        Binary::UDiv => Opcode::Udiv,
        Binary::SRem => Opcode::Srem,
        Binary::URem => Opcode::Urem,
        Binary::And => Opcode::Band,
        Binary::Or => Opcode::Bor,
        Binary::Xor => Opcode::Bxor,
        Binary::Shl => Opcode::Ishl,
        Binary::SShr => Opcode::Sshr,
        Binary::UShr => Opcode::Ushr,
        Binary::RotateLeft => Opcode::Rotl,
        Binary::SMin => Opcode::Smin,
        Binary::SMax => Opcode::Smax,
        Binary::UMin => Opcode::Umin,
        Binary::UMax => Opcode::Umax,
        Binary::FAdd => Opcode::Fadd,
        Binary::FSub => Opcode::Fsub,
        Binary::FMul => Opcode::Fmul,
        Binary::FDiv => Opcode::Fdiv,
        Binary::FMin | Binary::FMax | Binary::Scale => unreachable!("{op:?} has no instruction"),
    }
}

fn atomic_update(update: Atomic) -> AtomicRmwOp {
    match update {
        Atomic::Exchange => AtomicRmwOp::Xchg,
        Atomic::Add => AtomicRmwOp::Add,
        Atomic::Sub => AtomicRmwOp::Sub,
        Atomic::And => AtomicRmwOp::And,
        Atomic::Or => AtomicRmwOp::Or,
        Atomic::Xor => AtomicRmwOp::Xor,
        Atomic::SMin => AtomicRmwOp::Smin,
        Atomic::SMax => AtomicRmwOp::Smax,
        Atomic::UMin => AtomicRmwOp::Umin,
        Atomic::UMax => AtomicRmwOp::Umax,
    }
}
