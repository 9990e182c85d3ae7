mod common;

use common::{compile_with, files, on_large_stack, options_of};
use cranecl_c::{Header, Options};

/// What `text` expands to after `directives`, as `#` spells it.
fn expand(directives: &str, text: &str) -> String {
    let source = format!(
        "#define S_(...) #__VA_ARGS__\n#define S(...) S_(__VA_ARGS__)\n{directives}\nconstant char s[] = S({text});"
    );
    let compiled = compile_with(source.as_bytes(), "", &[]).unwrap_or_else(|log| panic!("{log}"));
    String::from_utf8(compiled.module.globals[0].initial.clone()).unwrap()
}

fn holds(condition: &str) -> bool {
    expand(&format!("#define ONE 1\n#if {condition}\n#define R yes\n#endif"), "R") == "yes"
}

#[test]
fn a_macro_is_not_expanded_within_itself() {
    assert_eq!(expand("#define a a + b\n#define b a - b", "a; b"), "a + a - b; a + b - b");
    assert_eq!(expand("#define f(x) x * g\n#define g(x) f(x)", "f(2)(9)"), "2 * 9 * g");
    assert_eq!(expand("#define id(x) x\n#define self id(self)", "id(self) id(id)(1)"), "self id(1)");
}

#[test]
fn operands_of_hash_and_paste_are_not_expanded() {
    let directives = "#define N 4\n#define cat(a, b) a ## b\n#define xcat(a, b) cat(a, b)\n#define str(x) #x";
    assert_eq!(expand(directives, "cat(int, N) xcat(int, N) cat(,) cat(a,) cat(,b) cat(<, <=)"), "intN int4 a b <<=");
    assert_eq!(expand(directives, r#"str( N  "a\n"  '"' )"#), r#""N \"a\\n\" '\"'""#);
    assert_eq!(expand("#define three(a, b, c) [a ## b ## c]", "three(1,,3) three(,,3) three(,,)"), "[13] [3] []");
}

#[test]
fn variadic_macros() {
    let directives = "#define gnu(f, ...) f(0, ## __VA_ARGS__)\n#define named(rest...) {rest}\n#define opt(a, ...) a __VA_OPT__(+ __VA_ARGS__)";
    assert_eq!(expand(directives, "gnu(p) gnu(p, 1, (2, 3))"), "p(0) p(0, 1, (2, 3))");
    assert_eq!(expand(directives, "named(1, 2) opt(1) opt(1, 2)"), "{1, 2} 1 1 + 2");
}

#[test]
fn conditions() {
    for condition in [
        "-1 < 0 && -1 > 0u",
        "defined ONE && defined(ONE) && !defined(TWO) && TWO == 0",
        "1 || 1 / 0",
        "(0 ? 1 / 0 : 1 << 40) == 0x10000000000",
        "'a' == 97 && 7 % -4 == 3 && ~0 == -1",
        "__OPENCL_C_VERSION__ == CL_VERSION_1_2 && defined cl_khr_fp64 && !defined __GNUC__",
        "__has_builtin(__builtin_expect) && __has_attribute(packed) && !__has_include(<absent.h>)",
    ] {
        assert!(holds(condition) && !holds(&format!("!({condition})")), "{condition}");
    }
}

#[test]
fn skipped_groups_may_hold_anything() {
    let directives =
        "#if 0\ndon't\n/*\n#endif */\n#if 1\n#bogus\n#else\n#endif\n#elif 1\n#define R 2\n#else\n#error no\n#endif";
    assert_eq!(expand(directives, "R __LINE__ __COUNTER__ __COUNTER__"), "2 16 0 1");
}

#[test]
fn headers_come_from_the_call_and_from_folders_with_spaces() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("en-t\u{ea}te folder");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("outer.h"), "#pragma once\n#include \"inner.h\"\nconstant int a = INNER;").unwrap();
    std::fs::write(folder.join("inner.h"), "#define INNER 7").unwrap();
    let source = b"#include <outer.h>\n#include STRING(outer.h)\n#include \"given/one.h\"\nconstant int b = TWO;";
    let headers = [
        Header { name: "given/one.h", text: b"#include \"two.h\"" },
        Header { name: "given/two.h", text: b"#define TWO 2" },
    ];
    let module = compile_with(source, &format!("-I\"{}\" -D STRING(x)=#x", folder.display()), &headers).unwrap().module;
    let mut values: Vec<_> = module.globals.iter().map(|global| (&*global.name, global.initial[0])).collect();
    values.sort();
    assert_eq!(values, [("a", 7), ("b", 2)]);
}

#[test]
fn preprocessed_text_compiles_to_the_same_module() {
    for ((name, source), debug) in
        files("../../tests/language").into_iter().flat_map(|it| [(it.clone(), ""), (it, " -g")])
    {
        let options = options_of(&source).to_owned() + debug;
        let first = compile_with(source.as_bytes(), &options, &[]).unwrap_or_else(|log| panic!("{log}"));
        let options = Options::parse(&options).unwrap();
        let second = on_large_stack(|| cranecl_c::compile_preprocessed(&first.source.into_text(), &options)).unwrap();
        let print = |module: &cranecl_ir::Module| {
            let text: String = module.functions.iter().map(ToString::to_string).collect();
            // A block's name holds a hash of the text that it came from.
            text.split(cranecl_ir::Kernel::BLOCK_PREFIX)
                .map(|part| part.trim_start_matches(char::is_alphanumeric))
                .collect::<String>()
        };
        assert_eq!(print(&first.module), print(&second.module), "{name}");
        assert_eq!(first.log.is_empty(), name != "version_not_given", "{name}: {}", first.log);
    }
}
