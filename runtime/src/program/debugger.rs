//! Tells debuggers and profilers of a kernel's code, and gives them files of its source.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use davit_compiler::{Blob, Detail, Program};
use davit_exec::Executable;
use davit_system::debugger::Announced;
use davit_system::files;
use sha2::{Digest, Sha256};

use super::{SOURCE_NAME, jitdump};
use crate::report::print_line;
use crate::settings::settings;

/// What the settings ask for, whatever a program's options are.
pub(super) fn least_detail() -> Detail {
    settings().debug.max(if settings().jitdump.is_some() { Detail::Lines } else { Detail::Nothing })
}

pub(super) fn is_wanted(program: &Program) -> bool {
    least_detail().max(program.detail()) > Detail::Nothing
}

/// `executable` has been made of the blob, which has maps. A failure is printed, and the code still runs.
pub(super) fn announce(program: &Program, blob: &Blob, executable: &Executable) -> Option<Announced> {
    let address = (executable.symbols().first()?.1 - blob.code.symbols[0].1 as usize) as u64;
    let paths: Vec<Vec<u8>> = (0..blob.files.len()).map(|file| path_of(program, blob, file)).collect();
    if let Some(folder) = &settings().jitdump
        && let Err(why) = jitdump::add(folder, blob, address, &paths)
    {
        print_line(&format!("cannot write the code for perf in {}: {why}", folder.display()));
    }
    let complain = |why: &String| print_line(&format!("kernel \"{}\" cannot be debugged: {why}", blob.kernel));
    program.describe(blob, address, &paths).inspect_err(complain).ok().map(Announced::new)
}

/// The file itself if there is one, or else a saved copy. The source of a program is named after the kernel.
fn path_of(program: &Program, blob: &Blob, file: usize) -> Vec<u8> {
    let name = blob.files[file].replace('\0', "");
    let given = Path::new(&name);
    let saved = || {
        let own = Some(given.file_name()?.into()).filter(|_| name != SOURCE_NAME);
        let name: PathBuf = own.unwrap_or_else(|| format!("{}.cl", blob.kernel).into());
        let complain = |why: &io::Error| {
            // A program that merely passes `-g` may have nobody watching.
            if least_detail() > Detail::Nothing {
                print_line(&format!("cannot save {} for a debugger: {why}", name.display()));
            }
        };
        save(&program.source_text(file as u16)?, &name).inspect_err(complain).ok()
    };
    let path = std::path::absolute(given).ok().filter(|path| path.is_file()).or_else(saved);
    let path = path.unwrap_or_else(|| if name.is_empty() { SOURCE_NAME.into() } else { given.into() });
    path.into_os_string().into_encoded_bytes()
}

/// The folder of saved sources. They outlast the process, for a profiler reads them afterwards.
pub fn sources_folder() -> Option<PathBuf> {
    Some(settings().cache_dir.clone().or_else(files::cache_folder)?.join("debugged"))
}

/// Each text has a folder of its own, named by its hash.
pub fn save(text: &[u8], name: &Path) -> io::Result<PathBuf> {
    let hash: String = Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let folder = sources_folder().ok_or_else(|| io::Error::other("there is no folder for a cache"))?.join(hash);
    let path = folder.join(name);
    if !path.is_file() {
        files::create_private_folder(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(text)?;
        draft.persist(&path)?;
    }
    Ok(path)
}
