//! The instructions of `OpenCL.std`, which are OpenCL C's functions under much the same names.

use std::rc::Rc;

use davit_builtins::native::{FIRST_NATIVE, NATIVES, PRINTF_RECORD, PrintfKind};
use davit_ir::{self as ir, Native, SlotData, Value};
use spirv::{Op, OpenclStd100Op as Std};

use super::{Body, Made};
use crate::types::Sign::{Signed, Unsigned};
use crate::types::{Kind, Shape, Sign, Type};
use crate::words::Instruction;
use crate::{Result, notes};

/// The position of the first operand.
const FIRST: usize = 4;

impl Body<'_, '_> {
    pub(super) fn extended(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        if it.op != Op::ExtInst {
            return Ok(None);
        }
        let set = it.word(2)?;
        ensure!(self.unit.instruction_sets.contains_key(&set), "%{set} is not an imported set of instructions");
        let which = it.named(3, "instruction of OpenCL.std", Std::from_u32)?;
        let (stated, mut count) = (format!("{which:?}"), it.words.len() - FIRST);
        let (name, signs): (String, &[Sign]) = match which {
            Std::printf => return self.printf(it).map(Some),
            Std::prefetch => return Ok(Some(self.f.constant(ir::Type::VOID, 0))),
            Std::vloadn | Std::vload_halfn | Std::vloada_halfn => {
                count = 2;
                (format!("{}{}", stated.trim_end_matches('n'), it.word(FIRST + 2)?), &[Unsigned])
            }
            _ if stated.starts_with("vstore") => {
                let (stem, rounding) = match stated.strip_suffix("_r") {
                    Some(stem) => (stem, it.named(FIRST + 3, "rounding mode", notes::rounding)?),
                    None => (&stated[..], ""),
                };
                let lanes = Some(self.operand(it, FIRST)?.ty.parts()).filter(|&lanes| lanes > 0);
                let lanes = lanes.map(|lanes| lanes.to_string()).unwrap_or_default();
                count = 3;
                (format!("{}{lanes}{rounding}", stem.trim_end_matches('n')), &[Unsigned])
            }
            Std::fclamp | Std::fmax_common | Std::fmin_common => {
                (stated[1..].trim_end_matches("_common").into(), &[Signed])
            }
            Std::nan | Std::shuffle | Std::shuffle2 => (stated, &[Unsigned]),
            Std::s_upsample => ("upsample".into(), &[Signed, Unsigned]),
            _ => match stated.split_once('_') {
                Some(("u", name)) => (name.into(), &[Unsigned]),
                Some(("s", name)) => (name.into(), &[Signed]),
                _ => (stated, &[Signed]),
            },
        };
        // A scalar `vloada_half` arrives with a count of 1.
        let name = name.strip_suffix("half1").map_or(name.clone(), |stem| format!("{stem}half"));
        let arguments = ["a", "b", "c"].get(..count).ok_or("it has too many operands")?.join(", ");
        let positions: Vec<usize> = (FIRST..FIRST + count).collect();
        self.formula(it, ty, &format!("{name}({arguments})"), &positions, signs).map(Some)
    }

    /// Lays the arguments out in records, as the helper reads them.
    fn printf(&mut self, it: &Instruction) -> Result<Value> {
        let (format, ids) = (self.pointer(it, FIRST)?.value, it.rest(FIRST + 1));
        let bytes = (ids.len().max(1) * PRINTF_RECORD) as u64;
        let records = self.add_slot(SlotData { name: "(temporary)".into(), bytes, align: 8 });
        for (start, &id) in (0..).step_by(PRINTF_RECORD).zip(ids) {
            let operand = self.lookup(id)?;
            let kind = match operand.ty.shape {
                Shape::Number(Kind::Float, _) => PrintfKind::Float,
                Shape::Number(..) => PrintfKind::Integer,
                Shape::Pointer(..) => PrintfKind::Pointer,
                _ => bail!("printf cannot print %{id}"),
            };
            let ty = operand.ty.lower();
            let header = u32::from_le_bytes([kind as u8, ty.elem.bytes() as u8, ty.lanes, 0]);
            let header = self.f.constant(ir::Type::I64, header.into());
            for (offset, value) in [(start, header), (start + 8, operand.value)] {
                let address = self.offset(records, offset);
                self.store(address, value, &operand.ty, false)?;
            }
        }
        let helper = NATIVES.iter().position(|native| native.name == "printf").ok_or("the library has no printf")?;
        let op = ir::Op::Native(Native { index: (FIRST_NATIVE + helper) as u16, pure: false });
        let count = self.f.constant(ir::Type::I32, ids.len() as u64);
        Ok(self.push(op, ir::Type::I32, &[format, records, count]))
    }
}
