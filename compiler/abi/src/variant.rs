//! What a piece of machine code assumes about its launches.

use serde::{Deserialize, Serialize};

use super::{Checks, SMALL_ID, Summary};

/// What a context asks of its launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Policy {
    /// Loops poll a flag that ends the launch.
    pub stoppable: bool,
    /// Each group's local memory starts as zeros.
    pub zero_local: bool,
    /// Each work-item's private memory starts as zeros.
    pub zero_private: bool,
    /// Work-items run group by group, even if the kernel cannot tell. Checks need this.
    pub in_groups: bool,
    /// A pointer argument may point into the program's own variables, as one that a block has captured can.
    pub reaches_variables: bool,
    /// What is compiled into the kernel.
    pub checks: Checks,
    /// A bit for each optional pass that is switched off.
    pub disabled_passes: u64,
}

/// How work-items are handed to the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Schedule {
    /// In boxes of the index space that ignore the groups. Only for kernels that cannot tell.
    Flat {
        /// The dimension along which vectors run.
        lane_dim: u8,
        /// A lower bound on the global size along each of the first two axes.
        at_least: [u16; 2],
        /// A power of two that divides the global size along the lanes.
        multiple_of: u8,
        /// The local size, if the kernel asks for it.
        local: Option<[u16; 3]>,
    },
    /// A group at a time, all of this size.
    Groups([u16; 3]),
    /// A group at a time, each of at most this many work-items.
    AnyGroups(u16),
}

/// All that one piece of machine code assumes about its launches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub schedule: Schedule,
    /// Dimensions from this one on have a global size of 1 and no offset.
    pub dims: u8,
    /// Ids and sizes are below [`SMALL_ID`], and allocations shorter than [`super::SMALL_BYTES`].
    pub small: bool,
    /// A pointer argument may point past the start of its allocation.
    pub interior: bool,
    /// No two pointer or image arguments share memory.
    pub disjoint: bool,
    /// In the order of the arguments: each image's channel order and type and whether it is mipmapped, and each
    /// sampler's bits.
    pub constants: Vec<u32>,
    pub policy: Policy,
}

/// The loops over a box's work-items. Axis 0 is innermost, and vectors run along it.
#[derive(Clone, Copy, Debug)]
pub struct WorkItemLoops {
    /// The dimension that each axis walks.
    pub dims: [usize; 3],
    /// Axis 0 walks the whole group by linear local id.
    pub linear: bool,
    /// The extent along each axis, where it is fixed.
    pub fixed: [Option<u32>; 3],
    /// An upper bound on the work-items of a box along any axis, and in all for a group.
    pub most: u32,
    /// The extent that boxes are expected to have at least, along the first two axes.
    pub at_least: [u32; 2],
    /// A number that divides every box's extent along each of the first two axes.
    pub multiple_of: [u32; 2],
}

impl Variant {
    pub fn nest(&self, &Summary { uses_sub_groups, sub_group_size, .. }: &Summary) -> WorkItemLoops {
        let along = |dim: usize| [[0, 1, 2], [1, 0, 2], [2, 0, 1]][dim];
        let unused = |dim: usize| (dim >= self.dims.into()).then_some(1);
        let (dims, fixed, most) = match self.schedule {
            Schedule::Flat { lane_dim, at_least, multiple_of, .. } => {
                let (dims, at_least) = (along(lane_dim.into()), at_least.map(u32::from));
                let (most, multiple_of) = (SMALL_ID as u32, [multiple_of.into(), 1]);
                return WorkItemLoops { dims, linear: false, fixed: dims.map(unused), most, at_least, multiple_of };
            }
            Schedule::Groups(local) => {
                let local = local.map(u32::from);
                let (most, first) = (local.iter().product(), local.iter().position(|&size| size > 1).unwrap_or(0));
                match local[first] < 4 || uses_sub_groups && local[first] % u32::from(sub_group_size) != 0 {
                    true => (None, [Some(most), Some(1), Some(1)], most),
                    false => (Some(along(first)), along(first).map(|dim| Some(local[dim])), most),
                }
            }
            Schedule::AnyGroups(most) if uses_sub_groups => (None, [None, Some(1), Some(1)], most.into()),
            Schedule::AnyGroups(most) => (Some(along(0)), along(0).map(unused), most.into()),
        };
        let (at_least, multiple_of) =
            ([fixed[0].unwrap_or(most.min(16)), fixed[1].unwrap_or(1)], [0, 1].map(|axis| fixed[axis].unwrap_or(1)));
        WorkItemLoops { dims: dims.unwrap_or(along(0)), linear: dims.is_none(), fixed, most, at_least, multiple_of }
    }
}

impl WorkItemLoops {
    /// The same loops, with the first two axes exchanged if `exchanged`.
    pub fn oriented(mut self, exchanged: bool) -> Self {
        if exchanged {
            self.dims.swap(0, 1);
            self.fixed.swap(0, 1);
            self.at_least.reverse();
            self.multiple_of.reverse();
        }
        self
    }
}
