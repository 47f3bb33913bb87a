//! Checks a block that a kernel enqueues, and turns what it has captured into the arguments of a launch.

use std::sync::{Arc, Mutex, Weak};

use davit_builtins::enqueue::{self as codes, Block, words};
use davit_compiler::{ArgKind, NdRange};
use davit_exec::{Allocation, Arg, Region};
use smallvec::SmallVec;

use super::graph::Parent;
use super::{Family, Member, refusal};
use crate::check::Inspected;
use crate::memory::Memory;
use crate::program::draft::Draft;
use crate::program::launch::{Held, KernelLaunch, chosen_local_size};
use crate::program::{DeviceKernel, Range};
use crate::schedule::Queue;
use crate::{Error, Result};

/// The last of the `CLK_ENQUEUE_FLAGS_*`.
const WAIT_WORK_GROUP: u64 = 2;

/// A launch that has not started.
pub(super) struct Child {
    /// The index of its kernel.
    kernel: usize,
    range: NdRange,
    pub items: u64,
    /// Its work-items cannot be shared among threads.
    pub is_one_unit: bool,
    /// Its first argument.
    pub captured: SmallVec<[u8; 64]>,
    /// The rest, each with the object that it is in, if that is known.
    args: Vec<(Arg<'static>, Weak<Memory>)>,
    /// What those point into, besides the memory of the host's launch.
    _allocations: Vec<Allocation>,
}

fn range_of(range: Option<codes::NdRange>) -> Result<Range> {
    let Some(codes::NdRange { dims, offset, global, local }) = range.filter(|range| (1..=3).contains(&range.dims))
    else {
        return Err(refusal(codes::INVALID_NDRANGE, "the range was not made by ndrange_1D, ndrange_2D or ndrange_3D"));
    };
    let padded = |sizes: [u64; 3], unused| [0, 1, 2].map(|dim| if dim < dims { sizes[dim as usize] } else { unused });
    let local = (padded(local, 0) != [0; 3]).then(|| padded(local, 1));
    Ok(Range { dims, offset: padded(offset, 0), global: padded(global, 1), local })
}

/// The work-items in each group of a range; 0 if it is not valid.
pub(super) fn group_items(range: Option<codes::NdRange>) -> u64 {
    let local = range_of(range).map(|range| range.local.unwrap_or_else(|| chosen_local_size(range.global)));
    local.map_or(0, |local| local.into_iter().fold(1, u64::saturating_mul))
}

impl Member {
    /// `None` if it has no work-items. The errors are those of OpenCL C.
    pub(super) fn child(&self, block: &Block) -> Result<Option<Box<Child>>> {
        let linked = &self.family.linked;
        let Some(&index) = linked.children.get(&block.tag).filter(|_| block.flags <= WAIT_WORK_GROUP) else {
            return Err(Error::new(
                codes::ENQUEUE_FAILURE,
                format_args!("{} is none of the CLK_ENQUEUE_FLAGS_*", block.flags as i32),
            ));
        };
        let (kernel, range) = (DeviceKernel { linked: linked.clone(), index }, range_of(block.range)?);
        let about =
            |code, error: Error| Error::new(code, format_args!("{error} (kernel \"{}\")", kernel.signature().name));
        let local = kernel.local_size(&range).map_err(|error| about(codes::INVALID_NDRANGE, error))?;
        let items = range.global.iter().product();
        let mut child = Box::new(Child {
            kernel: index,
            range: NdRange { dims: range.dims, offset: range.offset, global: range.global, local },
            items,
            is_one_unit: items == 1 || kernel.summary()?.needs_groups && items <= local.iter().product(),
            captured: SmallVec::new(),
            args: Vec::new(),
            _allocations: Vec::new(),
        });
        self.take_arguments(&mut child, &kernel, block).map_err(|error| about(error.code, error))?;
        kernel
            .check_local_memory(child.args.iter().map(|(arg, _)| arg))
            .map_err(|error| about(codes::OUT_OF_RESOURCES, error))?;
        Ok((items > 0).then_some(child))
    }

    fn take_arguments(&self, child: &mut Child, kernel: &DeviceKernel, block: &Block) -> Result {
        let (args, offsets) =
            (&kernel.signature().args, kernel.signature().child.iter().flat_map(|child| &child.offsets));
        let (mut offsets, mut sizes) = (offsets, words(block.local_sizes));
        for arg in args {
            if let ArgKind::Aggregate { bytes, .. } = arg.kind {
                child.captured = SmallVec::from_slice(&block.captures[..block.captures.len().min(bytes as usize)]);
                child.captured.resize(bytes as usize, 0);
                continue;
            }
            let Some(&offset) = offsets.next() else {
                let bytes = sizes.next().filter(|&bytes| bytes > 0);
                let bytes = bytes.ok_or_else(|| refusal(codes::INVALID_ARG_SIZE, "a size of local memory is 0"))?;
                child.args.push((Arg::Local(bytes), Weak::new()));
                continue;
            };
            let word = child.captured[offset as usize..]
                .iter()
                .take(8)
                .rev()
                .fold(0, |word, &byte| word << 8 | u64::from(byte));
            child.args.push(match arg.kind {
                ArgKind::Sampler => (Arg::Sampler(word as u32), Weak::new()),
                ArgKind::Image(..) => {
                    let image = self.images.iter().find(|(index, _)| *index as u64 == word);
                    let (_, (image, object)) =
                        image.ok_or_else(|| refusal(codes::ENQUEUE_FAILURE, "an image is not valid"))?;
                    (Arg::Image(*image), object.clone())
                }
                _ => {
                    let (within, object) = self.family.origin_of(word, &mut child._allocations);
                    (Arg::Pointer { address: word, within }, object)
                }
            });
        }
        Ok(())
    }
}

impl Family {
    /// What guards a captured pointer. One that has been moved out of its allocation, as by `p - 1`, is taken to come from
    /// the nearest argument of the host's launch.
    fn origin_of(&self, address: u64, held: &mut Vec<Allocation>) -> (Region, Weak<Memory>) {
        if address == 0 {
            return Default::default();
        }
        let mut find = |address| self.find(address).map(|(region, object, it)| (held.extend(it), (region, object)).1);
        let Some(named) = find(address) else {
            let distance = |it: &Region| address.abs_diff(address.clamp(it.address, it.address + it.bytes));
            return self.memory.iter().min_by_key(|(region, _)| distance(region)).cloned().unwrap_or_default();
        };
        // Where one allocation starts as another ends, the pointer may be of either.
        let ended = (named.0.address == address).then(|| find(address - 1)).flatten();
        let Some(ended) = ended.filter(|(it, _)| it.address + it.bytes == address) else { return named };
        let is_given = |region: Region| self.memory.iter().any(|(it, _)| it.address == region.address);
        match (is_given(ended.0), is_given(named.0)) {
            (false, true) => named,
            _ if ended.0.writable == named.0.writable => {
                (Region { bytes: ended.0.bytes + named.0.bytes, ..ended.0 }, Weak::new())
            }
            (true, false) => ended,
            _ => named,
        }
    }

    pub(super) fn member(self: &Arc<Self>, child: &Child, parent: Parent) -> Arc<Member> {
        let image = |(index, (arg, object)): (usize, &(Arg, Weak<Memory>))| match *arg {
            Arg::Image(image) => Some((index + 1, (image, object.clone()))),
            _ => None,
        };
        let images = child.args.iter().enumerate().filter_map(image).collect();
        Arc::new(Member { family: self.clone(), images, parent: Mutex::new(parent) })
    }
}

impl Member {
    /// Makes its child's code on first need, and binds it. The child must outlast the launch.
    pub(super) fn bind(self: &Arc<Self>, child: &Child, queue: &Queue) -> Result<KernelLaunch> {
        let Family { context, linked, follower, .. } = &*self.family;
        let mut args: SmallVec<[Arg; 8]> =
            [Arg::Bytes(&child.captured)].into_iter().chain(child.args.iter().map(|it| it.0)).collect();

        let (policy, kernel) = (context.policy(), DeviceKernel { linked: linked.clone(), index: child.kernel });
        let inspected = policy.checks.any().then(|| {
            // A buffer's parts share its region, so only the whole tells the bounds.
            let whole =
                |object: Arc<Memory>| object.parent.clone().filter(|_| object.image.is_none()).unwrap_or(object);
            let objects = [None].into_iter().chain(child.args.iter().map(|(_, object)| object.upgrade().map(whole)));
            Box::new(Inspected::new(linked.program.clone(), child.kernel, &mut args, objects.collect()))
        });
        let mut draft = Draft {
            range: child.range,
            policy,
            threads: queue.device.compute_units,
            is_spread_if_it_spins: false,
            inspected,
            held: Held::default(),
            parentage: Some(self.clone()),
        };
        let code = draft.code(&args, |need| linked.code(child.kernel, need));
        code.map(|code| draft.finish(context, &kernel, &args, code, Some(follower.clone())))
    }
}
