//! A context and an in-order queue on the first device, with the calls that most programs make.
//!
//! What only a broken driver would refuse panics. Kernels are native code in this process, and are trusted.

use std::ffi::{CString, c_void};
use std::fmt;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::{Argument, Context, Event, Kernel, Mem, Plain, Program, Queue, cl, clang, enqueue, info, make};

pub struct Session {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
    pub queue: Queue,
    pub context: Context,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}

/// An OpenCL error code, with the log if a build failed.
#[derive(PartialEq, Eq)]
pub struct Error {
    pub code: cl_int,
    pub log: String,
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OpenCL error {}\n{}", self.code, self.log)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Error {}

pub fn check(code: cl_int) -> Result<(), Error> {
    if code == CL_SUCCESS { Ok(()) } else { Err(Error { code, log: String::new() }) }
}

/// Makes a call whose last argument is `errcode_ret`.
pub fn create(call: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void, Error> {
    let mut code = cl_int::MIN;
    let object = call(&mut code);
    check(code).map(|()| object)
}

/// Makes a query whose last arguments are a size, a place for the value, and a place for its size.
pub fn query_list<T: Plain>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>, Error> {
    let mut size = usize::MAX;
    check(call(0, null_mut(), &mut size))?;
    assert!(size.is_multiple_of(size_of::<T>()), "the answer has {size} bytes");
    let mut values = zeros::<T>(size / size_of::<T>());
    check(call(size, values.as_mut_ptr().cast(), null_mut())).map(|()| values)
}

pub fn query<T: Plain>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<T, Error> {
    let values = query_list(call)?;
    assert_eq!(values.len(), 1, "the answer is one value");
    Ok(values[0])
}

pub fn query_text(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<String, Error> {
    let bytes = query_list::<u8>(call)?;
    Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).expect("a string ends with a zero")).into_owned())
}

/// `size` has the width, the height and the depth or layers.
pub fn describe_image(image_type: cl_mem_object_type, [image_width, image_height, last]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth: last,
        image_array_size: last,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

fn zeros<T: Plain>(count: usize) -> Vec<T> {
    // SAFETY: any bytes are plain data.
    vec![unsafe { std::mem::zeroed() }; count]
}

impl Default for Session {
    fn default() -> Session {
        Session::new()
    }
}

impl Session {
    /// Its queue profiles.
    pub fn new() -> Session {
        let (mut platform, mut device) = (null_mut(), null_mut());
        // SAFETY: the places are live, and the objects are fresh.
        unsafe {
            check(cl!(clGetPlatformIDs(1, &mut platform, null_mut()))).expect("there is a platform");
            check(cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())))
                .expect("it has a device");
            let context =
                create(|code| cl!(clCreateContext(null(), 1, &device, None, null_mut(), code))).expect("a context");
            let queue = create(|code| cl!(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, code)));
            Session {
                platform,
                device,
                queue: Queue::from_raw(queue.expect("a queue")),
                context: Context::from_raw(context),
            }
        }
    }

    pub fn device_info<T: Plain>(&self, name: cl_device_info) -> T {
        // SAFETY: `query` passes matching places.
        query(|size, value, needed| unsafe { cl!(clGetDeviceInfo(self.device, name, size, value, needed)) })
            .expect("an answer")
    }

    pub fn device_text(&self, name: cl_device_info) -> String {
        // SAFETY: `query_text` passes matching places.
        query_text(|size, value, needed| unsafe { cl!(clGetDeviceInfo(self.device, name, size, value, needed)) })
            .expect("an answer")
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.device_text(CL_DEVICE_EXTENSIONS).split(' ').any(|extension| extension == name)
    }

    /// Whether kernels have an optional feature of OpenCL C 3.0.
    pub fn has_feature(&self, name: &str) -> bool {
        let features: Vec<[u8; size_of::<cl_name_version>()]> =
            info!(list clGetDeviceInfo(self.device, CL_DEVICE_OPENCL_C_FEATURES)).expect("an answer");
        features.iter().any(|feature| feature[4..].split(|&byte| byte == 0).next() == Some(name.as_bytes()))
    }

    /// Another queue on the device, with these `CL_QUEUE_` flags.
    pub fn queue_with(&self, flags: cl_command_queue_properties) -> Queue {
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        make!(Queue, clCreateCommandQueueWithProperties(self.context.raw(), self.device, properties.as_ptr()))
            .expect("a queue")
    }

    pub fn user_event(&self) -> Event {
        make!(Event, clCreateUserEvent(self.context.raw())).expect("a user event")
    }

    /// An image without host memory. `size` has its width, its height and its depth or layers.
    pub fn image(&self, kind: cl_mem_object_type, (order, channel_type): (u32, u32), size: [usize; 3]) -> Mem {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
        let description = describe_image(kind, size);
        make!(Mem, clCreateImage(self.context.raw(), 0, &format, &description, null_mut())).expect("an image")
    }

    /// A program that is not built yet.
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let source = [source.as_ref(), &[0]].concat();
        let (mut text, length) = (source.as_ptr().cast(), source.len() - 1);
        // SAFETY: the text has that length, and ends with a zero in case that is none.
        unsafe {
            let program =
                create(|code| cl!(clCreateProgramWithSource(self.context.raw(), 1, &mut text, &length, code)));
            Program::from_raw(program.expect("a program"))
        }
    }

    /// A program that is not built yet, from a binary.
    pub fn load(&self, binary: &[u8]) -> Result<Program, Error> {
        let (context, mut start) = (self.context.raw(), binary.as_ptr());
        make!(Program, clCreateProgramWithBinary(context, 1, &self.device, &binary.len(), &mut start, null_mut()))
    }

    /// A program that is not built yet, from SPIR-V.
    pub fn module(&self, module: &[u8]) -> Result<Program, Error> {
        make!(Program, clCreateProgramWithIL(self.context.raw(), module.as_ptr().cast(), module.len()))
    }

    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program, Error> {
        let Ok(level) = std::env::var(clang::LEVEL_VARIABLE) else {
            return self.build_program(self.source(source), options);
        };
        let module = clang::spirv(source.as_ref(), &format!("{options} {level}"));
        self.build_program(self.module(&module.map_err(|log| Error { code: CL_COMPILE_PROGRAM_FAILURE, log })?)?, "")
    }

    pub fn build_program(&self, program: Program, options: &str) -> Result<Program, Error> {
        let options = CString::new(options).expect("the options have no zero");
        // SAFETY: the options are a C string.
        match unsafe { cl!(clBuildProgram(program.raw(), 0, null(), options.as_ptr(), None, null_mut())) } {
            CL_SUCCESS => Ok(program),
            code => Err(Error { code, log: self.log(&program) }),
        }
    }

    pub fn log(&self, program: &Program) -> String {
        // SAFETY: `query_text` passes matching places.
        let log = query_text(|size, value, needed| unsafe {
            cl!(clGetProgramBuildInfo(program.raw(), self.device, CL_PROGRAM_BUILD_LOG, size, value, needed))
        });
        log.expect("a log")
    }

    /// Builds a program that must be valid, and gives its kernel named `k`.
    pub fn kernel(&self, source: impl AsRef<[u8]>, options: &str) -> Kernel {
        self.build(source, options).and_then(|program| program.kernel("k")).expect("the kernel builds")
    }

    /// A buffer with a copy of the values.
    pub fn buffer<T: Plain>(&self, values: &[T]) -> Mem {
        let (size, host) = (size_of_val(values), values.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the values, within the call.
        unsafe {
            let buffer = create(|code| cl!(clCreateBuffer(self.context.raw(), CL_MEM_COPY_HOST_PTR, size, host, code)));
            Mem::from_raw(buffer.expect("a buffer"))
        }
    }

    pub fn write<T: Plain>(&self, buffer: &Mem, values: &[T]) {
        let (queue, size, host) = (self.queue.raw(), size_of_val(values), values.as_ptr().cast());
        // SAFETY: the write blocks.
        let status =
            unsafe { cl!(clEnqueueWriteBuffer(queue, buffer.raw(), CL_TRUE, 0, size, host, 0, null(), null_mut())) };
        check(status).expect("the buffer is written");
    }

    /// All of a buffer, after the commands so far.
    pub fn read<T: Plain>(&self, buffer: &Mem) -> Vec<T> {
        // SAFETY: `query` passes matching places.
        let size = query(|size, value, needed| unsafe {
            cl!(clGetMemObjectInfo(buffer.raw(), CL_MEM_SIZE, size, value, needed))
        });
        let size: usize = size.expect("a size");
        let mut values = zeros::<T>(size / size_of::<T>());
        let (queue, size, host) = (self.queue.raw(), size_of_val(&values[..]), values.as_mut_ptr().cast());
        // SAFETY: the read blocks, and the values have that size.
        let status =
            unsafe { cl!(clEnqueueReadBuffer(queue, buffer.raw(), CL_TRUE, 0, size, host, 0, null(), null_mut())) };
        check(status).expect("the buffer is read");
        values
    }

    /// Sets the arguments and enqueues the kernel.
    pub fn launch(
        &self,
        kernel: &Kernel,
        global: &[usize],
        local: Option<&[usize]>,
        arguments: &[&dyn Argument],
    ) -> Result<Event, Error> {
        kernel.set_arguments(arguments)?;
        self.queue.launch(kernel, None, global, local, &[])
    }

    pub fn finish(&self) {
        self.queue.finish();
    }
}

impl Program {
    /// For its one device.
    pub fn binary(&self) -> Vec<u8> {
        let mut binary = vec![0; info!(clGetProgramInfo(self.raw(), CL_PROGRAM_BINARY_SIZES)).expect("a size")];
        let mut start = binary.as_mut_ptr();
        crate::ok!(clGetProgramInfo(self.raw(), CL_PROGRAM_BINARIES, 8, crate::place(&mut start), null_mut()));
        binary
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let name = CString::new(name).expect("the name has no zero");
        // SAFETY: the name is a C string, and the kernel is fresh.
        unsafe { Ok(Kernel::from_raw(create(|code| cl!(clCreateKernel(self.raw(), name.as_ptr(), code)))?)) }
    }
}

impl Kernel {
    pub fn set_arguments(&self, arguments: &[&dyn Argument]) -> Result<(), Error> {
        arguments.iter().zip(0..).try_for_each(|(argument, index)| {
            let (size, value) = argument.size_and_value();
            // SAFETY: the value has that size.
            check(unsafe { cl!(clSetKernelArg(self.raw(), index, size, value)) })
        })
    }
}

impl Queue {
    pub fn launch(
        &self,
        kernel: &Kernel,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
        after: &[&Event],
    ) -> Result<Event, Error> {
        assert!([offset, local].iter().flatten().all(|sizes| sizes.len() == global.len()));
        let [offset, local] = [offset, local].map(|sizes| sizes.map_or(null(), <[usize]>::as_ptr));
        let (queue, dimensions) = (self.raw(), global.len() as cl_uint);
        enqueue!(clEnqueueNDRangeKernel(queue, kernel.raw(), dimensions, offset, global.as_ptr(), local), after = after)
    }

    pub fn finish(&self) {
        // SAFETY: the queue is live.
        check(unsafe { cl!(clFinish(self.raw())) }).expect("the queue finishes");
    }
}

impl Event {
    pub fn wait(&self) -> Result<(), Error> {
        // SAFETY: the event is live.
        check(unsafe { cl!(clWaitForEvents(1, &self.raw())) })
    }

    /// Ends a user event.
    pub fn set(&self, status: cl_int) {
        crate::ok!(clSetUserEventStatus(self.raw(), status));
    }

    pub fn status(&self) -> cl_int {
        let name = CL_EVENT_COMMAND_EXECUTION_STATUS;
        // SAFETY: `query` passes matching places.
        query(|size, value, needed| unsafe { cl!(clGetEventInfo(self.raw(), name, size, value, needed)) })
            .expect("a status")
    }

    /// One of the `CL_PROFILING_COMMAND_` times, in nanoseconds.
    pub fn time(&self, name: cl_profiling_info) -> Result<u64, Error> {
        // SAFETY: `query` passes matching places.
        query(|size, value, needed| unsafe { cl!(clGetEventProfilingInfo(self.raw(), name, size, value, needed)) })
    }
}
