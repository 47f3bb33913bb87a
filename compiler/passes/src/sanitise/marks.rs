//! Marks a program, before it is inlined, with what inlining would lose.
//!
//! Each span of the user's code becomes the number of a place, which also has a role. The library's code takes the
//! span of its call, and so its role. Stand-ins for hooks go before branches and into some of the library's functions,
//! and variables start with a value that stands for being uninitialised.

use cranelift_entity::SecondaryMap;
use davit_abi::{Act, Check};
use davit_ir::*;
use rustc_hash::FxHashMap;

use crate::compilation::Compilation;

/// What an uninitialised variable holds.
pub const UNSET: Op = Op::Field(i32::MIN);

/// How many members and subscripts of one address are followed.
const DEEPEST_PART: usize = 16;

/// The stand-ins, as calls of helpers that do not exist.
const STAND_INS: [Act; 10] = [
    Act::LeaveArray,
    Act::BranchOnUnset,
    Act::SubGroup,
    Act::SubGroupBarrier,
    Act::StartCopy,
    Act::AwaitCopies,
    Act::Pixel { writes: false, floats: false },
    Act::Pixel { writes: false, floats: true },
    Act::Pixel { writes: true, floats: false },
    Act::AddressByUnset,
];

fn stand_in(act: Act) -> Op {
    let index = STAND_INS.iter().position(|&it| it == act).expect("only these have stand-ins");
    Op::Native(Native { index: u16::MAX - index as u16, pure: false })
}

/// What an operation stands in for.
pub fn stands_for(op: Op) -> Option<Act> {
    let Op::Native(native) = op else { return None };
    STAND_INS.get(usize::from(u16::MAX - native.index)).copied()
}

/// What kind of code an instruction belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// A function of the library, whose accesses are aligned as their elements are.
    #[default]
    Library,
    /// The user's code, whose access is aligned as its type is, or as this entry of [`Function::loose_accesses`] says.
    Plain(u32),
    /// A copy of bytes, some of which may be padding, of a type with this alignment, if that is known.
    Copy(Option<u8>),
    AsyncCopy,
    Image,
    /// A work-group function, which orders no memory of the program's.
    WorkGroup,
    /// A wait for copies, which every driver makes a barrier.
    Wait,
    /// A function that every work-item of a sub-group must call.
    SubGroup,
}

#[derive(Default)]
pub struct Places {
    all: Vec<(Span, Role)>,
    numbers: FxHashMap<(Span, Role), u32>,
}

impl Places {
    /// The real span and the role of a marked span.
    pub fn of(&self, marked: Span) -> (Span, Role) {
        marked.line.checked_sub(1).map_or((Span::NONE, Role::Library), |index| self.all[index as usize])
    }

    fn mark(&mut self, span: Span, role: Role) -> Span {
        let line = *self.numbers.entry((span, role)).or_insert_with(|| {
            self.all.push((span, role));
            self.all.len() as u32
        });
        Span { line, ..Span::NONE }
    }
}

pub fn run(job: &Compilation) -> (Module, Places) {
    let (mut program, mut places) = (job.program.clone(), Places::default());
    let mut roles = SecondaryMap::<FuncId, Option<Role>>::new();
    let policy = job.variant.policy;
    for id in job.program.reachable(job.kernel.function) {
        let f = &mut program.functions[id];
        if f.span != Span::NONE {
            mark_places(f, &roles, &mut places);
            if policy.checks.has(Check::Bounds) && !f.subscripts.is_empty() {
                mark_subscripts(f);
            }
            if policy.checks.has(Check::Uninitialised) {
                mark_branches(f);
                if !policy.zero_private {
                    unset_variables(f);
                }
            }
            // Shadows do not pass through calls.
            f.inlining = Inlining::Auto;
        } else if let Some((name, _)) = f.name.clone().split_once('(') {
            roles[id] = Some(role_of(name));
            add_stand_in(f, name, job);
        } else {
            // A formula of the SPIR-V front end.
            let inner = f.values.values().filter_map(|inst| roles[inst.op.callee()?]).max();
            roles[id] = Some(inner.unwrap_or_default());
        }
    }
    (program, places)
}

fn role_of(name: &str) -> Role {
    // A front end calls some of the library's helpers itself.
    let name = name.strip_prefix("__davit_").filter(|helper| helper.contains("_pipe")).unwrap_or(name);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        "sub_group_all" | "sub_group_any" | "sub_group_barrier" => Role::SubGroup,
        _ if starts(&["sub_group_reduce_", "sub_group_scan_"]) => Role::SubGroup,
        _ if starts(&["read_image", "write_image", "__read_image"]) => Role::Image,
        "wait_group_events" => Role::Wait,
        "work_group_barrier" => Role::Library,
        _ if starts(&["work_group_"]) => Role::WorkGroup,
        _ if starts(&["async_work_group_"]) => Role::AsyncCopy,
        _ if starts(&["__builtin_mem", "read_pipe", "write_pipe", "place_in_pipe", "offset_in_pipe"]) => {
            Role::Copy(None)
        }
        _ => Role::Library,
    }
}

fn mark_places(f: &mut Function, roles: &SecondaryMap<FuncId, Option<Role>>, places: &mut Places) {
    let loose: FxHashMap<Value, u32> = f.loose_accesses.iter().copied().collect();
    for (value, inst) in f.values.iter_mut().filter(|(_, inst)| inst.span != Span::NONE) {
        let role = match inst.op {
            Op::Copy { align, .. } | Op::Zero { align, .. } => Some(Role::Copy(Some(align))),
            op => op.callee().and_then(|id| roles[id]),
        };
        inst.span = places.mark(inst.span, role.unwrap_or(Role::Plain(loose.get(&value).copied().unwrap_or(u32::MAX))));
    }
}

/// Has each access check its offset in every member array and row that its address was indexed from. That comes after
/// the access, so that one which leaves its whole object is reported as that.
fn mark_subscripts(f: &mut Function) {
    let bounds: FxHashMap<Value, u64> = f.subscripts.iter().copied().collect();
    for block in f.blocks.keys() {
        for value in std::mem::take(&mut f[block].insts) {
            f[block].insts.push(value);
            let Inst { op, args, span, .. } = f[value].clone();
            let addresses = match op {
                Op::Load(_) | Op::Store(_) => &args[..1],
                Op::Copy { .. } => &args[..2],
                _ => &[],
            };
            for &address in addresses {
                let steps = std::iter::successors(Some(address), |&it| f[it].args.first().copied());
                let steps: Vec<Value> = steps.take_while(|&it| f[it].op == Op::PtrAdd).take(DEEPEST_PART).collect();
                let outermost = steps.iter().rposition(|step| bounds.contains_key(step));
                let mut offset = f.constant(Type::I64, 0);
                for step in &steps[..outermost.map_or(0, |last| last + 1)] {
                    offset = f.push(block, Op::Binary(Binary::Add), Type::I64, &[offset, f[*step].args[1]], span);
                    if let Some(&bytes) = bounds.get(step) {
                        let bytes = f.constant(Type::I64, bytes);
                        f.push(block, stand_in(Act::LeaveArray), Type::VOID, &[offset, bytes], span);
                    }
                }
            }
        }
    }
}

/// The library's own branches are left alone: what comes of them matters only if it is used.
fn mark_branches(f: &mut Function) {
    for block in f.blocks.keys() {
        if let Terminator::Branch(test, _) = f[block].term {
            let near = std::iter::once(&test).chain(f[block].insts.iter().rev()).map(|&value| f[value].span);
            let span = near.into_iter().find(|&span| span != Span::NONE).unwrap_or_default();
            let word = f.push(block, Op::Cast(Cast::Zext), Type::I32, &[test], span);
            f.push(block, stand_in(Act::BranchOnUnset), Type::VOID, &[word], span);
        }
    }
}

/// Adds the instructions that `add` pushes to the entry block before those that it has.
fn at_start(f: &mut Function, add: impl FnOnce(&mut Function, Block)) {
    let entry = f.entry();
    let rest = std::mem::take(&mut f[entry].insts);
    add(f, entry);
    f[entry].insts.extend(rest);
}

fn unset_variables(f: &mut Function) {
    at_start(f, |f, entry| {
        for var in f.vars.keys() {
            let ty = f.vars[var];
            let mut value = f.push(entry, UNSET, if ty == Type::PTR { Type::I64 } else { ty }, &[], Span::NONE);
            if ty == Type::PTR {
                let null = f.constant(ty, 0);
                value = f.push(entry, Op::PtrAdd, ty, &[null, value], Span::NONE);
            }
            f.push(entry, Op::Set(var), Type::VOID, &[value], Span::NONE);
        }
    });
}

fn add_stand_in(f: &mut Function, name: &str, job: &Compilation) {
    let params = f.params().to_vec();
    at_start(f, |f, entry| {
        let push = |f: &mut Function, op, ty, args: &[Value]| f.push(entry, op, ty, args, Span::NONE);
        match (role_of(name), &params[..]) {
            (Role::SubGroup, _) if job.summary.uses_sub_groups => {
                let truth = f.constant(Type::BOOL, 1);
                let words = [0, 1].map(|word| push(f, Op::SubGroupBallot(word), Type::I32, &[truth]));
                push(f, stand_in(Act::SubGroup), Type::VOID, &words);
                if name == "sub_group_barrier" {
                    push(f, stand_in(Act::SubGroupBarrier), Type::VOID, &params[..1]);
                }
            }
            (Role::Wait, _) => {
                push(f, stand_in(Act::AwaitCopies), Type::VOID, &params);
            }
            // The other asynchronous copies call these two.
            (Role::AsyncCopy, &[.., event]) if name.ends_with("_strided_copy") || name.ends_with("_copy_3D3D") => {
                let (pointers, numbers): (Vec<_>, Vec<_>) =
                    params[..params.len() - 1].iter().partition(|&&param| f.ty(param) == Type::PTR);
                // The hook only compares the numbers among work-items, so one hash stands for them all.
                let factor = f.constant(Type::I64, 0x9E37_79B9_7F4A_7C15);
                let hash = numbers[1..].iter().fold(numbers[0], |hash, &number| {
                    let scaled = push(f, Op::Binary(Binary::Mul), Type::I64, &[hash, factor]);
                    push(f, Op::Binary(Binary::Add), Type::I64, &[scaled, number])
                });
                let started = push(f, stand_in(Act::StartCopy), Type::I64, &[event, pointers[0], pointers[1], hash]);
                let returns = f.blocks.values_mut().filter(|block| matches!(block.term, Terminator::Return(Some(_))));
                returns.for_each(|block| block.term = Terminator::Return(Some(started)));
            }
            (Role::Image, &[image, at, sample]) if name.starts_with("read") && f.ty(at).is_vector() => {
                let [x, y] = [0, 1].map(|lane| push(f, Op::Extract(lane), Type::I32, &[at]));
                let args = [image, f.constant(Type::I32, 0), x, y, sample];
                push(f, stand_in(Act::Pixel { writes: false, floats: false }), Type::VOID, &args);
            }
            (Role::Image, &[image, ref rest @ ..]) => add_pixel_stand_in(f, name, image, rest),
            _ => {}
        }
    });
}

/// `rest` are the parameters after the image.
fn add_pixel_stand_in(f: &mut Function, name: &str, image: Value, rest: &[Value]) {
    let (entry, writes) = (f.entry(), name.starts_with("write"));
    let push = |f: &mut Function, op, ty, args: &[Value]| f.push(entry, op, ty, args, Span::NONE);
    let axes = |f: &mut Function, value: Value| -> Vec<Value> {
        let ty = f.ty(value);
        let axis = |lane| if ty.is_vector() { push(f, Op::Extract(lane), ty.scalar(), &[value]) } else { value };
        (0..ty.lanes.min(3)).map(axis).collect()
    };
    let operands = &rest[..rest.len() - usize::from(writes)];
    // After the coordinates come a mip level, a level of detail or gradients.
    let (sampler, at, details) = match *operands {
        [at] => (f.constant(Type::I32, 0), at, &[][..]),
        [at, level] if writes || name.starts_with("__") => {
            let (wide, shift) = (push(f, Op::Cast(Cast::Zext), Type::I64, &[level]), f.constant(Type::I64, 32));
            (push(f, Op::Binary(Binary::Shl), Type::I64, &[wide, shift]), at, &operands[1..])
        }
        _ => (operands[0], operands[1], &operands[2..]),
    };
    for &detail in details {
        let parts = axes(f, detail);
        push(f, stand_in(Act::AddressByUnset), Type::VOID, &parts);
    }
    let (floats, args) = (f.ty(at).elem.is_float(), [vec![image, sampler], axes(f, at)].concat());
    push(f, stand_in(Act::Pixel { writes, floats }), Type::VOID, &args);
}
