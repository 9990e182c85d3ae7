//! What holds for a kernel at every launch: its inlined code, what it asks of a work-group, and which of a launch's
//! words its code could gain from.

use cranecl_builtins::ImageDescriptor;
use cranecl_ir::{
    Binary, Definition, Function, ImageAccess, Kernel, Op, ParameterKind, Query, Resolver, Space, Statement, Target,
    Value,
};
use cranecl_opt::{Environment, FactsTable, Linear, promote, rewrite, root_of};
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
    pub excerpts: Vec<Excerpt>,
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
    /// A low guess at how many of them a work-item runs.
    pub likely_steps: f32,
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
    Aggregate {
        size: u32,
    },
    /// It has a word for its size if it may be a tally or a table.
    Buffer {
        bit: u64,
        size_word: Option<usize>,
    },
    Local,
    Image {
        is_read_only: bool,
    },
    Sampler,
}

/// A steering integer in a struct argument or an image's descriptor. The block has a copy in a word of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Among the function's parameters.
    pub parameter: usize,
    pub offset: usize,
    pub bytes: usize,
    pub word: usize,
}

struct Inlining<'a>(&'a dyn Resolver, Target, &'a [Role]);

impl Environment for Inlining<'_> {
    fn names(&self) -> &dyn Resolver {
        self.0
    }

    fn target(&self) -> Target {
        self.1
    }

    fn fixed_bytes(&self, index: usize) -> i64 {
        match self.2[index] {
            Role::Aggregate { size } => size.into(),
            Role::Image { .. } => size_of::<ImageDescriptor>() as i64,
            _ => 0,
        }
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
        let mut roles = roles(kernel);
        let inlining = Inlining(names, target, &roles);
        let mut function = rewrite(source, &inlining)?.0;
        while promote(&mut function) {
            function = rewrite(&function, &inlining)?.0;
        }
        crate::marks::repeat_marks(&mut function);
        let words = add_size_words(&mut roles, &function);
        let sized =
            roles.iter().map(|role| if let Role::Buffer { bit, size_word: Some(_) } = role { *bit } else { 0 }).sum();
        let mut survey = Survey {
            dependence: vec![Dependence::None; words],
            sized,
            excerpts: Vec::new(),
            uses_sub_groups: false,
            has_barrier: false,
            may_spin: may_spin(&function),
            cooperates: roles.contains(&Role::Local),
            knows_groups: false,
            local_bytes: 0,
            private_bytes: 0,
            sub_group_size: kernel.required_sub_group_size.unwrap_or(Survey::SUB_GROUP_SIZE),
            instructions: 0,
            likely_steps: likely_steps(&function.body),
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
                Role::Sampler | Role::Aggregate { .. } => words[block::PARAMETERS + index] = Required,
                Role::Image { .. } => {}
                Role::Buffer { size_word, .. } => size_word.into_iter().for_each(|word| words[word] = Helpful),
            }
        }
        // Inlining has moved these loads to the top level.
        for &value in function.body.iter().flat_map(Statement::results).filter(|&&it| function.ty(it).is_int()) {
            let Op::Load { address, .. } = function.op(value) else { continue };
            let (base, offset) = match function.op(address) {
                Op::PtrAdd(base, offset) => (base, function.as_constant(offset)),
                _ => (address, Some(0)),
            };
            let (Some(parameter), Some(offset)) = (function.parameters.iter().position(|&it| it == base), offset)
            else {
                continue;
            };
            words.push(match self.roles[parameter] {
                Role::Image { .. } if offset < ImageDescriptor::FORMAT_BYTES => Required,
                Role::Image { .. } | Role::Aggregate { .. } if steering.contains(value) && self.excerpts.len() < 32 => {
                    Helpful
                }
                _ => continue,
            });
            let (offset, bytes) = (offset as usize, function.ty(value).bytes() as usize);
            self.excerpts.push(Excerpt { parameter, offset, bytes, word: words.len() - 1 });
        }
    }
}

fn likely_steps(statements: &[Statement]) -> f32 {
    const FEW_TRIPS: f32 = 8.0;
    let steps = |statement: &Statement| match statement {
        Statement::If(branch) => {
            let arms = [(&branch.then, true), (&branch.otherwise, false)];
            arms.into_iter().filter(|arm| branch.rare != Some(arm.1)).map(|arm| likely_steps(&arm.0.body)).sum()
        }
        Statement::Loop(cycle) => FEW_TRIPS * likely_steps(&cycle.body),
        Statement::Instruction(_) | Statement::Call(_) => 1.0,
    };
    statements.iter().map(steps).sum()
}

fn roles(kernel: &Kernel) -> Vec<Role> {
    let (mut roles, mut bits) = (Vec::new(), (0..).map(block::pointer_bit));
    for parameter in &kernel.parameters {
        match parameter.kind {
            ParameterKind::Scalars { count, .. } => roles.extend((0..count).map(|_| Role::Number)),
            ParameterKind::Aggregate { size, .. } => roles.push(Role::Aggregate { size }),
            ParameterKind::Pointer(Space::Local) => roles.push(Role::Local),
            ParameterKind::Image(_, access) => {
                roles.push(Role::Image { is_read_only: access == ImageAccess::ReadOnly })
            }
            ParameterKind::Sampler => roles.push(Role::Sampler),
            ParameterKind::Queue => roles.push(Role::Number),
            ParameterKind::Pointer(_) | ParameterKind::Pipe { .. } => {
                roles.extend(bits.next().map(|bit| Role::Buffer { bit, size_word: None }));
            }
        }
    }
    roles
}

/// Gives a word for its size to each buffer that atomics update or that is read at irregular places. Then gives the number of words so far.
fn add_size_words(roles: &mut [Role], function: &Function) -> usize {
    let (mut words, mut sized) = (block::PARAMETERS + roles.len().., EntitySet::new());
    Statement::walk(&function.body, &mut |statement| {
        let &Statement::Instruction(value) = statement else { return };
        match function.op(value) {
            Op::Atomic { address, .. } => _ = sized.insert(root_of(function, address)),
            Op::Load { address, .. } => {
                let (sum, root) = Linear::of(function, &FactsTable::default(), address, 32, &|_| true);
                let is_regular =
                    |term| matches!(function.op(term), Op::Query(_) | Op::Bound | Op::Binary(Binary::Mul, ..));
                sized.extend((!sum.terms.iter().all(|term| is_regular(term.0))).then_some(root));
            }
            _ => {}
        }
    });
    for (role, &parameter) in roles.iter_mut().zip(&function.parameters) {
        if let Role::Buffer { bit, size_word } = role
            && sized.contains(parameter)
            && *bit != block::pointer_bit(usize::MAX)
        {
            *size_word = words.next();
        }
    }
    words.start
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
