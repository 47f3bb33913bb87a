//! Kernels that are expanded from tables of templates, and compared with the plain path.
//!
//! They are free of races by construction. A work-item writes only its own slots of an output, its own record, row
//! and pixel; nobody writes the inputs; shared memory changes only between two barriers; and the atomics on shared
//! counters commute. Every loop has a small bound of its own. A NaN's bits never become an integer.

mod declarations;
mod draft;
mod expand;
mod images;
mod records;
mod rules;
mod statements;

use std::ops::RangeInclusive;

use fastrand::Rng;

use self::draft::Draft;
use self::expand::Expander;
use crate::dice::Dice;
use crate::features::Feature::{self, *};
use crate::features::{Features, Wishes};
use crate::launch;
use crate::specimen::Specimen;

/// What makes one generator differ from another.
pub struct Profile {
    /// Rules that need one of these are chosen more often.
    pub focus: &'static [Feature],
    /// In percent, on top of the [`COMMON_CHANCES`].
    pub chances: &'static [(Feature, f32)],
    /// How many statements a kernel has at its outermost level, at most.
    pub statements: RangeInclusive<usize>,
    pub goes_through_spirv: bool,
}

/// Any kernel may have a little of anything that is cheap, so that features meet.
const COMMON_CHANCES: &[(Feature, f32)] = &[
    (Large, 65.0),
    (Ragged, 12.0),
    (Offsets, 15.0),
    (NullLocal, 12.0),
    (GeneralVariants, 0.2),
    (SubBuffers, 12.0),
    (Aliases, 15.0),
    (Overruns, 50.0),
    (Undefined, 50.0),
    (EarlyStore, 15.0),
    (Groups, 15.0),
    (OneLine, 10.0),
    (Strides, 8.0),
    (Floats, 8.0),
    (Records, 2.0),
    (Arrays, 3.0),
    (Atomics, 3.0),
    (Words, 2.0),
    (Barriers, 2.0),
    (SubGroups, 2.0),
    (SubGroupSizes, 50.0),
    (Calls, 2.0),
];

pub fn generate(seed: u64, mut wishes: Wishes, profile: &Profile) -> Box<dyn Specimen> {
    let mut rng = Rng::with_seed(seed);
    if profile.goes_through_spirv {
        // Clang may assume that these never happen.
        wishes.never = wishes.never.with(&[Overruns, Undefined]);
    }
    let mut features = wishes.draw(&mut rng, &[COMMON_CHANCES, profile.chances].concat());
    if features.has(Children) {
        features = features.without(&[NullLocal, GeneralVariants, SubGroupSizes]);
    }
    let launch = launch::choose(&mut rng, features);
    let spirv_level = profile.goes_through_spirv.then(|| rng.pick(&["-O0", "-O1", "-O2", "-O2"]));
    // Front ends may differ in which multiplications and additions they join.
    let may_contract = features.has(Undefined) && rng.bool();
    let sub_group = launch::sub_group_size(&mut rng, features);
    let statements = rng.usize(profile.statements.clone());

    let mut expander = Expander::new(rng, features, Features::of(profile.focus));
    expander.declare_all(&launch);
    let body = expander.kernel_body(statements);
    let Expander { declarations, buffers, .. } = expander;
    Box::new(Draft { body, declarations, buffers, launch, features, may_contract, sub_group, spirv_level })
}
