//! Finds what each pointer was derived from, through the whole kernel and the functions that it calls.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;

use crate::compilation::Compilation;

/// The origins of one function's pointers. `None` is for those that nothing has reached.
#[derive(Clone, Default)]
pub struct Origins(SecondaryMap<Value, Option<Origin>>);

impl Origins {
    pub fn of(&self, f: &Function, pointer: Value, job: &Compilation) -> Origin {
        self.so_far(f, pointer, job).unwrap_or(Origin::Unknown)
    }

    fn so_far(&self, f: &Function, pointer: Value, job: &Compilation) -> Option<Origin> {
        Some(match f[pointer].op {
            // Null has bounds of its own, which are empty.
            Op::Const(0) => Origin::Several,
            Op::Slot(slot) => Origin::Slot(slot.as_u32()),
            Op::Object(id) if job.program.objects[id].space == Space::Local => Origin::LocalObject(id.as_u32()),
            Op::Object(id) => Origin::Object(id.as_u32()),
            Op::Field(offset) => {
                let index =
                    job.summary.args.iter().position(|&(kind, at)| at as i32 == offset && kind != ArgKind::Sampler)?;
                let is_local = job.summary.args[index].0 == ArgKind::Pointer(Space::Local);
                if is_local { Origin::LocalArgument(index as u16) } else { Origin::Argument(index as u16) }
            }
            Op::Param | Op::PtrAdd | Op::Select => return self.0[pointer],
            _ => Origin::Unknown,
        })
    }

    /// Notes that `pointer` may also come from `origin`, and returns whether that is news.
    fn widen(&mut self, pointer: Value, origin: Option<Origin>) -> bool {
        let joined = match (self.0[pointer], origin) {
            (Some(Origin::Unknown), _) | (_, Some(Origin::Unknown)) => Some(Origin::Unknown),
            (Some(a), Some(b)) if a != b => Some(Origin::Several),
            (a, b) => a.or(b),
        };
        std::mem::replace(&mut self.0[pointer], joined) != joined
    }
}

pub fn infer(module: &Module, job: &Compilation) -> SecondaryMap<FuncId, Origins> {
    let mut all = SecondaryMap::<FuncId, Origins>::new();
    let orders: Vec<Vec<Block>> = module.functions.values().map(|f| Cfg::new(f).order).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for ((id, f), order) in module.functions.iter().zip(&orders) {
            let mut flow = |function: FuncId, to: Value, from: Value| {
                if f.ty(from) == Type::PTR {
                    // A slot means nothing in another function, so its bounds are passed.
                    let origin = all[id].so_far(f, from, job);
                    let is_foreign = function != id && matches!(origin, Some(Origin::Slot(_)));
                    changed |= all[function].widen(to, if is_foreign { Some(Origin::Several) } else { origin });
                }
            };
            for &block in order {
                for &value in &f[block].insts {
                    let args = &f[value].args;
                    match f[value].op {
                        Op::PtrAdd | Op::Select => args.iter().for_each(|&arg| flow(id, value, arg)),
                        Op::Call(callee) => module.functions[callee]
                            .params()
                            .iter()
                            .zip(args)
                            .for_each(|(&to, &from)| flow(callee, to, from)),
                        _ => {}
                    }
                }
                for edge in f[block].term.edges() {
                    f[edge.block].params.iter().zip(&edge.args).for_each(|(&to, &from)| flow(id, to, from));
                }
            }
        }
    }
    all
}
