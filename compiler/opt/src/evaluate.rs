//! Computes an instruction on one lane of constants.

use cranecl_ir::{Binary, Cast, Compare, Fusion, Op, Scalar, Target, Type, Unary, Value};
use half::f16;

/// One lane of a lanewise instruction's result, given that lane's type and bits for each operand.
///
/// Gives `None` for other instructions, and where the IR leaves the result to the hardware: estimates and
/// conversions that are out of range.
pub fn evaluate(op: Op, ty: Type, target: Target, operand: impl Fn(Value) -> (Type, u64)) -> Option<u64> {
    let ty = ty.lane();
    let bits = |value| operand(value).1;
    let result = match op {
        Op::Unary(op, a) => unary(op, ty, bits(a))?,
        Op::Binary(op, a, b) => binary(op, ty, bits(a), bits(b)),
        Op::Compare(op, a, b) => u64::from(compare(op, operand(a).0.lane(), bits(a), bits(b))),
        Op::Cast(op, a) => cast(op, operand(a).0.lane(), ty, bits(a))?,
        Op::Select(condition, a, b) => bits(if bits(condition) != 0 { a } else { b }),
        Op::MulAdd(fusion, a, b, c) => {
            let [a, b, c] = [a, b, c].map(bits);
            if fusion == Fusion::IfFast && !target.has_fma() {
                binary(Binary::FAdd, ty, binary(Binary::FMul, ty, a, b), c)
            } else if ty.scalar == Scalar::F32 {
                single(a).mul_add(single(b), single(c)).to_bits().into()
            } else {
                f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits()
            }
        }
        Op::PtrAdd(a, b) => bits(a).wrapping_add(bits(b)),
        _ => return None,
    };
    Some(result & ty.ones())
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// A float lane's value. Computing a basic operation in double and then rounding to single gives the same result as
/// computing it in single.
pub(crate) fn float(ty: Type, bits: u64) -> f64 {
    if ty.scalar == Scalar::F32 { single(bits).into() } else { f64::from_bits(bits) }
}

pub(crate) fn float_bits(ty: Type, number: f64) -> u64 {
    if ty.scalar == Scalar::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

fn is_ordinary(x: f64) -> bool {
    x.is_finite() && x != 0.0
}

fn unary(op: Unary, ty: Type, a: u64) -> Option<u64> {
    let width = ty.lane_bits();
    let on_float = |f: fn(f64) -> f64| float_bits(ty, f(float(ty, a)));
    Some(match op {
        Unary::Not => !a,
        Unary::Neg => a.wrapping_neg(),
        Unary::Abs => ty.signed(a).unsigned_abs(),
        Unary::LeadingZeros => (a.leading_zeros() - (64 - width)).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(width).into(),
        Unary::PopCount => a.count_ones().into(),
        Unary::FNeg => a ^ (1 << (width - 1)),
        Unary::FAbs => a & !(1 << (width - 1)),
        Unary::Sqrt => on_float(f64::sqrt),
        Unary::Floor => on_float(f64::floor),
        Unary::Ceil => on_float(f64::ceil),
        Unary::Trunc => on_float(f64::trunc),
        Unary::Rint => on_float(f64::round_ties_even),
        Unary::Exponent => on_float(|x| if is_ordinary(x) { libm::ilogb(x).into() } else { x.abs().log2() }),
        Unary::Significand => on_float(|x| match x {
            0.0.. if is_ordinary(x) => 2.0 * libm::frexp(x).0,
            0.0.. => 1.0,
            _ => f64::NAN,
        }),
        Unary::RecipEstimate | Unary::RsqrtEstimate => return None,
    })
}

/// The bits above the type's width are arbitrary.
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let width = ty.lane_bits();
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let signed_divisor = if signed_b == 0 { 1 } else { signed_b };
    let count = b as u32 % width;
    let on_floats = |f: fn(f64, f64) -> f64| float_bits(ty, f(float(ty, a), float(ty, b)));
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Binary::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
        Binary::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
        Binary::UDiv => a / b.max(1),
        Binary::URem => a % b.max(1),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::SShr => (signed_a >> count) as u64,
        Binary::UShr => a >> count,
        Binary::RotateLeft => (a << count) | (a >> ((width - count) % width)),
        Binary::SMin => signed_a.min(signed_b) as u64,
        Binary::SMax => signed_a.max(signed_b) as u64,
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::FAdd => on_floats(|a, b| a + b),
        Binary::FSub => on_floats(|a, b| a - b),
        Binary::FMul => on_floats(|a, b| a * b),
        Binary::FDiv => on_floats(|a, b| a / b),
        Binary::Scale => on_floats(|a, b| if b.is_nan() { b } else { libm::ldexp(a, b as i32) }),
        Binary::FMin => [b, a][usize::from(compare(Compare::FLt, ty, a, b))],
        Binary::FMax => [b, a][usize::from(compare(Compare::FLt, ty, b, a))],
    }
}

fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    let (x, y) = (float(ty, a), float(ty, b));
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::SLt => ty.signed(a) < ty.signed(b),
        Compare::SLe => ty.signed(a) <= ty.signed(b),
        Compare::ULt => a < b,
        Compare::ULe => a <= b,
        Compare::FEq => x == y,
        Compare::FNe => x != y,
        Compare::FLt => x < y,
        Compare::FLe => x <= y,
        Compare::FUnordered => x.is_nan() || y.is_nan(),
    }
}

fn cast(op: Cast, from: Type, to: Type, a: u64) -> Option<u64> {
    let is_single = to.scalar == Scalar::F32;
    Some(match op {
        Cast::Bits if from.bytes() != to.bytes() => return None,
        Cast::Truncate | Cast::ZeroExtend | Cast::Bits => a,
        Cast::SignExtend => from.signed(a) as u64,
        Cast::SignedToFloat if is_single => (from.signed(a) as f32).to_bits().into(),
        Cast::SignedToFloat => (from.signed(a) as f64).to_bits(),
        Cast::UnsignedToFloat if is_single => (a as f32).to_bits().into(),
        Cast::UnsignedToFloat => (a as f64).to_bits(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => {
            let span = (1u128 << to.lane_bits()) as f64;
            let least = if op == Cast::FloatToSigned { -span / 2.0 } else { 0.0 };
            let whole = float(from, a).trunc();
            (least..least + span).contains(&whole).then_some(whole as i128 as u64)?
        }
        Cast::FloatResize => float_bits(to, float(from, a)),
        Cast::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Cast::FloatToHalf => f16::from_f32(single(a)).to_bits().into(),
    })
}
