//! Turns private variables into values.
//!
//! A slot qualifies if its address only ever gets constants added and is then loaded from or stored to. It is cut into
//! *cells* wherever an access starts or ends, so unions and copies by words qualify too. The result has redundant
//! casts and carried values, and wants another [`rewrite`](crate::rewrite).

use std::collections::{BTreeMap, BTreeSet};

use cranecl_ir::{Binary, Cast, Function, Op, Slot, Statement, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// More would only be spilled, and every branch and loop would have to carry them.
const MAX_CELLS_IN_SLOT: usize = 512;

/// Says whether there was anything to promote.
pub fn promote(function: &mut Function) -> bool {
    let cells = find_cells(function);
    if cells.is_empty() {
        return false;
    }
    let current = cells.values().map(|cell| function.add(Op::Undef, cell.ty)).collect();
    let mut body = std::mem::take(&mut function.body);
    Promoter { function, cells: &cells, current, loaded: SecondaryMap::new() }.statements(&mut body);
    function.body = body;
    true
}

type Cells = BTreeMap<(Slot, u64), Cell>;

#[derive(Clone, Copy)]
struct Cell {
    number: usize,
    ty: Type,
}

fn place_of(function: &Function, address: Value) -> Option<(Slot, u64)> {
    match function.op(address) {
        Op::Slot(slot) => Some((slot, 0)),
        Op::PtrAdd(base, offset) => match function.op(base) {
            Op::Slot(slot) => Some((slot, function.as_constant(offset)?)),
            _ => None,
        },
        _ => None,
    }
}

/// A load's or a store's place in a slot, and its type.
fn access_of(function: &Function, instruction: Value) -> Option<(Slot, u64, Type)> {
    let (address, ty) = match function.op(instruction) {
        Op::Load { address, .. } => (address, function.ty(instruction)),
        Op::Store { address, value, .. } => (address, function.ty(value)),
        _ => return None,
    };
    let (slot, offset) = place_of(function, address)?;
    (offset.checked_add(ty.bytes().into())? <= function.slots[slot].size).then_some((slot, offset, ty))
}

fn find_cells(function: &Function) -> Cells {
    let mut cells = Cells::new();
    if function.slots.is_empty() {
        return cells;
    }
    let mut escaped = EntitySet::new();
    let mut accesses: SecondaryMap<Slot, Vec<(u64, Type)>> = SecondaryMap::new();
    Statement::walk(&function.body, &mut |statement| {
        let mut escape = |value| {
            if let Some((slot, _)) = place_of(function, value) {
                escaped.insert(slot);
            }
        };
        let &Statement::Instruction(instruction) = statement else { return statement.visit_uses(function, escape) };
        if let Some((slot, offset, ty)) = access_of(function, instruction) {
            accesses[slot].push((offset, ty));
            if let Op::Store { value, .. } = function.op(instruction) {
                escape(value);
            }
        } else if place_of(function, instruction).is_none() {
            statement.visit_uses(function, escape);
        }
    });
    for (slot, accesses) in accesses.iter().filter(|(slot, _)| !escaped.contains(*slot)) {
        let pieces = cut(accesses);
        if pieces.len() <= MAX_CELLS_IN_SLOT {
            for (offset, ty) in pieces {
                cells.insert((slot, offset), Cell { number: cells.len(), ty });
            }
        }
    }
    cells
}

/// Pieces that each access covers whole or not at all. A piece that is accessed alone takes that access's type.
fn cut(accesses: &[(u64, Type)]) -> BTreeMap<u64, Type> {
    let end_of = |&(offset, ty): &(u64, Type)| offset + u64::from(ty.bytes());
    let edges: BTreeSet<u64> = accesses.iter().flat_map(|access| [access.0, end_of(access)]).collect();
    let mut pieces = BTreeMap::new();
    for access @ &(start, ty) in accesses {
        let mut offset = start;
        for &edge in edges.range(start + 1..=end_of(access)) {
            while offset < edge {
                let bytes = 1 << (edge - offset).ilog2();
                let piece = pieces.entry(offset).or_insert(Type::int_of_bytes(bytes).unwrap_or(ty));
                if bytes == ty.bytes() && !ty.is_int() {
                    *piece = ty;
                }
                offset += u64::from(bytes);
            }
        }
    }
    pieces
}

struct Promoter<'a> {
    function: &'a mut Function,
    cells: &'a Cells,
    current: Vec<Value>,
    loaded: SecondaryMap<Value, Option<Value>>,
}

impl<'a> Promoter<'a> {
    fn statements(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match &mut statement {
                Statement::Instruction(value) => {
                    if self.access(*value, statements) {
                        continue;
                    }
                }
                Statement::If(branch) => {
                    let written = self.written(&[&branch.then.body, &branch.otherwise.body]);
                    let before = self.values_of(&written);
                    for arm in [&mut branch.then, &mut branch.otherwise] {
                        self.set(&written, &before);
                        self.statements(&mut arm.body);
                        arm.yields.extend(self.values_of(&written));
                    }
                    branch.results.extend(self.rebind(&written));
                }
                Statement::Loop(cycle) => {
                    let written = self.written(&[&cycle.body]);
                    cycle.initial.extend(self.values_of(&written));
                    cycle.carried.extend(self.rebind(&written));
                    self.statements(&mut cycle.body);
                    cycle.next.extend(self.values_of(&written));
                    cycle.exits.extend(self.values_of(&written));
                    cycle.results.extend(self.rebind(&written));
                }
                Statement::Call(_) => {}
            }
            statement.map_uses(self.function, |value| self.loaded[value].unwrap_or(value));
            statements.push(statement);
        }
    }

    /// The cells of an access to a promoted slot, each with its distance from the access in bits.
    fn cells_of(&self, instruction: Value) -> impl Iterator<Item = (u64, Cell)> + use<'a> {
        let cells = self.cells;
        access_of(self.function, instruction).into_iter().flat_map(move |(slot, start, ty)| {
            let range = (slot, start)..(slot, start + u64::from(ty.bytes()));
            cells.range(range).map(move |(&(_, offset), &cell)| (8 * (offset - start), cell))
        })
    }

    /// Replaces a load or a store, if its slot is promoted.
    fn access(&mut self, instruction: Value, out: &mut Vec<Statement>) -> bool {
        let mut whole = None;
        for (shift, cell) in self.cells_of(instruction) {
            if let Op::Store { value, .. } = self.function.op(instruction) {
                let value = self.loaded[value].unwrap_or(value);
                let bits = self.convert(value, self.function.ty(value).as_int(), out);
                let low = self.shift(Binary::UShr, bits, shift, out);
                self.current[cell.number] = self.convert(low, cell.ty, out);
                whole = Some(value);
            } else {
                let ty = self.function.ty(instruction).as_int();
                let bits = self.convert(self.current[cell.number], ty, out);
                let high = self.shift(Binary::Shl, bits, shift, out);
                whole = Some(whole.map_or(high, |low| self.emit(Op::Binary(Binary::Or, low, high), ty, out)));
            }
        }
        if let (Some(bits), Op::Load { .. }) = (whole, self.function.op(instruction)) {
            self.loaded[instruction] = Some(self.convert(bits, self.function.ty(instruction), out));
        }
        whole.is_some()
    }

    /// Keeps the low bits, and fills up with zeros.
    fn convert(&mut self, mut value: Value, to: Type, out: &mut Vec<Statement>) -> Value {
        let from = self.function.ty(value);
        let resize = if to.bytes() < from.bytes() { Cast::Truncate } else { Cast::ZeroExtend };
        for (op, ty) in [(Cast::Bits, from.as_int()), (resize, to.as_int()), (Cast::Bits, to)] {
            match self.function.op(value) {
                _ if self.function.ty(value) == ty => {}
                Op::Cast(Cast::Bits, original) if self.function.ty(original) == ty => value = original,
                _ => value = self.emit(Op::Cast(op, value), ty, out),
            }
        }
        value
    }

    fn shift(&mut self, op: Binary, value: Value, bits: u64, out: &mut Vec<Statement>) -> Value {
        let ty = self.function.ty(value);
        let count = self.function.constant(ty, bits);
        if bits == 0 { value } else { self.emit(Op::Binary(op, value, count), ty, out) }
    }

    fn emit(&mut self, op: Op, ty: Type, out: &mut Vec<Statement>) -> Value {
        let value = self.function.add(op, ty);
        out.push(Statement::Instruction(value));
        value
    }

    fn written(&self, bodies: &[&[Statement]]) -> Vec<usize> {
        let mut written = Vec::new();
        for body in bodies {
            Statement::walk(body, &mut |statement| match *statement {
                Statement::Instruction(store) if matches!(self.function.op(store), Op::Store { .. }) => {
                    written.extend(self.cells_of(store).map(|(_, cell)| cell.number));
                }
                _ => {}
            });
        }
        written.sort_unstable();
        written.dedup();
        written
    }

    fn values_of(&self, cells: &[usize]) -> Vec<Value> {
        cells.iter().map(|&cell| self.current[cell]).collect()
    }

    fn set(&mut self, cells: &[usize], values: &[Value]) {
        cells.iter().zip(values).for_each(|(&cell, &value)| self.current[cell] = value);
    }

    fn rebind(&mut self, cells: &[usize]) -> Vec<Value> {
        for &cell in cells {
            self.current[cell] = self.function.add(Op::Bound, self.function.ty(self.current[cell]));
        }
        self.values_of(cells)
    }
}
