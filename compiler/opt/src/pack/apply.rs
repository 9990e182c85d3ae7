//! Writes the vector instructions for a packing.

use cranecl_ir::{Function, Op, Statement, Type, Value};
use rustc_hash::FxHashMap;

use super::{Kind, Packing};
use crate::prune;

impl Packing {
    /// The function must be the one that the packing was found in, and each access's address a pointer plus a constant.
    pub(super) fn apply(&self, function: &mut Function) {
        let mut anchored: FxHashMap<Option<Value>, Vec<usize>> = FxHashMap::default();
        self.nodes.iter().enumerate().for_each(|(number, node)| anchored.entry(node.anchor).or_default().push(number));
        let stores = self.nodes.iter().filter(|node| matches!(node.kind, Kind::Store(_)));
        let replaced = stores.flat_map(|node| node.members.iter().copied()).collect();
        let (body, mut out) = (std::mem::take(&mut function.body), Vec::new());
        let mut writer = Writer { packing: self, function, anchored, replaced, vectors: vec![None; self.nodes.len()] };
        writer.after(None, &mut out);
        writer.statements(body, &mut out);
        function.body = out;
        prune(function);
    }
}

struct Writer<'a> {
    packing: &'a Packing,
    function: &'a mut Function,
    anchored: FxHashMap<Option<Value>, Vec<usize>>,
    replaced: rustc_hash::FxHashSet<Value>,
    vectors: Vec<Option<Value>>,
}

impl Writer<'_> {
    fn statements(&mut self, statements: Vec<Statement>, out: &mut Vec<Statement>) {
        for mut statement in statements {
            let (results, mut extracts) = (statement.results().to_vec(), Vec::new());
            match &mut statement {
                Statement::If(branch) => {
                    for arm in [&mut branch.then, &mut branch.otherwise] {
                        self.statements(std::mem::take(&mut arm.body), &mut arm.body);
                    }
                }
                Statement::Loop(cycle) => {
                    let (scalars, old) = (cycle.carried.clone(), std::mem::take(&mut cycle.body));
                    let carried =
                        self.rebind(&mut cycle.carried, [&mut cycle.initial, &mut cycle.next], &mut cycle.body);
                    scalars.iter().for_each(|&value| self.after(Some(value), &mut cycle.body));
                    self.statements(old, &mut cycle.body);
                    let exits = self.rebind(&mut cycle.results, [&mut cycle.exits], &mut extracts);
                    for number in carried.into_iter().chain(exits) {
                        match self.packing.nodes[number].kind {
                            Kind::Carried { initial, next } => {
                                cycle.initial.push(self.vector(initial, out));
                                cycle.next.push(self.vector(next, &mut cycle.body));
                            }
                            Kind::Results { exits } => cycle.exits.push(self.vector(exits, &mut cycle.body)),
                            _ => {}
                        }
                    }
                }
                Statement::Instruction(_) | Statement::Call(_) => {}
            }
            out.extend(results.first().is_none_or(|result| !self.replaced.contains(result)).then_some(statement));
            out.append(&mut extracts);
            results.into_iter().for_each(|result| self.after(Some(result), out));
        }
    }

    /// Binds a vector in place of each pack of these values, which become its lanes. Gives the packs' nodes, whose
    /// sources the caller must add.
    fn rebind<const N: usize>(
        &mut self,
        bound: &mut Vec<Value>,
        mut sources: [&mut Vec<Value>; N],
        out: &mut Vec<Statement>,
    ) -> Vec<usize> {
        let nodes = &self.packing.nodes;
        let anchored = bound.iter().filter_map(|&value| self.anchored.get(&Some(value))).flatten().copied();
        let numbers: Vec<usize> =
            anchored.filter(|&it| matches!(nodes[it].kind, Kind::Carried { .. } | Kind::Results { .. })).collect();
        for &number in &numbers {
            let vector = *self.vectors[number]
                .insert(self.function.add(Op::Bound, type_of(self.function, &nodes[number].members)));
            for (&member, lane) in nodes[number].members.iter().zip(0..) {
                let index = bound.iter().position(|&it| it == member).expect("a pack's members are bound together");
                bound.remove(index);
                sources.iter_mut().for_each(|list| _ = list.remove(index));
                self.function.replace(member, Op::Extract(vector, lane));
                out.push(Statement::Instruction(member));
            }
            bound.push(vector);
        }
        numbers
    }

    fn after(&mut self, anchor: Option<Value>, out: &mut Vec<Statement>) {
        for number in self.anchored.get(&anchor).cloned().unwrap_or_default() {
            self.vector(number, out);
        }
    }

    fn vector(&mut self, number: usize, out: &mut Vec<Statement>) -> Value {
        if let Some(known) = self.vectors[number] {
            return known;
        }
        let node = &self.packing.nodes[number];
        let (first, mut ty) = (self.function.op(node.members[0]), type_of(self.function, &node.members));
        let op = match (&node.kind, first) {
            (Kind::Instruction(operands), _) => {
                let mut operands = operands.iter();
                first.map_operands(|scalar| operands.next().map_or(scalar, |&operand| self.vector(operand, out)))
            }
            (Kind::Shuffle(source, picks), _) => {
                let source = self.vector(*source, out);
                Op::Shuffle(source, source, self.function.add_lanes(picks))
            }
            (Kind::Load, Op::Load { address, mask, access }) => {
                Op::Load { address: self.again(address, out), mask, access }
            }
            (Kind::Store(data), Op::Store { address, mask, access, .. }) => {
                ty = Type::VOID;
                Op::Store { address, value: self.vector(*data, out), mask, access }
            }
            _ => self.built(&node.members, ty, out),
        };
        let vector = self.emit(op, ty, out);
        *self.vectors[number].insert(vector)
    }

    /// An address whose own definition may come later.
    fn again(&mut self, address: Value, out: &mut Vec<Statement>) -> Value {
        match self.function.op(address) {
            op @ Op::PtrAdd(_, offset) if self.function.as_constant(offset).is_some() => self.emit(op, Type::PTR, out),
            _ => address,
        }
    }

    fn built(&mut self, members: &[Value], ty: Type, out: &mut Vec<Statement>) -> Op {
        let constants: Option<Vec<u64>> = members.iter().map(|&member| self.function.as_constant(member)).collect();
        let is_splat = members.iter().all(|&member| member == members[0]);
        match constants {
            Some(bits) if is_splat => Op::Const(bits[0]),
            Some(bits) => Op::ConstLanes(self.function.add_lanes(&bits)),
            None => (1..ty.lanes)
                .filter(|&lane| members[usize::from(lane)] != members[0])
                .fold(Op::Splat(members[0]), |op, lane| {
                    Op::Insert(self.emit(op, ty, out), members[usize::from(lane)], lane)
                }),
        }
    }

    fn emit(&mut self, op: Op, ty: Type, out: &mut Vec<Statement>) -> Value {
        let value = self.function.add(op, ty);
        out.extend((!op.is_floating()).then_some(Statement::Instruction(value)));
        value
    }
}

fn type_of(function: &Function, members: &[Value]) -> Type {
    function.ty(members[0]).with_lanes(members.len() as u8)
}
