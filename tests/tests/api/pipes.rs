//! Pipes.

use crate::prelude::*;

fn pipe(cl: &Cl, packet_bytes: usize, capacity: u32) -> Memory<'_> {
    cl.adopt(create!(clCreatePipe(cl.context, 0, packet_bytes as u32, capacity, null())).unwrap())
}

const SINGLES: &str = "
    typedef struct { char tag; float4 place; long id; } Packet;
    int put(write_only pipe Packet out, int id) {
        Packet packet;
        packet.tag = id; packet.place = id; packet.id = id;
        return write_pipe(out, &packet);
    }
    kernel void produce(write_only pipe Packet out, int first, global int *refused) {
        if (put(out, first + get_global_id(0))) atomic_inc(refused);
    }
    kernel void consume(read_only pipe Packet in, global int *seen, global int *refused) {
        Packet packet;
        packet.id = -1;
        if (read_pipe(in, &packet)) atomic_sub(refused, packet.id);
        else if (packet.tag == (char)packet.id && packet.place.w == packet.id) atomic_inc(seen + packet.id);
    }
    kernel void count(read_only pipe Packet in, global uint *out) {
        out[0] = get_pipe_num_packets(in);
        out[1] = get_pipe_max_packets(in);
    }";

#[test]
fn a_pipe_takes_just_its_capacity_and_gives_each_packet_once_round_after_round() {
    on_each_path_and_checked(|| {
        let cl = Cl::new();
        for program in in_each_form(&cl, SINGLES) {
            let [produce, consume, count] = ["produce", "consume", "count"].map(|name| program.kernel(name));
            let (pipe, seen, counts) = (pipe(&cl, 48, 5000), cl.buffer(&[0; 40_000]), cl.buffer(&[0; 2]));
            let (mut held, mut written) = (0, 0);
            for (writes, reads) in [(3000, 1000), (3000, 0), (64, 4999), (6000, 1), (1, 6000), (4096, 4097)] {
                let (full, empty) = (cl.buffer(&[0]), cl.buffer(&[0]));
                produce.run(&[writes], None, &[&pipe, &written, &full]);
                count.run(&[1], None, &[&pipe, &counts]);
                assert_eq!(full.read::<u32>(), [(held + writes).saturating_sub(5000) as u32]);
                (held, written) = ((held + writes).min(5000), written + writes as i32);
                assert_eq!(counts.read::<u32>(), [held as u32, 5000]);
                consume.run(&[reads], None, &[&pipe, &seen, &empty]);
                assert_eq!(empty.read::<u32>(), [reads.saturating_sub(held) as u32]);
                held = held.saturating_sub(reads);
            }
            let seen = seen.read::<i32>();
            assert_eq!((seen.iter().max(), seen.iter().sum::<i32>()), (Some(&1), 15_096));
        }
    });
}

#[test]
fn reservations_of_each_scope_are_whole_and_in_order() {
    let scopes = [
        ("", "3", "0", "1", "get_global_id(0)"),
        ("work_group_", "get_local_size(0) * 2", "get_local_id(0)", "get_local_size(0)", "get_group_id(0)"),
        ("sub_group_", "16", "get_sub_group_local_id()", "8", "get_global_id(0) / 8"),
    ];
    on_each_path_and_checked(|| {
        let cl = Cl::new();
        for ((scope, count, first, step, owner), length) in scopes.into_iter().zip([3, 64, 16]) {
            let source = format!(
                "kernel void produce(write_only pipe int2 out) {{
                    reserve_id_t id = {scope}reserve_write_pipe(out, {count});
                    if (!is_valid_reserve_id(id)) return;
                    for (int i = {first}; i < {count}; i += {step}) {{
                        int2 packet = (int2)({owner}, i);
                        write_pipe(out, id, i, &packet);
                    }}
                    {scope}commit_write_pipe(out, id);
                }}
                kernel void consume(read_only pipe int2 in, global int2 *all) {{
                    reserve_id_t id = {scope}reserve_read_pipe(in, {count});
                    if (!is_valid_reserve_id(id)) return;
                    for (int i = {first}; i < {count}; i += {step}) read_pipe(in, id, i, all + {owner} * {count} + i);
                    {scope}commit_read_pipe(in, id);
                }}"
            );
            for program in in_each_form(&cl, &source) {
                // There is room for 7 of the reservations, and most of another.
                let pipe = pipe(&cl, 8, 8 * length as u32 - 1);
                for _ in 0..3 {
                    let all = cl.buffer(&[[-1; 2]; 1536]);
                    program.kernel("produce").run(&[512], Some(&[32]), &[&pipe]);
                    program.kernel("consume").run(&[512], Some(&[32]), &[&pipe, &all]);
                    let all = all.read::<[i32; 2]>();
                    let runs: Vec<_> = all.chunks(length).filter(|run| run[0][0] >= 0).collect();
                    assert_eq!(runs.len(), 7, "{scope}");
                    assert!(runs.iter().all(|run| run.iter().zip(0..).all(|(&it, i)| it == [run[0][0], i])), "{scope}");
                }
            }
        }
    });
}

#[test]
fn a_producer_and_a_consumer_that_run_at_once_pass_packets_in_order() {
    on_each_path_and_checked(|| {
        let cl = Cl::new();
        let source = "kernel void produce(write_only pipe int out) { for (int i = 0; i < 2000; i++) while (write_pipe(out, &i)); }
            kernel void consume(read_only pipe int in, global int *all) {
                for (int i = 0; i < 2000; i++) while (read_pipe(in, all + i));
            }";
        let (program, other) = (cl.build(source, "-cl-std=CL2.0").unwrap(), queue_with(&cl, 0));
        let (pipe, all, produce) = (pipe(&cl, 4, 70), cl.buffer(&[0; 2000]), program.kernel("produce"));
        produce.set(&[&pipe]);
        let produced = launch_after(other, &produce, 1, &[]);
        program.kernel("consume").run(&[1], None, &[&pipe, &all]);
        assert_eq!(all.read::<i32>(), Vec::from_iter(0..2000));
        must!(clWaitForEvents(1, &produced));
        release(&[produced]);
        must!(clReleaseCommandQueue(other));
    });
}

#[test]
fn a_misuse_in_a_kernel_does_nothing_and_is_reported_with_its_line() {
    let misuses = [
        ("int", "write_pipe(out, CLK_NULL_RESERVE_ID, 0, &x)", "reservation that is not valid"),
        ("int", "write_pipe(out, reserve_write_pipe(out, 5), 0, &x)", "reservation that is not valid"),
        ("int", "write_pipe(out, reserve_write_pipe(out, 2), 2, &x)", "beyond those that it had reserved"),
        ("long", "write_pipe(out, &x)", "larger than its pipe's packets"),
    ];
    on_each_path(|| {
        let cl = Cl::new();
        for (ty, call, words) in misuses {
            let source =
                format!("kernel void k(write_only pipe {ty} out, global int *p) {{ {ty} x = 1;\n*p = {call}; }}");
            let (kernel, result) = (cl.kernel_with(&source, "-cl-std=CL2.0"), cl.buffer(&[0]));
            assert_eq!(kernel.try_run(None, &[1], None, &[&pipe(&cl, 4, 4), &result]), CL_COMPLETE);
            assert_heard(&cl, &[":2:", words]);
            assert_eq!(result.read::<i32>(), [-1]);
        }
    });
}

#[test]
fn a_pipe_is_no_buffer_and_describes_itself() {
    let cl = Cl::new();
    let refused = [
        (CL_MEM_READ_ONLY, 4, 1, null(), CL_INVALID_VALUE),
        (0, 4, 1, &0isize as *const _, CL_INVALID_VALUE),
        (0, 0, 1, null(), CL_INVALID_PIPE_SIZE),
        (0, 1 << 17, 1, null(), CL_INVALID_PIPE_SIZE),
        (0, 4, 0, null(), CL_INVALID_PIPE_SIZE),
        (0, 1 << 16, u32::MAX, null(), CL_MEM_OBJECT_ALLOCATION_FAILURE),
    ];
    for (flags, size, count, properties, code) in refused {
        assert_eq!(create!(clCreatePipe(cl.context, flags, size, count, properties)), Err(code));
    }
    let (pipe, buffer) = (pipe(&cl, 12, 7), cl.buffer(&[0]));
    let asked = [CL_PIPE_PACKET_SIZE, CL_PIPE_MAX_PACKETS]
        .map(|name| query!(clGetPipeInfo(pipe.raw, name)).unwrap().one::<u32>());
    assert_eq!(asked, [12, 7]);
    assert_eq!(query!(clGetMemObjectInfo(pipe.raw, CL_MEM_TYPE)).unwrap().one::<u32>(), CL_MEM_OBJECT_PIPE);
    assert_eq!(query!(clGetPipeInfo(buffer.raw, CL_PIPE_PACKET_SIZE)).err(), Some(CL_INVALID_MEM_OBJECT));
    assert_eq!(enqueue!(clEnqueueFillBuffer(cl.queue, pipe.raw, pointer(&0), 4, 0, 4)), CL_INVALID_MEM_OBJECT);
    assert_heard(&cl, &["is a pipe"]);

    let kernel = cl.kernel_with(
        "kernel void k(write_only pipe float3 out, global int *p) {}",
        "-cl-std=CL2.0 -cl-kernel-arg-info",
    );
    let codes = [(0, &buffer), (1, &pipe)]
        .map(|(index, memory)| call!(clSetKernelArg(kernel.raw, index, 8, pointer(&memory.raw))));
    assert_eq!(codes, [CL_INVALID_MEM_OBJECT; 2]);
    let info = |name| query!(clGetKernelArgInfo(kernel.raw, 0, name)).unwrap();
    assert_eq!(info(CL_KERNEL_ARG_TYPE_NAME).text(), "float3");
    assert_eq!(info(CL_KERNEL_ARG_ACCESS_QUALIFIER).one::<u32>(), CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
    assert_eq!(info(CL_KERNEL_ARG_TYPE_QUALIFIER).one::<u64>(), u64::from(CL_KERNEL_ARG_TYPE_PIPE));
}
