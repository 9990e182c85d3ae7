//! Guesses how many processor cycles code takes for one vector of work-items.

use cranecl_ir::{Atomic, Binary, Op, Statement, Unary, Value};
use cranecl_opt::{Packing, step_of};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::strides::Strides;
use super::weights::{trips, visit_weighted};
use crate::analysis::{Axes, Interior, Kernel, contains};

pub(super) struct Costs<'a> {
    pub kernel: &'a Kernel<'a>,
    pub interior: &'a Interior,
    /// What scalar code would pack, if it may.
    packing: Option<Packing>,
    /// What lies in a loop whose length is not known, and differs between work-items.
    in_uneven_loop: EntitySet<Value>,
    /// Each counter's initial value and step.
    pub counters: FxHashMap<Value, (Value, Value)>,
    /// The size of the lanes that most of the work is on: 2, 4 or 8 bytes.
    pub lane_bytes: u32,
    /// The width of the packs that do most of the work.
    pub pack_width: u8,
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

    /// How many of the usual lanes fill a vector.
    pub fn vector_lanes(&self) -> u8 {
        (self.kernel.request.target.vector_bytes() / self.lane_bytes).min(16) as u8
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
        let (function, [mut short, mut word, mut long]) = (&self.kernel.function, [0.0; 3]);
        visit_weighted(self.kernel, &function.body, 1.0, &mut |statement, weight| {
            let &Statement::Instruction(value) = statement else { return };
            let data = if let Op::Store { value, .. } = function.op(value) { value } else { value };
            let is_index = function.ty(data).is_int() && self.kernel.facts(data).magnitude() < 1 << 40;
            if !self.kernel.variation.is_uniform(value) && !function.ty(data).is_bool() {
                match function.ty(data).bytes() {
                    ..4 => short += weight,
                    4 => word += weight,
                    _ if is_index => {}
                    _ => long += weight,
                }
            }
        });
        if 2.0 * long > short + word {
            8
        } else if short > 1.5 * word {
            2
        } else {
            4
        }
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
        let mut strides = Strides::new(self, axis);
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
