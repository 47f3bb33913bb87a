//! Queues on the device, and the kernels that kernels enqueue.

use crate::prelude::*;

const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const KERNELS: &str = include_str!("device_enqueue.cl");
/// `again(p, n)` enqueues itself `n` times more, one after another.
const CHAIN: &str = "void again(global long *p, long n) {
        if (p[0]++ == n) return;
        clk_event_t event;
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 0, NULL, &event, ^{ again(p, n); });
        release_event(event);
    }
    kernel void k(global long *p, long n) { again(p, n); }";

struct DeviceQueue(cl_command_queue);

impl DeviceQueue {
    fn try_new(cl: &Cl, bits: u64, rest: [u64; 2]) -> Result<Self, cl_int> {
        let list = [CL_QUEUE_PROPERTIES.into(), bits, rest[0], rest[1], 0];
        create!(clCreateCommandQueueWithProperties(cl.context, cl.device, list.as_ptr())).map(Self)
    }

    fn default_of(cl: &Cl) -> Self {
        Self::try_new(cl, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, [0; 2]).unwrap()
    }

    fn of_size(cl: &Cl, bytes: u64) -> Self {
        Self::try_new(cl, ON_DEVICE, [CL_QUEUE_SIZE.into(), bytes]).unwrap()
    }

    fn handle(&self) -> usize {
        self.0 as usize
    }
}

impl Drop for DeviceQueue {
    fn drop(&mut self) {
        must!(clReleaseCommandQueue(self.0));
    }
}

#[test]
fn children_get_their_captures_ranges_local_memory_and_events() {
    on_each_path_and_checked(|| {
        let cl = Cl::new();
        let (_default, other) = (DeviceQueue::default_of(&cl), DeviceQueue::of_size(&cl, 1024));
        for program in in_each_form(&cl, KERNELS) {
            let names = query!(clGetProgramInfo(program.raw, CL_PROGRAM_KERNEL_NAMES)).unwrap().text();
            assert_eq!(names, "captures;local_memory;events;queries;resources");

            let out = cl.buffer(&[0; 60]);
            program.kernel("captures").run(&[1], None, &[&out, &cl.buffer(&[0, 100, 200, 300, 400, 500]), &7]);
            let wanted = |i: i32| 7 + 3 * (i % 10) + i / 10 * 100 + if i % 10 < 8 { 4000 } else { 2000 };
            assert_eq!(out.read::<i32>(), Vec::from_iter((0..60).map(wanted)));

            let rows = cl.buffer(&[0; 64 * 9]);
            program.kernel("local_memory").run(&[64 * 9], Some(&[64]), &[&rows]);
            assert_eq!(rows.read::<i32>(), Vec::from_iter((0..64 * 9).map(|i| (i ^ 63) + 1)));

            let out = cl.buffer(&[0u64; 6]);
            program.kernel("events").run(&[1], None, &[&cl.buffer(&[0; 300]), &out, &other.handle()]);
            let [sum, early, to_end, to_completion, is_held, is_released] = out.read::<[u64; 6]>()[0];
            assert_eq!([sum, early, is_held, is_released], [299 * 150, 1, 1, 0]);
            assert!(0 < to_end && to_end <= to_completion);

            let out = cl.buffer(&[9; 4]);
            program.kernel("queries").run(&[1], None, &[&out]);
            assert_eq!(out.read::<u32>(), [4096, 0, 3, 8]);

            let image = cl.image(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_SIGNED_INT32, [3, 1, 1], &[5, 6, 7]);
            let sampler = cl.sampler(false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
            let pipe = cl.adopt(create!(clCreatePipe(cl.context, 0, 4, 4, null())).unwrap());
            program.kernel("resources").run(&[1], None, &[&out, &image, &sampler, &pipe]);
            assert_eq!(out.read::<i32>(), [5, 6, 7, 7]);
        }
    });
}

#[test]
fn a_captured_pointer_may_be_to_a_variable_or_just_past_its_buffer() {
    let source = "constant char odd[3] = {1}; global int counts[65];
        kernel void k(global int *out, global int *next) {
            global int *later = counts + odd[out[0]], *end = out + 32;
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{
                for (int i = 0; i < 64; i++) later[i] = counts[i] + 1;
                counts[1] = 1;
                later[0] = 2;
                end[-1] = counts[64] + 100 * counts[1];
            });
        }";
    on_each_path_and_checked(|| {
        let (cl, mut host) = (Cl::new(), [0i32; 64]);
        let halves = [0, 32].map(|at| {
            let start = host[at..].as_mut_ptr().cast();
            cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 128, start)).unwrap())
        });
        let _queue = DeviceQueue::default_of(&cl);
        for next in [&halves[1], &cl.buffer(&[0])] {
            cl.kernel_with(source, "-cl-std=CL2.0").run(&[1], None, &[&halves[0], next]);
            assert_eq!(std::mem::take(&mut host[31]), 264);
        }
    });
}

#[test]
fn a_child_does_not_overrun_into_the_next_buffer_on_any_path() {
    let body = || {
        let (cl, mut host) = (Cl::new(), [0i32; 64]);
        let halves = [0, 32].map(|at| {
            let start = host[at..].as_mut_ptr().cast();
            cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 128, start)).unwrap())
        });
        let _queue = DeviceQueue::default_of(&cl);
        let source = "kernel void k(global int *p) {
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(33), ^{ p[get_global_id(0)] = 1; });
        }";
        cl.kernel_with(source, "-cl-std=CL2.0").try_run(None, &[1], None, &[&halves[0]]);
        assert_heard(&cl, &["offset 128"]);
        assert_eq!([halves[0].read::<i32>(), halves[1].read()], [[1; 32], [0; 32]]);
    };
    on_each_path(body);
    in_own_process(&[("DAVIT_CHECK", "1")], body);
}

#[test]
fn blocks_last_through_linking_and_binaries() {
    let (cl, options) = (Cl::new(), c"-cl-std=CL2.0".as_ptr());
    let sources = [
        "void missing(void); void unused(void) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ missing(); }); }
        void later(global int *p) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(2), ^{ p[get_global_id(0)] = 1; }); }",
        "void later(global int *p); void unused_too(void) {}
        kernel void k(global int *p) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ p[2] = 2; later(p); }); }",
    ];
    let (_queue, units) = (DeviceQueue::default_of(&cl), sources.map(|source| cl.program(source)));
    let units = units.each_ref().map(|unit| unit.raw);
    units
        .iter()
        .for_each(|&it| must!(clCompileProgram(it, 0, null(), options, 0, null(), null_mut(), None, null_mut())));
    let raw = create!(clLinkProgram(cl.context, 0, null(), null(), 2, units.as_ptr(), None, null_mut())).unwrap();
    let linked = Program { cl: &cl, raw };

    let mut binary = vec![0u8; query!(clGetProgramInfo(raw, CL_PROGRAM_BINARY_SIZES)).unwrap().one()];
    must!(clGetProgramInfo(raw, CL_PROGRAM_BINARIES, 8, pointer(&binary.as_mut_ptr()), null_mut()));
    let raw =
        create!(clCreateProgramWithBinary(cl.context, 1, &cl.device, &binary.len(), &mut binary.as_ptr(), null_mut()));
    for program in [linked, Program { cl: &cl, raw: raw.unwrap() }.built("").unwrap()] {
        let out = cl.buffer(&[0; 3]);
        program.kernel("k").run(&[1], None, &[&out]);
        assert_eq!(out.read::<i32>(), [1, 1, 2]);
    }
}

#[test]
fn a_long_chain_runs_and_a_child_that_polls_starves_no_other() {
    in_own_process(&[("DAVIT_THREADS", "1")], || {
        let cl = Cl::new();
        let (_queue, count) = (DeviceQueue::default_of(&cl), cl.buffer(&[0i64]));
        cl.kernel_with(CHAIN, "-cl-std=CL2.0").run(&[1], None, &[&count, &50_000i64]);
        assert_eq!(count.read::<i64>(), [50_001]);
        let source = "void poll(global long *p) { if (*p) enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ poll(p); }); }
            kernel void k(global long *p) { poll(p); enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *p = 0; }); }";
        cl.kernel_with(source, "-cl-std=CL2.0").run(&[1], None, &[&count]);
    });
}

#[test]
fn small_and_large_children_of_many_work_items_all_run_once() {
    let source = "kernel void k(global int *counts) {
            size_t i = get_global_id(0), items = i % 97 ? i % 3 : 20000;
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(items), ^{
                atomic_inc(counts + i);
                if (get_global_id(0) == 1) enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ atomic_add(counts + i, 5); });
            });
        }";
    for threads in ["1", "2", "7"] {
        in_own_process(&[("DAVIT_THREADS", threads)], || {
            let cl = Cl::new();
            let (_queue, counts) = (DeviceQueue::default_of(&cl), cl.buffer(&[0; 1000]));
            cl.kernel_with(source, "-cl-std=CL2.0").run(&[1000], None, &[&counts]);
            let wanted = |i: usize| if i.is_multiple_of(97) { 20_005 } else { [0, 1, 7][i % 3] };
            assert_eq!(counts.read::<i32>(), Vec::from_iter((0..1000).map(wanted)));
        });
    }
}

#[test]
fn a_refusal_gives_its_cause_under_g_and_is_explained() {
    let refusals = [
        ("enqueue_kernel(CLK_NULL_QUEUE, 0, one, ^{})", -102, "CL_QUEUE_ON_DEVICE_DEFAULT"),
        ("enqueue_kernel(q, 0, ndrange_1D(8192, 8192), ^{})", -160, "exceeds 4096"),
        ("enqueue_kernel(q, 0, (ndrange_t){0}, ^{})", -160, "ndrange_1D"),
        ("enqueue_kernel(q, 0, one, 1, NULL, NULL, ^{})", -57, "wait list"),
        ("enqueue_kernel(q, 0, one, 1, &none, NULL, ^{})", -57, "never made"),
        ("enqueue_marker(q, 0, NULL, &none)", -57, "wait list"),
        ("enqueue_kernel(q, 0, one, ^(local void *p) {}, 0u)", -51, "local memory is 0"),
        ("enqueue_kernel(q, 0, one, ^(local int *p) {}, 1u << 30)", -5, "local memory exceed"),
        ("enqueue_kernel(q, 3, one, ^{})", -101, "CLK_ENQUEUE_FLAGS"),
        (
            "({ int code; while (!(code = enqueue_kernel(q, 0, one, ^{ atomic_inc(out + 1); }))); code; })",
            -161,
            "is full",
        ),
    ];
    let cl = Cl::new();
    let queue = DeviceQueue::of_size(&cl, 400);
    for (call, code, words) in refusals {
        let source = format!(
            "kernel void k(global int *out, queue_t q) {{
                ndrange_t one = ndrange_1D(1); clk_event_t none = CLK_NULL_EVENT; out[0] = {call};
            }}"
        );
        for (options, code) in [("-cl-std=CL2.0", -101), ("-cl-std=CL2.0 -g", code)] {
            let out = cl.buffer(&[0; 2]);
            assert_eq!(
                cl.kernel_with(&source, options).try_run(None, &[1], None, &[&out, &queue.handle()]),
                CL_COMPLETE
            );
            assert_heard(&cl, &["enqueue_", words]);
            assert_eq!(out.read::<i32>(), [code, if words == "is full" { 10 } else { 0 }], "{call}");
        }
    }
}

#[test]
fn a_child_is_guarded_and_its_failure_is_the_commands() {
    let faults = [
        ("enqueue_kernel(q, 0, one, ^{ p[2] = 1; })", CL_COMPLETE, "the write was dropped"),
        ("enqueue_kernel(q, 0, one, ^{ __builtin_trap(); })", CL_OUT_OF_RESOURCES, "kernel \"k.block1\""),
        ("enqueue_kernel(q, 0, one, 1, &gate, NULL, ^{ *p = 1; })", CL_OUT_OF_RESOURCES, "no kernel is left to set"),
        (
            "enqueue_kernel(q, 0, one, 1, &gate, NULL, ^{ *p = 1; }); set_user_event_status(gate, -3)",
            CL_OUT_OF_RESOURCES,
            "wait list failed",
        ),
        ("release_event(gate); release_event(gate)", CL_COMPLETE, "release_event: an event"),
        ("capture_event_profiling_info(gate, 1, p)", CL_COMPLETE, "cannot be written"),
    ];
    on_each_path(|| {
        let cl = Cl::new();
        let (queue, out) = (DeviceQueue::of_size(&cl, 64), cl.buffer(&[0; 2]));
        for (code, status, words) in faults {
            let source = format!(
                "kernel void k(global int *p, queue_t q) {{ ndrange_t one = ndrange_1D(1); clk_event_t gate = create_user_event(); {code}; }}"
            );
            assert_eq!(
                cl.kernel_with(&source, "-cl-std=CL3.0").try_run(None, &[1], None, &[&out, &queue.handle()]),
                status
            );
            assert_heard(&cl, &[words]);
            assert_eq!(out.read::<i32>(), [0; 2]);
        }
    });
}

#[test]
fn a_time_limit_and_termination_stop_endless_children() {
    in_own_process(&[("DAVIT_TIMEOUT", "0.3")], || {
        let cl = Cl::new();
        let (_queue, count) = (DeviceQueue::default_of(&cl), cl.buffer(&[0i64]));
        assert_eq!(
            cl.kernel_with(CHAIN, "-cl-std=CL2.0").try_run(None, &[1], None, &[&count, &-1i64]),
            CL_OUT_OF_RESOURCES
        );
        assert_heard(&cl, &["DAVIT_TIMEOUT"]);
    });
    in_own_process(&[], || {
        let cl = Cl::with_properties(&[CL_CONTEXT_TERMINATE_KHR as _, 1, 0]);
        let source = "kernel void k(volatile global int *p) {
                enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ while (p[0] == 0) p[1] = 1; });
            }";
        let (_queue, kernel) = (DeviceQueue::default_of(&cl), cl.kernel_with(source, "-cl-std=CL2.0"));
        let flags = call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0));
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, flags));
        let event = launch_after(cl.queue, &kernel, 3, &[]);
        eventually(|| unsafe { flags.cast::<i32>().add(1).read_volatile() } == 1);
        assert_eq!(extension!(clTerminateContextKHR_t(cl.context)), 0);
        eventually(|| status_of(event) == CL_CONTEXT_TERMINATED_KHR);
    });
}

#[test]
fn a_context_has_one_default_queue_which_can_be_replaced_and_takes_no_command_of_the_host() {
    let cl = Cl::new();
    let default_now = || query!(clGetCommandQueueInfo(cl.queue, CL_QUEUE_DEVICE_DEFAULT)).unwrap().one::<usize>();
    assert_eq!(default_now(), 0);
    let (first, again, other) =
        (DeviceQueue::default_of(&cl), DeviceQueue::default_of(&cl), DeviceQueue::of_size(&cl, 777));
    assert_eq!([again.handle(), default_now()], [first.handle(); 2]);
    assert_eq!(query!(clGetCommandQueueInfo(other.0, CL_QUEUE_SIZE)).unwrap().one::<u32>(), 777);
    assert_eq!(
        [cl.queue, other.0].map(|it| call!(clSetDefaultDeviceCommandQueue(cl.context, cl.device, it))),
        [CL_INVALID_COMMAND_QUEUE, 0]
    );
    assert_eq!(default_now(), other.handle());

    assert_eq!(enqueue!(clEnqueueMarkerWithWaitList(other.0)), CL_INVALID_COMMAND_QUEUE);
    assert_heard(&cl, &["a queue on the device"]);
    let kernel = cl.kernel_with("kernel void k(queue_t q) {}", "-cl-std=CL2.0");
    assert_eq!(call!(clSetKernelArg(kernel.raw, 0, 8, pointer(&cl.queue))), CL_INVALID_DEVICE_QUEUE);
    kernel.set(&[&other.handle()]);
    drop(other);
    assert_eq!((kernel.try_run(None, &[1], None, &[]), default_now()), (CL_INVALID_KERNEL_ARGS, 0));
    for (bits, rest) in
        [(CL_QUEUE_ON_DEVICE, [0; 2]), (ON_DEVICE, [CL_QUEUE_SIZE.into(), 1 << 30]), (0, [CL_QUEUE_SIZE.into(), 64])]
    {
        assert_eq!(DeviceQueue::try_new(&cl, bits, rest).err(), Some(CL_INVALID_VALUE));
    }
}
