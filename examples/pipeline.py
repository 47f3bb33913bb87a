"""A producer finds the points of a picture that are bright, and a consumer that it feeds by a pipe makes their histogram.

davit run -- python examples/pipeline.py [SIDE]
"""

import sys
import time

import numpy as np
import pyopencl as cl

THRESHOLD, BINS, GROUP = 192, 64, 64

SOURCE = """
typedef struct { ushort x, y; uint brightness; } Point;

// The pipe gathers the few work-items that have something to pass on.
kernel void produce(global const uchar *picture, uint threshold, write_only pipe Point points) {
    Point point = {get_global_id(0), get_global_id(1), picture[get_global_linear_id()]};
    if (point.brightness >= threshold) write_pipe(points, &point);
}

// Adds up brightness by distance from the top left corner, until the pipe is empty.
kernel void consume(read_only pipe Point points, uint bin_width, global uint *histogram) {
    global uint *own = histogram + get_global_id(0) * BINS;
    // Work-items contend for each reservation, so they take many points at a time for as long as there are many.
    for (uint count = 256; count > 0;) {
        reserve_id_t batch = reserve_read_pipe(points, count);
        if (!is_valid_reserve_id(batch)) {
            count /= 2;
            continue;
        }
        for (uint i = 0; i < count; i++) {
            Point point;
            read_pipe(points, batch, i, &point);
            own[(point.x + point.y) / bin_width] += point.brightness;
        }
        commit_read_pipe(points, batch);
    }
}
"""


def main() -> None:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 2048
    bin_width = 2 * side // BINS + 1
    picture = np.random.default_rng(1).integers(0, 256, (side, side), dtype=np.uint8)
    y, x = np.nonzero(picture >= THRESHOLD)
    expected = np.bincount((x + y) // bin_width, picture[y, x], BINS)

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build(f"-cl-std=CL2.0 -DBINS={BINS}")
    produce, consume = cl.Kernel(program, "produce"), cl.Kernel(program, "consume")
    pixels = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=picture)

    times = []
    for _ in range(5):
        points = cl.Pipe(context, cl.mem_flags.READ_WRITE, 8, side * side, ())
        histograms = np.zeros((GROUP, BINS), np.uint32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=histograms)
        started = time.perf_counter()
        produce(queue, (side, side), None, pixels, np.uint32(THRESHOLD), points)
        consume(queue, (GROUP,), None, points, np.uint32(bin_width), buffer).wait()
        times.append(time.perf_counter() - started)
        cl.enqueue_copy(queue, histograms, buffer)
        if not np.array_equal(histograms.sum(axis=0), expected):
            sys.exit("the histogram is wrong")
    print(f"passed {len(x)} points in {1000 * min(times):.2f} ms")


if __name__ == "__main__":
    main()
