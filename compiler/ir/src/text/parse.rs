//! Reads the text form, a line at a time. Commas and colons only separate words.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::names::*;
use crate::*;

/// Reads a module, or says which line is wrong.
pub fn parse(text: &str) -> Result<Module, String> {
    let mut parser = Parser::default();
    for (index, line) in text.lines().enumerate() {
        let mut words = Words::new(line);
        if !words.is_empty() && (parser.line(&mut words).is_none() || !words.is_empty()) {
            return Err(format!("line {}: cannot read `{}`", index + 1, line.trim()));
        }
    }
    if parser.body.is_some() { Err("a function has no `}`".into()) } else { Ok(parser.module) }
}

/// The words of a line that are still to be read, last first.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn new(line: &'a str) -> Self {
        const SKIPPED: [char; 4] = [' ', '\t', ',', ':'];
        const SINGLE: [char; 6] = ['(', ')', '[', ']', '@', ';'];
        let mut words = Vec::new();
        let mut rest = line.trim_start_matches(SKIPPED);
        while !rest.is_empty() && !rest.starts_with(';') {
            let length = match rest.strip_prefix('"') {
                Some(inside) => inside.find('"').map_or(rest.len(), |end| end + 2),
                None => rest.find(|c| SKIPPED.contains(&c) || SINGLE.contains(&c)).unwrap_or(rest.len()).max(1),
            };
            words.push(&rest[..length]);
            rest = rest[length..].trim_start_matches(SKIPPED);
        }
        words.reverse();
        Self(words)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn next(&mut self) -> Option<&'a str> {
        self.0.pop()
    }

    fn eat(&mut self, word: &str) -> bool {
        self.0.pop_if(|next| *next == word).is_some()
    }

    fn expect(&mut self, word: &str) -> Option<&mut Self> {
        self.eat(word).then_some(self)
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.next()?.parse().ok()
    }

    fn name(&mut self) -> Option<String> {
        Some(self.next()?.strip_prefix('"')?.strip_suffix('"')?.into())
    }

    fn ty(&mut self) -> Option<Type> {
        parse_type(self.next()?)
    }

    fn flag<T: Copy + Default>(&mut self, table: &[(T, &str)]) -> T {
        table.iter().find(|(_, name)| self.eat(name)).map(|&(it, _)| it).unwrap_or_default()
    }

    /// Items in parentheses, if there are any.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        if self.eat("(") {
            while !self.eat(")") {
                items.push(item(self)?);
            }
        }
        Some(items)
    }
}

#[derive(Default)]
struct Parser<'a> {
    module: Module,
    body: Option<Body<'a>>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, words: &mut Words<'a>) -> Option<()> {
        if words.eat("}") {
            self.module.functions.push(self.body.take()?.function);
        } else if let Some(body) = &mut self.body {
            body.line(words)?;
        } else if words.eat("file") {
            self.module.files.push(words.name()?);
        } else if words.eat("kernel") {
            self.module.kernels.push(kernel(words)?);
        } else if words.eat(&self.module.objects.next_key().to_string()) {
            self.module.objects.push(object(words)?);
        } else {
            words.expect(&self.module.functions.next_key().to_string())?;
            let mut function = Function::new(words.name()?, &[], words.expect("->")?.ty()?);
            (function.linkage, function.inlining) = (words.flag(&LINKAGES), words.flag(&INLININGS));
            words.expect("{")?;
            self.body = Some(Body { function, values: FxHashMap::default(), blocks: FxHashMap::default(), at: None });
        }
        Some(())
    }
}

fn kernel(words: &mut Words) -> Option<Kernel> {
    let (name, function) = (words.name()?, FuncId::from_u32(numbered(words.next()?, "fn")?));
    let args = words.list(|words| {
        let kind = parse_arg_kind(words.next()?)?;
        Some(KernelArg::plain(words.name()?, kind))
    })?;
    Some(Kernel::plain(name, function, args))
}

fn object(words: &mut Words) -> Option<Object> {
    let (name, space, bytes) = (words.name()?, Space::from_name(words.next()?)?, words.number()?);
    let (align, linkage) = (words.expect("align")?.number()?, words.flag(&LINKAGES));
    let digits = if words.eat("init") { words.next()? } else { "" };
    let init = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
    let mut relocations = Vec::new();
    while words.eat("at") {
        relocations.push((words.number()?, ObjectId::from_u32(numbered(words.next()?, "object")?)));
    }
    Some(Object { name, linkage, space, bytes, align, init: init.collect::<Option<_>>()?, relocations })
}

fn bits(elem: Scalar, word: &str) -> Option<u64> {
    match (word.strip_prefix("0x"), elem) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (None, Scalar::F32) => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        (None, Scalar::F64) => word.parse::<f64>().ok().map(f64::to_bits),
        (None, _) => word.parse::<i128>().ok().map(|number| number as u64),
    }
}

/// The function being read. Values and blocks come to exist where they are first named.
struct Body<'a> {
    function: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<u32, Block>,
    at: Option<Block>,
}

impl<'a> Body<'a> {
    fn line(&mut self, words: &mut Words<'a>) -> Option<()> {
        let first = words.next()?;
        if first == self.function.slots.next_key().to_string() {
            let (name, bytes, align) = (words.name()?, words.number()?, words.expect("align")?.number()?);
            self.function.slots.push(SlotData { name, bytes, align });
        } else if first == self.function.vars.next_key().to_string() {
            self.function.vars.push(words.ty()?);
        } else if let Some(block) = self.block(first) {
            self.at = Some(block);
            self.function[block].params = words.list(|words| {
                let param = self.value(words.next()?);
                self.function[param].ty = words.ty()?;
                Some(param)
            })?;
            (self.function[block].cold, self.function[block].unroll) = (words.eat("cold"), words.flag(&UNROLLS));
        } else if let Some(term) = self.terminator(first, words) {
            self.function[self.at?].term = term;
        } else {
            let inst = self.inst(first, words)?;
            self.function[self.at?].insts.push(inst);
        }
        Some(())
    }

    fn block(&mut self, word: &str) -> Option<Block> {
        let (function, is_first) = (&mut self.function, self.blocks.is_empty());
        let add = || if is_first { function.entry() } else { function.add_block() };
        Some(*self.blocks.entry(numbered(word, "b")?).or_insert_with(add))
    }

    fn value(&mut self, name: &'a str) -> Value {
        *self.values.entry(name).or_insert_with(|| self.function.make(Op::Param, Type::VOID, &[], Span::NONE))
    }

    fn operand(&mut self, words: &mut Words<'a>) -> Option<Value> {
        let word = words.next()?;
        if word.starts_with('v') {
            return Some(self.value(word));
        }
        let object = numbered(word, "object").map(|index| Op::Object(ObjectId::from_u32(index)));
        let slot = numbered(word, "slot").map(|index| Op::Slot(Slot::from_u32(index)));
        if let Some(op) = object.or(slot).or((word == "idle").then_some(Op::Idle)) {
            return Some(self.function.intern(op, words.ty()?, &[]));
        }
        let lanes = match word {
            "[" => std::iter::from_fn(|| words.next().filter(|&word| word != "]")).collect(),
            _ => vec![word],
        };
        let ty = words.ty()?;
        let lanes: Vec<u64> = lanes.iter().map(|lane| bits(ty.elem, lane)).collect::<Option<_>>()?;
        (!lanes.is_empty()).then(|| self.function.constant_lanes(ty, &lanes))
    }

    fn edge(&mut self, words: &mut Words<'a>) -> Option<Edge> {
        Some(Edge { block: self.block(words.next()?)?, args: words.list(|words| self.operand(words))?.into() })
    }

    fn terminator(&mut self, first: &str, words: &mut Words<'a>) -> Option<Terminator> {
        Some(match first {
            "jump" => Terminator::Jump(self.edge(words)?),
            "branch" => Terminator::Branch(self.operand(words)?, [self.edge(words)?, self.edge(words)?]),
            "return" if words.is_empty() => Terminator::Return(None),
            "return" => Terminator::Return(Some(self.operand(words)?)),
            _ => return None,
        })
    }

    fn inst(&mut self, first: &'a str, words: &mut Words<'a>) -> Option<Value> {
        let (value, ty, op) = match parse_op(first) {
            Some(op) => (self.function.make(op, Type::VOID, &[], Span::NONE), Type::VOID, op),
            None => (self.value(first), words.ty()?, parse_op(words.expect("=")?.next()?)?),
        };
        let (mut args, mut span) = (Args::new(), Span::NONE);
        while !words.is_empty() {
            if words.eat("@") {
                span = Span { file: words.number()?, line: words.number()?, column: words.number()? };
            } else {
                args.push(self.operand(words)?);
            }
        }
        self.function[value] = Inst { op, ty, args, span };
        Some(value)
    }
}
