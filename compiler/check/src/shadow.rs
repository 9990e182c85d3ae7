//! Finds races on local memory, and reads of what nothing has written.
//!
//! Each *granule* of a local object has four words: a *tag* for its last write, a tag for its last reads, and that
//! write's check and taint. A tag holds the *epoch*, which counts barriers, and the *agent*, a work-item. Two
//! accesses race if their tags have one epoch and different agents. A write that changes nothing races with nothing.
//!
//! The shadow's own accesses race whenever the kernel's reads overlap. A lost update can only hide a fault.

use cranecl_ir::{Access, Binary, Cast, Compare, Function, Loop, Op, Query, Space, Statement, Type, Unroll, Value};
use cranecl_workgroup::Sources;

use crate::objects::{ancestors, instructions};
use crate::{Extra, Kind, Pass, Touch};

pub(crate) const AGENT_BITS: u32 = 14;
/// The agent that stands for more than one.
pub(crate) const SEVERAL: i64 = (1 << AGENT_BITS) - 1;
const ATOMIC: i64 = 1 << AGENT_BITS;
const EPOCH_SHIFT: i64 = AGENT_BITS as i64 + 1;
/// Races are not looked for once the count has got this far.
const LAST_EPOCH: i64 = (1 << (32 - EPOCH_SHIFT)) - 2;

const WRITES: usize = 0;
const READS: usize = 1;
const CHECKS: usize = 2;
const TAINTS: usize = 3;

pub(crate) fn word_bytes(array: usize) -> i64 {
    if array == TAINTS { 8 } else { 4 }
}

const PLAIN: Access = Access::plain(Space::Local);
/// For what a neighbouring lane may have stored since this one did.
const FRESH: Access = Access { volatile: true, ..PLAIN };

/// What orders a kernel's accesses, besides barriers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ordering {
    Nothing,
    /// A whole sub-group is then one agent.
    SubGroupBarriers,
    /// It branches on what atomics give, as a lock does. No race is reported.
    Atomics,
}

impl Ordering {
    pub fn of(function: &Function, sources: &Sources) -> Ordering {
        let mut conditions = Vec::new();
        Statement::walk(&function.body, &mut |statement| match statement {
            Statement::If(branch) => conditions.push(branch.condition),
            Statement::Loop(cycle) => conditions.push(cycle.repeat),
            Statement::Instruction(_) | Statement::Call(_) => {}
        });
        let (deciding, all) = (ancestors(function, sources, conditions), instructions(function, &function.body));
        if all.iter().any(|&(value, _)| is_atomic(function, value) && deciding.contains(value)) {
            Ordering::Atomics
        } else if all.iter().any(|&(_, op)| op == Op::SubGroupBarrier) {
            Ordering::SubGroupBarriers
        } else {
            Ordering::Nothing
        }
    }
}

/// A program's own volatile read may serve as an atomic one, but its volatile write does not.
fn is_atomic(function: &Function, access: Value) -> bool {
    match function.op(access) {
        Op::Load { access, .. } => access.volatile,
        Op::Store { access: Access { volatile, .. }, .. } => {
            volatile && function.site(access).is_none_or(|site| site.demands.is_none())
        }
        op => matches!(op, Op::Atomic { .. } | Op::CompareExchange { .. }),
    }
}

/// The addresses of a granule's words.
type Cell = [Value; 4];

impl Pass<'_> {
    fn has_shadows(&self) -> bool {
        self.objects.granules.iter().any(Option::is_some)
    }

    /// Also clears the objects, so that a read of what nothing has written gives 0.
    pub(crate) fn clear_shadows(&mut self) {
        for (object, granule) in self.objects.granules.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
            let ((first, step), size) = (self.code.place_in_group(), self.size_of(object));
            let count = self.code.with(Binary::UDiv, size, granule.into());
            let has_work = self.code.compare(Compare::SLt, first, count);
            self.when(has_work, None, |this| {
                let index = this.code.function.add(Op::Bound, Type::I64);
                let (body, (next, repeat)) = this.nested(|this| {
                    let (cell, zero) = (this.cell(object, granule, index), this.code.int(Type::I32, 0));
                    [WRITES, READS].into_iter().for_each(|it| this.code.store(cell[it], zero, PLAIN));
                    let offset = this.code.with(Binary::Mul, index, granule.into());
                    let place = this.code.emit(Op::PtrAdd(this.objects.bases[object], offset), Type::PTR);
                    let zero = this.code.int(Type::int_of_bytes(granule).expect("a granule is a scalar"), 0);
                    this.code.store(place, zero, PLAIN);
                    let next = this.code.binary(Binary::Add, index, step);
                    (next, this.code.compare(Compare::SLt, next, count))
                });
                let (initial, carried, next, unroll) = (vec![first], vec![index], vec![next], Unroll::Unspecified);
                let cycle =
                    Loop { initial, carried, body, repeat, next, exits: Vec::new(), results: Vec::new(), unroll };
                this.code.out.push(Statement::Loop(Box::new(cycle)));
            });
        }
        if self.has_shadows() {
            self.code.emit(Op::Barrier, Type::VOID);
        }
    }

    pub(crate) fn advance_epoch(&mut self) {
        let epoch = self.code.get(self.epoch);
        let next = self.code.with(Binary::Add, epoch, 1);
        let next = self.code.with(Binary::UMin, next, LAST_EPOCH);
        self.code.set(self.epoch, next);
    }

    /// Comes before an access that is within its object.
    pub(crate) fn note_access(&mut self, access: Value, touch: Touch, offset: Value) {
        let (op, is_atomic) = (self.original.op(access), is_atomic(self.original, access));
        let is_copy = self.original.site(access).is_none_or(|site| site.demands.is_some_and(|it| it.is_copy));
        let needs_value = match op {
            Op::Atomic { update, .. } => update != cranecl_ir::Atomic::Exchange,
            _ => !matches!(op, Op::Store { .. }) && !is_copy,
        };
        let (mine, zero) = (self.tag(), self.code.int(Type::I32, 0));
        let with_write = self.add_check(Kind::RaceWithWrite(touch));
        let differs = self.differs_from_memory(op, PLAIN);
        let mut any_write = zero;
        let mut taint = self.taint(if let Op::Store { value, .. } = op { value } else { access });
        for cell in self.cells(touch, offset) {
            let write = self.code.load(cell[WRITES], Type::I32, PLAIN);
            any_write = self.code.binary(Binary::Or, any_write, write);
            let is_first = self.code.compare_with(Compare::Eq, write, 0);
            let counts = self.code.binary(Binary::Or, differs, is_first);
            let is_shared = self.is_rival(write, mine, if is_atomic { -1 } else { !ATOMIC });
            let races = self.code.and(is_shared, counts);
            self.note_race(races, with_write, offset, |this| this.writer(cell, write));
            if touch.is_write {
                self.code.store(cell[TAINTS], taint, PLAIN);
            } else {
                let own = self.code.load(cell[TAINTS], Type::I64, PLAIN);
                let joined = self.code.binary(Binary::UMax, taint, own);
                taint = self.code.select(is_first, taint, joined);
            }
            if touch.is_write {
                let read = self.code.load(cell[READS], Type::I32, FRESH);
                let (was_read, with_read) = (self.is_rival(read, mine, -1), self.add_check(Kind::RaceWithRead(touch)));
                let races = self.code.and(was_read, counts);
                self.note_race(races, with_read, offset, |this| this.code.with(Binary::And, read, SEVERAL));
                let mut tag = mine;
                if is_atomic {
                    // The work-item's own plain write still races with the others' atomics.
                    let (joined, follows_own) = (self.joined(write, mine), self.code.compare(Compare::Eq, write, mine));
                    let atomic = self.code.with(Binary::Or, joined, ATOMIC);
                    tag = self.code.select(follows_own, mine, atomic);
                }
                let (tag, check) = (self.code.select(counts, tag, write), self.code.int(Type::I32, with_write as i64));
                self.code.store(cell[WRITES], tag, PLAIN);
                self.code.store(cell[CHECKS], check, PLAIN);
            } else if !is_atomic {
                let read = self.code.load(cell[READS], Type::I32, PLAIN);
                let tag = self.joined(read, mine);
                self.code.store(cell[READS], tag, PLAIN);
            }
        }
        if needs_value {
            let is_unwritten = self.code.compare(Compare::Eq, any_write, zero);
            let check = self.add_check(Kind::Unwritten(touch));
            let fault = self.fault_word(check, offset);
            if touch.is_write {
                self.when(is_unwritten, Some(true), |this| this.note_unwritten(fault));
            }
            taint = self.code.select(is_unwritten, fault, taint);
        }
        self.set_taint(access, taint);
    }

    /// Comes after such an access. Lanes that write one place at once have all seen the old tag.
    pub(crate) fn look_for_rival(&mut self, access: Value, touch: Touch, offset: Value) {
        let op = self.original.op(access);
        if matches!(op, Op::Store { .. }) && !is_atomic(self.original, access) {
            let (was_replaced, check) =
                (self.differs_from_memory(op, FRESH), self.add_check(Kind::RaceWithWrite(touch)));
            self.note_race(was_replaced, check, offset, |this| {
                let cell = this.cells(touch, offset)[0];
                let write = this.code.load(cell[WRITES], Type::I32, FRESH);
                this.writer(cell, write)
            });
        }
    }

    /// Holds for any access but a store of what is there already.
    fn differs_from_memory(&mut self, op: Op, access: Access) -> Value {
        let Op::Store { address, value, .. } = op else { return self.code.int(Type::BOOL, 1) };
        let ty = self.original.ty(value);
        let stored = self.code.load(address, ty, access);
        let [stored, value] = [stored, value]
            .map(|it| if ty.is_int() { it } else { self.code.emit(Op::Cast(Cast::Bits, it), ty.as_int()) });
        self.code.compare(Compare::Ne, stored, value)
    }

    fn note_race(&mut self, races: Value, check: usize, offset: Value, other: impl FnOnce(&mut Self) -> Value) {
        if self.ordering != Ordering::Atomics {
            self.when(races, Some(true), |this| {
                let epoch = this.code.get(this.epoch);
                let is_counting = this.code.compare_with(Compare::Ne, epoch, LAST_EPOCH);
                this.when(is_counting, None, |this| {
                    let (fault, other) = (this.fault_word(check, offset), other(this));
                    this.note_stray(fault, other);
                });
            });
        }
    }

    /// The agent of a write, below the number of its check.
    fn writer(&mut self, cell: Cell, write: Value) -> Value {
        let check = self.code.load(cell[CHECKS], Type::I32, FRESH);
        let (check, agent) =
            (self.code.with(Binary::Shl, check, AGENT_BITS.into()), self.code.with(Binary::And, write, SEVERAL));
        self.code.binary(Binary::Or, check, agent)
    }

    fn tag(&mut self) -> Value {
        let (number, _) = self.code.place_in_group();
        let mut agent = self.code.emit(Op::Cast(Cast::Truncate, number), Type::I32);
        if self.ordering == Ordering::SubGroupBarriers {
            let size = self.code.emit(Op::Query(Query::SubGroupSize), Type::I32);
            let lane = self.code.binary(Binary::URem, agent, size);
            agent = self.code.binary(Binary::Sub, agent, lane);
        }
        // No tag is 0.
        let epoch = self.code.get(self.epoch);
        let epoch = self.code.with(Binary::Add, epoch, 1);
        let epoch = self.code.with(Binary::Shl, epoch, EPOCH_SHIFT);
        self.code.binary(Binary::Add, epoch, agent)
    }

    /// Whether two tags differ in their agents alone, among the bits that `matter`.
    fn is_rival(&mut self, tag: Value, mine: Value, matter: i64) -> Value {
        let difference = self.code.binary(Binary::Xor, tag, mine);
        let difference = self.code.with(Binary::And, difference, matter);
        let less = self.code.with(Binary::Sub, difference, 1);
        self.code.compare_with(Compare::ULt, less, SEVERAL)
    }

    /// The tag that stands for an earlier access and this one.
    fn joined(&mut self, earlier: Value, mine: Value) -> Value {
        let (is_shared, several) = (self.is_rival(earlier, mine, !ATOMIC), self.code.with(Binary::Or, mine, SEVERAL));
        self.code.select(is_shared, several, mine)
    }

    fn cells(&mut self, touch: Touch, offset: Value) -> Vec<Cell> {
        let granule = self.objects.granules[touch.object].expect("the object has a shadow");
        let first = self.code.with(Binary::SShr, offset, granule.ilog2().into());
        let cell = |index: u32| {
            let index = self.code.with(Binary::Add, first, index.into());
            self.cell(touch.object, granule, index)
        };
        (0..touch.bytes / granule).map(cell).collect()
    }

    fn cell(&mut self, object: usize, granule: u32, index: Value) -> Cell {
        [WRITES, READS, CHECKS, TAINTS].map(|array| {
            let bytes = self.code.with(Binary::Mul, index, word_bytes(array));
            let array = self.extra(Extra::Shadow { object, granule, array });
            self.code.emit(Op::PtrAdd(array, bytes), Type::PTR)
        })
    }
}
