//! `davit run`.

use std::collections::BTreeSet;
use std::ffi::{OsString, c_int, c_void};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{fs, io, mem, ptr};

use anyhow::{Context, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use davit_runtime::check::{Check, Finding};
use davit_runtime::like::{PROFILES, Profile, fresh_seed};
use davit_runtime::settings::{TABLE, settings};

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
    /// Stand in for a GPU: nvidia, amd, intel, mobile, or a profile's file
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
    let folder = tempfile::Builder::new().prefix("davit-").tempdir().context("cannot make a folder for the loader")?;
    fs::write(folder.path().join("davit.icd"), library::icd_text(&library::path()?))?;
    // Before the program runs, so that a bad path does not waste the run.
    let create = |path: &PathBuf| fs::File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let trace = arguments.trace.as_ref().map(create).transpose()?;
    let sarif = arguments.sarif.as_ref().map(create).transpose()?;
    let findings = (arguments.check.is_some() || settings().checks.any()).then(|| folder.path().join("findings"));
    let log = (arguments.profile || trace.is_some()).then(|| folder.path().join("profile"));
    let stopped = (arguments.timeout.is_some() || settings().timeout.is_some()).then(|| folder.path().join("stopped"));

    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]).env("OCL_ICD_VENDORS", folder.path()).env_remove("OCL_ICD_FILENAMES");
    command.envs(arguments.gpu.then_some(("DAVIT_DEVICE_TYPE", "gpu")));
    command.envs(arguments.timeout.map(|seconds| ("DAVIT_TIMEOUT", seconds)));
    command.envs(stopped.as_ref().map(|log| ("DAVIT_TIMEOUT_LOG", log)));
    command.envs(arguments.perf_map.then_some(("DAVIT_PERF_MAP", "1")));
    command.envs(log.as_ref().map(|log| ("DAVIT_PROFILE", log)));
    command.envs(arguments.check.map(|checks| ("DAVIT_CHECK", checks)));
    command.envs(findings.as_ref().map(|log| ("DAVIT_CHECK_LOG", log)));
    if let Some(profile) = arguments.like {
        command.env("DAVIT_LIKE", profile).env("DAVIT_SEED", settings().seed.unwrap_or_else(fresh_seed).to_string());
    }
    let mut status = supervise(&mut command).unwrap_or_else(|error| {
        eprintln!("davit: cannot run {}: {error}", arguments.command[0].display());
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
        let findings = findings::merge(&fs::read(log)?);
        eprint!("{}", findings::summary(&findings));
        if let Some(mut file) = sarif {
            writeln!(file, "{:#}", findings::sarif(&findings)).context("cannot write the SARIF file")?;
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
    Ok(ExitCode::from(status as u8))
}

static CHILD: AtomicI32 = AtomicI32::new(0);

/// A terminal signals the program too, so only what a process sends is passed on.
extern "C" fn forward(signal: c_int, information: *mut libc::siginfo_t, _registers: *mut c_void) {
    // SAFETY: the kernel passes valid information, and `kill` may be called in a handler.
    unsafe {
        if (*information).si_code <= 0 {
            libc::kill(CHILD.load(SeqCst), signal);
        }
    }
}

/// Runs the program to its end, whatever signals come, and gives its status as a shell would.
fn supervise(command: &mut Command) -> io::Result<i32> {
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    let handle = |handler: usize| {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
            // SAFETY: zeros are a valid action, and the handler is safe to run at any time.
            unsafe {
                let action = libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_SIGINFO, ..mem::zeroed() };
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    };
    handle(forward as *const () as usize);
    let status = child.wait();
    handle(libc::SIG_DFL);
    status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}
