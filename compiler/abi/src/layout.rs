//! Where arguments, local objects and program-scope objects lie, and what a kernel reaches.

use cranelift_entity::SecondaryMap;
use davit_builtins::native::DEVICE_CALL;
use davit_ir::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Bounds, Header, ImageArg};

/// The alignment of local memory and of a program's data: that of `long16`.
pub const ALIGN: u64 = 128;

/// What is known of a kernel before any code is made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The local memory of its variables, without that of its arguments.
    pub local_bytes: u64,
    /// What counts against the device's limit: the same without the built-in functions' variables, and our padding.
    pub own_local_bytes: u64,
    /// The private memory that it declares, for each work-item.
    pub private_bytes: u64,
    /// Its work-items can tell that they run as a group: it has barriers, local memory or sub-group functions.
    pub needs_groups: bool,
    pub uses_sub_groups: bool,
    /// The work-items in each sub-group but a group's last.
    pub sub_group_size: u8,
    /// Some function that it reaches leads back to itself.
    pub is_recursive: bool,
    /// It asks for a local id, a local size or a group id.
    pub uses_group_ids: bool,
    /// It uses queues or events of the device.
    pub enqueues: bool,
    /// Each argument's kind, and its offset in the launch context.
    pub args: Vec<(ArgKind, u32)>,
    /// The offset in the launch context of local memory.
    pub local_start: u64,
    /// Each local object's offset from there.
    #[serde(skip)]
    pub local_objects: Vec<(ObjectId, u64)>,
}

impl Summary {
    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        let mut summary = Self { sub_group_size: kernel.sub_group_size(), ..Self::default() };
        let mut end = size_of::<Header>() as u32;
        for arg in &kernel.args {
            let (bytes, align) = match arg.kind {
                ArgKind::Value { bytes } => (bytes, 8),
                ArgKind::Aggregate { bytes, align } => (bytes, align.max(8)),
                ArgKind::Queue => (8, 8),
                ArgKind::Pointer(_) | ArgKind::Pipe(_) => (size_of::<Bounds>() as u32, 8),
                ArgKind::Image(..) => (size_of::<ImageArg>() as u32, 8),
                ArgKind::Sampler => (0, 8),
            };
            summary.args.push((arg.kind, end.next_multiple_of(align)));
            summary.needs_groups |= arg.kind == ArgKind::Pointer(Space::Local);
            end = end.next_multiple_of(align).saturating_add(bytes);
        }
        summary.local_start = u64::from(end).next_multiple_of(ALIGN);
        let (mut seen, mut noted) = (FxHashSet::default(), SecondaryMap::new());
        for function in module.reachable(kernel.function) {
            summary.note(module, &module.functions[function], &mut seen, &noted);
            noted[function] = true;
        }
        summary
    }

    /// A function's callees are `noted` before it, unless they lead back to it.
    fn note(
        &mut self,
        module: &Module,
        f: &Function,
        seen: &mut FxHashSet<ObjectId>,
        noted: &SecondaryMap<FuncId, bool>,
    ) {
        self.private_bytes = f.slots.values().fold(self.private_bytes, |sum, slot| sum.saturating_add(slot.bytes));
        for inst in f.values.values() {
            match inst.op {
                Op::Call(callee) => self.is_recursive |= !noted[callee],
                Op::Native(native) => self.enqueues |= usize::from(native.index) == DEVICE_CALL,
                Op::Barrier(_) => self.needs_groups = true,
                op if op.needs_sub_group() => (self.needs_groups, self.uses_sub_groups) = (true, true),
                Op::Query(Query::LocalId | Query::LocalSize | Query::GroupId) => self.uses_group_ids = true,
                Op::Object(id) if module.objects[id].space == Space::Local && seen.insert(id) => {
                    let Object { bytes, align, .. } = module.objects[id];
                    let start = self.local_start + self.local_bytes;
                    let offset = start.next_multiple_of(u64::from(align).max(bytes.next_power_of_two().min(64)))
                        - self.local_start;
                    self.local_objects.push((id, offset));
                    if f.span != Span::NONE {
                        let start = self.own_local_bytes.next_multiple_of(align.max(1).into());
                        self.own_local_bytes = start.saturating_add(bytes).min(1 << 48);
                    }
                    (self.local_bytes, self.needs_groups) = ((offset + bytes).min(1 << 48), true);
                }
                _ => {}
            }
        }
    }
}

/// Where a program's constants, and after them its variables, lie in its data.
pub struct DataLayout {
    offsets: SecondaryMap<ObjectId, u64>,
    pub constant_bytes: u64,
    pub bytes: u64,
}

impl DataLayout {
    pub fn new(module: &Module) -> Self {
        let mut layout = Self { offsets: SecondaryMap::new(), constant_bytes: 0, bytes: 0 };
        for space in [Space::Constant, Space::Global] {
            // The checks judge an address's alignment by its offset in the constants or the variables.
            layout.bytes = layout.bytes.next_multiple_of(128);
            layout.constant_bytes = layout.bytes;
            for (id, object) in module.objects.iter().filter(|(_, object)| object.space == space) {
                layout.offsets[id] = layout.bytes.next_multiple_of(object.align.max(1).into());
                layout.bytes = layout.offsets[id].saturating_add(object.bytes).min(1 << 48);
            }
        }
        layout
    }

    pub fn offset(&self, object: ObjectId) -> u64 {
        self.offsets[object]
    }
}
