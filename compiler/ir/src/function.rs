//! A function: its table of values and its tree of statements.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Linkage, Name, Op, Site, Type};

/// The values of one function, at any stage.
pub const MAX_VALUES: usize = 1 << 23;
/// `If`s, `Loop`s and inlined calls within one another. Every pass recurses that deep.
pub const MAX_DEPTH: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A private variable that lives in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A function's reference to the name of another function or of a global.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// A function's reference to a list with a number for each lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes(u32);
entity_impl!(Lanes, "lanes");

/// A table whose first entries are there already. Growing it for each new key takes a call.
pub fn table_for<K: EntityRef, V: Clone + Default>(keys: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::new();
    table.resize(keys);
    table
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
    /// Only where there are [sites](Site).
    pub name: Option<Name>,
}

/// Vectors are passed and returned as their components. A struct is passed as the address of its bytes, which the
/// callee must not change, and is returned through an address that comes first among the parameters.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub linkage: Linkage,
    pub parameters: Vec<Value>,
    pub body: Vec<Statement>,
    /// What the function returns when its body ends.
    pub returns: Vec<Value>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub symbols: PrimaryMap<Symbol, Name>,
    /// The site that each instruction gets as it is added.
    pub here: Option<Arc<Site>>,
    values: PrimaryMap<Value, (Op, Type)>,
    sites: SecondaryMap<Value, Option<Arc<Site>>>,
    floating: FxHashMap<(Op, Type), Value>,
    lanes: PrimaryMap<Lanes, Box<[u64]>>,
    known_lanes: FxHashMap<Box<[u64]>, Lanes>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// Runs the instruction that defines this value.
    Instruction(Value),
    If(Box<If>),
    Loop(Box<Loop>),
    Call(Box<Call>),
}

#[derive(Clone, Debug)]
pub struct If {
    /// A scalar `Bool`.
    pub condition: Value,
    pub then: Arm,
    pub otherwise: Arm,
    /// What the condition seldom is, if that is known.
    pub rare: Option<bool>,
    /// Bound to the yields of the arm that ran.
    pub results: Vec<Value>,
}

#[derive(Clone, Debug, Default)]
pub struct Arm {
    pub body: Vec<Statement>,
    pub yields: Vec<Value>,
}

/// `carried = initial; loop { body; if repeat { carried = next } else { results = exits; break } }`
#[derive(Clone, Debug)]
pub struct Loop {
    pub initial: Vec<Value>,
    pub carried: Vec<Value>,
    pub body: Vec<Statement>,
    /// A scalar `Bool`.
    pub repeat: Value,
    pub next: Vec<Value>,
    pub exits: Vec<Value>,
    pub results: Vec<Value>,
    pub unroll: Unroll,
}

/// What the source asks for a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Wanted,
    Unwanted,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Value>,
    pub results: Vec<Value>,
    pub site: Option<Arc<Site>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Symbol(Symbol),
    /// A `Ptr` to native code with the C calling convention, which takes at most six scalar `I32`, `I64` or `Ptr`
    /// arguments and has at most one such result.
    Native(Value),
}

impl Function {
    pub fn new(name: Name, linkage: Linkage) -> Function {
        Function {
            name,
            linkage,
            parameters: Vec::new(),
            body: Vec::new(),
            returns: Vec::new(),
            slots: PrimaryMap::new(),
            symbols: PrimaryMap::new(),
            here: None,
            values: PrimaryMap::new(),
            sites: SecondaryMap::new(),
            floating: FxHashMap::default(),
            lanes: PrimaryMap::new(),
            known_lanes: FxHashMap::default(),
        }
    }

    /// Makes room for about so many values, which saves growing the tables step by step.
    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.floating.reserve(values.min(1024) / 4);
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.values[value].0
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].1
    }

    #[inline]
    pub fn site(&self, value: Value) -> Option<&Arc<Site>> {
        self.sites[value].as_ref()
    }

    /// The size of the table of values, which may hold some that no statement defines any more.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// Adds a value to the table. Equal [floating](Op::is_floating) values are one value; any other must still be put
    /// into a statement.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type) -> Value {
        if self.values.len().is_multiple_of(cranecl_room::STEPS) {
            self.check_size();
        }
        if op.is_floating() {
            *self.floating.entry((op, ty)).or_insert_with(|| self.values.push((op, ty)))
        } else {
            let value = self.values.push((op, ty));
            if self.here.is_some() {
                self.sites[value] = self.here.clone();
            }
            value
        }
    }

    #[cold]
    fn check_size(&self) {
        if self.values.len() >= MAX_VALUES {
            cranecl_room::refuse(format!(
                "error: `{}` is too long: the limit is {MAX_VALUES} instructions\n",
                self.name
            ));
        }
        cranecl_room::require(0);
    }

    /// Changes the instruction behind a value. Neither the old one nor the new one may be floating.
    pub fn replace(&mut self, value: Value, op: Op) {
        debug_assert!(!op.is_floating() && !self.op(value).is_floating());
        self.values[value].0 = op;
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.add(Op::Const(bits & ty.ones()), ty)
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.op(value) { Some(bits) } else { None }
    }

    /// A pointer as another one plus a constant number of bytes.
    #[inline]
    pub fn split_offset(&self, pointer: Value) -> (Value, i64) {
        match self.op(pointer) {
            Op::PtrAdd(base, bytes) => self.as_constant(bytes).map_or((pointer, 0), |bytes| (base, bytes as i64)),
            _ => (pointer, 0),
        }
    }

    pub fn add_lanes(&mut self, lanes: &[u64]) -> Lanes {
        if let Some(&known) = self.known_lanes.get(lanes) {
            return known;
        }
        let added = self.lanes.push(lanes.into());
        self.known_lanes.insert(lanes.into(), added);
        added
    }

    #[inline]
    pub fn lanes(&self, lanes: Lanes) -> &[u64] {
        &self.lanes[lanes]
    }
}

/// The tree may be deep, and the thread that releases a program may have a small stack.
impl Drop for Function {
    fn drop(&mut self) {
        let mut nested = Vec::new();
        let mut next = Some(std::mem::take(&mut self.body));
        while let Some(statements) = next {
            for statement in statements {
                match statement {
                    Statement::If(branch) => nested.extend([branch.then.body, branch.otherwise.body]),
                    Statement::Loop(cycle) => nested.push(cycle.body),
                    Statement::Instruction(_) | Statement::Call(_) => {}
                }
            }
            next = nested.pop();
        }
    }
}

impl Statement {
    /// Visits these statements and all that they contain, each before its contents.
    pub fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
        cranecl_room::stop_if_short();
        for statement in statements {
            visit(statement);
            match statement {
                Statement::If(branch) => {
                    Statement::walk(&branch.then.body, visit);
                    Statement::walk(&branch.otherwise.body, visit);
                }
                Statement::Loop(cycle) => Statement::walk(&cycle.body, visit),
                Statement::Instruction(_) | Statement::Call(_) => {}
            }
        }
    }

    /// The values that the statement makes visible to those after it.
    #[inline]
    pub fn results(&self) -> &[Value] {
        match self {
            Statement::Instruction(value) => std::slice::from_ref(value),
            Statement::If(branch) => &branch.results,
            Statement::Loop(cycle) => &cycle.results,
            Statement::Call(call) => &call.results,
        }
    }

    /// Visits the values that the statement itself uses: yields too, but not the operands of nested statements.
    pub fn visit_uses(&self, function: &Function, mut visit: impl FnMut(Value)) {
        match self {
            Statement::Instruction(value) => function.op(*value).operands().into_iter().for_each(visit),
            Statement::If(branch) => {
                visit(branch.condition);
                branch.then.yields.iter().chain(&branch.otherwise.yields).copied().for_each(visit);
            }
            Statement::Loop(cycle) => {
                visit(cycle.repeat);
                cycle.initial.iter().chain(&cycle.next).chain(&cycle.exits).copied().for_each(visit);
            }
            Statement::Call(call) => {
                if let Callee::Native(address) = call.callee {
                    visit(address);
                }
                call.arguments.iter().copied().for_each(visit);
            }
        }
    }

    /// Replaces the values that [`Statement::visit_uses`] visits.
    pub fn map_uses(&mut self, function: &mut Function, mut map: impl FnMut(Value) -> Value) {
        let mut update = |value: &mut Value| *value = map(*value);
        match self {
            Statement::Instruction(value) => function.replace(*value, function.op(*value).map_operands(map)),
            Statement::If(branch) => {
                update(&mut branch.condition);
                branch.then.yields.iter_mut().chain(&mut branch.otherwise.yields).for_each(update);
            }
            Statement::Loop(cycle) => {
                update(&mut cycle.repeat);
                cycle.initial.iter_mut().chain(&mut cycle.next).chain(&mut cycle.exits).for_each(update);
            }
            Statement::Call(call) => {
                if let Callee::Native(address) = &mut call.callee {
                    update(address);
                }
                call.arguments.iter_mut().for_each(update);
            }
        }
    }
}
