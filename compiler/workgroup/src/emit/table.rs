//! Reads a table of a few vectors by permuting them, where its elements would otherwise be gathered.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Type, Value};

use super::Emitter;
use super::fields::Field;
use super::place::Spread;
use super::shape::Shape;
use crate::analysis::Table;

impl Emitter<'_> {
    /// `root` is the source's pointer to the field's object.
    pub(super) fn look_up(&mut self, field: Field, access: Access, root: Value) -> Option<Value> {
        let (table, lanes) = (self.kernel.table(root, field.ty, self.tile.lanes)?, self.tile.lanes);
        let (Spread::Indexed { index, scale }, Shape::Affine(start)) = (field.place.spread, self.known_shape(root)?)
        else {
            return None;
        };
        let start = self.first(start);
        let (base, offset) = self.out.function.split_offset(start);
        let apart = match (self.out.as_int(field.place.base), self.out.as_int(base)) {
            (Some(own), Some(table)) => own.wrapping_sub(table),
            _ => (field.place.base == base).then_some(0)?,
        };
        let (skipped, bytes) =
            (apart.wrapping_add(field.place.displacement).wrapping_sub(offset), i64::from(field.ty.bytes()));
        if access.volatile || i64::from(scale) % bytes != 0 || skipped % bytes != 0 {
            return None;
        }
        // Narrow elements are cut out of the words that hold them.
        let word = if bytes < 4 { Type::I32 } else { field.ty }.with_lanes(lanes);
        let index = self.out.resize(Cast::SignExtend, index, word.as_int().scalar);
        let index = self.out.binary_with(Binary::Mul, index, i64::from(scale) / bytes);
        let index = self.out.binary_with(Binary::Add, index, skipped / bytes);
        let per_word = i64::from(word.lane_bytes()) / bytes;
        let number = self.out.binary_with(Binary::UShr, index, per_word.ilog2().into());
        let mut found = self.out.undef(word);
        for first in (0..table.bytes.div_ceil(word.lane_bytes())).step_by(lanes.into()) {
            let piece = self.piece(table, start, first, word, access);
            let picked = self.out.emit(Op::Permute(piece, number), word);
            let is_before = self.out.compare_with(Compare::SLt, number, first.into());
            found = self.out.select(is_before, found, picked);
        }
        if per_word == 1 {
            return Some(found);
        }
        let place = self.out.binary_with(Binary::And, index, per_word - 1);
        let bits = self.out.binary_with(Binary::Mul, place, 8 * bytes);
        let shifted = self.out.binary(Binary::UShr, found, bits);
        Some(self.out.resize(Cast::Truncate, shifted, field.ty.scalar))
    }

    /// A vector of the table's words, from the one with this number on.
    fn piece(&mut self, table: Table, start: Value, first: u32, ty: Type, access: Access) -> Value {
        let (offset, lanes) = (first * ty.lane_bytes(), 0..u32::from(ty.lanes));
        if let Some(content) = table.content {
            let words = content[offset as usize..].chunks(ty.lane_bytes() as usize).map(cranecl_ir::little_endian);
            return self.out.lane_constants(ty, words.chain(std::iter::repeat(0)).take(lanes.len()));
        }
        let is_inside = lanes.map(|lane| (offset + lane * ty.lane_bytes() < table.bytes).into());
        let (mask, address) =
            (self.out.lane_constants(ty.with_scalar(Scalar::Bool), is_inside), self.out.offset(start, offset.into()));
        self.out.load(ty, address, Some(mask), access)
    }
}
