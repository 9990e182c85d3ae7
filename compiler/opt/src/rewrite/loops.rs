//! Copies a loop: unrolled, unrolled in part, or as a loop with facts about its counters.

use cranecl_ir::{Arm, Binary, Compare, Function, Loop, Op, Scalar, Type, Value};

use super::trips::{Forecast, Rise, Trips, step_of};
use super::unrolling::Unrolling;
use super::{Frame, Rewriter};
use crate::{Facts, Objects, root_of};

impl Rewriter<'_> {
    pub(super) fn cycle(&mut self, frame: &mut Frame, cycle: &Loop) -> Result<Vec<Value>, String> {
        let mut forecast = Forecast::new(cycle);
        let trips = self.trips(frame, &mut forecast, cycle);
        let mut values = self.values(frame, &cycle.initial);
        let may_change = |&most: &u64| most == 1 || self.environment.unrolling() != Unrolling::NONE;
        let Some(most) = trips.most.filter(may_change) else {
            return self.uncounted(frame, &mut forecast, cycle, values, &trips);
        };
        let contents = self.contents(frame, &mut forecast, &cycle.body);
        let limits = self.environment.unrolling();
        let mut certain = trips.least;
        if !self.unrolls(frame.source, cycle, &trips, contents) {
            // Some work-items go round a grid-stride loop once more than the others. All other rounds need no masks.
            let has_odd_round = most == certain + 1 && certain > 1 && !contents.keeps_loop && !contents.has_barrier;
            if most != certain && !(has_odd_round && contents.size <= limits.plain.into()) {
                return self.uncounted(frame, &mut forecast, cycle, values, &trips);
            }
            let copies = self.partial_copies(cycle, contents, certain / 2);
            values = self.rolled(frame, &forecast, cycle, values, &trips, (copies, End::After(certain / copies)))?;
            certain %= copies;
            if certain == 0 {
                let mut exits = values.split_off(cycle.carried.len());
                let repeat = exits.pop().expect("the test comes last");
                return self.guarded(frame, cycle, repeat, &values, exits, most - trips.least);
            }
        }
        for _ in 0..certain {
            values = self.round(frame, cycle, &values)?;
        }
        let (repeat, exits) = (self.value(frame, cycle.repeat), self.values(frame, &cycle.exits));
        self.guarded(frame, cycle, repeat, &values, exits, most - trips.least)
    }

    /// Copies a loop of unknown length. It may take several rounds at a time for as long as there are so many left.
    fn uncounted(
        &mut self,
        frame: &mut Frame,
        forecast: &mut Forecast,
        cycle: &Loop,
        initial: Vec<Value>,
        trips: &Trips,
    ) -> Result<Vec<Value>, String> {
        let rise = self.environment.unrolling().is_for_any_length.then(|| self.rise(frame, forecast, cycle)).flatten();
        // Work-items with few rounds left would go round in another loop than the rest.
        let contents = rise.map(|_| self.contents(frame, forecast, &cycle.body)).filter(|it| !it.is_collective);
        let copies = contents.map_or(1, |it| self.partial_copies(cycle, it, trips.most.unwrap_or(u64::MAX) / 2));
        let Some(rise) = rise.filter(|_| copies > 1) else {
            return self.rolled(frame, forecast, cycle, initial, trips, (1, End::ByTest));
        };
        let enters = self.has_rounds_left(rise, &initial, copies);
        self.builder.open_arm(enters, true);
        let unrolled = self.rolled(frame, forecast, cycle, initial.clone(), trips, (copies, End::Before(rise)))?;
        let unrolled = self.builder.close_arm(unrolled);
        let mut skipped = initial;
        skipped.extend(cycle.exits.iter().map(|&exit| self.builder.undef(frame.source.ty(exit))));
        skipped.push(self.builder.constant(Type::BOOL, 1));
        let mut values = self.builder.finish_if(enters, unrolled, Arm { body: Vec::new(), yields: skipped });
        let mut exits = values.split_off(cycle.carried.len());
        let repeat = exits.pop().expect("the test comes last");
        self.builder.open_arm(repeat, true);
        let rest = self.rolled(frame, forecast, cycle, values, trips, (1, End::ByTest))?;
        let rest = self.builder.close_arm(rest);
        Ok(self.builder.finish_if(repeat, rest, Arm { body: Vec::new(), yields: exits }))
    }

    fn has_rounds_left(&mut self, rise: Rise, carried: &[Value], rounds: u64) -> Value {
        let counter = carried[rise.counter];
        let (is_below, distance) = (
            self.builder.compare(rise.less, counter, rise.bound),
            self.builder.binary(Binary::Sub, rise.bound, counter),
        );
        let reach = self.builder.int(self.builder.ty(counter), (rounds as i64 - 1) * rise.step);
        let is_far = self.builder.compare(Compare::ULt, reach, distance);
        self.builder.binary(Binary::And, is_below, is_far)
    }

    /// Writes out the rounds that may follow one that has ended, each behind its test. Gives the results.
    fn guarded(
        &mut self,
        frame: &mut Frame,
        cycle: &Loop,
        repeat: Value,
        next: &[Value],
        exits: Vec<Value>,
        rounds: u64,
    ) -> Result<Vec<Value>, String> {
        let truth = self.builder.truth(repeat);
        if rounds == 0 || truth == Some(false) {
            return Ok(exits);
        } else if truth.is_none() {
            self.builder.open_arm(repeat, true);
        }
        let next = self.round(frame, cycle, next)?;
        let (again, later) = (self.value(frame, cycle.repeat), self.values(frame, &cycle.exits));
        let later = self.guarded(frame, cycle, again, &next, later, rounds - 1)?;
        if truth.is_some() {
            return Ok(later);
        }
        let then = self.builder.close_arm(later);
        Ok(self.builder.finish_if(repeat, then, Arm { body: Vec::new(), yields: exits }))
    }

    /// Gives the next values.
    fn round(&mut self, frame: &mut Frame, cycle: &Loop, carried: &[Value]) -> Result<Vec<Value>, String> {
        frame.bind(&cycle.carried, carried);
        self.statements(frame, &cycle.body)?;
        Ok(self.values(frame, &cycle.next))
    }

    /// Makes a loop with so many copies of the body. Unless it ends by the source's test, the results have the next
    /// values before them and that test after them.
    fn rolled(
        &mut self,
        frame: &mut Frame,
        forecast: &Forecast,
        cycle: &Loop,
        initial: Vec<Value>,
        trips: &Trips,
        (copies, end): (u64, End),
    ) -> Result<Vec<Value>, String> {
        let source = frame.source;
        let forms: Vec<Form> = (0..initial.len()).map(|index| Form::of(source, cycle, index, trips)).collect();
        let mut starts: Vec<Value> = forms.iter().zip(&initial).map(|(form, &it)| self.start(*form, it)).collect();
        starts.push(self.builder.int(Type::I64, 0));
        let mut carried = self.builder.open_loop(starts, Objects::written_in(source, &cycle.body));
        let round = carried.pop().expect("the round's number is carried");
        let rounds = if let End::After(rounds) = end { rounds } else { 0 };
        let mut values = Vec::new();
        for (index, form) in forms.iter().enumerate() {
            let mut facts = trips.facts[index];
            let step = step_of(source, cycle, index).filter(|&step| !forecast.is_inner(step));
            if let (Form::Same | Form::Narrowed, Some(step)) = (form, step) {
                let step = self.value(frame, step);
                let zeros = u32::from(self.builder.facts(step).zeros) + copies.ilog2();
                facts = facts.with_zeros(zeros.min(self.builder.facts(initial[index]).zeros.into()));
            }
            if source.ty(cycle.carried[index]).is_int() {
                self.builder.promise(carried[index], facts);
            }
            values.push(self.expand(*form, initial[index], carried[index]));
        }
        let first = values.clone();
        for _ in 0..copies {
            values = self.round(frame, cycle, &values)?;
        }
        let mut next: Vec<Value> =
            (0..forms.len()).map(|it| self.shrink(forms[it], carried[it], first[it], values[it])).collect();
        self.builder.promise(round, Facts::between(0, rounds.wrapping_sub(1).min(i64::MAX as u64 - 1) as i64));
        let next_round = self.builder.binary_with(Binary::Add, round, 1);
        next.push(next_round);
        let (test, exits) = (self.value(frame, cycle.repeat), self.values(frame, &cycle.exits));
        let repeat = match end {
            End::ByTest => return Ok(self.builder.finish_loop(test, next, &exits, cycle.unroll)),
            End::After(_) => self.last_round_test(&carried, &next, &initial, next_round, rounds),
            End::Before(rise) => self.has_rounds_left(rise, &values, copies),
        };
        let exits = [values, exits, vec![test]].concat();
        Ok(self.builder.finish_loop(repeat, next, &exits, cycle.unroll))
    }

    /// Tests a counter of the loop's own if it has one that is the same for all work-items.
    fn last_round_test(
        &mut self,
        carried: &[Value],
        next: &[Value],
        initial: &[Value],
        round: Value,
        rounds: u64,
    ) -> Value {
        let own = (0..carried.len()).find_map(|index| {
            let (base, step) = self.builder.split_addend(next[index]);
            let end = self.builder.as_int(initial[index])?.checked_add(step.checked_mul(rounds.try_into().ok()?)?)?;
            let fits = Facts::exactly(end).fits(self.builder.ty(base));
            (base == carried[index] && step > 0 && fits).then_some((next[index], end))
        });
        let (counter, end) = own.unwrap_or((round, rounds as i64));
        self.builder.compare_with(Compare::SLt, counter, end)
    }

    fn start(&mut self, form: Form, initial: Value) -> Value {
        match form {
            Form::Same | Form::Unchanged => initial,
            Form::Narrowed => self.builder.resize(cranecl_ir::Cast::Truncate, initial, Scalar::I32),
            Form::Offset => self.builder.int(Type::I64, 0),
        }
    }

    fn expand(&mut self, form: Form, initial: Value, carried: Value) -> Value {
        match form {
            Form::Same => carried,
            Form::Unchanged => initial,
            Form::Narrowed => self.builder.resize(cranecl_ir::Cast::SignExtend, carried, Scalar::I64),
            Form::Offset => self.builder.ptr_add(initial, carried),
        }
    }

    /// `first` is what `carried` expanded to.
    fn shrink(&mut self, form: Form, carried: Value, first: Value, next: Value) -> Value {
        match form {
            Form::Same | Form::Narrowed => self.start(form, next),
            Form::Unchanged => carried,
            Form::Offset => {
                let ((first, before), (mut next, after)) = (self.builder.place_of(first), self.builder.place_of(next));
                let mut offset = self.builder.binary_with(Binary::Add, carried, after.wrapping_sub(before));
                while let (Op::PtrAdd(base, bytes), true) = (self.builder.op(next), next != first) {
                    (next, offset) = (base, self.builder.binary(Binary::Add, offset, bytes));
                }
                offset
            }
        }
    }
}

/// When the copy of a loop ends.
#[derive(Clone, Copy)]
enum End {
    ByTest,
    /// So many of its own rounds.
    After(u64),
    /// When the source's rounds that are left would not fill one of its own.
    Before(Rise),
}

/// How a value is carried.
#[derive(Clone, Copy)]
enum Form {
    Same,
    /// It is its own next value.
    Unchanged,
    /// An `I64` that fits an `I32`, and so half as many registers.
    Narrowed,
    /// A pointer that is only added to, as its distance from where it started. Its object then stays known.
    Offset,
}

impl Form {
    fn of(function: &Function, cycle: &Loop, index: usize, trips: &Trips) -> Form {
        let (carried, next) = (cycle.carried[index], cycle.next[index]);
        match function.ty(carried).scalar {
            _ if next == carried || next == cycle.initial[index] => Form::Unchanged,
            Scalar::Ptr if root_of(function, next) == carried => Form::Offset,
            Scalar::I64 if trips.facts[index].fits(Type::I32) => Form::Narrowed,
            _ => Form::Same,
        }
    }
}
