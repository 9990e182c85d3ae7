//! Packs scalar instructions that do the same thing to neighbouring data into vector ones. It gives a `float8` its
//! vector back, and vectorises an unrolled loop, where putting work-items into lanes would only transpose.
//!
//! A *pack* is a list of values, one for each lane. Packs grow from *seeds*, which are neighbouring stores and a loop's
//! accumulators, through their operands. Scalars stay beside their packs, and go only if nothing else needs them.

mod apply;
mod order;

use cranecl_ir::{Function, Loop, Op, Scalar, Statement, Value};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use order::Touch;

use crate::Objects;
use order::Order;

type Pack = SmallVec<[Value; 16]>;

pub struct Packing {
    nodes: Vec<Node>,
    /// For each scalar that a vector instruction computes: how many lanes that has.
    widths: SecondaryMap<Value, u8>,
}

struct Node {
    members: Pack,
    kind: Kind,
    /// The value after whose definition it goes. `None` is the function's start.
    anchor: Option<Value>,
}

/// The numbers are places among the nodes.
enum Kind {
    /// Put together from its scalars.
    Built,
    /// The first member's instruction, on these operands.
    Instruction(SmallVec<[usize; 3]>),
    Load,
    Store(usize),
    Carried {
        initial: usize,
        next: usize,
    },
    Results {
        exits: usize,
    },
    Shuffle(usize, Vec<u64>),
}

impl Packing {
    /// `touch` says where a load or a store lies.
    pub fn find(function: &Function, vector_bytes: u32, touch: &dyn Fn(Value) -> Touch) -> Packing {
        let mut finder = Finder {
            function,
            order: Order::new(function, touch),
            vector_bytes,
            skeletons: skeletons(function),
            nodes: Vec::new(),
            known: FxHashMap::default(),
            owners: FxHashMap::default(),
            gain: 0.0,
        };
        finder.order.runs_of_stores().iter().for_each(|run| finder.seed_stores(run));
        Statement::walk(&function.body, &mut |statement| {
            if let Statement::Loop(cycle) = statement {
                finder.seed_accumulators(cycle);
            }
        });
        let mut widths = SecondaryMap::new();
        for node in finder.nodes.iter().filter(|node| !matches!(node.kind, Kind::Built)) {
            node.members.iter().for_each(|&member| widths[member] = node.members.len() as u8);
        }
        Packing { nodes: finder.nodes, widths }
    }

    /// Packs a function whose addresses are in their final form.
    pub fn pack(function: &mut Function, vector_bytes: u32) {
        let touch = |instruction: Value| {
            let (Op::Load { address, access, .. } | Op::Store { address, access, .. }) = function.op(instruction)
            else {
                unreachable!("only accesses touch memory")
            };
            let (base, offset) = function.split_offset(address);
            Touch { base: base.as_u32().into(), offset, objects: Objects::of(access) }
        };
        let packing = Packing::find(function, vector_bytes, &touch);
        if !packing.is_empty() {
            packing.apply(function);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// How many scalars share one instruction with this one.
    pub fn width(&self, value: Value) -> u8 {
        self.widths[value].max(1)
    }
}

struct Finder<'a> {
    function: &'a Function,
    order: Order<'a>,
    vector_bytes: u32,
    skeletons: PrimaryMap<Value, u32>,
    nodes: Vec<Node>,
    known: FxHashMap<Pack, usize>,
    /// The node that each packed value first went into.
    owners: FxHashMap<Value, usize>,
    /// Instructions saved by the seed that is being tried, by how often they run.
    gain: f32,
}

impl Finder<'_> {
    fn widest(&self, element: Value) -> usize {
        (self.vector_bytes / self.function.ty(element).bytes().max(1)).min(16) as usize
    }

    /// Tries the widest packs of a list first.
    fn seed(&mut self, mut run: &[Value], widest: usize, grow: impl Fn(&mut Self, &[Value]) -> Option<()>) {
        while run.len() > 1 {
            let widths = (1..=widest.min(run.len()).ilog2()).rev().map(|power| 1 << power);
            let width = widths.into_iter().find(|&width| self.attempt(|this| grow(this, &run[..width])));
            run = &run[width.unwrap_or(2)..];
        }
    }

    fn attempt(&mut self, grow: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let (nodes, moves) = (self.nodes.len(), self.order.moves());
        self.gain = 0.0;
        if grow(self).is_some() && self.gain > 0.0 && self.gain > self.kept_anyway(nodes) {
            return true;
        }
        self.order.undo_moves(moves);
        for node in self.nodes.drain(nodes..) {
            self.known.remove(&node.members);
            for member in node.members {
                if self.owners.get(&member).is_some_and(|&owner| owner >= nodes) {
                    self.owners.remove(&member);
                }
            }
        }
        false
    }

    /// How much of the gain of the nodes from this one on is void, since a built pack needs the scalars after all.
    fn kept_anyway(&self, first: usize) -> f32 {
        const MAX_VISITS: usize = 4000;
        let built = self.nodes[first..].iter().filter(|node| matches!(node.kind, Kind::Built));
        let (mut pending, mut seen): (Vec<Value>, _) =
            (built.flat_map(|node| node.members.clone()).collect(), FxHashSet::default());
        let mut lost = 0.0;
        while let Some(value) = pending.pop().filter(|_| seen.len() < MAX_VISITS) {
            if self.function.op(value) != Op::Bound && seen.insert(value) {
                pending.extend(self.function.op(value).operands());
                lost += if self.owners.get(&value).is_some_and(|&owner| owner >= first) {
                    self.order.weight(Some(value))
                } else {
                    0.0
                };
            }
        }
        lost
    }

    fn seed_stores(&mut self, run: &[Value]) {
        let function = self.function;
        let data = |&store: &Value| if let Op::Store { value, .. } = function.op(store) { value } else { store };
        self.seed(run, self.widest(data(&run[0])), |this, stores| {
            stores.iter().all(|it| function.ty(data(it)) == function.ty(data(&stores[0]))).then_some(())?;
            let anchor = this.order.sink(stores)?;
            let operand = this.grow(stores.iter().map(data).collect());
            this.add(stores.into(), Kind::Store(operand), Some(anchor));
            Some(())
        });
    }

    /// Accumulators that are only summed up afterwards lead to no store. What they load puts them in order.
    fn seed_accumulators(&mut self, cycle: &Loop) {
        let function = self.function;
        let is_free = |index: &usize| {
            function.ty(cycle.carried[*index]).is_float() && !self.owners.contains_key(&cycle.carried[*index])
        };
        let key = |index: usize| {
            (function.ty(cycle.carried[index]).bytes(), self.first_load(cycle.next[index], 8), cycle.carried[index])
        };
        let mut free: Vec<_> = (0..cycle.carried.len()).filter(is_free).map(key).collect();
        free.sort_unstable();
        for alike in free.chunk_by(|a, b| (a.0, a.1.map(|place| place.0)) == (b.0, b.1.map(|place| place.0))) {
            let run: Vec<Value> = alike.iter().map(|it| it.2).collect();
            self.seed(&run, self.widest(run[0]), |this, carried| {
                this.grow(carried.into());
                // Or the scalars would have to stay, for what follows the loop.
                let result = |value: &Value| {
                    let next = cycle.next[cycle.carried.iter().position(|it| it == value)?];
                    Some(cycle.results[cycle.exits.iter().position(|&exit| exit == next)?])
                };
                if let Some(results) = carried.iter().map(result).collect() {
                    this.grow(results);
                }
                Some(())
            });
        }
    }

    /// The place of the load that a value most directly comes from.
    fn first_load(&self, value: Value, depth: u32) -> Option<(u64, i64)> {
        match self.function.op(value) {
            Op::Load { .. } => self.order.place(value),
            op if op.is_pure() && depth > 0 => {
                op.operands().into_iter().rev().find_map(|it| self.first_load(it, depth - 1))
            }
            _ => None,
        }
    }

    fn add(&mut self, members: Pack, kind: Kind, anchor: Option<Value>) -> usize {
        let (number, count) = (self.nodes.len(), members.len() as f32);
        let is_new = |member: &&Value| !self.owners.contains_key(member);
        let saved = match kind {
            Kind::Built if members.iter().all(|&it| self.function.as_constant(it).is_some()) => 0.0,
            Kind::Built if members.iter().all(|&it| it == members[0]) => -0.5,
            Kind::Built => -1.5 * count,
            Kind::Shuffle(..) => -1.0,
            Kind::Carried { .. } | Kind::Results { .. } => 0.0,
            _ => members.iter().filter(is_new).count() as f32 - 1.0,
        };
        self.gain += saved * self.order.weight(anchor);
        if !matches!(kind, Kind::Built | Kind::Shuffle(..)) {
            members.iter().for_each(|&member| _ = self.owners.entry(member).or_insert(number));
        }
        self.known.insert(members.clone(), number);
        self.nodes.push(Node { members, kind, anchor });
        number
    }

    fn grow(&mut self, members: Pack) -> usize {
        if let Some(&known) = self.known.get(&members) {
            return known;
        }
        let (function, anchor) = (self.function, self.order.latest(&members));
        let first = function.op(members[0]);
        let is_distinct = (1..members.len()).all(|index| !members[..index].contains(&members[index]));
        let are_alike = members.iter().all(|&it| self.skeletons[it] == self.skeletons[members[0]]);
        let owner = self.owners.get(&members[0]).copied();
        let is_unowned = members.iter().all(|member| !self.owners.contains_key(member));
        let kind = match first {
            _ if members.iter().all(|&member| member == members[0]) || !are_alike => Kind::Built,
            _ if members.iter().all(|member| owner.is_some() && self.owners.get(member).copied() == owner) => {
                return self.shuffled(members, owner.unwrap_or_default());
            }
            Op::Load { .. } => return self.loads(members),
            Op::Bound if is_distinct && is_unowned => return self.bound(members),
            Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Cast(..) | Op::Select(..) | Op::MulAdd(..)
                if is_distinct
                    && is_unowned
                    && first.operands().iter().all(|&it| function.ty(it).scalar != Scalar::Ptr) =>
            {
                // Claimed before its operands grow, so that a lane that feeds the next one ends the pack.
                let number = self.add(members.clone(), Kind::Instruction(SmallVec::new()), anchor);
                self.nodes[number].kind =
                    Kind::Instruction(self.operands(&members).into_iter().map(|it| self.grow(it)).collect());
                return number;
            }
            _ => Kind::Built,
        };
        self.add(members, kind, anchor)
    }

    /// Where the order of two operands is free, each lane takes the one that is most like the lane before it.
    fn operands(&self, members: &[Value]) -> SmallVec<[Pack; 3]> {
        let function = self.function;
        let mut packs: SmallVec<[Pack; 3]> =
            function.op(members[0]).operands().into_iter().map(|it| Pack::from_slice(&[it])).collect();
        let likeness = |pack: &Pack, value: Value| {
            let last = pack[pack.len() - 1];
            if self.skeletons[last] != self.skeletons[value] {
                return 0;
            }
            let shares = || {
                let others = function.op(value).operands();
                function.op(last).operands().iter().any(|it| others.contains(it))
            };
            let is_near = self.order.place(last).zip(self.order.place(value)).map_or_else(shares, |(a, b)| a.0 == b.0);
            2 + u8::from(is_near) + u8::from(last == value)
        };
        for &member in &members[1..] {
            let (op, mut own) = (function.op(member), function.op(member).operands());
            let commutes = matches!(op, Op::MulAdd(..)) || matches!(op, Op::Binary(op, ..) if op.is_commutative());
            if commutes
                && likeness(&packs[0], own[1]) + likeness(&packs[1], own[0])
                    > likeness(&packs[0], own[0]) + likeness(&packs[1], own[1])
            {
                own.swap(0, 1);
            }
            packs.iter_mut().zip(own).for_each(|(pack, operand)| pack.push(operand));
        }
        packs
    }

    fn shuffled(&mut self, members: Pack, source: usize) -> usize {
        let (lanes, anchor) = (&self.nodes[source].members, self.nodes[source].anchor);
        let picks = members.iter().map(|member| lanes.iter().position(|it| it == member).unwrap_or(0) as u64).collect();
        // The source must be complete where the members are needed.
        let is_ready = self.order.is_by(anchor, self.order.latest(&members));
        let (kind, anchor) =
            if is_ready { (Kind::Shuffle(source, picks), anchor) } else { (Kind::Built, self.order.latest(&members)) };
        self.add(members, kind, anchor)
    }

    /// Loads of neighbours, in any order and with repeats.
    fn loads(&mut self, members: Pack) -> usize {
        let mut sorted = members.clone();
        sorted.sort_by_key(|&member| self.order.place(member));
        sorted.dedup();
        let source =
            self.known.get(&sorted).copied().filter(|&it| matches!(self.nodes[it].kind, Kind::Load)).or_else(|| {
                let anchor = (sorted.len().is_power_of_two() && !self.known.contains_key(&sorted))
                    .then(|| self.order.hoist(&sorted))??;
                Some(self.add(sorted.clone(), Kind::Load, Some(anchor)))
            });
        match source {
            Some(source) if sorted == members => source,
            Some(source) => self.shuffled(members, source),
            None => self.add(members.clone(), Kind::Built, self.order.latest(&members)),
        }
    }

    /// Carried values or results of one loop.
    fn bound(&mut self, members: Pack) -> usize {
        let anchor = self.order.latest(&members);
        let Some(cycle) = self.order.loop_of(members[0]) else { return self.add(members, Kind::Built, anchor) };
        let sources = |bound: &[Value], sources: &[Value]| -> Option<Pack> {
            members.iter().map(|member| Some(sources[bound.iter().position(|it| it == member)?])).collect()
        };
        if let Some((initial, next)) = sources(&cycle.carried, &cycle.initial).zip(sources(&cycle.carried, &cycle.next))
        {
            let number = self.add(members, Kind::Carried { initial: 0, next: 0 }, anchor);
            self.nodes[number].kind = Kind::Carried { initial: self.grow(initial), next: self.grow(next) };
            number
        } else if let Some(exits) = sources(&cycle.results, &cycle.exits) {
            let number = self.add(members, Kind::Results { exits: 0 }, anchor);
            self.nodes[number].kind = Kind::Results { exits: self.grow(exits) };
            number
        } else {
            self.add(members, Kind::Built, anchor)
        }
    }
}

/// For each value, a number that says what its instruction does, but not what it does it to.
fn skeletons(function: &Function) -> PrimaryMap<Value, u32> {
    let mut numbers = FxHashMap::default();
    let skeleton = |value: Value| {
        let (op, next) = (function.op(value), numbers.len() as u32);
        let operand = op.operands().first().map(|&it| function.ty(it));
        let op = if op.is_floating() { Op::Undef } else { op.map_operands(|_| Value::new(0)) };
        *numbers.entry((op, function.ty(value), operand)).or_insert(next)
    };
    (0..function.value_count()).map(Value::new).map(skeleton).collect()
}
