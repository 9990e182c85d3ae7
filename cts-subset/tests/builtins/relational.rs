//! Relational and common functions, and shuffles.

use cranecl_cts_subset::Session;

use crate::harness::*;

#[test]
fn tests_give_one_for_scalars_and_all_ones_for_vectors() {
    type Test = fn(Type, f64, f64) -> bool;
    let tests: [(&str, Test); 14] = [
        ("isequal(x, y)", |_, x, y| x == y),
        ("isnotequal(x, y)", |_, x, y| x != y),
        ("isgreater(x, y)", |_, x, y| x > y),
        ("isgreaterequal(x, y)", |_, x, y| x >= y),
        ("isless(x, y)", |_, x, y| x < y),
        ("islessequal(x, y)", |_, x, y| x <= y),
        ("islessgreater(x, y)", |_, x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        ("isordered(x, y)", |_, x, y| x.partial_cmp(&y).is_some()),
        ("isunordered(x, y)", |_, x, y| x.partial_cmp(&y).is_none()),
        ("isfinite(x)", |_, x, _| x.is_finite()),
        ("isinf(x)", |_, x, _| x.is_infinite()),
        ("isnan(x)", |_, x, _| x.is_nan()),
        ("isnormal(x)", |ty, x, _| x.is_finite() && x.abs() >= ty.real(1 << ty.fraction)),
        ("signbit(x)", |_, x, _| x.is_sign_negative()),
    ];
    let session = Session::new();
    for ty in floats(&session) {
        for (expression, test) in tests {
            let holds = |row: &[u64]| u64::from(test(ty, ty.real(row[0]), ty.real(row[1])));
            check(&session, expression, INT, &[ty; 2], 1, |row| Some(holds(row)));
            check(&session, expression, ty.signed(), &[ty; 2], 3, |row| Some(holds(row) * ty.ones()));
        }
    }
}

#[test]
fn selections() {
    let session = Session::new();
    for ty in INTEGERS.into_iter().chain(floats(&session)) {
        check(&session, "select(x, y, z)", ty, &[ty, ty, ty.signed()], 1, |row| Some(row[usize::from(row[2] != 0)]));
        check(&session, "select(x, y, z)", ty, &[ty, ty, ty.unsigned()], 4, |row| {
            Some(row[(row[2] >> (ty.bits - 1)) as usize])
        });
        check(&session, "bitselect(x, y, z)", ty, &[ty; 3], 2, |row| Some(row[0] & !row[2] | row[1] & row[2]));
    }
    for ty in INTEGERS.map(Type::signed) {
        let expression = format!("any(({0}2)(x, y)) + 2 * all(({0}3)(x, y, z))", ty.name);
        check(&session, &expression, INT, &[ty; 3], 1, |row| {
            let [x, y, z] = [0, 1, 2].map(|i| row[i] >> (ty.bits - 1));
            Some((x | y) + 2 * (x & y & z))
        });
    }
}

#[test]
fn shuffles_use_only_the_low_bits_of_a_mask() {
    let session = Session::new();
    for (ty, width) in [INTEGERS[0]].into_iter().chain(floats(&session)).zip([16, 8, 4, 2]) {
        let types = [ty, ty, ty.unsigned()];
        let columns = inputs(&types, 100);
        for (expression, sources) in [("shuffle(x, z)", 1), ("shuffle2(x, y, z)", 2)] {
            for (row, got) in
                Map::new(&session, expression, ty, &types, width, "").apply(&columns).into_iter().enumerate()
            {
                let pick = columns[2][row] as usize % (sources * width);
                assert_eq!(got, columns[pick / width][row / width * width + pick % width], "{} {expression}", ty.name);
            }
        }
    }
}

#[test]
fn common_functions() {
    type Reference = fn(f64, f64, f64) -> f64;
    let functions: [(&str, Reference); 7] = [
        ("clamp(x, min(y, z), max(y, z))", |x, y, z| x.clamp(y.min(z), y.max(z))),
        ("degrees(x)", |x, _, _| x.to_degrees()),
        ("radians(x)", |x, _, _| x.to_radians()),
        ("mix(x, y, fabs(z))", |x, y, z| x + (y - x) * z.abs()),
        ("step(x, y)", |x, y, _| if y < x { 0.0 } else { 1.0 }),
        ("sign(x)", |x, _, _| x.signum()),
        ("smoothstep(-fabs(x), fabs(y) + 1, z)", |x, y, z| {
            let t = ((z + x.abs()) / (y.abs() + 1.0 + x.abs())).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }),
    ];
    let (session, mut random, mut width) = (Session::new(), fastrand::Rng::with_seed(1), widths());
    for ty in floats(&session) {
        let columns = [(); 3].map(|()| (0..480).map(|_| ty.nearest(2.0 * random.f64() - 1.0)).collect::<Vec<_>>());
        for (expression, reference) in functions {
            for (row, got) in
                Map::new(&session, expression, ty, &[ty; 3], width(), "").apply(&columns).into_iter().enumerate()
            {
                let [x, y, z] = [0, 1, 2].map(|i| ty.real(columns[i][row]));
                let exact = reference(x, y, z);
                assert!((ty.real(got) - exact).abs() <= 4.0 * ty.ulp(exact.abs().max(1.0)), "{} {expression}", ty.name);
            }
        }
        check(&session, "sign(x)", ty, &[ty], 1, |row| {
            let x = ty.real(row[0]);
            Some(ty.nearest(if x.is_nan() {
                0.0
            } else if x == 0.0 {
                x
            } else {
                x.signum()
            }))
        });
    }
}
