//! The SPIR-V front end: a module's bytes in, a module of the IR at `Level::Source` out.
//!
//! `words` splits the module into instructions, `notes` gathers what is said about ids, and `unit` reads the types,
//! constants and variables. `body` translates each function. An instruction that is a built-in function of OpenCL C
//! becomes a call of a one-line formula in that language, which `library` has the other front end compile.

#![forbid(unsafe_code)]

/// Returns an error with this sentence.
macro_rules! bail {
    ($($sentence:tt)*) => { return Err(format!($($sentence)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($sentence:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            bail!($($sentence)*)
        }
    }};
}

mod body;
mod constants;
mod debug_info;
mod fold;
mod kernel;
mod library;
mod notes;
mod optional;
pub mod support;
mod types;
mod unit;
mod words;

use std::collections::BTreeMap;

use davit_clc::{Gpu, Settings};
use davit_ir::Module;
use spirv::Op;

use crate::notes::Notes;

/// An error is a sentence that names its cause.
type Result<T = ()> = std::result::Result<T, String>;
type Id = u32;

/// The bits given to specialisation constants, by their `SpecId`.
pub type Specialisation = BTreeMap<u32, u64>;

/// A module whose instructions are whole and in order. What they mean is checked by [`Il::translate`].
#[derive(Debug)]
pub struct Il {
    words: Vec<u32>,
    /// The size in bytes of each specialisation constant, by its `SpecId`.
    constants: BTreeMap<u32, usize>,
}

impl Il {
    /// Whether the bytes are meant to be SPIR-V, in either byte order.
    pub fn has_magic(bytes: &[u8]) -> bool {
        [spirv::MAGIC_NUMBER.to_le_bytes(), spirv::MAGIC_NUMBER.to_be_bytes()].iter().any(|it| bytes.starts_with(it))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let words = words::from_bytes(bytes)?;
        let instructions = words::split(&words)?;
        let notes = Notes::gather(&instructions)?;
        let (mut sizes, mut constants) = (BTreeMap::new(), BTreeMap::new());
        for instruction in instructions {
            match (instruction.op, instruction.words) {
                (Op::TypeBool, &[id]) => _ = sizes.insert(id, 1),
                (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => _ = sizes.insert(id, bits as usize / 8),
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, &[ty, id, ..]) => {
                    constants.extend(notes.of(id).spec_id.zip(sizes.get(&ty).copied().filter(|&size| size <= 8)));
                }
                _ => {}
            }
        }
        Ok(Self { words, constants })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// The bytes of the specialisation constant with this `SpecId`, if there is one. A truth value has one.
    pub fn constant_bytes(&self, spec_id: u32) -> Option<usize> {
        self.constants.get(&spec_id).copied()
    }

    /// `name` stands for the module in the spans of code that has no `OpLine`, whose lines count instructions.
    pub fn translate(&self, name: &str, specialisation: &Specialisation, settings: &Settings) -> Result<Module> {
        settings.gpu.map_or(Ok(()), |gpu| self.check_version(gpu))?;
        let mut room = Vec::new();
        let module =
            unit::translate(name, &words::join(&words::split(&self.words)?, &mut room), specialisation, settings)?;
        settings.gpu.map_or(Ok(()), |gpu| optional::check_module(gpu, &module))?;
        Ok(module)
    }

    /// A GPU takes the versions up to the newest that it lists.
    pub fn check_version(&self, gpu: &Gpu) -> Result {
        let [_, major, minor, _] = self.words[1].to_be_bytes().map(u32::from);
        if gpu.spirv_versions.iter().any(|&listed| listed >= [major, minor]) {
            return Ok(());
        }
        Err(gpu.refusal("the module", format_args!("SPIR-V {major}.{minor}")))
    }
}
