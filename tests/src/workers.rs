//! One process for each setting of the driver, since it reads its settings once and a miscompiled kernel may crash.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Duration;

use cranecl_cts_subset::Session;
use cranecl_cts_subset::library::{DRIVER_VARIABLE, driver};
use cranecl_ir::Isa;

use crate::{Case, device};

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: String,
    variables: Vec<(&'static str, &'static str)>,
    /// More build options, or the level that clang optimises at after the word `spirv`.
    options: &'static str,
    /// Another driver's library.
    pub peer: Option<PathBuf>,
}

impl Setting {
    /// The defaults, no optimisation, code that relies on no argument, and each level that the CPU has with its best
    /// code and with arbitrary code.
    pub fn all() -> Vec<Setting> {
        let mut settings = vec![
            Setting::new("default", [], ""),
            Setting::new("opt-disable", [], "-cl-opt-disable"),
            Setting::new("general", [("CRANECL_TIER", "general")], ""),
        ];
        for isa in Isa::ALL.into_iter().filter(|&isa| isa <= Isa::of_host()).map(Isa::name) {
            for (name, tier) in [(isa, "full"), (&format!("{isa}-random"), "random")] {
                settings.push(Setting::new(name, [("CRANECL_ISA", isa), ("CRANECL_TIER", tier)], ""));
            }
        }
        settings
    }

    /// Those that need clang and its SPIR-V translator.
    pub fn through_spirv() -> [Setting; 2] {
        ["spirv -O0", "spirv -O2"].map(|options| Setting::new(&options.replace(' ', ""), [], options))
    }

    pub fn on_peer(library: PathBuf) -> Setting {
        Setting { peer: Some(library), ..Setting::new("peer", [], "") }
    }

    fn new(name: &str, variables: impl Into<Vec<(&'static str, &'static str)>>, options: &'static str) -> Setting {
        Setting { name: name.to_owned(), variables: variables.into(), options, peer: None }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// Its place among the settings.
    pub worker: usize,
    pub setting: String,
    pub message: String,
}

impl Failure {
    /// Whether the two could be one fault.
    pub fn is_like(&self, other: &Failure) -> bool {
        let kind = |message: &str| {
            let end = if message.starts_with("result") { ':' } else { '\n' };
            message.split(end).next().map(|start| start.replace(char::is_numeric, ""))
        };
        kind(&self.message) == kind(&other.message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {}: {}", self.setting, self.message.trim_end())
    }
}

pub struct Workers {
    program: PathBuf,
    workers: Vec<(Setting, Option<Worker>, u64)>,
}

impl Workers {
    /// `program` calls [`serve`] when its argument is `worker`.
    pub fn new(program: &Path, settings: Vec<Setting>) -> Workers {
        Workers {
            program: program.to_owned(),
            workers: settings.into_iter().map(|setting| (setting, None, 0)).collect(),
        }
    }

    /// Each with the number of cases that have passed under it.
    pub fn settings(&self) -> impl Iterator<Item = (&Setting, u64)> {
        self.workers.iter().map(|(setting, _, passed)| (setting, *passed))
    }

    /// Runs a case's text under every setting.
    pub fn run(&mut self, text: &str) -> Vec<Failure> {
        (0..self.workers.len()).filter_map(|worker| self.run_on(worker, text).err()).collect()
    }

    pub fn run_on(&mut self, worker: usize, text: &str) -> Result<(), Failure> {
        let (setting, slot, passed) = &mut self.workers[worker];
        let process = slot.get_or_insert_with(|| Worker::start(&self.program, setting).expect("a worker starts"));
        let message = match process.ask(setting.options, text) {
            Ok(message) if message.is_empty() || message == device::SKIPPED => {
                *passed += u64::from(message.is_empty());
                return Ok(());
            }
            Ok(message) => message,
            Err(error) => {
                let mut process = slot.take().expect("it was just used");
                match error.kind() {
                    io::ErrorKind::WouldBlock => {
                        process.child.kill().expect("the worker is ours");
                        format!("hang: no answer in {TIME_LIMIT:?}")
                    }
                    _ => format!("crash: {}", process.child.wait().expect("the worker ends")),
                }
            }
        };
        Err(Failure { worker, setting: setting.name.clone(), message })
    }
}

struct Worker {
    child: Child,
    /// The child's standard input. Its output is left to kernels that print.
    socket: UnixStream,
}

impl Worker {
    fn start(program: &Path, setting: &Setting) -> io::Result<Worker> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TIME_LIMIT))?;
        let mut command = cranecl_cts_subset::emulated(program);
        command.arg("worker").env(DRIVER_VARIABLE, setting.peer.as_deref().unwrap_or_else(|| driver()));
        // Code from the disk cache would test nothing.
        command.env("CRANECL_CACHE_MIB", "0").envs(setting.variables.iter().copied());
        Ok(Worker { child: command.stdin(OwnedFd::from(theirs)).spawn()?, socket })
    }

    fn ask(&mut self, options: &str, text: &str) -> io::Result<String> {
        send(&mut self.socket, options)?;
        send(&mut self.socket, text)?;
        receive(&mut self.socket)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It ends by itself when its input does, and so can write a profile. These fail only if it has gone already.
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}

/// Answers each case on standard input with what went wrong, or with nothing.
pub fn serve() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let session = Session::new();
    while let Ok(options) = receive(&mut socket) {
        let outcome = Case::parse(&receive(&mut socket)?).and_then(|case| device::run(&session, &case, &options));
        send(&mut socket, &outcome.err().unwrap_or_default())?;
    }
    Ok(())
}

fn send(socket: &mut UnixStream, text: &str) -> io::Result<()> {
    socket.write_all(&[&text.len().to_le_bytes(), text.as_bytes()].concat())
}

fn receive(socket: &mut UnixStream) -> io::Result<String> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    io::read_to_string(socket.take(usize::from_le_bytes(length) as u64))
}
