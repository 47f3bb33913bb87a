//! The platform, the device and its sub-devices.

use crate::prelude::*;

pub fn device_info(device: cl_device_id, name: cl_device_info) -> Answer {
    query!(clGetDeviceInfo(device, name)).unwrap()
}

#[test]
fn no_slot_of_the_dispatch_table_is_null() {
    let table = unsafe { *platform().cast::<*const [usize; size_of::<cl_icd::cl_icd_dispatch>() / 8]>() };
    assert!(!unsafe { *table }.contains(&0));
}

#[test]
fn every_query_of_opencl_3_is_answered() {
    let unassigned = [0x1033, 0x105F];
    for name in (CL_DEVICE_TYPE..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED).filter(|name| !unassigned.contains(name))
    {
        assert!(query!(clGetDeviceInfo(device(), name)).is_ok(), "{name:#x}");
    }
    assert_eq!(query!(clGetDeviceInfo(device(), 0)), Err(CL_INVALID_VALUE));
    assert_eq!(call!(clGetDeviceInfo(device(), CL_DEVICE_TYPE, 4, pointer(&0u64), null_mut())), CL_INVALID_VALUE);
}

#[test]
fn names_and_limits_are_as_promised() {
    assert_eq!(query!(clGetPlatformInfo(platform(), CL_PLATFORM_NAME)).unwrap().text(), "Davit");
    assert!(device_info(device(), CL_DEVICE_VERSION).text().starts_with("OpenCL 3.1 "));
    let number = |name| device_info(device(), name).one::<u64>();
    assert_eq!(number(CL_DEVICE_TYPE), CL_DEVICE_TYPE_CPU);
    assert!(number(CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 1024 && number(CL_DEVICE_LOCAL_MEM_SIZE) >= 256 << 10);
    assert!(number(CL_DEVICE_MAX_MEM_ALLOC_SIZE) > number(CL_DEVICE_GLOBAL_MEM_SIZE) / 2);

    let names = device_info(device(), CL_DEVICE_EXTENSIONS).text();
    let versions = device_info(device(), CL_DEVICE_EXTENSIONS_WITH_VERSION).0;
    let listed = versions.chunks(68).map(|entry| std::str::from_utf8(&entry[4..]).unwrap().trim_end_matches('\0'));
    assert_eq!(listed.collect::<Vec<_>>().join(" "), names);
}

#[test]
fn settings_choose_the_type_and_the_threads() {
    let find = |kind| call!(clGetDeviceIDs(platform(), kind, 0, null_mut(), &mut 0));
    in_own_process(&[("DAVIT_DEVICE_TYPE", "gpu"), ("DAVIT_THREADS", "5")], || {
        assert_eq!(
            [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_CPU].map(find),
            [0, 0, CL_DEVICE_NOT_FOUND]
        );
        assert_eq!([0, 1 << 20].map(find), [CL_INVALID_DEVICE_TYPE; 2]);
        assert_eq!(device_info(device(), CL_DEVICE_MAX_COMPUTE_UNITS).one::<u32>(), 5);
    });
}

#[test]
fn settings_limit_the_memory() {
    in_own_process(&[("DAVIT_MEMORY", "256"), ("DAVIT_LOCAL_MEMORY", "32")], || {
        let cl = Cl::new();
        assert_eq!(device_info(cl.device, CL_DEVICE_GLOBAL_MEM_SIZE).one::<u64>(), 256 << 20);
        let refusals = [(); 2].map(|()| create!(clCreateBuffer(cl.context, 0, 150 << 20, null_mut())).err());
        assert_eq!(refusals, [None, Some(CL_MEM_OBJECT_ALLOCATION_FAILURE)]);
        let kernel = cl.kernel("kernel void k(local int *p) {}");
        let launch = |bytes| kernel.try_run(None, &[1], None, &[&Local(bytes)]);
        assert_eq!([32 << 10, 33 << 10].map(launch), [CL_COMPLETE, CL_OUT_OF_RESOURCES]);
    });
}

#[test]
fn the_device_and_the_driver_have_distinct_well_formed_uuids() {
    let uuids = [CL_DEVICE_UUID, CL_DRIVER_UUID].map(|name| device_info(device(), name).one::<[u8; 16]>());
    assert_ne!(uuids[0], uuids[1]);
    assert_eq!(uuids.map(|uuid| (uuid[6] >> 4, uuid[8] >> 6)), [(8, 2); 2]);
}

#[test]
fn kernels_read_the_clock_of_the_timers() {
    on_each_path(|| {
        let cl = Cl::new();
        let source = "kernel void k(global ulong4 *times) {
            ulong a = clock_read_device(), b = clock_read_work_group(), c = as_ulong(clock_read_hilo_sub_group());
            times[get_global_id(0)] = (ulong4)(a, b, c, clock_read_device());
        }";
        let (times, mut before, mut after) = (cl.buffer(&[[0u64; 4]; 20]), 0, 0);
        must!(clGetHostTimer(cl.device, &mut before));
        cl.kernel_with(source, "-cl-std=CL3.1").run(&[20], None, &[&times]);
        must!(clGetHostTimer(cl.device, &mut after));
        assert!(times.read::<[u64; 4]>().into_iter().all(|[a, b, c, d]| [before, a, b, c, d, after].is_sorted()));
    });
}

#[test]
fn a_bad_setting_is_named_with_the_values_allowed() {
    if let Some(printed) = in_own_process(&[("DAVIT_BACKEND", "fast")], || drop(Cl::new().kernel(ADD))) {
        assert!(
            printed.stderr.contains("DAVIT_BACKEND is \"fast\", but must be wide, cranelift or plain"),
            "{printed:?}"
        );
    }
}

pub fn partition(device: cl_device_id, properties: &[isize]) -> Result<Vec<cl_device_id>, cl_int> {
    let (mut parts, mut count) = (vec![null_mut(); 1024], 0);
    let code = call!(clCreateSubDevices(device, properties.as_ptr(), 1024, parts.as_mut_ptr(), &mut count));
    if code == 0 { Ok(parts[..count as usize].to_vec()) } else { Err(code) }
}

#[test]
fn sub_devices_split_the_threads_and_run_kernels() {
    in_own_process(&[("DAVIT_THREADS", "5")], || {
        let units = |parts: &[Raw]| {
            parts.iter().map(|&it| device_info(it, CL_DEVICE_MAX_COMPUTE_UNITS).one()).collect::<Vec<u32>>()
        };
        let by_counts = [CL_DEVICE_PARTITION_BY_COUNTS, 3, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
        let parts = partition(device(), &by_counts).unwrap();
        assert_eq!(units(&parts), [3, 1]);
        assert_eq!(device_info(parts[0], CL_DEVICE_PARTITION_TYPE).all::<isize>(), by_counts);
        assert_eq!(device_info(parts[0], CL_DEVICE_PARENT_DEVICE).handle(), device());
        assert_eq!(units(&partition(device(), &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap()), [2, 2]);
        assert_eq!(partition(device(), &[CL_DEVICE_PARTITION_EQUALLY, 5, 0]), Err(CL_DEVICE_PARTITION_FAILED));
        assert_eq!(partition(device(), &[CL_DEVICE_PARTITION_EQUALLY, 6, 0]), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
        assert_eq!(
            partition(parts[0], &[CL_DEVICE_PARTITION_BY_COUNTS, 2, 2, 0, 0]),
            Err(CL_INVALID_DEVICE_PARTITION_COUNT)
        );

        let cl = Cl::new();
        let (queue, data, add) =
            (create!(clCreateCommandQueue(cl.context, parts[0], 0)).unwrap(), cl.buffer(&[1; 99_999]), cl.kernel(ADD));
        must!(clReleaseDevice(parts[0]));
        add.set(&[&data, &2]);
        must!(clWaitForEvents(1, &launch_after(queue, &add, 99_999, &[])));
        assert_eq!(data.read::<i32>(), [3; 99_999]);
        let other = create!(clCreateContext(null(), 1, &parts[1], None, null_mut())).unwrap();
        assert_eq!(create!(clCreateCommandQueue(other, device(), 0)), Err(CL_INVALID_DEVICE));
    });
}

#[test]
fn a_device_is_split_by_just_the_affinity_domains_that_it_lists() {
    const NEXT: u64 = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
    let units = |device| device_info(device, CL_DEVICE_MAX_COMPUTE_UNITS).one::<u32>();
    let domains = |device| device_info(device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN).one::<u64>();
    let (listed, schemes) = (domains(device()), device_info(device(), CL_DEVICE_PARTITION_PROPERTIES).all::<isize>());
    assert_eq!([schemes.contains(&CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN), listed & NEXT != 0], [listed != 0; 2]);
    for domain in [0, 1, 2, 3, 4, 8, 16, NEXT, 2 * NEXT] {
        let parts = partition(device(), &[CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain as isize, 0]);
        if !domain.is_power_of_two() || listed & domain == 0 {
            assert_eq!(parts, Err(CL_INVALID_VALUE));
            continue;
        }
        let (parts, used) = (parts.unwrap(), if domain == NEXT { 1 << listed.trailing_zeros() } else { domain });
        assert!(parts.len() > 1 && parts.iter().map(|&part| units(part)).sum::<u32>() == units(device()));
        for part in parts {
            let properties = device_info(part, CL_DEVICE_PARTITION_TYPE).all::<isize>();
            assert_eq!(properties, [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, used as isize, 0]);
            assert_eq!(domains(part) & used, 0);
            must!(clReleaseDevice(part));
        }
    }
}

#[test]
fn absent_features_refuse_as_specified() {
    let cl = Cl::new();
    // Not every loader exports this one, so it comes from the table that every handle starts with.
    let (from_egl, mut code) = (unsafe { *cl.context.cast::<&cl_icd::cl_icd_dispatch>() }.clCreateFromEGLImageKHR, 0);
    assert!(unsafe { from_egl.unwrap()(cl.context, null_mut(), null_mut(), 0, null(), &mut code) }.is_null());
    assert_eq!(code, if cfg!(target_os = "linux") { CL_INVALID_VALUE } else { CL_INVALID_OPERATION });
}
