//! Sorts lanes with the shuffles that every level has single instructions for, where that is possible.
//!
//! Number the lanes through all sources. In a transposition, and between arrays of structs and their fields, each bit of
//! a lane's place in its output is some bit of that number. A *layout* says which. Interleaving two vectors, or
//! exchanging their halves, takes one bit into the layout and drops another, so a few such steps lead to any layout.

use cranecl_ir::{Type, Value};
use cranecl_opt::Builder;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::network::Pick;

/// For each bit of a place in a vector, from the lowest, the bit of the lane's number that it is.
type Layout = SmallVec<[u32; 4]>;

/// The searches so far. An unrolled group asks the same question for each tile.
pub(super) type Ways = FxHashMap<(Type, Layout), Option<Vec<Layout>>>;

/// Like [`route`](super::network::route).
pub(super) fn route(
    out: &mut Builder,
    ways: &mut Ways,
    sources: &[Value],
    outputs: &[Vec<Pick>],
) -> Option<Vec<Value>> {
    let ty = out.ty(sources[0]);
    let number = |pick: &Pick| pick.map(|(source, lane)| source * usize::from(ty.lanes) + usize::from(lane));
    let (first, bits) = (outputs.first()?, ty.lanes.ilog2());
    let bit = |at: u32| (number(&first[1 << at])? ^ number(&first[0])?).checked_ilog2();
    let wanted: Layout = (0..bits).map(bit).collect::<Option<_>>()?;
    let base_of = |output: &Vec<Pick>| {
        let base = number(&output[0])?;
        let fits = |(place, pick)| number(pick).is_none_or(|number| split(&wanted, number) == (base, place));
        output.iter().enumerate().all(fits).then_some(base)
    };
    let bases: Vec<usize> = outputs.iter().map(base_of).collect::<Option<_>>()?;

    // AVX-512 can take any one bit in with one instruction, if a slower one.
    let incoming = wanted.iter().filter(|&&bit| bit >= bits).count();
    let most = if ty.bytes() > 32 { incoming } else { incoming + 1 };
    if incoming < 2 || bases.len() < 2 {
        return None;
    }
    let layouts = ways.entry((ty, wanted.clone())).or_insert_with(|| shortest_way(ty, &wanted, most)).as_ref()?;
    let mut made = FxHashMap::default();
    Some(bases.into_iter().map(|base| vector(out, sources, layouts, base, &mut made)).collect())
}

/// A lane's number as the number of the first lane in its vector, and its place there.
fn split(layout: &[u32], number: usize) -> (usize, usize) {
    let bits = layout.iter().enumerate();
    bits.fold((number, 0), |(base, place), (at, &bit)| (base & !(1 << bit), place | (number >> bit & 1) << at))
}

/// The layouts from that of the sources to the wanted one, in at most so many steps.
fn shortest_way(ty: Type, wanted: &Layout, most: usize) -> Option<Vec<Layout>> {
    let start: Layout = (0..wanted.len() as u32).collect();
    let mut found = vec![(start, 0, 0)];
    let mut next = 0;
    while found.get(next)?.0 != *wanted {
        let (layout, _, steps) = found[next].clone();
        for &bit in wanted.iter().filter(|bit| steps < most && !layout.contains(bit)) {
            for later in steps_from(ty, &layout, bit) {
                let missing = wanted.iter().filter(|bit| !later.contains(bit)).count();
                if steps + 1 + missing <= most && found.iter().all(|known| known.0 != later) {
                    found.push((later, next, steps + 1));
                }
            }
        }
        next += 1;
    }
    let way = std::iter::successors(Some(next), |&at| (at > 0).then(|| found[at].1));
    Some(way.map(|at| found[at].0.clone()).collect::<Vec<_>>().into_iter().rev().collect())
}

/// The layouts that one instruction on two vectors makes by taking in a bit.
fn steps_from(ty: Type, layout: &Layout, bit: u32) -> impl Iterator<Item = Layout> {
    // So many bits give the place within 16 bytes, which the cheapest shuffles do not leave.
    let (all, near) = (layout.len(), (16 / ty.lane_bytes()).min(ty.lanes.into()).ilog2() as usize);
    let interleavings = (0..near).map(move |added| (near - 1, added));
    let even_words = (ty.lane_bytes() == 4 && near == 2).then_some((0, 1));
    let parts = (near..all).map(move |dropped| (dropped, all - 1));
    interleavings.chain(even_words).chain(parts).map(move |(dropped, added)| {
        let mut later = layout.clone();
        later.remove(dropped);
        later.insert(added, bit);
        later
    })
}

/// The vector in the last of these layouts whose first lane has the number `base`.
fn vector(
    out: &mut Builder,
    sources: &[Value],
    layouts: &[Layout],
    base: usize,
    made: &mut FxHashMap<(usize, usize), Value>,
) -> Value {
    let ty = out.ty(sources[0]);
    let lanes = usize::from(ty.lanes);
    let [.., before, layout] = layouts else {
        return sources.get(base / lanes).copied().unwrap_or_else(|| out.undef(ty));
    };
    if let Some(&known) = made.get(&(layouts.len(), base)) {
        return known;
    }
    let number =
        |place: usize| layout.iter().enumerate().fold(base, |number, (at, &bit)| number | (place >> at & 1) << bit);
    let origins: Vec<(usize, usize)> = (0..lanes).map(|place| split(before, number(place))).collect();
    let [a, b] =
        [0, lanes - 1].map(|place| vector(out, sources, &layouts[..layouts.len() - 1], origins[place].0, made));
    let pick = |&(from, place): &(usize, usize)| (place + if from == origins[0].0 { 0 } else { lanes }) as u64;
    let shuffled = out.shuffle(a, b, &origins.iter().map(pick).collect::<Vec<_>>());
    made.insert((layouts.len(), base), shuffled);
    shuffled
}
