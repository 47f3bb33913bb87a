//! Reads the types, scopes and variables of a module's debugging instructions. They change no result, so whatever is
//! malformed or unknown in them is left out.

use davit_ir::notes::{Encoding, SourceType, TypeId};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::Id;
use crate::unit::{InstructionSet, Unit};
use crate::words::Instruction;

// The numbers that all sets of debugging instructions give them.
const BASIC: u32 = 2;
const POINTER: u32 = 3;
const QUALIFIER: u32 = 4;
const ARRAY: u32 = 5;
const VECTOR: u32 = 6;
const TYPEDEF: u32 = 7;
const ENUM: u32 = 9;
const COMPOSITE: u32 = 10;
const MEMBER: u32 = 11;
const TEMPLATE: u32 = 14;
pub const GLOBAL_VARIABLE: u32 = 18;
pub const FUNCTION: u32 = 20;
pub const LEXICAL_BLOCK: u32 = 21;
pub const SCOPE: u32 = 23;
pub const LOCAL_VARIABLE: u32 = 26;
pub const DECLARE: u32 = 28;

/// How deeply types and scopes are followed.
pub const DEPTH: usize = 256;

/// A debugging instruction.
#[derive(Clone, Copy)]
pub struct Remark<'a> {
    pub number: u32,
    pub operands: &'a [u32],
    /// Its numbers are the ids of constants.
    has_no_literals: bool,
}

#[derive(Default)]
pub struct DebugInfo<'a> {
    pub remarks: FxHashMap<Id, Remark<'a>>,
    /// The `DebugGlobalVariable` of each variable outside functions.
    pub globals: Vec<Remark<'a>>,
    types: FxHashMap<Id, TypeId>,
}

impl<'a> Unit<'a> {
    pub fn remark<'i>(&self, it: &Instruction<'i>) -> Option<Remark<'i>> {
        let set = self.set_of(it).filter(|&set| set != InstructionSet::OpenCl)?;
        Some(Remark { number: *it.words.get(3)?, operands: it.rest(4), has_no_literals: set == InstructionSet::Lines })
    }

    pub fn gather_debug_info(&mut self, instructions: &[Instruction<'a>]) {
        for it in instructions.iter().take_while(|it| it.op != Op::Function) {
            if let Some(remark) = self.remark(it) {
                self.debug_info.remarks.insert(it.words[1], remark);
                self.debug_info.globals.extend(Some(remark).filter(|it| it.number == GLOBAL_VARIABLE));
            }
        }
    }

    /// The name that is its first operand.
    pub fn name_in(&self, remark: Remark) -> String {
        remark.operands.first().and_then(|id| self.notes.strings.get(id)).cloned().unwrap_or_default()
    }

    fn literal(&self, remark: Remark, index: usize) -> Option<u64> {
        let word = *remark.operands.get(index)?;
        if remark.has_no_literals { self.integer(word).ok() } else { Some(word.into()) }
    }

    /// An operand that is a constant number of bits.
    fn bytes_in(&self, remark: Remark, index: usize) -> Option<u64> {
        Some(self.integer(*remark.operands.get(index)?).ok()? / 8)
    }

    /// It is `void` until it has been read, so that only a pointer can lead back to it.
    pub fn source_type(&mut self, id: Id, depth: usize) -> TypeId {
        if let Some(&known) = self.debug_info.types.get(&id) {
            return known;
        }
        let remark = self.debug_info.remarks.get(&id).copied().filter(|_| depth < DEPTH);
        if let Some(Remark { number: QUALIFIER | TEMPLATE, operands: &[plain, ..], .. }) = remark {
            return self.source_type(plain, depth + 1);
        }
        let ty = self.module.notes.types.push(SourceType::Void);
        self.debug_info.types.insert(id, ty);
        if let Some(read) = remark.and_then(|remark| self.read_source_type(remark, depth + 1)) {
            self.module.notes.types[ty] = read;
        }
        ty
    }

    fn read_source_type(&mut self, remark: Remark, depth: usize) -> Option<SourceType> {
        let name = self.name_in(remark);
        Some(match (remark.number, remark.operands) {
            (BASIC, _) => {
                let encoding = match self.literal(remark, 2)? {
                    2 => Encoding::Bool,
                    3 => Encoding::Float,
                    4 | 5 => Encoding::Signed,
                    _ => Encoding::Unsigned,
                };
                SourceType::Number { name, encoding, bytes: self.bytes_in(remark, 1)? as u32 }
            }
            (ENUM, _) => {
                SourceType::Number { name, encoding: Encoding::Signed, bytes: self.bytes_in(remark, 6)? as u32 }
            }
            (POINTER, &[target, ..]) => SourceType::Pointer(self.source_type(target, depth)),
            (TYPEDEF, &[_, of, ..]) => SourceType::Alias { name, of: self.source_type(of, depth) },
            (VECTOR, &[element, ..]) => {
                let (element, lanes) = (self.source_type(element, depth), u8::try_from(self.literal(remark, 1)?).ok()?);
                let mut plain = std::iter::successors(Some(element), |&ty| match self.module.notes.types[ty] {
                    SourceType::Alias { of, .. } => Some(of),
                    _ => None,
                });
                let size = |ty| {
                    if let SourceType::Number { bytes, .. } = self.module.notes.types[ty] { Some(bytes) } else { None }
                };
                let bytes =
                    plain.by_ref().take(DEPTH).find_map(size)?.checked_mul(u32::from(lanes).next_power_of_two())?;
                SourceType::Vector { element, lanes, bytes }
            }
            (ARRAY, &[element, ref extents @ ..]) => {
                // LLVM's translator adds a lower bound for each length, which is no constant or else zero.
                let lengths: Vec<u64> =
                    extents.iter().map_while(|&id| self.integer(id).ok().filter(|&it| it > 0)).collect();
                let mut element = self.source_type(element, depth);
                for &length in lengths.iter().skip(1).rev() {
                    element = self.module.notes.types.push(SourceType::Array { element, length: Some(length) });
                }
                SourceType::Array { element, length: lengths.first().copied() }
            }
            (COMPOSITE, operands) => {
                let members = operands.iter().skip(9).filter_map(|&member| self.member(member, depth)).collect();
                let is_union = self.literal(remark, 1)? == 2;
                SourceType::Record { tag: name, is_union, bytes: self.bytes_in(remark, 7), members }
            }
            _ => return None,
        })
    }

    fn member(&mut self, id: Id, depth: usize) -> Option<(String, TypeId, u64)> {
        let remark = self.debug_info.remarks.get(&id).copied().filter(|it| it.number == MEMBER)?;
        // The sets with no literals do not name the member's parent.
        let offset = self.bytes_in(remark, if remark.has_no_literals { 5 } else { 6 })?;
        Some((self.name_in(remark), self.source_type(remark.operands[1], depth), offset))
    }
}
