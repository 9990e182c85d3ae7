use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cranecl_cts_subset::*;

use crate::process::{in_fork, intercept, limit};

/// The size of an entry's last write.
const CHECKSUM_BYTES: u32 = 32;
/// Enough that the code is kept for its size, so that no test depends on how long compiling takes.
const ROUNDS: u32 = 5000;

/// A long kernel that uses a header, an option, a table, a variable and one of the library's tables.
fn run(header: u32, option: u32) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("h.h"), format!("#define HEADER {header}\n")).unwrap();
    let rounds: String = (0..ROUNDS).map(|round| format!("x = x * table[x & 3] + (x >> 7 ^ {round});\n")).collect();
    let source = format!(
        "#include \"h.h\"
        constant uint table[] = {{3, 5, 7, HEADER}};
        global uint seed = OPTION;
        kernel void k(global uint *v, global float *f) {{ uint x = seed++; {rounds} *v = x; *f = sin(*f); }}"
    );
    let (s, options) = (Session::new(), format!("-cl-std=CL3.0 -DOPTION={option}"));
    let previous = std::env::current_dir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let (kernel, word, float) = (s.kernel(source, &format!("{options} -I.")), s.buffer(&[0u32]), s.buffer(&[1e30f32]));
    std::env::set_current_dir(previous).unwrap();
    s.launch(&kernel, &[1], None, &[&word, &float]).unwrap();
    let step = |x: u32, round| x.wrapping_mul([3, 5, 7, header][x as usize & 3]).wrapping_add(x >> 7 ^ round);
    assert_eq!(s.read::<u32>(&word), [(0..ROUNDS).fold(option, step)]);
    assert!((s.read::<f32>(&float)[0] - 1e30f32.sin()).abs() < 1e-6);
}

/// An empty folder in the parent, and its path in the children.
fn home(name: &str) -> PathBuf {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !is_subprocess() {
        let _ = fs::remove_dir_all(&home);
    }
    home
}

/// Runs the kernel in another process. The parent learns whether that had to compile it.
fn compiles(home: &Path, header: u32, option: u32) -> Option<bool> {
    let case = format!("{header} {option}");
    let variables = [("XDG_CACHE_HOME", home.to_str().unwrap()), ("CRANECL_LOG", "1"), ("CASE", &case)];
    in_subprocess(&variables, || run(header, option)).map(|printed| printed.contains("to compile"))
}

fn entries(home: &Path) -> Vec<PathBuf> {
    fs::read_dir(home.join("cranecl/code")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn code_is_reused_until_anything_changes() {
    let home = home("reused");
    let outcomes = [(9, 1), (9, 1), (11, 1), (9, 2), (9, 1)].map(|(header, option)| compiles(&home, header, option));
    assert_eq!(outcomes, [true, false, true, true, false].map(Some));
    for entry in entries(&home) {
        let bytes = fs::read(&entry).unwrap();
        fs::write(entry, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!([compiles(&home, 9, 1), compiles(&home, 9, 1)], [Some(true), Some(false)]);
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let home = Path::new("/dev/null/cache");
    assert_eq!([compiles(home, 9, 1), compiles(home, 9, 1)], [Some(true); 2]);
}

/// Runs `body` in another process that has this cache.
fn with_cache(home: &Path, body: impl FnOnce()) {
    in_subprocess(&[("XDG_CACHE_HOME", home.to_str().unwrap())], body);
}

#[test]
fn a_process_that_is_killed_while_it_writes_leaves_nothing_that_is_used() {
    let home = home("killed");
    with_cache(&home, || {
        limit(libc::RLIMIT_CORE, 0);
        assert!(!in_fork(|| {
            intercept(libc::SYS_write, CHECKSUM_BYTES, libc::SECCOMP_RET_KILL_PROCESS);
            run(9, 1);
        }));
        assert!(matches!(&entries(&home)[..], [half] if fs::metadata(half).unwrap().len() > 1000));
    });
    assert_eq!([compiles(&home, 9, 1), compiles(&home, 9, 1)], [Some(true), Some(false)]);
}

#[test]
fn a_full_disk_or_a_limit_on_file_sizes_costs_only_time() {
    let home = home("full");
    with_cache(&home, || {
        limit(libc::RLIMIT_FSIZE, 1000);
        run(9, 1);
        limit(libc::RLIMIT_FSIZE, libc::RLIM_INFINITY);
        assert!(in_fork(|| {
            intercept(libc::SYS_write, CHECKSUM_BYTES, libc::SECCOMP_RET_ERRNO | libc::ENOSPC as u32);
            run(9, 2);
        }));
    });
    assert!(is_subprocess() || (home.exists() && entries(&home).is_empty()));
}

#[test]
fn an_entry_that_another_user_could_have_written_is_not_run() {
    let home = home("foreign");
    let changes: [fn(&Path) -> std::io::Result<()>; 4] = [
        |entry| fs::set_permissions(entry, fs::Permissions::from_mode(0o620)),
        |entry| fs::set_permissions(entry, fs::Permissions::from_mode(0o602)),
        |entry| {
            let elsewhere = entry.parent().unwrap().with_file_name("elsewhere");
            fs::rename(entry, &elsewhere).and_then(|()| std::os::unix::fs::symlink(elsewhere, entry))
        },
        // Only root can give a file away.
        |entry| std::os::unix::fs::chown(entry, Some(65534), None),
    ];
    assert_eq!([compiles(&home, 9, 1), compiles(&home, 9, 1)], [Some(true), Some(false)]);
    for (number, change) in changes.into_iter().enumerate() {
        let is_changed = change(&entries(&home)[0]).is_ok();
        assert!(is_changed || number == 3);
        assert_eq!(compiles(&home, 9, 1), Some(is_changed), "change {number}");
    }
}

#[test]
fn many_processes_share_one_cache() {
    let (home, test) = (home("shared"), std::thread::current().name().unwrap().to_owned());
    std::thread::scope(|scope| {
        for _ in 0..if is_subprocess() { 1 } else { 64 } {
            std::thread::Builder::new().name(test.clone()).spawn_scoped(scope, || compiles(&home, 9, 1)).unwrap();
        }
    });
    assert_eq!((entries(&home).len(), compiles(&home, 9, 1)), (1, Some(false)));
}

/// Building drops the unused table, and compiling and linking keeps it, so the other table moves.
#[test]
fn code_is_not_shared_between_two_layouts_of_one_source() {
    let home = home("layouts");
    for route in ["link", "build"] {
        in_subprocess(&[("XDG_CACHE_HOME", home.to_str().unwrap()), ("ROUTE", route)], || {
            let rounds = "x = x * table[x & 1] + (x >> 7);\n".repeat(ROUNDS as usize);
            let source = format!(
                "constant uint unused[] = {{1}}, table[] = {{3, 5}};
                kernel void k(global uint *v) {{ uint x = *v; {rounds} *v = x; }}"
            );
            let s = Session::new();
            let program = if route == "link" { compile_and_link(&s, &source) } else { s.build(source, "").unwrap() };
            let word = s.buffer(&[1u32]);
            s.launch(&program.kernel("k").unwrap(), &[1], None, &[&word]).unwrap();
            let step = |x: u32, _| x.wrapping_mul([3, 5][x as usize & 1]).wrapping_add(x >> 7);
            assert_eq!(s.read::<u32>(&word), [(0..ROUNDS).fold(1, step)]);
        });
    }
}

fn compile_and_link(s: &Session, source: &str) -> Program {
    use std::ptr::{null, null_mut};
    let object = s.source(source);
    // SAFETY: the objects are live, and the linked program is fresh.
    unsafe {
        check(cl!(clCompileProgram(object.raw(), 0, null(), null(), 0, null(), null_mut(), None, null_mut()))).unwrap();
        let link =
            |code| cl!(clLinkProgram(s.context.raw(), 0, null(), null(), 1, &object.raw(), None, null_mut(), code));
        Program::from_raw(create(link).unwrap())
    }
}
