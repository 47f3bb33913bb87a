//! The features that a kernel may have. Each kernel has only a few, so that none crowds out the others.

use clap::ValueEnum;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Feature {
    /// Launches of thousands of work-items, which get 32 and 64 lanes and several rows
    Large,
    /// Those launches have at least 8 rows, and loads that rows share
    Rows,
    /// Launches too small to fill a vector, so that the trips of loops do
    Tiny,
    /// The last group in a dimension is smaller
    Ragged,
    /// Global offsets
    Offsets,
    /// The driver chooses the local size
    NullLocal,
    /// Twelve launches of other shapes come first
    GeneralVariants,
    /// Arguments that do not start their allocation
    SubBuffers,
    /// Two arguments are one buffer
    Aliases,
    /// Reads out of range
    Overruns,
    /// Accesses that are partly in range
    Straddles,
    /// Signed overflow, division by zero, jumps into loops, and accesses under another type
    Undefined,
    /// A store comes first, after which a fast body can no longer assume anything
    EarlyStore,
    /// Branches
    Branches,
    /// Loops
    Loops,
    /// break, continue, return, goto and switch
    Jumps,
    /// Tests that bound a value
    Ranges,
    /// Differences of indices that have one stride
    Differences,
    /// Indices that are divided, clamped, masked or narrowed
    Strides,
    /// Loops along rows and down columns, with sums in values and in memory
    Walks,
    /// Updates of the fields of structs
    Records,
    /// Several statements on one line, as a macro leaves them
    OneLine,
    /// float arithmetic
    Floats,
    /// Maths built-ins whose results differ between drivers
    Maths,
    /// Arithmetic on one more integer type
    Words,
    /// Arithmetic on one more floating-point type
    Reals,
    /// Those types are vectors
    Vectors,
    /// half as a type and as a format in memory
    Halves,
    /// Volatile accesses
    Volatile,
    /// Atomics and fences
    Atomics,
    /// Spin locks
    Locks,
    /// Pointers with several origins, from memory, or from integers
    Pointers,
    /// Private arrays
    Arrays,
    /// Local and group ids
    Groups,
    /// Barriers, local memory and work-group functions
    Barriers,
    /// Sub-group functions
    SubGroups,
    /// Sub-groups of another size than the usual
    SubGroupSizes,
    /// Images and samplers
    Images,
    /// Helper functions, inlined or not
    Calls,
    /// So many calls that the inlining budget is spent
    ManyCalls,
    /// Another kernel enqueues it, by a block that captures its arguments
    Children,
    /// Follows from the kernel's struct: it holds only integers, and is made of whole, aligned 32-bit words.
    #[value(skip)]
    WordRecords,
}

/// What another driver need not do as Davit does.
pub const UNPORTABLE: &[Feature] = {
    use Feature::*;
    &[
        Ragged,
        NullLocal,
        GeneralVariants,
        Overruns,
        Straddles,
        Undefined,
        Maths,
        Halves,
        SubGroups,
        SubGroupSizes,
        Locks,
        Children,
    ]
};

#[derive(Clone, Copy, Default)]
pub struct Features(u64);

impl Features {
    pub fn of(features: &[Feature]) -> Self {
        Self::default().with(features)
    }

    pub fn with(self, features: &[Feature]) -> Self {
        Self(features.iter().fold(self.0, |set, &feature| set | 1 << feature as u8))
    }

    pub fn without(self, features: &[Feature]) -> Self {
        Self(self.0 & !Self::of(features).0)
    }

    pub fn has(self, feature: Feature) -> bool {
        self.has_any(&[feature])
    }

    pub fn has_any(self, features: &[Feature]) -> bool {
        self.0 & Self::of(features).0 != 0
    }

    pub fn has_all(self, features: &[Feature]) -> bool {
        Self::of(features).0 & !self.0 == 0
    }
}

/// What the command line asks of every kernel.
#[derive(Clone, Copy, Default)]
pub struct Wishes {
    pub always: Features,
    pub never: Features,
}

impl Wishes {
    /// Each feature comes with its chance in percent.
    pub fn draw(self, rng: &mut Rng, chances: &[(Feature, f32)]) -> Features {
        let drawn: Vec<Feature> = chances.iter().filter(|it| 100.0 * rng.f32() < it.1).map(|it| it.0).collect();
        Features(self.always.with(&drawn).0 & !self.never.0)
    }
}
