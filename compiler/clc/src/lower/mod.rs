//! Lowers checked trees to the IR: the roots first, then each function and object that those turn out to use.

mod expression;
mod kernel;
mod notes;
mod place;
mod statement;

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::notes::Point;
use davit_ir::{self as ir, Block, FuncId, Linkage, Module, Object, ObjectId, Op, Span, Terminator, Value};

use self::place::Place;
use crate::check::Checker;
use crate::diagnostics::{Reported, Result};
use crate::tree::{Body, FunctionId, GlobalId, Label, LocalId};
use crate::types::{Shape, Space, Style, Type};
use crate::{Roots, parse};

/// The module so far.
struct Unit<'u, 'a> {
    check: &'u mut Checker<'a>,
    module: Module,
    functions: SecondaryMap<FunctionId, Option<FuncId>>,
    objects: SecondaryMap<GlobalId, Option<ObjectId>>,
    /// The functions that have an id, in the order of their ids.
    wanted: Vec<FunctionId>,
    /// The objects whose relocations are still to be filled in.
    unrelocated: Vec<(GlobalId, ObjectId)>,
    /// The blocks that need kernels.
    enqueued: Vec<ir::EnqueuedBlock>,
    /// Whether other units may call its functions.
    exports: bool,
    types: notes::Types<'a>,
}

/// One function so far.
struct Builder<'b, 'u, 'a> {
    unit: &'b mut Unit<'u, 'a>,
    body: &'b Body<'a>,
    function: ir::Function,
    block: Block,
    locals: SecondaryMap<LocalId, Option<Place<'a>>>,
    labels: SecondaryMap<Label, Option<Block>>,
    /// That of the loop that began last.
    newest_header: Option<Block>,
    /// Where an aggregate result goes.
    result: Option<Value>,
    /// The places of the enclosing assignments, each with its old value once that has been read.
    targets: Vec<(Place<'a>, Option<Value>)>,
    /// The statement that began last, if the function has notes for a debugger.
    point: Option<Point>,
}

pub fn module(check: &mut Checker, roots: Roots) -> Result<Module> {
    let (functions, objects) = (SecondaryMap::new(), SecondaryMap::new());
    let (module, wanted, unrelocated, enqueued, types) = Default::default();
    let exports = roots == Roots::Exports;
    let mut unit = Unit { check, module, functions, objects, wanted, unrelocated, enqueued, exports, types };
    unit.note_scopes();
    unit.add_roots(roots);
    while let Some(&id) = unit.wanted.get(unit.module.functions.len()) {
        let function = unit.lower_function(id)?;
        if unit.check.log.has_errors() {
            return Err(Reported);
        }
        unit.module.functions.push(function);
    }
    while let Some((global, object)) = unit.unrelocated.pop() {
        let relocations = unit.check.globals[global].data.take().unwrap_or_default().relocations;
        let relocations = relocations.into_iter().map(|(offset, target)| (offset, unit.object(target))).collect();
        unit.module.objects[object].relocations = relocations;
    }
    unit.enqueued.into_iter().for_each(|block| unit.module.add_child(block));
    Ok(unit.module)
}

impl<'a> Unit<'_, 'a> {
    fn add_roots(&mut self, roots: Roots) {
        let is_exported = |linkage| roots == Roots::Exports && matches!(linkage, Linkage::Export | Linkage::Shared);
        for id in self.check.functions.keys() {
            let function = &self.check.functions[id];
            if function.body.is_some() && (function.kernel.is_some() || is_exported(function.linkage)) {
                let lowered = self.function(id);
                self.module.kernels.extend(kernel::describe(self.check, id, lowered));
            }
        }
        for id in self.check.globals.keys() {
            let global = &self.check.globals[id];
            // The API reports the size of all the program's variables, used or not.
            if is_exported(global.linkage) || global.ty.space == Space::Global && global.linkage != Linkage::Import {
                self.object(id);
            }
        }
    }

    fn function(&mut self, id: FunctionId) -> FuncId {
        *self.functions[id].get_or_insert_with(|| {
            self.wanted.push(id);
            FuncId::new(self.wanted.len() - 1)
        })
    }

    fn object(&mut self, id: GlobalId) -> ObjectId {
        if let Some(known) = self.objects[id] {
            return known;
        }
        let global = &self.check.globals[id];
        let object = self.module.objects.push(Object {
            name: if global.name.is_none() { "(string)" } else { &self.check.symbols[global.name] }.into(),
            linkage: global.linkage,
            space: global.ty.space.lower(),
            bytes: global.ty.size().unwrap_or(0),
            align: global.ty.storage_align(),
            init: global.data.as_ref().map(|data| data.bytes.clone()).unwrap_or_default(),
            relocations: Vec::new(),
        });
        self.unrelocated.push((id, object));
        if let Some((ty, closure)) = self.check.closures.get(&id).and_then(|&ty| Some((ty, ty.closure()?))) {
            let function = self.function(closure.function);
            self.enqueued.push(kernel::enqueued(self.check, ty, object, function));
        }
        *self.objects[id].insert(object)
    }

    /// A function with no body yet. An overload's name holds the types of its parameters.
    fn declare(&self, id: FunctionId) -> ir::Function {
        let (declared, symbols) = (&self.check.functions[id], &*self.check.symbols);
        let (result, parameters) = (declared.signature.result, declared.signature.parameters);
        let mut name = symbols[declared.name].to_owned();
        if declared.is_overloadable {
            let types: Vec<_> = parameters.iter().map(|it| it.ty.unqualified().display(symbols, Style::Link)).collect();
            name = format!("{name}({})", types.join(", "));
        }
        let types = result.is_aggregate().then_some(result).into_iter().chain(parameters.iter().map(|it| it.ty));
        let types: Vec<_> = types.map(Type::lower).collect();
        let mut function = ir::Function::new(name, &types, returned(result));
        function.linkage = if declared.body.is_some() { declared.linkage } else { Linkage::Import };
        (function.inlining, function.span) = (declared.inlining, declared.span);
        function
    }

    fn lower_function(&mut self, id: FunctionId) -> Result<ir::Function> {
        if let Some(library) = self.check.functions[id].library.take() {
            parse::library_function(self.check, id, library)?;
        }
        let function = self.declare(id);
        let declared = &mut self.check.functions[id];
        let (has_aggregate_result, is_kernel) = (declared.signature.result.is_aggregate(), declared.kernel.is_some());
        let Some(body) = &declared.body.take() else { return Ok(function) };
        let parameters = function.params().to_vec();
        let (result, parameters) = parameters.split_at(has_aggregate_result.into());
        let (block, result) = (function.entry(), result.first().copied());
        let (locals, labels) = (SecondaryMap::new(), SecondaryMap::new());
        let mut builder = Builder {
            unit: self,
            body,
            function,
            block,
            locals,
            labels,
            newest_header: None,
            result,
            targets: Vec::new(),
            point: None,
        };
        builder.note_entry(id);
        for (index, &value) in parameters.iter().enumerate() {
            builder.parameter(LocalId::new(index), value, is_kernel);
        }
        builder.note_variables(id);
        builder.statement(&body.statement);
        // Falling off the end gives zero.
        let ty = builder.function.result;
        let zero = (!ty.is_void()).then(|| builder.function.constant(ty, 0));
        builder.function[builder.block].term = Terminator::Return(zero);
        Ok(builder.function)
    }
}

/// The result of a call in the IR.
fn returned(ty: Type) -> ir::Type {
    if let Shape::Record(_) = ty.shape { ir::Type::VOID } else { ty.lower() }
}

impl Builder<'_, '_, '_> {
    fn push(&mut self, op: Op, ty: ir::Type, operands: &[Value], span: Span) -> Value {
        self.function.push(self.block, op, ty, operands, span)
    }

    /// Ends the block, and goes on in `next`.
    fn end_block(&mut self, terminator: Terminator, next: Block) {
        self.function[self.block].term = terminator;
        self.block = next;
    }

    /// Jumps to `block`, and goes on there.
    fn enter(&mut self, block: Block) {
        self.end_block(Terminator::Jump(block.into()), block);
    }
}
