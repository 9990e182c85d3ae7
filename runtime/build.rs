//! Takes a fingerprint of the driver's source, for its version string and its disk cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for part in ["../Cargo.lock", "../builtins", "../compiler", "../icd", "src"] {
        println!("cargo::rerun-if-changed={part}");
        hash_files(Path::new(part), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| hash_files(entry, hasher))?;
    } else if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
