//! Statements, as blocks and jumps.

use cranecl_cfg::Block;
use cranecl_ir::Space;

use super::place::Memory;
use super::{Lowering, Values};
use crate::tree::{If, Label, Loop, Operand, Statement, Switch};

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement<'a>]) {
        self.scoped(|this| statements.iter().for_each(|&statement| this.statement(statement)));
    }

    fn statement(&mut self, statement: Statement<'a>) {
        match statement {
            Statement::Expression(expression) => {
                self.step(expression.span);
                self.discard(expression);
            }
            Statement::Declare(variable) => {
                self.step(variable.span);
                self.declare(variable);
                self.describe(variable, false);
            }
            Statement::Describe(variable) => self.describe(variable, false),
            Statement::If(branch) => self.if_statement(branch),
            Statement::Loop(cycle) => self.loop_statement(cycle),
            Statement::Switch(switch) => self.switch(switch),
            Statement::Label(label) => {
                let block = self.label(label);
                self.enter(block);
            }
            Statement::Goto(label) => {
                let block = self.label(label);
                self.builder.jump(block);
            }
            Statement::Return(value) => self.return_statement(value),
        }
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label.0 as usize].get_or_insert_with(|| self.builder.block())
    }

    fn if_statement(&mut self, &If { condition, then, otherwise }: &If<'a>) {
        // What a dead side calls need not be defined anywhere.
        if let Some(known) = condition.constant() {
            let (live, dead) = if known.is_true() { (then, otherwise) } else { (otherwise, then) };
            if !has_label(dead) {
                return self.statements(live);
            }
        }
        self.step(condition.span);
        let condition = self.scalar(condition);
        self.either(condition, |this, holds| {
            this.statements(if holds { then } else { otherwise });
            Values::new()
        });
    }

    /// The test is at the bottom, with a copy of it as a guard in front.
    fn loop_statement(&mut self, &Loop { condition, tests_first, body, exit, unroll }: &Loop<'a>) {
        let (header, exit) = (self.builder.block(), self.label(exit));
        self.builder.set_unroll(header, unroll);
        if tests_first && condition.has_statements {
            let start = self.builder.block();
            self.enter(header);
            self.branch(condition, start, exit);
            self.builder.switch_to(start);
            self.statements(body);
            self.builder.jump(header);
        } else {
            if tests_first {
                self.branch(condition, header, exit);
            }
            self.enter(header);
            self.statements(body);
            self.branch(condition, header, exit);
        }
        self.builder.switch_to(exit);
    }

    fn branch(&mut self, condition: Operand<'a>, then: Block, otherwise: Block) {
        self.step(condition.span);
        let condition = self.scalar(condition);
        self.builder.branch(condition, then, otherwise);
    }

    fn switch(&mut self, &Switch { value, cases, default }: &Switch<'a>) {
        self.step(value.span);
        let value = self.scalar(value);
        let cases: Vec<_> = cases.iter().map(|&(bits, label)| (bits, self.label(label))).collect();
        let default = self.label(default);
        self.builder.switch(value, &cases, default);
    }

    fn return_statement(&mut self, value: Option<Operand<'a>>) {
        value.iter().for_each(|value| self.step(value.span));
        let mut values = Values::new();
        match (value, self.result) {
            (Some(value), Some(result)) => {
                let source = self.memory(value);
                self.copy(Memory::at(result, Space::Private), source, value.ty);
            }
            (Some(value), None) => values = self.values(value),
            (None, _) => {}
        }
        self.builder.ret(&values);
    }
}

fn has_label(statements: &[Statement<'_>]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Label(_) => true,
        Statement::If(branch) => has_label(branch.then) || has_label(branch.otherwise),
        Statement::Loop(cycle) => has_label(cycle.body),
        _ => false,
    })
}
