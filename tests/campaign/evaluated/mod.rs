//! Typed programs over all of OpenCL C's types and control flow. An evaluator gives their results, and rejects those
//! with a race.

mod evaluate;
mod flatten;
mod generate;
mod memory;
mod print;
mod program;
mod shrink;
mod value;

use davit_tests::case::{Case, Tolerance};

use self::program::Program;
use crate::features::Wishes;
use crate::specimen::{Oracle, Pass, Specimen, Trial};

pub fn generate(seed: u64, wishes: Wishes) -> Box<dyn Specimen> {
    Box::new(generate::generate(seed, wishes))
}

impl Specimen for Program {
    fn trial(&self) -> Option<Trial> {
        let results = evaluate::evaluate(self).ok()?;
        let case = Case {
            source: print::source(self),
            options: if self.launch.is_ragged() { "-cl-std=CL3.0" } else { "" }.into(),
            launch: self.launch.clone(),
            arguments: self.arguments(),
            buffers: self.buffers.iter().zip(results).map(|(buffer, bytes)| buffer.clone().expecting(bytes)).collect(),
            tolerance: Tolerance::Reports,
            ..Case::default()
        };
        Some(Trial { case, oracle: Oracle::Generator })
    }

    fn simpler(&self, pass: Pass, index: usize) -> Option<Box<dyn Specimen>> {
        Some(Box::new(shrink::simpler(self, pass, index)?))
    }
}
