//! `davit debug`.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result};
use davit_runtime::settings::settings;
use davit_system::process;

use crate::run;

const SCRIPT: &str = include_str!("debug.py");

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Exit status: gdb's, or 1 if that is 0 and --check found a bug; 127 if gdb was not found.")]
pub struct Arguments {
    /// Keep kernels optimised, so that gdb knows only their lines and their callers
    #[arg(long)]
    optimised: bool,
    /// A command for gdb to run first; may be repeated
    #[arg(long, value_name = "COMMAND")]
    ex: Vec<OsString>,
    /// End when those commands have run
    #[arg(long)]
    batch: bool,
    /// The gdb to start
    #[arg(long, value_name = "PROGRAM", default_value = "gdb")]
    gdb: OsString,
    #[command(flatten)]
    run: run::Arguments,
}

pub fn main(Arguments { optimised, ex, batch, gdb, run }: Arguments) -> Result<ExitCode> {
    let under_gdb = |program: Command, folder: &Path| {
        let script = folder.join("davit.py");
        fs::write(&script, SCRIPT).context("cannot write the script for gdb")?;
        let mut command = process::command(&gdb);
        for (name, value) in program.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("DAVIT_DEBUG", if optimised { "lines" } else { "steps" });
        command.envs(settings().threads.is_none().then_some(("DAVIT_THREADS", "1")));
        // PyOpenCL would load a program binary, which has the source's tokens and not its text.
        command.env("PYOPENCL_NO_CACHE", "1");
        command.args(["--quiet", "-iex", "set breakpoint pending on", "-x"]).arg(script);
        command.args(batch.then_some("--batch")).args(ex.iter().flat_map(|it| [OsStr::new("-ex"), it]));
        // gdb starts only machine code, and follows it as it becomes a script's interpreter.
        command.arg("--args").args(is_script(program.get_program()).then_some("/usr/bin/env"));
        command.arg(program.get_program()).args(program.get_args());
        Ok(command)
    };
    std::process::exit(run::run(run, under_gdb)?)
}

fn is_script(program: &OsStr) -> bool {
    let is_bare = Path::new(program).components().count() == 1;
    let folders = env::var_os("PATH").filter(|_| is_bare).unwrap_or_default();
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(program)).chain([PathBuf::from(program)]);
    let mut start = [0; 2];
    let file = candidates.find(|path| path.is_file()).and_then(|path| fs::File::open(path).ok());
    file.is_some_and(|mut file| file.read_exact(&mut start).is_ok()) && &start == b"#!"
}
