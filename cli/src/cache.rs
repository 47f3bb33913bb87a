//! `davit cache`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use davit_runtime::program::cache::cache;
use davit_runtime::program::debugger::sources_folder;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_value_t)]
    action: Action,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Action {
    /// Show its folder and size
    #[default]
    Show,
    /// Remove every entry and the sources that were saved for debuggers and reports, and no other file
    Clear,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    if let Some(cache) = cache().filter(|_| arguments.action == Action::Clear) {
        cache.trim_to(0).with_context(|| format!("cannot clear {}", cache.folder.display()))?;
    }
    if let Some(folder) = sources_folder().filter(|folder| arguments.action == Action::Clear && folder.is_dir()) {
        std::fs::remove_dir_all(&folder).with_context(|| format!("cannot clear {}", folder.display()))?;
    }
    println!("{}", describe());
    Ok(ExitCode::SUCCESS)
}

pub fn describe() -> String {
    let Some(cache) = cache() else { return "off: DAVIT_CACHE_SIZE is 0, or there is no home folder".into() };
    let (folder, limit) = (cache.folder.display(), cache.limit_bytes >> 20);
    match cache.usage() {
        Ok((entries, bytes)) => {
            format!("{folder}: {entries} entries, {:.1} of {limit} MiB", bytes as f64 / f64::from(1 << 20))
        }
        Err(error) => format!("{folder} cannot be used: {error}"),
    }
}
