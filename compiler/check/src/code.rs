//! Appends plain, unoptimised code to a function. The passes that follow fold it and turn its variables into values.

use cranecl_ir::{
    Access, Arm, Binary, Call, Callee, Compare, Function, If, Op, Query, SlotData, Space, Statement, Type, Value,
};

use crate::Pass;

pub(crate) struct Code {
    pub function: Function,
    pub out: Vec<Statement>,
}

#[derive(Clone, Copy)]
pub(crate) struct Variable {
    address: Value,
    ty: Type,
}

impl Code {
    pub fn new(function: Function) -> Code {
        Code { function, out: Vec::new() }
    }

    pub fn emit(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.add(op, ty);
        if !op.is_floating() {
            self.out.push(Statement::Instruction(value));
        }
        value
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.function.constant(ty, number as u64)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.function.ty(a))
    }

    pub fn with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.function.ty(a), number);
        self.binary(op, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op, a, b), Type::BOOL)
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, number: i64) -> Value {
        let b = self.int(self.function.ty(a), number);
        self.compare(op, a, b)
    }

    pub fn is_nonzero(&mut self, a: Value) -> Value {
        self.compare_with(Compare::Ne, a, 0)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.function.ty(a))
    }

    pub fn load(&mut self, address: Value, ty: Type, access: Access) -> Value {
        self.emit(Op::Load { address, mask: None, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.emit(Op::Store { address, value, mask: None, access }, Type::VOID);
    }

    /// Calls one of this crate's `extern "C"` functions.
    pub fn call(&mut self, native: *const (), arguments: Vec<Value>, results: Vec<Value>) {
        let callee = Callee::Native(self.int(Type::PTR, native as i64));
        self.out.push(Statement::Call(Box::new(Call { callee, arguments, results, site: None })));
    }

    /// The address of an array's `I32` with an `I64` number.
    pub fn word(&mut self, array: Value, index: Value) -> Value {
        let bytes = self.with(Binary::Mul, index, 4);
        self.emit(Op::PtrAdd(array, bytes), Type::PTR)
    }

    /// It is 0 from here on.
    pub fn variable(&mut self, ty: Type) -> Variable {
        let slot = self.function.slots.push(SlotData { size: ty.bytes().into(), align: ty.bytes(), name: None });
        let (variable, zero) = (Variable { address: self.emit(Op::Slot(slot), Type::PTR), ty }, self.int(ty, 0));
        self.set(variable, zero);
        variable
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.load(variable.address, variable.ty, Access::plain(Space::Private))
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.store(variable.address, value, Access::plain(Space::Private));
    }

    /// The work-item's linear number in its group, and the group's size.
    pub fn place_in_group(&mut self) -> (Value, Value) {
        let (mut number, mut total) = (self.int(Type::I64, 0), self.int(Type::I64, 1));
        for axis in (0..3).rev() {
            let [id, size] =
                [Query::LocalId(axis), Query::LocalSize(axis)].map(|it| self.emit(Op::Query(it), Type::I64));
            let row = self.binary(Binary::Mul, number, size);
            (number, total) = (self.binary(Binary::Add, row, id), self.binary(Binary::Mul, total, size));
        }
        (number, total)
    }
}

impl Pass<'_> {
    /// Keeps apart the statements that `emit` appends.
    pub(crate) fn nested<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> (Vec<Statement>, T) {
        let outer = std::mem::take(&mut self.code.out);
        let result = emit(self);
        (std::mem::replace(&mut self.code.out, outer), result)
    }

    /// Defines `result` as what `emit` gives if the condition holds, and else as 0.
    pub(crate) fn rebind(&mut self, result: Value, condition: Value, emit: impl FnOnce(&mut Self) -> Value) {
        let ((body, made), ty) = (self.nested(emit), self.code.function.ty(result));
        let then = Arm { body, yields: Vec::new() };
        let mut branch = If { condition, then, otherwise: Arm::default(), rare: None, results: Vec::new() };
        if ty != Type::VOID {
            self.code.function.replace(result, Op::Bound);
            branch.then.yields.push(made);
            branch.otherwise.yields.push(self.code.int(ty, 0));
            branch.results.push(result);
        }
        self.code.out.push(Statement::If(Box::new(branch)));
    }

    pub(crate) fn when(&mut self, condition: Value, rare: Option<bool>, emit: impl FnOnce(&mut Self)) {
        let then = Arm { body: self.nested(emit).0, yields: Vec::new() };
        let branch = If { condition, then, otherwise: Arm::default(), rare, results: Vec::new() };
        self.code.out.push(Statement::If(Box::new(branch)));
    }
}
