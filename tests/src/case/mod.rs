//! A kernel with its launch, its arguments and what it must leave in them. The files in `tests/kernels/cases` are
//! cases, and so is all that the campaign runs.

mod contents;
mod run;
mod spirv;
mod text;

use serde::{Deserialize, Serialize};

pub use self::contents::{Element, Expected, Fill};
pub use self::run::CANARY;
pub use self::spirv::Spirv;
use crate::Pyramid;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    /// Its kernel is named `k`.
    pub source: String,
    pub options: String,
    /// What the driver is given in place of the source.
    pub spirv: Option<Spirv>,
    pub launch: Launch,
    /// Launches of other shapes come first, so many that this one gets a general variant of the kernel.
    pub follows_other_variants: bool,
    /// One work-item of the kernel `parent` is launched in its place, with the same arguments, and enqueues it.
    pub has_parent: bool,
    pub buffers: Vec<Buffer>,
    pub arguments: Vec<Argument>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
    /// If not, the driver chooses the local size, and `local` means nothing.
    pub gives_local: bool,
}

impl Default for Launch {
    fn default() -> Self {
        Self { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3], gives_local: true }
    }
}

impl Launch {
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|it| self.global[it].div_ceil(self.local[it]))
    }

    /// The last group in a dimension may be smaller.
    pub fn size_of(&self, group: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|it| self.local[it].min(self.global[it] - group[it] * self.local[it]))
    }

    pub fn is_ragged(&self) -> bool {
        self.gives_local && self.global.iter().zip(self.local).any(|(global, local)| global % local != 0)
    }
}

/// A memory object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub element: Element,
    pub bytes: usize,
    pub fill: Fill,
    /// It lies in the host's own memory, between canaries.
    pub is_lent: bool,
    pub image: Option<Image>,
    /// Whoever runs a case has no need of this.
    #[serde(skip)]
    pub expected: Expected,
}

impl Buffer {
    /// A lent buffer of `count` elements, of which nothing is expected yet.
    pub fn new(element: Element, count: usize, fill: Fill) -> Self {
        let bytes = count * element.bytes();
        Self { element, bytes, fill, is_lent: true, image: None, expected: Expected::Anything }
    }

    pub fn expecting(self, bytes: Vec<u8>) -> Self {
        Self { expected: Expected::Bytes(bytes), ..self }
    }
}

/// The numbers are those of the API, and the size is as a region gives it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Image {
    pub kind: u32,
    pub order: u32,
    pub channel_type: u32,
    pub size: [usize; 3],
    /// With more than one, the buffer's bytes are those of each in turn, and are not lent.
    pub mip_levels: u32,
}

impl Image {
    pub fn pyramid(self) -> Pyramid {
        Pyramid { kind: self.kind, size: self.size, levels: self.mip_levels }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Argument {
    /// The buffer or image with this index.
    Buffer(usize),
    /// The rest of a buffer, from an offset in bytes.
    SubBuffer(usize, usize),
    Local(usize),
    /// Whether coordinates are normalised, the addressing mode and the filter mode.
    Sampler(bool, u32, u32),
    /// With normalised coordinates: the addressing mode, and the filter modes within a mip level and between them.
    MipSampler(u32, [u32; 2]),
    Value(Vec<u8>),
}

/// What the driver may say of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tolerance {
    #[default]
    Nothing,
    /// It may report accesses that were out of range.
    Reports,
    /// It may also fail the launch, for a null pointer or a barrier. Nothing is then expected of the buffers.
    Failure,
}

/// What a launch left in each buffer, unless it failed as it may.
pub type Outcome = Option<Vec<Vec<u8>>>;

impl Case {
    /// Says what is wrong with an outcome, if anything. The words before the first colon give the kind of fault.
    pub fn check(&self, outcome: &Outcome) -> Result<(), String> {
        for (index, (buffer, found)) in self.buffers.iter().zip(outcome.iter().flatten()).enumerate() {
            if let Some(difference) = buffer.expected.difference(buffer.element, found) {
                return Err(format!("wrong result: in buffer {index}, {difference}"));
            }
        }
        Ok(())
    }
}
