//! Sorts the lanes of many vectors into others with shuffles of two vectors each.
//!
//! An output that needs more than two sources takes its lanes from two packed vectors, one for each half of the
//! sources. Outputs share packed vectors, so a transposition of `n` vectors takes `n log n` shuffles.

use cranecl_ir::{Op, Value};
use cranecl_opt::Builder;
use smallvec::SmallVec;

use super::butterfly::Ways;

/// A source and one of its lanes, unless anything will do.
pub(super) type Pick = Option<(usize, u8)>;

/// The sources have one type, and each output has as many picks as they have lanes.
pub(super) fn route(out: &mut Builder, ways: &mut Ways, sources: &[Value], outputs: Vec<Vec<Pick>>) -> Vec<Value> {
    if let Some(routed) = super::butterfly::route(out, ways, sources, &outputs) {
        return routed;
    }
    let lanes = usize::from(out.ty(sources[0]).lanes);
    let mut spread: Vec<usize> = outputs.iter().map(|it| used(it)).filter(|used| used.len() > 2).flatten().collect();
    spread.sort_unstable();
    spread.dedup();
    let middle = spread.get(spread.len().div_ceil(2)).copied().unwrap_or(0);
    // Each is a list of picks from one half of the sources. They count as further sources.
    let mut packs: Vec<Vec<Pick>> = Vec::new();
    let mut open: [Option<usize>; 2] = [None; 2];
    let mut outputs = outputs;
    for output in outputs.iter_mut().filter(|output| used(output).len() > 2) {
        let halves = [false, true].map(|is_upper| {
            output.iter().map(|pick| pick.filter(|pick| (pick.0 >= middle) == is_upper)).collect::<Vec<Pick>>()
        });
        for (half, open) in halves.iter().zip(&mut open).filter(|(half, _)| used(half).len() > 1) {
            if half == output {
                packs.push(half.clone());
                *output = (0..lanes).map(|lane| Some((sources.len() + packs.len() - 1, lane as u8))).collect();
                break;
            }
            let has_room = |&pack: &usize| packs[pack].len() + half.iter().flatten().count() <= lanes;
            let pack = *open.insert(open.filter(has_room).unwrap_or(packs.len()));
            packs.resize(packs.len().max(pack + 1), Vec::new());
            for (pick, original) in output.iter_mut().zip(half).filter(|it| it.1.is_some()) {
                *pick = Some((sources.len() + pack, packs[pack].len() as u8));
                packs[pack].push(*original);
            }
        }
    }
    let mut all = sources.to_vec();
    if !packs.is_empty() {
        packs.iter_mut().for_each(|pack| pack.resize(lanes, None));
        let is_lower = |pack: &Vec<Pick>| pack.iter().flatten().all(|pick| pick.0 < middle);
        let mut routed = [true, false].map(|side| {
            route(out, ways, sources, packs.iter().filter(|pack| is_lower(pack) == side).cloned().collect()).into_iter()
        });
        all.extend(packs.iter().filter_map(|pack| routed[usize::from(!is_lower(pack))].next()));
    }
    let shuffle = |output: &Vec<Pick>| {
        let used = used(output);
        let (first, last) = (used.first().copied().unwrap_or(0), used.last().copied().unwrap_or(0));
        let number =
            |pick: &Pick| pick.map_or(Op::ANY_LANE, |it| u64::from(it.1) | u64::from(it.0 != first) << lanes.ilog2());
        out.shuffle(all[first], all[last], &output.iter().map(number).collect::<SmallVec<[u64; 16]>>())
    };
    outputs.iter().map(shuffle).collect()
}

fn used(output: &[Pick]) -> SmallVec<[usize; 16]> {
    let mut used = SmallVec::new();
    for &(source, _) in output.iter().flatten() {
        if !used.contains(&source) {
            used.push(source);
        }
    }
    used.sort_unstable();
    used
}

/// Their number is a power of two.
pub(super) fn concatenate(out: &mut Builder, pieces: &[Value]) -> Value {
    if let [only] = pieces {
        return *only;
    }
    let (low, high) = pieces.split_at(pieces.len() / 2);
    let (low, high) = (concatenate(out, low), concatenate(out, high));
    out.shuffle(low, high, &(0..2 * u64::from(out.ty(low).lanes)).collect::<Vec<u64>>())
}

pub(super) fn split(out: &mut Builder, vector: Value, lanes: u8) -> Vec<Value> {
    let all: Vec<u64> = (0..out.ty(vector).lanes.into()).collect();
    all.chunks(lanes.into()).map(|picks| out.shuffle(vector, vector, picks)).collect()
}
