//! The file tests, and a short run of the generator.

use std::fs;
use std::path::Path;

use cranecl_tests::{Setting, Workers, generator};

fn workers() -> Workers {
    Workers::new(Path::new(env!("CARGO_BIN_EXE_kernel-tests")), Setting::all())
}

#[test]
fn files() {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = entries(Path::new(env!("CARGO_MANIFEST_DIR"))).flat_map(|folder| entries(&folder));
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect();
    assert!(!paths.is_empty());
    let (mut workers, mut report) = (workers(), String::new());
    for path in paths {
        for failure in workers.run(&fs::read_to_string(&path).unwrap()) {
            report += &format!("{} {failure}\n", path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn generated() {
    let mut workers = workers();
    for seed in 0..400 {
        if let Err(finding) = generator::check(seed, &mut workers, 4) {
            panic!("seed {seed} fails {}\n{}", finding.failure, finding.text);
        }
    }
}

#[test]
fn a_wrong_result_is_reported() {
    let text = "// run: k([0..3]) global=3 => [1, 2, 4]\nkernel void k(global int *v) { v[get_global_id(0)]++; }";
    let failures = workers().run(text);
    assert_eq!(failures.len(), Setting::all().len());
    assert!(failures[0].message.ends_with("1 differ: [2] is 3, not 4"), "{}", failures[0]);
}
