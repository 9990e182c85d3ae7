//! No source makes the front end panic, overflow its stack or emit unsound IR.

mod common;

use common::{files, log, on_large_stack, options_of};
use cranecl_c::Options;

fn nested(before: &str, middle: &str, after: &str, depth: usize) -> String {
    format!("{}{middle}{}", before.repeat(depth), after.repeat(depth))
}

fn kernel(body: &str) -> String {
    format!(
        "#define ID(x) x\nint f(int x) {{ return x; }}\nkernel void k(global int *p) {{ int x = *p; {body}; *p = x; }}"
    )
}

#[test]
fn nesting_works_below_the_limit_and_is_refused_above() {
    for (before, middle, after) in [
        ("(", "x++", ")"),
        ("- ", "x++", ""),
        ("(long)(int)", "x++", ""),
        ("f(", "x", ")"),
        ("p[", "x", "]"),
        ("x = ", "1", ""),
        ("x ? f(1) : ", "0", ""),
        ("x || x && x | x ^ x & x == x < x << x + x * f(", "x", ")"),
        ("ID(", "x++", ")"),
        ("{", "", "}"),
        ("({", "x++", ";})"),
        ("if (x) x++; else ", "", ""),
        ("sizeof(char[", "1", "])"),
        ("struct { ", "int a", "; } a"),
    ] {
        let deepest = if before.starts_with("x ||") { 600 } else { 950 };
        assert_eq!(log(kernel(&nested(before, middle, after, deepest)), ""), "", "{before}");
        assert!(log(kernel(&nested(before, middle, after, 20_000)), "").contains("the limit"), "{before}");
    }
    assert!(log(format!("#if {}\n#endif", nested("(", "1", ")", 20_000)), "").contains("the limit"));
    assert!(log(format!("typedef int {} p;", "*".repeat(20_000)), "").contains("the limit"));
}

#[test]
fn long_sums_work_below_the_limit_and_are_refused_above() {
    assert_eq!(log(kernel(&format!("x = x{}", " + *p".repeat(9_900))), ""), "");
    assert_eq!(log(kernel(&format!("x = 1.0f{}", " * x + x".repeat(9_900))), ""), "");
    assert!(log(kernel(&format!("x = x{}", " + *p".repeat(10_100))), "").contains("the limit"));
}

#[test]
fn explosions_are_refused() {
    let doubling = format!("#define D(x) x x\n{}", nested("D(", ";", ")", 60));
    let pasting = format!("#define P(x) x ## x\n#define D(x) P(x)\n{}", nested("D(", "a", ")", 60));
    for source in
        [&doubling, &pasting, "typedef char huge[1L << 30][1L << 30];", "constant char c[] = {[1L << 35] = 1};"]
    {
        assert!(log(source, "").contains("the limit"), "{source}");
    }
    let itself = [cranecl_c::Header { name: "a.h", text: b"#include \"a.h\"\n#include \"a.h\"" }];
    assert!(common::compile_with(itself[0].text, "", &itself).err().unwrap().contains("the limit"));
}

/// `CRANECL_MANGLED` sets the number of variants of each file.
#[test]
fn mangled_source_never_panics() {
    let rounds = std::env::var("CRANECL_MANGLED").map_or(300, |count| count.parse().unwrap());
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = move |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let corpus = [files("../../tests/language"), files("tests/diagnostics")].concat();
    let class = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let split = |text: &'static str| text.as_bytes().chunk_by(move |a, b| class(a) && class(b)).collect::<Vec<_>>();
    let corpus: Vec<_> =
        corpus.into_iter().map(|(_, text)| (Options::parse(options_of(&text)).unwrap(), split(text.leak()))).collect();
    on_large_stack(|| {
        for (options, original) in corpus.iter().cycle().take(rounds * corpus.len()) {
            let mut pieces = original.clone();
            for _ in 0..1 + below(2) {
                let donor = if below(4) == 0 { &corpus[below(corpus.len())].1 } else { original };
                let (at, from) = (below(pieces.len()), below(donor.len()));
                match below(8) {
                    0 => drop(pieces.drain(at..pieces.len().min(at + 1 + below(6)))),
                    1 => drop(pieces.splice(at..at, donor[from..].iter().take(1 + below(12)).copied())),
                    2 => pieces[at] = [&b"\xff"[..], b"\0", b"\\\n", b"\"", b"\n#", b"/*", b"\xc3"][below(7)],
                    // A word for a word, or a sign for a sign, mostly still parses.
                    _ => {
                        let is_alike = |piece: &&&[u8]| class(&piece[0]) == class(&pieces[at][0]) && **piece != b" ";
                        pieces[at] = donor[from..].iter().find(is_alike).unwrap_or(&donor[from]);
                    }
                }
            }
            let source = pieces.concat();
            let build = || match cranecl_c::compile(&source, options, &[]) {
                Ok(compiled) => {
                    compiled.module.functions.iter().for_each(|function| cranecl_ir::verify(function).unwrap())
                }
                Err(log) => assert!(log.contains("error: ") && !log.contains('\0')),
            };
            assert!(std::panic::catch_unwind(build).is_ok(), "{}", String::from_utf8_lossy(&source));
        }
    });
}
