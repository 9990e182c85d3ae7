//! A folder of checksummed files, by key. Whatever goes wrong with it only makes an entry missing.
//!
//! Entries are renamed into place, so any number of processes can share the folder without locks.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use blake3::Hash;

pub struct Cache {
    pub folder: PathBuf,
    /// The bytes that all entries together may have.
    pub limit: u64,
    /// Tells this build of the compiler from all others.
    pub build: &'static str,
}

impl Cache {
    /// An entry counts as at least this large, which also bounds their number.
    const LEAST_BYTES: u64 = 64 << 10;

    pub(super) fn read(&self, key: &Hash) -> Option<Vec<u8>> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut file = File::options().read(true).custom_flags(flags).open(self.path(key)).ok()?;
        file.metadata().ok().filter(|it| it.is_file() && is_private(it) && it.len() <= self.limit)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let sum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        // The entries that were used last stay longest.
        let _ = file.set_modified(SystemTime::now());
        (blake3::keyed_hash(key.as_bytes(), &bytes) == sum[..]).then_some(bytes)
    }

    pub(super) fn write(&self, key: &Hash, bytes: &[u8]) -> io::Result<()> {
        if (bytes.len() + blake3::OUT_LEN) as u64 > largest_file() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        if !is_private(&fs::symlink_metadata(&self.folder)?) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), bytes).as_bytes())?;
        file.persist(self.path(key))?;
        self.trim()
    }

    /// Removes the oldest files, and in time those that a killed process left half written.
    fn trim(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.folder)?.flatten();
        let mut files: Vec<_> = files.filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut total = 0u64;
        for (metadata, path) in files {
            total = total.saturating_add(metadata.len().max(Cache::LEAST_BYTES));
            if total > self.limit {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.folder.join(key.to_hex().as_str())
    }
}

/// A write past this would kill the process with `SIGXFSZ`.
fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills in the structure.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// Whether no other user can have written to it.
fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: it only reads the user's number.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn cache(home: &tempfile::TempDir) -> Cache {
        Cache { folder: home.path().join("a/b"), limit: 4 * Cache::LEAST_BYTES, build: "" }
    }

    fn key(number: u8) -> Hash {
        blake3::hash(&[number])
    }

    #[test]
    fn only_a_whole_private_entry_of_the_right_key_is_read() {
        let home = tempfile::tempdir().unwrap();
        let (cache, key, other) = (cache(&home), key(1), key(2));
        cache.write(&key, b"some code").unwrap();
        assert_eq!(cache.read(&key).unwrap(), b"some code");
        assert_eq!(fs::metadata(&cache.folder).unwrap().mode() & 0o777, 0o700);

        let (path, whole) = (cache.path(&key), fs::read(cache.path(&key)).unwrap());
        fs::copy(&path, cache.path(&other)).unwrap();
        assert_eq!(cache.read(&other), None);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.read(&key), None);
            }
        }
        fs::write(&path, &whole).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.read(&key), None);
    }

    #[test]
    fn the_entries_that_were_used_last_are_kept() {
        let home = tempfile::tempdir().unwrap();
        let cache = cache(&home);
        for number in 0..9 {
            cache.write(&key(number), &[number]).unwrap();
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number.into());
            File::open(cache.path(&key(number))).unwrap().set_modified(time).unwrap();
            assert!(cache.read(&key(0)).is_some());
        }
        assert_eq!((0..9).filter(|&number| cache.read(&key(number)).is_some()).collect::<Vec<_>>(), [0, 6, 7, 8]);
    }
}
