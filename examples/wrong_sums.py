"""Sums each row of a matrix, with a bug that docs/wrong-result.md tracks down.

davit run -- python examples/wrong_sums.py
"""

import numpy as np
import pyopencl as cl

SOURCE = """\
kernel void sum_rows(global const int *matrix, global int *sums) {
    local int part[64];
    int l = get_local_id(0);
    part[l] = matrix[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 32; step > 0; step /= 2) {
        if (l < step)
            part[l] += part[l + step];
    }
    if (l == 0) sums[get_group_id(0)] = part[0];
}
"""


def main() -> None:
    matrix, sums = np.ones((4, 64), np.int32), np.zeros(4, np.int32)
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=it) for it in (matrix, sums)]
    cl.Kernel(cl.Program(context, SOURCE).build(), "sum_rows")(queue, (matrix.size,), (64,), *buffers)
    cl.enqueue_copy(queue, sums, buffers[1])
    print("sums", sums, "wanted", matrix.sum(axis=1))


if __name__ == "__main__":
    main()
