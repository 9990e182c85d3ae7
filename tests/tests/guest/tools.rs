//! gdb and perf see inside kernels.

use std::process::Command;

use cranecl_cts_subset::library::{DRIVER_VARIABLE, driver};
use cranecl_cts_subset::{Session, in_subprocess};

const SOURCE: &str = "typedef struct node { int weight; global struct node *next; } node;
int weigh(node item, int factor) {
    int product = item.weight * factor;
    return product + 1;
}
kernel void blend(global int *data, int factor) {
    local int shared[4];
    int own = data[get_global_id(0)];
    float2 pair = (float2)(own, 0.5f);
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    int total = 0;
    for (int i = 0; i < 4; i++)
        total += shared[i];
    data[get_global_id(0)] = weigh((node){total, 0}, factor) + pair.x;
}
";

fn run_blend(options: &str) -> Vec<i32> {
    let s = Session::new();
    let (kernel, data) =
        (s.build(SOURCE, options).unwrap().kernel("blend").unwrap(), s.buffer(&[10, 11, 12, 13, 14, 15, 16, 17]));
    s.launch(&kernel, &[8], Some(&[4]), &[&data, &3]).unwrap();
    s.read(&data)
}

#[test]
fn a_kernel_built_for_debugging_runs() {
    let results = run_blend("-g");
    println!("results {results:?}");
    assert_eq!(results, [149, 150, 151, 152, 201, 202, 203, 204]);
}

#[test]
fn gdb_stops_steps_and_prints() {
    if Command::new("gdb").arg("--version").output().is_err() {
        return eprintln!("skipped: gdb is not installed");
    }
    // Each command, and what it must print.
    let session = [
        ("set breakpoint pending on", ""),
        ("tbreak blend", ""),
        ("run", "factor=3) at "),
        ("info line", "Line 8 of"),
        ("break source.cl:14 if global_id[0] == 6 && i == 2", ""),
        ("continue", "14\t        total += shared[i];"),
        ("print own", "= 16"),
        ("print pair", "= {16, 0.5}"),
        ("print total", "= 29"),
        ("print shared", "= {14, 15, 16, 17}"),
        ("print local_id", "= {2, 0, 0}"),
        ("print data[7]", "= 17"),
        ("delete", ""),
        ("until 15", "15\t    data["),
        ("step", "weigh (item=..., factor=3)"),
        ("next", "4\t    return product + 1;"),
        ("print item", "= {weight = 62, next = 0x0}"),
        ("print product", "= 186"),
        ("backtrace 2", "#1  blend (data=0x"),
        ("set var product = 1000", ""),
        ("continue", "results [149, 150, 151, 152, 201, 202, 1017, 204]"),
    ];
    let cache = tempfile::tempdir().unwrap();
    for level in ["sse2", "avx512"] {
        let mut gdb = Command::new("gdb");
        gdb.args(["-batch", "-nx"]).env(DRIVER_VARIABLE, driver()).env("XDG_CACHE_HOME", cache.path());
        for (command, _) in session {
            gdb.args(["-ex", "echo <next>", "-ex", command]);
        }
        gdb.arg("--args").arg(std::env::current_exe().unwrap()).args(["a_kernel_built_for_debugging", "--nocapture"]);
        let output = gdb.env("CRANECL_ISA", level).env("CRANECL_THREADS", "1").output().expect("gdb is installed");
        let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let answers: Vec<&str> = printed.split("<next>").skip(1).collect();
        for (at, (command, expected)) in session.into_iter().enumerate() {
            assert!(answers[at].contains(expected), "at {level}, `{command}`:\n{printed}{errors}");
        }
    }
}

#[test]
fn the_jitdump_has_names_code_and_lines() {
    let directory = std::env::temp_dir().join(format!("cranecl perf {}", std::process::id()));
    let directory = std::env::var("CRANECL_PERF").map_or(directory, Into::into);
    in_subprocess(&[("CRANECL_PERF", directory.to_str().unwrap())], || {
        run_blend("");
        let dump = std::fs::read(directory.join(format!("jit-{}.dump", std::process::id()))).unwrap();
        let number = |at: usize, size: usize| cranecl_ir::little_endian(&dump[at..at + size]) as usize;
        let text = |at: usize| std::ffi::CStr::from_bytes_until_nul(&dump[at..]).unwrap().to_str().unwrap();
        assert_eq!(number(0, 4), 0x4a69_5444);

        let lines = number(8, 4);
        let code = lines + number(lines + 4, 4);
        assert_eq!((number(lines, 4), number(code, 4), text(code + 56)), (2, 0, "blend"));
        let (start, size) = (number(code + 32, 8), number(code + 40, 8));
        assert_eq!(number(code + 4, 4), 56 + "blend\0".len() + size);

        let (mut entry, mut seen) = (lines + 32, Vec::new());
        for _ in 0..number(lines + 24, 8) {
            assert!((start..=start + size).contains(&number(entry, 8)));
            assert_eq!(std::fs::read_to_string(text(entry + 16)).unwrap(), SOURCE);
            seen.push(number(entry + 8, 4));
            entry += 17 + text(entry + 16).len();
        }
        assert_eq!(entry, code);
        assert!([3, 8, 15].iter().all(|line| seen.contains(line)), "{seen:?}");
    });
    std::fs::remove_dir_all(directory).unwrap();
}
