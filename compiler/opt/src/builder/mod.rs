//! Builds a function, and optimises each instruction as it arrives.
//!
//! An instruction is folded, then looked up among those that are still visible, then placed outside every loop that it
//! doesn't depend on. Arms and loop bodies that are being built form a stack of *regions*.

mod access;
mod control;
mod shorthand;

use cranecl_ir::{Function, Linkage, Name, Op, Statement, Target, Type, Value, table_for};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::memory::{Memory, Place};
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

    /// The function is expected to get about `size` values.
    pub fn new(name: Name, target: Target, level: Level, size: usize) -> Builder {
        let mut function = Function::new(name, Linkage::External);
        function.reserve(size);
        Builder {
            function,
            target,
            level,
            facts: FactsTable::with_capacity(size),
            regions: vec![Region { id: RegionId::default(), body: Vec::new(), cycle: None }],
            regions_opened: 0,
            homes: table_for(size),
            numbered: FxHashMap::with_capacity_and_hasher(size / 2, FxBuildHasher),
            truths: FxHashMap::default(),
            rarities: FxHashMap::default(),
            memory: Memory::new(),
            gathers: FxHashMap::default(),
            overwritten: FxHashSet::default(),
            impurities: 0,
            data_loads: 0,
            last_loaded: table_for(size),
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

    pub(crate) fn place_of(&self, address: Value) -> Place {
        self.function.split_offset(address)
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
