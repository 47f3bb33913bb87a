//! The GPU that the device stands in for, as far as it decides which programs build and what they mean.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use davit_builtins::needs::Need;
use serde::Serialize;

/// It is displayed as the subject of a refusal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gpu {
    /// That of its profile.
    #[serde(skip)]
    pub name: String,
    /// Its extensions and features, in lower case. With no list, it has all of the device's.
    pub capabilities: Option<BTreeSet<String>>,
    pub has_doubles: bool,
    /// Of OpenCL, such as 300.
    pub version: u16,
    /// The versions of OpenCL C that it lists.
    pub languages: Vec<u16>,
    /// The versions of SPIR-V that it takes: major and minor.
    pub spirv_versions: Vec<[u32; 2]>,
    /// That of a kernel that asks for none.
    pub sub_group_size: u8,
    /// Those that a kernel may ask for.
    pub sub_group_sizes: Vec<u8>,
    /// Whether `-cl-fp32-correctly-rounded-divide-sqrt` is allowed.
    pub rounds_division: bool,
}

impl Gpu {
    /// The words by which a log shows that a profile is the cause.
    pub const MENTION: &str = "GPU's profile";

    pub fn has(&self, capability: &str) -> bool {
        (self.has_doubles || !capability.contains("_fp64")) && (self.capabilities.is_none() || self.lists(capability))
    }

    /// Whether its profile names this, which the device itself need not have.
    pub fn lists(&self, capability: &str) -> bool {
        self.capabilities.as_ref().is_some_and(|all| all.contains(&capability.to_ascii_lowercase()))
    }

    pub fn meets(&self, need: Need) -> bool {
        need.iter().any(|capability| self.has(capability))
    }

    /// NVIDIA's compiler has habits that no query tells of.
    pub fn is_nvidias(&self) -> bool {
        self.lists("cl_nv_compiler_options")
    }

    /// The sentence that refuses `what`.
    pub fn refusal(&self, what: impl Display, needed: impl Display) -> String {
        format!("{what} needs {needed}, which {self} lacks")
    }

    /// The sentence that refuses `what`, unless it meets the need.
    pub fn require(&self, what: impl Display, need: Need) -> Result<(), String> {
        if self.meets(need) { Ok(()) } else { Err(self.refusal(what, need.join(" or "))) }
    }

    pub fn check_sub_group_size(&self, size: u8) -> Result<(), String> {
        if self.sub_group_sizes.contains(&size) {
            return Ok(());
        }
        Err(format!("{self} has sub-groups of the sizes {:?}, not {size}", self.sub_group_sizes))
    }
}

impl Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the {} \"{}\"", Self::MENTION, self.name)
    }
}
