//! Turns slots that are only loaded and stored whole into variables, as OpenCL C's front end would have made them.
//!
//! Unoptimised modules keep everything in memory. Images must not be there, and pointers would lose their origins.

use cranelift_entity::SecondaryMap;
use davit_ir::{Function, Mem, Op, Slot, Type, Value, Var};

#[derive(Clone, Copy, Default, PartialEq)]
enum Use {
    #[default]
    None,
    Whole(Type),
    Addressed,
}

/// Gives the variable that each slot has become.
pub fn from_slots(f: &mut Function) -> SecondaryMap<Slot, Option<Var>> {
    let mut uses = SecondaryMap::<Slot, Use>::new();
    let mut note = |operand: Value, moved: Option<Type>| {
        let Op::Slot(slot) = f[operand].op else { return };
        let whole = moved.filter(|ty| u64::from(ty.bytes().next_power_of_two()) == f.slots[slot].bytes).map(Use::Whole);
        uses[slot] = whole.filter(|&whole| [Use::None, whole].contains(&uses[slot])).unwrap_or(Use::Addressed);
    };
    for inst in f.values.values() {
        let moved = match inst.op {
            Op::Load(Mem { volatile: false, .. }) => Some(inst.ty),
            Op::Store(Mem { volatile: false, .. }) => Some(f.ty(inst.args[1])),
            _ => None,
        };
        inst.args.iter().enumerate().for_each(|(index, &arg)| note(arg, moved.filter(|_| index == 0)));
    }
    f.blocks.values().flat_map(|block| block.term.uses()).for_each(|operand| note(operand, None));

    let mut variables = SecondaryMap::<Slot, Option<Var>>::new();
    for (slot, data) in &mut f.slots {
        if let Use::Whole(ty) = uses[slot] {
            (variables[slot], data.bytes) = (Some(f.vars.push(ty)), 0);
        }
    }
    for value in f.values.keys() {
        if let (Op::Load(_) | Op::Store(_), Some(&address)) = (f[value].op, f[value].args.first())
            && let Op::Slot(slot) = f[address].op
            && let Some(variable) = variables[slot]
        {
            let inst = &mut f[value];
            inst.args.remove(0);
            inst.op = if inst.args.is_empty() { Op::Get(variable) } else { Op::Set(variable) };
        }
    }
    variables
}
