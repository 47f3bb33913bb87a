//! Changing recorded launches.

use super::*;

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, which `opencl-sys` has wrong.
const BUFFER_ASSERTS: u64 = 0x12B7;
const NO_MORE_GROUPS: u64 = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;

fn sizes(command: Raw) -> [Vec<usize>; 3] {
    let names = [
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR,
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR,
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR,
    ];
    names.map(|name| command_info(command, name).unwrap().all())
}

fn global_size(command: Raw, size: &usize) -> Config {
    Config { global_work_size: size, ..no_change(command) }
}

#[test]
fn every_field_can_be_updated() {
    on_each_path(|| {
        let cl = Cl::new();
        let kernel = cl.kernel(
            "kernel void k(global int *p, int n, local int *tile) {
                size_t i = get_local_id(0), size = get_local_size(0);
                tile[i] = n + get_global_id(0);
                barrier(CLK_LOCAL_MEM_FENCE);
                p[get_global_id(0)] = tile[size - 1 - i];
            }",
        );
        let (buffer, first, second) = (mutable_buffer(&[cl.queue]), cl.buffer(&[0; 8]), cl.buffer(&[0; 8]));
        kernel.set(&[&first, &10, &Local(8)]);
        let command = dispatch(buffer, null_mut(), kernel.raw, &[0], 4, Some(2)).unwrap();
        assert_eq!((finalise(buffer), run(buffer, &cl)), (0, 0));
        assert_eq!(first.read::<i32>(), [11, 10, 13, 12, 0, 0, 0, 0]);

        let args = [argument(0, &second), argument(1, &20), argument(2, &Local(12))];
        let config =
            Config { global_work_offset: &1, global_work_size: &6, local_work_size: &3, ..arguments(command, &args) };
        assert_eq!((update(buffer, &[config]), run(buffer, &cl)), (0, 0));
        assert_eq!(second.read::<i32>(), [0, 23, 22, 21, 26, 25, 24, 0]);
        assert_eq!(sizes(command), [[1], [6], [3]]);

        let shared = call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 32, 0));
        let svm = cl_mutable_dispatch_arg_khr { arg_index: 0, arg_size: 0, arg_value: shared };
        let info = exec_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, &shared);
        let config = Config {
            num_svm_args: 1,
            arg_svm_list: &svm,
            num_exec_infos: 1,
            exec_info_list: &info,
            ..no_change(command)
        };
        assert_eq!((update(buffer, &[config, global_size(command, &3)]), run(buffer, &cl)), (0, 0));
        assert_eq!(unsafe { shared.cast::<[i32; 8]>().read() }, [0, 23, 22, 21, 0, 0, 0, 0]);

        // The application's kernel has kept its own arguments.
        kernel.run(&[2], Some(&[1]), &[]);
        assert_eq!(first.read::<i32>()[..4], [10, 11, 13, 12]);
        release_buffer(buffer);
        call!(clSVMFree(cl.context, shared));
    });
}

#[test]
fn pending_runs_keep_what_they_were_enqueued_with() {
    let cl = Cl::new();
    let (buffer, add, gate) = (mutable_buffer(&[cl.queue]), cl.kernel(ADD), user_event(&cl));
    let data = [cl.buffer(&[0; 3]), cl.buffer(&[0; 3])];
    add.set(&[&data[0], &1]);
    let command = dispatch(buffer, null_mut(), add.raw, &[0], 1, None).unwrap();
    assert_eq!(finalise(buffer), 0);
    let mut events = vec![submit(buffer, gate)];
    for (target, term, items) in [(0, 10, 2), (1, 100, 3)] {
        let args = [argument(0, &data[target]), argument(1, &term)];
        assert_eq!(update(buffer, &[Config { global_work_size: &items, ..arguments(command, &args) }]), 0);
        events.push(submit(buffer, gate));
    }
    release_buffer(buffer);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(data.map(|data| data.read::<i32>()), [[11, 10, 0], [100; 3]]);
    release(&events);
}

#[test]
fn an_update_that_fails_changes_nothing() {
    let (cl, other) = (Cl::new(), Cl::new());
    let (buffer, add, data, foreign) =
        (mutable_buffer(&[cl.queue]), cl.kernel(ADD), cl.buffer(&[0; 4]), other.buffer(&[0]));
    add.set(&[&data, &1]);
    let [first, second] = [(); 2].map(|()| dispatch(buffer, null_mut(), add.raw, &[0], 4, Some(2)).unwrap());
    let stranger = dispatch(mutable_buffer(&[cl.queue]), null_mut(), add.raw, &[0], 4, None).unwrap();
    assert_eq!(finalise(buffer), 0);

    let term = [argument(1, &1000)];
    let good = Config { global_work_size: &2, ..arguments(first, &term) };
    let bad = [[argument(2, &1)], [argument(1, &1u8)], [argument(0, &foreign)]];
    let info = exec_info(0, &0);
    for (config, code) in [
        (arguments(second, &bad[0]), CL_INVALID_ARG_INDEX),
        (arguments(second, &bad[1]), CL_INVALID_ARG_SIZE),
        (arguments(first, &bad[2]), CL_INVALID_CONTEXT),
        (global_size(second, &3), CL_INVALID_WORK_GROUP_SIZE),
        (Config { global_work_offset: &usize::MAX, ..no_change(second) }, CL_INVALID_GLOBAL_OFFSET),
        (Config { work_dim: 2, ..no_change(second) }, CL_INVALID_OPERATION),
        (Config { num_args: 1, ..no_change(second) }, CL_INVALID_VALUE),
        (Config { arg_svm_list: term.as_ptr(), ..no_change(second) }, CL_INVALID_VALUE),
        (Config { num_exec_infos: 1, exec_info_list: &info, ..no_change(second) }, CL_INVALID_VALUE),
        (no_change(stranger), CL_INVALID_MUTABLE_COMMAND_KHR),
        (no_change(buffer), CL_INVALID_MUTABLE_COMMAND_KHR),
    ] {
        assert_eq!(update(buffer, &[good, config]), code, "{config:?}");
        assert_heard(&cl, &["clUpdateMutableCommandsKHR"]);
    }
    assert_eq!((run(buffer, &cl), data.read::<i32>()), (0, vec![2; 4]));
    assert_eq!(sizes(first), [[0], [4], [2]]);
}

#[test]
fn arguments_may_wait_for_an_update() {
    let cl = Cl::new();
    let (buffer, add, data) = (mutable_buffer(&[cl.queue]), cl.kernel(ADD), cl.buffer(&[1, 2]));
    let state = || buffer_info(buffer, CL_COMMAND_BUFFER_STATE_KHR).one::<u32>();
    let only_size = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, 0];
    assert_eq!(dispatch(buffer, null_mut(), add.raw, &only_size, 2, None), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(dispatch(buffer, null_mut(), add.raw, &[0], 3, Some(2)), Err(CL_INVALID_WORK_GROUP_SIZE));
    let command = dispatch(buffer, null_mut(), add.raw, &[0], 2, None).unwrap();
    assert_eq!((state(), finalise(buffer)), (CL_COMMAND_BUFFER_STATE_RECORDING_KHR, 0));
    for arg in [argument(1, &5), argument(0, &data)] {
        assert_eq!((state(), run(buffer, &cl)), (CL_COMMAND_BUFFER_STATE_FINALIZED_KHR, CL_INVALID_OPERATION));
        assert_heard(&cl, &["has not been set", "argument 0"]);
        assert_eq!(update(buffer, &[arguments(command, &[arg])]), 0);
    }
    assert_eq!((state(), run(buffer, &cl)), (CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR, 0));
    assert_eq!(data.read::<i32>(), [6, 7]);
}

#[test]
fn a_buffer_that_is_replaced_is_let_go_and_its_successor_is_guarded() {
    unsafe extern "C" fn ask_for_state(_: cl_mem, slot: Raw) {
        let slot = unsafe { &mut *slot.cast::<(Raw, u32)>() };
        slot.1 = buffer_info(slot.0, CL_COMMAND_BUFFER_STATE_KHR).one();
    }
    let cl = Cl::new();
    let (buffer, add, old, new) = (mutable_buffer(&[cl.queue]), cl.kernel(ADD), cl.buffer(&[0; 4]), cl.buffer(&[0; 2]));
    let mut slot = (buffer, u32::MAX);
    must!(clSetMemObjectDestructorCallback(old.raw, Some(ask_for_state), (&raw mut slot).cast()));
    add.set(&[&old, &1]);
    let command = dispatch(buffer, null_mut(), add.raw, &[0], 4, None).unwrap();
    drop(old);
    assert_eq!((finalise(buffer), slot.1), (0, u32::MAX));
    assert_eq!(update(buffer, &[arguments(command, &[argument(0, &new)])]), 0);
    assert_eq!(slot.1, CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    assert_eq!((run(buffer, &cl), new.read::<i32>()), (0, vec![1; 2]));
    assert_heard(&cl, &["which has 8 bytes", "dropped"]);
}

#[test]
fn a_command_answers_for_as_long_as_its_buffer_lives() {
    let cl = Cl::new();
    let (buffer, add) = (mutable_buffer(&[cl.queue]), cl.kernel(ADD));
    let list = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, 0];
    let (command, kernel) = (dispatch(buffer, null_mut(), add.raw, &list, 5, None).unwrap(), add.raw);
    drop(add);
    let info = |name| command_info(command, name).unwrap();
    let names =
        [CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR, CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR, CL_MUTABLE_DISPATCH_KERNEL_KHR];
    assert_eq!(names.map(|name| info(name).handle()), [cl.queue, buffer, kernel]);
    assert_eq!(info(CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR).one::<u32>(), CL_COMMAND_NDRANGE_KERNEL);
    assert_eq!(info(CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR).all::<u64>(), list);
    assert_eq!(
        (info(CL_MUTABLE_DISPATCH_DIMENSIONS_KHR).one::<u32>(), sizes(command)),
        (1, [0, 5, 0].map(|it| vec![it]))
    );
    assert_eq!(command_info(command, 0), Err(CL_INVALID_VALUE));
    release_buffer(buffer);
    assert_eq!(command_info(command, CL_MUTABLE_DISPATCH_DIMENSIONS_KHR), Err(CL_INVALID_MUTABLE_COMMAND_KHR));
}

#[test]
fn only_what_was_recorded_as_updatable_is() {
    let cl = Cl::new();
    let (add, data) = (cl.kernel_with(ADD, "-cl-std=CL3.0"), cl.buffer(&[0; 4]));
    add.set(&[&data, &1]);
    let (term, info) = ([argument(1, &2)], exec_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, &0usize));
    for allowed in 0..5 {
        let (buffer, list) = (mutable_buffer(&[cl.queue]), [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, 1 << allowed, 0]);
        let command = dispatch(buffer, null_mut(), add.raw, &list, 4, Some(2)).unwrap();
        assert_eq!((update(buffer, &[]), finalise(buffer), update(buffer, &[])), (CL_INVALID_OPERATION, 0, 0));
        let configs = [
            Config { global_work_offset: &0, ..no_change(command) },
            global_size(command, &2),
            Config { local_work_size: &1, ..no_change(command) },
            arguments(command, &term),
            Config { num_exec_infos: 1, exec_info_list: &info, ..no_change(command) },
        ];
        let expected: [_; 5] = std::array::from_fn(|field| if field == allowed { 0 } else { CL_INVALID_OPERATION });
        assert_eq!(configs.map(|config| update(buffer, &[config])), expected);
    }

    let (fixed, mutable) = (new_buffer(cl.queue), mutable_buffer(&[cl.queue]));
    let [frozen, even] =
        [fixed, mutable].map(|buffer| dispatch(buffer, null_mut(), add.raw, &[0], 4, Some(2)).unwrap());
    let ragged = dispatch(mutable, null_mut(), add.raw, &[0], 3, Some(2)).unwrap();
    for list in [[CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, 32, 0], [CL_MUTABLE_DISPATCH_ASSERTS_KHR, 2, 0], [1, 0, 0]]
    {
        assert_eq!(dispatch(mutable, null_mut(), add.raw, &list, 4, Some(2)), Err(CL_INVALID_VALUE));
    }
    assert_eq!([fixed, mutable].map(finalise), [0; 2]);
    assert_eq!(update(fixed, &[no_change(frozen)]), CL_INVALID_OPERATION);
    assert_heard(&cl, &["CL_COMMAND_BUFFER_MUTABLE_KHR"]);
    for (command, size, code) in [(even, 3, CL_INVALID_OPERATION), (ragged, 4, CL_INVALID_OPERATION), (ragged, 1, 0)] {
        assert_eq!(update(mutable, &[global_size(command, &size)]), code);
    }
    let call =
        |count, kinds: *const u32, configs| extension!(clUpdateMutableCommandsKHR_t(mutable, count, kinds, configs));
    let (config, mut none) = (no_change(even), null());
    let mut one = pointer(&config).cast_const();
    let codes = [call(1, null(), &mut one), call(1, &0, null_mut()), call(1, &7, &mut one), call(1, &0, &mut none)];
    assert_eq!((codes, call(0, null(), &mut one)), ([CL_INVALID_VALUE; 4], CL_INVALID_VALUE));
}

#[test]
fn more_groups_than_were_asserted_run_and_the_checks_report_them() {
    let printed = in_own_process(&[("DAVIT_CHECK", "api")], || {
        let cl = Cl::new();
        let (add, data) = (cl.kernel(ADD), cl.buffer(&[0; 6]));
        add.set(&[&data, &1]);
        let list = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, BUFFER_ASSERTS, NO_MORE_GROUPS, 0];
        let (buffer, own) =
            (buffer_with(&[cl.queue], &list).unwrap(), [CL_MUTABLE_DISPATCH_ASSERTS_KHR, NO_MORE_GROUPS, 0]);
        assert_eq!(dispatch(buffer, null_mut(), add.raw, &[0], 4, None), Err(CL_INVALID_VALUE));
        assert_eq!(dispatch(mutable_buffer(&[cl.queue]), null_mut(), add.raw, &own, 4, None), Err(CL_INVALID_VALUE));
        let command = dispatch(buffer, null_mut(), add.raw, &[0], 4, Some(2)).unwrap();
        assert_eq!(finalise(buffer), 0);
        for size in [2, 4, 6] {
            assert_eq!((update(buffer, &[global_size(command, &size)]), run(buffer, &cl)), (0, 0));
        }
        assert_eq!(data.read::<i32>(), [3, 3, 2, 2, 1, 1]);
    });
    let Some(Printed { stderr, .. }) = printed else { return };
    assert!(stderr.contains("kernel \"k\" 3 work-groups, though it was recorded with 2"), "{stderr}");
}
