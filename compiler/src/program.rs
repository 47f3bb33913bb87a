//! Compiling and linking.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use davit_abi::debug::Detail;
use davit_clc::{Edition, Gpu, Outcome, Preprocessed, Roots, Source, Unportable, Warnings};
use davit_ir::{Kernel, Module, Object, Op, Space, Span};
use davit_spirv::{Il, Specialisation};

use crate::{Options, linker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// The outcome of compiling or linking: a program unless there were errors, and the diagnostics.
pub struct Built {
    pub program: Option<Program>,
    pub log: String,
}

impl Built {
    /// Adds the log of a step that has failed to that of the steps before.
    fn new(outcome: Result<Program, String>, log: String) -> Self {
        match outcome {
            Ok(program) => Self { program: Some(program), log },
            Err(errors) => Self { program: None, log: log + &errors },
        }
    }
}

/// A SPIR-V module, with what the application has added to it.
#[derive(Clone, Debug)]
pub struct Specialised {
    /// What diagnostics call it.
    pub name: String,
    pub il: Arc<Il>,
    pub constants: Specialisation,
}

#[derive(Debug)]
pub(crate) enum Input {
    OpenClC(Preprocessed),
    SpirV(Specialised),
}

/// One compiled input, with what a program binary needs to compile it again.
#[derive(Debug)]
pub(crate) struct Unit {
    pub input: Input,
    pub options: String,
    pub edition: Edition,
    detail: Detail,
    module: Arc<Module>,
}

impl Unit {
    fn new(input: Input, options: &Options, mut module: Module) -> Arc<Self> {
        if let Some(gpu) = options.settings.gpu {
            module.kernels.iter_mut().for_each(|kernel| kernel.usual_sub_group_size = gpu.sub_group_size);
        }
        Arc::new(Self {
            input,
            options: options.lasting(),
            edition: options.settings.edition,
            detail: options.detail(),
            module: Arc::new(module),
        })
    }

    pub fn of_source((source, module): (Preprocessed, Module), options: &Options) -> Arc<Self> {
        Self::new(Input::OpenClC(source), options, module)
    }

    /// The error is a log.
    pub fn of_il(input: Specialised, options: &Options) -> Result<Arc<Self>, String> {
        let module = input.il.translate(&input.name, &input.constants, &options.settings);
        let module = module.map_err(|problem| format!("{}: error: {problem}\n", input.name))?;
        Ok(Self::new(Input::SpirV(input), options, module))
    }
}

/// How a program was made. Program binaries hold these by their positions here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Recipe {
    Compiled,
    LinkedLibrary,
    LinkedExecutable,
    /// Compiled as a whole program, which spares lowering what no kernel calls.
    Built,
}

impl Recipe {
    pub fn roots(self) -> Roots {
        if self == Self::Built { Roots::Kernels } else { Roots::Exports }
    }
}

/// A compiled object, a library or an executable.
#[derive(Debug)]
pub struct Program {
    pub(crate) recipe: Recipe,
    pub(crate) units: Vec<Arc<Unit>>,
    pub(crate) digest: OnceLock<[u8; 32]>,
    module: Arc<Module>,
}

/// Compiles one source, with the embedded headers of `clCompileProgram`, into an object.
pub fn compile(source: Source, headers: &[Source], options: &Options) -> Built {
    from_source(Recipe::Compiled, source, headers, options)
}

/// Links objects and libraries into an executable or, with `-create-library`, a library. An executable reaches
/// no import.
pub fn link(inputs: &[&Program], options: &Options) -> Built {
    let recipe = if options.create_library { Recipe::LinkedLibrary } else { Recipe::LinkedExecutable };
    let units = inputs.iter().flat_map(|input| input.units.iter().cloned()).collect();
    Built::new(Program::new(recipe, units), String::new())
}

/// Compiles and links one source, as `clBuildProgram` does.
pub fn build(source: Source, options: &Options) -> Built {
    from_source(Recipe::Built, source, &[], options)
}

/// Makes an object of a SPIR-V module.
pub fn compile_il(input: Specialised, options: &Options) -> Built {
    from_il(Recipe::Compiled, input, options)
}

/// Makes an executable of a SPIR-V module.
pub fn build_il(input: Specialised, options: &Options) -> Built {
    from_il(Recipe::Built, input, options)
}

fn from_il(recipe: Recipe, input: Specialised, options: &Options) -> Built {
    Built::new(Unit::of_il(input, options).and_then(|unit| Program::new(recipe, vec![unit])), String::new())
}

/// The source after preprocessing, unless that has errors, and the diagnostics.
pub fn preprocess(source: Source, options: &Options) -> (Option<String>, String) {
    let Outcome { product, log } = davit_clc::preprocess(source, &[], &options.settings);
    (product.map(|unit| unit.text()), log)
}

/// A GPU's profile may fail a build at a distance, as by a macro that it leaves out. The log then says so.
fn from_source(recipe: Recipe, source: Source, headers: &[Source], options: &Options) -> Built {
    let Built { program, mut log } = in_some_version(recipe, source, headers, options);
    if let Some(gpu) = options.settings.gpu
        && program.is_none()
        && !log.contains(Gpu::MENTION)
        && in_some_version(recipe, source, headers, &options.without_gpu()).program.is_some()
    {
        log += &format!("note: {gpu} is the cause; the source builds without it\n");
    }
    let is_quiet = options.settings.warnings == Warnings::Ignore;
    Built { program, log: if is_quiet { log } else { options.remark.clone() + &log } }
}

/// With no `-cl-std`, source that is not OpenCL C 1.2 is tried as 3.0, which PoCL gives by default.
fn in_some_version(recipe: Recipe, source: Source, headers: &[Source], options: &Options) -> Built {
    let compile = |options: &Options| {
        let Outcome { product, log } = davit_clc::compile(source, headers, &options.settings, recipe.roots());
        (product.map(|product| Unit::of_source(product, options)), log)
    };
    let first = compile(options);
    let later = first.0.is_none().then(|| options.with_later_version()).flatten();
    let errors = |log: &str| log.matches("error: ").count();
    let (unit, log) = match later.map(|later| compile(&later)) {
        Some((Some(_), _)) if options.settings.unportable == Unportable::Refuse => {
            (None, first.1 + "note: the source needs the option -cl-std=CL3.0, which a GPU's profile does not supply\n")
        }
        Some((Some(unit), log)) => (Some(unit), later_version_warning(&first.1) + &log),
        Some((None, log)) if errors(&log) < errors(&first.1) => (None, log),
        _ => first,
    };
    Built::new(unit.ok_or_else(String::new).and_then(|unit| Program::new(recipe, vec![unit])), log)
}

/// It has the place and the words of the first error in the log for OpenCL C 1.2.
fn later_version_warning(log: &str) -> String {
    let (place, problem) = log.lines().find_map(|line| line.split_once("error: ")).unwrap_or_default();
    let place = place.trim_end_matches("fatal ");
    format!("{place}warning: built as OpenCL C 3.0, for which most drivers need -cl-std=CL3.0; in 1.2: {problem}\n")
}

impl Program {
    /// The error is a log.
    pub(crate) fn new(recipe: Recipe, units: Vec<Arc<Unit>>) -> Result<Self, String> {
        let module = match (recipe, &units[..]) {
            (Recipe::Compiled | Recipe::Built, [unit]) => unit.module.clone(),
            _ => Arc::new(linker::merge(&units.iter().map(|unit| &*unit.module).collect::<Vec<_>>())?),
        };
        let program = Self { recipe, units, digest: OnceLock::new(), module };
        if program.kind() == ProgramKind::Executable {
            linker::check_executable(&program.module)?;
        }
        Ok(program)
    }

    pub fn kind(&self) -> ProgramKind {
        match self.recipe {
            Recipe::Compiled => ProgramKind::Object,
            Recipe::LinkedLibrary => ProgramKind::Library,
            Recipe::LinkedExecutable | Recipe::Built => ProgramKind::Executable,
        }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The line of source that a span of [`Program::module`] is in, if it is known.
    pub fn source_line(&self, span: Span) -> Option<Vec<u8>> {
        self.source_of(span.file).and_then(|(source, file)| source.line(Span { file, ..span }))
    }

    /// The text of one of that module's files, likewise.
    pub fn source_text(&self, file: u16) -> Option<Vec<u8>> {
        self.source_of(file).map(|(source, file)| source.file_text(file))
    }

    /// The unit that a file is in, and the file's number there.
    fn source_of(&self, mut file: u16) -> Option<(&Preprocessed, u16)> {
        for unit in &self.units {
            match (usize::from(file).checked_sub(unit.module.files.len()), &unit.input) {
                (Some(rest), _) => file = rest as u16,
                (None, Input::OpenClC(source)) => return Some((source, file)),
                (None, Input::SpirV(_)) => break,
            }
        }
        None
    }

    /// Whether its code is made for a debugger to step through.
    pub fn has_steps(&self) -> bool {
        !self.module.notes.is_empty()
    }

    /// What its options ask that a debugger be told.
    pub fn detail(&self) -> Detail {
        self.units.iter().map(|unit| unit.detail).max().unwrap_or_default()
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.module.kernels
    }

    /// The constant variables that the kernels reach, without strings and the library's tables.
    pub fn constant_tables(&self) -> impl Iterator<Item = &Object> {
        let module = &self.module;
        let functions: BTreeSet<_> = module.kernels.iter().flat_map(|it| module.reachable(it.function)).collect();
        let own = functions.into_iter().map(|id| &module.functions[id]).filter(|it| it.span != Span::NONE);
        let ops = own.flat_map(|function| function.values.values().map(|inst| inst.op));
        let mut pending: Vec<_> = ops.filter_map(|op| if let Op::Object(id) = op { Some(id) } else { None }).collect();
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(module.objects[id].relocations.iter().map(|&(_, target)| target));
            }
        }
        seen.into_iter().map(|id| &module.objects[id]).filter(|it| it.space == Space::Constant && it.name != "(string)")
    }
}
