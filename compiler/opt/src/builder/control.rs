//! Branches, loops and calls.

use cranecl_ir::{Arm, Binary, Call, Callee, If, Loop, Op, Statement, Type, Unary, Unroll, Value};
use rustc_hash::FxHashMap;

use super::{Builder, OpenLoop, Region, SuspendedArm};
use crate::Objects;

impl Builder {
    /// Starts the arm that runs when `condition` is `truth`.
    pub fn open_arm(&mut self, condition: Value, truth: bool) {
        self.open_region(None);
        self.assume(condition, truth, 0);
    }

    /// Notes, for the branches on a condition, that it is seldom `truth`.
    pub fn expect_seldom(&mut self, condition: Value, truth: bool) {
        self.rarities.insert(condition, truth);
    }

    fn assume(&mut self, condition: Value, truth: bool, depth: u32) {
        // Each case of a switch that falls through adds a level to the next one's condition.
        const MAX_DEPTH: u32 = 16;
        if depth > MAX_DEPTH || self.truth(condition).is_some() {
            return;
        }
        self.truths.insert(condition, (truth, self.current_region()));
        match (self.op(condition), truth) {
            (Op::Unary(Unary::Not, a), _) => self.assume(a, !truth, depth + 1),
            (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                self.assume(a, truth, depth + 1);
                self.assume(b, truth, depth + 1);
            }
            _ => {}
        }
    }

    /// What a `Bool` is here, if that is known.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let assumed = || self.truths.get(&condition).filter(|(_, region)| self.is_open(*region)).map(|it| it.0);
        self.function.as_constant(condition).map(|bits| bits != 0).or_else(assumed)
    }

    pub(super) fn under_open_arms(&mut self, value: Value) -> Value {
        let truth = (self.ty(value) == Type::BOOL).then(|| self.truth(value)).flatten();
        truth.map_or(value, |truth| self.constant(Type::BOOL, truth.into()))
    }

    pub fn suspend_arm(&mut self) -> SuspendedArm {
        SuspendedArm(self.close_region())
    }

    /// Only pure instructions may be added to it now.
    pub fn resume_arm(&mut self, arm: SuspendedArm) {
        self.regions.push(arm.0);
    }

    pub fn close_arm(&mut self, yields: Vec<Value>) -> Arm {
        Arm { body: self.close_region().body, yields }
    }

    /// Gives the results.
    pub fn finish_if(&mut self, condition: Value, then: Arm, otherwise: Arm) -> Vec<Value> {
        let [mut then, mut otherwise] = [then, otherwise];
        let pairs = std::mem::take(&mut then.yields).into_iter().zip(std::mem::take(&mut otherwise.yields));
        let (mut bound, mut results) = (Vec::new(), Vec::new());
        let mut merged = FxHashMap::default();
        for (a, b) in pairs {
            let ty = self.ty(a);
            let is_undef = |value| self.op(value) == Op::Undef;
            let is_decided = a == b || is_undef(a) || is_undef(b) || ty == Type::BOOL;
            let is_empty = then.body.is_empty() && otherwise.body.is_empty();
            results.push(if self.is_visible(a) && self.is_visible(b) && (is_decided || is_empty) {
                self.select(condition, a, b)
            } else {
                *merged.entry((a, b)).or_insert_with(|| {
                    let result = self.bind(ty);
                    self.facts.set(result, self.facts(a).or(self.facts(b)));
                    then.yields.push(a);
                    otherwise.yields.push(b);
                    bound.push(result);
                    result
                })
            });
        }
        if !(then.body.is_empty() && otherwise.body.is_empty()) {
            let rare = self.rarities.get(&condition).copied();
            self.append(Statement::If(Box::new(If { condition, then, otherwise, rare, results: bound })));
        }
        results
    }

    /// Starts a loop whose body writes at most these objects, and gives its carried values.
    pub fn open_loop(&mut self, initial: Vec<Value>, writes: Objects) -> Vec<Value> {
        self.memory.clobber(writes);
        self.open_region(None);
        let carried: Vec<Value> = initial.iter().map(|&value| self.bind(self.ty(value))).collect();
        let depth = self.regions.len() - 1;
        self.regions[depth].cycle = Some(OpenLoop { initial, carried: carried.clone(), writes, hoisted_data: 0 });
        carried
    }

    /// Gives the results.
    pub fn finish_loop(&mut self, repeat: Value, next: Vec<Value>, exits: &[Value], unroll: Unroll) -> Vec<Value> {
        let Region { body, cycle, .. } = self.close_region();
        let OpenLoop { initial, carried, .. } = cycle.expect("the open region is a loop");
        let (mut inner, mut bound) = (Vec::new(), Vec::new());
        let mut merged = FxHashMap::default();
        let mut result_for = |exit: Value| {
            if self.is_visible(exit) {
                return exit;
            }
            *merged.entry(exit).or_insert_with(|| {
                let result = self.bind(self.ty(exit));
                self.facts.set(result, self.facts(exit));
                inner.push(exit);
                bound.push(result);
                result
            })
        };
        let results = exits.iter().map(|&exit| result_for(exit)).collect();
        let cycle = Loop { initial, carried, body, repeat, next, exits: inner, results: bound, unroll };
        self.append(Statement::Loop(Box::new(cycle)));
        results
    }

    pub fn call(&mut self, callee: Callee, arguments: Vec<Value>, results: &[Type]) -> Vec<Value> {
        self.memory.clobber(Objects::ALL);
        self.impurities += 1;
        let results: Vec<Value> = results.iter().map(|&ty| self.bind(ty)).collect();
        let site = self.function.here.clone();
        self.append(Statement::Call(Box::new(Call { callee, arguments, results: results.clone(), site })));
        results
    }

    /// Puts a branch, a loop or a call in its place, which may lie outside the loops around it.
    fn append(&mut self, statement: Statement) {
        let mut depth = self.regions.len() - 1;
        if self.regions[depth].cycle.is_some()
            && let Some((least, reads)) = self.needs_of(std::slice::from_ref(&statement))
        {
            while depth > least && self.regions[depth].cycle.as_ref().is_some_and(|it| !it.writes.meets(reads)) {
                depth -= 1;
            }
        }
        statement.results().iter().for_each(|&result| self.homes[result] = self.regions[depth].id);
        self.regions[depth].body.push(statement);
    }

    /// The depth of the deepest open region that closed statements use, and what they read. `None` if they must stay.
    fn needs_of(&self, statements: &[Statement]) -> Option<(usize, Objects)> {
        let (mut depth, mut reads) = (0, Objects::NONE);
        for statement in statements {
            statement.visit_uses(&self.function, |value| {
                depth = depth.max(if self.is_visible(value) { self.depth(value) as usize } else { 0 });
            });
            let nested: [&[Statement]; 2] = match statement {
                _ if depth == self.regions.len() - 1 => return None,
                Statement::Instruction(value) => match self.op(*value) {
                    op if op.is_pure() => continue,
                    Op::Load { access, .. } | Op::Gather { access, .. } if !access.volatile => {
                        reads |= Objects::of(access);
                        continue;
                    }
                    _ => return None,
                },
                Statement::If(branch) => [&branch.then.body, &branch.otherwise.body],
                Statement::Loop(cycle) => [&cycle.body, &[]],
                Statement::Call(_) => return None,
            };
            for body in nested {
                let (inner_depth, inner_reads) = self.needs_of(body)?;
                (depth, reads) = (depth.max(inner_depth), reads | inner_reads);
            }
        }
        Some((depth, reads))
    }
}
