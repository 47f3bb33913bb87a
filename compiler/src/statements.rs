//! Notes for stepping through a module that has only lines, as one from SPIR-V does. A statement is taken to begin
//! wherever the line changes.

use davit_ir::cfg::Cfg;
use davit_ir::notes::{Note, Notes, Point, SourceScope};
use davit_ir::{Block, FuncId, Function, Module, Op, Span, Type};

pub fn mark(module: &mut Module) {
    let is_users: Vec<bool> = module.functions.values().map(|f| f.span != Span::NONE).collect();
    for f in module.functions.values_mut().filter(|f| f.span != Span::NONE) {
        mark_function(f, &mut module.notes, |callee| is_users[callee.as_u32() as usize]);
    }
}

fn mark_function(f: &mut Function, notes: &mut Notes, is_users: impl Fn(FuncId) -> bool) {
    let order = Cfg::new(f).order;
    let mut spans = order.iter().flat_map(|&block| &f[block].insts).map(|&value| f[value].span);
    let Some(first) = spans.find(|&span| span != Span::NONE) else { return };
    let scope = notes.scopes.push(SourceScope::Function { name: f.name.clone(), span: first, result: None });
    let mut add = |f: &mut Function, block: Block, note: Note, span: Span| {
        f.push(block, Op::Note(notes.all.push(note)), Type::VOID, &[], span);
    };
    for block in order {
        let (insts, mut current) = (std::mem::take(&mut f[block].insts), None::<Span>);
        if block == f.entry() {
            add(f, block, Note::Enter(scope), first);
            add(f, block, Note::Statement(Point { scope, span: first }), first);
            current = Some(first);
        }
        for value in insts {
            let (op, span) = (f[value].op, f[value].span);
            if span != Span::NONE && current.is_none_or(|it| (it.file, it.line) != (span.file, span.line)) {
                add(f, block, Note::Statement(Point { scope, span }), span);
                current = Some(span);
            }
            f[block].insts.push(value);
            if let Some(span) = current.filter(|_| op.callee().is_some_and(&is_users)) {
                add(f, block, Note::Resume(Point { scope, span }), span);
            }
        }
    }
}
