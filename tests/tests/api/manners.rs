//! The driver as a guest in a process, beyond what the scenarios in `tests/faults` check.

use crate::prelude::*;

#[test]
fn no_page_is_both_writable_and_executable() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let add = cl.kernel(ADD);
        add.run(&[1], None, &[&cl.buffer(&[0]), &1]);
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(" rwx"), "{maps}");
    });
}

#[test]
fn read_only_and_unmapped_pages_are_never_written() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let pages =
            unsafe { libc::mmap(null_mut(), 8192, libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0) };
        unsafe { libc::munmap(pages.byte_add(4096), 4096) };
        let wrap = |size| create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, size, pages));
        assert_eq!(wrap(8192), Err(CL_INVALID_HOST_PTR));
        let buffer = cl.adopt(wrap(4096).unwrap());
        assert_eq!(enqueue!(clEnqueueFillBuffer(cl.queue, buffer.raw, pointer(&1), 4, 0, 4)), CL_INVALID_OPERATION);
        assert_eq!(cl.kernel(ADD).try_run(None, &[1024], None, &[&buffer, &1]), CL_COMPLETE);
        assert_heard(&cl, &["clEnqueueNDRangeKernel"]);
        assert_eq!(buffer.read::<i32>(), [0; 1024]);
    });
}

#[test]
fn a_forked_child_can_use_its_parents_idle_context() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let (add, data) = (cl.kernel(ADD), cl.buffer(&vec![0; 1 << 18]));
        let step = |expected: i32| {
            add.set(&[&data, &1]);
            let event = launch_after(cl.queue, &add, 1 << 18, &[]);
            eventually(|| status_of(event) == CL_COMPLETE);
            data.read::<i32>().iter().all(|&value| value == expected)
        };
        assert!(step(1));
        std::thread::sleep(std::time::Duration::from_millis(50));
        let (child, mut status) = (unsafe { libc::fork() }, -1);
        if child == 0 {
            unsafe { libc::_exit((!step(2)).into()) };
        }
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert!(status == 0 && step(2));
    });
}

#[test]
fn a_signal_that_the_host_blocks_is_not_taken_by_our_threads() {
    in_own_process(&[], || {
        let cl = Cl::new();
        cl.kernel(ADD).run(&[1 << 18], None, &[&cl.buffer(&vec![0; 1 << 18]), &1]);
        let blocked_by_ours = || {
            let tasks = std::fs::read_dir("/proc/self/task").unwrap();
            let statuses = tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).unwrap());
            let mask =
                |status: String| u64::from_str_radix(&status.split_once("SigBlk:\t").unwrap().1[..16], 16).unwrap();
            statuses.filter(|status| status.starts_with("Name:\tdavit-")).map(mask).collect::<Vec<_>>()
        };
        eventually(|| !blocked_by_ours().is_empty());
        let bit = |signal: i32| 1 << (signal - 1);
        assert!(
            blocked_by_ours().iter().all(|mask| mask & (bit(libc::SIGINT) | bit(libc::SIGSEGV)) == bit(libc::SIGINT))
        );
    });
}

#[test]
fn an_endless_kernel_does_not_hold_up_other_queues() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let (endless, flag, add, data) =
            (cl.kernel(ENDLESS), cl.buffer(&[0, 0]), cl.kernel(ADD), cl.buffer(&[0; 9999]));
        endless.set(&[&flag]);
        add.set(&[&data, &1]);
        let stuck = launch_after(queue_with(&cl, 0), &endless, 1 << 20, &[]);
        eventually(|| status_of(stuck) == CL_RUNNING);
        let other = launch_after(cl.queue, &add, 9999, &[]);
        eventually(|| status_of(other) == CL_COMPLETE);
        assert_eq!(data.read::<i32>(), [1; 9999]);
    });
}

#[test]
fn output_past_the_printf_buffer_is_all_written_in_order() {
    let source =
        r#"kernel void k() { for (int i = 0; i < 20; i++) printf("@%d %d %500000d\n", (int)get_global_id(0), i, 0); }"#;
    let printed = in_own_process(&[], || Cl::new().kernel(source).run(&[4], Some(&[1]), &[]));
    let Some(Printed { stdout, .. }) = printed else { return };
    for item in 0..4 {
        let lines = stdout.lines().filter_map(|line| Some(line.split_once(&format!("@{item} "))?.1));
        assert!(lines.eq((0..20).map(|index| format!("{index} {}0", " ".repeat(499_999)))));
    }
}

#[test]
fn live_programs_share_their_mappings() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let data = cl.buffer(&[0]);
        let start = |index: i32| {
            let source = format!("global int n = {index}; kernel void k(global int *p) {{ *p = n++; }}");
            let kernel = cl.kernel_with(&source, "-cl-std=CL3.0");
            kernel.run(&[1], None, &[&data]);
            kernel
        };
        let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        let (_first, before) = (start(0), mappings());
        let kernels: Vec<_> = (0..300).map(start).collect();
        assert!(mappings() < before + 40, "{before} became {}", mappings());
        for (index, kernel) in (0..).zip(kernels) {
            kernel.run(&[1], None, &[]);
            assert_eq!(data.read::<i32>(), [index + 1]);
        }
    });
}

#[test]
fn running_out_of_address_space_is_an_error_that_says_so() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let (add, data, program) = (cl.kernel(ADD), cl.buffer(&[0]), cl.program(ADD));
        let set_limit = |bytes| unsafe {
            assert_eq!(
                libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY }),
                0
            );
        };
        let pages: u64 =
            std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
        set_limit(pages * 4096 + (32 << 20));
        let build = || call!(clBuildProgram(program.raw, 0, null(), null(), None, null_mut()));
        assert_eq!([build(), add.try_run(None, &[1], None, &[&data, &1])], [CL_OUT_OF_HOST_MEMORY; 2]);
        for message in cl.take_messages().into_iter().chain([program.log()]) {
            assert!(message.contains("address space") && !message.contains("bug"), "{message}");
        }
        set_limit(libc::RLIM_INFINITY);
        assert_eq!(build(), CL_SUCCESS);
        add.run(&[1], None, &[]);
    });
}
