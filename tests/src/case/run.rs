//! Builds and launches a case.

use std::ptr::null;

use opencl_sys::*;

use super::{Argument, Buffer, Case, Image, Launch, Outcome, Tolerance};
use crate::{Argument as _, Cl, Kernel, Memory, Program, Raw, call, create, image_descriptor, must};

/// The byte on either side of a lent buffer, which no kernel may read or change.
pub const CANARY: u8 = 0xA5;
const CANARY_BYTES: usize = 4096;
/// That of `long16`.
const ALIGNMENT: usize = 128;

/// A buffer's first contents, in the host's memory.
struct Host {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Host {
    fn new(buffer: &Buffer) -> Self {
        let mut bytes = vec![CANARY; 2 * CANARY_BYTES + ALIGNMENT + buffer.bytes];
        let start = CANARY_BYTES + bytes.as_ptr().align_offset(ALIGNMENT);
        let end = start + buffer.bytes;
        bytes[start..end].copy_from_slice(&buffer.fill.bytes(buffer.element, buffer.bytes));
        Self { bytes, start, end }
    }

    fn object<'c>(&mut self, cl: &'c Cl, buffer: &Buffer) -> Memory<'c> {
        let flags = if buffer.is_lent { CL_MEM_USE_HOST_PTR } else { CL_MEM_COPY_HOST_PTR };
        let start = self.bytes[self.start..].as_mut_ptr().cast();
        let object = match buffer.image {
            None => create!(clCreateBuffer(cl.context, flags, buffer.bytes, start)),
            Some(image @ Image { order, channel_type, mip_levels: 2.., .. }) => {
                return image.pyramid().create(cl, order, channel_type, &self.bytes[self.start..self.end]);
            }
            Some(Image { kind, order, channel_type, size, .. }) => {
                let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
                create!(clCreateImage(cl.context, flags, &format, &image_descriptor(kind, size), start))
            }
        };
        cl.adopt(object.unwrap())
    }

    fn is_intact(&self) -> bool {
        let is_canary = |bytes: &[u8]| bytes.iter().fold(0, |changed, byte| changed | byte ^ CANARY) == 0;
        is_canary(&self.bytes[..self.start]) && is_canary(&self.bytes[self.end..])
    }
}

impl Case {
    /// The words before an error's first colon give its kind.
    pub fn run(&self, cl: &Cl) -> Result<Outcome, String> {
        // Such a kernel may read local memory that it never set, where an earlier one of its context may have left a canary.
        let own = matches!(self.tolerance, Tolerance::Failure).then(Cl::new);
        let cl = own.as_ref().unwrap_or(cl);
        let program = match &self.spirv {
            None => cl.program(&self.source),
            Some(spirv) => {
                let raw = create!(clCreateProgramWithIL(cl.context, spirv.module.as_ptr().cast(), spirv.module.len()));
                Program { cl, raw: raw.map_err(|_| format!("build failure: {}", cl.take_messages().join("; ")))? }
            }
        };
        let program = program.built(&self.options).map_err(|log| {
            // Its report repeats the log, and would be blamed on the next case.
            cl.take_reports();
            format!("build failure: {log}")
        })?;
        let kernel = program.kernel(if self.has_parent { "parent" } else { "k" });
        if self.follows_other_variants {
            for launch in other_variants() {
                self.launch_with(cl, &kernel, &launch)?;
            }
        }
        let (status, messages, contents) = match self.has_parent {
            true => with_device_queue(cl, || self.launch_with(cl, &kernel, &Launch::default()))?,
            false => self.launch_with(cl, &kernel, &self.launch)?,
        };
        let is_own_doing = messages.contains("null pointer") || messages.contains("this barrier");
        let shows_canary = |bytes: &Vec<u8>| bytes.windows(4).any(|it| it == [CANARY; 4]);
        match (status, self.tolerance) {
            (_, Tolerance::Failure) if contents.iter().any(shows_canary) => Err("a canary was read".into()),
            (CL_COMPLETE, Tolerance::Nothing) if !messages.is_empty() => Err(format!("report: {messages}")),
            (CL_COMPLETE, _) => Ok(Some(contents)),
            (_, Tolerance::Failure) if is_own_doing => Ok(None),
            _ => Err(format!("status {status}: {messages}")),
        }
    }

    /// Launches on new buffers. Gives the status, what the driver said, and the buffers' contents.
    fn launch_with(&self, cl: &Cl, kernel: &Kernel, launch: &Launch) -> Result<(cl_int, String, Vec<Vec<u8>>), String> {
        let mut hosts: Vec<Host> = self.buffers.iter().map(Host::new).collect();
        let objects: Vec<Memory> = hosts.iter_mut().zip(&self.buffers).map(|(host, it)| host.object(cl, it)).collect();
        let (mut parts, mut samplers) = (Vec::new(), Vec::new());
        for (index, argument) in (0..).zip(&self.arguments) {
            let (size, value) = match *argument {
                Argument::Buffer(buffer) => objects[buffer].size_and_value(),
                Argument::SubBuffer(buffer, origin) => {
                    let mut region = cl_buffer_region { origin, size: self.buffers[buffer].bytes - origin };
                    let (parent, region) = (objects[buffer].raw, &raw mut region as Raw);
                    let part = create!(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, region));
                    parts.push_mut(cl.adopt(part.unwrap())).size_and_value()
                }
                Argument::Local(size) => (size, null()),
                Argument::Sampler(normalised, addressing, filter) => {
                    samplers.push_mut(cl.sampler(normalised, addressing, filter)).size_and_value()
                }
                Argument::MipSampler(addressing, filters) => {
                    samplers.push_mut(cl.mip_sampler(addressing, filters, [0.0, f32::MAX])).size_and_value()
                }
                Argument::Value(ref bytes) => (bytes.len(), bytes.as_ptr().cast()),
            };
            if call!(clSetKernelArg(kernel.raw, index, size, value)) != CL_SUCCESS {
                return Err(format!("refused argument: {}", cl.take_messages().join("; ")));
            }
        }
        let [offset, global, local] =
            [&launch.offset, &launch.global, &launch.local].map(|it| &it[..launch.dimensions]);
        let offset = Some(offset).filter(|offset| offset.iter().any(|&it| it > 0));
        let status = kernel.try_run(offset, global, launch.gives_local.then_some(local), &[]);
        let messages = cl.take_messages().join("; ");
        let read = |(object, buffer): (&Memory, &Buffer)| match buffer.image {
            Some(image) if image.mip_levels > 1 => image.pyramid().read(cl, object),
            _ => object.read(),
        };
        let contents = objects.iter().zip(&self.buffers).map(read).collect();
        drop((parts, objects));
        if hosts.iter().all(Host::is_intact) {
            Ok((status, messages, contents))
        } else {
            Err("damage to a canary".into())
        }
    }
}

fn with_device_queue<T>(cl: &Cl, body: impl FnOnce() -> T) -> T {
    let bits = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let properties = [CL_QUEUE_PROPERTIES.into(), bits, 0];
    let queue = create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())).unwrap();
    let outcome = body();
    must!(clReleaseCommandQueue(queue));
    outcome
}

/// As many small launches as a kernel has variants of its own, no two of which can share one.
fn other_variants() -> impl Iterator<Item = Launch> {
    let shapes = [1, 9, 16, 17].into_iter().flat_map(|length| [[length, 1, 1], [length, 2, 1], [length, 1, 2]]);
    shapes.map(|size| Launch { dimensions: 3, global: size, local: size, ..Launch::default() })
}
