//! Follows what is read from unwritten local memory, until it has an effect. Sound kernels read such values too, as the
//! idle work-items of a scan do, and then drop them.
//!
//! A value's *taint* is the fault of the read that it comes from, or 0. It passes through arithmetic and local memory,
//! and is noted when the value is stored to global memory, decides whether anything is, or makes an address.

use cranecl_ir::{Binary, Compare, Function, If, Op, Space, Statement, Type, Value};
use cranecl_workgroup::Sources;
use cranelift_entity::{EntityRef, EntitySet};

use crate::Pass;
use crate::objects::{Objects, address_of, instructions};

/// The values that may have a taint.
pub(crate) fn suspects(function: &Function, sources: &Sources, objects: &Objects) -> EntitySet<Value> {
    let (mut suspects, mut has_grown) = (EntitySet::new(), objects.granules.iter().any(Option::is_some));
    while std::mem::take(&mut has_grown) {
        for value in (0..function.value_count()).map(Value::new) {
            let is_suspect = match function.op(value) {
                Op::Load { address, .. } => {
                    objects.of(address).into_iter().flatten().any(|it| objects.granules[it].is_some())
                }
                op => {
                    (op.is_pure() || op == Op::Bound)
                        && sources.of(function, value).iter().any(|&it| suspects.contains(it))
                }
            };
            has_grown |= is_suspect && suspects.insert(value);
        }
    }
    suspects
}

impl Pass<'_> {
    pub(crate) fn taint(&mut self, value: Value) -> Value {
        match self.taints[value] {
            Some(variable) => self.code.get(variable),
            None => self.code.int(Type::I64, 0),
        }
    }

    pub(crate) fn set_taint(&mut self, value: Value, taint: Value) {
        if self.suspects.contains(value) {
            let variable = self.taints[value].unwrap_or_else(|| {
                let (start, variable) = self.nested(|this| this.code.variable(Type::I64));
                self.start.extend(start);
                variable
            });
            self.taints[value] = Some(variable);
            self.code.set(variable, taint);
        }
    }

    /// All at once, as a branch or a loop binds values.
    pub(crate) fn bind_taints(&mut self, bound: &[Value], values: &[Value]) {
        let taints: Vec<Value> = values.iter().map(|&value| self.taint(value)).collect();
        bound.iter().zip(taints).for_each(|(&bound, taint)| self.set_taint(bound, taint));
    }

    /// Comes before an instruction.
    pub(crate) fn follow_taint(&mut self, value: Value) {
        let op = self.original.op(value);
        if let Some(address) = address_of(op) {
            let has_effect = op.has_effect() && self.may_be_global(address);
            op.operands().into_iter().filter(|&it| it == address || has_effect).for_each(|it| self.note_taint(it));
        }
        if !self.suspects.contains(value) {
            return;
        }
        let zero = self.code.int(Type::I64, 0);
        let parts = match op {
            Op::Load { .. } => Vec::new(),
            Op::Select(condition, a, b) => {
                let [own, a, b] = [condition, a, b].map(|it| self.taint(it));
                vec![own, self.code.select(condition, a, b)]
            }
            // A sound operand that decides the outcome makes the other irrelevant.
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if self.original.ty(value) == Type::BOOL => {
                let [first, second] = [a, b].map(|it| self.taint(it));
                let mut taint = self.code.binary(Binary::UMax, first, second);
                for (operand, own) in [(a, first), (b, second)] {
                    let decides = self.code.compare_with(Compare::Eq, operand, (op == Binary::Or).into());
                    let lesser = self.code.binary(Binary::UMin, own, taint);
                    taint = self.code.select(decides, lesser, taint);
                }
                vec![taint]
            }
            _ => op.operands().into_iter().map(|it| self.taint(it)).collect(),
        };
        let taint = parts.into_iter().fold(zero, |a, b| self.code.binary(Binary::UMax, a, b));
        self.set_taint(value, taint);
    }

    /// Comes before a branch.
    pub(crate) fn note_tainted_branch(&mut self, branch: &If) {
        let writes = |body: &[Statement]| {
            let all = instructions(self.original, body);
            all.iter().any(|&(_, op)| op.has_effect() && address_of(op).is_some_and(|it| self.may_be_global(it)))
        };
        if self.suspects.contains(branch.condition) && (writes(&branch.then.body) || writes(&branch.otherwise.body)) {
            self.note_taint(branch.condition);
        }
    }

    fn may_be_global(&self, pointer: Value) -> bool {
        self.objects.of(pointer).into_iter().flatten().any(|it| self.objects.descriptions[it].space == Space::Global)
    }

    fn note_taint(&mut self, value: Value) {
        if self.suspects.contains(value) {
            let taint = self.taint(value);
            let is_tainted = self.code.is_nonzero(taint);
            self.when(is_tainted, Some(true), |this| this.note_unwritten(taint));
        }
    }
}
