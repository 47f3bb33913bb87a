//! Finds the `libdavit.so` that goes with this command.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Where it is from the command: in Cargo's folder, in a wheel or a tarball, and in a Debian package.
const PLACES: [&str; 3] = ["deps/libdavit.so", "libdavit.so", "../lib/davit/libdavit.so"];

pub fn path() -> Result<PathBuf> {
    let command = env::current_exe()?;
    let found = PLACES.iter().find_map(|place| command.with_file_name(place).canonicalize().ok());
    found.with_context(|| format!("there is no libdavit.so beside {}", command.display()))
}

/// The contents of an `.icd` file that names `library`.
pub fn icd_text(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_encoded_bytes(), b"\n"].concat()
}
