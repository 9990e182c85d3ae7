//! How much effort kernels get, and who is told about their code.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use cranecl_ir::Function;
use cranecl_workgroup::{Draft, Request};

#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub tier: Tier,
    /// Called for each variant that is compiled.
    pub observer: Option<fn(&Compilation)>,
    pub cache: Option<&'static crate::Cache>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    /// Code improves as the time spent in it repays compiling.
    #[default]
    Adaptive,
    /// Always the code that is quickest to compile.
    Quick,
    /// Always the code that the cost model thinks fastest.
    Full,
    /// The same without relying on any argument: what a kernel settles on if its integers change at every launch.
    General,
    /// New code for every launch, with arbitrary choices. It is for finding faults in the compiler.
    Random,
}

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Tier, String> {
        match name {
            "adaptive" => Ok(Tier::Adaptive),
            "quick" => Ok(Tier::Quick),
            "full" => Ok(Tier::Full),
            "general" => Ok(Tier::General),
            "random" => Ok(Tier::Random),
            _ => Err(format!("{name:?} is not one of adaptive, quick, full, general and random")),
        }
    }
}

/// A form that a kernel takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// As the front end made it.
    Source,
    /// With all calls inlined and private variables promoted.
    Inlined,
    /// With what is known of the launch, and unrolled.
    Specialised,
    /// As loops over tiles of work-items.
    Vectorised,
    Cranelift,
    Assembly,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Stage::Source, Stage::Inlined, Stage::Specialised, Stage::Vectorised, Stage::Cranelift, Stage::Assembly];

    pub fn name(self) -> &'static str {
        match self {
            Stage::Source => "source",
            Stage::Inlined => "inlined",
            Stage::Specialised => "specialised",
            Stage::Vectorised => "vectorised",
            Stage::Cranelift => "cranelift",
            Stage::Assembly => "assembly",
        }
    }
}

/// One variant, as it has just been compiled.
pub struct Compilation<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) draft: &'a Draft<'a>,
    pub(crate) function: &'a Function,
    /// Counts the kernel's variants.
    pub(crate) number: u32,
    pub(crate) time: Duration,
    pub(crate) spills: Option<usize>,
}

impl Compilation<'_> {
    /// The kernel's name and the variant's number, in characters that are safe in a file's name.
    pub fn file_stem(&self) -> String {
        let name = self.function.name.chars().take(200).map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
        format!("{}.{}", name.collect::<String>(), self.number)
    }

    /// The optimisation report. It covers the source's lines if [`keep_sites`](crate::keep_sites) came first.
    pub fn report(&self) -> String {
        let (name, number, level) = (&self.function.name, self.number, self.request.target.isa.name());
        let spills = self.spills.map_or("not known at this level".to_owned(), |count| count.to_string());
        let details = self.draft.report().unwrap_or_else(|error| error);
        format!("kernel `{name}`, variant {number}, for {level}\n  values spilled from registers: {spills}\n{details}")
    }

    pub fn text(&self, stage: Stage) -> String {
        let Request { names, survey, target, .. } = *self.request;
        match stage {
            Stage::Source => match names.resolve(&self.function.name) {
                Some(cranecl_ir::Definition::Function(source)) => source.to_string(),
                _ => String::new(),
            },
            Stage::Inlined => survey.function.to_string(),
            Stage::Specialised => self.draft.specialised().to_string(),
            Stage::Vectorised => format!("; {}\n{}", self.draft.summary(), self.function),
            Stage::Cranelift => cranecl_backend::cranelift_text(self.function, target).unwrap_or_else(|error| error),
            Stage::Assembly => cranecl_backend::assembly(self.function, target).unwrap_or_else(|error| error),
        }
    }
}

impl fmt::Display for Compilation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, number, time) = (&self.function.name, self.number, self.time);
        write!(f, "variant {number} of `{name}` took {time:.2?} to compile: {}", self.draft.summary())
    }
}
