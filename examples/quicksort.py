"""A recursive quicksort, whose kernels enqueue one another. The host enqueues only the first.

davit run -- python examples/quicksort.py [COUNT]
"""

import sys
import time

import numpy as np
import pyopencl as cl

SOURCE = """
#define LEAF 128

// Each work-item moves one key to its rank.
void sort_leaf(global uint *keys, local uint *tile) {
    uint own = get_local_id(0), key = tile[own] = keys[own], rank = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (uint i = 0; i < get_local_size(0); i++) rank += tile[i] < key || (tile[i] == key && i < own);
    keys[rank] = key;
}

// Returns a place, neither the first nor the end, such that no key before it is above any key from it on.
int partition(global uint *keys, int count) {
    uint pivot = keys[(count - 1) / 2];
    for (int low = -1, high = count;;) {
        while (keys[++low] < pivot) {}
        while (keys[--high] > pivot) {}
        if (low >= high) return high + 1;
        uint moved = keys[low];
        keys[low] = keys[high];
        keys[high] = moved;
    }
}

kernel void quicksort(global uint *keys, int count, global atomic_int *refusals) {
    int split = count > LEAF ? partition(keys, count) : count;
    for (int side = 0; side < 2; side++) {
        global uint *part = keys + side * split;
        int length = side ? count - split : split, status = CLK_SUCCESS;
        if (length > LEAF) {
            status = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                                    ^{ quicksort(part, length, refusals); });
        } else if (length > 1) {
            status = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(length, length),
                                    ^(local void *tile) { sort_leaf(part, tile); }, (uint)(length * sizeof(uint)));
        }
        if (status != CLK_SUCCESS) atomic_fetch_add(refusals, 1);
    }
}
"""


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    keys = np.random.default_rng(1).integers(0, 2**32, count, dtype=np.uint32)
    expected = np.sort(keys)

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    # This is the queue of get_default_queue(), for as long as the host holds it.
    bits = cl.command_queue_properties
    _held = cl.CommandQueue(
        context, properties=bits.ON_DEVICE | bits.ON_DEVICE_DEFAULT | bits.OUT_OF_ORDER_EXEC_MODE_ENABLE
    )
    quicksort = cl.Kernel(cl.Program(context, SOURCE).build("-cl-std=CL2.0"), "quicksort")

    times = []
    for _ in range(5):
        result, refusals = keys.copy(), np.zeros(1, np.int32)
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=it) for it in (result, refusals)]
        started = time.perf_counter()
        quicksort(queue, (1,), None, buffers[0], np.int32(count), buffers[1]).wait()
        times.append(time.perf_counter() - started)
        cl.enqueue_copy(queue, result, buffers[0])
        cl.enqueue_copy(queue, refusals, buffers[1])
        if not np.array_equal(result, expected):
            sys.exit(f"the keys are not in order; the device's queue refused {refusals[0]} kernels")
    print(f"sorted {count} keys in {1000 * min(times):.2f} ms")


if __name__ == "__main__":
    main()
