//! Writes the text form. Values and blocks are numbered as they appear, so that equal functions print alike.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::names::{INLININGS, LINKAGES, UNROLLS, name_of};
use crate::cfg::Cfg;
use crate::*;

/// A name in quotes, within which only a quote or a line's end cannot stand.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace(['"', '\n', '\r'], "?"))
}

fn flag<T: PartialEq>(table: &[(T, &'static str)], value: T) -> String {
    name_of(table, value).map(|name| format!(" {name}")).unwrap_or_default()
}

fn number(elem: Scalar, bits: u64) -> String {
    match elem {
        Scalar::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 if f64::from_bits(bits).is_finite() => format!("{:?}", f64::from_bits(bits)),
        Scalar::F32 | Scalar::F64 => format!("{bits:#x}"),
        Scalar::Bool => bits.to_string(),
        _ => elem.signed(bits).to_string(),
    }
}

struct Printer<'a> {
    function: &'a Function,
    cfg: Cfg,
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function) -> Self {
        let cfg = Cfg::new(function);
        let defined = cfg.order.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        let mut numbers = SecondaryMap::new();
        for (number, &value) in defined.filter(|&&value| !function.ty(value).is_void()).enumerate() {
            numbers[value] = Some(number);
        }
        Self { function, cfg, numbers }
    }

    fn operand(&self, value: Value) -> String {
        let Inst { op, ty, args, .. } = &self.function[value];
        match (op, self.numbers[value]) {
            (_, Some(number)) => format!("v{number}"),
            (Op::Const(bits), _) => format!("{}:{ty}", number(ty.elem, *bits)),
            (Op::ConstVector, _) => {
                let lanes = args.iter().filter_map(|&lane| self.function.bits(lane)).map(|bits| number(ty.elem, bits));
                format!("[{}]:{ty}", lanes.collect::<Vec<_>>().join(" "))
            }
            (Op::Object(_) | Op::Slot(_) | Op::Idle, _) => format!("{op}:{ty}"),
            _ => format!("undefined_{value}"),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn target(&self, block: Block, within: &str) -> String {
        let position = self.cfg.position(block);
        if within.is_empty() { format!("b{position}") } else { format!("b{position}({within})") }
    }

    fn edge(&self, edge: &Edge) -> String {
        self.target(edge.block, &self.list(&edge.args))
    }

    fn inst(&self, value: Value) -> String {
        let Inst { op, ty, args, span } = &self.function[value];
        let result = if ty.is_void() { String::new() } else { format!("{}: {ty} = ", self.operand(value)) };
        let text = format!("{result}{op} {}", self.list(args));
        match *span {
            Span::NONE => text.trim_end().into(),
            Span { file, line, column } => format!("{} @{file}:{line}:{column}", text.trim_end()),
        }
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.function[block];
        let params: Vec<_> =
            data.params.iter().map(|&p| format!("{}: {}", self.operand(p), self.function.ty(p))).collect();
        let cold = if data.cold { " cold" } else { "" };
        writeln!(f, "{}{cold}{}:", self.target(block, &params.join(", ")), flag(&UNROLLS, data.unroll))?;
        for &value in &data.insts {
            writeln!(f, "  {}", self.inst(value))?;
        }
        match &data.term {
            Terminator::Jump(edge) => writeln!(f, "  jump {}", self.edge(edge)),
            Terminator::Branch(test, [yes, no]) => {
                writeln!(f, "  branch {}, {}, {}", self.operand(*test), self.edge(yes), self.edge(no))
            }
            Terminator::Return(Some(value)) => writeln!(f, "  return {}", self.operand(*value)),
            Terminator::Return(None) => writeln!(f, "  return"),
        }
    }
}

impl Function {
    /// One instruction, as the text form of the function shows it.
    pub fn describe(&self, value: Value) -> String {
        Printer::new(self).inst(value)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (linkage, inlining) = (flag(&LINKAGES, self.linkage), flag(&INLININGS, self.inlining));
        writeln!(f, "{} -> {}{linkage}{inlining} {{", quoted(&self.name), self.result)?;
        for (slot, data) in &self.slots {
            writeln!(f, "  {slot} {} {} align {}", quoted(&data.name), data.bytes, data.align)?;
        }
        for (var, ty) in &self.vars {
            writeln!(f, "  {var} {ty}")?;
        }
        let printer = Printer::new(self);
        printer.cfg.order.iter().try_for_each(|&block| printer.block(f, block))?;
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for file in &self.files {
            writeln!(f, "file {}", quoted(file))?;
        }
        for (id, object) in &self.objects {
            let Object { name, linkage, space, bytes, align, init, relocations } = object;
            write!(f, "{id} {} {} {bytes} align {align}{}", quoted(name), space.name(), flag(&LINKAGES, *linkage))?;
            if !init.is_empty() {
                write!(f, " init {}", init.iter().map(|byte| format!("{byte:02x}")).collect::<String>())?;
            }
            for (offset, target) in relocations {
                write!(f, " at {offset} {target}")?;
            }
            writeln!(f)?;
        }
        for kernel in &self.kernels {
            let args: Vec<_> = kernel.args.iter().map(|arg| format!("{} {}", arg.kind, quoted(&arg.name))).collect();
            writeln!(f, "kernel {} {} ({})", quoted(&kernel.name), kernel.function, args.join(", "))?;
        }
        self.functions.iter().try_for_each(|(id, function)| write!(f, "{id} {function}"))
    }
}
