//! Operations that move lanes.

use cranecl_ir::{Op, Type, Value};
use smallvec::SmallVec;

use crate::Builder;

/// Where a lane comes from, unless anything will do.
type Pick = Option<(Value, u64)>;

impl Builder {
    pub(super) fn fold_vector(&mut self, op: Op, ty: Type) -> Option<Value> {
        match op {
            Op::Splat(a) if matches!(self.op(a), Op::Const(_) | Op::Undef) => Some(self.emit(self.op(a), ty)),
            Op::Extract(a, lane) => match self.op(a) {
                Op::Splat(scalar) => Some(scalar),
                Op::Undef => Some(self.undef(ty)),
                _ => self.constant_lane(a, lane.into()).map(|bits| self.constant(ty, bits)),
            },
            Op::MaskBits(mask) => {
                let bit = |lane: u8| Some(self.constant_lane(mask, lane.into())? << lane);
                let bits = (0..self.ty(mask).lanes).map(bit).sum::<Option<u64>>()?;
                Some(self.constant(ty, bits))
            }
            Op::Permute(table, _) if matches!(self.op(table), Op::Const(_) | Op::Splat(_)) => Some(table),
            Op::Permute(table, index) => {
                let pick = |lane: u8| Some(self.constant_lane(index, lane.into())? % u64::from(ty.lanes));
                let picks: SmallVec<[u64; 16]> = (0..ty.lanes).map(pick).collect::<Option<_>>()?;
                Some(self.shuffle(table, table, &picks))
            }
            Op::Shuffle(..) => self.fold_shuffle(op, ty),
            _ => None,
        }
    }

    /// Looks through other shuffles for as long as two sources suffice, and names the sources in order of use.
    fn fold_shuffle(&mut self, op: Op, ty: Type) -> Option<Value> {
        let mut picks: SmallVec<[Pick; 16]> = (0..ty.lanes).map(|lane| self.pick(op, lane.into())).collect();
        for source in sources(&picks) {
            let inner = self.op(source);
            if matches!(inner, Op::Shuffle(a, ..) if self.ty(a) == self.ty(source)) {
                let through =
                    |&pick: &Pick| pick.and_then(|it| if it.0 == source { self.pick(inner, it.1) } else { pick });
                let deeper: SmallVec<[Pick; 16]> = picks.iter().map(through).collect();
                if sources(&deeper).len() <= 2 {
                    picks = deeper;
                }
            }
        }
        let (a, b) = match sources(&picks)[..] {
            [] => return Some(self.undef(ty)),
            [a] => (a, a),
            [a, b, ..] => (a, b),
        };
        if self.is_constant(a) && self.is_constant(b) {
            let bits = |pick: &Pick| pick.and_then(|(source, lane)| self.constant_lane(source, lane as usize));
            let lanes: SmallVec<[u64; 16]> = picks.iter().map(|pick| bits(pick).unwrap_or(0)).collect();
            return Some(self.lane_constants(ty, lanes));
        }
        let stays = picks.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick.1 == lane));
        if a == b && self.ty(a) == ty && (stays || matches!(self.op(a), Op::Splat(_))) {
            return Some(a);
        }
        let second = u64::from(self.ty(a).lanes);
        let number =
            |pick: &Pick| pick.map_or(Op::ANY_LANE, |(source, lane)| lane + if source == a { 0 } else { second });
        let numbers: SmallVec<[u64; 16]> = picks.iter().map(number).collect();
        let simpler = Op::Shuffle(a, b, self.function.add_lanes(&numbers));
        (simpler != op).then(|| self.emit(simpler, ty))
    }

    fn pick(&self, shuffle: Op, lane: u64) -> Pick {
        let Op::Shuffle(a, b, lanes) = shuffle else { return None };
        let (number, count) = (self.function.lanes(lanes)[lane as usize], u64::from(self.ty(a).lanes));
        let source = if number < count { a } else { b };
        (number != Op::ANY_LANE && self.op(source) != Op::Undef).then_some((source, number % count))
    }
}

fn sources(picks: &[Pick]) -> SmallVec<[Value; 4]> {
    let mut sources = SmallVec::new();
    for &(source, _) in picks.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}
