//! The wide emitter: x86-64 code with AVX2 or AVX-512, for every function.
//!
//! Functions call one another by a convention of their own. `rbx` always holds the launch context, the other
//! arguments go on the stack, the result comes back in `rax`, no other register is preserved, and `rsp` is a multiple
//! of 64 between calls. Two [`stubs`] translate from C and to it. Only they, and the way in which a large frame
//! is opened, differ on Windows.

mod allocate;
mod edges;
mod encode;
mod hoist;
mod inst;
mod layout;
mod liveness;
mod opcode;
mod output;
mod select;
mod stubs;

use cranelift_entity::EntityRef;
use davit_ir::{FuncId, Module};
use davit_system::code::{CONVENTION, Convention};

use crate::legalise::{Machine, legalise};
use crate::unwind::append_tables;
use crate::{Code, Isa, Maps, branches, deepest_stack};
use encode::Assembler;
use layout::Layout;

pub fn emit(module: Module, entry: FuncId, isa: Isa, wanted: Maps) -> Code {
    let avx512 = isa >= Isa::Avx512;
    // Labels are numbered like the functions, and the next one is for calling helpers.
    let helper_stub = module.functions.len();
    let entry_params = module.functions[entry].params().len();
    let mut asm = Assembler::new(helper_stub + 1);
    asm.map = (wanted == Maps::With).then(Default::default);
    let (mut symbols, mut frames, mut maps) = (Vec::new(), Vec::new(), Vec::new());
    for (id, mut function) in module.functions {
        let given = function.values.len();
        legalise(&mut function, Machine::X64(isa));
        branches::split_conditions(&mut function);
        let layout = Layout::new(&function);
        hoist::hoist(&mut function, &layout, given);
        let mut body = select::select(&function, &layout, &mut asm.pool, isa, helper_stub, wanted);
        let liveness = liveness::analyse(&mut body, &layout);
        let allocation = allocate::allocate(&mut body, &layout, &liveness, avx512);

        asm.align(32);
        let start = asm.bind(id.index());
        let frame = output::write(&mut asm, &body, &layout, &allocation);
        asm.end_function(start);
        symbols.push((function.name, start, asm.here() - start));
        maps.extend(asm.take_map(start));
        frames.push((frame + 8, body.callees));
    }

    let start = asm.here();
    let entry_frame = match CONVENTION {
        Convention::SystemV => stubs::enter(&mut asm, entry.index(), entry_params),
        Convention::Windows => stubs::enter_from_windows(&mut asm, entry.index(), entry_params),
    };
    symbols.push(("enter".into(), start, asm.here() - start));
    maps.extend(asm.take_map(start));
    if frames.iter().any(|(_, callees)| callees.contains(&helper_stub)) {
        let start = asm.bind(helper_stub);
        frames.push((stubs::call_helper(&mut asm, avx512), Vec::new()));
        asm.end_function(start);
        symbols.push(("call_helper".into(), start, asm.here() - start));
        maps.extend(asm.take_map(start));
    }
    let prologues = std::mem::take(&mut asm.prologues);
    let mut bytes = asm.finish();
    let function_table = append_tables(&mut bytes, &prologues);
    let stack_bytes = deepest_stack(&frames, entry) + entry_frame;
    Code { bytes, function_table, entry: start, symbols, stack_bytes, maps }
}
