use std::fs;
use std::path::Path;
use std::process::Command;

use cranecl_cts_subset::library::{driver, has_loader};
use tempfile::TempDir;

/// A folder with the command and the driver, as the archive has them. It is also the user's home.
fn unpacked() -> TempDir {
    let folder = tempfile::Builder::new().prefix("cranecl é ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_cranecl"), folder.path().join("cranecl")).unwrap();
    fs::copy(driver(), folder.path().join("libcranecl.so")).unwrap();
    folder
}

fn cranecl(home: &Path, vendors: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(home.join("cranecl"));
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home).env("OCL_ICD_VENDORS", vendors);
    let output = command.args(arguments).current_dir(home).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[test]
fn the_example_draws_a_picture() {
    let home = unpacked();
    let (is_ok, output) = cranecl(home.path(), home.path(), &["example"]);
    assert!(is_ok && output.contains("CraneCL") && output.contains(" ms"), "{output}");
    let picture = fs::read(home.path().join("julia.png")).unwrap();
    assert!(picture.starts_with(b"\x89PNG") && picture.len() > 100_000);
}

#[test]
fn run_passes_arguments_and_the_status_on() {
    let home = unpacked();
    let run = |arguments: &[&str]| cranecl(home.path(), home.path(), &[&["run", "--"], arguments].concat());
    assert_eq!(run(&["sh", "-c", "echo \"$1\"; exit 3", "sh", "--a b"]), (false, "--a b\n".to_owned()));
    assert!(run(&["no-such-program"]).1.contains("can't run no-such-program"));
    if Path::new("/usr/bin/clinfo").exists() {
        let (is_ok, output) = run(&["clinfo"]);
        assert!(is_ok && output.contains("CraneCL") && !output.contains(": error "), "{output}");
    }
}

#[test]
fn installing_and_uninstalling_leave_other_drivers_alone() {
    let home = unpacked();
    let places = [(&["--prefix", "env"][..], "env/etc/OpenCL/vendors"), (&["--user"], ".local/share/cranecl/vendors")];
    for (options, vendors) in places {
        let vendors = home.path().join(vendors);
        let run = |command, options: &[&str]| cranecl(home.path(), &vendors, &[&[command], options].concat());
        assert!(!run("doctor", &[]).0);
        assert!(run("install", options).0 && run("install", options).0);
        fs::write(vendors.join("other.icd"), "/no/such/driver.so\n").unwrap();
        let (is_ok, output) = run("doctor", &[]);
        assert!(is_ok == has_loader() && output.contains("other.icd is stale"), "{output}");
        assert!(run("uninstall", options).1.contains("removed"));
        assert_eq!(
            fs::read_dir(&vendors).unwrap().map(|it| it.unwrap().file_name()).collect::<Vec<_>>(),
            ["other.icd"]
        );
        assert!(run("uninstall", options).1.contains("nothing is installed"));
    }
}

#[test]
fn compile_prints_each_stage_or_the_errors() {
    let home = unpacked();
    let source = "kernel void scale(global float *v, int n, local int *l) { v[get_global_id(0) * n] *= FACTOR; }";
    fs::write(home.path().join("k.cl"), source).unwrap();
    let compile = |arguments: &[&str]| cranecl(home.path(), home.path(), &[&["compile", "k.cl"], arguments].concat());
    for (stage, expected) in [("source", "scale"), ("cranelift", "fmul"), ("assembly", "mul")] {
        let (is_ok, output) = compile(&["--options", "-DFACTOR=3", "--argument", "n=1", "--stage", stage]);
        assert!(is_ok && output.contains(expected), "{output}");
    }
    let (is_ok, output) = compile(&[]);
    assert!(!is_ok && output.contains("FACTOR"), "{output}");
}

#[test]
fn the_report_tells_each_lines_access_and_branches() {
    let home = unpacked();
    let source = "kernel void k(global float *out, global float *in, global int *places, int n) {
        int i = get_global_id(0);
        float x = in[i];
        x += in[2 * i + 1];
        x += in[places[i]];
        x *= in[0];
        while (x < 100) x = x * x + 1.5f;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = x;
    }";
    fs::write(home.path().join("k.cl"), source).unwrap();
    let (is_ok, report) = cranecl(home.path(), home.path(), &["compile", "k.cl", "--report"]);
    assert!(is_ok && report.contains("lanes: ") && report.contains("barrier regions: "), "{report}");
    let expected = [
        (3, "load, contiguous"),
        (4, "8 bytes apart"),
        (5, "depends on data that line 5 reads"),
        (5, "gathered"),
        (6, "load, uniform"),
        (7, "loop, diverges"),
        (9, "store, contiguous"),
    ];
    for (line, finding) in expected {
        let after = report.split_once(&format!(":{line}: ")).unwrap_or_default().1;
        let mut findings = after.lines().skip(1).take_while(|line| line.contains("column"));
        assert!(findings.any(|found| found.contains(finding)), "line {line} lacks `{finding}`:\n{report}");
    }
}
