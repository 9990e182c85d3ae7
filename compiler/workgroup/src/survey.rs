//! What holds for a kernel at every launch: its inlined code, and what it asks of a work-group.

use cranecl_builtins::ImageDescriptor;
use cranecl_ir::{
    Definition, Function, ImageAccess, Kernel, Op, ParameterKind, Query, Resolver, Space, Statement, Target,
};
use cranecl_opt::{Environment, promote, rewrite};
use cranelift_entity::EntitySet;

use crate::analysis::may_spin;
use crate::block;
use crate::dependence::{Dependence, Excerpt, add_size_words};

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
