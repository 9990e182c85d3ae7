//! Builds a function, and optimises each instruction as it arrives.
//!
//! An instruction is folded, then looked up among those that are still visible, then placed outside every loop that it
//! doesn't depend on. Arms and loop bodies that are being built form a stack of *regions*.

use cranecl_ir::{
    Access, Arm, Binary, Call, Callee, Cast, Compare, Function, If, Linkage, Loop, Name, Op, Scalar, Statement, Target,
    Type, Unary, Unroll, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::memory::{Content, Memory, Place};
use crate::{Facts, FactsTable, Objects};

/// Who reads the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Further analysis, which wants canonical forms.
    Kernel,
    /// The back end, which wants cheap ones.
    Machine,
}

pub struct Builder {
    pub function: Function,
    pub(crate) target: Target,
    pub(crate) level: Level,
    facts: FactsTable,
    regions: Vec<Region>,
    regions_opened: u32,
    homes: SecondaryMap<Value, RegionId>,
    numbered: FxHashMap<(Op, Type), Value>,
    /// The conditions of the open arms, and what they imply.
    truths: FxHashMap<Value, (bool, RegionId)>,
    rarities: FxHashMap<Value, bool>,
    memory: Memory,
    /// When each gather ran.
    gathers: FxHashMap<Value, u32>,
    overwritten: FxHashSet<Value>,
    /// Counts calls, effects and reads of memory that can change.
    impurities: u32,
    /// Counts loads into vector registers.
    data_loads: u32,
    /// That count when each loaded value was last asked for.
    last_loaded: SecondaryMap<Value, u32>,
}

/// An arm that is set aside while the other one is built.
pub struct SuspendedArm(Region);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegionId {
    depth: u32,
    number: u32,
}

struct Region {
    id: RegionId,
    body: Vec<Statement>,
    cycle: Option<OpenLoop>,
}

struct OpenLoop {
    initial: Vec<Value>,
    carried: Vec<Value>,
    writes: Objects,
    hoisted_data: u32,
}

impl Builder {
    /// Past the registers, a hoisted load only turns into a load from the stack.
    const MAX_HOISTED_DATA: u32 = 26;

    pub fn new(name: Name, target: Target, level: Level) -> Builder {
        Builder {
            function: Function::new(name, Linkage::External),
            target,
            level,
            facts: FactsTable::default(),
            regions: vec![Region { id: RegionId::default(), body: Vec::new(), cycle: None }],
            regions_opened: 0,
            homes: SecondaryMap::new(),
            numbered: FxHashMap::default(),
            truths: FxHashMap::default(),
            rarities: FxHashMap::default(),
            memory: Memory::new(),
            gathers: FxHashMap::default(),
            overwritten: FxHashSet::default(),
            impurities: 0,
            data_loads: 0,
            last_loaded: SecondaryMap::new(),
        }
    }

    pub fn finish(mut self) -> (Function, FactsTable) {
        (self.function.body, self.function.here) = (self.close_region().body, None);
        (self.function, self.facts)
    }

    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.function.add(Op::Bound, ty);
        self.function.parameters.push(value);
        value
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.function.op(value)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    #[inline]
    pub fn facts(&self, value: Value) -> Facts {
        self.facts.of(&self.function, value)
    }

    pub fn facts_table(&self) -> &FactsTable {
        &self.facts
    }

    /// Adds to what is known of a value, wherever it is visible.
    pub fn promise(&mut self, value: Value, facts: Facts) {
        if self.function.as_constant(value).is_none() {
            self.facts.set(value, self.facts(value).and(facts));
        }
    }

    /// How many regions lie around a value's definition.
    pub fn depth(&self, value: Value) -> u32 {
        self.homes[value].depth
    }

    /// Whether a value can be used here.
    pub fn is_visible(&self, value: Value) -> bool {
        self.is_open(self.homes[value])
    }

    /// The value of an instruction, which need not be a new one.
    pub fn emit(&mut self, op: Op, ty: Type) -> Value {
        match op {
            Op::Const(bits) => self.constant(ty, bits),
            _ if op.is_floating() => self.function.add(op, ty),
            _ if op.is_pure() => self.emit_pure(op, ty),
            _ => self.emit_ordered(op, ty),
        }
    }

    fn emit_pure(&mut self, op: Op, ty: Type) -> Value {
        let op = self.in_canonical_order(op);
        if let Some(&known) = self.numbered.get(&(op, ty)).filter(|&&known| self.is_visible(known)) {
            return self.under_open_arms(known);
        }
        if let Some(folded) = self.fold(op, ty) {
            return folded;
        }
        let facts = Facts::of(&self.function, op, ty, |operand| self.facts(operand));
        if let Some(number) = facts.as_constant() {
            return self.int(ty, number);
        }
        let outermost_loop = self.regions.iter().skip(self.operand_depth(op) + 1).find(|it| it.cycle.is_some());
        let depth = outermost_loop.map_or(self.regions.len(), |region| region.id.depth as usize) - 1;
        let value = self.place(op, ty, depth);
        self.facts.set(value, facts);
        self.numbered.insert((op, ty), value);
        value
    }

    fn emit_ordered(&mut self, op: Op, ty: Type) -> Value {
        let Some(op) = self.without_constant_mask(op) else { return self.undef(ty) };
        self.impurities += u32::from(!matches!(op, Op::Load { access, .. } if Objects::of(access) == Objects::NONE));
        match op {
            Op::Load { address, mask, access } if !access.volatile => self.emit_load(op, ty, address, mask, access),
            Op::Store { address, value, mask, access } if !access.volatile => {
                self.emit_store(op, address, value, mask, access)
            }
            Op::Gather { access, .. } if !access.volatile => {
                let objects = Objects::of(access);
                let is_fresh = |known| self.memory.is_unchanged(objects, None, self.gathers[&known]);
                if let Some(&known) = self.numbered.get(&(op, ty)).filter(|&&it| self.is_visible(it) && is_fresh(it)) {
                    return known;
                }
                let depth = self.depth_for_load(op, objects, false);
                let value = self.place(op, ty, depth);
                self.memory.read(objects);
                self.numbered.insert((op, ty), value);
                self.gathers.insert(value, self.memory.now());
                value
            }
            _ => {
                self.memory.clobber(Objects::written_by(op));
                self.place(op, ty, self.regions.len() - 1)
            }
        }
    }

    /// `None` if no lane is on.
    fn without_constant_mask(&self, mut op: Op) -> Option<Op> {
        if let Op::Load { mask, .. } | Op::Store { mask, .. } | Op::Gather { mask, .. } | Op::Scatter { mask, .. } =
            &mut op
        {
            match mask.and_then(|mask| self.function.as_constant(mask)) {
                Some(0) => return None,
                Some(_) => *mask = None,
                None => {}
            }
        }
        Some(op)
    }

    fn emit_load(&mut self, op: Op, ty: Type, address: Value, mask: Option<Value>, access: Access) -> Value {
        let (place, objects) = (self.place_of(address), Objects::of(access));
        let serves = |content: &Content| {
            let is_alike = content.ty.lanes == ty.lanes && content.ty.bytes() == ty.bytes();
            is_alike && self.is_open(content.region) && (content.mask.is_none() || content.mask == mask)
        };
        let is_data = self.level == Level::Machine && (ty.is_float() || ty.is_vector());
        if let Some(content) = self.memory.content(place).filter(serves)
            && !(is_data && self.is_out_of_registers(&content))
        {
            self.last_loaded[content.value] = self.data_loads;
            return self.cast(Cast::Bits, content.value, ty);
        }
        self.data_loads += u32::from(is_data);
        let depth = self.depth_for_load(op, objects, is_data);
        let value = self.place(op, ty, depth);
        self.last_loaded[value] = self.data_loads;
        self.memory.read(objects);
        self.memory.remember(place, Content { value, ty, mask, region: self.homes[value], store: None, objects });
        value
    }

    /// Whether so much has been loaded since an earlier load was last wanted that its value would have been spilled.
    fn is_out_of_registers(&self, content: &Content) -> bool {
        let age = self.data_loads - self.last_loaded[content.value];
        content.store.is_none() && content.region == self.current_region() && age > self.target.vector_registers()
    }

    fn emit_store(&mut self, op: Op, address: Value, value: Value, mask: Option<Value>, access: Access) -> Value {
        let (place, objects, ty) = (self.place_of(address), Objects::of(access), self.ty(value));
        let region = self.current_region();
        if self.op(value) == Op::Undef {
            return self.undef(Type::VOID);
        }
        let is_covered = |old: &Content| mask.is_none() && old.region == region && old.ty.bytes() <= ty.bytes();
        self.overwritten.extend(self.memory.unread_content(place).filter(is_covered).and_then(|old| old.store));
        let store = self.place(op, Type::VOID, region.depth as usize);
        self.memory.write(objects, place, ty.bytes());
        self.memory.remember(place, Content { value, ty, mask, region, store: Some(store), objects });
        store
    }

    /// Loads from constant memory that can always be read, outside all branches and loops.
    pub(crate) fn load_at_start(&mut self, ty: Type, parameter: Value, offset: i64) -> Value {
        let inner = self.regions.split_off(1);
        let address = self.offset(parameter, offset);
        let value = self.load(ty, address, None, Access::plain(cranecl_ir::Space::Constant));
        self.regions.extend(inner);
        value
    }

    /// A loop's body runs at least once, so a load may leave it. It may never leave an arm.
    fn depth_for_load(&mut self, op: Op, objects: Objects, is_data: bool) -> usize {
        let least = self.operand_depth(op);
        let mut depth = self.regions.len() - 1;
        while depth > least {
            let Some(cycle) = self.regions[depth].cycle.as_mut().filter(|it| !it.writes.meets(objects)) else { break };
            if is_data && cycle.hoisted_data >= Builder::MAX_HOISTED_DATA {
                break;
            }
            cycle.hoisted_data += u32::from(is_data);
            depth -= 1;
        }
        depth
    }

    pub(crate) fn place_of(&self, address: Value) -> Place {
        match self.op(address) {
            Op::PtrAdd(base, offset) => self.as_int(offset).map_or((address, 0), |offset| (base, offset)),
            _ => (address, 0),
        }
    }

    fn operand_depth(&self, op: Op) -> usize {
        let mut depth = 0;
        op.map_operands(|operand| {
            depth = depth.max(self.depth(operand));
            operand
        });
        depth as usize
    }

    fn place(&mut self, op: Op, ty: Type, depth: usize) -> Value {
        let value = self.function.add(op, ty);
        self.homes[value] = self.regions[depth].id;
        self.regions[depth].body.push(Statement::Instruction(value));
        value
    }

    fn bind(&mut self, ty: Type) -> Value {
        let value = self.function.add(Op::Bound, ty);
        self.homes[value] = self.current_region();
        value
    }

    pub(crate) fn impurities(&self) -> u32 {
        self.impurities
    }

    pub(crate) fn current_region(&self) -> RegionId {
        self.regions[self.regions.len() - 1].id
    }

    pub(crate) fn is_open(&self, region: RegionId) -> bool {
        self.regions.get(region.depth as usize).is_some_and(|open| open.id == region)
    }

    /// Puts a branch, a loop or a call in its place, which may lie outside the loops around it.
    fn append(&mut self, statement: Statement) {
        let mut depth = self.regions.len() - 1;
        if self.regions[depth].cycle.is_some()
            && let Some((least, reads)) = self.needs_of(std::slice::from_ref(&statement))
        {
            while depth > least && self.regions[depth].cycle.as_ref().is_some_and(|it| !it.writes.meets(reads)) {
                depth -= 1;
            }
        }
        statement.results().iter().for_each(|&result| self.homes[result] = self.regions[depth].id);
        self.regions[depth].body.push(statement);
    }

    /// The depth of the deepest open region that closed statements use, and what they read. `None` if they must stay.
    fn needs_of(&self, statements: &[Statement]) -> Option<(usize, Objects)> {
        let (mut depth, mut reads) = (0, Objects::NONE);
        for statement in statements {
            statement.visit_uses(&self.function, |value| {
                depth = depth.max(if self.is_visible(value) { self.depth(value) as usize } else { 0 });
            });
            let nested: [&[Statement]; 2] = match statement {
                _ if depth == self.regions.len() - 1 => return None,
                Statement::Instruction(value) => match self.op(*value) {
                    op if op.is_pure() => continue,
                    Op::Load { access, .. } | Op::Gather { access, .. } if !access.volatile => {
                        reads |= Objects::of(access);
                        continue;
                    }
                    _ => return None,
                },
                Statement::If(branch) => [&branch.then.body, &branch.otherwise.body],
                Statement::Loop(cycle) => [&cycle.body, &[]],
                Statement::Call(_) => return None,
            };
            for body in nested {
                let (inner_depth, inner_reads) = self.needs_of(body)?;
                (depth, reads) = (depth.max(inner_depth), reads | inner_reads);
            }
        }
        Some((depth, reads))
    }

    fn open_region(&mut self, cycle: Option<OpenLoop>) {
        self.regions_opened += 1;
        let id = RegionId { depth: self.regions.len() as u32, number: self.regions_opened };
        self.regions.push(Region { id, body: Vec::new(), cycle });
    }

    fn close_region(&mut self) -> Region {
        let mut region = self.regions.pop().expect("a region is open");
        if !self.overwritten.is_empty() {
            region.body.retain(|it| !matches!(it, Statement::Instruction(store) if self.overwritten.remove(store)));
        }
        region
    }
}

/// Control flow.
impl Builder {
    /// Starts the arm that runs when `condition` is `truth`.
    pub fn open_arm(&mut self, condition: Value, truth: bool) {
        self.open_region(None);
        self.assume(condition, truth);
    }

    /// Notes, for the branches on a condition, that it is seldom `truth`.
    pub fn expect_seldom(&mut self, condition: Value, truth: bool) {
        self.rarities.insert(condition, truth);
    }

    fn assume(&mut self, condition: Value, truth: bool) {
        if self.truth(condition).is_some() {
            return;
        }
        self.truths.insert(condition, (truth, self.current_region()));
        match (self.op(condition), truth) {
            (Op::Unary(Unary::Not, a), _) => self.assume(a, !truth),
            (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            _ => {}
        }
    }

    /// What a `Bool` is here, if that is known.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let assumed = || self.truths.get(&condition).filter(|(_, region)| self.is_open(*region)).map(|it| it.0);
        self.function.as_constant(condition).map(|bits| bits != 0).or_else(assumed)
    }

    fn under_open_arms(&mut self, value: Value) -> Value {
        let truth = (self.ty(value) == Type::BOOL).then(|| self.truth(value)).flatten();
        truth.map_or(value, |truth| self.constant(Type::BOOL, truth.into()))
    }

    pub fn suspend_arm(&mut self) -> SuspendedArm {
        SuspendedArm(self.close_region())
    }

    /// Only pure instructions may be added to it now.
    pub fn resume_arm(&mut self, arm: SuspendedArm) {
        self.regions.push(arm.0);
    }

    pub fn close_arm(&mut self, yields: Vec<Value>) -> Arm {
        Arm { body: self.close_region().body, yields }
    }

    /// Gives the results.
    pub fn finish_if(&mut self, condition: Value, then: Arm, otherwise: Arm) -> Vec<Value> {
        let [mut then, mut otherwise] = [then, otherwise];
        let pairs = std::mem::take(&mut then.yields).into_iter().zip(std::mem::take(&mut otherwise.yields));
        let (mut bound, mut results) = (Vec::new(), Vec::new());
        let mut merged = FxHashMap::default();
        for (a, b) in pairs {
            let ty = self.ty(a);
            let is_undef = |value| self.op(value) == Op::Undef;
            let is_decided = a == b || is_undef(a) || is_undef(b) || ty == Type::BOOL;
            let is_empty = then.body.is_empty() && otherwise.body.is_empty();
            results.push(if self.is_visible(a) && self.is_visible(b) && (is_decided || is_empty) {
                self.select(condition, a, b)
            } else {
                *merged.entry((a, b)).or_insert_with(|| {
                    let result = self.bind(ty);
                    self.facts.set(result, self.facts(a).or(self.facts(b)));
                    then.yields.push(a);
                    otherwise.yields.push(b);
                    bound.push(result);
                    result
                })
            });
        }
        if !(then.body.is_empty() && otherwise.body.is_empty()) {
            let rare = self.rarities.get(&condition).copied();
            self.append(Statement::If(Box::new(If { condition, then, otherwise, rare, results: bound })));
        }
        results
    }

    /// Starts a loop whose body writes at most these objects, and gives its carried values.
    pub fn open_loop(&mut self, initial: Vec<Value>, writes: Objects) -> Vec<Value> {
        self.memory.clobber(writes);
        self.open_region(None);
        let carried: Vec<Value> = initial.iter().map(|&value| self.bind(self.ty(value))).collect();
        let depth = self.regions.len() - 1;
        self.regions[depth].cycle = Some(OpenLoop { initial, carried: carried.clone(), writes, hoisted_data: 0 });
        carried
    }

    /// Gives the results.
    pub fn finish_loop(&mut self, repeat: Value, next: Vec<Value>, exits: &[Value], unroll: Unroll) -> Vec<Value> {
        let Region { body, cycle, .. } = self.close_region();
        let OpenLoop { initial, carried, .. } = cycle.expect("the open region is a loop");
        let (mut inner, mut bound) = (Vec::new(), Vec::new());
        let mut merged = FxHashMap::default();
        let mut result_for = |exit: Value| {
            if self.is_visible(exit) {
                return exit;
            }
            *merged.entry(exit).or_insert_with(|| {
                let result = self.bind(self.ty(exit));
                self.facts.set(result, self.facts(exit));
                inner.push(exit);
                bound.push(result);
                result
            })
        };
        let results = exits.iter().map(|&exit| result_for(exit)).collect();
        let cycle = Loop { initial, carried, body, repeat, next, exits: inner, results: bound, unroll };
        self.append(Statement::Loop(Box::new(cycle)));
        results
    }

    pub fn call(&mut self, callee: Callee, arguments: Vec<Value>, results: &[Type]) -> Vec<Value> {
        self.memory.clobber(Objects::ALL);
        self.impurities += 1;
        let results: Vec<Value> = results.iter().map(|&ty| self.bind(ty)).collect();
        let site = self.function.here.clone();
        self.append(Statement::Call(Box::new(Call { callee, arguments, results: results.clone(), site })));
        results
    }
}

/// Shorthands for [`Builder::emit`].
impl Builder {
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    /// A constant's bits as a signed number.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.function.as_constant(value).map(|bits| self.ty(value).signed(bits))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.function.add(Op::Undef, ty)
    }

    /// A constant with one number for each lane.
    pub fn lane_constants(&mut self, ty: Type, lanes: impl IntoIterator<Item = u64>) -> Value {
        let lanes: smallvec::SmallVec<[u64; 16]> = lanes.into_iter().map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let op = Op::ConstLanes(self.function.add_lanes(&lanes));
        let value = self.function.add(op, ty);
        self.facts.set(value, Facts::of(&self.function, op, ty, |_| Facts::any(ty)));
        value
    }

    /// One lane of a constant.
    pub fn constant_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            Op::ConstLanes(lanes) => Some(self.function.lanes(lanes)[lane]),
            _ => None,
        }
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    pub fn binary_with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.compare(op, a, b)
    }

    pub fn cast(&mut self, op: Cast, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.emit(Op::Cast(op, a), ty) }
    }

    /// Truncates an integer, or extends it in the given way.
    pub fn resize(&mut self, extension: Cast, a: Value, scalar: Scalar) -> Value {
        let ty = self.ty(a).with_scalar(scalar);
        self.cast(if ty.lane_bits() < self.ty(a).lane_bits() { Cast::Truncate } else { extension }, a, ty)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.ty(a))
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd(pointer, bytes), self.ty(pointer))
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.int(self.ty(pointer).as_int(), bytes);
        self.ptr_add(pointer, bytes)
    }

    pub fn splat(&mut self, a: Value, lanes: u8) -> Value {
        if lanes == 1 { a } else { self.emit(Op::Splat(a), self.ty(a).with_lanes(lanes)) }
    }

    pub fn shuffle(&mut self, a: Value, b: Value, picks: &[u64]) -> Value {
        let lanes = self.function.add_lanes(picks);
        self.emit(Op::Shuffle(a, b, lanes), self.ty(a).with_lanes(picks.len() as u8))
    }

    pub fn load(&mut self, ty: Type, address: Value, mask: Option<Value>, access: Access) -> Value {
        self.emit(Op::Load { address, mask, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, mask: Option<Value>, access: Access) {
        self.emit(Op::Store { address, value, mask, access }, Type::VOID);
    }
}
