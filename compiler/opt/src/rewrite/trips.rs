//! How often a loop's body runs, and which values its counters take.

use cranecl_ir::{Binary, Compare, Function, Loop, Op, Statement, Type, Value};
use rustc_hash::FxHashMap;

use super::{Frame, Rewriter};
use crate::{Facts, FactsTable, Linear};

/// The least and the greatest.
type Range = (i128, i128);

/// What each round adds to a carried value, if it is advanced by one addition. The step may change between rounds.
pub fn step_of(function: &Function, cycle: &Loop, index: usize) -> Option<Value> {
    let carried = cycle.carried[index];
    match function.op(cycle.next[index]) {
        Op::Binary(Binary::Add, a, b) | Op::PtrAdd(a, b) if a == carried => Some(b),
        Op::Binary(Binary::Add, a, b) if b == carried => Some(a),
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Trips {
    /// For any work-item.
    pub least: u64,
    pub most: Option<u64>,
    /// For each carried value.
    pub facts: Vec<Facts>,
}

/// A loop repeats for as long as a counter, which rises by a small constant, is less than a bound.
#[derive(Clone, Copy)]
pub(super) struct Rise {
    pub counter: usize,
    pub step: i64,
    pub less: Compare,
    /// Its copy.
    pub bound: Value,
}

/// Facts about the source's values, ahead of copying them.
pub(super) struct Forecast {
    /// `None` for a value that is defined in the loop and has not been asked for.
    inner: FxHashMap<Value, Option<Facts>>,
    asked: Vec<Value>,
}

impl Forecast {
    pub fn new(cycle: &Loop) -> Forecast {
        let mut inner: FxHashMap<_, _> = cycle.carried.iter().map(|&value| (value, None)).collect();
        Statement::walk(&cycle.body, &mut |statement| {
            inner.extend(statement.results().iter().map(|&value| (value, None)));
            if let Statement::Loop(nested) = statement {
                inner.extend(nested.carried.iter().map(|&value| (value, None)));
            }
        });
        Forecast { inner, asked: Vec::new() }
    }

    pub fn is_inner(&self, value: Value) -> bool {
        self.inner.contains_key(&value)
    }

    fn forget(&mut self) {
        self.asked.drain(..).for_each(|value| _ = self.inner.insert(value, None));
    }

    fn set(&mut self, value: Value, facts: Facts) {
        self.inner.insert(value, Some(facts));
        self.asked.push(value);
    }
}

impl Rewriter<'_> {
    /// Counters that are not added to seldom take more rounds than they have bits.
    const MAX_SIMULATED_TRIPS: u64 = 66;

    /// `cycle` is the forecast's loop, or lies within it.
    pub(super) fn trips(&mut self, frame: &mut Frame, forecast: &mut Forecast, cycle: &Loop) -> Trips {
        let source = frame.source;
        forecast.forget();
        let initial: Vec<Facts> = cycle.initial.iter().map(|&value| self.foresee(frame, forecast, value, 0)).collect();
        let steps: Vec<Option<Facts>> = (0..initial.len())
            .map(|index| Some(self.foresee(frame, forecast, step_of(source, cycle, index)?, 0)))
            .collect();
        let any = cycle.carried.iter().map(|&value| Facts::any(source.ty(value)));
        let mut trips = Trips { least: 1, most: None, facts: any.collect() };
        let conditions = conjuncts(source, cycle.repeat);
        for &condition in &conditions {
            let Some(test) = Test::of(source, cycle, condition) else { continue };
            let bound = self.foresee(frame, forecast, test.bound, 0);
            let Some(step) = steps[test.counter] else { continue };
            let distance = self.distance(frame, forecast, cycle.initial[test.counter], test.bound, 2);
            let Some(count) = test.count(source.ty(test.bound), initial[test.counter], step, bound, distance) else {
                continue;
            };
            trips.facts[test.counter] = trips.facts[test.counter].and(count.counter);
            trips.most = Some(count.most.min(trips.most.unwrap_or(u64::MAX)));
            trips.least = if conditions.len() == 1 { count.least.min(count.most) } else { 1 };
        }
        let Some(most) = trips.most else { return self.simulate(frame, forecast, cycle, initial).unwrap_or(trips) };
        for (index, step) in steps.into_iter().enumerate() {
            let (Some(step), ty) = (step, source.ty(cycle.carried[index])) else { continue };
            let reach = |start: i64, step: i64| i128::from(start) + i128::from(step) * i128::from(most - 1);
            let range = (reach(initial[index].min, step.min.min(0)), reach(initial[index].max, step.max.max(0)));
            let reached = Facts::if_within(ty, range).unwrap_or(Facts::any(ty));
            if ty.is_int() {
                let zeros = initial[index].zeros.min(step.zeros);
                trips.facts[index] = trips.facts[index].and(reached).with_zeros(zeros.into());
            }
        }
        trips
    }

    pub(super) fn rise(&mut self, frame: &mut Frame, forecast: &mut Forecast, cycle: &Loop) -> Option<Rise> {
        let source = frame.source;
        let Test { op, counter, bound, is_counter_left, is_after_step } = Test::of(source, cycle, cycle.repeat)?;
        let step = self.foresee(frame, forecast, step_of(source, cycle, counter)?, 0).as_constant()?;
        let is_plain = matches!(op, Compare::SLt | Compare::ULt) && is_counter_left && is_after_step;
        let fits = (1..1 << 16).contains(&step) && source.ty(bound).lane_bits() >= 32;
        (is_plain && fits && !forecast.is_inner(bound)).then(|| Rise {
            counter,
            step,
            less: op,
            bound: self.value(frame, bound),
        })
    }

    /// The range of `to - from`. It is often known where neither is: a window around an id, clamped or not.
    fn distance(&mut self, frame: &mut Frame, forecast: &mut Forecast, from: Value, to: Value, depth: u32) -> Range {
        let source = frame.source;
        let mut between = |from, to| self.distance(frame, forecast, from, to, depth - 1);
        let either = match (source.op(from), source.op(to)) {
            _ if depth == 0 => None,
            (_, Op::Binary(op @ (Binary::SMin | Binary::SMax), a, b)) => {
                Some((op == Binary::SMin, between(from, a), between(from, b)))
            }
            (Op::Binary(op @ (Binary::SMin | Binary::SMax), a, b), _) => {
                Some((op == Binary::SMax, between(a, to), between(b, to)))
            }
            _ => None,
        };
        if let Some((is_least, a, b)) = either {
            return if is_least { (a.0.min(b.0), a.1.min(b.1)) } else { (a.0.max(b.0), a.1.max(b.1)) };
        }
        let [start, end] = [from, to].map(|value| self.foresee(frame, forecast, value, 0));
        let apart = (i128::from(end.min) - i128::from(start.max), i128::from(end.max) - i128::from(start.min));
        if apart.0 == apart.1 {
            return apart;
        }
        let bits = source.ty(to).lane_bits();
        // Copies show more, since a factor may have become a constant in them.
        let are_copied = !forecast.is_inner(from) && !forecast.is_inner(to);
        let ends = [from, to].map(|value| if are_copied { self.value(frame, value) } else { value });
        let function = if are_copied { &self.builder.function } else { source };
        let [start, end] = ends.map(|value| Linear::of(function, &FactsTable::default(), value, bits, &|_| true).0);
        let difference = end.minus(&start);
        let mut sum = (i128::from(difference.constant), i128::from(difference.constant));
        for (term, factor) in difference.terms {
            let facts = if are_copied { self.builder.facts(term) } else { self.foresee(frame, forecast, term, 0) };
            let ends = [facts.min, facts.max].map(|end| i128::from(end) * i128::from(factor));
            sum = (sum.0.saturating_add(ends[0].min(ends[1])), sum.1.saturating_add(ends[0].max(ends[1])));
        }
        // The sum is right but for wrapping, which must be impossible.
        let is_exact = sum.0.saturating_add(1 << bits) > apart.1 && sum.1.saturating_sub(1 << bits) < apart.0;
        if is_exact { (sum.0.max(apart.0), sum.1.min(apart.1)) } else { apart }
    }

    /// Runs the loop on facts, for as long as they decide whether it repeats.
    fn simulate(
        &mut self,
        frame: &mut Frame,
        forecast: &mut Forecast,
        cycle: &Loop,
        mut now: Vec<Facts>,
    ) -> Option<Trips> {
        let mut facts = now.clone();
        for count in 1..=Rewriter::MAX_SIMULATED_TRIPS {
            forecast.forget();
            cycle.carried.iter().zip(&now).for_each(|(&value, &facts)| forecast.set(value, facts));
            if self.foresee(frame, forecast, cycle.repeat, 0).as_constant()? == 0 {
                return Some(Trips { least: count, most: Some(count), facts });
            }
            now = cycle.next.iter().map(|&value| self.foresee(frame, forecast, value, 0)).collect();
            facts.iter_mut().zip(&now).for_each(|(facts, &now)| *facts = facts.or(now));
        }
        None
    }

    fn foresee(&mut self, frame: &mut Frame, forecast: &mut Forecast, value: Value, depth: u32) -> Facts {
        let (source, ty) = (frame.source, frame.source.ty(value));
        match forecast.inner.get(&value) {
            Some(&Some(facts)) => facts,
            Some(None) if depth < 12 => {
                let facts = Facts::of(source, source.op(value), ty, |it| self.foresee(frame, forecast, it, depth + 1));
                forecast.set(value, facts);
                facts
            }
            None if ty.is_int() || ty.is_bool() => {
                let copy = self.value(frame, value);
                self.builder.facts(copy)
            }
            _ => Facts::any(ty),
        }
    }
}

/// Conditions that all hold when this one does.
pub fn conjuncts(function: &Function, condition: Value) -> Vec<Value> {
    let (mut pending, mut found) = (vec![condition], Vec::new());
    while let Some(condition) = pending.pop() {
        match function.op(condition) {
            Op::Binary(Binary::And, a, b) if pending.len() + found.len() < 8 => pending.extend([a, b]),
            _ => found.push(condition),
        }
    }
    found
}

/// A comparison of a counter with a bound, which must hold for the loop to repeat.
struct Test {
    op: Compare,
    counter: usize,
    bound: Value,
    is_counter_left: bool,
    /// Whether it looks at the counter's next value.
    is_after_step: bool,
}

struct Count {
    least: u64,
    most: u64,
    counter: Facts,
}

impl Test {
    fn of(function: &Function, cycle: &Loop, condition: Value) -> Option<Test> {
        let Op::Compare(op, a, b) = function.op(condition) else { return None };
        [(a, b, true), (b, a, false)].into_iter().find_map(|(tested, bound, is_counter_left)| {
            let is_counter = |&index: &usize| {
                (cycle.next[index] == tested || cycle.carried[index] == tested)
                    && step_of(function, cycle, index).is_some()
            };
            let counter = (0..cycle.carried.len()).find(is_counter).filter(|_| function.ty(tested).is_int())?;
            Some(Test { op, counter, bound, is_counter_left, is_after_step: cycle.next[counter] == tested })
        })
    }

    /// `None` if the counter might wrap or never pass the bound.
    fn count(&self, ty: Type, initial: Facts, step: Facts, bound: Facts, distance: Range) -> Option<Count> {
        use Compare::*;
        let is_rising = step.min > 0;
        // A falling counter is a rising one in the mirror.
        let view = |facts: Facts| match is_rising {
            true => (i128::from(facts.min), i128::from(facts.max)),
            false => (-i128::from(facts.max), -i128::from(facts.min)),
        };
        let (start, stride, mut limit, all) = (view(initial), view(step), view(bound), view(Facts::any(ty)));
        let mut distance = if is_rising { distance } else { (-distance.1, -distance.0) };
        let is_exact = |range: Range| range.0 == range.1;
        let ahead = if self.is_after_step { stride } else { (0, 0) };
        match self.op {
            _ if stride.0 <= 0 => return None,
            SLt | ULt | SLe | ULe if self.is_counter_left != is_rising => return None,
            SLt | ULt => {}
            SLe | ULe => [limit, distance] = [limit, distance].map(|range| (range.0 + 1, range.1 + 1)),
            Ne if is_exact(stride) && is_exact(distance) && distance.0 % stride.0 == 0 && distance.0 >= ahead.0 => {}
            _ => return None,
        }
        let overshoot = if self.is_after_step { 0 } else { stride.1 };
        let last = start.1.max(limit.1 - 1 + overshoot);
        let lowest = if is_rising { start.0 } else { -(last + stride.1) };
        let is_unsigned = matches!(self.op, ULt | ULe);
        if last + stride.1 > all.1 || is_unsigned && (lowest < 0 || !bound.is_natural()) {
            return None;
        }
        let rounds = |distance: i128, stride: i128| 1 + (distance.max(0) + stride - 1) / stride;
        let least = rounds(distance.0 - ahead.1, stride.1).try_into().ok()?;
        let most = rounds(distance.1 - ahead.0, stride.0).try_into().ok()?;
        let counter = Facts::if_within(ty, if is_rising { (start.0, last) } else { (-last, -start.0) })?;
        Some(Count { least, most, counter })
    }
}
