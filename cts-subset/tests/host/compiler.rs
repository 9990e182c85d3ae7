use std::ffi::CStr;

use crate::prelude::*;

fn compile(s: &Session, source: &str, headers: &[(&CStr, &str)]) -> Program {
    let (program, texts): (_, Vec<Program>) = (s.source(source), headers.iter().map(|it| s.source(it.1)).collect());
    let raw: Vec<cl_program> = texts.iter().map(Program::raw).collect();
    let mut names: Vec<_> = headers.iter().map(|header| header.0.as_ptr()).collect();
    let (list, names) = if raw.is_empty() { (null(), null_mut()) } else { (raw.as_ptr(), names.as_mut_ptr()) };
    ok!(clCompileProgram(program.raw(), 0, null(), null(), raw.len() as u32, list, names, None, null_mut()));
    program
}

pub fn link(s: &Session, inputs: &[&Program], options: &CStr) -> Result<Program, Error> {
    let inputs: Vec<cl_program> = inputs.iter().map(|input| input.raw()).collect();
    let (count, options, mut status) = (inputs.len() as u32, options.as_ptr(), 0);
    let raw = call!(clLinkProgram(
        s.context.raw(),
        0,
        null(),
        options,
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &mut status
    ));
    // SAFETY: the program is fresh. There may be one even if linking has failed.
    let program = (!raw.is_null()).then(|| unsafe { Program::from_raw(raw) });
    check(status).map(|()| program.unwrap())
}

fn binary_type(s: &Session, program: &Program) -> u32 {
    info!(clGetProgramBuildInfo(program.raw(), s.device, CL_PROGRAM_BINARY_TYPE)).unwrap()
}

fn result_of(s: &Session, program: &Program) -> i32 {
    let buffer = s.buffer(&[0i32]);
    s.launch(&program.kernel("k").unwrap(), &[1], None, &[&buffer]).unwrap();
    s.read(&buffer)[0]
}

const CALLER: &str =
    "int outer(void); static int own(void) { return 1; } kernel void k(global int *v) { *v = outer() + own(); }";

#[test]
fn objects_and_libraries_link_also_after_a_trip_through_binaries() {
    let s = Session::new();
    let outer = "#include \"sub/twenty.h\"\nint inner(void); static int own(void) { return TWENTY; } int outer(void) { return inner() + own(); }";
    let outer = compile(&s, outer, &[(c"sub/twenty.h", "#define TWENTY 20")]);
    let library =
        link(&s, &[&outer, &compile(&s, "int inner(void) { return 300; }", &[])], c"-create-library").unwrap();
    let [caller, library] = [compile(&s, CALLER, &[]), library].map(|it| s.load(&it.binary()).unwrap());
    let program = link(&s, &[&caller, &library], c"").unwrap();
    let types =
        [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE];
    assert_eq!([&caller, &library, &program].map(|program| binary_type(&s, program)), types);
    assert_eq!(result_of(&s, &program), 321);
    assert_eq!(result_of(&s, &s.build_program(s.load(&program.binary()).unwrap(), "").unwrap()), 321);
}

#[test]
fn a_missing_or_double_definition_fails_the_link() {
    let s = Session::new();
    let (caller, outer) = (compile(&s, CALLER, &[]), || compile(&s, "int outer(void) { return 1; }", &[]));
    assert_eq!(code(link(&s, &[&caller], c"")), CL_LINK_PROGRAM_FAILURE);
    assert_eq!(code(link(&s, &[&caller, &outer(), &outer()], c"")), CL_LINK_PROGRAM_FAILURE);
    assert_eq!(code(link(&s, &[&s.source(CALLER)], c"")), CL_INVALID_OPERATION);
}

#[test]
fn a_foreign_binary_is_refused() {
    assert_eq!(code(Session::new().load(b"This is no program, in any driver's format.")), CL_INVALID_BINARY);
}

#[test]
fn a_failed_build_has_a_log_and_can_be_repeated() {
    extern "C" fn note(_: cl_program, calls: *mut c_void) {
        user_data::<AtomicI32>(calls).fetch_add(1, SeqCst);
    }
    let (s, calls) = (Session::new(), AtomicI32::new(0));
    let program = s.source("kernel void k(global int *v) {\n *v = VALUE; }");
    let build = |options: &CStr| call!(clBuildProgram(program.raw(), 0, null(), options.as_ptr(), None, null_mut()));
    assert_eq!(build(c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(s.log(&program).contains("VALUE") && s.log(&program).contains(":2:"));
    assert_eq!(code(program.kernel("k")), CL_INVALID_PROGRAM_EXECUTABLE);
    assert_eq!(build(c"-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    ok!(clBuildProgram(program.raw(), 0, null(), c"-DVALUE=4".as_ptr(), Some(note), address(&calls)));
    eventually(|| calls.load(SeqCst) == 1);
    assert_eq!(result_of(&s, &program), 4);
    assert_eq!(code(program.kernel("other")), CL_INVALID_KERNEL_NAME);
    let _attached = program.kernel("k").unwrap();
    assert_eq!(build(c"-DVALUE=5"), CL_INVALID_OPERATION);
}

#[test]
fn a_changed_header_changes_the_program() {
    let (s, folder) = (Session::new(), tempfile::tempdir().unwrap());
    for value in [1, 2] {
        std::fs::write(folder.path().join("value.h"), format!("#define VALUE {value}\n")).unwrap();
        let source = "#include \"value.h\"\nkernel void k(global int *v) { *v = VALUE; }";
        assert_eq!(result_of(&s, &s.build(source, &format!("-I {}", folder.path().display())).unwrap()), value);
    }
}

#[test]
fn threads_build_at_once() {
    let s = Session::new();
    std::thread::scope(|scope| {
        for value in 0..8 {
            let (s, source) = (&s, "kernel void k(global int *v) { *v = VALUE; }");
            scope
                .spawn(move || assert_eq!(result_of(s, &s.build(source, &format!("-DVALUE={value}")).unwrap()), value));
        }
    });
}
