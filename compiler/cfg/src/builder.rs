//! The interface that front ends emit through.

use cranecl_ir::{Call, Callee, Function, Linkage, Name, Op, Statement, Symbol, Type, Unroll, Value};
use rustc_hash::FxHashMap;

use crate::conditions::join_conditions;
use crate::graph::{Block, ENTRY, EXIT, End, Graph, Variable};
use crate::irreducible::make_reducible;
use crate::order::Order;
use crate::tree::Tree;
use crate::values::connect_values;

/// Builds one function, starting in its entry block.
///
/// Blocks may be filled in any order, and nothing needs sealing. A value may be used wherever its definition dominates;
/// anything else goes through a [`Variable`]. Code that follows a jump, a branch or a return is dropped, and a block
/// that never gets one is taken to be unreachable.
pub struct Builder {
    graph: Graph,
    current: Option<Block>,
    results: Vec<Variable>,
    symbols: FxHashMap<Name, Symbol>,
}

impl Builder {
    pub fn new(name: Name, linkage: Linkage) -> Builder {
        let mut graph = Graph::new(Function::new(name, linkage));
        // The graph's own entry is kept from the front end, which might jump to it.
        let first = graph.block();
        graph.blocks[ENTRY].end = End::Jump(first);
        Builder { graph, current: Some(first), results: Vec::new(), symbols: FxHashMap::default() }
    }

    pub fn function(&self) -> &Function {
        &self.graph.function
    }

    /// For slots and floating values. The body and the returns are the builder's to set.
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.graph.function
    }

    pub fn ty(&self, value: Value) -> Type {
        self.graph.function.ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.graph.function.constant(ty, bits)
    }

    /// The function's one symbol for that name.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(&known) = self.symbols.get(name) {
            return known;
        }
        let name = Name::from(name);
        let symbol = self.graph.function.symbols.push(name.clone());
        self.symbols.insert(name, symbol);
        symbol
    }

    /// Declares the next parameter.
    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.graph.function.add(Op::Bound, ty);
        self.graph.function.parameters.push(value);
        value
    }

    /// Declares the next value that the function returns.
    pub fn result(&mut self, ty: Type) {
        let variable = self.variable(ty);
        self.results.push(variable);
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.graph.variables.push(ty)
    }

    pub fn variable_type(&self, variable: Variable) -> Type {
        self.graph.variables[variable]
    }

    /// What the variable holds here. If this block hasn't written it, that is a placeholder until the end.
    pub fn read(&mut self, variable: Variable) -> Value {
        let block = self.current();
        self.graph.read(block, variable)
    }

    pub fn write(&mut self, variable: Variable, value: Value) {
        let block = self.current();
        self.graph.write(block, variable, value);
    }

    pub fn block(&mut self) -> Block {
        self.graph.block()
    }

    /// Continues in a block that has not been ended. The one that is left may be continued later.
    pub fn switch_to(&mut self, block: Block) {
        self.current = Some(block);
    }

    /// The block that is being filled; a new, unreachable one if the last has been ended.
    pub fn current(&mut self) -> Block {
        *self.current.get_or_insert_with(|| self.graph.block())
    }

    /// Asks this of the loop whose back edges go to `header`.
    pub fn set_unroll(&mut self, header: Block, unroll: Unroll) {
        self.graph.blocks[header].unroll = unroll;
    }

    /// Adds an instruction, or names a floating value.
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let block = self.current();
        self.graph.push(block, op, ty)
    }

    pub fn call(&mut self, callee: Callee, arguments: Vec<Value>, results: &[Type]) -> Vec<Value> {
        let results: Vec<Value> = results.iter().map(|&ty| self.graph.function.add(Op::Bound, ty)).collect();
        let call = Call { callee, arguments, results: results.clone(), site: self.graph.function.here.clone() };
        let block = self.current();
        self.graph.blocks[block].statements.push(Statement::Call(Box::new(call)));
        results
    }

    pub fn jump(&mut self, target: Block) {
        self.end(End::Jump(target));
    }

    /// The condition is a `Bool`. A constant one makes this a jump.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        match self.graph.function.as_constant(condition) {
            Some(0) => self.jump(otherwise),
            Some(_) => self.jump(then),
            None => self.end(End::branch(condition, [then, otherwise])),
        }
    }

    /// Jumps by the bits of an integer. The cases may be in any order, and bits beyond its width are ignored.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        if let Some(block) = self.current.take() {
            self.graph.switch(block, value, cases, default);
        }
    }

    /// Returns a value for each [result](Builder::result), or none to leave them undefined.
    pub fn ret(&mut self, values: &[Value]) {
        debug_assert!(values.is_empty() || values.len() == self.results.len(), "results are declared first");
        if let Some(block) = self.current {
            for (&variable, &value) in self.results.iter().zip(values) {
                self.graph.write(block, variable, value);
            }
        }
        self.jump(EXIT);
    }

    /// Promises that control never gets here.
    pub fn unreachable(&mut self) {
        self.end(End::Stop);
    }

    /// It [refuses](cranecl_room::refuse) a function that would nest more than [`cranecl_ir::MAX_DEPTH`] levels deep.
    pub fn finish(self) -> Function {
        let Builder { mut graph, results, .. } = self;
        graph.function.here = None;
        cranecl_room::require(graph.blocks.len() * 500);
        let mut postorder = graph.postorder();
        if join_conditions(&mut graph, &postorder) {
            postorder = graph.postorder();
        }
        let order = Order::new(&graph, postorder).unwrap_or_else(|postorder| {
            make_reducible(&mut graph, postorder);
            Order::new(&graph, graph.postorder()).expect("every cycle now has one entry")
        });
        let tree = Tree::new(&graph, &order);
        connect_values(graph, &order, &tree, &results)
    }

    fn end(&mut self, end: End) {
        if let Some(block) = self.current.take() {
            self.graph.blocks[block].end = end;
        }
    }
}
