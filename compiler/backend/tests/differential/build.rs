//! Builds functions of an input and an output buffer, and lists every computation that the IR allows.

use cranecl_ir::{
    Access, Binary, Cast, Compare, Function, Fusion, Linkage, Op, Scalar, Space, Statement, Type, Unary, Value,
};

pub const BUFFER_BYTES: usize = 2048;
pub const ACCESS: Access = Access::plain(Space::Global);
pub const INTEGERS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
pub const NUMBERS: [Scalar; 6] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64];

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A lane that is often an edge case.
    pub fn lane(&mut self, ty: Type) -> u64 {
        let bits = if ty.is_float() && self.below(4) > 0 {
            let ordinary =
                (self.below(64) as f64 - 16.0) / 4.0 * 2f64.powi(self.pick(&[0, 0, 0, -24, -14, 13, 28, 60]));
            let special = self.pick(&[0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 65519.0, 65520.0]);
            let number = self.pick(&[ordinary, ordinary, ordinary * 1.000_49, special]);
            if ty.scalar == Scalar::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
        } else {
            let (any, sign) = (self.bits(), 1 << (ty.lane_bits() - 1));
            let short = any >> self.below(64);
            self.pick(&[any, any, short, !short, any % 70, any % 5 * 8, 0, 1, u64::MAX, sign, sign - 1])
        };
        bits & ty.ones()
    }

    /// A shuffle's picks, mostly of the regular kinds that have instructions of their own.
    fn picks(&mut self, lanes: usize, count: usize) -> Vec<u64> {
        let (kind, start, side) = (self.below(10), self.below(2 * lanes), self.below(2));
        let (block, group) = ((2 << self.below(4)).min(lanes), 1 << self.below(3));
        let pattern: Vec<usize> = (0..16).map(|_| self.below(2 * lanes)).collect();
        let has_holes = self.below(4) == 0;
        let pick = |at: usize| match kind {
            0 => at + start,
            1 => at + start / count * count,
            2 => at * 2 + side,
            3 => at % lanes + pattern[at] % 2 * lanes,
            4 => at / block * block + at % block / 2 + side * block / 2 + at % 2 * lanes,
            5 => at / block * block + pattern[at % block] % block + side * (at % block * 2 / block) * lanes,
            6 => pattern[at / group] / group * group + at % group,
            7 => pattern[at * side] % lanes,
            8 => pattern[at] % (lanes / 2) + (at % 2) * lanes + (start >> (at % 2)) % 2 * (lanes / 2),
            _ => pattern[at],
        };
        let picks = (0..count).map(|at| (pick(at) % (2 * lanes)) as u64);
        picks.map(|pick| if has_holes && self.below(4) == 0 { Op::ANY_LANE } else { pick }).collect()
    }
}

pub struct Builder {
    pub function: Function,
    pub body: Vec<Statement>,
    pub input: Value,
    pub output: Value,
}

impl Builder {
    pub fn new() -> Builder {
        let mut function = Function::new("test".into(), Linkage::External);
        let [input, output] = [(); 2].map(|()| function.add(Op::Bound, Type::PTR));
        function.parameters = vec![input, output];
        Builder { function, body: Vec::new(), input, output }
    }

    pub fn finish(mut self) -> Function {
        self.function.body = self.body;
        self.function
    }

    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.add(op, ty);
        self.body.push(Statement::Instruction(value));
        value
    }

    pub fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let ty = self.function.ty(a);
        let b = self.function.constant(ty, bits);
        self.push(Op::Binary(op, a, b), ty)
    }

    pub fn address(&mut self, base: Value, offset: usize) -> Value {
        let offset = self.function.constant(Type::I64, offset as u64);
        self.push(Op::PtrAdd(base, offset), Type::PTR)
    }

    /// A value from the input. A mask comes from comparing lanes of any width.
    pub fn load(&mut self, ty: Type, random: &mut Random) -> Value {
        if ty.is_bool() {
            let source = ty.with_scalar(random.pick(&INTEGERS));
            let (a, b) = (self.load(source, random), self.load(source, random));
            return self.push(Op::Compare(Compare::SLt, a, b), ty);
        }
        let address = self.address(self.input, random.below(BUFFER_BYTES / 8 - 16) * 8);
        self.push(Op::Load { address, mask: None, access: ACCESS }, ty)
    }

    pub fn constant(&mut self, ty: Type, random: &mut Random) -> Value {
        if ty.is_vector() && random.below(4) == 0 {
            let lanes = self.function.add_lanes(&(0..ty.lanes).map(|_| random.lane(ty)).collect::<Vec<_>>());
            return self.function.add(Op::ConstLanes(lanes), ty);
        }
        self.function.constant(ty, random.lane(ty))
    }

    pub fn splat(&mut self, ty: Type, random: &mut Random) -> Value {
        let scalar = self.load(ty.lane(), random);
        if ty.is_vector() { self.push(Op::Splat(scalar), ty) } else { scalar }
    }

    pub fn store(&mut self, mut value: Value, address: Value) {
        let ty = self.function.ty(value);
        if ty.is_bool() {
            value = self.push(Op::Cast(Cast::ZeroExtend, value), ty.with_scalar(Scalar::I8));
        }
        self.push(Op::Store { address, value, mask: None, access: ACCESS }, Type::VOID);
    }

    /// Clears the lanes that are on in `undefined`.
    pub fn clear(&mut self, value: Value, undefined: Value) -> Value {
        let ty = self.function.ty(value);
        let zero = self.function.constant(ty, 0);
        self.push(Op::Select(undefined, zero, value), ty)
    }

    /// Replaces a NaN, whose payload may be anything.
    pub fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.function.ty(value);
        if !ty.is_float() {
            return value;
        }
        let is_nan = self.push(Op::Compare(Compare::FUnordered, value, value), ty.with_scalar(Scalar::Bool));
        self.clear(value, is_nan)
    }

    /// Keeps only the bits that every quiet NaN has, in the lanes of `half` that were converted from one.
    pub fn without_half_payload(&mut self, half: Value, float: Value) -> Value {
        let ty = self.function.ty(half);
        let is_nan = self.push(Op::Compare(Compare::FUnordered, float, float), ty.with_scalar(Scalar::Bool));
        let nan = self.with_constant(Binary::And, half, 0x7e00);
        self.push(Op::Select(is_nan, nan, half), ty)
    }

    pub fn compute(&mut self, computation: &Computation, operands: &[Value], random: &mut Random) -> Value {
        let (ty, source) = (computation.result, computation.operands[0]);
        let mut operands = operands.iter();
        let op = match computation.op.map_operands(|_| *operands.next().unwrap()) {
            Op::Extract(a, _) => Op::Extract(a, random.below(source.lanes.into()) as u8),
            Op::Insert(a, b, _) => Op::Insert(a, b, random.below(source.lanes.into()) as u8),
            Op::Shuffle(a, b, _) => {
                let picks = random.picks(source.lanes.into(), ty.lanes.into());
                let holes: Vec<u64> = picks.iter().map(|&pick| u64::from(pick == Op::ANY_LANE)).collect();
                let [picks, holes] = [picks, holes].map(|lanes| self.function.add_lanes(&lanes));
                let shuffled = self.push(Op::Shuffle(a, b, picks), ty);
                if !self.function.lanes(holes).contains(&1) {
                    return shuffled;
                }
                let holes = self.function.add(Op::ConstLanes(holes), ty.with_scalar(Scalar::Bool));
                return self.clear(shuffled, holes);
            }
            op => op,
        };
        self.push(op, ty)
    }
}

/// An instruction whose operands and lane numbers are still to be filled in.
pub struct Computation {
    pub op: Op,
    pub operands: Vec<Type>,
    pub result: Type,
}

/// All that the verifier accepts, where the first operand has this many lanes.
pub fn computations(lanes: u8) -> Vec<Computation> {
    use {Binary::*, Cast::*, Compare::*, Unary::*};
    let scalars = || NUMBERS.into_iter().chain([Scalar::Bool, Scalar::Ptr]);
    let mut scratch = Builder::new();
    let x = scratch.input;
    let mut found = Vec::new();
    let mut offer = |op: Op, operands: &[Type], result: Type| {
        let mut builder = Builder::new();
        let mut types = operands.iter();
        let op = match op.map_operands(|_| builder.function.add(Op::Undef, *types.next().unwrap())) {
            Op::Shuffle(a, b, _) => Op::Shuffle(a, b, builder.function.add_lanes(&vec![0; result.lanes.into()])),
            op => op,
        };
        builder.push(op, result);
        if cranecl_ir::verify(&builder.finish()).is_ok() {
            found.push(Computation { op, operands: operands.to_vec(), result });
        }
    };
    for ty in scalars().map(|scalar| Type { scalar, lanes }) {
        let mask = ty.with_scalar(Scalar::Bool);
        let counts = [Not, Neg, Abs, LeadingZeros, TrailingZeros, PopCount];
        for op in counts.into_iter().chain([FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, Rint, RecipEstimate, RsqrtEstimate]) {
            offer(Op::Unary(op, x), &[ty], ty);
        }
        let arithmetic = [Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, SMin, SMax, UMin, UMax];
        let others = [And, Or, Xor, Shl, SShr, UShr, RotateLeft, FAdd, FSub, FMul, FDiv, FMin, FMax];
        for op in arithmetic.into_iter().chain(others) {
            offer(Op::Binary(op, x, x), &[ty, ty], ty);
        }
        for op in [Eq, Ne, SLt, SLe, ULt, ULe, FEq, FNe, FLt, FLe, FUnordered] {
            offer(Op::Compare(op, x, x), &[ty, ty], mask);
        }
        for to in scalars().map(|scalar| ty.with_scalar(scalar)) {
            let floats = [SignedToFloat, UnsignedToFloat, FloatToSigned, FloatToUnsigned, FloatResize];
            for op in [Truncate, ZeroExtend, SignExtend, HalfToFloat, FloatToHalf].into_iter().chain(floats) {
                offer(Op::Cast(op, x), &[ty], to);
            }
            for lanes in [1, 2, 4, 8, 16] {
                offer(Op::Cast(Bits, x), &[ty], to.with_lanes(lanes));
            }
        }
        for lanes in [2, 4, 8, 16] {
            offer(Op::Shuffle(x, x, scratch.function.add_lanes(&[])), &[ty, ty], ty.with_lanes(lanes));
        }
        offer(Op::Select(x, x, x), &[mask, ty, ty], ty);
        offer(Op::Select(x, x, x), &[Type::BOOL, ty, ty], ty);
        offer(Op::MulAdd(Fusion::IfFast, x, x, x), &[ty; 3], ty);
        offer(Op::MulAdd(Fusion::Always, x, x, x), &[ty; 3], ty);
        offer(Op::PtrAdd(x, x), &[ty, ty.as_int()], ty);
        offer(Op::Splat(x), &[ty.lane()], ty);
        offer(Op::Extract(x, 0), &[ty], ty.lane());
        offer(Op::Insert(x, x, 0), &[ty, ty.lane()], ty);
        offer(Op::Permute(x, x), &[ty, ty.as_int()], ty);
        offer(Op::MaskBits(x), &[ty], Type::I32);
        offer(Op::MaskFromBits(x), &[Type::I32], ty);
    }
    found
}
