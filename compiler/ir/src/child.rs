//! The kernels that run blocks, which other kernels enqueue.
//!
//! A block is a function whose first parameter points to what it has captured. Its kernel takes those bytes as one
//! argument, and takes again, as an argument of its own, each pointer, pipe, image and sampler among them:
//!
//! ```text
//! kernel(captures, p, local l) { copy = captures; copy.p = p; block(&copy, l) }
//! ```
//!
//! So a captured pointer has an origin, and is guarded and vectorised as an argument is.

use crate::*;

/// What the runtime needs to launch a block's kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    /// A constant by whose address code names the block.
    pub tag: ObjectId,
    /// Where each argument after the first lies among the captured bytes. Those that follow are local memory.
    pub offsets: Vec<u32>,
}

/// A block that some code enqueues, or asks about.
pub struct EnqueuedBlock {
    pub tag: ObjectId,
    /// It gives nothing, and its parameters are all pointers.
    pub function: FuncId,
    pub captured_bytes: u32,
    pub align: u32,
    /// Those of its captures that become arguments, each after its offset.
    pub captures: Vec<(u32, KernelArg)>,
    pub uniform_groups: bool,
}

impl Module {
    pub fn add_child(&mut self, block: EnqueuedBlock) {
        let EnqueuedBlock { tag, function, captured_bytes, align, captures, uniform_groups } = block;
        let (body, bytes) = (&self.functions[function], captured_bytes.max(1));
        let (offsets, captures): (Vec<_>, Vec<_>) = captures.into_iter().unzip();
        let local = |index| KernelArg::plain(format!("local memory {index}"), ArgKind::Pointer(Space::Local));
        let mut args = vec![KernelArg::plain("captures", ArgKind::Aggregate { bytes, align })];
        args.extend(captures.into_iter().chain((1..body.params().len()).map(local)));

        let ty = |arg: &KernelArg| if arg.kind == ArgKind::Sampler { Type::I32 } else { Type::PTR };
        let mut f = Function::new(&body.name, &args.iter().map(ty).collect::<Vec<_>>(), Type::VOID);
        (f.linkage, f.span) = (Linkage::Internal, body.span);
        let (entry, span, params) = (f.entry(), f.span, f.params().to_vec());
        let slot = f.slots.push(SlotData { name: "captures".into(), bytes: bytes.into(), align });
        let copy = f.intern(Op::Slot(slot), Type::PTR, &[]);
        f.push(entry, Op::Copy { bytes, align: align.min(128) as u8 }, Type::VOID, &[copy, params[0]], span);
        for (&offset, &value) in offsets.iter().zip(&params[1..]) {
            let offset = f.constant(Type::I64, offset.into());
            let address = f.push(entry, Op::PtrAdd, Type::PTR, &[copy, offset], span);
            f.push(entry, Op::Store(Mem::default()), Type::VOID, &[address, value], span);
        }
        f.push(entry, Op::Call(function), Type::VOID, &[&[copy], &params[1 + offsets.len()..]].concat(), span);
        f[entry].term = Terminator::Return(None);

        let kernel = Kernel::plain(f.name.clone(), self.functions.push(f), args);
        self.kernels.push(Kernel { uniform_groups, child: Some(Child { tag, offsets }), ..kernel });
    }
}
