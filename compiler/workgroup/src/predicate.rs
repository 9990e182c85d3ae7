//! Makes all control flow around barriers the same for the whole group.
//!
//! Before: `if (c) { a; barrier(); b; }`, where `c` varies
//! After:  `if (any c) { if (c) a; barrier(); if (c) b; }`
//!
//! A loop goes on while any work-item wants to. OpenCL promises that all work-items reach a barrier or none does, but
//! that can't always be proved, and many programs let some return early.

use cranecl_ir::{Arm, Binary, Function, If, Loop, Op, Statement, Type, Unary, Value};
use cranelift_entity::SecondaryMap;

use crate::analysis::{Variation, contains};

/// Says whether it changed anything. Guarded values vary, so the caller must then analyse and call again.
pub(crate) fn make_barriers_uniform(function: &mut Function, variation: &Variation) -> bool {
    let is_at_fault = |statement: &Statement| {
        let condition = match statement {
            Statement::If(branch) => branch.condition,
            Statement::Loop(cycle) => cycle.repeat,
            _ => return false,
        };
        !variation.is_uniform(condition) && has_barrier(function, statement)
    };
    if !contains(&function.body, &is_at_fault) {
        return false;
    }
    let body = std::mem::take(&mut function.body);
    let mut pass = Pass { function, variation, renamed: SecondaryMap::new() };
    let mut out = Vec::new();
    pass.statements(body, None, &mut out);
    function.body = out;
    true
}

pub(crate) fn has_barrier(function: &Function, statement: &Statement) -> bool {
    let is_barrier = |it: &Statement| matches!(it, Statement::Instruction(value) if matches!(function.op(*value), Op::Barrier | Op::Vote(_)));
    contains(std::slice::from_ref(statement), &is_barrier)
}

struct Pass<'a> {
    function: &'a mut Function,
    variation: &'a Variation,
    /// The results by which guarded values leave their guards.
    renamed: SecondaryMap<Value, Option<Value>>,
}

impl Pass<'_> {
    /// Only the work-items for which `active` holds may have effects, and there is at least one.
    fn statements(&mut self, statements: Vec<Statement>, active: Option<Value>, out: &mut Vec<Statement>) {
        let mut guarded = Vec::new();
        for mut statement in statements {
            if !has_barrier(self.function, &statement) {
                self.rename(&mut statement);
                let uses_guarded = |op: Op| {
                    op.operands()
                        .iter()
                        .any(|it| guarded.iter().rev().take(64).any(|s: &Statement| s.results().contains(it)))
                };
                let is_free = matches!(statement, Statement::Instruction(value) if self.function.op(value).is_pure()
                    && guarded.len() <= 64 && !uses_guarded(self.function.op(value)));
                if is_free || active.is_none() { &mut *out } else { &mut guarded }.push(statement);
                continue;
            }
            self.guard(std::mem::take(&mut guarded), active, out);
            match statement {
                Statement::If(branch) => self.branch(*branch, active, out),
                Statement::Loop(cycle) => self.cycle(*cycle, active, out),
                Statement::Instruction(value) => {
                    if let Op::Vote(operand) = self.function.op(value) {
                        let operand = self.both(active, self.name(operand), out);
                        self.function.replace(value, Op::Vote(operand));
                    }
                    out.push(statement);
                }
                Statement::Call(_) => out.push(statement),
            }
        }
        self.guard(guarded, active, out);
    }

    fn guard(&mut self, body: Vec<Statement>, active: Option<Value>, out: &mut Vec<Statement>) {
        let Some(condition) = active.filter(|_| !body.is_empty()) else { return };
        let defined = body.iter().flat_map(Statement::results).copied();
        let yields: Vec<Value> = defined.filter(|&value| self.function.ty(value) != Type::VOID).collect();
        let results = self.only_if(condition, Arm { body, yields: yields.clone() }, out);
        yields.into_iter().zip(results).for_each(|(value, result)| self.renamed[value] = Some(result));
    }

    fn only_if(&mut self, condition: Value, then: Arm, out: &mut Vec<Statement>) -> Vec<Value> {
        let otherwise = Arm { body: Vec::new(), yields: self.like(&then.yields, Op::Undef) };
        let results = self.like(&then.yields, Op::Bound);
        out.push(Statement::If(Box::new(If { condition, then, otherwise, rare: None, results: results.clone() })));
        results
    }

    fn arm(&mut self, arm: Arm, active: Option<Value>) -> Arm {
        let mut body = Vec::new();
        self.statements(arm.body, active, &mut body);
        Arm { body, yields: self.names(&arm.yields) }
    }

    fn branch(&mut self, branch: If, active: Option<Value>, out: &mut Vec<Statement>) {
        let condition = self.name(branch.condition);
        if self.variation.is_uniform(branch.condition) && condition == branch.condition {
            let (then, otherwise) = (self.arm(branch.then, active), self.arm(branch.otherwise, active));
            return out.push(Statement::If(Box::new(If {
                condition,
                then,
                otherwise,
                rare: None,
                results: branch.results,
            })));
        }
        let opposite = self.emit(Op::Unary(Unary::Not, condition), Type::BOOL, out);
        let [first, second] = [(branch.then, condition), (branch.otherwise, opposite)].map(|(arm, taken)| {
            let active = self.both(active, taken, out);
            if !arm.body.iter().any(|statement| has_barrier(self.function, statement)) {
                let Arm { body, yields } = self.arm(arm, Some(active));
                out.extend(body);
                return yields;
            }
            let is_taken = self.emit(Op::Vote(active), Type::BOOL, out);
            let arm = self.arm(arm, Some(active));
            self.only_if(is_taken, arm, out)
        });
        for (index, result) in branch.results.into_iter().enumerate() {
            self.function.replace(result, Op::Select(condition, first[index], second[index]));
            out.push(Statement::Instruction(result));
        }
    }

    fn cycle(&mut self, mut cycle: Loop, outer: Option<Value>, out: &mut Vec<Statement>) {
        cycle.initial = self.names(&cycle.initial);
        let is_uniform = self.variation.is_uniform(cycle.repeat);
        let active = if is_uniform { outer } else { Some(self.function.add(Op::Bound, Type::BOOL)) };
        self.statements(std::mem::take(&mut cycle.body), active, &mut cycle.body);
        (cycle.repeat, cycle.next, cycle.exits) =
            (self.name(cycle.repeat), self.names(&cycle.next), self.names(&cycle.exits));
        if let Some(active) = active.filter(|_| !is_uniform) {
            let again = self.both(Some(active), cycle.repeat, &mut cycle.body);
            let latches = self.like(&cycle.exits, Op::Bound);
            for (exit, &latch) in cycle.exits.iter_mut().zip(&latches) {
                *exit = self.emit(Op::Select(active, *exit, latch), self.function.ty(latch), &mut cycle.body);
            }
            cycle.repeat = self.emit(Op::Vote(again), Type::BOOL, &mut cycle.body);
            let all = self.function.constant(Type::BOOL, 1);
            cycle.initial.extend(self.like(&latches, Op::Undef).into_iter().chain([outer.unwrap_or(all)]));
            cycle.carried.extend(latches.into_iter().chain([active]));
            cycle.next.extend(cycle.exits.iter().copied().chain([again]));
        }
        out.push(Statement::Loop(Box::new(cycle)));
    }

    fn both(&mut self, active: Option<Value>, condition: Value, out: &mut Vec<Statement>) -> Value {
        active.map_or(condition, |active| self.emit(Op::Binary(Binary::And, active, condition), Type::BOOL, out))
    }

    fn emit(&mut self, op: Op, ty: Type, out: &mut Vec<Statement>) -> Value {
        let value = self.function.add(op, ty);
        out.push(Statement::Instruction(value));
        value
    }

    /// New values with the types of these.
    fn like(&mut self, values: &[Value], op: Op) -> Vec<Value> {
        values.iter().map(|&value| self.function.add(op, self.function.ty(value))).collect()
    }

    fn name(&self, value: Value) -> Value {
        self.renamed[value].unwrap_or(value)
    }

    fn names(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    fn rename(&mut self, statement: &mut Statement) {
        statement.map_uses(self.function, |value| self.renamed[value].unwrap_or(value));
        match statement {
            Statement::If(branch) => {
                branch.then.body.iter_mut().chain(&mut branch.otherwise.body).for_each(|it| self.rename(it))
            }
            Statement::Loop(cycle) => cycle.body.iter_mut().for_each(|it| self.rename(it)),
            Statement::Instruction(_) | Statement::Call(_) => {}
        }
    }
}
