//! Keeps what each of the source's values has become, in each part of the tile.

use super::Emitter;
use super::shape::Shape;
use crate::block;
use crate::plan::MAX_PARTS;
use crate::specialise::word_of;
use cranecl_ir::{Cast, Definition, Op, Query, Space, Type, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// A run of shapes: one for all parts, or one for each.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    start: u32,
    pub is_common: bool,
}

impl Emitter<'_> {
    /// What a value is in one part. A pure value from another segment is computed again, and any other is loaded.
    pub(super) fn shape(&mut self, value: Value, part: usize) -> Shape {
        let entry = self.entry(value);
        self.shapes[entry.start as usize + if entry.is_common { 0 } else { part }]
    }

    /// What a value is in the first active part, if it has been emitted.
    pub(super) fn known_shape(&self, value: Value) -> Option<Shape> {
        let entry = self.entries[value]?;
        Some(self.shapes[entry.start as usize + if entry.is_common { 0 } else { self.active.parts[0] }])
    }

    #[inline]
    pub(super) fn entry(&mut self, value: Value) -> Entry {
        self.entries[value].unwrap_or_else(|| {
            self.supply(value);
            self.entries[value].expect("it has just been defined")
        })
    }

    fn supply(&mut self, value: Value) {
        let ty = self.source.ty(value);
        let scalar = match self.source.op(value) {
            Op::Query(Query::LocalId(axis)) => {
                return self.define_each(value, |this, part| this.local_id(axis.into(), part));
            }
            Op::Slot(slot) => return self.define_each(value, |this, part| this.slot(slot, part)),
            Op::Query(query) => self.query(query, ty),
            Op::Address(symbol) => match self.kernel.request.names.resolve(&self.source.symbols[symbol]) {
                Some(Definition::Local { .. }) => self.out.offset(self.scratch, self.layout.locals[symbol] as i64),
                Some(Definition::Variable { address, .. } | Definition::Native(address)) => {
                    self.out.constant(ty, address)
                }
                Some(Definition::Constant(bytes)) => self.out.constant(ty, bytes.as_ptr().expose_provenance() as u64),
                Some(Definition::Function(_)) | None => self.out.constant(ty, 0),
            },
            op if op.is_floating() => self.out.emit(op, ty),
            _ if self.layout.saved.contains_key(&value) => return self.restore(value),
            Op::Bound if self.advances.contains_key(&value) => {
                let (initial, advance) = (self.stages.advancing[&value].0, self.advances[&value]);
                return self.define_each(value, |this, part| {
                    let initial = this.shape(initial, part);
                    this.advanced(initial, advance)
                });
            }
            op => {
                assert!(op.is_pure(), "v{} is not available", value.index());
                return self.pure(value);
            }
        };
        self.define_common(value, self.lift(scalar));
    }

    fn query(&mut self, query: Query, ty: Type) -> Value {
        let offset = match query {
            Query::GroupId(axis) => return self.group[usize::from(axis)],
            Query::SpaceStart(Space::Local) => {
                let bytes = self.word(block::LOCAL_ARGUMENT_BYTES, Type::I64);
                self.out.unary(cranecl_ir::Unary::Neg, bytes)
            }
            Query::SpaceStart(_) | Query::SpaceEnd(Space::Local) => {
                self.out.int(Type::I64, self.layout.private_start as i64)
            }
            Query::SpaceEnd(_) => self.out.int(Type::I64, self.layout.private_end as i64),
            _ => {
                let word = self.word(word_of(query).expect("specialising leaves no other query"), Type::I64);
                return self.out.resize(Cast::ZeroExtend, word, ty.scalar);
            }
        };
        self.out.ptr_add(self.scratch, offset)
    }

    pub(super) fn define_common(&mut self, value: Value, shape: Shape) {
        let entry = Entry { start: self.shapes.len() as u32, is_common: true };
        self.shapes.push(shape);
        self.undo.push((value, self.entries[value].replace(entry)));
    }

    /// There is a shape for each active part.
    pub(super) fn define(&mut self, value: Value, shapes: &[Shape]) {
        if shapes.iter().all(|&shape| shape == shapes[0]) {
            return self.define_common(value, shapes[0]);
        }
        let start = self.shapes.len();
        self.shapes.resize(start + self.active.parts[shapes.len() - 1] + 1, shapes[0]);
        self.active.parts.iter().zip(shapes).for_each(|(&part, &shape)| self.shapes[start + part] = shape);
        self.undo.push((value, self.entries[value].replace(Entry { start: start as u32, is_common: false })));
    }

    pub(super) fn define_each(&mut self, value: Value, mut shape: impl FnMut(&mut Self, usize) -> Shape) {
        let shapes: SmallVec<[Shape; MAX_PARTS]> =
            self.active.parts.clone().into_iter().map(|it| shape(self, it)).collect();
        self.define(value, &shapes);
    }

    /// The shapes of the live ones among `bound`, taken from `sources`: all parts of the first, then of the next.
    pub(super) fn table(&mut self, bound: &[Value], sources: &[Value]) -> Vec<Shape> {
        let mut table = Vec::new();
        for (_, &source) in bound.iter().zip(sources).filter(|it| self.kernel.is_live(*it.0)) {
            table.extend(self.active.parts.clone().into_iter().map(|part| self.shape(source, part)));
        }
        table
    }

    pub(super) fn define_table(&mut self, bound: &[Value], table: &[Shape]) {
        let live = bound.iter().filter(|&&value| self.kernel.is_live(value));
        live.zip(table.chunks(self.active.parts.len())).for_each(|(&value, shapes)| self.define(value, shapes));
    }

    /// A table in which nothing is defined.
    pub(super) fn blank_table(&mut self, bound: &[Value]) -> Vec<Shape> {
        let mut table = Vec::new();
        for &value in bound.iter().filter(|&&value| self.kernel.is_live(value)) {
            let undefined = self.out.undef(self.source.ty(value));
            table.extend(std::iter::repeat_n(self.lift(undefined), self.active.parts.len()));
        }
        table
    }

    /// What `emit` defines, and which work-items it leaves active, is forgotten afterwards.
    pub(super) fn scoped<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (undo, shapes, active, tile) = (self.undo.len(), self.shapes.len(), self.active.clone(), self.tile);
        let result = emit(self);
        self.undo.drain(undo..).rev().for_each(|(value, entry)| self.entries[value] = entry);
        self.shapes.truncate(shapes);
        (self.active, self.tile) = (active, tile);
        result
    }

    pub(super) fn scalar_of(&mut self, value: Value, part: usize) -> Value {
        let shape = self.shape(value, part);
        self.scalar(shape)
    }

    pub(super) fn vector_of(&mut self, value: Value, part: usize) -> Value {
        let shape = self.shape(value, part);
        self.vector(shape)
    }
}
