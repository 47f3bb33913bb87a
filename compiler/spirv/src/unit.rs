//! Reads all that stands outside the bodies of functions, and makes the module.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use davit_clc::{Settings, limits};
use davit_ir::{EnqueuedBlock, FuncId, HostName, Level, Linkage, Module, ObjectId, Space, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, BuiltIn, Capability, MemoryModel, Op, StorageClass};

use crate::constants::Constant;
use crate::debug_info::DebugInfo;
use crate::library::Library;
use crate::notes::{Notes, check_decoration};
use crate::types::{self, Shape, Type};
use crate::words::Instruction;
use crate::{Id, Result, Specialisation, body, kernel, optional, support};

/// A function of the module.
pub struct Declaration<'a> {
    pub id: Id,
    pub result: Rc<Type>,
    pub parameters: Vec<(Id, Rc<Type>)>,
    /// From `OpFunction` to `OpFunctionEnd`.
    pub instructions: &'a [Instruction<'a>],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    OpenCl,
    /// It only describes the program, and may take the place of `OpLine`.
    Lines,
    /// It only describes the program.
    Remarks,
}

/// The instructions of [`InstructionSet::Lines`] that are read.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;

pub struct Unit<'a> {
    pub notes: Notes,
    pub specialisation: &'a Specialisation,
    pub types: FxHashMap<Id, Rc<Type>>,
    /// A variable outside functions is a constant pointer.
    pub constants: FxHashMap<Id, (Rc<Type>, Constant)>,
    /// The memory of each aggregate constant that code uses.
    pub tables: FxHashMap<Id, ObjectId>,
    /// Each with the type of its variable, which is a pointer.
    pub built_ins: FxHashMap<Id, (BuiltIn, Rc<Type>)>,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    /// The name, an `OpString`, of each `DebugSource`.
    sources: FxHashMap<Id, Id>,
    pub functions: FxHashMap<Id, (FuncId, Rc<Declaration<'a>>)>,
    pub entry_points: FxHashSet<Id>,
    pub has_device_enqueue: bool,
    /// The blocks that code enqueues, which get their kernels last.
    pub enqueued: Vec<EnqueuedBlock>,
    pub settings: &'a Settings,
    pub library: Library,
    /// Empty unless the code is to be stepped through.
    pub debug_info: DebugInfo<'a>,
    pub module: Module,
    /// See [`Unit::spend`].
    pub spent: u64,
    /// Whether decorations and execution modes that are not honoured are refused, as in all but the first edition.
    pub is_strict: bool,
    defined: FxHashSet<Id>,
    files: FxHashMap<Id, u16>,
    /// What each `OpTypePointer` points to, for those that are used before they are declared.
    pointees: FxHashMap<Id, Id>,
}

pub fn translate(
    name: &str,
    instructions: &[Instruction],
    specialisation: &Specialisation,
    settings: &Settings,
) -> Result<Module> {
    let mut unit = Unit::new(name, instructions, specialisation, settings)?;
    if unit.is_strict {
        unit.notes.check_conversions(instructions)?;
    }
    let (mut declarations, mut rest) = (Vec::new(), instructions);
    while let Some(first) = rest.first() {
        let end = rest.iter().position(|it| first.op != Op::Function || it.op == Op::FunctionEnd).unwrap_or(0);
        let read = match first.op {
            Op::Function => unit.declare(&rest[..=end]).map(|declaration| declarations.push(declaration)),
            _ => unit.read(first),
        };
        read.map_err(|problem| first.blame(problem))?;
        rest = &rest[end + 1..];
    }
    if settings.steps {
        unit.gather_debug_info(instructions);
    }
    for declaration in declarations {
        let function = body::translate(&mut unit, &declaration)?;
        unit.module.functions.push(function);
    }
    kernel::describe_all(&mut unit, instructions, settings)?;
    let Unit { library, mut module, enqueued, .. } = unit;
    library.link(&mut module, settings)?;
    enqueued.into_iter().for_each(|block| module.add_child(block));
    // What is left to find is a value that is used where its definition does not reach.
    davit_ir::verify(&module, Level::Source)?;
    Ok(module)
}

impl<'a> Unit<'a> {
    fn new(
        name: &str,
        instructions: &[Instruction],
        specialisation: &'a Specialisation,
        settings: &'a Settings,
    ) -> Result<Self> {
        let pointers = instructions.iter().filter(|it| it.op == Op::TypePointer);
        Ok(Self {
            notes: Notes::gather(instructions)?,
            specialisation,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            tables: FxHashMap::default(),
            built_ins: FxHashMap::default(),
            instruction_sets: FxHashMap::default(),
            sources: FxHashMap::default(),
            functions: FxHashMap::default(),
            entry_points: FxHashSet::default(),
            has_device_enqueue: false,
            enqueued: Vec::new(),
            settings,
            library: Library::default(),
            debug_info: DebugInfo::default(),
            module: Module { files: vec![name.into()], ..Module::default() },
            spent: 0,
            is_strict: !settings.is_first_edition(),
            defined: FxHashSet::default(),
            files: FxHashMap::default(),
            pointees: pointers.filter_map(|it| Some((*it.words.first()?, *it.words.get(2)?))).collect(),
        })
    }

    /// Notes that an instruction gives `id` its meaning.
    pub fn claim(&mut self, id: Id) -> Result<Id> {
        ensure!(self.defined.insert(id), "%{id} is defined twice");
        Ok(id)
    }

    /// Of a variable of this type.
    pub fn alignment(&self, id: Id, ty: &Type) -> Result<u32> {
        let (note, limit) = (self.notes.of(id), limits::ALIGNMENT);
        let stated = note.alignment_id.map(|id| self.integer(id)).transpose()?.or(note.alignment.map(u64::from));
        let stated = stated.unwrap_or(1).max(1);
        ensure!(stated.is_power_of_two() && stated <= limit, "alignment {stated} is no power of two up to {limit}");
        Ok(stated.max(ty.align) as u32)
    }

    /// The set of an extended instruction.
    pub fn set_of(&self, it: &Instruction) -> Option<InstructionSet> {
        let set = it.words.get(2).filter(|_| matches!(it.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR));
        self.instruction_sets.get(set?).copied()
    }

    /// Whether an instruction only describes the program.
    pub fn is_remark(&self, it: &Instruction) -> bool {
        matches!(it.op, Op::Line | Op::NoLine) || self.set_of(it).is_some_and(|set| set != InstructionSet::OpenCl)
    }

    /// The place that a remark names, if any. Compilers give line 0 to code of their own.
    pub fn line(&mut self, it: &Instruction) -> Result<Option<Span>> {
        let (id, line, column) = match (it.op, it.rest(3)) {
            (Op::Line, _) => (it.word(0)?, it.word(1)?, it.word(2)?),
            (_, &[DEBUG_LINE, source, line, _, column, ..]) if self.set_of(it) == Some(InstructionSet::Lines) => {
                // LLVM's translator gives the name in place of the source.
                let name = self.sources.get(&source).copied().unwrap_or(source);
                (name, self.integer(line)? as u32, self.integer(column)? as u32)
            }
            _ => return Ok(None),
        };
        let column = column.clamp(1, u16::MAX.into()) as u16;
        let Some(name) = self.notes.strings.get(&id) else { bail!("%{id} is not an OpString") };
        let files = &mut self.module.files;
        ensure!(files.len() < limits::FILES, "the number of files exceeds the limit of {}", limits::FILES);
        let file = *self.files.entry(id).or_insert_with(|| {
            files.push(name.clone());
            files.len() as u16 - 1
        });
        Ok((line > 0).then_some(Span { line, column, file }))
    }

    fn read(&mut self, it: &Instruction) -> Result {
        if let Some(ty) = self.read_type(it)? {
            let id = self.claim(it.word(0)?)?;
            self.types.insert(id, ty);
        } else if let Some(constant) = self.read_constant(it)? {
            let (ty, id) = (self.ty(it.word(0)?)?, self.claim(it.word(1)?)?);
            ensure!(!self.is_strict || self.notes.of(id).built_in.is_none(), "only a variable can be built in");
            self.constants.insert(id, (ty, constant));
        } else {
            self.read_other(it)?;
        }
        Ok(())
    }

    fn read_other(&mut self, it: &Instruction) -> Result {
        match it.op {
            Op::Capability => {
                let number = it.word(0)?;
                self.has_device_enqueue |= number == Capability::DeviceEnqueue as u32;
                if !support::takes_capability(number) {
                    bail!("the device lacks the capability {:?}", it.named(0, "capability", Capability::from_u32)?)
                }
                if let Some((gpu, capability)) = self.settings.gpu.zip(Capability::from_u32(number)) {
                    optional::check_capability(gpu, capability)?;
                }
            }
            Op::Extension => {
                let name = it.string(0)?.0;
                ensure!(support::takes_extension(&name), "the device lacks the extension {name}");
                self.settings.gpu.map_or(Ok(()), |gpu| optional::check_extension(gpu, &name))?;
            }
            Op::ExtInstImport => {
                let (id, name) = (self.claim(it.word(0)?)?, it.string(1)?.0);
                let is_known = support::lists(support::INSTRUCTION_SETS, &name) || name.starts_with("NonSemantic.");
                ensure!(is_known, "the device lacks the instruction set {name}");
                let set = match &name[..] {
                    "OpenCL.std" => InstructionSet::OpenCl,
                    _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => InstructionSet::Lines,
                    _ => InstructionSet::Remarks,
                };
                self.instruction_sets.insert(id, set);
            }
            Op::MemoryModel => {
                let addressing = it.named(0, "addressing model", AddressingModel::from_u32)?;
                let memory = it.named(1, "memory model", MemoryModel::from_u32)?;
                ensure!(
                    addressing == AddressingModel::Physical64 && memory == MemoryModel::OpenCL,
                    "the device needs the models Physical64 and OpenCL, not {addressing:?} and {memory:?}"
                );
            }
            Op::EntryPoint => _ = self.entry_points.insert(it.word(1)?),
            Op::TypeForwardPointer => {
                let id = it.word(0)?;
                let Some(&pointee) = self.pointees.get(&id) else { bail!("no OpTypePointer declares %{id}") };
                let pointer = Self::forward_pointer(it, pointee)?;
                self.types.entry(id).or_insert(pointer);
            }
            Op::Variable => self.variable(it)?,
            _ if self.set_of(it) == Some(InstructionSet::Lines) && it.word(3)? == DEBUG_SOURCE => {
                self.sources.insert(it.word(1)?, it.word(4)?);
            }
            _ if self.is_remark(it) => {}
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            Op::Nop | Op::String | Op::Name | Op::MemberName | Op::ModuleProcessed => {}
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ExecutionMode | Op::ExecutionModeId => {}
            Op::Decorate | Op::DecorateId | Op::DecorateString | Op::MemberDecorate | Op::MemberDecorateString => {
                if self.is_strict {
                    check_decoration(it)?
                }
            }
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => {}
            _ => bail!("the device takes no such instruction outside a function"),
        }
        Ok(())
    }

    fn variable(&mut self, it: &Instruction) -> Result {
        let (pointer, id) = (self.ty(it.word(0)?)?, self.claim(it.word(1)?)?);
        let (ty, class) = (self.pointee(&pointer)?, it.named(2, "storage class", StorageClass::from_u32)?);
        if let Some(built_in) = self.notes.of(id).built_in {
            self.built_ins.insert(id, (built_in, pointer));
            return Ok(());
        }
        let Some(space) = types::space(class) else { bail!("a variable outside functions cannot be in {class:?}") };
        let value = it.words.get(3).map_or(Ok(Constant::Zero), |&value| self.constant_like(value, &ty))?;
        ensure!(space != Space::Local || matches!(value, Constant::Zero), "local memory has no initial value");
        let object = self.add_object(id, space, &ty, &value)?;
        // A group's memory belongs to no unit, whatever its linkage says.
        self.module.objects[object].linkage =
            if space == Space::Local { Linkage::Internal } else { self.notes.linkage(id) };
        if let Some((name, access)) = self.notes.of(id).host_access.clone() {
            self.module.host_names.push(HostName { name: name.to_string(), object, access });
        }
        self.constants.insert(id, (pointer, Constant::Address(object, 0)));
        Ok(())
    }

    fn declare(&mut self, instructions: &'a [Instruction<'a>]) -> Result<Rc<Declaration<'a>>> {
        let (id, ty) = (self.claim(instructions[0].word(1)?)?, self.ty(instructions[0].word(3)?)?);
        let Shape::Function(result, types) = &ty.shape else { bail!("its type is not an OpTypeFunction") };
        let ids = instructions.iter().take_while(|it| it.op != Op::Label).filter(|it| it.op == Op::FunctionParameter);
        let ids = ids.map(|it| self.claim(it.word(1)?)).collect::<Result<Vec<_>>>()?;
        ensure!(ids.len() == types.len(), "it has {} parameters, and its type {}", ids.len(), types.len());
        let parameters = ids.into_iter().zip(types.iter().cloned()).collect();
        let declaration = Rc::new(Declaration { id, result: result.clone(), parameters, instructions });
        self.functions.insert(id, (FuncId::new(self.functions.len()), declaration.clone()));
        Ok(declaration)
    }
}
