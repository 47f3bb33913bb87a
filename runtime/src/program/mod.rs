//! Programs, and the calls that build them.

pub mod cache;
mod code;
mod kernel;
mod launch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use davit_compiler::{self as compiler, Built, Il, Options, ProgramKind, Source, Specialisation, Specialised, Stage};
use parking_lot::Mutex;

pub use code::Linked;
pub use kernel::{Argument, Kernel};
pub use launch::{KernelLaunch, Range};

use crate::check::checks;
use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, object};
use crate::host::guard::compiling;
use crate::like::Profile;
use crate::profile::{self, Activity};
use crate::{Error, Result, ensure, error, fail};

/// What diagnostics call a source that came through the API.
const SOURCE_NAME: &str = "<source>";
const IL_NAME: &str = "<SPIR-V>";

enum Origin {
    Source(Vec<u8>),
    Il(Arc<Il>, Mutex<Specialisation>),
    Binary(Arc<compiler::Program>),
    Link,
}

/// The outcome of the latest build. All devices run the same code, so they share it.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: Vec<u8>,
    pub log: String,
    pub binary: Option<Arc<compiler::Program>>,
}

struct State {
    build: Build,
    linked: Option<Arc<Linked>>,
}

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    origin: Origin,
    state: Mutex<State>,
    /// How many kernel objects it has.
    kernels: AtomicUsize,
    /// Its source was built with options, and `-cl-kernel-arg-info` was not among them.
    hides_arguments: AtomicBool,
}

object!(Program, "a program", CL_INVALID_PROGRAM, |this| &this.context);

/// The codes for bad options and for errors in the source.
fn error_codes(stage: Stage) -> (cl_int, cl_int) {
    match stage {
        Stage::Build => (CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE),
        Stage::Compile => (CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE),
        Stage::Link => (CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE),
    }
}

type Product = (Option<Arc<compiler::Program>>, String);

fn product(built: Built) -> Product {
    (built.program.map(Arc::new), built.log)
}

fn specialised(il: &Arc<Il>, constants: &Mutex<Specialisation>) -> Specialised {
    Specialised { name: IL_NAME.into(), il: il.clone(), constants: constants.lock().clone() }
}

impl Program {
    fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let binary = if let Origin::Binary(binary) = &origin { Some(binary.clone()) } else { None };
        let build = Build { status: CL_BUILD_NONE, options: Vec::new(), log: String::new(), binary };
        let state = Mutex::new(State { build, linked: None });
        let (handle, kernels, hides_arguments) = Default::default();
        Arc::new(Self { handle, context, devices, origin, state, kernels, hides_arguments })
    }

    pub fn with_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        let devices = context.devices.clone();
        Self::new(context, devices, Origin::Source(source))
    }

    pub fn with_il(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let il = Il::parse(bytes).map_err(|why| error!(CL_INVALID_VALUE, "il is no valid SPIR-V module: {why}"))?;
        let devices = context.devices.clone();
        Ok(Self::new(context, devices, Origin::Il(Arc::new(il), Mutex::default())))
    }

    pub fn il(&self) -> Option<&Il> {
        if let Origin::Il(il, _) = &self.origin { Some(il) } else { None }
    }

    /// Gives a specialisation constant its value in later builds. `value` reads `size` bytes, unless it is null.
    pub fn specialise<'a>(&self, id: u32, size: usize, value: impl FnOnce() -> Option<&'a [u8]>) -> Result {
        let Origin::Il(il, constants) = &self.origin else {
            fail!(CL_INVALID_PROGRAM, "program {:p} did not come from clCreateProgramWithIL", self.raw())
        };
        let Some(needed) = il.constant_bytes(id) else {
            fail!(CL_INVALID_SPEC_ID, "the module has no specialisation constant with id {id}")
        };
        ensure!(size == needed, CL_INVALID_VALUE, "spec_size is {size}, but constant {id} has {needed} bytes");
        let bytes = value().ok_or_else(|| error!(CL_INVALID_VALUE, "spec_value is null"))?;
        constants.lock().insert(id, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        Ok(())
    }

    pub fn open_binary(bytes: &[u8]) -> Result<compiler::Program> {
        compiling(|| compiler::Program::from_binary(bytes)).flatten().map_err(|why| error!(CL_INVALID_BINARY, "{why}"))
    }

    pub fn with_binary(context: Arc<Context>, devices: Vec<Arc<Device>>, binary: compiler::Program) -> Arc<Self> {
        Self::new(context, devices, Origin::Binary(Arc::new(binary)))
    }

    /// A program for [`Program::link`] to fill.
    pub fn for_linking(context: Arc<Context>, devices: Vec<Arc<Device>>) -> Arc<Self> {
        Self::new(context, devices, Origin::Link)
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(text) = &self.origin { Some(text) } else { None }
    }

    pub fn latest_build(&self) -> Build {
        self.state.lock().build.clone()
    }

    pub fn linked(&self) -> Result<Arc<Linked>> {
        let linked = self.state.lock().linked.clone();
        linked.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "program {:p} has no built executable", self.raw()))
    }

    /// The device at `raw`, if the program is for it.
    pub fn device(&self, raw: cl_device_id) -> Result<Arc<Device>> {
        let device = Device::from_raw(raw)?;
        ensure!(device.among(&self.devices).is_some(), CL_INVALID_DEVICE, "the program is not for device {raw:p}");
        Ok(device)
    }

    pub fn has_argument_info(&self) -> bool {
        !self.hides_arguments.load(SeqCst)
    }

    /// With no options at all, arguments are described, since programs written for other CPU drivers count on that.
    pub fn build(&self, given: Option<&[u8]>) -> Result {
        let options = given.unwrap_or_default();
        match &self.origin {
            Origin::Source(text) => self.run(Stage::Build, options, |options| {
                self.hides_arguments.store(given.is_some() && !options.argument_info, SeqCst);
                product(compiler::build(Source { name: SOURCE_NAME, text }, options))
            }),
            Origin::Il(il, constants) => self
                .run(Stage::Build, options, |options| product(compiler::build_il(specialised(il, constants), options))),
            Origin::Binary(binary) => self.run(Stage::Build, options, |options| match binary.kind() {
                ProgramKind::Executable => (Some(binary.clone()), String::new()),
                _ => product(compiler::link(&[binary], options)),
            }),
            Origin::Link => fail!(CL_INVALID_OPERATION, "program {:p} came from clLinkProgram", self.raw()),
        }
    }

    /// `headers` pairs the name to include with a program that has the text.
    pub fn compile(&self, options: &[u8], headers: &[(String, Arc<Self>)]) -> Result {
        if let Origin::Il(il, constants) = &self.origin {
            let input = specialised(il, constants);
            return self.run(Stage::Compile, options, |options| product(compiler::compile_il(input, options)));
        }
        let text = self.source_to_compile()?;
        let headers = headers.iter().map(|(name, header)| Ok(Source { name, text: header.source_to_compile()? }));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let source = Source { name: SOURCE_NAME, text };
        self.run(Stage::Compile, options, |options| product(compiler::compile(source, &headers, options)))
    }

    fn source_to_compile(&self) -> Result<&[u8]> {
        self.source().ok_or_else(|| error!(CL_INVALID_OPERATION, "program {:p} has no source", self.raw()))
    }

    pub fn link(&self, options: &[u8], inputs: &[Arc<Self>]) -> Result {
        let linkable = |input: &Arc<Self>| {
            let binary = input.latest_build().binary.filter(|binary| binary.kind() != ProgramKind::Executable);
            binary.ok_or_else(|| {
                error!(CL_INVALID_OPERATION, "program {:p} is no compiled object or library", input.raw())
            })
        };
        let inputs = inputs.iter().map(linkable).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<&compiler::Program> = inputs.iter().map(Arc::as_ref).collect();
        self.run(Stage::Link, options, |options| product(compiler::link(&inputs, options)))
    }

    /// Runs one stage of the compiler, outside the lock, and records its outcome.
    fn run(&self, stage: Stage, options: &[u8], body: impl FnOnce(&Options) -> Product) -> Result {
        self.begin(options)?;
        let (bad_options, bad_source) = error_codes(stage);
        let (has_doubles, keeps_text) = (Profile::current().fp64, checks().any());
        let attempt = || match compiling(|| {
            Options::parse(options, stage).map(|it| body(&it.for_device(has_doubles, keeps_text)))
        }) {
            Ok(Ok(product)) => (product, bad_source),
            Ok(Err(complaint)) => ((None, format!("error: {complaint}\n")), bad_options),
            Err(bug) => ((None, format!("{bug}\n")), bad_source),
        };
        let name = |((binary, _), _): &(Product, _)| binary.as_deref().map(kernel_names).unwrap_or_default();
        let ((mut binary, mut log), code) = profile::measure(Activity::Program, attempt, name);
        let executable = binary.clone().filter(|binary| binary.kind() == ProgramKind::Executable);
        let linked = executable.map(Linked::new).transpose().unwrap_or_else(|error| {
            binary = None;
            log += &format!("error: {error}\n");
            None
        });
        let first_error = log.lines().find(|line| line.contains("error")).unwrap_or_default();
        let failure =
            binary.is_none().then(|| Error::new(code, format_args!("{first_error} (the build log has more)")));

        let mut state = self.state.lock();
        let status = if failure.is_some() { CL_BUILD_ERROR } else { CL_BUILD_SUCCESS };
        let given = if let Origin::Binary(given) = &self.origin { Some(given.clone()) } else { None };
        *state = State { build: Build { status, options: options.to_vec(), log, binary: binary.or(given) }, linked };
        failure.map_or(Ok(()), Err)
    }

    fn begin(&self, options: &[u8]) -> Result {
        self.context.check_active()?;
        let (raw, mut state) = (self.raw(), self.state.lock());
        ensure!(state.build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "program {raw:p} is being built");
        let kernels = self.kernels.load(SeqCst);
        ensure!(kernels == 0, CL_INVALID_OPERATION, "program {raw:p} still has {kernels} kernel objects");
        let build = Build { status: CL_BUILD_IN_PROGRESS, options: options.to_vec(), log: String::new(), binary: None };
        *state = State { build, linked: None };
        Ok(())
    }
}

/// The names of the kernels, separated by semicolons.
pub fn kernel_names(program: &compiler::Program) -> String {
    program.kernels().iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(";")
}
