//! The way to the built-in library. Each distinct formula becomes a function of OpenCL C, and all are compiled at once.

use cranelift_entity::EntityRef;
use davit_clc::{Roots, Settings, Source, Unportable, Warnings};
use davit_ir::{FuncId, Inlining, Linkage, Module, ObjectId, Op, Span};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::words::Instruction;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Formula {
    pub result: String,
    pub parameters: String,
    pub statement: String,
}

#[derive(Default)]
pub struct Library {
    numbers: FxHashMap<Formula, usize>,
    /// Each formula's definition, and the error to give if it does not compile.
    definitions: Vec<(String, String)>,
}

fn compile(text: &str, settings: &Settings) -> Option<Module> {
    let fast_relaxed_math = settings.fast_relaxed_math;
    let settings = Settings {
        version: 300,
        warnings: Warnings::Deny,
        unportable: Unportable::Accept,
        fast_relaxed_math,
        sees_helpers: true,
        ..Settings::default()
    };
    let outcome = davit_clc::compile(Source { name: "", text: text.as_bytes() }, &[], &settings, Roots::Exports);
    outcome.product.map(|(_, module)| module)
}

impl Library {
    /// Formulas are numbered from 0. Until [`Library::link`], a call adds that to the count of the module's functions.
    pub fn number(&mut self, formula: Formula, user: &Instruction) -> usize {
        *self.numbers.entry(formula).or_insert_with_key(|Formula { result, parameters, statement }| {
            let number = self.definitions.len();
            let problem = format!("OpenCL has no such function: `{statement}` of ({parameters}), giving {result}");
            self.definitions
                .push((format!("{result} f{number}({parameters}) {{ {statement}; }}\n"), user.blame(problem)));
            number
        })
    }

    /// Adds the formulas to the module, with all that they call.
    pub fn link(self, module: &mut Module, settings: &Settings) -> Result {
        let text: String = self.definitions.iter().map(|(text, _)| text.as_str()).collect();
        let Some(library) = compile(&text, settings) else {
            let culprit = self.definitions.into_iter().find(|(text, _)| compile(text, settings).is_none());
            return Err(culprit.map_or_else(|| "it uses too many built-in functions".into(), |(_, problem)| problem));
        };
        let (functions, objects) = (module.functions.len(), module.objects.len());
        let function = |id: FuncId| FuncId::new(functions + id.index());
        let object = |id: ObjectId| ObjectId::new(objects + id.index());
        let exported = library.functions.iter().filter(|(_, f)| f.linkage == Linkage::Export);
        let formulas: Vec<FuncId> = exported.map(|(id, _)| function(id)).collect();
        for f in module.functions.values_mut() {
            f.renumber(|op| match op {
                Op::Call(id) if id.index() >= functions => Op::Call(formulas[id.index() - functions]),
                _ => op,
            });
        }
        for (_, mut f) in library.functions {
            f.renumber(|op| match op {
                Op::Call(id) => Op::Call(function(id)),
                Op::Map(id) => Op::Map(function(id)),
                Op::Object(id) => Op::Object(object(id)),
                _ => op,
            });
            f.values.values_mut().for_each(|inst| inst.span = Span::NONE);
            if f.linkage == Linkage::Export {
                (f.linkage, f.inlining, f.span) = (Linkage::Internal, Inlining::Always, Span::NONE);
            }
            module.functions.push(f);
        }
        for (_, mut data) in library.objects {
            data.relocations.iter_mut().for_each(|(_, target)| *target = object(*target));
            module.objects.push(data);
        }
        Ok(())
    }
}
