//! Compiling and linking.

use davit_ir::{Kernel, Module};

/// The call that options were given to, which decides the ones allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

/// Checked build, compile or link options.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-create-library`.
    pub create_library: bool,
    /// `-cl-kernel-arg-info`.
    pub kernel_arg_info: bool,
}

impl Options {
    /// The error names the option that is wrong.
    pub fn parse(_text: &[u8], _stage: Stage) -> Result<Self, String> {
        Ok(Self::default())
    }
}

/// A source or a header, as the user saved it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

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

/// A compiled object, a library or an executable.
#[derive(Debug)]
pub struct Program {
    kind: ProgramKind,
    module: Module,
}

/// Compiles one source, with the embedded headers of `clCompileProgram`, into an object.
pub fn compile(_source: Source, _headers: &[Source], _options: &Options) -> Built {
    Built { program: None, log: String::new() }
}

/// Links objects and libraries into an executable or, with `-create-library`, a library. An executable has no
/// recursion, and reaches no import.
pub fn link(_inputs: &[&Program], _options: &Options) -> Built {
    Built { program: None, log: String::new() }
}

/// Compiles and links one source, as `clBuildProgram` does.
pub fn build(_source: Source, _options: &Options) -> Built {
    Built { program: None, log: String::new() }
}

impl Program {
    pub fn kind(&self) -> ProgramKind {
        self.kind
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.module.kernels
    }

    /// A hash of all the inputs that decide the module: preprocessed sources and options.
    pub fn digest(&self) -> [u8; 32] {
        [0; 32]
    }

    /// The program binary.
    pub fn to_binary(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Opens a program binary, or says what is wrong with it.
    pub fn from_binary(_bytes: &[u8]) -> Result<Self, String> {
        Err(String::new())
    }
}
