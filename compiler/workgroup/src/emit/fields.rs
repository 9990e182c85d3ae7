//! Accesses whose lanes are not neighbours. A gather costs some thirty contiguous loads, so it is the last resort:
//!
//! - narrow neighbouring fields become one wider field;
//! - lanes at known distances are covered by whole vectors, the *chunks*, and sorted in registers;
//! - a small [`table`](super::table) is kept in registers;
//! - lanes that each read a row of fields read it with one short vector.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Type, Value};

use super::Emitter;
use super::network::{Pick, concatenate, route, split};
use super::place::{Place, Spread};
use super::shape::Shape;
use crate::report::Finding;

/// One load or store of one part.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub place: Place,
    pub mask: Value,
    /// Of one lane.
    pub ty: Type,
    /// What is stored, or what has been loaded.
    pub value: Option<Value>,
}

impl Field {
    /// Fields with equal keys differ by their displacement alone.
    fn key(&self) -> (Value, Value, Spread) {
        (self.place.base, self.mask, self.place.spread)
    }
}

/// Vectors that hold all the elements that some fields touch.
struct Chunks {
    ty: Type,
    /// Sorted displacements from the fields' base.
    starts: Vec<i64>,
    /// The bytes that may be read, if not all.
    end: Option<i64>,
    /// For each field and lane: the chunk, and the lane in it.
    picks: Vec<Pick>,
}

impl Emitter<'_> {
    /// Gives a value to each field that has none. All have one size. `root` is the source's pointer to their object.
    pub(super) fn load_fields(&mut self, fields: &mut [Field], access: Access, root: Value) {
        while let Some((members, word)) = self.find_word(fields, |field| field.value.is_none()) {
            let mut word = [word];
            self.load_whole_fields(&mut word, access, root);
            let (Some(word), bits) = (word[0].value, i64::from(fields[0].ty.lane_bits())) else { break };
            for (index, position) in members.into_iter().zip(0..) {
                let shifted = self.out.binary_with(Binary::UShr, word, position * bits);
                fields[index].value = Some(self.out.resize(Cast::Truncate, shifted, fields[index].ty.scalar));
            }
        }
        self.load_whole_fields(fields, access, root);
    }

    fn load_whole_fields(&mut self, fields: &mut [Field], access: Access, root: Value) {
        while let Some(first) = fields.iter().find(|field| field.value.is_none()).copied() {
            let is_fixed = |field: &Field| matches!(field.place.spread, Spread::Fixed(_));
            let is_kin = |it: &Field| {
                it.key() == first.key()
                    || is_fixed(it) && is_fixed(&first) && it.key().0 == first.key().0 && it.mask == first.mask
            };
            let members: Vec<usize> =
                (0..fields.len()).filter(|&it| fields[it].value.is_none() && is_kin(&fields[it])).collect();
            let kin: Vec<Field> = members.iter().map(|&index| fields[index]).collect();
            let values = match self.chunks(&kin, access) {
                Some(chunks) => self.load_chunks(&kin, &chunks, access),
                None => self.gather(&kin, access, root),
            };
            for (index, value) in members.into_iter().zip(values) {
                fields[index].value =
                    Some(self.out.cast(Cast::Bits, value, fields[index].ty.with_lanes(self.tile.lanes)));
            }
        }
    }

    /// All have one size. Later ones overwrite earlier ones.
    pub(super) fn store_fields(&mut self, mut fields: Vec<Field>, access: Access) {
        for index in (0..fields.len()).rev() {
            let Field { place, mask, .. } = fields[index];
            if fields[index + 1..].iter().any(|later| (later.place, later.mask) == (place, mask)) {
                fields.remove(index);
            }
        }
        while let Some((members, mut word)) = self.find_word(&fields, |_| true) {
            let mut whole = self.out.int(word.ty.with_lanes(self.tile.lanes), 0);
            for (&index, position) in members.iter().zip(0..) {
                let Some(narrow) = fields[index].value.take() else { continue };
                let wide = self.out.resize(Cast::ZeroExtend, narrow, word.ty.scalar);
                let shifted =
                    self.out.binary_with(Binary::Shl, wide, position * i64::from(fields[index].ty.lane_bits()));
                whole = self.out.binary(Binary::Or, whole, shifted);
            }
            fields.retain(|field| field.value.is_some());
            word.value = Some(whole);
            self.store_whole_fields(vec![word], access);
        }
        self.store_whole_fields(fields, access);
    }

    fn store_whole_fields(&mut self, mut fields: Vec<Field>, access: Access) {
        while let Some(&first) = fields.first() {
            let kin: Vec<Field> =
                fields.extract_if(.., |it| (it.place.base, it.mask) == (first.place.base, first.mask)).collect();
            match self.chunks(&kin, access) {
                Some(chunks) => self.store_chunks(&kin, &chunks, access),
                None => kin.into_iter().for_each(|field| self.scatter(field, Access { streaming: false, ..access })),
            }
        }
    }

    /// Four bytes' worth of narrow fields that follow each other, or two, and the field that they make.
    fn find_word(&self, fields: &[Field], is_open: impl Fn(&Field) -> bool) -> Option<(Vec<usize>, Field)> {
        let bytes = fields.first()?.ty.bytes();
        [Type::I32, Type::I16].into_iter().filter(|word| word.bytes() > bytes).find_map(|ty| {
            let is_whole = |first: &&Field| match first.place.spread {
                Spread::Fixed(pattern) => {
                    self.patterns[pattern].iter().all(|offset| offset % i64::from(ty.bytes()) == 0)
                }
                Spread::Indexed { .. } => true,
            };
            fields.iter().filter(|it| is_open(it)).filter(is_whole).find_map(|first| {
                let member = |offset: u32| {
                    let displacement = first.place.displacement.wrapping_add(offset.into());
                    fields
                        .iter()
                        .position(|it| is_open(it) && it.key() == first.key() && it.place.displacement == displacement)
                };
                let members = (0..ty.bytes()).step_by(bytes as usize).map(member).collect::<Option<_>>()?;
                Some((members, Field { ty, value: None, ..*first }))
            })
        })
    }

    /// `None` where gathering is cheaper, or the only way. The fields have one base and one mask.
    fn chunks(&self, fields: &[Field], access: Access) -> Option<Chunks> {
        let (first, lanes) = (fields[0], usize::from(self.tile.lanes));
        let bytes = i64::from(first.ty.bytes());
        let mut wanted: Vec<Option<i64>> = Vec::new();
        for field in fields {
            let Spread::Fixed(pattern) = field.place.spread else { return None };
            let is_on = |lane: usize| self.out.constant_lane(first.mask, lane) != Some(0);
            let offsets = self.patterns[pattern][..lanes].iter().enumerate();
            wanted.extend(
                offsets.map(|(lane, offset)| is_on(lane).then(|| offset.wrapping_add(field.place.displacement))),
            );
        }
        let mut sorted: Vec<i64> = wanted.iter().flatten().copied().collect();
        sorted.sort_unstable();
        sorted.dedup();
        let (least, greatest) = (*sorted.first()?, *sorted.last()?);
        let is_shared = sorted.len() < wanted.len() && !self.out.is_constant(first.mask);
        let is_wild = least.unsigned_abs().max(greatest.unsigned_abs()) > 1 << 40;
        if is_wild || is_shared || sorted.iter().any(|offset| (offset - least) % bytes != 0) {
            return None;
        }
        let ty = first
            .ty
            .with_lanes(self.tile.lanes.min((self.kernel.request.target.vector_bytes() / first.ty.bytes()) as u8));
        let size = i64::from(ty.bytes());
        let aligned = |offset: i64| offset.div_euclid(size) * size;
        let is_aligned = first.place.base == self.scratch
            && least % bytes == 0
            && self.is_own(aligned(least), ty)
            && self.is_own(aligned(greatest), ty);
        let mut starts: Vec<i64> = Vec::new();
        for &offset in &sorted {
            if starts.last().is_none_or(|start| offset >= start + size) {
                starts.push(if is_aligned { aligned(offset) } else { offset });
            }
        }
        let pick = |offset: &Option<i64>| {
            let chunk = starts.partition_point(|&start| start <= (*offset).unwrap_or(least)) - 1;
            offset.map(|offset| (chunk, ((offset - starts[chunk]) / bytes) as u8))
        };
        let picks = wanted.iter().map(pick).collect();
        let is_cheaper = is_aligned || 3 * starts.len() <= 2 * sorted.len().max(lanes);
        (is_cheaper && !access.volatile || starts.len() == 1).then(|| Chunks {
            ty,
            end: (!is_aligned).then_some(greatest + bytes),
            starts,
            picks,
        })
    }

    /// For each chunk, and each of its lanes: the place in [`Chunks::picks`] that touches it last.
    fn owners(chunks: &Chunks) -> Vec<Vec<Option<usize>>> {
        let mut owners = vec![vec![None; chunks.ty.lanes.into()]; chunks.starts.len()];
        for (index, pick) in chunks.picks.iter().enumerate() {
            if let Some((chunk, lane)) = *pick {
                owners[chunk][usize::from(lane)] = Some(index);
            }
        }
        owners
    }

    /// The lanes of a chunk that active work-items touch.
    fn chunk_mask(&mut self, mask: Value, owners: &[Option<usize>], ty: Type) -> Value {
        let lanes = usize::from(self.tile.lanes);
        if self.out.is_constant(mask) {
            return self.out.lane_constants(ty.with_scalar(Scalar::Bool), owners.iter().map(|it| it.is_some().into()));
        }
        let picks: Vec<u64> = owners.iter().map(|owner| owner.map_or(lanes, |index| index % lanes) as u64).collect();
        if picks.iter().copied().eq(0..lanes as u64) {
            return mask;
        }
        let wide = self.out.resize(Cast::SignExtend, mask, ty.as_int().scalar);
        let none = self.out.int(self.out.ty(wide), 0);
        let moved = self.out.shuffle(wide, none, &picks);
        self.out.compare_with(Compare::SLt, moved, 0)
    }

    fn load_chunks(&mut self, fields: &[Field], chunks: &Chunks, access: Access) -> Vec<Value> {
        let (Field { place, mask, .. }, ty) = (fields[0], chunks.ty);
        let mut sources = Vec::new();
        for (&start, owners) in chunks.starts.iter().zip(Emitter::owners(chunks)) {
            // What lies between two elements of an object belongs to it.
            let is_inside =
                chunks.end.is_none_or(|end| self.out.is_constant(mask) && start + i64::from(ty.bytes()) <= end);
            let mask = if is_inside {
                self.out.constant(ty.with_scalar(Scalar::Bool), 1)
            } else {
                self.chunk_mask(mask, &owners, ty)
            };
            let address = self.out.offset(place.base, start);
            sources.push(self.load_vector(ty, address, mask, access));
        }
        self.sorted(&sources, &chunks.picks)
    }

    /// One vector of the tile's width for each run of so many picks.
    fn sorted(&mut self, sources: &[Value], picks: &[Pick]) -> Vec<Value> {
        let width = usize::from(self.out.ty(sources[0]).lanes);
        let pieces = route(&mut self.out, &mut self.ways, sources, picks.chunks(width).map(<[Pick]>::to_vec).collect());
        pieces.chunks(usize::from(self.tile.lanes) / width).map(|pieces| concatenate(&mut self.out, pieces)).collect()
    }

    fn store_chunks(&mut self, fields: &[Field], chunks: &Chunks, access: Access) {
        let (Field { place, mask, .. }, ty) = (fields[0], chunks.ty);
        let (width, mut sources) = (usize::from(ty.lanes), Vec::new());
        for value in fields.iter().filter_map(|field| field.value) {
            let alike = self.out.cast(Cast::Bits, value, ty.with_lanes(self.tile.lanes));
            sources.extend(split(&mut self.out, alike, ty.lanes));
        }
        let owners = Emitter::owners(chunks);
        let picks = |owners: &Vec<Option<usize>>| {
            owners.iter().map(|it| it.map(|it| (it / width, (it % width) as u8))).collect()
        };
        let values = route(&mut self.out, &mut self.ways, &sources, owners.iter().map(picks).collect());
        for ((&start, owners), value) in chunks.starts.iter().zip(&owners).zip(values) {
            let mask = self.chunk_mask(mask, owners, ty);
            self.store_vector(place.base, start, value, mask, access);
        }
    }

    fn scatter(&mut self, field: Field, access: Access) {
        let ((index, scale), Some(value)) = (self.index(field.place.spread), field.value) else { return };
        let base = self.out.offset(field.place.base, field.place.displacement);
        self.note_here(Finding::Scatter);
        self.out.emit(Op::Scatter { base, index, scale, value, mask: Some(field.mask), access }, Type::VOID);
    }

    fn gather(&mut self, fields: &[Field], access: Access, root: Value) -> Vec<Value> {
        let is_table = self.kernel.table(root, fields[0].ty, self.tile.lanes).is_some();
        if let Some(values) = (!is_table).then(|| self.load_rows(fields, access)).flatten() {
            return values;
        }
        let one = |field: &Field| {
            self.look_up(*field, access, root).unwrap_or_else(|| {
                let ((index, scale), mask) = (self.index(field.place.spread), Some(field.mask));
                let base = self.out.offset(field.place.base, field.place.displacement);
                self.note_here(Finding::Gather);
                self.out.emit(Op::Gather { base, index, scale, mask, access }, field.ty.with_lanes(self.tile.lanes))
            })
        };
        fields.iter().map(one).collect()
    }

    /// Loads each lane's fields with one short vector.
    fn load_rows(&mut self, fields: &[Field], access: Access) -> Option<Vec<Value>> {
        let (Field { place, mask, ty, .. }, lanes) = (fields[0], self.tile.lanes);
        let Spread::Indexed { index, scale } = place.spread else { return None };
        let least = fields.iter().map(|field| field.place.displacement).min()?;
        let column = |field: &Field| {
            let distance = u32::try_from(field.place.displacement.checked_sub(least)?).ok()?;
            u8::try_from(distance / ty.bytes()).ok().filter(|_| distance % ty.bytes() == 0)
        };
        let columns: Vec<u8> = fields.iter().map(column).collect::<Option<_>>()?;
        let (count, width) = (
            columns.iter().max()?.checked_add(1)?,
            lanes.min((self.kernel.request.target.vector_bytes() / ty.bytes()) as u8),
        );
        if count < 2
            || count > width
            || !count.is_power_of_two() && self.kernel.request.target.isa < cranecl_ir::Isa::Avx2
            || usize::from(count) > 2 * fields.len()
            || access.volatile
        {
            return None;
        }
        let (needed, count) = (count, count.next_power_of_two());
        let own = self.out.lane_constants(Type::BOOL.with_lanes(count), (0..count).map(|lane| (lane < needed).into()));
        let is_needed = self.is_occupied(mask);
        let load = |this: &mut Self| {
            // Inactive lanes read an active one's row.
            let (temporaries, spare) = (this.temporaries_end, this.first_active(Shape::Vector(index), mask));
            let spare = this.out.splat(spare, lanes);
            let index = this.out.select(mask, index, spare);
            let (spilled, index_ty) = (this.spill(Shape::Vector(index)), this.out.ty(index).lane());
            let row = |lane: u8| {
                let lane = this.out.int(Type::I32, lane.into());
                let index = this.lane_of(spilled, lane, index_ty);
                let index = this.scalar(index);
                let index = this.out.resize(Cast::SignExtend, index, Scalar::I64);
                let bytes = this.out.binary_with(Binary::Mul, index, scale.into());
                let address = this.out.ptr_add(place.base, bytes);
                let address = this.out.offset(address, least);
                this.out.load(ty.with_lanes(count), address, Some(own), access)
            };
            let rows: Vec<Value> = (0..lanes).map(row).collect();
            this.temporaries_end = temporaries;
            let sources: Vec<Value> =
                rows.chunks((width / count).into()).map(|rows| concatenate(&mut this.out, rows)).collect();
            let pick = |column: u8, lane: u8| {
                Some((usize::from(lane / (width / count)), lane % (width / count) * count + column))
            };
            let picks: Vec<Pick> =
                columns.iter().flat_map(|&column| (0..lanes).map(move |lane| pick(column, lane))).collect();
            this.sorted(&sources, &picks).into_iter().map(Shape::Vector).collect()
        };
        let undefined = self.out.undef(ty);
        let table = self.fork(is_needed, load, |this| vec![this.lift(undefined); fields.len()]);
        Some(table.into_iter().map(|shape| self.vector(shape)).collect())
    }
}
