//! The machine code of a built program, which is made for each kernel and variant on first need.

use std::cell::LazyCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use davit_compiler::{self as compiler, NdRange, Summary, Variant};
use davit_exec::{Arg, Executable, Policy, ProgramData};
use davit_system::debugger::Announced;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::{cache, debugger};
use crate::context::Context;
use crate::host::guard::compiling;
use crate::host::thread::lock;
use crate::host::{PerProcess, machine, process};
use crate::memory::{Owner, Registration};
use crate::profile::{self, Activity};
use crate::schedule::{Cost, Event, Pace};
use crate::{Error, Result, error};

/// An executable program, with its variables and its code so far.
pub struct Linked {
    pub program: Arc<compiler::Program>,
    /// The places of `data` in the context's map. They come before it, so that they are dropped first.
    _registrations: Vec<Registration>,
    pub(super) data: Arc<ProgramData>,
    kernels: Box<[KernelCode]>,
    /// The index of each block's kernel, by the address of its tag.
    pub(super) children: FxHashMap<u64, usize>,
    /// It was built from source with options, and `-cl-kernel-arg-info` was not among them.
    pub(super) hides_arguments: bool,
}

#[derive(Default)]
struct KernelCode {
    summary: OnceLock<Summary>,
    /// Its code has turned out to be able to wait for other groups, so all its launches run group by group.
    can_spin: AtomicBool,
    variants: RwLock<FxHashMap<Variant, Arc<Code>>>,
    /// Held while a variant is made, so that threads do not all make the same one.
    making: PerProcess<Mutex<()>>,
    /// The last command that was to make one.
    latest_build: parking_lot::Mutex<Weak<Event>>,
}

/// What decides the variant for a launch.
#[derive(Clone, Copy)]
pub(super) struct Need<'a> {
    pub range: &'a NdRange,
    pub args: &'a [Arg<'a>],
    pub policy: Policy,
    pub threads: usize,
}

/// One variant of a kernel.
pub(super) struct Code {
    pub name: String,
    /// It comes before the code, so that a debugger forgets that before its memory is used again.
    _announced: Option<Announced>,
    pub executable: Arc<Executable>,
    pub cost: Cost,
    pub pace: Pace,
}

impl Linked {
    pub(super) fn new(context: &Context, program: Arc<compiler::Program>, hides_arguments: bool) -> Result<Arc<Self>> {
        let data = compiling(|| ProgramData::new(program.module()))?;
        let data = data.map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "there is no memory for the program's variables"))?;
        let data = Arc::new(data);
        let register =
            |region| context.address_map.register(region, Owner::Driver, Arc::<ProgramData>::downgrade(&data));
        let _registrations = data.regions().into_iter().filter(|region| region.bytes > 0).map(register).collect();
        let kernels = program.kernels().iter().map(|_| KernelCode::default()).collect();
        let tags = program.kernels().iter().enumerate().filter_map(|(index, it)| Some((it.child.as_ref()?.tag, index)));
        let address = LazyCell::new(|| data.addresses(program.module()));
        let children = tags.map(|(tag, index)| (address(tag), index)).collect();
        drop(address);
        Ok(Arc::new(Self { program, _registrations, data, kernels, children, hides_arguments }))
    }

    pub(super) fn summary(&self, kernel: usize) -> Result<&Summary> {
        let known = &self.kernels[kernel].summary;
        match known.get() {
            Some(summary) => Ok(summary),
            None => compiling(|| self.program.summary(kernel)).map(|summary| known.get_or_init(|| summary)),
        }
    }

    pub(super) fn latest_build(&self, kernel: usize) -> &parking_lot::Mutex<Weak<Event>> {
        &self.kernels[kernel].latest_build
    }

    /// The code that suits a launch, if it has been made.
    pub(super) fn existing_code(&self, kernel: usize, need: &Need) -> Option<Arc<Code>> {
        let summary = self.kernels[kernel].summary.get()?;
        self.choose(kernel, need, |need| self.find(kernel, summary, need)).ok()
    }

    /// The code that suits a launch, which is made if need be.
    pub(super) fn code(&self, kernel: usize, need: &Need) -> Result<Arc<Code>> {
        self.choose(kernel, need, |need| self.variant(kernel, need))
    }

    fn choose<E>(
        &self,
        kernel: usize,
        need: &Need,
        source: impl Fn(&Need) -> Result<Arc<Code>, E>,
    ) -> Result<Arc<Code>, E> {
        let [_, variables] = self.data.regions();
        let reaches_variables =
            variables.bytes > 0 && need.args.iter().filter_map(Arg::region).any(|it| it.overlaps(&variables));
        let (can_spin, policy) = (&self.kernels[kernel].can_spin, Policy { reaches_variables, ..need.policy });
        let in_groups = policy.in_groups || can_spin.load(Relaxed) || self.program.has_steps();
        let code = source(&Need { policy: Policy { in_groups, ..policy }, ..*need })?;
        // Only the optimiser can tell, so the first code of such a kernel may be of no use.
        if code.executable.can_spin() && code.executable.ignores_groups() {
            can_spin.store(true, Relaxed);
            return source(&Need { policy: Policy { in_groups: true, ..policy }, ..*need });
        }
        Ok(code)
    }

    /// The error is the variant to make.
    fn find(&self, kernel: usize, summary: &Summary, need: &Need) -> Result<Arc<Code>, Variant> {
        let variants = self.kernels[kernel].variants.read();
        let look_up = |made: usize| {
            let variant = davit_exec::variant(summary, need.range, need.args, need.policy, need.threads, made);
            variants.get(&variant).cloned().ok_or(variant)
        };
        // Past the cap no more special variants are made, but those that exist still serve.
        look_up(0).or_else(|_| look_up(variants.len()))
    }

    fn variant(&self, kernel: usize, need: &Need) -> Result<Arc<Code>> {
        let (summary, entry) = (self.summary(kernel)?, &self.kernels[kernel]);
        if let Ok(code) = self.find(kernel, summary, need) {
            return Ok(code);
        }
        let _making = lock(entry.making.get_or_init(Mutex::default));
        self.find(kernel, summary, need).or_else(|variant| {
            let name = &self.program.kernels()[kernel].name;
            let (executable, _announced) =
                profile::measure(Activity::Build, || self.make(kernel, &variant), |_| name.clone())
                    .map_err(|why| Error::new(why.code, format_args!("kernel \"{name}\" cannot be compiled: {why}")))?;
            profile::name_for_perf(name, &executable);
            profile::note_plan(name, || {
                compiling(|| self.program.explain(kernel, &variant, machine::target())).ok()?.ok()
            });
            let (cost, pace) = Default::default();
            let code = Arc::new(Code { name: name.clone(), _announced, executable: Arc::new(executable), cost, pace });
            entry.variants.write().insert(variant, code.clone());
            Ok(code)
        })
    }

    fn make(&self, kernel: usize, variant: &Variant) -> Result<(Executable, Option<Announced>)> {
        let failed = |why| error!(CL_OUT_OF_RESOURCES, "{why}");
        let load = |blob| {
            Executable::load(blob, &process().code_pages)
                .map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "the system gave no executable memory"))
        };
        compiling(|| {
            if debugger::is_wanted(&self.program) {
                let blob = self.program.generate_mapped(kernel, variant, machine::target()).map_err(failed)?;
                let executable = load(blob.clone())?;
                let announced = debugger::announce(&self.program, &blob, &executable);
                return Ok((executable, announced));
            }
            let generate = || self.program.generate(kernel, variant, machine::target());
            Ok((load(cache::fetch_or_make(&self.program, kernel, variant, generate).map_err(failed)?)?, None))
        })?
    }
}
