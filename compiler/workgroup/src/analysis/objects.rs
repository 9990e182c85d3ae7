//! Which object in memory each pointer points into.
//!
//! Pointers that may be the same fall into one class. One that comes from memory or from an integer may point to
//! anything whose address was ever stored or converted, and to all global memory.

use cranecl_ir::{Access, Cast, Definition, Function, Op, Scalar, Slot, Space, Statement, Value};
use cranecl_opt::root_of;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Sources, pointer_of};
use crate::survey::Role;
use crate::{Request, block};

pub(crate) struct Objects {
    /// For each value, and then for what is unknown and for what overlaps: another member of its class, or itself.
    parents: Vec<u32>,
    classes: SecondaryMap<Value, Class>,
    /// Of the pointers that are accessed through.
    large: FxHashSet<Value>,
    /// Whether the kernel may wait for what another thread writes.
    waits: bool,
    /// The one size of all accesses to a slot, if nothing else is done with its address.
    elements: SecondaryMap<Slot, Element>,
}

#[derive(Clone, Copy, Default)]
struct Class {
    number: u8,
    has_global: bool,
    has_local: bool,
    has_private: bool,
    may_be_large: bool,
    is_read: bool,
    is_written: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Element {
    #[default]
    Unused,
    Bytes(u32),
    Mixed,
}

impl Objects {
    /// The objects that generated code keeps for itself.
    pub const TEMPORARIES: u8 = cranecl_opt::Objects::NUMBERS.start;
    pub const SAVED_VALUES: u8 = Objects::TEMPORARIES + 1;

    pub fn new(request: &Request, function: &Function) -> Objects {
        let mut objects = Objects {
            parents: (0..function.value_count() as u32 + 2).collect(),
            classes: SecondaryMap::new(),
            large: FxHashSet::default(),
            waits: request.survey.may_spin,
            elements: SecondaryMap::new(),
        };
        let (unknown, overlapping) = (Value::new(function.value_count()), Value::new(function.value_count() + 1));
        let (mut accesses, mut escaped, mut pixels) = (Vec::new(), Vec::new(), Vec::new());
        let sources = Sources::new(function);
        let is_pointer = |value: &Value| function.ty(*value).scalar == Scalar::Ptr;
        Statement::walk(&function.body, &mut |statement| {
            let carried: &[Value] = if let Statement::Loop(cycle) = statement { &cycle.carried } else { &[] };
            for &value in statement.results().iter().chain(carried).filter(|it| is_pointer(it)) {
                let choices = match function.op(value) {
                    Op::PtrAdd(a, _) => [a, a],
                    Op::Select(_, a, b) => [a, b],
                    Op::Load { address, .. } if is_read_only_image(request, function, root_of(function, address)) => {
                        pixels.push(value);
                        continue;
                    }
                    _ => sources.choices(value).unwrap_or([unknown; 2]),
                };
                let is_null = |it: Value| it != unknown && matches!(function.op(it), Op::Const(0) | Op::Undef);
                choices.into_iter().filter(|&it| !is_null(it)).for_each(|it| objects.unite(value, it));
            }
            match statement {
                Statement::Instruction(value) => {
                    let op = function.op(*value);
                    accesses.extend(pointer_of(op).map(|pointer| (*value, pointer)));
                    if let Op::Store { value, .. } | Op::Cast(Cast::Bits, value) | Op::Exchange(value, _) = op {
                        escaped.extend(Some(value).filter(is_pointer));
                    }
                }
                Statement::Call(call) => {
                    for &pointer in call.arguments.iter().filter(|it| is_pointer(it)) {
                        escaped.push(pointer);
                        accesses.push((pointer, pointer));
                    }
                    accesses.push((unknown, unknown));
                }
                Statement::If(_) | Statement::Loop(_) => {}
            }
        });
        let mut roots = roots(request, function);
        roots.extend(pixels.into_iter().map(|pointer| (pointer, Class { may_be_large: true, ..Class::default() })));
        roots.push((unknown, Class { has_global: true, may_be_large: true, ..Class::default() }));
        for (&parameter, role) in function.parameters.iter().zip(&request.survey.roles) {
            if matches!(role, Role::Buffer { bit, .. } if request.sample[block::OVERLAPPING] & bit != 0) {
                objects.unite(parameter, overlapping);
            }
        }
        for (root, _) in roots.iter().filter(|it| it.0 != unknown && matches!(function.op(it.0), Op::Const(_))) {
            objects.unite(*root, unknown);
        }
        // What a pointer may overlap doesn't make its own object any larger.
        let large: Vec<Value> =
            roots.iter().filter(|root| root.1.may_be_large).map(|root| objects.find(root.0)).collect();
        objects.large.extend(
            accesses.iter().map(|access| access.1).filter(|&it| large.contains(&objects.find(it))).collect::<Vec<_>>(),
        );
        let is_unknown =
            |it: &(Value, Value)| objects.find(it.1) == objects.find(unknown) && !is_constant_load(function, it.0);
        if accesses.iter().any(is_unknown) {
            let global = roots.iter().filter(|root| root.1.has_global).map(|root| root.0);
            global.chain(escaped).for_each(|pointer| objects.unite(pointer, unknown));
        }
        objects.describe_classes(function, &roots, &accesses, unknown);
        objects.find_elements(function);
        objects
    }

    fn describe_classes(
        &mut self,
        function: &Function,
        roots: &[(Value, Class)],
        accesses: &[(Value, Value)],
        unknown: Value,
    ) {
        for &(root, own) in roots {
            let class = self.class_mut(root);
            class.has_global |= own.has_global;
            class.has_local |= own.has_local;
            class.has_private |= own.has_private;
        }
        let mut numbers = (Objects::SAVED_VALUES + 1..cranecl_opt::Objects::NUMBERS.end).cycle();
        for &(instruction, pointer) in accesses {
            let op =
                if instruction == pointer || instruction == unknown { Op::Bound } else { function.op(instruction) };
            let class = self.class_mut(pointer);
            class.is_read |= !matches!(op, Op::Store { .. });
            class.is_written |= !matches!(op, Op::Load { .. });
            if class.number == 0 {
                class.number = numbers.next().unwrap_or_default();
            }
        }
    }

    fn find_elements(&mut self, function: &Function) {
        Statement::walk(&function.body, &mut |statement| {
            let (op, ty) = match *statement {
                Statement::Instruction(value) => (function.op(value), function.ty(value)),
                _ => (Op::Bound, cranecl_ir::Type::VOID),
            };
            let mut element = match op {
                Op::PtrAdd(..) => return,
                Op::Load { .. } => Element::Bytes(ty.bytes()),
                Op::Store { value, .. } => Element::Bytes(function.ty(value).bytes()),
                _ => Element::Mixed,
            };
            statement.visit_uses(function, |value| {
                let this = std::mem::replace(&mut element, Element::Mixed);
                if let Op::Slot(slot) = function.op(root_of(function, value)) {
                    let is_aligned = matches!(this, Element::Bytes(bytes) if bytes <= function.slots[slot].align);
                    let agrees = [Element::Unused, this].contains(&self.elements[slot]);
                    self.elements[slot] = if is_aligned && agrees { this } else { Element::Mixed };
                }
            });
        });
    }

    /// What is really known of an access through a pointer.
    pub fn access(&self, pointer: Value, volatile: bool) -> Access {
        let class = self.class(pointer);
        let space = match (class.has_global, class.has_local, class.has_private) {
            (_, false, false) if !class.is_written && !self.waits => Space::Constant,
            (false, false, false) if !class.is_written => Space::Constant,
            (_, false, false) => Space::Global,
            (false, true, false) => Space::Local,
            (false, false, true) => Space::Private,
            _ => Space::Generic,
        };
        Access { space, volatile, streaming: false, object: class.number }
    }

    pub fn is_small(&self, pointer: Value) -> bool {
        !self.large.contains(&pointer)
    }

    /// Whether no other thread can see the memory.
    pub fn is_in_scratch(&self, pointer: Value) -> bool {
        let class = self.class(pointer);
        !class.has_global && (class.has_local || class.has_private)
    }

    pub fn may_meet(&self, a: Value, b: Value) -> bool {
        self.find(a) == self.find(b)
    }

    /// Notes that a thread has its own copy of a buffer.
    pub fn move_to_scratch(&mut self, pointer: Value) {
        let class = self.class_mut(pointer);
        (class.has_global, class.has_local) = (false, true);
    }

    pub fn is_read(&self, pointer: Value) -> bool {
        self.class(pointer).is_read
    }

    /// The size of a slot's elements, if the work-items' copies may be interleaved.
    pub fn element_bytes(&self, slot: Slot) -> Option<u32> {
        if let Element::Bytes(bytes) = self.elements[slot] { Some(bytes) } else { None }
    }

    fn class(&self, pointer: Value) -> Class {
        self.classes[self.find(pointer)]
    }

    fn class_mut(&mut self, pointer: Value) -> &mut Class {
        let leader = self.find(pointer);
        &mut self.classes[leader]
    }

    fn find(&self, value: Value) -> Value {
        let mut index = value.index();
        while self.parents[index] as usize != index {
            index = self.parents[index] as usize;
        }
        Value::new(index)
    }

    /// The older value leads, which keeps paths short: pointers are made from older ones.
    fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a).index(), self.find(b).index());
        self.parents[a.max(b)] = a.min(b) as u32;
    }
}

fn is_read_only_image(request: &Request, function: &Function, pointer: Value) -> bool {
    let index = function.parameters.iter().position(|&parameter| parameter == pointer);
    index.is_some_and(|index| request.survey.roles[index] == Role::Image { is_read_only: true })
}

/// Nothing writes to constant memory, so it doesn't matter what else points there.
fn is_constant_load(function: &Function, instruction: Value) -> bool {
    instruction.index() < function.value_count()
        && matches!(function.op(instruction), Op::Load { access, .. } if access.space == Space::Constant)
}

/// The pointers that are made from no other, and what they point to. Memory that never changes is in no space.
fn roots(request: &Request, function: &Function) -> Vec<(Value, Class)> {
    let none = Class::default();
    let global = |may_be_large| Class { has_global: true, may_be_large, ..none };
    let is_large = |bytes: u64| bytes > block::SMALL_OBJECT;
    let mut roots = Vec::new();
    for (&parameter, role) in function.parameters.iter().zip(&request.survey.roles) {
        match role {
            Role::Buffer { bit, .. } => roots.push((parameter, global(request.sample[block::LARGE] & bit != 0))),
            Role::Local => roots.push((parameter, Class { has_local: true, ..none })),
            Role::Number | Role::Sampler | Role::Aggregate { .. } | Role::Image { .. } => {}
        }
    }
    for value in (0..function.value_count()).map(Value::new).filter(|&it| function.ty(it).scalar == Scalar::Ptr) {
        let class = match function.op(value) {
            Op::Slot(_) => Class { has_private: true, ..none },
            Op::Const(1..) => global(true),
            Op::Address(symbol) => match request.names.resolve(&function.symbols[symbol]) {
                Some(Definition::Local { .. }) => Class { has_local: true, ..none },
                Some(Definition::Variable { size, .. }) => global(is_large(size)),
                Some(Definition::Constant(bytes)) => Class { may_be_large: is_large(bytes.len() as u64), ..none },
                _ => none,
            },
            _ => continue,
        };
        roots.push((value, class));
    }
    roots
}
