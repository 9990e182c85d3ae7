//! An integer, or the offset of a pointer, as a sum of terms.

use cranecl_ir::{Binary, Cast, Function, Op, Unary, Value};
use smallvec::SmallVec;

use crate::{Facts, FactsTable};

/// `constant + Σ factor * term`, where each term counts as a signed number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    /// In order of their values.
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
    /// How many low bits of the sum are right.
    pub exact_bits: u32,
}

/// The pointer that another was made from by adding.
pub fn root_of(function: &Function, mut pointer: Value) -> Value {
    while let Op::PtrAdd(base, _) = function.op(pointer) {
        pointer = base;
    }
    pointer
}

impl Linear {
    /// Looks through as many instructions as leave `needed_bits` low bits right, and that `may_open` allows. Gives the
    /// sum, and what it is added to if the value is a pointer.
    pub fn of(
        function: &Function,
        facts: &FactsTable,
        value: Value,
        needed_bits: u32,
        may_open: &dyn Fn(Value) -> bool,
    ) -> (Linear, Value) {
        let sum = Linear { terms: SmallVec::new(), constant: 0, exact_bits: 64 };
        let mut expansion = Expansion { function, facts, needed_bits, may_open, budget: 48, sum };
        let mut root = value;
        while let (Op::PtrAdd(base, bytes), true) = (function.op(root), may_open(root)) {
            expansion.add(bytes, 1);
            root = base;
        }
        if function.ty(value).is_int() {
            expansion.add(value, 1);
        }
        expansion.sum.terms.retain(|term| term.1 != 0);
        expansion.sum.terms.sort_unstable();
        (expansion.sum, root)
    }

    /// Whether a sum with 64 right bits is the value itself, and so is its difference from another such sum.
    pub fn is_far_from_wrapping(&self, function: &Function, facts: &FactsTable) -> bool {
        let size =
            |&(term, factor): &(Value, i64)| facts.of(function, term).magnitude().saturating_mul(factor.unsigned_abs());
        self.terms.iter().map(size).fold(self.constant.unsigned_abs(), u64::saturating_add) < 1 << 62
    }

    pub fn minus(mut self, other: &Linear) -> Linear {
        other.terms.iter().for_each(|&(term, factor)| self.add_term(term, factor.wrapping_neg()));
        self.terms.retain(|term| term.1 != 0);
        self.terms.sort_unstable();
        let constant = self.constant.wrapping_sub(other.constant);
        Linear { constant, exact_bits: self.exact_bits.min(other.exact_bits), ..self }
    }

    fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }
}

struct Expansion<'a> {
    function: &'a Function,
    facts: &'a FactsTable,
    needed_bits: u32,
    may_open: &'a dyn Fn(Value) -> bool,
    budget: u32,
    sum: Linear,
}

impl Expansion<'_> {
    fn add(&mut self, value: Value, factor: i64) {
        if let Some(number) = self.constant(value) {
            self.sum.constant = self.sum.constant.wrapping_add(number.wrapping_mul(factor));
        } else if self.budget == 0 || !(self.may_open)(value) || self.open(value, factor).is_none() {
            self.sum.add_term(value, factor);
        }
    }

    fn open(&mut self, value: Value, factor: i64) -> Option<()> {
        let facts = |value| self.facts.of(self.function, value);
        let ty = self.function.ty(value);
        let mut width = ty.lane_bits();
        let (parts, is_exact) = match self.function.op(value) {
            Op::Binary(op, a, b) => {
                let parts = match op {
                    Binary::Add => [(a, 1), (b, 1)],
                    Binary::Sub => [(a, 1), (b, -1)],
                    Binary::Mul => [(a, self.constant(b)?), (b, 0)],
                    Binary::Shl => [(a, 1 << (self.constant(b)? & i64::from(width - 1))), (b, 0)],
                    Binary::Or if facts(a).possible_bits(ty) & facts(b).possible_bits(ty) == 0 => [(a, 1), (b, 1)],
                    _ => return None,
                };
                (parts, op == Binary::Or || Facts::never_wraps(op, ty, facts(a), facts(b)))
            }
            Op::Unary(Unary::Neg, a) => ([(a, -1), (a, 0)], facts(a).min > Facts::any(ty).min),
            Op::Cast(Cast::Truncate, a) => ([(a, 1), (a, 0)], facts(a).fits(ty)),
            Op::Cast(op @ (Cast::SignExtend | Cast::ZeroExtend), a) if self.function.ty(a).is_int() => {
                width = self.function.ty(a).lane_bits();
                ([(a, 1), (a, 0)], op == Cast::SignExtend || facts(a).is_natural())
            }
            _ => return None,
        };
        if !is_exact {
            if width < self.needed_bits {
                return None;
            }
            self.sum.exact_bits = self.sum.exact_bits.min(width + factor.trailing_zeros());
        }
        self.budget -= 1;
        for (part, scale) in parts.into_iter().filter(|part| part.1 != 0) {
            self.add(part, factor.wrapping_mul(scale));
        }
        Some(())
    }

    fn constant(&self, value: Value) -> Option<i64> {
        self.function.as_constant(value).map(|bits| self.function.ty(value).signed(bits))
    }
}
