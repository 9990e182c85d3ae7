//! Control flow, with barriers wherever the whole work-group is sure to arrive.

use super::access::{Memory, Mode};
use super::{Inventor, Visible};
use crate::generator::program::*;
use crate::number::Scalar;

/// What a statement may do, given those around it.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// Whether the whole group gets here together, and must stay together.
    syncs: bool,
    /// Whether it gets here together.
    is_converged: bool,
    /// The jumps that may be made, each with whether only the whole group may make it.
    exits: Vec<(Action, bool)>,
    result: Option<Type>,
    depth: u32,
    pub loops: u32,
}

impl Context {
    pub fn within(&self, is_uniform: bool) -> Context {
        let (syncs, is_converged) = (self.syncs && is_uniform, self.is_converged && is_uniform);
        Context { syncs, is_converged, depth: self.depth + 1, ..self.clone() }
    }

    pub fn with_exit(mut self, exit: Action) -> Context {
        self.exits.retain(|(other, _)| *other != exit);
        self.exits.push((exit, self.syncs));
        self
    }
}

impl Inventor {
    /// A function's statements, until the budget is spent.
    pub(super) fn body(&mut self, result: Option<Type>, syncs: bool) -> Vec<Statement> {
        let context = Context { syncs, is_converged: syncs, result, ..Context::default() }.with_exit(Action::Return);
        let mut body = Vec::new();
        while self.budget > 0 {
            body.extend(self.block(&context));
        }
        body
    }

    fn block(&mut self, context: &Context) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.random.usize(1..5) {
            self.budget = self.budget.saturating_sub(1);
            // What an expression read may be out of bounds or in use by now.
            self.recent.clear();
            let statements = loop {
                if let Some(statements) = self.some_statements(context) {
                    break statements;
                }
            };
            block.extend(statements);
            if self.budget == 0 {
                break;
            }
        }
        block
    }

    /// A block that leaves shared memory under the rules that it found.
    pub(super) fn closed_block(&mut self, context: &Context) -> Vec<Statement> {
        let memories = self.memories.clone();
        let mut block = self.block(context);
        if has_barrier(&block) {
            block.push(self.barrier());
        }
        self.memories = memories;
        block
    }

    fn some_statements(&mut self, context: &Context) -> Option<Vec<Statement>> {
        let (nests, features) = (context.depth < 4, &self.features);
        let statement = match self.random.u8(..32) {
            11..28 if nests && features.rows && self.column.is_none() && context.loops < 2 => self.walk(context),
            0..6 => self.assignment(context)?,
            6..10 => self.store(|_| true)?,
            11..15 if nests && features.branches => self.branch(context),
            15..18 if nests && features.loops && context.loops < 2 => self.cycle(context),
            18 if nests && features.branches && features.jumps => self.switch(context),
            19 if nests && features.jumps => return Some(self.tangle(context)),
            20..22 if features.jumps => self.jump(context)?,
            22 if features.calls && nests => self.call(context)?,
            23 if features.atomics => self.atomic()?,
            24 | 10 if features.pointers => self.point()?,
            25 if features.records || features.pointers => self.copy()?,
            10 if context.syncs && features.sub_groups => self.statement(Action::SubGroupBarrier, [], []),
            26..28 if context.syncs && features.modern => self.collective()?,
            // After a jump, the language doesn't say where work-items meet again.
            26..28 if features.sub_groups && !features.jumps => self.among_the_active()?,
            28 if context.syncs && features.loops => return self.tree(),
            29.. if context.syncs => {
                let mut statements = Vec::from_iter(self.store(|memory| memory.shared_from.is_some()));
                statements.push(self.barrier());
                self.change_modes();
                statements.extend(self.atomic().or_else(|| self.assignment(context)));
                return Some(statements);
            }
            _ => return None,
        };
        Some(vec![statement])
    }

    fn barrier(&mut self) -> Statement {
        let is_global = |memory: &Memory| self.program.contents(memory.variable).0 == Space::Global;
        let fences_global = self.memories.iter().any(|memory| memory.shared_from.is_some() && is_global(memory));
        self.statement(Action::Barrier { fences_global }, [], [])
    }

    fn assignment(&mut self, context: &Context) -> Option<Statement> {
        let target =
            self.pick_visible(|visible| !visible.is_natural && (context.is_converged || !visible.is_uniform))?;
        let place = self.name(target.variable);
        if self.features.index_values && target.ty == self.index && self.percent(70) {
            let value = self.natural(target.is_uniform, 1);
            return Some(self.statement(Action::Assign, [place, value], []));
        }
        Some(self.assign(place, target.is_uniform))
    }

    fn store(&mut self, suits: impl Fn(&Memory) -> bool) -> Option<Statement> {
        let memory = self.pick_memory(|memory| memory.is_writable() && suits(memory))?;
        let place = self.place(&memory, 1);
        Some(self.assign(place, false))
    }

    fn assign(&mut self, mut place: Expression, is_uniform: bool) -> Statement {
        if place.ty.width > 1 && !matches!(place.operator, Operator::Load(_, View::Run)) && self.percent(30) {
            let width = self.pick(&[1, 1, 2, place.ty.width]);
            let mut components: Vec<usize> = (0..place.ty.width).collect();
            self.random.shuffle(&mut components);
            components.truncate(width);
            place = Expression::new(Type { width, ..place.ty }, Operator::Swizzle(components), [place]);
        }
        let (ty, depth) = (place.ty, self.random.u32(1..4));
        let mut value = self.expression(ty, is_uniform, depth);
        // An update keeps the earlier value alive.
        if self.percent(65) {
            value = self.combine(place.clone(), value);
        }
        self.statement(Action::Assign, [place, value], [])
    }

    /// Two values of one type, as a running total would join them.
    pub(super) fn combine(&mut self, left: Expression, right: Expression) -> Expression {
        match self.random.u8(..8) {
            0 => left.binary(self.pick(&[Binary::Min, Binary::Max]), right),
            1 if !left.ty.scalar.is_float() && left.ty.bytes() >= 4 => {
                left.binary(self.pick(&[Binary::Xor, Binary::Or]), right)
            }
            _ => sum(left, right),
        }
    }

    pub(super) fn varying_place(&mut self, suits: impl Fn(Type) -> bool) -> Option<Expression> {
        let target = self.pick_visible(|visible| !visible.is_natural && !visible.is_uniform && suits(visible.ty))?;
        Some(self.name(target.variable))
    }

    /// A condition, and whether it is the same for the whole group.
    fn decision(&mut self, context: &Context) -> (Expression, bool) {
        let is_uniform = self.percent(if context.syncs { 60 } else { 25 });
        let condition = self.condition(is_uniform, 2);
        if is_uniform && self.features.groups && self.percent(25) {
            // No analysis can tell that this one is.
            let is_below = self.name(self.ids.local).compare(Compare::Less, self.name(self.ids.total));
            return (is_below.and(condition), true);
        }
        (condition, is_uniform)
    }

    fn branch(&mut self, context: &Context) -> Statement {
        let (condition, is_uniform) = self.decision(context);
        let inner = context.within(is_uniform);
        let then = self.closed_block(&inner);
        let otherwise = if self.percent(40) { self.closed_block(&inner) } else { Vec::new() };
        self.statement(Action::If, [condition], [then, otherwise])
    }

    fn switch(&mut self, context: &Context) -> Statement {
        let is_uniform = self.percent(40);
        let mut inner = context.within(is_uniform);
        inner.is_converged &= inner.syncs;
        let inner = inner.with_exit(Action::Break);
        let selector = self.below(Expression::number(self.index, 6), is_uniform, 2).to(Scalar::Int);
        let mut cases: Vec<_> = (0..6).map(Some).chain([None]).collect();
        self.random.shuffle(&mut cases);
        cases.truncate(self.random.usize(1..6));
        let mut blocks = Vec::new();
        for _ in &cases {
            let mut block = self.closed_block(&inner);
            block.extend(self.percent(70).then(|| self.statement(Action::Break, [], [])));
            blocks.push(block);
        }
        self.statement(Action::Switch(cases), [selector], blocks)
    }

    fn cycle(&mut self, context: &Context) -> Statement {
        use Binary::*;
        let index = self.index;
        let number = |value| Expression::number(index, value);
        let variable = self.declare("i", Kind::Value(number(0)));
        let (counter, ids, few) = (self.name(variable), self.ids, self.name(self.ids.few).to(index.scalar));
        let up_to = |end| counter.clone().compare(Compare::Less, end);
        let following = counter.clone().by(Add, 1);
        let (mut is_uniform, mut runs_evenly) = (true, true);
        let (start, condition, next) = match self.random.u8(..13) {
            10 => (few, counter.clone().compare_with(Compare::Unequal, 0), counter.clone().by(Subtract, 1)),
            11 | 12 => {
                (is_uniform, runs_evenly) = [(true, true), (false, false)][self.random.usize(..2)];
                let (start, step) = (self.natural(is_uniform, 0), self.pick(&[1, 1, 2, 3]));
                let end = start.clone().binary(Add, self.below(number(4), true, 0).by(Multiply, step));
                let comparison = self.pick(&[Compare::Less, Compare::AtMost, Compare::Unequal]);
                (start, counter.clone().compare(comparison, end), counter.clone().by(Add, step))
            }
            0..3 => (number(0), up_to(number(self.pick(&[1, 2, 3, 4, 4, 5, 8, 16]))), following),
            3 => (number(0), up_to(few), following),
            4 => (few, counter.clone().compare_with(Compare::Greater, 0), counter.clone().by(ShiftRight, 1)),
            5 => (number(1), up_to(self.name(ids.limit)), counter.clone().by(Multiply, self.pick(&[2, 4]))),
            6 if context.syncs => {
                is_uniform = false;
                let end = self.name(ids.group_size).by(Multiply, self.pick(&[1, 2, 3]));
                (self.name(ids.local), up_to(end), counter.clone().binary(Add, self.name(ids.group_size)))
            }
            6 | 7 => {
                (is_uniform, runs_evenly) = (false, false);
                let end = self.name(ids.total).by(Multiply, self.pick(&[1, 2, 3])).binary(Add, self.name(ids.limit));
                (self.name(ids.linear), up_to(end), counter.clone().binary(Add, self.name(ids.total)))
            }
            _ => {
                (is_uniform, runs_evenly) = (false, false);
                let start = if self.percent(50) { number(0) } else { self.below(number(3), false, 1) };
                let mut condition = up_to(self.below(number(8), false, 2));
                if self.percent(30) {
                    condition = condition.and(self.condition(false, 1));
                }
                (start, condition, following)
            }
        };
        let is_tight = runs_evenly && (!self.features.jumps || self.percent(60));
        let mut inner = context.within(is_tight);
        inner.is_converged &= inner.syncs;
        inner.loops += 1;
        self.visible.push(Visible { variable, ty: index, is_uniform, is_natural: true });
        let body = self.closed_block(&inner.with_exit(Action::Break).with_exit(Action::Continue));
        // After the loop the counter may differ between work-items, whatever it did within.
        self.visible.retain(|visible| visible.variable != variable);
        if self.percent(40) {
            self.visible.push(Visible { variable, ty: index, is_uniform: false, is_natural: true });
        }
        let action = Action::Loop { tests_first: self.percent(85), is_unrolled: self.percent(15) };
        self.statement(action, [counter, start, condition, next], [body])
    }

    /// Blocks with labels, which are jumped to from before and from behind: often a loop with two entries.
    fn tangle(&mut self, context: &Context) -> Vec<Statement> {
        let is_uniform = context.syncs && self.percent(50);
        let mut inner = context.within(is_uniform);
        inner.loops += 1;
        let labels = [self.next_id + 1, self.next_id + 2];
        self.next_id += 2;
        let mut statements = Vec::new();
        let fuel = self.declare("fuel", Kind::Value(Expression::number(Type::INT, 3)));
        for label in labels {
            let entry = self.condition(is_uniform, 1);
            let enter = self.statement(Action::Goto(label), [], []);
            statements.insert(0, self.statement(Action::If, [entry], [vec![enter], Vec::new()]));
            statements.extend(self.closed_block(&inner.clone().with_exit(Action::Goto(label))));
            statements.push(self.statement(Action::Label(label), [], []));
        }
        statements.extend(self.closed_block(&inner));
        if context.loops < 2 {
            let again = self.name(fuel).compare_with(Compare::Greater, 0).and(self.condition(is_uniform, 1));
            let spend = self.statement(Action::Assign, [self.name(fuel), self.name(fuel).by(Binary::Subtract, 1)], []);
            let back = self.statement(Action::Goto(labels[0]), [], []);
            statements.push(self.statement(Action::If, [again], [vec![spend, back], Vec::new()]));
        }
        statements
    }

    fn jump(&mut self, context: &Context) -> Option<Statement> {
        let (action, is_uniform) = self.pick(&context.exits);
        if is_uniform && !context.syncs {
            return None;
        }
        let result = context.result.filter(|_| action == Action::Return).map(|ty| self.expression(ty, false, 1));
        let mut taken = Vec::from_iter(self.store(|_| true).filter(|_| self.percent(30)));
        taken.push(self.statement(action, Vec::from_iter(result), []));
        let condition = self.condition(is_uniform, 1);
        Some(self.statement(Action::If, [condition], [taken, Vec::new()]))
    }

    fn call(&mut self, context: &Context) -> Option<Statement> {
        let known = (0..self.program.functions.len()).filter(|&known| context.syncs || !self.syncing_functions[known]);
        let known = self.random.choice(known.collect::<Vec<_>>());
        let function = match known {
            Some(known) if self.percent(60) => known,
            _ if context.result.is_some() => return None,
            _ => {
                let result = self.varying_place(|_| true)?.ty;
                self.function(result, context.syncs)
            }
        };
        let Function { parameters, result, .. } = self.program.functions[function].clone();
        let mut operands = vec![self.varying_place(|ty| result.as_ref().is_some_and(|result| result.ty == ty))?];
        operands.extend(parameters.into_iter().map(|parameter| self.expression(self.name(parameter).ty, false, 1)));
        Some(self.statement(Action::Call(function), operands, []))
    }

    fn function(&mut self, result: Type, may_sync: bool) -> usize {
        let (visible, memories, budget) = (self.visible.clone(), self.memories.clone(), self.budget);
        let declared = std::mem::take(&mut self.declared);
        self.visible.retain(|visible| visible.is_natural);
        // A function's copy of a pointer would not move the caller's.
        self.memories.retain(|memory| !matches!(self.program.variables[memory.variable].kind, Kind::Pointer { .. }));
        let mut parameters = Vec::new();
        for _ in 0..self.random.usize(1..4) {
            let ty = self.value_type();
            let variable = self.variable("q", Kind::Parameter(ty));
            self.visible.push(Visible { variable, ty, is_uniform: false, is_natural: false });
            parameters.push(variable);
        }
        self.budget = self.random.usize(1..8);
        self.declare_private_arrays();
        self.declare_values();
        let syncs = may_sync && self.percent(50);
        let mut body = self.body(Some(result), syncs);
        let result = Some(self.expression(result, false, 2));
        self.recent.clear();
        if has_barrier(&body) {
            body.push(self.barrier());
        }
        let (variables, is_noinline) = (std::mem::replace(&mut self.declared, declared), self.percent(40));
        (self.visible, self.memories, self.budget) = (visible, memories, budget);
        self.program.functions.push(Function { parameters, variables, body, result, is_noinline });
        self.syncing_functions.push(syncs);
        self.program.functions.len() - 1
    }

    fn point(&mut self) -> Option<Statement> {
        let is_pointer =
            |memory: &&Memory| matches!(self.program.variables[memory.variable].kind, Kind::Pointer { .. });
        let memory = self.random.choice(self.memories.iter().filter(is_pointer).collect::<Vec<_>>())?;
        let Memory { variable: pointer, element, .. } = *memory;
        if memory.is_writable() {
            return self.aim(pointer);
        }
        let mut target = || {
            let suits =
                |memory: &Memory| memory.element == element && matches!(memory.mode, Mode::Read { bound: None });
            self.pick_memory(suits).map_or(pointer, |memory| memory.variable)
        };
        let (among, is_uniform) = ([target(), target()], self.percent(50));
        let operands = [self.condition(false, 1), self.natural(is_uniform, 0)];
        Some(self.statement(Action::Point { pointer, among }, operands, []))
    }

    fn copy(&mut self) -> Option<Statement> {
        let to = self.pick_memory(Memory::is_writable)?;
        let is_readable = |memory: &Memory| memory.is_writable() || matches!(memory.mode, Mode::Read { bound: None });
        let from = self.pick_memory(|memory| memory.element == to.element && is_readable(memory))?;
        let source = if from.is_writable() { self.writable_index(&from, 1) } else { self.natural(false, 1) };
        let operands = [self.writable_index(&to, 1), source];
        Some(self.statement(Action::Copy { to: to.variable, from: from.variable }, operands, []))
    }

    fn collective(&mut self) -> Option<Statement> {
        use Collective::*;
        let place = self.varying_place(|ty| ty.width == 1 && ty.bytes() >= 4)?;
        let scope = if self.features.sub_groups && self.percent(80) { Scope::SubGroup } else { Scope::WorkGroup };
        let is_unsigned = !place.ty.scalar.is_signed();
        let operator =
            if is_unsigned && self.percent(60) { Binary::Add } else { self.pick(&[Binary::Min, Binary::Max]) };
        let kind =
            self.pick(&[Reduce(operator), Reduce(operator), InclusiveScan(operator), ExclusiveSum, Broadcast, Shuffle]);
        let is_allowed = match kind {
            Shuffle => scope == Scope::SubGroup,
            Broadcast => scope == Scope::SubGroup || self.program.launches[0].dimensions == 1,
            _ => !place.ty.scalar.is_float() && (is_unsigned || kind != ExclusiveSum),
        };
        let size = Expression::query(if scope == Scope::SubGroup { Query::SubGroupSize } else { Query::LocalSize }, 0);
        let source = match kind {
            Shuffle | Broadcast => self.below(size.to(self.index.scalar), kind == Broadcast, 1).to(Scalar::UInt),
            _ => Expression::number(Type::UINT, 0),
        };
        let value = self.expression(place.ty, false, 1);
        is_allowed.then(|| self.statement(Action::Collective(scope, kind), [place, value, source], []))
    }

    fn among_the_active(&mut self) -> Option<Statement> {
        use Collective::*;
        let place = self.varying_place(|ty| ty == Type::UINT || ty == Type::ULONG)?;
        let operator = self.pick(&[Binary::Add, Binary::Max, Binary::Xor]);
        let action = Action::Collective(
            Scope::Active,
            self.pick(&[Reduce(operator), InclusiveScan(operator), ExclusiveSum, Ballot]),
        );
        let value = self.expression(place.ty, false, 1);
        Some(self.statement(action, [place, value, Expression::number(Type::UINT, 0)], []))
    }

    /// The classic loops over shared memory: a reduction, a scan or a butterfly.
    fn tree(&mut self) -> Option<Vec<Statement>> {
        use Binary::*;
        let memory = self.pick_memory(|memory| memory.shared_from.is_some())?;
        let (local, size, zero) =
            (self.name(self.ids.local), self.name(self.ids.group_size), Expression::number(self.index, 0));
        let step = self.declare("s", Kind::Value(zero));
        let (step, own) = (self.name(step), self.load(&memory, self.in_shared_part(&memory, local.clone())));
        let at = |this: &Self, index| Expression { operands: vec![this.in_shared_part(&memory, index)], ..own.clone() };
        let guarded = |this: &mut Self, condition, place, value| {
            let assignment = this.statement(Action::Assign, [place, value], []);
            this.statement(Action::If, [condition], [vec![assignment], Vec::new()])
        };
        let (head, body) = if self.percent(45) {
            let value = sum(own.clone(), at(self, local.clone().binary(Add, step.clone())));
            let body =
                vec![guarded(self, local.compare(Compare::Less, step.clone()), own.clone(), value), self.barrier()];
            ([size.by(Divide, 2), step.clone().compare_with(Compare::Greater, 0), step.clone().by(ShiftRight, 1)], body)
        } else {
            let held = self.declare("held", Kind::Value(Expression::number(own.ty, 0)));
            let (partner, exists) = if self.percent(50) {
                (local.clone().binary(Subtract, step.clone()), local.compare(Compare::AtLeast, step.clone()))
            } else {
                let partner = local.binary(Xor, step.clone());
                (partner.clone(), partner.compare(Compare::Less, size.clone()))
            };
            let (held, partner) = (self.name(held), at(self, partner));
            let fetch = guarded(self, exists.clone(), held.clone(), partner);
            let update = guarded(self, exists, own.clone(), sum(own.clone(), held));
            let head = [
                Expression::number(self.index, 1),
                step.clone().compare(Compare::Less, size),
                step.clone().by(Multiply, 2),
            ];
            (head, vec![fetch, self.barrier(), update, self.barrier()])
        };
        let [start, condition, next] = head;
        let action = Action::Loop { tests_first: true, is_unrolled: false };
        Some(vec![self.barrier(), self.statement(action, [step, start, condition, next], [body])])
    }
}

/// A sum that cannot overflow.
pub(super) fn sum(left: Expression, right: Expression) -> Expression {
    let Type { scalar, width } = left.ty;
    let within = match scalar {
        _ if scalar.is_float() => scalar,
        _ if width == 1 && scalar.bytes() < 4 => Scalar::Int,
        _ => scalar.unsigned(),
    };
    left.to(within).binary(Binary::Add, right).to(scalar)
}

fn has_barrier(block: &[Statement]) -> bool {
    let is_barrier = |statement: &Statement| matches!(statement.action, Action::Barrier { .. });
    block.iter().any(|statement| is_barrier(statement) || statement.blocks.iter().any(|inner| has_barrier(inner)))
}
