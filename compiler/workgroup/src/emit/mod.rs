//! Writes the code for tiles of work-items, by running the kernel on [shapes](Shape) instead of numbers.
//!
//! Each statement is emitted for all parts of a tile before the next, so independent vectors are interleaved, and the
//! builder merges what they have in common. A mask for each part says which lanes are active. Inactive lanes compute
//! garbage, which is harmless since no arithmetic traps; they never touch memory.

mod arithmetic;
mod atomic;
mod branch;
mod butterfly;
mod cycle;
mod fields;
mod group;
mod guess;
mod memory;
mod network;
mod notes;
mod place;
mod rounds;
mod serial;
mod shape;
mod table;
mod tasks;
mod values;

use cranecl_ir::{
    Access, Binary, Callee, Cast, Compare, Function, Op, Scalar, Space, Statement, Type, Value, table_for,
};
use cranecl_opt::{Builder, Level, Packing, prune};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::{Axes, Kernel, Objects, Rounds, Variation};
use crate::plan::{MAX_PARTS, Plan};
use crate::report::Notes;
use crate::scratch::Scratch;
use crate::specialise::facts_of_word;
use crate::stages::Stages;
use crate::survey::Role;
use crate::{Tasks, block};
use shape::{Patterns, Shape};
use values::Entry;

/// Gives the function, its tasks and its need of scratch memory. The error is a line for the build log.
pub(crate) fn emit(
    kernel: &Kernel,
    stages: &Stages,
    plan: &Plan,
    notes: Option<&Notes>,
) -> Result<(Function, Tasks, u64), String> {
    let layout = Scratch::new(kernel, stages, plan)?;
    let size = 2 * kernel.function.value_count() + 200;
    let mut out = Builder::new(kernel.function.name.clone(), kernel.request.target, Level::Machine, size);
    let [block, scratch, first, end] = [Type::PTR, Type::PTR, Type::I64, Type::I64].map(|ty| out.parameter(ty));
    let (zero, all) = (out.int(Type::I64, 0), out.constant(Type::BOOL, 1));
    let mut emitter = Emitter {
        kernel,
        source: &kernel.function,
        stages,
        plan,
        notes,
        out,
        block,
        scratch,
        temporaries_end: layout.private_end,
        scratch_bytes: layout.private_end,
        layout,
        patterns: Patterns::new(),
        ways: butterfly::Ways::default(),
        entries: table_for(kernel.function.value_count()),
        shapes: Vec::new(),
        undo: Vec::new(),
        advances: FxHashMap::default(),
        tile: Tile { origin: [zero; 3], parts: [1; 3], lanes: 1, lane_axes: Axes::NONE, rounds: None },
        active: Active::all(1, all),
        group: [zero; 3],
        is_interior: false,
        has_streamed: false,
        prefetched: FxHashSet::default(),
    };
    emitter.read_block();
    let tallies = emitter.open_tallies();
    let tasks = emitter.tasks(first, end);
    emitter.merge_tallies(&tallies);
    if emitter.has_streamed {
        emitter.out.emit(Op::Fence, Type::VOID);
    }
    let mut function = emitter.out.finish().0;
    prune(&mut function);
    if plan.packs {
        Packing::pack(&mut function, kernel.request.target.vector_bytes());
    }
    let uses_scratch =
        emitter.scratch_bytes > emitter.layout.private_start + block::LOCAL_ALIGN || emitter.layout.private_start > 0;
    Ok((function, tasks, if uses_scratch { emitter.scratch_bytes } else { 0 }))
}

struct Emitter<'a> {
    kernel: &'a Kernel<'a>,
    source: &'a Function,
    stages: &'a Stages<'a>,
    plan: &'a Plan,
    notes: Option<&'a Notes>,
    out: Builder,
    block: Value,
    scratch: Value,
    layout: Scratch,
    temporaries_end: u64,
    scratch_bytes: u64,
    patterns: Patterns,
    ways: butterfly::Ways,
    /// What each of the source's values has become.
    entries: SecondaryMap<Value, Option<Entry>>,
    shapes: Vec<Shape>,
    undo: Vec<(Value, Option<Entry>)>,
    /// How far each of [`Stages::advancing`] has come.
    advances: FxHashMap<Value, Value>,
    tile: Tile<'a>,
    active: Active,
    group: [Value; 3],
    /// Whether the plan's outcomes hold.
    is_interior: bool,
    has_streamed: bool,
    /// Cache lines, by a pointer and their distance from it.
    prefetched: FxHashSet<(Value, i64)>,
}

#[derive(Clone, Copy)]
struct Tile<'a> {
    /// The first work-item's local id.
    origin: [Value; 3],
    parts: [u8; 3],
    /// 1 while the lanes are run one by one.
    lanes: u8,
    lane_axes: Axes,
    /// There are some while the lanes are not work-items, but a loop's rounds.
    rounds: Option<&'a Rounds>,
}

type Parts = SmallVec<[usize; MAX_PARTS]>;

/// The work-items that run the code being emitted.
#[derive(Clone)]
struct Active {
    /// Never empty.
    parts: Parts,
    masks: [Value; MAX_PARTS],
    /// Whether some lane of some part is known to be on.
    is_occupied: bool,
}

impl Active {
    fn all(parts: usize, mask: Value) -> Active {
        Active { parts: (0..parts).collect(), masks: [mask; MAX_PARTS], is_occupied: true }
    }
}

impl Emitter<'_> {
    const TEMPORARY: Access = Access { object: Objects::TEMPORARIES, ..Access::plain(Space::Private) };
    const SAVED: Access = Access { object: Objects::SAVED_VALUES, ..Access::plain(Space::Private) };

    /// Defines the parameters.
    fn read_block(&mut self) {
        let request = self.kernel.request;
        for (index, (&parameter, role)) in self.source.parameters.iter().zip(&request.survey.roles).enumerate() {
            if !self.kernel.is_live(parameter) {
                continue;
            }
            let word = block::PARAMETERS + index;
            let value = match role {
                Role::Local | Role::Aggregate { .. } => {
                    let distance = self.word(word, Type::I64);
                    self.out.ptr_add(if *role == Role::Local { self.scratch } else { self.block }, distance)
                }
                _ => self.word(word, self.source.ty(parameter)),
            };
            self.define_common(parameter, self.lift(value));
        }
        // Loaded here, they are found again from anywhere.
        for word in block::DIMENSIONS..block::HAS_SMALL_IDS {
            let value = self.word(word, Type::I64);
            self.out.promise(value, facts_of_word(request, word));
        }
    }

    fn word(&mut self, index: usize, ty: Type) -> Value {
        if let Some(known) = self.kernel.request.word(index) {
            return self.out.constant(ty, known);
        }
        let address = self.out.offset(self.block, 8 * index as i64);
        self.out.load(ty, address, None, Access::plain(Space::Constant))
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Instruction(value) if self.kernel.is_live(*value) => self.instruction(statement, *value),
            _ if !self.kernel.is_needed(statement) => {}
            Statement::Instruction(_) => {}
            Statement::If(branch) => self.branch(branch),
            Statement::Loop(cycle) => self.cycle(statement, cycle),
            Statement::Call(_) if self.tile.lanes > 1 || self.active.parts.len() > 1 || !self.active.is_occupied => {
                self.serially(statement)
            }
            Statement::Call(call) => {
                self.out.function.here = call.site.clone();
                let part = self.active.parts[0];
                let Callee::Native(address) = call.callee else { unreachable!("all other calls are inlined") };
                let callee = Callee::Native(self.scalar_of(address, part));
                let arguments = call.arguments.iter().map(|&argument| self.scalar_of(argument, part)).collect();
                let types: Vec<Type> = call.results.iter().map(|&result| self.source.ty(result)).collect();
                for (&result, value) in call.results.iter().zip(self.out.call(callee, arguments, &types)) {
                    self.define_common(result, self.lift(value));
                }
            }
        }
    }

    fn instruction(&mut self, statement: &Statement, value: Value) {
        self.out.function.here = self.source.site(value).cloned();
        match self.source.op(value) {
            Op::Mark(address) => {
                let address = address.map(|address| self.vector_of(address, self.active.parts[0]));
                self.out.emit(Op::Mark(address), Type::VOID);
            }
            Op::Load { .. } => self.load(value),
            Op::Store { .. } => self.store(value),
            Op::Atomic { .. } | Op::CompareExchange { .. } => self.atomic(statement, value),
            // The lanes run in lockstep, and the hardware's prefetchers see their accesses.
            Op::SubGroupBarrier | Op::Prefetch(_) => {}
            op @ (Op::Fence | Op::Clock) => {
                let result = self.out.emit(op, self.source.ty(value));
                self.define_common(value, self.lift(result));
            }
            Op::Ballot(condition) => self.define_each(value, |this, part| {
                let votes = this.vector_of(condition, part);
                let votes = this.out.binary(Binary::And, votes, this.active.masks[part]);
                let bits = this.bits(votes);
                this.lift(bits)
            }),
            Op::Exchange(data, lane) => self.define_each(value, |this, part| this.exchange(data, lane, part)),
            _ => self.pure(value),
        }
    }

    fn exchange(&mut self, data: Value, lane: Value, part: usize) -> Shape {
        let (shape, lane) = (self.shape(data, part), self.vector_of(lane, part));
        if shape.is_scalar() {
            return shape;
        }
        let stored = self.storable(shape);
        let index = self.out.resize(Cast::ZeroExtend, lane, self.out.ty(stored).as_int().scalar);
        let picked = self.out.emit(Op::Permute(stored, index), self.out.ty(stored));
        self.restored(picked, self.source.ty(data))
    }

    /// Between whatever is in the lanes.
    fn variation(&self) -> &Variation {
        self.tile.rounds.map_or(&self.kernel.variation, |rounds| &rounds.variation)
    }

    fn full_mask(&mut self) -> Value {
        self.out.constant(Type::BOOL.with_lanes(self.tile.lanes), 1)
    }

    /// The lanes that are on in any active part.
    fn union_mask(&mut self) -> Value {
        let masks: SmallVec<[Value; MAX_PARTS]> =
            self.active.parts.iter().map(|&part| self.active.masks[part]).collect();
        masks.into_iter().reduce(|a, b| self.out.binary(Binary::Or, a, b)).expect("a part is active")
    }

    fn bits(&mut self, mask: Value) -> Value {
        match self.out.op(mask) {
            _ if self.tile.lanes == 1 => self.out.resize(Cast::ZeroExtend, mask, Scalar::I32),
            _ => self.out.emit(Op::MaskBits(mask), Type::I32),
        }
    }

    fn any(&mut self, mask: Value) -> Value {
        if let Op::Splat(truth) = self.out.op(mask) {
            return truth;
        }
        let bits = self.bits(mask);
        self.out.compare_with(Compare::Ne, bits, 0)
    }

    /// Whether a lane is on in a mask, which is one part's or their union.
    fn is_occupied(&mut self, mask: Value) -> Value {
        if self.active.is_occupied && mask == self.union_mask() {
            self.out.constant(Type::BOOL, 1)
        } else {
            self.any(mask)
        }
    }

    /// Scratch memory for the length of one statement.
    fn temporary(&mut self, bytes: u32) -> Value {
        let start = self.temporaries_end;
        self.temporaries_end += u64::from(bytes).next_multiple_of(64);
        self.scratch_bytes = self.scratch_bytes.max(self.temporaries_end);
        self.out.offset(self.scratch, start as i64)
    }

    /// What the code for these statements may write.
    fn written(&self, statements: &[Statement]) -> cranecl_opt::Objects {
        let mut written = cranecl_opt::Objects::of(Emitter::TEMPORARY);
        Statement::walk(statements, &mut |statement| match *statement {
            Statement::Instruction(value) => match self.source.op(value) {
                Op::Store { address, access, .. } if !access.volatile => {
                    written |= cranecl_opt::Objects::of(self.kernel.objects.access(address, false));
                }
                Op::Atomic { address, .. } | Op::CompareExchange { address, .. }
                    if self.kernel.objects.is_in_scratch(address) =>
                {
                    written |= cranecl_opt::Objects::of(self.kernel.objects.access(address, false));
                }
                Op::Barrier | Op::Vote(_) | Op::SubGroupBarrier => {}
                op => written |= cranecl_opt::Objects::written_by(op),
            },
            Statement::Call(_) => written = cranecl_opt::Objects::ALL,
            Statement::If(_) | Statement::Loop(_) => {}
        });
        written
    }
}
