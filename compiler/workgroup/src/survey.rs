//! What holds for a kernel at every launch: its inlined code, what it asks of a work-group, and which of a launch's
//! words its code could gain from.

use cranecl_ir::{
    Binary, Definition, Function, Kernel, Op, ParameterKind, Query, Resolver, Space, Statement, Target, Value,
};
use cranecl_opt::{Environment, promote, rewrite, root_of};
use cranelift_entity::EntitySet;

use crate::analysis::{Sources, may_spin};
use crate::block;

pub struct Survey {
    pub function: Function,
    /// For each parameter of the function.
    pub(crate) roles: Vec<Role>,
    /// For each word of the block.
    pub dependence: Vec<Dependence>,
    /// The [bits](block::pointer_bit) of the buffers whose sizes the block has.
    pub sized: u64,
    pub(crate) uses_sub_groups: bool,
    pub(crate) has_barrier: bool,
    /// Whether a work-item may wait for another outside a barrier, which lanes in lockstep would never get past.
    pub(crate) may_spin: bool,
    /// Whether work-items of a group share anything.
    pub cooperates: bool,
    /// Whether a work-item can tell which group it is in.
    pub knows_groups: bool,
    pub local_bytes: u64,
    pub private_bytes: u64,
    pub sub_group_size: u32,
    pub instructions: usize,
}

/// What a variant does with a word of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// It reads it when it runs, if at all.
    None,
    /// It is faster if it may rely on it.
    Helpful,
    /// It can't be made without it.
    Required,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Number,
    Aggregate,
    /// It has a word for its size if it may be a tally.
    Buffer {
        bit: u64,
        size_word: Option<usize>,
    },
    Local,
    Image {
        format_word: usize,
    },
    Sampler,
}

struct Inlining<'a>(&'a dyn Resolver, Target);

impl Environment for Inlining<'_> {
    fn names(&self) -> &dyn Resolver {
        self.0
    }

    fn target(&self) -> Target {
        self.1
    }
}

impl Survey {
    /// The same at every instruction-set level, so that results are too.
    const SUB_GROUP_SIZE: u32 = 16;

    /// The error is a line for the build log.
    pub fn new(kernel: &Kernel, names: &dyn Resolver, target: Target) -> Result<Survey, String> {
        let Some(Definition::Function(source)) = names.resolve(&kernel.name) else {
            return Err(format!("error: kernel `{}` has no code\n", kernel.name));
        };
        let mut function = rewrite(source, &Inlining(names, target))?.0;
        while promote(&mut function) {
            function = rewrite(&function, &Inlining(names, target))?.0;
        }
        crate::marks::repeat_marks(&mut function);
        let (roles, words) = roles(kernel, &function);
        let sized =
            roles.iter().map(|role| if let Role::Buffer { bit, size_word: Some(_) } = role { *bit } else { 0 }).sum();
        let mut survey = Survey {
            dependence: vec![Dependence::None; words],
            sized,
            uses_sub_groups: false,
            has_barrier: false,
            may_spin: may_spin(&function),
            cooperates: roles.contains(&Role::Local),
            knows_groups: false,
            local_bytes: 0,
            private_bytes: 0,
            sub_group_size: kernel.required_sub_group_size.unwrap_or(Survey::SUB_GROUP_SIZE),
            instructions: 0,
            function: Function::new(function.name.clone(), function.linkage),
            roles,
        };
        survey.note_uses(&function, names);
        survey.note_dependence(&function);
        Ok(Survey { function, ..survey })
    }

    /// Whether a launch may run as one great group. Where the kernel can tell, that pays only for groups so small
    /// that they would leave lanes empty.
    #[inline]
    pub fn merges_groups(&self, global: [u64; 3], local: [u32; 3]) -> bool {
        let is_uniform = || (0..3).all(|axis| global[axis].is_multiple_of(local[axis].into()));
        !self.cooperates && (!self.knows_groups || local.iter().product::<u32>() < 8 && is_uniform())
    }

    fn note_uses(&mut self, function: &Function, names: &dyn Resolver) {
        let mut seen = EntitySet::new();
        Statement::walk(&function.body, &mut |statement| {
            self.instructions += 1;
            let mut note = |op| match op {
                Op::Barrier => self.has_barrier = true,
                Op::Ballot(_) | Op::Exchange(..) | Op::SubGroupBarrier => self.uses_sub_groups = true,
                Op::Query(Query::LocalId(_) | Query::GroupId(_) | Query::GroupCount(_)) => self.knows_groups = true,
                Op::Query(Query::LocalSize(_) | Query::EnqueuedLocalSize(_)) => self.knows_groups = true,
                Op::Slot(slot) => self.private_bytes = self.private_bytes.saturating_add(function.slots[slot].size),
                Op::Address(symbol) => {
                    if let Some(Definition::Local { size, .. }) = names.resolve(&function.symbols[symbol]) {
                        (self.local_bytes, self.cooperates) = (self.local_bytes.saturating_add(size), true);
                    }
                }
                _ => {}
            };
            if let Statement::Instruction(value) = statement {
                note(function.op(*value));
            }
            statement.visit_uses(function, |value| {
                if function.op(value).is_floating() && seen.insert(value) {
                    note(function.op(value));
                }
            });
        });
        self.cooperates |= self.has_barrier || self.uses_sub_groups;
    }

    fn note_dependence(&mut self, function: &Function) {
        use Dependence::*;
        let words = &mut self.dependence;
        words[block::DIMENSIONS..block::ENQUEUED_LOCAL_SIZE].fill(Helpful);
        if self.cooperates || self.knows_groups {
            words[block::ENQUEUED_LOCAL_SIZE..block::FIRST_GROUP].fill(Required);
            words[block::FIRST_GROUP..block::HAS_SMALL_IDS].fill(Helpful);
        }
        words[block::HAS_SMALL_IDS..block::LOCAL_ARGUMENT_BYTES].fill(Required);
        let steering = steering_values(function);
        for (index, (role, &parameter)) in self.roles.iter().zip(&function.parameters).enumerate() {
            match *role {
                Role::Number if !steering.contains(parameter) => {}
                Role::Number | Role::Local => words[block::PARAMETERS + index] = Helpful,
                Role::Sampler | Role::Aggregate => words[block::PARAMETERS + index] = Required,
                Role::Image { format_word } => words[format_word] = Required,
                Role::Buffer { size_word, .. } => size_word.into_iter().for_each(|word| words[word] = Helpful),
            }
        }
    }
}

/// Also gives the number of words in the block.
fn roles(kernel: &Kernel, function: &Function) -> (Vec<Role>, usize) {
    let (mut roles, mut buffers, mut extras) = (Vec::new(), 0.., block::PARAMETERS + function.parameters.len()..);
    let mut updated = Vec::new();
    Statement::walk(&function.body, &mut |statement| {
        if let Statement::Instruction(value) = statement
            && let Op::Atomic { address, .. } = function.op(*value)
        {
            updated.push(root_of(function, address));
        }
    });
    for parameter in &kernel.parameters {
        match parameter.kind {
            ParameterKind::Scalars { count, .. } => roles.extend((0..count).map(|_| Role::Number)),
            ParameterKind::Aggregate { .. } => roles.push(Role::Aggregate),
            ParameterKind::Pointer(Space::Local) => roles.push(Role::Local),
            ParameterKind::Image(..) => roles.extend(extras.next().map(|format_word| Role::Image { format_word })),
            ParameterKind::Sampler => roles.push(Role::Sampler),
            ParameterKind::Queue => roles.push(Role::Number),
            ParameterKind::Pointer(_) | ParameterKind::Pipe { .. } => {
                let ordinal = buffers.next().unwrap_or_default();
                let is_updated = ordinal < 63 && updated.contains(&function.parameters[roles.len()]);
                roles.push(Role::Buffer {
                    bit: block::pointer_bit(ordinal),
                    size_word: is_updated.then(|| extras.next()).flatten(),
                });
            }
        }
    }
    (roles, extras.start)
}

/// The integers that addresses, branches and divisors are computed from.
fn steering_values(function: &Function) -> EntitySet<Value> {
    let mut pending = Vec::new();
    Statement::walk(&function.body, &mut |statement| match statement {
        Statement::If(branch) => pending.push(branch.condition),
        Statement::Loop(cycle) => pending.push(cycle.repeat),
        Statement::Instruction(value) => match function.op(*value) {
            Op::PtrAdd(_, it) | Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem, _, it) => {
                pending.push(it);
            }
            _ => {}
        },
        Statement::Call(_) => {}
    });
    let (sources, mut steering) = (Sources::new(function), EntitySet::new());
    while let Some(value) = pending.pop() {
        let ty = function.ty(value);
        if (ty.is_int() || ty.is_bool()) && steering.insert(value) {
            pending.extend(sources.of(function, value));
        }
    }
    steering
}
