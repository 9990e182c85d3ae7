//! What the operators give for one component, or nothing where the language leaves that open.

use std::cmp::Ordering;

use super::program::{Binary, Compare, Rounding, Unary};
use crate::number::Scalar;

pub fn unary(operator: Unary, scalar: Scalar, bits: u64) -> Option<u64> {
    let real = |function: fn(f64) -> f64| Some(scalar.of_real(function(scalar.real(bits))));
    match operator {
        Unary::Negate if scalar.is_float() => real(|x| -x),
        Unary::Negate => binary(Binary::Subtract, scalar, 0, bits),
        Unary::Not => Some(scalar.of_integer((!bits).into())),
        Unary::LeadingZeros => Some((bits.leading_zeros() - (64 - scalar.bits())).into()),
        Unary::PopCount => Some(bits.count_ones().into()),
        Unary::Abs => real(f64::abs),
        Unary::Sqrt => real(f64::sqrt),
        Unary::Floor => real(f64::floor),
        Unary::Ceil => real(f64::ceil),
        Unary::Trunc => real(f64::trunc),
        Unary::Rint => real(f64::round_ties_even),
    }
}

pub fn binary(operator: Binary, scalar: Scalar, left: u64, right: u64) -> Option<u64> {
    if scalar.is_float() {
        // A double has so many more digits than the others that rounding twice does no harm.
        let (a, b) = (scalar.real(left), scalar.real(right));
        return Some(scalar.of_real(match operator {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            // Zeros of both signs.
            _ if a == b && left != right => return None,
            Binary::Min => a.min(b),
            _ => a.max(b),
        }));
    }
    let (a, b, (least, greatest)) = (scalar.integer(left), scalar.integer(right), scalar.range());
    let count = right as u32 % scalar.bits();
    let exact = match operator {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b)?,
        Binary::Remainder => a.checked_rem(b).filter(|_| a / b <= greatest)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => a >> count,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Rotate => {
            let bits = i128::from(left);
            return Some(scalar.of_integer(bits << count | bits >> (scalar.bits() - count)));
        }
        Binary::MultiplyHigh => a.wrapping_mul(b) >> scalar.bits(),
        Binary::AddSaturated => (a + b).clamp(least, greatest),
        Binary::SubtractSaturated => (a - b).clamp(least, greatest),
        Binary::Mean => (a + b) >> 1,
        Binary::MeanRoundedUp => (a + b + 1) >> 1,
        Binary::Distance => (a - b).abs(),
    };
    (!scalar.is_signed() || (least..=greatest).contains(&exact)).then(|| scalar.of_integer(exact))
}

pub fn compare(operator: Compare, scalar: Scalar, left: u64, right: u64) -> bool {
    let order = match scalar.is_float() {
        true => scalar.real(left).partial_cmp(&scalar.real(right)),
        false => Some(scalar.integer(left).cmp(&scalar.integer(right))),
    };
    order.map_or(operator == Compare::Unequal, |order| match operator {
        Compare::Equal => order.is_eq(),
        Compare::Unequal => order.is_ne(),
        Compare::Less => order.is_lt(),
        Compare::AtMost => order.is_le(),
        Compare::Greater => order.is_gt(),
        Compare::AtLeast => order.is_ge(),
    })
}

pub fn fma(scalar: Scalar, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| scalar.real(bits));
    scalar.of_real(if scalar == Scalar::Float {
        (a as f32).mul_add(b as f32, c as f32).into()
    } else {
        a.mul_add(b, c)
    })
}

pub fn convert(from: Scalar, to: Scalar, saturates: bool, rounding: Option<Rounding>, bits: u64) -> Option<u64> {
    if to.is_float() {
        return Some(to_real(from, to, rounding.unwrap_or(Rounding::Nearest), bits));
    }
    if !from.is_float() && !saturates {
        return Some(to.of_integer(from.integer(bits)));
    }
    let whole = match rounding {
        _ if !from.is_float() => from.integer(bits),
        None | Some(Rounding::Inward) => from.real(bits) as i128,
        Some(Rounding::Nearest) => from.real(bits).round_ties_even() as i128,
        Some(Rounding::Up) => from.real(bits).ceil() as i128,
        Some(Rounding::Down) => from.real(bits).floor() as i128,
    };
    let (least, greatest) = to.range();
    let is_defined = saturates || (!is_nan(from, bits) && (least..=greatest).contains(&whole));
    is_defined.then(|| to.of_integer(whole.clamp(least, greatest)))
}

/// Takes the nearest value, or the one next to it.
fn to_real(from: Scalar, to: Scalar, rounding: Rounding, bits: u64) -> u64 {
    let nearest = if from.is_float() { to.of_real(from.real(bits)) } else { to.of_integer(from.integer(bits)) };
    let goes_outward = match rounding {
        Rounding::Nearest => return nearest,
        Rounding::Inward => false,
        Rounding::Up => to.real(nearest).is_sign_positive(),
        Rounding::Down => to.real(nearest).is_sign_negative(),
    };
    let magnitude = match from.is_float() {
        true => to.real(nearest).abs().partial_cmp(&from.real(bits).abs()),
        false => (to.real(nearest).abs() as i128).partial_cmp(&from.integer(bits).abs()),
    };
    match magnitude {
        Some(Ordering::Less) if goes_outward => nearest + 1,
        Some(Ordering::Greater) if !goes_outward => nearest - 1,
        _ => nearest,
    }
}

/// Whether the bits may differ between right implementations.
pub fn is_nan(scalar: Scalar, bits: u64) -> bool {
    scalar.is_float() && scalar.real(bits).is_nan()
}
