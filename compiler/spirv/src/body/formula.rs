//! Calls an expression of OpenCL C, in which `a`, `b`, `c` and so on are the operands.

use cranelift_entity::EntityRef;
use davit_ir::{self as ir, Args, FuncId, ImageAccess, Value};

use super::{Body, Operand};
use crate::Result;
use crate::library::Formula;
use crate::types::{self, Kind, Shape, Sign, Type};
use crate::words::Instruction;

const NAMES: [char; 6] = ['a', 'b', 'c', 'd', 'e', 'f'];

impl Body<'_, '_> {
    /// `positions` are those of the operands in the instruction. See [`Body::call_formula`].
    pub(super) fn formula(
        &mut self,
        it: &Instruction,
        ty: &Type,
        text: &str,
        positions: &[usize],
        signs: &[Sign],
    ) -> Result<Value> {
        let operands = self.operands(it, positions)?;
        self.call_formula(it, Some(ty), text, &operands, signs)
    }

    /// A formula with no result.
    pub(super) fn effect(&mut self, it: &Instruction, text: &str, positions: &[usize], signs: &[Sign]) -> Result {
        let operands = self.operands(it, positions)?;
        self.call_formula(it, None, text, &operands, signs).map(drop)
    }

    fn operands(&mut self, it: &Instruction, positions: &[usize]) -> Result<Vec<Operand>> {
        positions.iter().map(|&position| self.operand(it, position)).collect()
    }

    /// `signs` says how each operand's integers are typed, and the last of them serves for the rest.
    pub(super) fn call_formula(
        &mut self,
        it: &Instruction,
        ty: Option<&Type>,
        text: &str,
        operands: &[Operand],
        signs: &[Sign],
    ) -> Result<Value> {
        ensure!(operands.len() <= NAMES.len(), "it has too many operands");
        let parameter = |(index, operand): (usize, &Operand)| {
            Ok(format!("{} {}", self.spell(&operand.ty, signs[index.min(signs.len() - 1)])?, NAMES[index]))
        };
        let parameters = operands.iter().enumerate().map(parameter).collect::<Result<Vec<_>>>()?.join(", ");
        let result = ty.map_or(Ok("void".into()), |ty| self.spell(ty, Sign::Unsigned))?;
        let lowered = ty.map_or(ir::Type::VOID, Type::lower);
        let statement = match ty.and_then(Type::kind) {
            _ if lowered.is_void() => text.to_owned(),
            Some(Kind::Bool) if lowered.is_vector() => format!("return convert_{result}({text}) & (uchar)1"),
            // Vectors do not convert, even between signs.
            Some(Kind::Int) if lowered.is_vector() => format!("return as_{result}({text})"),
            _ => format!("return {text}"),
        };
        let args: Args = operands.iter().map(|operand| operand.value).collect();
        Ok(self.call_text(it, Formula { result, parameters, statement }, lowered, &args))
    }

    fn call_text(&mut self, it: &Instruction, formula: Formula, result: ir::Type, args: &[Value]) -> Value {
        let number = self.unit.library.number(formula, it);
        self.push(ir::Op::Call(FuncId::new(self.unit.functions.len() + number)), result, args)
    }

    /// Statements that call the library's helpers, on values of which only the types in the IR matter.
    pub(super) fn call_helpers(
        &mut self,
        it: &Instruction,
        result: ir::Type,
        statement: String,
        args: &[Value],
    ) -> Result<Value> {
        let spell = |ty: ir::Type| match ty {
            ir::Type::VOID => Ok("void"),
            ir::Type::BOOL => Ok("bool"),
            ir::Type::I32 => Ok("uint"),
            ir::Type::I64 => Ok("ulong"),
            ir::Type::PTR => Ok("global void *"),
            _ => bail!("an operand or its result has the wrong type"),
        };
        let parameter = |(&arg, name): (&Value, char)| Ok(format!("{} {name}", spell(self.f.ty(arg))?));
        let parameters = args.iter().zip('a'..).map(parameter).collect::<Result<Vec<_>>>()?.join(", ");
        Ok(self.call_text(it, Formula { result: spell(result)?.into(), parameters, statement }, result, args))
    }

    /// The values of the operands at these positions.
    pub(super) fn values(&mut self, it: &Instruction, positions: std::ops::Range<usize>) -> Result<Args> {
        positions.map(|position| Ok(self.operand(it, position)?.value)).collect()
    }

    /// A type as OpenCL C writes it. A pointer to what has no name there points to `void`.
    fn spell(&self, ty: &Type, sign: Sign) -> Result<String> {
        ensure!(ty.odd_bits.is_none(), "it takes only integers of 8, 16, 32 or 64 bits");
        let name = ty.name(sign);
        Ok(match ty.shape {
            Shape::Pointer(class, _) => {
                let to = self.unit.pointee(ty)?;
                let to = to.name(sign).filter(|_| matches!(to.shape, Shape::Number(..) | Shape::Event));
                let space = types::space(class).map_or("", |space| space.name());
                format!("{space} {} *", to.as_deref().unwrap_or("void")).trim_start().to_owned()
            }
            Shape::Image(_, access) => {
                let access = match access {
                    ImageAccess::ReadOnly => "read_only",
                    ImageAccess::WriteOnly => "write_only",
                    ImageAccess::ReadWrite => "read_write",
                };
                format!("{access} {}", name.unwrap_or_default())
            }
            _ => name.ok_or("it takes no array or struct")?,
        })
    }
}
