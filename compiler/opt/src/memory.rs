//! What memory is known to hold, so that a load can reuse an earlier load or store.

use std::collections::BTreeMap;

use cranecl_ir::{Access, Function, Op, Space, Statement, Type, Value};
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use crate::builder::RegionId;

/// A set of objects in memory. Where accesses name no object, each address space counts as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Objects(u64);

impl Objects {
    pub const NONE: Objects = Objects(0);
    pub const ALL: Objects = Objects(u64::MAX);
    /// The numbers that [`Access::object`] may have.
    pub const NUMBERS: std::ops::Range<u8> = 3..64;
    const PRIVATE: Objects = Objects(1);

    /// What an access may touch, of the memory that can change.
    pub fn of(access: Access) -> Objects {
        match (access.space, access.object) {
            (Space::Constant, _) => Objects::NONE,
            (Space::Generic, Access::ANY_OBJECT) => Objects::ALL,
            (Space::Private, Access::ANY_OBJECT) => Objects::PRIVATE,
            (Space::Local, Access::ANY_OBJECT) => Objects(2),
            (Space::Global, Access::ANY_OBJECT) => Objects(4),
            (_, object) => Objects(1 << object),
        }
    }

    /// What may hold something else after an instruction. Synchronising lets other work-items' writes in.
    pub fn written_by(op: Op) -> Objects {
        match op {
            Op::Load { access, .. } | Op::Gather { access, .. } if !access.volatile => Objects::NONE,
            Op::Store { access, .. } | Op::Scatter { access, .. } if !access.volatile => Objects::of(access),
            Op::Prefetch(_) | Op::Clock => Objects::NONE,
            Op::Barrier | Op::Vote(_) | Op::SubGroupBarrier | Op::Fence => Objects(!Objects::PRIVATE.0),
            _ if op.has_effect() => Objects::ALL,
            _ => Objects::NONE,
        }
    }

    pub fn written_in(function: &Function, statements: &[Statement]) -> Objects {
        let mut written = Objects::NONE;
        Statement::walk(statements, &mut |statement| match statement {
            Statement::Instruction(value) => written |= Objects::written_by(function.op(*value)),
            Statement::Call(_) => written = Objects::ALL,
            Statement::If(_) | Statement::Loop(_) => {}
        });
        written
    }

    pub fn meets(self, other: Objects) -> bool {
        self.0 & other.0 != 0
    }

    fn numbers(self) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }
}

impl std::ops::BitOr for Objects {
    type Output = Objects;

    fn bitor(self, other: Objects) -> Objects {
        Objects(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Objects {
    fn bitor_assign(&mut self, other: Objects) {
        self.0 |= other.0;
    }
}

/// An address as a pointer and a constant number of bytes.
pub(crate) type Place = (Value, i64);

#[derive(Clone, Copy)]
pub(crate) struct Content {
    pub value: Value,
    pub ty: Type,
    /// Only these lanes are known.
    pub mask: Option<Value>,
    pub region: RegionId,
    /// The store that put it there.
    pub store: Option<Value>,
    pub objects: Objects,
}

/// A store doesn't search for what it outdates. It notes its time, and a look-up compares times.
pub(crate) struct Memory {
    contents: BTreeMap<Place, (Content, u32)>,
    histories: [History; 64],
    now: u32,
}

#[derive(Clone, Copy, Default)]
struct History {
    last_base: PackedOption<Value>,
    last_write: u32,
    /// The last write through another pointer than `last_base`.
    earlier_write: u32,
    last_read: u32,
}

impl Memory {
    const WIDEST_ACCESS: i64 = 128;

    pub fn new() -> Memory {
        Memory { contents: BTreeMap::new(), histories: [History::default(); 64], now: 0 }
    }

    pub fn content(&self, place: Place) -> Option<Content> {
        let &(content, time) = self.contents.get(&place)?;
        self.is_unchanged(content.objects, Some(place.0), time).then_some(content)
    }

    /// What a store left at a place, if nothing can have read it.
    pub fn unread_content(&self, place: Place) -> Option<Content> {
        let &(content, time) = self.contents.get(&place)?;
        content.objects.numbers().all(|number| self.histories[number].last_read < time).then_some(content)
    }

    pub fn now(&self) -> u32 {
        self.now
    }

    /// Whether nothing has written to these objects since a time, but through `base`.
    pub fn is_unchanged(&self, objects: Objects, base: Option<Value>, time: u32) -> bool {
        objects.numbers().map(|number| self.histories[number]).all(|history| {
            let is_same_base = base.is_some() && history.last_base == base.into();
            (if is_same_base { history.earlier_write } else { history.last_write }) <= time
        })
    }

    pub fn remember(&mut self, place: Place, content: Content) {
        self.now += 1;
        self.contents.insert(place, (content, self.now));
    }

    pub fn read(&mut self, objects: Objects) {
        objects.numbers().for_each(|number| self.histories[number].last_read = self.now);
    }

    pub fn write(&mut self, objects: Objects, (base, start): Place, bytes: u32) {
        self.note_write(objects, Some(base));
        let near = (base, start.saturating_sub(Memory::WIDEST_ACCESS))..(base, start.saturating_add(bytes.into()));
        let overlaps = |(place, (content, _)): (&Place, &(Content, u32))| {
            (place.1.saturating_add(content.ty.bytes().into()) > start).then_some(*place)
        };
        for place in self.contents.range(near).filter_map(overlaps).collect::<SmallVec<[Place; 4]>>() {
            self.contents.remove(&place);
        }
    }

    /// Anything in these objects may have been read or written.
    pub fn clobber(&mut self, objects: Objects) {
        self.note_write(objects, None);
        self.read(objects);
    }

    fn note_write(&mut self, objects: Objects, base: Option<Value>) {
        self.now += 1;
        for number in objects.numbers() {
            let history = &mut self.histories[number];
            if history.last_base != base.into() {
                history.earlier_write = history.last_write;
            }
            (history.last_base, history.last_write) = (base.into(), self.now);
        }
    }
}
