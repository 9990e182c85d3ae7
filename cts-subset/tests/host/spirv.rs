//! Modules that clang makes, with and without optimisation. These tests are passed over where it is not installed.

use crate::compiler::link;
use crate::prelude::*;

const LEVELS: [&str; 2] = ["-O0", "-O2"];
const ITEMS: i32 = 100;

fn session() -> Option<Session> {
    let s = Some(Session::new()).filter(|s| s.has_extension("cl_khr_il_program") && clang::is_installed());
    if s.is_none() {
        eprintln!("skipped: it needs a driver that takes SPIR-V, clang-15 and llvm-spirv-15");
    }
    s
}

fn module(s: &Session, source: &str, level: &str) -> Program {
    let module = clang::spirv(source.as_bytes(), &format!("-cl-std=clc++2021 {level}"));
    s.module(&module.unwrap_or_else(|log| panic!("{log}"))).unwrap()
}

/// Adds a kernel that stores `f(x)` for each `x`.
fn with_kernel(source: &str) -> String {
    format!("{source}\nkernel void k(global int *out) {{ out[get_global_id(0)] = f(get_global_id(0)); }}")
}

fn assert_results(s: &Session, program: &Program, expected: impl Fn(i32) -> i32) {
    let out = s.buffer(&[0; ITEMS as usize]);
    s.launch(&program.kernel("k").unwrap(), &[ITEMS as usize], None, &[&out]).unwrap();
    assert_eq!(s.read::<i32>(&out), Vec::from_iter((0..ITEMS).map(expected)));
}

/// The source is C++ for OpenCL, and defines `int f(int)`.
fn assert_computes(source: &str, expected: impl Fn(i32) -> i32) {
    let Some(s) = session() else { return };
    for level in LEVELS {
        assert_results(&s, &s.build_program(module(&s, &with_kernel(source), level), "").unwrap(), &expected);
    }
}

fn compiled(program: Program) -> Program {
    ok!(clCompileProgram(program.raw(), 0, null(), c"".as_ptr(), 0, null(), null_mut(), None, null_mut()));
    program
}

#[test]
fn pipes_and_device_side_enqueue_work_as_from_source() {
    let Some(_) = session() else { return };
    for level in LEVELS {
        let mut tests = emulated(&std::env::current_exe().unwrap());
        tests.args(["pipes::", "device_execution::"]).env(library::DRIVER_VARIABLE, library::driver());
        let output = tests.env(clang::LEVEL_VARIABLE, level).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && !printed.contains(" 0 passed"), "at {level}: {printed}");
    }
}

#[test]
fn templates() {
    let source = "template <class T, int N> struct Row {
        T cells[N];
        T *begin() { return cells; }
        T *end() { return cells + N; }
        Row operator+(Row other) const { for (int i = 0; i < N; i++) other.cells[i] += cells[i]; return other; }
    };
    template <class... T> int sum(T... terms) { return (0 + ... + terms); }
    template <class A, class B> struct Both { A first; B second; };
    int f(int x) {
        Row<short, 301> a{}, b{};
        a.cells[3 * x] = x;
        for (short &cell : b) cell = 2;
        int total = 0;
        for (short cell : a + b + a) total += cell;
        auto [small, half_of] = Both<char, double>{char(x % 7), x * 0.5};
        return sum(total, small, int(half_of));
    }";
    assert_computes(source, |x| 602 + 2 * x + x % 7 + x / 2);
}

#[test]
fn classes_with_bases_and_destructors() {
    let source = "struct Step { int &log, digit; Step(int &log, int digit) : log(log), digit(digit) {} ~Step() { log = log * 10 + digit; } };
    struct Tagged { char tag = 1; };
    struct Counted { long high = 4; };
    struct Item : Tagged, Counted { long low = 3; long &pick(bool is_high) { return is_high ? high : low; } };
    int high_of(Counted *counted) { return counted ? counted->high : 0; }
    int f(int x) {
        int log = 0;
        for (int round = 1;; round++) {
            Step outer(log, round);
            if (round > x % 3) break;
            Step inner(log, 9);
        }
        Item items[3];
        Item *chosen = x % 5 ? &items[x % 3] : nullptr;
        items[x % 3].pick(x & 1) = x;
        return log * 100 + high_of(chosen);
    }";
    let high = |x| if x % 2 == 1 { x } else { 4 };
    assert_computes(source, |x| [1, 912, 91923][x as usize % 3] * 100 + if x % 5 == 0 { 0 } else { high(x) });
}

#[test]
fn lambdas() {
    let source = "template <class F> int twice(F step, int x) { return step(step(x)); }
    int f(int x) {
        int calls = 0;
        auto add_next = [x, &calls](auto term) mutable { calls++; return term + x++; };
        int sum = twice(add_next, 1000) + twice([](int y) { return 3 * y; }, x);
        return sum * calls + add_next(0.5f);
    }";
    assert_computes(source, |x| (1001 + 11 * x) * 2 + x);
}

#[test]
fn program_scope_constructors_run_in_order() {
    let source = "struct Squares { int values[8]; Squares(int scale) { for (int i = 0; i < 8; i++) values[i] = scale * i * i; } };
    global Squares first(3), second(first.values[2]), more[2] = {Squares(1), Squares(second.values[1] + 1)};
    global int *global chosen = &second.values[1];
    int f(int x) { return first.values[x % 8] + chosen[x % 3] + more[x & 1].values[1]; }";
    assert_computes(source, |x| 3 * (x % 8).pow(2) + 12 * (x % 3 + 1).pow(2) + [1, 13][x as usize % 2]);
}

#[test]
fn specialisation_constants_hold_for_the_next_build() {
    let Some(s) = session() else { return };
    let source = with_kernel(
        "int __spirv_SpecConstant(int, int);
        bool __spirv_SpecConstant(int, bool);
        double __spirv_SpecConstant(int, double);
        int f(int x) { return __spirv_SpecConstant(1, true) ? x + __spirv_SpecConstant(2, 40) : x * __spirv_SpecConstant(3, 2.0); }",
    );
    let set = |program: &Program, id: u32, bytes: &[u8]| {
        call!(clSetProgramSpecializationConstant(program.raw(), id, bytes.len(), bytes.as_ptr().cast()))
    };
    let program = s.build_program(module(&s, &source, "-O0"), "").unwrap();
    assert_eq!(set(&program, 4, &[0; 4]), CL_INVALID_SPEC_ID);
    assert_eq!(set(&program, 2, &[0; 8]), CL_INVALID_VALUE);
    assert_eq!(set(&program, 2, &7i32.to_ne_bytes()), CL_SUCCESS);
    assert_results(&s, &program, |x| x + 40);
    let program = s.build_program(program, "").unwrap();
    assert_results(&s, &program, |x| x + 7);
    assert_eq!([set(&program, 1, &[0]), set(&program, 3, &1.5f64.to_ne_bytes())], [CL_SUCCESS; 2]);
    let program = s.build_program(program, "").unwrap();
    assert_results(&s, &program, |x| x * 3 / 2);
    assert_results(&s, &s.build_program(s.load(&program.binary()).unwrap(), "").unwrap(), |x| x * 3 / 2);
}

#[test]
fn modules_link_and_share_inline_functions() {
    let Some(s) = session() else { return };
    let header = "__attribute__((noinline)) inline int triple(int x) { return 3 * x; }
        struct Pair { char first; long second; };
        extern global int bias;
        Pair split(int x);";
    let user = with_kernel(&format!(
        "{header} int f(int x) {{ Pair p = split(x); return triple(p.first) + p.second + bias; }}"
    ));
    let provider = format!("{header} global int bias = 5; Pair split(int x) {{ return {{char(x % 10), triple(x)}}; }}");
    for level in LEVELS {
        let [user, provider] = [&user, &provider].map(|source| compiled(module(&s, source, level)));
        assert_results(&s, &link(&s, &[&user, &provider], c"").unwrap(), |x| 3 * (x % 10) + 3 * x + 5);
        assert_eq!(link(&s, &[&user], c"").err().map(|error| error.code), Some(CL_LINK_PROGRAM_FAILURE));
    }
}

#[test]
fn a_module_links_with_source() {
    let Some(s) = session() else { return };
    let user = compiled(module(&s, &with_kernel("extern \"C\" int f(int);"), "-O2"));
    let provider = compiled(s.source("int f(int x) { return x * x; }"));
    assert_results(&s, &link(&s, &[&user, &provider], c"").unwrap(), |x| x * x);
}

#[test]
fn a_truncated_module_is_refused() {
    let Some(s) = session() else { return };
    let whole = clang::spirv(with_kernel("int f(int x) { return x; }").as_bytes(), "-O0").unwrap();
    for length in [3, 19, whole.len() - 4] {
        assert!(s.module(&whole[..length]).and_then(|program| s.build_program(program, "")).is_err(), "{length}");
    }
}

/// At `-O2`, clang tests the rows for overlap with a vector of two pointers.
#[test]
fn loops_that_clang_has_vectorised() {
    let Some(s) = session() else { return };
    let source = "kernel void k(global short *out, global short *in, uint to, uint from) {
        for (uint i = 0; i < 31; i++) out[i + to] = in[i + from];
    }";
    let program = s.build_program(module(&s, source, "-O2"), "").unwrap();
    let (out, input) = (s.buffer(&[0i16; 32]), s.buffer(&Vec::from_iter(0..40i16)));
    s.launch(&program.kernel("k").unwrap(), &[1], None, &[&out, &input, &1u32, &5u32]).unwrap();
    assert_eq!(s.read::<i16>(&out), Vec::from_iter([0].into_iter().chain(5..36)));
}
