//! `davit build`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Error, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use davit_compiler::{Built, Il, Kernel, Options, Pass, Program, Source, Specialised, Stage, Variant};
use davit_exec::Policy;
use davit_runtime::device::MAX_GROUP_ITEMS;
use davit_runtime::host::{guard, machine};
use davit_runtime::like;
use davit_runtime::program::kernel_names;
use davit_runtime::settings::settings;

#[derive(clap::Args)]
#[command(
    after_help = "Options with one dash, such as -D NAME=1, -I FOLDER and -cl-std=CL3.0, are those of clBuildProgram."
)]
pub struct Arguments {
    /// The OpenCL C source, or the SPIR-V module
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Say how each kernel is vectorised, and which lines cost a gather or a scalar fallback
    #[arg(long)]
    explain: bool,
    /// Write out a stage of the build
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// With --emit ir, write each function whenever the pipeline comes to this pass
    #[arg(long, value_name = "PASS", requires = "emit", value_parser = pass_parser())]
    after: Option<Pass>,
    /// Where --emit writes, in place of standard output
    #[arg(short, long, value_name = "FILE", requires = "emit")]
    output: Option<PathBuf>,
    /// Make code for this kernel only
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The local size to make code for, such as 64 or 16,16, unless the kernel requires one [default: 256]
    #[arg(long, value_name = "SIZES", value_parser = local_size)]
    local_size: Option<LocalSize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The IR that the back end gets
    Ir,
    /// The machine code, as text
    Asm,
    /// A program binary for clCreateProgramWithBinary
    Binary,
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    let described = |pass: &Pass| {
        let note = if pass.is_optional() { " (optional)" } else { "" };
        PossibleValue::new(pass.name()).help(format!("{}{note}", pass.summary()))
    };
    PossibleValuesParser::new(Pass::ALL.iter().map(described))
        .try_map(|name| Pass::from_name(&name).ok_or("no such pass"))
}

#[derive(Clone, Copy)]
struct LocalSize([u64; 3]);

fn local_size(text: &str) -> Result<LocalSize> {
    let sizes = text.split(',').map(|size| size.trim().parse()).collect::<Result<Vec<u64>, _>>()?;
    let items = sizes.iter().copied().fold(1, u64::saturating_mul);
    ensure!(
        sizes.len() <= 3 && (1..=MAX_GROUP_ITEMS as u64).contains(&items),
        "a group has up to 3 dimensions, and 1 to {MAX_GROUP_ITEMS} work-items"
    );
    Ok(LocalSize(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))))
}

/// Parts the words of `davit build` that are OpenCL's options from the rest, since no parser of ours knows them.
pub fn take_compiler_options(mut words: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let (mut own, mut options): (Vec<_>, _) = (words.by_ref().take(2).collect(), Vec::new());
    let is_build = own.get(1).is_some_and(|word| word == "build");
    while let Some(word) = words.next() {
        match word.as_encoded_bytes() {
            b"--" => own.extend([word].into_iter().chain(words.by_ref())),
            b"-D" | b"-I" | b"-U" if is_build => options.extend([word].into_iter().chain(words.next())),
            [b'-', second, ..] if is_build && !b"-ho".contains(second) => options.push(word),
            _ => own.push(word),
        }
    }
    (own, options)
}

pub fn main(arguments: &Arguments, compiler_options: &[OsString]) -> Result<ExitCode> {
    let words = compiler_options.iter().map(|word| word.as_encoded_bytes().to_vec()).collect();
    let options = match Options::from_words(words, Stage::Build, like::gpu()) {
        Ok(options) => options,
        Err(complaint) => {
            eprintln!("davit: {complaint}");
            return Ok(ExitCode::from(2));
        }
    };
    if arguments.after.is_some() && arguments.emit != Some(Emit::Ir) {
        eprintln!("davit: --after needs --emit ir");
        return Ok(ExitCode::from(2));
    }
    let name = arguments.file.to_string_lossy();
    let text = fs::read(&arguments.file).with_context(|| format!("cannot read {name}"))?;
    guard::compiling(|| {
        let Built { program, log } = if Il::has_magic(&text) || name.ends_with(".spv") {
            let il =
                Il::parse(&text).map_err(Error::msg).with_context(|| format!("{name} is no valid SPIR-V module"))?;
            let input = Specialised { name: name.to_string(), il: il.into(), constants: Default::default() };
            davit_compiler::build_il(input, &options)
        } else {
            davit_compiler::build(Source { name: &name, text: &text }, &options)
        };
        let (program, log) = match program.as_ref().map(like::check_executable) {
            Some(Err(refusal)) => (None, format!("{log}error: {refusal}\n")),
            _ => (program, log),
        };
        log.lines().for_each(|line| anstream::eprintln!("{}", coloured(line)));
        program.map_or(Ok(ExitCode::FAILURE), |program| arguments.show(&program).map(|()| ExitCode::SUCCESS))
    })
    .map_err(Error::msg)?
}

/// Colours a line of the log as clang does. The stream drops the colours unless it is a terminal.
fn coloured(line: &str) -> String {
    const LEVELS: [(&str, u8); 3] = [("error: ", 31), ("warning: ", 35), ("note: ", 36)];
    let is_excerpt =
        line.split_once('|').is_some_and(|(gutter, _)| gutter.trim().bytes().all(|byte| byte.is_ascii_digit()));
    let level = LEVELS.into_iter().filter_map(|(level, colour)| Some((line.find(level)?, level, colour))).min();
    match level.filter(|_| !is_excerpt) {
        Some((at, level, colour)) => {
            format!("\x1b[1m{}\x1b[{colour}m{level}\x1b[39m{}\x1b[0m", &line[..at], &line[at + level.len()..])
        }
        None if line.contains('^') && line.bytes().all(|byte| b" \t|^~".contains(&byte)) => {
            format!("\x1b[1;32m{line}\x1b[0m")
        }
        None => line.to_owned(),
    }
}

impl Arguments {
    /// Makes every chosen kernel's code, since that can fail too, and writes what was asked for.
    fn show(&self, program: &Program) -> Result<()> {
        let is_chosen = |kernel: &Kernel| self.kernel.as_ref().is_none_or(|name| *name == kernel.name);
        if let Some(name) = self.kernel.as_ref().filter(|_| !program.kernels().iter().any(is_chosen)) {
            anyhow::bail!("there is no kernel \"{name}\"; the kernels are \"{}\"", kernel_names(program));
        }
        let (target, mut emitted) = (machine::target(), Vec::new());
        for (index, kernel) in program.kernels().iter().enumerate().filter(|(_, kernel)| is_chosen(kernel)) {
            let variant = self.variant(program, index);
            let blob = program.generate(index, &variant, target).map_err(Error::msg);
            let blob = blob.with_context(|| format!("kernel \"{}\" cannot be compiled", kernel.name))?;
            if self.explain {
                print!("kernel \"{}\"\n{}", kernel.name, program.explain(index, &variant, target).map_err(Error::msg)?);
            }
            match self.emit {
                Some(Emit::Ir) => {
                    let text = match self.after {
                        Some(pass) => program.ir_after(pass, index, &variant, target),
                        None => program.lowered_ir(index, &variant, target),
                    };
                    let text = text.map_err(Error::msg)?;
                    if text.is_empty() {
                        eprintln!("davit: note: kernel \"{}\" never comes to this pass", kernel.name);
                    }
                    write!(emitted, "{text}")?
                }
                Some(Emit::Asm) => {
                    write!(emitted, "; kernel {}\n{}", kernel.name, davit_compiler::disassemble(&blob.code))?
                }
                _ => {}
            }
        }
        if self.emit == Some(Emit::Binary) {
            ensure!(
                self.output.is_some() || !io::stdout().is_terminal(),
                "a binary is no text for a terminal; give -o FILE"
            );
            emitted = program.to_binary();
        }
        match &self.output {
            Some(path) => fs::write(path, emitted).with_context(|| format!("cannot write {}", path.display())),
            None => Ok(io::stdout().write_all(&emitted)?),
        }
    }

    /// The variant for a typical launch: a large range, and arguments that are all apart.
    fn variant(&self, program: &Program, index: usize) -> Variant {
        let local = self.local_size.map(|size| size.0);
        let dims = local.map_or(1, |local| local.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1));
        let (checks, disabled_passes) = (settings().checks.of_kernels(), settings().disabled_passes.0);
        let policy = Policy { in_groups: checks.any(), checks, disabled_passes, ..Policy::default() };
        davit_exec::typical_variant(&program.kernels()[index], &program.summary(index), dims as u32, local, policy)
    }
}
