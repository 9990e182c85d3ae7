//! Guesses how many processor cycles code takes for one vector of work-items.

use std::cell::Cell;

use cranecl_ir::{Atomic, Binary, Loop, Op, Query, Statement, Unary, Value};
use cranecl_opt::{Packing, step_of};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::analysis::{Address, Axes, Interior, Kernel, Outcome, contains, data_access, pointer_of};
use crate::block;

/// For a loop whose length is not known.
pub(super) const USUAL_TRIPS: f32 = 16.0;

pub(super) struct Costs<'a> {
    pub kernel: &'a Kernel<'a>,
    pub interior: &'a Interior,
    /// What scalar code would pack, if it may.
    packing: Option<Packing>,
    /// What lies in a loop whose length is not known, and differs between work-items.
    in_uneven_loop: EntitySet<Value>,
    /// Each counter's initial value and step.
    counters: FxHashMap<Value, (Value, Value)>,
    /// Whether most of the work is on 4-byte or on 8-byte lanes.
    pub lane_bytes: u32,
    /// The width of the packs that do most of the work.
    pub pack_width: u8,
}

/// How a number changes from one work-item to the next along a dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stride {
    Constant(i64),
    /// In a way that is known when the code is made.
    Pattern,
    Irregular,
}

/// How many instructions are needed, counted no further than `most`.
pub(crate) fn size_up_to(kernel: &Kernel, statements: &[Statement], most: u64) -> u64 {
    let size = Cell::new(0);
    contains(statements, &|statement| {
        size.update(|size| match *statement {
            Statement::Instruction(value) if !kernel.is_live(value) => size,
            Statement::Instruction(value) if kernel.function.op(value).is_pure() => size + 1,
            _ => size + 2,
        });
        size.get() >= most
    });
    size.get()
}

pub(super) fn size(kernel: &Kernel, statements: &[Statement]) -> u64 {
    size_up_to(kernel, statements, u64::MAX)
}

/// The most rounds that a loop can take, if one of its counters says.
pub(super) fn trips(kernel: &Kernel, cycle: &Loop) -> Option<f32> {
    let by_counter = |index: usize| {
        let step = kernel.facts(step_of(&kernel.function, cycle, index)?);
        let (facts, step) = (kernel.facts(cycle.carried[index]), step.min.max(step.max.saturating_neg()));
        let span = facts.max.checked_sub(facts.min).filter(|&span| span < (1 << 30) - 1 && step > 0)?;
        Some(span / step + 1)
    };
    (0..cycle.carried.len()).filter_map(by_counter).min().map(|trips| trips as f32)
}

/// Visits the live instructions, each with how often it is likely to run.
pub(super) fn visit_weighted<'a>(
    kernel: &Kernel,
    statements: &'a [Statement],
    weight: f32,
    visit: &mut impl FnMut(&'a Statement, f32),
) {
    for statement in statements {
        match statement {
            Statement::Instruction(value) if !kernel.is_live(*value) => continue,
            Statement::If(branch) => {
                for (arm, truth) in [(&branch.then, true), (&branch.otherwise, false)] {
                    visit_weighted(
                        kernel,
                        &arm.body,
                        weight * if branch.rare == Some(truth) { 0.001 } else { 0.7 },
                        visit,
                    );
                }
            }
            Statement::Loop(cycle) => {
                let rounds = trips(kernel, cycle).unwrap_or(USUAL_TRIPS);
                visit_weighted(kernel, &cycle.body, (weight * rounds).min(1e20), visit);
            }
            _ => {}
        }
        visit(statement, weight);
    }
}

/// How many bytes of global memory the launch may touch, and how many of them it writes without reading.
pub(super) fn footprint(kernel: &Kernel) -> (f32, f32) {
    let (function, sample) = (&kernel.function, kernel.request.sample);
    let (mut touched, mut written) = (0.0, 0.0);
    visit_weighted(kernel, &function.body, 1.0, &mut |statement, weight| {
        let Some((address, data)) = data_access(function, statement) else { return };
        if !kernel.objects.is_in_scratch(address) && !kernel.variation.is_uniform(address) {
            let bytes = weight * function.ty(data).bytes() as f32;
            touched += bytes;
            written += if kernel.objects.is_read(address) { 0.0 } else { bytes };
        }
    });
    let items = block::range_items(sample) as f32;
    [touched, written].map(|bytes| (items * bytes).min(sample[block::BUFFER_BYTES] as f32)).into()
}

impl<'a> Costs<'a> {
    pub fn new(kernel: &'a Kernel<'a>, interior: &'a Interior, packing: Option<Packing>) -> Costs<'a> {
        let (mut counters, mut in_uneven_loop) = (FxHashMap::default(), EntitySet::new());
        Statement::walk(&kernel.function.body, &mut |statement| {
            let Statement::Loop(cycle) = statement else { return };
            let counter = |index: usize| {
                Some((cycle.carried[index], (cycle.initial[index], step_of(&kernel.function, cycle, index)?)))
            };
            counters.extend((0..cycle.carried.len()).filter_map(counter));
            if !kernel.variation.is_uniform(cycle.repeat) && trips(kernel, cycle).is_none() {
                Statement::walk(&cycle.body, &mut |inner| in_uneven_loop.extend(inner.results().iter().copied()));
            }
        });
        let costs = Costs { kernel, interior, packing, in_uneven_loop, counters, lane_bytes: 4, pack_width: 1 };
        Costs { lane_bytes: costs.usual_lane_bytes(), pack_width: costs.usual_width(), ..costs }
    }

    /// `axis` is the dimension along which lanes are neighbours.
    pub fn cycles(&self, lanes: [u8; 3], axis: usize) -> f32 {
        let mut cycles = 0.5;
        self.visit_costs(&self.kernel.function.body, lanes, axis, |_, cost| cycles += cost);
        (cycles - self.serial_loops(lanes, axis).values().map(|saving| saving.max(0.0)).sum::<f32>()).max(0.5)
    }

    /// For scalar code that is not packed.
    pub fn unpacked_cycles(&self) -> f32 {
        let mut cycles = 0.5;
        self.visit_costs(&self.kernel.function.body, [1; 3], 0, |statement, cost| {
            cycles += if let Statement::Instruction(value) = *statement { cost * self.width(value, 1.0) } else { cost };
        });
        cycles
    }

    /// The uneven loops that may be cheaper for one lane after another, since lanes would only gather and wait. Each is
    /// named by its test, and comes with the cycles that this saves, or loses.
    pub fn serial_loops(&self, lanes: [u8; 3], axis: usize) -> FxHashMap<Value, f32> {
        /// For taking a lane's values out of their vectors.
        const SETTING_UP: f32 = 4.0;
        let (kernel, mut found) = (self.kernel, FxHashMap::default());
        if lanes == [1; 3] || kernel.request.survey.uses_sub_groups {
            return found;
        }
        visit_weighted(kernel, &kernel.function.body, 1.0, &mut |statement, weight| {
            let Statement::Loop(cycle) = statement else { return };
            let is_uneven = kernel.variation.along(cycle.repeat, Axes::of(lanes)) && trips(kernel, cycle).is_none();
            if is_uneven && !contains(&cycle.body, &|it| matches!(it, Statement::Loop(_))) {
                let [together, alone] = [lanes, [1; 3]].map(|lanes| {
                    let mut cycles = 0.0;
                    self.visit_costs(std::slice::from_ref(statement), lanes, axis, |_, cost| cycles += cost);
                    cycles
                });
                let saving = together - (alone + SETTING_UP) * f32::from(lanes.iter().product::<u8>());
                found.extend((saving > -together).then_some((cycle.repeat, saving * weight)));
            }
        });
        found
    }

    /// Whether lanes that lie far apart each walk along a row in some loop, a few elements at a time. If so, whether
    /// their rows are evenly spaced.
    pub fn walks_rows(&self, axis: usize) -> Option<bool> {
        let (kernel, mut strides) = (self.kernel, Strides { costs: self, axis, known: FxHashMap::default() });
        let advance = |&(term, factor): &(Value, i64)| {
            kernel.facts(self.counters.get(&term)?.1).as_constant()?.checked_mul(factor)
        };
        let (function, mut found) = (&kernel.function, None);
        visit_weighted(kernel, &function.body, 1.0, &mut |statement, weight| {
            let Some((pointer, data)) = data_access(function, statement).filter(|_| weight >= 4.0) else { return };
            let (address, row) = (kernel.address(pointer), 1..(16 * i64::from(function.ty(data).bytes())).min(64));
            if !matches!(function.op(address.root), Op::Slot(_))
                && address.sum.terms.iter().filter_map(advance).any(|it| row.contains(&it))
            {
                found = found.max(match strides.of_sum(Stride::Constant(0), address) {
                    Stride::Constant(-32..=32) | Stride::Pattern => None,
                    stride => Some(stride != Stride::Irregular),
                });
            }
        });
        found
    }

    /// How much of the work is the same for vectors that are neighbours along `across`.
    pub fn shared_fraction(&self, statements: &[Statement], lanes: [u8; 3], axis: usize, across: usize) -> f32 {
        let (mut all, mut shared) = (0.5, 0.0);
        self.visit_costs(statements, lanes, axis, |statement, cost| {
            let mut varies = false;
            self.kernel.visit_uses(statement, |it| varies |= self.kernel.variation.along(it, Axes::only(across)));
            // Indices and bounds checks cost little once tiles are affine and interior.
            let is_data =
                |it: &Value| !self.kernel.function.op(*it).is_pure() || self.kernel.function.ty(*it).is_float();
            all += cost;
            shared += if varies || !statement.results().iter().any(is_data) { 0.0 } else { cost };
        });
        shared / all
    }

    fn usual_lane_bytes(&self) -> u32 {
        let (function, mut balance) = (&self.kernel.function, 0.0);
        visit_weighted(self.kernel, &function.body, 1.0, &mut |statement, weight| {
            let &Statement::Instruction(value) = statement else { return };
            let data = if let Op::Store { value, .. } = function.op(value) { value } else { value };
            let is_index = function.ty(data).is_int() && self.kernel.facts(data).magnitude() < 1 << 40;
            if !self.kernel.variation.is_uniform(value) && !function.ty(data).is_bool() {
                balance += if function.ty(data).bytes() < 8 {
                    -0.5 * weight
                } else if is_index {
                    0.0
                } else {
                    weight
                };
            }
        });
        if balance > 0.0 { 8 } else { 4 }
    }

    fn visit_costs(
        &self,
        statements: &[Statement],
        lanes: [u8; 3],
        axis: usize,
        mut visit: impl FnMut(&Statement, f32),
    ) {
        let (kernel, function) = (self.kernel, &self.kernel.function);
        let (count, axes) = (f32::from(lanes.iter().product::<u8>()), Axes::of(lanes));
        let mut strides = Strides { costs: self, axis, known: FxHashMap::default() };
        visit_weighted(kernel, statements, 1.0, &mut |statement, weight| {
            let by_variation =
                |value, uniform, varying| if kernel.variation.is_uniform(value) { uniform } else { varying };
            let cost = match *statement {
                Statement::Instruction(value) => match function.op(value) {
                    // The lanes make one update together.
                    Op::Atomic { update: Atomic::Add | Atomic::Sub, address, .. }
                        if count > 1.0 && !kernel.variation.along(address, axes) =>
                    {
                        16.0
                    }
                    Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => {
                        count * if kernel.objects.is_in_scratch(address) { 1.5 } else { 10.0 }
                    }
                    op if !kernel.variation.along(value, axes) => instruction_cycles(op).0 / self.width(value, count),
                    op @ (Op::Load { .. } | Op::Store { .. }) => strides.access_cycles(value, op, count),
                    op => instruction_cycles(op).1,
                },
                Statement::If(ref branch) => by_variation(branch.condition, 0.5, 2.0),
                Statement::Loop(ref cycle) => by_variation(cycle.repeat, 1.0, 12.0),
                Statement::Call(_) => 100.0 * count,
            };
            // A vector goes round as often as its slowest lane.
            let waits = count > 1.0 && statement.results().iter().any(|it| self.in_uneven_loop.contains(*it));
            visit(statement, cost * weight * if waits { 2.0 } else { 1.0 });
        });
    }

    /// How many scalar instructions become one. Neighbouring work-items' packs often join up too.
    fn width(&self, value: Value, lanes: f32) -> f32 {
        let own = self.packing.as_ref().filter(|_| lanes == 1.0).map_or(1, |packing| packing.width(value));
        f32::from(own).powf(1.2).min(16.0)
    }

    fn usual_width(&self) -> u8 {
        let (Some(packing), mut work) = (&self.packing, [0.0; 5]) else { return 1 };
        visit_weighted(self.kernel, &self.kernel.function.body, 1.0, &mut |statement, weight| {
            statement.results().iter().for_each(|&value| work[packing.width(value).ilog2() as usize] += weight);
        });
        1 << (0..work.len()).max_by(|&a, &b| f32::total_cmp(&work[a], &work[b])).unwrap_or(0)
    }
}

/// For a scalar, and for a vector.
pub(super) fn instruction_cycles(op: Op) -> (f32, f32) {
    match op {
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem, ..) => (5.0, 16.0),
        Op::Binary(Binary::FDiv, ..) | Op::Unary(Unary::Sqrt, _) => (3.0, 6.0),
        Op::Load { .. } | Op::Store { .. } => (0.5, 1.0),
        _ => (0.4, 0.5),
    }
}

struct Strides<'a> {
    costs: &'a Costs<'a>,
    axis: usize,
    known: FxHashMap<Value, Stride>,
}

impl Strides<'_> {
    fn access_cycles(&mut self, instruction: Value, op: Op, lanes: f32) -> f32 {
        let (kernel, function) = (self.costs.kernel, &self.costs.kernel.function);
        let Some(address) = pointer_of(op).map(|pointer| kernel.address(pointer)) else { return 0.0 };
        let data = if let Op::Store { value, .. } = op { value } else { instruction };
        let bytes = i64::from(function.ty(data).bytes());
        let root = match function.op(address.root) {
            Op::Slot(slot) if kernel.objects.element_bytes(slot).is_some() => Stride::Constant(bytes),
            Op::Slot(slot) => Stride::Constant(function.slots[slot].size as i64),
            _ => self.of(address.root),
        };
        let stride = self.of_sum(root, address);
        let family = kernel.siblings.of(&instruction).len() as f32;
        let apart = lanes * if data == instruction { 1.2 } else { 1.6 };
        let is_table = || data == instruction && kernel.table(address.root, function.ty(data), lanes as u8).is_some();
        match stride {
            Stride::Constant(0) => 1.5,
            Stride::Constant(stride) if stride == bytes => 1.0,
            Stride::Constant(stride) => {
                (1.0 + 1.5 * (stride.unsigned_abs() as f32 / bytes as f32).min(lanes) / family).min(apart)
            }
            Stride::Pattern => 3.0,
            Stride::Irregular if is_table() => 4.0,
            Stride::Irregular => apart / family.min(2.0),
        }
    }

    fn of_sum(&mut self, root: Stride, address: &Address) -> Stride {
        address.sum.terms.iter().fold(root, |sum, &(term, factor)| sum.plus(self.of(term).times(factor)))
    }

    fn of(&mut self, value: Value) -> Stride {
        use Binary::*;
        let (kernel, function) = (self.costs.kernel, &self.costs.kernel.function);
        if !kernel.variation.along(value, Axes::only(self.axis)) {
            return Stride::Constant(0);
        } else if let Some(&known) = self.known.get(&value) {
            return known;
        }
        if let Some(operand) = self.costs.interior.chosen(function.op(value), value) {
            return self.of(operand);
        }
        let constant = |value| kernel.facts(value).as_constant();
        let stride = match (function.op(value), self.costs.interior.outcomes.get(&value)) {
            (_, Some(&Outcome::Difference(a, _))) => self.of(a),
            (Op::Query(Query::LocalId(_)), _) => Stride::Constant(1),
            (Op::Bound, _) => match self.costs.counters.get(&value) {
                Some(&(initial, step)) if !kernel.variation.along(step, Axes::only(self.axis)) => self.of(initial),
                _ => Stride::Irregular,
            },
            (Op::Cast(_, a), _) if function.ty(a).is_int() => self.of(a),
            (Op::Binary(Add, a, b) | Op::PtrAdd(a, b), _) => self.of(a).plus(self.of(b)),
            (Op::Binary(Sub, a, b), _) => self.of(a).plus(self.of(b).times(-1)),
            (Op::Binary(op, a, b), _) => match (op, constant(b)) {
                (Mul, Some(factor)) => self.of(a).times(factor),
                (Shl, Some(count)) => self.of(a).times(1 << (count & 63)),
                (And | Or | Xor | UShr | SShr | UDiv | URem, Some(_)) => self.of(a).plus(Stride::Pattern),
                _ => Stride::Irregular,
            },
            (Op::Select(condition, a, b), _)
                if self.of(condition) == Stride::Constant(0) && self.of(a) == self.of(b) =>
            {
                self.of(a)
            }
            _ => Stride::Irregular,
        };
        self.known.insert(value, stride);
        stride
    }
}

impl Stride {
    fn plus(self, other: Stride) -> Stride {
        match (self, other) {
            (Stride::Constant(a), Stride::Constant(b)) => Stride::Constant(a.wrapping_add(b)),
            (Stride::Irregular, _) | (_, Stride::Irregular) => Stride::Irregular,
            _ => Stride::Pattern,
        }
    }

    fn times(self, factor: i64) -> Stride {
        if let Stride::Constant(stride) = self { Stride::Constant(stride.wrapping_mul(factor)) } else { self }
    }
}
