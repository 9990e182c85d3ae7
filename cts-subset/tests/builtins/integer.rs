//! Integer functions, computed in 128 bits.

use cranecl_cts_subset::{Session, at_each_isa};

use crate::harness::*;

fn high(ty: Type, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> ty.bits
}

type Reference = fn(Type, i128, i128, i128) -> i128;

const FUNCTIONS: &[(&str, Reference)] = &[
    ("as_T#(abs(x))", |_, x, _, _| x.abs()),
    ("as_T#(abs_diff(x, y))", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |ty, x, y, _| (x + y).clamp(ty.min(), ty.max())),
    ("sub_sat(x, y)", |ty, x, y, _| (x - y).clamp(ty.min(), ty.max())),
    ("mad_sat(x, y, z)", |ty, x, y, z| x.saturating_mul(y).saturating_add(z).clamp(ty.min(), ty.max())),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("mul_hi(x, y)", |ty, x, y, _| high(ty, x, y)),
    ("mad_hi(x, y, z)", |ty, x, y, z| high(ty, x, y) + z),
    ("clz(x)", |ty, x, _, _| (ty.wrap(x).leading_zeros() + ty.bits - 64).into()),
    ("ctz(x)", |ty, x, _, _| x.trailing_zeros().min(ty.bits).into()),
    ("popcount(x)", |ty, x, _, _| ty.wrap(x).count_ones().into()),
    ("rotate(x, y)", |ty, x, y, _| {
        let shifted = i128::from(ty.wrap(x)) << y.rem_euclid(ty.bits.into());
        shifted | shifted >> ty.bits
    }),
];

const BIT_FUNCTIONS: &[(&str, Reference)] = &[
    ("bit_reverse(x)", |ty, x, _, _| (ty.wrap(x).reverse_bits() >> (64 - ty.bits)).into()),
    ("bitfield_insert(x, y, 2, 5)", |_, x, y, _| x & !0x7c | y << 2 & 0x7c),
    ("bitfield_insert(x, y, 3, 0)", |_, x, _, _| x),
    ("bitfield_insert(x, y, 0, 8 * sizeof(T))", |_, _, y, _| y),
    ("as_T#(bitfield_extract_unsigned(x, 3, 4))", |_, x, _, _| x >> 3 & 15),
    ("as_T#(bitfield_extract_signed(x, 3, 4))", |_, x, _, _| x << 121 >> 124),
    ("as_T#(bitfield_extract_signed(x, 3, 0))", |_, _, _, _| 0),
];

fn check_all(session: &Session, functions: &[(&str, Reference)]) {
    let mut width = widths();
    for ty in INTEGERS {
        for (expression, reference) in functions {
            check(session, &expression.replace('T', ty.name), ty, &[ty; 3], width(), |row| {
                Some(ty.wrap(reference(ty, ty.whole(row[0]), ty.whole(row[1]), ty.whole(row[2]))))
            });
        }
    }
}

#[test]
fn integer_functions() {
    at_each_isa(|| check_all(&Session::new(), FUNCTIONS));
}

#[test]
fn extended_bit_operations() {
    let session = Session::new();
    if session.has_extension("cl_khr_extended_bit_ops") {
        check_all(&session, BIT_FUNCTIONS);
    }
}

#[test]
fn upsample_and_24_bit_products() {
    let (session, mut width) = (Session::new(), widths());
    for (ty, wide) in INTEGERS.into_iter().zip(&INTEGERS[2..]) {
        check(&session, "upsample(x, y)", *wide, &[ty, ty.unsigned()], width(), |row| Some(row[0] << ty.bits | row[1]));
    }
    for ty in [INT, UINT] {
        check(&session, "mad24(x >> 8, y >> 8, z) + mul24(x >> 9, z >> 9)", ty, &[ty; 3], width(), |row| {
            let [x, y, z] = [0, 1, 2].map(|i| ty.whole(row[i]));
            Some(ty.wrap((x >> 8) * (y >> 8) + z + (x >> 9) * (z >> 9)))
        });
    }
}

#[test]
fn packed_dot_products() {
    let session = Session::new();
    if !session.has_extension("cl_khr_integer_dot_product") {
        return;
    }
    let [char, uchar, ..] = INTEGERS;
    for (kind, a, b, result) in
        [("uu", uchar, uchar, UINT), ("ss", char, char, INT), ("us", uchar, char, INT), ("su", char, uchar, INT)]
    {
        let expression = format!("dot_acc_sat_4x8packed_{kind}_{}(x, y, z)", result.name);
        check(&session, &expression, result, &[UINT, UINT, result], 1, |row| {
            let dot: i128 = (0..4).map(|i| a.whole(row[0] >> (8 * i)) * b.whole(row[1] >> (8 * i))).sum();
            Some(result.wrap((dot + result.whole(row[2])).clamp(result.min(), result.max())))
        });
    }
}
