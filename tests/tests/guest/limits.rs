//! Outsize programs, built with 2 GB of address space on a thread with a small stack.

use std::time::Duration;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::process::{limit, memory};

type Source = fn() -> String;
type SizedSource = fn(usize) -> String;

/// Returns what `body` printed.
fn constrained(name: &str, body: impl FnOnce(&Session) + Send) -> Option<String> {
    in_subprocess(&[("CASE", name), ("CRANECL_CACHE_MIB", "0")], || {
        limit(libc::RLIMIT_AS, 2 << 30);
        std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, || body(&Session::new())).unwrap();
        });
    })
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global uint *p) {{ p += get_global_id(0); uint x = *p; {body} *p = x; }}")
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// Each function has that body, in which `F` is the one before it.
fn calls(depth: usize, body: &str) -> String {
    let function = |n| format!("uint f{}(uint x, global uint *p) {{ {} }}", n + 1, body.replace('F', &format!("f{n}")));
    let first = "uint f0(uint x, global uint *p) { return x * x + 1; }";
    format!("{first}\n{}{}", lines(depth, function), kernel(&format!("x = f{depth}(x, p);")))
}

/// A kernel with the statement 2 to the power of `depth` times.
fn doubled(depth: usize, statement: &str) -> String {
    let macros = lines(depth, |n| format!("#define M{} M{n} M{n}", n + 1));
    format!(
        "#define M0 {statement}\n{macros}{}",
        kernel(&format!("struct {{ int a[250]; }} s, t; M{depth} x += s.a[x];"))
    )
}

fn early_returns(count: usize) -> String {
    kernel(&lines(count, |n| format!("if (p[64] > x + {n}) return; p[128] = {n};")))
}

/// Builds a program and runs each of its kernels once. Gives the first word of the buffer, which starts as zeros.
fn run(s: &Session, source: &str) -> Result<u32, Error> {
    let (program, buffer) = (s.build(source, "")?, s.buffer(&[0u32; 256]));
    let names = source.split("kernel void ").skip(1).filter_map(|rest| rest.split('(').next());
    for name in names {
        s.launch(&program.kernel(name)?, &[64], Some(&[64]), &[&buffer])?.wait()?;
    }
    Ok(s.read(&buffer)[0])
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in the structure.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn report(name: &str) {
    println!("{name}: {:.2} s, {} MiB", processor_time().as_secs_f32(), memory("VmHWM") >> 20);
}

fn show(printed: Option<String>) {
    printed
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.ends_with("MiB"))
        .for_each(|line| println!("{line}"));
}

#[test]
fn past_a_limit_the_build_fails_and_says_so() {
    let cases: [(&str, Source, &str); 8] = [
        ("brackets", || kernel(&format!("x = {}1;", "(".repeat(1_000_000))), "the limit is 2000 levels"),
        ("includes", || "#include \"itself.h\"".into(), "the limit is 200 levels"),
        ("macros", || doubled(60, ";"), "macros expand too far"),
        ("copies of structs", || doubled(20, "s = t;"), "too little memory left"),
        ("a tree of calls", || calls(60, "return F(F(x, p), p);"), "the limit is 4000000 instructions"),
        ("a chain of calls", || calls(100_000, "return F(x, p);"), "the limit is 10000 levels"),
        ("calls in branches", || calls(9_000, "return p[1] ? F(x, p + 1) : x;"), "the limit is 10000 levels"),
        ("early returns", || early_returns(100_000), "the limit is 10000 levels"),
    ];
    for (name, source, reason) in cases {
        show(constrained(name, |s| {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("itself.h"), "#include \"itself.h\"").unwrap();
            let error = s.build(source(), &format!("-I \"{}\"", folder.path().display())).err().unwrap();
            let code = if reason.contains("memory") { CL_OUT_OF_HOST_MEMORY } else { CL_BUILD_PROGRAM_FAILURE };
            assert!(error.code == code && error.log.contains(reason), "{error:.500}");
            report(name);
        }));
    }
}

#[test]
fn with_any_amount_of_memory_a_programs_length_has_a_limit() {
    let log = Session::new().build(doubled(20, "s = t;"), "").err().unwrap().log;
    assert!(log.contains("the limit is 8388608 instructions"), "{log}");
}

#[test]
fn the_deepest_nesting_that_is_allowed_runs() {
    let cases: [(&str, Source, u32); 4] = [
        ("a chain of calls", || calls(9_900, "return F(x, p) + 1;"), 9_901),
        ("calls in branches", || calls(4_900, "if (p[64] == x) { p[128] = x; x = F(x, p) + 1; } return x;"), 4_901),
        ("early returns", || early_returns(9_900), 0),
        ("else if", || kernel(&(lines(1_900, |n| format!("if (x == {n} + 1) x = p[{n} & 63]; else")) + "x = 7;")), 7),
    ];
    for (name, source, result) in cases {
        show(constrained(name, |s| {
            assert_eq!(run(s, &source()).unwrap(), result);
            report(name);
        }));
    }
}

/// Unrolling has no limit to refuse at, since it stops where the code would grow too long.
#[test]
fn code_that_only_looks_outsize_runs() {
    constrained("", |s| {
        let loops = lines(8, |n| format!("#pragma unroll\nfor (int i{n} = 0; i{n} < 60; i{n}++)"));
        assert_eq!(run(s, &kernel(&format!("if (x)\n{loops} x = x * x + i0; x++;"))).unwrap(), 1);
        let long_loop = "if (x)\n#pragma unroll 1000000000\nfor (int i = 0; i < 1000000000; i++) x = x * x + i; x++;";
        assert_eq!(run(s, &kernel(long_loop)).unwrap(), 1);
        assert_eq!(run(s, &calls(31, "return F(x, p) + F(x, p);")).unwrap(), 1 << 31);
    });
}

#[test]
fn large_private_and_local_memory_works_or_is_refused() {
    constrained("", |s| {
        let using = |declaration: &str| kernel(&format!("{declaration}; a[x + get_local_id(0)] = 5; x = a[p[64]];"));
        assert_eq!(run(s, &using("uint a[1 << 20]")).unwrap(), 5);
        assert_eq!(run(s, &using("local uint a[1 << 16]").replace("x = a", "barrier(1); x = a")).unwrap(), 5);
        for declaration in ["uint a[1L << 36]", "local uint a[1L << 36]"] {
            assert_eq!(code(run(s, &using(declaration))), CL_OUT_OF_RESOURCES, "{declaration}");
        }
    });
}

/// With `--nocapture` it shows the time and memory to build and run each kind of program.
fn grow(sizes: &[usize]) {
    let kinds: [(&str, SizedSource); 8] = [
        ("kernels", |size| lines(size / 10, |n| kernel("x += 10;").replace(" k(", &format!(" k{n}(")))),
        // Like hashcat's, it has many functions that no kernel calls. It has four lines for each unit of size.
        ("functions", |size| {
            let body = lines(18, |n| format!("x += (x >> 31) * p[64 + {n}];"));
            let functions =
                lines(size / 5, |n| format!("uint f{n}(uint x, global uint *p) {{\n{body}return x + 50; }}"));
            functions + &kernel(&lines(size / 50, |n| format!("x = f{}(x, p);", 10 * n)))
        }),
        ("statements", |size| kernel(&lines(size, |n| format!("x += (x >> 31) * p[64 + {n} % 7] + 1;")))),
        ("branches", |size| kernel(&lines(size / 2, |n| format!("if (p[64] + {n} >= x / 2) x += 2;")))),
        ("loops", |size| kernel(&lines(size / 4, |_| "for (uint i = p[64]; i < 4; i++) x += 1 + p[64 + i];".into()))),
        ("cases", |size| {
            let cases = lines(size / 2, |n| format!("case {n}: x = p[64 + {n} % 7] + {}; break;", size - n));
            kernel(&format!("switch (x) {{ {cases} }}"))
        }),
        ("cases that fall through", |size| {
            kernel(&format!(
                "switch (x) {{ {} }}",
                lines(size / 2, |n| format!("case {n} * 3: x += p[64 + {n} % 7] + 2;"))
            ))
        }),
        ("barriers", |size| {
            let step = |n| format!("l[j] = x; barrier(1); x = l[(j + {n}) % 64] + 4; barrier(1);");
            kernel(&format!("local uint l[64]; uint j = get_local_id(0); {}", lines(size / 4, step)))
        }),
    ];
    for (kind, source) in kinds {
        for &size in sizes {
            let name = format!("{kind}, size {size}");
            show(constrained(&name, |s| {
                assert_eq!(run(s, &source(size)).unwrap(), size as u32);
                report(&name);
            }));
        }
    }
}

#[test]
fn long_programs_run() {
    grow(&[4000]);
}

#[test]
#[ignore = "takes half a minute"]
fn programs_of_100_000_statements_run() {
    grow(&[10_000, 100_000]);
}
