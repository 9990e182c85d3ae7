//! Brings each operand to where it is used, and builds the statements.
//!
//! Everything here is driven by demand, starting from the instructions' operands. A variable is traced back along the
//! jumps that arrive at the reading block; an `If` gets a result only where those bring two different values. A value
//! that is used outside the scope that defines it is passed out on first request, with `Undef` from the other arm.

use cranecl_ir::{Arm, Callee, Function, If, Loop, Op, Statement, Type, Unary, Value};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::deeper;
use crate::graph::{EXIT, Graph, Variable};
use crate::order::{Node, Order, ROOT};
use crate::tree::{Arrival, ArrivalData, BODY, Construct, ConstructData, Item, Kind, Scope, Tree};

pub(crate) fn connect_values(graph: Graph, order: &Order, tree: &Tree, results: &[Variable]) -> Function {
    let mut connector = Connector::new(graph, order, tree);
    order.nodes.keys().for_each(|node| connector.connect_block(node));
    for &variable in results {
        let value = match order.node(EXIT) {
            Some(exit) => connector.at_start(exit, variable),
            None => connector.undefined(variable),
        };
        let value = connector.reach(value, BODY);
        connector.graph.function.returns.push(value);
    }
    while let Some(task) = connector.tasks.pop() {
        connector.run(task);
    }
    connector.graph.function.body = connector.assemble(BODY);
    connector.graph.function
}

struct Connector<'a> {
    graph: Graph,
    order: &'a Order,
    tree: &'a Tree,
    /// Each write's variable and position, in order, and where each variable's part of that list is.
    writes: Vec<(Variable, u32)>,
    write_ranges: SecondaryMap<Variable, (u32, u32)>,
    /// The scope that defines each value.
    homes: SecondaryMap<Value, Scope>,
    /// What each placeholder stands for, once known.
    meanings: SecondaryMap<Value, PackedOption<Value>>,
    starts: FxHashMap<(Node, Variable), Value>,
    results: FxHashMap<(Construct, [Value; 2]), Value>,
    parts: SecondaryMap<Construct, Parts>,
    tasks: Vec<Task>,
}

/// What is known so far of an `If` or a `Loop`.
#[derive(Clone, Default)]
struct Parts {
    is_needed: bool,
    condition: Option<Flag>,
    /// The condition as it is visible where it is tested.
    tested: Option<Value>,
    results: Vec<Value>,
    /// What each arm yields; a loop's exits are the first.
    yields: [Vec<Value>; 2],
    /// Instructions to end each arm with.
    tails: [Vec<Statement>; 2],
    initial: Vec<Value>,
    carried: Vec<Value>,
    next: Vec<Value>,
}

/// A truth value that is negated only if it has to be.
#[derive(Clone, Copy)]
struct Flag {
    value: Value,
    is_negated: bool,
}

enum Task {
    Test(Construct),
    Carry { header: Node, variable: Variable, carried: Value },
}

impl<'a> Connector<'a> {
    fn new(graph: Graph, order: &'a Order, tree: &'a Tree) -> Connector<'a> {
        let located = |&(variable, block)| Some((variable, tree.places[order.node(block)?].position));
        let mut writes: Vec<(Variable, u32)> = graph.writes.iter().filter_map(located).collect();
        writes.sort_unstable();
        writes.dedup();
        let mut write_ranges = SecondaryMap::with_capacity(graph.variables.len());
        let mut end = 0;
        for run in writes.chunk_by(|a, b| a.0 == b.0) {
            write_ranges[run[0].0] = (end, end + run.len() as u32);
            end += run.len() as u32;
        }
        let mut homes = SecondaryMap::new();
        homes.resize(graph.function.value_count());
        for (node, data) in order.nodes.iter().filter(|&(node, _)| tree.places[node].scope != BODY) {
            for &value in graph.blocks[data.block].statements.iter().flat_map(Statement::results) {
                homes[value] = tree.places[node].scope;
            }
        }
        Connector {
            meanings: SecondaryMap::with_capacity(graph.function.value_count()),
            graph,
            order,
            tree,
            writes,
            write_ranges,
            homes,
            starts: FxHashMap::default(),
            results: FxHashMap::default(),
            parts: SecondaryMap::with_capacity(tree.constructs.len()),
            tasks: Vec::new(),
        }
    }

    fn connect_block(&mut self, node: Node) {
        let (data, scope) = (&self.order.nodes[node], self.tree.places[node].scope);
        let mut statements = std::mem::take(&mut self.graph.blocks[data.block].statements);
        if data.is_header || !statements.is_empty() {
            self.need(self.tree.scopes[scope].owner);
        }
        for statement in &mut statements {
            match statement {
                Statement::Instruction(value) => {
                    let op = self.graph.function.op(*value).map_operands(|operand| self.operand(operand, scope));
                    self.graph.function.replace(*value, op);
                }
                Statement::Call(call) => {
                    call.arguments.iter_mut().for_each(|argument| *argument = self.operand(*argument, scope));
                    if let Callee::Native(address) = &mut call.callee {
                        *address = self.operand(*address, scope);
                    }
                }
                Statement::If(_) | Statement::Loop(_) => unreachable!("blocks are flat"),
            }
        }
        self.graph.blocks[data.block].statements = statements;
    }

    /// Keeps a construct and those around it.
    fn need(&mut self, mut next: Option<Construct>) {
        while let Some(construct) = next.filter(|&construct| !self.parts[construct].is_needed) {
            self.parts[construct].is_needed = true;
            self.tasks.push(Task::Test(construct));
            next = self.tree.scopes[self.tree.constructs[construct].outer].owner;
        }
    }

    fn run(&mut self, task: Task) {
        match task {
            Task::Test(construct) => {
                let condition = self.condition(construct);
                let tested = match self.tree.constructs[construct] {
                    ConstructData { kind: Kind::Loop { .. }, .. } => self.flag_at_end(condition, construct, 0),
                    ConstructData { outer, .. } => self.reach(condition.value, outer),
                };
                self.parts[construct].tested = Some(tested);
            }
            Task::Carry { header, variable, carried } => {
                let place = self.tree.places[header];
                let cycle = place.cycle.unwrap();
                let ConstructData { kind, outer, inner } = self.tree.constructs[cycle];
                let Kind::Loop { back_edges: Some(back_edges), .. } = kind else { unreachable!("it is a header") };
                let [initial, next] =
                    [(place.arrival.unwrap(), outer), (back_edges, inner[0])].map(|(jumps, scope)| {
                        let value = self.brought(jumps, variable);
                        self.reach(value, scope)
                    });
                let parts = &mut self.parts[cycle];
                parts.initial.push(initial);
                parts.carried.push(carried);
                parts.next.push(next);
            }
        }
    }

    #[inline]
    fn operand(&mut self, value: Value, scope: Scope) -> Value {
        let value = self.meaning(value);
        self.reach(value, scope)
    }

    /// Sees through a placeholder.
    #[inline]
    fn meaning(&mut self, value: Value) -> Value {
        let (block, variable) = self.graph.reads[value];
        let Some(block) = block.expand() else { return value };
        if self.meanings[value].is_none() {
            let meaning = match self.order.node(block) {
                Some(node) => self.at_start(node, variable.unwrap()),
                None => self.undefined(variable.unwrap()),
            };
            self.meanings[value] = meaning.into();
        }
        self.meanings[value].unwrap()
    }

    /// The same value, as it is visible in a scope that its definition dominates.
    #[inline]
    fn reach(&mut self, mut value: Value, scope: Scope) -> Value {
        while !self.tree.contains(self.homes[value], scope) {
            let home = self.homes[value];
            let construct = self.tree.scopes[home].owner.expect("the function's body contains every scope");
            let undefined = self.graph.function.add(Op::Undef, self.graph.function.ty(value));
            let yields = self.tree.constructs[construct].inner.map(|arm| if arm == home { value } else { undefined });
            value = self.result(construct, yields);
        }
        value
    }

    fn result(&mut self, construct: Construct, yields: [Value; 2]) -> Value {
        self.need(Some(construct));
        *self.results.entry((construct, yields)).or_insert_with(|| {
            let result = self.graph.function.add(Op::Bound, self.graph.function.ty(yields[0]));
            self.homes[result] = self.tree.constructs[construct].outer;
            let parts = &mut self.parts[construct];
            parts.results.push(result);
            parts.yields.iter_mut().zip(yields).for_each(|(all, value)| all.push(value));
            result
        })
    }

    fn undefined(&mut self, variable: Variable) -> Value {
        self.graph.function.add(Op::Undef, self.graph.variables[variable])
    }

    fn at_end(&mut self, node: Node, variable: Variable) -> Value {
        match self.graph.contents.get(&(self.order.nodes[node].block, variable)) {
            Some(&value) => self.meaning(value),
            None => self.at_start(node, variable),
        }
    }

    fn at_start(&mut self, node: Node, variable: Variable) -> Value {
        let (nodes, places) = (&self.order.nodes, &self.tree.places);
        let (start, end) = self.write_ranges[variable];
        let writes = &self.writes[start as usize..end as usize];
        let (before, after) = writes.split_at(writes.partition_point(|write| write.1 < places[node].position));

        // The variable last changed at the previous write, or at the header of a loop that goes on to write it.
        let mut change = before.last().map(|write| write.1);
        let mut header = self.order.innermost_loop(node);
        while header != ROOT && Some(places[header].position) > change {
            if after.first().is_some_and(|write| write.1 < places[header].cycle_end) {
                change = Some(places[header].position);
            }
            header = nodes[header].enclosing;
        }
        let Some(change) = change else { return self.undefined(variable) };

        // It is the same at the start of every dominator that comes after that.
        let mut first = node;
        while places[nodes[first].dominator].position > change {
            let far = nodes[first].far_dominator;
            first = if places[far].position > change { far } else { nodes[first].dominator };
        }
        if let Some(&known) = self.starts.get(&(first, variable)) {
            return known;
        }
        let value = if places[first].position == change {
            let carried = self.graph.function.add(Op::Bound, self.graph.variables[variable]);
            self.homes[carried] = places[first].scope;
            self.tasks.push(Task::Carry { header: first, variable, carried });
            carried
        } else if places[nodes[first].dominator].position == change {
            deeper(|| self.at_end(nodes[first].dominator, variable))
        } else {
            self.brought(places[first].arrival.unwrap(), variable)
        };
        self.starts.insert((first, variable), value);
        value
    }

    /// What a variable holds if control came by one of these jumps.
    fn brought(&mut self, mut arrival: Arrival, variable: Variable) -> Value {
        loop {
            match self.tree.arrivals[arrival] {
                ArrivalData::Jump(node) => return deeper(|| self.at_end(node, variable)),
                ArrivalData::Merge(construct, [Some(then), Some(otherwise)]) => {
                    let values = deeper(|| [then, otherwise].map(|side| self.brought(side, variable)));
                    if values[0] == values[1] {
                        return values[0];
                    }
                    let arms = self.tree.constructs[construct].inner;
                    let yields = [0, 1].map(|side| self.reach(values[side], arms[side]));
                    return self.result(construct, yields);
                }
                ArrivalData::Merge(_, [then, otherwise]) => arrival = then.or(otherwise).expect("a merge has a side"),
            }
        }
    }

    /// Whether an `If` takes its first arm, or a loop repeats.
    fn condition(&mut self, construct: Construct) -> Flag {
        if let Some(known) = self.parts[construct].condition {
            return known;
        }
        let condition = match self.tree.constructs[construct].kind {
            Kind::Branch(value) => Flag { value: self.meaning(value), is_negated: false },
            Kind::Guard(arrival) => self.has_come(Some(arrival)),
            Kind::Loop { back_edges, .. } => self.has_come(back_edges),
        };
        self.parts[construct].condition = Some(condition);
        condition
    }

    /// Whether control came by one of these jumps.
    fn has_come(&mut self, arrival: Option<Arrival>) -> Flag {
        let Some(ArrivalData::Merge(construct, sides)) = arrival.map(|arrival| self.tree.arrivals[arrival]) else {
            return Flag {
                value: self.graph.function.constant(Type::BOOL, arrival.is_some().into()),
                is_negated: false,
            };
        };
        deeper(|| {
            let flags = sides.map(|side| self.has_come(side));
            let known = |flag: Flag| Some((self.graph.function.as_constant(flag.value)? != 0) != flag.is_negated);
            match flags.map(known) {
                [Some(then), Some(otherwise)] if then == otherwise => flags[0],
                [Some(then), Some(_)] => {
                    let condition = self.condition(construct);
                    Flag { is_negated: condition.is_negated == then, ..condition }
                }
                _ => {
                    let yields = [0, 1].map(|side| self.flag_at_end(flags[side], construct, side));
                    Flag { value: self.result(construct, yields), is_negated: false }
                }
            }
        })
    }

    fn flag_at_end(&mut self, flag: Flag, construct: Construct, side: usize) -> Value {
        let scope = self.tree.constructs[construct].inner[side];
        let value = self.reach(flag.value, scope);
        if !flag.is_negated {
            return value;
        }
        let negation = self.graph.function.add(Op::Unary(Unary::Not, value), Type::BOOL);
        self.homes[negation] = scope;
        self.parts[construct].tails[side].push(Statement::Instruction(negation));
        negation
    }

    fn assemble(&mut self, scope: Scope) -> Vec<Statement> {
        let mut statements = Vec::new();
        for &item in &self.tree.scopes[scope].items {
            match item {
                Item::Block(node) => {
                    let block = &mut self.graph.blocks[self.order.nodes[node].block].statements;
                    if statements.is_empty() {
                        std::mem::swap(&mut statements, block)
                    } else {
                        statements.append(block)
                    }
                }
                Item::Construct(construct) => statements.extend(deeper(|| self.assemble_construct(construct))),
            }
        }
        statements
    }

    fn assemble_construct(&mut self, construct: Construct) -> Option<Statement> {
        let tested = self.parts[construct].tested?;
        let Parts { condition, results, mut yields, mut tails, initial, carried, next, .. } =
            std::mem::take(&mut self.parts[construct]);
        let ConstructData { kind, inner, .. } = self.tree.constructs[construct];
        let mut arm = |side: usize| {
            let mut body = self.assemble(inner[side]);
            body.append(&mut tails[side]);
            Arm { body, yields: std::mem::take(&mut yields[side]) }
        };
        Some(if let Kind::Loop { header, .. } = kind {
            let Arm { body, yields: exits } = arm(0);
            let unroll = self.graph.blocks[self.order.nodes[header].block].unroll;
            Statement::Loop(Box::new(Loop { initial, carried, body, repeat: tested, next, exits, results, unroll }))
        } else {
            let [then, otherwise] = if condition?.is_negated { [1, 0] } else { [0, 1] }.map(arm);
            Statement::If(Box::new(If { condition: tested, then, otherwise, rare: None, results }))
        })
    }
}
