//! Joins modules by the names that they export, and checks that an executable is whole.

use std::fmt::{Display, Write};

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::cfg::Cfg;
use davit_ir::notes::NoteId;
use davit_ir::{Child, FuncId, Function, HostName, Kernel, Linkage, Module, Object, ObjectId, Op, Space, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// Something in one of the modules, with that module's index.
type Item<Id> = (usize, Id);

/// The functions, or the objects, of all the modules.
struct Table<'m, Id> {
    definitions: FxHashMap<&'m str, (Item<Id>, Linkage)>,
    new_ids: FxHashMap<Item<Id>, Id>,
    /// What goes into the linked module, in the order of the new ids.
    wanted: Vec<Item<Id>>,
}

impl<'m, Id: EntityRef + std::hash::Hash> Table<'m, Id> {
    fn new(items: impl Iterator<Item = (Item<Id>, &'m str, Linkage)>, log: &mut String) -> Self {
        let mut definitions = FxHashMap::default();
        for (item, name, linkage) in items.filter(|item| matches!(item.2, Linkage::Export | Linkage::Shared)) {
            match (definitions.get(name), linkage) {
                (Some((_, Linkage::Export)), Linkage::Export) => {
                    _ = writeln!(log, "error: '{name}' is defined more than once")
                }
                (Some(_), Linkage::Shared) => {}
                _ => _ = definitions.insert(name, (item, linkage)),
            }
        }
        Self { definitions, new_ids: FxHashMap::default(), wanted: Vec::new() }
    }

    /// The definition that an item stands for. An import that has none stays as it is.
    fn resolve(&self, item: Item<Id>, name: &str, linkage: Linkage) -> Item<Id> {
        match self.definitions.get(name) {
            // Units may each have their own inline function or sampler of one name.
            Some((_, Linkage::Shared)) if linkage == Linkage::Shared => item,
            Some(&(definition, _)) if linkage != Linkage::Internal => definition,
            _ => item,
        }
    }

    fn want(&mut self, item: Item<Id>) -> Id {
        *self.new_ids.entry(item).or_insert_with(|| {
            self.wanted.push(item);
            Id::new(self.wanted.len() - 1)
        })
    }
}

struct Linker<'m> {
    modules: &'m [&'m Module],
    functions: Table<'m, FuncId>,
    objects: Table<'m, ObjectId>,
    /// Where each module's files start among the linked module's.
    first_files: Vec<u16>,
    /// The same for their notes.
    first_notes: Vec<usize>,
    /// The kernels of blocks, by their tags, until some code turns out to name them.
    children: FxHashMap<Item<ObjectId>, &'m Kernel>,
    wanted_children: Vec<Kernel>,
    log: String,
}

/// One module with the kernels of all, and what those use. The error is a log.
pub fn merge(modules: &[&Module]) -> Result<Module, String> {
    let mut linked = Module::default();
    let mut linker = Linker::new(modules);
    for (unit, module) in modules.iter().enumerate() {
        linker.first_files.push(linked.files.len() as u16);
        linker.first_notes.push(linked.notes.all.len());
        linked.notes.append(&module.notes, linked.files.len() as u16);
        linked.files.extend_from_slice(&module.files);
        let variables =
            module.objects.iter().filter(|(_, it)| it.space == Space::Global && it.linkage != Linkage::Import);
        variables.for_each(|(id, _)| _ = linker.object((unit, id)));
        for name in &module.host_names {
            linked.host_names.push(HostName { object: linker.object((unit, name.object)), ..name.clone() });
        }
    }
    if linked.files.len() > davit_clc::limits::FILES {
        return Err(format!("error: the number of files exceeds the limit of {}\n", davit_clc::limits::FILES));
    }
    let mut names = FxHashSet::default();
    for (unit, module) in modules.iter().enumerate() {
        for kernel in module.kernels.iter().filter(|kernel| kernel.child.is_none() && names.insert(&kernel.name)) {
            linked.kernels.push(Kernel { function: linker.function((unit, kernel.function)), ..kernel.clone() });
        }
    }
    while let Some(&item) = linker.functions.wanted.get(linked.functions.len()) {
        linked.functions.push(linker.copy_function(item));
    }
    linked.kernels.append(&mut linker.wanted_children);
    while let Some(&(unit, id)) = linker.objects.wanted.get(linked.objects.len()) {
        let object = &modules[unit].objects[id];
        let relocations = object.relocations.iter().map(|&(at, target)| (at, linker.object((unit, target)))).collect();
        linked.objects.push(Object { relocations, ..object.clone() });
    }
    if linker.log.is_empty() { Ok(linked) } else { Err(linker.log) }
}

impl<'m> Linker<'m> {
    fn new(modules: &'m [&'m Module]) -> Self {
        let (units, mut log) = (|| modules.iter().enumerate(), String::new());
        let functions = units().flat_map(|(unit, module)| {
            module.functions.iter().map(move |(id, it)| ((unit, id), it.name.as_str(), it.linkage))
        });
        let objects = units().flat_map(|(unit, module)| {
            module.objects.iter().map(move |(id, it)| ((unit, id), it.name.as_str(), it.linkage))
        });
        let (functions, objects) = (Table::new(functions, &mut log), Table::new(objects, &mut log));
        let children = units().flat_map(|(unit, module)| children(module).map(move |(tag, it)| ((unit, tag), it)));
        let (children, first_files, wanted_children) = (children.collect(), Vec::new(), Vec::new());
        Self { modules, functions, objects, first_files, first_notes: Vec::new(), children, wanted_children, log }
    }

    fn function(&mut self, item: Item<FuncId>) -> FuncId {
        let declared = &self.modules[item.0].functions[item.1];
        let mut found = self.functions.resolve(item, &declared.name, declared.linkage);
        let defined = &self.modules[found.0].functions[found.1];
        let types =
            |function: &'m Function| function.params().iter().map(|&it| function.ty(it)).chain([function.result]);
        if !types(declared).eq(types(defined)) && !self.functions.new_ids.contains_key(&item) {
            let message = format_args!("'{}' is declared with other types than it is defined with", declared.name);
            report(&mut self.log, self.modules[item.0], declared.span, message);
            found = item;
        }
        self.functions.want(found)
    }

    fn object(&mut self, item: Item<ObjectId>) -> ObjectId {
        let declared = &self.modules[item.0].objects[item.1];
        // All units share one copy of a variable that can change.
        let is_common = declared.linkage == Linkage::Shared && declared.space == Space::Global;
        let found =
            self.objects.resolve(item, &declared.name, if is_common { Linkage::Import } else { declared.linkage });
        if self.modules[found.0].objects[found.1].space != declared.space {
            _ = writeln!(self.log, "error: '{}' is declared in two address spaces", declared.name);
        }
        let id = self.objects.want(found);
        if let Some(kernel) = self.children.remove(&item) {
            let child = kernel.child.clone().map(|child| Child { tag: id, ..child });
            let function = self.function((item.0, kernel.function));
            self.wanted_children.push(Kernel { function, child, ..kernel.clone() });
        }
        id
    }

    fn copy_function(&mut self, (unit, id): Item<FuncId>) -> Function {
        let mut function = self.modules[unit].functions[id].clone();
        function.renumber(|op| match op {
            Op::Call(id) => Op::Call(self.function((unit, id))),
            Op::Map(id) => Op::Map(self.function((unit, id))),
            Op::Object(id) => Op::Object(self.object((unit, id))),
            Op::Note(id) => Op::Note(NoteId::new(self.first_notes[unit] + id.index())),
            _ => op,
        });
        let spans = function.values.values_mut().map(|inst| &mut inst.span).chain([&mut function.span]);
        spans.filter(|span| **span != Span::NONE).for_each(|span| span.file += self.first_files[unit]);
        function
    }
}

/// The kernels of blocks, each after its tag.
fn children(module: &Module) -> impl Iterator<Item = (ObjectId, &Kernel)> {
    module.kernels.iter().filter_map(|kernel| Some((kernel.child.as_ref()?.tag, kernel)))
}

fn report(log: &mut String, module: &Module, span: Span, message: impl Display) {
    if let Some(file) = module.files.get(usize::from(span.file)).filter(|_| span != Span::NONE) {
        _ = write!(log, "{file}:{}:{}: ", span.line, span.column);
    }
    _ = writeln!(log, "error: {message}");
}

/// Checks all that the kernels can reach. The error is a log.
pub fn check_executable(module: &Module) -> Result<(), String> {
    let mut log = String::new();
    let mut is_seen: SecondaryMap<FuncId, bool> = SecondaryMap::new();
    let mut objects: Vec<_> =
        module.objects.values().flat_map(|it| &it.relocations).map(|it| (it.1, Span::NONE)).collect();
    let mut calls: Vec<_> = module.kernels.iter().rev().map(|kernel| (kernel.function, Span::NONE)).collect();
    while let Some((id, span)) = calls.pop() {
        let function = &module.functions[id];
        if std::mem::replace(&mut is_seen[id], true) {
            continue;
        }
        if function.linkage == Linkage::Import {
            report(&mut log, module, span, format_args!("function '{}' is declared but not defined", function.name));
        }
        uses(function, |op, span| match op {
            Op::Call(callee) | Op::Map(callee) => calls.push((callee, span)),
            Op::Object(object) if module.objects[object].linkage == Linkage::Import => objects.push((object, span)),
            _ => {}
        });
    }
    let mut seen = FxHashSet::default();
    for (id, span) in
        objects.into_iter().filter(|it| module.objects[it.0].linkage == Linkage::Import && seen.insert(it.0))
    {
        report(
            &mut log,
            module,
            span,
            format_args!("variable '{}' is declared but not defined", module.objects[id].name),
        );
    }
    if log.is_empty() { Ok(()) } else { Err(log) }
}

/// Visits each instruction that can run, and each floating operand.
fn uses(function: &Function, mut visit: impl FnMut(Op, Span)) {
    for block in Cfg::new(function).order {
        for inst in function[block].insts.iter().map(|&value| &function[value]) {
            visit(inst.op, inst.span);
            let operands = inst.args.iter().map(|&operand| function[operand].op);
            operands.filter(|op| op.is_floating()).for_each(|op| visit(op, inst.span));
        }
        let operands = function[block].term.uses().map(|operand| function[operand].op);
        operands.filter(|op| op.is_floating()).for_each(|op| visit(op, function.span));
    }
}
