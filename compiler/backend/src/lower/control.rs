//! Turns the tree of statements into blocks.
//!
//! Structured code passes flags where other code would jump: an `If` yields a `Bool` that the next `If`, or the end of
//! a loop, branches on. Such a branch is made at the end of each arm instead, where the flag is often a constant.
//!
//! No block with parameters or with several predecessors is the target of a conditional branch, and the blocks of a
//! loop come after its header and before all that follows the loop.

use cranecl_ir::{Arm, Binary, Call, Callee, If, Loop, Op, Statement, Type, Unary, Value};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;

use super::{Form, Lowering, without_pointers};

/// How many levels of `And` and `Or` become branches of their own.
const SHORT_CIRCUIT_DEPTH: u32 = 3;

/// A chain of threaded `If`s ends before it would pass on more values than this.
const MOST_THREADED_VALUES: usize = 64;

#[derive(Clone, Copy)]
struct Edge<'a> {
    block: clif::Block,
    /// Values of the source, for the block's parameters.
    passed: &'a [Value],
    /// Whether nothing else leads to the block.
    is_only: bool,
}

/// What happens at the end of a list of statements.
#[derive(Clone, Copy)]
enum Tail<'a> {
    Jump(Edge<'a>),
    Branch(Value, Edge<'a>, Edge<'a>),
    Yield { yields: &'a [Value], results: &'a [Value], next: &'a Tail<'a> },
}

impl Tail<'_> {
    /// The value, as it is named before any yield, that decides where to go.
    fn condition(&self) -> Option<Value> {
        match *self {
            Tail::Jump(_) => None,
            Tail::Branch(condition, ..) => Some(condition),
            Tail::Yield { yields, results, next } => {
                let condition = next.condition()?;
                Some(results.iter().position(|&result| result == condition).map_or(condition, |at| yields[at]))
            }
        }
    }
}

/// The values, with each of `results` replaced by what is yielded for it.
fn substitute(values: &[Value], results: &[Value], yields: &[Value]) -> Vec<Value> {
    let yielded: FxHashMap<&Value, &Value> = results.iter().zip(yields).collect();
    values.iter().map(|value| **yielded.get(value).unwrap_or(&value)).collect()
}

/// The blocks of an `If`'s arms, to which the arms of the `If` before it have already branched.
struct Threaded {
    blocks: [clif::Block; 2],
    /// The values that become parameters of both blocks.
    passed: Vec<Value>,
}

impl Lowering<'_> {
    pub(super) fn function(&mut self) {
        let source = self.source;
        // The first block is kept for constants.
        let [entry, start, end] = [(); 3].map(|()| self.builder.create_block());
        self.builder.switch_to_block(entry);
        self.receive(entry, &source.parameters);
        self.builder.ins().jump(start, &[]);
        self.builder.switch_to_block(start);
        self.region(&source.body, &Tail::Jump(Edge { block: end, passed: &[], is_only: false }));
        if self.enter(end, &[]) {
            self.builder.ins().return_(&[]);
        }
    }

    fn region(&mut self, statements: &[Statement], tail: &Tail) {
        let mut threaded = None;
        for (at, statement) in statements.iter().enumerate() {
            let goes_on = match statement {
                Statement::Instruction(value) => {
                    self.instruction(*value);
                    true
                }
                Statement::Call(call) => {
                    self.call(call);
                    true
                }
                Statement::Loop(cycle) => self.cycle(cycle),
                Statement::If(branch) => self.conditional(branch, &mut threaded, statements.get(at + 1), tail),
            };
            if !goes_on {
                return;
            }
        }
        self.finish(tail);
    }

    /// Returns whether the rest of the list is still to be lowered.
    fn conditional(
        &mut self,
        branch: &If,
        threaded: &mut Option<Threaded>,
        next: Option<&Statement>,
        tail: &Tail,
    ) -> bool {
        let mut rebound = Vec::new();
        let start = match threaded.take() {
            Some(start) => {
                rebound.extend(start.passed.iter().copied().chain([branch.condition]));
                start
            }
            None => {
                let blocks = [(); 2].map(|()| self.builder.create_block());
                let [then, otherwise] = blocks.map(|block| Edge { block, passed: &[], is_only: true });
                self.finish(&Tail::Branch(branch.condition, then, otherwise));
                Threaded { blocks, passed: Vec::new() }
            }
        };
        branch.rare.iter().for_each(|&truth| self.builder.set_cold_block(start.blocks[usize::from(!truth)]));
        let arms = |this: &mut Self, next: &Tail| {
            for (side, Arm { body, yields }) in [&branch.then, &branch.otherwise].into_iter().enumerate() {
                if this.enter(start.blocks[side], &start.passed) {
                    if !rebound.is_empty() {
                        let known = this.constant(Type::BOOL, u64::from(side == 0));
                        this.bind(branch.condition, known);
                    }
                    // Every early return nests the rest of its function, so a chain of yields could be long.
                    let tail = match *next {
                        Tail::Yield { yields: outer, results, next } => {
                            Tail::Yield { yields: &substitute(outer, &branch.results, yields), results, next }
                        }
                        _ => Tail::Yield { yields, results: &branch.results, next },
                    };
                    this.scoped(|this| this.region(body, &tail));
                }
            }
        };

        let decides = |condition: Value| branch.results.contains(&condition) || rebound.contains(&condition);
        if next.is_none() && tail.condition().is_none_or(|flag| decides(flag) || self.source.op(flag).is_floating()) {
            arms(self, tail);
            return false;
        }
        let mut passed = self.survey.used_after(branch, &rebound);
        match next {
            Some(Statement::If(next)) if decides(next.condition) && passed.len() <= MOST_THREADED_VALUES => {
                passed.retain(|&value| value != next.condition);
                let blocks = [(); 2].map(|()| self.builder.create_block());
                let [then, otherwise] = blocks.map(|block| Edge { block, passed: &passed, is_only: false });
                arms(self, &Tail::Branch(next.condition, then, otherwise));
                *threaded = Some(Threaded { blocks, passed });
                true
            }
            _ => {
                let block = self.builder.create_block();
                arms(self, &Tail::Jump(Edge { block, passed: &passed, is_only: false }));
                self.enter(block, &passed)
            }
        }
    }

    fn cycle(&mut self, cycle: &Loop) -> bool {
        let [header, exit] = [(); 2].map(|()| self.builder.create_block());
        let edge = |block, passed| Edge { block, passed, is_only: false };
        self.jump(edge(header, &cycle.initial));
        self.enter(header, &cycle.carried);
        let tail = Tail::Branch(cycle.repeat, edge(header, &cycle.next), edge(exit, &cycle.exits));
        self.scoped(|this| this.region(&cycle.body, &tail));
        self.enter(exit, &cycle.results)
    }

    /// Continues in a block, if anything leads to it.
    fn enter(&mut self, block: clif::Block, parameters: &[Value]) -> bool {
        let is_reached = self.reached.contains(block);
        if is_reached {
            self.builder.switch_to_block(block);
            self.receive(block, parameters);
        }
        is_reached
    }

    fn receive(&mut self, block: clif::Block, parameters: &[Value]) {
        for &parameter in parameters {
            let value = self.parameter(block, without_pointers(self.source.ty(parameter)));
            self.bind(parameter, value);
        }
    }

    fn finish(&mut self, tail: &Tail) {
        match *tail {
            Tail::Jump(edge) => self.jump(edge),
            Tail::Branch(condition, then, otherwise) => {
                // A loop's way back then needs no block of its own.
                for &value in then.passed {
                    let value = self.translate(value);
                    if matches!(self.forms[value], Form::Displaced) {
                        self.register(value);
                    }
                }
                let condition = self.translate(condition);
                self.branch(condition, then, otherwise, SHORT_CIRCUIT_DEPTH);
            }
            Tail::Yield { yields, results, next } => {
                for (&result, &value) in results.iter().zip(yields) {
                    let value = self.translate(value);
                    self.bind(result, value);
                }
                self.finish(next);
            }
        }
    }

    fn jump(&mut self, edge: Edge) {
        let mut arguments = Vec::new();
        for &value in edge.passed {
            let value = self.translate(value);
            self.push_registers(value, &mut arguments);
        }
        self.builder.ins().jump(edge.block, &arguments);
        self.reached.insert(edge.block);
    }

    fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge, depth: u32) {
        match self.op(condition) {
            Op::Const(0) | Op::Undef => self.jump(otherwise),
            Op::Const(_) => self.jump(then),
            Op::Unary(Unary::Not, inverse) => self.branch(inverse, otherwise, then, depth),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if depth > 0 => {
                let second = Edge { block: self.builder.create_block(), passed: &[], is_only: true };
                let then = Edge { is_only: then.is_only && op == Binary::And, ..then };
                let otherwise = Edge { is_only: otherwise.is_only && op == Binary::Or, ..otherwise };
                match op {
                    Binary::And => self.branch(a, second, otherwise, depth - 1),
                    _ => self.branch(a, then, second, depth - 1),
                }
                if self.enter(second.block, &[]) {
                    self.scoped(|this| this.branch(b, then, otherwise, depth - 1));
                }
            }
            _ => {
                let edges = [then, otherwise];
                let blocks = edges.map(|edge| if edge.is_only { edge.block } else { self.builder.create_block() });
                let condition = self.register(condition);
                self.builder.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
                for (edge, block) in edges.into_iter().zip(blocks) {
                    self.reached.insert(block);
                    if !edge.is_only {
                        self.builder.switch_to_block(block);
                        self.scoped(|this| this.jump(edge));
                    }
                }
            }
        }
    }

    /// Branches within one operation, on a condition that usually holds. `arm` is told whether it does, and returns a `ty`.
    pub(super) fn choose(&mut self, condition: Value, ty: Type, arm: impl Fn(&mut Self, bool) -> Value) -> Value {
        let [then, otherwise, join] = [(); 3].map(|()| self.builder.create_block());
        let condition = self.register(condition);
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
        self.builder.set_cold_block(otherwise);
        for block in [then, otherwise] {
            self.builder.switch_to_block(block);
            self.scoped(|this| {
                let result = arm(this, block == then);
                let mut arguments = Vec::new();
                if ty != Type::VOID {
                    this.push_registers(result, &mut arguments);
                }
                this.builder.ins().jump(join, &arguments);
            });
        }
        self.builder.switch_to_block(join);
        if ty == Type::VOID { self.nothing() } else { self.parameter(join, ty) }
    }

    fn call(&mut self, call: &Call) {
        let Callee::Native(address) = call.callee else { panic!("a call to a symbol was not inlined") };
        call.site.iter().for_each(|site| self.move_to(site));
        let address = self.translate(address);
        let arguments: Vec<Value> = call.arguments.iter().map(|&argument| self.translate(argument)).collect();
        let ty = call.results.first().map_or(Type::VOID, |&result| without_pointers(self.source.ty(result)));
        let returned = self.call_native(address, &arguments, ty);
        if let Some(&result) = call.results.first() {
            self.bind(result, returned);
        }
    }

    pub(super) fn call_native(&mut self, address: Value, arguments: &[Value], ty: Type) -> Value {
        let mut signature = clif::Signature::new(CallConv::SystemV);
        signature.params.extend(arguments.iter().map(|&value| clif::AbiParam::new(self.register_type(self.ty(value)))));
        signature.returns.extend((ty != Type::VOID).then(|| clif::AbiParam::new(self.register_type(ty))));
        let signature = self.builder.import_signature(signature);
        let address = self.register(address);
        let arguments: Vec<clif::Value> = arguments.iter().map(|&argument| self.register(argument)).collect();
        let call = self.builder.ins().call_indirect(signature, address, &arguments);
        match self.builder.inst_results(call) {
            &[result] => self.define(Op::Bound, ty, Form::Register(result)),
            _ => self.nothing(),
        }
    }
}
