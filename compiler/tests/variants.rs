//! How often a kernel is compiled.

mod common;

use std::time::Duration;

use common::{compiled, prepare, program};
use cranecl_compiler::Tier;

const SHIFT: &str = "kernel void shift(global int *to, global const int *from, int by, int salt) {
    to[get_global_id(0)] = from[get_global_id(0) + by] ^ salt;
}";

#[test]
fn an_argument_that_changes_at_every_launch_settles() {
    let program = program(SHIFT, Tier::Adaptive);
    for step in 0..20_000 {
        let launch = prepare(&program, [1 << 20, 1], [64, 1], &[step, 0]);
        program.renew(0, &launch, 2).unwrap().record(Duration::from_millis(50));
    }
    assert!((2..=3).contains(&compiled().len()));
}

#[test]
fn sizes_that_change_at_every_launch_settle() {
    let program = program(SHIFT, Tier::Adaptive);
    for size in 1..5000 {
        prepare(&program, [size, 1], [1, 1], &[0, 0]).record(Duration::from_millis(50));
    }
    assert!((2..=3).contains(&compiled().len()));
}

#[test]
fn a_long_cycle_of_arguments_stops_compiling() {
    let program = program(SHIFT, Tier::Adaptive);
    let rounds = |count| {
        for step in (0..count).flat_map(|_| 0..100).flat_map(|step| [step; 3]) {
            prepare(&program, [1 << 20, 1], [64, 1], &[step, 0]).record(Duration::from_secs(10));
        }
        compiled().len()
    };
    assert!(rounds(40) > 3);
    assert_eq!(rounds(5), 0);
}

#[test]
fn an_argument_that_steers_nothing_compiles_nothing() {
    let program = program(SHIFT, Tier::Full);
    (0..100).for_each(|salt| _ = prepare(&program, [4096, 1], [64, 1], &[1, salt]));
    assert_eq!(compiled().len(), 1);
}

#[test]
fn launches_that_have_not_run_yet_earn_better_code_but_try_no_other() {
    let program = program(SHIFT, Tier::Adaptive);
    (0..200_000).for_each(|_| _ = prepare(&program, [4096, 1], [64, 1], &[1, 0]));
    assert_eq!(compiled().len(), 2);
}

#[test]
fn a_recurring_launch_tries_several_variants_and_settles() {
    let program = program(SHIFT, Tier::Adaptive);
    let rounds = || {
        for _ in 0..200 {
            let launch = prepare(&program, [1 << 20, 1], [64, 1], &[1, 0]);
            program.renew(0, &launch, 2).unwrap().record(Duration::from_secs(10));
        }
        compiled().len()
    };
    assert!(rounds() > 3);
    assert_eq!(rounds(), 0);
}

#[test]
fn each_launch_of_a_short_cycle_gets_its_own_code() {
    let program = program(SHIFT, Tier::Adaptive);
    for step in (0..2000).flat_map(|_| 1..=30) {
        prepare(&program, [1 << 26, 1], [64, 1], &[1000 * step, 0]);
    }
    let variants = compiled();
    let has_own = |step| variants.iter().any(|code| code.contains(&format!(", {}:i64", 4000 * step)));
    assert!((1..=30).all(has_own));
}
