//! The steps from source or a binary to kernels that can run. Each gives a [`Build`], whether it works or not.

use std::collections::HashMap;
use std::sync::Arc;

use cranecl_compiler::{Binary, BinaryKind, BuildError, Header, KernelFacts, Linked, Program, Unit, guarded, ir};
use once_cell::sync::OnceCell;

use crate::scheduler::run_alone;
use crate::{Device, Grid, Kernel, log, trace};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// OpenCL C that may be linked with more.
    Part { text: &'a [u8], headers: &'a [Header<'a>] },
    /// OpenCL C that won't be.
    Whole(&'a [u8]),
    /// With the bits of some of its specialisation constants, by id.
    SpirV { module: &'a [u8], constants: &'a [(u32, u64)] },
}

/// The outcome of one step, for one device.
#[derive(Clone, Default)]
pub struct Build {
    pub log: String,
    pub fault: Option<Fault>,
    pub product: Option<Arc<Product>>,
    pub executable: Option<Arc<Executable>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Options,
    Program,
}

/// Compiled units, and their bytes as a program binary.
pub struct Product {
    binary: Binary,
    bytes: OnceCell<Vec<u8>>,
}

/// A linked program with its own variables.
pub struct Executable {
    pub(crate) program: Program,
    pub global_bytes: u64,
    places: HashMap<ir::Name, usize>,
}

impl Build {
    /// Makes an object.
    pub fn compile(source: Source<'_>, options: &str) -> Build {
        let _span = trace::span("build", || format!("compile {options}"));
        let outcome = match source {
            Source::Part { text, headers } => Unit::compile(text, options, headers),
            Source::Whole(text) => Unit::compile_alone(text, options),
            Source::SpirV { module, constants } => {
                Unit::translate(module, constants, options).map(|unit| (unit, String::new()))
            }
        };
        match outcome {
            Ok((unit, log)) => Build { log, ..Build::of(BinaryKind::Object, vec![Arc::new(unit)]) },
            Err(BuildError::Options(log)) => Build::failed(Fault::Options, log),
            Err(BuildError::Source(log)) => Build::failed(Fault::Program, log),
        }
    }

    /// Opens a program binary. The error says why it is refused.
    pub fn load(bytes: &[u8]) -> Result<Build, String> {
        let _span = trace::span("build", || format!("load {} bytes", bytes.len()));
        let product = Product { binary: Binary::decode(bytes)?, bytes: OnceCell::with_value(bytes.to_vec()) };
        Ok(Build { product: Some(Arc::new(product)), ..Build::default() })
    }

    /// Joins objects and libraries into a library or an executable.
    pub fn link(inputs: &[Arc<Product>], options: &str) -> Build {
        let units: Vec<Arc<Unit>> = inputs.iter().flat_map(|input| &input.binary.units).cloned().collect();
        let has = |option: &str| options.split_whitespace().any(|word| word == option);
        // The others are those of the compiler that permit something, and we need no permission at this point.
        let is_own = |word: &&str| matches!(*word, "-create-library" | "-enable-link-options" | "-cl-no-signed-zeroes");
        let others: Vec<&str> = options.split_whitespace().filter(|word| !is_own(word)).collect();
        if let Err(log) = cranecl_compiler::Options::parse(&others.join(" ")) {
            Build::failed(Fault::Options, log)
        } else if has("-create-library") {
            let library =
                guarded(|| Linked::check_library(&units)).flatten().map(|()| Build::of(BinaryKind::Library, units));
            library.unwrap_or_else(|log| Build::failed(Fault::Program, log))
        } else if has("-enable-link-options") {
            Build::failed(Fault::Options, "error: `-enable-link-options` needs `-create-library`".to_owned())
        } else {
            Build::of(BinaryKind::Executable, units).into_executable()
        }
    }

    /// Links the units that it has, anew.
    pub fn into_executable(self) -> Build {
        let Some(product) = self.product else { return self };
        let _span = trace::span("build", || "link".to_owned());
        let link = || {
            let linked = Linked::new(&product.binary.units)?;
            let program = linked.program(Device::target(), crate::settings::policy())?;
            let places = program.kernels().iter().map(|kernel| kernel.name.clone()).zip(0..).collect();
            let executable = Arc::new(Executable { program, global_bytes: linked.global_bytes(), places });
            executable.initialise().map(|()| executable)
        };
        match guarded(link).flatten() {
            Err(log) => Build::failed(Fault::Program, self.log + &log),
            Ok(executable) => {
                let product = match product.kind() {
                    BinaryKind::Executable => Some(product),
                    _ => Build::of(BinaryKind::Executable, product.binary.units.clone()).product,
                };
                Build { log: self.log, fault: None, product, executable: Some(executable) }
            }
        }
    }

    /// The same build for one more device, which needs variables of its own.
    pub fn for_another_device(&self) -> Build {
        let has_variables = self.executable.as_ref().is_some_and(|executable| executable.global_bytes > 0);
        if has_variables { self.clone().into_executable() } else { self.clone() }
    }

    pub fn failed(fault: Fault, log: String) -> Build {
        Build { log, fault: Some(fault), ..Build::default() }
    }

    fn of(kind: BinaryKind, units: Vec<Arc<Unit>>) -> Build {
        let product = Product { binary: Binary { kind, units }, bytes: OnceCell::new() };
        Build { product: Some(Arc::new(product)), ..Build::default() }
    }
}

impl Product {
    pub fn kind(&self) -> BinaryKind {
        self.binary.kind
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| self.binary.encode())
    }
}

impl Executable {
    /// Those that the application knows of.
    pub fn kernel_names(&self) -> impl Iterator<Item = &ir::Name> {
        self.program.kernels().iter().filter(|kernel| kernel.is_public()).map(|kernel| &kernel.name)
    }

    pub fn kernel(self: &Arc<Executable>, name: &str) -> Option<Kernel> {
        self.any_kernel(name).filter(|kernel| kernel.signature().is_public())
    }

    /// Whether its variables have constructors.
    pub fn has_initialisers(&self) -> bool {
        self.initialisers().next().is_some()
    }

    fn initialisers(&self) -> impl Iterator<Item = usize> {
        let kernels = self.program.kernels().iter().enumerate();
        kernels.filter(|(_, kernel)| kernel.name.starts_with(ir::Kernel::INITIALISER_PREFIX)).map(|(index, _)| index)
    }

    /// The error is a line for the build log.
    fn initialise(self: &Arc<Executable>) -> Result<(), String> {
        self.initialisers().try_for_each(|index| {
            let run = Kernel::new(self.clone(), index).prepare(Device::root(), &Grid::SINGLE, &[], None).ok().flatten();
            let outcome = run.and_then(|run| run.execute(&run_alone).ok());
            outcome.ok_or_else(|| "error: a variable's constructor can't be run\n".to_owned())
        })
    }

    pub(crate) fn any_kernel(self: &Arc<Executable>, name: &str) -> Option<Kernel> {
        Some(Kernel::new(self.clone(), *self.places.get(name)?))
    }

    pub(crate) fn facts(&self, kernel: usize) -> Option<KernelFacts> {
        self.program.facts(kernel).inspect_err(|error| log(&error.0)).ok()
    }
}
