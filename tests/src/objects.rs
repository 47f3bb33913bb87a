//! OpenCL objects that release themselves, with just the calls that tests of kernels need.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use opencl_sys::*;

use crate::{Raw, call, create, device, must, query};

/// What `pfn_notify` was given.
#[derive(Clone, Debug)]
pub struct Report {
    pub message: String,
    pub record: Vec<u8>,
}

pub type Reports = Mutex<Vec<Report>>;

/// A `pfn_notify` whose `user_data` points at [`Reports`].
///
/// # Safety
/// The arguments must be those of such a callback.
pub unsafe extern "C" fn keep_report(message: *const c_char, record: *const c_void, size: usize, reports: Raw) {
    // SAFETY: the caller's promise.
    unsafe {
        let message = CStr::from_ptr(message).to_string_lossy().into_owned();
        let record = std::slice::from_raw_parts(record.cast(), size).to_vec();
        (*reports.cast::<Reports>()).lock().unwrap().push(Report { message, record });
    }
}

unsafe extern "C" fn drop_reports(_context: cl_context, reports: Raw) {
    // SAFETY: the context held this reference.
    drop(unsafe { Arc::from_raw(reports.cast::<Reports>()) });
}

/// A context with an in-order queue.
pub struct Cl {
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
    reports: Arc<Reports>,
}

// SAFETY: OpenCL's handles may be used from any thread.
unsafe impl Sync for Cl {}

impl Default for Cl {
    fn default() -> Self {
        Self::new()
    }
}

impl Cl {
    pub fn new() -> Self {
        Self::with_properties(&[0])
    }

    /// `properties` ends in 0.
    pub fn with_properties(properties: &[cl_context_properties]) -> Self {
        let (device, reports) = (device(), Arc::<Reports>::default());
        let data = Arc::into_raw(reports.clone()) as Raw;
        let context = create!(clCreateContext(properties.as_ptr(), 1, &device, Some(keep_report), data));
        let context = context.unwrap_or_else(|code| panic!("{code}: {reports:?}"));
        must!(clSetContextDestructorCallback(context, Some(drop_reports), data));
        let queue = create!(clCreateCommandQueueWithProperties(context, device, null())).unwrap();
        Self { device, context, queue, reports }
    }

    /// What `pfn_notify` has heard since the last call.
    pub fn take_reports(&self) -> Vec<Report> {
        std::mem::take(&mut self.reports.lock().unwrap())
    }

    pub fn take_messages(&self) -> Vec<String> {
        self.take_reports().into_iter().map(|report| report.message).collect()
    }

    /// A program that has not been built.
    pub fn program(&self, source: impl AsRef<[u8]>) -> Program<'_> {
        let source = source.as_ref();
        let (mut text, length) = (if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() }, source.len());
        Program { cl: self, raw: create!(clCreateProgramWithSource(self.context, 1, &mut text, &length)).unwrap() }
    }

    /// A built program, or the log.
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program<'_>, String> {
        self.program(source).built(options)
    }

    /// The kernel named `k` of a source that must build.
    pub fn kernel(&self, source: &str) -> Kernel<'_> {
        self.kernel_with(source, "")
    }

    pub fn kernel_with(&self, source: &str, options: &str) -> Kernel<'_> {
        self.build(source, options).unwrap_or_else(|log| panic!("{log}")).kernel("k")
    }

    pub fn buffer<T: Pod>(&self, values: &[T]) -> Memory<'_> {
        let host = values.as_ptr() as Raw;
        self.adopt(create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), host)).unwrap())
    }

    /// An image of a `CL_MEM_OBJECT_*` type. `size` is as a region gives it, and `pixels` has no gaps.
    pub fn image<T: Pod>(
        &self,
        kind: u32,
        order: u32,
        channel_type: u32,
        size: [usize; 3],
        pixels: &[T],
    ) -> Memory<'_> {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
        let (mut desc, mut flags, mut host) =
            (image_descriptor(kind, size), CL_MEM_COPY_HOST_PTR, pixels.as_ptr() as Raw);
        let buffer = (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER).then(|| self.buffer(pixels));
        if let Some(buffer) = &buffer {
            (desc.buffer, flags, host) = (buffer.raw, 0, null_mut());
        }
        self.adopt(create!(clCreateImage(self.context, flags, &format, &desc, host)).unwrap())
    }

    /// Takes over a reference to a memory object.
    pub fn adopt(&self, raw: cl_mem) -> Memory<'_> {
        Memory { cl: self, raw }
    }

    pub fn sampler(&self, normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Sampler {
        Sampler(create!(clCreateSampler(self.context, normalized.into(), addressing, filter)).unwrap())
    }
}

pub fn image_descriptor(kind: cl_mem_object_type, [width, second, third]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type: kind,
        image_width: width,
        image_height: second,
        image_depth: third,
        image_array_size: if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { second } else { third },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

impl Drop for Cl {
    fn drop(&mut self) {
        must!(clReleaseCommandQueue(self.queue));
        must!(clReleaseContext(self.context));
    }
}

pub struct Program<'a> {
    pub cl: &'a Cl,
    pub raw: cl_program,
}

impl<'a> Program<'a> {
    /// The program once built, or the log.
    pub fn built(self, options: &str) -> Result<Self, String> {
        let options = CString::new(options).unwrap();
        let code = call!(clBuildProgram(self.raw, 0, null(), options.as_ptr(), None, null_mut()));
        if code == CL_SUCCESS { Ok(self) } else { Err(self.log()) }
    }

    pub fn log(&self) -> String {
        query!(clGetProgramBuildInfo(self.raw, self.cl.device, CL_PROGRAM_BUILD_LOG)).unwrap().text()
    }

    pub fn kernel(&self, name: &str) -> Kernel<'a> {
        let name = CString::new(name).unwrap();
        let raw = create!(clCreateKernel(self.raw, name.as_ptr()));
        Kernel { cl: self.cl, raw: raw.unwrap_or_else(|_| panic!("{:?}", self.cl.take_messages())) }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        must!(clReleaseProgram(self.raw));
    }
}

/// A buffer or an image.
pub struct Memory<'a> {
    cl: &'a Cl,
    pub raw: cl_mem,
}

impl Memory<'_> {
    /// All its bytes or pixels, with no gaps.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        let (queue, raw) = (self.cl.queue, self.raw);
        let info = |name| query!(clGetMemObjectInfo(raw, name)).unwrap();
        if info(CL_MEM_TYPE).one::<u32>() == CL_MEM_OBJECT_BUFFER {
            let mut values = vec![T::zeroed(); info(CL_MEM_SIZE).one::<usize>() / size_of::<T>()];
            let (bytes, host) = (size_of_val(&values[..]), values.as_mut_ptr().cast());
            must!(clEnqueueReadBuffer(queue, raw, CL_TRUE, 0, bytes, host, 0, null(), null_mut()));
            return values;
        }
        let size = |name| query!(clGetImageInfo(raw, name)).unwrap().one::<usize>();
        let sizes = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE].map(size);
        let region: Vec<usize> = sizes.into_iter().filter(|&size| size > 0).chain([1, 1]).take(3).collect();
        let mut values =
            vec![T::zeroed(); region.iter().product::<usize>() * size(CL_IMAGE_ELEMENT_SIZE) / size_of::<T>()];
        let (origin, host) = ([0usize; 3], values.as_mut_ptr().cast());
        must!(clEnqueueReadImage(
            queue,
            raw,
            CL_TRUE,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        ));
        values
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        must!(clReleaseMemObject(self.raw));
    }
}

pub struct Sampler(pub cl_sampler);

impl Drop for Sampler {
    fn drop(&mut self) {
        must!(clReleaseSampler(self.0));
    }
}

/// This many bytes of local memory.
pub struct Local(pub usize);

/// Something that a kernel can be given: a number, an array of them for a vector or a struct, or an object.
pub trait Argument {
    /// The last two arguments of `clSetKernelArg`.
    fn size_and_value(&self) -> (usize, *const c_void);
}

fn by_value<T>(value: &T) -> (usize, *const c_void) {
    (size_of::<T>(), std::ptr::from_ref(value).cast())
}

impl<T: Pod> Argument for T {
    fn size_and_value(&self) -> (usize, *const c_void) {
        by_value(self)
    }
}

impl Argument for Memory<'_> {
    fn size_and_value(&self) -> (usize, *const c_void) {
        by_value(&self.raw)
    }
}

impl Argument for Sampler {
    fn size_and_value(&self) -> (usize, *const c_void) {
        by_value(&self.0)
    }
}

impl Argument for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

pub struct Kernel<'a> {
    cl: &'a Cl,
    pub raw: cl_kernel,
}

impl Kernel<'_> {
    pub fn set(&self, arguments: &[&dyn Argument]) {
        (0..).zip(arguments).for_each(|(index, &argument)| self.set_at(index, argument));
    }

    pub fn set_at(&self, index: u32, argument: &dyn Argument) {
        let (size, value) = argument.size_and_value();
        assert_eq!(call!(clSetKernelArg(self.raw, index, size, value)), 0, "{:?}", self.cl.take_messages());
    }

    /// Launches and waits. The launch must succeed, and report nothing, not even a stray write.
    pub fn run(&self, global: &[usize], local: Option<&[usize]>, arguments: &[&dyn Argument]) {
        self.cl.take_reports();
        let status = self.try_run(None, global, local, arguments);
        assert_eq!((status, self.cl.take_messages()), (CL_COMPLETE, Vec::new()));
    }

    /// Launches and waits, and gives the call's error or else the event's status.
    pub fn try_run(
        &self,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
        arguments: &[&dyn Argument],
    ) -> cl_int {
        self.set(arguments);
        let [offset, local] = [offset, local].map(|sizes| sizes.map_or(null(), <[_]>::as_ptr));
        let (queue, dims, mut event) = (self.cl.queue, global.len() as u32, null_mut());
        let refusal =
            call!(clEnqueueNDRangeKernel(queue, self.raw, dims, offset, global.as_ptr(), local, 0, null(), &mut event));
        if refusal != CL_SUCCESS {
            return refusal;
        }
        if call!(clFinish(queue)) != CL_SUCCESS {
            // That only repeats the failure that the event gives.
            self.cl.reports.lock().unwrap().retain(|report| !report.message.starts_with("clFinish: an earlier"));
        }
        let status = status_of(event);
        must!(clReleaseEvent(event));
        status
    }
}

#[expect(clippy::not_unsafe_ptr_arg_deref, reason = "the driver checks handles")]
pub fn status_of(event: cl_event) -> cl_int {
    query!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap().one()
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        must!(clReleaseKernel(self.raw));
    }
}
