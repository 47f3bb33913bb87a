//! The OpenCL C front end: source text in, a module of the IR at `Level::Source` out.
//!
//! `preprocess` makes the tokens of a unit. `parse` reads them once, and has `check` build a typed tree as it goes,
//! in which conversions are explicit, constants are folded and arithmetic is already the IR's. `lower` walks the
//! trees of just those functions that are needed, and has built-in functions parsed as it meets them.

#![forbid(unsafe_code)]

mod attribute;
mod check;
mod diagnostics;
mod excerpt;
mod gpu;
mod lexer;
pub mod limits;
mod literal;
mod lower;
mod parse;
mod preprocess;
mod stored;
mod symbol;
mod text;
mod token;
mod tree;
mod types;

use std::path::PathBuf;

use davit_ir::Module;

use crate::diagnostics::{Diagnostics, File};
pub use crate::excerpt::{Located, SourcePlace};
pub use crate::gpu::Gpu;
pub use crate::stored::{Preprocessed, Stored};

/// A source or a header, as the user saved it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// What would follow `#define`.
    Define(String),
    Undefine(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Show,
    Ignore,
    /// They are errors.
    Deny,
}

/// What becomes of source that has a meaning here, but that clang, and so most other drivers, refuse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unportable {
    Accept,
    #[default]
    Warn,
    Refuse,
}

/// The rules that a unit was first compiled under. It keeps them in a program binary, whose user may have no source
/// to change, and a host program that relies on its layouts. Binaries hold these by their positions here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Edition {
    /// Of release 0.1.0, which ignored more attributes and decorations. Only a binary can ask for it.
    First,
    #[default]
    Second,
}

/// What the options ask of the front end.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Of OpenCL C, such as 120.
    pub version: u16,
    pub macros: Vec<MacroOption>,
    pub include_folders: Vec<PathBuf>,
    pub warnings: Warnings,
    pub unportable: Unportable,
    pub single_precision_constant: bool,
    pub fast_relaxed_math: bool,
    pub uniform_work_groups: bool,
    /// `-g`: a failure to enqueue gives the code of its cause.
    pub debugs: bool,
    /// The module gets notes, by which a debugger steps through it.
    pub steps: bool,
    /// The source may call the library's helpers.
    pub sees_helpers: bool,
    /// The GPU that the device stands in for.
    pub gpu: Option<&'static Gpu>,
    /// Pointers that name no address space are private ones in every version, as on a GPU with no generic space.
    pub lacks_generic_space: bool,
    /// Whether a unit keeps its files, for [`Preprocessed::line`].
    pub keeps_text: bool,
    pub edition: Edition,
}

impl Settings {
    pub fn is_first_edition(&self) -> bool {
        self.edition == Edition::First
    }

    /// Whether the GPU, if there is one, leaves the device this extension or feature.
    pub fn allows(&self, capability: &str) -> bool {
        self.gpu.is_none_or(|gpu| gpu.has(capability))
    }

    fn has_generic_space(&self) -> bool {
        self.version >= 200 && !self.lacks_generic_space
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: 120,
            macros: Vec::new(),
            include_folders: Vec::new(),
            warnings: Warnings::Show,
            unportable: Unportable::default(),
            single_precision_constant: false,
            fast_relaxed_math: false,
            uniform_work_groups: false,
            debugs: false,
            steps: false,
            sees_helpers: false,
            gpu: None,
            lacks_generic_space: false,
            keeps_text: false,
            edition: Edition::default(),
        }
    }
}

/// Which functions a module holds, besides all that those call. Every function is checked in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Roots {
    /// The unit is a whole program.
    Kernels,
    /// All that another unit could call.
    Exports,
}

/// The outcome of a step: its product unless there were errors, and the diagnostics.
pub struct Outcome<T> {
    pub product: Option<T>,
    pub log: String,
}

impl<T> Outcome<T> {
    fn new(product: diagnostics::Result<T>, log: Diagnostics) -> Self {
        Self { product: product.ok().filter(|_| !log.has_errors()), log: log.finish() }
    }
}

/// Only preprocesses.
pub fn preprocess(source: Source, headers: &[Source], settings: &Settings) -> Outcome<Preprocessed> {
    let mut log = Diagnostics::new(settings.warnings);
    Outcome::new(preprocess::run(source, headers, settings, &mut log), log)
}

/// Compiles a source, whose `#include`s look among `headers` first.
pub fn compile(
    source: Source,
    headers: &[Source],
    settings: &Settings,
    roots: Roots,
) -> Outcome<(Preprocessed, Module)> {
    let mut log = Diagnostics::new(settings.warnings);
    let unit = preprocess::run(source, headers, settings, &mut log);
    Outcome::new(unit.and_then(|unit| translate(unit, settings, roots, &mut log)), log)
}

/// Compiles a unit that comes from a program binary. Its warnings were given when it was first compiled.
pub fn recompile(unit: Preprocessed, settings: &Settings, roots: Roots) -> Outcome<(Preprocessed, Module)> {
    let mut log = Diagnostics::new(Warnings::Ignore);
    log.files.extend(unit.files.iter().map(|name| File { name: name.clone(), text: None, line_shift: 0 }));
    Outcome::new(translate(unit, settings, roots, &mut log), log)
}

fn translate(
    mut unit: Preprocessed,
    settings: &Settings,
    roots: Roots,
    log: &mut Diagnostics,
) -> diagnostics::Result<(Preprocessed, Module)> {
    let arena = bumpalo::Bump::with_capacity(32 << 10);
    let mut checker = check::Checker::new(&arena, settings, &mut unit.symbols, log);
    parse::unit(&mut checker, &unit.tokens, &unit.pragmas)?;
    let module = Module { files: unit.files.clone(), ..lower::module(&mut checker, roots)? };
    drop(checker);
    Ok((unit, module))
}
