//! Operations that move lanes.

use cranecl_ir::{Op, Type, Value};
use smallvec::SmallVec;

use crate::Builder;

/// Where a lane comes from, unless anything will do.
type Pick = Option<(Value, u8)>;
/// Those past a vector's lanes are `None`.
type Picks = [Pick; 16];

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
        let mut picks = self.picks(op);
        for source in sources(&picks)?.into_iter().flatten() {
            if matches!(self.op(source), Op::Shuffle(a, ..) if self.ty(a) == self.ty(source)) {
                let inner = self.picks(self.op(source));
                let deeper =
                    picks.map(|pick| pick.and_then(|it| if it.0 == source { inner[usize::from(it.1)] } else { pick }));
                if sources(&deeper).is_some() {
                    picks = deeper;
                }
            }
        }
        let [Some(a), b] = sources(&picks)? else { return Some(self.undef(ty)) };
        let (b, picks) = (b.unwrap_or(a), &picks[..ty.lanes.into()]);
        if self.is_constant(a) && self.is_constant(b) {
            let bits = |pick: &Pick| pick.and_then(|(source, lane)| self.constant_lane(source, lane.into()));
            let lanes: SmallVec<[u64; 16]> = picks.iter().map(|pick| bits(pick).unwrap_or(0)).collect();
            return Some(self.lane_constants(ty, lanes));
        }
        let stays = picks.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick.1 == lane));
        if a == b && self.ty(a) == ty && (stays || matches!(self.op(a), Op::Splat(_))) {
            return Some(a);
        }
        let lane_bits = self.ty(a).lanes.ilog2();
        let number = |pick: &Pick| {
            pick.map_or(Op::ANY_LANE, |(source, lane)| u64::from(lane) | u64::from(source != a) << lane_bits)
        };
        let numbers: SmallVec<[u64; 16]> = picks.iter().map(number).collect();
        let simpler = Op::Shuffle(a, b, self.function.add_lanes(&numbers));
        (simpler != op).then(|| self.emit(simpler, ty))
    }

    fn picks(&self, shuffle: Op) -> Picks {
        let mut picks = [None; 16];
        let Op::Shuffle(a, b, lanes) = shuffle else { return picks };
        let (count, sources) = (self.ty(a).lanes, [a, b].map(|it| (self.op(it) != Op::Undef).then_some(it)));
        for (pick, &number) in picks.iter_mut().zip(self.function.lanes(lanes)).filter(|it| *it.1 != Op::ANY_LANE) {
            *pick = sources[usize::from(number >= count.into())].map(|source| (source, number as u8 & (count - 1)));
        }
        picks
    }
}

/// In order of use, unless there are more than two.
fn sources(picks: &Picks) -> Option<[Option<Value>; 2]> {
    let mut sources = [None; 2];
    for &(source, _) in picks.iter().flatten() {
        *sources.iter_mut().find(|known| known.is_none_or(|known| known == source))? = Some(source);
    }
    Some(sources)
}
