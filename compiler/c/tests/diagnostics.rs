//! Each file in `diagnostics` has its build log beside it. `cargo insta review` refreshes them.

mod common;

use common::{files, log, options_of};

#[test]
fn logs_match_their_snapshots() {
    for (name, source) in files("tests/diagnostics") {
        let settings = || insta::assert_snapshot!(name, log(&source, options_of(&source)));
        insta::with_settings!({snapshot_path => "diagnostics", prepend_module_to_snapshot => false, omit_expression => true}, { settings() });
    }
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let source = "#warning careful\n";
    assert!(log(source, "").starts_with("warning: careful"));
    assert_eq!(log(source, "-w"), "");
    assert!(common::compile_with(source.as_bytes(), "-Werror", &[]).is_err());
}

#[test]
fn source_builds_alike_however_it_was_saved() {
    let clean = "#define TWO \\\n  2\n// caf\u{e9}\nkernel void k(global int *p) {\n  *p = TWO;\n}\n";
    let latin1: Vec<u8> = clean.chars().map(|character| character as u8).collect();
    let texts =
        [clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{feff}{clean}"), clean.trim_end().into()];
    let ir = |source: &[u8]| {
        common::compile_with(source, "", &[]).map(|built| (built.module.functions[0].to_string(), built.log))
    };
    for source in texts.map(String::into_bytes).into_iter().chain([latin1]) {
        assert_eq!(ir(&source), ir(clean.as_bytes()));
        let star = source.iter().rposition(|&byte| byte == b'*').unwrap();
        let broken = [&source[..star], b"*q", &source[star + 2..]].concat();
        assert!(log(broken, "").contains("<source>:5:4"));
    }
}
