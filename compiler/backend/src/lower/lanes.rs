//! Operations that move values between lanes, cut down to what one register or two can do.

use cranecl_ir::{Binary, Compare, Lanes, Op, Scalar, Type, Value};
use cranelift_codegen::ir::{ConstantData, InstBuilder, types};

use super::split::half_of;
use super::{Form, Lowering};
use crate::intrinsic::{ANY, Intrinsic};

impl Lowering<'_> {
    pub(super) fn expand_lanes(&mut self, op: Op, ty: Type) -> Option<Value> {
        Some(match op {
            Op::Splat(scalar) => self.constant(ty, self.values.as_constant(scalar)?),
            Op::Extract(vector, lane) => match self.op(vector) {
                Op::Splat(scalar) => scalar,
                op if op.is_floating() => self.constant(ty, self.known_lanes(vector)?[usize::from(lane)]),
                _ if self.is_in_halves(vector) || (self.ty(vector).bytes() > 16 && lane > 0) => {
                    let lanes = self.ty(vector).lanes / 2;
                    let half = self.half(vector, lane / lanes);
                    self.lane(half, lane % lanes)
                }
                _ => return None,
            },
            Op::Insert(vector, scalar, lane) if ty.bytes() > 16 => {
                let (side, lanes) = (lane / (ty.lanes / 2), ty.lanes / 2);
                let mut halves = [0, 1].map(|side| self.half(vector, side));
                let changed = &mut halves[usize::from(side)];
                *changed = self.emit(Op::Insert(*changed, scalar, lane % lanes), half_of(ty));
                self.join(halves[0], halves[1])
            }
            Op::Shuffle(a, b, picks) => self.regroup(a, b, picks).unwrap_or_else(|| self.pick_from_pieces(a, b, picks)),
            Op::Permute(table, index) => self.permute(table, index),
            Op::MaskBits(mask) if !self.fits(self.ty(mask)) => {
                let [low, high] = [0, 1].map(|side| self.half(mask, side));
                let bits = self.bits_of_halves(low, high);
                self.define(op, ty, self.forms[bits])
            }
            Op::MaskBits(mask) => {
                // Lanes of the register that the vector does not use hold anything.
                let (mask_type, bits) = (self.ty(mask), self.native(op, ty));
                let is_full = if mask_type.is_bool() { mask_type.lanes >= 8 } else { mask_type.bytes() >= 16 };
                if is_full { bits } else { self.with_constant(Binary::And, bits, (1 << mask_type.lanes) - 1) }
            }
            _ => return None,
        })
    }

    pub(super) fn is_in_halves(&self, vector: Value) -> bool {
        matches!(self.forms[vector], Form::Halves(..))
    }

    pub(super) fn shuffle(&mut self, a: Value, b: Value, picks: &[u8]) -> Value {
        let ty = self.ty(a).with_lanes(picks.len() as u8);
        let picks = self.values.add_lanes(&picks.iter().map(|&pick| pick.into()).collect::<Vec<_>>());
        self.emit(Op::Shuffle(a, b, picks), ty)
    }

    /// A shuffle that only takes an aligned run of lanes, or puts its operands side by side.
    pub(super) fn regroup(&mut self, a: Value, b: Value, picks: Lanes) -> Option<Value> {
        let picks = self.values.lanes(picks);
        let (count, lanes) = (picks.len() as u64, u64::from(self.ty(a).lanes));
        let mut starts =
            (0..).zip(picks).filter(|&(_, &pick)| pick != Op::ANY_LANE).map(|(at, pick)| pick.checked_sub(at));
        let start = starts.next().unwrap_or(Some(0))?;
        if start % count != 0 || count > 2 * lanes || !starts.all(|other| other == Some(start)) {
            return None;
        }
        let mut run = self.join(a, b);
        while u64::from(self.ty(run).lanes) > count {
            let side = start & u64::from(self.ty(run).lanes / 2) != 0;
            run = self.half(run, side.into());
        }
        Some(run)
    }

    /// The longest vector that one instruction can rearrange freely.
    fn shuffles_whole(&self, ty: Type) -> bool {
        self.fits(ty) && (ty.bytes() <= 16 || ty.lane_bits() >= if self.has_mask_registers() { 16 } else { 32 })
    }

    fn pick_from_pieces(&mut self, a: Value, b: Value, picks: Lanes) -> Value {
        let picks: Vec<u8> = self.values.lanes(picks).iter().map(|&pick| pick as u8).collect();
        if !self.shuffles_whole(self.ty(a).with_lanes(picks.len() as u8)) {
            let (low, high) = picks.split_at(picks.len() / 2);
            let (low, high) = (self.shuffle(a, b, low), self.shuffle(a, b, high));
            return self.join(low, high);
        }

        // Finds the register that each lane comes from, and its place there.
        let (mut pieces, source_lanes) = (Vec::new(), self.ty(a).lanes);
        let places = picks.iter().map(|&pick| {
            let (mut piece, mut lane) = (if pick < source_lanes { a } else { b }, pick % source_lanes);
            if pick == ANY || self.op(piece) == Op::Undef {
                return None;
            }
            while !self.shuffles_whole(self.ty(piece)) {
                let lanes = self.ty(piece).lanes / 2;
                (piece, lane) = (self.half(piece, lane / lanes), lane % lanes);
            }
            if !pieces.contains(&piece) {
                pieces.push(piece);
            }
            Some((piece, lane))
        });
        let places: Vec<Option<(Value, u8)>> = places.collect();

        let mut result = None;
        for pair in pieces.chunks(2) {
            let lanes = self.ty(pair[0]).lanes;
            let pick = |place: &Option<(Value, u8)>| {
                place
                    .and_then(|(piece, lane)| Some(pair.iter().position(|&other| other == piece)? as u8 * lanes + lane))
            };
            let picks: Vec<u8> = places.iter().map(|place| pick(place).unwrap_or(ANY)).collect();
            let part = self.shuffle_registers(pair[0], pair[pair.len() - 1], &picks);
            let count = picks.len() as u8;
            let blend: Vec<u8> =
                (0..).zip(&picks).map(|(at, &pick)| if pick == ANY { at } else { at + count }).collect();
            result = Some(result.map_or(part, |earlier| self.shuffle_registers(earlier, part, &blend)));
        }
        result.unwrap_or_else(|| self.values.add(Op::Undef, self.ty(a).with_lanes(picks.len() as u8)))
    }

    pub(super) fn shuffle_registers(&mut self, a: Value, b: Value, picks: &[u8]) -> Value {
        let source = self.ty(a);
        let ty = source.with_lanes(picks.len() as u8);
        if self.is_wide() {
            let padded = std::array::from_fn(|lane| picks.get(lane).copied().unwrap_or(ANY));
            return self.intrinsic(Intrinsic::Shuffle(padded), &[a, b], ty);
        }
        let size = source.lane_bytes() as u8;
        let bytes = (0..16).map(|byte: u8| match picks.get(usize::from(byte / size)) {
            None | Some(&ANY) => byte,
            Some(&pick) => pick / source.lanes * 16 + pick % source.lanes * size + byte % size,
        });
        let pattern = self.builder.func.dfg.immediates.push(ConstantData::from_iter(bytes));
        let [a, b] = [a, b].map(|operand| self.register_as(operand, types::I8X16));
        let shuffled = self.builder.ins().shuffle(a, b, pattern);
        let shuffled = self.bitcast(shuffled, self.register_type(ty));
        self.define(Op::Bound, ty, Form::Register(shuffled))
    }

    fn permute(&mut self, table: Value, index: Value) -> Value {
        let ty = self.ty(table);
        if !self.shuffles_whole(ty) {
            let tables = [0, 1].map(|side| self.half(table, side));
            let [low, high] = [0, 1].map(|side| {
                let index = self.half(index, side);
                let [low, high] = tables.map(|table| self.permute(table, index));
                let upper = self.with_constant(Binary::And, index, (ty.lanes / 2).into());
                let is_low = self.compare_constant(Compare::Eq, upper, 0);
                self.select(is_low, low, high)
            });
            return self.join(low, high);
        }
        let has_instruction = match ty.lane_bits() {
            16 | 64 => self.has_mask_registers() && ty.lanes >= 4,
            32 => self.is_wide(),
            _ => false,
        };
        if has_instruction && ty.bytes() >= 16 {
            return self.intrinsic(Intrinsic::Permute, &[table, index], ty);
        }

        // Numbers the smaller pieces that each lane consists of.
        let piece = if ty.bytes() > 16 { Type::I32 } else { Type::I8 };
        let count = u64::from(ty.lane_bits() / piece.lane_bits());
        let mut index = self.with_constant(Binary::And, index, u64::from(ty.lanes - 1));
        if count > 1 {
            let per_piece = |number: &dyn Fn(u64) -> u64| -> u64 {
                (0..count).map(|at| number(at) << (at * u64::from(piece.lane_bits()))).sum()
            };
            index = self.with_constant(Binary::Mul, index, per_piece(&|_| count));
            index = self.with_constant(Binary::Add, index, per_piece(&|at| at));
        }
        if piece.scalar == Scalar::I32 {
            let [table, index] = [table, index].map(|operand| self.reinterpret(operand, Scalar::I32));
            let picked = self.permute(table, index);
            return self.reinterpret(picked, ty.scalar);
        }
        let bytes = self.register_type(Type::I8.with_lanes(ty.bytes() as u8));
        let [table, index] = [table, index].map(|operand| self.register_as(operand, bytes));
        let picked = self.builder.ins().swizzle(table, index);
        let picked = self.bitcast(picked, self.register_type(ty));
        self.define(Op::Bound, ty, Form::Register(picked))
    }
}
