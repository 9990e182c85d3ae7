//! Nests the blocks of a reducible graph in `If`s and `Loop`s.
//!
//! A block that only one branch leads to goes into that branch's arm. Any other *follows* its immediate dominator, or
//! the outermost loop that it is an exit of. Until a follower is placed, the jumps to it are *pending*. If other jumps
//! are pending too, it is put in an `If` that tests whether control is really on its way there.

use cranecl_ir::{MAX_DEPTH, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::{SmallVec, smallvec};

use crate::deeper;
use crate::graph::{End, Graph};
use crate::order::{Node, Order, ROOT};

/// A list of statements. Scopes are numbered in preorder.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope(u32);
entity_impl!(Scope);

pub(crate) const BODY: Scope = Scope(0);

/// An `If` or a `Loop`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Construct(u32);
entity_impl!(Construct);

/// A set of jumps to one block, with the `If`s that tell them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Arrival(u32);
entity_impl!(Arrival);

pub(crate) struct Tree {
    pub scopes: PrimaryMap<Scope, ScopeData>,
    pub constructs: PrimaryMap<Construct, ConstructData>,
    pub arrivals: PrimaryMap<Arrival, ArrivalData>,
    pub places: SecondaryMap<Node, Place>,
}

pub(crate) struct ScopeData {
    pub owner: Option<Construct>,
    pub items: SmallVec<[Item; 3]>,
    last_descendant: Scope,
}

#[derive(Clone, Copy)]
pub(crate) enum Item {
    Block(Node),
    Construct(Construct),
}

#[derive(Clone, Copy)]
pub(crate) struct ConstructData {
    pub kind: Kind,
    pub outer: Scope,
    /// An `If`'s arms, or a loop's body twice.
    pub inner: [Scope; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Branch(Value),
    /// An `If` whose first arm runs if control came by one of these jumps.
    Guard(Arrival),
    Loop {
        header: Node,
        back_edges: Option<Arrival>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum ArrivalData {
    Jump(Node),
    /// The jumps that may have happened when each arm ends.
    Merge(Construct, [Option<Arrival>; 2]),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub scope: Scope,
    /// Counts blocks in the order of the final text.
    pub position: u32,
    /// All jumps here but back edges.
    pub arrival: PackedOption<Arrival>,
    /// For a header: its loop, and the first position after that.
    pub cycle: PackedOption<Construct>,
    pub cycle_end: u32,
}

impl Tree {
    pub fn new(graph: &Graph, order: &Order) -> Tree {
        let count = order.nodes.len();
        let tree = Tree {
            scopes: PrimaryMap::with_capacity(count),
            constructs: PrimaryMap::with_capacity(count / 2),
            arrivals: PrimaryMap::with_capacity(2 * count),
            places: SecondaryMap::with_capacity(count),
        };
        let mut nester = Nester { graph, order, tree, links: link_followers(graph, order), position: 0, depth: 0 };
        nester.scope(None, |nester, scope| nester.block(ROOT, scope));
        nester.tree
    }

    pub fn contains(&self, outer: Scope, inner: Scope) -> bool {
        outer <= inner && inner <= self.scopes[outer].last_descendant
    }
}

/// Lists of followers, in ascending order.
#[derive(Clone, Copy, Default)]
struct Links {
    after_block: PackedOption<Node>,
    after_loop: PackedOption<Node>,
    next: PackedOption<Node>,
    is_in_arm: bool,
}

fn link_followers(graph: &Graph, order: &Order) -> SecondaryMap<Node, Links> {
    let mut links = SecondaryMap::<Node, Links>::with_capacity(order.nodes.len());
    for (node, data) in order.nodes.iter().skip(1).rev() {
        let mut left = order.innermost_loop(data.dominator);
        if left != data.enclosing {
            while order.nodes[left].enclosing != data.enclosing {
                left = order.nodes[left].enclosing;
            }
            links[node].next = std::mem::replace(&mut links[left].after_loop, node.into());
        } else if order.entrances(node).len() == 1 && graph.targets(order.nodes[data.dominator].block).len() == 2 {
            links[node].is_in_arm = true;
        } else {
            links[node].next = std::mem::replace(&mut links[data.dominator].after_block, node.into());
        }
    }
    links
}

/// The jumps whose targets are still to come, by ascending target.
type Pending = SmallVec<[(Node, Arrival); 4]>;

struct Nester<'a> {
    graph: &'a Graph,
    order: &'a Order,
    tree: Tree,
    links: SecondaryMap<Node, Links>,
    position: u32,
    depth: usize,
}

impl Nester<'_> {
    /// Places a block and all that it dominates within its loop.
    fn enter(&mut self, node: Node, arrival: Arrival, scope: Scope) -> Pending {
        self.tree.places[node].arrival = arrival.into();
        if !self.order.nodes[node].is_header {
            return deeper(|| self.block(node, scope));
        }
        let cycle = self.construct(Kind::Loop { header: node, back_edges: None }, scope);
        let (body, mut pending) = self.scope(Some(cycle), |nester, body| deeper(|| nester.block(node, body)));
        let kind = Kind::Loop { header: node, back_edges: take(&mut pending, node) };
        self.tree.constructs[cycle] = ConstructData { kind, outer: scope, inner: [body; 2] };
        let place = &mut self.tree.places[node];
        (place.cycle, place.cycle_end) = (cycle.into(), self.position);
        self.follow(self.links[node].after_loop, pending, scope)
    }

    fn block(&mut self, node: Node, scope: Scope) -> Pending {
        let place = &mut self.tree.places[node];
        (place.scope, place.position) = (scope, self.position);
        self.position += 1;
        self.tree.scopes[scope].items.push(Item::Block(node));

        let jump = self.tree.arrivals.push(ArrivalData::Jump(node));
        let order = self.order;
        let number = |block| order.node(block).expect("a reachable block's target is reachable");
        let pending = match self.graph.blocks[order.nodes[node].block].end {
            End::Stop => Pending::new(),
            End::Jump(target) => smallvec![(number(target), jump)],
            End::Branch(condition, targets) => {
                let branch = self.construct(Kind::Branch(condition), scope);
                let arms = targets.map(number).map(|target| {
                    self.scope(Some(branch), |nester, arm| match target > node && nester.links[target].is_in_arm {
                        true => nester.enter(target, jump, arm),
                        false => smallvec![(target, jump)],
                    })
                });
                self.close(branch, arms)
            }
        };
        self.follow(self.links[node].after_block, pending, scope)
    }

    fn follow(&mut self, mut next: PackedOption<Node>, mut pending: Pending, scope: Scope) -> Pending {
        while let Some(node) = next.expand() {
            next = self.links[node].next;
            let arrival = take(&mut pending, node).expect("a follower's predecessors come before it");
            if pending.is_empty() {
                pending = self.enter(node, arrival, scope);
                continue;
            }
            let guard = self.construct(Kind::Guard(arrival), scope);
            let (then, added) = self.scope(Some(guard), |nester, arm| nester.enter(node, arrival, arm));
            match *pending {
                // The only alternative, if it is due and the first arm never leads to it, is the second arm.
                [(other, arrival)] if next == other.into() && find(&added, other).is_err() => {
                    next = self.links[other].next;
                    let otherwise = self.scope(Some(guard), |nester, arm| nester.enter(other, arrival, arm));
                    pending = self.close(guard, [(then, added), otherwise]);
                }
                // Jumps that the first arm adds nothing to are none of this guard's business.
                _ => {
                    let (otherwise, _) = self.scope(Some(guard), |_, _| Pending::new());
                    self.tree.constructs[guard].inner = [then, otherwise];
                    for (target, arrival) in added {
                        let merge = ArrivalData::Merge(guard, [Some(arrival), take(&mut pending, target)]);
                        let (Ok(index) | Err(index)) = find(&pending, target);
                        pending.insert(index, (target, self.tree.arrivals.push(merge)));
                    }
                }
            }
        }
        pending
    }

    /// Finishes an `If`, and merges what its arms leave pending.
    fn close(&mut self, construct: Construct, arms: [(Scope, Pending); 2]) -> Pending {
        self.tree.constructs[construct].inner = [arms[0].0, arms[1].0];
        let mut remaining = [&arms[0].1[..], &arms[1].1[..]];
        let mut merged = Pending::new();
        while let Some(target) = remaining.iter().filter_map(|jumps| Some(jumps.first()?.0)).min() {
            let sides = remaining.each_mut().map(|jumps| {
                let &(_, arrival) = jumps.first().filter(|&&(first, _)| first == target)?;
                *jumps = &jumps[1..];
                Some(arrival)
            });
            merged.push((target, self.tree.arrivals.push(ArrivalData::Merge(construct, sides))));
        }
        merged
    }

    fn construct(&mut self, kind: Kind, outer: Scope) -> Construct {
        let construct = self.tree.constructs.push(ConstructData { kind, outer, inner: [outer; 2] });
        self.tree.scopes[outer].items.push(Item::Construct(construct));
        construct
    }

    fn scope(&mut self, owner: Option<Construct>, fill: impl FnOnce(&mut Self, Scope) -> Pending) -> (Scope, Pending) {
        let scope = self.tree.scopes.push(ScopeData { owner, items: SmallVec::new(), last_descendant: BODY });
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let name = &self.graph.function.name;
            cranecl_room::refuse(format!(
                "error: `{name}` nests too deeply, with a level for each early exit: the limit is {MAX_DEPTH} levels\n"
            ));
        }
        let pending = fill(self, scope);
        self.depth -= 1;
        self.tree.scopes[scope].last_descendant = Scope::new(self.tree.scopes.len() - 1);
        (scope, pending)
    }
}

fn find(pending: &Pending, target: Node) -> Result<usize, usize> {
    pending.binary_search_by_key(&target, |&(node, _)| node)
}

fn take(pending: &mut Pending, target: Node) -> Option<Arrival> {
    find(pending, target).ok().map(|index| pending.remove(index).1)
}
