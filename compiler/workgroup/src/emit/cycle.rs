//! Loops. Where lanes leave at different times, the loop goes on until the last has left, and each lane's results are
//! latched when it does.

use cranecl_ir::{Binary, Loop, Op, Statement, Type, Value};
use cranecl_opt::{Facts, step_of};

use super::Emitter;
use super::shape::Shape;
use crate::analysis::{Axes, is_retry};

/// How one of the source's carried values is carried.
#[derive(Clone, Copy)]
struct Carrier {
    index: usize,
    form: Form,
    /// Whether one serves all parts.
    is_common: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Scalar,
    Vector,
    /// As its distance from its initial value, since all lanes advance by this step. Its shape then stays affine.
    Advance(Value),
}

impl Emitter<'_> {
    pub(super) fn cycle(&mut self, statement: &Statement, cycle: &Loop) {
        if self.tile.lanes > 1 && (self.plan.serial_loops.contains(&cycle.repeat) || is_retry(self.source, cycle)) {
            return self.serially(statement);
        }
        let diverges = self.variation().along(cycle.repeat, self.tile.lane_axes);
        let spread = self.plan.spread_loops.get(&cycle.repeat);
        if spread.is_none() {
            self.note_branch(cycle.repeat, true, diverges);
        }
        let run = |this: &mut Self| {
            let skipped = this.blank_table(&cycle.results);
            match spread {
                Some(rounds) => this.when_occupied(|this| this.spread(statement, cycle, rounds), skipped),
                None => this.when_occupied(|this| this.rounds(cycle, diverges), skipped),
            }
        };
        let table = if !diverges && self.differs_by_part(cycle.repeat) { self.part_by_part(run) } else { run(self) };
        self.define_table(&cycle.results, &table);
    }

    fn differs_by_part(&self, value: Value) -> bool {
        self.active.parts.len() > 1 && self.kernel.variation.along(value, Axes::of(self.tile.parts))
    }

    pub(super) fn rounds(&mut self, cycle: &Loop, diverges: bool) -> Vec<Shape> {
        let (carriers, parts) = (self.carriers(cycle), self.active.parts.clone());
        let parts_of = |carrier: &Carrier| if carrier.is_common { &parts[..1] } else { &parts[..] };
        let mut initial = Vec::new();
        for carrier in &carriers {
            for &part in parts_of(carrier) {
                initial.push(match carrier.form {
                    Form::Advance(step) => self.out.int(self.source.ty(step), 0),
                    _ => self.carried_form(carrier, cycle.initial[carrier.index], part),
                });
            }
        }
        let own = initial.len();
        let latched = if diverges { self.latches(cycle, &carriers, &mut initial) } else { Vec::new() };
        let carried = self.out.open_loop(initial, self.written(&cycle.body));
        let (mut next, mut exits) = (Vec::new(), Vec::new());
        let repeat = self.scoped(|this| {
            if diverges {
                parts.iter().zip(&carried[own..]).for_each(|(&part, &mask)| this.active.masks[part] = mask);
            }
            let mut values = carried.as_slice();
            for carrier in &carriers {
                this.define_carried(cycle, carrier, values.split_off(..parts_of(carrier).len()).unwrap_or_default());
            }
            this.statements(&cycle.body);
            for carrier in &carriers {
                for &part in parts_of(carrier) {
                    next.push(match carrier.form {
                        Form::Advance(step) => {
                            let step = this.carried_form(carrier, step, part);
                            this.out.binary(Binary::Add, carried[next.len()], step)
                        }
                        _ => this.carried_form(carrier, cycle.next[carrier.index], part),
                    });
                }
            }
            exits = this.table(&cycle.results, &cycle.exits);
            if !diverges {
                return this.scalar_for_all_parts(cycle.repeat);
            }
            let (masks, (own_test, common_test)) = (this.active.masks, this.split_test(cycle.repeat));
            let common_test = common_test.map(|test| this.scalar_for_all_parts(test));
            for &part in &parts {
                let repeat = this.vector_of(own_test, part);
                this.active.masks[part] = this.out.binary(Binary::And, masks[part], repeat);
                next.push(this.active.masks[part]);
            }
            next.extend(&carried[next.len()..]);
            for (index, (exit, &latch)) in exits.iter_mut().zip(&latched).enumerate() {
                let value = this.vector(*exit);
                next[latch] = this.out.select(masks[parts[index % parts.len()]], value, carried[latch]);
                *exit = Shape::Vector(next[latch]);
            }
            let remaining = this.union_mask();
            let goes_on = this.any(remaining);
            common_test.map_or(goes_on, |test| this.out.binary(Binary::And, goes_on, test))
        });
        self.leave(repeat, next, &exits, cycle)
    }

    fn carried_form(&mut self, carrier: &Carrier, value: Value, part: usize) -> Value {
        let shape = if carrier.is_common { self.for_all_parts(value) } else { self.shape(value, part) };
        if carrier.form == Form::Vector { self.vector(shape) } else { self.scalar(shape) }
    }

    /// One shape for a value that doesn't differ by part. A part's own may be undefined in the lanes that it has off.
    fn for_all_parts(&mut self, value: Value) -> Shape {
        let (parts, masks) = (self.active.parts.clone(), self.active.masks);
        let first = self.shape(value, parts[0]);
        let mut merged = first;
        for &part in &parts[1..] {
            let own = self.shape(value, part);
            if own != first && masks[part] != masks[parts[0]] {
                let is_on = if own.is_scalar() && merged.is_scalar() { self.any(masks[part]) } else { masks[part] };
                let is_on = self.shape_of(is_on);
                merged = self.choose(is_on, own, merged);
            }
        }
        merged
    }

    fn scalar_for_all_parts(&mut self, value: Value) -> Value {
        let shape = self.for_all_parts(value);
        self.scalar(shape)
    }

    /// A loop's test as what differs between work-items and what doesn't, which need not go into the masks.
    fn split_test(&self, repeat: Value) -> (Value, Option<Value>) {
        match self.source.op(repeat) {
            Op::Binary(Binary::And, a, b) if self.variation().is_uniform(a) => (b, Some(a)),
            Op::Binary(Binary::And, a, b) if self.variation().is_uniform(b) => (a, Some(b)),
            _ => (repeat, None),
        }
    }

    /// Adds the masks and the latches to what is carried. Gives the place of each entry of the results' table. A
    /// result that is a carried vector's next value needs no latch of its own.
    fn latches(&mut self, cycle: &Loop, carriers: &[Carrier], initial: &mut Vec<Value>) -> Vec<usize> {
        let count = self.active.parts.len();
        initial.extend(self.active.parts.iter().map(|&part| self.active.masks[part]));
        let mut places = Vec::new();
        for (_, &exit) in cycle.results.iter().zip(&cycle.exits).filter(|it| self.kernel.is_live(*it.0)) {
            let is_same =
                |it: &Carrier| it.form == Form::Vector && (!it.is_common || count == 1) && cycle.next[it.index] == exit;
            let start = match carriers.iter().position(is_same) {
                Some(same) => carriers[..same].iter().map(|it| if it.is_common { 1 } else { count }).sum(),
                None => {
                    let undefined = self.out.undef(self.source.ty(exit).with_lanes(self.tile.lanes));
                    initial.extend(std::iter::repeat_n(undefined, count));
                    initial.len() - count
                }
            };
            places.extend(start..start + count);
        }
        places
    }

    fn carriers(&self, cycle: &Loop) -> Vec<Carrier> {
        let (variation, lanes) = (self.variation(), self.tile.lane_axes);
        let carrier = |index: usize| {
            let value = cycle.carried[index];
            let step = step_of(self.source, cycle, index).filter(|&step| !variation.along(step, lanes));
            let is_shared =
                |step| variation.along(value, lanes) || self.differs_by_part(value) && !self.differs_by_part(step);
            let (form, varying) = match step {
                Some(step) if is_shared(step) => (Form::Advance(step), step),
                _ => (if variation.along(value, lanes) { Form::Vector } else { Form::Scalar }, value),
            };
            Carrier { index, form, is_common: !self.differs_by_part(varying) }
        };
        (0..cycle.carried.len()).filter(|&index| self.kernel.is_live(cycle.carried[index])).map(carrier).collect()
    }

    fn define_carried(&mut self, cycle: &Loop, carrier: &Carrier, values: &[Value]) {
        let (bound, initial) = (cycle.carried[carrier.index], cycle.initial[carrier.index]);
        // Another part's counter may run on after its work-items have left.
        if carrier.is_common && self.source.ty(bound).is_int() {
            match carrier.form {
                Form::Scalar => self.out.promise(values[0], self.kernel.facts(bound)),
                Form::Advance(step) => self.out.promise(values[0], self.advance_facts(bound, initial, step)),
                Form::Vector => {}
            }
        }
        let mut values = values.iter().copied().cycle();
        self.define_each(bound, |this, part| match (carrier.form, values.next().unwrap_or(bound)) {
            (Form::Advance(_), advance) => {
                let initial = this.shape(initial, part);
                this.advanced(initial, advance)
            }
            (_, value) => this.shape_of(value),
        });
    }

    /// What holds for the distance that a counter has come.
    pub(super) fn advance_facts(&self, counter: Value, initial: Value, step: Value) -> Facts {
        let (ty, [counter, initial, step]) =
            (self.source.ty(step), [counter, initial, step].map(|it| self.kernel.facts(it)));
        let distance = counter.min.checked_sub(initial.max).zip(counter.max.checked_sub(initial.min));
        let distance = distance.map(|(min, max)| Facts::between(min, max)).filter(|it| it.fits(ty) && ty != Type::PTR);
        distance.unwrap_or(Facts::any(ty)).with_zeros(step.zeros.into())
    }

    /// Closes the loop, and gives its exits' shapes outside it.
    fn leave(&mut self, repeat: Value, next: Vec<Value>, exits: &[Shape], cycle: &Loop) -> Vec<Shape> {
        let inner = |&shape: &Shape| match shape {
            Shape::Affine(affine) => affine.base,
            Shape::Vector(vector) => vector,
        };
        let results = self.out.finish_loop(repeat, next, &exits.iter().map(inner).collect::<Vec<_>>(), cycle.unroll);
        let outer = |(&shape, result): (&Shape, Value)| match shape {
            Shape::Affine(affine) => Shape::Affine(super::shape::Affine { base: result, ..affine }),
            Shape::Vector(_) => Shape::Vector(result),
        };
        exits.iter().zip(results).map(outer).collect()
    }
}
