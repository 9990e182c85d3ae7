//! Finds barriers that only part of a group reaches: in the end, all must have passed each one equally often.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Space, Type};

use crate::code::Variable;
use crate::{Extra, Kind, Pass};

pub(crate) struct Counter {
    check: usize,
    count: Variable,
}

impl Pass<'_> {
    pub(crate) fn count_barrier(&mut self) {
        let (start, count) = self.nested(|this| this.code.variable(Type::I32));
        self.start.extend(start);
        let passed = self.code.get(count);
        let passed = self.code.with(Binary::Add, passed, 1);
        self.code.set(count, passed);
        let check = self.add_check(Kind::Barrier);
        self.counters.push(Counter { check, count });
    }

    /// Each work-item compares its counts with the first one's.
    pub(crate) fn compare_barrier_counts(&mut self) {
        let (counters, access) = (std::mem::take(&mut self.counters), Access::plain(Space::Local));
        if counters.is_empty() {
            return;
        }
        let array = self.extra(Extra::Local(4 * counters.len() as u64));
        let place = |this: &mut Self, index: usize| {
            let index = this.code.int(Type::I64, index as i64);
            this.code.word(array, index)
        };
        let (number, _) = self.code.place_in_group();
        let is_first = self.code.compare_with(Compare::Eq, number, 0);
        self.when(is_first, None, |this| {
            for (index, counter) in counters.iter().enumerate() {
                let (place, count) = (place(this, index), this.code.get(counter.count));
                this.code.store(place, count, access);
            }
        });
        self.code.emit(Op::Barrier, Type::VOID);
        // The earliest barrier is the one that stays noted.
        for (index, counter) in counters.iter().enumerate().rev() {
            let (place, mine) = (place(self, index), self.code.get(counter.count));
            let firsts = self.code.load(place, Type::I32, access);
            let differs = self.code.compare(Compare::Ne, mine, firsts);
            self.when(differs, Some(true), |this| {
                let mine = this.code.emit(Op::Cast(Cast::ZeroExtend, mine), Type::I64);
                let (fault, outranks) = (this.fault_word(counter.check, mine), this.unless_strayed(differs));
                this.replace_fault(outranks, fault, firsts);
            });
        }
    }
}
