//! Kernel objects and their arguments.

use runtime::builtins::ChannelOrder;
use runtime::ir::{self, ImageAccess, ImageShape, ParameterKind, Space};
use runtime::{Lock, Value};
use smallvec::SmallVec;

use crate::prelude::*;
use crate::program::Program;
use crate::sampler::Sampler;

pub struct Kernel {
    /// For each of the program's devices. There is at least one, and all have the same parameters.
    code: SmallVec<[Option<runtime::Kernel>; 1]>,
    pub first: runtime::Kernel,
    pub arguments: Lock<Vec<Value>>,
    attachment: Arc<()>,
    pub program: Ref<Program>,
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;

    fn context(&self) -> Option<&Context> {
        Some(&self.program.context)
    }
}

impl Kernel {
    fn new(program: &Object<Program>, name: &str) -> Result<Kernel> {
        let (executables, attachment) = program.attach()?;
        let code: SmallVec<[_; 1]> = executables.iter().map(|executable| executable.as_ref()?.kernel(name)).collect();
        let first: runtime::Kernel =
            code.iter().flatten().next().cloned().ok_or_else(|| {
                Error::new(CL_INVALID_KERNEL_NAME, format!("the program has no kernel named `{name}`"))
            })?;
        fn kinds(kernel: &runtime::Kernel) -> impl Iterator<Item = ParameterKind> {
            kernel.signature().parameters.iter().map(|parameter| parameter.kind)
        }
        let agrees = |(code, executable): (&Option<runtime::Kernel>, &Option<_>)| {
            executable.is_none() || code.as_ref().is_some_and(|code| kinds(code).eq(kinds(&first)))
        };
        ensure(code.iter().zip(&executables).all(agrees), CL_INVALID_KERNEL_DEFINITION, "the devices' kernels differ")?;
        let arguments = Lock::new(vec![Value::Unset; first.signature().parameters.len()]);
        Ok(Kernel { code, first, arguments, attachment, program: program.to_ref() })
    }

    /// The code for a queue's device.
    #[inline]
    pub fn code_in(&self, queue: &Queue) -> Result<&runtime::Kernel> {
        queue.context.check_same(&self.program.context)?;
        let code = self.program.index_serving(&queue.device).ok().and_then(|index| self.code[index].as_ref());
        code.or_fail(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the queue's device")
    }

    /// The code for a device, which may be null if there is only one.
    pub fn code_on(&self, device: Handle) -> Result<&runtime::Kernel> {
        let code = match device.optional::<Device>()? {
            Some(device) => self.code[self.program.index_serving(device)?].as_ref(),
            None => Some(&self.first).filter(|_| self.code.iter().flatten().count() == 1),
        };
        code.or_fail(CL_INVALID_DEVICE, "the device is not one that the kernel is built for")
    }

    #[inline]
    pub fn parameter(&self, index: cl_uint) -> Result<&ir::Parameter> {
        self.first
            .signature()
            .parameters
            .get(index as usize)
            .or_fail(CL_INVALID_ARG_INDEX, "the kernel has fewer arguments")
    }

    /// What `clSetKernelArg` would set an argument to.
    #[inline]
    pub fn parse_argument(&self, index: cl_uint, value: &Bytes) -> Result<Value> {
        let check_size =
            |size: usize| ensure(value.size == size, CL_INVALID_ARG_SIZE, "the size is not that of the argument");
        let handle = || {
            check_size(size_of::<Handle>())?;
            let address = value.exactly().map_or(0, usize::from_ne_bytes);
            // SAFETY: the application passes null or an object.
            Ok::<_, Error>(unsafe { Handle::new(std::ptr::with_exposed_provenance(address)) })
        };
        let context = &self.program.context;
        Ok(match self.parameter(index)?.kind {
            ParameterKind::Scalars { size, .. } | ParameterKind::Aggregate { size, .. } => {
                check_size(size as usize)?;
                ensure_room(4 * value.size)?;
                Value::Bytes(SmallVec::from_slice(value.get().or_fail(CL_INVALID_ARG_VALUE, "the value is null")?))
            }
            ParameterKind::Pointer(Space::Local) => {
                ensure(value.is_null(), CL_INVALID_ARG_VALUE, "an argument in local memory takes no value")?;
                Value::Local(value.size as u64)
            }
            ParameterKind::Pointer(_) => match handle()?.optional::<Mem>()? {
                Some(buffer) => Value::Buffer {
                    memory: Arc::downgrade(buffer.buffer_in(context)?),
                    is_read_only: buffer.flags.has(CL_MEM_READ_ONLY),
                },
                None => Value::Address(0),
            },
            ParameterKind::Image(shape, access) => {
                let handle = handle()?;
                let mem = handle.get::<Mem>()?;
                let image = mem.image_in(context)?;
                let is_depth = image.layout().format.order == ChannelOrder::Depth;
                let fits = match shape {
                    ImageShape::TwoDDepth => is_depth && image.layout().shape == ImageShape::TwoD,
                    ImageShape::TwoDArrayDepth => is_depth && image.layout().shape == ImageShape::TwoDArray,
                    _ => image.layout().shape == shape,
                };
                ensure(fits, CL_INVALID_MEM_OBJECT, "the image is not of the argument's type")?;
                let forbidden = match access {
                    ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
                    ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
                    ImageAccess::ReadWrite => 0,
                };
                ensure(
                    !mem.flags.has(forbidden),
                    CL_INVALID_ARG_VALUE,
                    "the image's flags forbid the argument's access",
                )?;
                Value::Image(Arc::downgrade(image))
            }
            ParameterKind::Pipe { is_written } => {
                Value::Pipe { pipe: Arc::downgrade(handle()?.get::<Mem>()?.pipe_in(context)?), is_written }
            }
            ParameterKind::Queue => {
                let handle = handle()?;
                let queue = handle.try_get::<Queue>().and_then(|queue| queue.on_device.as_ref());
                Value::queue(queue.or_fail(CL_INVALID_DEVICE_QUEUE, "the argument takes a device's own queue")?)
            }
            ParameterKind::Sampler => {
                let handle = handle()?;
                let sampler = handle.get::<Sampler>()?;
                context.check_same(&sampler.context)?;
                Value::Bytes(SmallVec::from_slice(&sampler.inner.flags().to_ne_bytes()))
            }
        })
    }

    /// The value for an argument that is given as a bare address.
    pub fn parse_address(&self, index: cl_uint, address: usize) -> Result<Value> {
        let takes_pointer =
            matches!(self.parameter(index)?.kind, ParameterKind::Pointer(space) if space != Space::Local);
        ensure(takes_pointer, CL_INVALID_ARG_VALUE, "the argument is not a pointer to global or constant memory")?;
        Ok(Value::Address(address as u64))
    }
}

#[entry_point(clCreateKernel)]
fn create_kernel(program: &Object<Program>, name: Text) -> Result<Ref<Kernel>> {
    let kernel = Kernel::new(program, &name.0.or_fail(CL_INVALID_VALUE, "the name is null")?)?;
    kernel.first.anticipate_launch();
    Ok(Object::new(kernel))
}

#[entry_point(clCreateKernelsInProgram)]
fn create_kernels_in_program(program: &Object<Program>, results: Results<Handle>) -> Result<()> {
    let names = program.kernel_names()?;
    ensure_room(names.len() * 4 * size_of::<Kernel>())?;
    let kernels: Vec<Kernel> = names.iter().filter_map(|name| Kernel::new(program, name).ok()).collect();
    results.give_all(kernels.into_iter().map(|kernel| Object::new(kernel).hand_over()))
}

#[entry_point(clCloneKernel)]
fn clone_kernel(kernel: &Object<Kernel>) -> Result<Ref<Kernel>> {
    Ok(Object::new(Kernel {
        code: kernel.code.clone(),
        first: kernel.first.clone(),
        arguments: Lock::new(kernel.arguments.lock().clone()),
        attachment: kernel.attachment.clone(),
        program: kernel.program.clone(),
    }))
}

#[entry_point(clRetainKernel)]
fn retain_kernel(kernel: &Object<Kernel>) -> Result<()> {
    kernel.retain()
}

#[entry_point(clReleaseKernel)]
fn release_kernel(kernel: Handle) -> Result<()> {
    kernel.release::<Kernel>()
}

#[entry_point(clSetKernelArg)]
fn set_kernel_arg(kernel: &Object<Kernel>, index: cl_uint, value: Bytes) -> Result<()> {
    let value = kernel.parse_argument(index, &value)?;
    kernel.arguments.lock()[index as usize] = value;
    Ok(())
}

#[entry_point(clSetKernelArgDevicePointerEXT)]
fn set_kernel_arg_device_pointer(kernel: &Object<Kernel>, index: cl_uint, address: usize) -> Result<()> {
    set_kernel_arg_svm_pointer(kernel, index, address).map_err(|error| error.with_code(CL_INVALID_ARG_INDEX))
}

/// It also serves for unified shared memory.
#[entry_point(clSetKernelArgSVMPointer)]
fn set_kernel_arg_svm_pointer(kernel: &Object<Kernel>, index: cl_uint, address: usize) -> Result<()> {
    let value = kernel.parse_address(index, address)?;
    kernel.arguments.lock()[index as usize] = value;
    Ok(())
}

/// Kernels can reach all of the process's memory, so there is nothing to remember.
#[entry_point(clSetKernelExecInfo)]
fn set_kernel_exec_info(_kernel: &Object<Kernel>, name: cl_kernel_exec_info, value: Bytes) -> Result<()> {
    check_exec_info(name, &value)
}

pub fn check_exec_info(name: cl_kernel_exec_info, value: &Bytes) -> Result<()> {
    let is_valid = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            value.size.is_multiple_of(size_of::<usize>()) && (value.size == 0 || !value.is_null())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            value.exactly::<{ size_of::<cl_bool>() }>().is_some()
        }
        _ => false,
    };
    ensure(is_valid, CL_INVALID_VALUE, "the name is unknown, or the value does not suit it")
}
