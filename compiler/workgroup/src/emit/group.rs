//! Runs a kernel's stages for one group: each segment as loops over tiles, and the control flow around barriers once.

use cranecl_ir::{Binary, Compare, If, Loop, Op, Type, Unroll, Value};
use cranecl_opt::{Facts, Objects};

use super::shape::Shape;
use super::{Active, Emitter, Tile};
use crate::analysis::Axes;
use crate::scratch::saved_type;
use crate::stages::{Segment, Stage};

/// A box of work-items, and the tiles to cover it with.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub from: [Value; 3],
    pub to: [Value; 3],
    pub parts: [u8; 3],
    /// Along which dimensions one tile is enough.
    pub is_single: [bool; 3],
    /// Along which dimensions a tile may reach past the box.
    pub is_ragged: [bool; 3],
    pub unrolls: bool,
}

impl Emitter<'_> {
    pub(super) fn run_stages(&mut self, stages: &[Stage], unrolls: bool) {
        for stage in stages {
            match stage {
                Stage::Segment(number) => self.segment(*number, unrolls),
                Stage::If(number, arms) => self.shared_branch(self.stages.branches[*number], arms, unrolls),
                Stage::Loop(number, body) => self.shared_loop(self.stages.cycles[*number], body, unrolls),
            }
        }
    }

    fn segment(&mut self, number: usize, unrolls: bool) {
        let (segment, parts) = (&self.stages.segments[number], self.plan.parts[number]);
        if segment.is_idle {
            return;
        }
        let (extent, lanes) = (self.kernel.group.typical, self.plan.lanes.map(u64::from));
        let sweep = Sweep {
            from: [self.out.int(Type::I64, 0); 3],
            to: extent.map(|extent| self.out.int(Type::I64, extent as i64)),
            parts,
            is_single: [0, 1, 2].map(|axis| extent[axis] <= lanes[axis] * u64::from(parts[axis])),
            is_ragged: [0, 1, 2].map(|axis| !extent[axis].is_multiple_of(lanes[axis])),
            unrolls,
        };
        let ballot_box = segment.vote.map(|_| self.temporary(4));
        let no = self.out.int(Type::I32, 0);
        ballot_box.inspect(|&address| self.out.store(address, no, None, Emitter::TEMPORARY));
        let exports = self.sweep(segment, sweep, 3, ballot_box);
        segment.exports.iter().zip(exports).for_each(|(&value, export)| self.define_common(value, self.lift(export)));
        if let (Some((vote, _)), Some(address)) = (segment.vote, ballot_box) {
            let votes = self.out.load(Type::I32, address, None, Emitter::TEMPORARY);
            let any = self.out.compare(Compare::Ne, votes, no);
            self.define_common(vote, self.lift(any));
        }
    }

    /// Loops over the innermost `levels` dimensions. Gives the segment's exports.
    pub(super) fn sweep(
        &mut self,
        segment: &Segment,
        mut sweep: Sweep,
        levels: usize,
        ballot_box: Option<Value>,
    ) -> Vec<Value> {
        let Some(level) = levels.checked_sub(1) else {
            return self.scoped(|this| this.run_tile(segment, sweep, ballot_box));
        };
        let axis = self.plan.order[level];
        let (from, to) = (sweep.from[axis], sweep.to[axis]);
        let step = i64::from(self.plan.lanes[axis]) * i64::from(sweep.parts[axis]);
        if sweep.is_single[axis] {
            return self.sweep(segment, sweep, level, ballot_box);
        } else if let (true, Some(from), Some(to)) = (sweep.unrolls, self.out.as_int(from), self.out.as_int(to)) {
            let tile = |start| {
                sweep.from[axis] = self.out.int(Type::I64, start);
                self.sweep(segment, sweep, level, ballot_box)
            };
            return (from..to).step_by(step as usize).map(tile).fold(Vec::new(), |_, last| last);
        }
        let saves = if self.layout.saved.is_empty() { Objects::NONE } else { Objects::of(Emitter::SAVED) };
        let counter = self.out.open_loop(vec![from], self.written(segment.statements) | saves)[0];
        let (start, end) = (self.out.facts(from), self.out.facts(to));
        let last =
            if start.min == start.max { start.min + (end.max - 1 - start.min) / step * step } else { end.max - 1 };
        self.out.promise(
            counter,
            Facts::between(start.min, last).with_zeros(step.trailing_zeros().min(start.zeros.into())),
        );
        sweep.from[axis] = counter;
        let exports = self.sweep(segment, sweep, level, ballot_box);
        let next = self.out.binary_with(Binary::Add, counter, step);
        let repeat = self.out.compare(Compare::ULt, next, to);
        self.out.finish_loop(repeat, vec![next], &exports, Unroll::Unwanted)
    }

    fn run_tile(&mut self, segment: &Segment, sweep: Sweep, ballot_box: Option<Value>) -> Vec<Value> {
        let (lanes, lane_axes) = (self.plan.lane_count(), Axes::of(self.plan.lanes));
        self.tile = Tile { origin: sweep.from, parts: sweep.parts, lanes, lane_axes, rounds: None };
        self.active = Active::all(sweep.parts.iter().product::<u8>().into(), self.full_mask());
        for part in self.active.parts.clone() {
            for axis in (0..3).filter(|&axis| sweep.is_ragged[axis]) {
                let sides = [self.local_id(axis, part), self.lift(sweep.to[axis])];
                let test = Op::Compare(Compare::ULt, self.block, self.block);
                let is_inside = self.compute(test, Type::BOOL, &sides, [Facts::any(Type::I64); 2]);
                let is_inside = self.vector(is_inside);
                self.active.masks[part] = self.out.binary(Binary::And, self.active.masks[part], is_inside);
            }
        }
        for statement in segment.statements {
            self.statement(statement);
            for &value in statement.results().iter().filter(|it| self.layout.saved.contains_key(it)).collect::<Vec<_>>()
            {
                let table = self.table(&[value], &[value]);
                self.save(value, &table);
            }
        }
        if let (Some((_, operand)), Some(address)) = (segment.vote, ballot_box) {
            for part in self.active.parts.clone() {
                let (votes, earlier) =
                    (self.vector_of(operand, part), self.out.load(Type::I32, address, None, Emitter::TEMPORARY));
                let votes = self.out.binary(Binary::And, votes, self.active.masks[part]);
                let bits = self.bits(votes);
                let all = self.out.binary(Binary::Or, earlier, bits);
                self.out.store(address, all, None, Emitter::TEMPORARY);
            }
        }
        // A copy may overwrite what another one reads.
        let tables: Vec<Vec<Shape>> =
            segment.copies.iter().map(|&(bound, source)| self.table(&[bound], &[source])).collect();
        segment.copies.iter().zip(tables).for_each(|(&(bound, _), table)| self.save(bound, &table));
        segment.exports.iter().map(|&value| self.scalar_of(value, 0)).collect()
    }

    /// A part's place among the tile's vectors, along one dimension.
    fn part_coordinate(&self, axis: usize, part: usize) -> i64 {
        coordinate(self.tile.parts, self.plan.order, axis, part)
    }

    pub(super) fn local_id(&mut self, axis: usize, part: usize) -> Shape {
        let start = self.part_coordinate(axis, part) * i64::from(self.plan.lanes[axis]);
        let offsets = self.offsets(|this, lane| start + coordinate(this.plan.lanes, this.plan.order, axis, lane));
        self.affine(self.tile.origin[axis], offsets)
    }

    /// Where a part's share of some private memory starts.
    pub(super) fn private_address(&mut self, start: u64, vector_stride: u64, part: usize) -> Value {
        if !self.kernel.request.survey.has_barrier {
            return self.out.offset(self.scratch, (start + part as u64 * vector_stride) as i64);
        }
        let (mut address, mut stride) = (self.out.offset(self.scratch, start as i64), vector_stride as i64);
        for axis in self.plan.order {
            let bytes =
                self.out.binary_with(Binary::Mul, self.tile.origin[axis], stride / i64::from(self.plan.lanes[axis]));
            let bytes = self.out.binary_with(Binary::Add, bytes, self.part_coordinate(axis, part) * stride);
            address = self.out.ptr_add(address, bytes);
            stride *= self.plan.vectors(self.kernel)[axis] as i64;
        }
        address
    }

    fn saved_address(&mut self, value: Value, part: usize) -> Value {
        let stride = saved_type(self.source.ty(value)).bytes() * u32::from(self.plan.lane_count());
        self.private_address(self.layout.saved[&value], stride.into(), part)
    }

    fn save(&mut self, value: Value, table: &[Shape]) {
        for (part, &shape) in table.iter().enumerate() {
            let (address, vector) = (self.saved_address(value, part), self.storable(shape));
            self.out.store(address, vector, None, Emitter::SAVED);
        }
    }

    pub(super) fn restore(&mut self, value: Value) {
        let (ty, variation) = (self.source.ty(value), &self.kernel.variation);
        let lanes = if variation.along(value, self.tile.lane_axes) { self.tile.lanes } else { 1 };
        let common = (!variation.along(value, Axes::of(self.tile.parts))).then_some(0);
        self.define_each(value, |this, part| {
            let address = this.saved_address(value, common.unwrap_or(part));
            let stored = this.out.load(saved_type(ty).with_lanes(lanes), address, None, Emitter::SAVED);
            this.restored(stored, ty)
        });
    }

    /// Those of `bound` that are kept once for the group, and what they take from `sources`.
    fn uniform(&self, bound: &[Value], sources: &[Value]) -> (Vec<Value>, Vec<Value>) {
        let is_kept = |value: Value| self.kernel.is_live(value) && self.kernel.variation.is_uniform(value);
        bound.iter().zip(sources).filter(|pair| is_kept(*pair.0)).unzip()
    }

    pub(super) fn scalars_of(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.scalar_of(value, self.active.parts[0])).collect()
    }

    fn shared_branch(&mut self, branch: &If, arms: &[Vec<Stage>; 2], unrolls: bool) {
        let arm = |this: &mut Self, stages: &[Stage], yields: &[Value]| {
            this.run_stages(stages, unrolls);
            let (bound, sources) = this.uniform(&branch.results, yields);
            this.table(&bound, &sources)
        };
        let condition = self.scalar_of(branch.condition, 0);
        let table = self.fork(
            condition,
            |it| arm(it, &arms[0], &branch.then.yields),
            |it| arm(it, &arms[1], &branch.otherwise.yields),
        );
        self.define_table(&self.uniform(&branch.results, &branch.results).0, &table);
    }

    fn shared_loop(&mut self, cycle: &Loop, body: &[Stage], unrolls: bool) {
        let (bound, sources) = self.uniform(&cycle.carried, &cycle.initial);
        let advancing: Vec<(Value, (Value, Value))> =
            cycle.carried.iter().filter_map(|value| Some((*value, *self.stages.advancing.get(value)?))).collect();
        let mut initial = self.scalars_of(&sources);
        initial.extend(advancing.iter().map(|&(_, (_, step))| self.out.int(self.source.ty(step), 0)));
        let carried = self.out.open_loop(initial, self.written(&cycle.body) | Objects::of(Emitter::SAVED));
        let (results, exits) = self.uniform(&cycle.results, &cycle.exits);
        let values = self.scoped(|this| {
            for (&value, &own) in bound.iter().zip(&carried) {
                this.out.promise(own, this.kernel.facts(value));
                this.define_common(value, this.lift(own));
            }
            for (&(value, (start, step)), &advance) in advancing.iter().zip(&carried[bound.len()..]) {
                this.out.promise(advance, this.advance_facts(value, start, step));
                this.advances.insert(value, advance);
            }
            this.run_stages(body, unrolls);
            let mut next = this.scalars_of(&this.uniform(&cycle.carried, &cycle.next).1);
            for &(_, (_, step)) in &advancing {
                let step = this.scalar_of(step, 0);
                next.push(this.out.binary(Binary::Add, carried[next.len()], step));
            }
            let (repeat, exits) = (this.scalar_of(cycle.repeat, 0), this.scalars_of(&exits));
            this.out.finish_loop(repeat, next, &exits, cycle.unroll)
        });
        results.into_iter().zip(values).for_each(|(result, value)| self.define_common(result, self.lift(value)));
    }
}

/// One coordinate of the `number`th element of a box.
fn coordinate(shape: [u8; 3], order: [usize; 3], axis: usize, number: usize) -> i64 {
    let inner: usize =
        order.iter().take_while(|&&other| other != axis).map(|&other| usize::from(shape[other])).product();
    (number / inner % usize::from(shape[axis])) as i64
}
