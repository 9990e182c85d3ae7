//! Finds the words of a launch that a kernel's code could gain from relying on.

use crate::analysis::Sources;
use crate::block;
use crate::survey::{Role, Survey};
use cranecl_builtins::ImageDescriptor;
use cranecl_ir::{Binary, Function, Op, Statement, Value};
use cranecl_opt::{FactsTable, Linear, root_of};
use cranelift_entity::EntitySet;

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

/// A steering integer in a struct argument or an image's descriptor. The block has a copy in a word of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Among the function's parameters.
    pub parameter: usize,
    pub offset: usize,
    pub bytes: usize,
    pub word: usize,
}

impl Survey {
    pub(crate) fn note_dependence(&mut self, function: &Function) {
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

/// Gives a word for its size to each buffer that atomics update or that is read at irregular places. Then gives the number of words so far.
pub(crate) fn add_size_words(roles: &mut [Role], function: &Function) -> usize {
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
