//! Loops that walk along rows of memory, as a kernel with few work-items has them.

use super::access::{Memory, Mode};
use super::statement::{Context, sum};
use super::{Inventor, Visible};
use crate::generator::program::*;

impl Inventor {
    /// A loop along the rows, up or down, whose rounds could run side by side unless one needs another's result.
    pub(super) fn walk(&mut self, context: &Context) -> Statement {
        use Binary::*;
        let variable = self.declare("column", Kind::Value(Expression::number(self.index, 0)));
        let (counter, is_uniform, step) = (self.name(variable), self.percent(75), self.pick(&[1, 1, 1, 2]));
        let low = if self.percent(70) { Expression::number(self.index, step) } else { self.natural(is_uniform, 0) };
        let low = low.by(Min, 20).by(Max, step);
        let mut high = Expression::number(self.index, self.random.i128(21..Inventor::ROW as i128));
        if self.percent(60) {
            high = high.binary(Subtract, self.natural(is_uniform, 0).by(Remainder, 19));
        }
        let [start, condition, next] = if self.percent(70) {
            let comparison = self.pick(&[Compare::Less, Compare::Less, Compare::AtMost]);
            [low, counter.clone().compare(comparison, high), counter.clone().by(Add, step)]
        } else {
            let comparison = self.pick(&[Compare::Greater, Compare::AtLeast]);
            [high, counter.clone().compare(comparison, low), counter.clone().by(Subtract, step)]
        };
        let mut inner = context.within(false);
        inner.loops += 1;
        self.visible.push(Visible { variable, ty: self.index, is_uniform: false, is_natural: true });
        self.column = Some(counter.clone());
        let body = match self.percent(20) {
            true => self.closed_block(&inner.with_exit(Action::Break).with_exit(Action::Continue)),
            false => (0..self.random.usize(1..4)).filter_map(|_| self.step_of_walk()).collect(),
        };
        self.column = None;
        self.visible.retain(|visible| visible.variable != variable);
        let action = Action::Loop { tests_first: true, is_unrolled: false };
        self.statement(action, [counter, start, condition, next], [body])
    }

    /// A store or a running total, which reads only near the loop's counter. Anything else would keep it scalar.
    fn step_of_walk(&mut self) -> Option<Statement> {
        self.recent.clear();
        let place = match self.percent(65) {
            true => self
                .pick_memory(|memory| memory.is_writable() && memory.stride > Inventor::ROW)
                .map(|row| self.place(&row, 0)),
            false => self.varying_place(|_| true),
        }?;
        let mut value = self.near_column(place.ty)?;
        for _ in 0..self.random.usize(..3) {
            let other = if self.percent(50) { self.near_column(place.ty)? } else { self.leaf(place.ty, true) };
            value = self.combine(value, other);
        }
        if !matches!(place.operator, Operator::Load(..)) || self.percent(30) {
            let earlier = if self.percent(15) { sum(place.clone(), place.clone()) } else { place.clone() };
            value = self.combine(earlier, value);
        }
        let assignment = self.statement(Action::Assign, [place, value], []);
        if self.percent(75) {
            return Some(assignment);
        }
        let condition = self.near_column(Type::INT)?.compare(Compare::Less, self.leaf(Type::INT, true));
        Some(self.statement(Action::If, [condition], [vec![assignment], Vec::new()]))
    }

    fn near_column(&mut self, ty: Type) -> Option<Expression> {
        let is_row =
            |memory: &Memory| memory.stride > Inventor::ROW || matches!(memory.mode, Mode::Read { bound: None });
        let memory = self.pick_memory(is_row)?;
        let index = match memory.is_writable() {
            true => self.writable_index(&memory, 0),
            false => self
                .column
                .clone()?
                .by(Binary::Multiply, self.pick(&[1, 1, 1, 2, 3]))
                .binary(Binary::Add, self.name(self.ids.linear)),
        };
        let value = self.load(&memory, index);
        Some(self.adapt(value, ty))
    }
}
