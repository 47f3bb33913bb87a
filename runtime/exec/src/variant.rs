//! Chooses what a launch's code may assume. Each distinct answer costs a build, so sizes fall into a few classes.

use davit_abi::{NdRange, Policy, SMALL_BYTES, SMALL_ID, Schedule, Summary, Variant};
use davit_ir::{ArgKind, Kernel, Space};

use crate::{Arg, Image, Region};

/// The variants that a kernel gets before its launches share general ones.
const MOST_VARIANTS: usize = 12;
/// From this many work-items, a checked launch repays the code for its local size.
const LONG_CHECKED_LAUNCH: u64 = 1 << 14;
/// The largest local size that is chosen for a launch that gives none.
const CHOSEN_GROUP: u64 = 256;
/// The most work-items that any code runs in lockstep.
const LONGEST_STEP: u64 = 128;

/// The variant of a kernel that suits a launch on so many `threads`. `made` counts the kernel's variants so far; past a
/// cap, launches share more general ones.
pub fn variant(
    summary: &Summary,
    range: &NdRange,
    args: &[Arg],
    policy: Policy,
    threads: usize,
    made: usize,
) -> Variant {
    let regions = || args.iter().filter_map(Arg::region);
    let has_small_ids = (0..3).all(|dim| range.offset[dim].saturating_add(range.global[dim]) < SMALL_ID);
    // A vector with no room has a dangling pointer, and `memcmp` with AVX-512 takes hundreds of cycles to compare none
    // of the bytes there.
    let mut constants = Vec::with_capacity(1);
    for arg in args {
        match arg {
            Arg::Image(image) => {
                constants.extend([image.channel_order, image.channel_type, (image.mip_levels > 1).into()])
            }
            Arg::Sampler(bits) => constants.push(*bits),
            _ => {}
        }
    }
    // Checked code gains from knowing the local size only if lanes must run along another dimension, or if a long launch
    // can have more of them.
    let is_long = range.global.iter().fold(1u64, |items, &size| items.saturating_mul(size)) >= LONG_CHECKED_LAUNCH;
    let has_usual_rows = range.local[0] >= 8.min(range.local.iter().product());
    let is_general = made >= MOST_VARIANTS
        || policy.checks.any() && has_usual_rows && !(is_long && range.local[0].is_multiple_of(32));
    Variant {
        schedule: schedule(summary, range, threads, policy.in_groups, is_general),
        dims: (0..3)
            .rposition(|dim| range.global[dim] > 1 || range.local[dim] > 1 || range.offset[dim] > 0)
            .map_or(1, |dim| dim as u8 + 1),
        small: has_small_ids && regions().all(|region| region.bytes < SMALL_BYTES),
        interior: args.iter().any(|arg| matches!(arg, Arg::Pointer { address, within } if *address != within.address)),
        disjoint: !policy.reaches_variables
            && regions().enumerate().all(|(index, region)| !regions().take(index).any(|other| region.overlaps(&other))),
        constants,
        policy,
    }
}

fn schedule(summary: &Summary, range: &NdRange, threads: usize, in_groups: bool, is_general: bool) -> Schedule {
    let (local, items) = (range.local.map(|size| size as u16), range.local.iter().product::<u64>());
    let needs_groups = summary.needs_groups || in_groups;
    if !needs_groups && !summary.uses_group_ids {
        return flat(range, threads, None, is_general);
    }
    if is_general || (0..3).any(|dim| !range.global[dim].is_multiple_of(range.local[dim])) {
        return Schedule::AnyGroups(items.next_power_of_two().max(256) as u16);
    }
    // Groups too small to fill vectors are run side by side, if the kernel cannot tell.
    if needs_groups || items >= 32 && local[0] >= 8 {
        Schedule::Groups(local)
    } else {
        flat(range, threads, Some(local), false)
    }
}

fn flat(range: &NdRange, threads: usize, local: Option<[u16; 3]>, is_general: bool) -> Schedule {
    let class =
        |size: u64, classes: &[u16]| classes.iter().copied().rfind(|&class| u64::from(class) <= size).unwrap_or(1);
    let lane_dim = range.global.iter().position(|&size| size >= 8).unwrap_or(0);
    let (length, height) = (range.global[lane_dim], range.global[usize::from(lane_dim == 0)]);
    let items = range.global.iter().fold(1u64, |total, &size| total.saturating_mul(size));
    let (mut at_least, mut factors) = match is_general {
        true => ([16, 1], &[][..]),
        // Long steps would leave a small launch too few to share evenly.
        false => {
            ([class(length.min((items / 8).max(16)), &[8, 16, 128, 512]), class(height, &[8, 64])], &[16, 32, 64][..])
        }
    };
    // Threads come before lanes: a step is no longer than one thread's part, since any work-item may be heavy.
    let part = items / threads as u64;
    if threads > 1 && part < LONGEST_STEP {
        at_least = [at_least[0].min(class(part, &[4, 8, 16, 32, 64])), 1];
        if !is_general && at_least[0] < 16 {
            factors = &[4, 8];
        }
    }
    let multiple_of = class((1 << length.trailing_zeros()).min(at_least[0].into()), factors) as u8;
    Schedule::Flat { lane_dim: lane_dim as u8, at_least, multiple_of, local }
}

/// The local size for a launch that gives none. It divides `global`, and is the same on every machine.
pub fn choose_local_size(global: [u64; 3]) -> [u64; 3] {
    let mut room = CHOSEN_GROUP;
    global.map(|size| {
        if size <= room {
            room /= size;
            return size;
        }
        let largest =
            |step: u64| (1..=size.min(room) / step).rev().map(|count| count * step).find(|&it| size.is_multiple_of(it));
        let chosen = size.is_multiple_of(16).then(|| largest(16)).flatten().or_else(|| largest(1)).unwrap_or(1);
        room /= chosen;
        chosen
    })
}

/// The variant for a large launch in `dims` dimensions on separate buffers and RGBA8 images, for tools that have no
/// launch to go by.
pub fn typical_variant(
    kernel: &Kernel,
    summary: &Summary,
    dims: u32,
    local: Option<[u64; 3]>,
    policy: Policy,
) -> Variant {
    let global = [[1 << 20, 1, 1], [1024, 1024, 1], [128; 3]][dims.clamp(1, 3) as usize - 1];
    let local = kernel.required_group.or(local).unwrap_or(if dims == 1 { [256, 1, 1] } else { [16, 16, 1] });
    let range = NdRange {
        dims,
        offset: [0; 3],
        global: [0, 1, 2].map(|dim| u64::next_multiple_of(global[dim], local[dim])),
        local,
    };
    let (pixels, channel_order, channel_type) = (Region::default(), 0x10B5, 0x10D2);
    let image = Image {
        pixels,
        width: 1,
        height: 1,
        depth: 1,
        array_size: 1,
        row_pitch: 0,
        slice_pitch: 0,
        mip_levels: 1,
        level_table: 0,
        channel_order,
        channel_type,
    };
    let argument = |(kind, _): &(ArgKind, u32)| match kind {
        ArgKind::Image(..) => Arg::Image(image),
        ArgKind::Sampler => Arg::Sampler(0x12),
        ArgKind::Pointer(Space::Local) => Arg::Local(0),
        _ => Arg::Bytes(&[]),
    };
    variant(summary, &range, &summary.args.iter().map(argument).collect::<Vec<_>>(), policy, 1, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The extents that a step may have, at the most.
    fn room(global: [u64; 3], threads: usize, is_general: bool) -> [u16; 2] {
        let range = NdRange { dims: 3, offset: [0; 3], global, local: [1; 3] };
        let Schedule::Flat { at_least, .. } = flat(&range, threads, None, is_general) else { unreachable!() };
        at_least
    }

    #[test]
    fn every_thread_gets_a_step_before_any_step_gets_longer() {
        let sizes = [1, 2, 3, 8, 9, 16, 40, 128, 1000];
        for (width, height) in sizes.into_iter().flat_map(|width| sizes.map(|height| (width, height))) {
            for (threads, is_general) in [2, 3, 16, 256].into_iter().flat_map(|it| [(it, false), (it, true)]) {
                let [length, rows] = room([width, height, 1], threads, is_general).map(u64::from);
                let (items, step) = (width * height, (length * rows).min(LONGEST_STEP));
                assert!(items / step >= items.min(threads as u64), "{width} by {height} on {threads} threads");
            }
        }
    }

    #[test]
    fn lanes_stay_where_there_are_work_items_for_them() {
        assert_eq!(room([16, 1, 1], 1, false), [16, 1]);
        assert_eq!(room([16, 1, 1], 2, false), [8, 1]);
        assert_eq!(room([1024, 1024, 1], 256, false), [512, 64]);
    }
}
