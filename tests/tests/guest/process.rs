//! Ways to observe a test's own process, and to make life hard for it.

use std::ffi::c_long;

/// A figure of `/proc/self/status`, in bytes.
pub fn memory(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
}

/// Runs `body` in a forked child, and returns whether that ended well within a minute.
pub fn in_fork(body: impl FnOnce()) -> bool {
    let mut status = -1;
    // SAFETY: the child leaves by `_exit`.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err().into());
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    status == 0
}

pub fn limit(resource: libc::__rlimit_resource_t, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it only reads the structure.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// Runs `body` with only so much address space to spare.
pub fn with_room<T>(bytes: u64, body: impl FnOnce() -> T) -> T {
    limit(libc::RLIMIT_AS, memory("VmSize") + bytes);
    let result = body();
    limit(libc::RLIMIT_AS, libc::RLIM_INFINITY);
    result
}

/// From now on, the calling thread's system calls of that number and third argument get a `SECCOMP_RET_*` outcome.
pub fn intercept(call: c_long, third: u32, outcome: u32) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let mut steps = [
        load(std::mem::offset_of!(seccomp_data, nr)),
        step(BPF_JMP | BPF_JEQ, call as u32, 3),
        load(std::mem::offset_of!(seccomp_data, args) + 16),
        step(BPF_JMP | BPF_JEQ, third, 1),
        step(BPF_RET, outcome, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program is whole, and the kernel copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, u64::from(libc::SECCOMP_MODE_FILTER), &program), 0);
    }
}
