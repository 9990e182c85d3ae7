//! Gives every cycle a single entry, without copying code.
//!
//! Where a strongly connected component has several entries, each jump to one of them instead notes its number and goes
//! to a new header, which switches on that. The component without its entries is then treated in the same way.

use cranecl_ir::Type;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Block, End, Graph};

pub(crate) fn make_reducible(graph: &mut Graph, reachable: Vec<Block>) {
    // Only the lists of entries go out of date, and no entry is looked at twice.
    let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
    for &block in &reachable {
        graph.targets(block).iter().for_each(|&target| predecessors[target].push(block));
    }
    let mut regions = vec![reachable];
    while let Some(region) = regions.pop() {
        for component in components(graph, &predecessors, &region).into_iter().filter(|blocks| blocks.len() > 1) {
            let members: FxHashSet<Block> = component.iter().copied().collect();
            let is_entry = |block: &Block| predecessors[*block].iter().any(|source| !members.contains(source));
            let (entries, interior): (Vec<Block>, Vec<Block>) = component.into_iter().partition(is_entry);
            if entries.len() > 1 {
                add_header(graph, &predecessors, &entries);
            }
            regions.push(interior);
        }
    }
}

/// Kosaraju's algorithm, within a region.
fn components(graph: &Graph, predecessors: &SecondaryMap<Block, Vec<Block>>, region: &[Block]) -> Vec<Vec<Block>> {
    let mut is_seen: FxHashMap<Block, bool> = region.iter().map(|&block| (block, false)).collect();
    let mut mark = |block, seen| is_seen.get_mut(&block).is_some_and(|state| std::mem::replace(state, seen) != seen);
    let mut postorder = Vec::new();
    for &start in region {
        graph.extend_postorder(start, |block| mark(block, true), &mut postorder);
    }
    let mut components = Vec::new();
    for start in postorder.into_iter().rev() {
        if mark(start, false) {
            let mut component = vec![start];
            let mut done = 0;
            while let Some(&block) = component.get(done) {
                component.extend(predecessors[block].iter().filter(|&&source| mark(source, false)));
                done += 1;
            }
            components.push(component);
        }
    }
    components
}

fn add_header(graph: &mut Graph, predecessors: &SecondaryMap<Block, Vec<Block>>, entries: &[Block]) {
    let (header, wanted) = (graph.block(), graph.variables.push(Type::I32));
    let cases: Vec<(u64, Block)> = (0..).zip(entries.iter().copied()).collect();
    for &(number, entry) in &cases {
        let number = graph.function.constant(Type::I32, number);
        for &source in &predecessors[entry] {
            let detour = graph.block();
            graph.write(detour, wanted, number);
            graph.blocks[detour].end = End::Jump(header);
            for target in graph.blocks[source].end.targets_mut().iter_mut().filter(|target| **target == entry) {
                *target = detour;
            }
        }
    }
    let wanted = graph.read(header, wanted);
    graph.switch(header, wanted, &cases, entries[entries.len() - 1]);
}
