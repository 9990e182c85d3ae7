//! Buffers and arrays, and indices into them that keep work-items out of each other's way.

use super::Inventor;
use super::launch::Role;
use crate::generator::program::*;
use crate::number::Scalar;

#[derive(Clone)]
pub struct Memory {
    pub variable: usize,
    pub element: Element,
    pub mode: Mode,
    /// The elements for each work-item.
    pub stride: usize,
    /// Where the part starts that a work-group shares. Its mode changes at barriers.
    pub shared_from: Option<Expression>,
}

#[derive(Clone)]
pub enum Mode {
    /// Nobody writes; the elements below the bound exist.
    Read {
        bound: Option<Expression>,
    },
    Private,
    /// A work-item has the elements from `slot * stride` on, or from `slot` on with that spacing.
    Owned {
        slot: Expression,
        spacing: Option<Expression>,
    },
    /// Every ninth element is a counter.
    Tickets,
    Atomic {
        update: Binary,
        bound: Expression,
    },
}

impl Memory {
    pub fn is_private(&self) -> bool {
        matches!(self.mode, Mode::Private)
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.mode, Mode::Private | Mode::Owned { .. })
    }

    fn counter(&self) -> Option<Type> {
        let Element::Plain(ty) = self.element else { return None };
        (ty.width == 1 && !ty.scalar.is_float() && ty.bytes() >= 4).then_some(ty)
    }
}

impl Inventor {
    /// Gives the statements that fill local memory.
    pub(super) fn declare_memories(&mut self) -> Vec<Statement> {
        for _ in 0..self.random.usize(1..3) {
            let (element, stride) = (self.element(), self.pick(&[1, 1, 1, 2, 3, 4, 5, 8, 16]));
            let stride = if self.features.rows { Inventor::ROW + Inventor::ROW_MARGIN } else { stride };
            let mode = self.owned(self.name(self.ids.linear), self.name(self.ids.total));
            // Twins may later be given the same buffer.
            for _ in 0..self.pick(&[1, 1, 2]) {
                let variable = self.buffer("out", Space::Global, element, true);
                self.memories.push(Memory { variable, element, mode: mode.clone(), stride, shared_from: None });
            }
        }
        for _ in 0..self.random.usize(1..3) {
            let (element, space) = (self.element(), if self.percent(10) { Space::Constant } else { Space::Global });
            let variable = self.buffer("in", space, element, false);
            let bound = (space == Space::Constant).then(|| Expression::number(self.index, 200));
            self.memories.push(Memory { variable, element, mode: Mode::Read { bound }, stride: 1, shared_from: None });
        }
        if self.features.arrays && self.percent(40) {
            let (element, length) = (Element::Plain(Type::of(self.scalar())), self.pick(&[2, 5, 8, 16, 17, 32, 64]));
            let variable = self.declare("table", Kind::Array { space: Space::Constant, element, length });
            let mode = Mode::Read { bound: Some(Expression::number(self.index, length as i128)) };
            self.memories.push(Memory { variable, element, mode, stride: 1, shared_from: None });
        }
        if self.features.atomics {
            let element =
                Element::Plain(Type::of(self.pick(&[Scalar::Int, Scalar::UInt, Scalar::UInt, Scalar::ULong])));
            let variable = self.buffer("counts", Space::Global, element, true);
            let bound = Expression::number(self.index, self.pick(&[1, 4, 64, 256]));
            let mode = if self.percent(25) { Mode::Tickets } else { Mode::Atomic { update: self.update(), bound } };
            self.memories.push(Memory { variable, element, mode, stride: 1, shared_from: None });
        }
        self.declare_private_arrays();
        if self.features.pointers {
            self.declare_pointer();
        }
        let shared = if self.features.groups { self.pick(&[0, 1, 1, 1, 2, 3]) } else { 0 };
        let mut statements: Vec<_> = (0..shared).flat_map(|_| self.declare_shared()).collect();
        if self.features.pointers {
            statements.extend(self.declare_cursor());
        }
        statements
    }

    /// A pointer to one element that the work-item may write. It may move between objects, and between address spaces.
    fn declare_cursor(&mut self) -> Option<Statement> {
        let Memory { variable: initial, element, .. } = self.pick_memory(Memory::is_writable)?;
        let space = if self.features.modern { Space::Generic } else { self.program.contents(initial).0 };
        let variable = self.declare("cursor", Kind::Pointer { space, element, initial });
        let statement = self.aim(variable);
        self.memories.push(Memory { variable, element, mode: Mode::Private, stride: 1, shared_from: None });
        statement
    }

    pub(super) fn aim(&mut self, pointer: usize) -> Option<Statement> {
        let (space, element) = self.program.contents(pointer);
        let suits = |memory: &&Memory| {
            let is_within = space == Space::Generic || space == self.program.contents(memory.variable).0;
            memory.is_writable() && memory.element == element && is_within
        };
        let target = self.random.choice(self.memories.iter().filter(suits).collect::<Vec<_>>())?.clone();
        let operands = [Expression::number(Type::INT, 1), self.writable_index(&target, 1)];
        Some(self.statement(Action::Point { pointer, among: [target.variable; 2] }, operands, []))
    }

    pub(super) fn declare_private_arrays(&mut self) {
        for _ in 0..if self.features.arrays { self.random.usize(..3) } else { 0 } {
            let (element, length) = (self.element(), self.pick(&[1, 2, 3, 4, 4, 8, 16, 40]));
            let variable = self.declare("own", Kind::Array { space: Space::Private, element, length });
            self.memories.push(Memory { variable, element, mode: Mode::Private, stride: length, shared_from: None });
        }
    }

    /// A pointer that is only read through, and that statements move about.
    fn declare_pointer(&mut self) {
        let is_input = |memory: &&Memory| matches!(memory.mode, Mode::Read { bound: None });
        let Some(Memory { variable: initial, element, .. }) = self.memories.iter().find(is_input).cloned() else {
            return;
        };
        let space = if self.features.modern && self.percent(50) { Space::Generic } else { Space::Global };
        let variable = self.declare("p", Kind::Pointer { space, element, initial });
        let twin = self.buffer("in", Space::Global, element, false);
        for variable in [variable, twin] {
            self.memories.push(Memory {
                variable,
                element,
                mode: Mode::Read { bound: None },
                stride: 1,
                shared_from: None,
            });
        }
    }

    fn declare_shared(&mut self) -> Vec<Statement> {
        let (element, stride) = (self.element(), self.pick(&[1, 1, 1, 2, 3]));
        let sizes = self.program.launches.iter().flat_map(|launch| launch.local).map(|local| local.iter().product());
        let length = stride * sizes.max().unwrap_or(1usize);
        let mode = Mode::Owned { slot: self.name(self.ids.local), spacing: Some(self.name(self.ids.group_size)) };
        if self.percent(20) || length * self.program.bytes(element) > 10_000 {
            let variable = self.buffer("common", Space::Global, element, true);
            let start = self.name(self.ids.group).by(Binary::Multiply, length as i128);
            self.memories.push(Memory { variable, element, mode, stride, shared_from: Some(start) });
            return Vec::new();
        }
        let is_parameter = self.percent(30);
        let kind = Kind::Array { space: Space::Local, element, length };
        let variable =
            if is_parameter { self.parameter("tile", kind, Role::Memory) } else { self.declare("tile", kind) };
        let memory = Memory { variable, element, mode, stride, shared_from: Some(Expression::number(self.index, 0)) };
        let mut statements = Vec::new();
        for part in 0..stride {
            let index = self.own_index(&memory, Expression::number(self.index, part as i128));
            for (ty, view) in self.views(element) {
                let operands =
                    [Expression::new(ty, Operator::Load(variable, view), [index.clone()]), self.leaf(ty, false)];
                statements.push(self.statement(Action::Assign, operands, []));
            }
        }
        self.memories.push(memory);
        statements
    }

    fn buffer(&mut self, stem: &str, space: Space, element: Element, is_written: bool) -> usize {
        self.parameter(stem, Kind::Buffer { space, element, is_written }, Role::Memory)
    }

    fn element(&mut self) -> Element {
        if let Some(known) = self.memories.last().map(|memory| memory.element).filter(|_| self.percent(35)) {
            return known;
        }
        let field = |this: &mut Self| {
            let ty = this.value_type();
            Type { width: ty.width.next_power_of_two(), ..ty }
        };
        if !self.features.records || self.percent(40) {
            return Element::Plain(field(self));
        }
        let record = if self.percent(20) {
            let bytes = self.pick(&[4, 8, 16]);
            let scalars = [Scalar::UChar, Scalar::Short, Scalar::UInt].into_iter();
            let fields = scalars.map(|scalar| (Type { scalar, width: bytes / scalar.bytes() }, 0)).collect();
            Record { is_union: true, fields, bytes }
        } else {
            let mut types: Vec<Type> = (0..self.random.usize(2..7)).map(|_| field(self)).collect();
            types.iter_mut().for_each(|ty| ty.width = ty.width.min(4));
            types.sort_by_key(|ty| std::cmp::Reverse(ty.bytes()));
            let mut record = Record { is_union: false, fields: Vec::new(), bytes: 0 };
            let (align, mut types) = (types[0].bytes().max(4), types.into_iter());
            let filler = |bytes: usize| Type { scalar: Scalar::UChar, width: 1 << bytes.trailing_zeros() };
            while let Some(ty) = types.next().or((!record.bytes.is_multiple_of(align)).then(|| filler(record.bytes))) {
                record.fields.push((ty, record.bytes));
                record.bytes += ty.bytes();
            }
            record
        };
        self.program.records.push(record);
        Element::Record(self.program.records.len() - 1)
    }

    /// The parts of an element.
    fn views(&self, element: Element) -> Vec<(Type, View)> {
        match element {
            Element::Plain(ty) => vec![(ty, View::Element)],
            Element::Record(record) => {
                let fields = self.program.records[record].fields.iter().enumerate();
                fields.map(|(field, &(ty, _))| (ty, View::Field(field))).collect()
            }
        }
    }

    fn update(&mut self) -> Binary {
        use Binary::*;
        self.pick(&[Add, Add, Add, Subtract, Min, Max, Or, Xor, And])
    }

    /// Gives each of `count` numbered work-items a place of its own.
    fn owned(&mut self, number: Expression, count: Expression) -> Mode {
        let slot = match self.random.u8(..10) {
            0 => count.clone().by(Binary::Subtract, 1).binary(Binary::Subtract, number),
            1 => number.binary(Binary::Add, self.natural(true, 0)).binary(Binary::Remainder, count.clone()),
            2 => {
                let partner = number.clone().by(Binary::Xor, self.pick(&[1, 2, 3, 4, 8, 16, 32]));
                partner.clone().compare(Compare::Less, count.clone()).choose(partner, number)
            }
            _ => number,
        };
        Mode::Owned { slot, spacing: self.percent(if self.features.rows { 10 } else { 40 }).then_some(count) }
    }

    /// What a barrier allows: new rules for the memory that the group shares.
    pub(super) fn change_modes(&mut self) {
        for place in 0..self.memories.len() {
            let memory = self.memories[place].clone();
            if memory.shared_from.is_some() {
                let bound = self.name(self.ids.group_size).by(Binary::Multiply, memory.stride as i128);
                self.memories[place].mode = match memory.mode {
                    _ if self.features.atomics && memory.counter().is_some() && self.percent(30) => {
                        Mode::Atomic { update: self.update(), bound }
                    }
                    Mode::Read { .. } => self.owned(self.name(self.ids.local), self.name(self.ids.group_size)),
                    _ => Mode::Read { bound: Some(bound) },
                };
            }
        }
    }

    pub(super) fn pick_memory(&mut self, suits: impl Fn(&Memory) -> bool) -> Option<Memory> {
        // Shared memory counts double, since it is the harder to get right.
        let weighted = self.memories.iter().chain(self.memories.iter().filter(|memory| memory.shared_from.is_some()));
        self.random.choice(weighted.filter(|memory| suits(memory)).collect::<Vec<_>>()).cloned()
    }

    fn own_index(&self, memory: &Memory, part: Expression) -> Expression {
        let index = match memory.mode.clone() {
            Mode::Owned { slot, .. } if memory.stride == 1 => slot,
            Mode::Owned { slot, spacing: Some(spacing) } => {
                slot.binary(Binary::Add, spacing.binary(Binary::Multiply, part))
            }
            Mode::Owned { slot, .. } => slot.by(Binary::Multiply, memory.stride as i128).binary(Binary::Add, part),
            _ => part,
        };
        self.in_shared_part(memory, index)
    }

    pub(super) fn in_shared_part(&self, memory: &Memory, index: Expression) -> Expression {
        match &memory.shared_from {
            Some(start) if start.operator != Operator::Constant(0) => start.clone().binary(Binary::Add, index),
            _ => index,
        }
    }

    /// The index of an element that this work-item may write.
    pub(super) fn writable_index(&mut self, memory: &Memory, depth: u32) -> Expression {
        if let Some(column) = self.column.clone().filter(|_| memory.stride > Inventor::ROW && self.percent(90)) {
            let shift = match self.random.u8(..5) {
                0 => self.name(self.ids.few),
                1 => Expression::number(self.index, self.random.i128(1..Inventor::ROW_MARGIN as i128)),
                _ => return self.own_index(memory, column),
            };
            return self.own_index(memory, column.binary(Binary::Add, shift));
        }
        let part = match self.percent(50) {
            true => Expression::number(self.index, self.random.i128(0..memory.stride as i128)),
            false => {
                let is_uniform = self.percent(50);
                self.below(Expression::number(self.index, memory.stride as i128), is_uniform, depth)
            }
        };
        self.own_index(memory, part)
    }

    /// Part or all of an element that this work-item may write, or several of them.
    pub(super) fn place(&mut self, memory: &Memory, depth: u32) -> Expression {
        let is_contiguous = !matches!(memory.mode, Mode::Owned { spacing: Some(_), .. });
        if is_contiguous && let Some(ty) = self.run_type(memory, memory.stride) {
            let part = Expression::number(self.index, self.random.usize(..=memory.stride - ty.width) as i128);
            let operands = [Expression::number(self.index, 0), self.own_index(memory, part)];
            return Expression::new(ty, Operator::Load(memory.variable, View::Run), operands);
        }
        let index = self.writable_index(memory, depth);
        if self.features.pointers && self.percent(10) {
            let bytes = self.program.bytes(memory.element) as i128;
            let byte = index.by(Binary::Multiply, bytes).by(Binary::Add, self.random.i128(0..bytes));
            return Expression::new(Type::of(Scalar::UChar), Operator::Load(memory.variable, View::Byte), [byte]);
        }
        self.load(memory, index)
    }

    /// Sometimes a vector of the memory's scalars.
    fn run_type(&mut self, memory: &Memory, longest: usize) -> Option<Type> {
        let Element::Plain(ty) = memory.element else { return None };
        let width = self.pick(&[2, 3, 4, 8, 16]);
        (self.features.vectors && ty.width == 1 && width <= longest && self.percent(50)).then_some(Type { width, ..ty })
    }

    pub(super) fn load(&mut self, memory: &Memory, index: Expression) -> Expression {
        let (ty, view) = self.pick(&self.views(memory.element));
        let view =
            if view == View::Element && self.features.pointers && self.percent(4) { View::Volatile } else { view };
        Expression::new(ty, Operator::Load(memory.variable, view), [index])
    }

    /// A value from the memory, if its mode lets any be read.
    pub(super) fn read(&mut self, memory: &Memory, is_uniform: bool, depth: u32) -> Option<Expression> {
        let is_pointer = matches!(self.program.variables[memory.variable].kind, Kind::Pointer { .. });
        let bound = match memory.mode.clone() {
            Mode::Private | Mode::Owned { .. } if !is_uniform => return Some(self.place(memory, depth)),
            Mode::Read { bound } if !(is_uniform && is_pointer) => bound,
            _ => return None,
        };
        if bound.is_none() && self.percent(70) {
            let index = self.index(is_uniform, depth);
            return Some(match self.run_type(memory, 16) {
                Some(ty) => {
                    Expression::new(ty, Operator::Load(memory.variable, View::Run), [index, self.natural(true, 0)])
                }
                None => self.load(memory, index),
            });
        }
        let extent = self.pick(&[self.ids.limit, self.ids.width, self.ids.total]);
        let bound = bound.unwrap_or_else(|| self.name(extent).to(self.index.scalar));
        if self.percent(50) {
            let index = self.below(bound, is_uniform, depth);
            return Some(self.load(memory, self.in_shared_part(memory, index)));
        }
        // A neighbour, which a guard keeps within bounds.
        let index = self.natural(is_uniform, 1).binary(Binary::Subtract, self.natural(true, 0));
        let mut guard = index.clone().compare(Compare::Less, bound);
        if index.ty.scalar.is_signed() {
            guard = index.clone().compare_with(Compare::AtLeast, 0).and(guard);
        }
        let value = self.load(memory, self.in_shared_part(memory, index));
        let otherwise = self.constant(value.ty);
        Some(guard.choose(value, otherwise))
    }

    pub(super) fn atomic(&mut self) -> Option<Statement> {
        let memory = self.pick_memory(|memory| matches!(memory.mode, Mode::Atomic { .. } | Mode::Tickets))?;
        if let Mode::Tickets = memory.mode {
            let (count, is_uniform) = (Expression::number(self.index, self.pick(&[1, 2, 5])), self.percent(50));
            let index = self.below(count, is_uniform, 2).by(Binary::Multiply, 9);
            let place = self.load(&memory, index);
            return Some(self.statement(Action::Ticket, [place], []));
        }
        let (Mode::Atomic { update, bound }, is_uniform) = (memory.mode.clone(), self.percent(25)) else { return None };
        let index = self.below(bound, is_uniform, 2);
        let place = self.load(&memory, self.in_shared_part(&memory, index));
        let value =
            if self.percent(30) { Expression::number(place.ty, 1) } else { self.expression(place.ty, false, 2) };
        let retries = self.percent(20);
        Some(self.statement(Action::Atomic { update, retries }, [place, value], []))
    }

    /// An index below the bound.
    pub(super) fn below(&mut self, bound: Expression, is_uniform: bool, depth: u32) -> Expression {
        let (index, last) = (self.index(is_uniform, depth), bound.clone().by(Binary::Subtract, 1));
        match (self.random.u8(..4), &bound.operator) {
            (0, _) => index.binary(Binary::Min, last),
            (1 | 2, &Operator::Constant(count)) => index.by(Binary::And, (1 << count.ilog2()) - 1),
            _ => index.binary(Binary::Remainder, bound),
        }
    }

    /// Neither negative nor very large.
    fn index(&mut self, is_uniform: bool, depth: u32) -> Expression {
        let levels = self.random.u32(..3);
        let natural = self.natural(is_uniform, levels);
        if !self.features.wild_indices || self.percent(60) {
            return natural;
        }
        let wrapped = self.wrapping(is_uniform, levels);
        match self.random.u8(..6) {
            0 => natural.by(Binary::Add, self.pick(&[200, 250])).to(Scalar::UChar).to(self.index.scalar),
            1 => {
                natural.by(Binary::Add, 100).to(Scalar::Char).to(Scalar::Int).by(Binary::Add, 128).to(self.index.scalar)
            }
            2 => wrapped.to(Scalar::UInt).by(Binary::Remainder, self.pick(&[7, 100, 1000])).to(self.index.scalar),
            // These are contiguous only if the widening in the middle is mistaken for exact.
            3 => {
                let wide = wrapped.to(Scalar::Long);
                let high = wide.clone().by(Binary::ShiftRight, 30).by(Binary::And, 7);
                wide.by(Binary::And, 1023).binary(Binary::Add, high).to(self.index.scalar)
            }
            _ => {
                let data = self.expression(Type::UINT, is_uniform, depth.saturating_sub(1));
                data.by(Binary::And, self.pick(&[3, 15, 31, 255, 1023])).to(self.index.scalar)
            }
        }
    }

    /// A 32-bit integer that often wraps between two neighbouring work-items.
    pub(super) fn wrapping(&mut self, is_uniform: bool, depth: u32) -> Expression {
        let sum = self.natural(is_uniform, depth).to(Scalar::UInt).binary(Binary::Add, self.name(self.ids.wrap));
        sum.to(self.pick(&[Scalar::UInt, Scalar::Int]))
    }

    /// Index arithmetic as people write it.
    pub(super) fn natural(&mut self, is_uniform: bool, depth: u32) -> Expression {
        if depth == 0 {
            let wants_id = !is_uniform && self.percent(75);
            let mut choose = || self.pick_visible(|visible| visible.is_natural && visible.is_uniform != wants_id);
            // The later of two, so that loop counters are well used.
            return match [choose(), choose()].into_iter().flatten().max_by_key(|visible| visible.variable) {
                Some(visible) if wants_id || self.percent(60) => self.name(visible.variable).to(self.index.scalar),
                _ => Expression::number(self.index, self.pick(&[0, 1, 1, 2, 3, 4, 7, 16])),
            };
        }
        let (left, small) = (self.natural(is_uniform, depth - 1), self.pick(&[2, 2, 3, 4, 4, 5, 8, 16]));
        match self.random.u8(..16) {
            0..3 => left.binary(Binary::Add, self.natural(true, depth - 1)),
            3 => left.binary(Binary::Add, self.natural(is_uniform, 0)),
            4..7 => left.by(Binary::Multiply, small).by(Binary::Add, self.random.i128(0..small)),
            7 | 8 => {
                let factor = self.natural(true, 0).by(Binary::Min, 40);
                let factor = if self.percent(50) { self.natural(true, 0) } else { factor };
                self.natural(is_uniform, 0).binary(Binary::Multiply, factor).binary(Binary::Add, left)
            }
            9 => left.by(self.pick(&[Binary::ShiftLeft, Binary::ShiftRight]), self.random.i128(1..4)),
            10 => left.by(self.pick(&[Binary::Divide, Binary::Remainder]), small),
            11 => {
                let operator = self.pick(&[Binary::And, Binary::Or, Binary::Xor, Binary::Xor, Binary::Min]);
                left.binary(operator, self.natural(true, 0))
            }
            12 => {
                let divisor = self.natural(true, 0).by(Binary::Max, 1);
                left.binary(self.pick(&[Binary::Divide, Binary::Remainder]), divisor)
            }
            13 => left.to(Scalar::Int).by(Binary::Subtract, small).by(Binary::Max, 0).to(self.index.scalar),
            14 => {
                self.name(self.ids.total).binary(Binary::Subtract, left.binary(Binary::Min, self.name(self.ids.total)))
            }
            _ => left.to(self.pick(&[Scalar::Int, Scalar::UInt, Scalar::UShort, Scalar::ULong])).to(self.index.scalar),
        }
    }
}
