//! Runs a function one lane at a time.

use std::cell::RefCell;
use std::collections::HashMap;

use cranecl_backend::Code;
use cranecl_ir::{Atomic, Binary, Callee, Cast, Function, Op, Scalar, Statement, Target, Type, Value};

use crate::build::{ACCESS, Builder};

pub fn interpret(function: &Function, target: Target, arguments: [u64; 2]) {
    let mut machine = Machine { function, target, values: vec![[0; 16]; function.value_count()] };
    for (parameter, argument) in function.parameters.iter().zip(arguments) {
        machine.values[parameter.as_u32() as usize][0] = argument;
    }
    machine.run(&function.body);
}

pub fn read(address: u64, ty: Type) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the tests' functions stay within their buffers.
    unsafe { std::ptr::copy(address as *const u8, bytes.as_mut_ptr(), ty.lane_bytes() as usize) };
    u64::from_le_bytes(bytes)
}

fn write(address: u64, ty: Type, bits: u64) {
    // SAFETY: the tests' functions stay within their buffers.
    unsafe { std::ptr::copy(bits.to_le_bytes().as_ptr(), address as *mut u8, ty.lane_bytes() as usize) };
}

pub fn canonical(ty: Type, bits: u64) -> u64 {
    match ty.scalar {
        Scalar::F32 if f32::from_bits(bits as u32).is_nan() => u64::MAX,
        Scalar::F64 if f64::from_bits(bits).is_nan() => u64::MAX,
        _ => bits,
    }
}

struct Machine<'a> {
    function: &'a Function,
    target: Target,
    values: Vec<[u64; 16]>,
}

impl Machine<'_> {
    fn get(&self, value: Value, lane: usize) -> u64 {
        match self.function.op(value) {
            Op::Const(bits) => bits,
            Op::ConstLanes(lanes) => self.function.lanes(lanes).get(lane).copied().unwrap_or(0),
            _ => self.values[value.as_u32() as usize][if self.function.ty(value).is_vector() { lane } else { 0 }],
        }
    }

    fn assign(&mut self, to: &[Value], from: &[Value]) {
        let read: Vec<[u64; 16]> =
            from.iter().map(|&value| std::array::from_fn(|lane| self.get(value, lane))).collect();
        for (value, lanes) in to.iter().zip(read) {
            self.values[value.as_u32() as usize] = lanes;
        }
    }

    fn run(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Instruction(value) => {
                    let (op, ty) = (self.function.op(*value), self.function.ty(*value));
                    for lane in 0..ty.lanes.into() {
                        self.values[value.as_u32() as usize][lane] = self.lane(op, ty, lane) & ty.ones();
                    }
                }
                Statement::If(branch) => {
                    let arm = if self.get(branch.condition, 0) == 1 { &branch.then } else { &branch.otherwise };
                    self.run(&arm.body);
                    self.assign(&branch.results, &arm.yields);
                }
                Statement::Loop(cycle) => {
                    self.assign(&cycle.carried, &cycle.initial);
                    self.run(&cycle.body);
                    while self.get(cycle.repeat, 0) == 1 {
                        self.assign(&cycle.carried, &cycle.next);
                        self.run(&cycle.body);
                    }
                    self.assign(&cycle.results, &cycle.exits);
                }
                Statement::Call(call) => {
                    assert!(matches!(call.callee, Callee::Native(_)));
                    let [a, b, c, d, e, f] = std::array::from_fn(|at| self.get(call.arguments[at], 0));
                    self.values[call.results[0].as_u32() as usize][0] = mix(a, b, c, d, e, f);
                }
            }
        }
    }

    fn lane(&self, op: Op, ty: Type, lane: usize) -> u64 {
        let type_of = |value: Value| self.function.ty(value);
        let is_on = |mask: Option<Value>, lane: usize| mask.is_none_or(|mask| self.get(mask, lane) == 1);
        let place = |data: Type, lane: usize| match op {
            Op::Gather { base, index, scale, .. } | Op::Scatter { base, index, scale, .. } => {
                self.get(base, 0).wrapping_add_signed(type_of(index).signed(self.get(index, lane)) * i64::from(scale))
            }
            _ => self.get(op.operands()[0], 0) + lane as u64 * u64::from(data.lane_bytes()),
        };
        match op {
            Op::Load { mask, .. } | Op::Gather { mask, .. } if is_on(mask, lane) => read(place(ty, lane), ty),
            Op::Load { .. } | Op::Gather { .. } | Op::Prefetch(_) | Op::Fence => 0,
            Op::Store { value, mask, .. } | Op::Scatter { value, mask, .. } => {
                for lane in (0..type_of(value).lanes.into()).filter(|&lane| is_on(mask, lane)) {
                    write(place(type_of(value), lane), type_of(value), self.get(value, lane));
                }
                0
            }
            Op::Atomic { update, address, value, .. } => {
                let (old, given) = (read(place(ty, 0), ty), self.get(value, 0));
                let new = combination(update).map_or(Some(given), |binary| {
                    let operand = |operand| (ty, if operand == address { old } else { given });
                    cranecl_opt::evaluate(Op::Binary(binary, address, value), ty, self.target, operand)
                });
                write(place(ty, 0), ty, new.unwrap());
                old
            }
            Op::CompareExchange { expected, desired, .. } => {
                let old = read(place(ty, 0), ty);
                write(place(ty, 0), ty, if old == self.get(expected, 0) { self.get(desired, 0) } else { old });
                old
            }
            Op::Splat(a) => self.get(a, 0),
            Op::Extract(a, at) => self.get(a, at.into()),
            Op::Insert(a, b, at) => self.get(if lane == at.into() { b } else { a }, lane),
            Op::Shuffle(a, b, picks) => {
                let (pick, lanes) = (self.function.lanes(picks)[lane] as usize, usize::from(type_of(a).lanes));
                self.get(if pick < lanes { a } else { b }, pick % lanes)
            }
            Op::Permute(table, index) => self.get(table, (self.get(index, lane) % u64::from(ty.lanes)) as usize),
            Op::MaskBits(mask) => (0..type_of(mask).lanes.into()).map(|lane| self.get(mask, lane) << lane).sum(),
            Op::MaskFromBits(bits) => self.get(bits, 0) >> lane,
            Op::Select(condition, a, b) => self.get(if self.get(condition, lane) == 1 { a } else { b }, lane),
            Op::PtrAdd(a, b) => self.get(a, lane).wrapping_add(self.get(b, lane)),
            Op::Cast(Cast::Bits, a) => {
                let (from, to) = (type_of(a).lane_bytes() as usize, ty.lane_bytes() as usize);
                let byte = |at: usize| self.get(a, at / from) >> (at % from * 8) & 0xff;
                (0..to).map(|at| byte(lane * to + at) << (at * 8)).sum()
            }
            _ => {
                let operand = |value: Value| (type_of(value).lane(), self.get(value, lane));
                let known = cranecl_opt::evaluate(op, ty.lane(), self.target, operand);
                known.unwrap_or_else(|| as_scalar_code(op, ty.lane(), self.target, operand(op.operands()[0])))
            }
        }
    }
}

/// What the IR leaves to the hardware must still be the same for a scalar and a vector.
fn as_scalar_code(op: Op, ty: Type, target: Target, (from, bits): (Type, u64)) -> u64 {
    thread_local! {
        static COMPILED: RefCell<HashMap<(Op, Type, Type, Target), Code>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        let code = compiled.entry((op.map_operands(|_| Value::from_u32(0)), ty, from, target)).or_insert_with(|| {
            let mut builder = Builder::new();
            let operand = builder.push(Op::Load { address: builder.input, mask: None, access: ACCESS }, from);
            let result = builder.push(op.map_operands(|_| operand), ty);
            builder.store(result, builder.output);
            cranecl_backend::compile(&builder.finish(), target).unwrap()
        });
        let mut result = [0; 8];
        crate::run(code, bits.to_le_bytes().as_ptr(), result.as_mut_ptr());
        u64::from_le_bytes(result)
    })
}

fn combination(update: Atomic) -> Option<Binary> {
    Some(match update {
        Atomic::Exchange => return None,
        Atomic::Add => Binary::Add,
        Atomic::Sub => Binary::Sub,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
        Atomic::SMin => Binary::SMin,
        Atomic::SMax => Binary::SMax,
        Atomic::UMin => Binary::UMin,
        Atomic::UMax => Binary::UMax,
    })
}

/// The native code that random functions call. Formatting overwrites plenty of registers.
pub extern "C" fn mix(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    let text = format!("{a} {b} {c} {d} {e} {:e}", f as f64);
    text.bytes().fold(f, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}
