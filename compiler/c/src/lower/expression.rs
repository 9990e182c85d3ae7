//! Expressions that are not aggregates.

use cranecl_ir::{Binary, Space, Unary, Value};
use smallvec::smallvec;

use super::place::Memory;
use super::{Lowering, Values, representation};
use crate::tree::{Form, Operand, Operator};
use crate::types::Type;

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn scalar(&mut self, expression: Operand<'a>) -> Value {
        self.values(expression)[0]
    }

    /// Evaluates any expression for its effects.
    pub(super) fn discard(&mut self, expression: Operand<'a>) {
        if expression.ty.is_aggregate() {
            self.memory(expression);
        } else if !expression.is_simple {
            self.values(expression);
        }
    }

    pub(super) fn values(&mut self, expression: Operand<'a>) -> Values {
        self.at(expression.span, |this| this.evaluate(expression))
    }

    fn evaluate(&mut self, expression: Operand<'a>) -> Values {
        let ty = expression.ty;
        match expression.kind {
            Form::Constant(constant) => {
                let ((register, count), bits) = (representation(ty), constant.to_bits(expression.element()));
                (0..count).map(|half| self.builder.constant(register, (bits >> (64 * half)) as u64)).collect()
            }
            Form::Variable(_)
            | Form::CompoundLiteral(_)
            | Form::Dereference(_)
            | Form::Member(..)
            | Form::Element(..)
            | Form::Swizzle(..)
            | Form::Component(..) => {
                let place = self.place(expression);
                self.read(&place)
            }
            Form::AddressOf(object) => {
                let memory = self.memory(object);
                smallvec![self.address(memory)]
            }
            Form::Advance(pointer, count, stride) => {
                let (pointer, count) = self.operands(pointer, count);
                let moved = self.indexed(Memory::at(pointer[0], Space::Generic), count[0], stride);
                smallvec![self.address(moved)]
            }
            Form::Convert(operand) if ty == Type::Void => {
                self.discard(operand);
                Values::new()
            }
            Form::Convert(operand) => {
                let values = self.values(operand);
                self.convert(values, operand, expression)
            }
            Form::Reinterpret(operand) => {
                let values = self.values(operand);
                self.reinterpret(&values, representation(ty))
            }
            Form::Splat(scalar) => smallvec![self.scalar(scalar); expression.lanes().into()],
            Form::Vector(parts) => parts.iter().flat_map(|part| self.values(part)).collect(),
            Form::Negate(operand) => {
                let values = self.values(operand);
                self.negate(values, operand.element())
            }
            Form::Binary(operator, a, b) => {
                let (left, right) = self.operands(a, b);
                self.arithmetic(operator, a.element(), &left, &right)
            }
            Form::Contracted(operator, a, b) => self.contracted(operator, a, b),
            Form::Compare(relation, a, b) => {
                let (left, right) = self.operands(a, b);
                self.compare(relation, a.element(), &left, &right)
            }
            Form::Not(operand) => self.values(operand).into_iter().map(|value| self.unary(Unary::Not, value)).collect(),
            Form::Logical(operator, a, b) => self.logical(operator, a, b),
            Form::Conditional(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            Form::Comma(first, second) => {
                self.discard(first);
                self.values(second)
            }
            Form::Assign(target, value) => {
                let (values, place) = (self.values(value), self.place(target));
                self.write(&place, &values);
                values
            }
            Form::Update { target, value, yields_old } => self.update(target, value, yields_old),
            Form::Old => self.old(),
            Form::Call(call) => self.call(call, ty, None),
            Form::Statements(statements, last) => {
                self.statements(statements);
                last.map(|last| self.values(last)).unwrap_or_default()
            }
        }
    }

    /// From left to right, except that a compound assignment reads its target last.
    pub(super) fn operands(&mut self, a: Operand<'a>, b: Operand<'a>) -> (Values, Values) {
        if is_old(a) {
            let right = self.values(b);
            (self.values(a), right)
        } else {
            (self.values(a), self.values(b))
        }
    }

    fn update(&mut self, target: Operand<'a>, value: Operand<'a>, yields_old: bool) -> Values {
        let place = self.place(target);
        self.updates.push((place, Values::new()));
        let new = self.values(value);
        let (place, old) = self.updates.pop().expect("updates nest");
        self.write(&place, &new);
        if yields_old { old } else { new }
    }

    fn old(&mut self) -> Values {
        let (place, _) = self.updates.pop().expect("the old value is within an update");
        let old = self.read(&place);
        self.updates.push((place, old.clone()));
        old
    }

    fn logical(&mut self, operator: Operator, a: Operand<'a>, b: Operand<'a>) -> Values {
        let is_and = operator == Operator::And;
        let left = self.values(a);
        if b.is_simple || b.ty.is_vector() {
            let op = if is_and { Binary::And } else { Binary::Or };
            return left.into_iter().zip(self.values(b)).map(|(left, right)| self.binary(op, left, right)).collect();
        }
        self.either(
            left[0],
            |this, holds| if holds == is_and { this.values(b) } else { smallvec![this.like(left[0], holds.into())] },
        )
    }

    fn conditional(&mut self, condition: Operand<'a>, then: Operand<'a>, otherwise: Operand<'a>) -> Values {
        let conditions = self.values(condition);
        if !(condition.ty.is_vector() || (then.is_simple && otherwise.is_simple)) {
            return self.either(conditions[0], |this, holds| this.values(if holds { then } else { otherwise }));
        }
        let sides = self.values(then).into_iter().zip(self.values(otherwise));
        sides.zip(conditions.iter().cycle()).map(|((a, b), &condition)| self.select(condition, a, b)).collect()
    }
}

pub(super) fn is_old(operand: Operand<'_>) -> bool {
    matches!(operand.kind, Form::Old) || matches!(operand.kind, Form::Convert(inner) if matches!(inner.kind, Form::Old))
}
