#![allow(dead_code)]

use cranecl_c::{Compiled, Header, Options, STACK_BYTES};

/// Compiles on a stack of the promised size, and verifies the IR.
pub fn compile_with(source: &[u8], options: &str, headers: &[Header<'_>]) -> Result<Compiled, String> {
    let options = Options::parse(options).unwrap();
    on_large_stack(|| {
        let compiled = cranecl_c::compile(source, &options, headers)?;
        compiled.module.functions.iter().for_each(|function| cranecl_ir::verify(function).unwrap());
        Ok(compiled)
    })
}

pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.unwrap().join().unwrap()
    })
}

pub fn log(source: impl AsRef<[u8]>, options: &str) -> String {
    compile_with(source.as_ref(), options, &[]).map_or_else(|log| log, |compiled| compiled.log)
}

/// The options that a file's first line asks for.
pub fn options_of(source: &str) -> &str {
    source.lines().next().and_then(|line| line.strip_prefix("// options:")).unwrap_or_default()
}

/// The `.cl` files of a folder of this crate, by name.
pub fn files(folder: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "cl"));
    let named =
        paths.map(|path| (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read_to_string(path).unwrap()));
    let mut files: Vec<_> = named.collect();
    files.sort();
    assert!(!files.is_empty());
    files
}
