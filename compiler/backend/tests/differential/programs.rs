//! Random structured functions, with more live values than registers.

use cranecl_ir::{
    Arm, Atomic, Binary, Call, Callee, Cast, Compare, If, Loop, Op, Scalar, Space, Statement, Type, Unary, Unroll,
    Value,
};

use crate::build::{BUFFER_BYTES, Builder, Computation, NUMBERS, Random, computations};
use crate::{check, targets};

struct Generator<'a> {
    builder: Builder,
    random: Random,
    /// Few kinds of instruction in one function make it likely that they meet in every order.
    computations: Vec<&'a Computation>,
    visible: Vec<Value>,
}

impl Generator<'_> {
    fn any_type(&mut self) -> Type {
        self.random.pick(&self.computations).result
    }

    fn value(&mut self, ty: Type) -> Value {
        let known: Vec<Value> =
            self.visible.iter().copied().filter(|&value| self.builder.function.ty(value) == ty).collect();
        let value = match self.random.below(12) {
            0 => return self.builder.constant(ty, &mut self.random),
            1 => return self.builder.function.constant(ty, self.random.pick(&[0, u64::MAX])),
            2 => self.builder.splat(ty, &mut self.random),
            3..7 if !known.is_empty() => return known[known.len() - 1],
            7..11 if !known.is_empty() => return self.random.pick(&known),
            _ => self.builder.load(ty, &mut self.random),
        };
        if self.random.below(2) == 0 {
            self.visible.push(value);
        }
        value
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// A tree of instructions whose inner values have no other use.
    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let choices: Vec<&Computation> = self.computations.iter().copied().filter(|known| known.result == ty).collect();
        if depth == 0 || choices.is_empty() {
            return self.value(ty);
        }
        let computation = self.random.pick(&choices);
        let mut operands = Vec::new();
        for &ty in &computation.operands {
            let depth = self.random.below(depth as usize) as u32;
            operands.push(self.expression(ty, depth));
        }
        if let Op::Cast(Cast::Bits | Cast::FloatToHalf, _) = computation.op {
            operands[0] = self.builder.without_nan(operands[0]);
        }
        let result = self.builder.compute(computation, &operands, &mut self.random);
        if computation.operands[0] != ty || self.random.below(6) > 0 {
            return result;
        }
        let mask = self.expression(ty.with_scalar(Scalar::Bool), 1);
        let zero = self.builder.function.constant(ty, 0);
        let kept = self.random.pick(&[operands[0], zero]);
        let (a, b) = self.random.pick(&[(result, kept), (kept, result)]);
        self.builder.push(Op::Select(mask, a, b), ty)
    }

    fn condition(&mut self) -> Value {
        let mask = self.any_type().with_scalar(Scalar::Bool);
        match self.random.below(6) {
            0 | 1 if mask.is_vector() => {
                let flags = self.expression(mask, 2);
                let bits = self.builder.push(Op::MaskBits(flags), Type::I32);
                let against = self.builder.function.constant(Type::I32, self.random.pick(&[0, (1 << mask.lanes) - 1]));
                self.builder.push(Op::Compare(self.random.pick(&[Compare::Eq, Compare::Ne]), bits, against), Type::BOOL)
            }
            2 => {
                let (a, b) = (self.condition(), self.condition());
                self.builder.push(Op::Binary(self.random.pick(&[Binary::And, Binary::Or]), a, b), Type::BOOL)
            }
            3 => {
                let inverse = self.condition();
                self.builder.push(Op::Unary(Unary::Not, inverse), Type::BOOL)
            }
            _ => self.expression(Type::BOOL, 2),
        }
    }

    fn bound(&mut self, types: &[Type]) -> Vec<Value> {
        let values: Vec<Value> = types.iter().map(|&ty| self.builder.function.add(Op::Bound, ty)).collect();
        self.visible.extend(&values);
        values
    }

    fn some_types(&mut self) -> Vec<Type> {
        let most = self.random.pick(&[3, 8, 40]);
        (0..self.random.below(most)).map(|_| self.any_type()).collect()
    }

    fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (Vec<Statement>, T) {
        let (outer, visible) = (std::mem::take(&mut self.builder.body), self.visible.len());
        let result = fill(self);
        self.visible.truncate(visible);
        (std::mem::replace(&mut self.builder.body, outer), result)
    }

    /// Returns a flag that the `If` yields, which is false unless `limit` holds.
    fn branch(&mut self, condition: Value, limit: Value, depth: u32) -> Value {
        let types = self.some_types();
        let [then, otherwise] = [(); 2].map(|()| {
            let (body, yields) = self.nested(|this| {
                this.statements(depth);
                let mut yields = this.values(&types);
                let never = this.builder.function.constant(Type::BOOL, 0);
                yields.push(match this.random.below(4) {
                    0 if depth > 0 => {
                        let condition = this.condition();
                        this.branch(condition, limit, depth - 1)
                    }
                    1 => never,
                    _ => limit,
                });
                yields
            });
            Arm { body, yields }
        });
        let results = self.bound(&[&types[..], &[Type::BOOL]].concat());
        let flag = results[types.len()];
        let rare = self.random.pick(&[None, None, Some(false), Some(true)]);
        self.builder.body.push(Statement::If(Box::new(If { condition, then, otherwise, rare, results })));
        if self.random.below(3) == 0 { self.branch(flag, limit, 0) } else { flag }
    }

    fn cycle(&mut self, depth: u32) {
        let (types, exit_types) = (self.some_types(), self.some_types());
        let mut initial = self.values(&types);
        initial.push(self.builder.function.constant(Type::I32, 0));
        let (body, (carried, repeat, next, exits)) = self.nested(|this| {
            let carried = this.bound(&[&types[..], &[Type::I32]].concat());
            this.statements(depth);
            let (mut next, exits) = (this.values(&types), this.values(&exit_types));
            let count = this.builder.with_constant(Binary::Add, carried[types.len()], 1);
            next.push(count);
            let rounds = this.builder.function.constant(Type::I32, 3);
            let limit = this.builder.push(Op::Compare(Compare::SLt, count, rounds), Type::BOOL);
            let condition = this.condition();
            let repeat = match this.random.below(4) {
                0 => this.branch(condition, limit, 0),
                1 => this.builder.push(Op::Binary(Binary::And, condition, limit), Type::BOOL),
                _ => limit,
            };
            (carried, repeat, next, exits)
        });
        let (results, unroll) = (self.bound(&exit_types), Unroll::Unspecified);
        self.builder.body.push(Statement::Loop(Box::new(Loop {
            initial,
            carried,
            body,
            repeat,
            next,
            exits,
            results,
            unroll,
        })));
    }

    fn statements(&mut self, depth: u32) {
        let most = self.random.pick(&[1, 6, 12, 30]);
        for _ in 0..self.random.below(most) {
            let ty = self.any_type();
            match self.random.below(32) {
                0..3 if depth > 0 => {
                    let (condition, always) = (self.condition(), self.builder.function.constant(Type::BOOL, 1));
                    self.branch(condition, always, depth - 1);
                }
                3..6 if depth > 0 => self.cycle(depth - 1),
                6..10 if !ty.is_bool() => self.access(ty),
                10 if self.random.below(3) == 0 => {
                    let address = self.builder.function.constant(Type::PTR, crate::interpret::mix as *const () as u64);
                    let (arguments, results) = (self.values(&[Type::I64; 6]), self.bound(&[Type::I64]));
                    self.builder.body.push(Statement::Call(Box::new(Call {
                        callee: Callee::Native(address),
                        arguments,
                        results,
                        site: None,
                    })));
                }
                11 => {
                    let (update, value) = (self.random.pick(&[Atomic::Add, Atomic::UMax]), self.value(Type::I32));
                    let op = Op::Atomic { update, address: self.builder.output, value, space: Space::Global };
                    self.visible.push(self.builder.push(op, Type::I32));
                }
                _ => {
                    let value = self.expression(ty, 3);
                    self.visible.push(value);
                }
            }
        }
    }

    fn access(&mut self, ty: Type) {
        let mask = (ty.is_vector() && self.random.below(2) == 0).then(|| self.value(ty.with_scalar(Scalar::Bool)));
        if self.random.below(2) == 0 {
            let value = self.builder.read_somewhere(self.builder.output, ty, mask, &mut self.random);
            self.visible.push(value);
        } else {
            let value = self.expression(ty, 2);
            let value = self.builder.without_nan(value);
            self.builder.write_somewhere(value, mask, &mut self.random);
        }
    }
}

#[test]
fn random_functions() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..60".to_owned());
    let (first, last) = seeds.split_once("..").unwrap();
    let all = [1, 2, 4, 8, 16].map(computations);
    for seed in first.parse().unwrap()..last.parse().unwrap() {
        let mut random = Random(seed);
        let scalars = [Scalar::Bool, Scalar::I32, random.pick(&NUMBERS), random.pick(&NUMBERS)];
        let vectors = &all[random.pick(&[0, 1, 2, 3, 3, 4, 4])];
        let suits =
            |known: &&Computation| known.operands.iter().chain([&known.result]).all(|ty| scalars.contains(&ty.scalar));
        let rarity = random.pick(&[2, 4, 12]);
        let computations =
            all[0].iter().chain(vectors).chain(vectors).filter(suits).filter(|_| random.below(rarity) == 0).collect();
        let mut generator = Generator { builder: Builder::new(), random, computations, visible: Vec::new() };
        (0..3).for_each(|_| generator.statements(2));
        let Generator { mut builder, mut random, visible, .. } = generator;
        for value in visible {
            let (value, address) =
                (builder.without_nan(value), builder.address(builder.output, random.below(BUFFER_BYTES - 128)));
            builder.store(value, address);
        }
        let function = builder.finish();
        println!("seed {seed}");
        targets().for_each(|target| check(&function, target, &mut random, 2, Type::I32, Type::I8));
    }
}
