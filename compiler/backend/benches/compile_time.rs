//! Prints how long the back end takes for 1,000 instructions, in functions of several shapes and sizes.
//!
//! `cargo bench -p cranecl-backend [-- WORD...]` runs the rows that contain every word.

use std::time::{Duration, Instant};

use cranecl_ir::{
    Access, Arm, Binary, Compare, Function, Fusion, If, Isa, Linkage, Loop, Op, Scalar, Space, Statement, Target, Type,
    Unroll, Value,
};

const ACCESS: Access = Access::plain(Space::Global);

fn main() {
    let first = build(Shape::Arithmetic, 100, Target::host(None));
    let [cold, warm] = [(); 2].map(|()| time(&first, Target::host(None)));
    println!("100 instructions: {cold:.0?} in a fresh process, then {warm:.0?}");

    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for isa in Isa::ALL.into_iter().filter(|&isa| isa > Isa::Scalar && isa <= Isa::of_host()) {
        for shape in [Shape::Arithmetic, Shape::Spills, Shape::Branches] {
            for size in [1_000, 20_000, 200_000] {
                let row = format!("{:7}{:11}{size:7}:", isa.name(), format!("{shape:?}"));
                if words.iter().all(|word| row.contains(word)) {
                    let (target, runs) = (Target { isa }, 600_000 / size);
                    let function = build(shape, size, target);
                    let best = (0..runs).map(|_| time(&function, target)).min().unwrap_or_default();
                    println!("{row} {} µs", best.as_nanos() / size as u128);
                }
            }
        }
    }
}

fn time(function: &Function, target: Target) -> Duration {
    let start = Instant::now();
    let _code = cranecl_backend::compile(function, target).expect("the function is valid");
    start.elapsed()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// Loads and multiply-adds on a few values.
    Arithmetic,
    /// Rounds of a hash, on more values than there are registers.
    Spills,
    /// The same rounds, each behind a test of a mask.
    Branches,
}

struct Builder {
    function: Function,
    body: Vec<Statement>,
    buffer: Value,
    count: usize,
}

/// A loop whose body has about `size` instructions on full registers.
fn build(shape: Shape, size: usize, target: Target) -> Function {
    let mut function = Function::new("bench".into(), Linkage::External);
    let buffer = function.add(Op::Bound, Type::PTR);
    let (scalar, live) = if shape == Shape::Arithmetic { (Scalar::F32, 8) } else { (Scalar::I32, 48) };
    let ty = Type { scalar, lanes: target.vector_bytes() as u8 / 4 };
    let carried: Vec<Value> = (0..live).map(|_| function.add(Op::Bound, ty)).collect();
    let initial = vec![function.constant(ty, 0); live];
    let mut builder = Builder { function, body: Vec::new(), buffer, count: 0 };
    let mut next = carried.clone();
    while builder.count < size {
        let (own, other) = (builder.count / 3 % live, builder.count * 7 % (live - 1));
        next[own] = match shape {
            Shape::Arithmetic => {
                let loaded = builder.load(ty);
                builder.push(Op::MulAdd(Fusion::IfFast, loaded, next[other], next[own]), ty)
            }
            Shape::Spills => builder.round(next[own], next[other]),
            Shape::Branches => builder.guarded_round(next[own], next[other]),
        };
    }
    for &value in &next {
        builder.push(Op::Store { address: buffer, value, mask: None, access: ACCESS }, Type::VOID);
    }
    let (flag, zero) = (builder.load(Type::I32), builder.function.constant(Type::I32, 0));
    let repeat = builder.push(Op::Compare(Compare::Ne, flag, zero), Type::BOOL);
    let Builder { mut function, body, .. } = builder;
    let cycle = Loop { initial, carried, body, repeat, next, exits: vec![], results: vec![], unroll: Unroll::Unwanted };
    (function.parameters, function.body) = (vec![buffer], vec![Statement::Loop(Box::new(cycle))]);
    function
}

impl Builder {
    fn push(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.add(op, ty);
        self.body.push(Statement::Instruction(value));
        self.count += 1;
        value
    }

    fn load(&mut self, ty: Type) -> Value {
        let offset = self.function.constant(Type::I64, self.count as u64 % 512 * 64);
        let address = self.push(Op::PtrAdd(self.buffer, offset), Type::PTR);
        self.push(Op::Load { address, mask: None, access: ACCESS }, ty)
    }

    fn round(&mut self, a: Value, b: Value) -> Value {
        let ty = self.function.ty(a);
        let [key, count] = [self.count as u64 % 1024 * 0x9e37, 7].map(|bits| self.function.constant(ty, bits));
        let steps =
            [(Binary::Add, key), (Binary::Xor, b), (Binary::And, a), (Binary::RotateLeft, count), (Binary::Add, b)];
        steps.into_iter().fold(a, |value, (op, operand)| self.push(Op::Binary(op, value, operand), ty))
    }

    fn guarded_round(&mut self, a: Value, b: Value) -> Value {
        let ty = self.function.ty(a);
        let mask = self.push(Op::Compare(Compare::SLt, a, b), ty.with_scalar(Scalar::Bool));
        let (bits, zero) = (self.push(Op::MaskBits(mask), Type::I32), self.function.constant(Type::I32, 0));
        let condition = self.push(Op::Compare(Compare::Ne, bits, zero), Type::BOOL);
        let outer = std::mem::take(&mut self.body);
        let changed = (0..3).fold(a, |value, _| self.round(value, b));
        let changed = self.push(Op::Select(mask, changed, a), ty);
        let then = Arm { body: std::mem::replace(&mut self.body, outer), yields: vec![changed] };
        let (otherwise, result) = (Arm { body: Vec::new(), yields: vec![a] }, self.function.add(Op::Bound, ty));
        self.body.push(Statement::If(Box::new(If { condition, then, otherwise, rare: None, results: vec![result] })));
        result
    }
}
