//! Vectors of `Bool`.
//!
//! AVX-512 has registers for them. Elsewhere a mask is an integer vector with all or no bits set in each lane, as wide
//! as the data that it came from, and is resized for data of another width. After this rewriting, comparisons yield
//! such integers, and selections and masked accesses take them.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use super::{Form, Lowering, Reform, integer_of};

fn is_mask(ty: Type) -> bool {
    ty.is_bool() && ty.is_vector()
}

impl Lowering<'_> {
    pub(super) fn rewrite_masks(&mut self, op: Op, ty: Type) -> Option<Value> {
        let mut involves_masks = is_mask(ty);
        op.map_operands(|operand| {
            involves_masks |= is_mask(self.ty(operand));
            operand
        });
        match op {
            Op::Compare(compare, a, b) if self.ty(a).is_bool() => {
                let differs = self.binary(Binary::Xor, a, b);
                Some(if compare == Compare::Eq { self.unary(Unary::Not, differs) } else { differs })
            }
            Op::Select(condition, a, b) if ty.is_vector() && !self.ty(condition).is_vector() => {
                let mask = self.emit(Op::Splat(condition), ty.with_scalar(Scalar::Bool));
                Some(self.select(mask, a, b))
            }
            _ if !involves_masks => None,
            Op::Extract(mask, lane) => {
                let bits = self.emit(Op::MaskBits(mask), Type::I32);
                let bit = self.with_constant(Binary::And, bits, 1 << lane);
                Some(self.compare_constant(Compare::Ne, bit, 0))
            }
            Op::Insert(mask, flag, lane) => {
                let only: Vec<u64> = (0..ty.lanes).map(|other| u64::from(other == lane)).collect();
                let (only, flags) = (self.constant_lanes(ty, &only), self.emit(Op::Splat(flag), ty));
                Some(self.select(only, flags, mask))
            }
            Op::Permute(table, index) => {
                let index = self.cast(Cast::ZeroExtend, index, Scalar::I32);
                let table = self.cast(Cast::SignExtend, table, Scalar::I32);
                let picked = self.emit(Op::Permute(table, index), self.ty(table));
                Some(self.compare_constant(Compare::Ne, picked, 0))
            }
            _ if self.has_mask_registers() => self.in_mask_registers(op, ty),
            _ => Some(self.in_lanes(op, ty)),
        }
    }

    fn in_mask_registers(&mut self, op: Op, ty: Type) -> Option<Value> {
        Some(match op {
            Op::Splat(flag) => {
                let bits = self.cast(Cast::SignExtend, flag, Scalar::I32);
                self.emit(Op::MaskFromBits(bits), ty)
            }
            Op::Select(condition, a, b) if ty.is_bool() => {
                let inverse = self.unary(Unary::Not, condition);
                let (a, b) = (self.binary(Binary::And, condition, a), self.binary(Binary::And, inverse, b));
                self.binary(Binary::Or, a, b)
            }
            Op::Cast(cast, mask) => {
                let set = self.constant(ty, if cast == Cast::SignExtend { u64::MAX } else { 1 });
                let clear = self.constant(ty, 0);
                self.select(mask, set, clear)
            }
            Op::Shuffle(a, b, picks) => self.regroup(a, b, picks).unwrap_or_else(|| {
                let wide_a = self.cast(Cast::SignExtend, a, Scalar::I32);
                let wide_b = if a == b { wide_a } else { self.cast(Cast::SignExtend, b, Scalar::I32) };
                let picked = self.emit(Op::Shuffle(wide_a, wide_b, picks), ty.with_scalar(Scalar::I32));
                self.compare_constant(Compare::Ne, picked, 0)
            }),
            _ => return None,
        })
    }

    fn in_lanes(&mut self, op: Op, ty: Type) -> Value {
        let lane_of = |this: &Self, mask: Value| match this.forms[mask] {
            Form::Lanes(lanes) => Some(this.ty(lanes).scalar),
            _ => None,
        };
        let lane = match op {
            Op::Compare(_, data, _) | Op::Store { value: data, .. } | Op::Scatter { value: data, .. } => {
                self.ty(data).as_int().scalar
            }
            Op::MaskBits(mask) => match lane_of(self, mask) {
                // Nothing collects the signs of 16-bit lanes.
                None | Some(Scalar::I16) => Scalar::I8,
                Some(lane) => lane,
            },
            _ if ty.is_bool() => {
                let known = op.operands().into_iter().find_map(|operand| lane_of(self, operand));
                known.unwrap_or(self.natural_mask_lane(ty))
            }
            _ => ty.as_int().scalar,
        };
        // Without an instruction for the access, its mask is only tested, and can stay as wide as it is.
        let tested = match op {
            Op::Load { mask, .. } | Op::Store { mask, .. } => {
                mask.filter(|&mask| !self.is_whole_words(self.ty(mask).with_scalar(lane)))
            }
            _ => None,
        };
        let own = tested.and_then(|mask| lane_of(self, mask).filter(|&own| self.fits(self.ty(mask).with_scalar(own))));
        let lane = own.unwrap_or(lane);
        let result = if ty.is_bool() { ty.with_scalar(lane) } else { ty };
        let lanes = match op.map_operands(|a| if is_mask(self.ty(a)) { self.mask_lanes(a, lane) } else { a }) {
            Op::Cast(Cast::SignExtend, lanes) => lanes,
            Op::Cast(_, lanes) => self.with_constant(Binary::And, lanes, 1),
            Op::Splat(flag) => {
                let bits = self.cast(Cast::SignExtend, flag, lane);
                self.emit(Op::Splat(bits), result)
            }
            Op::MaskFromBits(bits) => {
                let bits = self.cast(if lane == Scalar::I64 { Cast::ZeroExtend } else { Cast::Truncate }, bits, lane);
                let bits = self.emit(Op::Splat(bits), result);
                let own = self.constant_lanes(result, &(0..ty.lanes).map(|lane| 1 << lane).collect::<Vec<_>>());
                let set = self.binary(Binary::And, bits, own);
                self.emit(Op::Compare(Compare::Eq, set, own), result)
            }
            op => self.emit(op, result),
        };
        if ty.is_bool() { self.define(Op::Bound, ty, Form::Lanes(lanes)) } else { lanes }
    }

    /// The lane for a mask that comes from no data. It has at least as many bits as the mask has lanes.
    pub(super) fn natural_mask_lane(&self, ty: Type) -> Scalar {
        integer_of(Type::of(self.survey.usual_mask_lane()).lane_bits().max(ty.lanes.into()))
    }

    /// Asks of a shorter or plainer mask whether all or none of its lanes are on, if `bits` comes from one.
    pub(super) fn test_mask(&mut self, op: Compare, bits: Value, constant: u64) -> Option<Value> {
        let Op::MaskBits(mask) = self.op(bits) else { return None };
        let all = |lanes: u8| (1 << lanes) - 1;
        let wants_all = Some(constant != 0).filter(|_| [0, all(self.ty(mask).lanes)].contains(&constant))?;
        let (mask, wants_all) = match self.op(mask) {
            Op::Unary(Unary::Not, inverse) => (inverse, !wants_all),
            _ if self.is_in_halves(mask) && self.ty(mask).lanes > 2 => {
                let [low, high] = [0, 1].map(|side| self.half(mask, side));
                (self.binary(if wants_all { Binary::And } else { Binary::Or }, low, high), wants_all)
            }
            // NEON takes several instructions to collect the bits.
            _ if cfg!(target_arch = "aarch64") && self.ty(mask).bytes() == 16 => {
                let answer = self.all_or_any(mask, wants_all);
                return Some(if (op == Compare::Eq) == wants_all { answer } else { self.unary(Unary::Not, answer) });
            }
            _ => return None,
        };
        let bits = self.emit(Op::MaskBits(mask), Type::I32);
        Some(self.compare_constant(op, bits, if wants_all { all(self.ty(mask).lanes) } else { 0 }))
    }

    pub(super) fn mask_lanes(&mut self, mask: Value, lane: Scalar) -> Value {
        let ty = self.ty(mask).with_scalar(lane);
        match self.forms[mask] {
            Form::Lanes(lanes) if self.ty(lanes) == ty => lanes,
            Form::Lanes(lanes) => self.reuse(mask, Reform::MaskOf(lane), |this| this.resize(lanes, lane)),
            _ => {
                let flags = self.known_lanes(mask).expect("a mask without lanes is a constant");
                self.constant_lanes(ty, &flags.iter().map(|flag| flag * ty.ones()).collect::<Vec<_>>())
            }
        }
    }

    /// A mask that has been rewritten, as a selection between such data takes it.
    pub(super) fn mask_for(&mut self, mask: Value, data: Type) -> Value {
        if self.ty(mask).is_bool() { mask } else { self.resize(mask, data.as_int().scalar) }
    }

    pub(super) fn bits_of_halves(&mut self, low: Value, high: Value) -> Value {
        let [low_bits, high_bits] = [low, high].map(|half| self.emit(Op::MaskBits(half), Type::I32));
        let high_bits = self.with_constant(Binary::Shl, high_bits, self.ty(low).lanes.into());
        self.binary(Binary::Or, low_bits, high_bits)
    }
}
