//! The places in the code that can call a helper of the executor.

use davit_abi::Site;
use davit_ir::*;

use crate::builder::Builder;
use crate::compilation::Compilation;

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// Whether the code, or a native helper, may look an address up.
    pub looks_up: bool,
}

impl Sites {
    /// The index of a new site, as an `I32`.
    pub fn add(&mut self, b: &mut Builder, job: &Compilation, mut site: Site) -> Value {
        self.looks_up |= site.origin == Origin::Unknown;
        match site.origin {
            Origin::Argument(index) | Origin::LocalArgument(index) => {
                site.variable.clone_from(&job.kernel.args[usize::from(index)].name)
            }
            Origin::Object(index) | Origin::LocalObject(index) => {
                site.variable.clone_from(&job.program.objects[ObjectId::from_u32(index)].name)
            }
            _ => {}
        }
        self.all.push(site);
        b.i32(self.all.len() as i64 - 1)
    }
}
