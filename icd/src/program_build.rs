//! Building, compiling and linking programs. Each runs on the calling thread, and calls its callback before it returns.

use runtime::{BinaryKind, Build, Fault, Header, Source};

use crate::context::distinct_devices;
use crate::prelude::*;
use crate::program::{Origin, Program, Slot};

type BuildCallback = Option<unsafe extern "C" fn(Handle, UserData)>;

impl Program {
    /// The places of the listed devices, or of all if there is no list.
    fn choose(&self, devices: &List<Handle>) -> Result<Vec<usize>> {
        match devices.optional(CL_INVALID_VALUE)? {
            [] => Ok((0..self.devices.len()).collect()),
            handles => distinct_devices(handles)?.iter().map(|device| self.index_of(device)).collect(),
        }
    }

    /// Runs one step for the chosen devices and keeps its outcomes. `codes` are for bad options and for a bad program.
    fn step(
        &self,
        chosen: &[usize],
        options: &str,
        codes: [cl_int; 2],
        mut run: impl FnMut(usize) -> Build,
    ) -> Result<()> {
        let mut slots = self.slots.lock();
        ensure(!self.has_kernel_objects(), CL_INVALID_OPERATION, "the program has kernel objects")?;
        let is_busy = chosen.iter().any(|&index| slots[index].status == CL_BUILD_IN_PROGRESS);
        ensure(!is_busy, CL_INVALID_OPERATION, "the program is being built")?;
        for &index in chosen {
            slots[index] = Slot { status: CL_BUILD_IN_PROGRESS, options: options.to_owned(), build: Build::default() };
        }
        drop(slots);
        let mut outcome = Ok(());
        for &index in chosen {
            let build = run(index);
            if let Some(fault) = build.fault {
                outcome = Err(Error::from_log(codes[usize::from(fault == Fault::Program)], build.log.clone()));
            }
            let status = if build.fault.is_some() { CL_BUILD_ERROR } else { CL_BUILD_SUCCESS };
            self.slots.lock()[index] = Slot { status, options: options.to_owned(), build };
        }
        outcome
    }
}

/// Makes a build once, and gives every further device its own copy.
fn once(make: impl Fn() -> Build) -> impl FnMut(usize) -> Build {
    let mut first: Option<Build> = None;
    move |_| match &first {
        Some(first) => first.for_another_device(),
        None => first.insert(make()).clone(),
    }
}

/// Tells the application that a step has ended, unless it never began.
fn call_back(program: &Object<Program>, outcome: Result<()>, callback: BuildCallback, data: UserData) -> Result<()> {
    if let Some(callback) =
        callback.filter(|_| !outcome.as_ref().is_err_and(|error| error.code == CL_INVALID_OPERATION))
    {
        // SAFETY: the application gave us the function for this.
        unsafe { callback(program.handle(), data) };
    }
    outcome
}

#[entry_point(clBuildProgram)]
fn build_program(
    program: &Object<Program>,
    devices: List<Handle>,
    options: Text,
    callback: BuildCallback,
    data: UserData,
) -> Result<()> {
    let chosen = program.choose(&devices)?;
    data.check(&callback)?;
    let options = options.0.unwrap_or_default();
    let codes = [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE];
    let outcome = match &program.origin {
        Origin::Source(source) => program.step(
            &chosen,
            &options,
            codes,
            once(|| Build::compile(Source::Whole(source), &options).into_executable()),
        ),
        Origin::SpirV(spirv) => {
            program.step(&chosen, &options, codes, once(|| spirv.compile(&options).into_executable()))
        }
        Origin::Binaries(builds) => {
            program.step(&chosen, &options, codes, |index| match runtime::Options::parse(&options) {
                Ok(_) => builds[index].clone().into_executable(),
                Err(log) => Build::failed(Fault::Options, log),
            })
        }
        Origin::Link => Err(Error::new(CL_INVALID_OPERATION, "the program was made by linking")),
    };
    call_back(program, outcome, callback, data)
}

#[entry_point(clCompileProgram)]
fn compile_program(
    program: &Object<Program>,
    devices: List<Handle>,
    options: Text,
    headers: List<Handle>,
    header_names: *const *const c_char,
    callback: BuildCallback,
    data: UserData,
) -> Result<()> {
    let chosen = program.choose(&devices)?;
    data.check(&callback)?;
    let header_programs = headers.optional(CL_INVALID_VALUE)?;
    ensure(
        header_programs.is_empty() == header_names.is_null(),
        CL_INVALID_VALUE,
        "the headers and their names don't match",
    )?;
    let mut named = Vec::new();
    for (index, header) in header_programs.iter().enumerate() {
        let header = header.get::<Program>()?;
        program.context.check_same(&header.context)?;
        // SAFETY: the application passes a name for each header.
        let name = unsafe { Text::from_c((*header_names.add(index)).cast_mut().cast()) }?;
        named.push((name.0.or_fail(CL_INVALID_VALUE, "a header's name is null")?, source_of(header)?));
    }
    let headers: Vec<Header> = named.iter().map(|(name, text)| Header { name, text }).collect();
    let options = options.0.unwrap_or_default();
    let codes = [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE];
    let outcome = if let Origin::SpirV(spirv) = &program.origin {
        program.step(&chosen, &options, codes, once(|| spirv.compile(&options)))
    } else {
        let source = Source::Part { text: source_of(program)?, headers: &headers };
        program.step(&chosen, &options, codes, once(|| Build::compile(source, &options)))
    };
    call_back(program, outcome, callback, data)
}

fn source_of(program: &Program) -> Result<&[u8]> {
    let Origin::Source(source) = &program.origin else {
        return Err(Error::new(CL_INVALID_OPERATION, "the program has no source"));
    };
    Ok(source)
}

/// A linked program is returned even if linking failed, so that its log can be read.
struct Linked(Handle, cl_int);

impl IntoC for Linked {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (std::ptr::with_exposed_provenance_mut(self.0.address()), self.1)
    }
}

#[entry_point(clLinkProgram)]
fn link_program(
    context: &Object<Context>,
    devices: List<Handle>,
    options: Text,
    inputs: List<Handle>,
    callback: BuildCallback,
    data: UserData,
) -> Result<Linked> {
    let devices = match devices.optional(CL_INVALID_VALUE)? {
        [] => context.devices.clone(),
        handles => distinct_devices(handles)?,
    };
    devices.iter().try_for_each(|device| context.check_device(device))?;
    data.check(&callback)?;
    let inputs: Vec<&Object<Program>> = inputs.required()?.iter().map(Handle::get).collect::<Result<_>>()?;
    inputs.iter().try_for_each(|input| context.check_same(&input.context))?;

    let mut products = Vec::new();
    for device in &devices {
        let product = |input: &&Object<Program>| input.slots.lock()[input.index_of(device).ok()?].build.product.clone();
        let found: Vec<_> =
            inputs.iter().filter_map(product).filter(|it| it.kind() != BinaryKind::Executable).collect();
        ensure(
            [0, inputs.len()].contains(&found.len()),
            CL_INVALID_OPERATION,
            "only some inputs are compiled for a device",
        )?;
        products.push(found);
    }
    let chosen: Vec<usize> = (0..devices.len()).filter(|&index| !products[index].is_empty()).collect();
    ensure(!chosen.is_empty(), CL_INVALID_OPERATION, "the inputs are neither compiled objects nor libraries")?;

    let (program, options) = (Program::new(context, devices, Origin::Link), options.0.unwrap_or_default());
    let codes = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];
    let code = match program.step(&chosen, &options, codes, |index| Build::link(&products[index], &options)) {
        Ok(()) => CL_SUCCESS,
        Err(error) if error.code == CL_INVALID_LINKER_OPTIONS => return Err(error),
        Err(error) => {
            error.report("clLinkProgram", Some(context));
            error.code
        }
    };
    let handle = program.clone().hand_over();
    call_back(&program, Ok(()), callback, data)?;
    Ok(Linked(handle, code))
}
