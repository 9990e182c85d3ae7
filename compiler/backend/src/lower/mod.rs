//! Lowers a function to Cranelift IR that the target's emitter can take one instruction at a time.
//!
//! [`Lowering::emit`] takes any operation on any type. It rewrites one that the level lacks as others, which it emits
//! in turn: masks become integers ([`masks`]), long vectors become halves ([`split`]), and missing instructions become
//! sequences ([`integer`], [`products`], [`convert`], [`lanes`], [`memory`], [`indexed`]). What is left is one Cranelift instruction ([`native`]).
//! Instructions keep their order.

mod control;
mod convert;
mod indexed;
mod integer;
mod lanes;
mod marks;
mod masks;
mod memory;
mod native;
mod products;
mod split;
mod survey;

use cranecl_ir::{Binary, Cast, Compare, Function, Fusion, Isa, Op, Scalar, Target, Type, Unary, Value, table_for};
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::CallConv;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;

use crate::intrinsic::Intrinsic;
use marks::Marks;
use survey::Survey;

pub struct Lowered {
    pub function: clif::Function,
    /// What each function that is called by name stands for.
    pub intrinsics: PrimaryMap<clif::FuncRef, Intrinsic>,
    pub marks: Marks,
    /// Whether it calls the back end's clock, whose address differs from process to process.
    pub reads_clock: bool,
}

pub fn lower(source: &Function, target: Target) -> Lowered {
    let mut signature = clif::Signature::new(CallConv::SystemV);
    signature.params.extend(source.parameters.iter().map(|_| clif::AbiParam::new(clif::types::I64)));
    let mut function = clif::Function::with_name_signature(clif::UserFuncName::testcase(&*source.name), signature);
    // Otherwise the first instruction decides, and one without a location would erase all others.
    function.params.ensure_base_srcloc(clif::SourceLoc::new(0));
    let mut context = FunctionBuilderContext::new();
    let mut lowering = Lowering {
        source,
        survey: Survey::of(source),
        target,
        builder: FunctionBuilder::new(&mut function, &mut context),
        values: Function::new(source.name.clone(), source.linkage),
        forms: table_for(source.value_count()),
        translated: vec![None; source.value_count()],
        reused: FxHashMap::default(),
        open_scopes: vec![true],
        scope: 0,
        reached: EntitySet::new(),
        intrinsics: PrimaryMap::new(),
        imported: FxHashMap::default(),
        sink: None,
        marks: Marks::default(),
        reads_clock: false,
    };
    lowering.values.reserve(source.value_count());
    lowering.function();
    let Lowering { intrinsics, marks, reads_clock, .. } = lowering;
    Lowered { function, intrinsics, marks, reads_clock }
}

struct Lowering<'a> {
    source: &'a Function,
    survey: Survey,
    target: Target,
    builder: FunctionBuilder<'a>,
    /// The types and origins of the values that the lowering works on. None is a `Ptr`, and the body stays empty.
    values: Function,
    forms: SecondaryMap<Value, Form>,
    /// What each of the source's values has become.
    translated: Vec<Option<Value>>,
    /// Changes of form that were already made, each with the scope in which its result is visible.
    reused: FxHashMap<(Value, Reform), (Value, usize)>,
    open_scopes: Vec<bool>,
    scope: usize,
    /// The blocks that something jumps to.
    reached: EntitySet<clif::Block>,
    intrinsics: PrimaryMap<clif::FuncRef, Intrinsic>,
    imported: FxHashMap<(Intrinsic, [clif::Type; 5]), clif::FuncRef>,
    /// Where lanes that are turned off read and write.
    sink: Option<clif::StackSlot>,
    marks: Marks,
    reads_clock: bool,
}

#[derive(Clone, Copy, Default)]
enum Form {
    /// A constant that is in no register yet.
    #[default]
    Floating,
    Register(clif::Value),
    /// An address plus a constant. Most need no register, since accesses add constants themselves.
    Displaced,
    Halves(Value, Value),
    /// A mask, as an integer vector with all or no bits set in each lane.
    Lanes(Value),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reform {
    Half(u8),
    Whole,
    Pairs,
    Lane(u8),
    MaskOf(Scalar),
}

impl Lowering<'_> {
    /// Appends code for `op`, whose operands are the lowering's own values.
    fn emit(&mut self, op: Op, ty: Type) -> Value {
        let rewritten = self.rewrite_masks(op, ty).or_else(|| self.expand_indexed(op, ty));
        let rewritten = rewritten.or_else(|| self.split(op, ty)).or_else(|| self.expand(op, ty));
        rewritten.unwrap_or_else(|| self.native(op, ty))
    }

    /// Replaces an operation that fits in registers, if the level has no instruction for it.
    fn expand(&mut self, op: Op, ty: Type) -> Option<Value> {
        match op {
            Op::PtrAdd(a, b) if !ty.is_vector() && self.values.as_constant(b).is_some() => {
                Some(self.define(Op::Binary(Binary::Add, a, b), ty, Form::Displaced))
            }
            Op::PtrAdd(a, b) => Some(self.binary(Binary::Add, a, b)),
            Op::Unary(Unary::RecipEstimate | Unary::RsqrtEstimate, a)
                if !self.is_wide() || (self.is_avx2() && ty.scalar == Scalar::F64) =>
            {
                let divisor = if op == Op::Unary(Unary::RsqrtEstimate, a) { self.unary(Unary::Sqrt, a) } else { a };
                let one = self.float(ty, 1.0);
                Some(self.binary(Binary::FDiv, one, divisor))
            }
            Op::Binary(extreme @ (Binary::FMin | Binary::FMax), a, b) if !self.is_wide() => {
                let (low, high) = if extreme == Binary::FMin { (a, b) } else { (b, a) };
                let takes_first = self.compare(Compare::FLt, low, high);
                Some(self.select(takes_first, a, b))
            }
            Op::Binary(Binary::FMul, a, b) if self.op(b).is_floating() && b == self.float(ty, 2.0) => {
                Some(self.binary(Binary::FAdd, a, a))
            }
            Op::MulAdd(Fusion::IfFast, a, b, c) if !self.target.has_fma() => {
                let product = self.binary(Binary::FMul, a, b);
                Some(self.binary(Binary::FAdd, product, c))
            }
            Op::MulAdd(..) if !self.target.has_fma() && ty.is_vector() => Some(self.by_lane(op, ty)),
            Op::Select(condition, a, b) => match self.op(condition) {
                Op::Unary(Unary::Not, inverse) if !(self.has_mask_registers() && self.ty(inverse).is_vector()) => {
                    Some(self.select(inverse, b, a))
                }
                _ => self.select_by_masking(condition, a, b),
            },
            Op::Unary(unary, a) if !ty.is_float() => self.expand_unary(unary, a),
            Op::Binary(binary, a, b) if ty.is_int() => self.expand_binary(binary, a, b),
            Op::Compare(compare, a, b) if !compare.is_float() => self.expand_compare(compare, a, b, ty),
            Op::Cast(cast, a) => self.expand_cast(cast, a, ty),
            Op::Load { .. } | Op::Store { .. } => self.expand_access(op, ty),
            _ => self.expand_lanes(op, ty),
        }
    }

    /// Whether the wide emitter makes the code.
    fn is_wide(&self) -> bool {
        crate::is_wide(self.target)
    }

    fn has_mask_registers(&self) -> bool {
        self.is_wide() && self.target.isa == Isa::Avx512
    }

    fn is_avx2(&self) -> bool {
        self.is_wide() && self.target.isa == Isa::Avx2
    }

    fn fits(&self, ty: Type) -> bool {
        ty.bytes() <= if self.is_wide() { self.target.vector_bytes() } else { 16 }
    }

    fn ty(&self, value: Value) -> Type {
        self.values.ty(value)
    }

    fn op(&self, value: Value) -> Op {
        self.values.op(value)
    }

    fn define(&mut self, op: Op, ty: Type, form: Form) -> Value {
        let value = self.values.add(op, ty);
        self.forms[value] = form;
        value
    }

    fn translate(&mut self, value: Value) -> Value {
        if let Some(known) = self.translated[value.as_u32() as usize] {
            return known;
        }
        let ty = without_pointers(self.source.ty(value));
        let constant = match self.source.op(value) {
            Op::ConstLanes(lanes) => self.constant_lanes(ty, self.source.lanes(lanes)),
            op @ (Op::Const(_) | Op::Undef) => self.values.add(op, ty),
            op => panic!("{op:?} has no value here"),
        };
        self.bind(value, constant);
        constant
    }

    fn bind(&mut self, value: Value, to: Value) {
        self.translated[value.as_u32() as usize] = Some(to);
    }

    fn instruction(&mut self, value: Value) {
        let site = self.source.site(value);
        if let Some(site) = site.filter(|_| self.shows_site(self.source.op(value))) {
            self.move_to(site);
        }
        let op = match self.source.op(value).map_operands(|operand| self.translate(operand)) {
            Op::Mark(address) => return self.mark(address, site),
            Op::Shuffle(a, b, picks) => Op::Shuffle(a, b, self.values.add_lanes(self.source.lanes(picks))),
            op => op,
        };
        let result = self.emit(op, without_pointers(self.source.ty(value)));
        self.bind(value, result);
    }

    /// Runs `lower`, whose code is not on every path to the code after it.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, self.open_scopes.len());
        self.open_scopes.push(true);
        let result = lower(self);
        self.open_scopes[self.scope] = false;
        self.scope = outer;
        result
    }

    fn reuse(&mut self, value: Value, reform: Reform, make: impl FnOnce(&mut Self) -> Value) -> Value {
        match self.reused.get(&(value, reform)) {
            Some(&(known, scope)) if self.open_scopes[scope] => known,
            _ => {
                let made = make(self);
                self.reused.insert((value, reform), (made, self.scope));
                made
            }
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.values.constant(ty, bits)
    }

    fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let lanes = self.values.add_lanes(lanes);
        self.values.add(Op::ConstLanes(lanes), ty)
    }

    /// Each lane's bits, if the value is a constant.
    fn known_lanes(&self, value: Value) -> Option<Vec<u64>> {
        match self.op(value) {
            Op::Const(bits) => Some(vec![bits; self.ty(value).lanes.into()]),
            Op::Undef => Some(vec![0; self.ty(value).lanes.into()]),
            Op::ConstLanes(lanes) => Some(self.values.lanes(lanes).to_vec()),
            _ => None,
        }
    }

    fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, if ty.scalar == Scalar::F32 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let ty = self.ty(a);
        match (op, self.values.as_constant(a)) {
            (Binary::Add, _) if bits == 0 => a,
            (Binary::Xor, Some(known)) => self.constant(ty, known ^ bits),
            (Binary::UShr, Some(known)) => self.constant(ty, known >> bits),
            (Binary::SShr, Some(known)) => self.constant(ty, (ty.signed(known) >> bits) as u64),
            (Binary::Shl, Some(known)) => self.constant(ty, known << bits),
            _ => {
                let b = self.constant(ty, bits);
                self.binary(op, a, b)
            }
        }
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    fn compare_constant(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.ty(a))
    }

    /// Converts each lane, unless it has that type already.
    fn cast(&mut self, op: Cast, a: Value, to: Scalar) -> Value {
        if self.ty(a).scalar == to { a } else { self.emit(Op::Cast(op, a), self.ty(a).with_scalar(to)) }
    }

    /// Extends each lane's sign, or truncates it.
    fn resize(&mut self, a: Value, to: Scalar) -> Value {
        let grows = Type::of(to).lane_bits() > self.ty(a).lane_bits();
        self.cast(if grows { Cast::SignExtend } else { Cast::Truncate }, a, to)
    }

    /// The same bits in lanes of another type.
    fn reinterpret(&mut self, a: Value, to: Scalar) -> Value {
        let lanes = self.ty(a).bytes() / Type::of(to).bytes();
        self.emit(Op::Cast(Cast::Bits, a), Type { scalar: to, lanes: lanes as u8 })
    }
}

fn without_pointers(ty: Type) -> Type {
    if ty.scalar == Scalar::Ptr { ty.as_int() } else { ty }
}

fn integer_of(bits: u32) -> Scalar {
    Type::int_of_bytes(bits / 8).expect("a lane has 8 to 64 bits").scalar
}
