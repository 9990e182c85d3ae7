//! Copies a function into a [`Builder`]. On the way it inlines every call, puts in what is known of the launch, reads
//! constant tables, turns cheap branches into selections, and unrolls.

mod loops;
mod rotate;
mod trips;
mod unrolling;

use std::sync::Arc;

use cranecl_ir::{
    Access, Arm, Call, Callee, Definition, Function, If, Name, Op, Query, Resolver, Site, Slot, Space, Statement,
    Symbol, Target, Type, Value, table_for,
};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

pub use trips::{conjuncts, step_of};
pub use unrolling::Unrolling;

use crate::builder::RegionId;
use crate::{Builder, FactsTable, Level, prune};

/// Inlining and unrolling may make a kernel this long.
pub const MAX_INSTRUCTIONS: usize = 4_000_000;
/// Computing so many needless instructions is cheaper than a branch that may be mispredicted, or than masking.
const MAX_SPECULATED: u32 = 12;

/// What is known around a function.
pub trait Environment {
    fn names(&self) -> &dyn Resolver;

    fn target(&self) -> Target;

    fn unrolling(&self) -> Unrolling {
        Unrolling::NONE
    }

    fn parameter(&self, _index: usize) -> Option<u64> {
        None
    }

    /// What lies at a distance from a pointer parameter.
    fn pointee(&self, _index: usize, _offset: i64, _ty: Type) -> Option<u64> {
        None
    }

    /// How many bytes at a pointer parameter can always be read, and never change.
    fn fixed_bytes(&self, _index: usize) -> i64 {
        0
    }

    fn query(&self, builder: &mut Builder, query: Query, ty: Type) -> Value {
        builder.emit(Op::Query(query), ty)
    }

    /// A condition without which the function does nothing.
    fn guard(&self, _builder: &mut Builder) -> Option<Value> {
        None
    }
}

/// The result keeps all parameters, and calls native code only. The error is a line for the build log.
pub fn rewrite(source: &Function, environment: &dyn Environment) -> Result<(Function, FactsTable), String> {
    let builder = Builder::new(source.name.clone(), environment.target(), Level::Kernel, source.value_count() + 200);
    let mut rewriter = Rewriter {
        builder,
        environment,
        symbols: FxHashMap::default(),
        pure_calls: FxHashMap::default(),
        copied: 0,
        depth: 0,
    };
    let mut frame = Frame::new(source);
    for (index, &parameter) in source.parameters.iter().enumerate() {
        let ty = source.ty(parameter);
        let value = rewriter.builder.parameter(ty);
        let known = environment.parameter(index).map(|bits| rewriter.builder.constant(ty, bits));
        frame.values[parameter] = Some(known.unwrap_or(value));
    }
    let guard = environment.guard(&mut rewriter.builder);
    guard.inspect(|&guard| rewriter.builder.open_arm(guard, true));
    rewriter.statements(&mut frame, &source.body)?;
    if let Some(guard) = guard {
        let body = rewriter.builder.close_arm(Vec::new());
        rewriter.builder.finish_if(guard, body, Arm::default());
    }
    let (mut function, facts) = rewriter.builder.finish();
    prune(&mut function);
    Ok((function, facts))
}

struct Rewriter<'a> {
    builder: Builder,
    environment: &'a dyn Environment,
    symbols: FxHashMap<Name, Symbol>,
    pure_calls: FxHashMap<CallKey, (RegionId, Vec<Value>)>,
    copied: usize,
    depth: usize,
}

type CallKey = (*const Function, Vec<Value>);

/// One call of a function that is being copied.
struct Frame<'a> {
    source: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    caller: Option<Arc<Site>>,
}

impl<'a> Frame<'a> {
    fn new(source: &'a Function) -> Frame<'a> {
        Frame { source, values: table_for(source.value_count()), slots: SecondaryMap::new(), caller: None }
    }

    fn bind(&mut self, bound: &[Value], values: &[Value]) {
        bound.iter().zip(values).for_each(|(&bound, &value)| self.values[bound] = Some(value));
    }
}

impl Rewriter<'_> {
    fn statements(&mut self, frame: &mut Frame, statements: &[Statement]) -> Result<(), String> {
        self.copied += statements.len() + 1;
        if self.copied > MAX_INSTRUCTIONS {
            let name = &self.builder.function.name;
            return Err(format!(
                "error: `{name}` is too long with its calls inlined: the limit is {MAX_INSTRUCTIONS} instructions\n"
            ));
        }
        self.depth += 1;
        if self.depth > cranecl_ir::MAX_DEPTH {
            let (name, limit) = (&self.builder.function.name, cranecl_ir::MAX_DEPTH);
            return Err(format!("error: `{name}` nests calls and branches too deeply: the limit is {limit} levels\n"));
        }
        for statement in statements {
            let results = match statement {
                Statement::Instruction(value) => {
                    frame.values[*value] = Some(self.instruction(frame, *value));
                    continue;
                }
                Statement::If(branch) => self.branch(frame, branch)?,
                Statement::Loop(cycle) => match rotate::TopTest::of(frame.source, cycle) {
                    Some(test) => self.rotated(frame, cycle, &test)?,
                    None => self.cycle(frame, cycle)?,
                },
                Statement::Call(call) => self.call(frame, call)?,
            };
            frame.bind(statement.results(), &results);
        }
        self.depth -= 1;
        Ok(())
    }

    /// The copy of a value that is visible here.
    #[inline]
    fn value(&mut self, frame: &mut Frame, value: Value) -> Value {
        frame.values[value].unwrap_or_else(|| self.floating(frame, value))
    }

    fn values(&mut self, frame: &mut Frame, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.value(frame, value)).collect()
    }

    fn floating(&mut self, frame: &mut Frame, value: Value) -> Value {
        let (function, ty) = (&mut self.builder.function, frame.source.ty(value));
        let op = match frame.source.op(value) {
            Op::Query(Query::HasFloatParts) => Op::Const(self.environment.target().has_float_parts().into()),
            Op::Query(Query::HasFma) => Op::Const(self.environment.target().has_fma().into()),
            // The answer may be an instruction, which is visible only here.
            Op::Query(query) => return self.environment.query(&mut self.builder, query, ty),
            Op::Slot(slot) => Op::Slot(
                *frame.slots[slot].get_or_insert_with(|| function.slots.push(frame.source.slots[slot].clone())),
            ),
            Op::Address(symbol) => {
                let name = &frame.source.symbols[symbol];
                Op::Address(*self.symbols.entry(name.clone()).or_insert_with(|| function.symbols.push(name.clone())))
            }
            op => {
                debug_assert!(op.is_floating(), "{value} is used before it is defined");
                op
            }
        };
        *frame.values[value].insert(self.builder.emit(op, ty))
    }

    fn instruction(&mut self, frame: &mut Frame, value: Value) -> Value {
        self.builder.function.here = Site::inlined(frame.source.site(value), frame.caller.as_ref());
        let mut op = frame.source.op(value).map_operands(|operand| self.value(frame, operand));
        let ty = frame.source.ty(value);
        if let Op::Load { address, access, .. } | Op::Store { address, access, .. } = &mut op {
            *access = self.refined(*address, *access);
        }
        if let Op::Load { address, .. } = op
            && let Some(bits) = self.known_content(address, ty)
        {
            return self.builder.constant(ty, bits);
        } else if let Op::Load { address, .. } = op
            && let (base, offset @ 0..) = self.builder.place_of(address)
            && base.index() < self.builder.function.parameters.len()
            && offset <= self.environment.fixed_bytes(base.index()) - i64::from(ty.bytes())
        {
            return self.builder.load_at_start(ty, base, offset);
        }
        self.builder.emit(op, ty)
    }

    /// Nothing else can see a private variable, whatever its pointer's type says.
    fn refined(&self, address: Value, access: Access) -> Access {
        let mut root = self.builder.place_of(address).0;
        if let Op::PtrAdd(base, _) = self.builder.op(root) {
            root = base;
        }
        if matches!(self.builder.op(root), Op::Slot(_)) { Access::plain(Space::Private) } else { access }
    }

    fn known_content(&self, address: Value, ty: Type) -> Option<u64> {
        let (base, offset) = self.builder.place_of(address);
        let function = &self.builder.function;
        let bytes = match function.op(base) {
            Op::Address(symbol) => match self.environment.names().resolve(&function.symbols[symbol])? {
                Definition::Constant(bytes) => bytes,
                _ => return None,
            },
            // Parameters are the first values.
            Op::Bound if base.index() < function.parameters.len() => {
                return self.environment.pointee(base.index(), offset, ty);
            }
            _ => return None,
        };
        let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..ty.bytes() as usize)?;
        Some(cranecl_ir::little_endian(bytes))
    }

    fn arm(&mut self, frame: &mut Frame, arm: &Arm) -> Result<Vec<Value>, String> {
        self.statements(frame, &arm.body)?;
        Ok(self.values(frame, &arm.yields))
    }

    fn branch(&mut self, frame: &mut Frame, branch: &If) -> Result<Vec<Value>, String> {
        let condition = self.value(frame, branch.condition);
        if let Some(truth) = self.builder.truth(condition) {
            return self.arm(frame, if truth { &branch.then } else { &branch.otherwise });
        }
        if is_cheap(frame.source, branch, &mut { MAX_SPECULATED }) {
            let pairs = self.arm(frame, &branch.then)?.into_iter().zip(self.arm(frame, &branch.otherwise)?);
            return Ok(pairs.map(|(a, b)| self.builder.select(condition, a, b)).collect());
        }
        branch.rare.inspect(|&truth| self.builder.expect_seldom(condition, truth));
        let mut copy = |arm, truth| {
            self.builder.open_arm(condition, truth);
            self.arm(frame, arm).map(|yields| self.builder.close_arm(yields))
        };
        let (then, otherwise) = (copy(&branch.then, true)?, copy(&branch.otherwise, false)?);
        Ok(self.builder.finish_if(condition, then, otherwise))
    }

    fn call(&mut self, frame: &mut Frame, call: &Call) -> Result<Vec<Value>, String> {
        self.builder.function.here = Site::inlined(call.site.as_ref(), frame.caller.as_ref());
        let arguments = self.values(frame, &call.arguments);
        let address = match call.callee {
            Callee::Native(address) => self.value(frame, address),
            Callee::Symbol(symbol) => match self.environment.names().resolve(&frame.source.symbols[symbol]) {
                Some(Definition::Native(address)) => self.builder.constant(Type::PTR, address),
                Some(Definition::Function(callee)) if fits(frame.source, call, callee) => {
                    return self.inline(callee, arguments);
                }
                _ => return Err(format!("error: no definition fits the call of `{}`\n", frame.source.symbols[symbol])),
            },
        };
        let results: Vec<Type> = call.results.iter().map(|&result| frame.source.ty(result)).collect();
        Ok(self.builder.call(Callee::Native(address), arguments, &results))
    }

    /// Equal calls of a pure function share their results. Numbering alone would miss those that branch.
    fn inline(&mut self, callee: &Function, arguments: Vec<Value>) -> Result<Vec<Value>, String> {
        let key = (std::ptr::from_ref(callee), arguments);
        if let Some((_, results)) = self.pure_calls.get(&key).filter(|(region, _)| self.builder.is_open(*region)) {
            return Ok(results.clone());
        }
        let (mut frame, impurities) = (Frame::new(callee), self.builder.impurities());
        frame.caller = self.builder.function.here.clone();
        frame.bind(&callee.parameters, &key.1);
        self.statements(&mut frame, &callee.body)?;
        let results = self.values(&mut frame, &callee.returns);
        if self.builder.impurities() == impurities {
            self.pure_calls.insert(key, (self.builder.current_region(), results.clone()));
        }
        Ok(results)
    }
}

/// Units that are compiled apart may disagree on a function's type.
fn fits(caller: &Function, call: &Call, callee: &Function) -> bool {
    let agree = |a: &[Value], b: &[Value]| a.iter().map(|&it| caller.ty(it)).eq(b.iter().map(|&it| callee.ty(it)));
    agree(&call.arguments, &callee.parameters) && agree(&call.results, &callee.returns)
}

/// Whether both arms can run whatever the condition, within a budget.
fn is_cheap(function: &Function, branch: &If, budget: &mut u32) -> bool {
    use cranecl_ir::Binary::{FDiv, SDiv, SRem, UDiv, URem};
    branch.rare.is_none()
        && branch.then.body.iter().chain(&branch.otherwise.body).all(|statement| {
            let cost = match statement {
                Statement::Instruction(value) => match function.op(*value) {
                    Op::Binary(SDiv | UDiv | SRem | URem, ..) => 12,
                    Op::Binary(FDiv, ..) | Op::Unary(cranecl_ir::Unary::Sqrt, _) => 8,
                    op if op.is_pure() => 1,
                    _ => return false,
                },
                Statement::If(inner) if is_cheap(function, inner, budget) => 1,
                _ => return false,
            };
            budget.checked_sub(cost).map(|left| *budget = left).is_some()
        })
}
