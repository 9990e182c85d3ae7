//! Instructions whose types follow from their operands.

use cranecl_ir::{Binary, Cast, Compare, Op, Type, Unary, Value};

use crate::Builder;

impl Builder {
    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    /// A constant of another value's type.
    pub fn like(&mut self, other: Value, bits: u64) -> Value {
        self.constant(self.ty(other), bits)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.push(Op::Unary(op, a), self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.ty(a))
    }

    pub fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.binary(op, a, b)
    }

    pub fn test(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.push(Op::Compare(op, a, b), Type::BOOL)
    }

    pub fn test_constant(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.test(op, a, b)
    }

    pub fn cast(&mut self, op: Cast, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.push(Op::Cast(op, a), ty) }
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Op::Select(condition, a, b), self.ty(a))
    }

    /// The same bits as `count` values of another type. Any that are missing, as in a vector of three, read as zero.
    pub fn reinterpret<C: FromIterator<Value>>(&mut self, values: &[Value], (target, count): (Type, usize)) -> C {
        let source = self.ty(values[0]);
        let (source_bits, target_bits) = (source.lane_bits() as usize, target.lane_bits() as usize);
        let piece = |this: &mut Self, at: usize, ty: Type| match values.get(at) {
            Some(&value) => this.cast(Cast::Bits, value, ty),
            None => this.constant(ty, 0),
        };
        let component = |lane: usize| {
            let first = lane * target_bits / source_bits;
            if source_bits == target_bits {
                return piece(self, first, target);
            }
            let mut bits = piece(self, first, source.as_int());
            if source_bits > target_bits {
                let shifted = self.with_constant(Binary::UShr, bits, (lane * target_bits % source_bits) as u64);
                bits = self.cast(Cast::Truncate, shifted, target.as_int());
            } else {
                bits = self.cast(Cast::ZeroExtend, bits, target.as_int());
                for number in 1..target_bits / source_bits {
                    let next = piece(self, first + number, source.as_int());
                    let next = self.cast(Cast::ZeroExtend, next, target.as_int());
                    let next = self.with_constant(Binary::Shl, next, (number * source_bits) as u64);
                    bits = self.binary(Binary::Or, bits, next);
                }
            }
            self.cast(Cast::Bits, bits, target)
        };
        (0..count).map(component).collect()
    }
}
