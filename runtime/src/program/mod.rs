//! Programs, and the calls that build them.

mod builds;
pub mod cache;
mod code;
pub mod debugger;
mod device_address;
mod draft;
mod family;
mod jitdump;
mod kernel;
mod launch;
mod variables;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use davit_compiler::{
    self as compiler, Built, Gpu, Il, Options, ProgramKind, Source, Specialisation, Specialised, Stage,
};
use parking_lot::Mutex;

pub use builds::Build;
use builds::{Batch, PerDevice};
use code::Linked;
pub(crate) use draft::Builds;
pub use draft::UnbuiltLaunch;
pub use kernel::{Argument, DeviceKernel, Kernel};
pub use launch::{KernelLaunch, Range};

use crate::check::checks;
use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, object};
use crate::host::guard::compiling;
use crate::profile::{self, Activity};
use crate::{Error, Result, ensure, error, fail, like};

/// What diagnostics call a source that came through the API.
pub const SOURCE_NAME: &str = "<source>";
const IL_NAME: &str = "<SPIR-V>";

enum Origin {
    Source(Vec<u8>),
    Il(Arc<Il>, Mutex<Specialisation>),
    Binary(PerDevice<Arc<compiler::Program>>),
    Link,
}

impl Origin {
    fn binary_for(&self, device: &Device) -> Option<Arc<compiler::Program>> {
        if let Self::Binary(binaries) = self { binaries.get(device).cloned() } else { None }
    }
}

/// A call of the compiler, as the application asked for it.
#[derive(Clone, Copy)]
struct Request<'a> {
    stage: Stage,
    options: &'a [u8],
    /// Whether kernels describe their arguments only with `-cl-kernel-arg-info`.
    may_hide_arguments: bool,
}

impl<'a> Request<'a> {
    fn new(stage: Stage, options: &'a [u8]) -> Self {
        Self { stage, options, may_hide_arguments: false }
    }
}

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    origin: Origin,
    builds: Mutex<PerDevice<Build>>,
    /// How many kernel objects it has.
    kernels: AtomicUsize,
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
        let unbuilt = |device: &Arc<Device>| (device.clone(), Build::none(origin.binary_for(device)));
        let builds = Mutex::new(PerDevice(devices.iter().map(unbuilt).collect()));
        Arc::new(Self { handle: Handle::default(), context, devices, origin, builds, kernels: AtomicUsize::new(0) })
    }

    pub fn with_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        let devices = context.devices.clone();
        Self::new(context, devices, Origin::Source(source))
    }

    pub fn with_il(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let il = Il::parse(bytes).map_err(|why| error!(CL_INVALID_VALUE, "il is no valid SPIR-V module: {why}"))?;
        like::gpu().map_or(Ok(()), |gpu| il.check_version(gpu)).map_err(|why| error!(CL_INVALID_VALUE, "{why}"))?;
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

    pub fn open_binary(bytes: &[u8]) -> Result<Arc<compiler::Program>> {
        match compiling(|| compiler::Program::from_binary_with(bytes, debugger::least_detail(), like::gpu())) {
            Ok(opened) => opened.map(Arc::new).map_err(|why| error!(CL_INVALID_BINARY, "{why}")),
            Err(error) if error.code == CL_OUT_OF_HOST_MEMORY => Err(error),
            Err(bug) => Err(bug.with_code(CL_INVALID_BINARY)),
        }
    }

    /// There is a binary for each device.
    pub fn with_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: Vec<Arc<compiler::Program>>,
    ) -> Arc<Self> {
        let binaries = PerDevice(devices.iter().cloned().zip(binaries).collect());
        Self::new(context, devices, Origin::Binary(binaries))
    }

    /// A program for [`Program::link`] to fill.
    pub fn for_linking(context: Arc<Context>, devices: Vec<Arc<Device>>) -> Arc<Self> {
        Self::new(context, devices, Origin::Link)
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(text) = &self.origin { Some(text) } else { None }
    }

    pub fn latest_build(&self, device: &Device) -> Build {
        self.builds.lock().get(device).cloned().unwrap_or_else(|| Build::none(None))
    }

    /// The executable of each device that has one, of which there must be at least one.
    fn executables(&self) -> Result<PerDevice<Option<Arc<Linked>>>> {
        let all = self.builds.lock().map(|build| build.linked.clone());
        let has_any = all.values().any(Option::is_some);
        ensure!(has_any, CL_INVALID_PROGRAM_EXECUTABLE, "program {:p} has no built executable", self.raw());
        Ok(all)
    }

    /// The device at `raw`, if the program is for it.
    pub fn device(&self, raw: cl_device_id) -> Result<Arc<Device>> {
        let device = Device::from_raw(raw)?;
        ensure!(device.among(&self.devices).is_some(), CL_INVALID_DEVICE, "the program is not for device {raw:p}");
        Ok(device)
    }

    /// With no options at all, arguments are described, since programs written for other CPU drivers count on that.
    pub fn build(&self, devices: &[Arc<Device>], given: Option<&[u8]>) -> Result {
        let request = Request::new(Stage::Build, given.unwrap_or_default());
        match &self.origin {
            Origin::Source(text) => {
                let request = Request { may_hide_arguments: given.is_some(), ..request };
                self.run(request, Batch::of_source(devices), |_, options| {
                    product(compiler::build(Source { name: SOURCE_NAME, text }, options))
                })
            }
            Origin::Il(il, constants) => self.run(request, Batch::of_source(devices), |_, options| {
                product(compiler::build_il(specialised(il, constants), options))
            }),
            Origin::Binary(_) => {
                let mut batches = Vec::new();
                for device in devices {
                    Batch::add(&mut batches, device, self.origin.binary_for(device).into_iter().collect());
                }
                self.run(request, batches, |inputs, options| match inputs {
                    [binary] if binary.kind() == ProgramKind::Executable => (Some(binary.clone()), String::new()),
                    _ => linked(inputs, options),
                })
            }
            Origin::Link => fail!(CL_INVALID_OPERATION, "program {:p} came from clLinkProgram", self.raw()),
        }
    }

    /// `headers` pairs the name to include with a program that has the text.
    pub fn compile(&self, devices: &[Arc<Device>], options: &[u8], headers: &[(String, Arc<Self>)]) -> Result {
        let (request, batches) = (Request::new(Stage::Compile, options), Batch::of_source(devices));
        if let Origin::Il(il, constants) = &self.origin {
            return self.run(request, batches, |_, options| {
                product(compiler::compile_il(specialised(il, constants), options))
            });
        }
        let text = self.source_to_compile()?;
        let headers = headers.iter().map(|(name, header)| Ok(Source { name, text: header.source_to_compile()? }));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let source = Source { name: SOURCE_NAME, text };
        self.run(request, batches, |_, options| product(compiler::compile(source, &headers, options)))
    }

    fn source_to_compile(&self) -> Result<&[u8]> {
        self.source().ok_or_else(|| error!(CL_INVALID_OPERATION, "program {:p} has no source", self.raw()))
    }

    /// Links for each of its devices, but for those for which no input has been compiled.
    pub fn link(&self, options: &[u8], inputs: &[Arc<Self>]) -> Result {
        let mut batches = Vec::new();
        let mut refusal = None;
        for device in &self.devices {
            let binaries: Vec<_> = inputs.iter().map(|input| input.linkable(device)).collect();
            if binaries.iter().any(Result::is_ok) {
                Batch::add(&mut batches, device, binaries.into_iter().collect::<Result<_>>()?);
            } else {
                refusal = binaries.into_iter().find_map(Result::err);
            }
        }
        match refusal {
            Some(refusal) if batches.is_empty() => Err(refusal),
            _ => self.run(Request::new(Stage::Link, options), batches, linked),
        }
    }

    fn linkable(&self, device: &Device) -> Result<Arc<compiler::Program>> {
        let binary = self.latest_build(device).binary.filter(|binary| binary.kind() != ProgramKind::Executable);
        binary.ok_or_else(|| {
            let (program, device) = (self.raw(), device.raw());
            error!(CL_INVALID_OPERATION, "program {program:p} is no compiled object or library for device {device:p}")
        })
    }

    /// Runs one stage of the compiler for each batch, outside the lock, and records the outcomes.
    fn run(
        &self,
        request: Request,
        batches: Vec<Batch>,
        body: impl Fn(&[Arc<compiler::Program>], &Options) -> Product,
    ) -> Result {
        self.begin(request, &batches)?;
        let mut outcome = Ok(());
        for Batch { devices, inputs } in batches {
            let (build, result) = self.attempt(request, |options| body(&inputs, options));
            let mut builds = self.builds.lock();
            for device in &devices {
                let binary = build.binary.clone().or_else(|| self.origin.binary_for(device));
                builds.set(device, Build { binary, ..build.clone() }, &self.devices);
            }
            outcome = outcome.and(result);
        }
        outcome
    }

    fn begin(&self, request: Request, batches: &[Batch]) -> Result {
        self.context.check_active()?;
        let (raw, mut builds) = (self.raw(), self.builds.lock());
        let devices = || batches.iter().flat_map(|batch| &batch.devices);
        let is_busy = devices().filter_map(|device| builds.get(device)).any(|it| it.status == CL_BUILD_IN_PROGRESS);
        ensure!(!is_busy, CL_INVALID_OPERATION, "program {raw:p} is being built");
        let kernels = self.kernels.load(SeqCst);
        ensure!(kernels == 0, CL_INVALID_OPERATION, "program {raw:p} still has {kernels} kernel objects");
        for device in devices() {
            let build = Build { status: CL_BUILD_IN_PROGRESS, options: request.options.to_vec(), ..Build::none(None) };
            builds.set(device, build, &self.devices);
        }
        Ok(())
    }

    fn attempt(&self, request: Request, body: impl FnOnce(&Options) -> Product) -> (Build, Result) {
        let (bad_options, bad_source) = error_codes(request.stage);
        let mut hides_arguments = false;
        let compile = || {
            Options::parse_for(request.options, request.stage, like::gpu()).map(|options| {
                hides_arguments = request.may_hide_arguments && !options.argument_info;
                let options = options.with_detail(debugger::least_detail());
                body(&options.keeping_text(checks().any()))
            })
        };
        let attempt = || match compiling(compile) {
            Ok(Ok(product)) => (product, bad_source),
            Ok(Err(complaint)) => ((None, format!("error: {complaint}\n")), bad_options),
            Err(error) if error.code == CL_OUT_OF_HOST_MEMORY => ((None, format!("error: {error}\n")), error.code),
            Err(bug) => ((None, format!("{bug}\n")), bad_source),
        };
        let name = |((binary, _), _): &(Product, _)| binary.as_deref().map(kernel_names).unwrap_or_default();
        let ((mut binary, mut log), code) = profile::measure(Activity::Program, attempt, name);
        let executable = binary.clone().filter(|binary| binary.kind() == ProgramKind::Executable);
        let link = |executable: Arc<compiler::Program>| {
            like::check_executable(&executable).map_err(|why| error!(CL_OUT_OF_RESOURCES, "{why}"))?;
            Linked::new(&self.context, executable, hides_arguments)
        };
        let linked = executable.map(link).transpose().unwrap_or_else(|error| {
            binary = None;
            log += &format!("error: {error}\n");
            None
        });
        let (status, outcome) = match binary {
            Some(_) => (CL_BUILD_SUCCESS, Ok(())),
            None => (CL_BUILD_ERROR, Err(Error::new(code, format_args!("{} (the build log has more)", gist(&log))))),
        };
        (Build { status, options: request.options.to_vec(), log, binary, linked }, outcome)
    }
}

/// A log's first error, and the line that blames a GPU's profile if that is another.
fn gist(log: &str) -> String {
    let first_error = log.lines().find(|line| line.contains("error")).unwrap_or_default();
    match log.lines().find(|line| line.contains(Gpu::MENTION) && !line.contains("warning: ")) {
        Some(blame) if blame != first_error => format!("{first_error}; {blame}"),
        _ => first_error.into(),
    }
}

fn linked(inputs: &[Arc<compiler::Program>], options: &Options) -> Product {
    product(compiler::link(&inputs.iter().map(Arc::as_ref).collect::<Vec<_>>(), options))
}

/// The names of the kernels, separated by semicolons.
pub fn kernel_names(program: &compiler::Program) -> String {
    let kernels = program.kernels().iter().filter(|kernel| kernel.child.is_none());
    kernels.map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(";")
}
