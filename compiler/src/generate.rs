//! Machine code for one kernel.

use std::cell::RefCell;

pub use davit_abi as abi;
pub use davit_abi::debug::Detail;
pub use davit_abi::{Blob, NdRange, Summary, Variant};
use davit_ir::{FuncId, Module};
use davit_passes::{Compilation, CostTable, Lowered, Machine};
pub use davit_passes::{Pass, PassSet};

use crate::{Backend, Code, Isa, Program, Target};

impl Program {
    /// `kernel` indexes [`Program::kernels`].
    pub fn summary(&self, kernel: usize) -> Summary {
        Summary::new(self.module(), &self.kernels()[kernel])
    }

    /// Makes the machine code, or says why there can be none.
    pub fn generate(&self, kernel: usize, variant: &Variant, target: Target) -> Result<Blob, String> {
        self.make(kernel, variant, target, davit_backend::emit)
    }

    /// The same, with the maps from which [`Program::describe`] works.
    pub fn generate_mapped(&self, kernel: usize, variant: &Variant, target: Target) -> Result<Blob, String> {
        self.make(kernel, variant, target, davit_backend::emit_mapped)
    }

    /// An object file that tells a debugger of such a blob, which is loaded at `address`. `paths` has one for each of
    /// the blob's files.
    pub fn describe(&self, blob: &Blob, address: u64, paths: &[Vec<u8>]) -> Result<Vec<u8>, String> {
        davit_backend::describe(blob, &self.module().notes, address, paths)
    }

    /// Only the plain path keeps what a debugger steps through.
    fn path(&self, target: Target) -> Target {
        if self.has_steps() { Target { backend: Backend::Plain, ..target } } else { target }
    }

    fn make(
        &self,
        kernel: usize,
        variant: &Variant,
        target: Target,
        emit: fn(Module, FuncId, Target) -> Result<Code, String>,
    ) -> Result<Blob, String> {
        let target = self.path(target);
        let summary = self.summary(kernel);
        let Lowered { mut module, entry, manifest, .. } = self.lower(kernel, &summary, variant, target, None)?;
        if manifest.can_spin {
            davit_backend::order_volatile_accesses(&mut module, target);
        }
        // A back end takes its input on trust, and would make wrong code of a malformed function.
        davit_ir::verify(&module, davit_ir::Level::Lowered).map_err(|problem| {
            format!("the compiler made malformed code {problem}; this is a bug in Davit, please report it")
        })?;
        let code = emit(module, entry, target)?;
        let (kernel, files) = (self.kernels()[kernel].name.clone(), self.module().files.clone());
        Ok(Blob { code, kernel, summary, variant: variant.clone(), manifest, files })
    }

    /// How the kernel is vectorised, a line for each region, and which accesses cost more than a vector's.
    pub fn explain(&self, kernel: usize, variant: &Variant, target: Target) -> Result<String, String> {
        Ok(self.lower(kernel, &self.summary(kernel), variant, target, None)?.report.text(&self.module().files))
    }

    /// The text of the IR that the back end is given.
    pub fn lowered_ir(&self, kernel: usize, variant: &Variant, target: Target) -> Result<String, String> {
        Ok(self.lower(kernel, &self.summary(kernel), variant, target, None)?.module.to_string())
    }

    /// The text of each function, each time that `pass` has run on it.
    pub fn ir_after(&self, pass: Pass, kernel: usize, variant: &Variant, target: Target) -> Result<String, String> {
        let text = RefCell::default();
        self.lower(kernel, &self.summary(kernel), variant, target, Some((pass, &text)))?;
        Ok(text.into_inner())
    }

    fn lower(
        &self,
        kernel: usize,
        summary: &Summary,
        variant: &Variant,
        target: Target,
        printed: Option<(Pass, &RefCell<String>)>,
    ) -> Result<Lowered, String> {
        let machine = (self.path(target).backend != Backend::Plain).then(|| Machine {
            vector_bytes: target.vector_bytes(),
            registers: target.vector_registers(),
            has_masks: target.backend == Backend::Wide && target.isa >= Isa::Avx512,
            costs: if target.isa.is_arm() { &CostTable::AARCH64 } else { &CostTable::X86_64 },
        });
        let kernel = &self.kernels()[kernel];
        let job = Compilation::new(self.module(), kernel, summary, variant, machine);
        davit_passes::lower(&printed.map_or(job, |(pass, text)| job.printing_after(pass, text)))
            .map_err(|reason| format!("kernel \"{}\" cannot run: {reason}", kernel.name))
    }
}
