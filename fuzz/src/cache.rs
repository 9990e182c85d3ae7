//! Entries of the disk cache. Each is read as it is, and then with a right checksum. Its code is mapped but never run.
#![no_main]

use std::fs;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use cranecl_compiler::{Cache, Linked, Unit};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static CACHE: LazyLock<Cache> = LazyLock::new(|| Cache { folder: FOLDER.path().into(), limit: 1 << 20, build: "" });
static UNIT: LazyLock<Arc<Unit>> = LazyLock::new(|| Unit::compile_alone(b"kernel void k() {}", "").unwrap().0.into());

libfuzzer_sys::fuzz_target!(|entry: &[u8]| {
    let (key, linked) = (blake3::hash(b"key"), Linked::new(std::slice::from_ref(&UNIT)).unwrap());
    let mut file = tempfile::NamedTempFile::new_in(&CACHE.folder).unwrap();
    file.write_all(entry).unwrap();
    let path = CACHE.folder.join(key.to_hex().as_str());
    let mut file = file.persist(&path).unwrap();
    assert!(!CACHE.holds(&key, &linked), "an entry without a checksum is taken");
    file.write_all(blake3::keyed_hash(key.as_bytes(), entry).as_bytes()).unwrap();
    CACHE.holds(&key, &linked);
    fs::remove_file(path).unwrap();
});
