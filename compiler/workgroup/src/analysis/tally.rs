//! Finds the buffers that a kernel only tallies into: histograms, counters, running maxima.
//!
//! If nothing looks at the old values and all updates commute, each thread can keep a tally of its own with plain
//! arithmetic, and add it to the buffer when it has run its tasks.

use cranecl_ir::{Atomic, Function, Op, Statement, Type, Value};
use cranecl_opt::root_of;
use cranelift_entity::EntitySet;

use super::{Objects, pointer_of};
use crate::survey::Role;
use crate::{Request, block};

#[derive(Clone, Copy)]
pub(crate) struct Tally {
    pub parameter: Value,
    /// How a thread's tally is merged into the buffer.
    pub update: Atomic,
    pub ty: Type,
    pub entries: u64,
}

/// A larger tally would push the kernel's data out of the cache.
const MAX_BYTES: u64 = block::ANY_LARGER_SIZE - 1;
/// Each entry is cleared and merged several times by every thread.
const MIN_ITEMS_FOR_ENTRY: u64 = 32;

pub(crate) fn find(request: &Request, function: &Function, objects: &Objects, used: &EntitySet<Value>) -> Vec<Tally> {
    let mut accesses = Vec::new();
    // With any other kind of synchronisation, someone may count on seeing an update early.
    let mut may_wait = true;
    Statement::walk(&function.body, &mut |statement| match *statement {
        Statement::Instruction(value) => {
            let op = function.op(value);
            accesses.extend(pointer_of(op).map(|pointer| (value, pointer)));
            may_wait &= match op {
                _ if pointer_of(op).is_some_and(|pointer| objects.is_in_scratch(pointer)) => true,
                Op::Load { access, .. } | Op::Store { access, .. } => !access.volatile,
                Op::Atomic { .. } => !used.contains(value),
                _ => !matches!(op, Op::CompareExchange { .. } | Op::Fence),
            };
        }
        Statement::Call(_) => may_wait = false,
        Statement::If(_) | Statement::Loop(_) => {}
    });
    let items = block::range_items(request.sample);
    let tally = |(&parameter, role): (&Value, &Role)| {
        let Role::Buffer { size_word: Some(word), bit } = *role else { return None };
        let bytes =
            request.word(word).filter(|&bytes| bytes <= MAX_BYTES && request.sample[block::OVERLAPPING] & bit == 0)?;
        let mut kinds = accesses.iter().filter(|it| objects.may_meet(it.1, parameter)).map(|&(access, pointer)| {
            let Op::Atomic { update, .. } = function.op(access) else { return None };
            let update = if update == Atomic::Sub { Atomic::Add } else { update };
            (update != Atomic::Exchange && root_of(function, pointer) == parameter)
                .then_some((update, function.ty(access)))
        });
        let (update, ty) = kinds.next()??;
        let entries = bytes / u64::from(ty.bytes());
        let pays = entries > 0 && entries * MIN_ITEMS_FOR_ENTRY * request.threads <= items;
        (pays && kinds.all(|kind| kind == Some((update, ty)))).then_some(Tally { parameter, update, ty, entries })
    };
    function.parameters.iter().zip(&request.survey.roles).filter(|_| may_wait).filter_map(tally).collect()
}
