//! Compiles a module with Cranelift, for whatever CPU this is.
//!
//! Cranelift's optimiser is left out. It would put all of a block's loads first and its arithmetic last, which spills
//! what the planner has fitted into registers. Davit's passes have done the rest of its work, but for what [`hoist`]
//! and [`address`] do.

mod aarch64;
mod address;
mod arithmetic;
mod cold_calls;
mod hoist;
mod map;
mod spill;
mod translate;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_entity::EntityRef;
use cranelift_frontend::FunctionBuilderContext;
use davit_ir::{FuncId, Module};
use davit_system::code::{CONVENTION, Convention};

use crate::legalise::{Machine, legalise};
use crate::unwind::{Prologue, append_tables};
use crate::{Backend, Code, Isa, Maps, Target, branches, deepest_stack};
use translate::Setting;

/// What a call adds to the frames that Cranelift reports: the return address and the frame pointer.
const CALL_BYTES: u32 = 16;

/// The extensions that a target below AVX2 leaves out.
const WITH_AVX2: &[&str] = &["has_avx2", "has_bmi1", "has_bmi2", "has_lzcnt"];
/// These are always left out. CPUs that have them use the wide emitter, and should test the code that others get.
const WITH_AVX512: &[&str] = &["has_avx512f", "has_avx512vl", "has_avx512dq", "has_avx512vbmi", "has_avx512bitalg"];

/// The extensions that this CPU has and the target allows.
pub fn extensions(target: Target) -> Vec<&'static str> {
    let flags = configure(target, Maps::Without).map_or_else(|_| vec![], |isa| isa.isa_flags());
    flags.into_iter().filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name).collect()
}

fn configure(target: Target, maps: Maps) -> Result<OwnedTargetIsa, Box<dyn std::error::Error>> {
    let mut shared = settings::builder();
    shared.set("opt_level", "none")?;
    shared.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
    let unwinds = CONVENTION == Convention::Windows || maps == Maps::With;
    shared.set("unwind_info", if unwinds { "true" } else { "false" })?;
    shared.set("probestack_strategy", "inline")?;
    shared.enable("enable_probestack")?;
    // The most cautious path uses no extension, which also lets any CPU test what the oldest ones run.
    let is_bare = target.isa == Isa::Arm || target == Target { backend: Backend::Plain, isa: Isa::Baseline };
    let mut builder = cranelift_native::builder_with_options(!is_bare)?;
    if cfg!(target_arch = "x86_64") {
        let mut withheld = WITH_AVX512.iter().chain(WITH_AVX2.iter().filter(|_| target.isa < Isa::Avx2));
        withheld.try_for_each(|flag| builder.set(flag, "false"))?;
    }
    Ok(builder.finish(settings::Flags::new(shared))?)
}

/// A call whose target is filled in once every function has its place.
struct Call {
    at: usize,
    kind: Reloc,
    addend: i64,
    callee: usize,
}

fn machine(target: Target) -> Machine {
    // The plain path keeps to Cranelift's own instructions, so that it can judge the other.
    if target.isa.is_arm() && target.backend != Backend::Plain {
        return Machine::Aarch64 { lse: target.isa == Isa::ArmLse };
    }
    let extensions = extensions(target);
    let has = |flag| target.isa.is_arm() || extensions.contains(&flag);
    Machine::Cranelift { fma: has("has_fma"), rounding: has("has_sse41"), shuffles: has("has_ssse3") }
}

pub fn emit(mut module: Module, entry: FuncId, target: Target, wanted: Maps) -> Result<Code, String> {
    if target.isa.is_arm() != cfg!(target_arch = "aarch64") {
        return Err(format!("Cranelift was built without the architecture of {:?}", target.isa));
    }
    let (machine, first_stub) = (machine(target), module.functions.len());
    module.functions.values_mut().for_each(|function| legalise(function, machine));
    if machine.is_aarch64() {
        module.functions.values_mut().for_each(branches::split_conditions);
    }
    // Windows preserves ten vector registers as it is, and its unwind tables cannot describe a frame that saves all.
    let is_tuned = target.backend != Backend::Plain;
    if is_tuned && CONVENTION != Convention::Windows {
        cold_calls::route(&mut module);
    }
    let isa = configure(target, wanted).map_err(|error| format!("Cranelift cannot run here: {error}"))?;
    let setting = Setting { module: &module, machine, isa: &*isa, first_stub, is_tuned, maps: wanted };

    let (mut context, mut builder) = (Context::new(), FunctionBuilderContext::new());
    let (mut bytes, mut symbols, mut calls, mut frames) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut prologues, mut maps) = (Vec::new(), Vec::new());
    for (id, function) in &module.functions {
        context.clear();
        let long_lived = spill::long_lived(function);
        // Hoisting would make yet more values live long.
        let hoists = is_tuned && long_lived.is_empty();
        let (stand_ins, mapping) = translate::translate(setting, id, long_lived, &mut context.func, &mut builder);
        if hoists {
            hoist::run(&mut context.func);
        }
        let failed = |error| format!("Cranelift cannot compile {}: {error:?}", function.name);
        context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| failed(error.inner))?;
        let buffer = &context.compiled_code().expect("it has just been compiled").buffer;
        let start = bytes.len().next_multiple_of(64);
        bytes.resize(start, 0);
        bytes.extend_from_slice(buffer.data());
        if machine.is_aarch64() {
            stand_ins
                .replace(buffer, &mut bytes[start..])
                .map_err(|problem| format!("in {}, {problem}", function.name))?;
        }
        symbols.push((function.name.clone(), start as u32, buffer.data().len() as u32));
        if CONVENTION == Convention::Windows {
            prologues.push(Prologue::of_cranelift(start as u32..bytes.len() as u32, &buffer.unwind_info));
        }
        maps.extend(mapping.filter(|_| wanted == Maps::With).map(|mapping| mapping.finish(buffer)));
        let mut callees = Vec::new();
        for reloc in buffer.relocs() {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = reloc.target else {
                return Err(format!("{} needs {:?}, which this CPU lacks", function.name, reloc.target));
            };
            let callee = context.func.params.user_named_funcs()[name].index as usize;
            calls.push(Call { at: start + reloc.offset as usize, kind: reloc.kind, addend: reloc.addend, callee });
            callees.push(callee);
        }
        frames.push((buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset) + CALL_BYTES, callees));
    }
    calls.iter().try_for_each(|call| link(&mut bytes, call, symbols[call.callee].1))?;
    let function_table = append_tables(&mut bytes, &prologues);
    Ok(Code {
        bytes,
        function_table,
        maps,
        entry: symbols[entry.index()].1,
        symbols,
        stack_bytes: deepest_stack(&frames, entry),
    })
}

fn link(bytes: &mut [u8], call: &Call, callee: u32) -> Result<(), String> {
    let distance = (i64::from(callee) + call.addend - call.at as i64) as u32;
    let field = bytes[call.at..].first_chunk_mut().expect("a call lies within its function");
    let patched = match call.kind {
        Reloc::X86CallPCRel4 => distance,
        Reloc::Arm64Call => u32::from_le_bytes(*field) | distance >> 2 & 0x03ff_ffff,
        kind => return Err(format!("calls that need the relocation {kind} are not supported")),
    };
    *field = patched.to_le_bytes();
    Ok(())
}
