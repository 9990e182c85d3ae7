//! Random integer expressions give the same bits with and without the builder's help, and keep to their facts.

use cranecl_ir::{Binary, Cast, Compare, Function, Isa, Linkage, Op, Statement, Target, Type, Unary, Value};
use cranecl_opt::{Builder, Facts, Level, evaluate};
use rustc_hash::FxHashMap;

const TARGET: Target = Target { isa: Isa::Sse2 };
const TYPES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb).rotate_left(31)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()]
    }

    /// Mostly the numbers at which rules change.
    fn number(&mut self, ty: Type) -> i64 {
        let (any, power) = (self.next(), 1u64 << (self.next() % u64::from(ty.lane_bits())));
        ty.signed(self.pick(&[
            any % 40,
            any % 40,
            any % 2000,
            (any % 9).wrapping_neg(),
            power,
            power - 1,
            power.wrapping_neg(),
            any,
        ]))
    }
}

/// The same expression in two functions.
struct Pair {
    plain: Function,
    builder: Builder,
    values: Vec<(Value, Value)>,
}

impl Pair {
    fn emit(&mut self, op: Op, ty: Type) -> Value {
        let plain = self.plain.add(op, ty);
        self.plain.body.extend((!op.is_floating()).then_some(Statement::Instruction(plain)));
        let built =
            self.builder.emit(op.map_operands(|it| self.values.iter().find(|pair| pair.0 == it).unwrap().1), ty);
        self.values.push((plain, built));
        plain
    }

    fn operand(&mut self, random: &mut Random, ty: Type, is_constant: bool) -> Value {
        let recent = self
            .values
            .iter()
            .rev()
            .map(|pair| pair.0)
            .filter(|&it| self.plain.ty(it) == ty && self.plain.as_constant(it).is_none());
        let recent: Vec<Value> = recent.take(3).collect();
        if is_constant || recent.is_empty() {
            self.emit(Op::Const(random.number(ty) as u64 & ty.ones()), ty)
        } else {
            random.pick(&recent)
        }
    }

    fn grow(&mut self, random: &mut Random, ty: Type) {
        use Binary::*;
        let is_constant = random.next() % 5 < 3;
        let (a, b) = (self.operand(random, ty, false), self.operand(random, ty, is_constant));
        let all = [
            Add, Add, Add, Sub, Mul, Mul, And, Or, Xor, Shl, Shl, SShr, UShr, RotateLeft, SDiv, UDiv, SRem, URem, SMin,
            SMax, UMin, UMax, SMulHigh, UMulHigh,
        ];
        let other = random.pick(&TYPES);
        match random.next() % 10 {
            0 => self.emit(Op::Unary(random.pick(&[Unary::Not, Unary::Neg, Unary::Abs, Unary::PopCount]), a), ty),
            1 | 2 if other != ty => {
                let extension = random.pick(&[Cast::SignExtend, Cast::ZeroExtend]);
                self.emit(Op::Cast(if other.bytes() < ty.bytes() { Cast::Truncate } else { extension }, a), other)
            }
            5..=7 if ty.bytes() < 4 => {
                // As C does it: promoted, computed, and cut down again.
                let [a, b] = [a, b]
                    .map(|it| self.emit(Op::Cast(random.pick(&[Cast::SignExtend, Cast::ZeroExtend]), it), Type::I32));
                let first = self.emit(Op::Binary(random.pick(&all), a, b), Type::I32);
                let op = random.pick(&all);
                let second =
                    self.emit(random.pick(&[Op::Unary(Unary::Abs, first), Op::Binary(op, first, b)]), Type::I32);
                self.emit(Op::Cast(Cast::Truncate, random.pick(&[first, second])), ty)
            }
            3 | 4 => {
                let op =
                    random.pick(&[Compare::Eq, Compare::Ne, Compare::SLt, Compare::SLe, Compare::ULt, Compare::ULe]);
                let test = self.emit(random.pick(&[Op::Compare(op, a, b), Op::Compare(op, b, a)]), Type::BOOL);
                let earlier = self.operand(random, Type::BOOL, false);
                let logic = Op::Binary(random.pick(&[And, Or, Xor]), test, earlier);
                let mixed = self.emit(
                    random.pick(&[logic, Op::Unary(Unary::Not, test), Op::Select(earlier, test, earlier)]),
                    Type::BOOL,
                );
                let test = random.pick(&[test, mixed]);
                self.emit(
                    random.pick(&[
                        Op::Select(test, a, b),
                        Op::Cast(Cast::ZeroExtend, test),
                        Op::Cast(Cast::SignExtend, test),
                    ]),
                    ty,
                )
            }
            _ => self.emit(Op::Binary(random.pick(&all), a, b), ty),
        };
    }
}

fn run(function: &Function, arguments: &[u64]) -> impl Fn(Value) -> u64 {
    let mut known: FxHashMap<Value, u64> = function.parameters.iter().copied().zip(arguments.iter().copied()).collect();
    let bits = |known: &FxHashMap<Value, u64>, value| function.as_constant(value).unwrap_or_else(|| known[&value]);
    for &value in function.body.iter().flat_map(Statement::results) {
        let result = evaluate(function.op(value), function.ty(value), TARGET, |it| (function.ty(it), bits(&known, it)));
        known.insert(value, result.unwrap());
    }
    move |value| bits(&known, value)
}

#[test]
fn folding_keeps_every_bit() {
    for seed in 0..20_000 {
        let random = &mut Random(seed);
        let builder = Builder::new("built".into(), TARGET, random.pick(&[Level::Kernel, Level::Machine]), 0);
        let mut pair = Pair { plain: Function::new("plain".into(), Linkage::External), builder, values: Vec::new() };
        let mut ty = random.pick(&TYPES);
        let ranges = [(); 3].map(|()| {
            let ends = [random.number(ty), random.number(ty)];
            let range = random.pick(&[Facts::between(ends[0].min(ends[1]), ends[0].max(ends[1])), Facts::any(ty)]);
            let (plain, built) = (pair.plain.add(Op::Bound, ty), pair.builder.parameter(ty));
            pair.plain.parameters.push(plain);
            pair.builder.promise(built, range);
            pair.values.push((plain, built));
            (range, ty)
        });
        for _ in 0..12 {
            pair.grow(random, ty);
            ty = pair.plain.ty(pair.values.last().unwrap().0);
        }
        let (built, facts) = pair.builder.finish();
        cranecl_ir::verify(&built).unwrap();
        for _ in 0..8 {
            let arguments = ranges.map(|(range, ty)| {
                let inside = random.number(ty).clamp(range.min, range.max);
                random.pick(&[range.min, range.max, inside, inside]) as u64 & ty.ones()
            });
            let (want, got) = (run(&pair.plain, &arguments), run(&built, &arguments));
            for &(plain, value) in &pair.values {
                let (actual, known) = (Facts::constant(built.ty(value), got(value)), facts.of(&built, value));
                let holds = known.min <= actual.min
                    && actual.max <= known.max
                    && known.zeros.min(built.ty(value).lane_bits() as u8) <= actual.zeros;
                assert!(
                    want(plain) == got(value) && holds,
                    "seed {seed}, {arguments:?}: {plain} is {value}, {known:?}\n{}\n{built}",
                    pair.plain
                );
            }
        }
    }
}
