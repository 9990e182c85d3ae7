//! Joins two branches that share a target into one, so that `if (a && b) x; else y;` needs no flag.
//!
//! Before: `A: branch a, B, Y`   `B: branch b, X, Y`
//! After:  `A: v = false; branch a, B, J`   `B: v = b; jump J`   `J: branch v, X, Y`
//!
//! A shared target that something also plainly jumps to is taken for the place where the arms meet again, as in
//! `if (a && b) x;`. Nested `If`s say that best, so it is left alone.

use cranecl_ir::{Op, Type, Unary};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::graph::{Block, End, Graph};

/// Tells whether anything changed.
pub(crate) fn join_conditions(graph: &mut Graph, postorder: &[Block]) -> bool {
    let mut facts = SecondaryMap::<Block, Facts>::with_capacity(graph.blocks.len());
    for &block in postorder {
        let targets = graph.targets(block);
        for &target in targets {
            facts[target].predecessors += 1;
            facts[target].is_jumped_to |= targets.len() == 1;
        }
    }

    let blocks_before = graph.blocks.len();
    for &block in postorder {
        let mut first = block;
        while let Some((second, shared)) = find_pair(graph, &facts, first) {
            first = join(graph, first, second, shared);
            facts[shared].predecessors -= 1;
            facts[block].joined_test = first.into();
        }
    }
    graph.blocks.len() != blocks_before
}

#[derive(Clone, Copy, Default)]
struct Facts {
    predecessors: u32,
    is_jumped_to: bool,
    /// The block that now ends the condition that starts here.
    joined_test: PackedOption<Block>,
}

/// The block with the second branch, and the target that it shares with `first`.
fn find_pair(graph: &Graph, facts: &SecondaryMap<Block, Facts>, first: Block) -> Option<(Block, Block)> {
    let End::Branch(_, [a, b]) = graph.blocks[first].end else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(next, shared)| {
        let second = facts[next].joined_test.expand().unwrap_or(next);
        let is_pair =
            facts[next].predecessors == 1 && !facts[shared].is_jumped_to && graph.targets(second).contains(&shared);
        is_pair.then_some((second, shared))
    })
}

/// Gives the block with the joined branch.
fn join(graph: &mut Graph, first: Block, second: Block, shared: Block) -> Block {
    let End::Branch(mut condition, mut targets) = graph.blocks[second].end else { unreachable!("nothing jumps there") };
    // The joined condition is true where the first is, so that `a && b` and `a || b` keep their sense.
    let is_shared_if_true = graph.targets(first)[0] == shared;
    if (targets[0] == shared) != is_shared_if_true {
        condition = graph.push(second, Op::Unary(Unary::Not, condition), Type::BOOL);
        targets.reverse();
    }
    let (joined, outcome) = (graph.block(), graph.variables.push(Type::BOOL));
    let early = graph.function.constant(Type::BOOL, is_shared_if_true.into());
    graph.write(first, outcome, early);
    graph.blocks[first].end.targets_mut()[usize::from(!is_shared_if_true)] = joined;
    graph.write(second, outcome, condition);
    graph.blocks[second].end = End::Jump(joined);
    graph.blocks[joined].end = End::Branch(graph.read(joined, outcome), targets);
    joined
}
