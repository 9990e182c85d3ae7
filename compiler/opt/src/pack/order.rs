//! The order of a function's definitions, and how far its loads and stores may move.

use cranecl_ir::{Function, Loop, Op, Statement, Value, table_for};
use cranelift_entity::SecondaryMap;

use crate::Objects;

/// Where a load or a store lies.
#[derive(Clone, Copy)]
pub struct Touch {
    /// Equal for accesses that differ by their offsets alone.
    pub base: u64,
    pub offset: i64,
    pub objects: Objects,
}

pub(super) struct Order<'a> {
    places: SecondaryMap<Value, Place<'a>>,
    events: Vec<Event>,
    lists: usize,
    /// Each event's span before it was changed.
    moves: Vec<(usize, (usize, usize))>,
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    /// Zero for what is defined everywhere.
    position: u32,
    loop_depth: u8,
    /// The loop that binds the value.
    cycle: Option<&'a Loop>,
    event: Option<u32>,
}

/// An access or an effect.
#[derive(Clone, Copy)]
struct Event {
    instruction: Option<Value>,
    touch: Touch,
    /// Zero for an effect that may touch anything.
    bytes: u32,
    writes: bool,
    /// Tells lists of statements apart.
    list: usize,
    /// The events between which it may now happen.
    span: (usize, usize),
}

impl<'a> Order<'a> {
    /// How many events an access may move past.
    const MAX_MOVE: usize = 400;

    pub fn new(function: &'a Function, touch: &dyn Fn(Value) -> Touch) -> Order<'a> {
        let mut order =
            Order { places: table_for(function.value_count()), events: Vec::new(), lists: 0, moves: Vec::new() };
        order.visit(function, &function.body, 0, &mut 0, touch);
        order
    }

    fn visit(
        &mut self,
        function: &Function,
        statements: &'a [Statement],
        loop_depth: u8,
        count: &mut u32,
        touch: &dyn Fn(Value) -> Touch,
    ) {
        let define = |this: &mut Self, values: &[Value], loop_depth, cycle, count: &mut u32| {
            for &value in values {
                *count += 1;
                this.places[value] = Place { position: *count, loop_depth, cycle, event: None };
            }
        };
        self.lists += 1;
        let list = self.lists;
        for statement in statements {
            let (mut cycle, number) = (None, self.events.len());
            let anything = Touch { base: 0, offset: 0, objects: Objects::ALL };
            let effect =
                Event { instruction: None, touch: anything, bytes: 0, writes: true, list, span: (number, number) };
            match statement {
                Statement::If(branch) => {
                    self.visit(function, &branch.then.body, loop_depth, count, touch);
                    self.visit(function, &branch.otherwise.body, loop_depth, count, touch);
                }
                Statement::Loop(own) => {
                    cycle = Some(&**own);
                    define(self, &own.carried, loop_depth.saturating_add(1), cycle, count);
                    self.visit(function, &own.body, loop_depth.saturating_add(1), count, touch);
                }
                Statement::Call(_) => self.events.push(effect),
                Statement::Instruction(_) => {}
            }
            define(self, statement.results(), loop_depth, cycle, count);
            let &Statement::Instruction(value) = statement else { continue };
            let data = match function.op(value) {
                Op::Load { access, .. } if !access.volatile => value,
                Op::Store { value, access, .. } if !access.volatile => value,
                op => {
                    self.events.extend((op.has_effect() && !matches!(op, Op::Prefetch(_))).then_some(effect));
                    continue;
                }
            };
            let (ty, writes) = (function.ty(data), data != value);
            let instruction = (!ty.is_vector() && (ty.is_int() || ty.is_float())).then_some(value);
            self.places[value].event = Some(number as u32);
            self.events.push(Event { instruction, touch: touch(value), bytes: ty.bytes(), writes, ..effect });
        }
    }

    /// The last of these to be defined.
    pub fn latest(&self, values: &[Value]) -> Option<Value> {
        values
            .iter()
            .copied()
            .filter(|&value| self.places[value].position > 0)
            .max_by_key(|&value| self.places[value].position)
    }

    /// Whether one anchor comes no later than another.
    pub fn is_by(&self, first: Option<Value>, second: Option<Value>) -> bool {
        let position = |anchor: Option<Value>| anchor.map_or(0, |value| self.places[value].position);
        position(first) <= position(second)
    }

    /// A guess at how often code at an anchor runs.
    pub fn weight(&self, anchor: Option<Value>) -> f32 {
        8f32.powi(anchor.map_or(0, |value| self.places[value].loop_depth.min(10).into()))
    }

    pub fn loop_of(&self, value: Value) -> Option<&'a Loop> {
        self.places[value].cycle
    }

    pub fn place(&self, access: Value) -> Option<(u64, i64)> {
        let touch = self.events[self.places[access].event? as usize].touch;
        Some((touch.base, touch.offset))
    }

    /// Stores to consecutive places, in order of address.
    pub fn runs_of_stores(&self) -> Vec<Vec<Value>> {
        let mut stores: Vec<&Event> =
            self.events.iter().filter(|event| event.writes && event.instruction.is_some()).collect();
        stores.sort_by_key(|event| (event.list, event.touch.base, event.bytes, event.touch.offset));
        let runs = stores.chunk_by(|a, b| a.precedes(b)).filter(|run| run.len() > 1);
        runs.map(|run| run.iter().filter_map(|event| event.instruction).collect()).collect()
    }

    /// Moves loads of consecutive places up to the first of them, and gives that.
    pub fn hoist(&mut self, loads: &[Value]) -> Option<Value> {
        self.gather(loads, false)
    }

    /// Moves stores to consecutive places down to the last of them, and gives that.
    pub fn sink(&mut self, stores: &[Value]) -> Option<Value> {
        self.gather(stores, true)
    }

    fn gather(&mut self, accesses: &[Value], goes_down: bool) -> Option<Value> {
        let numbers: Vec<usize> =
            accesses.iter().map(|&it| Some(self.places[it].event? as usize)).collect::<Option<_>>()?;
        let (first, last) = (*numbers.iter().min()?, *numbers.iter().max()?);
        if last - first > Order::MAX_MOVE
            || !numbers.windows(2).all(|pair| self.events[pair[0]].precedes(&self.events[pair[1]]))
        {
            return None;
        }
        let span = |number: usize| if goes_down { (number, last) } else { (first, number) };
        let near = first.saturating_sub(Order::MAX_MOVE)..(last + Order::MAX_MOVE + 1).min(self.events.len());
        let own = self.events[first];
        let is_close = |it: &&Event| {
            (it.writes || own.writes)
                && it.touch.objects.meets(own.touch.objects)
                && it.span.0 <= last
                && first <= it.span.1
        };
        let crosses = |other: &Event| {
            numbers.iter().any(|&number| {
                let (event, (from, to)) = (&self.events[number], span(number));
                !std::ptr::eq(event, other) && from <= other.span.1 && other.span.0 <= to && event.may_overlap(other)
            })
        };
        if own.touch.objects != Objects::NONE && self.events[near].iter().filter(is_close).any(crosses) {
            return None;
        }
        for &number in &numbers {
            let (old, new) = (self.events[number].span, span(number));
            self.moves.push((number, old));
            self.events[number].span = (old.0.min(new.0), old.1.max(new.1));
        }
        self.events[if goes_down { last } else { first }].instruction
    }

    pub fn moves(&self) -> usize {
        self.moves.len()
    }

    pub fn undo_moves(&mut self, kept: usize) {
        self.moves.drain(kept..).rev().for_each(|(number, span)| self.events[number].span = span);
    }
}

impl Event {
    fn precedes(&self, next: &Event) -> bool {
        (self.list, self.touch.base, self.bytes) == (next.list, next.touch.base, next.bytes)
            && self.touch.offset.checked_add(self.bytes.into()) == Some(next.touch.offset)
            && self.instruction.is_some()
            && next.instruction.is_some()
    }

    fn may_overlap(&self, other: &Event) -> bool {
        let ends_before = |a: &Event, b: &Event| a.touch.offset.saturating_add(a.bytes.into()) <= b.touch.offset;
        other.bytes == 0
            || self.touch.base != other.touch.base
            || !(ends_before(self, other) || ends_before(other, self))
    }
}
