//! `convert_*`, between all types and in all modes.

use std::cmp::Ordering;

use cranecl_cts_subset::{Session, at_each_isa};

use crate::harness::*;

pub const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// A number of any type, rounded to a floating-point one.
pub fn rounded(from: Type, bits: u64, to: Type, mode: &str) -> u64 {
    let value = from.real(bits);
    let near =
        if !from.is_float() && to == FLOAT { (from.whole(bits) as f32).to_bits().into() } else { to.nearest(value) };
    let order = match from.is_float() {
        true => to.real(near).partial_cmp(&value).unwrap_or(Ordering::Equal),
        false => (to.real(near) as i128).cmp(&from.whole(bits)),
    };
    let is_outward = if value < 0.0 { order.is_lt() } else { order.is_gt() };
    match (mode, order) {
        ("_rtp", Ordering::Less) | ("_rtn", Ordering::Greater) if !is_outward => near + 1,
        ("_rtp", Ordering::Less) | ("_rtn", Ordering::Greater) | ("_rtz", _) if is_outward => near - 1,
        _ => near,
    }
}

#[test]
fn to_integers() {
    at_each_isa(|| {
        let (session, mut width) = (Session::new(), widths());
        for to in INTEGERS {
            for from in INTEGERS {
                check(&session, &format!("convert_{}#_sat(x)", to.name), to, &[from], width(), |row| {
                    Some(to.wrap(from.whole(row[0]).clamp(to.min(), to.max())))
                });
            }
            let roundings = [f64::trunc, f64::round_ties_even, f64::trunc, f64::ceil, f64::floor];
            for (from, (mode, round)) in
                floats(&session).flat_map(|from| MODES.into_iter().zip(roundings).map(move |it| (from, it)))
            {
                let whole = |row: &[u64]| round(from.real(row[0])) as i128;
                check(&session, &format!("convert_{}#_sat{mode}(x)", to.name), to, &[from], width(), |row| {
                    Some(to.wrap(whole(row).clamp(to.min(), to.max())))
                });
                check(&session, &format!("convert_{}#{mode}(x)", to.name), to, &[from], 1, |row| {
                    let is_defined = !from.real(row[0]).is_nan() && (to.min()..=to.max()).contains(&whole(row));
                    is_defined.then(|| to.wrap(whole(row)))
                });
            }
        }
    });
}

#[test]
fn to_floats() {
    at_each_isa(|| {
        let (session, mut width) = (Session::new(), widths());
        for to in floats(&session) {
            for from in INTEGERS.into_iter().chain(floats(&session)) {
                for mode in MODES {
                    let expression = format!("convert_{}#{mode}(x)", to.name);
                    check(&session, &expression, to, &[from], width(), |row| Some(rounded(from, row[0], to, mode)));
                }
            }
        }
    });
}
