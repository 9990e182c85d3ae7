//! Finds the loops whose rounds can run side by side in lanes. That is how a kernel gets vectors when it has
//! few work-items, or when one of them works for its whole group.

use cranecl_ir::{Binary, Compare, Loop, Op, Statement, Type, Value};
use cranecl_opt::step_of;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kernel, Variation, contains, data_access};

pub(crate) struct Rounds {
    pub lanes: u8,
    pub limit: Limit,
    pub variation: Variation,
    /// The live carried values, by their places in the loop.
    pub carried: Vec<(usize, Carry)>,
    /// The instructions that depend on a [chain](Carry::Chain).
    pub chain: Vec<Statement>,
    /// How many bytes each pointer advances in a round, where that is a constant.
    pub strides: FxHashMap<Value, i64>,
    pub hazards: Vec<Hazard>,
}

/// The loop repeats while a counter's next value has not passed a bound.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub initial: Value,
    pub step: i64,
    pub bound: Value,
    /// `SLt` or `ULt`.
    pub less: Compare,
    pub includes_bound: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carry {
    /// Every round adds this step.
    Counter(Value),
    /// Rounds only combine integers into it, so each lane can have its own.
    Total(Binary),
    /// Anything else, such as a sum of floats. What depends on it runs in order, after the lanes have done the rest.
    Chain,
}

/// Two pointers with one stride, whose distance is known only when the loop is entered. One is written through.
pub(crate) struct Hazard {
    pub pointers: [Value; 2],
    /// Unless the distance is zero, it must be at least this.
    pub reach: i64,
}

/// A load or a store.
#[derive(Clone, Copy)]
struct Touch {
    pointer: Value,
    bytes: i64,
    writes: bool,
}

impl Rounds {
    const MAX_CARRIED: usize = 24;
    const MAX_TOUCHES: usize = 128;
    const MAX_HAZARDS: usize = 12;

    pub fn of(kernel: &Kernel, cycle: &Loop) -> Option<Rounds> {
        let function = &kernel.function;
        let must_stay = |statement: &Statement| match *statement {
            Statement::Instruction(value) => match function.op(value) {
                Op::Load { access, .. } | Op::Store { access, .. } => access.volatile,
                op => !op.is_pure(),
            },
            Statement::If(_) | Statement::Loop(_) => false,
            Statement::Call(_) => true,
        };
        if cycle.carried.len() > Rounds::MAX_CARRIED || contains(&cycle.body, &must_stay) {
            return None;
        }
        let (mut inner, mut touches) = (FxHashSet::from_iter(cycle.carried.iter().copied()), Vec::new());
        Statement::walk(&cycle.body, &mut |statement| {
            inner.extend(statement.results());
            if let Statement::Loop(nested) = statement {
                inner.extend(&nested.carried);
            }
            if let Some((pointer, data)) = data_access(function, statement).filter(|_| kernel.is_needed(statement)) {
                touches.push(Touch {
                    pointer,
                    bytes: function.ty(data).bytes().into(),
                    writes: statement.results() != [data],
                });
            }
        });
        let finder = Finder { kernel, cycle, inner };
        let (limit, carried) = (finder.limit()?, finder.carried());
        let is_next = |exit: &Value| carried.iter().any(|&(index, _)| cycle.next[index] == *exit);
        let mut live_exits = cycle.results.iter().zip(&cycle.exits).filter(|it| kernel.is_live(*it.0));
        (live_exits.all(|it| is_next(it.1)) && touches.len() <= Rounds::MAX_TOUCHES).then_some(())?;
        let has_doubles = cycle.body.iter().flat_map(Statement::results).any(|&it| function.ty(it) == Type::F64);
        let variation = Variation::between_rounds(function, cycle);
        let stride = |touch: &Touch| Some((touch.pointer, finder.stride(touch.pointer, &variation)?));
        let is_wide = has_doubles || touches.iter().any(|touch| touch.bytes == 8);
        let mut rounds = Rounds {
            lanes: (kernel.request.target.vector_bytes() / if is_wide { 8 } else { 4 }) as u8,
            limit,
            chain: finder.chain(&carried)?,
            strides: touches.iter().filter_map(stride).collect(),
            variation,
            carried,
            hazards: Vec::new(),
        };
        for (index, &store) in touches.iter().enumerate().filter(|it| it.1.writes) {
            let others = touches.iter().enumerate().filter(|it| it.0 >= index || !it.1.writes);
            for (_, &other) in others.filter(|it| kernel.objects.may_meet(store.pointer, it.1.pointer)) {
                (finder.follows_counters(store.pointer) && finder.follows_counters(other.pointer)).then_some(())?;
                rounds.keep_apart(kernel, store, other)?;
            }
        }
        Some(rounds)
    }

    /// `None` if different rounds of one vector may touch the same byte.
    fn keep_apart(&mut self, kernel: &Kernel, store: Touch, other: Touch) -> Option<()> {
        let (stride, bytes) = (*self.strides.get(&store.pointer)?, store.bytes.max(other.bytes));
        (self.strides.get(&other.pointer) == Some(&stride) && stride.abs() >= bytes).then_some(())?;
        let [a, b] = [store, other].map(|touch| kernel.address(touch.pointer));
        let lanes = i64::from(self.lanes);
        if a.root == b.root && a.sum.terms == b.sum.terms {
            let distance = a.sum.constant.wrapping_sub(b.sum.constant);
            // Only the low bits of an offset may be right.
            let meets = |rounds: i64| i64::from(distance.wrapping_add(rounds * stride) as i32).abs() < bytes;
            return (!(1..lanes).any(|rounds| meets(rounds) || meets(-rounds))).then_some(());
        }
        self.hazards.push(Hazard { pointers: [store.pointer, other.pointer], reach: lanes * stride.abs() });
        (self.hazards.len() <= Rounds::MAX_HAZARDS).then_some(())
    }
}

struct Finder<'a> {
    kernel: &'a Kernel<'a>,
    cycle: &'a Loop,
    /// What the loop defines.
    inner: FxHashSet<Value>,
}

impl Finder<'_> {
    const MAX_STRIDE: u64 = 1 << 24;

    fn step(&self, index: usize) -> Option<Value> {
        let is_integer = self.kernel.function.ty(self.cycle.carried[index]).is_int();
        step_of(&self.kernel.function, self.cycle, index).filter(|step| is_integer && !self.inner.contains(step))
    }

    fn constant_step(&self, index: usize) -> Option<i64> {
        let step = self.kernel.facts(self.step(index)?).as_constant()?;
        (step.unsigned_abs() <= Finder::MAX_STRIDE).then_some(step)
    }

    fn limit(&self) -> Option<Limit> {
        use Compare::*;
        let Op::Compare(op, a, b) = self.kernel.function.op(self.cycle.repeat) else { return None };
        let (next, bound) = if self.inner.contains(&a) { (a, b) } else { (b, a) };
        let index = self.cycle.next.iter().position(|&it| it == next).filter(|_| !self.inner.contains(&bound))?;
        let step = self.constant_step(index).filter(|&step| step != 0)?;
        let ends = if op == Ne { step.abs() == 1 } else { op != Eq && (step > 0) == (next == a) };
        let less = if matches!(op, ULt | ULe) { ULt } else { SLt };
        let includes_bound = matches!(op, SLe | ULe);
        ends.then_some(Limit { initial: self.cycle.initial[index], step, bound, less, includes_bound })
    }

    fn carried(&self) -> Vec<(usize, Carry)> {
        let carry = |index| {
            let total = || self.total(index).map(Carry::Total);
            (index, self.step(index).map(Carry::Counter).or_else(total).unwrap_or(Carry::Chain))
        };
        (0..self.cycle.carried.len()).filter(|&it| self.kernel.is_live(self.cycle.carried[it])).map(carry).collect()
    }

    fn total(&self, index: usize) -> Option<Binary> {
        let (own, mut operation) = (self.cycle.carried[index], None);
        self.kernel.function.ty(own).is_int().then_some(())?;
        let mut partial = FxHashSet::from_iter([own]);
        self.follow_total(&self.cycle.body, &mut partial, &mut operation)?;
        let is_alone = |(other, next)| partial.contains(next) == (other == index);
        operation.filter(|_| self.cycle.next.iter().enumerate().all(is_alone))
    }

    /// Adds what is computed from a total to `partial`. `None` if anything looks at it.
    fn follow_total(
        &self,
        statements: &[Statement],
        partial: &mut FxHashSet<Value>,
        operation: &mut Option<Binary>,
    ) -> Option<()> {
        use Binary::*;
        for statement in statements {
            match *statement {
                Statement::Instruction(value) if self.kernel.is_live(value) => {
                    let has = |value: Value| partial.contains(&value);
                    match self.kernel.function.op(value) {
                        _ if !self.kernel.operands(value).into_iter().any(has) => continue,
                        Op::Select(_, a, b) if has(a) && has(b) => {}
                        Op::Binary(Sub, _, b) if !has(b) && *operation.get_or_insert(Add) == Add => {}
                        Op::Binary(op @ (Add | And | Or | Xor | SMin | SMax | UMin | UMax), a, b)
                            if has(a) != has(b) && *operation.get_or_insert(op) == op => {}
                        _ => return None,
                    }
                    partial.insert(value);
                }
                Statement::If(ref branch) => {
                    self.follow_total(&branch.then.body, partial, operation)?;
                    self.follow_total(&branch.otherwise.body, partial, operation)?;
                    for (place, &result) in branch.results.iter().enumerate() {
                        match [&branch.then, &branch.otherwise].map(|arm| partial.contains(&arm.yields[place])) {
                            [true, true] => _ = partial.insert(result),
                            [false, false] => {}
                            _ => return None,
                        }
                    }
                }
                _ if self.uses(statement, partial) => return None,
                _ => {}
            }
        }
        Some(())
    }

    /// `None` if anything but a chain's next value depends on a chain.
    fn chain(&self, carried: &[(usize, Carry)]) -> Option<Vec<Statement>> {
        let chains = carried.iter().filter(|it| it.1 == Carry::Chain).map(|it| self.cycle.carried[it.0]);
        let (mut ordered, mut chain) = (FxHashSet::from_iter(chains), Vec::new());
        for statement in &self.cycle.body {
            match *statement {
                _ if !self.uses(statement, &ordered) => continue,
                Statement::Instruction(value) if self.kernel.function.op(value).is_pure() => ordered.insert(value),
                _ => return None,
            };
            chain.push(statement.clone());
        }
        carried.iter().all(|it| it.1 == Carry::Chain || !ordered.contains(&self.cycle.next[it.0])).then_some(chain)
    }

    fn uses(&self, statement: &Statement, values: &FxHashSet<Value>) -> bool {
        let mut is_found = false;
        Statement::walk(std::slice::from_ref(statement), &mut |inner| {
            self.kernel.visit_uses(inner, |value| is_found |= values.contains(&value));
        });
        is_found
    }

    /// Whether a pointer has one value in each round.
    fn follows_counters(&self, pointer: Value) -> bool {
        let address = self.kernel.address(pointer);
        let mut parts = address.sum.terms.iter().map(|term| term.0).chain([address.root]);
        parts.all(|part| !self.inner.contains(&part) || self.cycle.carried.contains(&part))
    }

    fn stride(&self, pointer: Value, variation: &Variation) -> Option<i64> {
        let (address, mut stride) = (self.kernel.address(pointer), 0i64);
        for &(term, factor) in address.sum.terms.iter().filter(|term| !variation.is_uniform(term.0)) {
            let (ty, facts) = (self.kernel.function.ty(term), self.kernel.facts(term));
            let step = self.constant_step(self.cycle.carried.iter().position(|&it| it == term)?)?;
            let may_wrap = facts.magnitude() + step.unsigned_abs() > ty.ones() / 2;
            (!may_wrap || ty.lane_bits() >= if address.is_small { 32 } else { 64 }).then_some(())?;
            stride = stride.checked_add(factor.checked_mul(step)?)?;
        }
        (variation.is_uniform(address.root) && stride.unsigned_abs() <= Finder::MAX_STRIDE).then_some(stride)
    }
}
