//! Runs a case on the driver, in this process.

use std::collections::HashMap;
use std::ffi::c_void;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::{self as api, Error, Kernel, Local, Mem, Program, Session, cl, clang, create, query_text};
use memmap2::MmapMut;

use crate::case::{Argument, Case, Run};

/// The error for a case that clang or its translator cannot compile.
pub const SKIPPED: &str = "skipped";

/// The translator's own code for LLVM's checked product compares the quotient with the wrong factor.
fn trusted(module: Vec<u8>) -> Result<Vec<u8>, String> {
    let is_wrong = String::from_utf8_lossy(&module).contains("umul_with_overflow");
    if is_wrong { Err("the translator gets a checked product wrong".to_owned()) } else { Ok(module) }
}

/// The translator can misplace the decorations of a value that a phi has named, and use a constant before defining it.
fn is_malformed(log: &str) -> bool {
    log.contains("has a conversion's decoration") || log.contains("OpSpecConstantOp") && log.contains("is not defined")
}

/// The error's first word is the stage that failed.
pub fn run(session: &Session, case: &Case, more_options: &str) -> Result<(), String> {
    let program = match more_options.strip_prefix("spirv ") {
        Some(level) => {
            let module = clang::spirv(case.source.as_bytes(), &format!("{level} {}", case.options)).and_then(trusted);
            let skip = |log: &String| eprintln!("skipped: {}", log.lines().next().unwrap_or_default());
            let module = module.inspect_err(skip).map_err(|_| SKIPPED)?;
            match session.module(&module).and_then(|program| session.build_program(program, "")) {
                Err(error) if is_malformed(&error.log) => {
                    skip(&error.log);
                    return Err(SKIPPED.to_owned());
                }
                built => built,
            }
        }
        None => session.build(&case.source, &format!("{} {more_options}", case.options)),
    };
    let program = program.map_err(|error| format!("build: {}", error.log))?;
    let runs = if case.runs.is_empty() { self_checks(&program) } else { case.runs.clone() };
    // Launches share their kernel, as in an application, so that code made for one may be tried on the next.
    let mut kernels = HashMap::new();
    for (number, run) in runs.iter().enumerate() {
        let place = format!("run {} of `{}`", number + 1, run.kernel);
        let kernel = kernels.entry(&run.kernel).or_insert_with(|| program.kernel(&run.kernel));
        let kernel = kernel.as_ref().map_err(|error| format!("launch: {place}: {error:?}"))?;
        let buffers = launch(session, kernel, run).map_err(|error| format!("launch: {place}: {error:?}"))?;
        for ((argument, bytes), expected) in buffers.iter().zip(&run.expected) {
            expected
                .check(bytes)
                .map_err(|difference| format!("result: {place}, argument {argument}: {difference}"))?;
        }
    }
    Ok(())
}

fn self_checks(program: &Program) -> Vec<Run> {
    // SAFETY: `query_text` passes matching places.
    let names = query_text(|size, value, needed| unsafe {
        cl!(clGetProgramInfo(program.raw(), CL_PROGRAM_KERNEL_NAMES, size, value, needed))
    });
    names.expect("a built program names its kernels").split(';').map(Run::self_check).collect()
}

/// Gives each buffer's place among the arguments, and its bytes.
fn launch(session: &Session, kernel: &Kernel, run: &Run) -> Result<Vec<(usize, Vec<u8>)>, Error> {
    // Declared first, so that it outlives the buffers in it.
    let mut pages = Vec::new();
    let mut buffers: Vec<(usize, Mem, usize)> = Vec::new();
    let mut arguments: Vec<Box<dyn api::Argument>> = Vec::new();
    for (place, argument) in run.arguments.iter().enumerate() {
        arguments.push(match *argument {
            Argument::Value(ref list) => Box::new(list.bytes()),
            Argument::Local { bytes } => Box::new(Local(bytes)),
            Argument::Buffer(ref list) => {
                let bytes = list.bytes();
                let buffer = if run.is_fenced { fenced(session, &bytes, &mut pages)? } else { session.buffer(&bytes) };
                let raw = buffer.raw();
                buffers.push((place, buffer, bytes.len()));
                Box::new(raw)
            }
            Argument::Within { argument, offset } => {
                let (_, whole, size) = buffers.iter().find(|buffer| buffer.0 == argument).expect("an earlier buffer");
                if offset == 0 { Box::new(whole.raw()) } else { Box::new(part(whole, offset, size - offset)?) }
            }
        });
    }
    kernel.set_arguments(&arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    let [offset, local] = [&run.offset, &run.local].map(|sizes| (!sizes.is_empty()).then_some(&sizes[..]));
    session.queue.launch(kernel, offset, &run.global, local, &[])?.wait()?;
    Ok(buffers.iter().map(|(place, buffer, _)| (*place, session.read(buffer))).collect())
}

/// A buffer in host memory, whose last byte is followed by a page that faults.
fn fenced(session: &Session, bytes: &[u8], keep: &mut Vec<MmapMut>) -> Result<Mem, Error> {
    const FENCE: usize = 1 << 16;
    let end = bytes.len().next_multiple_of(FENCE);
    let mut pages = MmapMut::map_anon(end + FENCE).expect("there is memory");
    pages[end - bytes.len()..end].copy_from_slice(bytes);
    let start = pages.as_mut_ptr();
    keep.push(pages);
    // SAFETY: both ranges lie in the mapping, which the caller keeps while the buffer lives and never reads.
    unsafe {
        assert_eq!(libc::mprotect(start.add(end).cast(), FENCE, libc::PROT_NONE), 0);
        let (context, host) = (session.context.raw(), start.add(end - bytes.len()).cast::<c_void>());
        Ok(Mem::from_raw(create(|code| cl!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes.len(), host, code)))?))
    }
}

fn part(whole: &Mem, origin: usize, size: usize) -> Result<Mem, Error> {
    let region = cl_buffer_region { origin, size };
    let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, std::ptr::from_ref(&region).cast());
    // SAFETY: the region is live, and the sub-buffer is fresh.
    unsafe { Ok(Mem::from_raw(create(|code| cl!(clCreateSubBuffer(whole.raw(), 0, kind, region, code)))?)) }
}
