//! `davit run`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use anyhow::{Context, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use davit_runtime::check::{Check, Finding};
use davit_runtime::like::{PROFILES, Profile, fresh_seed};
use davit_runtime::settings::{TABLE, settings};
use davit_system::loader::{self, Register};
use davit_system::process;

use crate::findings::baseline::Baseline;
use crate::{findings, library, profile};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: the program's, or 1 if that is 0 and --check found a bug or --timeout stopped a launch; 128 + N if signal N ended it; 127 if it was not found; 126 if it could not start."
)]
pub struct Arguments {
    /// Report the device as a GPU, for programs that ask only for one
    #[arg(long)]
    gpu: bool,
    /// Look for bugs in kernels and in the use of the API, and fail if there are any
    #[arg(long, value_name = "CHECKS", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    #[arg(value_parser = |text: &str| setting("DAVIT_CHECK", text), long_help = checks_help())]
    check: Option<String>,
    /// Write what --check finds as SARIF, for a CI system
    #[arg(long, value_name = "FILE.sarif", requires = "check")]
    sarif: Option<PathBuf>,
    /// Accept the findings that this file lists
    #[arg(long, value_name = "FILE.json", requires = "check")]
    baseline: Option<PathBuf>,
    /// Write this run's findings to the baseline, in place of those that it has
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Stand in for a GPU: nvidia, amd, intel, mobile, a profile's file, or a file with the output of `clinfo --raw`
    #[arg(long, value_name = "PROFILE", value_parser = OsStringValueParser::new().try_map(like))]
    like: Option<OsString>,
    /// Fail any launch that runs for longer, name its kernel, and fail
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| setting("DAVIT_TIMEOUT", text))]
    timeout: Option<String>,
    /// At exit, show each kernel's launches, build time and run time
    #[arg(long)]
    profile: bool,
    /// Write every build and launch to a trace that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Write the map from which `perf` names kernels
    #[arg(long)]
    perf_map: bool,
    /// Write kernels' code and lines in this folder, for `perf inject --jit` and `perf annotate`
    #[arg(long, value_name = "FOLDER")]
    jitdump: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn setting(name: &str, text: &str) -> Result<String, String> {
    TABLE.iter().filter(|row| row.name == name).try_for_each(|row| row.check(text.as_ref()))?;
    Ok(text.to_owned())
}

fn checks_help() -> String {
    let rows = Check::ALL.map(|(_, name, meaning)| format!("\n  {name}: {meaning}")).concat();
    format!(
        "Look for bugs, and fail if there are any. --check=bounds,races picks checks; --check=-api drops one.{rows}"
    )
}

/// A file's path is made absolute, since the program may change its folder.
fn like(name: OsString) -> Result<OsString, String> {
    Profile::load(&name)?;
    if PROFILES.iter().any(|(known, _)| name == *known) {
        return Ok(name);
    }
    std::path::absolute(name).map(Into::into).map_err(|why| why.to_string())
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    // A status on Windows has 32 bits, and an `ExitCode` only 8.
    std::process::exit(run(arguments, |command, _| Ok(command))?)
}

/// `wrap` is given the command and a folder that lasts as long, and gives the command to start.
pub fn run(arguments: Arguments, wrap: impl FnOnce(Command, &Path) -> Result<Command>) -> Result<i32> {
    let folder = tempfile::Builder::new().prefix("davit-").tempdir().context("cannot make a folder for the loader")?;
    let mut command = process::command(&arguments.command[0]);
    loader::isolate(&library::path()?, folder.path(), &mut command).context("cannot set the loader up")?;
    // Before the program runs, so that a bad path does not waste the run.
    let create = |path: &PathBuf| fs::File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let trace = arguments.trace.as_ref().map(create).transpose()?;
    let sarif = arguments.sarif.as_ref().map(create).transpose()?;
    let baseline = match &arguments.baseline {
        Some(path) if arguments.update_baseline => {
            let opened = fs::File::options().create(true).append(true).open(path);
            opened.map(|_| None).with_context(|| format!("cannot write {}", path.display()))?
        }
        path => path.as_deref().map(Baseline::read).transpose()?,
    };
    let findings = (arguments.check.is_some() || settings().checks.any()).then(|| folder.path().join("findings"));
    let log = (arguments.profile || trace.is_some()).then(|| folder.path().join("profile"));
    let stopped = (arguments.timeout.is_some() || settings().timeout.is_some()).then(|| folder.path().join("stopped"));

    command.args(&arguments.command[1..]);
    // DPC++ hides every CPU device but Intel's, unless it has a list of those that it may use.
    if std::env::var_os("SYCL_DEVICE_ALLOWLIST").is_none() {
        command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
    }
    command.envs(arguments.gpu.then_some(("DAVIT_DEVICE_TYPE", "gpu")));
    command.envs(arguments.timeout.map(|seconds| ("DAVIT_TIMEOUT", seconds)));
    command.envs(stopped.as_ref().map(|log| ("DAVIT_TIMEOUT_LOG", log)));
    command.envs(arguments.perf_map.then_some(("DAVIT_PERF_MAP", "1")));
    command.envs(arguments.jitdump.map(std::path::absolute).transpose()?.map(|folder| ("DAVIT_JITDUMP", folder)));
    command.envs(log.as_ref().map(|log| ("DAVIT_PROFILE", log)));
    command.envs(arguments.check.map(|checks| ("DAVIT_CHECK", checks)));
    command.envs(findings.as_ref().map(|log| ("DAVIT_CHECK_LOG", log)));
    // PyOpenCL builds from binaries of its own, which lack the text that reports quote, and the comments that accept them.
    command.envs(findings.as_ref().map(|_| ("PYOPENCL_NO_CACHE", "1")));
    if let Some(profile) = arguments.like {
        command.env("DAVIT_LIKE", profile).env("DAVIT_SEED", settings().seed.unwrap_or_else(fresh_seed).to_string());
    }
    let mut command = wrap(command, folder.path())?;
    let outcome = process::supervise(&mut command);
    let has_failed = outcome.as_ref().is_ok_and(|&status| status != 0);
    if has_failed && loader::ignores_environment() && Register::of_system().copies_of_davit().is_empty() {
        eprintln!("davit: note: in an elevated process, a program with a loader of its own needs `davit install`");
    }
    let mut status = outcome.unwrap_or_else(|error| {
        eprintln!("davit: cannot run {}: {error}", command.get_program().display());
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    });

    if let Some(log) = log {
        fs::File::options().create(true).append(true).open(&log)?;
        if arguments.profile {
            eprint!("{}", profile::table(profile::spans(&log)?));
        }
        if let Some(file) = trace {
            profile::write_trace(profile::spans(&log)?, file).context("cannot write the trace")?;
        }
    }
    if let Some(log) = findings {
        fs::File::options().create(true).append(true).open(&log)?;
        let mut findings = findings::merge(&fs::read(log)?);
        let baseline = match arguments.baseline.filter(|_| arguments.update_baseline) {
            Some(path) => Some(Baseline::of(&findings)).map(|it| it.write(&path).map(|()| it)).transpose()?,
            None => baseline,
        };
        let accepted = findings.extract_if(.., |it| baseline.as_ref().is_some_and(|file| file.accepts(it))).count();
        if accepted > 0 {
            eprintln!("davit: the baseline accepts {accepted} of the findings");
        }
        findings::sources::locate(&mut findings);
        eprint!("{}", findings::summary(&findings));
        if let Some(mut file) = sarif {
            writeln!(file, "{:#}", findings::sarif::log(&findings, &arguments.command))
                .context("cannot write the SARIF file")?;
        }
        if status == 0 && findings.iter().any(Finding::is_failure) {
            status = 1;
        }
    }
    if let Some(names) = stopped.and_then(|log| fs::read_to_string(log).ok()) {
        for kernel in names.lines().collect::<BTreeSet<_>>() {
            eprintln!("davit: the time limit stopped kernel \"{kernel}\"");
        }
        if status == 0 {
            status = 1;
        }
    }
    Ok(status)
}
