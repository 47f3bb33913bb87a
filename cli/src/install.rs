//! `davit install` and `davit uninstall`, which write and remove `.icd` files and touch nothing else.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context, Result, ensure};

use crate::library;

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
/// Not `davit.icd`, which belongs to the wheel or the Debian package.
const FILE_NAME: &str = "davit-local.icd";

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(after_help = "With no option, this is for the active virtual or conda environment, or else for the system.")]
pub struct Arguments {
    /// For the system's loader, in /etc/OpenCL/vendors
    #[arg(long)]
    system: bool,
    /// For the conda or virtual environment in this folder
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
}

pub fn active_environment() -> Option<PathBuf> {
    ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).find(|path| !path.is_empty()).map(PathBuf::from)
}

/// The folders that an environment's loaders read: conda's own, and that of PyOpenCL's wheel.
pub fn vendor_folders(prefix: &Path) -> Vec<PathBuf> {
    let pythons = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let wheels = pythons.filter_map(|python| python.path().join("site-packages/pyopencl/.libs").canonicalize().ok());
    let conda = prefix.join("conda-meta").is_dir().then(|| prefix.join("etc/OpenCL/vendors"));
    let mut folders: Vec<_> = wheels.chain(conda).collect();
    folders.sort();
    folders.dedup();
    folders
}

impl Arguments {
    fn files(&self) -> Result<Vec<PathBuf>> {
        let Some(prefix) = self.prefix.clone().or_else(active_environment).filter(|_| !self.system) else {
            return Ok(vec![Path::new(SYSTEM_VENDORS).join(FILE_NAME)]);
        };
        let folders = vendor_folders(&prefix);
        ensure!(
            !folders.is_empty(),
            "{} has no OpenCL loader of its own: it is not a conda environment, and lacks PyOpenCL's wheel. \
             Run `pip install pyopencl` in it first, or use --system",
            prefix.display()
        );
        Ok(folders.into_iter().map(|folder| folder.join(FILE_NAME)).collect())
    }
}

fn explain(error: io::Error, action: &str, file: &Path) -> anyhow::Error {
    let hint = if error.kind() == io::ErrorKind::PermissionDenied {
        " (try sudo, or `davit run`, which needs no root)"
    } else {
        ""
    };
    anyhow::anyhow!("cannot {action} {}: {error}{hint}", file.display())
}

pub fn install(arguments: &Arguments) -> Result<ExitCode> {
    let library = library::path()?;
    for file in arguments.files()? {
        // SAFETY: `umask` cannot fail. Whatever root's is, every user's loader must be able to read these.
        unsafe { libc::umask(0o022) };
        let folder = file.parent().context("the file has no folder")?;
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, library::icd_text(&library)));
        written.map_err(|error| explain(error, "write", &file))?;
        println!("Registered {} in {}", library.display(), file.display());
    }
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(arguments: &Arguments) -> Result<ExitCode> {
    for file in arguments.files()? {
        match fs::remove_file(&file) {
            Ok(()) => println!("Removed {}", file.display()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => println!("There is no {}", file.display()),
            Err(error) => return Err(explain(error, "remove", &file)),
        }
    }
    Ok(ExitCode::SUCCESS)
}
