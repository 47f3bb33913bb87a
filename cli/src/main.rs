//! The `davit` command.

mod build;
mod cache;
mod debug;
mod demo;
mod findings;
mod info;
mod install;
mod library;
mod profile;
mod run;

use std::env;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use davit_runtime::host::guard;
use davit_runtime::settings::{Settings, TABLE};

/// Davit is an OpenCL driver for CPUs.
#[derive(Parser)]
#[command(name = "davit", version, after_help = EXIT_STATUSES, after_long_help = format!("{}\n{EXIT_STATUSES}", settings_help()))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str = "Exit status: 0 on success, 1 on failure, 2 for a bad argument or setting.";

#[derive(Subcommand)]
enum Command {
    /// Build and run a kernel, check its result, and show the times
    Demo,
    /// Run a program with Davit as its only OpenCL driver
    Run(run::Arguments),
    /// Run a program under gdb, ready to step through its kernels
    Debug(debug::Arguments),
    /// Compile OpenCL C or SPIR-V, and show its diagnostics or its code
    Build(build::Arguments),
    /// Show the device, the settings in force, and whether the OpenCL loader can see Davit
    Info,
    /// Show or clear the disk cache of machine code
    Cache(cache::Arguments),
    /// Register this copy of Davit with the OpenCL loader
    Install(install::Arguments),
    /// Undo `davit install`
    Uninstall(install::Arguments),
}

fn settings_help() -> String {
    let rows = TABLE
        .iter()
        .map(|row| format!("  {}: {} (default: {})\n      {}\n", row.name, row.allowed, row.default, row.meaning));
    format!("Environment variables:\n{}", rows.collect::<String>())
}

fn main() -> ExitCode {
    guard::silence_panics();
    davit_system::process::end_on_closed_pipe();
    let (arguments, compiler_options) = build::take_compiler_options(env::args_os());
    let cli = Cli::parse_from(arguments);
    let (_, complaints) = Settings::from_environment();
    if !complaints.is_empty() {
        complaints.iter().for_each(|complaint| eprintln!("davit: {complaint}"));
        return ExitCode::from(2);
    }
    let outcome = guard::catch(|| match cli.command {
        Command::Demo => demo::main(),
        Command::Run(arguments) => run::main(arguments),
        Command::Debug(arguments) => debug::main(arguments),
        Command::Build(arguments) => build::main(&arguments, &compiler_options),
        Command::Info => info::main(),
        Command::Cache(arguments) => cache::main(&arguments),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(arguments) => install::uninstall(&arguments),
    });
    outcome.map_err(anyhow::Error::msg).flatten().unwrap_or_else(|error| {
        eprintln!("davit: {error:#}");
        ExitCode::FAILURE
    })
}
