//! The disk cache of machine code. Whatever goes wrong with it only costs time.
//!
//! An entry is one file, named by the hash of all that decides the code. It holds a checksum over that key and the
//! blob, and then the blob. It is renamed into place, so processes need no lock.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use davit_compiler::{Blob, Program, Variant};
use davit_system::files;
use sha2::{Digest, Sha256};

use crate::host::{do_chore, machine};
use crate::settings::settings;

const SUFFIX: &str = ".davit-code";
const BLOCK_BYTES: u64 = 4096;

type Hash = [u8; 32];

pub struct Cache {
    pub folder: PathBuf,
    pub limit_bytes: u64,
}

/// The cache, unless it is turned off or the user has no folder for it.
pub fn cache() -> Option<&'static Cache> {
    static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
        let folder = settings().cache_dir.clone().or_else(files::cache_folder)?;
        let limit_bytes = settings().cache_megabytes.unwrap_or(512) << 20;
        (limit_bytes > 0).then_some(Cache { folder, limit_bytes })
    });
    CACHE.as_ref()
}

/// The cached blob, or else a new one, which is then written.
pub(super) fn fetch_or_make<E>(
    program: &Program,
    kernel: usize,
    variant: &Variant,
    make: impl FnOnce() -> Result<Blob, E>,
) -> Result<Blob, E> {
    let (build, gpu) = (env!("COMPILER_BUILD"), crate::like::gpu());
    let inputs = || (build, machine::target().fingerprint(), gpu, program.digest(), kernel, variant);
    let Some((cache, Ok(inputs))) = cache().map(|cache| (cache, postcard::to_stdvec(&inputs()))) else { return make() };
    let key = Sha256::digest(inputs).into();
    if let Some(blob) = cache.read(&key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
        return Ok(blob);
    }
    let blob = make()?;
    if let Ok(bytes) = postcard::to_stdvec(&blob) {
        do_chore(move || drop(cache.write(&key, &bytes)));
    }
    Ok(blob)
}

fn checksum(key: &Hash, payload: &[u8]) -> Hash {
    Sha256::new().chain_update(key).chain_update(payload).finalize().into()
}

/// What a file takes on the disk.
fn footprint(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES)
}

impl Cache {
    fn path(&self, key: &Hash) -> PathBuf {
        self.folder.join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + SUFFIX)
    }

    fn read(&self, key: &Hash) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        // This is code that we will run, so nobody else may have been able to write it.
        if !files::is_private(&file) || file.metadata().ok()?.len() > self.limit_bytes {
            return None;
        }
        let (mut stored, mut payload) = (Hash::default(), Vec::new());
        file.read_exact(&mut stored).and_then(|()| file.read_to_end(&mut payload)).ok()?;
        (stored == checksum(key, &payload)).then_some(payload)
    }

    fn write(&self, key: &Hash, payload: &[u8]) -> io::Result<()> {
        files::create_private_folder(&self.folder)?;
        let mut draft = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        draft.write_all(&[&checksum(key, payload), payload].concat())?;
        draft.persist(self.path(key))?;
        // Listing the folder is slow, and processes share no counter. So the key, which is as good as a random
        // number, picks the writes that trim: about one for every 64th of the limit.
        let lot = u64::from_le_bytes(std::array::from_fn(|index| key[index])) % (self.limit_bytes / 64);
        if lot < footprint(payload.len() as u64) { self.trim_to(self.limit_bytes / 4 * 3) } else { Ok(()) }
    }

    /// The entries, and any drafts that a killed process left. Other files in the folder are not ours.
    fn files(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let is_ours = |path: &Path| path.as_os_str().as_encoded_bytes().ends_with(SUFFIX.as_bytes());
        let files = listing.flatten().filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        Ok(files.filter(|(path, _)| is_ours(path)).collect())
    }

    /// How many entries there are, and their bytes on the disk.
    pub fn usage(&self) -> io::Result<(usize, u64)> {
        let files = self.files()?;
        Ok((files.len(), files.iter().map(|(_, metadata)| footprint(metadata.len())).sum()))
    }

    /// Removes the least recently used entries until at most `bytes` are left.
    pub fn trim_to(&self, bytes: u64) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.accessed().ok().max(metadata.modified().ok())));
        let mut total = 0;
        for (path, metadata) in files {
            total += footprint(metadata.len().max(1));
            if total > bytes {
                // Another process may be trimming too.
                fs::remove_file(path)
                    .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(index: u32) -> Hash {
        Sha256::digest(index.to_le_bytes()).into()
    }

    #[test]
    fn only_whole_private_entries_under_their_own_key_are_served() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join("new"), limit_bytes: 1 << 20 };
        cache.write(&key(0), b"code").unwrap();
        assert_eq!(cache.read(&key(0)).unwrap(), b"code");

        let path = cache.path(&key(0));
        fs::copy(&path, cache.path(&key(1))).unwrap();
        assert_eq!(cache.read(&key(1)), None);
        let whole = fs::read(&path).unwrap();
        for index in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[index] ^= 4;
            for damaged in [&flipped[..], &whole[..index]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.read(&key(0)), None);
            }
        }
        fs::write(&path, whole).unwrap();
        assert!(cache.read(&key(0)).is_some());
        files::let_anyone_write(&path).unwrap();
        assert_eq!(cache.read(&key(0)), None);
    }

    #[test]
    fn it_stays_within_its_limit_and_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), limit_bytes: 1 << 20 };
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        for index in 0..600 {
            cache.write(&key(index), &[0; 5000]).unwrap();
            assert!(cache.usage().unwrap().1 <= cache.limit_bytes);
        }
        assert!(cache.read(&key(599)).is_some());
        cache.trim_to(0).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
