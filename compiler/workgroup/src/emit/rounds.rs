//! Runs a loop with its [rounds](Rounds) in the lanes: whole vectors of them, and then the rest under a mask.
//!
//! The *state* has a shape for each carried value: a vector for a total, and otherwise a scalar.

use cranecl_ir::{Binary, Cast, Compare, Loop, Op, Scalar, Statement, Type, Unroll, Value};
use cranecl_opt::Facts;

use super::shape::Shape;
use super::{Emitter, Parts};
use crate::analysis::{Axes, Carry, Hazard, Limit, Rounds};

impl<'a> Emitter<'a> {
    /// Fewer rounds are cheaper one by one.
    const MIN_ROUNDS: i64 = 4;

    /// Gives the results' table. All active work-items must agree on what the loop needs.
    pub(super) fn spread(&mut self, statement: &Statement, cycle: &Loop, rounds: &'a Rounds) -> Vec<Shape> {
        // Otherwise they would be defined at their first use, as if the lanes were still work-items.
        for input in self.kernel.free_values(std::slice::from_ref(statement)) {
            self.entry(input);
        }
        let parts = self.active.parts.len();
        let table = self.scoped(|this| {
            this.active.parts = Parts::from_slice(&this.active.parts[..1]);
            this.use_lanes(1);
            let (mut applies, count) = this.count_rounds(rounds.limit);
            for hazard in &rounds.hazards {
                let is_clear = this.is_clear(cycle, hazard);
                applies = this.out.binary(Binary::And, applies, is_clear);
            }
            this.fork(applies, |this| this.in_lanes(cycle, rounds, count), |this| this.rounds(cycle, false))
        });
        table.into_iter().flat_map(|shape| std::iter::repeat_n(shape, parts)).collect()
    }

    /// Gives the one active part so many lanes, all of them on.
    pub(super) fn use_lanes(&mut self, lanes: u8) {
        (self.tile.lanes, self.tile.lane_axes) = (lanes, Axes::NONE);
        (self.active.masks[self.active.parts[0]], self.active.is_occupied) = (self.full_mask(), true);
    }

    /// Whether there are enough rounds and the counter never wraps, and then how many there are.
    fn count_rounds(&mut self, limit: Limit) -> (Value, Value) {
        let [initial, bound] = [limit.initial, limit.bound].map(|value| self.scalar_of(value, self.active.parts[0]));
        let beyond = self.out.binary_with(
            Binary::Add,
            bound,
            limit.step - limit.step.signum() * i64::from(!limit.includes_bound),
        );
        let [low, high, first, last] =
            if limit.step > 0 { [initial, bound, bound, beyond] } else { [bound, initial, beyond, bound] };
        let (is_ahead, wraps) = (self.out.compare(limit.less, low, high), self.out.compare(limit.less, last, first));
        let distance = self.out.binary(Binary::Sub, high, low);
        let distance = self.out.resize(Cast::ZeroExtend, distance, Scalar::I64);
        let distance = self.out.binary_with(Binary::Add, distance, -i64::from(!limit.includes_bound));
        let further = self.out.binary_with(Binary::UDiv, distance, limit.step.abs());
        let count = self.out.binary_with(Binary::Add, further, 1);
        let is_short = self.out.compare_with(Compare::SLt, count, Emitter::MIN_ROUNDS);
        let fails = self.out.binary(Binary::Or, wraps, is_short);
        let holds = self.out.not(fails);
        (self.out.binary(Binary::And, is_ahead, holds), count)
    }

    fn is_clear(&mut self, cycle: &Loop, hazard: &Hazard) -> Value {
        let [a, b] = self.scoped(|this| {
            let table = this.table(&cycle.carried, &cycle.initial);
            this.define_table(&cycle.carried, &table);
            hazard.pointers.map(|pointer| {
                let address = this.scalar_address(pointer, this.active.parts[0]);
                let bits = this.out.cast(Cast::Bits, address, Type::I64);
                // The first round may not make the access, and then only these bits are sure to be right.
                this.out.cast(Cast::Truncate, bits, Type::I32)
            })
        });
        let distance = self.out.binary(Binary::Sub, a, b);
        let is_same = self.out.compare_with(Compare::Eq, distance, 0);
        let shifted = self.out.binary_with(Binary::Add, distance, hazard.reach - 1);
        let is_near = self.out.compare_with(Compare::ULt, shifted, 2 * hazard.reach - 1);
        let is_far = self.out.not(is_near);
        self.out.binary(Binary::Or, is_same, is_far)
    }

    fn in_lanes(&mut self, cycle: &Loop, rounds: &'a Rounds, count: Value) -> Vec<Shape> {
        self.use_lanes(rounds.lanes);
        (self.tile.lane_axes, self.tile.rounds) = (Axes::ALL, Some(rounds));
        self.note_rounds(cycle.repeat, rounds.lanes);
        let (part, lanes) = (self.active.parts[0], i64::from(rounds.lanes));
        let start = |&(index, carry): &(usize, Carry)| match carry {
            Carry::Total(op) => Shape::Vector(self.neutral(op, self.source.ty(cycle.carried[index]))),
            Carry::Counter(_) | Carry::Chain => self.shape(cycle.initial[index], part),
        };
        let state: Vec<Shape> = rounds.carried.iter().map(start).collect();
        let [whole, rest] = [-lanes, lanes - 1].map(|mask| self.out.binary_with(Binary::And, count, mask));
        let has_whole = self.out.compare_with(Compare::Ne, whole, 0);
        let state = self.fork(has_whole, |this| this.whole_vectors(cycle, rounds, &state, whole), |_| state.clone());
        let last_vector = |this: &mut Self| {
            let numbers = this.out.lane_constants(Type::I32.with_lanes(rounds.lanes), 0..lanes as u64);
            let end = this.out.cast(Cast::Truncate, rest, Type::I32);
            let end = this.out.splat(end, rounds.lanes);
            this.active.masks[part] = this.out.compare(Compare::SLt, numbers, end);
            this.one_vector(cycle, rounds, &state, rest)
        };
        let has_rest = self.out.compare_with(Compare::Ne, rest, 0);
        let state = self.fork(has_rest, last_vector, |_| state.clone());
        for (&(index, carry), mut last) in rounds.carried.iter().zip(state) {
            if let Carry::Total(op) = carry {
                let (totals, initial) = (self.vector(last), self.shape(cycle.initial[index], part));
                let running = self.scan(op, totals);
                let total = self.out.emit(Op::Extract(running, rounds.lanes - 1), self.out.ty(running).lane());
                last = self.combine(op, initial, self.lift(total));
            }
            self.define_common(cycle.next[index], last);
        }
        self.table(&cycle.results, &cycle.exits)
    }

    fn whole_vectors(&mut self, cycle: &Loop, rounds: &Rounds, state: &[Shape], count: Value) -> Vec<Shape> {
        let values = |this: &mut Self, state: &[Shape]| -> Vec<Value> {
            let value = |(&(_, carry), &shape): (&(usize, Carry), &Shape)| match carry {
                Carry::Total(_) => this.vector(shape),
                Carry::Counter(_) | Carry::Chain => this.scalar(shape),
            };
            rounds.carried.iter().zip(state).map(value).collect()
        };
        let initial = values(self, state).into_iter().chain([count]).collect();
        let mut carried = self.out.open_loop(initial, self.written(&cycle.body));
        let (left, lanes) = (carried.pop().expect("the count is carried"), i64::from(rounds.lanes));
        for (&(index, _), &own) in rounds.carried.iter().zip(&carried).filter(|it| matches!(it.0.1, Carry::Counter(_)))
        {
            self.out.promise(own, self.kernel.facts(cycle.carried[index]));
        }
        let (state, width): (Vec<Shape>, _) =
            (carried.iter().map(|&value| self.shape_of(value)).collect(), self.out.int(Type::I64, lanes));
        let state = self.scoped(|this| this.one_vector(cycle, rounds, &state, width));
        let (exits, left) = (values(self, &state), self.out.binary_with(Binary::Add, left, -lanes));
        let repeat = self.out.compare_with(Compare::Ne, left, 0);
        let next = exits.iter().copied().chain([left]).collect();
        let results = self.out.finish_loop(repeat, next, &exits, Unroll::Unwanted);
        results.into_iter().map(|result| self.shape_of(result)).collect()
    }

    /// Runs so many rounds, which are those of the active lanes. Gives the next state.
    fn one_vector(&mut self, cycle: &Loop, rounds: &Rounds, state: &[Shape], count: Value) -> Vec<Shape> {
        let part = self.active.parts[0];
        let advanced = |this: &mut Self, start: Shape, step: Value, rounds: Shape| {
            let (ty, step) = (this.type_of(start), this.shape(step, part));
            let any = [Facts::any(Type::I64); 2];
            let rounds = if ty == Type::I64 {
                rounds
            } else {
                this.compute(Op::Cast(Cast::Truncate, count), ty, &[rounds], any)
            };
            let advance = this.combine(Binary::Mul, rounds, step);
            this.combine(Binary::Add, start, advance)
        };
        let zero = self.out.int(Type::I64, 0);
        let numbers = self.affine(zero, self.offsets(|_, lane| lane as i64));
        for (&(index, carry), &shape) in rounds.carried.iter().zip(state) {
            let shape = if let Carry::Counter(step) = carry { advanced(self, shape, step, numbers) } else { shape };
            self.define_common(cycle.carried[index], shape);
        }
        let mut chain = rounds.chain.iter().map(Statement::results).peekable();
        for statement in cycle.body.iter().filter(|it| chain.next_if_eq(&it.results()).is_none()) {
            self.statement(statement);
        }
        let mut chains = self.run_chains(cycle, rounds, count).into_iter();
        let next = |(&(index, carry), &old): (&(usize, Carry), &Shape)| match carry {
            Carry::Counter(step) => advanced(self, old, step, self.lift(count)),
            Carry::Total(_) => {
                let (old, new) = (self.vector(old), self.vector_of(cycle.next[index], part));
                Shape::Vector(self.out.select(self.active.masks[part], new, old))
            }
            Carry::Chain => self.lift(chains.next().expect("each chain has a result")),
        };
        rounds.carried.iter().zip(state).map(next).collect()
    }

    /// Takes the chains through the first lanes, and gives their last values.
    fn run_chains(&mut self, cycle: &Loop, rounds: &Rounds, count: Value) -> Vec<Value> {
        let chains = rounds.carried.iter().filter(|it| it.1 == Carry::Chain);
        let (bound, next): (Vec<Value>, Vec<Value>) = chains.map(|it| (cycle.carried[it.0], cycle.next[it.0])).unzip();
        if bound.is_empty() {
            return Vec::new();
        }
        let (part, temporaries) = (self.active.parts[0], self.temporaries_end);
        let mut inputs = self.kernel.free_values(&rounds.chain);
        inputs.extend(next.iter().filter(|&&value| !rounds.chain.iter().any(|it| it.results() == [value])));
        let varying = self.spill_varying(&inputs);
        let zero = self.out.int(Type::I64, 0);
        let initial = self.scalars_of(&bound).into_iter().chain([zero]).collect();
        let carried = self.out.open_loop(initial, cranecl_opt::Objects::NONE);
        let lane = carried[bound.len()];
        let exits = self.scoped(|this| {
            this.enter_lane(&varying, lane);
            bound.iter().zip(&carried).for_each(|(&value, &own)| this.define_common(value, this.lift(own)));
            this.statements(&rounds.chain);
            next.iter().map(|&value| this.scalar_of(value, part)).collect::<Vec<Value>>()
        });
        self.temporaries_end = temporaries;
        let following = self.out.binary_with(Binary::Add, lane, 1);
        let repeat = self.out.compare(Compare::Ne, following, count);
        self.out.finish_loop(repeat, exits.iter().copied().chain([following]).collect(), &exits, Unroll::Unwanted)
    }
}
