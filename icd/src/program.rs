//! Programs: creating, building, compiling, linking and querying them.
//!
//! A build runs on the calling thread, and calls its callback before it returns.

use std::ffi::CStr;
use std::slice;

use runtime::{BinaryKind, Build, Executable, Fault, Header, Lock, Source};

use crate::context::distinct_devices;
use crate::prelude::*;
use crate::spirv::SpirV;

type BuildCallback = Option<unsafe extern "C" fn(Handle, UserData)>;
/// For each of a program's devices, what it can run.
pub type Executables = Vec<Option<Arc<Executable>>>;

pub struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    pub origin: Origin,
    /// One for each device.
    slots: Lock<Vec<Slot>>,
    /// Each kernel object holds a clone, to show that the program must not be built again.
    attachment: Arc<()>,
}

pub enum Origin {
    Source(Vec<u8>),
    SpirV(SpirV),
    /// One for each device.
    Binaries(Vec<Build>),
    Link,
}

#[derive(Clone)]
struct Slot {
    status: cl_build_status,
    options: String,
    build: Build,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Program {
    pub fn new(context: &Object<Context>, devices: Vec<Ref<Device>>, origin: Origin) -> Ref<Program> {
        let slot = |index: usize| {
            let build = if let Origin::Binaries(builds) = &origin { builds[index].clone() } else { Build::default() };
            Slot { status: CL_BUILD_NONE, options: String::new(), build }
        };
        let slots = Lock::new((0..devices.len()).map(slot).collect());
        Object::new(Program { context: context.to_ref(), devices, origin, slots, attachment: Arc::new(()) })
    }

    /// The place of a device among the program's.
    #[inline]
    pub fn index_of(&self, device: &Object<Device>) -> Result<usize> {
        self.devices
            .iter()
            .position(|ours| ours.is(device))
            .or_fail(CL_INVALID_DEVICE, "the device is not the program's")
    }

    /// The place of a device or, if the program lacks it, of its nearest ancestor, whose binary serves it too.
    #[inline]
    pub fn index_serving(&self, device: &Object<Device>) -> Result<usize> {
        self.index_of(device).or_else(|error| device.parent.as_ref().map_or(Err(error), |it| self.index_serving(it)))
    }

    /// A sub-device that nothing has been built for has its parent's build.
    fn slot<'a>(&self, slots: &'a [Slot], index: usize) -> &'a Slot {
        let is_bare = slots[index].status == CL_BUILD_NONE && slots[index].build.product.is_none();
        match self.devices[index].parent.as_ref().filter(|_| is_bare).map(|parent| self.index_serving(parent)) {
            Some(Ok(inherited)) => self.slot(slots, inherited),
            _ => &slots[index],
        }
    }

    /// The executables, and a token that keeps the program from being built again.
    pub fn attach(&self) -> Result<(Executables, Arc<()>)> {
        let slots = self.slots.lock();
        let executables: Vec<_> =
            (0..slots.len()).map(|index| self.slot(&slots, index).build.executable.clone()).collect();
        ensure(executables.iter().any(Option::is_some), CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built")?;
        Ok((executables, self.attachment.clone()))
    }

    pub fn kernel_names(&self) -> Result<Vec<runtime::ir::Name>> {
        let (executables, _) = self.attach()?;
        Ok(executables.iter().flatten().take(1).flat_map(|executable| executable.kernel_names()).cloned().collect())
    }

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
        ensure(Arc::strong_count(&self.attachment) == 1, CL_INVALID_OPERATION, "the program has kernel objects")?;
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
                outcome = Err(Error::new(codes[usize::from(fault == Fault::Program)], build.log.clone()));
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

#[entry_point(clCreateProgramWithSource)]
fn create_program_with_source(
    context: &Object<Context>,
    strings: List<*const u8>,
    lengths: *const usize,
) -> Result<Ref<Program>> {
    let mut source = Vec::new();
    for (index, &string) in strings.required()?.iter().enumerate() {
        ensure(!string.is_null(), CL_INVALID_VALUE, "a source string is null")?;
        // SAFETY: the application passes a length for each string or none, and ends a string that has none.
        let text = unsafe {
            match if lengths.is_null() { 0 } else { *lengths.add(index) } {
                0 => CStr::from_ptr(string.cast()).to_bytes(),
                length => slice::from_raw_parts(string, length),
            }
        };
        // Lengths often count the string's end too.
        source.extend(&text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    }
    Ok(Program::new(context, context.devices.clone(), Origin::Source(source)))
}

#[entry_point(clCreateProgramWithBinary)]
fn create_program_with_binary(
    context: &Object<Context>,
    devices: List<Handle>,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: *mut cl_int,
) -> Result<Ref<Program>> {
    let device = |handle: &Handle| {
        handle.get::<Device>().and_then(|device| context.check_device(device).map(|()| device.to_ref()))
    };
    let devices: Vec<Ref<Device>> = devices.required()?.iter().map(device).collect::<Result<_>>()?;
    ensure(!lengths.is_null() && !binaries.is_null(), CL_INVALID_VALUE, "the lengths or the binaries are null")?;
    let load = |index: usize| {
        // SAFETY: the application passes a length and a binary for each device, and a place for each status or none.
        unsafe {
            let (length, binary) = (*lengths.add(index), *binaries.add(index));
            let build = ensure(length > 0 && !binary.is_null(), CL_INVALID_VALUE, "a binary is null or empty")
                .and_then(|()| {
                    Build::load(slice::from_raw_parts(binary, length))
                        .map_err(|reason| Error::new(CL_INVALID_BINARY, reason))
                });
            if !statuses.is_null() {
                *statuses.add(index) = build.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS);
            }
            build
        }
    };
    let builds: Vec<Result<Build>> = (0..devices.len()).map(load).collect();
    Ok(Program::new(context, devices, Origin::Binaries(builds.into_iter().collect::<Result<_>>()?)))
}

#[entry_point(clCreateProgramWithBuiltInKernels)]
fn create_program_with_built_in_kernels(
    context: &Object<Context>,
    devices: List<Handle>,
    _names: Text,
) -> Result<Ref<Program>> {
    devices.required()?.iter().try_for_each(|device| context.check_device(device.get()?))?;
    Err(Error::new(CL_INVALID_VALUE, "the device has no built-in kernels"))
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

#[entry_point(clRetainProgram)]
fn retain_program(program: &Object<Program>) -> Result<()> {
    program.retain()
}

#[entry_point(clReleaseProgram)]
fn release_program(program: Handle) -> Result<()> {
    program.release::<Program>()
}

#[entry_point(clGetProgramInfo)]
fn get_program_info(program: &Object<Program>, name: cl_program_info, answer: Answer) -> Result<()> {
    match name {
        CL_PROGRAM_REFERENCE_COUNT => answer.uint(program.references()),
        CL_PROGRAM_CONTEXT => answer.handle(program.context.handle()),
        CL_PROGRAM_NUM_DEVICES => answer.uint(program.devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => answer.list(&program.devices.iter().map(|device| device.handle()).collect::<Vec<_>>()),
        CL_PROGRAM_SOURCE => answer.text(if let Origin::Source(source) = &program.origin { &source[..] } else { &[] }),
        CL_PROGRAM_IL => answer.list(if let Origin::SpirV(spirv) = &program.origin { &spirv.module[..] } else { &[] }),
        CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES => {
            let products: Vec<_> = program.slots.lock().iter().map(|slot| slot.build.product.clone()).collect();
            let binaries: Vec<&[u8]> = products.iter().map(|it| it.as_ref().map_or(&[][..], |it| it.bytes())).collect();
            match name {
                CL_PROGRAM_BINARIES => answer.through_pointers(&binaries),
                _ => answer.list(&binaries.iter().map(|binary| binary.len()).collect::<Vec<_>>()),
            }
        }
        CL_PROGRAM_NUM_KERNELS => answer.size(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => answer.text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT => {
            answer.bool(program.attach()?.0.iter().flatten().any(|executable| executable.has_initialisers()))
        }
        CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => answer.bool(false),
        _ => answer.unknown(name),
    }
}

#[entry_point(clGetProgramBuildInfo)]
fn get_program_build_info(
    program: &Object<Program>,
    device: &Object<Device>,
    name: cl_program_build_info,
    answer: Answer,
) -> Result<()> {
    let slots = program.slots.lock();
    let Slot { status, options, build } = program.slot(&slots, program.index_serving(device)?);
    match name {
        CL_PROGRAM_BUILD_STATUS => answer.int(*status),
        CL_PROGRAM_BUILD_OPTIONS => answer.text(options),
        CL_PROGRAM_BUILD_LOG => answer.text(&build.log),
        CL_PROGRAM_BINARY_TYPE => answer.uint(match build.product.as_ref().map(|product| product.kind()) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            answer.size(build.executable.as_ref().map_or(0, |executable| executable.global_bytes as usize))
        }
        _ => answer.unknown(name),
    }
}
