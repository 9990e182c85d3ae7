//! Checks that a function is well formed:
//!
//! - a value is defined once, and is used only after that and within the list of statements that defines it;
//! - floating values stand in no statement, and parameters, carried values and results are [`Op::Bound`];
//! - each instruction's operands and result have the types that [`Op`] describes;
//! - yields, initial, next and exit values match what they are bound to, and conditions are scalar `Bool`s.

use cranelift_entity::SecondaryMap;

use crate::{Binary, Callee, Cast, Compare, Function, Op, Scalar, Statement, Type, Unary, Value};

/// Describes the first fault, if there is one.
pub fn verify(function: &Function) -> Result<(), String> {
    let mut verifier = Verifier { function, states: SecondaryMap::new(), visible: Vec::new() };
    let outcome = verifier.region(&function.parameters, &function.body, &[&function.returns]);
    outcome.map_err(|fault| format!("in @{}: {fault}", function.name))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Undefined,
    Visible,
    OutOfScope,
}

struct Verifier<'a> {
    function: &'a Function,
    states: SecondaryMap<Value, State>,
    visible: Vec<Value>,
}

impl Verifier<'_> {
    fn region(&mut self, bound: &[Value], body: &[Statement], outputs: &[&[Value]]) -> Result<(), String> {
        let outer = self.visible.len();
        self.bind(bound)?;
        body.iter().try_for_each(|statement| self.statement(statement))?;
        outputs.iter().try_for_each(|values| self.uses(values))?;
        for value in self.visible.drain(outer..) {
            self.states[value] = State::OutOfScope;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        match statement {
            Statement::Instruction(value) => {
                self.uses(&self.function.op(*value).operands())?;
                if !is_well_typed(self.function, *value) {
                    let (ty, text) = (self.function.ty(*value), self.function.instruction(*value));
                    return Err(format!("`{value}: {ty} = {text}` is not well typed"));
                }
                return self.define(*value);
            }
            Statement::If(branch) => {
                self.uses(&[branch.condition])?;
                self.condition(branch.condition)?;
                for arm in [&branch.then, &branch.otherwise] {
                    self.region(&[], &arm.body, &[&arm.yields])?;
                    self.same_types(&arm.yields, &branch.results)?;
                }
            }
            Statement::Loop(cycle) => {
                self.uses(&cycle.initial)?;
                self.region(&cycle.carried, &cycle.body, &[&[cycle.repeat], &cycle.next, &cycle.exits])?;
                self.condition(cycle.repeat)?;
                self.same_types(&cycle.initial, &cycle.carried)?;
                self.same_types(&cycle.next, &cycle.carried)?;
                self.same_types(&cycle.exits, &cycle.results)?;
            }
            Statement::Call(call) => {
                self.uses(&call.arguments)?;
                if let Callee::Native(address) = call.callee {
                    self.uses(&[address])?;
                }
            }
        }
        self.bind(statement.results())
    }

    fn bind(&mut self, values: &[Value]) -> Result<(), String> {
        values.iter().try_for_each(|&value| match self.function.op(value) {
            Op::Bound => self.define(value),
            _ => Err(format!("{value} is bound, but is an instruction")),
        })
    }

    fn define(&mut self, value: Value) -> Result<(), String> {
        if std::mem::replace(&mut self.states[value], State::Visible) != State::Undefined {
            return Err(format!("{value} is defined twice"));
        }
        self.visible.push(value);
        Ok(())
    }

    fn uses(&self, values: &[Value]) -> Result<(), String> {
        let is_hidden = |value: Value| !self.function.op(value).is_floating() && self.states[value] != State::Visible;
        match values.iter().find(|&&value| is_hidden(value)) {
            Some(value) => Err(format!("{value} is used where it is not visible")),
            None => Ok(()),
        }
    }

    fn condition(&self, value: Value) -> Result<(), String> {
        if self.function.ty(value) == Type::BOOL { Ok(()) } else { Err(format!("condition {value} is not a bool")) }
    }

    fn same_types(&self, given: &[Value], bound: &[Value]) -> Result<(), String> {
        let ty = |value: &Value| self.function.ty(*value);
        if given.iter().map(ty).eq(bound.iter().map(ty)) {
            Ok(())
        } else {
            Err(format!("{given:?} do not have the types of {bound:?}"))
        }
    }
}

fn is_well_typed(function: &Function, value: Value) -> bool {
    let ty = |value: Value| function.ty(value);
    let result = ty(value);
    let is_mask_for = |mask: Option<Value>, data: Type| {
        data.bytes() > 0 && mask.is_none_or(|mask| data.is_vector() && ty(mask) == data.with_scalar(Scalar::Bool))
    };
    let is_indexed = |base: Value, index: Value, scale: u8, data: Type| {
        ty(base) == Type::PTR
            && data.is_vector()
            && [Scalar::I32, Scalar::I64].map(|scalar| data.with_scalar(scalar)).contains(&ty(index))
            && [1, 2, 4, 8].contains(&scale)
    };
    let is_word = [Type::I32, Type::I64].contains(&result);
    match function.op(value) {
        Op::Const(_) | Op::ConstLanes(_) | Op::Undef | Op::Bound | Op::Slot(_) | Op::Address(_) | Op::Query(_) => false,
        Op::Unary(op, a) => ty(a) == result && unary_takes(op, result),
        Op::Binary(op, a, b) => {
            let is_logic = result.is_bool() && matches!(op, Binary::And | Binary::Or | Binary::Xor);
            ty(a) == result
                && ty(b) == result
                && if op.is_float() { result.is_float() } else { result.is_int() || is_logic }
        }
        Op::Compare(op, a, b) => {
            ty(a) == ty(b)
                && result == ty(a).with_scalar(Scalar::Bool)
                && op.is_float() == ty(a).is_float()
                && (!ty(a).is_bool() || matches!(op, Compare::Eq | Compare::Ne))
        }
        Op::Cast(op, a) => cast_converts(op, ty(a), result),
        Op::Select(condition, a, b) => {
            [Type::BOOL, result.with_scalar(Scalar::Bool)].contains(&ty(condition))
                && ty(a) == result
                && ty(b) == result
        }
        Op::MulAdd(_, a, b, c) => result.is_float() && [a, b, c].map(ty) == [result; 3],
        Op::PtrAdd(a, b) => result.scalar == Scalar::Ptr && ty(a) == result && ty(b) == result.as_int(),
        Op::Load { address, mask, .. } => ty(address) == Type::PTR && is_mask_for(mask, result),
        Op::Store { address, value, mask, .. } => {
            result == Type::VOID && ty(address) == Type::PTR && is_mask_for(mask, ty(value))
        }
        Op::Gather { base, index, scale, mask, .. } => {
            is_indexed(base, index, scale, result) && is_mask_for(mask, result)
        }
        Op::Scatter { base, index, scale, value, mask, .. } => {
            result == Type::VOID && is_indexed(base, index, scale, ty(value)) && is_mask_for(mask, ty(value))
        }
        Op::Prefetch(address) => result == Type::VOID && ty(address) == Type::PTR,
        Op::Atomic { address, value, .. } => is_word && ty(address) == Type::PTR && ty(value) == result,
        Op::CompareExchange { address, expected, desired, .. } => {
            is_word && ty(address) == Type::PTR && ty(expected) == result && ty(desired) == result
        }
        Op::Fence | Op::Barrier | Op::SubGroupBarrier => result == Type::VOID,
        Op::Vote(a) => result == Type::BOOL && ty(a) == Type::BOOL,
        Op::Mark(address) => result == Type::VOID && address.is_none_or(|address| ty(address).lane() == Type::PTR),
        Op::Clock => result == Type::I64,
        Op::Ballot(a) => result == Type::I32 && ty(a) == Type::BOOL,
        Op::Exchange(a, lane) => ty(a) == result && ty(lane) == Type::I32,
        Op::Splat(a) => result.is_vector() && ty(a) == result.lane(),
        Op::Extract(a, lane) => ty(a).is_vector() && result == ty(a).lane() && lane < ty(a).lanes,
        Op::Insert(a, b, lane) => {
            result.is_vector() && ty(a) == result && ty(b) == result.lane() && lane < result.lanes
        }
        Op::Shuffle(a, b, lanes) => {
            let picks = function.lanes(lanes);
            ty(a) == ty(b)
                && ty(a).is_vector()
                && result.is_vector()
                && ty(a).scalar == result.scalar
                && picks.len() == usize::from(result.lanes)
                && picks.iter().all(|&pick| pick == Op::ANY_LANE || pick < 2 * u64::from(ty(a).lanes))
        }
        Op::Permute(table, index) => result.is_vector() && ty(table) == result && ty(index) == result.as_int(),
        Op::MaskBits(mask) => result == Type::I32 && ty(mask).is_bool() && ty(mask).is_vector(),
        Op::MaskFromBits(bits) => result.is_bool() && result.is_vector() && ty(bits) == Type::I32,
    }
}

fn unary_takes(op: Unary, ty: Type) -> bool {
    use Unary::*;
    match op {
        Not => ty.is_int() || ty.is_bool(),
        Neg | Abs | LeadingZeros | TrailingZeros | PopCount => ty.is_int(),
        FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | Rint => ty.is_float(),
        RecipEstimate | RsqrtEstimate | Exponent | Significand => ty.is_float(),
    }
}

fn cast_converts(op: Cast, from: Type, to: Type) -> bool {
    let is_word = |ty: Type| matches!(ty.scalar, Scalar::I32 | Scalar::I64);
    let lanewise = match op {
        Cast::Bits => return from.bytes() == to.bytes() && from.bytes() > 0,
        Cast::Truncate => from.is_int() && to.is_int() && to.lane_bits() < from.lane_bits(),
        Cast::ZeroExtend | Cast::SignExtend => {
            (from.is_int() || from.is_bool()) && to.is_int() && to.lane_bits() > from.lane_bits()
        }
        Cast::SignedToFloat | Cast::UnsignedToFloat => is_word(from) && to.is_float(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && is_word(to),
        Cast::FloatResize => from.is_float() && to.is_float() && from != to,
        Cast::HalfToFloat => (from.scalar, to.scalar) == (Scalar::I16, Scalar::F32),
        Cast::FloatToHalf => (from.scalar, to.scalar) == (Scalar::F32, Scalar::I16),
    };
    lanewise && from.lanes == to.lanes
}
