//! What the API may ask about each entry point.

use davit_clc::Settings;

use davit_ir::{ArgKind, Kernel, KernelArg, Linkage, Space};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::types::{self, Kind, Shape, Sign, Type};
use crate::unit::Unit;
use crate::words::Instruction;
use crate::{Id, Result};

/// The most that one argument may take. The launch context has 32-bit offsets.
const ARGUMENT_BYTES: u64 = 1 << 16;
/// SPIR-V's own limit is 255.
const ARGUMENTS: usize = 1024;

pub fn describe_all(unit: &mut Unit, instructions: &[Instruction], settings: &Settings) -> Result {
    let mut modes = FxHashMap::<Id, Vec<&Instruction>>::default();
    for it in instructions.iter().filter(|it| matches!(it.op, Op::ExecutionMode | Op::ExecutionModeId)) {
        modes.entry(it.word(0).map_err(|problem| it.blame(problem))?).or_default().push(it);
    }
    let linked = unit.module.functions.values().filter(|f| f.linkage != Linkage::Internal);
    let linked: FxHashSet<String> = linked.map(|f| f.name.clone()).collect();
    let mut names = FxHashSet::default();
    for it in instructions.iter().filter(|it| it.op == Op::EntryPoint) {
        if unit.has_device_enqueue && runs_block(unit, it.word(1)?) {
            continue;
        }
        let mut kernel = describe(unit, it, settings).map_err(|problem| it.blame(problem))?;
        if !names.insert(kernel.name.clone()) {
            return Err(it.blame(format!("there is another kernel \"{}\"", kernel.name)));
        }
        for mode in modes.get(&it.word(1)?).into_iter().flatten() {
            apply_mode(unit, mode, &mut kernel).map_err(|problem| mode.blame(problem))?;
        }
        // As in OpenCL C, other units may call a kernel.
        let function = &mut unit.module.functions[kernel.function];
        if function.linkage == Linkage::Internal && !linked.contains(&kernel.name) {
            (function.name, function.linkage) = (kernel.name.clone(), Linkage::Export);
        }
        unit.module.kernels.push(kernel);
    }
    Ok(())
}

/// Translators make an entry point of each block that is enqueued, though the application could not pass its captures.
fn runs_block(unit: &Unit, function: Id) -> bool {
    let first = unit.functions.get(&function).and_then(|(_, declaration)| declaration.parameters.first());
    first.is_some_and(|(_, ty)| matches!(ty.shape, Shape::Pointer(StorageClass::Generic, _)))
}

fn describe(unit: &mut Unit, it: &Instruction, settings: &Settings) -> Result<Kernel> {
    let (model, id) = (it.named(0, "execution model", ExecutionModel::from_u32)?, it.word(1)?);
    ensure!(model == ExecutionModel::Kernel, "the execution model is {model:?}, not Kernel");
    let Some((function, declaration)) = unit.functions.get(&id).cloned() else {
        bail!("the module has no function %{id}; it may be cut short")
    };
    ensure!(matches!(declaration.result.shape, Shape::Void), "a kernel must return nothing");
    ensure!(declaration.parameters.len() <= ARGUMENTS, "the number of arguments exceeds the limit of {ARGUMENTS}");
    unit.spend(declaration.parameters.len() as u64 * 1024)?;
    let args = declaration.parameters.iter().map(|(id, ty)| argument(unit, *id, ty)).collect::<Result<_>>()?;
    Ok(Kernel { uniform_groups: settings.uniform_work_groups, ..Kernel::plain(it.string(2)?.0, function, args) })
}

fn apply_mode(unit: &Unit, it: &Instruction, kernel: &mut Kernel) -> Result {
    let number =
        |index| if it.op == Op::ExecutionModeId { unit.integer(it.word(index)?) } else { Ok(it.word(index)?.into()) };
    match it.named(1, "execution mode", ExecutionMode::from_u32)? {
        ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
            let sizes = [number(2)?, number(3)?, number(4)?];
            ensure!(sizes.iter().all(|size| (1..1 << 32).contains(size)), "{sizes:?} is no local size");
            kernel.required_group = Some(sizes);
        }
        ExecutionMode::SubgroupSize => kernel.required_sub_group_size = Some(davit_ir::sub_group_size(number(2)?)?),
        ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId => {
            let count = number(2)?;
            ensure!((1..1 << 32).contains(&count), "a group cannot have {count} sub-groups");
            kernel.required_sub_groups = Some(count);
        }
        ExecutionMode::VecTypeHint => {
            // Four integers and three floats, each by size, with the count above.
            let (element, count) = (it.word(2)? & 0xffff, it.word(2)? >> 16);
            kernel.hinted_vector_bytes = count * [1, 2, 4, 8, 2, 4, 8].get(element as usize).unwrap_or(&0);
        }
        ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {}
        // Nothing is contracted anyway.
        ExecutionMode::ContractionOff => {}
        // These hold anyway.
        ExecutionMode::DenormPreserve | ExecutionMode::SignedZeroInfNanPreserve | ExecutionMode::RoundingModeRTE => {}
        // Promises about the launch, and freedoms that are not taken.
        ExecutionMode::MaxWorkgroupSizeINTEL
        | ExecutionMode::MaxWorkDimINTEL
        | ExecutionMode::NoGlobalOffsetINTEL
        | ExecutionMode::FPFastMathDefault => {}
        // Advice for other hardware.
        ExecutionMode::NumSIMDWorkitemsINTEL
        | ExecutionMode::SchedulerTargetFmaxMhzINTEL
        | ExecutionMode::StreamingInterfaceINTEL
        | ExecutionMode::RegisterMapInterfaceINTEL
        | ExecutionMode::MaximumRegistersINTEL
        | ExecutionMode::MaximumRegistersIdINTEL
        | ExecutionMode::NamedMaximumRegistersINTEL => {}
        // The application enqueues these itself, as C++ for OpenCL has it.
        ExecutionMode::Initializer | ExecutionMode::Finalizer => {}
        other => ensure!(!unit.is_strict, "the device lacks the execution mode {other:?}"),
    }
    Ok(())
}

fn argument(unit: &Unit, id: Id, ty: &Type) -> Result<KernelArg> {
    let (note, name) = (unit.notes.of(id), unit.notes.label(id));
    let sign = if note.is_unsigned { Sign::Unsigned } else { Sign::Signed };
    let aggregate = |ty: &Type| {
        ensure!(ty.bytes()? <= ARGUMENT_BYTES, "argument {name} exceeds the limit of {ARGUMENT_BYTES} bytes");
        let align = if unit.is_strict { unit.alignment(id, ty)? } else { ty.align as u32 };
        Ok(ArgKind::Aggregate { bytes: ty.bytes()? as u32, align })
    };
    let (kind, type_name) = match ty.shape {
        Shape::Number(Kind::Int | Kind::Float, _) => (ArgKind::Value { bytes: ty.bytes()? as u32 }, ty.name(sign)),
        Shape::Array(..) | Shape::Struct(_) => (aggregate(ty)?, None),
        Shape::Pointer(_, to) if note.is_by_value => (aggregate(&*unit.ty(to)?)?, Some(type_name(unit, to))),
        Shape::Pointer(class, to) => match types::space(class) {
            Some(space) => (ArgKind::Pointer(space), Some(type_name(unit, to) + "*")),
            None => bail!("argument {name} of a kernel cannot point to {class:?} memory"),
        },
        Shape::Image(kind, access) => (ArgKind::Image(kind, access), ty.name(sign)),
        Shape::Sampler => (ArgKind::Sampler, ty.name(sign)),
        Shape::Pipe(access) => (ArgKind::Pipe(access), Some("void".into())),
        Shape::Queue => (ArgKind::Queue, Some("queue_t".into())),
        _ => bail!("argument {name} has a type that a kernel cannot take"),
    };
    let is_pointer = matches!(kind, ArgKind::Pointer(_));
    Ok(KernelArg {
        name,
        kind,
        type_name: type_name.unwrap_or_else(|| "struct".into()),
        is_const: is_pointer && note.is_const || kind == ArgKind::Pointer(Space::Constant),
        is_restrict: is_pointer && note.is_restrict,
        is_volatile: is_pointer && note.is_volatile,
    })
}

/// LLVM names a struct `struct.name`.
fn type_name(unit: &Unit, id: Id) -> String {
    let built_in = unit.ty(id).ok().and_then(|ty| ty.name(Sign::Signed));
    built_in.or_else(|| Some(unit.notes.name(id)?.replacen('.', " ", 1))).unwrap_or_else(|| "void".into())
}
