//! What Linux says about the machine and about this process's share of it. Files are read only when a fact is needed.

use std::path::Path;

use crate::Lazy;
use crate::settings::SETTINGS;

/// A part of the machine that several CPUs may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Numa,
    /// The data or unified cache of this level.
    Cache(u8),
}

pub struct Processor {
    pub name: String,
    pub megahertz: u32,
}

pub static PROCESSOR: Lazy<Processor> = Lazy::new(|| {
    use std::io::{BufRead, BufReader};
    // The first paragraph is enough, and the kernel takes long to write the rest on a large machine.
    let lines = std::fs::File::open("/proc/cpuinfo").map(|file| BufReader::with_capacity(1024, file).lines());
    let first: Vec<String> =
        lines.into_iter().flatten().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let field = |name: &str| Some(first.iter().find(|line| line.starts_with(name))?.split_once(':')?.1.trim());
    let fastest = number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").map(|kilohertz| kilohertz / 1000);
    Processor {
        name: field("model name").unwrap_or(std::env::consts::ARCH).to_owned(),
        megahertz: fastest.or_else(|| Some(field("cpu MHz")?.parse::<f64>().ok()? as u64)).unwrap_or(1000) as u32,
    }
});

/// The bytes that the process may use: the machine's memory, held to the limits of its cgroups, its address space and
/// its user.
pub static MEMORY: Lazy<u64> = Lazy::new(|| {
    let mut address_space = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the calls only read facts, and write to the local.
    let physical = unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut address_space);
        libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64
    };
    let groups = text("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        Path::new(path).ancestors().filter_map(|group| number(format!("{root}{}/{file}", group.display()))).min()
    });
    let chosen = SETTINGS.memory_mebibytes.map(|mebibytes| u64::from(mebibytes.get()) << 20);
    limits.chain(chosen).fold(physical.min(address_space.rlim_cur), u64::min)
});

/// The size of the last level of cache.
pub static CACHE_BYTES: Lazy<u64> = Lazy::new(|| {
    let size = |index: u8| text(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size"));
    let kibibytes = (0..5).filter_map(|index| size(index)?.strip_suffix('K')?.parse::<u64>().ok()).max();
    kibibytes.unwrap_or(8192) << 10
});

/// The CPUs that the calling thread may run on; none if Linux won't tell.
pub(crate) fn allowed_cpus() -> Vec<usize> {
    // SAFETY: an empty set is all zeros, and the calls stay within its size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        (0..8 * size_of_val(&set)).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

/// Keeps the calling thread on some of the [allowed CPUs](allowed_cpus), if Linux agrees.
pub(crate) fn confine_thread(cpus: &[usize]) {
    // SAFETY: an empty set is all zeros, and the calls stay within its size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cpus.iter().for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}

pub(crate) fn current_cpu() -> Option<usize> {
    // SAFETY: it takes nothing, and only answers.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

/// New threads inherit the mask, so signals to the process go to the application's own threads. Faults stay unblocked,
/// to reach its handlers.
pub(crate) fn with_signals_blocked<T>(function: impl FnOnce() -> T) -> T {
    // SAFETY: the sets are plain data, and the thread gets its own mask back.
    unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let result = function();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// A name that is equal for the CPUs that share the domain.
pub(crate) fn domain_name(cpu: usize, domain: Domain) -> Option<String> {
    let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
    match domain {
        Domain::Numa => {
            let entries = std::fs::read_dir(folder).ok()?.flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).find(|name| name.starts_with("node"))
        }
        Domain::Cache(level) => (0..5).find_map(|index| {
            let field = |name: &str| text(format!("{folder}/cache/index{index}/{name}"));
            let fits = field("level")? == level.to_string() && field("type")? != "Instruction";
            if fits { field("shared_cpu_list") } else { None }
        }),
    }
}

fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}

fn number(path: impl AsRef<Path>) -> Option<u64> {
    text(path)?.parse().ok()
}
