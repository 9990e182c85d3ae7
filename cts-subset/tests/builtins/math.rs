//! Math functions, beside correctly rounded references in double.

use cranecl_cts_subset::{Session, at_each_isa};
use pxfm::*;

use crate::harness::*;

#[derive(Clone, Copy)]
enum Reference {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    WithInt(fn(f64, f64) -> f64),
}

use Reference::*;

/// An expression, its reference, and the specification's limits in ulps for half and for the wider types.
type Function = (&'static str, Reference, f64, f64);

const FUNCTIONS: &[Function] = &[
    ("acos(x)", Unary(f_acos), 2.0, 4.0),
    ("acosh(x)", Unary(f_acosh), 2.0, 4.0),
    ("acospi(x)", Unary(f_acospi), 2.0, 5.0),
    ("asin(x)", Unary(f_asin), 2.0, 4.0),
    ("asinh(x)", Unary(f_asinh), 2.0, 4.0),
    ("asinpi(x)", Unary(f_asinpi), 2.0, 5.0),
    ("atan(x)", Unary(f_atan), 2.0, 5.0),
    ("atan2(x, y)", Binary(f_atan2), 2.0, 6.0),
    ("atan2pi(x, y)", Binary(f_atan2pi), 2.0, 6.0),
    ("atanh(x)", Unary(f_atanh), 2.0, 5.0),
    ("atanpi(x)", Unary(f_atanpi), 2.0, 5.0),
    ("cbrt(x)", Unary(f_cbrt), 2.0, 2.0),
    ("cos(x)", Unary(f_cos), 2.0, 4.0),
    ("cosh(x)", Unary(f_cosh), 2.0, 4.0),
    ("cospi(x)", Unary(cospi), 2.0, 4.0),
    ("erf(x)", Unary(f_erf), 4.0, 16.0),
    ("erfc(x)", Unary(f_erfc), 4.0, 16.0),
    ("exp(x)", Unary(f_exp), 2.0, 3.0),
    ("exp2(x)", Unary(f_exp2), 2.0, 3.0),
    ("exp10(x)", Unary(f_exp10), 2.0, 3.0),
    ("expm1(x)", Unary(f_expm1), 2.0, 3.0),
    ("hypot(x, y)", Binary(f64::hypot), 2.0, 4.0),
    // The specification sets no limit. This one holds for positive numbers.
    ("lgamma(fabs(x))", Unary(|x| f_lgamma(x.abs())), 2.0, 16.0),
    ("log(x)", Unary(f_log), 2.0, 3.0),
    ("log2(x)", Unary(f_log2), 2.0, 3.0),
    ("log10(x)", Unary(f_log10), 2.0, 3.0),
    ("log1p(x)", Unary(f_log1p), 2.0, 2.0),
    ("pow(x, y)", Binary(pow), 4.0, 16.0),
    ("pown(x, y)", WithInt(pow), 4.0, 16.0),
    ("powr(x, y)", Binary(powr), 4.0, 16.0),
    ("rootn(x, y)", WithInt(rootn), 4.0, 16.0),
    ("rsqrt(x)", Unary(f_rsqrt), 1.0, 2.0),
    ("sin(x)", Unary(f_sin), 2.0, 4.0),
    ("sinh(x)", Unary(f_sinh), 2.0, 4.0),
    ("sinpi(x)", Unary(sinpi), 2.0, 4.0),
    ("tan(x)", Unary(f_tan), 2.0, 5.0),
    ("tanh(x)", Unary(f_tanh), 2.0, 5.0),
    ("tanpi(x)", Unary(|x| if (2.0 * x).fract() == 0.0 { sinpi(x) / cospi(x) } else { f_tanpi(x) }), 2.0, 6.0),
    ("tgamma(x)", Unary(f_tgamma), 4.0, 16.0),
];

/// These round at most once.
const EXACT: &[(&str, Reference)] = &[
    ("ceil(x)", Unary(f64::ceil)),
    ("floor(x)", Unary(f64::floor)),
    ("trunc(x)", Unary(f64::trunc)),
    ("rint(x)", Unary(f64::round_ties_even)),
    ("round(x)", Unary(f64::round)),
    ("fabs(x)", Unary(f64::abs)),
    ("sqrt(x)", Unary(f64::sqrt)),
    ("logb(x)", Unary(logb)),
    ("modf(x, &t)", Unary(|x| libm::modf(x).0)),
    ("modf(x, &t), t", Unary(f64::trunc)),
    ("fract(x, &t), t", Unary(f64::floor)),
    ("frexp(x, &n)", Unary(|x| libm::frexp(x).0)),
    ("sincos(x, &t) - sin(x) + (t - cos(x))", Unary(|x| if x.is_finite() { 0.0 } else { f64::NAN })),
    ("copysign(x, y)", Binary(f64::copysign)),
    ("fdim(x, y)", Binary(libm::fdim)),
    ("fmod(x, y)", Binary(libm::fmod)),
    ("remainder(x, y)", Binary(libm::remainder)),
    ("fabs(fmin(x, y))", Binary(|x, y| x.min(y).abs())),
    ("fabs(fmax(x, y))", Binary(|x, y| x.max(y).abs())),
    ("fabs(minmag(x, y))", Binary(|x, y| x.abs().min(y.abs()))),
    ("fabs(maxmag(x, y))", Binary(|x, y| x.abs().max(y.abs()))),
    ("ldexp(x, y)", WithInt(|x, n| libm::ldexp(x, n as i32))),
];

fn sinpi(x: f64) -> f64 {
    if x.fract() == 0.0 { 0f64.copysign(x) } else { f_sinpi(x) }
}

fn cospi(x: f64) -> f64 {
    f_cospi(x) + 0.0
}

/// Signalling NaNs are like any other.
fn pow(x: f64, y: f64) -> f64 {
    if y == 0.0 || x == 1.0 { 1.0 } else { f_pow(x, y) }
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { f_pow(x.abs(), y) }
}

/// Corrects for the rounding of `1 / n`.
fn rootn(x: f64, n: f64) -> f64 {
    if n == 0.0 || (x < 0.0 && n % 2.0 == 0.0) {
        return f64::NAN;
    }
    let root = f_pow(x.abs(), 1.0 / n);
    let correction = root * ((1.0 / n).mul_add(-n, 1.0) / n * x.abs().ln());
    let root = if correction.is_finite() { root + correction } else { root };
    if n % 2.0 == 0.0 { root } else { root.copysign(x) }
}

fn fma(ty: Type, operands: [u64; 3]) -> u64 {
    let [x, y, z] = operands.map(|bits| ty.real(bits));
    ty.nearest(if ty == FLOAT { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) })
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() }
}

impl Reference {
    fn operands(self, ty: Type) -> Vec<Type> {
        match self {
            Unary(_) => vec![ty],
            Binary(_) => vec![ty, ty],
            WithInt(_) => vec![ty, INT],
        }
    }

    fn of(self, ty: Type, x: u64, y: u64) -> f64 {
        match self {
            Unary(f) => f(ty.real(x)),
            Binary(f) => f(ty.real(x), ty.real(y)),
            WithInt(f) => f(ty.real(x), INT.real(y)),
        }
    }

    /// The greatest error, and its operands.
    fn worst(self, ty: Type, map: &Map<'_>, columns: &[Vec<u64>]) -> (f64, [u64; 2]) {
        let rows = map.apply(columns).into_iter().zip(&columns[0]).zip(&columns[columns.len() - 1]);
        let errors = rows.map(|((got, &x), &y)| (ty.error(got, self.of(ty, x, y)), [x, y]));
        errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }
}

/// Half of the pairs for a power are made to give a large result, where the error is greatest.
fn math_inputs(expression: &str, reference: Reference, ty: Type, count: usize) -> Vec<Vec<u64>> {
    let mut columns = inputs(&reference.operands(ty), count);
    if expression.starts_with("pow") {
        let (mut random, second) = (fastrand::Rng::with_seed(2), reference.operands(ty)[1]);
        for row in columns[0].len() - count / 2..columns[0].len() {
            let exponent = (2.0 * random.f64() - 1.0) * f64::from(ty.bias()) / ty.real(columns[0][row]).abs().log2();
            columns[1][row] = second.nearest(exponent);
        }
    }
    columns
}

#[test]
fn errors_are_within_the_limits() {
    at_each_isa(|| {
        let (session, mut failures) = (Session::new(), Vec::new());
        for &(expression, reference, half_limit, limit) in FUNCTIONS {
            for (ty, limit) in floats(&session).map(|ty| (ty, if ty == HALF { half_limit } else { limit })) {
                let map = Map::new(&session, expression, ty, &reference.operands(ty), 1, "");
                let (error, at) = reference.worst(ty, &map, &math_inputs(expression, reference, ty, 2000));
                if error > limit {
                    failures.push(format!(
                        "{} {expression} is {error} ulps off at {:?}",
                        ty.name,
                        at.map(|x| ty.real(x))
                    ));
                }
            }
        }
        assert!(failures.is_empty(), "{failures:#?}");
    });
}

#[test]
fn exact_functions_are_exact() {
    at_each_isa(|| {
        let (session, mut width) = (Session::new(), widths());
        for ty in floats(&session) {
            for &(expression, reference) in EXACT {
                check(&session, expression, ty, &reference.operands(ty), width(), |row| {
                    Some(ty.nearest(reference.of(ty, row[0], row[row.len() - 1])))
                });
            }
            let below_one = ty.real(ty.nearest(1.0) - 1);
            check(&session, "fract(x, &t)", ty, &[ty], width(), |row| {
                let x = ty.real(row[0]);
                let part = if x == 0.0 || x.is_infinite() { 0f64.copysign(x) } else { x - x.floor() };
                Some(ty.nearest(if part > below_one { below_one } else { part }))
            });
            check(&session, "fma(x, y, z)", ty, &[ty; 3], width(), |row| Some(fma(ty, [row[0], row[1], row[2]])));
            check(&session, "nextafter(x, y)", ty, &[ty; 2], width(), |row| {
                let (x, y) = (ty.real(row[0]), ty.real(row[1]));
                Some(match x.partial_cmp(&y) {
                    None => ty.nearest(f64::NAN),
                    Some(std::cmp::Ordering::Equal) => row[1],
                    _ if x == 0.0 => ty.nearest(0f64.copysign(y)) + 1,
                    _ if (y > x) == (x > 0.0) => row[0] + 1,
                    _ => row[0] - 1,
                })
            });
        }
    });
}

/// Fractions with few bits set make ties. The products lie at both ends of the range too, and the addends near them.
#[test]
fn fma_rounds_once() {
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(4));
        for ty in [FLOAT, DOUBLE] {
            let (bias, digits) = (ty.bias(), ty.fraction as i32);
            let mut columns = vec![Vec::new(); 3];
            for _ in 0..200_000 {
                let product = [-bias - digits, -bias, 0, bias][random.usize(..4)] + random.i32(-digits..digits);
                let first = product / 2 + random.i32(-bias..bias) / 2;
                let addend = product + [0, random.i32(-3 * digits..3 * digits)][random.usize(..2)];
                for (column, exponent) in columns.iter_mut().zip([first, product - first, addend]) {
                    let sparse = (0..random.u8(..4)).fold(0, |bits, _| bits | 1 << random.u32(..ty.fraction));
                    let fraction = [sparse, !sparse, random.u64(..)][random.usize(..3)] & ((1 << ty.fraction) - 1);
                    let significand = ty.real(ty.nearest(if random.bool() { 1.0 } else { -1.0 }) | fraction);
                    column.push(ty.nearest(libm::ldexp(significand, exponent)));
                }
            }
            let results = Map::new(&session, "fma(x, y, z)", ty, &[ty; 3], 1, "").apply(&columns);
            for (row, got) in results.into_iter().enumerate() {
                let operands = [0, 1, 2].map(|column| columns[column][row]);
                let wanted = fma(ty, operands);
                assert!(got == wanted || ty.error(got, ty.real(wanted)) == 0.0, "{operands:x?} gave {got:x}");
            }
        }
    });
}

#[test]
fn integer_results_are_right() {
    at_each_isa(|| {
        let (session, mut width) = (Session::new(), widths());
        for ty in floats(&session) {
            let ordinary = |bits| Some(ty.real(bits)).filter(|x| x.is_finite() && *x != 0.0);
            let int = |value: i32| INT.wrap(value.into());
            check(&session, "ilogb(x)", INT, &[ty], width(), |row| ordinary(row[0]).map(|x| int(libm::ilogb(x))));
            check(&session, "frexp(x, &n), n", INT, &[ty], width(), |row| {
                Some(ordinary(row[0]).map_or(0, |x| int(libm::frexp(x).1)))
            });
            check(&session, "remquo(x, y, &n), n % 128", INT, &[ty; 2], width(), |row| {
                Some(int(libm::remquo(ordinary(row[0])?, ordinary(row[1])?).1 % 128))
            });
            check(&session, "lgamma_r(x, &n), n", INT, &[ty], width(), |row| {
                ordinary(row[0]).filter(|x| x.fract() != 0.0).map(|x| int(libm::lgamma_r(x).1))
            });
        }
    });
}

/// Programs truncate these results, though the specification lets them be a little off.
#[test]
fn whole_results_are_whole() {
    type Exact = fn(f64) -> f64;
    let cases: [(&str, Exact); 9] = [
        ("pow(x, x * 0 + 3)", |x| x * x * x),
        ("pow(x * 0 + 2, x)", f64::exp2),
        ("cbrt(x * x * x)", |x| x),
        ("fabs(cospi(x)) + fabs(sinpi(x + 0.5f)) + tanpi(x + 0.25f)", |_| 3.0),
        ("log2(exp2(x))", |x| x),
        ("hypot(3 * x, 4 * x)", |x| 5.0 * x),
        ("cos(x - x) + exp(x - x) + cosh(x - x) + erfc(x - x)", |_| 4.0),
        ("log10(pown(x * 0 + 10, (int)fmin(x, 10)))", |x| x.min(10.0)),
        ("tgamma(fmin(x, 9))", |x| (1..x.min(9.0) as u32).product::<u32>().into()),
    ];
    let session = Session::new();
    if !is_cranecl(&session) {
        return;
    }
    for ty in [FLOAT, DOUBLE] {
        let column: Vec<u64> = (1..=100).map(|x| ty.nearest(x.into())).collect();
        for (expression, expected) in cases {
            let got = Map::new(&session, expression, ty, &[ty], 1, "").apply(std::slice::from_ref(&column));
            for (&x, got) in column.iter().zip(got) {
                assert_eq!(ty.real(got), expected(ty.real(x)), "{} {expression} of {}", ty.name, ty.real(x));
            }
        }
    }
}

#[test]
fn fast_functions_are_close() {
    let cases: [(&str, Reference); 13] = [
        ("sin(x)", Unary(f64::sin)),
        ("cos(x)", Unary(f64::cos)),
        ("tan(x / 8)", Unary(|x| (x / 8.0).tan())),
        ("exp(x)", Unary(f64::exp)),
        ("exp2(x)", Unary(f64::exp2)),
        ("exp10(-x)", Unary(|x| f_exp10(-x))),
        ("log(x)", Unary(f64::ln)),
        ("log2(x)", Unary(f64::log2)),
        ("log10(x)", Unary(f64::log10)),
        ("sqrt(x)", Unary(f64::sqrt)),
        ("rsqrt(x)", Unary(f_rsqrt)),
        ("powr(x, y)", Binary(f64::powf)),
        ("powr(x, -y)", Binary(|x, y| x.powf(-y))),
    ];
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(3));
        if !is_cranecl(&session) {
            return;
        }
        let columns = [10.0, 2.0].map(|top| (0..999).map(|_| FLOAT.nearest(top * random.f64())).collect::<Vec<_>>());
        for (prefix, options) in [("native_", ""), ("half_", ""), ("", "-cl-fast-relaxed-math")] {
            for (expression, reference) in cases {
                let map = Map::new(&session, &format!("{prefix}{expression}"), FLOAT, &[FLOAT; 2], 1, options);
                for (row, got) in map.apply(&columns).into_iter().enumerate() {
                    let exact = reference.of(FLOAT, columns[0][row], columns[1][row]);
                    assert!(
                        (FLOAT.real(got) - exact).abs() < 4e-6 * exact.abs().max(1.0),
                        "{prefix}{expression} {exact}"
                    );
                }
            }
        }
    });
}

/// Prints the table in `docs/library.md`. `ONLY` names some functions, and `STRIDE` is that through the floats.
#[test]
#[ignore = "takes minutes"]
fn worst_errors() {
    const BATCH: usize = 1 << 20;
    let only = std::env::var("ONLY").unwrap_or_default();
    let stride: usize = std::env::var("STRIDE").map_or(61, |stride| stride.parse().unwrap());
    let (session, mut failures) = (Session::new(), Vec::new());
    let exact = EXACT.iter().filter(|row| matches!(row.1, Unary(_))).map(|&(expression, f)| (expression, f, 0.5, 0.5));
    for (expression, reference, half_limit, limit) in FUNCTIONS.iter().copied().chain(exact) {
        let name = expression.split('(').next().unwrap();
        if !only.is_empty() && !only.split(',').any(|wanted| wanted == name) {
            continue;
        }
        print!("| `{name}` |");
        for (ty, limit) in floats(&session).map(|ty| (ty, if ty == HALF { half_limit } else { limit })) {
            let map = Map::new(&session, expression, ty, &reference.operands(ty), 1, "");
            let mut worst = reference.worst(ty, &map, &math_inputs(expression, reference, ty, 256 * BATCH / stride));
            if matches!(reference, Unary(_)) && ty != DOUBLE {
                let mut all = (0..=ty.ones()).step_by(if ty == HALF { 1 } else { stride }).peekable();
                while all.peek().is_some() {
                    let found = reference.worst(ty, &map, &[all.by_ref().take(BATCH).collect()]);
                    worst = if found.0 > worst.0 { found } else { worst };
                }
            }
            print!(" {:.*} |", if ty == DOUBLE { 0 } else { 2 }, worst.0);
            if worst.0 > limit {
                failures.push((ty.name, name, worst.1.map(|x| ty.real(x))));
            }
        }
        println!(" {limit} |");
    }
    assert!(failures.is_empty(), "{failures:?}");
}
