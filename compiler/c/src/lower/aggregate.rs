//! Arrays, structs and unions: copying and initialising them.
//!
//! A small one is handled scalar by scalar, each with its own type, so that the optimiser can turn it into values. A
//! large one is handled by a loop.

use cranecl_ir::{self as ir, Binary, Compare, Space, Value};

use super::place::Memory;
use super::{Lowering, Values, representation};
use crate::tree::{Form, Operand, Part};
use crate::types::Type;

const MOST_LEAVES: usize = 256;

/// Offsets and types.
type Leaves = Vec<(u64, ir::Type)>;

impl<'a> Lowering<'a, '_, '_> {
    /// Evaluates an aggregate that designates no object.
    pub(super) fn aggregate_value(&mut self, value: Operand<'a>) -> Memory {
        match value.kind {
            Form::Assign(target, source) => {
                let (source, target) = (self.memory(source), self.memory(target));
                self.copy(target, source, value.ty);
                target
            }
            Form::Comma(first, second) => {
                self.discard(first);
                self.memory(second)
            }
            Form::Statements(statements, Some(last)) => {
                self.statements(statements);
                self.detached(last)
            }
            Form::Conditional(condition, then, otherwise) => {
                let (condition, result) = (self.scalar(condition), self.temporary(value.ty));
                self.either(condition, |this, holds| {
                    let side = this.memory(if holds { then } else { otherwise });
                    this.copy(result, side, value.ty);
                    Values::new()
                });
                result
            }
            Form::Call(call) => {
                let result = self.temporary(value.ty);
                self.call(call, value.ty, Some(result.base));
                result
            }
            _ => unreachable!("no other expression is an aggregate"),
        }
    }

    /// The value, in private memory that nothing changes while a callee reads it.
    pub(super) fn detached(&mut self, value: Operand<'a>) -> Memory {
        let memory = self.memory(value);
        let is_unshared =
            matches!(value.kind, Form::Call(_)) || value.root().is_some_and(|variable| !variable.is_addressed.get());
        if is_unshared && memory.access.space == Space::Private {
            return memory;
        }
        let copy = self.temporary(value.ty);
        self.copy(copy, memory, value.ty);
        copy
    }

    fn temporary(&mut self, ty: Type<'a>) -> Memory {
        self.slot(ty.size(), ty.align())
    }

    pub(super) fn copy(&mut self, target: Memory, source: Memory, ty: Type<'a>) {
        match leaves(ty) {
            Ok(leaves) => self.copy_leaves(target, source, &leaves),
            Err(word) => {
                let count = self.long((ty.size() / u64::from(word.bytes())) as i64);
                self.repeat(count, |this, index| this.copy_word(target, source, index, word));
            }
        }
    }

    /// All loads come first, so that the two may overlap.
    fn copy_leaves(&mut self, target: Memory, source: Memory, leaves: &[(u64, ir::Type)]) {
        let values: Vec<Value> =
            leaves.iter().map(|&(offset, ty)| self.load(source.copied().plus(offset), ty)).collect();
        leaves.iter().zip(values).for_each(|(&(offset, _), value)| self.store(target.plus(offset), value));
    }

    fn copy_word(&mut self, target: Memory, source: Memory, index: Value, word: ir::Type) {
        let [source, target] = [source, target].map(|memory| self.indexed(memory, index, word.bytes().into()));
        let value = self.load(source.copied(), word);
        self.store(target, value);
    }

    pub(super) fn initialise(&mut self, memory: Memory, ty: Type<'a>, parts: &[Part<'a>]) {
        let mut covered: Vec<_> = parts.iter().map(|part| part.offset..part.offset + part.value.ty.size()).collect();
        covered.sort_by_key(|range| range.start);
        let is_covered = |start: u64, end: u64| {
            covered[..covered.partition_point(|range| range.start <= start)]
                .last()
                .is_some_and(|range| range.end >= end)
        };
        match leaves(ty) {
            Ok(leaves) => {
                for (offset, leaf) in
                    leaves.into_iter().filter(|&(offset, leaf)| !is_covered(offset, offset + u64::from(leaf.bytes())))
                {
                    let zero = self.builder.constant(leaf, 0);
                    self.store(memory.plus(offset), zero);
                }
            }
            Err(word) => {
                let prefix =
                    covered.iter().fold(0, |end, range| if range.start <= end { end.max(range.end) } else { end });
                let bytes = u64::from(word.bytes());
                if prefix < ty.size() {
                    let zero = self.builder.constant(word, 0);
                    let count = self.long((ty.size() / bytes - prefix / bytes) as i64);
                    self.fill(memory.plus(prefix / bytes * bytes), zero, count);
                }
            }
        }
        for &Part { offset, value } in parts {
            if value.ty.is_aggregate() {
                let source = self.memory(value);
                self.copy(memory.plus(offset), source, value.ty);
            } else {
                let values = self.values(value);
                self.write(&memory.plus(offset).place(value.ty), &values);
            }
        }
    }

    fn fill(&mut self, memory: Memory, word: Value, count: Value) {
        self.repeat(count, |this, index| {
            let target = this.indexed(memory, index, this.builder.ty(word).bytes().into());
            this.store(target, word);
        });
    }

    /// `memcpy` and `memmove`. `ty` is what the target points to, which is the best guess at the words to use.
    pub(super) fn copy_bytes(&mut self, [target, source]: [Memory; 2], ty: Type<'a>, count: Value, may_overlap: bool) {
        if let Some(words) = self.builder.function().as_constant(count).and_then(|count| words(count, ty.align())) {
            return self.copy_leaves(target, source, &words);
        }
        let [to, from] = [target, source].map(|memory| self.address(memory));
        self.unless_zero(count, |this| {
            this.repeat(count, |this, mut index| {
                if may_overlap {
                    let goes_up = this.test(Compare::ULe, to, from);
                    let last = this.with_constant(Binary::Sub, count, 1);
                    let mirrored = this.binary(Binary::Sub, last, index);
                    index = this.select(goes_up, index, mirrored);
                }
                this.copy_word(target, source, index, ir::Type::I8);
            });
        });
    }

    /// `memset`.
    pub(super) fn set_bytes(&mut self, target: Memory, ty: Type<'a>, byte: Value, count: Value) {
        let function = self.builder.function();
        match (function.as_constant(byte), function.as_constant(count).and_then(|count| words(count, ty.align()))) {
            (Some(byte), Some(words)) => {
                for (offset, word) in words {
                    let value = self.builder.constant(word, byte * 0x0101_0101_0101_0101);
                    self.store(target.plus(offset), value);
                }
            }
            _ => self.unless_zero(count, |this| this.fill(target, byte, count)),
        }
    }

    fn unless_zero(&mut self, count: Value, mut body: impl FnMut(&mut Self)) {
        let has_any = self.test_constant(Compare::Ne, count, 0);
        self.either(has_any, |this, holds| {
            holds.then(|| body(this));
            Values::new()
        });
    }
}

/// If there are too many, the error is the type of word that a loop should use.
fn leaves(ty: Type<'_>) -> Result<Leaves, ir::Type> {
    let mut leaves = Leaves::new();
    add_leaves(ty, 0, &mut leaves).ok_or_else(|| {
        let first = leaves.first().map(|first| first.1).filter(|first| ty.size().is_multiple_of(first.bytes().into()));
        first.filter(|&first| leaves.iter().all(|leaf| leaf.1 == first)).unwrap_or(word(ty.size(), ty.align()))
    })?;
    Ok(leaves)
}

fn add_leaves(ty: Type<'_>, offset: u64, leaves: &mut Leaves) -> Option<()> {
    match ty {
        _ if ty.size() == 0 => {}
        Type::Array(array) => {
            (0..array.length?)
                .try_for_each(|index| add_leaves(array.element, offset + index * array.element.size(), leaves))?;
        }
        Type::Record(record) if record.is_union => {
            leaves.extend(words(ty.size(), ty.align())?.into_iter().map(|(at, word)| (offset + at, word)));
        }
        Type::Record(record) => {
            record
                .fields()
                .iter()
                .try_for_each(|field| add_leaves(field.declared.ty, offset + field.offset, leaves))?;
        }
        _ => {
            let (register, count) = representation(ty);
            let leaf = if register.is_bool() { ir::Type::I8 } else { register };
            leaves.extend((0..count as u64).map(|lane| (offset + lane * u64::from(leaf.bytes()), leaf)));
        }
    }
    (leaves.len() <= MOST_LEAVES).then_some(())
}

/// The widest integer that divides both numbers.
fn word(size: u64, align: u32) -> ir::Type {
    ir::Type::int_of_bytes(1 << (size | u64::from(align) | 8).trailing_zeros()).unwrap_or(ir::Type::I8)
}

fn words(size: u64, align: u32) -> Option<Leaves> {
    let word = word(size, align);
    let bytes = u64::from(word.bytes());
    (size / bytes <= MOST_LEAVES as u64).then(|| (0..size / bytes).map(|index| (index * bytes, word)).collect())
}
