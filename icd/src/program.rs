//! Program objects: creating them, and what each holds for its devices.

use std::ffi::CStr;
use std::slice;

use runtime::{Build, Executable, Lock};

use crate::prelude::*;
use crate::spirv::SpirV;

/// For each of a program's devices, what it can run.
pub type Executables = Vec<Option<Arc<Executable>>>;

pub struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    pub origin: Origin,
    /// One for each device.
    pub slots: Lock<Vec<Slot>>,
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
pub struct Slot {
    pub status: cl_build_status,
    pub options: String,
    pub build: Build,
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
    pub fn slot<'a>(&self, slots: &'a [Slot], index: usize) -> &'a Slot {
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

    pub fn has_kernel_objects(&self) -> bool {
        Arc::strong_count(&self.attachment) > 1
    }

    pub fn kernel_names(&self) -> Result<Vec<runtime::ir::Name>> {
        let (executables, _) = self.attach()?;
        Ok(executables.iter().flatten().take(1).flat_map(|executable| executable.kernel_names()).cloned().collect())
    }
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
        source.try_reserve(text.len()).map_err(|_| Error::out_of_memory())?;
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
                    ensure_room(length.saturating_mul(4))?;
                    Build::load(slice::from_raw_parts(binary, length))
                        .map_err(|reason| Error::from_log(CL_INVALID_BINARY, reason))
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

#[entry_point(clRetainProgram)]
fn retain_program(program: &Object<Program>) -> Result<()> {
    program.retain()
}

#[entry_point(clReleaseProgram)]
fn release_program(program: Handle) -> Result<()> {
    program.release::<Program>()
}
