//! Where variables live, and reading and writing what an lvalue designates.

use cranecl_ir::{self as ir, Access, Binary, Cast, Compare, Demands, Op, SlotData, Space, Value};
use smallvec::{SmallVec, smallvec};

use super::{Lowering, Values, registers, representation};
use crate::check::evaluate;
use crate::tree::{Duration, Form, Operand, Variable, swizzled};
use crate::types::Type;

/// The largest private array that becomes a constant table.
const LARGEST_TABLE: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub base: Value,
    pub offset: i64,
    pub access: Access,
    pub demands: Demands,
}

#[derive(Clone)]
pub(super) enum Storage {
    Registers(SmallVec<[cranecl_cfg::Variable; 4]>),
    Memory(Memory),
}

/// Where one scalar is.
#[derive(Clone, Copy)]
pub(super) enum Cell {
    Register(cranecl_cfg::Variable),
    Memory(Memory, ir::Type),
    /// Part of something that is not an object. Writing to it does nothing.
    Value(Value),
}

#[derive(Clone)]
pub(super) struct Place {
    cells: SmallVec<[Cell; 4]>,
    /// If given, the place is only the cell with this `I32` number.
    chosen: Option<Value>,
}

impl Memory {
    pub fn at(base: Value, space: Space) -> Memory {
        Memory { base, offset: 0, access: Access::plain(space), demands: Demands::NONE }
    }

    pub fn plus(self, offset: u64) -> Memory {
        Memory { offset: self.offset.wrapping_add(offset as i64), demands: self.demands.plus(offset), ..self }
    }

    /// As the source of a struct's copy.
    pub fn copied(self) -> Memory {
        Memory { demands: Demands { is_copy: true, ..self.demands }, ..self }
    }

    /// The object of that type here.
    pub fn place(self, ty: Type<'_>) -> Place {
        let cells = registers(ty)
            .zip(0..)
            .map(|(register, lane)| Cell::Memory(self.plus(lane * u64::from(register.bytes())), register));
        Place { cells: cells.collect(), chosen: None }
    }
}

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn parameter(&mut self, variable: &'a Variable<'a>) {
        let ty = variable.ty();
        if !ty.is_aggregate() {
            let values: Values = registers(ty).map(|register| self.builder.parameter(register)).collect();
            let place = self.variable_place(variable);
            return self.write(&place, &values);
        }
        let given = Memory::at(self.builder.parameter(ir::Type::PTR), Space::Private);
        if variable.is_written.get() || variable.is_addressed.get() {
            let copy = self.variable_memory(variable);
            self.copy(copy, given, ty);
        } else {
            self.storage.insert(variable.number, Storage::Memory(given));
        }
    }

    /// Runs an automatic variable's declaration.
    pub(super) fn declare(&mut self, variable: &'a Variable<'a>) {
        match (self.storage(variable), variable.initialiser.get()) {
            (Storage::Memory(memory), Some(parts)) if variable.ty().is_aggregate() => {
                if memory.access.space == Space::Private {
                    self.initialise(memory, variable.ty(), parts);
                }
            }
            (_, Some([.., part])) => {
                let (values, place) = (self.values(part.value), self.variable_place(variable));
                self.write(&place, &values);
            }
            // Otherwise a loop around the declaration would carry the old value.
            (Storage::Registers(variables), _) => {
                let undefined = self.builder.push(Op::Undef, representation(variable.ty()).0);
                variables.into_iter().for_each(|variable| self.builder.write(variable, undefined));
            }
            (Storage::Memory(_), _) => {}
        }
    }

    fn storage(&mut self, variable: &'a Variable<'a>) -> Storage {
        if let Some(known) = self.storage.get(&variable.number) {
            return known.clone();
        }
        let declared = variable.declared.get();
        let storage = if variable.duration.get() != Duration::Automatic {
            Storage::Memory(self.global(variable, declared.qualifiers.space()))
        } else if self.becomes_table(variable) {
            Storage::Memory(self.global(variable, Space::Constant))
        } else if declared.ty.is_aggregate() || variable.is_addressed.get() || self.describes_variables() {
            let memory = self.slot(declared.ty.size(), declared.align().max(declared.ty.align()));
            self.name_slot(memory.base, variable);
            Storage::Memory(memory)
        } else {
            Storage::Registers(registers(declared.ty).map(|register| self.builder.variable(register)).collect())
        };
        self.storage.insert(variable.number, storage.clone());
        storage
    }

    /// An array of constants that is only read need not be built by each work-item.
    fn becomes_table(&self, variable: &'a Variable<'a>) -> bool {
        let is_only_read = !variable.is_written.get() && !variable.is_addressed.get();
        if let (Type::Array(_), Some(parts)) = (variable.ty(), variable.initialiser.get())
            && is_only_read
            && variable.ty().size() <= LARGEST_TABLE
        {
            variable.data.set(evaluate(self.arena, parts).ok().filter(|data| data.addresses.is_empty()));
        }
        variable.data.get().is_some()
    }

    fn global(&mut self, variable: &'a Variable<'a>, space: Space) -> Memory {
        let symbol = self.builder.symbol(&self.reach.variable(variable));
        Memory::at(self.builder.push(Op::Address(symbol), ir::Type::PTR), space)
    }

    pub(super) fn slot(&mut self, size: u64, align: u32) -> Memory {
        let slot = self.builder.function_mut().slots.push(SlotData { size: size.max(1), align, name: None });
        Memory::at(self.builder.push(Op::Slot(slot), ir::Type::PTR), Space::Private)
    }

    pub(super) fn variable_memory(&mut self, variable: &'a Variable<'a>) -> Memory {
        match self.storage(variable) {
            Storage::Memory(memory) => memory,
            Storage::Registers(_) => unreachable!("an aggregate or an addressed variable is in memory"),
        }
    }

    fn variable_place(&mut self, variable: &'a Variable<'a>) -> Place {
        match self.storage(variable) {
            Storage::Registers(variables) => {
                Place { cells: variables.into_iter().map(Cell::Register).collect(), chosen: None }
            }
            Storage::Memory(mut memory) => {
                memory.access.volatile = variable.qualifiers().is_volatile;
                memory.place(variable.ty())
            }
        }
    }

    /// Where an aggregate is, or an lvalue whose address may be taken.
    pub(super) fn memory(&mut self, object: Operand<'a>) -> Memory {
        let mut memory = match object.kind {
            Form::Variable(variable) => self.variable_memory(variable),
            Form::CompoundLiteral(variable) => {
                self.declare(variable);
                self.variable_memory(variable)
            }
            Form::Dereference(pointer) => {
                let align = if let Type::Pointer(pointee) = pointer.ty { pointee.align().clamp(1, 128) } else { 1 };
                let demands = Demands { align, ..Demands::NONE };
                Memory { demands, ..Memory::at(self.scalar(pointer), object.qualifiers.space()) }
            }
            Form::Member(whole, offset) => self.memory(whole).plus(offset),
            Form::Element(array, index) => {
                let array = self.memory(array);
                let index = self.scalar(index);
                self.indexed(array, index, object.ty.size() as i64)
            }
            _ => self.aggregate_value(object),
        };
        memory.access.volatile |= object.qualifiers.is_volatile;
        memory
    }

    /// `index` is an `I64`.
    pub(super) fn indexed(&mut self, memory: Memory, index: Value, stride: i64) -> Memory {
        if let Some(index) = self.builder.function().as_constant(index) {
            return memory.plus(index.wrapping_mul(stride as u64));
        }
        let start = self.address(memory);
        let bytes = if stride == 1 { index } else { self.with_constant(Binary::Mul, index, stride as u64) };
        let demands = memory.demands.strided(stride as u64);
        Memory { base: self.builder.push(Op::PtrAdd(start, bytes), ir::Type::PTR), offset: 0, demands, ..memory }
    }

    pub(super) fn address(&mut self, memory: Memory) -> Value {
        if memory.offset == 0 {
            return memory.base;
        }
        let offset = self.long(memory.offset);
        self.builder.push(Op::PtrAdd(memory.base, offset), ir::Type::PTR)
    }

    /// Of any expression that is not an aggregate.
    pub(super) fn place(&mut self, object: Operand<'a>) -> Place {
        match object.kind {
            Form::Variable(variable) => self.variable_place(variable),
            Form::CompoundLiteral(variable) => {
                self.declare(variable);
                self.variable_place(variable)
            }
            Form::Dereference(_) | Form::Member(..) | Form::Element(..) => self.memory(object).place(object.ty),
            Form::Swizzle(vector, picks) => {
                let all = self.place(vector).cells;
                let padding = Cell::Value(self.builder.constant(representation(object.ty).0, 0));
                let cells = swizzled(picks, object.lanes()).map(|pick| all.get(pick).copied().unwrap_or(padding));
                Place { cells: cells.collect(), chosen: None }
            }
            Form::Component(vector, index) => {
                let (cells, index) = (self.place(vector).cells, self.scalar(index));
                let (Cell::Memory(first, register), false) = (cells[0], matches!(vector.kind, Form::Swizzle(..)))
                else {
                    return Place { cells, chosen: Some(index) };
                };
                let index = self.cast(Cast::SignExtend, index, ir::Type::I64);
                self.indexed(first, index, register.bytes().into()).place(object.ty)
            }
            _ => Place { cells: self.values(object).into_iter().map(Cell::Value).collect(), chosen: None },
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Values {
        let values: Values = place.cells.iter().map(|&cell| self.read_cell(cell)).collect();
        let Some(index) = place.chosen else { return values };
        smallvec![values[1..].iter().zip(1..).fold(values[0], |chosen, (&value, lane)| {
            let is_this = self.test_constant(Compare::Eq, index, lane);
            self.select(is_this, value, chosen)
        })]
    }

    pub(super) fn write(&mut self, place: &Place, values: &[Value]) {
        let Some(index) = place.chosen else {
            return place.cells.iter().zip(values).for_each(|(&cell, &value)| self.write_cell(cell, value));
        };
        for (&cell, lane) in place.cells.iter().zip(0..) {
            let (is_this, old) = (self.test_constant(Compare::Eq, index, lane), self.read_cell(cell));
            let new = self.select(is_this, values[0], old);
            self.write_cell(cell, new);
        }
    }

    fn read_cell(&mut self, cell: Cell) -> Value {
        match cell {
            Cell::Register(variable) => self.builder.read(variable),
            Cell::Memory(memory, ir::Type::BOOL) => {
                let byte = self.load(memory, ir::Type::I8);
                self.test_constant(Compare::Ne, byte, 0)
            }
            Cell::Memory(memory, ty) => self.load(memory, ty),
            Cell::Value(value) => value,
        }
    }

    fn write_cell(&mut self, cell: Cell, value: Value) {
        match cell {
            Cell::Register(variable) => self.builder.write(variable, value),
            Cell::Memory(memory, ir::Type::BOOL) => {
                let byte = self.cast(Cast::ZeroExtend, value, ir::Type::I8);
                self.store(memory, byte);
            }
            Cell::Memory(memory, _) => self.store(memory, value),
            Cell::Value(_) => {}
        }
    }

    pub(super) fn load(&mut self, memory: Memory, ty: ir::Type) -> Value {
        let address = self.address(memory);
        self.push_access(Op::Load { address, mask: None, access: memory.access }, ty, memory.demands)
    }

    pub(super) fn store(&mut self, memory: Memory, value: Value) {
        let address = self.address(memory);
        self.push_access(
            Op::Store { address, value, mask: None, access: memory.access },
            ir::Type::VOID,
            memory.demands,
        );
    }
}
