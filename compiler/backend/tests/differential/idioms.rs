//! Runs of instructions that the back end treats as one, which random functions would seldom contain.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use crate::build::{ACCESS, Builder, INTEGERS, Random};
use crate::{check, targets};

/// Checks what `idiom` makes of two loaded values, for each of these scalars and each number of lanes.
fn check_idiom(scalars: &[Scalar], idiom: impl Fn(&mut Builder, Value, Value, &mut Random) -> Value) {
    let mut random = Random(4);
    for ty in scalars.iter().flat_map(|&scalar| [1, 2, 4, 8, 16].map(|lanes| Type { scalar, lanes })) {
        let mut builder = Builder::new();
        for attempt in 0..12 {
            let (a, b) = (builder.load(ty, &mut random), builder.load(ty, &mut random));
            let result = idiom(&mut builder, a, b, &mut random);
            let address = builder.address(builder.output, attempt * 128);
            builder.store(result, address);
        }
        let function = builder.finish();
        targets().for_each(|target| check(&function, target, &mut random, 4, ty.lane(), Type::I8));
    }
}

impl Builder {
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.function.ty(a))
    }
}

#[test]
fn rotations() {
    check_idiom(&INTEGERS, |builder, a, _, random| {
        let count = random.pick(&[7, 8, 16, 24, 40]);
        let (high, low) =
            (builder.with_constant(Binary::Shl, a, count), builder.with_constant(Binary::UShr, a, 64 - count));
        builder.binary(random.pick(&[Binary::Or, Binary::Xor, Binary::Add]), high, low)
    });
}

#[test]
fn counting_lanes() {
    check_idiom(&INTEGERS, |builder, a, _, random| {
        let (ty, op) = (builder.function.ty(a), random.pick(&[Binary::Add, Binary::Sub, Binary::Xor]));
        let mask = builder.load(ty.with_scalar(Scalar::Bool), random);
        if random.below(2) == 0 {
            let flag = builder.push(Op::Cast(random.pick(&[Cast::ZeroExtend, Cast::SignExtend]), mask), ty);
            return builder.binary(op, a, flag);
        }
        let changed = builder.with_constant(op, a, random.pick(&[1, 3]));
        builder.push(Op::Select(mask, changed, a), ty)
    });
}

#[test]
fn small_operands() {
    check_idiom(&[Scalar::I32, Scalar::I64], |builder, a, b, random| {
        let [a, b] = [a, b].map(|operand| {
            builder.with_constant(
                Binary::And,
                operand,
                random.pick(&[0x7fff, 0x7fff, 0xffff, 0x7fff_ffff, 0xffff_ffff]),
            )
        });
        builder.binary(random.pick(&[Binary::Mul, Binary::Mul, Binary::SDiv, Binary::URem]), a, b)
    });
}

#[test]
fn fields_from_two_values() {
    check_idiom(&INTEGERS, |builder, a, b, random| {
        let field = random.bits();
        let (a, b) = (builder.with_constant(Binary::And, a, field), builder.with_constant(Binary::And, b, !field));
        builder.binary(Binary::Or, a, b)
    });
}

#[test]
fn whole_bytes() {
    check_idiom(&INTEGERS, |builder, a, b, random| {
        let shift = (random.pick(&[Binary::Shl, Binary::UShr]), random.pick(&[8, 16, 24, 40]));
        let mask = (Binary::And, random.pick(&[0xff, 0xff00, 0x00ff_00ff_00ff_00ff]));
        let steps = random.pick(&[[shift, mask], [mask, shift]]);
        let moved = steps.into_iter().fold(a, |value, (op, bits)| builder.with_constant(op, value, bits));
        let ty = builder.function.ty(a);
        let flags = builder.load(ty.with_scalar(Scalar::Bool), random);
        if random.below(2) == 0 { moved } else { builder.push(Op::Select(flags, moved, b), ty) }
    });
}

#[test]
fn trees_of_bitwise_operations() {
    fn tree(builder: &mut Builder, leaves: [Value; 4], depth: usize, random: &mut Random) -> Value {
        let Some(depth) = depth.checked_sub(1 + random.below(5) / 4) else { return random.pick(&leaves) };
        let [a, b] = [(); 2].map(|()| tree(builder, leaves, depth, random));
        match random.below(7) {
            0 => builder.push(Op::Unary(Unary::Not, a), builder.function.ty(a)),
            choice => builder.binary([Binary::And, Binary::Or, Binary::Xor][choice % 3], a, b),
        }
    }
    check_idiom(&INTEGERS, |builder, a, b, random| {
        let (less, other) =
            (builder.with_constant(Binary::Add, a, u64::MAX), builder.constant(builder.function.ty(a), random));
        tree(builder, [a, b, less, random.pick(&[a, other])], 3, random)
    });
}

#[test]
fn selecting_by_one_bit() {
    check_idiom(&INTEGERS, |builder, a, b, random| {
        let (ty, bit) =
            (builder.function.ty(a), builder.with_constant(Binary::And, b, random.pick(&[1, 2, 3, 1 << 31])));
        let test = Op::Compare(random.pick(&[Compare::Eq, Compare::Ne]), bit, builder.function.constant(ty, 0));
        let flags = builder.push(test, ty.with_scalar(Scalar::Bool));
        builder.push(Op::Select(flags, a, b), ty)
    });
}

#[test]
fn cheap_factors() {
    check_idiom(&INTEGERS, |builder, a, _, random| {
        builder.with_constant(Binary::Mul, a, random.pick(&[0, 2, 3, 7, 33, u64::MAX]))
    });
}

#[test]
fn rounding_to_an_integer() {
    check_idiom(&[Scalar::F32, Scalar::F64], |builder, a, _, _| {
        let ty = builder.function.ty(a);
        let rounded = builder.push(Op::Unary(Unary::Rint, a), ty);
        builder.push(Op::Cast(Cast::FloatToSigned, rounded), ty.with_scalar(Scalar::I32))
    });
}

#[test]
fn adding_in_memory() {
    check_idiom(&INTEGERS, |builder, a, _, random| {
        let (ty, address) = (builder.function.ty(a), builder.address(builder.output, 1600));
        let change = if random.below(2) == 0 { a } else { builder.constant(ty, random) };
        let old = builder.push(Op::Load { address, mask: None, access: ACCESS }, ty);
        let sum = builder.binary(Binary::Add, old, change);
        builder.store(sum, address);
        a
    });
}
