//! The kernel's objects, and which of them each pointer may point into.

use cranecl_ir::{
    Cast, Definition, Function, Kernel, Name, Op, ParameterKind, Resolver, Space, Statement, Type, Value,
};
use cranecl_workgroup::Sources;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use smallvec::SmallVec;

pub(crate) struct Objects {
    pub descriptions: Vec<Description>,
    /// The address of each.
    pub bases: Vec<Value>,
    /// For a local object whose every access is seen: the size of the smallest.
    pub granules: Vec<Option<u32>>,
    /// A null pointer has none.
    targets: SecondaryMap<Value, Targets>,
}

/// What a report says of an object.
pub(crate) struct Description {
    pub name: Option<Name>,
    pub space: Space,
    pub size: Size,
}

#[derive(Clone, Copy)]
pub(crate) enum Size {
    Fixed(u64),
    /// That of the kernel's argument with this number.
    Argument(usize),
}

#[derive(Clone, Default, PartialEq)]
struct Targets {
    objects: SmallVec<[u32; 2]>,
    /// Whether the pointer may also come from memory or from an integer.
    is_open: bool,
}

impl Objects {
    /// A pointer that may lead to more objects is not checked.
    const MOST_TARGETS: usize = 8;

    pub fn new(kernel: &Kernel, function: &Function, sources: &Sources, names: &dyn Resolver) -> Objects {
        let (bases, descriptions): (Vec<_>, Vec<_>) = describe(kernel, function, names).into_iter().unzip();
        let mut objects = Objects { granules: Vec::new(), descriptions, bases, targets: SecondaryMap::new() };
        for (number, &base) in objects.bases.iter().enumerate() {
            objects.targets[base].objects.push(number as u32);
        }
        objects.follow_pointers(function, sources);
        objects.find_granules(function);
        objects
    }

    /// None if the pointer may lead anywhere.
    pub fn of(&self, pointer: Value) -> Option<impl Iterator<Item = usize>> {
        let Targets { objects, is_open } = &self.targets[pointer];
        let is_known = !is_open && (1..=Objects::MOST_TARGETS).contains(&objects.len());
        is_known.then(|| objects.iter().map(|&number| number as usize))
    }

    fn follow_pointers(&mut self, function: &Function, sources: &Sources) {
        let pointers: Vec<Value> =
            (0..function.value_count()).map(Value::new).filter(|&it| function.ty(it) == Type::PTR).collect();
        let is_base: Vec<bool> = pointers.iter().map(|&it| !self.targets[it].objects.is_empty()).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (&pointer, _) in pointers.iter().zip(&is_base).filter(|(_, is_base)| !**is_base) {
                let choices = match function.op(pointer) {
                    Op::Undef | Op::Const(0) => continue,
                    Op::PtrAdd(base, _) => Some([base; 2]),
                    Op::Select(_, a, b) => Some([a, b]),
                    _ => sources.choices(pointer),
                };
                let mut joined = Targets { objects: SmallVec::new(), is_open: choices.is_none() };
                for choice in choices.into_iter().flatten() {
                    joined.objects.extend_from_slice(&self.targets[choice].objects);
                    joined.is_open |= self.targets[choice].is_open;
                }
                joined.objects.sort_unstable();
                joined.objects.dedup();
                has_changed |= joined != self.targets[pointer];
                self.targets[pointer] = joined;
            }
        }
    }

    fn find_granules(&mut self, function: &Function) {
        let mut least = vec![u32::MAX; self.bases.len()];
        let mut note = |pointer: Value, bytes: u32| {
            let bytes = if self.of(pointer).is_some() { bytes } else { 0 };
            for &number in &self.targets[pointer].objects {
                least[number as usize] = least[number as usize].min(bytes);
            }
        };
        Statement::walk(&function.body, &mut |statement| match statement {
            Statement::Call(call) => call.arguments.iter().for_each(|&escaped| note(escaped, 0)),
            &Statement::Instruction(value) => {
                let op = function.op(value);
                address_of(op).into_iter().for_each(|address| note(address, accessed_type(function, value).bytes()));
                if let Op::Store { value: escaped, .. } | Op::Cast(Cast::Bits, escaped) | Op::Exchange(escaped, _) = op
                {
                    note(escaped, 0);
                }
            }
            Statement::If(_) | Statement::Loop(_) => {}
        });
        let granule = |(bytes, it): (u32, &Description)| {
            let is_the_librarys = it.name.as_ref().is_some_and(|name| name.starts_with("__work_group"));
            (it.space == Space::Local && !is_the_librarys && (1..u32::MAX).contains(&bytes)).then_some(bytes)
        };
        self.granules = least.into_iter().zip(&self.descriptions).map(granule).collect();
    }
}

fn describe(kernel: &Kernel, function: &Function, names: &dyn Resolver) -> Vec<(Value, Description)> {
    let (mut objects, mut next) = (Vec::new(), 0);
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let (base, name) = (function.parameters[next], Some(Name::from(&*parameter.name)));
        next += if let ParameterKind::Scalars { count, .. } = parameter.kind { count.into() } else { 1 };
        let (space, size) = match parameter.kind {
            ParameterKind::Pointer(space) => (space, Size::Argument(index)),
            ParameterKind::Aggregate { size, .. } => (Space::Private, Size::Fixed(size.into())),
            _ => continue,
        };
        objects.push((base, Description { name, space, size }));
    }
    for base in (0..function.value_count()).map(Value::new) {
        let (name, space, size) = match function.op(base) {
            Op::Slot(slot) => (function.slots[slot].name.clone(), Space::Private, function.slots[slot].size),
            Op::Address(symbol) => {
                // Front ends and the linker make a name unique with a suffix.
                let symbol = &function.symbols[symbol];
                let name = symbol.split(['.', '#']).next().filter(|name| !name.is_empty()).map(Name::from);
                match names.resolve(symbol) {
                    Some(Definition::Local { size, .. }) => (name, Space::Local, size),
                    Some(Definition::Variable { size, .. }) => (name, Space::Global, size),
                    Some(Definition::Constant(bytes)) => (name, Space::Constant, bytes.len() as u64),
                    _ => continue,
                }
            }
            _ => continue,
        };
        objects.push((base, Description { name, space, size: Size::Fixed(size) }));
    }
    objects
}

pub(crate) fn address_of(op: Op) -> Option<Value> {
    match op {
        Op::Load { address, .. } | Op::Store { address, .. } => Some(address),
        Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => Some(address),
        _ => None,
    }
}

pub(crate) fn accessed_type(function: &Function, access: Value) -> Type {
    function.ty(if let Op::Store { value, .. } = function.op(access) { value } else { access })
}

/// However deeply they are nested.
pub(crate) fn instructions(function: &Function, statements: &[Statement]) -> Vec<(Value, Op)> {
    let mut found = Vec::new();
    Statement::walk(statements, &mut |statement| {
        if let Statement::Instruction(value) = *statement {
            found.push((value, function.op(value)));
        }
    });
    found
}

/// These values, and all that they are computed from.
pub(crate) fn ancestors(function: &Function, sources: &Sources, mut pending: Vec<Value>) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(sources.of(function, value));
        }
    }
    found
}
