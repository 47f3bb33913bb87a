//! Call frame information, by which a debugger or a profiler finds each function's caller.

use davit_abi::Code;
use davit_abi::debug::Unwinding;
use gimli::write::{
    Address, CallFrameInstruction as Rule, CommonInformationEntry, Expression, FrameDescriptionEntry, FrameTable,
};
use gimli::{Encoding, Format, Register};

const IS_ARM: bool = cfg!(target_arch = "aarch64");

// DWARF's numbers.
pub const STACK_POINTER: u16 = if IS_ARM { 31 } else { 7 };
pub const FRAME_POINTER: u16 = if IS_ARM { 29 } else { 6 };
/// The return address.
pub const LINK: u16 = if IS_ARM { 30 } else { 16 };
/// What a call puts on the stack.
const CALL_BYTES: i32 = if IS_ARM { 0 } else { 8 };

/// DWARF's number for the general register that the CPU knows by this one.
pub fn register_number(register: u8) -> u16 {
    const FIRST_OF_X86: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    FIRST_OF_X86.get(usize::from(register)).copied().filter(|_| !IS_ARM).unwrap_or(register.into())
}

/// For code that is loaded at `address`.
pub fn table(code: &Code, address: u64) -> FrameTable {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let at_entry = || Rule::Cfa(Register(STACK_POINTER), CALL_BYTES);
    let mut common = CommonInformationEntry::new(encoding, 1, -8, Register(LINK));
    common.add_instruction(at_entry());
    common.add_instruction(if IS_ARM { Rule::SameValue(Register(LINK)) } else { Rule::Offset(Register(LINK), -8) });
    common.add_instruction(Rule::SameValue(Register(FRAME_POINTER)));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (&(_, start, length), map) in code.symbols.iter().zip(&code.maps) {
        let mut function = FrameDescriptionEntry::new(Address::Constant(address + u64::from(start)), length);
        for &(at, unwinding) in map.unwinding.iter().filter(|&&(at, _)| at < length) {
            let rules = match unwinding {
                Unwinding::Frame(register, bytes) => vec![Rule::Cfa(Register(register), bytes as i32)],
                Unwinding::FrameInMemory { at, plus } => {
                    let mut frame = Expression::new();
                    frame.op_breg(Register(STACK_POINTER), at.into());
                    frame.op_deref();
                    frame.op_plus_uconst(plus.into());
                    vec![Rule::CfaExpression(frame)]
                }
                Unwinding::Saved(register, below) => vec![Rule::Offset(Register(register), -(below as i32))],
                Unwinding::Returning => {
                    let [frame, link] = [FRAME_POINTER, LINK].map(|register| Rule::Restore(Register(register)));
                    vec![Rule::RememberState, at_entry(), frame, link]
                }
                Unwinding::AsBefore => vec![Rule::RestoreState],
            };
            rules.into_iter().for_each(|rule| function.add_instruction(at, rule));
        }
        table.add_fde(common, function);
    }
    table
}
