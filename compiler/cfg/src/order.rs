//! Numbers the reachable blocks in reverse postorder, and finds their dominators and loops.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::graph::{Block, EXIT, Graph};

/// A reachable block. Every edge but a loop's back edge leads to a higher number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node(u32);
entity_impl!(Node);

/// The entry block. It also stands for the loop around whatever is in no loop.
pub(crate) const ROOT: Node = Node(0);

pub(crate) struct Order {
    pub nodes: PrimaryMap<Node, NodeData>,
    numbers: SecondaryMap<Block, PackedOption<Node>>,
}

pub(crate) struct NodeData {
    pub block: Block,
    /// In ascending order, so back edges come last.
    predecessors: SmallVec<[Node; 4]>,
    pub dominator: Node,
    /// An ancestor among the dominators, spaced so that any other is a logarithmic number of steps away.
    pub far_dominator: Node,
    depth: u32,
    pub is_header: bool,
    /// The header of the innermost loop around the block, not counting its own.
    pub enclosing: Node,
}

impl Order {
    /// Hands the list back if the graph is irreducible.
    pub fn new(graph: &Graph, postorder: Vec<Block>) -> Result<Order, Vec<Block>> {
        let nodes = PrimaryMap::with_capacity(postorder.len());
        let mut order = Order { nodes, numbers: SecondaryMap::with_capacity(graph.blocks.len()) };
        for &block in postorder.iter().rev() {
            let data = NodeData {
                block,
                predecessors: SmallVec::new(),
                dominator: ROOT,
                far_dominator: ROOT,
                depth: 0,
                is_header: false,
                enclosing: ROOT,
            };
            order.numbers[block] = order.nodes.push(data).into();
        }
        for node in order.nodes.keys() {
            for &target in graph.targets(order.nodes[node].block) {
                let target = order.numbers[target].unwrap();
                order.nodes[target].predecessors.push(node);
                order.nodes[target].is_header |= target <= node;
            }
        }
        if !order.find_loops() {
            return Err(postorder);
        }
        order.find_dominators();
        Ok(order)
    }

    pub fn node(&self, block: Block) -> Option<Node> {
        self.numbers[block].expand()
    }

    /// The header of the innermost loop that the node is part of.
    pub fn innermost_loop(&self, node: Node) -> Node {
        if self.nodes[node].is_header { node } else { self.nodes[node].enclosing }
    }

    /// The predecessors other than by back edges.
    pub fn entrances(&self, node: Node) -> &[Node] {
        let predecessors = &self.nodes[node].predecessors;
        &predecessors[..predecessors.partition_point(|&source| source < node)]
    }

    /// Walks backwards from each header's back edges, inner loops first. Fails if that gets round the header.
    fn find_loops(&mut self) -> bool {
        let mut work = Vec::new();
        for header in self.nodes.keys().rev() {
            work.extend_from_slice(&self.nodes[header].predecessors[self.entrances(header).len()..]);
            while let Some(mut node) = work.pop() {
                while self.nodes[node].enclosing != ROOT {
                    node = self.nodes[node].enclosing;
                }
                if node < header {
                    return false;
                } else if node != header {
                    self.nodes[node].enclosing = header;
                    work.extend_from_slice(self.entrances(node));
                }
            }
        }
        true
    }

    /// In a reducible graph, back edges make no difference to dominators, so one pass is enough.
    fn find_dominators(&mut self) {
        for node in (1..self.nodes.len()).map(Node::new) {
            let entrances = self.entrances(node).iter().copied();
            // The exit must come last, even after an endless loop that does not lead to it.
            let dominator = match self.nodes[node].block {
                EXIT => ROOT,
                _ => entrances.rev().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(ROOT),
            };
            let near = &self.nodes[dominator];
            let far = &self.nodes[near.far_dominator];
            let is_even = near.depth - far.depth == far.depth - self.nodes[far.far_dominator].depth;
            let (far_dominator, depth) = (if is_even { far.far_dominator } else { dominator }, near.depth + 1);
            let data = &mut self.nodes[node];
            (data.dominator, data.far_dominator, data.depth) = (dominator, far_dominator, depth);
        }
    }

    fn common_dominator(&self, mut a: Node, mut b: Node) -> Node {
        while a != b {
            (a, b) = (a.min(b), a.max(b));
            b = if self.nodes[b].far_dominator >= a { self.nodes[b].far_dominator } else { self.nodes[b].dominator };
        }
        a
    }
}
