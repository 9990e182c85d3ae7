//! Arithmetic on scalar constants. It gives what the same operation would give at run time.

use std::cmp::Ordering;

use half::f16;

use crate::tree::{Operator, Relation};
use crate::types::Scalar;

/// An integer is wrapped to its type, and a floating-point number is rounded to its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Int(i128),
    Float(f64),
}

impl Constant {
    pub fn is_true(self) -> bool {
        match self {
            Constant::Int(value) => value != 0,
            Constant::Float(value) => value != 0.0,
        }
    }

    pub fn to_bits(self, ty: Scalar) -> u128 {
        match (self, ty) {
            (Constant::Int(value), _) => value as u128,
            (Constant::Float(value), Scalar::Half) => f16::from_f32(value as f32).to_bits().into(),
            (Constant::Float(value), Scalar::Float) => (value as f32).to_bits().into(),
            (Constant::Float(value), _) => value.to_bits().into(),
        }
    }

    /// None for a NaN, whose bits a constant would not keep.
    pub fn from_bits(bits: u128, ty: Scalar) -> Option<Constant> {
        let value = match ty {
            Scalar::Half => f16::from_bits(bits as u16).to_f64(),
            Scalar::Float => f32::from_bits(bits as u32).into(),
            Scalar::Double => f64::from_bits(bits as u64),
            _ => return Some(Constant::Int(ty.wrap(bits as i128))),
        };
        (!value.is_nan()).then_some(Constant::Float(value))
    }
}

pub fn round_to(ty: Scalar, value: f64) -> f64 {
    match ty {
        Scalar::Half => {
            // Rounding to odd first keeps the second rounding from being a double one.
            let near = value as f32;
            let is_exact = f64::from(near) == value || value.is_nan();
            let truncated = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
            f16::from_f32(if is_exact { near } else { f32::from_bits(truncated | 1) }).to_f64()
        }
        Scalar::Float => f64::from(value as f32),
        _ => value,
    }
}

/// A floating-point number that is out of an integer type's range gives the nearest end of it.
pub fn fold_conversion(value: Constant, from: Scalar, to: Scalar) -> Constant {
    match value {
        _ if to == Scalar::Bool => Constant::Int(value.is_true().into()),
        Constant::Int(value) if to.is_float() => Constant::Float(match (from, to) {
            (Scalar::ULongLong, Scalar::Float) => (value as u128 as f32).into(),
            (Scalar::ULongLong, _) => round_to(to, value as u128 as f64),
            (_, Scalar::Float) => (value as f32).into(),
            _ => round_to(to, value as f64),
        }),
        Constant::Int(value) => Constant::Int(to.wrap(value)),
        Constant::Float(value) if to.is_float() => Constant::Float(round_to(to, value)),
        Constant::Float(value) if to == Scalar::ULongLong => Constant::Int(value as u128 as i128),
        Constant::Float(value) => {
            let greatest = (u128::MAX >> (128 - to.bits() + u32::from(to.is_signed()))) as i128;
            Constant::Int((value as i128).clamp(if to.is_signed() { -greatest - 1 } else { 0 }, greatest))
        }
    }
}

pub fn fold_negation(value: Constant, ty: Scalar) -> Constant {
    match value {
        Constant::Int(value) => Constant::Int(ty.wrap(value.wrapping_neg())),
        Constant::Float(value) => Constant::Float(-value),
    }
}

/// None for an integer division by zero.
pub fn fold_binary(operator: Operator, ty: Scalar, a: Constant, b: Constant) -> Option<Constant> {
    match (a, b) {
        (Constant::Int(a), Constant::Int(b)) => Some(Constant::Int(ty.wrap(fold_integers(operator, ty, a, b)?))),
        // A double has more than twice the digits of a narrower type, so rounding twice is harmless.
        (Constant::Float(a), Constant::Float(b)) => Some(Constant::Float(round_to(
            ty,
            match operator {
                Operator::Add => a + b,
                Operator::Sub => a - b,
                Operator::Mul => a * b,
                _ => a / b,
            },
        ))),
        _ => None,
    }
}

fn fold_integers(operator: Operator, ty: Scalar, a: i128, b: i128) -> Option<i128> {
    let count = b as u32 % ty.bits();
    Some(match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div | Operator::Rem if b == 0 => return None,
        Operator::Div if ty.is_signed() => a.wrapping_div(b),
        Operator::Rem if ty.is_signed() => a.wrapping_rem(b),
        Operator::Div => (a as u128 / b as u128) as i128,
        Operator::Rem => (a as u128 % b as u128) as i128,
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::ShiftLeft => a << count,
        Operator::ShiftRight if ty.is_signed() => a >> count,
        Operator::ShiftRight => (a as u128 >> count) as i128,
    })
}

pub fn fold_compare(relation: Relation, ty: Scalar, a: Constant, b: Constant) -> bool {
    let order = match (a, b) {
        (Constant::Int(a), Constant::Int(b)) if ty.is_signed() => Some(a.cmp(&b)),
        (Constant::Int(a), Constant::Int(b)) => Some((a as u128).cmp(&(b as u128))),
        (Constant::Float(a), Constant::Float(b)) => a.partial_cmp(&b),
        _ => None,
    };
    match relation {
        Relation::Equal => order.is_some_and(Ordering::is_eq),
        Relation::NotEqual => order.is_none_or(Ordering::is_ne),
        Relation::Less => order.is_some_and(Ordering::is_lt),
        Relation::LessEqual => order.is_some_and(Ordering::is_le),
        Relation::Greater => order.is_some_and(Ordering::is_gt),
        Relation::GreaterEqual => order.is_some_and(Ordering::is_ge),
    }
}
