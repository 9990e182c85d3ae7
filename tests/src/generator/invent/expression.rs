//! Values and conditions. Signed arithmetic mostly goes through unsigned types, so that it cannot overflow.

use super::Inventor;
use crate::generator::program::*;
use crate::number::Scalar;

const COMPARISONS: [Compare; 6] =
    [Compare::Equal, Compare::Unequal, Compare::Less, Compare::AtMost, Compare::Greater, Compare::AtLeast];

impl Inventor {
    pub(super) fn expression(&mut self, ty: Type, is_uniform: bool, depth: u32) -> Expression {
        // Many simplifications apply only where a value meets itself.
        let known =
            self.recent.iter().rev().take(6).find(|known| known.0.ty == ty && (known.1 || !is_uniform)).cloned();
        if let Some((known, _)) = known.filter(|_| self.percent(12)) {
            return known;
        }
        let fresh = self.fresh_expression(ty, is_uniform, depth);
        self.recent.push((fresh.clone(), is_uniform));
        fresh
    }

    fn fresh_expression(&mut self, ty: Type, is_uniform: bool, depth: u32) -> Expression {
        if depth == 0 || self.percent(15) {
            return self.leaf(ty, is_uniform);
        }
        let operand = |this: &mut Self, ty| this.expression(ty, is_uniform, depth - 1);
        match self.random.u8(..20) {
            0..3 => self.read_as(ty, is_uniform, depth - 1).unwrap_or_else(|| self.constant(ty)),
            3 if self.features.branches => {
                self.condition(is_uniform, depth - 1).choose(operand(self, ty), operand(self, ty))
            }
            4 => {
                let mask = operand(self, ty).compare(self.pick(&COMPARISONS), operand(self, ty));
                if self.percent(30) { mask.to(ty.scalar) } else { mask.choose(operand(self, ty), operand(self, ty)) }
            }
            10 => {
                let mut pair = [operand(self, ty), operand(self, ty)];
                let mask = pair[0].clone().compare(self.pick(&COMPARISONS), pair[1].clone());
                self.random.shuffle(&mut pair);
                let [then, otherwise] = pair;
                mask.choose(then, otherwise)
            }
            5 | 6 => {
                let other = ty.with(self.scalar());
                let value = operand(self, other);
                self.convert(value, ty.scalar)
            }
            7 if !ty.scalar.is_float() && ty.width != 3 => {
                let scalar = self.scalar();
                let other = Type { scalar, width: ty.bytes() / scalar.bytes() };
                let suits = other.width == 1 || (self.features.vectors && (2..=16).contains(&other.width));
                if suits {
                    Expression::new(ty, Operator::Reinterpret, [operand(self, other)])
                } else {
                    operand(self, ty)
                }
            }
            8 | 9 if ty.width > 1 => {
                let part = if ty.width > 4 { ty.width / 2 } else { 1 };
                let parts: Vec<_> = (0..ty.width / part).map(|_| operand(self, Type { width: part, ..ty })).collect();
                Expression::new(ty, Operator::Compose, parts)
            }
            _ if ty.scalar.is_float() => self.real_operation(ty, operand),
            _ => self.integer_operation(ty, operand),
        }
    }

    fn real_operation(&mut self, ty: Type, operand: impl Fn(&mut Self, Type) -> Expression) -> Expression {
        use {Binary::*, Unary::*};
        let unary = |operator, value| Expression::new(ty, Operator::Unary(operator), [value]);
        let left = operand(self, ty);
        match self.random.u8(..12) {
            0 => unary(self.pick(&[Negate, Abs, Floor, Ceil, Trunc, Rint]), left),
            1 if self.percent(90) => unary(Sqrt, unary(Abs, left)),
            1 => unary(Sqrt, left),
            2 => left.binary(Divide, unary(Abs, operand(self, ty)).by(Add, 1)),
            3 => Expression::new(ty, Operator::Fma, [left, operand(self, ty), operand(self, ty)]),
            _ => left.binary(
                self.pick(&[Add, Add, Add, Subtract, Subtract, Multiply, Multiply, Min, Max]),
                operand(self, ty),
            ),
        }
    }

    fn integer_operation(&mut self, ty: Type, operand: impl Fn(&mut Self, Type) -> Expression) -> Expression {
        use Binary::*;
        let (left, mut right) = (operand(self, ty), operand(self, ty));
        // C has no operators on scalars narrower than `int`.
        let promoted = if ty.width == 1 && ty.bytes() < 4 { Scalar::Int } else { ty.scalar };
        // Whole bytes of a value, as code that packs and swaps them picks them.
        let bytes = (0..8).filter(|_| self.random.bool()).map(|byte| 0xff << (8 * byte)).sum::<i128>();
        let result = match self.random.u8(..19) {
            17 => {
                let (shift, count) = (self.pick(&[ShiftLeft, ShiftRight]), 8 * self.random.i128(1..4));
                let value = left.to(promoted.unsigned());
                if self.percent(50) {
                    value.by(shift, count).by(And, bytes)
                } else {
                    value.by(And, bytes).by(shift, count)
                }
            }
            18 => left.to(promoted).by(And, bytes).binary(Or, right.to(promoted).by(And, !bytes)),
            16 => left
                .to(Scalar::Long)
                .to(Scalar::ULong)
                .binary(Multiply, right.to(Scalar::Long))
                .by(ShiftRight, ty.scalar.bits().min(32).into()),
            0..7 => left.to(promoted.unsigned()).binary(self.pick(&[Add, Add, Subtract, Multiply]), right),
            7..9 => left.to(promoted).binary(self.pick(&[And, Or, Xor, Xor]), right),
            9 | 10 => {
                if self.percent(60) {
                    right = Expression::number(ty, self.random.i128(0..ty.scalar.bits().into()));
                } else if self.percent(50) {
                    right = right.to(promoted).by(And, self.pick(&[7, 15, 31, 63]));
                }
                match self.random.u8(..3) {
                    0 => left.to(promoted.unsigned()).binary(ShiftLeft, right),
                    1 => left.to(promoted).binary(ShiftRight, right),
                    _ => left.binary(Rotate, right),
                }
            }
            11 => {
                let divisor = match self.percent(60) {
                    true => Expression::number(ty.with(promoted), self.pick(&[2, 3, 4, 7, 10, 16, 100, -5])),
                    false => right.to(promoted).by(And, ty.scalar.range().1).by(Or, 1),
                };
                left.to(promoted).binary(self.pick(&[Divide, Remainder]), divisor)
            }
            12 => {
                let (operator, scalar) = self.pick(&[
                    (Unary::Negate, promoted.unsigned()),
                    (Unary::Not, promoted),
                    (Unary::LeadingZeros, ty.scalar),
                    (Unary::PopCount, ty.scalar),
                ]);
                Expression::new(ty.with(scalar), Operator::Unary(operator), [left.to(scalar)])
            }
            13 if self.percent(20) => left.to(ty.scalar.unsigned()).binary(Distance, right),
            _ => {
                let operators =
                    [Min, Min, Max, Max, MultiplyHigh, AddSaturated, SubtractSaturated, Mean, MeanRoundedUp];
                left.binary(self.pick(&operators), right)
            }
        };
        result.to(ty.scalar)
    }

    /// An `int` that is 0 or 1.
    pub(super) fn condition(&mut self, is_uniform: bool, depth: u32) -> Expression {
        let comparison = self.pick(&COMPARISONS);
        match self.random.u8(..10) {
            0 | 1 if depth > 0 => {
                let operands = [self.condition(is_uniform, depth - 1), self.condition(is_uniform, depth - 1)];
                Expression::new(Type::INT, Operator::Logical { is_and: self.random.bool() }, operands)
            }
            2 if depth > 0 => self.condition(is_uniform, 0).compare(comparison, self.condition(is_uniform, 0)),
            3 if self.features.wild_indices && self.percent(30) => {
                self.wrapping(is_uniform, 0).compare(comparison, self.wrapping(true, 0))
            }
            0..5 => self.natural(is_uniform, depth.min(1)).compare(comparison, self.natural(true, 0)),
            5 => self
                .natural(is_uniform, 0)
                .by(Binary::And, self.pick(&[1, 2, 3, 7, 16]))
                .compare_with(Compare::Equal, 0),
            _ => {
                let ty = Type::of(self.scalar());
                self.expression(ty, is_uniform, depth).compare(comparison, self.leaf(ty, is_uniform))
            }
        }
    }

    pub(super) fn leaf(&mut self, ty: Type, is_uniform: bool) -> Expression {
        let found = match self.random.u8(..10) {
            0..5 => {
                let suits = |visible: &super::Visible| !visible.is_natural && (visible.is_uniform || !is_uniform);
                let same = self.pick_visible(|visible| suits(visible) && visible.ty == ty).filter(|_| self.percent(70));
                same.or_else(|| self.pick_visible(suits)).map(|visible| self.name(visible.variable))
            }
            5..7 => self.read_as(ty, is_uniform, 0),
            7 => Some(self.natural(is_uniform, 0)),
            8 if self.features.wild_indices && self.percent(40) => {
                let wide = self.wrapping(is_uniform, 0).to(Scalar::Long);
                Some(wide.clone().by(Binary::ShiftRight, 29).binary(Binary::Xor, wide))
            }
            _ => None,
        };
        match found {
            Some(value) => self.adapt(value, ty),
            None => self.constant(ty),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expression {
        if !ty.scalar.is_float() && self.percent(15) {
            let (least, greatest) = ty.scalar.range();
            return Expression::number(ty, self.pick(&[0, 1, -1, least, greatest]));
        }
        Expression::new(ty, Operator::Constant(ty.scalar.random(self.random.u64(..), 0)), [])
    }

    fn read_as(&mut self, ty: Type, is_uniform: bool, depth: u32) -> Option<Expression> {
        let memory = self.pick_memory(|_| true)?;
        let value = self.read(&memory, is_uniform, depth)?;
        Some(self.adapt(value, ty))
    }

    /// Makes any value into one of that type.
    pub(super) fn adapt(&mut self, value: Expression, ty: Type) -> Expression {
        let value = if value.ty.width == ty.width { value } else { self.components(value, ty.width) };
        self.convert(value, ty.scalar)
    }

    pub(super) fn components(&mut self, value: Expression, width: usize) -> Expression {
        let ty = Type { width, ..value.ty };
        match value.ty.width {
            1 if width == 1 => value,
            1 => Expression::new(ty, Operator::Compose, [value]),
            from => {
                Expression::new(ty, Operator::Swizzle((0..width).map(|_| self.random.usize(..from)).collect()), [value])
            }
        }
    }

    fn convert(&mut self, value: Expression, to: Scalar) -> Expression {
        let ty = value.ty.with(to);
        if ty == value.ty || self.percent(if to.is_float() { 90 } else { 75 }) {
            return value.to(to);
        }
        let is_real = value.ty.scalar.is_float();
        let rounding = self.pick(&[Rounding::Nearest, Rounding::Inward, Rounding::Up, Rounding::Down]);
        let rounding = (to.is_float() || (is_real && self.percent(40))).then_some(rounding);
        let saturates = !to.is_float() && (!is_real || self.percent(20));
        let value = match to.is_float() || saturates {
            true => value,
            false => value.by(Binary::Max, if to.is_signed() { -100 } else { 1 }).by(Binary::Min, 120),
        };
        Expression::new(ty, Operator::Convert { saturates, rounding }, [value])
    }
}
