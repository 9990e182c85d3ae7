//! Runs a statement for one active lane after another, as scalar code: for calls, atomics, their retry loops,
//! and loops in which lanes would only gather.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Statement, Type, Unary, Unroll, Value};

use super::Emitter;
use super::shape::Shape;
use crate::report::Finding;
use crate::scratch::saved_type;

impl Emitter<'_> {
    pub(super) fn serially(&mut self, statement: &Statement) {
        match statement {
            Statement::Instruction(value) => self.note(*value, || Finding::Serial),
            Statement::Loop(cycle) => self.note(cycle.repeat, || Finding::Serial),
            Statement::Call(call) => {
                self.out.function.here.clone_from(&call.site);
                self.note_here(Finding::Serial);
            }
            Statement::If(_) => {}
        }
        let statements = std::slice::from_ref(statement);
        let inputs = self.kernel.free_values(statements);
        let table = self.part_by_part(|this| {
            let (part, lanes, temporaries) = (this.active.parts[0], this.tile.lanes, this.temporaries_end);
            if lanes == 1 {
                let skipped = this.blank_table(statement.results());
                let run = |this: &mut Self| {
                    this.active.masks[part] = this.full_mask();
                    this.statement(statement);
                    this.table(statement.results(), statement.results())
                };
                return this.when_occupied(run, skipped);
            }
            let varying = this.spill_varying(&inputs);
            let results = statement.results().iter().filter(|&&result| this.kernel.is_live(result));
            let room = |&result: &Value| {
                (result, this.temporary(saved_type(this.source.ty(result)).bytes() * u32::from(lanes)))
            };
            let outputs: Vec<(Value, Value)> = results.copied().collect::<Vec<_>>().iter().map(room).collect();
            this.for_each_lane(this.active.masks[part], statements, |this, lane| {
                this.enter_lane(&varying, lane);
                this.statement(statement);
                for &(result, address) in outputs.iter().filter(|it| this.kernel.is_used(it.0)) {
                    let shape = this.shape(result, part);
                    let value = this.storable(shape);
                    let address = this.element(address, lane, this.out.ty(value));
                    this.out.store(address, value, None, Emitter::TEMPORARY);
                }
            });
            this.temporaries_end = temporaries;
            let gathered = |&(result, address): &(Value, Value)| {
                let ty = this.source.ty(result);
                let stored = this.out.load(saved_type(ty).with_lanes(lanes), address, None, Emitter::TEMPORARY);
                this.restored(stored, ty)
            };
            outputs.iter().map(gathered).collect()
        });
        self.define_table(statement.results(), &table);
    }

    /// Gives those of the values that differ between the lanes, and where they are spilled.
    pub(super) fn spill_varying(&mut self, values: &[Value]) -> Vec<(Value, Value)> {
        let spilled = |&value: &Value| {
            let shape = self.shape(value, self.active.parts[0]);
            (!shape.is_scalar()).then(|| (value, self.spill(shape)))
        };
        values.iter().filter_map(spilled).collect()
    }

    /// What follows is scalar code for one lane.
    pub(super) fn enter_lane(&mut self, varying: &[(Value, Value)], lane: Value) {
        self.use_lanes(1);
        for &(value, address) in varying {
            let shape = self.lane_of(address, lane, self.source.ty(value));
            self.define_common(value, shape);
        }
    }

    /// Puts a vector where its lanes can be read one by one.
    pub(super) fn spill(&mut self, shape: Shape) -> Value {
        let vector = self.storable(shape);
        let address = self.temporary(self.out.ty(vector).bytes());
        self.out.store(address, vector, None, Emitter::TEMPORARY);
        address
    }

    /// Reads one lane of what [`Emitter::spill`] wrote.
    pub(super) fn lane_of(&mut self, spilled: Value, lane: Value, ty: Type) -> Shape {
        let address = self.element(spilled, lane, saved_type(ty));
        let stored = self.out.load(saved_type(ty), address, None, Emitter::TEMPORARY);
        self.restored(stored, ty)
    }

    fn element(&mut self, array: Value, lane: Value, ty: Type) -> Value {
        let lane = self.out.resize(Cast::ZeroExtend, lane, Scalar::I64);
        let bytes = self.out.binary_with(Binary::Mul, lane, ty.bytes().into());
        self.out.ptr_add(array, bytes)
    }

    /// A shape's value in the first lane that is on. There must be one.
    pub(super) fn first_active(&mut self, shape: Shape, mask: Value) -> Value {
        if shape.is_scalar() {
            return self.scalar(shape);
        }
        let (ty, bits) = (self.type_of(shape), self.bits(mask));
        let lane = self.out.unary(Unary::TrailingZeros, bits);
        if let Some(lane) = self.out.as_int(lane) {
            let vector = self.vector(shape);
            return self.out.emit(Op::Extract(vector, lane as u8), ty);
        }
        let (temporaries, spilled) = (self.temporaries_end, self.spill(shape));
        self.temporaries_end = temporaries;
        let picked = self.lane_of(spilled, lane, ty);
        self.scalar(picked)
    }

    /// `emit` makes the code for `statements`, given the number of a lane.
    fn for_each_lane(&mut self, mask: Value, statements: &[Statement], mut emit: impl FnMut(&mut Self, Value)) {
        let bits = self.bits(mask);
        let is_short = matches!(statements, [Statement::Instruction(_)]) && self.kernel.request.tuning.tile_budget > 0;
        if let Some(bits) = self.out.as_int(bits).filter(|_| is_short) {
            for lane in (0..i64::from(self.tile.lanes)).filter(|lane| bits >> lane & 1 != 0) {
                let lane = self.out.int(Type::I32, lane);
                self.scoped(|this| emit(this, lane));
            }
            return;
        }
        let is_occupied = self.is_occupied(mask);
        self.when(is_occupied, |this| {
            let left = this.out.open_loop(vec![bits], this.written(statements))[0];
            let lane = this.out.unary(Unary::TrailingZeros, left);
            this.scoped(|this| emit(this, lane));
            let lower = this.out.binary_with(Binary::Add, left, -1);
            let rest = this.out.binary(Binary::And, left, lower);
            let repeat = this.out.compare_with(Compare::Ne, rest, 0);
            this.out.finish_loop(repeat, vec![rest], &[], Unroll::Unwanted);
        });
    }
}
