//! The machine code of a built program, which is made for each kernel and variant on first need.

use std::sync::{Arc, Mutex, OnceLock};

use davit_compiler::{self as compiler, NdRange, Summary, Variant};
use davit_exec::{Arg, Executable, Policy, ProgramData};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::cache;
use crate::host::guard::compiling;
use crate::host::machine;
use crate::host::thread::lock;
use crate::profile::{self, Activity};
use crate::schedule::Cost;
use crate::{Result, error};

/// An executable program, with its variables and its code so far.
pub struct Linked {
    pub program: Arc<compiler::Program>,
    pub(super) data: Arc<ProgramData>,
    kernels: Box<[KernelCode]>,
}

#[derive(Default)]
struct KernelCode {
    summary: OnceLock<Result<Summary>>,
    variants: RwLock<FxHashMap<Variant, Arc<Code>>>,
    /// Held while a variant is made, so that threads do not all make the same one.
    making: Mutex<()>,
}

/// One variant of a kernel.
pub(super) struct Code {
    pub name: String,
    pub executable: Arc<Executable>,
    pub cost: Cost,
}

impl Linked {
    pub(super) fn new(program: Arc<compiler::Program>) -> Result<Arc<Self>> {
        let data = compiling(|| ProgramData::new(&program)).map_err(|bug| error!(CL_OUT_OF_RESOURCES, "{bug}"))?;
        let data = data.map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "there is no memory for the program's variables"))?;
        let kernels = program.kernels().iter().map(|_| KernelCode::default()).collect();
        Ok(Arc::new(Self { program, data: Arc::new(data), kernels }))
    }

    pub(super) fn summary(&self, kernel: usize) -> Result<&Summary> {
        let make = || compiling(|| self.program.summary(kernel)).map_err(|bug| error!(CL_OUT_OF_RESOURCES, "{bug}"));
        self.kernels[kernel].summary.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    /// The code that suits a launch.
    pub(super) fn code(&self, kernel: usize, range: &NdRange, args: &[Arg], policy: Policy) -> Result<Arc<Code>> {
        let (summary, entry) = (self.summary(kernel)?, &self.kernels[kernel]);
        let find = || {
            let variants = entry.variants.read();
            let variant = davit_exec::variant(summary, range, args, policy, variants.len());
            variants.get(&variant).cloned().ok_or(variant)
        };
        if let Ok(code) = find() {
            return Ok(code);
        }
        let _making = lock(&entry.making);
        find().or_else(|variant| {
            let name = &self.program.kernels()[kernel].name;
            let executable = profile::measure(Activity::Build, || self.make(kernel, &variant), |_| name.clone())
                .map_err(|why| error!(CL_OUT_OF_RESOURCES, "kernel \"{name}\" cannot be compiled: {why}"))?;
            profile::name_for_perf(name, &executable);
            let code = Arc::new(Code { name: name.clone(), executable: Arc::new(executable), cost: Cost::default() });
            entry.variants.write().insert(variant, code.clone());
            Ok(code)
        })
    }

    fn make(&self, kernel: usize, variant: &Variant) -> std::result::Result<Executable, String> {
        compiling(|| {
            let generate = || self.program.generate(kernel, variant, machine::target());
            let blob = cache::fetch_or_make(&self.program, kernel, variant, generate)?;
            Executable::load(blob).map_err(|_| "the system gave no executable memory".to_owned())
        })?
    }
}
