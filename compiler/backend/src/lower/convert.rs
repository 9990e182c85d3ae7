//! Conversions that a level lacks. A scalar and a vector agree on every result, in range or not.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Value};

use super::{Lowering, integer_of};

impl Lowering<'_> {
    pub(super) fn expand_cast(&mut self, cast: Cast, a: Value, to: Type) -> Option<Value> {
        let from = self.ty(a);
        let (from_bits, to_bits) = (from.lane_bits(), to.lane_bits());
        let is_baseline_vector = !self.is_wide() && to.is_vector();
        Some(match cast {
            Cast::Bits if from == to => a,
            Cast::Bits | Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend if self.op(a).is_floating() => {
                self.cast_constant(cast, a, to)
            }
            Cast::SignExtend if from.is_bool() => {
                let (zero, flag) = (self.constant(to, 0), self.cast(Cast::ZeroExtend, a, to.scalar));
                self.binary(Binary::Sub, zero, flag)
            }
            Cast::ZeroExtend | Cast::SignExtend if is_baseline_vector && to_bits > 2 * from_bits => {
                let doubled = self.cast(cast, a, integer_of(2 * from_bits));
                self.cast(cast, doubled, to.scalar)
            }
            Cast::Truncate if self.truncates_by_shuffle(from, to) => {
                let pieces = self.reinterpret(a, to.scalar);
                let picks: Vec<u8> = (0..to.lanes).map(|lane| lane * (from_bits / to_bits) as u8).collect();
                self.shuffle(pieces, pieces, &picks)
            }
            Cast::Truncate if to.is_vector() && self.is_avx2() && from_bits == 64 => {
                let words = self.cast(cast, a, Scalar::I32);
                self.cast(cast, words, to.scalar)
            }
            Cast::SignedToFloat | Cast::UnsignedToFloat
                if to.is_vector()
                    && (from_bits, to_bits) == (64, 64)
                    && cfg!(target_arch = "x86_64")
                    && !self.has_mask_registers() =>
            {
                self.long_to_double(a, cast == Cast::SignedToFloat)
            }
            Cast::SignedToFloat | Cast::UnsignedToFloat | Cast::FloatToSigned | Cast::FloatToUnsigned
                if is_baseline_vector
                    && (from_bits != to_bits || (to_bits == 64 && !cfg!(target_arch = "aarch64"))) =>
            {
                self.by_lane(Op::Cast(cast, a), to)
            }
            Cast::SignedToFloat if self.is_avx2() && to.is_vector() && from_bits == 64 => {
                self.by_lane(Op::Cast(cast, a), to)
            }
            Cast::FloatToSigned if self.is_avx2() && to.is_vector() && to_bits == 64 => {
                self.by_lane(Op::Cast(cast, a), to)
            }
            Cast::UnsignedToFloat if self.is_avx2() => self.unsigned_to_float(a, to),
            Cast::FloatToUnsigned if self.is_avx2() => {
                // Beyond the signed range, `low` is the sign bit alone.
                let offset = self.float(from, (1u64 << (to_bits - 1)) as f64);
                let lowered = self.binary(Binary::FSub, a, offset);
                let [low, high] = [a, lowered].map(|float| self.cast(Cast::FloatToSigned, float, to.scalar));
                let is_high = self.with_constant(Binary::SShr, low, u64::from(to_bits - 1));
                let high = self.binary(Binary::And, high, is_high);
                self.binary(Binary::Or, low, high)
            }
            Cast::HalfToFloat if !self.is_wide() => self.half_to_float(a),
            Cast::FloatToHalf if !self.is_wide() => self.float_to_half(a),
            Cast::HalfToFloat | Cast::FloatToHalf if !to.is_vector() => {
                let vector = self.emit(Op::Splat(a), from.with_lanes(4));
                let converted = self.cast(cast, vector, to.scalar);
                self.lane(converted, 0)
            }
            _ => return None,
        })
    }

    /// Whether picking the low part of each lane beats the level's way to truncate, if it has one.
    pub(super) fn truncates_by_shuffle(&self, from: Type, to: Type) -> bool {
        let is_long_to_word = to.scalar == Scalar::I32 && !(self.has_mask_registers() && self.fits(from));
        to.is_vector() && (!self.is_wide() || is_long_to_word || (self.is_avx2() && from.bytes() <= 16))
    }

    fn cast_constant(&mut self, cast: Cast, a: Value, to: Type) -> Value {
        let (from, lanes) = (self.ty(a), self.known_lanes(a).expect("a floating value is a constant"));
        let lanes: Vec<u64> = match cast {
            Cast::Bits => {
                let bytes = bytes_of(from, &lanes);
                bytes.chunks(to.lane_bytes() as usize).map(cranecl_ir::little_endian).collect()
            }
            Cast::SignExtend => lanes.iter().map(|&lane| from.signed(lane) as u64 & to.ones()).collect(),
            _ => lanes.iter().map(|lane| lane & to.ones()).collect(),
        };
        self.constant_lanes(to, &lanes)
    }

    /// Puts each half of the integer into the last places of a double of its own, and adds the two with one rounding.
    fn long_to_double(&mut self, a: Value, signed: bool) -> Value {
        let (low_unit, high_unit, bias) = (2f64.powi(52), 2f64.powi(84), u64::from(signed) << 31);
        let (low, high) =
            (self.with_constant(Binary::And, a, u32::MAX.into()), self.with_constant(Binary::UShr, a, 32));
        let [low, high] = [(low, low_unit.to_bits()), (high, high_unit.to_bits() | bias)].map(|(half, bits)| {
            let double = self.with_constant(Binary::Xor, half, bits);
            self.reinterpret(double, Scalar::F64)
        });
        let excess = self.float(self.ty(high), high_unit + (bias << 32) as f64 + low_unit);
        let high = self.binary(Binary::FSub, high, excess);
        self.binary(Binary::FAdd, high, low)
    }

    fn unsigned_to_float(&mut self, a: Value, to: Type) -> Value {
        let from = self.ty(a);
        if self.upper_bound(a) <= from.ones() >> 1 {
            self.cast(Cast::SignedToFloat, a, to.scalar)
        } else if from.scalar == Scalar::I64 {
            // Halving keeps the last bit, so that the conversion still sees a tie broken.
            let (half, last) = (self.with_constant(Binary::UShr, a, 1), self.with_constant(Binary::And, a, 1));
            let half = self.binary(Binary::Or, half, last);
            let is_large = self.compare_constant(Compare::SLt, a, 0);
            let signed = self.select(is_large, half, a);
            let float = self.cast(Cast::SignedToFloat, signed, to.scalar);
            let doubled = self.binary(Binary::FAdd, float, float);
            self.select(is_large, doubled, float)
        } else if !to.is_vector() {
            let long = self.cast(Cast::ZeroExtend, a, Scalar::I64);
            self.cast(Cast::SignedToFloat, long, to.scalar)
        } else if to.scalar == Scalar::F64 {
            let signed = self.with_constant(Binary::Xor, a, 1 << 31);
            let (float, offset) = (self.cast(Cast::SignedToFloat, signed, to.scalar), self.float(to, 2f64.powi(31)));
            self.binary(Binary::FAdd, float, offset)
        } else {
            let parts = [self.with_constant(Binary::UShr, a, 16), self.with_constant(Binary::And, a, 0xffff)];
            let [high, low] = parts.map(|part| self.cast(Cast::SignedToFloat, part, to.scalar));
            let scale = self.float(to, 65536.0);
            self.emit(Op::MulAdd(cranecl_ir::Fusion::IfFast, high, scale, low), to)
        }
    }

    fn half_to_float(&mut self, a: Value) -> Value {
        let word = self.cast(Cast::ZeroExtend, a, Scalar::I32);
        let magnitude = self.with_constant(Binary::And, word, 0x7fff);
        let moved = self.with_constant(Binary::Shl, magnitude, 13);
        let normal = self.with_constant(Binary::Add, moved, (127 - 15) << 23);
        let special = self.with_constant(Binary::Or, moved, 0xff << 23);
        let units = self.cast(Cast::SignedToFloat, magnitude, Scalar::F32);
        let subnormal = self.with_constant(Binary::FMul, units, 2f32.powi(-24).to_bits().into());
        let subnormal = self.reinterpret(subnormal, Scalar::I32);
        let result = self.pick_by_range(magnitude, [0x400, 0x7c00], [subnormal, normal, special]);
        let sign = self.binary(Binary::Xor, word, magnitude);
        let sign = self.with_constant(Binary::Shl, sign, 16);
        let result = self.binary(Binary::Or, result, sign);
        self.reinterpret(result, Scalar::F32)
    }

    fn float_to_half(&mut self, a: Value) -> Value {
        let word = self.reinterpret(a, Scalar::I32);
        let magnitude = self.with_constant(Binary::And, word, 0x7fff_ffff);

        // Adding a half makes the float's last place that of a subnormal half.
        let half = u64::from(0.5f32.to_bits());
        let float = self.reinterpret(magnitude, Scalar::F32);
        let sum = self.with_constant(Binary::FAdd, float, half);
        let sum = self.reinterpret(sum, Scalar::I32);
        let subnormal = self.with_constant(Binary::Sub, sum, half);

        let last_kept = self.with_constant(Binary::UShr, magnitude, 13);
        let last_kept = self.with_constant(Binary::And, last_kept, 1);
        let rounded = self.binary(Binary::Add, magnitude, last_kept);
        let rounded = self.with_constant(Binary::Sub, rounded, ((127 - 15) << 23) - 0xfff);
        let normal = self.with_constant(Binary::UShr, rounded, 13);
        let normal = self.with_constant(Binary::SMin, normal, 0x7c00);

        let nan = self.constant(self.ty(word), 0x7e00);
        let result = self.pick_by_range(magnitude, [(127 - 14) << 23, 0x7f80_0001], [subnormal, normal, nan]);
        let sign = self.binary(Binary::Xor, word, magnitude);
        let sign = self.with_constant(Binary::UShr, sign, 16);
        let result = self.binary(Binary::Or, result, sign);
        self.cast(Cast::Truncate, result, Scalar::I16)
    }

    /// The first choice below the first limit, the second below the second, and else the third.
    fn pick_by_range(&mut self, key: Value, limits: [u64; 2], choices: [Value; 3]) -> Value {
        let [is_low, is_middle] = limits.map(|limit| self.compare_constant(Compare::SLt, key, limit));
        let upper = self.select(is_middle, choices[1], choices[2]);
        self.select(is_low, choices[0], upper)
    }
}

/// The lanes as they lie in memory.
pub(super) fn bytes_of(ty: Type, lanes: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(lanes.len() * 8);
    for (at, lane) in lanes.iter().enumerate() {
        bytes.extend(lane.to_le_bytes());
        bytes.truncate((at + 1) * ty.lane_bytes() as usize);
    }
    bytes
}
