//! The outermost loop. A task is one group or, where groups are merged, a run of tiles along one row.

use cranecl_ir::{Binary, Cast, Compare, Op, Query, Scalar, Statement, Type, Unroll, Value};
use cranecl_opt::{Facts, Objects};

use super::Emitter;
use super::group::Sweep;
use crate::analysis::contains;
use crate::specialise::facts_of_id;
use crate::{Tasks, block};

impl Emitter<'_> {
    /// A task should be worth the divisions that find it.
    const TASK_CYCLES: f32 = 4000.0;

    pub(super) fn tasks(&mut self, first: Value, end: Value) -> Tasks {
        let is_merged = self.kernel.group.is_merged;
        let tasks = if is_merged {
            self.rows()
        } else {
            Tasks { extent: block::GROUPS, known: [None; 3], size: [1; 3], order: [0, 1, 2] }
        };
        let extent = [0, 1, 2].map(|axis| match tasks.known[axis] {
            Some(known) => self.out.constant(Type::I64, known),
            None => self.word(tasks.extent + axis, Type::I64),
        });
        let written = self.written(&self.source.body) | Objects::of(Emitter::SAVED);
        let task = self.out.open_loop(vec![first], written)[0];
        let coordinates = self.coordinates(task, tasks, extent);
        if is_merged {
            self.run_row(coordinates, extent, tasks)
        } else {
            self.run_group(coordinates)
        }
        let next = self.out.binary_with(Binary::Add, task, 1);
        let repeat = self.out.compare(Compare::ULt, next, end);
        self.out.finish_loop(repeat, vec![next], &[], Unroll::Unwanted);
        tasks
    }

    fn tile_size(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| u64::from(self.plan.lanes[axis]) * u64::from(self.plan.parts[0][axis]))
    }

    fn rows(&self) -> Tasks {
        let (mut tasks, axis) = (
            Tasks {
                extent: block::GLOBAL_SIZE,
                known: self.kernel.group.extent,
                size: self.tile_size(),
                order: self.plan.order,
            },
            self.plan.order[0],
        );
        let request = self.kernel.request;
        while (tasks.size.iter().product::<u64>() as f32 * self.plan.item_cycles) < Emitter::TASK_CYCLES
            && (tasks.count(request.sample) >= 16 * request.threads || self.plan.is_bounded)
            && self.kernel.group.extent[axis].is_none_or(|extent| tasks.size[axis] < extent)
        {
            tasks.size[axis] *= 2;
        }
        tasks
    }

    /// Where a task starts, in work-items or groups.
    fn coordinates(&mut self, task: Value, tasks: Tasks, extent: [Value; 3]) -> [Value; 3] {
        let counts = [0, 1, 2].map(|axis| {
            let last = self.out.binary_with(Binary::Add, extent[axis], -1);
            let last = self.out.binary_with(Binary::UDiv, last, tasks.size[axis] as i64);
            self.out.binary_with(Binary::Add, last, 1)
        });
        let most = |count: Value| Some(self.out.facts(count)).filter(|facts| facts.is_natural()).map(|facts| facts.max);
        if let Some(total) = counts.iter().try_fold(1i64, |total, &count| total.checked_mul(most(count)?)) {
            self.out.promise(task, Facts::between(0, total - 1));
        }
        let (mut rest, mut coordinates) = (task, [task; 3]);
        for (level, axis) in tasks.order.into_iter().enumerate() {
            let is_last = tasks.order[level + 1..].iter().all(|&outer| self.out.as_int(counts[outer]) == Some(1));
            let outer =
                if is_last { self.out.int(Type::I64, 0) } else { self.out.binary(Binary::UDiv, rest, counts[axis]) };
            let whole = self.out.binary(Binary::Mul, outer, counts[axis]);
            let own = self.out.binary(Binary::Sub, rest, whole);
            let count = self.out.facts(counts[axis]);
            if count.is_natural() {
                self.out.promise(own, Facts::between(0, count.max - 1));
            }
            let own = if count.as_constant() == Some(1) { self.out.int(Type::I64, 0) } else { own };
            coordinates[axis] = self.out.binary_with(Binary::Mul, own, tasks.size[axis] as i64);
            rest = outer;
        }
        coordinates
    }

    fn run_group(&mut self, coordinates: [Value; 3]) {
        let (kernel, stages) = (self.kernel, self.stages);
        for (axis, coordinate) in coordinates.into_iter().enumerate() {
            let first = self.word(block::FIRST_GROUP + axis, Type::I64);
            self.group[axis] = self.out.binary(Binary::Add, first, coordinate);
            self.out.promise(self.group[axis], facts_of_id(kernel.request, kernel.group, Query::GroupId(axis as u8)));
        }
        let zero = self.out.int(Type::I64, 0);
        let is_interior = self.edges_hold([zero; 3], kernel.group.typical);
        let run = |this: &mut Self, is_interior: bool| {
            this.is_interior = is_interior;
            this.run_stages(&stages.all, is_interior && this.plan.unrolls_tiles);
            Vec::new()
        };
        self.fork(is_interior, |this| run(this, true), |this| run(this, false));
    }

    /// Whether the interior's edges hold for a whole box of work-items.
    fn edges_hold(&mut self, origin: [Value; 3], size: [u64; 3]) -> Value {
        let mut all = self.out.constant(Type::BOOL, 1);
        for edge in &self.plan.interior.edges {
            let (mut terms, mut constant) = (Vec::new(), edge.constant);
            for &(term, factor) in &edge.terms {
                let value = match self.source.op(term) {
                    Op::Query(Query::LocalId(axis)) => {
                        constant += factor.min(0) * (size[usize::from(axis)] as i64 - 1);
                        origin[usize::from(axis)]
                    }
                    _ => self.scoped(|this| this.scalar_of(term, 0)),
                };
                let wide = self.out.resize(Cast::SignExtend, value, Scalar::I64);
                terms.push(self.out.binary_with(Binary::Mul, wide, factor));
            }
            terms.sort_by_key(|&term| self.out.depth(term));
            let least = self.out.int(Type::I64, -constant);
            let sum = terms
                .into_iter()
                .reduce(|a, b| self.out.binary(Binary::Add, a, b))
                .unwrap_or(self.out.int(Type::I64, 0));
            let holds = self.out.compare(Compare::SLe, least, sum);
            all = self.out.binary(Binary::And, all, holds);
        }
        all
    }

    /// Whole tiles in the interior get the best code. The rest is covered by narrow tiles with masks.
    fn run_row(&mut self, origin: [Value; 3], extent: [Value; 3], tasks: Tasks) {
        let (axis, size, lanes) = (self.plan.order[0], self.tile_size(), self.plan.lanes.map(u64::from));
        let known = self.kernel.group.extent;
        let divides = |size: [u64; 3]| {
            [0, 1, 2].map(|axis| size[axis] == 1 || known[axis].is_some_and(|it| it.is_multiple_of(size[axis])))
        };
        let end = [0, 1, 2].map(|axis| {
            let end = self.out.binary_with(Binary::Add, origin[axis], tasks.size[axis] as i64);
            if divides(tasks.size)[axis] { end } else { self.out.binary(Binary::UMin, end, extent[axis]) }
        });
        let whole = Sweep {
            from: origin,
            to: end,
            parts: self.plan.parts[0],
            is_single: [true; 3],
            is_ragged: [false; 3],
            unrolls: false,
        };
        let segment = &self.stages.segments[0];
        let along_row = |sweep: Sweep| Sweep {
            is_single: [0, 1, 2].map(|it| it != axis || tasks.size[axis] == size[axis]),
            ..sweep
        };
        if divides(size) == [true; 3] && self.plan.interior.edges.is_empty() {
            self.sweep(segment, along_row(whole), 3, None);
            return;
        } else if !self.kernel.request.tuning.has_interior {
            self.sweep(segment, Sweep { is_ragged: divides(size).map(|it| !it), ..along_row(whole) }, 3, None);
            return;
        }
        // In a loop, lone vectors would wait on their own results.
        let keeps_parts =
            self.plan.lane_count() > 1 && contains(segment.statements, &|it| matches!(it, Statement::Loop(_)));
        let parts = [0, 1, 2].map(|it| if it != axis && keeps_parts { whole.parts[it] } else { 1 });
        let narrow = [0, 1, 2].map(|it| lanes[it] * u64::from(parts[it]));
        let is_single = [0, 1, 2].map(|it| it == axis || narrow[it] == size[it]);
        let edge = Sweep { parts, is_single, is_ragged: divides(narrow).map(|it| !it), ..whole };

        let last = self.out.facts(extent[axis]);
        let open = |this: &mut Self, start: Value, room: u64| {
            let counter = this.out.open_loop(vec![start], this.written(segment.statements))[0];
            let range = if last.is_natural() {
                Facts::between(0, (last.max - room as i64).max(0))
            } else {
                Facts::any(Type::I64)
            };
            this.out.promise(counter, range.with_zeros(lanes[axis].trailing_zeros()));
            counter
        };
        let from = |start: Value| [0, 1, 2].map(|it| if it == axis { start } else { origin[it] });
        let is_whole = |this: &mut Self, start: Value| {
            let mut all = this.edges_hold(from(start), size);
            for other in (0..3).filter(|&it| it == axis || !divides(size)[it]) {
                let reach = this.out.binary_with(Binary::Add, from(start)[other], size[other] as i64);
                let fits = this.out.compare(Compare::ULe, reach, end[other]);
                all = this.out.binary(Binary::And, all, fits);
            }
            all
        };
        let start = open(self, origin[axis], 1);
        let interior = |this: &mut Self| {
            let start = open(this, start, size[axis]);
            this.is_interior = true;
            this.sweep(segment, Sweep { from: from(start), ..whole }, 3, None);
            this.is_interior = false;
            let next = this.out.binary_with(Binary::Add, start, size[axis] as i64);
            let repeat = is_whole(this, next);
            let after = this.out.finish_loop(repeat, vec![next], &[next], Unroll::Unwanted)[0];
            vec![this.lift(after)]
        };
        let rest = |this: &mut Self| {
            this.sweep(segment, Sweep { from: from(start), ..edge }, 3, None);
            let after = this.out.binary_with(Binary::Add, start, lanes[axis] as i64);
            vec![this.lift(after)]
        };
        let condition = is_whole(self, start);
        let after = self.fork(condition, interior, rest)[0];
        let after = self.scalar(after);
        let repeat = self.out.compare(Compare::ULt, after, end[axis]);
        self.out.finish_loop(repeat, vec![after], &[], Unroll::Unwanted);
    }
}
