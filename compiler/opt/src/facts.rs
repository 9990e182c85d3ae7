//! What is known of an integer: a range, and how many of its low bits are zero.

use cranecl_ir::{Binary, Cast, Compare, Function, Op, Type, Unary, Value, table_for};
use cranelift_entity::SecondaryMap;

/// Holds for every lane, wherever the value is visible. The range is signed, but a `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub min: i64,
    pub max: i64,
    pub zeros: u8,
}

/// The facts of a function's values.
#[derive(Clone, Debug, Default)]
pub struct FactsTable(SecondaryMap<Value, Option<Facts>>);

impl FactsTable {
    pub(crate) fn with_capacity(values: usize) -> FactsTable {
        FactsTable(table_for(values))
    }

    #[inline]
    pub fn of(&self, function: &Function, value: Value) -> Facts {
        self.0[value].unwrap_or_else(|| match function.op(value) {
            Op::Const(bits) => Facts::constant(function.ty(value), bits),
            _ => Facts::any(function.ty(value)),
        })
    }

    pub(crate) fn set(&mut self, value: Value, facts: Facts) {
        self.0[value] = Some(facts);
    }
}

impl Facts {
    #[inline]
    pub fn any(ty: Type) -> Facts {
        match ty.lane_bits() {
            0 | 1 => Facts::between(0, 1),
            bits => Facts::between(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)),
        }
    }

    #[inline]
    pub fn between(min: i64, max: i64) -> Facts {
        Facts { min, max, zeros: 0 }
    }

    #[inline]
    pub fn exactly(number: i64) -> Facts {
        Facts { min: number, max: number, zeros: number.trailing_zeros() as u8 }
    }

    #[inline]
    pub fn constant(ty: Type, bits: u64) -> Facts {
        Facts::exactly(if ty.is_bool() { bits as i64 } else { ty.signed(bits) })
    }

    #[inline]
    pub fn with_zeros(self, zeros: u32) -> Facts {
        Facts { zeros: zeros.min(64) as u8, ..self }
    }

    #[inline]
    pub fn as_constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    #[inline]
    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    /// The largest distance from zero.
    #[inline]
    pub fn magnitude(self) -> u64 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }

    #[inline]
    pub fn fits(self, ty: Type) -> bool {
        let all = Facts::any(ty);
        all.min <= self.min && self.max <= all.max
    }

    /// What holds for a value that is one of the two.
    pub fn or(self, other: Facts) -> Facts {
        Facts { min: self.min.min(other.min), max: self.max.max(other.max), zeros: self.zeros.min(other.zeros) }
    }

    /// What holds for a value that is both. Only code that never runs can contradict itself, and there either will do.
    pub fn and(self, other: Facts) -> Facts {
        let both =
            Facts { min: self.min.max(other.min), max: self.max.min(other.max), zeros: self.zeros.max(other.zeros) };
        if both.min <= both.max { both } else { self }
    }

    /// Every bit that may be set.
    pub fn possible_bits(self, ty: Type) -> u64 {
        let high = if self.is_natural() { spread(self.max) as u64 } else { ty.ones() };
        high & u64::MAX.checked_shl(self.zeros.into()).unwrap_or(0)
    }

    /// The range of an addition, subtraction, multiplication or left shift, had it no width to wrap at.
    pub fn unwrapped(op: Binary, ty: Type, a: Facts, b: Facts) -> Option<(i128, i128)> {
        let [a_min, a_max, b_min, b_max] = [a.min, a.max, b.min, b.max].map(i128::from);
        let product = |b_min: i128, b_max: i128| {
            let corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
            corners.into_iter().fold((i128::MAX, i128::MIN), |(min, max), corner| (min.min(corner), max.max(corner)))
        };
        match op {
            Binary::Add => Some((a_min + b_min, a_max + b_max)),
            Binary::Sub => Some((a_min - b_max, a_max - b_min)),
            Binary::Mul => Some(product(b_min, b_max)),
            Binary::Shl if b.is_count_for(ty) => Some(product(1 << b.min, 1 << b.max)),
            _ => None,
        }
    }

    /// Whether one of those four operations gives its true result.
    pub fn never_wraps(op: Binary, ty: Type, a: Facts, b: Facts) -> bool {
        Facts::unwrapped(op, ty, a, b).and_then(|range| Facts::if_within(ty, range)).is_some()
    }

    /// The facts of an instruction's result.
    pub fn of(function: &Function, op: Op, ty: Type, mut operand: impl FnMut(Value) -> Facts) -> Facts {
        let any = Facts::any(ty);
        if !ty.is_int() && !ty.is_bool() {
            return any;
        }
        let known = match op {
            Op::Const(bits) => Some(Facts::constant(ty, bits)),
            Op::ConstLanes(lanes) => {
                function.lanes(lanes).iter().map(|&bits| Facts::constant(ty, bits)).reduce(Facts::or)
            }
            Op::Unary(op, a) => unary(op, ty, operand(a)),
            Op::Binary(op, a, b) => Some(binary(op, ty, operand(a), operand(b))),
            Op::Compare(op, a, b) if function.ty(a).is_int() => {
                Facts::compare(op, operand(a), operand(b)).map(|holds| Facts::exactly(holds.into()))
            }
            Op::Cast(op, a) => cast(op, function.ty(a), ty, operand(a)),
            Op::Select(condition, a, b) => Some(match operand(condition).as_constant() {
                Some(0) => operand(b),
                Some(_) => operand(a),
                None => operand(a).or(operand(b)),
            }),
            Op::Splat(a) | Op::Extract(a, _) | Op::Permute(a, _) => Some(operand(a)),
            Op::MaskBits(mask) => Some(Facts::between(0, (1 << function.ty(mask).lanes) - 1)),
            _ => None,
        };
        known.unwrap_or(any)
    }

    /// The outcome of comparing two integers, if the facts settle it.
    pub fn compare(op: Compare, a: Facts, b: Facts) -> Option<bool> {
        let decide = |holds: bool, fails: bool| (holds || fails).then_some(holds);
        let is_negative = |facts: Facts| facts.max < 0;
        match op {
            Compare::Eq => {
                let misses = |a: Facts, b: Facts| b.min == b.max && b.zeros < a.zeros && b.min != 0;
                let apart = a.max < b.min || b.max < a.min || misses(a, b) || misses(b, a);
                decide(a.min == a.max && b.min == b.max && a.min == b.min, apart)
            }
            Compare::Ne => Facts::compare(Compare::Eq, a, b).map(|equal| !equal),
            Compare::SLt => decide(a.max < b.min, a.min >= b.max),
            Compare::SLe => decide(a.max <= b.min, a.min > b.max),
            Compare::ULt | Compare::ULe => {
                let signed = if op == Compare::ULt { Compare::SLt } else { Compare::SLe };
                if a.is_natural() && b.is_natural() || is_negative(a) && is_negative(b) {
                    Facts::compare(signed, a, b)
                } else {
                    let is_zero = |facts: Facts| facts.as_constant() == Some(0);
                    let holds = a.is_natural() && is_negative(b) || op == Compare::ULe && is_zero(a);
                    decide(holds, is_negative(a) && b.is_natural() || op == Compare::ULt && is_zero(b))
                }
            }
            _ => None,
        }
    }

    fn is_count_for(self, ty: Type) -> bool {
        self.is_natural() && self.max < ty.lane_bits().into()
    }

    pub(crate) fn if_within(ty: Type, (min, max): (i128, i128)) -> Option<Facts> {
        Some(Facts::between(min.try_into().ok()?, max.try_into().ok()?)).filter(|facts| facts.fits(ty))
    }
}

/// Sets every bit below a natural number's highest.
fn spread(number: i64) -> i64 {
    u64::MAX.checked_shr(number.leading_zeros()).unwrap_or(0) as i64
}

fn unary(op: Unary, ty: Type, a: Facts) -> Option<Facts> {
    let has_opposite = a.min > Facts::any(ty).min;
    match op {
        Unary::Not if ty.is_bool() => Some(Facts::between(1 - a.max, 1 - a.min)),
        Unary::Not => Some(Facts::between(!a.max, !a.min)),
        Unary::Neg if has_opposite => Some(Facts { min: -a.max, max: -a.min, ..a }),
        Unary::Abs if has_opposite => Some(Facts { min: 0, max: a.magnitude() as i64, ..a }),
        Unary::LeadingZeros | Unary::TrailingZeros | Unary::PopCount => Some(Facts::between(0, ty.lane_bits().into())),
        _ => None,
    }
}

fn binary(op: Binary, ty: Type, a: Facts, b: Facts) -> Facts {
    use Binary::*;
    if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
        let bits = crate::evaluate::binary(op, ty, a as u64 & ty.ones(), b as u64 & ty.ones());
        return Facts::constant(ty, bits & ty.ones());
    }
    let both_natural = a.is_natural() && b.is_natural();
    let up_to = |max: i64| Some(Facts::between(0, max));
    let range = match op {
        Add | Sub | Mul | Shl => Facts::unwrapped(op, ty, a, b).and_then(|range| Facts::if_within(ty, range)),
        And if both_natural => up_to(a.max.min(b.max)),
        And | UMin if a.is_natural() != b.is_natural() => up_to(if a.is_natural() { a.max } else { b.max }),
        Or if both_natural => Some(Facts::between(a.min.max(b.min), spread(a.max | b.max))),
        Xor if both_natural => up_to(spread(a.max | b.max)),
        SShr | UShr if b.is_count_for(ty) && (op == SShr || a.is_natural()) => {
            Some(Facts::between((a.min >> b.min).min(a.min >> b.max), (a.max >> b.min).max(a.max >> b.max)))
        }
        UShr if b.is_count_for(ty) && b.min > 0 => up_to((ty.ones() >> b.min) as i64),
        SDiv | UDiv if both_natural => Some(Facts::between(a.min / b.max.max(1), a.max / b.min.max(1))),
        SDiv if b.min > 0 => Some(Facts::between(a.min / b.min, (a.max / b.min).max(0))),
        UDiv if b.min > 1 => up_to((ty.ones() / b.min as u64) as i64),
        SDiv if a.is_natural() => Some(Facts::between(-a.max, a.max)),
        SRem | URem if both_natural => up_to(a.max.min((b.max - 1).max(0))),
        SRem | URem | UDiv | UShr | SShr if a.is_natural() => up_to(a.max),
        URem if b.is_natural() => up_to((b.max - 1).max(0)),
        SRem if b.min > 0 => Some(Facts::between(1 - b.max, b.max - 1)),
        SMin | UMin if op == SMin || both_natural => Some(Facts::between(a.min.min(b.min), a.max.min(b.max))),
        SMax | UMax if op == SMax || both_natural => Some(Facts::between(a.min.max(b.min), a.max.max(b.max))),
        _ => None,
    };
    let [a_zeros, b_zeros] = [a.zeros, b.zeros].map(u32::from);
    let zeros = match op {
        Add | Sub | Or | Xor | SMin | SMax | UMin | UMax | SRem | URem => a_zeros.min(b_zeros),
        And => a_zeros.max(b_zeros),
        Mul => a_zeros + b_zeros,
        Shl => a_zeros + if b.is_count_for(ty) { b.min as u32 } else { 0 },
        SShr | UShr if b.is_count_for(ty) => a_zeros.min(ty.lane_bits()).saturating_sub(b.max as u32),
        _ => 0,
    };
    range.unwrap_or(Facts::any(ty)).with_zeros(zeros)
}

fn cast(op: Cast, from: Type, to: Type, a: Facts) -> Option<Facts> {
    match op {
        Cast::SignExtend if from.is_bool() => Some(Facts::between(-a.max, -a.min)),
        Cast::SignExtend => Some(a),
        Cast::ZeroExtend if a.is_natural() => Some(a),
        Cast::ZeroExtend => Some(Facts { min: 0, max: from.ones() as i64, ..a }),
        Cast::Truncate if a.fits(to) => Some(a),
        Cast::Truncate => Some(Facts { zeros: a.zeros, ..Facts::any(to) }),
        _ => None,
    }
}
