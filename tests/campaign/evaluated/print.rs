//! Writes a program in OpenCL C, leaving out whatever nothing names.

use std::collections::{BTreeSet, HashMap};

use crate::evaluated::program::{Expr, Function, Home, Kind, Op, Program, Space, Stmt};
use crate::evaluated::value::{Elem, Ty, read_lane};

/// What a function's body names.
#[derive(Default)]
struct Named {
    variables: BTreeSet<usize>,
    views: BTreeSet<usize>,
}

struct Printer<'p> {
    program: &'p Program,
    named: Named,
    structs: BTreeSet<String>,
    helpers: String,
    /// For each helper that is written, the kernel's views that it needs.
    borrowed: HashMap<usize, Vec<usize>>,
}

pub fn source(program: &Program) -> String {
    let (named, structs, helpers, borrowed) = Default::default();
    let mut printer = Printer { program, named, structs, helpers, borrowed };
    let (kernel, used) = printer.function(0);
    let mut text = String::from("#pragma OPENCL FP_CONTRACT OFF\n");
    text.extend(printer.structs);
    for view in used {
        if let (ty, Home::Table(bytes)) = (program.views[view].ty, &program.views[view].home) {
            let values: Vec<_> = bytes.chunks(ty.bytes()).map(|bytes| literal(ty.elem, read_lane(bytes))).collect();
            text += &format!("constant {ty} m{view}[] = {{{}}};\n", values.join(", "));
        }
    }
    text + &printer.helpers + &kernel
}

fn literal(elem: Elem, bits: u64) -> String {
    let (ty, number) = (elem.with(1), elem.integer(bits));
    match elem {
        _ if elem.is_float() && !elem.float(bits).is_finite() => format!("as_{ty}({bits:#x})"),
        Elem::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Elem::Double => format!("{:?}", f64::from_bits(bits)),
        _ if number < 0 && number == elem.range().0 => format!("({ty}){bits:#x}"),
        Elem::Int => format!("{number}"),
        Elem::UInt => format!("{number}u"),
        Elem::Long => format!("{number}L"),
        Elem::ULong => format!("{number}UL"),
        _ => format!("({ty}){number}"),
    }
}

fn qualifier(space: Space) -> String {
    format!("{space:?}").to_lowercase()
}

impl Printer<'_> {
    /// The function's text, and the views that it names but does not own.
    fn function(&mut self, index: usize) -> (String, Vec<usize>) {
        let (program, function) = (self.program, &self.program.functions[index]);
        let outer = std::mem::take(&mut self.named);
        let body = self.block(&function.body, 1);
        let declarations = self.declarations(function);
        let views = std::mem::replace(&mut self.named, outer).views.into_iter();
        let borrowed: Vec<_> =
            views.filter(|it| !function.views.contains(it) && !function.view_parameters.contains(it)).collect();
        let passed = borrowed.iter().filter(|&&view| !matches!(program.views[view].home, Home::Table(_)));
        let mut parameters: Vec<_> =
            function.view_parameters.iter().chain(passed).map(|&it| self.parameter(it)).collect();
        parameters.extend(function.parameters.iter().map(|&it| format!("{} v{it}", program.variables[it])));
        let (head, tail) = match function.result {
            None => ("kernel void k".into(), ""),
            Some(ty) if function.is_noinline => (format!("__attribute__((noinline)) {ty} f{index}"), "  return 0;\n"),
            Some(ty) => (format!("{ty} f{index}"), "  return 0;\n"),
        };
        (format!("{head}({}) {{\n{declarations}{body}{tail}}}\n", parameters.join(", ")), borrowed)
    }

    fn boxed(&mut self, view: usize) -> String {
        let (ty, length) = (self.program.views[view].ty, self.program.views[view].length);
        self.structs.insert(format!("typedef struct {{ {ty} a[{length}]; }} {ty}x{length};\n"));
        format!("{ty}x{length} m{view}")
    }

    fn parameter(&mut self, index: usize) -> String {
        match &self.program.views[index] {
            view if matches!(view.home, Home::Array { .. }) => self.boxed(index),
            view => format!("{} {} *m{index}", qualifier(view.space), view.ty),
        }
    }

    fn declarations(&mut self, function: &Function) -> String {
        let mut lines = Vec::new();
        // A pointer names the earlier view that it starts at.
        for &index in function.views.iter().rev() {
            let view = &self.program.views[index];
            lines.push(match view.home {
                _ if !self.named.views.contains(&index) => continue,
                Home::Array { is_boxed: true } => format!("{} = {{0}}", self.boxed(index)),
                Home::Array { .. } => format!("{} m{index}[{}] = {{0}}", view.ty, view.length),
                Home::Pointer(first) => format!("{} = {}", self.parameter(index), self.view(first)),
                _ => format!("local {} m{index}[{}]", view.ty, view.length),
            });
        }
        lines.reverse();
        let variables = function.variables.iter().filter(|it| self.named.variables.contains(it));
        lines.extend(variables.map(|&it| format!("{} v{it} = 0", self.program.variables[it])));
        lines.iter().map(|line| format!("  {line};\n")).collect()
    }

    fn variable(&mut self, index: usize) -> String {
        self.named.variables.insert(index);
        format!("v{index}")
    }

    fn view(&mut self, index: usize) -> String {
        self.named.views.insert(index);
        let is_boxed = self.program.views[index].home == Home::Array { is_boxed: true };
        format!("m{index}{}", if is_boxed { ".a" } else { "" })
    }

    /// An element under the type `ty`; or else, for `vload` and `vstore`, its address.
    fn element(&mut self, view: usize, ty: Ty, index: &str) -> Result<String, String> {
        let (name, view) = (self.view(view), &self.program.views[view]);
        match view.ty {
            own if own == ty => Ok(format!("{name}[{index}]")),
            own if own == ty.elem.with(1) => Err(format!("{name} + {index}")),
            _ => Ok(format!("(({} {ty} *){name})[{index}]", qualifier(view.space))),
        }
    }

    fn expr(&mut self, expr: &Expr) -> String {
        let (ty, operands): (_, Vec<_>) = (expr.ty, expr.operands.iter().map(|it| self.expr(it)).collect());
        match (&expr.op, &operands[..]) {
            (&Op::Const(bits), _) if ty.lanes == 1 => literal(ty.elem, bits),
            (&Op::Const(bits), _) => format!("({ty})({})", literal(ty.elem, bits)),
            (&Op::Var(index), _) => self.variable(index),
            (Op::Query(name, dimension), _) => format!("get_{name}({dimension})"),
            (&Op::Load(view), [index]) => {
                self.element(view, ty, index).unwrap_or_else(|address| format!("vload{}(0, {address})", ty.lanes))
            }
            (Op::Apply("neg"), [a]) => format!("({ty})(- {a})"),
            (Op::Apply("~") | Op::Logical("!"), [a]) => {
                format!("({ty})({}{a})", if expr.op == Op::Apply("~") { '~' } else { '!' })
            }
            (Op::Apply(name @ ("abs" | "abs_diff")), _) => format!("as_{ty}({name}({}))", operands.join(", ")),
            (Op::Apply(name), _) if name.starts_with(char::is_alphabetic) => format!("{name}({})", operands.join(", ")),
            (Op::Apply(name) | Op::Compare(name) | Op::Logical(name), [a, b]) => format!("({a} {name} {b})"),
            (Op::Choice, [c, a, b]) if ty.lanes == 1 && ty.bytes() < 4 => format!("({ty})({c} ? {a} : {b})"),
            (Op::Choice, [c, a, b]) => format!("({c} ? {a} : {b})"),
            (Op::Convert { saturates: true }, [a]) => format!("convert_{ty}_sat({a})"),
            (Op::Convert { .. }, [a]) if ty.lanes == 1 => format!("({ty}){a}"),
            (Op::Convert { .. }, [a]) => format!("convert_{ty}({a})"),
            (Op::Reinterpret, [a]) => format!("as_{ty}({a})"),
            (Op::Swizzle(lanes), [a]) => {
                format!("({a}).s{}", lanes.iter().map(|it| format!("{it:x}")).collect::<String>())
            }
            _ => format!("({ty})({})", operands.join(", ")),
        }
    }

    fn block(&mut self, statements: &[Stmt], depth: usize) -> String {
        statements.iter().map(|it| format!("{}{}\n", "  ".repeat(depth), self.statement(it, depth))).collect()
    }

    fn statement(&mut self, statement: &Stmt, depth: usize) -> String {
        let indent = "  ".repeat(depth);
        let exprs: Vec<_> = statement.exprs.iter().map(|it| self.expr(it)).collect();
        let blocks: Vec<_> =
            statement.blocks.iter().map(|it| format!("{{\n{}{indent}}}", self.block(it, depth + 1))).collect();
        match (&statement.kind, &exprs[..]) {
            (&Kind::Assign(variable, None), [value]) => format!("{} = {value};", self.variable(variable)),
            (&Kind::Assign(variable, Some(lane)), [value]) => {
                format!("{}.s{lane:x} = {value};", self.variable(variable))
            }
            (&Kind::Store(view), [index, value]) => match self.element(view, statement.exprs[1].ty, index) {
                Ok(element) => format!("{element} = {value};"),
                Err(address) => format!("vstore{}({value}, 0, {address});", statement.exprs[1].ty.lanes),
            },
            (&Kind::Atomic(view, name), [index, value]) => {
                format!("atom_{name}(&{}[{index}], {value});", self.view(view))
            }
            (Kind::Point(views), [condition, first, second]) => {
                let [pointer, yes, no] = views.map(|it| self.view(it));
                format!("{pointer} = {condition} ? {yes} + {first} : {no} + {second};")
            }
            (&Kind::Copy([to, from]), _) => format!("{} = {};", self.view(to), self.view(from)).replace(".a", ""),
            (Kind::Call { function, result, views }, _) => {
                format!("{} = {};", self.variable(*result), self.call(*function, views, exprs))
            }
            (Kind::If, [condition]) if statement.blocks[1].is_empty() => format!("if ({condition}) {}", blocks[0]),
            (Kind::If, [condition]) => format!("if ({condition}) {} else {}", blocks[0], blocks[1]),
            (&Kind::Loop { counter, tests_first, pragma }, [first, condition, next]) => {
                let (counter, body) = (self.variable(counter), &blocks[0]);
                match tests_first {
                    true => format!("{pragma}for ({counter} = {first}; {condition}; {counter} = {next}) {body}"),
                    false => format!("{counter} = {first}; {pragma}do {body} while ({counter} = {next}, {condition});"),
                }
            }
            (Kind::Switch(cases), [value]) => {
                let label = |case: &Option<i32>| case.map_or("default".into(), |case| format!("case {case}"));
                let arms = cases.iter().zip(&blocks).map(|(case, arm)| format!("{indent}{}: {arm}\n", label(case)));
                format!("switch ({value}) {{\n{}{indent}}}", arms.collect::<String>())
            }
            (Kind::Break, _) => "break;".into(),
            (Kind::Continue, _) => "continue;".into(),
            (Kind::Goto(label), _) => format!("goto l{label};"),
            (Kind::Label(label), _) => format!("l{label}:;"),
            (Kind::Barrier, _) => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into(),
            _ => format!("return {};", exprs.concat()),
        }
    }

    fn call(&mut self, function: usize, views: &[usize], values: Vec<String>) -> String {
        if !self.borrowed.contains_key(&function) {
            let (text, borrowed) = self.function(function);
            self.helpers += &text;
            self.borrowed.insert(function, borrowed);
        }
        let mut arguments = Vec::new();
        for (&view, &parameter) in views.iter().zip(&self.program.functions[function].view_parameters) {
            let is_by_value = matches!(self.program.views[parameter].home, Home::Array { .. });
            arguments.push(self.view(view).replace(".a", if is_by_value { "" } else { ".a" }));
        }
        for view in self.borrowed[&function].clone() {
            arguments
                .extend(Some(self.view(view)).filter(|_| !matches!(self.program.views[view].home, Home::Table(_))));
        }
        format!("f{function}({})", [arguments, values].concat().join(", "))
    }
}
