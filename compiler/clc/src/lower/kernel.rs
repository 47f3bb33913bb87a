//! What the API may ask about a kernel.

use davit_ir::{ArgKind, DEFAULT_SUB_GROUP_SIZE, EnqueuedBlock, FuncId, Kernel, KernelArg, ObjectId};

use crate::check::Checker;
use crate::symbol::Symbols;
use crate::tree::FunctionId;
use crate::types::{CONST, Field, Parameter, RESTRICT, Shape, Space, Style, Type, VOLATILE};

/// `None` if the function is no kernel.
pub fn describe(check: &Checker, id: FunctionId, lowered: FuncId) -> Option<Kernel> {
    let function = &check.functions[id];
    let attributes = function.kernel.as_ref()?;
    Some(Kernel {
        name: check.symbols[function.name].into(),
        function: lowered,
        args: function.signature.parameters.iter().map(|parameter| argument(parameter, check.symbols)).collect(),
        required_group: attributes.required_group,
        required_sub_groups: None,
        required_sub_group_size: attributes.sub_group_size,
        usual_sub_group_size: DEFAULT_SUB_GROUP_SIZE,
        hinted_vector_bytes: attributes.hinted_vector_bytes,
        attributes: attributes.written.join(" "),
        uniform_groups: check.settings.version < 200 || check.settings.uniform_work_groups,
        child: None,
    })
}

/// `ty` is that of a block literal, whose tag and function have these ids in the module.
pub fn enqueued(check: &Checker, ty: Type, tag: ObjectId, function: FuncId) -> EnqueuedBlock {
    let mut captures = Vec::new();
    add_captures(check, ty, 0, &mut captures);
    let (captured_bytes, align) = (ty.size().unwrap_or(0) as u32, ty.storage_align());
    EnqueuedBlock { tag, function, captured_bytes, align, captures, uniform_groups: check.settings.uniform_work_groups }
}

/// Lists those captures of a block at `start` that become arguments of its kernel.
fn add_captures(check: &Checker, block: Type, start: u64, captures: &mut Vec<(u32, KernelArg)>) {
    let Shape::Record(record) = block.shape else { return };
    for &Field { name, ty, offset } in record.layout.get().map_or(&[][..], |layout| layout.fields) {
        let kind = match ty.shape {
            Shape::Pointer(target) if matches!(target.space, Space::Private | Space::Local) => continue,
            Shape::Pointer(target) if target.space == Space::Generic => ArgKind::Pointer(davit_ir::Space::Global),
            Shape::Record(_) if ty.closure().is_some() => {
                add_captures(check, ty, start + offset, captures);
                continue;
            }
            _ if ty.is_resource() || ty.pointee().is_some() => kind_of(ty),
            _ => continue,
        };
        captures.push(((start + offset) as u32, KernelArg::plain(&check.symbols[name], kind)));
    }
}

fn kind_of(ty: Type) -> ArgKind {
    let bytes = ty.size().unwrap_or(0) as u32;
    match ty.shape {
        Shape::Pointer(target) => ArgKind::Pointer(target.space.lower()),
        Shape::Record(_) => ArgKind::Aggregate { bytes, align: ty.storage_align() },
        Shape::Image(kind, access) => ArgKind::Image(kind, access),
        Shape::Sampler => ArgKind::Sampler,
        Shape::Pipe(_, access) => ArgKind::Pipe(access),
        Shape::Handle(_) => ArgKind::Queue,
        _ => ArgKind::Value { bytes },
    }
}

fn argument(&Parameter { name, ty, .. }: &Parameter, symbols: &Symbols) -> KernelArg {
    // The qualifiers reported are those of what a pointer points to.
    let target = ty.pointee();
    KernelArg {
        name: symbols[name].into(),
        kind: kind_of(ty),
        type_name: ty.display(symbols, Style::Argument),
        is_const: target.is_some_and(|target| target.has(CONST) || target.space == Space::Constant),
        is_restrict: target.is_some() && ty.has(RESTRICT),
        is_volatile: target.is_some_and(|target| target.has(VOLATILE)),
    }
}
